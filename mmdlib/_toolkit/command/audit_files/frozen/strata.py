"""From old tickets to each row's label and chance, and the reasons to doubt them.

Rows that lie in the frames of the same draws form a *stratum*. Its labelled rows are a fair sample
of it, so their number gives the chance of all its rows. Rows that lie in no frame had no chance.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Array
from mmdlib._toolkit.command.audit_files import tickets
from mmdlib._toolkit.command.audit_files.frozen.frames import Frame, HashedRows, Match, in_own_files
from mmdlib._toolkit.command.audit_files.frozen.tickets import FirstTicket, first_digest
from mmdlib._toolkit.command.audit_files.sheets import Entry
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.learning import Labelled
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.rows import read_rows
from mmdlib._toolkit.inference.inclusion import inclusion
from mmdlib._toolkit.notices import Notice, notify
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.classes import spelling
from mmdlib._toolkit.tables.names import counted

_CHANGED = Notice(
    "changed group",
    "Do not trust this estimate: rows were added or removed since their audit was drawn, so it "
    "is no longer a fair sample.",
    "Top it up with mmdlib audit.",
)
_SKIPPED = Notice(
    "skipped rows",
    "Do not trust this estimate: the audit was not filled in from the top, as it was drawn, so "
    "its labels may be no fair sample.",
    "Label the rows that were skipped; or, if this is a top-up, give the earlier files too.",
)


@dataclass(frozen=True)
class OldLabels:
    """The address of each label; each row's chance; and the addresses that each doubt concerns."""

    labels: dict[Entry, int]
    chances: pd.Series
    doubts: dict[Notice, pd.Index]


def read_old_audits(
    entries: Sequence[Entry], options: Options, labelled: Labelled | None, tables: list[Table]
) -> OldLabels:
    """Set the entries of versions 1 and 2 against the tables."""
    headers = [name for table in tables for name in table.header]
    asked, by_roles = Grouping.find(options, tables[0]), defaultdict(list)
    first_digests: list[str] = []
    for entry in entries:
        roles = tickets.decoded(entry.ticket.columns, headers)
        if isinstance(entry.ticket, FirstTicket):
            if not labelled:
                raise entry.refuse(
                    "is of version 1, which needs the labelled file and no --guesses"
                )
            first_digests = first_digests or [
                first_digest(table, labelled.table, options.label) for table in tables
            ]
            with errors_about(entry.context.name):
                roles = tickets.roles_of(entry.ticket.grouping(asked))
        by_roles[roles].append(entry)

    hashed = {roles: HashedRows(tables, tickets.Numbering(0, "", roles)) for roles in by_roles}
    found = [m for r, own in by_roles.items() for m in hashed[r].matches(own, first_digests)]
    guesses = _guesses(tables, options.guesses, [m.row.Index for own in found for m in own])
    matches = _without_replaced(in_own_files(found, guesses, len(tables)))
    filled = [match for match in matches if match.entry.label is not None]
    by_place = {match.row.place: match for match in filled}
    lost = set(entries) - {match.entry for match in matches}

    weights = pd.concat([one.rows["weight"] for one in hashed.values()], axis=1).max(axis=1)
    chances = _chances(matches, list(by_place.values()), weights.to_numpy())
    doubted = {
        _CHANGED: {match.frame for match in matches if not match.intact},
        _SKIPPED: _skipped(matches, by_place, [entry.ticket for entry in lost]),
    }
    return OldLabels(
        {match.entry: match.row.Index for match in filled},
        pd.Series(chances, weights.index),
        {
            doubt: weights.index[np.concatenate([frame.rows for frame in frames])]
            for doubt, frames in doubted.items()
            if frames
        },
    )


def _guesses(tables: list[Table], names: list[str], addresses: list[int]) -> pd.Series:
    """The guessed class at some addresses, if one column holds it."""
    if len(names) != 1:
        return pd.Series()
    [name] = names
    spelt = read_rows(tables, names, lambda c, _: {name: cells.each(c[name], spelling)}, addresses)
    return spelt[name]


