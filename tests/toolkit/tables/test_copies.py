"""Labelled rows that repeat one another: real repeats count in full, and copies once."""

import warnings

import numpy as np
import pandas as pd
import pytest

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier, Notice
from mmdlib.kernels import Gaussian

ESTIMATORS = [AutoQuantifier(0), MMDQuantifier(random_state=0), MKLQuantifier(0, C=10, beta=0.5)]


def sample(rng, sizes=(40, 40), columns=4, gap=0.8):
    y = np.repeat([0, 1], sizes)
    return rng.normal(size=(len(y), columns)) + gap * y[:, None], y


def kept(X, y):
    with warnings.catch_warnings(action="ignore"):
        return MMDQuantifier("median").fit(X, y).kept_rows_


def posts(rng, n):
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(300)]
    y = np.arange(n) % 2
    return [" ".join(rng.choice(words[100 * label :][:200], 8)) for label in y], y


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_every_row_three_times_gives_the_answer_of_every_row_once(model):
    rng = np.random.default_rng(0)
    (X, y), (U, _) = sample(rng), sample(rng, (320, 80))
    once = model.fit(X, y).estimate(U)
    with pytest.warns(UserWarning, match="160 of the 240 labelled rows are copies"):
        thrice = model.fit(X.repeat(3, axis=0), y.repeat(3)).estimate(U)
    pd.testing.assert_frame_equal(thrice.to_frame(), once.to_frame())


def with_a_template(rng, sizes):
    """Independent rows, of which 45% of class 1 are one and the same."""
    X, y = sample(rng, sizes, gap=1.5)
    X[(y == 1) & (rng.random(len(y)) < 0.45)] = [-1, 0.5, -1, 0]
    return X, y


@pytest.mark.filterwarnings("error::mmdlib.Notice")
@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_repeats_that_recur_are_real_and_both_guarantees_hold(model):
    rng = np.random.default_rng(0)
    (X, y), (U, _) = with_a_template(rng, (300, 300)), with_a_template(rng, (1000, 1000))
    found = model.fit(X, y).estimate(U)
    assert found.ratios[1] == pytest.approx(0.5, abs=0.05) and not found.doubtful
    np.testing.assert_allclose(model.predict(U), found.ratios)
    proved = model.certified_interval(U).iloc[1]
    assert 0.25 < proved.lower < 0.5 < proved.upper < 0.75
    if hasattr(model, "certificate"):
        with warnings.catch_warnings(action="ignore"):
            assert abs(found.ratios[1] - 0.5) < model.certificate(U)


@pytest.mark.parametrize("jitter", [0, 1e-6, 0.02])
@pytest.mark.parametrize("pattern", ["uneven", "heavy tail", "one class", "a quarter", "one row"])
def test_repeats_that_do_not_recur_count_once(pattern, jitter):
    rng = np.random.default_rng(1)
    (X, y), (U, _) = sample(rng), sample(rng, (320, 80))
    counts = {
        "uneven": rng.integers(1, 6, 80),
        "heavy tail": rng.zipf(2, 80).clip(1, 50),
        "one class": np.where(y == 1, 4, 1),
        "a quarter": np.tile([5, 1, 1, 1], 20),
        "one row": np.r_[50, np.ones(79, int)],
    }[pattern]
    origin = rng.permutation(np.repeat(np.arange(80), counts))
    once = MMDQuantifier(Gaussian(2.0), False).fit(X, y).estimate(U)
    copied = X[origin] + jitter * rng.normal(size=(len(origin), 4))
    model = MMDQuantifier(Gaussian(2.0), False).fit(copied, y[origin])
    with pytest.warns(Notice, match="copies or near-copies"):
        found, ratios = model.estimate(U), model.predict(iter([U[:150], U[150:]]))
    np.testing.assert_allclose(ratios, found.ratios)
    for name in "ratios", "lower", "upper":
        np.testing.assert_allclose(getattr(found, name), getattr(once, name), atol=0.001 + jitter)


@pytest.mark.parametrize("form", ["RT @user{}: {}", "{1} wow{0}"])
def test_retweets_and_edited_texts_count_once(form):
    rng = np.random.default_rng(2)
    texts, y = posts(rng, 260)
    again = np.repeat(np.arange(60), rng.integers(0, 4, 60))
    edited = [form.format(rng.integers(99), texts[i]) for i in again]
    model = MMDQuantifier("median").fit(texts[:60] + edited, np.r_[y[:60], y[again]])
    with pytest.warns(Notice, match=f"{len(again)} of the {60 + len(again)} labelled rows"):
        found = model.estimate(texts[60:])
    assert found.lower[1] < 0.5 < found.upper[1]


def test_an_oversampled_rare_class_is_seen_although_its_estimate_collapses():
    rng = np.random.default_rng(0)
    (X, y), (U, _) = sample(rng, (300, 40), 12, 0.4), sample(rng, (850, 150), 12, 0.4)
    X[:15], U[:40] = X[0], X[0]  # the common class has a few real repeats
    origin = np.repeat(np.arange(340), 1 + 2 * y)
    assert AutoQuantifier(0, drop_copies=False).fit(X[origin], y[origin]).estimate(U).upper[1] < 0.1
    with pytest.warns(Notice, match="copies or near-copies"):
        found = AutoQuantifier(0).fit(X[origin], y[origin]).estimate(U)
    assert found.lower[1] < 0.15 < found.upper[1]


