"""The ticket of an audited row, and the hashes by which rows and groups are known again.

The manual documents the format. People pay for the labels that these hashes identify,
so none of them may ever change.
"""

import base64
import contextlib
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.command.files.opening import Table
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.options import PERIODS
from mmdlib._toolkit.command.stream import read_weights
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import key

_FORM = "row{}-{:012x}-v2{}-{}.{}-{}.{}-{}.{}.{}-{}-{}"
_N, _CODE = r"(\d{1,18})", r"([a-z2-7]+)"
_PATTERN = re.compile(
    rf"row{_N}-([0-9a-f]{{12}})-v2([br])-{_CODE}\.{_N}-{_N}\.{_CODE}-{_N}\.{_N}\.{_CODE}-{_CODE}"
    r"-((?:[cisgdwmqy][a-z2-7]{4})*)"
)
_FIRST_PATTERN = re.compile(r"row([1-9]\d{0,17})-([0-9a-f]{8})(-by[0-9a-f]{4}|)")
_PERIODS = {period[0]: period for period in PERIODS}
_MOST_IN_FINGERPRINT = 5
_SIGNS = "[-+−()%$€£¥₹ \xa0\u202f]*"
_NUMBER = f"{_SIGNS}[0-9.,'’ \xa0\u202f]*[0-9][.,]?(?:[eE][+-]?[0-9]+)?{_SIGNS}"


def code(length: int, *things: object) -> str:
    """A digest in letters and digits, of five bits each."""
    digest = hashlib.sha256(" ".join(map(str, things)).encode(errors="replace")).digest()
    return base64.b32encode(digest).decode().lower()[:length]


@dataclass(frozen=True)
class Ticket:
    """A row, its place in a draw, and its group and file as they were then.

    A `draw` is an audit with its top-ups. `columns` is the `code` of its `Columns`.
    """

    row: int
    who: int
    kind: str  # "b" for --budget, "r" for --rows
    draw: str
    place: int
    group_size: int
    group_digest: str
    file: int
    file_size: int
    file_digest: str
    all_digest: str
    columns: str

    def __str__(self) -> str:
        text = _FORM.format(*vars(self).values())
        return f"{text}-{code(3, text)}"


@dataclass(frozen=True)
class FirstTicket:
    """A ticket of version 1: a row, a check on it and on its file, and a code for the groups."""

    row: int
    check: str
    design: str
    draw, file = "", 0

    @property
    def who(self) -> int:
        return int(_who(pd.util.hash_array(np.array([self.row - 1])), [], np.ones(1))[0] >> 16)

    def belongs_to(self, digest: str) -> bool:
        return _hex(digest, self.row - 1)[:8] == self.check

    def grouping(self, asked: Grouping) -> Grouping:
        """The groups of the draw. They can only be told among the columns of `--by`."""
        subsets = (by for size in range(len(asked.by) + 1) for by in combinations(asked.by, size))
        for by, every in product(subsets, [None, *PERIODS]):
            clock = asked.clock if every and asked.clock in by else None
            names = sorted(f"{key(name)}/{every if name == clock else ''}" for name in by)
            if self.design == (f"-by{_hex(*names)[:4]}" if by else ""):
                return Grouping(list(by), every if clock else None, clock)
        raise ValueError(
            "these rows were drawn group by group, and are no fair sample of other groups; give "
            "the --by and --every that mmdlib audit was given"
        )


def _hex(*things: object) -> str:
    return hashlib.sha256(" ".join(map(str, things)).encode()).hexdigest()


def first_digest(table: Table, labelled: Table, label: str) -> str:
    """Version 1's digest of a file: that of the columns which it shares with the labelled one."""
    shared = set(map(key, labelled.header)) - {key(label)}
    columns = {key(name): j for j, name in enumerate(table.header) if key(name) in shared}
    digest = hashlib.sha256()
    for chunk in table.chunks(dict(sorted(columns.items()))):
        written = chunk.astype(str).where(chunk.notna(), "")
        digest.update(pd.util.hash_pandas_object(written, index=False).to_numpy("<u8").tobytes())
    return digest.hexdigest()


