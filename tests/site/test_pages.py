"""The built book, as a reader with no network meets it."""

import ast
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from mmdbook.paper.claims import CLAIMS

from .outline import CHAPTERS, OUTLINE, SITE, TOC
from .reader import HOME, PHONE, SETTLE, Reader

LISTING = "_modules/mmdbook/notebook.html"  # they are all made alike
STATEMENTS = {
    "Lemma 1": "lemma1",
    "Lemma 2.1": "lemma2-part1",
    "Lemma 2.2": "lemma2-part2",
    "Theorem 1": "theorem1",
}
# The words in the upper part of the window, which is where a reader looks after following a link.
IN_SIGHT = """() => [...document.querySelectorAll("article :is(p, h1, h2, h3)")]
    .filter(node => (({top}) => top >= 0 && top < 250)(node.getBoundingClientRect()))
    .map(node => node.innerText).join(" ")"""


@pytest.fixture
def reader(browser):
    return Reader(browser, SITE)


def parsed(name):
    return BeautifulSoup((SITE / name).read_text(encoding="utf-8"), "html.parser")


def follow(reader, link):
    address = link.evaluate("link => link.href")
    link.click()
    reader.page.wait_for_url(address)
    reader.page.evaluate(SETTLE)


def listing_at(link):
    """The listing that a link leads to, from a page at any depth."""
    path = link["href"].partition("#")[0].lstrip("./")
    return (SITE / path).read_text(encoding="utf-8")


def line_at(link):
    """The line of source that a link in a page of the book leads to."""
    listing, anchor = listing_at(link), link["href"].partition("#")[2]
    line = re.search(rf'<span id="{anchor}">(.*\n){{1,3}}', listing)[0]  # after any decorator
    return BeautifulSoup(line, "html.parser").text


@pytest.mark.parametrize("name", [*(f"{page}.html" for page in OUTLINE), "search.html", LISTING])
def test_page_has_no_fault(reader, name):
    reader.open(name)
    faults = reader.inspect()
    assert not faults, "\n".join(faults)


def test_the_root_leads_to_the_welcome_page(reader):
    reader.page.goto(f"{HOME}index.html", wait_until="commit")
    reader.page.wait_for_url(f"**/{TOC['root']}.html")


def test_the_menu_opens_on_a_phone(browser):
    reader = Reader(browser, SITE, viewport=PHONE)
    reader.open("book/0-start/notation.html")
    reader.page.locator(".primary-toggle:visible").first.click()
    reader.page.locator(".bd-docs-nav a[href$='/theorem-1.html']").click()
    reader.page.wait_for_url("**/theorem-1.html")


def test_the_drawer_of_contents_shuts_after_a_tap(browser):
    reader = Reader(browser, SITE, viewport=PHONE, has_touch=True, is_mobile=True)
    reader.open("book/8-reference/data-sets.html")
    reader.page.locator(".secondary-toggle:visible").first.tap()
    reader.page.locator("dialog[open] a", has_text="How a copy is checked").tap()
    reader.page.wait_for_function(f"({IN_SIGHT})().includes('How a copy is checked')")
    assert reader.page.locator("dialog[open]").count() == 0


def test_a_tap_on_the_hint_scrolls_the_figure_and_stays_on_the_page(browser):
    reader = Reader(browser, SITE, viewport={"width": 240, "height": 740}, has_touch=True)
    reader.open("book/4-experiments/what-reproduced.html")
    reader.page.locator(".picture + .scroll-hint").first.tap()
    reader.page.wait_for_function("document.querySelector('.picture.scrolls').scrollLeft > 0")
    assert reader.page.url.endswith("what-reproduced.html")


def test_a_wide_table_shows_every_column_on_a_phone(browser):
    reader = Reader(browser, SITE, viewport=PHONE)
    reader.open("book/8-reference/data-sets.html")
    cells = reader.page.locator("article td:visible")
    assert cells.count() > 50
    assert max(cells.evaluate_all("all => all.map(td => td.getBoundingClientRect().right)")) <= 390


@pytest.mark.parametrize("name", ["book/4-experiments/varying-ratio.html", LISTING])
def test_no_line_of_code_is_cut_off_on_a_desktop(reader, name):
    reader.open(name)
    boxes = reader.page.locator("article pre:visible")
    assert max(boxes.evaluate_all("all => all.map(pre => pre.scrollWidth - pre.clientWidth)")) <= 1


def test_no_display_scrolls_unmarked_on_a_phone(browser):
    reader = Reader(browser, SITE, viewport=PHONE)
    reader.open("book/7-manual/api.html")
    inner = reader.page.locator("div.math mjx-container")
    moved = inner.evaluate_all("all => all.map(box => (box.scrollBy(9, 0), box.scrollLeft))")
    assert moved and not any(moved)  # only the box around it may scroll, which fit.js marks


@pytest.mark.parametrize("name", STATEMENTS)
def test_the_paper_map_lands_on_the_statement(reader, name):
    reader.open("book/8-reference/paper-map.html")
    row = reader.page.locator("tr", has_text=re.compile(rf"^\s*{re.escape(name)}(?![.\d])")).first
    follow(reader, row.locator("a").first)
    assert reader.page.url.endswith(f"#{STATEMENTS[name]}")
    assert reader.page.locator(":target .admonition-title").inner_text().startswith(name)
    assert name in reader.page.evaluate(IN_SIGHT)


def test_the_errata_land_on_the_first_order_condition(browser):
    reader = Reader(browser, SITE, viewport=PHONE)
    reader.open("book/8-reference/errata.html")
    follow(reader, reader.page.locator("article a", has_text="first-order condition").first)
    assert "first-order condition" in reader.page.evaluate(IN_SIGHT).lower()


