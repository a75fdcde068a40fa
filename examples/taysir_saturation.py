"""Saturation figures for the five TAYSIR models, like those of Mitarchuk et al. (2024)."""

import numpy as np
from matplotlib import pyplot

import seqcert as sc

from common import arguments, data, save

options = arguments(__doc__)
names = ["1.1", "1.2", "1.6", "1.9", "1.11"]
figure, axes = pyplot.subplots(2, len(names), figsize=(17, 6), layout="constrained")
for name, (upper, lower) in zip(names, axes.T, strict=True):
    net = sc.load(data(f"taysir/{name}.safetensors"), cell="tanh", head_activation="none")
    words = sc.read_sequences(next(data("taysir").glob(f"{name}.*words")))
    result = sc.saturation(net, words)
    share = np.mean([layer.saturated_share for layer in result.layers[-len(net.layers[-1]) :]])
    print(
        f"{name:<5} top layer above 0.9: {share:5.1%}   regime: {result.regime}   {net.describe()}"
    )
    sc.report.plot_hidden_values(result, upper).set_title(
        f"Model {name}: hidden values", loc="left"
    )
    sc.report.plot_unsaturated_runs(sc.saturation(net, words, threshold=0.7), lower)
save(figure, options.output, "taysir_saturation.png")
