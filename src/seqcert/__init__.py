"""Error bounds that hold on sequence and time-ordered data.

Names load on first use, so that importing the package (and ``seqcert --help``) stays instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from seqcert import audit, automata, bounds, markov, published, report, train
    from seqcert.certificate import Certificate, PublishedValue
    from seqcert.certification.comparison import compare
    from seqcert.certification.holdout import holdout
    from seqcert.certification.inspection import saturation
    from seqcert.certification.network import certify
    from seqcert.certification.recheck import check
    from seqcert.dependence import Groups, Independent, Mixing
    from seqcert.errors import InputError, NotApplicable, SeqcertWarning
    from seqcert.io.dfa import read_dfa
    from seqcert.io.models import load, save
    from seqcert.io.sequences import read_sequences

_HOMES = {
    "Certificate": "certificate",
    "PublishedValue": "certificate",
    "Groups": "dependence",
    "Independent": "dependence",
    "Mixing": "dependence",
    "InputError": "errors",
    "NotApplicable": "errors",
    "SeqcertWarning": "errors",
    "certify": "certification.network",
    "check": "certification.recheck",
    "compare": "certification.comparison",
    "holdout": "certification.holdout",
    "saturation": "certification.inspection",
    "load": "io.models",
    "save": "io.models",
    "read_dfa": "io.dfa",
    "read_sequences": "io.sequences",
}

__all__ = [
    "Certificate",
    "Groups",
    "Independent",
    "InputError",
    "Mixing",
    "NotApplicable",
    "PublishedValue",
    "SeqcertWarning",
    "audit",
    "automata",
    "bounds",
    "certify",
    "check",
    "compare",
    "holdout",
    "load",
    "markov",
    "published",
    "read_dfa",
    "read_sequences",
    "report",
    "saturation",
    "save",
    "train",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"seqcert.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"seqcert.{name}")
    raise AttributeError(f"module 'seqcert' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
