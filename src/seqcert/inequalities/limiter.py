"""What a design offers to a metric: limits on means of held-out values."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable
from seqcert._core.notices import Notice
from seqcert.dependence.stream import Stream
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.rules import Complement, Difference, MeanRule, Ratio, Rule
from seqcert.inequalities.shares import Episodes, Linearised, Share

Exceeding = Callable[[float, Budget], MeanRule | None]


class Limiter(ABC):
    """Makes limits for values in [0, 1] on the same rows, whose dependence is paid for already.

    Only `upper` depends on the kind of dependence; the others follow from it, unless a design has
    better. Each limit adds what its proof needs to `conditions`, which the certificate lists.
    """

    only_shares = False  # what was declared for shares must hold for plain means too
    proves = True  # otherwise its limits are estimates

    def __init__(self) -> None:
        self.conditions: dict[str, str] = {}

    @abstractmethod
    def upper(self, values: Stream, budget: Budget) -> MeanRule:
        """An upper limit on the mean."""

    @abstractmethod
    def method(self, values: Stream) -> str:
        """The name of that limit."""

    def average(self, values: Array) -> float:
        """The observed mean, weighted as the limits weight it."""
        return float(values.mean())

    def mean(self, values: Stream, budget: Budget, lower: bool = False) -> Rule:
        if lower:
            return Complement(parts=(self.upper(values.flipped(), budget),))
        return self.upper(values, budget)

    def within(
        self, values: Stream, member: Array, budget: Budget, lower: bool = False
    ) -> Rule | None:
        """A limit on the mean over the rows of one class; None if there can be none."""
        self._assume_classes()
        hits = (values.flipped() if lower else values).losses * member
        joint, others = budget.split(2)
        parts = self.upper(Stream(hits), joint), self.upper(Stream(~member), others)
        return Ratio(parts=parts, complement=lower)

    def within_as_share(
        self, values: Stream, member: Array, budget: Budget, lower: bool = False
    ) -> Rule | None:
        """`within`, for a limiter that has `share`."""
        self._assume_classes()
        share = self.weighted(Share.of_mean(values.losses, member))
        rule = self.share(share.flipped() if lower else share, budget)
        return Complement(parts=(rule,)) if lower and rule else rule

    def difference(self, ours: Stream, theirs: Array, budget: Budget, lower: bool = False) -> Rule:
        """A limit on the mean of ours less theirs."""
        first, second = (theirs, ours.losses) if lower else (ours.losses, theirs)
        shifted = Stream((first.astype(np.float64) - second + 1) / 2)
        return Difference(parts=(self.upper(shifted, budget),), sign=-1 if lower else 1)

    def share(self, share: Share, budget: Budget) -> MeanRule | None:
        """An upper limit on a share. None if the rows are too few for any.

        Limits that are proved must never fall when a row's bad rises or its good falls.
        """
        raise NotApplicable("This dependence gives limits on the error and on losses only.")

    def exceeding(
        self,
        values: Array,
        counted: Array,
        member: Array | None = None,
        episodes: Episodes | None = None,
    ) -> Exceeding:
        """For any cut, a limit on the share of the `counted` rows whose value is above it."""

        def limit(cut: float, budget: Budget) -> MeanRule | None:
            above = values > cut
            share = Share(counted & above, counted & ~above, member, episodes)
            return self.share(self.weighted(share), budget)

        return limit

    def weighted(self, share: Share) -> Share:
        """With the rows weighted as the limits are about them."""
        return share

    def _assume_classes(self) -> None:
        self.conditions["classes"] = "The classes that occur are all there are."


class Estimating(Limiter):
    """It also gives limits on what is only nearly a mean over rows."""

    proves = False
    reweights = False  # its shares are not those of the pooled rows

    @abstractmethod
    def estimate(self, terms: Linearised, budget: Budget) -> MeanRule | None:
        """None if the rows are too few."""

    def unweighted(self) -> "Estimating":
        return self

    def doubts(self, terms: Linearised, noun: str) -> list[Notice]:
        """Signs that the estimate is too good."""
        return []
