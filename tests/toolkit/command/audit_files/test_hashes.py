"""Cells hash alike however they were saved, and differently if they differ."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmdlib._toolkit.command.audit_files import hashes
from mmdlib._toolkit.command.files.opening import open_table
from mmdlib._toolkit.tables.context import Context

SPELLINGS = [
    [0, "0", "0.0", "-0", False, "FALSE"],
    [1, "1", "001", "1.00", True, "true", "100%"],
    [10, "10", "1e1"],
    [1234, "1,234", "$1,234.00", "1 234", "1.234,00 €", "(1234)"],
    [12345678901, "12345678901"],
    [12345678902],
    [1234567890123456789, "1.23457E+18"],
    [0.125, "0,125", "12.5%", "12,5 %", ".125"],
    [0.1234567890123, "0.123456789", np.float32(0.1234567890123)],
    [None, "", "NA", np.nan, "#N/A"],
    ["2024-02-03", 45325, "3 Feb 2024", "2024-02-03T00:00:00.000", datetime.datetime(2024, 2, 3)],
    ["2024-02-03 15:25:41", "Feb 3, 2024 3:25 PM", "2024-02-03T15:25:41-08:00"],
    ["2024-03-02"],
    ["It's fine 👍", "it’s  fine ??", "'It's fine\r\n"],
    ["Größe", "Gro\u0308ße", "Ｇröße"],
    ["Хорошо"],
    ["1.2.3.4", "1.2.3.4 "],
]


def hashed(cells, dtype=object, separator=","):
    return hashes.of_cells(
        pd.Series(cells, dtype=dtype), Context("a", separator=separator)
    ).tolist()


@pytest.mark.parametrize("cells", SPELLINGS, ids=lambda cells: ascii(cells[0]))
def test_spellings_of_a_cell_hash_alike(cells):
    assert len({*hashed(cells), *(hashed([cell], None)[0] for cell in cells)}) == 1


def test_other_cells_hash_differently():
    assert len({hashed(cells[:1])[0] for cells in SPELLINGS}) == len(SPELLINGS)


def test_a_column_shows_the_order_of_its_dates():
    assert hashed(["3.2.2024", "13.2.2024"]) == hashed(["2024-02-03", "2024-02-13"])
    assert hashed(["3/2/24", "13/2/24"]) == hashed(["2/3/24", "2/13/24"])


def test_between_semicolons_a_comma_is_a_decimal_mark():
    assert hashed(["1,234", "1.500"], separator=";") == hashed([1.234, 1500])
    assert hashed(["0.25", "1.500"], separator=";") == hashed([0.25, 1.5])


def test_every_cell_that_libreoffice_saved_hashes_as_it_did():
    folder = Path(__file__).parents[1] / "libreoffice"
    found = []
    for name in "posts.csv", "posts.xlsx":
        table = open_table(Context(str(folder / name)), ["id"])
        [chunk] = table.chunks(table.find(table.header))
        found.append(pd.DataFrame({n: hashes.of_cells(chunk[n], table.context) for n in chunk}))
    pd.testing.assert_frame_equal(*found)
