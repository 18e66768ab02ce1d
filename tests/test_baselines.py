import pickle
from functools import partial
from itertools import combinations

import numpy as np
import pytest
import samples
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from mmdlib._toolkit.tables import streaming as _streaming
from mmdlib.baselines import EM, PEDR, SMOMKL
from mmdlib.baselines._mkl_svm import train
from mmdlib.baselines._smo_mkl import _Family
from mmdlib.kernels import Gaussian, gaussian_family, median_width

BASELINES = [SMOMKL, PEDR, EM]


blobs = partial(samples.blobs, gap=1.5, columns=3)


def convex_solution(matrices, signs, C, p):
    """The dual as Vishwanathan et al. write it, by CVXPY: value, y * alpha, weights, offset."""
    cp = pytest.importorskip("cvxpy")
    q, alpha, h = p / (p - 1), cp.Variable(len(signs)), cp.Variable(len(matrices))
    roots = [
        V[:, s > 1e-11] * np.sqrt(s[s > 1e-11]) * signs[:, None]
        for s, V in map(np.linalg.eigh, matrices)
    ]
    balance = signs @ alpha == 0
    bounds = [cp.sum_squares(root.T @ alpha) <= h[k] for k, root in enumerate(roots)]
    problem = cp.Problem(
        cp.Maximize(cp.sum(alpha) - cp.square(cp.norm(h, q)) / 8),
        [balance, alpha >= 0, alpha <= C, *bounds],
    )
    problem.solve(solver=cp.CLARABEL)
    weights = 2 * np.array([bound.dual_value for bound in bounds]).ravel()
    return problem.value, signs * alpha.value, weights, balance.dual_value


@pytest.mark.parametrize(("C", "p"), [(0.2, 1.25), (0.7, 4 / 3), (20.0, 2.0)])
def test_the_svm_reaches_the_optimum_of_a_general_solver(C, p):
    X, codes = blobs([14, 10])
    signs = 1.0 - 2 * codes
    value, _, weights, _ = convex_solution([k(X, X) for k in gaussian_family(X)], signs, C, p)
    machine = train(_Family(X, "median").stack(X), signs, np.full(24, C), p, tolerance=1e-6)
    assert -machine.objective == pytest.approx(value, rel=1e-6)
    np.testing.assert_allclose(machine.weights, weights, atol=1e-3 * weights.max())


def test_many_classes_agree_with_a_general_solver_on_new_rows():
    (X, codes), (U, _) = blobs([9, 12, 7]), blobs([20, 5, 15], seed=1)
    U[0] = [9.0, -7.0, 0.0]  # far outside the labelled rows
    model = SMOMKL(C=0.6, p=1.5, standardize=False).fit(X, codes)
    family, votes = gaussian_family(X), np.zeros((len(U), 3))
    for number, (first, second) in enumerate(combinations(range(3), 2)):
        pair = np.isin(codes, [first, second])
        A, signs = X[pair], np.where(codes[pair] == first, 1.0, -1.0)
        _, b, weights, offset = convex_solution([k(A, A) for k in family], signs, 0.6, 1.5)
        scores = sum(d * k(U, A) @ b for d, k in zip(weights, family, strict=True)) + offset
        np.testing.assert_allclose(model._scores(U)[:, number], scores, atol=5e-3)
        votes[np.arange(len(U)), np.where(scores > 0, first, second)] += 1
    clear = votes.max(axis=1) == 2
    counted = np.bincount(votes[clear].argmax(axis=1), minlength=3) / clear.sum()
    np.testing.assert_allclose(model.predict(U[clear]), counted)


@pytest.mark.parametrize("grid", ["median", "paper"])
def test_it_is_an_ordinary_svm_on_the_kernel_it_learnt(grid):
    (X, codes), (U, _) = blobs([40, 25]), blobs([10, 10], seed=1)
    model = SMOMKL(grid, standardize=False, random_state=0).fit(X, codes)
    terms = list(zip(model.weights_[0], gaussian_family(X, grid), strict=True))
    svm = SVC(C=model.C_, kernel="precomputed", tol=1e-6)
    svm.fit(sum(d * k(X, X) for d, k in terms), codes)
    expected = -svm.decision_function(sum(d * k(U, X) for d, k in terms))
    np.testing.assert_allclose(model._scores(U)[:, 0], expected, atol=1e-2)


def test_a_limit_of_zero_leaves_a_row_out():
    X, codes = blobs([15, 15])
    stack, signs = _Family(X, "median").stack(X), 1.0 - 2 * codes
    kept = np.arange(30) % 3 > 0
    masked = train(stack, signs, 0.5 * kept, 1.4, tolerance=1e-6)
    alone = train(stack.take(np.flatnonzero(kept)), signs[kept], np.full(20, 0.5), 1.4, None, 1e-6)
    np.testing.assert_allclose(masked.scores[kept], alone.scores, atol=1e-4)


def test_cross_validation_rejects_a_price_at_which_the_majority_wins():
    X, codes = blobs([50, 15], gap=3)
    assert SMOMKL(C=[1e-3, 1.0], random_state=0).fit(X, codes).C_ == 1.0


