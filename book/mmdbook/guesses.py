"""Audits of simulated guesses with no training set, beside Wilson's interval and ppi-python."""

import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from mmdbook import intervals, results
from mmdbook.audits import OURS, WILSON
from mmdbook.runner import Job, Row, Study
from mmdlib import AuditQuantifier
from mmdlib._arrays import Codes

ROWS, LABELS, AIM = 10_000, 150, 0.03
SEEDS, AUDITS = 10, 100  # for each case, and for each seed
SHARES = [(0.5, 0.5), (0.2, 0.8), (0.16, 0.24, 0.6), (0.25, 0.25, 0.25, 0.25)]
GUESSES = [("any", 0.7), ("any", 0.9), ("hedging", 0.8)]  # the kind of error, and the accuracy
#: Far more rows than any forecast asks for. A larger budget begins with the rows of a smaller.
LONGEST = 3000


def simulated(shares: tuple[float, ...], errors: str, accuracy: float) -> tuple[Codes, Codes]:
    """True and guessed classes. Errors go to any other class, or hedge towards the first."""
    rng, classes = np.random.default_rng(2025), len(shares)
    codes = rng.choice(classes, ROWS, p=shares)
    wrong, rate = (codes + rng.integers(1, classes, ROWS)) % classes, 1 - accuracy
    if errors == "hedging":
        wrong, rate = 0, rate / (1 - shares[0])
    return codes, np.where(rng.random(ROWS) < rate, wrong, codes)


def score(shares: tuple[float, ...], errors: str, accuracy: float, seed: int) -> list[Row]:
    """Each method's means over some audits of one case.

    `needed` is the size that `labels_needed` gave at the twentieth error, and `forecast` is how
    often an audit of that size came within 15% of the aim.
    """
    (codes, answers), classes = simulated(shares, errors, accuracy), len(shares)
    guesses, truth = np.eye(classes)[answers], np.bincount(codes) / ROWS
    model, U = AuditQuantifier("llm", classes=range(classes)), pd.DataFrame({"llm": answers})

    def labels(sample: Codes) -> np.ndarray:
        audit = np.full(ROWS, None)
        audit[sample] = codes[sample]
        return audit

    def forecast(order: Codes) -> Row:
        so_far = order[: np.flatnonzero((answers != codes)[order])[19] + 1]
        needed = model.labels_needed(U, AIM, audit=labels(so_far))
        larger = model.estimate(U, audit=labels(order[:needed]))
        half_width = np.max(larger.upper - larger.lower) / 2
        return {"needed": needed, "forecast": float(abs(half_width / AIM - 1) <= 0.15)}

    records, rng = [], np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):
        for repeat in range(AUDITS):
            order = model.choose_audit(U, budget=LONGEST, random_state=int(rng.integers(2**31)))
            spread, simple = order[:LABELS], rng.choice(ROWS, LABELS, replace=False)
            found = {
                OURS: model.estimate(U, audit=labels(spread)),
                "audit, simple random sample": model.estimate(U, audit=labels(simple)),
                WILSON: intervals.wilson(codes[simple], classes, ROWS),
                "ppi-python": intervals.prediction_powered(codes, guesses, simple),
                "ppi-python, spread sample": intervals.prediction_powered(codes, guesses, spread),
                "ppi-python, as shipped": intervals.prediction_powered_as_shipped(
                    codes, guesses, simple
                ),
            }
            scores = {method: intervals.scored(method, found[method], truth) for method in found}
            if repeat % 5 == 0:
                scores[OURS] |= forecast(order)
            records += scores.values()
    return intervals.means(records)


def plan(name: str) -> list[Job]:
    """One job for each case and seed."""
    return [
        Job(
            {
                "dataset": name,
                "shares": ", ".join(map(str, shares)),
                "errors": errors,
                "accuracy": accuracy,
                "seed": seed,
            },
            partial(score, shares, errors, accuracy, seed),
        )
        for shares, (errors, accuracy), seed in product(SHARES, GUESSES, range(SEEDS))
    ]


def table() -> pd.DataFrame:
    """The stored means over all the audits of each case."""
    by = ["shares", "errors", "accuracy", "method"]
    return results.means(results.load("guesses"), by, "audits")


STUDY = Study(
    "guesses",
    ["simulated"],
    plan,
    sample=[{"shares": "0.16, 0.24, 0.6", "errors": "hedging", "seed": 0}],
    record={"rows": ROWS, "labels": LABELS, "aim": AIM},
)
