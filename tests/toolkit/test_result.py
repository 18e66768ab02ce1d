"""What an estimate says, in words, HTML and plots."""

from functools import partial

import matplotlib
import numpy as np
import pytest
import samples

from mmdlib import AutoQuantifier, Estimate, MKLQuantifier, MMDQuantifier

matplotlib.use("Agg")
KINDS = [AutoQuantifier, MMDQuantifier, MKLQuantifier]
blobs = partial(samples.blobs, columns=5)


@pytest.mark.parametrize("kind", KINDS)
def test_every_estimator_reports_alike(kind):
    rng = np.random.default_rng(2)
    model, (U, _) = kind(random_state=0).fit(*blobs([60, 60], rng)), blobs([400, 100], rng)
    found, looser = model.estimate(U), model.estimate(U, level=0.5)
    np.testing.assert_allclose(found.ratios, model.predict(U))
    assert found.lower[0] < 0.8 < found.upper[0] < found.lower[0] + 0.25
    assert np.all(looser.lower > found.lower) and np.all(looser.upper < found.upper)
    single = model.estimate(U[:1])
    assert np.all(single.upper - single.lower > 0.1)
    alarmed = model.estimate(blobs([400, 400, 200], rng)[0])
    assert alarmed.fit_pvalue < 0.05 and "mixture of the known classes" in alarmed.warnings[0]
    assert ("allow for drift" if kind is AutoQuantifier else "Do not trust") in alarmed.warnings[0]
    with pytest.raises(ValueError, match="level"):
        model.estimate(U, level=95)


def test_too_few_rows_for_the_fit_test_is_said():
    X, y = blobs([3, 3], np.random.default_rng(5), 20)
    found = MMDQuantifier("median", standardize=False).fit(X, y).estimate(X)
    assert np.isnan(found.fit_pvalue) and "not tested" in str(found)


def test_labels_stay_text_in_html_and_plots():
    labels, half = np.array(["<b>x</b>", r"$\oops$"]), np.full(2, 0.5)
    found = Estimate(labels, half, half - 0.1, half + 0.2, 0.95, 10, 0.5, 0.0)
    assert "<b>" not in found._repr_html_() and "&lt;b&gt;x" in found._repr_html_()
    ax = found.plot()
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == labels.tolist()
    assert found.to_frame().upper.tolist() == [0.7, 0.7]
