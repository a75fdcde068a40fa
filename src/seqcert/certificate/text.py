"""A certificate in plain words."""

import textwrap
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seqcert.certificate.model import Certificate, Statement

WIDTH = 96
STANDING = {
    "proved": "Proved: a theorem, given the assumptions listed.",
    "estimate": "Estimate: no finite-sample guarantee.",
    "contradicted": "Contradicted: the data speak against a declared assumption, so the bound may "
    "be too low. Do not sign this.",
}
PREDICTOR = {
    "fixed": "It covers the model as it is.",
    "randomised": "It covers the randomised model, which draws fresh weights for each "
    "prediction, and not the net of mean weights.",
}


def percent(value: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """Two decimals, or three significant digits below 1%."""
    number = Decimal(repr(float(value))) * 100
    if abs(number) > 10**9:  # only in an edited file, and too long to round
        return f"{number:.3g}%"
    places = min(-2, number.adjusted() - 2) if number else -2
    return f"{number.quantize(Decimal(1).scaleb(max(places, -12)), rounding):f}%"


def at_most(value: float) -> str:
    return percent(value, ROUND_CEILING)


def at_least(value: float) -> str:
    return percent(value, ROUND_FLOOR)


def printable(text: str) -> str:
    """Users' text, without characters that would steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def paragraph(text: str, bullet: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet))


def limits_of(result: "Certificate | Statement") -> str:
    if result.lower is None:
        return f"at most {at_most(result.bound)}"
    if not result.terms:
        return f"at least {at_least(result.lower)}"
    return f"between {at_least(result.lower)} and {at_most(result.bound)}"


def claim(certificate: "Certificate") -> str:
    confidence = (Decimal(repr(certificate.confidence)) * 100).normalize()
    doubt = " (contradicted)" * (certificate.standing == "contradicted")
    limits = f"{limits_of(certificate)}{doubt}"
    return f"With {confidence:f}% confidence, {certificate.estimand} is {limits}."


def standing(certificate: "Certificate") -> str:
    return f"{STANDING[certificate.standing]} {PREDICTOR[certificate.predictor]}"


def facts(certificate: "Certificate") -> list[tuple[str, str]]:
    context = certificate.diagnostics
    kind = "training" if certificate.data == "training" else "held-out"
    rows = [
        ("Observed error", f"{percent(certificate.empirical)} on {certificate.n:,} {kind} rows")
    ]
    if context.effective_sample_size is not None:
        worth = f"about {context.effective_sample_size:,.0f} independent rows"
        rows.append(("Effective sample size", worth))
    if context.independent_rows_bound is not None:
        naive = f"{at_most(context.independent_rows_bound)} (for comparison only)"
        rows.append(("If rows were independent", naive))
    rows.append(("Method", certificate.method))
    if certificate.terms.get("nats"):
        terms = certificate.terms
        rows.append(("Counted as errors", percent(terms["mean"])))
        rows.append(("Cost of the fit", f"{sum(terms['nats'].values()):,.1f} nats"))
    if len(context.methods) > 1:
        tried = (
            f"{k} {'(not used)' if v is None else at_most(v)}" for k, v in context.methods.items()
        )
        rows.append(("Methods sharing the risk", ", ".join(tried)))
    return rows


def comparison(difference: "Statement") -> str:
    verdict = "The data do not show that this model is better than"
    if difference.bound < 0:
        verdict = "This model is better than"
    elif difference.lower is not None and difference.lower > 0:
        verdict = "This model is worse than"
    return (
        f"{verdict} {difference.name}. Its error minus that model's is {limits_of(difference)} "
        f"(observed {percent(difference.empirical)}; a separate claim)."
    )


def _mixing_advice(target: str, slowest: int | None, least: int) -> str:
    if slowest is None:
        return f"No declared mixing time would prove {target} from these rows."
    if slowest < least:
        return (
            f"Proving {target} from these rows would take a mixing time of at most {slowest:,} "
            "steps, which the data rule out."
        )
    return (
        f"These rows prove {target} if the mixing time is at most {slowest:,} steps. You must know "
        "that of the process: the rows cannot show it."
    )


def advice(certificate: "Certificate") -> Iterator[str]:
    context = certificate.diagnostics
    if (plan := context.plan) is None:
        return
    target = percent(plan.max_risk)
    if certificate.bound > plan.max_risk:
        yield f"The target of {target} is not met."
    if certificate.data == "holdout" and plan.unit == "rows":
        yield _mixing_advice(target, plan.slowest_mixing_time, context.least_mixing_time)
    if certificate.standing == "contradicted":
        return  # a forecast would rest on the same declaration
    if plan.even_odds is None:
        yield f"More data of this kind are not expected to reach {target}."
    elif plan.even_odds > plan.have:
        likely = f", and {plan.likely:,} give about 4 in 5" if plan.likely else ""
        yield (
            f"To reach {target}: {plan.even_odds:,} {plan.unit} (you have {plan.have:,}) "
            f"give even odds{likely}. Fix the number first and use fresh data: testing "
            "again until it passes voids the bound."
        )


def _sections(certificate: "Certificate") -> Iterator[str]:
    context = certificate.diagnostics
    yield paragraph(claim(certificate))
    yield paragraph(standing(certificate))
    yield "\n".join(paragraph(value, f"  {name:<26}") for name, value in facts(certificate))
    if certificate.per_class:
        yield "\n".join(
            ["Error by true class (these hold together, as a separate claim):"]
            + [
                f"  {row.name:<16} {limits_of(row)}  (observed {percent(row.empirical)} "
                f"on {row.n:,})"
                for row in certificate.per_class
            ]
        )
    if certificate.against:
        yield paragraph(comparison(certificate.against))
    yield "\n".join(
        ["Assumes:"]
        + [paragraph(f"{a.statement} [{a.status}]", "  - ") for a in certificate.assumptions]
    )
    if context.by_mixing_time:
        least = context.least_mixing_time
        ruled_out = (
            f"  The data rule out any below {least:,} steps. The true one may be far longer."
        )
        yield "\n".join(
            [
                "What a declared mixing time (--mixing-time) would prove:",
                "  steps " + "".join(f"{steps:>9,}" for steps, _ in context.by_mixing_time),
                "  bound " + "".join(f"{at_most(b):>9}" for _, b in context.by_mixing_time),
                *[ruled_out] * (least > 1),
            ]
        )
    if any(advice(certificate)):
        yield "\n".join(paragraph(line) for line in advice(certificate))
    if certificate.published:
        yield "\n".join(
            ["For comparison (see docs/errata.md):"]
            + [paragraph(str(value), "  - ") for value in certificate.published]
        )


def describe(certificate: "Certificate", *, warnings: bool = True) -> str:
    sections = list(_sections(certificate))
    if warnings and certificate.warnings:
        notices = (paragraph(str(notice), "  - ") for notice in certificate.warnings)
        sections.append("\n".join(["Warnings:", *notices]))
    return printable("\n\n".join(sections))
