"""Choose the rows to audit, in one pass over U. The designs are in `inference.designs`."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Codes, take
from mmdlib._toolkit.inference import designs
from mmdlib._toolkit.inference.designs import Candidates
from mmdlib._toolkit.scorers.base import Scorer
from mmdlib._toolkit.tables.blocks import Block, Keyed, visit_blocks
from mmdlib._toolkit.tables.groups import gather

_EACH = 40  # candidates for each row of a group's audit; more would spread it no better
_IN_ALL = 2**16  # for a budget. While this number is the same, a larger draw continues a smaller.


@dataclass(frozen=True)
class Draw:
    """An audit of `size` rows in all, or in each group, counting those already labelled."""

    scorer: Scorer
    size: int
    per_group: bool
    seed: int

    def candidates(self, U: Any, **given: Any) -> list[Candidates]:
        """Return each group's candidates; for a budget, those of all.

        `given` may hold by, weights and audit.
        """
        encoder = self.scorer.encoder
        if self.per_group:
            groups = gather(U, encoder, self._candidates_in, True, **given)
            return [found for _, found in groups]

        def visit(blocks: Keyed) -> Candidates:
            return reduce(operator.add, starmap(self._candidates_in, blocks))

        return [visit_blocks(U, encoder, visit, True, **given)]

    def choose(self, candidates: Iterable[Candidates]) -> Codes:
        """Return the positions that are still to be labelled. Any top part is a fair sample."""
        rng = np.random.default_rng(self.seed)
        if self.per_group:
            return designs.in_turns([self._chosen(group, rng) for group in candidates], rng)
        return self._chosen(reduce(operator.add, candidates), rng)

    def _chosen(self, candidates: Candidates, rng: np.random.Generator) -> Codes:
        rows, wanted = candidates.rows, self.size - len(candidates.labelled)
        if wanted <= 0 or not len(rows):
            return np.zeros(0, np.intp)
        if self.per_group and np.ptp(rows["weight"]) == 0:
            rows = rows[~np.isin(rows["position"], candidates.labelled)]
            return rows["position"][designs.one_from_each_slice(rows["rank"], wanted, rng)]
        order = designs.in_order_of_priority(candidates, rng)
        return order[~np.isin(order, candidates.labelled)][:wanted]

    def _candidates_in(self, block: Block, keys: Any = None) -> Candidates:
        """Return the rows of lowest priority in a block. `keys` holds each row's group."""
        limit = _EACH * self.size if self.per_group else max(_IN_ALL, self.size)
        positions, weights = block.positions, block.weights_or_ones
        counted = np.flatnonzero(weights > 0)
        priorities = designs.uniforms(positions[counted], self.seed) / weights[counted]
        lowest = np.argsort(priorities, kind="stable")[:limit]
        entered = counted[lowest]

        rows = np.zeros(len(entered), designs.ROW)
        rows["position"], rows["weight"] = positions[entered], weights[entered]
        rows["priority"] = priorities[lowest]
        if keys is not None:
            names = keys.iloc[entered].astype(object).where(keys.notna().to_numpy()[entered], None)
            hashes = pd.util.hash_pandas_object(names.astype(str), index=False).to_numpy()
            rows["group"] = hashes.astype(np.uint32)
        if len(entered):
            rows["rank"] = self.scorer.ranks(self.scorer(take(block.rows, entered)))
        labelled = counted[:0] if block.audit is None else counted[pd.notna(block.audit[counted])]
        return Candidates(rows, limit, len(counted), positions[labelled])
