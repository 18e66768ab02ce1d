"""Separators, quotation marks and R's row names."""

import pytest
from exports import (
    as_r_writes,
    text,
    write,
)
from shop import L, U


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_quotation_marks_may_be_escaped_as_r_does(run, separator):
    names = {"Leeds": 'the "Leeds"\nbranch', "Köln": 'Köln 5"'}
    for name, frame in ("L", L.replace(names)), ("U", U.replace(names)):
        frame.to_csv(f"{name}.csv", index=False)
        write(f"{name}.txt", as_r_writes(frame, separator).replace('""', '\\"'))
    assert run("L.txt", "U.csv").agrees_with(run())
    assert run("L.csv", "U.txt").agrees_with(run())


def test_a_stray_quotation_mark_in_the_header_loses_no_rows(run):
    stray = text(U.assign(size=1), sep="\t").replace("size", '"size')
    assert run("L.csv", write("u", stray)).agrees_with(run())


@pytest.mark.parametrize(
    ("content", "scores"),
    [
        ('"score"\t"plan"\n"1"\t8\t\n"2"\t9\t\n', ["8", "9"]),
        ('"score" "plan"\n"Ann" 8 "a b"\n"Bo" 9 NA\n', ["8", "9"]),
        ('"score"\n"1"\t8\n"2"\t9\n', ["8", "9"]),
        ("score,plan\n3,a,\n9,b,\n", ["3", "9"]),
        ('"score","age"\n"1","30",\n"2","40",\n', ["1", "2"]),
    ],
)
def test_row_names_are_told_from_a_separator_at_the_end(run, content, scores):
    L.assign(score=L["items"])[["score", "kind"]].to_csv("L.csv", index=False)
    write("U.csv", "\n".join(["score", *scores]))
    assert run("L.csv", write("u", content)).agrees_with(run())


@pytest.mark.parametrize(
    "content", ["score\tplan\n3\t8\t\n7\t9\t\n", '"id","score","plan"\n"3",1,8,\n"7",2,9,\n']
)
def test_first_cells_that_may_be_row_names_are_pointed_out(run, content):
    L.assign(score=L["items"])[["score", "kind"]].to_csv("L.csv", index=False)
    assert "'3', '7', ... were read as the column" in run("L.csv", write("u", content)).notices


def test_decimal_commas_without_quotes_are_no_row_names(refusal):
    write("U.csv", "id,price,town,items\n1,1500,25,Köln,2\n2,1700,5,Leeds,3\n")
    assert "line 2 has 5 cells" in refusal()
    write("U.csv", "price,town,items\n1500,25,Köln,2\n1700,5,Leeds,3\n")
    assert "line 2 has 4 cells" in refusal()
