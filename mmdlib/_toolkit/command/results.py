"""What a run found: an estimate for each set of rows, and the words that name the sets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

import pandas as pd

from mmdlib._toolkit.command.grouping import Group, Grouping
from mmdlib._toolkit.command.learning import Learnt
from mmdlib._toolkit.command.options import Options, input_names
from mmdlib._toolkit.notices import Notice
from mmdlib._toolkit.result import Estimate

TOTAL = "total"
#: Among fewer rows than this, the fit test finds little.
FEW_ROWS = 30


@dataclass(frozen=True, eq=False)
class Part:
    """One group of one file, or the total.

    With `--against`, `difference` is its shares minus the baseline's. With a total,
    `against_total` says of each class "higher", "lower", "unclear" or "untested".
    """

    file: str
    group: Group
    estimate: Estimate
    baseline: "Part | None" = None
    difference: pd.DataFrame | None = None
    against_total: Mapping[str, str] = field(default_factory=dict)

    @property
    def too_small(self) -> bool:
        """Whether the estimate rests on an assumption that so few rows cannot test."""
        audited = self.estimate.basis in ("audit", "pooled")
        return not audited and self.estimate.effective_rows < FEW_ROWS

    @property
    def difference_is_doubtful(self) -> bool:
        return self.baseline is not None and (
            self.estimate.doubtful or self.baseline.estimate.doubtful
        )


@dataclass(frozen=True)
class Results:
    """A whole run: what was asked, what was learnt, and what was found.

    The `total` of all the files and groups is there under `--total`, and for a report.
    """

    options: Options
    learnt: Learnt
    grouping: Grouping
    parts: list[Part]
    total: Part | None = None
    notices: Sequence[Notice] = ()
    missing_labels: int = 0  # those that would give new or skipped rows their chance

    @property
    def shown(self) -> list[Part]:
        """The sets, and then their total if it was asked for."""
        return [*self.parts, self.total] if self.total and self.options.total else self.parts

    @property
    def every(self) -> list[Part]:
        """The total, if there is one and it differs from the only set; and then the sets."""
        return [self.total, *self.parts] if self.total and self.parts[1:] else self.parts

    @property
    def level(self) -> str:
        return f"{100 * self.options.level:g}%"

    @property
    def audited(self) -> int:
        return sum(part.estimate.audited for part in self.parts)

    @cached_property
    def model_was_used(self) -> bool:
        """Whether an audit made use of the model's guesses."""
        return any(pd.notna(part.estimate.agreement) for part in self.parts)

    @property
    def pooled(self) -> bool:
        return any(part.estimate.basis == "pooled" for part in self.parts)

    @cached_property
    def classes(self) -> list[str]:
        """The labelled classes, and then any that only an audit found."""
        found = (str(label) for part in self.parts for label in part.estimate.classes)
        return list(dict.fromkeys([*self.learnt.class_sizes, *found]))

    @cached_property
    def doubtful(self) -> list[Part]:
        """Those of `every` whose estimate is doubtful."""
        return [part for part in self.every if part.estimate.doubtful]

    @cached_property
    def compared(self) -> list[Part]:
        return [part for part in self.parts if part.baseline is not None]

    @cached_property
    def short_names(self) -> dict[str, str]:
        """The end of each file's path: as few folders as tell it from the others."""
        paths = {name: PurePath(name) for name in input_names(self.options)}

        def ending(path: PurePath, length: int) -> PurePath:
            return PurePath(*path.parts[bool(path.anchor) :][-length:])

        def short(path: PurePath) -> str:
            others = set(paths.values()) - {path}
            lengths = range(1, len(path.parts) + 1)
            unique = (n for n in lengths if all(ending(path, n) != ending(p, n) for p in others))
            return str(ending(path, next(unique, len(path.parts))))

        return {name: short(path) for name, path in paths.items()}

    def without_folders(self, text: str) -> str:
        """Some text that may name the files, for a reader to whom their folders mean nothing."""
        for name in sorted(self.short_names, key=len, reverse=True):
            text = text.replace(name, self.short_names[name])
        return text

    def file_name(self, file: str) -> str:
        return "standard input" if file == "-" else self.short_names[file]

    def title(self, part: Part) -> str:
        """The full name of a set, such as "data/comments.csv, video = v1"."""
        if part is self.total:
            return TOTAL
        return ", ".join([part.file, *self.grouping.phrases(part.group)])

    def phrase(self, part: Part) -> str:
        """What tells a set from the others, such as "video = v1"."""
        if part is self.total:
            return TOTAL
        return ", ".join([*self.files_of(part), *self.grouping.phrases(part.group)])

    def name(self, part: Part) -> str:
        """The same without the names of the columns, such as "v1"."""
        if part is self.total:
            return TOTAL
        return ", ".join([*self.files_of(part), *self.grouping.names(part.group)])

    def files_of(self, part: Part) -> list[str]:
        """The set's file, if it takes that to name the set."""
        needed = len(set(self.options.unlabelled)) > 1 or not self.options.by
        return [self.file_name(part.file)] if needed else []

    @property
    def set_heading(self) -> str:
        """What the names of the sets are names of."""
        by = self.options.by
        return ", ".join(["file", *by] if self.files_of(self.parts[0]) else by)

    @cached_property
    def set_noun(self) -> str:
        if self.set_heading == self.grouping.clock and all(p.group[0] for p in self.parts):
            return self.options.every
        return "group" if self.options.by else "file"

    def spoken(self, part: Part) -> str:
        """A set's name within a sentence, such as "v1 in 2024-03"."""
        grouping, names = self.grouping, self.files_of(part)
        for column, name in zip(grouping.by, grouping.names(part.group), strict=True):
            if column != grouping.clock:  # a bare number says nothing without its column
                names.append(f"{column} {name}" if name.isdecimal() else name)
            elif names:
                names[-1] += f" in {name}" if name in grouping.starts else f" with {name}"
            else:
                names.append(name if name in grouping.starts else f"rows with {name}")
        return "the total" if part is self.total else " / ".join(names)

    def which(self, parts: Sequence[Part], most: int = 4) -> str:
        """Some of the sets by name, or else by number, as in "the total and all 18 groups"."""
        sets = [part for part in parts if part is not self.total]
        names, count = list(map(self.spoken, sets)), f"{len(self.parts):,} {self.set_noun}s"
        if len(sets) == len(self.parts) > 2:
            names = [f"all {count}"]
        elif len(sets) > most:
            names = [f"{len(sets):,} of the {count}"]
        *first, last = ["the total", *names] if self.total in parts else names
        return f"{', '.join(first)} and {last}" if first else last


def some(names: Iterable[str], most: int = 3) -> str:
    """The first few of some names, and how many more there are."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if names[most:] else ""
    return "; ".join(names[:most]) + rest
