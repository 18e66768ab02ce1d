"""The recommended estimator as a whole."""

import pickle
import warnings

import numpy as np
import pytest
from samples import blobs
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier, _compiled
from mmdlib._toolkit.scorers import ridge, trees

rng = np.random.default_rng(0)
X, y = blobs([60, 40, 80], rng)
U, _ = blobs([1400, 0, 600], rng)


@pytest.fixture(scope="module")
def model():
    return AutoQuantifier(random_state=0).fit(X, y)


def test_the_paths_for_large_inputs_give_the_same_answer(model, monkeypatch):
    expected = model.predict(U)
    monkeypatch.setattr(ridge, "MANY_VALUES", 0)
    monkeypatch.setattr(trees, "MANY_ROWS", 0)
    np.testing.assert_allclose(clone(model).fit(X, y).predict(U), expected, atol=1e-8)


def test_it_finds_shifted_ratios_with_a_class_absent(model):
    np.testing.assert_allclose(model.predict(U), [0.7, 0, 0.3], atol=0.03)


def test_it_beats_the_median_width_on_digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:500], order[500:][y[order[500:]] < 4]
    truth = np.bincount(y[test], minlength=10) / len(test)
    auto, plain = (
        np.abs(m.fit(X[train], y[train]).predict(X[test]) - truth).mean()
        for m in (AutoQuantifier(0), MMDQuantifier("median"))
    )
    assert auto < 0.6 * plain


def test_the_answer_depends_on_the_seed_alone(model, monkeypatch):
    many = np.tile(U, (5, 1))
    expected = model.predict(many)
    monkeypatch.setattr(_compiled, "_workers", lambda: 1)
    np.testing.assert_allclose(clone(model).fit(X, y).predict(many), expected, atol=1e-12)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(many), expected)
    np.testing.assert_allclose(model.predict(iter(np.array_split(many, 7))), expected, atol=1e-9)
    sparsely = clone(model).fit(sparse.csr_array(X), y).predict(sparse.csr_array(many))
    np.testing.assert_allclose(sparsely, expected, atol=1e-9)


# Shrinking the features a hundredfold multiplies the penalty by 10,000.
UNDERCONFIDENT = make_pipeline(FunctionTransformer(lambda X: X / 100), LogisticRegression())


@pytest.mark.parametrize(
    "classifier",
    [UNDERCONFIDENT, GaussianNB(), LinearSVC(), RandomForestClassifier(20)],
)
def test_a_classifier_of_ones_own_is_copied_seeded_and_recalibrated(classifier):
    X, y = blobs([80] * 3, np.random.default_rng(3))
    first, second = (AutoQuantifier(0, classifier=classifier).fit(X, y).predict(U) for _ in "ab")
    np.testing.assert_allclose(first, [0.7, 0, 0.3], atol=0.05)
    np.testing.assert_array_equal(first, second)
    assert not hasattr(classifier, "classes_")


@pytest.mark.parametrize("classifier", [LinearRegression(), LogisticRegression, "svm"])
def test_what_is_not_a_classifier_is_refused(classifier):
    with pytest.raises(ValueError, match="predict_proba or"):
        AutoQuantifier(classifier=classifier).fit(X, y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rare_words_of_a_small_vocabulary_are_not_magnified(form):
    class Witness(GaussianNB):
        def fit(self, X, y):
            seen.append(X.toarray())
            return super().fit(seen[-1], y)

        def predict_proba(self, X):
            return super().predict_proba(X.toarray())

    seen, words = [], np.c_[0.5 * np.eye(60), 10.0 * np.arange(60)]
    with warnings.catch_warnings(action="ignore"):
        AutoQuantifier(0, classifier=Witness()).fit(form(words), np.arange(60) // 30)
    np.testing.assert_allclose(seen[0][:, :60], words[:, :60])
    assert seen[0][:, 60].std() == pytest.approx(1)


def test_twin_classes_are_named():
    twins = np.r_[X[:60], X[:60], X[60:100]], ["a"] * 60 + ["b"] * 60 + ["c"] * 40
    with pytest.warns(UserWarning, match="'a', 'b' cannot be told apart"):
        AutoQuantifier(0).fit(*twins)


@pytest.mark.parametrize("seed", range(6))
def test_awkward_rows_still_give_ratios(seed):
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(3), [2, 3, 2 + 10 * seed])
    rows = [np.zeros, lambda s: rng.integers(2, size=s), rng.standard_cauchy][seed % 3]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fitted = AutoQuantifier(seed).fit(rows((len(codes), 2)), codes)
    for unlabelled in (rows((1, 2)), rows((50, 2)), np.full((3, 2), 1e90)):
        found = fitted.estimate(unlabelled)
        assert found.ratios.sum() == pytest.approx(1)
        assert np.all((found.lower >= 0) & (found.lower <= found.ratios) & (found.upper <= 1))


@pytest.mark.parametrize("kind", [AutoQuantifier, MMDQuantifier, MKLQuantifier])
def test_the_estimators_run_inside_quapy(kind):
    import quapy

    test = quapy.data.LabelledCollection(*blobs([200] * 3, np.random.default_rng(4)))
    protocol = quapy.protocol.UPP(test, sample_size=200, repeats=10, random_state=0)
    assert quapy.evaluation.evaluate(kind(random_state=0).fit(X, y), protocol, "mae") < 0.035
