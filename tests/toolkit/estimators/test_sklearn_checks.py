"""scikit-learn's own checks, on every estimator at quick settings."""

import pickle

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

from mmdlib import AuditQuantifier, AutoQuantifier, MKLQuantifier, MMDQuantifier
from mmdlib.baselines import EM, PEDR, SMOMKL
from mmdlib.kernels import Gaussian

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STUMP = DecisionTreeClassifier(max_depth=1, random_state=0)
ESTIMATORS = [
    AutoQuantifier(classifier=STUMP),
    MMDQuantifier("median"),
    MKLQuantifier(0, kernels=[Gaussian(1.0), Gaussian(3.0)], C=10, beta=0.5, n_sets=4),
    EM(STUMP),
    PEDR(width=1.0, penalty=0.1),
    SMOMKL(C=1.0),
]

PER_CLASS = "it expects an answer for each row, and predict gives one for each class"
WORDING = "the input is refused with a ValueError, but not in scikit-learn's words"
EXPECTED_FAILURES = {
    "check_estimator_sparse_array": PER_CLASS,
    "check_estimator_sparse_matrix": PER_CLASS,
    "check_methods_sample_order_invariance": PER_CLASS,
    "check_methods_subset_invariance": PER_CLASS,
    "check_fit1d": "a flat array is taken for one column",
    "check_fit2d_predict1d": WORDING,
    "check_fit2d_1sample": WORDING,
    "check_estimators_empty_data_messages": WORDING,
    "check_n_features_in_after_fitting": WORDING,
    "check_requires_y_none": WORDING,
}
NO_SIGNAL = "its labels are random, and kernel learning refuses those"
ALSO_FOR_MKL = dict.fromkeys(
    ["check_fit_check_is_fitted", "check_fit_idempotent", "check_n_features_in"], NO_SIGNAL
)
#: Their labels have a class of one row, which `fit` refuses. So that row joins another class.
WITH_A_LONE_ROW = (
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_f_contiguous_array_estimator",
)


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_only_the_expected_checks_fail(model, monkeypatch):
    fit, failed = type(model).fit, {}
    for estimator, check in estimator_checks.estimator_checks_generator(model):
        name = check.func.__name__
        with monkeypatch.context() as patch:
            if name in WITH_A_LONE_ROW:
                patch.setattr(type(model), "fit", lambda self, X, y: fit(self, X, y % 2))
            try:
                if name != "check_array_api_input":  # which skips itself
                    check(estimator)
            except Exception as error:
                failed[name] = error
    expected = EXPECTED_FAILURES | (ALSO_FOR_MKL if isinstance(model, MKLQuantifier) else {})
    assert {name: error for name, error in failed.items() if name not in expected} == {}
    assert failed.keys() == expected.keys()


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
    ],
)
def test_the_estimator_without_a_fit_passes_the_checks_that_need_none(check):
    check("AuditQuantifier", AuditQuantifier())


@pytest.mark.parametrize("change", [{"drift": False}, {"classifier__max_depth": 5}])
def test_set_params_leaves_a_fitted_model_as_it_was(change):
    """Even the scorer without the copies, which is learnt only when `estimate` first needs it."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [200, 100])
    X, U = rng.normal(size=(2, 300, 4)) + y[:, None]
    rows, U = np.repeat(np.arange(300), rng.integers(1, 4, 300)), U + np.array([1, -1, 0, 0])
    model = AutoQuantifier(classifier=DecisionTreeClassifier(max_depth=2)).fit(X[rows], y[rows])
    before = pickle.loads(pickle.dumps(model)).estimate(U)
    after = model.set_params(**change).estimate(U)
    assert before.basis == after.basis == "drift"
    np.testing.assert_array_equal([after.ratios, after.upper], [before.ratios, before.upper])
