"""The paper's experiments as a study: how to rerun them, and which stored fits to verify."""

import subprocess
import sys
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from mmdbook import results, runner
from mmdbook.paper import protocol, store
from mmdbook.paper.chapters import CHAPTERS, FOLDER, experiments_of
from mmdbook.paper.experiments import Trial, measure
from mmdbook.paper.recipes import recipe
from mmdbook.paper.store import ERRORS, KEY, Fit


def rerun(choice: runner.Choice) -> None:
    """Execute the chapters, and let them write the store. An interrupted run resumes."""
    # A method that is new to the chapters is not stored, and so is fitted in any case.
    methods = sorted(set(results.load("paper_fits").method))
    asked = {
        "datasets": spelt_as_known(choice.datasets, protocol.DATASETS),
        "methods": spelt_as_known(choice.methods, methods),
        "seeds": list(choice.seeds),
        "scheduler": choice.scheduler,
        "workers": choice.workers,
    }
    book = FOLDER.parent
    for chapter in CHAPTERS:
        print(f"Running {chapter}.py", flush=True)
        notebook = book.parent / "_build" / "reproduce" / f"{chapter}.ipynb"
        command = [book / "_ext" / "execute.py", FOLDER / f"{chapter}.py", notebook]
        if status := subprocess.run([sys.executable, *command, f"rerun={asked}"]).returncode:
            raise SystemExit(status)

    fits = results.load("paper_fits")
    failed = fits[fits.failure.notna()]
    print(f"The store holds {len(fits):,} fits, of which {len(failed)} failed.")
    if len(failed):
        print(failed[[*KEY, "failure"]].to_string(index=False))


def spelt_as_known(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The known names that these stand for, whatever their capitals."""
    spellings = {name.lower(): name for name in known}
    for name in names:
        if name.lower() not in spellings:
            raise SystemExit(f"The paper's study has no {name!r}. Choose from: {', '.join(known)}.")
    return [spellings[name.lower()] for name in names]


def stored_jobs(table: str, dataset: str) -> list[runner.Job]:
    """A job that recomputes each stored fit on a data set, with the code of today's chapters."""
    fits = store.fits(table)
    fits = fits[fits.dataset == dataset]
    if fits.empty:
        return []
    data = protocol.load(dataset)
    jobs = []
    for key, name in zip(fits[KEY].itertuples(index=False), fits.recipe, strict=True):
        fit = Fit(*key)
        jobs.append(runner.Job(fit._asdict(), partial(_recompute, name, data, fit)))
    return jobs


def _recompute(name: str, data: protocol.Data, fit: Fit) -> list[runner.Row]:
    if name not in _by_recipe():
        raise ValueError("no chapter has the trial and the estimator that made this fit")
    trial, estimator = _by_recipe()[name]
    rows = measure(trial, data, estimator, fit)
    return [{column: row[column] for column in row if column not in store.ABOUT} for row in rows]


@cache
def _by_recipe() -> dict[str, tuple[Trial, Any]]:
    return {
        recipe(experiment.trial, estimator): (experiment.trial, estimator)
        for chapter in CHAPTERS
        for experiment in experiments_of(chapter)
        for estimator in experiment.estimators.values()
    }


def _study(table: str, sample: list[dict[str, Any]], **options: Any) -> runner.Study:
    plan = partial(stored_jobs, table)
    return runner.Study(table, protocol.DATASETS, plan, sample, **options)


# EM and SMO-MKL are not in the sample: another processor's rounding can change the C they validate.
_SAMPLED = (
    "MMD-MKL",
    "MMD-MKL (held-out sets)",
    "MMD-MKL (paper grid)",
    "MKL-EMPIRICAL",
    "MKL-BOUND",
    "MMD",
    "MMD (paper grid)",
    "MMD (median)",
    "MMD (Zhang)",
    "MMD (learnt widths)",
    "PE-DR",
)
_SAMPLE = [
    *({"dataset": "saheart", "design": "main", "method": name, "seed": 0} for name in _SAMPLED),
    *({"dataset": "diabetes", "method": name, "seed": 1} for name in ("MMD", "MMD (median)")),
    {"dataset": "german", "design": "raw", "method": "MMD-MKL", "seed": 2},
    {"dataset": "indian_pines", "method": "MMD-MKL", "n_y": 10, "seed": 0},
]

_FURTHER = (
    _study("paper_kernels", [{"dataset": "diabetes", "seed": 0}]),
    _study("paper_outliers", [{"dataset": "shuttle", "seed": 0}]),
)

STUDY = _study(ERRORS, _SAMPLE, rerun=rerun, further=_FURTHER)
