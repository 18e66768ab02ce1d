"""Scorers that match means: under a kernel, as in equation (4), or of any features."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special
from sklearn.model_selection import PredefinedSplit

from mmdlib import matching, simplex
from mmdlib._arrays import Array, Codes, Rows, averaging_matrix, count_rows, take
from mmdlib._recentred import recentred
from mmdlib._sampling import folds
from mmdlib._sums.embeddings import Embeddings
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.blocks import Block
from mmdlib._toolkit.tables.labelled import Labelled
from mmdlib.kernels import Kernel

#: Learns from labelled rows and their classes, and returns a function that scores any rows.
Learn = Callable[[Rows, Codes, np.random.Generator], Callable[[Rows], Array]]


class MeanScorer(FittedScorer):
    """Matches the means of C `features`, of which class y has the means `class_means[y]`."""

    class_means: Array
    held_out: Array

    @abstractmethod
    def features(self, rows: Rows) -> Array:
        """Return the features of some encoded rows, of shape (rows, C)."""

    def __call__(self, rows: Rows) -> Array:
        return self._unconstrained_shares(self.features(rows))

    def matched_features(self, summary: Summary, ratios: Array) -> tuple[Array, Array]:
        return self.held_out, summary.mean_scores

    def summarise(self, block: Block) -> Summary:
        summary = super().summarise(block)
        if block.scores is None:
            return summary
        return replace(summary, guesses=block.weights_or_ones @ block.scores.clip(0, 1))

    def guesses(self, summary: Summary, ratios: Array, scores: Array) -> tuple[Array, Array]:
        """Clip the scores to [0, 1]: an audit that missed a few extreme ones would be biased."""
        return scores.clip(0, 1), summary.guesses / summary.weight

    def probabilities(self, scores: Array) -> Array:
        """Return P(y | score), if a score is its class's indicator plus Gaussian noise."""
        shares, variances = self._shares_and_variances
        return special.expit(special.logit(shares) + (scores - 0.5) / variances)

    @cached_property
    def _shares_and_variances(self) -> tuple[Array, Array]:
        """Each class's labelled share, and the mean of (held-out score - indicator)²."""
        Y = np.eye(len(self.classes))[self.labelled.codes]
        errors = self._unconstrained_shares(self.held_out) - Y
        return Y.mean(axis=0), np.mean(errors**2, axis=0) + 1e-9

    def _unconstrained_shares(self, features: Array) -> Array:
        """Solve θ @ class_means = features for each row, with Σθ = 1 but θ of any sign."""
        classes = len(self.classes)
        centring = np.eye(classes) - 1 / classes
        inverse = np.linalg.pinv(centring @ self.class_means @ centring, rtol=1e-10)
        return (features - self.class_means.mean(axis=0)) @ inverse + 1 / classes


class CrossFitted:
    """⟨Φ̂_y, Φ(x)⟩ under one kernel for each fold. ``held_out`` (n, C) is at the labelled rows.

    A learnt kernel separates the rows that it was learnt from better than it separates fresh
    rows. So each fold is scored under the kernel and class means of the other folds, and U under
    every fold's.
    """

    def __init__(self, kernels: Sequence[Kernel], rows: Rows, codes: Codes, fold: Codes) -> None:
        self.held_out = np.empty((len(codes), codes.max() + 1))
        self._folds = []
        for kernel, (kept, held) in zip(kernels, PredefinedSplit(fold).split(), strict=True):
            means = Embeddings([kernel], take(rows, kept), codes[kept])
            witness, gram = means.witness(take(rows, held))[0], means.gram[0]
            # Centre and scale each fold, or the folds' differences would count as variance.
            origin = np.average(witness, axis=0, weights=1 / np.bincount(codes[held])[codes[held]])
            unit = gram.diagonal().mean() - gram.mean() or 1.0
            self.held_out[held] = (witness - origin) / unit
            self._folds.append((means, origin, unit))

    def sums(self, rows: Rows, weights: Array) -> Array:
        """Return the weighted sum over these rows of the folds' mean features."""
        totals = [
            (means.means(rows, weights[None])[0, 0] - weights.sum() * origin) / unit
            for means, origin, unit in self._folds
        ]
        return np.mean(totals, axis=0)


