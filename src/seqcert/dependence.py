"""How rows depend on each other: not at all, within groups, or less and less with distance."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from seqcert.arrays import Array, Fingerprint
from seqcert.certificate import Assumption, Notice
from seqcert.errors import InputError, NotApplicable, check_choice, check_count
from seqcert.labels import Labels

Source = TypeVar("Source", covariant=True)


class Profile:
    """Upper bounds on the dependence left after `lag` steps. One is always true."""

    @property
    def stationary(self) -> bool:
        return True

    @property
    def fits(self) -> int:
        """How many parts were fitted to data, and so hold only with some probability."""
        return 0

    def at(self, failure_probability: float) -> "Profile":
        """The profile when each fitted part may fail with that probability."""
        return self

    def operator_norm(self, lag: int) -> float:
        """lambda: the largest correlation between functions of states `lag` apart."""
        return 1.0

    def beta(self, lag: int) -> float:
        """The mean total variation between a state's law given the past, and stationarity."""
        return 1.0

    def dbar(self, lag: int) -> float:
        """The largest total variation between the laws reached from two starts."""
        return 1.0

    def start_distance(self, steps: int) -> float:
        """The total variation from stationarity after dropping `steps` rows."""
        return 0.0 if self.stationary else self.beta(steps) if steps else 1.0

    def lags(self, most: int) -> Sequence[int]:
        """The lags worth trying, ascending. They must not depend on data."""
        sparse = (round(2 ** (i / 4)) for i in range(21, 4 * most.bit_length() + 1))
        return [lag for lag in (*range(1, 33), *sparse) if lag <= most]

    def signed_norm(self) -> float | None:
        """For a reversible chain, its second eigenvalue with its sign, floored at 0."""
        return None

    def cases(self) -> Sequence[tuple[int, float]]:
        """(lag, operator norm) pairs of which one, unknown, holds. Usually there are none."""
        return ()

    def with_points(self, points: "Profile") -> "Profile":
        """The same windows, if there are any, over another process."""
        return points

    def is_chain_of(self, values: Array) -> bool:
        """Whether it was fitted to a sequence whose states give exactly these values."""
        return False


class Memoryless(Profile):
    def operator_norm(self, lag: int) -> float:
        return 0.0

    beta = dbar = operator_norm