def test_pe_dr_minimises_the_divergence_that_least_squares_fits():
    (X, codes), (U, _) = blobs([6, 8]), blobs([21, 9], seed=1)
    kernel = Gaussian(0.7 * median_width(X))

    def divergence(share):
        def misfit(alpha):
            on_u, on_x = (alpha[0] + kernel(rows, X) @ alpha[1:] for rows in (U, X))
            mixture = share * on_x[codes == 0].mean() + (1 - share) * on_x[codes == 1].mean()
            return np.mean(on_u**2) / 2 - mixture

        fitted = minimize(lambda a: misfit(a) + 0.03 * a[1:] @ a[1:] / 2, np.zeros(15), tol=1e-7)
        return -misfit(fitted.x)

    share = np.polynomial.Polynomial.fit([0, 0.5, 1], [divergence(t) for t in (0, 0.5, 1)], 2)
    found = PEDR(width=0.7, penalty=0.03, standardize=False).fit(X, codes).predict(U)
    assert found[0] == pytest.approx(share.deriv().roots()[0], abs=1e-4)


def test_pe_dr_cross_validation_avoids_both_extremes():
    (X, codes), (U, _) = blobs([50, 50], gap=2), blobs([60, 40], seed=1, gap=2)
    model = PEDR(width=[0.01, 0.5, 1000], penalty=[1e-9, 0.03, 1e4], random_state=0).fit(X, codes)
    assert model._select(model._summarise(model._encoder.transform(U))[0]) == (0.5, 0.03)


def test_em_maximises_the_likelihood():
    (X, codes), (U, _) = blobs([70, 30]), blobs([25, 75], seed=1)
    classifier = LinearDiscriminantAnalysis()
    ratios = clone(classifier).fit(X, codes).predict_proba(U) / [0.7, 0.3]
    best = minimize_scalar(lambda t: -np.log(ratios @ [t, 1 - t]).sum(), bounds=(0, 1))
    assert EM(classifier).fit(X, codes).predict(U)[0] == pytest.approx(best.x, abs=1e-4)


def test_em_finds_a_boundary_that_is_not_linear():
    def rings(sizes, seed):
        X, codes = blobs(sizes, seed, gap=0)
        return X / np.linalg.norm(X, axis=1, keepdims=True) * (1 + 2 * codes[:, None]), codes

    model = EM(random_state=0).fit(*rings([40, 40], 0))
    np.testing.assert_allclose(model.predict(rings([90, 10], 1)[0]), [0.9, 0.1], atol=0.02)


@pytest.mark.parametrize("kind", BASELINES)
def test_each_baseline_keeps_the_estimators_contract(kind, monkeypatch):
    (X, codes), (U, _) = blobs([20, 20, 20], gap=5), blobs([12, 36, 72], seed=1, gap=5)
    labels = np.array(["c", "a", "b"])[codes]
    model = kind(standardize=False, random_state=3).fit(X, labels)
    found = model.predict(U)
    np.testing.assert_allclose(found, [0.3, 0.6, 0.1], atol=0.07)
    from_sparse = clone(model).fit(sparse.csr_array(X), labels).predict(sparse.csr_array(U))
    np.testing.assert_allclose(from_sparse, found, atol=1e-3)
    monkeypatch.setattr(_streaming, "CHUNK_ROWS", 50)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(U), found, atol=1e-9)


@pytest.mark.parametrize("kind", BASELINES)
@pytest.mark.parametrize("constant", [False, True])
def test_two_rows_to_a_class_are_enough(kind, constant):
    X, codes = blobs([2, 2])
    found = kind(random_state=0).fit(np.c_[X, np.ones(4)] if constant else X, codes)
    ratios = found.predict(np.c_[X, np.ones(4)] if constant else X)
    assert ratios.min() >= 0
    assert ratios.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SMOMKL(C=0), "C must be a positive"),
        (SMOMKL(C=[]), "C must be a positive"),
        (SMOMKL(p=1), r"p must lie in \(1, 2\]"),
        (SMOMKL("wide"), "grid must be"),
        (PEDR(width="median"), "width must be a positive"),
        (PEDR(penalty=[1, np.nan]), "penalty must be a positive"),
        (PEDR(n_centres=0), "n_centres"),
        (EM(SVC()), "predict_proba"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*blobs([5, 5]))


def test_smo_mkl_refuses_too_many_pairs_of_classes():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    with pytest.raises(ValueError, match="499,500 pairs with 3,000 rows are too many"):
        SMOMKL().fit(X, np.arange(3000) % 1000)


def test_pe_dr_cannot_cross_validate_on_one_row():
    X, codes = blobs([5, 5])
    with pytest.raises(ValueError, match="two unlabelled rows"):
        PEDR().fit(X, codes).predict(X[:1])


@pytest.mark.filterwarnings("error")
def test_the_default_classifier_of_em_uses_nothing_that_scikit_learn_deprecates():
    X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [2]], 30, axis=0)
    assert EM(random_state=0).fit(X, np.repeat([0, 1], 30)).predict(X[:30])[0] > 0.9
