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


def ratios(labels: int | None = None) -> pd.DataFrame:
    """Auto's mean error over each method's, on the seeds that both ran: one row per data set."""
    chosen = rows(labels).query("family != 'paper'")
    found = _paired(chosen, "error")
    return found.assign(**{BEST: found[UNTUNED].max(axis=1)})


def both_errors() -> pd.DataFrame:
    """The geometric mean of Auto's error over each method's, for both kinds of error."""
    chosen = rows().query("family != 'paper'")
    measures = {"absolute": "error", "relative": "relative_error"}
    return pd.DataFrame({name: _geometric(_paired(chosen, m)) for name, m in measures.items()})


def beside_variants() -> tuple[pd.Series, int]:
    """Each method's error over Auto's, on the draws that Auto's variants ran; and their number."""
    chosen = rows()
    chosen = chosen.merge(chosen.loc[chosen.method == "Auto LR", ["dataset", "seed"]])
    return 1 / _geometric(_paired(chosen, "error")), int(np.sum(chosen.method == "Auto"))


def _geometric(found: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(found).mean())


def _paired(chosen: pd.DataFrame, measure: str) -> pd.DataFrame:
    errors = chosen.pivot(index=["dataset", "seed"], columns="method", values=measure)
    ours = errors.notna().mul(errors.Auto, axis=0)
    return ours.groupby("dataset").sum() / errors.groupby("dataset").sum(min_count=1)


def by_group(found: pd.DataFrame) -> pd.DataFrame:
    """Geometric means over the design group, the held-out group, and both."""
    held = found.index.isin(data.HELD_OUT)
    groups = {"design": found[~held], "held out": found[held], "all": found}
    return pd.DataFrame({name: _geometric(group) for name, group in groups.items()})
