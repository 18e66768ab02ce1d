"""All that an estimate needs from the unlabelled rows.

Summaries add, and so rows can be streamed, grouped and spread over workers without changing the
answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.inference.goodness_of_fit import Fit
from mmdlib._toolkit.inference.inclusion import Design, RowHistogram
from mmdlib._toolkit.inference.intervals import Shares
from mmdlib._toolkit.scorers.findings import Extremes
from mmdlib._toolkit.tables.blocks import Block


@dataclass(frozen=True)
class Audited:
    """The audited rows, one entry for each, and what must be known of the others that have weight.

    The `bin_totals` sums the chances of all the rows, audited or not, by their `covariate_bins`.
    """

    scores: Array
    labels: np.ndarray
    weights: Array
    chances: Array
    covariate_bins: Codes
    unaudited: RowHistogram
    bin_totals: Array

    def __add__(self, other: "Audited") -> "Audited":
        return Audited(
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.labels, other.labels]),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.chances, other.chances]),
            np.concatenate([self.covariate_bins, other.covariate_bins]),
            self.unaudited + other.unaudited,
            self.bin_totals + other.bin_totals,
        )

    def __mul__(self, factor: float) -> "Audited":
        rest = replace(self.unaudited, weights=self.unaudited.weights * factor)
        return replace(self, weights=self.weights * factor, unaudited=rest)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.weights, self.chances, self.unaudited)


class Matched(NamedTuple):
    """What a set's summary says under label shift, and the `variances` of its unmixed scores."""

    shares: Shares
    variances: Array
    fit: Fit


@dataclass(frozen=True)
class Summary:
    """Some rows of U: their number, Σw, Σw², and weighted sums over them.

    A sum is None if nobody asked for it, and so is its total with any other summary.
    """

    rows: int
    weight: float
    squared_weights: float
    scores: Any  # the scorer's own sum, from which it finds the shares
    landmarks: Any = None  # the features of the fit test
    relevant_landmarks: Any = None  # and of the test on the columns that are related to the class
    columns: Any = None  # the encoded rows themselves
    recurring: Any = None  # the rows that match a labelled one: see `Repeats.sums`
    cross_fitted: Any = None  # the features under the kernels of the folds
    guesses: Any = None  # an audit's guesses, where `scores` does not give their mean
    histogram: Any = None  # the probabilities, for pooling
    pilot: Any = None  # the features of a certificate
    unfamiliar: float = 0.0  # the weight of the unfamiliar rows
    extremes: Extremes | None = None  # the range of the informative features, to find leaks
    audited: Audited | None = None
    unweighted: "Summary | None" = None  # the rows of positive weight, each counted once
    thinned: "Summary | None" = None  # the same rows, for the scorer that counts repeats once
    read_thinned: "tuple[Callable[[], Summary], ...]" = ()  # or rereads: one for each group in it
    familiar_part: "Summary | None" = None  # the familiar rows, if some are not
    matched: Matched | None = None  # of the familiar rows, if `Scorer.match_together` found it

    @classmethod
    def of(cls, block: Block, scores: Any) -> "Summary":
        w = block.weights_or_ones
        return cls(len(w), float(w.sum()), float((w**2).sum()), scores)

    @classmethod
    def in_parts(cls, summarise: Callable[[Block], "Summary"], block: Block) -> "Summary":
        """Return ``summarise(block)``, with the unfamiliar rows kept apart."""
        if block.unfamiliar is None or not block.unfamiliar.any():
            return summarise(block)
        parts = filter(len, map(np.flatnonzero, (block.unfamiliar, ~block.unfamiliar)))
        unfamiliar, *rest = (summarise(block[rows]) for rows in parts)
        return sum(rest, replace(unfamiliar, unfamiliar=unfamiliar.weight))

    @property
    def familiar(self) -> "Summary":
        """The summary of the familiar rows or, if none has weight, of all the rows."""
        return self.familiar_part if self.familiar_part and self.familiar_part.weight else self

    @property
    def mean_scores(self) -> Array:
        return self.scores / self.weight

    def for_thinned(self) -> "Summary | None":
        """Return the summary of the familiar rows for the scorer that counts repeats once."""
        again: Any = sum(read() for read in self.read_thinned)
        return again.familiar if again else self.familiar.thinned

    def __add__(self, other: "Summary") -> "Summary":
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in _ADDED}
        totals = {name: a + b for name, (a, b) in pairs.items() if a is not None and b is not None}
        if totals["unfamiliar"]:
            familiar = (part.familiar_part if part.unfamiliar else part for part in (self, other))
            totals["familiar_part"] = sum(filter(None, familiar)) or None
        return Summary(**totals)

    def __radd__(self, zero: int) -> "Summary":
        return self

    def __mul__(self, factor: float) -> "Summary":
        """Multiply every row's weight."""
        sums = {name: getattr(self, name) for name in (*_WEIGHTED, "familiar_part")}
        scaled = {name: total * factor for name, total in sums.items() if total is not None}
        return replace(self, squared_weights=self.squared_weights * factor**2, **scaled)

    def effective(self) -> "Summary":
        """Rescale the weights to add up to Kish's effective number of rows, (Σw)² / Σw²."""
        if self.squared_weights == 0:
            raise ValueError("All the weights of a set are 0. Leave its rows out, or weight them.")
        factor = self.weight / self.squared_weights
        return self if factor == 1 else self * factor


_ADDED = {field.name for field in fields(Summary)} - {"familiar_part", "matched"}
_WEIGHTED = _ADDED - {
    "rows",
    "squared_weights",
    "extremes",
    "unweighted",
    "thinned",
    "read_thinned",
}
