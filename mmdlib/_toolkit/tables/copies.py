"""Labelled rows that repeat one another, and whether they recur among the unlabelled rows.

Repeats are real if they come from the population, as a template spam does, and then their number
is part of the class's distribution. They are mere copies if they come from the labelling, and then
they make a class look easier and better known than it is. Only U can tell which. If the rows are
independent, a fresh row matches a labelled one as often as a labelled one matches another (Good
1953). See "Copies" in book/7-manual/safeguards.

Two rows *match* if they are equal or very near. A *family* is a connected component of matching
labelled rows. To *thin* is to keep fewer rows of each family. A repeat *recurs* if a row of U
matches it.
"""

import warnings
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from mmdlib._arrays import Array, Codes, Rows, averaging_matrix, dense, tiles
from mmdlib._distances import SquaredDistances, standard_deviations
from mmdlib._toolkit.tables.encoder import Encoder

#: Repeats matter once they make up this share of a class, and so does their failure to recur.
COMMON = 0.1
#: Fewer repeats than this in a class are accidents.
FEWEST_REPEATS = 4
#: Two rows match within this share of the distance to a row's 50th neighbour. Among words,
#: unrelated rows are all about equally far apart, and so the share can be larger.
NEAR, NEAR_IN_WORDS, _NEIGHBOUR = 0.1, 0.5, 50
#: Copies pull their class's estimate towards 0. So a class is checked as if it had this share.
LEAST_SHARE = 0.05
_PROBES = 200
_ENOUGH_UNIQUE = 12  # rows, which hardly all occur a multiple of k times by chance
_LARGE_FAMILY = 12  # rows, if that is also a `COMMON` part of its class
_DISTANCES = 2**18  # held at one time


