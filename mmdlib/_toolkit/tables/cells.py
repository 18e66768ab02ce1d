"""Cells as people write them, parsed into numbers, dates, durations, booleans and text.

Each parser takes one column of a chunk, of any dtype, and returns it typed, with missing cells
null. A cell that does not fit is an error, so a column cannot change type from chunk to chunk.
Parsing a parsed column changes nothing.
"""

import contextlib
import itertools
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from mmdlib._toolkit.tables import times
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import folded, locate, quoted, spelt

MAX_CELL = 1_000_000
LARGEST = 1e100  # squares of anything much larger overflow
STRING = pd.StringDtype("pyarrow")
UNCALCULATED = "(a formula with no stored value)"  # stands in such a cell of a workbook

#: Typed columns by name. Unlike a DataFrame, this costs nothing to build for a few rows.
Columns = Mapping[Hashable, Any]

NO_VALUE = {"", "nan", "<na>", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING = NO_VALUE | {"na", "n/a", "n.a.", "n.a", "null", "none", "nil", "nat", "missing", r"\n"}
MISSING |= {"?", ".", "-", "--", "–", "—"}
MISSING_CODE = r"\.[a-z_]"  # Stata's and SAS's, which are no missing values among words
TRUTH = dict.fromkeys(["true", "t", "yes", "y"], 1.0)
TRUTH |= dict.fromkeys(["false", "f", "no", "n"], 0.0)


def _number(point: str, thousands: str) -> str:
    """The pattern of a number, whose digits may be grouped in threes or as in India."""
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{thousands} '’]\d{{3}})+|(?:{thousands}\d\d)+,\d{{3}})"
    return rf"[+-]?(?:(?:\d+|{grouped})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?"


_NUMBER = {".": _number(".", ","), ",": _number(",", r"\.")}
_EITHER_MARK = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # "1,234" is a thousand and more, or a fraction
_SURELY_A_POINT = r"\.\d?\d?$|\.\d{4}|^-?0\."
TICKED_BOXES = r"\d\d?(?: ?[,;|] ?\d\d?)*"  # a survey's "3", "1,3" or "1;2;3"

_AMOUNT = r"\d+(?:\.\d+)?"
_TWO_FIELDS = r"\d+:[0-5]\d(?:\.\d+)?"  # minutes and seconds, or hours and minutes
_DAYTIME = r"(?:0?[6-9]|1\d|2[0-3]):\d\d"  # 6:00 to 23:59
_TIME_UNIT = r"(?:[dhms]|ms|(?i:(?:day|hr|hour|min|minute|sec|second)s?))"
_TIME_OF_DAY = "(0?[0-9]|1[0-2]):([0-5][0-9])(:[0-5][0-9])?[ \u202f]?([AaPp])[.]?[Mm][.]?"
_DURATION = (
    rf"(?:-?\d+(?: days?,? \+?|\.)|-)?\d+:[0-5]\d:[0-5]\d(?:[.,]\d+)?|{_TWO_FIELDS}|{_TIME_OF_DAY}"
    rf"|(?:{_AMOUNT} ?{_TIME_UNIT},? ?)+|P(?:\d+D|(?:\d+D)?T(?:{_AMOUNT}[HMS])+)"
)


class _WrongKind(ValueError):
    """A cell does not fit its column. A feature's column could be given another kind."""


def each(column: pd.Series, function: Callable[[object], Any], null: Any = "") -> pd.Series:
    """A function from cells to text, computed once for each distinct value. Nulls give `null`."""
    try:
        codes, values = column.array.factorize()
    except (TypeError, pa.ArrowException):
        codes, values = pd.factorize(_unlisted(column))
    distinct = values.tolist()
    if column.dtype == object and UNCALCULATED in distinct:
        row = column.isin([UNCALCULATED]).idxmax()
        raise ValueError(
            f"row {row}, column {quoted([column.name])}: the formula has no stored value; open "
            "the workbook in a spreadsheet program, recalculate it and save it"
        )
    results = pa.array([*map(function, distinct), null], pa.large_string())
    cells = pd.arrays.ArrowStringArray(results.take(codes % len(results)))  # a null's code is -1
    return pd.Series(cells, column.index, name=column.name, copy=False)


def _unlisted(column: pd.Series) -> pd.Series:
    """Annotation tools write one label as ["spam"], and none as []."""
    cells = column.tolist()
    for i, cell in enumerate(cells):
        if isinstance(cell, list | np.ndarray) and len(cell) < 2:
            cells[i] = cell = next(iter(cell), None)
        if not types.is_hashable(cell):
            raise ValueError(
                f"row {column.index[i]}, column {quoted([column.name])} holds several values; "
                "keep one, split the column into plain ones, or leave it out"
            )
    return pd.Series(cells, dtype=object)


def holds_dates(column: pd.Series) -> bool:
    """Whether a column's dtype is one of dates or periods."""
    return types.is_datetime64_any_dtype(column) or isinstance(column.dtype, pd.PeriodDtype)


def texts(column: pd.Series, context: Context) -> pd.Series:
    """Trimmed text, null where the cell is one of the usual spellings of a missing value."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = each(column, lambda cell: cell if isinstance(cell, str) else spelt(cell))
    column = within_limit(column.astype(STRING).str.strip(), context)
    return column.mask(column.str.lower().isin(MISSING))


def within_limit(column: pd.Series, context: Context) -> pd.Series:
    """The same texts, unless one is too long for a cell."""
    if column.nbytes > MAX_CELL and (long := column.str.len() > MAX_CELL).any():
        raise context.refuse(column[long], f"is longer than the limit of {MAX_CELL:,} characters")
    return column


def measurements(column: pd.Series, context: Context) -> pd.Series:
    """Like `texts`, for numbers, times or booleans, among which ".a" is a missing value too."""
    cells = texts(column, context)
    return cells.mask(cells.str.fullmatch(MISSING_CODE, case=False, na=False))


def categories(column: pd.Series, context: Context) -> pd.Series:
    """Text without its differences of case and spacing, or a final full stop."""
    return within_limit(each(column, _category, null=None), context)


def _category(cell: object) -> str | None:
    name = folded(cell).removesuffix(".").strip()
    name = re.sub(r"^0?(\d+:\d\d)(:00)?$", r"\1", name)  # spreadsheets save 9:30 as 09:30:00
    return None if name in MISSING else name


def booleans(column: pd.Series, context: Context) -> pd.Series:
    """1.0 for true, yes or 1, and 0.0 for false, no or 0."""
    if column.dtype == bool:
        return column.astype(float)
    cells = measurements(categories(column, context), context)
    values = cells.astype(object).map(TRUTH | {"1": 1.0, "0": 0.0}).astype(float)
    _require(column, values.notna() | cells.isna(), "true or false", context)
    return values


def numbers(column: pd.Series, context: Context, chunk: pd.DataFrame) -> pd.Series:
    """Finite floats. The rest of the chunk is evidence on what "1,234" means."""
    if types.is_timedelta64_dtype(column):
        values = column.dt.total_seconds().to_numpy(float)
    elif types.is_numeric_dtype(column) and not types.is_complex_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
    elif isinstance(column.dtype, pd.StringDtype):
        values = _written_numbers(column, context, chunk)
    else:  # a spreadsheet's column may mix stored numbers with written ones
        stored = np.array([types.is_number(c) and not types.is_complex(c) for c in column], bool)
        values = np.empty(len(column))
        values[stored] = column[stored].to_numpy(object).astype(float)
        values[~stored] = _written_numbers(texts(column[~stored], context), context, chunk)
    if (huge := np.abs(values) >= LARGEST).any():
        raise context.refuse(column[huge], "is infinite or too large; correct or empty the cell")
    return pd.Series(values, column.index, name=column.name)


def plain_numbers(column: pd.Series) -> Any:
    """The values of a column of text written as programs write numbers, or else None."""
    with contextlib.suppress(pa.ArrowException):
        return pc.cast(pa.array(column), pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _written_numbers(column: pd.Series, context: Context, chunk: pd.DataFrame) -> np.ndarray:
    """The values of a column of text, with any decimal commas, separators and signs."""
    values = plain_numbers(column)
    if values is not None and column.name not in context.settled:  # short cuts past _decimal_mark
        if not column.str.contains(".", regex=False).any():
            return values
        if column.str.contains(_SURELY_A_POINT).any():
            context.settled[column.name] = "."
    if values is not None and _decimal_mark(column, context, chunk) == ".":
        return values
    cells = measurements(column, context)
    if cells.str.fullmatch(TICKED_BOXES, na=True).all():
        are_lists = ~look_like_numbers(cells) & cells.notna()
        if are_lists.any():
            context.notify(
                f"column {quoted([column.name])} is read as numbers, so lists of ticked boxes are "
                f"missing cells; to use them, pass {context.override(column.name, 'category')}"
            )
            return plain_numbers(cells.mask(are_lists).str.replace(",", "."))
    bare = _undecorated(cells)
    mark = _decimal_mark(bare, context, chunk)
    expected = f"a number like 12{mark}5" if column.name in context.settled else "a number"
    _require(column, bare.str.fullmatch(_NUMBER[mark], na=True), expected, context)
    bare = bare.str.replace(rf"[^\deE+\-{mark}]", "", regex=True).str.replace(mark, ".")
    return plain_numbers(bare) / np.where(cells.str.endswith("%", na=False), 100, 1)


def _undecorated(cells: pd.Series) -> pd.Series:
    """Numbers without currency and per cent signs, and with any minus as a leading hyphen."""
    if not cells.str.contains(r"[^0-9.,eE+-]|-$").any():
        return cells
    cells = cells.str.normalize("NFKC").astype(STRING).str.replace("−", "-")
    cells = cells.str.replace(r" ?[$€£¥₹] ?| ?%$", "", regex=True)
    return cells.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)


def look_like_numbers(cells: pd.Series) -> pd.Series:
    """Which of some cells of text are numbers, under either decimal mark."""
    pattern = "(?:{}|{}|[+-]?[iI]nf(?:inity)?)".format(*_NUMBER.values())
    return _undecorated(cells).str.fullmatch(pattern, na=False)


def _shown_marks(cells: pd.Series) -> set[str]:
    """The decimal mark that most of the unambiguous cells show, if any does."""
    cells = cells[cells.str.contains("[.,]", na=False)]
    point, comma = (int(cells.str.fullmatch(_NUMBER[mark]).sum()) for mark in ".,")
    return set() if point == comma else {"." if point > comma else ","}


def _decimal_mark(cells: pd.Series, context: Context, chunk: pd.DataFrame) -> str:
    """The column's decimal mark, from the first of these that settles it.

    They are the chunk's cells, the user, the other columns, the separator, and the later chunks.
    """
    if cells.name in context.settled:
        return context.settled[cells.name]
    found = _shown_marks(cells.iloc[:200]) or _shown_marks(cells)
    if not found:
        ambiguous = cells[cells.str.fullmatch(_EITHER_MARK, na=False)]
        if ambiguous.empty:
            return "."
        found = {context.decimal} if context.decimal else _marks_of_other_columns(chunk, context)
        if not found and context.separator != ";":
            # Semicolons aside, "1.234" is plain enough anywhere, but "1,234" only among commas.
            plain = context.separator == "," or ambiguous.str.contains(".", regex=False).all()
            found = {"."} if plain else set()
        if len(found) != 1:
            parts = map(_undecorated, _whole_column(cells.name, context))
            found = next(filter(None, map(_shown_marks, parts)), set())
        if not found:
            remedy = "--decimal point or --decimal comma" if context.name else "it as numbers"
            raise context.refuse(
                ambiguous, f"may hold a decimal or a thousands mark; pass {remedy}"
            )
    return context.settled.setdefault(cells.name, found.pop())


def _marks_of_other_columns(chunk: pd.DataFrame, context: Context) -> set[str]:
    """The decimal marks that the table's other columns of numbers show."""
    if settled := set(context.settled.values()) & set(_NUMBER):
        return settled
    marks: set[str] = set()
    for _, column in chunk.iloc[:200, :100].items():
        if column.dtype == object and not context.old_rules:  # a sheet's cells that are text
            column = column[column.map(type).eq(str)].astype(STRING)
        if isinstance(column.dtype, pd.StringDtype):
            cells = texts(column, context).dropna()
            if look_like_numbers(cells).all():
                marks |= _shown_marks(_undecorated(cells))
    return marks


def _whole_column(name: Hashable, context: Context) -> Iterator[pd.Series]:
    """A column's cells in every chunk of the file, so that the size of chunks decides nothing."""
    for chunk in context.reread():
        for position in locate([name], list(chunk.columns)).values():
            yield texts(chunk.iloc[:, position], context)


def look_like_dates(cells: pd.Series) -> pd.Series:
    """Which of some cells of text have the shape of a date, with or without a time."""
    return cells.str.fullmatch(times.DATE, case=False, na=False)


def dates(column: pd.Series, context: Context, local: bool = False) -> pd.Series:
    """Instants in UTC, or if `local` the times as the clock showed them, whatever their zones.

    A time that names no zone is taken to be in UTC. The column is known to hold dates, so
    43831, 20200101 and 1577836800 are all 1 January 2020.
    """
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column.dt.tz_localize(None) if local else column, utc=True)
    cells = measurements(column, context)
    from_numbers = _numeric_dates(cells, context)
    written = cells.mask(from_numbers.notna().to_numpy())
    if len(unordered := written[written.str.match(times.UNORDERED, na=False)]):
        written = times.year_first(written, _date_order(unordered, context))
    rest = ~written.str.fullmatch(times.ISO).to_numpy(bool, na_value=True)
    written[rest] = each(written[rest], times.iso).array
    if local:  # without its offset, the time is read as it stands
        written = written.str.replace(r"(:[\d.]+)[+-][\d:]+$", r"\1", regex=True)
    values = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    values = values.where(from_numbers.isna().to_numpy(), from_numbers.array)
    _require(column, values.notna() | cells.isna(), "a date", context)
    return values


