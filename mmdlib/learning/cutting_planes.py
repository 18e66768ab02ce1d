"""Figure 2: the cutting-plane loop for program (11) with B = beta / lambda*:

    minimise J(w) = sum(w) + C sum_i slack_i(w) - B mineig(sum_j w_j G_j) over w >= 0.

A restricted problem gives a lower bound on the optimum and J at any weights an upper bound. The
loop stops when the two meet.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from mmdlib._arrays import Array
from mmdlib._checks import check_choice, check_count, check_fraction, finite_numbers
from mmdlib.learning.linear_solver import LinearSolver, Separation
from mmdlib.learning.oracle import Oracle, named_distance
from mmdlib.learning.paper_solvers import SemidefiniteSolver, SubgradientSolver
from mmdlib.learning.program import (
    Cuts,
    TrainingSets,
    least_slack,
    relative_gap,
    spectrum,
    warn_of_gap,
)

# Each solves program (11) restricted to the cuts given to ``add``. Its ``solve(C, beta)`` returns
# the weights, each set's slack, and a lower bound on the optimum.
SOLVERS = {"lp": LinearSolver, "sdp": SemidefiniteSolver, "subgradient": SubgradientSolver}


@dataclass(frozen=True)
class Round:
    """The state of Figure 2 after one round.

    Attributes
    ----------
    weights : array of shape (kernels,)
        The best weights so far.
    worst : Cuts
        The most violated constraint of each set under them.
    lower, upper : float
        Bounds on the optimum. The upper one is the objective at ``weights``.
    """

    weights: Array
    worst: Cuts
    lower: float
    upper: float

    @property
    def gap(self) -> float:
        """The difference of the bounds, relative to the upper one."""
        return relative_gap(self.lower, self.upper)


def cutting_planes(
    sets: TrainingSets,
    separation: Separation,
    C: float,
    beta: float,
    *,
    distance: str | float = "linf",
    epsilon: float = 0.01,
    solver: str = "lp",
    tol: float = 1e-4,
    max_rounds: int = 200,
) -> list[Round]:
    r"""Figure 2: solve program (11), as stated in :func:`learn_kernel`, on given sets.

    Each round solves the program with the constraints found so far, which gives a lower bound on
    the optimum. Then :func:`most_violated` adds one for each set, and gives an upper bound.
    See :doc:`/book/3-learning/learning-the-solver`.

    Parameters
    ----------
    sets : TrainingSets
        From :func:`training_sets`, for the slacks.
    separation : Separation
        From :func:`best_separation` under the same kernels, for the eigenvalue term.
    C, beta : float
        The price of slack, above 0, and the reward for separation, in [0, 1).
    distance, epsilon, solver, tol, max_rounds
        As in :func:`learn_kernel`.

    Returns
    -------
    list of Round
        The last one holds the solution.
    """
    n_kernels, n_classes = sets.cross.shape[1:]
    if separation.G.shape[:2] != (n_kernels, n_classes - 1):
        raise ValueError("sets and separation must come from the same kernels and classes.")
    if len(grid := penalty_grid(C, beta)) > 1:
        raise ValueError("Give one C and one beta. To choose among several, use learn_kernel.")
    check_settings(epsilon, solver, tol, max_rounds)
    oracle = Oracle(sets, named_distance(distance, n_classes), epsilon)
    rounds = CuttingPlanes(oracle, separation, solver).solve(*grid[0], tol, max_rounds)
    warn_of_gap(np.array([(state.lower, state.upper) for state in rounds]), tol)
    return rounds


class CuttingPlanes:
    """Solves program (11) for one C and beta after another, reusing the cuts.

    With ``one_cut`` each round adds only the most violated constraint, as in the paper, and not
    one for every violated set.
    """

    def __init__(
        self, oracle: Oracle, separation: Separation, solver: str = "lp", one_cut: bool = False
    ) -> None:
        self.oracle, self.separation, self.one_cut = oracle, separation, one_cut
        self.solver: Any = SOLVERS[solver](separation, len(oracle.sets))
        # The paper starts from w = 1. This start has the same direction, and a scale at which
        # the margins are comparable with the losses whatever the number of kernels.
        self.weights = np.full(len(separation.G), 10 / (len(separation.G) * separation.best))
        self.worst = oracle(self.weights)
        self._cut(self.worst, self.worst.shortfall(self.weights))

    def _cut(self, cuts: Cuts, violation: Array) -> None:
        violated = violation > 1e-9
        if self.one_cut:
            violated &= np.arange(len(cuts)) == violation.argmax()
        self.solver.add(cuts[violated])

    def objective(self, weights: Array, worst: Cuts, C: float, beta: float) -> float:
        """Return J(weights), given the worst constraint of each set there."""
        mineig = spectrum(self.separation.G, weights)[0][0]
        slack = least_slack(worst, weights, len(self.oracle.sets))
        return float(weights.sum() + C * slack.sum() - beta * mineig / self.separation.best)

    def rounds(self, C: float, beta: float) -> Iterator[Round]:
        """Yield the state after each round, without end."""
        lower, upper = 0.0, self.objective(self.weights, self.worst, C, beta)
        while True:
            weights, slack, bound = self.solver.solve(C, beta)
            worst = self.oracle(weights)
            self._cut(worst, worst.shortfall(weights) - slack[worst.sets])
            value = self.objective(weights, worst, C, beta)
            if value < upper:
                self.weights, self.worst, upper = weights, worst, value
            lower = max(lower, bound)
            yield Round(self.weights, self.worst, lower, upper)

    def solve(self, C: float, beta: float, tol: float = 1e-4, max_rounds: int = 200) -> list[Round]:
        """Run until the relative gap is at most ``tol``, and return every round."""
        history = []
        for state in islice(self.rounds(C, beta), max_rounds):
            history.append(state)
            if state.gap <= tol:
                break
        return history


def penalty_grid(C: Any, beta: Any, objective: str = "joint") -> list[tuple[float, float]]:
    """Return the pairs (C, beta) to choose from, in ascending order. MKL-BOUND has none."""
    prices, rewards = np.unique(finite_numbers("C", C)), np.unique(finite_numbers("beta", beta))
    if prices[0] <= 0:
        raise ValueError(f"C must be above 0, not {C!r}. To drop its term, use objective='bound'.")
    if rewards[0] < 0 or rewards[-1] >= 1:
        raise ValueError(
            f"beta must be at least 0 and below 1, not {beta!r}: above 1 the program can be "
            "unbounded. The paper's B is beta divided by the best separation."
        )
    betas = {"joint": rewards.tolist(), "empirical": [0.0], "bound": []}
    check_choice("objective", objective, betas)
    return list(product(prices.tolist(), betas[objective]))


def check_settings(epsilon: float, solver: str, tol: float, max_rounds: int) -> None:
    """Raise a ValueError for the first setting of the loop that is out of range."""
    check_fraction("epsilon", epsilon)
    check_choice("solver", solver, SOLVERS)
    check_fraction("tol", tol)
    check_count("max_rounds", max_rounds)
