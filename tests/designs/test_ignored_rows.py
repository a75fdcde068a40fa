"""The bound on the rows that `ignore=` leaves."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import seqcert as sc
from seqcert.dependence.stream import Stream
from seqcert.designs.resolve import design_for
from seqcert.inequalities.budget import Budget

from support import DEMO_NET, IID, assert_covers, codes

ROWS = 600
# Ignored, right and wrong. The ignored rows come in runs, and the errors follow them.
KERNEL = np.array([[0.8, 0.05, 0.15], [0.05, 0.93, 0.02], [0.1, 0.3, 0.6]])
CHAIN = sc.markov.from_kernel(KERNEL)
LAW = np.linalg.matrix_power(KERNEL, 500)[0]
RISK = LAW[2] / LAW[1:].sum()
GROUPS = np.arange(ROWS) // 6
CASES = {
    "independent": (IID, lambda rng: rng.choice(3, ROWS, p=LAW)),
    "groups": (sc.Groups(GROUPS), lambda rng: rng.choice(3, ROWS // 6, p=LAW)[GROUPS]),
    "mixing": (CHAIN, lambda rng: CHAIN.simulate(ROWS, seed=int(rng.integers(2**31)))),
}


def labels(states):
    return {"y_true": np.where(states == 0, -100, 1), "y_pred": np.where(states == 2, 0, 1)}


@pytest.mark.parametrize("name", CASES)
def test_coverage(name):
    dependence, draw = CASES[name]
    rng, runs = np.random.default_rng(0), 200
    results = [
        sc.holdout(**labels(draw(rng)), ignore=-100, dependence=dependence) for _ in range(runs)
    ]
    assert_covers(sum(result.bound < RISK for result in results), runs)
    assert np.median([result.bound for result in results]) < 0.6


def test_independent_rows_give_the_binomial_limit_of_those_counted():
    states = np.random.default_rng(0).choice(3, ROWS, p=LAW)
    result = sc.holdout(**labels(states), ignore=-100, dependence=IID)
    wrong, right = (states == 2).sum(), (states == 1).sum()
    assert result.n == wrong + right and "without the rows labelled '-100'" in result.estimand
    assert result.bound == pytest.approx(stats.beta.ppf(0.95, wrong + 1, right))


def test_under_mixing_the_limit_is_the_bet_on_the_counted_rows():
    states = CHAIN.simulate(5000)
    wrong, ignored = (
        sc.holdout(states == state, dependence=CHAIN, confidence=0.975).bound for state in (2, 0)
    )
    result = sc.holdout(**labels(states), ignore=-100, dependence=CHAIN)
    assert result.terms["repeats"] == [(states == 2).sum(), (states == 1).sum()]
    assert result.empirical < result.bound < wrong / (1 - ignored)


def test_a_group_with_few_counted_rows_weighs_little():
    """Averaged by group, the error would be 50%."""
    states = np.tile([1] * 6 + [2, 0, 0, 0, 0, 0], ROWS // 12)
    result = sc.holdout(**labels(states), ignore=-100, dependence=sc.Groups(GROUPS))
    assert result.empirical == 1 / 7 < result.bound < 0.3 and "per row" in result.estimand
    assert "group_sizes" in {assumption.code for assumption in result.assumptions}


@pytest.mark.parametrize(
    "flags",
    [[], ["--iid"], ["--groups", "g"], ["--mixing-time", 9], ["--markov-order", 1]],
    ids=str,
)
def test_sorted_rows_are_ignored_in_their_places_and_check_from_scratch(flags, cli):
    frame = pd.DataFrame({**labels(CHAIN.simulate(3000)), "g": np.arange(3000) // 30})
    frame.to_csv("sorted.csv", index_label="t")
    frame[::-1].to_csv("reversed.csv", index_label="t")
    request = "--ignore=-100", "--per-class", "--json", *flags
    plain = cli("holdout", "sorted.csv", *request).json
    moved = cli("holdout", "reversed.csv", "--time", "t", *request, "-o", "c.json").json
    assert moved["bound"] == plain["bound"] and moved["n"] == (frame.y_true == 1).sum()
    cli("check", "c.json", "--data", "reversed.csv")


def test_what_cannot_be_proved_on_a_slice_is_refused():
    net, x = sc.load(DEMO_NET), np.random.default_rng(0).integers(2, size=(ROWS, 8))
    y = np.where(np.arange(ROWS) % 5, net.predict(x).astype(int), -100)
    frame = pd.DataFrame({"word": ["".join(map(str, row)) for row in x], "y": y})
    data = sc.read_sequences(frame, ignore=-100)
    assert "rows_ignored" in codes(data)
    assert sc.certify(net, data, data="training", dependence=IID).n == 480
    for dependence in (CHAIN, sc.Groups(GROUPS)):
        assert sc.certify(net, data, data="holdout", dependence=dependence).n == 480
        with pytest.raises(sc.NotApplicable, match="ignore="):
            sc.certify(net, data, data="training", dependence=dependence)
        with pytest.raises(sc.NotApplicable, match="ignore="):
            sc.holdout(y_true=y, y_pred=y, against=y, ignore=-100, dependence=dependence)


def test_the_procedure_does_not_depend_on_whether_a_row_is_ignored():
    result = sc.holdout(**labels(np.ones(ROWS)), ignore=-100, dependence=sc.Groups(GROUPS))
    assert "per row" in result.estimand and result.n == ROWS


def test_long_runs_of_ignored_rows_contradict_a_chain_of_the_errors_alone(cli):
    rng = np.random.default_rng(0)
    wrong, truth = rng.random(20_000) < 0.05, rng.integers(2, size=20_000)
    predicted = truth ^ wrong
    truth[(np.arange(20_000) // 4000 % 2 == 1) & ~wrong] = -100
    pd.DataFrame({"y_true": truth, "y_pred": predicted, "err": wrong}).to_csv("p.csv")
    flags = "--ignore=-100", "--markov-order", 1, "--state", "err", "--max-risk", 0.5
    assert "contradicted" in cli("holdout", "p.csv", *flags, code=1).text


def test_without_a_bet_the_limit_is_a_ratio_of_two_at_half_the_level():
    """As version 1 had it, and as a new design gets it."""
    states, budget = CHAIN.simulate(5000), Budget(0.05)
    wrong, ignored = (
        sc.holdout(states == state, dependence=CHAIN, confidence=0.975).bound for state in (2, 0)
    )
    limiter = design_for(CHAIN, 5000).as_in_version_1().limiter(budget)
    limit = limiter.within(Stream(states == 2), states > 0, budget)
    assert limit.value() == pytest.approx(wrong / (1 - ignored))
