"""From posteriors to shares."""

import numpy as np
import pytest
from samples import blobs
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

from mmdlib import AutoQuantifier
from mmdlib._toolkit.scorers.shares import ShareSolver, maximise, tabulate
from mmdlib.simplex import solve

rng = np.random.default_rng(0)
X, y = blobs([60, 40, 80], rng)
U, _ = blobs([1400, 0, 600], rng)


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
