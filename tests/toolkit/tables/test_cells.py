"""Missing codes, durations and times of day have their values."""

import numpy as np
import pandas as pd
import pytest
from one_column import DURATIONS, NEW, SECONDS, fitted, shares, y

from mmdlib import MMDQuantifier
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_statas_missing_codes_are_missing_numbers():
    coded = ["1.5", "2.5", "3.5", "4.5", ".a", "6.5", "7.5", "8.5", "9.5", ".b"]
    plain = pd.to_numeric(coded, errors="coerce")
    model = fitted(coded, y[25:35])
    assert model.columns_ == {"x": "number"}
    expected = fitted(plain, y[25:35]).predict(pd.DataFrame({"x": plain[:7]}))
    np.testing.assert_allclose(model.predict(pd.DataFrame({"x": coded[:7]})), expected)


@pytest.mark.parametrize("way", DURATIONS)
def test_durations_are_their_seconds(way):
    written = list(map(DURATIONS[way], SECONDS.tolist()))
    model = fitted(written)
    assert model.columns_ == {"x": "duration"}
    np.testing.assert_allclose(shares(written), shares(SECONDS), atol=1e-9)
    stored = pd.DataFrame({"x": pd.to_timedelta(SECONDS[NEW], "s")})
    np.testing.assert_allclose(model.predict(stored), shares(SECONDS), atol=1e-9)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("PT1.5H", 5400),
        ("P2DT0.25S", 172_800.25),
        ("1.02:03:04", 93_784),
        ("-1.02:03:04.5000000", -93_784.5),
        ("-1 days +23:00:00", -3600),
        ("12:05 AM", 300),
        ("12:05 PM", 43_500),
        ("9:30:15pm", 77_415),
        ("09:30\u202fa.m.", 34_200),
    ],
)
def test_a_time_has_its_value(written, seconds):
    assert cells.durations(pd.Series([written]), Context()).tolist() == [seconds]


def test_times_of_day_count_from_midnight():
    written = pd.to_datetime(SECONDS * 15, unit="s").strftime("%I:%M:%S %p")
    np.testing.assert_allclose(shares(written), shares(SECONDS), atol=1e-9)
    assert fitted(written).columns_ == {"x": "time"}


CLOCK = pd.to_datetime(SECONDS // 6 + 480, unit="m")


@pytest.mark.parametrize("labelled", ["%H:%M", "%H:%M:%S", "%I:%M %p", "mixed"])
def test_a_time_of_day_is_the_same_with_and_without_its_seconds(labelled):
    mixed = np.where(np.arange(60) % 2, CLOCK.strftime("%H:%M"), CLOCK.strftime("%H:%M:%S"))
    model = fitted(mixed if labelled == "mixed" else CLOCK.strftime(labelled))
    found = model.predict(pd.DataFrame({"x": mixed[NEW]}))
    np.testing.assert_allclose(found, shares(SECONDS // 6), atol=1e-9)


def test_minutes_that_a_spreadsheet_took_for_hours_are_refused():
    songs = pd.Series([f"{s // 1200 + 2}:{s % 60:02}" for s in SECONDS])
    resaved = pd.DataFrame({"x": "0" + songs + ":00"})
    with pytest.raises(ValueError, match=r"ten times off.*'x': 'time'"):
        fitted(songs).predict(resaved)
    model = MMDQuantifier(random_state=0, columns={"x": "time"}).fit(songs.to_frame("x"), y)
    np.testing.assert_allclose(model.predict(resaved.iloc[NEW]), shares(songs), atol=1e-9)


def test_a_few_times_are_the_same_categories_with_their_seconds():
    model = fitted(np.array(["9:30", "15:25"])[y])
    found = model.predict(pd.DataFrame({"x": ["09:30:00"] * 3 + ["15:25:00"]}))
    np.testing.assert_allclose(found, [0.75, 0.25], atol=1e-6)
