"""The rows on their way to a model: as the user gave them, as an array, and in batches."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from seqcert._core.arrays import Array, as_array
from seqcert._core.errors import InputError
from seqcert._core.frames import column_names, index_of
from seqcert._core.labels import Spelling
from seqcert.nets.sequences import Given, Sequences

_BATCH_STEPS, _BATCH_ROWS = 1 << 15, 1024


def _taken(values: Any, rows: Array) -> Any:
    if isinstance(values, Mapping):
        return {key: _taken(column, rows) for key, column in values.items()}
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    return values.iloc[rows] if hasattr(values, "iloc") else values[rows]


def _numbers(text: str) -> Array:
    return np.frombuffer(hashlib.sha256(text.encode(errors="replace")).digest()[:8], "<u2")


def _is_image(row: Any) -> bool:
    return bool(getattr(row, "ndim", 0) > 2)


def _stand_in(x: Any) -> Array | None:
    """Numbers that tell the rows apart, for inputs that are no array of numbers or symbols."""
    if isinstance(x, Mapping) and x:  # as a tokeniser returns
        columns = [as_array(values, f"x[{key!r}]") for key, values in x.items()]
        if len({column.shape[:1] for column in columns}) > 1 or not columns[0].ndim:
            raise InputError("Each entry of x must hold one item for every row.")
        rows: Any = zip(*(column.tolist() for column in columns), strict=True)
    elif sparse.issparse(x):
        rows = zip((listed := x.tolil()).rows, listed.data, strict=True)
    elif isinstance(x, list | tuple) and not (x and (isinstance(x[0], Mapping) or _is_image(x[0]))):
        return None
    elif (array := as_array(x, "x")).ndim > 3:
        return array.reshape(*array.shape[:2], -1)
    elif array.ndim == 1 and array.dtype.kind in "biuf":
        return array[:, None]
    elif array.dtype.kind not in "biuf" and (array.ndim == 2 or isinstance(x, list | tuple)):
        try:
            array.astype(np.float64)
        except (TypeError, ValueError):
            rows = array.tolist()
        else:
            return None
    else:
        return None
    return np.array([_numbers(repr(row)) for row in rows], np.float64)


def as_given(x: Any, y: Any, lengths: Any, spelling: Spelling | None) -> Sequences:
    """`Sequences.of` for a model that runs itself, and so takes whatever `x` is."""
    if isinstance(x, Sequences):
        return Sequences.of(x, y, lengths, spelling)
    if (stand_in := _stand_in(x)) is not None:
        read = Sequences(stand_in, index=index_of(x), features=column_names(x))
        data = Sequences.of(read, y, lengths, spelling)
    else:
        data = Sequences.of(x, y, lengths, spelling)
    values = x.tocsr() if sparse.issparse(x) else x
    return replace(data, given=Given(values, data.x, opaque=stand_in is not None))


@dataclass(frozen=True, eq=False)
class Rows:
    x: Array
    lengths: Array | None = None
    given: Any = None  # the same rows in the caller's own container, if there is one
    opaque: bool = False  # then `x` only stands in for those
    symbols: tuple[str, ...] | None = None  # what `x` numbers
    features: tuple[str, ...] | None = None

    @classmethod
    def of(cls, data: Sequences) -> "Rows":
        rows = cls(data.x, data.lengths, symbols=data.symbols, features=data.features)
        if data.given is None or data.given.read_as is not data.x:
            return rows
        return replace(rows, given=data.given.values, opaque=data.given.opaque)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def steps(self) -> Array:
        return np.full(len(self), self.x.shape[1]) if self.lengths is None else self.lengths

    @property
    def padded(self) -> bool:
        return bool(self.steps.min() < self.x.shape[1])

    @property
    def ragged(self) -> bool:
        """Whether the caller's rows, or else the words, hold no padding."""
        if self.opaque:
            return True
        if isinstance(self.given, list | tuple):
            return list(map(len, self.given)) == self.steps.tolist()
        return self.symbols is not None or getattr(self.given, "ndim", None) == 1

    @property
    def batch_size(self) -> int:
        return max(1, min(_BATCH_ROWS, _BATCH_STEPS // self.x.shape[1]))

    def take(self, rows: Array) -> "Rows":
        return replace(
            self,
            x=self.x[rows],
            lengths=None if self.lengths is None else self.lengths[rows],
            given=None if self.given is None else _taken(self.given, rows),
        )

    def cut(self) -> "Rows":
        """Rows of one length, without their padding."""
        length, given = int(self.steps[0]), self.given
        if length == self.x.shape[1]:
            return self
        if isinstance(given, list):
            given = [row[:length] for row in given]
        elif given is not None:
            given = given.iloc[:, :length] if hasattr(given, "iloc") else given[:, :length]
        return replace(self, x=self.x[:, :length], given=given)

    def words(self) -> list[str]:
        assert self.symbols is not None
        names = np.array(self.symbols)
        space = " " * any(len(name) > 1 for name in self.symbols)
        return [space.join(names[row[:n]]) for row, n in zip(self.x, self.steps, strict=True)]

    def batches(self, size: int, by_length: bool) -> Iterator[Array]:
        """Row numbers, in batches of nearly equal size so that none is left with a single row."""
        parts = [np.arange(len(self))]
        if by_length:
            order = np.argsort(self.steps, kind="stable")
            parts = np.split(order, np.flatnonzero(np.diff(self.steps[order])) + 1)
        for part in parts:
            yield from np.array_split(part, -(-len(part) // size))
