"""From the labels so far to each row's chance of having one.

Labels come in *layers*. The first may be a sample whose chances are known: an audit of version 1 or
2, or labels in the unlabelled files themselves. Then comes each design of version 3, whose order
begins with the sample so far. Most audits, with all their top-ups, are one layer.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.command.audit_files import identities
from mmdlib._toolkit.command.audit_files.frozen.strata import Reading
from mmdlib._toolkit.command.audit_files.labels import Labels
from mmdlib._toolkit.command.audit_files.matching import Matched
from mmdlib._toolkit.command.audit_files.rows import (
    addresses,
    files_at,
    read_groups,
    read_rows,
)
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Group, Grouping
from mmdlib._toolkit.command.learning import Learnt
from mmdlib._toolkit.command.stream import stream_of
from mmdlib._toolkit.estimators import steps
from mmdlib._toolkit.inference.permanent_numbers import Order, Sample
from mmdlib._toolkit.notices import Notice, notify
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.blocks import read_weights
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import counted
from mmdlib._toolkit.tables.streaming import Stream


class Audit:
    """The labels so far, as a sample of the unlabelled tables as they are now.

    Arrays have an entry for each of the `addresses`. The `sample` is the one that serves the total.
    The `order` is that of the last layer, if any is of version 3.
    """

    def __init__(
        self, labels: Labels, groupings: list[Grouping], tables: list[Table], weights: str | None
    ) -> None:
        """`groupings` are those of the draws with `--rows`, and `weights` those of the estimate."""
        self.tables, self.weights = tables, weights
        self.labels, self.matched = labels.by_address, labels.matched
        self.addresses = self.matched[0].rows.index if self.matched else self._row_weights.index
        self.files = self.strata = files_at(self.addresses)
        for grouping in groupings:
            self.strata = self.crossed(self.strata, grouping)

        labelled_so_far = self.addresses.isin(labels.own)
        rates = np.bincount(self.files, labelled_so_far) / np.bincount(self.files)
        self.sample = Sample(labelled_so_far, rates[self.files])
        self._doubts: dict[Notice, Any] = {}
        if labels.old:
            labelled_so_far = self._add_old(labels.old)

        self.order: Order | None = None
        for layer in self.matched:
            labelled_so_far = labelled_so_far | self.addresses.isin(list(layer.labels.values()))
            self._add_layer(layer, labelled_so_far, by_group=bool(groupings))

    def _add_old(self, old: Reading) -> np.ndarray:
        """Under a new draw, an old label that is in doubt stands for its own row alone."""
        chances = old.chances.reindex(self.addresses, fill_value=0)
        if self.matched:
            for doubted in old.doubts.values():
                chances[doubted] = 0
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
        groups = read_groups(self.tables, grouping).reindex(self.addresses, fill_value=0)
        return groups.groupby([strata, groups]).ngroup().to_numpy()

    @cached_property
    def _row_weights(self) -> pd.Series:
        name = self.weights

        def read(chunk: pd.DataFrame, context: Context) -> dict[str, Any]:
            return {"weight": read_weights(chunk, name, context) if name else 1.0}

        return read_rows(self.tables, [name] if name else [], read)["weight"]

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
        weights = self._row_weights.reindex(self.addresses, fill_value=0).to_numpy()
        return self.order.chances(sample, strata, weights)

    def stream(
        self,
        file: int,
        features: Iterable[Hashable],
        grouping: Grouping,
        chances: Array | None,
    ) -> Stream:
        """One table, with its rows' labels and chances."""
        by_address = pd.Series(chances, self.addresses)
        readers = {
            "audit": lambda chunk, _: self.labels.reindex(addresses(file, chunk)),
            "chances": lambda chunk, _: by_address.reindex(addresses(file, chunk)).fillna(0),
        }
        return stream_of(self.tables[file], features, grouping, self.weights, readers)

    def summary(self, learnt: Learnt, chances: Array | None = None) -> Summary:
        """The summary of all the rows, by default with the chances that serve the total."""
        whole, parts = Grouping([], None, None), []
        chances = self.chances(whole) if chances is None else chances
        for file, table in enumerate(self.tables):
            with errors_about(table.context.name):
                rows = self.stream(file, learnt.kinds, whole, chances)
                parts += [summary for _, summary in steps.summarise(learnt.scorer, rows)]
        return sum(parts[1:], parts[0])

    def doubts(self, grouping: Grouping) -> dict[tuple[str, Group], list[Notice]]:
        """The doubts that old audits cast on each file and group."""
        found = defaultdict(list)
        for doubt, doubted in self._doubts.items():
            keys = read_rows(self.tables, grouping.by, grouping.keys, doubted)
            keys = keys.astype(object).where(keys.notna(), None)
            for file, *group in set(keys.set_axis(files_at(keys.index)).itertuples()):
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
            text = f"the sample ends before {counted(beyond, 'label')}, at rows that have none"
            notify("labels beyond", f"{text}; until a top-up, each counts for its own row alone")
