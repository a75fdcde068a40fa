"""A twin's answers as short text: little-endian 32-bit integers, in zlib, in base64."""

import base64
import zlib

import numpy as np

from seqcert._core.arrays import Array

NO_CLASS = -1  # a tie, an unknown name or an unreadable row. It agrees with nothing.
FITTED = -2  # a row that the twin was fitted on


def packed(answers: Array) -> str:
    return base64.b64encode(zlib.compress(answers.astype("<i4").tobytes(), 9)).decode()


def unpacked(text: str, rows: int) -> Array:
    """Raises ValueError unless it holds that many answers. It never inflates more."""
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(text), 4 * rows + 1)
    except zlib.error as error:
        raise ValueError("the answers are damaged") from error
    if len(content) != 4 * rows:
        raise ValueError("there is not one answer for each row")
    return np.frombuffer(content, "<i4")
