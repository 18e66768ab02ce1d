"""Check the containers in which rows arrive: arrays, sparse matrices, DataFrames and lists."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmdlib._arrays import Codes, Rows, as_matrix, count_rows
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.names import key, locate, quoted

TEXT = "text"  # the name of the one column of a list of texts


def as_pandas(X: Any) -> Any:
    """A table or a column of Polars or Arrow as one of pandas; anything else as it is.

    But the hidden cells of a masked array become None. No gap turns whole numbers into floats.
    """
    if np.ma.isMaskedArray(X):
        return np.where(X.mask, np.array(None), X.data) if X.mask.any() else X.data
    if type(X).__module__.startswith(("polars", "pyarrow")) and hasattr(X, "to_pandas"):
        return X.to_pandas(integer_object_nulls=True)
    return X.to_pandas() if hasattr(type(X), "to_pandas") else X


def as_rows(X: Any, name: str) -> Rows:
    """Return X as a container that can be counted and sliced, with at least one row."""
    X = as_pandas(X)
    if sparse.issparse(X):
        X = X.tocsr()
    elif isinstance(X, str | bytes | dict | set) or not hasattr(X, "__len__") or np.isscalar(X):
        raise ValueError(
            f"The {name} set must be an array, a sparse matrix, a DataFrame or a list of rows, "
            f"not {type(X).__name__}."
        )
    if count_rows(X) == 0:
        raise ValueError(f"The {name} set is empty. Give at least one row.")
    return X


def is_text(X: Rows) -> bool:
    """Whether X is a flat sequence that holds text."""
    numeric = pd.api.types.is_numeric_dtype(getattr(X, "dtype", object))
    return getattr(X, "ndim", 1) == 1 and not numeric and any(isinstance(cell, str) for cell in X)


def as_table(X: Rows) -> Rows:
    """A flat sequence of texts as a table with one column; anything else as it is."""
    return pd.DataFrame({TEXT: list(X)}) if is_text(X) else X


def check_order(given: Any, X: Rows, argument: str, start: int = 0) -> None:
    """Refuse a Series, to be matched by position from `start`, with X's index in another order.

    Aligning it would be no safer: a shuffled table and a new Series have the same index too.
    """
    if not all(isinstance(one, pd.Series | pd.DataFrame) for one in (given, X)):
        return
    own, rows = given.index, X.index
    both_sorted = own.is_monotonic_increasing and rows.is_monotonic_increasing
    if both_sorted or own[start : start + len(rows)].equals(rows):
        return
    if own.is_unique == rows.is_unique and rows.isin(own).all():
        raise ValueError(
            f"{argument} has the index of the rows, but in another order. Pass "
            f"{argument}.loc[rows.index] to match by index, or {argument}.to_numpy() by position."
        )


def one_for_each_row(given: Any, X: Rows, argument: str, noun: str) -> np.ndarray:
    """Return the labels or the sources of the labelled rows X, as a flat array of objects."""
    check_order(given, X, argument)
    values, rows = np.asarray(as_pandas(given), dtype=object), count_rows(X)
    if values.shape not in [(rows,), (rows, 1)]:
        raise ValueError(
            f"There are {rows} labelled rows, but {argument} has shape {values.shape}. "
            f"Give one {noun} for each row."
        )
    return values.ravel()


def as_numbers(X: Rows, name: str, first_row: int = 0) -> Rows:
    """Return X as a matrix of finite floats. Messages count its rows from ``first_row``."""
    try:
        if np.iscomplexobj(X):
            raise TypeError("it holds complex numbers")
        rows = as_matrix(X)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {name} set is not a table of real numbers: {error}.") from None
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise ValueError(
            f"The {name} set has shape {rows.shape}. Give a table with one row for each item "
            "and at least one column."
        )
    values = rows.data if sparse.issparse(rows) else rows
    if values.size and not -cells.LARGEST < values.min() <= values.max() < cells.LARGEST:
        entries = sparse.coo_array(rows)
        bad = np.flatnonzero(~(np.abs(entries.data) < cells.LARGEST))[0]
        value, row, column = entries.data[bad], entries.row[bad], int(entries.col[bad])
        kind = "NaN" if np.isnan(value) else "infinite" if np.isinf(value) else "too large"
        label = X.columns[column] if isinstance(X, pd.DataFrame) else column
        raise ValueError(
            f"The value in row {first_row + row}, column {label!r} of the {name} set is {kind} "
            "(counting from 0). Replace the value or remove the row."
        )
    return rows


def by_name(X: pd.DataFrame, names: list[Hashable], name: str) -> pd.DataFrame:
    """Return the named columns of X, in that order and under exactly those names."""
    if X.columns.tolist() == names and X.columns.is_unique:
        return X
    found = locate(names, X.columns.tolist())
    if missing := [column for column in names if column not in found]:
        raise ValueError(
            f"The {name} set lacks the column(s) [{quoted(missing)}]. Columns are matched by "
            "name: add or rename them, or do without them."
        )
    return X.iloc[:, list(found.values())].set_axis(names, axis=1)


def split_sources(X: Rows, groups: Any, columns: Any = None) -> tuple[Rows, Codes | None]:
    """Return the features, and each row's source as a number from 0, in order of appearance.

    `groups` is None, a sequence, or the name of a column, which is then no feature. Rows whose
    source is missing count as one more source. `columns` is the estimator's parameter.
    """
    if groups is None:
        return X, None
    X = as_rows(X, "labelled")
    if not pd.api.types.is_list_like(as_pandas(groups)):
        position = locate([groups], list(getattr(X, "columns", []))).get(groups)
        if position is None:
            raise ValueError(
                f"groups={groups!r} is not a column of the labelled set. Name a column of a "
                "DataFrame, or give one source for each row."
            )
        kinds = [kind for name, kind in dict(columns or {}).items() if key(name) == key(groups)]
        if set(kinds) - {"ignore"}:
            raise ValueError(
                f"The column {groups!r} names the sources, so it is no feature. "
                "Leave it out of columns."
            )
        groups = X.iloc[:, position]
        if not kinds:  # an ignored column must be there to be ignored
            X = X.drop(columns=groups.name)
    sources = one_for_each_row(groups, X, "groups", "source")
    return X, pd.factorize(sources, use_na_sentinel=False)[0]
