"""From filled-in tickets to each row's label and chance, and the reasons to doubt an audit.

A ticket vouches for the rows that it was drawn from, if they are all still there. Rows that the
same draws vouch for form a *stratum*. Its labelled rows are a fair sample of it, however many
were filled in, so their number gives the chance of all its rows. Rows that no draw vouches for
had no chance.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.command.files.opening import Table, blaming
from mmdlib._toolkit.command.grouping import Group, Grouping
from mmdlib._toolkit.command.sheets import Entry
from mmdlib._toolkit.command.stream import read_weights, stream_of
from mmdlib._toolkit.command.survey import Pieces, Survey
from mmdlib._toolkit.command.tickets import Columns, FirstTicket, Ticket
from mmdlib._toolkit.inference.inclusion import inclusion
from mmdlib._toolkit.notices import Notice, notify
from mmdlib._toolkit.tables.classes import spelling
from mmdlib._toolkit.tables.names import counted, quoted
from mmdlib._toolkit.tables.streaming import Stream

_CHANGED = Notice(
    "changed group",
    "Do not trust this estimate: rows were added or removed since their audit was drawn, so it "
    "is no longer a fair sample.",
    "Draw a new audit, and give it as well.",
)
_SKIPPED = Notice(
    "skipped rows",
    "Do not trust this estimate: the audit was not filled in from the top, as it was drawn, so "
    "its labels may be no fair sample.",
    "Label the rows that were skipped; or, if this is a top-up, give the earlier files too.",
)


@dataclass(frozen=True)
class Match:
    """A ticket's row, and its `group` under the columns of its draw.

    `frame` names the rows that it was drawn from, and `pieces` holds them. If those are no longer
    `intact`, its present group stands in for them.
    """

    entry: Entry
    design: str
    row: Any  # with a file, position, piece and weight
    group: tuple[int, str]
    frame: Hashable
    pieces: Pieces
    intact: bool = True

    @property
    def at(self) -> tuple[int, int]:
        return self.row.file, self.row.position

    @property
    def ticket(self) -> Any:
        return self.entry.ticket


class Audit:
    """Some audit files, set against the unlabelled tables as they are now.

    `labels` holds the matches of the labelled rows, by file and position. `strata` and `rates`
    have an entry for each piece of the survey. A row's chance is its rate times its weight.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        tables: list[Table],
        asked: Grouping,
        digests: Sequence[str] = (),
        new: Columns | None = None,
    ) -> None:
        """Tickets of version 1 need the tables' `digests`. A `new` draw is surveyed too."""
        self.entries, self.survey = entries, _survey(entries, tables, asked, new)
        found = [_find(entry, self.survey, digests) for entry in entries]
        self.matches = _without_replaced(_in_own_files(found))
        matched = {match.entry for match in self.matches}
        lost = [entry for entry in entries if entry not in matched]
        self.labels = _labels(self.matches, lost, tables)
        self.continuable = all(isinstance(entry.ticket, Ticket) for entry in entries)

        changed = {match.pieces for match in self.matches if not match.intact}
        skipped = _skipped(self.matches, self.labels, lost)
        self.doubts: dict[tuple[str, Group], list[Notice]] = defaultdict(list)
        for doubt, frames in (_CHANGED, changed), (_SKIPPED, skipped):
            for place in self.survey.sets(frozenset().union(*frames)):
                self.doubts[place].append(doubt)

        designs = {match.design for match in self.matches}
        self.weights, *others = {self.survey.designs[name].weights for name in designs} or {None}
        if others:
            raise ValueError("these audits were drawn with different --weights; give one at a time")
        self.strata = _strata(self.matches, len(self.survey.pieces))
        self.rates = self._rates(designs)

    def _rates(self, designs: set[str]) -> Array:
        pieces, labelled = self.survey.pieces, defaultdict(list)
        weights = pieces[[f"weight {name}" for name in designs]].max(axis=1)
        rows, totals = np.bincount(self.strata, pieces["rows"]), np.bincount(self.strata, weights)
        for match in self.labels.values():
            labelled[self.strata[match.row.piece]].append(match.row.weight)
        rates = np.zeros(len(rows))
        for stratum, own in labelled.items():
            rates[stratum] = _rate(np.array(own), rows[stratum], totals[stratum])
        return rates[self.strata]

    def stream(
        self,
        file: int,
        features: Iterable[Hashable],
        grouping: Grouping,
        weights: str | None,
        planned: Array | None = None,
    ) -> Stream:
        """One table, with its rows' labels and chances. `planned` rates replace its own."""
        table, rates = self.survey.tables[file], self.rates if planned is None else planned
        own = {at[1]: match for at, match in self.labels.items() if at[0] == file}
        labels = pd.Series({at: match.entry.label for at, match in own.items()}, dtype=object)

        # A label keeps the chance that it had in its group, if that has since changed.
        moved = {at: m.ticket for at, m in own.items() if not m.intact and m.ticket.kind == "r"}
        counts = Counter(map(_group_then, moved.values()))
        then = pd.Series({at: counts[_group_then(t)] / t.group_size for at, t in moved.items()})

        def chances(chunk: pd.DataFrame, positions: Codes) -> pd.Series:
            found = rates[self.survey.pieces_of(file, chunk, positions)]
            if self.weights and found.any():
                return pd.Series(found * read_weights(chunk, self.weights, table.context)).clip(
                    0, 1
                )
            return then.reindex(positions).astype(float).fillna(pd.Series(found, positions))

        readers = {"audit": lambda _, positions: labels.reindex(positions), "chances": chances}
        return stream_of(table, features, grouping, weights, readers, self.survey.columns(file))


