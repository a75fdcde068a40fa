"""scikit-learn's MLP, linear classifiers, and AdaBoost or bagging over stumps."""

import warnings
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from seqcert._core.errors import InputError
from seqcert._core.labels import spell
from seqcert.io.models import replay
from seqcert.io.models.running.functions import Estimator
from seqcert.io.models.running.model import Unmet
from seqcert.io.models.state_dict import USE_HOLDOUT, unknown_layer
from seqcert.nets.architecture import Architecture
from seqcert.nets.net import Net
from seqcert.nets.predictor import Origin
from seqcert.nets.stumps import Vote

_ACTIVATIONS = {"identity": "none", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}


def _dense(
    matrices: list[Any], biases: list[Any], activation: Any, classes: tuple[str, ...]
) -> Net:
    spec = Architecture(activations=(activation,) * (len(matrices) - 1))
    weights = {}
    for name, matrix, bias in zip(spec.dense_names, matrices, biases, strict=True):
        weights[f"{name}.weight"] = matrix
        weights[f"{name}.bias"] = np.zeros(len(matrix), matrix.dtype) + bias
    return Net(weights, spec, classes)


def _vote(model: Any, classes: tuple[str, ...]) -> Vote:
    boosted, rows = hasattr(model, "estimator_weights_"), []
    for index, member in enumerate(model.estimators_):
        tree = getattr(member, "tree_", None)
        if tree is None or tree.max_depth > 1:
            raise unknown_layer(f"{type(member).__name__}, which is no stump (max_depth=1)")
        leaves = tree.value[[0, 0] if tree.node_count == 1 else [1, 2], 0]
        leaves = leaves / leaves.sum(axis=1, keepdims=True)
        feature, votes = max(0, int(tree.feature[0])), np.zeros((2, len(classes)))
        if boosted:
            votes[
                [0, 1], np.searchsorted(model.classes_, member.classes_)[leaves.argmax(axis=1)]
            ] = 1
        else:
            feature = int(model.estimators_features_[index][feature])
            votes[:, member.classes_.astype(int)] = leaves
        weight = model.estimator_weights_[index] if boosted else 1.0
        votes = votes[:, 1:] - votes[:, :1] if len(classes) == 2 else 2 * votes - 1
        rows.append((feature, tree.threshold[0], weight * votes[0], weight * votes[1]))
    features, thresholds, below, above = map(np.array, zip(*rows, strict=True))
    return Vote(model.n_features_in_, features, thresholds, below, above, classes)


def from_estimator(model: Any) -> Net | Vote:
    kind = type(model).__name__
    if hasattr(model, "steps"):
        raise InputError(
            "A bound from weights needs the pipeline's last step, on data that you transformed "
            f"yourself, by a transform that was not fitted on the certified rows. {USE_HOLDOUT}"
        )
    known = getattr(model, "classes_", None)
    several = getattr(model, "out_activation_", "") == "logistic" and model.n_outputs_ > 1
    if not isinstance(known, np.ndarray) or known.ndim != 1 or several:
        raise InputError(f"{kind} is not a fitted classifier with one label per row. Fit it first.")
    classes = tuple(spell(name) for name in model.classes_.tolist())
    copy: Net | Vote
    if hasattr(model, "coefs_"):
        matrices = [matrix.T for matrix in model.coefs_]
        copy = _dense(matrices, model.intercepts_, _ACTIVATIONS[model.activation], classes)
    elif kind in ("AdaBoostClassifier", "BaggingClassifier"):
        copy = _vote(model, classes)
    elif hasattr(model, "coef_") and hasattr(model, "intercept_"):
        matrix = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
        copy = _dense([np.atleast_2d(matrix)], [model.intercept_], "none", classes)
    else:
        raise unknown_layer(kind)
    x = np.random.default_rng(0).standard_normal((600, copy.inputs))
    x *= np.repeat([0.1, 1, 100], 200)[:, None]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the probes have no feature names
        answers = np.asarray(model.predict(x))
    if answers.ndim != 1:
        raise InputError(f"{kind} gives several labels for each row. Certify one label at a time.")
    theirs = np.array([classes.index(spell(name)) for name in answers.tolist()])
    if not replay.same_classes(copy.scores(x), theirs):
        raise InputError(f"{kind} does not predict the class of the largest score. {USE_HOLDOUT}")
    original = Estimator(deepcopy(model))
    return replace(copy, origin=Origin(Unmet(original), original.features))
