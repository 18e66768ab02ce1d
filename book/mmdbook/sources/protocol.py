"""The protocol: which rows of a data set are labelled, and which sources are estimated."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from mmdlib import datasets

NAMES = ("bank", "product_reviews", "storms", "youtube_spam", "anuran", "rodents", "semeval")

SMALLEST_SOURCE, SMALLEST_CLASS = 100, 10
LABELS, SOURCES, ROWS = 1000, 25, 1000
ESTIMATES = 200

load = cache(datasets.load)


@dataclass(frozen=True)
class Source:
    """The rows of a source that gave no labels, their hidden labels, and the true shares."""

    name: Any
    X: Any
    y: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class Draw:
    """Labelled rows with the source of each, and other sources to estimate."""

    seed: int
    X: Any
    y: np.ndarray
    groups: np.ndarray
    sources: list[Source]
    spare: np.ndarray  # the positions in the data set of the labelled sources' other rows


def draw(name: str, seed: int, equal: bool = False, data: Any = None) -> Draw:
    """Split one data set by source.

    Of the sources with at least 100 rows, half (rounded up) are dealt out for labelling, and 1,000
    of their rows are drawn at random. Classes with fewer than ten of those are dropped, from the
    other sources too. Up to 25 of the others are kept, each with at most 1,000 rows. A source's
    `truth` holds the shares among its kept rows, in the order of the sorted labels.

    With `equal`, the same number of labels is drawn from each class: 1,000 in all, or as many as
    the rarest class allows. `data`, with X, y and groups, is for a set that `load` lacks.
    """
    data = load(name) if data is None else data
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    names, sizes = np.unique(data.groups, return_counts=True)
    dealt = rng.permutation(names[sizes >= SMALLEST_SOURCE])
    known, new = np.array_split(dealt, 2)

    pool = rng.permutation(np.flatnonzero(np.isin(data.groups, known)))
    classes, counts = np.unique(data.y[pool[:LABELS]], return_counts=True)
    classes = classes[counts >= SMALLEST_CLASS]
    kept = np.isin(data.y, classes)
    labelled = pool[:LABELS][kept[pool[:LABELS]]]
    if equal:
        members = [pool[data.y[pool] == label] for label in classes]
        each = min(LABELS // len(classes), *map(len, members))
        labelled = pool[np.isin(pool, [rows[:each] for rows in members])]

    sources = []
    for source in new[:SOURCES]:
        rows = rng.permutation(np.flatnonzero(kept & (data.groups == source)))[:ROWS]
        if len(rows):
            truth = (data.y[rows, None] == classes).mean(axis=0)
            sources.append(Source(source.item(), take(data.X, rows), data.y[rows], truth))
    spare = pool[kept[pool] & ~np.isin(pool, labelled)]
    X, y, groups = take(data.X, labelled), data.y[labelled], data.groups[labelled]
    return Draw(seed, X, y, groups, sources, spare)


def draws(name: str, estimates: int = ESTIMATES, first_seed: int = 0) -> Iterator[Draw]:
    """Yield draws until they hold `estimates` sources. One with a single class is passed over."""
    for seed in count(first_seed):
        if estimates <= 0:
            return
        found = draw(name, seed)
        if found.sources and len(np.unique(found.y)) > 1:
            estimates -= len(found.sources)
            yield found


def checksum(name: str) -> str | None:
    """That of one of the `NAMES`. Simulated data, and tables from a package, have none."""
    return load(name).checksum if name in NAMES else None


def take(X: Any, rows: np.ndarray) -> Any:
    """Return some rows of an array, a DataFrame or a list of texts."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows].reset_index(drop=True)
    return [X[i] for i in rows] if isinstance(X, list) else X[rows]


def joined(sources: list[Source]) -> tuple[Any, np.ndarray, np.ndarray]:
    """Return all the rows of some sources, their labels, and the number of each row's source."""
    parts = [source.X for source in sources]
    if isinstance(parts[0], pd.DataFrame):
        X = pd.concat(parts, ignore_index=True)
    elif isinstance(parts[0], list):
        X = [text for part in parts for text in part]
    else:
        X = np.concatenate(parts)
    groups = np.repeat(np.arange(len(sources)), [len(source.y) for source in sources])
    return X, np.concatenate([source.y for source in sources]), groups