def _without_replaced(matches: list[Match]) -> list[Match]:
    """Drop the tickets of a changed group, once another draw has audited it as it is."""
    audited = defaultdict(set)
    for match in matches:
        if match.intact and match.entry.label is not None:
            audited[match.ticket.draw].add(match.frame)

    @cache
    def replaced(draw: str, frame: Frame) -> bool:
        others = ([f.rows for f in frames] for other, frames in audited.items() if other != draw)
        return any(np.isin(frame.rows, np.concatenate(rows)).all() for rows in others)

    return [m for m in matches if m.intact or not replaced(m.ticket.draw, m.frame)]


def _chances(matches: list[Match], labels: list[Match], weights: Array) -> Array:
    """Within each stratum, the chances min(1, c · weight) that add up to its number of labels."""
    frames = defaultdict(set)
    for match in matches:
        frames[match.stratum].add(match.frame)
    # Each draw adds a random tag to its rows, so two rows have one sum if they share their draws.
    strata = np.zeros(len(weights), np.uint64)
    tags = pd.util.hash_array(np.arange(len(frames)) + 1)
    for tag, own in zip(tags, frames.values(), strict=True):
        strata[np.unique(np.concatenate([frame.rows for frame in own]))] += tag

    chances, members = np.zeros(len(weights)), pd.Series(strata).groupby(strata).indices
    for stratum, size in Counter(strata[match.row.place] for match in labels).items():
        rows = members[stratum]
        chances[rows] = inclusion(weights[rows], np.ones(len(rows)), size)

    # Under --rows, a label keeps the chance that it had in its group, if that has since changed.
    moved = [m for m in labels if not m.intact and m.ticket.kind == "r" and np.ptp(weights) == 0]
    counts = Counter(_group_then(match.ticket) for match in moved)
    for match in moved:
        chances[match.row.place] = counts[_group_then(match.ticket)] / match.ticket.group_size
    return chances


def _skipped(matches: list[Match], labelled: Container[int], lost: list[Any]) -> set[Frame]:
    """The frames in which too many of the places before the last label have none.

    Places are counted in a *scope*: each group under `--rows`, and the whole draw under `--budget`.
    With s skips up to the last label at place k, a scope is doubted if s > 2 + k / 5; or if
    s > k / 10, and Σ (s - k / 10) > 1 over its draw. A row that was edited counts as skipped. One
    whose group is gone, or is in another file, does not. Version 1 recorded no places.
    """
    matches = [match for match in matches if match.ticket.draw]
    intact = {_group_then(match.ticket) for match in matches if match.intact}
    gone = [ticket for ticket in lost if ticket.draw and _group_then(ticket) not in intact]

    frames, filled = defaultdict[Any, set[Frame]](set), defaultdict[Any, set[int]](set)
    last = Counter[Any]()
    for match in matches:
        in_draw = match.ticket.draw, None
        in_group = match.ticket.draw, (match.row.file, match.row.group)
        scope = in_group if match.ticket.kind == "r" else in_draw
        frames[scope].add(match.frame)
        if match.row.place in labelled:
            last[scope] = max(last[scope], match.ticket.place)
            filled[in_group].add(match.row.place)
            filled[in_draw].add(match.row.place)  # a budget may top up a draw by group
    for (draw, group), place in last.items():
        if group is None:
            last[draw, None] -= len({t for t in gone if t.draw == draw and t.place <= place})

    skips = {scope: max(place - len(filled[scope]), 0) for scope, place in last.items()}
    if total := sum(skips.values()):
        text = f"the audit skips {counted(total, 'row')} before its last label"
        notify("skipped rows", f"{text}; if those were the hard ones, the estimates are biased")
    excess = Counter[str]()  # 10 Σ (s - k / 10), in each draw
    for scope, count in skips.items():
        excess[scope[0]] += 10 * count - last[scope]
    return {
        frame
        for scope, count in skips.items()
        if (10 * count > last[scope] and excess[scope[0]] > 10) or count > 2 + last[scope] / 5
        for frame in frames[scope]
    }


def _group_then(ticket: Any) -> tuple[str, int, str]:
    """What names a ticket's group as it was at the draw."""
    return ticket.draw, ticket.file, ticket.group_digest
