"""From chances on any scale to inclusion probabilities, and whether an audit could be random."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from mmdlib._arrays import Array, Codes

#: An audit is called no random sample only below this p-value.
IMPLAUSIBLE = 1e-3
# Bins of confidence. Posteriors crowd just below a lead of 1, so there they are finer.
_EDGES = np.sort(np.r_[np.linspace(0.01, 2, 200), 1 - np.geomspace(1e-8, 1e-2, 50)])
_BINS, _OCTAVES = len(_EDGES) + 1, 64
_STARTS = np.cumsum([0, _BINS, _OCTAVES, _OCTAVES, _BINS, 2])


def inclusion(chances: Array, rows: Array, size: float) -> Array:
    """Return min(1, c · chances), for the c at which `size` rows are drawn.

    Each chance is shared by so many `rows`.
    """
    certain = np.zeros(len(chances), bool)
    while (total := rows[~certain] @ chances[~certain]) > 0:
        scaled = chances / total * (size - rows[certain].sum())
        if not (more := ~certain & (scaled >= 1)).any():
            return np.where(certain, 1, scaled)
        certain |= more
    return certain.astype(np.float64)


@dataclass(frozen=True)
class RowHistogram:
    """Some rows in bins: so many `rows` share a weight w and a chance of being audited.

    In a `Design`, the weights are shares of the total, and the chances are probabilities π.
    """

    rows: Array
    weights: Array
    chances: Array

    def __add__(self, other: "RowHistogram") -> "RowHistogram":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return RowHistogram(*map(np.concatenate, parts)).binned()

    def binned(self) -> "RowHistogram":
        """Merge the rows whose weights, and whose chances, lie in the same half of an octave."""
        first, second = np.floor(2 * np.log2(np.maximum([self.weights, self.chances], 1e-300)))
        _, bins = np.unique(first * 2**13 + second, return_inverse=True)
        rows = np.bincount(bins, self.rows).astype(np.float64)
        means = (np.bincount(bins, self.rows * x) / rows for x in (self.weights, self.chances))
        return RowHistogram(rows, *means)

    def after(self, size: int) -> "RowHistogram":
        """Return the rows that an audit of this size is expected to leave unaudited."""
        chances = inclusion(self.chances, self.rows, size)
        return RowHistogram(self.rows * (1 - chances), self.weights, chances)

    @property
    def weight(self) -> float:
        return float(self.rows @ self.weights)

    @property
    def unreachable(self) -> float:
        """The weight of the rows that had no chance."""
        return float(self.rows @ (self.weights * (self.chances == 0)))

    @property
    def variance(self) -> float:
        """The estimate's variance Σ w² (1 - π) / π over U, if the residuals have variance 1.

        A share 1 - π of the rows is unaudited, so over those rows it is Σ w² / π.
        """
        rows, weights, chances = (x[self.chances > 0] for x in vars(self).values())
        return float(rows @ (weights**2 / chances))

    def most_weight(self, expected: float) -> float:
        """Return the largest Σ w over sets of these rows with Σ π / (1 - π) ≤ `expected`.

        That sum is how many such rows the audit should have drawn. This is a fractional knapsack,
        which the rows with the most weight for their odds fill first.
        """
        rows, weights, chances = (x[self.chances > 0] for x in vars(self).values())
        odds = chances / np.maximum(1 - chances, 1e-12)
        order = np.argsort(odds / weights)
        met, weight = (np.r_[0, np.cumsum((rows * x)[order])] for x in (odds, weights))
        return float(np.interp(expected, met, weight))


@dataclass(frozen=True)
class Design:
    """The audited rows' shares w of the total weight and their probabilities π, and the others."""

    weights: Array
    inclusion: Array
    unaudited: RowHistogram

    @classmethod
    def of(cls, weights: Array, chances: Array, unaudited: RowHistogram) -> "Design":
        """Scale weights and chances, which may come in any units."""
        m, total = len(weights), weights.sum() + unaudited.weight
        scaled = inclusion(np.r_[chances, unaudited.chances], np.r_[np.ones(m), unaudited.rows], m)
        unaudited = replace(unaudited, weights=unaudited.weights / total, chances=scaled[m:])
        return cls(weights / total, np.maximum(scaled[:m], 1e-100), unaudited)

    @cached_property
    def expansion_weights(self) -> Array:
        """Each audited row's w (1 / π - 1), scaled to add up to the unaudited weight."""
        odds = self.weights * (1 / self.inclusion - 1) * self.unaudited.chances.any()
        return odds * self.unaudited.weight / odds.sum() if odds.any() else odds

    @cached_property
    def variances(self) -> Array:
        """Each audited row's term w² (1 - π) / π² in the variance, if its residual is 1."""
        return self.expansion_weights**2 / np.maximum(1 - self.inclusion, 1e-300)


def covariate_bins(ranks: Array, weights: Array, chances: Array, learnt: np.ndarray) -> Codes:
    """Return five bins for each row: by confidence, weight, chance, likeliest class, and `learnt`.

    The first and the fourth are read from `designs.ranks`.
    """
    fraction, likeliest = np.modf(ranks)
    confidence = np.searchsorted(_EDGES, fraction / (1 - fraction))
    octaves = ((np.frexp(x)[1] + _OCTAVES // 2) % _OCTAVES for x in (weights, chances))
    bins = [confidence, *octaves, likeliest.astype(np.intp) % _BINS, learnt]
    return np.column_stack(bins) + _STARTS[:-1]


def bin_totals(bins: Codes, chances: np.ndarray) -> Array:
    """Sum the rows' chances in each bin."""
    sums = np.bincount(bins.ravel(), np.repeat(chances, bins.shape[1]), _STARTS[-1])
    return sums.astype(np.float64)


def check_randomness(audited: Array, all_rows: Array) -> tuple[bool, bool]:
    """Test the audited rows' `bin_totals` against those of all the rows that had a chance.

    Return whether they are no random sample, and whether too many were training rows. Ordered
    bins are judged by the Dvoretzky-Kiefer-Wolfowitz bound, and the others by binomial tails.
    """
    m, total = round(audited[:_BINS].sum()), all_rows[:_BINS].sum()
    if m == 0 or total <= 0:
        return False, False
    counts, shares = audited.astype(np.intp), (all_rows / total).clip(0, 1)
    ordered, classes = slice(_STARTS[3]), slice(*_STARTS[3:5])
    gap = np.abs(np.cumsum(counts[ordered] / m - shares[ordered])).max()
    too_few, too_many = special.bdtr(counts, m, shares), special.bdtr(m - counts, m, 1 - shares)
    by_class = 2 * np.count_nonzero(shares[classes]) * np.minimum(too_few, too_many)[classes].min()
    pvalue = min(2 * np.exp(-2 * m * gap**2), by_class)
    return bool(pvalue < IMPLAUSIBLE), bool(too_many[-1] < IMPLAUSIBLE)
