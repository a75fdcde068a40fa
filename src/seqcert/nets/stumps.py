"""A weighted vote of decision stumps."""

from dataclasses import dataclass

import numpy as np

from seqcert._core.arrays import Array, Fingerprint
from seqcert._core.errors import InputError
from seqcert._core.notices import Notice
from seqcert.nets.predictor import Origin, Predictor
from seqcert.nets.sequences import Sample, Sequences, check_values, class_indices


@dataclass(frozen=True, eq=False, repr=False)
class Vote(Predictor):
    """Stump i adds `below[i]` to the scores if x[features[i]] <= thresholds[i], else `above[i]`."""

    inputs: int
    features: Array
    thresholds: Array
    below: Array
    above: Array
    classes: tuple[str, ...]
    warnings: tuple[Notice, ...] = ()
    origin: Origin | None = None

    @property
    def norm(self) -> float:
        """Dividing by this puts every score in the convex hull of the +-1 stumps."""
        return float(np.maximum(np.abs(self.below), np.abs(self.above)).sum(axis=0).max())

    def describe(self) -> str:
        return f"a vote of {len(self.features)} stumps on {self.inputs} inputs"

    def fingerprint(self) -> str:
        digest = Fingerprint("vote")
        for values in (self.features, self.thresholds, self.below, self.above):
            digest.add(values)
        return str(digest)

    def sample(self, data: Sequences) -> Sample:
        data = data if self.origin is None else self.origin.arranged(data)
        if data.symbols is not None or data.x[0].size != self.inputs:
            raise InputError(f"The model reads {self.inputs} numbers per row, not {data.x.shape}.")
        y, notices = class_indices(data.y, self.classes, len(self.classes))
        x = data.x.reshape(len(data), 1, self.inputs)
        sample = Sample(x, np.ones(len(x), np.int64), y, (*data.warnings, *notices))
        check_values(sample, None, np.float32)
        return sample

    def run(self, sample: Sample, seed: int = 0) -> Array:
        scores = np.zeros((len(sample), self.below.shape[1]))
        for feature, threshold, below, above in zip(
            self.features, self.thresholds, self.below, self.above, strict=True
        ):
            # scikit-learn's trees compare float32 inputs with float64 thresholds.
            column = sample.x[:, 0, feature, None].astype(np.float32).astype(np.float64)
            scores += np.where(column <= threshold, below, above)
        return scores
