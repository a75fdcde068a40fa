"""Why a requirement is not shown, and what would help."""

import math

import numpy as np

from seqcert._core.integers import least_integer
from seqcert.certificate.evaluations.requirements import BLOCKING, NO_THRESHOLD, Requirement
from seqcert.certificate.evaluations.stored import MetricClaim
from seqcert.certificate.evaluations.text import limit_of, number
from seqcert.evaluation.case import Case
from seqcert.inequalities.conversions import Converted
from seqcert.inequalities.share_rules import EstimatedShare
from seqcert.issuing.forecasts import rescaled
from seqcert.metrics.statistic import Measured
from seqcert.metrics.tolerances import OfQuantile

_MOST = 10_000  # times the rows that there are


def _rounded_up(count: float) -> int:
    """To two digits."""
    unit = 10 ** max(0, math.floor(math.log10(max(1, count))) - 1)
    return int(math.ceil(count / unit) * unit)


def more_data(case: Case, required: Requirement, limit: Converted, rows: int) -> str:
    """How much more would show it, if the new rows were like these. They count `rows` now."""

    def enough(hundredths: int) -> bool:
        factor = hundredths / 100
        return required.met_by(limit.given([rescaled(part, factor) for part in limit.parts]))

    if (needed := least_integer(enough, 100 * _MOST, 100)) is None:
        return "No likely amount of data would show it."
    if not (more := needed / 100 - 1):
        return ""
    sheet, series = case.sheet, case.design.dependence.series
    if sheet.cutoffs is not None:
        amount = f"{_rounded_up(more * len(sheet.cutoffs)):,} more cutoffs"
    elif series is not None:
        unit = getattr(case.design.dependence, "unit", "group")
        amount = f"{_rounded_up(more * len(series.names)):,} more {unit}s"
    else:
        amount, span = f"{_rounded_up(more * rows):,} more rows", sheet.span(more * sheet.data.rows)
        lengths = [
            p.total / p.length
            for p in limit.parts
            if isinstance(p, EstimatedShare) and p.length >= 2
        ]
        also = [span] * (not span.endswith("rows"))
        also += [f"{_rounded_up(more * min(lengths)):,} more episodes"] if lengths else []
        amount += f" ({', or '.join(also)})" * bool(also)
    return (
        f"It would take about {amount}, if they are like these. Test again on fresh data alone: "
        f"{more + 1:,.1f} times as much."
    )


def _for_quantile(case: Case, measured: OfQuantile, required: Requirement, rows: int) -> str:
    data = measured.data
    limit = measured.limiter.exceeding(data.absolute_errors, measured.counted, data.member)
    cut = required.value if required.test == "<=" else float(np.nextafter(required.value, 0))
    if required.is_floor or (rule := limit(cut, case.budget())) is None:
        return ""
    return more_data(case, Requirement("", "<=", measured.tail), Converted(parts=(rule,)), rows)


def blocked(claim: MetricClaim, accepted: tuple[str, ...]) -> str:
    return " ".join(
        f"A warning blocks it: {BLOCKING[code]}. Mend that, or sign for it with `accept={code!r}`."
        for code in claim.blocked_by
        if code not in accepted and code in BLOCKING
    )


def reason(case: Case, claim: MetricClaim, required: Requirement, measured: Measured) -> str:
    """Apart from any warning that blocks it."""
    value, limit = (
        (claim.lower, claim.lower_rule) if required.is_floor else (claim.upper, claim.upper_rule)
    )
    if claim.verdict == "fail":
        if required.met_by(claim.observed):
            return f"Without the cap, {number(claim.unclipped, claim.is_share)} was observed."
        return "The observed value misses it, so more rows like these would not help."
    if claim.observed is None:
        if not measured.is_empty:
            return "The baseline makes no error here, and the model does."
        return "" if claim.slice is not None else "No row counts towards it, so it is not defined."
    if required.met_by(value):
        return "It is met at that threshold, but others are not." * (
            NO_THRESHOLD in claim.blocked_by
        )
    if isinstance(measured, OfQuantile):
        help = _for_quantile(case, measured, required, claim.n)
    elif isinstance(limit, Converted):
        help = more_data(case, required, limit, claim.n)
    else:
        help = "An estimate takes 128 rows, or 5 subjects or cutoffs."
    found = "the rows give no limit" if value is None else f"the limit is only {limit_of(claim)}"
    return f"The observed value meets it, but {found}. {help}".strip()
