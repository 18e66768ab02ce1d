"""`predict` beside QuaPy's, with default settings and the same rows in memory.

A million rows is the largest power of ten that the slow rivals manage: at ten million, the
energy-distance method would hold a matrix of 16 GB, and KDEyML would take minutes.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from quapy.method.aggregative import EMQ, PACC, KDEyML
from quapy.method.non_aggregative import EDx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

import mmdlib
from mmdbook.bench._generated import measurements
from mmdbook.bench._measure import clocks
from mmdlib._arrays import Array, Codes

SEED = 0
SIZES = (1_000, 10_000, 100_000, 1_000_000)
LABELLED = 600


def run() -> pd.DataFrame:
    """Time every method at every size, on generated rows and on resampled real ones."""
    frame = pd.DataFrame(record for data in ("generated", "Landsat") for record in compare(data))
    frame.attrs = {"seeds": [SEED], "data": {"landsat": mmdlib.datasets.load("landsat").checksum}}
    return frame


def compare(data: str, sizes: tuple[int, ...] = SIZES) -> Iterator[dict[str, Any]]:
    """Yield the best of up to five timings for each method and size."""
    X, y, U, codes = _draw(data, max(sizes))
    for name, method in tqdm(_methods().items(), data, disable=None):
        with warnings.catch_warnings(action="ignore"):
            method.fit(X, y)
            method.predict(U[:10_000])  # enough rows to compile the loops
            for rows in sizes:
                times: list[Array] = []
                while len(times) < 5 and sum(wall for wall, _ in times) < 1:
                    start = clocks()
                    ratios = method.predict(U[:rows])
                    times.append(clocks() - start)
                seconds, cpu_seconds = np.min(times, axis=0).round(5)
                yield {
                    "data": data,
                    "columns": X.shape[1],
                    "classes": len(ratios),
                    "method": name,
                    "rows": rows,
                    "seconds": seconds,
                    "cpu_seconds": cpu_seconds,
                    "error": np.abs(ratios - np.bincount(codes[:rows]) / rows).mean(),
                }


def _methods() -> dict[str, Any]:
    return {
        "AutoQuantifier": mmdlib.AutoQuantifier(random_state=SEED),
        "MMDQuantifier": mmdlib.MMDQuantifier(random_state=SEED),
        "KDEyML": KDEyML(RandomForestClassifier(random_state=SEED), random_state=SEED),
        "EDx": EDx(),
        "EDx (Euclidean)": EDx("euclidean"),
        "EMQ": EMQ(LogisticRegression(max_iter=1000)),
        "EMQ (forest)": EMQ(RandomForestClassifier(random_state=SEED)),
        "PACC": PACC(LogisticRegression(max_iter=1000)),
    }


def _draw(data: str, rows: int) -> tuple[Array, Codes, Array, Codes]:
    """Labelled rows, and unlabelled rows whose shares are as 1 : 2 : 3 and so on.

    The classes have unequal numbers of labels, since `AutoQuantifier` then has more to do: its
    estimate depends on the fit test.
    """
    rng = np.random.default_rng(SEED)
    classes = 3 if data == "generated" else 6
    sizes = np.linspace(1.25, 0.75, classes) * LABELLED / classes
    y = np.repeat(np.arange(classes), sizes.round().astype(int))
    weights = np.arange(1, classes + 1)
    codes = rng.choice(classes, rows, p=weights / weights.sum())
    if data == "generated":
        return measurements(y, rng), y, measurements(codes, rng), codes

    landsat = mmdlib.datasets.load("landsat")
    X, U = np.empty((len(y), 36)), np.empty((rows, 36))
    for code, label in enumerate(np.unique(landsat.y)):
        members = rng.permutation(landsat.X[landsat.y == label])
        X[y == code], others = np.split(members, [np.sum(y == code)])
        U[codes == code] = rng.choice(others, np.sum(codes == code))
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), y, scaler.transform(U, copy=False), codes
