"""SMO-MKL: classify with a multiple-kernel support vector machine, then count."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.metrics.pairwise import euclidean_distances

from mmdlib._arrays import dense, tiles
from mmdlib._checks import Seed
from mmdlib.baselines._base import Baseline, candidates, gaussian, held_out
from mmdlib.baselines._mkl_svm import KernelStack, train
from mmdlib.kernels import gaussian_family

_MAX_CELLS = 2 * 10**9  # of the table of scores, which takes 16 GB then and is held three times


class SMOMKL(Baseline):
    r"""Classify and count, with the multiple-kernel SVM of Vishwanathan et al. (2010).

    For each pair of classes, an SVM is trained on the kernel :math:`\sum_k d_k K_k`, with the
    weights :math:`d \ge 0` penalised by :math:`\|d\|_p^2 / 2`. With :math:`H_k = Y K_k Y` and
    :math:`1/p + 1/q = 1`, its dual is

    .. math::
        \max_{0 \le \alpha \le C,\; y^\top \alpha = 0} \;
        \sum_i \alpha_i - \frac18 \Big(\sum_k (\alpha^\top H_k \alpha)^q\Big)^{2/q}.

    The pairs vote, and the estimate is the share of rows that each class wins. It is biased
    whenever the classifier errs and the ratios shift: see :doc:`/book/4-experiments/protocol`.
    Memory grows as the square of the number of labelled rows, so give it a few thousand at most.
    It also grows as the rows times the pairs of classes, and hundreds of classes are refused.

    Parameters
    ----------
    kernels : str
        The grid of :func:`mmdlib.kernels.gaussian_family` that gives the base kernels.
    C : float or sequence of floats
        The penalty on a margin violation. Several values are compared by cross-validated accuracy.
    p : float
        The norm on the kernel weights, in (1, 2]. Near 1, few kernels are used.
    random_state : int or None
        Seeds the folds.
    standardize, columns
        As in :class:`~mmdlib.MMDQuantifier`.

    Attributes
    ----------
    C_ : float
        The value of ``C`` in use.
    weights_ : array of shape (n_pairs, n_kernels)
        The weights d of the pairs of classes (0, 1), (0, 2), and so on.

    Examples
    --------
    >>> from mmdlib.baselines import SMOMKL
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SMOMKL(random_state=0).fit(X[::2], y[::2]).predict(X[1:60:2]).round(2)
    array([0.83, 0.17, 0.  ])
    """

    _family: "_Family"
    _pairs: np.ndarray
    _offsets: np.ndarray

    def __init__(
        self,
        kernels: str = "median",
        *,
        C: float | Sequence[float] = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
        p: float = 1.33,
        standardize: bool = True,
        random_state: Seed = None,
        columns: Any = None,
    ) -> None:
        self.kernels = kernels
        self.C = C
        self.p = p
        self.standardize = standardize
        self.random_state = random_state
        self.columns = columns

    def _fit(self, rows: Any, codes: np.ndarray, rng: np.random.Generator) -> None:
        penalties = candidates("C", self.C)
        if not (isinstance(self.p, Real) and 1 < self.p <= 2):
            raise ValueError(f"p must lie in (1, 2], not {self.p!r}.")
        self._pairs = np.array(list(combinations(range(codes.max() + 1), 2)))
        if len(penalties) * len(codes) * len(self._pairs) > _MAX_CELLS:
            raise ValueError(
                f"SMOMKL trains an SVM for each pair of classes, and {len(self._pairs):,} pairs "
                f"with {len(codes):,} rows are too many. Merge classes, or use AutoQuantifier."
            )
        self._family = _Family(rows, self.kernels)
        stack = self._family.stack(rows)
        folds = held_out(codes, 3, rng) if len(penalties) > 1 else []

        # Each pair is fitted at every C while its kernel matrices are at hand.
        held_scores = np.zeros((len(penalties), len(codes), len(self._pairs)))
        coefficients = np.zeros_like(held_scores)
        weights = np.zeros((len(penalties), len(self._pairs), self._family.size))
        offsets = np.zeros((len(penalties), len(self._pairs)))
        for number, (first, second) in enumerate(self._pairs):
            members = np.flatnonzero((codes == first) | (codes == second))
            pair, signs = stack.take(members), np.where(codes[members] == first, 1.0, -1.0)
            for held in [*(fold[members] for fold in folds), np.zeros(len(members), dtype=bool)]:
                machine = train(pair, signs, penalties[0] * ~held, self.p)
                for i, C in enumerate(penalties):
                    # Once no coefficient reaches its limit, a larger C changes nothing.
                    if i > 0 and np.abs(machine.coefficients).max() > 0.999 * penalties[i - 1]:
                        machine = train(pair, signs, C * ~held, self.p, machine.coefficients)
                    held_scores[i, members[held], number] = machine.scores[held]
                    # The fit on all rows comes last, so it is the one that stays.
                    coefficients[i, members, number] = machine.coefficients
                    weights[i, number], offsets[i, number] = machine.weights, machine.offset

        # A row counts as right if it wins every pair of its class. Ties go to the smaller C.
        side = (codes[:, None] == self._pairs[:, 0]) * 1 - (codes[:, None] == self._pairs[:, 1])
        best = np.argmax((held_scores * side >= 0).all(axis=2).sum(axis=1))
        self.C_, self.weights_, self._offsets = float(penalties[best]), weights[best], offsets[best]
        self._family.keep(stack, rows, codes, coefficients[best], self.weights_)

    def _scores(self, rows: Any) -> np.ndarray:
        """The decision value of every pair of classes, of shape (rows, pairs)."""
        blocks = [rows[tile] for tile in tiles(rows, 512)]
        return np.vstack([self._family.evaluate(block) for block in blocks]) + self._offsets

    def _summarise(self, rows: Any) -> np.ndarray:
        """Count the rows that each class wins: by most votes, and then by the sum of margins."""
        scores, classes = self._scores(rows), np.eye(len(self.classes_))
        first, second = classes[self._pairs[:, 0]], classes[self._pairs[:, 1]]
        votes = (scores > 0) @ first + (scores <= 0) @ second
        margins = scores @ (first - second)
        winners = np.where(votes == votes.max(axis=1, keepdims=True), margins, -np.inf).argmax(1)
        return np.bincount(winners, minlength=len(classes))

    def _solve(self, summary: np.ndarray) -> np.ndarray:
        return summary / summary.sum()


class _Family:
    """The paper's Gaussian kernels, in a form that is cheap to combine.

    A kernel on one feature has low rank: k(x, x') = z(x)'z(x') with z(x) = L^-1 k(pivots, x), from
    a pivoted Cholesky factorisation. So a thousand features need no thousand kernel matrices.
    """

    def __init__(self, rows: Any, grid: str) -> None:
        kernels = gaussian_family(rows, grid)
        self.size = len(kernels)
        self.widths = [k.sigma for k in kernels if k.feature is None]
        self.single = [k for k in kernels if k.feature is not None]

    def stack(self, rows: Any) -> KernelStack:
        """Every base kernel on the labelled rows. The pivots are kept, to score new rows."""
        distances = euclidean_distances(rows, squared=True)
        joint = np.stack([gaussian(distances, width) for width in self.widths])
        columns = dense(rows).T
        factors, self.pivots = zip(
            *(_cholesky(columns[k.feature], k.sigma) for k in self.single), strict=True
        )
        owner = np.repeat(np.arange(len(factors)), [len(Z) for Z in factors])
        self.feature = np.array([k.feature for k in self.single])[owner]
        self.sigma = np.array([k.sigma for k in self.single])[owner]
        self.centre = columns[self.feature, np.concatenate(self.pivots)]
        return KernelStack(joint, np.vstack(factors), owner + len(joint))

    def keep(
        self, stack: KernelStack, rows: Any, codes: np.ndarray, b: np.ndarray, d: np.ndarray
    ) -> None:
        """Store the decision functions that have coefficients b (rows, pairs) and weights d."""
        self.dense_weights = d[:, : len(self.widths)].T
        self.support = []  # class by class, since a class takes part in few of the pairs
        for code in np.unique(codes):
            used = np.flatnonzero((codes == code) & b.any(axis=1))
            pairs = np.flatnonzero(b[used].any(axis=0))
            self.support.append((rows[used], pairs, b[np.ix_(used, pairs)]))
        loadings = []
        for k, pivots in enumerate(self.pivots, start=len(self.widths)):
            Z = stack.factors[stack.owner == k]
            loadings.append(solve_triangular(Z[:, pivots], Z @ b) * d[:, k])
        self.loadings = np.vstack(loadings)

    def evaluate(self, rows: Any) -> np.ndarray:
        """sum_k d_k sum_i b_i k_k(x_i, x) for each row x and each pair of classes."""
        gaps = dense(rows)[:, self.feature] - self.centre
        scores = gaussian(gaps**2, self.sigma) @ self.loadings
        for vectors, pairs, b in self.support:
            distances = euclidean_distances(rows, vectors, squared=True)
            scores[:, pairs] += sum(
                gaussian(distances, width) @ b * d[pairs]
                for width, d in zip(self.widths, self.dense_weights, strict=True)
            )
        return scores


def _cholesky(values: np.ndarray, sigma: float) -> tuple[np.ndarray, list[int]]:
    """Z and its pivots, with Z'Z within 1e-10 of the Gaussian kernel matrix of ``values``."""
    Z, pivots, residual = np.empty((0, len(values))), [], np.ones(len(values))
    while residual.max() > 1e-10:
        pivots.append(pivot := int(residual.argmax()))
        z = gaussian((values - values[pivot]) ** 2, sigma) - Z[:, pivot] @ Z
        Z = np.vstack([Z, z / np.sqrt(residual[pivot])])
        residual -= Z[-1] ** 2
    return Z, pivots
