"""The start of both commands: open the files, and fit a model to the labelled one."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import pandas as pd

import mmdlib
from mmdlib._toolkit.command.files.opening import Table, errors_about, open_table
from mmdlib._toolkit.command.labels import read_groups, read_labels
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.notices import as_notice, warn
from mmdlib._toolkit.scorers.base import Scorer
from mmdlib._toolkit.tables.cells import MISSING
from mmdlib._toolkit.tables.classes import encode_labels
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.kinds import Settled, read_table
from mmdlib._toolkit.tables.names import counted, folded, key, locate, natural, quoted

METHODS = {"auto": "AutoQuantifier", "mmd": "MMDQuantifier", "mkl": "MKLQuantifier"}
_DECIMALS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Labelled:
    """The rows that have a label: their typed features, classes and, with `--groups`, sources."""

    table: Table
    X: pd.DataFrame
    y: pd.Series
    kinds: dict[Hashable, str]
    sources: pd.Series | None
    by: pd.DataFrame  # those columns of `--by` that the file has


@dataclass(frozen=True)
class Learnt:
    """A scorer, the kind of each column that it uses, and each class's labelled rows.

    With `--guesses` nothing is learnt: `class_sizes` is empty.
    """

    scorer: Scorer
    kinds: dict[Hashable, str]
    class_sizes: dict[str, int]


def open_file(name: str, wanted: Sequence[Hashable], options: Options) -> Table:
    context = Context(name, decimal=_DECIMALS.get(options.decimal), dates=options.dates)
    with errors_about(name):
        return open_table(context, wanted, options.encoding)


def set_aside(options: Options) -> list[str]:
    """The columns that say something of an unlabelled row, and are no features."""
    return [*options.by, *filter(None, [options.weights, options.id])]


def read_files(options: Options) -> tuple[Labelled | None, list[Table]]:
    """Read the labelled file and open the others, so that most faults show before the fit."""
    if options.guesses:
        return None, _open_unlabelled([], options)
    table = open_file(options.labelled, [options.label, *options.use], options)
    with errors_about(options.labelled):
        labelled = _read_labelled(table, options)
    others = _open_unlabelled(list(labelled.X), options)
    X = _without_remarks(labelled.X, others, table.context)
    for other in others:
        with errors_about(other.context.name):
            try:
                other.find(list(X))
            except ValueError as error:
                raise ValueError(f"{error}. To do without a column, pass --ignore COLUMN") from None
    kinds = {name: labelled.kinds[name] for name in X}
    return replace(labelled, X=X, kinds=kinds), others


def _open_unlabelled(features: list[str], options: Options) -> list[Table]:
    needed = [*options.guesses, *set_aside(options)]
    tables = [open_file(name, [*features, *needed], options) for name in options.unlabelled]
    for table, name in product(tables, needed):
        with errors_about(table.context.name):
            table.find([name])
    return tables


def learn(labelled: Labelled | None, options: Options) -> Learnt:
    """Fit the model. Its warnings become notices on the labelled file."""
    if labelled is None:
        guesses = list(dict.fromkeys(options.guesses))
        scorer = mmdlib.AuditQuantifier(guesses, random_state=options.seed).scorer_
        return Learnt(scorer, dict.fromkeys(guesses, "number" if guesses[1:] else "category"), {})
    settings = {
        "random_state": options.seed,
        "columns": Settled(labelled.kinds),
        "embed": options.embed,
        "drop_copies": not options.keep_copies,
    }
    if options.method == "auto":
        settings |= {"drift": not options.no_drift, "sampling": options.sampling or "auto"}
    model = getattr(mmdlib, METHODS[options.method])(**settings)
    sources: dict[str, Any] = {} if labelled.sources is None else {"groups": labelled.sources}
    with errors_about(options.labelled), warnings.catch_warnings(record=True) as caught:
        model.fit(labelled.X, labelled.y, **sources)

    learnt = f"learnt from {counted(len(labelled.y), 'row')}"
    context = labelled.table.context
    context.notify(f"{learnt}, with columns read as {describe(labelled.kinds)}", "learnt")
    for warning in caught:
        warn(replace(as_notice(warning.message), subject=context.name))
    sizes = labelled.y.value_counts()
    return Learnt(model.scorer_, labelled.kinds, {str(y): sizes[y] for y in model.classes_})


def describe(kinds: dict[Hashable, str]) -> str:
    """For example "number: 'age', 'height'; text: 'comment'"."""
    names: dict[str, list[Hashable]] = {}
    for name, kind in kinds.items():
        names.setdefault(kind, []).append(name)
    return "; ".join(f"{kind}: {quoted(columns, 20)}" for kind, columns in names.items())


def _read_labelled(table: Table, options: Options) -> Labelled:
    roles = [options.label, *filter(None, [options.groups])]
    needed = {name: table.find([name])[name] for name in roles}
    spare = {*needed.values(), *locate(set_aside(options), table.header).values()}
    _check_roles(table, needed[options.label], options)
    chosen = table.find(options.use).values() if options.use else range(len(table.header))
    # Sorted, so that the order of a file's columns cannot change a randomised fit.
    features = sorted((table.header[j] for j in chosen if j not in spare), key=natural)
    leading = [table.header[j] for j in needed.values()]
    by = locate(options.by, table.header)
    frame = pd.concat(table.chunks(table.find([*leading, *features]) | by))

    y = read_labels(frame.iloc[:, 0], options.no_label, table.context)
    if len(blank := y.index[y.isna()]):
        where = f"({table.context.unit} {quoted(blank, 5)})"
        table.context.notify(f"{counted(len(blank), 'row')} with no label left out {where}")
    frame, y = frame[y.notna()], y.dropna()
    sources = read_groups(frame.iloc[:, 1], table.context) if options.groups else None
    overrides = _overrides(options, features, never=[*roles, *set_aside(options)])
    _check_classes(y)
    kinds, X = read_table(frame[features], overrides, table.context)
    return Labelled(table, X, y, kinds, sources, frame[list(by)])


def _check_roles(table: Table, label: int, options: Options) -> None:
    roles = [("--by", name) for name in options.by]
    roles += [("--groups", options.groups), ("--weights", options.weights), ("--id", options.id)]
    for flag, name in roles:
        if name and label in locate([name], table.header).values():
            raise ValueError(f"{flag} and --label name the same column; give {flag} another")


def _overrides(options: Options, features: list[str], never: Sequence[str]) -> dict[Hashable, str]:
    """The kinds that the user gave, except to columns that are never features."""
    given = dict(override.rsplit("=", 1) for override in options.column)
    given |= dict.fromkeys(options.ignore, "ignore")
    unused = set(map(key, never))
    return {
        name: kind for name, kind in given.items() if name in features or key(name) not in unused
    }


def _check_classes(y: pd.Series) -> None:
    try:
        encode_labels(y, y, smallest=2)
    except ValueError as error:
        blanks = [name for name, n in y.value_counts().items() if n < 2 and folded(name) in MISSING]
        hint = f" If it means no label, pass --no-label {blanks[0]!r}." if blanks else ""
        raise ValueError(f"column {quoted([y.name])}: {error}{hint}") from None


def _without_remarks(X: pd.DataFrame, others: list[Table], context: Context) -> pd.DataFrame:
    """Drop the columns that no unlabelled file has, if they are constant or mostly empty."""
    present: set[Hashable] = set()
    for other in others:
        with errors_about(other.context.name):
            present |= locate(list(X), other.header).keys()
    absent = [name for name in X if name not in present]
    remarks = [name for name in absent if X[name].nunique() < 2 or X[name].isna().mean() > 0.5]
    if not remarks or not present:
        return X
    context.notify(f"column {quoted(remarks)} left out: no unlabelled file has it")
    return X.drop(columns=remarks)
