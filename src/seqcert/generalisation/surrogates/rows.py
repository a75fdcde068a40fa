"""Inputs as the user gave them. A surrogate reads these, and so owes nothing to the model."""

from dataclasses import dataclass, replace

import numpy as np

from seqcert._core.arrays import Array, Fingerprint
from seqcert._core.errors import InputError, listing
from seqcert.nets.sequences import Sample, Sequences, unpadded_lengths


def plain(data: Sequences) -> Sample:
    """With a length for each row, and without labels."""
    x, lengths = data.x, data.lengths
    if lengths is None and x.dtype.kind == "f" and np.isnan(x[:, -1]).any():
        # In a flat table of measurements, NaN is a missing value and no padding.
        # Each row decides for itself, so that a twin reads it alike in any batch.
        is_sequence = x.ndim == 3 or ((x == np.round(x)) | np.isnan(x)).all(axis=1)
        lengths = np.where(is_sequence, unpadded_lengths(x)[0], x.shape[1])
    return Sample(x, np.full(len(x), x.shape[1]) if lengths is None else lengths)


def taken(data: Sequences, rows: Array | slice) -> Sequences:
    """Those rows' inputs, and nothing else about them."""
    lengths = None if data.lengths is None else data.lengths[rows]
    return Sequences(data.x[rows], None, lengths, data.symbols)


def fingerprint(data: Sequences) -> str:
    names, codes = (None, None) if data.y is None else (data.y.names, data.y.codes)
    values = replace(plain(data), y=codes).fingerprint()
    return str(Fingerprint(f"{names}{data.symbols}{values}"))


def has_word_form(data: Sequences) -> bool:
    """By type and shape alone, so that what follows from it is fixed before the data."""
    return data.x.ndim == 2 and data.x.dtype.kind in "iub"


def as_symbols(data: Sequences) -> tuple[Sample, Array]:
    """Each step as a whole number, and which rows are words: whole numbers or one-hot vectors."""
    sample = plain(data)
    x = sample.filled(slice(None))
    x = x[..., 0] if x.shape[2:] == (1,) else x
    if x.ndim == 3:
        symbols = x.argmax(axis=2)
        valid = (x == (np.arange(x.shape[2]) == symbols[..., None])).all(axis=2)
    else:
        valid = (x == np.round(x)) & (np.abs(x) < 2**53) if x.dtype.kind == "f" else x == x
        symbols = np.where(valid, x, 0).astype(np.int64)
    outside = np.arange(x.shape[1]) >= sample.lengths[:, None]
    return Sample(symbols, sample.lengths), (valid | outside).all(axis=1)


@dataclass(frozen=True, eq=False)
class Alphabet:
    """The symbols that occur in some words, and the form in which those are written."""

    values: Array  # ascending, as `as_symbols` gives them
    form: Sequences

    @classmethod
    def of(cls, data: Sequences) -> "Alphabet | None":
        """None unless every row is a word."""
        words, valid = as_symbols(data)
        values = np.unique(words.x[np.arange(words.x.shape[1]) < words.lengths[:, None]])
        return cls(values, data) if valid.all() and len(values) else None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> tuple[str, ...]:
        symbols = self.form.symbols
        return tuple(symbols[value] if symbols else str(value) for value in self.values.tolist())

    def read(self, data: Sequences) -> tuple[Sample, Array]:
        """Words numbered from 0, and which are over this alphabet. Any other symbol is `len`."""
        words, valid = as_symbols(data)
        numbers = np.minimum(np.searchsorted(self.values, words.x), len(self) - 1)
        inside = np.arange(numbers.shape[1]) < words.lengths[:, None]
        numbers = np.where(self.values[numbers] == words.x, numbers, len(self)) * inside
        return Sample(numbers, words.lengths), valid & (numbers < len(self)).all(axis=1)

    def _steps(self, numbers: Array) -> Array:
        x, values = self.form.x, self.values[numbers]
        if x.ndim == 3:
            values = values[..., None]
            values = values if x.shape[2] == 1 else values == np.arange(x.shape[2])
        return values.astype(x.dtype)

    def _like_form(self, x: Array, lengths: Array | None) -> Sequences:
        form = self.form
        return Sequences(x, None, lengths, form.symbols, spelling=form.spelling)

    def written(self, words: Array, lengths: Array) -> Sequences:
        """The inverse of `read`."""
        inside = np.arange(words.shape[1]) < lengths[:, None]
        needs_lengths = self.form.lengths is not None or not inside.all()
        return self._like_form(self._steps(words * inside), lengths if needs_lengths else None)

    def drawn(self, count: int, rng: np.random.Generator, chances: Array | None) -> Sequences:
        """Uniform symbols in place of those of random rows, whose lengths and padding stay."""
        rows = rng.choice(len(self.form), count, p=chances)
        shapes = taken(self.form, rows)
        x, inside = shapes.x, np.arange(shapes.x.shape[1]) < plain(shapes).lengths[:, None]
        x[inside] = self._steps(rng.integers(len(self), size=int(inside.sum())))
        return self._like_form(x, shapes.lengths)


