"""What the readers of all formats share, and those of the formats that name their own columns."""

import contextlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow.parquet

from mmdlib._toolkit.command.files.content import Content, read_lines
from mmdlib._toolkit.command.files.headers import Header, Record, filled
from mmdlib._toolkit.tables.kinds import check_width
from mmdlib._toolkit.tables.names import spelt, whole_characters

_JSON = json.JSONDecoder(strict=False)  # a tab in a string does no harm


class Reader:
    """One file's column names, and its rows in chunks that are indexed by their numbers."""

    unit = "row"  # what those numbers count
    separator = ""
    header: Header | None = None  # where a person may have laid out the table
    fraction_read = 0.0  # how far `chunks` has come, from 0 to 1

    def chunks(self, positions: list[int], size: int) -> Iterator[pd.DataFrame]:
        """Chunks of about `size` cells. Columns are named by position, and include those given."""
        raise NotImplementedError

    def _set_names(self, fields: Sequence[Any]) -> None:
        check_width(len(fields))
        self._fields = list(fields)
        written = ("" if cell is None else spelt(cell) for cell in fields)
        self.names = [name or f"Unnamed: {j}" for j, name in enumerate(written)]
        self.irregular: Counter[str] = Counter()  # the rows that are "short", and "empty"
        self._counted = 0  # the number of the last of them

    def _count(self, kind: str, number: int) -> None:
        """Count a row as irregular, unless an earlier pass over the file has done so."""
        if number > self._counted:
            self.irregular[kind] += 1
            self._counted = number

    def _frames(self, records: Iterator[Record], size: int) -> Iterator[pd.DataFrame]:
        """Records as tables of about `size` cells."""
        while batch := list(itertools.islice(records, size // len(self.names) + 1)):
            yield self._frame(batch, object)

    def _frame(self, records: Iterable[Record], dtype: Any) -> pd.DataFrame:
        """Records as a table, without empty rows and repeats of the header."""
        width = len(self.names)
        rows = {}
        for number, fields in records:
            if not any(map(filled, fields)):
                self._count("empty", number)
                continue
            if fields == ["```"] or (width > 1 and fields == self._fields):  # ``` ends Markdown
                continue
            if any(map(filled, fields[width:])):
                raise ValueError(
                    f"{self.unit} {number} has {len(fields)} cells and the header has "
                    f"{width}; name every column, and quote any cell that holds the separator"
                )
            if len(fields) < width:
                self._count("short", number)
            rows[number] = [*fields[:width], *[None] * (width - len(fields))]
        return pd.DataFrame(list(rows.values()), list(rows), range(width), dtype=dtype)


class Parquet(Reader):
    """A Parquet file, of which only the columns in use are read."""

    def __init__(self, content: Content) -> None:
        self._content = content
        with content.open() as file:
            self._set_names(pyarrow.parquet.read_schema(file).names)

    def chunks(self, positions: list[int], size: int) -> Iterator[pd.DataFrame]:
        positions = sorted(set(positions))
        names = [self._fields[position] for position in positions]
        done = 0
        with self._content.open() as file:
            table = pyarrow.parquet.ParquetFile(
                file,
                buffer_size=1 << 20,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds end in the year 2262
            )
            for batch in table.iter_batches(size // len(names) + 1, columns=names):
                chunk = batch.select(names).to_pandas(
                    ignore_metadata=True, integer_object_nulls=True
                )
                chunk.index = pd.RangeIndex(len(chunk)) + done + 1
                chunk.columns = positions
                done += len(chunk)
                self.fraction_read = done / table.metadata.num_rows
                empty = chunk.isna().all(axis=1) & (len(names) == len(self.names))
                for number in chunk.index[empty]:
                    self._count("empty", number)
                yield chunk[~empty]


class JsonLines(Reader):
    """One JSON object to a line. Any line may bring a new key, so all are read for the names.

    A list is opened only for a `wanted` path into it, since lists may hold thousands of objects.
    """

    unit = "line"

    def __init__(self, content: Content, wanted: Sequence[Hashable], encoding: str) -> None:
        self._content, self._encoding = content, encoding
        self._paths = [name for name in map(str, wanted) if re.search(r"[.\[]", name)]
        keys: dict[str, Any] = {}
        for _, item in itertools.chain.from_iterable(self._blocks(1 << 20)):
            keys.update(item)
            check_width(len(keys))
        self._set_names(list(keys))

    def chunks(self, positions: list[int], size: int) -> Iterator[pd.DataFrame]:
        for block in self._blocks(16 * size):
            records = (Record(n, [item.get(name) for name in self._fields]) for n, item in block)
            yield from self._frames(records, size)

    def _blocks(self, size: int) -> Iterator[Iterator[tuple[int, dict[str, Any]]]]:
        """The numbered objects of about `size` characters at a time."""
        with self._content.open_text(self._encoding) as (file, fraction_read):
            first = 1
            while block := read_lines(file, size):
                self.fraction_read = fraction_read()
                lines = block.removesuffix("\n").split("\n")
                objects = ((n, _object(s, n)) for n, s in enumerate(lines, first) if s.strip())
                yield ((n, _flattened(item, self._paths)) for n, item in objects)
                first += len(lines)


def _object(line: str, number: int) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(item := _JSON.decode(line), dict):
            return item
    raise ValueError(
        f"line {number} is not one whole JSON object; "
        "save the table as JSON Lines, with one object to a line"
    )


def _flattened(item: dict[str, Any], paths: list[str], prefix: str = "") -> dict[str, Any]:
    """An object with the keys of any inner objects spelt as "user.age", and `paths` into lists."""
    flat: dict[str, Any] = {}
    for key, value in item.items():
        name = prefix + key
        if isinstance(value, dict):
            flat |= _flattened(value, paths, f"{name}.")
        elif isinstance(value, list) and (
            inner := [p for p in paths if p.startswith((f"{name}.", f"{name}["))]
        ):
            for path in inner:
                with contextlib.suppress(LookupError, TypeError):  # then the cell is missing
                    flat |= _flattened({path: _follow(path.removeprefix(name), value)}, [])
        else:
            flat[name] = whole_characters(value) if isinstance(value, str) else value
    return flat


def _follow(path: str, value: Any) -> Any:
    """The value at "[0].message", ".0.message" or, in a list of one object, ".message"."""
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)]
        else:
            value = (value[0] if isinstance(value, list) and len(value) == 1 else value)[step]
    return value
