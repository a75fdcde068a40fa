"""One HTML page for an evaluation, with nothing to fetch."""

import base64
from collections.abc import Callable
from functools import partial
from typing import Any

from seqcert._core.errors import reading
from seqcert._core.text import one_line
from seqcert.certificate.evaluations import text
from seqcert.certificate.evaluations.stored import MetricClaim, StoredEvaluation
from seqcert.report.evaluations import comparisons, plots, summary
from seqcert.report.evaluations.filing import Filing
from seqcert.report.figures import render
from seqcert.report.templates import filled

_MOST_CURVES = 12


def _image(draw: Callable[[Any], object], height: float) -> str:
    with reading("the evaluation's curves", "Evaluate again."):
        return base64.b64encode(render(draw, "svg", (5, height))).decode()


def _over_time(result: StoredEvaluation) -> tuple[list[tuple[str, str]], list[str]]:
    """Each metric with its figure, those with a requirement first, and the metrics with none."""
    curve = result.context.over_time
    if len(curve.at) < 2:
        return [], []
    claims: dict[str, list[MetricClaim]] = {}
    for claim in sorted(comparisons.main_claims(result), key=lambda c: c.requirement is None):
        claims.setdefault(claim.metric, []).append(claim)
    drawn = [m for m in claims if any(v is not None for v in curve.values.get(m, ()))]
    drawn = drawn[:_MOST_CURVES]
    figures = [
        (one_line(metric), _image(partial(plots.draw_over_time, result, claims[metric]), 2.6))
        for metric in drawn
    ]
    return figures, [one_line(metric) for metric in claims if metric not in drawn]


def html(filing: Filing) -> str:
    result, context = filing.result, filing.result.context
    figures, undrawn = _over_time(result)
    spec = result.asked.dependence
    return filled(
        "evaluations/page.html",
        result=result,
        filing=filing,
        text=text,
        summary=summary,
        table=summary.table(result, comparisons.main_claims(result)),
        figures=figures,
        undrawn=undrawn,
        thresholds=context.by_threshold.at and _image(partial(plots.draw_thresholds, result), 3.2),
        slices=list(comparisons.by_slice(result)),
        classes=list(comparisons.by_class(result)),
        groups=list(comparisons.by_group(result)),
        group_column=spec and (spec.subjects or spec.groups),
    )
