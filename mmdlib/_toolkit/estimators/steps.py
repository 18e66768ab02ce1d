"""The one path from rows to answers. The estimators, the command and the studies all take it.

`summarise` reads the rows once. `infer`, `infer_groups` and `difference` need only the summaries.
"""

import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Array
from mmdlib._toolkit.estimators import across_groups, auditing
from mmdlib._toolkit.inference import audits, combining, pooling
from mmdlib._toolkit.inference.inclusion import RowHistogram
from mmdlib._toolkit.inference.intervals import Shares
from mmdlib._toolkit.notices import Notice, notify
from mmdlib._toolkit.result import Estimate
from mmdlib._toolkit.scorers.base import FittedScorer, Scorer
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.blocks import Block
from mmdlib._toolkit.tables.groups import TOGETHER, Groups, gather
from mmdlib._toolkit.tables.names import quoted


def summarise(scorer: Scorer, U: Any, **given: Any) -> Groups:
    """Return the summary of each group of U. `given` may hold by, weights, audit and chances."""
    scorer.prepare()
    return _read(scorer, U, _summary, **given)


def predict(scorer: FittedScorer, U: Any) -> Array:
    """Return the shares alone, without the sums that only intervals and doubts need."""
    scorer.prepare_for_predict()
    [(_, summary)] = _read(scorer, U, FittedScorer.summarise_for_predict)
    return scorer.predict(summary)[0]


def _read(scorer: Any, U: Any, summary: Callable[[Any, Block], Summary], **given: Any) -> Groups:
    """Gather the `summary` of each group.

    Few sets need the scorer that counts repeats once. The rows are therefore read for it only on
    demand, in a second pass. An iterator has only one pass, in which both scorers read it.
    """
    on_demand = scorer.repeats and not isinstance(U, Iterator)
    reader = scorer
    if on_demand:
        reader = copy(scorer)
        reader.thinned = None
    elif scorer.repeats and scorer.thinned:
        scorer.thinned.prepare()
    groups = gather(U, scorer.encoder, partial(summary, reader), False, scorer.with_scores, **given)

    @cache
    def thinned() -> dict[Hashable, Summary]:
        with warnings.catch_warnings(action="ignore"):  # the first pass gave the notices
            return dict(summarise(scorer.thinned, U, **given))

    groups.together = scorer.with_features

    def again(key: Hashable, rows: int) -> Summary:
        if key not in thinned() or thinned()[key].rows != rows:
            raise ValueError(
                "The unlabelled rows had to be read twice, and were not the same the second time. "
                "Save them first, or persist a Dask collection."
            )
        return thinned()[key]

    if on_demand:
        groups.amend = lambda key, s: replace(s, read_thinned=(partial(again, key, s.rows),))
    return groups


def _summary(scorer: Scorer, block: Block) -> Summary:
    """Return the scorer's sums over the block and, if there is an audit, what that needs too."""
    if block.audit is None and block.chances is None:
        return Summary.in_parts(scorer.summarise, block)
    scores = scorer(block.rows) if block.scores is None else block.scores
    return replace(
        Summary.in_parts(scorer.summarise, replace(block, scores=scores)),
        audited=auditing.audited_rows(scorer, block, scores),
        histogram=pooling.histogram(scorer.probabilities(scores), block.weights_or_ones[:, None]),
    )


def infer(
    scorer: Scorer,
    summary: Summary,
    level: float,
    population: bool = False,
    labels: np.ndarray | None = None,
) -> Estimate:
    """Return the whole answer. Sets given the same audited `labels` share their classes."""
    summary = summary.effective()
    labels = auditing.labels_of([summary]) if labels is None else labels
    found = scorer.with_classes_of(labels).estimate(summary, level)
    if summary.audited:
        found = auditing.corrected(scorer, summary, found, labels)
    return _for_population(found) if population else found


def with_doubts(found: Estimate, doubts: Iterable[Notice]) -> Estimate:
    """Return the estimate with more doubts, such as those that an audit file gives."""
    return replace(found, _doubts=tuple(doubts))._with_doubts(found._doubts)


def _for_population(found: Estimate) -> Estimate:
    """Widen the limits from the shares among the rows of U to those of their population."""
    shares = Shares(found.ratios, found.lower, found.upper)
    widened = combining.for_population(shares, found.effective_rows, found.level)
    return replace(found, **vars(widened))


