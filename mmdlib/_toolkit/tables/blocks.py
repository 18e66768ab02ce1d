"""Encoded rows with what the user gave for each: its group, weight, audited label and chance."""

import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from mmdlib._arrays import Array, Codes, Rows, count_rows, take
from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.classes import read_labels, spelling
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import locate, quoted
from mmdlib._toolkit.tables.rows import as_pandas, check_order
from mmdlib._toolkit.tables.streaming import Chunks, Reader, Stream, is_dask, outline, visit_chunks


class Encoding(Protocol):
    """Turns a chunk of U into the rows that a scorer takes. `kinds` names the features."""

    kinds: dict[Hashable, str]

    def encode(self, U: Rows, first_row: int, context: Context) -> tuple[Rows, np.ndarray | None]:
        """Return the rows, and which of them are unfamiliar if any can be."""


@dataclass(frozen=True)
class Block:
    """Some encoded rows of U, and their positions in it. The rest has one entry for each row."""

    rows: Rows
    positions: Codes
    weights: Array | None = None
    audit: np.ndarray | None = None  # objects; None where a row was not checked
    chances: Array | None = None
    unfamiliar: np.ndarray | None = None
    scores: Array | None = None  # the scorer's, if they have been computed
    fit_features: Array | None = None  # likewise the features of its two fit tests
    relevant_features: Any = None

    def __getitem__(self, index: slice | Codes) -> "Block":
        parts: Any = (part if part is None else take(part, index) for part in vars(self).values())
        return Block(*parts)

    @property
    def weights_or_ones(self) -> Array:
        return np.ones(len(self.positions)) if self.weights is None else self.weights

    @property
    def is_matrix(self) -> bool:
        """The rows of a user's own kernel may be in any container."""
        return sparse.issparse(self.rows) or isinstance(self.rows, np.ndarray)

    @property
    def nbytes(self) -> int:
        """Roughly the memory that it holds."""
        # A sparse matrix stores an index with each value. A list counts for nothing.
        rows = 2 * self.rows.data.nbytes if sparse.issparse(self.rows) else 0
        arrays = getattr(self.rows, "nbytes", rows) + getattr(self.scores, "nbytes", 0)
        return arrays + 24 * len(self.positions) + 400


def stacked(blocks: Sequence[Block]) -> Block:
    """Join blocks whose rows are matrices."""

    def joined(parts: list[Any]) -> Any:
        if parts[0] is None:
            return None
        return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)

    return Block(*(joined([vars(block)[field] for block in blocks]) for field in vars(blocks[0])))


#: Blocks, each with its rows' groups: a Series, a DataFrame of several columns, or None.
Keyed = Iterator[tuple[Block, Any]]


def visit_blocks(
    U: Any, encoder: Encoding, visit: Callable[[Keyed], Any], numbered: bool = False, **given: Any
) -> Any:
    """Read U once, wherever it is, and return the sum of `visit` over its parts.

    `given` may hold by, weights, audit and chances, each a column's name or values by position.
    A Dask collection's rows get their true positions only if they are `numbered`, or need them.
    """
    readers: dict[str, Reader] = {}
    lengths: dict[str, int] = {}
    if isinstance(U, Stream):
        readers = U.readers
    else:
        U, header, rows = outline(U)
        for argument, value in given.items():
            several = argument == "by" and _names_columns(value, header, rows)
            if several or isinstance(value, str | int):
                readers[argument] = partial(_column, value)
            elif value is not None:
                values = _by_position(value, argument)
                readers[argument] = partial(_entries, argument, values)
                lengths[argument] = len(values)
        if rows is not None:
            _check_lengths(lengths, rows)

    def encoded(chunks: Chunks, context: Context) -> Any:
        return visit(_block(chunk, start, encoder, context, readers) for start, chunk in chunks)

    total, rows = visit_chunks(U, encoded, numbered or bool(lengths))
    _check_lengths(lengths, rows)
    return total


def sum_over(U: Any, encoder: Encoding, function: Callable[[Block], Any]) -> Any:
    """Return the sum of a function over the encoded blocks of U."""

    def visit(blocks: Keyed) -> Any:
        return reduce(operator.add, (function(block) for block, _ in blocks))

    return visit_blocks(U, encoder, visit)


