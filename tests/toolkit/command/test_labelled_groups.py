"""`--by` uses the labelled file's own column."""

import numpy as np
import pandas as pd

from mmdlib._toolkit.command.command import main


def test_each_group_is_matched_against_its_own_labelled_rows(tmp_path):
    rng = np.random.default_rng(0)
    job, insured = rng.integers(2, size=3000), rng.random(3000) < 0.4
    pay = rng.normal(size=3000) + 2 * insured + job
    table = pd.DataFrame({"pay": pay, "job": job, "label": np.where(insured, "yes", "no")})
    old, new, out = (str(tmp_path / f"{name}.csv") for name in ("old", "new", "out"))
    table[:1500].to_csv(old, index=False)
    table[1500:].drop(columns="label").to_csv(new, index=False)
    main(["estimate", old, new, "--label=label", "--by=job", "--method=mmd", f"--output={out}"])
    found = pd.read_csv(out).query("label == 'yes'")
    np.testing.assert_allclose(found.ratio, 0.4, atol=0.06)  # all the rows would give 0.2 and 0.6
