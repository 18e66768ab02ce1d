"""Sheets of xlsx, xls and ods workbooks, read by calamine."""

import contextlib
import itertools
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import python_calamine as calamine

from mmdlib._toolkit.command.files.content import Content
from mmdlib._toolkit.command.files.headers import Header, Record, filled, find_header
from mmdlib._toolkit.command.files.readers import Reader
from mmdlib._toolkit.command.files.sheet_xml import Layout, read_layouts
from mmdlib._toolkit.tables.cells import UNCALCULATED
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import quote, quoted


class Workbook(Reader):
    """The sheet that is named, or else the first visible one that has the wanted columns."""

    header: Header

    def __init__(
        self, content: Content, context: Context, wanted: Sequence[Hashable], sheet: str | None
    ) -> None:
        self._content = content
        with content.open() as file:
            layouts = read_layouts(file, sheet)
        with self._open() as book:
            sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
            titles = [s.name for s in sheets]
            if not titles:
                raise ValueError("the workbook has no sheet of cells")
            if sheet is not None and sheet not in titles:
                raise ValueError(
                    f"there is no sheet {quote(sheet)}; the sheets are {quoted(titles)}"
                )
            headers = {
                title: find_header(_records(_load(book, title)), wanted)
                for title in (titles if sheet is None else [sheet])
            }
        most = max(header.matches for header in headers.values())
        fitting = [title for title, header in headers.items() if header.matches == most]
        visible = {s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible}
        self._title = next((title for title in fitting if title in visible), fitting[0])
        self.header = headers[self._title]
        if not self.header.fields:
            raise ValueError("the sheet is empty")
        if len(fitting) > 1 and most > 0:
            context.notify(
                f"the sheets {quoted(fitting)} all fit, and only {quote(self._title)} was read; "
                f"name another as in {quote(f'{Path(context.name).name}:{fitting[-1]}')}",
                "sheets",
            )
        uncalculated, self._merges = layouts.get(self._title, Layout([]))
        self._uncalculated: dict[int, list[int]] = {}  # positions from 0, by row number
        for row, column in uncalculated:
            self._uncalculated.setdefault(row, []).append(column - 1)

        names = {j: cell for j, cell in enumerate(self.header.fields) if filled(cell)}
        for j in self._uncalculated.get(self.header.number, []):
            names[j] = f"formula {j + 1}, with no stored value"
        self._set_names([names.get(j) for j in range(max(names) + 1)])
        if any(filled(cell) for row in self.header.below for cell in row.fields[max(names) + 1 :]):
            context.notify("cells to the right of the header's last name were left out", "header")

    def chunks(self, positions: list[int], size: int) -> Iterator[pd.DataFrame]:
        return self._frames(self._rows(), size)

    @contextlib.contextmanager
    def _open(self) -> Iterator[calamine.CalamineWorkbook]:
        try:
            with self._content.open() as file, calamine.load_workbook(file) as book:
                yield book
        except calamine.PasswordError:
            raise ValueError("the workbook has a password; save it without one") from None
        except calamine.CalamineError as error:
            raise ValueError(
                f"this cannot be read as a workbook ({error}); unpack it if it is an archive, "
                "or else save its table as CSV"
            ) from error

    def _rows(self) -> Iterator[Record]:
        """The rows below the header, with merged cells filled and formulas with no value marked."""
        top, width = self.header.number, len(self.names)
        with self._open() as book:
            sheet = _load(book, self._title, with_merges=self._merges is None)
        merges = sheet.merged_cell_ranges if self._merges is None else self._merges
        height = max([sheet.end[0] + 1 if sheet.end else 0, *self._uncalculated])
        continued = {  # the row numbers and columns of the cells that show the one above them
            (i + 1, j)
            for (first, j), (last, _) in merges or []
            for i in range(first + 1, min(last + 1, height))
        }

        above = [None] * width
        stored = itertools.islice(_records(sheet), top, None)
        for number, record in itertools.zip_longest(range(top + 1, height + 1), stored):
            fields = list(record.fields[:width]) if record else []
            fields += [None] * (width - len(fields))
            for column in self._uncalculated.get(number, []):
                if column < width:
                    fields[column] = UNCALCULATED
            if continued:
                above = [above[j] if (number, j) in continued else fields[j] for j in range(width)]
            self.fraction_read = number / height
            yield Record(number, above if continued and any(map(filled, fields)) else fields)


def _load(book: Any, title: str, with_merges: bool = False) -> calamine.CalamineSheet:
    if hasattr(calamine, "MergedCellsNotLoaded"):  # python-calamine 0.12 and later
        return book.get_sheet_by_name(title, load_merged_cells=with_merges)
    return book.get_sheet_by_name(title)


def _records(sheet: calamine.CalamineSheet) -> Iterator[Record]:
    """Every row from the first, with every cell from column A."""
    if sheet.start is not None:
        margin = [None] * sheet.start[1]
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield Record(number, [*margin, *map(_plain, row)])


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e19:
        return int(cell)
    return None if cell == "" else cell