def _numeric_dates(cells: pd.Series, context: Context) -> pd.Series:
    """The instants of the cells that count a spreadsheet's days or Unix time."""
    plain = cells.where(cells.str.fullmatch(r"\d+(?:[.,]\d+)?(?:e\+1[5-8])?", na=False))
    values = plain.str.replace(",", ".").astype("Float64").to_numpy(float, na_value=np.nan)
    seconds = times.unix_seconds(values)
    if plain.dropna().str.fullmatch(times.COMPACT).all():  # 2024033120 is an hour, and not in 2034
        seconds[:] = np.nan
    if (serial := (values >= times.SERIAL_DAYS[0]) & (values <= times.SERIAL_DAYS[1])).any():
        context.notify(
            f"numbers in {quoted([cells.name])} were read as a spreadsheet's dates", "spelling"
        )
        seconds[serial] = np.round(values[serial] * 86_400) + times.SERIAL_EPOCH
    instants = pd.Series(np.floor(seconds).astype("datetime64[s]"), cells.index)
    return instants.dt.tz_localize("UTC").dt.as_unit("us")


def _date_order(unordered: pd.Series, context: Context) -> str:
    """The column's order of year, month and day, from the first chunks that show it."""
    if (name := unordered.name) in context.settled:
        return context.settled[name]
    seen: set[str] = set()
    for part in itertools.chain([unordered], _whole_column(name, context)):
        starts = part[part.str.match(times.UNORDERED, na=False)]
        # Only the dates count, without their times.
        seen.update(starts.str.replace(r"^([\d/.-]+).*", r"\1", regex=True).unique())
        if len(found := times.orders(seen, context.dates)) == 1:
            break
    else:  # a year seldom comes first, except before a hyphen
        found = [order for order in found if order != "year-first" or "-" in min(seen)]
    if len(found) > 1:
        flags = " or ".join(f"--dates {order}" for order in found)
        starts = " or the ".join(order.removesuffix("-first") for order in found)
        remedy = flags if context.name else "it as dates"
        raise context.refuse(unordered, f"may start with the {starts}; pass {remedy}")
    if found == ["year-first"] and context.dates != "year-first":
        example = times.year_first(unordered[:1], "year-first")
        context.notify(
            f"dates in {quoted([name])} were read with the year first, so that "
            f"{quoted(unordered[:1])} is {quoted(example)}",
            "spelling",
        )
    return context.settled.setdefault(name, found[0])


