"""The limits on the shares, against their formula and by their coverage."""

import warnings
from dataclasses import astuple
from functools import partial

import numpy as np
import pytest
import samples
from scipy import stats

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier, simplex
from mmdlib._toolkit.inference import intervals

blobs = partial(samples.blobs, columns=5)


def test_the_limits_are_where_the_test_starts_to_reject():
    """With countless labels, only the rows of U are noisy, and the variance is linear in t."""
    rng, n, rows = np.random.default_rng(0), 200_000, 300
    g = np.r_[stats.zscore(rng.normal(size=n)) * 0.4, 1 + stats.zscore(rng.normal(size=n)) * 0.7]
    found, codes = np.array([0.65, 0.35]), np.repeat([0, 1], n)
    unmixed = intervals.unmix(np.c_[1 - g, g], found, intervals.Classes(codes))
    _, lower, upper = astuple(intervals.share_intervals(unmixed, rows, found, 0.9))
    for t in (lower[1], upper[1]):
        deviation = np.sqrt(((1 - t) * 0.4**2 + t * 0.7**2) / rows)
        assert abs(t - 0.35) == pytest.approx(stats.norm.ppf(0.95) * deviation, rel=0.002)
    np.testing.assert_allclose(lower, 1 - upper[::-1])


def test_the_intervals_allow_for_held_out_scores_that_share_their_training_rows():
    """Under a linear kernel in many dimensions, most of each class mean is noise.

    The held-out scores then vary together. Without the allowance for that, these limits would be
    passed 37% of the time and not 32%; with much more of one, they would be needlessly wide.
    """
    rng, n, d, truth = np.random.default_rng(0), 100, 600, np.array([0.1, 0.9])
    codes, centres, limits = np.repeat([0, 1], n), np.outer([-1.4, 1.4], np.eye(d)[0]), []
    classes = intervals.Classes(codes)
    for _ in range(1500):
        X = centres[codes] + (rng.random((2 * n, d)) - 0.5) * 12**0.5
        means = X.reshape(2, n, d).mean(axis=1)
        held_out = X @ means.T
        own = np.arange(2 * n), codes
        held_out[own] = (n * held_out[own] - np.einsum("ij,ij->i", X, X)) / (n - 1)
        mean = means @ (truth @ centres)
        unmixed = intervals.unmix(held_out, mean, classes)
        limits.append(intervals.share_intervals(unmixed, 1e9, np.eye(2)[1], 0.68).lower[1])
    assert 2 * np.mean(np.array(limits) > truth[1]) == pytest.approx(0.32, abs=0.03)


def test_the_quick_range_for_very_many_classes_holds_the_exact_one(monkeypatch):
    rng = np.random.default_rng(3)
    (X, y), (U, _) = blobs([200, 100], rng, 5), blobs([600, 400], rng, 5)
    with pytest.warns(UserWarning, match="cannot be told apart"):
        model = MMDQuantifier("median").fit(X, np.r_[np.full(100, 2), y[100:]])
    exact = model.estimate(U)
    monkeypatch.setattr(intervals, "_MANY_CLASSES", 0)
    monkeypatch.setattr(simplex, "MANY_CLASSES", 0)
    quick = model.estimate(U)
    assert np.all(quick.lower <= exact.lower + 1e-9) and np.all(quick.upper >= exact.upper - 1e-9)
    assert quick.upper[1] - quick.lower[1] < 1.2 * (exact.upper[1] - exact.lower[1])
    assert quick.fit_pvalue == pytest.approx(exact.fit_pvalue)


def test_a_kernel_learnt_among_many_useless_columns_does_not_narrow_the_intervals():
    rng, misses = np.random.default_rng(7), 0
    for _ in range(6):
        X, y = samples.blobs([20, 20], rng, gap=0, columns=150)
        with warnings.catch_warnings(action="ignore"):
            model = MKLQuantifier(0, objective="bound", n_sets=6).fit(X, y)
        found = model.estimate(rng.normal(size=(200, 150)))  # any shares could be true
        misses += found.upper[0] - found.lower[0] < 0.99
    assert misses == 0


@pytest.mark.parametrize(("gap", "counts"), [(1.5, [140, 60]), (8, [198, 2, 0]), (2, [2, 1, 0])])
def test_intervals_cover_over_fresh_labelled_sets(gap, counts):
    rng, truth, hits = np.random.default_rng(1), np.array(counts) / sum(counts), []
    for _ in range(120):
        model = MMDQuantifier("median", random_state=0).fit(*blobs([40] * len(counts), rng, gap))
        found = model.estimate(blobs(counts, rng, gap)[0])
        hits.append((found.lower <= truth) & (truth <= found.upper))
    assert np.mean(hits) >= 0.93


@pytest.mark.filterwarnings("ignore:The classes")
@pytest.mark.parametrize("kind", [AutoQuantifier, MMDQuantifier])
def test_twins_get_the_whole_range_that_the_data_allow(kind):
    rng = np.random.default_rng(3)
    (X, y), (U, _) = blobs([200, 100], rng, 5), blobs([600, 400], rng, 5)
    found = kind(random_state=0).fit(X, np.r_[np.full(100, 2), y[100:]]).estimate(U)
    assert found.lower[[0, 2]].max() < 0.02 and found.upper[[0, 2]].min() > 0.58
    assert 0.3 < found.lower[1] < 0.4 < found.upper[1] < 0.5
    assert "say little about the share of 0, 2" in str(found).replace("\n", " ")
