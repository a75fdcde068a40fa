"""Truong (2022), main text. Never a certificate: Lemma 1 and all that follows from it fail."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from seqcert.arrays import Array, as_floats
from seqcert.certificate import PublishedValue
from seqcert.errors import InputError, failure_probability
from seqcert.published.value import published

__all__ = ["Setting", "lemma_1", "theorem_2", "theorem_3", "theorem_5", "theorem_6", "voting"]

_GAUSSIAN_FACTOR = 2 * math.sqrt(2 * math.pi)
_INHERITED = ("T1", "T2", "T3")


@dataclass(frozen=True)
class Setting:
    """n, the paper's lambda and tau_min, the start's chi, and the margins delta to try."""

    rows: int
    operator_norm: float
    tau_min: float
    chi: float = 0.0
    confidence: float = 0.95
    deltas: Sequence[float] = tuple(2.0**-k for k in range(11))

    @property
    def inverse_size(self) -> float:
        size = self.rows * (1 - self.operator_norm)
        return 1 / size if size > 0 else math.inf

    @property
    def b_n(self) -> float:
        return math.sqrt(self.inverse_size * (2 + 64 * self.chi * min(1e300, self.inverse_size)))

    def t(self, factor: float = 1.0) -> float:
        failure = failure_probability(self.confidence) * factor
        return math.sqrt(math.log(math.pi**2 / (3 * failure)) / 2)


def lemma_1(
    setting: Setting, rademacher: float, *, largest: float = 1.0
) -> tuple[PublishedValue, PublishedValue]:
    """The claimed lower and upper limits on E sup |P_n - P|, for |f| <= `largest`."""
    n, inverse = setting.rows, setting.inverse_size
    a_n = setting.chi * math.sqrt(2 * largest * inverse + 64 * (largest * inverse) ** 2)
    lower = (
        largest / (2 * n) * (math.sqrt(2 * setting.tau_min * n * math.log(n)) + math.sqrt(n) + 4)
    )
    return (
        published("Truong 2022, Lemma 1 (lower)", rademacher / 2 - lower, ("T2",), A_tilde=lower),
        published("Truong 2022, Lemma 1 (upper)", 2 * rademacher + a_n, ("T1", "T9"), A_n=a_n),
    )


def _ramp(margins: Array, delta: float) -> float:
    return float(np.clip(1 - margins / delta, 0, 1).mean())


def _least(
    name: str,
    errata: Sequence[str],
    setting: Setting,
    margins: Any,
    complexity: float,
    *,
    constant: float = 0.0,
    t: float | None = None,
    loss: Callable[[Array, float], float] = _ramp,
    **terms: float,
) -> PublishedValue:
    """min over delta of loss + complexity / delta + constant + T(delta, t)."""
    values, t = as_floats(margins, "margins"), setting.t() if t is None else t
    options = []
    for delta in setting.deltas:
        level = t + math.sqrt(math.log(math.log2(2 / delta)))
        deviation = level * math.sqrt(setting.tau_min / setting.rows) + setting.b_n + constant
        parts = {
            "loss": loss(values, delta),
            "complexity": complexity / delta,
            "deviation": deviation,
        }
        options.append((sum(parts.values()), delta, parts))
    value, delta, parts = min(options, key=lambda option: option[0])
    terms |= {**parts, "delta": delta, "t": t, "B_n": setting.b_n}
    return published(f"Truong 2022, {name}", value, errata, **terms)


def _either_form(
    names: tuple[str, str],
    errata: Sequence[str],
    setting: Setting,
    margins: Any,
    rademacher: float | None,
    gaussian: float | None,
) -> PublishedValue:
    if rademacher is not None and gaussian is None:
        return _least(names[0], errata, setting, margins, 8 * rademacher)
    if gaussian is not None and rademacher is None:
        extra = 2 / math.sqrt(setting.rows)
        return _least(
            names[1], errata, setting, margins, _GAUSSIAN_FACTOR * gaussian, constant=extra
        )
    raise InputError("Pass exactly one of rademacher and gaussian.")


def theorem_2(
    setting: Setting,
    margins: Any,
    *,
    rademacher: float | None = None,
    gaussian: float | None = None,
) -> PublishedValue:
    """Equation 20 from the Rademacher complexity, or 21 from the Gaussian one."""
    names = "Theorem 2 (20)", "Theorem 2 (21)"
    return _either_form(names, _INHERITED, setting, margins, rademacher, gaussian)


def voting(
    setting: Setting, margins: Any, *, vc_dimension: int, constant: float = 1.0
) -> PublishedValue:
    """Equation 22. The paper leaves its `constant` open."""
    complexity = 8 * constant * math.sqrt(vc_dimension / setting.rows)
    return _least(
        "voting bound (22)",
        (*_INHERITED, "T13"),
        setting,
        margins,
        complexity,
        loss=lambda values, delta: float((values <= delta).mean()),
    )


def theorem_3(
    setting: Setting, margins: Any, *, gaussian: float, layers: Sequence[tuple[float, float]]
) -> PublishedValue:
    """Deep nets. `gaussian` is of the base class; each layer is (Lipschitz constant, l1 bound)."""
    growth = math.prod(2 * slope * norm + 1 for slope, norm in layers)
    errata = (*_INHERITED, "T10", "T14")
    return _least("Theorem 3", errata, setting, margins, _GAUSSIAN_FACTOR * growth * gaussian)


def theorem_5(
    setting: Setting,
    margins: Any,
    *,
    gaussian: float,
    layers: Sequence[tuple[float, float]],
    exponent: float = 3.0,
) -> PublishedValue:
    """The same with the net's own norms, floored at 1. `exponent` needs zeta below 3/2."""
    share = 3 - 2 * float(special.zeta(exponent))
    if not share > 0:
        raise InputError("The exponent needs zeta(exponent) < 3/2, so it must be above 2.19.")
    growth = math.prod(4 * slope * max(1, norm) + 1 for slope, norm in layers)
    price = sum(math.sqrt(exponent / 2 * math.log(2 + math.log2(max(1, n)))) for _, n in layers)
    return _least(
        "Theorem 5",
        (*_INHERITED, "T11", "T14"),
        setting,
        margins,
        _GAUSSIAN_FACTOR * growth * gaussian,
        constant=2 / math.sqrt(setting.rows),
        t=setting.t(share) + price,
        Lambda=growth,
        Gamma=price,
    )


def theorem_6(
    setting: Setting,
    margins: Any,
    *,
    rademacher: float | None = None,
    gaussian: float | None = None,
) -> PublishedValue:
    """Random weights: `margins` is (rows, outcomes) over equally likely values of the weights."""
    names = "Theorem 6 (38)", "Theorem 6 (39)"
    return _either_form(names, (*_INHERITED, "T12"), setting, margins, rademacher, gaussian)
