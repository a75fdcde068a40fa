"""Bounds from the losses of any model on data that it has not seen."""

from typing import Any, Literal

from seqcert.announce import announced
from seqcert.bounds.allowance import Allowance, allowance
from seqcert.bounds.holdout import HoldoutRule, Limiter
from seqcert.bounds.rules import Betting, Binomial, Chernoff, Estimate, tails_of
from seqcert.bounds.spectrum import FEWEST_ROWS, Stream
from seqcert.certificate import Assumption, Certificate, Diagnostics, Notice
from seqcert.certification import outlook, statements
from seqcert.certification.contradictions import Examined
from seqcert.certification.laws import guarded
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
    if isinstance(dependence, Mixing):
        return {"kind": "mixing", "process": dict(dependence.record)}
    return {"kind": "none" if dependence is None else "independent"}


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


def _by_size(groups: Groups, per_class: bool) -> bool:
    return groups.weighting == "size" or per_class


def _assumptions(
    data: Losses, dependence: Dependence | None, per_class: bool, candidates: int
) -> list[Assumption]:
    chosen = "trained, tuned or chosen on these rows"
    if candidates > 1:
        chosen = (
            f"trained or tuned on these rows, and was one of at most {candidates} tried on them"
        )
    # The proofs need the dependence to hold given the model, which a split by rows would break.
    apart = "All that it saw came before them in the stream, or is independent of them."
    if isinstance(dependence, Groups):
        apart = "It saw no other row of these groups, and nothing else that depends on them."
    elif isinstance(dependence, Independent):
        apart = "All that it saw is independent of them."
    other = "" if data.theirs is None else " The same holds for the other model."
    texts = {}
    if isinstance(dependence, Independent) and data.stream.binary and data.predicted is None:
        texts["binary_loss"] = "The loss can only be 0 or 1, as it is in every row here."
    texts["held_out"] = (
        f"The model was not {chosen}, and their number was fixed in advance. {apart}{other}"
    )
    if dependence is None:
        texts["stationary"] = "The stream's behaviour does not change, and it forgets its past."
        texts["unseen_failures"] = (
            "The stream contains the model's failures. A failure mode rarer than about 3 per "
            "stream of this length may be absent; one that lasts L rows would add up to "
            f"3L/{len(data.ours):,} to the error."
        )
    if dependence is None or isinstance(dependence, Mixing):
        texts["row_order"] = ROW_ORDER
    if isinstance(dependence, Groups) and _by_size(dependence, per_class):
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


def unequal_groups(dependence: Dependence | None, by_group: float, by_row: float) -> list[Notice]:
    """Says why a bound on the mean over groups may lie below the error over rows."""
    equal = isinstance(dependence, Groups) and dependence.weighting == "equal"
    if not equal or abs(by_group - by_row) <= 0.1 * by_row:
        return []
    message = (
        f"Groups count equally, and their mean error is {by_group:.2%} against {by_row:.2%} over "
        "rows. To bound the latter on held-out data, weight groups by size."
    )
    return [Notice(code="unequal_groups", message=message)]


def _diagnostics(
    data: Losses,
    dependence: Dependence | None,
    upper: HoldoutRule | None,
    failure_probability: float,
    share: float,
    max_risk: float | None,
) -> Diagnostics:
    stream = data.stream
    fields: dict[str, Any] = {
        "effective_sample_size": stream.effective_size if len(stream) >= FEWEST_ROWS else None,
        "error_over_time": outlook.error_over_time(stream),
        "autocorrelation": outlook.autocorrelation(stream),
    }
    if upper is not None:
        naive = Limiter(Independent(), Allowance(failure_probability, {}))
        fields["independent_rows_bound"] = naive.upper(stream, share).value()
        fields["by_sample_size"] = outlook.by_sample_size(upper, len(stream))
        slowest = None
        if not isinstance(dependence, Groups):
            times = outlook.MixingTimes(data.rows, dependence, failure_probability, share)
            fields |= {"by_mixing_time": times.table(), "least_mixing_time": times.least()}
            slowest = times.slowest(max_risk) if max_risk else None
        fields["plan"] = outlook.plan(upper, stream, max_risk, slowest) if max_risk else None
    return Diagnostics(**fields)


@announced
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
    candidates = check_count("candidates", candidates)
    max_risk = None if max_risk is None else check_fraction("max_risk", max_risk)
    data = Losses.of(losses, y_true, y_pred, against, spelling)
    stream, (own, budget) = data.stream, candidate_share(confidence, candidates)
    given = Allowance(own, {}) if dependence is None else allowance(dependence, len(stream), own)
    limiter = Limiter(dependence, given)
    limits = statements.mean_limits(limiter, stream, side)
    rules = {"upper limit": limits.upper, "lower limit": limits.lower}
    budget |= {name: rule.spent for name, rule in rules.items() if rule} | given.spent
    if not given.spectral:
        budget["coupling"] = max(0.0, failure_probability(confidence) - sum(budget.values()))
    main = next(tails_of(rule)[0] for rule in rules.values() if rule)
    upper = limits.upper if isinstance(limits.upper, HoldoutRule) else None

    examined = Examined()
    if dependence is not None:
        examined = data.rows.examine(dependence, losses_alone=not per_class)
    notices = [*examined.warnings, *_warnings(stream, limiter, upper.value() if upper else None)]
    if upper is not None:
        notices += unequal_groups(dependence, upper.mean, stream.mean)
    elif max_risk is not None:
        notices.append(Notice.unused("max_risk", "it needs an upper limit"))
    if spelling != "auto" and data.predicted is None:
        notices.append(Notice.unused("spelling", "it compares predictions with labels"))
    if (
        isinstance(dependence, Groups)
        and dependence.size_cap
        and not _by_size(dependence, per_class)
    ):
        notices.append(Notice.unused("size_cap", "the groups are weighted equally"))
    classes = statements.per_class_statements(limiter, data, side) if per_class else ()
    if any(not (row.terms or row.lower_terms) for row in classes):
        message = f"Classes with fewer than {FEWEST_ROWS} rows get no estimate, only 100%."
        notices.append(Notice(code="small_class", message=message))

    share = 0.5 if side == "two-sided" else 1.0
    certificate = Certificate.issue(
        **limits.fields(),
        empirical=stream.mean,
        confidence=float(confidence),
        n=len(stream),
        method=_method(main, limiter),
        basis="estimate" if dependence is None or dependence.estimated else "proved",
        predictor="fixed",
        data="holdout",
        estimand=estimand(dependence, "error" if stream.binary else "loss"),
        assumptions=(*examined.assumptions, *_assumptions(data, dependence, per_class, candidates)),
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
            "from_predictions": data.predicted is not None,
            "contradicted_by": list(examined.contradicted_by),
        },
        diagnostics=_diagnostics(data, dependence, upper, own, share, max_risk),
    )
    return guarded(certificate)
