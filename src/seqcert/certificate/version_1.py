"""Format version 1, exactly as the first release wrote it. Never change these fields.

A digest covers the JSON as it was written, so this stays untyped where that release left it so.
"""

from dataclasses import replace
from typing import Any, Literal

from seqcert._core.files import Record
from seqcert._core.notices import Assumption, Notice
from seqcert.certificate.claims import Wording
from seqcert.certificate.evidence import Options
from seqcert.published.value import PublishedValue

SATURATION_ESTIMAND = "the share of sequences with an unsaturated value"
ERROR = Wording(label="Observed error", noun="error", plural="errors")
_LOSS = Wording(label="Observed loss", noun="loss", plural="losses")
_UNSATURATED = Wording(
    label="Unsaturated",
    noun="share of unsaturated sequences",
    plural="unsaturated sequences",
    unit="sequences",
)


class Statement(Record):
    """A further claim beside the main one: about one class, or a difference between models."""

    name: str
    n: int
    empirical: float
    bound: float
    terms: dict[str, Any] = {}
    lower: float | None = None
    lower_terms: dict[str, Any] = {}


class Plan(Record):
    """What it would take to reach a target, if the stream goes on as it was. No guarantee."""

    max_risk: float
    unit: Literal["rows", "groups"]
    have: int
    even_odds: int | None
    likely: int | None
    slowest_mixing_time: int | None


class DiagnosticsVersion1(Record):
    """Context for the reader. Nothing here is certified."""

    effective_sample_size: float | None = None
    independent_rows_bound: float | None = None
    error_over_time: tuple[float, ...] = ()
    autocorrelation: tuple[float, ...] = ()
    by_mixing_time: tuple[tuple[int, float], ...] = ()
    by_sample_size: tuple[tuple[int, float], ...] = ()
    methods: dict[str, float | None] = {}  # each at its share; None if it gave no bound
    hidden_values: tuple[int, ...] = ()  # a histogram over [-1, 1]
    plan: Plan | None = None


class Version1(Record):
    format_version: int
    bound: float
    empirical: float
    confidence: float
    n: int
    method: str
    basis: Literal["proved", "estimate"]
    predictor: Literal["fixed", "randomised"]
    data: Literal["holdout", "training"]
    estimand: str
    assumptions: tuple[Assumption, ...]
    warnings: tuple[Notice, ...]
    terms: dict[str, Any]
    budget: dict[str, float]
    hashes: dict[str, str]
    lower: float | None = None
    lower_terms: dict[str, Any] = {}
    per_class: tuple[Statement, ...] = ()
    against: Statement | None = None
    published: tuple[PublishedValue, ...] = ()
    evidence: dict[str, Any] = {}
    options: dict[str, Any] = {}
    diagnostics: DiagnosticsVersion1 = DiagnosticsVersion1()
    digest: str = ""


def metric_of(estimand: str) -> tuple[str, Wording]:
    """Only the estimand's words tell which metric it was."""
    if estimand == SATURATION_ESTIMAND:
        return "unsaturated", _UNSATURATED
    return ("loss", _LOSS) if "loss" in estimand.split() else ("error", ERROR)


def migrated_options(options: Options) -> Options:
    """The window of the declaration was always the one that the data were read with."""
    if options.columns is None or options.dependence is None:
        return options
    columns = replace(options.columns, window=options.dependence.window)
    return options.model_copy(update={"columns": columns})
