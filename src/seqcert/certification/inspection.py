"""Saturation of a recurrent net, and which of the paper's theorems it meets."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from seqcert.announce import announced
from seqcert.blocks import workers
from seqcert.bounds.spectrum import FEWEST_ROWS
from seqcert.certificate import Certificate, Notice
from seqcert.certificate.text import at_most, paragraph, percent
from seqcert.certification.holdout import holdout
from seqcert.certification.network import sample_for
from seqcert.dependence import Dependence
from seqcert.errors import NotApplicable, check_count, check_fraction
from seqcert.nets.net import Net
from seqcert.published.mitarchuk import saturation_threshold
from seqcert.recurrent.saturation import LayerSaturation, measure
from seqcert.recurrent.srn import SRN

Regime = Literal["stable", "saturated", "ds-saturated", "none", "unknown"]
_ABOUT_DEPENDENCE = ("dependence_contradicted", "estimated_dependence")


def weight_norms(net: Net) -> dict[str, dict[str, float]]:
    """The spectral and max-row-sum norms of each matrix."""
    return {
        name: {
            "spectral": float(np.linalg.norm(values.astype(np.float64), 2)),
            "max_row_sum": float(np.abs(values).sum(axis=1).max()),
        }
        for name, values in net.weights.items()
        if values.ndim == 2
    }


def regime_of(net: Net, layer: LayerSaturation | None, window: int) -> tuple[Regime, str]:
    """Which theorem of Mitarchuk et al. (2024) applies or, if none, by how much it is missed."""
    try:
        srn = SRN.from_net(net)
    except NotApplicable as reason:
        return "none", str(reason)
    norm = srn.recurrent_norm
    if norm < 1:
        return "stable", f"||W|| = {norm:.4g} is below 1, so Theorem 3.2 applies on every input."
    needed = saturation_threshold(srn)
    unstable = f"||W|| = {norm:.4g} is {norm - 1:.3g} too large for Theorem 3.2 (stable)."
    if layer is None:
        return (
            "unknown",
            f"{unstable} Theorem 3.3 needs beta > {needed:.4f}; pass data to measure it.",
        )
    beta, windowed = float(layer.least.min()), float(layer.window_least.min())
    if beta > needed:
        return "saturated", (
            f"beta = {beta:.4f} is above the {needed:.4f} that Theorem 3.3 needs, on these data."
        )
    missed = (
        f"{unstable} Theorem 3.3 (saturated) needs beta > {needed:.4f} and misses by "
        f"{needed - beta:.4f}; {percent(float((layer.least > needed).mean()))} "
        "of the sequences meet it."
    )
    if np.linalg.norm(srn.W, np.inf) < 1:
        return "none", missed
    needed = saturation_threshold(srn, window)
    if windowed > needed:
        return "ds-saturated", (
            f"{missed} The hypothesis of Theorem 3.4 holds for windows of {window}, but that "
            "theorem is false (erratum E1); use the cell bound."
        )
    return "none", (
        f"{missed} Theorem 3.4 (DS, window {window}) needs {needed:.4f} and misses by "
        f"{needed - windowed:.4f}."
    )


@dataclass(frozen=True, eq=False)
class Saturation:
    """A sequence is `unsaturated` if any hidden value is at most `threshold` in magnitude."""

    layers: tuple[LayerSaturation, ...]
    threshold: float
    window: int
    unsaturated: float
    unsaturated_limit: Certificate | None  # valid only on data that the net has not seen
    norms: dict[str, dict[str, float]]
    regime: Regime
    explanation: str
    warnings: tuple[Notice, ...] = ()

    @property
    def beta(self) -> float:
        """The least magnitude of any hidden value."""
        return min(float(layer.least.min()) for layer in self.layers)

    @property
    def ds_beta(self) -> float:
        """Every unit exceeds this at least once in every window."""
        return min(float(layer.window_least.min()) for layer in self.layers)

    def __str__(self) -> str:
        above, ds = f"|h| > {self.threshold:g}", f"DS beta (F={self.window})"
        lines = [f"{'':<18}{above:>12}{'beta':>9}{ds:>17}  longest unsaturated run"]
        for layer in self.layers:
            lines.append(
                f"{layer.name:<18}{percent(layer.saturated_share):>12}{layer.least.min():>9.4f}"
                f"{layer.window_least.min():>17.4f}  {layer.longest_runs.min()} to "
                f"{layer.longest_runs.max()} steps, by unit"
            )
        share = f"Sequences with an unsaturated value: {percent(self.unsaturated)}"
        if limit := self.unsaturated_limit:
            share += (
                f"; at most {at_most(limit.bound)} with {limit.confidence * 100:g}% confidence "
                f"({limit.standing}; only if the net has not seen these data)"
            )
        regime = f"Regime: {self.regime}. {self.explanation}"
        return "\n".join([*lines, "", paragraph(share + "."), paragraph(regime)])


@announced
def saturation(
    net: Net,
    x: Any,
    *,
    lengths: Any = None,
    threshold: float = 0.9,
    window: int = 2,
    dependence: Dependence | None = None,
    confidence: float = 0.95,
    jobs: int = 1,
) -> Saturation:
    """Measure how close the hidden states come to +-1, in one pass over `x`."""
    threshold, window = (
        check_fraction("The threshold", threshold),
        check_count("The window", window),
    )
    sample = sample_for(net, x, None, lengths)
    if not isinstance(net, Net) or not net.layers:
        raise NotApplicable("Saturation is measured on deterministic recurrent nets.")
    with workers(jobs):
        layers = measure(net, sample, threshold, window)
    unsaturated = np.any([layer.least <= threshold for layer in layers], axis=0)
    limit = None
    if dependence is not None or len(sample) >= FEWEST_ROWS:
        limit = holdout(unsaturated, dependence=dependence, confidence=confidence)
        limit = limit.amended(estimand="the share of sequences with an unsaturated value")
    share, regime = float(unsaturated.mean()), regime_of(net, layers[0], window)
    about_rows = [w for w in limit.warnings if w.code in _ABOUT_DEPENDENCE] if limit else []
    notices = (*net.warnings, *sample.warnings, *about_rows)
    return Saturation(
        tuple(layers), threshold, window, share, limit, weight_norms(net), *regime, notices
    )
