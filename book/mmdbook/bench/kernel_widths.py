"""`learn_widths` beside `learn_kernel`, and its memory with 50,000 labelled rows."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale

from mmdbook.bench._measure import in_fresh_process
from mmdbook.bench.kernel_learning import CASES, SEED, labelled_rows
from mmdlib import learning

#: Rows, columns and classes. At 1,600 rows `learn_widths` begins to subsample, so it is there
#: that its lead is least. On the largest, `learn_kernel` would take minutes, and is not run.
GENERATED = {"generated": (1600, 10, 2), "generated, large": (50_000, 100, 10)}


def run() -> pd.DataFrame:
    """One record for each case: each function's processor seconds, and `learn_widths`' memory."""
    records = []
    for case in (*CASES, *GENERATED):
        seconds, peak = in_fresh_process(_seconds, learning.learn_widths, case)
        X, y = _rows(case)
        shape = {"classes": len(np.unique(y)), "rows": X.shape[0], "columns": X.shape[1]}
        rival = _seconds(learning.learn_kernel, case) if len(y) < 10_000 else np.nan
        measured = {"learn_widths": seconds, "learn_kernel": rival, "peak_mb": round(peak)}
        records.append({"case": case, **shape, **measured})
    frame = pd.DataFrame(records).round(4)
    frame.attrs = {"seeds": [SEED]}
    return frame


def _rows(case: str) -> tuple[Any, np.ndarray]:
    if case in GENERATED:
        n, d, classes = GENERATED[case]
        return make_classification(n, d, n_informative=6, n_classes=classes, random_state=SEED)
    X, y = labelled_rows(case)
    return X if sparse.issparse(X) else scale(X), y


def _seconds(learn: Callable[..., Any], case: str) -> float:
    X, y = _rows(case)
    learn(np.arange(24.0).reshape(12, 2), [0] * 6 + [1] * 6, random_state=SEED)  # compiles
    start = time.process_time()
    learn(X, y, random_state=SEED)
    return time.process_time() - start
