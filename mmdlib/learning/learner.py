"""Program (11) on one labelled sample, with C and beta chosen by cross-validation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import isqrt

import numpy as np
from numpy.typing import ArrayLike

from mmdlib._arrays import Array, Codes, Rows
from mmdlib._checks import (
    Seed,
    check_choice,
    check_count,
    generator,
    labelled_rows,
    progress,
    warn_unconverged,
)
from mmdlib._sampling import folds
from mmdlib.kernels import Kernel, WeightedSum, base_kernels, takes_objects
from mmdlib.learning.cutting_planes import CuttingPlanes, check_settings, penalty_grid
from mmdlib.learning.linear_solver import Inseparable, Separation, maximise_separation
from mmdlib.learning.oracle import Distance, Oracle, named_distance
from mmdlib.learning.program import (
    Cuts,
    TrainingSets,
    mean_error,
    no_cuts,
    relative_gap,
    warn_of_gap,
)
from mmdlib.learning.training_sets import Prior, Sampler, class_grams

FOLDS = 3
VALIDATION_TOL = 1e-2  # enough to rank the grid; only the final solve goes on to ``tol``
MAX_CLASSES = 50
MAX_ENTRIES = 20_000_000  # kernels times classes squared; the folds keep some 600 bytes for each

Penalties = tuple[float, float]  # C and beta


@dataclass(frozen=True)
class LearntKernel:
    """A learnt kernel, with the evidence that it solves the program.

    Attributes
    ----------
    kernel : WeightedSum
        All the base kernels, with their weights.
    C, beta : float
        The penalties used, or None for ``objective="bound"``.
    cv_errors : dict
        The mean held-out error of each ``(C, beta)``, if there was a choice.
    history : array of shape (rounds, 2)
        A lower and an upper bound on the optimum after each round.
    active : Cuts
        Each training set's worst constraint, where it is tight.
    slack : array
        The slack of each of those.
    sets : TrainingSets
        The sets that were drawn, under the scaled kernels, or None for ``objective="bound"``.
    separation : Separation
        The eigenvalue term, under the scaled kernels.
    cross_fit : callable
        ``cross_fit()`` returns each row's fold, of three, and the kernels learnt without each fold.
    """

    kernel: WeightedSum
    C: float | None
    beta: float | None
    cv_errors: dict[Penalties, float]
    history: Array = field(repr=False)
    active: Cuts = field(repr=False)
    slack: Array = field(repr=False)
    sets: TrainingSets | None = field(repr=False)
    separation: Separation = field(repr=False)
    cross_fit: Callable[[], tuple[Codes, list[WeightedSum]]] = field(repr=False)

    @property
    def gap(self) -> float:
        """The final difference of the bounds, relative to the upper one."""
        return relative_gap(*self.history[-1])


def learn_kernel(
    X: Rows,
    y: ArrayLike,
    kernels: str | Sequence[Kernel | Callable] = "median",
    random_state: Seed = None,
    *,
    objective: str = "joint",
    C: float | Sequence[float] = (1.0, 10.0, 100.0),
    beta: float | Sequence[float] = (0.5, 0.9),
    n_sets: int = 110,
    set_size: int | None = None,
    prior: Sequence[float] | Prior | None = None,
    sampling: str = "split",
    distance: str | float = "linf",
    epsilon: float = 0.01,
    solver: str = "lp",
    tol: float = 1e-4,
    max_rounds: int = 200,
) -> LearntKernel:
    r"""Program (11): learn weights :math:`w \ge 0` for the base kernels, from labelled rows.

    .. math:: \min\ & \lVert w \rVert_1 + C \sum_i \xi_i \\
              & - \frac{\beta}{\lambda^*} \operatorname{mineig} \sum_j w_j G_j

    subject to :math:`\xi \ge 0` and

    .. math:: w^\top \delta F_i(\theta) \ge E(\theta^*_i, \theta) - \xi_i

    for each training set :math:`i` and all ratios with :math:`E(\theta^*_i, \theta) \ge
    \varepsilon`. Here :math:`\lambda^*` is that of :func:`best_separation`, and the sets are
    resampled from the labelled rows. See :doc:`/book/3-learning/learning-the-program`.

    It is solved for at most 50 classes, and for fewer if there are over 8,000 base kernels.

    Parameters
    ----------
    X, y
        The labelled rows and their classes, as in :func:`mmdlib.matching.estimate`.
    kernels : str, or sequence of kernels and callables
        The base kernels, or the name of a grid of :func:`~mmdlib.kernels.gaussian_family`. The
        program sees each one scaled so that its largest :math:`k(x, x)` is one.
    random_state : int, optional
        The seed.
    objective : {"joint", "bound", "empirical"}
        MMD-MKL, or one of its ablations. ``"bound"`` maximises the eigenvalue for weights that sum
        to one, and needs no training sets. ``"empirical"`` sets :math:`\beta = 0`.
    C, beta : float or sequence of float
        The price of slack, above 0, and the reward for separation, in [0, 1). Given several,
        three-fold cross-validation chooses, which needs three rows of each class.
    n_sets : int
        The number of training sets, :math:`m`.
    set_size : int, optional
        The rows in each, ideally as many as the unlabelled sets will have. The default is half of
        the labelled rows, and at least 100.
    prior : sequence of float, or callable, optional
        Where their ratios come from: the parameters of a Dirichlet distribution, in the order of
        the classes, or a function ``prior(rng, m)`` that returns m rows of ratios. The default is
        uniform on the simplex.
    sampling : {"split", "in-sample"}
        Whether the sets come from rows held out of the class means, or from the same rows, as in
        the paper. The latter rewards kernels that are narrow enough to recognise single rows.
    distance : {"linf", "l1", "kl"} or float
        :math:`E`. A number :math:`\gamma \ge 1` is the :math:`L_\gamma` distance. The search for
        violated constraints is exact for ``"linf"`` and ``"l1"`` (at most eight classes). For the
        others it is local, and so the gap may be understated.
    epsilon : float
        Ratios nearer than this to the truth are not constrained.
    solver : {"lp", "sdp", "subgradient"}
        How to solve each restricted problem. ``"sdp"`` needs CVXPY. ``"subgradient"`` is slow, and
        seldom proves a gap below 0.01.
    tol, max_rounds : float, int
        Stop at this relative gap between the bounds on the objective, or warn after so many rounds.

    Returns
    -------
    LearntKernel

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib import learning, matching
    >>> X, y = np.random.default_rng(0).normal(size=(1600, 5)), np.repeat([0, 1], 300)
    >>> X[300:800, 2] += 3  # only this column tells the classes apart
    >>> kernel = learning.learn_kernel(X[:600], y, random_state=0).kernel
    >>> kernel.kernels[kernel.weights.argmax()].feature
    2
    >>> matching.estimate(X[:600], y, X[600:], kernel).round(1)
    array([0.8, 0.2])
    """
    grid = penalty_grid(C, beta, objective)
    check_settings(epsilon, solver, tol, max_rounds)
    check_choice("sampling", sampling, ("split", "in-sample"))
    check_count("n_sets", n_sets)
    rows, codes = labelled_rows(X, y, takes_objects(kernels), smallest_class(grid))
    set_size = max(100, len(codes) // 2) if set_size is None else set_size
    check_count("set_size", set_size)
    base, n_classes = base_kernels(kernels, rows), int(codes.max()) + 1
    if grid:
        _check_size(n_classes, len(base))

    # With k_j(x, x) <= 1, the sum of the weights bounds R^2 in the error bound.
    scales = np.array([kernel.diagonal(rows).max() or 1.0 for kernel in base])
    if scales.min() < 0:
        raise ValueError("A base kernel has k(x, x) < 0. It must be positive definite.")
    scaled = [WeightedSum([k], [1 / scale]) for k, scale in zip(base, scales, strict=True)]
    learner = Learner(
        Sampler(scaled, rows, codes, prior, n_sets, set_size, sampling == "in-sample"),
        int(generator(random_state).integers(2**63)),
        named_distance(distance, n_classes),
        epsilon,
        solver,
        tol,
        max_rounds,
    )

    separation = learner.separation
    chosen, cv_errors = learner.choose(grid)
    if chosen:
        rounds = learner.planes(learner.training, separation).solve(*chosen, tol, max_rounds)
        weights, worst = rounds[-1].weights, rounds[-1].worst
        history = np.array([(state.lower, state.upper) for state in rounds])
        if not weights.any():
            raise ValueError(
                f"Every kernel weight is zero: at C={chosen[0]:g}, slack is cheaper than any "
                "kernel. Raise C. If that does not help, these kernels cannot tell the classes "
                "apart."
            )
    else:
        weights, history = separation.weights, separation.history
        worst = no_cuts(n_classes, len(base))
    warn_of_gap(history, tol)

    # Choosing C and beta has solved the folds already. Otherwise that waits until it is wanted.
    fold_weights = learner.fold_weights(chosen) if cv_errors else None
    active = worst[worst.shortfall(weights) > -1e-7]
    return LearntKernel(
        kernel=WeightedSum(base, weights / scales),
        C=chosen[0] if chosen else None,
        beta=chosen[1] if chosen else None,
        cv_errors=cv_errors,
        history=history,
        active=active,
        slack=np.maximum(active.shortfall(weights), 0),
        sets=learner.training if chosen else None,
        separation=separation,
        cross_fit=partial(_cross_fit, replace(learner), chosen, fold_weights, base, scales),
    )


def smallest_class(grid: Sequence[Penalties]) -> int:
    """Return the rows that each class needs: one for each fold, or for each half."""
    return FOLDS if len(grid) > 1 else 2


def _check_size(n_classes: int, n_kernels: int) -> None:
    """Refuse more classes than the search for violated constraints has time or memory for."""
    most = min(MAX_CLASSES, isqrt(MAX_ENTRIES // n_kernels))
    if n_classes > most:
        condition = f" with {n_kernels:,} base kernels" if most < MAX_CLASSES else ""
        raise ValueError(
            f"Kernel learning takes at most {most} classes{condition}, and there are "
            f"{n_classes:,}. Use AutoQuantifier or MMDQuantifier, or merge classes."
        )


def _cross_fit(
    learner: Learner,
    chosen: Penalties | None,
    weights: Array | None,
    base: Sequence[Kernel],
    scales: Array,
) -> tuple[Codes, list[WeightedSum]]:
    if np.bincount(learner.sampler.codes).min() < FOLDS:
        raise ValueError(f"Cross-fitting needs at least {FOLDS} labelled rows of each class.")
    if weights is None:
        weights = replace(learner).fold_weights(chosen)  # a copy, whose tables are then let go
    return learner.fold_of_rows, [WeightedSum(base, w / scales) for w in weights]


@dataclass(frozen=True)
class Fold:
    """A program on some of the rows, and sets from the other rows to judge its solutions."""

    number: int
    separation: Separation
    training: TrainingSets
    validation: TrainingSets
    solutions: dict[Penalties, Array] = field(default_factory=dict)


@dataclass
class Learner:
    """Holds the tables, each made on first use, that all objectives and penalties share.

    The final sets and the folds have separate streams of random numbers, so fixing C and beta at
    the values that cross-validation chose gives the same kernel.
    """

    sampler: Sampler
    seed: int
    distance: Distance
    epsilon: float
    solver: str
    tol: float
    max_rounds: int

    @cached_property
    def separation(self) -> Separation:
        grams = class_grams(self.sampler.kernels, self.sampler.rows, self.sampler.codes)
        return maximise_separation(grams, self.tol, self.max_rounds)

    @cached_property
    def training(self) -> TrainingSets:
        everything = np.arange(len(self.sampler.codes))
        return self.sampler.training(everything, np.random.default_rng([self.seed, 0]))

    @cached_property
    def folds(self) -> list[Fold]:
        rng, found = np.random.default_rng([self.seed, 1]), []
        fold = folds(self.sampler.codes, FOLDS, rng)  # the same as `fold_of_rows`
        for k in progress(range(FOLDS), "Drawing training sets"):
            kept, held = np.flatnonzero(fold != k), np.flatnonzero(fold == k)
            validation = self.sampler.draw([(kept, held)], rng)
            try:
                separation = maximise_separation(validation.gram[0], VALIDATION_TOL)
            except Inseparable:  # only held-out rows tell some classes apart: nothing to compare
                continue
            found.append(Fold(k, separation, self.sampler.training(kept, rng), validation))
        return found

    def choose(self, grid: Sequence[Penalties]) -> tuple[Penalties | None, dict[Penalties, float]]:
        """Return the best (C, beta), and the error of each if there was a choice."""
        if len(grid) < 2:
            return (grid[0] if grid else None), {}
        errors = self.validate(grid)
        best = int(errors.round(9).argmin())  # ties must not be broken by rounding errors
        if np.isinf(errors).all():
            warn_unconverged(
                "Cross-validation found no usable kernel for any C and beta, so the largest are "
                "taken. Give larger values of C, or label more rows."
            )
            best = -1
        return grid[best], dict(zip(grid, errors.tolist(), strict=True))

    def validate(self, grid: Sequence[Penalties]) -> Array:
        """Return the mean error of each (C, beta), which is infinite if it leads to w = 0.

        Within a fold the whole grid shares one set of cuts, since no constraint involves C or beta.
        """
        errors = np.zeros(len(grid))
        for fold in progress(self.folds, "Choosing C and beta"):
            planes = self.planes(fold.training, fold.separation)
            for g, (C, beta) in enumerate(grid):
                weights = planes.solve(C, beta, VALIDATION_TOL, self.max_rounds)[-1].weights
                fold.solutions[C, beta] = weights
                errors[g] += mean_error(fold.validation, weights) if weights.any() else np.inf
        return errors / len(self.folds) if self.folds else np.full(len(grid), np.inf)

    @property
    def fold_of_rows(self) -> Codes:
        return folds(self.sampler.codes, FOLDS, np.random.default_rng([self.seed, 1]))

    def fold_weights(self, penalties: Penalties | None) -> Array:
        """Return the weights learnt without each fold, for this (C, beta) or for MKL-BOUND.

        Where the program has no solution but zero, the kernels of MKL-BOUND stand in, or all.
        """
        found = np.ones((FOLDS, len(self.sampler.kernels)))
        if penalties and any(penalties not in fold.solutions for fold in self.folds):
            self.validate([penalties])
        for fold in self.folds:
            solution = fold.solutions[penalties] if penalties else np.zeros(0)
            found[fold.number] = solution if solution.any() else fold.separation.weights
        return found

    def planes(self, sets: TrainingSets, separation: Separation) -> CuttingPlanes:
        return CuttingPlanes(Oracle(sets, self.distance, self.epsilon), separation, self.solver)
