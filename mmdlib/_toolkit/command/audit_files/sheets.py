"""Audit files: written for a spreadsheet, read back as people save them, and never written over.

The ticket and the label are all that is read back, so whatever a spreadsheet does to the other
cells, or to the order of the rows, does not matter.
"""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from mmdlib._toolkit.command.audit_files import hashes, tickets
from mmdlib._toolkit.command.audit_files.frozen import tickets as old_tickets
from mmdlib._toolkit.command.files.content import Content
from mmdlib._toolkit.command.files.opening import errors_about
from mmdlib._toolkit.command.labels import read_labels
from mmdlib._toolkit.command.learning import open_file
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.output import csv_text
from mmdlib._toolkit.command.writing import CSV_ENCODING, cut_to_cell
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.classes import class_codes
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import counted, key, locate, printable, quoted, spelt

TICKET = "audit ticket"
_ANY_TICKET = re.compile(rb"(?i)row\d+-[0-9a-f]{8}")
_OPAQUE = b"\xd0\xcf\x11\xe0", b"PAR1"  # xls, a workbook with a password, and Parquet
_SHEETS = ["audit", "classes"]
_WIDTHS = (14, 70)


@dataclass(frozen=True)
class Sheet:
    """Tickets, a column to be filled in mostly from `classes`, and more cells of text."""

    frame: pd.DataFrame
    classes: list[str]

    def as_csv(self) -> str:
        return csv_text(self._rows())

    def save(self, path: Path) -> None:
        """Write a workbook, or CSV with the mark by which Excel knows UTF-8."""
        if path.suffix.lower() == ".xlsx":
            path.write_bytes(self._as_workbook())
        else:
            path.write_text(self.as_csv(), encoding=CSV_ENCODING, newline="")

    def _rows(self) -> list[list[str]]:
        header, *rows = ([*map(_shown, row)] for row in [self.frame, *self.frame.to_numpy()])
        return [header, *([f"{ticket}.{_seal(rest)}", *rest] for ticket, *rest in rows)]

    def _as_workbook(self) -> bytes:
        from openpyxl import Workbook
        from openpyxl.styles import Alignment, Font
        from openpyxl.worksheet.datavalidation import DataValidation

        book = Workbook()
        book.remove(book.active)
        contents = self._rows(), [[_shown(name)] for name in self.classes or [""]]
        for title, rows in zip(_SHEETS, contents, strict=True):
            page = book.create_sheet(title)
            for row in rows:
                page.append([cell or None for cell in row])
            for column in page.columns:
                width = 2 + max(len(cell.value or "") for cell in column)
                page.column_dimensions[column[0].column_letter].width = np.clip(width, *_WIDTHS)
                for cell in column:
                    cell.data_type, cell.number_format = "s", "@"  # text, even after an edit
                    cell.alignment = Alignment(wrap_text=True, vertical="top")

        page = book["audit"]
        page.freeze_panes = "C2"
        page.column_dimensions["A"].width = _WIDTHS[0]
        for cell in page["A"]:
            cell.alignment = Alignment(horizontal="fill", vertical="top")  # cut short, on one line
        for cell in page[1]:
            cell.font = Font(bold=True)
        menu = DataValidation("list", f"classes!$A$1:$A${len(contents[1])}", showErrorMessage=False)
        menu.add(f"B2:B{len(self.frame) + 1}")
        page.add_data_validation(menu)
        book.save(content := io.BytesIO())
        return content.getvalue()


def _shown(cell: str) -> str:
    """Text that keeps its line breaks, steers nothing, and fits in a cell."""
    return cut_to_cell("\n".join(map(printable, cell.splitlines())))


def _seal(row: Iterable[Any]) -> str:
    """A check on the cells beside a ticket. It serves only to tell that none has been touched."""
    return hashes.code(4, *(word.lstrip("'") for cell in row for word in str(cell or "").split()))


@dataclass(frozen=True, eq=False)
class Entry:
    """One line of an audit file."""

    ticket: Any  # of any version
    label: str | None
    context: Context
    line: int

    def refuse(self, problem: str) -> ValueError:
        place = f"{self.context.name}: {self.context.unit} {self.line}"
        return ValueError(f"{place}: the ticket of row {self.ticket.row} {problem}")


