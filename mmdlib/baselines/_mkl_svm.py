r"""The two-class support vector machine with p-norm multiple kernel learning.

With signs y, coefficients b = y * alpha and h_k = b' K_k b, the dual of Vishwanathan et al. (2010)
at lambda = 1 is to

    minimise  |h|_q^2 / 8 - y'b   over   0 <= y * b <= C,  sum b = 0,   where 1/p + 1/q = 1.

The learnt kernel is sum_k d_k K_k with d_k = |h|_q^(2 - q) h_k^(q - 1) / 2. Fixing lambda loses
nothing: the decision function depends on C and lambda only through C^3 / lambda.

We take Newton steps, and solve each quadratic model by sequential minimal optimisation (SMO).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmdlib._compiled import compiled


@dataclass(frozen=True)
class KernelStack:
    """The base kernels on n rows: first the ``dense`` matrices, then those held as factors.

    Kernel ``k`` of the second kind is Z'Z, where Z holds the ``factors`` whose ``owner`` is ``k``.
    """

    dense: np.ndarray  # (kernels, n, n)
    factors: np.ndarray  # (rank, n)
    owner: np.ndarray  # (rank,), ascending

    def take(self, rows: np.ndarray) -> "KernelStack":
        dense = self.dense.take(rows, axis=1).take(rows, axis=2)
        return KernelStack(dense, self.factors.take(rows, axis=1), self.owner)

    def times(self, b: np.ndarray) -> np.ndarray:
        """K_k b for every k, of shape (kernels, n)."""
        products = np.zeros((self.owner.max(initial=len(self.dense) - 1) + 1, len(b)))
        _add_products(products, self.dense, self.factors, self.owner, b)
        return products

    def combined(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The block of sum_k weights_k K_k on ``rows``, up to terms that sum b = 0 cancels.

        It only steers the Newton step, so single precision will do and negligible factors can go.
        """
        dense = np.tensordot(weights[: len(self.dense)], self.dense, 1)[np.ix_(rows, rows)]
        centred, sizes = self._centred
        scales = weights[self.owner]
        kept = np.flatnonzero(scales * sizes > 1e-6 * (scales @ sizes))
        Z = centred[kept].take(rows, axis=1) * np.sqrt(scales[kept, None], dtype=np.float32)
        return dense + Z.T @ Z

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        centred = (self.factors - self.factors.mean(axis=1, keepdims=True)).astype(np.float32)
        return centred, np.einsum("ij,ij->i", centred, centred)


@dataclass(frozen=True)
class Machine:
    """The decision function f(x) = sum_k weights_k sum_i coefficients_i k_k(x_i, x) + offset."""

    coefficients: np.ndarray
    weights: np.ndarray
    offset: float
    scores: np.ndarray  # f at every row of the stack, including those left out of the fit
    objective: float


