"""A scorer for each group of U that the labelled rows have too.

A class may look different from one group to the next, so that label shift holds only within each.
The scores stay as they were learnt from all the rows. Their class means become the group's own.
"""

from collections.abc import Hashable, Mapping
from copy import copy
from functools import cached_property
from typing import Any

import pandas as pd

from mmdlib._toolkit.inference.goodness_of_fit import FitTest
from mmdlib._toolkit.inference.group_effects import GroupEffect, heterogeneity
from mmdlib._toolkit.inference.intervals import Classes
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.tables.names import spelt


class GroupScorers:
    """`columns` holds the grouping columns of the rows that were given to `fit`.

    Each is under its place in a group's key, since the labelled rows may have only some of them.
    """

    def __init__(self, scorer: FittedScorer, columns: Mapping[int, pd.Series]) -> None:
        self._scorer, self._columns = scorer, columns
        cells = (map(_spelt, column.iloc[scorer.labelled.kept]) for column in columns.values())
        self._groups, keys = pd.factorize(pd.Series(zip(*cells, strict=True)))
        self._numbers = {key: number for number, key in enumerate(keys)}
        self._heterogeneity = heterogeneity(scorer.held_out_scores(), scorer.by_class, self._groups)
        tests = {scorer.fit_test, scorer.relevant_test}
        self._tests = {test: self._study(test) for test in tests if test.possible}

    def __call__(self, key: Hashable) -> FittedScorer:
        """Return the scorer for this group. One with no labelled row gets the usual scorer."""
        parts = key if isinstance(key, tuple) else (key,)
        number = self._numbers.get(tuple(_spelt(parts[place]) for place in self._columns))
        if number is None:
            return self._scorer
        scorer, members = copy(self._scorer), self._groups == number
        scorer.grouped_by = [column.name for column in self._columns.values()]
        if self._heterogeneity:
            scorer.group = GroupEffect(scorer.by_class, members, self._heterogeneity)
        if self._tests:
            scorer.fit_test = self._for_group(scorer.fit_test, members)
            scorer.relevant_test = self._for_group(scorer.relevant_test, members)
        vars(scorer).pop("thinned", None)
        scorer.learn_thinned = lambda: self._thinned(key) if self._thinned else None
        return scorer

    @cached_property
    def _thinned(self) -> "GroupScorers | None":
        thinned = self._scorer.thinned
        return GroupScorers(thinned, self._columns) if thinned else None

    def _study(self, test: FitTest) -> tuple[Any, ...]:
        """Return the test's features of its held-out rows, their classes, and their τ²/σ²."""
        rows = self._scorer.labelled.only(test.held_out)
        features, classes = test.features(rows.rows), Classes(rows.codes)
        return features, classes, heterogeneity(features, classes, self._groups[test.held_out])

    def _for_group(self, test: FitTest, members: Any) -> FitTest:
        features, classes, ratio = self._tests[test]
        effect = GroupEffect(classes, members[test.held_out], ratio)
        return test.shifted(effect.offsets(features), effect.sizes)


def _spelt(cell: Any) -> str:
    return "" if pd.isna(cell) else spelt(cell)
