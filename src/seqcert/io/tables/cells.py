"""Delimited text and spreadsheets as rows of cells, and where in those the table lies."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from seqcert._core import limits
from seqcert._core.errors import InputError, listing, reading, require_extra
from seqcert._core.notices import Notice
from seqcert.io.source import Source

_LOOKAHEAD = 200
_NUMBER = re.compile(r"[+\-\u2212]?([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)?%?|nan|NaN")
_FOOTERS = ("total", "totals", "grand total", "subtotal", "sum", "average", "mean", "count")


def header_key(name: str) -> str:
    """Headers match whatever their case, padding, or spaces for underscores."""
    return re.sub(r"[\s_-]+", "_", name.strip().strip("\"'#").strip().casefold())


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


@dataclass(frozen=True)
class Grid:
    """`frame` has a list of `cells` and a `line` number for each row that is not blank."""

    name: str
    frame: pl.DataFrame
    separator: str | None
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, name: str, cells: pl.Series, separator: str | None) -> "Grid":
        frame = pl.DataFrame({"cells": cells}).with_row_index("line", 1)
        frame = frame.filter(pl.col("cells").list.join("").str.strip_chars() != "")
        if frame.is_empty():
            raise InputError(f"{name} has no rows. Export it again.")
        notices = []
        if blank := frame["line"][-1] - frame["line"][0] + 1 - len(frame):
            notices.append(Notice(code="rows_skipped", message=f"Skipped {blank:,} blank row(s)."))
        return cls(name, frame, separator, tuple(notices))

    def rows(self, most: int | None = None) -> list[list[str]]:
        cells = self.frame["cells"] if most is None else self.frame["cells"].head(most)
        return [[cell.strip() for cell in row] for row in cells.to_list()]


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line.split(separator) for line in lines]


def _separator(lines: list[str], hints: Collection[str]) -> str | None:
    """None for a single column."""
    body = lines[-max(1, len(lines) // 2) :]
    alone = [line for line in lines if header_key(line) in hints]
    lone_numbers = all(re.fullmatch(r'\s*"?[+-]?[0-9]*[.,]?[0-9]+"?\s*', line) for line in body)
    # Under a header with no comma, "0,5" is one number.
    if (
        lone_numbers
        and (alone or not all("," in line for line in lines))
        and not any("," in line and not is_number(line.strip('" ')) for line in lines)
    ):
        return None
    fits = {}
    for separator in "\t;|, ":
        rows = _split([line.strip() for line in lines] if separator == " " else lines, separator)
        width = Counter(map(len, rows[-len(body) :])).most_common(1)[0][0]
        share = sum(len(row) == width for row in rows) / len(rows)
        named = any(len(row) > 1 and header_key(cell) in hints for row in rows for cell in row)
        if width > 1 and (separator != " " or (not alone and (named or share == 1))):
            fits[separator] = (named, round(share, 1))
    return max(fits, key=fits.__getitem__, default=None)


def text_grid(name: str, text: str, hints: Collection[str] = ()) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), 16 * limits.LENGTH.most))
    if declared := re.match(r'"?sep=([^\n"])"?\n', text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        lines = [m[0] for m in islice(re.finditer(r"(?m)^[^\S\n]*\S.*", text), _LOOKAHEAD)]
        if not lines:
            raise InputError(f"{name} has no rows. Export it again.")
        separator = _separator(lines, hints)
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text)
    if '"' not in text and separator != " ":
        lines_of = pl.Series([text]).str.split("\n")[0]
        return Grid.of(name, lines_of.str.split(separator or "\0"), separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator or "\0", skipinitialspace=True)
    parts = []
    with reading(name, "Check for a quotation mark that is never closed."):
        while rows := list(islice(reader, 100_000)):
            parts.append(pl.Series(["\0".join(row) for row in rows], dtype=pl.String))
    joined = pl.concat(parts)
    if (swallowed := joined.str.count_matches("\n") > 0).any() and text.count('"') % 2:
        raise InputError(
            f"{name} has a quotation mark that is never closed, near row "
            f"{swallowed.arg_true()[-1] + 1}. Remove it or close it."
        )
    return Grid.of(name, joined.str.split("\0"), separator)


def sheet_grid(source: Source, hints: Collection[str] = ()) -> Grid:
    """The first sheet that has one of the hinted columns, or else the first with any cells."""
    fastexcel = require_extra("fastexcel", "excel", "Reading .xlsx")
    grids = []
    with reading(source.name, "Save it again, or as CSV."):
        book = fastexcel.read_excel(source.read())
        for name in book.sheet_names:
            text, numbers = (
                book.load_sheet(name, header_row=None, dtypes=kind).to_polars()
                for kind in ("string", "float")
            )
            if text.width and text.height:
                # The text form rounds numbers, so take their digits from the numeric form.
                columns = [
                    b.cast(pl.String)
                    .str.strip_suffix(".0")
                    .zip_with(
                        b.is_not_null()
                        & a.cast(pl.Float64, strict=False).is_not_null()
                        & ~a.str.contains(r"^0[0-9]"),
                        a,
                    )
                    .fill_null("")
                    for a, b in zip(text, numbers, strict=True)
                ]
                cells = pl.select(pl.concat_list(columns)).to_series()
                grids.append((name, Grid.of(source.name, cells, None)))
    if not grids:
        raise InputError(f"{source.name} has no rows. Export it again.")
    named = (pair for pair in grids if _hinted_row(pair[1].rows(50), hints) is not None)
    name, grid = next(named, grids[0])
    if len(grids) == 1:
        return grid
    notice = Notice(code="one_sheet", message=f"Only the sheet '{name}' was read.")
    return Grid(grid.name, grid.frame, None, (*grid.notices, notice))


def _hinted_row(rows: list[list[str]], hints: Collection[str]) -> int | None:
    names = {hint for hint in hints if not is_number(hint)}
    hits = [len(names & set(map(header_key, row))) for row in rows[:50]]
    return hits.index(max(hits)) if max(hits) else None


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _find_header(rows: list[list[str]], hints: Collection[str]) -> tuple[int, bool]:
    """The first row of the table, and whether it names the columns."""
    filled = Counter(map(_filled, rows[len(rows) // 2 :])).most_common(1)[0][0]
    hinted = _hinted_row(rows, hints)
    if hinted is not None and _filled(rows[hinted]) >= filled - 1:
        return hinted, True
    first = next(i for i, row in enumerate(rows) if _filled(row) >= filled)
    if filled == 1:  # in one column, titles look like data unless the data are numbers
        numbers = [i for i, row in enumerate(rows) if is_number("".join(row))]
        first = max(0, numbers[0] - 1) if len(numbers) > len(rows) / 2 else first
    kinds = [list(map(is_number, row)) for row in rows[first : first + 2]]
    numbered = len(rows[first]) > 2 and rows[first] == [str(i) for i in range(len(rows[first]))]
    if numbered or not any(kinds[0]) or kinds[0] != kinds[-1]:
        return first, True
    # Data, unless the row above names all columns but one of row names, as R and pandas write.
    return (
        (first - 1, True)
        if first and _filled(rows[first - 1]) == filled - 1 > 0
        else (first, False)
    )


def _without_furniture(
    body: pl.DataFrame, header: list[str], filled: int
) -> tuple[pl.DataFrame, list[str]]:
    """Drop repeated headers, and totals or notes under the table."""
    skipped = []
    if header:
        lead = pl.col("cells").list.get(len(header) - 1, null_on_oob=True).str.strip_chars()
        again = [
            line
            for line, cells in body.filter(lead == header[-1])
            .head(10_000)
            .select("line", "cells")
            .iter_rows()
            if [cell.strip() for cell in cells] == header
        ]
        if again and (len(header) > 1 or len(again) < len(body) // 100):
            body = body.filter(~pl.col("line").is_in(again))
            skipped.append(f"the header repeated in row {listing(again)}")
    for _ in range(5):
        last = (
            [cell.strip() for cell in body["cells"][-1]] if len(body) > 1 and filled > 1 else [""]
        )
        lead_cell = next(filter(None, last), "")
        total = lead_cell.casefold().rstrip(":") in _FOOTERS and (
            body["cells"].list.contains(lead_cell).sum() <= 1
        )
        note = _filled(last) == 1 and bool(re.search(r"[^\W\d]{3}.* |^#| [^\W\d]{3}", lead_cell))
        if not (total or note):
            break
        skipped.append(f"the footer '{lead_cell[:40]}' in row {body['line'][-1]}")
        body = body.head(-1)
    return body, skipped


def tabulate(
    grid: Grid, hints: Collection[str]
) -> tuple[list[str] | None, pl.DataFrame, list[Notice]]:
    """The header if there is one, the cells under it by column, and what was left out."""
    rows = grid.rows(_LOOKAHEAD)
    first, named = _find_header(rows, hints)
    header = rows[first] if named else []
    body, skipped = _without_furniture(grid.frame[first + named :], header, _filled(rows[first]))
    if first:
        skipped.insert(0, f"{first} title row(s), from '{' '.join(rows[0]).strip()[:40]}'")
    if body.is_empty():
        raise InputError(f"{grid.name} has a header but no rows. Export it again.")
    sizes = body["cells"].list.len()
    width = Counter(sizes.head(_LOOKAHEAD).to_list()).most_common(1)[0][0]
    limits.COLUMNS.check(width, grid.name)
    if (
        named
        and width == len(header) + 1
        and body["cells"].list.last().str.strip_chars().ne("").any()
    ):
        if body["cells"].list.first().n_unique() < len(body):
            raise InputError(
                f"The rows of {grid.name} have one field more than its header. Name every "
                "column; numbers with decimal commas need quotes or another separator."
            )
        header = ["", *header]
    if named:
        width = max((i + 1 for i, name in enumerate(header) if name), default=len(header))
    extra = body["cells"].list.slice(width).list.join("").str.strip_chars() != ""
    if (ragged := extra | (sizes < width)).any():
        line, cells = body.filter(ragged).select("line", "cells").row(0)
        raise InputError(
            f"Row {line:,} of {grid.name} has {len(cells)} field(s) where the table has {width}: "
            f"'{(grid.separator or ',').join(cells)[:60]}'. Fix that row; text that holds the "
            "separator needs quotes."
        )
    columns = body.select(pl.col("cells").list.get(i).alias(str(i)) for i in range(width))
    notices = list(grid.notices)
    if skipped:
        notices.append(Notice(code="rows_skipped", message=f"Skipped {'; '.join(skipped)}."))
    return (header[:width] if named else None), columns, notices
