import csv
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc
from seqcert.automata import DFA, Proof, ProofRejected, prove, sample_words, tomita, verify
from seqcert.published import SRN

from support import DEMO_NET, all_words, random_net, shared, tomita_net

NET = sc.load(DEMO_NET)
DEFINITIONS = {
    1: lambda w: "0" not in w,
    2: lambda w: re.fullmatch("(10)*", w),
    3: lambda w: not re.search("(?<!1)1(11)*(?!1).*(?<!0)0(00)*(?!0)", w),
    4: lambda w: "000" not in w,
    5: lambda w: w.count("0") % 2 == w.count("1") % 2 == 0,
    6: lambda w: (w.count("0") - w.count("1")) % 3 == 0,
    7: lambda w: re.fullmatch("0*1*0*1*", w),
}


@pytest.fixture(scope="module")
def proof():
    return prove(NET).proof


def rotating_net():
    """It contracts in length but not coordinate by coordinate, so boxes cannot close."""
    turn = 0.4 * np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]) * 0.7
    W = np.zeros((5, 5))
    W[:4, :4] = turn
    inputs = np.vstack([np.full((4, 2), 0.02) * [1, -1], [[-2, 2]]])
    return SRN(inputs, W, np.zeros(5), [[0, 0, 0, 0, 0], [1, 1, 0, 0, 1]], [0, 0]).to_net(
        np.float32
    )


@pytest.mark.parametrize("number", DEFINITIONS)
def test_tomita_languages_match_their_definitions(number):
    dfa = tomita(number)
    for length in range(1, 9):
        words = all_words(length)
        expected = [bool(DEFINITIONS[number]("".join(map(str, word)))) for word in words]
        assert dfa.classify(words).tolist() == expected
    assert len(dfa.quotient()[0].next) == len(dfa.next)
    words, labels = sample_words(dfa, 2000, 22, seed=1)
    assert 0.45 < labels.mean() < 0.55 and (labels == dfa.classify(words)).all()


def test_accepted_words_are_uniform():
    words, labels = sample_words(tomita(4), 26_000, 4)
    counts = np.unique(words[labels == 1], axis=0, return_counts=True)[1]
    assert len(counts) == 13 and counts.min() > 880 and counts.max() < 1120


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_the_quotient_is_equivalent_and_minimal(seed, states):
    rng = np.random.default_rng(seed)
    dfa = DFA(
        start=0,
        next=rng.integers(states, size=(states, 2)).tolist(),
        label=rng.integers(2, size=states).tolist(),
    )
    minimal = dfa.quotient()[0]
    assert minimal.first_difference(dfa) is None
    starts = [minimal.model_copy(update={"start": s}) for s in range(len(minimal.next))]
    for i, a in enumerate(starts):
        for b in starts[:i]:
            assert a.label[a.start] != b.label[b.start] or a.first_difference(b)


def test_a_saturated_net_is_proved_equal_to_its_language(proof, tmp_path):
    assert prove(NET, against=tomita(4)).status == "proved"
    verdict = prove(NET, against=tomita(3))
    assert (verdict.status, verdict.word) == ("counterexample", (1, 0))
    proof.save(tmp_path / "proof.json")
    beta = verify(NET, Proof.load(tmp_path / "proof.json"))
    assert 0 <= beta <= sc.saturation(NET, all_words(10)).beta


def test_proved_saturation():
    from support import NET_B

    verdict = prove(NET_B.to_net(np.float32))
    assert 0.99 < verdict.saturation <= sc.saturation(NET_B.to_net(), all_words(8)).beta


@pytest.mark.parametrize("net", [NET, rotating_net()], ids=["boxes", "affine"])
def test_proved_automata_match_torch_on_long_words(net):
    import torch

    verdict = prove(net)
    assert verdict.proof.arithmetic == ("intervals" if net is NET else "affine")
    rnn, weights = (
        torch.nn.RNN(2, net.layers[0][0].size),
        {k: torch.tensor(w) for k, w in net.weights.items()},
    )
    rnn.load_state_dict({k: weights.get(f"rnn.{k}", 0 * p) for k, p in rnn.state_dict().items()})
    words = sample_words(tomita(4), 200, 1500)[0]
    scores = rnn(torch.eye(2)[words.T])[1][0] @ weights["fc.weight"].T + weights["fc.bias"]
    assert (scores.argmax(1).numpy() == verdict.dfa.classify(words)).all()


