"""Kernels whose values would round away the differences between the rows.

No distance between means depends on the origin of the feature space. So we move the origin to Φ of
one row, which removes the large constant that all the kernel's values share.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmdlib._arrays import Array, Rows, as_matrix, dense
from mmdlib._distances import centred, squared_distances
from mmdlib.kernels import Gaussian, Kernel, Linear, WeightedSum, takes_objects


@dataclass(frozen=True, eq=False)
class Recentred(Kernel):
    """⟨Φ(a) - Φ(origin), Φ(b) - Φ(origin)⟩, for the Φ of a linear or a Gaussian kernel."""

    kernel: Linear | Gaussian
    origin: Array

    def __call__(self, A: Rows, B: Rows) -> Array:
        k, A, B, o = self.kernel, as_matrix(A), as_matrix(B), self.origin
        if isinstance(k, Linear):
            return k(centred(A, o), centred(B, o))

        def less_one(P: Rows, Q: Rows) -> Array:
            return np.expm1(-squared_distances(k._columns(P), k._columns(Q), k.sigma) / 2)

        return less_one(A, B) - less_one(A, o[None]) - less_one(o[None], B)


def recentred(kernels: Sequence[Kernel], X: Rows) -> list[Kernel]:
    """Return kernels with the same MMDs, recentred where they would lose many digits on X."""
    if takes_objects(kernels):
        return list(kernels)
    origin = dense(X[:1]).ravel()
    extent = dense(abs(centred(X, origin)).max(axis=0)).ravel()

    def moved(k: Kernel) -> Kernel:
        if isinstance(k, WeightedSum):
            return WeightedSum(map(moved, k.kernels), k.weights)
        if type(k) is Linear and (extent.max() > 1e150 or 0 < extent.max() < 1e-150):
            raise ValueError("These rows are too large or small for a linear kernel. Rescale them.")
        if type(k) is Linear and np.abs(origin).max() > 1e3 * extent.max():
            return Recentred(k, origin)
        if type(k) is Gaussian and 0 < (k._columns(extent[None]) / k.sigma).max() < 1e-5:
            return Recentred(k, origin)
        return k

    return list(map(moved, kernels))
