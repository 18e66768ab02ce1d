"""Choose the columns by which a new draw knows its rows. The tickets record the choice."""

import contextlib
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmdlib._toolkit.command.audit_files import hashes
from mmdlib._toolkit.command.audit_files.sheets import TICKET
from mmdlib._toolkit.command.audit_files.tickets import CHECK, GUESS, HINT, ID, KEY, WEIGHT, Roles
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.rows import has_columns
from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import key

_ROWS = 10_000  # on which the choice is made, from all the files together
_MOST_CHECKS = 10


class _Kind(NamedTuple):
    """A kind of column. The numbers are heuristics."""

    role: str  # outside the key
    durability: float  # how likely its cells are to outlast an export; columns rank by it
    least_gain: float = 0.002  # the share of the rows that it must tell apart to join the key


_WORDS, _NUMBERS = _Kind(CHECK, 1), _Kind(CHECK, 1 / 2)
_TIMES, _ROW_NUMBERS = _Kind(HINT, 1 / 4), _Kind(HINT, 1 / 5)
_GROUPS_OR_WEIGHTS, _GUESSES = _Kind(HINT, 0, 0.2), _Kind(GUESS, 0, 0.2)


def choose_columns(
    tables: list[Table],
    options: Options,
    grouping: Grouping,
    identifier: str | None,
    weights: str | None,
) -> Roles:
    """The id, or as few lasting columns as tell the rows apart; some checks; and the weights."""
    hashed, kinds = _profile(tables, [TICKET, options.label, *options.ignore, identifier or TICKET])
    changeable = [name for name in [*grouping.by, weights] if name and name != grouping.clock]
    for kind, names in (_GROUPS_OR_WEIGHTS, changeable), (_GUESSES, options.guesses):
        kinds |= {name: kind for name in kinds if key(name) in map(key, names)}
    variety = hashed.nunique()
    ranked = sorted(kinds, key=lambda name: (-kinds[name].durability * variety[name], key(name)))

    if identifier:
        roles = {identifier: ID}
    else:
        # Later rows may repeat a name, with another text or in another month.
        names = [n for n in ranked if kinds[n] is _WORDS and variety[n] > len(hashed) / 2][:2]
        months = [n for n in ranked if key(n) in map(key, grouping.by) and variety[n] == 1]
        roles = dict.fromkeys([*_key_columns(hashed[ranked], kinds), *names, *months], KEY)
    others = [name for name in ranked if name not in roles]
    named = [name for name in others if kinds[name].durability == 0]  # by the options
    for name in list(dict.fromkeys([*named[: _MOST_CHECKS // 2], *others]))[:_MOST_CHECKS]:
        roles[name] = kinds[name].role
    pairs = [(role, name) for name, role in roles.items()]
    if weights:
        pairs.append((WEIGHT, weights))
    return tuple(sorted(pairs, key=lambda pair: (pair[0], key(pair[1]))))


def _key_columns(hashed: pd.DataFrame, kinds: dict[str, _Kind]) -> list[str]:
    """Take each column in turn, if it tells enough more rows apart. The index holds the files."""
    if hashed.columns.empty:
        raise ValueError("the files share no column that tells their rows apart; add --id COLUMN")
    chosen: list[str] = []
    keys = hashed.index.to_numpy(np.uint64)
    for name, column in hashed.items():
        longer = hashes.combined([keys, column.to_numpy()])
        distinct = len(pd.unique(longer))
        if not chosen or len(pd.unique(keys)) < (1 - kinds[name].least_gain) * distinct:
            chosen, keys = [*chosen, name], longer
    if len(pd.unique(keys)) < len(keys) / 2:
        text = "most rows are copies of others, so another file may pass for this one"
        notify("copies", f"{text}; if they are different items, name each with --id COLUMN")
    return chosen


def _profile(tables: list[Table], unused: list[str]) -> tuple[pd.DataFrame, dict[str, _Kind]]:
    """The hashes of the first rows of every file, in each column that all have; and its kind."""
    spellings = Counter(map(key, [*tables[0].header, *unused]))
    names = [
        name
        for name in tables[0].header
        if spellings[key(name)] == 1 and not name.startswith("Unnamed: ")
        if all(has_columns(t, [name]) for t in tables)
    ]
    parts, kinds = [], {}
    for file, table in enumerate(tables if names else []):
        with errors_about(table.context.name):
            top = next(table.chunks(table.find(names)))[: max(_ROWS // len(tables), 1000)]
        hashed = {}
        for name in names:
            with contextlib.suppress(ValueError):  # it may hold lists, which nothing else reads
                hashed[name] = hashes.of_cells(top[name], table.context)
                kinds[name] = _kind(top[name][:200], table.context)
        parts.append(pd.DataFrame(hashed, np.full(len(top), file)))
    hashed = pd.concat(parts or [pd.DataFrame()], join="inner")
    return hashed, {name: kinds[name] for name in hashed}


def _kind(column: pd.Series, context: Context) -> _Kind:
    written = cells.texts(column, context).dropna()
    if written.tolist() in ([str(first + k) for k in range(len(column))] for first in (0, 1)):
        return _ROW_NUMBERS
    timed = cells.look_like_dates(written) | cells.look_like_durations(written)
    if timed.sum() > len(written) / 2:
        return _TIMES
    return _NUMBERS if cells.look_like_numbers(written).all() else _WORDS
