"""What every estimator answers: shares of one set, of groups and of differences, and audits."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from mmdlib._arrays import Codes
from mmdlib._checks import Seed, check_count, check_fraction, check_level, generator
from mmdlib._toolkit.estimators import auditing, steps
from mmdlib._toolkit.estimators.drawing import Draw
from mmdlib._toolkit.notices import Notice, notify, warn
from mmdlib._toolkit.result import Estimate, tidy
from mmdlib._toolkit.scorers.base import Scorer
from mmdlib._toolkit.scorers.by_group import GroupScorers
from mmdlib._toolkit.tables.names import locate, quoted

#: How to estimate after a draw, by whether it was weighted and whether it went group by group.
_CHANCES = {
    (False, True): "Estimate by the same groups. For a total, or for other groups, pass "
    'chances=1 / U.groupby(by, dropna=False).transform("size"), or draw with budget=.',
    (True, False): "Estimate with these weights, and pass them as chances= too.",
    (True, True): "Estimate by the same groups with these weights, and pass them as chances= too. "
    "For a total, draw with budget=.",
}
_OTHER_DRAW = Notice(
    "unequal chances",
    "The labels so far are not the start of this draw. If rows were added since, or the labels "
    "were drawn with n, the chances are now unequal, and plain labels do not say so.",
    "Then estimate with chances=: for each batch or group of rows, the share that is labelled.",
)


class Estimator(BaseEstimator):
    """Holds a scorer, and hands it to the functions of `steps`."""

    @property
    def scorer_(self) -> Scorer:
        """What the estimator knows. It serves the command and the book, and may change."""
        check_is_fitted(self)
        return self._scorer

    _scorer: Any
    _groupings: Mapping[Hashable, pd.Series] = {}  # columns of the labelled table

    def estimate(
        self,
        U: Any,
        level: float = 0.95,
        *,
        weights: Any = None,
        audit: Any = None,
        chances: Any = None,
        population: bool = False,
    ) -> Estimate:
        r"""Estimate the class shares in `U`, with intervals and a test of the method's assumption.

        The interval of class :math:`y` holds the shares that lie within a quantile's worth of
        standard errors of the matched mean, where the variance

        .. math:: \sum_z (\theta_z / n_u + \theta_z^2 / n_z) \operatorname{Var}(g_y \mid z)

        counts the noise of both samples. See :doc:`/book/6-beyond/error-bars`.

        Parameters
        ----------
        U : array, sparse matrix, DataFrame or list, with n_u rows
            The unlabelled rows, in any form that `predict` takes.
        level : float, default=0.95
            How often each interval should cover its class's share among the rows of `U`.
        weights : str, or sequence of length n_u, optional
            The name of a column of `U`, or each row's weight, by position. Shares are then of the
            total weight, and :math:`n_u` is the effective size :math:`(\sum w)^2 / \sum w^2`.
            They may be a survey's, or values such as revenue; see :ref:`safeguards-weights`.
        audit : str, or sequence of length n_u, optional
            Likewise, the true class of some rows chosen at random, and None or NaN for the others.
            The estimate then rests on that sample being random and rightly labelled, and not on
            the classes being unchanged. Its interval is approximate, with heuristic
            :ref:`safeguards <safeguards-audits>`. A label of no known class becomes a class.
            See `choose_audit` and :doc:`/book/6-beyond/audits`.
        chances : str, or sequence of length n_u, optional
            Likewise, each row's chance of being audited, on any scale, if they were not all equal.
            `choose_audit` gives them for each design. A row with the chance 0 may be of any class,
            and widens the intervals by its share.
        population : bool, default=False
            Whether the intervals are for the population from which `U` was drawn at random, row by
            row. Rows that came in clusters, such as many posts of one user, make them too narrow.

        Returns
        -------
        Estimate
            Without weights or an audit, its ``ratios`` are those of `predict`.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from mmdlib import MMDQuantifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = MMDQuantifier("median", random_state=0).fit(X[::2], y[::2])
        >>> found = model.estimate(X[1::2])
        >>> share = (y[1::2] == 0).mean()
        >>> bool(found.lower[0] < share < found.upper[0])
        True
        """
        check_level(level)
        scorer = self.scorer_
        [(_, summary)] = steps.summarise(scorer, U, weights=weights, audit=audit, chances=chances)
        return steps.infer(scorer, summary, level, population)

    def estimate_groups(
        self,
        U: Any,
        by: Any,
        level: float = 0.95,
        *,
        weights: Any = None,
        audit: Any = None,
        chances: Any = None,
        population: bool = False,
        pool: bool = False,
    ) -> pd.DataFrame:
        """Estimate the class shares in each group of the rows of `U`, as `estimate` would.

        Parameters
        ----------
        U, level, weights, audit, chances, population
            As in `estimate`. A group with no audited row gets the model's own estimate.
        by : str, list of str, or sequence of length n_u
            The name of a column of `U`, several names, or each row's group, by position. A list
            as long as `U` is always the last of these; ``U[names]`` is always the second.
            Rows whose group is missing form the last group. If the labelled table had such a
            column too, even an ignored one, each group is matched against its own labelled rows,
            as far as the groups differ. See :ref:`safeguards-groups`.
        pool : bool, default=False
            Let groups with few labels, or none, borrow from the audit of the others. Their basis
            is then "pooled", and `level` holds *on average over the groups*: an unusual one is
            covered less often. A group whose own labels contradict the pool is doubtful, and one
            with over 200 labels stands alone. See :doc:`/book/6-beyond/pooling`.

        Returns
        -------
        DataFrame
            One row for each group and class, with the columns group, label, rows (of the whole
            group), ratio, lower, upper, fit_pvalue, doubtful and basis. With several names each
            group is a tuple, and each name gets a column too.

        Examples
        --------
        >>> from mmdlib import MMDQuantifier
        >>> texts = ["what a good song", "good old song", "win cash now", "cash prizes to win"]
        >>> model = MMDQuantifier("median").fit(texts, ["ham", "ham", "spam", "spam"])
        >>> model.estimate_groups(texts, by=["a", "a", "b", "b"]).round(2).iloc[:, :4]
          group label  rows  ratio
        0     a   ham     2    1.0
        1     a  spam     2    0.0
        2     b   ham     2    0.0
        3     b  spam     2    1.0
        """
        check_level(level)
        if by is None:
            raise ValueError("by must be a column's name, or hold one entry for each row.")
        scorer = self.scorer_
        groups = steps.summarise(scorer, U, by=by, weights=weights, audit=audit, chances=chances)
        names = groups.names or _column_name(by, U)
        known = list(self._groupings)
        columns = {
            names.index(n): self._groupings[known[j]] for n, j in locate(names, known).items()
        }
        scorer_for = GroupScorers(self._scorer, columns) if columns else None
        answers = steps.infer_groups(
            scorer, groups, level, population, pool=pool, scorer_for=scorer_for
        )
        keys, estimates = zip(*answers, strict=True)
        for doubt in dict.fromkeys(doubt for found in estimates for doubt in found._doubts):
            sets = [key for key, e in zip(keys, estimates, strict=True) if doubt in e._doubts]
            warn(replace(doubt, subject=f"Group {quoted(sets, 3)}"))
        return tidy(keys, estimates, groups.names)

    def difference(
        self,
        U: Any,
        V: Any,
        level: float = 0.95,
        *,
        weights: Any = None,
        audit: Any = None,
        chances: Any = None,
        population: bool = False,
    ) -> pd.DataFrame:
        """Estimate each class's share in `U` minus its share in `V`, with an interval.

        Both estimates rest on the same labelled rows, so part of their error cancels.
        :func:`~mmdlib.two_sample_test` answers another question: whether the rows differ in any
        way at all, which they may although the shares are equal.

        Parameters
        ----------
        U, V, level, population
            As in `estimate`.
        weights, audit, chances : str, or pair, optional
            The name of a column of both sets, or a pair: what `estimate` takes for `U` and for `V`.

        Returns
        -------
        DataFrame
            One row for each class, with the columns label, difference, lower and upper.
            Any reason to doubt either estimate is given as a warning.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from mmdlib import MMDQuantifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = MMDQuantifier("median", random_state=0).fit(X[::2], y[::2])
        >>> change = model.difference(X[1:100:2], X[61::2])
        >>> bool(change.lower[0] > 0)  # the first set has more of class 0
        True
        """
        check_level(level)
        scorer, given = self.scorer_, {"weights": weights, "audit": audit, "chances": chances}
        pairs = {argument: _pair(value, argument) for argument, value in given.items()}
        summaries = [
            summary
            for k, rows in enumerate((U, V))
            for _, summary in steps.summarise(scorer, rows, **{a: p[k] for a, p in pairs.items()})
        ]
        labels = auditing.labels_of(summaries)
        found = [steps.infer(scorer, summary, level, population, labels) for summary in summaries]
        for name, estimate in zip("UV", found, strict=True):
            for doubt in estimate.doubts:
                warn(replace(doubt, subject=name))
        return steps.difference(scorer, *zip(found, summaries, strict=True))

    def choose_audit(
        self,
        U: Any,
        n: int | None = None,
        by: Any = None,
        *,
        budget: int | None = None,
        weights: Any = None,
        audit: Any = None,
        random_state: Seed = None,
    ) -> Codes:
        """Return the positions of the rows of `U` to label, for the ``audit`` of `estimate`.

        The rows are spread evenly over the groups and the model's guesses. They come in random
        order, so any top part of the list is a fair sample too. See :doc:`/book/6-beyond/audits`.

        Parameters
        ----------
        U, by
            As in `estimate_groups`.
        n : int, optional
            The number of rows from each group. A smaller group gives all of its rows. For a total,
            or for other groups, estimate with
            ``chances=1 / U.groupby(by, dropna=False).transform("size")``.
        budget : int, optional
            Instead, the number of rows in all. Every row then has the same chance, so the audit
            serves the total and any grouping. A larger budget begins with the same rows.
        weights : str, or sequence of length n_u, optional
            Draw the rows in proportion to these. Estimate with the same `weights`, and with
            ``chances=weights``. After `n` from each group, that serves those groups but no total.
        audit : str, or sequence of length n_u, optional
            The labels so far, as in `estimate`, from a call with the same `by` and `weights`. They
            count towards `n` or `budget`, and only the rows still needed are returned. Rows that
            joined `U` since then have had less chance, so a total needs ``chances``: for each
            batch, the share of its rows that is labelled.
        random_state : int, optional
            By default the choice follows from the model's seed.

        Returns
        -------
        array of int
            Positions in `U`, counted from 0, as ``iloc`` takes them.

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn.datasets import load_wine
        >>> from mmdlib import MMDQuantifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = MMDQuantifier("median", random_state=0).fit(X[::2], y[::2])
        >>> U, truth = X[1::2], y[1::2]
        >>> rows = model.choose_audit(U, budget=30)
        >>> labels = np.full(len(U), None)
        >>> labels[rows] = truth[rows]  # in real life, a person does this
        >>> model.estimate(U, audit=labels).basis
        'audit'
        """
        scorer, size = self.scorer_, budget if n is None else n
        if size is None or (n is not None and budget is not None):
            raise ValueError("Give either budget, the rows in all, or n, the rows of each group.")
        check_count("budget" if n is None else "n", size)
        own = random_state is None
        seed = scorer.seed if own else int(generator(random_state).integers(2**32))
        draw = Draw(scorer, size, n is not None, seed)
        candidates = draw.candidates(U, by=by, weights=weights, audit=audit)
        if not any(part.count for part in candidates):
            raise ValueError("All the weights are 0. Give some rows a weight.")

        rates = [min(1, size / part.count) for part in candidates if part.count]
        weighted = any(len(np.unique(part.rows["weight"])) > 1 for part in candidates)
        if weighted or np.ptp(rates) > 0.01 * max(rates):
            text = "These rows had unequal chances of being chosen, and plain labels do not say so."
            notify("unequal chances", text, _CHANCES[weighted, len(rates) > 1])
        chosen, labelled = draw.choose(candidates), np.concatenate([c.labelled for c in candidates])
        if budget and len(chosen) and len(labelled):
            afresh = draw.choose(replace(part, labelled=labelled[:0]) for part in candidates)
            if not np.isin(labelled, afresh).all():
                warn(_OTHER_DRAW)
        return chosen

    def labels_needed(
        self,
        U: Any,
        half_width: float,
        level: float = 0.95,
        *,
        weights: Any = None,
        audit: Any = None,
        chances: Any = None,
    ) -> int:
        """Return the size of audit at which every class's interval would be this narrow.

        The answer is for `U` as a whole, and counts the labels so far, so it is the ``budget`` of
        `choose_audit`. It is a forecast: rough until the labels hold some twenty errors of the
        model, and so worth asking for again as they come in.

        Parameters
        ----------
        U, level, weights, audit, chances
            As in `estimate`. With fewer than eight labels, the guesses are taken to be useless
            and some share to be a half, which is the worst case.
        half_width : float
            Half the distance between the limits, such as 0.03 for ±3 points.

        Returns
        -------
        int

        Examples
        --------
        >>> from mmdlib import AuditQuantifier
        >>> AuditQuantifier().labels_needed(["a comment"] * 5000, 0.03)
        877
        """
        check_level(level)
        check_fraction("half_width", half_width)
        scorer = self.scorer_
        [(_, summary)] = steps.summarise(scorer, U, weights=weights, audit=audit, chances=chances)
        return steps.labels_needed(scorer, summary, half_width, level)


def _column_name(by: Any, U: Any) -> list[Hashable]:
    """Return, in a list, the name of the one column of U that `by` names or is, if any."""
    if isinstance(by, pd.Series) and isinstance(U, pd.DataFrame) and by.equals(U.get(by.name)):
        return [by.name]
    return [by] if isinstance(by, str | int) else []


def _pair(given: Any, argument: str) -> tuple[Any, Any]:
    if given is None or isinstance(given, str | int):
        return given, given
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ValueError(f"{argument} must be a column's name, or a pair: one for U, one for V.")
    return given[0], given[1]
