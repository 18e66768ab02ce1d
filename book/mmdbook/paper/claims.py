"""The paper's empirical claims, each as a ratio of errors, and the rules that judge them.

The rules are stated in :doc:`/book/4-experiments/what-reproduced`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from mmdbook.paper.curves import (
    Curve,
    Errors,
    Interval,
    geometric,
    published,
    published_bar,
    ratio,
    title,
)
from mmdbook.paper.protocol import MANY_CLASSES, TEXTS, UCI

YES, NO, UNCLEAR, UNTESTABLE = (
    "reproduced",
    "not reproduced",
    "inconclusive",
    "untestable without the data",
)
DIRECT = ("MMD-MKL", "MMD", "PE-DR")
_RIVALS = ("MMD", "PE-DR", "SMO-MKL")
_MISSING = ("acoustic", "botswana")
_FIGURE_4 = ("shuttle", *_MISSING)
_STAND_INS = {
    "youtube": TEXTS,
    "acoustic": ("anuran", "acoustic_sample"),
    "botswana": ("indian_pines",),
}


def bowl(curve: Curve, datasets: Sequence[str]) -> float:
    """SMO-MKL's error at the ratios 0.01 and 0.99, over its error at 0.4, 0.5 and 0.6."""
    curves = [curve(name, "SMO-MKL") for name in datasets]
    ends = np.array([errors[[0, -1]].mean() for errors in curves])
    middles = np.array([errors[len(errors) // 2 - 1 :][:3].mean() for errors in curves])
    return geometric(ends / middles)


def flatness(curve: Curve, datasets: Sequence[str], methods: Sequence[str] = DIRECT) -> float:
    """The standard deviation along a direct method's curve, over that along SMO-MKL's."""
    return geometric(
        [curve(name, m).std() / curve(name, "SMO-MKL").std() for name in datasets for m in methods]
    )


def pointwise(curve: Curve, datasets: Sequence[str], rivals: Sequence[str]) -> np.ndarray:
    """MMD-MKL's error over that of its best rival, at every point of every panel."""
    if not datasets:
        return np.array([np.nan])
    best = [np.min([curve(name, rival) for rival in rivals], axis=0) for name in datasets]
    return np.concatenate([curve(name, "MMD-MKL") for name in datasets]) / np.concatenate(best)


def steps(curve: Curve, datasets: Sequence[str], method: str) -> np.ndarray:
    """The error at each training size, over that at the size before."""
    curves = [curve(name, method) for name in datasets]
    rises = [rise for errors in curves for rise in errors[1:] / errors[:-1]]
    return np.array(rises or [np.nan])  # a run at one size has no step to measure


def fall(curve: Curve, datasets: Sequence[str], method: str = "MMD-MKL") -> float:
    """The error at the largest training size, over that at the smallest."""
    return geometric([curve(name, method)[-1] / curve(name, method)[0] for name in datasets])


def _at_largest(curve: Curve, datasets: Sequence[str]) -> float:
    return geometric([curve(name, "MMD-MKL")[-1] / curve(name, "MMD")[-1] for name in datasets])


def _against_best(curve: Curve, datasets: Sequence[str]) -> float:
    """MMD-MKL's mean error, over that of the best of the other three methods on each data set."""
    worst = [np.max([ratio(curve, [name], "MMD-MKL", m) for m in _RIVALS]) for name in datasets]
    return geometric(worst)


def steadiness(curve: Curve, datasets: Sequence[str]) -> float:
    """The standard deviation of MMD-MKL's error across seeds, over the steadiest rival's."""

    def spread(name: str, method: str) -> float:
        return curve(name, method, across_seeds=np.std).mean()

    least = [np.min([spread(name, rival) for rival in _RIVALS]) for name in datasets]
    return geometric(np.array([spread(name, "MMD-MKL") for name in datasets]) / least)


def _unpublished(*key: Any, **options: Any) -> np.ndarray:
    return np.array([np.nan])


def _versus(method: str, rival: str) -> Callable[[Curve, Sequence[str]], float]:
    return partial(ratio, method=method, rival=rival)


@dataclass(frozen=True)
class Claim:
    """That ``statistic``, on the paper's ``datasets``, lies on one ``side`` of 1.

    If the statistic is an array, the claim is that this holds somewhere. ``gain`` is the share of
    the error that the paper says is saved. ``never_above_one`` is a second statistic: a clear
    rise above 1 anywhere in it refutes the claim. An array has one entry for each of the ``points``
    of each data set's curve.
    """

    text: str
    statistic: Callable[[Curve, Sequence[str]], Any]
    datasets: tuple[str, ...] = UCI
    side: Literal["below", "above"] = "below"
    gain: float | None = None
    source: Curve = published
    never_above_one: Callable[[Curve, Sequence[str]], np.ndarray] | None = None
    points: slice | None = None


CLAIMS = {
    "bowl": Claim("SMO-MKL's error is bowl-shaped", bowl, side="above"),
    "flat": Claim("The direct methods' curves are flatter", flatness),
    "mmd-pedr": Claim("MMD beats PE-DR", _versus("MMD", "PE-DR")),
    "mkl-pedr": Claim("MMD-MKL beats PE-DR", _versus("MMD-MKL", "PE-DR")),
    "mkl-mmd": Claim("MMD-MKL beats MMD", _versus("MMD-MKL", "MMD")),
    "60": Claim(
        "MMD-MKL saves up to 60% on the best earlier method",
        partial(pointwise, rivals=["PE-DR", "SMO-MKL"]),
        UCI + _FIGURE_4,
        gain=0.6,
        points=np.s_[:],
    ),
    "40": Claim(
        "MMD-MKL saves up to 40% on MMD",
        partial(pointwise, rivals=["MMD"]),
        UCI + _FIGURE_4,
        gain=0.4,
        points=np.s_[:],
    ),
    "33": Claim(
        "On YouTube it saves up to 33% on MMD",
        partial(pointwise, rivals=["MMD"]),
        ("youtube",),
        gain=0.33,
        points=np.s_[:],
    ),
    "acoustic": Claim(
        "On Acoustic it cuts the error from 0.12 to 0.05",
        _at_largest,
        ("acoustic",),
        gain=1 - 0.056 / 0.123,  # as plotted: the paper's own curve would miss 0.05 / 0.12
    ),
    "smooth": Claim(
        "MMD-MKL improves smoothly with more labels",
        fall,
        _FIGURE_4,
        never_above_one=partial(steps, method="MMD-MKL"),
    ),
    # The paper's curves for Shuttle show neither of the next two, so Shuttle cannot test them.
    "ahead": Claim("MMD-MKL leads with many classes", _against_best, _MISSING),
    "erratic": Claim(
        "SMO-MKL is erratic as labels are added",
        partial(steps, method="SMO-MKL"),
        _MISSING,
        side="above",
        points=np.s_[1:],
    ),
    "bound": Claim(
        "MMD-MKL beats MKL-BOUND",
        _versus("MMD-MKL", "MKL-BOUND"),
        (*UCI, "botswana"),
        source=published_bar,
    ),
    "empirical": Claim(
        "MMD-MKL beats MKL-EMPIRICAL",
        _versus("MMD-MKL", "MKL-EMPIRICAL"),
        (*UCI, "botswana"),
        source=published_bar,
    ),
    "em": Claim(
        "EM is no better than SMO-MKL", _versus("EM", "SMO-MKL"), UCI + _FIGURE_4, side="above"
    ),
    "zhang": Claim("Cross-validation beats Zhang's width", _versus("MMD", "MMD (Zhang)")),
    "median": Claim("Cross-validation beats the median width", _versus("MMD", "MMD (median)")),
    "variance": Claim("MMD-MKL's error varies least", steadiness, source=_unpublished),
}


@dataclass(frozen=True)
class Finding:
    """A claim's ratio on ``datasets``, which are stand-ins if the verdict is "untestable"."""

    verdict: str
    published: float  # NaN if the paper gives no figure
    ours: Interval
    datasets: list[str]
    place: str  # of the point that is shown, if the claim is about the best of many


def direction_verdict(found: Interval, side: str, claimed: float = np.nan) -> str:
    """Judge the claim that a ratio lies on one side of 1, and was published as ``claimed``."""
    if side == "above":
        found = Interval(1 / found.value, 1 / found.high, 1 / found.low)
        claimed = 1 / claimed
    if np.any(found.high < 1):
        return YES
    return NO if np.all((found.low > 1) | (found.low > claimed) & (claimed < 1)) else UNCLEAR


def gain_verdict(found: Interval, gain: float) -> str:
    """Judge the claim that a ratio falls to ``1 - gain`` somewhere."""
    if np.any((found.value <= 1 - gain) & (found.high < 1)):
        return YES
    return NO if np.all(found.low > 1 - gain) else UNCLEAR


def judge(claim: Claim, errors: Errors) -> Finding:
    """Measure a claim on those of its data sets that were run, or else on their stand-ins."""
    real = errors.among(claim.datasets)
    used = real or errors.among([name for d in claim.datasets for name in _STAND_INS.get(d, ())])
    found = _together(errors, claim.statistic, used)
    extreme = np.argmin if claim.side == "below" else np.argmax

    if claim.gain is None:
        values = np.atleast_1d(claim.statistic(claim.source, real or claim.datasets))
        claimed = values[extreme(values)]
        verdict = direction_verdict(found, claim.side, claimed)
        shown = extreme(found.high if claim.side == "below" else found.low)
    else:
        claimed, verdict = 1 - claim.gain, gain_verdict(found, claim.gain)
        # The largest gain among those that are clearly gains, if any is.
        shown = np.lexsort((found.value, found.high >= 1))[0]

    if claim.never_above_one and np.any(_together(errors, claim.never_above_one, used).low > 1):
        verdict = NO
    if np.isnan(found.value).any():
        verdict, shown = UNCLEAR, np.isnan(found.value).argmax()
    places = [(d, x) for d in used for x in errors.points(d)[claim.points]] if claim.points else []
    place = _described(*places[shown]) if places else ""
    return Finding(verdict if real else UNTESTABLE, claimed, found[shown], used, place)


def _described(dataset: str, x: float) -> str:
    point = f"with {x:g} labels per class" if dataset in MANY_CLASSES else f"at the share {x:g}"
    return f"{title(dataset)}, {point}"


def _together(errors: Errors, statistic: Callable, datasets: Sequence[str]) -> Interval:
    """Intervals that hold for all entries of the statistic at once."""

    def entries(curve: Curve) -> np.ndarray:
        return np.atleast_1d(statistic(curve, datasets))

    return errors.interval(entries, comparisons=len(entries(errors.curve)))
