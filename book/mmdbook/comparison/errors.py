"""The two usual errors of estimated shares."""

from typing import Any

import numpy as np


def mean_errors(estimates: Any, truth: np.ndarray, rows: int) -> dict[str, float]:
    """The means, over sets and classes, of |estimate - θ| and of |estimate - θ| / (θ + ε).

    With ε = 1 / (2 · rows), for sets of so many `rows`, these are QuaPy's `mae` and `mrae`.
    """
    gaps = np.abs(np.asarray(estimates) - truth)
    return {"error": gaps.mean(), "relative_error": (gaps / (truth + 0.5 / rows)).mean()}
