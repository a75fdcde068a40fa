"""Labels as people spell them: which spellings mean the same class."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal, get_args

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import CHUNK, Array, as_vector, name_of
from seqcert._core.errors import InputError, check_choice, listing
from seqcert._core.frames import index_of
from seqcert._core.notices import Notice

Spelling = Literal["auto", "exact", "loose"]
SPELLINGS = get_args(Spelling)
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "\\n"})
# What some tools write for "no label", though each could be a class.
_PLACEHOLDER = re.compile(
    r"-100|-9{2,4}|<?(none|unknown|unassigned|undefined|missing)>?|[<\[]pad[>\]]"
    r"|#\w.*[!?]|#n/?[a-z]|(.*:)?\?|[-.]"
)
TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
NUMBER = re.compile(r"[+-]?([0-9]{1,40}[.,]?[0-9]{0,40}|[.,][0-9]{1,40})(e[+-]?[0-9]{1,3})?")


def canonical(name: str) -> str:
    """One spelling for all that differ in case, padding or how a number is written."""
    text = " ".join(unicodedata.normalize("NFC", name).replace("\u2212", "-").casefold().split())
    if NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if number == int(number) else format(number, "f").rstrip("0")
    return text


def meaning(name: str) -> str:
    """`canonical`, with true/false and yes/no read as 1/0."""
    key = canonical(name)
    return TRUTH_VALUES.get(key, key)


def plain(name: str) -> str:
    """One spelling for all that surely mean the same: with any padding, and 1.0 as 1."""
    text = " ".join(unicodedata.normalize("NFC", name).replace("\u2212", "-").split())
    return whole[1] if (whole := re.fullmatch(r"(0|-?[1-9][0-9]*)\.0", text)) else text


def matching_key(names: Sequence[str]) -> Callable[[str], str]:
    """The loosest way to compare with these names that still tells them apart."""
    return canonical if len(set(map(canonical, names))) == len(set(map(plain, names))) else plain


def doubts(names: Sequence[str], keys: Sequence[object]) -> list[list[str]]:
    """The sets of names that share a key but may be different codes, as 01 and 1 or Aa and AA."""
    if len(set(keys)) == len(keys):
        return []
    groups: dict[object, dict[str, str]] = {}
    for name, key in zip(names, keys, strict=True):
        groups.setdefault(key, {})[plain(name)] = name.strip()
    return [sorted(group.values()) for group in groups.values() if len(group) > 1]


def unclear(source: str, names: Sequence[str]) -> InputError:
    garbled = "" if "".join(names).isascii() else " If they look garbled, name the `encoding=`."
    return InputError(
        f"{source} has names that differ only in letter case or in how a value is written "
        f"({listing(names)}). Pass `spelling='loose'` if they are one, or `spelling='exact'` "
        "if they "
        f"are several.{garbled}"
    )


def natural_order(name: str) -> tuple[Any, ...]:
    """A sort key under which 2 comes before 10, also inside names."""
    key = meaning(name)
    if NUMBER.fullmatch(key):
        return (0, float(key), name)
    parts = re.split(r"([0-9]{1,18})", name)
    return (1, [int(part) if i % 2 else part for i, part in enumerate(parts)], name)


def spell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and math.isfinite(value) and value.is_integer():
        return str(int(value))
    return str(value)


def spelled(values: Any) -> tuple[str, ...]:
    """From one value or several."""
    values = values.tolist() if isinstance(values, np.ndarray) else values
    several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return tuple(map(spell, values if several else [] if values is None else [values]))


def as_values(names: Sequence[str]) -> Array:
    """Integers if every name is one, and otherwise the names."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names)
    return np.array([int(name) for name in names] if whole else names)


def code_type(count: int) -> Any:
    return np.min_scalar_type(max(0, count - 1))


def count_codes(codes: Array, size: int) -> Array:
    counts = np.zeros(size, np.int64)
    for start in range(0, len(codes), CHUNK):
        counts += np.bincount(codes[start : start + CHUNK], minlength=size)
    return counts


