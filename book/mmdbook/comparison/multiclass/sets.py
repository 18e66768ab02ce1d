"""Download the UCI multiclass sets that are missing. The study reads, splits and samples them here.

The steps are those of QuaPy's `fetch_UCIMulticlassDataset`. We keep the tables ourselves, because
its download in version 0.2.3 fails on those that have columns of text.
"""

import os
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


class Known(NamedTuple):
    """A set's number in the UCI repository, and its size as the benchmark uses it."""

    number: int
    rows: int
    classes: int
    columns: int


#: The benchmark also has isolet and poker_hand, of which we had no copy.
SETS = {
    "mhr": Known(863, 1014, 3, 6),
    "yeast": Known(110, 1299, 4, 8),
    "phishing": Known(379, 1353, 3, 9),
    "hcv": Known(503, 1385, 4, 28),
    "cmc": Known(30, 1473, 3, 9),
    "obesity": Known(544, 2111, 7, 23),
    "image_seg": Known(147, 2310, 7, 19),
    "molecular": Known(69, 3190, 3, 227),
    "abalone": Known(1, 3842, 11, 9),
    "academic-success": Known(697, 4424, 3, 36),
    "waveform-v1": Known(107, 5000, 3, 21),
    "page_block": Known(78, 5357, 3, 10),
    "digits": Known(80, 5620, 10, 64),
    "satellite": Known(146, 6435, 6, 36),
    "wine-quality": Known(186, 6462, 5, 11),
    "hand_digits": Known(81, 10992, 10, 16),
    "nursery": Known(76, 12958, 4, 19),
    "dry-bean": Known(602, 13611, 7, 16),
    "letter": Known(59, 20000, 26, 16),
    "chess": Known(23, 27870, 15, 20),
    "shuttle": Known(148, 57927, 4, 7),
    "connect-4": Known(26, 67557, 3, 84),
}
SMALLEST_CLASS, MOST_LABELS = 100, 25_000
BAGS, FEWER_BAGS, BAG_SIZE = 1000, 100, 500


class Split(NamedTuple):
    """Labelled rows, the test rows, and each bag's positions among those and its true shares."""

    X: np.ndarray
    y: np.ndarray
    test: np.ndarray
    bags: np.ndarray
    truth: np.ndarray


def path(name: str) -> Path:
    """The set's table, with a column `label`."""
    return _located(f"{name}.csv.gz")


def _located(filename: str) -> Path:
    """A file of the benchmark: under MMDLIB_DATA if it is there, or else in the cache."""
    file = Path("uci_multiclass", filename)
    if (folder := os.environ.get("MMDLIB_DATA")) and (Path(folder).expanduser() / file).is_file():
        return Path(folder).expanduser() / file
    return user_cache_path("mmdlib") / file


def published_errors() -> pd.DataFrame:
    """Each published method's error on each set, from the user's data folder. NaN without it."""
    if (table := _located("published.csv")).is_file():
        return pd.read_csv(table, index_col="dataset")
    return pd.DataFrame({"EMQ": np.nan}, index=list(SETS))


def at_hand(name: str) -> bool:
    """Whether there is a copy to read."""
    return path(name).is_file()


@cache
def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows and class codes, with text as indicator columns and without the rare classes."""
    return _as_used(name, pd.read_csv(path(name)))


def _as_used(name: str, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    X = pd.get_dummies(table.drop(columns="label"), drop_first=True).to_numpy(float)
    if name == "shuttle":  # QuaPy's copy lacks the first two of its nine features
        X = X[:, -7:]
    common = table.label.map(table.label.value_counts()).to_numpy() >= SMALLEST_CLASS
    X, y = X[common], pd.factorize(table.label[common], sort=True)[0]
    found, expected = (len(y), len(set(y)), X.shape[1]), SETS[name][1:]
    if found != expected:
        raise ValueError(
            f"{name} should have the rows, classes and columns {expected}, and not {found}. "
            f"Put another copy at {path(name)}."
        )
    return X, y


def checksum(name: str) -> int:
    """Changes whenever the rows, the labels or their order do."""
    X, y = load(name)
    return zlib.crc32(X.tobytes() + y.tobytes())


def split(name: str, seed: int) -> Split:
    """Label 70% of the rows, and draw bags at uniform shares from the rest. Seed 0 is published."""
    from quapy.data import LabelledCollection
    from quapy.protocol import UPP

    X, y = load(name)
    labelled = 1 - 0.3 if int((1 - 0.3) * len(y)) <= MOST_LABELS else MOST_LABELS / len(y)
    X, test, y, codes = train_test_split(X, y, train_size=labelled, stratify=y, random_state=seed)
    positions = LabelledCollection(np.arange(len(codes)), codes)
    bags, truth = zip(*UPP(positions, BAG_SIZE, BAGS, random_state=seed)(), strict=True)
    scaler = StandardScaler().fit(X)
    return Split(scaler.transform(X), y, scaler.transform(test), np.array(bags), np.array(truth))


def download(name: str) -> None:
    """Fetch a set from the UCI repository into the cache. A copy of the wrong size is not kept."""
    from ucimlrepo import fetch_ucirepo

    found = fetch_ucirepo(id=SETS[name].number).data
    table = found.features.assign(label=found.targets.iloc[:, 0])
    _as_used(name, table)
    target = path(name)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_suffix(".part")
    table.to_csv(draft, index=False, compression="gzip")
    draft.replace(target)


def main() -> int:
    """Download what is missing, and return 1 if any set could not be had."""
    for name in SETS:
        try:
            if not at_hand(name):
                download(name)
        except Exception as error:  # ucimlrepo has errors of its own; go on to the next set
            print(f"{name}: {error}")
    return int(not all(map(at_hand, SETS)))


if __name__ == "__main__":
    raise SystemExit(main())
