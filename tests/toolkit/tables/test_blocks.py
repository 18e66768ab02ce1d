"""What is given for each row, in any container, means what it would in a file."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mmdlib import AuditQuantifier, AutoQuantifier, MMDQuantifier

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")

y = np.repeat(["fine", "toxic"], 20)
X = pd.DataFrame({"x": (y == "toxic") + np.linspace(0, 1e-3, 40)})
TRUTH = np.array(["toxic", "fine", "fine", "fine"] * 50)
U = pd.DataFrame({"x": (TRUTH == "toxic") + np.linspace(0, 1e-3, 200)})
UNCHECKED = np.arange(200) >= 40


@pytest.fixture(scope="module")
def model():
    return MMDQuantifier("median").fit(X, y)


@pytest.mark.parametrize(
    "audit",
    [
        np.array([*TRUTH[:40], *[np.nan] * 160]),
        np.where(UNCHECKED, "<NA>", TRUTH),
        np.where(UNCHECKED, " ", TRUTH),
        np.ma.array(TRUTH, mask=UNCHECKED),
    ],
)
def test_an_unchecked_row_is_no_class(audit):
    found = AuditQuantifier().estimate(U, audit=audit)
    assert found.classes.tolist() == ["fine", "toxic"] and found.audited == 40
    assert found.ratios[1] == pytest.approx(0.25, abs=0.01)


def test_none_that_became_text_is_refused_but_may_be_a_class():
    with pytest.raises(ValueError, match="give None itself"):
        AuditQuantifier().estimate(U, audit=np.where(UNCHECKED, None, TRUTH).astype(str))
    audit = np.where(UNCHECKED, None, np.char.replace(TRUTH, "fine", "None"))
    assert AuditQuantifier().estimate(U, audit=audit).classes.tolist() == ["None", "toxic"]


def test_a_masked_number_is_missing(model):
    with pytest.raises(ValueError, match=r"row 40.* is a missing weight"):
        model.estimate(U, weights=np.ma.array(np.ones(200), mask=UNCHECKED))
    with pytest.raises(ValueError, match=r"row 40.* is NaN"):
        model.predict(np.ma.array(U, mask=UNCHECKED[:, None]))
    with pytest.raises(ValueError, match="label of row 20 is missing"):
        MMDQuantifier("median").fit(X, np.ma.masked_equal(y, "toxic"))
    np.testing.assert_allclose(model.predict(np.ma.array(U)), model.predict(U))


@pytest.mark.parametrize("argument", ["weights", "audit", "chances", "by"])
def test_a_series_in_another_order_is_refused(model, argument):
    shuffled = pd.Series(np.linspace(0.1, 1, 200)).sample(frac=1, random_state=0)
    for rows in U, iter([U[:90], U[90:]]):
        with pytest.raises(ValueError, match=f"{argument} has the index of the rows"):
            model.estimate_groups(rows, **{"by": TRUTH, argument: shuffled})


def test_so_are_labels_and_sources():
    with pytest.raises(ValueError, match="y has the index"):
        MMDQuantifier("median").fit(X, pd.Series(y)[::-1])
    with pytest.raises(ValueError, match="groups has the index"):
        AutoQuantifier().fit(X[::-1], y[::-1], groups=pd.Series([0, 1] * 20))


def test_a_series_with_the_same_index_or_another_goes_by_position(model):
    weights = np.where(TRUTH == "toxic", 3.0, 1.0)
    backwards = U.set_axis(U.index[::-1])
    for rows, index in [
        (backwards, backwards.index),
        (backwards.set_axis(2 * backwards.index), None),
        (U.set_axis([*range(100)] * 2), None),
        (iter([U[:100], U[100:].reset_index(drop=True)]), None),
    ]:
        found = model.estimate(rows, weights=pd.Series(weights, index))
        assert found.ratios[1] == pytest.approx(0.5, abs=0.01)


def test_written_weights_are_read_as_in_a_file(model):
    written = np.where(TRUTH == "toxic", "1,500", "500")
    for weights in written, written.tolist(), "views":
        found = model.estimate(U.assign(views=written), weights=weights)
        assert found.ratios[1] == pytest.approx(0.5, abs=0.01)
    german = U.assign(price="1.861,39", views=np.char.replace(written, ",", "."))
    assert model.estimate(german, weights="views").ratios[1] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("container", [list, pa.array])
def test_a_gap_does_not_merge_large_ids(model, container):
    found = model.estimate_groups(U, container([2**60, 2**60 + 1, None, None] * 50))
    assert found.rows.tolist() == [50, 50, 50, 50, 100, 100]
    assert found.group[:4].tolist() == [2**60] * 2 + [2**60 + 1] * 2
