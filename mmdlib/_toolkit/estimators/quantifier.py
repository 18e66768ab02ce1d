"""Estimators that learn from labelled rows, and the way to write another."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mmdlib._arrays import Array, Codes, Rows, count_rows, take
from mmdlib._checks import Seed, check_level, generator
from mmdlib._sampling import resampled_sets
from mmdlib._toolkit.estimators import certificates, steps
from mmdlib._toolkit.estimators.base import Estimator
from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.scorers.kernel import FeatureScorer
from mmdlib._toolkit.tables.classes import class_codes, read_labels
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.labelled import Labelled, grouping_columns, read_labelled
from mmdlib._toolkit.tables.rows import as_pandas, as_rows

_SCORED_SETS = 30
_FEWEST_DISTINCT = 4


class Quantifier(Estimator):
    """An estimator of class ratios that learns from labelled rows. Subclass it to add your own.

    Write `fit_scores`, and the rest follows: tables, streams, intervals, the fit test and audits.
    The estimate is the mixture of the classes' mean scores that is nearest to the mean score of
    the unlabelled rows. A constructor of your own may set ``random_state``, ``standardize``,
    ``columns``, ``embed`` and ``drop_copies``, which are as in :class:`MMDQuantifier`.

    Examples
    --------
    >>> from scipy.spatial.distance import cdist
    >>> from sklearn.datasets import load_iris
    >>> from mmdlib import Quantifier
    >>> class NearestMean(Quantifier):
    ...     def fit_scores(self, rows, codes, rng):
    ...         means = [rows[codes == y].mean(axis=0) for y in range(len(self.classes_))]
    ...         return lambda new: -cdist(new, means)
    >>> X, y = load_iris(return_X_y=True)
    >>> NearestMean().fit(X[::2], y[::2]).predict(X[1:60:2]).round(1)
    array([0.8, 0.2, 0. ])
    """

    standardize: bool = True
    random_state: Seed = 0
    columns: Any = None
    embed: Any = None
    drop_copies: bool = True
    classes_: np.ndarray
    _pilot: certificates.Pilot | None

    def fit_scores(
        self, rows: Rows, codes: Codes, rng: np.random.Generator
    ) -> Callable[[Rows], Array]:
        """Learn to score rows. `fit` calls this once for each of five folds, and once for all.

        Parameters
        ----------
        rows : array or sparse matrix of shape (n, d)
            Labelled rows, encoded as numbers.
        codes : array of n int
            Each row's place in ``classes_``.
        rng : numpy.random.Generator
            For whatever is random.

        Returns
        -------
        callable
            Takes m encoded rows, and returns an array (m, C): how much each row looks like each
            class, on any scale.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit_scores.")

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the classes from labelled rows.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n, d), or list of n texts
            A DataFrame may hold numbers, categories, booleans, dates, text and missing cells.
            Afterwards ``columns_`` maps each of its columns to how it was read, and the
            estimator's ``columns`` parameter overrides that. See :doc:`/book/7-manual/tables`.
        y : sequence of n labels
            Strings or integers, with at least two classes.

        Returns
        -------
        self

        Notes
        -----
        Rows with an absurdly far cell are left out with a notice, and so are copies if every row
        has as many. ``kept_rows_`` holds the positions of the rest.
        See :doc:`/book/7-manual/safeguards`.
        """
        self._scorer = self._pilot = None
        self._scorer, self._groupings = self._fit(X, y), grouping_columns(X)
        return self

    def _fit(self, X: Any, y: Any) -> FittedScorer:
        return self._learn(read_labelled(self, X, y, scaled=self.standardize))

    def _new_scorer(self, labelled: Labelled, *arguments: Any) -> FittedScorer:
        """Learn a scorer from just these rows. Each estimator has its own way."""
        return FeatureScorer(labelled, self.fit_scores, generator(self.random_state))

    def _learn(self, labelled: Labelled, *arguments: Any) -> FittedScorer:
        """Return the `_new_scorer` of all the rows, ready to learn another without the repeats."""
        scorer = self._new_scorer(labelled, *arguments)
        scorer.repeats = labelled.repeats() if self.drop_copies else None
        if scorer.repeats:
            frozen = copy(self)  # later changes of the parameters must not reach it
            if not isinstance(self.random_state, int | np.integer):
                frozen.random_state = scorer.seed
            distinct = scorer.repeats.distinct
            scorer.learn_thinned = partial(frozen._thinned, labelled, distinct, arguments)
        return scorer

    def _thinned(self, labelled: Labelled, distinct: Codes, arguments: Any) -> FittedScorer | None:
        """Return the scorer of the `distinct` rows, or None if they are too few to learn from."""
        thinned = labelled.only(distinct)
        if np.bincount(thinned.codes, minlength=len(thinned.classes)).min() >= _FEWEST_DISTINCT:
            with warnings.catch_warnings(action="ignore"), suppress(ValueError):
                return self._new_scorer(thinned, *arguments)
        return None

    def predict(self, U: Any) -> Array:
        """Return the share of each class among the rows of U, in the order of ``classes_``.

        Parameters
        ----------
        U : array, sparse matrix or DataFrame of shape (n_u, d), or list of n_u texts
            A DataFrame's columns are matched to those of the labelled rows by name. U may also
            be an iterator of such chunks, or a Dask DataFrame or array; see
            :doc:`/book/7-manual/speed-and-scale`.

        Returns
        -------
        array of shape (C,)
        """
        check_is_fitted(self)
        return steps.predict(self._scorer, U)

    def score(self, X: Any, y: Any) -> float:
        """Return minus the mean error on sets drawn from these rows, at uniformly random shares.

        A fold of the labelled rows has their shares, so quoting those would win on the fold as it
        is. The 30 sets depend on `y` alone, so that all the candidates of a search meet the same.

        Parameters
        ----------
        X, y
            Labelled rows that `fit` has not seen, in any form that it takes.

        Returns
        -------
        float

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.model_selection import GridSearchCV, StratifiedKFold
        >>> from mmdlib import MMDQuantifier
        >>> from mmdlib.kernels import Gaussian
        >>> grid = {"kernel": [Gaussian(0.3), Gaussian(3.0)]}
        >>> search = GridSearchCV(MMDQuantifier(), grid, cv=StratifiedKFold(3))
        >>> search.fit(*load_wine(return_X_y=True)).best_params_["kernel"].sigma
        3.0
        """
        check_is_fitted(self)
        X = as_rows(X, "labelled")
        codes, classes = pd.factorize(read_labels(np.ravel(as_pandas(y)), Context()), sort=True)
        if len(codes) != count_rows(X) or codes.min() < 0:
            raise ValueError("Give one label for each row, with none missing.")
        known = class_codes(self.classes_, classes)
        classes = np.where(known < 0, classes, self.classes_[known])  # as `fit` spelt them
        if len(classes) < len(self.classes_):
            notify(
                "missing classes",
                "These rows lack some classes, so the score says less. In a search, pass "
                "cv=StratifiedKFold().",
            )
        rng, size = np.random.default_rng(0), int(np.clip(len(codes) // 2, 50, 500))
        ratios = rng.dirichlet(np.ones(len(classes)), _SCORED_SETS)
        errors = []
        for weights, shares in zip(*resampled_sets(codes, ratios, size, rng), strict=True):
            drawn = np.repeat(np.arange(len(codes)), np.rint(weights * size).astype(np.intp))
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                estimate = pd.Series(self.predict(take(X, drawn)), self.classes_)
            errors.append(estimate.sub(pd.Series(shares, classes), fill_value=0).abs().mean())
        return -float(np.mean(errors))

    def certified_interval(self, U: Any, level: float = 0.95) -> pd.DataFrame:
        """Return limits on each class's share that are proved to hold, at any sample size.

        Each pair of limits covers its class's share among the rows of `U` with probability at
        least `level`, provided that the rows are independent and that each class has the same
        distribution in both sets. Unlike `estimate`, this makes no allowance for drift.

        A third of the labelled rows learn an encoding and a score, and the rest bound its noise.
        The score comes from your own kernels or classifier if you named any, and otherwise from
        the models of :class:`AutoQuantifier`. It is learnt at the first call, with a fixed seed.
        The columns' kinds are taken as given. If labelled rows seem to be copies, a notice says so.
        See :doc:`/book/6-beyond/certified-intervals`.

        Parameters
        ----------
        U : array, sparse matrix, DataFrame or list, with n_u rows
            The unlabelled rows, in any form that `predict` takes.
        level : float, default=0.95

        Returns
        -------
        DataFrame
            One row for each class, with the columns label, ratio, lower and upper. The ratios are
            those of `predict`, and the limits are widened to hold them.

        Examples
        --------
        >>> import numpy as np
        >>> from mmdlib import MMDQuantifier
        >>> rng = np.random.default_rng(0)
        >>> X = np.r_[rng.normal(0, 1, (200, 2)), rng.normal(3, 1, (200, 2))]
        >>> model = MMDQuantifier("median").fit(X, ["cat"] * 200 + ["dog"] * 200)
        >>> U = np.r_[rng.normal(0, 1, (800, 2)), rng.normal(3, 1, (200, 2))]
        >>> cat = model.certified_interval(U).iloc[0]
        >>> bool(0.7 < cat.lower < 0.8 < cat.upper < 0.9)
        True
        """
        check_is_fitted(self)
        check_level(level)
        self._pilot = self._pilot or certificates.Pilot(self._scorer)
        return certificates.certified_interval(self._scorer, self._pilot, U, level)

    @property
    def separability_(self) -> float:
        """How often a held-out labelled row is put in its own class; classes count equally."""
        check_is_fitted(self)
        return self._scorer.separability()

    def __sklearn_tags__(self) -> Tags:
        return taking_tables(super().__sklearn_tags__())

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_scorer", None) is not None


def taking_tables(tags: Tags) -> Tags:
    """Tell scikit-learn what `read_labelled` takes."""
    tags.target_tags.required = True
    tags.input_tags.sparse = True
    tags.input_tags.string = tags.input_tags.categorical = True
    return tags
