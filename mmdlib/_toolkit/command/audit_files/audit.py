"""From the files of `--audit` to each row's label and its chance of having one.

Labels come in *layers*. The first may be a sample whose chances are known: an audit of version 1 or
2, or labels in the unlabelled files themselves. Then comes each design of version 3, whose order
begins with the sample so far. Most audits, with all their top-ups, are one layer.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.command.audit_files import identities, tickets
from mmdlib._toolkit.command.audit_files import rows as files
from mmdlib._toolkit.command.audit_files.frozen.strata import Reading, read_old_audits
from mmdlib._toolkit.command.audit_files.matching import Matched, match
from mmdlib._toolkit.command.audit_files.sheets import Entry, notify_of, read_entries
from mmdlib._toolkit.command.audit_files.tickets import ID, KEY, WEIGHT, Design, Ticket
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Group, Grouping
from mmdlib._toolkit.command.labels import read_labels
from mmdlib._toolkit.command.learning import Labelled, Learnt
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.stream import stream_of
from mmdlib._toolkit.estimators import steps
from mmdlib._toolkit.inference.permanent_numbers import Order, Sample
from mmdlib._toolkit.notices import Notice, notify
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.blocks import read_weights
from mmdlib._toolkit.tables.classes import spelling
from mmdlib._toolkit.tables.names import counted, quoted, spelt
from mmdlib._toolkit.tables.streaming import Stream


class Sheets:
    """The lines of the files of `--audit`: the `old` ones, and the others by their `designs`."""

    def __init__(self, options: Options, labelled: Labelled | None, tables: list[Table]) -> None:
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
        self.old = [entry for entry in self.entries if not isinstance(entry.ticket, Ticket)]
        for table in tables:
            table.context.old_rules = bool(self.old)

        coded = defaultdict(list)
        for entry in self.entries:
            if isinstance(entry.ticket, Ticket):
                coded[entry.ticket.seed, entry.ticket.columns].append(entry)
        self.designs = {
            Design(seed, tickets.decoded(columns, self.headers)): entries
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

    def column(self, role: str) -> str | None:
        """The id or the weights of the draws so far."""
        entries = {entry.ticket.columns: entry for entry in self.entries}.values()
        names = [dict(self.roles(entry)).get(role) for entry in entries]
        if role == WEIGHT and len(set(names)) > 1:
            raise ValueError("these audits were drawn with different --weights; give one at a time")
        return next(filter(None, names), None)


class Audit:
    """Some sheets, set against the unlabelled tables as they are now.

    Arrays have an entry for each of the `addresses`. The `sample` is the one that serves the total.
    There is no `order` unless there is a design, and the last of those has the rows in `matched`.
    """

    def __init__(
        self, sheets: Sheets, options: Options, labelled: Labelled | None, tables: list[Table]
    ) -> None:
        self.tables, self._options = tables, options
        sheets.column(WEIGHT)
        self.matched = [match(e, d, tables, options.ignore) for d, e in sheets.designs.items()]
        old = read_old_audits(sheets.old, options, labelled, tables) if sheets.old else None
        found = (old.labels if old else {}) | {
            e: a for m in self.matched for e, a in m.labels.items()
        }
        own = _own_labels(tables, sheets.self_labelled, options)
        own = own.drop(list(found.values()), errors="ignore")
        self.labels = _by_address(found, own)
        _report_lost(sheets, found, self.matched, tables, fatal=self.labels.empty)

        self.addresses = self.matched[0].rows.index if self.matched else self._weights.index
        self.files = self.strata = files.files_at(self.addresses)
        for grouping in sheets.groupings:
            self.strata = self.crossed(self.strata, grouping)

        labelled_so_far = self.addresses.isin(own.index)
        rates = np.bincount(self.files, labelled_so_far) / np.bincount(self.files)
        self.sample = Sample(labelled_so_far, rates[self.files])
        self._doubts: dict[Notice, Any] = {}
        if old:
            labelled_so_far = self._add_old(old)

        self.order: Order | None = None
        for layer in self.matched:
            labelled_so_far = labelled_so_far | self.addresses.isin(list(layer.labels.values()))
            self._add_layer(layer, labelled_so_far, by_group=bool(sheets.groupings))

    def _add_old(self, old: Reading) -> np.ndarray:
        """Under a new draw, an old label that is in doubt stands for its own row alone."""
        chances = old.chances.reindex(self.addresses, fill_value=0)
        if self.matched:
            for addresses in old.doubts.values():
                chances[addresses] = 0
        else:
            self._doubts = old.doubts
        labelled = self.sample.drawn | self.addresses.isin(list(old.labels.values()))
        either = 1 - (1 - self.sample.probabilities) * (1 - chances.to_numpy())
        self.sample = Sample(labelled & (either > 0), either)
        return labelled

    def _add_layer(self, layer: Matched, labelled: np.ndarray, by_group: bool) -> None:
        """Find the sample among all rows; then anew in each stratum that it does not suit."""
        rows = layer.rows.reindex(self.addresses, fill_value=0)
        uniforms = self.sample.continued(identities.uniforms(rows, layer.design))
        self.order = Order(uniforms, rows["size"].to_numpy(), labelled)
        sample = self.order.refined(Sample.empty(len(rows)), 0 * self.files, labelled)
        unsuited = labelled | sample.drawn if by_group else labelled != sample.drawn
        self.sample = self.order.refined(sample, self.strata, unsuited)

    def crossed(self, strata: Codes, grouping: Grouping) -> Codes:
        """Number the rows by their stratum and their group together."""
        if not grouping.by:
            return strata
        groups = files.read_groups(self.tables, grouping).reindex(self.addresses, fill_value=0)
        return groups.groupby([strata, groups]).ngroup().to_numpy()

    @cached_property
    def _weights(self) -> pd.Series:
        name = self._options.weights

        def read(chunk: pd.DataFrame, context: Any) -> dict[str, Any]:
            return {"weight": read_weights(chunk, name, context) if name else 1.0}

        return files.read_rows(self.tables, [name] if name else [], read)["weight"]

    @property
    def is_tidy(self) -> bool:
        """Whether the labelled rows are just those of the sample. Then it serves any groups too."""
        return self.order is None or (self.order.labelled == self.sample.drawn).all()

    def chances(self, grouping: Grouping) -> Array:
        """Each row's chance of having a label. A group's sample may go further than the total's."""
        if self.order is None or self.is_tidy:
            return self.sample.probabilities
        strata = self.crossed(self.strata, grouping)
        sample = self.order.refined(self.sample, strata, self.order.labelled != self.sample.drawn)
        weights = self._weights.reindex(self.addresses, fill_value=0).to_numpy()
        return self.order.chances(sample, strata, weights)

    def stream(
        self,
        file: int,
        features: Iterable[Hashable],
        grouping: Grouping,
        weights: str | None,
        chances: Array | None,
    ) -> Stream:
        """One table, with its rows' labels and chances."""
        by_address = pd.Series(chances, self.addresses)
        readers = {
            "audit": lambda chunk, _: self.labels.reindex(files.addresses(file, chunk)),
            "chances": lambda chunk, _: by_address.reindex(files.addresses(file, chunk)).fillna(0),
        }
        return stream_of(self.tables[file], features, grouping, weights, readers)

    def summary(self, learnt: Learnt, weights: str | None, chances: Array | None = None) -> Summary:
        """The summary of all the rows, by default with the chances that serve the total."""
        whole, parts = Grouping([], None, None), []
        chances = self.chances(whole) if chances is None else chances
        for file, table in enumerate(self.tables):
            with errors_about(table.context.name):
                rows = self.stream(file, learnt.kinds, whole, weights, chances)
                parts += [summary for _, summary in steps.summarise(learnt.scorer, rows)]
        return sum(parts[1:], parts[0])

    def doubts(self, grouping: Grouping) -> dict[tuple[str, Group], list[Notice]]:
        """The doubts that old audits cast on each file and group."""
        found = defaultdict(list)
        for doubt, addresses in self._doubts.items():
            keys = files.read_rows(self.tables, grouping.by, grouping.keys, addresses)
            keys = keys.astype(object).where(keys.notna(), None)
            for file, *group in set(keys.set_axis(files.files_at(keys.index)).itertuples()):
                found[self.tables[file].context.name, grouping.group(tuple(group))].append(doubt)
        return found

    @property
    def missing_labels(self) -> int:
        """About how many labels would fill the gaps, and reach the rows that had no chance."""
        labelled, reached = self.addresses.isin(self.labels.index), self.sample.probabilities > 0
        rate = min(1, labelled.sum() / max(reached.sum(), len(reached) / 10))
        return round(np.sum(self.sample.drawn & ~labelled) + rate * np.sum(~reached & ~labelled))

    def notify_of_order(self) -> None:
        """Say how far the labels depart from the top of the order."""
        if self.order is None:
            return
        if gaps := np.sum(self.sample.drawn & ~self.order.labelled):
            text = f"the sample has {counted(gaps, 'row')} with no label, new or skipped"
            notify("gaps", f"{text}; the intervals allow for any class in rows like those")
        if beyond := np.sum(self.order.labelled & ~self.sample.drawn):
            text = f"{counted(beyond, 'label')} beyond the sample, past rows that have none"
            notify("labels beyond", f"{text}, count each for its own row until a top-up is made")


