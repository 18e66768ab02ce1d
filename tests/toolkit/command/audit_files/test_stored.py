"""Audit files hold labels that people paid for, so those of a release must give their answers.

Which label goes to which row is pinned exactly. The shares may move a little with the estimators.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from desk import MODEL, TICKET, same

from mmdlib._toolkit.command import main

STORED = Path(__file__).parents[1] / "released_audits"
FOLDERS = sorted(STORED.glob("version_*"))
RUNS = [
    pytest.param(folder, command, records, id=f"{folder.name}: {command}")
    for folder in FOLDERS
    for command, records in json.loads((folder / "answers.json").read_text()).items()
]
SAME, NEAR = ["file", "group", "label", "rows", "basis"], ["ratio", "lower", "upper"]


def read(name):
    return pd.read_excel(name, engine="calamine") if ".xlsx" in str(name) else pd.read_csv(name)


def labels_in_sheets(command):
    """Each label with the position of its row, by the row's number at the start of its ticket."""
    lines = pd.concat(map(read, re.findall(r"--audit=(\S+)", command))).dropna(subset="kind")
    tickets = lines["audit ticket"]
    positions = tickets.str.extract(r"^row(\d+)")[0].astype(int) - 1
    if "sorted.csv" in command:
        positions = pd.Index(read(STORED / "version_2/sorted.csv").id).get_indexer(lines.id)
    files = tickets.str.extract(r"-(\d)\.\d+\.")[0].fillna(tickets)  # version 1 names no file
    rows = set(zip(files, positions, lines.kind, strict=True))
    if command.startswith("estimate other.csv"):
        rows = [row for row in rows if row[0] == "2"]
    return sorted((position, label) for _, position, label in rows)


@pytest.mark.parametrize(("folder", "command", "records"), RUNS)
def test_an_audit_from_a_release_gives_its_answers(
    folder, command, records, labels_used, capsys, monkeypatch
):
    monkeypatch.chdir(folder)
    assert main([*command.split(), "--label=kind"]) == 0
    assert sorted(labels_used) == labels_in_sheets(command)
    found, then = pd.DataFrame(json.loads(capsys.readouterr().out)), pd.DataFrame(records)
    pd.testing.assert_frame_equal(found[SAME], then[SAME])
    np.testing.assert_allclose(found[NEAR], then[NEAR], atol=0.03 if "known" in command else 0.005)


@pytest.mark.parametrize("name", ["by_month.ods", "budget.xlsx"])
def test_audits_and_rows_that_libreoffice_saved_give_the_librarys_answer(desk, name):
    for path in STORED.with_name("libreoffice").glob("*.*"):
        shutil.copy(path, ".")
    rows, sheet = pd.read_csv("posts.csv"), pd.read_excel(name, engine="calamine")
    audit = sheet.set_index("id").label.reindex(rows.id).to_numpy()
    expected = MODEL.estimate_groups(rows, rows.posted.str[:7], audit=audit)
    for file in "posts.csv", "posts.xlsx":
        words = f"--audit {name} --by posted --every month --format json"
        found = pd.DataFrame(json.loads(desk.run("estimate", words, files=file)))
        same(found.query("label == 'spam'"), expected)
        assert "left out" not in desk.err and "Do not trust" not in desk.err
    assert "already holds labels" in desk.refusal("audit", "--output budget.xlsx")


@pytest.fixture
def stored(desk):
    """The desk, with the files of version 2 on it."""
    for path in (STORED / "version_2").glob("*.*"):
        shutil.copy(path, ".")
    return desk


def estimated(desk, files, words):
    out = desk.run("estimate", f"{words} --label kind --format json", files=files)
    return pd.DataFrame(json.loads(out)).query("label == 'spam'")


def labels_of(rows, *sheets):
    return pd.concat(sheets).dropna(subset="kind").set_index("id").kind.reindex(rows.id).to_numpy()


@pytest.mark.parametrize("files", ["a b", "b a", "a", "b"])
def test_twin_files_do_not_take_each_others_labels(stored, files):
    joint, names = read("twins.csv"), [f"twin_{letter}.csv" for letter in files.split()]
    together = estimated(stored, " ".join(names), "--audit twins.csv")
    sheets = " ".join(f"--audit twin_{letter}_audit.csv" for letter in sorted(files.split()))
    apart = estimated(stored, " ".join(names), sheets)
    for k, name in enumerate(names):
        rows, own = read(name), joint[TICKET].str.contains(rf"-{1 + ('_b' in name)}\.200\.")
        for found, sheet in (together, joint[own]), (apart, read(name[:-4] + "_audit.csv")):
            same(found[k : k + 1], MODEL.estimate(rows, audit=labels_of(rows, sheet)))


def test_twins_that_nothing_tells_apart_go_by_their_order_or_are_refused(stored):
    for name in "twin_a.csv", "twin_b.csv":
        pd.read_csv(name, dtype=str).assign(llm="ham").to_csv(name, index=False)
    low, high = estimated(stored, "twin_a.csv twin_b.csv", "--audit twins.csv").ratio
    assert low < 0.35 < 0.5 < high and "order of the draw" in stored.err
    words = "--audit twins.csv --label kind"
    assert "cannot tell files" in stored.refusal("estimate", words, files="twin_b.csv")


@pytest.mark.parametrize("name", ["with_id.csv", "plain.csv"])
def test_a_top_up_of_an_old_audit_uses_its_labels_and_serves_new_rows_first(stored, name):
    rows, old = read("longer.csv"), read(name).dropna(subset="kind")
    assert estimated(stored, "longer.csv", f"--audit {name}").doubtful.all()
    stored.run(
        "audit", f"--audit {name} --label kind --budget 95 --output b.csv", files="longer.csv"
    )
    new = read("b.csv").assign(kind=lambda sheet: np.where(sheet.length > 47, "spam", "ham"))
    new.to_csv("b.csv", index=False)
    assert len(new) == 40 and not new.id.isin(old.id).any() and (new.id[:8] >= 200).all()
    found = estimated(stored, "longer.csv", f"--audit {name} --audit b.csv")
    same(found, MODEL.estimate(rows, audit=labels_of(rows, old, new)))
    assert not found.doubtful.any()


def test_old_labels_whose_frame_has_changed_are_kept_and_not_asked_for_again(stored, labels_used):
    pd.read_csv("longer.csv", dtype=str)[::-1].to_csv("new.csv", index=False)
    assert estimated(stored, "new.csv", "--audit with_id.csv").doubtful.all()
    stored.run("audit", "--audit with_id.csv --label kind --budget 115 --output b.csv")
    read("b.csv").assign(kind="ham").to_csv("b.csv", index=False)
    labels_used.clear()
    found = estimated(stored, "new.csv", "--audit with_id.csv --audit b.csv")
    assert len(dict(labels_used)) == 115 and not found.doubtful.any()


def test_an_old_audit_that_was_not_filled_in_from_the_top_is_doubtful(stored):
    read("guesses.csv")[::2].to_csv("a.csv", index=False)
    assert estimated(stored, "posts.csv", "--audit a.csv").doubtful.all()
    assert "from the top" in stored.err


def test_an_audit_of_version_1_is_topped_up_but_serves_no_other_groups(capsys, monkeypatch):
    monkeypatch.chdir(STORED / "version_1")
    words = ["known.csv", "new.csv", "--label", "kind", "--audit", "by_shop.xlsx"]
    assert main(["audit", *words, "--by", "shop", "--rows", "50"]) == 0
    assert capsys.readouterr().out.count("-v3r") == 100 - 75
    assert main(["estimate", *words]) == 2
    assert "drawn group by group" in capsys.readouterr().err
