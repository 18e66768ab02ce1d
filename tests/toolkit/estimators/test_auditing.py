"""Audits: fair choices, intervals that cover whatever the model, and labels as people give them."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy import stats
from sklearn.linear_model import LogisticRegression

from mmdlib import AutoQuantifier, MMDQuantifier
from mmdlib.kernels import Linear

pytestmark = pytest.mark.filterwarnings("ignore:These rows had unequal chances")

NAMES = np.array(["ham", "spam"])
X, y = blobs([100, 100], gap=2.5)
rows, codes = blobs([420, 180], seed=1, gap=2.5)
U = pd.DataFrame(rows, columns=list("abcd")).assign(site=np.tile(["n", "s", "s"], 200))
truth = NAMES[codes]


@pytest.fixture(scope="module", params=[AutoQuantifier, MMDQuantifier])
def model(request):
    return request.param(random_state=0).fit(pd.DataFrame(X, columns=list("abcd")), NAMES[y])


@pytest.fixture(scope="module")
def quick():
    return MMDQuantifier("median", random_state=0).fit(X, y)


def checked(labels, positions):
    audit = np.full(len(labels), None)
    audit[positions] = labels[positions]
    return audit


def audits_of(model, rows, labels, repeats):
    records = []
    for seed in range(repeats):
        audit = checked(labels, model.choose_audit(rows, 50, random_state=seed))
        found = model.estimate(rows, audit=audit)
        lower, upper = found.lower[1], found.upper[1]
        records.append((lower <= labels.mean() <= upper, upper - lower, found.doubtful))
    return pd.DataFrame(records, columns=["covered", "width", "doubtful"])


def test_every_row_has_the_same_chance_of_the_list_and_of_its_top_half(quick):
    lists = np.array([quick.choose_audit(rows[::26], 10, random_state=s) for s in range(400)])
    assert all(len(set(chosen)) == 10 for chosen in lists)
    for part in (lists, lists[:, :5]):
        assert stats.chisquare(np.bincount(part.ravel(), minlength=24)).pvalue > 0.01


def test_a_costly_classifier_sees_each_row_once():
    scored = []

    class Counting(LogisticRegression):
        def predict_proba(self, X):
            scored.append(len(X))
            return super().predict_proba(X)

    model = AutoQuantifier(0, classifier=Counting()).fit(X, NAMES[y])
    scored.clear()
    model.estimate(rows, audit=checked(truth, slice(None, None, 12)))
    assert sum(scored) == len(rows)


def test_groups_take_turns_and_a_small_one_gives_all_its_rows(model):
    chosen = model.choose_audit(U, 30, by="site")
    assert U.site[chosen[:30]].value_counts().tolist() == [15, 15]
    assert sorted(model.choose_audit(U[:9], 30, by="site")) == list(range(9))


@pytest.mark.parametrize(
    "cut", [lambda U: (U[i : i + 170] for i in range(0, 600, 170)), lambda U: dd.from_pandas(U, 3)]
)
def test_streams_and_partitions_give_the_same_rows_and_estimates(model, cut):
    chosen = model.choose_audit(U, 4, by="site")
    np.testing.assert_array_equal(model.choose_audit(cut(U), 4, by="site"), chosen)
    audit = checked(truth, model.choose_audit(U, 30, by="site"))
    whole = model.estimate_groups(U, "site", audit=audit)
    for found in [
        model.estimate_groups(cut(U), "site", audit=audit),
        model.estimate_groups(cut(U.assign(seen=audit)), "site", audit="seen"),
    ]:
        pd.testing.assert_frame_equal(found, whole, atol=1e-6)


def test_auditing_every_row_gives_the_exact_weighted_shares(model):
    weights = 1.0 + np.arange(600) % 5
    found = model.estimate(U, audit=truth, weights=weights)
    share = weights[codes == 1].sum() / weights.sum()
    np.testing.assert_allclose([found.lower[1], found.ratios[1], found.upper[1]], share, atol=1e-7)


@pytest.mark.parametrize("fault", ["none", "swapped", "hidden"])
def test_intervals_cover_whatever_the_model_and_a_good_one_narrows_them(quick, fault):
    labels = {"none": codes, "swapped": 1 - codes, "hidden": codes | (np.arange(600) < 36)}[fault]
    found = audits_of(quick, rows, labels, 100)
    low, high = stats.binomtest(15, 50).proportion_ci(method="wilson")
    assert found.covered.mean() >= 0.92 and not found.doubtful.any()
    assert found.width.mean() < (0.75 if fault == "none" else 1.1) * (high - low)


def test_a_few_wild_cells_do_not_bias_a_linear_model():
    wild = rows.copy()
    wild[::100, 0] = -99
    assert audits_of(MMDQuantifier(Linear()).fit(X, y), wild, codes, 60).covered.mean() >= 0.9


def test_audited_rows_that_were_learnt_from_are_named_and_the_model_is_not_used(quick):
    chosen = quick.choose_audit(rows, 60)
    model = MMDQuantifier("median").fit(np.r_[X, rows[chosen]], np.r_[y, codes[chosen]])
    found = model.estimate(rows, audit=checked(codes, chosen))
    assert [doubt.kind for doubt in found.doubts] == ["audit was learnt"]
    assert found.ratios[1] == pytest.approx(codes[chosen].mean())


def test_labelled_rows_may_turn_up_in_an_audit_at_their_own_rate(quick):
    both, labels = np.r_[X, rows[:200]], np.r_[y, codes[:200]]
    assert not audits_of(quick, both, labels, 10).doubtful.any()


def test_a_class_that_is_always_typed_as_another_word_is_doubtful(model):
    chosen = model.choose_audit(U, 60)
    found = model.estimate(U, audit=checked(np.array(["ham", "junk"])[codes], chosen))
    [doubt] = found.doubts
    assert doubt.kind == "unknown labels" and "'junk'" in doubt.text and "'spam'" in doubt.text


def test_a_new_class_is_not_taken_for_a_known_one_that_the_model_does_not_see_either(quick):
    labels = np.where(np.arange(420) < 200, 7, 0)
    found = quick.estimate(rows[:420], audit=checked(labels, quick.choose_audit(rows[:420], 60)))
    assert found.classes.tolist() == [0, 1, 7] and not found.doubtful


@pytest.mark.parametrize(
    ("known", "saved"),
    [
        (["007", "010"], [7, "10"]),
        (["1.50", "10%"], ["1,5", 0.1]),
        ([False, True], ["FALSE", "TRUE"]),
    ],
)
def test_labels_that_a_spreadsheet_respelt_keep_their_classes(quick, known, saved):
    model, chosen = MMDQuantifier("median", random_state=0), slice(None, None, 10)
    found = model.fit(X, np.array(known)[y]).estimate(
        rows, audit=checked(np.array(saved, object)[codes], chosen)
    )
    assert found.classes.tolist() == known
    np.testing.assert_allclose(
        found.upper, quick.estimate(rows, audit=checked(codes, chosen)).upper
    )


def test_an_unknown_label_becomes_a_class_and_other_spellings_do_not(model):
    labels = np.where(np.arange(600) < 120, "scam", np.char.upper(truth)).astype(object)
    audit = checked(labels, model.choose_audit(U, 100))
    found = model.estimate(U, audit=pd.Series(audit).fillna(" "))
    assert found.classes.tolist() == ["ham", "spam", "scam"] and found.audited == 100
    assert (found.lower <= [0.5, 0.3, 0.2]).all() and (found.upper >= [0.5, 0.3, 0.2]).all()
    assert found.ratios.sum() == pytest.approx(1)


def test_whole_numbers_with_gaps_stay_whole(quick):
    audit = np.where(np.arange(600) % 10, np.nan, codes + 2 * (np.arange(600) < 50))
    assert repr(quick.estimate(rows, audit=audit).classes.tolist()) == "[0, 1, 2]"


@pytest.mark.parametrize("order", [np.abs, np.positive], ids=["least certain", "one class"])
def test_a_chosen_few_are_no_random_sample(model, order):
    picked = np.argsort(order(rows[:, 0] - rows[:, 1]))[:50]
    assert "no random sample" in model.estimate(U, audit=checked(truth, picked)).warnings[0]


def test_a_group_without_audited_rows_says_so(model):
    audit = checked(truth, np.flatnonzero(U.site == "n")[::4])
    with pytest.warns(UserWarning, match="Group 's': None of these rows was audited"):
        found = model.estimate_groups(U, "site", audit=audit)
    np.testing.assert_allclose(found.ratio[2:], model.predict(U[U.site == "s"]), atol=1e-6)


def test_a_difference_uses_both_audits(model):
    swapped = NAMES[1 - codes]  # the model cannot know
    audits = [checked(labels, model.choose_audit(U, 80)) for labels in (truth, swapped)]
    found = model.difference(U, U, audit=audits).iloc[1]
    assert found.lower < 0.3 - 0.7 < found.upper < 0
