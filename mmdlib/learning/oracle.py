"""Equations (12) and (13): each training set's most violated constraint, given E >= eps.

The task is to maximise E(theta*, theta) - margin(theta) over the simplex. A convex E is a
maximum of affine *pieces*, and for one piece the task is a convex QP. The L-infinity and L1
distances have finitely many pieces, so trying them all is exact. For other distances the
concave-convex procedure (CCCP) moves from tangent to tangent and finds a local maximum.
"""

from dataclasses import dataclass
from itertools import product
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from mmdlib._arrays import Array
from mmdlib._checks import check_fraction, finite_numbers
from mmdlib._compiled import compiled
from mmdlib.learning.program import Cuts, TrainingSets, margins_at, quadratics
from mmdlib.simplex import active_set, solve

MAX_L1_CLASSES = 8
# KL is infinite on the boundary of the simplex, where no slack could pay for it. This much is
# added to every ratio of both arguments before they are normalised again.
KL_SMOOTHING = 0.01
CCCP_STEPS = 200


def most_violated(
    sets: TrainingSets, weights: ArrayLike, distance: str | float = "linf", epsilon: float = 0.01
) -> Cuts:
    r"""Equations (12) and (13): find the constraint of each training set that needs most slack.

    .. math:: \max_\theta\ & E(\theta^*_i, \theta) - w^\top \delta F_i(\theta) \\
              \text{s.t.}\ & E(\theta^*_i, \theta) \ge \varepsilon

    This is the separation oracle of :doc:`/book/3-learning/learning-the-oracle`.

    Parameters
    ----------
    sets : TrainingSets
        From :func:`training_sets` or :func:`learn_kernel`.
    weights : array of shape (kernels,)
        :math:`w`.
    distance, epsilon
        As in :func:`learn_kernel`.

    Returns
    -------
    Cuts
        One for each set that has any ratios at distance ``epsilon`` or more.
    """
    w, (n_kernels, n_classes) = finite_numbers("weights", weights), sets.cross.shape[1:]
    if len(w) != n_kernels or w.min() < 0:
        raise ValueError(f"Give a weight for each of the {n_kernels} kernels, none negative.")
    check_fraction("epsilon", epsilon)
    return Oracle(sets, named_distance(distance, n_classes), epsilon)(w)


@dataclass(frozen=True)
class Norm:
    """The distance E(t, theta) = |theta - t|_order."""

    order: float

    def __call__(self, truth: Array, theta: Array) -> Array:
        return np.linalg.norm(theta - truth, ord=self.order, axis=-1)

    def gradient(self, truth: Array, theta: Array) -> Array:
        length = np.maximum(self(truth, theta), np.finfo(float).tiny)[..., None]
        return np.sign(theta - truth) * (np.abs(theta - truth) / length) ** (self.order - 1)

    def pieces(self, n_classes: int) -> Array | None:
        """Return vectors a with E = max a'(theta - t), or None if no finite list will do."""
        if self.order == np.inf:
            return np.vstack([np.eye(n_classes), -np.eye(n_classes)])
        if self.order == 1:
            # The two constant sign vectors give zero, because theta - t sums to zero.
            return np.array(list(product([1.0, -1.0], repeat=n_classes))[1:-1])
        return None


@dataclass(frozen=True)
class KullbackLeibler:
    """The divergence E(t, theta) = KL(t || theta) of slightly smoothed ratios."""

    def __call__(self, truth: Array, theta: Array) -> Array:
        p, q = truth + KL_SMOOTHING, theta + KL_SMOOTHING
        return (p * np.log(p / q)).sum(axis=-1) / p.sum(axis=-1)

    def gradient(self, truth: Array, theta: Array) -> Array:
        p, q = truth + KL_SMOOTHING, theta + KL_SMOOTHING
        return -p / q / p.sum(axis=-1, keepdims=True)

    def pieces(self, n_classes: int) -> None:
        return None


Distance = Norm | KullbackLeibler


def named_distance(name: str | float, n_classes: int) -> Distance:
    """Return the distance called "linf", "l1" or "kl", or the norm of the given order."""
    if name == "kl":
        return KullbackLeibler()
    order = {"linf": np.inf, "l1": 1.0}.get(name) if isinstance(name, str) else name
    if not isinstance(order, Real) or not float(order) >= 1:
        raise ValueError(f"distance must be 'linf', 'l1', 'kl' or a number >= 1, not {name!r}.")
    if order == 1 and n_classes > MAX_L1_CLASSES:
        raise ValueError(
            f"The L1 distance over {n_classes} classes has {2**n_classes - 2:,} linear pieces, "
            f"each a quadratic program; it is offered for at most {MAX_L1_CLASSES} classes. "
            f"Use distance='linf', which has {2 * n_classes} pieces."
        )
    return Norm(float(order))