def notify_of(entries: Sequence[Entry], kind: str, text: str) -> None:
    """Give a notice about some labels, for each file that they are in."""
    for context in dict.fromkeys(entry.context for entry in entries):
        lines = [entry.line for entry in entries if entry.context is context]
        where = f"({context.unit} {quoted(lines, 3)})"
        context.notify(f"{counted(len(lines), 'label')} {where} {text}", kind)


def read_entries(name: str, options: Options, classes: np.ndarray | None) -> Iterator[Entry]:
    """The lines of an audit file that have a ticket. A label without one is refused."""
    spellings = [options.label, f"'{options.label}"]  # CSV has the second for a name like @type
    sheet = open_file(name, [TICKET, *spellings], options)
    with errors_about(name):
        if key(TICKET) not in map(key, sheet.header):
            raise ValueError(f"there is no column {TICKET!r}; give a file from mmdlib audit")
        label = next(iter(locate(spellings, sheet.header)), options.label)
        frame = pd.concat(sheet.chunks(sheet.find([TICKET, label])))
        typed = cells.each(frame[label], spelt).str.replace(r"^'([=+@-])", r"\1", regex=True)
        labels = read_labels(typed, options.no_label, sheet.context)
        written = cells.each(frame[TICKET], spelt)
        for line, text, found in zip(frame.index, written, labels, strict=True):
            if ticket := tickets.parse(text.lower()) or old_tickets.parse(text.lower()):
                yield Entry(ticket, found if pd.notna(found) else None, sheet.context, line)
            elif pd.notna(found):
                problem = "is not a ticket as mmdlib audit wrote it"
                raise sheet.context.refuse(written.loc[[line]], problem)
    if classes is not None:
        _notify_of_new_classes(labels.dropna(), classes, sheet.context)


def _notify_of_new_classes(labels: pd.Series, classes: np.ndarray, context: Context) -> None:
    codes = class_codes(classes, labels.to_numpy())
    for label, rows in labels[codes < 0].groupby(labels.map(str)):
        context.notify(
            f"{quoted([label])} is a new class, in {counted(len(rows), 'row')} "
            f"({context.unit} {quoted(rows.index, 3)}); if it is a slip, correct it",
            "new class",
        )


def check_replaceable(path: Path, label: str | None = None, unless: str | None = None) -> None:
    """Refuse to write over a file that may hold labels, unless it is an audit as it was written.

    It may if it has a ticket anywhere, names the column `label` at its top, or cannot be searched.
    The column `unless` marks our own results, which may name the label too.
    """
    try:
        safe = not (path.exists() and _may_hold_labels(path, label, unless)) or _is_untouched(path)
    except Exception:  # whatever kept it from being read
        safe = False
    if not safe:
        raise ValueError(
            f"{path}: this file already holds labels, or may; write to another, or delete it first"
        )


def _may_hold_labels(path: Path, label: str | None, unless: str | None) -> bool:
    def search(file: IO[bytes]) -> bool:
        text = file.read(1 << 20).replace(b"\0", b"")  # so UTF-16 is searched too
        top = re.split(r"[\"',;\t\r\n<>]", text[:4000].decode(errors="ignore"))
        if label and key(label) in map(key, top) and unless not in top:
            return True
        blocks = chain([text], iter(lambda: file.read(1 << 20).replace(b"\0", b""), b""))
        return text.startswith(_OPAQUE) or any(map(_ANY_TICKET.search, blocks))

    with Content(path).open() as file:
        if file.read(2) != b"PK":
            file.seek(0)
            return search(file)
    with zipfile.ZipFile(path) as archive:
        return any(search(archive.open(member)) for member in archive.namelist())


def _is_untouched(path: Path) -> bool:
    """Whether this is an audit file in which every row still matches its seal."""
    rows: Sequence[Sequence[Any]]
    if zipfile.is_zipfile(path):
        from openpyxl import load_workbook

        book = load_workbook(path)
        if book.sheetnames != _SHEETS or any(c.comment for row in book["audit"] for c in row):
            return False
        rows = list(book["audit"].values)
    else:
        with path.open(encoding=CSV_ENCODING, newline="") as file:
            rows = list(csv.reader(file))
    sealed = (str(ticket).endswith(f".{_seal(rest)}") for ticket, *rest in rows[1:])
    return rows[0][0] == TICKET and len(rows) > 1 and all(sealed)
