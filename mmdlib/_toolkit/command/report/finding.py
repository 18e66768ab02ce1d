"""What the report opens with: the total, the sets that differ from it, and the chief caveat."""

from mmdlib._toolkit.command import charts
from mmdlib._toolkit.command.charts import Mark
from mmdlib._toolkit.command.report.markup import Markup, Numbers, joined, listed, tag, user_text
from mmdlib._toolkit.command.results import Results
from mmdlib._toolkit.tables.names import counted, folded

_MOST_NAMED = 3


def section(results: Results, numbers: Numbers) -> list[object]:
    """The headline, the sentences beneath it, and a warning if any estimate is doubtful."""
    main, *others = charts.ranked_classes(results)
    [total] = charts.shares(results, results.every[:1], main)
    headline: list[object] = [_total(results, total, main, numbers)]
    if len(results.parts) > 1:
        headline += [" ", tag("span", _sets(results, main, numbers))]
    more = [
        _difference(results, main, numbers),
        _other_classes(results, others, numbers) if others[1:] else None,
        _model(results, total, main, numbers),
    ]
    return [tag("h1", headline), [tag("p", words) for words in more if words], _caution(results)]


def _quoted(label: str) -> Markup:
    return joined("“", user_text(label), "”")


def _total(results: Results, mark: Mark, label: str, numbers: Numbers) -> list[object]:
    options, rows = results.options, counted(mark.part.estimate.rows, "row")
    whole = f"the population behind the {rows}" if options.population else f"the {rows}"
    where = None
    if len(results.parts) == 1:
        where = [" with " if options.by else " in ", user_text(results.phrase(mark.part))]
    having: list[object] = [" have the ", user_text(options.label), " "]
    if folded(label) == folded(options.label):
        having = [" are "]
    elif charts.YES.fullmatch(folded(label)) and "pos" not in folded(label):
        having = [" have ", user_text(options.label), " = "]
    return [
        [f"An estimated {numbers.value(mark)} of {whole}", where],
        [", weighted by ", user_text(options.weights), ","] if options.weights else None,
        [having, _quoted(label), f" ({results.level} interval: {numbers.interval(mark)})"],
        ", but this estimate is doubtful." if mark.doubtful else ".",
    ]


def _sets(results: Results, label: str, numbers: Numbers) -> list[object]:
    if sides := _sides(results, label, numbers):
        return ["The share is ", sides, "."]
    if results.every[0].estimate.doubtful or len(results.doubtful) > len(results.parts) / 2:
        return [f"With so much in doubt, no {results.set_noun} is shown to differ from that."]
    return [f"No {results.set_noun} is shown to differ from that, though some may."]


def _sides(results: Results, label: str, numbers: Numbers) -> list[object]:
    """Name the sets above and below the total, by falling rows × |share − total|."""
    marks = charts.shares(results, results.parts, label)
    totals = charts.shares(results, results.every[:1], label)
    words: list[object] = []
    for side in charts.ARROWS:
        found = [mark for mark in marks if mark.side == side]
        found.sort(key=lambda mark: -abs(mark.value - totals[0].value) * mark.part.estimate.rows)
        names: list[object] = [
            [user_text(results.spoken(m.part)), f" ({numbers.value(m)})"]
            for m in found[:_MOST_NAMED]
        ]
        if rest := len(found[_MOST_NAMED:]):
            names.append(counted(rest, f"more {results.set_noun}"))
        if names:
            words += ["; it is " if words else None, f"{side} for ", listed(names)]
    return words


def _difference(results: Results, label: str, numbers: Numbers) -> list[object]:
    """One comparison can be judged by its own interval. Several cannot."""
    gaps = charts.differences(results, results.compared, label)
    if len(results.compared) != 1 or not gaps:
        return []
    [gap] = gaps
    assert gap.part.baseline
    one, other = user_text(results.spoken(gap.part)), user_text(results.spoken(gap.part.baseline))
    return [
        ["The share for ", one, " minus that for ", other, f" is {numbers.points(gap.value)} "],
        f"points ({results.level} interval: {numbers.interval(gap)})",
        ", which could be chance" if gap.lower <= 0 <= gap.upper else None,
        ", but that estimate is doubtful." if gap.doubtful else ".",
    ]


def _other_classes(results: Results, labels: list[str], numbers: Numbers) -> list[object]:
    words: list[object] = []
    for label in labels[:_MOST_NAMED]:
        for mark in charts.shares(results, results.every[:1], label):
            sides = _sides(results, label, numbers)
            words += [_quoted(label), f" makes up {numbers.value(mark)} ({numbers.interval(mark)})"]
            words += [["; it is ", sides] if sides else None, ". "]
    return [words, "The tables have the other classes." if labels[_MOST_NAMED:] else None]


def _model(results: Results, total: Mark, label: str, numbers: Numbers) -> list[object]:
    found = total.part.estimate
    if not found.audited:
        return []
    rests = f"This rests on an audit of {counted(found.audited, 'row')}. "
    if total.model is None or not found.agreement >= 0:
        return [rests, "The model was not used."]
    among = " (of its guesses that name a class of the audit)" if results.options.guesses else None
    agreed = f", and it agreed with {found.agreement:.0%} of the audit's labels."
    return [
        [rests, f"The model alone would have said {numbers.percent(total.model)} for "],
        [_quoted(label), among, agreed],
    ]


def _caution(results: Results) -> Markup | None:
    if not (doubtful := results.doubtful):
        return None
    which = ["Doubtful: ", user_text(results.which(doubtful), 300), ". "]
    reasons = tag("a", "the reasons", href="#reasons")
    pronoun = "it" if len(doubtful) == 1 else "them"
    words = [
        which if results.parts[1:] else None,
        "Read ",
        reasons,
        f" before you quote {pronoun}.",
    ]
    return tag("p", words, class_="caution")
