"""Write made-up tickets, have a release choose audits of them, fill those in, and keep its answers.

The files here were written by 022e4a4: ``PYTHONPATH=ITS_CHECKOUT python write.py``, in this folder.
They stand for audits that people have paid for, so never write them again with a later version.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

#: Each audit file, with the arguments that both commands take, and those of `estimate` alone.
AUDITS = {
    "plain.csv": ("new.csv", ""),
    "plain.xlsx": ("new.xlsx --method=mmd", "--weights=views"),
    "by_shop.xlsx": ("new.csv --method=mmd --by=shop", ""),
    "by_month.csv": ("new.parquet --method=mmd --by=day --every=month", "--by=shop"),
    "two_files.csv": ("new.jsonl new.parquet --method=mmd --seed=3", ""),
}


def tickets(kinds, shift, rng):
    """Numbers, dates, booleans, words and empty cells, since a ticket's check covers them all."""
    n, spam = len(kinds), kinds == "spam"
    columns = {
        "length": np.round(rng.normal(40 + 15 * spam, 8)).astype(int),
        "score": np.where(rng.random(n) < 0.05, np.nan, rng.normal(3 * spam + shift).round(2)),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(60, size=n), "D"),
        "urgent": rng.random(n) < 0.3,
        "channel": rng.choice(["mail", "café", " form ", 'a "chat", live', "NA", ""], n),
    }
    return pd.DataFrame(columns)


def mmdlib(command):
    arguments = [sys.executable, "-m", "mmdlib", *command.split(), "--label=kind"]
    return subprocess.run(arguments, check=True, capture_output=True, text=True).stdout


def fill(name, kinds):
    """Label all but the last five rows, and leave the rest of the file as it was written."""

    def label(ticket):
        return str(kinds[int(ticket.split("-")[0].removeprefix("row")) - 1])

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
    known, kinds = np.repeat(["ham", "spam"], 50), rng.choice(["ham", "spam"], 160, p=[0.75, 0.25])
    tickets(known, 0, rng).assign(kind=known).to_csv("known.csv", index=False)
    new = tickets(kinds, 2, rng)  # the scores have drifted, so the model alone is far off
    new = new.assign(shop=rng.choice(["north", "south"], 160), views=rng.integers(1, 4, 160))
    new.to_csv("new.csv", index=False)
    new.to_excel("new.xlsx", index=False)
    new.to_parquet("new.parquet", index=False)
    new.to_json("new.jsonl", orient="records", lines=True, date_format="iso")

    answers = {}
    for name, (both, more) in AUDITS.items():
        Path(name).unlink(missing_ok=True)
        mmdlib(f"audit known.csv {both} --rows=40 --output={name}")
        fill(name, kinds)
        command = f"estimate known.csv {both} {more} --audit={name} --format=json"
        answers[" ".join(command.split())] = json.loads(mmdlib(command))
    Path("answers.json").write_text(json.dumps(answers, indent=1) + "\n")
