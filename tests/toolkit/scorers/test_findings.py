"""Columns that leak the label, and columns and words that moved."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs

from mmdlib import AutoQuantifier, MMDQuantifier

COLUMNS = list("abcd")
X, y = blobs([150, 150], gap=1.5)
rows, truth = blobs([420, 180], seed=1, gap=1.5)
U = pd.DataFrame(rows, columns=COLUMNS).assign(
    views=np.arange(600) % 4, site=np.tile(["n", "s"], 300), month=np.tile([1, 2, 10], 200)
)


@pytest.fixture(scope="module", params=[AutoQuantifier, MMDQuantifier])
def model(request):
    return request.param(random_state=0).fit(pd.DataFrame(X, columns=COLUMNS), y)


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
@pytest.mark.parametrize("estimator", [AutoQuantifier, MMDQuantifier])
@pytest.mark.parametrize(
    ("filled", "later"), [([0, 1], 0), (["kept", "refunded"], "open"), ([0.0, 9.5], np.nan)]
)
def test_a_column_that_gives_the_label_away_is_named(estimator, filled, later):
    labelled = pd.DataFrame(X, columns=COLUMNS).assign(refund=np.array(filled)[y])
    model = estimator(random_state=0).fit(labelled, y)
    assert "Column 'refund'" in model.estimate(U.assign(refund=later)).warnings[0]
    with pytest.warns(UserWarning, match="Column 'refund'"):
        model.predict(U.assign(refund=later))
    honest = model.estimate(U.assign(refund=np.array(filled)[truth]))
    assert "refund" not in str(honest.warnings)


def test_moved_tells_a_change_of_shares_from_a_change_of_a_column(model):
    moved = model.estimate(U.assign(d=U.d + 1)).moved.set_index("column")
    assert set(moved.index) == {"a", "b", "d"}
    assert moved["shift"]["a"] > 0 > moved["shift"]["b"]
    assert moved.unexplained.idxmax() == "d"
    assert moved.unexplained["d"] == pytest.approx(1, abs=0.2)


def test_moved_tells_a_category_from_a_column_of_the_same_name():
    table = pd.DataFrame({"plan": np.tile(["free", "paid"], 150), "plan: free": X[:, 0]})
    model = MMDQuantifier("median", random_state=0).fit(table, y)
    moved = model.estimate(table.assign(plan="free")).moved
    assert set(zip(moved.column, moved.detail, strict=True)) == {("plan", "free"), ("plan", "paid")}


def test_moved_names_whole_words():
    rng = np.random.default_rng(0)
    vocabulary = ["song", "video", "love", "music", "great", "voice", "old", "best", "dance"]

    def texts(n, extra=""):
        return [" ".join([*rng.choice(vocabulary, 6), extra]) for _ in range(n)]

    labelled = texts(90) + texts(10, "christmas") + texts(100, "subscribe")
    model = MMDQuantifier("median", random_state=0).fit(labelled, [0] * 100 + [1] * 100)
    moved = model.estimate(texts(100, "christmas") + texts(100, "subscribe")).moved
    assert moved.detail[0] == "christmas" and moved.column[0] == "text"
    moved = model.estimate(texts(100, "pyjamas") + texts(100, "subscribe")).moved
    assert "christmas" not in set(moved.detail) and set(moved.detail) <= {"", *vocabulary}

    links = texts(50, "http://a.com/x!") + texts(50, "subscribe! subscribed subscriber")
    model.fit(labelled + links, [0] * 100 + [1] * 200)
    words = model.estimate(texts(200, "subscribe http://b.org/y")).moved.detail.tolist()
    assert "http" in words and all(map(str.isalpha, words))
    assert [word for word in words if "subscr" in word] == ["subscribe"]
