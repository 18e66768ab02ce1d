"""A Gaussian with an array of widths, wherever the toolkit takes a kernel."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Matern

from mmdlib import MKLQuantifier, MMDQuantifier, discrepancy, matching, two_sample_test
from mmdlib.kernels import Gaussian, Linear, WeightedSum
from mmdlib.learning import learn_widths

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")
rng = np.random.default_rng(0)
y = np.repeat([0, 1], 60)
X = (rng.normal(size=(120, 3)) + np.outer(y, [2, 1, 0])) * [1000, 1, 0.01]
U = (rng.normal(size=(90, 3)) + np.outer(np.arange(90) < 20, [2, 1, 0])) * [1000, 1, 0.01]
WIDTHS = np.array([900, 2, 0.05])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_array_of_widths_is_one_width_on_rescaled_columns(form):
    def answers(A, B, kernel):
        other = Gaussian(1e6)
        learnt = MKLQuantifier(0, kernels=[kernel, other], objective="bound", standardize=False)
        model = MMDQuantifier(kernel, standardize=False).fit(A, y)
        return [
            *model.predict(B),
            model.certificate(B),
            *learnt.fit(A, y).predict(B),
            *matching.estimate(A, y, B, WeightedSum([kernel, kernel], [1, 2])),
            two_sample_test(A, B, 0, kernel=kernel, standardize=False).statistic,
            discrepancy.unbiased_squared_mmd(A, B, kernel),
            discrepancy.generalized_mmd(A, B, [other, kernel]).value,
            discrepancy.chaos_complexity(A, kernel, random_state=0),
        ]

    found = answers(form(X), form(U), Gaussian(WIDTHS))
    assert found == pytest.approx(answers(X / WIDTHS, U / WIDTHS, Gaussian(1.0)))


def test_equal_widths_are_one_width_in_standardised_units():
    each, one = (MMDQuantifier(Gaussian(s)).fit(X, y).predict(U) for s in ([2, 2, 2], 2))
    assert each == pytest.approx(one)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_learnt_widths_are_not_standardised_a_second_time(form, standardize):
    kernel = learn_widths(X, y)
    model = clone(MMDQuantifier(kernel, standardize)).fit(form(X), y)
    model = pickle.loads(pickle.dumps(model))
    assert model.kernel_ == kernel
    assert model.predict(form(U)) == pytest.approx(matching.estimate(X, y, U, kernel))


def test_a_table_has_one_width_for_each_of_its_columns():
    def table(rows):
        sign = np.where(rows[:, 1] > 0, "high", "low")
        return pd.DataFrame({"sign": sign, "unused": rows[:, 2], "size": rows[:, 0]})

    def by_hand(rows):
        return np.c_[rows[:, 1] > 0, rows[:, 1] <= 0, rows[:, 0]]

    model = MMDQuantifier(Gaussian([2, 1e-9, 900]), False, columns={"unused": "ignore"})
    expected = matching.estimate(by_hand(X), y, by_hand(U), Gaussian([2, 2, 900]))
    assert model.fit(table(X), y).predict(table(U)) == pytest.approx(expected)


def test_the_wrong_number_of_widths_is_refused():
    kernel = Gaussian([1.0])
    for call in (
        lambda: kernel(X, U),
        lambda: matching.class_gram(X, y, kernel),
        lambda: MMDQuantifier(kernel).fit(X, y),
        lambda: two_sample_test(X, U, kernel=kernel),
    ):
        with pytest.raises(ValueError, match="1 widths, but the data have 3 columns"):
            call()


def test_the_estimators_take_an_unhashable_kernel():
    A, B, kernel = X / WIDTHS, U / WIDTHS, Matern(2.0)
    expected = matching.estimate(A, y, B, kernel)
    for model in (MMDQuantifier(kernel), MKLQuantifier(0, kernels=[kernel], objective="bound")):
        assert clone(model).fit(A, y).estimate(B).ratios == pytest.approx(expected)
    assert two_sample_test(A[:60], A[60:], 0, kernel=kernel).pvalue == 0.005


@pytest.mark.parametrize(("kernel", "offset"), [(Linear(), 1e10), (Gaussian(1e10), 0)])
def test_rounding_does_not_undo_a_linear_or_a_very_wide_kernel(kernel, offset):
    A, B = X / WIDTHS + offset, U / WIDTHS + offset
    expected = matching.estimate(X / WIDTHS, y, U / WIDTHS, Linear())
    assert two_sample_test(A[:60], A[60:], 0, kernel=kernel, standardize=False).pvalue == 0.005
    assert MMDQuantifier(kernel, False).fit(A, y).predict(B) == pytest.approx(expected, abs=1e-5)


def test_intervals_and_certificates_allow_for_widths_that_were_learnt_from_noise():
    noise = np.random.default_rng(1).normal(size=(620, 60))
    learnt = learn_widths(noise[:120], y)

    def widths(kernel):
        model = MMDQuantifier(kernel, False, 0).fit(noise[:120], y)
        found = model.estimate(noise[120:])
        return found.upper[0] - found.lower[0], model._scorer.given_kernels

    interval, fixed = widths(learnt)
    assert not fixed
    assert interval > 0.9 > widths(Gaussian(learnt.sigma))[0]