def _renumbered(labelled: Sequences, inputs: Sequences) -> Sequences | None:
    """Words in the labelled ones' numbering. None if the two cannot be matched."""
    alphabet = Alphabet.of(inputs)
    if alphabet is None or labelled.x.ndim != 2:
        return None
    words, symbols = alphabet.read(inputs)[0], labelled.symbols
    if symbols is None:
        if not all(name.isascii() and name.isdigit() and len(name) < 10 for name in alphabet.names):
            return None
        table = np.array(list(map(int, alphabet.names)))
    else:
        if not set(symbols) & set(alphabet.names):
            return None
        symbols = tuple(dict.fromkeys((*symbols, *alphabet.names)))
        number = {name: index for index, name in enumerate(symbols)}
        table = np.array([number[name] for name in alphabet.names], np.int32)
    inside = np.arange(words.x.shape[1]) < words.lengths[:, None]
    lengths = None if labelled.lengths is None and inside.all() else words.lengths
    return replace(inputs, x=table[words.x] * inside, lengths=lengths, symbols=symbols)


def in_form_of(labelled: Sequences, inputs: Sequences) -> Sequences:
    """The unlabelled `inputs`, written as the labelled rows are."""
    ours, theirs = (
        [name for name in data.features or () if not name.isdecimal()]
        for data in (labelled, inputs)
    )
    if sorted(labelled.features or ()) == sorted(inputs.features or ()):
        ours, theirs = list(labelled.features or ()), list(inputs.features or ())
    if set(ours) & set(theirs) and ours != theirs:  # a surrogate reads them by position
        raise InputError(
            f"The labelled rows have the features {listing(ours)}, but the unlabelled inputs have "
            f"{listing(theirs)}. Give both the same columns, in the same order."
        )
    written = _in_form_of(labelled, inputs)
    return replace(written, given=inputs.given and replace(inputs.given, read_as=written.x))


def _in_form_of(labelled: Sequences, inputs: Sequences) -> Sequences:
    ours, theirs = labelled.x, inputs.x
    if labelled.symbols is not None or inputs.symbols is not None:
        if (renumbered := _renumbered(labelled, inputs)) is not None:
            return renumbered
    elif ours.shape[1:] == theirs.shape[1:]:
        return inputs
    elif labelled.lengths is None and inputs.lengths is None and ours[0].size == theirs[0].size:
        return replace(inputs, x=theirs.reshape(len(theirs), *ours.shape[1:]))
    elif ours.shape[2:] == theirs.shape[2:] and (
        ours.ndim == 3 or has_word_form(labelled) or labelled.lengths is not None
    ):
        return inputs
    labelled_form, given = (
        f"numbers of shape {data.x.shape}"
        if data.symbols is None
        else f"words over {data.symbols[:4]}"
        for data in (labelled, inputs)
    )
    raise InputError(
        f"The labelled rows are {labelled_form}, but the unlabelled inputs are {given}. Give both "
        "in one form, with the same features or symbols."
    )
