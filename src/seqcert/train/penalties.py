"""The two ingredients of the saturated and stable recipes, for your own torch training loop."""

from typing import Any

from seqcert._core.errors import InputError, as_number, require_extra


def saturation_penalty(preactivations: Any, target: float = 3.0, mask: Any = None) -> Any:
    """mean(max(target - |a|, 0)^2), over the entries where `mask` is true.

    Add it to the loss with a weight that rises from 0 to about 0.1, once the net fits. For a
    torch RNN, `a` is x_t W_ih' + b_ih + h_(t-1) W_hh' + b_hh.
    """
    shortfall = (target - preactivations.abs()).clamp(min=0).square()
    if mask is None:
        return shortfall.mean()
    mask = mask.expand_as(shortfall)
    return (shortfall * mask).sum() / mask.sum().clamp(min=1)


def project_spectral_norm(weight: Any, cap: float = 0.8) -> Any:
    """Clip the singular values of a matrix (or a batch of them) to `cap`, in place.

    Call it on the recurrent matrix after each optimiser step.
    """
    if not (cap := as_number("The cap", cap)) > 0:
        raise InputError(f"The cap must be positive, not {cap!r}.")
    torch = require_extra("torch", "torch", "Training")
    with torch.no_grad():
        left, values, right = torch.linalg.svd(weight, full_matrices=False)
        weight.copy_((left * values.clamp(max=cap).unsqueeze(-2)) @ right)
    return weight
