"""One pass over the unlabelled files, to find the rows and the groups that tickets speak of.

Only sums are kept, one for each *piece*: the rows of a file that share their group under every
grouping in play, and that were there at the same draws. A group or a file, as it is now or as it
was before rows were appended, is then a set of pieces.
"""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmdlib._arrays import Codes
from mmdlib._toolkit.command.files.opening import Table, blaming
from mmdlib._toolkit.command.grouping import Group, Grouping
from mmdlib._toolkit.command.stream import numbered
from mmdlib._toolkit.command.tickets import Columns, code
from mmdlib._toolkit.tables.names import counted, locate, quoted

Pieces = frozenset[int]
_JOINT = "\n"  # between the values of a group, which hold none


class State(NamedTuple):
    """Some rows, as a ticket would describe them."""

    pieces: Pieces
    size: int
    digest: str


class Survey:
    """The pieces of some tables, under the groups that were `asked` for and those of the `designs`.

    `sizes` are those that the files once had. `found` lists, for each design and each `wanted`
    hash of a row, the rows that have it: their file, position, piece and weight.
    """

    def __init__(
        self,
        tables: list[Table],
        asked: Grouping,
        designs: Mapping[str, Columns],
        wanted: Collection[int],
        sizes: Collection[int],
    ) -> None:
        self.tables, self.designs, self._asked = tables, designs, asked
        self._ends = np.array([*sorted(sizes), sys.maxsize])
        self._usable = [
            {name: d for name, d in designs.items() if all(locate([n], t.header) for n in d.names)}
            for t in tables
        ]
        self._keys = ["file", "end", "asked", *designs]
        sums, matches = None, []
        for file, table in enumerate(tables):
            with blaming(table.context.name):
                for part, rows in self._summed(file, np.array(list(wanted), np.uint64)):
                    sums = pd.concat([sums, part]).groupby(self._keys).sum()
                    matches += rows
        assert sums is not None
        self._index, self.pieces = sums.index, sums.reset_index()
        self.found: dict[tuple[str, int], list[Any]] = {}
        for name, rows in matches:
            for row in rows.assign(piece=self._numbers(rows)).itertuples():
                self.found.setdefault((name, row.who), []).append(row)
        self._members = {name: self.pieces.groupby(["file", name]).indices for name in designs}
        self._arrays = {name: column.to_numpy() for name, column in self.pieces.items()}
        self.state = cache(self._state)

    def columns(self, file: int) -> list[str]:
        """The columns that a chunk of this file must have."""
        return [*self._asked.by, *(name for d in self._usable[file].values() for name in d.names)]

    def pieces_of(self, file: int, chunk: pd.DataFrame, positions: Codes) -> Codes:
        """Each row's piece."""
        return self._numbers(self._keyed(file, chunk, positions))

    def group(self, design: str, piece: int) -> str:
        return self._arrays[design][piece]

    def sets(self, pieces: Iterable[int]) -> set[tuple[str, Group]]:
        """The files and the groups, of those asked for, that hold any of these rows."""
        chosen = self.pieces.iloc[list(pieces)]
        return {
            (self.tables[file].context.name, tuple(group.split(_JOINT)[1:]))
            for file, group in zip(chosen["file"], chosen["asked"], strict=True)
        }

    def _state(self, design: str, file: int | None, group: str | None, end: int | None) -> State:
        """The rows of a group that are among the first `end` of its file. None stands for all."""
        column = self._arrays
        if group is not None:
            chosen = self._members[design][file, group]
        else:
            chosen = np.flatnonzero((column["file"] == file) | (file is None))
        chosen = chosen[column["end"][chosen] <= (end or sys.maxsize)]
        size, total = (int(column[name][chosen].sum()) for name in ("rows", f"member {design}"))
        return State(frozenset(chosen.tolist()), size, code(7, size, total))

    def _summed(self, file: int, wanted: np.ndarray) -> Iterator[tuple[pd.DataFrame, list[Any]]]:
        table = self.tables[file]
        ids: dict[str, list[np.ndarray]] = {}
        for chunk, positions in numbered(table, self.columns(file)):
            keys = self._keyed(file, chunk, positions)
            terms, matches = keys.assign(rows=1), []
            for name in self.designs:
                terms[f"member {name}"], terms[f"weight {name}"] = 0, 0.0
            for name, design in self._usable[file].items():
                hashes = design.hashes(chunk, positions, table.context)
                terms[f"member {name}"] = (hashes["member"].to_numpy() >> 32).astype(np.int64)
                terms[f"weight {name}"] = hashes["weight"]
                rows = keys.assign(position=positions, who=hashes["who"], weight=hashes["weight"])
                matches.append((name, rows[np.isin(hashes["who"], wanted)]))
                if design.id:
                    ids.setdefault(name, []).append(hashes["member"].to_numpy())
            yield terms.groupby(self._keys).sum(), matches
        for name, parts in ids.items():
            _check_unique(np.concatenate(parts), table, str(self.designs[name].id))

    def _keyed(self, file: int, chunk: pd.DataFrame, positions: Codes) -> pd.DataFrame:
        groupings = {name: design.grouping for name, design in self._usable[file].items()}
        keys = pd.DataFrame(
            {"file": file, "end": self._ends[self._ends.searchsorted(positions + 1)]}
        )
        for name in self._keys[2:]:
            grouping, keys[name] = groupings.get(name, self._asked), ""
            if grouping.by:
                values = pd.DataFrame(grouping.keys(chunk, self.tables[file].context))
                for _, column in values.reset_index(drop=True).items():
                    keys[name] += _JOINT + column.fillna("").astype(str)
        return keys

    def _numbers(self, keys: pd.DataFrame) -> Codes:
        return self._index.get_indexer(pd.MultiIndex.from_frame(keys[self._keys]))


def _check_unique(hashes: np.ndarray, table: Table, name: str) -> None:
    repeated = np.flatnonzero(pd.Index(hashes).duplicated())
    for chunk, positions in numbered(table, [name]) if len(repeated) else []:
        if len(cells := chunk[name][np.isin(positions, repeated)]):
            raise table.context.refuse(
                cells,
                f"is the id of an earlier row too ({counted(len(repeated), 'such row')}); remove "
                f"the repeats, or give each row its own {quoted([name])}",
            )
