"""Boosted trees, against Newton's method by hand."""

import numpy as np
from samples import blobs
from scipy import sparse, special

from mmdlib._toolkit.scorers import boosting

X, y = blobs([60, 40, 80], np.random.default_rng(0))


def test_each_leaf_takes_a_damped_newton_step(monkeypatch):
    monkeypatch.setattr(boosting, "ROUNDS", 4)
    rows, Y = X.astype(np.float32), np.eye(3)[y]
    logits = np.zeros_like(Y)
    for tree, values in boosting._boost(rows, Y, np.random.default_rng(0), columns=4):
        p, leaves = special.softmax(logits, axis=1), tree.apply(rows)
        for leaf in set(leaves):
            here = leaves == leaf
            step = (Y - p)[here].sum(axis=0) / ((p * (1 - p))[here].sum(axis=0) + 1)
            np.testing.assert_allclose(values[leaf], boosting.RATE * step, atol=1e-5)
            logits[here] += boosting.RATE * step


def test_held_out_scores_know_nothing_of_random_labels(monkeypatch):
    monkeypatch.setattr(boosting, "ROUNDS", 30)
    codes = np.arange(len(X)) % 2
    fitted = boosting.Boosting(X, codes, np.random.default_rng(0), columns=4)
    assert np.mean(fitted(X)[0].argmax(axis=1) == codes) > 0.9
    assert np.mean(fitted.held_out[0].argmax(axis=1) == codes) < 0.6


def test_sparse_rows_give_the_same_trees_even_with_a_class_that_a_fold_lacks(monkeypatch):
    monkeypatch.setattr(boosting, "ROUNDS", 5)
    codes = np.r_[3, y[1:]]
    first, second = (
        boosting.Boosting(form(X), codes, np.random.default_rng(0), columns=2)
        for form in (np.asarray, sparse.csr_array)
    )
    np.testing.assert_array_equal(first.held_out, second.held_out)
    np.testing.assert_array_equal(first(X), second(sparse.csr_array(X)))
