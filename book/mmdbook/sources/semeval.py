"""SemEval-2017 Task 4E: the shares of five sentiments in 125 new topics.

The default model learns from all the tweets of 2016, as sentence embeddings.
"""

import warnings
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from mmdbook import runner
from mmdbook.sources import ours, protocol

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TWEETS_OF_2017 = 12_379  # the last rows of the data set


def embeddings() -> Path:
    """The file that keeps every tweet's embedding."""
    return runner.JOURNALS / "embeddings" / f"semeval-{protocol.checksum('semeval')[:12]}.npy"


def is_embedded(name: str) -> bool:
    """Whether the tweets and their embeddings are both at hand."""
    return runner.is_at_hand(name) and embeddings().is_file()


def embed() -> None:
    """Embed the tweets, unless that is done. It takes minutes."""
    if not runner.is_at_hand("semeval") or embeddings().is_file():
        return
    if not find_spec("sentence_transformers"):
        print("The tweets must be embedded first, and that needs mmdlib[embed].")
        return
    from sentence_transformers import SentenceTransformer

    tweets = protocol.load("semeval").X
    vectors = SentenceTransformer(MODEL).encode(tweets, batch_size=64, show_progress_bar=True)
    embeddings().parent.mkdir(parents=True, exist_ok=True)
    np.save(embeddings(), vectors)


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """The earth mover's distance between two sets of shares of classes that lie one step apart."""
    return float(np.abs(np.cumsum(first - second)).sum())


def score(method: str, sampling: str) -> list[runner.Row]:
    """Return a method's mean distance over the topics of 2017, and its intervals' coverage."""
    data, X = protocol.load("semeval"), np.load(embeddings()).astype(float)
    old = np.arange(len(X)) < len(X) - TWEETS_OF_2017
    indicators = data.y[:, None] == np.unique(data.y)
    topics = [data.groups == topic for topic in np.unique(data.groups[~old])]
    truths = np.array([indicators[rows].mean(axis=0) for rows in topics])
    if method == ours.LABELLED:
        return [_distances([indicators[old].mean(axis=0)] * len(topics), truths)]
    with warnings.catch_warnings(action="ignore"):
        model = ours.fitted(method, X[old], data.y[old], data.groups[old], 0, sampling)
        found = [model.estimate(X[rows]) for rows in topics]
    ratios, lower, upper = np.stack([[e.ratios, e.lower, e.upper] for e in found], axis=1)
    covered = (lower <= truths) & (truths <= upper)
    return [
        _distances(ratios, truths) | {"coverage": covered.mean(), "width": np.mean(upper - lower)}
    ]


def _distances(estimates: Iterable[np.ndarray], truths: np.ndarray) -> runner.Row:
    distances = list(map(distance, estimates, truths))
    error = np.std(distances, ddof=1) / np.sqrt(len(truths))
    return {"topics": len(truths), "distance": np.mean(distances), "standard_error": error}


def plan(name: str) -> list[runner.Job]:
    """One job for each method, and one more for each remedy that is told how rows were labelled."""
    remedies = ours.SOURCES, ours.MISFIT
    runs = [
        *product([*remedies, ours.MATCHING, ours.LABELLED], ["auto"]),
        *product(remedies, ["random"]),
    ]
    return [
        runner.Job(
            {"dataset": name, "embedding": MODEL, "method": method, "sampling": sampling},
            partial(score, method, sampling),
        )
        for method, sampling in runs
    ]


STUDY = runner.Study(
    "semeval",
    ["semeval"],
    plan,
    # A fit to 30,000 tweets is slow, and `sources` tries the other methods.
    sample=[{"method": ours.MISFIT, "sampling": "auto"}],
    checksum=protocol.checksum,
    at_hand=is_embedded,
    remedy="embed the tweets: `make data compare ONLY=semeval`",
    prepare=embed,
)
