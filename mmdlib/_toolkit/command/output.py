"""Results as text: a table to read, or CSV and JSON for programs."""

import csv
import io
import json
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from mmdlib._toolkit.command import advice
from mmdlib._toolkit.command.results import TOTAL, Part, Results, some
from mmdlib._toolkit.tables.names import counted, printable

_DIGITS = 12


def _records(results: Results) -> Iterator[dict[str, Any]]:
    """One record for each file, group and class. New fields go last: scripts count columns."""
    by = results.options.by
    for part in results.shown:
        found, is_total = part.estimate, part is results.total
        for y, label in enumerate(found.classes):
            record = {
                "file": part.file or None,
                "group": TOTAL if is_total else _group(part),
                "label": str(label),
                "rows": int(found.rows),
                "ratio": _rounded(found.ratios[y]),
                "lower": _rounded(found.lower[y]),
                "upper": _rounded(found.upper[y]),
                "fit_pvalue": _number(found.fit_pvalue),
                "misfit": _rounded(found.misfit),
                "doubtful": bool(found.doubtful),
                "basis": found.basis,
            }
            if len(by) > 1:
                record |= {f"group_{n}": v or None for n, v in zip(by, part.group, strict=True)}
            if results.compared:
                record |= _comparison(part, label, results)
            if results.options.total:
                record |= {"total": is_total, "against_total": part.against_total.get(str(label))}
            yield record


def _group(part: Part) -> str | None:
    return ", ".join(part.group) if any(part.group) else None


def _comparison(part: Part, label: Any, results: Results) -> dict[str, Any]:
    fields = ["against", "difference", "difference_lower", "difference_upper"]
    if part.baseline is None or part.difference is None:
        return dict.fromkeys(fields)
    numbers = part.difference.loc[str(label), ["difference", "lower", "upper"]]
    return dict(zip(fields, [results.name(part.baseline), *map(_rounded, numbers)], strict=True))


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rounded(value: float) -> float | None:
    return _number(round(value, _DIGITS))


def as_json(results: Results) -> str:
    """A list of records."""
    return json.dumps(list(_records(results)), indent=2, allow_nan=False) + "\n"


def as_csv(results: Results) -> str:
    """A header, and a line for each record."""
    records = list(_records(results))
    rows: list[Iterable[Any]] = [records[0], *(record.values() for record in records)]
    return csv_text([printable(c) if isinstance(c, str) else c for c in row] for row in rows)


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Rows as CSV in which a spreadsheet finds no formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not isinstance(cell, str):
        return cell
    formula = re.match(r"\s*[=+\-@]", cell) and not re.fullmatch(r"[+-]?\d*\.?\d+", cell)
    return "'" + cell if formula else cell


def as_table(results: Results) -> str:
    """Each estimate under the name of its file and group. What they share is said once."""
    blocks = []
    for part in results.shown:
        found = part.estimate._text(with_verdict=False)
        blocks.append([printable(results.title(part)), found, *_model(part)])
        blocks[-1] += _differences(part, results)
    if results.options.total and len(results.parts) > 1:
        blocks.append(_against_total(results))
    blocks += [[textwrap.fill(printable(caveat))] for caveat in advice.caveats(results)]
    return "\n".join("\n".join(lines) + "\n" for lines in blocks)


def _model(part: Part) -> list[str]:
    """After an audit, what the model would have said, and how often it was right."""
    found, own = part.estimate, part.estimate.unaudited
    if own is None or math.isnan(found.agreement):
        return []
    shares = some((f"{y} {r:.3f}" for y, r in zip(own.classes, own.ratios, strict=True)), 8)
    agreed = f"It agreed with {found.agreement:.0%} of {counted(found.audited, 'label')}."
    among = ", where it names one of these classes" if own.basis == "guesses" else ""
    return [textwrap.fill(printable(f"The model alone{among}: {shares}. {agreed}"))]


def _against_total(results: Results) -> list[str]:
    lines = []
    for part in results.parts:
        sides = [f"{y} is {s}" for y, s in part.against_total.items() if s in ("higher", "lower")]
        if sides:
            doubt = " (doubtful)" if part.estimate.doubtful else ""
            lines.append(printable(f"{results.phrase(part)}: {', '.join(sides)}{doubt}"))
    heading = "Against the total, allowing for the number of comparisons"
    return [heading, *(lines or [f"No {results.set_noun} is shown to differ."])]


def _differences(part: Part, results: Results) -> list[str]:
    if part.baseline is None or part.difference is None:
        return []
    labels = [printable(label) for label in part.difference.index]
    width = max(map(len, ["label", *labels]))
    doubt = " (doubtful, as one of the two is)" if part.difference_is_doubtful else ""
    lines = [
        f"Difference from {printable(results.phrase(part.baseline))}{doubt}",
        f"{'label':{width}}  difference   lower   upper",
    ]
    for label, row in zip(labels, part.difference.itertuples(), strict=True):
        lines.append(
            f"{label:{width}}  {row.difference:+10.3f}  {row.lower:+.3f}  {row.upper:+.3f}"
        )
    return lines
