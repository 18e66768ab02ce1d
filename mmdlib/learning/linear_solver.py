"""Equation (14) as one linear program that HiGHS solves again from its last basis.

The eigenvalue term is linearised by cuts: t <= mineig(sum_j w_j G_j) says that
t <= sum_j w_j e'G_j e for every unit vector e, and a few vectors e are enough.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import highspy
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mmdlib._arrays import Array, Codes, Rows
from mmdlib._checks import check_count, check_fraction, labelled_rows
from mmdlib._recentred import recentred
from mmdlib.kernels import Kernel, base_kernels, takes_objects
from mmdlib.learning.program import Cuts, along, difference_gram, spectrum, warn_of_gap
from mmdlib.learning.training_sets import class_grams

# Dense rows make every pivot costly, so the LP holds only what has mattered lately.
KERNELS_PER_PRICING = 10
PATIENCE = 3
INFINITY = highspy.kHighsInf


class Inseparable(ValueError):
    """The smallest eigenvalue is zero whatever the weights."""


class SparseProgram:
    """Minimise ``sum(v) + costs @ x`` over v, x >= 0, subject to rows that arrive over time.

    Each row reads ``coefficients @ v + sign * x[index] >= bound``. Few entries of v are positive
    at the optimum, so a column of v enters HiGHS only when its reduced cost is negative.
    """

    def __init__(self, n_kernels: int, n_others: int, first: Codes) -> None:
        self.highs = highspy.Highs()
        self.highs.setOptionValue("output_flag", False)
        self.highs.setOptionValue("presolve", "off")
        self.highs.addVars(n_others, np.zeros(n_others), np.full(n_others, INFINITY))
        self.n_others = n_others
        self.coefficients = np.empty((0, n_kernels))
        self.columns = np.empty(0, dtype=np.intp)
        self.add_columns(first)

    def add_rows(self, coefficients: Array, index: Codes, sign: float, bounds: Array) -> None:
        n = len(coefficients)
        others = np.zeros((n, self.n_others))
        others[np.arange(n), index] = sign
        A = sparse.csr_array(np.hstack([others, coefficients[:, self.columns]]))
        self.highs.addRows(n, bounds, np.full(n, INFINITY), A.nnz, A.indptr[:-1], A.indices, A.data)
        self.coefficients = np.vstack([self.coefficients, coefficients])

    def add_columns(self, new: Codes) -> None:
        n, A = len(new), sparse.csc_array(self.coefficients[:, new])
        limits = np.zeros(n), np.full(n, INFINITY)
        self.highs.addCols(n, np.ones(n), *limits, A.nnz, A.indptr[:-1], A.indices, A.data)
        self.columns = np.concatenate([self.columns, new])

    def delete_rows(self, unwanted: Codes) -> None:
        self.highs.deleteRows(len(unwanted), unwanted)
        self.coefficients = np.delete(self.coefficients, unwanted, axis=0)

    def solve(self, costs: Array) -> tuple[Array, Array, Array]:
        """Return the optimal v and x, and the multipliers of the rows."""
        self.highs.changeColsCost(self.n_others, np.arange(self.n_others), costs)
        while True:
            self._run()
            solution = self.highs.getSolution()
            multipliers = np.array(solution.row_dual)
            reduced = 1 - multipliers @ self.coefficients
            reduced[self.columns] = 0
            best = np.argsort(reduced, kind="stable")[:KERNELS_PER_PRICING]
            if reduced[best[0]] > -1e-7:
                break
            self.add_columns(best[reduced[best] <= -1e-7])
        values = np.maximum(solution.col_value, 0)
        v = np.zeros(self.coefficients.shape[1])
        v[self.columns] = values[self.n_others :]
        return v, values[: self.n_others], multipliers

    def _run(self) -> None:
        for _ in range(2):
            self.highs.run()
            status = self.highs.getModelStatus()
            if status == highspy.HighsModelStatus.kOptimal:
                return
            self.highs.clearSolver()  # a basis can become ill-conditioned: try once without it
        raise RuntimeError(
            f"HiGHS could not solve a restricted problem ({self.highs.modelStatusToString(status)})"
            ". Try a smaller C, kernels of similar scale, or solver='sdp'."
        )


@dataclass(frozen=True)
class Separation:
    r"""The solution of MKL-BOUND, and the matrices of the eigenvalue term.

    Attributes
    ----------
    G : array of shape (kernels, c, c)
        :math:`G_j = \hat A_j^\top \hat A_j`.
    weights : array of shape (kernels,)
        The best weights that sum to one.
    history : array of shape (rounds, 2)
        A lower and an upper bound on :math:`\lambda^*` after each round.
    directions : array of shape (cuts, c)
        The eigenvectors whose cuts hold the solution in place.
    """

    G: Array
    weights: Array
    history: Array
    directions: Array

    @property
    def best(self) -> float:
        r""":math:`\lambda^*`, rounded up, so that every :math:`\beta < 1` is safe."""
        return float(self.history[-1, 1])


def best_separation(
    X: Rows,
    y: ArrayLike,
    kernels: str | Sequence[Kernel | Callable] = "median",
    tol: float = 1e-4,
    max_rounds: int = 200,
) -> Separation:
    r"""Solve MKL-BOUND: find the weights that minimise the error bound (5).

    .. math:: \lambda^* = \max_{w \ge 0,\ \lVert w \rVert_1 = 1}
              \operatorname{mineig} \sum_j w_j G_j

    See :ref:`weights-bound`.

    Parameters
    ----------
    X, y, kernels, tol, max_rounds
        As in :func:`learn_kernel`, but the kernels keep their scales.

    Returns
    -------
    Separation
    """
    check_fraction("tol", tol)
    check_count("max_rounds", max_rounds)
    rows, codes = labelled_rows(X, y, takes_objects(kernels))
    grams = class_grams(recentred(base_kernels(kernels, rows), rows), rows, codes)
    found = maximise_separation(grams, tol, max_rounds)
    warn_of_gap(found.history, tol)
    return found


def maximise_separation(grams: Array, tol: float = 1e-4, max_rounds: int = 200) -> Separation:
    """Find lambda*, by minimising sum(w) subject to mineig(sum_j w_j G_j) >= 1."""
    G, rounding = difference_gram(grams), 1e-14 * np.abs(grams).max(axis=(1, 2))
    traces = np.trace(G, axis1=1, axis2=2)
    values, directions = spectrum(G, 1 / np.where(traces > rounding, traces, np.inf))
    if values[0] <= 1e-10 * values[-1]:
        raise Inseparable(
            "No combination of the base kernels tells all the classes apart: one class mean is a "
            "combination of the others. Merge classes that hold the same rows, or add kernels."
        )
    scale = traces.max()
    lp = SparseProgram(len(G), 1, np.empty(0, dtype=np.intp))
    weights, lower, history = np.full(len(G), 1 / len(G)), 0.0, []
    new, directions = directions, directions[:0]
    for _ in range(max_rounds):
        rows = along(G, new) / scale
        # Each cut's best kernel keeps the LP feasible.
        lp.add_columns(np.setdiff1d(rows.argmax(axis=1), lp.columns))
        lp.add_rows(rows, np.zeros(len(new), dtype=np.intp), 0.0, np.ones(len(new)))
        directions = np.vstack([directions, new])
        v, _, multipliers = lp.solve(np.zeros(1))
        upper, trial = scale / v.sum(), v / v.sum()
        values, vectors = spectrum(G, trial)
        if values[0] > lower:
            weights, lower = trial, values[0]
        history.append((lower, max(lower, upper)))
        if upper - lower <= tol * upper:
            break
        new = vectors[values < upper]
    return Separation(G, weights, np.array(history), directions[np.flatnonzero(multipliers > 0)])


class LinearSolver:
    """Solves the restricted problem as an LP, keeping cuts and basis from call to call.

    In units of v = lambda* w the objective is (sum(v) + C lambda* sum(slack) - beta t) / lambda*.
    The first row, t <= sum(v), holds for every w and keeps each LP bounded.
    """

    def __init__(self, separation: Separation, n_sets: int) -> None:
        self.G, self.unit, self.n_sets = separation.G, separation.best, n_sets
        self.lp = SparseProgram(len(self.G), n_sets + 1, np.flatnonzero(separation.weights))
        self.idle = np.empty(0, dtype=int)  # for how many solves each row has been slack
        self._bound_t(np.full((1, len(self.G)), self.unit))
        self._bound_t(along(self.G, separation.directions))

    def _bound_t(self, rows: Array) -> None:
        self._add(rows, np.full(len(rows), self.n_sets), -1.0, np.zeros(len(rows)))

    def _add(self, rows: Array, index: Codes, sign: float, bounds: Array) -> None:
        self.lp.add_rows(rows / self.unit, index, sign, bounds)
        self.idle = np.concatenate([self.idle, np.zeros(len(rows), dtype=int)])

    def add(self, cuts: Cuts) -> None:
        self._add(cuts.margins, cuts.sets, 1.0, cuts.losses)

    def solve(self, C: float, beta: float) -> tuple[Array, Array, float]:
        costs = np.append(np.full(self.n_sets, C * self.unit), -beta)
        v, x, multipliers = self.lp.solve(costs)
        self.idle = np.where(multipliers > 0, 0, self.idle + 1)
        self.idle[0] = 0
        stale = np.flatnonzero(self.idle >= PATIENCE)
        self.lp.delete_rows(stale)
        self.idle = np.delete(self.idle, stale)
        weights = v / self.unit
        if beta > 0:
            values, vectors = spectrum(self.G, weights)
            self._bound_t(along(self.G, vectors[values < x[-1] * (1 - 1e-7)]))
        return weights, x[:-1], (v.sum() + costs @ x) / self.unit
