"""Numbers, dates and durations as files spell them, through the command."""

import re

import numpy as np
import pandas as pd
import pytest
from exports import (
    CLEAN,
    json_lines,
    text,
    write,
    xlsx,
)
from shop import L, U, with_days

from mmdlib._toolkit.command import main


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


def test_formulas_saved_as_text_are_named(run):
    found = run(write("l", text(L.assign(price=L.price.map("={}*1".format)))), "U.csv")
    assert "'price' left out: it holds formulas" in found.notices


def test_merged_cells_that_were_saved_as_text_are_pointed_out(run):
    shops = pd.Series(["north"] * 20 + ["south"] * 80)
    write("u", text(U.assign(shop=shops.mask(shops.duplicated()))))
    assert "fill it down" in run("L.csv", "u", "--by", "shop").notices
    write("u", text(U.assign(shop=shops.mask(shops == "south"))))
    assert "fill it down" not in run("L.csv", "u", "--by", "shop").notices


def test_a_missing_code_may_stand_among_booleans(run):
    for name, frame in ("L", L), ("U", U):
        large = (frame.price > 2000).astype(object)
        frame.assign(large=large.mask(frame.index < 9)).to_csv(f"{name}.csv", index=False)
        write(f"{name}.txt", text(frame.assign(large=large.mask(frame.index < 9, ".a"))))
    assert run("L.csv", "U.txt").agrees_with(run())
    assert run("L.txt", "U.csv").agrees_with(run())


@pytest.mark.parametrize(
    "form", ["{total} secs", "{minutes} Minutes {seconds} Seconds", "0:{minutes:02}:{seconds:02},0"]
)
def test_durations_give_the_answer_of_their_seconds(run, form):
    for name, frame in ("L", L), ("U", U):
        totals = frame.price.astype(int)
        frame.assign(price=totals).to_csv(f"{name}.csv", index=False)
        written = [form.format(total=n, minutes=n // 60, seconds=n % 60) for n in totals]
        write(f"{name}.txt", text(frame.assign(price=written)))
    assert run("L.txt", "U.txt").agrees_with(run())


def test_metres_are_no_minutes(run):
    found = run(write("l", text(L.assign(price=L.price.map("{} m".format)))), "U.csv")
    assert "'price' left out: it has units" in found.notices


@pytest.mark.parametrize("save", [xlsx, json_lines])
def test_other_columns_of_text_show_what_a_point_in_a_weight_means(run, save):
    views = np.where(U.price > 2000, 1656, 700)
    U.assign(views=views).to_csv("U.csv", index=False)
    german = U.assign(
        price=U.price.map(str).str.replace(".", ","), views=np.where(views > 999, "1.656", "700")
    )
    found = run("L.csv", write("u", save(german)), "--weights", "views")
    assert found.agrees_with(run(*CLEAN, "--weights", "views"))


def test_serial_dates_may_stand_in_either_file(run):
    for name, frame in ("L", with_days(L)), ("U", with_days(U)):
        frame = frame.drop(columns="town")
        frame.to_csv(f"{name}.csv", index=False)
        serials = frame.assign(day=(frame.day - pd.Timestamp("2020")).dt.days + 43831)
        write(f"{name}.xlsx", xlsx(serials))
    found = run("L.csv", "U.xlsx")
    assert found.agrees_with(run()) and "read as a spreadsheet's dates" in found.notices
    assert run("L.xlsx", "U.csv").agrees_with(run())


def test_dates_cannot_stand_for_other_numbers(refusal):
    U.assign(price=with_days(U).day).to_csv("U.csv", index=False)
    assert re.search("line 2, column 'price': '2020-.*' is not a number", refusal())


@pytest.mark.parametrize("form", ["csv", "table"])
def test_labels_keep_their_joiners(capsys, form):
    names = {"home": "می\u200cخواهم", "trade": "👩\u200d💻"}
    L.replace(names).to_csv("L.csv", index=False)
    assert main(["estimate", *CLEAN, "--label=kind", "--method=mmd", f"--format={form}"]) == 0
    printed = capsys.readouterr().out
    assert all(name in printed for name in names.values())


def test_advice_spells_a_column_as_it_can_be_typed(run, refusal):
    name = "می\u200cخواهم"
    L.rename(columns={"items": name}).to_csv("L.csv", index=False)
    U.assign(items=[*U["items"][1:], "many"]).rename(columns={"items": name}).to_csv("U.csv")
    advice = re.search("--column '(.*)'", refusal())[1]
    assert f"category: '{name}'" in run(*CLEAN, "--column", advice).notices.replace("'town', ", "")


def test_classes_that_are_spelt_almost_alike_are_pointed_out(run):
    L.assign(kind=["home."] * 5 + L.kind[5:].tolist()).to_csv("L.csv", index=False)
    assert "the classes 'home', 'home.' are spelt almost alike" in run().notices


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: int(t.timestamp()),
        lambda t: int(t.timestamp()) * 1000,
        "{:%Y%m%d}".format,
        "{:%b %Y}".format,
        "{:%y-%m-%d}".format,
        "{:%a %b %d %H:%M:%S +0000 %Y}".format,
        lambda t: f"{t:%Y/%m/%d %I:%M:%S %p} GMT+14",
        "{:%Y-%m-%dT%H:%M:%S}-08:00".format,
    ],
)
def test_exported_times_fall_in_their_months(run, spell):
    when = pd.date_range(end="2024-03-31 11:00", periods=100, freq="12h", tz="UTC")
    write("u", text(U.assign(when=list(map(spell, when)))))
    found = run("L.csv", "u", "--by", "when", "--every", "month").records
    assert dict(zip(found.group, found.rows, strict=True)) == {"2024-02": 39, "2024-03": 61}
