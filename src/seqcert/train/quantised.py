"""The quantised recipe: one deterministic net with a short description."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from seqcert._core.arrays import Array
from seqcert._core.blocks import one_thread, showing, tracked
from seqcert.inequalities.codes import gaussian_code, lattice_nats
from seqcert.nets.lattice import STEPS, Lattice
from seqcert.nets.net import Net
from seqcert.nets.passes import map_batches
from seqcert.nets.points import Points
from seqcert.nets.predictor import margins_of
from seqcert.train import engine
from seqcert.train.job import Job, pace_for, scaling_for

_BATCH = 256
# Only the order of the scores matters. Scaling them in training keeps the last layer's weights,
# and so its step, within the grid.
_SHARPNESS = 5.0
_PRICE = 2.5  # of a nat per row, in units of cross-entropy
_NOISE = (0.5, 0.4)  # in steps, for the first and the last restart
_FREEZING_ROUNDS = 40
_SEARCH_ROWS = 20_000
_SEARCH_WORK = 8e10  # weights times rows times steps, over all moves


class _Candidates:
    """Restarts that differ in their start, and in how coarse a lattice they aim for."""

    def __init__(self, blank: Net, job: Job) -> None:
        self.blank, self.job, self.members = blank, job, job.restarts
        self.scaling = scaling_for(blank, job.sample)
        self.feed = engine.Feed(job.sample, self.scaling, job.device)
        self.weights = engine.initial_weights(blank, self.members, job.device)
        engine.remember_for(blank, self.weights, job.sample.lengths)
        self.log_steps = {
            name: torch.full(
                (self.members,) + (1,) * (w.ndim - 1), -3.0, device=job.device, requires_grad=True
            )
            for name, w in self.weights.items()
        }
        self.frozen = {
            name: torch.zeros_like(w, dtype=torch.bool) for name, w in self.weights.items()
        }
        # Later weights can make up for rounded ones, so rounding hurts less than noise of a step.
        shares = torch.linspace(*_NOISE, self.members, device=job.device)
        self.noise = {name: shares.view_as(step) for name, step in self.log_steps.items()}
        self.price = _PRICE / job.worth
        self.pace = pace_for(job.sample.lengths)

    def rounded(self, name: str) -> Tensor:
        step = self.log_steps[name].exp()
        return ((self.weights[name] / step).round() * step).detach()

    def loss(self, price: float) -> Tensor:
        """Rounding acts like uniform noise, except on weights already rounded."""
        noisy, nats = {}, 0.0
        for name, weight in self.weights.items():
            step = self.log_steps[name].exp()
            noise = self.noise[name] * step * (torch.rand(weight.shape) - 0.5).to(weight)
            noisy[name] = torch.where(self.frozen[name], self.rounded(name), weight + noise)
            power = (weight / step).square().flatten(1).mean(1)
            nats = nats + weight[0].numel() / 2 * torch.log1p(2 * math.pi * math.e * power)
        rows = self.feed.batch(_BATCH)
        scores = _SHARPNESS * engine.forward(self.blank, noisy, rows)
        fit = engine.cross_entropy(scores, rows[2]).mean(1)
        return fit + price * self.price * nats

    def learn_under_noise(self) -> None:
        engine.finish(
            engine.descend(
                [*self.weights.values(), *self.log_steps.values()],
                lambda progress: self.loss(min(1, 3 * progress)),
                self.job.steps(6000 * self.pace),
                lambda progress: 0.002 + 0.02 * engine.cosine(progress),
                "Training under noise",
                members=self.members,
            )
        )

    def fix_steps(self) -> list[dict[str, int]]:
        indices = {}
        for name, log_step in self.log_steps.items():
            index = (4 * (1 - log_step.detach() / math.log(2))).round().clamp(0, len(STEPS) - 1)
            self.log_steps[name] = (1 - index / 4) * math.log(2)
            indices[name] = index.flatten().int().tolist()
        return [{name: row[i] for name, row in indices.items()} for i in range(self.members)]

    def freeze_sensitive_first(self) -> None:
        """Round the weights that matter most while the others can still make up for it."""
        tensors = list(self.weights.values())
        for done in tracked(range(1, _FREEZING_ROUNDS + 1), "Rounding", _FREEZING_ROUNDS):
            gradients = [torch.autograd.grad(self.loss(0).sum(), tensors) for _ in range(8)]
            effects = [
                torch.where(
                    self.frozen[name],
                    math.inf,
                    torch.stack(g).square().mean(0) * (2 * self.log_steps[name]).exp(),
                )
                for name, g in zip(self.weights, zip(*gradients, strict=True), strict=True)
            ]
            ranks = (
                torch.cat([e.flatten(1) for e in effects], 1).argsort(1, descending=True).argsort(1)
            )
            chosen = ranks < math.ceil(ranks.shape[1] * done / _FREEZING_ROUNDS)
            for name, part in zip(
                self.weights, chosen.split([w[0].numel() for w in tensors], 1), strict=True
            ):
                self.frozen[name] = part.view_as(self.frozen[name])
            fixed = {name: self.rounded(name) for name in self.weights}
            steps = self.job.steps(200 * self.pace) * (done < _FREEZING_ROUNDS)
            with showing(None):
                for _ in engine.descend(
                    tensors,
                    lambda _: self.loss(1),
                    steps,
                    lambda p: 0.015 * engine.cosine(p),
                    "",
                    members=self.members,
                ):
                    for name, weight in self.weights.items():
                        weight.data = torch.where(self.frozen[name], fixed[name], weight.data)

    def lattices(self) -> list[tuple[Lattice, dict[str, Array]]]:
        self.learn_under_noise()
        all_steps = self.fix_steps()
        self.freeze_sensitive_first()
        results = []
        for index, steps in enumerate(all_steps):
            weights = {**self.blank.weights, **engine.member(self.weights, index)}
            steps = {name: steps.get(name, 0) for name in weights}
            integers = {
                name: np.round(w.astype(float) / STEPS[steps[name]]) for name, w in weights.items()
            }
            results.append((Lattice(steps=steps, scaling=self.scaling), integers))
        return results


def _decoded(blank: Net, lattice: Lattice, integers: dict[str, Array]) -> Net:
    return replace(blank, weights=lattice.decode(integers, blank.architecture), lattice=lattice)


def _bound(blank: Net, job: Job, lattice: Lattice, integers: dict[str, Array]) -> float:
    with showing(None):
        error = float(_decoded(blank, lattice, integers).errors(job.sample).mean())
    return job.bound(error, sum(lattice_nats(integers, lattice.steps).values()))


def _anneal(blank: Net, job: Job, lattice: Lattice, start: dict[str, Array]) -> dict[str, Array]:
    """Move single integers by one against the bound itself, at a falling temperature."""
    rng = np.random.default_rng([job.seed, 2])
    sample = job.sample.take(rng.permutation(len(job.sample))[:_SEARCH_ROWS])
    with showing(None):
        batches = [b for _, b in map_batches(lambda b: b, sample, blank.batch_rows, "")]
    integers = {name: values.copy() for name, values in start.items()}
    nats = {name: gaussian_code(j, STEPS[lattice.steps[name]])[0] for name, j in integers.items()}
    overhead = max(0.0, sum(lattice_nats(integers, lattice.steps).values()) - sum(nats.values()))

    def score() -> float:
        weights = lattice.decode(integers, blank.architecture)
        wrong = sum(
            (margins_of(Points(weights).scores(blank, b), b.y) <= 0).sum()
            for b in batches
            if b.y is not None
        )
        return job.bound(float(wrong) / len(sample), overhead + sum(nats.values()))

    places = [
        (name, i)
        for name, j in integers.items()
        if not name.startswith(engine.SECOND_BIAS)
        for i in range(j.size)
    ]
    work = blank.size * max(1, int(sample.lengths.sum()))
    moves = job.steps(min(12 * len(places), _SEARCH_WORK / work))
    current = best = score()
    kept = start
    for move in tracked(range(moves), "Searching the integers", moves):
        name, index = places[rng.integers(len(places))]
        before = integers[name].flat[index], nats[name]
        integers[name].flat[index] += rng.choice((-1, 1))
        nats[name] = gaussian_code(integers[name], STEPS[lattice.steps[name]])[0]
        temperature = 0.5 * (1 - move / moves) / job.worth
        if (tried := score()) < current - temperature * math.log(1 - rng.random()):
            current = tried
        else:
            integers[name].flat[index], nats[name] = before
        if current < best:
            best, kept = current, {name: values.copy() for name, values in integers.items()}
    return kept


def quantised(blank: Net, job: Job) -> Net:
    candidates = _Candidates(blank, job).lattices()
    lattice, integers = min(candidates, key=lambda pair: _bound(blank, job, *pair))
    with one_thread():
        options = integers, _anneal(blank, job, lattice, integers)
    return _decoded(blank, lattice, min(options, key=lambda j: _bound(blank, job, lattice, j)))
