"""What several test files need."""

import io
import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import seqcert as sc
from seqcert.dependence.stream import Stream
from seqcert.designs.resolve import design_for
from seqcert.inequalities.budget import Budget
from seqcert.nets.architecture import EMBEDDING, GATES, Architecture, Recurrent, recurrent_name
from seqcert.nets.net import Net
from seqcert.nets.sequences import Sequences
from seqcert.published import SRN

ROOT = Path(__file__).resolve().parent.parent
DEMO_NET = ROOT / "src/seqcert/api/demo_net.safetensors"
U = [[0.9, 0.1], [0.2, 0.8]]
IID = sc.Independent()
_HEAD = {"b": [0.1, -0.1], "V": [[2, 0], [-2, 1]], "c": [0, 0.1]}
NET_A = SRN(U=[[1, -1], [0.5, 1]], W=[[0.5, 0.1], [0, 0.25]], **_HEAD)
NET_B = SRN(U=[[5, -5], [-5, 5]], W=[[1.2, 0.3], [0, 1]], **_HEAD)
GOLDEN_WORD = np.array([[0, 1, 1, 0]])


def shared(name):
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip("the third-party data in ../shared/data are absent")
    return path


def golden(value):
    """Equal to a figure that was printed with six significant digits."""
    return pytest.approx(value, rel=6e-6, abs=1e-9)


def assert_covers(failures, runs, allowed=0.05):
    """The failures must fit the allowed rate, and the runs be enough to rule out twice that."""
    assert stats.binom.sf(failures - 1, runs, allowed) > 0.01, f"{failures} of {runs} is too many"
    assert stats.binom.cdf(failures, runs, 2 * allowed) < 0.05, f"{failures} of {runs} shows little"


def codes(result):
    return {warning.code for warning in result.warnings}


def written(save):
    """The bytes that `save` puts in a file."""
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


@dataclass
class Result:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return " ".join((self.out + self.err).split())

    @property
    def codes(self):
        return {warning["code"] for warning in self.json["warnings"]}


class LaidOut:
    """The training rows under a dependence, with what it leaves of the failure probability."""

    def __init__(self, dependence, rows, alpha=0.05, *prior):
        self.budget = Budget(alpha)
        self.layout = design_for(dependence, rows).layout(self.budget, *prior)

    def rule(self, mean, nats, **options):
        return self.layout.rule(mean, nats, self.budget.separate(), **options)


def upper_limits(dependence, rows, alpha=0.05):
    """A function from held-out losses to their rule, without all else that a certificate has."""
    budget = Budget(alpha)
    limiter = design_for(dependence, rows).limiter(budget)
    return lambda losses: limiter.upper(Stream(losses), budget.separate())


def sample_of(net, x, y=None, lengths=None):
    return net.sample(Sequences.of(x, y, lengths))


def random_kernel(rng, states):
    return rng.dirichlet(np.full(states, 0.4), states) * 0.98 + 0.02 / states


def random_net(rng, cells=(), *, inputs=3, size=3, outputs=3, embed=False, steps=4, **spec):
    """`cells` lists Recurrent's arguments for each layer."""
    spec = Architecture(recurrent=tuple(Recurrent(**cell) for cell in cells), **spec)
    shapes, width = ({EMBEDDING: (inputs, 2)}, 2) if embed else ({}, inputs)
    for index, layer in enumerate(spec.recurrent):
        rows = GATES[layer.cell] * size
        for back in (False, True)[: 1 + layer.bidirectional]:
            parts = {"weight_ih": (rows, width), "weight_hh": (rows, size)}
            parts |= {"bias_ih": (rows,), "bias_hh": (rows,)}
            shapes |= {recurrent_name(part, index, back): shape for part, shape in parts.items()}
        width = size * (1 + layer.bidirectional)
    width *= steps if spec.readout == "all" else 1
    for name in spec.dense_names:
        rows = outputs if name == spec.dense_names[-1] else size + 1
        shapes |= {f"{name}.weight": (rows, width), f"{name}.bias": (rows,)}
        width = rows
    weights = {k: (0.7 * rng.standard_normal(s)).astype(np.float32) for k, s in shapes.items()}
    return Net(weights, spec)


def all_words(length, symbols=2):
    return np.array(list(product(range(symbols), repeat=length)))


def tomita_net(row):
    cell = row["cell"] if row["cell"] in ("tanh", "relu") else None
    return sc.load(shared(f"tomita/{row['file']}"), cell=cell)
