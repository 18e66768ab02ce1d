"""Dates and times as programs export them."""

import datetime

import numpy as np
import pandas as pd
import pytest

from mmdlib import Notice
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.kinds import read_table


def read(*written, **told):
    found = cells.dates(pd.Series(written, name="when"), Context("file", **told))
    return found.dt.strftime("%Y-%m-%d %H:%M").tolist()


@pytest.mark.parametrize(
    "written",
    [
        "2024/03/31 8:00:00 PM GMT+9",
        "2024/03/31 4:30:00 PM UTC+05:30",
        "2024/03/31 6:00:00 AM GMT-5",
        "3/31/2024 7:00 a.m. EDT",
        "31.03.2024, 11:00",
        "Sun Mar 31 11:00:00 +0000 2024",
        "Sun Mar 31 04:00:00 PDT 2024",
        "Sun Mar 31 2024 20:00:00 GMT+0900 (Japan Standard Time)",
        "Sun, 31 Mar 2024 11:00:00 GMT",
        "Sunday, March 31st, 2024 at 11:00\u202fAM",
        "31/Mar/2024:13:00:00 +0200",
        "31MAR24:11:00:00",
        "2024-03-31 20:00:00.123456789 +0900 JST",
        "2024-03-31T13:00:00+02:00[Europe/Paris]",
        "2024-03-31 11:00:00+00",
        "2024年3月31日 11:00",
        "20240331T110000Z",
        "20240331_110000",
    ],
)
def test_a_written_time_is_its_instant(written):
    assert read(written) == ["2024-03-31 11:00"]
    assert cells.look_like_dates(pd.Series([written], dtype=cells.STRING)).all()


@pytest.mark.parametrize("store", [int, float, str])
@pytest.mark.parametrize(
    "number", [*(1_711_882_800 * 1000**k for k in range(4)), 2024033111, 20240331110000]
)
def test_a_number_among_dates_is_its_instant(store, number):
    assert read(store(number)) == ["2024-03-31 11:00"]


@pytest.mark.parametrize(
    "written",
    ["Jan 2025", "January, 2025", "Jan-25", "2025-01", "1/2025", "202501", "2025M01", "20250101"],
)
def test_a_month_is_its_first_day(written):
    assert read(written) == ["2025-01-01 00:00"]


def test_the_local_time_is_the_one_that_is_written():
    written = ["2024-03-31T23:30:00-08:00", "2024-03-31 23:30+0900", "31 Mar 2024 11:30 PM PDT"]
    zoned = pd.Series(pd.Timestamp("2024-03-31 23:30-08:00"))
    for column in pd.Series([*written, "2024-03-31T23:30:00.5Z"]), zoned, zoned.astype(object):
        found = cells.dates(column, Context(), local=True)
        assert set(found.dt.strftime("%d %H:%M")) == {"31 23:30"}


def test_a_zone_does_not_carry_over_to_the_next_cell():
    assert read("2024-03-31T20:00+09:00", "2024-03-31 11:00") == ["2024-03-31 11:00"] * 2


@pytest.mark.parametrize(
    "form", ["%y-%m-%d", "%d-%m-%y", "%m-%d-%y", "%y/%m/%d", "%d/%m/%y", "%d.%m.%y", "%d %b %y"]
)
@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_the_column_shows_where_a_short_year_stands(form):
    days = [datetime.date(2024, 1, 15) + datetime.timedelta(k) for k in range(0, 400, 7)]
    assert read(*(day.strftime(form) for day in days)) == [f"{day} 00:00" for day in days]


def test_where_it_does_not_the_user_is_asked():
    with pytest.raises(ValueError, match="--dates day-first or --dates year-first"):
        read("24-01-15", "24-01-16")
    assert read("24-01-15", dates="year-first") == ["2024-01-15 00:00"]
    assert read("24-01-15", dates="day-first") == read("24/01/15") == ["2015-01-24 00:00"]
    with pytest.warns(Notice, match="'24-01-15' is '2024-01-15'"):
        read("24-01-15", "24-01-31")


@pytest.mark.parametrize(
    "written",
    [
        "2024-13-01",
        "2024-02-30",
        "2024-03-31 25:00",
        "2024-03-31 11:00 XYZ",
        "1.7E+12",
        "Mar 31 11:00:00",
    ],
)
def test_an_impossible_or_unclear_time_is_named(written):
    with pytest.raises(ValueError, match=r"row 1, column 'when': .* is not a date"):
        read("2024-01-01", written)


UNIX = 1.7e9 + np.random.default_rng(0).integers(10**7, size=40)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("created_utc", UNIX, "date"),
        ("timestamp_ms", UNIX * 1000, "date"),
        ("postedAt", UNIX.astype(int).astype(str), "date"),
        ("order date", 20240101 + np.arange(40) % 28, "date"),
        ("revenue", UNIX, "number"),
        ("revenue_to_date", UNIX, "number"),
        ("lifetime", UNIX, "number"),
        ("response_time", UNIX / 1e6, "number"),
    ],
)
def test_numbers_are_times_only_if_named_so(name, values, kind):
    assert read_table(pd.DataFrame({name: values}), None, Context())[0] == {name: kind}
