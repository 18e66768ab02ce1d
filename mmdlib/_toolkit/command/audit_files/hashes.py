"""Hashes of names, ids and cells that stay the same however a file is saved."""

import base64
import contextlib
import hashlib
from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mmdlib._toolkit.tables import cells
from mmdlib._toolkit.tables.context import Context

_SIGNS = "[-+−()%$€£¥₹ ]"
_NUMBER = f"{_SIGNS}*[0-9.,'’ ]*[0-9][.,]?(?:e[+-]?[0-9]+)?{_SIGNS}*"
_DAY_ZERO = pd.Timestamp("1899-12-30", tz="UTC").as_unit("us")  # of a spreadsheet
_LARGEST_EXACT = 1e11  # Excel writes a larger number to CSV with six digits


def code(length: int, *things: object) -> str:
    """The start of a SHA-256 digest, in base 32."""
    digest = hashlib.sha256(" ".join(map(str, things)).encode(errors="replace")).digest()
    return base64.b32encode(digest).decode().lower()[:length]


def combined(hashes: Iterable[np.ndarray]) -> np.ndarray:
    """One hash for each row, from several. Their order counts."""
    return reduce(lambda one, other: pd.util.hash_array(pd.util.hash_array(one) ^ other), hashes)


def of_strings(strings: pd.Series) -> np.ndarray:
    return pd.util.hash_array(strings.fillna("").to_numpy(object), categorize=False)


def of_letters(strings: pd.Series) -> np.ndarray:
    """Hashes of the letters and digits alone, in lower case."""
    lower = pc.utf8_lower(pa.array(strings, pa.string()))
    return of_strings(pc.replace_substring_regex(lower, r"[^\pL\pN]+", "").to_pandas())


def of_ids(column: pd.Series, context: Context) -> np.ndarray:
    """Hashes of ids, of which 7, 7.0 and 007 are one."""
    ids = cells.texts(column, context)
    if ids.isna().any():
        empty = column[ids.isna()].astype(object).fillna("")
        raise context.refuse(empty, "is no id; give every row its own")
    return of_strings(ids.str.replace(r"^0*(\d+)(?:\.0)?$", r"\1", regex=True))


def of_cells(column: pd.Series, context: Context) -> np.ndarray:
    """Hashes of what a spreadsheet leaves of each cell: a number's size, or else its letters."""
    if column.dtype.kind in "iuf":
        sizes = column.abs().to_numpy(float, na_value=np.nan)
        return np.where(np.isnan(sizes), of_strings(pd.Series([""])), _of_sizes(sizes))
    places, distinct = pd.factorize(cells.texts(column, context).fillna(""))
    plain = pc.utf8_lower(pc.utf8_normalize(pa.array(distinct, pa.string()), "NFKD"))
    written = pd.Series(plain, dtype=cells.STRING, name=column.name)
    written = written.replace({"true": "1", "false": "0"})
    hashes = of_letters(written)
    for sizes in _numbers(written, context.separator), _dates(written, context):
        hashes[sizes.index] = _of_sizes(sizes.to_numpy(float))
    return hashes[places]


def _numbers(written: pd.Series, separator: str) -> pd.Series:
    """The absolute values of the cells that are numbers.

    Between semicolons or tabs, 1,234 is a fraction, and 1.234 is not if all points stand so.
    """
    numbers = written[written.str.fullmatch(_NUMBER)]
    if numbers.empty:
        return numbers
    bare = numbers.str.replace(f"^{_SIGNS}+|{_SIGNS}+$|[ '’]", "", regex=True)
    grouped = bare.str.fullmatch(r"[1-9][0-9]{0,2}([.,][0-9]{3})+")
    decimal_comma = bare.str.contains(r",[^.,]*$")
    if separator not in (";", "\t"):
        decimal_comma &= ~grouped
    elif (grouped | decimal_comma | ~bare.str.contains(".", regex=False)).all():
        decimal_comma |= grouped
    swapped = bare.str.replace(".", "").str.replace(",", ".")
    plain = bare.str.replace(",", "").mask(decimal_comma, swapped)
    sizes = pd.to_numeric(plain.astype(object), errors="coerce")
    return (sizes / np.where(numbers.str.contains("%"), 100, 1)).dropna()


def _dates(written: pd.Series, context: Context) -> pd.Series:
    """In a column of dates, a spreadsheet's count of days; or with a time of day, of minutes."""
    dates = written[cells.look_like_dates(written) & ~written.str.startswith("0000")]
    with contextlib.suppress(ValueError):  # dates that cannot be read count by their letters
        if len(dates) >= len(written) / 2 > 0:
            elapsed = cells.dates(dates, context, local=True) - _DAY_ZERO
            minutes = elapsed // pd.Timedelta(minutes=1)
            return minutes.where(minutes % 1440 > 0, minutes // 1440)
    return dates[:0]


def _of_sizes(sizes: np.ndarray) -> np.ndarray:
    """A whole number counts in full, and any other by its logarithm, to about four digits."""
    with np.errstate(all="ignore"):
        whole = (sizes < _LARGEST_EXACT) & (sizes == np.rint(sizes))
        return pd.util.hash_array(np.where(whole, sizes, np.rint(1e4 * np.log10(sizes)) + 0.5))
