"""A user's classifier: its scores, and the form in which it gets the rows."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from mmdlib._arrays import Array, Codes, Rows, count_rows, take
from mmdlib._sampling import folds
from mmdlib._toolkit.inference.goodness_of_fit import LandmarkGaussian
from mmdlib._toolkit.notices import notify, warn
from mmdlib._toolkit.scorers.forest import with_logarithm
from mmdlib._toolkit.tables.copies import as_matrix

_COMPARED = 200  # rows, on which two fits of a classifier are put on one scale


def check_classifier(classifier: Any) -> None:
    """Raise a ValueError unless it is a scikit-learn classifier that gives scores."""
    scored = hasattr(classifier, "predict_proba") or hasattr(classifier, "decision_function")
    if isinstance(classifier, type) or not (scored and hasattr(classifier, "get_params")):
        raise ValueError(
            "classifier must be a scikit-learn classifier with predict_proba or "
            f"decision_function, such as LogisticRegression(), not {classifier!r}."
        )


def is_pretrained(classifier: Any) -> bool:
    """Whether it holds a ``FrozenEstimator``, which must get the rows unscaled and unencoded."""
    return any(isinstance(part, FrozenEstimator) for part in _parts(classifier))


def picks_columns(classifier: Any) -> bool:
    """Whether it selects columns, by name or position, and so needs the table as it was given."""
    from sklearn.compose import ColumnTransformer

    parts = _parts(classifier)
    return any(isinstance(part, ColumnTransformer) for part in parts) or any(
        getattr(part, "categorical_features", None) is not None for part in parts
    )


def _parts(classifier: Any) -> list[Any]:
    """Return the classifier and all its nested parameters, such as the steps of a pipeline."""
    return [] if classifier is None else [classifier, *classifier.get_params().values()]


class OwnClassifier:
    """A user's classifier, cross-fitted in five folds and then fitted on all the rows.

    Its scores are centred and scaled, so that the stack's penalty suits any classifier.
    """

    def __init__(
        self, classifier: Any, X: Rows, codes: Codes, classes: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._class_count = len(classes)
        if isinstance(classifier, FrozenEstimator):
            self._model, scores = classifier, self._unscaled(classifier, X)
        else:
            model = _seeded(classifier, int(rng.integers(2**31)))
            self._model, y = _fitted(model, X, codes, classes)
            scores = self._cross_fitted(model, X, y, folds(codes, 5, rng))
        self._mean = scores.mean(axis=1, keepdims=True)
        spread = (scores - self._mean).std(axis=(1, 2), keepdims=True)
        self._scale = np.where(spread > 1e-12, 3 * spread, np.inf)
        self.held_out = (scores - self._mean) / self._scale

    def __call__(self, X: Rows) -> Array:
        return (self._unscaled(self._model, X) - self._mean) / self._scale

    def _cross_fitted(self, model: Any, X: Rows, y: np.ndarray, fold: Codes) -> Array:
        """Return each row's scores from a copy that was fitted to the other folds.

        A copy's scores may lie far from the final model's, next to how little they vary, as when
        stochastic descent leaves an intercept to chance. That would pass for a change of shares.
        So they get the final model's mean and spread, on rows that both were fitted to.
        """
        parts = []
        for k in np.unique(fold):
            kept, held = np.flatnonzero(fold != k), np.flatnonzero(fold == k)
            fitted = clone(model).fit(take(X, kept), y[kept])
            shared = take(X, kept[:: -(-len(kept) // _COMPARED)])
            own, final = self._unscaled(fitted, shared), self._unscaled(self._model, shared)
            spread, wanted = own.std(axis=1, keepdims=True), final.std(axis=1, keepdims=True)
            stretch = wanted / np.where(spread > 1e-12, spread, np.inf)
            centred = self._unscaled(fitted, take(X, held)) - own.mean(axis=1, keepdims=True)
            parts.append(final.mean(axis=1, keepdims=True) + stretch * centred)
        return np.hstack(parts)[:, np.argsort(np.argsort(fold, kind="stable"))]

    def _unscaled(self, model: Any, X: Rows) -> Array:
        if hasattr(model, "predict_proba"):
            scores = with_logarithm(np.asarray(model.predict_proba(X)))
        else:
            margins = model.decision_function(X)
            scores = (np.column_stack([-margins, margins]) if margins.ndim == 1 else margins)[None]
        if scores.shape[1:] != (count_rows(X), self._class_count) or not np.isfinite(scores).all():
            raise ValueError(
                "The classifier must give one finite score for each row and each of the "
                f"{self._class_count} classes. Check its settings, or label more rows."
            )
        return scores


def _fitted(model: Any, X: Rows, codes: Codes, classes: np.ndarray) -> tuple[Any, np.ndarray]:
    """Fit a copy to the user's labels, or to their codes if it needs those, as XGBoost does."""
    labels = np.array(classes.tolist())[codes]
    frozen = [getattr(p, "classes_", None) for p in _parts(model) if isinstance(p, FrozenEstimator)]
    if any(np.array_equal(own, range(len(classes))) for own in frozen if own is not None):
        labels = codes
    try:
        return clone(model).fit(X, labels), labels
    except (TypeError, ValueError) as error:
        try:
            return clone(model).fit(X, codes), codes
        except (TypeError, ValueError):
            raise error from None


