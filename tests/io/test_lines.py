"""Every line of a file is a row or is counted, and every choice is named."""

import re

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc
from seqcert._core.reading import Columns
from seqcert.io import source
from seqcert.io.tables import delimited, opening
from seqcert.io.tables.opening import read_table

from support import DEMO_NET, codes, random_net, written

TOKENS = "token\ty_true\ty_pred\n" + "".join(
    f"{token}\t0\t{wrong}\n" for token, wrong in zip('a"bc"d', [0, 1, 1, 1, 0, 0], strict=True)
)


def test_stray_quotation_marks_swallow_no_rows(write):
    with pytest.raises(sc.InputError, match=r"Row 3 .* joins 4 lines.*quotes=False"):
        sc.read_predictions(write(TOKENS))
    assert sc.read_predictions(write(TOKENS), quotes=False).ours.tolist() == [0, 1, 1, 1, 0, 0]
    assert len(sc.read_predictions(write(TOKENS), quotes=True)) == 3


CELLS = ["a", "b c", " d ", '"e,f"', '"g""h"', '"i\nj"', '5" disk', "é", ""]
LINES = st.one_of(
    st.tuples(st.sampled_from("01"), st.sampled_from(CELLS), st.sampled_from("01")),
    st.sampled_from(["", ",,", "y_true,note,y_pred"]),
)


@given(st.lists(LINES, max_size=60), st.integers(80, 400), st.integers(1, 60), st.integers(1, 90))
def test_no_line_is_lost_wherever_the_blocks_end(write, monkeypatch, lines, piece, tail, room):
    monkeypatch.setattr(source, "_PIECE", piece)
    monkeypatch.setattr(delimited, "_TAIL", tail)
    monkeypatch.setattr(opening, "_KEPT_CELLS", room)
    monkeypatch.setattr(opening, "_START_CELLS", 9)
    lines = [("0", "a", "0"), ("1", "a", "1")] * 3 + lines
    body = "".join((line if isinstance(line, str) else ",".join(line)) + "\n" for line in lines)
    rows = sc.read_predictions(write("y_true,note,y_pred\n" + body))
    assert rows.ours.tolist() == [row[0] != row[2] for row in lines if isinstance(row, tuple)]
    said = "".join(w.message for w in rows.warnings if w.code == "rows_skipped")
    assert len(rows) + sum(map(int, re.findall(r"[0-9]+", said))) == body.count("\n")


def test_a_fault_in_a_late_block_names_its_row(write, monkeypatch):
    monkeypatch.setattr(source, "_PIECE", 100)
    monkeypatch.setattr(delimited, "_TAIL", 20)
    with pytest.raises(sc.InputError, match="Row 303 "):
        sc.read_predictions(write("y_true,y_pred\n\n" + "1,1\n" * 300 + "1\n" + "1,1\n" * 300))


@pytest.mark.parametrize(
    ("content", "options", "rows", "said"),
    [
        ("0\n" + "0.5\n1\n" * 5, {}, 11, {"header_assumed"}),
        ("0\n" + "0.5\n1\n" * 5, {"header": True}, 10, set()),
        ("# y_true y_pred\n1.0e+00 1.0e+00\n0.0e+00 1.0e+00\n", {}, 2, set()),
        ("y_true,y_pred\n" + "a,1,0\nb,0,1\nc,1,1\n", {}, 3, {"row_names_assumed"}),
        ("rowIndex,y_true,y_pred\n" + "1,1,0\n2,0,1\n" * 3, {}, 6, {"rows_repeated"}),
    ],
)
def test_choices_are_named(content, options, rows, said, write):
    read = sc.read_predictions(write(content), **options)
    assert (len(read), codes(read)) == (rows, said)


@pytest.mark.parametrize("empty", ['""', "NaN", "NA"])
def test_a_missing_loss_is_refused_in_a_single_column(empty, write):
    with pytest.raises(sc.InputError, match=r"missing value .* row 2"):
        sc.read_predictions(write(f"loss\n0\n{empty}\n1\n"), loss="loss")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    return book


