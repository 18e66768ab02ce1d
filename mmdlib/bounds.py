r"""Equations (5) and (6), and sharper finite-sample bounds on the error of the MMD estimate.

Every bound here has two factors. One bounds the residual at the true ratios,

.. math:: f = \sum_y \theta^*_y \hat\Phi_y - \hat\Phi_U,

which is pure sampling noise. The other says how far a residual of that size can move the
ratios, and depends only on the inner products of the class means.

All of them assume independent rows, classes that look the same in the labelled and the
unlabelled data, and a kernel chosen without looking at either. For a guarantee that also covers
a learnt kernel, call the ``certified_interval`` method of a fitted estimator.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import helmert

from mmdlib._arrays import as_floats
from mmdlib._checks import positive, probability

__all__ = [
    "bernstein_bound",
    "hoeffding_bound",
    "min_eigenvalue",
    "objective_gap_bound",
    "sensitivities",
    "separation",
    "singular_value_bound",
    "squared_error_bound",
]

# An eigenvalue this small, relative to the largest inner product, is rounding error.
_ROUNDING = 1e-12


def objective_gap_bound(
    class_sizes: ArrayLike, unlabelled_size: int, radius: float = 1.0, delta: float = 0.05
) -> float:
    r"""Lemma 1 of Iyer et al. (2014): how much worse the true ratios fit than the estimate.

    .. math::
        & R^2 \Big(\frac{c^2 + 2c + 2}{n_u} + \sum_y \frac{2}{n_y}\Big) \\
        & \times \Big(1 + \sqrt{\log\tfrac{2}{\delta}}\Big)^2

    It is proved in :doc:`/book/2-guarantees/lemma-1`.

    Parameters
    ----------
    class_sizes : array of shape (c + 1,)
        Labelled rows in each class, :math:`n_y`.
    unlabelled_size : int
        Unlabelled rows, :math:`n_u`.
    radius : float
        :math:`R = \sup_x \sqrt{k(x, x)}`, which is 1 for a Gaussian kernel.
    delta : float
        The bound fails with at most this probability.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.bounds import objective_gap_bound
    >>> round(objective_gap_bound([200, 200], 100), 3)
    0.597
    """
    n, n_u = _class_sizes(class_sizes), _unlabelled_size(unlabelled_size)
    R, c = positive("radius", radius), len(n) - 1
    sizes = (c**2 + 2 * c + 2) / n_u + np.sum(2 / n)
    return float(R**2 * sizes * (1 + np.sqrt(np.log(2 / probability(delta)))) ** 2)


def squared_error_bound(
    class_sizes: ArrayLike,
    unlabelled_size: int,
    mineig: float,
    radius: float = 1.0,
    delta: float = 0.05,
) -> float:
    r"""Equation (5) of Iyer et al. (2014), a bound on :math:`\|\hat\theta - \theta^*\|^2`.

    It is :func:`objective_gap_bound` divided by ``mineig``. As in the paper, the norm runs over
    classes 1 to c. See :doc:`/book/2-guarantees/theorem-1`.

    Parameters
    ----------
    class_sizes, unlabelled_size, radius, delta
        As in :func:`objective_gap_bound`.
    mineig : float
        The least eigenvalue of :math:`\hat A^\top \hat A`, from :func:`min_eigenvalue`.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.bounds import squared_error_bound
    >>> round(squared_error_bound([200, 200], 100, mineig=0.49), 2)
    1.22
    """
    gap = objective_gap_bound(class_sizes, unlabelled_size, radius, delta)
    return gap / positive("mineig", mineig, " It is 0 when the kernel cannot tell classes apart.")


def singular_value_bound(
    class_sizes: ArrayLike, radius: float = 1.0, delta: float = 0.05, *, nonnegative: bool = False
) -> float:
    r"""Bound :math:`|\sqrt{\hat\lambda} - \sqrt{\bar\lambda}|`, in place of Lemma 2.2.

    .. math::
        \eta = {} & \sqrt{\frac{c}{n_0} + \sum_{y \ge 1} \frac{1}{n_y}} \\
        & \times \Big(R + \rho \sqrt{\tfrac12 \log\tfrac{1}{\delta}}\Big)

    :doc:`/book/2-guarantees/lemma-2` proves it, and shows why the printed lemma needs replacing.

    Parameters
    ----------
    class_sizes, radius, delta
        As in :func:`objective_gap_bound`.
    nonnegative : bool
        Whether the kernel is never negative. Two points of the feature space are then at most
        :math:`\rho = \sqrt2 R` apart; otherwise :math:`\rho = 2R`.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.bounds import singular_value_bound
    >>> round(singular_value_bound([1000, 1000], nonnegative=True), 3)
    0.122
    """
    n = _class_sizes(class_sizes)
    tau_squared = (len(n) - 1) / n[0] + np.sum(1 / n[1:])
    return _mcdiarmid(tau_squared, radius, delta, nonnegative)


def hoeffding_bound(
    class_sizes: ArrayLike,
    unlabelled_size: int,
    radius: float = 1.0,
    delta: float = 0.05,
    *,
    nonnegative: bool = False,
    max_ratios: ArrayLike | None = None,
) -> float:
    r"""Bound the norm of the residual, weighting each class by its ratio.

    .. math::
        \|f\| \le {} & \sqrt{\frac{1}{n_u} + \sum_y \frac{\theta^{*2}_y}{n_y}} \\
        & \times \Big(R + \rho \sqrt{\tfrac12 \log\tfrac{1}{\delta}}\Big)

    The true ratios may be the shares among the unlabelled rows, or the weights of the mixture
    that the rows were drawn from. See :doc:`/book/6-beyond/sharper-bounds`.

    Parameters
    ----------
    class_sizes, unlabelled_size, radius, delta
        As in :func:`objective_gap_bound`.
    nonnegative : bool
        As in :func:`singular_value_bound`.
    max_ratios : array of shape (c + 1,), optional
        Upper limits on the true ratios, or the true ratios themselves. By default the bound
        covers all ratios.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.bounds import hoeffding_bound
    >>> round(hoeffding_bound([200, 200], 100, nonnegative=True), 3)
    0.334
    """
    n, n_u = _class_sizes(class_sizes), _unlabelled_size(unlabelled_size)
    limits = _limits(max_ratios, len(n))
    kappa_squared = 1 / n_u + _largest_mean(limits / n, limits)
    return _mcdiarmid(kappa_squared, radius, delta, nonnegative)


def bernstein_bound(
    class_sizes: ArrayLike,
    unlabelled_size: int,
    spreads: ArrayLike,
    radius: float = 1.0,
    delta: float = 0.05,
    *,
    nonnegative: bool = False,
    max_ratios: ArrayLike | None = None,
) -> float:
    r"""Bound the norm of the residual through the measured variance of each class.

    .. math::
        \|f\| & \le \sqrt{2 V \log\tfrac{4}{\delta}} + \tfrac13 M \log\tfrac{4}{\delta}, \\
        V & = \sum_y v^+_y \Big(\frac{\theta^{*2}_y}{n_y} + \frac{\theta^*_y}{n_u}\Big)

    Here :math:`v^+_y` is an upper confidence limit on the variance of class y, and M is
    :math:`\rho` times the largest weight of one row. The true ratios are the shares among the
    unlabelled rows.
    This beats :func:`hoeffding_bound` for wide kernels and large samples: see
    :doc:`/book/6-beyond/measured-variances`.

    Parameters
    ----------
    class_sizes, unlabelled_size, radius, delta, nonnegative, max_ratios
        As in :func:`hoeffding_bound`.
    spreads : array of shape (c + 1,)
        For each class, the mean of :math:`k(x, x)` over its rows minus
        :math:`\|\hat\Phi_y\|^2`, or anything larger.

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.bounds import bernstein_bound
    >>> round(bernstein_bound([5000, 5000], 5000, [0.04, 0.04], nonnegative=True), 4)
    0.0141
    """
    n, n_u = _class_sizes(class_sizes), _unlabelled_size(unlabelled_size)
    limits, spread = _limits(max_ratios, len(n)), _per_class("spreads", spreads, len(n))
    R, delta = positive("radius", radius), probability(delta)
    rho = _diameter(R, nonnegative)

    # Half of delta pays for the variances. A class with one row reveals nothing about its own.
    unbiased = spread * n / np.maximum(n - 1, 1)
    allowance = rho**2 * np.log(2 * len(n) / delta) / (4 * np.maximum(n // 2, 1))
    upper = (np.sqrt(allowance) + np.sqrt(unbiased + allowance)) ** 2
    v = np.where(n > 1, np.minimum(upper, R**2), R**2)

    V = _largest_mean(v * (limits / n + 1 / n_u), limits)
    M = rho * max(np.max(limits / n), 1 / n_u)
    L = np.log(4 / delta)
    return float(np.sqrt(2 * V * L) + M * L / 3)


def min_eigenvalue(gram: ArrayLike) -> NDArray[np.float64]:
    r"""The paper's measure of separation, the least eigenvalue of :math:`\hat A^\top \hat A`.

    Column y of :math:`\hat A` is :math:`\hat\Phi_y - \hat\Phi_0`, so with three classes or more
    the value depends on which class comes first. See :doc:`/book/2-guarantees/lemma-2`.

    Parameters
    ----------
    gram : array of shape (..., c + 1, c + 1)
        Inner products of the class means, such as ``gram_`` of a fitted estimator. Leading axes
        are kept in the result.

    Returns
    -------
    array of shape (...)

    Examples
    --------
    >>> from mmdlib.bounds import min_eigenvalue
    >>> float(min_eigenvalue([[0.75, 0.25], [0.25, 0.5]]))
    0.75
    """
    K = _gram(gram)
    differences = np.eye(K.shape[-1])[1:] - np.eye(K.shape[-1])[0]
    return _spectrum(K, differences)[0].min(axis=-1)


def separation(gram: ArrayLike) -> NDArray[np.float64]:
    r"""A measure of separation that treats all classes alike (Dussap et al., 2023).

    .. math::
        \Delta_{\min} = \min_{\|u\| = 1,\ \sum u_y = 0} \Big\|\sum_y u_y \hat\Phi_y\Big\|^2

    The squared error over all c + 1 classes is at most :math:`\|f\|^2 / \Delta_{\min}`. See
    :doc:`/book/6-beyond/sharper-bounds`.

    Parameters
    ----------
    gram : array of shape (..., c + 1, c + 1)
        As in :func:`min_eigenvalue`.

    Returns
    -------
    array of shape (...)

    Examples
    --------
    >>> from mmdlib.bounds import separation
    >>> round(float(separation([[0.75, 0.25], [0.25, 0.5]])), 3)
    0.375
    """
    K = _gram(gram)
    return _spectrum(K, helmert(K.shape[-1]))[0].min(axis=-1)


def sensitivities(gram: ArrayLike) -> NDArray[np.float64]:
    r"""How far each ratio can move: :math:`|\hat\theta_y - \theta^*_y| \le \ell_y \|f\|`.

    With :math:`G = \hat A^\top \hat A`,

    .. math::
        \ell_0^2 & = 1^\top G^{-1} 1, \\
        \ell_y^2 & = (G^{-1})_{yy} \quad (y \ge 1).

    The inequality also holds on the boundary of the simplex.
    See :doc:`/book/6-beyond/sharper-bounds`.

    Parameters
    ----------
    gram : array of shape (..., c + 1, c + 1)
        As in :func:`min_eigenvalue`.

    Returns
    -------
    array of shape (..., c + 1)
        All entries are infinite where G is singular.

    Examples
    --------
    >>> from mmdlib.bounds import sensitivities
    >>> sensitivities([[0.75, 0.25], [0.25, 0.75]]).round(3)
    array([1., 1.])
    """
    K = _gram(gram)
    values, vectors = _spectrum(K, helmert(K.shape[-1]))
    singular = values[..., :1] == 0
    squares = np.sum(vectors**2 / np.where(singular, 1, values)[..., None, :], axis=-1)
    return np.where(singular, np.inf, np.sqrt(squares))


def _spectrum(K: NDArray, basis: NDArray) -> tuple[NDArray, NDArray]:
    """Rising eigenvalues of K in a basis (rows) of zero-sum vectors, and their directions."""
    values, vectors = np.linalg.eigh(basis @ K @ basis.T)
    scale = np.abs(K).max(axis=(-2, -1))[..., None]
    if np.any(values < -np.sqrt(_ROUNDING) * scale):
        raise ValueError("gram has a negative eigenvalue: use a positive semi-definite kernel.")
    return np.where(values > _ROUNDING * scale, values, 0.0), basis.T @ vectors


def _mcdiarmid(squared_weights: float, radius: float, delta: float, nonnegative: bool) -> float:
    """Bound the norm of a weighted sum of centred features: its mean plus a deviation bound."""
    R = positive("radius", radius)
    deviation = _diameter(R, nonnegative) * np.sqrt(np.log(1 / probability(delta)) / 2)
    return float(np.sqrt(squared_weights) * (R + deviation))


def _diameter(R: float, nonnegative: bool) -> float:
    return R * (2**0.5 if nonnegative else 2)


def _largest_mean(values: NDArray, limits: NDArray) -> float:
    """Bound the mean of non-negative values under any ratios that respect the limits."""
    return float(min(values.max(), values @ limits))


def _are_counts(sizes: NDArray) -> bool:
    return sizes.dtype.kind in "iuf" and all(n >= 1 and n.is_integer() for n in 1.0 * sizes.ravel())


def _class_sizes(class_sizes: ArrayLike) -> NDArray:
    n = np.asarray(class_sizes)
    if n.ndim != 1 or len(n) < 2 or not _are_counts(n):
        raise ValueError(
            "class_sizes must list a whole number of rows, at least 1, for each of two or more "
            f"classes, not {class_sizes!r}."
        )
    return as_floats(class_sizes)


def _unlabelled_size(size: int) -> float:
    if np.ndim(size) != 0 or not _are_counts(np.asarray(size)):
        raise ValueError(f"unlabelled_size must be a whole number, at least 1, not {size!r}.")
    return float(size)


def _per_class(name: str, values: ArrayLike, n_classes: int) -> NDArray:
    array = as_floats(values)
    if array.shape != (n_classes,) or not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{name} must hold {n_classes} non-negative numbers, not {values!r}.")
    return array


def _limits(max_ratios: ArrayLike | None, n_classes: int) -> NDArray:
    if max_ratios is None:
        return np.ones(n_classes)
    limits = _per_class("max_ratios", max_ratios, n_classes)
    if limits.sum() < 1 - 1e-9:
        raise ValueError("max_ratios must sum to at least 1, or no ratios can respect them.")
    return np.minimum(limits, 1)


def _gram(gram: ArrayLike) -> NDArray:
    K = as_floats(gram)
    rounding = 1e-8 * np.abs(K).max(initial=0)
    square = K.ndim >= 2 and K.shape[-1] == K.shape[-2] >= 2
    if not (square and np.isfinite(K).all() and np.allclose(K, K.swapaxes(-1, -2), atol=rounding)):
        raise ValueError(
            "gram must be a finite, symmetric matrix with a row for each of two or more classes."
        )
    return K
