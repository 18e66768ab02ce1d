"""The EM algorithm of Saerens, Latinne and Decaestecker (2002)."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from mmdlib._checks import Seed, warn_unconverged
from mmdlib.baselines._base import Baseline, held_out
from mmdlib.kernels import median_width


class EM(Baseline):
    r"""Maximum likelihood from a classifier's posteriors (Saerens et al. 2002).

    Starting from the labelled shares :math:`\pi`, it rescales the posteriors by the current ratios
    and averages them, until nothing moves:

    .. math::
        \theta_y \leftarrow \frac{1}{n_u} \sum_{x \in U}
        \frac{p(y|x)\,\theta_y/\pi_y}{\sum_z p(z|x)\,\theta_z/\pi_z}.

    It is consistent if the posteriors are calibrated. See :doc:`/book/4-experiments/protocol`.

    Parameters
    ----------
    classifier : scikit-learn classifier with predict_proba, or None
        By default, a logistic regression on the columns or on Gaussian kernel features. The
        features and the penalty are chosen by cross-validated log loss.
    random_state : int or None
        Seeds the default classifier and its folds.
    standardize, columns
        As in :class:`~mmdlib.MMDQuantifier`.

    Attributes
    ----------
    classifier_ : scikit-learn classifier
        The fitted classifier.

    Examples
    --------
    >>> from mmdlib.baselines import EM
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> EM(random_state=0).fit(X[::2], y[::2]).predict(X[1:60:2]).round(2)
    array([0.83, 0.17, 0.  ])
    """

    def __init__(
        self,
        classifier: Any = None,
        *,
        standardize: bool = True,
        random_state: Seed = None,
        columns: Any = None,
    ) -> None:
        self.classifier = classifier
        self.standardize = standardize
        self.random_state = random_state
        self.columns = columns

    def _fit(self, rows: Any, codes: np.ndarray, rng: np.random.Generator) -> None:
        classifier = self.classifier
        if classifier is None:
            classifier = _tuned_logistic(rows, codes, rng)
        elif not hasattr(classifier, "predict_proba"):
            raise ValueError("EM needs posteriors: give it a classifier with predict_proba.")
        self.classifier_ = clone(classifier).fit(rows, codes)
        self._shares = np.bincount(codes) / len(codes)

    def _summarise(self, rows: Any) -> list[np.ndarray]:
        return [self.classifier_.predict_proba(rows) / self._shares]

    def _solve(self, summary: list[np.ndarray]) -> np.ndarray:
        likelihoods, ratios = np.vstack(summary), self._shares
        for _ in range(100_000):
            previous = ratios
            ratios = ratios * (1 / (likelihoods @ ratios) @ likelihoods) / len(likelihoods)
            if np.abs(ratios - previous).max() < 1e-7:
                return ratios
        warn_unconverged("EM did not converge: the classifier hardly tells the classes apart.")
        return ratios


def _logistic(C: float, width: float | None, n_features: int, seed: int) -> Any:
    """Logistic regression on the columns, or on features of the Gaussian kernel of this width."""
    features = "passthrough"
    if width is not None:
        features = Nystroem(gamma=0.5 / width**2, n_components=n_features, random_state=seed)
    regression = LogisticRegression(solver="newton-cg", max_iter=200)
    return make_pipeline(features, _with_penalty(regression, C))


def _with_penalty(regression: LogisticRegression, C: float) -> LogisticRegression:
    """Set the ridge penalty to 1 / C. From version 1.10, scikit-learn calls it ``alpha``."""
    if hasattr(regression, "alpha"):
        return regression.set_params(alpha=1 / C)
    return regression.set_params(C=C)


def _tuned_logistic(rows: Any, codes: np.ndarray, rng: np.random.Generator) -> Any:
    """The logistic regression, linear or Gaussian, whose C has the least three-fold log loss."""
    folds, seed = held_out(codes, 3, rng), int(rng.integers(2**31))
    n_features, losses = min(len(codes), 300), {}
    for width in (None, median_width(rows)):
        # The features see no labels, so the folds can share them.
        pipeline = _logistic(1.0, width, n_features, seed)
        features = pipeline[:-1].fit_transform(rows)
        models = [clone(pipeline[-1]).set_params(warm_start=True) for _ in folds]
        least = np.inf
        for C in np.logspace(-2, 5, 15):
            loss = 0.0
            for model, held in zip(models, folds, strict=True):
                _with_penalty(model, C).fit(features[~held], codes[~held])
                posteriors = model.predict_proba(features[held])
                of_true_class = posteriors[np.arange(held.sum()), codes[held]]
                loss -= np.log(np.maximum(of_true_class, 1e-15)).sum()
            losses[float(C), width] = loss
            if loss > 1.02 * least:  # past the minimum, where the fits also get slow
                break
            least = min(least, loss)
    return _logistic(*min(losses, key=losses.__getitem__), n_features, seed)
