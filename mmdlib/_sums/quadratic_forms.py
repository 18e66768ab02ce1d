"""Quadratic forms a'Ka in the kernel matrices of two pooled samples.

The squared MMD of any split of the pool is such a form, and so is a Rademacher chaos. All the
vectors a stand in one matrix, so each tile of each kernel costs one matrix product.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmdlib._arrays import Array, Rows, count_rows, dense, take
from mmdlib._checks import progress
from mmdlib._compiled import ordered_sum
from mmdlib._distances import SquaredDistances, nonzero_median, pair_distances
from mmdlib.kernels import Gaussian, Kernel

_TILE = 512
_NEGLIGIBLE = 1e-20


def gaussian_ladder(rows: Rows, fewest_neighbours: float = 0.0) -> list[Any]:
    """Return Gaussians whose 2σ² halves from 8 times the median squared distance to 2⁻¹² times.

    The ladder stops early once rows have hardly any neighbours in reach, counted as a row's total
    kernel value. After the widest, it holds no kernel with fewer than ``fewest_neighbours``.
    """
    distances = pair_distances(rows)
    ladder: list[Gaussian] = []
    for sigma in nonzero_median(distances) * np.sqrt(2.0 ** np.arange(2, -14, -1)):
        values = np.exp(-((np.minimum(distances, 10 * sigma) / sigma) ** 2) / 2)
        neighbours = count_rows(rows) * values.mean() if values.size else 0.0
        if ladder and neighbours < fewest_neighbours:
            break
        ladder.append(Gaussian(sigma))
        if neighbours < 0.1:
            break
    return ladder


def quadratic_forms(
    kernels: Sequence[Kernel], rows: Rows, chosen: NDArray[np.bool_], yes: float, no: float
) -> Array:
    """Return a'Ka, of shape (kernels, vectors), without holding any K.

    Each column of ``chosen`` (rows, vectors) is a vector a, with the entries ``yes`` and ``no``.
    """
    raw = any(kernel._takes_raw_rows for kernel in kernels)
    if _is_ladder(kernels):  # in this order many tiles are far apart, and narrow kernels skip them
        order = np.argsort(dense(rows[:, [0]]).ravel(), kind="stable")
        rows, chosen = rows[order], chosen[order]
    starts = range(0, count_rows(rows), _TILE)

    def strip(start: int) -> Array:
        own = slice(start, start + _TILE)
        a, blocks = np.where(chosen[own], yes, no), _blocks(kernels, take(rows, own))
        total = np.zeros((len(kernels), chosen.shape[1]))
        for other in (slice(s, s + _TILE) for s in starts if s <= start):
            b = np.where(chosen[other], yes, no) * (1 if other == own else 2)
            for j, K in enumerate(blocks(take(rows, other))):
                total[j] += np.einsum("ip,ip->p", a, K @ b)
        bar.update(start // _TILE + 1)
        return total

    tiles = len(starts) * (len(starts) + 1) // 2
    with progress(None, "Comparing rows", tiles) as bar:
        return ordered_sum(strip, starts, threads=not raw)


def shuffled_squares(
    kernels: Sequence[Kernel], rows: Rows, m: int, shuffles: int, rng: np.random.Generator
) -> Array:
    """Return the squared MMDs, of shape (kernels, 1 + shuffles). The real split comes first."""
    n = count_rows(rows) - m
    in_A = np.tile(np.arange(m + n) < m, (1 + shuffles, 1))
    rng.permuted(in_A[1:], axis=1, out=in_A[1:])
    return quadratic_forms(kernels, rows, in_A.T, 1 / m, -1 / n)


def _is_ladder(kernels: Sequence[Any]) -> bool:
    """Whether these are Gaussians on all columns, each the square of the one before."""
    if not all(type(kernel) is Gaussian and kernel.feature is None for kernel in kernels):
        return False
    if any(np.ndim(kernel.sigma) for kernel in kernels):
        return len(kernels) == 1
    sigmas = np.array([kernel.sigma for kernel in kernels])
    return len(sigmas) <= 16 and np.allclose((sigmas[:-1] / sigmas[1:]) ** 2, 2, 1e-14, 0)


def _blocks(kernels: Sequence[Any], X: Rows) -> Callable[[Rows], Iterator[Array]]:
    """Return a function that yields k(X, U) for each kernel, until the rest are negligible."""
    if not _is_ladder(kernels):
        return lambda U: (kernel(X, U) for kernel in kernels)
    kernels[0]._check_columns(X.shape[1])
    distances = SquaredDistances(X, kernels[0].sigma)

    def by_squaring(U: Rows) -> Iterator[Array]:
        K = distances(U, negligible=2.0 ** (1 - len(kernels))) / -2
        K = np.exp(np.maximum(K, -100, out=K), out=K)
        largest, smallest = K.max(), K.min()
        for _ in kernels:
            if largest < _NEGLIGIBLE:
                return
            yield K
            if smallest < 1e-100:  # subnormal numbers are slow
                smallest = _NEGLIGIBLE
                np.maximum(K, smallest, out=K)
            K *= K
            largest, smallest = largest**2, smallest**2

    return by_squaring
