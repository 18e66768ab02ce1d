"""What calamine does not tell of a workbook's sheets, read from the XML inside it.

That includes whether a sheet can be loaded at all: calamine takes memory for every cell up to
the last filled one, and ends the process if there is none to be had.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

from openpyxl.utils import column_index_from_string, coordinate_to_tuple

from mmdlib._toolkit.tables.names import quote

MAX_UNPACKED = 1_000_000_000  # bytes
MAX_SPARSE = 2_000_000  # cells of a sheet that is less than a tenth full

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# On a large xlsx sheet, an XML parser takes ten times as long as these.
_FILLED_CELL = re.compile(rb'<c (?:[^>]*? )??r="([A-Z]+)[^>]*(?<!/)>(?!</c>)')
_FORMULA_CELL = re.compile(rb'(?s)<c (?=[^>]*>\s*<f)([^>]*?r="(\w+)"[^>]*)>(.*?)</c>')
_STORED = re.compile(rb"<[vt]\b[^>]*>\s*([^<]*)")


class Layout(NamedTuple):
    """The formulas that have no stored value, and the corners of an ods sheet's merged cells.

    `merges` is None in the other formats, whose merged cells calamine lists.
    """

    uncalculated: list[tuple[int, int]]  # a row and a column, both from 1
    merges: Any = None


def read_layouts(file: IO[bytes], only: str | None) -> dict[str, Layout]:
    """The layout of each sheet by its title, or of the `only` one. Refuse any that is too large.

    Nothing is found in xls, where a formula with no value is one that gave empty text.
    """
    if file.read(2) != b"PK" or not zipfile.is_zipfile(file):
        return {}
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise ValueError(
                f"unpacked, this is larger than a workbook's limit of {MAX_UNPACKED:,} bytes; "
                "save the table as CSV or Parquet"
            )
        try:
            is_ods = "content.xml" in archive.namelist()
            return dict(_ods(archive) if is_ods else _xlsx(archive, only))
        except KeyError:
            raise ValueError(
                "this archive is no xlsx or ods workbook; unpack it, or save its table as CSV"
            ) from None


def _check_extent(title: str, rows: int, columns: int, filled: int) -> None:
    if rows * columns > max(MAX_SPARSE, 10 * filled):
        raise ValueError(
            f"sheet {quote(title)} is nearly empty but reaches row {rows:,} and column "
            f"{columns:,}, and the limit for such a sheet is {MAX_SPARSE:,} cells; delete what "
            "stands far from the table, or save the table as CSV"
        )


def _ods(archive: zipfile.ZipFile) -> Iterator[tuple[str, Layout]]:
    """The layout of every sheet, since calamine loads them all.

    (i, j) is the current cell, from 0. The `filled` cells so far lie within `rows` and `columns`.
    """
    found, i, rows, columns, filled = Layout([], []), 0, 0, 0, 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table-row":
            j, repeats = 0, int(element.get(f"{_TABLE}number-rows-repeated", 1))
            for cell in element:
                width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    found.merges.append(((i, j), (i + height - 1, j)))
                if any(n.endswith("value") for n in cell.attrib) or cell.find("{*}p") is not None:
                    rows, columns, filled = i + repeats, max(columns, j + width), filled + 1
                elif cell.get(f"{_TABLE}formula"):
                    found.uncalculated.append((i + 1, j + 1))
                j += width
            i += repeats
            element.clear()
        elif element.tag == f"{_TABLE}table":
            _check_extent(title := element.get(f"{_TABLE}name", ""), rows, columns, filled)
            yield title, found
            found, i, rows, columns, filled = Layout([], []), 0, 0, 0, 0


def _xlsx(archive: zipfile.ZipFile, only: str | None) -> Iterator[tuple[str, Layout]]:
    """The layout of every sheet, or of the `only` one. Each is a file of XML in the archive."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate on opening.
    pending = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    for sheet in book.iterfind(".//{*}sheet"):
        title = sheet.attrib["name"]
        link = next((value for name, value in sheet.items() if name.endswith("}id")), "")
        if only not in (None, title) or link not in targets:
            continue
        xml = archive.read(posixpath.join("/xl", targets[link]).lstrip("/"))
        if prefix := re.search(rb"<(\w+:)worksheet", xml[:1000]):
            xml = xml.replace(prefix[1], b"")
        if letters := _FILLED_CELL.findall(xml):
            # Rows are stored in order, so the last value's cell, such as r="B7", names the last.
            last_value = max(xml.rfind(b"</v>"), xml.rfind(b"</is>"), xml.rfind(b"</f>"))
            last_row = re.compile(rb"\d+").search(xml, xml.rfind(b' r="', 0, last_value))
            widest = max(set(letters), key=lambda column: (len(column), column))
            rows = int(last_row[0]) if last_row else 0
            _check_extent(title, rows, column_index_from_string(widest.decode()), len(letters))
        values = _formula_values(xml)
        unsaved = pending and set(values.values()) <= {None, b"0"}
        yield (
            title,
            Layout([coordinate_to_tuple(at) for at, v in values.items() if unsaved or v is None]),
        )


def _formula_values(xml: bytes) -> dict[str, bytes | None]:
    """What is stored for each formula, by its cell's name. Only text can be stored empty."""
    values = {}
    for attributes, name, inside in _FORMULA_CELL.findall(xml):
        stored = _STORED.search(inside)
        is_text = stored and b't="str"' in attributes
        values[name.decode()] = (stored and stored[1]) or (b"" if is_text else None)
    return values
