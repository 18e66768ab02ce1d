"""Fixtures that several test modules share."""

import bz2
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

from mmdlib.datasets._catalogue import CATALOGUE


@pytest.fixture
def cp():
    """CVXPY, which some versions of Python lack."""
    return pytest.importorskip("cvxpy")


@pytest.fixture
def small_originals(tmp_path, monkeypatch):
    """Made-up Acoustic and Botswana files, in their publishers' formats, under MMDLIB_DATA.

    The loaders are told to expect their sizes. Returns ``{name: (X, y)}``, as written.
    """
    rng = np.random.default_rng(0)
    root = tmp_path / "originals"

    y = rng.permutation(np.repeat([1, 2, 3], 200))
    X = np.round(rng.normal(size=(3, 50))[y - 1] + rng.normal(size=(600, 50)), 1)
    lines = [
        f"{label} " + " ".join(f"{j}:{value}" for j, value in enumerate(row, start=1) if value)
        for label, row in zip(y, X, strict=True)
    ]
    (root / "acoustic").mkdir(parents=True)
    (root / "acoustic/acoustic.bz2").write_bytes(bz2.compress("\n".join(lines).encode()))

    truth = rng.permutation(np.repeat(np.arange(15, dtype=np.uint8), 120)).reshape(60, 30)
    cube = rng.integers(3000, size=(15, 145))[truth] + rng.integers(3000, size=(60, 30, 145))
    (root / "botswana").mkdir()
    savemat(root / "botswana/Botswana.mat", {"Botswana": cube.astype(np.uint16)})
    savemat(root / "botswana/Botswana_gt.mat", {"Botswana_gt": truth})

    written = {"acoustic": (X, y), "botswana": (cube[truth > 0], truth[truth > 0])}
    for name, (features, _) in written.items():
        entry = replace(CATALOGUE[name], shape=features.shape, sha256={})
        monkeypatch.setitem(CATALOGUE, name, entry)
    monkeypatch.setenv("MMDLIB_DATA", str(root))
    return written
