"""Margins of the proved bounds, and how often a true declaration is called contradicted."""

import math
import warnings

import numpy as np

import seqcert as sc
from seqcert.designs.resolve import design_for
from seqcert.inequalities.budget import Budget

from common import header, row, run_parts

warnings.simplefilter("ignore", sc.SeqcertWarning)


def sticky(states, gap):
    return sc.markov.from_kernel((1 - gap) * np.eye(states) + gap / states)


def margins():
    def margin(losses, dependence):
        return f"{100 * (sc.holdout(losses, dependence=dependence).bound - losses.mean()):.2f}"

    header("Case", "Margin, points")
    losses, chain = np.arange(200_000) % 20 == 0, sticky(3, 0.1)
    for name, dependence in (
        ("mixing time 10", sc.markov.declared(mixing_time=10)),
        ("three states with gap 0.1, known", chain),
        ("the same chain, fitted", sc.markov.from_trajectory(chain.simulate(len(losses), seed=1))),
    ):
        row(f"5% error on 200,000 rows; {name}", margin(losses, dependence))
    many = sc.Groups(np.arange(10**6))
    row("20% error on a million groups of one row", margin(np.arange(10**6) % 5 == 0, many))
    ids = np.r_[np.repeat(np.arange(1000), 20), np.full(1000, 1000)]
    losses, groups = (
        np.random.default_rng(0).random(len(ids)) < 0.05,
        sc.Groups(ids, weighting="size"),
    )
    row("5% error on 1,000 groups of 20 and one of 1,000, by size", margin(losses, groups))
    budget = Budget(0.05 / 4)
    layout = design_for(sc.markov.declared(gap=0.1), 20_000).layout(budget)
    rule = layout.rule(0, {"code": 12}, budget)
    row("No error on 20,000 training rows with gap 0.1; a 12-nat code", f"{100 * rule.value():.2f}")


def bare_gap():
    """A chain on 30 points with gap 1/8, and 8% label noise."""
    header("Seed", "Bound, %")
    for seed in range(3):
        rng = np.random.default_rng(seed)
        points, path = rng.normal(size=(30, 4)), sticky(30, 1 / 8).simulate(100_000, seed=rng)
        y = (points[path, 0] * points[path, 1] > 0) ^ (rng.random(len(path)) < 0.08)
        declared = sc.markov.declared(gap=1 / 8)
        trained = sc.train.fit(
            points[path], y, recipe="stochastic", model="mlp", dependence=declared, seed=seed
        )
        row(seed, f"{100 * trained.certificate.bound:.2f}")


def false_alarms(runs=2000, rows=5000):
    """The class follows a chain; a model errs on 5% of the rows, independently."""
    header("Classes", "Declared, truly", "Contradicted, %")
    rng = np.random.default_rng(0)
    for name, law in (
        ("two, even", [0.5, 0.5]),
        ("two, one of 1%", [0.99, 0.01]),
        ("ten", [0.1] * 10),
    ):
        for declared, gap, dependence in (
            ("independent", 1, sc.Independent()),
            ("groups of 20", 1, sc.Groups(np.arange(rows) // 20)),
            ("gap 0.05", 0.05, sc.markov.declared(gap=0.05)),
        ):
            alarms = 0
            for _ in range(runs):
                lengths = rng.geometric(gap, math.ceil(2 * rows * gap))
                y = np.repeat(rng.choice(len(law), len(lengths), p=law), lengths)[:rows]
                predicted = (y + (rng.random(rows) < 0.05)) % len(law)
                result = sc.holdout(y_true=y, y_pred=predicted, dependence=dependence, side="lower")
                alarms += result.contradicted
            row(name, declared, f"{100 * alarms / runs:.2f}")


if __name__ == "__main__":
    run_parts(margins, false_alarms, bare_gap)
