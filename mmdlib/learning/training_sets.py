"""Step 2 of Figure 2: training sets, resampled from the labelled rows and reduced to tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmdlib._arrays import Array, Codes, Rows, as_floats, take, tiles
from mmdlib._checks import finite_numbers, labelled_rows, unlabelled_rows
from mmdlib._sampling import resampled_sets, split_by_class
from mmdlib._sums.embeddings import KERNELS_AT_ONCE, Embeddings
from mmdlib.kernels import Kernel, base_kernels, takes_objects
from mmdlib.learning.program import TrainingSets

#: Draws the given number of ratio vectors.
Prior = Callable[[np.random.Generator, int], ArrayLike]

HALVINGS = 3


def training_sets(
    X: Rows,
    y: ArrayLike,
    kernels: str | Sequence[Kernel | Callable],
    sets: Sequence[Rows],
    ratios: ArrayLike,
) -> TrainingSets:
    r"""Equations (9) and (10): reduce sets with known ratios to the tables that program (11) needs.

    .. math:: \operatorname{mmd}(U_i, \theta, w)
              = \sum_j w_j \big(\theta^\top \Gamma_j \theta - 2\, b_{ij}^\top \theta\big),

    where :math:`\Gamma_j` is :func:`~mmdlib.matching.class_gram` under kernel :math:`j`, and
    :math:`b_{ij}` is :func:`~mmdlib.matching.class_cross`.

    Parameters
    ----------
    X, y, kernels
        As in :func:`learn_kernel`, but the kernels keep their scales.
    sets : sequence of m arrays of rows
        The sets :math:`U_i`. They should share no rows with X: see :ref:`program-leak`.
    ratios : array of shape (m, C)
        Their true ratios :math:`\theta^*_i`.

    Returns
    -------
    TrainingSets
    """
    objects = takes_objects(kernels)
    rows, codes = labelled_rows(X, y, objects)
    truths = _checked_ratios("ratios", ratios, len(sets), codes.max() + 1)
    means = Embeddings(base_kernels(kernels, rows), rows, codes)
    cross = np.array([means.cross(unlabelled_rows(U, X, objects)) for U in sets])
    return TrainingSets(means.gram[None], cross, truths, np.zeros(len(sets), dtype=np.intp))


@dataclass(frozen=True)
class Sampler:
    """Draws sets from labelled rows. Every part of the rows is given as row numbers."""

    kernels: Sequence[Kernel]
    rows: Rows
    codes: Codes
    prior: Any  # the parameters of a Dirichlet distribution, a `Prior`, or None for uniform
    n_sets: int
    set_size: int
    in_sample: bool  # the paper's scheme: the same rows give the class means and the sets

    def training(self, part: Codes, rng: np.random.Generator) -> TrainingSets:
        """One half gives the class means and the other the sets, both ways round, repeatedly."""
        if self.in_sample:
            return self.draw([(part, part)], rng)
        halves = [split_by_class(self.codes[part], rng) for _ in range(HALVINGS)]
        return self.draw([(part[h[i]], part[h[1 - i]]) for h in halves for i in (0, 1)], rng)

    def draw(self, splits: list[tuple[Codes, Codes]], rng: np.random.Generator) -> TrainingSets:
        """Share the sets out among pairs of (rows for the means, rows to draw from)."""
        splits = splits[: self.n_sets]
        split = np.sort(np.arange(self.n_sets) % len(splits))
        wanted = self._ratios(rng)
        gram, cross, ratios = [], [], []
        for s, (kept, pool) in enumerate(splits):
            sets, truth = resampled_sets(self.codes[pool], wanted[split == s], self.set_size, rng)
            own, other = self._tables(kept, pool, sets)
            gram.append(own)
            cross.append(other.transpose(1, 0, 2))
            ratios.append(truth)
        return TrainingSets(np.array(gram), np.concatenate(cross), np.concatenate(ratios), split)

    def _ratios(self, rng: np.random.Generator) -> Array:
        m, n_classes = self.n_sets, self.codes.max() + 1
        if callable(self.prior):
            return _checked_ratios("prior(rng, m)", self.prior(rng, m), m, n_classes)
        alpha = np.ones(n_classes) if self.prior is None else finite_numbers("prior", self.prior)
        if len(alpha) != n_classes or alpha.min() <= 0:
            raise ValueError(
                f"prior must hold one positive number for each of the {n_classes} classes, or be "
                f"a function prior(rng, m); got {self.prior!r}."
            )
        return rng.dirichlet(alpha, m)

    def _tables(self, kept: Codes, pool: Codes, sets: Array) -> tuple[Array, Array]:
        batches = _embeddings(self.kernels, take(self.rows, kept), self.codes[kept])
        rows = take(self.rows, pool)
        gram, cross = zip(*((e.gram, e.means(rows, sets)) for e in batches), strict=True)
        return np.concatenate(gram), np.concatenate(cross)


def class_grams(kernels: Sequence[Kernel], rows: Rows, codes: Codes) -> Array:
    """Return <Phi_y, Phi_z> under each kernel, of shape (kernels, C, C)."""
    return np.concatenate([means.gram for means in _embeddings(kernels, rows, codes)])


def _embeddings(kernels: Sequence[Kernel], rows: Rows, codes: Codes) -> Iterator[Embeddings]:
    return (Embeddings(kernels[batch], rows, codes) for batch in tiles(kernels, KERNELS_AT_ONCE))


def _checked_ratios(name: str, given: ArrayLike, m: int, n_classes: int) -> Array:
    ratios = as_floats(given)
    if ratios.shape != (m, n_classes) or not (
        m and (ratios > -1e-12).all() and np.allclose(ratios.sum(axis=1), 1)
    ):
        raise ValueError(
            f"{name} must give a row of {n_classes} ratios for each of the {m} sets, none negative "
            f"and each row summing to 1. It has shape {ratios.shape}."
        )
    return ratios.clip(0) / ratios.sum(axis=1, keepdims=True)
