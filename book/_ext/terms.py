"""A Sphinx extension that lands each link of the glossary where its chapter explains the term.

That is the first paragraph in which the chapter uses the role ``{term}`` for it.
"""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def anchor(term: str) -> str:
    return nodes.make_id(f"explains-{term}")


def mark_first_uses(app: Sphinx, tree: nodes.document) -> None:
    seen = set()
    for reference in list(tree.findall(addnodes.pending_xref)):
        if reference["reftype"] != "term" or (name := anchor(reference["reftarget"])) in seen:
            continue
        seen.add(name)
        block = reference.parent
        while isinstance(block, nodes.Inline):
            block = block.parent
        block.insert(0, nodes.inline(ids=[name]))


def aim_links(app: Sphinx, tree: nodes.document, page: str) -> None:
    for glossary in tree.findall(addnodes.glossary):
        for entry in glossary.findall(nodes.definition_list_item):
            for link in entry.findall(nodes.reference):
                if "doc" in link[0].get("classes", []):
                    link["refuri"] += f"#{anchor(entry[0].astext())}"


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("doctree-read", mark_first_uses)
    app.connect("doctree-resolved", aim_links)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
