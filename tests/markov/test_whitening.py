"""Linear processes whose stationary covariance float64 cannot hold."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import seqcert as sc
from seqcert import markov
from seqcert.markov.whitening import whitened

from support import assert_covers

LOW_PASS = signal.bessel(4, 0.002)


def exact_norm(process, lag):
    """The top canonical correlation, from a direct solve in 120 digits."""
    with mpmath.workdps(120):
        a, b = (mpmath.matrix(m.tolist()) for m in (process.transition, process.loading))
        pairs = list(np.ndindex(a.rows, a.rows))
        system = [[((i, j) == (k, m)) - a[i, k] * a[j, m] for k, m in pairs] for i, j in pairs]
        solved = mpmath.lu_solve(system, [(b * b.T)[i, j] for i, j in pairs])
        root = mpmath.cholesky(mpmath.matrix(np.reshape(list(solved), (a.rows, -1)).tolist()))
        return float(max(mpmath.svd_r(root**-1 * a**lag * root, compute_uv=False)))


@pytest.mark.parametrize(
    ("mixing", "lag"),
    [
        (lambda: markov.from_arma(-LOW_PASS[1][1:], LOW_PASS[0][1:] / LOW_PASS[0][0]), 2000),
        (lambda: markov.from_arma([0.999], [-0.999 + 1e-8]), 10),
        (lambda: markov.from_arma(-np.poly([0.99] * 4)[1:]), 1000),
        (lambda: markov.from_arma([1 - 1e-8]), 10**8),
        (lambda: markov.from_var([[0.5, 0], [1e-9, 0.999]], np.diag([1.0, 0])), 100),
        (lambda: markov.from_var(np.diag([0.999, 0.999 - 1e-9]), np.ones((2, 2))), 500),
    ],
    ids=["low-pass", "nearly common root", "fourfold root", "nearly a walk", "faint", "twins"],
)
def test_slow_directions_are_kept(mixing, lag):
    mixing = mixing()
    exact = exact_norm(mixing.source, lag)
    assert exact > 0.001 and exact * (1 - 1e-12) <= mixing.operator_norm(lag) <= exact * (1 + 1e-5)


@settings(max_examples=25)
@given(
    st.lists(st.floats(0.5, 3.5), min_size=1, max_size=3),
    st.lists(st.floats(0.25, 3.25), max_size=2),
    st.sampled_from([4, 30, 1000]),
)
def test_the_norm_is_never_below_the_exact_one(poles, zeros, lag):
    ar, ma = (np.atleast_1d(np.poly(1 - 10.0 ** -np.array(roots)))[1:] for roots in (poles, zeros))
    mixing = markov.from_arma(-ar, ma * (1 - 1e-13))
    assert mixing.operator_norm(lag) >= exact_norm(mixing.source, lag) * (1 - 1e-12)


def test_directions_that_are_exactly_absent_are_dropped():
    assert markov.from_arma([0.75], [-0.75]).operator_norm(1) < 1e-12
    assert markov.from_var(np.diag([0.5, 0.99]), np.diag([1.0, 0])).operator_norm(2) < 0.2501


def test_a_variance_that_rounding_made_negative_is_none():
    assert markov.from_var(np.diag([0.1, 0.9]), np.diag([1, -1e-17])).operator_norm(1) < 0.1001


def test_what_cannot_be_verified_is_refused():
    with pytest.raises(sc.NotApplicable, match="reliably"):
        markov.from_arma([0.999, *[0] * 45], [-0.999 + 1e-8])
    with pytest.raises(sc.NotApplicable, match="reliably"):
        whitened(np.array([[1.0001]]), np.ones((1, 1)))


def test_low_pass_noise_is_covered():
    b, a = LOW_PASS
    mixing, rng, runs = markov.from_arma(-a[1:], b[1:] / b[0]), np.random.default_rng(0), 40
    bounds, naive = [], 0
    for _ in range(runs):
        x = signal.lfilter(b, a, rng.normal(size=220_000))[20_000:]
        certificate = sc.holdout(x > 0, dependence=mixing)
        bounds.append(certificate.bound)
        naive += certificate.diagnostics.independent_rows_bound < 0.5
    assert_covers(sum(bound < 0.5 for bound in bounds), runs)
    assert naive > 10 and max(bounds) < 0.85
