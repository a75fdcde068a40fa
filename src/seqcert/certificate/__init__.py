"""Results: what a bound claims, on which assumptions, and how it was reached."""

from seqcert.certificate.model import (
    Assumption,
    Certificate,
    Diagnostics,
    Notice,
    Plan,
    PublishedValue,
    Statement,
)

__all__ = [
    "Assumption",
    "Certificate",
    "Diagnostics",
    "Notice",
    "Plan",
    "PublishedValue",
    "Statement",
]
