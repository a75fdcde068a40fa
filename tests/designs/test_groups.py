import numpy as np
import pytest
from scipy import stats

import seqcert as sc

from support import assert_covers, upper_limits

SIZES = [20] * 1000 + [1000]
IDS = np.repeat(np.arange(1001), SIZES)
LOSSES = np.random.default_rng(0).random(len(IDS)) < 0.05


def limit(losses, groups):
    return upper_limits(groups, len(losses))(losses)


def test_many_groups_get_small_bets():
    rule = limit(np.arange(10**6) % 5 == 0, sc.Groups(np.arange(10**6)))
    assert rule.value() - 0.2 == pytest.approx(0.0013, abs=2e-5)


@pytest.mark.parametrize("count", [40, 2500])
@pytest.mark.parametrize("risk", [0.02, 0.5, 0.97])
def test_the_exact_failure_chance_with_either_grid_of_bets(count, risk):
    groups, errors = sc.Groups(np.arange(count)), int(risk * count)
    while errors >= 0 and limit(np.arange(count) < errors, groups).value() >= risk:
        errors -= 1
    assert stats.binom.cdf(errors, count, risk) <= 0.05
    assert errors > 0 or count * risk < 1


def test_the_bets_do_not_depend_on_the_losses_or_the_classes():
    groups, rare = sc.Groups(np.arange(3000)), np.arange(3000) % 30 == 0
    certificate = sc.holdout(rare[::-1], y_true=rare, per_class=True, dependence=groups)
    terms = [certificate.terms, *(row.terms for row in certificate.per_class)]
    assert {item["least_bet"] for item in terms} == {limit(~rare, groups).least_bet} != {None}


def test_an_outsized_group_is_cut_down_and_its_other_rows_count_as_wrong():
    rule = limit(LOSSES, sc.Groups(IDS, weighting="size"))
    alike = limit(LOSSES, sc.Groups(IDS)).value()
    assert rule.value() == pytest.approx((alike * 20_020 + 980) / 21_000) and rule.value() < 0.103


def test_no_rows_are_conceded_where_their_number_is_random():
    capped = limit(LOSSES, sc.Groups(IDS, weighting="size", size_cap=2000))
    assert capped.conceded == 0 and set(capped.weights) == {0.01, 0.5}
    groups = sc.Groups(IDS, weighting="size")
    by_class = sc.holdout(LOSSES, y_true=IDS * 0, per_class=True, dependence=groups).per_class[0]
    assert by_class.terms["conceded"] == 0 and set(by_class.terms["weights"]) == {0.02, 1}


def test_an_outsized_group_that_usually_looks_good_is_covered():
    """It is all wrong 4 times in 10, so a bound that trusted what it saw would fail the other 6."""
    rng, groups, runs = np.random.default_rng(0), sc.Groups(IDS, weighting="size"), 100
    risk, bounds, naive = (0.05 * 20_000 + 0.4 * 1000) / 21_000, [], 0
    for _ in range(runs):
        losses = np.r_[rng.random(20_000) < 0.05, np.full(1000, rng.random() < 0.4)]
        bounds.append(limit(losses, groups).value())
        naive += limit(losses, sc.Groups(IDS)).value() < risk
    assert_covers(sum(bound < risk for bound in bounds), runs)
    assert naive > 50 and max(bounds) < 0.11
