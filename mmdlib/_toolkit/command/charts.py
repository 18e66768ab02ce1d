"""What the charts show. `plot` draws them with matplotlib, and `report` for a browser."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmdlib._toolkit.command.grouping import calendar_order
from mmdlib._toolkit.command.results import Part, Results
from mmdlib._toolkit.tables.names import counted, folded, natural, printable

MOST_MARKS = 40
MOST_CLASSES = 8
MOST_TRENDS = 12
ARROWS = {"higher": "▲", "lower": "▼"}
YES = re.compile(r"1|true|y|yes|pos|positive")
NO = re.compile(r"0|false|n|no|none|other|neutral|normal|ok|fine|ham|(not?|non)[ _-].*")


@dataclass(frozen=True)
class Mark:
    """A number with its interval. `model` is what it would have been without the audit.

    `side` is "higher" or "lower" if the set is shown to differ from the total. A `signed` number is
    a difference between shares.
    """

    name: str
    value: float
    lower: float
    upper: float
    part: Part
    doubtful: bool
    side: str = ""
    model: float | None = None
    signed: bool = False

    @property
    def flag(self) -> str:
        return "doubtful" if self.doubtful else "few rows" if self.part.too_small else ""


@dataclass(frozen=True)
class Panel:
    """Marks in a column: either shares, perhaps under their total, or differences."""

    title: str
    marks: list[Mark]
    total: Mark | None = None

    @property
    def rows(self) -> list[Mark]:
        return [self.total, *self.marks] if self.total else self.marks


@dataclass(frozen=True)
class Trend:
    """One class in one series of sets. Its marks are named for periods, and keyed by ordinals."""

    name: str
    marks: dict[int, Mark]

    @property
    def runs(self) -> list[dict[int, Mark]]:
        """Stretches of periods that follow one another. Nothing is drawn between two of them."""
        runs: list[dict[int, Mark]] = []
        for time, mark in self.marks.items():
            if time - 1 not in self.marks:
                runs.append({})
            runs[-1][time] = mark
        return runs


def share(results: Results, part: Part, label: str) -> Mark | None:
    """One class in one set. A class that another set's audit found has no estimate here."""
    found, alone, total = part.estimate, part.estimate.unaudited, results.total
    for y in np.flatnonzero(found.classes.astype(str) == label):
        side = part.against_total.get(label, "")
        if not (side in ARROWS and total and _comparable(part) and _comparable(total)):
            side = ""
        numbers = found.ratios[y], found.lower[y], found.upper[y]
        model = None
        if results.model_was_used and alone and y < len(alone.ratios):
            model = alone.ratios[y]
        return Mark(results.name(part), *numbers, part, found.doubtful, side, model)
    return None


def _comparable(part: Part) -> bool:
    """An interval that is only wide can still show a difference. One that may be wrong cannot."""
    kinds = {doubt.kind for doubt in part.estimate.doubts}
    return not part.too_small and kinds <= {"wide", "unlike the pool", "no chance"}


def shares(results: Results, parts: Iterable[Part], label: str) -> list[Mark]:
    return [mark for part in parts if (mark := share(results, part, label))]


def differences(results: Results, parts: Iterable[Part], label: str) -> list[Mark]:
    marks = []
    for part in parts:
        if part.difference is not None and label in part.difference.index:
            value, lower, upper = part.difference.loc[label, ["difference", "lower", "upper"]]
            doubtful = part.difference_is_doubtful
            marks.append(Mark(results.name(part), value, lower, upper, part, doubtful, signed=True))
    return marks


def main_class(results: Results) -> str:
    """The class to lead with. No estimate has a say, so that it is the same in every run.

    It is the one that means yes. Failing that, and passing over any that mean no, it is the rarer
    of two in the labelled file, or the commonest of more. Ties go to the last by name.
    """
    sizes = results.learnt.class_sizes or dict.fromkeys(_guessed(results), 1)

    def priority(label: str) -> tuple[object, ...]:
        name, size = folded(label), -sizes[label] if len(sizes) == 2 else sizes[label]
        named = name == folded(results.options.label)
        return named, bool(YES.fullmatch(name)), not NO.fullmatch(name), size, natural(label)

    return max(sizes, key=priority)


def _guessed(results: Results) -> list[str]:
    """The classes that the guesses name, which a stray label in the audit does not add to."""
    unaudited = [part.estimate.unaudited or part.estimate for part in results.parts]
    return [str(y) for found in unaudited for y in found.classes[found.ratios > 1e-9]]


def ranked_classes(results: Results) -> list[str]:
    """The main class, and then the others from the largest to the smallest."""
    rows = dict.fromkeys(results.classes, 0.0)
    for found in (part.estimate for part in results.parts):
        for label, ratio in zip(found.classes, found.ratios, strict=True):
            rows[str(label)] += ratio * found.rows
    main = main_class(results)
    return sorted(rows, key=lambda label: (label != main, -rows[label]))


def charted_classes(results: Results) -> list[str]:
    """Two classes mirror each other, so one chart serves both."""
    classes = ranked_classes(results)
    return classes[: 1 if len(classes) == 2 else MOST_CLASSES]


