import argparse
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import helper, numpy_helper
from safetensors.torch import save_file
from torch import nn

import seqcert as sc

from support import codes, random_net, shared


class Model(nn.Module):
    def __init__(
        self, cell, layers=1, both=False, embed=False, head=None, readout="final", outputs=3
    ):
        super().__init__()
        self.readout, width = readout, 4 * (1 + both)
        self.embed = nn.Embedding(6, 3) if embed else None
        kind = {"gru": nn.GRU, "lstm": nn.LSTM}.get(cell, nn.RNN)
        options = {"nonlinearity": cell} if kind is nn.RNN else {}
        self.encoder = kind(3, 4, layers, batch_first=True, bidirectional=both, **options)
        width *= 5 if readout == "all" else 1
        between = {"relu": nn.ReLU(), "tanh": nn.Tanh(), "none": nn.Dropout()}
        last = nn.Linear(7 if head else width, outputs)
        self.out = nn.Sequential(nn.Linear(width, 7), between[head], last) if head else last

    def forward(self, x):
        every, final = self.encoder(self.embed(x) if self.embed else x)
        final = final[0] if isinstance(final, tuple) else final
        if self.readout == "final":
            return self.out(
                torch.cat([final[-2], final[-1]], 1) if self.encoder.bidirectional else final[-1]
            )
        pooled = {
            "last": lambda: every[:, -1],
            "all": lambda: every.flatten(1),
            "mean": lambda: every.mean(1),
        }
        return self.out(pooled[self.readout]())


SHAPES = [
    {"cell": "tanh"},
    {"cell": "relu", "layers": 2, "outputs": 1},
    {"cell": "gru", "layers": 2, "both": True, "head": "relu"},
    {"cell": "lstm", "both": True, "readout": "last", "embed": True},
    {"cell": "lstm", "layers": 2, "readout": "all", "head": "tanh"},
    {"cell": "gru", "readout": "mean", "embed": True, "head": "none"},
    {"cell": "tanh", "both": True, "readout": "all"},
]


def built(shape):
    torch.manual_seed(0)
    model = Model(**shape).eval()
    x = torch.randint(6, (20, 5)) if shape.get("embed") else torch.randn(20, 5, 3)
    return model, x, pytest.approx(model(x).detach().numpy(), abs=1e-5)


def export(model, x, path, dynamo=False, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model, (x,), path, input_names=["x"], dynamo=dynamo, verbose=False, **options
        )
    return path


def run_onnx(path, x):
    return onnxruntime.InferenceSession(path).run(None, {"x": np.asarray(x)})[0]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_torch_modules_checkpoints_safetensors_and_onnx(shape, tmp_path):
    model, x, expected = built(shape)
    assert sc.load(model.train()).scores(x) == expected and model.training
    hints = {"head_activation": shape.get("head"), "readout": shape.get("readout")}
    hints["cell"] = shape["cell"] if shape["cell"] in ("tanh", "relu") else None
    state = {f"module.{key}": value for key, value in model.eval().state_dict().items()}
    optimiser = torch.optim.Adam(model.parameters()).state_dict()
    extras = {
        "epoch": 3,
        "optimizer": optimiser,
        "args": argparse.Namespace(a=1),
        "loss": np.float64(1),
    }
    torch.save({"model_state_dict": state, **extras}, tmp_path / "model.pt")
    save_file(state, tmp_path / "model.safetensors")
    for name in ("model.pt", "model.safetensors"):
        assert sc.load(tmp_path / name, **hints).scores(x) == expected
    axes = {0: "rows"} if shape.get("readout") == "all" else {0: "rows", 1: "steps"}
    path = export(model, x, tmp_path / "model.onnx", dynamic_axes={"x": axes})
    assert run_onnx(path, x) == expected and sc.load(path).scores(x) == expected


@pytest.mark.parametrize("shape", [SHAPES[2], SHAPES[3]], ids=str)
def test_the_dynamo_exporter(shape, tmp_path):
    model, x, expected = built(shape)
    path = export(model, x, tmp_path / "model.onnx", dynamo=True, external_data=False)
    assert sc.load(path).scores(x) == expected


