"""`mmdlib estimate`: from a labelled file and unlabelled files to named estimates."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from mmdlib._toolkit.command.audit_files.audit import UNGROUPED, Audit
from mmdlib._toolkit.command.audit_files.identities import check_ids
from mmdlib._toolkit.command.audit_files.labels import FilledSheets
from mmdlib._toolkit.command.baseline import find_baselines
from mmdlib._toolkit.command.grouping import Grouping, calendar_order
from mmdlib._toolkit.command.learning import Labelled, learn, read_files
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.results import Part, Results, some
from mmdlib._toolkit.command.rows import FileGroup, summarise
from mmdlib._toolkit.estimators import across_groups, steps
from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.scorers.by_group import GroupScorers
from mmdlib._toolkit.scorers.summary import Summary
from mmdlib._toolkit.tables.names import natural, quote


def estimate_files(options: Options) -> Results:
    """Fit on one file and estimate the others in chunks. Bad input raises a ValueError."""
    labelled, tables = read_files(options)
    sheets = FilledSheets(options, labelled, tables)
    grouping = Grouping.find(options, tables[0])
    if options.id and options.id != sheets.identifier:  # whose ids the audit checks
        check_ids(tables, options.id)
    audit = Audit(sheets, options.weights) if options.audit else None
    with_total = options.total or options.format == "html"
    repeated = len({Path(name).resolve() for name in options.unlabelled}) < len(tables)
    if repeated and (options.total or options.pool or (with_total and audit)):
        raise ValueError("a file is given twice, and so its rows would count twice; give it once")
    learnt = learn(labelled, options)
    labels = (audit.labels, audit.chances(grouping)) if audit else ()
    compared, weights = {}, {}  # the summaries for --against, and Σw, by file and group
    whole: Any = 0  # the sum of all the summaries

    def summaries() -> Iterator[tuple[FileGroup, Summary]]:
        """There may be very many groups, so only what is needed later is kept."""
        nonlocal whole
        for place, summary in summarise(tables, learnt, grouping, options.weights, *labels):
            if options.against is not None:
                compared[place] = summary
            if with_total:
                whole, weights[place] = whole + summary, summary.weight
            yield place, summary

    def name(place: FileGroup) -> str:
        file, group = place
        return ", ".join(grouping.phrases(group)) or file

    asked = options.level, options.population
    scorers = _group_scorers(learnt.scorer, labelled, grouping) if labelled else None
    found = steps.infer_groups(learnt.scorer, summaries(), *asked, name, options.pool, scorers)
    doubts = audit.doubts(grouping) if audit else {}
    doubted = [(at, steps.with_doubts(one, doubts.get(at, []))) for at, one in found]
    shared = across_groups.sharing_doubts([one for _, one in doubted])
    parts = [Part(at[0], at[1], one) for (at, _), one in zip(doubted, shared, strict=True)]
    results = Results(options, learnt, grouping, _by_calendar(parts, options.unlabelled))
    if audit:
        audit.notify_of_order()
        results = replace(results, missing_labels=audit.missing_labels)
    if with_total:
        if audit and grouping.by and not audit.serves_any_groups:
            whole = audit.summary(learnt, audit.chances(UNGROUPED))
        overall = steps.infer(learnt.scorer, whole, *asked)
        overall = steps.with_doubts(overall, chain(*doubts.values()))
        file = options.unlabelled[0] if len(tables) == 1 else ""
        total = Part(file, tuple("" for _ in options.by), overall)
        results = _with_total(results, total, [weights[p.file, p.group] for p in results.parts])
    return results if options.against is None else _with_differences(results, compared)


def _group_scorers(scorer: Any, labelled: Labelled, grouping: Grouping) -> Callable | None:
    """The scorer for each file and group, if the labelled file has columns of `--by`."""
    columns = {}
    for name in labelled.by:
        with suppress(ValueError):  # its cells may be no dates
            keys = replace(grouping, by=[name], starts={}).keys(labelled.by, labelled.table.context)
            columns[grouping.by.index(name)] = keys
    if not columns:
        return None
    scorers = GroupScorers(scorer, columns)
    return lambda place: scorers(place[1])


def _by_calendar(parts: list[Part], files: list[str]) -> list[Part]:
    """The same order, except that names of months and days follow the calendar."""
    columns = [set(values) for values in zip(*(part.group for part in parts), strict=True)]
    orders = list(map(calendar_order, columns))

    def place(part: Part) -> list[Any]:
        pairs = zip(part.group, orders, strict=True)
        return [files.index(part.file), *((not v, o.get(v) or natural(v), v) for v, o in pairs)]

    return sorted(parts, key=place) if any(orders) else parts


def _with_total(results: Results, total: Part, weights: list[float]) -> Results:
    """Add the total, and whether each set lies above or below it. `weights` are the sets' Σw."""
    if total.estimate.basis == "sources" and len(results.parts) > 1:
        text = "--groups takes the total for one new source, so its intervals may be far too wide"
        notify("total of sources", text)
    verdicts = across_groups.compare([p.estimate for p in results.parts], weights, total.estimate)
    classes = list(map(str, total.estimate.classes))
    parts = [
        replace(part, against_total=dict(zip(classes, sides, strict=True)))
        for part, sides in zip(results.parts, verdicts.tolist(), strict=True)
    ]
    return replace(results, parts=parts, total=total)


def _with_differences(results: Results, summaries: dict[FileGroup, Summary]) -> Results:
    """Add each set's difference from its baseline under `--against`."""
    options, parts = results.options, results.parts
    places = [(part.file, *part.group) for part in parts]
    baselines = find_baselines(places, options.by, options.against)

    def compared(i: int, j: int | None) -> Part:
        if j is None or j == i:
            return parts[i]
        pair = [(p.estimate, summaries[p.file, p.group]) for p in (parts[i], parts[j])]
        difference = steps.difference(results.learnt.scorer, *pair)
        difference = difference.set_index(difference["label"].map(str))
        return replace(parts[i], baseline=parts[j], difference=difference)

    if alone := [results.title(parts[i]) for i, j in enumerate(baselines) if j is None]:
        text = f"no one set for {quote(options.against)} to compare with"
        notify("no baseline", text, subject=some(alone))
    return replace(results, parts=[compared(i, j) for i, j in enumerate(baselines)])
