"""Stored tables, and the command that runs benchmarks."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmdbook import bench, results
from mmdbook.__main__ import main

FRAME = pd.DataFrame({"kernel": ["None", "NA"], "n": [3, 4], "error": [0.1 + 0.2, np.nan]})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "FOLDER", tmp_path / "results")
    return results.FOLDER


def test_a_table_comes_back_exactly():
    assert not results.exists("run")
    results.save("run", FRAME)
    assert results.exists("run")
    pd.testing.assert_frame_equal(results.load("run"), FRAME, check_exact=True)


def test_the_record_describes_the_run_and_names_no_path(tmp_path):
    results.save("run", FRAME, seeds=np.arange(2), data={"iris": "ab12"}, read=[tmp_path / "a.csv"])
    record = results.record("run")
    assert (record["seeds"], record["data"]) == ([0, 1], {"iris": "ab12"})
    assert record["versions"]["numpy"] == np.__version__
    assert record["hardware"]["cores"] >= 1
    assert record["read"] == ["a.csv"]
    assert tmp_path.name not in json.dumps(record)


def test_a_failed_write_leaves_the_old_table(folder, monkeypatch):
    results.save("run", FRAME)

    def fill_the_disk(path, text, **options):
        path.write_bytes(text[:5].encode())
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        results.save("run", FRAME.head(1))
    assert len(results.load("run")) == 2
    assert sorted(path.name for path in folder.iterdir()) == ["run.csv", "run.json"]


def test_a_missing_table_says_how_to_make_it():
    with pytest.raises(FileNotFoundError, match="python -m mmdbook"):
        results.load("absent")


def test_benchmarks_are_found_by_name_and_stored(tmp_path, monkeypatch, capsys):
    (tmp_path / "_helper.py").write_text("raise ImportError")
    (tmp_path / "toy.py").write_text(
        "import pandas\n"
        "def run():\n"
        "    frame = pandas.DataFrame({'seconds': [1.5]})\n"
        "    frame.attrs['seeds'] = [7]\n"
        "    return frame\n"
    )
    monkeypatch.setattr(bench, "__path__", [str(tmp_path)])
    main(["run", "bench"])
    del sys.modules[f"{bench.__name__}.toy"]
    assert results.load("bench_toy")["seconds"].tolist() == [1.5]
    assert results.record("bench_toy")["seeds"] == [7]
    with pytest.raises(SystemExit):
        main(["run", "absent"])
    assert "bench_toy" in capsys.readouterr().err
