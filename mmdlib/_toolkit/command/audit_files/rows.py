"""A few numbers for each row of the unlabelled files, read in chunks and held in memory.

A row's *address* is the number of its file and that of its line, in one integer.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Codes
from mmdlib._toolkit.command.audit_files import hashes
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.stream import numbered
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import counted, locate, quoted

_LINE_BITS = 40


def addresses(file: int, chunk: pd.DataFrame | pd.Series) -> Codes:
    return (file << _LINE_BITS) + chunk.index.to_numpy(np.int64)


def files_at(addresses: Any) -> Codes:
    return np.asarray(addresses, np.int64) >> _LINE_BITS


def lines_at(addresses: Any) -> Codes:
    return np.asarray(addresses, np.int64) % (1 << _LINE_BITS)


def has_columns(table: Table, names: Sequence[str]) -> bool:
    return all(locate([name], table.header) for name in names)


def read_rows(
    tables: Sequence[Table],
    names: Sequence[str] | None,
    read: Callable[[pd.DataFrame, Context], Any],
    only: Any = None,
) -> pd.DataFrame:
    """The columns that `read` makes of each chunk, by address; perhaps at `only` some addresses.

    A chunk has those of the columns in `names` that its file has. None stands for all.
    """
    parts = []
    for file, table in enumerate(tables):
        present = names and [name for name in names if has_columns(table, [name])]
        with errors_about(table.context.name):
            for chunk, _ in numbered(table, present):
                if only is not None:
                    chunk = chunk[np.isin(addresses(file, chunk), only)]
                part = pd.DataFrame(read(chunk, table.context), chunk.index)
                parts.append(part.set_axis(addresses(file, chunk)))
    return pd.concat(parts)


def read_groups(tables: Sequence[Table], grouping: Grouping) -> pd.Series:
    """A hash of each row's group. A file that lacks one of the columns is one group."""

    def group(chunk: pd.DataFrame, context: Context) -> dict[str, Any]:
        if not grouping.by or not set(grouping.by) <= set(chunk):
            return {"group": np.zeros(len(chunk), np.uint64)}
        keys = pd.DataFrame(grouping.keys(chunk, context))
        return {"group": pd.util.hash_pandas_object(keys, index=False)}

    return read_rows(tables, grouping.by, group)["group"]


def check_ids(tables: Sequence[Table], name: str, ids: pd.Series | None = None) -> None:
    """Refuse an id that is missing, or repeated within a file. `ids` may hold their hashes."""
    if ids is None:
        ids = read_rows(tables, [name], lambda c, context: hashes.of_ids(c[name], context))[0]
    repeated = ids.index[pd.DataFrame({"file": files_at(ids.index), "id": ids}).duplicated()]

    def refuse(chunk: pd.DataFrame, context: Context) -> None:
        if len(chunk):
            raise context.refuse(
                chunk[name],
                f"is the id of an earlier row too ({counted(len(repeated), 'such row')}); remove "
                f"the repeats, or give each row its own {quoted([name])}",
            )

    if len(repeated):
        read_rows(tables, [name], refuse, repeated)
