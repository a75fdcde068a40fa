"""Bytes from a file, a gzip file or standard input, and text from bytes."""

import codecs
import gzip
import io
import os
import sys
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from seqcert._core import limits
from seqcert._core.errors import InputError, reading
from seqcert._core.files import PathLike, existing

_UNSUPPORTED = {
    b"BZh9": "a bzip2 file. Unpack it, or use gzip",
    b"\xfd7zXZ": "an xz file. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "a zstd file. Unpack it, or use gzip",
    b"\xd0\xcf\x11\xe0": "an old Excel file. Save it as .xlsx or CSV",
}


@dataclass(frozen=True)
class Source:
    """A file on disk, or `content` that had to be read whole."""

    name: str
    path: Path | None = None
    content: bytes = b""
    known_text: str | None = None

    @classmethod
    def open(cls, path: PathLike) -> "Source":
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                f"A reader takes a path, not a {type(path).__name__}. Pass values that are in "
                "memory as they are, such as holdout(y_true=frame['y'], y_pred=frame['p'])."
            )
        name = str(path)
        with reading(name, "Check the file and its permissions."):
            if name == "-":
                source = cls("standard input", None, sys.stdin.buffer.read())
            elif (file := existing(path)).is_file():
                source = cls(name, file.resolve())
            else:  # a pipe can be read only once
                source = cls(name, None, file.read_bytes())
            if source.head(2) == b"\x1f\x8b":
                source = cls(source.name, None, source._gunzipped())
            head = source.head(8)
        if not head:
            raise InputError(f"{source.name} is empty. Export it again.")
        for magic, fix in _UNSUPPORTED.items():
            if head.startswith(magic):
                raise InputError(f"{source.name} is {fix}.")
        return source

    def _gunzipped(self) -> bytes:
        # The size in the trailer wraps at 4 GiB and can lie, so count before keeping anything.
        with self.stream() as packed, gzip.open(packed) as file:
            size = 0
            while piece := file.read(1 << 24):
                limits.UNPACKED.check(size := size + len(piece), f"{self.name} (so far)")
            file.seek(0)
            return file.read()

    def stream(self) -> IO[bytes]:
        return io.BytesIO(self.content) if self.path is None else self.path.open("rb")

    def head(self, size: int) -> bytes:
        with self.stream() as file:
            return file.read(size)

    def read(self) -> bytes:
        if self.path is None:
            return self.content
        limits.UNPACKED.check(self.path.stat().st_size, self.name)
        return self.path.read_bytes()

    def archive(self) -> zipfile.ZipFile:
        """The zip file, if its compressed members are not too large."""
        with reading(self.name):
            archive = zipfile.ZipFile(self.path or io.BytesIO(self.content))
        packed = [item for item in archive.infolist() if item.compress_type != zipfile.ZIP_STORED]
        limits.UNPACKED.check(sum(item.file_size for item in packed), self.name)
        return archive

    def members(self) -> list[str]:
        """The names inside, if this is a zip file."""
        if self.head(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return []
        with self.archive() as archive:
            return archive.namelist()

    def decoded(self) -> "Source":
        """For a reader that looks at the text and then hands the file on."""
        return replace(self, known_text=self.text())

    def text(self) -> str:
        """With every line ending as a line feed."""
        return self._decode() if self.known_text is None else self.known_text

    def _decode(self) -> str:
        data = self.read()
        sample, encodings = data[:2000], ["utf-8-sig", "cp1252"]
        if sample.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            encodings = ["utf-32"]
        elif sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encodings = ["utf-16"]
        elif sample.count(0) > len(sample) // 4:
            encodings = [
                "utf-16-le" if sample[1::2].count(0) > sample[::2].count(0) else "utf-16-be"
            ]
        for encoding in encodings:
            try:
                text = data.decode(encoding)
            except UnicodeError:
                continue
            if "\0" not in text:
                return (
                    text.replace("\r\n", "\n")
                    .replace("\r", "\n")
                    .replace("\ufeff", "")
                    .rstrip("\x1a")
                )
        raise InputError(
            f"{self.name} is neither text nor a format that seqcert reads. Save it as CSV "
            "(UTF-8), Parquet, JSON Lines, .xlsx, .npy or .npz."
        )
