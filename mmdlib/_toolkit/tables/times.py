"""The spellings of dates and times. Each is turned into that of ISO 8601, which pandas reads.

A general parser is no help here: it takes "GMT+9" for nine hours behind, and an impossible month
for a day.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

# A spreadsheet stores a date as days since its epoch. The range is from 1927 to 2119.
SERIAL_EPOCH = -2_209_161_600  # 30 December 1899, in Unix time
SERIAL_DAYS = 10_000, 80_000
_RECENT_SERIALS = 32_874, 54_789  # 1990 to 2050
_UNIX_SECONDS = 315_532_800, 4_102_444_800  # 1980 to 2100

_MONTH_NAMES = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_MONTHS = {name[:3]: str(number) for number, name in enumerate(_MONTH_NAMES.split("|"), 1)}
# Hours ahead of UTC.
_ZONES = {"": 0, "z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "jst": 9}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

# Patterns for text in lower case. Their groups are the year y, the month m and the day d.
_Y, _YY = r"(?P<y>\d{4})", r"(?P<y>\d{4}|\d\d)"
_M, _MM, _NAME = r"(?P<m>\d\d?)", r"(?P<m>0[1-9]|1[0-2])", rf"(?P<m>{_MONTH_NAMES})\.?"
_D = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_RECENT_YEAR = r"(?P<y>(?:19|20)\d\d)"
_WEEKDAY = r"(?:[a-z]{3,9}\.?,? +)?"
_DAYS = [
    rf"{_Y}[-/.年] ?{_M}[-/.月] ?{_D}日?",  # 2024-03-31
    rf"{_Y}[-/ ]{_NAME}[-/ ]{_D}",  # 2024-mar-31
    rf"{_WEEKDAY}{_D}[-/ ]?{_NAME},?[-/ ]?{_YY}",  # sun, 31 mar 2024
    rf"{_WEEKDAY}{_NAME}[-/ ]+{_D}(?:, ?|[-/ ]){_YY}",  # march 31st, 2024
]
_DIGITS = rf"{_RECENT_YEAR}{_MM}(?P<d>[0-2]\d|3[01])"  # 20240331
_WHOLE_MONTHS = [
    rf"{_RECENT_YEAR}[-/m]?{_MM}",  # 2024-03, 202403, 2024m03
    rf"{_M}[-/.]{_RECENT_YEAR}",  # 3/2024
    rf"{_NAME},?[-/ ]?{_Y}",  # march 2024
    rf"{_NAME}(?:-| ')(?P<y>\d\d)",  # mar-24
    rf"{_Y}[- ]{_NAME}",  # 2024 march
]
# sun mar 31 11:00:00 +0000 2024
_YEAR_AFTER_TIME = rf"({_WEEKDAY}(?:{_MONTH_NAMES}) +\d\d?) (\d\d:\d\d.{{0,15}}) (\d{{4}})"
_BEFORE_TIME = r"(?:[t_]|,? +(?:at )?)"
# The clock; then any am or pm and name of a zone; then any offset, perhaps with a name after it.
_TIME = (
    r"(?P<h>\d\d?):?(?P<min>\d\d)(?::?(?P<s>\d\d?)(?:[.,:](?P<part>\d{0,6})\d*)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z]{0,4}) ?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: ?[(\[].*[)\]]| [a-z]+)?)?"
)
_FORMS = [re.compile(rf"{day}(?:(?:{_BEFORE_TIME}|:(?=..:..:)){_TIME})?") for day in _DAYS]
_FORMS += map(re.compile, [rf"{_DIGITS}(?:[-t_ ]?{_TIME})?", *_WHOLE_MONTHS])
# The positions of the year, the month and the day among a date's three numbers.
_PLACES = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}


def _any_of(*forms: str) -> str:
    """A pattern that matches any of these. Their groups lose their names, which would clash."""
    return "(?:{})".format(re.sub(r"\?P<\w+>", "?:", "|".join(forms)))


#: Three numbers whose order has to be settled, at the start of a cell.
UNORDERED = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
#: The shape of a date, with or without a time. Numbers are none, and nor are whole months.
DATE = _any_of(
    _any_of(*_DAYS, r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d")
    + rf"(?:(?:{_BEFORE_TIME}|:\d\d:)\d\d?:\d\d.{{0,60}})?",
    rf"{_DIGITS}[t_ ]\d\d:?\d\d.{{0,20}}",
    _YEAR_AFTER_TIME,
)
MONTH = _any_of(*_WHOLE_MONTHS)
ISO = r"\d{4}-\d\d?-\d\d?(?:[T ]\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[+-]\d\d:?\d\d)?)?"
#: A number that spells a date, such as 20240331, perhaps with the hour, minute and second.
COMPACT = _any_of(rf"{_DIGITS}(?:(?:[01]\d|2[0-3])(?:[0-5]\d){{0,2}})?")


def year_first(cells: pd.Series, order: str) -> pd.Series:
    """Cells in which any `UNORDERED` date has become the year in full, the month and the day."""
    fields = "-".join(rf"\{place + 1}" for place in _PLACES[order])
    cells = cells.str.replace(f"^{UNORDERED}", fields, regex=True)
    cells = cells.str.replace(r"^((?:69|[7-9]\d)-\d\d?-)", r"19\1", regex=True)
    return cells.str.replace(r"^(\d\d-\d\d?-)", r"20\1", regex=True)


def iso(cell: object) -> str:
    """A date in ISO 8601, or "" if it is none. A whole month stands for its first day."""
    text = " ".join(str(cell).lower().split())
    if found := re.fullmatch(_YEAR_AFTER_TIME, text):
        text = f"{found[1]} {found[3]} {found[2]}"
    elif len(text) == 10 and text.isdigit():  # an hour without its minutes
        text += "00"
    if not (found := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return ""
    parts = found.groupdict("")
    year = parts["y"] if len(parts["y"]) == 4 else f"{19 if parts['y'] >= '69' else 20}{parts['y']}"
    date = f"{year}-{_MONTHS.get(parts['m'][:3], parts['m']):0>2}-{parts.get('d', '1'):0>2}"
    if not parts.get("h"):
        return date
    if parts["zone"] not in _ZONES:
        return ""
    hour = int(parts["h"]) % 12 + 12 * (parts["half"] == "p") if parts["half"] else int(parts["h"])
    offset = (
        f"{parts['sign']}{parts['hours']:0>2}" if parts["sign"] else f"{_ZONES[parts['zone']]:+03}"
    )
    clock = f"{hour:02}:{parts['min']}:{parts['s']:0>2}.{parts['part']:0<6}"
    return f"{date}T{clock}{offset}:{parts['minutes']:0>2}"


def orders(dates: Collection[str], told: str | None) -> list[str]:
    """The orders of year, month and day that some `UNORDERED` dates leave open.

    Those stay that give the fewest impossible months and days. Of them, the order that the user
    `told` wins, and points rule out the month first. If the year may stand at either end, it is
    at the one whose numbers vary far less: a range of r against one of 3r + 10 or more.
    """
    fields = np.array([re.findall(UNORDERED, date)[0] for date in dates]).astype(int)
    impossible = {
        order: np.sum((fields[:, [m, d]] < 1) | (fields[:, [m, d]] > [12, 31]))
        for order, (_, m, d) in _PLACES.items()
    }
    possible = [order for order, count in impossible.items() if count == min(impossible.values())]
    if told in possible:
        return [told]
    if "day-first" in possible and any("." in date for date in dates):
        possible = [order for order in possible if order != "month-first"]
    if "year-first" in possible and len(possible) > 1:
        first, _, last = np.ptp(fields, axis=0)
        if last >= 3 * first + 10 and all(date[:2].isdigit() for date in dates):
            return ["year-first"]
        if first >= 3 * last + 10:
            return possible[:-1]  # without "year-first"
    return possible


def unix_seconds(numbers: np.ndarray) -> np.ndarray:
    """Unix times in seconds, milli-, micro- or nanoseconds, as seconds. Other numbers are NaN."""
    seconds = numbers[:, None] / 1000.0 ** np.arange(4)
    fits = (seconds >= _UNIX_SECONDS[0]) & (seconds < _UNIX_SECONDS[1])
    return np.fmax.reduce(np.where(fits, seconds, np.nan), axis=1)


def could_be_dates(numbers: np.ndarray) -> np.ndarray:
    """Which numbers are like 20240331, Unix times, or a spreadsheet's dates of our own times."""
    compact = np.array([re.fullmatch(COMPACT, f"{number:.15g}") for number in numbers], bool)
    serial = (numbers >= _RECENT_SERIALS[0]) & (numbers <= _RECENT_SERIALS[1])
    return compact | serial | (unix_seconds(numbers) > 0)
