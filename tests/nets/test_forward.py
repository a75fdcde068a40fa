from dataclasses import replace

import numpy as np
import pytest

import seqcert as sc
from seqcert.nets.net import Net
from seqcert.nets.randomised import Prior, RandomisedNet

from support import IID, codes, random_net, sample_of

GRU = [{"cell": "gru"}]


@pytest.mark.parametrize("readout", ["final", "last", "mean"])
def test_rows_ignore_neighbours_padding_and_block_size(readout, monkeypatch):
    rng = np.random.default_rng(0)
    net = random_net(
        rng,
        [{"cell": "lstm", "bidirectional": True}, *GRU][:: 1 if readout == "mean" else -1],
        readout=readout,
    )
    x, lengths = rng.normal(size=(30, 6, 3)), rng.integers(0, 7, 30)
    alone = np.vstack(
        [
            net.scores([row[:n]] if n else np.ones((1, 1, 3)), lengths=[n])
            for row, n in zip(x, lengths, strict=True)
        ]
    )
    x[np.arange(6) >= lengths[:, None]] = np.nan
    assert net.scores(x, lengths=lengths) == pytest.approx(alone, abs=1e-5)
    monkeypatch.setattr(Net, "batch_rows", 4)
    assert net.scores(x, lengths=lengths) == pytest.approx(alone, abs=1e-5)


def test_symbols_strings_and_one_hot_agree():
    net = replace(random_net(np.random.default_rng(1), GRU), symbols=("c", "a", "b"))
    numbers = np.array([[1, 2, 0], [0, 0, 1]])
    assert net.scores(["abc", "cca"]) == pytest.approx(net.scores(numbers))
    assert net.scores(np.eye(3)[numbers]) == pytest.approx(net.scores(numbers))


def test_ties_and_overflow_are_errors():
    net = random_net(np.random.default_rng(2), [{"cell": "rnn", "activation": "relu"}])
    for scale, x in ((0, np.ones((2, 3, 3))), (1e20, np.full((2, 9, 3), 1e30))):
        broken = replace(
            net, weights={k: np.abs(w) * np.float32(scale) for k, w in net.weights.items()}
        )
        assert broken.errors(sample_of(broken, x, [0, 1])).all()


@pytest.mark.parametrize(
    ("x", "y", "lengths", "message"),
    [
        (np.zeros((2, 4, 5)), [0, 1], None, "3 features per step"),
        (np.full((2, 4, 3), np.nan), [0, 1], None, "Row 1 of x holds nan"),
        (np.full((2, 4, 3), 1e300), [0, 1], None, "too large"),
        (np.array([[0, 1], [2, 3]]), [0, 1], None, "Row 2 of x holds the symbol 3"),
        (np.array([[0, -1]]), [0], None, "symbol -1"),
        (np.zeros((2, 4, 3)), [0], None, "2 rows but y has 1"),
        (np.zeros((2, 4, 3)), [0, 7], None, "`classes=`"),
        (np.zeros((2, 4, 3)), [0, 1], [5, 1], "from 0 to 4"),
        (np.zeros((2, 4, 3)), None, None, "no true labels"),
        (np.zeros(4), [0] * 4, None, "shape"),
    ],
)
def test_bad_data(x, y, lengths, message):
    net = random_net(np.random.default_rng(3), GRU)
    with pytest.raises(sc.InputError, match=message):
        sc.certify(net, x, y, lengths=lengths, data="holdout", dependence=IID)


def test_an_assumed_class_order_is_said():
    sample = sample_of(random_net(np.random.default_rng(4), GRU), np.zeros((3, 2, 3)), list("cab"))
    assert sample.y.tolist() == [2, 0, 1] and codes(sample) == {"class_order_assumed"}


def randomised(net, spread):
    spreads = {name: np.full_like(w, spread) for name, w in net.weights.items()}
    return RandomisedNet(net, spreads, Prior(net.weights, dict.fromkeys(net.weights, 1.0)))


def test_narrow_draws_give_the_mean_net():
    net = random_net(np.random.default_rng(5), [{"cell": "lstm"}, *GRU], embed=True)
    x = np.random.default_rng(5).integers(3, size=(20, 4))
    assert randomised(net, 1e-7).scores(x) == pytest.approx(net.scores(x), abs=1e-4)


def test_each_row_keeps_its_own_draw_for_all_its_steps():
    # A ReLU unit that sums its input weight over T steps has variance T^2 under one draw, but
    # only T if the weight were drawn again at each step.
    net = random_net(
        np.random.default_rng(6),
        [{"cell": "rnn", "activation": "relu"}],
        inputs=1,
        size=1,
        outputs=1,
    )
    values = {"rnn.weight_ih_l0": 10, "rnn.weight_hh_l0": 1, "fc.weight": 1}
    model = randomised(
        replace(
            net, weights={k: np.full_like(w, values.get(k, 0)) for k, w in net.weights.items()}
        ),
        1e-9,
    )
    model.spread["rnn.weight_ih_l0"][:] = 1
    scores = model.scores(np.ones((4000, 9, 1)))[:, 0]
    assert scores.std() == pytest.approx(9, rel=0.05) and len(np.unique(scores)) > 3950
    assert (scores == model.scores(np.ones((4000, 9, 1)))[:, 0]).all()
    assert (scores != model.scores(np.ones((4000, 9, 1)), seed=1)[:, 0]).any()