def _find(entry: Entry, survey: Survey, digests: Sequence[str]) -> list[Match]:
    """The rows that a ticket could mean: at most one in each file."""
    ticket, design, matches = entry.ticket, _design(entry.ticket), []
    state = partial(survey.state, design)
    for row in survey.found.get((design, ticket.who), []):
        file, group = row.file, survey.group(design, row.piece)
        present = state(file, group, None).pieces
        match = Match(entry, design, row, (file, group), present, present)
        if isinstance(ticket, FirstTicket):
            matches += [match] * ticket.belongs_to(digests[file])
        elif survey.designs[design].id or state(file, None, None).digest == ticket.file_digest:
            ends = None, ticket.file_size  # as it is, or before rows were appended
            frames = [(state(file, group, end), ticket.group_digest) for end in ends]
            if ticket.kind == "b":  # a budget gave the same chance to other groups, and files
                files = [(state(file, None, end), ticket.file_digest) for end in ends]
                frames = [(state(None, None, None), ticket.all_digest), *files, *frames]
            pieces = next((now.pieces for now, then in frames if now.digest == then), frozenset())
            frame = (ticket.draw, ticket.all_digest) if ticket.kind == "b" else pieces
            intact = replace(match, frame=frame, pieces=pieces)
            matches.append(intact if row.piece in pieces else replace(match, intact=False))
    return matches


def _in_own_files(found: list[list[Match]]) -> list[Match]:
    """Files may use the same ids. A ticket belongs to the one that has most of its fellows."""

    def pairing(match: Match) -> Hashable:
        return match.ticket.draw, match.ticket.file, match.row.file

    votes = Counter(map(pairing, chain(*found)))
    most = (max((votes[pairing(match)] for match in own), default=0) for own in found)
    return [m for own, n in zip(found, most, strict=True) for m in own if votes[pairing(m)] == n]


def _without_replaced(matches: list[Match]) -> list[Match]:
    """Drop the tickets of a changed group, once another draw has audited it as it is."""
    intact = {(m.ticket.draw, m.pieces) for m in matches if m.intact and m.entry.label is not None}
    covered: dict[str, set[int]] = defaultdict(set)
    for draw, pieces in intact:
        covered[draw] |= pieces

    @cache
    def replaced(draw: str, pieces: Pieces) -> bool:
        return any(pieces <= rows for other, rows in covered.items() if other != draw)

    return [m for m in matches if m.intact or not replaced(m.ticket.draw, m.pieces)]


def _labels(
    matches: list[Match], lost: list[Entry], tables: list[Table]
) -> dict[tuple[int, int], Match]:
    labels: dict[tuple[int, int], Match] = {}
    for match in (match for match in matches if match.entry.label is not None):
        first = labels.setdefault(match.at, match)
        if spelling(first.entry.label) != spelling(match.entry.label):
            raise match.entry.refuse("is listed twice, with different labels; keep one")
    lost = [entry for entry in lost if entry.label is not None]
    if lost and not labels:
        headers = [name for table in tables for name in table.header]
        used = Columns.decoded(getattr(lost[0].ticket, "columns", ""), headers).names
        if set(used) - set(headers):
            known = (
                f" besides {quoted(kept)}" if (kept := [n for n in used if n in headers]) else ""
            )
            raise lost[0].refuse(
                f"needs a column{known} that is now gone or renamed; put it back as it was when "
                "mmdlib audit ran"
            )
        raise lost[0].refuse(
            f"belongs to other rows than those of {quoted(t.context.name for t in tables)}; give "
            "the files that mmdlib audit was given, with their columns, and unless it had --id, "
            "with no row added, moved or changed"
        )
    _notify_of(lost, "lost labels", "label", "left out: such rows are in no file, or have changed")
    blank = [match.entry for match in matches if match.at not in labels]
    _notify_of(list(dict.fromkeys(blank)), "blank labels", "row", "with no label left out")
    return labels


