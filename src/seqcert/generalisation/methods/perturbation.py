"""The repaired stable and saturated bound of Mitarchuk et al. (2024)."""

import math

from seqcert._core.errors import NotApplicable
from seqcert._core.files import Record
from seqcert.generalisation.method import BuiltIn
from seqcert.generalisation.task import EXACT, Outcome, Task
from seqcert.inequalities.perturbation import NOISES, Perturbation
from seqcert.nets.net import Net, as_net
from seqcert.nets.predictor import Predictor
from seqcert.nets.srn import SRN, Trace


class Chosen(Record):
    noise: float | None = None


def _best(task: Task, srn: SRN, trace: Trace) -> Perturbation:
    """The noise on the grid that makes the bound least. Any of them gives a valid one."""
    best, least, errors = None, math.inf, trace.errors(task.y)
    for noise in NOISES:
        option = Perturbation(srn, noise, trace.input_norm)
        if least < 1 and task.bound(errors, option.nats(), posterior=True) >= least:
            break  # less noise only costs more
        value = task.bound(option.flagged(trace, task.y), option.nats(), posterior=True)
        if value < least:
            best, least = option, value
    assert best is not None
    return best


class Perturbed(BuiltIn):
    name, rank, evidence_type = "perturbation", 50, Chosen
    needs = "This method is for deterministic networks."

    def applies(self, model: Predictor) -> bool:
        return isinstance(model, Net)  # `SRN.from_net` says best what else is amiss

    def is_suggested(self, model: Predictor) -> bool:
        try:
            SRN.from_net(as_net(model))
        except NotApplicable:
            return False
        return True

    def verify(self, task: Task, evidence: Chosen) -> Outcome:
        """It chooses the noise itself, since a search would repeat the pass over the data."""
        srn = SRN.from_net(as_net(task.model))
        trace = srn.trace(task.sample)
        best = _best(task, srn, trace)
        flagged = best.flagged(trace, task.y)
        assumptions = dict(EXACT)
        if srn.h0.any():
            assumptions["initial_state"] = "The initial state was fixed before seeing the data."
        chosen = Chosen(noise=best.noise)
        return task.outcome(
            flagged,
            best.nats(),
            assumptions,
            posterior=True,
            chosen=chosen,
            exact_errors=trace.errors(task.y),
        )


METHODS = [Perturbed()]
