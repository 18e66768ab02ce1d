"""From typed columns to rows of numbers, with encoders fitted on the labelled rows."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from mmdlib._arrays import Array, Codes, Rows, dense
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import folded, quoted
from mmdlib._toolkit.tables.sentences import Sentences
from mmdlib._toolkit.tables.times import SERIAL_DAYS, SERIAL_EPOCH

MAX_CATEGORIES = 200
MAX_TERMS = 20_000
#: The least and the most characters in a term.
RUN_LENGTHS = (3, 4)
#: A row is unfamiliar if it lacks more than this part of what tells the classes apart.
MOST_LOST = 1 / 3
_MAX_DENSE = 500

_MEASURED = "number", "boolean", "date", "duration"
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
        self._dates = [j for j, name in enumerate(self.names) if kinds[name] == "date"]
        values = self.values(typed)
        if self.names:
            self._imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(values)
            self._imputer.set_output(transform="default")
        self._gappy = np.isnan(values).any(axis=0)
        self.gaps = [Feature(self.names[j], "missing") for j in np.flatnonzero(self._gappy)]
        self._low, self._high = np.fmin.reduce(values), np.fmax.reduce(values)

    def values(self, typed: pd.DataFrame) -> np.ndarray:
        values = np.empty((len(typed), len(self.names)))
        for j, name in enumerate(self.names):
            column = typed[name]
            if is_datetime64_any_dtype(column):
                column = (column - (_EPOCH if j in self._dates else SERIAL_EPOCH)) / _DAY
            values[:, j] = column
        return values

    def outside(self, values: np.ndarray) -> np.ndarray:
        return (values < self._low) | (values > self._high)

    def transform(self, typed: pd.DataFrame, context: Context) -> tuple[np.ndarray, np.ndarray]:
        """The filled values, and the marks of the gaps."""
        self._check_serials(typed, context)
        values = self.values(typed)
        gaps = np.isnan(values)
        outside = self.outside(values).sum(axis=0)
        context.tally.outside.update(dict(zip(self.names, outside.tolist(), strict=True)))
        # Later rows have later dates. That alone must not carry them far from every class.
        at = self._dates
        values[:, at] = values[:, at].clip(self._low[at], self._high[at])
        return self._imputer.transform(values) if gaps.any() else values, gaps[:, self._gappy]

    def _check_serials(self, typed: pd.DataFrame, context: Context) -> None:
        """Dates may stand in a column of numbers only if those are a spreadsheet's dates."""
        for name in typed.select_dtypes("datetimetz"):
            j = self.names.index(name)
            if j in self._dates:
                continue
            if not SERIAL_DAYS[0] <= self._low[j] <= self._high[j] <= SERIAL_DAYS[1]:
                raise context.refuse(
                    typed[name].dropna().dt.date,
                    "is a date, but the labelled rows hold numbers in this column; "
                    "write it alike in both",
                )
            context.notify(
                f"dates in {quoted([name])} were read as a spreadsheet's day numbers", "spelling"
            )


class Categories:
    """One 0/1 feature for each category. Missing is a category, and the rarest share a feature."""

    def __init__(self, column: pd.Series) -> None:
        self._known = pd.Index(column.fillna("").unique()).sort_values()
        self._encoder = OneHotEncoder(handle_unknown="ignore", max_categories=MAX_CATEGORIES)
        self._encoder.set_output(transform="default")  # whatever the user's own setting is
        self._encoder.fit(self._known.get_indexer(column.fillna(""))[:, None])
        codes = [name.split("_")[1] for name in self._encoder.get_feature_names_out()]
        self.names = [(self._known[int(c)] or "missing") if c.isdigit() else "rare" for c in codes]

    def transform(self, column: pd.Series, context: Context) -> Any:
        codes = self._known.get_indexer(column.fillna(""))
        unseen = column[codes < 0].dropna()
        context.tally.unseen[column.name] += len(unseen)
        context.tally.keep_examples(column.name, unseen.unique())
        return self._encoder.transform(codes[:, None])


class Terms:
    """TF-IDF weights of runs of characters, which need no spaces and forgive misspellings."""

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
        categories = [e for e in self._others.values() if isinstance(e, Categories)]
        indicators = len(self.measures.gaps) + sum(len(e.names) for e in categories)
        self._sparse = (has_text and embed is None) or indicators > _MAX_DENSE

    def transform(self, typed: pd.DataFrame, context: Context) -> tuple[np.ndarray, list[Any]]:
        """The measures, which are yet to be scaled, and the blocks that are never scaled."""
        measures, gaps = self.measures.transform(typed, context)
        blocks = [encoder.transform(typed[name], context) for name, encoder in self._others.items()]
        return measures, [gaps, *blocks]

    def join(self, blocks: list[Any]) -> Any:
        """Blocks side by side: sparse if there are terms, or very many categories."""
        if self._sparse:
            rows = sparse.hstack([sparse.csr_array(b, dtype=float) for b in blocks], format="csr")
            return rows.sorted_indices()
        return np.hstack([b.toarray() if sparse.issparse(b) else b for b in blocks], dtype=float)


class Unfamiliar:
    """Finds the rows of which the labelled ones can say little. See book/7-manual/tables.

    A cell is lost if it is missing, of an unseen category, or off a scale such as 1 to 5, in a
    column where that hardly happens among the labelled rows. A column weighs as much as its most
    telling feature: the variance between the classes over that within them.
    """

    def __init__(self, typed: pd.DataFrame, table: TableFeatures, rows: Rows, codes: Codes) -> None:
        explained = explained_variance(rows, codes).clip(1e-9, 0.99)
        columns = typed.columns.get_indexer([feature.column for feature in table.features])
        weights = np.zeros(typed.shape[1])
        np.maximum.at(weights, columns, explained / (1 - explained))
        weights /= weights.sum()

        hardly = min(4, np.bincount(codes).min() // 20)
        self._if_missing = weights * (typed.isna().sum().to_numpy() <= hardly)
        # Values that were seen only once foretell how many will be new.
        closed = {
            name: weight
            for (name, column), weight in zip(typed.items(), weights, strict=True)
            if table.kinds[name] in ("category", "number")
            and np.sum(column.value_counts() == 1) <= hardly
        }
        self._measures = table.measures
        self._if_outside = np.array([closed.pop(name, 0.0) for name in table.measures.names])
        self._if_unseen = [(name, typed[name].dropna().unique(), w) for name, w in closed.items()]

    def __call__(self, typed: pd.DataFrame) -> np.ndarray:
        outside = self._measures.outside(self._measures.values(typed))
        lost = np.einsum("ij,j->i", outside, self._if_outside)
        lost += np.einsum("ij,j->i", typed.isna().to_numpy(), self._if_missing)
        for name, known, weight in self._if_unseen:
            lost += weight * (typed[name].notna() & ~typed[name].isin(known)).to_numpy()
        return lost > MOST_LOST


def explained_variance(rows: Rows, codes: Codes) -> Array:
    """Return the share of each feature's variance that lies between the classes."""
    rows = rows if sparse.issparse(rows) else rows - rows[0]  # against rounding
    sums = dense(sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ rows)
    of_mean = sums.sum(axis=0) ** 2 / len(codes)
    total = (rows * rows).sum(axis=0) - of_mean
    return ((1 / np.bincount(codes)) @ sums**2 - of_mean) / np.where(total > 0, total, np.inf)
