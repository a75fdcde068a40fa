"""The metrics of `evaluate`, by the names that users type."""

import difflib
import re
from dataclasses import replace
from functools import cache

from seqcert._core.discovery import listed_in
from seqcert._core.errors import InputError
from seqcert.metrics.statistic import Statistic

# What scikit-learn and others call them.
_ELSEWHERE = {
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "ap": "average_precision",
    "pr_auc": "average_precision",
    "sensitivity": "recall",
    "tpr": "recall",
    "ppv": "precision",
    "tnr": "specificity",
    "mse": "rmse",
    "mean_absolute_error": "mae",
    "mean_squared_error": "rmse",
}


@cache
def statistics() -> list[type[Statistic]]:
    return listed_in("seqcert.metrics", "STATISTICS")


def statistic(text: str) -> Statistic:
    """From a name such as `recall`, or for one of several classes `recall[walking]`."""
    match = (
        re.fullmatch(r"\s*(.*?)\s*(?:\[(.+)\])?\s*", text, re.DOTALL)
        if isinstance(text, str)
        else None
    )
    name = re.sub(r"[- ]", "_", match[1].lower()) if match else ""
    found = next(filter(None, (kind.named(name) for kind in statistics())), None)
    if match is None or found is None:
        names = [kind.name for kind in statistics()]
        close = _ELSEWHERE.get(name) or next(iter(difflib.get_close_matches(name, names, 1)), "")
        hint = f"Did you mean {close}? " * bool(close)
        raise InputError(f"Unknown metric {text!r:.60}. {hint}Choose from: {', '.join(names)}.")
    if match[2] is not None and not found.by_class:
        raise InputError(f"The {found.noun} is not defined for one class. Drop [{match[2]}].")
    return replace(found, of_class=match[2] and match[2].strip())