def look_like_durations(cells: pd.Series) -> pd.Series:
    """Which of some cells of text are times, such as "0:03:25", "3m 25s", "PT3M" or "3:25 PM"."""
    return cells.str.fullmatch(_DURATION, na=False)


def start_with_hours(cells: pd.Series) -> bool:
    """Whether "15:25" among these times would be hours and minutes, and not minutes and seconds.

    The longer cells decide: most must be times of day, or have no seconds. Without any, all the
    cells must fit a 24-hour clock, and most must lie in the daytime.
    """
    if len(longer := cells[~cells.str.fullmatch(_TWO_FIELDS)]):
        return longer.str.fullmatch(rf"{_DAYTIME}:\d\d|\d+:\d\d:00|{_TIME_OF_DAY}").mean() > 0.5
    fit_a_clock = cells.str.fullmatch(r"(?:[01]?\d|2[0-3]):\d\d").all()
    return fit_a_clock and cells.str.fullmatch(_DAYTIME).mean() > 0.5


def durations(column: pd.Series, context: Context, hours: bool = False) -> pd.Series:
    """Seconds, since midnight for "3:25 PM". "3:25" starts with minutes, or else with `hours`."""
    if types.is_timedelta64_dtype(column) or types.is_float_dtype(column):
        return numbers(column, context, column.to_frame())
    cells = measurements(column, context)
    in_full = cells.str.replace(f"^({_TWO_FIELDS})$", r"\1:00" if hours else r"0:\1", regex=True)
    seconds = pd.to_timedelta(each(in_full, _for_pandas), errors="coerce").dt.total_seconds()
    fits = look_like_durations(cells) & seconds.notna()
    _require(column, fits | cells.isna(), "a duration like the others", context)
    return seconds


