"""What each row is known by, whatever its place in its file, and the random number that follows.

A row's *key* is the hash of its id, or of its cells in the key columns. Its *identity* is its key,
unless different rows of its file share that: then their other cells count too. Rows of one identity
are copies of each other, and are numbered from the top.
"""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from mmdlib._arrays import Array
from mmdlib._toolkit.command.audit_files import hashes
from mmdlib._toolkit.command.audit_files.tickets import ID, KEY, WEIGHT, Numbering
from mmdlib._toolkit.command.files.opening import Table
from mmdlib._toolkit.command.rows import files_at, read_rows
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.blocks import read_weights
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import counted, quoted

#: A ticket keeps a short hash of each detail, below this.
SHORT = 16**3
#: The short hash of a cell in a column that is gone.
ABSENT = -1
#: Files that share more of their keys than this get different random numbers.
_MOST_SHARED = 0.2


def identify(
    tables: Sequence[Table], numbering: Numbering, wanted: Collection[int]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each row's file, key, size, identity and copy; and the `details` of the `wanted` keys."""
    rows = read_rows(tables, numbering.columns(ID, KEY, WEIGHT), partial(_keys, numbering))
    rows["file"] = files_at(rows.index)
    for name in numbering.columns(ID):
        check_ids(tables, name, rows["key"])

    sharing = rows.duplicated(["file", "key"], keep=False)
    asked = np.isin(rows["key"], np.array(list(wanted), np.uint64))
    found = details(tables, numbering, rows.index[sharing | asked])
    shared = rows[sharing].assign(identity=rows["key"][sharing]).join(found[["cells", "spelling"]])
    for finer in "cells", "spelling":  # each enters an identity only where it splits one
        differ = shared.groupby(["file", "identity"])[finer].transform("nunique") > 1
        longer = hashes.combined([shared["identity"].to_numpy(), shared[finer].to_numpy()])
        shared["identity"] = np.where(differ, longer, shared["identity"])

    identities, copies = rows["key"].to_numpy(copy=True), np.zeros(len(rows), np.uint64)
    identities[sharing] = shared["identity"]
    copies[sharing] = shared.groupby(["file", "identity"]).cumcount()
    return rows.assign(identity=identities, copy=copies), found


def check_ids(tables: Sequence[Table], name: str, ids: pd.Series | None = None) -> None:
    """Refuse an id that is missing, or repeated within a file. `ids` may hold their hashes."""
    if ids is None:
        ids = read_rows(tables, [name], lambda c, context: hashes.of_ids(c[name], context))[0]
    repeated = ids.index[pd.DataFrame({"file": files_at(ids.index), "id": ids}).duplicated()]

    def refuse(chunk: pd.DataFrame, context: Context) -> None:
        if len(chunk):
            raise context.refuse(
                chunk[name],
                f"is the id of an earlier row too ({counted(len(repeated), 'such row')}); remove "
                f"the repeats, or give each row its own {quoted([name])}",
            )

    if len(repeated):
        read_rows(tables, [name], refuse, repeated)


def _keys(numbering: Numbering, chunk: pd.DataFrame, context: Context) -> dict[str, Any]:
    """A file that lacks one of the columns was no part of the draw. Its lines stand in for keys."""
    if not set(numbering.columns(ID, KEY, WEIGHT)) <= set(chunk):
        return {"key": pd.util.hash_array(chunk.index.to_numpy(np.uint64)), "size": 1.0}
    parts = [hashes.of_ids(chunk[name], context) for name in numbering.columns(ID)]
    parts += [hashes.of_cells(chunk[name], context) for name in numbering.columns(KEY)]
    sizes = [read_weights(chunk, name, context) for name in numbering.columns(WEIGHT)]
    return {"key": hashes.combined(parts), "size": sizes[0] if sizes else 1.0}


def details(tables: Sequence[Table], numbering: Numbering, addresses: Any) -> pd.DataFrame:
    """Hashes that tell some rows from others of the same key.

    `cells` is that of all the numbering's checks, and `spelling` that of the key columns exactly as
    they are written. Columns 0, 1, ... hold a short hash of each check, and then of the spelling.
    """

    def read(chunk: pd.DataFrame, context: Context) -> dict[Any, Any]:
        nothing = np.zeros(len(chunk), np.uint64)
        checks = {
            j: hashes.of_cells(chunk[name], context)
            for j, (_, name) in enumerate(numbering.checks)
            if name in chunk
        }
        written = (cells.texts(chunk[n], context) for n in numbering.columns(KEY) if n in chunk)
        spelling = hashes.combined([nothing, *map(hashes.of_strings, written)])
        short: dict[Any, Any] = dict.fromkeys(range(len(numbering.checks)), np.int16(ABSENT))
        for j, hashed in (checks | {len(numbering.checks): spelling}).items():
            short[j] = (hashed % SHORT).astype(np.int16)
        return short | {"cells": hashes.combined([nothing, *checks.values()]), "spelling": spelling}

    names = numbering.columns(KEY) + [name for _, name in numbering.checks]
    return read_rows(tables, names, read, addresses)


def salts(rows: pd.DataFrame, known: dict[int, int]) -> np.ndarray:
    """Each file's salt: the `known` one, or the least that no file with many of its keys has.

    So two models' answers are sampled independently, and the files of two months may be joined.
    """
    salt, keys = dict(known), rows[["file", "key"]].drop_duplicates()
    for file, own in keys.groupby("file")["key"]:
        if file not in salt:
            some = own.nsmallest(200)
            shared = keys["file"][np.isin(keys["key"], some)].value_counts() / len(some)
            taken = {salt.get(other) for other in shared.index[shared > _MOST_SHARED]}
            salt[file] = next(free for free in count() if free not in taken)
    return np.array([salt[file] for file in sorted(salt)], np.uint64)


def uniforms(rows: pd.DataFrame, numbering: Numbering) -> Array:
    """Each row's permanent random number, from its identity, copy and salt, and the numbering."""
    seed = hashes.of_strings(pd.Series([f"{numbering.seed} {numbering.encoded}"]))
    parts = [seed, *(rows[name].to_numpy() for name in ("salt", "identity", "copy"))]
    return hashes.combined(parts) / 2.0**64
