"""A Sphinx extension that puts the code and the tables behind a page one click away.

A name from mmdbook links to its source wherever a page uses it, and a chapter ends with a list of
those names and of the stored tables that it read, each with the code and the commit that made it.
The API's source links lead to the same listings, and so does the role
``{listing}`words <module:text>```, to the first line of the module that holds the text.
"""

import ast
import inspect
import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from docutils import nodes
from executed import notebook_of
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.docutils import ReferenceRole
from watch import PACKAGE

from mmdbook import studies

#: The modules that some page links to, and that therefore get a listing.
linked: set[str] = set()


@dataclass(frozen=True)
class Place:
    """A line of a module."""

    module: str
    line: int = 1

    @property
    def page(self) -> str:
        return "_modules/" + self.module.replace(".", "/")

    def link_from(self, app: Sphinx, page: str) -> str:
        linked.add(self.module)
        return f"{app.builder.get_relative_uri(page, self.page)}#line-{self.line}"


def definition(thing: Any) -> Place | None:
    """Where a module, class, function or property is written, whoever inherits or exports it."""
    thing = inspect.unwrap(thing.fget if isinstance(thing, property) else thing)
    if inspect.ismodule(thing):
        place = Place(thing.__name__)
    elif inspect.isfunction(thing) or inspect.isclass(thing):
        place = Place(thing.__module__)
    else:
        return None
    if not place.module.startswith(("mmdlib", "mmdbook")):
        return None
    return Place(place.module, max(inspect.getsourcelines(thing)[1], 1))


def place_of(module: str, name: str) -> Place:
    """Where a name of a module comes from. A constant is traced through the module's imports."""
    if not hasattr(import_module(module), name):
        return Place(import_module(f"{module}.{name}").__name__)
    if place := definition(resolve_name(f"{module}:{name}")):
        return place
    code = inspect.getsource(import_module(module))
    if origin := imports(code).get(name):
        return place_of(*origin)
    assigned = re.search(rf"^{name}\b", code, re.MULTILINE)
    return Place(module, code.count("\n", 0, assigned.start() if assigned else 0) + 1)


def imports(code: str) -> dict[str, tuple[str, str]]:
    """The module and the original name of each name that the code imports from mmdbook."""
    return {
        alias.asname or alias.name: (node.module, alias.name)
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("mmdbook")
        for alias in node.names
    }


def helpers(code: str) -> dict[str, Place]:
    """What the code uses of mmdbook, by the names that it writes: ``table``, ``results.load``."""
    imported = imports(code)
    places = {name: place_of(*origin) for name, origin in imported.items()}
    for name, (module, original) in imported.items():
        if places[name].module == f"{module}.{original}" and places[name].line == 1:
            for member in re.findall(rf"(?<![\w.]){name}\.(\w+)", code):
                if hasattr(import_module(places[name].module), member):
                    places[f"{name}.{member}"] = place_of(places[name].module, member)
    return places


def maker_of(table: Path) -> Place | None:
    """The module that makes a stored table. What was read off the paper has none."""
    module = studies.maker(table.stem)
    return Place(module) if module else None


def commits_of(table: Path) -> str:
    """The commits that made a table's rows. What was read off the paper has no record."""
    record = (PACKAGE / table).with_suffix(".json")
    if table == table.with_suffix(".json") or not record.is_file():
        return ""
    commits = json.loads(record.read_text(encoding="utf-8")).get("commits")
    if not commits:
        return " (commit not recorded)"
    return f" (made at {'commits' if len(commits) > 1 else 'commit'} {', '.join(commits)})"


class Listing(ReferenceRole):
    """A link to a module's listing."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        module, _, text = self.target.partition(":")
        code = inspect.getsource(import_module(module))
        place = Place(module, code.count("\n", 0, code.index(text)) + 1)
        address = place.link_from(self.env.app, self.env.docname)
        return [nodes.reference("", self.title, refuri=address, internal=True)], []


def link_names(soup: BeautifulSoup, links: dict[str, str]) -> None:
    """Turn each use of a helper in highlighted code into a link."""
    for token in soup.select("pre span.n"):
        name, before = token.text, token.previous_sibling
        if before and before.text == ".":
            name = f"{getattr(before.previous_sibling, 'text', '')}.{name}"
        is_keyword = token.next_sibling and token.next_sibling.text == "="
        if name in links and not is_keyword:
            token.wrap(soup.new_tag("a", href=links[name], attrs={"class": "source-link"}))


def anchor(name: str, link: str) -> str:
    return f'<a href="{link}"><code>{name}</code></a>'


def footer(links: dict[str, str], tables: list[str], makers: dict[str, str]) -> str:
    """The list that ends a chapter. It covers the cells that the page leaves out, too."""
    lists = {
        "Source of this page’s helpers": [anchor(*item) for item in links.items()],
        "Stored tables": tables,
        "The code that made them": [anchor(*item) for item in makers.items()],
    }
    lines = [f"<p>{title}: {', '.join(items)}.</p>" for title, items in lists.items() if items]
    return f'<footer class="behind">{"".join(lines)}</footer>'


def trace(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Link a chapter to its helpers and its stored tables."""
    if not (path := notebook_of(app, page)):
        return
    notebook = nbformat.read(path, as_version=4)
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    links = {name: place.link_from(app, page) for name, place in sorted(helpers(code).items())}
    tables, makers = [], {}
    for table in map(Path, notebook.metadata.get("mmdbook", {}).get("tables", [])):
        copy = Path(app.outdir, "_tables", table)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(PACKAGE / table, copy)
        link = context["pathto"](f"_tables/{table.as_posix()}", resource=True)
        tables.append(anchor(table.name, link) + commits_of(table))
        if maker := maker_of(table):
            makers[maker.module] = maker.link_from(app, page)
    soup = BeautifulSoup(context["body"], "html.parser")
    link_names(soup, links)
    context["body"] = f"{soup}{footer(links, tables, makers)}"


def listings(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    """A page for each linked module, and for the helpers that those import in turn."""
    written: set[str] = set()
    while waiting := linked - written:
        written.add(module := min(waiting))
        page, code = Place(module).page, inspect.getsource(import_module(module))
        formatter = HtmlFormatter(linespans="line", cssclass="highlight listing")
        soup = BeautifulSoup(highlight(code, PythonLexer(stripnl=False), formatter), "html.parser")
        link_names(soup, {name: at.link_from(app, page) for name, at in helpers(code).items()})
        yield page, {"title": module, "body": f"<h1>{module}</h1>{soup}"}, "page.html"


def link_the_api(app: Sphinx, config: Config) -> None:
    """Tell sphinx.ext.linkcode where each documented object is written."""

    def resolve(domain: str, target: dict[str, str]) -> str | None:
        try:
            place = definition(resolve_name(f"{target['module']}:{target['fullname']}"))
        except AttributeError:  # an attribute that only instances have
            return None
        return place and place.link_from(app, app.env.docname)

    config.linkcode_resolve = resolve


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.setup_extension("sphinx.ext.linkcode")
    app.add_role("listing", Listing())
    app.connect("config-inited", link_the_api)
    app.connect("html-page-context", trace, priority=450)  # after the notebook has been written
    app.connect("html-collect-pages", listings)
    return {"parallel_read_safe": False, "parallel_write_safe": False}  # both add to `linked`
