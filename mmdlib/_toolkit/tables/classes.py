"""Read the labels, check them, and turn them into class codes."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Codes, Rows
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import folded, natural, quote, quoted
from mmdlib._toolkit.tables.rows import as_pandas, one_for_each_row

MAX_CLASSES = 1_000
_PADDED = re.compile(r"-?0\d+|-?\d+[.,]\d+0")


def read_labels(given: Any, context: Context, no_label: Iterable[str] = ()) -> np.ndarray:
    """Return each row's class, or None for a blank, "nan" or one of the words in `no_label`.

    Spellings that differ in case or spacing are one class, which the commonest names.
    """
    labels = np.array(given, dtype=object)
    commonest = dict.fromkeys([*cells.NO_VALUE, *map(spelling, no_label)])
    classes = {}
    for label, _ in Counter(labels[pd.notna(labels)]).most_common():
        classes[label] = commonest.setdefault(spelling(label), label)
        if classes[label] not in (None, label):
            context.notify(
                f"{quoted([label])} read as the class {quoted([classes[label]])}; if they are two "
                "classes, give them names that differ in more than case or spacing"
            )
    return np.fromiter(map(classes.get, labels), object)


def encode_labels(y: Any, X: Rows, smallest: int) -> tuple[np.ndarray, Codes]:
    """Return the sorted classes, and the position among them of the label of each row of X."""
    given = one_for_each_row(y, X, "y", "label")
    if any(isinstance(label, complex) for label in given):
        raise ValueError("Complex data not supported. Give labels that are text or whole numbers.")
    labels = read_labels(given, Context())
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise ValueError(f"The label of row {missing[0]} is missing. Label that row or remove it.")
    if len({isinstance(label, str) for label in given}) > 1:
        raise ValueError("The labels mix text and numbers. Convert them all to one or the other.")
    codes, classes = pd.factorize(labels, sort=True)
    classes = classes.astype(np.ravel(as_pandas(y)).dtype)
    names = classes.tolist()
    if len(classes) < 2:
        raise ValueError(f"All labels are {quote(names[0])}. Give rows of at least two classes.")
    _check_few_classes(names, np.bincount(codes))
    check_sizes(classes, codes, smallest)
    return classes, codes


def check_sizes(classes: np.ndarray, codes: Codes, smallest: int, kind: str = "labelled") -> None:
    """Refuse a class with fewer than `smallest` rows."""
    sizes = np.bincount(codes, minlength=len(classes))
    if sizes.min() < smallest:
        raise ValueError(
            f"Class {quote(classes[sizes.argmin()])} is too small: it has {sizes.min()} {kind} "
            f"row(s), and {smallest} are needed. Label more, merge it with another class, or "
            "remove it."
        )


def spelling(label: object) -> str:
    """The form that is shared by labels which differ only in case or spacing."""
    return folded(label).replace(" ", "")


def class_codes(classes: np.ndarray, labels: np.ndarray) -> Codes:
    """Return each label's place among the classes, or -1.

    The closest form wins: the label itself, its spelling, or the number that a spreadsheet makes
    of the class's name. It saves "007" as 7, "1.50" as 1,5 and "10%" as 0.1, but pads no plain
    number with zeros, so the label "1.10" is not the class "1.1".
    """
    codes = np.full(len(labels), -1)
    for form in (lambda label: label, spelling, _as_number):
        if (codes >= 0).all():
            break
        positions: dict[Any, int] = {}
        for y, name in enumerate(map(form, classes.tolist())):
            positions[name] = -1 if name in positions else y  # a form that two share names neither
        for i in np.flatnonzero(codes < 0):
            if not (form is _as_number and _PADDED.fullmatch(spelling(labels[i]))):
                codes[i] = positions.get(form(labels[i]), -1)
    return codes


def _as_number(label: object) -> Decimal | float:
    """The exact number that a label spells, or NaN, which equals nothing."""
    text = spelling(label).replace(",", ".")
    if not re.fullmatch(r"[+-]?\d*\.?\d+(e[+-]?\d{1,3})?%?", text):
        return float("nan")
    return Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def with_new_classes(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the classes, followed by the labels that are none of them."""
    unmatched = sorted(labels[class_codes(classes, labels) < 0], key=str, reverse=True)
    new = sorted({spelling(label): label for label in unmatched}.values(), key=natural)
    if not new:
        return classes
    return pd.Index([*classes.tolist(), *new], tupleize_cols=False).to_numpy()


def _check_few_classes(names: list[Any], sizes: np.ndarray) -> None:
    """Refuse labels that are really measurements or identifiers."""
    many, rare = len(names) > 20, (sizes == 1).mean()  # the share of classes with one row
    if not many and rare < 0.5:
        return
    written = pd.Series([str(name) for name in names[:1000]], dtype=cells.STRING)
    numeric = cells.look_like_numbers(written).mean() > 0.9
    fractions = numeric and written.str.contains(r"[.,]\d*[1-9]").any()
    count = f"{len(names):,} different values in {sizes.sum():,} rows"
    if fractions or (numeric and many and rare > 0.2):
        raise ValueError(
            f"The labels look like continuous numbers ({count}). Bin them into classes first."
        )
    if len(names) > MAX_CLASSES or (many and rare > 0.5):
        raise ValueError(
            f"The labels have {count}, which is too many classes (the limit is {MAX_CLASSES:,}, "
            "each with several rows). Check that this is the right column, or merge classes."
        )