@pytest.mark.parametrize(
    ("words", "first"),
    [("Lemma 2", "lemma-2.html"), ("Lemma 2.2", "#lemma2-part2"), ("theorem 1", "#theorem1")],
)
def test_search_puts_the_statement_first_and_quotes_readably(reader, words, first):
    reader.open("search.html")
    assert first in reader.search(words)[0]
    reader.page.wait_for_function(
        "[...document.querySelectorAll('ul.search li')].slice(0, 5).every(li => li.children[1])"
    )
    reader.page.evaluate(SETTLE)
    excerpts = reader.page.locator("ul.search p.context").all_inner_texts()[:5]
    assert words.lower() in excerpts[0].lower()
    assert not re.search(r"\\|\$|\.ipynb|\.pdf|Contents", " ".join(excerpts))
    assert not reader.faults


def test_every_example_of_the_api_runs_when_copied(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader.open("book/7-manual/api.html")
    examples = reader.copy_everything()
    assert len(examples) > 30
    failures = []
    for example in examples:
        try:
            with warnings.catch_warnings(action="ignore"):
                exec(example, {})
        except Exception as error:
            failures.append(f"{error!r} in\n{example}")
    assert not failures, "\n\n".join(failures)


@pytest.mark.parametrize("method", ["fit", "predict", "estimate"])
def test_an_inherited_method_links_to_its_source(method):
    signature = parsed("book/7-manual/api.html").find(id=f"mmdlib.AutoQuantifier.{method}")
    assert f"def {method}(" in line_at(signature.find(class_="viewcode-link").parent)


@pytest.mark.parametrize("page", CHAPTERS)
def test_a_chapter_links_to_every_helper_that_it_imports(page):
    links = {link.text: link for link in parsed(f"{page}.html").select("footer.behind a")}
    script = ast.parse((SITE / "_sources" / f"{page}.py").read_text(encoding="utf-8"))
    for node in ast.walk(script):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mmdbook"):
            for alias in node.names:
                link = links[alias.asname or alias.name]
                assert alias.name in line_at(link) or link["href"].endswith("#line-1")


def test_a_chapter_links_to_the_stored_tables_that_it_read():
    def tables(page):
        return {link.text for link in parsed(page).select("footer.behind a[href*='_tables/']")}

    assert "paper_errors.csv" in tables("book/4-experiments/varying-ratio.html")
    assert not tables("book/2-guarantees/lemma-1.html")


@pytest.mark.parametrize("page", CHAPTERS)
def test_every_stored_table_leads_to_the_code_that_made_it(page):
    links = parsed(f"{page}.html").select("footer.behind a")
    makers = {link.text: link for link in links if link.text.startswith("mmdbook.")}
    code = "".join(BeautifulSoup(listing_at(link), "html.parser").text for link in makers.values())
    for name in {Path(link["href"]).stem for link in links if "_tables/stored/" in link["href"]}:
        if name.startswith("paper_"):  # one study writes them all
            assert "mmdbook.paper.study" in makers
        else:
            assert f'"{name}"' in code or f"mmdbook.{name.replace('_', '.', 1)}" in makers


def test_every_verdict_leads_to_its_code_and_to_a_figure_of_the_data_that_it_rests_on():
    rows = parsed("book/4-experiments/what-reproduced.html").select("#the-verdicts tbody tr")
    assert len(rows) == len(CLAIMS)
    for row, (key, claim) in zip(rows, CLAIMS.items(), strict=True):
        assert line_at(row.find("a", string="code")).lstrip().startswith(f'"{key}": Claim(')
        targets = {link["href"].partition("#")[2] for link in row.select("a")}
        assert ("size-shuttle" in targets) == ("shuttle" in claim.datasets)
        if "up to" in claim.text:
            assert re.search(r"on [A-Z].*, (at the share|with) \d", row.select("td")[2].text)


@pytest.mark.parametrize("page", CHAPTERS)
def test_a_chapter_names_its_install_and_the_commit_of_each_stored_table(page):
    soup = parsed(f"{page}.html")
    assert "pip install . ./book" in soup.article.text
    for link in soup.select("footer.behind a[href*='_tables/stored/'][href$='.csv']"):
        assert re.match(r" \((made at commit|commit not recorded)", link.next_sibling)


@pytest.mark.parametrize("page", ["book/index", "book/1-problem/distributions-as-points"])
def test_the_visible_code_runs_with_the_folds_that_say_it_needs_them(page, tmp_path):
    code = []
    for box in parsed(f"{page}.html").select("div.cell_input pre"):
        fold = box.find_parent("details")
        if not fold or re.search("cells below|solution", fold.summary.text):
            code.append(box.text)
    environment = os.environ | {"MPLBACKEND": "agg"}
    subprocess.run(
        [sys.executable, "-c", "\n".join(code)], cwd=tmp_path, env=environment, check=True
    )


def test_the_map_on_the_front_page_leads_to_the_start_of_each_part():
    starts = [part["chapters"][0]["file"] for part in TOC["parts"] if part.get("numbered")]
    links = parsed("book/index.html").select(".book-map a")
    assert [f"book/{link['href'].removesuffix('.html')}" for link in links] == starts


def test_a_link_of_the_glossary_brings_its_explanation_into_sight(browser):
    reader = Reader(browser, SITE, viewport=PHONE)
    reader.open("book/8-reference/glossary.html")
    follow(reader, reader.page.locator("#term-union-bound + dd a[href*='theorem-1']"))
    assert "union bound" in reader.page.evaluate(IN_SIGHT)
