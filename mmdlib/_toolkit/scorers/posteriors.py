"""The scorer of `AutoQuantifier`: posteriors, and the shares that they give under drift."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold

from mmdlib._arrays import Array, Codes, Rows, take, tiles
from mmdlib._checks import progress
from mmdlib._compiled import ordered_sum
from mmdlib._toolkit.inference import combining, drift, drift_sources
from mmdlib._toolkit.inference.goodness_of_fit import Fit
from mmdlib._toolkit.inference.intervals import Shares
from mmdlib._toolkit.notices import Notice, notify, warn
from mmdlib._toolkit.result import Estimate
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.scorers.model import Posteriors
from mmdlib._toolkit.scorers.own_scores import GaussianOnRaw
from mmdlib._toolkit.scorers.shares import (
    ShareSolver,
    Table,
    occupied_bins,
    posteriors_at,
    tabulate,
)
from mmdlib._toolkit.scorers.summary import Matched, Summary
from mmdlib._toolkit.tables.blocks import Block
from mmdlib._toolkit.tables.labelled import Labelled

_BLOCK, _FOLDS = 4096, 4
_FEW_CLASSES = 32  # whose posteriors take little room while their rows wait for their group
_FEW_POSTERIORS = 50_000  # of labelled rows, or in a table; with more, batches gain little
_GROUP_CAUTION = 0.2  # the part of a group's variance that counts as drift in the `caution`
_UNSEEN = 1e-9  # the posterior of a class that only the held-out sources have
_GUESSED = Notice(
    "sampling guessed",
    "The two largest classes have nearly equal numbers of labels, perhaps by design. So the "
    "allowance for drift had to guess how far the labelled shares are those of the world.",
    "Say which it is: set sampling='random' or sampling='designed'.",
)


class PosteriorScorer(FittedScorer):
    """The scores are posteriors for equally likely classes, and their sums are a table.

    `randomness` is 1 if the rows were labelled at random, and 0 if the classes' sizes were chosen,
    and so are no guide to the shares of U. Between the two, it is a guess.
    """

    def __init__(
        self,
        labelled: Labelled,
        rng: np.random.Generator,
        classifier: Any,
        allow_drift: bool,
        randomness: float,
    ) -> None:
        rows, codes = labelled.rows, labelled.codes
        self.classifier, self.drift, self.randomness = classifier, allow_drift, randomness
        self.posteriors = Posteriors(rows, codes, rng, classifier, labelled.classes)
        super().__init__(labelled, rng, GaussianOnRaw(rows) if labelled.encoder.raw else None)
        self.labelled_shares = self.by_class.sizes / len(codes)
        self.source_model: drift_sources.SourceModel | None = None

        held_out = self.posteriors.held_out
        self._solver = ShareSolver(held_out, codes)
        self._warn_if_inseparable(held_out, self.by_class.means(held_out))

    def learn_from_sources(self, sources: Codes, rng: np.random.Generator) -> None:
        """Set `source_model`, or say why not."""
        codes = self.labelled.codes
        if not drift_sources.enough_sources(sources):
            reason = (
                f"there are too few sources ({len(np.unique(sources))}). Label several rows from "
                f"each of at least {drift_sources.FEWEST_SOURCES}"
            )
        elif self.randomness < 0.5:
            reason = (
                "a design, such as equal numbers of labels in the classes, hides the sources' own "
                "shares. Label rows at random within each source, and set sampling='random'"
            )
        else:
            posteriors: Array | None = self.posteriors.held_out
            if not isinstance(self.classifier, FrozenEstimator):  # that one saw no source
                posteriors = _held_out_by_source(self.labelled, sources, rng, self.classifier)
            if posteriors is not None:
                self.source_model = drift_sources.learn(posteriors, codes, sources)
                if self.randomness < 1:
                    warn(_GUESSED)
                return
            reason = "too few sources have a second class. Label each class in more sources"
        notify(
            "groups unused",
            f"Nothing was learnt from groups: {reason}. Drift is judged by the misfit alone.",
        )

    def __call__(self, rows: Rows) -> Array:
        return self.posteriors(rows)

    @property
    def _predict_tests_fit(self) -> bool:
        """Whether the misfit can change the shares, or the judgement of repeats."""
        return bool(self.drift and (self.randomness or self.repeats))

    def prepare_for_predict(self) -> None:
        super().prepare_for_predict()
        if self._predict_tests_fit:
            self.prepare()

    def with_scores(self, block: Block) -> Block:
        if len(self.classes) > _FEW_CLASSES:
            return block
        scores = np.empty((len(block.positions), len(self.classes)))

        def fill(tile: slice) -> int:
            scores[tile] = self(take(block.rows, tile))
            return 0

        ordered_sum(fill, tiles(scores, _BLOCK), threads=self.classifier is None)
        return replace(block, scores=scores)

    def sum_scores(self, block: Block) -> Summary:
        def summary(tile: slice) -> Summary:
            part = block[tile]
            scores = self(part.rows) if part.scores is None else part.scores
            found = Summary.of(part, tabulate(scores, part.weights))
            return self._with_landmarks(found, part) if self._predict_tests_fit else found

        return ordered_sum(summary, tiles(block.rows, _BLOCK), threads=self.classifier is None)

    def match(self, summary: Summary) -> Array:
        return self._solver(summary.scores)

    def match_together(self, summaries: Sequence[Summary], level: float) -> Iterable[Summary]:
        largest = max(summary.scores.sums.size for summary in summaries)  # all are padded to it
        if len(summaries) < 2 or max(largest, self.posteriors.held_out.size) > _FEW_POSTERIORS:
            return summaries
        sets = [summary.familiar.effective() for summary in summaries]
        rows: Any = np.array([s.weight for s in sets])
        sums = Table.stacked([s.scores for s in sets]), np.array([s.landmarks for s in sets])
        shares, variances, fit = self._matched(Summary(rows, rows, rows, *sums), level)
        found = map(Matched, map(Shares, *vars(shares).values()), variances, map(Fit, *fit))
        return [replace(s, matched=matched) for s, matched in zip(summaries, found, strict=True)]

    def matched_features(self, summary: Summary, ratios: Array) -> tuple[Array, Array]:
        return self._solver.features(summary.scores, ratios)

    def guesses(self, summary: Summary, ratios: Array, scores: Array) -> tuple[Array, Array]:
        return posteriors_at(ratios, summary.scores, scores)

    def probabilities(self, scores: Array) -> Array:
        return drift.at_prior(scores, self.labelled_shares)

    def ratios(self, summary: Summary) -> Array:
        if self.drift and self.randomness:
            fit = self._fit(summary)
            if fit.excess or self.source_model or self.group:
                return self.shares(summary, 0.95, self._matched(summary, 0.95, fit))[0].ratios
        return self.matched_ratios(summary)

    def shares(self, summary: Summary, level: float, matched: Matched) -> tuple[Shares, str]:
        if not self.drift:
            return super().shares(summary, level, matched)
        basis, excess = "matching", 0.0
        if matched.fit.excess:
            basis = "drift"
            excess = self.relevant_test(summary.relevant_landmarks, summary.weight).excess
        own = self._by_misfit(summary, excess, matched, level)
        if self.source_model is None or self.grouped_by:  # a labelled group is no new source
            return own, basis
        bins = occupied_bins(summary.scores)
        learnt = self.source_model.shares(bins, summary.weight, excess, own.ratios, level)
        # Which answer is given must depend neither on the level nor on sums that `predict` lacks.
        if level != 0.95:
            matched = self._matched(summary, 0.95, matched.fit)
        usual = self._by_misfit(replace(summary, columns=None), excess, matched, 0.95)
        return (own, basis) if drift_sources.disagree(learnt.ratios, usual) else (learnt, "sources")

    def _by_misfit(self, summary: Summary, excess: float, answer: Matched, level: float) -> Shares:
        """Allow for the misfit δ² = `excess` in the relevant columns. `answer.fit` tests all."""
        found, variances, fit = answer
        matched, labelled = found.ratios, self.labelled_shares
        if not (fit.excess or self.group):
            return found
        per_row = matched @ variances
        of_group = self.group.variance(matched, variances) if self.group else 0
        hidden = excess * per_row + _GROUP_CAUTION * of_group
        caution = self.randomness * drift.caution(matched, labelled, hidden)
        cautious = drift.cautious_shares(occupied_bins(summary.scores), labelled)
        ratios = matched + caution * (cautious - matched)

        typical = self.findings.typical_drift(summary.columns, summary.weight, matched)
        excess = drift.interval_excess(excess, fit.excess, typical)
        tails = (1 - caution) * drift.TAILS + caution
        variance = excess * tails**2 * per_row + drift.confusion_variance(ratios, labelled, excess)
        return combining.with_error(found, ratios, variance + of_group, level)

    def _from_all_rows(self, *arguments: Any) -> Estimate:
        found = super()._from_all_rows(*arguments)
        if 0 < self.randomness < 1 and found.basis == "drift":
            return found._with_doubts([_GUESSED])
        return found


def _held_out_by_source(
    labelled: Labelled, sources: Codes, rng: np.random.Generator, classifier: Any
) -> Array | None:
    """Return the (n, C) posteriors from models that never saw the row's source.

    They are None if holding out some sources leaves only one class.
    """
    rows, codes, classes = labelled.rows, labelled.codes, len(labelled.classes)
    posteriors = np.full((len(codes), classes), _UNSEEN)
    folds = GroupKFold(_FOLDS).split(codes, groups=sources)
    for rest, held in progress(folds, "Holding out sources", _FOLDS):
        learnable = np.bincount(codes[rest], minlength=classes) >= 2
        if learnable.sum() < 2:
            return None
        rest = rest[learnable[codes[rest]]]
        _, recoded = np.unique(codes[rest], return_inverse=True)
        model = Posteriors(take(rows, rest), recoded, rng, classifier, labelled.classes[learnable])
        posteriors[np.ix_(held, learnable)] += model(take(rows, held))
    return posteriors
