"""The command, run in a folder with labelled tickets in known.csv and others in new.csv."""

import json
from typing import NamedTuple

import pandas as pd
import pytest
from reports import opened
from tickets import quarter, tickets

from mmdlib import MMDQuantifier
from mmdlib._toolkit.command import main


class Printed(NamedTuple):
    out: str
    err: str

    @property
    def records(self):
        return pd.DataFrame(json.loads(self.out))


@pytest.fixture(scope="session")
def known():
    return tickets([80, 80], 1)


@pytest.fixture(scope="session")
def truth():
    return quarter()


@pytest.fixture(scope="session")
def new(truth):
    return truth.drop(columns="kind")


@pytest.fixture(scope="session")
def model(known):
    """What the command fits."""
    return MMDQuantifier(random_state=0).fit(known[["length", "score"]], known.kind)


@pytest.fixture
def mmdlib(capsys, tmp_path, monkeypatch, known, new):
    monkeypatch.chdir(tmp_path)
    known.to_csv("known.csv", index=False)
    new.to_csv("new.csv", index=False)

    def mmdlib(verb, *options, files=("new.csv",), method="mmd", status=0):
        usual = ["known.csv", *files, "--label", "kind", "--method", method]
        try:
            found = main([verb, *usual, *options])
        except SystemExit as stop:
            found = stop.code
        printed = Printed(*capsys.readouterr())
        assert found == status, printed.err
        return printed

    return mmdlib


@pytest.fixture
def estimate(mmdlib):
    return lambda *options, **how: mmdlib("estimate", "--format", "json", *options, **how)


@pytest.fixture
def report(mmdlib):
    def report(*options, **how):
        mmdlib("estimate", "--output", "report.html", *options, **how)
        return opened()

    return report


@pytest.fixture
def refusal(mmdlib, tmp_path):
    """The one line of a run that is refused, and that leaves every file as it was."""

    def refusal(*options, verb="estimate", **how):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        printed = mmdlib(verb, *options, status=2, **how)
        assert not printed.out and printed.err.count("\n") == 1
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        return printed.err

    return refusal
