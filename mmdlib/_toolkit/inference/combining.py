"""Intervals for a sum of two errors, from the interval of each.

Each side of an interval is treated as a multiple of a standard error of its own, which is the
method of variance estimates recovery (Newcombe 1998; Zou and Donner 2008).
"""

import numpy as np
from scipy import special

from mmdlib._arrays import Array
from mmdlib._toolkit.inference.intervals import Shares


def with_error(found: Shares, ratios: Array, variance: Array, level: float) -> Shares:
    """Move the intervals to these `ratios`, and add an independent error of this variance."""
    half_width = special.ndtri((1 + level) / 2) * np.sqrt(variance)
    lower = ratios - np.hypot(found.ratios - found.lower, half_width)
    upper = ratios + np.hypot(found.upper - found.ratios, half_width)
    return Shares(ratios, lower.clip(0, 1), upper.clip(0, 1))


def for_population(found: Shares, rows: float, level: float) -> Shares:
    """Widen the limits by the noise of drawing so many rows, as Wilson's interval measures it."""
    ratios, noise = found.ratios, special.ndtri((1 + level) / 2) ** 2 / rows
    middle = (ratios + noise / 2) / (1 + noise)
    half = np.sqrt(noise * ratios * (1 - ratios) + noise**2 / 4) / (1 + noise)
    down = np.hypot(ratios - found.lower, ratios - (middle - half))
    up = np.hypot(found.upper - ratios, (middle + half) - ratios)
    return Shares(ratios, np.maximum(ratios - down, 0), np.minimum(ratios + up, 1))


def correlation(first: Shares, second: Shares, errors: list[Array], level: float) -> Array:
    """Return how far two estimates err together, given each labelled row's part in each error."""
    quantile = special.ndtri((1 + level) / 2)
    variances = [
        np.maximum(((found.upper - found.lower) / (2 * quantile)) ** 2, np.sum(parts**2, axis=0))
        for found, parts in zip((first, second), errors, strict=True)
    ]
    covariance = np.sum(errors[0] * errors[1], axis=0)
    return (covariance / np.sqrt(variances[0] * variances[1] + 1e-300)).clip(0, 1)


def difference(first: Shares, second: Shares, rho: Array | float) -> Shares:
    """Return the first shares minus the second, whose errors have the correlation `rho`."""

    def together(a: Array, b: Array) -> Array:
        return np.sqrt(np.maximum(a**2 + b**2 - 2 * rho * a * b, 0))

    down = together(first.ratios - first.lower, second.upper - second.ratios)
    up = together(first.upper - first.ratios, second.ratios - second.lower)
    # Two lopsided intervals would otherwise give more than independent errors can.
    independent = np.hypot(first.upper - first.lower, second.upper - second.lower)
    shrink = np.minimum(1, independent / np.maximum(down + up, 1e-300))
    gap = first.ratios - second.ratios
    return Shares(gap, gap - shrink * down, gap + shrink * up)
