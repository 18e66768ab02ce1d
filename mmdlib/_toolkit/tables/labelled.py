"""The labelled rows: checked, read, screened and encoded. Every estimator's `fit` starts here."""

import warnings
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmdlib._arrays import Codes, Rows, dense, take
from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.tables import copies
from mmdlib._toolkit.tables.classes import check_sizes, encode_labels
from mmdlib._toolkit.tables.encoder import Encoder
from mmdlib._toolkit.tables.features import Feature, explained_variance
from mmdlib._toolkit.tables.rows import as_pandas, as_rows

#: Cells are far when they lie this many times further from the median than any of the others.
FAR = 30
#: From here on, a rare one is taken for a mistake. Shuttle's heavy tails stay below it.
ABSURD = 10_000


@dataclass(frozen=True)
class Labelled:
    """The rows to learn from, as typed (`table`) and as encoded (`rows`), with their classes.

    `kept` holds their positions among the rows that were given, of which `left_out` are gone.
    """

    classes: np.ndarray
    codes: Codes
    table: Rows
    rows: Rows
    encoder: Encoder
    kept: Codes
    left_out: int

    def only(self, chosen: Codes) -> "Labelled":
        """Return some of the rows, under the same encoding."""
        table, rows = take(self.table, chosen), take(self.rows, chosen)
        return replace(
            self, codes=self.codes[chosen], table=table, rows=rows, kept=self.kept[chosen]
        )

    def repeats(self) -> copies.Repeats | None:
        """Return the repeats among the rows, if they are common."""
        rows, encoder = copies.as_matrix(self.rows) if self.encoder.raw else (self.rows, None)
        return None if rows is None else copies.common_repeats(rows, self.codes, encoder)


def read_labelled(
    model: Any, X: Any, y: Any, *, smallest: int = 2, raw: bool = False, scaled: bool = True
) -> Labelled:
    """Read the rows as the model's parameters say, and record on the model what was read.

    A class needs `smallest` rows. `raw` rows stay as they are, for a user's own kernel or
    pipeline. `scaled` says whether the model divides each column by its spread.
    """
    X = as_rows(X, "labelled")
    classes, codes = encode_labels(y, X, smallest)

    def encoded(X: Rows, codes: Codes) -> tuple[Rows, Rows, Encoder]:
        encoder = Encoder(model.standardize, raw, model.columns, model.embed)
        table = encoder.read(X)
        return table, encoder.fit_transform(table, codes), encoder

    table, rows, encoder = encoded(X, codes)
    kept = np.arange(len(codes))
    if scaled and not raw:
        kept = np.setdiff1d(kept, _mistaken_rows(rows, codes, encoder.features))
    if model.drop_copies:
        kept = kept[_without_multiples(take(rows, kept), codes[kept], raw)]
    if len(kept) < len(codes):  # the columns' kinds, scales and words must come from the rest
        check_sizes(classes, codes[kept], smallest, "distinct labelled")
        with warnings.catch_warnings(action="ignore"):  # the notices have been given
            table, rows, encoder = encoded(take(X, kept), codes[kept])

    model.classes_, model.kept_rows_ = classes, kept
    model.columns_, model.n_features_in_ = dict(encoder.kinds), encoder.n_columns
    vars(model).pop("feature_names_in_", None)
    names = list(getattr(X, "columns", []))
    if names and all(isinstance(name, str) for name in names):  # as in scikit-learn
        model.feature_names_in_ = np.array(names, dtype=object)
    return Labelled(classes, codes[kept], table, rows, encoder, kept, len(codes) - len(kept))


def grouping_columns(X: Any) -> dict[Hashable, pd.Series]:
    """Return the columns of a table whose values repeat, and by which U may later be grouped."""
    X, found = as_pandas(X), {}
    for name, column in X.items() if isinstance(X, pd.DataFrame) else []:
        with suppress(TypeError):  # such as lists in the cells
            if 2 * column.nunique() <= len(column):
                found[name] = column.astype("category")
    return found


def _without_multiples(rows: Rows, codes: Codes, raw: bool) -> Codes:
    """Return the positions to keep, with a notice if every row was copied equally often."""
    matrix = copies.as_matrix(rows)[0] if raw else rows
    kept = np.arange(len(codes)) if matrix is None else copies.without_multiples(matrix, codes)
    if len(kept) < len(codes):
        notify(
            "copies",
            f"{len(codes) - len(kept):,} of the {len(codes):,} labelled rows are copies, and were "
            f"left out: every row occurs a multiple of {len(codes) // len(kept)} times.",
            "If they are separate cases, set drop_copies=False.",
        )
    return kept


def _mistaken_rows(X: Rows, codes: Codes, names: list[Feature]) -> list[int]:
    """Name the far cells that matter, and return the rows of those that must be mistakes.

    Sort a column's distances from its median. If one in the top tenth exceeds `FAR` times the one
    before, its cell and all those beyond are far. Standardising would then erase the differences
    among the other cells. That matters in the column which best tells the classes apart.
    """
    n, sizes = len(codes), np.bincount(codes)
    columns = np.arange(X.shape[1])
    if sparse.issparse(X):
        columns = np.flatnonzero(4 * np.bincount(X.indices, minlength=X.shape[1]) >= n)
        X = dense(X[:, columns])
    if n < 10 or not len(columns):
        return []
    median = np.median(X, axis=0)
    distance = np.abs(X - median)
    top = np.sort(distance, axis=0)[-(n // 10 + 1) :]
    jumps = top[1:] / np.where(top[:-1] > 0, top[:-1], np.inf)
    edge = np.where(jumps > FAR, top[:-1], np.inf).min(axis=0)  # the last distance before a jump
    far = distance > edge
    if not far.any():
        return []

    best_column = explained_variance(np.where(far, median, X), codes).argmax()
    found: list[int] = []
    for j in np.flatnonzero(far.any(axis=0)):
        rows = np.flatnonzero(far[:, j])
        counts = np.bincount(codes[rows], minlength=len(sizes))
        rare = (counts <= np.where(sizes > 3, np.maximum(2, 0.02 * sizes), 0)).all()
        mistaken = rare and distance[rows, j].max() > ABSURD * edge[j]
        if not mistaken and j != best_column:
            continue
        others = f", like {len(rows) - 1:,} more," if len(rows) > 1 else ""
        outcome = (
            "Such rows were left out."
            if mistaken
            else "That hides the differences among them, and may make the classes look alike."
        )
        notify(
            "far cells",
            f"The value in row {rows[0]} (counting from 0), column {str(names[columns[j]])!r} of "
            f"the labelled set{others} is very far from the column's other values. {outcome}",
            "Correct the value or, if it is right, take the column's logarithm.",
        )
        if mistaken:
            found.extend(rows)
    return found
