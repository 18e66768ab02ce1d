import numpy as np
import pytest
from scipy import optimize, sparse

from mmdlib import matching
from mmdlib.kernels import Gaussian, median_width
from mmdlib.learning import learn_widths, widths


def noisy(sizes, rng, columns=8):
    """The first column tells the classes apart, and the others are noise."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(y), columns))
    X[:, 0] += 2 * y
    return X, y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_gradient_agrees_with_finite_differences(form):
    X, y = noisy([40, 25, 9], np.random.default_rng(0), columns=3)

    def at(t):
        return widths.log_error(form(X / np.exp(t)), y, np.array([90, 25, 9]))

    t = np.array([0.3, -0.2, 0.9])
    assert at(t)[1] == pytest.approx(optimize.approx_fprime(t, lambda t: at(t)[0]), rel=1e-4)


@pytest.mark.parametrize("sigma", [0.1, 1.5])
def test_the_objective_predicts_the_squared_error_of_the_unconstrained_estimate(sigma):
    rng, predicted, found = np.random.default_rng(0), [], []
    kernel = Gaussian(sigma)
    for theta in np.linspace(0, 1, 200):
        X, y = noisy([100, 100], rng, columns=2)
        U = rng.normal(size=(100, 2)) + np.outer(np.arange(100) < round(100 * theta), [2, 0])
        means = np.eye(2)[y].T / 100
        G, b = means @ kernel(X, X) @ means.T, means @ kernel(X, U).mean(axis=1)
        estimate = (b[1] - b[0] + G[0, 0] - G[0, 1]) / (G[0, 0] + G[1, 1] - 2 * G[0, 1])
        found.append(2 * (estimate - theta) ** 2)
        predicted.append(np.exp(widths.log_error(X / sigma, y, np.bincount(y))[0]))
    assert np.mean(found) == pytest.approx(np.mean(predicted), rel=0.25)


def test_learnt_widths_beat_the_median_width_among_columns_of_noise():
    rng, errors = np.random.default_rng(0), []
    for _ in range(12):
        X, y = noisy([60, 60, 60], rng, columns=30)
        U = noisy([400, 100, 500], rng, columns=30)[0]
        kernels = learn_widths(X, y), Gaussian(median_width(X))
        errors.append([abs(matching.estimate(X, y, U, k) - [0.4, 0.1, 0.5]).sum() for k in kernels])
    learnt, median = np.mean(errors, axis=0)
    assert learnt < 0.7 * median


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_widths_follow_the_units_of_each_column_and_ignore_its_origin(form):
    X, y = noisy([50, 50], np.random.default_rng(0), columns=4)
    X[:, 3] = X[:, 3] > 1
    units = np.array([1e-200, 1e200, 7, 1])
    moved = learn_widths(form(X * units + [0, 0, 1e6, 0]), y)
    assert moved.sigma / units == pytest.approx(learn_widths(X, y).sigma, rel=1e-4)


def test_a_column_that_was_constant_is_ignored_in_new_rows():
    X, y = noisy([50, 50], np.random.default_rng(0), columns=3)
    padded = learn_widths(np.c_[X, np.full(100, 0.1)], y)
    plain = learn_widths(X, y)(X, X)
    assert padded(np.c_[X, np.zeros(100)], np.c_[X, np.full(100, 5.0)]) == pytest.approx(plain)


@pytest.mark.parametrize(
    "X",
    [np.zeros((4, 2)), [[0], [1], [0], [1]], [[0], [0], [1], [1]], np.eye(4), [1, 2, 3, 1e200]],
    ids=["constant", "classes alike", "no spread", "nothing shared", "outlier"],
)
def test_degenerate_rows_give_a_usable_kernel(X):
    y = [0, 0, 1, 1]
    assert matching.estimate(X, y, X, learn_widths(X, y)) == pytest.approx([0.5, 0.5], abs=1e-3)


def test_a_subsample_keeps_small_classes_whole_and_follows_the_seed(monkeypatch):
    monkeypatch.setattr(widths, "MOST_ROWS", 100)
    X, y = noisy([500, 4, 300], np.random.default_rng(0))
    assert list(np.bincount(y[widths._subsample(y, np.random.default_rng(0))])) == [48, 4, 48]
    assert learn_widths(X, y, 1) == learn_widths(X, y, 1) != learn_widths(X, y, 2)


def test_a_class_of_one_row_is_refused():
    with pytest.raises(ValueError, match="at least 2 labelled rows"):
        learn_widths([0, 1, 2], [0, 0, 1])


def test_a_rare_column_is_ignored_unless_it_can_mark_a_whole_class():
    X, y = noisy([50, 50, 3], np.random.default_rng(0), columns=2)
    X = np.c_[X, np.arange(103) < 2, y == 2]
    assert list(learn_widths(X, y).sigma > 1e5) == [False, False, True, False]
