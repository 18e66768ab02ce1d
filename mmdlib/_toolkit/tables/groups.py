"""A summary for each group of rows, when the groups are scattered over many chunks."""

from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from mmdlib._arrays import tiles
from mmdlib._toolkit.tables import streaming
from mmdlib._toolkit.tables.blocks import Block, Encoding, Keyed, stacked, visit_blocks
from mmdlib._toolkit.tables.names import natural

MAX_GROUPS = 100_000
WAITING_BYTES = 64 << 20


class Groups:
    """Reads keyed blocks, and then yields each group with its summary, in order, with None last.

    A summary has a fixed cost in time and memory, so rows wait until memory runs short, and then
    the largest groups are summarised first. Rows without a key form the group None.
    `finish` may amend each group's summary as it is yielded.
    """

    def __init__(self, blocks: Keyed, summarise: Callable[[Block], Any]) -> None:
        self.names: list[Hashable] = []  # of the columns, where a group is a tuple
        self.finish: Callable[[Hashable, Any], Any] | None = None
        self._summarise: Any = summarise
        self._waiting: dict[Hashable, list[Block]] = {}
        self._bytes: dict[Hashable, int] = {}
        self._totals: dict[Hashable, Any] = {}
        for block, keys in blocks:
            self._read(block, keys)

    def __iter__(self) -> Iterator[tuple[Hashable, Any]]:
        groups = sorted(self._waiting, key=_order)
        for group in tqdm(groups, "Estimating", unit="group", delay=1, leave=False, disable=None):
            self._flush(group)
            summary = self._totals.pop(group)
            yield group, self.finish(group, summary) if self.finish else summary

    def __add__(self, other: "Groups") -> "Groups":
        """The groups of two finished partitions, together."""
        both = Groups(iter([]), self._summarise)
        both.names = self.names
        for group, summary in chain(self._totals.items(), other._totals.items()):
            both._add(group, summary)
        both._check_count()
        return both

    def finished(self) -> "Groups":
        """Summarise the rows that wait, so that neither they nor the model need travel."""
        for group in self._waiting:
            self._flush(group)
        self._summarise = None
        return self

    def _read(self, block: Block, keys: Any) -> None:
        if keys is None:
            self._add(None, self._summarise(block))
            return
        self.names = list(getattr(keys, "columns", []))
        for group, members in _members(keys):
            part = block[members]
            self._waiting.setdefault(group, []).append(part)
            self._bytes[group] = self._bytes.get(group, 0) + part.nbytes
        self._check_count()
        if (held := sum(self._bytes.values())) > WAITING_BYTES:
            for group in sorted(self._bytes, key=lambda group: -self._bytes[group]):
                if held > WAITING_BYTES / 2:
                    held -= self._bytes[group]
                    self._flush(group)

    def _check_count(self) -> None:
        if len(self._waiting) > MAX_GROUPS:
            raise ValueError(f"there are more than {MAX_GROUPS:,} groups; choose a coarser column")

    def _flush(self, group: Hashable) -> None:
        for block in _batches(self._waiting[group]):
            self._add(group, self._summarise(block))
        self._waiting[group], self._bytes[group] = [], 0

    def _add(self, group: Hashable, summary: Any) -> None:
        self._waiting.setdefault(group, [])
        self._totals[group] = self._totals[group] + summary if group in self._totals else summary


def gather(
    U: Any,
    encoder: Encoding,
    summarise: Callable[[Block], Any],
    numbered: bool = False,
    before_grouping: Callable[[Block], Block] = lambda block: block,
    **given: Any,
) -> Groups:
    """Read U once, and summarise each group.

    `before_grouping` is applied to each block that will be split into groups. The other arguments
    are those of `visit_blocks`.
    """
    on_dask = streaming.is_dask(U)

    def visit(blocks: Keyed) -> Groups:
        ready = ((block if by is None else before_grouping(block), by) for block, by in blocks)
        groups = Groups(ready, summarise)
        return groups.finished() if on_dask else groups

    return visit_blocks(U, encoder, visit, numbered, **given)


def _members(keys: Any) -> Iterator[tuple[Hashable, np.ndarray]]:
    """Yield each group with the positions of its rows. Several columns give tuples."""
    if isinstance(keys, pd.DataFrame):
        cells = keys.astype(object).where(keys.notna(), None)
        keys = pd.Series(list(cells.itertuples(index=False, name=None)))
    codes, groups = pd.factorize(keys)
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.searchsorted(codes[order], np.arange(len(groups))))
    return ((g, part) for g, part in zip([None, *groups.tolist()], parts, strict=True) if len(part))


def _batches(blocks: list[Block]) -> Iterator[Block]:
    if len(blocks) < 2 or not blocks[0].is_matrix:
        yield from blocks
        return
    block = stacked(blocks)
    yield from (block[tile] for tile in tiles(block.positions, streaming.CHUNK_ROWS))


def _order(group: Hashable) -> list[Any]:
    parts = group if isinstance(group, tuple) else (group,)
    return [(part is None, natural(part), str(part)) for part in parts]
