"""Which folded cells a reader must copy too, in order to run the code that a page shows."""

import ast
import re
from collections.abc import Iterator, Sequence
from symtable import SymbolTable, symtable

from nbformat import NotebookNode

HIDING = {"hide-cell", "hide-input", "remove-cell", "remove-input"}


def holds_imports(cell: NotebookNode) -> bool:
    """Whether this is the cell with which a chapter imports its names and sets its style."""
    return bool(re.search(r"^setup\(\)", cell.source, re.MULTILINE))


def globals_read(scope: SymbolTable) -> Iterator[str]:
    """The global names that a scope reads, or that a function inside it does."""
    for symbol in scope.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for inner in scope.get_children():
        yield from globals_read(inner)


def comprehension_variables(statement: ast.stmt) -> set[str]:
    targets = [node.target for node in ast.walk(statement) if isinstance(node, ast.comprehension)]
    return {node.id for each in targets for node in ast.walk(each) if isinstance(node, ast.Name)}


def names_of(code: str) -> tuple[set[str], set[str]]:
    """The names that the code needs from earlier cells, and those that it defines."""
    needed, defined = set(), set()
    for statement in ast.parse(code).body:
        scope = symtable(ast.unparse(statement), "cell", "exec")
        symbols = scope.get_symbols()
        written = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
        read = set(globals_read(scope))
        # From Python 3.12 the variable of a comprehension is listed as if it were the cell's.
        private = comprehension_variables(statement)
        read, written = read - private, written - private
        if isinstance(statement, ast.AugAssign):
            read |= written
        elif not isinstance(statement, ast.Assign):
            read -= written  # a loop reads the variables that it sets
        needed |= read - defined
        defined |= written
    return needed, defined


def supplied_by_folds(cells: Sequence[NotebookNode]) -> dict[int, list[str]]:
    """By the position of a hidden cell, the names that it defines for the visible code below it.

    A solution counts as visible, and so does a hidden cell that supplies a name.
    """
    supplied, wanted = {}, set()
    for position, cell in reversed(list(enumerate(cells))):
        if cell.cell_type != "code":
            continue
        needed, defined = names_of(cell.source)
        if HIDING.intersection(cell.metadata.get("tags", [])):
            if not wanted & defined:
                continue
            supplied[position] = sorted(wanted & defined)
        wanted = (wanted - defined) | needed
    return supplied


def labels(cells: Sequence[NotebookNode]) -> dict[int, str]:
    """By its position, what each fold holds that the visible code needs."""
    found = {}
    for position, names in supplied_by_folds(cells).items():
        if holds_imports(cells[position]):
            found[position] = "the imports and set-up, which the cells below need"
        else:
            found[position] = f"the code that defines {', '.join(names)} for the cells below"
    return found
