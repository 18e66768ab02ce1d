"""How often the intervals cover, and how often the fit test objects."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mmdbook import results
from mmdbook.comparison import data
from mmdbook.coverage import draws
from mmdbook.runner import Job, Row, Study
from mmdlib import AutoQuantifier, Estimate, MKLQuantifier, MMDQuantifier

ESTIMATORS = {
    "Auto": AutoQuantifier,
    "Auto, drift=False": partial(AutoQuantifier, drift=False),
    "MMD": partial(MMDQuantifier, standardize=False),  # the features are scaled already
    "MMD-MKL": partial(MKLQuantifier, standardize=False),
}
#: QuaPy's resamples of the labelled rows, and of the unlabelled rows for each of those.
BOOTSTRAPS = {"QuaPy bootstrap": (1, 200), "QuaPy bootstrap of both": (50, 4)}
#: Fresh labelled sets for each method. The bootstraps are run at the main size only.
SEEDS = {"Auto": 5, "Auto, drift=False": 30, "MMD": 30, "MMD-MKL": 1}
SEEDS |= {"QuaPy bootstrap": 5, "QuaPy bootstrap of both": 1}
HIVA_SEEDS = 2  # at least: with 1,617 columns, it is the hardest test of a learnt kernel
SLOW = ("MMD-MKL", "QuaPy bootstrap of both")  # these run on the two-class tables only
MEASURES = ["rows", "error", "covered", "width", "alarms", "error_no_drift", "width_no_drift"]
ALARM = 0.05
KEY = ["dataset", "study", "labels", "method", "seed"]


def plan(name: str) -> list[Job]:
    """All the jobs of one data set."""
    keys = [dict(zip(KEY, case, strict=True)) for case in _cases(name)]
    return [
        Job(key, partial(assess, *key.values()), rival=key["method"] in BOOTSTRAPS) for key in keys
    ]


def _cases(name: str) -> Iterator[tuple[str, str, int, str, int]]:
    main = data.main_size(name)
    for method, seeds in SEEDS.items():
        if method in SLOW and name not in data.TWO_CLASSES:
            continue
        if (name, method) == ("hiva", "MMD-MKL"):
            seeds = max(seeds, HIVA_SEEDS)
        for labels in (30, main) if method in ESTIMATORS else (main,):
            yield from ((name, "resampled", labels, method, seed) for seed in range(seeds))
    if name in draws.SEPARABLE + draws.OVERLAPPING:  # all estimators have the same fit test
        yield from ((name, "unseen", main, "MMD", seed) for seed in range(30))


def assess(name: str, study: str, labels: int, method: str, seed: int) -> list[Row]:
    """One row for each kind of set, with means over the sets and the model's classes."""
    draw = {"resampled": draws.resampled, "unseen": draws.unseen}[study](name, labels, seed)
    features = data.encoder(name)
    X, y = features.fit_transform(draw.X[draw.labelled]), draw.y[draw.labelled]
    sets = [(kind, rows) for kind, rows in draw.sets if method in ESTIMATORS or kind == "mixed"]
    records = []
    with warnings.catch_warnings(action="ignore"):
        model = _fitted(method, X, y, seed)
        # What the allowance for drift costs, on the very same rows and seed.
        plain = _fitted("Auto, drift=False", X, y, seed) if method == "Auto" else None
        for kind, rows in sets:
            U, truth = features.transform(draw.X[rows]), draw.truth(rows)[np.unique(y)]
            found = model.estimate(U)
            record = {"kind": kind, "rows": len(rows), **_measures(found, truth)}
            if plain is not None:
                without = _measures(plain.estimate(U), truth)
                record |= {f"{key}_no_drift": without[key] for key in ("error", "width")}
            records.append(record)
    kinds = pd.DataFrame(records).groupby("kind")
    return kinds.mean().assign(sets=kinds.size()).reset_index().to_dict("records")


def _measures(found: Estimate, truth: np.ndarray) -> Row:
    return {
        "error": np.abs(found.ratios - truth).mean(),
        "covered": np.mean((found.lower - 1e-9 <= truth) & (truth <= found.upper + 1e-9)),
        "width": np.mean(found.upper - found.lower),
        "alarms": np.nan if np.isnan(found.fit_pvalue) else float(found.fit_pvalue < ALARM),
    }


def table() -> pd.DataFrame:
    """The stored means over all the seeds."""
    return results.means(results.load("coverage"), [*KEY[:-1], "kind"], "sets")


def _fitted(method: str, X: Any, y: np.ndarray, seed: int) -> Any:
    if method in ESTIMATORS:
        return ESTIMATORS[method](random_state=seed).fit(X, y)
    from mmdbook.coverage.bootstrap import around_pacc

    return around_pacc(*BOOTSTRAPS[method], seed).fit(X, y)


STUDY = Study(
    "coverage",
    data.NAMES,
    plan,
    sample=[
        {"dataset": "diabetes", "labels": 200, "seed": 0},
        {"dataset": "segment", "labels": 90, "seed": 0},
    ],
    checksum=data.checksum,
    record={"seeds": SEEDS},
)
