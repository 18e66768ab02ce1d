"""Intervals for the class shares that count the noise of both samples.

A mean-matching estimate is, up to the projection on the simplex, the mean over U of an *unmixed
score* g(x) whose mean in class z is the z-th unit vector. If the shares among the rows of U are
theta, the error of its y-th entry has the variance

    V_y(theta) = sum_z (theta_z / n_u + theta_z^2 / n_z) Var(g_y | class z).

The interval holds every share that a test with this variance does not reject. Arrays may have a
further first axis, with one entry for each of several sets U.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse, special

from mmdlib._arrays import Array, Codes

#: A pseudo-count: rows per class that look wholly like other classes, so no variance is zero.
PSEUDO_COUNT = 1.0
#: Held-out scores share their training rows, so their mean varies more than that of independent
#: rows would. This allowance was chosen on the design group of data sets.
DEPENDENCE = 1.3
#: Standard errors by which a contrast between classes must stand out before it is relied on.
CLEAR = 3.0
_MANY_CLASSES = 100  # beyond which two linear programs for each take minutes


@dataclass(frozen=True)
class Shares:
    """Class shares with their limits."""

    ratios: Array
    lower: Array
    upper: Array


class Classes:
    """The class of each labelled row, as `codes` from 0, and the `sizes` of the classes."""

    def __init__(self, codes: Codes) -> None:
        self.codes, self.sizes = codes, np.bincount(codes)
        self._averaging = sparse.csr_array((1 / self.sizes[codes], (codes, np.arange(len(codes)))))

    def means(self, values: Array) -> Array:
        """Return the mean of each column, with one row per class."""
        return (self._averaging.toarray() if values.ndim > 2 else self._averaging) @ values

    def residuals(self, values: Array) -> Array:
        """Return each row minus the mean of its class."""
        return values - self.means(values).take(self.codes, axis=-2)

    def variances(self, residuals: Array) -> Array:
        """Return each column's unbiased variance, with one row per class, from its `residuals`."""
        return self.means(residuals**2) * (self.sizes / np.maximum(self.sizes - 1, 1))[:, None]


class Unmixed(NamedTuple):
    """The unmixed scores g. If `identified`, their class means are the unit vectors."""

    scores: Array  # (n, C), at the labelled rows
    observed: Array  # (C,), their mean over U
    means: Array  # (C, C), one row per class
    variances: Array  # likewise
    sizes: Codes  # the n_z of the variance
    identified: Any


@cache
def contrast_basis(classes: int) -> Array:
    """Return orthonormal columns that span the vectors whose entries add up to 0."""
    return linalg.helmert(classes).T


def principal_contrasts(means: Array) -> tuple[Array, Array]:
    """Return the eigenvalues and eigenvectors of v'Mv over Σv = 0, where M = `means` (C, C)."""
    basis = contrast_basis(means.shape[-1])
    values, vectors = np.linalg.eigh(basis.T @ (means + means.mT) @ basis / 2)
    return values, basis @ vectors


def unmixing(means: Array, contrasts: Array) -> Array:
    """Return A such that (f - mean of `means`) A + 1/C are the shares that explain features f.

    `means` (C, C) holds the class means of f. Only the changes of shares in `contrasts` are used.
    """
    seen = (means - means.mean(axis=-2, keepdims=True)) @ contrasts
    # An unused contrast may be a column of zeros. The default cutoff is too near their rounding.
    return contrasts @ np.linalg.pinv(seen, rtol=1e-13) @ contrasts @ contrasts.mT


def unmix(held_out: Array, mean: Array, classes: Classes) -> Unmixed:
    """Turn C matched features f into unmixed scores, along the contrasts that f can see.

    `held_out` (n, C) holds f at the labelled rows, each computed without its own label, and `mean`
    (C,) its mean over U.

    A change of shares v moves the mean of f·v by v'Mv, where M holds the class means of f. The
    contrasts are the eigenvectors of that form whose eigenvalues exceed `CLEAR` standard errors.
    """
    sizes, means, residuals = classes.sizes, classes.means(held_out), classes.residuals(held_out)
    signal, contrasts = principal_contrasts(means)
    noise = np.sqrt(1 / sizes @ (contrasts**2 * classes.variances(residuals @ contrasts)))
    clear = signal > CLEAR * noise + 1e-12 * np.abs(means).max(axis=(-2, -1))[..., None]

    matrix = unmixing(means, contrasts * clear[..., None, :])
    origin = 1 / len(sizes) - means.mean(axis=-2, keepdims=True) @ matrix
    scores, observed, means = (f @ matrix + origin for f in (held_out, mean[..., None, :], means))
    variances = classes.variances(residuals @ matrix)
    return Unmixed(scores, observed[..., 0, :], means, variances, sizes, clear.all(axis=-1))


