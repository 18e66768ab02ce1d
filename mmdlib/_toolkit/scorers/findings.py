"""What single columns say: which moved, and which give the label away, under the user's names."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mmdlib._arrays import Array, Codes, Rows, dense
from mmdlib._toolkit.inference.goodness_of_fit import relevance
from mmdlib._toolkit.inference.intervals import Classes
from mmdlib._toolkit.notices import Notice
from mmdlib._toolkit.result import Move
from mmdlib._toolkit.tables.features import RUN_LENGTHS, Feature
from mmdlib._toolkit.tables.labelled import Labelled
from mmdlib._toolkit.tables.names import folded, quoted

#: A feature is telling if the classes explain this part of its variance.
TELLING = 0.25
#: A column is not called constant on fewer rows than this.
FEWEST_ROWS = 20
_GLANCE = 64  # rows, which nearly always show that every column varies
_WATCHED = 30  # features of one column
_LISTED = 8  # moves of each of the two kinds
_LONGEST_WORD = 20  # some scripts have no spaces
_SAMPLE = 5_000  # rows, enough to find the common words and the relevant columns
_MOST_RUNS = 0.6  # the part of a word's runs of characters that must move with it


@dataclass(frozen=True)
class Extremes:
    """The least and the greatest value of some features, over so many rows."""

    rows: int
    least: Array
    greatest: Array

    def __add__(self, other: "Extremes") -> "Extremes":
        least = np.minimum(self.least, other.least)
        greatest = np.maximum(self.greatest, other.greatest)
        return Extremes(self.rows + other.rows, least, greatest)


class ColumnProfile:
    """Each feature's mean and variance in each class. `origins` numbers the column it came from."""

    def __init__(self, rows: Rows, classes: Classes, origins: Codes) -> None:
        self._sizes, self._origins = classes.sizes, origins
        self._means = dense(classes.means(rows))
        squares = dense(
            classes.means(rows * rows if sparse.issparse(rows) else (rows - rows[0]) ** 2)
        )
        offsets = self._means if sparse.issparse(rows) else self._means - rows[0]
        self._variances = np.maximum(squares - offsets**2, 0)
        between = self._means.var(axis=0)
        total = between + self._variances.mean(axis=0)
        self._spread = np.where(total > 1e-24, np.sqrt(total), np.inf)

        telling = between / self._spread**2 >= TELLING
        suspects = np.unique(origins[telling]) if np.ptp(origins) > 0 else origins[:0]
        most_variable = np.lexsort((-total, ~telling))
        watched = [
            most_variable[origins[most_variable] == column][:_WATCHED] for column in suspects
        ]
        self._watched = np.concatenate([origins[:0], *watched])

    def sums(self, rows: Rows, weights: Array) -> Any:
        """Return the weighted sum of the rows, of shape (1, features); sparse if they are."""
        if sparse.issparse(rows):
            return sparse.csr_array(weights[None]) @ rows
        # Not `@`: BLAS's threads would spin on afterwards, and slow the next chunk's kernel sums.
        return np.einsum("i,ij->j", weights, rows)[None]

    def extremes(self, rows: Rows) -> Extremes:
        """Return enough of the range of the telling columns' features to show which ones vary."""
        for part in (rows[:_GLANCE], rows):
            values = dense(part[:, self._watched])
            found = Extremes(rows.shape[0], values.min(axis=0), values.max(axis=0))
            if rows.shape[0] <= _GLANCE or not self.stuck(found):
                break
        return found

    def stuck(self, extremes: Extremes) -> list[int]:
        """Return the columns that tell the labelled classes apart, yet never vary in U.

        Such a column was often filled in after the label was known.
        """
        if extremes.rows < FEWEST_ROWS:
            return []
        columns = self._origins[self._watched]
        return sorted(set(columns) - set(columns[extremes.greatest > extremes.least]))

    def shifts(self, sums: Any, rows: float, ratios: Array) -> tuple[Array, Array]:
        """Return how far each feature's mean is from the labelled rows', and from the mixture's.

        Both are in standard deviations, and are 0 where chance could explain them.
        """
        mean = dense(sums).ravel() / rows
        bar = 1 + np.sqrt(2 * np.log(2 * len(mean)))  # seldom passed by any of the features

        def shift(shares: Array) -> Array:
            gap = mean - shares @ self._means
            noise = self._spread**2 / rows + (shares**2 / self._sizes) @ self._variances
            return np.where(gap**2 > bar**2 * noise, gap / self._spread, 0)

        return shift(self._sizes / self._sizes.sum()), shift(ratios)


