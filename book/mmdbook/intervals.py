"""The intervals that an audit is compared with, and how any interval is scored.

An audit estimates the shares among N given rows from n of them. So each rival gets the
finite-population factor (N - n) / (N - 1) on its variance, which the audit has too.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mmdbook.runner import Row
from mmdlib._arrays import Array, Codes

LEVEL = 0.95


class Shares(NamedTuple):
    """Estimated shares and their limits, under the names that an `Estimate` gives them."""

    ratios: Array
    lower: Array
    upper: Array


def of_groups(table: pd.DataFrame) -> list[Shares]:
    """Each group's shares, from what `estimate_groups` returns."""
    numbers = table[["ratio", "lower", "upper"]].to_numpy()
    return [Shares(*group.T) for group in np.split(numbers, table.group.nunique())]


def wilson(codes: Codes, classes: int, rows: int) -> Shares:
    """Wilson's interval, from the classes of a simple random sample of so many rows."""
    m = len(codes)
    p = np.bincount(codes, minlength=classes) / m
    noise = ndtri((1 + LEVEL) / 2) ** 2 * (rows - m) / (rows - 1) / m
    middle = (p + noise / 2) / (1 + noise)
    half = np.sqrt(noise * p * (1 - p) + noise**2 / 4) / (1 + noise)
    return Shares(p, middle - half, middle + half)


def prediction_powered(codes: Codes, guesses: Array, sample: Codes) -> Shares:
    """ppi-python's interval for the shares among these very rows, cut to [0, 1].

    The package allows for noise in the mean guess, and here that mean is known. So it is handed
    the mean, and the coefficient that its tuning gives in that case: Cov(Y, f) / Var(f), within
    [0, 1]. Its variance then gets the finite-population factor.
    """
    from ppi_py import ppi_mean_ci

    Y, f = np.eye(guesses.shape[1])[codes[sample]], guesses[sample]
    covariance = np.mean((Y - Y.mean(axis=0)) * f, axis=0)
    slopes = np.clip(covariance / (guesses.var(axis=0, ddof=1) + 1e-15), 0, 1)
    mean = guesses.mean(axis=0, keepdims=True)
    lower, upper = ppi_mean_ci(Y, f, mean, alpha=1 - LEVEL, lam=slopes)
    factor = np.sqrt((len(codes) - len(sample)) / (len(codes) - 1))
    middle, half = (lower + upper) / 2, factor * (upper - lower) / 2
    return Shares(*np.clip([middle, middle - half, middle + half], 0, 1))


def prediction_powered_as_shipped(codes: Codes, guesses: Array, sample: Codes) -> Shares:
    """ppi-python's own interval, which is for a population behind the rows, cut to [0, 1]."""
    from ppi_py import ppi_mean_ci

    Y, others = np.eye(guesses.shape[1])[codes[sample]], np.delete(guesses, sample, axis=0)
    limits = [
        ppi_mean_ci(Y[:, y], guesses[sample, y], others[:, y], alpha=1 - LEVEL)
        for y in range(Y.shape[1])
    ]
    lower, upper = np.array(limits).reshape(-1, 2).T
    return Shares(*np.clip([(lower + upper) / 2, lower, upper], 0, 1))


def covers(found: Shares, truth: Array) -> np.ndarray:
    """Whether each interval holds its true share."""
    return (found.lower - 1e-9 <= truth) & (truth <= found.upper + 1e-9)


def scored(method: str, found: Shares, truth: Array) -> Row:
    """The mean error, coverage and width, and the coverage of classes under 5%."""
    covered, rare = covers(found, truth), truth < 0.05
    return {
        "method": method,
        "error": np.abs(found.ratios - truth).mean(),
        "covered": covered.mean(),
        "rare_covered": covered[rare].mean() if rare.any() else np.nan,
        "width": np.mean(found.upper - found.lower),
    }


def means(records: list[Row]) -> list[Row]:
    """Each method's means over its `scored` audits."""
    methods = pd.DataFrame(records).groupby("method", sort=False)
    return methods.mean().assign(audits=methods.size()).reset_index().to_dict("records")
