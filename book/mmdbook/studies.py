"""The studies and benchmarks by name, and how to run a part of one and store its rows."""

import pkgutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module

from mmdbook import bench, results, runner
from mmdbook.runner import Choice, Job, Study

#: The module that holds each `STUDY`.
STUDIES = {
    "paper": "mmdbook.paper.study",
    "comparison": "mmdbook.comparison.jobs",
    "multiclass": "mmdbook.comparison.multiclass.jobs",
    "coverage": "mmdbook.coverage.jobs",
    "certified": "mmdbook.certified",
    "comments": "mmdbook.comments",
    "sources": "mmdbook.sources.jobs",
    "semeval": "mmdbook.sources.semeval",
    "audits": "mmdbook.audits",
    "guesses": "mmdbook.guesses",
    "pooling": "mmdbook.pooling.study",
}
#: Those that `verify` checks. The other benchmarks are about time and memory.
VERIFIED = STUDIES | {"bench_two_sample": "mmdbook.bench.two_sample"}
DECIMALS = 6


def benchmarks() -> dict[str, str]:
    """The module that holds each benchmark's `run`."""
    names = [found.name for found in pkgutil.iter_modules(bench.__path__)]
    return {f"bench_{name}": f"{bench.__name__}.{name}" for name in names if name[0] != "_"}


def load(name: str) -> Study:
    """The study of this name."""
    return import_module(VERIFIED[name]).STUDY


def maker(table: str) -> str | None:
    """The module that makes a stored table."""
    return (STUDIES | benchmarks()).get(_name_of(table))


def command(table: str) -> str:
    """The command that makes a stored table again."""
    return f"python -m mmdbook run {_name_of(table)}"


def _name_of(table: str) -> str:
    """A study's further tables begin with its name, as `paper_fits` does."""
    return table if table in STUDIES | benchmarks() else table.partition("_")[0]


def chosen_datasets(study: Study, choice: Choice) -> list[str]:
    """The study's data sets that were asked for."""
    return [name for name in study.datasets if _is_among(name, choice.datasets)]


def chosen_jobs(study: Study, jobs: Iterable[Job], choice: Choice) -> list[Job]:
    """Those of the jobs whose method and seed were asked for."""
    return [
        job
        for job in jobs
        if not (choice.ours and job.rival)
        and _is_among(job.key.get(study.method), choice.methods)
        and _is_among(job.key.get("seed"), choice.seeds)
    ]


def _is_among(value: object, wanted: Sequence[object]) -> bool:
    return not wanted or str(value).lower() in [str(one).lower() for one in wanted]


def run(study: Study, choice: Choice) -> bool:
    """Run the chosen jobs and store their rows. Return whether there was any such job."""
    if study.rerun:
        study.rerun(choice)
        return True
    names = chosen_datasets(study, choice)
    if names:
        study.prepare()
    missing = [name for name in names if not study.at_hand(name)]
    for name in missing:
        print(f"Missing: {name}. Its stored rows stay as they are. To get it, {study.remedy}.")
    checksums = {name: study.checksum(name) for name in names if name not in missing}
    planned = [
        replace(job, settings={**job.settings, "data": checksum})
        for name, checksum in checksums.items()
        for job in study.plan(name)
    ]
    jobs = chosen_jobs(study, planned, choice)
    if not jobs:
        return bool(missing)

    journal = runner.JOURNALS / study.table
    rows = runner.run(jobs, journal, scheduler=choice.scheduler, workers=choice.workers)
    if rows.failure.notna().any():
        raise SystemExit("Some jobs failed, so nothing was stored. The others are in the journal.")

    # Replace all that the choice covers, so that rows which no job makes any longer go too.
    if len(jobs) == len(planned):
        by = ["dataset"]
    else:
        by = [column for column in jobs[0].key if column != "seed" or choice.seeds]
    data = {name: checksums[name] for name in rows.dataset.unique() if checksums[name]}
    runner.store(study.table, rows.round(DECIMALS), by, **study.record, data=data)
    print(f"Stored {len(rows):,} rows of {study.table}, from commit {results.commit()}.")
    return True


def run_benchmark(name: str) -> None:
    """Run a benchmark, and replace its table."""
    results.commit()  # noted now, since the checkout may move on during a long run
    frame = import_module(benchmarks()[name]).run()
    results.save(name, frame, **frame.attrs)
    print(frame.to_string(index=False))
