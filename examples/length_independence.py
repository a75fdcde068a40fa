"""Published, repaired and cell bounds for one stable net, on words of 22 to 2,200 symbols.

The label is the majority of the last three bits, flipped 5% of the time.
"""

import numpy as np
from matplotlib import pyplot

import seqcert as sc

from common import arguments, save

NOISE, IID = 0.05, sc.Independent()
options = arguments(__doc__)
rng, rows = np.random.default_rng(0), 2000 if options.quick else 20_000


def words(length):
    x = rng.integers(2, size=(rows, length), dtype=np.uint8)
    clean = x[:, -3:].sum(axis=1) > 1
    return x, clean, (clean ^ (rng.random(rows) < NOISE)).astype(int)


x, _, y = words(22)
net = sc.train.fit(x, y, recipe="stable", dependence=IID, effort=0.2 if options.quick else 1).model
lengths, curves = (22, 220) if options.quick else (22, 70, 220, 700, 2200), {}
for length in lengths:
    (x, _, y), (fresh, clean, _) = words(length), words(length)
    repaired = sc.certify(
        net, x, y, data="training", dependence=IID, method="perturbation", published=True
    )
    values = {
        "as published (not a certificate)": repaired.published[0].value,
        "repaired": repaired.bound,
        "cell": sc.certify(net, x, y, data="training", dependence=IID, method="interval").bound,
        "true error": NOISE + (1 - 2 * NOISE) * np.mean(net.predict(fresh) != clean),
    }
    print(
        f"length {length:>5}  " + "  ".join(f"{name} {value:.4g}" for name, value in values.items())
    )
    for name, value in values.items():
        curves.setdefault(name, []).append(value)
figure, ax = pyplot.subplots(figsize=(6.5, 4.2), layout="constrained")
for name, curve in curves.items():
    ax.loglog(lengths, curve, "o-", label=name)
ax.axhline(1, color="grey", linestyle=":", label="says nothing above this")
ax.set(xlabel="sequence length", ylabel="bound on the error")
ax.legend()
save(figure, options.output, "length_independence.png")
