"""One budget of labels for many groups: pooling them, and naming those that differ.

The model's priors were settled on the seeds from 1,000 up, which are never reported.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from mmdbook import intervals
from mmdbook.intervals import Shares
from mmdbook.pooling import command, tables
from mmdbook.pooling.rivals import fay_herriot
from mmdbook.runner import Job, Row, Study
from mmdbook.sources import protocol
from mmdbook.sources.guessed import Guessed
from mmdlib._arrays import Array, Codes

BUDGET, DRAWS, AUDITS = 300, 5, 4
SET_SIZE, LABELS_EACH, GAP = 500, 30, 0.3
FEWEST_ROWS = 5


def estimating(draw: protocol.Draw, rng: np.random.Generator) -> Iterator[Row]:
    """Yield each method's record in each audit: of the real groups, and of two rearrangements."""
    real = Guessed.of(draw)
    far = real.regrouped([_at_random_shares(real, rows, rng) for rows in real.members])
    for _ in range(AUDITS):
        odd = int(rng.integers(len(real.members)))
        tasks = {"real": real, "random shares": far, "changed": _changed(real, odd, rng)}
        for task, data in tasks.items():
            judged = [odd] if task == "changed" else slice(None)
            truth = data.truth[judged]
            answers, flags = _answers(data, rng)
            for method, groups in answers.items():
                found = Shares(*np.stack(groups, axis=1)[:, judged])
                covered = intervals.covers(found, truth)
                record = {
                    "task": task,
                    "method": method,
                    "error": np.abs(found.ratios - truth).mean(),
                    "width": np.mean(found.upper - found.lower),
                    "coverage": covered.mean(),
                }
                if task == "changed":
                    record["coverage_of_moved"] = covered[truth != real.truth[odd]].mean()
                if method == "pooled":
                    record["flagged"] = flags[judged].mean()
                yield record


def _answers(data: Guessed, rng: np.random.Generator) -> tuple[dict[str, list[Shares]], np.ndarray]:
    """Each method's shares in each group, and whether pooling calls each group doubtful.

    The budget is spent in two ways. `choose_audit` gives every row the same chance, and spreads
    the labels over the guesses. Wilson's interval gets simple random samples of equal size.
    """
    seed = int(rng.integers(2**31))
    spread = data.model.choose_audit(data.U, by=data.groups, budget=BUDGET, random_state=seed)
    sizes = [len(part) for part in np.array_split(np.arange(BUDGET), len(data.members))]
    simple = data.simple_sample(sizes, rng)

    def ours(sample: Codes, pool: bool) -> pd.DataFrame:
        return data.model.estimate_groups(data.U, data.groups, audit=data.labels(sample), pool=pool)

    pooled, sampled = ours(spread, pool=True), data.by_group(simple)
    answers = {
        "Wilson": [
            intervals.wilson(codes[sample], data.classes, len(codes))
            for codes, _, sample in sampled
        ],
        "audit": intervals.of_groups(ours(spread, pool=False)),
        "pooled": intervals.of_groups(pooled),
        "Fay-Herriot": _fay_herriot(data, spread),
        "audit, Wilson's labels": intervals.of_groups(ours(simple, pool=False)),
        "pooled, Wilson's labels": intervals.of_groups(ours(simple, pool=True)),
        "ppi-python": [intervals.prediction_powered(*group) for group in sampled],
    }
    return answers, pooled.groupby("group").doubtful.any().to_numpy()


def _fay_herriot(data: Guessed, chosen: Codes) -> list[Shares]:
    groups, classes = data.by_group(chosen), data.classes
    hits = np.array([np.bincount(codes[sample], minlength=classes) for codes, _, sample in groups])
    means = np.array([guesses.mean(axis=0) for _, guesses, _ in groups])
    labels, rows = hits.sum(axis=1), np.bincount(data.groups)
    lines = [fay_herriot(hits[:, k], labels, rows, means[:, k]) for k in range(classes)]
    return [Shares(*group) for group in np.transpose(lines)]


def _at_random_shares(data: Guessed, rows: Codes, rng: np.random.Generator) -> Codes:
    """Up to 500 of these rows, at uniformly random shares of the classes that have five."""
    present = np.bincount(data.codes[rows]) >= FEWEST_ROWS
    shares = present * rng.exponential(size=len(present))
    return _resampled(data.codes, rows, shares / shares.sum(), rng)


