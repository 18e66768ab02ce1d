"""A short name for a trial and an estimator, so that stored rows serve only the same pair.

The code inside ``mmdlib`` and ``mmdbook`` is not part of the name, or any edit to the library
would refit every experiment. `make verify` checks the stored rows against that code.
"""

import ast
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from typing import Any

import cloudpickle
from sklearn.base import BaseEstimator

_OUR_PACKAGES = ("mmdlib", "mmdbook")


def recipe(trial: Callable, estimator: Any) -> str:
    """A hash of the trial's code and of the estimator.

    Comments, docstrings and layout do not count. Whatever either takes from the notebook or from
    a reader's own files does, so a reader who edits any of that gets a fresh run.
    """
    parts = [*_code(trial, set()), _described(estimator)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def uses_own_files(value: Any) -> bool:
    """Whether the value depends on code that a reader has imported from a file of their own."""
    return cloudpickle.dumps(value) != _pickled_with_own_code(value)


def _code(function: Any, seen: set[str]) -> Iterator[str]:
    """The function's source, and then whatever each of its global names stands for."""
    tree: Any = ast.parse(dedent(inspect.getsource(function))).body[0]
    if isinstance(tree, ast.FunctionDef) and ast.get_docstring(tree):
        del tree.body[0]
    yield ast.unparse(tree)

    namespace = function.__globals__
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    local = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
    for name in sorted(names & namespace.keys() - local - seen):
        seen.add(name)
        value = namespace[name]
        if inspect.isfunction(value) and value.__globals__ is namespace:
            yield from _code(value, seen)
        else:
            yield _described(value)


def _described(value: Any) -> str:
    """Plain values, installed code and our estimators read the same on every machine.

    Anything else is pickled.
    """
    if isinstance(value, str | int | float | None):
        return repr(value)
    if isinstance(value, tuple | list):
        return repr([_described(item) for item in value])
    if _is_installed_code(value):
        return value.__name__
    kind = type(value)
    if isinstance(value, BaseEstimator) and kind.__module__.partition(".")[0] in _OUR_PACKAGES:
        defaults = kind().get_params(deep=False)
        given = {name: _described(item) for name, item in value.get_params(deep=False).items()}
        changed = {name: text for name, text in given.items() if text != _described(defaults[name])}
        return f"{kind.__name__} {changed}"
    return hashlib.sha256(_pickled_with_own_code(value)).hexdigest()


def _is_installed_code(value: Any) -> bool:
    """Whether the value is a module of an installed package, or one of its functions or classes."""
    if inspect.ismodule(value):
        return not _is_own_file(value)
    if not (inspect.isroutine(value) or inspect.isclass(value)):
        return False
    module = sys.modules.get(getattr(value, "__module__", None) or "__main__")
    # A lambda or a bound method is not known by its name alone.
    is_named = getattr(module, value.__name__, None) is value
    return is_named and module.__name__ != "__main__" and not _is_own_file(module)


def _is_own_file(module: Any) -> bool:
    """Whether this is a Python file outside the standard library and the installed packages."""
    if not isinstance(module, ModuleType) or module.__name__.partition(".")[0] in _OUR_PACKAGES:
        return False
    path = Path(vars(module).get("__file__") or "")
    in_a_package = bool({"site-packages", "dist-packages"} & set(path.parts))
    in_python = path.is_relative_to(sysconfig.get_path("stdlib"))
    return path.suffix == ".py" and not in_a_package and not in_python


def _pickled_with_own_code(value: Any) -> bytes:
    """A pickle that holds the code of a reader's own files, where a plain one holds only names."""
    own = [m for name, m in list(sys.modules.items()) if _is_own_file(m) and m.__name__ == name]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
