"""No conversion loses what tells rows or classes apart, and no harmless formula is rounded away."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.gaussian_process.kernels import Matern

from mmdlib import bounds, discrepancy, kernels, learning, matching, simplex
from mmdlib.kernels import BSpline, Custom, Gaussian, Kernel, Laplacian, Linear, WeightedSum

rng = np.random.default_rng(0)
y = np.repeat([0, 1, 2], 20)
# Whole numbers, so that an offset below 2**53 and a scale of 2**k change nothing in the rows.
X = rng.integers(0, 12, (60, 2)) + 6.0 * np.eye(3)[y, :2]
U = X[rng.choice(60, 50, p=np.array([0.6, 0.3, 0.1])[y] / 20)] + rng.integers(-1, 2, (50, 2))

OF_WIDTH = {
    "gaussian": lambda s: Gaussian(3.3 * s),
    "one column": lambda s: WeightedSum([Gaussian(3.3 * s, f) for f in (0, 1)], [1, 2]),
    "each column": lambda s: Gaussian([3.3 * s, 7.1 * s]),
    "laplacian": lambda s: Laplacian(3.3 * s),
    "spline": lambda s: BSpline(3.3 * s),
}
FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
MOVES = pytest.mark.parametrize(
    ("offset", "scale"), [(1e11, 1), (1e15, 1), (0, 2.0**-700), (0, 2.0**700)]
)


@FORMS
@MOVES
@pytest.mark.parametrize("name", OF_WIDTH)
def test_an_offset_or_a_scale_changes_no_estimate(name, offset, scale, form):
    plain, kernel = OF_WIDTH[name](1), OF_WIDTH[name](scale)
    A, B = form(X * scale + offset), form(U * scale + offset)
    assert kernel(A, B) == pytest.approx(plain(X, U), abs=1e-11)
    estimate = matching.estimate(A, y, B, kernel)
    assert estimate == pytest.approx(matching.estimate(X, y, U, plain), abs=1e-8)


@FORMS
@pytest.mark.parametrize(("offset", "scale"), [(1e15, 1), (0, 2.0**-700), (0, 2.0**200)])
def test_an_offset_or_a_scale_changes_no_mmd(offset, scale, form):
    A, B = form(X * scale + offset), form(U * scale + offset)
    for of_width in OF_WIDTH.values():
        mmd = discrepancy.unbiased_squared_mmd(A, B, of_width(scale))
        assert mmd == pytest.approx(discrepancy.unbiased_squared_mmd(X, U, of_width(1)), abs=1e-10)
    largest = discrepancy.generalized_mmd(A, B).value
    assert largest == pytest.approx(discrepancy.generalized_mmd(X, U).value)


@FORMS
@MOVES
def test_the_widths_that_are_chosen_follow_the_scale(offset, scale, form):
    def widths(A):
        chosen = matching.choose_kernel(A, y, random_state=0)[0]
        family = [kernel.sigma for kernel in kernels.gaussian_family(A)]
        return np.array([kernels.zhang_width(A), chosen.sigma, *family])

    moved = widths(form(X * scale + offset))
    assert moved / scale == pytest.approx(widths(X), rel=1e-3)


@MOVES
def test_the_learnt_weights_ignore_an_offset_or_a_scale(offset, scale):
    def weights(A):
        return learning.learn_kernel(A, y, random_state=0, C=10, beta=0.5, n_sets=6).kernel.weights

    assert weights(X * scale + offset) == pytest.approx(weights(X), rel=1e-2, abs=1e-2)


@FORMS
@pytest.mark.parametrize("offset", [1e6, 1e9, 1e15])
def test_a_linear_kernel_ignores_an_offset(offset, form):
    def answers(A, B):
        return [
            *matching.estimate(A, y, B, Linear()),
            *matching.choose_kernel(A, y, [Linear()], 0)[1].values(),
            learning.best_separation(A, y, [Linear()]).best,
            discrepancy.biased_squared_mmd(A, B, Linear()),
            discrepancy.unbiased_squared_mmd(A, B, Linear()),
        ]

    assert answers(form(X + offset), form(U + offset)) == pytest.approx(answers(X, U))


@FORMS
@pytest.mark.parametrize("sigma", [1e5, 1e7, 1e12, [1e12, 1e12]])
def test_a_very_wide_gaussian_tends_to_the_linear_kernel(sigma, form):
    A, B, kernel = form(X), form(U), Gaussian(sigma)
    estimate = matching.estimate(A, y, B, kernel)
    assert estimate == pytest.approx(matching.estimate(X, y, U, Linear()), abs=1e-5)
    mmd = discrepancy.biased_squared_mmd(A, B, kernel) * np.max(sigma) ** 2
    assert mmd == pytest.approx(np.sum((X.mean(axis=0) - U.mean(axis=0)) ** 2), rel=1e-4)


def test_a_linear_kernel_takes_small_rows_until_their_products_underflow():
    best = learning.best_separation(1e-12 * X, y, [Linear()]).best
    assert 1e24 * best == pytest.approx(learning.best_separation(X, y, [Linear()]).best)
    with pytest.raises(ValueError, match="Rescale"):
        matching.estimate(1e-200 * X, y, 1e-200 * U, Linear())


@FORMS
@pytest.mark.parametrize("name", OF_WIDTH)
def test_one_enormous_row_is_merely_far_from_the_others(name, form):
    def estimate(far):
        A, B = np.vstack([[far, far], X[1:]]), np.vstack([U, [far, far], [-far, 0]])
        return matching.estimate(form(A), y, form(B), OF_WIDTH[name](1))

    assert estimate(1e300) == pytest.approx(estimate(1e4), abs=1e-8)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_program_and_the_bounds_follow_the_scale_of_the_gram_matrix(scale):
    gram, cross = matching.class_gram(X, y, Gaussian(3)), matching.class_cross(X, y, U, Gaussian(3))
    for solve in (simplex.solve, simplex.mirror_descent):
        assert solve(scale * gram, scale * cross) == pytest.approx(solve(gram, cross), abs=1e-6)
    assert bounds.separation(scale * gram) / scale == pytest.approx(bounds.separation(gram))
    with pytest.raises(ValueError, match="symmetric"):
        bounds.separation(scale * np.triu(gram))


def masked(values):
    return np.ma.masked_array(values, np.arange(np.size(values)).reshape(np.shape(values)) == 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: matching.estimate(masked(X), y, U, Linear()),
        lambda: matching.estimate(list(masked(X)), y, U, Linear()),
        lambda: matching.estimate(X, masked(y), U, Linear()),
        lambda: matching.estimate(X, y, masked(U), Linear()),
        lambda: matching.estimate(X, y, U, lambda A, B: masked(A @ B.T)),
        lambda: Gaussian(1.0)(masked(X), U),
        lambda: Gaussian(masked([1.0, 2.0])),
        lambda: WeightedSum([Linear(), Linear()], masked([1.0, 2.0])),
        lambda: kernels.median_width(masked(X)),
        lambda: learning.learn_widths(masked(X), y),
        lambda: simplex.solve(np.eye(2), masked([0.5, 0.5])),
        lambda: bounds.separation(masked(np.eye(2))),
        lambda: bounds.hoeffding_bound(masked([10, 10]), 10),
        lambda: discrepancy.biased_squared_mmd(masked(X), U, Linear()),
    ],
)
def test_a_masked_value_is_refused(call):
    with pytest.raises(ValueError, match=r"masked|missing|NaN"):
        call()


def test_a_masked_array_with_nothing_masked_is_an_array():
    found = matching.estimate(np.ma.asarray(X), np.ma.asarray(y), np.ma.asarray(U), Linear())
    assert found == pytest.approx(matching.estimate(X, y, U, Linear()))


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        sparse.csr_array,
        lambda rows: pd.DataFrame(rows).assign(other=0.5),
    ],
)
def test_whole_numbers_that_floats_would_merge_are_refused(form):
    with pytest.raises(ValueError, match="Subtract one offset"):
        matching.class_gram(form(2**60 + X.astype(int)), y, Gaussian(3))
    apart = matching.class_gram(form(2**60 + 1 + 2**20 * X.astype(int)), y, Gaussian(3 * 2**20))
    assert apart == pytest.approx(matching.class_gram(X, y, Gaussian(3)))


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([0, 1, 2], np.array(["a", "b", np.nan]), "missing label"),
        ([0, 1, 2], ["a", "b", np.nan], "none missing"),
        ([0, 1, 2], [1, "1", 2], "would merge"),
        ([0, 1, 2], [2**60, 2**60 + 1, 0.5], "would merge"),
        (np.array([0, 1j, 2]), [0, 1, 1], "complex"),
        (np.array([0, 1, "NaT"], "m8[s]"), [0, 1, 1], "missing"),
    ],
)
def test_labels_and_rows_that_a_conversion_would_change_are_refused(rows, labels, message):
    with pytest.raises(ValueError, match=message):
        matching.class_gram(rows, labels, Gaussian(1.0))


def test_large_whole_numbers_and_the_word_nan_can_name_classes():
    for labels in ([2**60, 2**60 + 1, 2**60 + 2], ["a", "b", "nan"]):
        assert matching.class_gram([0, 1, 2], labels, Linear()).shape == (3, 3)


@dataclass
class Scaled(Kernel):
    """A dataclass that is not frozen has no hash."""

    sigma: float

    def __call__(self, A, B):
        return Gaussian(self.sigma)(A, B)


@pytest.mark.parametrize("unhashable", [Matern, Scaled])
def test_a_kernel_need_not_be_hashable(unhashable):
    candidates = [unhashable(0.01), unhashable(6.0)]
    _, errors = matching.choose_kernel(X, y, candidates, 0)
    assert errors[Custom(candidates[1])] < errors[Custom(candidates[0])]
    learnt = learning.learn_kernel(X, y, candidates, 0, objective="bound").kernel
    assert learnt.weights.argmax() == 1
    assert discrepancy.generalized_mmd(X[:20], X[20:40], candidates).weights.argmax() == 1
