import numpy as np
import pytest

import seqcert as sc
from seqcert.io import numpy_files
from seqcert.issuing.sampling import sampling_doubts
from seqcert.train.job import blank_net

from support import codes, shared


def read(tmp_path, text, **options):
    (tmp_path / "data").write_text(text)
    return sc.read_sequences(tmp_path / "data", **options)


def words_of(data):
    return [
        "".join(data.symbols[s] for s in row[:n])
        for row, n in zip(data.x, data.lengths, strict=True)
    ]


def labels_of(data):
    return data.y and [data.y.names[code] for code in data.y.codes]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("3 2\n3 0 1 1\n0\n1 1\n", None),
        ("3 2\n1 3 0 1 1\n0 0\n1 1 1\n", ["1", "0", "1"]),
        ("011\tTRUE\n\tFALSE\n1\tTRUE\n", ["TRUE", "FALSE", "TRUE"]),
        ("id,word,label\n1,011,x\n2,,y\n3,1,x\n", ["x", "y", "x"]),
    ],
)
def test_word_layouts(text, labels, tmp_path):
    data = read(tmp_path, text)
    assert words_of(data) == ["011", "", "1"] and labels_of(data) == labels


def test_ts_keeps_channels_and_lengths(tmp_path):
    data = read(tmp_path, "#c\n@problemName p\n@classLabel true a b\n@data\n1,2,3:4,5,6:b\n7:8:a\n")
    assert data.x.tolist() == [[[1, 4], [2, 5], [3, 6]], [[7, 8], [0, 0], [0, 0]]]
    assert data.lengths.tolist() == [3, 1] and labels_of(data) == ["b", "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5 2\n3 0 1 1\n1 1\n", "announces 5"),
        ("3 2\n3 0 1 1\n1 1\n4 1\n", "Line 4"),
        ("@problemName p\n@classLabel true a\n@data\n1,?,2:a\n", "missing value"),
        ("a,b,c,label\n1,x,y,0\n2,x,y,1\n", "hold no numbers: b, c"),
    ],
)
def test_bad_files(text, message, tmp_path):
    with pytest.raises(sc.InputError, match=message):
        read(tmp_path, text)


def test_windows_end_at_their_label_and_stay_inside_groups(tmp_path):
    text = "t,g,a,b,y\n3,p,3,30,1\n1,p,1,10,0\n2,p,2,20,0\n1,q,4,40,0\n2,q,5,50,1\n"
    (tmp_path / "data").write_text(text)
    data = sc.read_sequences(tmp_path / "data", window=2, time="t", groups="g")
    assert data.x.tolist() == [[[1, 10], [2, 20]], [[2, 20], [3, 30]], [[4, 40], [5, 50]]]
    assert labels_of(data) == ["0", "1", "1"]


def test_large_stored_arrays_are_mapped_not_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(numpy_files, "_MAPPED_BYTES", 100)
    x = np.random.default_rng(0).random((50, 4, 2))
    np.savez(tmp_path / "data.npz", y=np.arange(50) % 2, x=x)
    data = sc.read_sequences(tmp_path / "data.npz")
    assert isinstance(data.x.base, np.memmap) and (data.x == x).all()


@pytest.mark.parametrize(
    ("name", "shape", "classes", "doubts"),
    [
        ("surnames.csv", (20_050, 20), 18, {"class_blocks", "duplicates"}),
        ("splice.csv", (3190, 60), 3, {"class_blocks", "duplicates"}),
        ("pendigits.csv", (10_992, 8, 2), 10, set()),
        ("JapaneseVowels_TRAIN.ts", (270, 26, 12), 9, {"class_blocks"}),
        ("ItalyPowerDemand_TEST.ts", (1029, 24, 1), 2, set()),
        ("mlregtest_SP.4.2.1_Training.txt", (10_000, 19), 2, {"class_blocks", "class_balanced"}),
        ("stamina_16_training.txt", (810,), 2, {"duplicates"}),
    ],
)
def test_real_files(name, shape, classes, doubts):
    data = sc.read_sequences(shared(f"sequences/{name}"))
    assert data.x.shape[: len(shape)] == shape and len(data.y.names) == classes
    found = {
        notice.code
        for notice in sampling_doubts(blank_net(data, "gru", 1, None, None).sample(data))
    }
    assert found == doubts and codes(data) <= {"label_assumed", "header_assumed"}


def test_pautomac_has_no_labels():
    data = sc.read_sequences(shared("sequences/pautomac3.train"))
    assert len(data) == 20_000 and data.y is None and data.symbols == ("0", "1", "2", "3")
