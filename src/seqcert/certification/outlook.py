"""Context beside a bound: the stream's shape, other declarations, and other sample sizes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from seqcert.bounds.allowance import allowance
from seqcert.bounds.holdout import Limiter
from seqcert.bounds.rules import Betting, Binomial, Estimate, Tail, Uniform
from seqcert.bounds.spectrum import FEWEST_ROWS, Stream
from seqcert.certificate import Plan
from seqcert.certification.contradictions import Rows
from seqcert.dependence import Dependence, Mixing
from seqcert.errors import NotApplicable
from seqcert.inequalities import beta_quantile, least_integer
from seqcert.markov import declared

_FOUR_IN_FIVE = 0.8416  # the normal quantile
_MOST_ROWS = 10**13


def error_over_time(stream: Stream) -> tuple[float, ...]:
    parts = np.array_split(stream.losses, max(1, min(200, len(stream) // 20)))
    return tuple(round(float(part.mean()), 6) for part in parts)


def autocorrelation(stream: Stream) -> tuple[float, ...]:
    """At lags 1, 2, ..., from the start of the stream."""
    centred = stream.losses[: 1 << 16].astype(np.float64)
    if centred.min() == centred.max():
        return ()
    centred -= centred.mean()
    sums = np.fft.irfft(np.abs(np.fft.rfft(centred, 1 << (2 * len(centred)).bit_length())) ** 2)
    return tuple(np.round(sums[1 : min(200, len(centred) // 4) + 1] / sums[0], 4).tolist())


@dataclass(frozen=True, eq=False)
class MixingTimes:
    """What the same request would give with a mixing time in place of its own declaration.

    Its windows, its start and the `share` of the failure probability for an upper limit stay.
    """

    rows: Rows
    dependence: Dependence | None
    failure_probability: float
    share: float = 1.0

    def _declared(self, steps: int) -> Mixing[None]:
        if not isinstance(self.dependence, Mixing):
            return declared(mixing_time=steps)
        given = self.dependence.profile
        points = declared(mixing_time=steps, stationary=given.stationary)
        return replace(points, profile=given.with_points(points.profile))

    def bound(self, steps: int) -> float:
        mixing, stream = self._declared(steps), self.rows.errors
        try:
            given = allowance(mixing, len(stream), self.failure_probability)
        except NotApplicable:
            return 1.0
        return Limiter(mixing, given).upper(stream, self.share).value()

    def table(self) -> tuple[tuple[int, float], ...]:
        rows = len(self.rows.errors)
        times = [t for power in range(9) for t in (10**power, 3 * 10**power) if 10 * t <= rows]
        times = times if len(times) <= 8 else times[::2][:8]
        return tuple((steps, self.bound(steps)) for steps in times)

    def least(self) -> int:
        """The shortest that the rows do not contradict."""
        most = len(self.rows.errors)
        return (
            least_integer(lambda t: not self.rows.rule_out(self._declared(t).profile), most) or most
        )

    def slowest(self, max_risk: float) -> int | None:
        too_slow = least_integer(lambda t: self.bound(t) > max_risk, len(self.rows.errors) + 1)
        return too_slow - 1 if too_slow and too_slow > 1 else None


def rescaled(rule: Tail, factor: float, shift: float = 0.0) -> float:
    """The bound from `factor` times the data, with the mean moved by `shift` and all else kept."""
    mean = min(1.0, rule.mean + shift)
    if isinstance(rule, Binomial):
        trials = rule.trials * factor
        return beta_quantile(mean * trials + 1, (1 - mean) * trials, rule.failure_probability)
    if isinstance(rule, Betting):
        repeats = tuple(count * factor for count in rule.repeats)
        return min(1.0, rule.model_copy(update={"repeats": repeats}).value() + shift)
    if isinstance(rule, Estimate):
        return rule.model_copy(
            update={"mean": mean, "rows": max(1, int(rule.rows * factor))}
        ).value()
    if isinstance(rule, Uniform):
        terms = {
            "complexity": rule.complexity / math.sqrt(factor),
            "variance": rule.variance / factor,
        }
        return rule.model_copy(update={"mean": mean, **terms}).value()
    return rule.model_copy(update={"mean": mean, "count": int(rule.count * factor)}).value()


def by_sample_size(rule: Tail, rows: int) -> tuple[tuple[int, float], ...]:
    factors = [2.0**power for power in range(-3, 7) if rows * 2.0**power >= 1]
    return tuple((int(rows * factor), rescaled(rule, factor)) for factor in factors)


def plan(
    rule: Tail, stream: Stream, max_risk: float, slowest_mixing_time: int | None = None
) -> Plan:
    have, variance = len(stream), stream.variance
    if isinstance(rule, Betting):
        have = round(sum(rule.repeats))
        variance = float(np.average(np.subtract(rule.means, rule.mean) ** 2, weights=rule.repeats))
    elif not isinstance(rule, Binomial) and have >= FEWEST_ROWS:
        variance = max(variance, stream.power())

    def needed(luck: float) -> int | None:
        def enough(size: int) -> bool:
            # The fresh error differs from this one by the noise of both samples.
            shift = luck * math.sqrt(variance / size + variance / have)
            return rescaled(rule, size / have, shift) <= max_risk

        return least_integer(enough, _MOST_ROWS, have) if rule.mean < max_risk else None

    return Plan(
        max_risk=max_risk,
        unit="groups" if isinstance(rule, Betting) else "rows",
        have=have,
        even_odds=needed(0),
        likely=needed(_FOUR_IN_FIVE),
        slowest_mixing_time=slowest_mixing_time,
    )
