"""`mmdlib audit`: draw the rows to label, or the next rows of a draw that has begun."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Codes
from mmdlib._toolkit.command import tickets
from mmdlib._toolkit.command.files.opening import Table, blaming
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.learning import Labelled, Learnt, learn, read_files
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.sheets import TICKET, Entry, Sheet, read_entries
from mmdlib._toolkit.command.strata import Audit, design_of
from mmdlib._toolkit.command.stream import numbered, stream_of
from mmdlib._toolkit.command.tickets import Columns, FirstTicket, Ticket
from mmdlib._toolkit.estimators import steps
from mmdlib._toolkit.estimators.drawing import Draw
from mmdlib._toolkit.notices import notify, warn
from mmdlib._toolkit.tables.names import counted, key, locate, spelt

_MENU = 20  # guesses that a workbook offers as labels
_ALL = 2**62


def read_audits(options: Options, labelled: Labelled | None) -> list[Entry]:
    """The lines of all the files of `--audit`."""
    classes = labelled.y.unique() if labelled else None
    names = dict.fromkeys(options.audit)
    return [entry for name in names for entry in read_entries(name, options, classes)]


def match_audits(
    options: Options, labelled: Labelled | None, tables: list[Table], grouping: Grouping
) -> Audit:
    """The files of `--audit`, set against the unlabelled ones."""
    entries, digests = read_audits(options, labelled), []
    if first := _of_first_version(entries):
        if not labelled:
            raise first.refuse("is of version 1, which needs the labelled file and no --guesses")
        for table in tables:
            with blaming(table.context.name):
                digests.append(tickets.first_digest(table, labelled.table, options.label))
    return Audit(entries, tables, grouping, digests)


def _of_first_version(entries: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in entries if isinstance(entry.ticket, FirstTicket)), None)


def choose_rows(options: Options) -> Sheet | None:
    """The rows still to label, if any, each with its ticket. Any top part is a fair sample."""
    labelled, tables = read_files(options)
    entries = read_audits(options, labelled)
    columns = _columns(options, labelled, tables, entries)
    audit = Audit(entries, tables, columns.grouping, new=columns)
    learnt = learn(labelled, options)
    size = options.rows or options.budget or _needed(audit, learnt, columns, options)
    draw = Draw(learnt.scorer, size, bool(options.rows), learnt.scorer.seed)

    for doubt in {doubt: None for doubts in audit.doubts.values() for doubt in doubts}:
        warn(replace(doubt, subject="The labels so far"))
    rows = _Continuation(audit, columns, draw).rows(learnt)
    if rows.empty:
        if not audit.labels:
            raise ValueError("All the weights are 0. Give some rows a weight.")
        notify("complete", f"no row is left to label, after {counted(len(audit.labels), 'label')}")
        return None
    shown = pd.concat(_cells(tables, rows), axis=0).loc[rows.index].fillna("")
    hidden = set(map(key, [TICKET, options.label, *options.guesses]))  # they would sway the labels
    frame = shown[[name for name in shown if key(name) not in hidden]].copy()
    frame.insert(0, TICKET, rows["ticket"].map(str))
    frame.insert(1, options.label, "")
    return Sheet(frame, _menu(learnt, shown, options.guesses))


def _columns(
    options: Options, labelled: Labelled | None, tables: list[Table], entries: list[Entry]
) -> Columns:
    """The columns that the draw depends on. A top-up takes them from the first audit."""
    asked = Grouping.find(options, tables[0])
    if not entries:
        roles = {key(name) for name in [*options.by, *options.guesses, options.label, TICKET]}
        roles |= {key(name) for name in [options.id, options.weights] if name}
        names = list(map(str, labelled.kinds)) if labelled else tables[0].header
        names = [n for n in names if key(n) not in roles and not n.startswith("Unnamed: ")]
        names = [n for n in names if all(locate([n], table.header) for table in tables)]
        with blaming(tables[0].context.name):
            fingerprint = tickets.fingerprint_columns(tables[0], sorted(names, key=key))
        return Columns(asked, fingerprint or tuple(options.guesses), options.id, options.weights)

    afresh = "draw a new audit without --audit, and give mmdlib estimate both"
    if first := _of_first_version(entries):
        raise ValueError(
            f"{first.context.name}: an audit with tickets of version 1 cannot be continued; "
            f"{afresh}"
        )
    headers = [name for table in tables for name in table.header]
    earlier = Columns.decoded(entries[0].ticket.columns, headers)
    columns = replace(earlier, id=options.id or earlier.id)
    columns = replace(columns, grouping=asked) if options.by else columns

    def groups(columns: Columns) -> list[tuple[str, str]]:
        return sorted((role, key(name)) for role, name in Columns(columns.grouping).roles)

    for entry in entries if options.rows else []:
        own = Columns.decoded(entry.ticket.columns, headers)
        if entry.ticket.kind != "r" or groups(own) != groups(columns):
            raise ValueError(
                f"{entry.context.name}: --rows continues only an audit that was drawn with --rows, "
                f"in the same groups; continue this one with --budget, or {afresh}"
            )
    return columns


def _needed(audit: Audit, learnt: Learnt, columns: Columns, options: Options) -> int:
    """The budget that `--within` asks for. Rows that have had no chance yet will get one."""
    whole, weights = Grouping([], None, None), options.weights or columns.weights
    summaries = []
    for file, table in enumerate(audit.survey.tables):
        with blaming(table.context.name):
            if audit.labels:
                planned = np.where(audit.rates > 0, audit.rates, audit.rates.max())
                rows = audit.stream(file, learnt.kinds, whole, weights, planned)
            else:
                rows = stream_of(table, learnt.kinds, whole, weights)
                rows.readers.update({"chances": rows.readers["weights"]} if weights else {})
            summaries += [summary for _, summary in steps.summarise(learnt.scorer, rows)]
    size = steps.labels_needed(learnt.scorer, sum(summaries), options.within, options.level)  # type: ignore[arg-type]
    basis = f"judging by the {len(audit.labels):,} so far"
    if not audit.labels:
        basis = "if the guesses are useless; label 100 or so, and ask again with --audit"
    aim = f"every class's share of the total within {options.within:g}"
    notify("labels needed", f"about {counted(size, 'label')} in all should give {aim}, {basis}")
    return size


class _Continuation:
    """The rest of a draw: first the rows that were listed and left blank, and then new ones.

    Rows are counted in *units*: each group under `--rows`, and otherwise all as one. Where the
    strata of a unit have been audited at different rates, the one that lags is served first.
    """

    def __init__(self, audit: Audit, columns: Columns, draw: Draw) -> None:
        self._audit, self._survey, self._columns, self._draw = audit, audit.survey, columns, draw
        self._design = design_of(columns)
        pieces = self._survey.pieces
        self._units = pieces.groupby(["file", self._design]).ngroup().to_numpy() * draw.per_group
        self._strata = pd.factorize(self._units * len(pieces) + audit.strata)[0]
        matches = sorted(audit.matches, key=lambda match: match.ticket.place)
        self._listed = pd.DataFrame(
            [(*m.at, m.row.piece, m.at in audit.labels, m.ticket) for m in matches],
            columns=["file", "position", "piece", "labelled", "ticket"],
        ).drop_duplicates(["file", "position"])

    def rows(self, learnt: Learnt) -> pd.DataFrame:
        """The file, position and ticket of each row to label, in order."""
        listed = self._listed.astype({"piece": int, "labelled": bool})
        new = self._candidates(learnt)
        weights = np.bincount(self._strata, self._survey.pieces[f"weight {self._design}"])
        done = np.bincount(self._strata[listed["piece"]], minlength=len(weights))
        stratum = self._strata[new["piece"]]
        rate = (done[stratum] + new.groupby(stratum).cumcount()) / weights[stratum]

        blank = listed[~listed["labelled"]]
        rows = pd.concat([blank, new.iloc[rate.argsort(kind="stable")]], keys=[0, 1])
        units = self._units[rows["piece"]]
        rows["turn"] = rows.groupby(units).cumcount().to_numpy()
        counts = np.bincount(self._units[listed["piece"]], listed["labelled"], len(self._units))
        rows = rows[rows["turn"] + counts[units] < self._draw.size]
        rows = rows.sort_index(kind="stable").sort_values("turn", kind="stable")
        return self._ticketed(rows.reset_index(drop=True))

    def _candidates(self, learnt: Learnt) -> pd.DataFrame:
        """Rows that have not been listed, in the order of the draw, with their pieces."""
        tables, columns, draw = self._survey.tables, self._columns, self._draw
        sizes = self._survey.pieces.groupby("file")["rows"].sum().to_numpy()
        starts, candidates = np.cumsum(sizes) - sizes, []
        for file, table in enumerate(tables):
            taken = pd.Series(True, self._listed["position"][self._listed["file"] == file], object)
            readers = {"audit": lambda _, positions, taken=taken: taken.reindex(positions)}
            with blaming(table.context.name):
                how = columns.grouping, columns.weights, readers, columns.names
                candidates += draw.candidates(stream_of(table, learnt.kinds, *how), starts[file])
        uneven = self._strata.max() > self._units.max()
        order = replace(draw, size=_ALL if uneven else draw.size).choose(candidates)

        files = starts.searchsorted(order, "right") - 1
        rows = pd.DataFrame({"file": files, "position": order - starts[files]})
        who, piece = np.zeros((2, len(rows)), int)
        for file, table in enumerate(tables):
            with blaming(table.context.name):
                for chunk, at in _chunks_at(table, self._survey.columns(file), rows, file):
                    positions = rows["position"].to_numpy()[at]
                    who[at] = columns.hashes(chunk, positions, table.context)["who"]
                    piece[at] = self._survey.pieces_of(file, chunk, positions)
        return rows.assign(who=who, piece=piece, ticket=None)

    def _ticketed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give the new rows their tickets. Their places follow those of the earlier ones."""
        state, design, draw = self._survey.state, self._design, self._draw
        kind, everything = "r" if draw.per_group else "b", state(design, None, None, None).digest
        earlier = [entry.ticket for entry in self._audit.entries]
        settings = draw.seed, kind, draw.size * draw.per_group, design, everything
        name = earlier[0].draw if earlier else tickets.code(6, *settings)

        last = np.zeros(len(self._units), int)
        for listed in self._listed.itertuples():
            if listed.ticket.draw == name:
                unit = self._units[listed.piece]
                last[unit] = max(last[unit] + 1, listed.ticket.place)
        if not draw.per_group:  # the rows of other files have their places too
            own = [ticket for ticket in earlier if ticket.draw == name]
            last[0] = max(last[0], len({t.who for t in own}), *(t.place for t in own))

        def ticket(row: Any) -> Ticket:
            last[unit := self._units[row.piece]] += 1
            group = state(design, row.file, self._survey.group(design, row.piece), None)
            file = state(design, row.file, None, None)
            return Ticket(
                row=row.position + 1,
                who=int(row.who),
                kind=kind,
                draw=name,
                place=last[unit],
                group_size=group.size,
                group_digest=group.digest,
                file=row.file + 1,
                file_size=file.size,
                file_digest=file.digest,
                all_digest=everything,
                columns=self._columns.code,
            )

        return rows.assign(ticket=[row.ticket or ticket(row) for row in rows.itertuples()])


