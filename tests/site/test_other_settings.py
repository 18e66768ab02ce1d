"""Chapters survive a reader's changes: each runs to its end at settings other than the book's."""

import os
import shlex
import subprocess
import sys

import nbformat
import pytest

from mmdbook.notebook import OUTDATED

from .outline import ROOT

SETTINGS = {
    "tail-bounds": "n=7 p=0.5 delta=0.2",
    "lemma-1": "n=20 n_u=1000 sigma=2.0 delta=0.01 seed=7",
    "lemma-2": "n=5 delta=0.1 sigma=2.0 seed=7",
    "theorem-1": "delta=0.1 sigma=2.0 drift=0.1 seed=7",
    "measured-variances": "n=51 n_u=33 delta=0.2 sigma=1.0 seed=7",
    "sharper-bounds": "n=50 delta=0.1 seed=7",
    "certified-intervals": "n=60 n_u=77 gap=1.5 level=0.8 seed=7",
    "strings-and-graphs": "length=5 copying=0.6 n=10 seed=7",
    "protocol": """datasets="['saheart']" methods="['MMD','SMO-MKL']" n_y=30 n_u=40 seeds=2""",
    "varying-ratio": """datasets="['diabetes']" texts=[] methods="['MMD','SMO-MKL']"
        n_y=100 seeds=3""",
    "varying-size": """datasets="['indian_pines']" methods="['MMD','PE-DR']" selection=[]
        n_y=[8,12] n_u=500 seeds=2""",
    "kernel-selection": """datasets="['saheart']" methods="['MMD-MKL','MKL-BOUND','MMD (median)']"
        texts=[] n_y=40 n_u=50 seeds=2""",
    "when-learning-helps": """datasets="['saheart']" methods="['MMD (median)','MMD']"
        n_y=40 n_u=50 seeds=2""",
}
# The text of these is about five data sets or four larger sets, so one set cannot contradict it.
ON_ONE_SET = {
    "protocol",
    "varying-ratio",
    "varying-size",
    "kernel-selection",
    "when-learning-helps",
}


def stored_tables():
    return {path: path.read_bytes() for path in ROOT.glob("book/mmdbook/stored/*.*")}


@pytest.mark.parametrize("chapter", SETTINGS)
def test_a_chapter_runs_at_other_settings_and_leaves_the_store_alone(chapter, tmp_path):
    before, target = stored_tables(), tmp_path / "trial.ipynb"
    (source,) = ROOT.glob(f"book/[0-9]-*/{chapter}.py")
    command = [sys.executable, "book/_ext/execute.py", source, target]
    command += shlex.split(SETTINGS[chapter])
    # With only the data sets that are installed, as when the site is published.
    bare = os.environ | dict.fromkeys(["MMDLIB_DATA", "XDG_CACHE_HOME"], str(tmp_path))
    run = subprocess.run(command, cwd=ROOT, env=bare, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    cells = nbformat.read(target, as_version=4).cells
    assert any(cell.get("outputs") for cell in cells)
    assert stored_tables() == before
    shown = str([cell.get("outputs") for cell in cells])
    if chapter in ON_ONE_SET:
        assert OUTDATED not in shown
    if chapter == "varying-size":
        assert "PE-DR without" in shown, "The text reports this table."
