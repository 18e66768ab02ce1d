"""QuaPy on the benchmark: the published EMQ, and stronger methods over trees.

Each test row is classified once, and a bag is a selection of those posteriors.
"""

import warnings
from typing import Any

import numpy as np
from quapy.data import LabelledCollection
from quapy.method.aggregative import EMQ, KDEyML
from quapy.model_selection import GridSearchQ
from quapy.protocol import UPP
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid

from mmdbook.comparison.errors import mean_errors
from mmdbook.comparison.multiclass.sets import BAG_SIZE, BAGS, FEWER_BAGS, split
from mmdbook.runner import Row

CLASSIFIERS = {"forest": RandomForestClassifier, "boosted": HistGradientBoostingClassifier}
_PUBLISHED_GRID = {
    "classifier__C": np.logspace(-3, 3, 7),
    "classifier__class_weight": ["balanced", None],
}
_KERNELS = {
    "Gaussian": {"bandwidth": [0.05, 0.1, 0.2]},
    "Aitchison": {"kernel": ["aitchison"], "bandwidth": [0.3, 1, 3], "shrinkage": [0.01, 0.5]},
}
_TUNING_BAGS, _TUNING_ROWS = 10, 4000


def published_emq(dataset: str, seed: int) -> list[Row]:
    """EMQ over logistic regression, tuned on 40% of the labels and refitted, as published."""
    X, y, test, bags, truth = split(dataset, seed)
    train, validation = LabelledCollection(X, y).split_stratified(0.6, random_state=1)
    protocol = UPP(validation, BAG_SIZE, repeats=250, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        emq = QuickEMQ(LogisticRegression(max_iter=1000))
        search = GridSearchQ(emq, _PUBLISHED_GRID, protocol, raise_errors=True)
        emq = search.fit(*train.Xy).best_model()
        posteriors = emq.classify(test)
        estimates = [emq.aggregate(posteriors[bag]) for bag in bags]
    return [
        {"method": "EMQ LR", "bags": n} | mean_errors(estimates[:n], truth[:n], BAG_SIZE)
        for n in (BAGS, FEWER_BAGS)
    ]


def over_trees(dataset: str, seed: int, name: str) -> list[Row]:
    """Recalibrated EMQ and KDEy with two kernels, over one classifier that is cross-fitted once."""
    X, y, test, bags, truth = split(dataset, seed)
    used, bags = np.unique(bags[:FEWER_BAGS], return_inverse=True)
    with warnings.catch_warnings(action="ignore"):
        emq = EMQ.EMQ_BCTS(CLASSIFIERS[name](random_state=seed))
        held_out, y = emq.classifier_fit_predict(X, y)
        posteriors = emq.classify(test[used])
        emq.aggregation_fit(_positive(held_out), y)
        estimates = {"EMQ-BCTS": [emq.aggregate(_positive(posteriors[bag])) for bag in bags]}
        for kernel, grid in _KERNELS.items():
            options = _tuned(emq.classifier, held_out, y, grid, seed)
            kdey = KDEyOnPool(emq.classifier, fit_classifier=False, **options).prepare(
                held_out, y, posteriors
            )
            estimates[f"KDEy {kernel}"] = [kdey.aggregate(bag) for bag in bags]
    return [
        {"method": f"{method} {name}", "bags": FEWER_BAGS}
        | mean_errors(found, truth[:FEWER_BAGS], BAG_SIZE)
        for method, found in estimates.items()
    ]


class QuickEMQ(EMQ):
    """EMQ with the same steps and stopping rule, which does not form every row's new posterior."""

    def aggregate(self, posteriors: np.ndarray) -> np.ndarray:
        """Iterate θ_y ← θ_y · mean(p_y(x) / θ'p(x)), from the labelled rows' shares."""
        p, theta = posteriors / self.train_prevalence, self.train_prevalence
        for step in range(self.MAX_ITER):
            before, theta = theta, theta * (1 / (p @ theta) @ p) / len(p)
            if step > 10 and np.abs(theta - before).sum() < self.EPSILON * len(theta):
                break
        return theta


class KDEyOnPool(KDEyML):
    """KDEyML whose bags are positions in a pool of rows, so that each density is evaluated once."""

    def prepare(self, held_out: np.ndarray, y: np.ndarray, pool: np.ndarray) -> "KDEyOnPool":
        """Fit the densities to held-out posteriors, and evaluate them at the pool's."""
        self.aggregation_fit(held_out, y)
        self._logs = {
            kde: KDEyML.pdf(self, kde, pool, self.kernel, log_densities=True)
            for kde in self.mix_densities
        }
        return self

    def pdf(self, kde: Any, X: np.ndarray, kernel: str, log_densities: bool = False) -> np.ndarray:
        """Look up the densities at the positions X."""
        return self._logs[kde][X] if log_densities else np.exp(self._logs[kde][X])


def _tuned(
    fitted: Any, held_out: np.ndarray, y: np.ndarray, grid: dict[str, list], seed: int
) -> dict[str, Any]:
    """The options with the least error, from a 60/40 split of some of the held-out posteriors."""
    rng = np.random.default_rng(seed)
    each = _TUNING_ROWS // (y.max() + 1)
    some = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:each] for c in np.unique(y)])
    train, rest = LabelledCollection(held_out[some], y[some]).split_stratified(0.6, seed)
    positions = LabelledCollection(np.arange(len(rest)), rest.y)
    bags = list(UPP(positions, BAG_SIZE, _TUNING_BAGS, random_state=seed)())

    def error(options: dict[str, Any]) -> float:
        kdey = KDEyOnPool(fitted, fit_classifier=False, **options).prepare(*train.Xy, rest.X)
        return np.mean([np.abs(kdey.aggregate(bag) - truth) for bag, truth in bags])

    return min(ParameterGrid(grid), key=error)


def _positive(posteriors: np.ndarray) -> np.ndarray:
    """Recalibration takes logarithms, and a forest's votes can be 0."""
    return (posteriors + 1e-4) / (1 + 1e-4 * posteriors.shape[1])
