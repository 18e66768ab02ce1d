"""A book of one chapter, built as if its repository were on GitHub."""

import json
import os
import re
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
# This is {glue:text}`whose` {term}`simplex`.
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
glue("whose", "the paper's")

# %% tags=["hide-input"]
from mmdlib import datasets

rows = {name: datasets.available(name) for name in ("diabetes", "shuttle")}

# %% mystnb={"figure": {"name": "line", "caption": "A line."}, "image": {"alt": "It rises."}}
results.load("coverage")
plt.plot([0, len(rows)])
plt.show()
"""
GLOSSARY = """# Glossary

:::{glossary}
simplex
  See {doc}`../1-part/chapter`.
:::
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for folder in ("_ext", "_static"):
        shutil.copytree(ROOT / "book" / folder, root / "book" / folder)
    for part in ("1-part", "8-reference"):
        (root / "book" / part).mkdir()
    for name in ("_config.yml", "book/references.bib", "book/8-reference/bibliography.md"):
        shutil.copy(ROOT / name, root / name)
    (root / "book/1-part/chapter.py").write_text(CHAPTER)
    (root / "book/8-reference/glossary.md").write_text(GLOSSARY)
    outline = "format: jb-book\nroot: book/8-reference/bibliography\n"
    outline += "parts:\n- caption: Part\n  chapters:\n"
    outline += "  - file: book/1-part/chapter\n  - file: book/8-reference/glossary\n"
    (root / "_toc.yml").write_text(outline)

    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init"], [*author, "commit", "--allow-empty", "--message=Start"]):
        subprocess.run(["git", *command, "--quiet"], cwd=root, check=True)
    execute = ["book/_ext/execute.py", "book/1-part/chapter.py", "out/executed/chapter.ipynb"]
    build = ["-c", "from jupyter_book.cli.main import main; main()", "build", "."]
    no_downloads = dict.fromkeys(["MMDLIB_DATA", "XDG_CACHE_HOME"], str(root / "empty"))
    environment = os.environ | no_downloads | {"BOOK_REPOSITORY": REPOSITORY}
    for command in ([*execute, "n=2"], [*build, "--path-output=out", "--quiet", "-W"]):
        subprocess.run([sys.executable, *command], cwd=root, env=environment, check=True)
    return root / "out"


@pytest.fixture(scope="module")
def page(built):
    text = (built / "_build/html/book/1-part/chapter.html").read_text(encoding="utf-8")
    return BeautifulSoup(text, "html.parser")


@pytest.fixture(scope="module")
def cells(built):
    notebook = nbformat.read(built / "notebooks/0.2-chapter.ipynb", as_version=4)
    return [cell.source for cell in notebook.cells]


def test_a_statement_has_the_papers_name_alone(page):
    assert page.find(id="named").find(class_="admonition-title").text == "Lemma 2.2 (Iyer et al.)"
    assert page.select_one("article a[href='#named']").text == "Lemma 2.2"


def test_the_page_offers_colab_and_binder_and_both_install_the_packages(built, page, cells):
    assert {link["href"] for link in page.select(".dropdown-launch-buttons a")} == {
        "https://colab.research.google.com/github/owner/name/blob/notebooks/0.2-chapter.ipynb",
        "https://mybinder.org/v2/gh/owner/name/notebooks?labpath=0.2-chapter.ipynb",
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
    assert "[Lemma 2.2](https://owner.github.io/name/book/1-part/chapter.html#named)" in cells[0]
    assert "> **Lemma 2.2 (Iyer et al.)**" in cells[0]
    assert r"> $$ \begin{aligned} a_1 &< b_1 \\ c &= d \end{aligned} \tag{1} $$" in cells[0]
    assert "errs by «error: 0.404», and follows Iyer" in cells[3]
    assert cells[4] == 'profile, n = "quick", 2  # worth changing'
    assert cells[-2].startswith("**Fig. 1** A line.")
    assert cells[-1].startswith("## References\n\n- Arun")


def test_the_helpers_and_the_stored_table_are_one_click_away(page):
    assert page.select_one("pre a.source-link[href*='mmdbook/results.html']").text == "results"
    names = {link.text for link in page.select("footer.behind a")}
    assert names >= {"glue", "setup", "results.load", "coverage.csv", "mmdbook.coverage.jobs"}


def test_a_quoted_apostrophe_is_kept_as_the_code_wrote_it(page, cells):
    assert "the paper’s" in page.text
    assert "«whose: the paper's»" in cells[3].replace("\\", "")


def test_the_page_names_its_install_and_what_a_fold_defines(page, cells):
    assert page.select_one(".install code").text == "pip install . ./book"
    assert "Show the code that defines rows for" in page.select_one("div.cell summary").text
    assert any(cell.startswith("# @title The code that defines rows for") for cell in cells)


def test_the_page_and_its_notebook_name_the_data_set_that_was_missing(page, cells):
    for text in (page.select_one(".lacking").text, cells[0]):
        assert re.search(r"built without [^.]*Shuttle", text)
        assert "Diabetes" not in text


def test_a_link_of_the_glossary_lands_on_the_paragraph_that_uses_the_term(built, page):
    glossary = (built / "_build/html/book/8-reference/glossary.html").read_text(encoding="utf-8")
    link = BeautifulSoup(glossary, "html.parser").select_one(".glossary a[href*='chapter']")
    assert page.find(id=link["href"].split("#")[1]).find_parent("p").text.endswith("simplex.")


@pytest.mark.parametrize(
    ("record", "shown"),
    [
        ({"commits": {"abc1234": 9}}, " (made at commit abc1234)"),
        ({"commits": {"abc1234": 9, "def5678": 1}}, " (made at commits abc1234, def5678)"),
        ({"seeds": 3}, " (commit not recorded)"),
    ],
)
def test_a_stored_table_shows_its_commits(monkeypatch, tmp_path, record, shown):
    monkeypatch.syspath_prepend(ROOT / "book/_ext")
    sources = import_module("sources")
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    (tmp_path / "table.json").write_text(json.dumps(record))
    assert sources.commits_of(Path("table.csv")) == shown


def test_a_phone_gets_a_narrower_drawing(page):
    assert int(page.select_one("picture source")["width"]) < 450
    assert page.select_one("picture img")["alt"] == "It rises."
