"""A claim: one metric on one slice of the rows."""

from dataclasses import dataclass

from seqcert._core.files import Record
from seqcert.inequalities.rules import Rule


class Wording(Record):
    """What a metric is called. A certificate stores it, so that it prints without the metric."""

    label: str  # beside the observed value
    noun: str  # as in "the long-run error"
    plural: str  # as in "the errors come in bursts"
    unit: str = "rows"
    higher_is_better: bool = False

    @property
    def too_good(self) -> str:
        return "too high" if self.higher_is_better else "too low"


@dataclass(frozen=True)
class Claim:
    """The observed value on `n` rows, with its limits and the rules that give them."""

    n: int
    observed: float
    upper: float
    lower: float | None
    upper_rule: Rule | None
    lower_rule: Rule | None
    name: str = ""  # of the class, or of the model that is compared with

    @classmethod
    def of(
        cls, n: int, observed: float, upper: Rule | None, lower: Rule | None = None, name: str = ""
    ) -> "Claim":
        values = 1.0 if upper is None else upper.value(), None if lower is None else lower.value()
        return cls(n, observed, *values, upper, lower, name)

    @property
    def rules(self) -> list[Rule]:
        return [rule for rule in (self.upper_rule, self.lower_rule) if rule is not None]
