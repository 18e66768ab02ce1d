"""A test of assumption A1: does any mixture of the known classes explain U?

The statistic is the minimised squared MMD under a finite (Nyström) feature map, so U enters only
through one sum over its rows. A few labelled rows, the landmarks, build the map. The others give
the class means and covariances: only they look to the map as fresh rows do.
"""

from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse, special, stats

from mmdlib._arrays import (
    Array,
    Codes,
    Rows,
    count_rows,
    measured_columns,
    squared_norms,
    take,
    tiles,
)
from mmdlib._compiled import ordered_sum
from mmdlib._distances import SquaredDistances, standard_deviations
from mmdlib._sums.many_widths import decays
from mmdlib.kernels import Kernel, median_width
from mmdlib.simplex import nearest_mixture

#: About this many landmarks, and two for each class; but at most a quarter of a class is spent.
LANDMARKS = 100
#: Rows whose kernel values are held at one time. A full block repays loading the compiled loop.
BLOCK = 4096
#: The variance of a number that stands beside words, whose squared length is 1. As one word among
#: thousands it would drown, and with much more than this it would drown the words.
NUMBER_WEIGHT = 0.03
#: The test rejects at a p-value below this.
ALARM = 0.05
#: A column is related to the class if a chi-squared test says so at this level.
RELATED = 0.001
_QUANTILES = 4


class Fit(NamedTuple):
    """The test's answer. The first two are NaN if there was nothing to test."""

    pvalue: Any
    misfit: Any  # beyond chance, in units of the distance between two classes
    excess: Any  # δ²: squared, beyond the critical value, in units of one row's variance


def relevance(X: Array, codes: Codes) -> Array:
    """Return how closely each column is related to the class, from 0 to 1 for the closest.

    It is the root of Pearson's χ² between the column's quartile and the class, less its critical
    value. So an unrelated column nearly always has exactly 0.
    """
    (n, d), classes = X.shape, codes.max() + 1
    quartiles = (_QUANTILES * (stats.rankdata(X, axis=0) - 0.5) / n).astype(np.intp)
    counts = np.zeros((d, _QUANTILES, classes))
    np.add.at(counts, (np.arange(d), quartiles, codes[:, None]), 1)
    totals = counts.sum(axis=2)
    expected = totals[:, :, None] * np.bincount(codes) / n
    chi2 = np.sum((counts - expected) ** 2 * _inverse(expected), axis=(1, 2))
    freedom = np.maximum(np.count_nonzero(totals, axis=1) - 1, 1) * max(classes - 1, 1)
    beyond = np.maximum(chi2 - special.chdtri(freedom, RELATED), 0)
    return np.sqrt(beyond / (beyond.max(initial=0) or 1))


class LandmarkGaussian:
    """A Gaussian kernel between rows and the landmarks, set up from the landmarks alone.

    Column scales and vocabularies were learnt from all labelled rows, which therefore look tamer
    than fresh rows of the same classes. The test would see that, so here it is undone.
    Each column is then multiplied by its `emphasis`.
    """

    def __init__(self, landmarks: Rows, emphasis: Array | None = None) -> None:
        count, columns = landmarks.shape
        emphasis = np.ones(columns) if emphasis is None else emphasis
        self._words: Codes | None = None
        if sparse.issparse(landmarks) and landmarks.nnz < 0.1 * count * columns:
            measured = measured_columns(landmarks)
            repeated = np.bincount(landmarks.indices, minlength=columns) > 1
            self._words = np.flatnonzero(repeated & ~measured)
            self._numbers = np.flatnonzero(measured)
            lengths = np.sqrt(squared_norms(landmarks[:, self._words].T))
            self._word_weights = emphasis[self._words] * _inverse(lengths)
            spread = standard_deviations(landmarks)[self._numbers] / np.sqrt(NUMBER_WEIGHT)
            self._weights = emphasis[self._numbers] * _inverse(spread)
        else:
            self._weights = emphasis * _inverse(standard_deviations(landmarks))
        scaled = self._scaled(landmarks)
        self._distances, self._width = SquaredDistances(scaled), median_width(scaled)

    def _scaled(self, rows: Rows) -> Rows:
        if self._words is None:
            return _times(rows, self._weights)
        words = _times(rows[:, self._words], self._word_weights)
        words.data *= np.repeat(_inverse(np.sqrt(squared_norms(words))), np.diff(words.indptr))
        return sparse.hstack([words, _times(rows[:, self._numbers], self._weights)], "csr")

    def __call__(self, rows: Rows) -> Array:
        squares = self._distances(self._scaled(rows), negligible=100 * self._width**2)
        rate = 1 / (2 * self._width**2)
        return (np.exp(-rate * squares) if count_rows(rows) < BLOCK else decays(squares, rate)).T


def _inverse(sizes: Array) -> Array:
    return 1 / np.where(sizes > 0, sizes, 1)


def _times(rows: Rows, weights: Array) -> Rows:
    """Multiply each column by its weight."""
    if not sparse.issparse(rows):
        return rows * weights
    rows = sparse.csr_array(rows, copy=True)
    rows.data *= weights[rows.indices]
    return rows


