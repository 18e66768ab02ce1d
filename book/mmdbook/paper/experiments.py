"""Run a chapter's trial over data sets, methods, sizes and seeds, with the store as a cache."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
import pandas as pd

from mmdbook import fingerprints, runner
from mmdbook.paper import protocol, store
from mmdbook.paper.curves import listed, title
from mmdbook.paper.protocol import Data
from mmdbook.paper.recipes import recipe, uses_own_files
from mmdbook.paper.store import ABOUT, ERRORS, KEY, Fit
from mmdlib import datasets

Trial = Callable[..., Iterable[runner.Row]]

_TYPES = Fit.__annotations__ | {"ratio": float, "estimate": float, "error": float}
_FEW = 50  # fits, which are worth neither other processes nor a journal


@dataclass
class Experiment:
    """A chapter's ``trial(data, estimator, n_y, n_u, seed, design)``, and its named estimators.

    The trial yields a ``ratio``, an ``estimate`` and an ``error`` for each unlabelled set. One that
    measures something else names a stored ``table`` of its own.
    `make reproduce` passes ``rerun``: the lists of ``datasets``, ``methods`` and ``seeds`` to fit
    afresh, of which an empty one means all, and a Dask ``scheduler`` and a number of ``workers``.
    Without it, the store is only read.
    """

    trial: Trial
    estimators: Mapping[str, Any]
    rerun: Mapping[str, Any] | None = None
    table: str = ERRORS
    _announced: set[tuple[str, int]] = field(default_factory=set, init=False, repr=False)

    def run(
        self,
        sets: Sequence[str | Data],
        methods: Sequence[str],
        n_y: int | Sequence[int],
        n_u: int,
        seeds: int,
        designs: Sequence[str] = ("main",),
        *,
        required: bool = True,
    ) -> pd.DataFrame:
        """All the rows that the trial yields. Stored fits are loaded, and the others computed.

        ``sets`` holds the names of data sets, or your own :class:`Data`. A method that would have
        to be fitted on a set that this machine lacks is left out there, with a notice. A run that
        is left with nothing to do is an error, unless it is not ``required``.
        """
        sizes = np.unique(n_y).tolist()
        _check(sets, methods, self.estimators, designs)
        _check_sizes(sizes, n_u, seeds)
        own = {data.name: data for data in sets if isinstance(data, Data)}
        if taken := own.keys() & set(datasets.names()):
            raise ValueError(f"The book has a data set named {min(taken)!r}: rename yours.")
        names = dict.fromkeys(data.name if isinstance(data, Data) else data for data in sets)
        grid = product(names, designs, dict.fromkeys(methods), sizes, [n_u], range(seeds))
        fits = [Fit(*key) for key in grid]
        if not fits and required:
            raise ValueError("There is nothing to run: name at least one data set and one method.")
        if not fits:
            return _no_rows()

        stored = self._stored(methods)
        found = {fit: fit for fit in fits if fit in stored}
        if self.rerun is None:
            found |= store.with_same_labels([fit for fit in fits if fit not in stored], stored)
        todo = [fit for fit in fits if fit not in found or self._is_asked_for(fit)]
        data = _at_hand({fit.dataset for fit in todo}) | own
        lost = {(f.dataset, f.method) for f in todo if f not in found and f.dataset not in data}
        _announce_missing(todo, data, lost)
        todo = [fit for fit in todo if fit.dataset in data]
        loaded = {fit for fit in found if (fit.dataset, fit.method) not in lost} - set(todo)
        if not todo and not loaded:
            if not required:
                return _no_rows()
            raise ValueError(
                f"These settings are not stored, and this machine lacks {', '.join(names)}. "
                "Run `make data`, or choose 'diabetes' or 'indian_pines', which are installed."
            )
        used = {(fit.dataset, max(sizes)) for fit in [*todo, *loaded]}
        if self.table == ERRORS:  # a chapter's other experiments repeat its draws
            _announce_labels({name for name, _ in used - self._announced}, data, max(sizes))
        self._announced |= used
        print(f"Fits: {len(loaded):,} loaded from the store, {len(todo):,} to compute.", flush=True)
        if len(todo) > 4 * _FEW and self.rerun is None:
            print("A fit takes up to a few seconds. For a quick look, interrupt and lower `seeds`.")

        parts = [store.load(self.table, {fit: found[fit] for fit in loaded})] if loaded else []
        if todo:
            fresh = self._compute(todo, data)
            if self.rerun is not None:
                store.save(self.table, fresh[~fresh.dataset.isin(own)], data)
            parts.append(fresh.drop(columns=ABOUT))
        rows = pd.concat(parts).sort_values(KEY, kind="stable")
        order = rows.dataset.map({name: place for place, name in enumerate(names)})
        return rows.iloc[np.argsort(order.to_numpy(), kind="stable")].reset_index(drop=True)

    def available(self, names: Sequence[str]) -> list[str]:
        """Those of the data sets that are stored, or that `make reproduce` is about to store."""
        known = set(store.fits(self.table).dataset)
        if self.rerun is not None:
            known.update(filter(datasets.available, self.rerun["datasets"] or names))
        return [name for name in names if name in known]

    def refit(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Call the trial now for a slice of ``rows``, and set the two mean errors side by side.

        The slice is seed 0 at the smallest size, on the last data set that this machine has.
        """
        at_hand = [name for name in rows.dataset.unique() if _is_at_hand(name)]
        rows = rows[rows.dataset.isin(at_hand[-1:]) & (rows.seed == 0) & (rows.design == "main")]
        data = _at_hand(set(at_hand[-1:]))
        found = []
        for key, scores in rows[rows.n_y == rows.n_y.min()].groupby(KEY):
            fit = Fit(*key)
            fresh = measure(self.trial, data[fit.dataset], self.estimators[fit.method], fit)
            mean = pd.DataFrame(fresh).error.mean()
            found.append((title(fit.dataset), fit.method, scores.error.mean(), mean))
        return pd.DataFrame(found, columns=["data set", "method", "above", "refitted"])

    def _recipes(self, methods: Iterable[str]) -> dict[str, str]:
        return {method: recipe(self.trial, self.estimators[method]) for method in methods}

    def _stored(self, methods: Sequence[str]) -> set[Fit]:
        """The stored fits that this trial and these estimators made."""
        fits = store.fits(self.table)
        same = fits[fits.recipe == fits.method.map(self._recipes(methods))]
        return {Fit(*key) for key in same[KEY].itertuples(index=False)}

    def _is_asked_for(self, fit: Fit) -> bool:
        if self.rerun is None:
            return False
        parts = {"datasets": fit.dataset, "methods": fit.method, "seeds": fit.seed}
        return all(not self.rerun[name] or part in self.rerun[name] for name, part in parts.items())

    def _compute(self, fits: list[Fit], data: dict[str, Data]) -> pd.DataFrame:
        recipes = self._recipes(sorted({fit.method for fit in fits}))
        checksums = {name: joblib.hash((one.X, one.y)) for name, one in data.items()}
        helpers = fingerprints.of_code("mmdbook.paper.methods", with_library=False)
        jobs = [
            runner.Job(
                fit._asdict(),
                partial(measure, self.trial, data[fit.dataset], self.estimators[fit.method], fit),
                {"recipe": recipes[fit.method], "data": checksums[fit.dataset], "helpers": helpers},
            )
            for fit in fits
        ]
        journal = runner.JOURNALS / "paper"
        if self.rerun is not None:
            where = {name: self.rerun[name] for name in ("scheduler", "workers")}
            rows = runner.run(jobs, journal, **where)
        elif len(jobs) > _FEW:
            # Other processes keep the version of a reader's file that they first imported.
            own = uses_own_files([self.trial, *(self.estimators[method] for method in recipes)])
            rows = runner.run(jobs, journal, workers=1 if own else -1)
        else:
            with TemporaryDirectory() as folder:
                rows = runner.run(jobs, Path(folder, "fits"), workers=1)
        rows = rows.assign(recipe=rows.method.map(recipes))
        rows = rows.reindex(columns=[*rows.columns.drop(ABOUT, errors="ignore"), *ABOUT])
        for (dataset, method), failures in rows.groupby(["dataset", "method"]).failure:
            if failures.notna().all():
                raise ValueError(f"Every fit of {method} on {dataset} failed: {failures.iloc[0]}")
        return rows


