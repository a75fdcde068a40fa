"""Atomic writes and versioned JSON documents."""

import json
import os
import secrets
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from seqcert._core.errors import InputError, reading

PathLike = str | os.PathLike[str]
Json = dict[str, object]  # as a file holds it: validate a value before using it
R = TypeVar("R", bound="Record")


class Record(BaseModel):
    """An immutable value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def existing(path: PathLike) -> Path:
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file inside it.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return path


def check_writable(path: PathLike) -> Path:
    """Refuse an impossible destination, so that callers can find out before long work."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} is missing. Create it.")
    return path


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace `path` in one step: a reader sees the old file or the whole new one."""
    path = check_writable(path)
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    scratch = path.with_name(f".seqcert-{secrets.token_hex(8)}.tmp")
    try:
        with scratch.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        scratch.unlink(missing_ok=True)


def parse_record(kind: type[R], text: str | bytes, what: str, newest: int) -> R:
    """Validate a JSON document whose `format_version` is at most `newest`."""
    return validated(kind, parse_document(text, what, newest), what)


def parse_document(text: str | bytes, what: str, newest: int) -> Json:
    with reading(what, "It must be JSON as seqcert wrote it."):
        document: Any = json.loads(text)
    version = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"Cannot read {what}: it has no format_version. Use a file seqcert wrote.")
    if version > newest:
        raise InputError(
            f"Cannot read {what}: its format version {version} is newer than this release "
            f"knows ({newest}). Upgrade seqcert."
        )
    return document


def validated(kind: type[R], document: Json, what: str) -> R:
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"Cannot read {what}: {place}: {first['msg']}. Use the file as seqcert wrote it."
        ) from error
