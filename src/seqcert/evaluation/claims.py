"""Any metric's claims under any design: on all rows, and on each class."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqcert._core.errors import GuardFailed, InputError
from seqcert._core.labels import count_codes, unclear
from seqcert.certificate.claims import Claim
from seqcert.certificate.evidence import Side
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.limiter import Limiter
from seqcert.inequalities.rules import Rule
from seqcert.issuing.laws import LOWER, UPPER
from seqcert.metrics.losses import Losses
from seqcert.metrics.metric import Metric

_LIMITS = {"upper": [UPPER], "lower": [LOWER], "two-sided": [UPPER, LOWER]}


def sides(side: Side, budget: Budget) -> dict[str, Budget]:
    return dict(zip(_LIMITS[side], budget.split(_LIMITS[side]), strict=True))


def _rules(
    limit: Callable[[Budget, bool], Rule | None], side: Side, budget: Budget
) -> tuple[Rule | None, Rule | None]:
    rules = {name: limit(part, name == LOWER) for name, part in sides(side, budget).items()}
    return rules.get(UPPER), rules.get(LOWER)


def limit(
    metric: Metric, data: Losses, limiter: Limiter, budget: Budget, lower: bool
) -> Rule | None:
    """On the rows that are counted."""
    if data.member is None:
        return metric.limit(data, limiter, budget, lower)
    return metric.limit_within(data, data.member, limiter, budget, lower)


def claim(
    metric: Metric, data: Losses, limiter: Limiter, side: Side, budget: Budget, name: str = ""
) -> Claim:
    upper, lower = _rules(partial(limit, metric, data, limiter), side, budget)
    if data.member is None:
        rows, observed = len(data), metric.observed(data, limiter)
    else:
        rows, observed = int(data.member.sum()), metric.observed_within(data, data.member)
    if not metric.range[0] <= observed <= metric.range[1]:
        raise GuardFailed(f"the observed {metric.words.noun}, {observed}, is out of its range")
    return Claim.of(rows, observed, upper, lower, name)


def class_claims(
    metric: Metric, data: Losses, limiter: Limiter, side: Side, budget: Budget
) -> tuple[Claim, ...]:
    """They hold together."""
    if data.truth is None:
        fix = "Pass `y_true=`." if data.columns is None else "Read them with `truth=`."
        raise InputError(f"Limits for each class need the true labels. {fix}")
    if data.merged:
        raise unclear(data.truth.source, data.merged)
    counted = slice(None) if data.member is None else data.member
    counts = count_codes(data.truth.codes[counted], len(data.truth.names))
    present = np.flatnonzero(counts)
    claims = []
    for code, part in zip(present, budget.split(len(present)), strict=True):
        member = data.truth.codes == code
        rules = _rules(partial(metric.limit_within, data, member, limiter), side, part)
        observed = metric.observed_within(data, member)
        claims.append(Claim.of(int(counts[code]), observed, *rules, data.truth.names[code]))
    return tuple(claims)
