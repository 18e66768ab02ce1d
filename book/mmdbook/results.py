"""The stored tables of long runs: ``NAME.csv``, and in ``NAME.json`` how it was made.

The record counts the rows that each commit made. If there are several commits, the table has one
more column, which names each row's.
"""

import json
import os
import platform
import subprocess
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

FOLDER = Path(__file__).with_name("stored")
UNKNOWN = "unknown"  # the commit, where there is no Git
IN_CHECKOUT = (Path(__file__).parents[1] / "pyproject.toml").is_file()

_PACKAGES = ("mmdlib", "numpy", "scipy", "pandas", "scikit-learn", "numba", "highspy")
_RIVALS = ("quapy", "ppi-python")


def exists(name: str) -> bool:
    """Whether a table of this name is stored."""
    return (FOLDER / f"{name}.csv").is_file()


def load(name: str, with_commits: bool = False) -> pd.DataFrame:
    """The stored table, with every float exactly as it was saved, and perhaps each row's commit."""
    path = _stored(f"{name}.csv")
    with warnings.catch_warnings():
        # Older versions of pandas need the argument to be exact, and newer ones deprecate it.
        warnings.filterwarnings("ignore", "The 'float_precision' argument")
        table = pd.read_csv(
            path,
            float_precision="round_trip",
            keep_default_na=False,
            na_values=[""],
            dtype={"commit": str},
        )
    if not with_commits:
        return table.drop(columns="commit", errors="ignore")
    if "commit" not in table:
        [table["commit"]] = record(name).get("commits", [UNKNOWN])
    return table


def means(rows: pd.DataFrame, by: Sequence[str], count: str) -> pd.DataFrame:
    """Merge rows of means that differ only in their seed. Each counts by its column `count`."""
    measures = rows.drop(columns=[*by, count, "seed", "failure"], errors="ignore")
    measures, groups = measures.select_dtypes("number"), [rows[column] for column in by]

    def total(values: pd.DataFrame) -> pd.DataFrame:
        return values.mul(rows[count], axis=0).groupby(groups, sort=False).sum(min_count=1)

    merged = total(measures) / total(measures.notna())
    merged[count] = rows[count].groupby(groups, sort=False).sum()
    return merged.reset_index()


def record(name: str) -> dict[str, Any]:
    """What was passed to :func:`save`, with ``commits``, ``versions`` and ``hardware``."""
    return json.loads(_stored(f"{name}.json").read_text(encoding="utf-8"))


def save(name: str, frame: pd.DataFrame, **record: Any) -> None:
    """Store a tidy table without its index. A reader never sees half a file.

    Pass ``seeds`` and ``data``, a dictionary from each data set's name to its checksum.
    Commits, versions and hardware are added, and absolute paths are cut down to their last part.
    Rows are taken to come from this commit, unless a column ``commit`` names theirs.
    """
    if not IN_CHECKOUT:
        raise RuntimeError("An installed copy cannot store results: run this in a checkout.")
    if "commit" not in frame:
        frame = frame.assign(commit=commit())
    record["commits"] = frame.commit.value_counts().to_dict()
    if len(record["commits"]) == 1:
        frame = frame.drop(columns="commit")
    record["versions"] = versions() | record.pop("versions", {})
    described = _portable({**record, "hardware": _hardware()})
    FOLDER.mkdir(parents=True, exist_ok=True)
    _replace(FOLDER / f"{name}.csv", frame.to_csv(index=False, lineterminator="\n"))
    _replace(FOLDER / f"{name}.json", json.dumps(described, indent=1, default=str) + "\n")


@cache
def commit() -> str:
    """The commit at the first call, and "+changes" if the library or the book's code has any."""

    def git(*arguments: str) -> str:
        root = Path(__file__).parents[2]
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
        return done.stdout.decode().strip()

    code = "mmdlib", "book/mmdbook", "book/4-experiments", ":!book/mmdbook/stored"
    try:
        changes = "+changes" if git("status", "--porcelain", "--", *code) else ""
        return git("rev-parse", "--short=7", "HEAD") + changes
    except (OSError, subprocess.CalledProcessError):
        return UNKNOWN


def _stored(filename: str) -> Path:
    path = FOLDER / filename
    if not path.is_file():
        raise FileNotFoundError(
            f"No {filename} is stored: `python -m mmdbook list` names the studies to run."
        )
    return path


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _portable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(_portable(key)): _portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_portable(item) for item in value]
    if isinstance(value, str | Path) and os.path.isabs(value):
        return Path(value).name
    return value


def versions() -> dict[str, str]:
    """The versions of Python, and of the installed packages that the numbers depend on."""
    found = {"python": platform.python_version()}
    for package in _PACKAGES + _RIVALS:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def _hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.split(":")[1].strip() for line in lines if "model name" in line)
    system = f"{platform.system()} {platform.machine()}"
    return {"processor": processor, "cores": joblib.cpu_count(), "system": system}