def _own_labels(tables: list[Table], chosen: list[int], options: Options) -> pd.Series:
    """The labels that the `chosen` unlabelled files hold themselves, by address."""
    name, labels = options.label, [pd.Series([], pd.Index([], np.int64), object)]
    for file, table in enumerate(tables):
        if not files.has_columns(table, [name]):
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
                labels.append(found.set_axis(files.addresses(file, found)))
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


def _by_address(found: dict[Entry, int], own: pd.Series) -> pd.Series:
    labels = own.to_dict()
    for entry, address in found.items():
        if spelling(labels.setdefault(address, entry.label)) != spelling(entry.label):
            raise entry.refuse("is listed twice, with different labels; keep one")
    return pd.Series(labels, dtype=object)


def _report_lost(
    sheets: Sheets,
    found: dict[Entry, int],
    matched: list[Matched],
    tables: list[Table],
    fatal: bool,
) -> None:
    """Give a notice of labels whose rows were not found, or an error if that is `fatal`."""
    lost = [entry for entry in sheets.entries if entry.label is not None and entry not in found]
    if not lost:
        return
    is_old = lost[0] in sheets.old
    needed = [name for role, name in sheets.roles(lost[0]) if is_old or role in (ID, KEY, WEIGHT)]
    changed = list(dict.fromkeys(name for layer in matched for name in layer.changed))
    cause = "such rows are in none of these files, or have changed"
    if not set(needed) <= set(sheets.headers):
        cause = "a column by which the rows are known is gone or renamed; put it back"
    elif is_old:
        cause += "; an audit of version 1 or 2 needs its files unsorted, unless it had --id"
    elif changed:
        cause += (
            f". Rows like them differ in {quoted(changed)}; if those are the same items, "
            "pass --ignore with these columns"
        )
    elif needed:
        cause += f" in {quoted(needed)}"
    if fatal:
        names = quoted(table.context.name for table in tables)
        raise lost[0].refuse(f"belongs to other rows than those of {names}: {cause}")
    notify_of(lost, "lost labels", f"left out: {cause}")