def _for_pandas(duration: object) -> str:
    """A duration in a spelling that pandas reads rightly. It takes "PT1.5M" for 301 seconds."""
    text = str(duration).lower()
    if time := re.fullmatch(_TIME_OF_DAY, text):
        return f"{int(time[1]) % 12 + 12 * (time[4] == 'p')}:{time[2]}{time[3] or ':00'}"
    if dotted := re.fullmatch(r"(-?)(\d+)\.(\d+)(:.+)", text):  # days first, as .NET writes them
        text = f"{dotted[1]}{24 * int(dotted[2]) + int(dotted[3])}{dotted[4]}"
    text = re.sub(r"(:\d\d),", r"\1.", text)
    text = re.sub(r"(hr|min|sec)s|^pt?", r"\1", text)
    return re.sub(r"(\d ?)d(?:ays?|t)?", r"\1D", text)


def look_like_measurements(cells: pd.Series) -> pd.Series:
    """Which of some cells of text are numbers, dates or durations."""
    return look_like_numbers(cells) | look_like_dates(cells) | look_like_durations(cells)


def _require(column: pd.Series, fits: pd.Series, expected: str, context: Context) -> None:
    if not fits.all():
        raise context.refuse(
            column[~fits.to_numpy(bool)],
            f"is not {expected}, which this column should hold; correct it or delete its row",
            _WrongKind,
        )


