"""The two papers' formulas as printed. For comparison only: several are false (docs/errata.md).

Each returns a `PublishedValue`, which nothing in seqcert accepts as a certificate.
"""

from seqcert.nets.srn import SRN
from seqcert.published import mitarchuk, truong

__all__ = ["SRN", "mitarchuk", "truong"]
