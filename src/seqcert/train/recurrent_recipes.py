"""The saturated and stable recipes, by gradient descent."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import torch
from torch import Tensor

from seqcert._core.blocks import showing
from seqcert.automata.search import GaveUp, find_proof
from seqcert.inequalities.codes import dfa_nats
from seqcert.nets.net import Net
from seqcert.train import engine
from seqcert.train.automaton_recipe import from_automaton
from seqcert.train.job import Attempt, Job, filled, scaling_for
from seqcert.train.penalties import project_spectral_norm, saturation_penalty

_TOGETHER = 8  # restarts that train side by side
_BATCH = 64
_CHECK_EVERY = 250
_CHECK_ROWS = 4000
_NATS_PER_WEIGHT = 5.0  # about what a cell costs; it only ranks nets without a proof
STABLE_NORM = 0.8


class _Population:
    def __init__(self, blank: Net, job: Job, members: int) -> None:
        self.blank, self.job, self.members = blank, job, members
        self.scaling = scaling_for(blank, job.sample)
        self.feed = engine.Feed(job.sample, self.scaling, job.device)
        self.weights = engine.initial_weights(blank, members, job.device)
        # A sigmoid needs twice the pre-activation of a tanh to come as near to its limits.
        self.target = 3.0 if blank.directions[0].spec.cell == "rnn" else 6.0
        self._check = self.feed.batch(_CHECK_ROWS)

    def fit_loss(self, _: float) -> Tensor:
        rows = self.feed.batch(_BATCH)
        return engine.cross_entropy(engine.forward(self.blank, self.weights, rows), rows[2]).mean(1)

    def saturating_loss(self, progress: float) -> Tensor:
        rows, kept = self.feed.batch(_BATCH), list[Tensor]()
        fit = engine.cross_entropy(engine.forward(self.blank, self.weights, rows, kept), rows[2])
        inside = torch.arange(len(kept[0]), device=fit.device)[:, None] < rows[1]
        penalty = saturation_penalty(torch.cat(kept, 2), self.target, inside[:, None, None])
        return fit.mean() * self.members + 0.1 * min(1, progress / 0.6) * penalty * self.members

    def descend(
        self,
        loss: Callable[[float], Tensor],
        steps: int,
        rate: Callable[[float], float],
        stage: str,
        decay: float = 0,
    ) -> Iterator[int]:
        tensors, steps = self.weights.values(), self.job.steps(steps)
        return engine.descend(tensors, loss, steps, rate, stage, decay=decay, members=self.members)

    def errors(self) -> Tensor:
        """Each member's error on a check set."""
        with torch.no_grad():
            scores = engine.forward(self.blank, self.weights, self._check)
        return (scores.argmax(1) != self._check[2]).float().mean(1)

    def learned_nothing(self) -> bool:
        guessing = 1 - self._check[2].bincount().max() / _CHECK_ROWS
        return bool(self.errors().min() > 0.9 * guessing > 0)

    def nets(self) -> list[Net]:
        return [
            filled(self.blank, engine.member(self.weights, i), self.scaling)
            for i in range(self.members)
        ]


def _judged(net: Net, job: Job, best: float) -> Attempt:
    with showing(None):
        error = float(net.errors(job.sample).mean())
        if job.sample.x.ndim == 2 and job.bound(error, 10) < best:
            with suppress(GaveUp):
                nats = dfa_nats(len(find_proof(net)[0].dfa.next), net.inputs, net.outputs)
                bound = job.bound(error, nats)
                return Attempt(net, bound, is_final=bound < job.bound(0, 55))
    return Attempt(net, job.bound(error, _NATS_PER_WEIGHT * net.size), is_final=False)


def _best_of_restarts(
    blank: Net, job: Job, train: Callable[[_Population], None], rival: Attempt | None = None
) -> Net:
    best = rival or Attempt(blank, 2.0, is_final=False)
    for start in range(0, job.restarts, _TOGETHER):
        population, done = _Population(blank, job, min(_TOGETHER, job.restarts - start)), False
        train(population)
        for net in population.nets():
            attempt = _judged(net, job, best.bound)
            done |= attempt.is_final
            if attempt.bound < best.bound:
                best = attempt
        if done:
            break
    return best.net


def _last_fifth_to_zero(progress: float) -> float:
    return min(1, 5 * (1 - progress))


def saturated(blank: Net, job: Job) -> Net:
    """Compile a learned automaton. Failing that, fit and push every pre-activation from zero."""
    learned = from_automaton(blank, job)
    if learned is not None and learned.is_final:
        return learned.net

    def train(population: _Population) -> None:
        for step in population.descend(population.fit_loss, 6000, lambda _: 0.005, "Fitting"):
            if step % _CHECK_EVERY == 0 and population.errors().median() == 0:
                break
        if population.learned_nothing():
            return
        loss = population.saturating_loss
        engine.finish(
            population.descend(loss, 3000, lambda p: 0.01 * _last_fifth_to_zero(p), "Saturating")
        )

    return _best_of_restarts(blank, job, train, learned)


def stable(blank: Net, job: Job) -> Net:
    """Fit with the recurrent matrix kept a contraction."""

    def train(population: _Population) -> None:
        for _ in population.descend(
            population.fit_loss, 3000, lambda p: 0.005 * _last_fifth_to_zero(p), "Fitting", 0.05
        ):
            for layer in blank.directions:
                project_spectral_norm(population.weights[layer.name("weight_hh")], STABLE_NORM)

    return _best_of_restarts(blank, job, train)
