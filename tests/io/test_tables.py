import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import seqcert as sc
from seqcert._core import limits
from seqcert._core.reading import Columns
from seqcert.io.tables import opening as tables
from seqcert.io.tables.matrices import read_matrix
from seqcert.io.tables.opening import read_table
from seqcert.io.tables.predictions import read_predictions
from seqcert.io.tables.trajectories import read_trajectories

from support import U, codes, shared, written

FRAME = pd.DataFrame(
    {
        "time": pd.date_range("2024-01-11 12:00", periods=5, freq="D"),
        "y_true": ["café", "b", "café", "b", "b"],
        "y_pred": ["café", "café", "café", "b", "café"],
        "loss": [0.5, 0.125, 0, 1, 0.25],
    }
)
CLEAN = FRAME.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)


def dated(layout):
    return FRAME[::-1].to_csv(index=False, date_format=layout)


VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "titles": "Model review\nExported,2024\n\n" + CLEAN,
    "padded titles": "Model review,,,\n,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "footer": CLEAN + "Total,,,1.875\nExported by the plant\n",
    "repeated header": CLEAN.replace("0.0\n", f"0.0\n{HEADER}\n"),
    "padding and case": " Time , Y True,Y_PRED ,LOSS\n" + BODY.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "index column": FRAME.to_csv(),
    "header one field short": FRAME.to_csv(index_label=False),
    "percentages": FRAME.assign(loss=[f"{100 * v} %" for v in FRAME.loss]).to_csv(index=False),
    "day first": dated("%d/%m/%Y %H:%M"),
    "month first": dated("%m/%d/%y %I:%M %p"),
    "month names": dated("%b %d, %Y"),
    "iso with zone": dated("%Y-%m-%dT%H:%M:%SZ"),
    "dots": dated("%d.%m.%Y"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "json lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "parquet": written(pl.read_csv(CLEAN.encode(), try_parse_dates=True).reverse().write_parquet),
    "xlsx": written(lambda file: FRAME.to_excel(file, index=False, startrow=2)),
    "npz": written(
        lambda file: np.savez(
            file, **{k: np.array(v.tolist() if k != "time" else v) for k, v in FRAME.items()}
        )
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_form_reads_like_the_clean_file(name, write):
    path = write(VARIANTS[name])
    losses = read_predictions(path, time="time")
    assert losses.ours.tolist() == [0, 1, 0, 0, 1] and losses.truth.names == ("b", "café")
    assert read_predictions(path, time="time", loss="loss").ours.tolist() == FRAME.loss.tolist()
    if name in ("titles", "padded titles", "blank rows", "footer", "repeated header"):
        assert "rows_skipped" in codes(losses)


def test_chunks_do_not_change_the_result(write, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK_ROWS", 2)
    test_every_form_reads_like_the_clean_file("parquet", write)
    test_every_form_reads_like_the_clean_file("tabs", write)


@pytest.mark.parametrize(
    "content",
    [
        "loss\n0,5\n1,0\n0,25\n",
        "loss\n0.5\n1\n.25",
        "Run 4\nloss\n5e-1\n1\n25%\n",
        "0.5\n1\n0.25\n",
    ],
)
def test_single_columns(content, write):
    assert read_predictions(write(content), loss="loss").ours.tolist() == [0.5, 1, 0.25]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("y_true,y_pred\n", {}, "no rows"),
        (CLEAN, {"pred": "y_perd"}, "Did you mean 'y_pred'"),
        ("a,b\n1,1\n", {}, "`truth=` and `pred=`"),
        (CLEAN, {"pred": "y_true"}, "same column"),
        ("y_true,y_pred,y_pred\n1,1,0\n", {}, "2 columns named"),
        ("y_true,y_pred\n1,1\n0,\n1,0\n", {}, "missing value .* row 2"),
        ("y_true,y_pred,z\n1,1,3\n0,1\n1,0,3\n1,0,3\n", {}, "Row 3 .* 2 field"),
        ("y_true,y_pred\n1,1\n0,1,1\n1,0\n", {}, "Row 3 .* 3 field"),
        ('y_true,y_pred\n1,1\n0,"1\n1,0\n', {}, "never closed"),
        ("loss\n0.1\nNaN\n", {"loss": "loss"}, "missing value .* row 2"),
        ("loss\n0.1\n7\n", {"loss": "loss"}, "7.0 in row 2"),
        ('id,loss\na,"1,000"\n', {"loss": "loss"}, "thousands or decimals"),
        ("t,loss\n01/02/2024,0\n02/01/2024,1\n", {"loss": "loss", "time": "t"}, "`time_format=`"),
        ("t,loss\n2024-01-01,0\nsoon,1\n", {"loss": "loss", "time": "t"}, "'soon' in data row 2"),
        (bytes(range(256)), {}, "neither text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "Cannot read"),
        (written(lambda f: np.save(f, np.array([{}]))), {}, "never loaded"),
        (written(lambda f: np.savez(f, y_true=[1, 0, 1], y_pred=[1, 0])), {}, "should have 3 rows"),
    ],
)
def test_bad_tables_name_the_cause(content, options, message, write):
    with pytest.raises(sc.InputError, match=message):
        read_predictions(write(content), **options)


def test_a_time_format_settles_ambiguous_dates(write):
    path = write("t,loss\n01/02/2024,0\n02/01/2024,1\n")
    assert read_predictions(path, loss="loss", time="t", time_format="%d/%m/%Y").ours.tolist() == [
        1,
        0,
    ]


def test_times_order_rows_within_groups_and_report_gaps_and_duplicates(write):
    path = write("time,g,loss\n2,b,0.4\n99,a,0.2\n1,b,0.3\n1,a,0\n2,a,0.1\n")
    grouped = read_predictions(path, loss="loss", time="time", groups="g")
    assert grouped.ours.tolist() == [0, 0.1, 0.2, 0.3, 0.4] and codes(grouped) == {"time_gaps"}
    assert "duplicate_times" in codes(read_predictions(path, loss="loss", time="time"))
    assert codes(read_predictions(path, loss="loss")) == {"row_order"}


def test_claimed_sizes_are_refused_before_allocating(write, monkeypatch):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**8, 10**6)}
    )
    with pytest.raises(sc.InputError, match="claims the shape"):
        read_table(write(header.getvalue()), Columns())
    monkeypatch.setattr(limits, "UNPACKED", limits.Limit(10_000, "bytes when unpacked", ""))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("x.npy", bytes(10**6))
    for content in (gzip.compress(bytes(10**6)), archive.getvalue()):
        with pytest.raises(sc.InputError, match="when unpacked"):
            read_table(write(content), Columns())


