"""Groups that borrow from each other's audits, and groups compared with the total."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

from mmdlib import AuditQuantifier, AutoQuantifier, MMDQuantifier, Notice
from mmdlib._toolkit.estimators import across_groups, steps
from mmdlib._toolkit.inference import comparisons, pooling
from mmdlib._toolkit.inference.intervals import Shares

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")
LLM = AuditQuantifier("llm")


def world(shares, labels=15, rows=300, seed=0):
    """Groups with these shares of "yes", a score x, guesses made from it, and a few labels each."""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(shares)), rows)
    yes = rng.random(len(group)) < np.asarray(shares)[group]
    x = rng.normal(2 * yes - 1)
    U = pd.DataFrame({"group": group, "x": x, "truth": np.where(yes, "yes", "no")})
    U["llm"], U["p_yes"] = np.where(x > 0, "yes", "no"), special.expit(2 * x)
    U["p_no"] = 1 - U.p_yes
    U["checked"] = U.truth.where(U.index % rows < np.broadcast_to(labels, len(shares))[group])
    return U


def scored(U, model=LLM, weights=None, pool=True, **given):
    found = model.estimate_groups(U, "group", audit="checked", weights=weights, pool=pool, **given)
    assert np.allclose(found.groupby("group").ratio.sum(), 1)
    found = found[found.label == "yes"].set_index("group")
    w = U[weights] if weights else pd.Series(1, U.index)
    truth = (w * (U.truth == "yes")).groupby(U.group).sum() / w.groupby(U.group).sum()
    covered = (found.lower <= truth) & (truth <= found.upper)
    return found.assign(
        error=abs(found.ratio - truth), covered=covered, width=found.upper - found.lower
    )


SIMILAR = np.linspace(0.2, 0.45, 20)
MODELS = {
    "labels": lambda L: LLM,
    "probabilities": lambda L: AuditQuantifier(["p_no", "p_yes"]),
    "nothing": lambda L: AuditQuantifier(),
    "posteriors": lambda L: AutoQuantifier(0, classifier=LogisticRegression()).fit(
        L[["x"]], L.truth
    ),
    "kernel": lambda L: MMDQuantifier("median", random_state=0).fit(L[["x"]], L.truth),
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_guess_gains_by_pooling(kind):
    model, U = MODELS[kind](world([0.3], seed=1)), world(SIMILAR)
    pooled, alone = scored(U, model), scored(U, model, pool=False)
    assert set(pooled.basis) == {"pooled"}
    assert set(alone.basis) == {"audit"}
    assert pooled.error.mean() < 0.8 * alone.error.mean()
    assert pooled.width.mean() < 0.8 * alone.width.mean()
    assert pooled.covered.mean() >= 0.85


def test_a_group_with_no_labels_follows_its_guesses():
    shares = np.linspace(0.05, 0.95, 20)
    U = world(shares, labels=np.where(np.arange(20) % 5 == 0, 0, 20))
    found = scored(U, chances=np.where(U.group % 5 == 0, 1, 20)).loc[[0, 5, 10, 15]]
    assert set(found.basis) == {"pooled"}
    assert found.covered.all()
    assert found.error.max() < 0.1
    assert found.width.max() < 0.4


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("kind", ["labels", "kernel"])
def test_a_month_that_came_after_the_audit_keeps_its_own_interval_and_doubt(kind, declared):
    model, U = MODELS[kind](world([0.3], seed=1)), world([*[0.2] * 6, 0.6], labels=[*[40] * 6, 0])
    given = {"chances": np.where(U.group < 6, 1, 0)} if declared else {}
    pooled, alone = scored(U, model, **given), scored(U, model, pool=False, **given)
    assert set(pooled.basis[:6]) == {"pooled"} and pooled.fit_pvalue[:6].isna().all()
    assert pooled.loc[6].equals(alone.loc[6]) and pooled.doubtful[6] and pooled.covered[6]


def test_a_few_rows_with_no_chance_widen_a_pooled_interval_and_raise_no_doubt():
    U = world(SIMILAR[:6], labels=30)
    usual, found = scored(U), scored(U, chances=np.where(U.index % 300 < 291, 1, 0))
    assert not found.doubtful.any()
    assert np.allclose(found.width, 0.97 * usual.width + 0.03, atol=0.004)


def test_a_group_that_contradicts_the_pool_is_flagged_and_covered():
    U = world(SIMILAR, labels=25)
    U.loc[(U.group == 3) & (U.index % 3 > 0), "truth"] = "yes"
    U["checked"] = U.truth.where(U.checked.notna())
    with pytest.warns(Notice) as caught:
        found = scored(U)
    [flag] = [w.message for w in caught if w.message.kind == "unlike the pool"]
    assert flag.subject == "Group 3"
    assert found.doubtful.tolist() == [g == 3 for g in range(20)]
    assert found.covered[3]
    alone = scored(U, pool=False).loc[3]
    assert found.lower[3] <= alone.lower < alone.upper <= found.upper[3]


def test_groups_that_are_nothing_alike_lose_nothing():
    U = world([0, 1] * 5, labels=30)
    for model in (LLM, AuditQuantifier()):
        pooled, alone = scored(U, model), scored(U, model, pool=False)
        assert pooled.covered.all()
        assert pooled.width.mean() < 1.15 * alone.width.mean()


def test_two_classes_mirror_each_other():
    U = world([0, 0, 0.1, 0.2, 0.3, 0.6], labels=[0, 9, 9, 9, 9, 9])
    found = LLM.estimate_groups(U[280:], "group", audit="checked", pool=True).set_index("label")
    assert np.allclose(found.lower["yes"], 1 - found.upper["no"])


def test_a_census_is_exact_and_a_large_audit_stands_alone():
    U = world([0.3, 0.3, 0.3, 0.5], labels=[250, 10, 10, 100]).query("index < 1000")
    found, alone = scored(U), scored(U, pool=False)
    assert found.basis.tolist() == ["audit", "pooled", "pooled", "pooled"]
    assert found.loc[0].equals(alone.loc[0])
    assert found.error[3] == pytest.approx(0, abs=1e-9)
    assert found.width[3] == pytest.approx(0, abs=1e-9)


def test_weights_and_chances_are_honoured():
    U = world(SIMILAR)
    U["w"] = np.where(U.truth == "yes", 4.0, 1.0)
    weighted = scored(U, weights="w")
    assert weighted.error.mean() < 0.08  # the weighted shares lie 0.3 above the plain ones
    U["w"] *= 1e6
    assert np.allclose(scored(U, weights="w").upper, weighted.upper)

    chances = np.where(U.truth == "yes", 0.12, 0.03)
    U["checked"] = U.truth.where(np.random.default_rng(1).random(len(U)) < chances)
    assert scored(U, chances=chances).error.mean() < 0.08 < scored(U).error.mean()


def test_chunks_and_their_order_change_nothing():
    U = world(SIMILAR[:6])
    model, shuffled = MODELS["probabilities"](None), U.sample(frac=1, random_state=0)
    chunks = (shuffled.iloc[start : start + 500] for start in range(0, len(U), 500))
    whole, streamed = (
        model.estimate_groups(rows, "group", audit="checked", pool=True) for rows in (U, chunks)
    )
    pd.testing.assert_frame_equal(whole, streamed, atol=1e-6)


def test_a_class_that_only_the_audit_found_is_pooled_too():
    model, U = MODELS["kernel"](world([0.3], seed=1)), world(SIMILAR[:8], labels=[0, *[30] * 7])
    U.loc[U.checked.notna() & (U.index % 5 == 0), "checked"] = "other"
    found = model.estimate_groups(U[280:], "group", audit="checked", pool=True).set_index("label")
    assert np.allclose(found.ratio["other"], 0.2, atol=0.06)
    assert len(found.loc["other"]) == 8


def test_a_class_that_no_label_met_may_still_be_there():
    found = scored(world([0] * 4, labels=5), AuditQuantifier(classes=["no", "yes"]))
    assert (found.upper > 0.13).all()  # 0.87 ** 20 > 0.05


def test_a_higher_level_and_a_population_widen():
    U = world(SIMILAR[:6])
    usual = scored(U).width
    assert (scored(U, level=0.99).width > usual).all()
    assert (scored(U, population=True).width > usual).all()


def test_pooling_needs_an_audit():
    model, U = MODELS["kernel"](world([0.3], seed=1)), world([0.3, 0.4], labels=0)
    for audit in (None, "checked"):
        with pytest.raises(ValueError, match="no row is audited"):
            model.estimate_groups(U, "group", audit=audit, pool=True)


@pytest.mark.parametrize(("shares", "labels"), [([0.3, 0.4], [20, 0]), ([1, 1], 20)])
def test_with_nothing_to_borrow_the_audit_stands(shares, labels):
    U = world(shares, labels)
    with pytest.warns(Notice) as caught:
        found = scored(U)
    assert "not pooled" in [w.message.kind for w in caught]
    assert found.equals(scored(U, pool=False))


def test_the_prior_of_a_group_is_the_posterior_without_it():
    """The twin takes Bayes' rule literally, and drops the group's labels before it starts."""
    rng = np.random.default_rng(0)
    everyone = rng.dirichlet(np.ones(len(pooling.LOG_ODDS)), size=(3, 1))
    hits, misses = rng.poisson(4 * everyone, (2, *everyone.shape))
    groups = pooling.Tallies(everyone, everyone, hits, misses, *np.ones((3, 3)))
    one = pooling._OneClass(groups, 0, pooling.LOG_ODDS / 2)
    fast = one.prior(special.softmax(one.log_evidence()))

    chance = special.expit(pooling.LOG_ODDS[:, None] / 2 + pooling.OFFSETS)
    likelihoods = stats.binom.pmf(hits[:, 0, :, None], (hits + misses)[:, 0, :, None], chance)
    centres = one.places.reshape(3, -1) % len(pooling.OFFSETS)
    plain = 0
    for scatter in np.concatenate(pooling._offset_given_centre()):
        others = [likelihoods[g].prod(axis=0) @ scatter[:, centres[g]] for g in (1, 2)]
        plain += scatter[:, centres[0]] @ np.prod(others, axis=0)
    assert np.allclose(fast[0], plain / plain.sum(), atol=1e-5)


def verdicts(U, model=LLM, pool=False, **given):
    scorer = model.scorer_
    groups = list(steps.summarise(scorer, U, by="group", **given))
    estimates = [found for _, found in steps.infer_groups(scorer, groups, 0.95, pool=pool)]
    total = steps.infer(scorer, sum(summary for _, summary in groups), 0.95)
    table = across_groups.compare(estimates, [summary.weight for _, summary in groups], total)
    return table[:, total.classes.tolist().index("yes")].tolist()


@pytest.mark.parametrize("pool", [False, True])
def test_only_the_groups_that_differ_are_named(pool):
    U = world([0.9, 0.05, *[0.45] * 10], labels=[*[30] * 11, 0]).query("index < 3310")
    last = "unclear" if pool else "untested"
    found = verdicts(U, pool=pool, audit="checked", chances=np.ones(len(U)))
    assert found == ["higher", "lower", *["unclear"] * 9, last]


def test_no_group_is_named_while_its_interval_holds_the_total():
    U = world([0.9, *[0.3] * 7], labels=40)
    groups = list(steps.summarise(LLM.scorer_, U, by="group", audit="checked"))
    odd, *others = (e for _, e in steps.infer_groups(LLM.scorer_, groups, 0.95, pool=True))
    total = steps.infer(LLM.scorer_, sum(summary for _, summary in groups), 0.95)
    crossing = replace(odd, lower=np.minimum(odd.lower, total.ratios - 0.01))
    for group, expected in (odd, ["lower", "higher"]), (crossing, ["lower", "unclear"]):
        assert across_groups.compare([group, *others], np.ones(8), total)[0].tolist() == expected


def test_groups_are_compared_without_an_audit_too():
    model, U = MODELS["kernel"](world([0.5], seed=1)), world([0.9, *[0.4] * 9])
    assert verdicts(U, model) == ["higher", *["unclear"] * 9]
    assert verdicts(U[U.group == 0], model) == ["untested"]


def test_the_luck_of_the_rows_is_no_difference():
    runs = [verdicts(world([0.3] * 10, rows=100, seed=seed), audit="truth") for seed in range(20)]
    assert sum(set(run) != {"unclear"} for run in runs) <= 3


@pytest.mark.parametrize(("share", "labels"), [(0.5, 30), (0.3, 8), (0.02, 8), (0.02, 30)])
def test_equal_groups_are_seldom_named_even_with_a_rare_class(share, labels):
    hits = np.random.default_rng(0).binomial(labels, share, (500, 18, 1))

    def wilson(hits, m):
        middle, half = hits + 1.96**2 / 2, 1.96 * np.sqrt(hits * (1 - hits / m) + 1.96**2 / 4)
        return Shares(hits / m, (middle - half) / (m + 1.96**2), (middle + half) / (m + 1.96**2))

    total = wilson(hits.sum(axis=1, keepdims=True), 18 * labels)
    pvalues = comparisons.against_total(wilson(hits, labels), total, 1 / 18, 1e6, labels, 0.95)
    assert np.mean([comparisons.bonferroni(run).min() < 0.05 for run in pvalues]) < 0.08
    assert 0.01 < np.mean(pvalues < 0.2) < 0.25


@pytest.mark.parametrize("respelt", [False, True])
def test_a_group_with_no_labels_shares_the_doubts_of_those_that_it_borrows_from(respelt):
    U = world([0.3] * 5, labels=[40, 40, 40, 40, 0]).query("index < 1220")
    U["checked"] = U.checked.replace("yes", "spam" if respelt else "yes")
    found = AuditQuantifier(["p_no", "p_yes"]).estimate_groups(
        U, "group", audit="checked", pool=True
    )
    assert set(found.basis) == {"pooled"} and set(found.doubtful) == {respelt}


@pytest.mark.parametrize("how", ["guesses", "audit", "pooled", "matching"])
def test_no_group_differs_from_a_total_of_0_or_1(how):
    U = world([0] * 6)
    model = LLM if how == "guesses" else MODELS["kernel"](world([0.3], seed=1))
    audit = None if how == "matching" else "checked"
    groups = list(steps.summarise(model.scorer_, U, by="group", audit=audit))
    found = [e for _, e in steps.infer_groups(model.scorer_, groups, 0.95, pool=how == "pooled")]
    total = steps.infer(model.scorer_, sum(summary for _, summary in groups), 0.95)
    assert total.ratios.max() > 0.97
    assert (across_groups.compare(found, np.ones(6), total) == "unclear").all()