def _no_rows() -> pd.DataFrame:
    """The result of an empty run, typed so that it can be joined to that of another."""
    return pd.DataFrame(columns=list(_TYPES)).astype(_TYPES)


def measure(trial: Trial, data: Data, estimator: Any, fit: Fit) -> list[runner.Row]:
    """Call the trial, and note its processor time and any warning."""
    start = time.process_time()
    with warnings.catch_warnings(record=True, action="always") as caught:
        rows = pd.DataFrame(trial(data, estimator, fit.n_y, fit.n_u, fit.seed, fit.design))
    seconds = time.process_time() - start
    if not np.isfinite(rows.select_dtypes("number")).all(axis=None):
        raise ValueError("the trial yielded a number that is not finite")
    sentences = [" ".join(str(warning.message).split()).split(". ")[0] for warning in caught]
    about = {"seconds": round(seconds, 2), "warning": min(sentences, default=None)}
    return [row | about for row in rows.round(6).to_dict("records")]


def _check(
    sets: Sequence[Any], methods: Sequence[str], estimators: Iterable[str], designs: Sequence[str]
) -> None:
    choices = {
        "data set": (sets, datasets.names()),
        "method": (methods, list(estimators)),
        "design": (designs, protocol.DESIGNS),
    }
    for what, (chosen, known) in choices.items():
        if isinstance(chosen, str):
            raise ValueError(f"Give each {what} in a list: [{chosen!r}].")
        for name in chosen:
            if isinstance(name, Data) or (isinstance(name, str) and name in known):
                continue
            if not isinstance(name, str):
                own = "Data(name, X, y)" if what == "data set" else "a key of `estimators`"
                raise ValueError(f"Give each {what} by its name, or your own as {own}.")
            if len(name) == 1:  # a chapter has unpacked a string
                raise ValueError(f"Give each {what} in a list, even if there is only one.")
            raise ValueError(f"Unknown {what} {name!r}. Choose from: {', '.join(known)}.")


