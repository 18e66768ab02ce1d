"""The short cuts between rows and answers give the answers of the plain way."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import blobs

from mmdlib import AutoQuantifier, MMDQuantifier

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")

GROUPS = 45  # more than one batch


def table(counts, seed, gap=3.0):
    X, y = blobs(counts, seed, gap)
    return pd.DataFrame(X, columns=list("abcd")), y


def in_groups(U):
    """Groups of unequal sizes and shares, of which the last third has drifted."""
    group = (GROUPS * np.random.default_rng(0).random(len(U)) ** 1.5).astype(int)
    return U.assign(group=group, c=U.c + 2.5 * (group >= 30), views=np.exp(0.3 * U.a))


def oversampled():
    X, y = table([80, 30], 0)
    rows = np.repeat(np.arange(len(y)), 1 + 3 * y)
    return X.iloc[rows], y[rows]


def in_chunks(U):
    return (U[start : start + 300] for start in range(0, len(U), 300))


CASES = {
    "drift": (table([90, 50, 30], 0), {}),
    "weights": (table([90, 50, 30], 0), {"weights": "views"}),
    "classes that look alike": (table([60, 40, 30], 0, gap=0.3), {}),
    "too few labels to test": (table([20, 9, 3], 0), {}),
    "copies": (oversampled(), {}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("form", [pd.DataFrame, in_chunks])
def test_groups_in_batches_get_the_answer_that_each_gets_alone(case, form):
    labelled, given = CASES[case]
    model, U = AutoQuantifier(0).fit(*labelled), in_groups(table([500, 200, 0], 1)[0])
    U.loc[::25, ["a", "b"]] = np.nan  # unfamiliar rows
    found = model.estimate_groups(form(U), "group", 0.9, **given)
    alone = [model.estimate(rows, 0.9, **given) for _, rows in U.groupby("group")]
    expected = pd.concat([one.to_frame() for one in alone], ignore_index=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-7)
    assert found.groupby("group").basis.first().tolist() == [one.basis for one in alone]


@pytest.mark.parametrize("form", [pd.DataFrame, lambda U: dd.from_pandas(U, 3)])
def test_the_model_without_repeats_is_learnt_only_for_a_set_that_needs_it(form):
    X, y = oversampled()
    model, fresh = MMDQuantifier("median").fit(X, y), table([200, 200], 1)[0]
    model.estimate(form(X))  # here the repeats recur
    assert "thinned" not in vars(model.scorer_)
    found = model.estimate(form(fresh))
    assert "thinned" in vars(model.scorer_)
    np.testing.assert_allclose(found.upper, model.estimate(in_chunks(fresh)).upper)


def test_rows_that_change_between_the_two_readings_are_refused():
    fresh, sizes = table([200, 200], 1)[0], iter([400, 300])
    shrinking = dd.from_pandas(fresh, 1).map_partitions(lambda U: U[: next(sizes)], meta=fresh[:0])
    with pytest.raises(ValueError, match="not the same the second time"):
        MMDQuantifier("median").fit(*oversampled()).estimate(shrinking)
