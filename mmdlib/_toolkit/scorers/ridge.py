"""Kernel ridge regression of the class indicators, with leave-one-out scores in closed form.

The function is a sum of Gaussians on a limited number of rows, the centres, so the cost is linear
in the rows. With K the kernel between rows and centres, and K_c that among the centres,

    a = A⁻¹ K'Y,  where  A = K'K + λ K_c.

A row with the kernel values k has the leverage h = k'A⁻¹k. Refitting without its label would
divide its residual by 1 - h.
"""

import numpy as np
from scipy import linalg, sparse

from mmdlib._arrays import Array, Codes, Rows, tiles
from mmdlib._compiled import compiled
from mmdlib._distances import SquaredDistances
from mmdlib._sums.many_widths import decay
from mmdlib.kernels import median_width

CENTRES, CENTRES_FOR_WORDS = 700, 1500
_SQUARINGS = 4  # of the wide Gaussian, which give the narrow one
RATES = (0.25, 0.25 * 2**_SQUARINGS)
PENALTIES = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10])
JITTER = 1e-4
#: Beyond this many kernel values at a time, the compiled exponential repays its loading.
MANY_VALUES = 2**20


class Ridges:
    """One regression for each kernel 1 + exp(-rate · distance² / median distance²)."""

    def __init__(self, X: Rows, codes: Codes, rng: np.random.Generator) -> None:
        count = CENTRES_FOR_WORDS if sparse.issparse(X) else CENTRES
        self.centres = _classes_in_turn(codes, rng)[:count]
        self._distances = SquaredDistances(X[self.centres])
        self._width = median_width(X[self.centres])
        Y = np.eye(codes.max() + 1)[codes] - 1 / (codes.max() + 1)
        fits = [self._regress(X, Y, rate) for rate in RATES]
        self._coefficients = np.array([a.T for a, _ in fits])
        self.held_out = np.array([scores for _, scores in fits])

    def __call__(self, X: Rows) -> Array:
        scores = np.empty((len(RATES), X.shape[0], self.held_out.shape[2]))
        kernels = _kernels if X.shape[0] * len(self.centres) > MANY_VALUES else _plain_kernels
        for tile in tiles(X, 256):
            values = kernels(self._squares(X[tile]), self._width)
            scores[:, tile] = (self._coefficients @ values).swapaxes(1, 2)
        return scores

    def kernel(self, X: Rows, rate: float) -> Array:
        """Return the (rows, centres) matrix."""
        return 1 + np.exp(-rate / self._width**2 * self._squares(X)).T

    def _squares(self, X: Rows) -> Array:
        return self._distances(X, 100 * self._width**2)

    def _regress(self, X: Rows, Y: Array, rate: float) -> tuple[Array, Array]:
        """Return the coefficients a and the held-out scores.

        The penalty λ is the one with the least leave-one-out error at the centres.
        """
        m, K_c = len(self.centres), self.kernel(X[self.centres], rate)
        KK, KY = np.zeros((m, m)), np.zeros((m, Y.shape[1]))
        for tile in tiles(X, 2048):
            K = self.kernel(X[tile], rate)
            KK += K.T @ K
            KY += K.T @ Y[tile]
        # One decomposition serves every penalty: A⁻¹ = T diag(d) T', with d = 1 / (e + λ).
        e, T = linalg.eigh(KK, K_c + JITTER * np.eye(m), check_finite=False)
        targets = T.T @ KY

        def left_out(KT: Array, Y: Array, d: Array) -> Array:
            """Return the leave-one-out residuals of some rows."""
            return (Y - KT @ (d[:, None] * targets)) / (1 - KT**2 @ d)[:, None]

        KT, Y_c = K_c @ T, Y[self.centres]
        diagonals = 1 / (e.clip(0) + PENALTIES[:, None])
        d = min(diagonals, key=lambda d: np.sum(left_out(KT, Y_c, d) ** 2).round(6))
        a, scores = T @ (d[:, None] * targets), Y.copy()

        others = np.setdiff1d(np.arange(len(Y)), self.centres)
        for tile in tiles(others, 2048):
            rows = others[tile]
            scores[rows] -= left_out(self.kernel(X[rows], rate) @ T, Y[rows], d)

        # A fresh row is never a centre, so centre j must lose its own Gaussian too. That sets a_j
        # to 0, and its effect follows from (A⁻¹k)_j and (A⁻¹)_jj by the Sherman-Morrison formula.
        residuals, cross, own = left_out(KT, Y_c, d), (KT * T) @ d, T**2 @ d
        effect = cross / (own * (1 - KT**2 @ d) + cross**2)
        scores[self.centres] -= residuals + effect[:, None] * (a - cross[:, None] * residuals)
        return a, scores


def _plain_kernels(squares: Array, width: float) -> Array:
    """Return both kernels, of shape (2, centres, rows), for the price of one exponential."""
    values = np.empty((2, *squares.shape))
    wide, narrow = values
    np.exp(-RATES[0] / width**2 * squares, out=wide)
    np.square(wide, out=narrow)
    for _ in range(_SQUARINGS - 1):
        narrow *= narrow
    values += 1
    return values


@compiled(fastmath={"contract", "nnan", "nsz"})
def _kernels(squares: Array, width: float) -> Array:
    """Return `_plain_kernels`, in one pass over the memory."""
    flat, rate = squares.ravel(), RATES[0] / width**2
    values = np.empty((2, len(flat)))
    wide, narrow = values[0], values[1]
    for i in range(len(flat)):
        gaussian = decay(rate * flat[i])
        wide[i] = 1 + gaussian
        for _ in range(_SQUARINGS):
            gaussian *= gaussian
        narrow[i] = 1 + gaussian
    return values.reshape((2, *squares.shape))


def _classes_in_turn(codes: Codes, rng: np.random.Generator) -> Codes:
    """Return the row numbers in a random order that takes the classes in turn."""
    turn = np.empty(len(codes))
    for y, size in enumerate(np.bincount(codes)):
        turn[codes == y] = rng.permutation(size)
    return np.argsort(turn, kind="stable")
