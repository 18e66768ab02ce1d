"""`python -m mmdbook`: running a part of a study, and checking the stored rows against the code."""

import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mmdbook import results, runner, studies, verify
from mmdbook.__main__ import main
from mmdbook.runner import Choice, Job, Study

STORED = results.FOLDER
SMALLER = {
    "sources.protocol.LABELS": 200,
    "sources.protocol.SOURCES": 4,
    "sources.jobs.REARRANGED_SEEDS": 0,
    "audits.REPEATS": 2,
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "FOLDER", tmp_path / "stored")
    monkeypatch.setattr(runner, "JOURNALS", tmp_path / "journals")
    monkeypatch.setattr(results, "commit", lambda: "1234567")
    return tmp_path


@pytest.fixture
def toy(monkeypatch):
    """The only study. Its numbers are the seed plus `shift`, which stands for the code."""
    state = SimpleNamespace(shift=0.0, seeds=2, missing=[], calls=[])

    def work(*key):
        state.calls.append(key)
        return [{"error": key[-1] + state.shift, "fit_seconds": len(state.calls)}]

    def plan(name):
        return [
            Job(
                {"dataset": name, "method": method, "seed": seed},
                partial(work, name, method, seed),
                {"code": state.shift},
                rival=method == "rival",
            )
            for method in ("Auto, drift=False", "rival")
            for seed in range(state.seeds)
        ]

    sample = [{"dataset": "a", "seed": 0}]
    study = Study("toy", ["a", "b"], plan, sample, str.upper)
    state.STUDY = replace(study, at_hand=lambda name: name not in state.missing)
    monkeypatch.setitem(sys.modules, "toy", state)
    for known in ("STUDIES", "VERIFIED"):
        monkeypatch.setattr(studies, known, {"toy": "toy"})
    command("run", "toy")
    state.calls.clear()
    return state


def command(*arguments):
    return main([*arguments, "--workers=1"])


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_partial_run_replaces_its_own_rows_and_names_their_commit(toy, monkeypatch):
    toy.shift = 0.5
    monkeypatch.setattr(results, "commit", lambda: "12e4567")
    command("run", "toy", "--ours", "--dataset=B", "--seed=1")
    assert toy.calls == [("b", "Auto, drift=False", 1)]
    table = results.load("toy", with_commits=True)
    assert table.error.tolist() == [0, 1, 0, 1, 0, 1.5, 0, 1]
    assert table.commit[table.error == 1.5].tolist() == ["12e4567"]
    assert results.record("toy")["commits"] == {"1234567": 7, "12e4567": 1}
    assert results.record("toy")["data"] == {"a": "A", "b": "B"}
    assert "commit" not in results.load("toy")

    command("run", "toy")
    assert results.record("toy")["commits"] == {"12e4567": 8}


def test_seeds_that_a_method_no_longer_has_are_dropped(toy):
    toy.seeds = 1
    command("run", "toy", "--method=Auto, drift=False")
    assert results.load("toy").groupby("method").size().tolist() == [2, 4]


def test_a_missing_data_set_keeps_its_rows(toy):
    toy.shift, toy.missing = 0.5, ["a"]
    command("run", "toy")
    assert results.load("toy").groupby("dataset").error.min().tolist() == [0, 0.5]


def test_a_failed_job_stores_nothing_and_fails_the_check(toy, folder):
    toy.shift, before = "no number", files(folder / "stored")
    with pytest.raises(SystemExit, match="nothing was stored"):
        command("run", "toy")
    assert files(folder / "stored") == before
    assert command("verify") == 1


@pytest.mark.parametrize(
    ("shift", "status", "word"), [(0, 0, "matches"), (2e-5, 0, "matches"), (1e-3, 1, "DIFFERS")]
)
def test_verify_recomputes_our_sample_and_writes_nothing(toy, folder, capsys, shift, status, word):
    toy.shift, before = shift, files(folder)
    assert command("verify") == status
    assert word in capsys.readouterr().out
    assert toy.calls == [("a", "Auto, drift=False", 0)]
    assert files(folder) == before


def test_verify_takes_other_rows_on_request_and_notices_one_that_is_not_stored(toy):
    assert command("verify", "toy", "--seed=1") == 0
    assert [key[0] for key in toy.calls] == ["a", "b"]
    toy.seeds = 3
    assert command("verify", "--all") == 1


def test_verify_says_what_it_lacks(toy, capsys):
    toy.missing = ["a"]
    assert command("verify") == 0
    assert "lacks its data" in capsys.readouterr().out


@pytest.mark.parametrize("action", ["run", "verify"])
@pytest.mark.parametrize(
    ("wrong", "message"),
    [("tyo", "toy"), ("--dataset=c", "a; b"), ("--method=EM", "rival"), ("--seed=9", "No job")],
)
def test_an_unknown_choice_is_refused_before_any_work(toy, capsys, action, wrong, message):
    with pytest.raises(SystemExit):
        command(action, "toy", wrong)
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not toy.calls


@pytest.mark.parametrize(
    ("name", "method", "constant", "value"),
    [
        ("sources", "ours", "_toolkit.inference.drift.REACH", 25.0),
        ("audits", "each", "_toolkit.inference.audits.FADING", 40),
        ("certified", "MMD-MKL", "learning.training_sets.HALVINGS", 2),
    ],
    ids=["drift", "audits", "kernel learning"],
)
def test_verify_fails_when_a_constant_changes(monkeypatch, name, method, constant, value):
    """A job of the study's own sample is made smaller and stored afresh, and then verified."""
    if name == "audits":
        pytest.importorskip("ppi_py")
    study = studies.load(name)
    key = study.sample[0] | {study.method: method}
    dataset = key["dataset"]
    [job] = [job for job in study.plan(dataset) if key.items() <= job.key.items()]
    for smaller, size in SMALLER.items():
        monkeypatch.setattr(f"mmdbook.{smaller}", size)
    study, choice = replace(study, datasets=[dataset], plan=lambda _: [job]), Choice(workers=1)
    studies.run(study, choice)

    def outcome():
        [verdict] = verify.verify([study], choice, whole=True)
        return verdict.outcome

    assert outcome() == verify.MATCHES
    module, _, attribute = constant.rpartition(".")
    monkeypatch.setattr(import_module(f"mmdlib.{module}"), attribute, value)
    assert outcome() == verify.DIFFERS


def test_means_over_seeds_count_each_row_by_its_size():
    results.save(
        "toy",
        pd.DataFrame(
            {"method": "a", "seed": [0, 1], "error": [1, 5], "rare": [np.nan, 2], "sets": [3, 1]}
        ),
    )
    merged = results.means(results.load("toy"), ["method"], "sets")
    assert merged.to_dict("records") == [{"method": "a", "error": 2, "rare": 2, "sets": 4}]


def test_every_stored_table_names_its_maker_and_the_commit_of_each_row(monkeypatch):
    monkeypatch.setattr(results, "FOLDER", STORED)
    for path in STORED.glob("*.csv"):
        assert studies.maker(path.stem), path.name
        commits = results.load(path.stem, with_commits=True).commit
        assert commits.value_counts().to_dict() == results.record(path.stem)["commits"]
