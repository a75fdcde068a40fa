"""Words of one length as the input of a feed-forward net."""

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError
from seqcert._core.notices import Notice
from seqcert.nets.sequences import Sample, Sequences, check_values, indices_for


def one_hot_by_position(
    data: Sequences, symbols: tuple[str, ...], length: int
) -> tuple[Array, list[Notice]]:
    """(rows, 1, length * symbols): the first position's one-hot vector, then the second's."""
    lengths = np.full(len(data), data.x.shape[1]) if data.lengths is None else data.lengths
    if len(others := np.flatnonzero(lengths != length)):
        raise InputError(
            f"This feed-forward net reads words of {length:,} symbols, but row {others[0] + 1:,} "
            f"has {lengths[others[0]]:,}. Cut or pad the words to one length, or use a recurrent "
            "net."
        )
    words, notices = data.x[:, :length], list[Notice]()
    if data.symbols is not None:
        table, notices = indices_for(
            data.symbols, symbols, len(symbols), "symbol", "`symbols=`", data.spelling
        )
        words = table[words]
    check_values(Sample(words, lengths), len(symbols), None)
    limits.UNPACKED.check(4 * words.size * len(symbols), "The one-hot form of the words")
    vectors = words[..., None] == np.arange(len(symbols))
    return vectors.astype(np.float32).reshape(len(data), 1, -1), notices
