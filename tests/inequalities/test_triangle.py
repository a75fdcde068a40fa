"""The two ways to add a surrogate's error and its disagreement with the model."""

import math

import mpmath
import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from seqcert.inequalities.codes import dfa_nats
from seqcert.inequalities.rules import Binomial, Chernoff, Estimate, Halves, Joint
from seqcert.inequalities.tails import binomial_upper, product_level

from support import golden


def binomial(errors, trials, level=0.025):
    return Binomial(errors=errors, trials=trials, failure_probability=level)


def test_golden_values():
    parts = binomial(20, 4000), binomial(17, 2992)
    assert product_level(0.05) == golden(0.00870494)
    assert Halves(parts=parts).value() == golden(0.0167932)
    assert Joint(parts=parts).value() == golden(0.0148763)
    nats = {"automaton": dfa_nats(5, 2, 2)}
    automaton = Chernoff(mean=0, count=20_000, nats=nats, failure_probability=0.025)
    assert Joint(parts=(automaton, binomial(2, 100_000))).value() == golden(0.00123511)


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-3, 1e-9, 1e-15])
def test_the_product_level_is_rounded_down(alpha):
    with mpmath.workdps(50):
        level = mpmath.mpf(product_level(alpha))
        assert alpha * (1 - 1e-9) < level * (1 - mpmath.log(level)) < alpha


def test_a_joint_limit_without_errors_is_rounded_up():
    with mpmath.workdps(50):
        product = mpmath.findroot(lambda c: c * (1 - mpmath.log(c)) - mpmath.mpf(1) / 20, 0.01)
        powers = (
            ((64 - i) / mpmath.mpf(64 * 900), (i + 1) / mpmath.mpf(64 * 70)) for i in range(64)
        )
        exact = max(2 - product**first - product**second for first, second in powers)
    assert exact <= Joint(parts=(binomial(0, 900), binomial(0, 70))).value() < exact * (1 + 1e-8)


def worst_failure(limit, scored=36, inputs=24):
    """Exactly, for a model that repeats each error of its twin, so that the two rates add up."""
    bounds = np.array(
        [[limit(k, scored, d, inputs) for d in range(inputs + 1)] for k in range(scored + 1)]
    )
    rates = np.linspace(0, 0.5, 41)
    return max(
        stats.binom.pmf(range(scored + 1), scored, p)
        @ (bounds < p + q)
        @ stats.binom.pmf(range(inputs + 1), inputs, q)
        for p in rates
        for q in rates
    )


def test_coverage_by_exact_enumeration():
    def by(rule):
        return lambda k, m, d, n: rule(parts=(binomial(k, m), binomial(d, n))).value()

    def naive(k, m, d, n):  # as if both parts had to fail for the sum to
        return binomial_upper(k, m, math.sqrt(0.05)) + binomial_upper(d, n, math.sqrt(0.05))

    assert worst_failure(by(Halves)) < worst_failure(by(Joint)) < 0.05 < worst_failure(naive)


@pytest.mark.parametrize("rule", [Halves, Joint])
def test_the_summands_make_up_the_bound_which_stays_between_the_observed_and_one(rule):
    for errors in (0, 3, 25, 50):
        added = rule(parts=(binomial(errors, 50, 0.25), binomial(errors, 60, 0.25)))
        assert added.mean <= added.value() <= 1 and added.spent == 0.5
        assert added.value() == pytest.approx(min(1, sum(added.summands())))


def test_an_estimate_cannot_be_joined_and_makes_no_proof():
    estimate = Estimate(mean=0.1, rows=500, inflation=2, episode=1, failure_probability=0.025)
    assert not Halves(parts=(binomial(1, 9), estimate)).proved
    with pytest.raises(ValidationError):
        Joint(parts=(binomial(1, 9), estimate))
