"""Why some estimates are doubtful, and the one thing to do next."""

import re
import shlex
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from mmdlib._toolkit.command.options import Options, as_words
from mmdlib._toolkit.command.results import Part, Results
from mmdlib._toolkit.command.wording import for_the_command
from mmdlib._toolkit.result import AUDITED, POOLED, TOO_WIDE
from mmdlib._toolkit.tables.names import counted, quoted

#: A class with fewer labelled rows is worth topping up before anything else.
ENOUGH = 30
#: The labels that a step asks for: for one set, and at most.
SOME_LABELS, MOST_LABELS = 150, 300

_WIDE = f"An interval spans more than {100 * TOO_WIDE:.0f} points, so it says little."
#: Doubts whose remedy is the next step, which is given once for all.
_LEFT_TO_NEXT_STEP = "misfit", "untested", "not random", "no chance", "unlike the pool"
#: Doubts that need no new draw, and what to do about each.
_MENDED_BY_HAND = {
    "skipped rows": "Label the rows of the audit that were skipped, and estimate again. A top-up "
    "needs an --audit for each earlier file too.",
    "uneven labels": "Move the rows that were not sampled to a file of their own, and give both.",
    "unknown labels": "Spell the audit's labels like the known classes, and estimate again.",
}


@dataclass(frozen=True)
class Step:
    """Advice, with a command to `draw` rows for labelling and one to estimate `again`."""

    advice: str
    draw: str = ""
    again: str = ""


def reasons(results: Results) -> dict[str, list[Part]]:
    """Each reason to doubt an estimate, with the sets that it applies to."""
    sets: dict[str, list[Part]] = {}
    for part in results.every:
        for doubt in part.estimate.doubts:
            text = doubt.text if doubt.kind in _LEFT_TO_NEXT_STEP else str(doubt)
            text = _WIDE if doubt.kind == "wide" else for_the_command(text)
            sets.setdefault(text, []).append(part)
    return sets


def caveats(results: Results) -> list[str]:
    """For the terminal: what the intervals promise, and each doubt once."""
    found = [POOLED if results.pooled else AUDITED] if results.audited else []
    for text, parts in reasons(results).items():
        found.append(f"Doubtful, for {results.which(parts)}. {text}")
    small = [part for part in results.parts if part.too_small and not part.estimate.doubtful]
    if small and _with_doubt(results, "misfit"):
        found.append(f"The rows are too few for the fit test to clear {results.which(small)}.")
    return found


def _with_doubt(results: Results, *kinds: str) -> list[Part]:
    return [p for p in results.every if any(doubt.kind in kinds for doubt in p.estimate.doubts)]


def command(verb: str, options: Options, **changes: object) -> str:
    """The user's command again, with another verb or with `changes` to its options."""
    files = filter(None, [options.labelled, *options.unlabelled])
    words = ["mmdlib", verb, *files, *as_words(verb, vars(options) | changes)]
    return " ".join(map(_for_the_shell, words))


def _for_the_shell(word: str) -> str:
    """Quote a word for cmd.exe and POSIX shells alike, or if that cannot be, for this system's."""
    if re.fullmatch(r"[\w./:=+@-]+", word):
        return word
    if not re.search(r'["$`\\!%]', word):
        return f'"{word}"'
    if sys.platform != "win32":
        return shlex.quote(word)
    # Backslashes before a quote are doubled, and so is a quote. A % is escaped outside the quotes.
    pieces = (re.sub(r'(\\+)(?="|$)', r"\1\1", piece) for piece in word.split("%"))
    return "^%".join('"{}"'.format(piece.replace('"', '""')) for piece in pieces)


def remake(options: Options, **changes: object) -> str:
    """The command that writes the same output again. A report always goes to a file."""
    output = options.output or ("report.html" if options.format == "html" else None)
    implied = Path(output or "").suffix[1:] or "table"
    form = None if options.format == implied else options.format
    return command("estimate", options, output=output, format=form, **changes)


