"""What the baselines share. They read tables as the estimators do, but give no intervals."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mmdlib._arrays import Array, Codes, Rows
from mmdlib._checks import Seed, generator
from mmdlib._sampling import folds
from mmdlib._toolkit.estimators.quantifier import Quantifier, taking_tables
from mmdlib._toolkit.tables.blocks import sum_over
from mmdlib._toolkit.tables.labelled import read_labelled


class Baseline(BaseEstimator, ABC):
    """An estimator of class ratios that needs only a summary of the unlabelled rows."""

    random_state: Seed
    classes_: np.ndarray
    # `read_labelled` asks every estimator for these two, which the baselines do not offer.
    embed = None
    drop_copies = False
    _fitted = False

    def fit(self, X: Any, y: Any) -> Self:
        self._fitted = False
        labelled = read_labelled(self, X, y)
        self._encoder, self._codes = labelled.encoder, labelled.codes
        self._fit(labelled.rows, labelled.codes, generator(self.random_state))
        self._fitted = True
        return self

    def predict(self, U: Any) -> Array:
        check_is_fitted(self)
        return self._solve(sum_over(U, self._encoder, lambda block: self._summarise(block.rows)))

    fit.__doc__, predict.__doc__ = Quantifier.fit.__doc__, Quantifier.predict.__doc__
    score = Quantifier.score

    def __sklearn_tags__(self) -> Tags:
        return taking_tables(super().__sklearn_tags__())

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted

    @abstractmethod
    def _fit(self, rows: Rows, codes: Codes, rng: np.random.Generator) -> None:
        """Learn from encoded rows."""

    @abstractmethod
    def _summarise(self, rows: Rows) -> Any:
        """Return a summary of a chunk of encoded rows, which merges with others by ``+``."""

    @abstractmethod
    def _solve(self, summary: Any) -> Array:
        """Return the ratios for a summary."""


def candidates(name: str, value: Any) -> np.ndarray:
    """One positive number or several, as an ascending array."""
    try:
        values = np.unique(np.asarray(value, dtype=float))
    except (TypeError, ValueError):
        values = np.empty(0)
    if not (values.size and values[0] > 0 and np.isfinite(values[-1])):
        raise ValueError(f"{name} must be a positive number or a list of them, not {value!r}.")
    return values


def held_out(codes: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The masks of ``count`` stratified folds."""
    fold = folds(codes, count, rng)
    return [fold == number for number in range(count)]


def gaussian(squared_distances: np.ndarray, sigma: Any) -> np.ndarray:
    """exp(-squared distance / 2 sigma^2)."""
    # The floor keeps out subnormal numbers, which are slow.
    return np.exp(np.maximum(squared_distances * (-0.5 / sigma**2), -100))
