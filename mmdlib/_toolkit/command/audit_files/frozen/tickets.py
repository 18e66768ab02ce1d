"""The tickets of versions 1 and 2, and their hashes of rows."""

import hashlib
import re
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from mmdlib._arrays import Array
from mmdlib._toolkit.command.audit_files import hashes
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.options import PERIODS
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import key

_N, _CODE = r"(\d{1,18})", r"([a-z2-7]+)"
_SECOND = re.compile(
    rf"(row{_N}-([0-9a-f]{{12}})-v2([br])-{_CODE}\.{_N}-{_N}\.{_CODE}-{_N}\.{_N}\.{_CODE}-{_CODE}"
    r"-((?:[cisgdwmqy][a-z2-7]{4})*))-(...)"
)
_FIRST = re.compile(r"row([1-9]\d{0,17})-([0-9a-f]{8})(-by[0-9a-f]{4}|)")
_SIGNS = "[-+−()%$€£¥₹ \xa0\u202f]*"
_NUMBER = f"{_SIGNS}[0-9.,'’ \xa0\u202f]*[0-9][.,]?(?:[eE][+-]?[0-9]+)?{_SIGNS}"


@dataclass(frozen=True)
class SecondTicket:
    """A row, its place in a `draw` (an audit with its top-ups), and its group and file then."""

    row: int
    row_hash: int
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

    @property
    def groups(self) -> str:
        return self.columns


@dataclass(frozen=True)
class FirstTicket:
    """A row, a check on it and on its file, and a code for the groups of its draw."""

    row: int
    check: str
    groups_code: str
    # It has none of these fields of version 2.
    kind = draw = columns = file_digest = ""
    file = file_size = 0

    @property
    def row_hash(self) -> int:
        position = pd.util.hash_array(np.array([self.row - 1]))
        return int(hashes.combined([position, of_sizes(np.ones(1))])[0] >> 16)

    def belongs_to(self, digest: str) -> bool:
        return _hex(digest, self.row - 1)[:8] == self.check

    def grouping(self, asked: Grouping) -> Grouping:
        """The groups of the draw. They can only be told among the columns of `--by`."""
        subsets = (by for size in range(len(asked.by) + 1) for by in combinations(asked.by, size))
        for by, every in product(subsets, [None, *PERIODS]):
            clock = asked.clock if every and asked.clock in by else None
            names = sorted(f"{key(name)}/{every if name == clock else ''}" for name in by)
            if self.groups_code == (f"-by{_hex(*names)[:4]}" if by else ""):
                return Grouping(list(by), every if clock else None, clock)
        raise ValueError(
            "these rows were drawn group by group, and are no fair sample of other groups; give "
            "the --by and --every that mmdlib audit was given"
        )


def parse(text: str) -> SecondTicket | FirstTicket | None:
    """The ticket at the start of some text in lower case, if it is whole."""
    if first := _FIRST.fullmatch(text):
        return FirstTicket(int(first[1]), first[2], first[3])
    found = _SECOND.match(text)
    if not found or found[14] != hashes.code(3, found[1]):
        return None
    types = int, lambda digits: int(digits, 16), str, str, int, int, str, int, int, str, str, str
    parts = zip(types, found.groups()[1:-1], strict=True)
    return SecondTicket(*(read(part) for read, part in parts))  # type: ignore[operator]


def first_digest(table: Table, labelled: Table, label: str) -> str:
    """Version 1's digest of a file: that of the columns which it shares with the labelled one."""
    shared = set(map(key, labelled.header)) - {key(label)}
    columns = {key(name): j for j, name in enumerate(table.header) if key(name) in shared}
    digest = hashlib.sha256()
    with errors_about(table.context.name):
        for chunk in table.chunks(dict(sorted(columns.items()))):
            written = chunk.astype(str).where(chunk.notna(), "")
            rows = pd.util.hash_pandas_object(written, index=False)
            digest.update(rows.to_numpy("<u8").tobytes())
    return digest.hexdigest()


def _hex(*things: object) -> str:
    return hashlib.sha256(" ".join(map(str, things)).encode()).hexdigest()


def of_cells(column: pd.Series, context: Context) -> np.ndarray:
    """Hashes of a text's letters and digits, or of a number's first digits: 0.125 is "12,5%"."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        blank = hashes.of_strings(pd.Series([""]))
        return np.where(np.isnan(values), blank, of_sizes(values, digits_only=True))
    written = cells.texts(column, context).fillna("")
    numeric = written.str.fullmatch(_NUMBER).to_numpy(bool)
    digits = "0" + written[numeric].str.replace(r"[eE].*|[^0-9]", "", regex=True).str.lstrip("0")
    hashed = hashes.of_letters(written)
    hashed[numeric] = of_sizes(digits.str[:18].astype(float).to_numpy(), digits_only=True)
    return hashed


def of_sizes(values: Array, digits_only: bool = False) -> np.ndarray:
    """Hashes of 10⁵ log₁₀ |x|, rounded. With `digits_only`, powers of ten make no difference."""
    usual = np.isfinite(values) & (values != 0)
    steps = np.rint(1e5 * np.log10(np.abs(np.where(usual, values, 1)))).astype(np.int64)
    return pd.util.hash_array(np.where(usual, steps % 10**5 if digits_only else steps, 2**40))
