"""What is known of one table while its chunks go by, and how to tell its user about it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import pandas as pd

from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.tables.names import counted, quote, quoted

_NAMED = 5  # columns in a notice


@dataclass
class Tally:
    """Counts of rows; and by column, of cells that are missing, out of range or never seen.

    `examples` holds each column's first category that was never seen.
    """

    rows: int = 0
    unfamiliar: int = 0
    missing: Counter[Hashable] = field(default_factory=Counter)
    outside: Counter[Hashable] = field(default_factory=Counter)
    unseen: Counter[Hashable] = field(default_factory=Counter)
    examples: dict[Hashable, str] = field(default_factory=dict)

    def __add__(self, other: "Tally") -> "Tally":
        counts = {
            name: n + vars(other)[name] for name, n in vars(self).items() if name != "examples"
        }
        return Tally(**counts, examples=other.examples | self.examples)


@dataclass(eq=False)
class Context:
    """A file, or a DataFrame, which has no `name`. It words the errors and notices of either.

    `decimal` and `dates` are the user's word on ambiguous cells, and `settled` holds each column's
    decimal mark or order of day and month, once known. `reread` yields all the chunks afresh.
    Audits of versions 1 and 2 need their `old_rules`: periods in UTC, a second header row only
    where it has words above numbers or dates, and no decimal mark from a sheet's other columns.
    """

    name: str = ""
    decimal: str | None = None
    dates: str | None = None
    unit: str = "row"
    separator: str = ""
    old_rules: bool = False
    settled: dict[Hashable, str] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    reread: Callable[[], Iterable[pd.DataFrame]] = tuple

    def __add__(self, other: "Context") -> "Context":
        """What two partitions of one table showed, which must agree."""
        for name in self.settled.keys() & other.settled.keys():
            if self.settled[name] != other.settled[name]:
                raise ValueError(
                    f"column {quoted([name])} spells its numbers or dates differently from one "
                    "partition to another; convert it to numbers or dates first"
                )
        return replace(self, settled=self.settled | other.settled, tally=self.tally + other.tally)

    def refuse(
        self, cells: pd.Series, problem: str, error: type[ValueError] = ValueError
    ) -> ValueError:
        """The error for the first of some cells, naming its place and its value."""
        place = f"{self.unit} {quoted(cells.index[:1].tolist())}, column {quoted([cells.name])}"
        return error(f"{place}: {quoted(cells.iloc[:1].tolist())} {problem}")

    def override(self, column: Hashable, kind: str) -> str:
        """How the user says that a column is of some kind."""
        if self.name:
            return "--column " + quote(f"{column}={kind}")
        return f"columns={ {column: kind} }"

    def notify(self, message: str, kind: str = "input") -> None:
        """Give a notice about this table."""
        notify(kind, message, subject=self.name)

    def report(self) -> None:
        """Give the notices for all the chunks together."""
        tally = self.tally
        if missing := +tally.missing:
            counts = [f"{n:,} in {quoted([name])}" for name, n in missing.most_common(_NAMED)]
            if len(missing) > _NAMED:
                counts.append(f"the rest in {counted(len(missing) - _NAMED, 'other column')}")
            self.notify(
                f"{counted(missing.total(), 'missing cell')} in {counted(tally.rows, 'row')} "
                f"({', '.join(counts)})",
                "missing cells",
            )
        for name, count in (+tally.unseen).items():
            self.notify(
                f"column {quoted([name])} has categories never seen in the labelled rows, such as "
                f"{quoted([tally.examples[name]])}, in {counted(count, 'row')}",
                "unseen categories",
            )
        if tally.unfamiliar:
            self.notify(
                f"in {counted(tally.unfamiliar, 'row')} of {tally.rows:,}, what tells the classes "
                "apart is missing or was never seen; unless there is an audit, the shares are "
                "those of the other rows, and the intervals allow these to be of any class",
                "unfamiliar rows",
            )
        if outside := [name for name, n in tally.outside.items() if n > max(tally.rows / 2, 5)]:
            self.notify(
                f"most values of {quoted(outside)} lie outside the range of the labelled rows; "
                f"check the units, or leave one out with {self.override(outside[0], 'ignore')}",
                "out of range",
            )
