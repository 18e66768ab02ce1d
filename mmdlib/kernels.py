"""Kernels, each written as its formula, and the family of Gaussians that the estimators search.

Calling a kernel gives the whole matrix of its values. The estimators never do that on large
inputs: they compute the same sums tile by tile, and are tested against these formulas.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate

from mmdlib._arrays import Array, Rows, as_matrix, count_rows, dense, squared_norms, take, tiles
from mmdlib._checks import check_choice, check_fraction, checked_matrix, finite_numbers
from mmdlib._distances import nonzero_median, pair_distances, squared_distances, standard_deviations

__all__ = [
    "BSpline",
    "Custom",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "Poisson",
    "WeightedSum",
    "gaussian_family",
    "median_width",
    "zhang_width",
]

GRIDS = ("median", "paper", "paper-denominator")


class Kernel(ABC):
    """A positive definite function of two rows.

    ``kernel(A, B)`` is the matrix of :math:`k(a_i, b_j)`, of shape ``(len(A), len(B))``.
    See :doc:`/book/1-problem/distributions-as-points`.
    """

    @abstractmethod
    def __call__(self, A: Rows, B: Rows) -> Array: ...

    @property
    def radius(self) -> float | None:
        r""":math:`R = \sup_x \sqrt{k(x, x)}`, or None if it is infinite or unknown."""
        return None

    @property
    def nonnegative(self) -> bool:
        """Whether the kernel is known never to be below zero."""
        return False

    def diagonal(self, X: Rows) -> Array:
        """Return :math:`k(x, x)` for each row.

        Parameters
        ----------
        X : n rows

        Returns
        -------
        array of shape (n,)
        """
        blocks = (take(X, tile) for tile in tiles(X, 32))
        return np.concatenate([np.diag(self(block, block)) for block in blocks])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> Hashable:
        """What two kernels of one class must share to be equal."""
        return id(self)

    def _terms(self) -> list[tuple[float, "Kernel"]]:
        """Return the kernel as weights and base kernels, leaving out weights of zero."""
        return [(1.0, self)]

    @property
    def _takes_raw_rows(self) -> bool:
        return any(isinstance(kernel, Custom) for _, kernel in self._terms())


class _Unit(Kernel):
    """A kernel with values from 0 to 1, and 1 on the diagonal."""

    radius = 1.0
    nonnegative = True

    def diagonal(self, X: Rows) -> Array:
        return np.ones(count_rows(X))


@dataclass(frozen=True)
class _Radial(_Unit):
    """A function of the difference of two rows that falls from one towards zero."""

    sigma: float
    feature: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "sigma", self._checked_width())
        if self.feature is not None and not (
            isinstance(self.feature, Integral) and self.feature >= 0
        ):
            raise ValueError(
                f"feature must be a column's position, counted from 0, or None for all columns, "
                f"not {self.feature!r}."
            )

    def _checked_width(self) -> Any:
        if not (isinstance(self.sigma, Real) and 1e-300 < self.sigma < 1e300):
            raise ValueError(f"The width sigma must be a positive number, not {self.sigma!r}.")
        return float(self.sigma)

    def _check_columns(self, n_columns: int) -> None:
        if self.feature is not None and self.feature >= n_columns:
            raise ValueError(
                f"{self} reads column {self.feature}, but the data have {n_columns} columns. "
                "Columns are counted from 0."
            )

    def _columns(self, X: Rows) -> Rows:
        X = as_matrix(X)
        self._check_columns(X.shape[1])
        return X if self.feature is None else dense(X[:, [self.feature]])


@dataclass(frozen=True, eq=False)
class Gaussian(_Radial):
    r"""The Gaussian kernel :math:`\exp(-\sum_f (x_f - x'_f)^2 / 2\sigma_f^2)`.

    Parameters
    ----------
    sigma : float, or array of shape (d,)
        One width for all columns, or one for each. In a table every column has an entry, and a
        category's indicators or a text's terms share that of their column.
    feature : int, optional
        The position of the one column to read, from 0. By default all columns are read. In a
        table it counts every column, even one that the estimator leaves out.
    scales : array of shape (d,), optional
        The standard deviations of the columns on which an array of widths was learnt, as
        :func:`~mmdlib.learning.learn_widths` records them. An estimator that standardises the
        columns divides the widths by them. Other widths it takes to be in standardised units.

    Examples
    --------
    >>> from mmdlib.kernels import Gaussian
    >>> Gaussian(sigma=5.0)([[0, 0]], [[0, 0], [3, 4]]).round(3)
    array([[1.   , 0.607]])
    >>> Gaussian(sigma=[3.0, 1000.0])([[0, 0]], [[3, 0], [0, 4]]).round(3)
    array([[0.607, 1.   ]])
    """

    sigma: Any
    scales: Any = field(default=None, repr=False, kw_only=True)
    __eq__, __hash__ = Kernel.__eq__, Kernel.__hash__  # a dataclass cannot compare arrays

    def __call__(self, A: Rows, B: Rows) -> Array:
        return np.exp(-squared_distances(self._columns(A), self._columns(B), self.sigma) / 2)

    @property
    def _key(self) -> tuple:
        return np.ndim(self.sigma), np.asarray(self.sigma).tobytes(), self.feature

    def _checked_width(self) -> Any:
        if np.ndim(self.sigma) == 0:
            return super()._checked_width()
        widths = finite_numbers("sigma", self.sigma)
        if self.feature is not None or not 1e-300 < widths.min() <= widths.max() < 1e300:
            raise ValueError("An array as sigma needs positive widths, and feature=None.")
        widths.flags.writeable = False
        return widths

    def _check_columns(self, n_columns: int) -> None:
        super()._check_columns(n_columns)
        if np.ndim(self.sigma) and len(self.sigma) != n_columns:
            raise ValueError(
                f"The kernel has {len(self.sigma)} widths, but the data have {n_columns} columns. "
                "Give one width for each column, or one number for all."
            )


class Laplacian(_Radial):
    r"""The Laplacian kernel :math:`\exp(-\lVert x - x' \rVert_1 / \sigma)`.

    Parameters
    ----------
    sigma, feature
        As in :class:`Gaussian`, with one width for all columns.

    Examples
    --------
    >>> from mmdlib.kernels import Laplacian
    >>> Laplacian(sigma=7.0)([[0, 0]], [[3, 4]]).round(3)
    array([[0.368]])
    """

    def __call__(self, A: Rows, B: Rows) -> Array:
        from sklearn.metrics.pairwise import manhattan_distances  # late: it loads pandas

        return np.exp(-manhattan_distances(self._columns(A), self._columns(B)) / self.sigma)


@dataclass(frozen=True)
class BSpline(_Radial):
    r"""The B-spline kernel :math:`\prod_f B_p((x_f - x'_f) / \sigma) / B_p(0)` on all real rows.

    :math:`B_p` is the convolution of :math:`p + 1` boxes of width one, so the kernel is zero once
    a column differs by :math:`(p + 1) \sigma / 2`. See :doc:`/book/5-slides/generalized-mmd`.

    Parameters
    ----------
    sigma, feature
        As in :class:`Gaussian`, with one width for all columns.
    order : int
        :math:`p`. It must be odd: even orders are not positive definite.

    Examples
    --------
    >>> from mmdlib.kernels import BSpline
    >>> BSpline(sigma=2.0, order=1)([[0]], [[0], [1], [3]])
    array([[1. , 0.5, 0. ]])
    """

    order: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.order, Integral) and self.order > 0 and self.order % 2):
            raise ValueError(f"order must be 1, 3, 5 or another odd number, not {self.order!r}.")

    def __call__(self, A: Rows, B: Rows) -> Array:
        end = (self.order + 1) / 2
        spline = interpolate.BSpline.basis_element(np.arange(-end, end + 1))

        def factor(t: Array) -> Array:
            return np.where(np.abs(t) < end * self.sigma, spline(t / self.sigma) / spline(0), 0)

        return _product_over_columns(factor, self._columns(A), self._columns(B))


@dataclass(frozen=True)
class Poisson(_Unit):
    r"""The Poisson kernel :math:`\prod_f (1 - r)^2 / (1 - 2 r \cos(x_f - x'_f) + r^2)` on angles.

    It is characteristic on :math:`[0, 2\pi)^d`, and cannot tell :math:`x` from :math:`x + 2\pi`.
    Give it radians, with ``standardize=False``. See :doc:`/book/5-slides/generalized-mmd`.

    Parameters
    ----------
    r : float
        Between 0 and 1. The kernel narrows as it grows.

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib.kernels import Poisson
    >>> Poisson(r=0.5)([[0]], [[np.pi], [2 * np.pi]]).round(3)
    array([[0.111, 1.   ]])
    """

    r: float

    def __post_init__(self) -> None:
        check_fraction("r", self.r)

    def __call__(self, A: Rows, B: Rows) -> Array:
        def factor(t: Array) -> Array:
            return 1 / (1 + 4 * self.r * (np.sin(t / 2) / (1 - self.r)) ** 2)

        return _product_over_columns(factor, as_matrix(A), as_matrix(B))


@dataclass(frozen=True)
class Linear(Kernel):
    r"""The linear kernel :math:`x^\top x'`. It sees only means, so it is not characteristic.

    Examples
    --------
    >>> from mmdlib.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    def __call__(self, A: Rows, B: Rows) -> Array:
        return dense(as_matrix(A) @ as_matrix(B).T)

    def diagonal(self, X: Rows) -> Array:
        return squared_norms(as_matrix(X))