def _check_sizes(sizes: list[int], n_u: int, seeds: int) -> None:
    needs = [
        *(("n_y", n_y, 6, "The methods validate on three folds of the labels.") for n_y in sizes),
        ("n_u", n_u, 5, "PE-DR validates on five folds of the unlabelled rows."),
        ("seeds", seeds, 2, "It is the number of seeds, and an interval needs two."),
    ]
    for name, value, least, reason in needs:
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"{name} must be a whole number, {least} or more. {reason}")


def _is_at_hand(name: str) -> bool:
    return name in datasets.names() and datasets.available(name)


def _at_hand(names: set[str]) -> dict[str, Data]:
    return {name: protocol.load(name) for name in sorted(names) if _is_at_hand(name)}


def _announce_missing(todo: list[Fit], data: dict[str, Data], lost: set[tuple[str, str]]) -> None:
    for name in sorted({fit.dataset for fit in todo} - data.keys()):
        methods = listed(sorted(method for dataset, method in lost if dataset == name))
        outcome = f"this run leaves out {methods} on it" if methods else "its stored fits stay"
        print(f"This machine lacks {title(name)}, so {outcome}. `make data` fetches it.")


def _announce_labels(names: set[str], data: dict[str, Data], n_y: int) -> None:
    """Say how many rows of a class are labelled, wherever that is not ``n_y``."""
    sizes = {name: shape["class_sizes"] for name, shape in store.shapes().items()}
    sizes |= {name: protocol.class_sizes(one) for name, one in data.items()}
    used = {name: protocol.labels_per_class(sizes[name], n_y) for name in sorted(names)}
    if short := {name: counts for name, counts in used.items() if counts.min() < n_y}:
        print(f"At most half of a class is labelled, so n_y = {n_y} gives fewer rows per class on:")
        for name, counts in short.items():
            print(f"  {title(name)}:", " to ".join(map(str, sorted({min(counts), max(counts)}))))
