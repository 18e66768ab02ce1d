"""Squared distances from one matrix product, without losing the digits of nearby pairs.

A distance is divided by its ``unit``, one number or one for each column, before it is squared.
So rows of size 1e-200 or 1e200 neither underflow nor overflow under a kernel of their own width.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from mmdlib._arrays import Array, Rows, as_matrix, dense, squared_norms, tiles


class SquaredDistances:
    """Distances to the rows of X, from |x - u|² = |x|² + |u|² - 2 x·u.

    The expansion cancels when two rows are much closer to each other than to the origin. So the
    origin is moved to the median of X, and the pairs that still cancel are subtracted directly.
    """

    def __init__(self, X: Rows, unit: float | Array = 1.0) -> None:
        self.raw, self.centre, self.unit = X, column_medians(X), unit
        self.X = in_units(centred(X, self.centre), unit)
        self.norms = squared_norms(self.X)
        if not sparse.issparse(X):
            self._extended = np.column_stack([-2 * self.X, self.norms, np.ones(len(X))])

    def __call__(self, U: Rows, negligible: float = 0.0) -> Array:
        """Return the (rows of X, rows of U) matrix.

        Each entry is good to about 12 digits, or to 15 digits of ``negligible``.
        """
        V = in_units(centred(U, self.centre), self.unit)
        norms = squared_norms(V)
        if sparse.issparse(U):
            # A sparse matrix times a dense one is the faster product, while the dense one is small.
            right = dense(V) if U.shape[0] * U.shape[1] <= 2**20 else V
            squares = np.ascontiguousarray(dense(self.X @ (-2 * right).T))
            squares += self.norms[:, None] + norms
        else:  # two more columns make the product add the norms too
            squares = self._extended @ np.column_stack([V, np.ones(len(U)), norms]).T

        far = np.flatnonzero(norms >= negligible)
        i, j = np.nonzero(squares[:, far] < 1e-3 * norms[far])
        for pairs in tiles(i, 4096):
            x, u = i[pairs], far[j[pairs]]
            squares[x, u] = squared_norms(in_units(self.raw[x] - U[u], self.unit))
        return squares


def squared_distances(A: Rows, B: Rows, unit: float | Array = 1.0) -> Array:
    """Return |(a - b) / unit|² for each row a of A and each row b of B."""
    if sparse.issparse(A) or sparse.issparse(B):
        return SquaredDistances(sparse.csr_array(A), unit)(sparse.csr_array(B))
    exact = power_of_two(unit)  # to divide by any other number would round the rows
    if np.ndim(unit):
        return cdist(A / exact, B / exact, "sqeuclidean", w=(exact / unit) ** 2)
    return cdist(A / exact, B / exact, "sqeuclidean") * (exact / unit) ** 2


def pair_distances(X: Rows) -> Array:
    """Return the distance of each pair among up to 1,000 evenly spaced rows."""
    X = X[np.linspace(0, X.shape[0] - 1, min(X.shape[0], 1000)).astype(np.intp)]
    unit = power_of_two(nonzero_median(dense(abs(X[1:] - X[:-1]).max(axis=1))))
    return unit * np.sqrt(squared_distances(X, X, unit)[np.triu_indices(X.shape[0], k=1)])


def nonzero_median(distances: Array) -> float:
    """Return the median of the distances that are not zero, or 1 if all are."""
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def standard_deviations(X: Rows) -> Array:
    """Return the standard deviation of each column, of an array or a sparse matrix."""
    X = as_matrix(X)
    X = centred(X, column_medians(X))  # so that the difference below keeps its digits
    unit = power_of_two(dense(abs(X).max(axis=0)).ravel())
    Z = in_units(X, unit)
    return unit * np.sqrt(np.maximum(squared_norms(Z.T) / Z.shape[0] - Z.mean(axis=0) ** 2, 0))


def column_medians(X: Rows) -> Array:
    """Return each column's median, or zero for a sparse column that is mostly empty."""
    if not sparse.issparse(X):
        return np.median(X, axis=0)
    full = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0])
    medians = np.zeros(X.shape[1])
    medians[full] = np.median(X[:, full].toarray(), axis=0)
    return medians


def centred(rows: Rows, centre: Array) -> Rows:
    """Return rows - centre. Sparse rows stay sparse in the columns where the centre is zero."""
    if not sparse.issparse(rows):
        return rows - centre
    if not centre.any():
        return rows
    ones = sparse.csr_array(np.ones((rows.shape[0], 1)))
    return rows - ones @ sparse.csr_array(centre[None, :])


def in_units(rows: Rows, unit: float | Array, farthest: float = 1e140) -> Rows:
    """Return rows / unit, clipped to ±farthest so that it can be squared. CSR rows stay so."""
    if sparse.issparse(rows):
        values = in_units(rows.data, np.broadcast_to(unit, rows.shape[1])[rows.indices], farthest)
        return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)
    with np.errstate(over="ignore"):
        scaled = rows / unit
    return scaled.clip(-farthest, farthest, out=scaled)


def power_of_two(size: float | Array) -> Array:
    """Return a power of two within a factor of two of ``size``. Dividing by it rounds nothing."""
    return np.ldexp(0.5, np.frexp(size)[1])
