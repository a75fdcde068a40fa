"""The default twin: a support vector machine from scikit-learn, with fixed settings.

It is given the fitted rows alone, so whatever it reads off them is free.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from seqcert._core.arrays import Array
from seqcert._core.blocks import tracked
from seqcert._core.errors import InputError
from seqcert._core.labels import Labels
from seqcert.certificate.packing import NO_CLASS
from seqcert.generalisation.surrogates.rows import Alphabet, has_word_form, plain, taken
from seqcert.generalisation.surrogates.twin import Fitted
from seqcert.nets.sequences import Sequences

_KERNEL_ROWS = 20_000  # the time to fit grows with their square
_TRIAL_ROWS = 3000
_BLOCK_ROWS = 4096
_MOST_STEPS = 256  # to which sequences of unequal lengths are stretched
_DENSE_COLUMNS = 2000
_UNLIKE_SCALES = 10
_RELEVANCE_POWER = 1 / 8


@dataclass(frozen=True)
class _Encoding:
    name: str
    features: Callable[[Sequences], tuple[Any, Array]]  # and which rows it can read
    linear: bool = False


def _stretched(data: Sequences, steps: int) -> Array:
    sample = plain(data)
    x, last = sample.filled(slice(None)).astype(np.float32), np.maximum(sample.lengths - 1, 0)
    places = np.rint(np.linspace(0, 1, steps) * last[:, None]).astype(np.intp)
    return x[np.arange(len(x))[:, None], places].reshape(len(x), -1).astype(np.float64)


def _values(data: Sequences) -> _Encoding:
    lengths = plain(data).lengths
    steps = max(1, min(_MOST_STEPS, int(lengths.max())) if np.ptp(lengths) else int(lengths[0]))
    known = np.ma.masked_invalid(_stretched(data, steps))
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    # Features in one unit keep their proportions. Of several, the largest would drown the rest.
    ranges = known.ptp(axis=0).filled(0)[spread > 0]
    unlike = len(ranges) and ranges.max() > _UNLIKE_SCALES * np.quantile(ranges, 0.25)
    scale = np.where(spread > 0, spread, 1) if unlike else 1

    def features(rows: Sequences) -> tuple[Array, Array]:
        x = (_stretched(rows, steps) - centre) / scale
        return np.where(np.isfinite(x), x, 0), np.ones(len(rows), bool)

    return _Encoding("the values", features)


def _one_hot(alphabet: Alphabet, steps: int) -> _Encoding:
    width = len(alphabet) + 1  # the last stands for any other symbol

    def features(rows: Sequences) -> tuple[Any, Array]:
        words, symbols = alphabet.read(rows)[0], np.zeros((len(rows), steps), np.int32)
        symbols[:, : words.x.shape[1]] = words.x[:, :steps]
        columns = (symbols + width * np.arange(steps, dtype=np.int32)).ravel()
        starts = steps * np.arange(len(rows) + 1, dtype=np.int32)
        x = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), steps * width))
        return x.toarray() if steps * width <= _DENSE_COLUMNS else x, words.lengths == steps

    return _Encoding("one-hot words", features)


def _grams(alphabet: Alphabet, data: Sequences) -> _Encoding:
    def texts(rows: Sequences) -> list[str]:
        words = alphabet.read(rows)[0]
        letters = (0x10000 + words.x % 0x100000).tolist()  # none of these is a space
        pairs = zip(letters, words.lengths.tolist(), strict=True)
        return [f"<{''.join(map(chr, word[:length]))}>" for word, length in pairs]

    text = import_module("sklearn.feature_extraction.text")
    counts = text.TfidfVectorizer(analyzer="char", ngram_range=(1, 4), lowercase=False)
    counts.fit(texts(data))
    return _Encoding(
        "counts of 1- to 4-grams",
        lambda rows: (sparse.csr_array(counts.transform(texts(rows))), np.ones(len(rows), bool)),
        linear=True,
    )


def _encodings(data: Sequences) -> list[_Encoding]:
    lengths = plain(data).lengths
    equal = not np.ptp(lengths)
    wordy = has_word_form(data) or (not equal and data.x.ndim == 3)  # then one-hot, perhaps
    if not wordy or (alphabet := Alphabet.of(data)) is None:
        return [_values(data)]
    encodings = [_one_hot(alphabet, int(lengths[0]))] if equal else []
    encodings.append(_grams(alphabet, data))
    measured = data.symbols is None and data.x[0, 0].size == 1  # bare whole numbers may be
    return [*encodings, _values(data)] if measured else encodings


def _relevance(x: Any, labels: Array) -> tuple[Array, float]:
    """A weight for each feature, and the total variance of the weighted ones.

    The weight is a low power of the share of its variance that the classes explain. That quietens
    features that are noise, and keeps those that matter only together.
    """
    codes, counts = np.unique(labels, return_inverse=True, return_counts=True)[1:]
    shares = sparse.csr_array((1 / counts[codes], (codes, np.arange(len(codes)))))
    means, priors = shares @ x, counts / len(codes)
    means = means.toarray() if sparse.issparse(means) else means
    mean = priors @ means
    variance = np.maximum((x * x).sum(axis=0) / len(codes) - mean**2, 1e-300)
    explained = np.minimum(1, priors @ (means - mean) ** 2 / variance)
    weights = (explained + 1 / len(codes)) ** _RELEVANCE_POWER
    return weights, float(weights**2 @ variance)


def _fitted(encoding: _Encoding, data: Sequences, labels: Array) -> Callable[[Sequences], Array]:
    if not encoding.linear and len(data) > _KERNEL_ROWS:
        rows = np.linspace(0, len(data) - 1, _KERNEL_ROWS).astype(np.intp)
        data, labels = taken(data, rows), labels[rows]
    if not np.ptp(labels):
        return lambda inputs: np.full(len(inputs), int(labels[0]))
    svm = import_module("sklearn.svm")
    x, machine = encoding.features(data)[0], svm.LinearSVC(C=0.5, random_state=0)
    weights = np.ones(x.shape[1])
    if not encoding.linear:
        weights, variance = _relevance(x, labels)
        machine = svm.SVC(C=10, gamma=1 / variance)

    def weighted(x: Any) -> Any:
        return sparse.csr_matrix(x * weights) if sparse.issparse(x) else x * weights

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a fit that did not converge is scored like any other
        machine.fit(weighted(x), labels)

    def answer(inputs: Sequences) -> Array:
        starts, answers = range(0, len(inputs), _BLOCK_ROWS), []
        for start in tracked(starts, "Running the twin", len(starts)):
            x, readable = encoding.features(taken(inputs, slice(start, start + _BLOCK_ROWS)))
            answers.append(np.where(readable, machine.predict(weighted(x)), NO_CLASS))
        return np.concatenate(answers)

    return answer


def _best(encodings: list[_Encoding], data: Sequences, labels: Array) -> _Encoding:
    """By a trial within the fitted rows."""
    if len(encodings) == 1 or len(data) < 2:
        return encodings[0]
    rows = np.linspace(0, len(data) - 1, min(len(data), _TRIAL_ROWS)).astype(np.intp)
    first, second = rows[::2], rows[1::2]

    def errors(encoding: _Encoding) -> int:
        answer = _fitted(encoding, taken(data, first), labels[first])
        return int((answer(taken(data, second)) != labels[second]).sum())

    return min(encodings, key=errors)


def library() -> str:
    """Refuses if it is not installed."""
    try:
        sklearn = import_module("sklearn")
    except ImportError as error:
        raise InputError(
            "The default twin needs scikit-learn, which is the 'twin' extra. In the seqcert "
            "checkout run: pip install '.[twin]' (or: pip install scikit-learn). Or pass a `twin=` "
            "of your own."
        ) from error
    return f"scikit-learn {sklearn.__version__}"


def default_twin(data: Sequences, truth: Labels) -> Fitted:
    version, labels = library(), truth.codes.astype(np.int64)
    encoding = _best(_encodings(data), data, labels)
    name = f"a twin: {'a linear' if encoding.linear else 'an RBF'} support vector machine on"
    return Fitted(f"{name} {encoding.name}", _fitted(encoding, data, labels), version)
