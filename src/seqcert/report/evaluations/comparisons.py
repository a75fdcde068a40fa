"""Slices, classes and subjects side by side. The page itself draws them, in any script."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from seqcert._core.text import one_line
from seqcert.certificate.evaluations.requirements import Requirement
from seqcert.certificate.evaluations.stored import MetricClaim, StoredEvaluation

_MOST_OPEN = 15  # with more rows, the worst come first and the others are folded away


@dataclass(frozen=True)
class Row:
    name: str
    claim: MetricClaim


@dataclass(frozen=True)
class Comparison:
    """One metric on all rows, and on each part."""

    whole: MetricClaim
    parts: list[Row]
    counted: bool = False  # whether each part's claim says how many rows it has

    @property
    def required(self) -> float | None:
        requirement = self.whole.requirement
        return None if requirement is None else Requirement.parse(requirement).value

    @property
    def judged(self) -> bool:
        return any(row.claim.verdict for row in self.parts)

    @property
    def is_long(self) -> bool:
        return len(self.parts) > _MOST_OPEN

    def open_and_folded(self) -> tuple[list[Row], list[Row]]:
        def rank(row: Row) -> tuple[bool, float]:
            claim, sign = row.claim, 1 if row.claim.higher_is_better else -1
            value = float("inf") if claim.observed is None else sign * claim.observed
            return claim.verdict in (None, "pass"), value

        rows = sorted(self.parts, key=rank) if self.is_long else self.parts
        return rows[:_MOST_OPEN], rows[_MOST_OPEN:]

    @cached_property
    def scale(self) -> tuple[float, float]:
        claims = (self.whole, *(row.claim for row in self.parts))
        values = [self.required, *(v for c in claims for v in (c.observed, c.lower, c.upper))]
        known = [value for value in values if value is not None] or [0]
        return min(known), max(known)

    def place(self, value: float) -> float:
        """In per cent of the width."""
        low, high = self.scale
        return round(100 * (value - low) / (high - low), 1) if high > low else 50

    def span(self, claim: MetricClaim) -> tuple[float, float]:
        """The start and the width of the bar from the observed value to its limits."""
        ends = [self.place(v) for v in (claim.observed, claim.lower, claim.upper) if v is not None]
        return min(ends), round(max(ends) - min(ends), 1)


def _mean_of(claim: MetricClaim) -> str | None:
    """`f1` for `f1[cat]`, unless a requirement earns it a row of the main table."""
    mean, bracket, _ = claim.metric.partition("[")
    return mean if bracket and claim.requirement is None else None


def main_claims(result: StoredEvaluation) -> list[MetricClaim]:
    """Those on all rows, but for the classes that follow a mean over them."""
    whole = [claim for claim in result.claims if claim.slice is None]
    metrics = {claim.metric for claim in whole}
    return [claim for claim in whole if _mean_of(claim) not in metrics]


def _once_each(result: StoredEvaluation) -> list[MetricClaim]:
    """A metric with two requirements has two claims."""
    return list({claim.metric: claim for claim in main_claims(result)}.values())


def by_slice(result: StoredEvaluation) -> Iterator[Comparison]:
    parts: dict[tuple[str, str | None], list[Row]] = {}
    for claim in result.claims:
        if claim.slice is not None:
            row = Row(one_line(claim.slice), claim)
            parts.setdefault((claim.metric, claim.requirement), []).append(row)
    for whole in sorted(result.claims, key=lambda claim: claim.requirement is None):
        if whole.slice is None and (rows := parts.get((whole.metric, whole.requirement))):
            yield Comparison(whole, rows, counted=True)


def by_class(result: StoredEvaluation) -> Iterator[Comparison]:
    for whole in _once_each(result):
        claims = [c for c in result.claims if c.slice is None and _mean_of(c) == whole.metric]
        if rows := [Row(one_line(c.metric[len(whole.metric) + 1 : -1]), c) for c in claims]:
            yield Comparison(whole, rows)


def by_group(result: StoredEvaluation) -> Iterator[Comparison]:
    """A single subject has an observed value, and no limit or verdict."""
    curve, bare = result.context.by_group, {"lower": None, "upper": None, "verdict": None}
    for whole in _once_each(result):
        rows = [
            Row(one_line(str(name)), whole.model_copy(update={"observed": value, **bare}))
            for name, value in zip(curve.at, curve.values.get(whole.metric, ()), strict=False)
        ]
        if any(row.claim.observed is not None for row in rows):
            yield Comparison(whole, rows)
