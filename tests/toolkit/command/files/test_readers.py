"""JSON Lines and Parquet, and short or empty rows in any format."""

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
from shop import L, U


def parquet(frame, **options):
    return frame.to_parquet(**options)


@pytest.mark.parametrize("path", ["choices.0.message", "choices[0].message", "choices.message"])
def test_a_path_into_a_list_names_a_column(run, refusal, path):
    for name, frame in ("l", L), ("u", U):
        replies = [[{"index": 0, "message": {"content": town}}] for town in frame.town]
        write(name, json_lines(frame.drop(columns="town").assign(choices=replies)))
    assert run("l", "u", "--use", f"{path}.content").agrees_with(run(*CLEAN, "--use", "town"))
    assert "there is no column" in refusal("l", "u", "--use", f"{path}.contents")


def test_json_keys_may_be_absent_late_or_nested(run):
    gappy = L.assign(price=L.price.mask(L.index < 5))
    gappy.to_csv("L.csv", index=False)
    lines = json_lines(gappy).replace('"price":null,', "")
    assert run(write("l", lines), "U.csv").agrees_with(run())
    nested = re.sub(r'("town":".*?")', r'\1,"buyer":{\1}', json_lines(U))
    found = run("L.csv", write("u", nested), "--by", "buyer.town")
    assert set(found.records.group) == set(U.town)


def test_a_short_row_is_counted_once_however_often_the_file_is_read(run):
    lines = text(U.assign(day="2024-03-01")).splitlines()
    lines[5] = lines[5].removesuffix(",2024-03-01")
    found = run("L.csv", write("u", "\n".join(lines)), "--by", "day", "--every", "month")
    assert re.findall(r"\d+ rows? ended early", found.notices) == ["1 row ended early"]


def test_a_label_may_stand_alone_in_a_list(run, refusal):
    def annotated(labels):
        return json_lines(pd.concat([L, L[:1]]).assign(kind=labels, Comments=[[]] * 61))

    labels = [[label] for label in L.kind]
    found = run(write("l", annotated([*labels, []])), "U.csv")
    assert found.agrees_with(run()) and "1 row with no label" in found.notices
    several = write("l", annotated([*labels, ["home", "trade"]]))
    assert "row 61, column 'kind' holds several values" in refusal(several, "U.csv")


@pytest.mark.parametrize("save", [lambda f: text(f).replace('""', ""), xlsx, json_lines, parquet])
def test_blank_rows_of_one_column_are_counted(run, save):
    gappy = U[["price"]].mask(U[["price"]].isin(U.price[3:8].tolist()))
    found = run("L.csv", write("u", save(gappy)), "--use", "price")
    assert set(found.records.rows) == {95} and "5 empty rows left out" in found.notices


def test_parquets_old_timestamps_reach_the_year_9999(run):
    ends = np.array(["2024-03-31", "9999-12-31"] * 50, "datetime64[s]")
    write("u", parquet(U.assign(ends=ends), use_deprecated_int96_timestamps=True))
    assert set(run("L.csv", "u", "--by", "ends", "--every", "year").records.group) == {
        "2024",
        "9999",
    }


def test_a_position_in_a_list_names_a_column(run):
    for name, frame in ("l", L), ("u", U):
        write(name, json_lines(frame.assign(town=[[town, "Oslo"] for town in frame.town])))
    assert run("l", "u", "--use", "town[0]").agrees_with(run(*CLEAN, "--use", "town"))
