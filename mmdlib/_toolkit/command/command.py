"""The ``mmdlib`` command. Nothing heavy is imported until the arguments have been checked."""

import atexit
import contextlib
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mmdlib._toolkit.command.options import DOUBTFUL, Options, input_names, parse
from mmdlib._toolkit.command.wording import for_the_command
from mmdlib._toolkit.command.writing import CSV_ENCODING, check_writable, replacing
from mmdlib._toolkit.notices import Notice, as_notice
from mmdlib._toolkit.tables.names import counted, printable, quote

if TYPE_CHECKING:
    from mmdlib._toolkit.command.results import Results


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status. Bad input gets one line, and status 2."""
    if arguments is None:  # the process is ours
        gc.set_threshold(100_000)  # spare it sweeps over the imported modules
        atexit.register(gc.freeze)
        # NumPy and SciPy each have a pool of threads, which by default spin long after their work.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    try:
        options = parse(arguments)
    except ValueError as error:
        _say("error", error)
        raise SystemExit(2) from None
    try:
        return _audit(options) if options.command == "audit" else _estimate(options)
    except BrokenPipeError:  # as when piped into `head`; Python would complain again on exit
        _silence_output()
        return 141
    except (ValueError, OSError, RuntimeError) as error:
        _say("error", error)
        return 2
    except MemoryError:
        _say("error", "out of memory; give fewer labelled rows, classes or columns")
        return 2
    except KeyboardInterrupt:
        _say("error", "interrupted")
        return 130


def _estimate(options: Options) -> int:
    form = options.format
    _check_targets([options.output, options.plot], options)

    from mmdlib._toolkit.command.job import estimate_files

    with _collecting_notices() as notices:
        results = estimate_files(options)
    text = _as_text(replace(results, notices=tuple(notices)), form)
    _check_targets([options.output, options.plot], options)
    with contextlib.ExitStack() as drafts:  # neither file is replaced until both are written
        if options.output:
            draft = drafts.enter_context(replacing(options.output))
            draft.write_text(text, CSV_ENCODING if form == "csv" else "utf-8", newline="")
        if options.plot:
            from mmdlib._toolkit.command.plot import save_plot

            if not save_plot(results, drafts.enter_context(replacing(options.plot))):
                lacking = "the fonts lack some characters; a report has all"
                notices.append(Notice("fonts", lacking, subject=str(options.plot)))
    if not options.output:
        _print(text, encoding=None if form == "table" else "utf-8")

    for notice in notices:
        _say("note", notice)
    _comment(results, in_table=form == "table" and not options.output)
    doubtful = any(part.estimate.doubtful for part in results.shown)
    return DOUBTFUL if doubtful and options.fail_if_doubtful else 0


def _as_text(results: "Results", form: str) -> str:
    if form == "html":
        from mmdlib._toolkit.command.report.page import as_html

        return as_html(results)
    from mmdlib._toolkit.command.output import as_csv, as_json, as_table

    return {"table": as_table, "csv": as_csv, "json": as_json}[form](results)


def _comment(results: "Results", in_table: bool) -> None:
    """Say what limits the estimates, unless the printed table has; and what would mend them."""
    from mmdlib._toolkit.command import advice

    for caveat in [] if in_table else advice.caveats(results):
        _say("note", caveat)
    if results.doubtful:
        step = advice.next_step(results, results.options)
        _say("note", step.advice)
        if step.draw:
            _say("next", step.draw)
        if step.again:
            _say("once labelled" if step.draw else "next", step.again)


def _audit(options: Options) -> int:
    _check_targets([options.output], options)

    from mmdlib._toolkit.command.advice import command
    from mmdlib._toolkit.command.audit_files.drawing import choose_rows

    with _collecting_notices() as notices:
        sheet = choose_rows(options)
    if sheet and options.output:
        _check_targets([options.output], options)  # somebody may have saved labels meanwhile
        with replacing(options.output) as draft:
            sheet.save(draft)
    elif sheet:
        _print(sheet.as_csv(), encoding="utf-8")

    for notice in notices:
        _say("note", notice)
    if sheet:
        rows, label = counted(len(sheet.frame), "row"), quote(options.label)
        _say("note", f"{rows} to label; fill in {label} from the top, as far as you can")
        audits = [*options.audit, options.output or "FILE"]
        pool = bool(options.by) and not options.rows
        again = command("estimate", options, audit=audits, total=pool, pool=pool, output=None)
        _say("once labelled", again)
    return 0


def _check_targets(targets: list[Path | None], options: Options) -> None:
    """Refuse a file that cannot be written, that the command also reads, or that holds labels."""
    from mmdlib._toolkit.command.audit_files.sheets import check_replaceable
    from mmdlib._toolkit.command.files.opening import split_sheet

    taken = [split_sheet(name)[0] for name in input_names(options)]
    for target in filter(None, targets):
        check_writable(target)
        if any(_same_file(target, path) for path in taken):
            raise ValueError(f"{target}: the command already uses this file; write to another")
        if options.command == "audit":
            check_replaceable(target, options.label)
        else:
            is_csv = target.suffix.lower() == ".csv" and options.format == "csv"
            check_replaceable(target, options.label if is_csv else None, unless="ratio")
        taken.append(target)


def _same_file(one: Path, other: Path) -> bool:
    if other == Path("-"):
        with contextlib.suppress(OSError, ValueError, AttributeError):  # it may be no file at all
            return os.path.samestat(one.stat(), os.fstat(sys.stdin.fileno()))
        return False
    both_exist = one.exists() and other.exists()
    return one.samefile(other) if both_exist else one.resolve() == other.resolve()


@contextlib.contextmanager
def _collecting_notices() -> Iterator[list[Notice]]:
    """Hold warnings back until the work is done, so that a failure prints its one line alone."""
    notices: list[Notice] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notices
    notices += dict.fromkeys(as_notice(warning.message) for warning in caught)


def _print(text: str, encoding: str | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        _silence_output()
        raise ValueError(f"standard output: cannot write there ({error.strerror})") from error


def _silence_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _say(kind: str, message: object) -> None:
    """One line on standard error, whatever the message holds."""
    if kind in ("note", "error"):  # and not a command to be typed
        message = for_the_command(message)
    line = printable(" ".join(str(message).splitlines()))
    print(f"mmdlib: {kind}: {line}", file=sys.stderr)
