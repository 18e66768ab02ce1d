"""Class means of one-column Gaussians, without visiting pairs of rows.

A class's mean kernel value is a smooth function of one number. The line is cut into cells half a
width long, and the function's Taylor polynomial is stored for each cell near a labelled value.
A row then costs one polynomial per class, however many labelled rows there are. This is the local
expansion of the fast Gauss transform (Greengard and Strain, 1991).
"""

import numpy as np
from scipy import sparse

from mmdlib._arrays import Array, Codes, Rows
from mmdlib._compiled import compiled
from mmdlib._sums.many_widths import Term, decay

_TERMS = 12  # within a cell the remainder is below 1.09 / (4¹² √12!) = 3e-12
_REACH = 15  # cells; a labelled value further off than this adds less than 1e-12
_MOST_CELLS = 1024


def cells_near(values: Array, sigma: float) -> Array | None:
    """Return the numbers of the cells to tabulate, or None if the kernel is too narrow for it."""
    own = np.unique(np.rint(values * (2 / sigma)))
    if max(-own[0], own[-1]) > 1e12:  # cell numbers would lose their last digits
        return None
    cells = np.unique(own[:, None] + np.arange(-_REACH, _REACH + 1))
    return cells if len(cells) <= _MOST_CELLS else None


class Univariate:
    """Gaussians on one column each. Those too narrow to tabulate are left in ``skipped``."""

    def __init__(self, terms: list[Term], X: Rows, codes: Codes) -> None:
        kernels, weights, targets = zip(*terms, strict=True)
        sigmas = np.array([kernel.sigma for kernel in kernels])
        features, sizes = np.array([k.feature for k in kernels], np.intp), np.bincount(codes)
        starts, rows, values = _by_column(X, features)
        tables, cells, kept = [], [], np.zeros(len(sigmas), dtype=bool)
        for j, sigma in enumerate(sigmas):
            x, y = values[starts[j] : starts[j + 1]], codes[rows[starts[j] : starts[j + 1]]]
            mass = 1 / sizes[y]
            if len(x) < len(codes):  # the empty cells of a sparse column: one heavy zero per class
                mass = np.append(mass, 1 - np.bincount(y, minlength=len(sizes)) / sizes)
                x, y = np.append(x, np.zeros(len(sizes))), np.append(y, np.arange(len(sizes)))
            if (near := cells_near(x, sigma)) is not None:
                kept[j] = True
                cells.append(near)
                tables.append(_tabulate(x, y, weights[j] * mass, sigma, near, len(sizes)))

        self.skipped = [terms[j] for j in np.flatnonzero(~kept)]
        self.features, offsets = features[kept], np.cumsum([0, *map(len, cells)])
        # Kernel j owns the cells, and the polynomials, from offsets[j] to offsets[j + 1].
        self.tables = (
            sigmas[kept],
            np.array(targets, np.intp)[kept],
            offsets,
            np.concatenate([np.empty(0), *cells]),
            np.concatenate([np.empty((0, len(sizes), _TERMS)), *tables]),
        )

    def add(self, U: Rows, out: Array) -> None:
        """Add the class means at each row of U to ``out``, of shape (kernels, classes, rows)."""
        _evaluate(*_by_column(U, self.features), self.tables, out)

    def add_sums(self, U: Rows, out: Array) -> None:
        """Do the same summed over the rows, for ``out`` of shape (kernels, classes)."""
        starts, _, values = _by_column(U, self.features)
        _sum(starts, U.shape[0], values, self.tables, out)


def _by_column(X: Rows, features: Codes) -> tuple[Codes, Codes, Array]:
    """Return where each column starts, and the row and value of each stored entry."""
    if sparse.issparse(X):
        X = X.tocsc()[:, features]
        return X.indptr.astype(np.intp), X.indices.astype(np.intp), X.data
    n, d = len(X), len(features)
    return n * np.arange(d + 1), np.tile(np.arange(n), d), X.T[features].ravel()


