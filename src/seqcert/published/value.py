import math
from collections.abc import Sequence

from seqcert.certificate import PublishedValue


def published(name: str, value: float, errata: Sequence[str], **terms: float) -> PublishedValue:
    finite = {key: float(term) for key, term in terms.items() if math.isfinite(term)}
    return PublishedValue(
        name=name,
        value=float(value) if math.isfinite(value) else None,
        errata=tuple(f"erratum {number}" for number in errata),
        terms=finite,
    )
