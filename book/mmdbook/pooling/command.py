"""Which groups the `mmdlib` command names as unlike the total. No Python method does that."""

import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmdbook.sources.guessed import Guessed
from mmdlib.__main__ import main


def named_after_audit(data: Guessed, size: str, seed: int, folder: Path) -> dict[str, set[int]]:
    """Draw an audit of this `size`, such as "--rows=30", and label it. Pool the groups, or not."""
    rows, sheet = folder / "rows.parquet", folder / "audit.csv"
    data.U.assign(id=data.U.index, source=data.groups).to_parquet(rows)
    guesses = [f"--guesses={column}" for column in data.U]
    common = [rows, *guesses, "--label=class", "--id=id", "--by=source"]
    sheet.unlink(missing_ok=True)
    _mmdlib("audit", *common, size, f"--seed={seed}", f"--output={sheet}")

    listed = pd.read_csv(sheet, dtype=str)
    listed["class"] = data.codes[listed["id"].astype(int)]
    listed.to_csv(sheet, index=False)
    audited = [*common, f"--audit={sheet}"]
    return {"audit": _named(*audited), "pooled": _named(*audited, "--pool")}


def named_without_audit(
    X: Any, y: np.ndarray, U: Any, groups: np.ndarray, seed: int, folder: Path
) -> set[int]:
    """Learn the default estimator from labelled rows, and compare the groups of `U` by it alone."""
    labelled, rows = folder / "labelled.parquet", folder / "rows.parquet"
    pd.DataFrame(X).add_prefix("x ").assign(label=y).to_parquet(labelled)
    pd.DataFrame(U).add_prefix("x ").assign(source=groups).to_parquet(rows)
    return _named(labelled, rows, "--label=label", "--by=source", f"--seed={seed}")


def _named(*arguments: Any) -> set[int]:
    table = pd.read_csv(io.StringIO(_mmdlib("estimate", *arguments, "--total", "--format=csv")))
    return set(table.group[table.against_total.isin(["higher", "lower"])].astype(int))


def _mmdlib(*arguments: Any) -> str:
    """Run the command in this process, and return what it printed."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as notices:
        status = main(list(map(str, arguments)))
    if status:
        raise RuntimeError(notices.getvalue())
    return output.getvalue()
