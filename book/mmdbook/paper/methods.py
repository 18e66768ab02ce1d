"""Our own method, and what lets a trial take any scikit-learn estimator as one."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags

from mmdlib import MMDQuantifier
from mmdlib.learning import learn_widths


class LearntWidths(BaseEstimator):
    """Match means under a Gaussian kernel with a learnt width for each column."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        kernel = learn_widths(X, y, self.random_state)
        self.matcher_ = MMDQuantifier(kernel, standardize=False, drop_copies=False).fit(X, y)
        return self

    def predict(self, U: Any) -> np.ndarray:
        return self.matcher_.predict(U)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def fresh_copy(estimator: Any, **settings: Any) -> Any:
    """An unfitted copy, with each setting given to every part that has such a parameter."""
    copy = clone(estimator)
    for path in copy.get_params():
        name = path.rpartition("__")[2]
        if name in settings:
            copy.set_params(**{path: settings[name]})
    return copy


def readable_by(estimator: Any, X: Any) -> Any:
    """The features, made dense unless the estimator's tags say that it takes sparse rows."""
    if sparse.issparse(X) and not get_tags(estimator).input_tags.sparse:
        return X.toarray()
    return X


def checked_shares(prediction: Any, n_classes: int) -> np.ndarray:
    """The prediction as an array, provided that it holds one share for each class."""
    if np.shape(prediction) != (n_classes,):
        raise ValueError(
            f"predict must return {n_classes} shares, one for each class in sorted order, and not "
            f"an array of shape {np.shape(prediction)}. If it predicts labels, wrap it, as in "
            "EM(classifier)."
        )
    shares = np.asarray(prediction, dtype=float)
    if not np.isclose(shares.sum(), 1, atol=0.02):
        raise ValueError(f"predict must return shares that add up to 1, and not {shares}.")
    return shares
