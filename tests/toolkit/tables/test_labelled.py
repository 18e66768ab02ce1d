"""Labelled rows as people really have them: coarse, oddly named, or with a wild cell."""

import numpy as np
import pandas as pd
import pytest

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier

ESTIMATORS = [AutoQuantifier(0), MMDQuantifier(random_state=0), MKLQuantifier(0, C=10, beta=0.5)]


def sample(rng, sizes=(40, 40), columns=4, gap=0.8):
    y = np.repeat([0, 1], sizes)
    return rng.normal(size=(len(y), columns)) + gap * y[:, None], y


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_an_absurd_cell_is_named_and_does_not_erase_its_column(model):
    rng = np.random.default_rng(6)
    X, y = sample(rng, (100, 100), columns=1, gap=3)
    U, _ = sample(rng, (400, 100), columns=1, gap=3)
    X[17] = 1e9
    with pytest.warns(UserWarning, match="row 17 .* column 'size' .* left out"):
        model.fit(pd.DataFrame(X, columns=["size"]), y)
    assert model.predict(U)[1] == pytest.approx(0.2, abs=0.04)


@pytest.mark.filterwarnings("ignore:The classes")
def test_a_common_code_for_missing_is_named_and_its_rows_stay():
    X, y = sample(np.random.default_rng(7), (100, 100), columns=1, gap=3)
    X[5::20] = -999
    with pytest.warns(UserWarning, match="row 5 .* column 'x0' .* like 9 more"):
        assert len(MMDQuantifier("median").fit(X, y).kept_rows_) == 200


@pytest.mark.filterwarnings("error")
def test_heavy_tails_pass_without_a_word():
    X, y = sample(np.random.default_rng(8), (200, 200))
    assert len(MMDQuantifier("median").fit(np.exp(1.5 * X), y).kept_rows_) == 400


@pytest.mark.parametrize(("levels", "tested"), [(2, False), (3, True)])
def test_the_fit_is_tested_only_if_the_shares_cannot_explain_everything(levels, tested):
    rng = np.random.default_rng(9)
    y, truth = np.repeat([0, 1], 200), np.repeat([0, 1], [400, 100])
    X, U = (rng.binomial(levels - 1, 0.2 + 0.6 * z)[:, None] for z in (y, truth))
    found = MMDQuantifier("median").fit(X, y).estimate(U)
    assert np.isfinite([found.fit_pvalue, found.misfit]).tolist() == [tested, tested]


def test_one_binary_column_still_raises_the_alarm_when_no_mixture_reaches_its_mean():
    y = np.repeat([0, 1], 400)
    X = np.random.default_rng(10).binomial(1, 0.2 + 0.4 * y)[:, None]
    assert MMDQuantifier("median").fit(X, y).estimate(np.ones((500, 1))).fit_pvalue < 0.001


def test_feature_names_are_set_for_named_columns_only():
    X, y = sample(np.random.default_rng(0), columns=2)
    model = MMDQuantifier("median").fit(pd.DataFrame(X, columns=["a", "b"]), y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_messages_keep_the_joiners_of_a_label():
    joined, X = "a\u200cb", np.random.default_rng(0).normal(size=(20, 2))
    model = MMDQuantifier("median", drop_copies=False)
    with pytest.raises(ValueError, match=f"All labels are '{joined}'"):
        model.fit(X, [joined] * 20)
    with pytest.raises(ValueError, match=f"Class '{joined}' is too small"):
        AutoQuantifier().fit(X, [joined] + ["c"] * 19)
    with pytest.warns(UserWarning, match=f"classes '{joined}', 'c' cannot be told apart"):
        model.fit(np.r_[X, X], [joined] * 20 + ["c"] * 20)