def _block(
    chunk: Rows, start: int, encoder: Encoding, context: Context, readers: dict[str, Reader]
) -> tuple[Block, Any]:
    """Encode a chunk whose first row is U's row `start`, and return it with its rows' groups."""
    positions = start + np.arange(count_rows(chunk))
    read = {argument: reader(chunk, positions) for argument, reader in readers.items()}

    def non_negative(name: str) -> Array | None:
        if name not in read:
            return None
        # The chunk's other columns may show which decimal mark the table uses.
        table = chunk if isinstance(chunk, pd.DataFrame) else pd.DataFrame(index=positions)
        return read_weights(
            table.assign(**{name: read[name].array}), name, context, name.removesuffix("s")
        )

    weights, chances = non_negative("weights"), non_negative("chances")
    audit = _read_audit(read["audit"], context) if "audit" in read else None
    rows, unfamiliar = encoder.encode(chunk, start, context)
    return Block(rows, positions, weights, audit, chances, unfamiliar), read.get("by")


def _check_lengths(lengths: dict[str, int], rows: int, so_far: bool = False) -> None:
    """Refuse an argument that has not one entry for each row of U, or each row read `so_far`."""
    for argument, length in lengths.items():
        if length != rows:
            gaps = ", with None for each row that was not checked" if argument == "audit" else ""
            raise ValueError(
                f"{argument} must be a column's name, or hold one entry for each row of U{gaps}. "
                f"It has {length:,}, and U has {rows:,} rows{' or more' if so_far else ''}."
            )


def _names_columns(by: Any, header: list[Hashable], rows: int | None) -> bool:
    """Whether `by` is a list of column names. One as long as the table holds the rows' groups."""
    if not isinstance(by, list | tuple) or len(by) == rows or len(by) > len(header):
        return False
    return all(isinstance(name, str | int) for name in by) and bool(locate(by, header))


def _by_position(given: Any, argument: str) -> Any:
    """Return an argument with one entry for each row as a Series, a DataFrame or an array."""
    values = given.compute() if is_dask(given) else as_pandas(given)
    if argument == "by" and isinstance(values, pd.DataFrame):
        return values
    unordered = isinstance(values, set | dict | Iterator)
    if unordered or not pd.api.types.is_list_like(values) or np.ndim(values) != 1:
        raise ValueError(f"{argument} must be a column's name, or hold one entry for each row.")
    return values if hasattr(values, "dtype") else np.array(values, dtype=object)


def _entries(argument: str, values: Any, chunk: Rows, positions: Codes) -> Any:
    """Return the entries that belong to the rows of a chunk."""
    if positions[-1] >= len(values):
        _check_lengths({argument: len(values)}, positions[-1] + 1, so_far=True)
    check_order(values, chunk, argument, positions[0])
    part = take(values, slice(positions[0], positions[-1] + 1))
    return part if hasattr(part, "iloc") else pd.Series(part, positions)


def _column(given: Any, chunk: Rows, positions: Codes) -> Any:
    """Return the named column of a chunk, or the table of a list of names."""
    names = [given] if isinstance(given, str | int) else given
    found = locate(names, list(getattr(chunk, "columns", [])))
    if absent := [name for name in names if name not in found]:
        raise ValueError(
            f"U has no column {quoted(absent)}. Name one, or give one entry for each row."
        )
    return chunk.iloc[:, list(found.values()) if names is given else found[given]]


def read_weights(chunk: pd.DataFrame, name: str, context: Context, noun: str = "weight") -> Array:
    """Return a column of weights or inclusion probabilities, as numbers from 0 up."""
    if not context.name:  # in Python, as in CSV with commas, "1,500" is fifteen hundred
        context = replace(context, separator=",")
    column = chunk[name]
    weights = cells.numbers(column, context, chunk).to_numpy()
    remedy = "give every row a number from 0 up, where 0 leaves it out"
    if (missing := np.isnan(weights)).any():
        raise context.refuse(
            column[missing].astype(object).fillna(""), f"is a missing {noun}; {remedy}"
        )
    if (negative := weights < 0).any():
        raise context.refuse(column[negative], f"is a negative {noun}; {remedy}")
    return weights


def _read_audit(column: pd.Series, context: Context) -> np.ndarray:
    """Return the labels as objects, with None for each row that was not checked."""
    labels = read_labels(column, context)
    if not context.name and pd.notna(labels).all():
        word, count = Counter(labels).most_common(1)[0]
        if spelling(word) in cells.MISSING and count > len(labels) / 2:
            raise ValueError(
                f"Every row of the audit has a label, and most are the text {quoted([word])}. If "
                "that means not checked, give None itself; if it is a class, rename it."
            )
    for i, label in enumerate(labels):
        if isinstance(label, float) and label.is_integer():  # made a float by the gaps
            labels[i] = int(label)
    return labels
