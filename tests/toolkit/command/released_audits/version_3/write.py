"""Draw audits of version 3 from the posts of version 2, fill them in, and keep their answers.

The files here were written by release 0.2.0: ``python write.py``, in this folder. They pin the
hashes and the random numbers of version 3, so never write them again with a later version.
"""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd

from mmdlib._toolkit.command import main

MONTHLY = "--by=posted --every=month"

#: Each audit file, with the posts and the options that drew it.
AUDITS = {
    "plain.csv": ("posts.csv", "--budget=60"),
    "top_up.csv": ("longer.csv", "--budget=110 --audit=plain.csv"),
    "by_month.csv": ("posts.parquet", f"--id=id {MONTHLY} --rows=25 --seed=3"),
    "weighted.csv": ("european.csv", "--weights=views --budget=60 --ignore id text"),
    "after_old.csv": ("longer.csv", "--budget=100 --audit=../version_2/with_id.csv"),
}
ESTIMATES = [
    *((name, "--audit=plain.csv") for name in ("sorted.csv", "european.csv", "posts.xlsx")),
    ("longer.csv", "--audit=plain.csv --audit=top_up.csv"),
    ("posts.jsonl", f"--audit=by_month.csv {MONTHLY} --total"),
    ("posts.parquet", "--audit=weighted.csv --weights=views"),
    ("longer.csv", "--audit=../version_2/with_id.csv --audit=after_old.csv"),
]


def mmdlib(command):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([*command.split(), "--label=kind"]) == 0
    return printed.getvalue()


if __name__ == "__main__":
    for name, (posts, options) in AUDITS.items():
        listed = mmdlib(f"audit ../version_2/{posts} --guesses=llm {options}")
        sheet = pd.read_csv(io.StringIO(listed), dtype=str, keep_default_na=False)
        sheet["kind"] = np.where(sheet.length.astype(int) > 47, "spam", "ham")
        sheet[["audit ticket", "kind", "id"]].to_csv(name, index=False)
    commands = [f"estimate ../version_2/{a} --guesses=llm {b} --format=json" for a, b in ESTIMATES]
    answers = {command: json.loads(mmdlib(command)) for command in commands}
    Path("answers.json").write_text(json.dumps(answers, indent=1) + "\n")
