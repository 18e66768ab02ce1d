"""The result of `estimate`: numbers, a plain verdict, a table and a plot."""

import html
import textwrap
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from mmdlib._toolkit.inference.goodness_of_fit import ALARM
from mmdlib._toolkit.notices import Notice
from mmdlib._toolkit.tables.names import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A misfit below this is called small.
SMALL_MISFIT = 0.05
#: An interval wider than this says little about its class.
TOO_WIDE = 0.5
AUDITED = (
    "From an audit. Its intervals are approximate, and need rows that were chosen at random and "
    "labelled rightly."
)
#: To be said wherever pooled intervals are shown.
POOLED = (
    "Pooled intervals borrow from the other groups' labels. They cover as promised on average over "
    "the groups; a group that is unlike the others is covered less often."
)


_CHANGED = (
    "No mixture of the known classes explains these rows: the classes have changed, or there is "
    "a new one."
)
_AUDIT = "To be sure, label a few of these rows: choose_audit says which."
_ALARMS = {
    "matching": "Do not trust this estimate: no mixture of the known classes explains these rows. "
    "They may hold a new class, or the classes may have changed. Nothing was done about it; "
    "AutoQuantifier's default allows for drift.",
    "drift": f"{_CHANGED} The estimate and its intervals allow for drift of the size that was "
    "seen, by a heuristic, but not for a new class. Naming four or more sources of the labelled "
    "rows (groups) may help.",
    "sources": f"{_CHANGED} The estimate and its intervals allow for as much drift as there is "
    "between the labelled sources, but not for more, nor for a new class.",
}