def panels(results: Results, label: str, most: int = MOST_MARKS) -> list[Panel]:
    """The sets' shares of a class, and any differences. A single set has all its classes."""
    if len(results.parts) == 1:
        [part] = results.parts
        classes = ranked_classes(results)[:most]
        marks = [replace(m, name=y) for y in classes for m in shares(results, [part], y)]
        return [Panel(f"{results.options.label} in {results.phrase(part)}", marks)]
    marks = _most_telling(shares(results, results.parts, label), most)
    names = [mark.name for mark in marks]
    in_order = calendar_order(names) or all(re.search(r"\d", name) for name in names[:-1])
    if len(marks) > 8 and len(results.options.by) < 2 and not in_order:
        marks.sort(key=lambda mark: -mark.value)
    total = share(results, results.total, label) if results.total else None
    found = [Panel(f"{class_title(results, label)}, by {results.set_heading}", marks, total)]
    if gaps := _most_telling(differences(results, results.compared, label), most):
        against = results.without_folders(results.options.against)
        title = f"{class_title(results, label)}, minus that for {against}, in points"
        found.append(Panel(title, gaps))
    return found


def _most_telling(marks: list[Mark], most: int) -> list[Mark]:
    """Those that differ from the total and then the largest, in their own order."""
    kept = set(sorted(marks, key=lambda mark: (not mark.side, -mark.part.estimate.rows))[:most])
    return [mark for mark in marks if mark in kept]


def series(results: Results) -> dict[str, dict[str, Part]]:
    """The sets that differ only in their period, by name and then by period, in order of time."""
    grouping = results.grouping
    if grouping.clock is None or len(results.parts) == 1:
        return {}
    clock = grouping.by.index(grouping.clock)
    dated = sorted((p for p in results.parts if p.group[clock]), key=lambda p: p.group[clock])
    # Files that hold different periods, such as one for each month, continue one another.
    files_overlap = len({part.group for part in dated}) < len(dated)
    found: dict[str, dict[str, Part]] = {}
    for part in dated:
        names = grouping.names(part.group)
        del names[clock]
        if files_overlap:
            names.insert(0, results.file_name(part.file))
        found.setdefault(", ".join(names), {})[part.group[clock]] = part
    return found


def trends(results: Results, label: str) -> list[Trend]:
    """A chart for each of the largest series, so that no band hides another."""
    found = series(results)
    rows = {name: sum(p.estimate.rows for p in found[name].values()) for name in found}
    charts = []
    for name in sorted(sorted(found, key=lambda name: -rows[name])[:MOST_TRENDS], key=natural):
        marks = {
            results.grouping.ordinal(period): replace(mark, name=period)
            for period, part in found[name].items()
            if (mark := share(results, part, label))
        }
        if marks:
            charts.append(Trend(name, marks))
    return charts


def left_out(results: Results, classes: int, differences: bool = True) -> str:
    """What charts of so many classes, with or without those of the `differences`, do not show."""
    found, sets, cuts = series(results), f"{results.set_noun}s", []
    if len(results.parts) == 1:
        classes = MOST_MARKS
    if len(results.classes) > max(classes, 2):
        cuts.append(f"{len(results.classes) - classes:,} of the {len(results.classes):,} classes")
    if len(found) > MOST_TRENDS:
        cuts.append(f"the {len(found) - MOST_TRENDS:,} smallest of {len(found):,} series")
    dated = {part for periods in found.values() for part in periods.values()}
    if found and (rows := sum(p.estimate.rows for p in results.parts if p not in dated)):
        cuts.append(f"{counted(rows, 'row')} with no date")
    if not found and len(results.parts) > MOST_MARKS:
        cuts.append(f"{len(results.parts) - MOST_MARKS:,} smaller {sets} of {len(results.parts):,}")
    if undrawn := results.compared[MOST_MARKS:] if differences else results.compared:
        cuts.append(counted(len(undrawn), "difference"))
    return f"Not drawn: {'; '.join(cuts)}." if cuts else ""


def extent(marks: Sequence[Mark]) -> np.ndarray:
    """Round ticks that span the marks and 0."""
    low = min(0.0, *(mark.lower for mark in marks))
    high = max(0.01, *(max(mark.upper, mark.model or 0) for mark in marks))
    for step in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5):
        first, last = np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)
        if last - first <= 4:
            break
    return step * np.arange(first, last + 1)


def time_ticks(trends: Sequence[Trend], most: int) -> dict[int, str]:
    """Some of the periods, far enough apart for their names."""
    periods = {time: mark.name for trend in trends for time, mark in trend.marks.items()}
    gap = (max(periods) - min(periods) + 1) / most
    ticks: dict[int, str] = {}
    for time in sorted(periods):
        if not ticks or time - max(ticks) >= gap:
            ticks[time] = periods[time]
    return ticks


def shortened(text: str, most: int) -> str:
    """Text cut in the middle, since long names often differ only at one end."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def class_title(results: Results, label: str) -> str:
    """For example "kind = spam"."""
    return f"{results.options.label} = {label}"