def test_the_sheet_is_visible_and_named(write):
    header = ["y_true", "y_pred"]
    book = workbook(old=[header, [1, 1]], notes=[["Read me"]], new=[header, [1, 0], [0, 0]])
    file = write(written(book.save))
    rows = sc.read_predictions(file)
    assert len(rows) == 2 and "'new'" in rows.warnings[0].message
    assert len(sc.read_predictions(file, sheet="old")) == 1
    with pytest.raises(sc.InputError, match="old, notes, new"):
        sc.read_predictions(file, sheet="newer")


def test_a_workbook_keeps_its_text_and_its_digits(write):
    word, loss = "1" * 25, 0.12345678901234
    file = write(written(workbook(a=[["word", "loss"], [word, loss], ["01", 1]]).save))
    table = read_table(file, Columns())
    assert table.text("word").to_list() == [word, "01"] and table.numbers("loss")[0] == loss


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(write):
    book = workbook(a=[["y_true", "y_pred"], [1, 1]])
    book["a"]["XFD1048576"] = "x"
    with pytest.raises(sc.InputError, match="empty cells"):
        sc.read_predictions(write(written(book.save)))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_folder_is_read_in_name_order(kind, write):
    for part in (10, 2, 1):
        frame = pl.DataFrame({"loss": [part / 100, part / 10]})
        write(written(getattr(frame, f"write_{kind}")), f"out/part-{part}.{kind}")
    write("", "out/_SUCCESS")
    folder = write("crc", "out/.part-1.crc").parent
    rows = sc.read_predictions(folder, loss="loss")
    assert rows.ours.tolist() == [0.01, 0.1, 0.02, 0.2, 0.1, 1] and codes(rows) == {"part_files"}
    write("a,b\n1,2\n", "out/summary.csv")
    with pytest.raises(sc.InputError, match="only the parts of one table"):
        sc.read_predictions(folder, loss="loss")


@pytest.mark.parametrize(
    ("content", "options", "moves", "said"),
    [
        ("a b a b\nb a\na b b\n", {}, 6, "lines_assumed"),
        ("V1,V2,V3\na,b,a\nb,a,NA\nb,NA,b\n", {"state": "V"}, 3, "states_skipped"),
        ("s\n0\n1\n-1\n1\n0\n0\n", {"state": "s", "ignore": -1}, 3, "states_skipped"),
        ("s\n0\n1\n-1\n1\n0\n0\n", {"state": "s"}, 5, "placeholder_labels"),
        ("g,s\nx,0\ny,1\nx,\ny,0\nx,1\nx,1\n", {"state": "s", "groups": "g"}, 2, "states_skipped"),
    ],
)
def test_no_move_is_counted_across_a_gap(content, options, moves, said, write):
    read = sc.read_trajectories(write(content), **options)
    pieces = 1 if read.groups is None else len(sc.Groups(read.groups).sizes)
    assert len(read.states) - pieces == moves and said in codes(read)


def test_counts_with_a_mark_between_their_thousands(write):
    file = write("9.000;1.000\n500;8.500\n")
    with pytest.raises(sc.InputError, match="decimal="):
        sc.read_kernel(file)
    assert np.allclose(sc.read_kernel(file, decimal=",").source.kernel[1], [1 / 18, 17 / 18])


def test_words_without_a_header_are_all_read(write):
    data = sc.read_sequences(write("0001\n01\n10\n"), unlabelled_for=sc.load(DEMO_NET))
    assert data.lengths.tolist() == [4, 2, 2] and "header_assumed" in codes(data)


GRU = random_net(np.random.default_rng(0), [{"cell": "gru"}], inputs=1, outputs=2)
STEPS = [[0.5, -1.5, 2.5], [1.5, 0.25], [-2.5]]
PADDED = np.array([row + [np.nan] * (3 - len(row)) for row in STEPS])
WIDE = pd.DataFrame(np.column_stack([[0, 1, 0], PADDED]))


@pytest.mark.parametrize(
    "content",
    [
        WIDE.to_csv(sep="\t", header=False, index=False, na_rep="NaN"),
        WIDE.set_axis(["label", "t1", "t2", "t3"], axis=1).to_csv(index=False),
        written(lambda file: np.savez(file, x=PADDED[:, :, None], y=[0, 1, 0])),
        "@classLabel true 0 1\n@data\n0.5,-1.5,2.5:0\n1.5,0.25,?:1\n-2.5,NaN,NaN:0\n",
    ],
    ids=["ucr", "csv", "npz", "ts"],
)
def test_trailing_nan_is_padding_and_the_label_is_no_step(content, write):
    expected = GRU.scores([np.array(row)[:, None] for row in STEPS])
    for model in (None, GRU):
        assert np.allclose(
            GRU.scores(sc.read_sequences(write(content), unlabelled_for=model)), expected
        )


