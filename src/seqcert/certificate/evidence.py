"""What a certificate records so that it can be computed again from its inputs."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from seqcert._core.files import Json, Record
from seqcert._core.labels import Spelling
from seqcert._core.reading import Columns, ModelOptions
from seqcert.dependence.spec import DependenceSpec

Side = Literal["upper", "lower", "two-sided"]
Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]


class DependenceRecord(Record):
    """The kind of dependence, and whatever else its design records."""

    model_config = ConfigDict(extra="allow")

    kind: str

    @classmethod
    def of(cls, kind: str, **details: object) -> "DependenceRecord":
        return cls.model_validate({"kind": kind, **details})


class _Evidence(Record):
    dependence: DependenceRecord
    candidates: Count
    contradicted_by: tuple[str, ...] | None = None  # version 1 did not record it


class HoldoutEvidence(_Evidence):
    side: Side
    spelling: Spelling
    from_predictions: bool | None = None  # version 1 did not record it
    metric_parameters: dict[str, float] = {}
    ignore: tuple[str, ...] = ()  # the true labels of rows that are not counted
    uncounted: Natural = 0  # how many of those kept their place
    seed: Natural | None = None  # if a model was run


class TrainingEvidence(_Evidence):
    share: Annotated[float, Field(gt=0, le=1)]  # of each method
    own_layouts: bool = False  # each of several methods paid for its layout out of its share
    draws: Count
    seed: Natural
    method: Json  # what the search found, of the method's `evidence_type`


Evidence = HoldoutEvidence | TrainingEvidence


class Options(Record):
    """How the inputs were read and declared."""

    model: ModelOptions | None = None
    columns: Columns | None = None  # None if the data came as arrays
    time: str | None = None  # for arrays, the name of the times that sorted them
    dependence: DependenceSpec | None = None  # None if plain values cannot say it
