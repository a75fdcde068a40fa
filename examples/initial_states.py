"""The experiment of Mitarchuk et al. (2024): does starting at a corner make a net saturate?

Nets are trained plainly, and with the saturation penalty, from a zero and a random +-1 state.
"""

import numpy as np
import torch
from matplotlib import pyplot

import seqcert as sc

from common import arguments, save

UNITS = 8


class Classifier(torch.nn.Module):
    def __init__(self, start):
        super().__init__()
        self.rnn, self.fc = torch.nn.RNN(2, UNITS, batch_first=True), torch.nn.Linear(UNITS, 2)
        self.register_buffer("h0", start)

    def forward(self, x):
        return self.fc(self.rnn(x, self.h0.expand(1, len(x), -1).contiguous())[1][0])


def train_plainly(x, y, corner, steps):
    torch.manual_seed(0)
    model = Classifier(torch.randn(UNITS).sign() * corner)
    optimiser = torch.optim.Adam(model.parameters(), 0.003)
    for rows in np.random.default_rng(0).integers(len(x), size=(steps, 64)):
        loss = torch.nn.functional.cross_entropy(
            model(torch.eye(2)[x[rows]]), torch.tensor(y[rows])
        )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
    return sc.load(model)


options = arguments(__doc__)
effort = 0.02 if options.quick else 1
x, y = sc.automata.sample_words(sc.automata.tomita(4), 2000 if options.quick else 20_000, 22)
nets = {}
for start in ("zero", "random"):
    nets[f"plain, {start} start"] = train_plainly(x, y, start == "random", int(3000 * effort))
    nets[f"penalty, {start} start"] = sc.train.fit(
        x,
        y,
        recipe="saturated",
        dependence=sc.Independent(),
        hidden=UNITS,  # or a learned automaton would be compiled, with no training
        initial_state=start,
        effort=effort,
        restarts=8,
    ).model
figure, axes = pyplot.subplots(2, 4, figsize=(15, 6), layout="constrained")
for (name, net), (upper, lower) in zip(nets.items(), axes.T, strict=True):
    result = sc.saturation(net, x, threshold=0.7)
    error, share = np.mean(net.predict(x) != y), result.layers[0].saturated_share
    print(f"{name:<22} error {error:6.2%}   above 0.7: {share:6.1%}   regime: {result.regime}")
    sc.report.plot_hidden_values(result, upper).set_title(name, loc="left")
    sc.report.plot_unsaturated_runs(result, lower)
save(figure, options.output, "initial_states.png")
