"""A network whose weights are drawn afresh for each prediction."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from seqcert._core.arrays import Array, Fingerprint, generator
from seqcert._core.errors import InputError
from seqcert.nets.equations import Batch
from seqcert.nets.lattice import Scaling
from seqcert.nets.net import Net
from seqcert.nets.passes import map_rows
from seqcert.nets.points import Draws
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sample, Sequences

_DRAWN_VALUES = 1 << 19
_WIDTH_BITS = 64
_SCALING_BITS = 50  # of a feature: `Scaling` allows 201 exponents and 2^41 + 1 shifts


def finite_prior_nats(means: Iterable[Any], scaled_features: int) -> float:
    """The log of the number of values that a learned prior and its input scaling can take."""
    bits = sum(8 * array.nbytes + _WIDTH_BITS for array in means)
    return (bits + _SCALING_BITS * scaled_features) * math.log(2)


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian with one width for each array of weights.

    A learned prior records the `rows` it has seen, the fingerprint of their `data`, and the
    `split` that chose them (files of version 1 lack that). A data-free prior has mean zero and
    widths from a fixed grid, so it needs no trust.
    """

    mean: Mapping[str, Array]
    width: Mapping[str, float]
    rows: Array | None = None
    data: str | None = None
    split: str | None = None


def check_posterior(mean: Mapping[str, Array], spread: Mapping[str, Array], prior: Prior) -> None:
    shapes = {name: values.shape for name, values in mean.items()}
    for part in (spread, prior.mean):
        if {name: values.shape for name, values in part.items()} != shapes:
            raise InputError("The prior and the posterior do not match the net's weights.")
    widths = [np.array(prior.width.get(name, 0.0)) for name in shapes]
    if not all(np.isfinite(values).all() for values in prior.mean.values()) or not all(
        ((values > 0) & np.isfinite(values)).all() for values in (*spread.values(), *widths)
    ):
        raise InputError("The prior and the posterior need finite means and positive widths.")


@dataclass(frozen=True, eq=False)
class ModuleState:
    """All of a randomised torch module but its code, which no file may hold."""

    name: str  # of its class
    fingerprint: str
    tensors: Mapping[str, Array]  # parameters and buffers; the means of those that are drawn
    spread: Mapping[str, Array]
    prior: Prior
    classes: tuple[str, ...]
    flat: bool
    with_lengths: bool


class Randomised(Predictor):
    """A Gaussian posterior over weights, with the prior that it is measured against."""

    spread: Mapping[str, Array]
    prior: Prior
    scaling: Scaling | None
    kind = "randomised"
    runtime = "The weights were drawn once: no seed was picked for its result."

    @property
    @abstractmethod
    def centre(self) -> Mapping[str, Array]: ...

    @abstractmethod
    def identity(self) -> str:
        """What else than its numbers tells this model from another."""

    @abstractmethod
    def run(self, sample: Sample, seed: int = 0, repeat: int = 0) -> Array:
        """Each row gets its own weights; `repeat` names an independent pass under one seed."""

    def module_state(self) -> ModuleState | None:
        """What to save, if it is a user's own module."""
        return None

    @property
    def prior_nats(self) -> float:
        return finite_prior_nats(self.prior.mean.values(), 0)

    def divergence(self) -> float:
        """KL(posterior || prior), in nats."""
        total = 0.0
        for name, mean in self.centre.items():
            width = self.prior.width[name]
            ratio = self.spread[name].astype(np.float64) / width
            shift = (mean.astype(np.float64) - self.prior.mean[name]) / width
            total += float((ratio**2 - 1 - 2 * np.log(ratio) + shift**2).sum()) / 2
        return max(0.0, total) * (1 + 1e-12) + 1e-12

    def fingerprint(self) -> str:
        prior = self.prior
        digest = Fingerprint(f"{self.identity()}{prior.data}{prior.split or ''}")
        if self.scaling is not None:
            digest.add(np.array([self.scaling.exponents, self.scaling.shifts]))
        for name, mean in self.centre.items():
            for values in (mean, self.spread[name], prior.mean[name], prior.width[name]):
                digest.add(np.ravel(values))
        return str(digest if prior.rows is None else digest.add(prior.rows))


@dataclass(frozen=True, eq=False, repr=False)
class RandomisedNet(Randomised):
    """Independent Gaussian weights around `mean`, applied to inputs after `scaling`."""

    mean: Net
    spread: Mapping[str, Array]
    prior: Prior
    scaling: Scaling | None = None

    def __post_init__(self) -> None:
        check_posterior(self.mean.weights, self.spread, self.prior)
        if self.scaling and {len(self.scaling.exponents), len(self.scaling.shifts)} != {
            self.mean.inputs
        }:
            raise InputError("The input scaling does not match the net's inputs.")
        object.__setattr__(self, "classes", self.mean.classes)
        object.__setattr__(self, "warnings", self.mean.warnings)
        object.__setattr__(self, "options", self.mean.options)

    def describe(self) -> str:
        return f"randomised, {self.mean.describe()}"

    def identity(self) -> str:
        return self.mean.fingerprint()

    @property
    def centre(self) -> Mapping[str, Array]:
        return self.mean.weights

    @property
    def prior_nats(self) -> float:
        # Whether there is a scaling depends on the prior's rows too, so it is always counted.
        return finite_prior_nats(self.prior.mean.values(), self.mean.inputs)

    def sample(self, data: Sequences) -> Sample:
        return self.mean.sample(data)

    def run(self, sample: Sample, seed: int = 0, repeat: int = 0) -> Array:
        rows = max(8, min(1024, _DRAWN_VALUES // self.mean.size))
        function = partial(_scores, self, (seed, repeat))
        return map_rows(function, sample, rows, "Drawing weights", self.mean.kept_per_step)


def _scores(net: RandomisedNet, key: tuple[int, int], batch: Batch) -> Array:
    rng = generator(key[0], "weights", key[1], batch.number)
    weights = {}
    for name, mean in net.mean.weights.items():
        drawn = rng.standard_normal((*mean.shape, len(batch.lengths)), mean.dtype)
        drawn *= net.spread[name][..., None]
        drawn += mean[..., None]
        weights[name] = drawn
    if net.scaling is not None:
        batch = replace(batch, x=net.scaling.apply(batch.x.swapaxes(1, 2)).swapaxes(1, 2))
    return Draws(weights).scores(net.mean, batch)