def _chunks_at(
    table: Table, names: list[str] | None, rows: pd.DataFrame, file: int
) -> Iterator[tuple[pd.DataFrame, Codes]]:
    """Chunks of those `rows` that lie in this file, with their places among `rows`."""
    own = np.flatnonzero(rows["file"] == file)
    index = pd.Index(rows["position"].to_numpy()[own])
    for chunk, positions in numbered(table, names) if len(own) else []:
        if (chosen := (at := index.get_indexer(positions)) >= 0).any():
            yield chunk[chosen], own[at[chosen]]


def _cells(tables: list[Table], rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """All the cells of some rows, as text."""
    for file, table in enumerate(tables):
        with blaming(table.context.name):
            for chunk, at in _chunks_at(table, None, rows, file):
                written = chunk.astype(object).where(chunk.notna(), "").set_axis(at)
                yield written.map(lambda cell: cell if isinstance(cell, str) else spelt(cell))


def _menu(learnt: Learnt, shown: pd.DataFrame, guesses: list[str]) -> list[str]:
    """The classes; or where none are known, the commonest guesses."""
    if len(learnt.scorer.classes):
        return list(map(str, learnt.scorer.classes))
    answers = shown.iloc[:, locate(guesses, list(shown))[guesses[0]]].map(spelt)
    return sorted(answers[answers != ""].value_counts().index[:_MENU])