@pytest.mark.parametrize("cell", ["tanh", "gru", "lstm"])
@pytest.mark.parametrize("readout", ["final", "last"])
def test_true_lengths_match_packed_sequences(cell, readout):
    model, x, _ = built({"cell": cell, "layers": 2, "both": True, "readout": readout})
    lengths = np.arange(20) % 5 + 1
    expected = torch.cat([model(row[None, :n]) for row, n in zip(x, lengths, strict=True)])
    assert sc.load(model).scores(x, lengths=lengths) == pytest.approx(
        expected.detach().numpy(), abs=1e-5
    )


def test_feed_forward_modules(tmp_path):
    torch.manual_seed(0)
    x = torch.randn(9, 4)
    deep = nn.Sequential(
        nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 4, bias=False), nn.Tanh(), nn.Linear(4, 2)
    )
    for model in (nn.Linear(4, 1), deep):
        expected = pytest.approx(model(x).detach().numpy(), abs=1e-6)
        ending = nn.Sequential(model, nn.Sigmoid() if model is not deep else nn.LogSoftmax(1))
        for source in (model, ending, export(ending, x, tmp_path / "model.onnx")):
            assert sc.load(source).scores(x) == expected


class Scaled(Model):
    def forward(self, x):
        return super().forward(x / 2)


class Negated(Model):
    def forward(self, x):
        return -super().forward(x)


class Reversed(Model):
    def forward(self, x):
        return super().forward(x.flip(1))


@pytest.mark.parametrize("kind", [Scaled, Negated, Reversed])
def test_a_forward_method_that_does_more_is_refused(kind, tmp_path):
    model = kind("gru").eval()
    for source in (model, export(model, torch.randn(2, 5, 3), tmp_path / "model.onnx")):
        with pytest.raises(sc.InputError, match="seqcert holdout"):
            sc.load(source)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_refusals(tmp_path):
    def refused(content, message, **hints):
        torch.save(content, tmp_path / "model.pt")
        with pytest.raises(sc.InputError, match=message):
            sc.load(tmp_path / "model.pt", **hints)

    state = Model("gru").state_dict()
    refused(nn.Linear(2, 2), "state_dict")
    refused({"weight": Trap(tmp_path / "ran")}, "could run code")
    assert not (tmp_path / "ran").exists()
    refused(Model("tanh").state_dict(), "`cell=")
    refused(Model("gru", head="relu").state_dict(), "`head_activation=")
    refused(
        state | {f"norm.{k}": v for k, v in nn.LayerNorm(4).state_dict().items()}, "norm.weight"
    )
    refused(state | {"out.bias": torch.full((3,), torch.nan)}, "NaN")
    refused(nn.GRU(2, 2).state_dict(), "no linear output")
    refused({"model": state, "ema": state}, "several sets")
    refused({"weight": torch.zeros(1).expand(10**6, 10**6)}, "limit")
    with pytest.raises(sc.InputError, match="BatchNorm1d"):
        sc.load(nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)))
    with pytest.raises(sc.InputError, match="contradicts"):
        sc.load(Model("tanh"), cell="relu")


def test_a_bidirectional_read_out_is_never_assumed_in_silence():
    assert codes(sc.load(dict(Model("gru", both=True).state_dict()))) == {"readout_assumed"}


def test_saved_nets_load_whole(tmp_path):
    net = random_net(
        np.random.default_rng(0), [{"cell": "gru", "reset_after": False}], activations=("relu",)
    )
    named = sc.load(net, classes=["=a", "<b>", "é"], symbols="xyz")
    sc.save(named, tmp_path / "net.safetensors")
    loaded = sc.load(tmp_path / "net.safetensors")
    assert (loaded.fingerprint(), loaded.classes, loaded.symbols) == (
        net.fingerprint(),
        named.classes,
        named.symbols,
    )


