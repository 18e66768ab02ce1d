"""Turn a built page into the plain Markdown that every notebook viewer can show.

The page already holds the glued numbers, the citations and the numbers of equations and figures.
"""

import re
from collections.abc import Callable

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

FURNITURE = "a.headerlink, .toctree-wrapper, .sd-summary-state-marker, .section-number, .install"


class Prose(MarkdownConverter):
    """``address`` maps a link of the page to one that works in a notebook, or to None."""

    def __init__(self, address: Callable[[str], str | None]) -> None:
        super().__init__(heading_style=ATX, bullets="-", wrap=True, wrap_width=None)
        self.address = address

    def relink(self, html: str) -> str:
        """A cell's HTML output, with links that work in a notebook."""
        soup = BeautifulSoup(html, "html.parser")
        for link in soup.select("a[href]"):
            if address := self.address(link["href"]):
                link["href"] = address
            else:
                link.unwrap()
        return str(soup)

    def escape(self, text: str, parent_tags: set[str]) -> str:
        plain = super().escape(text, parent_tags).replace("<", "&lt;")
        plain = plain.replace("|", r"\|") if "table" in parent_tags else plain
        return plain.replace("$", r"\$")

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        address = self.address(el.get("href", ""))
        return f"[{text}]({address})" if address and text else text

    def convert_span(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "math" not in el.get("class", []):
            return text
        return f"${tex(el, parent_tags)}$"

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        classes = el.get("class", [])
        if "math" in classes:
            number = el.find(class_="eqno")
            tag = rf" \tag{{{number.extract().text.strip('()')}}}" if number else ""
            return f"\n\n$$ {tex(el, parent_tags)}{tag} $$\n\n"
        if "admonition" in classes or "proof" in classes:
            return self.convert_blockquote(el, re.sub(r"\n{3,}", "\n\n", text), parent_tags)
        return super().convert_div(el, text, parent_tags)

    def convert_p(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        is_title = "admonition-title" in el.get("class", [])
        return super().convert_p(el, f"**{text.strip()}**" if is_title else text, parent_tags)

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n```\n{el.text.rstrip()}\n```\n\n"

    def convert_summary(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"<summary>{el.text.strip()}</summary>\n\n"

    def convert_details(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n<details>\n{text.strip()}\n\n</details>\n\n"

    def convert_section(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n"


def tex(element: Tag, parent_tags: set[str]) -> str:
    """The formula on one line, which survives inside a quotation, a list or a table."""
    formula = " ".join(element.text.split())
    formula = re.sub(r"^\\[(\[]|\\[)\]]$", "", formula).strip()
    # Sphinx wraps a display of several lines in an environment that cannot hold a tag.
    formula = re.sub(r"^\\begin\{split\}(.*)\\end\{split\}$", r"\1", formula).strip()
    if "table" in parent_tags:
        formula = formula.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip()
    return formula
