"""AutoQuantifier and the strongest of QuaPy on a published benchmark of 22 multiclass sets."""

from functools import partial

from mmdbook.comparison.multiclass import ours, sets
from mmdbook.runner import Job, Study

SEED = 0  # of the published split. The estimator was designed on other splits of these sets


def plan(name: str) -> list[Job]:
    """One job for each family of methods."""
    from mmdbook.comparison.multiclass import rivals  # the book is built without QuaPy

    work = {
        "ours": partial(ours.auto, name, SEED),
        "EMQ": partial(rivals.published_emq, name, SEED),
        **{trees: partial(rivals.over_trees, name, SEED, trees) for trees in rivals.CLASSIFIERS},
    }
    return [
        Job({"dataset": name, "seed": SEED, "family": family}, job, rival=family != "ours")
        for family, job in work.items()
    ]


STUDY = Study(
    table="multiclass",
    datasets=list(sets.SETS),
    plan=plan,
    sample=[{"dataset": "yeast"}],
    checksum=sets.checksum,
    method="family",
    record={"seeds": [SEED]},
    at_hand=sets.at_hand,
)
