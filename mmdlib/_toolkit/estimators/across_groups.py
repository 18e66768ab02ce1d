"""Answers that need all the groups at once: pooling their audits, and comparing them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmdlib._arrays import Array
from mmdlib._toolkit.estimators.auditing import MOST_UNREACHABLE
from mmdlib._toolkit.inference import comparisons, pooling
from mmdlib._toolkit.inference.intervals import Shares
from mmdlib._toolkit.notices import Notice, notify
from mmdlib._toolkit.result import ALARM, Estimate
from mmdlib._toolkit.scorers.base import Scorer
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.classes import class_codes

#: A group that a random audit would miss more seldom than this is taken to have had no chance.
MISSED_BY_LUCK = 0.01

NO_AUDIT = (
    "Pooling shares an audit between the groups, and no row is audited. Label the rows that "
    "choose_audit lists for a budget, and give them as the audit."
)
_UNLIKE = Notice(
    "unlike the pool",
    "Its own labels contradict what the other groups suggest, so its intervals were widened to "
    "include those of its own audit.",
    "Label more of its rows.",
)
_BORROWED = Notice("borrowed doubt", "It borrows from other groups, whose labels are in doubt.")
_BAD_LABELS = ("not random", "skipped rows", "unknown labels")


def pooled(scorer: Scorer, summaries: Sequence[Summary], alone: list[Estimate]) -> list[Estimate]:
    """Return the groups' pooled estimates, given those that they have `alone`."""
    audited = [found for found in alone if found.audited]
    if not audited:
        raise ValueError(NO_AUDIT)
    classes, level = audited[0].classes, audited[0].level
    if obstacle := _obstacle(audited):
        notify("not pooled", f"Nothing was pooled: {obstacle}.")
        return alone

    parts = [_tallies(scorer, summary.effective(), classes) for summary in summaries]
    tallies = pooling.Tallies(*map(np.array, zip(*parts, strict=True)))
    shares, pvalues = pooling.pooled_shares(tallies, level)
    unreachable = _unreachable_shares(summaries)

    def combined(g: int, own: Estimate) -> Estimate:
        left_out = _has(own, "no chance") if own.audited else unreachable[g] > MOST_UNREACHABLE
        if left_out or own.audited > pooling.MOST_LABELS:
            return own
        lower = shares.lower[g] * (1 - unreachable[g])
        upper = shares.upper[g] + unreachable[g] * (1 - shares.upper[g])
        doubts = tuple(doubt for doubt in own._doubts if doubt.kind != "not audited")
        if comparisons.bonferroni(pvalues[g]).min() < ALARM:
            lower, upper = np.minimum(lower, own.lower), np.maximum(upper, own.upper)
            doubts += (_UNLIKE,)
        return replace(
            own,
            classes=classes.copy(),
            basis="pooled",
            fit_pvalue=np.nan,
            misfit=np.nan,
            unaudited=own.unaudited or own,
            _doubts=doubts,
            _alone=own,
            **vars(Shares(shares.ratios[g], lower, upper)),
        )

    return sharing_doubts([combined(g, own) for g, own in enumerate(alone)])


def _unreachable_shares(summaries: Sequence[Summary]) -> Array:
    """Return the share of each group's weight that had no chance of being audited.

    Plain labels do not say that a month came after the audit. But an audit that should hold λ rows
    of a group holds none only with probability exp(-λ).
    """
    audits = [summary.audited for summary in summaries if summary.audited]
    labels = np.array([len(audit.labels) for audit in audits])
    chances = np.array([audit.unaudited.rows @ audit.unaudited.chances for audit in audits])
    expected = labels.sum() * chances / (chances.sum() + 1e-300)
    missed = (labels == 0) & (np.exp(-expected) < MISSED_BY_LUCK)
    declared = np.divide([a.unaudited.unreachable for a in audits], [s.weight for s in summaries])
    return np.where(missed, 1, declared)


def sharing_doubts(groups: list[Estimate]) -> list[Estimate]:
    """Doubt every pooled estimate, if over a quarter of the labels are in doubt."""
    bad = sum(found.audited for found in groups if _has(found, *_BAD_LABELS))
    if 4 * bad <= sum(found.audited for found in groups):
        return groups
    return [
        found._with_doubts([_BORROWED])
        if found.basis == "pooled" and not _has(found, _BORROWED.kind, *_BAD_LABELS)
        else found
        for found in groups
    ]


