"""Which labelled rows are a random sample, when each row has a permanent random number.

Row i has a uniform number u_i that never changes, and a size s_i, which is 1 unless the draw is
weighted. Rows are listed for labelling by their priority u_i / s_i (Ohlsson 1995, 1998). In any set
of rows, as it is now, the first k are then a random sample, with inclusion probabilities
π_i = min(1, c s_i) that add up to k.

A row among those k that has no label is a *gap*: it is new, or was skipped. It stands for 1 / π_i
rows of which the labels say nothing. A label beyond the first k stands for its own row alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.inference.inclusion import inclusion

#: A chance that stays above 1 when the chances are scaled to the number of labels.
CERTAIN = 1e6
#: A sample in which fewer than this share of the rows have a label is taken for none.
_LEAST_RESPONSE = 0.2


@dataclass(frozen=True)
class Sample:
    """For each row, whether it was `drawn`, and the `probabilities` that it would be."""

    drawn: np.ndarray
    probabilities: Array

    @classmethod
    def empty(cls, rows: int) -> "Sample":
        return cls(np.zeros(rows, bool), np.zeros(rows))

    def continued(self, uniforms: Array) -> Array:
        """Return uniform numbers under which a new draw begins with this sample.

        They are π u for the rows that were drawn, and π + (1 - π) u for the others.
        """
        pi = self.probabilities
        return np.where(self.drawn, pi * uniforms, pi + (1 - pi) * uniforms)


@dataclass(frozen=True)
class Order:
    """Each row's permanent number and size, and whether it has a label."""

    uniforms: Array
    sizes: Array
    labelled: np.ndarray

    @cached_property
    def listed(self) -> Codes:
        """The rows that have a size, by priority."""
        rows = np.flatnonzero(self.sizes > 0)
        return rows[np.argsort(self.uniforms[rows] / self.sizes[rows], kind="stable")]

    def refined(self, sample: Sample, strata: Codes, where: np.ndarray) -> Sample:
        """Return the sample, found anew in each stratum that has a row marked by `where`."""
        drawn, probabilities = sample.drawn.copy(), sample.probabilities.copy()
        for rows in _by_stratum(self.listed, strata, where):
            size = sample_size(self.labelled[rows])
            drawn[rows] = np.arange(len(rows)) < size
            probabilities[rows] = inclusion(self.sizes[rows], np.ones(len(rows)), size)
        return Sample(drawn, probabilities)

    def chances(self, sample: Sample, strata: Codes, weights: Array) -> Array:
        """Return each row's chance of having a label, as an audit's estimate takes it.

        Nobody knows which rows the gaps stand for. So in each stratum the chance 0 goes to the gaps
        and to other rows without a label, up to the Horvitz-Thompson weight Σ w / π of the gaps.
        """
        chances, gaps = sample.probabilities.copy(), sample.drawn & ~self.labelled
        unlabelled = np.flatnonzero(~self.labelled)
        gaps_first = unlabelled[np.lexsort((-self.uniforms[unlabelled], ~gaps[unlabelled]))]
        for rows in _by_stratum(gaps_first, strata, gaps):
            unreached = weights[rows] @ (gaps[rows] / chances[rows].clip(1e-300))
            chances[rows[np.cumsum(weights[rows]) - weights[rows] / 2 < unreached]] = 0
        return np.where(self.labelled & ~sample.drawn, CERTAIN, chances)


def sample_size(labelled: np.ndarray) -> int:
    """Return how many rows, from the top of their order, to take for the sample.

    With m labels among the first k rows, an interval reaches about 1 / √m for the sampling error,
    and as much again as the share of gaps. This is the k at which the sum is least. As a heuristic,
    that share is put at its 99.9% Clopper-Pearson limit, so that a lucky run does not hide gaps.
    """
    sizes = np.flatnonzero(labelled) + 1
    labels = np.arange(len(sizes)) + 1
    reach = labels**-0.5 + special.betaincinv(sizes - labels + 1, labels, 0.999)
    usable = labels >= _LEAST_RESPONSE * sizes
    return int(sizes[usable][reach[usable].argmin()]) if usable.any() else 0


def _by_stratum(rows: Codes, strata: Codes, where: np.ndarray) -> list[Codes]:
    """Split some rows, in their order, among the strata that have a row marked by `where`."""
    rows = rows[np.isin(strata[rows], strata[where])]
    return [rows[places] for places in pd.Series(rows).groupby(strata[rows]).indices.values()]
