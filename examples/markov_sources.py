"""A feed-forward net certified from its own training stream, for four kinds of source.

Each net predicts something about the next point from the last three. The true risk is measured
on a long fresh stream.
"""

import numpy as np

import seqcert as sc
from seqcert import markov

from common import arguments

LAGS = 3
chance_of_one = np.fromfunction(lambda a, b, c: 0.1 + 0.7 * a + 0.05 * b + 0.05 * c, (2, 2, 2))
SOURCES = {
    "hidden Markov": markov.from_hidden_markov(
        [[0.95, 0.05], [0.05, 0.95]], [[0.9, 0.1], [0.1, 0.9]]
    ),
    "order 3": markov.from_higher_order(np.stack([1 - chance_of_one, chance_of_one], axis=-1)),
    "ARMA(1, 1)": markov.from_arma([0.8], [0.4]),
    "switching mixture": markov.switching_sources(
        [[0.95, 0.05], [0.05, 0.95]], markov.from_arma([0.9]), markov.from_arma([0.6], [0.3])
    ),
}


def task(source, steps, seed):
    windows = np.lib.stride_tricks.sliding_window_view(source.simulate(steps, seed=seed), LAGS + 1)
    return windows[:, :LAGS].astype(np.float32), (windows[:, LAGS] > 0).astype(int)


options = arguments(__doc__)
steps, effort = (20_000, 0.05) if options.quick else (200_000, 0.5)
print(f"{'source':<20}{'true risk':>10}{'bound':>9}")
for name, source in SOURCES.items():
    trained = sc.train.fit(
        *task(source, steps, seed=0),
        recipe="stochastic",
        model="mlp",
        dependence=source.windowed(LAGS + 1),
        effort=effort,
    )
    x, y = task(source, 5 * steps, seed=1)
    risk = np.mean(trained.model.predict(x) != y)
    print(f"{name:<20}{risk:>10.2%}{trained.certificate.bound:>9.2%}")
