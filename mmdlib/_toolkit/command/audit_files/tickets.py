"""The ticket of an audited row, in version 3. Nothing in it depends on which other rows exist."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from mmdlib._toolkit.command.audit_files.hashes import code
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.options import PERIODS
from mmdlib._toolkit.tables.names import key

#: Columns, each after a letter for its role.
Roles = tuple[tuple[str, str], ...]

#: A row is known by its id, or else by its cells in the key columns.
ID, KEY = "i", "k"
#: Cells that show whether it is still the same row. Guesses may be made again.
CHECK, GUESS = "c", "u"
#: Cells that are often regrouped, recounted or respelt, and only tell rows of one key apart.
HINT = "h"
#: The size of a row in a weighted draw.
WEIGHT = "s"
#: A column of `--by`. Under `--every`, that of the dates has its period's first letter instead.
GROUP = "g"

_PERIODS = {period[0]: period for period in PERIODS}
_FORM = "row{}-{:016x}.{}-v3{}{}-{}.{}.{}-{}-{}"
_PATTERN = re.compile(
    r"row(\d{1,18})-([0-9a-f]{16})\.(\d{1,18})-v3([br])(\w*)-(\d{1,18})\.(\d{1,9})\.(\w+)-(\w+)-(\w+)"
)


@dataclass(frozen=True)
class Ticket:
    """A row, the file that it was in, and what is needed to put all rows in order again."""

    row: int  # its place in its file, from 1; only for people
    key: int  # the hash of its id or of its key columns
    copy: int  # its number among equal rows of its file, from 0
    kind: str  # "b" for a budget, "r" for --rows
    groups: str  # under --rows, the `encoded` columns of its groups
    seed: int
    salt: int  # differs between files that have the same rows or ids
    file: str  # a digest of the file's name
    columns: str  # the `encoded` columns of its `Numbering`
    checks: str  # three hexadecimal digits for each of its `identities.details`

    def __str__(self) -> str:
        text = _FORM.format(*vars(self).values())
        return f"{text}-{code(3, text)}"


def parse(text: str) -> Ticket | None:
    """The ticket at the start of some text in lower case, if it is whole."""
    if not (found := _PATTERN.match(text)):
        return None
    row, hashed, copy, kind, groups, seed, salt, *rest = found.groups()
    ticket = Ticket(int(row), int(hashed, 16), int(copy), kind, groups, int(seed), int(salt), *rest)
    return ticket if text.startswith(str(ticket)) else None


@dataclass(frozen=True)
class Numbering:
    """The seed and the columns that give each row its permanent random number."""

    seed: int
    encoded: str  # the columns as the tickets have them, though one may since have gone
    roles: Roles

    def columns(self, *roles: str) -> list[str]:
        return [name for role, name in self.roles if role in roles]

    @property
    def checks(self) -> Roles:
        """The columns of which a ticket holds a short hash each."""
        return tuple((role, name) for role, name in self.roles if role in (CHECK, GUESS, HINT))


def encoded(roles: Roles) -> str:
    return "".join(role + code(4, key(name)) for role, name in roles)


def decoded(text: str, headers: Iterable[str]) -> Roles:
    """The columns that `text` encodes. One that is not among `headers` is named by its code."""
    names = {code(4, key(name)): name for name in reversed(list(headers))}
    pairs = re.findall("(.)(.{4})", text)
    return tuple((role, names.get(coded, f"({coded})")) for role, coded in pairs)


def roles_of(grouping: Grouping) -> Roles:
    clock, period = grouping.clock, str(grouping.every)[0]
    return tuple((period if name == clock else GROUP, name) for name in grouping.by)


def grouping_of(roles: Roles) -> Grouping:
    dated = ((_PERIODS[role], name) for role, name in roles if role in _PERIODS)
    by = [name for role, name in roles if role in (GROUP, *_PERIODS)]
    return Grouping(by, *next(dated, (None, None)))
