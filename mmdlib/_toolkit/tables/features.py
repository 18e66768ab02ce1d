"""From typed columns to rows of numbers, with encoders fitted on the labelled rows."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from mmdlib._arrays import Array, Codes, Rows, dense
from mmdlib._toolkit.tables.cells import Columns
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import folded, quoted
from mmdlib._toolkit.tables.sentences import Sentences

MAX_CATEGORIES = 200
MAX_TERMS = 20_000
#: The least and the most characters in a term.
RUN_LENGTHS = (3, 4)
#: A row is unfamiliar if its uninformative cells hold more than this part of the weight.
MAX_UNINFORMATIVE = 1 / 3
_MAX_DENSE = 500

_MEASURED = "number", "boolean", "date", "duration", "time"
_DAY = pd.Timedelta(days=1)
_EPOCH = pd.Timestamp(0, tz="UTC", unit="s")


class Feature(NamedTuple):
    """The column that a feature comes from, and which part of it: a category, a term or nothing."""

    column: Hashable
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.column}: {self.detail}" if self.detail else str(self.column)


class Measures:
    """Numbers, booleans, dates and durations: one feature each, in the order of the table.

    A missing cell takes the labelled median. A feature in `gaps` marks it, in the columns where
    labelled cells are missing too.
    """

    def __init__(self, typed: pd.DataFrame, kinds: dict[Hashable, str]) -> None:
        self.names = [name for name, kind in kinds.items() if kind in _MEASURED]
        self._kinds = np.array([kinds[name] for name in self.names], object)
        values = self._values(typed, len(typed))
        self._medians = np.ma.median(np.ma.masked_invalid(values), axis=0).filled(0)
        self._has_gaps = np.isnan(values).any(axis=0)
        self.gaps = [Feature(self.names[j], "missing") for j in np.flatnonzero(self._has_gaps)]
        self._low, self._high = np.fmin.reduce(values), np.fmax.reduce(values)
        self._whole = ~(values % 1 > 0).any(axis=0)

    def transform(self, typed: Columns, rows: int, context: Context) -> tuple[Array, Any, Any]:
        """The filled values, the marks of the gaps, and which cells are off the labelled scale."""
        for name, kind, low, high in zip(
            self.names, self._kinds, self._low, self._high, strict=True
        ):
            if kind in ("duration", "time"):
                _check_times(typed[name], low, high, context)
        values = self._values(typed, rows)
        missing, outside = np.isnan(values), (values < self._low) | (values > self._high)
        context.tally.outside.update(dict(zip(self.names, outside.sum(axis=0), strict=True)))
        novel = outside | (self._whole & (values % 1 > 0))
        # Later rows have later dates. That alone must not carry them far from every class.
        values = np.where(self._kinds == "date", values.clip(self._low, self._high), values)
        return np.where(missing, self._medians, values), missing[:, self._has_gaps], novel

    def _values(self, typed: Columns, rows: int) -> Array:
        """The columns as floats. Dates count days."""
        values = np.empty((rows, len(self.names)))
        for j, name in enumerate(self.names):
            values[:, j] = (
                (typed[name] - _EPOCH) / _DAY if self._kinds[j] == "date" else typed[name]
            )
        return values


def _check_times(seconds: pd.Series, low: float, high: float, context: Context) -> None:
    """Refuse times far from the labelled `low` and `high`, as when 3:25 was saved as 03:25:00."""
    far = (seconds > 0) & ~seconds.between(low / 10, 10 * high)
    if far.sum() > max(5, len(far) / 10):
        raise context.refuse(
            seconds[far],
            "seconds is over ten times off every labelled time, like many others; if 3:25 means "
            f"hours and minutes, pass {context.override(seconds.name, 'time')}; if minutes and "
            "seconds, the kind 'duration'; or else 'ignore'",
        )


class Categories:
    """One 0/1 feature for each category. Missing is a category, and the rarest share a feature."""

    def __init__(self, column: pd.Series) -> None:
        counts = column.fillna("").value_counts().sort_index()
        is_common = counts.rank(method="first").to_numpy() > len(counts) - MAX_CATEGORIES + 1
        self.names = [name or "missing" for name in counts.index[is_common]]
        self._features = np.where(is_common, is_common.cumsum() - 1, len(self.names))
        if not is_common.all():
            self.names.append("rare")
        self._known = pa.array([name or None for name in counts.index], pa.large_string())

    def transform(self, column: pd.Series, context: Context) -> sparse.csr_array:
        """The indicators. A row whose category was never seen has none."""
        codes = pc.index_in(pa.array(column.array), self._known).fill_null(-1).to_numpy()
        seen = codes >= 0
        if not seen.all() and len(unseen := column[~seen].dropna()):
            context.tally.unseen[column.name] += len(unseen)
            context.tally.examples.setdefault(column.name, unseen.iloc[0])
        entries = np.ones(seen.sum()), self._features[codes[seen]], np.append(0, seen.cumsum())
        return sparse.csr_array(entries, shape=(len(column), len(self.names)))


class Terms:
    """TF-IDF weights of character n-grams, which need no spaces and forgive misspellings."""

    def __init__(self, column: pd.Series) -> None:
        self._vectoriser = TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=RUN_LENGTHS,
            preprocessor=folded,
            min_df=2 if len(column) >= 50 else 1,
            max_features=MAX_TERMS,
            sublinear_tf=True,
        )
        try:
            self._vectoriser.fit(column.fillna("").tolist())
        except ValueError:
            raise ValueError(
                f"the labelled texts of column {quoted([column.name])} have nothing in common; "
                "label more rows or leave the column out"
            ) from None
        self.names = self._vectoriser.get_feature_names_out().tolist()

    def transform(self, column: pd.Series, context: Context) -> Any:
        return self._vectoriser.transform(column.fillna("").tolist())


class TableFeatures:
    """The features of a whole table: its measures, then gaps, categories and texts.

    Texts become `Terms`, or `Sentences` if `embed` names a pretrained model.
    """

    def __init__(self, typed: pd.DataFrame, kinds: dict[Hashable, str], embed: Any = None) -> None:
        has_text = "text" in kinds.values()
        if embed is not None and not has_text:
            raise ValueError(
                "a sentence encoder was named, but no column is read as text; give a column "
                "the kind 'text', or do without the encoder"
            )
        self.kinds, self.measures = kinds, Measures(typed, kinds)
        self._others: dict[Hashable, Categories | Terms | Sentences] = {}
        for name, kind in kinds.items():
            if kind == "category":
                self._others[name] = Categories(typed[name])
            elif kind == "text":
                self._others[name] = Terms(typed[name]) if embed is None else Sentences(embed)
        self.features = [*map(Feature, self.measures.names), *self.measures.gaps]
        for name, encoder in self._others.items():
            self.features += [Feature(name, detail) for detail in encoder.names]
        indicators = sum(1 for name, detail in self.features if detail and kinds[name] != "text")
        self._sparse = (has_text and embed is None) or indicators > _MAX_DENSE

    def transform(self, typed: Columns, rows: int, context: Context) -> tuple[Array, list, Any]:
        """The measures, which are yet to be scaled; the other blocks; and the novel cells.

        A cell is novel if it is a category never seen, a number out of the labelled range, or a
        fraction where all labelled numbers are whole, as the ticked boxes "1,2" are read.
        """
        measures, gaps, off_scale = self.measures.transform(typed, rows, context)
        blocks, novel = [gaps], np.zeros((rows, len(self.kinds)), bool)
        novel[:, [kind in _MEASURED for kind in self.kinds.values()]] = off_scale
        for j, name in enumerate(self.kinds):
            if name in self._others:
                blocks.append(self._others[name].transform(typed[name], context))
            if self.kinds[name] == "category":
                novel[:, j] = np.diff(blocks[-1].indptr) == 0
        return measures, blocks, novel

    def join(self, blocks: list[Any]) -> Any:
        """Blocks side by side: sparse if there are terms, or very many categories."""
        if self._sparse:
            rows = sparse.hstack([sparse.csr_array(b, dtype=float) for b in blocks], format="csr")
            return rows.sorted_indices()
        return np.hstack([dense(block) for block in blocks], dtype=float)


class Unfamiliar:
    """Finds the rows of which the labelled ones can say little. See book/7-manual/tables.

    A cell is uninformative if it is missing, of an unseen category, or off a scale such as 1 to 5,
    in a column where that hardly happens among the labelled rows. A column's weight is the largest
    ratio, among its features, of the variance between the classes to that within them.
    """

    def __init__(self, typed: pd.DataFrame, table: TableFeatures, rows: Rows, codes: Codes) -> None:
        explained = explained_variance(rows, codes).clip(1e-9, 0.99)
        columns = typed.columns.get_indexer([feature.column for feature in table.features])
        weights = np.zeros(typed.shape[1])
        np.maximum.at(weights, columns, explained / (1 - explained))
        weights /= weights.sum()

        few = min(4, np.bincount(codes).min() // 20)
        self._if_missing = weights * (typed.isna().sum().to_numpy() <= few)
        # Values that were seen only once foretell how many will be new.
        is_closed = [
            kind in ("category", "number") and np.sum(typed[name].value_counts() == 1) <= few
            for name, kind in table.kinds.items()
        ]
        self._if_novel = weights * is_closed

    def __call__(self, missing: np.ndarray, novel: np.ndarray) -> np.ndarray:
        """Which rows are unfamiliar, given which of their cells are missing and which novel."""
        weights = np.where(missing, self._if_missing, novel * self._if_novel)
        return weights.sum(axis=1) > MAX_UNINFORMATIVE


def explained_variance(rows: Rows, codes: Codes) -> Array:
    """Return the share of each feature's variance that lies between the classes."""
    rows = rows if sparse.issparse(rows) else rows - rows[0]  # against rounding
    sums = dense(sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ rows)
    of_mean = sums.sum(axis=0) ** 2 / len(codes)
    total = (rows * rows).sum(axis=0) - of_mean
    return ((1 / np.bincount(codes)) @ sums**2 - of_mean) / np.where(total > 0, total, np.inf)
