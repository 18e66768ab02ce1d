"""How far to trust the estimates: the doubts, the classes' overlap, and what moved."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy.special import bdtrc

from mmdlib._toolkit.command import advice
from mmdlib._toolkit.command.report.markup import Markup, joined, tag, user_text
from mmdlib._toolkit.command.results import FEW_ROWS, Part, Results
from mmdlib._toolkit.result import ALARM, pvalue

_MOST_REASONS = 12
_MOST_MOVES = 6
#: Words for the skill (accuracy − chance) / (1 − chance), by the least that earns them.
_SKILLS = {0: "barely", 0.3: "only partly", 0.55: "fairly well", 0.8: "well"}
#: The two fields of a `Move`, in the order in which they are listed.
_LEADS = {
    "unexplained": "more than the estimated shares explain",
    "shift": "as the estimated shares explain",
}


def section(results: Results) -> list[object]:
    """An audit assumes nothing of the model, so the model's diagnostics are then left out."""
    if results.audited:
        return [_doubts(results), tag("p", _audit(results))]
    paragraphs = [tag("p", text) for text in (_fit_test(results), _separability(results)) if text]
    return [_doubts(results), paragraphs, _moves(results)]


def _doubts(results: Results) -> Markup | None:
    items = []
    for reason, parts in list(advice.reasons(results).items())[:_MOST_REASONS]:
        which = [tag("strong", "For ", user_text(results.which(parts), 400), "."), " "]
        items.append(tag("li", which if results.parts[1:] else None, reason))
    return tag("ul", items, id="reasons") if items else None


def _audit(results: Results) -> str:
    text = (
        "An audit needs its rows to be drawn at random and labelled rightly. It does not need the "
        "model to be right, or the classes to be unchanged: a poor model only leaves the intervals "
        "wider. The intervals are approximate."
    )
    if results.pooled:
        text += f" Pooling also takes the {results.set_noun}s to be somewhat alike."
        text += " The total is never pooled."
    return text


def _fit_test(results: Results) -> str:
    tested = [part for part in results.parts if not np.isnan(part.estimate.fit_pvalue)]
    if not tested:
        return ""
    words = ["The fit test asks whether the rows look like a mixture of the labelled classes."]
    if not np.isnan(p := results.every[0].estimate.fit_pvalue):
        they = "Taken together, they" if results.parts[1:] else "They"
        words.append(f"{they} {'do not' if p < ALARM else 'do'} ({pvalue(p)}).")
    if results.parts[1:]:
        failed = sum(part.estimate.fit_pvalue < ALARM for part in tested)
        outcome = f"Of the {len(tested):,} {results.set_noun}s tested, {failed or 'none'} failed"
        if failed:
            # Three tests of all the sets at once: the total's, Bonferroni's, and the binomial.
            least = min(part.estimate.fit_pvalue for part in tested) * len(tested)
            by_chance = min(p, least, bdtrc(failed - 1, len(tested), ALARM)) >= ALARM
            outcome += (
                ", as chance alone can do" if by_chance else ", which chance does not explain"
            )
        words.append(f"{outcome}.")
    if small := sum(part.too_small and part.estimate.fit_pvalue >= ALARM for part in tested):
        which = f", as {small:,} of them did," if results.parts[1:] else ""
        words.append(f"To pass with fewer than {FEW_ROWS} rows{which} shows next to nothing.")
    words.append("The test cannot see a change that looks just like a shift between the classes.")
    return " ".join(words)


def _separability(results: Results) -> str:
    scorer: Any = results.learnt.scorer  # it was fitted, since guesses need an audit
    accuracy, chance = scorer.separability(), 1 / len(scorer.classes)
    skill = max((accuracy - chance) / (1 - chance), 0)
    how = _SKILLS[max(least for least in _SKILLS if least <= skill)]
    text = (
        f"The classes can be told apart {how}: the model puts {accuracy:.0%} of "
        "labelled rows in their own class when their labels are hidden, with each class counting "
        f"equally. Guessing would get {100 * chance:.2g}%. The intervals allow for such mistakes."
    )
    if how == "barely":
        text += " Columns that say more about the class would narrow them."
    return text


def _moves(results: Results) -> list[Markup]:
    """Each column, category or word once, with the sets in which it rose and fell.

    Those that the shares do not explain come first, and then those that moved in most rows.
    """
    moves = [(part, move) for part in results.every for move in part.estimate._moves]
    # A text column is not listed beside its own words.
    kinds = results.learnt.kinds
    with_words = {m.column for _, m in moves if m.detail and kinds.get(m.column) == "text"}
    moves = [(part, m) for part, m in moves if m.detail or m.column not in with_words]

    found = []
    for measure, lead in _LEADS.items():
        sizes: dict[tuple[object, str], dict[Part, float]] = defaultdict(dict)
        for part, move in moves:
            if size := getattr(move, measure):
                sizes[move.column, move.detail][part] = size
        if sizes:
            largest = sorted(sizes.items(), key=lambda item: -_rows_moved(item[1]))[:_MOST_MOVES]
            items = [_move(results, *name, sets) for name, sets in largest]
            found += [tag("p", f"These differ from the labelled rows {lead}:"), tag("ul", items)]
        moves = [(part, m) for part, m in moves if (m.column, m.detail) not in sizes]
    nothing = tag("p", "No single column or word differs from the labelled rows beyond chance.")
    return [tag("h3", "What moved"), *(found or [nothing])]


def _rows_moved(sizes: dict[Part, float]) -> float:
    return sum(abs(size) * part.estimate.rows for part, size in sizes.items())


def _move(results: Results, column: object, detail: str, sizes: dict[Part, float]) -> Markup:
    what, ways = user_text(str(column)), {True: "is higher", False: "is lower"}
    if detail:
        what = joined("“", user_text(detail, 40), "” in ", what)
        ways = {True: "is more common", False: "is rarer"}
    elif results.learnt.kinds.get(column) == "boolean":
        ways = {True: "is more often true", False: "is less often true"}
    elif results.learnt.kinds.get(column) == "text":
        ways = dict.fromkeys(ways, "differs")
    sets: dict[str, list[Part]] = defaultdict(list)
    for part in [part for part in sizes if part is not results.total] or list(sizes):
        sets[ways[sizes[part] > 0]].append(part)
    clauses = [
        [way, [" for ", user_text(results.which(parts, 3), 200)] if results.parts[1:] else None]
        for way, parts in sets.items()
    ]
    return tag("li", tag("strong", what), " ", clauses[0], [["; it ", c] for c in clauses[1:]], ".")
