"""From limits on shares to a limit on a metric. An evaluation stores these."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from pydantic import Field

from seqcert._core.files import Record
from seqcert.inequalities.rules import MeanRule
from seqcert.inequalities.tail_rule import Fraction, Positive

Step = Literal["complement", "f1", "odds", "root", "relative"]
_STEPS: dict[str, Callable[[float], float]] = {
    "complement": lambda share: 1 - share,
    "f1": lambda jaccard: 2 * jaccard / (1 + jaccard),
    "odds": lambda share: share / (1 - share) if share < 1 else math.inf,
    "root": math.sqrt,
    "relative": lambda share: share,  # it changes a limit, and no observed value
}
_Part = Annotated[MeanRule, Field(discriminator="rule")]


def converted(share: float, steps: Sequence[Step]) -> float:
    for step in steps:
        share = _STEPS[step](share)
    return share


class Converted(Record):
    """`scale` times the mean of the parts, each taken through the `steps`.

    A first step "relative" takes the margin relative to the limit, for a loss with no cap.
    """

    rule: Literal["converted"] = "converted"
    parts: Annotated[tuple[_Part, ...], Field(min_length=1)]
    steps: tuple[Step, ...] = ()
    scale: Positive = 1.0
    searched: Fraction = 0.0  # the failure probability that went into finding the parts' losses

    @property
    def spent(self) -> float:
        return self.searched + sum(part.spent for part in self.parts)

    def _limit(self, limit: float, mean: float) -> float:
        if self.steps[:1] == ("relative",):
            limit = mean * mean / (2 * mean - limit) if limit < 2 * mean else math.inf
        return converted(limit, self.steps)

    def value(self) -> float:
        """It may be infinite. The parts' own allowances cover the rounding here."""
        return self.given([part.value() for part in self.parts])

    def given(self, limits: Sequence[float]) -> float:
        """The value, if the parts had these."""
        means = (part.mean for part in self.parts)
        mean = math.fsum(map(self._limit, limits, means)) / len(self.parts)
        return self.scale * mean if math.isfinite(mean) else mean


class Scanned(Record):
    """A scan from the safe end has shown that a share is at most `target`, and so certifies `at`.

    The part is the limit where it stopped. That was selected, so only the target is claimed.
    """

    rule: Literal["scanned"] = "scanned"
    parts: tuple[_Part]
    target: Fraction
    at: float

    @property
    def spent(self) -> float:
        return self.parts[0].spent

    def value(self) -> float:
        return self.at if self.parts[0].value() <= self.target * (1 + 1e-12) else math.nan


Limit = Annotated[Converted | Scanned, Field(discriminator="rule")]
