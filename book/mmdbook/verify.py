"""Recompute some jobs of a study with today's code, and compare them with the stored rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from mmdbook import results, runner, studies
from mmdbook.runner import Choice, Job, Row, Study

#: A hundredth of a percentage point: far more than another processor's rounding moves a mean.
TOLERANCE = 1e-4
MATCHES, DIFFERS, LACKS = "matches", "DIFFERS", "lacks its data"


class Verdict(NamedTuple):
    """What was found of one study."""

    table: str
    outcome: str
    detail: str

    def __str__(self) -> str:
        return f"{self.table:<18}{self.outcome:<16}{self.detail}"


def verify(chosen: Sequence[Study], choice: Choice, whole: bool = False) -> Iterator[Verdict]:
    """Yield a verdict on each study that has any job to check. No file is written.

    The jobs are the study's `sample`. With `whole`, or a choice of data sets, methods or seeds,
    they are all of our own jobs that fit the choice.
    """
    chosen = [each for study in chosen for each in (study, *study.further)]
    slices = [_slice(study, choice, whole) for study in chosen]
    work = [delayed(runner.attempt)(job) for jobs, _ in slices for job in jobs]
    fresh = iter(Parallel(choice.workers, batch_size=1, return_as="generator")(work))
    for study, (jobs, missing) in zip(chosen, slices, strict=True):
        lacking = f"for {', '.join(missing)}, {study.remedy}"
        if jobs:
            verdict = _judge(study, jobs, [next(fresh) for _ in jobs])
            yield verdict._replace(detail=f"{verdict.detail}; {lacking}") if missing else verdict
        elif missing:
            yield Verdict(study.table, LACKS, lacking)


def _slice(study: Study, choice: Choice, whole: bool) -> tuple[list[Job], list[str]]:
    """The jobs to recompute, and the data sets that it would take to do the rest."""
    parts = [{}] if whole or choice.datasets or choice.methods or choice.seeds else study.sample
    names = [
        name
        for name in studies.chosen_datasets(study, choice)
        if any(part.get("dataset", name) == name for part in parts)
    ]
    missing = [name for name in names if not study.at_hand(name)]
    planned = [job for name in names if name not in missing for job in study.plan(name)]
    jobs = studies.chosen_jobs(study, planned, replace(choice, ours=True))
    if not missing and parts is study.sample:
        for part in parts:
            if not any(part.items() <= job.key.items() for job in jobs):
                raise ValueError(f"The sample of {study.table} names {part}, which is no job.")
    return [job for job in jobs if any(part.items() <= job.key.items() for part in parts)], missing


def _judge(study: Study, jobs: Sequence[Job], fresh: Sequence[list[Row]]) -> Verdict:
    table = results.load(study.table) if results.exists(study.table) else pd.DataFrame()
    faults = [
        f"{', '.join(f'{name}={value}' for name, value in job.key.items())}: {fault}"
        for job, rows in zip(jobs, fresh, strict=True)
        if (fault := difference(pd.DataFrame(rows), _rows_of(table, job.key)))
    ]
    if faults:
        return Verdict(study.table, DIFFERS, f"{len(faults)} of {len(jobs)} jobs. {faults[0]}")
    return Verdict(study.table, MATCHES, f"jobs: {len(jobs)}, rows: {sum(map(len, fresh))}")


def _rows_of(table: pd.DataFrame, key: Mapping[str, Any]) -> pd.DataFrame:
    return table[(table.reindex(columns=list(key)) == pd.Series(key)).all(axis=1)]


def difference(fresh: pd.DataFrame, stored: pd.DataFrame) -> str:
    """The first way in which a job's rows differ from the stored ones, if any. Times may."""
    if fresh.failure.notna().any():
        return f"it fails with {fresh.failure.iloc[0]}"
    if len(fresh) != len(stored):
        return f"{len(stored)} rows are stored, and it now gives {len(fresh)}"
    for column in fresh.columns:
        now = fresh[column].to_numpy()
        then = stored.reindex(columns=[column])[column].to_numpy()
        if column.endswith("seconds"):
            continue
        for old, new in zip(then, now, strict=True):
            if not _agree(old, new):
                return f"{column} is stored as {old}, and is now {new}"
    return ""


def _agree(old: Any, new: Any) -> bool:
    if pd.isna(old) or pd.isna(new):
        return pd.isna(old) and pd.isna(new)
    if isinstance(old, str):
        return old == new
    # A text that looks like a number is read back as one.
    return bool(np.isclose(old, pd.to_numeric(new, errors="coerce"), TOLERANCE, TOLERANCE))
