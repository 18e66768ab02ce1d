"""Groups borrow from each other's audits: a small-area model, one class against the rest.

With z the log-odds that the model gives a row for class k,

    P(y = k | z, group g) = expit(α z + c_k + v_gk),    v_gk = a_k + β s_gk + τ_k t_gk.

α and c_k recalibrate the model, and the group's *offset* v is what that leaves. Of it, a_k is
common to all groups, s_gk is the shift that the group's unlabelled rows suggest, β says how far to
believe that, and t_gk, the group's own part, follows Student's t. With a chance ω_k, the class is
absent from the group instead. Each unknown but α and c lies on a grid, so the posterior is a sum:
no random numbers, and no normal approximation to a few labels. The priors are heuristic.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse, special, stats
from sklearn.linear_model import LogisticRegression

from mmdlib._arrays import Array, Codes
from mmdlib._toolkit.inference.intervals import Shares

#: A group with more labels has little to borrow, and its offset is finer than the grid.
MOST_LABELS = 200
#: The degrees of freedom of t. Heavy tails let one group be unlike all the others.
TAILS = 3
#: How far the classes' log τ are expected to lie from their common centre.
CLASS_SPREAD = 0.75

_BIN, _STEP = 0.25, 0.15
LOG_ODDS = _BIN * np.arange(-28, 29)
OFFSETS = _STEP * np.arange(-80, 81)
_A = _STEP * np.arange(-20, 21)
_BETA = np.linspace(-2, 4, 13)
_TAU = np.geomspace(0.1, 6.4, 10)
_ABSENT = np.array([0, 0.1, 0.4])
_PRIOR_ABSENT = np.array([0.85, 0.1, 0.05])
_LOG_PRIOR_A = stats.norm.logpdf(_A, 0, 1.5)
_LOG_PRIOR_BETA = stats.norm.logpdf(_BETA, 0.5, 1)
_LOG_PRIOR_TAU = stats.norm.logpdf(np.log(_TAU), np.log(0.4), 1)


def histogram(probabilities: Array, weights: Array) -> Array:
    """Return the (C, bins) weight of the rows at each of the `LOG_ODDS`, class by class.

    `weights` has the shape (n, 1) or (n, C). Histograms of chunks add up.
    """
    classes, bins = probabilities.shape[1], len(LOG_ODDS)
    z = special.logit(probabilities.clip(0, 1)).clip(LOG_ODDS[0], LOG_ODDS[-1])
    places = np.rint((z - LOG_ODDS[0]) / _BIN).astype(np.intp) + bins * np.arange(classes)
    weights = np.broadcast_to(weights, places.shape)
    sums = np.bincount(places.ravel(), weights.ravel(), classes * bins)
    return sums.reshape(classes, bins).astype(np.float64)


@dataclass(frozen=True)
class Tallies:
    """All that the model needs of G groups. Weights are shares of their group's."""

    all_rows: Array  # (G, C, bins): the histogram of all rows
    unlabelled: Array  # and of those with no label
    hits: Array  # the audited rows that are of the class, in effective labels
    misses: Array  # and those that are not
    known: Array  # (G, C): the weight of the audited rows of each class
    rows: Array  # (G,): the effective number of rows
    unlabelled_rows: Array  # and of those with no label


def pooled_shares(groups: Tallies, level: float) -> tuple[Shares, Array]:
    """Return the (G, C) shares with their limits, and how well each group's labels fit the pool.

    The second is a two-sided p-value for each group and class.
    """
    log_odds = _recalibrated(groups)
    classes = range(len(log_odds))
    posterior = _hyperposterior(
        np.array([_OneClass(groups, k, log_odds[k]).log_evidence() for k in classes])
    )
    found = []
    for k in classes:  # built anew, so that only one class is in memory at a time
        one = _OneClass(groups, k, log_odds[k])
        prior = one.prior(posterior[k])
        found.append([*one.unlabelled_share(prior, level), one.pvalues(prior)])
    middle, lower, upper, pvalues = np.transpose(found, (1, 2, 0))
    # The priors must not rule out more of a class that no label met than the rule of three does.
    unmet, labels = ~groups.hits.any(axis=(0, 2)), np.sum(groups.hits[:, 0] + groups.misses[:, 0])
    upper = np.maximum(upper, unmet * (1 - (1 - level) ** (1 / labels)))
    if len(classes) == 2:  # where one class may be absent, the other may be all
        lower, upper = np.minimum(lower, 1 - upper[:, ::-1]), np.maximum(upper, 1 - lower[:, ::-1])
    middle = (middle + 1e-12) / np.sum(middle + 1e-12, axis=1, keepdims=True)
    unlabelled = groups.unlabelled[:, :1].sum(axis=2)
    parts = np.clip([middle, np.minimum(lower, middle), np.maximum(upper, middle)], 0, 1)
    rounding = np.array([0, -1e-12, 1e-12])[:, None, None]  # a limit may be the truth exactly
    return Shares(*np.clip(groups.known + unlabelled * parts + rounding, 0, 1)), pvalues


