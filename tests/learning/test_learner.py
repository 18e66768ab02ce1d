"""Kernel learning: the oracles against a grid, the solvers against each other, and the evidence."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from mmdlib import MKLQuantifier, matching
from mmdlib.kernels import Gaussian, WeightedSum
from mmdlib.learning import (
    best_separation,
    cutting_planes,
    learn_kernel,
    most_violated,
    training_sets,
)
from mmdlib.learning.cutting_planes import CuttingPlanes
from mmdlib.learning.oracle import Oracle, named_distance
from mmdlib.learning.program import quadratics

rng = np.random.default_rng(0)
y = np.repeat([0, 1, 2], 40)
X = rng.normal(size=(120, 4)) + np.array([[0, 0, 0, 0], [2.5, 0, 0, 0], [0, 2, 0, 0]])[y]
SMALL = {"random_state": 0, "C": 3, "beta": 0.5, "n_sets": 12}
PAIR = [Gaussian(0.7, feature=0), Gaussian(2.5)]


@pytest.fixture(scope="module")
def learnt():
    return learn_kernel(X, y, **SMALL)


def test_a_margin_is_the_rise_of_the_estimators_objective():
    sets, truths = [X[30:70] + 0.1, X[60:] - 0.1], np.array([[0.25, 0.75, 0], [0, 1 / 3, 2 / 3]])
    w = np.array([0.4, 1.5])
    cuts, kernel = most_violated(training_sets(X, y, PAIR, sets, truths), w), WeightedSum(PAIR, w)
    gram = matching.class_gram(X, y, kernel)
    for U, truth, theta, margins in zip(sets, truths, cuts.theta, cuts.margins, strict=True):
        cross = matching.class_cross(X, y, U, kernel)
        wrong, right = (t @ gram @ t - 2 * t @ cross for t in (theta, truth))
        assert margins @ w == pytest.approx(wrong - right)


@pytest.mark.parametrize("distance", ["linf", "l1", 2, 3.5, "kl"])
@pytest.mark.parametrize(("scale", "epsilon"), [(0.3, 0.01), (30, 0.15)])
def test_the_oracles_agree_with_a_grid(learnt, distance, scale, epsilon):
    sets, E = learnt.sets, named_distance(distance, 3)
    w = scale * np.random.default_rng(1).random(sets.gram.shape[1])
    grid = np.array([(i, j, 400 - i - j) for i in range(401) for j in range(401 - i)]) / 400
    cuts = most_violated(sets, w, distance, epsilon)
    assert len(cuts) == len(sets) and cuts.losses.min() > epsilon - 1e-9
    missed = 0
    each = zip(*quadratics(sets, w), sets.ratios, cuts.shortfall(w), strict=True)
    for Q, b, truth, found in each:
        margin = np.sum(grid @ Q * grid, axis=1) - truth @ Q @ truth - 2 * (grid - truth) @ b
        brute = (E(truth, grid) - margin)[E(truth, grid) >= epsilon].max()
        if distance == "kl":  # it need only be right where some slack is due
            brute, found = max(brute, 0), max(found, 0)
        assert found < brute + 0.002 * (1 + scale)
        missed += found < brute - 1e-6
    assert missed <= (distance == "kl")  # a local search, which may stop on a lower peak


def test_the_three_solvers_reach_one_optimum(learnt, cp):
    oracle, best = Oracle(learnt.sets), learnt.history[-1, 1]
    sdp = cutting_planes(learnt.sets, learnt.separation, 3, 0.5, solver="sdp")[-1]
    descent = CuttingPlanes(oracle, learnt.separation, "subgradient").solve(3, 0.5, max_rounds=25)
    single = CuttingPlanes(oracle, learnt.separation, one_cut=True).solve(3, 0.5)[-1]
    assert (sdp.upper, single.upper) == pytest.approx((best, best), rel=2e-4)
    assert descent[-1].lower <= best and descent[-1].upper == pytest.approx(best, rel=2e-3)


def test_the_optimum_is_that_of_the_whole_program_on_a_grid(cp):
    fitted = learn_kernel(X[:80], y[:80], **SMALL)
    sets, separation = fitted.sets, fitted.separation
    w, slack = cp.Variable(len(separation.G), nonneg=True), cp.Variable(12, nonneg=True)
    constraints = []
    for i, truth in enumerate(sets.ratios):
        theta = np.linspace([0, 1], [1, 0], 401)
        theta = np.r_[theta[np.abs(theta - truth)[:, 0] >= 0.01], [truth]]
        mmd = np.einsum("ty,jyz,tz->tj", theta, sets.gram[sets.split[i]], theta)
        mmd -= 2 * theta @ sets.cross[i].T
        constraints.append((mmd - mmd[-1]) @ w >= np.abs(theta - truth)[:, 0] - slack[i])
    G = separation.G.ravel()
    J = cp.sum(w) + 3 * cp.sum(slack) - 0.5 * G @ w / G.max()
    best = cp.Problem(cp.Minimize(J), constraints).solve(cp.CLARABEL)
    assert fitted.history[-1, 1] == pytest.approx(best, rel=1e-3)


def test_mkl_bound_maximises_the_least_eigenvalue(cp):
    fitted = learn_kernel(X, y, objective="bound")
    G = best_separation(X, y).G
    w = cp.Variable(len(G), nonneg=True)
    objective = cp.lambda_min(sum(w[j] * (g + g.T) / 2 for j, g in enumerate(G)))
    best = cp.Problem(cp.Maximize(objective), [cp.sum(w) == 1]).solve(cp.CLARABEL)
    differences = np.array([[-1, 1, 0], [-1, 0, 1]])
    found = np.linalg.eigvalsh(
        differences @ matching.class_gram(X, y, fitted.kernel) @ differences.T
    )[0]
    assert (found, best_separation(X, y).best) == pytest.approx((best, best), rel=2e-4)


@pytest.mark.parametrize(("sampling", "shared"), [("split", 0), ("in-sample", 1)])
def test_only_the_papers_scheme_lets_a_narrow_kernel_recognise_rows(sampling, shared):
    sets = learn_kernel(X, y, [Gaussian(1e-4), Gaussian(2.0)], sampling=sampling, **SMALL).sets
    np.testing.assert_allclose(sets.cross[:, 0], shared * sets.ratios / 40, atol=1e-12)


def test_sets_follow_the_users_prior():
    fixed = learn_kernel(X, y, **SMALL, prior=lambda rng, m: [[0.7, 0.3, 0]] * m)
    np.testing.assert_allclose(fixed.sets.ratios, [[0.7, 0.3, 0]] * 12)
    assert learn_kernel(X, y, **SMALL, prior=[200, 1, 1]).sets.ratios[:, 0].min() > 0.9


def test_the_estimator_learns_the_same_kernel(learnt):
    model = MKLQuantifier(**SMALL, standardize=False).fit(X, y)
    np.testing.assert_allclose(model.kernel_.weights, learnt.kernel.weights)


def test_no_row_helps_to_choose_the_weights_of_its_own_fold():
    fold, kernels = learn_kernel(X, y, PAIR, **SMALL).cross_fit()
    changed = np.where(fold[:, None] == 0, X[::-1], X)
    _, others = learn_kernel(changed, y, PAIR, **SMALL).cross_fit()
    np.testing.assert_allclose(others[0].weights, kernels[0].weights)
    assert not np.allclose(others[1].weights, kernels[1].weights)


def test_stopping_early_is_announced_at_the_callers_line(learnt):
    with pytest.warns(ConvergenceWarning, match="relative gap") as caught:
        cutting_planes(learnt.sets, learnt.separation, 3, 0.5, max_rounds=2)
        best_separation(X, y, max_rounds=1)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_steps_that_do_not_fit_together_are_refused(learnt):
    with pytest.raises(ValueError, match="same kernels"):
        cutting_planes(learnt.sets, best_separation(X, y, PAIR), 3, 0.5)
    with pytest.raises(ValueError, match="one C and one beta"):
        cutting_planes(learnt.sets, learnt.separation, [1, 3], 0.5)
    with pytest.raises(ValueError, match="each of the 17 kernels"):
        most_violated(learnt.sets, [1, 1])
    with pytest.raises(ValueError, match="summing to 1"):
        training_sets(X, y, PAIR, [X], [[0.5, 0.4, 0.3]])
