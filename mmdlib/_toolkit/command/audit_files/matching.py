"""Find the row of each ticket, among files that may have been renamed, edited, split or joined.

Other files may use the same ids. So the tickets from one file, a *source*, are first compared with
each file as a whole, and only then does each go to one row. A column's agreement is Cohen's

    κ = 1 - (share of the source's rows whose cell differs) / (share that would by chance).

The book's page on the format of audit files gives the rules in a table.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._toolkit.command.audit_files import identities
from mmdlib._toolkit.command.audit_files.hashes import code
from mmdlib._toolkit.command.audit_files.sheets import Entry, notify_of
from mmdlib._toolkit.command.audit_files.tickets import CHECK, GUESS, HINT, ID, Numbering
from mmdlib._toolkit.command.files.opening import Table, split_sheet
from mmdlib._toolkit.tables.names import key, quoted

#: From these heuristic values of Cohen's κ, a column is taken to be unchanged, or just edited.
_UNCHANGED, _EDITED = 0.8, 0.5
#: If fewer rows than this share a key with a different row, one changed cell is just an edit.
_MOST_AMBIGUOUS = 0.05
#: If several files could take a source's labels, these decide, in this order.
_MERITS = ["unchanged", "same name", "rows in common"]


@dataclass(frozen=True)
class Matched:
    """The `rows` of `identities.identify` with their salts, and the address of each label found.

    `refusals` say why a file that has the tickets' keys was taken for another.
    """

    numbering: Numbering
    rows: pd.DataFrame
    labels: dict[Entry, int]
    refusals: list[str]


def file_code(table: Table) -> str:
    """A digest of a file's name as it was typed, without its format."""
    path, sheet = split_sheet(table.context.name)
    return code(6, PurePath(path.parent, path.stem).as_posix(), sheet or "")


def match(
    entries: Sequence[Entry], numbering: Numbering, tables: list[Table], ignored: Sequence[str]
) -> Matched:
    """Set the entries of one numbering against the tables. `ignored` columns are not compared."""
    rows, details = identities.identify(tables, numbering, {entry.ticket.key for entry in entries})
    pairs, then, now = _nearest_rows(entries, rows, details)
    roles, names = np.array([*numbering.checks, (HINT, "")]).T  # the last is the key's spelling
    differ = (then != now) & (now != identities.ABSENT)
    differ[:, [key(name) in map(key, ignored) for name in names]] = False
    compared = np.isin(roles, [CHECK, GUESS])
    keys_suffice = np.mean(rows["identity"] != rows["key"]) < _MOST_AMBIGUOUS

    pairs[_MERITS], pairs["differences"], refusals = 0, differ.sum(axis=1), []
    for (name, _, file), at in pairs.groupby(["name", "salt", "file"]).indices.items():
        by_chance = np.array([1 - _collision_probability(cells) for cells in then[at].T])
        kappa = 1 - differ[at].mean(axis=0) / by_chance.clip(1e-9)
        changed = compared & (kappa < _UNCHANGED)
        varied = compared & (by_chance > 0)
        agreeing = varied & (kappa >= _EDITED)
        telling = varied & (roles == CHECK)  # guesses may all have been made again
        same_name = name == file_code(tables[file])
        if not same_name and pairs["key"].iloc[at].nunique() < len(at) / 4:
            refusals.append("rows so alike are known only by their file's name; give it that again")
        elif not changed.any() or (same_name and (agreeing[telling].any() or not telling.any())):
            most_edits = max(agreeing.sum() / 2, 1 if keys_suffice else 0)
            same_row = differ[at][:, agreeing].sum(axis=1) <= most_edits
            pairs.loc[at[same_row], _MERITS] = int(not changed.any()), int(same_name), len(at)
        else:
            remedy = "if they are the same items, pass --ignore with those columns"
            refusals.append(f"rows like them differ in {quoted(names[changed].tolist())}; {remedy}")

    pairs = pairs[pairs["rows in common"] > 0]
    pairs = pairs.sort_values(_MERITS, ascending=False, kind="stable").drop_duplicates("entry")
    salts = pairs.groupby("file")["salt"].first()
    pairs = pairs[pairs["salt"] == pairs["file"].map(salts)]  # a file is one of two twins, not both
    rows["salt"] = identities.salts(rows, salts.to_dict())[rows["file"]]
    labels = _among_copies(entries, pairs, rows, has_id=bool(numbering.columns(ID)))

    edits = differ[pairs.index] & compared
    edited = [entries[e] for e in sorted(pairs["entry"][edits.any(axis=1)]) if entries[e] in labels]
    text = f"kept, although their rows have changed in {quoted(names[edits.any(axis=0)].tolist())}"
    notify_of(edited, "edited rows", text)
    return Matched(numbering, rows, labels, refusals)


def _nearest_rows(
    entries: Sequence[Entry], rows: pd.DataFrame, details: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Pair each entry with the most similar row of its key, in each file that has one.

    Also return the short hashes of each pair, as they were then and as they are now.
    """
    short = details.drop(columns=["cells", "spelling"])
    tickets = pd.DataFrame(
        [(e, t.key, t.file, t.salt, t.copy) for e, t in enumerate(e.ticket for e in entries)],
        columns=["entry", "key", "name", "salt", "copy"],
    ).astype({"key": np.uint64})
    distinct = rows.loc[details.index, ["file", "key", "identity"]].drop_duplicates()
    pairs = tickets.merge(distinct.reset_index(names="address"), on="key")
    then = np.array([[int(x, 16) for x in wrap(e.ticket.checks, 3)] for e in entries], int)
    then = then.reshape(-1, short.shape[1])[pairs["entry"].to_numpy(int)]
    now = short.loc[pairs["address"]].to_numpy()
    nearest = pairs.iloc[np.argsort((then != now).sum(axis=1), kind="stable")]
    kept = nearest.drop_duplicates(["entry", "file"]).index.sort_values()
    return pairs.loc[kept].reset_index(drop=True), then[kept], now[kept]


def _collision_probability(values: np.ndarray) -> float:
    """Σ p², the chance that two of the values, drawn with replacement, are equal."""
    return float(np.sum((np.unique(values, return_counts=True)[1] / len(values)) ** 2))


def _among_copies(
    entries: Sequence[Entry], pairs: pd.DataFrame, rows: pd.DataFrame, has_id: bool
) -> dict[Entry, int]:
    """Give each label to its own copy of its row; or if some were deleted, to one that is free.

    Tickets that name the same id, or the same copy with the same cells, may share a row.
    """
    copies = rows[np.isin(rows["identity"], pairs["identity"])].groupby(["file", "identity"]).groups
    owners: dict[int, Any] = {}
    labels = {}
    for pair in pairs.sort_values(["differences", "copy"], kind="stable").itertuples():
        entry, own = entries[pair.entry], copies[pair.file, pair.identity]
        owner = None if has_id else (pair.copy, entry.ticket.checks)
        if entry.label is not None:
            for address in chain(own[pair.copy : pair.copy + 1], own):
                if owners.setdefault(address, owner) == owner:
                    labels[entry] = address
                    break
    return labels
