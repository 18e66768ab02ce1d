"""The charts, as HTML and SVG.

Positions are in per cent, so a chart fits any screen while its text keeps its size. The reader's
browser sets that text, so no font is needed where the report is made.
"""

from collections.abc import Callable

from mmdlib._toolkit.command import charts
from mmdlib._toolkit.command.charts import ARROWS, Mark, Panel, Trend
from mmdlib._toolkit.command.report.markup import Markup, Numbers, tag, user_text

_MOST_DOTS = 120


def flagged_name(mark: Mark) -> list[object]:
    """A mark's name, with any warning."""
    return [
        user_text(mark.name),
        [" ", tag("span", mark.flag, class_="flag")] if mark.flag else None,
    ]


def css_classes(mark: Mark, shape: str = "", is_total: bool = False) -> str:
    """The CSS classes of the `shape` that shows a mark."""
    names = [shape, "total" if is_total else "", mark.flag.replace(" ", "-")]
    return " ".join(filter(None, [*names, "differs" if mark.side else ""]))


def draw_panel(panel: Panel, numbers: Numbers) -> Markup:
    """A row for each mark: its name, its interval, and its value."""
    ticks = charts.extent(panel.rows)

    def x(value: float) -> str:
        return f"{100 * (value - ticks[0]) / (ticks[-1] - ticks[0]):.2f}%"

    def upright(value: float, style: str, top: int = 0) -> Markup:
        return tag("line", x1=x(value), x2=x(value), y1=f"{top}%", y2=f"{100 - top}%", class_=style)

    def row(mark: Mark) -> Markup:
        shapes = [
            [upright(tick, "grid" if tick else "zero") for tick in ticks],
            panel.total and upright(panel.total.value, "level"),
            tag("line", x1=x(mark.lower), x2=x(mark.upper), y1="50%", y2="50%", class_="bar"),
            None if mark.model is None else upright(mark.model, "model", 22),
            tag("circle", cx=x(mark.value), cy="50%", r=4.5, class_="dot"),
        ]
        value, interval = numbers.value(mark), numbers.interval(mark)
        return tag(
            "div",
            tag("span", flagged_name(mark), class_="name"),
            tag("div", tag("svg", shapes, role="img", aria_label=interval), class_="track"),
            tag("span", f"{ARROWS.get(mark.side, '')} {value}", class_="value"),
            class_=css_classes(mark, "row", is_total=mark is panel.total),
            title=f"{value} ({interval})",
        )

    unit = "" if panel.rows[0].signed else "%"
    labels = [tag("text", f"{100 * t:g}{unit}".replace("-", "−"), x=x(t), y="70%") for t in ticks]
    scale = tag("div", tag("svg", labels), class_="track")
    axis = tag("div", tag("span"), scale, tag("span"), class_="row axis", aria_hidden="true")
    rows = [axis, *map(row, panel.rows), axis if len(panel.rows) > 15 else None]
    heading = tag("figcaption", user_text(panel.title, 160))
    return tag("figure", heading, tag("div", rows, class_="rows"))


def draw_trends(title: str, trends: list[Trend], total: Mark | None, numbers: Numbers) -> Markup:
    """Small charts on the same axes: each a line over time, within the band of its intervals."""
    marks = [mark for trend in trends for mark in trend.marks.values()]
    ticks = charts.extent([*marks, *filter(None, [total])])
    times = [time for trend in trends for time in trend.marks]
    first, span = min(times) - 0.5, max(times) - min(times) + 1

    def x(time: float) -> float:
        return round(100 * (time - first) / span, 2)

    def y(value: float) -> float:
        return round(100 * (1 - value / ticks[-1]), 2)

    def across(value: float, style: str) -> Markup:
        return tag("line", x2="100%", y1=f"{y(value)}%", y2=f"{y(value)}%", class_=style)

    axes = [total and across(total.value, "level")]
    for tick in ticks:
        axes.append(across(tick, "grid"))
        axes.append(tag("text", f"{100 * tick:g}%", x=-8, y=f"{y(tick)}%", dy=4, class_="left"))
    for width, most in (("wide", 3 if trends[1:] else 7), ("narrow", 3)):
        for time, name in charts.time_ticks(trends, most).items():
            at = f"{x(time)}%"
            axes.append(tag("line", x1=at, x2=at, y2="100%", class_=f"grid {width}"))
            axes.append(tag("text", name, x=at, y="100%", dy=22, class_=width))

    def chart(trend: Trend) -> Markup:
        shapes = tag("g", _line(trend, x, y, numbers))
        picture = tag("svg", axes, shapes, role="img", aria_label=f"{title} {trend.name}")
        return tag("div", user_text(trend.name), tag("div", picture, class_="trend"))

    grid = tag("div", list(map(chart, trends)), class_="several" if trends[1:] else None)
    return tag("figure", tag("figcaption", user_text(title, 160)), grid)


def _line(
    trend: Trend, x: Callable[[float], float], y: Callable[[float], float], numbers: Numbers
) -> list[Markup]:
    """One trend's band, line and dots. `x` and `y` turn a period and a share into per cents."""
    shapes = []
    for run in trend.runs:
        # A single period has no band, so it gets a narrow bar.
        sides = [0] if len(run) > 1 else [-0.2, 0.2]
        edge = [(x(time + side), mark) for time, mark in run.items() for side in sides]
        outline = [f"{at},{y(mark.upper)}" for at, mark in edge]
        outline += [f"{at},{y(mark.lower)}" for at, mark in reversed(edge)]
        middle = " ".join(f"{x(time)},{y(mark.value)}" for time, mark in run.items())
        shapes += [tag("polygon", points=" ".join(outline)), tag("polyline", points=middle)]
    shapes = [tag("svg", shapes, viewBox="0 0 100 100", preserveAspectRatio="none")]

    few = len(trend.marks) <= _MOST_DOTS
    for time, mark in trend.marks.items():
        at, height = f"{x(time)}%", f"{y(mark.value)}%"
        tip = tag("title", f"{mark.name}: {numbers.value(mark)} ({numbers.interval(mark)})")
        if mark.model is not None and few:
            level, left, right = f"{y(mark.model)}%", f"{x(time - 0.3)}%", f"{x(time + 0.3)}%"
            shapes.append(tag("line", class_="model", x1=left, x2=right, y1=level, y2=level))
        if mark.side:
            style = css_classes(mark, "arrow")
            shapes.append(tag("text", ARROWS[mark.side], tip, x=at, y=height, dy=4, class_=style))
        elif few or mark.doubtful:
            shapes.append(
                tag("circle", tip, cx=at, cy=height, r=3, class_=css_classes(mark, "dot"))
            )
    return shapes
