"""Requirements, what blocks them, and thresholds that are picked on the same rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import seqcert as sc
from seqcert.certificate.evaluations.requirements import Requirement
from seqcert.designs.cutoffs import Cutoffs
from seqcert.evaluation.thresholds import GRID

from support import IID, assert_covers, codes, shared


def detector(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.3
    score = special.ndtr(rng.normal(size=rows) + 3 * y - 1.5)
    time = pd.date_range("2024-01-01", periods=rows, freq="min")
    site = rng.choice(["north", "south"], rows)
    return pd.DataFrame({"ts": time, "y_true": y, "y_pred": score >= 0.5, "p": score, "site": site})


def test_the_three_verdicts_and_their_reasons():
    frame = detector()
    recall = sc.evaluate(frame)["recall"]
    close = round((recall.observed + recall.lower) / 2, 4)
    result = sc.evaluate(frame, time="ts", require=["f1>0.8", f"recall>={close}", "error<1%"])
    assert [claim.verdict for claim in result.claims] == ["pass", "not shown", "fail"]
    assert result.passed is False and not result and sc.evaluate(frame).passed is None
    assert "more rows (" in result["recall"].reason and "would not help" in result["error"].reason
    more = int(result["recall"].reason.split("about ")[1].split()[0].replace(",", ""))
    for copies, passed in ((more // 4000 + 2, True), (max(1, more // 8000), False)):
        longer = pd.concat([frame.drop(columns="ts")] * copies, ignore_index=True)
        assert sc.evaluate(longer, require=f"recall>={close}", dependence=IID).passed == passed


def test_a_detector_that_never_fires_fails():
    y = np.arange(5000) % 100 == 0
    result = sc.evaluate(y_true=y, y_pred=0 * y, require=["error<2%", "recall>0", "precision>0"])
    assert [claim.verdict for claim in result.claims] == ["pass", "fail", "not shown"]


def test_a_cap_does_not_hide_a_missed_requirement():
    errors = np.random.default_rng(0).normal(size=2000) * 10
    result = sc.evaluate(y_true=errors, y_pred=0 * errors, require="mae<2", cap=1, dependence=IID)
    assert result["mae"].upper <= 1 and result["mae"].verdict == "fail"


def blocked_cases():
    frame, rng = detector(), np.random.default_rng(1)
    worse = frame.assign(y_pred=frame.y_pred ^ (rng.random(4000) < np.linspace(0, 0.2, 4000)))
    runs = frame.iloc[np.repeat(np.arange(200), 20)].drop(columns="ts").reset_index(drop=True)
    return {
        "drift": (worse, {}),
        "row_order": (frame.sample(frac=1, random_state=0).reset_index(drop=True), {}),
        "dependence_contradicted": (runs, {"dependence": IID}),
        "empty_slice": (frame.assign(site=np.where(frame.y_true, "a", frame.site)), {"by": "site"}),
    }


@pytest.mark.parametrize("code", blocked_cases())
def test_a_warning_blocks_the_gate_until_it_is_accepted(code):
    frame, options = blocked_cases()[code]
    blocked = sc.evaluate(frame, require="recall>0.5", **options)
    assert blocked.passed is False and code in codes(blocked) and not blocked.accepted
    assert blocked.claims[-1].verdict == "not shown" and f"accept={code!r}" in str(blocked)
    accepted = sc.evaluate(frame, require="recall>0.5", accept=code, **options)
    assert accepted.passed and accepted.accepted == (code,) and f"despite: {code}" in str(accepted)
    assert sc.check(accepted, data=frame).passed
    assert not sc.evaluate(frame, require="recall>0.99", accept=code, **options).passed


@pytest.mark.parametrize("broken", [0.05, 0.15])
def test_a_model_that_has_just_broken_does_not_pass(broken):
    rate = np.where(np.arange(20_000) < 20_000 * (1 - broken), 0.02, 0.4)
    wrong = np.random.default_rng(0).random(20_000) < rate
    result = sc.evaluate(y_true=0 * wrong, y_pred=wrong, require="error<=0.2")
    assert result["error"].upper < 0.2 and result["error"].blocked_by == ("drift",)


def test_a_model_that_gets_better_passes_with_a_warning():
    better = blocked_cases()["drift"][0].drop(columns="ts")[::-1].reset_index(drop=True)
    result = sc.evaluate(better, require="recall>0.5")
    assert result.passed and "getting better" in str(result)


def test_scores_that_contradict_the_declaration_are_seen():
    rng = np.random.default_rng(0)
    y, level = rng.random(4000) < 0.5, np.repeat(rng.normal(size=40), 100)
    result = sc.evaluate(y_true=y, y_score=y + level, require="roc_auc>0.5", dependence=IID)
    assert result.contradicted and not result.passed


def test_every_slice_must_pass():
    frame = detector()
    frame.loc[(frame.site == "south") & (frame.index % 4 == 0), "y_pred"] = False
    result = sc.evaluate(frame, require="recall>=0.75", by="site")
    assert [(c.slice, c.verdict == "pass") for c in result.claims] == [
        (None, True),
        ("north", True),
        ("south", False),
    ]
    assert not result.passed and list(result.to_frame()["metric"]) == ["recall"] * 3


@pytest.mark.parametrize(
    ("require", "true"),
    [
        (["recall>=0.9"], lambda z: special.ndtr(1.5 - z) >= 0.9),
        (["specificity>0.9"], lambda z: special.ndtr(z + 1.5) > 0.9),
    ],
)
def test_a_picked_threshold_meets_its_requirement_and_is_the_boldest(require, true):
    misses, runs = 0, 200
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        y = rng.random(400) < 0.5
        rows = {"y_true": y, "y_score": rng.normal(size=400) + 3 * y - 1.5, "dependence": IID}
        result = sc.evaluate(**rows, require=require, pick_threshold=True)
        misses += not true(result.threshold)
    assert_covers(misses, runs)
    assert misses and sc.evaluate(**rows, require=require, threshold=result.threshold).passed
    scores, sign = rows["y_score"], 1 if "recall" in require[0] else -1
    rivals = sign * scores[y == (sign == 1)]
    bolder = sign * rivals[rivals > sign * result.threshold].min()
    assert not sc.evaluate(**rows, require=require, threshold=bolder).passed


def picked(frame, *require, **options):
    options = {"dependence": IID, "pick_threshold": True, **options}
    return sc.evaluate(frame, score="p", require=require, **options)


def test_what_is_certified_at_a_picked_threshold():
    frame = detector()
    alone = picked(frame, "recall>=0.9", metrics=["precision", "roc_auc"])
    assert alone["recall"].lower == 0.9 and alone["roc_auc"].lower > 0.9
    assert alone["precision"].observed > 0.8 and alone["precision"].lower is None
    both = picked(frame, "recall>=0.9", "specificity>=0.9")
    assert both.passed and both.threshold < alone.threshold
    assert both["recall"].lower_rule.spent == pytest.approx(0.025)
    sliced = [picked(frame, "recall>=0.9", by=frame.site == s) for s in ("north", "south")]
    assert sliced[0].threshold == sliced[1].threshold < alone.threshold
    on_grid = picked(frame, "recall>=0.8", "precision>=0.8")
    assert on_grid.passed and on_grid.threshold in GRID
    assert on_grid["precision"].lower_rule.spent == pytest.approx(0.05 / len(GRID))
    assert sc.check(on_grid, data=frame).passed


@pytest.mark.parametrize(
    ("require", "reason"),
    [
        (["recall>=0.999"], "more rows"),
        (["recall>=0.98", "specificity>=0.98"], "only up to a threshold"),
    ],
)
def test_no_threshold_says_what_is_lacking(require, reason):
    result = picked(detector(), *require, metrics="f1")
    assert result.threshold is None and not result.passed and reason in result["recall"].reason


def test_a_grid_without_a_passing_threshold_shows_the_closest():
    result = picked(detector(), "recall>=0.5", "precision>=0.9999")
    assert result.threshold is None and not result.passed and "no_threshold" in codes(result)
    assert result["precision"].observed > 0.99 and result["recall"].verdict != "pass"


def test_a_perfect_baseline_is_no_empty_slice():
    y, easy = np.random.default_rng(0).normal(size=2000), np.arange(2000) % 4 == 0
    rows = {"y_true": y, "y_pred": y + 1, "baseline": y + 9 * ~easy, "by": easy}
    result = sc.evaluate(**rows, require="skill>0", accept="empty_slice")
    assert not result.passed and "baseline makes no error" in result["skill", "true"].reason


def test_balanced_accuracy_needs_two_classes_and_lists_that_there_are_no_more():
    ok = ["ok"] * 1000
    result = sc.evaluate(y_true=ok, y_pred=ok, require="balanced_accuracy>0.9", dependence=IID)
    assert not result.passed and "classes" in {item.code for item in result.assumptions}


def test_each_limit_says_what_it_is_about():
    frame = detector()
    result = sc.evaluate(frame, by="site", dependence=sc.Groups(frame.index // 20))
    assert result.estimand == "the {} over the rows of new groups"
    assert [c.about for c in result.claims if c.metric == "error"] == [
        "a new group's mean",
        None,
        None,
    ]
    capped = sc.evaluate(y_true=frame.p, y_pred=0 * frame.p, metrics="mae", cap=5, dependence=IID)
    assert "clipped at 5" in str(capped) and "clipped" not in codes(capped)


def test_false_alarms_need_one_rate_of_rows():
    frame = detector().assign(device=np.arange(4000) // 400)
    frame.loc[:399, "ts"] = pd.date_range("2023-01-01", periods=400, freq="s")
    with pytest.raises(sc.InputError, match="logged at several"):
        sc.evaluate(frame, time="ts", metrics="false_alarms", dependence=sc.Subjects(frame.device))


def test_the_stride_counts_steps_and_not_the_nights_between_them():
    hours = (24 * np.arange(50)[:, None] + np.arange(9, 16)).ravel()
    cutoffs = Cutoffs.of(np.repeat(hours[6:-7:7], 7), hours[7:])
    assert (cutoffs.horizon, cutoffs.stride, cutoffs.overlap) == (7, 7, 1)


def test_forecasts_that_collapse_at_the_last_cutoffs_do_not_pass():
    frame = forecasts(100)
    frame.loc[frame.cutoff > frame.cutoff.quantile(0.9), "ETS"] += 4
    assert sc.evaluate(frame, pred="ETS", require="mae<9")["mae"].blocked_by == ("drift",)


def test_intervals_are_widened_until_they_cover():
    y, one = np.random.default_rng(0).normal(size=3000), np.ones(3000)
    rows = {"y_true": y, "lower": -one, "upper": one, "require": "coverage>=0.9", "dependence": IID}
    result = sc.evaluate(**rows, pick_threshold=True)
    assert result.passed and 0.6 < result.threshold < 0.75 and not sc.evaluate(**rows).passed


@given(
    st.sampled_from(["recall", "recall[a>b]", "abs_error_q99.5"]),
    st.sampled_from([">=", ">", "<=", "<"]),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_a_requirement_reads_back_as_it_is_written(metric, test, value):
    assert Requirement.parse(str(Requirement(metric, test, value))) == Requirement(
        metric, test, value
    )


@pytest.mark.parametrize(
    "text", ["Recall >= 0.9", " RECALL\u226590 %", "recall>=0,9", "recall>=.9"]
)
def test_requirements_as_people_type_them(text):
    assert sc.evaluate(detector(), require=text)["recall"].requirement == "recall>=0.9"


def forecasts(cutoffs=40, horizon=7, spacing=7):
    rng, day = np.random.default_rng(1), pd.Timedelta(days=1)
    index = pd.MultiIndex.from_product([list("abc"), range(cutoffs), range(1, horizon + 1)])
    series, cutoff, ahead = (index.get_level_values(level) for level in range(3))
    made, y = pd.Timestamp("2020-01-01") + cutoff * spacing * day, rng.normal(size=len(index))
    frame = pd.DataFrame({"unique_id": series, "ds": made + ahead * day, "cutoff": made, "y": y})
    return frame.assign(ETS=y + rng.normal(size=len(y)), Naive=y + 2 * rng.normal(size=len(y)))


def test_a_long_table_works_as_it_is_in_any_order():
    frame = forecasts().assign(
        **{"ETS-lo-90": lambda f: f.ETS - 2, "ETS-hi-90": lambda f: f.ETS + 2}
    )
    result = sc.evaluate(frame, baseline="Naive")
    assert [c.metric for c in result.claims] == [
        "mae",
        "rmse",
        "abs_error_q95",
        "skill",
        "coverage",
    ]
    shuffled = sc.evaluate(
        frame.sample(frac=1, random_state=0), baseline="Naive", require="skill>0"
    )
    assert shuffled.passed and shuffled["skill"].lower == pytest.approx(result["skill"].lower)
    assert len(sc.evaluate(frame, pred="ETS", by="unique_id", metrics="mae").claims) == 4
    with pytest.raises(sc.InputError, match="several models: ETS, Naive"):
        sc.evaluate(frame)
    with pytest.raises(sc.NotApplicable, match="at least 35 windows"):
        sc.evaluate(forecasts(30, spacing=1), pred="ETS")


def test_a_long_table_is_proved_by_cutoff_with_its_window():
    options = {"pred": "ETS", "metrics": "mae", "cap": 4}
    frame, spec = forecasts(300), sc.DependenceSpec(iid=True, window=21)
    result = sc.evaluate(frame, **options, dependence=spec)
    (rule,) = result["mae"].upper_rule.parts
    assert (rule.lag, round(sum(rule.repeats)), result["mae"].basis) == (3, 300, "proved")
    assert sc.check(result, data=frame).passed
    for dependence, message in (
        (sc.DependenceSpec(mixing_time=3), "look-back"),
        (sc.DependenceSpec(groups="unique_id"), "share shocks"),
        (IID, "overlap"),
    ):
        with pytest.raises(sc.InputError, match=message):
            sc.evaluate(forecasts(100, spacing=1), **options, dependence=dependence)


def test_times_sort_the_rows_with_their_subjects_and_ignored_rows_keep_their_place():
    frame = detector().assign(who=lambda f: f.index // 400)
    shuffled = frame.sample(frac=1, random_state=0)
    clean, other = (
        sc.evaluate(rows, time="ts", dependence=sc.Subjects(rows.who)) for rows in (frame, shuffled)
    )
    assert clean.claims == other.claims and len(clean.context.by_group.at) == 10
    marked = frame.assign(y_true=np.where(frame.index % 5 == 0, -100, frame.y_true))
    for dependence in (None, IID, sc.markov.declared(gap=0.5)):
        ignoring = sc.evaluate(marked, ignore=-100, dependence=dependence)
        kept = sc.evaluate(frame[frame.index % 5 > 0], dependence=dependence)
        assert ignoring.n == 3200 and ignoring["recall"].lower == kept["recall"].lower


@pytest.mark.parametrize(
    ("file", "options", "metric", "limit"),
    [
        ("occupancy", {"time": "timestamp"}, "recall", 0.771),
        ("chest_activity", {"dependence": sc.DependenceSpec(subjects="subject")}, "error", 0.498),
    ],
)
def test_real_streams(file, options, metric, limit):
    result = sc.evaluate(shared(f"predictions/{file}.csv"), metrics=metric, **options)
    assert (result[metric].lower or result[metric].upper) == pytest.approx(limit, abs=1e-3)
    assert metric == "error" or "13 episode(s), of about 2.7 hours" in " ".join(str(result).split())
