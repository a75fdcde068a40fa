"""The share of sequences on which a recurrent net is not saturated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqcert.certificate.claims import Wording
from seqcert.metrics.losses import Losses
from seqcert.metrics.metric import Mean
from seqcert.nets.predictor import Predictor
from seqcert.nets.saturation import LayerSaturation, measure, recurrent_net
from seqcert.nets.sequences import Sample


@dataclass(frozen=True)
class Unsaturated(Mean):
    threshold: float = 0.9

    name = "unsaturated"
    words = Wording(
        label="Unsaturated",
        noun="share of unsaturated sequences",
        plural="unsaturated sequences",
        unit="sequences",
    )
    reads_classes = needs_labels = False
    zero_or_one = True

    def flags(self, layers: Sequence[LayerSaturation]) -> Losses:
        return Losses(np.any([layer.least <= self.threshold for layer in layers], axis=0))

    def measure(self, model: Predictor, sample: Sample, seed: int) -> Losses:
        return self.flags(measure(recurrent_net(model), sample, self.threshold, 1))

    def runtime(self, model: Predictor) -> str:
        return "Its hidden values are those that seqcert computes."

    def qualified(self, estimand: str) -> str:
        return f"{estimand} (those with a hidden value of at most {self.threshold!r} in magnitude)"


METRICS = [Unsaturated]
