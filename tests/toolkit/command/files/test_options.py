"""The options that say how to read files, and sheets, totals and currency signs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shop import L, U, with_days

from mmdlib import AutoQuantifier, MMDQuantifier

FEATURES = ["items", "price", "town"]
CLEAN = "L.csv", "U.csv"


def assert_gives(found, expected):
    for field, values in expected.to_frame()[["ratio", "lower", "upper"]].items():
        np.testing.assert_allclose(found.records[field], values, atol=1e-9)


def library(features=FEATURES, level=0.95, **settings):
    model = MMDQuantifier(random_state=0, **settings).fit(L[features], L.kind)
    return model.estimate(U, level)


@pytest.mark.parametrize(
    "options",
    [["--use", "price", "items"], ["--use", "Price", "--use", "ITEMS"], ["--ignore", "town"]],
)
def test_use_and_ignore_choose_the_columns(run, options):
    found = run(*CLEAN, *options)
    assert_gives(found, library(["items", "price"]))
    assert not found.agrees_with(run())


def test_an_ignored_column_need_not_be_in_the_unlabelled_file(run, refusal):
    U.drop(columns="town").to_csv("U.csv", index=False)
    assert "--ignore" in refusal()
    assert_gives(run(*CLEAN, "--ignore", "town"), library(["items", "price"]))


@pytest.mark.parametrize("options", [["--use", "x"], ["--ignore", "x"], ["--column", "x=text"]])
def test_an_unknown_column_is_named(refusal, options):
    assert "no column 'x'" in refusal(*CLEAN, *options)


@pytest.mark.filterwarnings("ignore:.*never seen")
def test_column_says_how_to_read_one(run):
    found = run(*CLEAN, "--column", "items=category")
    assert_gives(found, library(columns={"items": "category"}))
    assert not found.agrees_with(run())


def test_level_sets_the_width_of_the_intervals(run):
    assert_gives(run(*CLEAN, "--level", "0.6"), library(level=0.6))


def test_seed_is_the_models_random_state(run):
    found = run(*CLEAN, "--method", "auto", "--seed", "7")
    assert_gives(found, AutoQuantifier(7).fit(L[FEATURES], L.kind).estimate(U))
    assert not found.agrees_with(run(*CLEAN, "--method", "auto"))


@pytest.mark.parametrize(("mark", "unit"), [("point", 1), ("comma", 1000)])
def test_decimal_settles_a_number_like_1_234(run, refusal, mark, unit):
    whole = U.price.round().clip(1000).astype(int)
    U.assign(price=whole.map("{:,}".format)).to_csv("doubtful.csv", index=False, sep=";")
    U.assign(price=whole / unit).to_csv("U.csv", index=False)
    L.assign(price=L.price / unit).to_csv("L.csv", index=False)
    assert "--decimal" in refusal("L.csv", "doubtful.csv")
    assert run("L.csv", "doubtful.csv", "--decimal", mark).agrees_with(run())


@pytest.mark.parametrize(
    ("order", "form"), [("day-first", "%d/%m/%Y"), ("month-first", "%m/%d/%Y")]
)
def test_dates_settles_a_date_like_01_02_2020(run, refusal, order, form):
    early = with_days(U).query("day.dt.day <= 12")
    with_days(L).drop(columns="town").to_csv("L.csv", index=False)
    early.to_csv("U.csv", index=False)
    early.to_csv("doubtful.csv", index=False, date_format=form)
    assert "--dates" in refusal("L.csv", "doubtful.csv")
    assert run("L.csv", "doubtful.csv", "--dates", order).agrees_with(run())


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1251", ["Москва", "Казань", "Пермь"]),
        ("cp1250", ["Łódź", "Plzeň", "Győr"]),
        ("shift_jis", ["東京", "大阪", "札幌"]),
    ],
)
def test_encoding_names_that_of_the_files_that_are_not_unicode(run, encoding, towns):
    names = dict(zip(["Orléans", "Köln", "Leeds"], towns, strict=True))
    L.replace(names).to_csv("L.csv", index=False)
    U.replace(names).to_csv("U.csv", index=False)
    U.replace(names).to_csv("old.csv", index=False, encoding=encoding)
    found = run("L.csv", "old.csv", "--encoding", encoding)
    assert found.agrees_with(run()) and "never seen" not in found.notices


def test_western_windows_text_is_read_with_a_notice(run):
    U.to_csv("old.csv", index=False, encoding="cp1252")
    found = run("L.csv", "old.csv")
    assert found.agrees_with(run()) and "Windows-1252" in found.notices
    assert "Windows-1252" not in run().notices


def test_no_label_names_a_label_that_means_none(run):
    pd.concat([L, L[:4].assign(kind="NA")]).to_csv("gaps.csv", index=False)
    assert run("gaps.csv").records.label.tolist() == ["home", "NA", "trade"]
    found = run("gaps.csv", "U.csv", "--no-label", "na")
    assert found.agrees_with(run()) and "4 rows with no label" in found.notices


def test_sheets_are_found_by_their_columns_or_by_name(run, refusal):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Read me": ["Orders"]}).to_excel(book, sheet_name="Notes", index=False)
        U[:50].to_excel(book, sheet_name="March", index=False)
        U.to_excel(book, sheet_name="Whole year", index=False)
        L.to_excel(book, sheet_name="Checked", index=False)
    assert run("book.xlsx", "book.xlsx:Whole year").agrees_with(run())
    first = run("L.csv", "book.xlsx")
    assert set(first.records.rows) == {50} and "only 'March' was read" in first.notices
    assert "no sheet 'May'; the sheets are 'Notes', 'March'" in refusal("L.csv", "book.xlsx:May")
    assert "sheets" in refusal("L.csv", "U.csv:March")


@pytest.mark.parametrize("name", ["sum.csv", "sum.xlsx"])
def test_a_last_row_of_totals_is_left_out(run, name):
    totals = pd.DataFrame([["Total", U.price.sum(), U["items"].sum()]], columns=U.columns)
    frame = pd.concat([U, totals])
    (frame.to_csv if name.endswith("csv") else frame.to_excel)(name, index=False)
    found = run("L.csv", name)
    assert found.agrees_with(run()) and "102 holds totals" in found.notices


def test_a_category_named_total_is_no_row_of_totals(run):
    U.assign(town=["Total", *U.town[1:-1], "Total"]).to_csv("U.csv", index=False)
    assert set(run().records.rows) == {100}


@pytest.mark.parametrize("form", ["${:,.2f}", "{:.2f} €", "£ {:.2f}", "₹{:,.2f}"])
def test_currency_signs_are_dropped(run, form):
    U.assign(price=U.price.map(form.format)).to_csv("signs.csv", index=False)
    assert run("L.csv", "signs.csv").agrees_with(run())


@pytest.mark.parametrize(
    ("form", "factor"), [("({})", -1), ("{}-", -1), ("−{}", -1), ("{}%", 0.01)]
)
def test_accountants_minuses_and_per_cent_signs_keep_their_meaning(run, form, factor):
    L.assign(price=L.price * factor).to_csv("L.csv", index=False)
    U.assign(price=U.price * factor).to_csv("U.csv", index=False)
    U.assign(price=U.price.map(form.format)).to_csv("signs.csv", index=False)
    assert run("L.csv", "signs.csv").agrees_with(run())


def test_a_file_that_is_no_table_is_refused(refusal):
    Path("image").write_bytes(np.random.default_rng(0).bytes(4000))
    assert "image: " in refusal("L.csv", "image")
