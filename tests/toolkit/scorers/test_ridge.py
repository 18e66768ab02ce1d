"""The kernel ridge regressions, against refitting."""

import numpy as np
import pytest
from samples import blobs

from mmdlib._toolkit.scorers import ridge

rng = np.random.default_rng(0)
X, y = blobs([60, 40, 80], rng)
U, _ = blobs([1400, 0, 600], rng)


@pytest.mark.parametrize("centres", [12, 30])
def test_held_out_scores_are_those_of_refitting_without_the_row(monkeypatch, centres):
    monkeypatch.setattr(ridge, "CENTRES", centres)
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.3]))
    rows, codes = X[::6], y[::6]
    fitted = ridge.Ridges(rows, codes, np.random.default_rng(0))
    K, Y = fitted.kernel(rows, ridge.RATES[0]), np.eye(3)[codes] - 1 / 3
    penalty = 0.3 * (K[fitted.centres] + ridge.JITTER * np.eye(centres))

    def refit(r, c):
        A = K[r][:, c].T @ K[r][:, c] + penalty[c][:, c]
        return K[:, c] @ np.linalg.solve(A, K[r][:, c].T @ Y[r])

    expected = [refit(np.arange(30) != i, fitted.centres != i)[i] for i in range(30)]
    np.testing.assert_allclose(fitted.held_out[0], expected, atol=1e-7)
    np.testing.assert_allclose(fitted(rows)[0], refit(slice(None), slice(None)), atol=1e-7)


def test_one_exponential_gives_both_kernels():
    squares = np.r_[0, np.geomspace(1e-9, 1e9, 599)].reshape(20, 30)
    expected = [1 + np.exp(-rate * squares / 3.0**2) for rate in ridge.RATES]
    np.testing.assert_allclose(ridge._kernels(squares, 3.0), expected, 1e-14)
    np.testing.assert_allclose(ridge._plain_kernels(squares, 3.0), expected, 1e-14)
