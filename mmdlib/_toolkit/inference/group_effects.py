"""The class means of one group, from its own labelled rows and those of the other groups.

This is the one-way random-effects model. In each group, a class's mean of some features lies off
the overall mean by an offset of variance τ², and a row lies off that by noise of variance σ². With
n labelled rows of the class in the group, and k = σ²/τ², the offset is estimated by their mean
residual times n / (n + k). It is then known as well as a mean of n + k rows.
"""

import numpy as np
import pandas as pd

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.inference.drift import confusion_variance
from mmdlib._toolkit.inference.intervals import DEPENDENCE, Classes, Unmixed
from mmdlib.simplex import nearest_mixture


def heterogeneity(values: Array, classes: Classes, groups: Codes) -> float:
    """Return τ²/σ², summed over the features, by the analysis of variance."""
    n, count, residuals = len(groups), len(classes.sizes), classes.residuals(values)
    cells = Classes(pd.factorize(groups * count + classes.codes)[0])
    if not count < len(cells.sizes) < n:
        return 0.0
    within = np.sum(cells.residuals(residuals) ** 2)
    between = np.sum(residuals**2) - within
    noise = within / (n - len(cells.sizes)) + 1e-12
    # The expected value of `between` is (cells - classes) σ² + rows τ².
    rows = n - np.sum(cells.sizes[cells.codes] / classes.sizes[classes.codes])
    return max(between / noise - (len(cells.sizes) - count), 0) / rows


class GroupEffect:
    """The labelled `members` of a group. `sizes` holds n + k for each class."""

    def __init__(self, classes: Classes, members: np.ndarray, heterogeneity: float) -> None:
        self._classes, self._members = classes, members
        self._in_class = classes.codes[members] == np.arange(len(classes.sizes))[:, None]
        self._worth = self._in_class.sum(axis=1) + 1 / (heterogeneity + 1e-12)
        self.sizes = self._worth.clip(2, classes.sizes)

    def offsets(self, values: Array) -> Array:
        """Return the offsets of these features of the labelled rows, with one row per class."""
        residuals = self._classes.residuals(values)[self._members]
        return self._in_class @ residuals / self._worth[:, None]

    def variance(self, ratios: Array, variances: Array) -> Array:
        """Return what the offsets' errors add to each share's variance, as drift would."""
        overall = self._classes.sizes
        noise = ratios**2 * (1 / self.sizes - 1 / overall)
        confusion = confusion_variance(ratios, overall / overall.sum(), noise.sum())
        return DEPENDENCE * noise @ variances + confusion

    def corrected(self, ratios: Array, g: Unmixed) -> Array:
        """Turn shares that were matched to the overall class means into those for the group's."""
        unit = np.eye(len(ratios))
        cut_off = g.observed - nearest_mixture(unit, g.observed)  # by the edges of the simplex
        return nearest_mixture(unit + self.offsets(g.scores), ratios + cut_off)
