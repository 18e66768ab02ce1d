"""What every scorer does, and what is common to those that learn from labelled rows.

A `FittedScorer` turns the summary of U into an estimate in these steps.

1. Set aside the *unfamiliar* rows, whose informative cells are blank or were never seen.
2. `match` the mean scores of the others, put limits around the shares, and test the fit.
3. If the rows have weights, combine the answers for survey weights and for value weights.
4. If labelled rows repeat one another but do not recur in U, answer with the `thinned` scorer,
   which was learnt from one row of each family of repeats.
5. Widen the limits by the share of the unfamiliar rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mmdlib._arrays import Array, Rows, take
from mmdlib._toolkit.inference import combining, designs, weighting
from mmdlib._toolkit.inference.goodness_of_fit import Fit, FitTest
from mmdlib._toolkit.inference.group_effects import GroupEffect
from mmdlib._toolkit.inference.intervals import (
    Classes,
    Shares,
    Unmixed,
    contrast_basis,
    principal_contrasts,
    share_intervals,
    unmix,
    unmixing,
)
from mmdlib._toolkit.notices import Notice, notify, warn
from mmdlib._toolkit.result import Estimate
from mmdlib._toolkit.scorers.findings import Findings
from mmdlib._toolkit.scorers.summary import Matched, Summary
from mmdlib._toolkit.tables.blocks import Block, Encoding
from mmdlib._toolkit.tables.copies import Repeats, digests
from mmdlib._toolkit.tables.labelled import Labelled
from mmdlib._toolkit.tables.names import quoted
from mmdlib.kernels import Kernel

_NAMED = 10  # classes in one notice
_SELDOM_RECUR = Notice(
    "repeats",
    "Many labelled rows repeat one another, but too few of them recur here: either some are "
    "copies, or these rows come from another source. Copies would bias the estimate.",
    "If labelling or oversampling made copies, remove those; if not, set drop_copies=False.",
)
_UNFAMILIAR = Notice(
    "mostly unfamiliar",
    "In most of these rows, what tells the classes apart is missing or was never seen.",
    "Fill it in, or leave that column out and fit again.",
)


class Scorer(ABC):
    """All that an estimator knows. `seed` settles whatever is random after the fit."""

    classes: np.ndarray
    encoder: Encoding
    seed: int
    #: Repeats among the labelled rows, if they are common.
    repeats: Repeats | None = None

    @abstractmethod
    def __call__(self, rows: Rows) -> Array:
        """Return the scores of some encoded rows: how much each looks like each class."""

    @abstractmethod
    def summarise(self, block: Block) -> Summary:
        """Return all that `estimate` needs."""

    @abstractmethod
    def estimate(self, summary: Summary, level: float) -> Estimate:
        """Return what the scores alone say of the summary's rows, before any audit."""

    @abstractmethod
    def guesses(self, summary: Summary, ratios: Array, scores: Array) -> tuple[Array, Array]:
        """Return guesses of the class indicators of rows with these scores, and their mean in U."""

    @abstractmethod
    def probabilities(self, scores: Array) -> Array:
        """Return each row's rough chance of each class, for pooling, which recalibrates them."""

    def histogram(self, summary: Summary) -> Array:
        """Return the `pooling.histogram` of the `probabilities` in a set with an audit."""
        return summary.histogram / summary.weight

    def ranks(self, scores: Array) -> Array:
        """Return numbers that sort the rows by their likeliest class, and then by confidence."""
        return designs.ranks(scores)

    def learnt(self, block: Block) -> np.ndarray:
        """Return which of these rows are among those that the scores were learnt from."""
        return np.zeros(len(block.positions), bool)

    def with_scores(self, block: Block) -> Block:
        """Return the block, with its scores if one call for all its rows would save time."""
        return block

    def with_features(self, block: Block) -> Block:
        """Return the block with its `fit_features`, so that small parts of it are quick to sum."""
        return block

    def match_together(self, summaries: Sequence[Summary], level: float) -> Iterable[Summary]:
        """Return the summaries, with their `matched` if one call for them all would save time."""
        return summaries

    def prepare(self) -> None:  # noqa: B027
        """Build now what `summarise` would build on first use, or every worker would do so."""

    def with_classes_of(self, labels: np.ndarray) -> Self:
        """Return the scorer for an audit with these labels. Only guesses lack classes till then."""
        return self


