"""Runs in a chapter's kernel before its first cell, to learn which data it reads and lacks."""

import sys
from functools import wraps
from pathlib import Path
from typing import Any

import mmdbook

PACKAGE = Path(mmdbook.__file__).parent
TABLES = (".csv", ".gz", ".json", ".parquet")


def append(log: str, line: str) -> None:
    with open(log, "a", encoding="utf-8") as file:
        print(line, file=file)


def log_tables(log: str) -> None:
    """From now on, log the path of each of mmdbook's tables that is opened."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open":
            return
        path = Path(str(arguments[0]))
        if path.suffix in TABLES and path.is_relative_to(PACKAGE) and path.is_file():
            append(log, path.relative_to(PACKAGE).as_posix())

    sys.addaudithook(note)


def log_lacking(log: str) -> None:
    """From now on, log the title of each data set that is asked for and is not at hand."""
    from mmdlib import datasets

    available = datasets.available

    @wraps(available)
    def noting(name: str) -> bool:
        if not (is_found := available(name)):
            append(log, datasets.catalogue().title[name])
        return is_found

    datasets.available = noting
