"""Stored upper limits on a share: E bad / (E bad + E good), for two numbers in each row."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from seqcert._core.arrays import Array
from seqcert.inequalities.tail_rule import Count, Fraction, Positive, TailRule
from seqcert.inequalities.tails import SAFETY, beta_quantile, upper_root

_EVEN_STAKES = (np.arange(20) + 0.5) / 20


class Bet(TailRule):
    """The largest share at which a mixture of bets against it has not grown rich.

    `repeats` rows, or groups, have each pair of `bad` and `good`. They come after the first
    `skipped`, and those `lag` apart have at most that `operator_norm`.
    """

    rule: Literal["bet"] = "bet"
    bad: tuple[Fraction, ...]
    good: tuple[Positive, ...]
    repeats: tuple[Annotated[float, Field(gt=0)], ...]
    lag: Count = 1
    skipped: Annotated[int, Field(ge=0)] = 0
    operator_norm: Fraction = 0.0
    stakes: Literal["squared", "even"] = "squared"

    @property
    def mean(self) -> float:
        bad, good = np.dot(self.repeats, self.bad), np.dot(self.repeats, self.good)
        return float(bad / (bad + good)) if bad + good else 1.0

    def _rules_out(self, share: float, bad: Array, good: Array, repeats: Array) -> bool:
        stakes = _EVEN_STAKES**2 if self.stakes == "squared" else _EVEN_STAKES
        gains = np.outer(stakes, share / (1 - share) * good - bad)
        # This is -log(norm + (1 - norm) / (1 + gain)), in a form that keeps small gains' digits.
        logs = (np.log1p(gains) - np.log1p(self.operator_norm * gains)) @ repeats / self.lag
        needed = math.log(len(stakes) / self.failure_probability) * (1 + SAFETY)
        return bool(np.logaddexp.reduce(logs) > needed)

    def _columns(self) -> tuple[Array, Array, Array]:
        return np.array(self.bad), np.array(self.good), np.array(self.repeats)

    def is_at_most(self, share: float) -> bool:
        """Without finding the value. The wealth rises with the share."""
        return share >= 1 or self._rules_out(share, *self._columns())

    def value(self) -> float:
        columns = self._columns()
        return upper_root(lambda share: not self._rules_out(share, *columns), self.mean)


class EstimatedShare(TailRule):
    """A binomial limit at the effective size, widened for episodes that may have gone unseen."""

    rule: Literal["estimated_share"] = "estimated_share"
    mean: Fraction
    total: Annotated[float, Field(gt=0)]  # K: the weight of all counted rows
    inflation: Annotated[float, Field(gt=0)]  # d: the variance over that of independent rows
    episode: Positive  # c: the further errors in a typical episode
    length: Annotated[float, Field(ge=1)] = 1.0  # L: the rows in an episode of positives
    worst: Fraction = 1.0  # the share within an episode that is missed whole

    @property
    def proved(self) -> bool:
        return False

    @property
    def skew(self) -> float:
        spread = math.sqrt(self.total * self.mean * (1 - self.mean) * self.inflation)
        return min(1.0, self.episode / spread) if self.episode and spread else 0.0

    def _chance_of_one_in(self, rows: float) -> float:
        return -math.expm1(math.log(self.failure_probability) * rows / self.total)

    @property
    def margin(self) -> float:
        """For the variation that the rows show."""
        bad = (self.total * self.mean + 6 * self.episode * self.skew) / self.inflation
        good = self.total * (1 - self.mean) / self.inflation
        limit = beta_quantile(1 + bad, good, self.failure_probability)
        return max(limit - self.mean, (1 - self.mean) * self._chance_of_one_in(1))

    @property
    def allowance(self) -> float:
        """For the episodes that they do not."""
        return max(0.0, self.worst - self.mean) * self._chance_of_one_in(self.length - 1)

    def value(self) -> float:
        return min(1.0, self.mean + math.hypot(self.margin, self.allowance))
