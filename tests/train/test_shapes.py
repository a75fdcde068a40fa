"""Several hidden layers, and words as the input of an MLP."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqcert as sc
from seqcert import train
from seqcert.nets.sequences import Sequences
from seqcert.train.job import blank_net, filled

from support import IID

WORDS = ["".join(row) for row in np.random.default_rng(0).choice(list("ACG"), (1500, 4))]
LABELS = ["yes" if word[2] == "G" else "no" for word in WORDS]


@settings(max_examples=30)
@given(
    st.sampled_from(["rnn", "gru", "lstm", "mlp"]),
    st.lists(st.integers(1, 4), min_size=1, max_size=3),
    st.sampled_from(["tanh", "relu"]),
)
def test_the_training_pass_equals_the_core_at_any_depth(kind, hidden, activation):
    from seqcert.train import engine

    rng = np.random.default_rng(0)
    data = Sequences.of(rng.normal(size=(30, 4, 2)), np.arange(30) % 3, np.arange(30) % 5)
    blank = blank_net(data, kind, hidden, None, None, activation)
    with engine.reproducibly(0, "cpu"):
        weights, sample = engine.initial_weights(blank, 2, "cpu"), blank.sample(data)
    scores = engine.forward(blank, weights, engine.Feed(sample, None, "cpu").rows(np.arange(30)))
    expected = filled(blank, engine.member(weights, 1)).run(sample)
    assert scores[1].T.detach().numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("recipe", "model"),
    [
        *((recipe, "mlp") for recipe in ("quantised", "stochastic", "l1", "split")),
        ("quantised", "gru"),
        ("stochastic", "lstm"),
        ("stable", "rnn"),
    ],
)
def test_two_layers_learn_words_and_their_file_is_checked(recipe, model, tmp_path):
    options = {"recipe": recipe, "model": model, "hidden": (4, 3), "effort": 0.1, "restarts": 1}
    trained = train.fit(WORDS, LABELS, dependence=IID, **options)
    sc.save(trained.model, tmp_path / "model.safetensors")
    loaded = sc.load(tmp_path / "model.safetensors")
    assert "(4)" in loaded.describe() and "(3)" in loaded.describe()
    assert sc.check(trained.certificate, loaded, WORDS, LABELS)
    assert (loaded.predict(WORDS) != LABELS).mean() <= min(0.35, trained.certificate.bound)
    if recipe == "stable":
        norms = [np.linalg.norm(loaded.weights[f"rnn.weight_hh_l{i}"], 2) for i in (0, 1)]
        assert max(norms) < 0.8001


@pytest.fixture(scope="module")
def net():
    options = {"recipe": "split", "model": "mlp", "hidden": 5, "effort": 0.1}
    return train.fit(WORDS, LABELS, dependence=IID, **options).model


def test_words_numbers_and_one_hot_rows_are_read_alike(net):
    numbers = np.array([[2, 2, 2, 1], [1, 2, 1, 1]])  # without the first symbol
    scores = net.scores(np.eye(3)[numbers].reshape(2, 12))
    assert (net.scores(["GGGC", "CGCC"]) == scores).all() and (net.scores(numbers) == scores).all()
    assert net.predict(numbers).tolist() == ["yes", "no"]
    assert net.describe().startswith("4 positions of 3 one-hot symbols")


def test_the_file_of_a_word_mlp_loads_into_torch(net, tmp_path):
    import torch
    from safetensors.torch import load_file

    sc.save(net, tmp_path / "model.safetensors")
    layers = torch.nn.Sequential(torch.nn.Linear(12, 5), torch.nn.ReLU(), torch.nn.Linear(5, 1))
    torch.nn.ModuleDict({"fc": layers}).load_state_dict(load_file(tmp_path / "model.safetensors"))
    theirs = layers(torch.eye(3)[[0, 2, 1, 1]].reshape(1, 12)).detach().numpy()
    assert net.scores(["AGCC"]) == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (["ACGA", "ACG"], "words of 4 symbols, but row 2 has 3"),
        (["ACGT"], "symbol 'T'"),
        ([[0, 1, 2, 3]], "knows 0 to 2"),
        ([[0.5, 1, 2, 1]], "12 numbers per row"),
    ],
)
def test_other_words_are_refused(net, x, message):
    with pytest.raises(sc.InputError, match=message):
        net.predict(x)


def test_whole_numbers_stay_numbers_unless_the_alphabet_is_named():
    data = Sequences.of(np.arange(40).reshape(10, 4) % 3, np.arange(10) % 2)
    assert blank_net(data, "mlp", 2, None, None).inputs == 4
    assert blank_net(data, "mlp", 2, None, range(3)).inputs == 12


@pytest.mark.parametrize("hidden", [(), (4, 0), [2.5], "wide", [[2]], [2] * 17])
def test_bad_layers(hidden):
    with pytest.raises(sc.InputError, match="hidden"):
        train.fit(WORDS, LABELS, recipe="split", dependence=IID, hidden=hidden)


def test_the_command_says_how_to_list_layers(cli):
    arguments = "train rows.npz -o net.safetensors --recipe split --iid --hidden 4x3"
    assert "as in 64 or 64,32" in cli(*arguments.split(), code=2).text
