"""`two_sample_test` beside hyppo's MMD test: level, power, time, and one very large pair."""

import time
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from mmdbook import perturbed, runner
from mmdbook.bench._measure import in_fresh_process
from mmdlib import datasets, two_sample_test
from mmdlib._arrays import Array
from mmdlib._sums.quadratic_forms import shuffled_squares
from mmdlib.kernels import Gaussian, median_width

LEVEL, PERMUTATIONS = 0.05, 99
SIDE, TRIALS = 1000, 300
#: Trials at each frequency. hyppo takes the first third of them.
FREQUENCIES = {0: TRIALS} | dict.fromkeys((0.5, 1, 1.5, 2, 4), 100)
#: 2σ² runs from 64 down to 1/32.
WIDTHS = [Gaussian(np.sqrt(2.0**power / 2)) for power in range(6, -6, -1)]
#: For each real data set: the rows on each side, and the share of the second that is another class.
REAL = {"diabetes": (100, 0.4), "german": (100, 0.6), "landsat": (100, 0.12)}
LARGE = 30_000
METHODS = ("generalized", "studentized", "median")


def run() -> pd.DataFrame:
    """One record for each case and method."""
    work = {f"nu={nu}": (partial(_perturbed_trial, nu), n) for nu, n in FREQUENCIES.items()}
    for name, (_, share) in REAL.items():
        work[f"{name}, same"] = partial(_real_trial, name, 0), TRIALS
        work[f"{name}, mixed"] = partial(_real_trial, name, share), TRIALS
    jobs = [
        runner.Job({"case": case, "seed": seed}, partial(trial, seed))
        for case, (trial, count) in work.items()
        for seed in range(count)
    ]
    trials = runner.run(jobs, runner.JOURNALS / "two_sample")
    if trials.failure.notna().any():
        raise RuntimeError(trials.failure.dropna().iloc[0])
    rates = trials.assign(rejected=trials.pvalue <= LEVEL).groupby(["case", "method"], sort=False)
    rates = rates.agg(
        trials=("seed", "size"), rejected=("rejected", "mean"), sigma=("sigma", "median")
    )
    frame = pd.concat([rates.reset_index(), pd.DataFrame([*_timings(), _large()])])
    frame.attrs = {"seeds": TRIALS, "versions": {"hyppo": version("hyppo")}}
    return frame


def _hyppo(A: Array, B: Array, seed: int, permute: bool) -> float:
    """hyppo's p-value: by permutations, or by its default chi-squared approximation."""
    from hyppo.ksample import MMD

    with warnings.catch_warnings(action="ignore"):
        columns = A.reshape(len(A), -1), B.reshape(len(B), -1)
        return MMD().test(*columns, reps=PERMUTATIONS, auto=not permute, random_state=seed).pvalue


def _ours(A: Array, B: Array, seed: int, **options: Any) -> runner.Row:
    found: Any = two_sample_test(A, B, seed, n_permutations=PERMUTATIONS, **options)
    return {"pvalue": found.pvalue, "sigma": found.kernel.sigma}


def _perturbed_trial(nu: float, seed: int) -> list[runner.Row]:
    rng = np.random.default_rng([seed, int(10 * nu)])
    A, B = perturbed.sample(0, SIDE, rng), perturbed.sample(nu, SIDE, rng)
    median = Gaussian(median_width(np.r_[A, B]))
    rows = [
        {"method": "generalized", **_ours(A, B, seed, standardize=False)},
        {"method": "studentized", **_ours(A, B, seed, standardize=False, studentize=True)},
        {"method": "median", **_ours(A, B, seed, standardize=False, kernel=median)},
    ]
    # Every fixed width from one pass: each is a permutation test of its own.
    squares = shuffled_squares(WIDTHS, np.r_[A, B][:, None], SIDE, PERMUTATIONS, rng)
    for kernel, pvalue in zip(WIDTHS, (squares >= squares[:, :1]).mean(axis=1), strict=True):
        rows.append(
            {"method": f"fixed {kernel.sigma:.3g}", "pvalue": pvalue, "sigma": kernel.sigma}
        )
    if seed < FREQUENCIES[nu] / 3:
        rows.append({"method": "hyppo", "pvalue": _hyppo(A, B, seed, permute=False)})
    return rows


