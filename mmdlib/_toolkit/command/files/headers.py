"""Finding the header among the first rows of a table, and any further rows that belong to it."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.kinds import names_identifiers
from mmdlib._toolkit.tables.names import key, spelt

_TITLE_ROWS = 50  # the header is among these
_TOP_ROWS = 100  # that are read to judge it
_EXTRA_ROWS = 3  # of units or questions, at most
_JUDGED_COLUMNS = 200
_RESPONDENT = "respondent", "participant"  # a survey's names for its ids
_MISTYPED = r"[+-]?\d[^\s/]*(?:/\d\S*)?"  # as "15O0" is, and a unit such as "1/s" is not


class Record(NamedTuple):
    """The cells of one row, and the number of the row or of its first line."""

    number: int
    fields: Sequence[Any]


class Header(NamedTuple):
    """A row that may be the header, with some of the rows below it."""

    matches: int  # how many of the wanted names it has
    width: int  # how many of its cells are filled
    number: int
    fields: Sequence[Any]
    below: Sequence[Record] = ()


def filled(cell: Any) -> bool:
    """Whether a cell holds more than spaces."""
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def find_header(records: Iterable[Record], wanted: Sequence[Hashable]) -> Header:
    """The first row near the top that has the most `wanted` names, and is no title.

    It has no fields if there is no row.
    """
    top = []
    with contextlib.suppress(ValueError):  # text need not parse under the wrong separator
        for record in itertools.islice(records, _TOP_ROWS):
            top.append(record)
    keys = set(map(key, wanted))
    candidates = []
    for number, fields in top[:_TITLE_ROWS]:
        if names := [cell for cell in fields if filled(cell)]:
            short = (name for name in names[:100_000] if len(str(name)) < 1000)
            matches = len(keys & set(map(key, short)))
            candidates.append(Header(matches, len(names), number, fields))
            if matches == len(keys) > 1:
                break
    if not candidates:
        return Header(-1, 0, 0, [])
    most = max(row.matches for row in candidates)
    best = [row for row in candidates if row.matches == most]
    widest = max(row.width for row in best)
    # A title is narrower than the table, but a header may leave a column unnamed.
    header = next(row for row in best if row.width > widest / 2)
    below = [row for row in top if row.number > header.number and any(map(filled, row.fields))]
    return header._replace(below=below)


def extra_rows(header: Header, old_rules: bool) -> list[int]:
    """The numbers of the rows under a header that describe the columns, as units or questions do.

    Such a row has no number or date where the table has them, and repeats no word of its column.
    It also has words above numbers or dates; or, unless under `old_rules`, it is unlike any
    respondent's. A survey tool's row of import codes ends a header too.
    """
    rows = [record for record in header.below if record.fields != header.fields]
    numbers = [record.number for record in rows]
    width = min(len(header.fields), _JUDGED_COLUMNS)
    padded = ([*record.fields, *[None] * width][:width] for record in rows)
    written = ["" if cell is None else spelt(cell)[:100] for row in padded for cell in row]
    flat = cells.measurements(pd.Series(written, dtype=cells.STRING), Context())

    # Each of these has a row for each row below the header, and a column for each column.
    text = flat.to_numpy(object, na_value="").reshape(-1, width)
    is_measurement = cells.look_like_measurements(flat).to_numpy(bool).reshape(-1, width)
    mistyped = flat.str.fullmatch(_MISTYPED).to_numpy(bool, na_value=False).reshape(-1, width)
    is_word = (text != "") & ~is_measurement & ~mistyped
    # Try the longest run of rows first. The rows below it show which columns hold measurements.
    for count in range(min(_EXTRA_ROWS, len(rows) - 1), 0, -1):
        if any(cell.startswith('{"ImportId"') for cell in text[count - 1]):
            return numbers[:count]
        measurements, words = is_measurement[count:].sum(axis=0), is_word[count:].sum(axis=0)
        # The columns of measurements: at least two of them, and four for each word.
        measured = (measurements >= min(2, len(rows) - count)) & (measurements >= 4 * words)
        if is_measurement[:count, measured].any():
            continue
        # Whether a candidate's word stands again further down its column.
        recurs = ((text[:count, None] == text[count:]) & is_word[count:]).any(axis=1)
        if is_word[:count, measured].any(axis=1).all() and not recurs.any():
            return numbers[:count]
        if count == 1 and not old_rules and _is_no_respondent(text, is_word[0], header.fields):
            return numbers[:1]
    return []


def _is_no_respondent(text: np.ndarray, is_word: np.ndarray, names: Sequence[Any]) -> bool:
    """Whether the first row, given as `text[0]`, is too odd to be one of the rows below it.

    It must give no answer that another row gives, and show one of these signs: the only blank in
    a column of ids; two new words, in columns whose other words all repeat; or one such word and
    the only blank of any column. `is_word` says which of its cells are words.
    """
    blanks, new_words = [], 0
    for name, first, word, below in zip(names, text[0], is_word, text[1:].T, strict=False):
        answers = Counter(below[below != ""])
        if first in answers and len(answers) > 1:  # a tick box has only one, which names it
            return False
        if not first and answers.total() == len(below):
            blanks.append(name)
        elif word and first not in answers and min(answers.values(), default=0) > 1:
            new_words += 1
    lacks_id = any(names_identifiers(name) or key(name) in _RESPONDENT for name in blanks)
    return (lacks_id and any(is_word)) or new_words >= (1 if blanks else 2)
