"""The error rate, the mean of other losses, and the difference between two models."""

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError
from seqcert.certificate.claims import Wording
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.limiter import Limiter
from seqcert.inequalities.rules import Rule
from seqcert.metrics.losses import Losses
from seqcert.metrics.metric import Mean, Metric


class Error(Mean):
    name = "error"
    words = Wording(label="Observed error", noun="error", plural="errors")
    reads_classes = False


class Loss(Mean):
    name = "loss"
    words = Wording(label="Observed loss", noun="loss", plural="losses")
    reads_classes = False


class Difference(Metric):
    """This model's mean loss less the other's."""

    name = "difference"
    words = Wording(label="Observed difference", noun="difference in error", plural="errors")
    range = (-1.0, 1.0)
    reads_classes = False

    def observed(self, data: Losses, limiter: Limiter) -> float:
        return limiter.average(data.ours) - limiter.average(_theirs(data))

    def limit(self, data: Losses, limiter: Limiter, budget: Budget, lower: bool) -> Rule:
        return limiter.difference(data.stream, _theirs(data), budget, lower)


def _theirs(data: Losses) -> Array:
    if data.theirs is None:
        raise InputError("A difference needs a second model. Pass `against=`.")
    return data.theirs


def mean_loss(data: Losses) -> Metric:
    return Error() if data.stream.binary else Loss()


METRICS = [Error, Loss, Difference]