@given(st.integers(0, 10**6), st.sampled_from(["rnn", "gru", "lstm"]), st.integers(1, 2))
def test_whatever_is_proved_is_true(seed, cell, layers):
    net = random_net(
        np.random.default_rng(seed),
        [{"cell": cell}] * layers,
        inputs=2,
        size=2,
        embed=seed % 2,
        activations=("relu",),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("seqcert.automata.search._MOST_IMAGES", 1000)
        dfa = prove(net).dfa
    for words in (all_words(1), all_words(7), sample_words(tomita(7), 50, 100)[0]):
        assert dfa is None or (dfa.classify(words) == net.predict(words)).all()


def edited(proof, path, change):
    document = proof.model_dump(mode="json")
    holder = document
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = change(holder[path[-1]])
    return Proof.model_validate(document)


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        (("high", 1), lambda row: [value - 1.5e-4 for value in row], "leaves the box|empty"),
        (("low", 1), lambda row: [-1] * len(row), "read-out|leaves"),
        (("high", 0), lambda row: [-0.5] * len(row), "empty"),
        (("next", 1), lambda row: row[::-1], "transitions"),
        (("next", 1), lambda row: [-1, row[1]], "do not fit"),
        (("dfa", "next", 0), lambda row: row[::-1], "transitions"),
        (("dfa", "label", 1), lambda label: 1 - label, "read-out"),
        (("dfa", "start"), lambda start: 1, "transitions"),
        (("low",), lambda rows: rows[:-1], "do not fit"),
        (("model",), lambda name: name[:-1], "another net"),
    ],
)
def test_tampered_proofs_are_rejected(proof, path, change, message):
    with pytest.raises(ProofRejected, match=message):
        verify(NET, edited(proof, path, change))


def test_a_proof_fails_on_another_net_even_with_its_hash(proof):
    other = replace(
        NET, weights={**NET.weights, "rnn.weight_hh_l0": NET.weights["rnn.weight_hh_l0"] * 0.8}
    )
    with pytest.raises(ProofRejected):
        verify(other, proof.model_copy(update={"model": other.fingerprint()}))


def test_a_cycle_without_a_box_is_rejected(proof):
    with pytest.raises(ProofRejected, match="never lands"):
        verify(NET, proof.model_copy(update={"low": proof.low[:1], "high": proof.high[:1]}))


def test_no_proof_and_no_word_is_unknown():
    tie = replace(
        NET, weights={k: w * 0 if k.startswith("fc") else w for k, w in NET.weights.items()}
    )
    assert prove(tie, against=tomita(4)).status == "unknown"
    with pytest.raises(sc.NotApplicable):
        prove(random_net(np.random.default_rng(0), [{"cell": "gru", "bidirectional": True}]))


def test_exports_keep_text_as_text(tmp_path):
    dfa = tomita(3).model_copy(update={"symbols": ('=1+1,"', "\\N")})
    (tmp_path / "dfa.csv").write_text(dfa.to_csv())
    assert sc.read_dfa(tmp_path / "dfa.csv") == dfa
    assert 'label="=1+1,\\""' in dfa.to_dot() and 'label="\\\\N"' in dfa.to_dot()


@pytest.mark.parametrize("index", range(9))
def test_third_party_nets_reproduce_their_errors_and_have_a_wrong_word(index):
    row = list(csv.DictReader(shared("tomita/exact_errors.csv").read_text().splitlines()))[index]
    net, dfa = tomita_net(row), sc.read_dfa(shared(f"tomita/{row['file'][:7]}_dfa.csv"))
    assert dfa.first_difference(tomita(int(row["file"][6]))) is None
    for length in (14, 18):
        words = np.arange(2**length)[:, None] >> np.arange(length) & 1
        assert (net.predict(words) != dfa.classify(words)).sum() == int(row[f"errors_len{length}"])
    verdict = prove(net, against=dfa)
    assert verdict.status == "counterexample" and len(verdict.word) <= 60
    assert net.predict([verdict.word]) != dfa.classify([verdict.word])
