"""A bound through a surrogate, from scratch. Its stored answers or its table are counted again."""

from dataclasses import dataclass
from functools import cached_property

from seqcert._core.notices import Notice
from seqcert._core.text import at_most
from seqcert.certificate.document import Certificate
from seqcert.certificate.evidence import SurrogateEvidence, Twin
from seqcert.certificate.packing import unpacked
from seqcert.generalisation.surrogates.case import Case
from seqcert.generalisation.surrogates.certificate import replayed
from seqcert.generalisation.surrogates.twin import Fit, fit_twin
from seqcert.recheck.findings import Finding

_REFIT_TOLERANCE = 1.05  # of the bound: on another processor, a few close calls may fall otherwise
_SAME = {
    "data": "The data are the certified ones.",
    "unlabelled": "The unlabelled inputs are the certified ones.",
    "answers": "The model gives the certified answers on them.",
}


@dataclass(frozen=True, eq=False)
class Recount:
    certificate: Certificate
    evidence: SurrogateEvidence
    case: Case
    default_twin: Fit | None  # None if its library is missing

    def mismatch(self) -> Finding | None:
        """The stored answers of a twin mean nothing for other rows."""
        for key, what in _SAME.items():
            if self.certificate.hashes.get(key) != self.case.subject.hashes[key]:
                return Finding.that(what, False)
        return None

    def reissued(self) -> Certificate:
        return replayed(self.case, self.evidence, self.certificate.confidence)

    def _refitted_bound(self, stored: Twin, fresh: Twin) -> float | None:
        """None if it gives the stored answers."""
        rows, inputs = len(self.case.labelled.data), len(self.case.inputs)
        if (unpacked(stored.labelled, rows) == unpacked(fresh.labelled, rows)).all() and (
            unpacked(stored.unlabelled, inputs) == unpacked(fresh.unlabelled, inputs)
        ).all():
            return None
        evidence = self.evidence.model_copy(update={"surrogate": fresh})
        return replayed(self.case, evidence, self.certificate.confidence).bound

    @cached_property
    def _refit(self) -> tuple[list[Finding], list[Notice]]:
        """Only the library that fitted a twin must give it again, so an upgrade fails nothing."""
        stored, what = self.evidence.surrogate, "Fitting the default twin again gives its answers."
        if not isinstance(stored, Twin) or stored.source != "default":
            return [], []
        fresh = self.default_twin and fit_twin(
            self.default_twin, "default", self.case.labelled, self.case.inputs
        )
        reason = "scikit-learn is not installed"
        if fresh is not None:
            if (bound := self._refitted_bound(stored, fresh)) is None:
                return [Finding(what, [])], []
            reason = f"{fresh.library} gives other answers, and a bound of {at_most(bound)}"
            if (
                fresh.library == stored.library
                and bound > self.certificate.bound * _REFIT_TOLERANCE
            ):
                return [Finding(what, [f"{reason}."])], []
        message = (
            f"The twin's stored answers were counted, but not reproduced: {reason}. They are said "
            f"to come from {stored.library}."
        )
        return [], [Notice(code="twin_not_reproduced", message=message)]

    def findings(self, fresh: Certificate) -> list[Finding]:
        counts = ("errors", "scored", "disagreements", "unlabelled")
        held = all(fresh.evidence[key] == self.certificate.evidence[key] for key in counts)
        return [
            Finding(_SAME["unlabelled"], []),
            Finding(_SAME["answers"], []),
            Finding.that("The surrogate's errors and disagreements are those counted.", held),
            *self._refit[0],
        ]

    @property
    def notices(self) -> list[Notice]:
        return self._refit[1]
