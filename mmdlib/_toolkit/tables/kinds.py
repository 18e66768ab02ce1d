"""Deciding, from the labelled rows alone, how each column is read.

A date says when a row was made, and other sets of rows are made at other times. Within a class
its distribution then differs from set to set, which is what every estimator here assumes away.
So a date is used only if the user asks, if it is a date of birth, or if there is nothing else.
"""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from pandas.api import types

from mmdlib._toolkit.tables import cells, times
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import key, locate, locate_all, quoted

KINDS = ("number", "category", "boolean", "date", "duration", "time", "text", "ignore")
MAX_COLUMNS = 20_000

_ROW_NUMBER = re.compile(r"unnamed:\d+|indexlevel\d+|row\.?(names?|number|no)?|index|idx|#|no\.?")
# These patterns are searched for in a header after `_in_words` has split it.
_CODE = re.compile(r"^id\b|\b(id|uid|uuid|guid|key)$")
_PERSON = re.compile(r"\b(name|author|user|username|email)$")
_BIRTH = re.compile(r"birth|\b(born|dob)\b")
_TIMESTAMP = re.compile(
    r"timestamp|\b(unix|epoch|utc\b)|\b(?<!\bto )([acm]?time|date|datetime|day|dt|ts|at|on|created|"
    r"updated|modified|posted|published)( (ms|millis|s|secs?|seconds))?$"
)
_IDENTIFIER = "ignore", "it looks like an identifier"
_EMPTY = "ignore", "it is empty"
_WITH_UNIT = r"[+-]?[\d.,]+ ?[^\d]{1,8}"
_TIME_SLOTS = 24  # so few times, repeated, are categories


class Settled(dict[Hashable, str]):
    """The kinds of a table that `read_table` has typed already, and so need not read again."""


def read_table(
    frame: pd.DataFrame, overrides: Mapping[Hashable, str] | None, context: Context
) -> tuple[dict[Hashable, str], pd.DataFrame]:
    """The kind of every column, the user's or else a guess; and the columns in use, so read."""
    if isinstance(overrides, Settled):
        return dict(overrides), frame
    check_width(frame.shape[1])
    names = list(frame.columns)
    locate(names, names)  # refuses a name that is used twice
    overrides = {} if overrides is None else overrides
    if not isinstance(overrides, Mapping) or not all(k in KINDS for k in overrides.values()):
        raise ValueError(f"columns must map names to one of {quoted(KINDS)}; got {overrides!r}")
    positions = locate_all(list(overrides), names)
    given = {names[position]: overrides[name] for name, position in positions.items()}

    kinds = {}
    left_out: dict[str, list[Hashable]] = {}
    for name in names:
        kinds[name], reason = (given[name], "") if name in given else _guess(frame[name], context)
        if reason:
            left_out.setdefault(reason, []).append(name)
    dated = [
        name
        for name in names
        if kinds[name] == "date" and name not in given and not _BIRTH.search(_in_words(name))
    ]
    if 0 < len(dated) < len(in_use(kinds)):
        kinds |= dict.fromkeys(dated, "ignore")
        keep = context.override(dated[0], "date")
        reason = f"dates differ from one set of rows to the next; to keep one, pass {keep}"
        left_out[reason] = dated
    reasons = [f"{quoted(columns)} left out: {reason}" for reason, columns in left_out.items()]
    if not in_use(kinds):
        example = context.override(names[0] if names else "NAME", "text")
        raise ValueError(
            f"no column is left to learn from{''.join(f' ({reason})' for reason in reasons)}; "
            f"add one, or say how to read one, as in {example}"
        )
    for reason in reasons:
        context.notify(f"column {reason}", "column left out")
    return kinds, pd.DataFrame(cells.parse(frame, in_use(kinds), context), frame.index)


def in_use(kinds: dict[Hashable, str]) -> dict[Hashable, str]:
    """The kinds of the columns that are not left out."""
    return {name: kind for name, kind in kinds.items() if kind != "ignore"}


def check_width(width: int) -> None:
    """Refuse a table with absurdly many columns."""
    if width > MAX_COLUMNS:
        raise ValueError(
            f"there are {width:,} columns and the limit for a table is {MAX_COLUMNS:,}; "
            "in Python, pass wider data as an array or a sparse matrix"
        )


def names_identifiers(name: Hashable) -> bool:
    """Whether a header is one such as "customer_id", "index" or "#"."""
    return bool(_CODE.search(_in_words(name)) or _ROW_NUMBER.fullmatch(key(name)))


