"""The estimators on raw tables: how columns are read, and estimates for groups."""

import numpy as np
import pandas as pd
import pytest

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier
from mmdlib._toolkit.tables import groups

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")
WORDS = [
    ["what", "a", "lovely", "old", "song", "this", "is"],
    ["win", "free", "cash", "at", "my", "channel", "now"],
]


def table(counts, seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], counts)
    frame = pd.DataFrame(
        {
            "Order ID": np.arange(len(y)) + 1000 * seed,
            "amount": np.where(rng.random(len(y)) < 0.1, np.nan, rng.normal(2 * y)),
            "shop": rng.choice(["north", "south", None], len(y)),
            "member": rng.random(len(y)) < 0.2 + 0.6 * y,
            "placed": pd.Timestamp("1980") + pd.to_timedelta(rng.integers(999, size=len(y)), "D"),
            "note": [" ".join(rng.choice(WORDS[label] * 2 + WORDS[0], 6)) for label in y],
        }
    )
    return frame, y


X, y = table([80, 80], 1)
U, _ = table([240, 60], 2)


@pytest.fixture(scope="module")
def model():
    return AutoQuantifier(0).fit(X, y)


@pytest.mark.parametrize("kind", [AutoQuantifier, MMDQuantifier, MKLQuantifier])
def test_every_kind_of_column_is_read(kind):
    with pytest.warns(UserWarning, match="'Order ID' left out"):
        fitted = kind(random_state=0, columns={"placed": "date"}).fit(X, y)
    kinds = ["ignore", "number", "category", "boolean", "date", "text"]
    assert fitted.columns_ == dict(zip(X, kinds, strict=True))
    np.testing.assert_allclose(fitted.predict(U), [0.8, 0.2], atol=0.12)


def test_a_date_is_left_out(model):
    assert model.columns_["placed"] == "ignore"


def test_a_list_of_texts_is_a_table_of_one_column():
    fitted = AutoQuantifier(0).fit(X.note.tolist(), y)
    np.testing.assert_allclose(fitted.predict(U.note.tolist()), [0.8, 0.2], atol=0.03)


def test_headers_may_differ_in_order_case_and_spacing(model):
    other = U.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()}").assign(extra=1)
    np.testing.assert_array_equal(model.predict(other), model.predict(U))


def test_an_unseen_category_is_reported_once_for_all_chunks(model):
    moved = U.assign(shop="east")
    with pytest.warns(UserWarning, match="never seen.*'east', in 300 rows"):
        model.predict(iter([moved[:100], moved[100:]]))


def test_a_column_cannot_change_its_type(model):
    changed = U.astype({"amount": object})
    changed.loc[7, "amount"] = "plenty"
    with pytest.raises(ValueError, match="row 7, column 'amount': 'plenty' is not a number"):
        model.predict(changed)


@pytest.mark.parametrize("waiting", [0, groups.WAITING_BYTES])
def test_groups_get_the_estimates_of_their_own_rows(model, monkeypatch, waiting):
    monkeypatch.setattr(groups, "WAITING_BYTES", waiting)
    monkeypatch.setattr("mmdlib._toolkit.tables.streaming.CHUNK_ROWS", 70)
    by = np.array(["b", None, "a"])[np.arange(300) % 3]
    found = model.estimate_groups(U, by)
    assert found.group.fillna("-").tolist() == list("aabb--")
    expected = pd.concat([model.estimate(U[start::3]).to_frame() for start in (2, 0, 1)])
    pd.testing.assert_frame_equal(found[list(expected)], expected.reset_index(drop=True))
