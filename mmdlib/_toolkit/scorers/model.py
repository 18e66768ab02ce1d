"""From labelled rows to any row's posteriors: scale the rows, score them, and stack the scores."""

from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from mmdlib._arrays import Array, Codes, Rows, dense, measured_columns
from mmdlib._checks import progress
from mmdlib._distances import standard_deviations
from mmdlib._toolkit.scorers.boosting import Boosting
from mmdlib._toolkit.scorers.forest import Forest, extra_trees
from mmdlib._toolkit.scorers.own_scores import OwnClassifier, is_pretrained
from mmdlib._toolkit.scorers.ridge import Ridges

#: Beyond this many labels, two more kinds of trees join the models, unless the rows are wide or
#: the classes many. Each of their nodes tries at most `_TRIED` columns.
MANY_LABELS = 1000
_MANY_CLASSES = 30
_TRIED, _SEVERAL, _WIDE = 40, 50, 500  # columns
_FAR = 1e30  # trees work in single precision
WEIGHT_PENALTY, OFFSET_PENALTY = 0.05, 0.5


class Posteriors:
    """p_y(x) for equally likely classes, from the built-in models or from a user's classifier.

    ``held_out`` (n, C) holds those of the labelled rows, each computed without its own label.
    A `classifier` needs the names of the `classes`. Each model gives arrays of shape
    (scores, rows, C), on a scale of about one.
    """

    def __init__(
        self,
        rows: Rows,
        codes: Codes,
        rng: np.random.Generator,
        classifier: Any = None,
        classes: Any = None,
    ) -> None:
        numeric = sparse.issparse(rows) or getattr(rows, "dtype", None) == np.float64
        self._scaling = Scaling(rows) if numeric and not is_pretrained(classifier) else None
        X = self._scaled(rows)
        self._models: list[Any]
        if classifier is None:
            models = progress(_built_in_models(X.shape[1], codes), "Learning the kernel")
            self._models = [model(X, codes, rng) for model in models]
        else:
            self._models = [OwnClassifier(classifier, X, codes, classes, rng)]
        scores = np.concatenate([model.held_out for model in self._models])
        self._stack = Stack(scores, codes)
        self.held_out = self._stack(scores)

    def __call__(self, rows: Rows) -> Array:
        X = self._scaled(rows)
        return self._stack(np.concatenate([model(X) for model in self._models]))

    def _scaled(self, rows: Rows) -> Rows:
        return rows if self._scaling is None else self._scaling(rows)


def _built_in_models(columns: int, codes: Codes) -> list[Any]:
    if len(codes) <= MANY_LABELS or columns > _WIDE or codes.max() >= _MANY_CLASSES:
        return [Ridges, Forest]
    tried = min(columns, _TRIED)
    more = partial(Forest, plan=extra_trees(tried)), partial(Boosting, columns=tried)
    return [Ridges, Forest, *more]


class Scaling:
    """Standardises a table. Wide and mostly empty rows, such as words, stay sparse instead.

    Standardising would give rare words huge values, and labelled rows have more of those than
    fresh rows do, since they made the vocabulary. So such columns are only kept within [-1, 1].
    """

    def __init__(self, rows: Rows) -> None:
        n, d = rows.shape
        mostly_empty = d > _SEVERAL and (rows != 0).sum() < 0.2 * n * d
        self._words = mostly_empty or (d > _WIDE and sparse.issparse(rows))
        if self._words:
            rows = sparse.csr_array(rows)
            largest = dense(abs(rows).max(axis=0)).ravel()
            measured = measured_columns(rows)
            self._scale = np.where(measured, standard_deviations(rows), np.maximum(largest, 1))
        else:
            rows = dense(rows)
            self._mean = rows.mean(axis=0)
            self._scale = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 0)
        self._scale[self._scale == 0] = np.inf  # a constant column says nothing about the classes

    def __call__(self, rows: Rows) -> Rows:
        if not self._words:
            return ((dense(rows) - self._mean) / self._scale).clip(-_FAR, _FAR)
        rows = sparse.csr_array(rows)
        values = (rows.data / self._scale[rows.indices]).clip(-_FAR, _FAR)
        places = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        return sparse.csr_array((values, *places), shape=rows.shape)


class Stack:
    """p(x) = softmax(Σ_j w_j score_j(x) + b), with w >= 0 fitted to held-out scores.

    The fit minimises the log loss plus WEIGHT_PENALTY · |w|² + OFFSET_PENALTY · |b|². Each class
    counts equally in the loss, so p_y(x) is proportional to the density of class y at x.
    """

    def __init__(self, scores: Array, codes: Codes) -> None:
        k, n, classes = scores.shape
        own, weight = (np.arange(n), codes), n / classes / np.bincount(codes)[codes]
        penalty = np.repeat([WEIGHT_PENALTY, OFFSET_PENALTY], [k, classes])

        def loss(v: Array) -> tuple[float, Array]:
            logits = np.tensordot(v[:k], scores, 1) + v[k:]
            logits -= logits.max(axis=1, keepdims=True)
            slope = np.exp(logits)
            totals = slope.sum(axis=1)
            log_loss = weight @ (np.log(totals) - logits[own])
            slope *= (weight / totals)[:, None]
            slope[own] -= weight  # now weight * (p - indicator)
            gradient = np.r_[scores.reshape(k, -1) @ slope.ravel(), slope.sum(axis=0)]
            return penalty @ v**2 + log_loss, gradient + 2 * penalty * v

        bounds = [(0, None)] * k + [(None, None)] * classes
        start, precise = np.zeros(k + classes), {"ftol": 1e-14, "gtol": 1e-7}
        v = optimize.minimize(loss, start, jac=True, bounds=bounds, options=precise).x
        self.weights, self.offsets = v[:k], v[k:]

    def __call__(self, scores: Array) -> Array:
        return special.softmax(np.tensordot(self.weights, scores, 1) + self.offsets, axis=1)
