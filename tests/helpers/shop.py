"""A made-up shop's orders, labelled and unlabelled, for the tests of reading files."""

import numpy as np
import pandas as pd


def orders(counts, seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], counts)
    return pd.DataFrame(
        {
            "town": rng.choice(["Orléans", "Köln", "Leeds"], len(y)),
            "price": (1500 + 900 * y + rng.normal(0, 400, len(y))).round(2),
            "items": rng.poisson(2 + 3 * y),
            "kind": np.array(["home", "trade"])[y],
        }
    )


L = orders([30, 30], 0)
U = orders([80, 20], 1).drop(columns="kind")


def with_days(frame):
    """The frame with a date in place of the numbers, as telling as the price."""
    days = pd.Timestamp("2020") + pd.to_timedelta(frame["price"] // 10, "D")
    return frame.drop(columns=["price", "items"]).assign(day=days)
