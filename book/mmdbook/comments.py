"""The spam share of each video, from 800 labelled raw comments.

The comments are the YouTube Spam Collection, a stand-in for the paper's YouTube data.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd

from mmdbook import runner
from mmdlib import AutoQuantifier, datasets

LABELLED, SEEDS, SET_SIZE = 800, 10, 100
SHARES = (0.1, 0.3, 0.7, 0.9)


def trial(seed: int) -> list[runner.Row]:
    """Estimate each video's other comments: as they are, and resampled to each spam share."""
    data, rng = datasets.load("youtube_spam"), np.random.default_rng(seed)
    comments = pd.DataFrame({"text": data.X, "spam": data.y, "video": data.groups})
    labelled = comments.sample(LABELLED, random_state=rng)
    rest = comments.drop(labelled.index)
    model = AutoQuantifier(seed).fit(labelled.text.tolist(), labelled.spam)

    sets = {"as they are": rest}
    for share in SHARES:
        sizes = round((1 - share) * SET_SIZE), round(share * SET_SIZE)
        sets[f"{share:.0%} spam"] = pd.concat(
            rest[rest.spam == label].groupby("video").sample(n, replace=True, random_state=rng)
            for label, n in enumerate(sizes)
        )
    rows = []
    for name, U in sets.items():
        with warnings.catch_warnings(action="ignore"):
            found = model.estimate_groups(U.text.tolist(), U.video).query("label == 1")
        error = (found.set_index("group").ratio - U.groupby("video").spam.mean()).abs().mean()
        rows.append({"comments": name, "error": error})
    return rows


def plan(name: str) -> list[runner.Job]:
    """One job for each seed."""
    return [
        runner.Job({"dataset": name, "seed": seed}, partial(trial, seed)) for seed in range(SEEDS)
    ]


STUDY = runner.Study(
    "comments",
    ["youtube_spam"],
    plan,
    sample=[{"seed": 0}],
    checksum=lambda name: datasets.load(name).checksum,
    record={"seeds": SEEDS},
)