def onnx_cell(path, kind, gates, **options):
    rng = np.random.default_rng(0)
    shapes = {"W": (1, gates * 4, 3), "R": (1, gates * 4, 4), "B": (1, gates * 8), "V": (4, 2)}
    weights = [
        numpy_helper.from_array(rng.normal(size=s).astype("f4"), k) for k, s in shapes.items()
    ]
    nodes = [
        helper.make_node(kind, ["x", "W", "R", "B"], ["", "h"], hidden_size=4, **options),
        helper.make_node("Squeeze", ["h"], ["state"], axes=[0]),
        helper.make_node("MatMul", ["state", "V"], ["y"]),
    ]
    ends = [
        [helper.make_tensor_value_info(n, 1, s)] for n, s in (("x", ["t", "n", 3]), ("y", ["n", 2]))
    ]
    graph = helper.make_graph(nodes, "cell", *ends, weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8), path
    )
    return path


@pytest.mark.parametrize(
    ("kind", "gates", "options"),
    [
        ("GRU", 3, {"linear_before_reset": 0}),
        ("GRU", 3, {"linear_before_reset": 1}),
        (
            "LSTM",
            4,
            {
                "activations": ["HardSigmoid", "Tanh", "Tanh"],
                "activation_alpha": [0.2],
                "activation_beta": [0.5],
            },
        ),
        ("RNN", 1, {"activations": ["Relu"]}),
    ],
)
def test_onnx_cell_options(kind, gates, options, tmp_path):
    path, x = (
        onnx_cell(tmp_path / "m.onnx", kind, gates, **options),
        np.random.default_rng(1).random((8, 6, 3), "f4"),
    )
    assert sc.load(path).scores(x) == pytest.approx(
        run_onnx(path, x.swapaxes(0, 1)), rel=1e-4, abs=1e-4
    )


def test_onnx_refusals(tmp_path):
    with pytest.raises(sc.InputError, match="clipping"):
        sc.load(onnx_cell(tmp_path / "m.onnx", "GRU", 3, clip=1.0))


def test_scikit_learn():
    from sklearn import ensemble, linear_model, neural_network, svm, tree

    rng = np.random.default_rng(0)
    x, stump = rng.normal(size=(300, 4)), tree.DecisionTreeClassifier(max_depth=1)
    for y in (np.where(x[:, 0] > x[:, 1], "up", "down"), x[:, :3].argmax(axis=1) + 5):
        for model in (
            linear_model.LogisticRegression(),
            linear_model.RidgeClassifier(),
            svm.LinearSVC(),
            neural_network.MLPClassifier((5, 4), "logistic", max_iter=30, random_state=0),
            ensemble.AdaBoostClassifier(n_estimators=15, random_state=0),
            ensemble.BaggingClassifier(stump, 15, max_features=2, random_state=0),
        ):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model.fit(x, y)
            assert (sc.load(model).predict(x) == model.predict(x)).all()
    for model in (
        ensemble.BaggingClassifier().fit(x, y),
        svm.SVC(kernel="linear").fit(x, y),
        stump,
    ):
        with pytest.raises(sc.InputError):
            sc.load(model)


@pytest.mark.parametrize("name", ["1.1", "1.2", "1.6", "1.9", "1.11"])
def test_taysir_outputs(name, cli):
    words = next(shared("taysir").glob(f"{name}.*words"))
    result = cli(
        "predict",
        shared(f"taysir/{name}.safetensors"),
        words,
        "--cell",
        "tanh",
        "--head-activation",
        "none",
    )
    assert result.out.split() == shared(f"taysir/{name}.outputs.txt").read_text().split()


def test_gesture_outputs(cli):
    files = shared("models/gesture_lstm.onnx"), shared("models/gesture_point_history.csv")
    assert (
        cli("predict", *files).out.split()
        == shared("models/gesture_lstm_outputs.txt").read_text().split()
    )
    assert (
        cli("certify", *files, "--data", "holdout", "--iid", "--json").json["terms"]["errors"]
        == 104
    )


@pytest.mark.parametrize(
    ("name", "part"),
    [("gtcrn_stream.onnx", "Conv"), ("textgenrnn_weights.hdf5", "weights only.*attention")],
)
def test_real_models_that_are_refused(name, part):
    with pytest.raises(sc.InputError, match=part):
        sc.load(shared(f"models/{name}"))
