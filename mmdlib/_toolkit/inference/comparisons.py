"""Which groups differ from the total, allowing for the number of comparisons.

Allowing for many comparisons takes us far into the tails, where a normal approximation to a few
labels fails. So each estimate is treated as a plain count among as many labels as would give its
interval (Korn and Graubard 1998), and that count is tested against the total's share.
"""

import numpy as np
from scipy import special

from mmdlib._arrays import Array
from mmdlib._toolkit.inference.intervals import Shares


def against_total(
    groups: Shares, total: Shares, portions: Array, rows: Array, audited: Array, level: float
) -> Array:
    """Return two-sided p-values for the (G, C) shares, whose intervals have this `level`.

    The groups' `portions` of the total, effective `rows` and `audited` rows have the shape (G, 1).
    If a group with the portion π is worth m_g labels, and the total m, their difference has the
    variance θ(1 − θ) [(1 − 2π) / m_g + 1 / m]. The sampling of the rows themselves is added to
    both, so that groups drawn from one population do not differ.
    """
    higher = groups.ratios > total.ratios
    group = _inverse_count(groups.ratios, np.where(higher, groups.lower, groups.upper), level)
    # `group` and `whole` are 1 / m_g and 1 / m. The model's gain is judged from the same few
    # labels, so m_g is cut to at most (m_g + audited) / 2.
    group = np.maximum(group, 2 * group / (1 + audited * group)) + 1 / rows
    whole = _inverse_count(total.ratios, np.where(higher, total.upper, total.lower), level)
    labels = 1 / (np.maximum(1 - 2 * portions, 0) * group + whole + portions / rows)
    hits = groups.ratios * labels
    least = np.minimum(0.5 / labels, 0.5)  # half a label: from a share of 0 or 1, all would differ
    below = special.betainc(hits + 0.5, labels - hits + 0.5, total.ratios.clip(least, 1 - least))
    return np.minimum(2 * np.where(higher, below, 1 - below), 1)


def _inverse_count(ratios: Array, limits: Array, level: float) -> Array:
    """Return 1 / m, where Wilson's interval from m labels would have these limits."""
    return ((ratios - limits) / special.ndtri((1 + level) / 2)) ** 2 / (
        limits * (1 - limits) + 1e-9
    )


def bonferroni(pvalues: Array) -> Array:
    """Multiply p-values by their number. Two classes, on the last axis, make one comparison."""
    return pvalues * (pvalues.size / 2 if pvalues.shape[-1] == 2 else pvalues.size)
