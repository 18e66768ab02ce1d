import pickle

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy import sparse
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from mmdlib import MMDQuantifier
from mmdlib.kernels import Gaussian, Laplacian, Linear, WeightedSum, median_width
from mmdlib.simplex import solve

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


X, y = blobs([60, 40, 50])
U = blobs([140, 0, 60], seed=1)[0]


def test_two_classes_have_a_closed_form():
    k, A, B = Gaussian(1.7), X[y == 0], X[y == 2]
    along = k(B, U).mean() - k(A, U).mean() - k(A, B).mean() + k(A, A).mean()
    theta = along / (k(A, A).mean() + k(B, B).mean() - 2 * k(A, B).mean())
    found = MMDQuantifier(k, standardize=False).fit(X[y != 1], y[y != 1]).predict(U)
    np.testing.assert_allclose(found, [1 - theta, theta], atol=1e-10)


@pytest.mark.parametrize(
    "k",
    [Laplacian(5.0), Linear(), WeightedSum([Gaussian(2), Gaussian(0.5, 1)], [0.3, 2])],
    ids=repr,
)
def test_many_classes_agree_with_a_general_solver(k):
    Z, V = (X - X.mean(0)) / X.std(0), (U - X.mean(0)) / X.std(0)
    K, rows = k(Z, Z), np.eye(3)[y] / np.bincount(y)
    reference = minimize(
        lambda t: (rows @ t) @ K @ (rows @ t) - 2 * (rows @ t) @ k(Z, V).mean(axis=1),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda t: t.sum() - 1},
        tol=1e-14,
    )
    np.testing.assert_allclose(MMDQuantifier(k).fit(X, y).predict(U), reference.x, atol=1e-6)


@pytest.mark.parametrize("kernel", ["cv", "median", "zhang"])
def test_shifted_ratios_are_recovered_on_real_data(kernel):
    rows, labels = load_wine(return_X_y=True)
    model = MMDQuantifier(kernel, random_state=0).fit(rows[::2], labels[::2])
    pool = np.repeat(np.arange(1, 178, 2), np.array([1, 0, 4])[labels[1::2]])
    truth = np.bincount(labels[pool]) / len(pool)
    labelled_shares = np.bincount(labels[::2]) / len(labels[::2])
    assert (
        np.abs(model.predict(rows[pool]) - truth).sum() < np.abs(labelled_shares - truth).sum() / 3
    )


def test_the_median_kernel_is_set_on_standardised_rows():
    kernel = MMDQuantifier("median").fit(X, y).kernel_
    assert kernel.sigma == pytest.approx(median_width(X / X.std(axis=0)))


def test_cross_validation_finds_the_informative_column_and_shuns_narrow_kernels():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 30)), np.arange(200) % 2
    rows[:, 7] += 4 * labels
    model = MMDQuantifier(random_state=0).fit(rows, labels)
    assert model.kernel_.feature == 7
    assert next(iter(model.cv_errors_.values())) > 0.2  # about 0 if the sets leaked


def test_a_callable_gets_raw_strings():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = MMDQuantifier(shared_letters).fit(["ab", "ba", "xy", "yx"], ["p", "p", "q", "q"])
    np.testing.assert_allclose(model.predict(["ab", "xy", "xy", "yx"]), [0.25, 0.75])


def test_a_callable_gets_unscaled_numbers():
    own = MMDQuantifier(lambda A, B: Gaussian(2.0)(A, B)).fit(X, y)
    built_in = MMDQuantifier(Gaussian(2.0), standardize=False).fit(X, y)
    np.testing.assert_allclose(own.predict(U), built_in.predict(U), atol=1e-10)


def test_containers_and_labels_do_not_change_the_answer():
    model = MMDQuantifier(random_state=3)
    expected = clone(model).fit(X, y).predict(U)
    names, frame = list("abcd"), pd.DataFrame(U, columns=list("abcd"))
    for rows, labels, unlabelled in [
        (sparse.csr_matrix(X), y, sparse.coo_matrix(U)),
        (sparse.csc_array(X), y, U),
        (X, 10 * y - 7, sparse.csr_array(U)),
        (X.tolist(), np.array(["ant", "bee", "cat"])[y].tolist(), U.tolist()),
        (pd.DataFrame(X, columns=names), pd.Series(y), frame[names[::-1]]),
    ]:
        np.testing.assert_allclose(model.fit(rows, labels).predict(unlabelled), expected, atol=1e-9)
        assert model.classes_.tolist() == sorted(set(labels))


