"""Many seeded runs of each trial, on one core or several."""

import zlib
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from seqcert._core.blocks import map_blocks, one_thread, workers
from seqcert.inequalities.tails import binomial_upper

Outcome = TypeVar("Outcome")
_RUNS_PER_TASK = 50


def generator(seed: int, process: str, number: int) -> np.random.Generator:
    """Each run has its own seed, so the split of the work cannot matter."""
    return np.random.default_rng([seed, zlib.crc32(process.encode()), number])


def _task(trial: Callable[[int], Outcome], numbers: range) -> list[Outcome]:
    with one_thread():
        return [trial(number) for number in numbers]


def repeated(
    trials: Sequence[Callable[[int], Outcome]], runs: int, jobs: int
) -> list[list[Outcome]]:
    """The outcomes of each trial, which is called with the number of the run."""
    parts = [range(runs)[start:][:_RUNS_PER_TASK] for start in range(0, runs, _RUNS_PER_TASK)]
    tasks = [(trial, part) for trial in trials for part in parts]
    with workers(jobs):
        outcomes = [o for part in map_blocks(_task, tasks, "Simulating", len(tasks)) for o in part]
    return [outcomes[start : start + runs] for start in range(0, len(outcomes), runs)]


def exact_interval(count: int, runs: int) -> tuple[float, float]:
    """At 95%, for the chance of what happened in `count` of the runs."""
    return 1 - binomial_upper(runs - count, runs, 0.025), binomial_upper(count, runs, 0.025)
