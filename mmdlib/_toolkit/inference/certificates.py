"""Limits on the shares that hold at every sample size.

`share_limits` bounds the residual under one fixed kernel, as the book's "Sharper bounds" proves.

`certified_limits` bets against shares.
Take a score g, centres m_z and a stake s, all fixed without the labelled rows at hand or U. Let
φ(x) = exp(s (g(x) - m_z)) for a row of class z. A bet against the shares θ returns

    W(θ) = exp(s n_u (mean of g over U - θ·m))
           · Π_z Π_{x in class z} (1 - θ_z n_u / n_z (φ(x) - 1)).

At the true shares E W <= 1, so shares with W >= 1 / δ can be ruled out. The proof is in
book/6-beyond/certified-intervals.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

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
#: The stake is constant on each of this many equal stretches of a share's range.
STRETCHES = 50
#: The most of its wealth that a bet can lose on one labelled row.
MOST_LOST = 0.9
#: Imagined pilot rows in each class that look wholly like another, so that no variance is zero.
CONFUSIONS = 0.5
_ROUNDS = 5  # of tightening; the limits are valid after each


def share_limits(
    kernel: Kernel, gram: Array, cross: Array, sizes: Codes, n_u: int, delta: float
) -> tuple[Array, Array]:
    """Return limits that hold all the shares with probability 1 - delta, for a fixed kernel."""
    centre, reach = solve(gram, cross), bounds.sensitivities(gram)
    upper = np.ones(len(sizes))
    for _ in range(_ROUNDS):  # smaller shares carry less noise, which narrows the limits again
        half_width = reach * _residual_bound(kernel, gram, sizes, n_u, delta, upper)
        upper = np.minimum(centre + half_width, 1)
    return np.maximum(centre - half_width, 0), upper


def tightest_kernel(rows: Rows, codes: Codes, sizes: Codes, delta: float) -> Kernel:
    """Return the Gaussian that promises the narrowest limits, for a U as large as the rest."""
    family, n_u = gaussian_family(rows), int(sizes.sum())
    grams = _without_noise(Embeddings(family, rows, codes).gram, np.bincount(codes))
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
    """The smaller of the two bounds on ‖f‖, each at half of delta."""
    R = kernel.radius
    assert R is not None
    spreads = np.maximum(R**2 - np.diag(gram), 0)
    shared: dict[str, Any] = {"nonnegative": kernel.nonnegative, "max_ratios": upper}
    return min(
        bounds.hoeffding_bound(sizes, n_u, R, delta / 2, **shared),
        bounds.bernstein_bound(sizes, n_u, spreads, R, delta / 2, **shared),
    )


def _without_noise(grams: Array, sizes: Codes) -> Array:
    """Leave out each row's product with itself, which makes narrow Gaussians seem to separate."""
    noise = (1 - np.diagonal(grams, axis1=1, axis2=2)) / np.maximum(sizes - 1, 1)
    values, vectors = np.linalg.eigh(grams - noise[:, None] * np.eye(len(sizes)))
    return (vectors * np.maximum(values, 0)[:, None]) @ vectors.swapaxes(1, 2)


@dataclass(frozen=True)
class Scored:
    """Labelled rows: their class scores (n, C), which lie in the simplex, and their classes."""

    scores: Array
    codes: Codes


def certified_limits(
    pilot: Scored, rest: Scored, mean: Array, rows: int, level: float
) -> tuple[Array, Array]:
    """Return limits (C,) that hold each class's share of U with probability at least `level`.

    `mean` (C,) is the mean of the scores over the `rows` rows of U. The scoring function and
    `pilot` must be independent of `rest` and of U. Where every share is ruled out, the lower limit
    exceeds the upper.
    """
    classes = np.arange(len(mean))
    goal = np.log(2 / (1 - level))
    # Column y turns the scores into one whose pilot mean is 1 in class y and 0 in the others.
    unmix = np.linalg.pinv(averaging_matrix(pilot.codes) @ pilot.scores, rtol=1e-6)

    lower, upper = np.empty((2, len(classes)))
    for y in classes:
        weights = unmix[:, y].astype(np.float64)
        too_low = _Bet.on(weights, pilot, rest, mean, rows)
        too_high = _Bet.on(-weights, pilot, rest, mean, rows)
        lower[y] = too_low.least_share(classes == y, goal)
        upper[y] = 1 - too_high.least_share(classes != y, goal)
    return lower, upper


@dataclass(frozen=True)
class _Bet:
    """A bet that the score g is higher in U than some shares would make it."""

    centres: Array  # m_z, from the pilot
    variances: Array  # of g in each class, from the pilot
    ceiling: float  # no row can have a larger g
    deviations: Array  # g - m_z at the other labelled rows
    codes: Codes  # their classes
    sizes: Codes  # n_z
    mean: float  # of g over U
    rows: int  # n_u

    @classmethod
    def on(cls, weights: Array, pilot: Scored, rest: Scored, mean: Array, rows: int) -> "_Bet":
        """The bet whose score is g = scores @ weights."""
        averaging, g = averaging_matrix(pilot.codes), pilot.scores @ weights
        centres = averaging @ g
        variances = averaging @ (g - centres[pilot.codes]) ** 2
        return cls(
            centres=centres,
            variances=variances + CONFUSIONS / np.bincount(pilot.codes),
            ceiling=weights.max(),
            deviations=rest.scores @ weights - centres[rest.codes],
            codes=rest.codes,
            sizes=np.bincount(rest.codes),
            mean=float(mean @ weights),
            rows=rows,
        )

    def least_share(self, high: Mask, goal: float) -> float:
        """Return the least joint share of the `high` classes at which log W can be below `goal`.

        It is infinite if there is none.
        """
        for start, end in pairwise(np.linspace(0, 1, STRETCHES + 1)):
            stake = self._stake(high, np.where(high, end, 1 - start), goal)

            def surplus(t: float, stake: float = stake) -> float:
                return self._least_log_wealth(high, t, stake) - goal

            # The surplus is concave in t: if both ends are ruled out, so is all between them.
            if surplus(start) < 0:
                return float(start)
            if surplus(end) < 0:
                return float(optimize.brentq(surplus, start, end))
        return np.inf

    def _least_log_wealth(self, high: Mask, t: float, stake: float) -> float:
        """The least log W among the shares that give t to the `high` classes together.

        Being concave in the shares, it is least where one class has all of t, and one all of 1 - t.
        """
        counts = self.rows * np.where(high, t, 1 - t)
        fractions = (counts / self.sizes)[self.codes]
        log_factors = np.log1p(-fractions * np.expm1(stake * self.deviations))
        by_class = np.bincount(self.codes, log_factors) - stake * counts * self.centres
        return stake * self.rows * self.mean + by_class[high].min() + by_class[~high].min()

    def _stake(self, high: Mask, most: Array, goal: float) -> float:
        """The best stake if the pilot is right, cut so that no possible row can ruin the bet.

        `most` holds the largest share of each class for which the stake will be used.
        """
        noise = self.variances * (most / self.rows + most**2 / self.sizes)
        best = np.sqrt(2 * goal / (noise[high].max() + noise[~high].max())) / self.rows

        headroom = np.maximum(self.ceiling - self.centres, 1e-3)
        safe = np.log1p(MOST_LOST * self.sizes / (most * self.rows)) / headroom
        return float(min(best, safe.min()))
