"""The command, run in a folder that holds the shop's orders as L.csv and U.csv."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from shop import L, U

from mmdlib._toolkit.command import main


@dataclass
class Run:
    records: pd.DataFrame
    notices: str

    def agrees_with(self, other):
        """Whether two runs give the same classes, row counts, shares and intervals."""
        fields = ["rows", "ratio", "lower", "upper"]
        if self.records.label.tolist() != other.records.label.tolist():
            return False
        return np.allclose(self.records[fields], other.records[fields], rtol=0, atol=1e-9)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    L.to_csv("L.csv", index=False)
    U.to_csv("U.csv", index=False)


@pytest.fixture
def command(capsys):
    def command(labelled, unlabelled, options, status):
        usual = ["--label", "kind", "--method", "mmd", "--format", "json"]
        found = main(["estimate", labelled, unlabelled, *usual, *options])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return command


@pytest.fixture
def run(command):
    """The records and notices of a run that succeeds."""

    def run(labelled="L.csv", unlabelled="U.csv", *options):
        printed = command(labelled, unlabelled, options, 0)
        return Run(pd.DataFrame(json.loads(printed.out)), printed.err)

    return run


@pytest.fixture
def refusal(command):
    """The one line of a run that is refused."""

    def refusal(labelled="L.csv", unlabelled="U.csv", *options):
        printed = command(labelled, unlabelled, options, 2)
        assert not printed.out and printed.err.count("\n") == 1
        return printed.err

    return refusal
