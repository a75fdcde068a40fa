"""The one table reader: any supported file in, labels, numbers and times out."""

import difflib
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from seqcert._core import limits
from seqcert._core.arrays import Array, as_vector
from seqcert._core.errors import InputError, listing, reading
from seqcert._core.files import PathLike
from seqcert._core.labels import Labels, code_type
from seqcert._core.notices import Notice
from seqcert.io.numpy_files import is_numpy, read_arrays
from seqcert.io.source import Source
from seqcert.io.tables import cells as grids
from seqcert.io.tables import values
from seqcert.io.tables.cells import header_key

_CHUNK_ROWS = 1 << 22


@dataclass(frozen=True, eq=False)
class Table:
    """Columns are read in chunks, so a Parquet file never has to fit in memory."""

    name: str
    columns: list[str]
    frame: pl.LazyFrame
    rows: int
    notices: tuple[Notice, ...] = ()
    has_header: bool = True
    decimal_comma: bool = False  # semicolons suggest it

    def __post_init__(self) -> None:
        limits.ROWS.check(self.rows, self.name)
        if not self.rows or not self.columns:
            raise InputError(f"{self.name} has no rows. Export it again.")

    def head(self, rows: int) -> "Table":
        return replace(self, frame=self.frame.head(rows), rows=min(rows, self.rows))

    def has(self, name: str) -> bool:
        return header_key(name) in map(header_key, self.columns)

    def index(self, name: str) -> int:
        found = [i for i, column in enumerate(self.columns) if column == name] or [
            i for i, column in enumerate(self.columns) if header_key(column) == header_key(name)
        ]
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named '{name}'. Rename one.")
        if not found:
            keys = {header_key(column): column for column in self.columns}
            close = difflib.get_close_matches(header_key(name), keys, 1, 0.7)
            hint = f"Did you mean '{keys[close[0]]}'?" if close else "Name one of its columns."
            have = "columns are" if self.has_header else "first row is data, so its columns are"
            raise InputError(
                f"{self.name} has no column '{name}'. {hint} Its {have}: "
                f"{listing(self.columns, 12)}."
            )
        return found[0]

    def _what(self, name: str) -> str:
        return f"Column '{self.columns[self.index(name)]}'"

    def chunks(self, name: str) -> Iterator[tuple[int, pl.Series]]:
        column = self.frame.select(pl.nth(self.index(name)))
        for start in range(0, self.rows, _CHUNK_ROWS):
            with reading(self.name):
                cells = column.slice(start, _CHUNK_ROWS).collect().to_series()
            if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
                raise InputError(
                    f"{self._what(name)} holds {cells.dtype}. It needs one value per row."
                )
            yield (
                start,
                cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells,
            )

    def cells(self, name: str) -> pl.Series:
        return pl.concat([cells for _, cells in self.chunks(name)])

    def labels(self, name: str, limit: limits.Limit | None = limits.CLASSES) -> Labels:
        what, index, parts = self._what(name), dict[str, int](), []
        for _, cells in self.chunks(name):
            if limit is not None and not cells.dtype.is_integer():
                limit.check(cells.n_unique(), what)
            if (cells.dtype.is_integer() or cells.dtype.is_float()) and not cells.null_count():
                part = Labels.of(cells.to_numpy(), what)
            else:
                text = cells.cast(pl.String).fill_null("")
                names = text.unique().sort()
                part = Labels(tuple(names), text.cast(pl.Enum(names)).to_physical().to_numpy())
            targets = [index.setdefault(label, len(index)) for label in part.names]
            if limit is not None:
                limit.check(len(index), what)
            parts.append(np.array(targets, code_type(len(index)))[part.codes])
        return Labels(tuple(index), np.concatenate(parts), what, name)

    def is_numeric(self, name: str) -> bool:
        """Whether most of the first cells are numbers."""
        head = next(self.chunks(name))[1].head(1000)
        return values.to_floats(head, self._what(name), True).null_count() < len(head) / 2

    def numbers(self, name: str) -> Array:
        """Finite floats, or booleans while every value is 0 or 1."""
        what, parts = self._what(name), []
        for start, cells in self.chunks(name):
            numbers = values.to_floats(cells, what, self.decimal_comma)
            bad = ~numbers.is_finite().fill_null(False)
            values.refuse_first(
                bad, cells, what, start, "It needs a number there; fix or remove the row."
            )
            part = numbers.to_numpy()
            parts.append(part > 0 if ((part == 0) | (part == 1)).all() else part)
        joined = np.empty(self.rows, np.result_type(*parts))
        for start in range(0, self.rows, _CHUNK_ROWS):  # each part is freed once it is copied
            joined[start : start + _CHUNK_ROWS] = parts.pop(0)
        return joined

    def times(self, name: str, layout: str | None = None) -> tuple[Array, bool]:
        """Sortable numbers, and whether they are microseconds."""
        what, first = self._what(name), next(self.chunks(name))[1]
        if first.dtype == pl.String:
            whole = first.str.strip_chars().cast(pl.Int64, strict=False)
            if layout is not None or not self.is_numeric(name):
                return values.to_times(self.cells(name), what, layout), True
            if self.rows == len(first) and not whole.null_count():
                return whole.to_numpy(), False  # floats would blur nanosecond counts
        dated = first.dtype in (pl.Date, pl.Datetime)
        if not (first.dtype.is_integer() or first.dtype.is_temporal()):
            return self.numbers(name).astype(np.float64, copy=False), False
        times = np.empty(self.rows, np.int64)
        for start, cells in self.chunks(name):
            values.refuse_first(
                cells.is_null(), cells, what, start, "Fill it in or remove the row."
            )
            micro = dated and getattr(cells.dtype, "time_unit", "") != "ns"
            with reading(what, "Times that are whole numbers must fit in 63 bits."):
                counts = cells.dt.epoch("us") if micro else cells.to_physical().cast(pl.Int64)
            times[start : start + len(cells)] = counts
        return times, micro


