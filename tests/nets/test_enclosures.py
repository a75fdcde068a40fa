"""No net in a cell may escape the propagated sets."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqcert.nets import equations
from seqcert.nets.arithmetic.affine import AffineForms, Form, affine_margins
from seqcert.nets.arithmetic.intervals import (
    FLOAT32,
    REAL_ARITHMETIC,
    Box,
    Cell,
    Intervals,
    interval_margins,
)
from seqcert.nets.points import Points
from seqcert.nets.predictor import margins_of

from support import GOLDEN_WORD, NET_A, NET_B, golden, random_net

cells = st.fixed_dictionaries(
    {
        "cell": st.sampled_from(["rnn", "gru", "lstm"]),
        "activation": st.sampled_from(["tanh", "tanh", "relu"]),
        "gate": st.sampled_from(
            ["sigmoid", "sigmoid", "hard_sigmoid", "hard_sigmoid_keras2", "relu", "tanh"]
        ),
        "bidirectional": st.booleans(),
        "reset_after": st.booleans(),
    }
)


def batch_of(x, y, lengths=None):
    lengths = np.full(len(x), x.shape[1]) if lengths is None else lengths
    return equations.Batch(np.moveaxis(x, 0, -1), lengths, np.asarray(y), 0)


def nets_in(net, cell, rng):
    """Corners, and points inside, as float32 weights that are still in the cell."""
    for kind in range(12):
        weights = {}
        for name, centre in cell.centre.items():
            offset = rng.uniform(-1, 1, centre.shape)
            offset = np.sign(offset) if kind % 3 else offset
            values = (centre + cell.radius[name] * offset).astype(np.float32)
            outside = np.abs(values - centre) > cell.radius[name]
            weights[name] = np.where(outside, np.nextafter(values, net.weights[name]), values)
        yield weights


@settings(max_examples=150)
@given(
    st.integers(0, 10**6),
    st.lists(cells, max_size=2),
    st.sampled_from(["final", "last", "all", "mean"]),
    st.lists(st.sampled_from(["none", "tanh", "relu", "sigmoid"]), max_size=2),
    st.sampled_from([1, 2, 3]),
    st.booleans(),
    st.sampled_from([8, 20, 32, 44, 95]),
    st.sampled_from([1, 3, 20]),
)
def test_nets_in_the_cell_stay_inside(seed, layers, readout, head, outputs, embed, step, steps):
    rng = np.random.default_rng(seed)
    embed, readout, steps = (embed, readout, steps) if layers else (False, "final", 1)
    net = random_net(
        rng,
        layers,
        outputs=outputs,
        embed=embed,
        steps=steps,
        readout=readout,
        activations=tuple(head),
    )
    if layers and seed % 2:
        start = rng.uniform(-1, 1, 3).astype(np.float32)
        net = replace(net, weights={**net.weights, "rnn.h0_l0": start})
    x = rng.integers(3, size=(6, steps)) if embed else rng.normal(size=(6, steps, 3)).astype("f4")
    lengths = rng.integers(0, steps + 1, 6) if layers and readout != "all" and seed % 3 else None
    batch = batch_of(x, rng.integers(max(2, outputs), size=6), lengths)
    cell = Cell.around(net, {name: min(95, step + int(rng.integers(4))) for name in net.weights})
    with np.errstate(all="ignore"):
        hulls = [
            equations.features(net, ops, batch).hull
            for ops in (Intervals(cell), AffineForms(net, cell))
        ]
        least = np.fmax(interval_margins(net, cell, batch), affine_margins(net, cell, batch))
        for weights in (net.weights, *nets_in(net, cell, rng)):
            values = equations.features(net, Points(weights), batch)
            assert not any((np.abs(values - hull.middle) > hull.radius).any() for hull in hulls)
            assert not (margins_of(Points(weights).scores(net, batch), batch.y) < least).any()


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_affine_forms_are_tight_at_the_worst_corner(cell):
    """Random corners use little of the allowance; the one along the gradient uses nearly all."""
    rng = np.random.default_rng(0)
    net = random_net(rng, [{"cell": cell}], outputs=2)
    batch, box = (
        batch_of(rng.normal(size=(1, 12, 3)).astype("f4"), [0]),
        Cell.around(net, dict.fromkeys(net.weights, 48)),
    )

    def margin(weights):
        return margins_of(Points(weights).scores(net, batch), batch.y)[0]

    worst = {name: centre.copy() for name, centre in box.centre.items()}
    for name, centre in box.centre.items():
        for index in np.ndindex(centre.shape):
            moved = centre.copy()
            moved[index] += 1e-6
            slope = margin({**box.centre, name: moved}) - margin(box.centre)
            worst[name][index] -= np.sign(slope) * box.radius[name]
    drop, allowed = (
        margin(box.centre) - m for m in (margin(worst), affine_margins(net, box, batch)[0])
    )
    assert (
        0.8 * allowed < drop <= allowed < margin(box.centre) - interval_margins(net, box, batch)[0]
    )


@pytest.mark.parametrize(
    ("srn", "rounding", "expected"),
    [
        (NET_B, REAL_ARITHMETIC, 4.241013),
        (NET_B, FLOAT32, 4.241006),
        (NET_A, REAL_ARITHMETIC, -1.360490),
    ],
)
def test_golden_margins(srn, rounding, expected):
    net = srn.to_net()
    cell = Cell.around(net, dict.fromkeys(net.weights, 12))
    margin = interval_margins(net, cell, batch_of(GOLDEN_WORD, [0]), rounding)[0]
    assert margin == (golden(expected) if expected < 0 else pytest.approx(expected, abs=6e-7))


@given(*[st.floats(-5, 5), st.floats(0, 5)] * 2)
def test_interval_products_are_exactly_the_range_of_the_corners(a, a_radius, b, b_radius):
    boxes = (Box(np.array([m]), np.array([r])) for m, r in ((a, a_radius), (b, b_radius)))
    box = Intervals(Cell({}, {}), REAL_ARITHMETIC).multiply(*boxes)
    corners = np.outer([a - a_radius, a + a_radius], [b - b_radius, b + b_radius])
    ends = np.r_[box.middle - box.radius, box.middle + box.radius]
    assert ends == pytest.approx([corners.min(), corners.max()], abs=1e-12)


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_sharing_prefixes_changes_no_margin(cell):
    rng = np.random.default_rng(0)
    net, words = random_net(rng, [{"cell": cell}]), rng.integers(3, size=(60, 5))
    box, y = Cell.around(net, dict.fromkeys(net.weights, 30)), rng.integers(3, size=60)
    shared, apart = (affine_margins(net, box, batch_of(x, y)) for x in (words, np.eye(3)[words]))
    assert shared == pytest.approx(apart, abs=1e-9)


def scalar_net(activation, **values):
    net = random_net(
        np.random.default_rng(0),
        [{"cell": "rnn", "activation": activation}],
        inputs=1,
        size=1,
        outputs=1,
    )
    values = {f"rnn.{name}_l0": value for name, value in values.items()} | {"fc.weight": 1}
    return replace(
        net, weights={k: np.full_like(w, values.get(k, 0)) for k, w in net.weights.items()}
    )


def test_rounding_covers_two_biases_that_cancel():
    net = scalar_net("relu", weight_ih=0.3, bias_ih=1000, bias_hh=-1000)
    box = equations.features(net, Intervals(Cell.point(net)), batch_of(np.ones((1, 1, 1)), [0]))
    in_order = np.float32(0.3) + np.float32(1000) - np.float32(1000)
    assert 1e-5 < abs(in_order - box.middle) <= box.radius


def test_rounding_grows_with_a_relu_state():
    net, batch = (
        scalar_net("relu", weight_ih=0.1, weight_hh=1),
        batch_of(np.ones((1, 10_000, 1)), [0]),
    )
    box = equations.features(net, Intervals(Cell.point(net)), batch)
    assert (
        0.01 < abs(equations.features(net, Points(net.weights), batch) - box.middle) <= box.radius
    )


@pytest.mark.parametrize("operation", ["add", "multiply", "blend"])
@pytest.mark.parametrize("affine", [False, True])
def test_every_entrywise_operation_is_guarded_and_covers_its_rounding(operation, affine):
    net = scalar_net("tanh")
    ops = AffineForms(net, Cell.point(net)) if affine else Intervals(Cell.point(net))
    rng, count = np.random.default_rng(0), 3 if operation == "blend" else 2
    values = rng.normal(size=(count, 1, 200)).astype("f4")
    values[0] *= 1000  # a gate far outside [0, 1]
    values[:, :, 0] = 2.0**41
    with np.errstate(invalid="ignore"):
        box = getattr(ops, operation)(*map(ops.exact, values)).hull
    rounded = getattr(Points(net.weights), operation)(*values)
    assert np.isnan(box.radius[0, 0]) and (np.abs(rounded - box.middle) <= box.radius)[0, 1:].all()


@pytest.mark.parametrize(
    "operation",
    ["multiply", "blend", "tanh", "sigmoid", "relu", "hard_sigmoid", "hard_sigmoid_keras2"],
)
def test_one_affine_operation_holds_its_result_at_every_value_of_the_symbols(operation):
    """Wide inputs, where what is left after the linear part is large; a whole net hides that."""
    net, rng = scalar_net("tanh"), np.random.default_rng(0)
    ops, points = AffineForms(net, Cell.point(net)), Points(net.weights)
    count = {"multiply": 2, "blend": 3}.get(operation, 1)
    forms = [
        Form(rng.normal(size=(1, 300)), rng.random((1, 300)) / 10, rng.normal(size=(1, 300, 2)))
        for _ in range(count)
    ]

    def apply(arithmetic, values):
        if count == 1:
            return arithmetic.activate(operation, *values)
        return getattr(arithmetic, operation)(*values)

    result, used = apply(ops, forms), 0
    for symbols in product(np.linspace(-1, 1, 9), repeat=2):
        values = [
            f.middle + f.shared @ symbols + f.radius * rng.choice([-1, 1], 300) for f in forms
        ]
        rest = np.abs(apply(points, values) - result.middle - result.shared @ symbols)
        used = max(used, (rest / result.radius).max())
    assert 0.9 < used <= 1


def test_huge_values_never_pass():
    net = scalar_net("tanh", weight_ih=1e10)
    batch = batch_of(np.array([[[1e30]], [[1.0]]]), [1, 1])
    for margins in (interval_margins, affine_margins):
        assert (margins(net, Cell.point(net), batch) > 0).tolist() == [False, True]
