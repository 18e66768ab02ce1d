"""A Sphinx extension that writes each page as a notebook that reads as well as the page does.

The code and the outputs come from the executed notebook, and the prose from the built page. The
notebooks are offered for download, and gathered in ``notebooks/`` beside ``executed/`` for
JupyterLab, Colab and Binder. Each name starts with the part and the place in it, as in
``2.2-lemma-1.ipynb``, so that they sort in reading order.
"""

import os
import re
import shutil
import subprocess
from ast import literal_eval
from collections.abc import Iterator
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

import folds
import nbformat
from bs4 import BeautifulSoup
from execute import KERNEL
from executed import notebook_of
from lab import CONTENTS
from myst_nb.ext.glue.roles import PasteTextRole
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from prose import FURNITURE, Prose
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

BRANCH = "notebooks"  # where the Pages workflow publishes them
SITE_ONLY = {"book/7-manual/api"}
BIBLIOGRAPHY = "book/8-reference/bibliography"  # each notebook ends with its own
CUT = "\ue000"  # marks the place of a code cell in the prose
FOLDED = {
    "solution": "Solution",
    "hide-cell": "Code",
    "hide-input": "Code",
    "remove-input": "Code",
    "remove-cell": "The numbers and checks behind the text",
}

ABOUT = """\
*To run this notebook, install its two packages once, {install}. The numbers in the text belong to
the book's own settings. Change the settings and run all: a cell that changes one of those numbers
shows its sentence anew. Click a folded cell to open it.*"""
INSTALL = """\
from importlib.util import find_spec

if not find_spec("mmdbook"):
    %pip install --quiet {packages}"""
FOLLOW = """\
# @title The sentences that quote a number
from mmdbook.notebook import follow_text

follow_text(
{sentences})"""
# JupyterLab unfolds the output of every cell that it runs.
SOLUTION = """\
%%capture solution
# @title Solution
# To see its output, delete the first line and run the cell.
"""
FOLD = {"cellView": "form", "jupyter": {"source_hidden": True}}


class NamedText(PasteTextRole):
    """The role ``glue:text``, which also leaves the number's name on the page, as a class."""

    def run(self) -> Any:
        pasted, messages = super().run()
        for node in pasted:
            node["classes"].append(f"glue-{quote(self.text)}")
        return pasted, messages


def configure(app: Sphinx, config: Config) -> None:
    """Link to the repository if its address is known."""
    options = config.html_theme_options
    url = os.environ.get("BOOK_REPOSITORY") or options["repository_url"]
    options["repository_url"] = url.rstrip("/").removesuffix(".git")
    options["repository_branch"] = os.environ.get("BOOK_BRANCH") or options["repository_branch"]
    del options["launch_buttons"]  # the theme's would open the script, not the notebook
    if url:
        options.update(use_repository_button=True, use_edit_page_button=True)


def on_github(config: Config) -> str | None:
    """OWNER/NAME, if the repository is on GitHub."""
    url = urlsplit(config.html_theme_options["repository_url"])
    return url.path.strip("/") if url.hostname == "github.com" else None


def site_address(config: Config) -> str | None:
    """Where the site is published, if that is known."""
    if config.html_baseurl:
        return config.html_baseurl.rstrip("/") + "/"
    if repository := on_github(config):
        owner, name = repository.split("/")
        host = f"{owner.lower()}.github.io"
        return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"
    return None


