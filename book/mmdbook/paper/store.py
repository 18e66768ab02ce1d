"""The stored results of the paper's experiments.

``paper_fits`` has one row for each call of a trial, with its recipe and the name of the table that
holds what it yielded. The main one, ``paper_errors``, has a row for each unlabelled set. Only
`make reproduce` writes them, and it replaces nothing but the fits that it has just made.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmdbook import results, runner
from mmdbook.paper import protocol
from mmdbook.paper.protocol import Data
from mmdlib import datasets

ERRORS = "paper_errors"
KEY = ["dataset", "design", "method", "n_y", "n_u", "seed"]
ABOUT = ["recipe", "seconds", "warning", "failure"]


class Fit(NamedTuple):
    """The key of one call of a trial."""

    dataset: str
    design: str
    method: str
    n_y: int
    n_u: int
    seed: int


def fits(table: str) -> pd.DataFrame:
    """The key, recipe, processor time, warning and failure of each fit in a table."""
    if not results.exists("paper_fits"):
        return pd.DataFrame(columns=KEY + ABOUT)
    every = results.load("paper_fits")
    return every.loc[every.table == table, KEY + ABOUT]


def shapes() -> dict[str, dict[str, Any]]:
    """What was measured on each stored data set, for a machine that lacks the set itself."""
    return results.record("paper_fits")["shapes"] if results.exists("paper_fits") else {}


def with_same_labels(wanted: list[Fit], stored: set[Fit]) -> dict[Fit, Fit]:
    """For each fit that has one, a stored fit that asked for another ``n_y`` and got its rows."""
    if not wanted:
        return {}
    sizes = {name: shape["class_sizes"] for name, shape in shapes().items()}

    @cache
    def labels(dataset: str, n_y: int, design: str) -> tuple[int, ...]:
        return tuple(protocol.labels_per_class(sizes[dataset], n_y, design))

    def as_drawn(fit: Fit) -> tuple[Any, ...]:
        return fit._replace(n_y=0), labels(fit.dataset, fit.n_y, fit.design)

    known = {as_drawn(fit): fit for fit in sorted(stored)}
    return {f: known[as_drawn(f)] for f in wanted if f.dataset in sizes and as_drawn(f) in known}


def load(table: str, sources: Mapping[Fit, Fit]) -> pd.DataFrame:
    """The rows of each fit, from the stored fit that stands for it."""
    wanted = pd.DataFrame(sources.values()).assign(asked=[fit.n_y for fit in sources])
    rows = results.load(table).merge(wanted, on=KEY)
    return rows.assign(n_y=rows.asked).drop(columns="asked")


def save(table: str, fresh: pd.DataFrame, data: Mapping[str, Data]) -> None:
    """Add the fits to the store. One that failed never takes the place of one that did not."""
    good = fits(table).query("failure.isna()")
    failed = fresh[fresh.failure.notna()]
    fresh = fresh.drop(_rows_of(failed, good[KEY].itertuples(index=False)).index)
    if fresh.empty:
        return
    names = fresh.dataset.unique()
    checksums = {name: datasets.load(name).checksum for name in names}
    measured = shapes() | {name: _shape(data[name]) for name in names}
    record = {"seeds": protocol.SEEDS, "data": checksums}
    runner.store(table, fresh.drop(columns=ABOUT), KEY, **record)
    listed = fresh.drop_duplicates(KEY).assign(table=table)[["table", *KEY, *ABOUT]]
    runner.store("paper_fits", listed, ["table", *KEY], **record, shapes=measured)


def _rows_of(table: pd.DataFrame, keys: Iterable[tuple]) -> pd.DataFrame:
    return table[pd.MultiIndex.from_frame(table[KEY]).isin(list(keys))]


def _shape(data: Data) -> dict[str, Any]:
    """What Table 1 says of a data set, and the share of the variance in its widest raw column."""
    shape = {
        "features": protocol.features(data, np.arange(len(data.y))).shape[1],
        "class_sizes": protocol.class_sizes(data),
    }
    if not isinstance(data.X, np.ndarray):
        return shape | {"repeats_dropped": len(datasets.load(data.name).y) - len(data.y)}
    variances = data.X.var(axis=0)
    return shape | {"largest_variance_share": round(variances.max() / variances.sum(), 4)}