@dataclass(frozen=True, eq=False)
class Custom(Kernel):
    r"""Your own kernel, on strings, graphs or anything else.

    The estimators hand it your rows as they are, with no encoding and no scaling. A bare function
    given as a kernel is wrapped in this class for you.

    Parameters
    ----------
    function : callable
        ``function(A, B)`` takes two batches of rows and returns the matrix of kernel values, of
        shape ``(len(A), len(B))``. It must be positive definite.
    radius : float, optional
        :math:`\sup_x \sqrt{k(x, x)}`, if you know it. A certificate needs it.

    Examples
    --------
    >>> from mmdlib.kernels import Custom
    >>> letters = Custom(lambda A, B: [[len(set(a) & set(b)) for b in B] for a in A])
    >>> letters(["spam"], ["ham", "eggs"])
    array([[2., 1.]])
    """

    function: Callable[[Any, Any], ArrayLike]
    radius: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.function) or isinstance(self.function, type):
            raise ValueError(
                f"{self.function!r} is not a kernel. Give one such as Gaussian(sigma=1.0), "
                "or a function of two batches of rows."
            )
        if self.radius is not None and not 0 < self.radius < np.inf:
            raise ValueError(f"radius must be a positive number or None, not {self.radius!r}.")

    def __call__(self, A: Rows, B: Rows) -> Array:
        values = dense(as_matrix(self.function(A, B))).copy()
        if values.shape != (shape := (count_rows(A), count_rows(B))):
            raise ValueError(
                f"The kernel returned shape {values.shape} instead of {shape}. It must take two "
                "batches of rows and return a matrix. For a function k of two single rows, use "
                "lambda A, B: [[k(a, b) for b in B] for a in A]."
            )
        if not np.isfinite(values).all():
            raise ValueError(
                "The kernel returned NaN or an infinite value. Check it on your rows, and remove "
                "or fill in missing values."
            )
        return values

    @property
    def _key(self) -> Hashable:
        try:
            return hash(self.function), self.function, self.radius
        except TypeError:  # as with scikit-learn's kernels
            return id(self.function), self.radius


