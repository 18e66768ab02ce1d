"""Time and peak memory of `estimate`, intervals and fit test included, on millions of rows.

All rows are generated. Each run has a process of its own, whose whole memory is counted.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from tqdm import tqdm

import mmdlib
from mmdbook.bench._generated import comments, measurements, stream
from mmdbook.bench._measure import clocks, in_fresh_process
from mmdlib.__main__ import main
from mmdlib._arrays import Array, Rows

SEED = 0
SIZES = (100_000, 1_000_000, 10_000_000)
FILE_ROWS = 2_000_000
PAPER_ROWS = 6_431_471

#: How rows are made, the labelled rows per class, and the shares among the unlabelled rows.
DATA = {
    "dense": (measurements, 200, np.array([0.6, 0.3, 0.1])),
    "sparse": (comments, 250, np.array([0.8, 0.2])),
}
#: The case, the estimator and the number of unlabelled rows.
RUNS = [
    *(("dense", name, rows) for name in ("MMDQuantifier", "AutoQuantifier") for rows in SIZES),
    ("command", "AutoQuantifier", FILE_ROWS),
    *(("sparse", name, PAPER_ROWS) for name in ("MMDQuantifier", "AutoQuantifier")),
]


def run() -> pd.DataFrame:
    """One record for each of the runs."""
    frame = pd.DataFrame(measure(*settings) for settings in tqdm(RUNS, disable=None))
    frame.attrs = {"seeds": [SEED]}
    return frame


def measure(case: str, method: str, rows: int) -> dict[str, Any]:
    """Do one run in a new process."""
    if case == "command":
        with tempfile.TemporaryDirectory() as folder:
            _write_files(Path(folder), rows)
            found, peak = in_fresh_process(_command, Path(folder), rows)
    else:
        found, peak = in_fresh_process(streamed, case, method, rows)
    return {"case": case, "method": method, "rows": rows, **found, "peak_mb": round(peak)}


def _draw(data: str, rows: int) -> tuple[Rows, np.ndarray, Iterator[Rows]]:
    make, per_class, shares = DATA[data]
    rng = np.random.default_rng(SEED)
    y = np.repeat(np.arange(len(shares)), per_class)
    return make(y, rng), y, stream(make, shares, rows, rng)


def streamed(data: str, method: str, rows: int) -> dict[str, Any]:
    """Estimate from an iterator. Neither fitting nor making the rows is timed."""
    X, y, chunks = _draw(data, rows)
    model = getattr(mmdlib, method)(random_state=SEED).fit(X, y)
    model.estimate(X[np.arange(10_000) % len(y)])  # compiles, and builds the fit test
    making = []

    def untimed() -> Iterator[Rows]:
        paused = clocks()
        for chunk in chunks:
            making.append(clocks() - paused)
            yield chunk
            paused = clocks()

    start = clocks()
    found = model.estimate(untimed())
    return _record(data, found.to_frame(), rows, clocks() - start - sum(making))


def _write_files(folder: Path, rows: int) -> None:
    X, y, chunks = _draw("dense", rows)
    names = [f"x{j}" for j in range(X.shape[1])]
    pd.DataFrame(X.round(6), columns=names).assign(y=y).to_csv(folder / "X.csv", index=False)
    schema = pa.schema(dict.fromkeys(names, pa.float64()))
    with pyarrow.csv.CSVWriter(folder / "U.csv", schema) as writer:
        for chunk in chunks:
            writer.write(pa.table(list(chunk.T.round(6)), names))


def _command(folder: Path, rows: int) -> dict[str, Any]:
    """The whole command is timed: reading both files, fitting, and writing the result."""
    X, U, output = (str(folder / name) for name in ("X.csv", "U.csv", "shares.csv"))
    start = clocks()
    if main(["estimate", X, U, "--label", "y", "--seed", str(SEED), "--output", output]):
        raise RuntimeError("The command failed.")
    return _record("dense", pd.read_csv(output), rows, clocks() - start)


def _record(data: str, found: pd.DataFrame, rows: int, spent: Array) -> dict[str, Any]:
    np.testing.assert_equal(found["rows"].to_numpy(), rows)
    return {
        "seconds": round(spent[0], 3),
        "cpu_seconds": round(spent[1], 3),
        "error": (found.ratio - DATA[data][2]).abs().mean(),
        "width": (found.upper - found.lower).mean(),
        "fit_pvalue": found.fit_pvalue[0],
    }
