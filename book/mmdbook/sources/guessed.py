"""The new sources of a draw as one table of guesses, which every method of auditing is given.

The guesses are the probabilities of a scikit-learn classifier with its default settings: logistic
regression for texts, and a random forest for tables.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from mmdbook.sources.protocol import Draw, joined
from mmdlib import AuditQuantifier
from mmdlib._arrays import Array, Codes


def encoder(X: Any) -> Any:
    """What turns texts, a DataFrame or an array into the features of a classifier."""
    if isinstance(X, list):
        return TfidfVectorizer(sublinear_tf=True)
    if isinstance(X, pd.DataFrame):
        categories = make_column_selector(dtype_exclude="number")
        indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        return make_column_transformer((indicators, categories), remainder=StandardScaler())
    return StandardScaler()


@dataclass(frozen=True)
class Guessed:
    """Each row's probabilities (N, C), hidden class, and group. Groups count from 0."""

    guesses: Array
    codes: Codes
    groups: Codes

    @classmethod
    def of(cls, draw: Draw) -> Self:
        """Learn from the draw's labelled rows, and guess the rows of its other sources."""
        if isinstance(draw.X, list):
            classifier = LogisticRegression(max_iter=1000)
        else:
            classifier = RandomForestClassifier(random_state=draw.seed)
        model = make_pipeline(encoder(draw.X), classifier).fit(draw.X, draw.y)
        X, y, groups = joined(draw.sources)
        return cls(model.predict_proba(X), np.searchsorted(model.classes_, y), groups)

    @property
    def classes(self) -> int:
        return self.guesses.shape[1]

    @cached_property
    def U(self) -> pd.DataFrame:
        return pd.DataFrame(self.guesses).add_prefix("p")

    @cached_property
    def model(self) -> AuditQuantifier:
        return AuditQuantifier(list(self.U), classes=range(self.classes))

    @cached_property
    def members(self) -> list[Codes]:
        """The positions of each group's rows."""
        return [np.flatnonzero(self.groups == group) for group in range(self.groups.max() + 1)]

    @cached_property
    def truth(self) -> Array:
        """Each group's true shares, of shape (groups, C)."""
        counts = [np.bincount(self.codes[rows], minlength=self.classes) for rows in self.members]
        return counts / np.sum(counts, axis=1, keepdims=True)

    def regrouped(self, members: list[Codes]) -> Self:
        """The table whose groups are the rows at these positions."""
        rows, groups = np.concatenate(members), np.arange(len(members))
        sizes = [len(own) for own in members]
        return type(self)(self.guesses[rows], self.codes[rows], groups.repeat(sizes))

    def labels(self, rows: Codes) -> np.ndarray:
        """An ``audit`` in which the rows at these positions are labelled."""
        audit = np.full(len(self.codes), None)
        audit[rows] = self.codes[rows]
        return audit

    def simple_sample(self, sizes: list[int], rng: np.random.Generator) -> Codes:
        """The positions of a simple random sample of so many rows from each group."""
        pairs = zip(self.members, sizes, strict=True)
        return np.concatenate([rng.permutation(rows)[:size] for rows, size in pairs])

    def by_group(self, chosen: Codes) -> list[tuple[Codes, Array, Codes]]:
        """Each group's classes and guesses, and the places in it of the chosen rows."""
        is_chosen = np.isin(np.arange(len(self.codes)), chosen)
        return [
            (self.codes[rows], self.guesses[rows], np.flatnonzero(is_chosen[rows]))
            for rows in self.members
        ]
