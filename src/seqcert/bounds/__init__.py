"""Sound bounds as plain functions, for work beyond `holdout` and `certify`."""

from seqcert.bounds.complexity import (
    Complexity,
    finite_class_complexity,
    linear_complexity,
    massart_complexity,
    network_complexity,
    sign_function_complexity,
    stump_complexity,
    vc_complexity,
)
from seqcert.bounds.uniform import Strands, margin_bound, strands, theorem_p, uniform_bound
from seqcert.inequalities import invert_rate, rate

__all__ = [
    "Complexity",
    "Strands",
    "finite_class_complexity",
    "invert_rate",
    "linear_complexity",
    "margin_bound",
    "massart_complexity",
    "network_complexity",
    "rate",
    "sign_function_complexity",
    "strands",
    "stump_complexity",
    "theorem_p",
    "uniform_bound",
    "vc_complexity",
]
