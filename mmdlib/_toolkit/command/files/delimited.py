"""Text with separated fields, such as CSV: its separator, and its records in blocks."""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mmdlib._toolkit.command.files.content import Content, read_lines
from mmdlib._toolkit.command.files.headers import Header, Record, filled, find_header
from mmdlib._toolkit.command.files.readers import Reader
from mmdlib._toolkit.tables.cells import MAX_CELL, STRING
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.kinds import names_identifiers
from mmdlib._toolkit.tables.names import quoted

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a file of one column: a control character that text does not hold


class Delimited(Reader):
    """A text file, split at the separator that gives its header the most wanted names."""

    unit = "line"
    header: Header

    def __init__(
        self, content: Content, context: Context, wanted: Sequence[Hashable], encoding: str
    ) -> None:
        self._content, self._encoding = content, encoding
        with content.open_text(encoding) as (file, _):
            top = read_lines(file, 1 << 16)
        headers = {}  # the header that each separator would give
        for separator in _SEPARATORS + " ":
            with content.open_text(encoding) as (file, _):
                records = _Records(file.read(len(top)), file, separator, 1)
                headers[separator] = find_header(records, wanted)
        usable = " " if re.match(r'"[^"\n]*" "', top) else _SEPARATORS  # spaces as R writes them
        self.separator = max(usable, key=lambda s: (headers[s].matches, headers[s].width))
        self.header = headers[self.separator]
        if not self.header.fields:
            list(_Records(top, io.StringIO(), ",", 1))  # may raise the real cause
            raise ValueError("the file is empty")

        # A header of one name shows no separator, so the rows below it may use any.
        possible = list(headers) if len(self.header.fields) == 1 else [self.separator]
        for separator in possible:
            header = headers[separator]
            same = header.fields == self.header.fields
            if same and _has_row_names(header, separator, top, context):
                context.notify("each line's first cell has no header: taken as its name", "header")
                self.separator = separator
                self.header = header._replace(fields=["", *header.fields])
                break
        if len(self.header.fields) == 1:  # then a comma in a row is part of its one cell
            whole = [Record(n, [self.separator.join(fields)]) for n, fields in self.header.below]
            self.separator = _NO_SEPARATOR
            self.header = self.header._replace(below=whole)
        self._set_names(self.header.fields)

    def chunks(self, positions: list[int], size: int) -> Iterator[pd.DataFrame]:
        with self._content.open_text(self._encoding) as (file, fraction_read):
            for _ in range(self.header.number - 1):
                file.readline()
            records = _Records(file.readline(), file, self.separator, self.header.number)
            # A stray quotation mark in the header makes it read ahead, into the rows.
            yield self._frame(itertools.islice(records, 1, None), STRING)
            line = records.line
            while block := read_lines(file, 8 * size):
                self.fraction_read = fraction_read()
                chunk = self._plain_frame(block, line)
                if chunk is None:
                    records = _Records(block, file, self.separator, line)
                    chunk = self._frame(records, STRING)
                    line = records.line
                else:
                    line += block.count("\n")
                yield chunk

    def _plain_frame(self, block: str, line: int) -> pd.DataFrame | None:
        """The rows of a block that starts on `line`, split by Arrow: the fast twin of `_Records`.

        Return None unless every line is one record, as wide as the header and properly quoted.
        """
        if '"' in block:
            mark = rf"\x{ord(self.separator):02x}"
            field = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
            if not pc.match_substring_regex(
                pa.scalar(block), rf"^{field}(?:[\n{mark}]{field})*$"
            ).as_py():
                return None
        names, data = list(map(str, range(len(self.names)))), block.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        chunk = table.to_pandas(types_mapper={pa.string(): STRING}.get)
        chunk.index = pd.RangeIndex(line, line + len(chunk))
        chunk.columns = range(len(self.names))
        # `_frame` skips empty rows, repeated headers and Markdown's fences. Only rows that start
        # like those need go through it.
        suspect = chunk[0].str.strip().isin(["", "```", self._fields[0].strip()])
        records = map(Record, chunk.index[suspect], chunk[suspect].to_numpy().tolist())
        skipped = chunk.index[suspect].difference(self._frame(records, object).index)
        return chunk.drop(skipped) if len(skipped) else chunk


