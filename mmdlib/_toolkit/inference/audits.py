"""Audits: estimate from the labels of some random rows, whatever the model is worth.

With f the model's guess of a row's class indicator Y, the estimate is the regression estimator

    mean of Y over the audit + λ (mean of f over U - mean of f over the audit),

where a row of the audit counts by its weight over its inclusion probability. Only the random choice
of the rows makes it right. The model merely makes it less noisy.
"""

import bisect
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.inference.inclusion import Design, RowHistogram
from mmdlib._toolkit.inference.intervals import Shares

#: Fewer audited rows than this cannot show how far to trust the model, so it is not used.
FEWEST_TO_FIT = 8
#: The greatest λ. A steeper line is more often noise than a timid model.
STEEPEST = 1.25
#: A class's λ is (Σ y f + RIDGE λ̄) / (Σ f² + RIDGE), where λ̄ is the slope common to all classes.
RIDGE = 4
#: One pseudo-residual of ±1 enters the skewness, with the weight FADING / (FADING + m).
FADING = 50
#: False alarms do not rule out misses. So a negative skewness κ is raised to its value with this
#: many more residuals of the largest size on the side being tested, but not above 0.
ONE_SIDED = 5
#: In a forecast, a class with e expected errors keeps e / (e + EVEN_TRUST) of its own variance.
EVEN_TRUST = 10


@dataclass(frozen=True)
class Residuals:
    """The moments of each class's residuals, from the equivalent of `count` equal rows.

    No row, audited or not, can have a residual below `lowest` or above `highest`.
    """

    second: Array
    third: Array
    count: float
    lowest: Array
    highest: Array

    def margin(
        self, sign: int, noise: float, unaudited: RowHistogram, size: int, level: float
    ) -> Array:
        """Return how far each share can fall (-1) or rise (+1): a root of δ² = z² noise V(δ).

        If the share were δ further that way, the residuals' variance would be s² + κδ - δ², where κ
        is their third moment over their second. With no model this is Wilson's interval.
        """
        extreme = (self.highest if sign > 0 else -self.lowest).clip(1e-9, 1)

        def skew(errors: float, residual: Array | float) -> Array:
            imagined = errors / self.count * residual**2
            return (sign * self.third + imagined * residual) / (self.second + imagined)

        kappa = skew(FADING / (FADING + size), 1)
        kappa = np.maximum(kappa, np.minimum(skew(ONE_SIDED, extreme), 0))
        z = special.ndtri((1 + level) / 2)
        c = z**2 * noise
        root = (c * kappa + np.sqrt((c * kappa) ** 2 + 4 * (1 + c) * c * self.second)) / (2 + 2 * c)

        # The rule of three: an audit can miss a set of rows of which it should hold about three.
        # If that set can weigh more than under equal weights, the excess is a further error.
        unseen = size * (1 - (1 - level) ** (1 / size))
        even, heaviest = unseen * unaudited.variance, unaudited.most_weight(unseen)
        uneven = extreme**2 * max(heaviest**2 - even**2, 0)
        reach = np.sqrt(np.maximum(root, extreme * min(even, heaviest)) ** 2 + uneven)

        # Rows with no chance can bias the estimate by their weight b. A bias below the standard
        # error s costs coverage only in the second order, and b² / s makes up for that.
        bias = unaudited.unreachable
        return reach + bias * np.minimum(1, z * bias / (reach + 1e-300))


def audited_shares(
    codes: Codes, guesses: Array, mean_guess: Array, design: Design, level: float
) -> Shares:
    """Return the shares among the rows of U, from the true classes of a random few.

    `guesses` (m, C) is f at the audited rows, between 0 and 1. `mean_guess` (C,) is its mean in U.
    """
    Y, unaudited = np.eye(len(mean_guess))[codes], design.unaudited
    known, unlabelled = design.weights @ Y, unaudited.weight
    if not design.expansion_weights.any():
        return Shares(known / known.sum(), known, np.minimum(known + unlabelled, 1))
    centre, residuals = regression(Y, guesses, mean_guess, design)
    # An audit that missed the heaviest rows is noisier than its own weights suggest.
    noise = max(design.variances.sum(), unaudited.variance)
    down, up = (residuals.margin(sign, noise, unaudited, len(codes), level) for sign in (-1, 1))
    lower = (centre - down).clip(known, known + unlabelled)
    upper = (centre + up).clip(known, known + unlabelled)

    surplus = np.maximum(centre - known, 0) + 1e-15
    ratios = known + unlabelled * surplus / surplus.sum()
    return Shares(ratios, np.minimum(lower, ratios), np.maximum(upper, ratios).clip(0, 1))


def regression(
    Y: Array, guesses: Array, mean_guess: Array, design: Design
) -> tuple[Array, Residuals]:
    """Return the regression estimate of each share, and its residuals."""
    w, v = (
        design.expansion_weights / design.expansion_weights.sum(),
        design.variances / design.variances.sum(),
    )
    m, count = np.count_nonzero(w), 1 / np.sum(w**2)
    y, f = Y - w @ Y, guesses - w @ guesses
    slopes = _slopes(count * v @ (y * f), count * v @ f**2) * (m >= FEWEST_TO_FIT)
    total = design.weights + design.expansion_weights
    centre = total @ Y + slopes * (mean_guess - total @ guesses)

    r = y - slopes * f
    second = v @ r**2 * (m / (m - 2) if slopes.any() else 1)
    at_zero = w @ Y - slopes * (w @ guesses)  # the fitted line, where the guess is 0
    return centre, Residuals(second, v @ r**3, count, -(at_zero + slopes), 1 - at_zero)


def _slopes(products: Array, squares: Array) -> Array:
    """Return each class's least-squares λ, shrunk towards the one that suits them all."""
    common = np.clip(products.sum() / (squares.sum() + 1e-15), 0, STEEPEST)
    return np.clip((products + RIDGE * common) / (squares + RIDGE), 0, STEEPEST)


def forecast(centre: Array, residuals: Residuals) -> Residuals:
    """Return the residuals that a larger audit may expect.

    Of many classes with a few errors each, one looks noisy by luck. So each variance is shrunk
    towards a common multiple of the variance of the class's labels. None is below one error's.
    """
    shares = centre.clip(0, 1)
    labels = shares * (1 - shares) + 1e-12
    common = labels * residuals.second.sum() / labels.sum()
    own = common / (common + EVEN_TRUST / residuals.count)
    second, one_error = own * residuals.second + (1 - own) * common, 1 / residuals.count
    return replace(residuals, second=np.maximum(second, min(one_error, 1 / 4)))


def labels_needed(
    rows: RowHistogram, residuals: Residuals | None, half_width: float, level: float
) -> int:
    """Return the least audit of these `rows` whose intervals would be no wider than asked.

    Without `residuals`, the guesses are taken to be useless and some share to be a half.
    """
    half = np.full(1, 1 / 2)
    errors = residuals or Residuals(half**2, 0 * half, np.inf, -half, half)

    def enough(size: int) -> bool:
        unaudited = rows.after(size)
        down, up = (
            errors.margin(sign, unaudited.variance, unaudited, size, level) for sign in (-1, 1)
        )
        return bool(np.max(down + up) / 2 <= half_width)

    sizes = range(1, round(rows.rows[rows.chances > 0].sum()) + 1)
    if not sizes or not enough(sizes[-1]):
        raise ValueError(
            f"No audit is large enough: rows with a chance of 0 hold {rows.unreachable:.1%} of the "
            "weight. Give them a chance, or leave them out."
        )
    return sizes[bisect.bisect_left(sizes, True, key=enough)]
