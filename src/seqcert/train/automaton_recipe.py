"""The first try of the saturated recipe: learn the automaton itself, and compile it."""

from dataclasses import replace

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.blocks import showing
from seqcert._core.notices import Notice
from seqcert.automata.compiling import compiled, units_needed
from seqcert.automata.learning import learn_dfa
from seqcert.automata.search import MOST_SYMBOLS, GaveUp, find_proof
from seqcert.inequalities.codes import dfa_nats
from seqcert.nets.net import Net
from seqcert.nets.sequences import Sample
from seqcert.train.job import Attempt, Job

_MOST_UNITS = 500  # each is a box of the proof


def words_in(sample: Sample) -> Array | None:
    """The rows as symbol numbers, if they are those or one-hot vectors."""
    if sample.x.ndim == 2:
        return sample.x
    parts = []
    for rows in sample.chunks():
        x, inside = sample.x[rows], np.arange(sample.x.shape[1]) < sample.lengths[rows, None]
        parts.append(x.argmax(axis=2))
        if (x != (np.arange(x.shape[2]) == parts[-1][..., None]))[inside].any():
            return None
    return np.concatenate(parts)


def length_notices(sample: Sample) -> list[Notice]:
    if np.ptp(sample.lengths) or words_in(sample) is None:
        return []
    message = (
        f"All words have length {sample.lengths[0]:,}, and words of one length do not determine a "
        "language. The bound holds for words like these, but at other lengths the net may be "
        "wrong. Train on all the lengths that it will meet."
    )
    return [Notice(code="one_length", message=message)]


def from_automaton(blank: Net, job: Job) -> Attempt | None:
    """None if no automaton explains the words, or if it does not fit into a net like `blank`.

    The net is as large as `blank` or, where the job allows that, as the automaton needs.
    """
    first, *others = blank.directions
    plain = not others and first.name("h0") not in blank.weights
    if not plain or blank.inputs > MOST_SYMBOLS or (words := words_in(job.sample)) is None:
        return None
    sizes = {"symbols": blank.inputs, "classes": blank.outputs}
    dfa = learn_dfa(words, job.sample.lengths, job.sample.labels, **sizes)
    units = units_needed(dfa)
    if len(dfa.next) == 1 or units > _MOST_UNITS or (job.fixed_size and units != first.size):
        return None
    weights = compiled(dfa, blank.outputs, first.spec.cell, first.size).weights
    net = replace(blank, weights=weights, sized_by_data=units > first.size)
    try:
        find_proof(net)
    except GaveUp:
        return None
    with showing(None):
        error = float(net.errors(job.sample).mean())
    nats = dfa_nats(len(dfa.next), **sizes)
    bound = job.bound(error, nats)
    # Where errors make most of the bound, a net that is no small automaton may do better.
    return Attempt(net, bound, is_final=bound <= 2 * job.bound(0, nats))
