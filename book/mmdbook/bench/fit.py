"""Time and peak memory of fitting `AutoQuantifier` on many labelled rows, which are generated."""

import time

import numpy as np
import pandas as pd

from mmdbook.bench._generated import measurements
from mmdbook.bench._measure import in_fresh_process
from mmdlib import AutoQuantifier

SEED = 0
SIZES = (1_000, 5_000, 50_000)


def run() -> pd.DataFrame:
    """One record for each size, from a process of its own."""
    found = {rows: in_fresh_process(_fit, rows) for rows in SIZES}
    frame = pd.DataFrame(
        {"rows": rows, "seconds": round(seconds, 2), "peak_mb": round(peak)}
        for rows, (seconds, peak) in found.items()
    )
    frame.attrs = {"seeds": [SEED]}
    return frame


def _fit(rows: int) -> float:
    y = np.arange(rows) % 3
    X = measurements(y, np.random.default_rng(SEED))
    AutoQuantifier(SEED).fit(X[:60], y[:60])  # loads the compiled code
    start = time.perf_counter()
    AutoQuantifier(SEED).fit(X, y)
    return time.perf_counter() - start
