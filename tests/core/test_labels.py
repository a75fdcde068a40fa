import numpy as np
import pandas as pd
import polars as pl
import pytest

import seqcert as sc

from support import IID, codes


def errors(truth, predicted, **options):
    result = sc.holdout(y_true=truth, y_pred=predicted, dependence=IID, **options)
    return round(result.empirical * result.n)


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        ([1, 0, 1], [1.0, 0.0, 0.0]),
        (["1", "0", "1"], ["1.0", "0,0", " 0"]),
        (["Yes", "No", "Yes"], ["yes ", "NO", "no"]),
        ([True, False, True], [1, 0, 0]),
        (["café", "b", "b"], ["cafe\u0301", "b", "café"]),
        (pd.Series(["a", "b", "a"], dtype="category"), pl.Series(["a", "b", "b"])),
        ([2**60, 2**60 + 1, 2**60], [2**60, 2**60 + 1, 2**60 + 1]),
    ],
)
def test_spellings_of_one_label_agree(truth, predicted):
    assert errors(truth, predicted) == 1


def test_torch_values():
    import torch

    assert errors(torch.tensor([1, 0, 1]), torch.tensor([[1.0], [1], [1]], requires_grad=True)) == 1


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        ([0, 1, 1], [0.2, 0.9, 1.0], "probabilities"),
        (["cat", "dog"], [0, 1], "share no label"),
        ([0, 1], [0, np.nan], "missing value .* row 2"),
        (["a", None], ["a", "a"], "missing value"),
        (pd.array([1, pd.NA], dtype="Int64"), [1, 1], "missing value"),
        ([0, 1], [0, 1, 1], "2 rows but"),
        ([0, 1], [[0.1, 0.9], [1, 0]], "one value per row"),
        (["a", "A", "b"], ["A", "A", "b"], "letter case"),
    ],
)
def test_unclear_labels_are_refused(truth, predicted, message):
    with pytest.raises(sc.InputError, match=message):
        errors(truth, predicted)


def test_the_user_settles_letter_case():
    columns = ["a", "A", "b"], ["A", "A", "b"]
    assert (errors(*columns, spelling="exact"), errors(*columns, spelling="loose")) == (1, 0)


def test_shifted_class_numbers_are_pointed_out():
    assert "unmatched_labels" in codes(sc.holdout(y_true=[1, 2], y_pred=[0, 1], dependence=IID))


def test_near_misses_in_spelling_are_pointed_out():
    result = sc.holdout(y_true=["walk.", "walk"], y_pred=["walk", "walk"], dependence=IID)
    assert result.empirical == 0.5 and "similar_labels" in codes(result)
