"""Ordinary training, for the split recipe. It is given the fitted rows and no others."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqcert._core.arrays import generator
from seqcert.nets.net import Net
from seqcert.nets.sequences import Sample
from seqcert.train import engine
from seqcert.train.job import Job, filled, pace_for, scaling_for

_BATCH = 128
_STEPS = 3000
_PASSES = 200  # more over few rows would only memorise them
_CHECKS = 30
_PATIENCE = 10  # checks without a gain
_CHECK_ROWS = 2000
_RATE, _DECAY = 0.005, 0.3
_DROPOUT = 0.2  # of a word's symbols. It helps where many positions each say a little.


class Candidate(NamedTuple):
    blank: Net
    sample: Sample  # the fitted rows, as that net reads them
    dropout: float = 0.0  # the share of inputs that each training step hides


class _Run:
    def __init__(self, candidate: Candidate, job: Job) -> None:
        blank, sample, self.dropout = candidate
        self.blank, self.scaling = blank, scaling_for(blank, sample)
        self.feed = engine.Feed(sample, self.scaling, job.device)
        self.weights = engine.initial_weights(blank, 1, job.device)
        engine.remember_for(blank, self.weights, sample.lengths)

    def entropy(self, rows: engine.Rows) -> Tensor:
        return engine.cross_entropy(engine.forward(self.blank, self.weights, rows), rows[2])

    def _loss(self, _: float) -> Tensor:
        x, lengths, y = self.feed.batch(_BATCH)
        if self.dropout:
            x = x * (torch.rand(x.shape) >= self.dropout).to(x) / (1 - self.dropout)
        return self.entropy((x, lengths, y)).mean()

    def descend(self, steps: int, stage: str, *, settle: bool) -> Iterator[int]:
        return engine.descend(
            self.weights.values(),
            self._loss,
            steps,
            lambda progress: _RATE * (min(1, 2 * (1 - progress)) if settle else 1),
            stage,
            decay=_DECAY,
        )


def _rehearsal(candidate: Candidate, job: Job) -> tuple[float, int]:
    """The least smoothed error on a fifth of the fitted rows, and the steps that reached it."""
    sample = candidate.sample
    order = generator(job.seed, "rehearsal").permutation(len(sample))
    checked, taught = np.split(order, [min(_CHECK_ROWS, max(1, len(sample) // 5))])
    run = _Run(candidate._replace(sample=sample.take(taught if len(taught) else checked)), job)
    rows = engine.Feed(sample, run.scaling, job.device).rows(checked)
    steps = job.steps(
        np.clip(_PASSES * len(sample) / _BATCH, 300, _STEPS * pace_for(sample.lengths))
    )
    every, least, best = math.ceil(steps / _CHECKS), math.inf, steps
    for step in run.descend(steps, "Choosing how to train", settle=False):
        if step % every == 0:
            with torch.no_grad():
                error = 1 - float((-run.entropy(rows)).exp().mean())
            least, best = (error, step) if error < least else (least, best)
            if step - best >= _PATIENCE * every:
                break
    return least, best


def best_fit(candidates: Sequence[Candidate], job: Job) -> Net:
    """A rehearsal chooses the net and the steps. It is then trained anew, on all fitted rows."""
    thinned = [c._replace(dropout=_DROPOUT) for c in candidates if c.blank.word_length]
    results = [(*_rehearsal(c, job), c) for c in (*candidates, *thinned)]
    _, steps, chosen = min(results, key=lambda result: result[0])
    run = _Run(chosen, job)
    engine.finish(run.descend(math.ceil(1.5 * steps), "Training", settle=True))
    return filled(chosen.blank, engine.member(run.weights, 0), run.scaling)