def next_step(results: Results, options: Options) -> Step:
    """The first that applies of: mend the labels, pool them, or make a few more.

    The commands name the files as `options` do.
    """
    done = results.audited
    rows, several = sum(p.estimate.rows for p in results.parts), len(results.parts) > 1
    first = min(MOST_LABELS if several else SOME_LABELS, rows)

    def audit(advice: str, budget: int, earlier: list[str]) -> Step:
        names = (f"audit-{n}.xlsx" if n > 1 else "audit.xlsx" for n in count(1))
        sheet = next(n for n in names if not Path(n).exists() and n not in earlier)
        draw = command("audit", options, audit=earlier, budget=budget, output=sheet)
        pool = options.pool or (several and budget < rows)
        return Step(advice, draw, remake(options, audit=[*earlier, sheet], pool=pool))

    if not done:
        if scarce := _scarce(results):
            return Step(scarce, again=remake(options))
        return audit(_first_audit(results, first), first, [])
    for kind, advice in _MENDED_BY_HAND.items():
        if _with_doubt(results, kind):
            return Step(advice, again=remake(options))
    if done >= rows:
        return Step("Nothing: every row was audited.")

    if results.missing_labels and _with_doubt(results, "no chance", "not audited"):
        more = min(results.missing_labels, MOST_LABELS)
        advice = "The audit has not reached some rows, which are new or were skipped. If an "
        advice += f"earlier sheet was left out, give it too. If not, label {more:,} more."
    elif _with_doubt(results, "changed group"):
        more = min(first, rows - done)
        advice = f"Label {counted(more, 'more row')}, drawn from the rows as they are now."
    elif _with_doubt(results, "not random"):
        return audit(f"Draw a new audit, and label its {counted(first, 'row')}.", first, [])
    elif several and not options.pool and done < ENOUGH * len(results.parts):
        sets = f"{results.set_noun}s"
        advice = f"Let the {sets} borrow from each other's labels, which costs no more of them. "
        advice += f"The intervals then hold on average over the {sets}."
        return Step(advice, again=remake(options, pool=True))
    else:
        more = min(max(done, SOME_LABELS - done), MOST_LABELS, rows - done)
        gain = 1 - ((rows - done - more) / (rows - done) * done / (done + more)) ** 0.5
        advice = f"For narrower intervals, label {counted(more, 'more row')}. That should take "
        advice += f"about {gain:.0%} off the width{' for the total' if several else ''}."
    if several and len(_with_doubt(results, "wide")) > len(results.parts) / 2:
        advice += " Fewer and larger groups would need fewer labels."
    return audit(f"{advice} The labels so far still count.", done + more, options.audit)


def _first_audit(results: Results, size: int) -> str:
    advice = f"Label {counted(size, 'row')}, drawn at random."
    if not results.doubtful:
        advice = f"Nothing has to be done. As a check on the model, {advice.lower()}"
    advice += " An audit like this does not assume that the classes are unchanged."
    if _with_doubt(results, "misfit"):
        advice += " More labelled rows like the old ones would not mend a misfit."
    return advice


def _scarce(results: Results) -> str:
    """Advice to label more of the smallest classes, if that is cheap and the model still fits."""
    sizes = results.learnt.class_sizes
    few = max(10, min(ENOUGH, max(sizes.values(), default=0) / 4))
    scarce = {name: size for name, size in sizes.items() if size < few}
    needed = sum(ENOUGH - size for size in scarce.values())
    drifted = len(_with_doubt(results, "misfit")) > len(results.every) / 2
    if not scarce or needed > MOST_LABELS or drifted:
        return ""
    least, most = min(scarce.values()), max(scarce.values())
    have = "it has only" if len(scarce) == 1 else "each has only"
    have += f" {least}" if least == most else f" {least} to {most}"
    return f"Label more rows of {quoted(scarce)}: {have}. Aim for {ENOUGH}, and estimate again."