class Findings:
    """A profile of the labelled features, and their names.

    The rows of a user's own kernel have no features, and so nothing is ever found in them.
    """

    def __init__(self, labelled: Labelled) -> None:
        rows, codes, encoder = labelled.rows, labelled.codes, labelled.encoder
        self._raw, self._kinds, self._table = encoder.raw, encoder.kinds, labelled.table
        self._names = [Feature("")] if self._raw else encoder.features
        self._columns = list(dict.fromkeys(column for column, _ in self._names))
        number = {column: k for k, column in enumerate(self._columns)}
        origins = np.array([number[column] for column, _ in self._names])
        self._profile = ColumnProfile(self._features(rows, len(codes)), Classes(codes), origins)
        self._in_text = np.array([self._kinds.get(column) == "text" for column, _ in self._names])
        self._words: dict[Hashable, tuple[Codes, list[str], Any]] = {}

    def _features(self, rows: Rows, count: int) -> Rows:
        return np.zeros((count, 1)) if self._raw else rows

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
        """Return the weighted sum of each feature."""
        return self._profile.sums(self._features(rows, len(weights)), weights)

    def extremes(self, rows: Rows, count: int) -> Extremes:
        """Return the range of the features that `doubts` looks at, over `count` rows."""
        return self._profile.extremes(self._features(rows, count))

    def doubts(self, extremes: Extremes | None, by: Sequence[Hashable] = ()) -> tuple[Notice, ...]:
        """Return a notice of the columns that seem to give the label away, other than `by`."""
        stuck = [self._columns[k] for k in self._profile.stuck(extremes)] if extremes else []
        stuck = [column for column in stuck if column not in by]
        if not stuck:
            return ()
        text = (
            f"Column {quoted(stuck)} tells the labelled classes apart, but never varies in these "
            "rows. If it is filled in only once the class is known, this estimate is wrong: "
            "leave the column out, and fit again."
        )
        return (Notice("leak", text),)

    def moves(self, sums: Any, rows: float, ratios: Array) -> tuple[Move, ...]:
        """Return the features that moved most, and those that the shares explain least."""
        if sums is None:  # `predict` does not ask
            return ()
        changes = np.array(self._profile.shifts(sums, rows, ratios))
        found: dict[Feature, Move] = {}
        for change in changes[changes.any(axis=1)]:
            moved = [(self._names[j], [j]) for j in _largest(change * ~self._in_text)]
            for column in self._columns if change[self._in_text].any() else []:
                if self._kinds.get(column) == "text":
                    moved += self._moved_words(column, change)
            moved.sort(key=lambda pair: -abs(change[pair[1]].mean()))
            for name, places in [pair for pair in moved if pair[0] not in found][:_LISTED]:
                found[name] = Move(name.column, name.detail, *changes[:, places].mean(axis=1))
        return tuple(found.values())

    def _moved_words(self, column: Hashable, change: Array) -> list[tuple[Feature, Any]]:
        """The labelled words of which most runs of characters moved one way, with those runs.

        A run counts for one word only. If no word fits, the column as a whole is named.
        """
        if column not in self._words:
            self._words[column] = _vocabulary(self._table[column], column, self._names)
        own, words, runs = self._words[column]
        signs, lengths = np.sign(change), np.diff(runs.indptr)
        agreement = np.abs(runs @ signs) / lengths
        moved = []
        for w in _largest((runs @ change) * agreement**2 * (agreement >= _MOST_RUNS)):
            places = runs.indices[runs.indptr[w] : runs.indptr[w + 1]]
            if abs(signs[places].mean()) >= _MOST_RUNS:
                signs[places] = 0
                moved.append((Feature(column, words[w]), places))
        return moved or [(Feature(column), own[[j]]) for j in _largest(change[own])[:1]]


def _largest(change: Array) -> Codes:
    moved = np.flatnonzero(change)
    return moved[np.argsort(-np.abs(change[moved]), kind="stable")[: 10 * _LISTED]]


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
    padded, (least, most) = f" {word} ", RUN_LENGTHS
    return {padded[i : i + n] for n in range(least, most + 1) for i in range(len(padded) - n + 1)}
