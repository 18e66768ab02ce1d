"""The data sets of the comparison, their two groups, and the draws that every method sees.

The held-out third played no part in the design of AutoQuantifier.
"""

import zlib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from mmdbook.comparison.sources import read
from mmdlib import datasets

TWO_CLASSES = (
    *("ada", "australian", "breast_cancer", "diabetes", "german", "ionosphere", "kc1"),
    *("mammographic", "saheart", "sylva", "car", "grid_stability", "hiva", "hypothyroid"),
    *("insurance", "page_blocks", "stroke", "wisconsin"),
)
MANY_CLASSES = (
    *("abalone", "anuran", "contraceptive", "digits", "indian_pines", "landsat", "segment"),
    *("shuttle", "splice", "vehicle", "wine_quality", "yeast", "chess", "fars", "nursery"),
    "skillcraft",
)
TEXTS = ("sms_spam", "youtube_spam")
NAMES = TWO_CLASSES + MANY_CLASSES + TEXTS
HELD_OUT = TWO_CLASSES[10:] + MANY_CLASSES[12:]

SMALLEST_CLASS = 170  # among many classes, rarer ones are left out
SETS, SET_SIZE = 20, 500


@cache
def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows and their class codes, so that no test row can be a copy of a labelled one."""
    X, y = read(name)
    X = np.asarray(X, dtype=object if name in TEXTS else float)
    first = ~pd.DataFrame(X).duplicated().to_numpy()
    X, y = X[first], np.asarray(y)[first]
    if len(np.unique(y)) > 2:
        _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        common = sizes[codes] >= SMALLEST_CLASS
        X, y = X[common], y[common]
    return X, np.unique(y, return_inverse=True)[1]


@cache
def checksum(name: str) -> int:
    """Changes whenever the rows, the labels or their order do."""
    X, y = load(name)
    return zlib.crc32(("".join(X).encode() if name in TEXTS else X.tobytes()) + y.tobytes())


def title(name: str) -> str:
    """The name to print, which always says so of a stand-in."""
    known = datasets.catalogue()
    if name not in known.index:
        return name.replace("_", " ").capitalize().replace("Kc1", "KC1").replace("Fars", "FARS")
    return known.title[name] + " (stand-in)" * bool(known.stands_in_for[name])


def encoder(name: str) -> Any:
    """What turns the rows into the features that every method sees."""
    return TfidfVectorizer(sublinear_tf=True) if name in TEXTS else StandardScaler()


def split(
    y: np.ndarray, labels: int, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each class, `labels` rows to label (at most half), and the pool that is left."""
    classes = [rng.permutation(np.flatnonzero(y == code)) for code in range(y.max() + 1)]
    parts = [np.split(rows, [min(labels, len(rows) // 2)]) for rows in classes]
    return [taken for taken, _ in parts], [rest for _, rest in parts]


def main_size(name: str) -> int:
    """Labels per class in the main comparison. These are the paper's two sizes."""
    return 90 if name in MANY_CLASSES else 200


@dataclass(frozen=True)
class Draw:
    """Labelled rows, and unlabelled sets given as positions in a pool of other rows."""

    X: Any
    y: np.ndarray
    pool: Any
    sets: np.ndarray
    truth: np.ndarray


def draw(name: str, labels: int, seed: int) -> Draw:
    """Label `labels` rows of each class, but at most half, and resample sets from the rest.

    Their ratios are uniform on the simplex. Scaling and vocabulary come from the labelled rows.
    """
    X, y = load(name)
    rng = np.random.default_rng([zlib.crc32(name.encode()), labels, seed])
    taken, pools = split(y, labels, rng)
    labelled = rng.permutation(np.concatenate(taken))
    ratios = rng.dirichlet(np.ones(len(pools)), SETS)
    counts = np.diff(np.rint(SET_SIZE * ratios.cumsum(axis=1)), prepend=0).astype(int)
    sets = [
        np.concatenate([rng.choice(rest, n) for rest, n in zip(pools, row, strict=True)])
        for row in counts
    ]
    used, positions = np.unique(sets, return_inverse=True)
    features = encoder(name)
    rows = features.fit_transform(X[labelled])
    return Draw(rows, y[labelled], features.transform(X[used]), positions, counts / SET_SIZE)
