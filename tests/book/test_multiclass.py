"""The published benchmark: our loading and our short cuts give what QuaPy gives."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from mmdbook.comparison.errors import mean_errors
from mmdbook.comparison.multiclass import sets

quapy = pytest.importorskip("quapy")

from mmdbook.comparison.multiclass import rivals  # noqa: E402

rng = np.random.default_rng(0)
codes = rng.permutation(np.repeat(np.arange(4), [150, 20, 120, 200]))
TABLE = pd.DataFrame(
    {"size": rng.normal(codes), "sex": rng.choice(list("FIM"), len(codes)), "label": codes}
)
X, y = rng.normal(codes[:, None], size=(len(codes), 2)), codes


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A made-up "abalone" as the only set, served by a stand-in for the UCI repository."""
    data = SimpleNamespace(features=TABLE.drop(columns="label"), targets=TABLE[["label"]])
    monkeypatch.setattr("ucimlrepo.fetch_ucirepo", lambda id: SimpleNamespace(data=data))
    monkeypatch.setattr(sets, "SETS", {"abalone": sets.Known(1, 470, 3, 3)})
    monkeypatch.setattr(sets, "BAGS", 5)
    monkeypatch.setattr(sets, "user_cache_path", lambda name: tmp_path)
    monkeypatch.delenv("MMDLIB_DATA", raising=False)
    sets.load.cache_clear()
    yield
    sets.load.cache_clear()


def test_a_downloaded_set_is_split_and_sampled_as_quapy_does(served, tmp_path):
    assert sets.main() == 0
    ours = sets.split("abalone", seed=0)

    rows = pd.get_dummies(TABLE.drop(columns="label"), drop_first=True).to_numpy(float)
    stored = pickle.dumps(quapy.data.LabelledCollection(rows, codes))
    (tmp_path / "uci_multiclass" / "abalone.pkl").write_bytes(stored)
    train, test = quapy.datasets.fetch_UCIMulticlassDataset("abalone", tmp_path).train_test
    bags, truth = zip(*quapy.protocol.UPP(test, 500, 5, random_state=0)(), strict=True)
    np.testing.assert_allclose(ours.X, train.X, atol=1e-12)
    np.testing.assert_array_equal(ours.y, train.y)
    np.testing.assert_allclose(ours.test[ours.bags], bags, atol=1e-12)
    np.testing.assert_array_equal(ours.truth, truth)


def test_a_download_of_another_size_is_not_kept(served, capsys):
    sets.SETS["abalone"] = sets.Known(1, 471, 3, 3)
    assert sets.main() == 1
    assert "(471, 3, 3), and not (470, 3, 3)" in capsys.readouterr().out
    assert not sets.at_hand("abalone")


def test_the_errors_are_quapys():
    estimates, truth = rng.dirichlet(np.ones(3), 9), rng.multinomial(20, [0.1, 0.2, 0.7], 9) / 20
    found = mean_errors(estimates, truth, rows=20)
    assert found["error"] == pytest.approx(quapy.error.mae(truth, estimates))
    assert found["relative_error"] == pytest.approx(quapy.error.mrae(truth, estimates, eps=1 / 40))


def test_quick_emq_is_emq():
    quick, plain = (kind(LogisticRegression()).fit(X, y) for kind in (rivals.QuickEMQ, rivals.EMQ))
    np.testing.assert_allclose(quick.predict(X[y < 3]), plain.predict(X[y < 3]), atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"kernel": "aitchison", "shrinkage": 0.5}])
def test_kdey_on_a_pool_is_kdey(options):
    fitted = LogisticRegression().fit(X, y)
    options, posteriors = options | {"fit_classifier": False}, fitted.predict_proba(X)
    held_out, pool, bag = posteriors[:300], posteriors[300:], rng.integers(190, size=100)
    plain = rivals.KDEyML(fitted, **options).aggregation_fit(held_out, y[:300])
    quick = rivals.KDEyOnPool(fitted, **options).prepare(held_out, y[:300], pool)
    np.testing.assert_allclose(quick.aggregate(bag), plain.aggregate(pool[bag]), atol=1e-9)
