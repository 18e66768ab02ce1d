"""The fit test holds its level, and sees a new class or a changed column."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import samples

from mmdlib import AutoQuantifier, MKLQuantifier, MMDQuantifier
from mmdlib.kernels import Custom

KINDS = [AutoQuantifier, MMDQuantifier, MKLQuantifier]
blobs = partial(samples.blobs, columns=5)


def test_the_fit_test_holds_its_level_and_sees_a_new_class():
    rng, pvalues = np.random.default_rng(4), []
    for seed in range(150):
        model = MMDQuantifier("median", random_state=seed).fit(*blobs([60] * 3, rng))
        sets = (blobs(counts, rng)[0] for counts in ([200, 100, 0], [400, 200, 200, 200]))
        pvalues.append([model.estimate(U).fit_pvalue for U in sets])
    false, true = np.mean(np.array(pvalues) < 0.05, axis=0)
    assert 0.01 < false <= 0.09 and true > 0.9


@pytest.mark.filterwarnings("ignore:The classes")
def test_the_fit_test_has_room_to_see_among_many_classes():
    rng, y = np.random.default_rng(6), np.repeat(np.arange(120), 12)
    centres = 3 * rng.normal(size=(121, 10))
    X = centres[y] + rng.normal(size=(len(y), 10))
    model = MMDQuantifier("median", random_state=0).fit(X, y)
    sets = (centres[z] + rng.normal(size=(len(z), 10)) for z in (y, np.r_[y, [120] * 400]))
    known, strange = (model.estimate(U).fit_pvalue for U in sets)
    assert known > 0.01 and strange < 1e-4


@pytest.mark.parametrize("kind", KINDS[:2])
def test_the_fit_test_sees_both_a_number_and_the_words_beside_it(kind):
    rng = np.random.default_rng(0)
    vocabulary = ["".join(word) for word in rng.choice(list("abcdefghijklmnop"), (900, 5))]

    def table(codes):
        texts = [" ".join(rng.choice(vocabulary[100 * y : 100 * y + 400], 6)) for y in codes]
        return pd.DataFrame({"text": texts, "age": rng.normal(40 + 5 * codes, 10)})

    y, third = np.arange(300) % 2, np.arange(300) % 3 == 0
    model, U = kind(random_state=0).fit(table(y), y), table(y)
    assert model.estimate(U).fit_pvalue > 0.05
    assert model.estimate(U.assign(age=U.age + 30 * third)).fit_pvalue < 0.001
    slogan = U.text.mask(third, U.text + " " + " ".join(vocabulary[200:204]))
    assert model.estimate(U.assign(text=slogan)).fit_pvalue < 0.01


def test_the_fit_test_is_the_same_for_a_large_set_and_for_its_small_chunks():
    model = MMDQuantifier("median", random_state=0).fit(*blobs([60, 60]))
    U, _ = blobs([3000, 2000], seed=1)
    chunked = model.estimate(iter(np.split(U, 5)))
    assert 0.01 < chunked.fit_pvalue == pytest.approx(model.estimate(U).fit_pvalue, abs=1e-8)


def test_the_misfit_is_in_units_of_the_distance_between_classes():
    # Three points with orthogonal features. A share of 0.2 at the third is 0.2 * sqrt(3/2) from
    # the nearest mixture of the others, which are sqrt(2) apart. Each class has a few rows there.
    rows = np.repeat([0, 2, 1, 2], [2700, 300, 2700, 300])
    equal = Custom(lambda A, B: 1.0 * (A[:, None] == B))
    model = MMDQuantifier(equal, random_state=0).fit(rows, np.repeat([0, 1], 3000))
    found = model.estimate(np.repeat([0, 1, 2], [3500, 3500, 3000]))
    assert found.misfit == pytest.approx(0.2 * 1.5**0.5 / (0.9 * 2**0.5), rel=0.02)
