"""The hold-out bound from dbar."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc
from seqcert import markov
from seqcert.inequalities.tails import invert_contraction, invert_rate

from support import random_kernel

fractions, costs, dbars = st.floats(0, 0.99), st.floats(1e-9, 1), st.floats(0, 0.9999)


def growth(z, risk, dbar):
    """r, as the top eigenvalue of the recursion's matrix."""
    top, product = 1 - z * risk, dbar * z * z * risk * (1 - risk)
    return (top + dbar + ((top - dbar) ** 2 + 4 * product) ** 0.5) / 2


def exact_rate(observed, risk, dbar):
    with mpmath.workdps(50):
        risk, dbar = mpmath.mpf(risk), mpmath.mpf(dbar)

        def exponent(log_tilt):
            tilt = mpmath.exp(log_tilt)
            return -tilt * observed - mpmath.log(growth(-mpmath.expm1(-tilt), risk, dbar))

        low, high = mpmath.mpf(-25), mpmath.mpf(4.5)
        for _ in range(30):
            grid = mpmath.linspace(low, high, 9)
            best = max(range(9), key=lambda i: exponent(grid[i]))
            low, high = grid[max(0, best - 1)], grid[min(8, best + 1)]
        return exponent(grid[best])


@given(fractions, costs, dbars)
def test_it_is_never_below_the_exact_root_and_close_to_it(observed, cost, dbar):
    if (bound := invert_contraction(observed, cost, dbar)) < 1:
        assert exact_rate(observed, bound, dbar) >= cost
    if bound < 0.999:
        assert exact_rate(observed, max(observed, bound * (1 - 1e-6)), dbar) <= cost


@given(fractions, costs, dbars)
def test_it_is_no_better_than_the_two_state_chain_allows_and_grows_with_dbar(observed, cost, dbar):
    bound = invert_contraction(observed, cost, dbar) * (1 + 1e-9)
    assert invert_rate(observed, cost, dbar) <= bound
    assert bound <= invert_contraction(observed, cost, (1 + dbar) / 2) * (1 + 1e-8)
    assert invert_contraction(observed, cost, 0) == pytest.approx(invert_rate(observed, cost))


@given(st.integers(0, 10**6), st.integers(2, 5), st.floats(0.01, 1), st.integers(1, 40))
def test_the_moment_of_any_chain_is_below_the_power(seed, states, z, steps):
    rng = np.random.default_rng(seed)
    stay = rng.choice([0, 0.8])
    chain = markov.from_kernel(
        stay * np.eye(states) + (1 - stay) * random_kernel(rng, states)
    ).source
    losses = rng.random(states).round(rng.choice([0, 3]))
    tilted = np.linalg.matrix_power((1 - z) ** losses[:, None] * chain.kernel, steps)
    limit = growth(z, min(1, chain.stationary @ losses), chain.dbar(1)) ** steps
    assert (chain.stationary @ tilted).sum() <= limit * (1 + 1e-9) + 1e-15


def test_margins_at_a_mixing_time_and_for_a_fitted_chain():
    losses = np.arange(200_000) % 20 == 0
    path = markov.from_kernel(0.9 * np.eye(3) + 0.1 / 3).simulate(len(losses), seed=1)
    declared = sc.holdout(losses, dependence=markov.declared(mixing_time=10))
    fitted = sc.holdout(losses, dependence=markov.from_trajectory(path))
    assert [declared.bound, fitted.bound] == pytest.approx([0.0568, 0.0560], abs=5e-5)
    assert [declared.terms[key] for key in ("rule", "lag", "dbar")] == ["dobrushin", 10, 0.5]
    assert 20_000 * exact_rate(0.05, declared.bound, 0.5) == pytest.approx(math.log(20))
    assert fitted.budget == pytest.approx({"upper limit": 0.04, "fitted chain": 0.01})
