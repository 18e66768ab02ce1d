"""Visit unlabelled rows a chunk at a time, here or on a Dask cluster, and add up their summaries.

The rows come as one table in memory, as an iterator of tables, as a Dask collection, or as the
`Stream` of a file.
"""

import operator
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate, chain, islice
from typing import Any

import pandas as pd

from mmdlib._arrays import Codes, Rows, count_rows, take
from mmdlib._checks import progress
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.rows import as_pandas, as_rows

CHUNK_ROWS = 32_768
_FAN_IN = 8  # summaries that one Dask task adds up
_EMPTY = "The unlabelled set is empty. Give at least one row."

#: Rows as they were given, each chunk with the number of its first row.
Chunks = Iterator[tuple[int, Rows]]
#: Turns one or more chunks into a summary that merges with others by ``+``.
Visit = Callable[[Chunks, Context], Any]
#: Gives one entry for each row of a chunk, from the chunk and the rows' positions in U.
Reader = Callable[[Any, Codes], Any]


@dataclass(frozen=True)
class Stream:
    """A file. It has its own `context`, and reads its own `chunks`, by, weights and audit."""

    chunks: Callable[[], Iterable[pd.DataFrame]]
    context: Context
    readers: dict[str, Reader]


def visit_chunks(U: Any, visit: Visit, numbered: bool = False) -> tuple[Any, int]:
    """Return the sum of `visit` over the parts of U, and its length. Give the notices once.

    Each Dask partition counts its rows from 0, unless `numbered`, which costs a pass over U.
    """
    if is_dask(U):
        summary, context = _visit_partitions(U, visit, numbered)
    elif isinstance(U, Stream):
        context = U.context
        summary = visit(_chunks(U.chunks(), context), context)
    else:
        context = Context()
        streamed = isinstance(U, Iterator)
        parts = _rereadable(_tables(U) if streamed else [as_rows(U, "unlabelled")], context)
        chunks = _with_progress(_chunks(parts, context), None if streamed else count_rows(U))
        if (first := next(chunks, None)) is None:
            raise ValueError(f"{_EMPTY} An iterator can be read only once.")
        summary = visit(chain([first], chunks), context)
    context.report()
    return summary, context.tally.rows


def outline(U: Any) -> tuple[Any, list[Hashable], int | None]:
    """Return U, still unread, with its column names, and its length if it is in memory."""
    if isinstance(U, Iterator):
        first = list(map(as_pandas, islice(U, 1)))
        return chain(first, U), [name for t in first for name in getattr(t, "columns", [])], None
    U = U if is_dask(U) else as_rows(U, "unlabelled")
    return U, list(getattr(U, "columns", [])), None if is_dask(U) else count_rows(U)


def is_dask(U: Any) -> bool:
    """Whether U is a Dask DataFrame, Series or array. Dask need not be installed."""
    return hasattr(type(U), "to_delayed")


def _tables(stream: Iterator[Any]) -> Iterator[Rows]:
    """The items of an iterator, without the empty ones."""
    for item in map(as_pandas, stream):
        if not pd.api.types.is_list_like(item) or isinstance(item, dict | Iterator):
            raise ValueError(
                f"An iterator must yield tables or lists of rows, not {type(item).__name__}. "
                "Gather single rows into lists of a few thousand."
            )
        if count_rows(item):
            yield as_rows(item, "unlabelled")


def _rereadable(parts: Iterable[Rows], context: Context) -> Iterator[Rows]:
    """Yield the parts, and let `context.reread` see the whole of the current one."""
    for part in parts:
        if isinstance(part, pd.DataFrame):
            context.reread = partial(list, [part])
        yield part
    context.reread = tuple  # a context may be sent to another worker, but its rows must not


def _chunks(parts: Iterable[Rows], context: Context, done: int = 0) -> Chunks:
    for part in parts:
        for start in range(0, count_rows(part), CHUNK_ROWS):
            yield done + start, take(part, slice(start, start + CHUNK_ROWS))
        done += count_rows(part)
        context.tally.rows += count_rows(part)


def _with_progress(chunks: Chunks, total: int | None) -> Chunks:
    with progress(None, "", total, unit=" rows", unit_scale=True) as bar:
        for start, chunk in chunks:
            yield start, chunk
            bar.update(count_rows(chunk))


def _visit_partitions(U: Any, visit: Visit, numbered: bool) -> tuple[Any, Context]:
    """Run on the current Dask scheduler, and add in an order that no worker's speed can change.

    The model is a node of the graph, so it travels once, and the scheduler can send it again
    to replace a lost worker.
    """
    from dask import compute, delayed

    if hasattr(U, "rechunk"):  # an array may be cut across its rows too
        partitions = U.rechunk(dict.fromkeys(range(1, U.ndim), -1)).to_delayed().ravel()
    else:
        partitions = U.to_delayed()
    model = delayed(visit, name=f"model-{uuid.uuid4().hex}", traverse=False)
    sizes = compute(*map(delayed(count_rows), partitions)) if numbered else [0] * len(partitions)
    starts = list(accumulate(sizes, initial=0))
    tasks = [
        delayed(_visit_partition)(model, part, k, starts[k]) for k, part in enumerate(partitions)
    ]
    while len(tasks) > 1:
        tasks = [delayed(_merge)(*tasks[k : k + _FAN_IN]) for k in range(0, len(tasks), _FAN_IN)]
    if (found := tasks[0].compute()) is None:
        raise ValueError(_EMPTY)
    return found


def _visit_partition(
    visit: Visit, part: Rows, number: int, start: int
) -> tuple[Any, Context] | None:
    if count_rows(part) == 0:
        return None
    context = Context()
    try:
        parts = _rereadable([as_rows(part, "unlabelled")], context)
        return visit(_chunks(parts, context, start), context), context
    except ValueError as error:
        raise ValueError(f"Partition {number}: {error}") from error


def _merge(*found: tuple[Any, Context] | None) -> tuple[Any, Context] | None:
    if not any(found):
        return None
    summaries, contexts = zip(*filter(None, found), strict=True)
    return reduce(operator.add, summaries), reduce(operator.add, contexts)