def parse(text: str) -> Ticket | FirstTicket | None:
    """The ticket that a cell holds, if it is whole."""
    text = text.lower()
    if first := _FIRST_PATTERN.fullmatch(text):
        return FirstTicket(int(first[1]), first[2], first[3])
    if not (found := _PATTERN.match(text)):
        return None
    types = int, lambda digits: int(digits, 16), str, str, int, int, str, int, int, str, str, str
    ticket = Ticket(*(read(part) for read, part in zip(types, found.groups(), strict=True)))  # type: ignore[operator]
    return ticket if text.startswith(str(ticket)) else None


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns that a draw depends on. A row is known by its `id` or else by its position.

    Its cells in the columns of the `fingerprint` show that it is still the same row.
    """

    grouping: Grouping
    fingerprint: tuple[str, ...] = ()
    id: str | None = None
    weights: str | None = None

    @property
    def roles(self) -> list[tuple[str, str]]:
        """Each column, after a letter for its role."""
        by, clock, every = self.grouping.by, self.grouping.clock, str(self.grouping.every)
        roles = [(every[0] if name == clock else "g", name) for name in by]
        roles += [(role, name) for role, name in [("i", self.id), ("s", self.weights)] if name]
        return roles + [("c", name) for name in self.fingerprint]

    @property
    def names(self) -> list[str]:
        return [name for _, name in self.roles]

    @property
    def code(self) -> str:
        return "".join(role + code(4, key(name)) for role, name in self.roles)

    @classmethod
    def decoded(cls, text: str, headers: Iterable[str]) -> "Columns":
        """The columns that have this `code`. One that is not among `headers` keeps its code."""
        names = {code(4, key(name)): name for name in reversed(list(headers))}
        found = cls(Grouping([], None, None))
        for role, coded in re.findall("(.)(.{4})", text):
            name = names.get(coded, f"({coded})")
            if role == "c":
                found = replace(found, fingerprint=(*found.fingerprint, name))
            elif role in "is":
                found = replace(found, id=name) if role == "i" else replace(found, weights=name)
            else:
                found.grouping.by.append(name)
                if role in _PERIODS:
                    found.grouping.every, found.grouping.clock = _PERIODS[role], name
        return found

    def hashes(self, chunk: pd.DataFrame, positions: Codes, context: Context) -> pd.DataFrame:
        """Each row's weight in the draw, `who` it is, and what it adds to a digest as a `member`.

        With an id, a digest says which rows there are. Without, it says what they hold too.
        """
        name = (
            _ids(chunk[self.id], context) if self.id else pd.util.hash_array(positions.astype(int))
        )
        weights = (
            read_weights(chunk, self.weights, context) if self.weights else np.ones(len(chunk))
        )
        who = _who(name, [_cells(chunk[column], context) for column in self.fingerprint], weights)
        return pd.DataFrame(
            {"weight": weights, "who": who >> 16, "member": name if self.id else who}
        )


def fingerprint_columns(table: Table, names: list[str]) -> tuple[str, ...]:
    """The most varied of some columns. Spreadsheets respell times, so those are a last resort."""
    if not names:
        return ()
    top = next(table.chunks(table.find(names)))[:1000]
    variety = {}
    for name in names:
        with contextlib.suppress(ValueError):  # it may hold lists, which nothing else reads
            variety[name] = len(set(_cells(top[name], table.context)))
    varied = sorted((name for name in variety if variety[name] > 1), key=lambda n: -variety[n])

    def holds_times(name: str) -> bool:
        written = cells.texts(top[name], table.context).dropna()
        return bool((cells.look_like_dates(written) | cells.look_like_durations(written)).any())

    return tuple(
        ([name for name in varied if not holds_times(name)] or varied)[:_MOST_IN_FINGERPRINT]
    )


def _who(name: np.ndarray, fingerprint: list[np.ndarray], weights: Array) -> np.ndarray:
    for part in [*fingerprint, _steps(weights)]:
        name = pd.util.hash_array(pd.util.hash_array(name) ^ part)
    return name


def _ids(column: pd.Series, context: Context) -> np.ndarray:
    ids = cells.texts(column, context)
    if ids.isna().any():
        empty = column[ids.isna()].astype(object).fillna("")
        raise context.refuse(empty, "is no id; give every row its own")
    plain = ids.str.replace(r"^0*(\d+)(?:\.0)?$", r"\1", regex=True)
    return pd.util.hash_array(plain.to_numpy(object), categorize=False)


def _cells(column: pd.Series, context: Context) -> np.ndarray:
    """A hash of what is left of each cell, however its file was saved.

    That is a text's letters and digits, and a number's first digits: 0.125 may have been "12,5%".
    """
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        return np.where(np.isnan(values), _letters(pd.Series([""])), _steps(values, cycle=True))
    written = cells.texts(column, context).fillna("")
    numeric = written.str.fullmatch(_NUMBER).to_numpy(bool)
    digits = "0" + written[numeric].str.replace(r"[eE].*|[^0-9]", "", regex=True).str.lstrip("0")
    hashes = np.empty(len(column), np.uint64)
    hashes[numeric] = _steps(digits.str[:18].astype(float).to_numpy(), cycle=True)
    hashes[~numeric] = _letters(written[~numeric])
    return hashes


def _letters(texts: pd.Series) -> np.ndarray:
    bare = pc.replace_substring_regex(
        pc.utf8_lower(pa.array(texts, pa.string())), r"[^\pL\pN]+", ""
    )
    return pd.util.hash_array(bare.to_numpy(zero_copy_only=False), categorize=False)


def _steps(values: Array, cycle: bool = False) -> np.ndarray:
    """A hash of each size, to about five digits. In a `cycle`, powers of ten make no difference."""
    usual = np.isfinite(values) & (values != 0)
    steps = np.rint(1e5 * np.log10(np.abs(np.where(usual, values, 1)))).astype(np.int64)
    return pd.util.hash_array(np.where(usual, steps % 10**5 if cycle else steps, 2**40))
