"""The limits of `evaluate`: their coverage, their warnings, and their speed."""

import math
import time
import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np

import seqcert as sc
from seqcert.audit.sources import SOURCES

from common import header, row, run_parts

RUNS, PROVED_RUNS = 1000, 100
# The coverage in % and median margin that the recipes had when they were designed, with other code
# and other streams: of the estimate over 1,000 runs, and then of the proved limit.
DESIGNED = {
    "recall iid": ((96, 1.9), (95, 1.8)),
    "recall short": ((98, 7.9), (100, 16)),
    "recall slow": ((99, 9.1), (100, 22)),
    "recall rare": ((100, 33), (100, 62)),
    "recall blind": ((100, 22), (100, 45)),
    "recall blind80": ((94, 8.7), (100, 21)),
    "recall benign": ((100, 13), (100, 43)),
    "precision short": ((96, 7.3), (100, 15)),
    "f1 short": ((96, 6.9), (100, 16)),
    "roc_auc iid": ((95, 0.4), (100, 1.4)),
    "roc_auc short": ((100, 1.9), (100, 8.4)),
    "roc_auc slow": ((100, 2.9), (100, 22)),
    "roc_auc blind": ((99, 15), (100, 41)),
    "average_precision short": ((97, 7.9), None),
    "mae ar": ((94, 8.9), (100, 28)),
    "mae volatile": ((95, 24), (100, 71)),
    "mae volatile500": ((81, 40), (100, 429)),
    "rmse volatile": ((96, 42), (100, 85)),
    "rmse t3": ((82, 7.9), (100, 6.0)),
    "skill ar": ((94, 8.3), (100, 32)),
    "mae daily": ((94, 6.8), None),
    "mae brief": ((90, 15), None),
    "mae weekly": ((89, 26), None),
    "threshold short": ((97, 6.4), (100, 8.4)),
    "threshold slow": ((99, 7.4), (100, 9.7)),
    "abs_error_q95 volatile": ((96, 2.4), (100, 4.7)),
    "error mild5": ((96, 12), (100, 46)),
    "error mild10": ((96, 7.1), (100, 29)),
    "error skew10": ((94, 6.1), (100, 34)),
    "error skew30": ((94, 2.9), None),
    "error linked10": ((90, 9.5), None),
    "error bad10": ((75, 6.6), (100, 34)),
}
METHODS = ("estimate", "proved", "independent", "bootstrap", "HAC")
SIX = ("error", "recall", "precision", "f1", "roc_auc", "average_precision")


@cache
def audited(name):
    """By method."""
    audit = sc.audit.run_metrics(*name.split(), runs=RUNS, proved_runs=PROVED_RUNS, seed=1)
    return audit.by_process()[name]


def points(margin):
    return "-" if margin is None else f"{100 * margin:.{2 if margin < 0.01 else 1}f}"


def cell(result):
    return "-" if result is None else f"{100 * result.coverage:.1f} / {points(result.margin)}"


def beside_design(result, designed):
    """The coverage's difference in standard errors, and the ratio of the margins."""
    if designed is None:
        return "-"
    coverage, margin = designed[0] / 100, designed[1] / 100
    pooled = (result.coverage + coverage) / 2
    rounding = 0.01**2 / 12  # the variance of a figure that is given in whole per cent
    error = math.sqrt(pooled * (1 - pooled) * (1 / result.runs + 1 / 1000) + rounding)
    differences = f"{(result.coverage - coverage) / error:+.1f} SE, {result.margin / margin:.2f}x"
    return f"{designed[0]} / {designed[1]} ({differences})"


def coverage():
    header("Metric and process", "Oracle", *METHODS, "Estimate as designed", "Proved as designed")
    for name, designed in DESIGNED.items():
        results = audited(name)
        row(
            name,
            points(results["estimate"].oracle_margin),
            *(cell(results.get(method)) for method in METHODS),
            *map(beside_design, map(results.get, METHODS), designed),
        )


def listed(shares):
    return ", ".join(f"`{code}` {100 * share:.1f}" for code, share in shares.items()) or "-"


def doubts():
    """Every process is stationary and every declaration true, so any block is a false alarm."""
    header(
        "Metric and process",
        "Missed, %",
        "With no warning",
        "Warnings",
        "Gate blocked",
        "Blocked when declared",
    )
    for name in DESIGNED:
        estimate, proved = audited(name)["estimate"], audited(name).get("proved")
        row(
            name,
            f"{100 * (1 - estimate.coverage):.1f}",
            f"{100 * estimate.missed_silently:.1f}",
            listed(estimate.warnings),
            listed(estimate.blocked_by),
            listed(proved.blocked_by if proved else {}),
        )


def processor_time(function, repeats):
    """The result, and the least time over the repeats. Other work on the machine counts little."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return result, min(times)


def bare_values(y_true, y_pred, y_score):
    from sklearn import metrics

    of_classes = (
        metrics.zero_one_loss,
        metrics.recall_score,
        metrics.precision_score,
        metrics.f1_score,
    )
    of_scores = (metrics.roc_auc_score, metrics.average_precision_score)
    return [f(y_true, y_pred) for f in of_classes] + [f(y_true, y_score) for f in of_scores]


def detector_rows(count):
    rows = replace(SOURCES["short"], rows=count).simulate(np.random.default_rng(0))
    return {"y_true": rows["truth"] * 1, "y_pred": rows["pred"] * 1, "y_score": rows["score"]}


def speed():
    warnings.simplefilter("ignore", sc.SeqcertWarning)
    small, large = detector_rows(10**6), detector_rows(10**7)
    values, theirs = processor_time(partial(bare_values, **small), 3)
    header(
        "Six metrics",
        "10^6 rows, s",
        "scikit-learn, s",
        "Times as long (target 3)",
        "10^7 rows, s",
        "Times as long (target 13)",
    )
    for name, dependence in (("Estimated", None), ("Proved", sc.markov.declared(gap=0.1))):
        evaluate = partial(sc.evaluate, metrics=SIX, dependence=dependence)
        result, ours = processor_time(partial(evaluate, **small), 3)
        np.testing.assert_allclose([result[metric].observed for metric in SIX], values, rtol=1e-9)
        longer = processor_time(partial(evaluate, **large), 2)[1]
        row(name, *(f"{x:.2f}" for x in (ours, theirs, ours / theirs, longer, longer / ours)))


if __name__ == "__main__":
    run_parts(coverage, doubts, speed)
