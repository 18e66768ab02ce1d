"""Five of QuaPy's methods over two classifiers, all with their default settings."""

import warnings
from typing import Any

import numpy as np
from quapy.method.aggregative import CC, EMQ, PACC, PCC, KDEyML
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from mmdbook.sources import guessed
from mmdbook.sources.protocol import Draw


def estimates(draw: Draw, name: str) -> dict[str, np.ndarray]:
    """Return each method's shares, of shape (sources, classes), over one fit of a classifier."""
    encoder = guessed.encoder(draw.X)
    X, codes = encoder.fit_transform(draw.X), np.unique(draw.y, return_inverse=True)[1]
    with warnings.catch_warnings(action="ignore"):
        classifier, held_out = _fitted(name, X, codes, draw.seed)
        counting = CC(classifier, fit_classifier=False).fit(X, codes)
        soft = [kind(classifier, fit_classifier=False).fit(X, codes) for kind in (PCC, EMQ)]
        for kind in (PACC, KDEyML):
            soft.append(kind(classifier, fit_classifier=False, val_split=None))
            soft[-1].aggregation_fit(held_out, codes)

        posteriors = [classifier.predict_proba(encoder.transform(s.X)) for s in draw.sources]
        found = {type(m).__name__: [m.aggregate(p) for p in posteriors] for m in soft}
        found["CC"] = [counting.aggregate(p.argmax(axis=1)) for p in posteriors]
    return {f"{method} {name}": np.array(shares) for method, shares in found.items()}


def _fitted(name: str, X: Any, codes: np.ndarray, seed: int) -> tuple[Any, np.ndarray]:
    """The classifier, and its held-out posteriors: out of bag, or in five folds."""
    if name == "RF":
        forest = RandomForestClassifier(oob_score=True, random_state=seed).fit(X, codes)
        return forest, forest.oob_decision_function_
    linear = LogisticRegression(max_iter=1000)
    return linear.fit(X, codes), cross_val_predict(linear, X, codes, method="predict_proba")
