r"""Equation (4): the quadratic program behind every estimate.

.. math:: \min_\theta\ \theta^\top Q \theta - 2\, b^\top \theta
          \quad \text{over } \theta \ge 0,\ \textstyle\sum_y \theta_y = 1

With :math:`Q_{yz} = \langle \hat\Phi_y, \hat\Phi_z \rangle` and
:math:`b_y = \langle \hat\Phi_y, \hat\Phi_U \rangle` this is the estimator of
:doc:`/book/1-problem/mmd-estimator`, written on all the classes.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from mmdlib._arrays import Array, Codes, as_floats
from mmdlib._checks import warn_unconverged
from mmdlib._compiled import compiled

__all__ = ["mirror_descent", "solve"]

MANY_CLASSES = 32
_FEW = 16  # so few unknowns take Python milliseconds, and compiling takes seconds


def solve(Q: ArrayLike, b: ArrayLike) -> Array:
    """Solve the program exactly, by an active-set method.

    Parameters
    ----------
    Q : array of shape (..., C, C)
        Symmetric and positive semi-definite. If it is singular, one of the minimisers is returned.
    b : array of shape (..., C)
        Leading axes broadcast against those of ``Q``, so one call solves many problems.

    Returns
    -------
    array of shape (..., C)

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib.simplex import solve
    >>> solve(np.eye(3), [[0.5, 0.3, 0.2], [0.9, 0.5, -1.0]]).round(6)
    array([[0.5, 0.3, 0.2],
           [0.7, 0.3, 0. ]])
    """
    Q, b = checked_program(Q, b)
    n, batch = b.shape[-1], np.broadcast_shapes(Q.shape[:-2], b.shape[:-1])
    matrices = Q.reshape(-1, n, n)
    which = np.broadcast_to(np.arange(len(matrices)).reshape(Q.shape[:-2]), batch).flatten()
    vectors = np.broadcast_to(b, (*batch, n)).reshape(-1, n).copy()
    solve_each = _solve_each.plain if vectors.size <= _FEW else _solve_each
    theta = solve_each(matrices.copy(), which, vectors).reshape(*batch, n)
    _warn_unless_optimal(Q, b, theta, tolerance=1e-8)
    return theta


def mirror_descent(
    Q: ArrayLike, b: ArrayLike, *, tolerance: float = 1e-6, max_steps: int = 100_000
) -> Array:
    r"""Solve the program by entropic mirror descent :cite:p:`beck2003`, as the paper suggests.

    Each step multiplies :math:`\theta_y` by :math:`\exp(-g_y / L)`, where :math:`g` is the
    gradient and :math:`L` bounds the curvature, and normalises. No ratio ever reaches zero, so
    :func:`solve` is both faster and more exact.

    Parameters
    ----------
    Q, b : array
        As in :func:`solve`.
    tolerance : float
        Stop once the objective is provably this close to its minimum, relative to its scale.
    max_steps : int
        Warn, and return the last iterate, after this many steps.

    Returns
    -------
    array of shape (..., C)

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib.simplex import mirror_descent
    >>> mirror_descent(np.eye(3), [0.5, 0.3, 0.2]).round(4)
    array([0.5, 0.3, 0.2])
    """
    Q, b = checked_program(Q, b)
    slope = np.ptp(_half_gradient(Q, b, np.full(b.shape[-1], 1 / b.shape[-1])), axis=-1)
    curvature = np.maximum(np.abs(_centred(Q)).max(axis=(-2, -1)), 1e-9 * slope + 1e-300)
    logits = np.zeros(np.broadcast_shapes(Q.shape[:-1], b.shape))
    allowed = _allowed_gap(Q, b, tolerance)
    for _ in range(max(max_steps, 1)):
        theta = np.exp(logits - logits.max(axis=-1, keepdims=True))
        theta /= theta.sum(axis=-1, keepdims=True)
        gradient = _half_gradient(Q, b, theta)
        if (_gap(gradient, theta) <= allowed).all():
            break
        logits -= (gradient - gradient.min(axis=-1, keepdims=True)) / curvature[..., None]
    _warn_unless_optimal(Q, b, theta, tolerance)
    return theta


def nearest_mixture(means: Array, target: Array) -> Array:
    """Return the shares θ on the simplex for which θ @ means is nearest to the target.

    `solve` starts with all the classes and factorises afresh as each one leaves. Non-negative least
    squares adds them one at a time and updates its factors, which is far quicker with dozens.
    """
    # Over v >= 0, |v @ offsets|² + (sum(v) - 1)² is least at a multiple of θ.
    offsets = means - target
    system, unit = np.ones((len(target) + 1, len(means))), np.zeros(len(target) + 1)
    system[:-1], unit[-1] = offsets.T / (np.abs(offsets).max() or 1), 1
    v, _ = optimize.nnls(system, unit, maxiter=100 * len(means))
    return v / v.sum()


def nearest_mixtures(grams: Array, crosses: Array) -> Array:
    """Return the shares for (kernels, C, C) Gram matrices and (kernels, sets, C) inner products."""
    if grams.shape[-1] <= MANY_CLASSES:
        return solve(grams[:, None], crosses)
    shares = []
    for gram, cross in zip(grams, crosses, strict=True):
        # Coordinates in the span of the class means, measured from their centre.
        centre = gram.mean(axis=0)
        values, vectors = np.linalg.eigh(gram - centre - centre[:, None] + centre.mean())
        kept = values > 1e-13 * np.abs(gram).max()
        lengths, axes = np.sqrt(values[kept]), vectors[:, kept]
        targets = (cross - centre - (cross - centre).mean(axis=1, keepdims=True)) @ axes / lengths
        if not kept.any():  # all the means are one point
            shares.append(np.full(cross.shape, 1 / len(gram)))
        else:
            shares.append(np.array([nearest_mixture(axes * lengths, t) for t in targets]))
    return np.array(shares)


def checked_program(Q: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    """Return Q and b as arrays, unless they are no convex program."""
    Q, b = as_floats(Q), as_floats(b)
    if b.ndim < 1 or b.shape[-1] < 1 or Q.shape[-2:] != (b.shape[-1], b.shape[-1]):
        raise ValueError(f"Q must have shape (..., C, C) and b (..., C), not {Q.shape}, {b.shape}.")
    if not (np.isfinite(Q).all() and np.isfinite(b).all()):
        raise ValueError("Q and b must be finite, but one of them holds NaN or infinity.")
    rounding, transposed = 1e-8 * np.abs(Q).max(axis=(-2, -1)), np.swapaxes(Q, -1, -2)
    if (np.abs(Q - transposed).max(axis=(-2, -1)) > rounding).any():
        raise ValueError("Q must be symmetric. Pass (Q + Q.T) / 2, which has the same objective.")
    if (np.linalg.eigvalsh(_centred(Q))[..., 0] < -rounding).any():
        raise ValueError("Q must be positive semi-definite. Is the kernel positive definite?")
    return (Q + transposed) / 2, b


def _centred(Q: Array) -> Array:
    """Return the part of Q that acts along the simplex."""
    Q = Q - Q.mean(axis=-1, keepdims=True)
    return Q - Q.mean(axis=-2, keepdims=True)


def _half_gradient(Q: Array, b: Array, theta: Array) -> Array:
    return np.einsum("...yz,...z->...y", Q, theta) - b


def _gap(half_gradient: Array, theta: Array) -> Array:
    """Bound the objective's height above its minimum: a convex function lies over its tangent."""
    return 2 * ((half_gradient * theta).sum(axis=-1) - half_gradient.min(axis=-1))