class WeightedSum(Kernel):
    r"""The conic combination :math:`\sum_j w_j k_j(x, x')`, with every :math:`w_j \ge 0`.

    Parameters
    ----------
    kernels : sequence of kernels
    weights : sequence of float
        One for each kernel. A kernel of weight zero is never evaluated.

    Examples
    --------
    >>> from mmdlib.kernels import Gaussian, WeightedSum
    >>> WeightedSum([Gaussian(1.0), Gaussian(2.0, feature=0)], [3.0, 1.0]).radius
    2.0
    """

    def __init__(self, kernels: Iterable[Kernel | Callable], weights: ArrayLike) -> None:
        self.kernels = tuple(as_kernel(kernel) for kernel in kernels)
        self.weights = finite_numbers("weights", weights)
        if self.weights.shape != (len(self.kernels),):
            raise ValueError(
                f"Give one weight for each kernel: there are {len(self.kernels)} kernels "
                f"and {self.weights.size} weights."
            )
        if self.weights.min() < 0:
            raise ValueError("No kernel weight may be negative.")
        if not self.weights.any():
            raise ValueError("All kernel weights are zero. At least one must be positive.")

    def __call__(self, A: Rows, B: Rows) -> Array:
        return np.asarray(sum(weight * kernel(A, B) for weight, kernel in self._terms()))

    def __repr__(self) -> str:
        weights, kernels = zip(*self._terms(), strict=True)
        return f"WeightedSum({list(kernels)}, {list(weights)})"

    @property
    def radius(self) -> float | None:
        squares = [w * k.radius**2 for w, k in self._terms() if k.radius is not None]
        return sum(squares) ** 0.5 if len(squares) == len(self._terms()) else None

    @property
    def nonnegative(self) -> bool:
        return all(kernel.nonnegative for _, kernel in self._terms())

    def diagonal(self, X: Rows) -> Array:
        return np.asarray(sum(weight * kernel.diagonal(X) for weight, kernel in self._terms()))

    def _terms(self) -> list[tuple[float, Kernel]]:
        return [
            (float(weight) * inner, base)
            for weight, kernel in zip(self.weights, self.kernels, strict=True)
            if weight > 0
            for inner, base in kernel._terms()
        ]


