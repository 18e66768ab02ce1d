"""The picture that `--plot` saves."""

import io
import math
import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mmdlib._toolkit.command import charts
from mmdlib._toolkit.command.charts import Mark, Panel, Trend, shortened
from mmdlib._toolkit.command.results import Results
from mmdlib._toolkit.result import POOLED

#: Tried in turn for each character. Matplotlib brings the first, which has no Chinese or Japanese.
_FONTS = ["DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Arial Unicode MS"]
_COLOURS = {"": "#0072B2", "doubtful": "#C44E00", "few rows": "#7F7F7F"}


def save_plot(results: Results, path: Path) -> bool:
    """Write the plot in the format of its name. Return whether the fonts had every character."""
    installed = font_manager.get_font_names()
    style: dict[Any, Any] = {
        "font.family": [font for font in _FONTS if font in installed],
        "text.parse_math": False,
        "text.usetex": False,
        "axes.titlesize": "medium",
        "axes.titlelocation": "left",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "grid.color": "#E6E6E6",
    }
    picture = io.BytesIO()  # a PDF that fails on its way to the disk hides the cause
    with (
        matplotlib.rc_context(style),
        warnings.catch_warnings(record=True, action="always") as seen,
    ):
        _draw(results).savefig(picture, format=path.suffix[1:], dpi=150)
    path.write_bytes(picture.getvalue())
    return not any("Glyph" in str(warning.message) for warning in seen)


def _draw(results: Results) -> Figure:
    most = charts.MOST_TRENDS // max(len(charts.series(results)), 1) if results.parts[1:] else 1
    classes = charts.charted_classes(results)[: max(most, 1)]
    trends = [(label, trend) for label in classes for trend in charts.trends(results, label)]
    panels = [] if trends else [p for label in classes for p in charts.panels(results, label)]

    count = len(trends or panels)
    across = min(count, 2 if trends or count == 4 else 3)
    down = math.ceil(count / across)
    rows = max((len(panel.marks) + 1 for panel in panels), default=0)
    width, height = (6, 3) if trends else (5, 1 + 0.22 * rows)
    figure = Figure(figsize=(1 + width * across, 1 + height * down), layout="constrained")
    axes = (figure.add_subplot(down, across, place + 1) for place in range(count))
    for label, trend in trends:
        title = ", ".join(filter(None, [charts.class_title(results, label), trend.name]))
        _draw_trend(next(axes), trend, title, [t for y, t in trends if y == label])
    for panel in panels:
        _draw_panel(next(axes), panel)

    key = [f"Estimates with {results.level} intervals."]
    if results.doubtful or any(part.too_small for part in results.every):
        key.append("Hollow dots are doubtful or, if grey, from few rows.")
    if results.pooled:
        key.append(POOLED)
    key.append(charts.left_out(results, len(classes), differences=not trends))
    figure.supxlabel(textwrap.fill(" ".join(key), 80 * across), fontsize="small")
    return figure


def _dot(ax: Axes, x: float, y: float, mark: Mark) -> None:
    colour = _COLOURS[mark.flag]
    ax.plot(x, y, "o", color=colour, mfc="white" if mark.flag else colour, ms=5, clip_on=False)


def _draw_panel(ax: Axes, panel: Panel) -> None:
    marks, signed = panel.rows, panel.rows[0].signed
    for place, mark in enumerate(marks):
        ax.plot([mark.lower, mark.upper], [place, place], color=_COLOURS[mark.flag])
        _dot(ax, mark.value, place, mark)
    if signed:
        ax.axvline(0, color="black", linewidth=0.8)
    ticks = charts.extent(marks)
    ax.set_yticks(range(len(marks)), [shortened(mark.name, 30) for mark in marks])
    ax.set_xticks(ticks, [f"{100 * tick:g}{'' if signed else '%'}" for tick in ticks])
    ax.set(xlim=(ticks[0], ticks[-1]), ylim=(len(marks) - 0.5, -0.5))
    ax.set_title(shortened(panel.title, 50))
    ax.set_xlabel("difference, in points" if signed else "share")
    ax.grid()


def _draw_trend(ax: Axes, trend: Trend, title: str, alike: list[Trend]) -> None:
    """Draw one trend, on axes that suit all those `alike`."""
    for run in trend.runs:
        lower, values, upper = zip(
            *((m.lower, m.value, m.upper) for m in run.values()), strict=True
        )
        edges = list(run) if len(run) > 1 else [min(run) - 0.15, min(run) + 0.15]
        ax.fill_between(edges, lower, upper, color=_COLOURS[""], alpha=0.18, linewidth=0)
        ax.plot(list(run), values, color=_COLOURS[""])
    for time, mark in trend.marks.items():
        _dot(ax, time, mark.value, mark)
    ticks, times = charts.time_ticks(alike, 6), [time for other in alike for time in other.marks]
    top = charts.extent([mark for other in alike for mark in other.marks.values()])[-1]
    ax.set_xticks(list(ticks), list(ticks.values()))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(min(times) - 0.5, max(times) + 0.5), ylim=(0, top), ylabel="share")
    ax.set_title(shortened(title, 70))
    ax.grid()
