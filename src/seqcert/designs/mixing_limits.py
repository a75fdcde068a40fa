"""Limits on the mean of held-out values of a mixing stream."""

from seqcert.dependence.profiles import Profile
from seqcert.dependence.stream import Stream
from seqcert.designs.mixing_costs import spectral_lags
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.layout import Layout
from seqcert.inequalities.limiter import Limiter
from seqcert.inequalities.rules import Chernoff, Dobrushin


class SpectralLimiter(Limiter):
    """From operator norms, on the rows after the first `skipped`."""

    def __init__(self, profile: Profile, skipped: int) -> None:
        super().__init__()
        self.profile, self.skipped = profile, skipped

    def method(self, values: Stream) -> str:
        return "markov"

    def upper(self, values: Stream, budget: Budget) -> Chernoff | Dobrushin:
        """The best lag and rule. Their failures are nested half-lines, so choosing is free."""
        best = self._best(values, budget)
        budget.spend()
        return best

    def _best(self, values: Stream, budget: Budget) -> Chernoff | Dobrushin:
        profile, rows, skipped = self.profile, len(values), self.skipped
        mean = (Stream(values.losses[skipped:]) if skipped else values).mean

        def by_norm(lag: int, norm: float) -> Chernoff:
            layout = Layout.strands(rows, skipped, lag, operator_norm=norm)
            return layout.rule(mean, {}, budget.separate())

        def by_dbar(lag: int, dbar: float) -> Dobrushin:
            return Dobrushin(
                mean=mean,
                count=Layout.strands(rows, skipped, lag).count,
                lag=lag,
                skipped=skipped,
                dbar=dbar,
                failure_probability=budget.separate().spend(),
            )

        if cases := profile.cases():
            return max((by_norm(*case) for case in cases), key=Chernoff.value)
        if (signed := profile.signed_norm()) is not None:
            return by_norm(1, signed)
        options: list[Chernoff | Dobrushin] = [by_norm(1, 1.0)]
        for lag, norm in spectral_lags(profile, rows - skipped):
            options.append(by_norm(lag, norm))
            if 0 < (dbar := profile.dbar(lag)) < 1:
                options.append(by_dbar(lag, dbar))
        return min(options, key=lambda rule: rule.value())


class CouplingLimiter(Limiter):
    """Only beta is known: each row is coupled to an independent copy, at a cost in probability."""

    def __init__(self, profile: Profile, follows_rows: bool = False) -> None:
        """`follows_rows` if the values depend on rows just before the first."""
        super().__init__()
        self.profile, self.skips = profile, follows_rows or not profile.stationary

    def method(self, values: Stream) -> str:
        return "coupling"

    def _couplings(self, rows: int, left: float) -> dict[int, float]:
        """By lag, the chance that a row differs from its copy, where that can be paid."""
        costs = {}
        for lag in self.profile.lags(rows - 1):
            if (cost := (rows - lag) * self.profile.beta(lag)) < left:
                costs[lag] = cost
                if cost < left / 1000:
                    break
        return costs

    def upper(self, values: Stream, budget: Budget) -> Chernoff:
        rows, costs = len(values), self._couplings(len(values), budget.left)
        # From another start the first rows are not coupled. All lags drop the same ones, so that
        # they bound one mean and choosing among them stays free.
        skipped = 0
        if self.skips and costs:
            skipped = rows // 10 if self.profile.fits else max(costs)
            costs = {lag: cost for lag, cost in costs.items() if lag <= skipped}
        mean = Stream(values.losses[skipped:]).mean

        def rule(lag: int | None, budget: Budget) -> Chernoff:
            budget.take(0.0 if lag is None else costs[lag], "coupling")
            if lag is None:  # no lag serves, so no row counts
                return Layout.strands(0).rule(values.mean, {}, budget)
            return Layout.strands(rows, skipped, lag).rule(mean, {}, budget)

        return rule(
            min([None, *costs], key=lambda lag: rule(lag, budget.separate()).value()), budget
        )
