"""The sample among labelled rows, against what is known of how they came to be labelled."""

import numpy as np
import pytest
from scipy import stats

from mmdlib._toolkit.inference.permanent_numbers import CERTAIN, Order, Sample, sample_size


def found(order, strata=None):
    strata = np.zeros(len(order.sizes), int) if strata is None else strata
    sample = order.refined(Sample.empty(len(strata)), strata, order.labelled)
    return sample, order.chances(sample, strata, order.sizes)


@pytest.mark.parametrize(
    ("pattern", "size"),
    [
        ([], 0),
        ([1, 0, 0], 1),
        ([1] * 50 + [0] * 900, 50),
        ([1] * 50 + [0] + [1] * 200, 251),  # one skipped row does not end the sample
        ([1] * 50 + [0, 0, 0, 1] * 50, 50),  # labels from a denser draw do not extend it
        ([0] * 90 + [1], 0),
    ],
)
def test_the_sample_ends_where_the_labels_thin_out(pattern, size):
    assert sample_size(np.array(pattern, bool)) == size


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("strata", "labels"), [(1, 400), (20, 20)])
def test_the_gaps_stand_for_the_weight_of_the_new_rows(weighted, strata, labels):
    rng, shares = np.random.default_rng(0), []
    groups, is_new = np.arange(6000) % strata, np.arange(6000) >= 4800
    for _ in range(20):
        sizes, uniforms = rng.lognormal(0, 0.7 * weighted, 6000), rng.random(6000)
        labelled = np.zeros(6000, bool)
        for group in range(strata):
            old = np.flatnonzero(~is_new & (groups == group))
            labelled[old[np.argsort(uniforms[old] / sizes[old])[:labels]]] = True
        chances = found(Order(uniforms, sizes, labelled), groups)[1]
        assert chances[labelled].all()
        shares.append(sizes[chances == 0].sum() / sizes.sum())
    assert np.mean(shares) == pytest.approx(0.2, abs=0.015 if strata == 1 else 0.04)


def test_a_label_beyond_the_sample_stands_for_itself():
    labelled = np.isin(np.arange(100), [*range(10), 80])
    chances = found(Order(np.linspace(0.01, 0.99, 100), np.ones(100), labelled))[1]
    np.testing.assert_allclose(chances, np.where(np.arange(100) == 80, CERTAIN, 0.1))


def test_a_continued_draw_begins_with_the_sample_and_is_uniform():
    rng = np.random.default_rng(0)
    probabilities = rng.choice([0, 0.1, 0.6], 5000)
    sample = Sample(rng.random(5000) < probabilities, probabilities)
    uniforms = sample.continued(rng.random(5000))
    assert np.array_equal(uniforms < probabilities, sample.drawn)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
