"""AutoQuantifier on the draws of the comparison, whole and with one ingredient left out."""

import time
import warnings
from collections.abc import Iterator

import numpy as np

from mmdbook.comparison.data import Draw
from mmdbook.paper import protocol
from mmdlib import AutoQuantifier, MMDQuantifier, datasets

VERSION = 5  # raise it when a change alters AutoQuantifier's numbers

Result = tuple[str, float, float]  # method, error, processor seconds of the fit


def default(draw: Draw, seed: int) -> Iterator[Result]:
    """The estimator as a user gets it."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        start = time.process_time()
        model = AutoQuantifier(seed).fit(draw.X, draw.y)
        seconds = time.process_time() - start
        yield "Auto", draw.error([model.predict(draw.pool[rows]) for rows in draw.sets]), seconds


def with_ablations(draw: Draw, seed: int) -> Iterator[Result]:
    """The estimator with no allowance for drift, and plain MMD."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = AutoQuantifier(seed, drift=False).fit(draw.X, draw.y)
        plain = MMDQuantifier("median", standardize=False).fit(draw.X, draw.y)
    for name, method in [("no allowance for drift", model), ("MMD (median)", plain)]:
        yield name, draw.error([method.predict(draw.pool[rows]) for rows in draw.sets]), np.nan


def on_the_papers_draws(name: str, seed: int) -> Iterator[Result]:
    """The mean error over the eleven ratios of the paper's Figure 3, with disjoint rows."""
    data = datasets.load(name)
    drawn = protocol.draw(protocol.settings(name)[0], data.y, seed)
    model = AutoQuantifier(seed).fit(data.X[drawn.train], drawn.codes)
    estimates = np.array([model.predict(data.X[rows]) for rows in drawn.tests])
    yield "Auto (paper's protocol)", float(np.abs(estimates - drawn.ratios).mean()), np.nan