@compiled(fastmath={"contract", "nnan", "nsz"})
def _tabulate(x: Array, y: Codes, mass: Array, sigma: float, cells: Array, n_classes: int) -> Array:
    """Return the Taylor coefficients, of shape (cells, classes, terms).

    They come from exp(-(z - t)²/2) = exp(-z²/2) Σ He_k(z) t^k / k!, with Hermite's recurrence.
    """
    span = 2 * _REACH + 1
    sums = np.zeros((n_classes, _TERMS, len(cells)))
    z, term, previous = np.empty(span), np.empty(span), np.empty(span)
    for i in range(len(x)):
        own = np.rint(x[i] * (2 / sigma))
        first = _search(cells, own) - _REACH
        for c in range(span):
            z[c] = (x[i] - (own + (c - _REACH)) * (sigma / 2)) / sigma
            term[c], previous[c] = mass[i] * decay(z[c] ** 2 / 2), 0.0
        for k in range(_TERMS):
            total, inverse = sums[y[i], k, first : first + span], 1 / (k + 1)
            for c in range(span):
                total[c] += term[c]
                term[c], previous[c] = (z[c] * term[c] - previous[c]) * inverse, term[c]
    return sums.transpose(2, 0, 1).copy()


@compiled(fastmath={"contract", "nnan", "nsz"})
def _evaluate(starts: Codes, rows: Codes, values: Array, tables: tuple, out: Array) -> None:
    """Add each kernel's polynomials to ``out``.

    A sparse column costs only its stored entries: every row gets the value at zero, and each
    entry then corrects its own row.
    """
    sigmas, targets, offsets, cells, table = tables
    n_kernels, n_classes, n_rows = out.shape
    everywhere, at_zero = np.zeros((n_kernels, n_classes)), np.zeros(n_classes)
    for j in range(len(sigmas)):
        sigma, target = sigmas[j], targets[j]
        near, polynomials = cells[offsets[j] : offsets[j + 1]], table[offsets[j] : offsets[j + 1]]
        zero = _search(near, 0.0) if starts[j + 1] - starts[j] < n_rows else -1
        for y in range(n_classes):
            at_zero[y] = polynomials[zero, y, 0] if zero >= 0 else 0.0
            everywhere[target, y] += at_zero[y]
        for entry in range(starts[j], starts[j + 1]):
            own = np.rint(values[entry] * (2 / sigma))
            cell, t = _search(near, own), (values[entry] - own * (sigma / 2)) / sigma
            for y in range(n_classes):
                value = 0.0
                if cell >= 0:
                    for k in range(_TERMS - 1, -1, -1):
                        value = value * t + polynomials[cell, y, k]
                out[target, y, rows[entry]] += value - at_zero[y]
    for target in range(n_kernels):
        for y in range(n_classes):
            for row in range(n_rows):
                out[target, y, row] += everywhere[target, y]


@compiled(fastmath={"contract", "nnan", "nsz"})
def _sum(starts: Codes, n_rows: int, values: Array, tables: tuple, out: Array) -> None:
    """Add the sum of each kernel's polynomials to ``out``.

    A polynomial's sum over a cell needs only the sums of the powers, which all classes share.
    """
    sigmas, targets, offsets, cells, table = tables
    for j in range(len(sigmas)):
        sigma, near = sigmas[j], cells[offsets[j] : offsets[j + 1]]
        powers = np.zeros((len(near), _TERMS))
        zero = _search(near, 0.0)
        if zero >= 0:
            powers[zero, 0] = n_rows - (starts[j + 1] - starts[j])
        for value in values[starts[j] : starts[j + 1]]:
            own = np.rint(value * (2 / sigma))
            cell = _search(near, own)
            if cell >= 0:
                t, power = (value - own * (sigma / 2)) * (1 / sigma), 1.0
                for k in range(_TERMS):
                    powers[cell, k] += power
                    power *= t
        for cell in range(len(near)):
            if powers[cell, 0] == 0:
                continue
            for y in range(out.shape[1]):
                total = 0.0
                for k in range(_TERMS):
                    total += powers[cell, k] * table[offsets[j] + cell, y, k]
                out[targets[j], y] += total


@compiled()
def _search(cells: Array, cell: float) -> int:
    """Return the position of a cell in the sorted list, or -1 if it is not there."""
    if not cells[0] <= cell <= cells[-1]:
        return -1
    guess = int(cell - cells[0])  # right, unless the list has gaps
    if guess < len(cells) and cells[guess] == cell:
        return guess
    place = np.searchsorted(cells, cell)
    return int(place) if cells[place] == cell else -1
