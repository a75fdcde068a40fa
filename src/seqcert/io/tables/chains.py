"""Transition matrices and trajectories from files."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, listing, reading
from seqcert._core.files import PathLike
from seqcert._core.labels import Labels, canonical
from seqcert._core.notices import Notice, announced
from seqcert.dependence.kinds import Mixing
from seqcert.dependence.spec import DependenceSpec
from seqcert.designs.resolve import Declaration
from seqcert.io.numpy_files import is_numpy, read_arrays
from seqcert.io.source import Source
from seqcert.io.tables import values
from seqcert.io.tables.cells import header_key, is_number
from seqcert.io.tables.ordering import time_order
from seqcert.io.tables.table import Table, read_grid, read_table
from seqcert.markov.chain import Chain
from seqcert.markov.kernels import from_kernel

_TOTALS = ("total", "totals", "grand total", "sum", "all")
_SPARSE_KEYS = {"format", "shape", "data"}


def _from_numpy(source: Source) -> Array:
    arrays = read_arrays(source)
    if set(arrays) >= _SPARSE_KEYS:
        from scipy import sparse

        with reading(source.name), source.stream() as file:
            limits.STATES.check(int(arrays["shape"].max()), source.name)
            matrix = sparse.load_npz(file)
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            return matrix.toarray()
    matrices = [array for array in arrays.values() if array.ndim == 2]
    if len(matrices) != 1:
        raise InputError(f"{source.name} must hold exactly one two-dimensional array.")
    return matrices[0]


def _cells(source: Source) -> tuple[list[list[str]], bool]:
    """The rows as text, without titles or empty margins, and whether commas mark decimals."""
    grid = read_grid(source)
    if grid is None:
        table = read_table(source)
        limits.STATES.check(table.rows, source.name)
        columns = [table.cells(name).cast(pl.String).fill_null("") for name in table.columns]
        return [table.columns, *map(list, zip(*columns, strict=True))], False
    limits.STATES.check(
        min(len(grid.frame), int(grid.frame["cells"].list.len()[-1])) - 1, source.name
    )
    if len(grid.frame) > 2 * limits.STATES.most:
        raise InputError(
            f"{source.name} is no square matrix. For a trajectory, name its column with `state=`."
        )
    rows = grid.rows()
    filled = Counter(sum(map(bool, row)) for row in rows).most_common(1)[0][0]
    full = [
        i for i, row in enumerate(rows) if sum(map(bool, row)) >= max(min(2, filled), filled - 1)
    ]
    rows = rows[full[0] : full[-1] + 1]
    width = max(i + 1 for row in rows for i, cell in enumerate(row) if cell)
    return [row[:width] for row in rows], grid.separator == ";"


def _matched_by_name(rows: list[list[str]]) -> list[list[str]]:
    """Without totals and, if a column of text names other columns, just those in its order."""
    if len(rows) > 2 and canonical(rows[-1][0]) in _TOTALS:
        rows = rows[:-1]
    header, body = [canonical(name) for name in rows[0]], rows[1:]
    if not body or any(len(row) != len(header) for row in body):
        return rows
    for place in range(len(header)):
        if not is_number(body[0][place]):
            others = {name: i for i, name in enumerate(header) if i != place}
            names = [canonical(row[place]) for row in body]
            spare = (i for name, i in others.items() if name not in (*names, *_TOTALS))
            # A spare column of numbers could be a state whose row is missing.
            if set(names) <= set(others) and not any(is_number(body[0][i]) for i in spare):
                return [[row[i] for i in (place, *map(others.__getitem__, names))] for row in rows]
    return [row[:-1] for row in rows] if header[-1] in _TOTALS else rows


def read_matrix(path: PathLike) -> tuple[Array, list[str] | None]:
    """A square matrix, and its states if a header row or a first column names them."""
    source = Source.open(path)
    if is_numpy(source):
        return _from_numpy(source), None
    rows, decimal_comma = _cells(source)
    rows = _matched_by_name(rows)
    width = len(rows[-1])
    titled = len(rows) > 1 and (
        not all(map(is_number, rows[0][1:]))
        or not rows[0][0]
        or len(rows[0]) < width
        or len(rows) == width + 1
        or (len(rows) == width and not is_number(rows[0][0]))
    )
    header, body = (rows[0], rows[1:]) if titled else (None, rows)
    labelled = width == len(body) + 1
    if any(len(row) - labelled != len(body) for row in body):
        raise InputError(
            f"{source.name} has {len(body)} rows of {width} fields, so it is no square matrix. "
            "Give one row and one column for each state; for a trajectory, pass `state=`."
        )
    size = len(body)
    text = pl.Series([cell for row in body for cell in row[labelled:]], dtype=pl.String)
    numbers = values.to_floats(text, source.name, decimal_comma)
    if len(bad := (~numbers.is_finite().fill_null(False)).arg_true()):
        row, column = divmod(bad[0], size)
        raise InputError(
            f"Row {row + 1}, column {column + 1} of the matrix in {source.name} is "
            f"{text[bad[0]][:40]!r}. It needs a number; write 0 for a move that cannot happen."
        )
    matrix = numbers.to_numpy().reshape(size, size)
    names = [row[0] for row in body] if labelled else header and header[-size:]
    if labelled and header and names:
        keys, targets = [canonical(n) for n in names], [canonical(n) for n in header[-size:]]
        if sorted(keys) == sorted(targets) and len(set(keys)) == size:
            matrix = matrix[:, [targets.index(key) for key in keys]]
        elif keys != targets and set(keys) & set(targets):
            raise InputError(
                f"The rows ({listing(names)}) and columns ({listing(header[-size:])}) of "
                f"{source.name} name different states. Name the same ones."
            )
    return matrix, names


@announced
def read_kernel(path: PathLike, *, start: Any = None, stationary: bool = True) -> Mixing[Chain]:
    """`markov.from_kernel` on a file of transition probabilities or counts."""
    matrix, states = read_matrix(path)
    mixing = from_kernel(matrix, states=states, start=start, stationary=stationary)
    if start is not None:
        return mixing
    return replace(mixing, spec=DependenceSpec(kernel=Path(path).name, any_start=not stationary))


def with_kernel_read(declaration: Declaration) -> Declaration:
    """A caller's declaration, with the kernel's file read if it names one."""
    if not isinstance(declaration, DependenceSpec) or declaration.kernel is None:
        return declaration
    declaration.kind()
    mixing = read_kernel(declaration.kernel, stationary=not declaration.any_start)
    return mixing.windowed(declaration.window or 1)


@dataclass(frozen=True, eq=False)
class Trajectories:
    """The `states` in time order, and in `groups` which trajectory each belongs to."""

    states: Labels
    groups: Labels | Array | None
    warnings: tuple[Notice, ...]


def _state_columns(table: Table, state: str | None) -> list[str]:
    """One column, or several that hold one trajectory in each row."""
    if len(table.columns) == 1 and (state is None or not table.has_header):
        return table.columns
    if state is not None and not table.has(state):
        if "," in state:
            return [name.strip() for name in state.split(",")]
        pattern = re.escape(header_key(state).rstrip("*")) + "_?[0-9]+"
        if len(wide := [c for c in table.columns if re.fullmatch(pattern, header_key(c))]) > 1:
            return wide
    if state is None:
        raise InputError(
            f"Say what {table.name} holds: a trajectory, with its column as `state=`, or "
            "transition probabilities or counts, with `read_kernel()`. Its columns are: "
            f"{listing(table.columns, 12)}."
        )
    return [state]


@announced
def read_trajectories(
    path: PathLike,
    state: str | None = None,
    *,
    groups: str | None = None,
    time: str | None = None,
    time_format: str | None = None,
) -> Trajectories:
    """Read as `seqcert mixing` does, for `markov.from_trajectory(t.states, groups=t.groups)`.

    `state` names a column, which `groups` may split and `time` sort. For one trajectory in each
    row it is 'A,B,C', or 'time' for the columns time1, time2, ...
    """
    table = read_table(path, filter(None, [state, groups, time]))
    columns = [table.labels(name, limits.STATES) for name in _state_columns(table, state)]
    if len(columns) > 1:
        cells = np.column_stack([np.array(column.names)[column.codes] for column in columns])
        # A shorter trajectory ends in blanks; a blank inside one is a missing value.
        kept = np.maximum.accumulate(np.char.strip(cells)[:, ::-1] != "", axis=1)[:, ::-1]
        joined = Labels.of(cells[kept], "The state columns")
        return Trajectories(joined, np.nonzero(kept)[0], table.notices)
    states = columns[0]
    states.check_complete()
    if len(states.names) > max(20, 0.9 * len(states)):
        raise InputError(
            f"{states.source} has {len(states.names):,} states in {len(states):,} rows, so it "
            "looks like an id or a measurement. Pick the column that holds the state."
        )
    ids = None if groups is None else table.labels(groups, None)
    order, notices = time_order(table, time, time_format, ids)
    return Trajectories(states.take(order), ids and ids.take(order), (*table.notices, *notices))
