"""Ratios of errors from the stored comparison."""

import numpy as np
import pandas as pd

from mmdbook import results
from mmdbook.comparison import data
from mmdbook.comparison.jobs import CLASSIFIERS

QUANTIFIERS = ("EMQ", "PACC", "KDEyML")
UNTUNED = [f"{name} {classifier}" for name in QUANTIFIERS for classifier in CLASSIFIERS]
TUNED = [f"{name} tuned" for name in QUANTIFIERS]
BEST = "best untuned, for each data set"


def rows(labels: int | None = None) -> pd.DataFrame:
    """The stored rows with this many labels in each class; by default, the main size."""
    stored = results.load("comparison")
    return stored[stored.labels == (labels or stored.dataset.map(data.main_size))]


def ratios(labels: int | None = None, measure: str = "error") -> pd.DataFrame:
    """Auto's mean error over each method's, on the seeds that both ran: one row per data set."""
    chosen = rows(labels).query("family != 'paper'")
    errors = chosen.pivot(index=["dataset", "seed"], columns="method", values=measure)
    errors = errors.dropna(subset="Auto")
    ours = errors.notna().mul(errors.Auto, axis=0)
    found = ours.groupby("dataset").sum() / errors.groupby("dataset").sum()
    return found.assign(**{BEST: found[UNTUNED].max(axis=1)})


def by_group(found: pd.DataFrame) -> pd.DataFrame:
    """Geometric means over the design group, the held-out group, and both."""
    logs, held = np.log(found), found.index.isin(data.HELD_OUT)
    means = {"design": logs[~held].mean(), "held out": logs[held].mean(), "all": logs.mean()}
    return np.exp(pd.DataFrame(means))
