"""Puts true and predicted labels on one list of classes, or says why that is unclear."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import CHUNK, Array
from seqcert._core.errors import InputError, listing
from seqcert._core.labels import NUMBER, Labels, canonical, doubts, meaning, plain, unclear, unify
from seqcert._core.notices import Notice

_FEW_CLASSES = 20
# Read as Windows-1252, the second byte of an East Asian character is such a letter.
_SECOND_BYTE = re.compile(r"(?<=[^\x00-\x7f])[A-Za-z]")


class Aligned(NamedTuple):
    columns: list[Labels]
    warnings: list[Notice]
    merged: list[str]  # true labels that may be several classes, though no error depends on it


def lookalikes(names: Iterable[str]) -> list[Notice]:
    """A warning for labels that differ only in punctuation or in the width of their letters."""
    groups: dict[str, list[str]] = {}
    for name in names:
        key = re.sub(r"[\s._!?'\"*`]", "", unicodedata.normalize("NFKC", name).casefold())
        if len(key) > 1 and any(map(str.isalpha, key)):
            groups.setdefault(key, []).append(name)
    similar = [repr(name) for group in groups.values() if len(group) > 1 for name in group]
    message = f"These labels look alike but count as different: {listing(similar)}."
    return [Notice(code="similar_labels", message=message)] if similar else []


def _doubtful(columns: Sequence[Labels], keys: Sequence[Sequence[str]]) -> list[list[str]]:
    """A prediction's letter case is no doubt if it matches one true label. Its digits may be."""
    found = doubts(columns[0].names, keys[0])
    for column, column_keys in zip(columns[1:], keys[1:], strict=True):
        found += [
            names
            for names in doubts(column.names, column_keys)
            if all(NUMBER.fullmatch(name.casefold()) for name in names)
            and len({plain(name.replace(",", ".")) for name in names}) > 1
        ]
    names = [name for column in columns for name in column.names if not name.isascii()]
    return found + doubts(names, [(canonical(name), _SECOND_BYTE.sub("", name)) for name in names])


def _renumbered(columns: Sequence[Labels], keys: Sequence[Sequence[str]]) -> list[Notice]:
    """Codes that match a true label only as numbers, such as 01 and 1 or 250.10 and 250.1."""
    names, every = (
        [item for part in parts for item in part] for parts in ([c.names for c in columns], keys)
    )
    pairs = [
        " = ".join(group)
        for group in doubts(names, every)
        if all(NUMBER.fullmatch(name.casefold()) for name in group)
    ]
    message = (
        f"These were taken as one: {listing(pairs)}. If they are not, pass `spelling='exact'`."
    )
    return [Notice(code="labels_merged", message=message)] if pairs else []


def align(truth: Labels, *predictions: Labels) -> Aligned:
    columns = [truth, *predictions]
    for column in columns:
        limits.CLASSES.check(len(column.names), column.source)
    if truth.spelling == "exact":
        return Aligned(unify(columns, [column.names for column in columns]), [], [])
    keys = [[meaning(name) for name in column.names] for column in columns]
    for prediction, predicted_keys in zip(predictions, keys[1:], strict=True):
        _check_comparable(truth, set(keys[0]), prediction, set(predicted_keys))
    aligned = unify(columns, keys)
    if truth.spelling == "loose":
        return Aligned(aligned, [], [])
    if doubtful := _doubtful(columns, keys):
        # Merging them would hide real errors if they are several classes.
        open_keys = {meaning(names[0]) for names in doubtful}
        apart = unify(
            columns,
            [
                [plain(n) if meaning(n) in open_keys else meaning(n) for n in c.names]
                for c in columns
            ],
        )
        for loose, strict in zip(aligned[1:], apart[1:], strict=True):
            if (
                changed := (loose.codes == aligned[0].codes) & (strict.codes != apart[0].codes)
            ).any():
                key = meaning(truth.names[truth.codes[changed.argmax()]])
                names = next(names for names in doubtful if meaning(names[0]) == key)
                raise unclear(
                    truth.source
                    if set(names) <= set(truth.names)
                    else f"{truth.source} with its predictions",
                    names,
                )
    return Aligned(
        aligned, _renumbered(columns, keys), next(iter(doubts(truth.names, keys[0])), [])
    )


def real_valued(truth: Labels, predicted: Array) -> list[Notice]:
    """Refuses or warns where the labels look like a regression's values. Codes may too."""
    names = [canonical(name) for name in truth.names]
    if (
        len(names) <= _FEW_CLASSES
        or truth.spelling == "exact"
        or not all(map(NUMBER.fullmatch, names))
    ):
        return []
    values, wrong = np.array(list(map(float, names))), truth.codes[:CHUNK] != predicted[:CHUNK]
    ours, theirs = (values[codes[:CHUNK][wrong]] for codes in (truth.codes, predicted))
    message = (
        f"{truth.source} looks like real values, not classes: the predictions are numbers that "
        "rarely equal it. For those, use `evaluate()` with `metrics='mae'`. If they are classes, "
        "pass `spelling='exact'`."
    )
    if wrong.mean() > 0.8 and (values % 1).any():
        raise InputError(message)
    near = wrong.mean() > 0.5 and np.abs(ours - theirs).mean() < 0.5 * ours.std()
    return [Notice(code="real_valued", message=message)] if near else []


def _check_comparable(
    truth: Labels, classes: set[str], prediction: Labels, predicted: set[str]
) -> None:
    scores = sorted(k for k in predicted - classes if "." in k and NUMBER.fullmatch(k))
    if scores:
        raise InputError(
            f"{prediction.source} holds probabilities or scores ({listing(scores, 3)}), not "
            "classes. Apply your threshold first, or pass `losses=` in [0, 1]. For scores and for "
            "real values, use `evaluate()` with `score=` or `metrics='mae'`."
        )
    if not classes & predicted:
        raise InputError(
            f"{truth.source} ({listing(truth.names, 4)}) and {prediction.source} "
            f"({listing(prediction.names, 4)}) share no label, so every row would count as an "
            "error. Spell the classes alike, or pass `spelling='exact'` if all are really wrong. "
            "For real values, use `evaluate()`."
        )
