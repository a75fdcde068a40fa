"""Tests of what the user declared. They only warn: passing them proves nothing."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

from seqcert.arrays import CHUNK, Array
from seqcert.bounds.allowance import efficiency, spectral_lags
from seqcert.bounds.spectrum import FEWEST_ROWS, SLOW, WAVES, Stream, changes
from seqcert.certificate import Assumption, Notice
from seqcert.dependence import Dependence, Groups, Mixing
from seqcert.nets.sequences import Sample

_LEVEL = 0.001
_DUPLICATE_SHARE = 0.05


def _neighbours_agree(stream: Stream) -> bool:
    n, losses = len(stream), stream.losses
    if stream.binary:
        rare = stream if stream.mean <= 0.5 else stream.flipped()
        count = round(rare.mean * n)
        adjacent = count - rare.episodes
        return adjacent > 0 and special.bdtrc(adjacent - 1, count, (count - 1) / n) < _LEVEL
    centred = losses[:CHUNK] - stream.mean
    products = centred[1:] * centred[:-1]
    # Scaling by the products' own size keeps heavy tails from raising false alarms.
    return bool(products.sum() > -special.ndtri(_LEVEL) * np.linalg.norm(products))


def _varies_more(stream: Stream, inflation: float) -> bool:
    return len(stream) >= FEWEST_ROWS and any(
        stream.power(0, waves) > inflation * stream.variance * special.chdtri(waves, _LEVEL) / waves
        for waves in (SLOW, WAVES)
    )


def _contradiction(stream: Stream, dependence: Dependence) -> str | None:
    if not stream.variance:
        return None
    if isinstance(dependence, Groups):
        means = dependence.totals(stream.losses) / dependence.sizes
        in_time = means[np.argsort(np.unique(dependence.codes, return_index=True)[1])]
        if _neighbours_agree(Stream(in_time)):
            return "Neighbouring groups have similar errors, which independent groups would not."
    elif isinstance(dependence, Mixing):
        options = spectral_lags(dependence.profile, len(stream))
        worth = max((efficiency(*option) for option in options), default=0)
        if worth and _varies_more(stream, 1 / worth):
            return "The errors come and go more slowly than the declared mixing allows."
    elif _neighbours_agree(stream) or _varies_more(stream, 1):
        return "The errors cluster in time, which those of independent rows would not."
    return None


def examine(stream: Stream, dependence: Dependence) -> tuple[list[Assumption], list[Notice]]:
    """The dependence's assumptions and warnings, after a look at the losses."""
    assumptions, notices = list(dependence.assumptions), list(dependence.warnings)
    if finding := _contradiction(stream, dependence):
        message = (
            f"{finding} The bound rests on that declaration and may be too low. Declare slower "
            "mixing or larger groups or, on held-out data, declare nothing for an estimate."
        )
        notices.append(Notice(code="dependence_contradicted", message=message))
        assumptions = _marked(assumptions)
    return assumptions, notices


def _marked(assumptions: Iterable[Assumption]) -> list[Assumption]:
    contradicted = {"status": "contradicted"}
    return [a.model_copy(update=contradicted) if a.code == "dependence" else a for a in assumptions]


def _duplicate_share(sample: Sample) -> float:
    shape = sample.x.shape[1:]
    mixers = np.random.default_rng(0).integers(2**63, size=shape, dtype=np.uint64) * 2 + 1
    keys: list[Array] = []
    for rows in sample.chunks():
        bits = np.ascontiguousarray(sample.filled(rows), np.float32).view(np.uint32)
        mixed = bits * mixers[: bits.shape[1]]
        keys.append(
            mixed.reshape(len(bits), -1).sum(axis=1) + sample.lengths[rows].astype(np.uint64)
        )
    return 1 - len(np.unique(np.concatenate(keys))) / len(sample)


def sampling_doubts(sample: Sample) -> Sequence[Notice]:
    """Signs that a set of sequences was not drawn independently."""
    notices, n = [], len(sample)
    counts = np.unique(sample.labels, return_counts=True)[1]
    expected = (n - 1) * (1 - float(counts @ counts) / n**2)
    if changes(sample.labels) < min(0.9 * expected, expected - 6 * expected**0.5):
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
    if (share := _duplicate_share(sample)) > _DUPLICATE_SHARE:
        message = (
            f"{share:.0%} of the rows duplicate another. That is fine if independent draws repeat "
            "so often, but copied or augmented rows would void the bound."
        )
        notices.append(Notice(code="duplicates", message=message))
    return notices
