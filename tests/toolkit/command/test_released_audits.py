"""Audit files hold labels that people paid for, so those of a release must give their answers.

Which label goes to which row is pinned exactly. The shares may move a little with the estimators.
"""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmdlib._toolkit.command import main
from mmdlib._toolkit.estimators import auditing

FOLDERS = sorted(Path(__file__).with_name("released_audits").glob("version_*"))
RUNS = [
    pytest.param(folder, command, records, id=f"{folder.name}: {command}")
    for folder in FOLDERS
    for command, records in json.loads((folder / "answers.json").read_text()).items()
]
SAME, NEAR = ["file", "group", "label", "rows", "basis"], ["ratio", "lower", "upper"]


def read(name):
    return pd.read_excel(name, engine="calamine") if name.endswith(".xlsx") else pd.read_csv(name)


def labels_in_sheets(command):
    """Each label with the position of its row, by the row's number at the start of its ticket."""
    lines = pd.concat(map(read, re.findall(r"--audit=(\S+)", command))).dropna(subset="kind")
    tickets = lines["audit ticket"]
    positions = tickets.str.extract(r"^row(\d+)")[0].astype(int) - 1
    if "sorted.csv" in command:
        positions = pd.Index(read("sorted.csv").id).get_indexer(lines.id)
    files = tickets.str.extract(r"-(\d)\.\d+\.")[0].fillna(tickets)  # version 1 names no file
    rows = set(zip(files, positions, lines.kind, strict=True))
    if command.startswith("estimate other.csv"):
        rows = [row for row in rows if row[0] == "2"]
    return sorted((position, label) for _, position, label in rows)


@pytest.fixture
def labels_used(monkeypatch):
    """Each label that reaches the estimator, with the position of its row."""
    used, audited_rows = [], auditing.audited_rows

    def recording(scorer, block, scores):
        labelled = pd.notna(block.audit)
        used.extend(zip(block.positions[labelled], block.audit[labelled], strict=True))
        return audited_rows(scorer, block, scores)

    monkeypatch.setattr(auditing, "audited_rows", recording)
    return used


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
