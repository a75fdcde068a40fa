"""What every stored limit on a mean has."""

from typing import Annotated

from pydantic import Field

from seqcert._core.files import Record

Chance = Annotated[float, Field(gt=0, lt=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]


class TailRule(Record):
    """An upper limit on a mean, wrong with at most `failure_probability`."""

    failure_probability: Chance

    @property
    def spent(self) -> float:
        return self.failure_probability

    @property
    def proved(self) -> bool:
        return True
