"""Squared distances from one matrix product, without losing the digits of nearby pairs."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from mmdlib._arrays import Array, Rows, as_matrix, dense, squared_norms, tiles


class SquaredDistances:
    """Distances to the rows of X, from |x - u|² = |x|² + |u|² - 2 x·u.

    The expansion cancels when two rows are much closer to each other than to the origin. So the
    origin is moved to the median of X, and the pairs that still cancel are subtracted directly.
    The median of a mostly empty column is zero, so sparse rows stay sparse.
    """

    def __init__(self, X: Rows) -> None:
        self.raw = X
        if sparse.issparse(X):
            full = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0])
            self.centre = np.zeros(X.shape[1])
            self.centre[full] = np.median(X[:, full].toarray(), axis=0)
        else:
            self.centre = np.median(X, axis=0)
        self.X = self._centred(X)
        self.norms = squared_norms(self.X)
        if not sparse.issparse(X):
            self._extended = np.column_stack([-2 * self.X, self.norms, np.ones(len(X))])

    def __call__(self, U: Rows, negligible: float = 0.0) -> Array:
        """Return the (rows of X, rows of U) matrix.

        Each entry is good to about 12 digits, or to 15 digits of ``negligible``.
        """
        centred = self._centred(U)
        norms = squared_norms(centred)
        if sparse.issparse(U):
            # A sparse matrix times a dense one is the faster product, while the dense one is small.
            right = dense(centred) if U.shape[0] * U.shape[1] <= 2**20 else centred
            squares = np.ascontiguousarray(dense(self.X @ (-2 * right).T))
            squares += self.norms[:, None] + norms
        else:  # two more columns make the product add the norms too
            squares = self._extended @ np.column_stack([centred, np.ones(len(U)), norms]).T

        far = np.flatnonzero(norms >= negligible)
        i, j = np.nonzero(squares[:, far] < 1e-3 * norms[far])
        for pairs in tiles(i, 4096):
            x, u = i[pairs], far[j[pairs]]
            squares[x, u] = squared_norms(self.raw[x] - U[u])
        return squares

    def _centred(self, rows: Rows) -> Rows:
        if not sparse.issparse(rows):
            return rows - self.centre
        if not self.centre.any():
            return rows
        ones = sparse.csr_array(np.ones((rows.shape[0], 1)))
        return rows - ones @ sparse.csr_array(self.centre[None, :])


def squared_distances(A: Rows, B: Rows) -> Array:
    """Return the squared distance from each row of A to each row of B."""
    if sparse.issparse(A) or sparse.issparse(B):
        return SquaredDistances(sparse.csr_array(A))(sparse.csr_array(B))
    return cdist(A, B, "sqeuclidean")


def pair_squares(X: Rows) -> Array:
    """Return the squared distance of each pair among up to 1,000 evenly spaced rows."""
    X = X[np.linspace(0, X.shape[0] - 1, min(X.shape[0], 1000)).astype(np.intp)]
    return squared_distances(X, X)[np.triu_indices(X.shape[0], k=1)]


def median_distance(squares: Array) -> float:
    """Return the median of the distances that are not zero."""
    return float(np.median(np.sqrt(squares[squares > 0]))) if squares.any() else 1.0


def standard_deviations(X: Rows) -> Array:
    """Return the standard deviation of each column, of an array or a sparse matrix."""
    X = SquaredDistances(as_matrix(X)).X  # centred, so that the difference below keeps its digits
    return np.sqrt(np.maximum((X * X).mean(axis=0) - X.mean(axis=0) ** 2, 0))