def test_real_repeats_that_were_also_oversampled_are_doubtful():
    rng = np.random.default_rng(0)
    (X, y), (U, _) = with_a_template(rng, (200, 100)), with_a_template(rng, (1000, 1000))
    origin = np.repeat(np.arange(300), np.where(y == 1, 3, 1))
    model = AutoQuantifier(0).fit(X[origin], y[origin])
    assert "repeats" in [doubt.kind for doubt in model.estimate(U).doubts]
    with pytest.warns(Notice, match="too few of them recur"):
        model.predict(U)


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_no_guarantee_comes_from_copies_or_thinned_rows_in_silence():
    rng = np.random.default_rng(0)
    (X, y), (U, _) = sample(rng, (100, 100), gap=3), sample(rng, (400, 100), gap=3)
    origin = np.repeat(np.arange(200), 1 + y)
    model = MMDQuantifier("median").fit(X[origin], y[origin])
    with pytest.warns(Notice, match="Nothing can be proved"):
        assert model.certified_interval(U).upper.tolist() == [1, 1]
    with pytest.warns(Notice, match="Nothing can be proved"):
        assert model.certificate(U) > 0.7
    model.fit(X.repeat(2, axis=0), y.repeat(2))
    for guarantee in model.certified_interval, model.certificate:
        with pytest.warns(Notice, match="rests on the rows that fit kept, 200 fewer"):
            guarantee(U)


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_a_set_without_the_repeated_class_keeps_its_guarantee():
    rng = np.random.default_rng(0)
    (X, y), (U, _) = with_a_template(rng, (300, 300)), sample(rng, (500, 0))
    assert MMDQuantifier("median").fit(X, y).certified_interval(U).upper[1] < 0.25


def test_annotators_who_disagree_give_one_label_and_no_class_is_favoured():
    X, y = sample(np.random.default_rng(3), (300, 300))
    labels = np.r_[y, y, 1 - y]  # the third always dissents
    order = np.argsort(labels, kind="stable")
    found = order[kept(np.tile(X, (3, 1))[order], labels[order])]
    assert sorted(found % 600) == list(range(600))
    assert labels[found].mean() == pytest.approx(0.5, abs=0.06)


def test_coarse_rows_that_were_all_tripled_keep_their_counts():
    X, y = sample(np.random.default_rng(4), (200, 200), columns=2)
    X = X.round()
    found = kept(X.repeat(3, axis=0), y.repeat(3)) // 3
    assert sorted(map(tuple, np.c_[X, y][found])) == sorted(map(tuple, np.c_[X, y]))


COARSE = {
    "one binary column": lambda X, y: X[:, :1] > 0.4,
    "eight binary columns": lambda X, y: X > 0.4,
    "three ratings": lambda X, y: X[:, :3].round(),
    "one rounded score": lambda X, y: X[:, :1].round(2),
    "categories and an income": lambda X, y: np.c_[X[:, 1:] > 0.4, np.exp(X[:, 0])],
    "blank rows": lambda X, y: X * ((np.arange(len(y)) % 2 == 0) | (y == 1))[:, None],
    "tight clusters": lambda X, y: X / 100 + np.eye(16)[np.arange(len(y)) % 8 + 8 * y, ::2] * 9,
    "a few accidents": lambda X, y: np.r_[X[:3], X[:-3]],
    "short answers": lambda X, y: [f"grade {a:.0f} of {b:.0f} ok" for a, b in 2 * X[:, :2]],
}


@pytest.mark.parametrize("name", COARSE)
def test_rows_that_are_equal_by_chance_all_stay(name):
    rng = np.random.default_rng(5)
    X, y = sample(rng, (200, 200), columns=8, gap=1.5)
    U, X = COARSE[name](*sample(rng, (400, 200), columns=8, gap=1.5)), COARSE[name](X, y)
    found, plain = (
        MMDQuantifier("median", random_state=0, drop_copies=drop).fit(X, y).estimate(U)
        for drop in (True, False)
    )
    pd.testing.assert_frame_equal(found.to_frame(), plain.to_frame())
    assert found.doubts == plain.doubts


def test_copies_stay_on_request():
    X, y = sample(np.random.default_rng(0))
    model = MMDQuantifier("median", drop_copies=False).fit(X.repeat(3, axis=0), y.repeat(3))
    assert len(model.kept_rows_) == 240


def test_a_class_that_is_one_row_repeated_is_refused():
    X, y = sample(np.random.default_rng(0), (40, 1))
    with pytest.warns(UserWarning), pytest.raises(ValueError, match=r"Class 1 .* 1 distinct"):
        MMDQuantifier().fit(X.repeat(3, axis=0), y.repeat(3))
