"""A permutation test of whether two samples come from one distribution, and how it reads them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmdlib._arrays import Array, Rows, count_rows, take
from mmdlib._checks import Seed, check_count, generator
from mmdlib._recentred import recentred
from mmdlib._sums.quadratic_forms import gaussian_ladder, shuffled_squares
from mmdlib._toolkit.tables.encoder import Encoder
from mmdlib._toolkit.tables.rows import as_numbers, as_rows, as_table, by_name
from mmdlib.kernels import Kernel, as_kernel

#: With fewer, a few close pairs decide a kernel's MMD, and its spread understates its tails.
_FEWEST_NEIGHBOURS = 3.0


@dataclass(frozen=True)
class TwoSampleResult:
    """The largest MMD (or studentized score), its p-value, and the kernel that attains it."""

    statistic: float
    pvalue: float
    kernel: Kernel


def two_sample_test(
    A: Any,
    B: Any,
    random_state: Seed = None,
    *,
    kernel: Any = None,
    n_permutations: int = 199,
    studentize: bool = False,
    standardize: bool = True,
    columns: Any = None,
) -> TwoSampleResult:
    r"""Test whether A and B have the same distribution, by the generalized MMD.

    The statistic is :math:`\gamma = \max_k \lVert \hat\Phi_A - \hat\Phi_B \rVert_k`
    :cite:p:`sriperumbudur2009`. The rows are shuffled between the samples :math:`P` times, the
    maximum is taken again each time, and

    .. math:: p = \frac{1 + \#\{\text{shuffles that reach } \gamma\}}{1 + P}.

    The p-value holds if the rows are independent. Rows that come in clusters, such as many posts
    of one user, give false alarms far more often than it says: keep one row of each cluster.

    Time grows with the square of the number of rows, and memory linearly.
    See :doc:`/book/5-slides/two-sample-test`.

    Parameters
    ----------
    A, B : arrays, sparse matrices or DataFrames of shapes (m, d) and (n, d), or lists of texts
        They are read as the estimators read their rows, with B's columns matched to A's by name.
    random_state : int, optional
        The seed.
    kernel : kernel, callable or list of them, optional
        One fixed kernel, or those to maximise over. By default they are up to 16 Gaussians, from
        twice the median distance between rows down to a ninetieth of it.
    n_permutations : int
        :math:`P`. No p-value can be below :math:`1 / (1 + P)`.
    studentize : bool
        Take the largest studentized MMD in place of the largest MMD, an idea of
        :cite:t:`gretton2012b` and :cite:t:`schrab2023`.
        Each kernel's squared MMD is measured from its mean over all the
        splits, in standard deviations, and ``statistic`` is the highest such score. The default
        Gaussians then stop before a row has fewer than three neighbours in reach.
    standardize, columns
        As in :class:`MMDQuantifier`, with scales from both samples together. Widths are in
        standardised units if ``standardize``.

    Returns
    -------
    result
        With the attributes ``statistic``, ``pvalue`` and ``kernel``, the one selected.

    Examples
    --------
    >>> from mmdlib import two_sample_test
    >>> two_sample_test(range(20), range(100, 120), random_state=0, n_permutations=99).pvalue
    0.01
    >>> two_sample_test(range(20), range(100, 120), random_state=0, studentize=True).pvalue
    0.005
    """
    check_count("n_permutations", n_permutations)
    given, rng = as_kernels(kernel), generator(random_state)
    kernels, rows, m = pool(A, B, given, standardize, columns)
    if not given:
        # The widths may depend on the pooled rows, but not on which sample each came from.
        shuffled = take(rows, rng.permutation(count_rows(rows)))
        given = kernels = gaussian_ladder(shuffled, _FEWEST_NEIGHBOURS if studentize else 0.0)
    kernels = recentred(kernels, rows)
    squares = shuffled_squares(kernels, rows, m, n_permutations, rng)

    diagonals = np.array([np.abs(k.diagonal(rows)).mean() for k in kernels])
    if squares.min() < -1e-7 * diagonals.max():
        raise ValueError(
            "The kernel is not positive definite on these rows. It must be a similarity, such as "
            "exp(-distance), and not a distance."
        )
    scores = _studentized(squares, diagonals) if studentize else squares
    rounding = 1e-6 if studentize else 1e-11 * diagonals.max()
    largest = scores.max(axis=0)
    return TwoSampleResult(
        statistic=float(largest[0] if studentize else np.sqrt(max(largest[0], 0))),
        pvalue=float(np.mean(largest >= largest[0] - rounding)),
        kernel=given[int(scores[:, 0].argmax())],
    )


def _studentized(squares: Array, diagonals: Array) -> Array:
    """Return (MMD² - mean) / sd, with each kernel's mean and sd taken over the permutations.

    The observed split enters both like any permutation, which keeps the p-value exact.
    `diagonals` holds each kernel's mean k(x, x), the scale of its rounding errors.
    """
    excess = squares - squares.mean(axis=1, keepdims=True)
    # A kernel that sees nothing must not have its rounding errors blown up into a signal.
    least_spread = 1e-7 * diagonals + 1e-300
    spread = np.maximum(squares.std(axis=1), least_spread)
    return excess / spread[:, None]


def as_kernels(given: Any) -> list[Kernel]:
    """Return one kernel or several as a list. None, for the default Gaussians, lists none."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    if kernels := [as_kernel(kernel) for kernel in (given if several else [given])]:
        return kernels
    raise ValueError("The list of kernels is empty. Give at least one, or None for the Gaussians.")


def pool(
    A: Any, B: Any, kernels: list[Kernel], standardize: bool = False, columns: Any = None
) -> tuple[list[Kernel], Rows, int]:
    """Return the kernels for encoded rows; the encoded rows of A and then of B; and A's size."""
    A, B = as_rows(A, "first"), as_rows(B, "second")
    raw = any(kernel._takes_raw_rows for kernel in kernels)
    if not raw:
        A, B = as_table(A), as_table(B)
    if isinstance(A, pd.DataFrame) and isinstance(B, pd.DataFrame):
        rows = pd.concat({"first": A, "second": by_name(B, list(A.columns), "second")})
    elif raw and not (hasattr(A, "shape") and hasattr(B, "shape")):
        rows = [*A, *B]
    else:
        if not raw:
            A, B = as_numbers(A, "first"), as_numbers(B, "second")
        if A.shape[1:] != B.shape[1:]:
            raise ValueError(
                f"The first set has shape {A.shape}, but the second has {B.shape}. Give the same "
                "columns, with one row for each item."
            )
        some_sparse = sparse.issparse(A) or sparse.issparse(B)
        rows = sparse.vstack([A, B], "csr") if some_sparse else np.concatenate([A, B])
    return *encoded(rows, kernels, standardize, columns), count_rows(A)


def encoded(
    X: Rows, kernels: list[Kernel], standardize: bool = False, columns: Any = None
) -> tuple[list[Kernel], Rows]:
    """Return the user's kernels, if any, as they apply to encoded rows; and those rows."""
    encoder = Encoder(standardize, any(kernel._takes_raw_rows for kernel in kernels), columns)
    rows = encoder.fit_transform(encoder.read(X))
    return list(map(encoder.on_features, kernels)), rows
