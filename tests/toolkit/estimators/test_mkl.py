"""`MKLQuantifier`: the evidence that it keeps, and its arguments."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from mmdlib import MKLQuantifier, MMDQuantifier
from mmdlib.kernels import Custom, Gaussian, Linear

rng = np.random.default_rng(0)
y = np.repeat([0, 1, 2], 40)
X = rng.normal(size=(120, 4)) + np.array([[0, 0, 0, 0], [2.5, 0, 0, 0], [0, 2, 0, 0]])[y]
SMALL = {"random_state": 0, "C": 3, "beta": 0.5, "n_sets": 12}


@pytest.fixture(scope="module")
def model():
    return MKLQuantifier(**SMALL).fit(X, y)


def test_mkl_empirical_is_beta_zero():
    named = MKLQuantifier(**SMALL, objective="empirical").fit(X, y)
    by_value = MKLQuantifier(**SMALL | {"beta": 0}).fit(X, y)
    np.testing.assert_allclose(named.kernel_.weights, by_value.kernel_.weights)


def test_the_fit_keeps_its_evidence(model):
    history = model.history_
    assert history.lower.is_monotonic_increasing and history.upper.is_monotonic_decreasing
    assert history.lower.iloc[-1] <= history.upper.iloc[-1] + 1e-9 and model.gap_ <= 1e-4
    assert model.active_constraints_.loss.min() >= 0.01 - 1e-9
    assert len(model.kernel_._terms()) == len(model.weights_) < 6
    np.testing.assert_allclose(model.predict(X), MMDQuantifier(model.kernel_).fit(X, y).predict(X))


def test_cross_validation_can_be_replayed_and_weights_carry_names():
    frame = pd.DataFrame(X, columns=["height", "weight", "noise", "static"])
    chosen = MKLQuantifier(0, n_sets=20).fit(frame, y)
    assert chosen.cv_errors_[chosen.C_, chosen.beta_] == pytest.approx(
        min(chosen.cv_errors_.values())
    )
    replay = clone(chosen).set_params(C=chosen.C_, beta=chosen.beta_).fit(frame, y)
    pd.testing.assert_frame_equal(replay.weights_, chosen.weights_)
    for j, row in chosen.weights_.iterrows():
        assert row.feature == (frame.columns[j - 13] if j >= 13 else "all features")
        assert (row.width, row.weight) == (
            chosen.kernel_.kernels[j].sigma,
            chosen.kernel_.weights[j],
        )
    np.testing.assert_allclose(pickle.loads(pickle.dumps(chosen)).predict(frame), 1 / 3)


def test_the_scale_of_a_base_kernel_changes_nothing():
    def fit(scale):
        kernels = [Custom(lambda A, B: scale * Linear()(A, B)), Gaussian(0.2)]
        return MKLQuantifier(**SMALL, kernels=kernels).fit(X, y).predict(X[:50] + 0.1)

    np.testing.assert_allclose(fit(1), fit(1000), atol=1e-6)


def test_sparse_rows_give_the_dense_answer(model):
    fitted = MKLQuantifier(**SMALL).fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(fitted.predict(X[:50] + 0.1), model.predict(X[:50] + 0.1), atol=1e-5)


def test_stopping_early_is_announced():
    with pytest.warns(ConvergenceWarning, match="relative gap"):
        MKLQuantifier(**SMALL, max_rounds=2).fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 1e-4}, "Every kernel weight is zero"),
        ({"beta": 1}, "unbounded"),
        ({"C": 0}, "C must be above 0"),
        ({"distance": 0.5}, "distance must be"),
        ({"prior": [1, 1]}, "each of the 3 classes"),
        ({"solver": "mosek"}, "solver must be"),
        ({"kernels": []}, "at least one kernel"),
        ({"epsilon": 0}, "epsilon"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        MKLQuantifier(**SMALL | options).fit(X, y)


def test_l1_is_refused_for_many_classes():
    with pytest.raises(ValueError, match="1,022 linear pieces"):
        MKLQuantifier(distance="l1").fit(X, np.arange(120) % 10)


def test_too_many_classes_are_refused_before_any_learning():
    rows = np.random.default_rng(0).normal(size=(510, 2))
    with pytest.raises(ValueError, match="at most 50 classes"):
        MKLQuantifier().fit(rows, np.arange(510) % 51)
    wide = np.random.default_rng(0).normal(size=(135, 9987))
    with pytest.raises(ValueError, match="at most 44 classes with 10,000 base kernels"):
        MKLQuantifier().fit(wide, np.arange(135) % 45)


def test_a_failure_of_cvxpy_names_the_remedy(monkeypatch, cp):
    def fail(*args, **kwargs):
        raise cp.SolverError("Solver 'CLARABEL' failed.")

    monkeypatch.setattr(cp.Problem, "solve", fail)
    rows = np.random.default_rng(0).normal(size=(40, 2))
    with pytest.raises(ValueError, match="smaller C"):
        MKLQuantifier(0, solver="sdp", C=1e9, beta=0.5).fit(rows, np.arange(40) % 2)


def test_predict_builds_nothing_that_only_intervals_need():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 40)
    rows = rng.normal(size=(80, 2)) + 2 * labels[:, None]
    model = MKLQuantifier(0, C=10, beta=0.5).fit(rows, labels)
    model.predict(rows)
    assert not {"fit_test", "_cross_fitted"} & vars(model.scorer_).keys()