@pytest.mark.parametrize(
    ("content", "states"),
    [
        ("0.9,0.1\n0.2,0.8\n", None),
        ("0.9 0.1\n0.2  0.8\n", None),
        ("0,1\n0.9,0.1\n0.2,0.8\n", ["0", "1"]),
        ("a,0.9,0.1\nb,0.2,0.8\n", ["a", "b"]),
        ("Weather\n\n;b;a\na;0,1;0,9\nb;0,8;0,2\n", ["a", "b"]),
        ("b,from,a,note\n0.1,a,0.9,x\n0.8,b,0.2,y\n", ["a", "b"]),
        (",1,2,All\n1,0.9,0.1,1\n2,0.2,0.8,1\nAll,1.1,0.9,2\n", ["1", "2"]),
        ("from,1,2\n1,0.9,0.1\n2,0.2,0.8\n", ["1", "2"]),
        ('"a","b"\n"a",0.9,0.1\n"b",0.2,0.8\n', ["a", "b"]),
        (written(lambda f: np.save(f, U)), None),
        (written(lambda f: sparse.save_npz(f, sparse.csr_array(U))), None),
    ],
)
def test_matrices(content, states, write):
    matrix, names, _ = read_matrix(write(content), Columns())
    assert matrix.tolist() == U and names == states


def test_an_id_column_is_not_taken_for_states(write):
    with pytest.raises(sc.InputError, match=r"Column 'id'.*looks like an id"):
        read_trajectories(write("id,s\n" + "".join(f"{i},a\n" for i in range(500))), "id")
    with pytest.raises(sc.InputError, match=r"Column 'id' has 5,000 states"):
        read_trajectories(write("id,s\n" + "".join(f"u{i},a\n" for i in range(5000))), "id")


def test_the_occupancy_header_is_one_field_short():
    data = sc.read_sequences(
        shared("streams/occupancy_datatest2.txt"), label="Occupancy", time="date"
    )
    assert data.x.shape == (9752, 5) and data.x[0, 0] == 21.76 and data.y.names == ("0", "1")
