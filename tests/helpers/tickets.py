"""Made-up support tickets, for the tests of the command and its report."""

import numpy as np
import pandas as pd
from scipy.special import ndtri


def tickets(counts, seed, classes=("ham", "spam"), gap=2.0, **constants):
    """So many tickets of each class, in random order. `score` tells the classes apart.

    Each class takes evenly spaced quantiles, so that chance does not fail the fit test.
    """
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    noise = np.empty((2, len(y)))
    for k, count in enumerate(counts):
        quantiles = ndtri((np.arange(count) + rng.random((2, count))) / count)
        noise[:, y == k] = rng.permuted(quantiles, axis=1)
    columns = {
        "length": (50 + 10 * noise[0]).round(2),
        "score": (gap * y + noise[1]).round(3),
        "kind": np.array(classes)[y],
    }
    return pd.DataFrame(columns).assign(**constants)


def quarter():
    """Two shops over three months, in which the share of spam rises from a fifth to four fifths."""
    spam = {"2023-12-31": 12, "2024-01-15": 30, "2024-02-29": 48}
    parts = [
        tickets([60 - count, count], [count, k], day=day, shop=shop)
        for day, count in spam.items()
        for k, shop in enumerate(["north", "south"])
    ]
    frame = pd.concat(parts).sample(frac=1, random_state=0, ignore_index=True)
    return frame.assign(views=np.random.default_rng(0).integers(0, 9, len(frame)))
