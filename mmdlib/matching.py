r"""Equations (3) and (4) of Iyer et al. (2014), and the choice of a width.

.. math:: \hat\Phi_y = \frac{1}{n_y} \sum_{x \in D_y} \Phi(x), \qquad
          \hat\Phi_U = \frac{1}{n_u} \sum_{u \in U} \Phi(u)

are the mean embeddings of class :math:`y` and of the unlabelled rows. The estimate is the mixture
of the former that is nearest to the latter: see :doc:`/book/1-problem/mmd-estimator`.

Rows are taken as they are, so put the columns on one scale first. The C classes come in the order
of ``numpy.unique(y)``. For tables, streams and intervals, use :class:`~mmdlib.MMDQuantifier`.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mmdlib._arrays import Array, Codes, Rows, averaging_matrix, take, tiles
from mmdlib._checks import Seed, generator, labelled_rows, progress, unlabelled_rows
from mmdlib._recentred import recentred
from mmdlib._sampling import resampled_sets, split_by_class
from mmdlib._sums.embeddings import KERNELS_AT_ONCE, Embeddings
from mmdlib.kernels import Custom, Kernel, as_kernel, base_kernels, takes_objects
from mmdlib.simplex import MANY_CLASSES, checked_program, nearest_mixtures

__all__ = ["choose_kernel", "class_cross", "class_gram", "estimate", "match"]

_SETS = 30  # held-out sets for each split
_VERY_MANY_CLASSES = 100
_FAR_BEHIND = 1.4  # times the least error


def estimate(X: Rows, y: ArrayLike, U: Rows, kernel: Kernel | Callable) -> Array:
    r"""Equation (3): estimate the ratio of each class among the rows of U.

    .. math:: \hat\theta = \operatorname*{arg\,min}_{\theta \in \text{simplex}}
              \Big\lVert \sum_y \theta_y \hat\Phi_y - \hat\Phi_U \Big\rVert^2

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
        The labelled rows. Under a :class:`~mmdlib.kernels.Custom` kernel, any n objects.
    y : array of shape (n,)
        Their classes.
    U : array or sparse matrix of shape (n_u, d)
        The unlabelled rows.
    kernel : kernel or callable
        From :mod:`mmdlib.kernels`, or a function of two batches of rows.

    Returns
    -------
    array of shape (C,)

    Examples
    --------
    >>> from mmdlib import matching
    >>> from mmdlib.kernels import Gaussian
    >>> matching.estimate([0, 1, 8, 9], ["a", "a", "b", "b"], [0, 0, 1, 9], Gaussian(2.0)).round(2)
    array([0.75, 0.25])
    """
    objects = takes_objects([kernel])
    rows, codes = labelled_rows(X, y, objects)
    means = Embeddings(recentred([as_kernel(kernel)], rows), rows, codes)
    gram = gram_of(means.witness(rows)[0], codes)
    return match(gram, means.cross(unlabelled_rows(U, X, objects))[0])


def class_gram(X: Rows, y: ArrayLike, kernel: Kernel | Callable) -> Array:
    r"""Compare class with class.

    .. math:: \Gamma_{yz} = \langle \hat\Phi_y, \hat\Phi_z \rangle
              = \frac{1}{n_y n_z} \sum_{x \in D_y} \sum_{x' \in D_z} k(x, x')

    Parameters
    ----------
    X, y, kernel
        As in :func:`estimate`.

    Returns
    -------
    array of shape (C, C)
        The ``gram`` that :func:`match` and :mod:`mmdlib.bounds` take.
    """
    means = _class_means(X, y, kernel)
    return gram_of(means.witness(means.X)[0], means.codes)


def class_cross(X: Rows, y: ArrayLike, U: Rows, kernel: Kernel | Callable) -> Array:
    r"""Compare each class with the unlabelled rows, without holding the matrix of kernel values.

    .. math:: b_y = \langle \hat\Phi_y, \hat\Phi_U \rangle
              = \frac{1}{n_y n_u} \sum_{x \in D_y} \sum_{u \in U} k(x, u)

    Parameters
    ----------
    X, y, U, kernel
        As in :func:`estimate`.

    Returns
    -------
    array of shape (C,)
    """
    means = _class_means(X, y, kernel)
    return means.cross(unlabelled_rows(U, X, takes_objects(means.kernels)))[0]


def match(gram: ArrayLike, cross: ArrayLike) -> Array:
    r"""Equation (4): find the nearest mixture from inner products alone.

    .. math:: \hat\theta = \operatorname*{arg\,min}_{\theta \in \text{simplex}}
              \ \theta^\top \Gamma \theta - 2\, b^\top \theta

    The paper first eliminates :math:`\theta_0`, which gives the same answer. Up to 32 classes this
    is :func:`mmdlib.simplex.solve`. Beyond, it is non-negative least squares, which is quicker.

    Parameters
    ----------
    gram : array of shape (C, C)
        :math:`\Gamma`, from :func:`class_gram`.
    cross : array of shape (C,) or (sets, C)
        :math:`b`, from :func:`class_cross`, for one unlabelled set or for several.

    Returns
    -------
    array of the shape of ``cross``
    """
    gram, cross = checked_program(gram, cross)
    if gram.ndim != 2:
        raise ValueError(f"gram must be one matrix of shape (C, C), not {gram.shape}.")
    return nearest_mixtures(gram[None], cross.reshape(1, -1, len(gram))).reshape(cross.shape)


def choose_kernel(
    X: Rows,
    y: ArrayLike,
    kernels: str | Sequence[Kernel | Callable] = "median",
    random_state: Seed = None,
) -> tuple[Kernel, dict[Kernel, float]]:
    r"""Choose a width, or any kernel from a list, by two rounds of two-fold cross-validation.

    One half of each class gives the means, and sets :math:`U_i` with uniformly random ratios
    :math:`\theta^*_i` are drawn from the other. A kernel's error is the mean over the sets of

    .. math:: \frac{1}{C} \lVert \hat\theta(U_i) - \theta^*_i \rVert_1 .

    Sets from the same half would reward the narrowest kernel for recognising its own rows: see
    :ref:`estimator-width`. Beyond 32 classes, a kernel that is far behind is tried no further.

    Parameters
    ----------
    X, y
        As in :func:`estimate`, with at least two rows of each class.
    kernels : str, or sequence of kernels and callables
        The candidates, or the name of a grid of :func:`~mmdlib.kernels.gaussian_family`. Beyond
        100 classes a grid keeps only its kernels on all columns: one cannot tell so many apart.
    random_state : int, optional
        The seed.

    Returns
    -------
    kernel : Kernel
        The candidate with the least error.
    errors : dict
        The error of each candidate.
    """
    rows, codes = labelled_rows(X, y, takes_objects(kernels), smallest_class=2)
    candidates = base_kernels(kernels, rows)
    if isinstance(kernels, str) and codes.max() >= _VERY_MANY_CLASSES:
        candidates = [k for k in candidates if getattr(k, "feature", None) is None]
    errors = _held_out_errors(recentred(candidates, rows), rows, codes, generator(random_state))
    best = int(errors.round(9).argmin())  # ties must not be broken by rounding errors
    keys = [k if isinstance(k, Hashable) else Custom(k) for k in candidates]
    return candidates[best], dict(zip(keys, errors.tolist(), strict=True))


def gram_of(witness: Array, codes: Codes) -> Array:
    """Return Γ from ⟨Φ̂_y, Φ(x)⟩ at each labelled row, unless it shows the kernel to be none."""
    gram = averaging_matrix(codes) @ witness
    symmetric, rounding = (gram + gram.T) / 2, 1e-7 * np.abs(gram).max()
    if np.abs(gram - gram.T).max() > rounding or np.linalg.eigvalsh(symmetric)[0] < -rounding:
        raise ValueError(
            "The kernel is not symmetric and positive definite on the labelled rows. "
            "It must be a similarity, such as exp(-distance), and not a distance."
        )
    return symmetric


def _class_means(X: Rows, y: ArrayLike, kernel: Kernel | Callable) -> Embeddings:
    kernels = [as_kernel(kernel)]
    return Embeddings(kernels, *labelled_rows(X, y, takes_objects(kernels)))


def _held_out_errors(
    kernels: Sequence[Kernel], rows: Rows, codes: Codes, rng: np.random.Generator
) -> Array:
    n_classes = codes.max() + 1
    # A set's error is a mean over the classes, so with very many of them fewer sets will do.
    n_sets = max(1, min(_SETS, _SETS * _VERY_MANY_CLASSES // n_classes))
    halves = [split_by_class(codes, rng) for _ in range(2)]
    splits = halves + [(second, first) for first, second in halves]
    errors, running = np.full((len(kernels), len(splits)), np.nan), np.arange(len(kernels))
    for s, (kept, held) in enumerate(progress(splits, "Choosing a kernel")):
        ratios = rng.dirichlet(np.ones(n_classes), size=n_sets)
        sets, truth = resampled_sets(codes[held], ratios, max(100, len(held)), rng)
        for batch in (running[tile] for tile in tiles(running, KERNELS_AT_ONCE)):
            means = Embeddings([kernels[j] for j in batch], take(rows, kept), codes[kept])
            estimates = nearest_mixtures(means.gram, means.means(take(rows, held), sets))
            errors[batch, s] = np.abs(estimates - truth).mean(axis=(1, 2))
        if n_classes > MANY_CLASSES:
            so_far = np.nanmean(errors[running], axis=1)
            running = running[so_far <= _FAR_BEHIND * so_far.min()]
    return np.nanmean(errors, axis=1)
