"""The audit file, out and back as people save it."""

import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mmdlib._toolkit.command import main
from mmdlib._toolkit.command.files import opening

NUMBERS = ["rows", "ratio", "lower", "upper"]
TICKET = "audit ticket"


def positions(sheet):
    return sheet[TICKET].str.extract(r"row(\d+)")[0].astype(int).to_numpy() - 1


def labelled(sheet, truth):
    return sheet.assign(kind=truth.kind.to_numpy()[positions(sheet)])


def as_audit(sheet, truth):
    return pd.Series(sheet.kind.to_numpy(), positions(sheet)).reindex(truth.index)


@pytest.fixture
def sheet(mmdlib, truth):
    """Twenty rows of each shop, labelled and saved."""
    mmdlib("audit", "--by", "shop", "--rows", "20", "--output", "audit.csv")
    sheet = labelled(pd.read_csv("audit.csv"), truth)
    sheet.to_csv("audit.csv", index=False)
    return sheet


def test_the_file_lists_rows_with_all_their_cells(mmdlib, new, monkeypatch):
    monkeypatch.setattr(opening, "CHUNK_CELLS", 200)
    mmdlib("audit", "--by", "shop", "--rows", "20", "--output", "audit.csv")
    sheet = pd.read_csv("audit.csv")
    assert Path("audit.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert sheet.shop.value_counts().tolist() == [20, 20] and sheet.kind.isna().all()
    pd.testing.assert_frame_equal(
        sheet[list(new)], new.iloc[positions(sheet)].reset_index(drop=True)
    )


SAVED = {
    "as it is": lambda f, to: f.to_csv(to, index=False),
    "sorted": lambda f, to: f.sort_values("score").iloc[:, ::-1].to_csv(to, index=False),
    "semicolons": lambda f, to: f.to_csv(to, sep=";", decimal=",", encoding="utf-16"),
    "two columns": lambda f, to: f[[TICKET, "kind"]].to_csv(to, index=False),
    "rounded": lambda f, to: f.round().assign(note="hm").to_excel(to, index=False, startrow=2),
    "shouted": lambda f, to: f.assign(kind=f.kind.str.upper() + " ").to_csv(to, index=False),
    "pasted twice": lambda f, to: pd.concat([f, f]).to_csv(to, index=False),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_part_done_audit_gives_the_librarys_numbers(estimate, sheet, model, new, truth, way):
    sheet.loc[25:, "kind"] = None
    with open("back", "wb") as file:
        SAVED[way](sheet, file)
    found = estimate("--by", "shop", "--audit", "back").records
    expected = model.estimate_groups(new, "shop", audit=as_audit(sheet, truth))
    np.testing.assert_allclose(found[NUMBERS], expected[NUMBERS], atol=1e-9)
    assert set(found.basis) == {"audit"}


def test_finer_groups_weights_and_differences_use_the_audit(estimate, sheet, model, new, truth):
    new = new.assign(weight=1 + new.views, audit=as_audit(sheet, truth))
    new.drop(columns="audit").to_csv("new.csv", index=False)
    assert len(estimate("--by", "day", "--by", "shop", "--audit", "audit.csv").records) == 12
    options = "--by", "shop", "--against", "north", "--weights", "weight", "--audit", "audit.csv"
    north, south = (rows for _, rows in new.groupby("shop"))
    expected = model.difference(south, north, weights="weight", audit="audit")
    np.testing.assert_allclose(estimate(*options).records.difference_lower[2:], expected.lower)


def test_an_unknown_label_becomes_a_class_with_a_notice(estimate, sheet):
    sheet.loc[0, "kind"] = "scam"
    sheet.to_csv("audit.csv", index=False)
    found = estimate("--by", "shop", "--audit", "audit.csv", "--plot", "shares.png")
    assert found.records.label.tolist() == ["ham", "spam", "scam"] * 2
    assert "'scam' is a new class, in 1 row (line 2)" in found.err


def test_a_group_that_was_skipped_is_doubtful_until_it_is_labelled(estimate, sheet):
    sheet.assign(kind=sheet.kind.where(sheet.shop == "north")).to_csv("audit.csv", index=False)
    found = estimate("--by", "shop", "--audit", "audit.csv")
    assert found.records.doubtful.tolist() == [False, False, True, True]
    assert "If not, label 20 more" in found.err


def test_each_file_gets_its_own_labels(mmdlib, estimate, truth):
    parts = {"dec.csv": truth[truth.day < "2024"], "feb.csv": truth[truth.day > "2024-02"]}
    for name, part in parts.items():
        part.assign(answer=part.kind).to_csv(name, index=False)
    mmdlib("audit", "--rows", "500", "--output", "audit.csv", files=parts)
    sheet = pd.read_csv("audit.csv")
    assert sheet.kind.isna().all() and sheet.day[:10].nunique() == 2
    sheet.assign(kind=sheet.answer).to_csv("audit.csv", index=False)
    found = estimate("--audit", "audit.csv", files=reversed(parts)).records
    np.testing.assert_allclose(found.ratio, [0.2, 0.8, 0.8, 0.2])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.assign(kind=None), "holds no labels"),
        (lambda f: f.drop(columns=TICKET), "give a file from mmdlib audit"),
        (lambda f: f.assign(**{TICKET: [None, *f[TICKET][1:]]}), "line 2"),
        (lambda f: f.assign(**{TICKET: f[TICKET].str.replace("row", "row1")}), "not a ticket"),
        (lambda f: pd.concat([f, f[:1].assign(kind="other")]), "twice, with different labels"),
    ],
)
def test_a_spoilt_audit_gets_one_line(refusal, sheet, spoil, message):
    spoil(sheet).to_csv("audit.csv", index=False)
    line = refusal("--by", "shop", "--audit", "audit.csv")
    assert "audit.csv: " in line and message in line


def test_a_spreadsheet_finds_no_formula(mmdlib, new):
    new.assign(shop="=1+1", day="two\nlines\x07").to_csv("new.csv", index=False)
    assert ',"two\nlines\\x07",\'=1+1,' in mmdlib("audit").out
    mmdlib("audit", "--output", "audit.xlsx")
    cell = openpyxl.load_workbook("audit.xlsx")["audit"]["F2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_the_commands_that_an_alarm_names_run_and_mend_the_estimate(estimate, truth, capsys):
    drifted = truth.assign(score=truth.score + 3).rename(columns={"shop": "the shop's name"})
    drifted.drop(columns="kind").to_csv("new one.csv", index=False)
    alarm = estimate("--by", "the shop's name", "--seed", "4", files=["new one.csv"])
    assert (alarm.records.query("label == 'spam'").ratio > 0.7).all()
    choose, again = (shlex.split(line.split(": ", 2)[2]) for line in alarm.err.splitlines()[-2:])

    assert main(choose[1:]) == 0
    labelled(pd.read_excel("audit.xlsx", engine="calamine"), truth).to_excel(
        "audit.xlsx", index=False
    )
    assert main([*again[1:], "--output", "mended.json", "--fail-if-doubtful"]) == 0
    mended = pd.read_json("mended.json")
    assert ((mended.lower < 0.5) & (mended.upper > 0.5)).all()
