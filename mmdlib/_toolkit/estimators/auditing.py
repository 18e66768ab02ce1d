"""From the audited rows of a summary to the audit's estimate, and the reasons to doubt it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.inference import audits, inclusion
from mmdlib._toolkit.inference.inclusion import RowHistogram
from mmdlib._toolkit.inference.intervals import Shares
from mmdlib._toolkit.notices import Notice
from mmdlib._toolkit.result import Estimate
from mmdlib._toolkit.scorers.base import Scorer
from mmdlib._toolkit.scorers.summary import Audited, Summary
from mmdlib._toolkit.tables.blocks import Block
from mmdlib._toolkit.tables.classes import class_codes, with_new_classes
from mmdlib._toolkit.tables.names import quoted

#: An estimate is doubtful if more of the weight than this had no chance of being audited.
MOST_UNREACHABLE = 0.05

_NOT_RANDOM = Notice(
    "not random",
    "Do not trust this estimate: the audited rows are plainly no random sample of these rows.",
    "Label the ones that choose_audit lists, from the top. If their chances were unequal, give "
    "those.",
)
_LEARNT = Notice(
    "audit was learnt",
    "The audited rows are among the labelled ones, so the model has seen their answers and was "
    "not used. Their labels serve only if they were drawn at random from these rows.",
    "Take them out of the labelled rows, and fit again.",
)


def audited_rows(scorer: Scorer, block: Block, scores: Array) -> Audited:
    """Return the rows of a block that have a label. Those of no weight count for nothing."""
    weights = block.weights_or_ones
    labels = np.full(len(weights), None) if block.audit is None else block.audit
    counted = weights > 0
    chances = np.where(counted, 1.0 if block.chances is None else block.chances, 0)
    chosen = counted & pd.notna(labels)
    if (impossible := block.positions[chosen & (chances == 0)]).size:
        raise ValueError(
            f"Row {impossible[0]} (counting from 0) was audited, but its chance is 0. Give the "
            "chance that it had, or remove its label."
        )
    others = counted & ~chosen
    bins = inclusion.covariate_bins(scorer.ranks(scores), weights, chances, scorer.learnt(block))
    unaudited = RowHistogram(np.ones(others.sum()), weights[others], chances[others]).binned()
    parts = scores[chosen], labels[chosen], weights[chosen], chances[chosen], bins[chosen]
    return Audited(*parts, unaudited, inclusion.bin_totals(bins, chances))


def labels_of(summaries: Iterable[Summary]) -> np.ndarray:
    """Return all the audited labels."""
    return np.concatenate(
        [np.empty(0, object), *(s.audited.labels for s in summaries if s.audited)]
    )


def codes_and_guesses(
    scorer: Scorer, summary: Summary, own: Estimate, labels: np.ndarray
) -> tuple[Codes, Array, Array]:
    """Return the audited rows' classes, their guesses, and the mean guess in U.

    The classes are those of the model's `own` estimate, and then any new ones among `labels`.
    """
    audited = summary.audited
    assert audited is not None
    classes = with_new_classes(own.classes, labels)
    guesses, mean = scorer.with_classes_of(labels).guesses(summary, own.ratios, audited.scores)
    if len(audited.labels) and _LEARNT in _design_doubts(audited):
        guesses, mean = 0 * guesses, 0 * mean
    new = (0, len(classes) - len(mean))
    return class_codes(classes, audited.labels), np.pad(guesses, [(0, 0), new]), np.pad(mean, new)


def corrected(scorer: Scorer, summary: Summary, own: Estimate, labels: np.ndarray) -> Estimate:
    """Return the audit's estimate in place of the model's `own`. `labels` are those of all sets."""
    audited = summary.audited
    assert audited is not None
    if not len(audited.labels):
        unused = "None of these rows was audited, so this is the model's own estimate."
        return own._with_doubts([Notice("not audited", unused)])

    codes, guesses, mean = codes_and_guesses(scorer, summary, own, labels)
    classes = with_new_classes(own.classes, labels)
    shares = audits.audited_shares(codes, guesses, mean, audited.design, own.level)
    agreeing = (guesses.argmax(axis=1) == codes) & guesses.any(axis=1)
    named = own.classes[: len(scorer.classes)]
    return replace(
        own,
        classes=classes.copy(),
        basis="audit",
        fit_pvalue=np.nan,
        misfit=np.nan,
        audited=len(codes),
        unaudited=own,
        agreement=float(agreeing.mean()) if mean.any() else np.nan,
        _doubts=(
            *_design_doubts(audited),
            *_spelling_doubts(named, classes, labels, own, shares, codes),
        ),
        **vars(shares),
    )


def _design_doubts(audited: Audited) -> Iterator[Notice]:
    """Yield the reasons to doubt that the audited rows are a random sample of all the rows."""
    design, bins = audited.design, audited.covariate_bins
    drawn = design.inclusion < 1  # the others were certain
    all_rows = audited.bin_totals - inclusion.bin_totals(bins, audited.chances * ~drawn)
    not_random, learnt = inclusion.check_randomness(inclusion.bin_totals(bins, drawn), all_rows)
    if learnt or not_random:
        yield _LEARNT if learnt else _NOT_RANDOM
    if design.unaudited.unreachable > max(MOST_UNREACHABLE, 1 / max(len(bins), 2)):
        text = "Some of these rows had no chance of being audited. The limits allow them any class."
        yield Notice("no chance", text, "Audit some of those too.")


def _spelling_doubts(
    named: np.ndarray,
    classes: np.ndarray,
    labels: np.ndarray,
    own: Estimate,
    shares: Shares,
    codes: Codes,
) -> Iterator[Notice]:
    """Yield a doubt if the audit has a new label, and none of a known class that it could mean.

    It could mean one of the `named` classes whose share, by the model, may be as large as its own.
    """
    new = np.unique(codes[codes >= len(named)])
    if not len(new):
        return
    absent = np.setdiff1d(np.arange(len(named)), class_codes(named, labels))
    if len(absent) < len(named):
        absent = absent[own.upper[absent] >= shares.lower[new].min()]
    if len(absent):
        yield Notice(
            "unknown labels",
            f"The audit has {quoted(classes[new].tolist())}, which is no known class, and no row "
            f"of {quoted(named[absent].tolist())}.",
            "If they mean the same, spell them alike.",
        )
