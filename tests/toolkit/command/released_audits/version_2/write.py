"""Write made-up posts, have a release draw audits of them, fill those in, and keep its answers.

The files here were written by 7bfe2ba: ``PYTHONPATH=ITS_CHECKOUT python write.py``, in this folder.
They stand for audits that people have paid for, so never write them again with a later version.
"""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from mmdlib._toolkit.command import main

LEARNT, GUESSED = "known.csv --method=mmd", "--guesses=llm"
MONTHLY = "--by=posted --every=month"

#: Each audit file, with the arguments that drew it.
AUDITS = {
    "plain.csv": f"{LEARNT} posts.csv --budget=60",
    "plain.xlsx": f"{LEARNT} posts.xlsx --by=shop --rows=30",
    "with_id.csv": f"{LEARNT} posts.csv --id=id --budget=60",
    "by_month.xlsx": f"{GUESSED} posts.parquet --id=id {MONTHLY} --rows=25",
    "guesses.csv": f"{GUESSED} european.csv --budget=60 --seed=3",
    "weighted.csv": f"{GUESSED} posts.jsonl --weights=views --budget=60",
    "first.csv": f"{GUESSED} posts.csv --id=id {MONTHLY} --budget=50",
    "top_up.csv": f"{GUESSED} longer.csv --audit=first.csv --budget=100",
    "two_files.csv": f"{GUESSED} posts.csv other.csv --id=id --budget=90",
    "by_quarter.csv": f"{GUESSED} stamped.csv --id=id --by=posted --every=quarter --rows=30",
    "survey_audit.csv": f"{GUESSED} survey.csv --budget=60",
    # The release crossed the labels of these twins, so its answers are not kept.
    "twins.csv": f"{GUESSED} twin_a.csv twin_b.csv --id=id --budget=160",
    "twin_a_audit.csv": f"{GUESSED} twin_a.csv --id=id --budget=80",
    "twin_b_audit.csv": f"{GUESSED} twin_b.csv --id=id --budget=80",
}
ESTIMATES = [
    *(f"{LEARNT} posts.{form} --audit=plain.csv" for form in ("csv", "xlsx", "parquet", "jsonl")),
    f"{LEARNT} posts.csv --audit=plain.xlsx --by=shop --total",
    f"{LEARNT} posts.csv --audit=plain.csv --audit=plain.xlsx",
    f"{LEARNT} posts.csv --audit=with_id.csv --id=id",
    f"{LEARNT} sorted.csv --audit=with_id.csv --id=id --by=shop",
    f"{GUESSED} posts.csv --audit=by_month.xlsx {MONTHLY} --total",
    f"{GUESSED} longer.csv --audit=by_month.xlsx {MONTHLY} --total",
    f"{GUESSED} european.csv --audit=guesses.csv",
    f"{GUESSED} posts.xlsx --audit=guesses.csv --by=shop --pool",
    f"{GUESSED} posts.csv --audit=weighted.csv --weights=views",
    f"{GUESSED} posts.csv --audit=weighted.csv",
    f"{GUESSED} posts.csv --audit=first.csv",
    f"{GUESSED} longer.csv --audit=first.csv --audit=top_up.csv {MONTHLY} --total",
    f"{GUESSED} posts.csv other.csv --audit=two_files.csv --total",
    f"{GUESSED} other.csv --audit=two_files.csv",
    f"{GUESSED} stamped.csv --audit=by_quarter.csv --by=posted --every=quarter --total",
    f"{GUESSED} survey.csv --audit=survey_audit.csv",
]


