"""The experiments that the chapters define, read from their source without running them."""

import ast
from pathlib import Path
from typing import Any

from mmdbook.paper.experiments import Experiment

FOLDER = Path(__file__).resolve().parents[2] / "4-experiments"

#: In the order of a rerun: a chapter may quote what those before it have stored.
CHAPTERS = ("varying-ratio", "kernel-selection", "varying-size", "when-learning-helps", "protocol")


def experiments_of(chapter: str) -> list[Experiment]:
    """Execute a chapter's definitions alone, and return each :class:`Experiment` among them."""
    path = FOLDER / f"{chapter}.py"
    statements = ast.parse(path.read_text(encoding="utf-8")).body
    definitions = ast.Module(list(filter(_is_definition, statements)), type_ignores=[])
    names: dict[str, Any] = {"__name__": "__main__", "rerun": None}  # as in a notebook
    exec(compile(definitions, path, "exec"), names)
    return [value for value in names.values() if isinstance(value, Experiment)]


def _is_definition(statement: ast.stmt) -> bool:
    """Whether it is an import, a function, a class, the estimators or an experiment."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.ClassDef():
            return True
        case ast.Assign([ast.Name("as_given" | "estimators")]):
            return True
        case ast.Assign(value=ast.Call(ast.Name("Experiment"))):
            return True
    return False
