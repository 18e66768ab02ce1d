"""Limits on the shares that hold at every sample size.

`share_limits` bounds the residual under one fixed kernel, as the book's "Sharper bounds" proves.

`certified_limits` bets against shares.
Take a score g, centres m_z and a stake s, all fixed without the labelled rows at hand or U. Let
φ(x) = exp(s (g(x) - m_z)) for a row of class z. A bet against the shares θ returns

    W(θ) = exp(s n_u (mean of g over U - θ·m))
           · Π_z Π_{x in class z} (1 - θ_z n_u / n_z (φ(x) - 1)).

At the true shares E W <= 1, so shares with W >= 1 / δ can be rejected. The proof is in
book/6-beyond/certified-intervals.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from mmdlib import bounds
from mmdlib._arrays import Array, Codes, Rows, averaging_matrix
from mmdlib._sums.embeddings import Embeddings
from mmdlib.kernels import Kernel, gaussian_family
from mmdlib.simplex import solve

Mask = NDArray[np.bool_]

# These three affect only the width, provided that all are positive and MOST_LOST is below 1.
#: The stake is constant on each of this many equal intervals of a share's range.
STRETCHES = 50
#: The most of its wealth that a bet can lose on one labelled row.
MOST_LOST = 0.9
#: A pseudo-count of misclassified pilot rows in each class, so that no variance is zero.
CONFUSIONS = 0.5
_ROUNDS = 5  # of tightening; the limits are valid after each


def share_limits(
    kernel: Kernel, gram: Array, cross: Array, sizes: Codes, n_u: int, delta: float
) -> tuple[Array, Array]:
    """Return limits that hold all the shares with probability 1 - delta, for a fixed kernel."""
    centre, sensitivity = solve(gram, cross), bounds.sensitivities(gram)
    upper = np.ones(len(sizes))
    for _ in range(_ROUNDS):  # smaller shares carry less noise, which narrows the limits again
        half_width = sensitivity * _residual_bound(kernel, gram, sizes, n_u, delta, upper)
        upper = np.minimum(centre + half_width, 1)
    return np.maximum(centre - half_width, 0), upper


def tightest_kernel(rows: Rows, codes: Codes, sizes: Codes, delta: float) -> Kernel:
    """Return the Gaussian whose limits would be narrowest with classes of these `sizes`.

    The Gram matrices come from the pilot `rows`, and U is taken to have Σ sizes rows.
    """
    family, n_u = gaussian_family(rows), int(sizes.sum())
    grams = _debiased(Embeddings(family, rows, codes).gram, np.bincount(codes))
    noise = [_residual_bound(k, g, sizes, n_u, delta) for k, g in zip(family, grams, strict=True)]
    return family[int(np.argmin(bounds.sensitivities(grams).max(axis=1) * noise))]


def check_radius(kernel: Kernel, rows: Rows) -> None:
    """Raise a ValueError if one of these rows lies beyond the radius that the kernel claims."""
    found = np.sqrt(kernel.diagonal(rows).max())
    if found > (kernel.radius or 0) * (1 + 1e-6):
        raise ValueError(
            f"The kernel's radius is given as {kernel.radius:g}, but a row has sqrt(k(x, x)) = "
            f"{found:g}. Give a radius that no possible row exceeds."
        )


def _residual_bound(
    kernel: Kernel, gram: Array, sizes: Codes, n_u: int, delta: float, upper: Array | None = None
) -> float:
    """Bound ‖Σ θ_y Φ̂_y - Φ̂_U‖ for θ <= `upper`: by Hoeffding or Bernstein, each at delta / 2."""
    R = kernel.radius
    assert R is not None
    spreads = np.maximum(R**2 - np.diag(gram), 0)
    shared: dict[str, Any] = {"nonnegative": kernel.nonnegative, "max_ratios": upper}
    return min(
        bounds.hoeffding_bound(sizes, n_u, R, delta / 2, **shared),
        bounds.bernstein_bound(sizes, n_u, spreads, R, delta / 2, **shared),
    )


def _debiased(grams: Array, sizes: Codes) -> Array:
    """Return the Gram matrices without the terms k(x, x), with negative eigenvalues set to zero.

    Those terms add about 1 / n_y to the diagonal, so that a narrow Gaussian seems to separate.
    """
    noise = (1 - np.diagonal(grams, axis1=1, axis2=2)) / np.maximum(sizes - 1, 1)
    values, vectors = np.linalg.eigh(grams - noise[:, None] * np.eye(len(sizes)))
    return (vectors * np.maximum(values, 0)[:, None]) @ vectors.swapaxes(1, 2)


class Scored(NamedTuple):
    """Labelled rows: their class scores (n, C), which lie in the simplex, and their classes."""

    scores: Array
    codes: Codes


def certified_limits(
    pilot: Scored, rest: Scored, mean: Array, rows: int, level: float
) -> tuple[Array, Array]:
    """Return limits (C,) that hold each class's share of U with probability at least `level`.

    `mean` (C,) is the mean of the scores over the `rows` rows of U. The scoring function and
    `pilot` must be independent of `rest` and of U. Where every share is rejected, the lower limit
    exceeds the upper.
    """
    classes = np.arange(len(mean))
    threshold = np.log(2 / (1 - level))
    # Column y turns the scores into one whose pilot mean is 1 in class y and 0 in the others.
    unmix: Any = np.linalg.pinv(averaging_matrix(pilot.codes) @ pilot.scores, rtol=1e-6)

    lower, upper = np.empty((2, len(classes)))
    for y in classes:
        weights = unmix[:, y]
        too_low = _Bet(weights, pilot, rest, mean, rows)
        too_high = _Bet(-weights, pilot, rest, mean, rows)
        lower[y] = too_low.least_share(classes == y, threshold)
        upper[y] = 1 - too_high.least_share(classes != y, threshold)
    return lower, upper


class _Bet:
    """A bet that g = scores @ weights has a higher mean over U than some shares would give it."""

    def __init__(self, weights: Array, pilot: Scored, rest: Scored, mean: Array, rows: int) -> None:
        averaging, g = averaging_matrix(pilot.codes), pilot.scores @ weights
        self.centres = averaging @ g  # m_z
        self.variances = averaging @ (g - self.centres[pilot.codes]) ** 2
        self.variances += CONFUSIONS / np.bincount(pilot.codes)
        self.ceiling = weights.max()  # the scores lie in the simplex, so no row has a larger g
        self.deviations = rest.scores @ weights - self.centres[rest.codes]  # g - m_z
        self.codes = rest.codes
        self.sizes = np.bincount(rest.codes)  # n_z
        self.mean = mean @ weights  # of g over U
        self.rows = rows  # n_u

    def least_share(self, group: Mask, threshold: float) -> float:
        """Return the least total share t of the classes in `group` that is not rejected.

        Shares are rejected if log W >= `threshold`. The result is infinite if every t is.
        """
        for start, end in pairwise(np.linspace(0, 1, STRETCHES + 1)):
            stake = self._stake(group, np.where(group, end, 1 - start), threshold)

            def excess(t: float, stake: float = stake) -> float:
                return self._least_log_wealth(group, t, stake) - threshold

            # The excess is concave in t: if both ends are rejected, so is all between them.
            if excess(start) < 0:
                return float(start)
            if excess(end) < 0:
                return float(optimize.brentq(excess, start, end))
        return np.inf

    def _least_log_wealth(self, group: Mask, t: float, stake: float) -> float:
        """Return the least log W among the shares whose total over `group` is t.

        log W is concave in the shares, so it is least at a vertex: where one class in the group
        has all of t, and one outside it has all of 1 - t.
        """
        counts = self.rows * np.where(group, t, 1 - t)
        fractions = (counts / self.sizes)[self.codes]
        log_factors = np.log1p(-fractions * np.expm1(stake * self.deviations))
        by_class = np.bincount(self.codes, log_factors) - stake * counts * self.centres
        return stake * self.rows * self.mean + by_class[group].min() + by_class[~group].min()

    def _stake(self, group: Mask, largest_shares: Array, threshold: float) -> float:
        """Return s = sqrt(2 threshold / variance) / n_u, capped so that W stays positive.

        The variance is that of (mean of g over U - θ·m), as the pilot estimates it. Under the cap
        no labelled row's factor in W is below 1 - MOST_LOST, for any θ up to `largest_shares`.
        """
        noise = self.variances * (largest_shares / self.rows + largest_shares**2 / self.sizes)
        best = np.sqrt(2 * threshold / (noise[group].max() + noise[~group].max())) / self.rows

        headroom = np.maximum(self.ceiling - self.centres, 1e-3)
        safe = np.log1p(MOST_LOST * self.sizes / (largest_shares * self.rows)) / headroom
        return float(min(best, safe.min()))
