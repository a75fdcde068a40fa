"""Re-checks a certificate: from its stored terms, and from scratch if its inputs are given."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from seqcert.announce import announced
from seqcert.automata.proof import Proof, ProofRejected, verify
from seqcert.bounds import codes
from seqcert.bounds.rules import Chernoff, rule_adapter
from seqcert.certificate import Certificate, Notice, text
from seqcert.certificate.model import FORMAT_VERSION, any_contradicted
from seqcert.certification import reproduction
from seqcert.certification.findings import TOLERANCE, Check, Finding, same
from seqcert.certification.holdout import holdout
from seqcert.certification.laws import Claim, breaches, claims_of, families_of, rules_of
from seqcert.certification.losses import Losses
from seqcert.certification.network import certify_sample, sample_for
from seqcert.dependence import Dependence, Groups, Independent
from seqcert.errors import InputError, NotApplicable
from seqcert.nets.classifier import Classifier
from seqcert.nets.net import Net

_MALFORMED = (LookupError, TypeError, ValidationError, ArithmeticError)


def _follows(claim: Claim) -> bool:
    upper, lower = rules_of(claim)
    return same(
        [claim.bound, claim.lower], [upper.value() if upper else 1, lower and lower.value()]
    )


def _within_budget(certificate: Certificate) -> bool:
    allowed, budget = (1 - certificate.confidence) * (1 + TOLERANCE), certificate.budget
    names = ["upper limit", "lower limit"]
    if certificate.data == "training":
        names = [certificate.method, ""]
    main = zip(names, rules_of(certificate), strict=True)
    return (
        min(budget.values(), default=0) >= 0
        and sum(budget.values()) <= allowed
        and all(same(rule.spent, budget.get(name)) for name, rule in main if rule)
        and all(
            sum(rule.spent for claim in family for rule in rules_of(claim) if rule) <= allowed
            for family in families_of(certificate)
        )
    )


def _from_terms(certificate: Certificate) -> Iterator[Finding]:
    _, *further = claims = claims_of(certificate)
    yield Finding.that("The bound follows from its terms.", _follows(certificate))
    if further:
        held = all(map(_follows, further))
        yield Finding.that("The further claims follow from their terms.", held)
    yield Finding(
        "The terms agree with the sample size and observed error.",
        [f"{breach[0].upper()}{breach[1:]}." for breach in breaches(certificate)],
    )
    held = _within_budget(certificate)
    yield Finding.that("The failure probability spent is within the confidence.", held)
    warned = {notice.code for notice in certificate.warnings}
    proved = all(rule.proved for claim in claims for rule in rules_of(claim) if rule)
    upper = rules_of(certificate)[0]
    sampled = isinstance(upper, Chernoff) and upper.draws > 0
    yield Finding.that(
        "The basis and the predictor are those of the method.",
        (certificate.basis == "proved") == (proved and "estimated_dependence" not in warned)
        and (certificate.predictor == "randomised" or not sampled),
    )
    if certificate.format_version == 1:  # which is checked more leniently
        yield Finding.that(
            "It was written as version 1.", "contradicted_by" not in certificate.evidence
        )
    marks = {
        any_contradicted(certificate.assumptions),
        certificate.contradicted,
        "dependence_contradicted" in warned,
    }
    yield Finding.that("The assumptions' status agrees with the warnings.", len(marks) == 1)


def _with_model(certificate: Certificate, model: Classifier) -> Iterator[Finding]:
    held = certificate.hashes.get("model") == model.fingerprint()
    yield Finding.that("The model is the certified one.", held)
    if certificate.method == "dfa" and isinstance(model, Net):
        proof = Proof.model_validate(certificate.evidence["method"]["proof"])
        verify(model, proof)
        nats = codes.dfa_nats(len(proof.dfa.next), model.inputs, max(2, model.outputs))
        held = same(nats, certificate.terms["nats"]["automaton"])
        yield Finding.that("The automaton proof holds.", held)


def _summary(certificate: Certificate) -> str:
    warned = ", ".join(dict.fromkeys(notice.code for notice in certificate.warnings)) or "none"
    return (
        f"It says: {text.claim(certificate)} Standing: {certificate.standing}. Warnings: {warned}."
    )


def _dependence(certificate: Certificate, given: Dependence | None) -> Dependence | None:
    kind = certificate.evidence["dependence"]["kind"]
    if given is None and kind in ("groups", "mixing"):
        raise InputError(f"To check from scratch, give the dependence ({kind}) as it was declared.")
    if isinstance(given, Groups) and certificate.format_version == 1:
        return given.with_plain_bets()
    return Independent() if given is None and kind == "independent" else given


def _from_scratch(
    certificate: Certificate, model: Classifier | None, data: Any, dependence: Dependence | None
) -> Certificate:
    evidence = certificate.evidence
    common: dict[str, Any] = {
        "dependence": _dependence(certificate, dependence),
        "confidence": certificate.confidence,
    }
    common["candidates"] = evidence["candidates"]
    if model is None:
        return holdout(data, side=evidence["side"], per_class=bool(certificate.per_class), **common)
    if certificate.data == "training":
        common |= {"method": certificate.method, "draws": evidence["draws"], "recorded": evidence}
    return certify_sample(model, data, data=certificate.data, seed=evidence["seed"], **common)


@announced
def check(
    certificate: Certificate,
    model: Classifier | None = None,
    x: Any = None,
    y: Any = None,
    *,
    lengths: Any = None,
    losses: Any = None,
    y_true: Any = None,
    y_pred: Any = None,
    against: Any = None,
    dependence: Dependence | None = None,
) -> Check:
    """Recompute a certificate. Give the inputs of `certify` or `holdout` to start from scratch.

    That also derives its assumptions, their status, its warnings and its class names again.
    Groups and mixing are assumptions rather than data, so they must be given again.
    """
    if not isinstance(certificate, Certificate):
        raise InputError("Pass a Certificate. Read a saved one with Certificate.load(path).")
    data: Any = None
    if x is not None or model is not None:
        if "model" not in certificate.hashes or model is None:
            raise InputError(
                "A certificate from `certify` needs its model; one from `holdout` has none."
            )
        data = None if x is None else sample_for(model, x, y, lengths)
    elif losses is not None or y_pred is not None:
        spelling = certificate.evidence.get("spelling", "auto")
        data = Losses.of(losses, y_true, y_pred, against, spelling)
    unedited = certificate.digest == certificate.content_digest()
    findings, fresh = [Finding.that("Nothing was edited after issue.", unedited)], None
    try:
        findings += _from_terms(certificate)
        if model is not None:
            findings += _with_model(certificate, model)
        if data is not None and not any(finding.faults for finding in findings):
            fresh = _from_scratch(certificate, model, data, dependence)
            findings += reproduction.compared(certificate, fresh)
    except InputError:
        raise
    except (ProofRejected, NotApplicable) as failure:
        findings.append(Finding.that(f"The method applies. {failure}", False))
    except (*_MALFORMED, ValueError):
        findings.append(Finding.that("The terms and the evidence are well formed.", False))
    contradicted, notices = certificate.standing == "contradicted", list[Notice]()
    if fresh is not None and not any(finding.faults for finding in findings):
        contradicted |= fresh.contradicted
        notices += reproduction.rewordings(certificate, fresh)
        notices += reproduction.unlisted_warnings(certificate, fresh)
    if data is None and dependence is not None:
        notices.append(Notice.unused("The dependence", "it is checked only with the data"))
    return Check(
        findings={finding.what: not finding.faults for finding in findings},
        from_scratch=fresh is not None,
        reasons={what: list(dict.fromkeys(faults)) for what, faults in findings if any(faults)},
        contradicted=contradicted,
        warnings=tuple(notices),
        claim=_summary(certificate),
    )


def certificate_schema() -> dict[str, Any]:
    """The JSON Schema of a saved certificate, with `terms` spelled out."""
    schema, rules = Certificate.model_json_schema(), rule_adapter().json_schema()
    definitions = schema["$defs"] | rules.pop("$defs")
    definitions["Terms"] = {"anyOf": [rules, {"type": "object", "maxProperties": 0}]}
    for holder in (schema, definitions["Statement"]):
        for key in ("terms", "lower_terms"):
            holder["properties"][key] = {"$ref": "#/$defs/Terms"}
    schema["properties"]["format_version"] = {"enum": list(range(1, FORMAT_VERSION + 1))}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "$defs": definitions,
    }
