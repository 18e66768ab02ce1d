"""Figures to play with, in plain JavaScript and SVG. They need no kernel, server or network.

Each figure is a script in this folder, drawn with ``frame.js`` from the numbers of ``data.py``.
"""

import json
from importlib import resources
from string import Template

from IPython.display import display

from mmdbook.play import data

FIGURES = {
    "counting": data.counting,
    "witness": data.witness,
    "convexity": data.convexity,
    "bounds": data.bounds,
    "cuts": data.cuts,
    "drift": data.drift,
}

# Jupyter runs no script in a notebook that came from elsewhere, until its cell has been run.
_WAITING = "Run this cell to play with the figure."
_PAGE = Template("""\
<style>$style</style>
<div class="play" data-figure="$name"><p>$waiting</p></div>
<script>(() => {
$frame
$figure
start("$name", figure, $numbers);
})()</script>""")


def html(name: str) -> str:
    """One figure, with its style, script and numbers, ready to paste into any page."""
    if name not in FIGURES:
        raise ValueError(f"There is no figure {name!r}: choose one of {list(FIGURES)}.")
    folder = resources.files(__name__)
    files = {"style": "frame.css", "frame": "frame.js", "figure": f"{name}.js"}
    texts = {part: (folder / file).read_text(encoding="utf-8") for part, file in files.items()}
    numbers = json.dumps(FIGURES[name](), default=lambda array: array.tolist(), allow_nan=False)
    return _PAGE.substitute(
        texts, name=name, waiting=_WAITING, numbers=numbers.replace("</", r"<\/")
    )


def play(name: str) -> None:
    """Show one of the figures that ``FIGURES`` names."""
    display({"text/html": html(name), "text/plain": _WAITING}, raw=True)
