"""How much dependence is left at each lag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from seqcert._core.arrays import Array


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

    def paths(self) -> list[Array]:
        """The trajectories that it was fitted to, as codes."""
        return []

    def allows_windows(self, steps: int) -> bool | None:
        """Whether rows may be windows of that many lines, one line apart. None if it is silent."""
        return None


class Memoryless(Profile):
    def operator_norm(self, lag: int) -> float:
        return 0.0

    beta = dbar = operator_norm

    def allows_windows(self, steps: int) -> bool:
        return False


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

    def paths(self) -> list[Array]:
        return self.points.paths()

    def allows_windows(self, steps: int) -> bool:
        rest = steps - self.width + 1
        return self.stride == 1 and (rest <= 1 or bool(self.points.allows_windows(rest)))
