"""A book of one chapter, built as if its repository were on GitHub."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
REPOSITORY = "https://github.com/owner/name"
CHAPTER = r"""# %% [markdown]
# # A chapter
#
# It costs \$5, errs by {glue:text}`error`, and follows {cite:t}`iyer2014`. See {prf:ref}`named`.
#
# :::{prf:lemma} Lemma 2.2 (Iyer et al.)
# :label: named
# $$
# \begin{aligned}
# a_1 &< b_1 \\
# c &= d
# \end{aligned}
# $$ (formula)
# :::

# %% tags=["parameters"]
profile, n = "quick", 1  # worth changing

# %% tags=["remove-cell"]
import matplotlib.pyplot as plt

from mmdbook import results
from mmdbook.notebook import glue, setup

setup()
glue("error", 0.2021 * n, ".3f")

# %% mystnb={"figure": {"name": "line", "caption": "A line."}, "image": {"alt": "It rises."}}
results.load("coverage")
plt.plot([0, 1])
plt.show()
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for folder in ("_ext", "_static"):
        shutil.copytree(ROOT / "book" / folder, root / "book" / folder)
    for name in ("_config.yml", "book/references.bib", "book/8-reference/bibliography.md"):
        shutil.copy(ROOT / name, root / name)
    (root / "book/chapter.py").write_text(CHAPTER)
    outline = "format: jb-book\nroot: book/8-reference/bibliography\n"
    outline += "parts:\n- caption: Part\n  chapters:\n"
    (root / "_toc.yml").write_text(f"{outline}  - file: book/chapter")

    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init"], [*author, "commit", "--allow-empty", "--message=Start"]):
        subprocess.run(["git", *command, "--quiet"], cwd=root, check=True)
    execute = ["book/_ext/execute.py", "book/chapter.py", "out/executed/chapter.ipynb", "n=2"]
    build = ["-c", "from jupyter_book.cli.main import main; main()", "build", "."]
    for command in (execute, [*build, "--path-output=out", "--quiet", "-W"]):
        environment = os.environ | {"BOOK_REPOSITORY": REPOSITORY}
        subprocess.run([sys.executable, *command], cwd=root, env=environment, check=True)
    return root / "out"


@pytest.fixture(scope="module")
def page(built):
    text = (built / "_build/html/book/chapter.html").read_text(encoding="utf-8")
    return BeautifulSoup(text, "html.parser")


@pytest.fixture(scope="module")
def cells(built):
    return [c.source for c in nbformat.read(built / "notebooks/chapter.ipynb", as_version=4).cells]


def test_a_statement_has_the_papers_name_alone(page):
    assert page.find(id="named").find(class_="admonition-title").text == "Lemma 2.2 (Iyer et al.)"
    assert page.select_one("article a[href='#named']").text == "Lemma 2.2"


def test_the_page_offers_colab_and_binder_and_both_install_the_packages(built, page, cells):
    assert {link["href"] for link in page.select(".dropdown-launch-buttons a")} == {
        "https://colab.research.google.com/github/owner/name/blob/notebooks/chapter.ipynb",
        "https://mybinder.org/v2/gh/owner/name/notebooks?labpath=chapter.ipynb",
    }
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=built, text=True).strip()
    source = f"git+{REPOSITORY}@{commit}"
    packages = [f"mmdlib @ {source}", f"mmdbook @ {source}#subdirectory=book"]
    assert (built / "notebooks/requirements.txt").read_text().splitlines() == packages
    assert cells[2].endswith('%pip install --quiet "{}" "{}"'.format(*packages))


@pytest.mark.parametrize(
    ("repository", "site"),
    [("Owner/name", "owner.github.io/name/"), ("Owner/Owner.github.io", "owner.github.io/")],
)
def test_the_address_of_the_site_follows_githubs_rule(monkeypatch, repository, site):
    monkeypatch.syspath_prepend(ROOT / "book/_ext")
    options = {"repository_url": f"https://github.com/{repository}"}
    config = SimpleNamespace(html_baseurl="", html_theme_options=options)
    assert import_module("notebooks").site_address(config) == f"https://{site}"


def test_the_notebook_is_plain_markdown_with_the_pages_numbers(cells):
    assert r"It costs \$5, errs by 0.404, and follows Iyer" in cells[0]
    assert "[Lemma 2.2](https://owner.github.io/name/book/chapter.html#named)" in cells[0]
    assert "> **Lemma 2.2 (Iyer et al.)**" in cells[0]
    assert r"> $$ \begin{aligned} a_1 &< b_1 \\ c &= d \end{aligned} \tag{1} $$" in cells[0]
    assert "errs by «error: 0.404», and follows Iyer" in cells[3]
    assert cells[4] == 'profile, n = "quick", 2  # worth changing'
    assert cells[-2].startswith("**Fig. 1** A line.")
    assert cells[-1].startswith("## References\n\n- Arun")


def test_the_helpers_and_the_stored_table_are_one_click_away(page):
    assert page.select_one("pre a.source-link[href*='mmdbook/results.html']").text == "results"
    names = {link.text for link in page.select("footer.behind a")}
    assert names >= {"glue", "setup", "results.load", "coverage.csv", "mmdbook.coverage"}


def test_a_phone_gets_a_narrower_drawing(page):
    assert int(page.select_one("picture source")["width"]) < 450
    assert page.select_one("picture img")["alt"] == "It rises."
