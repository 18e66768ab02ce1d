"""Which labels are one class."""

import numpy as np
import pytest

from mmdlib import MMDQuantifier, Notice
from mmdlib._toolkit.tables.classes import class_codes

X = np.linspace(0, 1, 20)[:, None]


def test_case_and_spacing_make_no_class():
    clean = np.repeat(["ham", "spam"], 10)
    typed = [*clean[:17], "Spam", "spam ", "SPAM"]
    with pytest.warns(Notice, match="read as the class 'spam'"):
        model = MMDQuantifier("median").fit(X, typed)
    expected = MMDQuantifier("median").fit(X, clean)
    np.testing.assert_array_equal(model.classes_, expected.classes_, strict=False)
    np.testing.assert_allclose(model.predict(X[5:]), expected.predict(X[5:]))
    assert model.score(X, np.char.upper(clean)) == expected.score(X, clean)


def test_nan_that_became_text_is_no_class():
    with pytest.raises(ValueError, match="label of row 18 is missing"):
        MMDQuantifier("median").fit(X, np.array(["a", "b"] * 9 + [np.nan] * 2))


@pytest.mark.parametrize(
    ("classes", "label", "code"),
    [
        (["1.1", "1.2"], "1.10", -1),
        (["1.1", "1.10"], "1.10", 1),
        (["1.10", "1.2"], "1,1", 0),
        (["1.10", "1.100"], "1.1", -1),
        (["6", "007"], 7, 1),
        (["6", "7"], "007", -1),
        (["10%", "10.5%"], "10.50%", 1),
        (["7%", "10%"], 0.07, 0),
        (["12345678901234567890", "x"], "12345678901234567891", -1),
    ],
)
def test_a_label_joins_a_class_that_a_spreadsheet_would_spell_so(classes, label, code):
    assert class_codes(np.array(classes), np.array([label], object)).tolist() == [code]
