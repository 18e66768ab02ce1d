"""Whole fits of `MKLQuantifier`, and one solve beside the paper's own arrangement."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from mmdbook.bench._generated import comments
from mmdbook.bench._measure import in_fresh_process
from mmdbook.paper import protocol
from mmdlib import MKLQuantifier, datasets, learning
from mmdlib.learning.cutting_planes import CuttingPlanes
from mmdlib.learning.oracle import Oracle

SEED = 0
CASES = ("German", "Indian Pines (stand-in)", "generated text")
C, BETA = 10.0, 0.5
#: Each solver is timed to these shares above the optimum. The last is the library's tolerance.
GOALS = (1e-2, 1e-4)
CAP_SECONDS = 40


def run() -> pd.DataFrame:
    """One record for each whole fit, and for each solver on the first two cases."""
    records = []
    for case in CASES:
        found, peak = in_fresh_process(_whole_fit, case)
        records.append({"case": case, "task": "whole fit", **found, "peak_mb": round(peak)})
    records += [{"case": case, **record} for case in CASES[:2] for record in _solves(case)]
    frame = pd.DataFrame(records).round(6)
    frame.attrs = {"seeds": [SEED]}
    return frame


def labelled_rows(case: str) -> tuple[Any, np.ndarray]:
    """The shapes of the paper's German, Botswana (145 bands) and YouTube. Rows may repeat."""
    if case == "generated text":
        y = np.repeat([0, 1], 250)
        return comments(y, np.random.default_rng(SEED)), y
    name, n_y = ("german", 200) if case == "German" else ("indian_pines", 90)
    data, rng = datasets.load(name), np.random.default_rng(SEED)
    rows = np.concatenate(
        [rng.choice(own, n_y, len(own) < n_y) for own in protocol.members(name, data.y)]
    )
    return data.X[rows, :145], data.y[rows]


def _whole_fit(case: str) -> dict[str, Any]:
    X, y = labelled_rows(case)
    MKLQuantifier(SEED, C=C, beta=BETA, n_sets=10, drop_copies=False).fit(X, y)  # compiles
    start = time.perf_counter()
    model = MKLQuantifier(SEED, drop_copies=False).fit(X, y)
    shape = {"classes": len(model.classes_), "rows": X.shape[0], "columns": X.shape[1]}
    return {**shape, "seconds": time.perf_counter() - start, "gap": model.gap_}


def _solves(case: str) -> Iterator[dict[str, Any]]:
    """Time each arrangement from the same tables. ``gap`` is its excess over the optimum."""
    X, y = labelled_rows(case)
    learnt = learning.learn_kernel(scale(X), y, random_state=SEED, C=C, beta=BETA)
    optimum = learnt.history[-1, 1]
    for task, solver, one_cut in (("ours", "lp", False), ("paper", "subgradient", True)):
        start = time.perf_counter()
        planes = CuttingPlanes(Oracle(learnt.sets), learnt.separation, solver, one_cut)
        goals = list(GOALS)
        for rounds, state in enumerate(planes.rounds(C, BETA), 1):
            seconds, gap = time.perf_counter() - start, state.upper / optimum - 1
            while goals and (gap <= goals[0] or seconds > CAP_SECONDS):
                reached = {"seconds": seconds, "rounds": rounds, "gap": gap}
                yield {"task": task, "goal": goals.pop(0), **reached}
            if not goals:
                break
