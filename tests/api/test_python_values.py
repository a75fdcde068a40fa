"""Arguments as Python users pass them, and warnings as they expect them."""

import warnings
from fractions import Fraction

import numpy as np
import pytest

import seqcert as sc
from seqcert import bounds, markov

from stored_inputs import trained
from support import IID, U, codes

LOSSES = np.random.default_rng(0).random(400) < 0.1
RESCALED = markov.from_kernel([[0.33, 0.66], [0.5, 0.5]])
# Each takes one number, and works with the value beside it.
CALLS = {
    "observed": (lambda v: bounds.invert_rate(v, 0.05), 0.125),
    "cost": (lambda v: bounds.invert_rate(0.1, v, 0.5), 0.125),
    "rate": (lambda v: bounds.rate(0.1, v, 0.5), 0.25),
    "confidence": (lambda v: sc.holdout(LOSSES, confidence=v).to_json(), 0.875),
    "max_risk": (lambda v: sc.holdout(LOSSES, max_risk=v).to_json(), 0.25),
    "candidates": (lambda v: sc.holdout(LOSSES, candidates=v).to_json(), 2),
    "size_cap": (
        lambda v: sc.holdout(LOSSES, dependence=sc.Groups(range(400), size_cap=v)).to_json(),
        2,
    ),
    "gap": (lambda v: sc.holdout(LOSSES, dependence=markov.declared(gap=v)).to_json(), 0.5),
    "mixing_time": (lambda v: markov.declared(mixing_time=v).record, 3),
    "start_variance": (lambda v: markov.from_arma([0.5], start_variance=v).beta(3), 2),
    "divergence": (lambda v: bounds.theorem_p(LOSSES, v, IID), 2),
    "complexity": (lambda v: bounds.Complexity(v).rademacher, 0.5),
    "radius": (lambda v: bounds.linear_complexity(np.eye(3), radius=v).value, 2),
    **{
        f"certify {name}": (
            lambda v, name=name: sc.certify(
                **trained(IID, rows=200), data="training", method="counting", **{name: v}
            ).to_json(),
            value,
        )
        for name, value in {"candidates": 2, "seed": 3, "jobs": 1, "max_risk": 0.25}.items()
    },
}


@pytest.mark.parametrize("name", CALLS)
def test_any_real_scalar_is_that_number_and_nothing_else_is(name):
    call, value = CALLS[name]
    kinds = [np.float16, np.float32, np.float64, np.array, Fraction] + [np.int64] * (value >= 1)
    assert all(call(kind(value)) == call(value) for kind in kinds)
    for wrong in (str(value), [value, value], -2):
        with pytest.raises(sc.InputError):
            call(wrong)


def test_lists_of_tensors():
    import torch

    losses = torch.tensor(LOSSES, dtype=torch.float32, requires_grad=True)
    assert sc.holdout(list(losses)) == sc.holdout(list(losses.bfloat16())) == sc.holdout(LOSSES)
    inputs = trained(IID, rows=200)
    x = list(torch.tensor(inputs["x"], requires_grad=True))
    tensors = {**inputs, "x": x, "y": list(torch.tensor(inputs["y"]))}
    assert sc.certify(**tensors, data="holdout") == sc.certify(**inputs, data="holdout")
    assert bounds.invert_rate(torch.tensor(0.125), 0.05) == bounds.invert_rate(0.125, 0.05)
    for wrong in ([losses[:3], losses[3:]], list(losses)):
        with pytest.raises(sc.InputError):
            sc.certify(**{**inputs, "x": wrong}, data="holdout")


def test_a_target_is_checked_and_planned_for_on_training_data():
    with pytest.raises(sc.InputError, match="max_risk"):
        sc.certify(**trained(IID), data="training", max_risk=7)
    for method, target in (("counting", 0.13), ("margin", 0.2)):
        request = {"data": "training", "method": method, "max_risk": target}
        certificate = sc.certify(**trained(IID), **request)
        needed = certificate.diagnostics.plan.even_odds
        assert certificate.bound > target and "mixing time" not in str(certificate)
        assert sc.certify(**trained(IID, rows=needed), **request).bound == pytest.approx(
            target, abs=0.012
        )


@pytest.mark.parametrize(
    "call",
    [
        lambda: sc.holdout(np.arange(400) < 100, dependence=IID),
        lambda: sc.holdout(LOSSES, side="lower", max_risk=0.2),
        lambda: sc.holdout(LOSSES, spelling="loose"),
        lambda: sc.holdout(LOSSES, dependence=sc.Groups(range(400), size_cap=3)),
        lambda: markov.declared(mixing_time=3, least_mass=0.1),
        lambda: sc.certify(**trained(IID), data="holdout"),
        lambda: sc.certify(**trained(IID), data="training"),
        lambda: sc.compare(**trained(RESCALED)),
        lambda: markov.from_kernel([[0.33, 0.66], [0.5, 0.5]]),
        lambda: bounds.strands(IID, 100, lag=5),
        lambda: sc.check(sc.holdout(LOSSES, dependence=IID), dependence=markov.from_kernel(U)),
    ],
)
def test_each_warning_of_a_result_is_raised_once_at_the_caller(call):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        result = call()
    assert codes(result) and [str(w.message) for w in raised] == list(map(str, result.warnings))
    assert {(w.category, w.filename) for w in raised} == {(sc.SeqcertWarning, __file__)}
