"""The page: the finding first, then the charts, how far to trust them, and the numbers."""

from copy import copy
from importlib import resources
from pathlib import Path

from mmdlib._toolkit.command import advice, charts
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.report import finding, method, tables, trust
from mmdlib._toolkit.command.report.drawing import draw_panel, draw_trends
from mmdlib._toolkit.command.report.markup import Markup, Numbers, command_block, tag
from mmdlib._toolkit.command.results import FEW_ROWS, Results, some
from mmdlib._toolkit.result import POOLED

_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""


def as_html(results: Results) -> str:
    """The whole report."""
    numbers = Numbers.for_results(results)
    style = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    files = some(map(results.file_name, dict.fromkeys(results.options.unlabelled)))
    title = tag("title", f"Shares of {results.options.label} in {files}")
    options = _with_short_paths(results)
    sections = {
        "How far to trust this": trust.section(results),
        "What to do next": _next_step(advice.next_step(results, options)),
        "The numbers": tables.section(results, numbers),
        "How this was made": method.section(results, advice.remake(options)),
    }
    body = [
        finding.section(results, numbers),
        _charts(results, numbers),
        [tag("section", tag("h2", heading), content) for heading, content in sections.items()],
    ]
    head = tag("head", Markup(_HEAD), title, tag("style", Markup(style)))
    return f"<!doctype html>\n{tag('html', head, tag('body', tag('main', body)), lang='en')}\n"


def _charts(results: Results, numbers: Numbers) -> list[object]:
    def figures(label: str) -> list[Markup]:
        first, *others = charts.panels(results, label)
        if trends := charts.trends(results, label):
            title = f"{charts.class_title(results, label)}, by {results.options.every}"
            drawn = draw_trends(title, trends, first.total, numbers)
        else:
            drawn = draw_panel(first, numbers)
        return [drawn, *(draw_panel(panel, numbers) for panel in others)]

    main, *rest = charts.charted_classes(results)
    others = tag("details", tag("summary", "The other classes"), list(map(figures, rest)))
    key = tag("p", _key(results, [main, *rest]), class_="note")
    return [figures(main), key, others if rest and results.parts[1:] else None]


def _key(results: Results, classes: list[str]) -> str:
    """The legend, with a sentence for each kind of mark that the charts hold."""
    over_time, level = bool(charts.series(results)), results.level
    shape = "band around" if over_time else "line through"
    differ = any(m.side for y in classes for m in charts.shares(results, results.parts, y))
    applies = {
        f"Each dot is an estimate, and the {shape} it is its {level} interval.": True,
        "The dashed line is the total.": len(results.parts) > 1,
        "▲ and ▼ are shown to lie above and below it.": differ,
        "A short grey line is the model's estimate, without the audit.": results.model_was_used,
        "Hollow orange dots are doubtful.": bool(results.doubtful),
        f"Hollow grey dots have fewer than {FEW_ROWS} rows.": any(
            part.too_small and not part.estimate.doubtful for part in results.parts
        ),
        f"A {results.options.every} with no rows is left empty.": over_time,
        "Each difference has its own interval, so among many, some miss 0 by chance.": (
            len(results.compared) > 1
        ),
        POOLED: results.pooled,
        charts.left_out(results, len(classes)): True,
    }
    return " ".join(sentence for sentence, true in applies.items() if true)


def _with_short_paths(results: Results) -> Options:
    """The options for the page's commands, in which no path starts from the root."""
    options, here = copy(results.options), Path.cwd()

    def short(name: str) -> str:
        path = Path(name)
        if not path.is_absolute():
            return name
        if path.is_relative_to(here) and here != here.parent:
            return str(path.relative_to(here))
        return results.short_names.get(name, path.name)

    if options.against in options.unlabelled:
        options.against = short(options.against)
    for option in "labelled", "unlabelled", "audit", "embed", "output", "plot":
        if value := getattr(options, option):
            shorter = list(map(short, value)) if isinstance(value, list) else short(value)
            setattr(options, option, shorter)
    return options


def _next_step(step: advice.Step) -> list[Markup]:
    found = [tag("p", step.advice, " This lists the rows:" if step.draw else None)]
    if step.draw:
        fill = "Fill in its empty column from the top. Then this remakes the report:"
        found += [command_block(step.draw), tag("p", fill)]
    if step.again:
        where = "Run commands where this report was made, or else beside the files that they name."
        found += [command_block(step.again), tag("p", where, class_="note")]
    return found
