"""Shares of the total weight, when the weights follow a column."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier

MODELS = [
    AutoQuantifier(0, classifier=LinearDiscriminantAnalysis()),
    MMDQuantifier("median", random_state=0),
    MKLQuantifier(0, C=10, beta=0.5),
]


def sample(rng, n, share=0.3):
    y = (rng.random(n) < share).astype(int)
    return rng.normal(size=(n, 4)) + np.outer(y, [1.2, 1.2, 0, 0]), y


def views(rng):
    U, y = sample(rng, 1000)
    return U, y, np.exp(0.3 * U[:, 0])


def survey(rng):
    """Rows with a small first column were likelier to be asked, and the weights undo that."""
    U, y = sample(rng, 20_000)
    chances = np.exp(-0.3 * U[:, 0])
    asked = rng.choice(len(y), 1000, replace=False, p=chances / chances.sum())
    return U[asked], y[asked], 1 / chances[asked]


def by_class(rng):
    U, y = sample(rng, 1000)
    return U, y, 1.0 + 2 * y


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return request.param.fit(*sample(np.random.default_rng(0), 1000, 0.5))


@pytest.mark.parametrize("draw", [views, survey, by_class])
def test_the_weighted_share_is_found_and_covered(model, draw):
    rng, errors, covered = np.random.default_rng(1), [], []
    for _ in range(10):
        U, y, weights = draw(rng)
        found, truth = model.estimate(U, weights=weights), np.average(y, weights=weights)
        errors.append(found.ratios[1] - truth)
        covered.append(found.lower[1] < truth < found.upper[1] < found.lower[1] + 0.4)
    assert abs(np.mean(errors)) < 0.04  # the wrong reading is off by 0.08 or more
    assert np.mean(covered) >= 0.9


def test_chunks_give_the_answer_of_the_whole(model):
    U, _, weights = views(np.random.default_rng(2))
    whole = model.estimate(U, weights=weights)
    chunked = model.estimate(iter(np.array_split(U, 7)), weights=weights)
    np.testing.assert_allclose([chunked.ratios, chunked.upper], [whole.ratios, whole.upper])


def test_where_nothing_can_be_tested_the_interval_holds_both_readings():
    """One yes-or-no column is right 80% of the time, and a yes has three times the weight."""
    X = np.tile([[0.0], [0], [0], [0], [1]], (200, 1))
    model = MMDQuantifier("median").fit(np.r_[X, 1 - X], np.repeat([0, 1], 1000))
    U = np.tile([[0.0], [1]], (1000, 1))
    found = model.estimate(U, weights=1 + 2 * U[:, 0])
    value, matched = 0.25 * 0.2 + 0.75 * 0.8, (0.75 - 0.2) / 0.6
    assert found.lower[1] < value < matched < found.upper[1]


@pytest.mark.parametrize("factor", [1 / 9, 1 / 3, 3, 9])
def test_weights_that_follow_both_the_class_and_a_column_are_covered(model, factor):
    rng, covered = np.random.default_rng(3), []
    for _ in range(10):
        U, y, weights = views(rng)
        revenue = weights * factor**y
        found, truth = model.estimate(U, weights=revenue), np.average(y, weights=revenue)
        covered.append(found.lower[1] < truth < found.upper[1] < found.lower[1] + 0.7)
    assert np.mean(covered) >= 0.9
