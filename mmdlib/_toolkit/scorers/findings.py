"""What the columns say one at a time: which have moved in U, and which leak the label.

A *column* is one of the user's table. It is encoded as one or more *features*: a number, one
indicator for each category, or one count for each run of characters in a text.
"""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mmdlib._arrays import Array, Codes, Rows, count_rows, dense
from mmdlib._toolkit.inference.goodness_of_fit import relevance
from mmdlib._toolkit.inference.intervals import Classes
from mmdlib._toolkit.notices import Notice
from mmdlib._toolkit.result import Move
from mmdlib._toolkit.tables.features import RUN_LENGTHS, Feature
from mmdlib._toolkit.tables.labelled import Labelled
from mmdlib._toolkit.tables.names import folded, quoted

#: A feature is informative if the classes explain this part of its variance.
INFORMATIVE = 0.25
#: A column is not called constant on fewer rows than this.
FEWEST_ROWS = 20
_FIRST_ROWS = 64  # nearly always show that every column varies
_MONITORED = 30  # features of one column
_LISTED = 8  # moves of each of the two kinds
_LONGEST_WORD = 20  # some scripts have no spaces
_SAMPLE = 5_000  # rows, enough to find the common words and the relevant columns
_MOST_RUNS = 0.6  # the part of a word's runs of characters that must move with it


@dataclass(frozen=True)
class Extremes:
    """The least and the greatest value of some features. Adding two takes their rows together."""

    least: Array
    greatest: Array

    def __add__(self, other: "Extremes") -> "Extremes":
        least = np.minimum(self.least, other.least)
        return Extremes(least, np.maximum(self.greatest, other.greatest))


class Findings:
    """Each feature's mean and variance in each labelled class, to be compared with U.

    The raw rows of a user's own kernel count as one constant feature, so nothing is found in them.
    """

    def __init__(self, labelled: Labelled, classes: Classes) -> None:
        encoder, self._table, self._sizes = labelled.encoder, labelled.table, classes.sizes
        self._raw, self._kinds = encoder.raw, encoder.kinds
        self._names = [Feature("")] if self._raw else encoder.features
        self._columns = list(dict.fromkeys(column for column, _ in self._names))
        number = {column: k for k, column in enumerate(self._columns)}
        self._column_of = np.array([number[column] for column, _ in self._names])
        self._in_text = np.array([self._kinds.get(column) == "text" for column, _ in self._names])
        self._vocabularies: dict[Hashable, tuple] = {}

        X = self._features(labelled.rows)
        self._means = dense(classes.means(X))
        origin = 0 if sparse.issparse(X) else X[0]  # so that a large offset does not cancel
        squares = dense(classes.means((X - origin) ** 2))
        self._variances = np.maximum(squares - (self._means - origin) ** 2, 0)
        between = self._means.var(axis=0)
        total = between + self._variances.mean(axis=0)
        self._spread = np.where(total > 1e-24, np.sqrt(total), np.inf)

        # Any informative column may be a leak, unless it is the only column.
        informative = between / self._spread**2 >= INFORMATIVE
        suspects = set(self._column_of[informative]) if len(self._columns) > 1 else set()
        order = np.lexsort((-total, ~informative))
        monitored = [j for k in suspects for j in order[self._column_of[order] == k][:_MONITORED]]
        self._monitored = np.array(monitored, np.intp)

    def _features(self, rows: Rows) -> Rows:
        return np.zeros((count_rows(rows), 1)) if self._raw else rows

    def emphasis(self, labelled: Labelled) -> Array | None:
        """Return each feature's `relevance`, or None if all are to count alike.

        A text keeps its full weight, and a sparse matrix of the user's is taken for a text.
        """
        rows, codes, others = labelled.rows, labelled.codes, np.flatnonzero(~self._in_text)
        if self._raw or not len(others) or (sparse.issparse(rows) and not self._kinds):
            return None
        some = np.linspace(0, len(codes) - 1, min(len(codes), _SAMPLE)).astype(np.intp)
        emphasis = np.ones(len(self._names))
        emphasis[others] = relevance(dense(rows[some][:, others]), codes[some])
        return emphasis if np.ptp(emphasis) else None

    def sums(self, rows: Rows, weights: Array) -> Any:
        """Return the weighted sum of the rows, of shape (1, features); sparse if they are."""
        X = self._features(rows)
        if sparse.issparse(X):
            return sparse.csr_array(weights[None]) @ X
        # Not `@`: BLAS's threads would spin on afterwards, and slow the next chunk's kernel sums.
        return np.einsum("i,ij->j", weights, X)[None]

    def extremes(self, rows: Rows) -> Extremes:
        """Return the monitored features' range: in the first rows alone, if every column varies."""
        X = self._features(rows)
        for part in (X[:_FIRST_ROWS], X):
            values = dense(part[:, self._monitored])
            found = Extremes(values.min(axis=0), values.max(axis=0))
            if not self._constant_columns(found):
                break
        return found

    def _constant_columns(self, extremes: Extremes) -> list[Hashable]:
        """Return the informative columns in which no monitored feature varies."""
        columns = self._column_of[self._monitored]
        constant = set(columns) - set(columns[extremes.greatest > extremes.least])
        return [self._columns[k] for k in sorted(constant)]

    def leaks(self, extremes: Any, rows: int, by: Sequence[Hashable] = ()) -> tuple[Notice, ...]:
        """Return a notice of the informative columns, other than `by`, that are constant in U."""
        constant = [column for column in self._constant_columns(extremes) if column not in by]
        if rows < FEWEST_ROWS or not constant:
            return ()
        text = (
            f"Column {quoted(constant)} tells the labelled classes apart, but never varies in "
            "these rows. If it is filled in only once the class is known, this estimate is wrong: "
            "leave the column out, and fit again."
        )
        return (Notice("leak", text),)

    def moves(self, sums: Any, rows: float, ratios: Array) -> tuple[Move, ...]:
        """Return the features that moved most, and those that the shares explain least."""
        if sums is None:
            return ()
        mean, labelled = dense(sums).ravel() / rows, self._sizes / self._sizes.sum()
        shifts = self._shift(mean, rows, np.array([labelled, ratios]))
        found: dict[Feature, Move] = {}
        for shift in shifts[shifts.any(axis=1)]:
            moved = {self._names[j]: [j] for j in _largest(shift * ~self._in_text)}
            for k in np.unique(self._column_of[self._in_text & (shift != 0)]):
                moved |= self._moved_words(self._columns[k], shift)
            new = [name for name in moved if name not in found]
            for name in sorted(new, key=lambda name: -abs(shift[moved[name]].mean()))[:_LISTED]:
                found[name] = Move(*name, *shifts[:, moved[name]].mean(axis=1))
        return tuple(found.values())

    def typical_drift(self, sums: Any, rows: float, ratios: Array) -> float:
        """Return the median over the columns of the squared gap less its variance; see `_gap`."""
        if sums is None:
            return 0.0
        gap, variance = self._gap(dense(sums).ravel() / rows, rows, ratios)
        by_column = np.bincount(self._column_of, gap**2 - variance) / np.bincount(self._column_of)
        return float(np.quantile(by_column, 0.5, method="lower"))

    def _gap(self, mean: Array, rows: float, shares: Array) -> tuple[Array, Array]:
        """Return (mean in U - Σ shares_y mean in class y), standardised, and its variance."""
        variance = 1 / rows + (shares**2 / self._sizes) @ self._variances / self._spread**2
        return (mean - shares @ self._means) / self._spread, variance

    def _shift(self, mean: Array, rows: float, shares: Array) -> Array:
        """Return each `_gap`, or 0 within 1 + √(2 log 2d) standard errors.

        Of d features, seldom does one pass that by chance.
        """
        gap, variance = self._gap(mean, rows, shares)
        threshold = 1 + np.sqrt(2 * np.log(2 * len(mean)))
        return np.where(gap**2 > threshold**2 * variance, gap, 0)

    def _moved_words(self, column: Hashable, shift: Array) -> dict[Feature, Any]:
        """Map each word of which most runs of characters moved one way to those runs' features.

        A run counts for one word only. If no word fits, the column as a whole is named.
        """
        if column not in self._vocabularies:
            self._vocabularies[column] = _vocabulary(self._table[column], column, self._names)
        features, words, runs = self._vocabularies[column]
        signs = np.sign(shift)
        agreement = np.abs(runs @ signs) / np.diff(runs.indptr)
        moved = {}
        for w in _largest((runs @ shift) * agreement**2 * (agreement >= _MOST_RUNS)):
            places = runs.indices[runs.indptr[w] : runs.indptr[w + 1]]
            if abs(signs[places].mean()) >= _MOST_RUNS:
                signs[places] = 0
                moved[Feature(column, words[w])] = places
        return moved or {Feature(column): features[_largest(shift[features])[:1]]}


