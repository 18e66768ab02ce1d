"""Learn from the labelled sources how far to trust a shift, and how large the drift is.

Let x be a row's posteriors minus their mean, from a model that never saw the row's source, and y
its class indicators minus the labelled shares. A source's mean of y is regressed on its mean of x.
A source may have few labelled rows, so every product of two means is taken over pairs of
*different* rows. Their noise is independent, and does not bias the product.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.inference.drift import Bins, at_prior, cautious_shares, confusion_variance
from mmdlib._toolkit.inference.intervals import Shares

#: With fewer sources than this, nothing is learnt.
FEWEST_SOURCES = 4
#: A source with this many labelled rows counts about half as much as a very large one.
HALF_WEIGHT = 20
#: How far the slope is expected to lie from that of the cautious shares, before any source is seen.
SLOPE_SPREAD = 0.5
#: The sources' answer is dropped once it lies this many standard errors from the rows' own.
DISAGREEMENT = 2.5


def source_weights(sources: Codes) -> Array:
    """Return each source's weight. They add up to 1, unless no source has two rows."""
    others = np.maximum(np.bincount(sources) - 1, 0)
    weights = others / (others + HALF_WEIGHT)
    return weights / (weights.sum() or 1)


def enough_sources(sources: Codes) -> bool:
    """Whether the sources are worth more than `FEWEST_SOURCES` - 1 of equal weight."""
    weights = source_weights(sources)
    return bool(0 < weights @ weights < 1 / (FEWEST_SOURCES - 1) - 1e-9)


def pair_means(a: Array, b: Array, sources: Codes) -> Array:
    """Return, of shape (sources, C), the mean of a_i b_j over a source's pairs of rows i ≠ j."""
    n = np.bincount(sources)[:, None]
    members = sparse.csr_array((np.ones(len(a)), (sources, np.arange(len(a)))))
    return ((members @ a) * (members @ b) - members @ (a * b)) / np.maximum(n * (n - 1), 1)


@dataclass(frozen=True)
class SourceModel:
    """The line from a source's mean posterior to its shares, and the scatter around that line."""

    labelled: Array  # the labelled shares, through which the line passes
    slope: float
    slope_variance: float
    signal: float  # the variance of x between sources, summed over the classes
    noise: float  # and that between rows
    between: Array  # the variance of a source's residual
    within: Array  # and of a row's
    count: float  # the effective number of sources
    labels: int

    def shares(self, bins: Bins, rows: float, excess: float, own: Array, level: float) -> Shares:
        """Return the shares of a new source, with intervals.

        `bins` summarises its `rows` rows, `excess` is its misfit, and `own` is the estimate that
        its rows give without the sources. A line is crude far from the labelled shares, so its
        answer is averaged with the cautious shares, which bend.
        """
        # What a small set owes to chance is predicted by its posteriors with a slope of 1.
        reliability = self.signal / (self.signal + self.noise / rows)
        slope = reliability * self.slope + (1 - reliability)
        shift = bins.mean_posterior(self.labelled) - self.labelled
        on_line = (self.labelled + slope * shift).clip(0)
        ratios = (on_line / on_line.sum() + cautious_shares(bins, self.labelled)) / 2

        midway = (ratios + self.labelled) / 2
        growth = np.maximum(midway * (1 - midway) / (self.labelled * (1 - self.labelled)), 1)
        scatter = self.between * (1 + 1 / self.count) + self.within * (1 / rows + 1 / self.labels)
        variance = growth * scatter + self.slope_variance * shift**2
        learnt = special.stdtrit(self.count - 1, (1 + level) / 2) ** 2 * variance
        normal = special.ndtri((1 + level) / 2) ** 2
        least = normal * confusion_variance(ratios, self.labelled, excess)
        disagreement = normal * ((ratios - own) / 2) ** 2
        half_width = np.sqrt(np.maximum(learnt, least) + disagreement)
        return Shares(ratios, (ratios - half_width).clip(0, 1), (ratios + half_width).clip(0, 1))


def learn(posteriors: Array, codes: Codes, sources: Codes) -> SourceModel:
    """Fit the line. `posteriors` (n, C) are for equally likely classes, with sources held out."""
    labelled = np.bincount(codes) / len(codes)
    x = at_prior(posteriors, labelled)
    x -= x.mean(axis=0)
    y = np.eye(len(labelled))[codes] - labelled
    weights = source_weights(sources)
    count = 1 / (weights @ weights)

    xx, xy = pair_means(x, x, sources).sum(axis=1), pair_means(x, y, sources).sum(axis=1)
    signal = max(weights @ xx, 1e-12)
    fitted = weights @ xy / signal
    error = weights**2 @ (xy - fitted * xx) ** 2 / signal**2 * count / (count - 2)

    separation = np.clip(np.sum(x * y) / np.sum(y * y), 0, 1)
    cautious = 2 / (1 + separation)
    reliability = SLOPE_SPREAD**2 / (SLOPE_SPREAD**2 + error)
    # A few wild sources can flatten a least-squares line, at the cost of all the ordinary ones.
    slope = max(reliability * fitted + (1 - reliability) * cautious, 1)

    residuals = y - (slope + cautious) / 2 * x
    return SourceModel(
        labelled=labelled,
        slope=slope,
        slope_variance=reliability * error,
        signal=signal,
        noise=np.sum(x * x) / len(x),
        between=_between(pair_means(residuals, residuals, sources), weights, labelled),
        within=np.mean(residuals**2, axis=0),
        count=float(count),
        labels=len(codes),
    )


def _between(squares: Array, weights: Array, labelled: Array) -> Array:
    """Return the variance of a source's residual, from each source's unbiased `squares` of it.

    That is a noisy figure, which can be negative. So half a standard error is added, and each
    class's own figure is averaged with its part of the total.
    """
    mean = weights @ squares
    standard_error = np.sqrt(weights**2 @ (squares - mean) ** 2)
    own = mean.clip(0) + standard_error / 2
    binomial = labelled * (1 - labelled)
    return (own + own.sum() * binomial / binomial.sum()) / 2


def disagree(learnt: Array, own: Shares) -> bool:
    """Whether the sources' answer is too far from the rows' `own`, given with 95% intervals.

    This source is then unlike the labelled ones.
    """
    standard_errors = np.maximum(own.upper - own.ratios, own.ratios - own.lower) / 1.96
    return bool(
        np.linalg.norm(learnt - own.ratios) > DISAGREEMENT * np.linalg.norm(standard_errors)
    )
