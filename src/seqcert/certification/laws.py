"""What the numbers of every sound certificate obey. Issuing and checking both test it."""

import math
from collections.abc import Iterator, Sequence

from seqcert.bounds.rules import (
    Betting,
    Binomial,
    Chernoff,
    Dobrushin,
    Estimate,
    Ratio,
    Rule,
    Tail,
    rule_adapter,
    tails_of,
)
from seqcert.certificate import Certificate, Statement
from seqcert.certificate.text import at_least, at_most, percent
from seqcert.errors import GuardFailed

Claim = Certificate | Statement
_ROUNDING = 1e-9


def rules_of(claim: Claim) -> list[Rule | None]:
    """Those of its upper and its lower limit."""
    adapter = rule_adapter()
    return [adapter.validate_python(t) if t else None for t in (claim.terms, claim.lower_terms)]


def families_of(certificate: Certificate) -> list[Sequence[Claim]]:
    """The sets of claims that each hold together, the main claim first."""
    against = [] if certificate.against is None else [certificate.against]
    return [[certificate], certificate.per_class, against]


def claims_of(certificate: Certificate) -> list[Claim]:
    return [claim for family in families_of(certificate) for claim in family]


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


def _counts_every_row(certificate: Certificate) -> bool:
    """Training data may lose rows to a prior, and groups count as one each."""
    grouped = certificate.evidence["dependence"]["kind"] == "groups"
    return certificate.data == "holdout" or not (grouped or certificate.method == "pac-bayes")


def _miscounts(certificate: Certificate, claim: Claim, rule: Rule) -> Iterator[str]:
    rows = certificate.n if isinstance(rule, Ratio) else claim.n
    for tail in tails_of(rule):
        least, most = _rows_used(tail)
        if least > rows or (most < rows and _counts_every_row(certificate)):
            yield f"the terms count {least:,.0f} units, but there are {rows:,} rows"


def _averages_every_row(certificate: Certificate, rule: Rule) -> bool:
    if certificate.evidence["dependence"]["kind"] == "groups":
        return False
    if certificate.data == "training":  # a stream loses its last rows, a prior its own
        return certificate.evidence["dependence"]["kind"] == "independent" and (
            certificate.predictor == "fixed"
        )
    return not any(getattr(tail, "skipped", 0) for tail in tails_of(rule))


def _understatements(
    certificate: Certificate, claim: Claim, rule: Rule, upper: bool
) -> Iterator[str]:
    # A rare class's share is 1 less that of the others, which loses digits.
    observed, rounding = rule.mean, _ROUNDING + 1e-15 * certificate.n / max(1, claim.n)
    if _averages_every_row(certificate, rule):
        observed = claim.empirical
        if certificate.data == "holdout" and abs(rule.mean - observed) > rounding:
            yield f"the terms are for {percent(rule.mean)}, but {percent(observed)} was observed"
    if upper and claim.bound < observed - rounding:
        yield f"the bound, {at_most(claim.bound)}, is below the observed {percent(observed)}"
    if not upper and (lower := claim.lower or 0) > observed + rounding:
        yield f"the lower limit, {at_least(lower)}, is above the observed {percent(observed)}"


def breaches(certificate: Certificate) -> Iterator[str]:
    """Each way in which the terms disagree with the sample size or the observed error."""
    classes, against = certificate.per_class, certificate.against
    if classes and sum(row.n for row in classes) != certificate.n:
        yield f"the classes do not add up to the {certificate.n:,} rows"
    if against is not None and against.n != certificate.n:
        yield f"the comparison has {against.n:,} rows, not {certificate.n:,}"
    if not (certificate.terms or certificate.lower_terms):
        yield "there are no terms"
    for claim in claims_of(certificate):
        for rule, upper in zip(rules_of(claim), (True, False), strict=True):
            if rule is not None:
                yield from _miscounts(certificate, claim, rule)
                yield from _understatements(certificate, claim, rule, upper)


def guarded(certificate: Certificate) -> Certificate:
    """So that a fault anywhere before this is a refusal and not a certificate."""
    for breach in breaches(certificate):
        raise GuardFailed(breach)
    return certificate