def _obstacle(audited: Sequence[Estimate]) -> str:
    """Return why these groups cannot be pooled, or "" if they can."""
    if len(audited) < 2:
        return "only one group has labels"
    if len(audited[0].classes) < 2:
        return "all the labels are of one class"
    if any(_has(found, "audit was learnt") for found in audited):
        return "the model has seen the answers of the audited rows"
    return ""


def _has(found: Estimate, *kinds: str) -> bool:
    return any(doubt.kind in kinds for doubt in found._doubts)


def _tallies(scorer: Scorer, summary: Summary, classes: np.ndarray) -> tuple[Array | float, ...]:
    """Return one group's entry in each field of `pooling.Tallies`."""
    audited, rows, new = summary.audited, summary.weight, len(classes) - len(scorer.classes)
    assert audited is not None
    new_classes = pooling.histogram(np.zeros((1, new)), np.ones((1, 1)))
    all_rows = np.vstack([scorer.histogram(summary), new_classes])
    guesses = np.zeros((len(audited.labels), len(classes)))
    if len(guesses):
        guesses[:, : len(scorer.classes)] = scorer.probabilities(audited.scores)
    Y = class_codes(classes, audited.labels)[:, None] == np.arange(len(classes))
    w = audited.weights[:, None]

    effective = np.ones_like(w)
    if len(w) and (v := audited.design.expansion_weights[:, None]).any():
        effective = v * v.sum() / np.sum(v**2)  # they add up to Kish's effective sample size
    hits, misses = (
        pooling.histogram(guesses, effective * Y),
        pooling.histogram(guesses, effective * ~Y),
    )
    unlabelled = np.maximum(all_rows - pooling.histogram(guesses, w) / rows, 0)
    unlabelled_rows = (rows - w.sum()) ** 2 / max(summary.squared_weights - np.sum(w**2), 1e-9)
    return all_rows, unlabelled, hits, misses, np.sum(w * Y, axis=0) / rows, rows, unlabelled_rows


def compare(groups: Sequence[Estimate], weights: Sequence[float], total: Estimate) -> np.ndarray:
    """Return "higher", "lower", "unclear" or "untested" for each group and each class of `total`.

    `weights` are the groups' total weights. If no group differs, the chance that any is called
    higher or lower is about 1 - level. An audited total is not compared with a group that has
    only the model's word. Pooling hides an odd group, so one that its own labels single out is
    named too; that at most doubles the chance. No group is named while its interval holds the
    total's share.
    """
    portions = np.divide(weights, np.sum(weights))
    verdicts = _verdicts(groups, portions, total)
    alone = _verdicts([found._alone or found for found in groups], portions, total)
    for g, found in enumerate(groups):
        if "untested" in verdicts[g]:
            continue
        sides = [found.lower > total.ratios, found.upper < total.ratios]
        shown = np.select(sides, ["higher", "lower"], "unclear")
        verdicts[g] = np.where((shown == verdicts[g]) | (shown == alone[g]), shown, "unclear")
    return verdicts


def _verdicts(groups: Sequence[Estimate], portions: Array, total: Estimate) -> np.ndarray:
    """Return the verdicts of Bonferroni tests. `portions` are the groups' shares of the weight."""
    verdicts = np.full((len(groups), len(total.classes)), "untested")
    tested = np.array([(found.unaudited is None) == (total.unaudited is None) for found in groups])
    if len(groups) < 2 or not tested.any():
        return verdicts
    chosen = [found for found, test in zip(groups, tested, strict=True) if test]
    shares = Shares(*np.stack([[e.ratios, e.lower, e.upper] for e in chosen], axis=1))
    rows, audited = np.array([[e.effective_rows, e.audited] for e in chosen]).T[:, :, None]
    whole = Shares(total.ratios, total.lower, total.upper)
    pvalues = comparisons.against_total(
        shares, whole, portions[tested, None], rows, audited, total.level
    )
    sides = np.where(shares.ratios > total.ratios, "higher", "lower")
    verdicts[tested] = np.where(comparisons.bonferroni(pvalues) < 1 - total.level, sides, "unclear")
    return verdicts
