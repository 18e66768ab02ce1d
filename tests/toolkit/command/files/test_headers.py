"""Rows of units and questions under a header."""

import pandas as pd
import pytest
from exports import (
    CLEAN,
    survey,
    text,
    under_the_header,
    write,
    xlsx,
)
from shop import L, U

from mmdlib._toolkit.command.files.opening import open_table
from mmdlib._toolkit.tables.context import Context


def in_two_tiers(frame):
    names = [("order", name) if name in ("price", "items") else (name, "") for name in frame]
    return frame.set_axis(pd.MultiIndex.from_tuples(names), axis=1)


@pytest.mark.parametrize("save", [text, lambda frame: xlsx(frame, index=True)], ids=["csv", "xlsx"])
def test_names_that_are_spread_over_two_rows_are_given_as_the_cause(refusal, save):
    assert "two rows of names" in refusal(write("l", save(in_two_tiers(L))), "U.csv")
    assert "two rows of names" in refusal("L.csv", write("u", save(in_two_tiers(U))))
    assert "two rows of names" not in refusal(*CLEAN, "--by", "shop")


def test_extra_header_rows_are_named_even_over_words_alone(run):
    options = "--use", "town"
    found = run("L.csv", write("u", text(survey(U[["town"]].assign(code="x")))), *options)
    assert found.agrees_with(run(*CLEAN, *options)) and "line 2, 3 left out" in found.notices


def rows_read(frame, **rules):
    table = open_table(Context(write("u", text(frame)), **rules), ["town"])
    return sum(map(len, table.chunks(table.find(["town"]))))


ANSWERS = U[["town"]].assign(
    id=range(100),
    paid=["yes", "no"] * 50,
    email=["Email", None] * 50,
    why=U.price.map("at {}".format),
)


SECOND = {"town": "Response", "paid": "Response", "email": "Email", "why": "Open-Ended Response"}


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
@pytest.mark.parametrize("columns", [list(ANSWERS), ["town", "id"], ["town", "paid", "why"]])
def test_a_second_header_row_of_words_is_no_respondent(columns):
    export = under_the_header(ANSWERS, SECOND)[columns]
    assert rows_read(export) == 100
    assert rows_read(export, old_rules=True) == 101


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_a_surveys_ids_may_be_named_for_its_respondents():
    export = under_the_header(ANSWERS, SECOND)[["town", "id"]]
    assert rows_read(export.rename(columns={"id": "Respondent"})) == 100


@pytest.mark.parametrize(
    "row",
    [
        {"town": "Köln", "paid": "yes", "why": "no id"},
        {"town": "Oslo", "paid": "maybe", "id": 500, "why": "new answers"},
        {"town": "Oslo", "paid": "no", "why": "one new answer"},
    ],
)
def test_an_odd_first_respondent_is_kept(row):
    assert rows_read(under_the_header(ANSWERS, row)) == 101


@pytest.mark.parametrize("row", [{"price": "lots", "town": "Köln"}, {"price": "15O0"}])
def test_a_bad_first_row_is_no_part_of_the_header(refusal, row):
    assert "line 2, column 'price'" in refusal("L.csv", write("u", text(under_the_header(U, row))))
