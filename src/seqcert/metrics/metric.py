"""What every metric offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from seqcert._core.arrays import Array
from seqcert._core.discovery import listed_in
from seqcert._core.errors import NotApplicable
from seqcert.certificate.claims import Wording
from seqcert.dependence.stream import Stream
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.limiter import Limiter
from seqcert.inequalities.rules import Rule
from seqcert.metrics.losses import Losses
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sample


@dataclass(frozen=True)
class Metric(ABC):
    """A quantity that follows from means of per-row terms. Its fields are its parameters.

    It asks a `Limiter` for the limits on those means, and so works under every design.
    """

    name: ClassVar[str]
    words: ClassVar[Wording]  # with its direction and its units
    range: ClassVar[tuple[float, float]] = (0.0, 1.0)
    reads_classes: ClassVar[bool] = True  # then a declaration must cover them, not just the losses
    needs_labels: ClassVar[bool] = True
    zero_or_one: ClassVar[bool] = False  # its terms can be nothing else, whatever the data

    @abstractmethod
    def observed(self, data: Losses, limiter: Limiter) -> float: ...

    @abstractmethod
    def limit(self, data: Losses, limiter: Limiter, budget: Budget, lower: bool) -> Rule | None:
        """One side, which spends all of `budget`. None if the rows are too few for any."""

    def observed_within(self, data: Losses, member: Array) -> float:
        raise NotApplicable(f"The {self.words.noun} is not defined within a class.")

    def limit_within(
        self, data: Losses, member: Array, limiter: Limiter, budget: Budget, lower: bool
    ) -> Rule | None:
        raise NotApplicable(f"The {self.words.noun} is not defined within a class.")

    def values(self, data: Losses) -> Stream:
        """What to watch for drift and to plot over time."""
        return data.stream

    def measure(self, model: Predictor, sample: Sample, seed: int) -> Losses:
        """Run the model for what this metric reads."""
        return Losses.of_model(model, sample, seed)

    def runtime(self, model: Predictor) -> str:
        """What the deployed model must do as seqcert's copy does."""
        return model.runtime

    def qualified(self, estimand: str) -> str:
        """The estimand, with whatever the parameters add to it."""
        return estimand


class Mean(Metric):
    """The mean of `values`: a `Stream` of numbers in [0, 1]."""

    def observed(self, data: Losses, limiter: Limiter) -> float:
        return self.values(data).mean

    def limit(self, data: Losses, limiter: Limiter, budget: Budget, lower: bool) -> Rule:
        return limiter.mean(self.values(data), budget, lower)

    def observed_within(self, data: Losses, member: Array) -> float:
        return float(self.values(data).losses[member].mean())

    def limit_within(
        self, data: Losses, member: Array, limiter: Limiter, budget: Budget, lower: bool
    ) -> Rule | None:
        return limiter.within(self.values(data), member, budget, lower)


@cache
def metrics() -> dict[str, type[Metric]]:
    """By name."""
    return {metric.name: metric for metric in listed_in("seqcert.metrics", "METRICS")}
