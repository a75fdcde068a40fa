"""Golden values, scikit-learn's observed values, and coverage for every metric and design."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc
from seqcert import markov
from seqcert.certificate.evaluations.stored import Context
from seqcert.designs.resolve import design_for
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.row_bets import bet
from seqcert.inequalities.shares import Episodes, Pairs
from seqcert.metrics.names import statistics

from support import IID, assert_covers, codes, golden, random_kernel

T = np.arange(6000)
R = 37 * T % 101 / 101
Y = T % 200 < 20
SCORES = R + np.where(Y, np.where(T // 200 % 10 == 3, 0.3, 0.8), 0)
LOSSES = (1 + T // 500 % 3) / (1 - R)
HALF = markov.declared(gap=0.5)


@pytest.mark.parametrize(("lag", "norm", "limit"), [(1, 0.9, 0.174726), (7, 0.5, 0.183254)])
def test_golden_bets(lag, norm, limit):
    assert bet(Pairs.of_counts(50, 950), Budget(0.05), lag, norm).value() == golden(limit)


def test_golden_classifier():
    metrics = ["recall", "f1", "roc_auc", "average_precision"]
    result = sc.evaluate(y_true=Y, y_score=SCORES, threshold=0.9, metrics=metrics)
    assert Episodes(Y, SCORES >= 0.9).length == pytest.approx(17.802, abs=1e-3)
    shown = [(1 - result[m].observed, 1 - result[m].lower) for m in metrics]
    assert shown[0] == golden((0.163333, 0.259343))
    assert shown[2] == golden((0.0444148, 0.094725)) and shown[3] == golden((0.137436, 0.221883))
    assert 1 - result["f1"].lower / (2 - result["f1"].lower) == golden(0.590132)
    proved = sc.evaluate(y_true=Y, y_score=SCORES, metrics="roc_auc", dependence=HALF)
    assert 1 - proved["roc_auc"].lower == golden(0.0941675)
    counts = {"y_true": [1] * 1000, "y_pred": ([0] + [1] * 19) * 50, "metrics": "recall"}
    assert 1 - sc.evaluate(**counts, dependence=IID)["recall"].lower == golden(0.0628634)


@pytest.mark.parametrize(("dependence", "threshold"), [(None, 0.829703), (HALF, 0.869307)])
def test_golden_thresholds(dependence, threshold):
    result = sc.evaluate(
        y_true=Y, y_score=SCORES, require="recall>=0.8", pick_threshold=True, dependence=dependence
    )
    assert result.threshold == golden(threshold) and result["recall"].lower == 0.8


def test_golden_forecasts():
    errors = {"y_true": 0 * T, "y_pred": LOSSES}
    result = sc.evaluate(**errors, baseline=12 + T % 7, metrics=["mae", "skill"])
    assert (result["mae"].upper, 1 - result["skill"].lower) == golden((12.6174, 0.817323))
    capped = sc.evaluate(**errors, metrics="mae", cap=50, dependence=HALF)
    assert capped["mae"].upper == golden(8.83298) and "clipped" in codes(capped)
    table = sc.evaluate(**errors, metrics="mae", cutoff=T // 300, time=T // 300 + 1 + T % 2)
    assert table["mae"].upper == golden(13.7076) and "few_cutoffs" in codes(table)


def test_golden_subjects():
    sizes, errors = [100, 200, 400, 800, 500], [5, 30, 20, 160, 40]
    ids = np.repeat(np.arange(5), sizes)
    wrong = np.concatenate([np.arange(n) < k for n, k in zip(sizes, errors, strict=True)])
    for dependence, options, limit in (
        (sc.Subjects(ids), {}, 0.196943),
        (sc.Subjects(ids, weighting="size"), {}, 0.330925),
        (sc.Groups(ids), {"group_cap": 800}, 0.776818),
    ):
        rows = {"y_true": 0 * ids, "y_pred": wrong, "metrics": "error"}
        assert sc.evaluate(**rows, dependence=dependence, **options)["error"].upper == golden(limit)
    assert sc.holdout(wrong, dependence=sc.Subjects(ids)).bound == golden(0.196943)


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([1, 6]))
def test_observed_values_are_those_of_scikit_learn(seed, classes, digits):
    from sklearn import metrics as m

    rng = np.random.default_rng(seed)
    y = np.append(np.arange(classes), rng.integers(classes, size=200))
    odds = np.round(rng.random((len(y), classes)) + 0.4 * np.eye(classes)[y], digits) + 0.1
    chances = odds / odds.sum(axis=1, keepdims=True)
    pred, binary = chances.argmax(axis=1), classes == 2
    score, mean = chances[:, 1] if binary else chances, "binary" if binary else "macro"
    truth = y if binary else np.eye(classes)[y]
    expected = {
        "accuracy": m.accuracy_score(y, pred),
        "balanced_accuracy": m.balanced_accuracy_score(y, pred),
        "recall": m.recall_score(y, pred, average=mean),
        "precision": m.precision_score(y, pred, average=mean),
        "f1": m.f1_score(y, pred, average=mean),
        "recall[0]": m.recall_score(y == 0, pred == 0),
        "specificity[1]": m.recall_score(y != 1, pred != 1),
        "roc_auc": m.roc_auc_score(y, score, multi_class="ovr"),
        "average_precision": m.average_precision_score(truth, score),
        "brier": m.brier_score_loss(y, score),
        "log_loss": m.log_loss(y, score),
    }
    result = sc.evaluate(y_true=y, y_pred=pred, y_score=score, metrics=list(expected))
    assert {name: result[name].observed for name in expected} == pytest.approx(expected)
    a, b, c = rng.normal(size=(3, 200))
    expected = {
        "mae": m.mean_absolute_error(a, b),
        "rmse": m.root_mean_squared_error(a, b),
        "skill": 1 - m.mean_absolute_error(a, b) / m.mean_absolute_error(a, c),
        "rmse_skill": 1 - m.root_mean_squared_error(a, b) / m.root_mean_squared_error(a, c),
        "abs_error_q80": np.quantile(abs(a - b), 0.8),
        "coverage": np.mean(abs(a - b) <= 1),
    }
    columns = {"baseline": c, "lower": b - 1, "upper": b + 1}
    result = sc.evaluate(y_true=a, y_pred=b, **columns, metrics=list(expected))
    assert {name: result[name].observed for name in expected} == pytest.approx(expected)


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 60))
def test_a_bets_expected_wealth_is_at_most_one_on_any_chain(seed, lag, rows):
    rng = np.random.default_rng(seed)
    kernel, (bad, good) = random_kernel(rng, 4), rng.random((2, 4)) * (rng.random((2, 4)) < 0.8)
    law = np.linalg.matrix_power(kernel, 4096)[0]
    norm = markov.from_kernel(kernel).operator_norm(lag)
    odds = law @ bad / max(law @ good, 1e-9)
    for stake in (0.01, 0.3, 0.95):
        factor = (norm + (1 - norm) / (1 + stake * (odds * good - bad))) ** (-1 / lag)
        wealth = law * factor @ np.linalg.matrix_power(kernel * factor, rows - 1)
        assert wealth.sum() <= 1 + 1e-9


@pytest.mark.parametrize("paired", [False, True])
def test_a_grid_keeps_a_bet_small_and_only_raises_its_limit(paired):
    rng = np.random.default_rng(0)
    bad = rng.random(20_000) ** 3
    good = bad * rng.uniform(0.9, 1.5, len(bad)) if paired else 1 - bad
    exact, spread = Pairs(tuple(bad), tuple(good), (1.0,) * len(bad)), Pairs.of(bad, good)
    exact, spread = (bet(pairs, Budget(0.05), 1, 0.5) for pairs in (exact, spread))
    margins = [rule.value() - exact.mean for rule in (exact, spread)]
    assert len(spread.bad) <= 2048 and margins[0] < margins[1] < 1.1 * margins[0]


# A row has one of four equally likely states. The last two are positive, and each state has its
# own chance of a score of 0.8 rather than 0.3, and its own size of forecast error.
ROWS, HIGH, SIZES = 2000, np.array([0.05, 0.35, 0.9, 0.6]), np.array([0.5, 1, 2, 4.5])
IDS = np.arange(ROWS) // 20
CHAIN = markov.from_kernel(0.8 * np.eye(4) + 0.05)
TRUTH = {
    "error": 0.225,
    "accuracy": 0.775,
    "balanced_accuracy": 0.775,
    "recall": 0.75,
    "precision": 0.75 / 0.95,
    "specificity": 0.8,
    "f1": 1.5 / 1.95,
    "roc_auc": 0.775,
    "average_precision": 0.75 * 0.75 / 0.95 + 0.125,
    "brier": (0.75 * 0.04 + 0.25 * 0.49 + 0.2 * 0.64 + 0.8 * 0.09) / 2,
    "log_loss": -np.log([0.8, 0.3, 0.2, 0.7]) @ [0.75, 0.25, 0.2, 0.8] / 2,
}
FORECAST_TRUTH = {
    "mae": 1.0,
    "rmse": np.sqrt(np.mean(SIZES**2) / 3),
    "skill": 0.5,
    "rmse_skill": 1 - np.sqrt(np.mean(SIZES**2) / 3) / 2,
    "abs_error_q80": (2.2 / (1 / 2 + 1 / 4.5) - 1 / (1 / 2 + 1 / 4.5)),
    "coverage": (2 + 1 / 2 + 1 / 4.5) / 4,
}


def chained(rng):
    return CHAIN.simulate(ROWS, seed=rng)


def grouped(rng):
    return rng.integers(4, size=ROWS // 20)[IDS]


WORLDS = {
    "none": (chained, None),
    "independent": (lambda rng: rng.integers(4, size=ROWS), IID),
    "groups": (grouped, sc.Groups(IDS)),
    "subjects": (grouped, sc.Subjects(IDS, weighting="size")),
    "mixing": (chained, CHAIN),
    "mixing from any start": (chained, markov.declared(mixing_time=5, stationary=False)),
    "mixing by a pseudo-gap": (chained, markov.declared(pseudo_gap=0.36)),
    "mixing by beta": (chained, markov.declared(beta=lambda lag: 0.75 * 0.8**lag)),
}


def both_evaluations(states, rng, **options):
    score = np.where(rng.random(ROWS) < HIGH[states], 0.8, 0.3)
    yield sc.evaluate(
        y_true=states // 2, y_score=score, threshold=0.5, metrics=list(TRUTH), cap=2, **options
    )
    error, one = SIZES[states] * rng.uniform(-1, 1, ROWS), np.ones(ROWS)
    columns = {"y_pred": 0 * one, "baseline": error + 2, "lower": -one, "upper": one}
    yield sc.evaluate(y_true=error, **columns, metrics=list(FORECAST_TRUTH), cap=5, **options)


def test_every_metric_has_a_known_truth():
    named = {name.replace("q80", "q95") for name in (*TRUTH, *FORECAST_TRUTH, "false_alarms")}
    assert named == {kind.name for kind in statistics()}


@pytest.mark.parametrize("world", WORLDS)
def test_every_metric_under_a_design(world, tmp_path):
    rng, (draw, dependence) = np.random.default_rng(0), WORLDS[world]
    by = rng.integers(2, size=ROWS)
    for result in both_evaluations(draw(rng), rng, dependence=dependence, side="two-sided", by=by):
        result.save(tmp_path / "e.json")
        assert sc.Evaluation.load(tmp_path / "e.json") == result and sc.check(result)
        assert not result.contradicted
        for claim in result.claims:
            truth = (TRUTH | FORECAST_TRUTH)[claim.metric]
            low, high = claim.lower or -np.inf, claim.upper or np.inf
            assert low <= claim.observed <= high and low - 0.02 < truth < high + 0.02, claim.metric
            estimated = world in ("none", "subjects") or claim.metric == "average_precision"
            assert claim.basis == ("estimate" if estimated else "proved")


@pytest.mark.parametrize("world", ["none", "independent", "groups", "subjects", "mixing"])
def test_every_metric_covers(world, monkeypatch):
    """The trap is the same request under independence."""
    rng, (draw, dependence), truths = (
        np.random.default_rng(1),
        WORLDS[world],
        TRUTH | FORECAST_TRUTH,
    )
    runs, misses, margins = 60, dict.fromkeys(truths, 0), []

    def margin(claim):
        truth = truths[claim.metric]
        return truth - claim.lower if claim.higher_is_better else (claim.upper or np.inf) - truth

    trapped = 0
    monkeypatch.setattr("seqcert.evaluation.gate.context", lambda *_: Context())  # it is slow
    for run in range(runs):
        states = draw(rng)
        for result in both_evaluations(states, rng, dependence=dependence):
            for claim in result.claims:
                misses[claim.metric] += margin(claim) < 0
                margins.append(margin(claim) / truths[claim.metric])
        if world == "mixing" and run < 30:
            results = both_evaluations(states, rng, dependence=IID)
            trapped += sum(margin(claim) < 0 for result in results for claim in result.claims)
    assert max(misses.values()) <= 9, misses  # which a true 5% exceeds once in 1,400 times
    assert_covers(sum(misses.values()), runs * len(truths))
    assert np.median(margins) < 0.2 and (world != "mixing" or trapped > 0.06 * 30 * len(truths))


def test_false_alarms_are_runs_that_read_two_rows():
    rng = np.random.default_rng(0)
    time = np.datetime64("2024-01-01") + np.arange(ROWS) * np.timedelta64(30, "s")
    rows, misses = {"y_true": np.zeros(ROWS, int), "time": time, "metrics": "false_alarms"}, 0
    for _ in range(40):
        claim = sc.evaluate(**rows, y_pred=rng.random(ROWS) < 0.3, dependence=IID)["false_alarms"]
        misses += claim.upper < 120 * 0.3 * 0.7
    assert_covers(misses, 40)
    assert claim.upper < 31 and claim.upper_rule.parts[0].lag == 2
    claim = sc.evaluate(**rows, y_pred=np.arange(ROWS) % 100 < 7)["false_alarms"]
    assert claim.observed == pytest.approx(1.2)


@pytest.mark.parametrize("world", [*WORLDS, "fitted"])
def test_holdout_is_the_same_code(world):
    rng = np.random.default_rng(0)
    draw, dependence = WORLDS.get(
        world, (WORLDS["independent"][0], sc.DependenceSpec(markov_order=1))
    )
    states = draw(rng)
    rows = {"y_true": states // 2, "y_pred": rng.random(ROWS) < HIGH[states], "side": "two-sided"}
    one = sc.holdout(**rows, dependence=dependence)
    claim = sc.evaluate(**rows, metrics="error", dependence=dependence)["error"]
    assert (claim.lower, claim.upper) == pytest.approx((one.lower, one.bound), abs=1e-12)


def test_the_limits_on_a_class_use_the_bet():
    y, wrong = np.arange(20_000) % 20 == 0, np.arange(20_000) % 20_000 < 115 * 20
    rows = {"y_true": y, "y_pred": y & ~wrong, "dependence": markov.declared(gap=0.1)}
    assert sc.holdout(**rows, per_class=True, confidence=0.9).per_class[1].bound == pytest.approx(
        0.276, abs=1e-3
    )


def test_a_fitted_chain_pays_for_its_lags_and_a_start_for_its_rows():
    y = np.random.default_rng(0).integers(2, size=5000)
    rows = {"y_true": y, "y_pred": y * (np.random.default_rng(1).random(5000) < 0.9)}
    fitted = sc.evaluate(**rows, dependence=sc.DependenceSpec(markov_order=1))
    assert fitted["recall"].lower_rule.spent == pytest.approx(0.05 * 0.8 / 8)
    assert "y_true, y_pred together" in fitted.assumptions[0].statement
    for dependence, spent in (("mixing from any start", 0.0475), ("mixing by beta", 0.04)):
        (rule,) = sc.evaluate(**rows, dependence=WORLDS[dependence][1])["recall"].lower_rule.parts
        assert rule.spent == pytest.approx(spent) and sum(rule.repeats) == y[rule.skipped :].sum()
        assert (rule.skipped > 0) == ("start" in dependence) and rule.lag > 1
    with pytest.raises(sc.InputError, match="not to scores"):
        sc.evaluate(y_true=y, y_score=y * 0.5, dependence=sc.DependenceSpec(markov_order=1))


def test_the_worst_case_of_a_pseudo_gap_counts():
    dependence, pairs = markov.declared(pseudo_gap=0.2), Pairs.of_counts(50, 950)
    limit = design_for(dependence, 9000).limiter(Budget(0.05)).bet_on(pairs, 9000, Budget(0.05))
    cases = [bet(pairs, Budget(0.05), *case).value() for case in dependence.profile.cases()]
    assert limit.value() == max(cases) > min(cases)


def test_means_over_classes_and_both_sides_split_the_failure_probability():
    y = np.arange(900) % 3
    claim = sc.evaluate(y_true=y, y_pred=y, metrics="recall", side="two-sided", dependence=IID)
    assert claim["recall"].lower == pytest.approx((0.05 / 6) ** (1 / 300))
    assert claim["recall[2]"].lower == pytest.approx(0.025 ** (1 / 300))


def test_a_cap_on_groups_is_listed_and_enforced():
    y = np.arange(ROWS) % 20 < 2
    rows = {"y_true": y, "y_pred": y, "metrics": "recall", "dependence": sc.Groups(IDS)}
    by_size, capped = sc.evaluate(**rows), sc.evaluate(**rows, group_cap=2)
    assert by_size["recall"].lower < 0.8 < 0.94 < capped["recall"].lower
    assert "group_cap" in {item.code for item in capped.assumptions}
    with pytest.raises(sc.InputError, match="group_cap=1"):
        sc.evaluate(**{**rows, "y_pred": 0 * y}, group_cap=1)
    unequal = sc.evaluate(**{**rows, "dependence": sc.Groups(np.minimum(IDS, 90))})
    assert "group_sizes_assumed" in codes(unequal)


def test_without_a_cap_a_mean_is_only_estimated_and_heavy_tails_warn():
    errors = np.random.default_rng(0).standard_t(3, 5000)
    result = sc.evaluate(y_true=errors, y_pred=0 * errors, dependence=IID)
    assert [claim.basis for claim in result.claims] == ["estimate", "estimate", "proved"]
    assert {"not_proved", "heavy_tails"} <= codes(result)


def test_a_new_subjects_value_is_the_mean_of_each_ones():
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(6), np.arange(1, 7) * 200)
    y = rng.random(len(ids)) < 0.4
    rows = {"y_true": y, "y_pred": y ^ (rng.random(len(ids)) < ids / 8), "by": ids}
    result = sc.evaluate(**rows, dependence=sc.Subjects(ids))
    for metric in ("error", "recall", "precision", "f1"):
        each = [result[metric, subject].observed for subject in range(6)]
        assert result[metric].observed == pytest.approx(np.mean(each))


def test_a_dependence_from_point_estimates_proves_nothing():
    guessed = replace(HALF, estimated=True)
    rows = {"y_true": Y, "y_score": SCORES, "dependence": guessed, "metrics": "roc_auc"}
    for require in ("recall>=0.8", "recall>=0.9999"):  # with a threshold, and with none
        result = sc.evaluate(**rows, require=require, pick_threshold=True)
        assert {claim.basis for claim in result.claims} == {"estimate"} and sc.check(result)
        assert "no finite-sample guarantee" in " ".join(str(result).split())


def test_a_period_is_a_stream_of_its_own():
    wrong = np.repeat(np.random.default_rng(0).random(2000) < 0.2, 20)
    period = np.arange(len(wrong)) // 2000
    sliced = sc.evaluate(y_true=0 * period, y_pred=wrong, by=period, metrics="error")
    alone = sc.holdout(wrong[period == 7])
    assert sliced["error", 7].upper == pytest.approx(alone.bound)
