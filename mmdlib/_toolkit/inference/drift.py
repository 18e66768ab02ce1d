"""A heuristic that allows for as much drift as the fit test saw. See the chapter on drift.

The misfit shows the drift *across* the mixtures of the classes. Drift *along* them cannot be seen,
and is mistaken for a change of shares. We take the two to be alike in size. Let δ² be the misfit
in the columns that are related to the class, in units of one row's variance, and v_y the variance
of one row's unmixed score. Drift then adds δ² v_y to the variance of the matched share θ_y.
"""

from typing import NamedTuple

import numpy as np

from mmdlib._arrays import Array, Codes

#: Drift of variance s² is held to explain a shift of about this many times s².
REACH = 75.0
#: Real drift has heavy tails, so its standard deviation counts this many times in the interval of
#: a matched share. It counts once in that of a cautious share, which it moves less.
TAILS = 2.5
#: A class that drifts may lose rows to another, however well the labelled rows were told apart.
#: So a row's variance is at least this part of that of its class indicator.
CONFUSION = 0.25
#: The misfit in all the columns bears on the interval too: see `interval_excess`.
LEAST_PART, MOST_TIMES = 0.01, 10.0


class Bins(NamedTuple):
    """Posteriors for equally likely classes, of shape (bins, C), and each bin's part of U."""

    posteriors: Array
    mass: Array

    def mean_posterior(self, prior: Array) -> Array:
        """Return the mean over U of the posteriors for this prior."""
        return self.mass @ at_prior(self.posteriors, prior)


def at_prior(posteriors: Array, prior: Array) -> Array:
    """Turn posteriors for equally likely classes into those for `prior`, by Bayes' rule."""
    joint = posteriors * prior
    return joint / joint.sum(axis=1, keepdims=True)


def randomness(sizes: Codes) -> float:
    """Guess, from 0 to 1, how far classes of these sizes were labelled at random and not by design.

    A design such as "200 of each, or as many as there are" leaves the two largest classes within
    one label of a tie. Chance parts them by about the root of their sum, even if their shares are
    equal. The guess rises evenly from the one to the other, so that no single label decides.
    """
    second, first = np.sort(sizes)[-2:]
    return float(np.clip((first - second - 1) / np.sqrt(first + second), 0, 1))


def cautious_shares(bins: Bins, labelled: Array) -> Array:
    """Return the θ that is the mean posterior for a prior midway between `labelled` and θ.

    The prior `labelled` would give the mean posterior, which is right if only the rows moved.
    The prior θ would give the maximum of the likelihood, which is right if only the shares did.
    """
    ratios = labelled
    for _ in range(40):  # near the answer, each round at least halves the distance to it
        ratios = bins.mean_posterior((labelled + ratios) / 2)
    return ratios


def caution(matched: Array, labelled: Array, variance: Array) -> float:
    """Return the weight of the cautious shares: r² / (r² + d²).

    d is the distance from the `labelled` shares to the `matched` ones, and r = REACH · Σ δ² v_y is
    the distance that drift of this `variance` explains.
    """
    reach = REACH * variance.sum()
    return reach**2 / (reach**2 + np.sum((matched - labelled) ** 2)) if reach else 0.0


def interval_excess(relevant: float, overall: float, typical: float) -> float:
    """Return the δ² of the interval, from the misfits in the `relevant` columns and in them all.

    Drift in a few columns is mostly hidden. So the overall misfit counts, up to `MOST_TIMES` the
    relevant one, or up to the squared drift of a `typical` column: if most columns moved, the
    relevant ones probably did. A model reads a little into any column, so `LEAST_PART` of the
    overall misfit always counts.
    """
    return max(relevant, min(overall, max(MOST_TIMES * relevant, typical)), LEAST_PART * overall)


def confusion_variance(ratios: Array, labelled: Array, excess: float) -> Array:
    """Return the least variance that a misfit δ² adds to each share."""
    midway = (ratios + labelled) / 2
    return excess * CONFUSION * midway * (1 - midway)
