"""The README's figures are those of the stored tables, and its example prints what it shows."""

import re
from pathlib import Path

import pytest
from scipy.stats import gmean

from mmdbook import results
from mmdbook.comparison.multiclass import scores
from mmdbook.paper.curves import Errors
from mmdbook.paper.protocol import UCI
from mmdbook.sources.protocol import NAMES

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")
FINDINGS = README.partition("## Findings")[2].partition("## Limits")[0]
FIGURE = r"\d+\.\d+|\d+%"
PUBLISHED = r"(\d\.\d+) of the best published error"


def test_every_figure_of_the_findings_is_that_of_a_stored_table():
    errors, rivals = Errors(), scores.against_rivals()
    real = results.load("pooling").query("task == 'real' and dataset != 'anuran'")
    error = real.groupby(["method", "dataset"]).error.mean()
    pooled = error["pooled"] / error["Wilson"]
    assert re.findall(FIGURE, re.sub(PUBLISHED, "", FINDINGS)) == [
        f"{errors.ratio('MMD', 'SMO-MKL', UCI).value:.2f}",
        f"{errors.ratio('MMD-MKL', 'MMD (median)', UCI, 'raw').value:.2f}",
        f"{errors.ratio('MMD-MKL', 'MMD (median)', UCI).value:.2f}",
        f"{rivals.absolute.max():.2f}",
        f"{gmean(pooled):.2f}",
        f"{gmean(pooled[pooled.index.isin(NAMES)]):.2f}",
    ]


def test_its_ratio_to_the_best_published_errors_is_that_of_the_stored_table():
    benchmark = scores.beside_published()
    if benchmark["best published"].isna().all():
        pytest.skip("The published errors are not under MMDLIB_DATA.")
    ratio = gmean(benchmark.Auto / benchmark["best published"])
    assert re.findall(PUBLISHED, FINDINGS) == [f"{ratio:.2f}"]


def test_the_stored_tables_bear_out_its_cautions():
    errors = Errors()
    assert errors.ratio("MMD", "SMO-MKL", ["ionosphere"]).low > 1
    assert scores.against_rivals(scores.SMALLER).absolute.max() == pytest.approx(1, abs=0.05)
    for method in "MMD", "MMD-MKL", "PE-DR", "SMO-MKL":
        assert errors.ratio("EM", method, UCI).high < 1
    semeval = results.load("semeval").query("method == 'By misfit'").set_index("sampling")
    assert semeval.distance["auto"] / semeval.distance["random"] == pytest.approx(2, abs=0.2)
    assert semeval.width.min() > 0.9


def test_the_example_prints_what_is_shown(capsys):
    code, shown = re.search(r"(?s)```python\n(.*?)```\s+```text\n(.*?)```", README).groups()
    exec(code, {})
    printed = capsys.readouterr().out
    assert re.sub(FIGURE, "", printed) == re.sub(FIGURE, "", shown)
    found, expected = ([*map(float, re.findall(r"\d\.\d+", text))] for text in (printed, shown))
    assert found == pytest.approx(expected, abs=0.0015)  # another processor may round otherwise


def test_its_links_lead_to_files():
    assert not [link for link in re.findall(r"\]\((.+?)\)", README) if not (ROOT / link).is_file()]
