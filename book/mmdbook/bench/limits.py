"""The smallest and the largest jobs, each in a new process, beside the cost of starting Python.

The floor is the time to import pandas and ``sklearn.ensemble``, which no run can avoid.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import mmdlib
from mmdbook.bench._generated import measurements
from mmdbook.bench._measure import in_fresh_process

SEED, REPEATS = 0, 3
FITS = [
    ("MMDQuantifier", 100, 20),
    ("MKLQuantifier", 50, 20),
    ("MMDQuantifier", 1000, 5),
    ("AutoQuantifier", 1000, 5),
]


def run() -> pd.DataFrame:
    """One record for each job, with its time in seconds and in floors."""
    records = [{"job": job, "seconds": seconds} for job, seconds in _commands().items()]
    for estimator, classes, each in FITS:
        seconds, peak = in_fresh_process(_fit, estimator, classes, each)
        job = f"{estimator}, {classes:,} classes of {each} rows"
        records.append({"job": job, "seconds": seconds, "peak_mb": round(peak)})
    frame = pd.DataFrame(records)
    frame = frame.assign(floors=frame.seconds / frame.seconds[0]).round(2)
    frame.attrs = {"seeds": [SEED]}
    return frame


def _commands() -> dict[str, float]:
    """The best of several turns, on 400 labelled and 2,000 unlabelled rows."""
    rng = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in [("labelled", 400), ("unlabelled", 2000)]:
            y = np.arange(rows) % 2
            table = pd.DataFrame(measurements(y, rng).round(4)).add_prefix("x")
            table.assign(label=y).to_csv(Path(folder, f"{name}.csv"), index=False)

        def timed(arguments: list[str], cache: str) -> float:
            variables = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, cache))}
            start = time.perf_counter()
            command = [sys.executable, *arguments]
            subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
            return time.perf_counter() - start

        floor = ["-c", "import pandas, sklearn.ensemble"]
        estimate = ["-m", "mmdlib", "estimate", "labelled.csv", "unlabelled.csv", "--label=label"]
        jobs = {"the floor": floor, "the first command": estimate, "a later command": estimate}
        turns = [[timed(job, str(turn)) for job in jobs.values()] for turn in range(REPEATS)]
    return dict(zip(jobs, np.min(turns, axis=0), strict=True))


def _fit(estimator: str, classes: int, each: int) -> float:
    """Time the fit. The estimate that follows counts towards the peak of memory only."""
    rng = np.random.default_rng(SEED)
    y = np.repeat(np.arange(classes), each)
    X, U = 2 * rng.normal(size=(classes, 10))[y] + rng.normal(size=(2, len(y), 10))
    model = getattr(mmdlib, estimator)(random_state=SEED)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[: 3 * each], y[: 3 * each])  # loads the compiled code
        start = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - start
        model.estimate(U)
    return seconds
