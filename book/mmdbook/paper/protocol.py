"""Which rows each experiment labels and tests on. Every method sees the same draws."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from mmdlib import datasets
from mmdlib._sampling import largest_remainder

UCI = ("australian", "diabetes", "german", "ionosphere", "saheart")
TEXTS = ("youtube_spam", "sms_spam")
MANY_CLASSES = ("shuttle", "acoustic", "botswana", "anuran", "acoustic_sample", "indian_pines")
DATASETS = UCI + TEXTS + MANY_CLASSES

RATIOS = (0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
SIZES = (10, 30, 50, 70, 90)

#: The paper's ten, and more where fits are cheap and decide most claims. The 60 were fixed before
#: the runs, and the raw columns have them too. The other controls were to have 20, and were cut to
#: save time after the runs had begun.
SEEDS = {"UCI": 60, "controls and other data": 10}

#: The designs that add columns of standard normal noise to a table, and how many each adds.
NOISE = {f"noise {count}": count for count in (10, 30, 100)}

#: Each control changes one thing in the main design, except "with replacement", which reaches the
#: sizes of Table 1. "raw" does not standardise. It and the noise were added after the main runs.
DESIGNS = ("main", "unbalanced", "halved", "overlapping", "with replacement", "raw", *NOISE)

# The stand-ins lose their smallest classes, so as to have as many as the sets they stand in for.
DROPPED: dict[str, list[Any]] = {"anuran": ["Bufonidae"], "indian_pines": [7, 9]}


@dataclass
class Data:
    """A named data set: a table of numbers or a list of texts, and the label of each row."""

    name: str
    X: Any
    y: Any

    def __post_init__(self) -> None:
        X, self.y = np.asarray(self.X), np.asarray(self.y)
        self.X = X.tolist() if X.ndim == 1 and X.dtype.kind in "OU" else _numbers(self.name, X)
        if len(self.X) != len(self.y):
            raise ValueError(f"{self.name} has {len(self.X)} rows, but {len(self.y)} labels.")


def _numbers(name: str, X: np.ndarray) -> np.ndarray:
    with suppress(TypeError, ValueError):
        if X.ndim == 2 and np.isfinite(table := X.astype(float)).all():
            return table
    raise ValueError(
        f"The rows of {name} must be a list of texts, or a dense table of numbers with none "
        "missing. Encode or drop any other column."
    )


def load(name: str) -> Data:
    """A data set as the experiments use it. Of a text that is repeated, only the first is kept."""
    data = datasets.load(name)
    kept = ~pd.Series(data.y).isin(DROPPED.get(name, [])).to_numpy()
    if isinstance(data.X, np.ndarray | pd.DataFrame):
        return Data(name, data.X[kept], data.y[kept])
    texts = pd.Series(data.X, dtype=object)
    kept &= ~texts.duplicated().to_numpy()
    return Data(name, texts[kept], data.y[kept])


def generator(data: Data, seed: int) -> np.random.Generator:
    """The randomness of one draw. It depends on the data set, and not on the method."""
    return np.random.default_rng([seed, zlib.crc32(data.name.encode())])


def members(dataset: str, y: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each class in use, in the sorted order of the labels."""
    labels = [label for label in np.unique(y) if label not in DROPPED.get(dataset, [])]
    return [np.flatnonzero(y == label) for label in labels]


def class_sizes(data: Data) -> list[int]:
    """The number of rows in each class in use."""
    return [len(rows) for rows in members(data.name, data.y)]


