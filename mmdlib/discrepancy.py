"""Distances between two samples: the MMD, and its supremum over a class of kernels.

Samples are read as in :func:`~mmdlib.two_sample_test`, but never standardised.
See :doc:`/book/5-slides/generalized-mmd`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from mmdlib._arrays import Array, Rows, as_floats, count_rows, take
from mmdlib._checks import Seed, check_count, generator, positive, probability
from mmdlib._recentred import recentred
from mmdlib._sums.quadratic_forms import gaussian_ladder, quadratic_forms
from mmdlib._toolkit.estimators.two_sample import as_kernels, encoded, pool
from mmdlib._toolkit.tables.rows import as_rows
from mmdlib.kernels import Gaussian, Kernel, as_kernel

__all__ = [
    "Supremum",
    "biased_squared_mmd",
    "chaos_complexity",
    "consistency_bound",
    "generalized_mmd",
    "unbiased_squared_mmd",
]

_MOST_LINEAR_ROWS = 2000


def biased_squared_mmd(A: Any, B: Any, kernel: Any) -> float:
    r"""Return :math:`\lVert \hat\Phi_A - \hat\Phi_B \rVert^2`, for samples of m and n rows.

    .. math:: & \frac{1}{m^2} \sum_{i,j} k(a_i, a_j) + \frac{1}{n^2} \sum_{i,j} k(b_i, b_j) \\
              & - \frac{2}{mn} \sum_{i,j} k(a_i, b_j)

    It is never negative, and on average too large by a term of order :math:`1/m + 1/n`.

    Parameters
    ----------
    A, B : samples of m and n rows
    kernel : kernel or callable
        From :mod:`mmdlib.kernels`, or a function of two batches of rows.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.discrepancy import biased_squared_mmd
    >>> from mmdlib.kernels import Linear
    >>> biased_squared_mmd([0, 2], [4, 6], Linear())
    16.0
    """
    return float(_squared_mmds(*pool(A, B, [as_kernel(kernel)]))[0])


def unbiased_squared_mmd(A: Any, B: Any, kernel: Any) -> float:
    r"""Return the same sums without each row's product with itself. The result may be negative.

    .. math:: & \frac{1}{m(m-1)} \sum_{i \ne j} k(a_i, a_j) \\
              & + \frac{1}{n(n-1)} \sum_{i \ne j} k(b_i, b_j) \\
              & - \frac{2}{mn} \sum_{i,j} k(a_i, b_j)

    Parameters
    ----------
    A, B : samples of m and n rows
    kernel : kernel or callable
        From :mod:`mmdlib.kernels`, or a function of two batches of rows.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.discrepancy import unbiased_squared_mmd
    >>> from mmdlib.kernels import Linear
    >>> unbiased_squared_mmd([0, 2], [4, 6], Linear())
    14.0
    """
    kernels, rows, m = pool(A, B, [as_kernel(kernel)])
    kernels = recentred(kernels, rows)
    samples = take(rows, slice(m)), take(rows, slice(m, None))
    if min(map(count_rows, samples)) < 2:
        raise ValueError("The unbiased estimate needs at least two rows in each sample.")

    def noise(X: Rows) -> float:
        n = count_rows(X)
        mean = quadratic_forms(kernels, X, np.ones((n, 1), dtype=bool), 1 / n, 0).item()
        return (kernels[0].diagonal(X).mean() - mean) / (n - 1)

    return float(_squared_mmds(kernels, rows, m)[0] - sum(map(noise, samples)))


@dataclass(frozen=True)
class Supremum:
    """The largest MMD over a class of kernels, and the combination that attains it.

    Attributes
    ----------
    value : float
    kernels : sequence of kernels
    weights : array
        One for each kernel.
    """

    value: float
    kernels: Sequence[Kernel]
    weights: Array

    @property
    def kernel(self) -> Kernel:
        """The kernel with the most weight. Outside the linear class, it has all of it."""
        return self.kernels[int(self.weights.argmax())]


def generalized_mmd(A: Any, B: Any, kernels: Any = None, *, linear: bool = False) -> Supremum:
    r"""Return :math:`\sup_k \lVert \hat\Phi_A - \hat\Phi_B \rVert_k` :cite:p:`sriperumbudur2009`.

    The squared MMD is linear in the kernel. So no mixture of Gaussians beats the best Gaussian,
    and no convex combination beats its best member: those classes need no search of their own.
    Mixtures are taken to have total weight one, without which the supremum can be infinite.

    Parameters
    ----------
    A, B : samples of m and n rows
    kernels : list of kernels, optional
        The class is their convex combinations. By default it is the Gaussians of all widths and
        their mixtures, searched on a grid that is refined around its best point.
    linear : bool
        Allow negative weights too, which must still sum to one. The combination is held positive
        definite on the rows of A and B, of which there may be 2,000. That asks less than being so
        everywhere, so the value is an upper limit.

    Returns
    -------
    Supremum

    Examples
    --------
    >>> from mmdlib.discrepancy import generalized_mmd
    >>> found = generalized_mmd([0, 0.1, 0.2], [1, 1.1, 1.2])
    >>> round(found.value, 2), round(found.kernel.sigma, 1)
    (1.36, 0.3)
    """
    given = as_kernels(kernels)
    own, rows, m = pool(A, B, given)
    if linear and not given:
        raise ValueError("The linear class needs a list of kernels to combine.")
    candidates = own or _all_gaussians(rows, m)
    squares = _squared_mmds(candidates, rows, m)
    weights = np.eye(len(candidates))[squares.argmax()]
    if linear:
        weights = _best_linear(candidates, rows, squares, weights)
    return Supremum(float(np.sqrt(weights @ squares)), given or candidates, weights)


def chaos_complexity(
    X: Any, kernels: Any = None, *, n_draws: int = 200, random_state: Seed = None
) -> float:
    r"""Estimate the Rademacher chaos complexity of a class of kernels on m rows, by Monte Carlo.

    .. math:: U_m = \mathbb{E}_\epsilon \max_k \Big\lvert \frac{1}{m} \sum_{i<j}
              \epsilon_i \epsilon_j k(x_i, x_j) \Big\rvert

    Parameters
    ----------
    X : sample of m rows
    kernels : kernel or list of kernels, optional
        By default, those of :func:`~mmdlib.two_sample_test`.
    n_draws : int
        How often the random signs :math:`\epsilon_i` are drawn.
    random_state : int, optional
        The seed.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.discrepancy import chaos_complexity
    >>> from mmdlib.kernels import Gaussian
    >>> round(chaos_complexity([0, 1], Gaussian(1.0)), 3)  # k(0, 1) / 2, whatever the signs
    0.303
    """
    check_count("n_draws", n_draws)
    given, rows = encoded(as_rows(X, "given"), as_kernels(kernels))
    candidates, m = given or gaussian_ladder(rows), count_rows(rows)
    signs = generator(random_state).random((m, n_draws)) < 0.5
    traces = np.array([[kernel.diagonal(rows).sum()] for kernel in candidates])
    chaos = (quadratic_forms(candidates, rows, signs, 1, -1) - traces) / (2 * m)
    return float(np.abs(chaos).max(axis=0).mean())


def consistency_bound(
    sizes: ArrayLike, complexities: ArrayLike, radius: float = 1.0, delta: float = 0.05
) -> float:
    r"""Bound the error of the generalized MMD, except with probability ``delta``.

    .. math:: & \sqrt{\frac{8 U_m}{m}} + \sqrt{\frac{8 U_n}{n}} \\
              & + R \Big(\sqrt{8} + \sqrt{36 \log\tfrac{4}{\delta}}\Big) \sqrt{\frac{m + n}{mn}}

    Parameters
    ----------
    sizes : (m, n)
    complexities : (U_m, U_n)
        From :func:`chaos_complexity`, one for each sample.
    radius : float
        :math:`R^2` is the largest :math:`k(x, x)` in the class.
    delta : float

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.discrepancy import consistency_bound
    >>> round(consistency_bound([1000, 1000], [0.4, 0.4]), 2)
    0.8
    """
    n, U = as_floats(sizes), as_floats(complexities)
    if n.shape != (2,) or U.shape != (2,) or not ((n >= 1) & (U >= 0) & np.isfinite(n + U)).all():
        raise ValueError("Give two sizes of at least 1, and two complexities of at least 0.")
    deviation = np.sqrt(8) + np.sqrt(36 * np.log(4 / probability(delta)))
    R = positive("radius", radius)
    return float(np.sqrt(8 * U / n).sum() + R * deviation * np.sqrt(np.sum(1 / n)))


def _squared_mmds(kernels: Sequence[Kernel], rows: Rows, m: int) -> Array:
    in_A = np.arange(count_rows(rows))[:, None] < m
    squares = quadratic_forms(recentred(kernels, rows), rows, in_A, 1 / m, -1 / (len(in_A) - m))
    return np.maximum(squares[:, 0], 0)


def _all_gaussians(rows: Rows, m: int) -> list[Kernel]:
    """Return the best Gaussian on a grid that runs from the whole spread to the floor, refined."""
    middle = np.log2(gaussian_ladder(rows)[0].sigma)
    grid = middle + np.arange(12, -36, -0.5)
    ladders = [
        [Gaussian(2 ** part[0] * 2 ** (-j / 2)) for j in range(16)] for part in grid.reshape(-1, 16)
    ]
    squares = np.concatenate([_squared_mmds(ladder, rows, m) for ladder in ladders])
    best = grid[squares.argmax()]
    found = optimize.minimize_scalar(
        lambda log: -_squared_mmds([Gaussian(2**log)], rows, m)[0],
        bounds=(best - 0.5, best + 0.5),
        options={"xatol": 1e-4},
    )
    return [Gaussian(2 ** (found.x if -found.fun > squares.max() else best))]


def _best_linear(kernels: Sequence[Kernel], rows: Rows, squares: Array, start: Array) -> Array:
    """Maximise weights @ squares, adding the cut e'Ke >= 0 for each negative eigenvector e."""
    if count_rows(rows) > _MOST_LINEAR_ROWS:
        raise ValueError(f"The linear class takes at most {_MOST_LINEAR_ROWS:,} rows. Give fewer.")
    K = np.array([kernel(rows, rows) for kernel in kernels])
    diagonals = np.einsum("jii->ji", K)
    if not np.allclose(diagonals, diagonals[0]):
        raise ValueError(
            "The linear class is bounded only if its kernels agree on k(x, x). Scale them so."
        )
    scale = diagonals.max() or 1.0
    cuts = [4 - squares / scale]  # as the weights sum to one, this says that MMD² <= 4R²
    for _ in range(500):
        weights = optimize.linprog(
            -squares / scale,
            -np.array(cuts),
            np.zeros(len(cuts)),
            [np.ones(len(K))],
            [1],
            (None, None),
        ).x
        values, vectors = np.linalg.eigh(np.tensordot(weights, K, 1))
        if values[0] > -1e-6 * scale:
            return weights if weights @ squares > start @ squares else start
        cuts += [e @ K @ e / scale for e in vectors[:, values < 0].T[:5]]
    raise ValueError("The search of the linear class did not converge. Give fewer kernels.")
