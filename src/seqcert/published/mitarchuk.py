"""Mitarchuk et al. (2024), with the constants of its appendix. Never a certificate."""

import math
from dataclasses import dataclass

import numpy as np

from seqcert._core.errors import (
    NotApplicable,
    check_count,
    check_fraction,
    check_number,
    failure_probability,
)
from seqcert.nets.srn import SRN
from seqcert.published.checks import check_instance, check_limit, check_positive, check_share
from seqcert.published.value import PublishedValue, published

__all__ = ["Setting", "backbone", "desynchronised", "lemma_2_8", "saturated", "stable"]

C0 = ((1 - math.sqrt(4 * math.log(2))) / (1 - 12 * math.log(2))) ** 2
_GAPS = ("E4", "E5")
_WITH_TAU = ("E2", "E3", *_GAPS)


@dataclass(frozen=True)
class Setting:
    """A net and what the bounds need of its sample: m, B, the margin gamma and its loss."""

    srn: SRN
    rows: int
    input_norm: float
    margin: float
    margin_loss: float
    confidence: float = 0.95

    def __post_init__(self) -> None:
        _check_srn(self.srn)
        failure_probability(self.confidence)
        checked = {
            "rows": check_count("rows", self.rows, 2),
            "input_norm": check_limit("input_norm", self.input_norm),
            "margin": check_positive("margin", self.margin),
            "margin_loss": check_share("margin_loss", self.margin_loss),
            "confidence": float(self.confidence),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _check_srn(srn: object) -> None:
    check_instance("srn", srn, SRN, "SRN(...) or SRN.from_net(net)")


def _check_setting(setting: object) -> None:
    check_instance("setting", setting, Setting, "mitarchuk.Setting(...)")


def _root(cost: float, rows: int, confidence: float) -> float:
    return 4 * math.sqrt((cost + math.log(6 * rows / failure_probability(confidence))) / (rows - 1))


def lemma_2_8(
    margin_loss: float, divergence: float, rows: int, *, tau: float = 0.0, confidence: float = 0.95
) -> PublishedValue:
    """The margin loss + tau + 4 sqrt((2 KL + ln(6m/delta)) / (m - 1))."""
    margin_loss, tau = check_share("margin_loss", margin_loss), check_share("tau", tau)
    divergence, rows = check_limit("divergence", divergence), check_count("rows", rows, 2)
    value = margin_loss + tau + _root(2 * divergence, rows, confidence)
    return published("Mitarchuk et al. 2024, Lemma 2.8", value, ("E2", "E3", "E8"), tau=tau)


def _bound(
    name: str, errata: tuple[str, ...], setting: Setting, tau: float, **terms: float
) -> PublishedValue:
    srn, hidden = setting.srn, len(setting.srn.W)
    size = max(hidden, len(srn.V)) * (setting.input_norm * setting.input_norm + hidden + 1)
    ratio = terms["G"] / terms["denominator"] if terms["denominator"] > 0 else math.inf
    cost = 64 * math.log(4) / C0 * size * ratio * ratio * srn.squared_norm
    value = setting.margin_loss + tau + _root(cost, setting.rows, setting.confidence)
    terms |= {"margin": setting.margin, "margin_loss": setting.margin_loss, "tau": tau}
    return published(f"Mitarchuk et al. 2024, {name}", value, errata, **terms)


def _backbone_terms(
    margin: float, readout_norm: float, gain: float, noise_limit: float, offset: float
) -> dict[str, float]:
    capped = min(margin, 4 * noise_limit * readout_norm * (gain + 1))
    if not 4 * offset * readout_norm < capped:
        raise NotApplicable("Theorem 3.1 needs 4 alpha ||V|| below the capped margin.")
    return {
        "C": gain,
        "E": noise_limit,
        "alpha": offset,
        "capped_margin": capped,
        "G": readout_norm * (gain + 1),
        "denominator": capped - offset * readout_norm,
    }


def backbone(
    setting: Setting, *, gain: float, noise_limit: float, offset: float = 0.0, tau: float = 0.0
) -> PublishedValue:
    """Theorem 3.1, when bias noise up to `noise_limit` moves states by gain |noise| + offset."""
    _check_setting(setting)
    gain, noise_limit = check_limit("gain", gain), check_limit("noise_limit", noise_limit)
    offset, tau = check_number("offset", offset), check_share("tau", tau)
    norm = float(np.linalg.norm(setting.srn.V, 2))
    terms = _backbone_terms(setting.margin, norm, gain, noise_limit, offset)
    return _bound("Theorem 3.1 (backbone)", (*_WITH_TAU, "E6"), setting, tau, **terms)


def stable(setting: Setting) -> PublishedValue:
    """Theorem 3.2, for ||W|| < 1."""
    _check_setting(setting)
    srn = setting.srn
    if srn.recurrent_norm >= 1:
        raise NotApplicable(f"Theorem 3.2 needs ||W|| < 1, but it is {srn.recurrent_norm:.4g}.")
    gain = 1 / (1 - srn.recurrent_norm)
    total = float(np.linalg.norm(srn.V, 2)) * gain + 1
    return _bound(
        "Theorem 3.2 (stable)", _GAPS, setting, 0.0, C=gain, G=total, denominator=setting.margin
    )


def saturation_threshold(srn: SRN, window: int | None = None) -> float:
    """z: the beta that Theorem 3.3 needs or, for a window, Theorem 3.4."""
    _check_srn(srn)
    window = None if window is None else check_count("The window", window)
    norm = srn.recurrent_norm if window is None else float(np.linalg.norm(srn.W, np.inf))
    if norm < 1:
        raise NotApplicable("The saturated theorems are stated for a norm of W of at least 1.")
    return math.sqrt(1 - (1 / norm if window is None else norm**-window / 2))


def _budget(threshold: float, beta: float, split: float) -> dict[str, float]:
    if not threshold < beta < 1:
        raise NotApplicable(
            f"The theorem needs {threshold:.6g} < beta < 1, but beta is {beta:.6g}."
        )
    room = (beta - threshold) / (1 - threshold**2)
    slope = 1 - math.tanh(math.atanh(threshold) + split * room) ** 2
    return {"beta": beta, "z": threshold, "Delta": slope, "Nabla": (1 - split) * room}


def saturated(
    setting: Setting, *, beta: float, split: float = 0.5, tau: float = 0.0
) -> PublishedValue:
    """Theorem 3.3. `split` is the paper's t, and `tau` the chance of an unsaturated sequence."""
    _check_setting(setting)
    beta, tau = check_share("beta", beta), check_share("tau", tau)
    split = check_fraction("split", split)
    srn, norm = setting.srn, float(np.linalg.norm(setting.srn.V, 2))
    terms = _budget(saturation_threshold(srn), beta, split)
    gain = 1 / max(1e-300, 1 - terms["Delta"] * srn.recurrent_norm)
    limit = terms["Nabla"] / gain
    terms |= {"C": gain, "E": limit, "G": norm * gain + 1}
    terms["denominator"] = min(setting.margin, 4 * limit * norm * (gain + 1))
    return _bound("Theorem 3.3 (saturated)", _WITH_TAU, setting, tau, **terms)


def desynchronised(
    setting: Setting, *, beta: float, window: int, split: float = 0.5, tau: float = 0.0
) -> PublishedValue:
    """Theorem 3.4 (DS saturation), whose deviation claim is false."""
    _check_setting(setting)
    beta, tau = check_share("beta", beta), check_share("tau", tau)
    split = check_fraction("split", split)
    srn, window = setting.srn, check_count("The window", window)
    terms = _budget(saturation_threshold(srn, window), beta, split)
    growth, norm = (float(np.linalg.norm(matrix, np.inf)) for matrix in (srn.W, srn.V))
    gain, offset = sum(growth**j for j in range(window)), terms["Nabla"] * terms["Delta"] / 4
    terms |= _backbone_terms(setting.margin, norm, gain, offset / gain, offset)
    errata = ("E1", *_WITH_TAU, "E6", "E7")
    return _bound("Theorem 3.4 (DS-saturated)", errata, setting, tau, window=window, **terms)
