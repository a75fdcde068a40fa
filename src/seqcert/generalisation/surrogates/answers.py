"""Anyone's answers as codes of the true labels, so that they can be compared."""

from collections.abc import Sequence

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, listing
from seqcert._core.labels import Labels, canonical, meaning, plain
from seqcert.certificate.packing import NO_CLASS
from seqcert.nets.predictor import Predictor, margins_of, per_class
from seqcert.nets.sequences import Sample


def _codes(names: Sequence[str], truth: Labels) -> Array:
    """By the strictest spelling that matches, among those that keep the labels apart."""
    keys = (str,) if truth.spelling == "exact" else (str, plain, canonical, meaning)
    lookups = [(key, {key(name): code for code, name in enumerate(truth.names)}) for key in keys]
    usable = [(key, lookup) for key, lookup in lookups if len(lookup) == len(truth.names)]
    hits = ((lookup[key(name)] for key, lookup in usable if key(name) in lookup) for name in names)
    return np.array([next(found, NO_CLASS) for found in hits])


def from_names(answers: Labels, truth: Labels) -> Array:
    codes = _codes(answers.names, truth)
    if (codes == NO_CLASS).all():
        raise InputError(
            f"{answers.source} ({listing(answers.names, 4)}) have no class in common with the "
            f"labels ({listing(truth.names, 4)}). Give classes as the labels spell them, and not "
            "scores."
        )
    return codes[answers.codes]


def class_names(model: Predictor, labelled: Sample, truth: Labels) -> list[str]:
    """What the model calls each label."""
    first_rows = np.unique(truth.codes, return_index=True)[1]
    indices = labelled.labels[first_rows].tolist()
    return [model.classes[index] if model.classes else str(index) for index in indices]


def from_model(model: Predictor, sample: Sample, seed: int, labels: Sequence[str]) -> Array:
    """`labels` are from `class_names`. A tie, or a score that is not finite, is no class."""
    scores = per_class(model.run(sample, seed))
    best, code_of = scores.argmax(axis=1), {name: code for code, name in enumerate(labels)}
    names = model.classes or map(str, range(scores.shape[1]))
    codes = np.array([code_of.get(name, NO_CLASS) for name in names])
    return np.where(margins_of(scores, best) > 0, codes[best], NO_CLASS)


def differ(first: Array, second: Array) -> Array:
    return (first != second) | (first < 0)
