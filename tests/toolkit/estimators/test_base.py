"""What every estimator answers: weights, groups, differences and populations."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy.stats import binomtest, norm
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from mmdlib import AutoQuantifier, MMDQuantifier
from mmdlib.kernels import Gaussian

COLUMNS = list("abcd")
X, y = blobs([150, 150], gap=1.5)
rows, truth = blobs([420, 180], seed=1, gap=1.5)
U = pd.DataFrame(rows, columns=COLUMNS).assign(
    views=np.arange(600) % 4, site=np.tile(["n", "s"], 300), month=np.tile([1, 2, 10], 200)
)


@pytest.fixture(scope="module", params=[AutoQuantifier, MMDQuantifier])
def model(request):
    return request.param(random_state=0).fit(pd.DataFrame(X, columns=COLUMNS), y)


def numbers(found):
    return np.r_[found.ratios, found.lower, found.upper, found.fit_pvalue]


def in_chunks(frame):
    return (frame[start : start + 170] for start in range(0, len(frame), 170))


def test_equal_weights_change_nothing_and_zero_leaves_a_row_out(model):
    kept = U.views > 1
    weighted = model.estimate(U, weights=7.5 * kept)
    np.testing.assert_allclose(numbers(weighted), numbers(model.estimate(U[kept])), atol=1e-6)
    assert weighted.rows == 600 and weighted.effective_rows == pytest.approx(300)


def test_a_weight_counts_like_copies_but_with_the_effective_size():
    model = MMDQuantifier("median", random_state=0).fit(X, y)
    weighted = model.estimate(rows, weights=U.views)
    copies = model.estimate(np.repeat(rows, U.views, axis=0))
    np.testing.assert_allclose(weighted.ratios, copies.ratios)
    assert weighted.effective_rows == pytest.approx(900**2 / (150 * 14))
    assert (weighted.upper - weighted.lower > copies.upper - copies.lower).all()


@pytest.mark.parametrize("cut", [in_chunks, lambda frame: dd.from_pandas(frame, 3)])
def test_streams_and_partitions_give_the_answers_of_the_whole(model, cut):
    whole = model.estimate_groups(U, ["site", "month"], weights="views")
    for by, weights in [(["site", "month"], "views"), (U[["site", "month"]], U.views.to_numpy())]:
        found = model.estimate_groups(cut(U), by, weights=weights)
        pd.testing.assert_frame_equal(found, whole, atol=1e-6)


def test_several_columns_make_one_group_of_each_combination(model):
    found = model.estimate_groups(U, ["site", "month"])
    assert found.group[::2].tolist() == [(site, month) for site in "ns" for month in (1, 2, 10)]
    expected = model.estimate(U.query("site == 's' and month == 2")).ratios
    np.testing.assert_allclose(found.query("site == 's' and month == 2").ratio, expected)


def test_a_list_as_long_as_the_table_holds_its_groups(model):
    found = model.estimate_groups(U[:2], ["site", "month"])
    assert found.group.tolist() == ["month", "month", "site", "site"]


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"weights": -U.views}, "row 1, .* negative weight"),
        ({"weights": U.views.where(U.index != 9)}, "row 9, .* missing weight"),
        ({"weights": "site"}, "row 0, .* is not a number"),
        ({"weights": np.zeros(600)}, "All the weights"),
        ({"weights": "clicks"}, "no column 'clicks'"),
        ({"weights": np.ones(5)}, "has 5, and U has 600"),
        ({"audit": [0, 1]}, "None for each row that was not checked"),
    ],
)
def test_bad_weights_and_audits_are_refused(model, said, message):
    with pytest.raises(ValueError, match=message):
        model.estimate(U, **said)


@pytest.mark.parametrize("length", [599, 601])
def test_a_stream_must_be_as_long_as_its_weights(model, length):
    with pytest.raises(ValueError, match=f"has {length}"):
        model.estimate(in_chunks(U), weights=np.ones(length))


def test_with_perfect_classes_the_population_interval_is_about_wilsons():
    model = MMDQuantifier(Gaussian(50), standardize=False).fit(*blobs([2000, 2000], gap=100))
    found = model.estimate(blobs([70, 30], seed=1, gap=100)[0], population=True)
    wilson = binomtest(30, 100).proportion_ci(method="wilson")
    np.testing.assert_allclose([found.lower[1], found.upper[1]], wilson, atol=0.003)


@pytest.mark.filterwarnings("ignore:[UV]")
@pytest.mark.parametrize("shares", [(0.3, 0.35), (0.02, 0.7)])
def test_differences_cover_and_are_no_wider_than_independent_errors_make_them(shares):
    rng, covered, narrowing = np.random.default_rng(0), [], []
    for _ in range(60):
        model = MMDQuantifier("median", random_state=0).fit(*blobs([50, 50], rng, gap=2))
        sets = [blobs([round(1000 * (1 - s)), round(1000 * s)], rng, gap=2)[0] for s in shares]
        found = model.difference(*sets).iloc[1]
        widths = [(e.upper - e.lower)[1] for e in map(model.estimate, sets)]
        covered.append(found.lower <= shares[0] - shares[1] <= found.upper)
        narrowing.append((found.upper - found.lower) / np.hypot(*widths))
    assert np.mean(covered) >= 0.9
    assert max(narrowing) <= 1 + 1e-12
    if shares[1] - shares[0] < 0.1:  # the labelled rows' noise nearly cancels
        assert np.mean(narrowing) < 0.7


def test_a_difference_is_that_of_the_two_estimates(model):
    first, second = U[:400], U[250:]
    found = model.difference(first, second, weights="views")
    ratios = [model.estimate(part, weights="views").ratios for part in (first, second)]
    assert found.columns.tolist() == ["label", "difference", "lower", "upper"]
    np.testing.assert_allclose(found.difference, ratios[0] - ratios[1])
    swapped = model.difference(second, first, weights=(second.views, first.views))
    np.testing.assert_allclose(swapped.lower, -found.upper)


def test_separability_is_near_the_best_possible_accuracy(model):
    assert model.separability_ == pytest.approx(norm.cdf(1.5 * np.sqrt(2) / 2), abs=0.05)


class QuotesTheLabelledShares(MMDQuantifier):
    def predict(self, U):
        return np.full(2, 0.5)


def test_a_grid_search_runs_and_quoting_the_labelled_shares_loses():
    frame = pd.DataFrame(X, columns=COLUMNS)
    candidates = [QuotesTheLabelledShares("median"), MMDQuantifier("median"), AutoQuantifier(0)]
    pipeline = Pipeline([("model", candidates[0])])
    search = GridSearchCV(pipeline, {"model": candidates}, cv=StratifiedKFold(2)).fit(frame, y)
    quoted, *others = search.cv_results_["mean_test_score"]
    assert quoted == pytest.approx(-0.25, abs=0.07)  # the mean distance of a uniform share from 1/2
    assert min(others) > -0.1
    assert search.best_estimator_[-1].feature_names_in_.tolist() == COLUMNS
    assert get_tags(candidates[1]).target_tags.required


def test_a_group_without_weight_is_left_out_and_named(model):
    with pytest.warns(UserWarning, match="Group 0 was left out"):
        found = model.estimate_groups(U, "views", weights="views")
    assert found.group.unique().tolist() == [1, 2, 3]


def test_a_fold_of_one_class_is_scored_with_advice():
    model = MMDQuantifier("median", random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="StratifiedKFold"):
        assert -0.15 < model.score(rows[:400], truth[:400]) <= 0
