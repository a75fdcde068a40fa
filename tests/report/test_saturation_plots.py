from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import seqcert as sc
from seqcert.report import plot_hidden_values, plot_unsaturated_runs

from support import IID, random_net

ONE_WAY, BOTH_WAYS = {"cell": "rnn"}, {"cell": "rnn", "bidirectional": True}
NAMES = ["layer 1 forward", "layer 1 backward", "layer 2 forward", "layer 2 backward"]
WORDS = np.random.default_rng(0).integers(3, size=(60, 12))
each_plot = pytest.mark.parametrize("plot", [plot_hidden_values, plot_unsaturated_runs])


def net_of(*cells):
    return random_net(np.random.default_rng(1), cells, size=5)


def drawn(plot, result, **options):
    return plot(result, Figure().add_subplot(), **options)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def assert_shows(patch, plot, layer):
    counts = layer.histogram if plot is plot_hidden_values else np.trim_zeros(layer.run_counts, "b")
    assert patch.get_data().values == pytest.approx(counts / counts.sum())


@each_plot
@pytest.mark.parametrize(
    ("cells", "names"),
    [
        ([ONE_WAY], ["layer 1"]),
        ([ONE_WAY, ONE_WAY], ["layer 1", "layer 2"]),
        ([BOTH_WAYS], NAMES[:2]),
        ([BOTH_WAYS, BOTH_WAYS], NAMES),
    ],
)
def test_every_layer_and_direction_is_drawn_and_named(plot, cells, names):
    result = sc.saturation(net_of(*cells), WORDS)
    ax = drawn(plot, result)
    assert legend(ax) == names
    for patch, layer in zip(ax.patches, result.layers, strict=True):
        assert_shows(patch, plot, layer)
        values, edges, _ = patch.get_data()
        assert edges[-1] <= ax.get_xlim()[1] and values.max() < ax.get_ylim()[1]
    assert len({(patch.get_edgecolor(), patch.get_linestyle()) for patch in ax.patches}) == len(
        names
    )


@each_plot
@pytest.mark.parametrize("index", [0, 1, np.int64(2), -1, -4])
def test_an_index_draws_that_one_alone(plot, index):
    result = sc.saturation(net_of(BOTH_WAYS, BOTH_WAYS), WORDS)
    ax = drawn(plot, result, layer=index)
    (patch,) = ax.patches
    assert legend(ax) == [NAMES[index]]
    assert_shows(patch, plot, result.layers[index])


@each_plot
@pytest.mark.parametrize("index", [2, -3, 0.5, "0", slice(1)])
def test_a_bad_index_lists_the_choices(plot, index):
    with pytest.raises(sc.InputError, match=r"^layer must .* 1 \(layer 1 backward\)"):
        drawn(plot, sc.saturation(net_of(BOTH_WAYS), WORDS), layer=index)


def test_a_certificate_says_what_its_histogram_covers():
    net = net_of(BOTH_WAYS)
    certificate = sc.certify(net, WORDS, net.predict(WORDS), data="holdout", dependence=IID)
    ax, counts = drawn(plot_hidden_values, certificate), certificate.diagnostics.hidden_values
    assert "top layer, all directions" in ax.get_title("left")
    assert ax.patches[0].get_data().values == pytest.approx(np.divide(counts, sum(counts)))


def test_inspect_names_them_in_both_panels(cli):
    sc.save(net_of(BOTH_WAYS, BOTH_WAYS), "net.safetensors")
    np.savez("words.npz", x=WORDS)
    cli("inspect", "net.safetensors", "words.npz", "--plot", "plot.svg")
    assert [Path("plot.svg").read_text().count(name) for name in NAMES] == [2] * 4
