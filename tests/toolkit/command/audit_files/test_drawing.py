"""Draws and top-ups, and the chances that their labels get."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from desk import APRIL, MODEL, MONTHLY, QUARTER, TICKET, audited, posts, same

from mmdlib._toolkit.command.files import opening

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_budget_serves_any_groups_pooled_or_not(desk, monkeypatch):
    whole = desk.draw("--budget 90", "whole.csv")
    monkeypatch.setattr(opening, "CHUNK_CELLS", 2000)
    sheet = desk.draw("--budget 90")
    assert sheet.equals(whole) and "llm" not in sheet
    audit, months = audited(QUARTER, sheet), QUARTER.day.str[:7]
    found = desk.spam(f"{MONTHLY} --total --pool")
    same(found[:3], MODEL.estimate_groups(QUARTER, months, audit=audit, pool=True))
    same(found[3:], MODEL.estimate(QUARTER, audit=audit))
    assert found.basis.tolist() == ["pooled"] * 3 + ["audit"]


def test_a_draw_by_group_gives_the_total_and_one_by_quarter_serves_by_month(desk):
    desk.save(everything := pd.concat([QUARTER, APRIL], ignore_index=True))
    audit = audited(everything, desk.draw("--rows 80 --by day --every quarter"))
    chances = np.where(everything.day < "2024-04", 1 / 800, 1 / 200)
    same(desk.spam(), MODEL.estimate(everything, audit=audit, chances=chances))
    same(desk.spam(MONTHLY), MODEL.estimate_groups(everything, everything.day.str[:7], audit=audit))


def test_a_draw_in_proportion_to_weight_carries_its_chances(desk):
    sheet = desk.draw("--budget 90 --weights views")
    assert sheet.views.mean() > 1.4 * QUARTER.views.mean()
    given = {"audit": audited(QUARTER, sheet), "chances": "views"}
    same(desk.spam("--weights views"), MODEL.estimate(QUARTER, weights="views", **given))
    same(desk.spam(), MODEL.estimate(QUARTER, **given))
    desk.draw("--budget 20", "b.csv")
    assert "different --weights" in desk.refusal("estimate", "--audit a.csv --audit b.csv")


def test_within_asks_for_the_librarys_number_of_labels(desk):
    first = desk.draw("--budget 60")
    needed = MODEL.labels_needed(QUARTER, 0.05, audit=audited(QUARTER, first))
    assert len(desk.draw("--within 0.05 --audit a.csv", "b.csv")) == needed - 60
    assert f"about {needed} labels in all" in desk.err
    assert len(desk.draw("--within 0.1", "c.csv")) == MODEL.labels_needed(QUARTER, 0.1)
    assert not desk.run("audit", "--within 0.3 --audit a.csv") and "no row is left" in desk.err


@pytest.mark.parametrize("size", ["--rows", "--budget"])
def test_an_audit_must_be_filled_in_from_the_top(desk, size):
    sheet = desk.draw(f"{size} 100")
    by_date = sheet.sort_values("day", ascending=False)
    desk.fill(by_date, by_date.index < 60)
    same(desk.spam(), MODEL.estimate(QUARTER, audit=audited(QUARTER, sheet[:60])))
    assert "skipped" not in desk.err
    desk.fill(by_date, np.arange(100) < 30)
    found = desk.spam()
    assert found.doubtful.all() and (found.lower < 0.2625).all() and "were skipped" in desk.err


def test_a_skipped_row_or_two_cost_little(desk):
    sheet = desk.draw("--budget 200")
    whole = desk.spam()
    desk.fill(sheet, ~sheet.index.isin([20, 70]))
    found = desk.spam()
    assert not found.doubtful.any() and "2 rows with no label" in desk.err
    assert 1 < (found.upper - found.lower).item() / (whole.upper - whole.lower).item() < 1.15


def test_rows_that_a_labelling_tool_left_out_are_listed_again_and_end_the_doubt(desk):
    sheet = desk.draw("--budget 100")
    sheet[sheet.index % 4 > 0].to_csv("a.csv", index=False)
    assert desk.spam().doubtful.all()
    assert desk.draw("--budget 100 --audit a.csv", "b.csv").id.tolist() == sheet.id[::4].tolist()
    assert "--audit a.csv --audit b.csv" in desk.err
    same(
        found := desk.spam("--audit b.csv"), MODEL.estimate(QUARTER, audit=audited(QUARTER, sheet))
    )
    assert not found.doubtful.any()


@pytest.mark.parametrize("named", ["", "--id id"])
def test_a_top_up_asks_only_for_what_is_missing(desk, named):
    desk.save(old := posts(6000, 0.2))
    first = desk.draw(f"--budget 400 {named}")
    before = desk.spam()
    rows = pd.concat([posts(1500, 0.9, 2, first=6000), old[::-1]], ignore_index=True)
    desk.save(rows)
    found = desk.spam(f"{MONTHLY} --total --pool")
    same(found[:1], MODEL.estimate(old, audit=audited(old, first)))
    assert found.doubtful.tolist() == [False, True, True] and found.basis["2024-02"] == "guesses"
    assert found.lower["total"] < 0.8 * before.lower.item() < 0.36 < found.upper["total"]

    second = desk.draw("--budget 600 --audit a.csv", "b.csv")
    assert len(second) == 200 and not second.id.isin(first.id).any()
    found = desk.spam("--audit b.csv")
    same(found, MODEL.estimate(rows, audit=audited(rows, first, second)))
    assert not found.doubtful.any()
    second.to_csv("a.csv", index=False)
    assert desk.spam().doubtful.all() and "earlier sheet was left out" in desk.err


def test_a_month_in_a_second_file_is_served_first_and_may_later_join_the_others(desk):
    first = desk.draw("--budget 160")
    APRIL.to_csv("april.csv", index=False)
    files = {"files": "new.csv april.csv"}
    assert desk.spam("--total", **files).doubtful.tolist() == [False, True, True]
    second = desk.draw("--budget 250 --audit a.csv", "b.csv", **files)
    assert (second.day[:25] > "2024-04").all()
    desk.save(rows := pd.concat([APRIL, QUARTER], ignore_index=True))
    expected = MODEL.estimate(rows, audit=audited(rows, first, second))
    same(desk.spam("--audit b.csv"), expected)


def test_a_top_up_lists_only_the_rest_of_the_larger_draw(desk):
    larger, first = desk.draw("--budget 120", "larger.csv"), desk.draw("--budget 60")
    desk.fill(first, (first.index < 50) & (first.index != 7))
    rest = desk.draw("--budget 120 --audit a.csv", "b.csv")
    assert rest[TICKET].tolist() == larger[TICKET][[7, *range(50, 120)]].tolist()


def test_a_draw_by_group_is_topped_up_by_group_or_by_budget(desk):
    first = desk.draw(f"--rows 20 {MONTHLY}")
    assert first.day[:3].str[:7].nunique() == 3
    second = desk.draw("--rows 30 --audit a.csv", "b.csv")
    assert second.day.str[:7].value_counts().tolist() == [10] * 3
    third = desk.draw("--budget 200 --audit a.csv --audit b.csv", "c.csv")
    audit, months = audited(QUARTER, first, second, third), QUARTER.day.str[:7]
    assert len(third) == 110 and (third.day > "2024-03").mean() < 0.05
    chances = audit.notna().groupby(months).transform("mean")
    same(
        desk.spam("--audit b.csv --audit c.csv"),
        MODEL.estimate(QUARTER, audit=audit, chances=chances),
    )


@pytest.mark.parametrize("named", ["", "--id id"])
def test_the_many_labels_of_a_small_shop_do_not_sway_the_one_that_it_joins(desk, named):
    shops = pd.concat([posts(3000, 0.11), posts(60, 0.9, shop="south", first=5000)])
    desk.save(shops)
    desk.draw(f"--by shop {named}")
    desk.save(shops.assign(shop="north"))
    found = desk.spam("--by shop").loc["north"]
    assert found.lower < 0.125 < found.upper < 0.3 and "off from the random sample" in desk.err


@pytest.mark.parametrize("second", ["--seed 1", "--id id", "--id id --audit a.csv"])
def test_separate_draws_are_one_sample(desk, second):
    sheets = desk.draw("--budget 80"), desk.draw(f"--budget 120 {second}", "b.csv")
    same(desk.spam("--audit b.csv"), MODEL.estimate(QUARTER, audit=audited(QUARTER, *sheets)))
    more = desk.draw("--budget 220 --audit a.csv --audit b.csv", "c.csv")
    audit = audited(QUARTER, *sheets, more)
    assert audit.count() == 220
    same(desk.spam("--audit b.csv --audit c.csv"), MODEL.estimate(QUARTER, audit=audit))


def test_labels_in_the_file_itself_are_a_random_sample_that_can_be_topped_up(desk):
    rows = QUARTER.assign(gold=QUARTER.answer.sample(100, random_state=0))
    desk.save(rows)
    found = pd.DataFrame(json.loads(desk.run("estimate", "--label gold --format json")))
    same(found[found.label == "spam"], MODEL.estimate(rows, audit="gold"))
    assert "has 100 labels, taken as a random sample" in desk.err
    assert "no label in a column 'glod'" in desk.refusal("estimate", "--label glod")

    desk.run("audit", "--label gold --budget 150 --audit new.csv --output a.csv")
    sheet = pd.read_csv("a.csv").assign(gold=lambda sheet: sheet.answer)
    sheet.to_csv("a.csv", index=False)
    audit = rows.gold.fillna(audited(rows, sheet))
    assert len(sheet) == 50 and audit.count() == 150
    same(desk.spam("--label gold --audit new.csv"), MODEL.estimate(rows, audit=audit))
    desk.spam("--label gold")
    assert "give this file as --audit too" in desk.err


@pytest.mark.parametrize("late", [False, True])
def test_own_labels_that_miss_a_whole_month_put_the_total_in_doubt(desk, late):
    rows = pd.concat([QUARTER, APRIL], ignore_index=True)
    sampled = (rows.index % 5 == 0) & ~(late & rows.id.isin(APRIL.id))
    desk.save(rows.assign(gold=rows.answer.where(sampled)))
    out = desk.run("estimate", f"--label gold {MONTHLY} --total --format json")
    doubtful = pd.read_json(io.StringIO(out)).groupby("group").doubtful.any()
    assert doubtful["total"] == late and not doubtful["2024-01"]
    assert ("a file of their own" in desk.err) == late


def test_a_label_may_be_pasted_into_the_file_but_not_contradicted_there(desk, labels_used):
    sheet = desk.draw("--budget 50 --id id")
    pasted = QUARTER.assign(label=audited(QUARTER, sheet))
    desk.save(pasted)
    desk.spam("--audit new.csv")
    assert len(labels_used) == 50
    desk.save(pasted.replace({"label": {"spam": "ham"}}))
    assert "different labels" in desk.refusal("estimate", "--audit a.csv --audit new.csv")


def test_guesses_of_a_class_that_no_label_met_are_said_to_be_left_out(desk):
    desk.draw("--budget 30").assign(label="ham").to_csv("a.csv", index=False)
    assert "where it names one of these classes: ham 1.000" in desk.run("estimate", "--audit a.csv")
    assert "of its guesses that name a class" in desk.run("estimate", "--audit a.csv --format html")


def test_a_huge_name_of_a_group_is_refused_by_its_line(desk):
    desk.save(QUARTER.assign(shop=QUARTER.shop.mask(QUARTER.index == 700, "x" * 1_000_001)))
    assert "line 702, column 'shop'" in desk.refusal("audit", "--by shop")
