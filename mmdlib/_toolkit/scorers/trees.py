"""Sums over many decision trees, each of which holds one value for each leaf and class.

A tree of scikit-learn holds a number for each node and class, which many classes make far too
large. So its nodes are copied, the values of its leaves are kept sparse, and rows descend here.
"""

from typing import Any

import numpy as np
from scipy import sparse

from mmdlib._arrays import Array, Codes, Rows, dense, tiles
from mmdlib._compiled import compiled

#: From this many rows at a time, the compiled loop repays its loading.
MANY_ROWS = 4096
_ABREAST = 256  # rows that descend together, so that the processor need not wait for any one
_LEVELS = 4  # that NumPy descends before it drops the rows that have reached a leaf


class Tree:
    """The nodes of a fitted ``tree_``, with (nodes, C) values. A leaf is both its own children."""

    def __init__(self, tree: Any, values: Array) -> None:
        is_leaf, itself = (tree.children_left < 0)[:, None], np.arange(tree.node_count)[:, None]
        self.children = np.where(is_leaf, itself, np.c_[tree.children_left, tree.children_right])
        self.features, self.thresholds = tree.feature.clip(0), tree.threshold.copy()
        self.values = sparse.csr_array(values * is_leaf)


class TreeSum:
    """The sum of the values of the leaves that a row reaches. The trees share their arrays."""

    def __init__(self, trees: list[Tree]) -> None:
        self._roots = np.cumsum([0, *(len(tree.children) for tree in trees[:-1])])
        children = np.vstack(
            [t.children + root for t, root in zip(trees, self._roots, strict=True)]
        )
        features = np.concatenate([tree.features for tree in trees])
        self._columns, features = np.unique(features, return_inverse=True)
        thresholds = np.concatenate([tree.thresholds for tree in trees])
        self._nodes = children.astype(np.uint32), features.astype(np.uint32), thresholds
        self._values = table = sparse.vstack([tree.values for tree in trees], "csr")
        self._parts = table.indptr.astype(np.uint32), table.indices.astype(np.uint32), table.data

    def __call__(self, X: Rows) -> Array:
        if len(self._columns) < X.shape[1]:  # of a text's many columns, the trees read few
            X = X[:, self._columns]
        X = X.astype(np.float32)  # the precision at which the trees were grown
        total = np.zeros((X.shape[0], self._values.shape[1]))
        for tile in tiles(X, _ABREAST):
            rows = np.ascontiguousarray(dense(X[tile]))
            if X.shape[0] < MANY_ROWS:
                total[tile] = self._plain_sums(rows)
            else:
                _add_values(rows, self._roots, self._nodes, self._parts, total[tile])
        return total

    def _plain_sums(self, rows: Array) -> Array:
        """Move every pair of a row and a tree down, level by level, until all are in leaves."""
        (children, features, thresholds), trees = self._nodes, len(self._roots)
        at = np.tile(self._roots, len(rows))
        moving, node = np.arange(len(at)), at
        while len(moving):
            row_start = moving // trees * rows.shape[1]
            for _ in range(_LEVELS):
                before = node
                goes_right = rows.take(row_start + features.take(node)) > thresholds.take(node)
                node = children.take(2 * node + goes_right).astype(np.intp)
            at[moving], moved = node, np.flatnonzero(node != before)
            moving, node = moving.take(moved), node.take(moved)
        starts, shape = np.arange(0, len(at) + 1, trees), (len(rows), len(children))
        return dense(sparse.csr_array((np.ones(len(at)), at, starts), shape) @ self._values)


@compiled()
def _add_values(rows: Array, roots: Codes, nodes: tuple, values: tuple, total: Array) -> None:
    """Add to `total` the values of each leaf that a row reaches, from a CSR matrix's parts."""
    starts, classes, data = values
    for root in roots:
        for i, leaf in enumerate(_leaves(rows, root, nodes)):
            for k in range(starts[leaf], starts[leaf + np.uint32(1)]):
                total[i, classes[k]] += data[k]


@compiled()
def _leaves(rows: Array, root: int, nodes: tuple) -> Any:
    """Move all the rows down one tree, a level at a time. Unsigned indices need no sign check."""
    children, features, thresholds = nodes
    at, moving = np.full(len(rows), root, np.uint32), np.arange(len(rows), dtype=np.uint32)
    count = np.uint64(len(rows))
    while count:
        level, count = moving[:count], np.uint64(0)
        for i in level:
            node = at[i]
            node = children[node, np.uint32(rows[i, features[node]] > thresholds[node])]
            at[i], moving[count] = node, i
            count += np.uint64(children[node, 0] != node)  # a row in a leaf drops off the list
    return at
