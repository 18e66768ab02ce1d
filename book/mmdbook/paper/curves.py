"""Error curves, ours and the paper's, and intervals for anything computed from them.

A curve holds a method's mean error at each point of one panel: eleven ratios in Figure 3, or the
training sizes in Figure 4. A statistic is a function of curves, so the same code measures our
results and the published ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from mmdbook import results
from mmdbook.notebook import NOT_MEASURED
from mmdbook.paper.protocol import DATASETS, MANY_CLASSES, RATIOS, SIZES, settings
from mmdlib.datasets import catalogue

Curve = Callable[..., np.ndarray]  # (dataset, method) -> the mean error at each point
Statistic = Callable[[Curve], Any]  # a positive number, or an array of them


@dataclass(frozen=True)
class Interval:
    """An estimate with its limits: three numbers, or three arrays."""

    value: Any
    low: Any
    high: Any

    def __getitem__(self, index: Any) -> "Interval":
        return Interval(self.value[index], self.low[index], self.high[index])

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return NOT_MEASURED
        shown = [format(x, spec or ".2f") for x in (self.value, self.low, self.high)]
        return "{} ({} to {})".format(*shown).replace("-", "\N{MINUS SIGN}")

    @property
    def gain(self) -> "Interval":
        """A ratio of errors, as the share of the error that is saved."""
        return Interval(1 - self.value, 1 - self.high, 1 - self.low)


class Errors:
    """The errors of a run, by default the stored one. A failed fit makes its means NaN."""

    def __init__(self, frame: pd.DataFrame | None = None) -> None:
        self._frame = frame = stored() if frame is None else frame
        self._tables: dict[Any, np.ndarray] = {}
        self._points: dict[str, np.ndarray] = {}
        for name, rows in frame.groupby("dataset", sort=False):
            x = "ratio" if rows.ratio.nunique() > 1 else "n_y"
            if x == "ratio" and rows.n_y.nunique() > 1:
                raise ValueError("A curve runs over the shares or the sizes: give a single n_y.")
            self._points[name] = np.unique(rows[x].dropna())
            seeds, points, errors = (rows[column].to_numpy() for column in ("seed", x, "error"))
            for (method, design), part in rows.groupby(["method", "design"]).indices.items():
                table = np.full((seeds[part].max() + 1, len(self._points[name])), np.nan)
                scored = part[pd.notna(points[part])]  # a failed fit has no share
                columns = np.searchsorted(self._points[name], points[scored])
                table[seeds[scored], columns] = errors[scored]
                self._tables[name, method, design] = table

    @property
    def datasets(self) -> list[str]:
        return list(self._points)

    def under(self, design: str) -> "Errors":
        """The errors under one design alone, which takes the place of the main one."""
        return Errors(self._frame[self._frame.design == design].assign(design="main"))

    def among(self, datasets: Sequence[str]) -> list[str]:
        """Those of the data sets that were run."""
        return [name for name in datasets if name in self._points]

    def has(self, datasets: Sequence[str], *methods: str, design: str = "main") -> bool:
        """Whether each of the methods was run on each of the data sets."""
        return all(key in self._tables for key in product(datasets, methods, [design]))

    def points(self, dataset: str) -> np.ndarray:
        return self._points[dataset]

    def table(self, dataset: str, method: str, design: str = "main") -> np.ndarray:
        """The errors, of shape (seeds, points). What was not run is NaN, and so is its interval."""
        not_run = np.full((2, len(self._points.get(dataset, RATIOS))), np.nan)
        return self._tables.get((dataset, method, design), not_run)

    def curve(self, *key: str, across_seeds: Callable = np.mean) -> np.ndarray:
        """The mean error at each point, for the arguments of :meth:`table`."""
        return across_seeds(self.table(*key), axis=0)

    def interval(self, statistic: Statistic, comparisons: int = 1) -> Interval:
        """A 95% interval, from the jackknife of the statistic's logarithm and Student's t.

        Each seed is left out of every curve at once, which keeps the methods paired. The curve with
        the fewest seeds sets the degrees of freedom. With several ``comparisons``, the intervals
        hold together, by Bonferroni's inequality.
        """
        counts: set[int] = set()  # of the seeds in each curve that the statistic reads

        def without(seed: int) -> Curve:
            def curve(*key: str, across_seeds: Callable = np.mean) -> np.ndarray:
                table = self.table(*key)
                counts.add(len(table))
                return across_seeds(table[np.arange(len(table)) != seed], axis=0)

            return curve

        with np.errstate(divide="ignore", invalid="ignore"):  # a small run can have no error at all
            value = statistic(without(-1))
            fewest, most = min(counts, default=2), max(counts, default=2)
            left_out = np.log([statistic(without(seed)) for seed in range(most)])
            standard_error = np.sqrt((most - 1) * left_out.var(axis=0))
            factor = np.exp(stats.t.isf(0.025 / comparisons, fewest - 1) * standard_error)
            return Interval(value, value / factor, value * factor)

    def mean(self, dataset: str, method: str, design: str = "main") -> Interval:
        return self.interval(lambda curve: curve(dataset, method, design).mean())

    def band(self, dataset: str, method: str) -> Interval:
        return self.interval(lambda curve: curve(dataset, method))

    def ratio(
        self, method: str, rival: str, datasets: Sequence[str], design: str = "main"
    ) -> Interval:
        """One method's mean error over another's: the geometric mean across the data sets."""

        def in_design(curve: Curve) -> float:
            return ratio(lambda *key: curve(*key, design), datasets, method, rival)

        return self.interval(in_design)

    def change(self, method: str, design: str, datasets: Sequence[str]) -> Interval:
        """A method's mean error under a control, over that under the main design."""

        def statistic(curve: Curve) -> float:
            controlled = [curve(name, method, design).mean() for name in datasets]
            return geometric(np.divide(controlled, [curve(d, method).mean() for d in datasets]))

        return self.interval(statistic)

    def over_published(
        self, method: str, datasets: Sequence[str], design: str = "main"
    ) -> Interval:
        """A method's mean error over the published one, at the points that both curves have."""
        return self.interval(
            lambda curve: geometric([self._over(curve, name, method, design) for name in datasets])
        )

    def distance_from_published(self, methods: Sequence[str], datasets: Sequence[str]) -> Interval:
        """exp(mean |log(our mean error / the published one)|), over the methods and data sets."""

        def statistic(curve: Curve) -> float:
            ratios = np.array([self._over(curve, *pair) for pair in product(datasets, methods)])
            return geometric(np.maximum(ratios, 1 / ratios))

        return self.interval(statistic)

    def _over(self, curve: Curve, dataset: str, method: str, design: str = "main") -> float:
        theirs = self._published_here(dataset, method)
        shared = np.isfinite(theirs)
        return curve(dataset, method, design)[shared].sum() / theirs[shared].sum()

    def _published_here(self, dataset: str, method: str) -> np.ndarray:
        """The published errors at our points, and NaN where the paper has none."""
        drawn = SIZES if dataset in MANY_CLASSES else RATIOS
        errors = dict(zip(drawn, published(dataset, method), strict=False))
        return np.array([errors.get(x, np.nan) for x in self._points.get(dataset, RATIOS)])


