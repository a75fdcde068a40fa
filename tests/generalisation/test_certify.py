import math
from dataclasses import replace

import numpy as np
import pytest

import seqcert as sc
from seqcert import markov
from seqcert.automata import sample_words, tomita
from seqcert.nets.architecture import Architecture
from seqcert.nets.lattice import STEPS, WIDTHS, Lattice
from seqcert.nets.net import Net
from seqcert.nets.randomised import Prior, RandomisedNet

from support import (
    DEMO_NET,
    IID,
    NET_A,
    NET_B,
    U,
    all_words,
    assert_covers,
    codes,
    random_net,
    shared,
)

NET = sc.load(DEMO_NET)
WORDS, LABELS = sample_words(tomita(4), 3000, 12)


def certify(net, x, y, dependence=IID, **options):
    return sc.certify(net, x, y, data="training", dependence=dependence, **options)


def test_methods_share_the_failure_probability():
    shared_out, alone = certify(NET, WORDS, LABELS), certify(NET, WORDS, LABELS, method="dfa")
    assert shared_out.method == "dfa" and alone.bound < shared_out.bound < 0.01
    assert shared_out.budget == pytest.approx(
        dict.fromkeys(["lattice", "counting", "dfa", "cell"], 0.0125)
    )
    assert certify(NET, WORDS, LABELS, method="dfa", candidates=4).bound == pytest.approx(
        shared_out.bound
    )


def test_golden_counting_bound():
    from seqcert.inequalities.tails import kl

    bound = certify(NET, WORDS, LABELS, method="counting").bound
    assert 3000 * kl(0, bound) == pytest.approx(32 * NET.size * math.log(2) + math.log(20))
    wide = replace(NET, weights={k: w.astype(float) for k, w in NET.weights.items()})
    assert certify(wide, WORDS, LABELS, method="counting").terms["nats"][
        "weights"
    ] == pytest.approx(64 * NET.size * math.log(2))


def test_training_data_need_a_declaration_and_holdout_does_not():
    with pytest.raises(sc.InputError, match="never assumed"):
        certify(NET, WORDS, LABELS, None)
    held_out = sc.certify(NET, WORDS, LABELS, data="holdout", dependence=IID)
    assert held_out.bound == sc.holdout(np.zeros(3000), dependence=IID).bound
    assert sc.certify(NET, WORDS, LABELS, data="holdout").basis == "estimate"


def test_the_automaton_counts_what_it_does_not_cover_as_errors():
    x, lengths = np.eye(2)[WORDS], np.where(np.arange(3000) < 30, 0, 12)
    x[100:160, 3] *= 0.999
    assert certify(NET, x, LABELS, lengths=lengths, method="dfa").terms["mean"] == pytest.approx(
        0.03
    )


def test_a_lattice_claim_is_checked():
    lattice = Lattice(steps=dict.fromkeys(NET.weights, 20))
    with pytest.raises(sc.NotApplicable, match="lattice"):
        certify(replace(NET, lattice=lattice), WORDS, LABELS, method="lattice")
    weights = {
        k: (np.round(w / STEPS[20]) * STEPS[20]).astype("f4") for k, w in NET.weights.items()
    }
    rounded = certify(
        replace(NET, weights=weights, lattice=lattice), WORDS, LABELS, method="lattice"
    )
    assert rounded.bound < certify(NET, WORDS, LABELS, method="counting").bound / 3


def memoriser(states, labels, size):
    """A linear layer on one-hot states that gives each state its commonest training label."""
    votes = np.bincount(states, 2 * labels - 1, size)
    return Net({"fc.weight": np.where(votes > 0, 1, -1).astype("f4")[None]}, Architecture())


@pytest.mark.parametrize("method", ["counting", "cell", "affine", "lattice", "margin", "pac-bayes"])
def test_training_bounds_cover_a_memoriser_of_noise(method):
    """Labels are coin flips, so the risk is 1/2, while the training error is clearly lower."""
    rng, size, rows, runs = np.random.default_rng(0), 30, 20_000, 4
    for _ in range(runs):
        states, y = rng.integers(size, size=rows), rng.integers(2, size=rows)
        x, net = np.eye(size, dtype="f4")[states], memoriser(states, y, size)
        model = net
        if method == "lattice":
            model = replace(net, lattice=Lattice(steps={"fc.weight": 4}))
        if method == "pac-bayes":
            prior = Prior({"fc.weight": np.zeros((1, size), "f4")}, {"fc.weight": WIDTHS[16]})
            model = RandomisedNet(net, {"fc.weight": np.full((1, size), 0.4, "f4")}, prior)
        result = certify(model, x, y, method=method)
        most = {"counting": 0.66, "margin": 0.8}.get(method, 0.55)
        assert most > result.bound >= 0.5 > sc.holdout(net.predict(x) != y, dependence=IID).bound
        assert "vacuous" in codes(result)