def share_intervals(g: Unmixed, rows: Any, ratios: Array, level: float) -> Shares:
    """Return limits on the shares among the `rows` rows of U. They contain `ratios`."""
    own = np.eye(len(g.sizes))
    variances = g.variances + PSEUDO_COUNT * (own + (1 - own) / (len(own) - 1)) / g.sizes[:, None]
    quantile = special.stdtrit(max(g.sizes.min() - 1, 10), (1 + level) / 2)
    start, rows = g.observed.clip(0, 1), np.asarray(rows)[..., None, None]
    down, up = _distances_to_limits(start, quantile**2 * variances, g.sizes, rows, ratios)
    lower, upper = _on_simplex(np.minimum(start - down, ratios), np.maximum(start + up, ratios))
    fitted = np.vecmat(ratios, g.means)
    low, high = np.minimum(g.observed - down, fitted), np.maximum(g.observed + up, fitted)
    for k in map(tuple, np.argwhere(~g.identified)):  # for a single set, k is ()
        lower[k], upper[k] = _whole_range(g.means[k], low[k], high[k])
    # Rounding must not leave a limit of 1e-16 beside a class that is absent.
    return Shares(ratios, np.minimum(lower.round(12), ratios), np.maximum(upper.round(12), ratios))


def _distances_to_limits(
    start: Array, variances: Array, sizes: Codes, rows: Array, ratios: Array
) -> Array:
    """Return how far each share t can fall, and then rise, while (t - start)^2 <= V(t).

    The `variances` are already multiplied by the squared quantile.
    The other classes share 1 - t in their estimated proportions, so that V is quadratic in t and
    the limits are the roots of a quadratic, as in Fieller's theorem.
    """
    others = (ratios[..., None] + 1 / (rows + sizes.sum())) * (1 - np.eye(len(sizes)))
    others /= others.sum(axis=-2, keepdims=True)
    slope = np.eye(len(sizes)) - others  # column y: d theta / dt on the path of class y
    theta = others + start[..., None, :] * slope
    per_row, per_label = variances / rows, variances * DEPENDENCE / sizes[:, None]
    constant = (theta * per_row + theta**2 * per_label).sum(axis=-2)
    linear = (slope * (per_row + 2 * theta * per_label)).sum(axis=-2)
    square = (slope**2 * per_label).sum(axis=-2)
    discriminant = linear**2 + 4 * constant * (1 - square)
    root = np.sqrt(np.where(discriminant > 0, discriminant, np.nan))
    # With no root on one side the test rejects nothing there, and the distance is the full 1.
    return 2 * constant / np.fmax([root + linear, root - linear], 2 * constant)


def _on_simplex(lower: Array, upper: Array) -> tuple[Array, Array]:
    """Cut off the shares that would leave too much or too little for the other classes."""
    lower, upper = limits = np.clip([lower, upper], 0, 1)
    most, least = 1 - limits.sum(axis=-1, keepdims=True) + limits
    return np.maximum(lower, least), np.minimum(upper, most)


def _whole_range(response: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Return the range of each share over the simplex, given low <= theta @ response <= high."""
    classes = len(response)
    if classes > _MANY_CLASSES:
        return _outer_range(response, low, high)
    allowed = optimize.LinearConstraint(
        np.vstack([response.T, np.ones(classes)]), np.append(low, 1), np.append(high, 1)
    )

    def least(cost: Array) -> float:
        found = optimize.milp(cost, constraints=allowed)
        return found.fun if found.success else cost.min()

    lower, upper = np.array([(least(unit), -least(-unit)) for unit in np.eye(classes)]).T
    return lower.clip(0, 1), upper.clip(0, 1)


def _outer_range(response: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Return a range that holds `_whole_range`, from each class's own score alone.

    With a share t, its mean lies between t own + (1 - t) least and t own + (1 - t) most, where
    least and most are the extreme responses of the other classes.
    """
    own, others = np.diag(response), ~np.eye(len(response), dtype=bool)
    least = response.min(axis=0, where=others, initial=np.inf)
    most = response.max(axis=0, where=others, initial=-np.inf)
    lower = np.divide(low - most, own - most, out=np.zeros_like(own), where=own > most)
    upper = np.divide(high - least, own - least, out=np.ones_like(own), where=own > least)
    return _on_simplex(lower, upper)
