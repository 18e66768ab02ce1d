"""A journal's key follows the code that computes a job."""

import pytest

from mmdbook import fingerprints

FILES = {
    "mmdbook/study.py": "def work():\n    from mmdbook.parts import draws\n",
    "mmdbook/parts/__init__.py": "",
    "mmdbook/parts/draws.py": "SIZE = 1\n",
    "mmdbook/other.py": "SIZE = 1\n",
    "mmdlib/rule.py": '"""A rule."""\nREACH = 1\n',
}


@pytest.mark.parametrize(
    ("file", "text", "ours_changes", "rivals_changes"),
    [
        ("mmdlib/rule.py", '"""A rule."""\nREACH = 2\n', True, False),
        ("mmdlib/rule.py", '"""Reworded."""\n\nREACH = (1)  # tuned\n', False, False),
        ("mmdbook/parts/draws.py", "SIZE = 2\n", True, True),
        ("mmdbook/other.py", "SIZE = 2\n", False, False),
    ],
)
def test_only_the_code_behind_a_job_counts(
    tmp_path, monkeypatch, file, text, ours_changes, rivals_changes
):
    def keys(folder, files):
        for name, code in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(code)
        monkeypatch.setattr(fingerprints, "BOOK", folder / "mmdbook")
        monkeypatch.setattr(fingerprints, "LIBRARY", folder / "mmdlib")
        return [fingerprints.of_code.__wrapped__("mmdbook.study", ours) for ours in (True, False)]

    before, after = keys(tmp_path / "old", FILES), keys(tmp_path / "new", FILES | {file: text})
    assert [old != new for old, new in zip(before, after, strict=True)] == [
        ours_changes,
        rivals_changes,
    ]
