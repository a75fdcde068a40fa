"""Labels as people spell them: which spellings mean the same class."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, get_args

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import CHUNK, Array, as_vector, name_of
from seqcert._core.errors import InputError, check_choice, listing

Spelling = Literal["auto", "exact", "loose"]
SPELLINGS = get_args(Spelling)
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "\\n"})
TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_NUMBER = re.compile(r"[+-]?([0-9]{1,40}[.,]?[0-9]{0,40}|[.,][0-9]{1,40})(e[+-]?[0-9]{1,3})?")


def canonical(name: str) -> str:
    """One spelling for all that differ in case, padding or how a number is written."""
    text = " ".join(unicodedata.normalize("NFC", name).replace("\u2212", "-").casefold().split())
    if _NUMBER.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if number == int(number) else format(number, "f").rstrip("0")
    return text


def meaning(name: str) -> str:
    """`canonical`, with true/false and yes/no read as 1/0."""
    key = canonical(name)
    return TRUTH_VALUES.get(key, key)


def natural_order(name: str) -> tuple[Any, ...]:
    """A sort key under which 2 comes before 10, also inside names."""
    key = meaning(name)
    if _NUMBER.fullmatch(key):
        return (0, float(key), name)
    parts = re.split(r"([0-9]{1,18})", name)
    return (1, [int(part) if i % 2 else part for i, part in enumerate(parts)], name)


def spell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and math.isfinite(value) and value.is_integer():
        return str(int(value))
    return str(value)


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

    @classmethod
    def of(cls, values: Any, source: str) -> "Labels":
        if isinstance(values, Labels):
            return values
        names, codes = _factorise(as_vector(values, source))
        return cls(tuple(names), codes, source, name_of(values))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Array | slice) -> "Labels":
        return replace(self, codes=self.codes[rows])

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

    def check_complete(self, spelling: str = "auto") -> None:
        missing = {"", "nan"} if spelling == "exact" else MISSING
        for code, name in enumerate(self.names):
            if name.strip().casefold() in missing:
                row = int(np.argmax(self.codes == code)) + 1
                raise InputError(
                    f"{self.source} has a missing value ({name!r}) in data row {row:,}. "
                    "Fill it in or remove the row."
                )

    def merged(self) -> "Labels":
        """One name for each `canonical` spelling, except that 'a' and 'A' stay two symbols."""
        self.check_complete()
        keys = [
            name.strip() if len(name.strip()) == 1 and name.strip().isalpha() else canonical(name)
            for name in self.names
        ]
        return _unify([self], [keys])[0]


def _unify(columns: Sequence[Labels], keys: Sequence[Sequence[str]]) -> list[Labels]:
    shown: dict[str, str] = {}
    for column, column_keys in zip(columns, keys, strict=True):
        for name, key in zip(column.names, column_keys, strict=True):
            shown.setdefault(key, canonical(name) if _NUMBER.fullmatch(name) else name.strip())
    order = sorted(shown, key=natural_order)
    index = {key: i for i, key in enumerate(order)}
    names = [shown[key] for key in order]
    return [
        column.recoded([index[key] for key in column_keys], names)
        for column, column_keys in zip(columns, keys, strict=True)
    ]


def _variants(names: Iterable[str]) -> set[frozenset[str]]:
    """Sets of names that differ by letter case alone."""
    groups: dict[str, set[str]] = {}
    for name in names:
        if not _NUMBER.fullmatch(meaning(name)):
            groups.setdefault(canonical(name), set()).add(" ".join(name.split()))
    return {frozenset(group) for group in groups.values() if len(group) > 1}


def lookalikes(names: Iterable[str]) -> list[str]:
    """Distinct labels that differ only in punctuation or in the width of their letters."""
    groups: dict[str, list[str]] = {}
    for name in names:
        key = re.sub(r"[\s._!?'\"*`]", "", unicodedata.normalize("NFKC", name).casefold())
        if len(key) > 1 and any(map(str.isalpha, key)):
            groups.setdefault(key, []).append(name)
    return [repr(name) for group in groups.values() if len(group) > 1 for name in group]


def align(truth: Labels, *predictions: Labels, spelling: str = "auto") -> list[Labels]:
    """Put true and predicted labels on one list of classes, or say why that is unclear."""
    check_choice("spelling", spelling, SPELLINGS)
    columns = [truth, *predictions]
    for column in columns:
        limits.CLASSES.check(len(column.names), column.source)
        column.check_complete(spelling)
        if len(column) != len(truth):
            raise InputError(
                f"{truth.source} has {len(truth):,} rows but {column.source} has "
                f"{len(column):,}. Pass one prediction for each true label."
            )
    exact = [list(column.names) for column in columns]
    if spelling == "exact":
        return _unify(columns, exact)
    keys = [[canonical(name) for name in column.names] for column in columns]
    meanings = [[meaning(name) for name in column.names] for column in columns]
    if all(len(set(m)) == len(set(k)) for m, k in zip(meanings, keys, strict=True)):
        keys = meanings
    for prediction, predicted_keys in zip(predictions, keys[1:], strict=True):
        _check_comparable(truth, set(keys[0]), prediction, set(predicted_keys))
    aligned = _unify(columns, keys)
    if spelling == "auto" and (doubtful := _variants(truth.names)):
        # Merging "a" with "A" would hide real errors if they are two classes.
        strict = _unify(columns, [[" ".join(name.split()) for name in names] for names in exact])
        for loose, literal in zip(aligned[1:], strict[1:], strict=True):
            if ((loose.codes == aligned[0].codes) & (literal.codes != strict[0].codes)).any():
                raise InputError(
                    f"{truth.source} has labels that differ only in letter case "
                    f"({listing(sorted(min(doubtful, key=min)))}). Pass `spelling='loose'` "
                    "if they are one class, or `spelling='exact'` if they are several."
                )
    return aligned


def _check_comparable(
    truth: Labels, classes: set[str], prediction: Labels, predicted: set[str]
) -> None:
    scores = sorted(k for k in predicted - classes if "." in k and _NUMBER.fullmatch(k))
    if scores:
        raise InputError(
            f"{prediction.source} holds probabilities or scores ({listing(scores, 3)}), not "
            "classes. Apply your threshold first, or pass `losses=` in [0, 1]."
        )
    if not classes & predicted:
        raise InputError(
            f"{truth.source} ({listing(truth.names, 4)}) and {prediction.source} "
            f"({listing(prediction.names, 4)}) share no label, so every row would count as an "
            "error. Spell the classes alike, or pass `spelling='exact'` if all are really wrong."
        )
