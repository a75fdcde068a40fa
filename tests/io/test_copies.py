"""A bound from weights is about the user's model, is refused, or says what it assumed."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from sklearn import linear_model, multiclass, neural_network
from torch import nn
from torch.nn.utils import parametrizations, prune, rnn
from tutorial_models import Model, WithLengths, gru, last

import seqcert as sc

from support import codes

pytestmark = pytest.mark.filterwarnings("ignore")
IID = sc.Independent()


def from_weights(model, x, y, **options):
    return sc.certify(model, x, y, data="training", dependence=IID, method="counting", **options)


def padded_rows(steps=40):
    torch.manual_seed(0)
    lengths = torch.randint(8, steps + 1, (400,))
    return torch.randn(400, steps, 3) * (torch.arange(steps) < lengths[:, None])[..., None], lengths


def states(p, x, lengths):
    packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    return rnn.pad_packed_sequence(p.rnn(packed)[0], batch_first=True)[0]


def at_own_length(p, x):
    return p.rnn(x)[0][torch.arange(len(x)), (x != 0).any(2).sum(1) - 1]


LOOKALIKES = {
    "packed, then the last": (WithLengths, lambda p, x, n: states(p, x, n)[:, -1]),
    "packed, then the mean": (WithLengths, lambda p, x, n: states(p, x, n).mean(1)),
    "lengths from the zeros": (Model, at_own_length),
    "a prefix": (Model, lambda p, x: last(p, x[:, :32])),
    "the last ten": (Model, lambda p, x: p.rnn(x)[0][:, -10:].mean(1)),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_copy_that_differs_on_the_real_rows_is_refused(name):
    x, lengths = padded_rows()
    kind, run = LOOKALIKES[name]
    model, given = kind(run, rnn=gru()), {"lengths": lengths} if kind is WithLengths else {}
    model.fc.bias.data -= model(x, **given).mean(0).detach()
    y, copy = model(x, **given).argmax(1), sc.load(model)
    for source in (model, copy):
        with pytest.raises(sc.InputError, match=r"differs from the torch module.*such as row \d"):
            from_weights(source, x, y, **given)
    with pytest.raises(sc.InputError, match="differs"):
        sc.compare(copy, x, y, dependence=IID, **given)
    certificate = sc.certify(copy, x, y, data="holdout", dependence=IID, **given)
    assert certificate.empirical == 0 and "copy_differs" in codes(certificate)
    assert sc.check(certificate, copy, x, y, **given).passed


def test_a_true_copy_passes_and_is_a_snapshot():
    x, lengths = padded_rows()
    model = WithLengths(lambda p, x, n: states(p, x, n)[torch.arange(len(x)), n - 1], rnn=gru())
    y, copy = model(x, lengths).argmax(1), sc.load(model)
    model.fc.weight.data *= -1
    certificate = from_weights(copy, x, y, lengths=lengths)
    assert certificate.empirical == 0 and "forward_assumed" not in codes(certificate)
    sent = pickle.loads(pickle.dumps(copy))  # as to a worker
    assert "forward_assumed" in codes(from_weights(sent, x, y, lengths=lengths))


def test_one_differing_row_is_named():
    x, _ = padded_rows()
    x[122, -1, 0] = 1e4
    model = Model(lambda p, x: last(p, torch.where(x > 1e3, 0, x)), rnn=gru())
    with pytest.raises(sc.InputError, match=r"on 1 of the 400 rows, such as row 123\."):
        from_weights(model, x, model(x).argmax(1))


def test_large_rounding_is_no_disagreement_until_it_decides_many_classes():
    class Exact(nn.Linear):
        def forward(self, x):
            return (x.double() @ self.weight.double().T).float()

    model, y = Exact(2, 1, bias=False), np.arange(300) % 2
    model.weight.data = torch.tensor([[1 / 3, -1 / 3]])
    large = np.random.default_rng(0).integers(4e6, 8e6, 300)
    x = np.column_stack([large + 8 * y - 4, large]).astype("f4")
    assert np.abs(sc.load(model).scores(x) - model(torch.tensor(x)).detach().numpy()).max() > 0.01
    assert from_weights(model, x, y).empirical == 0
    model.register_forward_hook(lambda module, inputs, output: output + 1e-5)
    x = np.column_stack([y, np.zeros(300)])  # ties in the copy
    with pytest.raises(sc.InputError, match="on 150 of the 300 rows"):
        from_weights(model, x, y)


@pytest.mark.parametrize("run", [last, lambda p, x: last(p, x).relu()], ids=["plain", "relu"])
def test_bare_weights_warn_until_they_are_confirmed(run, cli):
    x, _ = padded_rows()
    model = Model(run, rnn=gru())
    model.fc.bias.data -= model(x).mean(0).detach()
    y = np.array(["a", "b", "c"])[model(x).argmax(1)]
    save_file(model.state_dict(), "m.safetensors")
    sc.save(sc.load("m.safetensors"), "saved.safetensors")
    np.savez("d.npz", x=x, y=y)
    np.savetxt("numbers.txt", model(x).argmax(1), "%d")
    np.savetxt("names.txt", y, "%s", header="y_pred", comments="", newline="\r\n")
    for file in ("m.safetensors", "saved.safetensors"):
        command = ["certify", file, "d.npz", "--data", "holdout", "--iid"]
        result = cli(*command)
        assert "forward_assumed" in result.err and "--expect" in result.err
        assert "the final hidden state" in " ".join(result.out.split())
    for expect in ("numbers.txt", "names.txt"):
        result = cli(*command, "--expect", expect, code=0 if run is last else 2)
        assert "forward_assumed" not in result.err and ("such as row" in result.err) != (
            run is last
        )
    with pytest.raises(sc.InputError, match="has 399 classes"):
        from_weights("m.safetensors", x, y, expect=y[1:])


@pytest.mark.parametrize("names", [("encoder", "decoder"), ("lstm", "gru"), ("rnn1", "rnn2")])
@pytest.mark.parametrize("inputs", [3, 8])
def test_layers_are_ordered_by_their_shapes(names, inputs, tmp_path):
    torch.manual_seed(0)
    parts = dict(zip(names, (nn.GRU(n, 8, batch_first=True) for n in (inputs, 8)), strict=True))
    model = Model(lambda p, x: p[names[1]](p[names[0]](x)[0])[0][:, -1], **parts)
    save_file(model.state_dict(), path := tmp_path / "m.safetensors")
    x = torch.randn(9, 5, inputs)
    if inputs == 8 and names[0] != "rnn1":
        with pytest.raises(sc.InputError, match="order of the recurrent modules"):
            sc.load(path)
    else:
        assert sc.load(path).scores(x) == pytest.approx(model(x).detach().numpy(), abs=1e-5)


class Alarm(nn.Module):
    def __init__(self, decide, outputs=1, steps=None):
        super().__init__()
        self.rnn, self.fc, self.decide, self.steps = gru(), nn.Linear(8, outputs), decide, steps
        self.fc.weight.data *= 20

    def forward(self, x):
        return self.decide(self.fc(self.rnn(x[:, : self.steps])[0][:, -1]))


def exported(model, x, path):
    axes = {"x": {0: "rows", 1: "steps"}}
    torch.onnx.export(model, (x[:2],), path, dynamo=False, input_names=["x"], dynamic_axes=axes)
    return path


@pytest.mark.parametrize(
    ("decide", "outputs"),
    [
        (lambda z: z.sigmoid()[:, 0] > 0.3, 1),
        (lambda z: (z.sigmoid() >= 0.9).float(), 1),
        (lambda z: (z > -1).long(), 1),
        (lambda z: z.softmax(1)[:, 1] > 0.8, 2),
        (lambda z: (z.sigmoid(), z.sigmoid() > 0.9), 1),
    ],
)
def test_onnx_thresholds_are_read(decide, outputs, tmp_path):
    torch.manual_seed(0)
    model, x = Alarm(decide, outputs), torch.randn(500, 12, 3)
    y = model(x)[1] if isinstance(model(x), tuple) else model(x)
    y, path = y.ravel().long(), exported(model, x, tmp_path / "m.onnx")
    assert 0 < y.sum() < 500 and from_weights(sc.load(path), x, y).empirical == 0
    assert sc.certify(path, x, y, data="holdout", dependence=IID).empirical == 0


@pytest.mark.parametrize(
    "model", [Alarm(lambda z: z, 2, steps=32), Alarm(lambda z: z.softmax(1)[:, 0] < 0.2, 2)]
)
def test_onnx_graphs_that_do_more_are_refused(model, tmp_path):
    x, _ = padded_rows()
    with pytest.raises(sc.InputError, match=r"differs|plain chain"):
        from_weights(exported(model, x, tmp_path / "m.onnx"), x, torch.arange(400) % 2)


def test_feature_names_order_the_columns(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc"))
    model = linear_model.LogisticRegression().fit(frame, frame.a > 0)
    copy, y, turned = sc.load(model), model.predict(frame), frame[list("cab")]
    turned.assign(label=y).to_csv(tmp_path / "d.csv", index=False)
    assert (copy.predict(turned) == y.astype(str)).all()
    assert from_weights(copy, turned, y).empirical == 0
    assert from_weights(copy, sc.read_sequences(tmp_path / "d.csv"), None).empirical == 0
    assert "feature_order_assumed" in codes(from_weights(copy, frame.to_numpy(), y))


def test_odd_models_raise_no_raw_exception():
    x = np.random.default_rng(0).normal(size=(60, 3)).astype("f4")
    pruned, normed, old = (nn.Sequential(nn.Linear(3, 2)) for _ in range(3))
    prune.l1_unstructured(pruned[0], "weight", 0.5)
    parametrizations.weight_norm(normed[0])
    nn.utils.weight_norm(old[0])
    for model in (pruned, normed, old):
        y = model(torch.tensor(x)).argmax(1)
        assert sc.certify(model, x, y, data="holdout", dependence=IID).empirical == 0
        with pytest.raises(sc.InputError, match="needs no copy"):
            sc.load(model)
    for model in (
        neural_network.MLPClassifier(max_iter=2),
        multiclass.OneVsRestClassifier(linear_model.LogisticRegression()),
        linear_model.RidgeClassifier(),
    ):
        with pytest.raises(sc.InputError):
            sc.load(model.fit(x, (x > 0).astype(int)))
    keeping = nn.Linear(3, 2)
    keeping.output = keeping(torch.tensor(x))
    assert from_weights(keeping, x, keeping.output.argmax(1)).empirical == 0


def keras_model(shape, *layers, training=False):
    import keras

    keras.utils.set_random_seed(0)
    start = value = keras.Input(shape)
    for layer in layers:
        forced = training and isinstance(layer, keras.layers.Dropout)
        value = layer(value, training=True) if forced else layer(value)
    return keras.Model(start, value)


@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_keras_models_that_are_not_what_their_layers_say(suffix, tmp_path):
    from keras import layers as k

    class Dense(k.Dense):
        def call(self, x):
            return -super().call(x)

    regressor = keras_model((4, 2), k.GRU(2), k.Dense(1))
    regressor.compile(loss="mse")
    models = [
        keras_model((4, 2), k.Masking(-1.0), k.Flatten(), k.Dense(2)),
        keras_model((4, 2), k.Masking(-1.0), k.Reshape((2, 4)), k.GRU(2), k.Dense(2)),
        keras_model((4, 2), k.Flatten("channels_first"), k.Dense(2)),
        keras_model((4, 2), k.GRU(2), k.Dropout(0.5), k.Dense(2), training=True),
        regressor,
    ]
    own, path = keras_model((4, 2), k.GRU(2), Dense(2)), tmp_path / f"m.{suffix}"
    for model in models + [own] * (suffix == "keras"):
        model.save(path)
        with pytest.raises(sc.InputError, match=r"cannot copy|regressor"):
            sc.load(path)
    own.save(path := tmp_path / "own.h5")  # which does not say whose class a layer is
    assert "forward_assumed" in codes(from_weights(path, np.ones((9, 4, 2)), np.arange(9) % 2))


def test_keras_reads_integers_before_a_reshape_as_numbers(tmp_path):
    from keras import layers as k

    model = keras_model((8,), k.Reshape((4, 2)), k.GRU(3), k.Dense(2))
    x = np.random.default_rng(0).integers(2, size=(200, 8))
    y = model.predict(x, verbose=0).argmax(1)
    model.save(tmp_path / "m.keras")
    assert from_weights(tmp_path / "m.keras", x, y).empirical == 0
    live = from_weights(model, x, y)
    assert live.empirical == 0 and "forward_assumed" not in codes(live)


def test_every_route_says_that_the_padding_would_have_mattered(tmp_path):
    (x, lengths), model = padded_rows(), Model(last, rnn=gru())
    y, path = model(x).argmax(1), exported(model, x, tmp_path / "m.onnx")
    np.savez(tmp_path / "d.npz", x=x, y=y, lengths=lengths)
    for source in (model, sc.load(model), path):
        data = sc.read_sequences(tmp_path / "d.npz")
        assert "padding_cut" in codes(sc.certify(source, data, data="holdout", dependence=IID))
        assert "padding_cut" in codes(from_weights(source, x, y, lengths=lengths))


def test_empty_rows_are_replayed_or_warned_of(tmp_path):
    x, lengths = padded_rows()
    lengths[::5] = 0
    wrapping = WithLengths(lambda p, x, n: p.rnn(x)[0][torch.arange(len(x)), n - 1], rnn=gru())
    with pytest.raises(sc.InputError, match="on 80 of the 400 rows"):
        from_weights(wrapping, x, lengths % 3, lengths=lengths)
    path = exported(Model(last, rnn=gru()), x, tmp_path / "m.onnx")
    certificate = sc.certify(path, x, lengths % 3, lengths=lengths, data="holdout", dependence=IID)
    assert "empty_rows" in codes(certificate)


def test_rounding_does_not_excuse_the_expected_classes_of_a_chaotic_net():
    torch.manual_seed(0)
    model, x = Model(last, 32, rnn=nn.RNN(3, 32, batch_first=True)), torch.randn(100, 300, 3) / 9
    model.parts.rnn.weight_hh_l0.data *= 7
    net = sc.load(dict(model.state_dict()), cell="tanh")
    with pytest.raises(sc.InputError, match="on 100 of the 100 rows"):
        from_weights(net, x, net.predict(x), expect=(net.predict(x) + 1) % 3)