def test_nan_inside_a_sequence_is_refused():
    with pytest.raises(sc.InputError):
        GRU.predict(np.array([[[1.5], [np.nan], [2.5]]]))


def test_an_unused_array_and_a_second_label_column_are_named(write):
    arrays = written(lambda file: np.savez(file, x=np.eye(2), y=[0, 1], seq_len=[1, 2]))
    assert "seq_len" in sc.read_sequences(write(arrays)).warnings[0].message
    table = sc.read_sequences(write("word,class,y_true\nab,0,1\nba,1,0\n"), text="word")
    assert "'class' was taken as the label, and not 'y_true'" in table.warnings[0].message


def test_sequences_of_no_steps_are_refused(write):
    with pytest.raises(sc.InputError, match="shape"):
        sc.read_sequences(write(written(lambda f: np.savez(f, x=np.zeros((10**8, 0, 2))))))


@pytest.mark.parametrize(
    ("last", "value"), [("1.234.567", 12345), ('"0,500"', 12345), ("0.5", 12.345)]
)
def test_the_whole_column_decides_what_its_marks_mean(last, value, write):
    table = read_table(write("x,y\n" + "12.345,0\n" * 3000 + f"{last},0\n"), Columns())
    assert set(table.numbers("x")[:-1]) == {value}


@pytest.mark.parametrize("other", [pl.Datetime("ns"), pl.Datetime("us", "UTC")], ids=str)
def test_parts_whose_times_differ_in_type_are_refused(other, write):
    for name, kind in (("a", pl.Datetime("us")), ("b", other)):
        column = pl.Series([1], dtype=kind)
        part = write(written(pl.DataFrame({"t": column, "loss": 0}).write_parquet), f"out/{name}")
    with pytest.raises(sc.InputError, match="one type"):
        sc.read_predictions(part.parent, loss="loss", time="t")


def test_a_hash_is_a_comment_only_above_the_table(write):
    rows = sc.read_predictions(write("# token y_true y_pred\na O O\n# O B\nb B B\n"))
    assert rows.ours.tolist() == [0, 1, 0]
    with pytest.raises(sc.InputError, match="Row 4"):
        sc.read_predictions(write("y_true y_pred\n" + "1 0\n1 1\n# 1 1\n" + "1 1\n" * 9))


@pytest.mark.parametrize(
    "content",
    [
        "x1,x2,y\n" + "0.5,1.5,other\n0.5,2.5,target\n" * 3,
        "w,y\n" + "tax,0\ntext,1\nexit,1\n" * 2,
        "1,0.5,,\n" + "0,0.5,1.5,2.5\n" * 5,
    ],
)
def test_a_row_of_data_is_taken_for_no_header_or_title(content, write):
    assert len(sc.read_sequences(write(content))) == 6


@pytest.mark.parametrize(
    "content",
    [
        "y_true,y_pred\n------,------\n{}",
        "| y_true | y_pred |\n|:---|---:|\n{}",
        " y_true | y_pred\n--------+--------\n{}(2000 rows)\n",
        "y_true;y_pred\n{}Summe;1000\n",
    ],
)
def test_rules_and_totals_are_no_rows(content, write):
    row = re.sub("y_[a-z]+", "{}", content.split("\n")[0]) + "\n"
    rows = sc.read_predictions(write(content.format((row.format(1, 1) + row.format(0, 1)) * 1000)))
    assert (len(rows), rows.ours.mean(), codes(rows)) == (2000, 0.5, {"rows_skipped"})


@pytest.mark.parametrize("cell", ["#DIV/0!", "=1/2"])
def test_cells_without_a_value_are_counted(cell, write):
    file = write(written(workbook(a=[["loss"], [0], [1], [cell]]).save))
    assert "1 cell(s)" in sc.read_predictions(file, loss="loss").warnings[0].message


def test_steps_in_columns_are_taken_by_their_numbers(write):
    read = sc.read_trajectories(write("t1,t10,t2\n" + "0,2,1\n" * 2), "t")
    assert read.states.codes.tolist() == [0, 1, 2] * 2
