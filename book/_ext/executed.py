"""A Sphinx extension that builds each chapter from the notebook that papermill executed.

Sphinx still reads ``book/PART/NAME.py``, so warnings and edit links name the real source.
"""

from pathlib import Path
from typing import Any

import folds
import nbformat
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

INSTALL = """\
:::{div} install
To run this chapter's code, first run `pip install . ./book` in a clone of the repository.
:::"""
LACKING = """\
:::{{admonition}} Built without some of the data
:class: warning lacking
This page was built without {titles}. What it shows of them comes from stored results, and
whatever needs their rows was skipped. `make data` downloads the data sets that no package ships.
:::"""


def notebook_of(app: Sphinx, page: str) -> Path | None:
    """The executed notebook behind a page, or None if the page is not a chapter."""
    if page not in app.env.found_docs or not str(app.env.doc2path(page)).endswith(".py"):
        return None
    path = Path(app.outdir).parents[1] / "executed" / f"{Path(page).name}.ipynb"
    if not path.is_file():
        raise ExtensionError(f"{page}.py has not been executed: build with `make book`.")
    return path


def lacking(titles: list[str]) -> str:
    """The notice on a page that asked for data sets, and did not find them."""
    *others, last = titles
    return LACKING.format(titles=f"{', '.join(others)} and {last}" if others else last)


def read_executed(app: Sphinx, page: str, source: list[str]) -> None:
    """Swap a chapter's text for its executed notebook, and say what its code needs and lacked."""
    if not (path := notebook_of(app, page)):
        return
    app.env.note_dependency(str(path))  # a later build must read the page again if it was rerun
    notebook = nbformat.read(path, as_version=4)
    labels = folds.labels(notebook.cells)
    cells = []
    for position, cell in enumerate(notebook.cells):
        tags = cell.metadata.setdefault("tags", [])
        if "parameters" in tags and page != app.config.root_doc:
            cells.append(new_markdown_cell(INSTALL))
        cells.append(cell)
        if cell.cell_type != "code":
            continue
        tags.append(f"cell-{position}")  # becomes a class, by which notebooks.py finds the cell
        if "solution" in tags:
            tags.append("hide-cell")
            labels[position] = "solution"
        if label := labels.get(position):
            cell.metadata.setdefault("mystnb", {}).update(
                code_prompt_show=f"Show {label}", code_prompt_hide=f"Hide {label}"
            )
    if titles := notebook.metadata.mmdbook.get("lacking"):
        cells.insert(1, new_markdown_cell(lacking(titles)))
    notebook.cells = cells
    source[0] = nbformat.writes(notebook)


def choose_scripts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """Load only the scripts that the page needs."""
    # Thebe is unused, and its settings are declared twice, which is a script error.
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}".lower()
    ]
    if page == "search":
        app.add_js_file("excerpts.js", loading_method="defer")
        app.add_js_file(app.config.mathjax_path, loading_method="defer")


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("source-read", read_executed)
    app.connect("html-page-context", choose_scripts, priority=400)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
