"""Checks a copy of a model against the original, on inputs made up for the purpose."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from seqcert._core.arrays import Array
from seqcert.nets.architecture import EMBEDDING
from seqcert.nets.net import Net
from seqcert.nets.predictor import per_class
from seqcert.nets.sequences import Sample

ROWS = 7  # unlike any length tried, so that a swapped axis shows


def probe(
    net: Net, rng: np.random.Generator, steps: int, scale: float = 1.0, rows: int = ROWS
) -> Array:
    if EMBEDDING in net.weights:
        return rng.integers(net.inputs, size=(rows, steps))
    shape = (rows, steps, net.inputs) if net.layers else (rows, net.inputs)
    return (scale * rng.standard_normal(shape)).astype(net.dtype)


def scores_on(net: Net, x: Array) -> Array:
    x = x if net.layers else x.reshape(len(x), 1, -1)
    return net.run(Sample(x, np.full(len(x), x.shape[1])))


def _excesses(scores: Array, output: Array) -> Iterator[tuple[Array, Array]]:
    """For each order-keeping function that models end in: how far each row's output is from it,
    in excess of rounding, and its value for a logit of zero."""
    scores = np.vstack([scores, np.zeros_like(scores[:1])]).astype(np.float64)
    endings = [scores, special.expit(scores), special.log_expit(scores), np.tanh(scores)]
    if scores.shape[1] > 1:
        endings += [
            f(e, axis=1) for e in endings[:2] for f in (special.softmax, special.log_softmax)
        ]
    for ending in endings:
        # The tolerance follows how much the outputs vary, so nearly constant ones prove nothing.
        rounding = 1e-3 * ending[:-1].std(axis=0).max() + 4e-6 * np.abs(ending[:-1]).max()
        yield np.abs(ending[:-1] - output).max(axis=1) - rounding, ending[-1]


def same_output(scores: Array, output: Array) -> bool:
    """Whether `output` is the scores, or such a function of them."""
    if output.size != scores.size:
        return False
    return any(excess.max() <= 0 for excess, _ in _excesses(scores, output.reshape(scores.shape)))


def excess_and_classes(scores: Array, output: Array) -> tuple[Array, Array]:
    """Under the ending that fits most rows: each row's excess, and the class in `output`."""
    if output.shape != scores.shape:
        return np.full(len(scores), np.inf), np.full(len(scores), -1)
    excess, zero = max(_excesses(scores, output), key=lambda pair: (pair[0] <= 0).sum())
    return excess, per_class(output - zero if output.shape[1] == 1 else output).argmax(axis=1)


def same_classes(scores: Array, classes: Array) -> bool:
    scores = per_class(scores)
    if classes.size != len(scores) or classes.min() < 0 or classes.max() >= scores.shape[1]:
        return False
    chosen = scores[np.arange(len(scores)), classes.ravel().astype(int)]
    return bool((chosen >= scores.max(axis=1) - 1e-4).all())
