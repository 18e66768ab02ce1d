"""A table with an id, a category, a column that tells the classes apart, and one of noise."""

import numpy as np
import pandas as pd


def table(counts, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1], counts))
    columns = {
        "id": np.arange(len(y)),
        "town": rng.choice(["Leeds", "Köln"], len(y)),
        "signal": rng.normal(3 * y),
        "noise": rng.normal(3, 1, len(y)),
    }
    return pd.DataFrame(columns), np.array(["ham", "spam"])[y]


X, y = table([40, 40], 0)


U, truth = table([172, 28], 1)