def _has_row_names(header: Header, separator: str, top: str, context: Context) -> bool:
    """Whether each line starts with a name that has no header cell, as R writes them.

    That takes one cell too many on every line, and first cells that all differ. But such lines
    may instead hold a decimal comma or, if their last cell is empty, end with a separator.
    `top` is the start of the file, in which the quotation marks can still be seen.
    """
    rows = header.below
    names = [row.fields[0] for row in rows]
    widths = {len(row.fields) for row in rows}
    if widths != {len(header.fields) + 1} or len(set(names)) < len(names):
        return False
    lines = top.split("\n")
    first_row = lines[rows[0].number - 1]
    is_quoted = first_row.startswith('"') and lines[header.number - 1].startswith('"')
    may_be_ids = names_identifiers(header.fields[0])
    if any(filled(row.fields[-1]) for row in rows):  # so no separator ends the lines
        count_from_one = len(names) > 1 and names == [str(k + 1) for k in range(len(names))]
        no_decimal_comma = separator != "," or (count_from_one and not may_be_ids)
        return is_quoted or (no_decimal_comma and len(header.fields) > 1)
    # R quotes a row's number, and no other number.
    quoted_as_by_r = is_quoted and re.findall(r'"([-\d.]+)"', first_row) == names[:1]
    # With the signs of both row names and ids, or of neither, the user has to decide.
    if quoted_as_by_r == may_be_ids and all(map(str.isdigit, names)):
        context.notify(
            f"{quoted(names[:2])}, ... were read as the column {quoted(header.fields[:1])}; if "
            "they are row names, add a name for them at the start of the header",
            "header",
        )
    return quoted_as_by_r and not may_be_ids


class _Records:
    """The records that start in a block, each with the number of its first line.

    A quoted field that is still open at the end of the block is completed from `file`.
    Afterwards `line` is the number of the next line.
    """

    def __init__(self, block: str, file: TextIO, separator: str, line: int) -> None:
        self._waiting = deque(io.StringIO(block))  # the lines yet to be read
        self._taken: list[str] = []  # those of the current record, put back if its quoting fails
        self._file, self._separator, self.line = file, separator, line
        self._style: Any = {"delimiter": separator, "skipinitialspace": separator != " "}

    def _next_line(self) -> str:
        self._taken.append(self._waiting.popleft() if self._waiting else read_lines(self._file))
        return self._taken[-1]

    def __iter__(self) -> Iterator[Record]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        while self._waiting:
            yield Record(self.line, self._fields())
            self.line += len(self._taken)
            self._taken = []

    def _fields(self) -> list[str]:
        """The fields of the next record, under the first rules of quoting that it obeys."""
        for inner_quote in '""', '\\"':  # as the standard has it, and as R writes it
            lines = (line.replace(inner_quote, '""') for line in iter(self._next_line, ""))
            try:
                return next(csv.reader(lines, strict=True, **self._style))
            except csv.Error as error:
                too_long = "field limit" in str(error)
                self._waiting.extendleft(filter(None, reversed(self._taken)))
                self._taken = []

        # A stray quotation mark does no harm if the line is clear without the rules of quoting.
        first = self._next_line()
        limit = f"longer than the limit of {MAX_CELL:,} characters"
        if too_long and len(first) > MAX_CELL:
            raise ValueError(f"line {self.line}: a cell is {limit}")
        if self._separator == "\t":  # many programs write tab-separated text with no quoting
            return first.rstrip("\n").split("\t")
        if first.count('"') % 2 == 0:
            return next(csv.reader([first], **self._style))
        fault = f"{limit}, or is not closed properly" if too_long else "not closed properly"
        raise ValueError(
            f"line {self.line}: a quoted cell is {fault}; close it, and double any quotation mark "
            "inside it"
        )
