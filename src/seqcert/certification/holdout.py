"""Bounds from the losses of any model on data that it has not seen."""

from typing import Any, Literal

from seqcert.bounds.allowance import Allowance, allowance
from seqcert.bounds.holdout import Limiter
from seqcert.bounds.rules import Betting, Binomial, Chernoff, Complement, Estimate
from seqcert.bounds.spectrum import FEWEST_ROWS, Stream
from seqcert.certificate import Assumption, Certificate, Diagnostics, Notice
from seqcert.certification import outlook, statements
from seqcert.certification.doubts import examine
from seqcert.certification.losses import Losses
from seqcert.dependence import Dependence, Groups, Independent, Mixing, check_dependence
from seqcert.errors import check_choice, check_count, check_fraction, failure_probability

ROW_ORDER = "Row order is taken as time, with equal steps."


def kind_of(dependence: Dependence | None) -> dict[str, Any]:
    """What a re-check needs to know about the dependence that was used."""
    if isinstance(dependence, Groups):
        return {
            "kind": "groups",
            "weighting": dependence.weighting,
            "size_cap": dependence.size_cap,
        }
    kinds = {Independent: "independent", Mixing: "mixing"}
    return {"kind": kinds.get(type(dependence), "none")}


def estimand(dependence: Dependence | None, loss: str = "error") -> str:
    if isinstance(dependence, Groups):
        pooled = dependence.weighting == "size"
        return f"the expected {loss} " + ("per row of new groups" if pooled else "of a new group")
    return (
        f"the {loss} on new rows" if isinstance(dependence, Independent) else f"the long-run {loss}"
    )


def candidate_share(confidence: float, candidates: int) -> tuple[float, dict[str, float]]:
    """The failure probability for this model, and what goes to the others that were tried."""
    total = failure_probability(confidence)
    own = total / check_count("candidates", candidates)
    return own, {"other candidates": total - own} if candidates > 1 else {}


def _assumptions(
    stream: Stream, dependence: Dependence | None, per_class: bool, candidates: int
) -> list[Assumption]:
    chosen = "trained, tuned or chosen on these rows"
    if candidates > 1:
        chosen = (
            f"trained or tuned on these rows, and was one of at most {candidates} tried on them"
        )
    texts = {"held_out": f"The model was not {chosen}, and their number was fixed in advance."}
    if dependence is None:
        texts["stationary"] = "The stream's behaviour does not change, and it forgets its past."
        texts["unseen_failures"] = (
            "The stream contains the model's failures. A failure mode rarer than about 3 per "
            "stream of this length may be absent; one that lasts L rows would add up to "
            f"3L/{len(stream):,} to the error."
        )
    if dependence is None or isinstance(dependence, Mixing):
        texts["row_order"] = ROW_ORDER
    if isinstance(dependence, Groups) and (dependence.weighting == "size" or per_class):
        texts["group_sizes"] = (
            "The groups' sizes were fixed in advance."
            if dependence.size_cap is None
            else f"Groups are alike in law and never exceed {dependence.size_cap:,} rows."
        )
    if per_class and not isinstance(dependence, Independent):
        texts["classes"] = "The classes that occur are all there are."
    return [Assumption(code=code, statement=text) for code, text in texts.items()]


def _method(rule: object, limiter: Limiter) -> str:
    if isinstance(limiter.dependence, Mixing):
        return "markov" if limiter.allowance.spectral else "coupling"
    names: dict[type, str] = {
        Binomial: "binomial",
        Chernoff: "kl",
        Betting: "groups",
        Estimate: "effective-size",
    }
    return names[type(rule)]


def _warnings(stream: Stream, limiter: Limiter, bound: float | None) -> list[Notice]:
    notices = []
    if not stream.variance:
        message = "Every loss is the same, so dependence between rows cannot be seen in them."
        notices.append(Notice(code="constant_losses", message=message))
    if limiter.dependence is None:
        notices += stream.warnings(stream.estimate(limiter.allowance.left))
    elif len(stream) >= FEWEST_ROWS and not isinstance(limiter.dependence, Groups):
        notices += stream.drift()
    if bound is not None and bound > 0.99 > stream.mean:
        message = (
            "The bound says nothing, because the rows are worth too few independent ones under "
            "this dependence. It needs more rows, more groups or faster mixing."
        )
        notices.append(Notice(code="vacuous", message=message))
    return notices


