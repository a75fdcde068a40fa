"""Tests of a declared dependence against the rows. Passing them proves nothing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from seqcert.arrays import CHUNK, Array
from seqcert.bounds.allowance import efficiency, fit_allowance, spectral_lags
from seqcert.bounds.spectrum import FEWEST_ROWS, SLOW, WAVES, Stream, changes
from seqcert.certificate import Assumption, Notice
from seqcert.dependence import Dependence, Groups, Mixing, Profile
from seqcert.labels import count_codes

_LEVEL = 0.001
_TESTED_CLASSES = 4
_TESTED_ROWS = 1 << 22  # of labels; enough to show a memory of 100,000 rows


@dataclass(frozen=True, eq=False)
class _Series:
    """One number for each row, and the level at which it is tested."""

    name: str
    stream: Stream
    level: float = _LEVEL
    caution: float = 1.0

    @cached_property
    def inflation(self) -> float:
        """How much more the mean must vary than that of independent rows, at the least."""
        if len(self.stream) < FEWEST_ROWS or not self.stream.variance:
            return 0.0
        powers = (
            self.stream.power(0, waves) * waves / special.chdtri(waves, self.level)
            for waves in (SLOW, WAVES)
        )
        return max(powers) / self.stream.variance / self.caution


def _memberships(codes: Array) -> Iterator[Array]:
    """Whether each row is in a common class, and in one half of the classes if there are more."""
    counts = count_codes(codes, int(codes.max()) + 1)
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    for code in ranked[: _TESTED_CLASSES if len(ranked) > 2 else len(ranked) - 1]:
        yield codes == code
    if len(ranked) > _TESTED_CLASSES:
        yield np.isin(codes, ranked[::2])


def _neighbours_agree(stream: Stream, level: float) -> bool:
    n, losses = len(stream), stream.losses
    if stream.binary:
        rare = stream if stream.mean <= 0.5 else stream.flipped()
        count = round(rare.mean * n)
        adjacent = count - rare.episodes
        return adjacent > 0 and special.bdtrc(adjacent - 1, count, (count - 1) / n) < level
    if np.ptp(losses[:CHUNK]) < 1e-12:  # rounding is no agreement
        return False
    centred = losses[:CHUNK] - stream.mean
    products = centred[1:] * centred[:-1]
    # Scaling by the products' own size keeps heavy tails from raising false alarms.
    return bool(products.sum() > -special.ndtri(level) * np.linalg.norm(products))


def _allowed_inflation(profile: Profile, stream: Stream) -> float:
    """The most that a mean can vary under this profile, over that of independent rows."""
    rows = len(stream)
    if worth := max((efficiency(*option) for option in spectral_lags(profile, rows)), default=0):
        return 1 / worth
    # Values in [0, 1] that are a lag apart have a covariance of at most its beta.
    total, last, correlation = 0.0, 1, 1.0
    for lag in profile.lags(rows - 1):
        total += (lag - last) * correlation
        last, correlation = lag, min(correlation, profile.beta(lag) / stream.variance)
    return 1 + 2 * (total + (rows - last) * correlation)


def _too_slow(series: _Series, profile: Profile) -> bool:
    return series.inflation > 1 and series.inflation > _allowed_inflation(profile, series.stream)


@dataclass(frozen=True)
class Examined:
    """A dependence's assumptions and warnings, after a look at the rows."""

    assumptions: tuple[Assumption, ...] = ()
    warnings: tuple[Notice, ...] = ()
    contradicted_by: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Rows:
    """What can be seen of the rows: their losses and, where known, their classes as codes."""

    errors: Stream
    labels: Array | None = None
    predictions: Array | None = None

    @cached_property
    def _columns(self) -> dict[str, Array]:
        columns = {"labels": self.labels, "predictions": self.predictions}
        return {name: codes for name, codes in columns.items() if codes is not None}

    def _class_series(self, rows: int) -> list[_Series]:
        streams = [
            (name, Stream(member))
            for name, codes in self._columns.items()
            for member in _memberships(codes[:rows])
        ]
        # With few runs, one long one moves the slow waves far more than a chi-square allows.
        return [
            _Series(name, stream, _LEVEL / len(streams), 1 + 4 / math.sqrt(stream.episodes))
            for name, stream in streams
        ]

    @cached_property
    def _in_time(self) -> list[_Series]:
        return [_Series("errors", self.errors), *self._class_series(_TESTED_ROWS)]

    def rule_out(self, profile: Profile) -> list[str]:
        """The columns that change more slowly than this profile allows."""
        return [series.name for series in self._in_time if _too_slow(series, profile)]

    def _against_groups(self, groups: Groups) -> Iterator[str]:
        order = np.argsort(groups.first_rows)
        for series in (_Series("errors", self.errors), *self._class_series(len(self.errors))):
            means = groups.totals(series.stream.losses) / groups.sizes
            if _neighbours_agree(Stream(means[order]), series.level):
                yield series.name

    def _against_independence(self) -> Iterator[str]:
        for series in self._in_time:
            if series.inflation > 1 or _neighbours_agree(series.stream, series.level):
                yield series.name

    def _sorted_by_class(self) -> bool:
        """Whether each class forms one block, as sorting a sample leaves it."""
        return any(
            0 < changes(codes) < np.count_nonzero(count_codes(codes, int(codes.max()) + 1))
            for codes in self._columns.values()
        )

    def examine(self, dependence: Dependence, losses_alone: bool = False) -> Examined:
        """`losses_alone` says that the claims look at nothing else of a row."""
        notices = list(dependence.warnings)
        if isinstance(dependence, Mixing):
            found = self.rule_out(_limited_profile(dependence))
            finding = "come and go more slowly than the declared mixing allows"
            # A chain that was fitted to the losses themselves says nothing of the classes.
            own = losses_alone and self.errors.variance > 0
            if found and own and dependence.profile.is_chain_of(self.errors.losses):
                found = [name for name in found if name == "errors"]
        else:
            if isinstance(dependence, Groups):
                found = list(self._against_groups(dependence))
                finding = "of neighbouring groups are alike, as those of independent ones are not"
            else:
                found = list(self._against_independence())
                finding = "cluster in time, which those of independent rows would not"
            if set(found) - {"errors"} and self._sorted_by_class():
                found = [name for name in found if name == "errors"]
                notices.append(_SORTED)
        if not (names := tuple(dict.fromkeys(found))):
            return Examined(dependence.assumptions, tuple(notices))
        message = (
            f"The {' and the '.join(names)} {finding}. The bound rests on that declaration and may "
            "be too low. Declare slower mixing or larger groups or, on held-out data, declare "
            "nothing for an estimate."
        )
        notices.append(Notice(code="dependence_contradicted", message=message))
        marked = tuple(
            item.model_copy(update={"status": "contradicted"})
            if item.code == "dependence"
            else item
            for item in dependence.assumptions
        )
        return Examined(marked, tuple(notices), names)


def _limited_profile(mixing: Mixing[object]) -> Profile:
    profile = fit_allowance(mixing, 0.05).profile
    assert profile is not None
    return profile


_SORTED = Notice(
    code="class_blocks",
    message="Each class forms one block, so the rows were sorted or depend on each other. Sorting "
    "is harmless, but dependence, or class counts fixed by design, would void the bound.",
)
