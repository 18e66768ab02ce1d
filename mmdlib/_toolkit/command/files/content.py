"""The bytes or the text of a file, a compressed file or a pipe, as often as they are needed."""

import bz2
import contextlib
import gzip
import io
import lzma
import mmap
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import chardet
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
_SAMPLE = 1 << 20
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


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
        with (
            self._open_packed() as packed,
            self._unpack(packed) as file,
            io.TextIOWrapper(file, encoding) as text,
        ):
            yield text, lambda: packed.tell() / self._size

    def encoding(self, told: str | None, context: Context) -> str:
        """Detect a Unicode encoding, or else the one that the user `told`, or Windows-1252."""
        sample, legacy = self._sample(), told or "cp1252"
        found = chardet.detect(
            sample,
            max_bytes=_SAMPLE,
            include_encodings=[*_UNICODE, legacy],
            no_match_encoding=legacy,
            prefer_superset=False,
            compat_names=False,
        )["encoding"]
        if found == "cp1252" and not told:
            words = re.findall(r"\w{0,20}[^\x00-\x7f]\w*", sample.decode(found, "replace"))
            context.notify(
                f"not UTF-8, so read as Windows-1252, which gives {quoted(words[:1])}; "
                "pass --encoding if that is wrong",
                "encoding",
            )
        return "utf-8" if found in ("ascii", None) else found

    def _sample(self) -> bytes:
        """The first megabyte that is not plain ASCII, since ASCII tells no encodings apart."""
        with self.open() as file:
            first = block = file.read(_SAMPLE)
            while block.isascii() and re.search(rb"[\r\n]", block):  # stop in an endless line
                block = file.read(_SAMPLE)
        return block or first


def read_lines(file: TextIO, size: int = 0) -> str:
    """About `size` characters, and on to the end of a line."""
    block = file.read(size) + file.readline(MAX_LINE)
    if len(block) - block.rfind("\n", 0, -1) > MAX_LINE:
        raise ValueError(f"a line is longer than the limit of {MAX_LINE:,} characters")
    return block


def _copy(pipe: BinaryIO) -> mmap.mmap:
    """A pipe's bytes in a file with no name, which is gone however the process ends."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        if copy.tell() == 0:
            raise ValueError("nothing came through this pipe; a pipe can be named only once")
        copy.flush()
        return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
