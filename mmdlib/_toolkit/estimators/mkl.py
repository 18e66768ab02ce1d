"""Section 3 of Iyer et al. (2014): equation (4) with the kernel that program (11) learns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._checks import Seed, generator
from mmdlib._toolkit.estimators.mmd import MMDQuantifier
from mmdlib._toolkit.estimators.quantifier import Quantifier
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.scorers.kernel import KernelScorer
from mmdlib._toolkit.tables.labelled import Labelled, read_labelled
from mmdlib.kernels import Kernel, WeightedSum, listed_kernels, takes_objects
from mmdlib.learning import LearntKernel, learn_kernel
from mmdlib.learning.cutting_planes import penalty_grid
from mmdlib.learning.learner import FOLDS, smallest_class
from mmdlib.learning.training_sets import Prior


class MKLQuantifier(Quantifier):
    """Estimate class ratios by matching mean embeddings under a learnt kernel.

    This is :func:`mmdlib.learning.learn_kernel`, which solves program (11) of :cite:t:`iyer2014`,
    followed by :class:`MMDQuantifier` with that kernel.
    See :doc:`/book/3-learning/learning-in-practice`.

    The intervals of ``estimate`` allow for the choice of the weights, by cross-fitting in three
    folds: see :doc:`/book/6-beyond/error-bars`. The program is solved for at most 50 classes,
    and for fewer if there are over 8,000 base kernels: see :ref:`the limits <files-limits>`.

    Parameters
    ----------
    random_state : int, optional
        The seed.
    kernels, objective, C, beta
        The base kernels, and the terms of the objective with their prices, as in
        :func:`~mmdlib.learning.learn_kernel`.
    n_sets, set_size, prior, sampling
        Likewise, how the training sets are drawn. A prior follows the order of ``classes_``.
    distance, epsilon, solver, tol, max_rounds
        Likewise, the constraints, and how the program is solved.
    standardize, columns, embed, drop_copies
        As in :class:`MMDQuantifier`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels, sorted.
    kernel_ : WeightedSum
        The learnt kernel. Base kernels of weight zero cost nothing in ``predict``.
    weights_ : DataFrame
        The feature, width and weight of each base kernel that has weight, heaviest first, indexed
        by its place in ``kernel_.kernels``. Widths are in standardised units if ``standardize``.
    C_, beta_ : float
        The penalties used, or None for ``"bound"``.
    cv_errors_ : dict
        The mean held-out error of each ``(C, beta)``, if there was a choice.
    history_ : DataFrame
        A lower and an upper bound on the optimum after each round.
    gap_ : float
        Their final difference, relative to the upper one.
    active_constraints_ : DataFrame
        For each training set whose worst constraint is tight: its slack, loss and ratios.

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib import MKLQuantifier
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(1600, 5))
    >>> X[300:800, 2] += 3  # only this column tells the classes apart
    >>> model = MKLQuantifier(random_state=0).fit(X[:600], ["cat"] * 300 + ["dog"] * 300)
    >>> model.predict(X[600:]).round(1)
    array([0.8, 0.2])
    >>> model.weights_.feature.iloc[0]
    'x2'
    """

    def __init__(
        self,
        random_state: Seed = None,
        *,
        kernels: str | Sequence[Kernel | Callable] = "median",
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
        standardize: bool = True,
        columns: Any = None,
        embed: Any = None,
        drop_copies: bool = True,
    ) -> None:
        self.random_state = random_state
        self.kernels = kernels
        self.objective = objective
        self.C = C
        self.beta = beta
        self.n_sets = n_sets
        self.set_size = set_size
        self.prior = prior
        self.sampling = sampling
        self.distance = distance
        self.epsilon = epsilon
        self.solver = solver
        self.tol = tol
        self.max_rounds = max_rounds
        self.standardize = standardize
        self.columns = columns
        self.embed = embed
        self.drop_copies = drop_copies

    certificate = MMDQuantifier.certificate

    def _fit(self, X: Any, y: Any) -> FittedScorer:
        smallest = smallest_class(penalty_grid(self.C, self.beta, self.objective))
        raw = takes_objects(self.kernels)
        labelled = read_labelled(self, X, y, smallest=smallest, raw=raw, scaled=self.standardize)
        return self._learn(labelled, *listed_kernels(self.kernels))

    def _new_scorer(self, labelled: Labelled, *given: Kernel) -> KernelScorer:
        rng = generator(self.random_state)
        encoded = [labelled.encoder.on_features(kernel) for kernel in given]
        # The options of `learn_kernel` are parameters of this estimator, under the same names.
        options = {name: getattr(self, name) for name in learn_kernel.__kwdefaults__ or ()}
        learnt = learn_kernel(
            labelled.rows, labelled.codes, encoded or self.kernels, rng, **options
        )
        base = given or map(labelled.encoder.on_columns, learnt.kernel.kernels)
        self.kernel_ = WeightedSum(base, learnt.kernel.weights)
        self.C_, self.beta_ = learnt.C, learnt.beta
        self.cv_errors_, self.gap_ = learnt.cv_errors, learnt.gap
        rounds = pd.RangeIndex(1, len(learnt.history) + 1, name="round")
        self.history_ = pd.DataFrame(learnt.history, rounds, ["lower", "upper"])
        self.weights_ = _weights(learnt.kernel, getattr(labelled.encoder, "features", []))
        self.active_constraints_ = _constraints(learnt, self.classes_)

        cross_fit = learnt.cross_fit if np.bincount(labelled.codes).min() >= FOLDS else None
        scorer = KernelScorer(labelled, learnt.kernel, rng, encoded, cross_fit)
        self.gram_ = scorer.class_means
        return scorer


def _weights(learnt: WeightedSum, names: Sequence[object]) -> pd.DataFrame:
    """Return a row for each base kernel with weight, heaviest first. `names` are the features'."""

    def describe(kernel: Any) -> tuple[str, float]:
        if not hasattr(kernel, "sigma"):
            return repr(kernel), np.nan
        if kernel.feature is None:
            return "all features", kernel.sigma
        return str(names[kernel.feature]) if names else f"x{kernel.feature}", kernel.sigma

    weights = learnt.weights
    used = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    records = [(*describe(learnt.kernels[j]), weights[j]) for j in used]
    return pd.DataFrame(records, pd.Index(used, name="kernel"), ["feature", "width", "weight"])


def _constraints(learnt: LearntKernel, classes: np.ndarray) -> pd.DataFrame:
    """Return a row for each training set whose worst constraint is tight."""
    active = learnt.active
    columns = {"slack": learnt.slack, "loss": active.losses}
    columns |= {f"ratio of {c}": ratios for c, ratios in zip(classes, active.theta.T, strict=True)}
    return pd.DataFrame(columns, pd.Index(active.sets, name="set"))
