"""The certificate and its file format."""

import hashlib
import html
import json
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import model_validator

from seqcert.certificate.text import describe, printable
from seqcert.files import PathLike, Record, existing, parse_record, write_atomically

FORMAT_VERSION = 2


class Notice(Record):
    """A warning: a stable code for programs, and a message for people."""

    code: str
    message: str

    @classmethod
    def unused(cls, argument: str, reason: str) -> "Notice":
        return cls(code="argument_unused", message=f"{argument} has no effect here: {reason}.")

    def __str__(self) -> str:
        return printable(f"{self.message} [{self.code}]")


class Assumption(Record):
    """Something that must be true for the bound to hold.

    `declared` comes from the user; `contradicted` was declared but failed a test on the data;
    `assumed` cannot be seen from the input.
    """

    code: str
    statement: str
    status: Literal["declared", "contradicted", "assumed"] = "assumed"


class PublishedValue(Record):
    """A formula evaluated as a paper printed it. For comparison only: never a certificate."""

    name: str
    value: float | None  # None where the formula is infinite
    errata: tuple[str, ...]
    terms: dict[str, float] = {}

    def __str__(self) -> str:
        value = "infinite" if self.value is None else f"{self.value:.6g}"
        return f"{self.name}: {value} (as published, NOT a certificate; {', '.join(self.errata)})"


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


class Diagnostics(Record):
    """Context for the reader. Nothing here is certified."""

    effective_sample_size: float | None = None
    independent_rows_bound: float | None = None
    error_over_time: tuple[float, ...] = ()
    autocorrelation: tuple[float, ...] = ()
    by_mixing_time: tuple[tuple[int, float], ...] = ()
    least_mixing_time: int = 1  # the data contradict any that is shorter
    by_sample_size: tuple[tuple[int, float], ...] = ()
    methods: dict[str, float | None] = {}  # each at its share; None if it gave no bound
    hidden_values: tuple[int, ...] = ()  # a histogram over [-1, 1]
    plan: Plan | None = None


class Certificate(Record):
    """With probability `confidence`, the `estimand` is at most `bound` (and at least `lower`).

    `basis` says whether that is a theorem, given the `assumptions`, or an estimate. If the data
    speak against one of those, it is `contradicted` and must not be signed. `terms` is enough to
    recompute the bound, `evidence` to recompute the terms from the model and the data, and
    `budget` shows where the failure probability went.
    """

    format_version: int
    bound: float
    empirical: float
    confidence: float
    n: int
    method: str
    basis: Literal["proved", "estimate"]
    contradicted: bool = False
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
    options: dict[str, Any] = {}  # how the command line read its files
    diagnostics: Diagnostics = Diagnostics()
    digest: str = ""

    @model_validator(mode="after")
    def _derive_for_version_1(self) -> "Certificate":
        if self.format_version == 1:
            object.__setattr__(self, "contradicted", any_contradicted(self.assumptions))
        return self

    @property
    def standing(self) -> str:
        """The one word to show beside the bound."""
        return "contradicted" if any_contradicted(self.assumptions) else self.basis

    @classmethod
    def issue(cls, **fields: Any) -> "Certificate":
        return cls(format_version=FORMAT_VERSION, **fields).amended()

    def amended(self, **changes: Any) -> "Certificate":
        """A copy with some fields replaced and a fresh digest."""
        changed = Certificate(**{**dict(self), **changes})
        changed = changed.model_copy(update={"contradicted": any_contradicted(changed.assumptions)})
        return changed.model_copy(update={"digest": changed.content_digest()})

    def _stored(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """The fields that a file of this version has."""
        content = self.model_dump(mode="json", exclude_defaults=exclude_defaults)
        if self.format_version == 1:
            content.pop("contradicted", None)
            content.get("diagnostics", {}).pop("least_mixing_time", None)
        return content

    def content_digest(self) -> str:
        """A checksum that shows edits. It is no signature: anyone can compute it."""
        # Leaving defaults out keeps old digests valid when a release adds an optional field.
        content = self._stored(exclude_defaults=True)
        content.pop("digest", None)
        text = json.dumps(_whole_numbers(content), sort_keys=True, separators=(",", ":"))
        return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"

    def to_json(self) -> str:
        content = self._stored()
        if not self.published:
            del content["published"]
        return json.dumps(content, indent=1, allow_nan=False) + "\n"

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.to_json())

    @classmethod
    def load(cls, path: PathLike) -> "Certificate":
        """Read a saved certificate. Use `seqcert.check` to learn whether it still holds up."""
        text = existing(path).read_bytes()
        return parse_record(cls, text, f"the certificate {path}", FORMAT_VERSION)

    def __str__(self) -> str:
        return describe(self)

    def __repr__(self) -> str:
        basis = "contradicted" if self.standing != self.basis else f"basis={self.basis}"
        return f"<Certificate bound={self.bound!r} {basis} method={self.method}>"

    def _repr_html_(self) -> str:
        claim, _, rest = describe(self).partition("\n\n")
        return f"<p><strong>{html.escape(claim)}</strong></p><pre>{html.escape(rest)}</pre>"


def any_contradicted(assumptions: Iterable[Assumption]) -> bool:
    return any(item.status == "contradicted" for item in assumptions)


def _whole_numbers(value: Any) -> Any:
    """JSON tools differ on whether they write 1.0 or 1; the digest must not."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
