"""The columns that are read must be those that the user meant, in any library's table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mmdlib import AuditQuantifier, AutoQuantifier, MKLQuantifier, MMDQuantifier, two_sample_test
from mmdlib.discrepancy import biased_squared_mmd, chaos_complexity, generalized_mmd
from mmdlib.kernels import Gaussian, WeightedSum

pytestmark = pytest.mark.filterwarnings("ignore::mmdlib.Notice")


def table(counts, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1], counts))
    columns = {
        "id": np.arange(len(y)),
        "town": rng.choice(["Leeds", "Köln"], len(y)),
        "signal": rng.normal(3 * y),
        "noise": rng.normal(3, 1, len(y)),
    }
    return pd.DataFrame(columns), np.array(["ham", "spam"])[y]


X, y = table([40, 40], 0)
U, truth = table([172, 28], 1)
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


SIGNAL, ALONE = Gaussian(1.0, feature=2), Gaussian(1.0)


def test_a_kernels_feature_counts_the_tables_own_columns():
    expected = MMDQuantifier(ALONE).fit(X[["signal"]], y).predict(U)
    for kernel in SIGNAL, WeightedSum([SIGNAL], [2.0]):
        np.testing.assert_allclose(MMDQuantifier(kernel).fit(X, y).predict(U), expected)
    learnt = MKLQuantifier(0, kernels=[SIGNAL], objective="bound").fit(X, y)
    assert learnt.weights_.feature.tolist() == ["signal"] and learnt.kernel_.kernels == (SIGNAL,)
    np.testing.assert_allclose(learnt.predict(U), expected)


@pytest.mark.parametrize(
    "measure",
    [
        biased_squared_mmd,
        lambda A, B, kernel: generalized_mmd(A, B, [kernel]).value,
        lambda A, B, kernel: chaos_complexity(A, [kernel], random_state=0),
        lambda A, B, kernel: two_sample_test(A, B, kernel=kernel, random_state=0).statistic,
    ],
)
def test_so_it_does_between_two_samples(measure):
    assert measure(X, U, SIGNAL) == pytest.approx(measure(X[["signal"]], U[["signal"]], ALONE))


def test_a_learnt_kernel_can_be_given_again():
    learnt = MKLQuantifier(0, objective="bound").fit(X, y)
    assert {kernel.feature for kernel in learnt.kernel_.kernels} == {None, 2, 3, 4, 5}
    again = MMDQuantifier(learnt.kernel_).fit(X, y)
    np.testing.assert_allclose(again.predict(U), learnt.predict(U))
    tried = MMDQuantifier(random_state=0).fit(X, y).cv_errors_
    assert min((kernel for kernel in tried if kernel.feature), key=tried.get).feature == 2


@pytest.mark.parametrize("feature", [0, 1, 6])
def test_a_feature_that_is_no_number_is_refused(feature):
    with pytest.raises(ValueError, match=r"columns are: 2 \('signal'\), 3 \('noise'\)"):
        MMDQuantifier(Gaussian(1.0, feature=feature)).fit(X, y)


@pytest.mark.parametrize(
    ("cells", "kind"),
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
def test_ticked_boxes_are_told_from_decimal_commas(cells, kind):
    fitted = MMDQuantifier("median").fit(X.assign(answer=cells * 8), y)
    assert fitted.columns_["answer"] == kind
    if kind == "category":
        assert fitted.estimate(U.assign(answer=[*cells[1:], "1,2,3"] * 20)).rows == len(U)
