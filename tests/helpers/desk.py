"""An analyst's folder, for tests of audit files. They start from guesses, so nothing is fitted."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from mmdlib import AuditQuantifier
from mmdlib._toolkit.command import main

NUMBERS = ["rows", "ratio", "lower", "upper"]
TICKET = "audit ticket"
MONTHLY = "--by day --every month"
MODEL = AuditQuantifier("llm")


def posts(n, spam, month=1, shop="north", first=0):
    """Posts whose guesses are right four times in five. `answer` is the truth."""
    rng = np.random.default_rng(first)
    y = rng.permutation(n) < spam * n
    return pd.DataFrame(
        {
            "id": [f"p{first + k}" for k in range(n)],
            "text": [f"Post no. {k}, it's fine" for k in rng.integers(10**6, size=n)],
            "day": [f"2024-{month:02}-{day:02}" for day in rng.integers(1, 29, n)],
            "shop": shop,
            "views": rng.integers(1, 20, n) ** 2,
            "llm": np.where(y ^ (rng.random(n) < 0.2), "spam", "ham"),
            "answer": np.where(y, "spam", "ham"),
        }
    )


QUARTER = pd.concat(
    [posts(400, 0.1), posts(300, 0.3, 2, first=1000), posts(100, 0.8, 3, first=2000)],
    ignore_index=True,
)
APRIL = posts(200, 0.9, 4, first=3000)


class Desk:
    """An analyst's folder. The posts are in new.csv."""

    def __init__(self, capsys):
        self.capsys = capsys
        self.save(QUARTER)

    def save(self, *frames):
        pd.concat(frames).to_csv("new.csv", index=False)

    def run(self, verb, words, files="new.csv", status=0):
        try:
            found = main([verb, *files.split(), "--guesses", "llm", *words.split()])
        except SystemExit as stop:
            found = stop.code
        out, self.err = self.capsys.readouterr()
        assert found == status, self.err
        return out

    def draw(self, words, name="a.csv", **how):
        """Draw an audit, and fill in all of it."""
        self.run("audit", f"{words} --output {name}", **how)
        sheet = pd.read_csv(name).assign(label=lambda sheet: sheet.answer)
        sheet.to_csv(name, index=False)
        return sheet

    def fill(self, sheet, rows, name="a.csv"):
        sheet.assign(label=sheet.label.where(rows)).to_csv(name, index=False)

    def spam(self, words="", **how):
        out = self.run("estimate", f"--audit a.csv --format json {words}", **how)
        return pd.DataFrame(json.loads(out)).query("label == 'spam'").set_index("group")

    def refusal(self, verb, words, **how):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        assert not self.run(verb, words, status=2, **how) and self.err.count("\n") == 1
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        return self.err


def audited(frame, *sheets):
    return frame.answer.where(frame.id.isin(pd.concat(sheets).id))


def same(found, expected):
    if not isinstance(expected, pd.DataFrame):
        expected = expected.to_frame()
    expected = expected.query("label == 'spam'")
    np.testing.assert_allclose(np.atleast_2d(found[NUMBERS]).astype(float), expected[NUMBERS], 1e-3)
