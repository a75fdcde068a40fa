"""The split recipe: fit a net on half of the rows, and certify it on the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqcert._core.arrays import generator
from seqcert._core.errors import InputError
from seqcert.evaluation.unseen_rows import design_of_unseen
from seqcert.nets.fitted_rows import FittedRows
from seqcert.nets.net import Net
from seqcert.train.job import Job, Shape


def fitted_on_half(shapes: Sequence[Shape], job: Job) -> Net:
    from seqcert.train import engine, plain_fit

    seen = job.design.prior_rows(0.5, generator(job.seed, "fitted rows"))
    if seen.all():
        raise InputError("The split recipe needs at least two groups: one to fit, one to certify.")
    unnamed = FittedRows.of(seen, "", job.design.split)
    design_of_unseen(job.design, unnamed, job.request)  # refuses before the training, if it will
    candidates = [
        plain_fit.Candidate(
            replace(
                blank,
                fitted=unnamed.model_copy(update={"data": sample.fingerprint()}),
                sized_by_data=len(shapes) > 1,
            ),
            sample.take(np.flatnonzero(seen)),
        )
        for blank, sample in shapes
    ]
    with engine.reproducibly(job.seed, job.device):
        return plain_fit.best_fit(candidates, job)
