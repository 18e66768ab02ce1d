"""Writing files: whole or not at all, and so that a spreadsheet can open them."""

import contextlib
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

#: Without the byte-order mark that this adds, Excel reads CSV in the local code page.
CSV_ENCODING = "utf-8-sig"
_CELL_BYTES = 64_000  # Excel's cells hold 32,767 UTF-16 units, of two bytes each
_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]


def cut_to_cell(text: str) -> str:
    """As much of a text as fits in a spreadsheet's cell, where an emoji counts twice."""
    return text.encode("utf-16-le", "replace")[:_CELL_BYTES].decode("utf-16-le", "ignore")


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A draft, with the same suffix, that takes the place of `target` if the block succeeds.

    Keep the block to the writing: an OSError in it becomes a ValueError that names the target.
    """
    with _draft(target) as draft:
        yield draft
        os.replace(draft, target.resolve())


def check_writable(target: Path) -> None:
    """Fail now, and not after the work, if `replacing` could not start."""
    with _draft(target):
        pass


@contextlib.contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """An empty file beside the target, since only a move within one file system is atomic.

    It gets the target's mode, or the folder's usual rights. Those of `tempfile` would be for the
    owner alone, and on Windows that module keeps retrying in a folder that is not writable.
    """
    try:
        if target.exists() and not target.is_file():
            raise ValueError(f"{target}: this is not a plain file; name one to write")
        # The move would succeed all the same, and for an administrator so would a plain write.
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise ValueError(f"{target}: this file is read-only; write to another")
        draft = target.resolve().with_name(f".mmdlib-{secrets.token_hex(8)}{target.suffix}")
        with _unwinding():
            try:
                draft.touch(exist_ok=False)
                if target.exists():
                    shutil.copymode(target, draft)
                yield draft
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"{target}: cannot write there ({error.strerror or error})") from error


@contextlib.contextmanager
def _unwinding() -> Iterator[None]:
    """Make a signal that would end the process at once run the clean-up first."""
    with contextlib.ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for stop in _STOPS:
                if signal.getsignal(stop) == signal.SIG_DFL:
                    signal.signal(stop, lambda number, _: sys.exit(128 + number))
                    restoring.callback(signal.signal, stop, signal.SIG_DFL)
        yield