def _largest(shift: Array) -> Codes:
    """Return the places of the entries that are furthest from 0, in that order."""
    moved = np.flatnonzero(shift)
    return moved[np.argsort(-np.abs(shift[moved]), kind="stable")[: 10 * _LISTED]]


def _vocabulary(texts: Any, column: Hashable, names: list[Feature]) -> tuple[Codes, list[str], Any]:
    """Return a column's features, its words, and a sparse matrix of each word's features.

    In scripts that have no spaces, a run of characters stands for a word.
    """
    own = {name.detail: j for j, name in enumerate(names) if name.column == column}
    counts: Counter[str] = Counter()
    for text, count in Counter(folded(" ".join(texts.dropna()[:_SAMPLE])).split()).items():
        letters = (c if unicodedata.category(c)[0] in "LMN" or c in "'’" else " " for c in text)
        counts.update({word.strip("'’"): count for word in "".join(letters).split()})
    words = [w for w, n in counts.most_common() if n > 1 and 1 < len(w) <= _LONGEST_WORD]
    runs = {word: {own[run] for run in _runs(word) if run in own} for word in words}
    runs = {w: js for w, js in runs.items() if 2 * len(js) > len(_runs(w)) and not w.isdecimal()}
    for run, j in own.items():
        if all(c.isalpha() and unicodedata.east_asian_width(c) == "W" for c in run):
            runs.setdefault(run, {j})
    indices = [j for js in runs.values() for j in sorted(js)]
    entries = np.ones(len(indices)), indices, np.cumsum([0, *map(len, runs.values())])
    matrix = sparse.csr_array(entries, shape=(len(runs), len(names)))
    return np.array(list(own.values())), list(runs), matrix


def _runs(word: str) -> set[str]:
    """Return the character n-grams that encode a word."""
    padded, (least, most) = f" {word} ", RUN_LENGTHS
    return {padded[i : i + n] for n in range(least, most + 1) for i in range(len(padded) - n + 1)}
