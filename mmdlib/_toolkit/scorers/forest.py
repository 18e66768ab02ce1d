"""The votes of a forest: for labelled rows out of the bag, and for fresh rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from mmdlib._arrays import Array, Codes, Rows
from mmdlib._toolkit.scorers.trees import Tree, TreeSum

#: Rows times classes, beyond which trying every threshold takes minutes, so they are drawn instead.
_EXHAUSTIVE = 2_500_000


class Plan(NamedTuple):
    """How many trees vote, the most rows drawn for each, and scikit-learn's options for them."""

    voters: int
    rows: int
    options: dict[str, Any]


#: Breiman's forest, which tries every threshold of a few columns at each node.
RANDOM_FOREST = Plan(74, 5000, {"max_features": "sqrt"})


def extra_trees(columns: int) -> Plan:
    """Extremely randomised trees, which try one random threshold in each of so many columns."""
    return Plan(32, 15_000, {"max_features": columns, "splitter": "random", "criterion": "entropy"})


class Forest:
    """The votes of a forest, and their logarithms.

    A labelled row is scored by the trees that never saw it. Enough are grown for those to number
    `plan.voters` on average, and only so many are kept, so that fresh rows get equally noisy votes.
    """

    def __init__(
        self, X: Rows, codes: Codes, rng: np.random.Generator, plan: Plan = RANDOM_FOREST
    ) -> None:
        X, votes = X.astype(np.float32), np.zeros((len(codes), codes.max() + 1))
        trees: list[Tree] = []
        for tree, unseen in _grow(X, codes, int(rng.integers(2**31)), plan):
            votes[unseen] += tree.predict(X[unseen])
            if len(trees) < plan.voters:
                trees.append(Tree(tree, tree.value[:, 0] / plan.voters))
        self._votes = TreeSum(trees)
        self.held_out = with_logarithm(votes / votes.sum(axis=1, keepdims=True))

    def __call__(self, X: Rows) -> Array:
        return with_logarithm(self._votes(X))


def with_logarithm(probabilities: Array) -> Array:
    """Return two scores, each on a scale of about one, of shape (2, rows, C)."""
    return np.array([probabilities, np.log(probabilities + 0.02) / 4])


def _grow(X: Rows, codes: Codes, seed: int, plan: Plan) -> Iterator[tuple[Any, Codes]]:
    """Yield each ``tree_``, and the rows that it never saw.

    They are the trees of scikit-learn's forest with this seed. That would hold them all at once,
    and on small sets it spends as long on copying and checking as on growing.
    """
    n = len(codes)
    drawn = min(n, plan.rows)
    count = round(plan.voters / (1 - 1 / n) ** drawn)
    columns, state = X.tocsc() if sparse.issparse(X) else X, np.random.RandomState(seed)
    tree = DecisionTreeClassifier(random_state=state, **plan.options)
    if drawn * (codes.max() + 1) > _EXHAUSTIVE:
        tree.splitter = "random"
    for own_seed in state.randint(2**31 - 1, size=count):
        state.seed(own_seed)
        times_drawn = np.bincount(state.randint(n, size=drawn), minlength=n)
        state.seed(own_seed)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            tree.fit(columns, codes, times_drawn, check_input=False)
        yield tree.tree_, np.flatnonzero(times_drawn == 0)
