"""Re-checks a certificate: from its stored terms, and from scratch if its inputs are given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from seqcert.automata.proof import Proof, ProofRejected, verify
from seqcert.bounds import codes
from seqcert.bounds.rules import Binomial, Chernoff, Estimate, Rule, rule_adapter
from seqcert.certificate import Certificate, Statement
from seqcert.certificate.model import FORMAT_VERSION
from seqcert.certificate.text import printable
from seqcert.certification.holdout import holdout
from seqcert.certification.losses import Losses
from seqcert.certification.network import certify_sample, sample_for
from seqcert.dependence import Dependence, Independent
from seqcert.errors import InputError, NotApplicable
from seqcert.nets.classifier import Classifier
from seqcert.nets.net import Net

_TOLERANCE = 1e-9  # libraries may differ in the last digits
_MALFORMED = (KeyError, TypeError, ValidationError, ArithmeticError)


@dataclass(frozen=True)
class Check:
    """`findings` maps each thing that was checked to whether it held."""

    findings: dict[str, bool]
    from_scratch: bool

    @property
    def passed(self) -> bool:
        return all(self.findings.values())

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = [
            f"{'ok    ' if held else 'FAILED'}  {what}" for what, held in self.findings.items()
        ]
        if not self.passed:
            lines.append("The certificate does not hold up. Do not rely on it.")
        elif self.from_scratch:
            lines.append("The certificate was reproduced from its inputs.")
        else:
            lines.append("The stored terms hold up. Give the inputs to check them from scratch.")
        return printable("\n".join(lines))


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=_TOLERANCE, abs_tol=1e-14)
    return bool(a == b)


def _rules(result: Certificate | Statement) -> list[Rule | None]:
    adapter = rule_adapter()
    return [adapter.validate_python(t) if t else None for t in (result.terms, result.lower_terms)]


def _families(certificate: Certificate) -> list[Sequence[Certificate | Statement]]:
    """The sets of claims that each hold together, the main claim first."""
    against = [] if certificate.against is None else [certificate.against]
    return [[certificate], certificate.per_class, against]


def _follows(result: Certificate | Statement) -> bool:
    upper, lower = _rules(result)
    return _same(
        [result.bound, result.lower], [upper.value() if upper else 1, lower and lower.value()]
    )


def _counts_agree(certificate: Certificate, rule: Rule | None) -> bool:
    if isinstance(rule, Binomial | Estimate):
        rows = rule.trials if isinstance(rule, Binomial) else rule.rows
        return rows == certificate.n and _same(rule.mean, certificate.empirical)
    if isinstance(rule, Chernoff):
        whole = certificate.data == "holdout" and not rule.skipped
        fits = rule.skipped + rule.lag * rule.count <= certificate.n
        return fits and (not whole or _same(rule.mean, certificate.empirical))
    return True


def _from_terms(certificate: Certificate) -> Iterator[tuple[str, bool]]:
    allowed = (1 - certificate.confidence) * (1 + _TOLERANCE)
    upper, _ = main = _rules(certificate)
    families = _families(certificate)
    rules = [[r for result in family for r in _rules(result) if r] for family in families]
    yield "The bound follows from its terms.", _follows(certificate)
    if certificate.per_class or certificate.against:
        further = (*families[1], *families[2])
        yield "The further claims follow from their terms.", all(map(_follows, further))
    yield (
        "The terms agree with the sample size and observed error.",
        _counts_agree(certificate, upper),
    )
    budget = certificate.budget
    names = (
        [certificate.method, ""]
        if certificate.data == "training"
        else ["upper limit", "lower limit"]
    )
    yield (
        "The failure probability spent is within the confidence.",
        min(budget.values(), default=0) >= 0
        and sum(budget.values()) <= allowed
        and all(
            _same(rule.spent, budget.get(name))
            for name, rule in zip(names, main, strict=True)
            if rule
        )
        and all(sum(rule.spent for rule in family) <= allowed for family in rules),
    )
    estimated = any(w.code == "estimated_dependence" for w in certificate.warnings)
    proved = all(rule.proved for family in rules for rule in family) and not estimated
    sampled = isinstance(upper, Chernoff) and upper.draws > 0
    yield (
        "The basis and the predictor are those of the method.",
        certificate.basis == ("proved" if proved else "estimate")
        and (certificate.predictor == "randomised" or not sampled),
    )


def _with_model(certificate: Certificate, model: Classifier) -> Iterator[tuple[str, bool]]:
    yield "The model is the certified one.", certificate.hashes.get("model") == model.fingerprint()
    if certificate.method == "dfa" and isinstance(model, Net):
        proof = Proof.model_validate(certificate.evidence["method"]["proof"])
        verify(model, proof)
        nats = codes.dfa_nats(len(proof.dfa.next), model.inputs, max(2, model.outputs))
        yield "The automaton proof holds.", _same(nats, certificate.terms["nats"]["automaton"])


def _reproduced(certificate: Certificate, fresh: Certificate) -> Iterator[tuple[str, bool]]:
    def claims(result: Certificate) -> list[Any]:
        parts = [part for family in _families(result) for part in family]
        numbers = [[p.n, p.empirical, p.bound, p.lower, p.terms, p.lower_terms] for p in parts]
        return [result.basis, result.predictor, result.method, result.estimand, numbers]

    yield "The data are the certified ones.", certificate.hashes.get("data") == fresh.hashes["data"]
    yield (
        "Recomputing from the data gives the same claims.",
        _same(claims(certificate), claims(fresh)),
    )
    contradicted = {w.code for w in fresh.warnings} & {"dependence_contradicted"}
    yield "No contradiction was removed.", contradicted <= {w.code for w in certificate.warnings}


def _dependence(certificate: Certificate, given: Dependence | None) -> Dependence | None:
    kind = certificate.evidence["dependence"]["kind"]
    if given is None and kind in ("groups", "mixing"):
        raise InputError(f"To check from scratch, give the dependence ({kind}) as it was declared.")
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

    Groups and mixing are assumptions rather than data, so they must be given again.
    """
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
    findings = {
        "Nothing was edited after issue.": certificate.digest == certificate.content_digest()
    }
    try:
        findings.update(_from_terms(certificate))
        if model is not None:
            findings.update(_with_model(certificate, model))
        if data is not None and all(findings.values()):
            findings.update(
                _reproduced(certificate, _from_scratch(certificate, model, data, dependence))
            )
    except InputError:
        raise
    except (ProofRejected, NotApplicable) as failure:
        findings[f"The method applies. {failure}"] = False
    except (*_MALFORMED, ValueError):
        findings["The terms and the evidence are well formed."] = False
    return Check(findings, data is not None)


def certificate_schema() -> dict[str, Any]:
    """The JSON Schema of a saved certificate, with `terms` spelled out."""
    schema, rules = Certificate.model_json_schema(), rule_adapter().json_schema()
    definitions = schema["$defs"] | rules.pop("$defs")
    definitions["Terms"] = {"anyOf": [rules, {"type": "object", "maxProperties": 0}]}
    for holder in (schema, definitions["Statement"]):
        for key in ("terms", "lower_terms"):
            holder["properties"][key] = {"$ref": "#/$defs/Terms"}
    schema["properties"]["format_version"] = {"const": FORMAT_VERSION}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "$defs": definitions,
    }
