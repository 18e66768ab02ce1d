"""One Gaussian width for each column, by gradient descent on the estimate's squared error."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, sparse
from threadpoolctl import threadpool_limits

from mmdlib._arrays import Array, Codes, Rows, averaging_matrix, dense, squared_norms, tiles
from mmdlib._checks import Seed, generator, labelled_rows
from mmdlib._distances import centred, column_medians, in_units, standard_deviations
from mmdlib._sums.many_widths import decays
from mmdlib.kernels import Gaussian, median_width

PENALTY = 8.0
STEPS = 25
MOST_ROWS = 1600
_REACH = 8.0  # no log-width moves further than this from its start
_TILE = 64  # rows of the kernel matrix that stay in the cache


def learn_widths(X: Rows, y: ArrayLike, random_state: Seed = None) -> Gaussian:
    r"""Learn a Gaussian kernel with one width for each column.

    Scoring each labelled row against the class means without it predicts the estimate's mean
    squared error :math:`V`: its variance, plus the squared bias from each row's product with
    itself. Up to 25 steps of L-BFGS minimise

    .. math:: \log V(\sigma) + \frac{8}{n} \sum_f (t_f - \bar t)^2

    over :math:`t_f = \log (\sigma_f / s_f)`, from zero. Here :math:`s_f` is the column's mean
    distance from its median, over the rows that differ from it, times the median width in those
    units. So the columns need no scaling. A column with under five such rows is ignored, and
    :math:`n` is at most five times their mean number. These are heuristics, for tables: on word
    counts the error can be over twice the median width's, and with weak signals a little above it.
    See :doc:`/book/3-learning/learning-the-widths`.

    Parameters
    ----------
    X, y
        The labelled rows and their classes, as in :func:`mmdlib.matching.estimate`, with at least
        two rows of each class.
    random_state : int, optional
        The seed. It matters only above 1,600 rows, where the large classes are subsampled.

    Returns
    -------
    Gaussian
        Its ``sigma`` is in the units of X, and very large for an ignored column. An estimator
        takes it whether or not it standardises.

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib import learning, matching
    >>> X, y = np.random.default_rng(0).normal(size=(1600, 5)), np.repeat([0, 1], 300)
    >>> X[300:800, 2] += 3  # only this column tells the classes apart
    >>> kernel = learning.learn_widths(X[:600], y)
    >>> int(kernel.sigma.argmin())
    2
    >>> matching.estimate(X[:600], y, X[600:], kernel).round(1)
    array([0.8, 0.2])
    """
    rows, codes = labelled_rows(X, y, objects=False, smallest_class=2)
    kept = _subsample(codes, generator(random_state))
    medians = column_medians(rows[kept])
    deviations = centred(rows[kept], medians)
    spreads, counts = _spreads(deviations), (deviations != 0).sum(axis=0)
    widths = 1e6 * np.where(counts, spreads, np.maximum(np.abs(medians), 1))
    if len(used := np.flatnonzero(counts >= min(5, np.bincount(codes[kept]).min()))):
        start = spreads[used] * median_width(in_units(deviations[:, used], spreads[used]))
        Z = in_units(deviations[:, used], start, farthest=1e4)
        penalty = PENALTY / min(len(kept), 5 * counts[used].mean())
        widths[used] = start * np.exp(_descend(Z, codes[kept], np.bincount(codes), penalty))
    scales = standard_deviations(rows)
    return Gaussian(widths, scales=np.where(scales > 0, scales, 1.0))


def _spreads(deviations: Rows) -> Array:
    """Return the mean size of each column's deviations from its median, among those not zero.

    Unlike the standard deviation, it does not magnify a rare word or a rare category. An outlier
    counts as at most ten times the median size.
    """
    columns, spreads = sparse.csc_array(abs(deviations)), np.zeros(deviations.shape[1])
    columns.eliminate_zeros()
    for f in np.flatnonzero(np.diff(columns.indptr)):
        sizes = columns.data[columns.indptr[f] : columns.indptr[f + 1]]
        spreads[f] = np.minimum(sizes, 10 * np.median(sizes)).mean()
    return spreads


def _subsample(codes: Codes, rng: np.random.Generator) -> Codes:
    """Return about MOST_ROWS row numbers, sorted by class. Only the largest classes lose rows."""
    sizes, caps = np.bincount(codes), np.arange(2, MOST_ROWS + 1)
    cap = caps[np.minimum(sizes[:, None], caps).sum(axis=0) <= MOST_ROWS].max(initial=2)
    members = [np.flatnonzero(codes == y) for y in range(len(sizes))]
    return np.concatenate([np.sort(rng.permutation(rows)[:cap]) for rows in members])


def _descend(Z: Rows, codes: Codes, sizes: Codes, penalty: float) -> Array:
    """Return the log-widths t that minimise log V plus the penalty, for the columns of Z."""

    def objective(t: Array) -> tuple[float, Array]:
        value, gradient = log_error(in_units(Z, np.exp(t)), codes, sizes)
        apart = t - t.mean()
        return value + penalty * apart @ apart, gradient + 2 * penalty * apart

    limits = {"maxiter": STEPS, "maxfun": STEPS, "ftol": 1e-4}
    start, bounds = np.zeros(Z.shape[1]), optimize.Bounds(-_REACH, _REACH)  # bounds mean L-BFGS-B
    with threadpool_limits(1):  # on products this small, threads only wait for one another
        return optimize.minimize(objective, start, jac=True, bounds=bounds, options=limits).x


def log_error(Z: Rows, codes: Codes, sizes: Codes) -> tuple[float, Array]:
    """Return log V under the Gaussian of width 1, and its gradient in each column's log-width.

    Z may be a sample of the labelled rows, whose classes have these ``sizes``. With
    g_iy = Σ_j K_ij / (rows j ≠ i of class y), the chain rule needs only

        ∂K_ij / ∂log σ_f = K_ij (z_if - z_jf)².
    """
    members, norms = np.eye(len(sizes))[codes], squared_norms(Z)
    others = members.sum(axis=0) - members
    strips, sums = [], np.zeros_like(members)
    for tile in tiles(Z, _TILE):  # K is symmetric, so only the pairs i < j are kept
        later = slice(tile.start, None)
        K = decays(dense(-2 * Z[tile] @ Z[later].T) + norms[later] + norms[tile, None], 0.5)
        K[:, :_TILE] = np.triu(K[:, :_TILE], 1)
        sums[tile] += K @ members[later]
        sums[later] += K.T @ members[tile]
        strips.append((tile, later, K))
    V, by_score = _squared_error(sums / others, codes, sizes)

    left, right = np.c_[by_score / others, members], np.c_[members, by_score / others]
    totals, products = np.zeros(len(codes)), np.zeros(Z.shape[1])
    for tile, later, K in strips:
        K *= left[tile] @ right[later].T  # now K_ij (∂V/∂K_ij + ∂V/∂K_ji)
        totals[tile] += K.sum(axis=1)
        totals[later] += K.sum(axis=0)
        products += (Z[tile] * (K @ Z[later])).sum(axis=0)
    return np.log(V), (totals @ (Z * Z) - 2 * products) / V


def _squared_error(g: Array, codes: Codes, sizes: Codes) -> tuple[float, Array]:
    """Return V and ∂V/∂g, from the leave-one-out scores g_iy = ⟨Φ̂_y, Φ(x_i)⟩.

    With B the class means of g, the Gram matrix is Γ = B + D, where the diagonal D comes from each
    row's product with itself. Before it is held to the simplex the estimate errs by M (b - Γθ),
    where M inverts Γ on the vectors that sum to zero. So V = tr(M S M), where

        S = E (b - Γθ)(b - Γθ)' = Σ_y (E θ_y² / n_y + E θ_y / n_u) Cov(g | y) + D E[θθ'] D

    for θ uniform on the simplex and n_u = n / 2 unlabelled rows. A name by_x stands for ∂V/∂x.
    """
    C, averaging = len(sizes), averaging_matrix(codes)
    moments = (np.eye(C) + 1) / (C * (C + 1))  # E[θθ']
    weights = (np.diag(moments) / sizes + 2 / (C * sizes.sum())) @ averaging
    contrasts = linalg.null_space(np.ones((1, C)))

    B = averaging @ g
    D = (1 - np.diag(B)) / sizes + 1e-12  # the ridge keeps Γ invertible
    residuals = g - B[codes]
    S = (weights * residuals.T) @ residuals + np.outer(D, D) * moments
    M = contrasts @ np.linalg.inv(contrasts.T @ (B + np.diag(D)) @ contrasts) @ contrasts.T

    error, by_S = M @ S @ M, M @ M
    by_gram = -(error @ M + M @ error)
    by_D = np.diag(by_gram) + 2 * (by_S * moments) @ D
    by_B = by_gram - np.diag(by_D / sizes)
    return np.trace(error), 2 * weights[:, None] * residuals @ by_S + averaging.T @ by_B
