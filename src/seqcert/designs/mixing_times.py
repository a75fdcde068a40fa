"""What the same request would give with a mixing time in place of its own declaration."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from seqcert._core.errors import NotApplicable
from seqcert._core.integers import least_integer
from seqcert.designs.contradictions import Rows
from seqcert.designs.design import Design
from seqcert.designs.mixing import MixingDesign


@dataclass(frozen=True, eq=False)
class MixingTimes:
    design: Design[Any]
    bound_under: Callable[[Design[Any]], float]

    @property
    def applies(self) -> bool:
        return self.design.with_mixing_time(1) is not None

    def _declared(self, steps: int) -> MixingDesign:
        mixing = self.design.with_mixing_time(steps)
        assert mixing is not None
        return MixingDesign(mixing, self.design.rows)

    def bound(self, steps: int) -> float:
        try:
            return self.bound_under(self._declared(steps))
        except NotApplicable:
            return 1.0

    def table(self) -> tuple[tuple[int, float], ...]:
        rows = self.design.rows
        times = [t for power in range(9) for t in (10**power, 3 * 10**power) if 10 * t <= rows]
        times = times if len(times) <= 8 else times[::2][:8]
        return tuple((steps, self.bound(steps)) for steps in times)

    def least(self, rows: Rows) -> int:
        """The shortest that the rows do not contradict."""

        def fits(steps: int) -> bool:
            return not rows.rule_out(self._declared(steps).dependence.profile)

        return least_integer(fits, self.design.rows) or self.design.rows

    def slowest(self, max_risk: float) -> int | None:
        too_slow = least_integer(lambda t: self.bound(t) > max_risk, self.design.rows + 1)
        return too_slow - 1 if too_slow and too_slow > 1 else None