@pytest.mark.parametrize("method", ["interval", "affine", "perturbation", "dfa", "counting"])
def test_recurrent_bounds_cover_exact_risks(method):
    """The net is picked among several for its training error, and the risk is enumerated."""
    rng, words = np.random.default_rng(1), all_words(6)
    nets = [
        srn.perturbed(0.05 * rng.normal(size=16)).to_net(np.float32) for srn in (NET_A, NET_B) * 3
    ]
    for _ in range(3):
        chances = np.where(words[:, -1], 0.85, 0.15) + rng.uniform(-0.1, 0.1, 64)
        rows = rng.integers(64, size=4000)
        y = rng.random(4000) < chances[rows]
        net = min(
            nets[1::2] if method == "dfa" else nets,
            key=lambda n: (n.predict(words[rows]) != y).mean(),
        )
        risk = np.where(net.predict(words), 1 - chances, chances).mean()
        assert risk <= certify(net, words[rows], y, method=method).bound < risk + 0.3


@pytest.mark.parametrize(
    "declare",
    [lambda m: m, lambda m: markov.declared(beta=m.beta), lambda m: markov.declared(mixing_time=3)],
)
def test_windows_of_one_stream(declare):
    chain = markov.from_kernel(U)
    windows = np.lib.stride_tricks.sliding_window_view(chain.simulate(30_000, seed=1), 4)
    result = certify(
        NET_B.to_net(np.float32), windows[:, :3], windows[:, 3], declare(chain).windowed(4)
    )
    risk = 2 / 3 * 0.1 + 1 / 3 * 0.2  # the net repeats the last symbol
    assert risk <= result.bound < risk + 0.2 and result.terms["lag"] >= 4


def test_groups_cover_where_independence_fails():
    """Each group has one state and one coin flip, which a memoriser overfits."""
    rng, size, groups, rows, bounds, naive = np.random.default_rng(0), 10, 200, 100, [], 0
    for _ in range(30):
        states, y = (np.repeat(rng.integers(top, size=groups), rows) for top in (size, 2))
        net = replace(memoriser(states, y, size), lattice=Lattice(steps={"fc.weight": 4}))
        x, ids = np.eye(size, dtype="f4")[states], np.arange(groups * rows) // rows
        bounds.append(certify(net, x, y, sc.Groups(ids), method="lattice").bound)
        naive += certify(net, x, y, method="lattice").bound < 0.5
    assert_covers(sum(bound < 0.5 for bound in bounds), 30)
    assert max(bounds) < 0.75 and naive > 25


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["vote", "net"])
def test_votes_and_deep_nets_on_a_chain(kind, classes):
    from sklearn.ensemble import AdaBoostClassifier

    mixing, rng = markov.from_kernel(0.2 * np.eye(6) + 0.8 / 6), np.random.default_rng(0)
    path, points = mixing.simulate(300_000), 2 * np.eye(classes)[np.arange(6) % classes] - 1
    x, y = points[path], (path + (rng.random(len(path)) < 0.05)) % classes
    if kind == "vote":
        model = sc.load(AdaBoostClassifier(n_estimators=3).fit(points, np.arange(6) % classes))
    else:
        weights = {"fc.0.weight": np.eye(classes), "fc.2.weight": np.eye(classes)}
        model = Net(weights, Architecture(activations=("tanh",)))
    assert (model.predict(points) == np.arange(6) % classes).all()  # so its risk is the noise
    result = certify(model, x, y, mixing, method="margin", published=True)
    assert 0.05 <= result.bound < (0.2 if classes == 2 else 0.7)
    assert sc.check(result, model, x, y, dependence=mixing)
    assert bool(result.published) == (classes == 2)


def test_published_values_never_touch_the_bound():
    x = np.random.default_rng(0).integers(2, size=(2000, 8))
    for srn, name in ((NET_A, "Theorem 3.2"), (NET_B, "Theorem 3.3")):
        net = srn.to_net(np.float32)
        plain, beside = (certify(net, x, net.predict(x), published=flag) for flag in (False, True))
        assert plain.bound == beside.bound and name in beside.published[0].name
        assert min(value.value for value in beside.published) > 1


def test_a_vacuous_bound_says_why_and_what_would_help():
    net = random_net(np.random.default_rng(0), [{"cell": "gru"}], inputs=2, size=12, outputs=2)
    message = (
        certify(net, WORDS[:100], net.predict(WORDS[:100]), method="counting").warnings[-1].message
    )
    assert "nats" in message and "data='holdout'" in message and "seqcert train" in message


def test_the_comparison_adds_up_and_disclaims():
    comparison = sc.compare(NET, WORDS, LABELS, dependence=IID)
    assert set(comparison.bounds) == {"counting", "dfa", "cell", "interval", "perturbation"}
    for name, bound in comparison.bounds.items():
        assert sum(comparison.terms[name].values()) == pytest.approx(bound)
    assert "not a certificate" in " ".join(str(comparison).split())


@pytest.mark.parametrize(("cell", "quick", "tight"), [("tanh", 0.15, 0.095), ("relu", 0.11, 0.08)])
def test_third_party_nets(cell, quick, tight):
    net = sc.load(shared(f"tomita/tomita3_{cell}_1_10_1_gpu.pt"), cell=cell)
    x, y = sample_words(tomita(3), 20_000, 18, balanced=False)
    assert certify(net, x, y).bound <= tight < certify(net, x, y, method="interval").bound <= quick
