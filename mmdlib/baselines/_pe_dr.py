"""PE-DR: match distributions by the Pearson divergence, estimated through a density ratio."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.metrics.pairwise import euclidean_distances

from mmdlib import simplex
from mmdlib._arrays import averaging_matrix
from mmdlib._checks import Seed, check_count
from mmdlib.baselines._base import Baseline, candidates, gaussian, held_out
from mmdlib.kernels import median_width


class PEDR(Baseline):
    r"""The Pearson-divergence estimator of du Plessis and Sugiyama (2012).

    The ratio of the mixture's density to that of U is modelled as :math:`\alpha^\top \varphi(x)`,
    where :math:`\varphi` holds a constant and Gaussians centred on labelled rows. Let G be the mean
    of :math:`\varphi\varphi^\top` over U, H the class means of :math:`\varphi`, R the identity
    without its constant entry, and :math:`M = (G + \lambda R)^{-1}`. Least squares gives
    :math:`\alpha = MH\theta`, and the estimate minimises the fitted divergence,

    .. math:: \theta^\top \big(H^\top M H - \tfrac12 H^\top M G M H\big) \theta,

    over the simplex. The width and :math:`\lambda` are cross-validated afresh for each U, so
    ``predict`` does the work, and holds all of U in memory.
    See :doc:`/book/4-experiments/protocol`.

    Parameters
    ----------
    width : float or sequence of floats
        The Gaussians' width, as a multiple of the median bandwidth.
    penalty : float or sequence of floats
        The ridge penalty lambda.
    n_centres : int
        The greatest number of Gaussians.
    random_state : int or None
        Seeds the centres and the folds.
    standardize, columns
        As in :class:`~mmdlib.MMDQuantifier`.

    Examples
    --------
    >>> from mmdlib.baselines import PEDR
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> PEDR(random_state=0).fit(X[::2], y[::2]).predict(X[1:60:2]).round(1)
    array([0.8, 0.2, 0. ])
    """

    def __init__(
        self,
        *,
        width: float | Sequence[float] = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0),
        penalty: float | Sequence[float] = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0),
        n_centres: int = 200,
        standardize: bool = True,
        random_state: Seed = None,
        columns: Any = None,
    ) -> None:
        self.width = width
        self.penalty = penalty
        self.n_centres = n_centres
        self.standardize = standardize
        self.random_state = random_state
        self.columns = columns

    def _fit(self, rows: Any, codes: np.ndarray, rng: np.random.Generator) -> None:
        self._widths = candidates("width", self.width)
        self._penalties = candidates("penalty", self.penalty)
        check_count("n_centres", self.n_centres)
        self._median = median_width(rows)
        self._chosen = rng.permutation(len(codes))[: self.n_centres]
        self._centres = rows[self._chosen]
        self._distances = self._summarise(rows)[0]
        self._seed = rng.integers(2**63)

    def _summarise(self, rows: Any) -> list[np.ndarray]:
        return [euclidean_distances(rows, self._centres, squared=True)]

    def _solve(self, summary: list[np.ndarray]) -> np.ndarray:
        distances = np.vstack(summary)
        return self._ratios(distances, *self._select(distances))

    def _ratios(self, distances: np.ndarray, width: float, penalty: float) -> np.ndarray:
        """Minimise theta' Q theta over the simplex, where Q = H'MH - H'MGMH / 2."""
        basis = self._basis(distances, width)
        G = basis.T @ basis / len(basis)
        H = (averaging_matrix(self._codes) @ self._basis(self._distances, width)).T
        MH = _ridge(G, H, penalty)
        Q = H.T @ MH - MH.T @ G @ MH / 2
        return simplex.solve((Q + Q.T) / 2, np.zeros(len(Q)))

    def _select(self, distances: np.ndarray) -> tuple[float, float]:
        """The width and penalty with the least held-out squared error.

        The ratio depends on the unknown theta, but linearly. So we score its value at each vertex
        of the simplex, the ratio of one class to U, and add up.
        """
        if len(self._widths) == len(self._penalties) == 1:
            return self._widths[0], self._penalties[0]
        if len(distances) < 2:
            raise ValueError(
                "Cross-validation needs two unlabelled rows: add rows, or give one width and one "
                "penalty."
            )
        rng, count = np.random.default_rng(self._seed), min(5, len(distances))
        folds = held_out(self._codes, count, rng)
        folds_u = held_out(np.zeros(len(distances), dtype=int), count, rng)
        averaging = averaging_matrix(self._codes)
        loss = np.zeros((len(self._widths), len(self._penalties)))
        for i, width in enumerate(self._widths):
            labelled, basis = self._basis(self._distances, width), self._basis(distances, width)
            squares = [part.T @ part for part in (basis[held] for held in folds_u)]
            total = sum(squares)
            for held, held_u, square in zip(folds, folds_u, squares, strict=True):
                # A held-out row must not serve as a centre either.
                kept = np.flatnonzero(np.append(True, ~held[self._chosen]))
                block = np.ix_(kept, kept)
                G, G_held = (total - square)[block] / np.sum(~held_u), square[block] / len(basis)
                H = (averaging_matrix(self._codes[~held]) @ labelled[~held]).T[kept]
                H_held = (averaging[:, held] @ labelled[held]).T[kept]
                for j, penalty in enumerate(self._penalties):
                    alpha = _ridge(G, H, penalty)
                    loss[i, j] += np.sum(alpha * (G_held @ alpha / 2 - H_held))
        row, column = np.unravel_index(loss.argmin(), loss.shape)
        return self._widths[row], self._penalties[column]

    def _basis(self, distances: np.ndarray, width: float) -> np.ndarray:
        """phi(x) for each row: a constant, then one Gaussian for each centre."""
        return np.column_stack([np.ones(len(distances)), gaussian(distances, width * self._median)])


def _ridge(G: np.ndarray, H: np.ndarray, penalty: float) -> np.ndarray:
    """(G + penalty R)^-1 H, where R is the identity with a zero for the constant."""
    ridged = G + np.diag(np.append(0, np.full(len(G) - 1, penalty)))
    return cho_solve(cho_factor(ridged, check_finite=False), H, check_finite=False)
