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

from mmdlib._toolkit.tables import cells, times
from mmdlib._toolkit.tables.context import Context

_SIGNS = "[-+−()%$€£¥₹ \xa0\u202f]"
_NUMBER = f"{_SIGNS}*[0-9.,'’ \xa0\u202f]*[0-9][.,]?(?:e[+-]?[0-9]+)?{_SIGNS}*"
_DATE = (
    r"^(?P<first>[0-9]{1,4})[-/.](?P<second>[0-9]{1,2})[-/.](?P<third>[0-9]{1,4})"
    r"(?:,?[ t](?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})[-+:.,0-9 apmz]*)?$"
)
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
    """Hashes of what a spreadsheet leaves of each cell."""
    if column.dtype.kind in "iuf":
        sizes = column.abs().to_numpy(float, na_value=np.nan)
        return np.where(np.isnan(sizes), of_strings(pd.Series([""])), _of_sizes(sizes))
    places, distinct = pd.factorize(cells.texts(column, context).fillna(""))
    written = pd.Series(distinct, name=column.name).str.lower().replace({"true": "1", "false": "0"})
    hashes = of_letters(written)

    if len(numbers := written[written.str.fullmatch(_NUMBER)]):
        sizes = _sizes(numbers, context.separator).dropna()
        hashes[sizes.index] = _of_sizes(sizes.to_numpy(float))
    dates = written[written.str.match(_DATE)]
    if len(dates) >= len(written) / 2 > 0:
        hashes[dates.index] = _of_dates(dates, context)
    return hashes[places]


def _sizes(numbers: pd.Series, separator: str) -> pd.Series:
    """Absolute values, or NaN. "1,234" is a fraction only between semicolons or tabs."""
    bare = numbers.str.replace(f"^{_SIGNS}+|{_SIGNS}+$|[ '’\xa0\u202f]", "", regex=True)
    grouped = bare.str.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+") & (separator not in (";", "\t"))
    comma_is_decimal = bare.str.contains(r",[^.,]*$") & ~grouped
    plain = bare.str.replace(",", "").mask(
        comma_is_decimal, bare.str.replace(".", "").str.replace(",", ".")
    )
    sizes = pd.to_numeric(plain.astype(object), errors="coerce")
    return sizes / np.where(numbers.str.contains("%"), 100, 1)


def _of_sizes(sizes: np.ndarray) -> np.ndarray:
    """A whole number counts in full, and any other by its logarithm, to about four digits."""
    with np.errstate(all="ignore"):
        whole = (sizes < _LARGEST_EXACT) & (sizes == np.rint(sizes))
        return pd.util.hash_array(np.where(whole, sizes, np.rint(1e4 * np.log10(sizes)) + 0.5))


def _of_dates(dates: pd.Series, context: Context) -> np.ndarray:
    """The day, and the minute on a 12-hour clock. Where nothing shows the order, months lead."""
    if len(unordered := dates[dates.str.match(times.UNORDERED)]):
        order = "month-first"
        with contextlib.suppress(ValueError):
            order = cells.date_order(unordered, context)
        dates = times.year_first(dates, order)
    fields = pc.extract_regex(pa.array(dates, pa.string()), _DATE).flatten()
    *day, hour, minute = (pc.utf8_lpad(f, 1, "0").cast(pa.uint64()).to_numpy() for f in fields)
    return combined([*day, hour % 12, minute])
