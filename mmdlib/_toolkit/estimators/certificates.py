"""The two guarantees: `certificate` (book/6-beyond/sharper-bounds) and `certified_interval`.

Their proofs need features that were fixed without the rows that they are applied to. So some
labelled rows, the pilot, fix the encoding and the features, and only the rest enter the bound.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmdlib._arrays import Array, Codes, Rows, count_rows, take, tiles
from mmdlib._checks import probability
from mmdlib._sums.embeddings import Embeddings
from mmdlib._toolkit.inference.certificates import (
    Scored,
    certified_limits,
    check_radius,
    share_limits,
    tightest_kernel,
)
from mmdlib._toolkit.inference.intervals import Shares
from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.scorers.kernel import KernelScorer
from mmdlib._toolkit.scorers.model import Posteriors, Stack
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.blocks import Block, sum_over
from mmdlib._toolkit.tables.context import Context, Tally
from mmdlib._toolkit.tables.encoder import Encoder
from mmdlib._toolkit.tables.labelled import Labelled
from mmdlib._toolkit.tables.streaming import visit_chunks
from mmdlib.kernels import Kernel

_ONE_IN_FOR_WIDTH = 4  # of each class's rows go to the pilot, when it has only a width to choose
_SMALLEST_CLASS = 6  # a pilot row is scored by the other pilot rows of its class
_BLOCK = 4096


class Split(NamedTuple):
    """Both parts of the labelled rows, under an encoding that was learnt from the pilot alone."""

    encoder: Encoder
    pilot_rows: Rows
    pilot_codes: Codes
    rest_rows: Rows
    rest_codes: Codes


def split(labelled: Labelled, one_in: int, most: int) -> Split:
    """Give the pilot min(n_y // one_in, most) rows of each class y.

    Any split that ignores the rows' values is valid, and so the seed is fixed.
    """
    rng, codes = np.random.default_rng(0), labelled.codes
    classes = [rng.permutation(np.flatnonzero(codes == y)) for y in range(codes.max() + 1)]
    pilot = np.sort(np.concatenate([rows[: min(len(rows) // one_in, most)] for rows in classes]))
    rest = np.setdiff1d(np.arange(len(codes)), pilot)

    encoder = deepcopy(labelled.encoder)
    pilot_rows = encoder.fit_transform(take(labelled.table, pilot))
    rest_rows = encoder.transform(take(labelled.table, rest))
    return Split(encoder, pilot_rows, codes[pilot], rest_rows, codes[rest])


def _summarise_with_pilot(
    scorer: FittedScorer, U: Any, encoder: Encoder, total: Callable[[Rows], Array]
) -> Summary:
    """Read U once for the scorer and for the pilot, so that it may be a stream.

    `total` sums the pilot's features over rows that `encoder` has encoded.
    """

    def summary(start: int, chunk: Rows, context: Context) -> Summary:
        rows, unfamiliar = scorer.encoder.encode(chunk, start, context)
        block = Block(rows, start + np.arange(count_rows(rows)), unfamiliar=unfamiliar)
        # The pilot's notices, such as of a category that it alone lacks, are never given.
        unreported = replace(context, tally=Tally())
        pilot = total(encoder.transform(chunk, start, unreported))
        return replace(scorer.summarise_for_predict(block), pilot=pilot)

    return visit_chunks(U, lambda chunks, context: sum(summary(*c, context) for c in chunks))[0]


def _estimate_with_limits(
    scorer: FittedScorer, summary: Summary, limits: tuple[Array, Array] | None
) -> Shares:
    """Return the estimate and its limits, widened by the share of unfamiliar rows in U.

    Both proofs need independent rows. If U shows that they are not, the limits are 0 and 1.
    """
    ratios, independent = scorer.predict(summary)
    if not independent:
        notify(
            "dependent rows",
            "Nothing can be proved: the labelled rows repeat one another more often than they "
            "recur here, and so do not seem independent.",
            "Remove the copies and fit again; or, if the repeats are real, set drop_copies=False.",
        )
    elif scorer.labelled.left_out:
        notify(
            "thinned",
            f"This guarantee rests on the rows that fit kept, {scorer.labelled.left_out:,} fewer "
            "than it was given. It holds only if those are a random sample of each class.",
        )
    if limits is None or not independent:
        limits = np.zeros_like(ratios), np.ones_like(ratios)
    unfamiliar = summary.unfamiliar / summary.weight
    return Shares(ratios, (limits[0] - unfamiliar).clip(0), (limits[1] + unfamiliar).clip(max=1))


def certificate(scorer: KernelScorer, U: Any, delta: float) -> float:
    """Return r: with probability 1 - delta, the scorer's estimate is within r of every share.

    An estimate under a fixed kernel puts limits on each true share, and r is the distance from
    the scorer's own estimate to the furthest limit.
    """
    delta, labelled = probability(delta), scorer.labelled
    if scorer.kernel.radius is None:
        raise ValueError(
            "A certificate needs the kernel's radius R, the largest sqrt(k(x, x)), and this "
            "kernel has none that is known. Use a Gaussian or Laplacian kernel, give "
            "Custom(function, radius=R), or call certified_interval(U), which needs no radius."
        )

    fixed, limits = scorer.given_kernels, None
    if fixed and not labelled.encoder.learns:  # a union bound covers all their weighted sums
        summary, limits = _limits_without_pilot(scorer, U, delta / len(fixed))
    elif np.bincount(labelled.codes).min() >= _ONE_IN_FOR_WIDTH:
        summary, limits = _limits_with_pilot(scorer, U, delta)
    else:  # too few rows to split
        summary = sum_over(U, scorer.encoder, scorer.summarise_for_predict)
    found = _estimate_with_limits(scorer, summary, limits)

    radius = float(np.maximum(found.ratios - found.lower, found.upper - found.ratios).max())
    if radius >= 1 - found.ratios.min() - 1e-12:
        notify(
            "vacuous",
            f"The certificate is vacuous: no shares at all are further than {radius:.2f} from "
            "the estimate. It needs more rows, or classes that are further apart.",
            "For limits that are also proved and usually much narrower, use certified_interval(U).",
        )
    return radius


def _limits_without_pilot(scorer: KernelScorer, U: Any, delta: float) -> tuple[Summary, Any]:
    """Return U's summary, and limits under the scorer's own kernel, which must be fixed."""
    check_radius(scorer.kernel, scorer.labelled.rows)

    def summarise(block: Block) -> Summary:
        check_radius(scorer.kernel, block.rows)
        return scorer.summarise_for_predict(block)

    summary, sizes = sum_over(U, scorer.encoder, summarise), np.bincount(scorer.labelled.codes)
    gram, cross = scorer.class_means, summary.mean_scores
    return summary, share_limits(scorer.kernel, gram, cross, sizes, summary.rows, delta)


def _limits_with_pilot(scorer: KernelScorer, U: Any, delta: float) -> tuple[Summary, Any]:
    """Return U's summary, and limits under the pilot's kernel with the other rows' class means."""
    parts = split(scorer.labelled, _ONE_IN_FOR_WIDTH, most=500)
    sizes = np.bincount(parts.rest_codes)
    kernel = tightest_kernel(parts.pilot_rows, parts.pilot_codes, sizes, delta)
    means = Embeddings([kernel], parts.rest_rows, parts.rest_codes)

    summary = _summarise_with_pilot(scorer, U, parts.encoder, means.sums)
    cross = summary.pilot[0] / summary.weight
    return summary, share_limits(kernel, means.gram[0], cross, sizes, summary.rows, delta)


class Pilot:
    """Class scores learnt from the pilot rows, and their values at all the labelled rows."""

    def __init__(self, scorer: FittedScorer) -> None:
        smallest = np.bincount(scorer.labelled.codes).min()
        if smallest < _SMALLEST_CLASS:
            raise ValueError(
                f"Certified limits need at least {_SMALLEST_CLASS} labelled rows of each class, "
                f"and one class has {smallest}. Label more rows: useful limits take dozens."
            )
        parts = split(scorer.labelled, one_in=3, most=2000)
        rows, codes, self.encoder = parts.pilot_rows, parts.pilot_codes, parts.encoder
        self._scorer = (
            _Witnesses(scorer.given_kernels, rows, codes)
            if scorer.given_kernels
            else Posteriors(
                rows, codes, np.random.default_rng(0), scorer.classifier, scorer.classes
            )
        )
        self.held_out = Scored(self._scorer.held_out, codes)
        self.rest = Scored(self.scores(parts.rest_rows), parts.rest_codes)

    def scores(self, rows: Rows) -> Array:
        """Return the (rows, C) scores of some encoded rows."""
        return np.vstack([self._scorer(take(rows, block)) for block in tiles(rows, _BLOCK)])


class _Witnesses:
    """P(y | x), fitted to the standardised ⟨Φ̂_y, Φ(x)⟩ of each of a user's kernels."""

    def __init__(self, kernels: Sequence[Kernel], rows: Rows, codes: Codes) -> None:
        self._means = Embeddings(kernels, rows, codes)
        witness = self._means.left_out(self._means.witness(rows))  # (kernels, rows, C)
        largest = max(np.abs(kernel.diagonal(rows)).max() for kernel in kernels)
        self._centre = witness.mean(axis=1, keepdims=True)
        spread = (witness - self._centre).std(axis=2).mean(axis=1)[:, None, None]
        self._scale = np.where(spread > 1e-12 * largest, spread, np.inf)
        scores = (witness - self._centre) / self._scale
        self._stack = Stack(scores, codes)
        self.held_out = self._stack(scores)

    def __call__(self, rows: Rows) -> Array:
        return self._stack((self._means.witness(rows) - self._centre) / self._scale)


def certified_interval(scorer: FittedScorer, pilot: Pilot, U: Any, level: float) -> pd.DataFrame:
    """Return the proved limits, widened to hold the estimate."""
    summary = _summarise_with_pilot(
        scorer, U, pilot.encoder, lambda rows: pilot.scores(rows).sum(0)
    )
    mean = summary.pilot / summary.weight
    limits = certified_limits(pilot.held_out, pilot.rest, mean, summary.rows, level)
    ratios, lower, upper = astuple(_estimate_with_limits(scorer, summary, limits))
    if np.any(limits[0] > limits[1]):
        lower, upper = np.zeros_like(lower), np.ones_like(upper)
        notify(
            "misfit",
            "No mixture of the labelled classes explains these rows, so the limits are 0 and 1. "
            "The classes have probably changed: see the warnings of estimate(U).",
        )
    elif np.all(limits[1] - limits[0] == 1):
        notify(
            "vacuous",
            "The certified limits are vacuous: they are 0 and 1 for every class. They need more "
            "rows, or classes that are further apart.",
        )
    lower, upper = np.minimum(lower, ratios), np.maximum(upper, ratios)
    return pd.DataFrame({"label": scorer.classes, "ratio": ratios, "lower": lower, "upper": upper})
