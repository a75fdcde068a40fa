import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, stats

import seqcert as sc
from seqcert import markov
from seqcert.dependence import stream
from seqcert.dependence.stream import Stream
from seqcert.designs.mixing_costs import spectral_lags
from seqcert.inequalities.rules import Betting, Chernoff

from support import IID, assert_covers, golden, random_kernel, upper_limits

T = np.arange(5000)
BURST = (T % 50 == 0) | ((T >= 2000) & (T < 2100))


def five_percent(rows):
    return np.arange(rows) % 20 == 0


@pytest.mark.parametrize(
    ("losses", "declaration", "expected"),
    [
        (five_percent(50_000), {"gap": 0.1}, 0.0609091),
        (np.zeros(5000), {"gap": 0.01}, 0.0598967),
        (five_percent(5000), {"gap": 1}, 0.0579058),
        (five_percent(50_000), {"mixing_time": 14}, 0.0672145),
        (five_percent(50_000), {"beta": {150: 0.9**150 / 2}}, 0.0851749),
        (five_percent(50_000), {"pseudo_gap": 1 - 0.9**2}, 0.0609091),
    ],
)
def test_golden_declared(losses, declaration, expected):
    assert sc.holdout(losses, dependence=markov.declared(**declaration)).bound == golden(expected)


