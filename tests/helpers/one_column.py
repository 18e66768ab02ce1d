"""A table of one column, whose values tell two classes apart."""

import datetime

import numpy as np
import pandas as pd

from mmdlib import MMDQuantifier

y = np.repeat([0, 1], 30)


SECONDS = np.random.default_rng(0).integers(1, 3000, 60) + 2000 * y


NEW = np.r_[0:25, 50:60]


def fitted(column, labels=y, **others):
    return MMDQuantifier(random_state=0).fit(pd.DataFrame({"x": column, **others}), labels)


def shares(column):
    return fitted(column).predict(pd.DataFrame({"x": column}).iloc[NEW])


DURATIONS = {
    "clock": lambda s: str(datetime.timedelta(seconds=s)),
    "player": lambda s: str(datetime.timedelta(seconds=s)).removeprefix("0:"),
    "pandas": lambda s: str(pd.Timedelta(seconds=s)),
    "ISO 8601": lambda s: pd.Timedelta(seconds=s).isoformat(),
    "letters": lambda s: f"{s // 60}m {s % 60}s",
    "words": lambda s: f"{s // 3600} hrs, {s // 60 % 60} mins, {s % 60} seconds",
    "ISO 8601, fractions": lambda s: f"PT{s // 30 / 2}M{s % 30}S",
    "objects": lambda s: datetime.time(s // 3600, s // 60 % 60, s % 60),
}
