"""The certificate holds, is as tight as promised, and keeps learnt quantities out of its bound."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError

from mmdlib import MKLQuantifier, MMDQuantifier, bounds
from mmdlib.kernels import Custom, Gaussian, Linear, WeightedSum


def sample(sizes, seed, gap=6.0, noise=1.0):
    """Equally separated classes, one along each axis."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    scatter = np.random.default_rng(seed).normal(scale=noise, size=(len(y), len(sizes)))
    return gap * np.eye(len(sizes))[y] + scatter, y


def fixed(kernel, X, y):
    return MMDQuantifier(kernel, standardize=False).fit(X, y)


def same_word(A, B):
    return np.equal.outer(np.array(A), np.array(B))


def test_the_radius_by_hand():
    # Two point masses a distance sqrt(2) apart, and U all in the first class, so that its upper
    # limit stays at 1. Both logarithms are 4, D = sqrt(2), and the variance limit is 4 * 4/100.
    X, y = np.repeat([[0.0], [99.0]], 100, axis=0), np.repeat([0, 1], 100)
    radius = fixed(Gaussian(0.5), X, y).certificate(X[:100], delta=8 * np.exp(-4))
    bernstein = np.sqrt(2 * 0.16 * (1 / 100 + 1 / 100) * 4) + np.sqrt(2) / 100 * 4 / 3
    assert type(radius) is float
    assert_allclose(radius, bernstein / np.sqrt(2))


@pytest.mark.parametrize(("n_classes", "factor"), [(2, 0.5), (14, 0.1)])
@pytest.mark.parametrize("pure", [True, False])
def test_it_is_a_fraction_of_the_papers_bound(n_classes, factor, pure):
    X, y = sample([280] * n_classes, 0, noise=0.5)
    shares = 280 * np.eye(n_classes, dtype=int)[0] if pure else [280 // n_classes] * n_classes
    model = fixed(Gaussian(2.0), X, y)
    paper = bounds.squared_error_bound([280] * n_classes, 280, bounds.min_eigenvalue(model.gram_))
    assert model.certificate(sample(shares, 1, noise=0.5)[0]) <= factor * np.sqrt(paper)


@pytest.mark.parametrize("shares", [[300, 180, 120], [600, 0, 0], [0, 150, 450]])
@pytest.mark.parametrize("kernel", ["cv", "median", Gaussian(1.5)])
def test_it_holds_when_things_are_learnt_from_the_rows(kernel, shares):
    model = MMDQuantifier(kernel, random_state=0).fit(*sample([300, 400, 500], 2))
    U = sample(shares, 3)[0]
    error = np.abs(model.predict(U) - np.array(shares) / 600).max()
    assert error < model.certificate(U, delta=0.5) < model.certificate(U, delta=0.01) < 0.4


@pytest.mark.filterwarnings("ignore:.*(apart|alike)")
def test_it_covers_a_model_that_is_badly_wrong():
    # So narrow a kernel sees nothing in U, and answers with the labelled shares.
    model = MMDQuantifier(Gaussian(1e-4)).fit(*sample([600, 600], 4))
    U = sample([510, 90], 5)[0]
    assert_allclose(model.predict(U), 0.5, atol=0.01)
    assert 0.35 < model.certificate(U) < 0.5


@pytest.mark.filterwarnings("ignore:.*(apart|alike)")
def test_choosing_among_many_columns_of_noise_certifies_nothing():
    rng = np.random.default_rng(6)
    model = MMDQuantifier("median").fit(rng.normal(size=(400, 100)), [0, 1] * 200)
    with pytest.warns(UserWarning, match="vacuous"):
        assert model.certificate(rng.normal(size=(2000, 100))) >= 0.5


def test_chunks_and_containers_do_not_change_it():
    (X, y), U = sample([200, 200], 7), sample([300, 100], 8)[0]
    for settings, containers in (
        ({"kernel": "median"}, (np.array, pd.DataFrame, sparse.csr_array)),
        ({"kernel": Gaussian(3.0), "standardize": False}, (np.array, sparse.csr_array)),
    ):
        expected = MMDQuantifier(**settings).fit(X, y).certificate(U)
        for wrap in containers:
            model = MMDQuantifier(**settings).fit(wrap(X), y)
            chunks = map(wrap, np.array_split(U, 5))
            assert_allclose(model.certificate(chunks), expected, rtol=1e-6)


def test_a_table_gives_no_notice_for_what_only_the_pilot_rows_lack():
    X, y = sample([200, 200], 14)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(colour=["red", "blue"] * 200)
    frame.loc[:5, "colour"] = ["green", "grey", "pink", "teal", "white", "black"]
    model = MMDQuantifier("median").fit(frame, y)
    with warnings.catch_warnings(action="error"):
        assert model.certificate(frame) < 0.4


def test_learnt_weights_share_delta_among_the_base_kernels():
    (X, y), U = sample([200, 200], 15), sample([300, 100], 16)[0]
    base = [Gaussian(1.0), Gaussian(3.0), Gaussian(1.0, feature=0)]
    learnt = MKLQuantifier(0, kernels=base, objective="bound", standardize=False).fit(X, y)
    expected = fixed(learnt.kernel_, X, y).certificate(U, delta=0.02)
    assert_allclose(learnt.certificate(U, delta=0.06), expected)
    assert expected > fixed(learnt.kernel_, X, y).certificate(U, delta=0.06)


def test_a_kernel_learnt_from_the_default_family_is_certified():
    model = MKLQuantifier(0, C=10, beta=0.5, n_sets=30).fit(*sample([300, 300], 17))
    U = sample([400, 100], 18)[0]
    error = np.abs(model.predict(U) - [0.8, 0.2]).max()
    assert error < model.certificate(U) < 0.3


def test_it_keeps_the_numbers_of_the_first_release():
    (X, y), U = sample([200, 300], 19), sample([300, 100], 20)[0]
    assert_allclose(MMDQuantifier("median").fit(X, y).certificate(U), 0.142649628, rtol=1e-6)


def test_scaling_the_kernel_does_not_change_it():
    (X, y), U = sample([200, 200], 9), sample([300, 100], 10)[0]
    radii = [fixed(WeightedSum([Gaussian(3.0)], [w]), X, y).certificate(U) for w in (1, 7)]
    assert_allclose(*radii)


def test_it_says_when_it_is_vacuous():
    for sizes in ([12, 12], [3, 40]):
        model = MMDQuantifier("median").fit(*sample(sizes, 11))
        U = sample([3, 2], 12)[0]
        with pytest.warns(UserWarning, match="vacuous"):
            assert model.certificate(U) == pytest.approx(1 - model.predict(U).min())


def test_a_users_kernel_needs_a_true_radius():
    words = ["yes"] * 400 + ["no"] * 400
    assert MMDQuantifier(Custom(same_word, 1.0)).fit(words, words).certificate(words) < 0.1
    with pytest.raises(ValueError, match=r"radius is given as 0\.5"):
        MMDQuantifier(Custom(same_word, 0.5)).fit(words, words).certificate(words)
    with pytest.raises(ValueError, match="radius"):
        MMDQuantifier(same_word).fit(words, words).certificate(words)


def test_bad_calls_are_refused():
    X, y = sample([30, 30], 13)
    with pytest.raises(NotFittedError):
        MMDQuantifier().certificate(X)
    with pytest.raises(ValueError, match="radius"):
        fixed(Linear(), X, y).certificate(X)
    for delta in (0, 1, 1.5, np.nan):
        with pytest.raises(ValueError, match="delta"):
            fixed(Gaussian(2.0), X, y).certificate(X, delta)
