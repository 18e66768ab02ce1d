"""Intervals, the fit test, and the result that carries them."""

import warnings
from dataclasses import astuple
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
import samples
from scipy import stats

from mmdlib import AutoQuantifier, Estimate, MKLQuantifier, MMDQuantifier, simplex
from mmdlib._toolkit.inference import intervals
from mmdlib.kernels import Custom

matplotlib.use("Agg")
KINDS = [AutoQuantifier, MMDQuantifier, MKLQuantifier]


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


@pytest.mark.parametrize("kind", KINDS)
def test_every_estimator_reports_alike(kind):
    rng = np.random.default_rng(2)
    model, (U, _) = kind(random_state=0).fit(*blobs([60, 60], rng)), blobs([400, 100], rng)
    found, looser = model.estimate(U), model.estimate(U, level=0.5)
    np.testing.assert_allclose(found.ratios, model.predict(U))
    assert found.lower[0] < 0.8 < found.upper[0] < found.lower[0] + 0.25
    assert np.all(looser.lower > found.lower) and np.all(looser.upper < found.upper)
    single = model.estimate(U[:1])
    assert np.all(single.upper - single.lower > 0.1)
    alarmed = model.estimate(blobs([400, 400, 200], rng)[0])
    assert alarmed.fit_pvalue < 0.05 and "mixture of the known classes" in alarmed.warnings[0]
    assert ("allow for drift" if kind is AutoQuantifier else "Do not trust") in alarmed.warnings[0]
    with pytest.raises(ValueError, match="level"):
        model.estimate(U, level=95)


@pytest.mark.filterwarnings("ignore:The classes")
@pytest.mark.parametrize("kind", [AutoQuantifier, MMDQuantifier])
def test_twins_get_the_whole_range_that_the_data_allow(kind):
    rng = np.random.default_rng(3)
    (X, y), (U, _) = blobs([200, 100], rng, 5), blobs([600, 400], rng, 5)
    found = kind(random_state=0).fit(X, np.r_[np.full(100, 2), y[100:]]).estimate(U)
    assert found.lower[[0, 2]].max() < 0.02 and found.upper[[0, 2]].min() > 0.58
    assert 0.3 < found.lower[1] < 0.4 < found.upper[1] < 0.5
    assert "say little about the share of 0, 2" in str(found).replace("\n", " ")


def test_the_fit_test_holds_its_level_and_sees_a_new_class():
    rng, pvalues = np.random.default_rng(4), []
    for seed in range(150):
        model = MMDQuantifier("median", random_state=seed).fit(*blobs([60] * 3, rng))
        sets = (blobs(counts, rng)[0] for counts in ([200, 100, 0], [400, 200, 200, 200]))
        pvalues.append([model.estimate(U).fit_pvalue for U in sets])
    false, true = np.mean(np.array(pvalues) < 0.05, axis=0)
    assert 0.01 < false <= 0.09 and true > 0.9


@pytest.mark.filterwarnings("ignore:The classes")
def test_the_fit_test_has_room_to_see_among_many_classes():
    rng, y = np.random.default_rng(6), np.repeat(np.arange(120), 12)
    centres = 3 * rng.normal(size=(121, 10))
    X = centres[y] + rng.normal(size=(len(y), 10))
    model = MMDQuantifier("median", random_state=0).fit(X, y)
    sets = (centres[z] + rng.normal(size=(len(z), 10)) for z in (y, np.r_[y, [120] * 400]))
    known, strange = (model.estimate(U).fit_pvalue for U in sets)
    assert known > 0.01 and strange < 1e-4


@pytest.mark.parametrize("kind", KINDS[:2])
def test_the_fit_test_sees_both_a_number_and_the_words_beside_it(kind):
    rng = np.random.default_rng(0)
    vocabulary = ["".join(word) for word in rng.choice(list("abcdefghijklmnop"), (900, 5))]

    def table(codes):
        texts = [" ".join(rng.choice(vocabulary[100 * y : 100 * y + 400], 6)) for y in codes]
        return pd.DataFrame({"text": texts, "age": rng.normal(40 + 5 * codes, 10)})

    y, third = np.arange(300) % 2, np.arange(300) % 3 == 0
    model, U = kind(random_state=0).fit(table(y), y), table(y)
    assert model.estimate(U).fit_pvalue > 0.05
    assert model.estimate(U.assign(age=U.age + 30 * third)).fit_pvalue < 0.001
    slogan = U.text.mask(third, U.text + " " + " ".join(vocabulary[200:204]))
    assert model.estimate(U.assign(text=slogan)).fit_pvalue < 0.01


def test_the_fit_test_is_the_same_for_a_large_set_and_for_its_small_chunks():
    model = MMDQuantifier("median", random_state=0).fit(*blobs([60, 60]))
    U, _ = blobs([3000, 2000], seed=1)
    chunked = model.estimate(iter(np.split(U, 5)))
    assert 0.01 < chunked.fit_pvalue == pytest.approx(model.estimate(U).fit_pvalue, abs=1e-8)


def test_the_misfit_is_in_units_of_the_distance_between_classes():
    # Three points with orthogonal features. A share of 0.2 at the third is 0.2 * sqrt(3/2) from
    # the nearest mixture of the others, which are sqrt(2) apart. Each class has a few rows there.
    rows = np.repeat([0, 2, 1, 2], [2700, 300, 2700, 300])
    equal = Custom(lambda A, B: 1.0 * (A[:, None] == B))
    model = MMDQuantifier(equal, random_state=0).fit(rows, np.repeat([0, 1], 3000))
    found = model.estimate(np.repeat([0, 1, 2], [3500, 3500, 3000]))
    assert found.misfit == pytest.approx(0.2 * 1.5**0.5 / (0.9 * 2**0.5), rel=0.02)


def test_too_few_rows_for_the_fit_test_is_said():
    X, y = blobs([3, 3], np.random.default_rng(5), 20)
    found = MMDQuantifier("median", standardize=False).fit(X, y).estimate(X)
    assert np.isnan(found.fit_pvalue) and "not tested" in str(found)


def test_labels_stay_text_in_html_and_plots():
    labels, half = np.array(["<b>x</b>", r"$\oops$"]), np.full(2, 0.5)
    found = Estimate(labels, half, half - 0.1, half + 0.2, 0.95, 10, 0.5, 0.0)
    assert "<b>" not in found._repr_html_() and "&lt;b&gt;x" in found._repr_html_()
    ax = found.plot()
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == labels.tolist()
    assert found.to_frame().upper.tolist() == [0.7, 0.7]