def _allowed_gap(Q: Array, b: Array, tolerance: float) -> Array:
    scale = np.abs(_centred(Q)).max(axis=(-2, -1)) + np.ptp(Q.mean(axis=-1) - b, axis=-1)
    return tolerance * scale + 1e-13 * (np.abs(Q).max(axis=(-2, -1)) + np.abs(b).max(axis=-1))


def _warn_unless_optimal(Q: Array, b: Array, theta: Array, tolerance: float) -> None:
    gap = _gap(_half_gradient(Q, b, theta), theta)
    if (gap > _allowed_gap(Q, b, tolerance)).any():
        warn_unconverged(
            f"The solver stopped with its objective up to {gap.max():.2g} above the minimum."
        )


@compiled()
def _solve_each(matrices: Array, which: Codes, vectors: Array) -> Array:
    theta = np.empty_like(vectors)
    for i in range(len(vectors)):
        solution = active_set(matrices[which[i]], vectors[i])
        for y in range(len(solution)):
            theta[i, y] = solution[y]
    return theta


@compiled()
def active_set(Q: Array, b: Array) -> Array:
    """Solve one problem.

    From the centre, move towards the minimum on the current face. A class that reaches zero on the
    way leaves the face. Once the face is solved, the class with the most negative slope joins it.
    """
    n = len(b)
    Q, b, rounding = _normalised(Q, b)
    theta, face, size = np.full(n, 1 / n), np.arange(n), n  # face[:size] holds the free classes
    slope, step, factor = np.empty(n), np.empty(n), np.empty((n, n))
    for iteration in range(100 + 50 * n):
        for i in range(n):
            slope[i] = -b[face[i]]
            for j in range(size):
                slope[i] += Q[face[i], face[j]] * theta[face[j]]
        if slope[:size].max() - slope[:size].min() <= rounding:
            i = int(slope.argmin())
            if slope[i] >= slope[0] - 4 * rounding:
                break
            face[i], face[size], slope[size] = face[size], face[i], slope[i]
            size += 1

        _newton_step(Q, face[:size], slope, 1e-10 + rounding, factor, step)
        descent, curvature = 0.0, 0.0
        for i in range(1, size):
            descent -= (slope[i] - slope[0]) * step[i]
        for i in range(size):
            for j in range(size):
                curvature += step[i] * Q[face[i], face[j]] * step[j]
        if descent <= 0:
            break
        length, leaving = descent / curvature if curvature > 0 else np.inf, -1
        if iteration % 2 == 0:  # long steps along a flat direction would zigzag across the others
            length = min(length, 1.0)
        for i in range(size):
            if step[i] < 0 and theta[face[i]] <= -step[i] * length:
                length, leaving = theta[face[i]] / -step[i], i
        for i in range(size):
            theta[face[i]] = max(theta[face[i]] + length * step[i], 0.0)
        if leaving >= 0:
            size -= 1
            theta[face[leaving]] = 0.0
            face[leaving], face[size] = face[size], face[leaving]
    return theta / theta.sum()


