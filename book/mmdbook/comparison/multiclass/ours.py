"""AutoQuantifier on the benchmark, with its defaults and one call of `predict` for each bag."""

import time
import warnings

from mmdbook.comparison.errors import mean_errors
from mmdbook.comparison.multiclass.sets import BAG_SIZE, BAGS, FEWER_BAGS, split
from mmdbook.runner import Row
from mmdlib import AutoQuantifier


def auto(dataset: str, seed: int) -> list[Row]:
    """Its errors on all the bags, and on the first few, which the slower rivals get."""
    X, y, test, bags, truth = split(dataset, seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        start = time.process_time()
        model = AutoQuantifier(seed).fit(X, y)
        common = {"method": "Auto", "fit_seconds": time.process_time() - start}
        estimates = [model.predict(test[bag]) for bag in bags]
    return [
        common | {"bags": count} | mean_errors(estimates[:count], truth[:count], BAG_SIZE)
        for count in (BAGS, FEWER_BAGS)
    ]
