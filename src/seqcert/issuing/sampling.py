"""Signs that a set of sequences is no random sample. They only warn."""

from collections.abc import Sequence

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.notices import Notice
from seqcert.dependence.stream import changes
from seqcert.nets.sequences import Sample

_DUPLICATE_SHARE = 0.05


def row_keys(sample: Sample) -> Array:
    """A hash of each row's inputs, whatever its padding."""
    shape = sample.x.shape[1:]
    mixers = np.random.default_rng(0).integers(2**63, size=shape, dtype=np.uint64) * 2 + 1
    keys: list[Array] = []
    for rows in sample.chunks():
        bits = np.ascontiguousarray(sample.filled(rows), np.float32).view(np.uint32)
        mixed = bits * mixers[: bits.shape[1]]
        keys.append(
            mixed.reshape(len(bits), -1).sum(axis=1) + sample.lengths[rows].astype(np.uint64)
        )
    return np.concatenate(keys)


def _class_doubts(labels: Array) -> list[Notice]:
    notices, n = [], len(labels)
    counts = np.unique(labels, return_counts=True)[1]
    expected = (n - 1) * (1 - float(counts @ counts) / n**2)
    if changes(labels) < min(0.9 * expected, expected - 6 * expected**0.5):
        message = (
            "The classes come in blocks, so the rows were sorted or depend on each other. Sorting "
            "is harmless, but dependence, or class counts fixed by design, would void the bound."
        )
        notices.append(Notice(code="class_blocks", message=message))
    if len(counts) > 1 and counts.min() == counts.max() >= 500:
        message = (
            "The classes are exactly balanced, which suggests a design rather than independent "
            "draws. The bound says nothing about other class shares."
        )
        notices.append(Notice(code="class_balanced", message=message))
    return notices


def sampling_doubts(sample: Sample) -> Sequence[Notice]:
    """Signs that a set of sequences was not drawn independently."""
    notices = [] if sample.y is None else _class_doubts(sample.y)
    if (share := 1 - len(np.unique(row_keys(sample))) / len(sample)) > _DUPLICATE_SHARE:
        message = (
            f"{share:.0%} of the rows duplicate another. That is fine if independent draws repeat "
            "so often, but copied or augmented rows would void the bound."
        )
        notices.append(Notice(code="duplicates", message=message))
    return notices
