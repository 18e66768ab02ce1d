"""The labels so far, from all the files of `--audit`, each at the address of its row."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from mmdlib._toolkit.command.audit_files import tickets
from mmdlib._toolkit.command.audit_files.frozen.strata import read_old_audits
from mmdlib._toolkit.command.audit_files.matching import match
from mmdlib._toolkit.command.audit_files.sheets import Entry, notify_of, read_entries
from mmdlib._toolkit.command.audit_files.tickets import ID, KEY, WEIGHT, Numbering, Ticket
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.labels import read_labels
from mmdlib._toolkit.command.learning import Labelled
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.rows import addresses, has_columns
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.classes import spelling
from mmdlib._toolkit.tables.names import counted, quoted, spelt


class FilledSheets:
    """The lines of the files of `--audit`: the `old` ones, and the others by their `numberings`.

    An unlabelled file that is given as `--audit` too is `self_labelled`.
    """

    def __init__(self, options: Options, labelled: Labelled | None, tables: list[Table]) -> None:
        self.options, self.labelled, self.tables = options, labelled, tables
        classes = labelled.y.unique() if labelled else None
        data = {Path(name).resolve(): file for file, name in enumerate(options.unlabelled)}
        given = {Path(name).resolve(): name for name in options.audit}
        self.self_labelled = [data[path] for path in given if path in data]
        self.entries = [
            entry
            for path, name in given.items()
            if path not in data
            for entry in read_entries(name, options, classes)
        ]
        self.headers = [name for table in tables for name in table.header]
        self.old: list[Entry] = []
        coded = defaultdict(list)
        for entry in self.entries:
            if isinstance(entry.ticket, Ticket):
                coded[entry.ticket.seed, entry.ticket.columns].append(entry)
            else:
                self.old.append(entry)
        for table in tables:
            table.context.old_rules = bool(self.old)

        self.identifier, self.weights = self._column(ID), self._column(WEIGHT)
        self.numberings = {
            Numbering(seed, columns, tickets.decoded(columns, self.headers)): entries
            for (seed, columns), entries in sorted(coded.items())
        }

    def roles(self, entry: Entry) -> tickets.Roles:
        """The columns that a ticket of any version names."""
        return tickets.decoded(entry.ticket.columns, self.headers)

    @property
    def groupings(self) -> list[Grouping]:
        """The groups of each draw that was made with `--rows`."""
        coded = {entry.ticket.groups: None for entry in self.entries if entry.ticket.kind == "r"}
        return [tickets.grouping_of(tickets.decoded(text, self.headers)) for text in coded]

    def _column(self, role: str) -> str | None:
        """The id or the weights of the draws so far."""
        entries = {entry.ticket.columns: entry for entry in self.entries}.values()
        names = [dict(self.roles(entry)).get(role) for entry in entries]
        if role == WEIGHT and len(set(names)) > 1:
            raise ValueError("these audits were drawn with different --weights; give one at a time")
        return next(filter(None, names), None)


class Labels:
    """All the labels `by_address`. One whose row is gone gets a notice.

    Some are the unlabelled files' `own`, some are from `old` audits, and the others are `matched`
    for each numbering of version 3.
    """

    def __init__(self, sheets: FilledSheets) -> None:
        options, tables = sheets.options, sheets.tables
        self.matched = [match(e, d, tables, options.ignore) for d, e in sheets.numberings.items()]
        self.old = None
        found: dict[Entry, int] = {}
        if sheets.old:
            self.old = read_old_audits(sheets.old, options, sheets.labelled, tables)
            found |= self.old.labels
        for matched in self.matched:
            found |= matched.labels
        own = _own_labels(tables, sheets.self_labelled, options)
        self.own = own.index.difference(list(found.values()))  # some were pasted in from a sheet

        labels = own.to_dict()
        for entry, address in found.items():
            if spelling(labels.setdefault(address, entry.label)) != spelling(entry.label):
                raise entry.refuse("is listed twice, with different labels; keep one")
        self.by_address = pd.Series(labels, dtype=object)

        if lost := [e for e in sheets.entries if e.label is not None and e not in found]:
            refusals = [text for matched in self.matched for text in matched.refusals]
            cause = _cause_of_loss(lost[0], sheets, refusals)
            if not labels:
                names = quoted(table.context.name for table in tables)
                raise lost[0].refuse(f"belongs to other rows than those of {names}: {cause}")
            notify_of(lost, "lost labels", f"left out: {cause}")


def _cause_of_loss(entry: Entry, sheets: FilledSheets, refusals: list[str]) -> str:
    is_old = entry in sheets.old
    needed = [name for role, name in sheets.roles(entry) if is_old or role in (ID, KEY, WEIGHT)]
    if not set(needed) <= set(sheets.headers):
        return "a column by which the rows are known is gone or renamed; put it back"
    if is_old:
        return "such rows are gone, were edited, or were moved in a file that had no --id"
    gone = f"no row now has their {quoted(needed)} and most of their other cells"
    return refusals[0] if refusals else gone


def _own_labels(tables: list[Table], chosen: list[int], options: Options) -> pd.Series:
    """The labels that the `chosen` unlabelled files hold themselves, by address."""
    name, labels = options.label, [pd.Series([], pd.Index([], np.int64), object)]
    for file, table in enumerate(tables):
        if not has_columns(table, [name]):
            continue
        if file not in chosen:
            text = f"if its column {quoted([name])} labels a random sample"
            table.context.notify(f"{text}, and should count, give this file as --audit too")
            continue
        with errors_about(table.context.name):
            written = (cells.each(chunk[name], spelt) for chunk in table.chunks(table.find([name])))
            filled = pd.concat(part[part != ""] for part in written)
            if len(filled):
                found = read_labels(filled, options.no_label, table.context).dropna()
                labels.append(found.set_axis(addresses(file, found)))
                table.context.notify(
                    f"column {quoted([name])} has {counted(len(found), 'label')}, taken as a "
                    "random sample of its rows; if they were picked, the estimates are biased",
                    "own labels",
                )
    if chosen and len(labels) == 1:
        raise ValueError(
            f"{tables[chosen[0]].context.name}: there is no label in a column {quoted([name])}; "
            "draw rows with mmdlib audit --budget 150, label them, and add --audit FILE"
        )
    return pd.concat(labels)
