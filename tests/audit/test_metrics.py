import numpy as np
import pytest
from scipy import stats

import seqcert as sc
from seqcert.audit import run_metrics, usual
from seqcert.audit.draws import autoregressive
from seqcert.audit.runs import generator
from seqcert.audit.scenarios import SCENARIOS
from seqcert.audit.sources import SOURCES
from seqcert.audit.trials import Trial
from seqcert.inequalities.shares import Linearised, Share

from support import assert_covers


def draws(process, count):
    rng = np.random.default_rng(0)
    return [SOURCES[process].simulate(rng) for _ in range(count)]


def assert_ratio(pairs, truth):
    """Of each run's totals. Pooling them has none of the bias of one run's ratio."""
    part, whole = np.array(pairs, float).T
    error = np.std(part - truth * whole) / len(part) ** 0.5 / whole.mean()
    assert error < 0.04 * truth
    assert part.sum() / whole.sum() == pytest.approx(truth, abs=4 * error)


@pytest.mark.parametrize("process", ["iid", "short", "slow", "rare", "blind", "blind80", "benign"])
def test_detectors_have_their_stated_metrics(process):
    sklearn = pytest.importorskip("sklearn.metrics")
    runs, truth = draws(process, 40), SOURCES[process].truth
    counts = [[np.sum(r["truth"] & r["pred"]), r["truth"].sum(), r["pred"].sum()] for r in runs]
    assert_ratio([(hits, true) for hits, true, _ in counts], truth("recall"))
    assert_ratio([(2 * hits, true + flagged) for hits, true, flagged in counts], truth("f1"))
    labels, scores = (np.concatenate([r[role][::5] for r in runs]) for role in ("truth", "score"))
    assert sklearn.roc_auc_score(labels, scores) == pytest.approx(truth("roc_auc"), abs=0.02)
    assert sklearn.average_precision_score(labels, scores) == pytest.approx(
        truth("average_precision"), abs=0.04
    )


@pytest.mark.parametrize("process", ["ar", "volatile", "t3"])
def test_forecasters_have_their_stated_metrics(process):
    source, runs = SOURCES[process], draws(process, 100)
    ours, theirs = (np.abs([r[role] - r["truth"] for r in runs]) for role in ("pred", "baseline"))
    assert_ratio([(e.mean(), 1) for e in ours], source.truth("mae"))
    assert_ratio([(np.mean(e > 2), 1) for e in ours], source.beyond(2))
    ours, theirs = np.minimum(ours, 2), np.minimum(theirs, 2)
    assert_ratio([(np.mean(e**2), 1) for e in ours], source.truth("rmse", cap=2) ** 2)
    assert_ratio(np.column_stack([ours.sum(1), theirs.sum(1)]), 1 - source.truth("skill", cap=2))


def test_tables_and_subjects_have_their_stated_metrics():
    errors = [(np.abs(r["pred"] - r["truth"]).mean(), 1) for r in draws("weekly", 200)]
    assert_ratio(errors, SOURCES["weekly"].truth("mae"))
    pooled = [(np.sum(r["pred"] != r["truth"]), len(r["truth"])) for r in draws("linked10", 300)]
    assert_ratio(pooled, SOURCES["linked10"].truth("error"))
    rates = [
        (np.mean(np.bincount(r["subject"], r["pred"] != r["truth"]) / np.bincount(r["subject"])), 1)
        for r in draws("bad10", 400)
    ]
    assert_ratio(rates, SOURCES["bad10"].truth("error"))


def test_the_usual_limits_are_those_of_other_libraries():
    regression = pytest.importorskip("statsmodels.regression.linear_model")
    wrong = autoregressive(0.9, 3000, np.random.default_rng(0)) > 1
    terms = Share.of_mean(wrong).linearised
    fit = regression.OLS(wrong * 1.0, np.ones(3000)).fit(cov_type="HAC", cov_kwds={"maxlags": None})
    assert usual.hac(terms, 0.05) == pytest.approx(fit.conf_int(0.1)[0, 1])
    exact = stats.binomtest(wrong.sum(), 3000, alternative="less").proportion_ci().high
    assert usual.binomial(terms, 0.05) == pytest.approx(exact)
    student = stats.ttest_1samp(wrong.reshape(10, -1).mean(1), 0, alternative="less")
    assert usual.t_interval(usual.summed(terms, np.arange(3000) // 300), 0.05) == pytest.approx(
        student.confidence_interval().high
    )


def test_the_block_bootstrap_finds_the_margin_of_an_autoregression():
    rows, memory, rng = 50_000, 0.7, np.random.default_rng(0)
    values = autoregressive(memory, rows, rng)
    terms = Linearised(0.0, values - values.mean(), np.ones(rows))
    length = usual.block_length(terms.residuals)
    best = (1.5 * rows * (2 * memory / (1 - memory**2)) ** 2) ** (1 / 3)
    assert length == pytest.approx(best, rel=0.2)
    margin = stats.norm.ppf(0.95) * ((1 + memory) / (1 - memory) / rows) ** 0.5
    assert usual.bootstrap(terms, 0.05, length, rng) == pytest.approx(margin, rel=0.2)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: f"{s.metric}-{s.process}")
def test_the_audit_measures_what_evaluate_gives(scenario):
    rows = scenario.source.simulate(generator(0, scenario.process, 0))
    outcomes, declared = Trial(scenario, 0.9, 0, 1).outcomes(0), scenario.source.declarations(rows)
    for method in {"estimate", "proved"} & set(outcomes):
        request = scenario.columns(rows) | scenario.request(method == "proved")
        result = sc.evaluate(**request, dependence=declared[method], confidence=0.9)
        assert result.claims[0].basis == method
        assert outcomes[method].judged == scenario.ours(result)
        assert outcomes[method].warnings == {notice.code for notice in result.warnings}
    assert outcomes["independent"].judged.margin < outcomes["estimate"].judged.margin


def test_the_estimate_covers_where_the_usual_methods_fail():
    row = run_metrics("recall", "short", runs=100, proved_runs=5).by_process()["recall short"]
    assert_covers(round(100 * (1 - row["estimate"].coverage)), 100)
    assert (row["proved"].runs, row["proved"].coverage) == (5, 1)
    assert row["independent"].coverage < 0.8 and row["HAC"].coverage < 0.92
    assert row["independent"].margin < row["estimate"].oracle_margin < row["estimate"].margin


def test_where_the_estimate_fails_the_audit_counts_its_warnings():
    estimate = run_metrics("rmse", "t3", runs=40, proved_runs=0).results[0]
    assert estimate.coverage < 0.93 and estimate.warnings["heavy_tails"] > 0.9
    assert estimate.missed_silently < 0.05


def test_the_command(cli, tmp_path):
    chosen = ["--metric", "all", "--process", "ar", "--runs", 2]
    results = cli("audit", *chosen, "--json", "--plot", "a.png").json["results"]
    assert {result["metric"] for result in results} == {"mae", "skill"}
    assert (tmp_path / "a.png").stat().st_size > 0
    assert "skill ar" in cli("audit", *chosen).text


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("--metric auc", "roc_auc"),
        ("--metric recall --process mk10_05", "blind80"),
        ("--metric recall --steps 500", "Drop --kernel and --steps"),
        ("--process blind", "iid_01"),
    ],
)
def test_refusals_name_the_fix(cli, arguments, fix):
    assert fix in cli("audit", *arguments.split(), code=2).text
