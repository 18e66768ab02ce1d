"""Passes over the unlabelled files, in chunks: for a few numbers on each row, or for summaries.

A row's *address* is the number of its file and that of its line, in one integer.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from mmdlib._arrays import Codes
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Group, Grouping
from mmdlib._toolkit.command.learning import Learnt
from mmdlib._toolkit.estimators import steps
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.blocks import read_weights
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import locate, quoted
from mmdlib._toolkit.tables.streaming import Reader, Stream

#: The name of a file, and one of its groups.
FileGroup = tuple[str, Group]

_LINE_BITS = 40
_BAR = "Reading {l_bar}{bar}| {elapsed}<{remaining}"


def addresses(file: int, chunk: pd.DataFrame | pd.Series) -> Codes:
    return (file << _LINE_BITS) + chunk.index.to_numpy(np.int64)


def files_at(addresses: Any) -> Codes:
    return np.asarray(addresses, np.int64) >> _LINE_BITS


def has_columns(table: Table, names: Sequence[str]) -> bool:
    return all(locate([name], table.header) for name in names)


def _chunks(
    table: Table, names: Iterable[Hashable] | None, features: Iterable[Hashable] = ()
) -> Iterator[pd.DataFrame]:
    """Chunks of some columns, with a progress bar. No `names` at all means every column."""
    columns = table.find(list(features))
    if names is None:
        columns = {name: j for j, name in enumerate(table.header)}
    for name in names or []:  # one by one, since two may spell the same column
        columns |= table.find([name])
    title = quoted([table.path.name])
    with tqdm(None, title, total=1, bar_format=_BAR, leave=False, disable=None) as bar:
        for chunk in table.chunks(columns or {table.header[0]: 0}):
            yield chunk
            bar.update(table.reader.fraction_read - bar.n)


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
            for chunk in _chunks(table, present):
                if only is not None:
                    chunk = chunk[np.isin(addresses(file, chunk), only)]
                part = pd.DataFrame(read(chunk, table.context), chunk.index)
                parts.append(part.set_axis(addresses(file, chunk)))
    return pd.concat(parts)


def hash_groups(tables: Sequence[Table], grouping: Grouping) -> pd.Series:
    """A hash of each row's group. A file that lacks one of the columns is one group."""

    def read(chunk: pd.DataFrame, context: Context) -> dict[str, Any]:
        if not grouping.by or not set(grouping.by) <= set(chunk):
            return {"group": np.uint64(0)}
        keys = pd.DataFrame(grouping.keys(chunk, context))
        return {"group": pd.util.hash_pandas_object(keys, index=False)}

    return read_rows(tables, grouping.by, read)["group"]


def summarise(
    tables: Sequence[Table],
    learnt: Learnt,
    grouping: Grouping,
    weights: str | None,
    labels: pd.Series | None = None,
    chances: pd.Series | None = None,
) -> Iterator[tuple[FileGroup, Summary]]:
    """The summary of each group of each file. An audit's `labels` and `chances` are by address."""

    def stream(file: int, table: Table) -> Stream:
        context = table.context
        readers: dict[str, Reader] = {"by": lambda chunk, _: grouping.keys(chunk, context)}
        if weights:
            readers["weights"] = lambda chunk, _: pd.Series(read_weights(chunk, weights, context))
        if labels is not None and chances is not None:
            readers["audit"] = lambda chunk, _: labels.reindex(addresses(file, chunk))
            readers["chances"] = lambda chunk, _: chances.reindex(addresses(file, chunk)).fillna(0)
        names = [*grouping.by, weights] if weights else grouping.by
        return Stream(lambda: _chunks(table, names, learnt.kinds), context, readers)

    for file, table in enumerate(tables):
        with errors_about(table.context.name):
            sizes = []
            for key, summary in steps.summarise(learnt.scorer, stream(file, table)):
                sizes.append((grouping.group(key), summary.rows))
                yield (table.context.name, grouping.group(key)), summary
            grouping.check(sizes, table.context)
