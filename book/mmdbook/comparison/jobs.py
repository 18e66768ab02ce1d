"""AutoQuantifier against twelve set-ups of QuaPy, on 36 data sets with few labels.

There is one job for each data set, number of labels, seed and family of methods.
The estimator was designed on the seeds from 100 up, which are never reported.
"""

from functools import partial

from mmdbook.comparison import data, ours
from mmdbook.paper.protocol import UCI
from mmdbook.runner import Job, Study

CLASSIFIERS = ("LR", "SVM", "RF")
LARGE = ("ada", "sylva", "abalone", "anuran", "shuttle", "wine_quality", "sms_spam")
SEEDS, TUNED_SEEDS, VARIANT_SEEDS = 10, 5, 2
OTHER_SEEDS = 3  # for numbers of labels other than the main one


def plan(name: str) -> list[Job]:
    """All the jobs of one data set."""
    from mmdbook.comparison import rivals  # the book is built without QuaPy

    jobs = []

    def add(family: str, labels: int, seed: int, work: partial, rival: bool = False) -> None:
        key = {"dataset": name, "labels": labels, "seed": seed, "family": family}
        jobs.append(Job(key, work, rival=rival))

    main = data.main_size(name)
    others = (10, 30, 1000) if name in LARGE else (10, 30)
    for labels, seeds in {main: SEEDS, **dict.fromkeys(others, OTHER_SEEDS)}.items():
        for seed in range(seeds):
            add("ours", labels, seed, partial(ours.default, name, labels, seed))
            for classifier in CLASSIFIERS:
                work = partial(rivals.untuned, name, labels, seed, classifier)
                add(classifier, labels, seed, work, rival=True)
    for seed in range(TUNED_SEEDS):
        add("tuned", main, seed, partial(rivals.tuned, name, main, seed), rival=True)
    for seed in range(VARIANT_SEEDS):
        add("variants", main, seed, partial(ours.variants, name, main, seed))
    if name in UCI:
        for seed in range(SEEDS):
            add("paper", main, seed, partial(ours.on_the_papers_draws, name, seed))
    return jobs


STUDY = Study(
    table="comparison",
    datasets=data.NAMES,
    plan=plan,
    sample=[
        {"dataset": "diabetes", "labels": 200, "seed": 0},
        {"dataset": "contraceptive", "labels": 30, "seed": 0},
        {"dataset": "ada", "labels": 1000, "seed": 0},
    ],
    checksum=data.checksum,
    method="family",
    record={"seeds": SEEDS},
)
