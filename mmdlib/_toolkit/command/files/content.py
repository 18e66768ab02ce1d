"""The bytes or the text of a file, a compressed file or a pipe, as often as they are needed."""

import bz2
import contextlib
import gzip
import io
import itertools
import lzma
import mmap
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import charset_normalizer.utils
import pyarrow as pa

from mmdlib._toolkit.tables.cells import MAX_CELL
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import quoted

STANDARD_INPUT = Path("-")
MAX_LINE = 20 * MAX_CELL

_UNPACKERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"": contextlib.nullcontext,
}
_WESTERN = "cp1252"


class _LongLine(Exception):
    """`Content.open_text` turns this into an error that names the line."""


class Content:
    """What a file holds, unpacked as it is read. A pipe is first copied to a temporary file."""

    def __init__(self, path: Path) -> None:
        self._stored: Path | mmap.mmap = path
        if path == STANDARD_INPUT:
            self._stored = _copy(sys.stdin.buffer if sys.stdin else io.BytesIO())
        elif path.is_fifo():
            with path.open("rb") as pipe:
                self._stored = _copy(pipe)
        elif path.exists() and not path.is_file():
            raise ValueError("this is a folder or a device; name a file")
        with self._open_packed() as file:
            start = file.read(10)
            self._size = file.seek(0, io.SEEK_END)
        self._unpack = next(way for mark, way in _UNPACKERS.items() if re.match(mark, start))

    def _open_packed(self) -> BinaryIO:
        if isinstance(self._stored, Path):
            return self._stored.open("rb")
        return io.BufferedReader(pa.BufferReader(self._stored))

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The bytes, from the start."""
        with self._open_packed() as packed, self._unpack(packed) as file:
            yield file

    @contextlib.contextmanager
    def open_text(self, encoding: str) -> Iterator[tuple[TextIO, Callable[[], float]]]:
        """The text from the start, and a function that says what fraction has been read."""
        try:
            with (
                self._open_packed() as packed,
                self._unpack(packed) as file,
                io.TextIOWrapper(file, encoding) as text,
            ):
                yield text, lambda: packed.tell() / self._size
        except (UnicodeDecodeError, _LongLine):
            raise ValueError(self._first_fault(encoding)) from None

    def _first_fault(self, encoding: str) -> str:
        """Text is read in blocks, so the line at fault is found by reading it again."""

        def lines(errors: str) -> Iterator[str]:
            with self.open() as file, io.TextIOWrapper(file, encoding, errors) as text:
                yield from iter(partial(text.readline, MAX_LINE), "")

        pairs = itertools.zip_longest(lines("replace"), lines("ignore"))
        number, line = next(
            (n, a) for n, (a, b) in enumerate(pairs, 1) if a != b or len(a) == MAX_LINE
        )
        if len(line) == MAX_LINE:
            return f"line {number} is longer than the limit of {MAX_LINE:,} characters"
        return (
            f"line {number} has a byte that is not {encoding.removesuffix('-sig')} text; correct "
            "it, save the table as CSV in UTF-8, or name its encoding, as in --encoding cp1251"
        )

    def encoding(self, told: str | None, context: Context) -> str:
        """The first encoding that fits, of Unicode's and the user's, or else Western Windows."""
        sample = self._sample()
        legacy = charset_normalizer.utils.iana_name(told or _WESTERN, strict=False)
        candidates = ["utf_32", "utf_16", "utf_8", legacy, "utf_16_le", "utf_16_be"]
        fitting = charset_normalizer.from_bytes(
            sample,
            cp_isolation=candidates,
            threshold=1.0,  # the default gives up on tables of numbers
            preemptive_behaviour=False,  # a cell may hold "charset=" too
        )
        # Its own ranking is made for prose, and may prefer Windows-1252 for valid UTF-8.
        names = {name for match in fitting for name in match.could_be_from_charset}
        encoding = next((name for name in candidates if name in names), told or "utf_8")
        if encoding == _WESTERN and not told:
            wide = re.findall(r"[^\x00-\x7f]", sample.decode(errors="replace"))
            if wide.count("\ufffd") < len(wide) / 2:  # UTF-8 with a bad byte, which will be named
                return "utf-8-sig"
            words = re.findall(r"\w{0,20}[^\x00-\x7f]\w*", str(fitting[_WESTERN]))
            context.notify(
                f"not UTF-8, so read as Windows-1252, which gives {quoted(words[:1])}; "
                "pass --encoding if that is wrong",
                "encoding",
            )
        return "utf-8-sig" if encoding == "utf_8" else encoding

    def _sample(self) -> bytes:
        """The first megabyte that is not plain ASCII, since ASCII tells no encodings apart."""
        with self.open() as file:
            first = block = file.read(1 << 20)
            while block.isascii() and re.search(rb"[\r\n]", block):  # or an endless line
                block = file.read(1 << 20)
            for _ in range(1 << 14):  # end between two characters
                if block[-4:].isascii():
                    break
                block += file.read(4)
        return block or first


def read_lines(file: TextIO, size: int = 0) -> str:
    """About `size` characters, and on to the end of a line."""
    block = file.read(size) + file.readline(MAX_LINE)
    if len(block) - block.rfind("\n", 0, -1) > MAX_LINE:
        raise _LongLine
    return block


def _copy(pipe: BinaryIO) -> mmap.mmap:
    """A pipe's bytes in a file with no name, which is gone however the process ends."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        if copy.tell() == 0:
            raise ValueError("nothing came through this pipe; a pipe can be named only once")
        copy.flush()
        return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
