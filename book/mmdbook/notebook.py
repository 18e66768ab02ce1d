"""What every chapter shares: one plot style, numbers and checks for the prose, and tables."""

import re
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.linalg  # noqa: F401  # its BLAS must be loaded before setup() can limit it
from bs4 import BeautifulSoup
from cycler import cycler
from IPython import get_ipython
from IPython.display import HTML, Markdown, display
from threadpoolctl import threadpool_limits

#: For classes and anything else that is not a method: the colours of Okabe and Ito.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#7F7F7F")

# So many colours are not distinct to every reader, so each method has its own marker too.
_METHODS = {
    "MMD": ("#0072B2", "o"),
    "MMD-MKL": ("#D55E00", "s"),
    "MKL-BOUND": ("#E69F00", "<"),
    "MKL-EMPIRICAL": ("#882255", ">"),
    "MMD (median)": ("#56B4E9", "h"),
    "MMD (Zhang)": ("#332288", "p"),
    "MMD (learnt widths)": ("#663300", "8"),
    "PE-DR": ("#009E73", "^"),
    "SMO-MKL": ("#CC79A7", "D"),
    "EM": ("#999933", "v"),
    "Classify and count": ("#7F7F7F", "X"),
    "Auto": ("#000000", "*"),
    "EMQ": ("#CCB244", "d"),
    "PACC": ("#AA4499", "P"),
    "KDEyML": ("#44AA99", "H"),
}

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#444444",
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10.5,
    "figure.constrained_layout.use": True,
    "figure.dpi": 100,
    "figure.figsize": (6.4, 3.6),
    "font.size": 10,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.6,
    "image.cmap": "cividis",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}

OUTDATED = "This run does not confirm a statement of the text:"
NOT_MEASURED = "not measured"
UNCHECKED = "application/x-unchecked-statement"  # an output that no viewer shows

_QUOTED = re.compile(r"«(.+?): (.*?)»")
_sentences: list[str] = []  # of the text, that quote a number
_glued: dict[str, str] = {}
_just_glued: set[str] = set()  # by the cell that is running


def setup() -> None:
    """Apply the book's style to matplotlib, and through it to seaborn, and shorten printing."""
    if shell := get_ipython():
        from matplotlib_inline.backend_inline import set_matplotlib_formats

        shell.run_line_magic("matplotlib", "inline")
        set_matplotlib_formats("retina")
        threadpool_limits(1, "blas")  # our matrices are small, and threads crawl on a busy machine
    plt.rcParams.update(_STYLE)
    np.set_printoptions(precision=4, suppress=True, legacy="1.25")


def check_counts(**settings: Any) -> None:
    """Refuse a setting that is not one whole number, such as ``1e5`` or a list."""
    for name, value in settings.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"Give {name} as one whole number, such as 100, and not {value!r}.")


def _look(method: str) -> tuple[str, str]:
    if method not in _METHODS:
        raise ValueError(f"No style for {method!r}: use PALETTE, or one of {list(_METHODS)}.")
    return _METHODS[method]


def colour(method: str) -> str:
    """The colour that a method has throughout the book."""
    return _look(method)[0]


def marker(method: str) -> str:
    """The matplotlib marker that a method has throughout the book."""
    return _look(method)[1]


def prose(holds: Any, claim: str, *, ran: bool = True) -> None:
    """Check a sentence of the text against the run, without ever stopping a reader.

    The text describes the book's own settings, where the site's tests require every such check to
    be made and to pass. At other settings a sentence that no longer holds gets a note, provided
    that what it is about ``ran``.
    """
    if not ran:
        display({UNCHECKED: claim}, raw=True)
    elif not holds:
        print(f"{OUTDATED} “{claim}”")


def glue(name: str, value: Any, spec: str = "") -> None:
    """Record a number or a string, formatted by ``spec``, for the prose to quote.

    This writes the output that ``myst_nb.glue`` does, without importing Sphinx into the kernel.
    The site hides it. A notebook shows the name and the value, unless it can :func:`follow_text`.
    """
    if np.ndim(value) != 0:
        raise ValueError(f"Glue {name!r} as one number or string, not a {type(value).__name__}.")
    is_nan = isinstance(value, float | np.floating) and np.isnan(value)
    _glued[name] = shown = NOT_MEASURED if is_nan else format(value, spec)
    _just_glued.add(name)
    hidden = "application/papermill.record/"
    # Quoted, because MyST evaluates the text: bare, 2,000 would become the pair (2, 0).
    output = {hidden + "text/plain": repr(shown)}
    if not _sentences:
        output["text/markdown"] = f"`{name}` = {shown}"
    display(output, metadata={"scrapbook": {"name": name, "mime_prefix": hidden}}, raw=True)


def follow_text(*sentences: str) -> None:
    """From now on, a cell that changes a number of the text ends by showing its sentence anew.

    A notebook's text is fixed, so it hands over its sentences, with each number as «name: value».
    """
    _sentences[:] = sentences
    _glued.clear()
    get_ipython().events.register("post_run_cell", _show_changes)


def _show_changes(result: Any = None) -> None:
    def update(quoted: re.Match[str]) -> str:
        old, new = quoted[2], _glued.get(quoted[1], "…")
        return old if new == old else f"<del>{old}</del> <b>{new}</b>"

    def is_changed(name: str, old: str) -> bool:
        return name in _just_glued and _glued[name] not in (old, NOT_MEASURED)

    changed = [
        _QUOTED.sub(update, sentence)
        for sentence in _sentences
        if any(is_changed(*quoted) for quoted in _QUOTED.findall(sentence))
    ]
    _just_glued.clear()
    if items := "".join(f"\n- {line}" for line in changed):
        display(Markdown(f"**This run changes numbers of the text.** Its words stay.\n{items}"))


def table(
    frame: pd.DataFrame, formats: str | dict[Any, str] = ".3f", *, index: bool | None = None
) -> HTML:
    """A table in the book's style; end a cell with it.

    ``formats`` is one format for all floats, or one per column, such as ``{"rows": ",d"}``.
    The index is shown unless it is unnamed and holds integers.
    """
    if index is None:
        index = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    floats, columns = (formats, {}) if isinstance(formats, str) else (".3f", formats)
    if index and frame.columns.nlevels == 1 and all(frame.index.names):  # needs one header row
        frame, index = frame.rename_axis(columns=None).reset_index(), False
    shown = frame.astype(object)
    words = []  # the columns that hold words are aligned left
    for position, (name, column) in enumerate(frame.items()):
        cells = [_cell(value, columns.get(name), floats) for value in column]
        shown.iloc[:, position] = cells
        if any(cell[:1].isalpha() for cell in cells):
            words.append(position - frame.shape[1])
    soup = BeautifulSoup(shown.to_html(index=index, border=0), "html.parser")
    for row in soup.find_all("tr")[frame.columns.nlevels - 1 :]:
        tags = row.find_all(["th", "td"])
        for position in words:
            tags[position]["class"] = "text"
    return HTML(f'<div class="scrolling-table" tabindex="0">{soup}</div>')


def _cell(value: Any, spec: str | None, floats: str) -> str:
    if np.ndim(value) == 0 and pd.isna(value):
        return "–"
    return format(value, spec or (floats if isinstance(value, float | np.floating) else ""))
