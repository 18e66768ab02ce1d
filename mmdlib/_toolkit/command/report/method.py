"""How the report was made: enough to judge it, and to make it again."""

from collections.abc import Iterator

import mmdlib
from mmdlib._toolkit.command.learning import describe
from mmdlib._toolkit.command.report.markup import Markup, command_block, tag, user_text
from mmdlib._toolkit.command.results import Results, some
from mmdlib._toolkit.command.wording import for_the_command
from mmdlib._toolkit.inference.audits import FEWEST_TO_FIT
from mmdlib._toolkit.tables.names import counted

_MODELS = {
    "auto": "a probabilistic classifier (AutoQuantifier)",
    "mmd": "a kernel mean embedding of each class, under a Gaussian kernel (MMDQuantifier)",
    "mkl": "a kernel mean embedding of each class, under a learnt kernel (MKLQuantifier)",
}
_MIXTURE = "the shares are those of the mixture of the labelled classes that best matches the "
_BY_SCORES = _MIXTURE + "classifier's scores of the rows, by likelihood and by mean matching"
_BY_KERNEL = _MIXTURE + "rows in maximum mean discrepancy (Iyer, Nath and Sarawagi 2014)"
_BASES = {
    "matching": "{matched}. Their intervals count the noise of both samples, and assume that each "
    "class looks the same as in the labelled rows.",
    "drift": "{matched}, with a heuristic allowance for drift. That is sized by the rows' misfit, "
    "widens the intervals, may move the estimates, and does not guarantee coverage.",
    "sources": "the shares and their intervals rest on a heuristic model of drift, learnt from "
    "how the sources of the labelled rows differ. It takes the rows for one more such source.",
    "guesses": "no row was audited: the shares are those of the guesses, and nothing bounds them.",
    "audit": "the shares {audited}. Their intervals extend Wilson's (1927), and are an "
    "approximation with tuned constants. They assume that the audited rows were drawn at random "
    "and labelled correctly.",
    "pooled": "the shares and their intervals come from a hierarchical logistic model with "
    "heuristic priors, which pools the audited labels across the {sets}. Its coverage is an "
    "average over the {sets}, and is lower for one that is unlike the others.",
}
_WEIGHTED = "are means of the audited labels, weighted by the inverse of each row's chance"
_CORRECTED = (
    f", and corrected by regression on the model's guesses where there are {FEWEST_TO_FIT} labels "
    "or more (Särndal, Swensson and Wretman 1992)"
)


def section(results: Results, command: str) -> list[Markup | None]:
    """The methods in a paragraph; the rows, the columns and the `command`; and the notices."""
    options, learnt = results.options, results.learnt
    facts: dict[str, object] = {}
    if learnt.class_sizes:
        sizes = some((f"{name}: {size:,}" for name, size in learnt.class_sizes.items()), 12)
        rows = f"{sum(learnt.class_sizes.values()):,} in {results.file_name(options.labelled)}"
        facts["Labelled rows"] = [user_text(rows, 200), " (", user_text(sizes, 600), ")"]
    facts["Estimated rows"] = user_text(_rows(results), 600)
    facts["Columns"] = describe(learnt.kinds)
    facts["Command"] = command_block(command)
    listed = [[tag("dt", name), tag("dd", fact)] for name, fact in facts.items()]
    return [tag("p", _paragraph(results), id="method"), tag("dl", listed), _notices(results)]


def _paragraph(results: Results) -> str:
    """The methods, as a paper would state them. It names only those that gave a number."""
    options, sizes, whole = results.options, results.learnt.class_sizes, results.every[0].estimate
    sets, several = f"{results.set_noun}s", len(results.parts) > 1
    by = f", in total and in each of {len(results.parts):,} {sets}" if several else ""
    if several and sets == "groups":
        by += f" (by {results.set_heading})"
    words = [
        f"The shares of the classes of “{options.label}” among {counted(whole.rows, 'row')} were "
        f"estimated with mmdlib {mmdlib.__version__} (seed {options.seed}){by}."
    ]
    if options.weights:
        words.append(
            f"Rows were weighted by “{options.weights}”, for an effective sample size of "
            f"{whole.effective_rows:,.0f}."
        )
    if sizes:
        labelled = counted(sum(sizes.values()), "labelled row")
        words.append(f"The model was {_MODELS[options.method]}, fitted to {labelled}.")
    else:
        columns = ", ".join(f"“{name}”" for name in results.learnt.kinds)
        words.append(f"No model was fitted: its guesses were read from {columns}.")
    if results.audited:
        words.append(f"An audit labelled {results.audited:,} of the rows.")

    words += _bases(results)

    among = "in the population that the rows were sampled from"
    among = among if options.population else "among these rows"
    words.append(f"Intervals are nominally {results.level}, for the share {among}.")
    if several:
        words.append(
            f"{sets.capitalize()} were compared with the total under Bonferroni's correction for "
            f"all {sets} and classes{', both pooled and alone' if results.pooled else ''}. One is "
            "named only if its interval also excludes the total."
        )
    if results.doubtful:
        marked = f"{len(results.doubtful):,} of the {len(results.every):,} estimates"
        words.append(f"The software marked {marked if several else 'the estimate'} as doubtful.")
    return " ".join(words)


def _bases(results: Results) -> Iterator[str]:
    """A passage for each `Estimate.basis` in the results, saying which sets rest on it."""
    bases = dict.fromkeys(part.estimate.basis for part in results.every)
    matched = _BY_SCORES if results.options.method == "auto" else _BY_KERNEL
    audited = _WEIGHTED + _CORRECTED if results.model_was_used else _WEIGHTED
    for basis in bases:
        text = _BASES[basis].format(matched=matched, audited=audited, sets=f"{results.set_noun}s")
        if basis in ("matching", "drift"):
            matched = "the shares are matched in the same way"
        if len(bases) > 1:
            which = ["the total"] if results.every[0].estimate.basis == basis else []
            if count := sum(part.estimate.basis == basis for part in results.parts):
                which.append(counted(count, results.set_noun))
            text = f"for {' and '.join(which)}, {text}"
        yield text[0].upper() + text[1:]


def _rows(results: Results) -> str:
    """The rows of each file. One that was given twice counts once."""
    rows: dict[str, int] = {}
    for (file, _), count in {(p.file, p.group): p.estimate.rows for p in results.parts}.items():
        rows[file] = rows.get(file, 0) + count
    return some((f"{count:,} in {results.file_name(file)}" for file, count in rows.items()), 12)


def _notices(results: Results) -> Markup | None:
    """What was odd about the files. The columns are listed above."""
    odd = [notice for notice in results.notices if notice.kind != "learnt"]
    items = [tag("li", results.without_folders(for_the_command(notice))) for notice in odd]
    return tag("div", "Noted along the way:", tag("ul", items), class_="note") if odd else None
