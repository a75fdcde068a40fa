"""The cell bound: round the weights to a lattice, and verify every net in that cell."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from seqcert._core.arrays import Array
from seqcert.inequalities.codes import lattice_nats
from seqcert.nets.arithmetic.affine import affine_margins, symbol_count
from seqcert.nets.arithmetic.intervals import Cell, interval_margins, nearest_integers
from seqcert.nets.net import Net
from seqcert.nets.passes import map_rows
from seqcert.nets.sequences import Sample

_AFFINE_BATCH_VALUES = 1 << 19


def unverified(net: Net, steps: Mapping[str, int], sample: Sample, affine: bool) -> Array:
    """The rows on which some net in the cell may be wrong."""
    cell = Cell.around(net, steps)
    by_intervals = partial(interval_margins, net, cell)
    kept = 4 * net.kept_per_step
    failed = ~(map_rows(by_intervals, sample, net.batch_rows // 2, "Verifying", kept) > 0)
    if affine and symbol_count(net):
        # Where the net itself is wrong, no verifier can pass.
        for chunk in sample.chunks():
            rows = chunk.start + np.flatnonzero(failed[chunk])
            rows = rows[~net.errors(sample.take(rows))] if len(rows) else rows
            if len(rows):
                if sample.x.ndim == 2 and sample.x.size:  # so that a batch shares its first symbols
                    rows = rows[np.lexsort(sample.x[rows, :32].T[::-1])]
                symbols = symbol_count(net)
                size = max(1, _AFFINE_BATCH_VALUES // (symbols * net.widest))
                by_forms = partial(affine_margins, net, cell)
                margins = map_rows(by_forms, sample.take(rows), size, "Tightening", kept * symbols)
                failed[rows] = ~(margins > 0)
    return failed


def cell_nats(net: Net, steps: Mapping[str, int]) -> dict[str, float]:
    return lattice_nats(nearest_integers(net, steps), steps)
