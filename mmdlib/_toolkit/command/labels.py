"""Class and group names, as they stand in a file."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from mmdlib._toolkit.tables import cells, classes
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import folded, natural, quoted, spelt


class _ClassName(str):
    """A name whose place among the classes is not up to its case, with "2" before "10"."""

    def __lt__(self, other: str) -> bool:
        return _order(self) < _order(other)


def _order(name: str) -> tuple:
    return natural(classes.spelling(name)), classes.spelling(name)


def read_labels(column: pd.Series, no_label: Sequence[str], context: Context) -> pd.Series:
    """The class of each row, as text, or null."""
    labels = classes.read_labels(read_groups(column, context), context, no_label)
    names = {name: _ClassName(name) for name in sorted(set(labels) - {None})}
    if not names:
        raise ValueError(f"column {quoted([column.name])} holds no labels")
    point_out_doubles(names, "classes", context)
    for name in names:
        if folded(name) in cells.MISSING or re.fullmatch(cells.MISSING_CODE, folded(name)):
            context.notify(
                f"{name!r} is read as a class; if it means no label, pass --no-label {name!r}"
            )
    return pd.Series(map(names.get, labels), column.index, object, column.name)


def read_groups(column: pd.Series, context: Context) -> pd.Series:
    """The group of each row, or null. Case counts, as it does in many identifiers."""
    names = cells.within_limit(cells.each(column, spelt), context)
    return names.mask(names == "")


def point_out_doubles(names: Iterable[str], plural: str, context: Context) -> None:
    """Give a notice of classes or groups that are probably one."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(folded(name).rstrip(".,;:!"), []).append(name)
    if doubles := [name for same in alike.values() if len(same) > 1 for name in same]:
        context.notify(
            f"the {plural} {quoted(doubles)} are spelt almost alike, and were kept apart"
        )
