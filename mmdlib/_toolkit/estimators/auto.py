"""The public face of the recommended estimator."""

from collections import Counter
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from mmdlib._arrays import Codes
from mmdlib._checks import Seed, generator
from mmdlib._toolkit.estimators.quantifier import Quantifier
from mmdlib._toolkit.inference.drift import randomness
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.scorers.own_scores import (
    check_classifier,
    check_pretrained,
    encoded_or_raw,
    is_numeric,
    is_pretrained,
    picks_columns,
)
from mmdlib._toolkit.scorers.posteriors import PosteriorScorer
from mmdlib._toolkit.tables.labelled import Labelled, grouping_columns, read_labelled
from mmdlib._toolkit.tables.rows import split_sources


class AutoQuantifier(Quantifier):
    r"""Estimate class ratios under a kernel that is learnt from the labels. It needs no tuning.

    Kernel ridge regressions and a random forest score each labelled row without its label, and
    the scores are combined into posteriors :math:`p_y(x)`. The estimate matches the means of

    .. math:: s_y(x) = p_y(x) \Big/ \sum_z \theta_z p_z(x),

    and leans on their likelihood while labels are few. See :doc:`/book/6-beyond/better-estimator`.

    Parameters
    ----------
    random_state : int, optional
        The seed.
    classifier : scikit-learn classifier, optional
        Scores the rows in place of the built-in models. It needs ``predict_proba`` or
        ``decision_function``, which need not be calibrated. A copy is fitted, to your labels
        and to the rows encoded as numbers and scaled; a pipeline that reads texts or picks columns
        gets them as they came. So does a ``FrozenEstimator``, which is not fitted again and must
        not have been trained on these labelled rows.
    columns, embed, drop_copies
        As in :class:`MMDQuantifier`.
    drift : bool, default=True
        Allow for classes that look different in the unlabelled rows. When the fit test fails, the
        intervals widen with the misfit in the columns that are related to the class, and as much
        of the shift from the labelled shares as drift could explain is discounted. This is a
        heuristic with tuned constants. It takes the drift that cannot be seen to be as large as
        the drift that can, and its intervals cover too seldom where that is false; see
        :ref:`drift-loses`. With False, the classes are assumed not to change.
    sampling : {"auto", "random", "designed"}, default="auto"
        How the rows to label were chosen. The shares of a ``"random"`` sample say something about
        the world, so under drift the estimate leans towards them. Those of a ``"designed"`` one,
        such as 200 rows of each class or extra rows of a rare one, do not: the intervals only
        widen. ``"auto"`` guesses from the two largest classes. It takes a tie for a design, a gap
        beyond the root of their sum for a random sample, and goes part of the way in between.

    Attributes
    ----------
    classes_ : array of shape (C,)
        The labels, sorted.

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib import AutoQuantifier
    >>> rng = np.random.default_rng(0)
    >>> X = np.r_[rng.normal(0, 1, (100, 2)), rng.normal(3, 1, (100, 2))]
    >>> model = AutoQuantifier(random_state=0).fit(X, ["cat"] * 100 + ["dog"] * 100)
    >>> U = np.r_[rng.normal(0, 1, (800, 2)), rng.normal(3, 1, (200, 2))]
    >>> model.predict(U).round(1)
    array([0.8, 0.2])
    """

    standardize = False  # `Scaling` does it, and spares the columns that are words

    def __init__(
        self,
        random_state: Seed = None,
        *,
        classifier: Any = None,
        columns: Any = None,
        embed: Any = None,
        drop_copies: bool = True,
        drift: bool = True,
        sampling: str = "auto",
    ) -> None:
        self.random_state = random_state
        self.classifier = classifier
        self.columns = columns
        self.embed = embed
        self.drop_copies = drop_copies
        self.drift = drift
        self.sampling = sampling

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the classes from labelled rows.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n, d), or list of n texts
            A DataFrame may hold numbers, categories, booleans, dates, text and missing cells.
            ``columns_`` then says how each column was read; see :doc:`/book/7-manual/tables`.
            Rows with an absurdly far cell are left out with a notice, and so are copies if all
            have as many. ``kept_rows_`` holds the positions of the rest.
        y : sequence of n labels
            Strings or integers, with at least two classes.
        groups : sequence of n names, or the name of a column of X, optional
            The source of each row, such as its video, month or site. A column so named is no
            feature. Whole sources are held out in four more fits, to learn how a new one differs.
            That needs at least four sources, whose labelled rows are a fair sample of each;
            otherwise a warning says so. Every set is then taken for *one new source*. Leave
            `groups` out to estimate more rows of the same sources, or many sources together: the
            intervals would be several times too wide. See :ref:`drift-same-sources`.
            A search passes them on only with metadata routing, after
            ``set_fit_request(groups=True)``.

        Returns
        -------
        self
        """
        self._scorer = self._pilot = None
        if not isinstance(self.drift, bool | np.bool_):
            raise ValueError(f"drift must be True or False, not {self.drift!r}.")
        if self.sampling not in ("auto", "random", "designed"):
            raise ValueError(
                f"sampling must be 'auto', 'random' or 'designed', not {self.sampling!r}."
            )
        self._groupings = grouping_columns(X)
        X, sources = split_sources(X, groups, self.columns)
        if self.classifier is not None:
            check_classifier(self.classifier)

        def learn(raw: bool) -> FittedScorer:
            classifier = clone(self.classifier, safe=False)
            return self._learn(read_labelled(self, X, y, raw=raw), y, sources, classifier)

        raw = is_pretrained(self.classifier)
        if self.classifier is None or raw or is_numeric(X) or self.columns or self.embed:
            self._scorer = learn(raw)
        else:
            self._scorer = encoded_or_raw(learn, raw_first=picks_columns(self.classifier))
        return self

    def _new_scorer(self, labelled: Labelled, *arguments: Any) -> PosteriorScorer:
        (y, sources, classifier), rng = arguments, generator(self.random_state)
        at_random = self._randomness(y, labelled.codes)
        scorer = PosteriorScorer(labelled, rng, classifier, self.drift, at_random)
        if is_pretrained(classifier):
            check_pretrained(classifier, labelled.rows, labelled.classes, labelled.codes)
        if self.drift and sources is not None:
            scorer.learn_from_sources(sources[labelled.kept], rng)
        return scorer

    def _randomness(self, y: Any, codes: Codes) -> float:
        """Return 1 if the rows were labelled at random, 0 if by design, or a guess in between."""
        if self.sampling != "auto":
            return float(self.sampling == "random")
        # Copies that were left out can hide a design, and so can labels that were spelt two ways.
        given = Counter(map(str, np.asarray(y, dtype=object).ravel()))
        return min(randomness(np.array(list(given.values()))), randomness(np.bincount(codes)))