@dataclass(frozen=True)
class Windowed(Profile):
    """Windows `lag` apart are as far from each other as their nearest points."""

    points: Profile
    width: int
    stride: int

    @property
    def stationary(self) -> bool:
        return self.points.stationary

    @property
    def fits(self) -> int:
        return self.points.fits

    def at(self, failure_probability: float) -> Profile:
        return replace(self, points=self.points.at(failure_probability))

    def _distance(self, lag: int) -> int:
        return lag * self.stride - self.width + 1

    def _lag(self, distance: int) -> int:
        return -(-(distance + self.width - 1) // self.stride)

    def operator_norm(self, lag: int) -> float:
        return self.points.operator_norm(gap) if (gap := self._distance(lag)) > 0 else 1.0

    def beta(self, lag: int) -> float:
        return self.points.beta(gap) if (gap := self._distance(lag)) > 0 else 1.0

    def dbar(self, lag: int) -> float:
        return self.points.dbar(gap) if (gap := self._distance(lag)) > 0 else 1.0

    def start_distance(self, steps: int) -> float:
        return self.points.start_distance(steps * self.stride)

    def lags(self, most: int) -> Sequence[int]:
        return sorted({self._lag(gap) for gap in self.points.lags(max(0, self._distance(most)))})

    def cases(self) -> Sequence[tuple[int, float]]:
        return [(self._lag(gap), norm) for gap, norm in self.points.cases()]

    def with_points(self, points: Profile) -> Profile:
        return replace(self, points=self.points.with_points(points))


@dataclass(frozen=True, eq=False)
class Mixing(Generic[Source]):
    """Each row is a function of a process that forgets its past, and of fresh noise.

    Build one with `seqcert.markov`. `source` is the process itself, where it is known: for a
    kernel, the chain with its stationary law, gaps and mixing time.
    """

    profile: Profile = field(repr=False)
    source: Source = field(repr=False)
    assumptions: tuple[Assumption, ...]
    warnings: tuple[Notice, ...] = ()
    estimated: bool = False  # its parameters are point estimates, so no bound is proved
    record: Mapping[str, Any] = field(default_factory=dict, repr=False)  # its parameters, as JSON

    def windowed(self, width: int, stride: int = 1) -> "Mixing[Source]":
        """The dependence of rows that each read `width` points, label included, `stride` apart."""
        width, stride = check_count("The window", width), check_count("The stride", stride)
        if width == stride == 1:
            return self
        spans = Assumption(
            code="window",
            statement=f"Each row, label included, reads at most {width} consecutive steps, and "
            f"rows start {stride} apart. No model state is carried between rows. The dependence "
            "that is declared is that of the steps.",
            status="declared",
        )
        return replace(
            self,
            profile=Windowed(self.profile, width, stride),
            assumptions=(*self.assumptions, spans),
            record={"window": width, "stride": stride, "points": dict(self.record)},
        )

    def operator_norm(self, lag: int = 1) -> float:
        """An upper bound on lambda at that lag (for a fitted chain, with 95% confidence)."""
        return self._nominal().operator_norm(check_count("The lag", lag))

    def beta(self, lag: int) -> float:
        """An upper bound on beta at that lag (for a fitted chain, with 95% confidence)."""
        return self._nominal().beta(check_count("The lag", lag))

    def _nominal(self) -> Profile:
        return self.profile.at(0.05 / max(1, self.profile.fits))

    def simulate(self, steps: int, *, seed: int | np.random.Generator = 0) -> Array:
        """A trajectory of the source: its points, also when the rows are windows of them."""
        simulate = getattr(self.source, "simulate", None)
        if simulate is None:
            raise NotApplicable("A declaration names no process, so it cannot be simulated.")
        return simulate(check_count("steps", steps), np.random.default_rng(seed))


@dataclass(frozen=True)
class Independent:
    """The rows are independent draws from one distribution."""

    warnings = ()
    estimated = False

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        statement = "The rows are independent draws from the distribution the model will meet."
        return (Assumption(code="dependence", statement=statement, status="declared"),)

    def windowed(self, width: int, stride: int = 1) -> Mixing[None]:
        """Overlapping windows of independent points, which are not themselves independent."""
        statement = "The points under the windows are independent draws from one distribution."
        points = Assumption(code="dependence", statement=statement, status="declared")
        return Mixing(Memoryless(), None, (points,)).windowed(width, stride)


class Groups:
    """Rows of different groups are independent; within a group anything goes.

    `weighting="equal"` bounds the mean of the groups' expected errors. `"size"` weights each
    group by its rows, whose number must be fixed in advance, or be at most `size_cap` if random.
    """

    warnings = ()
    estimated = False
    tuned_bets = True  # to the number and the sizes of the groups

    def __init__(
        self,
        ids: Any,
        *,
        weighting: Literal["equal", "size"] = "equal",
        size_cap: int | None = None,
    ) -> None:
        check_choice("weighting", weighting, ("equal", "size"))
        self.codes = Labels.of(ids, "The group column").merged().present().codes
        self.sizes = np.bincount(self.codes)
        self.weighting = weighting
        self.size_cap = None if size_cap is None else check_count("size_cap", size_cap)
        if self.size_cap is not None and self.size_cap < self.sizes.max():
            raise InputError(
                f"A group has {self.sizes.max():,} rows, above the declared cap of {size_cap:,}. "
                "Raise the cap."
            )

    def __repr__(self) -> str:
        return f"<Groups: {len(self.sizes)} groups, {self.weighting} weights>"

    @property
    def largest(self) -> int:
        return self.size_cap or int(self.sizes.max())

    @cached_property
    def first_rows(self) -> Array:
        return np.unique(self.codes, return_index=True)[1]

    def fingerprint(self) -> str:
        """Of which rows belong together, whatever the groups are called."""
        return str(Fingerprint().add(self.first_rows[self.codes]))

    def with_plain_bets(self) -> "Groups":
        """As certificates of format version 1 were made, to recompute one."""
        plain = copy.copy(self)
        plain.tuned_bets = False
        return plain

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        statement = (
            f"The {len(self.sizes):,} groups are independent, like those the model will meet, "
            "and their number was fixed in advance. Rows within a group may depend in any way."
        )
        return (Assumption(code="dependence", statement=statement, status="declared"),)

    def totals(self, values: Array) -> Array:
        if len(values) != len(self.codes):
            raise InputError(
                f"There are {len(values):,} rows but {len(self.codes):,} group ids. "
                "Give one id for each row."
            )
        return np.bincount(self.codes, values, len(self.sizes))


Dependence = Independent | Groups | Mixing[Any]


def check_dependence(dependence: object) -> Dependence:
    if not isinstance(dependence, Independent | Groups | Mixing):
        raise InputError(
            "Say how the rows depend on each other: Independent(), Groups(ids) or a Mixing from "
            "seqcert.markov; on the command line --iid, --groups, --gap, --mixing-time, --kernel "
            "or --markov-order. Independence is never assumed for you."
        )
    return dependence
