"""The MMD estimates, their suprema and the two-sample test, against dense formulas."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mmdlib import two_sample_test
from mmdlib._sums.quadratic_forms import gaussian_ladder, quadratic_forms
from mmdlib.discrepancy import (
    biased_squared_mmd,
    chaos_complexity,
    consistency_bound,
    generalized_mmd,
    unbiased_squared_mmd,
)
from mmdlib.kernels import BSpline, Gaussian, Laplacian, Linear, Poisson, WeightedSum

rng = np.random.default_rng(0)
A, B = rng.normal(size=(23, 2)), rng.normal(0.7, 1.5, size=(14, 2))


def dense_square(A, B, k):
    return k(A, A).mean() + k(B, B).mean() - 2 * k(A, B).mean()


@pytest.mark.parametrize("k", [Gaussian(0.7), Laplacian(2.0), BSpline(1.3), Poisson(0.4), Linear()])
def test_both_estimates_are_their_sums_over_pairs(k):
    within = sum(k(X, X)[~np.eye(len(X), dtype=bool)].mean() for X in (A, B))
    assert biased_squared_mmd(A, B, k) == pytest.approx(dense_square(A, B, k))
    assert unbiased_squared_mmd(A, B, k) == pytest.approx(within - 2 * k(A, B).mean())


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("d", [1, 4])
def test_tiled_forms_agree_with_the_dense_ones_on_wild_rows(form, d):
    rng = np.random.default_rng(d)
    X, chosen = 1e6 + rng.standard_cauchy((1300, d)), rng.random((1300, 3)) < 0.3
    ladder, a = gaussian_ladder(X), np.where(chosen, 1 / 390, -1 / 910)
    expected = [np.diag(a.T @ k(X, X) @ a) for k in ladder]
    found = quadratic_forms(ladder, form(X), chosen, 1 / 390, -1 / 910)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_no_width_or_mixture_beats_the_supremum_over_gaussians():
    widths = [Gaussian(s) for s in np.geomspace(1e-3, 1e3, 1500)]
    brute = np.sqrt(max(dense_square(A, B, k) for k in widths))
    assert brute - 1e-9 <= generalized_mmd(A, B).value < brute + 1e-5
    mixture = WeightedSum(widths[::100], np.random.default_rng(1).dirichlet(np.ones(15)))
    assert dense_square(A, B, mixture) < brute**2


def test_the_supremum_never_falls_below_its_floor():
    grid = np.arange(20.0)
    assert generalized_mmd(grid[::2], grid[1::2]).value == pytest.approx(np.sqrt(0.2))


def test_the_linear_class_agrees_with_a_semidefinite_program(cp):
    kernels, rows = [Laplacian(0.3), Laplacian(2.0), Laplacian(20.0)], np.r_[A, B]
    w = cp.Variable(3)
    gram = sum(w[j] * k(rows, rows) for j, k in enumerate(kernels))
    squares = np.array([dense_square(A, B, k) for k in kernels])
    best = cp.Problem(cp.Maximize(squares @ w), [cp.sum(w) == 1, gram >> 0]).solve(cp.CLARABEL)
    found = generalized_mmd(A, B, kernels, linear=True)
    assert found.value**2 == pytest.approx(best, rel=1e-4)
    assert found.weights.min() < 0
    assert generalized_mmd(A, B, kernels).value ** 2 == pytest.approx(squares.max())
    with pytest.raises(ValueError, match="bounded only"):
        generalized_mmd(A, B, [Linear(), Gaussian(1.0)], linear=True)


def test_chaos_complexity_is_the_mean_over_all_signs():
    X, kernels = A[:7], [Gaussian(0.5), Laplacian(3.0)]
    upper = [np.triu(k(X, X), 1) for k in kernels]
    signs = np.array(list(product([-1, 1], repeat=7)))
    exact = np.mean([max(abs(s @ K @ s) / 7 for K in upper) for s in signs])
    found = chaos_complexity(X, kernels, n_draws=40_000, random_state=0)
    assert found == pytest.approx(exact, rel=0.02)


def test_consistency_bound_by_hand():
    expected = np.sqrt(8 * 0.5 / 100) + np.sqrt(8 * 2 / 400) + 3 * (8**0.5 + 12) * np.sqrt(1 / 80)
    assert consistency_bound([100, 400], [0.5, 2], 3, 4 * np.exp(-4)) == pytest.approx(expected)


def test_the_observed_split_counts_among_the_permutations():
    assert two_sample_test(range(20), range(100, 120), 0, n_permutations=99).pvalue == 0.01
    assert two_sample_test(A, A, 0).pvalue == two_sample_test([3] * 5, [3] * 8, 0).pvalue == 1


def test_the_pvalue_is_that_of_all_splits_with_the_maximum_taken_in_each():
    rows, kernels = np.r_[A[:4], B[:6]], [Gaussian(0.5), Gaussian(2.0)]

    def largest(first):
        rest = np.setdiff1d(range(10), first)
        return max(dense_square(rows[list(first)], rows[rest], k) for k in kernels)

    every = np.array([largest(first) for first in combinations(range(10), 4)])
    found = two_sample_test(
        A[:4], B[:6], 0, kernel=kernels, n_permutations=40_000, standardize=False
    )
    assert found.statistic**2 == pytest.approx(every[0])
    assert dense_square(A[:4], B[:6], found.kernel) == pytest.approx(every[0])
    assert found.pvalue == pytest.approx(np.mean(every >= every[0]), abs=0.01)


def test_the_level_holds_for_unequal_samples_with_ties():
    rng = np.random.default_rng(2)
    pvalues = [
        two_sample_test(rng.poisson(3, 8), rng.poisson(3, 25), rng, n_permutations=39).pvalue
        for _ in range(300)
    ]
    assert 0.04 < np.mean(np.array(pvalues) <= 0.1) < 0.15


def test_frames_are_matched_by_name_and_may_have_gaps():
    first, second = pd.DataFrame(A, columns=["u", "v"]), pd.DataFrame(B.copy(), columns=["u", "v"])
    expected = two_sample_test(A, B, 0)
    found = two_sample_test(first, second[["v", "u"]], 0)
    assert (found.statistic, found.pvalue) == pytest.approx((expected.statistic, expected.pvalue))
    second.iloc[0, 0] = np.nan
    with pytest.warns(UserWarning, match="1 missing cell"):
        two_sample_test(first, second, 0)
    with pytest.raises(ValueError, match=r"second set lacks.*'v'"):
        two_sample_test(first, second[["u"]])


def test_texts_and_a_kernel_of_ones_own():
    ham, spam = [f"nice song {i}" for i in range(12)], [f"win cash {i}" for i in range(9)]

    def letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    assert two_sample_test(ham, spam, 0).pvalue < 0.02
    assert two_sample_test(ham, spam, 0, kernel=letters).pvalue < 0.02


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ([[0, 1], [2, np.nan]], {}, "row 1, column 1 of the second set is NaN"),
        (B[:, :1], {}, "same columns"),
        ([], {}, "second set is empty"),
        (B, {"n_permutations": 0}, "n_permutations"),
        (B, {"kernel": []}, "empty"),
        (B, {"kernel": "rbf"}, "not a kernel"),
        (B, {"kernel": lambda A, B: 1 - Gaussian(1.0)(A, B)}, "positive definite"),
    ],
)
def test_bad_input_is_named(second, options, message):
    with pytest.raises(ValueError, match=message):
        two_sample_test(A, second, **options)


def test_the_new_kernels_match_their_definitions():
    t = np.array([0, 0.5, 1, 1.5, 2, 2.5])
    cubic = np.where(t < 1, 2 / 3 - t**2 + t**3 / 2, np.maximum(2 - t, 0) ** 3 / 6)
    np.testing.assert_allclose(BSpline(2.0)([0], 2 * t)[0], cubic * 3 / 2, atol=1e-14)
    j = np.arange(-80, 81)
    series = np.cos(np.outer(t, j)) @ 0.6 ** np.abs(j)
    np.testing.assert_allclose(Poisson(0.6)([0], t)[0], series / series[0])
    for kernel in (BSpline(0.8, order=1), BSpline(0.8, order=5), Poisson(0.9)):
        assert np.linalg.eigvalsh(kernel(A, A))[0] > -1e-12
    with pytest.raises(ValueError, match="odd"):
        BSpline(1.0, order=2)


def test_the_studentized_test_is_that_of_all_splits_scored_by_hand():
    rng = np.random.default_rng(4)
    rows = np.r_[rng.normal(size=(5, 1)), rng.normal(2.5, size=(4, 1))]
    kernels = [Gaussian(0.2), Gaussian(1.0), Gaussian(30.0)]
    squares = np.array(
        [
            [dense_square(rows[list(own)], np.delete(rows, own, axis=0), k) for k in kernels]
            for own in combinations(range(9), 5)
        ]
    )
    scores = (squares - squares.mean(axis=0)) / squares.std(axis=0)
    largest = scores.max(axis=1)
    found = two_sample_test(
        rows[:5],
        rows[5:],
        0,
        kernel=kernels,
        n_permutations=20_000,
        studentize=True,
        standardize=False,
    )
    assert scores[0].argmax() != squares[0].argmax()
    assert found.kernel is kernels[scores[0].argmax()]
    assert found.statistic == pytest.approx(largest[0], rel=0.03)
    assert found.pvalue == pytest.approx(np.mean(largest >= largest[0]), abs=0.02)


def test_a_loud_kernel_drowns_a_quiet_one_unless_studentized():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(60, 2)), rng.normal([0, 1.5], size=(60, 2))
    kernels = [WeightedSum([Gaussian(1.0, feature=0)], [1e4]), Gaussian(1.0, feature=1)]
    assert two_sample_test(first, second, 0, kernel=kernels).pvalue > 0.1
    found = two_sample_test(first, second, 0, kernel=kernels, studentize=True)
    assert found.pvalue == 1 / 200 and found.kernel is kernels[1]


def test_studentizing_makes_nothing_of_a_kernel_that_sees_nothing():
    first, second = np.c_[A, np.ones(len(A))], np.c_[B, np.ones(len(B))]
    useful, blind = Gaussian(1.0, feature=0), Gaussian(1.0, feature=2)
    alone = two_sample_test(first, second, 0, kernel=useful)
    both = two_sample_test(first, second, 0, kernel=[blind, useful], studentize=True)
    assert both.pvalue == alone.pvalue and both.kernel is useful
    assert two_sample_test(first, second, 0, kernel=blind, studentize=True).pvalue == 1
    assert two_sample_test([1, 1, 1], [1, 1], 0, studentize=True).pvalue == 1


def test_the_studentized_level_is_exact_with_few_shuffles():
    rng = np.random.default_rng(0)
    pvalues = [
        two_sample_test(
            rng.normal(size=(14, 2)),
            rng.normal(size=(8, 2)),
            seed,
            n_permutations=4,
            studentize=True,
        ).pvalue
        for seed in range(400)
    ]
    assert np.mean(np.array(pvalues) <= 0.2) == pytest.approx(0.2, abs=0.05)
