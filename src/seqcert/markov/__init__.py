"""Constructors of `Mixing`: from a kernel, a linear model, a declaration or trajectories."""

from seqcert.markov.constructions import (
    from_hidden_markov,
    from_higher_order,
    from_regimes,
    independent_sources,
    switching_sources,
)
from seqcert.markov.declarations import declared
from seqcert.markov.gaussian import from_arma, from_statsmodels, from_var
from seqcert.markov.kernels import from_deeptime, from_kernel
from seqcert.markov.summaries import summary
from seqcert.markov.trajectories import from_trajectory

__all__ = [
    "declared",
    "from_arma",
    "from_deeptime",
    "from_hidden_markov",
    "from_higher_order",
    "from_kernel",
    "from_regimes",
    "from_statsmodels",
    "from_trajectory",
    "from_var",
    "independent_sources",
    "summary",
    "switching_sources",
]
