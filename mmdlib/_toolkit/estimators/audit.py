"""The estimator for those who have no training set: an audit, and somebody else's guesses."""

from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from mmdlib._checks import Seed, generator
from mmdlib._toolkit.estimators.base import Estimator
from mmdlib._toolkit.scorers.base import Scorer
from mmdlib._toolkit.scorers.guesses import Answers, Probabilities
from mmdlib._toolkit.tables.classes import spelling


class AuditQuantifier(Estimator):
    """Estimate class shares from an audit alone, made less noisy by guesses. It needs no ``fit``.

    The guesses may come from anywhere, such as a language model. The audit measures their bias,
    so poor ones only widen the interval. See :doc:`/book/7-manual/your-own-model`.

    Parameters
    ----------
    guesses : str, list of str, or dict, optional
        The column of `U` that holds a guessed label for each row; an answer that is no class is
        just a poor guess. Or one column of probabilities for each class: a list of columns that
        are named after the classes, such as ``["p_ham", "p_spam"]``, or a dict from each class to
        its column. Without guesses, the labels stand alone.
    classes : sequence, optional
        The classes, in the order of any columns of probabilities. By default they are the labels
        that the audit found, so name them if one may be too rare to turn up.
    random_state : int, default=0
        The seed of `choose_audit`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from mmdlib import AuditQuantifier
    >>> truth = np.repeat(["toxic", "fine"], [400, 1600])
    >>> U = pd.DataFrame({"llm": np.repeat(["toxic", "fine"], [600, 1400]), "checked": None})
    >>> model = AuditQuantifier(guesses="llm")
    >>> rows = model.choose_audit(U, budget=150)
    >>> U.loc[U.index[rows], "checked"] = truth[rows]  # in real life, a person does this
    >>> found = model.estimate(U, audit="checked")
    >>> bool(found.lower[1] < 0.2 < found.upper[1] < 0.3)  # the guesses alone say 0.3
    True
    """

    def __init__(
        self,
        guesses: Hashable | Sequence[Hashable] | Mapping[Hashable, Hashable] = None,
        *,
        classes: Sequence[Hashable] | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.guesses = guesses
        self.classes = classes
        self.random_state = random_state

    @property
    def scorer_(self) -> Scorer:
        """What the estimator knows. It serves the command and the book, and may change."""
        seed, guesses = int(generator(self.random_state).integers(2**32)), self.guesses
        if self.classes is not None and not pd.api.types.is_list_like(self.classes):
            raise ValueError(f"classes must be a list of labels, not {self.classes!r}.")
        classes = [] if self.classes is None else list(self.classes)
        if isinstance(guesses, Mapping):
            classes, guesses = list(guesses), list(guesses.values())
        if guesses is None or isinstance(guesses, str | int):
            columns = [] if guesses is None else [guesses]
        elif isinstance(guesses, list | tuple | pd.Index) and len(set(guesses)) == len(guesses):
            columns = list(guesses)
        else:
            raise ValueError("guesses must name columns of U. Put the guesses there, in a column.")
        if len(set(map(spelling, classes))) < len(classes):
            raise ValueError(f"classes names one class twice: {classes!r}.")
        if len(columns) < 2:
            return Answers(columns, classes, seed)
        if classes and len(classes) != len(columns):
            raise ValueError("Give one column of probabilities for each of the classes.")
        return Probabilities(columns, classes or columns, seed)
