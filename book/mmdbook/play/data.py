"""The rows and the results that each figure starts from. Every draw is seeded."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.stats import norm

from mmdbook.populations import gaussian_gram
from mmdbook.programs import toy
from mmdlib import AutoQuantifier
from mmdlib.discrepancy import biased_squared_mmd
from mmdlib.kernels import Gaussian

Numbers = dict[str, Any]


def counting() -> Numbers:
    """Standard normal rows for two classes, which the figure moves apart and mixes."""
    rng = np.random.default_rng(0)
    return {
        "labelled": rng.normal(size=(2, 400)).round(3),
        "unlabelled": rng.normal(size=(2, 400)).round(3),
    }


def witness() -> Numbers:
    """A standard normal sample, three to compare it with, and a permutation test at each width."""
    rng, size = np.random.default_rng(0), 100
    P, noise = rng.normal(size=(2, size))
    humps = 0.95 * np.resize([-1, 1], size) + np.sqrt(1 - 0.95**2) * noise  # mean 0, variance 1
    choices = {"two humps": humps, "shifted": noise + 0.8, "no different": noise}
    P, Q = P.round(3), {name: rows.round(3) for name, rows in choices.items()}

    widths, permutations = 2 ** np.linspace(-7, 5, 49), 999
    deals = np.tile(np.repeat([1, -1], size) / size, (1 + permutations, 1))
    deals[1:] = rng.permuted(deals[1:], axis=1)

    def test(rows: np.ndarray, sigma: float) -> Numbers:
        gram = Gaussian(sigma)(rows, rows)
        mmds = np.sqrt(np.sum(deals @ gram * deals, axis=1))
        chance = np.quantile(mmds, 0.95, method="lower")  # exceeded exactly when p <= 0.05
        return {"mmd": mmds[0], "chance": chance, "p": np.mean(mmds >= mmds[0])}

    tests = {name: [test(np.r_[P, Q[name]][:, None], sigma) for sigma in widths] for name in Q}
    return {"P": P, "Q": Q, "widths": widths, "permutations": permutations, "tests": tests}


def convexity() -> Numbers:
    """G for the classes N(0, 1), N(3, 1) and N(3 + gap, 1), under a Gaussian kernel of width 1."""
    gaps = np.linspace(0.75, 4, 14)
    from_class_0 = np.array([[-1, 1, 0], [-1, 0, 1]])
    G = [from_class_0 @ gaussian_gram([0, 3, 3 + gap], 1.0) @ from_class_0.T for gap in gaps]
    return {"gaps": gaps, "G": G, "truth": [0.25, 0.3]}


def _two_normals(separation: float) -> Numbers:
    """The classes N(0, 1) and N(separation, 1) under a Gaussian kernel of width 1.

    To first order the estimate is a mean of the difference of their embeddings, divided by the
    eigenvalue. That difference has the same variance in both classes.
    """
    x, weights = np.polynomial.hermite_e.hermegauss(60)
    weights /= weights.sum()
    difference = (np.exp(-((x - separation) ** 2) / 4) - np.exp(-(x**2) / 4)) / np.sqrt(2)
    return {
        "mineig": 2 * (1 - np.exp(-(separation**2) / 6)) / np.sqrt(3),
        "variance": weights @ (difference - weights @ difference) ** 2,
    }


def bounds() -> Numbers:
    """What the bounds and the real error need to know of the classes, and of the normal law."""
    separations = np.linspace(0.25, 5, 20)
    deltas = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5])
    return {
        "separations": separations,
        "classes": [_two_normals(separation) for separation in separations],
        "deltas": deltas,
        "quantiles": norm.isf(deltas / 2),
    }


def cuts() -> Numbers:
    """The toy of two kernels, and every round of the cutting-plane method on it."""
    rows, C, beta, epsilon = toy(), 20.0, 0.5, 0.01
    truth = rows.truth
    G, to_U, from_U = (
        np.array([biased_squared_mmd(A, B, kernel) for kernel in rows.kernels])
        for A, B in [(rows.class_0, rows.class_1), (rows.class_0, rows.U), (rows.U, rows.class_1)]
    )
    r = (G + to_U - from_U) / 2  # <Phi_1 - Phi_0, Phi_U - Phi_0>, by the law of cosines
    costs = 1 - beta * G / G.max()

    def worst_cut(w: np.ndarray) -> Numbers:
        above = np.clip((r @ w + 0.5) / (G @ w), truth + epsilon, 1)
        below = np.clip((r @ w - 0.5) / (G @ w), 0, truth - epsilon)
        sides = [
            {"theta": t, "margins": G * (t**2 - truth**2) - 2 * r * (t - truth)}
            | {"loss": abs(t - truth)}
            for t in (above, below)
        ]
        return max(sides, key=lambda cut: cut["loss"] - cut["margins"] @ w)

    w, slack, lower = np.ones(2), 0.0, 0.0
    rounds: list[Numbers] = []
    while True:
        worst = worst_cut(w)
        cost = costs @ w + C * max(worst["loss"] - worst["margins"] @ w, 0)
        rounds.append({"weights": w, "slack": slack, "lower": lower, "cost": cost, "worst": worst})
        if lower >= (1 - 1e-3) * min(each["cost"] for each in rounds):
            break
        margins = np.array([[*each["worst"]["margins"], 1] for each in rounds])
        losses = np.array([each["worst"]["loss"] for each in rounds])
        solved = linprog([*costs, C], -margins, -losses)
        w, slack, lower = solved.x[:2], solved.x[2], solved.fun
    program = {"G": G, "r": r, "truth": truth, "costs": costs, "C": C, "epsilon": epsilon}
    return program | {"rounds": rounds}


def drift() -> Numbers:
    """Two classes in the plane, and the library's estimates as they drift in three ways."""
    rng, sizes = np.random.default_rng(0), [280, 120]
    centres = np.array([[-1.25, 0], [1.25, 0]])
    y, labels = np.repeat([0, 1], sizes), rng.permutation(np.repeat([0, 1], [400, 600]))
    X, U = ((centres[each] + rng.normal(size=(len(each), 2))).round(2) for each in (y, labels))
    model = AutoQuantifier(random_state=0).fit(X, y)

    def estimate(rows: np.ndarray) -> Numbers:
        with warnings.catch_warnings(action="ignore"):  # the figure shows them
            found = model.estimate(rows)
        return {
            "share": found.ratios[1],
            "lower": found.lower[1],
            "upper": found.upper[1],
            "warned": bool(found.warnings),
            "widened": found.basis == "drift",
        }

    amounts = np.linspace(0, 2, 11)
    moves = {
        "both, up and left": np.array([[-0.6, 0.8], [-0.6, 0.8]]),
        "both, up": np.array([[0, 1], [0, 1]]),
        "class 1, towards 0": np.array([[0, 0], [-1, 0]]),
    }
    kinds = {
        kind: {"moves": move, "estimates": [estimate(U + by * move[labels]) for by in amounts]}
        for kind, move in moves.items()
    }
    sample = {"labelled": X, "sizes": sizes, "rows": U, "labels": labels, "centres": centres}
    return sample | {"amounts": amounts, "kinds": kinds}
