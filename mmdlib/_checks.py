"""What passes between the library and its caller: arguments, warnings and progress."""

import inspect
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from tqdm import tqdm

from mmdlib._arrays import Array, Codes, Rows, as_matrix, count_rows

Seed = int | np.random.Generator | np.random.RandomState | None


def generator(seed: Seed) -> np.random.Generator:
    """Return a generator for anything that scikit-learn accepts as ``random_state``."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31))
    if (
        seed is None
        or isinstance(seed, np.random.Generator)
        or (isinstance(seed, Integral) and seed >= 0)
    ):
        return np.random.default_rng(seed)
    raise ValueError(f"random_state must be None or a whole number from 0 up, not {seed!r}.")


def check_count(name: str, value: Any) -> None:
    """Raise a ValueError unless an argument is a whole number from 1 up."""
    if not (isinstance(value, Integral) and int(value) >= 1):
        raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}.")


def positive(name: str, value: object, hint: str = "") -> float:
    """Return an argument that must be a positive number."""
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}.{hint}")
    return float(value)


def check_level(level: Any) -> None:
    """Raise a ValueError unless an argument can be the level of an interval."""
    check_fraction("level", level, " The usual one is 0.95.")


def probability(delta: object) -> float:
    """Return an argument that must be a probability of failure."""
    hint = " It is the probability of failure: use 0.05 for 95% confidence."
    return check_fraction("delta", delta, hint)


def check_fraction(name: str, value: Any, hint: str = "") -> float:
    """Return an argument that must lie strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}.{hint}")
    return float(value)


def check_choice(name: str, value: Any, known: Collection[str]) -> None:
    """Raise a ValueError unless an argument is one of the known words."""
    if not (isinstance(value, str) and value in known):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, known))}, not {value!r}.")


def finite_numbers(name: str, given: Any) -> Array:
    """Return an argument that must be a number or a list of them, as a list."""
    values: Any = np.ma.atleast_1d(np.ma.asarray(given, dtype=object))
    if not (values.size and all(isinstance(v, Real) and np.isfinite(float(v)) for v in values)):
        raise ValueError(f"{name} must be a finite number or a list of them, not {given!r}.")
    return np.array(values, dtype=np.float64)


def labelled_rows(
    X: Rows, y: ArrayLike, objects: bool, smallest_class: int = 1
) -> tuple[Rows, Codes]:
    """Return the rows, as numbers unless they are ``objects``, and their classes from 0 up."""
    rows, labels = X if objects else checked_matrix("X", X), np.asarray(y)
    if labels.shape != (count_rows(rows),):
        raise ValueError(f"y must hold {count_rows(rows)} labels, but has shape {labels.shape}.")
    if not all(isinstance(v, str | bytes | Real | np.bool_) and v == v for v in y):  # type: ignore[union-attr]
        raise ValueError("Every label must be a string or a number, with none missing.")
    if isinstance(y, np.ndarray) and y.dtype.kind == "U" and "nan" in y:
        raise ValueError(
            "y holds 'nan', which is how NumPy writes a missing label among strings. Drop those "
            "rows or, if it does name a class, pass y.tolist()."
        )
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < len(set(y)):  # type: ignore[arg-type]
        raise ValueError("Labels such as 1 and '1' would merge. Give all labels the same type.")
    if len(sizes) < 2 or sizes.min() < smallest_class:
        raise ValueError(
            f"Give two or more classes of at least {smallest_class} labelled rows each. There are "
            f"{len(sizes)}, and the smallest has {min(sizes, default=0)}."
        )
    return rows, codes


def unlabelled_rows(U: Rows, X: Rows, objects: bool) -> Rows:
    """Return the rows of U, once they are seen to be like the labelled rows X."""
    rows = U if objects else checked_matrix("U", U)
    if not count_rows(rows):
        raise ValueError("U has no rows.")
    if hasattr(U, "columns") and list(U.columns) != list(getattr(X, "columns", U.columns)):
        raise ValueError("U must have the columns of X, in the same order: pass U[X.columns].")
    if not objects and rows.shape[1] != (d := as_matrix(X).shape[1]):
        raise ValueError(f"U has {rows.shape[1]} columns, but X has {d}. Give the same columns.")
    return rows


def checked_matrix(name: str, rows: Rows) -> Rows:
    """Return an argument that must be rows of finite numbers."""
    fault = f"{name} must be a matrix of finite numbers, with a row for each item."
    remedy = "For text, categories or missing cells, use MMDQuantifier or a Custom kernel."
    try:
        matrix = as_matrix(rows)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{fault} {remedy} ({error})") from None
    values = matrix.data if sparse.issparse(matrix) else matrix
    if not (matrix.ndim == 2 and matrix.shape[1] and np.isfinite(values).all()):
        raise ValueError(f"{fault} {remedy}")
    return matrix


def warn(warning: Warning) -> None:
    """Give a warning at the line that called the library."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "mmdlib":
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def warn_unconverged(text: str) -> None:
    """Give scikit-learn's ConvergenceWarning, which is imported late because it loads pandas."""
    from sklearn.exceptions import ConvergenceWarning

    warn(ConvergenceWarning(text))


def progress(items: Iterable | None, title: str, total: int | None = None, **style: Any) -> tqdm:
    """Show a bar on a terminal, once the work has taken two seconds."""
    return tqdm(items, title, total, delay=2, leave=False, disable=None, **style)
