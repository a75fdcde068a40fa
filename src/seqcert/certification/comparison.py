"""Every training-data bound that applies to a model, side by side. Not a certificate."""

from dataclasses import dataclass
from typing import Any

from seqcert.announce import announced
from seqcert.blocks import workers
from seqcert.bounds.rules import Chernoff, Uniform
from seqcert.bounds.spectrum import Stream
from seqcert.certificate import Notice, PublishedValue
from seqcert.certificate.text import STANDING, at_most, paragraph, percent
from seqcert.certification.as_published import published_values
from seqcert.certification.contradictions import Rows
from seqcert.certification.methods import METHODS, Task
from seqcert.certification.network import sample_for
from seqcert.dependence import Dependence, Mixing, check_dependence
from seqcert.errors import GuardFailed, NotApplicable, failure_probability
from seqcert.nets.classifier import Classifier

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

    def __str__(self) -> str:
        lines = [f"{'method':<14}{'bound':>9}" + "".join(f"  {part}" for part in PARTS)]
        for name, bound in self.bounds.items():
            parts = "".join(f"  {percent(self.terms[name][p]):>{len(p)}}" for p in PARTS)
            lines.append(f"{name:<14}{at_most(bound):>9}{parts}")
        published = [paragraph(str(value), "  - ") for value in self.published]
        doubted = any(notice.code == "dependence_contradicted" for notice in self.warnings)
        caution = paragraph(f"{STANDING['contradicted']} {CAUTION}" if doubted else CAUTION)
        return "\n".join([*lines, *([""] if published else []), *published, "", caution])


@announced
def compare(
    model: Classifier,
    x: Any,
    y: Any = None,
    *,
    dependence: Dependence,
    lengths: Any = None,
    confidence: float = 0.95,
    seed: int = 0,
    jobs: int = 1,
) -> Comparison:
    """Run each method alone on the training data, split into its terms, beside the papers'."""
    check_dependence(dependence)
    sample = sample_for(model, x, y, lengths)
    task = Task(model, sample, dependence, failure_probability(confidence), seed=seed)
    redundant = {"affine"} | (
        {"margin"} if isinstance(dependence, Mixing) else {"margin-r", "margin-m"}
    )
    bounds, terms, skipped = {}, {}, {}
    published: tuple[PublishedValue, ...] = ()
    with workers(jobs):
        for name in (name for name in METHODS if name not in redundant):
            try:
                rule = METHODS[name](task).rule
                bounds[name], terms[name] = (
                    rule.value(),
                    split_terms(rule, float(task.errors.mean())),
                )
            except GuardFailed:
                raise
            except NotApplicable as reason:
                skipped[name] = str(reason)
        try:
            published = published_values(model, sample, dependence, confidence)
        except NotApplicable as reason:
            skipped["published"] = str(reason)
    if not bounds:
        raise NotApplicable(f"No bound applies. {' '.join(dict.fromkeys(skipped.values()))}")
    examined = Rows(Stream(task.errors), sample.labels, task.predictions).examine(dependence)
    notices = (*model.warnings, *sample.warnings, *examined.warnings)
    return Comparison(bounds, terms, published, skipped, notices)
