import math
import warnings
from itertools import product

import numpy as np
import pytest

import seqcert as sc
from seqcert import bounds, markov
from seqcert.bounds import Complexity
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.layout import Layout

from support import IID, LaidOut, U, assert_covers, golden

CHAIN = markov.from_kernel(U)
SIGNS = np.array(list(product((-1, 1), repeat=10)))


def exact_complexity(values):
    """Of the finite class whose values on ten rows are the columns."""
    return (SIGNS @ values).max(axis=1).mean() / 10


@pytest.mark.parametrize(("theorem", "lag", "expected"), [("R", 40, 0.146103), ("M", 20, 0.138209)])
def test_golden_theorems(theorem, lag, expected):
    strands = bounds.strands(CHAIN, 10**6, theorem=theorem, lag=lag)
    assert bounds.uniform_bound(np.full(10**6, 0.09), Complexity(0.02), strands) == golden(expected)


@pytest.mark.parametrize(("dependence", "expected"), [(IID, 0.119117), (CHAIN, 0.147278)])
def test_golden_theorem_p(dependence, expected):
    assert bounds.theorem_p(np.full(10**4, 0.1), 10, dependence) == golden(expected)


def test_golden_windows():
    layout = Layout.strands(20_000, lag=25, operator_norm=CHAIN.windowed(22).operator_norm(25))
    assert layout.rule(0, {"KL": 19.7833}, Budget(0.05), posterior=True).value() == golden(
        0.0433775
    )
    # With no errors the rate is -log(1 - (1 - lambda) risk), and a code pays no 2 sqrt(m).
    plain = -math.expm1(-(19.7833 + math.log(20)) / 800) / (1 - 0.7**4)
    assert layout.rule(0, {"automaton": 19.7833}, Budget(0.05)).value() == golden(plain)
    assert LaidOut(CHAIN.windowed(22), 20_000, 0.05).rule(0, {"": 19.7833}).value() <= plain


def test_golden_complexities():
    layers = [(2, 0.5, "tanh"), (3, 0.25, "none")]
    assert bounds.network_complexity(Complexity(0.01), layers, 10**4).value == golden(0.0775)
    exact = [c * bounds.sign_function_complexity([0] * c).value for c in range(1, 6)]
    assert exact == golden([1, 1, 1.5, 1.5, 1.875])


def test_the_constants_of_the_complexities():
    def network(activation):
        return bounds.network_complexity(
            Complexity(0.01), [(2, 0, activation), (3, 0, "none")], 100
        )

    assert [network(name).value for name in ("tanh", "relu")] == golden([0.06, 0.12])
    # Against one function and its negative, a single row's supremum is always 1.
    sampled = bounds.finite_class_complexity([[1, -1]], draws=50, failure_probability=0.01)
    assert sampled.value == golden(1 + math.sqrt(2 * math.log(100) / 50))
    strands, wide = bounds.strands(IID, 10**4), np.full(10**4, 1.0)
    two, three = (bounds.margin_bound(wide, Complexity(0.01), strands, classes=k) for k in (2, 3))
    assert three - two == golden(2 * (2 * 3 - 1) * 0.01)


def test_a_memoryless_chain_agrees_with_independent_rows():
    losses, memoryless = np.full(5000, 0.2), markov.from_kernel([[0.3, 0.7]] * 2)
    assert bounds.theorem_p(losses, 3, memoryless) == golden(bounds.theorem_p(losses, 3, IID))
    assert sc.holdout(losses, dependence=memoryless).bound == golden(
        sc.holdout(losses, dependence=IID).bound
    )