def _recalibrated(groups: Tallies) -> Array:
    """Return α z + c_k, of shape (C, bins), by a logistic regression with a ridge on each term."""
    counts = np.stack([groups.misses, groups.hits])
    hit, g, k, b = np.nonzero(counts)
    n, classes = len(hit), counts.shape[2]
    indicators = [sparse.csr_array((np.ones(n), (np.arange(n), j))) for j in (k, g * classes + k)]
    design = sparse.hstack([LOG_ODDS[b, None], 3 * indicators[0], 0.7 * indicators[1]], "csr")
    regression = LogisticRegression(fit_intercept=False, solver="newton-cg", tol=1e-7)
    coefficients = regression.fit(design, hit, counts[hit, g, k, b]).coef_[0]
    return coefficients[0] * LOG_ODDS + 3 * coefficients[1 : classes + 1, None]


def _hyperposterior(log_evidence: Array) -> Array:
    """Return each class's posterior of (τ_k, ω_k, β, a_k), from its log-likelihood of them."""
    classes = len(log_evidence)
    distances = np.subtract.outer(np.log(_TAU), np.log(_TAU)) / CLASS_SPREAD
    around = special.log_softmax(-(distances**2) / 2, axis=1)  # (centre, τ)
    joint = log_evidence + np.log(_PRIOR_ABSENT)[:, None, None] + _LOG_PRIOR_A
    by_tau = special.logsumexp(joint, axis=(2, 4))[:, None] + around[:, :, None]
    by_centre = special.logsumexp(by_tau, axis=2)  # (C, centre, β)
    # The classes' shares add up to 1, so together they hold the evidence of one class fewer.
    common = by_centre.sum(axis=0) * (1 - 1 / classes) + _LOG_PRIOR_TAU[:, None] + _LOG_PRIOR_BETA
    tau_beta = np.einsum("mb,kmtb->ktb", special.softmax(common), special.softmax(by_tau, axis=2))
    return tau_beta[:, :, None, :, None] * special.softmax(joint, axis=(2, 4))


@cache
def _offset_given_centre() -> Array:
    """Return P(offset | τ, ω, centre), of shape (τ, ω, offsets, centres)."""
    edges = np.r_[-np.inf, OFFSETS[1:] - _STEP / 2, np.inf]  # the ends hold the tails
    standardised = np.subtract.outer(edges, OFFSETS) / _TAU[:, None, None]
    present, absent = np.diff(special.stdtr(TAILS, standardised), axis=1), _ABSENT[:, None, None]
    return (1 - absent) * present[:, None] + absent * (OFFSETS[0] == OFFSETS)[:, None]