def _from_frame(name: str, frame: pl.LazyFrame, has_header: bool = True) -> Table:
    with reading(name):
        columns, rows = frame.collect_schema().names(), frame.select(pl.len()).collect().item()
    return Table(name, columns, frame, rows, has_header=has_header)


def from_times(values: Any) -> Table:
    """The one column `time`, from NumPy, pandas, polars or Python values."""
    times = as_vector(values, "`time=`")
    if times.dtype.kind == "M" and (np.isnat(times) | (times == times.astype("M8[us]"))).all():
        times = times.astype("M8[us]")
    with reading("`time=`", "Pass numbers, dates or text, all of one type."):
        series = pl.Series("time", times.tolist() if times.dtype == object else times)
    return _from_frame("`time=`", series.to_frame().lazy())


def from_arrays(name: str, arrays: Mapping[str, Array]) -> Table:
    """The named vectors of an .npz file, or the columns of one array."""
    if (lone := arrays.get("")) is not None:
        if lone.dtype.names:
            arrays = {field: lone[field] for field in lone.dtype.names}
        elif lone.ndim in (1, 2) and lone.size:
            matrix = lone.reshape(len(lone), -1)
            limits.COLUMNS.check(matrix.shape[1], name)
            arrays = {str(i): column for i, column in enumerate(matrix.T)}
    vectors = {key: a.ravel() for key, a in arrays.items() if a.ndim and a.size == len(a)}
    if not vectors:
        raise InputError(f"{name} has no array with one value per row.")
    rows = max(map(len, vectors.values()))
    with reading(name):
        columns = {
            key: a.astype(str)
            if a.dtype.kind == "S"
            else a.astype(a.dtype.newbyteorder("="), copy=False)
            for key, a in vectors.items()
            if len(a) == rows
        }
        frame = pl.DataFrame(columns).lazy()
    short = [f"{key} ({len(a):,})" for key, a in vectors.items() if len(a) != rows]
    table = _from_frame(name, frame, lone is None or bool(lone.dtype.names))
    if not short or all(len(a) < rows / 2 for a in vectors.values() if len(a) != rows):
        return table
    raise InputError(f"In {name}, {listing(short)} should have {rows:,} rows like the others.")


def read_grid(source: Source, hints: Iterable[str] = ()) -> grids.Grid | None:
    """The cells of a text file or a spreadsheet; None for typed formats."""
    keys = {header_key(hint) for hint in hints}
    if source.head(4) == b"PAR1" or is_numpy(source) or _is_json(source):
        return None
    if members := source.members():
        if not any(member.startswith("xl/") for member in members):
            raise InputError(f"{source.name} is a zip file, but no .xlsx or .npz. Unpack it first.")
        return grids.sheet_grid(source, keys)
    return grids.text_grid(source.name, source.text(), keys)


def _is_json(source: Source) -> bool:
    return source.head(200).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n[").startswith(b"{")


def _json_frame(source: Source) -> pl.LazyFrame:
    text = source.text().strip()
    with reading(
        source.name, "JSON Lines has one object per line, with values of one type per key."
    ):
        read = pl.read_json if text.startswith("[") else pl.read_ndjson
        return read(io.BytesIO(text.encode()), infer_schema_length=None).lazy()


def read_table(path: PathLike | Source, hints: Iterable[str] = ()) -> Table:
    """Read a table, by its content. `hints` are column names that help to find its header."""
    source, hints = path if isinstance(path, Source) else Source.open(path), list(hints)
    if grid := read_grid(source, hints):
        header, frame, notices = grids.tabulate(grid, {header_key(hint) for hint in hints})
        columns, semicolons = header or frame.columns, grid.separator == ";"
        return Table(
            source.name, columns, frame.lazy(), len(frame), (*notices,), bool(header), semicolons
        )
    if is_numpy(source):
        return from_arrays(source.name, read_arrays(source))
    if _is_json(source):
        return _from_frame(source.name, _json_frame(source))
    with reading(source.name):
        place = source.path or io.BytesIO(source.content)
        return _from_frame(source.name, pl.scan_parquet(place, glob=False, hive_partitioning=False))
