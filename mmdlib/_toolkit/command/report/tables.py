"""The report's tables."""

from mmdlib._toolkit.command import charts
from mmdlib._toolkit.command.charts import ARROWS, Mark, Panel
from mmdlib._toolkit.command.report.drawing import css_classes, flagged_name
from mmdlib._toolkit.command.report.markup import Markup, Numbers, tag, user_text
from mmdlib._toolkit.command.results import Results
from mmdlib._toolkit.result import POOLED, pvalue

_MOST_CELLS = 5_000


def section(results: Results, numbers: Numbers) -> list[object]:
    """A table for each class, narrow enough for a phone. Only a short first one is unfolded."""
    classes = charts.ranked_classes(results)
    if len(results.parts) == 1:  # its one table has all the classes
        del classes[1:]
    most = max(1, _MOST_CELLS // len(classes))
    tables: list[object] = []
    for place, label in enumerate(classes):
        for panel in charts.panels(results, label, most):
            unfolded = "" if place == 0 and len(panel.marks) <= charts.MOST_MARKS else None
            title = tag("summary", user_text(panel.title, 160))
            tables.append(tag("details", title, _table(results, panel, numbers), open=unfolded))
    notes = [POOLED] if results.pooled else []
    if len(results.parts) > most:
        notes.append(f"Each table has {most:,} of {len(results.parts):,}; --format csv gives all.")
    return [tables, [tag("p", note, class_="note") for note in notes]]


def _table(results: Results, panel: Panel, numbers: Numbers) -> Markup:
    several = len(results.parts) > 1

    def facts(mark: Mark) -> dict[str, str]:
        found, cells = mark.part.estimate, {}
        if results.model_was_used:
            cells["model alone"] = "–" if mark.model is None else numbers.percent(mark.model)
        if several:
            cells["rows"] = f"{found.rows:,}"
        if several and results.audited:
            cells["labels"] = f"{found.audited:,}"
        elif several:
            cells["fit test"] = pvalue(found.fit_pvalue)
        return {} if mark.signed else cells

    def row(mark: Mark) -> Markup:
        value = f"{ARROWS.get(mark.side, '')} {numbers.value(mark)} "
        cells = [tag("td", value, tag("small", numbers.interval(mark)))]
        cells += [tag("td", fact) for fact in facts(mark).values()]
        head = tag("th", flagged_name(mark), scope="row")
        return tag(
            "tr", head, cells, class_=css_classes(mark, is_total=mark is panel.total) or None
        )

    marks = panel.rows
    level = tag("small", f"{results.level} interval")
    first = user_text(results.set_heading if several else results.options.label)
    heads = [first, ["difference " if marks[0].signed else "share ", level], *facts(marks[0])]
    head = tag("thead", tag("tr", [tag("th", name, scope="col") for name in heads]))
    return tag("table", head, tag("tbody", list(map(row, marks))))
