"""Lower limits, limits for each class, and limits on the difference between two models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqcert.arrays import Array
from seqcert.bounds.holdout import Limiter, betting
from seqcert.bounds.rules import Complement, Difference, Ratio, Rule, terms_of
from seqcert.bounds.spectrum import FEWEST_ROWS, Stream, estimate_difference
from seqcert.certificate import Statement
from seqcert.certification.losses import Losses
from seqcert.dependence import Groups, Independent, Mixing
from seqcert.errors import InputError
from seqcert.labels import count_codes

SIDES = ("upper", "lower", "two-sided")


@dataclass(frozen=True)
class Sides:
    upper: Rule | None
    lower: Rule | None

    @classmethod
    def of(cls, side: str, share: float, limit: Callable[[bool, float], Rule]) -> "Sides":
        """`limit(is_lower, share)` makes one side; two sides take half the share each."""
        share /= 2 if side == "two-sided" else 1
        upper = None if side == "lower" else limit(False, share)
        return cls(upper, None if side == "upper" else limit(True, share))

    def fields(self) -> dict[str, object]:
        return {
            "bound": 1.0 if self.upper is None else self.upper.value(),
            "terms": {} if self.upper is None else terms_of(self.upper),
            "lower": None if self.lower is None else self.lower.value(),
            "lower_terms": {} if self.lower is None else terms_of(self.lower),
        }

    def statement(self, name: str, n: int, empirical: float) -> Statement:
        return Statement.model_validate(
            {"name": name, "n": n, "empirical": empirical, **self.fields()}
        )


def mean_limits(limiter: Limiter, stream: Stream, side: str, share: float = 1.0) -> Sides:
    def limit(lower: bool, share: float) -> Rule:
        if lower:
            return Complement(parts=(limiter.upper(stream.flipped(), share),))
        return limiter.upper(stream, share)

    return Sides.of(side, share, limit)


def _class_limits(
    limiter: Limiter, stream: Stream, member: Array, side: str, share: float
) -> Sides:
    dependence = limiter.dependence
    if not isinstance(dependence, Groups | Mixing):
        own = Stream(stream.losses[member], stream.label_persistence)
        if isinstance(dependence, Independent) or len(own) >= FEWEST_ROWS:
            return mean_limits(limiter, own, side, share)
        return Sides(None, None)

    def limit(lower: bool, share: float) -> Rule:
        hits = (stream.flipped() if lower else stream).losses * member
        if isinstance(dependence, Groups):
            totals, sizes = dependence.totals(hits), dependence.totals(member)
            # A class's counts are random, so no group's rows may be conceded for their number.
            left = limiter.allowance.left * share
            rule = betting(dependence, totals, sizes, dependence.largest, left)
            return Complement(parts=(rule,)) if lower else rule
        parts = tuple(limiter.upper(Stream(values), share / 2) for values in (hits, ~member))
        return Ratio(parts=parts, complement=lower)

    return Sides.of(side, share, limit)


def per_class_statements(limiter: Limiter, losses: Losses, side: str) -> tuple[Statement, ...]:
    if losses.truth is None:
        raise InputError("Limits for each class need the true labels. Pass y_true (--truth).")
    counts = count_codes(losses.truth.codes, len(losses.truth.names))
    present = np.flatnonzero(counts)
    statements = []
    for code in present:
        member = losses.truth.codes == code
        limits = _class_limits(limiter, losses.stream, member, side, 1 / len(present))
        observed = float(losses.ours[member].mean())
        statements.append(limits.statement(losses.truth.names[code], int(counts[code]), observed))
    return tuple(statements)


def difference_statement(limiter: Limiter, losses: Losses, side: str) -> Statement:
    """Limits on this model's risk minus the other's."""
    assert losses.theirs is not None
    pair = losses.ours, losses.theirs

    def limit(lower: bool, share: float) -> Rule:
        first, second = pair[::-1] if lower else pair
        rule: Rule
        if limiter.dependence is None:
            left = limiter.allowance.left * share
            rule = estimate_difference(first, second, left, losses.stream.label_persistence)
        else:
            shifted = Stream((first.astype(np.float64) - second + 1) / 2)
            rule = Difference(parts=(limiter.upper(shifted, share),))
        return rule.model_copy(update={"sign": -1}) if lower else rule

    observed = float(pair[0].mean()) - float(pair[1].mean())
    if isinstance(groups := limiter.dependence, Groups) and groups.weighting == "equal":
        observed = float(((groups.totals(pair[0]) - groups.totals(pair[1])) / groups.sizes).mean())
    return Sides.of(side, 1.0, limit).statement(losses.rival, len(pair[0]), observed)
