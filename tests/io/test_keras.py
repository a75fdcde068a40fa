import h5py
import numpy as np
import pytest

import seqcert as sc

from support import shared

pytestmark = pytest.mark.filterwarnings("ignore")


def stacks():
    from keras import layers as k

    every = {"return_sequences": True}
    return [
        [k.SimpleRNN(4, "relu"), k.Dense(1)],
        [
            k.GRU(4, **every),
            k.Dropout(0.5),
            k.GRU(3, reset_after=False),
            k.Dense(5),
            k.ReLU(),
            k.Dense(3),
        ],
        [
            k.Embedding(6, 3),
            k.Bidirectional(k.LSTM(4, **every)),
            k.Bidirectional(k.GRU(2)),
            k.Dense(2),
        ],
        [
            k.LSTM(4, recurrent_activation="hard_sigmoid", use_bias=False, **every),
            k.Flatten(),
            k.Dense(2),
        ],
        [k.LSTM(4, "relu", **every), k.GlobalAveragePooling1D(), k.Dense(2)],
        [k.Flatten(), k.Dense(4, "tanh"), k.Dense(2)],
        [k.Embedding(6, 3, mask_zero=True), k.Bidirectional(k.LSTM(4)), k.Dense(2)],
        [k.Masking(0.0), k.GRU(4), k.Dense(2)],
    ]


def saved(layers, path, functional=False):
    import keras

    keras.utils.set_random_seed(0)
    rng, embeds = np.random.default_rng(0), isinstance(layers[0], keras.layers.Embedding)
    x = rng.integers(6, size=(12, 5)) if embeds else rng.normal(size=(12, 5, 3)).astype("f4")
    x[::2, 1] = 0
    start = value = keras.Input(x.shape[1:])
    for layer in layers if functional else ():
        value = layer(value)
    model = keras.Model(start, value) if functional else keras.Sequential([start, *layers])
    model.set_weights([rng.normal(size=w.shape) * 0.5 for w in model.get_weights()])
    model.save(path)
    return model, x


@pytest.mark.parametrize("suffix", ["keras", "h5"])
@pytest.mark.parametrize("index", range(8))
def test_random_nets_match_keras(index, suffix, tmp_path):
    model, x = saved(stacks()[index], tmp_path / f"model.{suffix}", functional=index in (1, 2, 5))
    expected = model.predict(x, verbose=0)
    assert sc.load(tmp_path / f"model.{suffix}").scores(x) == pytest.approx(
        expected, rel=1e-4, abs=1e-5
    )


def test_hard_sigmoid_follows_the_version(tmp_path):
    path = tmp_path / "model.h5"
    saved(stacks()[3], path)
    with h5py.File(path, "a") as file:
        file.attrs["keras_version"] = "2.2.4"
    assert sc.load(path).architecture.recurrent[0].gate == "hard_sigmoid_keras2"
    with h5py.File(path, "a") as file:
        del file.attrs["keras_version"]
    with pytest.raises(sc.InputError, match="slope changed"):
        sc.load(path)


def test_unknown_layers_and_links_are_refused(tmp_path):
    from keras import layers as k

    path = tmp_path / "model.h5"
    for layers, message in (
        ([k.GRU(2), k.LayerNormalization(), k.Dense(2)], "LayerNormalization"),
        ([k.GRU(2, go_backwards=True), k.Dense(2)], "go_backwards"),
        ([k.GRU(2), k.Dense(2, "relu")], "activations"),
        ([k.Masking(), k.GRU(2, return_sequences=True), k.GRU(2), k.Dense(2)], "mask"),
    ):
        saved(layers, path)
        with pytest.raises(sc.InputError, match=message):
            sc.load(path)
    saved(stacks()[0], path)
    with h5py.File(path, "a") as file:
        file["model_weights/more"] = h5py.ExternalLink(tmp_path / "other.h5", "/")
    with pytest.raises(sc.InputError, match="never followed"):
        sc.load(path)


def test_the_fake_news_model_matches_keras():
    import keras

    path = shared("models/fake_news_simple_rnn.keras")
    x = np.random.default_rng(0).integers(10_000, size=(6, 1000))
    # Current Keras no longer knows an initialiser that the file names, so rebuild its layers.
    k = keras.layers
    layers = [k.Embedding(10_000, 32), k.SimpleRNN(32, "relu"), k.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input((1000,)), *layers])
    model.load_weights(path)
    expected = model.predict(x, verbose=0)
    assert 1 / (1 + np.exp(-sc.load(path).scores(x))) == pytest.approx(expected, abs=1e-4)
