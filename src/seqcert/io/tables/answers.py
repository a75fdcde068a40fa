"""A table of a classifier's answers, in place of the classifier."""

import codecs
from pathlib import Path
from typing import Any

from seqcert._core.errors import InputError, listing
from seqcert._core.files import PathLike
from seqcert._core.labels import Labels
from seqcert._core.reading import Columns
from seqcert.io.numpy_files import is_numpy
from seqcert.io.source import Source
from seqcert.io.tables.opening import read_table

_COLUMN = "y_pred"
_MODEL_STARTS = (b"\x08", b"\x80", b"\x89")  # ONNX, a pickle and HDF5


def is_table(path: PathLike) -> bool:
    """Rather than a model. A pipe can be read only once, so it is taken for a model."""
    if not Path(path).is_file() or Path(path).suffix.lower() == ".onnx":
        return False
    source = Source.open(path)
    head = source.head(4096)
    if is_numpy(source) or any(name.startswith("xl/") for name in source.members()):
        return True
    marked = head.startswith((b"PAR1", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return (marked and head[8:9] != b"{") or not (b"\0" in head or head.startswith(_MODEL_STARTS))


def read_answers(data: Any, options: Columns, whose: str) -> Labels:
    """The column y_pred of a file or a data frame, or its only column."""
    settings = Columns(spelling=options.spelling, encoding=options.encoding)
    table = read_table(data, settings, [_COLUMN])
    if not table.has(_COLUMN) and len(table.columns) > 1:
        raise InputError(
            f"{table.name} was read as a table of {whose} answers, but has no column '{_COLUMN}'. "
            f"Rename the one that holds them. It has: {listing(table.columns, 12)}."
        )
    return table.labels(_COLUMN if table.has(_COLUMN) else table.columns[0])