class KernelScorer(MeanScorer):
    """The features are ⟨Φ̂_y, Φ(x)⟩, so their class means are the Gram matrix of the embeddings.

    `given` lists the user's kernels, if any. For a learnt kernel, `cross_fit` returns each row's
    fold and the kernels learnt without each fold; the intervals call it on first use.
    """

    def __init__(
        self,
        labelled: Labelled,
        kernel: Kernel,
        rng: np.random.Generator,
        given: Sequence[Kernel],
        cross_fit: Callable[[], tuple[Codes, Sequence[Kernel]]] | None,
    ) -> None:
        super().__init__(labelled, rng, kernel if labelled.encoder.raw else None)
        rows, codes = labelled.rows, labelled.codes
        self.kernel, self._cross_fit = kernel, cross_fit
        # Only `learn_widths` sets scales. Its kernels were not fixed without these rows.
        if all(getattr(k, "scales", None) is None for whole in given for _, k in whole._terms()):
            self.given_kernels = given
        self._embeddings = Embeddings(recentred([kernel], rows), rows, codes)

        witness = self._embeddings.witness(rows)
        self.class_means = matching.gram_of(witness[0], codes)
        self.held_out = self._embeddings.left_out(witness)[0]
        self._warn_if_inseparable(self.held_out, self.class_means)

    @cached_property
    def _cross_fitted(self) -> CrossFitted | None:
        if self._cross_fit is None:
            return None
        fold, kernels = self._cross_fit()
        return CrossFitted(kernels, self.labelled.rows, self.labelled.codes, fold)

    def prepare(self) -> None:
        super().prepare()
        _ = self._cross_fitted

    def features(self, rows: Rows) -> Array:
        return self._embeddings.witness(rows)[0]

    def sum_scores(self, block: Block) -> Summary:
        if block.weights is None:
            return Summary.of(block, self._embeddings.sums(block.rows)[0])
        sums = self._embeddings.means(block.rows, block.weights[None])[0, 0]
        return Summary.of(block, sums)

    def summarise(self, block: Block) -> Summary:
        summary = super().summarise(block)
        if self._cross_fitted is None:
            return summary
        sums = self._cross_fitted.sums(block.rows, block.weights_or_ones)
        return replace(summary, cross_fitted=sums)

    def match(self, summary: Summary) -> Array:
        return matching.match(self.class_means, summary.mean_scores)

    def matched_features(self, summary: Summary, ratios: Array) -> tuple[Array, Array]:
        if summary.cross_fitted is None or self._cross_fitted is None:
            return super().matched_features(summary, ratios)
        return self._cross_fitted.held_out, summary.cross_fitted / summary.weight


class FeatureScorer(MeanScorer):
    """The features are a user's class scores, and their means come from five held-out folds."""

    def __init__(self, labelled: Labelled, learn: Learn, rng: np.random.Generator) -> None:
        super().__init__(labelled, rng)
        rows, codes = labelled.rows, labelled.codes
        self.held_out = np.empty((len(codes), len(self.classes)))
        for kept, held in PredefinedSplit(folds(codes, 5, rng)).split():
            self._function = learn(take(rows, kept), codes[kept], rng)
            self.held_out[held] = self.features(take(rows, held))
        self._function = learn(rows, codes, rng)
        self.class_means = averaging_matrix(codes) @ self.held_out
        self._warn_if_inseparable(self.held_out, self.class_means)

    def features(self, rows: Rows) -> Array:
        scores = np.asarray(self._function(rows), dtype=np.float64)
        if scores.shape != (count_rows(rows), len(self.classes)) or not np.isfinite(scores).all():
            raise ValueError(
                "The function from fit_scores must give one finite score for each row and each "
                f"of the {len(self.classes)} classes. It gave an array of shape {scores.shape}."
            )
        return scores

    def sum_scores(self, block: Block) -> Summary:
        return Summary.of(block, block.weights_or_ones @ self.features(block.rows))

    def match(self, summary: Summary) -> Array:
        means = self.class_means
        return simplex.solve(means @ means.T, means @ summary.mean_scores)
