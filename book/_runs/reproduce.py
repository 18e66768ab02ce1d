"""Rerun the paper's experiments: execute the four chapters, and let them write the store.

Finished fits are kept in ``_build/journals/paper``, so an interrupted run resumes.
"""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from mmdbook import results
from mmdbook.paper.protocol import DATASETS

BOOK = Path(__file__).resolve().parents[1]
CHAPTERS = ("varying-ratio", "kernel-selection", "protocol", "varying-size")


def select(text: str, known: Sequence[str], what: str) -> list[str]:
    """The names in a comma-separated list, in any case; all of ``known`` if it is empty."""
    names = {name.lower(): name for name in known}
    wanted = [name.strip().lower() for name in text.split(",") if name.strip()]
    if unknown := [name for name in wanted if name not in names]:
        raise SystemExit(f"Unknown {what} {unknown[0]!r}. Choose from: {', '.join(known)}.")
    return [name for lower, name in names.items() if lower in wanted or not wanted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", default="", help="names, with commas; the default is all")
    parser.add_argument("--methods", default="", help="names, with commas; the default is all")
    parser.add_argument("--scheduler", default="", help="the address of a Dask scheduler")
    parser.add_argument("--workers", type=int, default=-1, help="the default is one to a core")
    given = parser.parse_args()

    # A method that is new to the chapters is not stored, and so is fitted in any case.
    methods = sorted(set(results.load("paper_fits").method))
    rerun = {
        "datasets": select(given.datasets, DATASETS, "data set"),
        "methods": select(given.methods, methods, "method"),
        "scheduler": given.scheduler,
        "workers": given.workers,
    }
    for chapter in CHAPTERS:
        print(f"Running {chapter}.py", flush=True)
        notebook = BOOK.parent / "_build" / "reproduce" / f"{chapter}.ipynb"
        source = BOOK / "4-experiments" / f"{chapter}.py"
        command = [BOOK / "_ext" / "execute.py", source, notebook, f"{rerun=}"]
        if status := subprocess.run([sys.executable, *command]).returncode:
            raise SystemExit(status)

    fits = results.load("paper_fits")
    failed = fits[fits.failure.notna()]
    print(f"The store holds {len(fits):,} fits, of which {len(failed)} failed.")
    if len(failed):
        print(failed.drop(columns=["recipe", "seconds", "warning"]).to_string(index=False))


if __name__ == "__main__":
    main()
