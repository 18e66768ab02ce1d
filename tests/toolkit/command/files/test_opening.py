"""A table gives the same answer in any format, and a broken file is named with its fault."""

import gzip
import re
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exports import (
    SAVED,
    json_lines,
    text,
    write,
)
from shop import L, U


@pytest.mark.parametrize("name", ["sum.csv", "sum.xlsx"])
def test_a_last_row_of_totals_is_left_out(run, name):
    totals = pd.DataFrame([["Total", U.price.sum(), U["items"].sum()]], columns=U.columns)
    frame = pd.concat([U, totals])
    (frame.to_csv if name.endswith("csv") else frame.to_excel)(name, index=False)
    found = run("L.csv", name)
    assert found.agrees_with(run()) and "102 holds totals" in found.notices


def test_a_category_named_total_is_no_row_of_totals(run):
    U.assign(town=["Total", *U.town[1:-1], "Total"]).to_csv("U.csv", index=False)
    assert set(run().records.rows) == {100}


def test_a_file_that_is_no_table_is_refused(refusal):
    Path("image").write_bytes(np.random.default_rng(0).bytes(4000))
    assert "image: " in refusal("L.csv", "image")


@pytest.mark.parametrize("way", SAVED)
def test_an_export_gives_the_clean_answer(run, way):
    clean = run()
    assert run(write("l", SAVED[way](L)), "U.csv").agrees_with(clean)
    assert run("L.csv", write("u", SAVED[way](U))).agrees_with(clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (U.to_json(orient="records", indent=2), "save the table as JSON Lines"),
        (f"```json\n{json_lines(U)}```", "line 1 is not one whole JSON object"),
        (json_lines(U)[:-9], "line 100 is not one whole JSON object"),
        (SAVED["gzip"](U)[:-30], "damaged"),
        (SAVED["xz"](U)[:50] + bytes(500), "damaged"),
        (b"PK\x03\x04" + bytes(99), "cannot be read as a workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(999), "cannot be read as a workbook"),
        (gzip.compress(tarfile.TarInfo("U.csv").tobuf() + text(U).encode()), "tar archive"),
        (U.to_html(), "this format is not read"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_named_with_its_fault(refusal, content, message):
    line = refusal("L.csv", write("broken", content))
    assert "broken: " in line and message in line


def spoilt(content, number, cell):
    """A file's bytes, with this in place of a town on the line of this number."""
    lines = content.encode().splitlines()
    lines[number - 1] = lines[number - 1].replace(b"Leeds", cell)
    return b"\n".join(lines)


LEEDS = U.assign(town=["Köln", "Orléans"] * 5 + ["Leeds"] * 90)


@pytest.mark.parametrize(
    ("save", "cell", "message"),
    [
        (text, lambda: b"x" * 1_000_001, "line 22.*longer than the limit"),
        (lambda f: text(f[:21]), lambda: b"x" * 1_000_001, "line 22.*longer than the limit"),
        (text, lambda: b"Le\x81ds", "damaged or in another encoding.*--encoding"),
        (
            json_lines,
            lambda: b'x", "a":' + b"[" * 400_000 + b"]" * 400_000 + b',"b":"',
            "nested too deeply",
        ),
        (json_lines, lambda: b"x" * 20_000_001, "a line is longer than the limit"),
    ],
    ids=range(5),
)
def test_one_bad_cell_is_refused_with_its_cause(refusal, save, cell, message):
    packed = gzip.compress(spoilt(save(LEEDS), 22, cell()), 1)
    assert re.search(message, refusal("L.csv", write("u", packed)))


@pytest.mark.parametrize(
    ("save", "cell"), [(text, b"Le\0eds"), (json_lines, rb"Leeds\ud83d"), (json_lines, b"Leeds\t")]
)
def test_one_odd_character_is_read_past(run, save, cell):
    found = run("L.csv", write("u", spoilt(save(LEEDS), 22, cell)))
    assert set(found.records.rows) == {100}
