"""Class means of several Gaussians of the same distance, for the price of one exponential.

When each 2σ² is half the one before, each kernel value is the square of the one before. The
kernels of the default family form such a ladder.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmdlib._arrays import Array, Codes, Rows, dense
from mmdlib._compiled import compiled
from mmdlib._distances import SquaredDistances, power_of_two

_BLOCK = 512  # labelled rows per matrix product: with a tile of U, it fits in the cache
_RUNGS = 13  # each squaring doubles the rounding error, so a ladder restarts after this many
_INVERSE_FACTORIALS = tuple(1 / math.factorial(k) for k in range(13, -1, -1))


class Term(NamedTuple):
    """A kernel that is added, times ``weight``, to entry ``target`` of the output."""

    kernel: Any
    weight: float
    target: int


class Ladder:
    """Gaussians all on every column or all on the same one; or one with a width for each column."""

    def __init__(self, terms: list[Term], X: Rows, codes: Codes) -> None:
        widest_first = sorted(terms, key=lambda term: -np.max(term.kernel.sigma))
        kernels, weights, targets = zip(*widest_first, strict=True)
        unit = kernels[0].sigma if np.ndim(kernels[0].sigma) else power_of_two(kernels[0].sigma)
        self.rates = 1 / (2 * np.array([np.max(k.sigma / unit) for k in kernels]) ** 2)
        self.feature, self.sizes = kernels[0].feature, np.bincount(codes)
        self.targets, owner = np.unique(targets, return_inverse=True)
        self.mixing = np.eye(len(self.targets))[:, owner] * weights

        doubles = np.isclose(self.rates[1:], 2 * self.rates[:-1], rtol=1e-14, atol=0)
        self.restarts = np.concatenate([[True], ~doubles])
        self.restarts[::_RUNGS] = True

        by_class = np.argsort(codes, kind="stable")
        X = self._columns(X)
        self.blocks = [
            (SquaredDistances(X[rows], unit), codes[rows])
            for rows in np.array_split(by_class, -(-len(codes) // _BLOCK))
        ]

    def add(self, U: Rows, out: Array) -> None:
        """Add the class means at each row of U to ``out``, of shape (kernels, classes, rows)."""
        U = self._columns(U)
        sums = np.zeros((len(self.sizes), len(self.rates), U.shape[0]))
        for distances, codes in self.blocks:
            squares = distances(U, negligible=2000 / self.rates[-1])
            _climb(squares, codes, self.rates, self.restarts, sums)
        out[self.targets] += (self.mixing @ sums / self.sizes[:, None, None]).swapaxes(0, 1)

    def _columns(self, rows: Rows) -> Rows:
        return rows if self.feature is None else dense(rows[:, [self.feature]])


@compiled(fastmath={"contract", "nnan", "nsz"})
def _climb(squares: Array, codes: Codes, rates: Array, restarts: Array, sums: Array) -> None:
    """Add exp(-rates[j] * squares[i, u]) to sums[codes[i], j, u]."""
    n_rows = squares.shape[1]
    value = np.empty(n_rows)
    for i in range(len(codes)):
        square = squares[i]
        for j in range(len(rates)):
            if restarts[j]:
                rate = rates[j]
                for u in range(n_rows):
                    value[u] = decay(rate * square[u])
            total = sums[codes[i], j]
            for u in range(n_rows):
                v = value[u]
                total[u] += v
                v = v if v > 1e-100 else 0.0  # subnormal numbers are many times slower
                value[u] = v * v


@compiled(fastmath={"contract", "nnan", "nsz"})
def decays(squares: Array, rate: float) -> Array:
    """Return exp(-rate · squares) in the memory of `squares`, since fresh memory costs more."""
    flat = squares.ravel()
    for i in range(len(flat)):
        flat[i] = decay(rate * flat[i])
    return flat.reshape(squares.shape)


@compiled(inline="always")
def decay(x: float) -> float:
    """Return exp(-x) for x ≥ 0, in a form that the compiler can vectorise; libm's it cannot."""
    clipped = min(max(x, 0.0), 600.0)
    halvings = np.int32(clipped * 1.4426950408889634 + 0.5)
    # What is left after taking out the powers of two; log 2 is in two parts to keep all digits.
    rest = (halvings * 0.6931471803691238 - clipped) + halvings * 1.9082149292705877e-10
    series = 0.0
    for coefficient in _INVERSE_FACTORIALS:
        series = series * rest + coefficient
    power_of_two = np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)
    return series * power_of_two if x < 600.0 else 0.0