class FitTest:
    """The class `means` of the features, and their `sizes`, from the labelled rows `held_out`.

    Raw objects need the `kernel` that reads them. Otherwise `emphasis` may weight the columns.
    No test is `possible` if a class has fewer than four rows.
    """

    def __init__(
        self,
        rows: Rows,
        codes: Codes,
        seed: int,
        kernel: Kernel | None = None,
        emphasis: Array | None = None,
    ) -> None:
        rng = np.random.default_rng(seed)
        members = [rng.permutation(np.flatnonzero(codes == y)) for y in range(codes.max() + 1)]
        spare = [min(len(own) // 4, max(2, -(-LANDMARKS // len(members)))) for own in members]
        self.possible = min(spare) > 0
        if not self.possible:
            return
        chosen = np.concatenate([own[:k] for own, k in zip(members, spare, strict=True)])
        landmarks = take(rows, chosen)
        self._kernel = (
            LandmarkGaussian(landmarks, emphasis)
            if kernel is None
            else partial(kernel, B=landmarks)
        )
        values, vectors = np.linalg.eigh(self._kernel(landmarks))
        kept = values > 1e-8 * max(values[-1], 0)
        self._whiten = vectors[:, kept] / np.sqrt(values[kept])

        others = [own[k:] for own, k in zip(members, spare, strict=True)]
        self.held_out = np.concatenate(others)
        features = [self.features(take(rows, own)) for own in others]
        self.sizes = np.array([len(block) for block in features])
        self.means = np.array([block.mean(axis=0) for block in features])
        scaled = [(block - block.mean(axis=0)) / np.sqrt(len(block) - 1) for block in features]
        # Each class's covariance is R'R. With many small classes, R is far the smaller to keep.
        self._roots: Any = [np.linalg.qr(block, mode="r") for block in scaled]
        self.saturated = self._is_saturated()

    def _is_saturated(self) -> bool:
        """Whether refitting the shares can explain every way in which the rows vary.

        So it is with two classes and one binary column. Nothing is then left over to test.
        """
        classes, dimensions = self.means.shape
        if dimensions > classes:
            return False
        between = self.means - self.means.mean(axis=0)
        every_way = np.vstack([between, *self._roots])
        rank = partial(np.linalg.matrix_rank, tol=1e-7 * np.abs(self.means).max(initial=0))
        return dimensions == 0 or bool(rank(every_way) <= rank(between))

    def shifted(self, offsets: Array, sizes: Array) -> Self:
        """Return the test for class means that are moved by `offsets`, and rest on `sizes` rows."""
        test = copy(self)
        test.means, test.sizes = self.means + offsets, sizes
        return test

    def features(self, rows: Rows) -> Array:
        """Return φ(x) for each row. Its inner products approximate the kernel."""
        blocks = (take(rows, block) for block in tiles(rows, BLOCK))
        return np.vstack([self._kernel(block) @ self._whiten for block in blocks])

    def sums(self, rows: Rows, weights: Array) -> Array:
        """Return the weighted sum of φ over the rows."""
        if not self.possible:
            return np.zeros(0)

        def summed(block: slice) -> Array:
            return weights[block] @ self._kernel(take(rows, block))

        # A user's kernel need not be safe to call from two threads.
        threads = isinstance(self._kernel, LandmarkGaussian)
        return ordered_sum(summed, tiles(rows, BLOCK), threads) @ self._whiten

    def covariance(self, weights: Array) -> Array:
        """Return the sum over the classes y of weights_y Cov(φ | y), for one set or for several."""
        if weights.ndim > 1:  # form each class's covariance once, for all the sets
            return np.tensordot(weights, [root.T @ root for root in self._roots], 1)
        scaled = np.vstack(
            [w * root for w, root in zip(np.sqrt(weights), self._roots, strict=True)]
        )
        return scaled.T @ scaled

    def __call__(self, sums: Array, rows: Any) -> Fit:
        """Test a set of so many rows, or several along a first axis.

        A saturated test reports only what it rejects.
        """
        if not self.possible:
            return Fit(np.nan * rows, np.nan * rows, 0 * rows)
        centre, rows = self.means.mean(axis=0), np.asarray(rows)[..., None]
        means, target = self.means - centre, sums / rows - centre
        theta = np.apply_along_axis(partial(nearest_mixture, means), -1, target)
        # Refitting the shares absorbs the noise along the face of the simplex that theta is on.
        face = (theta[..., None] > 0) * (means - theta[..., None, :] @ means)
        fit = self.against_noise(target - theta @ means, face, theta / rows + theta**2 / self.sizes)
        tested = np.where(self.saturated & (fit.pvalue >= ALARM), np.nan, 1)
        return Fit(fit.pvalue * tested, fit.misfit * tested, fit.excess)

    def against_noise(self, residual: Array, face: Array, weights: Array) -> Fit:
        """Compare a residual with noise of `covariance(weights)`, off the rows' span of `face`."""
        statistic, floor = np.vecdot(residual, residual), 1e-12 * np.sum(self.means**2) + 1e-100
        statistic *= statistic > floor  # mere rounding counts as 0, and so gets the p-value 1
        noise, inverse = self.covariance(weights), np.linalg.pinv(face, rtol=1e-10)
        noise -= inverse @ (face @ noise)
        expected, total = np.linalg.trace(noise), weights.sum(axis=-1)
        # However alike the labelled rows are, one more might have been unlike them all.
        stray = np.sum(self.means**2) / len(self.means) / self.sizes.sum()
        floor = np.maximum(floor, total * stray - expected)
        # Box's approximation to a weighted sum of chi-squares, with Welch's degrees of freedom.
        shape = (expected + floor) ** 2 / (np.einsum("...ij,...ji", noise, noise) + floor**2)
        freedom = shape * total**2 / np.vecdot(weights**2, 1 / (self.sizes - 1))
        ratio = statistic / (expected + floor)
        pvalue = special.fdtrc(shape, freedom, ratio)
        excess = np.maximum(ratio - special.fdtri(shape, freedom, 1 - ALARM), 0) * total
        between = 2 * self.means.var(axis=0, ddof=1).sum() + floor
        misfit = np.sqrt(np.maximum(statistic - expected, 0) / between)
        return Fit(pvalue, misfit, excess)
