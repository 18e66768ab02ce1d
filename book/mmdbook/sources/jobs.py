"""Label some videos, months or topics, and estimate the others, beside QuaPy.

The rules were settled on the seeds from 1,000 up, which are never reported.
"""

from functools import partial

import numpy as np

from mmdbook.runner import Job, Row, Study
from mmdbook.sources import ours, protocol

#: Labels in each of two Gaussian classes, of which the second is rare among the unlabelled rows.
GAUSSIANS = {
    f"gaussians {common}+{rare}": (common, rare)
    for common, rare in [
        (200, 200),
        (2000, 2000),
        (240, 160),
        (160, 240),
        (2400, 1600),
        (1600, 2400),
    ]
}
GAUSSIAN_SEEDS = 3
#: The side studies use only the first draws of each data set.
REARRANGED_SEEDS, EQUAL_SEEDS = 8, 4


def score(dataset: str, seed: int, family: str) -> list[Row]:
    """The results of one family of methods on one draw."""
    if dataset in GAUSSIANS:
        return ours.on_slight_drift(GAUSSIANS[dataset], seed)
    draw = protocol.draw(dataset, seed, equal=family == "equal")
    if family == "ours":
        return ours.on_draw(dataset, draw, rearrange=seed < REARRANGED_SEEDS)
    if family == "equal":
        return ours.on_equal_labels(draw)

    from mmdbook.sources import rivals

    labelled = np.unique(draw.y, return_counts=True)[1] / len(draw.y)
    found = {ours.LABELLED: labelled} | rivals.estimates(draw, "LR") | rivals.estimates(draw, "RF")
    truth = np.array([source.truth for source in draw.sources])
    common = {"shift": "real", "estimates": len(truth)}
    return [
        common | {"method": method, "error": np.abs(shares - truth).mean()}
        for method, shares in found.items()
    ]


def plan(name: str) -> list[Job]:
    """All the jobs of one data set."""
    if name in GAUSSIANS:
        return [_job(name, seed, "ours") for seed in range(GAUSSIAN_SEEDS)]
    seeds = [draw.seed for draw in protocol.draws(name)]
    jobs = [_job(name, seed, family) for seed in seeds for family in ("ours", "QuaPy")]
    return jobs + [_job(name, seed, "equal") for seed in seeds[:EQUAL_SEEDS]]


def _job(dataset: str, seed: int, family: str) -> Job:
    key = {"dataset": dataset, "seed": seed, "family": family}
    return Job(key, partial(score, dataset, seed, family), rival=family == "QuaPy")


STUDY = Study(
    "sources",
    (*protocol.NAMES, *GAUSSIANS),
    plan,
    sample=[{"dataset": "storms", "seed": 0}, {"dataset": "gaussians 240+160", "seed": 0}],
    checksum=protocol.checksum,
    method="family",
    record={"estimates": protocol.ESTIMATES},
)
