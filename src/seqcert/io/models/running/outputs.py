"""From whatever a model returns to one array, and from that to classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import Array, as_array
from seqcert._core.errors import InputError, listing
from seqcert._core.labels import Labels, meaning, spell
from seqcert._core.notices import Notice

_KEYS = ("logits", "scores", "label", "labels")


def _best_key(row: Mapping[Any, Any]) -> Any:
    """Of a ZipMap's classes with their scores, or a pipeline's {"label": ..., "score": ...}."""
    if "label" in row:
        return row["label"]
    top = max(row.values())
    best = [key for key, score in row.items() if score == top]
    return best[0] if len(best) == 1 else None


def _array(output: Any, rows: int) -> Array:
    if isinstance(output, Mapping):
        keys = [key for key in _KEYS if key in output] or list(output)
        if len(keys) > 1 and keys[0] not in _KEYS:
            raise InputError(f"it returns several outputs ({listing(keys)}); return only one")
        output = output[keys[0]]
    if isinstance(output, list | tuple) and output:
        if isinstance(output[0], Mapping):
            return np.array([_best_key(row) for row in output], object)
        several = isinstance(output, tuple) or len(output) != rows
        if several and getattr(output[0], "ndim", 0) > 0:  # such as (logits, state)
            output = output[0]
    if output is None:
        raise InputError("it returns nothing")
    return as_array(output, "its output")


def per_row(output: Any, steps: Array, time_first: bool) -> Array:
    """(rows,) labels or (rows, k) floats. Of an answer at every step, the last real one counts."""
    values, rows = _array(output, len(steps)), len(steps)
    if rows == 1 and values.ndim < 2 and values.shape != (1,):  # the model squeezed the row away
        values = values[None]
    if values.ndim == 3 and time_first:
        values = values.swapaxes(0, 1)
    elif values.ndim == 3 and len(values) == 1 != rows:  # as h_n is
        values = values[0]
    if values.shape[:1] != (rows,) or values.ndim > 3 or not values.size:
        raise InputError(f"it returns the shape {values.shape} for {rows:,} rows")
    if values.ndim == 3:
        values = values[np.arange(rows), np.minimum(steps, values.shape[1]) - 1]
    if values.dtype.kind == "f":
        return values.reshape(rows, -1)
    if values.size != rows:
        raise InputError("it returns several labels for each row, where a class is one")
    return values.ravel().astype(np.int64) if values.dtype == bool else values.ravel()


@dataclass(frozen=True)
class Decision:
    """How outputs become classes: they are labels, or are scores, or pass a threshold."""

    labels: bool = False
    threshold: float | None = None

    @classmethod
    def of(cls, outputs: Array) -> "Decision":
        if outputs.ndim == 2 and outputs.shape[1] > 1:
            return cls()
        if outputs.ndim == 1 or (outputs == np.round(outputs)).all():
            return cls(labels=True)
        return cls(threshold=0.0 if (outputs < 0).any() or (outputs > 1).any() else 0.5)

    def __str__(self) -> str:
        if self.threshold is not None:
            return f"the second class if its output is above {self.threshold:g}"
        return "the class that it returns" if self.labels else "the class of its largest score"

    @property
    def warnings(self) -> tuple[Notice, ...]:
        if self.threshold is None:
            return ()
        kind = "probability" if self.threshold else "logit"
        message = (
            f"The model returns one number, taken as a {kind}: it answers {self}. If you deploy "
            "another threshold, make that part of the model."
        )
        return (Notice(code="threshold_assumed", message=message),)

    def scores(self, outputs: Array, classes: tuple[str, ...] | None, size: int) -> Array:
        """A label that is no class ties them all, and so is an error."""
        if not self.labels:
            return outputs if self.threshold is None else outputs - self.threshold
        answers, known = labels_of(outputs), classes or tuple(map(str, range(size)))
        places = {meaning(name): place for place, name in enumerate(known)}
        exact = {name: place for place, name in enumerate(known)}
        table = [exact.get(name, places.get(meaning(name), -1)) for name in answers.names]
        return one_each(np.array(table)[answers.codes], size)


def labels_of(outputs: Array) -> Labels:
    values = outputs.ravel()
    if values.dtype == np.float32:
        values = np.array([spell(value) for value in values.tolist()])
    return Labels.of(values, "The model's answers")


def one_each(codes: Array, size: int) -> Array:
    limits.UNPACKED.check(len(codes) * size * 8, "The table of the model's answers by class")
    return (codes[:, None] == np.arange(size)).astype(np.float32)
