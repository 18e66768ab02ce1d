"""Tables and columns of Polars and Arrow are read as those of pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from signal_and_noise import U, X, truth, y

from mmdlib import AuditQuantifier, AutoQuantifier, MMDQuantifier, two_sample_test

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")


MORE = U.iloc[:, ::-1].assign(
    shop=np.tile(["a", "b"], 100),
    size=1.0 + U.index % 3,
    checked=pd.Series(truth).where(U.index < 60),
    guess=np.where(U.signal > 1.5, "spam", "ham"),
)


@pytest.fixture(params=["Arrow", "Polars"])
def foreign(request):
    return pa.table if request.param == "Arrow" else pytest.importorskip("polars").from_pandas


@pytest.fixture(scope="module")
def model():
    return AutoQuantifier(0).fit(X, y)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, atol=1e-9)


def test_a_foreign_table_is_fitted_and_read_by_name(foreign, model):
    labelled = foreign(X.assign(label=y))
    fitted = AutoQuantifier(0).fit(labelled.select(list(X)), labelled["label"])
    assert fitted.columns_ == model.columns_ and list(fitted.feature_names_in_) == list(X)
    assert_same(fitted.estimate(foreign(MORE)).to_frame(), model.estimate(U).to_frame())
    assert_same(model.certified_interval(foreign(MORE)), model.certified_interval(U))


@pytest.mark.parametrize("by", ["shop", ["shop", "guess"]])
def test_its_columns_can_be_named_or_given_and_it_can_come_in_chunks(foreign, model, by):
    names, rows = {"weights": "size", "audit": "checked"}, foreign(MORE)
    expected = model.estimate_groups(MORE, by, **names)
    assert_same(model.estimate_groups(rows, by, **names), expected)
    assert_same(model.estimate_groups(iter([rows[:70], rows[70:]]), by, **names), expected)
    given = {argument: rows[name] for argument, name in names.items()}
    keys = rows[by] if isinstance(by, str) else rows.select(by)
    assert_same(model.estimate_groups(rows, keys, **given), expected)


def test_a_reader_of_arrow_batches_is_an_iterator_of_chunks(model):
    np.testing.assert_allclose(model.predict(pa.table(MORE).to_reader(64)), model.predict(U))


def test_tests_and_audits_take_foreign_tables(foreign):
    expected = two_sample_test(X, U, random_state=0)
    assert two_sample_test(foreign(X), foreign(MORE), random_state=0) == expected
    auditor, rows = AuditQuantifier("guess", random_state=0), foreign(MORE)
    assert_same(*(auditor.estimate(t, audit="checked").to_frame() for t in (rows, MORE)))
    np.testing.assert_array_equal(*(auditor.choose_audit(t, 9, "shop") for t in (rows, MORE)))


def test_a_foreign_column_is_a_list_of_texts(foreign):
    texts = pd.DataFrame({"note": ["a good old song", "good song", "win cash", "cash to win"]})
    fitted = MMDQuantifier("median").fit(foreign(texts)["note"], [0, 0, 1, 1])
    np.testing.assert_allclose(fitted.predict(foreign(texts)["note"][2:]), [0, 1], atol=1e-6)
