"""An unlabelled file as a stream of rows, each with its position, group and weight."""

from collections.abc import Hashable, Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
from tqdm import tqdm

from mmdlib._arrays import Codes
from mmdlib._toolkit.command.files.opening import Table
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.tables.blocks import read_weights
from mmdlib._toolkit.tables.names import quoted
from mmdlib._toolkit.tables.streaming import Reader, Stream

_BAR = "Reading {l_bar}{bar}| {elapsed}<{remaining}"


def numbered(
    table: Table, names: Iterable[Hashable] | None, features: Iterable[Hashable] = ()
) -> Iterator[tuple[pd.DataFrame, Codes]]:
    """Chunks of some columns, with their rows' positions. No `names` at all means every column."""
    columns = table.find(list(features))
    if names is None:
        columns = {name: j for j, name in enumerate(table.header)}
    for name in names or []:  # one by one, since two may spell the same column
        columns |= table.find([name])
    done, title = 0, quoted([table.path.name])
    with tqdm(None, title, total=1, bar_format=_BAR, leave=False, disable=None) as bar:
        for chunk in table.chunks(columns or {table.header[0]: 0}):
            yield chunk, done + np.arange(len(chunk))
            done += len(chunk)
            bar.update(table.reader.fraction_read - bar.n)


def stream_of(
    table: Table,
    features: Iterable[Hashable],
    grouping: Grouping,
    weights: str | None,
    readers: Mapping[str, Reader] | None = None,
) -> Stream:
    """The rows as the library takes them, perhaps with more `readers`."""
    context = table.context
    chunks = numbered(table, [*grouping.by, *filter(None, [weights])], features)
    own: dict[str, Reader] = {"by": lambda chunk, _: grouping.keys(chunk, context)}
    if weights:
        own["weights"] = lambda chunk, _: pd.Series(read_weights(chunk, weights, context))
    return Stream((chunk for chunk, _ in chunks), context, own | dict(readers or {}))