def _real_samples(name: str, share: float, seed: int) -> tuple[Array, Array]:
    """Rows of the largest class, against others of which a share comes from the next largest."""
    data, side, rng = datasets.load(name), REAL[name][0], np.random.default_rng(seed)
    labels, counts = np.unique(data.y, return_counts=True)
    first, second = (rng.permutation(data.X[data.y == y]) for y in labels[np.argsort(-counts)[:2]])
    strangers = round(share * side)
    rows = np.r_[first[: 2 * side - strangers], second[:strangers]]
    A, B = np.split((rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-12), 2)
    return A, B


def _real_test(method: str, A: Array, B: Array, seed: int) -> runner.Row:
    if method == "median":
        return _ours(A, B, seed, kernel=Gaussian(median_width(np.r_[A, B])))
    return _ours(A, B, seed, studentize=method == "studentized")


def _real_trial(name: str, share: float, seed: int) -> list[runner.Row]:
    A, B = _real_samples(name, share, seed)
    rows = [{"method": method, **_real_test(method, A, B, seed)} for method in METHODS]
    return [*rows, {"method": "hyppo", "pvalue": _hyppo(A, B, seed, permute=False)}]


def _power(name: str, method: str) -> list[runner.Row]:
    """The stored row of one method on a real data set with strangers mixed in."""
    trials = pd.DataFrame(
        _real_test(method, *_real_samples(name, REAL[name][1], seed), seed)
        for seed in range(TRIALS)
    )
    return [{"rejected": np.mean(trials.pvalue <= LEVEL), "sigma": trials.sigma.median()}]


def _plan(name: str) -> list[runner.Job]:
    return [
        runner.Job({"case": f"{name}, mixed", "method": method}, partial(_power, name, method))
        for method in METHODS
    ]


#: For `verify` alone: unlike the times, the rates follow from the seeds.
STUDY = runner.Study("bench_two_sample", list(REAL), _plan, sample=[{"case": "diabetes, mixed"}])


def _timings() -> Iterator[runner.Row]:
    rng = np.random.default_rng(0)
    A, B = perturbed.sample(0, SIDE, rng), perturbed.sample(4, SIDE, rng)
    tests: dict[str, Any] = {
        "generalized": partial(_ours, seed=0),
        "hyppo": partial(_hyppo, seed=0, permute=True),
    }
    for method, test in tests.items():
        test(A[:50], B[:50])  # compiles
        start = time.perf_counter()
        test(A, B)
        yield {
            "case": "time",
            "method": method,
            "rows": SIDE,
            "seconds": time.perf_counter() - start,
        }


def _large() -> runner.Row:
    found, peak = in_fresh_process(_large_test)
    return {
        "case": "large",
        "method": "generalized",
        "rows": LARGE,
        **found,
        "peak_mb": round(peak),
    }


def _large_test() -> runner.Row:
    rng = np.random.default_rng(0)
    A, B = perturbed.sample(0, LARGE, rng), perturbed.sample(4, LARGE, rng)
    start = time.perf_counter()
    found: Any = two_sample_test(A, B, 0, n_permutations=PERMUTATIONS, standardize=False)
    seconds = time.perf_counter() - start

    def mean(X: Array, Y: Array) -> float:
        """The plain formula, on every pair."""
        squares = (cdist(part, Y[:, None], "sqeuclidean") for part in X.reshape(-1, 20, 1))
        exponents = (np.maximum(s / (-2 * found.kernel.sigma**2), -700) for s in squares)
        return float(np.mean([np.exp(e).mean() for e in exponents]))

    dense = np.sqrt(mean(A, A) + mean(B, B) - 2 * mean(A, B))
    return {"seconds": seconds, "difference": abs(found.statistic - dense)}