def _seeded(classifier: Any, seed: int) -> Any:
    """Return a copy in which every part that had no seed has this one."""
    parameters = classifier.get_params()
    frozen = tuple(f"{k}__" for k, part in parameters.items() if isinstance(part, FrozenEstimator))
    unseeded = [
        name
        for name, value in parameters.items()
        if name.endswith("random_state") and value is None and not name.startswith(frozen)
    ]
    return clone(classifier).set_params(**dict.fromkeys(unseeded, seed))


def encoded_or_raw(fit: Callable[[bool], Any], raw_first: bool) -> Any:
    """Return ``fit(raw)`` for the first form of the rows that the user's classifier can take."""
    try:
        with warnings.catch_warnings(record=True) as notices:  # dropped if this attempt fails
            fitted = fit(raw_first)
    except Exception as first:  # whatever the user's pipeline raises
        try:
            return fit(not raw_first)
        except Exception as second:
            if str(second) == str(first):
                raise first from None
            encoded, raw = (second, first) if raw_first else (first, second)
            raise ValueError(
                f"The classifier could not be fitted to the rows as numbers ({encoded}), nor to "
                f"the rows as they were given ({raw})."
            ) from second
    for notice in notices:
        warn(notice.category(notice.message) if isinstance(notice.message, str) else notice.message)
    return fitted


def is_numeric(X: Any) -> bool:
    """Whether the rows are a matrix of numbers, which needs no encoding."""
    return sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")


def check_pretrained(classifier: Any, rows: Rows, classes: np.ndarray, codes: Codes) -> None:
    """Refuse a frozen classifier with other classes, and warn if it seems trained on `rows`."""
    own = getattr(classifier, "classes_", None)
    if own is None:
        return
    own = np.asarray(own).tolist()
    if own not in (classes.tolist(), list(range(len(classes)))):
        raise ValueError(
            f"The frozen classifier's classes are {own}, but the labels are {classes.tolist()}. "
            "Use the same names, or put its scores in columns and pass those as the rows."
        )
    if hasattr(classifier, "predict") and len(codes) >= 50:
        guesses = np.asarray(classifier.predict(rows))
        if np.array_equal(guesses, np.asarray(own)[codes]):
            notify(
                "trained on these rows",
                "The frozen classifier gets every labelled row right. If it was trained on these "
                "rows, the estimates will be wrong: give rows that it has not seen.",
            )


class GaussianOnRaw:
    """The fit test's Gaussian kernel, for rows that the user's classifier gets unencoded.

    It encodes them itself. If that is impossible the kernel is constant, and nothing is tested.
    """

    def __init__(self, labelled: Rows) -> None:
        rows, encoder = as_matrix(labelled)
        self._encoder = None if rows is None else encoder
        self._gaussian: LandmarkGaussian | None = None

    def __call__(self, A: Rows, B: Rows) -> Array:
        """`B` holds the landmarks, and is the same in every call."""
        if self._encoder is None:
            return np.ones((count_rows(A), count_rows(B)))
        if self._gaussian is None:
            self._gaussian = LandmarkGaussian(self._encoder.transform(B))
        return self._gaussian(self._encoder.transform(A))
