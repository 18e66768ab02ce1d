"""AutoQuantifier on the draws of the comparison: as it comes, and with one setting changed."""

import time
import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from mmdbook.comparison import data
from mmdbook.comparison.errors import mean_errors
from mmdbook.paper import protocol
from mmdbook.runner import Row
from mmdlib import AutoQuantifier, MMDQuantifier, datasets

VARIANTS: dict[str, dict[str, Any]] = {
    "Auto, drift=False": {"drift": False},
    "Auto LR": {"classifier": LogisticRegression(max_iter=1000)},
    "Auto RF": {"classifier": RandomForestClassifier()},
}


def default(dataset: str, labels: int, seed: int) -> list[Row]:
    """The estimator as a user gets it, and plain MMD."""
    draw = data.draw(dataset, labels, seed)
    plain = MMDQuantifier("median", standardize=False)
    return [_score("Auto", AutoQuantifier(seed), draw), _score("MMD (median)", plain, draw)]


def variants(dataset: str, labels: int, seed: int) -> list[Row]:
    """The estimator with no allowance for drift, and over two of the rivals' classifiers."""
    draw = data.draw(dataset, labels, seed)
    return [_score(name, AutoQuantifier(seed, **given), draw) for name, given in VARIANTS.items()]


def on_the_papers_draws(dataset: str, seed: int) -> list[Row]:
    """The mean error over the eleven ratios of the paper's Figure 3, with disjoint rows."""
    found = datasets.load(dataset)
    drawn = protocol.draw(protocol.settings(dataset)[0], found.y, seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = AutoQuantifier(seed).fit(found.X[drawn.train], drawn.codes)
        estimates = np.array([model.predict(found.X[rows]) for rows in drawn.tests])
    return [{"method": "Auto (paper's protocol)", "error": np.abs(estimates - drawn.ratios).mean()}]


def _score(name: str, model: Any, draw: data.Draw) -> Row:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        start = time.process_time()
        model.fit(draw.X, draw.y)
        seconds = time.process_time() - start
        estimates = [model.predict(draw.pool[rows]) for rows in draw.sets]
    errors = mean_errors(estimates, draw.truth, data.SET_SIZE)
    return {"method": name, **errors, "fit_seconds": seconds}