def _guess(column: pd.Series, context: Context) -> tuple[str, str]:
    """A column's kind, and the reason if it is to be left out."""
    if column.isna().all():
        return _EMPTY
    if _ROW_NUMBER.fullmatch(key(column.name)) and column.is_unique:
        return _IDENTIFIER
    if types.is_bool_dtype(column):
        return "boolean", ""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category", ""
    if cells.holds_dates(column):
        return "date", ""
    if types.is_timedelta64_dtype(column):
        return "number", ""
    if types.is_numeric_dtype(column) and not types.is_complex_dtype(column):
        return _guess_numbers(column.name, column.to_numpy(float, na_value=np.nan))
    if isinstance(column.dtype, pd.StringDtype):
        values = cells.plain_numbers(column)
        if values is not None and not np.isnan(values).all():
            return _guess_numbers(column.name, values)

    written = cells.texts(column, context).dropna()
    if written.empty:
        return _EMPTY
    # Stata's codes, such as ".a", are missing values among measurements, but words among words.
    uncoded = cells.measurements(written, context).dropna()
    if 0 < len(uncoded) < len(written):
        fits = cells.look_like_measurements(uncoded) | uncoded.str.lower().isin(cells.TRUTH)
        written = uncoded if fits.mean() >= 0.8 else written
    if _are_ticked_boxes(written):
        return "category", ""
    numeric = cells.look_like_numbers(written)
    if numeric.all():
        values = cells.plain_numbers(written)
        return ("number", "") if values is None else _guess_numbers(column.name, values)
    distinct = set(cells.categories(written, context).dropna())
    if distinct <= cells.TRUTH.keys() and len(distinct) > 1:
        return "boolean", ""
    if len(distinct) == 1 and len(written) == len(column):
        return "ignore", "it has one value only"
    if _CODE.search(_in_words(column.name)) and len(distinct) > len(written) / 2:
        return _IDENTIFIER
    # A few stray cells must not turn measurements into categories: the parser will name them.
    if numeric.mean() >= 0.8 and (written[numeric].nunique() > 10 or (~numeric).sum() == 1):
        return "number", ""
    if cells.look_like_dates(written).mean() >= 0.8:
        return "date", ""
    timed = cells.look_like_durations(written)
    if _are_durations(written, timed, len(distinct)):
        if not timed.all():
            return "ignore", f"it mixes durations with cells such as {quoted(written[~timed][:1])}"
        return "time" if cells.start_with_hours(written) else "duration", ""
    kind, reason = _guess_words(written, len(distinct))
    if reason and written.str.match(r"=\S").any():
        return "ignore", "it holds formulas, and not their values"
    if reason and numeric.mean() >= 0.5:
        return "ignore", f"it mixes numbers with cells such as {quoted(written[~numeric][:1])}"
    return kind, reason


def _are_durations(written: pd.Series, timed: pd.Series, distinct: int) -> bool:
    """Whether cells, of which the `timed` look like durations, are so. A few slots are not."""
    if distinct <= min(_TIME_SLOTS, len(written) / 2):
        return False
    if written.str.fullmatch(_WITH_UNIT).all():  # "12 m" may well be metres
        return bool(timed.all() and not written.str.endswith("m").all())
    return bool(timed.mean() >= 0.8)


def _guess_numbers(name: Hashable, values: np.ndarray) -> tuple[str, str]:
    """Like `_guess`, for numbers, which may also be dates, codes or identifiers."""
    values = values[np.isfinite(values)]
    if len(values) == 0:
        return "number", ""
    if _TIMESTAMP.search(_in_words(name)) and times.could_be_dates(values).all():
        return "date", ""
    if (values != np.round(values)).any():
        return "number", ""
    distinct = len(np.unique(values))
    too_long_for_floats = values.min() > 2**53 and values.max() < 2**64  # as 64-bit ids are
    if _CODE.search(_in_words(name)) or too_long_for_floats:
        return _IDENTIFIER if distinct > len(values) / 2 else ("category", "")
    # n measurements among m whole numbers are all distinct with a chance of about
    # exp(-n(n - 1) / 2m), which here is under 1 in 10,000.
    crowded = distinct * (distinct - 1) >= 19 * (np.ptp(values) + 1)
    return _IDENTIFIER if crowded and distinct == len(values) else ("number", "")


def _are_ticked_boxes(written: pd.Series) -> bool:
    """Whether cells such as "1,3" list the boxes that were ticked, and are no decimal numbers.

    They do if some cell lists three. Pairs do if no box is ticked twice and most second boxes also
    come first somewhere, unless all end in 5, as halves do.
    """
    if not written.str.fullmatch(cells.TICKED_BOXES).all():
        return False
    lists = [re.findall(r"\d+", cell) for cell in written.unique()]
    if max(map(len, lists)) > 2:
        return True
    pairs = [boxes for boxes in lists if len(boxes) == 2]
    if any(first == second for first, second in pairs):
        return False
    firsts, seconds = {boxes[0] for boxes in lists}, {second for _, second in pairs}
    return seconds != {"5"} and len(seconds & firsts) >= max(1, len(seconds - firsts))


def _guess_words(written: pd.Series, distinct: int) -> tuple[str, str]:
    """Like `_guess`, for words, of which there are so many `distinct` cells.

    Categories repeat. Of the rest, prose is long or reuses its words, and names do neither.
    """
    # Scripts without spaces count one word for each character.
    words = [re.findall("[\u0e00-\u0eff\u3040-\u9fff]|\\S+", cell) for cell in written[:2000]]
    total = sum(map(len, words))
    mean_length = total / len(words)
    if distinct <= len(written) / 2:
        return ("text" if mean_length >= 4 and distinct > 20 else "category"), ""
    if mean_length >= 4:
        return "text", ""
    if len(written) < 10:
        return "category", ""
    if written.str.fullmatch(_WITH_UNIT).all():
        return "ignore", "it has units beside its numbers"
    reused = len({word for cell in words for word in cell}) <= total / 2
    return ("text", "") if reused and not _PERSON.search(_in_words(written.name)) else _IDENTIFIER


def _in_words(name: Hashable) -> str:
    """A header such as "customerID" or "created_at" as "customer id" or "created at"."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))).lower()
