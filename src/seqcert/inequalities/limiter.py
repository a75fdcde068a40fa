"""What a design offers to a metric: limits on means of held-out values."""

from abc import ABC, abstractmethod

import numpy as np

from seqcert._core.arrays import Array
from seqcert.dependence.stream import Stream
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.rules import Complement, Difference, MeanRule, Ratio, Rule


class Limiter(ABC):
    """Makes limits for values in [0, 1] on the same rows, whose dependence is paid for already.

    Only `upper` depends on the kind of dependence; the others follow from it, unless a design has
    better. Each limit adds what its proof needs to `conditions`, which the certificate lists.
    """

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

    def difference(self, ours: Stream, theirs: Array, budget: Budget, lower: bool = False) -> Rule:
        """A limit on the mean of ours less theirs."""
        first, second = (theirs, ours.losses) if lower else (ours.losses, theirs)
        shifted = Stream((first.astype(np.float64) - second + 1) / 2)
        return Difference(parts=(self.upper(shifted, budget),), sign=-1 if lower else 1)

    def _assume_classes(self) -> None:
        self.conditions["classes"] = "The classes that occur are all there are."
