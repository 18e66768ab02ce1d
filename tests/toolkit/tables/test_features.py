"""Rows that no labelled row resembles must cost about their share."""

import numpy as np
import pandas as pd
import pytest

from mmdlib import AutoQuantifier, MMDQuantifier, Notice

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")


def judged(counts, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1], counts))
    frame = pd.DataFrame(
        {
            "answer": np.where(rng.random(len(y)) < 0.07 + 0.83 * y, "toxic", "fine"),
            "score": 1 / (1 + np.exp(-rng.normal(3 * y - 1.7))),
            "town": rng.choice(["Leeds", "Köln"], len(y)),
            "age": rng.normal(40, 10, len(y)),
        }
    )
    return frame.assign(flag=(frame.answer == "toxic").astype(int)), y


X, y = judged([100, 100], 0)
U, truth = judged([1640, 360], 1)


@pytest.mark.parametrize("estimator", [AutoQuantifier, MMDQuantifier])
@pytest.mark.parametrize(
    ("columns", "cell", "count"),
    [
        (["answer"], "I cannot help with that", 1),
        (["answer"], None, 100),
        (["flag"], -1, 100),
        (["score"], None, 200),
        (["score", "town", "age"], None, 200),
    ],
)
def test_odd_rows_widen_the_interval_of_the_others_by_their_share(estimator, columns, cell, count):
    model, odd = estimator(random_state=0).fit(X[columns], y), U.copy()
    odd.loc[: count - 1, columns[0]] = cell
    with pytest.warns(Notice) as caught:
        found = model.estimate(odd)
    assert "unfamiliar rows" in {notice.message.kind for notice in caught}
    others, share = model.estimate(U[count:]), count / len(U)
    np.testing.assert_allclose(found.ratios, others.ratios, atol=1e-6)
    np.testing.assert_allclose(found.lower, (1 - share) * others.lower, atol=1e-6)
    np.testing.assert_allclose(found.upper, (1 - share) * others.upper + share, atol=1e-6)
    np.testing.assert_allclose(model.predict(odd), found.ratios, atol=1e-6)
    assert found.lower[1] < 0.18 < found.upper[1] and found.rows == 2000
    assert found.doubtful == others.doubtful


def test_one_stray_code_in_an_array_is_no_drift():
    model, rows = AutoQuantifier(0).fit(X[["flag"]].to_numpy(), y), U[["flag"]].to_numpy()
    found, clean = model.estimate(np.r_[rows, [[-1]]]), model.estimate(rows)
    np.testing.assert_allclose([found.lower, found.upper], [clean.lower, clean.upper], atol=0.005)


@pytest.fixture(scope="module")
def model():
    return AutoQuantifier(0).fit(X[["score", "town", "age"]], y)


def test_blanks_that_hide_one_class_are_covered(model):
    hidden = U.assign(score=U.score.mask((truth == 1) & (U.index % 2 == 0)))
    found, proved = model.estimate(hidden), model.certified_interval(hidden)
    assert found.ratios[1] < 0.15 and found.lower[1] < 0.18 < found.upper[1]
    assert proved.lower[1] < 0.18 < proved.upper[1]
    np.testing.assert_allclose(proved.ratio, found.ratios, atol=1e-6)


def test_chunks_and_weights_count_odd_rows_alike(model):
    odd = U.assign(score=U.score.mask(U.index < 200), checked=np.where(U.index % 9, None, truth))
    chunks = [odd[:50], odd[50:100], odd[900:], odd[100:900]]
    for answer in (
        lambda rows: model.estimate(rows).to_frame(),
        lambda rows: model.estimate(rows, audit="checked").to_frame(),
        model.certified_interval,
    ):
        pd.testing.assert_frame_equal(answer(iter(chunks)), answer(pd.concat(chunks)), atol=1e-7)
    weightless = model.estimate(odd, weights=U.index >= 200)
    np.testing.assert_allclose(weightless.upper, model.estimate(U[200:]).upper, atol=1e-7)


def test_with_only_odd_rows_nothing_is_known_until_an_audit(model):
    blank = U.assign(score=np.nan)
    found = model.estimate(blank)
    assert found.doubtful and (found.lower[1], found.upper[1]) == (0, 1)
    audited = model.estimate(blank, audit=np.where(U.index < 400, truth, None))
    assert 0.12 < audited.lower[1] < 0.18 < audited.upper[1] < 0.25


def test_with_only_odd_rows_the_repeats_of_the_labelled_ones_are_not_blamed():
    refused = pd.DataFrame({"answer": ["I cannot help with that"] * 100})
    found = MMDQuantifier("median").fit(X[["answer"]], y).estimate(refused)
    kinds = {doubt.kind for doubt in found.doubts}
    assert "mostly unfamiliar" in kinds and "repeats" not in kinds


def test_odd_cells_in_idle_columns_set_no_row_aside(model):
    found = model.estimate(U.assign(age=U.age.mask(U.index < 600)))
    assert found.upper[1] - found.lower[1] < 0.25 and found.lower[1] < 0.18 < found.upper[1]


def test_blanks_that_the_labelled_rows_share_are_learnt_from():
    def gappy(frame, classes):
        return frame[["score"]].mask(pd.Series((classes == 1) & (frame.index % 2 == 0)), axis=0)

    found = AutoQuantifier(0).fit(gappy(X, y), y).estimate(gappy(U, truth))
    assert abs(found.ratios[1] - 0.18) < 0.03 and found.upper[1] - found.lower[1] < 0.15


@pytest.mark.parametrize("ticked", ["1,2,3", "1,2", "1;2", "1, 2"])
def test_boxes_that_no_labelled_row_ticked_together_are_set_aside(ticked):
    boxes = pd.DataFrame({"box": ["1", "2"] * 30 + ["2", "3", "3"] * 20})
    fitted = MMDQuantifier("median").fit(boxes, np.repeat(["a", "b"], 60))
    single = fitted.estimate(boxes[:90])
    mixed = fitted.estimate(pd.DataFrame({"box": [*boxes.box[:90], *[ticked] * 10]}))
    assert mixed.ratios == pytest.approx(single.ratios)
    assert mixed.upper == pytest.approx(0.9 * single.upper + 0.1)
