"""HTML in which text is always escaped, and numbers as the report writes them."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmdlib._toolkit.command.charts import Mark, shortened
from mmdlib._toolkit.command.results import Results
from mmdlib._toolkit.tables.names import printable


class Markup(str):
    """Text that is HTML already. Any other string is escaped on its way into the page."""


def joined(*children: object) -> Markup:
    """The children in a row. Lists are flattened, and None stands for nothing."""
    parts = []
    for child in children:
        if isinstance(child, list):
            parts.append(joined(*child))
        elif isinstance(child, Markup):
            parts.append(child)
        elif child is not None:
            parts.append(Markup(html.escape(printable(child))))
    return Markup("".join(parts))


def listed(items: Sequence[object]) -> Markup:
    """For example "a, b and c"."""
    first, *others = items
    if not others:
        return joined(first)
    return joined(first, [[", ", item] for item in others[:-1]], " and ", others[-1])


def tag(element: str, *children: object, **attributes: object) -> Markup:
    """An element. Write `class_` for class, and `aria_label` for aria-label."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{joined(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{element}{written}>{joined(*children)}</{element}>")


def user_text(text: str, most: int = 80) -> Markup:
    """A user's text, cut to `most` characters. Its writing direction does not affect ours."""
    return tag("bdi", shortened(text, most), title=text[:1000] if len(text) > most else None)


def command_block(command: str) -> Markup:
    """A command, whose lines break between words and not at their hyphens."""
    first, *others = (tag("span", word) for word in command.split(" "))
    return tag("pre", first, [[" ", word] for word in others])


@dataclass(frozen=True)
class Numbers:
    """Shares in per cent and differences in points, with no more digits than they deserve."""

    decimals: int

    @classmethod
    def for_results(cls, results: Results) -> "Numbers":
        """Whole per cents, or one decimal if the typical interval is under four points wide."""
        widths = [np.max(part.estimate.upper - part.estimate.lower) for part in results.parts]
        return cls(decimals=int(np.median(widths) < 0.04))

    def percent(self, share: float) -> str:
        """Only none is 0%, and only all is 100%."""
        unit = 10.0**-self.decimals
        if 1e-7 < 100 * share <= unit / 2:
            return f"<{unit:g}%"
        if 1e-7 < 100 * (1 - share) <= unit / 2:
            return f">{100 - unit:g}%"
        return f"{abs(100 * share):.{self.decimals}f}%"

    def points(self, difference: float) -> str:
        """A limit just beside zero keeps a digit, since its side of zero is what matters."""
        points = 100 * difference
        decimals = self.decimals if round(points, self.decimals) else self.decimals + 1
        if round(points, decimals) == 0:
            return "0"
        return f"{points:+.{decimals}f}".replace("-", "−")

    def value(self, mark: Mark) -> str:
        return self.points(mark.value) if mark.signed else self.percent(mark.value)

    def interval(self, mark: Mark) -> str:
        write = self.points if mark.signed else self.percent
        return f"{write(mark.lower)} to {write(mark.upper)}"