class Move(NamedTuple):
    """One row of `Estimate.moved`."""

    column: Hashable
    detail: str
    shift: float
    unexplained: float


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Class shares with their intervals and the fit test, as returned by ``estimate``.

    Printing it gives a table, and says in words when the numbers should not be trusted.
    See :doc:`/book/6-beyond/error-bars`.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The labels, in the order of all the arrays.
    ratios, lower, upper : ndarray of shape (n_classes,)
        The estimated share of each class among the unlabelled rows, and its interval.
    level : float
        How often each interval, taken alone, should cover the true share.
    rows : int
        The number of unlabelled rows.
    fit_pvalue : float
        Small when no mixture of the known classes explains the unlabelled rows. NaN when that
        cannot be tested, and after an audit, which leaves the model's own in ``unaudited``.
    misfit : float
        The distance from the unlabelled rows to the nearest mixture, beyond what chance explains,
        in units of the typical distance between two classes. Moving a tenth of the rows from one
        class to another moves a set by about 0.1.
    basis : {"matching", "drift", "sources", "guesses", "audit", "pooled"}
        What the numbers rest on: the assumption that the classes have not changed; an allowance
        for drift, sized by the misfit or learnt from the labelled sources; guesses that
        nobody has checked; an audit; or an audit that is shared with other groups.
    effective_rows : float
        The number of equally weighted rows that would be as informative. Without weights, ``rows``.
    audited : int
        The number of audited rows.
    unaudited : Estimate or None
        After an audit, what the model said by itself.
    agreement : float
        The share of the audited rows whose label is the model's likeliest class, or NaN.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mmdlib import MMDQuantifier
    >>> X, y = load_wine(return_X_y=True)
    >>> found = MMDQuantifier("median", random_state=0).fit(X[::2], y[::2]).estimate(X[1::2])
    >>> found.to_frame().columns.tolist()
    ['label', 'rows', 'ratio', 'lower', 'upper', 'fit_pvalue']
    """

    classes: np.ndarray
    ratios: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    level: float
    rows: int
    fit_pvalue: float
    misfit: float
    basis: str = "matching"
    effective_rows: float = np.nan
    audited: int = 0
    unaudited: "Estimate | None" = None
    agreement: float = np.nan
    _doubts: tuple[Notice, ...] = ()
    _moves: tuple[Move, ...] = ()
    _own_labels: bool = False  # whether it rests on the labelled rows of its own group
    _alone: "Estimate | None" = None  # what a pooled group would have had without the others

    @property
    def doubts(self) -> tuple[Notice, ...]:
        """Reasons to doubt the estimate, as records; empty if none was found."""
        found = list(dict.fromkeys(self._doubts))
        if self.basis in _ALARMS and np.isnan(self.fit_pvalue):
            untested = (
                "The fit was not tested. The assumption that the classes have not changed cannot "
                "be tested without four labelled rows in every class, and columns that vary in "
                "more ways than the shares do."
            )
            found.append(Notice("untested", untested, _AUDIT))
        elif self._alarmed:
            small = " The misfit is small, though." if self.misfit < SMALL_MISFIT else ""
            found.append(Notice("misfit", _ALARMS[self.basis] + small, _AUDIT))
        wide = [printable(label) for label in self.classes[self.upper - self.lower > TOO_WIDE]]
        if wide:
            names = ", ".join(wide[:5]) + (f" and {len(wide) - 5} more" if wide[5:] else "")
            cause = {
                "matching": "the classes look alike, or the rows are few",
                "audit": "few rows were audited",
                "pooled": "few rows were audited, and the groups differ",
                "guesses": "no row was audited",
            }.get(self.basis, "the classes look alike or drift far, or the rows are few")
            found.append(
                Notice("wide", f"The data say little about the share of {names}: {cause}.")
            )
        return tuple(found)

    def _with_doubts(self, doubts: Iterable[Notice]) -> "Estimate":
        return replace(self, _doubts=(*self._doubts, *doubts))

    @property
    def warnings(self) -> tuple[str, ...]:
        """The same reasons, in plain sentences."""
        return tuple(map(str, self.doubts))

    @property
    def doubtful(self) -> bool:
        """Whether there is any of the `warnings`."""
        return bool(self.doubts)

    @property
    def moved(self) -> pd.DataFrame:
        """The columns, categories and words in which these rows differ most, beyond chance.

        ``detail`` names the category or word within its ``column``. ``shift`` is the change in
        its mean from the labelled rows, and ``unexplained`` the change that is left at the
        estimated shares. Both are in standard deviations, and 0 where chance could explain them.
        """
        return pd.DataFrame(list(self._moves), columns=list(Move._fields))

    @property
    def _alarmed(self) -> bool:
        """Whether the fit test rejects an assumption that this estimate rests on."""
        return self.fit_pvalue < ALARM and self.basis in _ALARMS

    def to_frame(self) -> pd.DataFrame:
        """Return the numbers as a table.

        Returns
        -------
        DataFrame
            One row for each class: label, rows (of the set), ratio, lower, upper, fit_pvalue.
        """
        return _frame([self])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each share with its interval.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, on a new figure.

        Returns
        -------
        matplotlib Axes
        """
        if ax is None:
            from matplotlib import pyplot

            size = (6, min(1.4 + 0.3 * len(self.classes), 40))
            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        places = np.arange(len(self.classes))
        errors = [self.ratios - self.lower, self.upper - self.ratios]
        ax.errorbar(self.ratios, places, xerr=errors, fmt="o", capsize=3, clip_on=False)
        names = [printable(label) for label in self.classes]
        names = [name if len(name) <= 30 else name[:29] + "…" for name in names]
        ax.set_yticks(places, names, parse_math=False, usetex=False)
        ax.set(xlim=(0, min(1, 1.1 * self.upper.max())), ylim=(len(places) - 0.5, -0.5))
        ax.set(xlabel=self._heading(), ylabel="Class")
        if self._alarmed:
            verdict = "Do not trust" if self.basis == "matching" else "Widened for drift"
            ax.set_title(f"{verdict}: the fit test fails ({pvalue(self.fit_pvalue)})")
        return ax

    def _heading(self) -> str:
        rows = "1 row" if self.rows == 1 else f"{self.rows:,} rows"
        return f"Shares among {rows}, with {100 * self.level:g}% intervals"

    def _cells(self) -> list[list[str]]:
        numbers = np.column_stack([self.ratios, self.lower, self.upper])
        return [["label", "ratio", "lower", "upper"]] + [
            [printable(label), *(f"{value:.3f}" for value in row)]
            for label, row in zip(self.classes, numbers, strict=True)
        ]

    def _fit_test_line(self) -> list[str]:
        """One sentence, or none if the estimate does not rest on a fit that was tested."""
        if self.basis not in _ALARMS or np.isnan(self.fit_pvalue):
            return []
        return [f"Fit test: {pvalue(self.fit_pvalue)}, misfit {self.misfit:.2f}."]

    def _verdict(self) -> list[str]:
        promise = {"audit": [AUDITED], "pooled": [POOLED]}.get(self.basis, [])
        return [*promise, *self._fit_test_line(), *self.warnings]

    def _text(self, with_verdict: bool) -> str:
        """The table. Without its verdict, it only names the kinds of doubt."""
        cells = self._cells()
        width = max(len(row[0]) for row in cells)
        table = ["  ".join([row[0].ljust(width), *row[1:]]) for row in cells]
        kinds = ", ".join(dict.fromkeys(doubt.kind for doubt in self.doubts))
        sentences = self._verdict() if with_verdict else self._fit_test_line()
        if kinds and not with_verdict:
            sentences.append(f"Doubtful: {kinds}.")
        return "\n".join([self._heading(), *table, *map(textwrap.fill, sentences)])

    def __repr__(self) -> str:
        return self._text(with_verdict=True)

    def _repr_html_(self) -> str:
        head, *body = self._cells()
        table = pd.DataFrame(body, columns=head).to_html(index=False, border=0)
        verdict = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in self._verdict())
        # The two class names stop MathJax from reading a label such as "$5 to $9" as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{self._heading()}</p>{table}{verdict}'
            "</div>"
        )


def pvalue(p: float) -> str:
    """A fit test's p-value, as it is written."""
    return "not tested" if np.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _frame(estimates: Sequence[Estimate]) -> pd.DataFrame:
    """One record for each estimate and class."""
    records = [
        (label, found.rows, *numbers, found.fit_pvalue)
        for found in estimates
        for label, *numbers in zip(
            found.classes, found.ratios, found.lower, found.upper, strict=True
        )
    ]
    return pd.DataFrame(records, columns=["label", "rows", "ratio", "lower", "upper", "fit_pvalue"])


def tidy(
    groups: Sequence[Hashable], estimates: Sequence[Estimate], names: Sequence[Hashable] = ()
) -> pd.DataFrame:
    """One record for each group and class. Groups that are tuples also fill the columns `names`."""
    frame = _frame(estimates)
    classes = [len(found.classes) for found in estimates]

    def column(values: Sequence[Hashable]) -> pd.Series:
        series = pd.Series(values, dtype=object if None in values else None)
        return series.repeat(classes).reset_index(drop=True)

    frame.insert(0, "group", column(groups))
    for name, values in zip(names, zip(*groups, strict=True) if names else [], strict=True):
        if name not in frame:
            frame[name] = column(values)
    frame["doubtful"] = column([found.doubtful for found in estimates])
    frame["basis"] = column([found.basis for found in estimates])
    return frame
