"""No file that may hold labels is written over."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from desk import MODEL, QUARTER, TICKET, audited, same

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def annotated(path):
    book = openpyxl.load_workbook(path)
    book.copy_worksheet(book["audit"])["B2"] = "spam"
    book.save(path)


SPOILT = {
    "filled": lambda f: f,
    "renamed": lambda f: f.rename(columns={"label": "verdict", TICKET: "code"}),
    "stray cell": lambda f: f.assign(**{TICKET: ["oops", *f[TICKET][1:]]}),
    "no tickets": lambda f: f.drop(columns=TICKET),
    "in a new column": lambda f: f.assign(label=None, mine=f.answer),
    "in another column": lambda f: f.assign(label=None, shop=f.answer),
}


@pytest.mark.parametrize("way", SPOILT)
def test_labels_are_not_written_over_however_they_were_saved(desk, way):
    sheet = SPOILT[way](desk.draw("--budget 5"))
    sheet.to_csv("a.csv", index=False, sep=";", encoding="utf-16")
    sheet.to_csv("b.csv", index=False)
    sheet.to_excel("a.xlsx", index=False)
    for name in "a.csv", "b.csv", "a.xlsx":
        assert "already holds labels" in desk.refusal("audit", f"--output {name}")
    if way != "no tickets":
        assert "already holds labels" in desk.refusal("audit", "--label other --output a.csv")
        assert "already holds labels" in desk.refusal("estimate", "--audit a.xlsx --output a.csv")


def test_only_a_blank_audit_or_an_unrelated_file_is_replaced(desk):
    desk.save(QUARTER.assign(text="=1+1 'tis\r\n" + QUARTER.text))
    Path("a.csv").write_text("earlier")
    for name in ["a.csv", "a.xlsx"] * 2:
        desk.run("audit", f"--budget 5 --output {name}")
    annotated("a.xlsx")
    Path("b.xlsx").write_bytes(Path("a.xlsx").read_bytes()[:-100])
    for name in "a.xlsx", "b.xlsx":
        assert "already holds labels" in desk.refusal("audit", f"--output {name}")


def test_a_label_column_that_looks_like_a_formula_comes_back(desk):
    desk.run("audit", "--label @type --budget 20 --output a.csv")
    sheet = pd.read_csv("a.csv")
    sheet.assign(**{sheet.columns[1]: sheet.answer}).to_csv("a.csv", index=False)
    same(desk.spam("--label @type"), MODEL.estimate(QUARTER, audit=audited(QUARTER, sheet)))
