"""Pipelines that read the rows themselves, and classifiers that are already trained."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmdlib import AutoQuantifier

READER = make_pipeline(TfidfVectorizer(), LogisticRegression())


def texts(counts, seed):
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], counts)
    words = ["".join(word) for word in np.random.default_rng(0).choice(list("abcdefgh"), (60, 5))]
    rows = [" ".join(rng.choice(words[15 * label :][:45], 6)) for label in y]
    return rows, np.array(["ham", "spam"])[y]


def table(counts, seed):
    rows, y = texts(counts, seed)
    size = np.random.default_rng(seed).normal(500 + 10 * (y == "spam"), 10)
    return pd.DataFrame({"text": rows, "size": size}), y


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_a_pipeline_reads_texts_itself(form):
    (X, y), (U, _) = texts([100, 100], 1), texts([400, 100], 2)
    model = AutoQuantifier(0, classifier=READER).fit(form(X), y)
    found = model.estimate(form(U))
    assert found.lower[1] < 0.2 < found.upper[1] < found.lower[1] + 0.25
    assert found.fit_pvalue > 0.01
    assert model.estimate(form([text[:11] + " zzz qqq" for text in U])).fit_pvalue < 0.01
    again = pickle.loads(pickle.dumps(model)).predict(iter([form(U[:99]), form(U[99:])]))
    np.testing.assert_allclose(again, found.ratios)


def test_a_pipeline_picks_columns_by_name_in_groups_too():
    (X, y), (U, _) = table([100, 100], 1), table([400, 100], 2)
    columns = make_column_transformer((TfidfVectorizer(), "text"), (StandardScaler(), ["size"]))
    model = AutoQuantifier(0, classifier=make_pipeline(columns, LogisticRegression())).fit(X, y)
    found = model.estimate_groups(U.assign(late=U.index >= 300), "late").query("label == 'spam'")
    np.testing.assert_allclose(found.ratio, [0, 0.5], atol=0.08)


@pytest.mark.filterwarnings("ignore:The frozen")
@pytest.mark.parametrize("part", ["whole", "first step"])
def test_a_frozen_pipeline_is_used_as_it_is(part):
    trained = clone(READER).fit(*texts([300, 300], 0))
    coefficients = trained[-1].coef_.copy()
    first_step = make_pipeline(FrozenEstimator(trained[0]), LogisticRegression())
    frozen = FrozenEstimator(trained) if part == "whole" else first_step
    model = clone(AutoQuantifier(0, classifier=frozen)).fit(*texts([80, 80], 1))
    assert model.predict(texts([400, 100], 2)[0])[1] == pytest.approx(0.2, abs=0.06)
    np.testing.assert_array_equal(trained[-1].coef_, coefficients)


def test_a_frozen_classifier_sees_numbers_in_their_own_units():
    (old, z), (X, y), (U, _) = (blobs(n, k, 2) for k, n in enumerate([[99, 99]] * 2 + [[800, 200]]))
    frozen = FrozenEstimator(RandomForestClassifier(20, random_state=0).fit(50 + old, z))
    found = AutoQuantifier(0, classifier=frozen).fit(50 + X, y).predict(50 + U)
    assert found[1] == pytest.approx(0.2, abs=0.06)
    with pytest.raises(ValueError, match="classes are"):
        other = FrozenEstimator(LogisticRegression().fit(old, np.array(["a", "b"])[z]))
        AutoQuantifier(0, classifier=other).fit(X, np.array(["b", "c"])[y])


def test_a_frozen_classifier_that_has_learnt_the_labelled_rows_by_heart_is_suspected():
    X, y = blobs([60, 60], gap=1)
    frozen = FrozenEstimator(RandomForestClassifier(50, random_state=0).fit(X, y))
    with pytest.warns(UserWarning, match="trained on these rows"):
        AutoQuantifier(0, classifier=frozen).fit(X, y)


def test_a_pipeline_that_fits_neither_form_gets_both_reasons():
    columns = make_column_transformer((TfidfVectorizer(), "body"))
    model = AutoQuantifier(classifier=make_pipeline(columns, LogisticRegression()))
    with pytest.raises(ValueError, match=r"rows as numbers .* as they were given"):
        model.fit(*table([20, 20], 0))


@pytest.mark.parametrize("form", [list, pd.Series])
def test_a_pipeline_fitted_to_texts_reads_their_column_of_a_table(form):
    (X, y), (U, _) = table([60, 60], 1), table([160, 40], 2)
    model = AutoQuantifier(0, classifier=READER).fit(form(X.text), y)
    expected = model.predict(form(U.text))
    np.testing.assert_allclose(model.predict(U[["text"]]), expected)
    np.testing.assert_allclose(model.estimate_groups(U.assign(site="a"), "site").ratio, expected)
    with pytest.raises(ValueError, match="lacks the column"):
        model.predict(U.rename(columns={"text": "body"}))


def test_a_classifier_gets_the_users_labels_or_their_codes_if_it_needs_those():
    (X, y), (U, _) = blobs([100, 100], 0, 2), blobs([400, 100], 1, 2)
    names = np.array(["ham", "spam"])[y]
    named, coded = (
        AutoQuantifier(0, classifier=LogisticRegression(class_weight=weights)).fit(X, names)
        for weights in ({"ham": 1, "spam": 3}, {0: 1, 1: 3})
    )
    np.testing.assert_allclose(named.predict(U), coded.predict(U))
    assert 0.1 < named.certified_interval(U).ratio[1] < 0.3


@pytest.mark.parametrize("trained_on", [["ham", "spam"], [0, 1]])
def test_a_frozen_classifier_may_be_calibrated(trained_on):
    (old, z), (X, y), (U, _) = (blobs(n, k, 2) for k, n in enumerate([[99, 99]] * 2 + [[800, 200]]))
    frozen = FrozenEstimator(LogisticRegression().fit(old, np.array(trained_on)[z]))
    model = AutoQuantifier(0, classifier=CalibratedClassifierCV(frozen))
    found = model.fit(X, np.array(["ham", "spam"])[y]).predict(U)
    assert found[1] == pytest.approx(0.2, abs=0.06)


def test_a_pipeline_that_picks_a_column_by_position_gets_that_column():
    def frame(counts, seed):
        rng, y = np.random.default_rng(seed), np.repeat([0, 1], counts)
        columns = {"signal": rng.normal(3 * y), "noise": rng.normal(size=len(y))}
        return pd.DataFrame({"id": np.arange(len(y)), **columns}), y

    picker = make_pipeline(make_column_transformer((StandardScaler(), [1])), LogisticRegression())
    model = AutoQuantifier(0, classifier=picker).fit(*frame([100, 100], 0))
    assert model.predict(frame([400, 100], 1)[0])[1] == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("classifier", [None, LogisticRegression()])
def test_pandas_output_of_transformers_changes_nothing(classifier):
    X, y = table([40, 40], 1)
    X = X.assign(shop=np.tile(list("abcd"), 20), size=X["size"].where(X.index % 9 > 0))
    model = AutoQuantifier(0, classifier=classifier)
    expected = model.fit(X, y).predict(X[:50])
    with config_context(transform_output="pandas"):
        np.testing.assert_allclose(model.fit(X, y).predict(X[:50]), expected)


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_a_search_passes_groups_on_when_asked_to():
    X, y = blobs([90, 60], 0, 2)
    with config_context(enable_metadata_routing=True):
        model = AutoQuantifier(0, classifier=LogisticRegression()).set_fit_request(groups=True)
        search = GridSearchCV(model, {"classifier__tol": [1e-4]}, cv=StratifiedKFold(2))
        search.fit(X, y, groups=np.arange(150) % 5)
    assert search.best_estimator_.scorer_.source_model is not None


@pytest.mark.parametrize("seed", range(3))
def test_an_intercept_left_to_chance_is_no_change_of_shares(seed):
    """The probabilities are nearly constant, and vary more between fits than between rows."""
    rng = np.random.default_rng(seed)
    y, hidden = np.repeat([0, 1, 2], 100), np.repeat([0, 2], [700, 300])
    X, U = (rng.normal(size=(len(each), 3)) + 3 * np.eye(3)[each] for each in (y, hidden))
    model = AutoQuantifier(seed, classifier=SGDClassifier("log_loss", alpha=10)).fit(X, y)
    np.testing.assert_allclose(model.predict(U), [0.7, 0, 0.3], atol=0.05)
