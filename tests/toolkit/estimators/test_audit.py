"""Audits with no training set, which also serve to test budgets, chances and sizes quickly."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone

from mmdlib import AuditQuantifier, Notice

pytestmark = pytest.mark.filterwarnings("ignore:These rows had unequal chances")

rng = np.random.default_rng(0)
shop = np.repeat(["large", "small", "tiny"], [3000, 150, 10])
toxic = rng.random(len(shop)) < np.where(shop == "large", 0.15, 0.9)
p = np.where(rng.random(len(shop)) < 0.9, toxic, ~toxic) * 0.8 + 0.2 * rng.random(len(shop))
truth = np.where(toxic, "toxic", "fine")
U = pd.DataFrame({"shop": shop, "llm": np.where(p > 0.5, "toxic", "fine"), "p_toxic": p})
U = U.assign(p_fine=1 - p, views=rng.pareto(1, len(U)) * (1 + 3 * toxic))
model = AuditQuantifier("llm")


def checked(positions):
    return pd.Series(truth[positions], positions).reindex(U.index)


def numbers(found):
    return np.array([found.ratios, found.lower, found.upper])


AUDIT = checked(model.choose_audit(U, budget=150))


@pytest.mark.parametrize("by", [None, "shop"])
def test_a_budget_gives_every_row_the_same_chance_and_so_does_its_top_half(by):
    few = U[::130]
    lists = np.array([model.choose_audit(few, by=by, budget=8, random_state=s) for s in range(300)])
    assert all(len(set(chosen)) == 8 for chosen in lists)
    for part in (lists, lists[:, :4]):
        assert stats.chisquare(np.bincount(part.ravel(), minlength=len(few))).pvalue > 0.01


def test_a_budget_is_spread_over_the_groups_and_the_guesses():
    expected = U.groupby(["shop", "llm"]).size() * 300 / len(U)
    for seed in range(5):
        chosen = U.iloc[model.choose_audit(U, by="shop", budget=300, random_state=seed)]
        assert chosen.groupby(["shop", "llm"]).size().sub(expected, fill_value=0).abs().max() < 3


@pytest.mark.parametrize("weights", [None, "views"])
def test_a_top_up_continues_the_draw(weights):
    first, whole = (model.choose_audit(U, budget=b, weights=weights) for b in (250, 600))
    more = model.choose_audit(U, budget=600, weights=weights, audit=checked(first))
    np.testing.assert_array_equal(np.r_[first, more], whole)
    assert not len(model.choose_audit(U, budget=200, weights=weights, audit=checked(first)))


@pytest.mark.parametrize("first", ["same draw", "fewer rows", "by group"])
def test_a_top_up_of_another_draw_gets_a_notice(first):
    rows = U[:2000] if first == "fewer rows" else U
    size = {"n": 40} if first == "by group" else {"budget": 100}
    labels = checked(model.choose_audit(rows, by="shop", **size))
    with warnings.catch_warnings(record=True, action="always", category=Notice) as given:
        model.choose_audit(U, by="shop", budget=200, audit=labels)
    assert [w.message.kind for w in given] == ["unequal chances"] * (first != "same draw")


def test_a_top_up_by_group_lists_only_what_each_still_needs():
    first = model.choose_audit(U, 20, by="shop")
    both = np.r_[first, model.choose_audit(U, 50, by="shop", audit=checked(first))]
    assert U.shop[np.unique(both)].value_counts().tolist() == [50, 50, 10] and len(both) == 110


@pytest.mark.parametrize(
    ("design", "unequal"),
    [
        ({"n": 40, "by": "shop"}, True),
        ({"budget": 40, "weights": "views"}, True),
        ({"n": 40, "by": "shop", "weights": "views"}, True),
        ({"budget": 40, "by": "shop"}, False),
        ({"n": 40, "by": np.arange(len(U)) % 2}, False),
    ],
)
def test_unequal_chances_get_a_notice(design, unequal):
    with warnings.catch_warnings(record=True, action="always", category=Notice) as given:
        model.choose_audit(U, **design)
    assert [warning.message.kind for warning in given] == ["unequal chances"] * unequal


def test_a_total_from_groups_is_the_stratified_mean_whatever_the_scale_of_the_chances():
    audit = checked(model.choose_audit(U, 40, by="shop"))
    chances = 1 / U.groupby("shop", dropna=False).transform("size")
    by_hand = (audit.dropna() == "toxic").groupby(U.shop).mean() @ U.shop.value_counts() / len(U)
    for scale in (1, 1e-30, 1e30):
        found = AuditQuantifier().estimate(U, audit=audit, chances=scale * chances)
        assert found.ratios[1] == pytest.approx(by_hand) and not found.doubtful


@pytest.mark.parametrize(
    ("design", "weights", "chances"),
    [
        ({"n": 40, "by": "shop"}, None, 1 / U.groupby("shop").transform("size")),
        ({"budget": 90, "weights": "views"}, U.views, "views"),
    ],
    ids=["by group", "by weight"],
)
def test_totals_cover_under_unequal_chances(design, weights, chances):
    share, covered, doubtful = np.average(toxic, weights=weights), [], []
    for seed in range(80):
        audit = checked(model.choose_audit(U, **design, random_state=seed))
        found = model.estimate(U, weights=weights, audit=audit, chances=chances)
        covered.append(found.lower[1] <= share <= found.upper[1] < found.lower[1] + 0.3)
        doubtful.append(found.doubtful)
    assert np.mean(covered) >= 0.9 and not any(doubtful)


def test_chances_that_were_forgotten_or_never_used_are_doubted():
    blind = AuditQuantifier()
    by_weight = checked(blind.choose_audit(U, budget=150, weights="views"))
    forgotten = blind.estimate(U, weights="views", audit=by_weight)
    unused = blind.estimate(U, audit=AUDIT, chances="views")
    assert forgotten.doubts[0].kind == unused.doubts[0].kind == "not random"


def test_rows_with_no_chance_may_be_of_any_class():
    large = U.shop == "large"
    audit = checked(model.choose_audit(U[large], budget=2000))
    found = model.estimate(U, audit=audit, chances=large)
    inside, rest = toxic[large].sum() / len(U), 1 - large.mean()
    assert found.lower[1] < inside and inside + rest < found.upper[1]
    assert [doubt.kind for doubt in found.doubts] == ["no chance"]
    found = model.estimate(U, audit=pd.Series(truth).where(large), chances=large)
    np.testing.assert_allclose([found.lower[1], found.upper[1]], [inside, inside + rest])


@pytest.mark.parametrize(
    ("chances", "cause"),
    [
        (np.zeros(len(U)), "was audited, but its chance is 0"),
        (-U.views, "row 0, .* negative chance"),
        (U.views.where(U.index != 7), "row 7, .* missing chance"),
        (U.views[:5], "one entry for each row"),
        ("nothing", "no column 'nothing'"),
    ],
)
def test_bad_chances_are_refused(chances, cause):
    with pytest.raises(ValueError, match=cause):
        model.estimate(U, audit=AUDIT, chances=chances)


@pytest.mark.parametrize(
    "cut", [lambda U: (U[i : i + 900] for i in range(0, 3600, 900)), lambda U: dd.from_pandas(U, 3)]
)
def test_streams_and_partitions_give_the_same_draw_and_estimate(cut):
    chosen = model.choose_audit(U, by="shop", budget=90, weights="views")
    again = model.choose_audit(cut(U), by="shop", budget=90, weights="views")
    np.testing.assert_array_equal(again, chosen)
    given = {"weights": "views", "chances": "views", "audit": checked(chosen)}
    whole, parts = (numbers(model.estimate(rows, **given)) for rows in (U, cut(U)))
    np.testing.assert_allclose(parts, whole)


def test_labels_as_guesses_give_the_poststratified_mean():
    by_hand = (AUDIT.dropna() == "toxic").groupby(U.llm).mean() @ U.llm.value_counts() / len(U)
    found = clone(model).estimate(U, audit=AUDIT)
    assert found.classes.tolist() == ["fine", "toxic"] and found.ratios[1] == pytest.approx(by_hand)


@pytest.mark.parametrize(
    "guesses", ["llm", ["p_fine", "p_toxic"], {"fine": "p_fine", "toxic": "p_toxic"}]
)
def test_good_guesses_narrow_the_interval(guesses):
    found, alone = (AuditQuantifier(g).estimate(U, audit=AUDIT) for g in (guesses, None))
    assert found.classes.tolist() == ["fine", "toxic"] and found.agreement > 0.85
    assert found.lower[1] < toxic.mean() < found.upper[1]
    assert found.upper[1] - found.lower[1] < 0.8 * (alone.upper[1] - alone.lower[1])


def test_answers_off_the_list_are_just_poor_guesses():
    odd = U.llm.str.upper().mask(U.index % 100 == 0, "I cannot help with that")
    odd = odd.mask(U.index % 100 == 1).astype(object)
    odd.at[2] = ["toxic", "fine"]
    found = model.estimate(U.assign(llm=odd), audit=AUDIT)
    np.testing.assert_allclose(numbers(found), numbers(model.estimate(U, audit=AUDIT)), atol=0.01)


def test_true_is_a_guess_of_1():
    audit = AUDIT.map({"fine": 0, "toxic": 1})
    found = model.estimate(U.assign(llm=p > 0.5), audit=audit)
    np.testing.assert_allclose(numbers(found), numbers(model.estimate(U, audit=AUDIT)))


def test_guesses_in_other_words_get_a_notice():
    with pytest.warns(Notice, match="No guess in 'llm' is a class"):
        found = model.estimate(U.assign(llm=1 * (p > 0.5)), audit=AUDIT)
    np.testing.assert_allclose(numbers(found), numbers(AuditQuantifier().estimate(U, audit=AUDIT)))


def test_a_class_for_which_the_model_hedges_costs_the_others_nothing():
    codes = np.arange(3000) % 3
    hedged = pd.DataFrame({"llm": np.where(rng.random(3000) < 0.5, 0, codes)})
    audit = pd.Series(codes).where(hedged.index < 600)
    found = model.estimate(hedged, audit=audit)
    alone = model.estimate(hedged == 2, audit=(audit == 2).where(audit.notna()))
    assert found.upper[2] - found.lower[2] < 1.01 * (alone.upper[1] - alone.lower[1])


def test_a_named_class_that_never_turns_up_gets_an_upper_limit():
    found = AuditQuantifier("llm", classes=["toxic", "fine", "threat"]).estimate(U, audit=AUDIT)
    assert found.lower[2] == 0 and 0.02 < found.upper[2] < 0.03 and not found.doubtful


def test_groups_and_differences():
    audit = checked(model.choose_audit(U[:3150], 60, by="shop"))
    with pytest.warns(Notice, match="Group 'tiny'"):
        table = model.estimate_groups(U, "shop", audit=audit).query("label == 'toxic'")
    shares = pd.Series(toxic).groupby(shop).mean().to_numpy()
    assert table.basis.tolist() == ["audit", "audit", "guesses"]
    assert ((table.lower <= shares) & (shares <= table.upper)).all()
    large, small = (U.assign(seen=audit)[U.shop == name] for name in ("large", "small"))
    gap = model.difference(small, large, audit="seen").iloc[1]
    assert 0.5 < gap.lower < shares[1] - shares[0] < gap.upper


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: model.estimate(U), "no row is audited"),
        (lambda: model.estimate(U.to_numpy(), audit=AUDIT), "U is no table"),
        (lambda: AuditQuantifier("gpt").estimate(U, audit=AUDIT), "'gpt'"),
        (lambda: AuditQuantifier("p_toxic").estimate(U, audit=AUDIT), "one column for each class"),
        (lambda: AuditQuantifier(U.llm).estimate(U, audit=AUDIT), "must name columns"),
        (lambda: model.choose_audit(U), "Give either budget"),
        (lambda: model.choose_audit(U, 5, budget=5), "Give either budget"),
        (lambda: model.choose_audit(U, budget=0.5), "budget must be a whole number"),
        (lambda: model.choose_audit(U, budget=5, weights=0 * p), "All the weights are 0"),
        (lambda: model.labels_needed(U, 3), "half_width must lie"),
        (lambda: model.labels_needed(U, 0.03, chances=U.shop == "large"), "No audit is large"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(("half_width", "level"), [(0.03, 0.95), (0.1, 0.8)])
def test_with_no_labels_the_size_is_wilsons_at_a_half(half_width, level):
    z = stats.norm.ppf((1 + level) / 2)
    endless = z**2 * (1 / (4 * half_width**2) - 1)
    by_hand = np.ceil(1 / (1 / endless + 1 / len(U)))
    assert model.labels_needed(U, half_width, level) == by_hand
    assert model.labels_needed(U, half_width, level, audit=[None] * len(U)) == by_hand


def test_a_few_labels_with_no_error_do_not_promise_a_perfect_model():
    perfect = U.assign(llm=truth)
    assert model.labels_needed(perfect, 0.03, audit=checked(np.arange(0, 3160, 160))) > 150


@pytest.mark.parametrize("weights", [None, "views"])
def test_an_audit_of_the_size_needed_comes_near_the_aim(weights):
    given, ratios = {"weights": weights, "chances": weights}, []
    for seed in range(20):
        order = model.choose_audit(U, budget=len(U), weights=weights, random_state=seed)
        size = model.labels_needed(U, 0.015, audit=checked(order[:200]), **given)
        found = model.estimate(U, audit=checked(order[:size]), **given)
        ratios.append((found.upper[1] - found.lower[1]) / 2 / 0.015)
    assert np.mean(np.abs(np.subtract(ratios, 1)) <= 0.15) >= 0.8
    assert size < model.labels_needed(U, 0.015, **given)
