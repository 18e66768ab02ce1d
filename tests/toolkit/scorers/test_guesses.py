"""Columns of probabilities are matched with the audit's labels by their names."""

import numpy as np
import pandas as pd
import pytest

from mmdlib import AuditQuantifier

rng = np.random.default_rng(0)
CODES = (rng.random(400) < 0.3).astype(int)
P = np.clip(CODES + rng.normal(0, 0.2, 400), 0, 1)


def estimate(columns, labels, **settings):
    U = pd.DataFrame(dict(zip(columns, [1 - P, P], strict=True)))
    audit = np.where(U.index < 80, np.array(labels, object)[CODES], None)
    return AuditQuantifier(columns, **settings).estimate(U, audit=audit)


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        (["p_spam", "p_not_spam"], ["spam", "not_spam"]),
        (["p_spam", "p_not_spam"], ["Spam", "not spam"]),
        (["probSpam", "probNotSpam"], ["spam", "not-spam"]),
        (["spam_score", "not_spam_score"], ["spam", "not spam"]),
        (["p_very_good", "p_not_good"], ["very good", "not good"]),
        (["p(C++)", "p(C#)"], ["C++", "C#"]),
        (["p_-1", "p_1"], [-1, 1]),
        (["p0", "p1"], [0, 1]),
    ],
)
def test_a_column_is_named_after_its_class(columns, labels):
    found, told = estimate(columns, labels), estimate(columns, labels, classes=labels)
    assert found.classes.tolist() == labels
    np.testing.assert_allclose([found.lower, found.upper], [told.lower, told.upper])


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_labels_that_match_no_column_still_count():
    found = estimate(["p_spam", "p_not_spam"], ["junk", "mail"])
    at = found.classes.tolist().index("mail")
    assert found.lower[at] < CODES.mean() < found.upper[at] < found.lower[at] + 0.25
    assert "unknown labels" in {doubt.kind for doubt in found.doubts}
