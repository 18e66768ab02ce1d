"""From posteriors to shares: a weighted mean of maximum likelihood and of mean matching.

The matched features depend on the estimate, yet U may be read only once. So rows with nearly the
same posterior share a *bin*, and the summary of U is the sum of the posteriors in each bin.
A `Table.stacked` holds many sets, and the results then have a leading axis for them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mmdlib._arrays import Array, Codes, averaging_matrix
from mmdlib._toolkit.inference.drift import Bins

#: The strength of the log barrier, and the root mean squared error of the vector of shares at
#: which half of it applies. Both are heuristics; see `ShareSolver.barrier`.
BARRIER, LARGE_ERROR = 0.55, 0.17
#: Labelled rows per class at which matching and the likelihood count equally.
EQUAL_WEIGHT_AT = 300
#: The features are built for shares that are moved this far towards equal ones.
SHRINKAGE = 0.1
_STEPS, _STEP = 32, 0.25  # of the log-odds between the two likeliest classes
_RUNNERS_UP = 32  # with more classes than this, a bin ignores which class came second
_TINY = 1e-9


def bin_of(posteriors: Array) -> Codes:
    """Return each row's bin, from its two likeliest classes and the odds between them."""
    n, classes = posteriors.shape
    logs, i = np.log(posteriors + 1e-12), np.arange(n)
    first = logs.argmax(axis=1)
    lead = logs[i, first]
    logs[i, first] = -np.inf
    second = logs.argmax(axis=1)
    step = np.minimum((lead - logs[i, second]) / _STEP, _STEPS - 1).astype(np.intp)
    pair = first * classes + second if classes <= _RUNNERS_UP else first
    return pair * _STEPS + step


@dataclass(frozen=True)
class Table:
    """The `bins` that hold rows, in increasing order, and the (bins, C) `sums` of posteriors."""

    bins: Codes
    sums: Array

    @classmethod
    def of(cls, bins: Codes, posteriors: Array) -> "Table":
        """Add up the posteriors of the rows that share a bin."""
        order = np.argsort(bins, kind="stable")
        occupied, starts = np.unique(bins[order], return_index=True)
        return cls(occupied, np.add.reduceat(posteriors[order], starts))

    @classmethod
    def stacked(cls, tables: Sequence["Table"]) -> "Table":
        """Give each table a place on a new first axis, and pad it with the empty bin -1.

        The padding's sums are tiny, and not 0, so that `occupied_bins` can divide by them.
        """
        lengths = np.c_[[len(table.bins) for table in tables]]
        filled, sums = np.arange(lengths.max()) < lengths, np.vstack([t.sums for t in tables])
        stack = cls(np.full(filled.shape, -1), np.full((*filled.shape, sums.shape[1]), 1e-300))
        stack.bins[filled], stack.sums[filled] = np.hstack([t.bins for t in tables]), sums
        return stack

    def by_bin(self, weights: Array, length: int) -> Array:
        """Return the sum of weights'p(x) in each of so many bins, empty or not."""
        totals = np.matvec(self.sums, weights)
        spread = np.zeros((*totals.shape[:-1], length))
        np.put_along_axis(spread, np.broadcast_to(self.bins, totals.shape), totals, axis=-1)
        return spread

    def __add__(self, other: "Table") -> "Table":
        return Table.of(np.concatenate([self.bins, other.bins]), np.vstack([self.sums, other.sums]))

    def __mul__(self, factor: float) -> "Table":
        return Table(self.bins, self.sums * factor)


def tabulate(posteriors: Array, weights: Array | None = None) -> Table:
    """Return the table of these rows. Tables of chunks add up."""
    if weights is None:
        return Table.of(bin_of(posteriors), posteriors)
    return Table.of(bin_of(posteriors)[weights > 0], (weights[:, None] * posteriors)[weights > 0])


def occupied_bins(table: Table) -> Bins:
    """Return the mean posterior of each bin, and its part of the rows."""
    counts = table.sums.sum(axis=-1)
    return Bins(table.sums / counts[..., None], counts / _total(counts))


def posteriors_at(ratios: Array, table: Table, posteriors: Array) -> tuple[Array, Array]:
    """Return some rows' posteriors for the prior `ratios`, and their mean over the table's rows."""
    prior = _shrunk(ratios)
    features, mean = _features(posteriors, bin_of(posteriors), table, prior, [table])
    return prior * features, prior * mean


