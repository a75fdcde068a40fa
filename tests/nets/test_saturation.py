from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqcert as sc
from seqcert.nets.net import Net
from seqcert.published import SRN

from support import IID, NET_A, NET_B, random_net, shared


def states_of(srn, sequence):
    state, states = srn.h0, []
    for x in sequence:
        states.append(state := np.tanh(srn.U @ x + srn.W @ state + srn.b))
    return np.array(states).reshape(-1, len(srn.h0))


def longest_run(flags):
    return max(map(len, "".join("x" if flag else " " for flag in flags).split()), default=0)


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_statistics_equal_a_plain_computation(seed, window):
    rng = np.random.default_rng(seed)
    net = random_net(rng, [{"cell": "rnn"}])
    x, lengths = rng.normal(size=(9, 7, 3)).astype("f4"), np.r_[7, rng.integers(0, 8, 8)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Net, "batch_rows", 5)
        layer = sc.saturation(net, x, lengths=lengths, threshold=0.7, window=window).layers[0]
    states = [states_of(SRN.from_net(net), row[:n]) for row, n in zip(x, lengths, strict=True)]
    every, sizes = np.concatenate(states), [np.abs(s) for s in states]
    assert np.abs(layer.histogram - np.histogram(every, 40, (-1, 1))[0]).sum() <= 2
    assert layer.saturated_share == pytest.approx((np.abs(every) > 0.7).mean())
    assert layer.least == pytest.approx([s.min(initial=1) for s in sizes], abs=1e-4)
    peaks = [
        [s[i : i + window].max(axis=0).min() for i in range(len(s) - window + 1)] for s in sizes
    ]
    assert layer.window_least == pytest.approx([min(p, default=1) for p in peaks], abs=1e-4)
    runs = np.array([[longest_run(unit <= 0.7) for unit in s.T] for s in sizes])
    assert layer.longest_runs.tolist() == runs.max(axis=0).tolist()
    assert layer.run_counts.tolist() == np.bincount(runs.ravel(), minlength=8).tolist()


def test_regimes():
    words = np.random.default_rng(0).integers(2, size=(200, 10))
    assert sc.saturation(NET_A.to_net(), words).regime == "stable"
    saturated = sc.saturation(NET_B.to_net(), words, dependence=IID)
    assert saturated.regime == "saturated" and saturated.beta > 0.99
    assert saturated.unsaturated_limit.bound == pytest.approx(1 - 0.05 ** (1 / 200))
    missed = sc.saturation(replace(NET_B, U=NET_B.U / 10).to_net(), words)
    assert missed.regime == "none" and "misses by" in missed.explanation
    assert (
        sc.saturation(random_net(np.random.default_rng(0), [{"cell": "gru"}]), words).regime
        == "none"
    )


def test_the_window_condition_bounds_measured_deviations():
    rng, met = np.random.default_rng(0), 0
    for _ in range(60):
        srn = SRN(
            *(
                scale * rng.normal(size=shape)
                for scale, shape in ((3, (3, 2)), (0.8, (3, 3)), (1, 3), (1, (2, 3)), (1, 2))
            )
        )
        word = rng.integers(2, size=60)
        allowed = srn.window_deviation(word, 3, 1e-3, 0.05)
        met += np.isfinite(allowed)
        moved = srn.fuzzy(1e-3 * rng.choice([-1, 1], 3))
        assert srn.deviation(moved, [word], norm=np.inf)[0] <= allowed
    assert met > 20


@pytest.mark.parametrize(
    ("name", "share", "norm"),
    [
        ("1.1", 0.003, 1.35),
        ("1.2", 0.075, 1.36),
        ("1.6", 0.13, None),
        ("1.9", 0.41, 1.59),
        ("1.11", 0.06, None),
    ],
)
def test_taysir_shares(name, share, norm):
    net = sc.load(shared(f"taysir/{name}.safetensors"), cell="tanh", head_activation="none")
    result = sc.saturation(net, sc.read_sequences(next(shared("taysir").glob(f"{name}.*words"))))
    top = [layer.saturated_share for layer in result.layers[-len(net.layers[-1]) :]]
    assert np.mean(top) == pytest.approx(share, abs=0.0005 if share in (0.003, 0.075) else 0.005)
    assert norm is None or result.norms["rnn.weight_hh_l0"]["spectral"] == pytest.approx(
        norm, abs=0.005
    )
