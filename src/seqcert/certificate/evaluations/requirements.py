"""Requirements, and the verdicts on them. Issuing and checking both use these."""

import math
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from seqcert._core.errors import InputError

Verdict = Literal["pass", "fail", "not shown"]
EMPTY_SLICE, NO_THRESHOLD = "empty_slice", "no_threshold"
# The warnings under which we would not tell anyone to sign.
BLOCKING = {
    "dependence_contradicted": "the data contradict the declared dependence",
    "drift": "the model is getting worse",
    "row_order": "the rows look shuffled",
    EMPTY_SLICE: "no row of the slice counts towards it",
}
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_FORM = re.compile(
    r"\s*(?P<metric>[^<>=\[]+?(\[.+\])?)\s*(?P<test>[<>]=?)\s*"
    r"(?P<number>[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?)\s*(?P<percent>%?)\s*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Requirement:
    metric: str
    test: str
    value: float

    @classmethod
    def parse(cls, text: object) -> "Requirement":
        plain = str(text).replace("\u2265", ">=").replace("\u2264", "<=")
        match = _FORM.fullmatch(plain) if isinstance(text, str) and len(text) < 1000 else None
        # A comma before three digits may part thousands.
        if match is None or re.fullmatch(r"[+-]?[1-9][0-9]*,[0-9]{3}", match["number"]):
            raise InputError(
                f"Cannot read the requirement {text!r:.80}. Write a metric, one of >= > <= <, and "
                "a number, as in 'recall>=0.9'. In a shell, put it in quotes."
            )
        number = match["number"].replace(",", ".")
        value = float(Decimal(number) / 100) if match["percent"] else float(number)
        if not math.isfinite(value):
            raise InputError(f"The requirement {text!r:.80} needs a finite number.")
        return cls(match["metric"], match["test"], value)

    @property
    def is_floor(self) -> bool:
        return self.test.startswith(">")

    def met_by(self, value: float | None) -> bool:
        return value is not None and _TESTS[self.test](value, self.value)

    def verdict(
        self, observed: Iterable[float | None], limit: float | None, blocked: bool
    ) -> Verdict:
        if any(value is not None and not self.met_by(value) for value in observed):
            return "fail"
        return "pass" if self.met_by(limit) and not blocked else "not shown"

    def __str__(self) -> str:
        return f"{self.metric}{self.test}{repr(self.value).removesuffix('.0')}"