class FittedScorer(Scorer):
    """A scorer that was learnt from labelled rows, and so can match their class means."""

    #: The kernels that the user named, and that so were fixed without the rows.
    given_kernels: Sequence[Kernel] | None = None
    #: The user's own classifier.
    classifier: Any = None
    #: Learns the `thinned` scorer, if there are `repeats`.
    learn_thinned: "Callable[[], FittedScorer | None] | None" = None
    #: In the copy that serves one group of U: its labelled rows, and the columns that define it.
    group: GroupEffect | None = None
    grouped_by: Sequence[Hashable] = ()

    def __init__(self, labelled: Labelled, rng: np.random.Generator, kernel: Any = None) -> None:
        """Rows that are raw objects need the `kernel` that reads them, for the fit test."""
        self.labelled, self.classes, self.encoder = labelled, labelled.classes, labelled.encoder
        self.seed, self._raw_kernel = int(rng.integers(2**32)), kernel
        self.by_class = Classes(labelled.codes)

    @abstractmethod
    def sum_scores(self, block: Block) -> Summary:
        """Return a summary that holds just the sum of the scores, for `match`."""

    @abstractmethod
    def match(self, summary: Summary) -> Array:
        """Return the shares, if each class is distributed as in the labelled rows."""

    @abstractmethod
    def matched_features(self, summary: Summary, ratios: Array) -> tuple[Array, Array]:
        """Return the C features whose means are matched at this estimate.

        The first array (n, C) holds their values at the labelled rows, each computed without the
        row's own label. The second (C,) is their mean over U.
        """

    @cached_property
    def fit_test(self) -> FitTest:
        return FitTest(self.labelled.rows, self.labelled.codes, self.seed, self._raw_kernel)

    @cached_property
    def relevant_test(self) -> FitTest:
        """The fit test, with each column weighted by how closely it is related to the class."""
        emphasis = self.findings.emphasis(self.labelled)
        if emphasis is None:
            return self.fit_test
        return FitTest(self.labelled.rows, self.labelled.codes, self.seed, emphasis=emphasis)

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.labelled, self.by_class)

    @cached_property
    def thinned(self) -> "FittedScorer | None":
        """The scorer that counts each family of repeats once. It is learnt on first use."""
        return self.learn_thinned() if self.learn_thinned else None

    def prepare(self) -> None:
        _ = self.fit_test, self.relevant_test

    def prepare_for_predict(self) -> None:
        """Build only what `summarise_for_predict` would."""
        _ = self.findings

    @cached_property
    def _digests(self) -> pd.Index:
        return pd.Index(digests(self.labelled.rows)).unique()

    def learnt(self, block: Block) -> np.ndarray:
        return self._digests.get_indexer(digests(block.rows)) >= 0

    # From rows to a summary.

    def summarise_for_predict(self, block: Block) -> Summary:
        """Return only what `predict` needs."""
        return Summary.in_parts(self._summarise_briefly, block)

    def _summarise_briefly(self, block: Block) -> Summary:
        summary = replace(self.sum_scores(block), extremes=self.findings.extremes(block.rows))
        if self.repeats is None:
            return summary
        recurring = self.repeats.sums(block.rows, block.weights_or_ones)
        bare = replace(block, scores=None, fit_features=None)
        thinned = self.thinned.summarise(bare) if self.thinned else None
        return replace(summary, recurring=recurring, thinned=thinned)

    def summarise(self, block: Block) -> Summary:
        if block.weights is not None and block.scores is None:  # they will be summed twice
            block = self.with_scores(block)
        summary = self._for_intervals(self._summarise_briefly(block), block)
        if block.weights is None:
            return summary
        once = replace(block, weights=np.sign(block.weights))
        return replace(summary, unweighted=self._for_intervals(self.sum_scores(once), once))

    def _for_intervals(self, summary: Summary, block: Block) -> Summary:
        columns = self.findings.sums(block.rows, block.weights_or_ones)
        return replace(self._with_landmarks(summary, block), columns=columns)

    def with_features(self, block: Block) -> Block:
        if not self.fit_test.possible:
            return block
        found = {test: test.features(block.rows) for test in {self.fit_test, self.relevant_test}}
        return replace(
            block, fit_features=found[self.fit_test], relevant_features=found[self.relevant_test]
        )

    def _with_landmarks(self, summary: Summary, block: Block) -> Summary:
        """Add the sums of both fit tests, unless the summary has them."""
        if summary.landmarks is not None:
            return summary
        w = block.weights_or_ones
        if block.fit_features is not None:
            sums, relevant = w @ block.fit_features, w @ block.relevant_features
        else:
            sums = relevant = self.fit_test.sums(block.rows, w)
            if self.relevant_test is not self.fit_test:
                relevant = self.relevant_test.sums(block.rows, w)
        return replace(summary, landmarks=sums, relevant_landmarks=relevant)

    # From a summary to an answer.

    def predict(self, summary: Summary) -> tuple[Array, bool]:
        """Return the shares, and whether the labelled rows can be independent. Warn of doubts."""
        familiar = summary.familiar
        for doubt in self.findings.leaks(familiar.extremes, familiar.rows):
            warn(doubt)
        ratios = self.ratios(familiar)
        if not self._copies_suspected(familiar, ratios):
            return ratios, True
        found, dependent = self._judge_repeats(summary, self._from_all_rows(familiar, 0.95))
        if _SELDOM_RECUR in found.doubts:
            warn(_SELDOM_RECUR)
        return found.ratios, not dependent

    def estimate(self, summary: Summary, level: float) -> Estimate:
        """The shares are those of the familiar rows. The limits let the rest be of any class."""
        familiar = summary.familiar.effective()
        found = self._from_all_rows(familiar, level, summary.matched)
        if self._copies_suspected(familiar, found.ratios):
            found, _ = self._judge_repeats(summary, found)
        unfamiliar = min(summary.unfamiliar / summary.weight, 1)
        if unfamiliar > 0.5:
            found = found._with_doubts([_UNFAMILIAR])
        return replace(
            found,
            lower=(1 - unfamiliar) * found.lower,
            upper=(1 - unfamiliar) * found.upper + unfamiliar,
            rows=summary.rows,
            effective_rows=summary.weight,
        )

    def ratios(self, summary: Summary) -> Array:
        """Return the ratios of `shares`, without the cost of their limits."""
        return self.matched_ratios(summary)

    def shares(self, summary: Summary, level: float, matched: Matched) -> tuple[Shares, str]:
        """Return the shares with their limits, and the `Estimate.basis` that they rest on."""
        found = matched.shares
        if self.group:
            variance = self.group.variance(found.ratios, matched.variances)
            found = combining.with_error(found, found.ratios, variance, level)
        return found, "matching"

    def _matched(self, summary: Summary, level: float, fit: Fit | None = None) -> Matched:
        """Answer for one set, or for each of several whose sums are stacked along a first axis."""
        ratios = self.matched_ratios(summary)
        g = self.unmixed(summary, ratios)
        found = share_intervals(g, summary.weight, ratios, level)
        return Matched(found, g.variances, fit or self._fit(summary))

    def matched_ratios(self, summary: Summary) -> Array:
        """Return the shares under label shift, from all the labelled rows or from the `group`'s."""
        ratios = self.match(summary)
        if self.group is None:
            return ratios
        g = unmix(*self.matched_features(summary, ratios), self.by_class)
        return self.group.corrected(ratios, g)

    def unmixed(self, summary: Summary, ratios: Array) -> Unmixed:
        """Return the unmixed scores at this estimate."""
        held_out, mean = self.matched_features(summary, ratios)
        if self.group:
            held_out = held_out + self.group.offsets(held_out)[self.labelled.codes]
        return unmix(held_out, mean, self.by_class)

    def _fit(self, summary: Summary) -> Fit:
        if summary.landmarks is None:  # `predict` had no need of the test
            return Fit(np.nan, np.nan, 0.0)
        return self.fit_test(summary.landmarks, summary.weight)

    def _from_all_rows(
        self, summary: Summary, level: float, matched: Matched | None = None
    ) -> Estimate:
        """Return the estimate that counts every labelled row, repeated or not."""
        matched = matched or self._matched(summary, level)
        (shares, basis), fit = self.shares(summary, level, matched), matched.fit
        if (plain := summary.unweighted) and (tilt := self._tilt(summary, plain)):
            plain_fit = self._fit(plain)
            # The weighted share is as noisy as one of the effective number of rows.
            plain *= summary.weight / plain.weight
            other = self.shares(plain, level, self._matched(plain, level, plain_fit))
            shares = tilt.combined(shares, other[0])
            if tilt.chance > 0.5:
                fit, basis = plain_fit, other[1]
        return Estimate(
            self.classes.copy(),
            **vars(shares),
            level=level,
            rows=summary.rows,
            fit_pvalue=float(fit.pvalue),
            misfit=float(fit.misfit),
            basis=basis,
            effective_rows=summary.weight,
            _doubts=self.findings.leaks(summary.extremes, summary.rows, self.grouped_by),
            _moves=self.findings.moves(summary.columns, summary.weight, shares.ratios),
            _own_labels=self.group is not None,
        )

    def _tilt(self, weighted: Summary, plain: Summary) -> weighting.Tilt | None:
        """Return how the weights follow the relevant columns within the classes."""
        sets = [
            weighting.Sample(s.relevant_landmarks / s.weight, s.weight, self.matched_ratios(s))
            for s in (weighted, plain)
        ]
        return weighting.tilt(self.relevant_test, *sets)

    def _copies_suspected(self, familiar: Summary, ratios: Array) -> bool:
        """Whether the repeated labelled rows recur in U less often than these shares imply."""
        if self.repeats is None or familiar.unfamiliar:  # with no familiar row, none can recur
            return False
        return self.repeats.suspected(familiar.recurring, ratios, familiar.weight)

    def _judge_repeats(self, summary: Summary, full: Estimate) -> tuple[Estimate, bool]:
        """Choose between the `full` estimate, from all the labelled rows, and the thinned one.

        Also return whether U shows that the labelled rows are not independent.
        """
        assert self.repeats is not None
        familiar, thinned = summary.familiar.effective(), full
        if self.thinned and (its_summary := summary.for_thinned()):
            thinned = self.thinned.estimate(its_summary, full.level)
        # Copies pull their class's estimate towards 0, and so does thinning real repeats.
        ratios = np.maximum(full.ratios, thinned.ratios)
        lower = np.maximum(full.lower, thinned.lower)
        verdict = self.repeats.judge(familiar.recurring, ratios, lower, familiar.weight)
        found = thinned if verdict.thin else full
        if verdict.doubtful or (verdict.thin and thinned is full):
            return found._with_doubts([_SELDOM_RECUR]), verdict.dependent
        if verdict.thin:
            notify(
                "copies",
                f"{self.repeats.surplus:,} of the {len(self.labelled.codes):,} labelled rows are "
                "copies or near-copies of others. Where they do not recur among the unlabelled "
                "rows, each counts once in the estimate; a guarantee needs them to be independent. "
                "That does not undo SMOTE: rows made up between others still bias the estimate.",
                "Leave out any made-up rows. If all are separate cases, set drop_copies=False.",
            )
        return found, verdict.dependent

    # What the labelled rows alone say.

    def labelled_errors(self, summary: Summary, ratios: Array) -> Array:
        """Return each labelled row's term θ_z (g - ḡ_z) / n_z in the error of the shares."""
        residuals = self.by_class.residuals(self.unmixed(summary, ratios).scores)
        return residuals * (ratios / self.by_class.sizes)[self.labelled.codes, None]

    def held_out_scores(self) -> Array:
        """Return each labelled row's unmixed scores at equal shares, less 1/C."""
        classes = len(self.classes)
        # The matched features are relative to some set U. Any will do, so take a single row.
        summary = self.summarise(Block(take(self.labelled.rows, slice(1)), np.arange(1)))
        held_out, _ = self.matched_features(summary, np.full(classes, 1 / classes))
        means = self.by_class.means(held_out)
        return (held_out - means.mean(axis=0)) @ unmixing(means, contrast_basis(classes))

    def separability(self) -> float:
        """How often a held-out labelled row is put in its own class; classes count equally."""
        right = self.held_out_scores().argmax(axis=1) == self.labelled.codes
        return float(self.by_class.means(right).mean())

    def _warn_if_inseparable(self, held_out: Array, class_means: Array) -> None:
        """Name the classes in any contrast Σ u_y Φ_y, with Σ u_y = 0, that is lost in the noise.

        ``held_out`` holds ⟨Φ̂_y, Φ(x)⟩ for each labelled row, which is left out of its own class.
        Its class means estimate a contrast's squared length without bias, and its spread within
        the classes gives a standard error. The contrasts are the eigenvectors of ``class_means``.
        """
        lengths, contrasts = principal_contrasts(class_means)
        scores, classes = held_out @ contrasts, self.by_class
        variances = classes.means(classes.residuals(scores) ** 2) / classes.sizes[:, None]
        unbiased = (contrasts * classes.means(scores)).sum(axis=0)
        standard_error = 2 * np.sqrt((contrasts**2 * variances).sum(axis=0))

        lost = (unbiased <= standard_error) | (lengths <= 1e-13 * np.abs(class_means).max())
        if lost.any():
            part = (contrasts[:, lost] ** 2).sum(axis=1)
            named = self.classes[part >= min(0.1 * part.max(), np.sort(part)[-2])].tolist()
            notify(
                "inseparable",
                f"The classes {quoted(named, _NAMED)} cannot be told apart with these labelled "
                "rows and this kernel, so their separate shares are unreliable. Label more rows, "
                "add columns, try another kernel, or merge these classes.",
            )
