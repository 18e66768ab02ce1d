"""A file is replaced whole or not at all, and nothing is left beside it."""

import contextlib
import errno
import os
import signal
import subprocess
import sys

import pytest

from mmdlib._toolkit.command.writing import cut_to_cell, replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, modes and links")


@pytest.fixture
def target(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    return tmp_path / "out.csv"


def untouched(target):
    return list(target.parent.iterdir()) == [target] and target.read_text() == "earlier"


def test_a_failed_write_names_the_file(target):
    with pytest.raises(ValueError, match=r"out\.csv: .*No space"), replacing(target) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert untouched(target)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("words", ["estimate --plot full.pdf", "audit --output full.xlsx"])
def test_a_full_disk_gets_one_line(refusal, monkeypatch, words):
    @contextlib.contextmanager
    def on_a_full_disk(target):
        with replacing(target) as draft:
            draft.unlink()
            draft.symlink_to("/dev/full")
            yield draft

    monkeypatch.setattr("mmdlib._toolkit.command.command.replacing", on_a_full_disk)
    verb, flag, name = words.split()
    assert f"{name}: cannot write there (No space" in refusal(flag, name, verb=verb)


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_the_write_leaves_nothing_behind(target, name):
    script = f"""
import pathlib, signal
from mmdlib._toolkit.command.writing import cut_to_cell, replacing
signal.signal(signal.{name}, signal.SIG_DFL)
with replacing(pathlib.Path({str(target)!r})) as draft:
    draft.write_text("half")
    signal.raise_signal(signal.{name})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 128 + signal.Signals[name]
    assert untouched(target)


@posix
def test_a_link_a_mode_and_the_signal_handlers_survive(target):
    target.chmod(0o640)
    link = target.with_name("link")
    link.symlink_to(target)
    handler = signal.getsignal(signal.SIGTERM)
    with replacing(link) as draft:
        draft.write_text("later")
    assert link.is_symlink() and target.read_text() == "later"
    assert target.stat().st_mode & 0o777 == 0o640
    assert signal.getsignal(signal.SIGTERM) == handler


def test_a_read_only_file_and_standard_inputs_own_are_not_replaced(refusal, target, monkeypatch):
    target.chmod(0o444)
    assert "read-only" in refusal("--output", "out.csv")
    with open("new.csv") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "already uses" in refusal("--output", "new.csv", files=["-"])


@posix
def test_a_draft_lies_beside_its_target_with_the_rights_of_any_new_file(target):
    new = target.with_name("new.xlsx")
    with replacing(new) as draft:
        assert (draft.parent, draft.suffix) == (target.parent, ".xlsx")
    assert new.stat().st_mode == target.stat().st_mode
    target.chmod(0o600)
    with replacing(target) as draft:
        assert draft.stat().st_mode & 0o777 == 0o600


def test_a_cell_is_cut_by_utf16_units_and_between_characters():
    assert cut_to_cell("é" * 40_000) == "é" * 32_000
    assert cut_to_cell("a" + "😀" * 20_000) == "a" + "😀" * 15_999
