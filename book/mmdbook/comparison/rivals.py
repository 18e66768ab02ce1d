"""QuaPy's EMQ, PACC and KDEyML, with default settings and tuned by its own grid search."""

import time
import warnings
from typing import Any

from quapy.data import LabelledCollection
from quapy.method.aggregative import EMQ, PACC, KDEyML
from quapy.model_selection import GridSearchQ
from quapy.protocol import UPP
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from mmdbook.comparison import data
from mmdbook.comparison.errors import mean_errors
from mmdbook.runner import Row

_PENALTIES = {"classifier__C": [0.01, 0.1, 1, 10, 100]}
_BANDWIDTHS = {"bandwidth": [0.05, 0.1, 0.2]}


def classifier(name: str, seed: int) -> Any:
    """One of the three classifiers, with scikit-learn's defaults."""
    return {
        "LR": LogisticRegression(max_iter=1000),
        "SVM": _svm(seed),
        "RF": RandomForestClassifier(random_state=seed),
    }[name]


def _svm(seed: int) -> Any:
    """An SVM with Platt's scaling. The stored rows use libsvm's own, which scikit-learn retires."""
    if "probability" in SVC().get_params():
        return SVC(probability=True, random_state=seed)
    return CalibratedClassifierCV(SVC(), ensemble=False)


def untuned(dataset: str, labels: int, seed: int, name: str) -> list[Row]:
    """The three methods over one classifier, which is fitted and cross-validated once.

    The time of that shared fit is KDEyML's own, and is reported for it alone.
    """
    draw = data.draw(dataset, labels, seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        warnings.filterwarnings("ignore", "The `probability` parameter")  # see `_svm`
        start = time.process_time()
        kdey = KDEyML(classifier(name, seed), random_state=seed)
        held_out = kdey.classifier_fit_predict(draw.X, draw.y)
        kdey.aggregation_fit(*held_out)
        seconds = time.process_time() - start
        pacc = PACC(kdey.classifier, fit_classifier=False, val_split=None)
        pacc.aggregation_fit(*held_out)
        emq = EMQ(kdey.classifier, fit_classifier=False).fit(draw.X, draw.y)
        posteriors = kdey.classify(draw.pool)
        return [
            _score(emq, name, posteriors, draw),
            _score(pacc, name, posteriors, draw),
            _score(kdey, name, posteriors, draw) | {"fit_seconds": seconds},
        ]


def tuned(dataset: str, labels: int, seed: int) -> list[Row]:
    """The three methods over logistic regression, chosen on 40% of the labels and refitted."""
    draw, rows = data.draw(dataset, labels, seed), []
    train, validation = LabelledCollection(draw.X, draw.y).split_stratified(0.6, random_state=seed)
    protocol = UPP(validation, sample_size=200, repeats=20, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for kind, grid in ((EMQ, {}), (PACC, {}), (KDEyML, _BANDWIDTHS)):
            start = time.process_time()
            search = GridSearchQ(
                kind(classifier("LR", seed)), _PENALTIES | grid, protocol, raise_errors=True
            )
            method = search.fit(*train.Xy).best_model()
            seconds = time.process_time() - start
            posteriors = method.classify(draw.pool)
            rows.append(_score(method, "tuned", posteriors, draw) | {"fit_seconds": seconds})
    return rows


def _score(method: Any, over: str, posteriors: Any, draw: data.Draw) -> Row:
    estimates = [method.aggregate(posteriors[rows]) for rows in draw.sets]
    errors = mean_errors(estimates, draw.truth, data.SET_SIZE)
    return {"method": f"{type(method).__name__} {over}", **errors}
