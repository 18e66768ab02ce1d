"""What the report says. tests/site/test_report.py opens it in a browser."""

import re

import numpy as np
import pandas as pd
import pytest
from reports import commands, save, section, shops
from tickets import tickets


def test_it_opens_with_the_finding_and_says_how_it_was_made(report, model, new, tmp_path):
    new[new.day < "2024"].to_csv("new.csv", index=False)
    page, found = report(files=[str(tmp_path / "new.csv")]), model.estimate(new[new.day < "2024"])
    assert page.body.get_text().startswith(
        f"An estimated {found.ratios[1]:.0%} of the 120 rows in new.csv have the kind “spam” "
        f"(95% interval: {found.lower[1]:.0%} to {found.upper[1]:.0%})."
    )
    made = section(page, "How this was made")
    facts = ["maximum mean discrepancy", "seed 0", "160 in known.csv", "120 in new"]
    assert all(fact in made for fact in facts) and "audit" not in made
    assert f"puts {model.separability_:.0%} of" in section(page, "How far to trust this")
    assert str(tmp_path) not in str(page) and "doubtful" not in page.body.get_text()


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ("--by day --every month", r"higher for 2024-02 \([78]\d%\); it is lower for 2023-12 \("),
        ("--by shop", r"^An estimated [45]\d% of the 360 rows.* No group is shown to differ"),
        ("--by day --every year --against 2023", r"2024 minus that for 2023 is \+[45]\d points"),
        ("--by shop --against north", "which could be chance"),
        ("--by day --against 2023-12-31", "among many, some miss 0 by chance"),
        ("--weights views --population", "population behind the 360 rows in new.csv, weighted by"),
    ],
)
def test_the_finding_answers_the_question_asked(report, options, finding):
    assert re.search(finding, report(*options.split()).body.get_text())


def test_a_tiny_group_is_marked_and_never_makes_the_headline(report):
    save(*shops(20, 20, 20), tickets([0, 20], 0, shop="tiny"), tickets([0, 1], 0, shop="one"))
    page = report("--by", "shop")
    assert "tiny" not in page.h1.get_text() and not page.select(".differs")
    assert "tiny few rows" in page.figure.get_text()


def test_a_failed_fit_test_is_marked_explained_and_met_with_an_audit(report, new):
    new.assign(length=new.length + 30 * (new.shop == "south")).to_csv("new.csv", index=False)
    page = report("--by", "shop")
    assert "Doubtful: the total and south." in page.select_one(".caution").get_text()
    assert [row.bdi.get_text() for row in page.select(".row.doubtful")] == ["total", "south"]
    trust = section(page, "How far to trust this")
    assert "length is higher for south." in trust and "chance does not explain" in trust
    assert "mmdlib audit known.csv new.csv" in commands(page)[0]
    assert "p < 0.001" in page.get_text() and "0.000" not in page.get_text()


def test_a_shared_doubt_is_said_once_and_gives_no_comfort(report, mmdlib):
    save(*(shop.assign(length=shop.length + 40) for shop in shops(*[10, 40] * 9, rows=50)))
    page, printed = report("--by", "shop"), mmdlib("estimate", "--by", "shop")
    for text in page.get_text(), " ".join((printed.out + printed.err).split()):
        assert text.lower().count("no mixture") == 1 and "all 18 groups" in text
        assert "twenty" not in text and "whatever" not in text and "however" not in text
    assert "18 failed, which chance does not explain" in page.get_text()
    assert page.get_text().count("length is higher") == 1 and not page.select(".differs")


def test_the_allowance_for_drift_is_called_a_heuristic(report, new):
    new.assign(length=new.length + 30).to_csv("new.csv", index=False)
    page = report(method="auto")
    assert (
        "heuristic" in page.find(id="method").text and "heuristic" in page.find(id="reasons").text
    )


def test_a_trend_draws_nothing_across_a_gap_and_owns_up_to_undated_rows(report):
    days = ["2023-12-05", "2024-01-05", "2024-04-05", "2024-05-05", None]
    save(*(shop.assign(day=day) for shop, day in zip(shops(*[30] * 5), days, strict=True)))
    page = report("--by", "day", "--every", "month", "--plot", "trend.png")
    lines = [re.findall(r"([\d.]+),", line["points"]) for line in page("polyline")]
    assert np.array(lines, float) * 6 / 100 == pytest.approx(np.array([[1, 2], [5, 6]]) - 0.5, 0.01)
    assert len(page("polygon")) == 2 and "Not drawn: 100 rows with no date" in page.get_text()


@pytest.mark.parametrize(
    "names", ["jan,Feb,april,Sept,dec", "Nov 2023,Dec 2023,Jan 2024", "Mon,Tuesday,Fri"]
)
def test_names_from_the_calendar_keep_its_order(report, names):
    names = names.split(",")
    save(*(tickets([20, 20], 0, month=name) for name in names))
    rows = report("--by", "month").select(".name bdi")
    assert [row.get_text() for row in rows] == ["total", *names]


def test_among_many_groups_the_odd_one_is_drawn_although_it_is_small(report):
    usual = tickets([54, 6], 0)
    save(*(usual.assign(shop=f"shop {k}") for k in range(44)), tickets([0, 50], 0, shop="odd"))
    page = report("--by", "shop")
    assert page.select_one(".row.differs bdi").text == "odd" and len(page.select(".name")) == 41
    assert "Not drawn: 5 smaller groups of 45" in page.get_text()


def test_the_format_overrules_the_name(mmdlib):
    mmdlib("estimate", "--output", "report.html", "--format", "csv")
    assert pd.read_csv("report.html").label.tolist() == ["ham", "spam"]
    assert mmdlib("estimate", "--format", "html").out.startswith("<!doctype html>")
