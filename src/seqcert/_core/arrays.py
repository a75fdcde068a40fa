"""Conversions and fingerprints of users' arrays."""

import hashlib
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqcert._core.errors import InputError, check_count

Array = NDArray[Any]
CHUNK = 1 << 20  # values handled at once by passes that would otherwise copy a whole array
_RECORDED_VALUES, _SPOKEN_VALUES = 2500, 16


def _holds_tensors(values: Any) -> bool:
    return isinstance(values, list | tuple) and any(
        hasattr(kind, "detach") for kind in set(map(type, values))
    )


def as_array(values: Any, name: str) -> Array:
    """View NumPy, pandas, polars or torch values, or a list of them, as a NumPy array."""
    if _holds_tensors(values):
        values = [as_array(item, name) for item in values]
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if "bfloat16" in str(values.dtype):
            values = values.float()
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Fill them or remove those rows.")
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{name} is not a rectangular array. If it is a list of batches, concatenate them. "
            f"({error})"
        ) from error


def name_of(column: Any) -> str | None:
    """Of a data frame's column."""
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else None


def as_vector(values: Any, name: str) -> Array:
    if isinstance(values, str):
        raise InputError(
            f"{name} must hold one value per row, not the text {values[:40]!r}. For a column of a "
            "data frame, pass the column itself."
        )
    array = as_array(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        fix = " Pass one column of the data frame." if hasattr(values, "columns") else ""
        raise InputError(
            f"{name} must hold one value per row, but its shape is {array.shape}.{fix}"
        )
    if not len(array):
        raise InputError(f"{name} is empty. Pass at least one row.")
    return array


def as_floats(values: Any, name: str) -> Array:
    """Finite float64 values."""
    array = as_array(values, name)
    try:
        array = array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind")
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must hold real numbers.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinite values. Replace them with numbers.")
    return array


def frozen(values: Any, dtype: Any = None) -> Array:
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array


def generator(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """A stream of its own for each purpose, unrelated to `default_rng(seed)`.

    Bounds need their draws to be independent of the data, which users may make from the same seed.
    """
    key = (zlib.crc32(purpose.encode()), *keys)
    return np.random.default_rng(
        np.random.SeedSequence(check_count("The seed", seed, 0), spawn_key=key)
    )


def recorded(values: Array) -> Any:
    """A process's parameters for a certificate: their values or, if they are many, their hash."""
    return values.tolist() if values.size <= _RECORDED_VALUES else str(Fingerprint().add(values))


def in_words(values: Array) -> str:
    """The same for a sentence."""
    if values.size > _SPOKEN_VALUES:
        return str(Fingerprint().add(values))[:23]
    if values.ndim == 0:
        return f"{float(values):.12g}"
    return f"[{', '.join(map(in_words, values))}]"


class Fingerprint:
    """SHA-256 over values rather than storage, so that it is the same for any file format."""

    def __init__(self, text: str = "") -> None:
        self._hash = hashlib.sha256(text.encode())

    def add(self, values: Array) -> "Fingerprint":
        self._hash.update(str(values.shape).encode())
        rows = max(1, CHUNK // max(1, values[:1].size))
        for start in range(0, len(values), rows):
            # Adding zero turns -0.0 into 0.0.
            self._hash.update(np.ascontiguousarray(values[start : start + rows], "<f8") + 0.0)
        return self

    def __str__(self) -> str:
        return f"sha256:{self._hash.hexdigest()}"
