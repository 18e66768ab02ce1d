"""Audits of real sources and of their total, beside Wilson's interval and ppi-python.

The families "each" and "total" give `AuditQuantifier` and its rivals the same classifier's guesses.
The family "Auto" audits with `AutoQuantifier`. That scores every row again for each audit, so it
gets fewer of them.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from mmdbook import intervals, results
from mmdbook.intervals import Shares, scored
from mmdbook.runner import Job, Row, Study
from mmdbook.sources import protocol
from mmdbook.sources.guessed import Guessed
from mmdlib import AutoQuantifier
from mmdlib._arrays import Array, Codes

LABELS, SOURCES, REPEATS, AUTO_REPEATS = 50, 50, 20, 4
BUDGET, TOTALS = 300, 1000
OURS, WILSON = "audit", "labels alone (Wilson)"


def audits_of_each(draw: protocol.Draw, rng: np.random.Generator) -> Iterator[Row]:
    """Yield a record of each method, for each of several audits of each source."""
    data = Guessed.of(draw)

    def ours(sample: Codes, U: pd.DataFrame = data.U) -> list[Shares]:
        found = data.model.estimate_groups(U, data.groups, audit=data.labels(sample))
        return intervals.of_groups(found)

    def rival(interval: Any, sample: Codes) -> list[Shares]:
        return [interval(*group) for group in data.by_group(sample)]

    def wilson(codes: Codes, guesses: Array, sample: Codes) -> Shares:
        return intervals.wilson(codes[sample], data.classes, len(codes))

    for _ in range(REPEATS):
        spread = data.model.choose_audit(data.U, LABELS, data.groups, random_state=_seed(rng))
        simple = data.simple_sample([LABELS] * len(data.members), rng)
        shuffled = data.regrouped([rng.permutation(rows) for rows in data.members])
        answers = {
            OURS: ours(spread),
            "audit, simple random sample": ours(simple),
            "audit, useless model": ours(simple, shuffled.U),
            WILSON: rival(wilson, simple),
            "ppi-python": rival(intervals.prediction_powered, simple),
            "ppi-python, spread sample": rival(intervals.prediction_powered, spread),
            "ppi-python, as shipped": rival(intervals.prediction_powered_as_shipped, simple),
        }
        for method, found in answers.items():
            yield from map(partial(scored, method), found, data.truth)


def audits_with_auto(draw: protocol.Draw, rng: np.random.Generator) -> Iterator[Row]:
    """Yield a record of the default estimator on each source, alone and with each audit."""
    model = AutoQuantifier(draw.seed).fit(draw.X, draw.y)
    for source in draw.sources:
        for _ in range(AUTO_REPEATS):
            rows = model.choose_audit(source.X, LABELS, random_state=_seed(rng))
            audit = np.full(len(source.y), None)
            audit[rows] = source.y[rows]
            found = model.estimate(source.X, audit=audit)
            yield scored("audit, AutoQuantifier", found, source.truth)
        yield scored("model alone", found.unaudited, source.truth)


def audits_of_total(draw: protocol.Draw, repeats: int, rng: np.random.Generator) -> Iterator[Row]:
    """Yield a record of each audit of all the new sources together, under each design."""
    data = Guessed.of(draw)
    codes, sizes = data.codes, np.bincount(data.groups)
    # These data have no weights. Make up skewed ones, which are heavier in the rarest class.
    weights = rng.lognormal(size=len(codes)) * (1 + 2 * (codes == np.bincount(codes).argmin()))

    def chosen(**design: Any) -> np.ndarray:
        rows = data.model.choose_audit(data.U, by=data.groups, random_state=_seed(rng), **design)
        return data.labels(rows)

    def record(design: str, audit: np.ndarray, weights: Any = None, chances: Any = None) -> Row:
        found = data.model.estimate(data.U, audit=audit, weights=weights, chances=chances)
        totals = np.bincount(codes, weights, data.classes)
        return scored(design, found, totals / totals.sum())

    for _ in range(repeats):
        even, by_source = chosen(budget=BUDGET), chosen(n=BUDGET // len(sizes))
        by_weight = chosen(budget=BUDGET, weights=weights)
        yield record("total: a budget", even)
        yield record("total: by source, with chances", by_source, chances=1 / sizes[data.groups])
        yield record("total: by source, chances ignored", by_source)
        yield record("weighted total: a budget", even, weights)
        yield record("weighted total: by weight, with chances", by_weight, weights, weights)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def score(name: str, seed: int, family: str, totals: int) -> list[Row]:
    """Each method's means on one draw. Its total is audited `totals` times."""
    draw, rng = protocol.draw(name, seed), np.random.default_rng(seed)
    large = replace(draw, sources=[source for source in draw.sources if len(source.y) > LABELS])
    with warnings.catch_warnings(action="ignore"):
        if family == "total":
            records = audits_of_total(draw, totals, rng)
        elif family == "each":
            records = audits_of_each(large, rng)
        else:
            records = audits_with_auto(large, rng)
        return intervals.means(list(records))


def plan(name: str) -> list[Job]:
    """The jobs of one data set."""
    seeds = [draw.seed for draw in protocol.draws(name, SOURCES + 5)]  # a few have too few rows
    totals = ceil(TOTALS / len(seeds))
    return [
        Job(
            {"dataset": name, "seed": seed, "family": family},
            partial(score, name, seed, family, totals),
        )
        for family in ("Auto", "each", "total")
        for seed in seeds
    ]


def table() -> pd.DataFrame:
    """The stored means over all the draws of each data set."""
    return results.means(results.load("audits"), ["dataset", "method"], "audits")


STUDY = Study(
    "audits",
    protocol.NAMES,
    plan,
    sample=[{"dataset": "rodents", "seed": 0}],
    checksum=protocol.checksum,
    method="family",
    record={"labels": LABELS, "budget": BUDGET},
)
