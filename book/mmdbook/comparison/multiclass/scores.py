"""Tables from the stored benchmark."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mmdbook import results
from mmdbook.comparison.multiclass.sets import BAGS, FEWER_BAGS, SETS, published_errors

#: The sets of which the comparison with few labels has a version too.
ALSO_COMPARED = (
    *("abalone", "chess", "cmc", "digits", "image_seg", "molecular", "nursery", "page_block"),
    *("satellite", "shuttle", "wine-quality", "yeast"),
)
#: The sets that have fewer than 5,000 labelled rows.
SMALLER = tuple(name for name, known in SETS.items() if 0.7 * known.rows < 5000)


def beside_published() -> pd.DataFrame:
    """The absolute errors on all the bags, with one row for each data set."""
    published = published_errors()
    stored = _stored(BAGS, "error")
    columns = {
        "EMQ, published": published.EMQ,
        "EMQ, our rerun": stored["EMQ LR"],
        "best published": published.min(axis=1),
        "Auto": stored.Auto,
    }
    return pd.DataFrame(columns).loc[list(SETS)]


def against_rivals(names: Iterable[str] = SETS) -> pd.DataFrame:
    """Geometric means of Auto's errors over each rival's, on the bags that both ran."""

    def ratios(measure: str) -> pd.DataFrame:
        errors = _stored(FEWER_BAGS, measure).loc[list(names)]
        return errors.drop(columns="Auto").rdiv(errors.Auto, axis=0)

    absolute, relative = ratios("error"), ratios("relative_error")
    columns = {
        "absolute": np.exp(np.log(absolute).mean()),
        "relative": np.exp(np.log(relative).mean()),
        "Auto better on": (absolute < 1).sum(),
    }
    return pd.DataFrame(columns).sort_values("absolute", ascending=False)


def _stored(bags: int, measure: str) -> pd.DataFrame:
    stored = results.load("multiclass")
    return stored[stored.bags == bags].pivot(index="dataset", columns="method", values=measure)
