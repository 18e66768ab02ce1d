"""Execute one jupytext script with papermill: ``execute.py SOURCE NOTEBOOK [NAME=VALUE ...]``.

A value is a Python literal, such as ``50``, ``0.1`` or ``['wine']``, or else plain text.
"""

import ast
import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jupytext
import nbformat
import papermill
from nbformat import NotebookNode

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
HERE = Path(__file__).resolve().parent


def typed(text: str) -> Any:
    """The value that a setting on the command line stands for."""
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text


def assigned_values(code: str) -> dict[str, ast.expr]:
    """The expression that the code assigns to each name, as in ``n = 5`` or ``n, m = 5, 6``."""
    values = {}
    for statement in ast.parse(code).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
                values[name] = value
            case ast.Assign([ast.Tuple(names)], ast.Tuple(parts)):
                values.update(zip(map(ast.unparse, names), parts, strict=True))
    return values


def set_parameters(source: Path, notebook: NotebookNode, parameters: dict[str, Any]) -> None:
    """Edit the parameters cell, as a reader would.

    Papermill would add a second cell instead, which would undo a reader's own edits, and it would
    accept a misspelt name.
    """
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    if not cells:
        raise SystemExit(f'{source}: add a cell with tags=["parameters"].')
    cell = cells[0]
    for name, value in parameters.items():
        known = assigned_values(cell.source)
        if name not in known:
            raise SystemExit(f"{source} has no parameter {name}. It has: {', '.join(known)}.")
        old, lines = known[name], cell.source.encode().splitlines(keepends=True)
        before = b"".join(lines[: old.lineno - 1]) + lines[old.lineno - 1][: old.col_offset]
        after = b"".join(lines[old.end_lineno - 1 :])[old.end_col_offset :]
        literal = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
        cell.source = before.decode() + literal + after.decode()


def at_start(script: str, function: str, *arguments: str) -> str:
    """The option that makes a kernel call a function of ours, and leaves no name behind."""
    call = f"__import__('runpy').run_path({str(HERE / script)!r})[{function!r}](*{arguments!r})"
    return f"--IPKernelApp.exec_lines={call}"


def execute(source: Path, target: Path, parameters: dict[str, Any]) -> None:
    """Run the script, and write the notebook only if every cell succeeds.

    It runs in an empty folder, as a downloaded notebook does. The notebook's metadata lists the
    stored tables that it read, and the data sets that it lacked.
    """
    notebook = jupytext.read(source, fmt="py:percent")
    set_parameters(source, notebook, parameters)
    notebook.metadata.kernelspec = KERNEL
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel, not the user's own
    is_quiet = not parameters.get("rerun")  # an experiment's long run shows its progress
    if is_quiet:
        os.environ["TQDM_DISABLE"] = "1"  # a progress bar has no place on a page
    with TemporaryDirectory() as folder, TemporaryDirectory() as records:
        logs = {kind: Path(records, kind) for kind in ("tables", "lacking")}
        for log in logs.values():
            log.touch()
        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                cwd=folder,
                progress_bar=False,
                start_timeout=300,
                stdout_file=None if is_quiet else sys.stdout,
                stderr_file=None if is_quiet else sys.stderr,
                extra_arguments=[
                    "--IPKernelApp.log_level=CRITICAL",
                    at_start("watch.py", "log_tables", str(logs["tables"])),
                    at_start("watch.py", "log_lacking", str(logs["lacking"])),
                    at_start("phone.py", "redraw_figures"),
                ],
            )
        except papermill.PapermillExecutionError as error:
            raise SystemExit(f"{source} failed:{error}") from None
        executed.metadata.mmdbook = {
            kind: sorted(set(log.read_text(encoding="utf-8").splitlines()))
            for kind, log in logs.items()
        }
    del executed.metadata["papermill"]
    for cell in executed.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(executed, target)


if __name__ == "__main__":
    script, output, *settings = sys.argv[1:]
    pairs = (setting.split("=", 1) for setting in settings)
    start = time.perf_counter()
    execute(Path(script), Path(output), {name: typed(text) for name, text in pairs})
    print(f"Executed {' '.join([script, *settings])} in {time.perf_counter() - start:.0f} s")