@cache
def commit() -> str:
    """The commit that is being built, or nothing outside a clone."""
    if not shutil.which("git"):
        return ""
    command = ["git", "-C", str(Path(__file__).parent), "rev-parse", "--verify", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def requirements(config: Config) -> list[str]:
    """What pip needs in order to install both packages, as they were when the book was built."""
    if not (url := config.html_theme_options["repository_url"]):
        return []
    source = f"git+{url}@{commit() or config.html_theme_options['repository_branch']}"
    return [f"mmdlib @ {source}", f"mmdbook @ {source}#subdirectory=book"]


def folder(app: Sphinx) -> Path:
    return Path(app.outdir).parents[1] / "notebooks"


@cache
def parts(app: Sphinx) -> list[tuple[str, list[str]]]:
    """The caption and the pages of each part. The front page opens the first."""
    root = app.config.root_doc
    trees = app.env.get_doctree(root).findall(addnodes.toctree)
    (caption, first), *rest = [(tree["caption"], tree["includefiles"]) for tree in trees]
    return [(caption, [root, *first]), *rest]


@cache
def filenames(app: Sphinx) -> dict[str, str]:
    """The name of the notebook of each page that has one."""
    return {
        page: f"{part}.{place}-{Path(page).name}.ipynb"
        for part, (_, pages) in enumerate(parts(app))
        for place, page in enumerate(pages, start=1)
        if page not in SITE_ONLY
    }


def opening(config: Config) -> list[NotebookNode]:
    """The cells that say how to install what the notebook needs."""
    if not (packages := " ".join(f'"{line}"' for line in requirements(config))):
        install = "with `pip install . ./book` in a clone of the repository"
        return [new_markdown_cell(ABOUT.format(install=install))]
    about = new_markdown_cell(ABOUT.format(install="as the next cell does if they are missing"))
    return [about, new_code_cell(INSTALL.format(packages=packages))]


def code_cell(executed: NotebookNode, label: str | None, prose: Prose) -> NotebookNode:
    """The cell without its glue, and folded if the page folds it or leaves it out."""
    tags = executed.metadata.get("tags", [])
    cell = new_code_cell(executed.source, execution_count=executed.execution_count)
    cell.outputs = [out for out in executed.outputs if "scrapbook" not in out.get("metadata", {})]
    for output in cell.outputs:
        output.get("metadata", {}).pop("phone", None)
        if "<a " in (html := output.get("data", {}).get("text/html", "")):
            output.data["text/html"] = prose.relink(html)
    if "parameters" in tags:
        cell.metadata.tags = ["parameters"]
    elif title := next((title for tag, title in FOLDED.items() if tag in tags), None):
        # A folded cell shows its first line. Colab wants it in this form.
        heading = f"# @title {label[0].upper() + label[1:] if label else title}\n"
        cell.source = (SOLUTION if "solution" in tags else heading) + cell.source
        cell.metadata.update(nbformat.from_dict(FOLD))
        if cell.outputs and not any(tag.endswith("-input") for tag in tags):
            cell.metadata.update(collapsed=True)
            cell.metadata.jupyter["outputs_hidden"] = True
    return cell


def glued(executed: list[NotebookNode]) -> dict[str, str]:
    """Each quoted value as the code wrote it. The page's copy has curly quotes and long dashes."""
    return {
        output.metadata.scrapbook.name: literal_eval(text)
        for cell in executed
        for output in cell.get("outputs", [])
        if (text := output.get("data", {}).get("application/papermill.record/text/plain"))
    }


def quoting_sentences(soup: BeautifulSoup, values: dict[str, str]) -> Iterator[str]:
    """Each sentence or row of a table that quotes a number, as ``follow_text`` takes them."""
    for passage in soup.select(":is(tr, p:not(tr *)):has(.pasted-text)"):
        form = "<details><summary>Solution</summary>{}</details>"
        form = form if passage.find_parent("details") else "{}"
        passage, numbers = copy(passage), []
        for number in passage.select(".pasted-text"):
            name = unquote(number["class"][-1].removeprefix("glue-"))
            numbers.append(f"«{name}: {values[name]}»")
            number.replace_with(CUT)
        for mark in passage.select("a, strong, em"):
            mark.unwrap()
        parts = passage.select("td > p") or [passage]
        # What follows a break in a table's cell is its links.
        texts = [Prose(lambda link: None).convert(str(part).split("<br")[0]) for part in parts]
        text = " ".join(" · ".join(texts).split())
        for sentence in [text] if passage.name == "tr" else re.split(r"(?<=[.?]) (?=[A-Z])", text):
            if CUT in sentence:
                yield form.format(re.sub(CUT, lambda _, rest=numbers: rest.pop(0), sentence))


def following(body: str, executed: list[NotebookNode]) -> list[NotebookNode]:
    """The cell that lets a run show which numbers of the text it changes, if there are any."""
    sentences = quoting_sentences(BeautifulSoup(body, "html.parser"), glued(executed))
    if not (lines := "".join(f"    {sentence!r},\n" for sentence in sentences)):
        return []
    return [new_code_cell(FOLLOW.format(sentences=lines), metadata=FOLD)]


def references(soup: BeautifulSoup) -> str:
    """The works that the page cites, which its links carry as their titles."""
    cited = {link["title"] for link in soup.select("a[href*='bibliography.html#'][title]")}
    items = "".join(f"<li>{work.replace('<', '&lt;')}</li>" for work in sorted(cited))
    return f"<h2>References</h2><ul>{items}</ul>" if cited else ""


def cells_of(body: str, executed: list[NotebookNode], prose: Prose) -> list[NotebookNode]:
    """The page's prose, cut at its code cells, with the executed cells in their places."""
    soup = BeautifulSoup(body, "html.parser")
    for element in soup.select(FURNITURE):
        element.decompose()
    for shown in soup.select("div.cell"):
        position = re.search(r"tag_cell-(\d+)", " ".join(shown["class"]))[1]
        captions = [caption.extract() for caption in shown.select("figcaption p")]
        for caption in captions:
            caption.find(class_="caption-number").name = "strong"
        shown.replace_with(f"{CUT}{position}{CUT}", *captions)
    first, *rest = prose.convert(f"{soup}{references(soup)}").split(CUT)
    after = dict(zip(map(int, rest[::2]), rest[1::2], strict=True))

    cells, labels = markdown_cells(first), folds.labels(executed)
    for position, cell in enumerate(executed):
        if cell.cell_type == "code":
            cells.append(code_cell(cell, labels.get(position), prose))
            cells += markdown_cells(after.get(position, ""))
    return cells


def markdown_cells(text: str) -> list[NotebookNode]:
    """One cell for each section, so that JupyterLab can fold and list them."""
    sections = re.split(r"\n\n(?=#{2,3} )", text)
    return [new_markdown_cell(section.strip()) for section in sections if section.strip()]


def write(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Write the page's notebook, and offer a chapter's for download."""
    if page not in filenames(app):
        return
    site = site_address(app.config)

    def address(link: str) -> str | None:
        if urlsplit(link).scheme:
            return link
        if site:
            return urljoin(f"{site}{page}.html", link)
        target = urlsplit(urljoin(f"{page}.html", link)).path.removesuffix(".html")
        return None if target in (page, BIBLIOGRAPHY) else filenames(app).get(target)

    path = notebook_of(app, page)
    executed = nbformat.read(path, as_version=4).cells if path else []
    cells = cells_of(context["body"], executed, Prose(address))
    if path:
        first_code = next(i for i, cell in enumerate(cells) if cell.cell_type == "code")
        cells[first_code:first_code] = opening(app.config) + following(context["body"], executed)
    written = save(app, filenames(app)[page], cells)
    if path:
        context["ipynb_source"] = Path(page).with_name(written.name).as_posix()
        download = Path(app.outdir, "_sources", context["ipynb_source"])
        download.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(written, download)


def save(app: Sphinx, name: str, cells: list[NotebookNode]) -> Path:
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"
    metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    folder(app).mkdir(exist_ok=True)
    path = folder(app) / name
    nbformat.write(new_notebook(cells=cells, metadata=metadata), path)
    return path


def offer_to_launch(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """Add buttons that open a chapter's published notebook in Colab and in Binder."""
    if not (repository := on_github(app.config)) or not notebook_of(app, page):
        return
    file = filenames(app)[page]
    services = {
        "Colab": f"https://colab.research.google.com/github/{repository}/blob/{BRANCH}/{file}",
        "Binder": f"https://mybinder.org/v2/gh/{repository}/{BRANCH}?labpath={file}",
    }
    buttons = [
        {"type": "link", "text": name, "tooltip": f"Open in {name}", "url": url}
        | {"icon": f"_static/images/logo_{name.lower()}.{'png' if name == 'Colab' else 'svg'}"}
        for name, url in services.items()
    ]
    group = {"type": "group", "tooltip": "Run this chapter", "icon": "fas fa-rocket"}
    context["header_buttons"].insert(0, group | {"buttons": buttons, "label": "launch-buttons"})


def write_contents(app: Sphinx, error: Exception | None) -> None:
    """List the notebooks in reading order, and tell Binder what to install."""
    if error:
        return

    def entry(page: str) -> str:
        number = "".join(f"{n}. " for n in app.env.toc_secnumbers.get(page, {}).get("", ()))
        return f"- [{number}{app.env.titles[page].astext()}]({filenames(app)[page]})"

    lines = ["# Contents"]
    for caption, pages in parts(app):
        lines.append(f"\n## {caption}\n")
        lines += [entry(page) for page in pages if page not in SITE_ONLY]
    save(app, CONTENTS, [new_markdown_cell("\n".join(lines))])
    if packages := requirements(app.config):
        (folder(app) / "requirements.txt").write_text("\n".join([*packages, ""]), encoding="utf-8")
        (folder(app) / "runtime.txt").write_text("python-3.12\n", encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.setup_extension("myst_nb")
    app.add_role_to_domain("glue", "text", NamedText(), override=True)
    app.connect("config-inited", configure, priority=100)
    app.connect("html-page-context", write, priority=400)  # before the theme adds its buttons
    app.connect("html-page-context", offer_to_launch, priority=600)
    app.connect("build-finished", write_contents)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
