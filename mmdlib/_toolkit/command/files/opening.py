"""Opening a table in any format, and reading its columns by name, in chunks."""

import contextlib
import itertools
import lzma
import re
import zipfile
import zlib
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from mmdlib._toolkit.command.files.content import STANDARD_INPUT, Content
from mmdlib._toolkit.command.files.delimited import Delimited
from mmdlib._toolkit.command.files.headers import extra_rows
from mmdlib._toolkit.command.files.readers import JsonLines, Parquet, Reader
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import counted, locate_all, quoted

CHUNK_CELLS = 500_000
_TOTALS = {"total", "totals", "total:", "grand total", "sum"}
_DAMAGE = zipfile.BadZipFile, zlib.error, lzma.LZMAError, SyntaxError, EOFError, pa.ArrowException
_UNREAD = {  # how some other formats start
    rb"\x28\xb5\x2f\xfd": "the file is compressed with Zstandard; unpack it first",
    rb"(?s).{257}ustar(\0|  \0)": "this is a tar archive; unpack it first",
    rb"(?i)\W*<(\?xml|!doctype|html|table|stata_dta)[ >]|ARROW1|\$FL[23]@": (
        "this format is not read; save the table as CSV, xlsx or Parquet"
    ),
}


@contextlib.contextmanager
def errors_about(name: str) -> Iterator[None]:
    """Turn whatever is wrong with a file into a ValueError that starts with its name."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{name}: the text is damaged or in another encoding ({error}); save the table as CSV "
            "in UTF-8, or name its encoding, as in --encoding cp1251"
        ) from error
    except _DAMAGE as error:
        raise ValueError(f"{name}: the file is damaged; save it again ({error})") from error
    except RecursionError:
        raise ValueError(f"{name}: a line is nested too deeply to be read; flatten it") from None
    except OSError as error:
        raise ValueError(f"{name}: {error.strerror or error}") from error
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from error


class Table:
    """A file whose header has been found. Its chunks are indexed by line or row number."""

    def __init__(self, path: Path, context: Context, reader: Reader) -> None:
        self.path, self.context, self.reader = path, context, reader
        self.header = reader.names
        context.unit, context.separator = reader.unit, reader.separator

    @cached_property
    def _extra(self) -> list[int]:
        """The numbers of the further rows of the header."""
        header = self.reader.header
        return extra_rows(header, self.context.old_rules) if header else []

    def find(self, names: Sequence[Hashable]) -> dict[Hashable, int]:
        """The position of each named column, all of which must be there."""
        try:
            return locate_all(names, self.header)
        except ValueError as error:
            unnamed = any(str(name).startswith("Unnamed: ") for name in names)
            if unnamed or self._extra or (self.reader.header and self.reader.header.number > 1):
                raise ValueError(f"{error}. If a header has two rows of names, join them") from None
            raise

    def chunks(self, columns: dict[Hashable, int]) -> Iterator[pd.DataFrame]:
        """The columns at the given positions, under the given names."""
        positions = list(columns.values())

        def named(chunk: pd.DataFrame) -> pd.DataFrame:
            return chunk[positions].set_axis(list(columns), axis=1)

        if self._extra:
            self.context.notify(
                f"{self.context.unit} {quoted(self._extra)} left out, as more of the header "
                "(units or questions) and not data",
                "header",
            )
        self.context.reread = lambda: map(named, self._filled_chunks(positions))
        rows = 0
        ended = itertools.chain(self._filled_chunks(positions), [None])
        for chunk, following in itertools.pairwise(ended):
            assert chunk is not None
            if following is None and self.reader.header:
                chunk = self._without_totals(chunk)
            rows += len(chunk)
            if len(chunk):
                yield named(chunk)
        if rows == 0:
            raise ValueError("there are no rows below the header")
        if short := self.reader.irregular["short"]:
            self.context.notify(
                f"{counted(short, 'row')} ended early; the absent cells count as missing", "short"
            )
        if (empty := self.reader.irregular["empty"]) and len(self.header) == 1:
            self.context.notify(
                f"{counted(empty, 'empty row')} left out; if such a row is an item whose one cell "
                "is missing, write NA there",
                "empty",
            )

    def _filled_chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        for chunk in self.reader.chunks(positions, CHUNK_CELLS):
            if self._extra:
                chunk = chunk[chunk.index > self._extra[-1]]
            if len(chunk):
                yield chunk

    def _without_totals(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """Drop a last row that is the word "Total" followed by numbers or formulas."""
        written = [str(cell).replace(cells.UNCALCULATED, "0")[:100] for cell in chunk.iloc[-1]]
        last = cells.texts(pd.Series(written, chunk.columns, object), self.context).dropna()
        if len(last) < 2 or last.iloc[0].lower() not in _TOTALS:
            return chunk
        is_a_category = (chunk[last.index[0]].map(str).str.strip() == last.iloc[0]).sum() > 1
        if is_a_category or not cells.look_like_numbers(last.iloc[1:]).all():
            return chunk
        self.context.notify(
            f"{self.context.unit} {chunk.index[-1]} holds totals: left out", "totals"
        )
        return chunk.iloc[:-1]


def split_sheet(name: str) -> tuple[Path, str | None]:
    """The path and the sheet in a name such as "survey.xlsx:March"."""
    path, colon, sheet = name.rpartition(":")
    if colon and not Path(name).exists() and (Path(path).is_file() or path == str(STANDARD_INPUT)):
        return Path(path), sheet
    return Path(name), None


def open_table(context: Context, wanted: Sequence[Hashable], encoding: str | None = None) -> Table:
    """Open the file that `context` names, by its content, at the header that has `wanted`."""
    path, sheet = split_sheet(context.name)
    content = Content(path)
    with content.open() as file:
        start = file.read(512)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from mmdlib._toolkit.command.files.workbooks import Workbook

        return Table(path, context, Workbook(content, context, wanted, sheet))
    if sheet is not None:
        raise ValueError("only a workbook has sheets")
    if start.startswith(b"PAR1"):
        return Table(path, context, Parquet(content))
    for mark, problem in _UNREAD.items():
        if re.match(mark, start):
            raise ValueError(problem)

    encoding = content.encoding(encoding, context)
    with content.open_text(encoding) as (text, _):
        is_json = re.match(r'\s*((```|//).*)?\s*\[?\s*\{\s*"', text.read(1000))
    if is_json:
        return Table(path, context, JsonLines(content, wanted, encoding))
    return Table(path, context, Delimited(content, context, wanted, encoding))