def without_multiples(rows: Rows, codes: Codes) -> Codes:
    """Return the positions to keep: one in k, if every row occurs a multiple of k times."""
    family = _equal_rows(rows)
    sizes = np.bincount(family)
    k = np.gcd.reduce(sizes) if len(sizes) >= _ENOUGH_UNIQUE else 1
    return _thinned(family, codes, sizes // k) if k > 1 else np.arange(len(codes))


def as_matrix(raw: Rows) -> tuple[Rows | None, Encoder]:
    """Encode the rows of a user's own kernel or pipeline; None if only that can compare them."""
    encoder = Encoder(standardize=False)
    try:
        with warnings.catch_warnings(action="ignore"):
            return encoder.fit_transform(encoder.read(raw)), encoder
    except (TypeError, ValueError):
        return None, encoder


class Verdict(NamedTuple):
    """Whether to count each family once, and whether neither way of counting can be trusted.

    `dependent` says that U shows the rows not to be independent. A set with hardly any rows of the
    repeated class cannot show that, although nothing recurs in it.
    """

    thin: bool
    doubtful: bool
    dependent: bool


class _Neighbours:
    """Finds matches among the `unique` labelled rows. As in ``np.unique``, `inverse` maps back."""

    def __init__(self, rows: Rows) -> None:
        self.inverse, self._scale = _equal_rows(rows), _scale(rows)
        self.unique = rows[np.unique(self.inverse, return_index=True)[1]]
        points = self._scaled(self.unique)
        self._distances, (n, d) = SquaredDistances(points), points.shape

        probes, k = np.linspace(0, n - 1, min(n, _PROBES)).astype(np.intp), min(_NEIGHBOUR, n // 4)
        squares = np.partition(self._distances(points[probes]), k, axis=0)[k]
        words = sparse.issparse(points) and points.nnz < 0.1 * n * d
        # In few dimensions the radius shrinks, so that one row in a hundred matches by chance.
        share = min(NEAR_IN_WORDS if words else NEAR, (0.01 / _NEIGHBOUR) ** (1 / d))
        self._squared_radius = max(share**2 * np.median(squares), 1e-18)

    def matches(self, rows: Rows) -> sparse.csr_array:
        """Return which of the unique labelled rows each of these matches."""
        return sparse.vstack([sparse.csr_array(tile.T) for tile in self.tiled_matches(rows)], "csr")

    def tiled_matches(self, rows: Rows) -> Iterator[np.ndarray]:
        """Yield the same for a few of these rows at a time, as (unique, rows) booleans."""
        points = self._scaled(rows)
        for tile in tiles(points, 1 + _DISTANCES // self.unique.shape[0]):
            yield self._distances(points[tile], self._squared_radius * 1e9) <= self._squared_radius

    def _scaled(self, rows: Rows) -> Rows:
        if sparse.issparse(rows):
            return sparse.csr_array(rows @ sparse.diags_array(1 / self._scale))
        return rows / self._scale


class Repeats:
    """Which labelled rows match. `distinct` holds the position of one row of each family.

    Each class has two strata, its large families and the rest, so that one real template cannot
    vouch for many copies. They are numbered 2z and 2z + 1, with the large families second.
    `_rates[z, s]` is the share of class z that matches another row of stratum s. So n independent
    rows with the shares θ should hold n θ @ `_rates` that match each stratum.
    """

    def __init__(self, neighbours: _Neighbours, codes: Codes, encoder: Encoder | None) -> None:
        self._neighbours, self._encoder, inverse = neighbours, encoder, neighbours.inverse
        matches = neighbours.matches(neighbours.unique)
        family = connected_components(matches, directed=False)[1][inverse]

        n, sizes = len(codes), np.bincount(codes)
        large = np.bincount(family)[family] > np.maximum(COMMON * sizes[codes], _LARGE_FAMILY)
        strata, ones, width = 2 * codes + large, np.ones(n), 2 * len(sizes)
        own = sparse.csr_array((ones, (np.arange(n), strata)), (n, width))
        counts = sparse.csr_array((ones, (inverse, strata)), (matches.shape[0], width))
        others = (matches @ counts)[inverse] - own  # (n, strata): how many other rows match
        self._in_stratum = (counts.T > 0).astype(np.uint32).tocsr()
        self._rates = dense(averaging_matrix(codes) @ (others > 0).astype(np.float64)).clip(0, 1)
        self._variances = 2 * self._rates * (1 - self._rates) / sizes[:, None]  # they come in pairs
        within = self._rates[np.arange(width) // 2, np.arange(width)]
        self._repeated = within >= np.maximum(COMMON, FEWEST_REPEATS / sizes.repeat(2))
        self._mostly_repeated = within > 0.5

        self.distinct = _thinned(family, codes, np.ones(family.max() + 1, np.intp))
        self.surplus = n - len(self.distinct)

    def sums(self, rows: Rows, weights: Array) -> Array:
        """Return, for each stratum, the weight of the rows that match a labelled row of it."""
        if self._encoder is not None:
            rows = self._encoder.transform(rows)
        matches = self._neighbours.tiled_matches(rows)
        matching = np.hstack([self._in_stratum @ tile > 0 for tile in matches])
        return np.einsum("si,i->s", matching, weights)

    def suspected(self, recurring: Array, ratios: Array, rows: float) -> bool:
        """Whether some repeats may be copies. If not, there is nothing to `judge`."""
        absent = self._absent(recurring, np.maximum(ratios, LEAST_SHARE), rows)
        return bool(np.any(absent | self._too_few(recurring, ratios, rows)))

    def judge(self, recurring: Array, ratios: Array, lower: Array, rows: float) -> Verdict:
        """Compare the `sums` of so many rows with what real repeats would give at these shares."""
        absent = self._absent(recurring, ratios, rows)
        dependent = bool(self._too_few(recurring, lower, rows).any())
        by_chance = rows * COMMON * np.maximum(ratios.repeat(2), COMMON)
        if absent.any() and np.all(recurring <= by_chance):
            return Verdict(thin=True, doubtful=False, dependent=dependent)
        thin = bool(np.any(absent & self._too_few(recurring, ratios, rows)))
        return Verdict(thin, doubtful=thin or dependent, dependent=thin or dependent)

    def _absent(self, recurring: Array, shares: Array, rows: float) -> np.ndarray:
        """Which strata recur at half their rate or less.

        Unless most of a class is repeated, that must also be unlikely by chance.
        """
        expected = rows * shares @ self._rates
        unlikely = special.pdtr(recurring, expected) < 0.01
        return self._repeated & (recurring <= expected / 2) & (unlikely | self._mostly_repeated)

    def _too_few(self, recurring: Array, shares: Array, rows: float) -> np.ndarray:
        """Which strata recur too seldom by a `COMMON` part of their class (Poisson test, 0.1%)."""
        noise = np.sqrt(shares**2 @ self._variances)
        least = (shares @ self._rates - 2 * noise - COMMON * shares.repeat(2)).clip(0, 1)
        return special.pdtr(recurring, least * rows) < 1e-3


def common_repeats(rows: Rows, codes: Codes, encoder: Encoder | None = None) -> Repeats | None:
    """Return the repeats, if they are common in some class. Give an `encoder` if U will be raw."""
    neighbours, sizes = _Neighbours(rows), np.bincount(codes)
    # Comparing all pairs is slow, and a few rows of each class show whether it is worth doing.
    shuffled = pd.Series(codes).sample(frac=1, random_state=0)
    probes = shuffled.groupby(shuffled).head(_PROBES).index.to_numpy()
    repeated = neighbours.matches(rows[probes]) @ np.bincount(neighbours.inverse) > 1
    if pd.Series(repeated).groupby(codes[probes]).mean().max() < COMMON / 2:
        return None
    found = Repeats(neighbours, codes, encoder)
    surplus = sizes - np.bincount(codes[found.distinct], minlength=len(sizes))
    return found if surplus[surplus >= COMMON * sizes].max(initial=0) >= FEWEST_REPEATS else None


def _scale(rows: Rows) -> Array:
    """Return the unit in which each column's distances are measured."""
    if sparse.issparse(rows):  # rare words must not shout
        return np.maximum(dense(abs(rows).max(axis=0)).ravel(), 1)
    spread = standard_deviations(rows)
    return np.where(spread > 0, spread, 1)


def digests(rows: Rows) -> np.ndarray:
    """Return a number for each row that equal rows share, in any process."""
    if sparse.issparse(rows):
        indices, spans = rows.indices.astype(int), map(slice, rows.indptr[:-1], rows.indptr[1:])
        keys = (indices[s].tobytes() + rows.data[s].tobytes() for s in spans)
    elif isinstance(rows, np.ndarray) and rows.dtype.kind == "f":
        keys = (row.tobytes() for row in rows)
    else:
        raw = rows.itertuples(index=False, name=None) if isinstance(rows, pd.DataFrame) else rows
        keys = (repr(row).encode() for row in raw)
    return np.frombuffer(b"".join(blake2b(key, digest_size=8).digest() for key in keys), np.int64)


def _equal_rows(rows: Rows) -> Codes:
    """Number the different rows in order of appearance."""
    return pd.factorize(digests(rows))[0]


def _thinned(family: Codes, codes: Codes, quota: Codes) -> Codes:
    """Return the positions of `quota[f]` rows of each family f.

    If a family's labels disagree, a systematic sample shares its quota among the classes in
    proportion. Each class then gives its earliest rows.
    """
    order = np.lexsort((codes, family))
    sizes, f = np.bincount(family), family[order]
    rank = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[f]  # within the family
    start = np.random.default_rng(0).integers(sizes)[f]
    drawn = (rank * quota[f] + start) % sizes[f] < quota[f]
    alike = pd.Series(drawn).groupby([f, codes[order]])
    return np.sort(order[alike.cumcount() < alike.transform("sum")])