class ShareSolver:
    """Turns a table into shares, given the held-out posteriors of the labelled rows."""

    def __init__(self, held_out: Array, codes: Codes) -> None:
        self._held_out, self._sizes = held_out, np.bincount(codes)
        self._bins, self._table = bin_of(held_out), tabulate(held_out)
        self._averaging = averaging_matrix(codes)
        harmonic_mean = 1 / np.mean(1 / self._sizes)
        self.matching_weight = harmonic_mean / (harmonic_mean + EQUAL_WEIGHT_AT)

        # At equal shares, one row has the Fisher information C² E[pp'].
        classes = len(self._sizes)
        moment = held_out.T * self._averaging.mean(axis=0) @ held_out
        information = classes**2 * np.linalg.eigvalsh(moment).clip(_TINY)
        self._variance_per_row = max(np.sum(1 / information) - 1, 0)
        self._overlap = (1 - np.trace(moment)) / (1 - 1 / classes)

    def __call__(self, table: Table) -> Array:
        (p, mass), barrier = occupied_bins(table), self.barrier(table.sums.sum(axis=(-2, -1)))

        def log_likelihood(theta: Array) -> tuple[Array, Array]:
            s = p / (p @ theta[..., None])
            return np.vecmat(mass, s), s.mT @ (mass[..., None] * s)

        likeliest = maximise(log_likelihood, len(self._sizes), barrier)
        matched = self._match(table, likeliest, barrier)
        return (1 - self.matching_weight) * likeliest + self.matching_weight * matched

    def barrier(self, rows: Array) -> Array:
        """Return the weight of Σ log θ_y, which pulls the estimate away from the simplex's edges.

        The pull lowers the error where the classes can hardly be told apart. Elsewhere it would
        only give absent classes a share. So the weight is

            BARRIER · overlap · (1/n_u + Σ θ_y²/n_y) · e⁴ / (e⁴ + LARGE_ERROR⁴),

        at equal shares θ. There e² is the Cramér-Rao bound on E|estimate - θ|², and the overlap is
        the Gini impurity of the posteriors, scaled to run from 0 to 1.
        """
        noise = 1 / rows + np.mean(1 / self._sizes) / len(self._sizes)
        squared_error = noise * self._variance_per_row
        need = squared_error**2 / (squared_error**2 + LARGE_ERROR**4)
        return BARRIER * self._overlap * noise * need + _TINY

    def features(self, table: Table, ratios: Array) -> tuple[Array, Array]:
        """Return s(x) = p(x) / θ'p(x) at the labelled rows, and its mean over U."""
        return _features(self._held_out, self._bins, table, _shrunk(ratios), [table, self._table])

    def _match(self, table: Table, ratios: Array, barrier: Array) -> Array:
        """The MMD estimate under the kernel s(x)' S⁻¹ s(x'), with S the second moment of s."""
        s, mean = self.features(table, ratios)
        weights = _shrunk(ratios) @ self._averaging
        means, S = self._averaging @ s, s.mT * weights[..., None, :] @ s
        whitened = means @ np.linalg.pinv(S, rtol=1e-10)
        gram, cross = whitened @ means.mT, np.matvec(whitened, mean)
        return maximise(
            lambda theta: (cross - np.matvec(gram, theta), gram), len(self._sizes), barrier
        )


def maximise(slopes: Callable[[Array], tuple[Array, Array]], classes: int, barrier: Array) -> Array:
    """Maximise a concave f(θ) + barrier · Σ log θ_y over the simplex, by primal-dual Newton steps.

    ``slopes(θ)`` returns the gradient of f and its Hessian with the sign changed. Each step aims
    at θ_y · dual_y = target, and the target falls to the barrier's weight. There is one problem
    for each entry of `barrier`, and each stops by itself.
    """
    barrier, identity, done = np.asarray(barrier)[..., None], np.eye(classes), np.False_
    dual = np.maximum(0.1, barrier * classes) * np.ones(classes)
    theta, sides = np.full(dual.shape, 1 / classes), np.ones((*dual.shape, 2))
    for _ in range(200):
        gradient, curvature = slopes(theta)
        target = np.maximum(barrier, 0.02 * _total(theta * dual) / classes)
        system = curvature + identity * (dual / theta)[..., None]
        sides[..., 0] = gradient + target / theta
        free, level = np.unstack(np.linalg.solve(system, sides), axis=-1)
        step = free - level * _total(free) / _total(level)  # so that the shares still add up to 1
        dual_step = (target - dual * step) / theta - dual
        fall = -np.minimum(step / theta, dual_step / dual).min(axis=-1, keepdims=True)
        length = ~done * 0.99 / np.maximum(0.99, fall)
        theta, dual = theta + length * step, dual + length * dual_step
        done = done | (target == barrier) & (length == 1) & (_total(step**2) < 1e-13)
        if done.all():
            return theta / _total(theta)
    raise RuntimeError("Newton's method did not converge. Try another seed, or MMDQuantifier.")


def _total(values: Array) -> Array:
    """Return each set's sum, in a shape that broadcasts against its values."""
    return values.sum(axis=-1, keepdims=True)


def _features(
    posteriors: Array, bins: Codes, table: Table, prior: Array, pooled: list[Table]
) -> tuple[Array, Array]:
    """Return p(x) / prior'p(x) at some rows, and its mean over the rows of the `table`.

    The divisor is its mean in the row's bin, over the `pooled` tables, so that both see the same
    function. In a bin that they leave empty, the features are 0.
    """
    length = bins.max(initial=table.bins.max()) + 2  # a spare last place, for the padding's -1
    rows, divisor = (
        sum(part.by_bin(weights, length) for part in pooled)
        for weights in (np.ones_like(prior), prior)
    )
    factor = rows / np.maximum(divisor, 1e-300)
    total = np.vecmat(np.take_along_axis(factor, table.bins, axis=-1), table.sums)
    return posteriors * factor[..., bins, None], total / _total(table.sums.sum(axis=-2))


def _shrunk(ratios: Array) -> Array:
    return (1 - SHRINKAGE) * ratios + SHRINKAGE / ratios.shape[-1]
