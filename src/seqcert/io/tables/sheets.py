"""One sheet of a workbook, as delimited text."""

import re
from collections.abc import Collection
from typing import Any

import polars as pl

from seqcert._core import limits
from seqcert._core.errors import InputError, listing, reading, require_extra
from seqcert._core.notices import Notice
from seqcert.io.source import Source
from seqcert.io.tables.dialect import header_key, hinted_row

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)([0-9]+)["'][^>]*(?<!/)>""")
_NO_VALUE = re.compile(rb"""\st=["']e["']|</f>(?:<v ?/>|<v></v>)?</c>""")


def _looked_over(source: Source) -> list[Notice]:
    """The parser allocates the rectangle around a sheet's cells, and reads errors as blank."""
    failed = 0
    with source.archive() as archive:
        for member in archive.namelist():
            if member.endswith(".xml") and (
                cells := _FILLED_CELL.findall(xml := archive.read(member))
            ):
                failed += len(_NO_VALUE.findall(xml))
                rows = max(int(row) for _, row in cells)
                letters = max({column for column, _ in cells}, key=lambda name: (len(name), name))
                width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
                limits.EMPTY_CELLS.check(rows * width - len(cells), f"A sheet of {source.name}")
    message = (
        f"{failed:,} cell(s) of the workbook hold an error or a formula that was never calculated, "
        "and were read as blank. A row with nothing else was skipped."
    )
    return [Notice(code="rows_skipped", message=message)] if failed else []


def _cells(book: Any, name: str) -> pl.DataFrame:
    """The text form rounds numbers, so where it differs their digits come from the numeric form."""
    text, numbers = (
        book.load_sheet(name, header_row=None, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )
    return pl.DataFrame(
        number.cast(pl.String)
        .zip_with((cell.cast(pl.Float64, strict=False) != number).fill_null(False), cell)
        .replace("", None)
        for cell, number in zip(text, numbers, strict=True)
    )


def read_sheet(
    source: Source, sheet: str | None, hints: Collection[str]
) -> tuple[Source, list[Notice]]:
    """The one that is named, or the first visible one that has a hinted column, or any cells."""
    fastexcel = require_extra("fastexcel", "excel", "Reading .xlsx")
    with reading(source.name, "Save it again, or as CSV."):
        notices = _looked_over(source)
        book = fastexcel.read_excel(source.read())
        names = book.sheet_names
        if sheet is None:
            offered = [n for n in names if book.load_sheet(n, n_rows=0).visible == "visible"]
        else:
            offered = [n for n in names if n == sheet] or [
                n for n in names if header_key(n) == header_key(str(sheet))
            ]
        sheets = {name: cells for name in offered if (cells := _cells(book, name)).height}
    if not sheets:
        wanted = "visible sheet" if sheet is None else f"sheet {sheet!r}"
        raise InputError(
            f"{source.name} has no {wanted} with rows. Name one with `sheet=`: {listing(names)}."
        )
    heads = {n: list(map(list, cells.head(50).fill_null("").rows())) for n, cells in sheets.items()}
    name = max(sheets, key=lambda name: hinted_row(heads[name], hints) is not None)
    text = sheets[name].write_csv(include_header=False, separator="\t")
    shown = source.name
    if len(names) > 1 and not sheet:
        message = f"Only the sheet '{name}' was read, of {listing(names)}. Choose with `sheet=`."
        notices.insert(0, Notice(code="one_sheet", message=message))
        shown += f" (sheet '{name}'; choose another with `sheet=`)"  # for any refusal
    return Source(shown, None, text.encode(), "utf-8"), notices