@compiled()
def _normalised(Q: Array, b: Array) -> tuple[Array, Array, float]:
    """Return the same problem centred and scaled to order one, and the size of its rounding errors.

    Under a wide kernel all entries of Q are nearly equal, and only their differences matter.
    """
    n = len(b)
    means, largest = np.zeros(n), 0.0
    for y in range(n):
        for z in range(n):
            means[y] += Q[y, z] / n
            largest = max(largest, abs(Q[y, z]), abs(b[y]))
    mean, shift = means.sum() / n, (b.sum() - means.sum()) / n
    centred, linear, scale = np.empty((n, n)), np.empty(n), 1e-300
    for y in range(n):
        linear[y] = b[y] - means[y] - shift
        for z in range(n):
            centred[y, z] = Q[y, z] - (means[y] + means[z]) + mean
            scale = max(scale, abs(centred[y, z]), abs(linear[y]))
    return centred / scale, linear / scale, 1e-15 * n + 1e-15 * largest / scale


@compiled()
def _newton_step(Q: Array, face: Codes, slope: Array, ridge: float, L: Array, step: Array) -> None:
    """Write Newton's direction within a face to ``step``, measured from the face's first class.

    The tiny ridge turns a direction without curvature into a long step, which ends on the
    boundary. It does not bias the answer: the caller stops only when the true slopes are level.
    """
    size, o = len(face), face[0]
    for i in range(1, size):  # Cholesky factor, and the forward substitution with it
        step[i] = slope[0] - slope[i]
        for j in range(1, i + 1):
            y, z = face[i], face[j]
            entry = Q[y, z] - Q[y, o] - Q[o, z] + Q[o, o] + ridge * (1 + (i == j))
            for k in range(1, j):
                entry -= L[i, k] * L[j, k]
            if j < i:
                L[i, j] = entry / L[j, j]
                step[i] -= L[i, j] * step[j]
            else:
                L[i, i] = np.sqrt(max(entry, ridge))
        step[i] /= L[i, i]
    step[0] = 0.0
    for i in range(size - 1, 0, -1):
        for j in range(i + 1, size):
            step[i] -= L[j, i] * step[j]
        step[i] /= L[i, i]
        step[0] -= step[i]
