"""Find the row of each old ticket, and its sampling frame: the rows that it was drawn from.

A ticket describes its group, its file and all the files, each by a digest of its rows. A frame is
*intact* if some of today's rows have that digest, perhaps with rows appended to the file since.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._toolkit.command.audit_files import hashes, tickets
from mmdlib._toolkit.command.audit_files.frozen.tickets import FirstTicket, of_cells, of_sizes
from mmdlib._toolkit.command.audit_files.identities import check_ids
from mmdlib._toolkit.command.audit_files.sheets import Entry
from mmdlib._toolkit.command.audit_files.tickets import CHECK, ID, WEIGHT, Numbering
from mmdlib._toolkit.command.files.opening import Table
from mmdlib._toolkit.command.rows import files_at, hash_groups, read_rows
from mmdlib._toolkit.tables.blocks import read_weights
from mmdlib._toolkit.tables.classes import spelling
from mmdlib._toolkit.tables.context import Context

_WEIGHT = 0  # a label that no column of a file has


@dataclass(frozen=True, eq=False)
class Frame:
    """Some rows, by their places among all rows, and the digest that a ticket would give them."""

    rows: np.ndarray
    digest: str


@dataclass(frozen=True)
class Match:
    """A ticket's row and its frame. Frames that one budget covered have the same `stratum`.

    If the frame is not `intact`, the row's present group stands in for it.
    """

    entry: Entry
    row: Any  # a record of `HashedRows.rows`
    frame: Frame
    stratum: Hashable
    intact: bool = True

    @property
    def ticket(self) -> Any:
        return self.entry.ticket


class HashedRows:
    """Each row's hash, group and weight under the columns of one draw.

    A row's hash is that of its id or else its position, of its checked cells, and of its weight.
    A frame's digest is that of its size and of a sum over its rows, so their order does not count.
    """

    def __init__(self, tables: list[Table], numbering: Numbering) -> None:
        ids, checks = numbering.columns(ID), numbering.columns(CHECK)
        needed, self._has_id = [name for _, name in numbering.roles], bool(ids)

        def read(chunk: pd.DataFrame, context: Context) -> dict[Any, Any]:
            if not set(needed) <= set(chunk):  # this file was no part of the draw
                return {**dict.fromkeys(ids + checks, np.uint64(0)), _WEIGHT: 0.0}
            columns = {name: hashes.of_ids(chunk[name], context) for name in ids}
            columns |= {name: of_cells(chunk[name], context) for name in checks}
            weights = [read_weights(chunk, name, context) for name in numbering.columns(WEIGHT)]
            return {**columns, _WEIGHT: weights[0] if weights else 1.0}

        parts = read_rows(tables, needed, read)
        rows = pd.DataFrame({"file": files_at(parts.index), "weight": parts[_WEIGHT]})
        rows["position"] = rows.groupby("file").cumcount()
        rows["group"] = hash_groups(tables, tickets.grouping_of(numbering.roles))
        names = pd.util.hash_array(rows["position"].to_numpy())
        for column in ids:
            check_ids(tables, column, parts[column][parts[column] > 0])
            names = parts[column].to_numpy()
        fingerprint = [parts[column].to_numpy() for column in checks]
        hashed = hashes.combined([names, *fingerprint, of_sizes(rows["weight"].to_numpy())])
        self._terms = ((names if self._has_id else hashed) >> 32).astype(np.int64)
        self.rows = rows.assign(row_hash=hashed >> 16, place=np.arange(len(rows)))
        self._members = rows.groupby("file").indices | rows.groupby(["file", "group"]).indices
        self._members[None] = np.arange(len(rows))
        self._frame = cache(self._find_frame)

    def _find_frame(self, name: Hashable, end: int | None) -> Frame:
        """All rows, a file or a (file, group); perhaps only among the first `end` of the file."""
        rows = self._members[name]
        if end:
            rows = rows[self.rows["position"].to_numpy()[rows] < end]
        return Frame(rows, hashes.code(7, len(rows), self._terms[rows].sum()))

    def matches(self, entries: Sequence[Entry], first_digests: Sequence[str]) -> list[list[Match]]:
        """For each entry, the rows that it could mean: at most one in each file.

        `first_digests` are those of the files under version 1.
        """
        wanted = np.array([entry.ticket.row_hash for entry in entries], np.uint64)
        found = defaultdict(list)
        for row in self.rows[np.isin(self.rows["row_hash"], wanted)].itertuples():
            found[row.row_hash].append(row)
        return [
            [m for row in found[e.ticket.row_hash] if (m := self._match(e, row, first_digests))]
            for e in entries
        ]

    def _match(self, entry: Entry, row: Any, first_digests: Sequence[str]) -> Match | None:
        """The match in the widest frame that is intact. Without an id, its file must be intact."""
        ticket, group = entry.ticket, self._frame((row.file, row.group), None)
        if isinstance(ticket, FirstTicket):
            belongs = ticket.belongs_to(first_digests[row.file])
            return Match(entry, row, group, group) if belongs else None
        ends = None, ticket.file_size
        files = [(self._frame(row.file, end), ticket.file_digest) for end in ends]
        if not self._has_id and all(now.digest != then for now, then in files):
            return None
        frames = [(self._frame((row.file, row.group), end), ticket.group_digest) for end in ends]
        if ticket.kind == "b":  # a budget gave the same chance to other groups, and files
            frames = [(self._frame(None, None), ticket.all_digest), *files, *frames]
        frame = next((now for now, then in frames if now.digest == then), None)
        if frame is None or row.place not in frame.rows:
            return Match(entry, row, group, group, intact=False)
        stratum = (ticket.draw, ticket.all_digest) if ticket.kind == "b" else frame
        return Match(entry, row, frame, stratum)


def in_own_files(found: list[list[Match]], guesses: pd.Series, files: int) -> list[Match]:
    """Keep at most one match of each ticket, and give no file the labels of its twin.

    Twins are files with the same ids, which a ticket of version 2 may not tell apart. The tickets
    from one file, a *source*, go to the file where clearly the most have a row, an intact frame,
    and a guess that agrees with the label. Failing that, files are taken in the order of the draw.
    """
    found = list(filter(None, found))
    drawn_from = Counter[str]()  # the number of files in each draw
    for match, *_ in found:
        drawn_from[match.ticket.draw] = max(drawn_from[match.ticket.draw], match.ticket.file)

    def source(match: Match) -> Hashable:
        alone = drawn_from[match.ticket.draw] < 2  # separate draws from twins have the same name
        return match.ticket.draw, match.ticket.file, match.entry.context if alone else None

    listed, pairings = Counter(source(own[0]) for own in found), defaultdict(list)
    for match in chain(*found):
        pairings[source(match), match.row.file].append(match)
    evidence = {
        pairing: sum(1 + m.intact for m in own) / listed[pairing[0]] + _agreement(own, guesses)
        for pairing, own in pairings.items()
    }

    def best(rivals: list[Match]) -> Match:
        """The one whose evidence leads by 2.5 / √n, for a source of n tickets."""
        scores = [evidence[source(m), m.row.file] for m in rivals]
        least = max(scores) - 2.5 / min(listed[source(m)] for m in rivals) ** 0.5
        close = [m for m, score in zip(rivals, scores, strict=True) if score > least]
        if len(close) > 1 and drawn_from[close[0].ticket.draw] == files:
            close = [m for m in close if m.ticket.file == m.row.file + 1]
            text = "its files have the same ids, and were taken to be in the order of the draw"
            rivals[0].entry.context.notify(text, "order of files")
        if len(close) != 1:
            raise rivals[0].entry.refuse(
                "cannot tell files with the same ids apart; give just the files that mmdlib audit "
                "was given, in the same order"
            )
        return close[0]

    # Each ticket takes its best file, and then each file its best source among twins.
    matches = list(map(best, found))
    twins: dict[Hashable, dict[int, Match]] = defaultdict(dict)
    for m in matches:
        twins[m.row.file, m.ticket.draw, m.ticket.file_digest][m.ticket.file] = m
    kept = {name: best(list(rivals.values())).ticket.file for name, rivals in twins.items()}
    return [
        m for m in matches if m.ticket.file == kept[m.row.file, m.ticket.draw, m.ticket.file_digest]
    ]


def _agreement(matches: list[Match], guesses: pd.Series) -> float:
    """Cohen's κ of labels and guesses. Among n rows of the wrong file, it is 0 ± 1 / √n."""
    labels = np.array([spelling(match.entry.label) for match in matches])
    guessed = guesses.reindex([match.row.Index for match in matches]).to_numpy(str, na_value="")
    by_chance = sum(np.mean(labels == y) * np.mean(guessed == y) for y in set(labels))
    return float((np.mean(labels == guessed) - by_chance) / (1 - by_chance + 1e-9))
