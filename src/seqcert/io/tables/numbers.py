"""Numbers as people write them. What is ambiguous is refused, never guessed."""

from collections.abc import Iterable

import polars as pl

from seqcert._core.errors import InputError
from seqcert._core.labels import MISSING, TRUTH_VALUES

_THOUSANDS = {
    ",": r"^[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?$",
    ".": r"^[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?$",
}


def refuse_first(bad: pl.Series, cells: pl.Series, what: str, offset: int, needs: str) -> None:
    if not bad.any():
        return
    row = bad.arg_true()[0]
    cell = "" if cells[row] is None else str(cells[row])
    found = f"a missing value ({cell!r})" if cell.strip().casefold() in MISSING else repr(cell[:40])
    raise InputError(f"{what} has {found} in data row {offset + row + 1:,}. {needs}")


def _bare(cells: pl.Series) -> pl.Series:
    """Without what spreadsheets put around and inside numbers, but for '.', ',' and '%'."""
    text = cells.str.strip_chars().str.to_lowercase().replace(TRUTH_VALUES)
    text = text.str.replace_all("\u2212", "-").str.replace(r"^\((.*)\)$", "-$1")
    return text.str.strip_prefix("'").str.replace_all(r"[\s'\u2019]([0-9]{3}\b|%)", "$1")


def grouping_mark(
    parts: Iterable[pl.Series], what: str, decimal: str | None, semicolons: bool
) -> str:
    """What parts the thousands in a whole column, if anything. Semicolons hint at points."""
    if decimal:
        return ",.".replace(decimal, "")
    # One cell of each pattern of digits and marks tells as much as all of them.
    shapes = (
        _bare(part.cast(pl.String).unique()).str.replace_all("[1-9]", "1").unique()
        for part in parts
    )
    text = pl.concat(shapes).str.strip_suffix("%")
    marked = {mark: text.filter(text.str.contains(mark, literal=True)) for mark in _THOUSANDS}
    for mark, other in (",.", ".,"):
        if len(cells := marked[mark]) and cells.str.contains(_THOUSANDS[mark]).all():
            if len(marked[other]) or (cells.str.count_matches(mark, literal=True) > 1).any():
                return mark
            # A fixed number of decimals would show in every cell.
            mixed = len(cells) < text.str.contains("[0-9]").sum()
            if (mark == "," and not semicolons) or (semicolons and mixed):
                raise InputError(
                    f"{what} has numbers like 1{mark}234, where the {mark!r} may mark thousands or "
                    "decimals. Pass `decimal='.'` or `decimal=','` to say which marks decimals."
                )
    return ""


def to_floats(cells: pl.Series, grouping: str | None) -> pl.Series:
    """Null where a cell is no number. Until the `grouping` mark is known, only plain ones are."""
    if cells.dtype != pl.String:
        usable = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
        return (cells if usable else pl.repeat(None, len(cells), eager=True)).cast(pl.Float64)
    numbers = cells.cast(pl.Float64, strict=False)
    if grouping is None or (grouping != "." and not numbers.null_count()):
        return numbers
    text = _bare(cells)
    scale, text = text.str.ends_with("%").cast(pl.Float64) * 99 + 1, text.str.strip_suffix("%")
    if grouping:
        # Elsewhere than between thousands, that mark leaves no number.
        stray = text.str.contains(grouping, literal=True) & ~text.str.contains(_THOUSANDS[grouping])
        text = text.str.replace_all(grouping, "", literal=True).set(stray.fill_null(False), None)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False) / scale
