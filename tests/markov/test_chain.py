import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import seqcert as sc
from seqcert.inequalities.uniform import dbar_sum, martingale_time

from support import U, codes, golden, random_kernel

CYCLE = (np.eye(5) + np.roll(np.eye(5), 1, axis=1)) / 2
PAIRS = [[0.9, 0.1, 0, 0], [0, 0, 0.2, 0.8], [0.9, 0.1, 0, 0], [0, 0, 0.2, 0.8]]


@pytest.mark.parametrize(
    ("kernel", "reversible", "figures"),
    [
        (U, True, [0.7, 0.3, 0.51, 0.326667, 0.49, 0.217778, 3, 8.265625, 17.532488, 9.388889]),
        (CYCLE, False, [0.809017, 0.190983, 0.345492, 0.4, 0.75, 0.4, 5, 12.25, 36, 20]),
        (PAIRS, False, [1, 0.3, 0.255, 0.466667, 0.7, 0.311111, 4, 16, 25.443349, 13.370397]),
        ([[0.5, 0.5]] * 2, True, [0, 1, 1, 0, 0, 0, 1, 4, 4, 1]),
    ],
)
def test_golden_values(kernel, reversible, figures):
    mixing = sc.markov.from_kernel(kernel)
    c = mixing.source
    assert c.reversible == reversible
    gaps = [c.operator_norm(), c.absolute_gap, c.pseudo_spectral_gap]
    distances = [c.distance(2), c.dbar(2), c.beta(2), c.mixing_time, c.tau_min, c.tau_bar]
    assert gaps + distances == golden(figures[:-1])
    tau = martingale_time(dbar_sum(mixing.profile, 10**6), 10**6)
    assert figures[-1] - 1e-6 <= tau <= figures[-1] * 1.001


def test_start_law():
    chain = sc.markov.from_kernel(U, start=0).source
    assert [chain.start_chi, chain.start_distance(2)] == golden([0.707107, 0.49 / 3])


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_quantities_equal_their_definitions(seed, states):
    kernel = random_kernel(np.random.default_rng(seed), states)
    chain = sc.markov.from_kernel(kernel).source
    law = chain.stationary
    assert law @ kernel == pytest.approx(law)
    powers = [np.linalg.matrix_power(kernel, t) - law for t in range(1, 400)]
    d = np.array([np.abs(p).sum(axis=1).max() / 2 for p in powers])
    norms = np.array([np.linalg.norm(law[:, None] ** 0.5 * p / law**0.5, 2) for p in powers])
    times = np.arange(1, 400)
    assert chain.mixing_time == times[d <= 0.25][0]
    assert chain.tau_min == pytest.approx((times * ((2 - d) / (1 - d)) ** 2).min())
    assert chain.pseudo_spectral_gap == pytest.approx(((1 - norms**2) / times).max())


def test_a_slow_chain_takes_few_matrix_products():
    flip = 3e-7
    chain = sc.markov.from_kernel([[1 - flip, flip], [flip, 1 - flip]]).source
    assert chain.mixing_time == np.ceil(np.log(0.5) / np.log1p(-2 * flip)) > 10**6
    assert len(chain._deviation._squares) < 25


def test_the_gap_of_a_large_chain_matches_dense_eigenvalues():
    kernel = 0.9 * np.kron(U, np.full((160, 160), 1 / 160))
    kernel += 0.1 * random_kernel(np.random.default_rng(0), 320)
    expected = 1 - np.sort(np.abs(np.linalg.eigvals(kernel)))[-2]
    assert sc.markov.from_kernel(kernel).source.absolute_gap == pytest.approx(expected)


def test_sparse_labelled_and_counted_matrices():
    frame = pd.DataFrame(U, index=["a", "b"], columns=["a", "b"])[["b", "a"]]
    for matrix in (sparse.csr_array(U), frame, [[90, 10], [20, 80]]):
        assert sc.markov.from_kernel(matrix).source.stationary == pytest.approx([2 / 3, 1 / 3])
    assert sc.markov.from_kernel(frame).source.states == ("a", "b")


def test_counts_pay_for_their_fit():
    losses = np.arange(5000) % 20 == 0
    exact, counted = (
        sc.holdout(losses, dependence=sc.markov.from_kernel(m))
        for m in (U, [[900, 100], [100, 400]])
    )
    assert counted.bound > exact.bound and counted.budget["fitted chain"] == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("matrix", "error", "message"),
    [
        ([[0.5, 0.48], [0.5, 0.5]], sc.InputError, "'0' sums to 0.98"),
        (np.transpose(U), sc.InputError, "transpose"),
        ([[90.5, 9.5], [20, 80]], sc.InputError, "percentages"),
        ([[0.5, 0.5], [0, 0]], sc.InputError, "no exit"),
        ([[1.5, -0.5], [0.5, 0.5]], sc.InputError, "negative"),
        ([[0.5, np.nan], [0.5, 0.5]], sc.InputError, "NaN"),
        ([[0.5, 0.5]], sc.InputError, "square"),
        (sparse.eye_array(10**6), sc.InputError, "limit is 4,000"),
        ([[0, 1], [1, 0]], sc.NotApplicable, "does not mix.*period 2"),
        (np.eye(2), sc.NotApplicable, "does not mix.*reducible"),
        ([[0.5, 0.5], [0, 1]], sc.NotApplicable, "does not mix.*absorbing"),
    ],
)
def test_refusals(matrix, error, message):
    with pytest.raises(error, match=message):
        sc.markov.from_kernel(matrix)


def test_the_search_limit_is_not_called_non_mixing():
    with pytest.raises(sc.NotApplicable, match="Search limit"):
        _ = sc.markov.from_kernel([[1 - 1e-14, 1e-14], [1e-14, 1 - 1e-14]]).source.mixing_time


def test_transient_states_are_named_and_cannot_start():
    kernel = [[0.5, 0.25, 0.25], [0, 0.9, 0.1], [0, 0.2, 0.8]]
    mixing = sc.markov.from_kernel(kernel, states="xab")
    assert mixing.source.states == ("a", "b") and codes(mixing) == {"states_left_out"}
    with pytest.raises(sc.NotApplicable, match="never returns"):
        sc.markov.from_kernel(kernel, states="xab", start="x")
