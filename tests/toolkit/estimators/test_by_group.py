"""Groups of U that the labelled table has too."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mmdlib import AutoQuantifier, MMDQuantifier
from mmdlib._toolkit.inference.group_effects import heterogeneity
from mmdlib._toolkit.inference.intervals import Classes

SHARES = pd.Series({"mill": 0.2, "office": 0.6})


def workers(seed, n, offset=1.0):
    """In the office both classes earn more, which matching would take for a change of shares."""
    rng = np.random.default_rng(seed)
    job = rng.choice(SHARES.index, n)
    y = (rng.random(n) < SHARES[job].to_numpy()).astype(int)
    pay = rng.normal(size=n) + 2 * y + offset * (job == "office")
    return pd.DataFrame({"pay": pay, "age": rng.normal(size=n), "job": job}), y


def second_class(model, U, by):
    return model.estimate_groups(U, by, 0.99).query("label == 1").reset_index(drop=True)


@pytest.mark.filterwarnings("error::mmdlib.Notice")
@pytest.mark.parametrize("columns", [None, {"job": "ignore"}])
@pytest.mark.parametrize("kind", ["auto", "mmd"])
def test_each_group_is_matched_against_its_own_labelled_rows(kind, columns):
    model = {
        "auto": AutoQuantifier(0, classifier=LinearDiscriminantAnalysis(), columns=columns),
        "mmd": MMDQuantifier("median", random_state=0, columns=columns),
    }[kind].fit(*workers(0, 1500))
    U, y = workers(1, 3000)
    found, truth = second_class(model, U, "job"), pd.Series(y).groupby(U.job).mean().to_numpy()
    np.testing.assert_allclose(found.ratio, truth, atol=0.08)
    assert np.all((found.lower < truth) & (truth < found.upper) & (found.upper < truth + 0.15))
    assert found.fit_pvalue.min() > 0.001
    pd.testing.assert_frame_equal(second_class(model, U, U.job), found)
    with_month = second_class(model, U.assign(month="May"), ["month", "job"])
    np.testing.assert_allclose(with_month.ratio, found.ratio)


def test_without_the_column_the_groups_are_far_off_and_a_new_group_is_as_before():
    model = MMDQuantifier("median", random_state=0, columns={"job": "ignore"})
    U, _ = workers(1, 3000)
    unnamed = second_class(model.fit(*workers(0, 1500)), U, U.job.to_numpy())
    assert np.abs(unnamed.ratio - SHARES.to_numpy()).min() > 0.1
    renamed = second_class(model, U.assign(job=U.job + "s"), "job")
    np.testing.assert_allclose(renamed.upper, unnamed.upper)


def test_groups_that_are_alike_keep_sharing_their_labels():
    (X, y), (U, _) = workers(0, 1000, offset=0), workers(1, 20_000, offset=0)
    X, U = (table.assign(job=np.arange(len(table)) % 20) for table in (X, U))
    model = MMDQuantifier("median", random_state=0, columns={"job": "ignore"}).fit(X, y)
    named, unnamed = (second_class(model, U, by) for by in ("job", U.job.to_numpy()))
    assert np.mean(named.upper - named.lower) < 1.5 * np.mean(unnamed.upper - unnamed.lower)


def test_heterogeneity_is_the_ratio_of_the_two_variances():
    rng = np.random.default_rng(0)
    groups, codes = rng.integers(500, size=10_000), rng.integers(2, size=10_000)
    values = 5 * codes + rng.normal(0, 1, (500, 2))[groups, codes] + rng.normal(0, 2, 10_000)
    assert heterogeneity(values[:, None], Classes(codes), groups) == pytest.approx(0.25, rel=0.15)


def test_five_labels_of_each_class_in_a_group_do_no_harm():
    rng = np.random.default_rng(0)
    offsets = rng.normal(0, 0.6, (30, 5, 5))  # of each group's each class

    def people(n):
        group, y = rng.integers(30, size=n), rng.choice(5, n, p=[0.3, 0.25, 0.15, 0.15, 0.15])
        rows = rng.normal(size=(n, 5)) + 3 * np.eye(5)[y] + offsets[group, y]
        return pd.DataFrame(rows, columns=list("abcde")).assign(person=group), y

    model = AutoQuantifier(0, classifier=LinearDiscriminantAnalysis(), columns={"person": "ignore"})
    model.fit(*people(750))
    U, y = people(6000)
    truth = pd.crosstab(U.person, y, normalize="index").to_numpy().ravel()
    named, unnamed = (model.estimate_groups(U, by) for by in ("person", U.person.to_numpy()))
    assert np.abs(named.ratio - truth).mean() < 1.1 * np.abs(unnamed.ratio - truth).mean()
    assert np.mean(named.upper - named.lower) < np.mean(unnamed.upper - unnamed.lower)
    assert np.mean((named.lower <= truth) & (truth <= named.upper)) > 0.9