def _factorise(values: Array) -> tuple[list[str], Array]:
    if values.dtype == object:
        values = np.array([spell(value) for value in values.tolist()])
    if values.dtype.kind in "iu":
        low, high = int(values.min()), int(values.max())
        if low >= 0 and high < CHUNK:  # counting is much faster than sorting
            codes = values.astype(code_type(high + 1), copy=False)
            # A prefix usually shows every value, which saves a pass over the rest.
            if not (seen := count_codes(codes[: CHUNK // 8], high + 1) > 0).all():
                seen = count_codes(codes, high + 1) > 0
            if not seen.all():
                codes = (np.cumsum(seen) - 1).astype(codes.dtype)[codes]
            return [str(value) for value in np.flatnonzero(seen)], codes
    distinct, codes = np.unique(values, return_inverse=True)
    return [spell(value) for value in distinct.tolist()], codes.astype(code_type(len(distinct)))


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of categories: row i is `names[codes[i]]`."""

    names: tuple[str, ...]
    codes: Array
    source: str = "the labels"
    name: str | None = None  # of the column, if it has one
    spelling: Spelling = "auto"
    index: Any = field(default=None, repr=False)  # of pandas, while the rows are in its order

    @classmethod
    def of(cls, values: Any, source: str, spelling: Spelling | None = None) -> "Labels":
        """Labels that a reader made keep their own `spelling`, unless one is chosen."""
        check_choice("spelling", spelling or "auto", SPELLINGS)
        if not isinstance(values, Labels):
            vector = as_vector(values, source)
            if vector.dtype == np.float64 and np.any(np.abs(vector[np.isfinite(vector)]) >= 2**53):
                raise InputError(
                    f"{source} has floats too large to tell whole numbers apart. Give them as "
                    "text, or as integers with none missing."
                )
            names, codes = _factorise(vector)
            values = cls(tuple(names), codes, source, name_of(values), index=index_of(values))
        return values if spelling in (None, "auto") else replace(values, spelling=spelling)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Array | slice) -> "Labels":
        return replace(self, codes=self.codes[rows], index=None)

    def recoded(self, targets: Sequence[int], names: Sequence[str]) -> "Labels":
        table = np.array(targets, code_type(len(names)))
        if np.array_equal(table, np.arange(len(table))):
            return replace(self, names=tuple(names))
        return replace(self, names=tuple(names), codes=table[self.codes])

    def present(self) -> "Labels":
        """Without the names whose rows have all been dropped."""
        occurs = count_codes(self.codes, len(self.names)) > 0
        names = [name for name, kept in zip(self.names, occurs, strict=True) if kept]
        return self.recoded(np.maximum(np.cumsum(occurs) - 1, 0).tolist(), names)

    def _where(self, chosen: Callable[[str], bool]) -> Array:
        return np.array([chosen(name) for name in self.names])[self.codes]

    def _is_missing(self, name: str) -> bool:
        return name.strip().casefold() in ({"", "nan"} if self.spelling == "exact" else MISSING)

    def missing(self) -> Array:
        return self._where(self._is_missing)

    def matching(self, values: Sequence[str]) -> Array:
        """The rows that have one of these values."""
        return self._where({name for value in values for name in self._meant(value)}.__contains__)

    def _meant(self, value: str) -> list[str]:
        """The names spelled as the value is or, failing that, the one that is like it."""
        key = (
            str.strip if self.spelling == "exact" else plain if self.spelling == "auto" else meaning
        )
        if (same := [n for n in self.names if key(n) == key(value)]) or self.spelling == "exact":
            return same
        if self._is_missing(value):
            return list(filter(self._is_missing, self.names))
        alike = [name for name in self.names if canonical(name) == canonical(value)]
        if doubtful := doubts(alike, [value] * len(alike)):
            raise unclear(self.source, doubtful[0])
        return alike

    def check_complete(self, ignored: Array | None = None, ignorable: bool = False) -> None:
        """Refuse a missing value, except in the `ignored` rows."""
        if not any(map(self._is_missing, self.names)):
            return
        if (rows := self.missing() if ignored is None else self.missing() & ~ignored).any():
            name = self.names[self.codes[rows.argmax()]]
            real = (
                ""
                if name.casefold() in ("", "nan")
                else ", or pass `spelling='exact'` if it is a name"
            )
            leave = f"leave such rows out with `ignore={name!r}`" if ignorable else "remove the row"
            raise InputError(
                f"{self.source} has a missing value ({name!r}) in data row {rows.argmax() + 1:,}. "
                f"Fill it in, or {leave}{real}."
            )

    def merged(self) -> "Labels":
        """One name for each thing. Spellings that may be two are refused; 'a' and 'A' are two."""
        self.check_complete()
        if self.spelling != "auto":
            return unify(
                [self], [[meaning(n) if self.spelling == "loose" else n for n in self.names]]
            )[0]
        keys = [
            name.strip() if len(name.strip()) == 1 and name.strip().isalpha() else canonical(name)
            for name in self.names
        ]
        if doubtful := doubts(self.names, [TRUTH_VALUES.get(key, key) for key in keys]):
            raise unclear(self.source, doubtful[0])
        return unify([self], [keys])[0]


def unify(columns: Sequence[Labels], keys: Sequence[Sequence[str]]) -> list[Labels]:
    shown: dict[str, str] = {}
    for column, column_keys in zip(columns, keys, strict=True):
        for name, key in zip(column.names, column_keys, strict=True):
            as_number = column.spelling != "exact" and NUMBER.fullmatch(name)
            shown.setdefault(key, canonical(name) if as_number else name.strip())
    order = sorted(shown, key=natural_order)
    index = {key: i for i, key in enumerate(order)}
    names = [shown[key] for key in order]
    return [
        column.recoded([index[key] for key in column_keys], names)
        for column, column_keys in zip(columns, keys, strict=True)
    ]


def placeholders(labels: Labels) -> list[Notice]:
    """A warning for names that often stand for no value. -1 does beside classes from 0."""
    keys = {name: canonical(name) for name in labels.names[: limits.CLASSES.most]}
    from_zero = {"0", "1"} <= set(keys.values()) and "-2" not in keys.values()
    found = [
        n for n, key in keys.items() if _PLACEHOLDER.fullmatch(key) or (key == "-1" and from_zero)
    ]
    if not found:
        return []
    message = (
        f"{labels.source} has {listing(map(repr, found))}, which often stands for no value but is "
        f"counted like any other. If it does, pass `ignore={found[0]!r}`."
    )
    return [Notice(code="placeholder_labels", message=message)]


def counted_rows(truth: Labels | None, ignore: Sequence[str]) -> tuple[Array | None, list[Notice]]:
    """The rows whose true label is not ignored, or None without any to ignore; and warnings.

    It is not None where no row happens to be ignored: the data must not choose the procedure.
    """
    if truth is None:
        if ignore:
            raise InputError("`ignore=` goes by the true labels. Give them, or drop it.")
        return None, []
    if not ignore:
        return None, placeholders(truth)
    counted = ~truth.matching(ignore)
    if not counted.any():
        raise InputError(f"`ignore=` leaves no row of {truth.source} to count. Check its value.")
    message = (
        f"{len(truth) - int(counted.sum()):,} row(s) whose true label is "
        f"{listing(map(repr, ignore))} "
        "are not counted."
    )
    kept = truth.take(counted).present()
    # A prediction that is spelled like an ignored label would pass for the counted one.
    for names in doubts(truth.names, list(map(meaning, truth.names))):
        if truth.spelling == "auto" and 0 < len(set(names) & set(kept.names)) < len(names):
            raise unclear(truth.source, names)
    return counted, [*placeholders(kept), Notice(code="rows_ignored", message=message)]
