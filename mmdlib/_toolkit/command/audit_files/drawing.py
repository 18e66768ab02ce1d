"""`mmdlib audit`: list the rows that have no label yet, in the order of their random numbers."""

import numpy as np
import pandas as pd

from mmdlib._arrays import Codes
from mmdlib._toolkit.command.audit_files import identities, tickets
from mmdlib._toolkit.command.audit_files.audit import Audit
from mmdlib._toolkit.command.audit_files.columns import choose_columns
from mmdlib._toolkit.command.audit_files.labels import FilledSheets
from mmdlib._toolkit.command.audit_files.matching import file_code
from mmdlib._toolkit.command.audit_files.sheets import TICKET, Sheet
from mmdlib._toolkit.command.audit_files.tickets import ID, KEY, WEIGHT, Numbering, Ticket
from mmdlib._toolkit.command.files.opening import Table, errors_about
from mmdlib._toolkit.command.grouping import Grouping
from mmdlib._toolkit.command.learning import Labelled, Learnt, learn, read_files
from mmdlib._toolkit.command.options import Options
from mmdlib._toolkit.command.rows import has_columns, read_rows
from mmdlib._toolkit.estimators import steps
from mmdlib._toolkit.inference.permanent_numbers import Order
from mmdlib._toolkit.notices import notify
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import counted, key, locate, natural, spelt

_MENU = 20  # guesses that a workbook offers as labels


def choose_rows(options: Options) -> Sheet | None:
    """The rows still to label, if any, each with its ticket. Any top part is a fair sample."""
    labelled, tables = read_files(options)
    sheets = FilledSheets(options, labelled, tables)
    grouping = Grouping.find(options, tables[0])
    if not options.by and sheets.groupings:
        grouping = sheets.groupings[-1]
    sheets.numberings.setdefault(_numbering(sheets, grouping), [])
    audit = Audit(sheets, options.weights or sheets.weights)
    assert audit.order is not None
    if not len(audit.order.listed):
        raise ValueError("All the weights are 0. Give some rows a weight.")
    if options.guesses:
        _check_guesses(learn(labelled, options), tables[0])

    if options.rows:
        chosen = _top_of_each_group(audit.order, audit.crossed(audit.files, grouping), options.rows)
    else:
        budget = options.budget or _needed(audit, learn(labelled, options), options)
        unlabelled = audit.order.listed[~audit.order.labelled[audit.order.listed]]
        gaps_first = unlabelled[np.argsort(~audit.sample.drawn[unlabelled], kind="stable")]
        chosen = gaps_first[: max(budget - len(audit.labels), 0)]
    if not len(chosen):
        text = f"no row is left to label, after {counted(len(audit.labels), 'label')}"
        if missing := audit.missing_labels:
            text += f"; to reach new or skipped rows, give --budget {len(audit.labels) + missing}"
        notify("complete", text)
        return None

    addresses = audit.addresses[chosen]
    shown = read_rows(tables, None, _as_text, addresses).loc[addresses].fillna("")
    hidden = set(map(key, [TICKET, options.label, *options.guesses]))  # they would sway the labels
    frame = shown[[name for name in shown if key(name) not in hidden]].copy()
    frame.insert(0, TICKET, _tickets(audit, chosen, grouping if options.rows else None))
    frame.insert(1, options.label, "")
    return Sheet(frame, _menu(labelled, shown, options.guesses))


def _numbering(sheets: FilledSheets, grouping: Grouping) -> Numbering:
    """The last numbering, if it can go on. Otherwise a new one, whose seed puts it last."""
    options, tables = sheets.options, sheets.tables
    seed = options.seed
    if sheets.numberings:
        last = list(sheets.numberings)[-1]
        applies = all(has_columns(table, last.columns(ID, KEY, WEIGHT)) for table in tables)
        if applies and (not options.id or key(options.id) in map(key, last.columns(ID))):
            return last
        seed = last.seed + 1
    weights = sheets.weights if sheets.entries else options.weights
    identifier = options.id or sheets.identifier
    for table in tables:
        with errors_about(table.context.name):
            table.find(list(filter(None, [identifier, weights])))
    roles = choose_columns(tables, options, grouping, identifier, weights)
    return Numbering(seed, tickets.encoded(roles), roles)


def _check_guesses(learnt: Learnt, table: Table) -> None:
    """Refuse now, and not after the labelling, guesses that cannot be read."""
    with errors_about(table.context.name):
        top = next(table.chunks(table.find(list(learnt.kinds))))
        learnt.scorer.encoder.encode(top, 0, table.context)


def _top_of_each_group(order: Order, groups: Codes, size: int) -> Codes:
    """The unlabelled rows among the first `size` of each group. The groups take turns."""
    places = pd.Series(order.listed).groupby(groups[order.listed]).cumcount().to_numpy()
    wanted = (places < size) & ~order.labelled[order.listed]
    return order.listed[wanted][np.argsort(places[wanted], kind="stable")]


def _needed(audit: Audit, learnt: Learnt, options: Options) -> int:
    """The budget that `--within` asks for, once every row has had its chance."""
    assert audit.order is not None
    summary = audit.summary(learnt, pd.Series(audit.order.sizes, audit.addresses))
    size = steps.labels_needed(learnt.scorer, summary, options.within, options.level)
    basis = f"judging by the {len(audit.labels):,} so far"
    if audit.labels.empty:
        basis = "if the guesses are useless; label 100 or so, and ask again with --audit"
    aim = f"every class's share of the total within {options.within:g}"
    notify("labels needed", f"about {counted(size, 'label')} in all should give {aim}, {basis}")
    return size


def _tickets(audit: Audit, chosen: Codes, grouping: Grouping | None) -> list[str]:
    """The tickets of some rows. A draw by budget has no `grouping`."""
    numbering, addresses = audit.matched[-1].numbering, audit.addresses[chosen]
    places = chosen - audit.files.searchsorted(audit.files[chosen]) + 1
    rows = audit.matched[-1].rows.loc[addresses].assign(place=places)
    details = identities.details(audit.tables, numbering, addresses).loc[addresses]
    short = details.drop(columns=["cells", "spelling"]).to_numpy() % identities.SHORT
    names = list(map(file_code, audit.tables))
    made = (
        Ticket(
            row=row.place,
            key=row.key,
            copy=row.copy,
            kind="r" if grouping else "b",
            groups=tickets.encoded(tickets.roles_of(grouping)) if grouping else "",
            seed=numbering.seed,
            salt=row.salt,
            file=names[row.file],
            columns=numbering.encoded,
            checks="".join(f"{number:03x}" for number in checks),
        )
        for row, checks in zip(rows.itertuples(), short, strict=True)
    )
    return list(map(str, made))


def _as_text(chunk: pd.DataFrame, _: Context) -> pd.DataFrame:
    written = chunk.astype(object).where(chunk.notna(), "")
    return written.map(lambda cell: cell if isinstance(cell, str) else spelt(cell))


def _menu(labelled: Labelled | None, shown: pd.DataFrame, guesses: list[str]) -> list[str]:
    """The classes: those of the labelled rows, the columns of probabilities, or common guesses."""
    if labelled or len(guesses) > 1:
        return sorted(map(str, labelled.y.unique()), key=natural) if labelled else guesses
    answers = shown.iloc[:, locate(guesses, list(shown))[guesses[0]]].map(spelt)
    return sorted(answers[answers != ""].value_counts().index[:_MENU])
