"""A DataFrame as spreadsheets, statistics programs and survey tools export it."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest

CLEAN = "L.csv", "U.csv"


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def xlsx(frame, *changes, **options):
    """A workbook's bytes, with (pattern, replacement) pairs applied to its markup."""
    frame.to_excel(original := io.BytesIO(), engine="openpyxl", **{"index": False} | options)
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        parts = {name: old.read(name).decode() for name in old.namelist()}
        for pattern, replacement in changes:
            assert any(re.search(pattern, part) for part in parts.values())
            parts = {name: re.sub(pattern, replacement, part) for name, part in parts.items()}
        for name, part in parts.items():
            new.writestr(name, part)
    return changed.getvalue()


def ods(frame, **options):
    pytest.importorskip("odf")
    frame.to_excel(buffer := io.BytesIO(), engine="odf", **{"index": False} | options)
    return buffer.getvalue()


def xls(frame, merges=()):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Orders")
    for i, row in enumerate([list(frame), *frame.to_numpy().tolist()]):
        for j, cell in enumerate(row):
            if cell is not None:
                sheet.write(i, j, cell)
    sheet.merged_ranges.extend(merges)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def as_r_writes(frame, separator, quoting=csv.QUOTE_NONNUMERIC):
    named = frame.set_axis([str(k + 1) for k in range(len(frame))])
    return named.to_csv(sep=separator, index_label=False, quoting=quoting)


def under_the_header(frame, *rows):
    extra = pd.DataFrame([[row.get(name) for name in frame] for row in rows], columns=list(frame))
    return pd.concat([extra.astype(object), frame.astype(object)])


def survey(frame):
    questions = {name: f"What is your {name}?" for name in frame}
    return under_the_header(frame, questions, {name: f'{{"ImportId":"{name}"}}' for name in frame})


def json_lines(frame):
    return frame.to_json(orient="records", lines=True)


STRICT = [
    (
        "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
        "http://purl.oclc.org/ooxml/spreadsheetml/main",
    ),
    (
        "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
        "http://purl.oclc.org/ooxml/officeDocument/relationships",
    ),
]


SAVED = {
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode("utf-16")),
    "xz": lambda f: lzma.compress(text(f, sep=";").encode("cp1252")),
    "JSON Lines": json_lines,
    "JSON Lines, packed": lambda f: gzip.compress(f"\ufeff{json_lines(f)}\n".encode()),
    "xls": xls,
    "ods": ods,
    "xlsx with an empty fill": lambda f: xlsx(f, (r"<fill>.*?</fill>", "<fill/>")),
    "strict xlsx": lambda f: xlsx(f, *STRICT),
    "xlsx with formulas": lambda f: xlsx(f, (r"<v>(\d+\.\d+)</v>", r"<f>\1</f><v>\1</v>")),
    "R, tabs": lambda f: as_r_writes(f, "\t"),
    "R, spaces": lambda f: as_r_writes(f, " "),
    "R, no quotes": lambda f: as_r_writes(f, ",", csv.QUOTE_MINIMAL),
    "R, no quotes, named rows": lambda f: f.rename("g{}".format).to_csv(
        sep="\t", index_label=False
    ),
    "R, with a column of ids": lambda f: as_r_writes(f.rename_axis("id").reset_index(), "\t"),
    "a separator ends each row": lambda f: re.sub(r"(?<=\d|e)\n", ",\n", text(f)),
    "survey": lambda f: text(survey(f)),
    "survey in xlsx": lambda f: xlsx(survey(f)),
    "units that start with a digit": lambda f: text(under_the_header(f, {"items": "10^3/uL"})),
    "two rows of names": lambda f: pd.concat({"order": f}, axis=1).to_csv(),
    "units": lambda f: text(under_the_header(f, {"price": "EUR", "items": "-"})),
}
