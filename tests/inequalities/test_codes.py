import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqcert.inequalities import codes
from seqcert.inequalities.perturbation import Perturbation
from seqcert.nets.arithmetic.intervals import nearest_integers
from seqcert.nets.lattice import STEPS, WIDTHS, integer_nats

from support import GOLDEN_WORD, IID, NET_A, NET_B, LaidOut, golden, sample_of

LAYOUT = LaidOut(IID, 20_000, 0.05)


def test_golden_cell():
    net = NET_B.to_net()
    integers = np.concatenate(
        [j.ravel() for j in nearest_integers(net, dict.fromkeys(net.weights, 12)).values()]
    )
    fixed, (best, width) = (
        codes.bin_nats(integers, 0.25 / 2).sum(),
        codes.gaussian_code(integers, 0.25),
    )
    assert [fixed, best, width] == golden([61.9195, 60.4965, 10])
    bounds = [LAYOUT.rule(0, {"": nats + codes.GRID}).value() for nats in (fixed, best)]
    assert bounds == golden([0.00367515, 0.00360426])


def test_golden_automaton():
    assert codes.dfa_nats(5, 2, 2) == golden(19.7833)
    assert LAYOUT.rule(0, {"": codes.dfa_nats(5, 2, 2)}).value() == golden(0.00113830)


@pytest.mark.parametrize(
    ("srn", "expected"),
    [(NET_A, [0.341043, 85.8198, 0.00514590]), (NET_B, [0.000425929, 98.1895, 0.00576101])],
)
def test_golden_repaired_bound(srn, expected):
    trace, noise = srn.trace(sample_of(srn.to_net(), GOLDEN_WORD)), Perturbation(srn, 2**-7, 1)
    assert noise.injected == golden((0.166106, 0.130212))
    assert (
        not noise.flagged(trace, np.array([0])).any() and noise.flagged(trace, np.array([1])).all()
    )
    bound = LAYOUT.rule(0, {"KL": noise.divergence(2), "grid": codes.GRID}, posterior=True).value()
    assert [noise.deviation(trace.least_preactivation)[0], noise.divergence(2), bound] == golden(
        expected
    )


@pytest.mark.parametrize("srn", [NET_A, NET_B])
def test_extreme_perturbations_stay_within_the_repaired_deviation(srn):
    rng, noise = np.random.default_rng(0), Perturbation(srn, 2**-7, 1)
    words = rng.integers(2, size=(20, 50))
    allowed = noise.deviation(srn.trace(sample_of(srn.to_net(), words)).least_preactivation)
    for _ in range(50):
        block = np.outer(rng.normal(size=2), rng.normal(size=5))
        block *= noise.injected[0] / 2 / np.linalg.norm(block, 2)
        moved = srn.perturbed(
            np.r_[block[:, :2].ravel(), block[:, 2:4].ravel(), block[:, 4], np.zeros(6)]
        )
        assert (srn.deviation(moved, words) <= allowed).all()


@given(st.integers(0, 10**7), st.sampled_from(STEPS), st.sampled_from(WIDTHS))
def test_code_lengths_are_never_below_the_exact_ones(integer, step, width):
    with mpmath.workdps(80):
        near, far = ((integer + half) * mpmath.mpf(step) / width for half in (-0.5, 0.5))
        exact = -mpmath.log(mpmath.ncdf(-near) - mpmath.ncdf(-far))
    nats = codes.bin_nats(np.array([float(integer)]), step / width)[0]
    assert exact * (1 - 1e-13) <= nats <= exact * (1 + 1e-5) + 1e-3


def test_codes_are_sub_probabilities():
    assert 0.999 < np.exp(-codes.bin_nats(np.arange(-500, 501), 0.02)).sum() <= 1
    assert 0.999 < sum(math.exp(-integer_nats(k)) for k in range(-5000, 5001)) <= 1


def test_unequal_steps_pay_for_each_grid_point():
    integers = {
        "rnn.weight_ih_l0": np.ones(3),
        "rnn.bias_ih_l0": np.ones(3),
        "fc.weight": np.ones(3),
    }
    for steps, grids in (((1, 1, 1), 1), ((1, 1, 2), 2), ((1, 2, 2), 3)):
        nats = codes.lattice_nats(integers, dict(zip(integers, steps, strict=True)))
        assert nats["steps and prior widths"] == pytest.approx(grids * codes.GRID + math.log(3))
