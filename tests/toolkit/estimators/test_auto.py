"""The recommended estimator, part by part and whole."""

import pickle
import warnings
from itertools import product

import numpy as np
import pytest
from samples import blobs
from scipy import optimize, sparse, special, stats
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier, _compiled
from mmdlib._toolkit.scorers import forest, ridge
from mmdlib._toolkit.scorers.model import Stack
from mmdlib._toolkit.scorers.shares import ShareSolver, maximise, tabulate
from mmdlib.simplex import solve

rng = np.random.default_rng(0)
X, y = blobs([60, 40, 80], rng)
U, _ = blobs([1400, 0, 600], rng)


@pytest.fixture(scope="module")
def model():
    return AutoQuantifier(random_state=0).fit(X, y)


@pytest.mark.parametrize("centres", [12, 30])
def test_held_out_scores_are_those_of_refitting_without_the_row(monkeypatch, centres):
    monkeypatch.setattr(ridge, "CENTRES", centres)
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.3]))
    rows, codes = X[::6], y[::6]
    fitted = ridge.Ridges(rows, codes, np.random.default_rng(0))
    K, Y = fitted.kernel(rows, ridge.RATES[0]), np.eye(3)[codes] - 1 / 3
    penalty = 0.3 * (K[fitted.centres] + ridge.JITTER * np.eye(centres))

    def refit(r, c):
        A = K[r][:, c].T @ K[r][:, c] + penalty[c][:, c]
        return K[:, c] @ np.linalg.solve(A, K[r][:, c].T @ Y[r])

    expected = [refit(np.arange(30) != i, fitted.centres != i)[i] for i in range(30)]
    np.testing.assert_allclose(fitted.held_out[0], expected, atol=1e-7)
    np.testing.assert_allclose(fitted(rows)[0], refit(slice(None), slice(None)), atol=1e-7)


def test_one_exponential_gives_both_kernels():
    squares = np.r_[0, np.geomspace(1e-9, 1e9, 599)].reshape(20, 30)
    np.testing.assert_allclose(
        ridge._kernels(squares, 3.0), ridge._plain_kernels(squares, 3.0), 1e-14
    )


@pytest.mark.parametrize(
    ("form", "rows", "classes"),
    [*product([np.asarray, sparse.csr_array], [299, 4099], [3]), (np.asarray, 4099, 40)],
)
def test_votes_are_the_forests_own(form, rows, classes):
    fitted = RandomForestClassifier(9, min_samples_leaf=2, random_state=0)
    fitted.fit(X, np.arange(len(X)) % classes)
    fresh = np.tile(U, (3, 1))[:rows]
    found = forest.Votes([forest.Tree(tree) for tree in fitted.estimators_])(form(fresh))
    np.testing.assert_allclose(found, fitted.predict_proba(fresh))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kind", "exhaustive"), [(RandomForestClassifier, np.inf), (ExtraTreesClassifier, 0)]
)
def test_the_trees_are_those_of_scikit_learns_forest(form, kind, exhaustive, monkeypatch):
    monkeypatch.setattr(forest, "_EXHAUSTIVE", exhaustive)
    monkeypatch.setattr(forest, "ROWS_PER_TREE", 80)
    rows, codes = form(X[:100].astype(np.float32)), np.arange(100) % 3
    grown = [(tree.tree_, unseen) for tree, unseen in forest._grow(rows, codes, seed=7)]
    twin = kind(len(grown), bootstrap=True, max_samples=80, random_state=7).fit(rows, codes)
    pairs = zip(grown, twin.estimators_, twin.estimators_samples_, strict=True)
    for (tree, unseen), theirs, seen in pairs:
        np.testing.assert_array_equal(tree.threshold, theirs.tree_.threshold)
        np.testing.assert_array_equal(tree.value, theirs.tree_.value)
        np.testing.assert_array_equal(unseen, np.setdiff1d(np.arange(100), seen))


