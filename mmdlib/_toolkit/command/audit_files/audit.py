"""From the labels so far to each row's chance of having one.

Labels come in *phases*, each of which continues the sample so far. The first may be a sample whose
chances are known: labels in the unlabelled files themselves, or an audit of version 1 or 2. Then
comes one phase for each numbering of version 3. Most audits, with all their top-ups, are one phase.
"""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mmdlib._arrays import Codes
from mmdlib._toolkit.command.audit_files import identities
from mmdlib._toolkit.command.audit_files.frozen.strata import OldLabels
from mmdlib._toolkit.command.audit_files.labels import FilledSheets, Labels
from mmdlib._toolkit.command.audit_files.matching import Matched
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.learning import Learnt
from mmdlib._toolkit.command.rows import FileGroup, files_at, hash_groups, read_rows, summarise
from mmdlib._toolkit.inference.inclusion import IMPLAUSIBLE
from mmdlib._toolkit.inference.permanent_numbers import Order, Sample
from mmdlib._toolkit.notices import Notice, notify
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.blocks import read_weights
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import counted

UNGROUPED = Grouping([], None, None)
_UNEVEN = Notice(
    "uneven labels",
    "Do not trust this estimate: some groups have far fewer of the file's own labels than a random "
    "sample would give them.",
    "If their rows came later, or were sampled apart, give them as a file of their own.",
)


class Audit:
    """The labels so far, as a sample of the unlabelled tables as they are now.

    Arrays have an entry for each of the `addresses`. The `sample` is the one that serves the total.
    The `order` is that of the last phase, if any is of version 3. The `strata` are the files,
    crossed with the groups of any draw that was made with `--rows`.
    """

    def __init__(self, sheets: FilledSheets, weights: str | None) -> None:
        """`weights` is the column that the estimate is weighted by."""
        labels = Labels(sheets)
        self.tables, self.weights = sheets.tables, weights
        self.labels, self.matched = labels.by_address, labels.matched
        self.addresses = self.matched[0].rows.index if self.matched else self._row_weights.index
        self.files = self.strata = files_at(self.addresses)
        for grouping in sheets.groupings:
            self.strata = self.crossed(self.strata, grouping)

        labelled = self.addresses.isin(labels.own)
        rates = np.bincount(self.files, labelled) / np.bincount(self.files)
        self.sample = self._own = Sample(labelled, rates[self.files])
        self._doubts: dict[Notice, pd.Index] = {}
        if labels.old:
            labelled = labelled | self.addresses.isin(labels.old.labels.values())
            self._add_old(labels.old, labelled)

        self.order: Order | None = None
        for phase in self.matched:
            labelled = labelled | self.addresses.isin(phase.labels.values())
            self._add_phase(phase, labelled, by_group=bool(sheets.groupings))

    def _add_old(self, old: OldLabels, labelled: np.ndarray) -> None:
        """Join an old audit to the files' own labels: π = 1 - (1 - π_own) (1 - π_old).

        Under a new draw, an old label that is in doubt stands for its own row alone.
        """
        chances = old.chances.reindex(self.addresses, fill_value=0)
        if self.matched:
            for doubted in old.doubts.values():
                chances[doubted] = 0
        else:
            self._doubts = old.doubts
        either = 1 - (1 - self.sample.probabilities) * (1 - chances.to_numpy())
        self.sample = Sample(labelled & (either > 0), either)

    def _add_phase(self, phase: Matched, labelled: np.ndarray, by_group: bool) -> None:
        """Find where the sample ends among all the rows, and then within some strata.

        Those are the strata with a gap or with a label beyond the sample; or all of them, if
        there was a draw `by_group`.
        """
        rows = phase.rows.reindex(self.addresses, fill_value=0)
        uniforms = self.sample.continued(identities.uniforms(rows, phase.numbering))
        self.order = Order(uniforms, rows["size"].to_numpy(), labelled)
        sample = self.order.refined(Sample.empty(len(rows)), np.zeros_like(self.files), labelled)
        marked = labelled | sample.drawn if by_group else labelled != sample.drawn
        self.sample = self.order.refined(sample, self.strata, marked)

    def crossed(self, strata: Codes, grouping: Grouping) -> Codes:
        """Number the rows by their stratum and their group together."""
        if not grouping.by:
            return strata
        groups = hash_groups(self.tables, grouping).reindex(self.addresses, fill_value=0)
        return groups.groupby([strata, groups]).ngroup().to_numpy()

    @cached_property
    def _row_weights(self) -> pd.Series:
        name = self.weights

        def read(chunk: pd.DataFrame, context: Context) -> dict[str, Any]:
            return {"weight": read_weights(chunk, name, context) if name else 1.0}

        return read_rows(self.tables, [name] if name else [], read)["weight"]

    @property
    def serves_any_groups(self) -> bool:
        """Whether the labelled rows are just those of the sample, with no gap and none beyond."""
        return self.order is None or (self.order.labelled == self.sample.drawn).all()

    def chances(self, grouping: Grouping) -> pd.Series:
        """Each row's chance of having a label. A group's sample may go further than the total's."""
        if self.order is None or self.serves_any_groups:
            return pd.Series(self.sample.probabilities, self.addresses)
        strata = self.crossed(self.strata, grouping)
        sample = self.order.refined(self.sample, strata, self.order.labelled != self.sample.drawn)
        weights = self._row_weights.reindex(self.addresses, fill_value=0).to_numpy()
        return pd.Series(self.order.chances(sample, strata, weights), self.addresses)

    def summary(self, learnt: Learnt, chances: pd.Series) -> Summary:
        """The summary of all the rows of all the files."""
        files = summarise(self.tables, learnt, UNGROUPED, self.weights, self.labels, chances)
        first, *others = (summary for _, summary in files)
        return sum(others, first)

    def doubts(self, grouping: Grouping) -> dict[FileGroup, list[Notice]]:
        """The doubts that old audits, and the files' own labels, cast on each file and group."""
        found = defaultdict(list)
        for doubt, doubted in (self._doubts | self._uneven(grouping)).items():
            keys = read_rows(self.tables, grouping.by, grouping.keys, doubted)
            keys = keys.astype(object).where(keys.notna(), None)
            for file, *group in set(keys.set_axis(files_at(keys.index)).itertuples()):
                found[self.tables[file].context.name, grouping.group(tuple(group))].append(doubt)
        return found

    def _uneven(self, grouping: Grouping) -> dict[Notice, pd.Index]:
        """The groups with too few of their file's own labels, by Poisson tails and Bonferroni."""
        if not self._own.drawn.any():
            return {}
        groups = self.crossed(self.files, grouping)
        counts = np.bincount(groups, self._own.drawn)
        pvalues = special.pdtr(counts, np.bincount(groups, self._own.probabilities)) * len(counts)
        too_few = pvalues[groups] < IMPLAUSIBLE
        return {_UNEVEN: self.addresses[too_few]} if too_few.any() else {}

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
            notify(
                "labels beyond",
                f"new or skipped rows cut {counted(beyond, 'label')} off from the random sample; "
                "each counts for its own row alone, until a top-up with a larger --budget has "
                "filled the gaps",
            )