def _skipped(matches: list[Match], labels: Container[Any], lost: list[Entry]) -> set[Pieces]:
    """The frames in which too many of the places before the last label have none.

    Places are counted in each group under `--rows`, and in the whole draw under `--budget`. A row
    that was edited counts as skipped. One whose group is gone, or is in another file, does not.
    """
    matches = [match for match in matches if isinstance(match.ticket, Ticket)]
    intact = {_group_then(match.ticket) for match in matches if match.intact}
    gone = [e.ticket for e in lost if isinstance(e.ticket, Ticket)]
    gone = [ticket for ticket in gone if _group_then(ticket) not in intact]

    frames, filled = defaultdict[Any, set[Pieces]](set), defaultdict[Any, set[int]](set)
    last = Counter[Any]()
    for match in matches:
        in_draw, in_group = (match.ticket.draw, None), (match.ticket.draw, match.group)
        scope = in_group if match.ticket.kind == "r" else in_draw
        frames[scope].add(match.pieces)
        if match.at in labels:
            last[scope] = max(last[scope], match.ticket.place)
            filled[in_group].add(match.row.who)
            filled[in_draw].add(match.row.who)  # a budget may top up a draw by group
    for (draw, group), place in last.items():
        if group is None:
            last[draw, None] -= len({t.who for t in gone if t.draw == draw and t.place <= place})

    skips = {scope: max(place - len(filled[scope]), 0) for scope, place in last.items()}
    if total := sum(skips.values()):
        text = f"the audit skips {counted(total, 'row')} before its last label"
        notify("skipped rows", f"{text}; if those were the hard ones, the estimates are biased")
    excess = Counter[str]()  # over a tenth, in each draw
    for scope, count in skips.items():
        excess[scope[0]] += 10 * count - last[scope]
    return {
        pieces
        for scope, count in skips.items()
        if (10 * count > last[scope] and excess[scope[0]] > 10) or count > 2 + last[scope] / 5
        for pieces in frames[scope]
    }


def _strata(matches: list[Match], pieces: int) -> Codes:
    """Number the pieces by the frames that hold them."""
    frames: list[set[Hashable]] = [set() for _ in range(pieces)]
    for frame, members in {(match.frame, match.pieces) for match in matches}:
        for piece in members:
            frames[piece].add(frame)
    return pd.factorize(pd.Series(map(frozenset, frames)))[0]


def _rate(weights: Array, rows: float, total: float) -> float:
    """The c for which chances of min(1, c · weight) add up to the number of labelled rows."""
    others, rest = rows - len(weights), total - weights.sum()
    if rest <= 1e-12 * total:
        return 1 / weights.min()
    shared = np.r_[np.ones(len(weights)), others]
    return inclusion(np.r_[weights, rest / others], shared, len(weights))[-1] * others / rest


def design_of(columns: Columns) -> str:
    """The name of a draw's columns in the survey."""
    return f"v2{columns.code}"


def _design(ticket: Ticket | FirstTicket) -> str:
    return f"v1{ticket.design}" if isinstance(ticket, FirstTicket) else f"v2{ticket.columns}"


def _group_then(ticket: Ticket) -> tuple[str, int, str]:
    return ticket.draw, ticket.file, ticket.group_digest


def _survey(
    entries: Sequence[Entry], tables: list[Table], asked: Grouping, new: Columns | None
) -> Survey:
    headers = [name for table in tables for name in table.header]
    designs = {design_of(new): new} if new else {}
    for name, entry in {_design(entry.ticket): entry for entry in entries}.items():
        with blaming(entry.context.name):
            if isinstance(entry.ticket, FirstTicket):
                designs[name] = Columns(entry.ticket.grouping(asked))
            else:
                designs[name] = Columns.decoded(entry.ticket.columns, headers)
    wanted = {entry.ticket.who for entry in entries}
    sizes = {entry.ticket.file_size for entry in entries if isinstance(entry.ticket, Ticket)}
    return Survey(tables, asked, designs, wanted, sizes)


def _notify_of(entries: list[Entry], kind: str, noun: str, text: str) -> None:
    for context in dict.fromkeys(entry.context for entry in entries):
        lines = [entry.line for entry in entries if entry.context is context]
        where = f"({context.unit} {quoted(lines, 3)})"
        context.notify(f"{counted(len(lines), noun)} {text} {where}", kind)
