"""Columns that are easy to take for another kind."""

import numpy as np
import pandas as pd
import pytest
from one_column import DURATIONS, SECONDS, fitted, shares, y

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_among_words_such_codes_are_categories():
    np.testing.assert_allclose(shares(np.array([".c", ".h"])[y]), [25 / 35, 10 / 35], atol=1e-6)


def test_numbers_with_stray_words_are_not_called_identifiers():
    mixed = [*map(str, SECONDS[:40]), *["refused", "<5"] * 10]
    with pytest.warns(UserWarning, match="mixes numbers with cells such as 'refused'"):
        fitted(mixed, z=SECONDS)


def test_codes_too_long_for_floats_stay_apart():
    np.testing.assert_allclose(shares(2**60 + y), [25 / 35, 10 / 35], atol=1e-6)


def test_durations_with_a_stray_word_are_left_out_and_the_word_is_named():
    written = [*map(DURATIONS["clock"], SECONDS[1:].tolist()), "ongoing"]
    with pytest.warns(UserWarning, match="mixes durations with cells such as 'ongoing'"):
        assert fitted(written, z=SECONDS).columns_["x"] == "ignore"


def test_a_duration_is_no_number_and_a_few_times_are_categories():
    with pytest.raises(ValueError, match="'5m' is not a number"):
        fitted(SECONDS).predict(pd.DataFrame({"x": ["7", "5m"]}))
    assert fitted(["09:00", "09:30", "10:00"] * 20).columns_ == {"x": "category"}


def test_a_date_is_used_only_if_it_is_alone_or_a_date_of_birth():
    days = pd.Timestamp("2024") + pd.to_timedelta(SECONDS // 10, "D")
    assert fitted(days).columns_ == {"x": "date"}
    kinds = fitted(days, z=SECONDS % 7, dateOfBirth=days).columns_
    assert kinds == {"x": "ignore", "z": "number", "dateOfBirth": "date"}


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        (["1,2", "2", "1", "3", "1,3", "2,3", "1,2", "1", "2", "1,2,3"], "category"),
        (["1,2", "2", "1", "3", "1,3", "2,3", "1,2", "1", "2", "3"], "category"),
        (["1,5", "2", "1", "3", "2,5", "4,5", "5", "4", "2", "3,5"], "number"),
        (["1,2", "2,1", "1", "3", "1,3", "2,3", "3,2", "1", "2", "3"], "category"),
        (["1,2", "2", "1", "3", "4", "1,2", "3", "1", "2", "3"], "category"),
        (["1,2", "2,1", "1", "3", "1,3", "2,2", "3,2", "1", "2", "3"], "number"),
        (["6,8", "7,1", "7", "7,2", "6,9", "7,4", "7,1", "7", "6,5", "7,3"], "number"),
    ],
)
def test_ticked_boxes_are_told_from_decimal_commas(answers, kind):
    model = fitted(answers * 6)
    assert model.columns_["x"] == kind
    assert model.estimate(pd.DataFrame({"x": [*answers[1:], "1,2,3"] * 20})).rows == 200
