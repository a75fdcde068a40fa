"""The inputs behind the certificates in formats/version_1, which the first release issued."""

import numpy as np

import seqcert as sc
from seqcert import markov
from seqcert._core.labels import Labels
from seqcert.nets.architecture import Architecture, Recurrent
from seqcert.nets.net import Net
from seqcert.nets.randomised import Prior, RandomisedNet
from seqcert.nets.sequences import Sequences

STICKY = [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.2, 0.1, 0.7]]
SIGN = Net({"fc.weight": np.ones((1, 1), "f4")}, Architecture())


def scattered(rows, share, key):
    """Independent-looking flags that no change of NumPy's generators can move."""
    return np.random.RandomState(key).random_sample(rows) < share


def held_out(dependence, rows=3000, **more):
    return {"losses": scattered(rows, 0.1, 0), "dependence": dependence, **more}


def trained(dependence, model=SIGN, rows=3000):
    x = np.where(scattered(rows, 0.5, 1), 1.0, -1.0)[:, None]
    y = (x[:, 0] > 0) ^ scattered(rows, 0.1, 0)
    return {"model": model, "x": x, "y": y.astype(int), "dependence": dependence}


def with_prior(dependence, seen):
    inputs = trained(dependence)
    data = SIGN.sample(Sequences.of(inputs["x"], inputs["y"])).fingerprint()
    prior = Prior(SIGN.weights, {"fc.weight": 0.25}, seen, data)
    spread = {"fc.weight": np.full((1, 1), 0.25, "f4")}
    return {**inputs, "model": RandomisedNet(SIGN, spread, prior)}


def overflowing_lstm():
    """Its forget gate is 4 until the last step, where 0 times an infinite memory is NaN."""
    weights = {
        "rnn.weight_ih_l0": [[0], [5], [0], [0]],
        "rnn.weight_hh_l0": np.zeros((4, 1)),
        "rnn.bias_ih_l0": [1, -1, 1, 1],
        "fc.weight": [[0], [0.1]],
        "fc.bias": [0, 1],
    }
    spec = Architecture(recurrent=(Recurrent(cell="lstm", gate="relu"),))
    net = Net({name: np.array(values, "f4") for name, values in weights.items()}, spec)
    x = np.ones((600, 81, 1), "f4")
    x[:, -1] = 0
    return {"model": net, "x": x, "y": np.ones(600, int), "dependence": sc.Independent()}


def emptied_groups():
    """Ten groups with rows, among 3,000 names."""
    return sc.Groups(Labels(tuple(map(str, range(3000))), np.arange(3000) // 300 * 300 + 299))


ROWS = np.arange(3000)
SOUND = {
    "mixing_time": lambda: held_out(
        markov.declared(mixing_time=3),
        y_true=scattered(3000, 0.4, 2),
        against=scattered(3000, 0.2, 3),
    ),
    "any_start": lambda: held_out(markov.declared(mixing_time=3, stationary=False).windowed(4)),
    "kernel": lambda: held_out(markov.from_kernel(STICKY, stationary=False)),
    "fitted": lambda: held_out(markov.from_trajectory(scattered(3000, 0.1, 0), order=2)),
    "arma": lambda: held_out(markov.from_arma([0.5], [0.4])),
    "beta": lambda: held_out(markov.declared(beta={20: 1e-6})),
    "many_groups": lambda: held_out(sc.Groups(ROWS)),
    "large_group": lambda: held_out(sc.Groups(np.minimum(ROWS // 10, 250), weighting="size")),
    "slow_labels": lambda: held_out(markov.declared(mixing_time=1), y_true=ROWS // 199 % 2),
    "sorted_labels": lambda: held_out(sc.Independent(), y_true=ROWS // 1000),
    "unrounded_gap": lambda: held_out(markov.declared(gap=1 / 71, least_mass=1 / 71)),
    "few_sorted_rows": lambda: {**trained(sc.Independent(), rows=50), "y": ROWS[:50] // 25},
    "code_under_mixing": lambda: trained(markov.declared(gap=0.5)),
    "prior_on_groups": lambda: with_prior(sc.Groups(ROWS // 10), ROWS // 10 % 2 == 0),
}
# What the check must give as its reason.
FALSE = {
    "beta_any_start": (
        lambda: held_out(markov.declared(beta={20: 1e-6}, stationary=False)),
        "(start)",
    ),
    "given_start": (lambda: held_out(markov.from_kernel(STICKY, start=0)), "(start)"),
    "start_variance": (lambda: held_out(markov.from_arma([0.5], start_variance=2)), "(start)"),
    "common_roots": (lambda: held_out(markov.from_arma([0.999], [-0.999 + 1e-8])), "inputs give"),
    "phantom_groups": (lambda: trained(emptied_groups()), "inputs give"),
    "prior_on_rows": (
        lambda: with_prior(sc.Groups(ROWS // 3), scattered(3000, 0.3, 4)),
        "part of a group",
    ),
    "overflow": (overflowing_lstm, "below the observed"),
}