def median_width(X: Rows) -> float:
    """Return the median distance between two rows that differ, or 1 if no two do.

    Above 1,000 rows, 1,000 evenly spaced ones are used.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.kernels import median_width
    >>> median_width([[0.0], [1.0], [4.0]])
    3.0
    """
    return nonzero_median(pair_distances(checked_matrix("X", X)))


def zhang_width(X: Rows) -> float:
    r"""Return the width :math:`a \sqrt{d}\, \bar s` of :cite:t:`zhang2013`.

    Here :math:`\bar s` is the mean standard deviation of the :math:`d` columns, and :math:`a` is
    0.4 below 500 rows, 0.2 below 1,000 and 0.14 from there on. These are the defaults of the
    code that those authors released.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)

    Returns
    -------
    float

    Examples
    --------
    >>> from mmdlib.kernels import zhang_width
    >>> zhang_width([[0, 0, 0, 0], [2, 2, 2, 2]])
    0.8
    """
    n, d = checked_matrix("X", X).shape
    a = 0.4 if n < 500 else 0.2 if n < 1000 else 0.14
    return float(a * np.sqrt(d) * standard_deviations(X).mean()) or 1.0


def gaussian_family(X: Rows, grid: str = "median") -> list[Gaussian]:
    r"""Return 13 Gaussians on all columns, narrowest first, then one Gaussian for each column.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        The rows that set the widths.
    grid : {"median", "paper", "paper-denominator"}
        With :math:`j = -6, \dots, 6`, the ``"median"`` grid has :math:`2\sigma^2 = 2^j m^2`, where
        :math:`m` is :func:`median_width`, and each column's own standard deviation as its width.
        :cite:t:`iyer2014` list the values :math:`2^j z d^2`, where :math:`z` is
        :func:`zhang_width`, and use :math:`z` for single columns, without saying where in the
        kernel the values go. ``"paper"`` reads them as :math:`\sigma`, and ``"paper-denominator"``
        as :math:`2\sigma^2`.

    Returns
    -------
    list of 13 + d Gaussian

    Examples
    --------
    >>> from mmdlib.kernels import gaussian_family
    >>> family = gaussian_family([[0.0, 0.0], [6.0, 8.0]])
    >>> len(family), family[7], family[-1]
    (15, Gaussian(sigma=10.0, feature=None), Gaussian(sigma=4.0, feature=1))
    """
    X = as_matrix(X)
    d, powers = X.shape[1], 2.0 ** np.arange(-6, 7)
    check_choice("grid", grid, GRIDS)
    if grid == "median":
        joint, single = median_width(X) * np.sqrt(powers / 2), standard_deviations(X)
        single[single == 0] = 1.0
    else:
        z = zhang_width(X)
        joint, single = powers * z * d**2, np.full(d, z)
        if grid == "paper-denominator":
            joint, single = np.sqrt(joint / 2), np.sqrt(single / 2)
    return [Gaussian(s) for s in joint] + [Gaussian(s, feature=f) for f, s in enumerate(single)]


def as_kernel(kernel: Kernel | Callable) -> Kernel:
    """Return a kernel as it is, and a bare function as a `Custom` one."""
    return kernel if isinstance(kernel, Kernel) else Custom(kernel)


def listed_kernels(kernels: Any) -> list[Kernel]:
    """Return the kernels that an argument lists. The name of a grid lists none."""
    if isinstance(kernels, str):
        check_choice("kernels", kernels, GRIDS)
        return []
    if not isinstance(kernels, Iterable) or iter(kernels) is kernels or not list(kernels):
        raise ValueError(
            f"kernels must be a list of at least one kernel, or a grid's name, not {kernels!r}."
        )
    return [as_kernel(kernel) for kernel in kernels]


def base_kernels(kernels: Any, X: Rows) -> Sequence[Kernel]:
    """Return the kernels that an argument lists, or the grid that it names for these rows."""
    return listed_kernels(kernels) or gaussian_family(X, kernels)


def takes_objects(kernels: Any) -> bool:
    """Whether any of these kernels is the user's own, and so takes rows that are not numbers."""
    return any(kernel._takes_raw_rows for kernel in listed_kernels(kernels))


def _product_over_columns(factor: Callable[[Array], Array], A: Rows, B: Rows) -> Array:
    values = np.ones((A.shape[0], B.shape[0]))
    for a, b in zip(dense(A).T, dense(B).T, strict=True):
        values *= factor(a[:, None] - b)
    return values
