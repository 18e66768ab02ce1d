"""Turn checked rows into standardised numbers, as learnt from the labelled rows."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from mmdlib._arrays import Codes, Rows, count_rows, dense, take
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context, Tally
from mmdlib._toolkit.tables.features import Feature, TableFeatures, Unfamiliar
from mmdlib._toolkit.tables.kinds import in_use, read_table
from mmdlib._toolkit.tables.names import quote
from mmdlib._toolkit.tables.rows import TEXT, as_numbers, as_table, by_name, is_text
from mmdlib.kernels import Gaussian, Kernel, WeightedSum


class Encoder:
    """Turns tables into float arrays or CSR matrices, as learnt from the labelled rows.

    A DataFrame or a list of texts is read column by column, as ``kinds`` records. Of its
    features only the numbers, booleans and dates are standardised. With ``raw``, the rows are
    left as they are, for a user's own kernel.
    """

    def __init__(
        self,
        standardize: bool = True,
        raw: bool = False,
        columns: Mapping[Hashable, str] | None = None,
        embed: Any = None,
    ) -> None:
        self.standardize, self.raw, self.columns, self.embed = standardize, raw, columns, embed
        self.kinds: dict[Hashable, str] = {}
        self._texts: Rows = None

    @property
    def learns(self) -> bool:
        """Whether the encoding depends on the labelled rows. A table's missing cells always do."""
        return not self.raw and (self.standardize or bool(self.kinds))

    def read(self, X: Rows) -> Rows:
        """Decide how each column is read, and return a copy of the labelled rows, so read."""
        table = X if self.raw else as_table(X)
        if self.raw or not isinstance(table, pd.DataFrame):
            if self.columns or self.embed is not None:
                raise ValueError(
                    f"{'columns' if self.columns else 'embed'}= says how to read a DataFrame or a "
                    "list of texts. Leave it out for arrays, and for a kernel of your own, which "
                    "gets the rows as they are."
                )
            return X.copy() if hasattr(X, "copy") else X
        context = Context(tally=Tally(rows=len(table)))
        overrides = self.columns or (None if table is X else {TEXT: "text"})
        self.kinds, typed = read_table(table, overrides, context)
        _count_missing(typed, context)
        context.report()
        return typed.copy()

    def fit_transform(self, X: Rows, codes: Codes | None = None) -> Rows:
        """Learn the columns and their scales from the labelled rows, and encode those rows.

        X holds rows of what `read` returned. With their classes' `codes`, `encode` can tell
        which rows are unfamiliar.
        """
        self._names = list(X.columns) if isinstance(X, pd.DataFrame) else []
        if self.raw:
            self.n_columns = X.shape[1] if getattr(X, "ndim", 1) == 2 else None
            if is_text(X):  # one is kept, for its name and its container
                self._texts = take(X, slice(1))
            return by_name(X, self._names, "labelled") if self._names else X
        if self.kinds:
            self._table = TableFeatures(X, in_use(self.kinds), self.embed)
            rows, blocks, _ = self._table.transform(X, len(X), Context())
            self.n_columns, self.features = len(self.kinds), self._table.features
            # The number by which users know each feature: its column's position in the table, or
            # for an indicator or a term, the next one after the last column.
            columns, more = {name: j for j, name in enumerate(self.kinds)}, count(len(self.kinds))
            self._numbers = [next(more) if part else columns[name] for name, part in self.features]
        else:
            rows, blocks = as_numbers(X, "labelled"), []
            self.n_columns = rows.shape[1]
            self.features = [Feature(f"x{f}") for f in range(rows.shape[1])]
        self.sparse = sparse.issparse(rows)
        self.mean, self.scale = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
        if self.standardize and rows.shape[1]:
            # Sparse rows are not centred: no estimate depends on the origin.
            scaler = StandardScaler(with_mean=not self.sparse).fit(rows)
            self.mean, self.scale = scaler.mean_, scaler.scale_
        rows = self._scaled(rows)
        if self.kinds:
            rows = self._table.join([rows, *blocks])
            self._unfamiliar = None if codes is None else Unfamiliar(X, self._table, rows, codes)
        return rows

    def transform(self, U: Rows, first_row: int = 0, context: Context | None = None) -> Rows:
        """Encode unlabelled rows. Messages number those of an array from ``first_row``.

        Give all the chunks of one table the same ``context``, and then call its ``report``.
        """
        return self.encode(U, first_row, context or Context())[0]

    def encode(self, U: Rows, first_row: int, context: Context) -> tuple[Rows, np.ndarray | None]:
        """Return what `transform` does and, for a table, which of its rows are unfamiliar."""
        if isinstance(U, pd.DataFrame):
            if self._texts is not None:
                return self._text_column(U), None
            if self._names:
                U = by_name(U, self._names, "unlabelled")
        elif self.kinds:
            U = self._as_frame(U, first_row)
        if not self.kinds:
            rows = U if self.raw else as_numbers(U, "unlabelled", first_row)
            self._check_width(rows)
            return rows if self.raw else self._scaled(rows), None
        typed = cells.parse(U, self._table.kinds, context)
        missing = _count_missing(typed, context)
        rows, blocks, novel = self._table.transform(typed, count_rows(U), context)
        unfamiliar = None
        if self._unfamiliar:
            unfamiliar = self._unfamiliar(missing, novel)
            context.tally.unfamiliar += int(unfamiliar.sum())
        return self._table.join([self._scaled(rows), *blocks]), unfamiliar

    def on_features(self, kernel: Kernel) -> Kernel:
        """Return a user's kernel, whose `feature` and widths refer to columns, for encoded rows."""
        if isinstance(kernel, WeightedSum):
            return WeightedSum(map(self.on_features, kernel.kernels), kernel.weights)
        if isinstance(kernel, Gaussian) and np.ndim(kernel.sigma) and not self.raw:
            kernel._check_columns(self.n_columns or 0)
            widths = kernel.sigma
            if self.standardize and kernel.scales is not None:
                widths = widths / kernel.scales
            if self.kinds:  # each indicator or term has the width of its column
                of_column = dict(zip(self.kinds, widths, strict=True))
                widths = [of_column[feature.column] for feature in self.features]
            return replace(kernel, sigma=widths)
        return self._renumbered(kernel, self._position)

    def on_columns(self, kernel: Kernel) -> Kernel:
        """The inverse of `on_features`, for kernels of one width."""
        if isinstance(kernel, WeightedSum):
            return WeightedSum(map(self.on_columns, kernel.kernels), kernel.weights)
        return self._renumbered(kernel, lambda position: self._numbers[position])

    def _renumbered(self, kernel: Any, number: Callable[[int], int]) -> Kernel:
        feature = getattr(kernel, "feature", None)
        return (
            kernel
            if feature is None or not self.kinds
            else replace(kernel, feature=number(feature))
        )

    def _position(self, number: int) -> int:
        """The position in an encoded row of the feature that users know by this number."""
        if number not in self._numbers:
            usable = [f"{j} ({quote(n)})" for j, n in enumerate(self.kinds) if j in self._numbers]
            raise ValueError(
                f"feature={number} is no column that is read as a number. Counting from 0, such "
                f"columns are: {', '.join(usable[:8]) or 'none'}."
            )
        return self._numbers.index(number)

    def _text_column(self, U: pd.DataFrame) -> Rows:
        """Return the column of U that matches the labelled texts, in a container like theirs."""
        name = getattr(self._texts, "name", None)
        if name is not None or U.shape[1] > 1:
            U = by_name(U, [TEXT if name is None else name], "unlabelled")
        column = U.iloc[:, 0]
        if isinstance(self._texts, pd.Series):
            return column
        return column.to_numpy() if isinstance(self._texts, np.ndarray) else column.tolist()

    def _as_frame(self, U: Rows, first_row: int) -> pd.DataFrame:
        """An array or a list as a table, whose columns take the labelled ones' names in order."""
        index = pd.RangeIndex(first_row, first_row + count_rows(U))
        used = self._table.kinds
        if list(used.values()) in (["text"], ["category"]) and is_text(U):
            return pd.DataFrame({next(iter(used)): list(U)}, index)
        if set(self.kinds.values()) <= {"number", "boolean", "ignore"} or sparse.issparse(U):
            rows = dense(as_numbers(U, "unlabelled", first_row))
        else:
            rows = np.asarray(U, dtype=object).reshape(len(index), -1)
        self._check_width(rows)
        return pd.DataFrame(rows, index, list(self.kinds))

    def _check_width(self, rows: Rows) -> None:
        if self.n_columns and getattr(rows, "ndim", 1) == 2 and rows.shape[1] != self.n_columns:
            raise ValueError(
                f"The unlabelled set has {rows.shape[1]} column(s), but the labelled set has "
                f"{self.n_columns}. Give the same columns, with one row for each item."
            )

    def _scaled(self, rows: Rows) -> Rows:
        if not self.sparse:
            scaled = dense(rows) - self.mean
            return np.divide(scaled, self.scale, out=scaled) if self.standardize else scaled
        rows = sparse.csr_array(rows, copy=True)
        rows.data /= self.scale[rows.indices]
        return rows


def _count_missing(typed: cells.Columns, context: Context) -> np.ndarray:
    """Add the missing cells of a chunk to the tally, and return where they are."""
    missing = np.column_stack([pd.isna(typed[name]) for name in typed])
    context.tally.missing.update(dict(zip(typed, missing.sum(axis=0), strict=True)))
    return missing
