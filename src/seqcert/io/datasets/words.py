"""The text layouts of sequence benchmarks: .ts, TAYSIR, Abbadingo and MLRegTest."""

import re
from collections.abc import Sequence

import numpy as np

from seqcert._core.errors import InputError
from seqcert._core.labels import Labels
from seqcert._core.notices import Notice
from seqcert.nets.sequences import Sequences, pad

LAYOUTS = ("ts", "taysir", "abbadingo", "mlregtest", "table")
_COUNT = r"[0-9]{1,12}"
_MLREGTEST = re.compile(r"([^\t]*)\t *(TRUE|FALSE)\s*", re.IGNORECASE)


def from_tokens(words: Sequence[Sequence[str]], labels: Labels | None) -> Sequences:
    x, lengths, symbols = pad(words)
    return Sequences(x, labels, lengths, symbols)


def detect_layout(head: str) -> str:
    """From the start of a text file."""
    lines = [line for line in head.split("\n")[:2000] if line.strip()]
    if any(line.strip().lower().startswith(("@problemname", "@data")) for line in lines):
        return "ts"
    lines = lines[:50]
    if lines and all(_MLREGTEST.fullmatch(line) for line in lines):
        return "mlregtest"
    if len(lines) > 1 and re.fullmatch(rf"\s*{_COUNT}[ \t]+{_COUNT}\s*", lines[0]):
        rows = [line.split() for line in lines[1:]]
        if any(len(row) != 2 for row in rows):
            fits = [sum(_counted(row, skip) for row in rows) for skip in (0, 1)]
            if fits[0] == fits[1]:
                raise InputError(
                    "The lines fit `length symbols` and `label length symbols` equally well. "
                    "Pass `layout='taysir'` or `layout='abbadingo'`."
                )
            return "taysir" if fits[0] > fits[1] else "abbadingo"
    return "table"


def _counted(row: list[str], skip: int) -> bool:
    return len(row) > skip and row[skip] == str(len(row) - skip - 1)


def _numbered_lines(name: str, text: str) -> list[tuple[int, str]]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise InputError(f"{name} has no rows. Export it again.")
    return lines


def _read_counted(name: str, text: str, labelled: bool) -> Sequences:
    (_, header), *lines = _numbered_lines(name, text)
    if not lines or header.split()[0] != str(len(lines)):
        raise InputError(
            f"The first line of {name} announces {header.split()[0][:20]} words, but "
            f"{len(lines):,} follow. The file may be cut short; otherwise correct the count."
        )
    rows = [line.split() for _, line in lines]
    for (number, _), row in zip(lines, rows, strict=True):
        if not _counted(row, labelled):
            raise InputError(
                f"Line {number:,} of {name} does not have as many symbols as its length says. "
                "Fix the line, or name the layout with `layout=`."
            )
    labels = None
    if labelled and {row[0] for row in rows} != {"-1"}:  # -1 marks a word without a label
        labels = Labels.of([row[0] for row in rows], "The label column")
        if {"-1", "0"} <= set(labels.names):
            raise InputError(f"Some words of {name} have no label (-1). Remove them.")
    return from_tokens([row[1 + labelled :] for row in rows], labels)


def _read_mlregtest(name: str, text: str) -> Sequences:
    words, labels = [], []
    for number, line in _numbered_lines(name, text):
        if not (match := _MLREGTEST.fullmatch(line)):
            raise InputError(f"Line {number:,} of {name} is not `word<TAB>TRUE|FALSE`. Fix it.")
        words.append(match[1].strip())
        labels.append(match[2].upper())
    return from_tokens(words, Labels.of(labels, "The label column"))


def _read_ts(name: str, text: str) -> Sequences:
    lines = [
        (n, line.strip()) for n, line in _numbered_lines(name, text) if line.strip()[0] not in "#%"
    ]
    tags = {
        line.split()[0].lower(): line.lower().split()[1:2] for _, line in lines if line[0] == "@"
    }
    if tags.get("@timestamps") == ["true"] or tags.get("@targetlabel") == ["true"]:
        raise InputError(
            f"{name} has time stamps or a regression target. Export classes without them."
        )
    labelled = tags.get("@classlabel") == ["true"]
    series, labels = [], []
    for number, line in lines:
        if line[0] != "@":
            channels = line.split(":")
            if labelled:
                labels.append(channels.pop().strip())
            try:
                cells = [channel.replace("?", "nan").split(",") for channel in channels]
                values = np.array(cells, np.float64).T
                values = values[: np.flatnonzero(~np.isnan(values).all(axis=-1))[-1] + 1]  # padding
                if np.isnan(values).any():
                    raise ValueError
                series.append(values)
            except (ValueError, IndexError) as error:
                raise InputError(
                    f"Line {number:,} of {name} has a missing value, text, or channels of unequal "
                    "length. Fill it in or remove the line."
                ) from error
    if not series or any(values.ndim != 2 for values in series):
        raise InputError(f"{name} needs at least one channel on every line after @data.")
    x, lengths, _ = pad(series)
    return Sequences(x, Labels.of(labels, "The label column") if labelled else None, lengths)


def read_layout(name: str, text: str, layout: str) -> Sequences:
    if layout == "ts":
        data = _read_ts(name, text)
    elif layout == "mlregtest":
        data = _read_mlregtest(name, text)
    else:
        data = _read_counted(name, text, layout == "abbadingo")
    # The header of .ts, with its comments and blank lines, is part of that format.
    body = re.split(r"(?im)^\s*@data.*\n", text, maxsplit=1)[-1] if layout == "ts" else text
    skipped = body.count("\n") - len(data) - (layout in ("taysir", "abbadingo"))
    notice = Notice(code="rows_skipped", message=f"Skipped {skipped:,} blank or comment line(s).")
    return data.warned(notice) if skipped > 0 else data
