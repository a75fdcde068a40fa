"""The losses of one or two models, from numbers or from true and predicted labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import CHUNK, Array, Fingerprint, as_floats, as_vector
from seqcert._core.errors import InputError, check_choice, listing
from seqcert._core.labels import SPELLINGS, Labels, Spelling, align, count_codes, lookalikes
from seqcert._core.notices import Notice
from seqcert._core.reading import ONE_MODEL, TWO_MODELS, WITH_CLASS, Columns
from seqcert.dependence.stream import Stream, persistence
from seqcert.nets.predictor import Predictor, errors_and_predictions, per_class
from seqcert.nets.sequences import Sample

UNNAMED_RIVAL = "the other model"


def unit_losses(values: Any, name: str) -> Array:
    """Booleans if every loss is 0 or 1, else floats in [0, 1]."""
    losses = as_vector(values, name)
    limits.ROWS.check(len(losses), name)
    if losses.dtype.kind == "b":
        return losses
    if losses.dtype.kind not in "iuf":
        losses = as_floats(losses, name)
    if not (losses.min() >= 0 and losses.max() <= 1):
        row = int(np.argmin((losses >= 0) & (losses <= 1)))
        raise InputError(
            f"{name} holds {losses[row]} in row {row + 1:,}, but a loss must be a number from 0 "
            "to 1. Remove NaN rows, and scale or clip other losses by a cap fixed in advance."
        )
    parts = (losses[start : start + CHUNK] for start in range(0, len(losses), CHUNK))
    if all(((part == 0) | (part == 1)).all() for part in parts):
        return losses > 0
    return losses.astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False, repr=False)
class Losses:
    """Held-out rows in time order. `groups` and `states` are the columns that were read as such."""

    ours: Array
    theirs: Array | None = None
    truth: Labels | None = None
    predicted: Array | None = None  # codes of the same classes
    warnings: tuple[Notice, ...] = ()
    spelling: Spelling = "auto"
    rival: str = UNNAMED_RIVAL
    groups: Labels | None = None
    states: Labels | None = None
    reordered: bool = False  # a reader sorted them
    columns: Columns | None = None  # if they come from a file
    time: str | None = None  # otherwise, the name of the times that sorted them

    def __len__(self) -> int:
        return len(self.ours)

    def __repr__(self) -> str:
        return f"<Losses: {len(self):,} rows, mean {self.stream.mean:.4g}>"

    @classmethod
    def of_model(cls, model: Predictor, sample: Sample, seed: int) -> "Losses":
        scores = per_class(model.run(sample, seed))
        names = model.classes or tuple(map(str, range(scores.shape[1])))
        errors, predictions = errors_and_predictions(scores, sample.labels)
        return cls(errors, None, Labels(names, sample.labels), predictions)

    @classmethod
    def of(
        cls,
        losses: Any = None,
        y_true: Any = None,
        y_pred: Any = None,
        against: Any = None,
        spelling: Any = "auto",
    ) -> "Losses":
        check_choice("spelling", spelling, SPELLINGS)
        if (losses is None) == (y_pred is None) or (losses is None and y_true is None):
            raise InputError("Pass either losses, or y_true and y_pred.")
        if losses is not None:
            ours = unit_losses(losses, "losses")
            theirs = None if against is None else unit_losses(against, "against")
            truth = None if y_true is None else Labels.of(y_true, "y_true").merged()
            if any(other is not None and len(other) != len(ours) for other in (theirs, truth)):
                raise InputError("The losses and the other columns differ in length.")
            unused = Notice.unused("`spelling=`", "it compares predictions with labels")
            return cls(ours, theirs, truth, None, () if spelling == "auto" else (unused,), spelling)
        given = [Labels.of(y_true, "y_true"), Labels.of(y_pred, "y_pred")]
        given += [] if against is None else [Labels.of(against, "against")]
        truth, predicted, *other = align(*given, spelling=spelling)
        size = len(truth.names)
        unseen = (count_codes(predicted.codes, size) > 0) & (count_codes(truth.codes, size) == 0)
        notices = []
        if unseen.any():
            message = (
                f"These predicted labels never occur as true ones, and count as errors: "
                f"{listing(truth.names[i] for i in np.flatnonzero(unseen))}. Check that both "
                "columns name the classes alike."
            )
            notices.append(Notice(code="unmatched_labels", message=message))
        if similar := lookalikes(truth.names):
            message = f"These labels look alike but count as different: {listing(similar)}."
            notices.append(Notice(code="similar_labels", message=message))
        theirs = other[0].codes != truth.codes if other else None
        return cls(
            predicted.codes != truth.codes, theirs, truth, predicted.codes, tuple(notices), spelling
        )

    @cached_property
    def stream(self) -> Stream:
        columns = (None if self.truth is None else self.truth.codes, self.predicted)
        return Stream(self.ours, persistence([codes for codes in columns if codes is not None]))

    def take(self, order: Array) -> "Losses":
        columns = {name: getattr(self, name) for name in ("ours", "theirs", "truth", "predicted")}
        return replace(self, **{k: v.take(order) for k, v in columns.items() if v is not None})

    def fingerprint(self) -> str:
        digest = Fingerprint().add(self.ours)
        for values in (self.theirs, None if self.truth is None else self.truth.codes):
            if values is not None:
                digest.add(values)
        return str(digest)

    def joint_states(self, with_class: bool) -> Labels:
        """One stream of states that determines every loss and class that a bound will look at."""
        columns = [self.ours] if self.theirs is None else [self.ours, self.theirs]
        if any(column.dtype.kind != "b" for column in columns):
            raise InputError(
                "`markov_order=` needs losses of 0 or 1, or a column of states (`state=`). For "
                "other losses declare `gap=` or `mixing_time=`."
            )
        codes, size, name = columns[0].view(np.uint8), 2, ONE_MODEL
        if self.theirs is not None:
            codes, size, name = codes + 2 * self.theirs.view(np.uint8), 4, TWO_MODELS
        if with_class and self.truth is not None:
            present, classes = np.unique(self.truth.codes, return_inverse=True)
            codes, size = codes + size * classes, size * len(present)
            name += WITH_CLASS
        return Labels(tuple(map(str, range(size))), codes, name)
