"""An evaluation's curves. Users' text is left to the page's captions, which can show any script."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcert._core.arrays import Array
from seqcert.certificate.evaluations import text
from seqcert.certificate.evaluations.requirements import Requirement
from seqcert.certificate.evaluations.stored import MetricClaim, StoredEvaluation
from seqcert.report.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, axis, in_percent

_INK = "#1c2430"
# The dashes tell them apart on paper without colour.
_THRESHOLD_STYLES = {
    "recall": (BLUE, "-"),
    "precision": (GREEN, "-."),
    "specificity": (PURPLE, ":"),
}


def _values(values: Sequence[float | str | None]) -> Array:
    return np.array(values, dtype=float)  # None becomes NaN, which breaks the line


def _legend_above(ax: Any, columns: int) -> None:
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1}
    ax.legend(frameon=False, fontsize=9, ncols=columns, columnspacing=1, handlelength=1.6, **place)


def _times(ax: Any, result: StoredEvaluation) -> Array:
    """The middles of the stretches, with an axis that suits them."""
    from matplotlib import dates

    context = result.context
    if context.time_axis == "date":
        days = dates.date2num(np.array(context.over_time.at, dtype="M8[us]"))
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        return np.asarray(days)
    ax.set_xlabel("row" if context.time_axis == "row" else "time")
    ax.locator_params(axis="x", nbins=4)
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.12g}")
    return _values(context.over_time.at)


def draw_over_time(result: StoredEvaluation, claims: Sequence[MetricClaim], ax: Any) -> None:
    """`claims` are those of one metric on all rows."""
    axis(ax, "")
    times, values = _times(ax, result), _values(result.context.over_time.values[claims[0].metric])
    ax.plot(times, values, "o-", color=BLUE, markersize=3.5, label="observed", zorder=3)
    half = (times[1] - times[0]) / 2
    if half > 0:  # the whole period, even if it ends in stretches without a value
        ax.set_xlim(times[0] - half, times[-1] + half)
    for claim in claims:
        limits = [limit for limit in (claim.lower, claim.upper) if limit is not None]
        for place, limit in enumerate(limits):
            ax.axhline(limit, color=ORANGE, label="" if place else f"limit {text.limit_of(claim)}")
        if claim.requirement is not None:
            required = Requirement.parse(claim.requirement).value
            label = f"required {text.requirement_of(claim)}"
            ax.axhline(required, color=_INK, linestyle="--", linewidth=1, label=label)
    ax.autoscale(axis="y")
    ax.locator_params(axis="y", nbins=5)
    if claims[0].is_share:
        low, high = ax.get_ylim()
        ax.set_ylim(low, min(high, 1 + (high - low) / 25))  # no tick above 100%
        in_percent(ax.yaxis)
    _legend_above(ax, 3 if len("".join(ax.get_legend_handles_labels()[1])) < 45 else 2)


def draw_thresholds(result: StoredEvaluation, ax: Any) -> None:
    curve = result.context.by_threshold
    axis(ax, "", "threshold")
    for metric, (colour, dashes) in _THRESHOLD_STYLES.items():
        ax.plot(_values(curve.at), _values(curve.values[metric]), dashes, c=colour, label=metric)
    for claim in result.claims:
        if claim.slice is None and claim.requirement and claim.metric in _THRESHOLD_STYLES:
            required = Requirement.parse(claim.requirement).value
            label = f"{claim.metric} {text.requirement_of(claim)}"
            ax.axhline(required, color=GREY, linestyle="--", linewidth=1, label=label)
    if result.threshold is not None:
        how = "picked" if result.asked.pick_threshold else "threshold"
        ax.axvline(result.threshold, color=ORANGE, label=f"{how} {result.threshold:.4g}")
    ax.set_ylim(0, 1.03)
    in_percent(ax.yaxis)
    _legend_above(ax, 3)
