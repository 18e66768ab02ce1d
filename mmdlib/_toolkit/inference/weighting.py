"""Shares of the total weight, when the weights follow a column within the classes.

Such weights tilt each class, so label shift can hold for the weighted rows or for the unweighted
ones, but not for both. There are two readings.

- *Survey weights* undo an unequal selection. The weighted rows are matched as they are.
- *Value weights*, such as views or revenue, are attached to a plain sample. The unweighted rows
  are matched, and the covariance between a row's weight and its class is added.

The fit test's features φ show which reading is likelier. The interval holds each plausible one.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from mmdlib._arrays import Array
from mmdlib._toolkit.inference.goodness_of_fit import ALARM, FitTest
from mmdlib._toolkit.inference.intervals import Shares

#: Among rows that look alike, the classes' mean weights differ by at most this many mean weights.
CLASS_EFFECT = 1.5
#: The regression's penalty, in units of the features' total variance over the labelled rows.
RIDGE = 2.0
#: The prior log-odds of value weights. Where the data say little, weights are taken as given.
PRIOR_LOG_ODDS = -1.0
#: A reading that is less likely than this is left out of the interval.
IMPLAUSIBLE = 0.005


class Sample(NamedTuple):
    """The rows of U, weighted or not: their mean of φ, effective number, and matched shares."""

    mean: Array
    rows: float
    ratios: Array


class Tilt(NamedTuple):
    """The `chance` of value weights, and the `shift` that they add to the unweighted shares."""

    chance: float
    shift: Array
    least_shift: Array
    greatest_shift: Array

    def combined(self, survey: Shares, unweighted: Shares) -> Shares:
        """Return the mean of the two readings, with limits that hold the plausible ones."""
        if self.chance < IMPLAUSIBLE:
            return survey
        value = (unweighted.ratios + self.shift).clip(0)
        ratios = self.chance * value / value.sum() + (1 - self.chance) * survey.ratios
        lower, upper = unweighted.lower + self.least_shift, unweighted.upper + self.greatest_shift
        if self.chance < 1 - IMPLAUSIBLE:
            lower, upper = np.minimum(lower, survey.lower), np.maximum(upper, survey.upper)
        return Shares(ratios, lower.clip(0, ratios), upper.clip(ratios, 1))


def tilt(test: FitTest, weighted: Sample, plain: Sample) -> Tilt | None:
    """Weigh the two readings. Return None if the weights are equal, or nothing can be tested.

    With weights w of mean 1, the difference of the two means is d = Cov(w, φ). There are two
    estimates of the shift Cov(w, class), and its limits hold both.

    - The regression Cov(class, φ) Cov(φ)⁻¹ d is right if w ignores the class given x. By
      Cauchy-Schwarz, its error is at most the root of Var(w | x) Var(class | x).
    - The difference of the matched shares is right if w ignores x given the class. It is cut to
      that bound, and is the estimate if a change of shares explains d.

    If none does, w follows x, and may follow the class too. The estimate is then midway between
    the two, and the limits hold the regression's whole error, up to `CLASS_EFFECT` Var(class | x).
    """
    weight_variance = plain.rows / weighted.rows - 1
    if not test.possible or weight_variance < 1e-9:
        return None
    d, theta, by_matching = weighted.mean - plain.mean, plain.ratios, weighted.ratios - plain.ratios
    centred = test.means - theta @ test.means
    with_class = theta[:, None] * centred
    covariance = test.covariance(theta) + centred.T @ with_class
    ridge = RIDGE * np.trace(covariance) / test.sizes.sum() + 1e-12
    precision = np.linalg.inv(covariance + ridge * np.eye(len(d)))

    by_regression = with_class @ precision @ d
    class_variance = (theta * (1 - theta) - np.diag(with_class @ precision @ with_class.T)).clip(0)
    # Cov(φ) rests on n labelled rows, so what it explains is taken two standard errors lower.
    explained = d @ precision @ d * (1 - np.sqrt(8 / test.sizes.sum()))
    bound = np.sqrt(class_variance * max(weight_variance - explained, 0))
    gap = (by_matching - by_regression).clip(-bound, bound)

    noise = weighted.ratios * weight_variance / plain.rows + by_matching**2 / test.sizes
    residual = d - d @ np.linalg.pinv(centred, rtol=1e-10) @ centred
    error, shift = 0, gap
    if test.against_noise(residual, centred, noise).pvalue < ALARM:
        error = np.minimum(bound, CLASS_EFFECT * class_variance)
        shift = gap.clip(-error, error) / 2
    shifts = by_regression + np.array([shift, np.minimum(gap, -error), np.maximum(gap, error)])
    return Tilt(_chance_of_value_weights(test, precision, weighted, plain), *shifts)


def _chance_of_value_weights(
    test: FitTest, precision: Array, weighted: Sample, plain: Sample
) -> float:
    """Return the posterior chance that the unweighted rows are the mixture of the classes.

    u·φ is the feature that best tells the two means apart, among those that have one mean in all
    the classes. The set that is a mixture has that mean too, up to normal noise.
    """
    face, d = test.means[1:] - test.means[0], weighted.mean - plain.mean
    seen = face @ precision
    u = precision @ d - seen.T @ np.linalg.pinv(seen @ face.T) @ seen @ d

    def squared_z(sample: Sample) -> float:
        noise = 1 / sample.rows + np.sum(sample.ratios**2 / test.sizes)
        return (u @ (sample.mean - test.means[0])) ** 2 / (noise * (u @ d) + 1e-12)

    return special.expit(PRIOR_LOG_ODDS + (squared_z(weighted) - squared_z(plain)) / 2)