def parse(chunk: pd.DataFrame, kinds: dict[Hashable, str], context: Context) -> Columns:
    """The named columns of a chunk, each typed as its kind says."""
    parsers: dict[str, Callable] = {
        "number": partial(numbers, chunk=chunk),
        "boolean": booleans,
        "date": dates,
        "duration": durations,
        "time": partial(durations, hours=True),
        "category": categories,
        "text": texts,
    }
    stored, typed = _stored_numbers(chunk, kinds), {}
    for name, kind in kinds.items():
        try:
            typed[name] = stored[name] if name in stored else parsers[kind](chunk[name], context)
        except _WrongKind as error:
            example = context.override(name, "category")
            raise ValueError(f"{error}, or read the column another way, as in {example}") from None
    return typed


def _stored_numbers(chunk: pd.DataFrame, kinds: dict[Hashable, str]) -> Columns:
    """The columns of numbers that need no parsing, converted together. The twin of `numbers`."""
    stored = {
        name: j
        for j, (name, dtype) in enumerate(chunk.dtypes.items())
        if kinds.get(name) == "number" and dtype.kind in "iuf"
    }
    values = chunk.take(list(stored.values()), axis=1).to_numpy(float, na_value=np.nan)
    if (np.abs(values) >= LARGEST).any():
        return {}  # `numbers` will name the cell
    return dict(zip(stored, values.T, strict=True))
