"""Labelled sequences or feature rows, from any supported file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, check_choice, check_count, listing
from seqcert._core.files import PathLike
from seqcert._core.labels import Labels, spell
from seqcert._core.notices import Notice, announced
from seqcert._core.reading import Columns
from seqcert.io.datasets import words
from seqcert.io.numpy_files import is_numpy, read_arrays
from seqcert.io.source import Source
from seqcert.io.tables.cells import header_key
from seqcert.io.tables.ordering import TIME_NAMES, time_order
from seqcert.io.tables.table import Table, from_arrays, read_table
from seqcert.nets.net import Net
from seqcert.nets.predictor import Predictor
from seqcert.nets.randomised import RandomisedNet
from seqcert.nets.sequences import Sequences

_LABEL_NAMES = ("y", "label", "class", "target", "y_true")
_TEXT_NAMES = ("word", "sequence", "text", "string")
_ID_NAMES = ("", "id", "index", "unnamed:_0", *TIME_NAMES)


def _named(columns: Columns) -> list[str]:
    roles = columns.label, columns.text, columns.time, columns.groups, columns.state
    return [name for name in roles if name]


def _from_arrays(name: str, arrays: dict[str, Array], columns: Columns) -> Sequences:
    by_key = {header_key(key) or "x": values for key, values in arrays.items()}

    def array(key: str | None) -> Any:
        if key is not None and header_key(key) not in by_key:
            raise InputError(f"{name} has no array '{key}'. It has: {listing(arrays)}.")
        return None if key is None else by_key[header_key(key)]

    y = array(columns.label) if columns.label else by_key.get("y")
    data = Sequences.of(array("x"), y, by_key.get("lengths"))
    if columns.time is not None:
        raise InputError(
            f"The rows of {name} are taken in their order. Sort them and drop `time=`."
        )
    if "symbols" in by_key and data.x.ndim == 2 and data.x.dtype.kind in "iu":
        symbols = tuple(map(spell, by_key["symbols"].ravel().tolist()))
        if data.x.min(initial=0) < 0 or data.x.max(initial=0) >= len(symbols):
            raise InputError(f"In {name}, x must number the {len(symbols)} symbols from 0.")
        data = replace(data, symbols=symbols)
    groups, states = (
        None if key is None else replace(Labels.of(array(key), f"'{key}'"), name=key)
        for key in (columns.groups, columns.state)
    )
    return replace(data, groups=groups, states=states)


def _is_text(table: Table, name: str) -> bool:
    if not table.is_numeric(name):
        return True
    head = table.head(1000).cells(name)
    # Words over digits look like numbers, but for their leading zeros or the column's name.
    return head.dtype == pl.String and (
        header_key(name) in _TEXT_NAMES or bool(head.str.contains("^0[0-9]+$").any())
    )


def _guess_label(table: Table, names: list[str], fits: Callable[[int], bool] | None) -> str | None:
    """`fits` says whether a model could read that many feature columns; then none is a label."""
    if known := [name for name in names if header_key(name) in _LABEL_NAMES]:
        return known[0]
    if len(names) < 2 or (fits and fits(len(names)) and all(map(table.is_numeric, names))):
        return None

    def like_classes(name: str) -> bool:
        head = table.head(1000)
        return not head.is_numeric(name) or bool((head.numbers(name) % 1 == 0).all())

    if not like_classes(names[-1]) and not like_classes(names[0]):
        return None
    return names[-1] if like_classes(names[-1]) else names[0]


def _channels(names: Sequence[str]) -> int:
    """2 for x1, y1, x2, y2, ...; 1 if the names show no such pattern."""
    stems = [re.sub(r"[0-9]+", "", header_key(name)) for name in names]
    period = len(set(stems))
    return period if period < len(names) and stems == stems[:period] * (len(names) // period) else 1


def _windows(data: Sequences, width: int) -> Sequences:
    """Each row becomes the features of the last `width` rows, oldest first, with the last label."""
    groups = data.groups
    kept: Array | slice = slice(None)
    if check_count("The window", width) > len(data):
        raise InputError(f"A window of {width:,} needs more than the {len(data):,} rows there are.")
    if groups is not None:
        codes = groups.merged().codes
        if np.count_nonzero(np.diff(codes)) >= len(np.unique(codes)):
            raise InputError(
                "Windows need each group's rows together. Sort the rows, or pass `time=`."
            )
        kept = np.flatnonzero(codes[width - 1 :] == codes[: len(codes) - width + 1])
        if not len(kept):
            raise InputError(f"No group has the {width:,} rows of a window. Use a shorter one.")
        groups = groups.take(slice(width - 1, None)).take(kept)
        if short := len(np.unique(codes)) - len(np.unique(codes[kept])):
            message = (
                f"{short:,} group(s) have fewer than the {width:,} rows of a window and were left "
                "out. The result speaks only of groups that are long enough."
            )
            data = data.warned(Notice(code="short_groups", message=message))
    x = np.lib.stride_tricks.sliding_window_view(data.x, width, axis=0).swapaxes(1, 2)[kept]
    y = None if data.y is None else data.y.take(slice(width - 1, None)).take(kept)
    return replace(data, x=x, y=y, groups=groups, window=width)


def _from_table(table: Table, columns: Columns, fits: Callable[[int], bool] | None) -> Sequences:
    taken = {table.index(name) for name in _named(columns)}
    free = [name for i, name in enumerate(table.columns) if i not in taken]
    ignored = [name for name in free if header_key(name) in _ID_NAMES and not columns.features]
    free = [name for name in free if name not in ignored]
    label, notices = columns.label, list(table.notices)
    if label is None:
        others = [name for name in free if name not in (columns.features or ())]
        chosen = bool(columns.features or columns.text) and len(others) == 1
        label = others[0] if chosen else _guess_label(table, others, fits)
        if label is not None and header_key(label) not in _LABEL_NAMES:
            message = f"The column '{label}' was taken as the label. If it is not, pass `label=`."
            notices.append(Notice(code="label_assumed", message=message))
    names = list(columns.features or (name for name in free if name != label))
    if label is not None and table.index(label) in map(table.index, names):
        raise InputError(f"The label '{label}' cannot also be a feature. Drop it from `features=`.")
    text = columns.text or (names[0] if len(names) == 1 and _is_text(table, names[0]) else None)
    if ignored := [name for name in ignored if name and text is None]:
        message = f"Not used as features: {listing(ignored)}. Choose with `features=`."
        notices.append(Notice(code="columns_ignored", message=message))
    groups = None if columns.groups is None else table.labels(columns.groups, None)
    order, timing = time_order(table, columns.time, columns.time_format, groups)
    y = None if label is None else table.labels(label).take(order)
    if text is not None:
        cells = table.cells(text).cast(pl.String).fill_null("").str.strip_chars().str.normalize()
        spaced = cells.str.contains(" ").sum() > len(cells) / 2
        rows = np.array(cells.to_list(), object)[order]
        data = words.from_tokens([row.split() if spaced else row for row in rows], y)
    elif not names:
        raise InputError(f"{table.name} has no feature columns beside the label.")
    elif wordy := [name for name in names if not table.is_numeric(name)]:
        raise InputError(
            f"These columns hold no numbers: {listing(wordy)}. Name their role (`label=`, `text=`, "
            "`time=`, `groups=`), or list the inputs with `features=`."
        )
    else:
        data = Sequences(np.column_stack([table.numbers(name) * 1.0 for name in names])[order], y)
    states = (
        None if columns.state is None else table.labels(columns.state, limits.STATES).take(order)
    )
    data = replace(
        data.warned(*notices, *timing),
        groups=groups and groups.take(order),
        states=states,
        reordered=not isinstance(order, slice),
    )
    if text is None and columns.window is not None:
        return _windows(data, columns.window)
    if text is None and (channels := _channels(names)) > 1:
        return replace(data, x=data.x.reshape(len(data), -1, channels))
    return data


def _reads(model: Predictor, window: int | None, columns: int) -> bool:
    """Whether that many feature columns could be all the model's inputs."""
    net = model.mean if isinstance(model, RandomisedNet) else model
    if not isinstance(net, Net):
        return False
    steps, values = net.fixed_length if net.layers else 1, columns * (window or 1)
    return bool(values == steps * net.inputs if steps else columns % net.inputs == 0)


