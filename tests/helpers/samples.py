"""Made-up data that several test modules share."""

import numpy as np


def blobs(counts, seed=0, gap=3.0, columns=4):
    """Unit Gaussians, class y being `gap` along axis y. `seed` may be a generator."""
    y = np.repeat(np.arange(len(counts)), counts)
    noise = np.random.default_rng(seed).normal(size=(len(y), columns))
    return gap * np.eye(columns)[y] + noise, y