def holdout(
    losses: Any = None,
    *,
    y_true: Any = None,
    y_pred: Any = None,
    dependence: Dependence | None = None,
    confidence: float = 0.95,
    side: Literal["upper", "lower", "two-sided"] = "upper",
    per_class: bool = False,
    against: Any = None,
    max_risk: float | None = None,
    candidates: int = 1,
    spelling: Literal["auto", "exact", "loose"] = "auto",
) -> Certificate:
    """Bound a model's long-run error from its held-out losses or predictions, in time order.

    With no `dependence` the result is an estimate; with one, it is proved. `per_class` adds
    limits that hold for all classes at once. `against` adds a limit on the difference from a
    second model, given as predictions or as losses like the first. `max_risk` adds what it would
    take to reach that target. `candidates` is the number of models tried on these rows.

    >>> certificate = holdout([0] * 2000, dependence=Independent())
    >>> round(certificate.bound, 6), certificate.basis
    (0.001497, 'proved')
    """
    check_choice("side", side, statements.SIDES)
    if dependence is not None:
        check_dependence(dependence)
    data = Losses.of(losses, y_true, y_pred, against, spelling)
    stream, (own, budget) = data.stream, candidate_share(confidence, candidates)
    given = Allowance(own, {}) if dependence is None else allowance(dependence, len(stream), own)
    limiter = Limiter(dependence, given)
    limits = statements.mean_limits(limiter, stream, side)
    rules = {"upper limit": limits.upper, "lower limit": limits.lower}
    budget |= {name: rule.spent for name, rule in rules.items() if rule} | given.spent
    if not given.spectral:
        budget["coupling"] = max(0.0, failure_probability(confidence) - sum(budget.values()))
    main = limits.lower.parts[0] if isinstance(limits.lower, Complement) else limits.upper
    upper = (
        limits.upper if isinstance(limits.upper, Binomial | Chernoff | Betting | Estimate) else None
    )

    assumptions, notices = ([], []) if dependence is None else examine(stream, dependence)
    notices += _warnings(stream, limiter, upper.value() if upper else None)
    grouped = isinstance(dependence, Groups)
    if isinstance(main, Binomial) and data.predicted is None:
        statement = "The loss can only be 0 or 1, as it is in every row here."
        assumptions.append(Assumption(code="binary_loss", statement=statement))
    if isinstance(upper, Betting) and abs(upper.mean - stream.mean) > 0.1 * stream.mean:
        message = (
            f"Groups count equally, and their mean error is {upper.mean:.2%} against "
            f"{stream.mean:.2%} over rows. To bound the latter, weight groups by size."
        )
        notices.append(Notice(code="unequal_groups", message=message))
    classes = statements.per_class_statements(limiter, data, side) if per_class else ()
    if any(not (row.terms or row.lower_terms) for row in classes):
        message = f"Classes with fewer than {FEWEST_ROWS} rows get no estimate, only 100%."
        notices.append(Notice(code="small_class", message=message))

    naive = Limiter(Independent(), Allowance(own / (2 if side == "two-sided" else 1), {}))
    target = None if max_risk is None else check_fraction("max_risk", max_risk)
    diagnostics = Diagnostics(
        effective_sample_size=stream.effective_size if len(stream) >= FEWEST_ROWS else None,
        independent_rows_bound=naive.upper(stream).value() if upper else None,
        error_over_time=outlook.error_over_time(stream),
        autocorrelation=outlook.autocorrelation(stream),
        by_mixing_time=outlook.by_mixing_time(stream, own) if upper and not grouped else (),
        by_sample_size=outlook.by_sample_size(upper, len(stream)) if upper else (),
        plan=outlook.plan(upper, stream, target, own) if upper and target else None,
    )
    return Certificate.issue(
        **limits.fields(),
        empirical=stream.mean,
        confidence=confidence,
        n=len(stream),
        method=_method(main, limiter),
        basis="estimate" if dependence is None or dependence.estimated else "proved",
        predictor="fixed",
        data="holdout",
        estimand=estimand(dependence, "error" if stream.binary else "loss"),
        assumptions=(*assumptions, *_assumptions(stream, dependence, per_class, candidates)),
        warnings=(*data.warnings, *notices),
        budget=budget,
        hashes={"data": data.fingerprint()},
        per_class=classes,
        against=None
        if data.theirs is None
        else statements.difference_statement(limiter, data, side),
        evidence={
            "dependence": kind_of(dependence),
            "side": side,
            "candidates": candidates,
            "spelling": spelling,
        },
        diagnostics=diagnostics,
    )