def test_scikit_learn_conventions():
    model = MMDQuantifier(WeightedSum([Gaussian(2.0)], [2.0]), random_state=1)
    with pytest.raises(NotFittedError):
        model.predict(U)
    assert model.get_params()["random_state"] == 1
    expected = model.fit(X, y).predict(U)
    np.testing.assert_array_equal(clone(model).fit(X, y).predict(U), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(U), expected)
    pipeline = make_pipeline(PCA(2), clone(model).set_params(kernel="median")).fit(X, y)
    np.testing.assert_allclose(pipeline.predict(U), [0.7, 0, 0.3], atol=0.06)


def spoiled(rows, value):
    rows = rows.copy()
    rows[5, 2] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "labels", "unlabelled", "cause"),
    [
        (spoiled(X, np.nan), y, U, "row 5, column 2"),
        (X, y, spoiled(U, -np.inf), "row 5, column 2"),
        (X, y, sparse.csr_array(spoiled(U, np.nan)), "row 5, column 2"),
        (X, y, U[:, :3], "3 column"),
        (pd.DataFrame(X, columns=list("abcd")), y, pd.DataFrame(U, columns=list("abce")), "'d'"),
        (X, y, U[:0], "empty"),
        (X[:0], y[:0], U, "empty"),
        (X, y[:-1], U, "one label for each"),
        (X, 0 * y, U, "two classes"),
        (X, np.r_[y[:-1], 9], U, "Class 9 is too small"),
    ],
)
def test_bad_input_names_its_cause(rows, labels, unlabelled, cause):
    with pytest.raises(ValueError, match=cause):
        MMDQuantifier("median").fit(rows, labels).predict(unlabelled)


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ("rbf", "kernel must be"),
        (2.0, "not a kernel"),
        (Gaussian(1.0, feature=4), "4 columns"),
        (lambda A, B: -A @ B.T, "positive definite"),
    ],
)
def test_a_bad_kernel_names_its_cause(kernel, cause):
    with pytest.raises(ValueError, match=cause):
        MMDQuantifier(kernel).fit(X, y)


@pytest.mark.parametrize("twin", [X[y == 0], blobs([60], seed=5)[0]], ids=["copied", "fresh"])
def test_twin_classes_are_named_and_their_total_is_still_right(twin):
    labels = np.array(["ant", "bee", "cat", "twin"])[np.r_[y, [3] * 60]]
    with pytest.warns(UserWarning, match="classes 'ant', 'twin' cannot be told apart"):
        found = MMDQuantifier("median").fit(np.r_[X, twin], labels).predict(U)
    assert found[0] + found[3] == pytest.approx(0.7, abs=0.06)


def test_constant_rows_give_a_warning_and_equal_shares():
    with pytest.warns(UserWarning, match="cannot be told apart"):
        model = MMDQuantifier(random_state=0).fit(np.ones((20, 2)), [0, 1] * 10)
    np.testing.assert_allclose(model.predict(np.ones((5, 2))), 0.5)


def test_the_solver_for_many_classes_chooses_the_same_kernel(monkeypatch):
    X, y = blobs([30] * 6, columns=6)
    expected = MMDQuantifier(random_state=0).fit(X, y).cv_errors_
    monkeypatch.setattr("mmdlib.simplex.MANY_CLASSES", 0)
    found = MMDQuantifier(random_state=0).fit(X, y).cv_errors_
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=1e-4)


@pytest.mark.parametrize("classes", [40, 120])
def test_many_classes_get_the_shares_that_the_plain_solver_finds(classes):
    rng = np.random.default_rng(classes)
    centres, y = 3 * rng.normal(size=(classes, 5)), np.repeat(np.arange(classes), 6)
    X, U = centres[y] + rng.normal(size=(2, len(y), 5))
    X = np.where(y[:, None] < 20, X - centres[y], X)  # these classes are all alike
    with pytest.warns(UserWarning, match=r"The classes (\d+, ){9}\d+ and \d+ more cannot be told"):
        model = MMDQuantifier(standardize=False, random_state=0).fit(X, y)
    cross = model.kernel_(X, U[:200]).reshape(classes, -1).mean(axis=1)
    np.testing.assert_allclose(model.predict(U[:200]), solve(model.gram_, cross), atol=1e-7)
    assert len(model.cv_errors_) == (13 if classes > 100 else 13 + 5)