def infer_groups(
    scorer: Scorer,
    groups: Iterable[tuple[Any, Summary]],
    level: float,
    population: bool = False,
    name: Callable[[Any], Hashable] = lambda group: group,
    pool: bool = False,
    scorer_for: Callable[[Any], Scorer] | None = None,
) -> Iterator[tuple[Any, Estimate]]:
    """Yield each group with its estimate. A notice calls a group by its `name`.

    `scorer_for` gives a group its own scorer: see `GroupScorers`.
    """
    groups = _with_weight(groups, name)
    first = next(groups)
    groups, labels = chain([first], groups), None
    if first[1].audited:
        groups = list(groups)
        labels = pd.unique(auditing.labels_of(summary for _, summary in groups))
    elif pool:
        raise ValueError(across_groups.NO_AUDIT)

    def alone(group: Any, summary: Summary, population: bool = False) -> Estimate:
        return infer(
            scorer_for(group) if scorer_for else scorer, summary, level, population, labels
        )

    if scorer_for is None:
        groups = _matched_together(scorer, groups, level)
    if not pool:
        for group, summary in groups:
            yield group, alone(group, summary, population)
        return
    assert labels is not None
    keys, summaries = zip(*groups, strict=True)
    found = across_groups.pooled(
        scorer.with_classes_of(labels), summaries, list(map(alone, keys, summaries))
    )
    yield from zip(keys, map(_for_population, found) if population else found, strict=True)


def _matched_together(
    scorer: Scorer, groups: Iterable[tuple[Any, Summary]], level: float
) -> Iterator[tuple[Any, Summary]]:
    """Yield the same groups, after `match_together` has seen them in batches."""
    groups = iter(groups)
    while batch := list(islice(groups, TOGETHER)):
        keys, summaries = zip(*batch, strict=True)
        yield from zip(keys, scorer.match_together(summaries, level), strict=True)


def _with_weight(
    groups: Iterable[tuple[Any, Summary]], name: Callable[[Any], Hashable]
) -> Iterator[tuple[Any, Summary]]:
    """Pass over the groups whose weights are all 0, with a notice."""
    weightless, kept = [], 0
    for group, summary in groups:
        if summary.squared_weights:
            kept += 1
            yield group, summary
        else:
            weightless.append(name(group))
    if not kept:
        raise ValueError("All the weights are 0. Give some rows a weight.")
    if weightless:
        notify("weightless", f"Group {quoted(weightless)} was left out: its weights are 0.")


def labels_needed(scorer: Scorer, summary: Summary, half_width: float, level: float) -> int:
    """Return the size of audit, counting the labels so far, that would be this precise.

    A summary that was made with neither audit nor chances knows only Kish's effective size.
    """
    summary, residuals = summary.effective(), None
    if summary.audited is None:
        weights = np.full(1, summary.weight**-0.5 * summary.rows**-0.5)  # their root mean square
        rows = RowHistogram(np.full(1, summary.rows), weights, np.ones(1))
        return audits.labels_needed(rows, None, half_width, level)
    audited = summary.audited
    rows = audited.unaudited + RowHistogram(
        np.ones(len(audited.labels)), audited.weights, audited.chances
    )
    if len(audited.labels) >= audits.FEWEST_TO_FIT and audited.design.expansion_weights.any():
        own = scorer.with_classes_of(audited.labels).estimate(summary, level)
        codes, guesses, mean = auditing.codes_and_guesses(scorer, summary, own, audited.labels)
        Y = np.eye(len(mean))[codes]
        residuals = audits.forecast(*audits.regression(Y, guesses, mean, audited.design))
    rows = replace(rows, weights=rows.weights / rows.weight)
    return audits.labels_needed(rows, residuals, half_width, level)


def difference(scorer: Scorer, *pair: tuple[Estimate, Summary]) -> pd.DataFrame:
    """Return each class's share in the first set minus that in the second, with its limits."""
    estimates = [found for found, _ in pair]
    classes = max((found.classes for found in estimates), key=len)
    first, second = (_padded(found, len(classes)) for found in estimates)
    rho: Array | float = 0.0
    # The error of an audit is its own, and so are those of a source and of a group's labels.
    matched = all(e.basis in ("matching", "drift") and not e._own_labels for e in estimates)
    if matched and isinstance(scorer, FittedScorer):
        errors = [scorer.labelled_errors(s.effective(), found.ratios) for found, s in pair]
        rho = combining.correlation(first, second, errors, estimates[0].level)
    gap = combining.difference(first, second, rho)
    columns = {"difference": gap.ratios, "lower": gap.lower, "upper": gap.upper}
    return pd.DataFrame({"label": classes, **columns})


def _padded(found: Estimate, classes: int) -> Shares:
    """Extend the shares to so many classes. One met only in the other audit gets [0, 1]."""
    new = (0, classes - len(found.classes))
    upper = np.pad(found.upper, new, constant_values=1)
    return Shares(np.pad(found.ratios, new), np.pad(found.lower, new), upper)
