"""AutoQuantifier with and without each allowance for drift."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mmdbook.runner import Row
from mmdbook.sources import protocol
from mmdbook.sources.protocol import Draw, Source
from mmdlib import AutoQuantifier, Notice

MATCHING, MISFIT, SOURCES = "Matching", "By misfit", "By sources"
LABELLED = "Labelled shares"

SET_SIZE, FEWEST_ROWS = 500, 5


def fitted(
    method: str, X: Any, y: Any, groups: Any, seed: int, sampling: str = "auto"
) -> AutoQuantifier:
    """Return the model of `drift=False`, of the default, or of the default with `groups`."""
    model = AutoQuantifier(seed, drift=method != MATCHING, sampling=sampling)
    return model.fit(X, y, groups if method == SOURCES else None)


def variants(X: Any, y: Any, groups: Any, seed: int) -> dict[str, AutoQuantifier]:
    """Return each method's model. One that could learn nothing from `groups` is the default."""
    models = {}
    with warnings.catch_warnings(record=True, action="always") as caught:
        if groups is not None:
            models[SOURCES] = fitted(SOURCES, X, y, groups, seed)
        notices = [w.message.kind for w in caught if isinstance(w.message, Notice)]
        if "groups unused" in notices:
            default = models[SOURCES]
        else:
            default = fitted(MISFIT, X, y, groups, seed)
        return {MATCHING: fitted(MATCHING, X, y, groups, seed), MISFIT: default} | models


def scores(models: dict[str, AutoQuantifier], sets: Iterable[Source], shift: str) -> list[Row]:
    """Return each model's error, coverage and width, as means over the sets and classes."""
    measured: dict[str, list[list[float]]] = {name: [] for name in models}
    for source in sets:
        with warnings.catch_warnings(action="ignore"):
            estimates = {model: model.estimate(source.X) for model in set(models.values())}
        answers = {name: estimates[model] for name, model in models.items()}
        for name, found in answers.items():
            error = np.abs(found.ratios - source.truth).mean()
            covered = (found.lower <= source.truth) & (source.truth <= found.upper)
            width = np.mean(found.upper - found.lower)
            measured[name].append([error, covered.mean(), width, found.basis != "matching"])
    columns = ["error", "coverage", "width", "acted"]
    return [
        {"shift": shift, "method": name, "estimates": len(values)}
        | dict(zip(columns, np.mean(values, axis=0), strict=True))
        for name, values in measured.items()
        if values
    ]


def rearranged(
    X: Any, y: np.ndarray, classes: np.ndarray, rng: np.random.Generator
) -> Iterator[Source]:
    """Yield up to 500 of these rows at uniformly random shares, if two classes have five rows.

    A class's rows are repeated only if it has too few.
    """
    members = [np.flatnonzero(y == label) for label in classes]
    members = [rows for rows in members if len(rows) >= FEWEST_ROWS]
    if len(members) > 1:
        counts = rng.multinomial(min(len(y), SET_SIZE), rng.dirichlet(np.ones(len(members))))
        parts = zip(members, counts, strict=True)
        rows = np.concatenate([rng.choice(own, n, replace=n > len(own)) for own, n in parts])
        truth = (y[rows, None] == classes).mean(axis=0)
        yield Source(None, protocol.take(X, rows), y[rows], truth)


def on_draw(name: str, draw: Draw, rearrange: bool) -> list[Row]:
    """Score the new sources; with `rearrange`, also at random shares, and sets that meet A1.

    The last are the labelled sources' other rows at random shares, if there are 1,000 of them.
    """
    models = variants(draw.X, draw.y, draw.groups, draw.seed)
    if not rearrange:
        return scores(models, draw.sources, "real")
    classes, rng = models[MISFIT].classes_, np.random.default_rng(draw.seed)
    far = [found for s in draw.sources for found in rearranged(s.X, s.y, classes, rng)]
    rows = scores(models, draw.sources, "real") + scores(models, far, "far")
    if len(draw.spare) >= protocol.ROWS:
        data = protocol.load(name)
        X, y = protocol.take(data.X, draw.spare), data.y[draw.spare]
        arranged = [found for _ in draw.sources for found in rearranged(X, y, classes, rng)]
        rows += scores(models, arranged, "arranged")
    return rows


def on_equal_labels(draw: Draw) -> list[Row]:
    """Score the new sources after labelling the same number of rows from each class."""
    return scores(variants(draw.X, draw.y, None, draw.seed), draw.sources, "equal labels")


def on_slight_drift(counts: tuple[int, int], seed: int) -> list[Row]:
    """Score the paper's own case: two Gaussians, and 50,000 rows at a share of 0.05.

    The classes are two standard deviations apart, and drift slightly at right angles to that gap.
    """
    rng = np.random.default_rng([*counts, seed])

    def sample(counts: tuple[int, int], drift: float) -> tuple[np.ndarray, np.ndarray]:
        y = np.repeat([0, 1], counts)
        return rng.normal(size=(len(y), 2)) + np.outer(y, [2, 0]) + [0, drift], y

    models = variants(*sample(counts, 0), None, seed)
    rows = []
    for drift in (0.05, 0.1):
        source = Source(None, *sample((47_500, 2500), drift), np.array([0.95, 0.05]))
        rows += scores(models, [source], f"slight {drift}")
    return rows