def _resampled(codes: Codes, rows: Codes, shares: Array, rng: np.random.Generator) -> Codes:
    """Up to 500 of these rows at these shares. A class of which they have few comes from all."""
    counts, parts = rng.multinomial(min(len(rows), SET_SIZE), shares), []
    for k in np.flatnonzero(counts):
        own = rows[codes[rows] == k]
        own = own if len(own) >= FEWEST_ROWS else np.flatnonzero(codes == k)
        parts.append(rng.choice(own, counts[k], replace=counts[k] > len(own)))
    return np.concatenate(parts)


def _changed(data: Guessed, group: int, rng: np.random.Generator) -> Guessed:
    """A quarter of a group's rows go from its commonest class to one other, and look the same."""
    codes, rows, commonest = data.codes.copy(), data.members[group], data.truth[group].argmax()
    moved = rng.permutation(rows[codes[rows] == commonest])[: len(rows) // 4]
    codes[moved] = (commonest + rng.integers(1, data.classes)) % data.classes
    return replace(data, codes=codes)


def comparing(draw: protocol.Draw, rng: np.random.Generator) -> Iterator[Row]:
    """Yield whether an audit names any of some equal groups, or one that has moved."""
    real = Guessed.of(draw)
    equal = _at_equal_shares(real.codes, real.members, rng)
    with TemporaryDirectory() as folder:
        for _ in range(AUDITS):
            odd, apart = _with_one_moved(real.codes, real.members, equal, rng)
            designs = [
                ("equal, budget", equal, f"--budget={BUDGET}"),
                ("equal, 30 each", equal, f"--rows={LABELS_EACH}"),
                ("apart, 30 each", apart, f"--rows={LABELS_EACH}"),
            ]
            for task, members, size in designs:
                data, seed = real.regrouped(members), int(rng.integers(2**31))
                for method, named in command.named_after_audit(
                    data, size, seed, Path(folder)
                ).items():
                    found = odd in named if members is apart else bool(named)
                    yield {"task": task, "method": method, "named": found}


def comparing_without_audit(draw: protocol.Draw, rng: np.random.Generator) -> Iterator[Row]:
    """Yield the same of the default estimator alone. Each run has to fit it, so there are few."""
    X, y, groups = protocol.joined(draw.sources)
    codes = np.searchsorted(np.unique(draw.y), y)
    sources = [np.flatnonzero(groups == group) for group in range(len(draw.sources))]
    equal = _at_equal_shares(codes, sources, rng)
    odd, apart = _with_one_moved(codes, sources, equal, rng)
    for task, members in {"equal, 30 each": equal, "apart, 30 each": apart}.items():
        U = protocol.take(X, np.concatenate(members))
        by = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
        with TemporaryDirectory() as folder:
            named = command.named_without_audit(draw.X, draw.y, U, by, draw.seed, Path(folder))
        found = odd in named if members is apart else bool(named)
        yield {"task": task, "method": "no audit", "named": found}


def _at_equal_shares(codes: Codes, sources: list[Codes], rng: np.random.Generator) -> list[Codes]:
    """Resample each source at the overall shares, so that only its looks differ."""
    return [_resampled(codes, rows, np.bincount(codes) / len(codes), rng) for rows in sources]


def _with_one_moved(
    codes: Codes, sources: list[Codes], equal: list[Codes], rng: np.random.Generator
) -> tuple[int, list[Codes]]:
    """Pick one of the equal groups, and move the share of its commonest class by `GAP`."""
    shares = np.bincount(codes) / len(codes)
    commonest, largest = shares.argmax(), shares.max()
    target = largest + (GAP if largest < 0.5 else -GAP)
    shares *= (1 - target) / (1 - largest)
    shares[commonest] = target
    odd = int(rng.integers(len(sources)))
    return odd, [*equal[:odd], _resampled(codes, sources[odd], shares, rng), *equal[odd + 1 :]]


FAMILIES = {"estimating": estimating, "comparing": comparing, "no audit": comparing_without_audit}


def on_draw(name: str, seed: int, family: str) -> list[Row]:
    """Return the means over the draw's audits, for each task and method."""
    with warnings.catch_warnings(action="ignore"):
        records = FAMILIES[family](tables.draw(name, seed), np.random.default_rng(seed))
        means = pd.DataFrame(records).groupby(["task", "method"], sort=False)
    return means.mean().assign(runs=means.size()).reset_index().to_dict("records")


def plan(name: str) -> list[Job]:
    """The jobs of one data set."""
    return [
        Job({"dataset": name, "seed": seed, "family": family}, partial(on_draw, name, seed, family))
        for seed in range(DRAWS)
        for family in FAMILIES
    ]


STUDY = Study(
    "pooling",
    tables.NAMES,
    plan,
    sample=[{"dataset": "crashes", "seed": 0}],
    checksum=protocol.checksum,
    method="family",
    record={"budget": BUDGET},
)