def test_the_paths_for_large_inputs_give_the_same_answer(model, monkeypatch):
    expected = model.predict(U)
    monkeypatch.setattr(ridge, "MANY_VALUES", 0)
    monkeypatch.setattr(ridge, "_KEPT", 0)
    monkeypatch.setattr(forest, "MANY_ROWS", 0)
    np.testing.assert_allclose(clone(model).fit(X, y).predict(U), expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_newton_agrees_with_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    classes, pull = rng.integers(2, 9), 10.0 ** rng.integers(-4, 0)
    p = rng.dirichlet(rng.uniform(0.05, 2, classes), 50)

    def slopes(theta):
        s = p / (p @ theta)[:, None]
        return s.mean(axis=0), s.T @ s / len(p)

    def loss(v):
        theta = special.softmax(v)
        return -np.log(p @ theta).mean() - pull * np.log(theta).sum()

    other = optimize.minimize(loss, np.zeros(classes), tol=1e-10)
    assert other.fun - 1e-6 < loss(np.log(maximise(slopes, classes, pull))) < other.fun + 1e-10


def test_the_stack_minimises_its_penalised_and_balanced_log_loss():
    scores = np.array([X[:, :3], X[:, 1:]])
    stack = Stack(scores, y)

    def loss(v):
        logs = special.log_softmax(np.tensordot(v[:2], scores, 1) + v[2:], axis=1)
        fit = -len(y) * np.mean([logs[y == c, c].mean() for c in range(3)])
        return fit + 0.05 * v[:2] @ v[:2] + 0.5 * v[2:] @ v[2:]

    other = optimize.minimize(loss, np.ones(5), bounds=[(0, None)] * 2 + [(None, None)] * 3)
    np.testing.assert_allclose(np.r_[stack.weights, stack.offsets], other.x, atol=1e-3)


def evenly(n):
    """A standard normal sample without noise."""
    return stats.norm.ppf((np.arange(n) + 0.5) / n)[:, None]


def two_normal_classes(gap):
    model = AutoQuantifier(0, classifier=LogisticRegression(), drift=False)
    return model.fit(np.r_[evenly(5000), gap + evenly(5000)], np.repeat([0, 1], 5000))


@pytest.mark.parametrize(("gap", "rows"), [(0.4, 50), (0.25, 200)])
def test_among_classes_that_are_hard_to_tell_apart_a_share_is_near_its_posterior_median(gap, rows):
    share, x = np.linspace(0, 1, 2001)[:-1], evenly(rows)
    likelihood = np.prod(1 - share + share * np.exp(gap * x - gap**2 / 2), axis=0)
    median = share[np.searchsorted(likelihood.cumsum(), likelihood.sum() / 2)]
    assert two_normal_classes(gap).predict(x)[1] == pytest.approx(median, rel=0.25)


@pytest.mark.parametrize(("gap", "rows"), [(1.0, 500), (1.5, 200), (2.0, 100)])
def test_elsewhere_an_absent_class_is_found_absent(gap, rows):
    found = two_normal_classes(gap).estimate(evenly(rows))
    assert found.lower[1] <= found.ratios[1] < 0.1 * found.upper[1]


def test_tables_of_weighted_chunks_add_up_to_the_table_of_repeated_rows():
    p, weights = special.softmax(U[:, :3], axis=1), np.arange(len(U)) % 3
    weights[:10] = 0
    parts = [tabulate(p[rows], weights[rows]) for rows in np.split(np.arange(len(U)), [10, 700])]
    found, expected = parts[0] + parts[1] + parts[2], tabulate(np.repeat(p, weights, axis=0))
    np.testing.assert_array_equal(found.bins, expected.bins)
    np.testing.assert_allclose(found.sums, expected.sums)


def likelihood_only(held_out, codes):
    solver = ShareSolver(held_out, codes)
    solver.matching_weight, solver.barrier = 0, lambda rows: 1e-9
    return solver


def test_nothing_pulls_on_a_rare_class_that_is_beyond_doubt():
    model = AutoQuantifier(0, drift=False).fit(*blobs([100, 100], gap=12))
    assert model.predict(blobs([48, 2], 1, gap=12)[0])[1] == pytest.approx(0.04, abs=0.002)


def test_matching_on_an_edge_is_generalised_least_squares():
    held_out, p = (special.softmax(rows[:, :3] / 2, axis=1) for rows in (X, U - np.eye(4)[1]))
    shares, ratios = ShareSolver(held_out, y), np.array([0.6, 0.1, 0.3])
    s, mean = shares.features(tabulate(p), ratios)
    S = sum(
        (0.9 * ratios[c] + 0.1 / 3) * s[y == c].T @ s[y == c] / np.sum(y == c) for c in range(3)
    )
    means = np.array([s[y == c].mean(axis=0) for c in range(3)])
    expected = solve(means @ np.linalg.solve(S, means.T), means @ np.linalg.solve(S, mean))
    assert expected[1] == 0
    np.testing.assert_allclose(shares._match(tabulate(p), ratios, 1e-10), expected, atol=1e-6)


def test_cells_lose_almost_nothing_against_em_on_every_row():
    rows, _ = blobs([2500, 500, 2000], np.random.default_rng(1), gap=1.5)
    p, theta = special.softmax(1.5 * rows[:, :3], axis=1), np.full(3, 1 / 3)
    for _ in range(2000):
        theta = theta * (p / (p @ theta)[:, None]).mean(axis=0)
    found = likelihood_only(p[::10], np.arange(500) % 3)(tabulate(p))
    np.testing.assert_allclose(found, theta, atol=0.004)


def test_matching_recovers_what_miscalibration_costs_the_likelihood():
    rng = np.random.default_rng(2)
    (labelled, codes), (rows, _) = blobs([30_000] * 2, rng, 1.0), blobs([45_000, 5000], rng, 1.0)
    held_out, p = (special.softmax(3 * x[:, :2] + [0, 1], axis=1) for x in (labelled, rows))
    assert abs(likelihood_only(held_out, codes)(tabulate(p))[0] - 0.9) > 0.15
    assert ShareSolver(held_out, codes)(tabulate(p))[0] == pytest.approx(0.9, abs=0.015)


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


@pytest.mark.parametrize(
    "classifier",
    [LogisticRegression(C=1e-4), GaussianNB(), LinearSVC(), RandomForestClassifier(20)],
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
