"""AutoQuantifier when the classes change: by the misfit alone, and learning from sources."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mmdlib import AutoQuantifier, Notice
from mmdlib._toolkit.inference import drift, drift_sources


def two_classes(counts, seed, gap=2.0, offset=0.0):
    """Unit Gaussians, `gap` apart along the diagonal of two columns, and an unrelated third.

    `offset` moves all the rows along the gap, across it, and in the third column.
    """
    y = np.repeat([0, 1], counts)
    noise = np.random.default_rng(seed).normal(size=(len(y), 3))
    axes = np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 2**0.5]]) / 2**0.5
    return (noise + np.outer(y, [gap, 0, 0]) + offset) @ axes, y


def from_sources(count, rows, seed, spread=0.1, wander=0.4):
    """Sources whose shares scatter around 0.3, and whose classes move together."""
    rng = np.random.default_rng(seed)
    ones = rng.binomial(rows, rng.normal(0.3, spread, count).clip(0.02, 0.98))
    parts = [two_classes([rows - k, k], rng, 1.5, rng.normal(0, wander, 3)) for k in ones]
    X, y = map(np.concatenate, zip(*parts, strict=True))
    return X, y, np.repeat(np.arange(count), rows)


def fitted(X, y, groups=None, **settings):
    model = AutoQuantifier(0, classifier=LinearDiscriminantAnalysis(), **settings)
    return model.fit(X, y, groups)


@pytest.fixture(scope="module")
def models():
    X, y, groups = from_sources(20, 50, seed=0)
    return {
        "matching": fitted(X, y, drift=False),
        "drift": fitted(X, y),
        "sources": fitted(X, y, groups),
    }


def test_each_step_lowers_the_error_on_new_sources_and_its_intervals_cover(models):
    U, y, groups = from_sources(60, 400, seed=1)
    truth = y.reshape(60, -1).mean(axis=1)
    error, coverage, width = {}, {}, {}
    for name, model in models.items():
        found = model.estimate_groups(U, groups).query("label == 1")
        error[name] = np.mean(np.abs(found.ratio - truth))
        coverage[name] = np.mean((found.lower <= truth) & (truth <= found.upper))
        width[name] = np.mean(found.upper - found.lower)
    assert error["sources"] < error["drift"] < 0.8 * error["matching"]
    assert coverage["matching"] < 0.6
    assert min(coverage["drift"], coverage["sources"]) >= 0.85
    assert width["sources"] < width["drift"]


@pytest.mark.parametrize("basis", ["matching", "drift", "sources"])
def test_predict_chunks_dask_and_weights_agree_with_estimate(models, basis):
    model = models[basis]
    U, _ = two_classes([3500, 1500], 2, 1.5, offset=[0.2, 0.5, 0])
    found = model.estimate(U, level=0.8)
    assert found.basis == basis
    assert_array_equal(model.predict(U), found.ratios)
    assert_allclose(model.predict(iter(np.array_split(U, 7))), found.ratios)
    assert_allclose(found.ratios.sum(), 1)
    wider = model.estimate(U, level=0.99)
    assert np.all((wider.lower < found.lower) & (found.upper < wider.upper))

    weighted = model.estimate(np.r_[U, U[:900] + 5], 0.8, weights=np.repeat([3, 0], [5000, 900]))
    assert_allclose([weighted.ratios, weighted.upper], [found.ratios, found.upper])
    array = pytest.importorskip("dask.array")
    assert_allclose(model.estimate(array.from_array(U, (1300, 3)), 0.8).upper, found.upper)


@pytest.mark.parametrize("kind", ["mean", "spread", "category"])
def test_drift_in_an_unrelated_column_moves_no_estimate(kind):
    def table(counts, seed, moved):
        """Half of the tables have three columns, and the others five more that are unrelated."""
        rows = pd.DataFrame(two_classes(counts, seed)[0], columns=list("abc"))
        idle = {
            "mean": rows.c + moved,
            "spread": rows.c * (1 + moved),
            "category": np.where(rows.c + moved > 0, "web", "shop"),
        }
        more = np.random.default_rng([seed, 1]).normal(size=(len(rows), 5 * (seed % 2)))
        return rows.assign(c=idle[kind]).join(pd.DataFrame(more).add_prefix("noise"))

    y, found, matched = np.repeat([0, 1], [300, 100]), [], []
    for seed in range(12):
        X, U = table([300, 100], seed, 0), table([200, 800], 100 + seed, 1)
        found.append(fitted(X, y).estimate(U))
        matched.append(fitted(X, y, drift=False).predict(U)[1])
    ratios, lower, upper = np.array([(e.ratios[1], e.lower[1], e.upper[1]) for e in found]).T
    assert {each.basis for each in found[::2]} == {"drift"}
    assert np.abs(ratios - 0.8).mean() < 1.3 * np.abs(np.subtract(matched, 0.8)).mean()
    assert np.mean(upper - lower) < 0.3
    assert np.mean((lower < 0.8) & (upper > 0.8)) > 0.9


def test_drift_in_every_column_is_covered_though_only_one_is_relevant():
    rng = np.random.default_rng(0)

    def source(rows, share, wander):
        y = (rng.random(rows) < share).astype(int)
        return rng.normal(rng.normal(0, wander, 8), size=(rows, 8)) + np.outer(
            y, 2 * np.eye(8)[0]
        ), y

    model, covered = fitted(*source(1000, 0.35, 0)), []
    for share in rng.uniform(0.1, 0.6, 60):
        U, y = source(500, share, 0.3)
        found = model.estimate(U)
        covered.append(found.lower[1] < y.mean() < found.upper[1])
    assert np.mean(covered) >= 0.9
    assert_allclose(model.estimate_groups(U, np.zeros(500)).upper, found.upper)


def test_drift_of_variance_s2_is_held_to_explain_a_shift_of_75_s2():
    labelled, matched = np.array([0.5, 0.5]), np.array([0.8, 0.2])
    variance = np.full(2, np.linalg.norm(matched - labelled) / 75 / 2)
    assert drift.caution(matched, labelled, variance) == pytest.approx(0.5)


def test_a_third_of_the_reach_would_discount_too_little(models, monkeypatch):
    U, y, _ = from_sources(60, 400, seed=1)
    sets, truth = np.split(U, 60), y.reshape(60, -1).mean(axis=1)

    def error():
        return np.mean(np.abs([models["drift"].predict(rows)[1] for rows in sets] - truth))

    chosen = error()
    monkeypatch.setattr(drift, "REACH", drift.REACH / 3)
    assert chosen < 0.95 * error()


def test_nothing_changes_while_the_fit_test_passes():
    X, y = two_classes([300, 100], 0)
    on, off = fitted(X, y), fitted(X, y, drift=False)
    sets = [two_classes([100, 400], seed)[0] for seed in range(1, 11)]
    passed = [U for U in sets if on.estimate(U).fit_pvalue >= 0.05]
    assert len(passed) >= 8
    for U in passed:
        assert on.estimate(U).basis == "matching"
        pd.testing.assert_frame_equal(on.estimate(U).to_frame(), off.estimate(U).to_frame())


@pytest.mark.parametrize("counts", [[300, 300], [300, 299]])
def test_shares_set_by_design_widen_the_intervals_and_never_pull(counts):
    X, y = two_classes(counts, 0)
    U, _ = two_classes([900, 100], 1, offset=[0.5, 0.7, 0])
    found, plain = fitted(X, y).estimate(U), fitted(X, y, drift=False).estimate(U)
    assert_array_equal(found.ratios, plain.ratios)
    assert found.basis == "drift"
    assert found.lower[1] < 0.1 < plain.lower[1]


def test_a_design_is_still_seen_when_copies_are_left_out():
    X, y = two_classes([200, 200], 0)
    X[:90] = X[90:180]
    U, _ = two_classes([900, 100], 1, offset=[0.5, 0.7, 0])
    with pytest.warns(UserWarning, match="cop"):
        assert_array_equal(fitted(X, y).predict(U), fitted(X, y, drift=False).predict(U))


def test_a_design_is_seen_when_a_rare_class_had_too_few_rows():
    X, y = two_classes([300, 300], 0)
    X, y = np.r_[X, X[:60] + np.array([0, 0, 3])], np.r_[y, np.full(60, 2)]
    U, _ = two_classes([900, 100], 1, offset=[0.5, 0.7, 0])
    assert_array_equal(fitted(X, y).predict(U), fitted(X, y, drift=False).predict(U))


def test_no_single_label_decides_between_a_design_and_a_random_sample():
    U, _ = two_classes([1900, 100], 1, offset=[0, 0.8, 0])
    found = [fitted(*two_classes([100 + k, 100 - k], 0)).estimate(U) for k in range(11)]
    shares = np.array([each.ratios[1] for each in found])
    assert shares[-1] - shares[0] > 0.1
    assert np.abs(np.diff(shares)).max() < 0.025
    assert all(each.lower[1] < 0.05 < each.upper[1] for each in found)
    guessed = ["sampling guessed" in [doubt.kind for doubt in each.doubts] for each in found]
    assert guessed == [False] + [True] * 7 + [False] * 3


@pytest.mark.parametrize("counts", [[100, 100], [103, 97], [130, 70]])
def test_the_user_s_word_on_the_sampling_replaces_the_guess(counts):
    X, y = two_classes(counts, 0)
    U, _ = two_classes([1900, 100], 1, offset=[0, 0.8, 0])
    matched = fitted(X, y, drift=False).predict(U)
    designed, random = (fitted(X, y, sampling=how).estimate(U) for how in ("designed", "random"))
    assert_array_equal(designed.ratios, matched)
    assert random.ratios[1] > matched[1] + 0.05
    assert designed.basis == random.basis == "drift"
    assert "sampling guessed" not in [doubt.kind for doubt in designed.doubts + random.doubts]


def test_sources_are_used_with_a_notice_while_the_sampling_is_in_doubt():
    X, _, groups = from_sources(8, 100, seed=0)
    y = np.repeat([0, 1, 2], [360, 340, 100])[np.argsort(np.argsort(X[:, 0] + X[::-1, 1]))]
    said = fitted(X, y, groups, sampling="random").estimate(X)
    with pytest.warns(Notice, match="set sampling"):
        guessed = fitted(X, y, groups).estimate(X)
    with pytest.warns(Notice, match="Nothing was learnt"):
        unused = fitted(X, y, groups, sampling="designed").estimate(X)
    assert said.basis == "sources"
    assert unused.basis != "sources"
    assert_allclose(guessed.upper, said.upper)


def test_intervals_survive_a_drift_that_is_larger_where_it_cannot_be_seen():
    model = fitted(*two_classes([500, 500], 0))
    U, _ = two_classes([3500, 1500], 1, offset=[0.6, 0.3, 0])
    found = model.estimate(U)
    assert found.ratios[1] > 0.5
    assert 0 < found.lower[1] < 0.3


def test_classes_that_were_never_confused_may_lose_rows_when_they_drift():
    model = fitted(*two_classes([500, 500], 0, gap=12))
    U, _ = two_classes([1100, 900], 1, gap=12, offset=[0, 0.7, 0])  # 100 of the 1,100 are class 1
    found = model.estimate(U)
    assert found.ratios[1] == pytest.approx(0.45, abs=0.005)
    assert 0.5 < found.upper[1] < 0.7


def test_sources_that_differ_only_in_their_shares_teach_that_a_shift_is_real():
    model = fitted(*from_sources(40, 100, seed=0, spread=0.2, wander=0))
    U, y, groups = from_sources(20, 500, seed=1, wander=0)
    found = model.estimate_groups(U, groups).query("label == 1")
    assert set(found.basis) == {"sources"}
    stretch, _ = np.polyfit(y.reshape(20, -1).mean(axis=1), found.ratio, 1)
    assert stretch > 0.65  # the plain mean of the posteriors shows under 0.4 of a true shift


def test_each_group_says_whether_it_is_doubtful_and_on_what_it_rests():
    sets = [two_classes([300, 200], 3, 1.5, offset=[0, by, 0])[0] for by in (0, 1.5)]
    for allowed, bases in [(False, ["matching"] * 2), (True, ["matching", "drift"])]:
        model = fitted(*two_classes([400, 200], 0, 1.5), drift=allowed)
        found = model.estimate_groups(np.vstack(sets), ["same"] * 500 + ["moved"] * 500)
        found = found.query("label == 1").set_index("group").loc[["same", "moved"]]
        assert found.doubtful.dtype == bool
        assert found.doubtful.tolist() == [False, True]
        assert found.basis.tolist() == bases


def test_a_doubt_that_groups_share_is_given_once_and_names_them():
    model = fitted(*two_classes([103, 97], 0))
    U, _ = two_classes([900, 100], 1, offset=[0, 1, 0])
    with pytest.warns(Notice) as caught:
        found = model.estimate_groups(U, ["a", "b"] * 500)
    [notice] = [each.message for each in caught]
    assert notice.kind == "sampling guessed"
    assert "'a'" in notice.subject
    assert "'b'" in notice.subject
    assert found.doubtful.all()


def test_a_slight_drift_in_many_rows_is_significant_but_hardly_moves_the_estimate():
    X, y = two_classes([2400, 1600], 0)
    U, _ = two_classes([47_500, 2500], 1, offset=[0, 0.15, 0])
    found = fitted(X, y).estimate(U)
    assert found.fit_pvalue < 0.01
    assert abs(found.ratios[1] - 0.05) < 0.02


def test_sources_that_all_had_the_same_shares_do_not_hide_a_large_shift():
    X, y, groups = from_sources(10, 100, seed=0, spread=0, wander=0)
    found = fitted(X, y, groups).estimate(two_classes([200, 1800], 1, 1.5)[0])
    assert found.basis != "sources"
    assert abs(found.ratios[1] - 0.9) < 0.06


@pytest.mark.parametrize("columns", [None, {"site": "ignore"}])
def test_a_named_column_is_the_sources_and_no_feature(models, columns):
    X, y, groups = from_sources(20, 50, seed=0)
    table = pd.DataFrame(X, columns=list("abc"))
    model = fitted(table.assign(site=groups), y, "site", columns=columns)
    assert [name for name, kind in model.columns_.items() if kind != "ignore"] == list("abc")
    assert_allclose(model.predict(table[:200]), models["sources"].predict(X[:200]), atol=1e-6)


@pytest.mark.parametrize(
    ("counts", "groups", "reason"),
    [
        ([80, 40], np.arange(120) % 3, r"too few sources \(3\)"),
        ([80, 40], np.arange(120), "several rows"),
        ([60, 60], np.arange(120) % 6, "equal numbers of labels"),
        ([100, 20], np.arange(120) // 20, "second class"),
    ],
)
def test_useless_sources_are_announced_and_the_misfit_decides(counts, groups, reason):
    X, y = two_classes(counts, 0)
    with pytest.warns(UserWarning, match=reason):
        model = fitted(X, y, groups)
    assert_array_equal(model.predict(X + 0.8), fitted(X, y).predict(X + 0.8))


def test_bad_arguments_name_the_remedy():
    X, y = two_classes([20, 10], 0)
    with pytest.raises(ValueError, match="one source for each row"):
        fitted(X, y, [1, 2])
    with pytest.raises(ValueError, match="column of a DataFrame"):
        fitted(X, y, "site")
    with pytest.raises(ValueError, match="'site' is not a column"):
        fitted(pd.DataFrame(X, columns=list("abc")), y, "site")
    with pytest.raises(ValueError, match="Leave it out of columns"):
        fitted(pd.DataFrame(X, columns=list("abc")), y, "a", columns={"a": "number"})
    with pytest.raises(ValueError, match="True or False"):
        fitted(X, y, drift="no")
    with pytest.raises(ValueError, match="'auto', 'random' or 'designed', not 'balanced'"):
        fitted(X, y, sampling="balanced")


def test_cautious_shares_maximise_the_likelihood_of_both_samples():
    """The midway prior is the best one for the unlabelled rows and as many labels together."""
    p, labelled = np.random.default_rng(0).dirichlet([1, 3], 50), np.array([0.8, 0.2])

    def loss(t):
        prior = np.array([t, 1 - t])
        return -np.log(p @ prior).mean() - labelled @ np.log(prior)

    best = optimize.minimize_scalar(loss, bounds=(0.01, 0.99), options={"xatol": 1e-9}).x
    found = drift.cautious_shares(drift.Bins(p, np.full(50, 0.02)), labelled)
    assert_allclose((found[0] + labelled[0]) / 2, best, atol=1e-6)


def test_pair_means_are_those_of_a_double_loop():
    a, b = np.random.default_rng(0).normal(size=(2, 9, 2))
    sources = np.array([0, 1, 0, 1, 1, 2, 0, 1, 1])
    pairs = [permutations(np.flatnonzero(sources == s), 2) for s in (0, 1)]
    plain = [np.mean([a[i] * b[j] for i, j in own], axis=0) for own in pairs]
    assert_allclose(drift_sources.pair_means(a, b, sources), [*plain, [0, 0]])
