"""`predict` on sets of 100 and 500 rows, beside QuaPy's EMQ over a forest.

The tables keep their repeated rows. Times are processor seconds on one thread.
"""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from quapy.method.aggregative import EMQ
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from mmdbook.comparison import sources
from mmdlib import AutoQuantifier

SEED, SETS, MOST_LABELS = 0, 10, 1000
SIZES = (100, 500)
TABLES = ("diabetes", "mammographic", "kc1", "contraceptive", "landsat", "digits", "splice")
FORMS = {"array": np.asarray, "DataFrame": lambda rows: pd.DataFrame(rows).add_prefix("x")}


def run() -> pd.DataFrame:
    """One record for each table, form and size of set."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        frame = pd.DataFrame(record for name in TABLES for record in compare(name))
    frame.attrs = {"seeds": [SEED]}
    return frame.round(5)


def compare(name: str) -> Iterator[dict[str, Any]]:
    """Label half of the table, up to a limit, and draw the sets from the rest."""
    X, y = sources.read(name)
    X, y, rng = np.asarray(X, float), pd.factorize(y)[0], np.random.default_rng(SEED)
    labelled, rest = np.split(rng.permutation(len(y)), [min(len(y) // 2, MOST_LABELS)])
    for form, convert in FORMS.items():
        ours = AutoQuantifier(SEED).fit(convert(X[labelled]), y[labelled])
        emq = EMQ(RandomForestClassifier(random_state=SEED)).fit(convert(X[labelled]), y[labelled])
        for rows in SIZES:
            sets = [convert(X[rng.choice(rest, rows)]) for _ in range(SETS)]
            case = {"table": name, "labels": len(labelled), "form": form, "rows": rows}
            yield case | {"seconds": _mean_time(ours, sets), "emq_seconds": _mean_time(emq, sets)}


def _mean_time(model: Any, sets: list[Any]) -> float:
    model.predict(sets[0])  # builds whatever is built on first use
    start = time.process_time()
    for rows in sets:
        model.predict(rows)
    return (time.process_time() - start) / len(sets)
