"""Measure `certified_interval` beside `estimate` and `certificate`."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mmdbook import results
from mmdbook.comparison import data
from mmdbook.coverage import draws
from mmdbook.runner import Job, Row, Study
from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier

LABELS = 200  # in each class, or half of a smaller one
SMALLEST_CLASS = 260
ESTIMATORS = {"Auto": AutoQuantifier, "MMD": MMDQuantifier, "MMD-MKL": MKLQuantifier}
#: Fresh labelled sets for each estimator. Many classes get only Auto, and texts no MMD-MKL.
SEEDS = {"Auto": 5, "MMD": 2, "MMD-MKL": 1}
#: The data sets on which the pilot's size and the stakes were chosen.
DESIGN = ("ada", "kc1", "mammographic", "segment", "sylva")
NAMES = (*data.TWO_CLASSES, "sms_spam", "youtube_spam", "anuran", "landsat", "splice")


def assess(name: str, estimator: str, seed: int) -> list[Row]:
    """One row for each kind of limits, with means over the unlabelled sets and the classes."""
    draw = draws.resampled(name, LABELS, seed)
    sets = [rows for kind, rows in draw.sets if kind != "tiny"]
    records = []
    with warnings.catch_warnings(action="ignore"):
        model = ESTIMATORS[estimator](random_state=seed)
        model.fit(draw.X[draw.labelled], draw.y[draw.labelled])
        for rows in sets:
            truth = draw.truth(rows)
            for limits, (lower, upper) in _limits(model, draw.X[rows]).items():
                covered = (lower - 1e-9 <= truth) & (truth <= upper + 1e-9)
                records.append(
                    {
                        "classes": len(truth),
                        "limits": limits,
                        "rows": len(rows),
                        "covered": np.mean(covered),
                        "width": np.mean(upper - lower),
                    }
                )
    groups = pd.DataFrame(records).groupby(["classes", "limits"])
    return groups.mean().assign(sets=groups.size()).reset_index().to_dict("records")


def _limits(model: Any, U: Any) -> dict[str, tuple[Any, Any]]:
    approximate, certified = model.estimate(U), model.certified_interval(U)
    found = {
        "estimate": (approximate.lower, approximate.upper),
        "certified_interval": (certified.lower.to_numpy(), certified.upper.to_numpy()),
    }
    if isinstance(model, MMDQuantifier):
        ratios, radius = approximate.ratios, model.certificate(U)
        found["certificate"] = (ratios - radius).clip(0, 1), (ratios + radius).clip(0, 1)
    return found


def plan(name: str) -> list[Job]:
    """The jobs of a data set, if all its classes have `SMALLEST_CLASS` rows."""
    if np.bincount(data.load(name)[1]).min() < SMALLEST_CLASS:
        return []
    return [
        Job(
            {"dataset": name, "estimator": estimator, "seed": seed},
            partial(assess, name, estimator, seed),
        )
        for estimator, seeds in SEEDS.items()
        if estimator == "Auto" or name not in data.MANY_CLASSES
        if estimator != "MMD-MKL" or name not in data.TEXTS
        for seed in range(seeds)
    ]


def table() -> pd.DataFrame:
    """The stored means over all the seeds."""
    by = ["dataset", "classes", "estimator", "limits"]
    return results.means(results.load("certified"), by, "sets")


STUDY = Study(
    "certified",
    NAMES,
    plan,
    sample=[{"dataset": "diabetes", "seed": 0}],
    checksum=data.checksum,
    method="estimator",
    record={"seeds": SEEDS},
)
