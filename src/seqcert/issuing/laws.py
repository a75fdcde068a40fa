"""What the numbers of every sound certificate obey. Issuing and checking both test it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from seqcert._core.text import at_least, at_most, percent
from seqcert.certificate.claims import Claim
from seqcert.certificate.contents import Contents
from seqcert.certificate.evidence import HoldoutEvidence
from seqcert.certificate.stored import Stored
from seqcert.designs.design import Design
from seqcert.designs.resolve import designs
from seqcert.inequalities.rules import (
    Betting,
    Binomial,
    Chernoff,
    Dobrushin,
    Estimate,
    Ratio,
    Rule,
    Sum,
    Tail,
    tails_of,
)

UPPER, LOWER = "upper limit", "lower limit"  # their names in the budget of a hold-out bound
_ROUNDING = 1e-9


def _rows_used(tail: Tail) -> tuple[float, float]:
    """The least and the most rows that these terms can come from."""
    if isinstance(tail, Binomial | Estimate):
        rows = tail.trials if isinstance(tail, Binomial) else tail.rows
        return rows, rows
    if isinstance(tail, Betting):
        return sum(tail.repeats), math.inf
    if isinstance(tail, Chernoff | Dobrushin):
        least = tail.skipped + tail.lag * tail.count
        return least, least + tail.lag - 1 if tail.count else math.inf
    # Its variance is at least one over the rows that it uses.
    return tail.skipped + (1 - _ROUNDING) / tail.variance, math.inf


@dataclass(frozen=True)
class _Laws:
    certificate: Stored
    design: type[Design[Any]]
    span: int  # the rows in time, with those that keep their place but are not counted

    @property
    def _counts_every_row(self) -> bool:
        """Training data may lose rows to a prior, and groups count as one each."""
        return self.certificate.data == "holdout" or (
            self.design.weights_rows_equally and self.certificate.predictor == "fixed"
        )

    def miscounts(self, claim: Claim, rule: Rule) -> Iterator[str]:
        rows = self.span if isinstance(rule, Ratio) else claim.n
        every_row = self._counts_every_row and not isinstance(rule, Sum)  # it may add up classes
        for tail in tails_of(rule):
            least, most = _rows_used(tail)
            if least > rows or (most < rows and every_row):
                yield f"the terms count {least:,.0f} units, but there are {rows:,} rows"

    def _averages_every_row(self, rule: Rule) -> bool:
        if self.certificate.data == "training":  # a stream loses its last rows, a prior its own
            return self.design.independent_rows and self.certificate.predictor == "fixed"
        skips = any(getattr(tail, "skipped", 0) for tail in tails_of(rule))
        return self.design.weights_rows_equally and not skips

    def understatements(self, claim: Claim, rule: Rule, upper: bool) -> Iterator[str]:
        # A rare class's share is 1 less that of the others, which loses digits.
        observed, rounding = rule.mean, _ROUNDING + 1e-15 * self.span / max(1, claim.n)
        if self._averages_every_row(rule):
            observed = claim.observed
            if self.certificate.data == "holdout" and abs(rule.mean - observed) > rounding:
                stated, seen = percent(rule.mean), percent(observed)
                yield f"the terms are for {stated}, but {seen} was observed"
        if upper and claim.upper < observed - rounding:
            yield f"the bound, {at_most(claim.upper)}, is below the observed {percent(observed)}"
        if not upper and (lower := claim.lower or 0) > observed + rounding:
            yield f"the lower limit, {at_least(lower)}, is above the observed {percent(observed)}"


def breaches(certificate: Stored, contents: Contents) -> Iterator[str]:
    """Each way in which the terms disagree with the sample size or the observed error."""
    classes, against = contents.classes, contents.against
    if classes and sum(row.n for row in classes) != certificate.n:
        yield f"the classes do not add up to the {certificate.n:,} rows"
    if against is not None and against.n != certificate.n:
        yield f"the comparison has {against.n:,} rows, not {certificate.n:,}"
    if not contents.main.rules:
        yield "there are no terms"
    evidence = contents.evidence
    span = certificate.n + (evidence.uncounted if isinstance(evidence, HoldoutEvidence) else 0)
    laws = _Laws(certificate, designs()[evidence.dependence.kind], span)
    for claim in contents.claims:
        for rule, upper in ((claim.upper_rule, True), (claim.lower_rule, False)):
            if rule is not None:
                yield from laws.miscounts(claim, rule)
                yield from laws.understatements(claim, rule, upper)


def overspending(certificate: Stored, contents: Contents) -> Iterator[str]:
    """Each way in which the rules use more failure probability than the budget gave them."""
    ledger, main, slack = certificate.budget, contents.main, 1 + _ROUNDING
    allowed = (1 - certificate.confidence) * slack
    if min(ledger.values(), default=0) < 0 or sum(ledger.values()) > allowed:
        yield "the budget is more than the confidence allows"
    names = (UPPER, LOWER) if certificate.data == "holdout" else (certificate.method, "")
    for name, rule in zip(names, (main.upper_rule, main.lower_rule), strict=True):
        if rule is not None and rule.spent > ledger.get(name, 0) * slack:
            yield f"the terms spend more failure probability than the budget has for '{name}'"
    # A further claim stands alone, on what the main one had. Each pays for its own coupling.
    left = sum(ledger.get(name, 0) for name in (*names, "coupling")) * slack
    for family in contents.families[1:]:
        if sum(rule.spent for claim in family for rule in claim.rules) > left:
            yield "the further claims spend more failure probability than is left for them"
