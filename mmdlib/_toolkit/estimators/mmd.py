"""Section 2 of Iyer et al. (2014): equation (4) with a single kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mmdlib import matching
from mmdlib._arrays import Codes, Rows
from mmdlib._checks import Seed, check_choice, generator
from mmdlib._sampling import folds
from mmdlib._toolkit.estimators.certificates import certificate
from mmdlib._toolkit.estimators.quantifier import Quantifier
from mmdlib._toolkit.scorers.base import FittedScorer
from mmdlib._toolkit.scorers.kernel import KernelScorer
from mmdlib._toolkit.tables.labelled import Labelled, read_labelled
from mmdlib.kernels import GRIDS, Gaussian, Kernel, as_kernel, median_width, zhang_width
from mmdlib.learning import learn_widths

_WIDTH_RULES = {"median": median_width, "zhang": zhang_width}


class MMDQuantifier(Quantifier):
    r"""Estimate class ratios by matching kernel mean embeddings.

    .. math:: \hat\theta = \arg\min_\theta
              \Big\lVert \sum_y \theta_y \hat\Phi_y - \hat\Phi_U \Big\rVert^2

    over the simplex :cite:p:`iyer2014`. This is :func:`mmdlib.matching.estimate`, for tables and
    streams, and with intervals. See :doc:`/book/1-problem/mmd-estimator`.

    Parameters
    ----------
    kernel : {"cv", "median", "zhang"}, kernel or callable
        ``"cv"`` lets :func:`~mmdlib.matching.choose_kernel` pick a member of
        :func:`~mmdlib.kernels.gaussian_family`. ``"median"`` and ``"zhang"`` are Gaussians of width
        :func:`~mmdlib.kernels.median_width` and :func:`~mmdlib.kernels.zhang_width`. A function is
        a :class:`~mmdlib.kernels.Custom` kernel, and receives the rows as they were given.
        The kernel from :func:`~mmdlib.learning.learn_widths` may be given with or without
        ``standardize``; the intervals then allow for the learning, by cross-fitting.
    standardize : bool
        Whether to scale each column to unit variance over the labelled rows first.
    random_state : int, optional
        The seed.
    grid : str
        The family's widths, as in :func:`~mmdlib.kernels.gaussian_family`.
    columns : dict, optional
        How to read a table's columns, where the guess is wrong. See :doc:`/book/7-manual/tables`.
    embed : str, optional
        A pretrained sentence encoder that reads the text columns, in place of runs of characters:
        its name on the Hugging Face hub, or its folder. It needs the extra ``embed``.
    drop_copies : bool
        Whether labelled rows that repeat one another count once if they do not recur among the
        unlabelled rows. Repeats that recur always count in full. See :ref:`safeguards-copies`.

    Attributes
    ----------
    classes_ : array of shape (C,)
        The labels, sorted.
    kernel_ : kernel
        The kernel in use.
    gram_ : array of shape (C, C)
        The inner products of the class means.
    cv_errors_ : dict
        With ``kernel="cv"``, each candidate's mean error on the held-out sets; otherwise empty.

    Examples
    --------
    >>> import numpy as np
    >>> from mmdlib import MMDQuantifier
    >>> rng = np.random.default_rng(0)
    >>> X = np.r_[rng.normal(0, 1, (300, 2)), rng.normal(3, 1, (300, 2))]
    >>> model = MMDQuantifier(random_state=0).fit(X, ["cat"] * 300 + ["dog"] * 300)
    >>> U = np.r_[rng.normal(0, 1, (800, 2)), rng.normal(3, 1, (200, 2))]
    >>> model.predict(U).round(1)
    array([0.8, 0.2])
    """

    def __init__(
        self,
        kernel: str | Kernel | Callable = "cv",
        standardize: bool = True,
        random_state: Seed = None,
        *,
        grid: str = "median",
        columns: Any = None,
        embed: Any = None,
        drop_copies: bool = True,
    ) -> None:
        self.kernel = kernel
        self.standardize = standardize
        self.random_state = random_state
        self.grid = grid
        self.columns = columns
        self.embed = embed
        self.drop_copies = drop_copies

    def certificate(self, U: Any, delta: float = 0.05) -> float:
        """Return r such that, with probability 1 - delta, no ratio is off by more than r.

        The truth is the share of each class among the rows of U. The guarantee holds for samples
        of any size, provided that each class has the same distribution in both sets. It allows
        for a kernel that this estimator, or :func:`~mmdlib.learning.learn_widths`, learnt from the
        labelled rows. Any other must have been fixed without them. It needs a kernel of known
        radius, and warns when it is too wide to say anything.
        For a DataFrame it takes the kinds of the columns as given.
        See :doc:`/book/6-beyond/sharper-bounds`.

        Parameters
        ----------
        U : array, sparse matrix, DataFrame or list, with n_u rows
            The unlabelled rows, in any form that `predict` takes.
        delta : float, default=0.05
            The probability that the guarantee fails.

        Returns
        -------
        float
        """
        check_is_fitted(self)
        return certificate(self._scorer, U, delta)

    def _fit(self, X: Any, y: Any) -> FittedScorer:
        given = [] if isinstance(self.kernel, str) else [as_kernel(self.kernel)]
        raw = any(kernel._takes_raw_rows for kernel in given)
        smallest = 1 if given else 2
        labelled = read_labelled(self, X, y, smallest=smallest, raw=raw, scaled=self.standardize)
        return self._learn(labelled, *given)

    def _new_scorer(self, labelled: Labelled, *given: Kernel) -> KernelScorer:
        rng, encoder = generator(self.random_state), labelled.encoder
        encoded = [encoder.on_features(kernel) for kernel in given]
        errors: dict[Kernel, float] = {}
        if given:
            kernel = encoded[0]
        elif self.kernel == "cv":
            check_choice("grid", self.grid, GRIDS)
            kernel, errors = matching.choose_kernel(labelled.rows, labelled.codes, self.grid, rng)
        elif rule := _WIDTH_RULES.get(str(self.kernel)):
            kernel = Gaussian(rule(labelled.rows))
        else:
            raise ValueError(
                f"kernel must be 'cv', 'median', 'zhang', a kernel such as Gaussian(1.0), or a "
                f"function, not {self.kernel!r}."
            )
        self.kernel_ = given[0] if given else encoder.on_columns(kernel)
        self.cv_errors_ = {encoder.on_columns(k): error for k, error in errors.items()}
        cross_fit = None
        if getattr(kernel, "scales", None) is not None and np.bincount(labelled.codes).min() >= 3:
            cross_fit = partial(_cross_fitted_widths, labelled.rows, labelled.codes)
        scorer = KernelScorer(labelled, kernel, rng, encoded, cross_fit)
        self.gram_ = scorer.class_means
        return scorer


def _cross_fitted_widths(rows: Rows, codes: Codes) -> tuple[Codes, list[Gaussian]]:
    """Return each row's fold, of three, and the widths learnt without each fold."""
    fold = folds(codes, 3, generator(0))
    return fold, [learn_widths(rows[fold != k], codes[fold != k], 0) for k in range(3)]
