"""Gradient-boosted trees for the log loss, with one tree in each round for all the classes.

Let F hold the logits so far, and p = softmax(F). A row's residuals are r = Y - p, and their
curvatures h = p(1 - p). Each round fits a small tree to the residuals, and moves each of its
leaves by a damped Newton step, RATE · Σ r / (Σ h + 1), with the sums over the leaf's rows.

scikit-learn's boosters grow a tree for each class, so their predictions cost C times as much.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from mmdlib._arrays import Array, Codes, Rows, dense
from mmdlib._sampling import folds
from mmdlib._toolkit.scorers.trees import Tree, TreeSum

ROUNDS, RATE, LEAVES = 100, 0.4, 48
#: A tree's splits are chosen on about this many rows. Its leaves' values come from all of them.
ROWS_PER_TREE = 3000


class Boosting:
    """Probabilities and their logarithms; for the labelled rows, by five-fold cross-fitting.

    Each node tries one random threshold in each of so many `columns`.
    """

    def __init__(self, X: Rows, codes: Codes, rng: np.random.Generator, columns: int) -> None:
        X, Y, fold = X.astype(np.float32), np.eye(codes.max() + 1)[codes], folds(codes, 5, rng)
        logits = np.zeros_like(Y)
        for k in range(5):
            held = fold == k
            rounds = _boost(X[~held], Y[~held], rng, columns)
            logits[held] = sum(values[tree.apply(X[held])] for tree, values in rounds)
        self._logits = TreeSum([Tree(*fitted) for fitted in _boost(X, Y, rng, columns)])
        self.held_out = _scores(logits)

    def __call__(self, X: Rows) -> Array:
        return _scores(self._logits(X))


def _boost(
    X: Rows, Y: Array, rng: np.random.Generator, columns: int
) -> Iterator[tuple[Any, Array]]:
    """Yield each round's ``tree_``, and the (nodes, C) values that it adds to the logits."""
    n, logits = len(Y), np.zeros_like(Y)
    state = np.random.RandomState(rng.integers(2**31))
    model = ExtraTreeRegressor(
        max_leaf_nodes=LEAVES, min_samples_leaf=3, max_features=columns, random_state=state
    )
    for _ in range(ROUNDS):
        p = special.softmax(logits, axis=1).round(6)  # so that no split hangs on a last digit
        residuals, curvatures = Y - p, p * (1 - p)

        # Rows are drawn in proportion to their residuals, and weighted to undo that.
        size, weight = np.abs(residuals).sum(axis=1) + 1e-6, curvatures.sum(axis=1) + 1e-6
        probability = np.minimum(min(n, ROWS_PER_TREE) * size / size.sum(), 1)
        drawn = rng.random(n) < probability
        targets, weights = residuals[drawn] / weight[drawn, None], (weight / probability)[drawn]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            tree = model.fit(dense(X[drawn]), targets, weights, check_input=False).tree_

        leaf = tree.apply(X)
        members = sparse.csc_array((np.ones(n), leaf, np.arange(n + 1)), (tree.node_count, n))
        values = RATE * (members @ residuals) / (members @ curvatures + 1)
        logits += values[leaf]
        yield tree, values


def _scores(logits: Array) -> Array:
    """Return two scores, each on a scale of about one, of shape (2, rows, C)."""
    logs = special.log_softmax(logits, axis=1)
    return np.array([np.exp(logs), logs.clip(-12) / 6])