def train(
    stack: KernelStack,
    signs: np.ndarray,
    limits: np.ndarray,
    p: float,
    start: np.ndarray | None = None,
    tolerance: float = 1e-3,
) -> Machine:
    """Solve the dual with 0 <= alpha <= ``limits``; a limit of zero leaves a row out.

    ``start`` is a feasible b. ``tolerance`` bounds the violation of the optimality conditions, in
    units of the margin, as in LIBSVM.
    """
    q = p / (p - 1)
    low, high = np.minimum(signs * limits, 0), np.maximum(signs * limits, 0)

    def evaluate(b: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, float, float]:
        """h / |h|_q, |h|_q and the objective at b, from the products K_k b."""
        h = np.maximum(products @ b, 1e-100)
        norm = h.max() * float(np.linalg.norm(h / h.max(), q))
        return h / norm, norm, norm**2 / 8 - signs @ b

    # Start from the difference of the class means. Along any ray the objective is a quartic,
    # so the best multiple has a closed form.
    b = high / high.sum() - low / low.sum() if start is None else start
    largest = np.min(limits[b != 0] / np.abs(b[b != 0]))
    products = stack.times(b)
    scale = min(np.cbrt(2 * (signs @ b) / evaluate(b, products)[1] ** 2), largest)
    b, products = np.clip(scale * b, low, high), scale * products

    for _ in range(200):
        h, norm, objective = evaluate(b, products)
        weights = norm * h ** (q - 1) / 2
        fitted = weights @ products
        gradient = fitted - signs
        can_rise, can_fall = b < high, b > low
        bottom, top = gradient[can_rise].min(), gradient[can_fall].max()
        if top - bottom < tolerance:
            offset = -(top + bottom) / 2
            return Machine(b, weights, offset, fitted + offset, objective)

        # Only rows that violate the optimality conditions with some partner take part.
        rows = np.flatnonzero(can_rise & (gradient <= top) | can_fall & (gradient >= bottom))
        spread = products[:, rows] * (h ** (q / 2 - 1))[:, None]
        mean = 2 * fitted[rows] / norm
        hessian = stack.combined(weights, rows)
        hessian += (q - 1) * (spread.T @ spread) - (q - 2) * np.outer(mean, mean)
        target = b.copy()
        accuracy = max(tolerance / 4, (top - bottom) / 100)
        target[rows] = _smo(hessian, gradient[rows], b[rows], low[rows], high[rows], accuracy)
        moved = stack.times(target)
        # Backtrack, but accept a step too small to show in the objective: it may reach a limit.
        ceiling = objective + 1e-12 * abs(objective)
        for _ in range(30):
            if evaluate(target, moved)[2] <= ceiling + 1e-4 * gradient @ (target - b):
                break
            target, moved = (target + b) / 2, (moved + products) / 2
        b, products = target, moved
    raise ValueError("The SVM did not converge; use a smaller C or a larger p.")


@compiled(fastmath=True)
def _add_products(
    products: np.ndarray, dense: np.ndarray, factors: np.ndarray, owner: np.ndarray, b: np.ndarray
) -> None:
    """Add K_k b to row k of ``products``. A kernel held as factors gives Z'(Z b)."""
    for k in range(len(dense)):
        for j in np.flatnonzero(b):
            for i in range(len(b)):
                products[k, i] += b[j] * dense[k, j, i]
    for r in range(len(factors)):
        z, out = factors[r], products[owner[r]]
        total = 0.0
        for i in range(len(b)):
            total += z[i] * b[i]
        for i in range(len(b)):
            out[i] += total * z[i]


@compiled()
def _smo(
    Q: np.ndarray, g: np.ndarray, b: np.ndarray, low: np.ndarray, high: np.ndarray, accuracy: float
) -> np.ndarray:
    """Minimise a quadratic with Hessian Q and gradient g at b, keeping the box and the sum of b.

    Each step moves mass to the row i of least gradient, from the row j that gains most
    (Fan, Chen and Lin 2005). Both g and b are overwritten.
    """
    n = len(b)
    diagonal = np.diag(Q)
    for _ in range(200 * n):
        i, bottom = -1, np.inf
        for k in range(n):
            if g[k] < bottom and b[k] < high[k]:
                i, bottom = k, g[k]
        j, top, best, step = -1, -np.inf, 0.0, 0.0
        for k in range(n):
            if g[k] > bottom and b[k] > low[k]:
                top = max(top, g[k])
                length = (g[k] - bottom) / max(diagonal[i] + diagonal[k] - 2 * Q[i, k], 1e-12)
                if length * (g[k] - bottom) > best:
                    j, best, step = k, length * (g[k] - bottom), length
        if top - bottom < accuracy:
            break
        room_i, room_j = high[i] - b[i], b[j] - low[j]
        step = min(step, room_i, room_j)
        b[i] = high[i] if step == room_i else b[i] + step
        b[j] = low[j] if step == room_j else b[j] - step
        for k in range(n):
            g[k] += step * (Q[i, k] - Q[j, k])
    return b
