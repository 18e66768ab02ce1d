import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mmdbook.paper import protocol
from mmdbook.paper.protocol import Data, Setting


def made_up(*sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return Data("made up", np.zeros((len(y), 1)), y)


def split(data, n_y, design="main"):
    return protocol.split(data, n_y, protocol.generator(data, seed=3), design)


@pytest.mark.parametrize(
    ("design", "counts", "overlap"),
    [
        ("main", [60, 60], False),
        ("unbalanced", [96, 24], False),
        ("halved", [30, 30], False),
        ("overlapping", [60, 60], True),
        ("with replacement", [200, 200], True),
        ("raw", [60, 60], False),
    ],
)
def test_each_design_has_its_own_balance_size_and_overlap(design, counts, overlap):
    data = made_up(480, 120)
    labelled, pools = split(data, 200, design)
    assert list(np.bincount(data.y[labelled])) == counts
    assert np.isin(labelled, np.concatenate(pools)).any() == overlap
    assert (len(set(labelled)) < len(labelled)) == (design == "with replacement")
    assert [set(data.y[pool]) for pool in pools] == [{0}, {1}]


def test_overlap_keeps_the_labelled_rows():
    data = made_up(480, 120)
    assert_array_equal(split(data, 50).labelled, split(data, 50, "overlapping").labelled)


def test_a_rare_class_does_not_cut_down_many_others_and_sizes_are_nested():
    data = made_up(700, 294, 6)
    small, large = split(data, 10).labelled, split(data, 90).labelled
    assert list(np.bincount(data.y[large])) == [90, 90, 3]
    assert set(small) < set(large)


def test_unlabelled_sets_have_the_shares_of_figure_3():
    y = made_up(500, 126).y
    drawn = protocol.draw(Setting("made up", 200, 100), y, seed=3)
    assert_array_equal(y[drawn.train], drawn.codes)
    assert not set(drawn.train) & set(np.concatenate(drawn.tests))
    assert_allclose([np.mean(y[rows] == 0) for rows in drawn.tests], protocol.RATIOS)
    assert_allclose(drawn.ratios[:, 0], protocol.RATIOS)


def test_no_text_is_loaded_twice(monkeypatch):
    published = Data("sms_spam", ["win", "hello", "win", "lunch?"], [1, 0, 1, 0])
    monkeypatch.setattr(protocol.datasets, "load", lambda name: published)
    data = protocol.load("sms_spam")
    assert (data.X, list(data.y)) == (["win", "hello", "lunch?"], [1, 0, 0])


def test_features_learn_nothing_from_the_test_rows():
    X = np.random.default_rng(0).normal(size=(20, 3))
    changed = np.vstack([X[:10], 100 * X[10:]])
    first, second = (protocol.features(Data("t", A, X[:, 0]), np.arange(10)) for A in (X, changed))
    assert_array_equal(first[:10], second[:10])

    texts = Data("t", ["buy now", "hello there now", "unseen words, and a long text"], [0, 1, 1])
    found = protocol.features(texts, np.arange(2)).toarray()
    assert_allclose(np.linalg.norm(found[:, :-1], axis=1), [1, 1, 0])
    assert_allclose(found[:, -1], [7 / 15, 1, 29 / 15])


def test_columns_of_noise_leave_the_others_alone_and_change_with_the_draw():
    X = np.random.default_rng(0).normal(5, 3, size=(40, 3))
    data, first, second = Data("t", X, X[:, 0]), np.arange(20), np.arange(1, 21)
    noisy = protocol.features(data, first, "noise 10")
    assert noisy.shape == (40, 13)
    assert_allclose(noisy[:, :3], protocol.features(data, first))
    assert_array_equal(noisy, protocol.features(data, first, "noise 10"))
    assert np.abs(noisy - protocol.features(data, second, "noise 10"))[:, 3:].mean() > 0.5
    assert_array_equal(protocol.features(data, first, "raw"), X)
