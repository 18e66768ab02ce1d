"""The audit's interval on arrays, where its coverage can be summed exactly."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats

from mmdlib._toolkit.inference.audits import audited_shares
from mmdlib._toolkit.inference.inclusion import Design, RowHistogram, inclusion

ONE_HOT = np.eye(2)


def simple_design(size, rows):
    """All the rows have the same weight and the same chance."""
    others = RowHistogram(np.full(1, rows - size), np.ones(1), np.ones(1))
    return Design.of(np.ones(size), np.ones(size), others)


def limits(labels, guesses, mean, design, level=0.95):
    found = audited_shares(labels, ONE_HOT[guesses], np.array([1 - mean, mean]), design, level)
    return found.lower[1] - 1e-9, found.upper[1] + 1e-9


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_without_guesses_the_interval_is_wilsons(level):
    design = simple_design(200, 10**9)
    for count in (0, 20, 70, 100):
        found = limits(1 * (np.arange(200) < count), np.zeros(200, int), 0, design, level)
        wilson = stats.binomtest(count, 200).proportion_ci(level, method="wilson")
        np.testing.assert_allclose(found, wilson, atol=1.5e-3)


def test_without_guesses_it_covers_every_share_of_a_finite_set():
    counts, design = np.arange(51), simple_design(50, 300)
    found = [limits(1 * (np.arange(50) < k), np.zeros(50, int), 0, design) for k in counts]
    lower, upper = np.transpose(found)
    truths = np.arange(301)[:, None]
    covers = (lower <= truths / 300) & (truths / 300 <= upper)
    coverage = np.sum(stats.hypergeom.pmf(counts, 300, truths, 50) * covers, axis=1)
    assert coverage.min() >= 0.93 and coverage.mean() < 0.97


@pytest.mark.parametrize("false_alarms", [0.5, 0.7, 1])  # as a part of all the errors
def test_it_covers_when_a_good_model_makes_few_errors(false_alarms):
    """Half of 150 audited rows have each guess, and the errors among them are binomial."""
    guesses, place = np.repeat([0, 1], 75), np.tile(np.arange(75), 2)
    errors, design = np.array(list(product(range(25), repeat=2))), simple_design(150, 10**6)
    found = [limits(guesses ^ (place < e[guesses]), guesses, 0.5, design) for e in errors]
    lower, upper = np.transpose(found)
    for accuracy in (0.99, 0.98, 0.97, 0.96, 0.95, 0.93):
        rates = 2 * (1 - accuracy) * np.array([1 - false_alarms, false_alarms])
        truth, chances = 0.5 + (rates[0] - rates[1]) / 2, stats.binom.pmf(errors, 75, rates)
        assert chances.prod(axis=1) @ ((lower <= truth) & (truth <= upper)) >= 0.93


@pytest.mark.parametrize("seen", [True, False], ids=["good model", "blind model"])
def test_it_covers_a_rare_class_of_heavy_rows(seen):
    """Of 2,000 rows, 30 have the weight 10. Half of all audits of 50 meet none."""
    truth, coverage = 300 / 2270, 0
    for met in range(10):
        labels = 1 * (np.arange(50) < met)
        rest = RowHistogram(np.array([1920.0 + met, 30 - met]), np.array([1.0, 10]), np.ones(2))
        design = Design.of(1.0 + 9 * labels, np.ones(50), rest)
        lower, upper = limits(labels, labels * seen, truth * seen, design)
        coverage += stats.hypergeom.pmf(met, 2000, 30, 50) * (lower <= truth <= upper)
    assert coverage >= 0.93


def test_inclusion_probabilities_are_capped_and_add_up_to_the_size():
    chances = np.r_[np.random.default_rng(0).pareto(0.7, 200), 0]
    scale = optimize.brentq(lambda c: np.minimum(1, c * chances).sum() - 60, 0, 1e6)
    found = inclusion(1e-40 * chances, np.ones(201), 60)
    np.testing.assert_allclose(found, np.minimum(1, scale * chances))
    assert 10 < np.sum(found == 1) < 60


def test_the_histogram_of_the_unaudited_gives_nearly_what_its_rows_do():
    weights, chances = np.random.default_rng(0).lognormal(size=(2, 3000))
    exact = RowHistogram(np.ones(3000), weights, chances / 100)
    binned = RowHistogram(np.ones(1000), weights[:1000], chances[:1000] / 100).binned()
    binned += RowHistogram(np.ones(2000), weights[1000:], chances[1000:] / 100)
    assert len(binned.rows) < 300 and binned.weight == pytest.approx(exact.weight)
    assert binned.variance == pytest.approx(exact.variance, rel=0.03)
    assert binned.most_weight(3) == pytest.approx(exact.most_weight(3), rel=0.03)