@pytest.mark.parametrize("seed", range(5))
def test_complexities_are_upper_bounds_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    x, states = rng.normal(size=(10, 3)).round(1), rng.integers(3, size=10)
    stumps = np.column_stack([s * np.where(c <= t, 1, -1) for c in x.T for t in c for s in (1, -1)])
    tables = np.array(list(product((-1, 1), repeat=3))).T[states]
    assert bounds.sign_function_complexity(states).value == pytest.approx(exact_complexity(tables))
    assert bounds.massart_complexity(x).value >= exact_complexity(x)
    assert bounds.vc_complexity(3, 10).value >= exact_complexity(tables)
    assert bounds.linear_complexity(x).value >= np.linalg.norm(SIGNS @ x, axis=1).mean() / 10
    assert bounds.linear_complexity(x, norm=1).value >= exact_complexity(np.hstack([x, -x]))
    for multipliers in ("rademacher", "gaussian"):
        options = {"draws": 1000, "multipliers": multipliers, "seed": seed}
        sampled = bounds.stump_complexity(x, **options)
        assert sampled.value == pytest.approx(
            bounds.finite_class_complexity(stumps, **options).value
        )
        assert (
            exact_complexity(stumps) <= sampled.rademacher <= exact_complexity(stumps) * 1.25 + 0.07
        )


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_network_complexity_bounds_every_extreme_net(activation):
    x = np.random.default_rng(0).normal(size=(10, 2))
    function = {
        "relu": lambda a: np.maximum(a, 0),
        "tanh": np.tanh,
        "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    }[activation]
    rows = [1.5 * np.array([t, s * (1 - abs(t))]) for t in np.linspace(-1, 1, 21) for s in (1, -1)]
    nets = [
        o * function(x @ w + b) + c
        for w in rows
        for b in (-0.5, 0, 0.5)
        for o in (2, -2)
        for c in (0.3, -0.3)
    ]
    layers = [(1.5, 0.5, activation), (2, 0.3, "none")]
    bound = bounds.network_complexity(bounds.linear_complexity(x, norm=1), layers, 10).value
    assert bound / 6 < exact_complexity(np.column_stack(nets)) <= bound


def test_strands_are_interleaved():
    states = np.arange(40) % 4  # each of four strands sees one state
    assert bounds.sign_function_complexity(states, lag=4) == bounds.sign_function_complexity(
        [0] * 10
    )


X = np.random.default_rng(0).normal(size=(400, 2))
COMPLEXITIES = {
    "massart": bounds.massart_complexity,
    "finite": bounds.finite_class_complexity,
    "linear": bounds.linear_complexity,
    "stumps": bounds.stump_complexity,
    "signs": lambda x, lag: bounds.sign_function_complexity(x[:, 0] > 0, lag=lag),
    "vc": lambda x, lag: bounds.vc_complexity(2, len(x) // lag),
    "network": lambda x, lag: bounds.network_complexity(
        bounds.linear_complexity(x, norm=1, lag=lag), [(1, 1, "none")], len(x) // lag
    ),
}


@pytest.mark.parametrize("name", COMPLEXITIES)
def test_a_complexity_serves_only_its_own_layout(name):
    strands, zeros = bounds.strands(CHAIN, 400, lag=20), np.zeros(400)
    right, forgotten = (COMPLEXITIES[name](X, lag=lag) for lag in (20, 1))
    longer = COMPLEXITIES[name](np.r_[X, X], lag=20)
    for bound in (bounds.uniform_bound, bounds.margin_bound):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert bound(zeros, right, strands) >= bound(
                zeros, Complexity(right.value / 2), strands
            )
        for wrong in (
            forgotten,
            longer,
            Complexity(forgotten.value / 2),
            Complexity(2 * longer.value),
        ):
            with pytest.raises(sc.InputError, match=r"lag=strands\.lag"):
                bound(zeros, wrong, strands)


def test_a_scaled_complexity_keeps_its_multipliers_and_its_chance_of_failing():
    sampled = bounds.stump_complexity(X, multipliers="gaussian", lag=4)
    for half in (Complexity(sampled.value / 2), Complexity(0.5 * sampled.rademacher)):
        assert half.rademacher == pytest.approx(sampled.rademacher / 2)
        assert (half.failure_probability, half.lag, half.length) == (0.005, 4, 100)


def test_a_complexity_of_unknown_layout_warns_and_a_wrong_length_is_refused():
    with pytest.warns(sc.SeqcertWarning, match="20 strands of 20 rows"):
        bounds.uniform_bound(np.zeros(400), Complexity(0.1), bounds.strands(CHAIN, 400, lag=20))
    with pytest.raises(sc.InputError, match="20 rows"):
        bounds.network_complexity(bounds.linear_complexity(X, lag=20), [(1, 1, "none")], 400)


def sticky(states, stay):
    return (1 - 1 / stay) * np.eye(states) + 1 / (stay * states)


SOURCES = {
    "stationary": markov.from_kernel(sticky(30, 12)),
    "fixed start": markov.from_kernel(sticky(30, 12), start=0),
    "switching": markov.switching_sources(
        U, *(markov.from_kernel(sticky(30, stay)) for stay in (8, 12))
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_theorems_cover_a_predictor_that_overfits_the_visits(name):
    """It is right only on over-visited states, so treating the rows as independent fails."""
    mixing, rows, runs = SOURCES[name], 6000, 25
    layouts = [bounds.strands(mixing, rows, theorem=t) for t in "RM"] + [bounds.strands(IID, rows)]
    by_beta = markov.declared(beta=mixing.beta, stationary=mixing.profile.stationary)
    values, risks = [], []
    for seed in range(runs):
        path = mixing.simulate(rows, seed=seed)
        wrong = np.bincount(path, minlength=30) < rows / 30
        row = []
        for strands in layouts:
            signs = bounds.sign_function_complexity(path[strands.rows], lag=strands.lag)
            row.append(
                bounds.uniform_bound(
                    wrong[path][strands.rows], Complexity(signs.value / 2), strands
                )
            )
        row += [bounds.theorem_p(wrong[path], 30 * math.log(2), d) for d in (mixing, by_beta, IID)]
        values.append(row)
        risks.append(wrong.mean())
    r, m, naive_r, p, coupled, naive_p = (np.array(values) < np.array(risks)[:, None]).sum(axis=0)
    assert r == m == p == coupled == 0 and naive_r > 5 and naive_p > 15
    assert np.median(values, axis=0)[3] < 0.8


@pytest.mark.parametrize("classes", [2, 3])
def test_margin_bounds_cover_tables_of_scores_and_random_weights(classes):
    """The class is every table of scores in [-1, 1]; labels are noise, so the risk is known."""
    mixing, rows = markov.from_hidden_markov(sticky(4, 5), np.eye(4)), 40_000
    strands, rng, values = bounds.strands(mixing, rows), np.random.default_rng(0), []
    for _ in range(20):
        path = mixing.simulate(rows, seed=rng)[strands.rows]
        noisy = np.where(rng.random(len(path)) < 0.2, (path + 1) % classes, path % classes)
        margins = np.where(noisy == path % classes, 1.0, -1.0) * (2 if classes > 2 else 1)
        complexity = bounds.sign_function_complexity(path, lag=strands.lag)
        values.append(bounds.margin_bound(margins, complexity, strands, classes=classes))
        # Random weights that flip every score one time in four: the Gibbs risk is 0.35.
        flipped = bounds.margin_bound(
            np.outer(margins, [1, 1, 1, -1]), complexity, strands, classes=classes
        )
        assert flipped >= 0.35 and flipped == pytest.approx(values[-1] + 0.15, abs=0.01)
    assert min(values) >= 0.2 and max(values) < 0.65


def test_a_prior_from_a_prefix_needs_the_gap():
    """The prior remembers the prefix's last state, which a slow chain is still in."""
    kernel, rows = sticky(40, 50), 260
    mixing, failures, without_gap = markov.from_kernel(kernel), 0, 0
    for seed in range(100):
        path = mixing.simulate(rows + 400, seed=seed)
        losses = path != path[19]
        failures += bounds.theorem_p(losses, 0, mixing, prefix=20) < 39 / 40
        without_gap += bounds.theorem_p(losses[20:rows], 0, IID) < 39 / 40
    assert_covers(failures, 100)
    assert without_gap > 50
    assert LaidOut(mixing, 1000, 0.05, np.arange(1000) < 20).layout.skipped > 250


def test_a_fitted_chain_pays_for_choosing_the_lag():
    fitted = markov.from_trajectory(CHAIN.simulate(20_000))
    assert LaidOut(fitted, 20_000, 0.05).rule(0.1, {}).nats["choice of lag"] > 4
    assert bounds.strands(fitted, 20_000).rule(0.1, Complexity(0), 1, {}).nats["choice of lag"] > 4


def test_what_the_theorems_need():
    with pytest.raises(sc.NotApplicable, match="least_mass"):
        bounds.strands(markov.declared(gap=0.1), 1000)
    with pytest.raises(sc.NotApplicable, match="Theorem R"):
        bounds.strands(markov.from_arma([0.5]), 1000, theorem="M")
    assert bounds.strands(markov.from_arma([0.5]), 1000).theorem == "R"
