"""The forests, against scikit-learn's."""

import numpy as np
import pytest
from samples import blobs
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from mmdlib._toolkit.scorers import forest

rng = np.random.default_rng(0)
X, y = blobs([60, 40, 80], rng)
U, _ = blobs([1400, 0, 600], rng)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kind", "exhaustive"), [(RandomForestClassifier, np.inf), (ExtraTreesClassifier, 0)]
)
def test_the_trees_are_those_of_scikit_learns_forest(form, kind, exhaustive, monkeypatch):
    monkeypatch.setattr(forest, "_EXHAUSTIVE", exhaustive)
    rows, codes = form(X[:100].astype(np.float32)), np.arange(100) % 3
    grown = list(forest._grow(rows, codes, 7, forest.RANDOM_FOREST._replace(voters=20, rows=80)))
    twin = kind(len(grown), bootstrap=True, max_samples=80, random_state=7).fit(rows, codes)
    pairs = zip(grown, twin.estimators_, twin.estimators_samples_, strict=True)
    for (tree, unseen), theirs, seen in pairs:
        np.testing.assert_array_equal(tree.threshold, theirs.tree_.threshold)
        np.testing.assert_array_equal(tree.value, theirs.tree_.value)
        np.testing.assert_array_equal(unseen, np.setdiff1d(np.arange(100), seen))


def test_out_of_bag_votes_know_nothing_of_random_labels():
    codes = np.arange(len(X)) % 2
    fitted = forest.Forest(X, codes, np.random.default_rng(0), forest.extra_trees(4))
    assert np.mean(fitted(X)[0].argmax(axis=1) == codes) > 0.95
    assert np.mean(fitted.held_out[0].argmax(axis=1) == codes) < 0.6
