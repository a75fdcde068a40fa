import warnings

import numpy as np
import pytest

import seqcert as sc
from seqcert import markov

from support import U, codes, golden, random_kernel

SLOW = [[0.95, 0.05], [0.1, 0.9]]


def test_gaussian_golden_values():
    ar, arma = markov.from_arma([0.9]), markov.from_arma([0.5], [0.4])
    assert [ar.operator_norm(10), ar.beta(10)] == golden([0.348678, 0.180018])
    assert arma.source.covariance[0, 0] == golden(2.08)
    assert [arma.operator_norm(1), arma.operator_norm(2), arma.beta(2)] == golden([1, 0.5, 0.26818])
    assert markov.from_arma([0.9], start_variance=4).beta(10) > ar.beta(10)


def test_var_ignores_units_and_matches_its_parts():
    var = markov.from_var(np.diag([0.5, 0.9]), np.diag([1e12, 1e-12]))
    assert var.operator_norm(3) == golden(0.9**3)
    assert var.simulate(10).shape == (10, 2)


def test_arma_simulation_has_the_right_moments():
    x = markov.from_arma([0.5], [0.4]).simulate(100_000, seed=1)
    assert [x.var(), (x[1:] * x[:-1]).mean()] == pytest.approx([2.08, 1.44], rel=0.03)


@pytest.mark.parametrize("arguments", [{"ar": [1.0]}, {"ar": [0.5], "noise_variance": 0}])
def test_processes_that_do_not_mix(arguments):
    with pytest.raises(sc.NotApplicable, match="does not mix"):
        markov.from_arma(**arguments)


def test_statsmodels_results_give_estimates():
    from statsmodels.tsa.api import ARIMA, VAR, AutoReg

    x = markov.from_arma([0.8]).simulate(3000, seed=2)
    pair = np.column_stack([x, np.random.default_rng(0).normal(size=len(x))])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = [ARIMA(x, order=(1, 0, 0)).fit(), AutoReg(x, 1).fit(), VAR(pair).fit(1)]
        refused = [ARIMA(x, order=(1, 1, 0)).fit(), AutoReg(x, 1, trend="ct").fit()]
    for result in results:
        mixing = markov.from_statsmodels(result)
        assert mixing.operator_norm() == pytest.approx(0.8, abs=0.03)
        certificate = sc.holdout(x > 2, dependence=markov.independent_sources(mixing.windowed(2)))
        assert certificate.basis == "estimate" and "estimated_dependence" in codes(certificate)
        assert sc.check(certificate)
    for result in refused:
        with pytest.raises(sc.NotApplicable):
            markov.from_statsmodels(result)


def test_emissions_change_no_quantity():
    emissions = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]])
    hidden = markov.from_hidden_markov(U, emissions)
    joint = markov.from_kernel(np.repeat(np.array(U)[:, :, None] * emissions, 3, 0).reshape(6, 6))
    for lag in (1, 4):
        assert hidden.operator_norm(lag) == golden(joint.operator_norm(lag))
        assert hidden.beta(lag) == golden(joint.beta(lag))
    shares = np.bincount(hidden.simulate(50_000)) / 50_000
    assert shares == pytest.approx(hidden.source.symbol_law, abs=0.015)


def test_a_window_equals_the_lifted_chain():
    lifted, windowed = markov.from_higher_order([U, U]), markov.from_kernel(U).windowed(2)
    for lag in (1, 2, 5):
        assert windowed.operator_norm(lag) == golden(lifted.operator_norm(lag))
        assert windowed.beta(lag) >= lifted.beta(lag) * (1 - 1e-9)
    assert markov.from_kernel(U).windowed(4, 3).operator_norm(2) == golden(0.7**3)
    assert sc.Independent().windowed(3, 3).operator_norm() == 0


def test_higher_order_simulation_reads_the_oldest_symbol_first():
    repeat = np.array([[0.9, 0.1], [0.1, 0.9]])
    x = markov.from_higher_order(np.stack([repeat, repeat], axis=1)).simulate(20_000)
    assert (x[2:] == x[:-2]).mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_sources_and_switching_bound_the_exact_product_chain(seed):
    rng = np.random.default_rng(seed)
    switch, a, b = (random_kernel(rng, size) for size in (2, 3, 2))
    mixed = markov.switching_sources(switch, markov.from_kernel(a), markov.from_kernel(b))
    exact = markov.from_kernel(np.kron(switch, np.kron(a, b))).source
    for lag in (1, 2, 6):
        assert mixed.operator_norm(lag) == pytest.approx(exact.operator_norm(lag), abs=1e-9)
        assert mixed.beta(lag) >= exact.beta(lag)
        assert mixed.profile.dbar(lag) >= exact.dbar(lag)
    assert set(mixed.simulate(2000)) == {0, 1, 2}


def test_a_source_kept_for_ever_does_not_mix():
    with pytest.raises(sc.NotApplicable, match="does not mix"):
        markov.switching_sources(np.eye(2), markov.from_kernel(U), markov.from_kernel(SLOW))


def test_regimes_with_one_kernel_are_that_kernel():
    mixing = markov.from_regimes(U, [SLOW, SLOW])
    assert mixing.operator_norm(2) == golden(0.85**2)
    assert mixing.simulate(50_000).mean() == pytest.approx(1 / 3, abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_true_declarations_bound_the_chain(seed):
    chain = markov.from_kernel(random_kernel(np.random.default_rng(seed), 4)).source
    mass = chain.stationary.min()
    for mixing in (
        markov.declared(gap=1 - chain.operator_norm(), least_mass=mass),
        markov.declared(pseudo_gap=chain.pseudo_spectral_gap, least_mass=mass),
        markov.declared(mixing_time=chain.mixing_time),
    ):
        for lag in range(1, 15):
            assert mixing.operator_norm(lag) >= chain.operator_norm(lag) - 1e-12
            assert mixing.beta(lag) >= chain.distance(lag) - 1e-12
            assert mixing.profile.dbar(lag) >= chain.dbar(lag) - 1e-12


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"gap": 0},
        {"gap": 1.5},
        {"gap": np.nan},
        {"mixing_time": 2.5},
        {"beta": [-1]},
        {"gap": 0.1, "mixing_time": 3},
    ],
)
def test_bad_declarations(arguments):
    with pytest.raises(sc.InputError):
        markov.declared(**arguments)
