"""How each method's curve looks, and a plot of ratios with their intervals."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import NullLocator

from mmdbook.notebook import PALETTE, colour, marker
from mmdbook.paper.curves import Interval

MAIN = ("MMD-MKL", "MMD", "PE-DR", "SMO-MKL")
WIDTHS = "MMD (learnt widths)"

# For a reader's methods: first the hues that are least like those of the book's own.
_SPARE_COLOURS = ("#7F7F7F", "#6A3D9A", *map(to_hex, colormaps["tab20b"](range(20))))
_SPARE_MARKERS = "x+1234"


def styles(methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Arguments of ``plot`` for each method: its look throughout the book, or one that is free."""
    looks = {}
    for method in methods:
        with suppress(ValueError):
            looks[method] = colour(method), marker(method)
    taken = {hue for hue, _ in looks.values()}
    free = [hue for hue in _SPARE_COLOURS if hue not in taken]
    others = [method for method in dict.fromkeys(methods) if method not in looks]
    looks |= zip(others, zip(cycle(free), cycle(_SPARE_MARKERS)), strict=False)
    thin = {"markersize": 3.5, "linewidth": 1.4}
    return {name: {"color": hue, "marker": mark, **thin} for name, (hue, mark) in looks.items()}


def plot_band(ax: Any, x: Any, found: Interval | Sequence[Interval], **look: Any) -> None:
    """A curve, and a band of its colour for the interval at each point."""
    value, low, high = np.transpose([astuple(found[point]) for point in range(len(x))])
    ax.plot(x, value, **look)
    ax.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)


def fit_height(*axes: Any) -> None:
    """Scale the axes to their curves and bars, which the intervals of a few seeds would dwarf."""
    heights = [y for ax in axes for line in ax.lines for y in line.get_ydata()]
    heights += [bar.get_height() for ax in axes for bar in ax.patches]
    if highest := max(filter(np.isfinite, heights), default=0):
        top = min(1.05 * max(ax.dataLim.ymax for ax in axes), 1.5 * highest)
        for ax in axes:
            ax.set_ylim(0, top)


def forest(ax: Any, found: Mapping[str, Interval], xlabel: str, **options: Any) -> None:
    """Ratios with their intervals, from the top down, on a logarithmic axis with a line at 1."""
    limits = [(interval.value, interval.low, interval.high) for interval in found.values()]
    value, low, high = np.reshape(limits, (-1, 3)).T
    options = {"color": PALETTE[0], "marker": "o", "linestyle": "", **options}
    ax.axvline(1, color="0.3", linewidth=1)
    ax.update_datalim([(0.9, 0), (1.1, 0)])
    ax.errorbar(value, range(len(found)), xerr=(value - low, high - value), **options)
    ax.set_yticks(range(len(found)), list(found))
    ax.set(xscale="log", xlabel=xlabel, ylim=(max(len(found), 1) - 0.5, -0.5))
    left, right = ax.get_xlim()
    coarse = np.array([0.1, 0.25, 0.5, 0.7, 1, 1.4, 2, 4, 10])
    ticks = coarse if right > 2 * left else np.arange(5, 20) / 10
    ticks = ticks[(ticks >= left) & (ticks <= right)]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
