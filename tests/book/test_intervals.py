"""The rivals of an audit get what the audit gets."""

import numpy as np
import pytest

from mmdbook import intervals

ppi_py = pytest.importorskip("ppi_py")


def population(rows, rng):
    guesses = rng.dirichlet([1, 1, 1], rows)
    return (rng.random((rows, 1)) > guesses.cumsum(axis=1)).sum(axis=1), guesses


def test_in_a_large_set_the_finite_interval_is_ppi_pythons_own():
    codes, guesses = population(200_000, np.random.default_rng(0))
    finite = intervals.prediction_powered(codes, guesses, np.arange(100))
    shipped = intervals.prediction_powered_as_shipped(codes, guesses, np.arange(100))
    np.testing.assert_allclose(finite, shipped, atol=2e-4)


def test_with_half_the_rows_labelled_it_covers_their_share_at_the_level():
    rng = np.random.default_rng(0)
    codes, guesses = population(600, rng)
    samples = (rng.choice(600, 300, replace=False) for _ in range(1000))
    found = [intervals.prediction_powered(codes, guesses, sample) for sample in samples]
    covered = np.mean([intervals.covers(one, np.bincount(codes) / 600) for one in found])
    assert covered == pytest.approx(0.95, abs=0.015)  # without the factor it would be 0.994
