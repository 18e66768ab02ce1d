"""A hash of the code behind a job, so that a journal serves only the code that filled it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mmdlib
from mmdbook import results

BOOK = Path(__file__).parent
LIBRARY = Path(mmdlib.__file__).parent
#: These keep the numbers, and compute none.
BOOKKEEPING = ("mmdbook.runner", "mmdbook.results")


@cache
def of_code(module: str, with_library: bool) -> str:
    """Hash a module of mmdbook, those that it imports, the packages' versions, and perhaps mmdlib.

    Comments, docstrings and layout do not count.
    """
    files, versions = sorted(_files_behind(module)), results.versions()
    if with_library:
        files += sorted(LIBRARY.rglob("*.py"))
    else:
        del versions["mmdlib"]
    return hashlib.sha256(repr([versions, *map(_bare_code, files)]).encode()).hexdigest()


def _files_behind(module: str) -> set[Path]:
    files, waiting = set(), [module]
    while waiting:
        path = _file_of(waiting.pop())
        if path and path not in files:
            files.add(path)
            waiting += _imports(path)
    return files


def _file_of(module: str) -> Path | None:
    """The source of a module of mmdbook. Any other name has none."""
    package, *parts = module.split(".")
    if package != "mmdbook" or module in BOOKKEEPING:
        return None
    stem = BOOK.joinpath(*parts)
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")]), None)


def _imports(path: Path) -> Iterator[str]:
    """Every name that the file imports and that may be a module, even inside a function."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield str(node.module)
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def _bare_code(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.dump(tree)
