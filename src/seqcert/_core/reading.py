"""How data and models were read. A certificate stores this, so that a check reads them alike."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

# What a certificate calls the states of a chain that is fitted to the rows themselves.
ONE_MODEL = "losses"
TWO_MODELS = "both models' losses"
DISTINCT_ROWS = "distinct rows"
OWN_COLUMNS = (ONE_MODEL, TWO_MODELS, DISTINCT_ROWS)
WITH_CLASS = " with the true class"


def _split(names: object) -> object:
    return tuple(name.strip() for name in names.split(",")) if isinstance(names, str) else names


def _joined(names: tuple[str, ...]) -> str | list[str]:
    """As they are typed in the command, unless that would blur them."""
    return text if _split(text := ",".join(names)) == names else list(names)


Names = Annotated[tuple[str, ...], BeforeValidator(_split), PlainSerializer(_joined)]


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns of a file mean what."""

    # In a table of predictions
    truth: str | None = None
    pred: str | None = None
    loss: str | None = None
    against: str | None = None
    per_class: bool = False
    spelling: str | None = None
    # In a model's data
    label: str | None = None
    features: Names | None = None
    text: str | None = None
    layout: str | None = None
    window: int | None = None
    # In either
    time: str | None = None
    time_format: str | None = None
    groups: str | None = None
    state: str | None = None


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The arguments of `load`."""

    cell: str | None = None
    head_activation: str | None = None
    readout: str | None = None
    classes: Names | None = None
    symbols: Names | None = None
