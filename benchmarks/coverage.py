"""Coverage beside the peers on the same streams, and of the further hold-out claims."""

import warnings
from functools import partial

import numpy as np
from scipy import special

import seqcert as sc
from seqcert.audit import PROCESSES

from common import header, row, run_parts

Z = special.ndtri(0.95)
# Streams of at least 100 relaxation times, with at least 4.5 bad episodes expected.
LONG_ENOUGH = {
    5000: [name for name in PROCESSES if name.split("_")[0] in ("iid", "mk10", "ar95", "order3")],
    50_000: [name for name in PROCESSES if name not in ("periodic_05", "burst_01", "heavy_05")],
}


def hac(losses):
    from statsmodels.regression.linear_model import OLS

    fit = OLS(losses.astype(float), np.ones(len(losses))).fit(
        cov_type="HAC", cov_kwds={"maxlags": None}
    )
    return losses.mean() + Z * fit.bse[0]


def bootstrap(losses):
    from arch.bootstrap import StationaryBootstrap, optimal_block_length

    if not losses.any():
        return 0.0
    values = losses.astype(float)
    block = max(1.0, optimal_block_length(values)["stationary"].iloc[0])
    return StationaryBootstrap(block, values, seed=0).conf_int(
        np.mean, 100, "percentile", tail="upper"
    )[1, 0]


def effective_size(losses):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz

    return losses.mean() + Z * losses.std() / np.sqrt(
        arviz.ess(losses.astype(float), method="mean")
    )


def cell(result):
    return "-" if result is None else f"{100 * result.coverage:.0f} / {100 * result.margin:.2f}"


def peers():
    methods = {"HAC": hac, "bootstrap": bootstrap, "ESS": effective_size}
    audit = sc.audit.run(steps=10_000, runs=150, methods=methods, seed=1)
    header("Process", "Oracle", *audit.methods)
    for name, results in audit.by_process().items():
        oracle = f"{100 * results['estimate'].oracle_margin:.2f}"
        row(name, oracle, *(cell(results.get(method)) for method in audit.methods))


def estimate():
    results = [
        (steps, result)
        for steps, names in LONG_ENOUGH.items()
        for result in sc.audit.run(names, steps=steps, runs=2000).results
        if result.method == "estimate"
    ]
    steps, worst = min(results, key=lambda pair: pair[1].coverage)
    median = np.median([result.margin / result.oracle_margin for _, result in results])
    header("Cases", "Least coverage", "Median margin over the oracle's")
    row(len(results), f"{worst.coverage:.2%} ({worst.process}, {steps:,} steps)", f"{median:.2f}")


def further_claims():
    """A four-state chain sets the class and both models' error rates."""
    rates, rival, rows, runs = (
        np.array([0.02, 0.3, 0.1, 0.6]),
        np.array([0.4, 0.05, 0.4, 0.1]),
        10_000,
        300,
    )
    mixing, rng = sc.markov.from_kernel(0.9 * np.eye(4) + 0.025), np.random.default_rng(1)

    def draw(kind, size):
        if kind == "chain":
            path = mixing.simulate(size, seed=rng)
        else:
            length = 20 if kind == "groups" else 1
            path = np.repeat(rng.integers(4, size=size // length), length)
        return path // 2, rng.random(len(path)) < rates[path], rng.random(len(path)) < rival[path]

    header(
        "Data",
        "Declared",
        "Two-sided",
        "All classes",
        "Paired",
        "Target met at even odds",
        "At 4 in 5",
    )
    for kind, name, declare in (
        ("chain", "nothing", lambda n: None),
        ("chain", "the kernel", lambda n: mixing),
        ("groups", "groups", lambda n: sc.Groups(np.arange(n) // 20)),
        ("independent", "independent", lambda n: sc.Independent()),
        ("chain", "independent (wrongly)", lambda n: sc.Independent()),
    ):
        held = []
        for _ in range(runs):
            y, ours, theirs = draw(kind, rows)
            holdout = partial(sc.holdout, ours, dependence=declare(rows))
            both = holdout(y_true=y, against=theirs, per_class=True, side="two-sided")
            first = holdout()
            target = first.empirical + 0.9 * (first.bound - first.empirical)
            plan, met = holdout(max_risk=target).diagnostics.plan, []
            for size in (plan.even_odds, plan.likely):
                size = min(size or 20 * plan.have, 20 * plan.have)  # a cap can only lower the rate
                fresh = draw(kind, size * (20 if kind == "groups" else 1))[1]
                met.append(sc.holdout(fresh, dependence=declare(len(fresh))).bound <= target)
            classes = all(
                c.lower <= risk <= c.bound
                for c, risk in zip(both.per_class, (0.16, 0.35), strict=True)
            )
            held.append(
                [
                    both.lower <= 0.255 <= both.bound,
                    classes,
                    both.against.lower <= 0.0175 <= both.against.bound,
                    *met,
                ]
            )
        row(kind, name, *(f"{share:.1%}" for share in np.mean(held, axis=0)))


if __name__ == "__main__":
    run_parts(estimate, further_claims, peers)