def test_golden_mixing_time_by_the_operator_norm_alone():
    profile = markov.declared(mixing_time=14).profile
    rules = (
        Chernoff(mean=0.05, count=50_000 // lag, operator_norm=norm, failure_probability=0.05)
        for lag, norm in spectral_lags(profile, 50_000)
    )
    assert min(rule.value() for rule in rules) == golden(0.0737511)


def test_golden_lag():
    rule = Chernoff(mean=0.05, count=50_000 // 7, operator_norm=0.5, failure_probability=0.05)
    assert rule.value() == golden(0.0615190)


def test_golden_groups():
    means = (0.02, 0.05, 0, 0.1, 0.03, 0.3, 0.04, 0.01, 0.06, 0.02)
    assert sc.holdout(means, dependence=sc.Groups(range(10))).bound == golden(0.396712)
    sizes = [1, 2, 3, 4, 5] * 2
    groups = sc.Groups(np.repeat(range(10), sizes), weighting="size")
    assert sc.holdout(np.repeat(means, sizes), dependence=groups).bound == golden(0.511929)


def test_golden_estimates():
    labels = T // 100 % 2
    assert stream.persistence([labels]) == golden(101.020)
    assert sc.holdout(0 * T).bound == golden(0.000598967)
    assert sc.holdout(y_true=labels, y_pred=labels).bound == golden(0.0587307)
    assert sc.holdout(T % 20 == 0).bound == pytest.approx(0.055368, abs=1e-6)
    one = sc.holdout((T >= 1000) & (T < 1050))
    assert [one.terms["inflation"], one.terms["episode"], one.bound] == golden(
        [56.6396, 39.0052, 0.096369]
    )
    both = sc.holdout(BURST, against=T % 20 == 0)
    assert [both.bound, both.against.bound] == golden([0.125993, 0.0851473])


@given(st.integers(0, 10**6), st.integers(128, 3000))
def test_blocked_statistics_equal_their_definitions(seed, rows):
    losses = np.random.default_rng(seed).random(rows) ** 8
    errors = losses - losses.mean()
    windows = [
        np.convolve(errors, np.ones(2**i), "valid") for i in range((rows // 64).bit_length())
    ]
    episode = max(0, max((w**3).sum() / (w**2).sum() for w in windows) - 1)
    runs = 1 + np.count_nonzero(np.diff(losses > 0.5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "_BLOCK", 4)
        patch.setattr(stream, "CHUNK", 256)
        assert Stream(losses).waves == pytest.approx(fft.dct(errors, norm="ortho")[1:65], abs=1e-10)
        assert Stream(losses).episode_size == pytest.approx(episode, abs=1e-9)
        assert stream.changes(losses > 0.5) == runs - 1


def law_of_errors(kernel, rates, start, rows, skipped):
    """The exact law of the number of errors after the skipped rows."""
    law = np.zeros((len(kernel), rows - skipped + 1))
    law[:, 0] = start @ np.linalg.matrix_power(kernel, skipped)
    for _ in range(rows - skipped):
        law = kernel.T @ (law * (1 - rates[:, None]) + np.roll(law, 1, axis=1) * rates[:, None])
    return law.sum(axis=0)


def failure_chance(kernel, rates, start, dependence, rows=150, alpha=0.2):
    risk = markov.from_kernel(kernel).source.stationary @ rates
    limit = upper_limits(dependence, rows, alpha)
    skipped = getattr(limit(np.zeros(rows, bool)), "skipped", 0)
    chance = 0.0
    for errors, mass in enumerate(law_of_errors(kernel, rates, start, rows, skipped)):
        if limit(np.arange(rows) >= rows - errors).value() >= risk:
            return chance
        chance += mass
    return chance


@pytest.mark.parametrize("seed", range(12))
def test_exact_failure_chances_on_small_chains(seed):
    rng = np.random.default_rng(seed)
    kernel = random_kernel(rng, 3) * 0.5 + 0.5 * np.eye(3)
    if seed % 3 == 0:  # lifted, so that lambda_1 = 1
        kernel = markov.from_higher_order(rng.dirichlet([2, 2], (2, 2))).source.chain.kernel
    chain = markov.from_kernel(kernel).source
    rates = np.where(np.arange(len(kernel)) % 2, rng.choice([1, 0.7]), 0.0)
    stationary = [
        markov.from_kernel(kernel),
        markov.declared(mixing_time=chain.mixing_time),
        markov.declared(pseudo_gap=chain.pseudo_spectral_gap),
        markov.declared(beta=chain.beta),
    ]
    for dependence in stationary:
        assert failure_chance(kernel, rates, chain.stationary, dependence) <= 0.2
    for dependence in (
        markov.from_kernel(kernel, start=0),
        markov.from_kernel(kernel, stationary=False),
        markov.declared(mixing_time=chain.mixing_time, stationary=False),
        markov.declared(beta=chain.distance, stationary=False),
    ):
        assert failure_chance(kernel, rates, np.eye(len(kernel))[0], dependence) <= 0.2


def test_the_exact_check_catches_wrong_declarations():
    kernel, rates = np.array([[0.99, 0.01], [0.01, 0.99]]), np.array([0.0, 1.0])
    assert failure_chance(kernel, rates, np.full(2, 0.5), IID) > 0.4
    rare = np.array([[0.995, 0.005], [0.3, 0.7]])  # started where there are no errors
    assert (
        failure_chance(rare, 1 - rates, np.eye(2)[1], markov.from_kernel(rare, start=1), 60) <= 0.2
    )


@pytest.mark.parametrize("stay", [0.75, 0.9])
def test_the_dobrushin_rule_covers_where_the_binomial_fails(stay):
    kernel = np.array([[stay, 1 - stay], [1 - stay, stay]])
    declared = markov.declared(mixing_time=markov.from_kernel(kernel).source.mixing_time)
    used = sc.holdout(np.arange(300) % 5 < 2, dependence=declared, confidence=0.8)
    assert used.terms["rule"] == "dobrushin"
    chain = kernel, np.array([0.0, 1.0]), np.full(2, 0.5)
    assert failure_chance(*chain, declared, 300) <= 0.2 < failure_chance(*chain, IID, 300)


def test_a_signed_gap_serves_only_without_a_window():
    flipping, losses = markov.from_kernel([[0.1, 0.9], [0.9, 0.1]]), five_percent(5000)
    assert sc.holdout(losses, dependence=flipping).bound == golden(0.0579058)
    assert sc.holdout(losses, dependence=flipping.windowed(2)).bound > 0.07


def test_a_gap_alone_cannot_pay_for_an_unknown_start():
    with pytest.raises(sc.NotApplicable, match="least_mass"):
        sc.holdout(T % 2, dependence=markov.declared(gap=0.1, stationary=False))
    known = markov.declared(gap=0.1, stationary=False, least_mass=0.01)
    assert sc.holdout(T % 2, dependence=known).terms["skipped"] > 50


@pytest.mark.parametrize("groups", [30, 100])
def test_groups_cover_where_students_t_fails(groups):
    rng, failures, naive = np.random.default_rng(groups), 0, 0
    for _ in range(200):
        means = np.where(rng.random(groups) < 0.02, 0.9, 0.02) * rng.uniform(0.9, 1.1, groups)
        rule = Betting(
            means=tuple(means),
            weights=(1,) * groups,
            repeats=(1,) * groups,
            failure_probability=0.05,
        )
        failures += rule.value() < 0.0376
        naive += means.mean() + stats.t.ppf(0.95, groups - 1) * stats.sem(means) < 0.0376
    assert_covers(failures, 200)
    assert naive > 20
