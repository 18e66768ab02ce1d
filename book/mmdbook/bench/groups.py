"""`estimate_groups` on the same 20,000 generated rows, in few groups and in many.

Times are processor seconds on one thread.
"""

import time
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mmdbook.bench._generated import measurements
from mmdlib import AutoQuantifier

SEED, LABELS, ROWS, REPEATS = 0, 600, 20_000, 2
GROUPS = (20, 200, 2000)


def run() -> pd.DataFrame:
    """One record for each number of groups, with the best of a few timings."""
    rng = np.random.default_rng(SEED)
    y, codes = (rng.choice(3, size, p=[0.5, 0.3, 0.2]) for size in (LABELS, ROWS))
    model = AutoQuantifier(SEED).fit(measurements(y, rng), y)
    U = measurements(codes, rng)

    def seconds(groups: int) -> float:
        start = time.process_time()
        model.estimate_groups(U, by=np.arange(ROWS) % groups)
        return time.process_time() - start

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        best = [min(seconds(groups) for _ in range(REPEATS)) for groups in GROUPS]
    frame = pd.DataFrame({"groups": GROUPS, "rows": ROWS, "seconds": np.round(best, 3)})
    frame.attrs = {"seeds": [SEED]}
    return frame
