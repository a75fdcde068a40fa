"""Office occupancy each minute (Candanedo and Feldheim 2016): the price of slow mixing.

A small net is certified from six days of training data under a range of declared mixing times.
Its error on the next week shows which declarations were believable.
"""

import numpy as np
from matplotlib import pyplot

import seqcert as sc

from common import arguments, data, save

options = arguments(__doc__)
training, later = (
    sc.read_sequences(
        data(f"streams/occupancy_{name}.txt"),
        label="Occupancy",
        time="date",
        features=["Light", "CO2"],
    )
    for name in ("datatraining", "datatest2")
)
net = sc.train.fit(
    training,
    recipe="quantised",
    model="mlp",
    hidden=1,
    dependence=sc.markov.declared(mixing_time=1),
    effort=0.05 if options.quick else 0.5,
).model
wrong = net.predict(later) != later.y.codes
by_day = [day.mean() for day in np.split(wrong, range(1440, len(wrong), 1440))]
print(
    f"Error on the later week: {wrong.mean():.2%}; by day: {', '.join(f'{e:.1%}' for e in by_day)}"
)
times, bounds = (1, 3, 10, 30, 100, 300), []
for minutes in times:
    certificate = sc.certify(
        net, training, data="training", dependence=sc.markov.declared(mixing_time=minutes)
    )
    bounds.append(certificate.bound)
    doubt = any(warning.code == "dependence_contradicted" for warning in certificate.warnings)
    remark = "  (the data contradict this)" if doubt else ""
    print(f"mixing time {minutes:>3} min: at most {certificate.bound:6.1%}{remark}")
print("Days repeat, so no short mixing time is really true here: the bound is only as good as it.")
figure, ax = pyplot.subplots(figsize=(6.5, 4.2), layout="constrained")
ax.loglog(times, bounds, "o-", label="certificate from the training days")
ax.axhline(wrong.mean(), color="C1", label="error on the later week")
ax.axhline(max(by_day), color="C1", linestyle=":", label="its worst day")
ax.set(xlabel="declared mixing time in minutes", ylabel="error")
ax.legend()
save(figure, options.output, "occupancy.png")
