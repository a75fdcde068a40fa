"""Every training-data bound that applies to a model, side by side. Not a certificate."""

from collections.abc import Sequence
from dataclasses import dataclass

from seqcert._core.errors import GuardFailed, InputError, NotApplicable
from seqcert._core.notices import Notice
from seqcert._core.text import at_most, paragraph, percent
from seqcert.certificate.text import STANDING
from seqcert.generalisation.as_published import published_values
from seqcert.generalisation.method import (
    Method,
    built_in,
    is_outside,
    lay_out,
    require_applies,
    run,
)
from seqcert.generalisation.task import Task, Training
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.rules import Chernoff, Uniform
from seqcert.metrics.error import Error
from seqcert.published.value import PublishedValue

PARTS = ("observed error", "margin or cell", "complexity", "sampling and dependence")
CAUTION = (
    "Each row spends the whole failure probability, so picking the least of them afterwards is "
    "not a certificate. `certify` splits the probability and reports a bound that you can sign."
)


def split_terms(rule: Chernoff | Uniform, empirical: float) -> dict[str, float]:
    """A bound as a sum: each part is what it adds to the ones before it."""
    if isinstance(rule, Uniform):
        total = rule.mean + rule.complexity + rule.deviation + rule.bias
        complexity = rule.complexity
    else:
        total = rule.value()
        complexity = max(0.0, total - rule.model_copy(update={"nats": {}}).value())
    observed = min(empirical, rule.mean)
    values = observed, rule.mean - observed, complexity, max(0.0, total - rule.mean - complexity)
    return dict(zip(PARTS, values, strict=True))


@dataclass(frozen=True)
class Comparison:
    bounds: dict[str, float]
    terms: dict[str, dict[str, float]]
    published: tuple[PublishedValue, ...]
    not_applicable: dict[str, str]
    warnings: tuple[Notice, ...] = ()
    outside: tuple[str, ...] = ()  # the methods that rest on outside code

    def label(self, name: str) -> str:
        return f"{name} (outside code)" if name in self.outside else name

    def __str__(self) -> str:
        width = max(14, *(len(self.label(name)) for name in self.bounds))
        lines = [f"{'method':<{width}}{'bound':>9}" + "".join(f"  {part}" for part in PARTS)]
        for name, bound in self.bounds.items():
            parts = "".join(f"  {percent(self.terms[name][p]):>{len(p)}}" for p in PARTS)
            lines.append(f"{self.label(name):<{width}}{at_most(bound):>9}{parts}")
        published = [paragraph(str(value), "  - ") for value in self.published]
        doubted = any(notice.code == "dependence_contradicted" for notice in self.warnings)
        caution = paragraph(f"{STANDING['contradicted']} {CAUTION}" if doubted else CAUTION)
        return "\n".join([*lines, *([""] if published else []), *published, "", caution])


def comparison(training: Training, confidence: float, added: Sequence[Method]) -> Comparison:
    trial, design = training.trial, training.design
    usual = [method for method in built_in().values() if method.is_compared(design)]
    methods = [*usual, *(method for method in added if method not in usual)]
    if len({method.name for method in methods}) < len(methods):
        raise InputError("Two of the methods have the same name. Give each its own.")
    bounds, terms, skipped = {}, {}, {}
    for method in methods:
        try:
            require_applies(method, trial.model)
            budget = Budget.of(confidence)
            rule = run(method, Task(training, lay_out(method, training, budget), budget))[0].rule
            bounds[method.name] = rule.value()
            terms[method.name] = split_terms(rule, training.rows.errors.mean)
        except GuardFailed:
            raise
        except NotApplicable as reason:
            skipped[method.name] = str(reason)
    if not bounds:
        raise NotApplicable(f"No bound applies. {' '.join(dict.fromkeys(skipped.values()))}")
    published: tuple[PublishedValue, ...] = ()
    try:
        published = published_values(trial.model, trial.sample, design, confidence)
    except NotApplicable as reason:
        skipped["published"] = str(reason)
    refused = (
        Notice(code="method_not_applicable", message=f"'{m.name}' is left out. {skipped[m.name]}")
        for m in added
        if m.name in skipped
    )
    examined = design.examine(training.rows, Error.words)
    notices = (*trial.model.warnings, *trial.sample.warnings, *examined.warnings, *refused)
    outside = tuple(m.name for m in methods if is_outside(m) and m.name in bounds)
    return Comparison(bounds, terms, published, skipped, notices, outside)
