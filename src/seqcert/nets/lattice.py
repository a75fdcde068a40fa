"""Weights that are whole multiples of a step, and input scaling that can be written down."""

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from seqcert._core.arrays import Array
from seqcert._core.files import Record
from seqcert.nets.architecture import Architecture, recurrent_name

# Spelled out, so that a saved lattice decodes to the same bits on every platform.
_QUARTER_OCTAVES = (1.0, 0.8408964152537145, 0.7071067811865476, 0.5946035575013605)
STEPS = tuple(math.ldexp(_QUARTER_OCTAVES[i % 4], 1 - i // 4) for i in range(96))  # 2^(1 - i/4)
WIDTHS = tuple(8 * step for step in STEPS[:64])  # prior widths 2^(4 - j/4)
StepIndex = Annotated[int, Field(ge=0, lt=len(STEPS))]


def integer_nats(value: int) -> float:
    """The code length under masses 2 / (3 (|k| + 1)(|k| + 2)), which sum to 1."""
    return math.log(1.5 * (abs(value) + 1) * (abs(value) + 2))


class Scaling(Record):
    """Feature j becomes x / 2^exponents[j] - shifts[j] / 2. Whole numbers have a code length."""

    exponents: tuple[Annotated[int, Field(ge=-100, le=100)], ...]
    shifts: tuple[Annotated[int, Field(ge=-(2**40), le=2**40)], ...]

    @classmethod
    def standardising(cls, values: Array) -> "Scaling":
        """From (count, features) values."""
        spread = values.std(axis=0, dtype=np.float64)
        mean = values.mean(axis=0, dtype=np.float64)
        spread = np.where(spread > 1e-6 * np.abs(mean), spread, np.maximum(np.abs(mean), 1))
        exponents = np.clip(np.round(np.log2(spread)), -100, 100)
        shifts = np.round(2 * mean / 2.0**exponents)
        return cls(exponents=tuple(map(int, exponents)), shifts=tuple(map(int, shifts)))

    @property
    def nats(self) -> float:
        return sum(map(integer_nats, (*self.exponents, *self.shifts)))

    def apply(self, x: Array) -> Array:
        factors = np.ldexp(1.0, np.negative(self.exponents))
        return (x * factors - np.divide(self.shifts, 2)).astype(np.float32)

    def folded(self, weights: Mapping[str, Array], spec: Architecture) -> dict[str, Array]:
        """Weights for raw inputs, from weights for scaled ones."""
        matrix, bias = _first_layer(spec)
        raw = np.ldexp(weights[matrix], np.negative(self.exponents))
        return {**weights, matrix: raw, bias: weights[bias] - self._offset(weights[matrix])}

    def unfolded(self, weights: Mapping[str, Array], spec: Architecture) -> dict[str, Array]:
        matrix, bias = _first_layer(spec)
        scaled = np.ldexp(weights[matrix].astype(np.float64), self.exponents)
        return {**weights, matrix: scaled, bias: weights[bias] + self._offset(scaled)}

    def _offset(self, matrix: Array) -> Array:
        return np.array([math.fsum(row) for row in matrix * np.divide(self.shifts, 2)])


def _first_layer(spec: Architecture) -> tuple[str, str]:
    if spec.recurrent:
        return recurrent_name("weight_ih", 0), recurrent_name("bias_ih", 0)
    return f"{spec.dense_names[0]}.weight", f"{spec.dense_names[0]}.bias"


class Lattice(Record):
    """A claim that a net's weights decode from whole numbers. `integers` tests the claim."""

    steps: dict[str, StepIndex]
    scaling: Scaling | None = None

    def decode(self, integers: Mapping[str, Array], spec: Architecture) -> dict[str, Array]:
        weights = {name: STEPS[self.steps[name]] * integers[name] for name in integers}
        if self.scaling is not None:
            weights = self.scaling.folded(weights, spec)
        return {name: values.astype(np.float32) for name, values in weights.items()}

    def integers(self, weights: Mapping[str, Array], spec: Architecture) -> dict[str, Array] | None:
        """The whole numbers that decode to exactly these weights, or None."""
        if set(self.steps) != set(weights):
            return None
        if self.scaling is not None:
            # One number that broadcasts over all features would be paid for only once.
            features = weights[_first_layer(spec)[0]].shape[1]
            if not len(self.scaling.exponents) == len(self.scaling.shifts) == features:
                return None
        try:
            scaled = weights if self.scaling is None else self.scaling.unfolded(weights, spec)
        except (KeyError, ValueError):
            return None
        integers = {
            name: np.round(values.astype(np.float64) / STEPS[self.steps[name]])
            for name, values in scaled.items()
        }
        decoded = self.decode(integers, spec)
        same = all(np.array_equal(decoded[name], weights[name]) for name in weights)
        return integers if same else None