def _read(source: Source, columns: Columns, fits: Callable[[int], bool] | None) -> Sequences:
    if (layout := columns.layout) is not None:
        check_choice("layout", layout, words.LAYOUTS)
    if is_numpy(source):
        arrays = read_arrays(source)
        if any(values.ndim > 1 for values in arrays.values()) or not columns.label:
            return _from_arrays(source.name, arrays, columns)
        return _from_table(from_arrays(source.name, arrays), columns, fits)
    if layout != "table" and source.head(4) != b"PAR1" and not source.members():
        source = source.decoded()
        if (layout := layout or words.detect_layout(source.text()[: 1 << 24])) != "table":
            if columns.time or columns.groups or columns.state:
                raise InputError(f"The {layout} layout has no columns for times, groups or states.")
            return words.read_layout(source.name, source.text(), layout)
    hints = [*_named(columns), *(columns.features or ())] or _LABEL_NAMES[1:]
    return _from_table(read_table(source, hints), columns, fits)


def read_dataset(
    path: PathLike, columns: Columns, unlabelled_for: Predictor | None = None
) -> Sequences:
    if unlabelled_for is None:
        data = _read(Source.open(path), columns, None)
    else:
        fits = partial(_reads, unlabelled_for, columns.window)
        data = _read(Source.open(path), columns, fits).unlabelled()
    return replace(data, columns=columns)


@announced
def read_sequences(
    path: PathLike,
    *,
    label: str | None = None,
    features: Sequence[str] | None = None,
    text: str | None = None,
    window: int | None = None,
    time: str | None = None,
    time_format: str | None = None,
    layout: str | None = None,
    groups: str | None = None,
    state: str | None = None,
    unlabelled_for: Predictor | None = None,
) -> Sequences:
    """Read .npz, .ts, TAYSIR, Abbadingo or MLRegTest files, or any table, by their content.

    Pass the result as `x` to `certify`, `saturation`, `predict` or a training recipe: it brings
    its labels, lengths and symbol names along. In a table, one `text` column gives sequences of
    symbols; `window` turns time-ordered rows into overlapping windows, which stay within `groups`.
    The result's `groups` and `states` are those two columns. With `unlabelled_for` it has no
    labels, and a table whose columns are all that model's inputs needs none.
    """
    columns = Columns(
        label=label,
        features=None if features is None else tuple(features),
        text=text,
        layout=layout,
        window=None if window is None else check_count("`window=`", window),
        time=time,
        time_format=time_format,
        groups=groups,
        state=state,
    )
    return read_dataset(path, columns, unlabelled_for)
