"""Spellings that may be two codes never become one in silence."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc

from support import DEMO_NET, IID, codes, random_net, written

TWO_CODES = [("01", "1"), ("250.1", "250.10"), ("Aa", "AA"), ("1e3", "1000"), ("True", "1")]
FORMATS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "xlsx": lambda frame: written(lambda file: frame.to_excel(file, index=False)),
    "parquet": lambda frame: written(pl.DataFrame(frame.to_dict("list")).write_parquet),
    "json": lambda frame: frame.to_json(orient="records", lines=True),
    "npz": lambda frame: written(lambda file: np.savez(file, **frame.to_dict("list"))),
}


def error_of(rows):
    return sc.holdout(rows, dependence=IID).empirical


@pytest.mark.parametrize("kind", [*FORMATS, "frame"])
@pytest.mark.parametrize(("first", "second"), TWO_CODES)
def test_two_codes_are_refused_in_every_format(first, second, kind, write):
    frame = pd.DataFrame({"y_true": [first, second] * 5, "y_pred": [first] * 10})
    file = write(FORMATS[kind](frame)) if kind in FORMATS else frame
    with pytest.raises(sc.InputError, match="spelling="):
        sc.read_predictions(file)
    assert error_of(sc.read_predictions(file, spelling="exact")) == 0.5
    assert error_of(sc.read_predictions(file, spelling="loose")) == 0


@pytest.mark.parametrize(("first", "second"), TWO_CODES)
def test_two_codes_are_refused_in_every_role(first, second):
    names = [first, second, second, first] * 50
    roles = {
        "classes": lambda **s: len(
            sc.holdout(y_true=names, y_pred=names, dependence=IID, per_class=True, **s).per_class
        ),
        "states": lambda **s: len(sc.markov.from_trajectory(names, **s).source.states),
        "groups": lambda **s: len(sc.Groups(names, **s).sizes),
    }
    for count in roles.values():
        with pytest.raises(sc.InputError, match="spelling="):
            count()
        assert count(spelling="exact") == 2


def test_a_doubt_that_changes_no_answer_is_not_refused():
    labels = ["01", "1", "2"] * 10
    assert (
        sc.holdout(y_true=labels, y_pred=["01", "1", "1"] * 10, dependence=IID).empirical == 1 / 3
    )


@pytest.mark.parametrize(
    ("truth", "predicted"), [("1", "1.0"), (" cat ", "cat"), ("Cat", "CAT"), ("1", "True")]
)
def test_what_surely_means_one_label_is_merged(truth, predicted):
    result = sc.holdout(y_true=[truth, "0"] * 9, y_pred=[predicted, "0"] * 9, dependence=IID)
    assert result.empirical == 0 and "labels_merged" not in codes(result)


@pytest.mark.parametrize("other", ["01", "1,000", "1.000", "1E0", "+1"])
def test_a_prediction_with_other_digits_is_merged_with_a_warning(other):
    result = sc.holdout(y_true=["1", "2"] * 9, y_pred=[other, "2"] * 9, dependence=IID)
    assert result.empirical == 0 and "labels_merged" in codes(result)


NAMES = st.sampled_from(["1", "01", "1.10", "1.1", "a", "A", "Aa", "AA", "2"])


@given(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=12))
def test_a_mistake_between_two_true_labels_is_never_hidden(pairs):
    truth, predicted = zip(*pairs, strict=True)
    mistakes = [t != p and p in truth for t, p in pairs]
    try:
        result = sc.holdout(y_true=truth, y_pred=predicted, dependence=IID)
    except sc.InputError:
        return
    assert result.empirical >= np.mean(mistakes) - 1e-12


def test_a_model_s_classes_are_matched_exactly():
    net = sc.load(DEMO_NET, classes=["01", "1"])
    x = np.random.default_rng(0).integers(2, size=(60, 8))
    y = np.array(["01", "1"])[sc.load(DEMO_NET).predict(x).astype(int)]
    assert len(set(y)) == 2
    assert sc.certify(net, x, y, data="holdout", dependence=IID).empirical == 0
    with pytest.raises(sc.InputError, match="spelling="):
        sc.certify(sc.load(DEMO_NET), x, y, data="holdout", dependence=IID)


def test_a_kernel_s_states_may_differ_by_case(write):
    kernel = sc.read_kernel(write(",A,a\na,0.1,0.9\nA,0.8,0.2\n")).source
    assert list(kernel.states) == ["a", "A"]
    assert np.allclose(kernel.kernel, [[0.9, 0.1], [0.2, 0.8]])


def test_other_encodings_must_be_named(write):
    file = write(("y_true,y_pred\n" + "カ,カ\nカ,ニ\n" * 20).encode("shift_jis"))
    with pytest.raises(sc.InputError, match="encoding="):
        sc.read_predictions(file)
    rows = sc.read_predictions(file, encoding="shift_jis")
    assert rows.truth.names == ("カ", "ニ") and error_of(rows) == 0.5
    western = write("y_true,y_pred\ncafé,café\nthé,café\n".encode("cp1252"))
    assert codes(sc.read_predictions(western)) == {"encoding_assumed"}


def test_na_is_a_name_only_on_request(write):
    file = write("g,loss\n" + "NA,0\nEU,1\n" * 5)
    with pytest.raises(sc.InputError, match="spelling='exact'"):
        sc.read_predictions(file, loss="loss", groups="g")
    rows = sc.read_predictions(file, loss="loss", groups="g", spelling="exact")
    assert len(sc.Groups(rows.groups).sizes) == 2


@pytest.mark.parametrize("mark", ["-100", "-1", "None", "?", "1:?", "#DIV/0!", "unknown"])
def test_marks_for_no_value_are_named(mark):
    labels = {"y_true": ["0", "1", mark, "1"] * 9, "y_pred": ["0", "0", "0", "1"] * 9}
    marked = sc.holdout(**labels, dependence=IID)
    assert any(w.code == "placeholder_labels" and mark in w.message for w in marked.warnings)
    without = sc.holdout(**labels, dependence=IID, ignore=mark)
    assert (without.n, without.empirical) == (27, 1 / 3)
    assert "placeholder_labels" not in codes(without)


def test_minus_one_beside_one_is_a_class():
    result = sc.holdout(y_true=[-1, 1] * 9, y_pred=[1, 1] * 9, dependence=IID)
    assert "placeholder_labels" not in codes(result)


@pytest.mark.parametrize(("ignored", "kept"), [("x", "X"), ("250.00", "250")])
def test_ignoring_one_name_never_drops_or_stands_for_another(ignored, kept):
    labels = {"y_true": [ignored, kept, "b"] * 9, "y_pred": [ignored, ignored, "b"] * 9}
    with pytest.raises(sc.InputError, match="spelling="):
        sc.holdout(**labels, dependence=IID, ignore=ignored)
    assert sc.holdout(**labels, dependence=IID, ignore=ignored, spelling="exact").empirical == 0.5


def test_ignoring_a_state_leaves_its_other_case():
    chain = sc.markov.from_trajectory(list("AAbbAa") * 30, ignore="a").source
    assert chain.states == ("A", "b")


@pytest.mark.parametrize(
    ("mark", "given"), [("-1.000000e+02", np.array(-100)), ("", "NaN"), ("None", "none")]
)
def test_an_ignored_value_finds_its_one_spelling(mark, given):
    result = sc.holdout(y_true=[mark, "1"] * 9, y_pred=[1] * 18, dependence=IID, ignore=given)
    assert (result.n, result.empirical) == (9, 0)


def test_bytes_and_large_numbers_are_not_blurred():
    labels = {"y_true": [b"\xe9", b"\xe8"], "y_pred": [b"\xe8", b"\xe9"]}
    assert sc.holdout(**labels, dependence=IID).empirical == 1
    with pytest.raises(sc.InputError, match="too large"):
        sc.Groups(pl.Series([2**53, 2**53 + 1, None]))


def test_classes_that_may_be_numbered_from_one_are_named():
    net = random_net(np.random.default_rng(0), outputs=3)
    result = sc.certify(net, np.eye(3), [1, 2, 2], data="holdout", dependence=IID)
    assert "class_order_assumed" in codes(result)


def test_states_that_look_alike_are_named():
    assert "similar_labels" in codes(sc.markov.from_trajectory(["ok", "ok", "ok.", "down"] * 30))
