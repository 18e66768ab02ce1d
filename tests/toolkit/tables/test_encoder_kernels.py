"""A kernel's `feature` counts a table's own columns."""

import numpy as np
import pytest
from signal_and_noise import U, X, y

from mmdlib import MKLQuantifier, MMDQuantifier, two_sample_test
from mmdlib.discrepancy import biased_squared_mmd, chaos_complexity, generalized_mmd
from mmdlib.kernels import Gaussian, WeightedSum

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")


SIGNAL, ALONE = Gaussian(1.0, feature=2), Gaussian(1.0)


def test_a_kernels_feature_counts_the_tables_own_columns():
    expected = MMDQuantifier(ALONE).fit(X[["signal"]], y).predict(U)
    for kernel in SIGNAL, WeightedSum([SIGNAL], [2.0]):
        np.testing.assert_allclose(MMDQuantifier(kernel).fit(X, y).predict(U), expected)
    learnt = MKLQuantifier(0, kernels=[SIGNAL], objective="bound").fit(X, y)
    assert learnt.weights_.feature.tolist() == ["signal"] and learnt.kernel_.kernels == (SIGNAL,)
    np.testing.assert_allclose(learnt.predict(U), expected)


@pytest.mark.parametrize(
    "measure",
    [
        biased_squared_mmd,
        lambda A, B, kernel: generalized_mmd(A, B, [kernel]).value,
        lambda A, B, kernel: chaos_complexity(A, [kernel], random_state=0),
        lambda A, B, kernel: two_sample_test(A, B, kernel=kernel, random_state=0).statistic,
    ],
)
def test_so_it_does_between_two_samples(measure):
    assert measure(X, U, SIGNAL) == pytest.approx(measure(X[["signal"]], U[["signal"]], ALONE))


def test_a_learnt_kernel_can_be_given_again():
    learnt = MKLQuantifier(0, objective="bound").fit(X, y)
    assert {kernel.feature for kernel in learnt.kernel_.kernels} == {None, 2, 3, 4, 5}
    again = MMDQuantifier(learnt.kernel_).fit(X, y)
    np.testing.assert_allclose(again.predict(U), learnt.predict(U))
    tried = MMDQuantifier(random_state=0).fit(X, y).cv_errors_
    assert min((kernel for kernel in tried if kernel.feature), key=tried.get).feature == 2


@pytest.mark.parametrize("feature", [0, 1, 6])
def test_a_feature_that_is_no_number_is_refused(feature):
    with pytest.raises(ValueError, match=r"columns are: 2 \('signal'\), 3 \('noise'\)"):
        MMDQuantifier(Gaussian(1.0, feature=feature)).fit(X, y)
