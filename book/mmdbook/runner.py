"""Run many independent jobs so that a killed run loses almost nothing.

Each finished job goes into a journal, which is a :class:`joblib.Memory`, under a hash of
everything that determines the job's numbers. A later run computes only what is missing. A change
of the settings or of the code changes the hash, so the old result is simply never found.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from mmdbook import fingerprints, results
from mmdlib import datasets

Row = dict[str, Any]

_ROOT = Path(__file__).resolve().parents[2] if results.IN_CHECKOUT else Path.cwd()
JOURNALS = _ROOT / "_build" / "journals"


@dataclass(frozen=True)
class Job:
    """One unit of work: ``work()`` returns a list of rows, each a dict of scalars.

    ``key`` names the job (data set, method, seed) and is copied into each of its rows.
    ``settings`` holds whatever else determines its numbers, such as the checksum of the data.
    ``work`` is a function, or a ``partial`` of one. It must be picklable and must take its
    randomness from the key. The work of a ``rival`` does not depend on mmdlib.
    """

    key: Mapping[str, Any]
    work: Callable[[], list[Row]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    rival: bool = False

    @property
    def fingerprint(self) -> str:
        function = getattr(self.work, "func", self.work)
        code = fingerprints.of_code(function.__module__, with_library=not self.rival)
        parts = [dict(self.key), dict(self.settings), code]
        text = json.dumps(parts, sort_keys=True, default=_plain)
        return hashlib.sha256(text.encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Choice:
    """A part of a study, and where to run it. An empty list leaves nothing out."""

    datasets: Sequence[str] = ()
    methods: Sequence[str] = ()
    seeds: Sequence[int] = ()
    ours: bool = False
    scheduler: str = ""
    workers: int = -1


def is_at_hand(name: str) -> bool:
    """Whether a data set can be loaded. Only those of `mmdlib.datasets` may need a download."""
    return name not in datasets.names() or datasets.available(name)


@dataclass(frozen=True)
class Study:
    """A stored table, and the jobs that make its rows."""

    table: str
    datasets: Sequence[str]
    #: The jobs of one data set. Their keys hold its name, as "dataset".
    plan: Callable[[str], list[Job]]
    #: Parts of the keys of the jobs that `verify` recomputes. They cover each of our own methods.
    sample: Sequence[Mapping[str, Any]]
    checksum: Callable[[str], Any] = lambda name: None
    #: The part of a key that names the method.
    method: str = "method"
    #: Settings to note in the stored record.
    record: Mapping[str, Any] = field(default_factory=dict)
    at_hand: Callable[[str], bool] = is_at_hand
    #: What to do about a data set that is not at hand.
    remedy: str = "run `make data`"
    #: Work that all the jobs of a run share, such as filling a cache.
    prepare: Callable[[], None] = lambda: None
    #: For a study that runs and stores its jobs in a way of its own.
    rerun: Callable[[Choice], None] | None = None
    #: Other tables that the same `rerun` makes, and that `verify` checks too.
    further: Sequence["Study"] = ()


def run(
    jobs: Sequence[Job], journal: Path, *, scheduler: str = "", workers: int = -1
) -> pd.DataFrame:
    """Return the rows of all jobs, in the order of ``jobs``, computing those not in the journal.

    Jobs run on ``workers`` local processes, or on the Dask cluster at the address ``scheduler``
    (joblib passes over a cluster that has a single thread, and works here).
    A job that raises gives one row, with the exception in the column ``failure`` and no other
    values; it is tried again by the next run. In all other rows ``failure`` is missing.
    """
    results.commit()  # noted now, since the checkout may move on during a long run
    named = {job.fingerprint: job for job in jobs}
    if len(named) < len(jobs):
        raise ValueError("Two jobs have the same key and settings; give each its own key.")
    entry = Memory(journal, verbose=0).cache(_entry, ignore=["rows"])
    done = {}
    for name in named:
        with suppress(KeyError):
            done[name] = entry(name)
    if done:
        print(f"{len(done)} of {len(jobs)} jobs are already in {journal}; delete it to redo them.")

    todo = [delayed(_named_attempt)(name, job) for name, job in named.items() if name not in done]
    progress = tqdm(total=len(jobs), initial=len(done), desc=journal.name, mininterval=5)
    with progress, _backend(scheduler, workers):
        for name, rows in Parallel(batch_size=1, return_as="generator_unordered")(todo):
            done[name] = rows
            if failure := done[name][0]["failure"]:
                progress.write(f"Failed: {dict(named[name].key)}: {failure}")
            else:
                entry(name, done[name])
            progress.update()
    return pd.DataFrame([row for name in named for row in done[name]])


def store(name: str, fresh: pd.DataFrame, by: Sequence[str], **record: Any) -> pd.DataFrame:
    """Save ``fresh`` into the stored table ``name``, and return the whole table.

    Stored rows are replaced if they agree with a fresh row on the columns ``by``, and otherwise
    kept, so that a run of one data set leaves the others as they were.
    """
    by, table = list(by), fresh.assign(commit=results.commit())
    if results.exists(name):
        stored = results.load(name, with_commits=True)
        keys = pd.MultiIndex.from_frame(stored.reindex(columns=by))
        kept = stored[~keys.isin(pd.MultiIndex.from_frame(fresh[by]))]
        if len(kept):
            table = pd.concat([table, kept])
            record["data"] = results.record(name).get("data", {}) | record.get("data", {})
    table = table.sort_values(by, kind="stable", ignore_index=True)
    results.save(name, table, **record)
    return table.drop(columns="commit")


def attempt(job: Job) -> list[Row]:
    """Do one job. Its rows pass through JSON, so that they hold nothing but plain values."""
    try:
        # One BLAS thread: the order of summation, and so the last digits, are the same anywhere.
        with threadpool_limits(1):
            rows = [{**job.key, **row, "failure": None} for row in job.work()]
        if not rows:
            raise ValueError("the job returned no rows")
    except Exception as error:
        message = " ".join(f"{type(error).__name__}: {error}".split())
        rows = [{**job.key, "failure": message}]
    return json.loads(json.dumps(rows, default=_plain))


def _named_attempt(name: str, job: Job) -> tuple[str, list[Row]]:
    return name, attempt(job)


# The rows are handed in, so that this machine keeps the journal and a cluster needs no shared disk.
# Editing this function makes joblib empty every journal.
def _entry(fingerprint: str, rows: list[Row] | None = None) -> list[Row]:
    if rows is None:
        raise KeyError(fingerprint)
    return rows


@contextmanager
def _backend(scheduler: str, workers: int) -> Iterator[None]:
    """Send joblib's work to local processes, or to the Dask cluster at ``scheduler``."""
    if not scheduler:
        with parallel_config(n_jobs=workers):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("A scheduler needs Dask: install mmdlib[dask].") from error
    with Client(scheduler) as client, parallel_config("dask", n_jobs=-1, client=client):
        yield


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"Keys, settings and rows hold plain values, not {type(value).__name__}.")
