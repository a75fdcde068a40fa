"""From whatever a model returns to one array, and from that to classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import Array, as_array
from seqcert._core.errors import InputError
from seqcert._core.labels import Labels, meaning, spell
from seqcert._core.notices import Notice
from seqcert.io.models.running.rows import Rows

_KEYS = ("label", "labels", "logits", "scores")
_LAST_STEP = Notice(
    code="last_step_taken",
    message="The model answers at every step, and the last was taken. If you deploy another, pass "
    "a function that returns one answer for each row.",
)


def _best_key(row: Mapping[Any, Any]) -> Any:
    """Of a ZipMap's classes with their scores, or a pipeline's {"label": ..., "score": ...}."""
    if "label" in row:
        return row["label"]
    top = max(row.values())
    best = [key for key, score in row.items() if score == top]
    return best[0] if len(best) == 1 else None


def _is_decision(values: Array) -> bool:
    return values.dtype.kind != "f" and values.size == len(values)


def _one_of(outputs: Mapping[Any, Any], rows: int, notices: list[Notice]) -> Any:
    """A decision goes before scores, since it holds the threshold."""
    arrays = {
        key: as_array(value, "its output")
        for key, value in outputs.items()
        if getattr(value, "shape", ())[:1] == (rows,) or (key in _KEYS and value is not None)
    }
    answers = [key for key, values in arrays.items() if values.ndim in (1, 2)]
    decisions = (key for key in answers if _is_decision(arrays[key]))
    chosen = next(chain(decisions, (key for key in _KEYS if key in arrays), outputs))
    if set(answers) - {chosen}:
        name = f"number {chosen + 1}" if isinstance(chosen, int) else repr(chosen)
        message = (
            f"The model returns several outputs, and {name} was taken as its answer. If you deploy "
            "another, pass a function that returns only that."
        )
        notices.append(Notice(code="output_assumed", message=message))
    return outputs[chosen]


def _array(output: Any, rows: int, notices: list[Notice]) -> Array:
    if isinstance(output, list | tuple) and output:
        if isinstance(output[0], Mapping):
            return np.array([_best_key(row) for row in output], object)
        several = isinstance(output, tuple) or len(output) != rows
        if several and getattr(output[0], "ndim", 0) > 0:  # such as (logits, state)
            output = dict(enumerate(output))
    if isinstance(output, Mapping) and output:
        output = _one_of(output, rows, notices)
    if output is None:
        raise InputError("it returns nothing")
    return as_array(output, "its output")


def per_row(output: Any, batch: Rows, time_first: bool, notices: list[Notice]) -> Array:
    """(rows,) labels or (rows, k) floats. What had to be chosen is added to `notices`."""
    rows = len(batch)
    values = _array(output, rows, notices)
    if rows == 1 and values.ndim < 2 and values.shape != (1,):  # the model squeezed the row away
        values = values[None]
    if values.ndim == 3 and time_first:
        values = values.swapaxes(0, 1)
    elif values.ndim == 3 and len(values) == 1 != rows:  # as h_n is
        values = values[0]
    if values.shape[:1] != (rows,) or values.ndim > 3 or not values.size:
        raise InputError(f"it returns the shape {values.shape} for {rows:,} rows")
    if values.ndim == 3:
        if values.shape[1] > 1:
            notices.append(_LAST_STEP)
        by_step = values.shape[1] == batch.x.shape[1] and not batch.opaque
        values = values[np.arange(rows), batch.steps - 1] if by_step else values[:, -1]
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
