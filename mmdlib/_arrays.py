"""The few operations on rows that must work for arrays, sparse matrices, frames and lists alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float64]
Codes = NDArray[np.intp]
#: An array or CSR matrix of numbers; under a user's own kernel, any sequence of objects.
Rows = Any


def count_rows(rows: Rows) -> int:
    """Return the number of rows."""
    return rows.shape[0] if hasattr(rows, "shape") else len(rows)


def take(rows: Rows, index: slice | Codes) -> Rows:
    """Return the rows at these positions, in the same kind of container."""
    if hasattr(rows, "iloc"):
        return rows.iloc[index]
    if isinstance(index, slice) or hasattr(rows, "shape"):
        return rows[index]
    return [rows[i] for i in index]


def tiles(rows: Rows, size: int) -> list[slice]:
    """Return the slices that cut the rows into runs of this size. The last may be shorter."""
    return [slice(start, start + size) for start in range(0, count_rows(rows), size)]


def as_floats(values: Any) -> Array:
    """Return numbers as an array of floats, unless that would lose what tells them apart."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    given = np.ma.asarray(values)
    if np.ma.is_masked(given) or (given.dtype.kind in "mM" and np.isnat(given).any()):
        raise ValueError("Some values are masked or missing. Fill them in, or drop their rows.")
    if given.dtype.kind == "c":
        raise ValueError("The values are complex. Give the real and imaginary parts as columns.")
    floats = np.asarray(given, dtype=np.float64)
    if (large := np.abs(floats) >= 2**53).any():  # from here on, floats skip whole numbers
        exact = values.astype(object) if hasattr(values, "astype") else values
        if len(set(np.asarray(exact, dtype=object)[large])) > len(np.unique(floats[large])):
            raise ValueError(
                "Whole numbers above 2**53 that differ would be equal as floats. Subtract one "
                "offset from their column in every set of rows, or leave it out if it is an id."
            )
    return floats


def as_matrix(rows: Rows) -> Rows:
    """Return rows of numbers as a float array or CSR matrix. A flat list is one column."""
    if sparse.issparse(rows):
        matrix = sparse.csr_array(rows)
        matrix.data = as_floats(matrix.data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix
    array = as_floats(rows)
    return array[:, None] if array.ndim == 1 else array


def dense(matrix: Rows) -> Array:
    """Return a matrix as an array, whether or not it was sparse."""
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def squared_norms(matrix: Rows) -> Array:
    """Return the squared Euclidean norm of each row."""
    if sparse.issparse(matrix):
        return np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", matrix, matrix)


def measured_columns(rows: sparse.csr_array) -> NDArray[np.bool_]:
    """Tell numbers from the weights of words: they fill most rows, and go beyond ±1."""
    n, d = rows.shape
    large = np.bincount(rows.indices[np.abs(rows.data) > 1], minlength=d) > 0
    return large & (2 * np.bincount(rows.indices, minlength=d) >= n)


def averaging_matrix(codes: Codes) -> Array:
    """Return the (classes, rows) matrix whose product with a table gives its class means."""
    members = codes == np.arange(codes.max() + 1)[:, None]
    return members / members.sum(axis=1, keepdims=True)
