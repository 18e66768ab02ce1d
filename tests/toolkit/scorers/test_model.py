"""The stack of models."""

import numpy as np
from samples import blobs
from scipy import optimize, special

from mmdlib._toolkit.scorers.model import Posteriors, Stack

rng = np.random.default_rng(0)
X, y = blobs([60, 40, 80], rng)
U, _ = blobs([1400, 0, 600], rng)


def test_the_stack_minimises_its_penalised_and_balanced_log_loss():
    scores = np.array([X[:, :3], X[:, 1:]])
    stack = Stack(scores, y)

    def loss(v):
        logs = special.log_softmax(np.tensordot(v[:2], scores, 1) + v[2:], axis=1)
        fit = -len(y) * np.mean([logs[y == c, c].mean() for c in range(3)])
        return fit + 0.05 * v[:2] @ v[:2] + 0.5 * v[2:] @ v[2:]

    other = optimize.minimize(loss, np.ones(5), bounds=[(0, None)] * 2 + [(None, None)] * 3)
    np.testing.assert_allclose(np.r_[stack.weights, stack.offsets], other.x, atol=1e-3)


def test_beyond_a_thousand_labels_an_exact_rule_is_learnt_almost_exactly(monkeypatch):
    rows = np.random.default_rng(0).integers(4, size=(3100, 10)).astype(float)
    codes = ((rows[:, 0] == rows[:, 1]) | (rows[:, 2] == rows[:, 3])).astype(int)

    def mistakes():
        fitted = Posteriors(rows[:1100], codes[:1100], np.random.default_rng(0))
        return np.mean(fitted(rows[1100:]).argmax(axis=1) != codes[1100:])

    with_all_models = mistakes()
    monkeypatch.setattr("mmdlib._toolkit.scorers.model.MANY_LABELS", 1100)
    assert with_all_models < mistakes() / 4
