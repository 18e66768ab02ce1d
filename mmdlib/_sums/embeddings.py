"""Inner products with the mean embeddings of the classes.

Everything above this layer works from these small tables, never from the rows. Unlabelled rows
are visited a tile at a time, so no labelled-by-unlabelled matrix is ever held.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mmdlib._arrays import (
    Array,
    Codes,
    Rows,
    as_matrix,
    averaging_matrix,
    count_rows,
    dense,
    take,
    tiles,
)
from mmdlib._compiled import ordered_sum
from mmdlib._sums.many_widths import Ladder, Term
from mmdlib._sums.one_column import Univariate
from mmdlib.kernels import Gaussian, Kernel

KERNELS_AT_ONCE = 256  # text has thousands, and each has a table of its own
_TILE = 512


class Embeddings:
    """The class means Φ̂_y = Σ Φ(x) / n_y of the rows X, under each of several kernels.

    ``codes`` holds each row's class, from 0 to C - 1, and every class must occur.
    """

    def __init__(self, kernels: Sequence[Kernel], X: Rows, codes: Codes) -> None:
        self.kernels = list(kernels)
        self._raw = any(kernel._takes_raw_rows for kernel in self.kernels)
        self.X, self.codes = X if self._raw else as_matrix(X), np.asarray(codes, dtype=np.intp)
        self.n_classes = int(self.codes.max()) + 1

        terms = [Term(k, w, j) for j, whole in enumerate(self.kernels) for w, k in whole._terms()]
        tuned = () if self._raw else (Gaussian,)
        gaussians = [term for term in terms if type(term.kernel) in tuned]
        others = [term for term in terms if type(term.kernel) not in tuned]
        self._tables, ladders = _tuned(gaussians, self.X, self.codes)
        self._by_pairs = [*ladders, _Plain(others, self.X, self.codes)]
        self._parts = [*self._tables, *self._by_pairs]

    @cached_property
    def gram(self) -> Array:
        """⟨Φ̂_y, Φ̂_z⟩, of shape (kernels, C, C)."""
        gram = self.means(self.X, averaging_matrix(self.codes))
        return (gram + gram.transpose(0, 2, 1)) / 2

    def sums(self, U: Rows) -> Array:
        """Return Σ_u ⟨Φ̂_y, Φ(u)⟩, of shape (kernels, C)."""

        def summed(rows: Rows, _: slice) -> Array:
            total = self._values(rows, self._by_pairs).sum(axis=2)
            for table in self._tables:
                table.add_sums(rows, total)
            return total

        return self._over_tiles(U, summed)

    def cross(self, U: Rows) -> Array:
        """Return ⟨Φ̂_y, Φ̂_U⟩, of shape (kernels, C)."""
        return self.sums(U) / count_rows(U)

    def means(self, U: Rows, sets: Array) -> Array:
        """Return ``cross`` for m weightings of U's rows: (m, rows) gives (kernels, m, C)."""

        def weighted(rows: Rows, tile: slice) -> Array:
            return np.tensordot(self._values(rows, self._parts), sets[:, tile].T, axes=1)

        return np.ascontiguousarray(self._over_tiles(U, weighted).transpose(0, 2, 1))

    def witness(self, U: Rows) -> Array:
        """Return ⟨Φ̂_y, Φ(u)⟩ for each row, of shape (kernels, rows, C)."""
        result = np.empty((len(self.kernels), count_rows(U), self.n_classes))

        def store(rows: Rows, tile: slice) -> int:
            result[:, tile] = self._values(rows, self._parts).transpose(0, 2, 1)
            return 0

        self._over_tiles(U, store)
        return result

    def left_out(self, witness: Array) -> Array:
        """Change the `witness` of X so that no row is in its class's mean, unless it is alone."""
        sizes = np.bincount(self.codes)[self.codes]
        i = np.flatnonzero(sizes > 1)
        y, n, own = self.codes[i], sizes[i], np.array([k.diagonal(self.X)[i] for k in self.kernels])
        witness[:, i, y] = (n * witness[:, i, y] - own) / (n - 1)
        return witness

    def _values(self, rows: Rows, parts: list[Any]) -> Array:
        values = np.zeros((len(self.kernels), self.n_classes, count_rows(rows)))
        for part in parts:
            part.add(rows, values)
        return values

    def _over_tiles(self, U: Rows, function: Callable[[Rows, slice], Any]) -> Any:
        """Sum a function of each tile's rows and of their place in U."""
        U = U if self._raw else as_matrix(U)

        def visit(tile: slice) -> Any:
            rows = take(U, tile)
            if not self._raw and sparse.issparse(rows) != sparse.issparse(self.X):
                rows = sparse.csr_array(rows) if sparse.issparse(self.X) else dense(rows)
            return function(rows, tile)

        # A user's function need not be safe to call from two threads.
        return ordered_sum(visit, tiles(U, _TILE), threads=not self._raw)


class _Plain:
    """Any other kernel: its own formula, on a block of labelled rows at a time."""

    def __init__(self, terms: list[Term], X: Rows, codes: Codes) -> None:
        self.terms = terms
        blocks = tiles(codes, 512) if terms else []
        averaging = averaging_matrix(codes)
        self.blocks = [(take(X, block), averaging[:, block]) for block in blocks]

    def add(self, U: Rows, out: Array) -> None:
        for X, averaging in self.blocks:
            for kernel, weight, target in self.terms:
                out[target] += weight * (averaging @ kernel(X, U))


def _tuned(terms: list[Term], X: Rows, codes: Codes) -> tuple[list[Univariate], list[Ladder]]:
    """Share the Gaussians out between the two compiled methods."""
    for term in terms:
        term.kernel._check_columns(X.shape[1])
    one_column = [term for term in terms if term.kernel.feature is not None]
    tables = [Univariate(one_column, X, codes)] if one_column else []
    by_pairs = [term for term in terms if term.kernel.feature is None]
    same_distance = defaultdict(list)
    for term in by_pairs + [term for table in tables for term in table.skipped]:
        kernel = term.kernel
        same_distance[kernel if np.ndim(kernel.sigma) else kernel.feature].append(term)
    return tables, [Ladder(group, X, codes) for group in same_distance.values()]