class _OneClass:
    """Class k against the rest. A group's *centre* is a_k + β s_gk, and lies on the `OFFSETS`."""

    def __init__(self, groups: Tallies, k: int, log_odds: Array) -> None:
        self.hits, self.misses = groups.hits[:, k], groups.misses[:, k]
        self.unlabelled, self.unlabelled_rows = groups.unlabelled[:, k], groups.unlabelled_rows
        logits = log_odds[:, None] + OFFSETS
        self.chance = special.expit(logits)  # (bins, offsets)
        logs = self.hits @ special.log_expit(logits) + self.misses @ special.log_expit(-logits)
        self.likelihood = special.softmax(logs, axis=1)  # (G, offsets)

        shifts = special.logit(
            (groups.all_rows[:, k] @ special.expit(log_odds)).clip(1e-9, 1 - 1e-9)
        )
        shifts -= np.average(shifts, weights=np.sum(self.hits + self.misses, axis=1))
        self.places = _places(np.multiply.outer(shifts, _BETA)[:, :, None] + _A)

    def log_evidence(self) -> Array:
        """Return the log-likelihood of all the labels, of shape (τ, ω, β, a)."""
        evidence = np.empty((len(_TAU), len(_ABSENT), len(_BETA), len(_A)))
        for tau_omega in np.ndindex(evidence.shape[:2]):
            by_centre = np.log(self.likelihood @ _offset_given_centre()[tau_omega])
            evidence[tau_omega] = by_centre.ravel()[self.places].sum(axis=0)
        return evidence

    def prior(self, hyperposterior: Array) -> Array:
        """Return what the *other* groups' labels say of each offset, of shape (G, offsets)."""
        prior = np.zeros_like(self.likelihood)
        for tau_omega in zip(*np.nonzero(hyperposterior.sum(axis=(2, 3)) > 1e-6), strict=True):
            weights, conditional = hyperposterior[tau_omega], _offset_given_centre()[tau_omega]
            spread = np.broadcast_to(weights, self.places.shape).ravel()
            centres = np.bincount(self.places.ravel(), spread, prior.size).reshape(prior.shape)
            prior += (centres / (self.likelihood @ conditional)) @ conditional.T
        return prior / prior.sum(axis=1, keepdims=True)

    def unlabelled_share(self, prior: Array, level: float) -> list[Array]:
        """Return the median and the limits of the class's share among the rows with no label.

        The share rises with the offset, so their quantiles correspond. The rows' binomial error is
        added in quadrature, and a limit is rounded to whole rows, so that it can reach 0.
        """
        posterior, rows = prior * self.likelihood, np.maximum(self.unlabelled_rows, 1)
        weights = self.unlabelled / (self.unlabelled.sum(axis=1, keepdims=True) + 1e-300)
        curves = np.array([weights @ self.chance, weights @ (self.chance * (1 - self.chance))])
        median, median_variance = _at_quantile(0.5, posterior, curves)
        found = [median]
        for q in ((1 - level) / 2, (1 + level) / 2):
            mean, variance = _at_quantile(q, posterior, curves)
            binomial = special.ndtri(q) * np.sqrt((variance + median_variance) / 2 / rows)
            limit = median + np.sign(q - 0.5) * np.hypot(mean - median, binomial)
            found.append(np.rint(limit * rows) / rows)
        return found

    def pvalues(self, prior: Array) -> Array:
        """Return 2 min(P(H ≤ h), P(H ≥ h)) for each group's hits h, under its `prior`."""
        audited = self.hits + self.misses
        surplus = self.hits.sum(axis=1, keepdims=True) - audited @ self.chance
        deviation = np.sqrt(audited @ (self.chance * (1 - self.chance)) + 1e-12)
        tails = [prior * special.ndtr((0.5 + sign * surplus) / deviation) for sign in (-1, 1)]
        return np.minimum(2 * np.sum(tails, axis=2).min(axis=0), 1)


def _places(centres: Array) -> Codes:
    """Return where the (G, β, a) centres lie in a flattened array of shape (G, offsets)."""
    nearest = np.rint((centres - OFFSETS[0]) / _STEP).clip(0, len(OFFSETS) - 1).astype(np.intp)
    return nearest + len(OFFSETS) * np.arange(len(centres))[:, None, None]


def _at_quantile(q: float, posterior: Array, curves: Array) -> Array:
    """Read curves of shape (..., G, offsets) at a quantile of each group's offset."""
    cdf = (np.cumsum(posterior, axis=1) - posterior / 2) / posterior.sum(axis=1, keepdims=True)
    g, right = np.arange(len(cdf)), np.sum(cdf < q, axis=1).clip(1, len(OFFSETS) - 1)
    part = ((q - cdf[g, right - 1]) / (cdf[g, right] - cdf[g, right - 1] + 1e-300)).clip(0, 1)
    return (1 - part) * curves[..., g, right - 1] + part * curves[..., g, right]
