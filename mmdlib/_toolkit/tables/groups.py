"""A summary for each group of rows, when the groups are scattered over many chunks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import copy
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
#: So many groups share each call of NumPy, whose fixed cost would otherwise be most of their time.
TOGETHER = 32
_FEW_ROWS = 4096  # in so many groups, whose features are then all held at once


class Groups:
    """Reads keyed blocks, and then yields each group with its summary, in order, with None last.

    A summary has a fixed cost in time and memory, so rows wait until memory runs short, and then
    the largest groups are summarised first. Rows without a key form the group None.
    `amend`, if set, is applied to each group and its summary just before they are yielded.
    `together`, if set, gets the rows of several small groups as one block, and returns it with
    whatever is quicker to compute for all of them at once.
    """

    def __init__(self, blocks: Keyed, summarise: Callable[[Block], Any]) -> None:
        self.names: list[Hashable] = []  # of the columns, where a group is a tuple
        self.amend: Callable[[Hashable, Any], Any] | None = None
        self.together: Any = None
        self._summarise: Any = summarise
        self._waiting: dict[Hashable, list[Block]] = defaultdict(list)
        self._bytes: Counter[Hashable] = Counter()  # of the rows that wait
        self._totals: dict[Hashable, Any] = {}
        for block, keys in blocks:
            if keys is None:
                self._add(None, summarise(block))
            else:
                self._split(block, keys)

    def __iter__(self) -> Iterator[tuple[Hashable, Any]]:
        groups = sorted(self._waiting | self._totals, key=_order)
        bar = tqdm(groups, "Estimating", unit="group", delay=1, leave=False, disable=None)
        for k, group in enumerate(bar):
            if self.together and k % TOGETHER == 0:
                self._prepare(groups[k : k + TOGETHER])
            self._flush(group)
            summary = self._totals.pop(group)
            yield group, self.amend(group, summary) if self.amend else summary

    def __add__(self, other: "Groups") -> "Groups":
        """The groups of two finished partitions, together."""
        both = copy(self)
        both._totals = dict(self._totals)
        for group, summary in other._totals.items():
            both._add(group, summary)
        both._check_count()
        return both

    def finished(self) -> "Groups":
        """Summarise the rows that wait, so that neither they nor the model need travel."""
        for group in list(self._waiting):
            self._flush(group)
        self._summarise = None
        return self

    def _split(self, block: Block, keys: Any) -> None:
        """Set each row to wait with its group. If too many wait, summarise half of them."""
        self.names = list(getattr(keys, "columns", []))
        for group, members in _members(keys):
            part = block[members]
            self._waiting[group].append(part)
            self._bytes[group] += part.nbytes
        self._check_count()
        if (held := self._bytes.total()) > WAITING_BYTES:
            for group, size in self._bytes.most_common():
                if held > WAITING_BYTES / 2:
                    held -= size
                    self._flush(group)

    def _check_count(self) -> None:
        if len(self._waiting | self._totals) > MAX_GROUPS:
            raise ValueError(f"there are more than {MAX_GROUPS:,} groups; choose a coarser column")

    def _flush(self, group: Hashable) -> None:
        """Add the group's waiting rows to its total."""
        for block in _batches(self._waiting.pop(group, [])):
            self._add(group, self._summarise(block))
        del self._bytes[group]

    def _prepare(self, groups: list[Hashable]) -> None:
        """If these groups have few rows in all, pass them through one call of `together`."""
        blocks = [block for group in groups for block in self._waiting[group]]
        ends = np.cumsum([0, *(len(block.positions) for block in blocks)])
        if blocks[1:] and blocks[0].is_matrix and ends[-1] <= _FEW_ROWS:
            rows, spans = self.together(stacked(blocks)), map(slice, ends, ends[1:])
            self._waiting |= {g: [rows[next(spans)] for _ in self._waiting[g]] for g in groups}

    def _add(self, group: Hashable, summary: Any) -> None:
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


def _batches(blocks: list[Block]) -> Iterable[Block]:
    """Join small blocks into chunks, if their rows can be joined."""
    if len(blocks) < 2 or not blocks[0].is_matrix:
        return blocks
    block = stacked(blocks)
    return (block[tile] for tile in tiles(block.positions, streaming.CHUNK_ROWS))


def _order(group: Hashable) -> list[Any]:
    parts = group if isinstance(group, tuple) else (group,)
    return [(part is None, natural(part), str(part)) for part in parts]
