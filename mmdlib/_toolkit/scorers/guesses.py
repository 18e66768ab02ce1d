"""Scorers with nothing to fit: they read guesses that somebody else made."""

import copy
import re
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from itertools import product, takewhile
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from mmdlib._arrays import Array, Codes, Rows, count_rows
from mmdlib._toolkit.inference import pooling
from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.result import Estimate
from mmdlib._toolkit.scorers.base import Scorer
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.blocks import Block
from mmdlib._toolkit.tables.classes import class_codes, spelling, with_new_classes
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import key, quoted
from mmdlib._toolkit.tables.rows import by_name

_BUCKETS = 2**31 - 1  # values of a hash; 0 stands for no answer
_TRUTHS = {"false": "0", "true": "1"}


class Guesses(Scorer):
    """Reads some `columns` of U, and is its own encoder. Its classes come from the audit."""

    def __init__(self, columns: Sequence[Hashable], classes: Sequence[Hashable], seed: int) -> None:
        self.columns, self.seed, self.encoder = list(columns), seed, self
        self.classes = pd.Index(list(classes), tupleize_cols=False).to_numpy()
        self.kinds: dict[Hashable, str] = {}

    @abstractmethod
    def encode(self, U: Rows, first_row: int, context: Context) -> tuple[Array, None]:
        """Return the scores of a chunk of U. No row is unfamiliar."""

    @abstractmethod
    def _mean_guess(self, summary: Summary) -> Array:
        """Return the weighted mean of the `probabilities` over U."""

    @abstractmethod
    def _classes_for(self, labels: np.ndarray) -> np.ndarray:
        """Return the classes, given the labels of an audit."""

    def __call__(self, rows: Rows) -> Array:
        return rows

    def guesses(self, summary: Summary, ratios: Array, scores: Array) -> tuple[Array, Array]:
        return self.probabilities(scores), self._mean_guess(summary)

    def with_classes_of(self, labels: np.ndarray) -> Self:
        if not len(labels):
            raise ValueError(
                "Guesses alone prove nothing, and no row is audited. Label the rows that "
                "choose_audit lists, and give them as the audit."
            )
        scorer = copy.copy(self)
        scorer.classes = self._classes_for(labels)
        return scorer

    def estimate(self, summary: Summary, level: float) -> Estimate:
        """Return the guesses' own shares. Without labels, nothing limits their error."""
        mean = self._mean_guess(summary)
        if self.columns and not mean.any():
            text = f"No guess in {quoted(self.columns)} is a class, so the labels stand alone."
            notify("guesses unused", text, f"Spell them like {quoted(self.classes)}.")
        ratios = (mean + 1e-12) / np.sum(mean + 1e-12)
        lower, upper = np.zeros_like(ratios), np.ones_like(ratios)
        facts = level, summary.rows, np.nan, np.nan, "guesses", summary.weight
        return Estimate(self.classes.copy(), ratios, lower, upper, *facts)

    def _read(self, U: Rows) -> pd.DataFrame:
        if not isinstance(U, pd.DataFrame):
            raise ValueError(
                f"guesses names the column {quoted(self.columns)}, but U is no table. Give a "
                "DataFrame that has it."
            )
        return by_name(U, self.columns, "unlabelled")


class Answers(Guesses):
    """A column of labels, or none. A row's one score is a hash of its answer.

    So the rows can be summed before the classes are known, whatever the answers are.
    """

    def encode(self, U: Rows, first_row: int, context: Context) -> tuple[Array, None]:
        if not self.columns:
            return np.zeros((count_rows(U), 1)), None
        answers = self._read(U).iloc[:, 0]
        if answers.dtype.kind == "f" and (answers % 1 > 0).mean() > 0.5:
            raise ValueError(
                f"Column {quoted(self.columns)} holds fractions, and not labels. To use "
                "probabilities, give one column for each class."
            )
        codes, distinct = pd.factorize(answers.astype(str))
        return np.append(_hashes(distinct), 0)[codes, None].astype(float), None

    def ranks(self, scores: Array) -> Array:
        return scores[:, 0]

    def summarise(self, block: Block) -> Summary:
        answers = block.rows[:, 0].astype(np.intp)
        entries = block.weights_or_ones, (np.zeros_like(answers), answers)
        return Summary.of(block, sparse.csr_array(entries, shape=(1, _BUCKETS)))

    def probabilities(self, scores: Array) -> Array:
        return (scores == _hashes(self.classes)).astype(float)

    def histogram(self, summary: Summary) -> Array:
        mean = self._mean_guess(summary)
        return pooling.histogram(np.outer([0, 1], np.ones(len(mean))), np.array([1 - mean, mean]))

    def _mean_guess(self, summary: Summary) -> Array:
        totals = pd.Series(summary.scores.data, summary.scores.indices)
        return totals.reindex(_hashes(self.classes), fill_value=0).to_numpy() / summary.weight

    def _classes_for(self, labels: np.ndarray) -> np.ndarray:
        return with_new_classes(self.classes, labels)


class Probabilities(Guesses):
    """One column for each class, on any scale. A row with none counts equally for all."""

    def encode(self, U: Rows, first_row: int, context: Context) -> tuple[Array, None]:
        table = self._read(U)
        columns = [cells.numbers(table[name], context, table).fillna(0) for name in self.columns]
        for column in columns:
            if len(negative := column[column < 0]):
                raise context.refuse(negative, "is negative, and so no probability")
        values = np.column_stack(columns) + 1e-300
        return values / values.sum(axis=1, keepdims=True), None

    def summarise(self, block: Block) -> Summary:
        return Summary.of(block, block.weights_or_ones @ block.rows)

    def probabilities(self, scores: Array) -> Array:
        return scores

    def _mean_guess(self, summary: Summary) -> Array:
        return summary.mean_scores

    def _classes_for(self, labels: np.ndarray) -> np.ndarray:
        """Name the classes as the audit does: "spam" for the column "p_spam", or 1 for "p1".

        A label that matches no column stays a class of its own, so no labelling is wasted.
        """
        labels = pd.unique(labels)
        names, codes = self.classes, class_codes(self.classes, labels)
        for short in _without_common_ends(self.classes) if (codes < 0).any() else []:
            found = class_codes(_keys(short), _keys(labels))
            if (found >= 0).any() and np.sum(found >= 0) >= np.sum(codes >= 0):
                names, codes = short, found
        audited = dict(zip(codes[::-1].tolist(), labels[::-1], strict=True))
        return pd.Index([audited.get(y, name) for y, name in enumerate(names)]).to_numpy()


def _hashes(labels: Sequence[object] | np.ndarray) -> Codes:
    """Return a number from 1 up for each label, the same for all its spellings."""
    spellings = np.array([_TRUTHS.get(word, word) for word in map(spelling, labels)], dtype=object)
    return (1 + pd.util.hash_array(spellings) % (_BUCKETS - 1)).astype(np.intp)


def _keys(names: Any) -> np.ndarray:
    return np.fromiter(map(key, names), object)


def _without_common_ends(names: np.ndarray) -> Iterator[Any]:
    """Yield the names with ever more of their common prefix and suffix cut off, word by word.

    So "p_spam" and "p_not_spam" give "spam" and "not_spam", among others.
    """
    words = [re.findall(r"[A-Z]?[a-z]+|\d+|.", str(name)) for name in names]
    prefix, suffix = _common_start(words), _common_start([own[::-1] for own in words])
    for start, end in product(range(prefix + 1), range(suffix + 1)):
        yield ["".join(own[start : len(own) - end]) for own in words]


def _common_start(lists: list[list[str]]) -> int:
    """The number of items with which all the lists begin."""
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))))
