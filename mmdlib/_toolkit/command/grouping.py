"""Which group each row belongs to: the columns of `--by`, and the periods of `--every`."""

import calendar
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import pandas as pd

from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.labels import point_out_doubles, read_groups
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.tables import cells, times
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import folded, quoted

#: A value for each column of `--by`. It is "" where the cell is empty.
Group = tuple[str, ...]

_PERIODS = {  # the frequency in pandas, and how a period is written
    "day": ("D", "%Y-%m-%d"),
    "week": ("W", "%G-W%V"),
    "month": ("M", "%Y-%m"),
    "quarter": ("Q", "%Y-Q{quarter}"),
    "year": ("Y", "%Y"),
}


@dataclass
class Grouping:
    """`clock` is the column that `every` applies to; `starts` holds each period's first day."""

    by: list[str]
    every: str | None
    clock: str | None
    starts: dict[str, pd.Timestamp] = field(default_factory=dict)

    @classmethod
    def find(cls, options: Options, table: Table) -> "Grouping":
        """The grouping that the options ask for. The first file decides which column is dated."""
        with errors_about(table.context.name):
            clock = _last_dated(options.by, table) if options.every else None
        return cls(options.by, options.every, clock)

    def keys(self, chunk: pd.DataFrame, context: Context) -> pd.Series | pd.DataFrame | None:
        """A key for each row, which `group` turns into the row's group."""
        columns = {name: self._values(chunk[name], context) for name in self.by}
        return pd.DataFrame(columns) if len(columns) > 1 else next(iter(columns.values()), None)

    def group(self, key: Hashable) -> Group:
        """The group with one of the `keys`, which is a tuple only if there are several columns."""
        values = key if isinstance(key, tuple) else (key,) * len(self.by)
        return tuple(str(value or "") for value in values)

    def names(self, group: Group) -> list[str]:
        """For example ["north", "no date"]."""
        blanks = ["no date" if name == self.clock else f"no {name}" for name in self.by]
        return [value or blank for value, blank in zip(group, blanks, strict=True)]

    def ordinal(self, period: str) -> int:
        """A period's place in time. The next one's is greater by 1."""
        return pd.Period(self.starts[period], _PERIODS[str(self.every)][0]).ordinal

    def phrases(self, group: Group) -> list[str]:
        """For example ["region = north", "no created"]."""
        pairs = zip(self.by, group, strict=True)
        return [f"{name} = {value}" if value else f"no {name}" for name, value in pairs]

    def check(self, sizes: list[tuple[Group, int]], context: Context) -> None:
        """Point out groups that are probably not those meant. `sizes` counts each one's rows."""
        for position, name in enumerate(self.by):
            rows: Counter[str] = Counter()
            for group, size in sizes:
                rows[group[position]] += size
            blank, values = rows.pop("", 0), sorted(rows)
            if set(rows.values()) == {1} and blank >= len(values):
                context.notify(
                    f"each value of column {quoted([name])} stands in one row, and the other rows "
                    "have none; if it is meant for the rows below it too, fill it down",
                    "grouping",
                )
            point_out_doubles(values, "groups", context)

    def _values(self, column: pd.Series, context: Context) -> pd.Series:
        if column.name != self.clock:
            return read_groups(column, context)
        frequency, form = _PERIODS[str(self.every)]
        if self.every in ("day", "week") and not cells.holds_dates(column):
            months = _look_like_months(cells.texts(column, context))
            if months.any():
                raise context.refuse(column[months], "names no day; pass --every month")
        days = cells.dates(column, context, local=not context.old_rules)
        periods = days.dt.tz_localize(None).dt.to_period(frequency)
        codes, distinct = pd.factorize(periods)
        starts = {
            period.start_time.strftime(form).format(quarter=period.quarter): period.start_time
            for period in distinct
        }
        self.starts |= starts
        return pd.Series(pd.array([*starts, None], dtype=cells.STRING).take(codes), column.index)


def calendar_order(values: Iterable[str]) -> dict[str, tuple[int, int]]:
    """Sort keys for names such as "May", "sept 2024" or "Tue", if all the values are of a kind."""
    parts = {v: re.fullmatch(r"([a-z]+)\.?(?:[ -]+(\d+))?", folded(v)) for v in values if v}
    for names in (calendar.month_name, calendar.day_name):
        places = {n.lower()[:end]: k for k, n in enumerate(names) for end in (3, 4, None)}
        keys = {v: (int(p[2] or 0), places[p[1]]) for v, p in parts.items() if p and p[1] in places}
        if len(keys) == len(parts):
            return keys
    return {}


def _look_like_months(written: pd.Series) -> pd.Series:
    return written.str.fullmatch(times.MONTH, case=False, na=False)


def _look_like_dates(written: pd.Series) -> bool:
    return (cells.look_like_dates(written) | _look_like_months(written)).mean() > 0.5


def _look_like_numbered_dates(written: pd.Series) -> bool:
    values = pd.to_numeric(written.str.replace(",", "."), errors="coerce").astype(float)
    return times.could_be_dates(values.to_numpy()).mean() >= 0.8


def _last_dated(names: list[str], table: Table) -> str:
    """The last column of written dates, or failing that of numbers that may be dates."""
    first_cells: dict[str, pd.Series] = {}
    for chunk in table.chunks(table.find(names)):
        for name in names:
            if len(written := cells.texts(chunk[name], table.context).dropna()):
                first_cells.setdefault(name, written)
        if len(first_cells) == len(names):
            break
    for test in (_look_like_dates, _look_like_numbered_dates):
        for name in reversed(names):
            if name in first_cells and test(first_cells[name]):
                return name
    raise ValueError(
        f"column {quoted(names)} holds no dates, such as 2024-03-31; "
        "give --by a column that does, or leave out --every"
    )