def stored() -> pd.DataFrame:
    """The stored errors at the sizes of the paper's Table 1."""
    rows = results.load("paper_errors")
    sizes = [setting for name in DATASETS for setting in settings(name)]
    return rows[pd.MultiIndex.from_frame(rows[["dataset", "n_y", "n_u"]]).isin(sizes)]


def ratio(curve: Curve, datasets: Sequence[str], method: str, rival: str) -> float:
    """One method's mean error over another's: the geometric mean across the data sets."""
    return geometric([curve(name, method).mean() / curve(name, rival).mean() for name in datasets])


def geometric(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values)))) if len(values) else np.nan


def published(dataset: str, method: str) -> np.ndarray:
    """A curve of the paper's Figure 3 or 4. It is NaN where it leaves the axes or is not drawn."""
    return _published().get((False, dataset, method), np.array([np.nan]))


def published_bar(dataset: str, method: str) -> np.ndarray:
    """A bar of the paper's Figure 5, as a curve of one point.

    MKL-BOUND's bar for Diabetes runs off the top of the axes, so it counts as their height, 0.2.
    """
    bar = _published().get((True, dataset, method))
    return np.array([np.nan]) if bar is None else np.nan_to_num(bar, nan=0.2)


@cache
def title(dataset: str) -> str:
    """The name to print, which always says so of a stand-in."""
    known = catalogue()
    if dataset not in known.index:
        return dataset
    name, original = known.loc[dataset, ["title", "stands_in_for"]]
    return f"{name} (stand-in for {original})" if original else name


def listed(names: Sequence[str]) -> str:
    """Names for a sentence: "A", "A and B", or "A, B and C"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


@cache
def _published() -> dict[Any, np.ndarray]:
    frame = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#")
    groups = frame.groupby([frame.figure == 5, frame.dataset.str.lower(), "method"])
    return {key: part.error.to_numpy() for key, part in groups}