@dataclass(frozen=True)
class Oracle:
    """Finds, for given weights, the constraint of each set that needs the most slack."""

    sets: TrainingSets
    distance: Distance = Norm(np.inf)
    epsilon: float = 0.01

    def __call__(self, weights: Array) -> Cuts:
        """Return one cut for each set that has any ratios at distance epsilon or more."""
        Q, b = quadratics(self.sets, weights)
        truth = self.sets.ratios
        pieces = self.distance.pieces(truth.shape[1])
        if pieces is None:
            theta, gain = self._concave_convex(Q, b)
        else:
            theta, gain = best_piece(Q, b, truth, pieces[None], -truth @ pieces.T, self.epsilon)
        found = np.flatnonzero(np.isfinite(gain))
        theta = theta[found]
        margins = margins_at(self.sets, found, theta)
        return Cuts(found, theta, margins, self.distance(truth[found], theta))

    def _concave_convex(self, Q: Array, b: Array) -> tuple[Array, Array]:
        """Run CCCP from every vertex and from the estimate, and keep each set's best end point.

        A tangent lies below E, so each step stays outside the excluded region and gains.
        """
        m, n_classes = b.shape
        starts = n_classes + 1
        owner = np.repeat(np.arange(m), starts)
        theta = np.tile(np.eye(starts, n_classes), (m, 1))
        theta[n_classes::starts] = solve(Q, b)
        gain = np.full(len(theta), -np.inf)
        moving = np.arange(len(theta))
        for _ in range(CCCP_STEPS):
            i, at = owner[moving], theta[moving]
            truth = self.sets.ratios[i]
            tangent = self.distance.gradient(truth, at)
            offset = self.distance(truth, at) - (tangent * at).sum(axis=1)
            new, value = best_piece(
                Q[i], b[i], truth, tangent[:, None], offset[:, None], self.epsilon
            )
            improved = value > gain[moving] + 1e-10
            moving = moving[improved]
            if not len(moving):
                break
            theta[moving], gain[moving] = new[improved], value[improved]
        best = np.arange(m) * starts + gain.reshape(m, starts).argmax(axis=1)
        return theta[best], gain[best]


def best_piece(
    Q: Array, b: Array, truth: Array, pieces: Array, offsets: Array, epsilon: float
) -> tuple[Array, Array]:
    """Maximise ``a'theta + offset - margin(theta)`` subject to ``a'theta + offset >= epsilon``.

    The maximum is over the simplex and over the pieces a. ``pieces`` has shape (m or 1, P, C)
    and ``offsets`` (m, P). Returns each set's maximiser and value, which is -inf if no piece
    reaches epsilon.
    """
    n_classes = b.shape[1]
    # rise = max of a'd - d'Qd over steps d that sum to zero. The ridge keeps it defined.
    basis = np.vstack([-np.ones(n_classes - 1), np.eye(n_classes - 1)])
    ridge = 1e-12 * (1 + np.abs(Q).max()) * np.eye(n_classes - 1)
    reduced = pieces @ basis
    rise = np.abs((reduced @ np.linalg.inv(basis.T @ Q @ basis + ridge) * reduced).sum(axis=2)) / 4
    return _search(Q, np.ascontiguousarray(b), truth, pieces, offsets, rise, epsilon)


@compiled()
def _search(
    Q: Array, b: Array, truth: Array, pieces: Array, offsets: Array, rise: Array, epsilon: float
) -> tuple[Array, Array]:
    """Try each set's pieces from the most promising down, until none can beat the best."""
    found, gain = truth.copy(), np.full(len(b), -np.inf)
    ceiling = np.empty(pieces.shape[1])
    for i in range(len(b)):
        own = pieces[i % len(pieces)]
        at_truth = _mmd(Q[i], b[i], truth[i])
        estimate = active_set(Q[i], b[i])
        least_margin = _mmd(Q[i], b[i], estimate) - at_truth
        for p in range(len(own)):
            # margin(theta) >= least_margin + d'Qd, where d = theta - estimate.
            reach = own[p].max()
            ceiling[p] = min(reach, _dot(own[p], estimate) + rise[i, p]) + offsets[i, p]
            if reach + offsets[i, p] < epsilon:
                ceiling[p] = -np.inf
        while True:
            p = int(ceiling.argmax())
            if not ceiling[p] - least_margin > gain[i]:
                break
            ceiling[p] = -np.inf
            a, offset = own[p], offsets[i, p]
            tilted = b[i] + a / 2
            theta = active_set(Q[i], tilted)
            value = offset + at_truth - _mmd(Q[i], tilted, theta)
            if value > gain[i] and _dot(a, theta) + offset < epsilon:
                theta = _on_level_set(Q[i], tilted, a, epsilon - offset)
                value = offset + at_truth - _mmd(Q[i], tilted, theta)
            if value > gain[i]:
                gain[i] = value
                for y in range(len(theta)):
                    found[i, y] = theta[y]
    return found, gain


@compiled()
def _on_level_set(Q: Array, b: Array, a: Array, level: float) -> Array:
    """Minimise the quadratic over the slice a'theta = level of the simplex.

    The slice is the convex hull of the points where it crosses the simplex's edges, so this is
    again a QP over a simplex: that of the weights on those corners.
    """
    n = len(a)
    level = min(level, a.max())
    edges = [(y, z) for y in range(n) for z in range(n) if a[y] >= level > a[z]]
    corners = np.zeros((len(edges), n))
    for k, (y, z) in enumerate(edges):
        corners[k, y] = (level - a[z]) / (a[y] - a[z])
        corners[k, z] = 1 - corners[k, y]
    if not edges:  # the whole simplex is allowed, and only rounding said otherwise
        return active_set(Q, b)
    mixture = active_set(corners @ Q @ corners.T, corners @ b)
    return mixture @ corners


@compiled()
def _dot(u: Array, v: Array) -> float:
    total = 0.0
    for y in range(len(u)):
        total += u[y] * v[y]
    return total


@compiled()
def _mmd(Q: Array, b: Array, theta: Array) -> float:
    total = 0.0
    for y in range(len(b)):
        total += theta[y] * (_dot(Q[y], theta) - 2 * b[y])
    return total
