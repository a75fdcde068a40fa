""".npy and .npz files: never unpickled, checked against their headers, mapped where possible."""

import math
import struct
import zipfile
from typing import IO

import numpy as np
from numpy.lib import format as npy

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, reading
from seqcert.io.source import Source

MAGIC = b"\x93NUMPY"
_MAPPED_BYTES = 1 << 24


def _read_array(source: Source, file: IO[bytes], size: int, offset: int | None, what: str) -> Array:
    """`offset` is where the member starts in a file on disk, if it is stored there as it is."""
    version = npy.read_magic(file)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{what} holds pickled Python objects, which are never loaded. Save plain arrays: "
            "pad unequal sequences and add `lengths`, and store text with dtype=str."
        )
    needed = math.prod(shape) * dtype.itemsize
    limits.ROWS.check(max(shape, default=0), what)
    if needed > size - file.tell() or min(shape, default=0) < 0 or not dtype.itemsize:
        raise InputError(
            f"{what} claims the shape {shape}, but holds only {size:,} bytes. The file is cut "
            "short or damaged; save it again."
        )
    if offset is not None and source.path is not None and needed >= _MAPPED_BYTES:
        start = offset + file.tell()
        return np.memmap(source.path, dtype, "r", start, shape, "F" if fortran else "C")
    return np.frombuffer(file.read(needed), dtype).reshape(shape, order="F" if fortran else "C")


def _stored_at(source: Source, item: zipfile.ZipInfo) -> int | None:
    if item.compress_type != zipfile.ZIP_STORED:
        return None
    with source.stream() as file:
        file.seek(item.header_offset + 26)
        return item.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))


def is_numpy(source: Source) -> bool:
    return source.head(6) == MAGIC or any(name.endswith(".npy") for name in source.members())


def read_arrays(source: Source) -> dict[str, Array]:
    """By name; the one array of an .npy file has the name ''."""
    with reading(source.name, "Save it again with numpy.save or numpy.savez."):
        if source.head(6) == MAGIC:
            with source.stream() as file:
                size = file.seek(0, 2)
                file.seek(0)
                return {"": _read_array(source, file, size, 0, source.name)}
        arrays = {}
        with source.archive() as archive:
            for item in archive.infolist():
                if item.filename.endswith(".npy"):
                    name = item.filename.removesuffix(".npy")
                    with archive.open(item) as file:
                        place, what = _stored_at(source, item), f"'{name}' in {source.name}"
                        arrays[name] = _read_array(source, file, item.file_size, place, what)
        return arrays
