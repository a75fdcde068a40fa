"""Checks a copy of a model against the original, on inputs made up for the purpose."""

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


def same_output(scores: Array, output: Array) -> bool:
    """Whether `output` is the scores, or an order-keeping function of them that models end in."""
    if output.size != scores.size:
        return False
    scores, output = scores.astype(np.float64), output.reshape(scores.shape)
    endings = [scores, special.expit(scores), special.log_expit(scores), np.tanh(scores)]
    if scores.shape[1] > 1:
        endings += [
            f(e, axis=1) for e in endings[:2] for f in (special.softmax, special.log_softmax)
        ]
    # The tolerance follows how much the outputs vary, so that nearly constant ones prove nothing.
    return any(
        np.abs(ending - output).max()
        <= 1e-3 * ending.std(axis=0).max() + 4e-6 * np.abs(ending).max()
        for ending in endings
    )


def same_classes(scores: Array, classes: Array) -> bool:
    scores = per_class(scores)
    if classes.size != len(scores) or classes.min() < 0 or classes.max() >= scores.shape[1]:
        return False
    chosen = scores[np.arange(len(scores)), classes.ravel().astype(int)]
    return bool((chosen >= scores.max(axis=1) - 1e-4).all())
