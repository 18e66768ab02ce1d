import pandas as pd
import pytest
from desk import Desk

from mmdlib._toolkit.estimators import auditing


@pytest.fixture
def desk(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk(capsys)


@pytest.fixture
def labels_used(monkeypatch):
    """Each label that reaches the estimator, with the position of its row."""
    used, audited_rows = [], auditing.audited_rows

    def recording(scorer, block, scores):
        labelled = pd.notna(block.audit)
        used.extend(zip(block.positions[labelled], block.audit[labelled], strict=True))
        return audited_rows(scorer, block, scores)

    monkeypatch.setattr(auditing, "audited_rows", recording)
    return used
