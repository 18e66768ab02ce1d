"""A remedy of the library reaches the command's user in the command's words."""

from pathlib import Path

import pandas as pd
from reports import opened

from mmdlib._toolkit.command import wording


def test_the_remedy_for_copies_names_the_flag_in_the_terminal_and_the_report(mmdlib, known):
    pd.concat([known] * 3).to_csv("known.csv", index=False)
    printed = mmdlib("estimate", "--output", "report.html")
    for text in printed.err, opened().get_text():
        assert "add --keep-copies" in text and "drop_copies" not in text


def test_every_phrase_that_is_replaced_is_still_one_of_the_librarys():
    files = set(Path(wording.__file__).parents[2].rglob("*.py")) - {Path(wording.__file__)}
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    assert [phrase for phrase in wording._FOR_THE_COMMAND if phrase not in source] == []
