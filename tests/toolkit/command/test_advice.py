"""The next step that a report advises, followed as its reader would."""

import contextlib
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from reports import commands, opened, paste, save, section, shops
from tickets import tickets

from mmdlib._toolkit.command import advice, main
from mmdlib._toolkit.result import POOLED


def test_the_advice_leads_from_a_first_report_to_a_pooled_one_and_on(report):
    save(*shops(*[20] * 7, 90), name="my data/new.csv")
    first = report("--by", "shop", "--level", "0.9", files=["my data/new.csv"])
    assert "--budget 300" in commands(first)[0]

    page = paste(*commands(first))
    assert re.search(r"“spam” \(90% interval.* higher for h \(", page.h1.get_text())
    alone = re.search(r"\d+%", first.h1.get_text())[0]
    assert re.search(f"alone would have said {alone} .* agreed with [78]\\d% of", page.get_text())
    assert "model alone" in page.thead.get_text() and POOLED in section(page, "The numbers")
    made = page.find(id="method").get_text()
    assert "For the total, the shares are means of the audited labels" in made
    assert "For 8 groups" in made and "average over the groups" in made and "mixture" not in made

    assert "audit of 600 rows" in paste(*commands(page)).get_text()
    assert len(pd.read_excel("audit-2.xlsx", engine="calamine")) == 300


def test_next_month_is_caught_up_at_the_same_rate(mmdlib):
    rows = tickets([400, 200], 0, shop=np.repeat(["may", "june"], [400, 200]), id=range(600))
    usual = "known.csv new.csv --label kind --method mmd --id id --by shop"
    save(rows[:400])
    estimate = f"mmdlib estimate {usual} --audit audit.xlsx --output report.html"
    paste(f"mmdlib audit {usual} --budget 100 --output audit.xlsx", estimate)
    save(rows)
    page = paste(estimate)
    more = int(
        re.search(r"not reached some.* label (\d+) more", section(page, "What to do next"))[1]
    )
    assert 35 < more < 65 and f"audit of {100 + more} rows" in paste(*commands(page)).get_text()
    assert not opened().select(".caution")


@pytest.mark.parametrize(
    ("word", "posix", "windows"),
    [
        ("data/é-1.csv", "data/é-1.csv", "data/é-1.csv"),
        ("the shop's R&D", '"the shop\'s R&D"', '"the shop\'s R&D"'),
        ("C:\\my data\\", "'C:\\my data\\'", '"C:\\my data\\\\"'),
        ('5" %PATH%', "'5\" %PATH%'", '"5"" "^%"PATH"^%""'),
    ],
)
def test_commands_are_quoted_for_the_shell_in_use(word, posix, windows, monkeypatch):
    assert shlex.split(posix) == [word]
    for platform, expected in ("linux", posix), ("win32", windows):
        monkeypatch.setattr(advice, "sys", SimpleNamespace(platform=platform))
        assert advice._for_the_shell(word) == expected


def test_the_terminal_does_not_let_a_tiny_group_pass_for_sound(mmdlib):
    [shop] = shops(30)
    save(shop.assign(length=shop.length + 40), tickets([1, 0], 0, gap=0, shop="one"))
    tickets([80, 80], 1, gap=12).to_csv("known.csv", index=False)
    printed = mmdlib("estimate", "--by", "shop", "--format", "csv")
    assert "too few for the fit test to clear one." in printed.err


def test_the_leading_class_outlasts_an_audit_and_a_change_of_majority(report):
    tickets([80, 80], 1, ["ant", "bee"]).to_csv("known.csv", index=False)
    for counts in [40, 160], [160, 40]:
        save(tickets(counts, 0, ["ant", "bee"]))
        page = report()
        assert "“bee”" in page.h1.get_text() and "“bee”" in paste(*commands(page)).h1.get_text()


def test_guesses_need_no_labelled_file(mmdlib):
    rows = pd.concat([*shops(30, 30, 70), tickets([1, 0], 0, shop="z")])
    save(rows.assign(llm=np.where(rows.score > 1, "spam", "ham")))
    usual = "new.csv --guesses llm --label kind --by shop"
    page = paste(
        f"mmdlib audit {usual} --budget 60 --output audit.xlsx",
        f"mmdlib estimate {usual} --audit audit.xlsx --output report.html",
    )
    made = page.find(id="method").get_text()
    assert "guesses were read from “llm”" in made and "For 1 group, no row was audited" in made
    assert not re.search(r"\bnan\b|labelled rows|What moved", page.body.get_text())
    [pool] = commands(page)  # it costs nothing, so it comes before more labels
    assert POOLED in paste(pool).get_text()


def test_a_class_of_three_is_the_one_to_label(report):
    tickets([80, 80, 3], 1, ["ham", "spam", "scam"]).to_csv("known.csv", index=False)
    assert "Label more rows of 'scam': it has only 3" in section(report(), "What to do next")


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_files_of_one_name_are_told_apart_without_their_whole_paths(mmdlib, tmp_path, folder):
    names = ["may/new.csv", "june/new.csv"]
    for name, shop in zip(names, shops(20, 70), strict=True):
        save(shop, name=name)
    known, may, june, out = (tmp_path / n for n in ["known.csv", *names, "report.html"])
    words = [known, may, june, "--against", may, "--output", out, "--label=kind", "--method=mmd"]
    Path(folder).mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        assert main(["estimate", *map(str, words)]) == 0
    page = opened()
    assert tmp_path.name not in str(page) and "june/new.csv minus that for may/new" in page.text
    assert "audit of 200 rows" in paste(*commands(page)).get_text()
