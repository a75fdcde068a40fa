"""Prove that the net equals an automaton, and pay for that."""

import math
from collections.abc import Iterator

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable
from seqcert._core.files import Record
from seqcert.automata.proof import Proof, ProofRejected, verify
from seqcert.automata.search import GaveUp, proof_attempts
from seqcert.generalisation.method import BuiltIn
from seqcert.generalisation.task import ROUNDED, Outcome, Task
from seqcert.inequalities import codes
from seqcert.inequalities.rules import Chernoff, Rule
from seqcert.nets.net import Net, as_net
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sample


class Found(Record):
    proof: Proof


def _as_symbols(sample: Sample) -> tuple[Array, Array]:
    """Each step's symbol, and which rows are not words because a step is not one-hot."""
    x = sample.filled(slice(None))
    if x.ndim == 2:
        return x, np.zeros(len(x), bool)
    symbols = x.argmax(axis=2)
    one_hot = (x == (np.arange(x.shape[2]) == symbols[..., None])).all(axis=2)
    return symbols, (~one_hot & (np.arange(x.shape[1]) < sample.lengths[:, None])).any(axis=1)


def _verified_nats(net: Net, proof: Proof) -> dict[str, float]:
    try:
        verify(net, proof)
    except ProofRejected as failure:
        raise NotApplicable(str(failure)) from failure
    return {"automaton": codes.dfa_nats(len(proof.dfa.next), net.inputs, max(2, net.outputs))}


class Automaton(BuiltIn):
    name, rank, evidence_type = "dfa", 30, Found
    needs = "An automaton needs a forward recurrent net that reads symbols."
    any_size = True  # it pays for the automaton, whatever net computes that
    model_finding = "The automaton proof holds."

    def applies(self, model: Predictor) -> bool:
        return isinstance(model, Net) and model.reads_forward

    is_default = applies

    def search(self, task: Task) -> Iterator[Found]:
        if _as_symbols(task.sample.take(slice(0, 100)))[1].all():
            raise NotApplicable(self.needs)
        try:
            yield from (Found(proof=proof) for proof in proof_attempts(as_net(task.model)))
        except GaveUp as failure:
            raise NotApplicable(f"No automaton proof was found: {failure}.") from failure

    def verify(self, task: Task, evidence: Found) -> Outcome:
        sample, dfa = task.sample, evidence.proof.dfa
        nats = _verified_nats(as_net(task.model), evidence.proof)
        flagged = sample.lengths == 0  # the proof leaves the empty string open
        for rows in sample.chunks():
            part = sample.take(rows)
            words, others = _as_symbols(part)
            flagged[rows] |= others | (dfa.classify(words, lengths=part.lengths) != part.labels)
        return task.outcome(flagged, nats, ROUNDED)

    def holds_for(self, model: Predictor, evidence: Found, rule: Rule | None) -> bool:
        nats = _verified_nats(as_net(model), evidence.proof)["automaton"]
        return isinstance(rule, Chernoff) and math.isclose(nats, rule.nats["automaton"])


METHODS = [Automaton()]
