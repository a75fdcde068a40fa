"""What the start of a text file shows: its separator, and where its table begins."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence

from seqcert._core.labels import MISSING

_NUMBER = re.compile(r"[+\-\u2212]?([0-9][0-9.,]*|[.,][0-9]+)([eE][+-]?[0-9]+)?%?|nan|NaN")


def header_key(name: str) -> str:
    """Headers match whatever their case, padding, or spaces for underscores."""
    return re.sub(r"[\s_-]+", "_", name.strip().strip("\"'#").strip().casefold())


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line.split(separator) for line in lines]


def separator_of(lines: list[str], hints: Collection[str]) -> str | None:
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
        rows = _split(lines, separator)
        width = Counter(map(len, rows[-len(body) :])).most_common(1)[0][0]
        share = sum(len(row) == width for row in rows) / len(rows)
        named = any(len(row) > 1 and header_key(cell) in hints for row in rows for cell in row)
        # Spaces also part words, so they need more to show for them.
        spaced = named or share == 1 or all(is_number(cell) for row in rows for cell in row)
        if width > 1 and (separator != " " or (spaced and not alone)):
            fits[separator] = (named, round(share, 1))
    return max(fits, key=fits.__getitem__, default=None)


def hinted_row(rows: list[list[str]], hints: Collection[str]) -> int | None:
    names = {hint for hint in hints if not is_number(hint)}
    hits = [len(names & set(map(header_key, row))) for row in rows[:50]]
    return hits.index(max(hits)) if max(hits) else None


def filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_like_the_rest(row: list[str], rest: list[list[str]]) -> bool:
    """A class or a state comes again in its column, and a word is made of the others' letters."""
    columns = list(zip(*(other for other in rest if len(other) == len(row)), strict=True))
    if len(columns) == 1 and len(set(columns[0])) > len(rest) / 2:
        return set(row[0]) <= set("".join(columns[0]))
    return any(cell and cell in column for cell, column in zip(row, columns, strict=False))


def _is_short_sequence(row: list[str], width: int) -> bool:
    """Numbers with empty cells after them are no title."""
    return len(row) == width and filled(row) > 1 and all(map(is_number, row[: filled(row)]))


def find_header(rows: list[list[str]], hints: Collection[str]) -> tuple[int, bool, bool]:
    """The first row of the table, whether it names the columns, and whether that is certain."""
    usual = Counter(map(filled, rows[len(rows) // 2 :])).most_common(1)[0][0]
    hinted = hinted_row(rows, hints)
    first = next(i for i, row in enumerate(rows) if filled(row) >= usual)
    if hinted is not None and filled(named := rows[hinted]) >= usual - 1:
        # Below another full row, a word such as "target" may be a value.
        rest = [row for row in rows[hinted + 1 :] if row != named or usual == 1]
        if hinted <= first or not _is_like_the_rest(named, rest):
            return hinted, True, True
    if usual == 1:  # in one column, titles look like data unless the data are numbers
        numbers = [i for i, row in enumerate(rows) if is_number("".join(row))]
        first = max(0, numbers[0] - 1) if len(numbers) > len(rows) / 2 else first
    while first and _is_short_sequence(rows[first - 1], len(rows[first])):
        first -= 1
    top, below = rows[first], rows[first + 1 :]
    kinds = [[is_number(c) or c.casefold() in MISSING for c in row] for row in (top, *below[:1])]
    if not any(map(is_number, top)) and any(map(is_number, below[0] if below else ())):
        return first, not (usual == 1 and all(kinds[0])), usual > 1 or not all(kinds[0])
    if len(top) > 2 and top == [str(i) for i in range(len(top))]:
        return first, True, False
    if kinds[0] != kinds[-1] or not any(map(is_number, top)):
        return first, not _is_like_the_rest(top, below), False
    # Data, unless the row above names all columns but one of row names, as R and pandas write.
    above = first > 0 and filled(rows[first - 1]) == usual - 1 > 0
    # Whole numbers may name columns, as those of pandas do.
    return first - above, above, not above and any(is_number(c) and "." in c for c in top)
