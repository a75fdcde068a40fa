"""The saturated recipe's first try: a learned automaton, compiled."""

import numpy as np
import pytest

import seqcert as sc
from seqcert import train
from seqcert.automata import prove, sample_words, tomita

from support import IID, codes

WORDS = sample_words(tomita(3), 3000, 12)


def fit(*data, **options):
    return train.fit(*data, recipe="saturated", dependence=IID, effort=0.002, restarts=1, **options)


def is_compiled(net):
    return set(np.unique(net.weights["rnn.weight_ih_l0"])) == {0, 16}


@pytest.mark.parametrize("number", [5, 6])
def test_parity_like_languages_get_a_tight_bound_and_a_warning(number):
    trained = fit(*sample_words(tomita(number), 20_000, 22))
    assert trained.certificate.bound <= 0.0015 and "one_length" in codes(trained)


@pytest.mark.parametrize("model", ["rnn", "gru", "lstm"])
def test_words_of_many_lengths_give_the_language(model):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(["a", "b"], n)) for n in rng.integers(1, 12, 2000)]
    even = ["no" if word.count("a") % 2 or word.count("b") % 2 else "yes" for word in words]
    trained = fit(words, even, model=model)
    assert prove(trained.model, against=tomita(5)).status == "proved"
    assert trained.model.directions[0].spec.cell == model and "one_length" not in codes(trained)
    assert trained.model.predict(["abba" * 50, "abb"]).tolist() == ["yes", "no"]


def test_one_hot_rows_are_words_too():
    assert fit(np.eye(2)[WORDS[0]], WORDS[1]).model.fingerprint() == fit(*WORDS).model.fingerprint()


def test_a_size_that_the_data_chose_is_certified_by_the_automaton_alone(tmp_path):
    trained = fit(*WORDS)
    sc.save(trained.model, tmp_path / "model.safetensors")
    net, request = sc.load(tmp_path / "model.safetensors"), {"data": "training", "dependence": IID}
    assert net.directions[0].size == 9 and sc.check(trained.certificate, net, *WORDS)
    for certificate in (trained.certificate, sc.certify(net, *WORDS, **request)):
        # Had learning failed, three other methods would have needed their shares.
        assert certificate.budget["dfa"] == pytest.approx(0.05 / 4)
        assert [k for k, v in certificate.diagnostics.methods.items() if v] == ["dfa"]
        assert "architecture" not in str(certificate)
    for method in ("counting", "cell", "perturbation"):
        with pytest.raises(sc.NotApplicable, match="chose this one from the data"):
            sc.certify(net, *WORDS, method=method, **request)
    assert list(sc.compare(net, *WORDS, dependence=IID).bounds) == ["dfa"]


@pytest.mark.parametrize(
    ("options", "sizes", "compiles"),
    [
        ({"hidden": 9}, [9], True),
        ({"hidden": 3}, [3], False),
        ({"hidden": 12}, [12], False),
        ({"hidden": (3, 2)}, [3, 2], False),
        ({"hidden": 2, "model": "gru"}, [2], False),
        ({"hidden": 2, "model": "lstm"}, [2], False),
        ({"initial_state": "random"}, [8], False),
    ],
)
def test_a_shape_that_is_asked_for_is_kept(options, sizes, compiles):
    net = fit(*WORDS, **options).model
    assert [layer.size for layer in net.directions] == sizes and not net.sized_by_data
    assert is_compiled(net) == compiles


def test_coin_flips_fall_back_on_the_gradient_and_get_no_bound():
    trained = fit(WORDS[0][:300], np.random.default_rng(0).integers(2, size=300))
    assert not is_compiled(trained.model) and trained.certificate.bound >= 0.5


def test_under_noise_the_automaton_wins_against_a_poor_net():
    labels = WORDS[1] ^ (np.random.default_rng(1).random(3000) < 0.1)
    trained = fit(WORDS[0], labels)
    assert is_compiled(trained.model) and 0.1 < trained.certificate.bound < 0.16


def test_the_gradient_alone_still_finds_an_automaton():
    data, options = sample_words(tomita(4), 5000, 10), {"effort": 0.4, "restarts": 8, "hidden": 8}
    trained = train.fit(*data, recipe="saturated", dependence=IID, **options)
    assert not is_compiled(trained.model) and trained.certificate.bound < 0.015
