"""Sums over trees, against scikit-learn's own descent."""

from itertools import product

import numpy as np
import pytest
from samples import blobs
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from mmdlib._toolkit.scorers.trees import Tree, TreeSum

rng = np.random.default_rng(0)
X, y = blobs([60, 40, 80], rng)
U, _ = blobs([1400, 0, 600], rng)


@pytest.mark.parametrize(
    ("form", "rows", "classes"),
    [*product([np.asarray, sparse.csr_array], [299, 4099], [3]), (np.asarray, 4099, 40)],
)
def test_votes_are_the_forests_own(form, rows, classes):
    fitted = RandomForestClassifier(9, min_samples_leaf=2, random_state=0)
    fitted.fit(X, np.arange(len(X)) % classes)
    fresh = np.tile(U, (3, 1))[:rows]
    found = TreeSum([Tree(t.tree_, t.tree_.value[:, 0] / 9) for t in fitted.estimators_])(
        form(fresh)
    )
    np.testing.assert_allclose(found, fitted.predict_proba(fresh))