def posts(n, share, months, rng, first=0):
    """Numbers, dates, booleans, words and empty cells, since a ticket's hash may cover them all."""
    spam = rng.random(n) < share
    start = pd.to_datetime([f"2024-{month:02}-01" for month in rng.choice(months, n)])
    words = ["Café", "NA", ' a "deal", now', "-so-", "1.10", "über", ""]
    columns = {
        "id": [f"{first + k:04}" for k in range(n)],
        "text": [f"{word} {k}" if k % 4 else word for k, word in enumerate(rng.choice(words, n))],
        "length": np.round(rng.normal(40 + 15 * spam, 8)).astype(int),
        "score": np.where(rng.random(n) < 0.05, np.nan, rng.normal(3 * spam).round(2)),
        "posted": start + pd.to_timedelta(rng.integers(28, size=n), "D"),
        "urgent": rng.random(n) < 0.3,
        "shop": rng.choice(["north", "south"], n),
        "views": rng.integers(1, 30, n) ** 2,
        "llm": np.where(spam ^ (rng.random(n) < 0.2), "spam", "ham"),
    }
    return pd.DataFrame(columns), np.where(spam, "spam", "ham")


def mmdlib(verb, arguments):
    words = sorted(arguments.split(), key=lambda word: word.startswith("--"))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([verb, *words, "--label=kind"]) == 0
    return printed.getvalue()


def fill(name, kinds):
    """Label all but the last five rows, and leave the rest of the file as it was written."""

    def label(ticket):
        parts = ticket.split("-")
        row, file = int(parts[0].removeprefix("row")), int(parts[5].split(".")[0])
        return str(kinds[file - 1][row - 1])

    if name.endswith(".xlsx"):
        book = openpyxl.load_workbook(name)
        for ticket, kind, *_ in list(book["audit"].rows)[1:-5]:
            kind.value = label(ticket.value)
        book.save(name)
    else:
        lines = Path(name).read_bytes().decode().splitlines(keepends=True)
        lines[1:-5] = [line.replace(",,", f",{label(line)},", 1) for line in lines[1:-5]]
        Path(name).write_bytes("".join(lines).encode())


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    known, kinds = posts(120, 0.5, [1], rng)
    known[["length", "score", "urgent"]].assign(kind=kinds).to_csv("known.csv", index=False)
    new, kinds = posts(200, 0.25, [1, 2], rng)
    march, march_kinds = posts(60, 0.7, [3], rng, first=200)
    other, other_kinds = posts(200, 0.6, [1, 2], rng)
    new.to_csv("posts.csv", index=False)
    new.to_excel("posts.xlsx", index=False)
    new.to_parquet("posts.parquet", index=False)
    new.to_json("posts.jsonl", orient="records", lines=True, date_format="iso")
    european = {"sep": ";", "decimal": ",", "encoding": "cp1252", "date_format": "%d.%m.%Y"}
    new.to_csv("european.csv", index=False, **european)
    new.sort_values("posted", ascending=False).to_csv("sorted.csv", index=False)
    pd.concat([new, march]).to_csv("longer.csv", index=False)
    other.to_csv("other.csv", index=False)
    evenings = np.where(new.posted < "2024-02", "2024-03-31T20:00-08:00", "2024-03-30T20:00-08:00")
    new[["id", "text", "llm"]].assign(posted=evenings).to_csv("stamped.csv", index=False)
    survey = new[["id", "shop", "llm"]].assign(id=range(1001, 1201))
    survey.loc[0] = None, "Where did you buy it?", "What does the model say?"
    survey.astype({"id": "Int64"}).to_csv("survey.csv", index=False)
    for name, rows in ("twin_a.csv", new), ("twin_b.csv", other):
        new[["id", "text"]].assign(llm=rows.llm).to_csv(name, index=False)

    for name, arguments in AUDITS.items():
        Path(name).unlink(missing_ok=True)
        mmdlib("audit", f"{arguments} --output={name}")
        fill(name, [other_kinds] if "twin_b" in name else [np.r_[kinds, march_kinds], other_kinds])
    answers = {}
    for arguments in ESTIMATES:
        words = sorted(arguments.split(), key=lambda word: word.startswith("--"))
        command = " ".join(["estimate", *words, "--format=json"])
        answers[command] = json.loads(mmdlib("estimate", f"{arguments} --format=json"))
    Path("answers.json").write_text(json.dumps(answers, indent=1) + "\n")