def labels_per_class(sizes: Sequence[int], n_y: int, design: str = "main") -> np.ndarray:
    """How many rows of each class are labelled, given the sizes of the classes.

    That is ``n_y``, but never more than half of a class, and the same number for two classes.
    Many classes are not cut down to the smallest, because Shuttle has one of six rows.
    """
    if design not in DESIGNS:
        raise ValueError(f"Unknown design {design!r}. Choose from: {', '.join(DESIGNS)}.")
    counts = np.minimum(n_y, np.asarray(sizes) // 2)
    if len(counts) == 2:
        counts = np.full(2, counts.min())
    if design == "unbalanced":  # as many rows in all, in the data set's own shares
        return whole_rows(np.divide(sizes, np.sum(sizes)), counts.sum())
    if design == "halved":
        return counts // 2
    if design == "with replacement":
        return np.full(len(counts), n_y)
    return counts


class Split(NamedTuple):
    """The numbers of the labelled rows, and for each class those that unlabelled sets may hold."""

    labelled: np.ndarray
    pools: list[np.ndarray]


def split(data: Data, n_y: int, rng: np.random.Generator, design: str = "main") -> Split:
    """Choose the labelled rows. Within a seed, a larger ``n_y`` extends a smaller one."""
    classes = [rng.permutation(rows) for rows in members(data.name, data.y)]
    counts = labels_per_class([len(rows) for rows in classes], n_y, design)
    pairs = list(zip(classes, counts, strict=True))
    if design == "with replacement":
        return Split(np.concatenate([rng.choice(rows, count) for rows, count in pairs]), classes)
    labelled = np.concatenate([rows[:count] for rows, count in pairs])
    if design == "overlapping":
        return Split(labelled, classes)
    return Split(labelled, [rows[count:] for rows, count in pairs])


def whole_rows(shares: Any, total: int) -> np.ndarray:
    """Round ``total * shares`` to whole numbers that add up to ``total``."""
    return largest_remainder(shares, total)


def sample(pools: list[np.ndarray], counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An unlabelled set: so many row numbers from each pool, with replacement, and shuffled."""
    if len(pools) != len(counts):
        raise ValueError(f"This experiment needs {len(counts)} classes, not {len(pools)}.")
    drawn = [rng.choice(pool, count) for pool, count in zip(pools, counts, strict=True)]
    return rng.permutation(np.concatenate(drawn))


def features(data: Data, labelled: np.ndarray, design: str = "main") -> Any:
    """The features of all rows, with scales and vocabulary from the ``labelled`` rows alone.

    The columns of a table are standardised, unless the design is "raw".
    """
    if not isinstance(data.X, np.ndarray):
        if design in NOISE:
            raise ValueError("Columns of noise can be added to a table of numbers, not to texts.")
        return _text_features(data, labelled)
    if design == "raw":
        return data.X
    X = data.X
    if design in NOISE:
        rng = np.random.default_rng(labelled)  # new noise for each draw, the same for every method
        X = np.hstack([X, rng.normal(size=(len(X), NOISE[design]))])
    return StandardScaler().fit(X[labelled]).transform(X)


def _text_features(data: Data, labelled: np.ndarray) -> sparse.csr_matrix:
    """Normalised TF-IDF over 1,000 words, and the length over the longest labelled text's."""
    # The commonest words, with ties in alphabetical order: scikit-learn's own max_features breaks
    # ties by an unstable sort, which differs between processors.
    texts = [data.X[row] for row in labelled]
    words = TfidfVectorizer().build_analyzer()
    found, counts = np.unique([word for text in texts for word in words(text)], return_counts=True)
    vocabulary = found[np.argsort(-counts, kind="stable")[:1000]]
    tfidf = TfidfVectorizer(vocabulary=vocabulary).fit(texts).transform(data.X)
    lengths = np.array([[len(text)] for text in data.X])
    relative = sparse.csr_matrix(lengths / lengths[labelled].max())
    return sparse.hstack([tfidf, relative], format="csr")


class Setting(NamedTuple):
    """One panel of Figure 3, or one point of Figure 4."""

    dataset: str
    n_y: int
    n_u: int


def settings(dataset: str) -> list[Setting]:
    """The sizes of the paper's Table 1."""
    if dataset in UCI:
        return [Setting(dataset, 200, 100)]
    if dataset in TEXTS:
        return [Setting(dataset, 250, 1000)]
    # The sample of Acoustic has 100 rows to a class, so any larger n_y would repeat n_y = 50.
    sizes = SIZES[:3] if dataset == "acoustic_sample" else SIZES
    return [Setting(dataset, n_y, 10_000) for n_y in sizes]


class Draw(NamedTuple):
    """Row numbers: those to train on, and one unlabelled set for each row of ``ratios``."""

    train: np.ndarray
    codes: np.ndarray  # the class of each training row, from 0
    tests: list[np.ndarray]
    ratios: np.ndarray  # (sets, classes), as realised in each set


def draw(setting: Setting, y: np.ndarray, seed: int) -> Draw:
    """The rows that one trial of Figure 3 draws from a table, for studies outside the chapters."""
    data = Data(setting.dataset, np.empty((len(y), 0)), y)
    rng = generator(data, seed)
    labelled, pools = split(data, setting.n_y, rng)
    counts = np.array([whole_rows([share, 1 - share], setting.n_u) for share in RATIOS])
    tests = [sample(pools, in_set, rng) for in_set in counts]
    codes = np.unique(data.y[labelled], return_inverse=True)[1]
    return Draw(labelled, codes, tests, counts / setting.n_u)
