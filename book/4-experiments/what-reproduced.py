# %% [markdown]
# # What reproduced
#
# **Which of the paper's empirical claims hold when the experiments are run again?**
#
# On the paper's five UCI sets, its case for matching means holds, provided that {ref}`the unlabelled rows are new ones <reproduced-controls>`. Its case for learning the kernel depends on the scaling. A learnt kernel beats a cross-validated one either way, but it beats the median width only if the columns are left raw. Its dismissal of EM does not hold.
#
# The table has one row for each claim of {cite:t}`iyer2014`. Every verdict is computed from the stored results, by rules that were fixed before the runs on the UCI sets, as were their 60 seeds and the standardising. The runs on raw columns are a control that we added after seeing the results. {ref}`The caveats <reproduced-caveats>` say what we had seen by then, and what we changed later.

# %% tags=["parameters"]
seeds = 60  # judge by at most this many of the stored seeds; the paper had ten
profile = "quick"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

from mmdbook.notebook import glue, prose, setup, table
from mmdbook.paper.claims import CLAIMS, NO, UNCLEAR, UNTESTABLE, YES, judge
from mmdbook.paper.curves import Errors, listed, stored, title
from mmdbook.paper.figures import forest
from mmdbook.paper.protocol import UCI

setup()

# %%
if seeds < 3:
    raise ValueError("seeds must be 3 or more: a variance needs two, and its interval a third.")
rows = stored()
errors = Errors(rows[rows.seed < seeds])
raw = errors.under("raw")
findings = {key: judge(claim, errors) for key, claim in CLAIMS.items()}
raw_findings = {key: judge(claim, raw) for key, claim in CLAIMS.items()}

# %% [markdown]
# (reproduced-table)=
# ## The verdicts
#
# Each claim is measured as a ratio of errors, and says that the ratio is below 1, unless it is marked otherwise. A claimed saving of 60% is a ratio of 0.40. Under each claim are links to its place in the paper, to our figure, to the rule that judged it, and to its code.
# The brackets hold 95% {term}`confidence intervals <confidence interval>`. Where a claim is about the best of many points, the table names that point.

# %% tags=["remove-cell"]
for suffix, judged in {"": findings, "-raw": raw_findings}.items():
    for key, found in judged.items():
        where = found.place or ("stand-ins" if found.verdict == UNTESTABLE else "")
        measured = f"{found.ours}, on {where}" if where else found.ours
        glue(f"verdict-{key}{suffix}", found.verdict)
        glue(f"verdict-{key}{suffix}-ours", measured if found.datasets else "not run")
    verdicts = [found.verdict for found in judged.values()]
    for name, one in {"yes": YES, "no": NO, "unclear": UNCLEAR, "untestable": UNTESTABLE}.items():
        glue(f"reproduced-{name}{suffix}", verdicts.count(one))
for key, found in findings.items():
    glue(f"verdict-{key}-paper", "none" if np.isnan(found.published) else f"{found.published:.2f}")
changed = [key for key in CLAIMS if findings[key].verdict != raw_findings[key].verdict]
glue("reproduced-changed", listed([f"“{CLAIMS[key].text}”" for key in changed]) or "none")

if seeds <= rows.seed.max():
    with_all = Errors(rows)
    compared = {
        claim.text: {f"with {seeds} seeds": findings[key].verdict}
        | {"with all": judge(claim, with_all).verdict}
        for key, claim in CLAIMS.items()
    }
    display(table(pd.DataFrame(compared).T.rename_axis("verdict")))

# %% [markdown]
# | Claim | Paper | Standardised columns | Raw columns |
# | --- | --- | --- | --- |
# | SMO-MKL's error is bowl-shaped (above 1)<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"bowl": Claim>` | {glue:text}`verdict-bowl-paper` | **{glue:text}`verdict-bowl`**<br>{glue:text}`verdict-bowl-ours` | **{glue:text}`verdict-bowl-raw`**<br>{glue:text}`verdict-bowl-raw-ours` |
# | The direct methods' curves are flatter<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"flat": Claim>` | {glue:text}`verdict-flat-paper` | **{glue:text}`verdict-flat`**<br>{glue:text}`verdict-flat-ours` | **{glue:text}`verdict-flat-raw`**<br>{glue:text}`verdict-flat-raw-ours` |
# | MMD beats PE-DR<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"mmd-pedr": Claim>` | {glue:text}`verdict-mmd-pedr-paper` | **{glue:text}`verdict-mmd-pedr`**<br>{glue:text}`verdict-mmd-pedr-ours` | **{glue:text}`verdict-mmd-pedr-raw`**<br>{glue:text}`verdict-mmd-pedr-raw-ours` |
# | MMD-MKL beats PE-DR<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"mkl-pedr": Claim>` | {glue:text}`verdict-mkl-pedr-paper` | **{glue:text}`verdict-mkl-pedr`**<br>{glue:text}`verdict-mkl-pedr-ours` | **{glue:text}`verdict-mkl-pedr-raw`**<br>{glue:text}`verdict-mkl-pedr-raw-ours` |
# | MMD-MKL beats MMD<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"mkl-mmd": Claim>` | {glue:text}`verdict-mkl-mmd-paper` | **{glue:text}`verdict-mkl-mmd`**<br>{glue:text}`verdict-mkl-mmd-ours` | **{glue:text}`verdict-mkl-mmd-raw`**<br>{glue:text}`verdict-mkl-mmd-raw-ours` |
# | MMD-MKL saves up to 60% on the best earlier method<br>[Section 5](https://proceedings.mlr.press/v32/iyer14.html) · our figures of {ref}`shares <ratio-uci>` and {ref}`sizes <size-shuttle>` · {ref}`saving <rule-saving>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"60": Claim>` | {glue:text}`verdict-60-paper` | **{glue:text}`verdict-60`**<br>{glue:text}`verdict-60-ours` | **{glue:text}`verdict-60-raw`**<br>{glue:text}`verdict-60-raw-ours` |
# | MMD-MKL saves up to 40% on MMD<br>[Section 5](https://proceedings.mlr.press/v32/iyer14.html) · our figures of {ref}`shares <ratio-uci>` and {ref}`sizes <size-shuttle>` · {ref}`saving <rule-saving>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"40": Claim>` | {glue:text}`verdict-40-paper` | **{glue:text}`verdict-40`**<br>{glue:text}`verdict-40-ours` | **{glue:text}`verdict-40-raw`**<br>{glue:text}`verdict-40-raw-ours` |
# | On YouTube it saves up to 33% on MMD<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <ratio-texts>` · {ref}`saving <rule-saving>` · {listing}`code <mmdbook.paper.claims:"33": Claim>` | {glue:text}`verdict-33-paper` | **{glue:text}`verdict-33`**<br>{glue:text}`verdict-33-ours` | **{glue:text}`verdict-33-raw`**<br>{glue:text}`verdict-33-raw-ours` |
# | On Acoustic it cuts the error from 0.12 to 0.05<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <size-stand-ins>` · {ref}`saving <rule-saving>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"acoustic": Claim>` | {glue:text}`verdict-acoustic-paper` | **{glue:text}`verdict-acoustic`**<br>{glue:text}`verdict-acoustic-ours` | **{glue:text}`verdict-acoustic-raw`**<br>{glue:text}`verdict-acoustic-raw-ours` |
# | MMD-MKL improves smoothly with more labels<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <size-shuttle>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"smooth": Claim>` | {glue:text}`verdict-smooth-paper` | **{glue:text}`verdict-smooth`**<br>{glue:text}`verdict-smooth-ours` | **{glue:text}`verdict-smooth-raw`**<br>{glue:text}`verdict-smooth-raw-ours` |
# | MMD-MKL leads with many classes<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <size-stand-ins>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"ahead": Claim>` | {glue:text}`verdict-ahead-paper` | **{glue:text}`verdict-ahead`**<br>{glue:text}`verdict-ahead-ours` | **{glue:text}`verdict-ahead-raw`**<br>{glue:text}`verdict-ahead-raw-ours` |
# | SMO-MKL is erratic as labels are added (above 1)<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <size-stand-ins>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"erratic": Claim>` | {glue:text}`verdict-erratic-paper` | **{glue:text}`verdict-erratic`**<br>{glue:text}`verdict-erratic-ours` | **{glue:text}`verdict-erratic-raw`**<br>{glue:text}`verdict-erratic-raw-ours` |
# | MMD-MKL beats MKL-BOUND<br>[Section 4, Figure 5](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-bars>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"bound": Claim>` | {glue:text}`verdict-bound-paper` | **{glue:text}`verdict-bound`**<br>{glue:text}`verdict-bound-ours` | **{glue:text}`verdict-bound-raw`**<br>{glue:text}`verdict-bound-raw-ours` |
# | MMD-MKL beats MKL-EMPIRICAL<br>[Section 4, Figure 5](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-bars>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"empirical": Claim>` | {glue:text}`verdict-empirical-paper` | **{glue:text}`verdict-empirical`**<br>{glue:text}`verdict-empirical-ours` | **{glue:text}`verdict-empirical-raw`**<br>{glue:text}`verdict-empirical-raw-ours` |
# | EM is no better than SMO-MKL (above 1)<br>[Section 4, Methods](https://proceedings.mlr.press/v32/iyer14.html) · our figures of {ref}`shares <ratio-uci>` and {ref}`sizes <size-shuttle>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"em": Claim>` | {glue:text}`verdict-em-paper` | **{glue:text}`verdict-em`**<br>{glue:text}`verdict-em-ours` | **{glue:text}`verdict-em-raw`**<br>{glue:text}`verdict-em-raw-ours` |
# | Cross-validation beats Zhang's width<br>[Section 4, Methods](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-median>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"zhang": Claim>` | {glue:text}`verdict-zhang-paper` | **{glue:text}`verdict-zhang`**<br>{glue:text}`verdict-zhang-ours` | **{glue:text}`verdict-zhang-raw`**<br>{glue:text}`verdict-zhang-raw-ours` |
# | Cross-validation beats the median width<br>[Supplement](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-median>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"median": Claim>` | {glue:text}`verdict-median-paper` | **{glue:text}`verdict-median`**<br>{glue:text}`verdict-median-ours` | **{glue:text}`verdict-median-raw`**<br>{glue:text}`verdict-median-raw-ours` |
# | MMD-MKL's error varies least<br>[Supplement](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our table <ratio-variance>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"variance": Claim>` | {glue:text}`verdict-variance-paper` | **{glue:text}`verdict-variance`**<br>{glue:text}`verdict-variance-ours` | **{glue:text}`verdict-variance-raw`**<br>{glue:text}`verdict-variance-raw-ours` |
#
# On standardised columns that is {glue:text}`reproduced-yes` reproduced, {glue:text}`reproduced-no` not reproduced, {glue:text}`reproduced-unclear` inconclusive and {glue:text}`reproduced-untestable` untestable. On raw columns it is {glue:text}`reproduced-yes-raw`, {glue:text}`reproduced-no-raw`, {glue:text}`reproduced-unclear-raw` and {glue:text}`reproduced-untestable-raw`.
# The scaling changes the verdict on {glue:text}`reproduced-changed`.
#
# These verdicts are for labelled and unlabelled rows that do not overlap. Where they do, {ref}`some of the differences vanish <reproduced-controls>`.
#
# ## The rules
#
# (rule-direction)=
# ### A direction
#
# A claim that a ratio is below 1, or above it, is
#
# - *reproduced* if our whole interval lies on the claimed side of 1;
# - *not reproduced* if it lies wholly on the other side, or if it includes 1 and excludes the published ratio;
# - *inconclusive* otherwise.
#
# (rule-saving)=
# ### A saving
#
# A claim of a saving of *up to* some share is about the best point of any panel, and the best of many noisy points is biased towards a saving. So its intervals are widened to hold simultaneously, by {term}`Bonferroni's correction <family-wise error rate>`. It is
#
# - *reproduced* if at some point our estimate reaches that saving, and the interval there lies wholly below 1;
# - *not reproduced* if every interval rules that saving out;
# - *inconclusive* otherwise.
#
# We show the ratio of the largest clear saving, or else the lowest ratio.
#
# (rule-ratios)=
# ### The ratios, and their data
#
# A ratio of two methods is the geometric mean, over the five UCI sets, of the ratio of their mean errors. That of EM adds the paper's sets with many classes, and those of the two ablations add Botswana. The other ratios are these:
#
# | Claim | Ratio | Data |
# | --- | --- | --- |
# | Bowl-shaped | SMO-MKL's error at the shares 0.01 and 0.99, over that at 0.4 to 0.6 | UCI sets |
# | Flatter | Standard deviation along a direct method's curve, over SMO-MKL's | UCI sets |
# | Up to 60%, 40% | MMD-MKL over the better of PE-DR and SMO-MKL, or over MMD, at one point | UCI sets, Shuttle, Acoustic, Botswana |
# | From 0.12 to 0.05 | MMD-MKL over MMD, at the largest size. The saving to reach is the one plotted, from 0.123 to 0.056 | Acoustic |
# | Smoothly | Error with 90 labels over that with 10. A clear rise at any step refutes it | Shuttle, Acoustic, Botswana |
# | Leads | MMD-MKL over the best of the other three | Acoustic, Botswana |
# | Erratic | SMO-MKL's error at one size over that at the size before, at the step most likely to be a rise | Acoustic, Botswana |
# | Varies least | Standard deviation of MMD-MKL's error across seeds, over the least of the other three | UCI sets |
#
# We leave Shuttle out of "Leads" and "Erratic", because the paper's own curves for it show neither. "Varies least" is our reading of the supplement's comparison of variances. Published ratios are computed in the same way from the paper's figures, or taken from its text.
#
# A claim is judged on those of its sets that are stored. If none is, the claim is *untestable without the data*. We then show the same ratio on {ref}`stand-ins <data-stand-ins>`, and draw no conclusion about the paper. The store lacks {glue:text}`reproduced-lacking`.
#
# ## Reading the table

# %% tags=["hide-input"] mystnb={"figure": {"name": "reproduced-forest", "caption": "The comparisons between two methods. Below 1, the first has the smaller error. Diamonds are the published ratios, where the paper gives them. Raw columns widen the gains over PE-DR and MMD, and reverse the last comparison."}, "image": {"alt": "Two panels of seven points with intervals, most of them below 1, beside diamonds for the published ratios. The table of verdicts gives their values."}}
pairs = {
    "mmd-pedr": "MMD / PE-DR",
    "mkl-pedr": "MMD-MKL / PE-DR",
    "mkl-mmd": "MMD-MKL / MMD",
    "bound": "MMD-MKL / MKL-BOUND",
    "empirical": "MMD-MKL / MKL-EMPIRICAL",
    "em": "EM / SMO-MKL",
    "median": "MMD / MMD (median)",
}
theirs = [findings[key].published for key in pairs]
diamond = {"color": "white", "markeredgecolor": "black", "label": "published"}
fig, axes = plt.subplots(2, figsize=(6.4, 5), sharex=True)
for ax, judged, scaling in zip(
    axes, [findings, raw_findings], ["standardised", "raw"], strict=True
):
    forest(ax, {label: judged[key].ours for key, label in pairs.items()}, "", label="ours")
    ax.plot(theirs, range(len(pairs)), "D", **diamond)
    ax.set_title(f"{scaling} columns")
ax.set_xlabel("ratio of errors")
fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
plt.show()

# %% tags=["remove-cell"]
lacking = [title(name) for name in ("acoustic", "botswana") if not errors.among([name])]
glue("reproduced-lacking", listed(["YouTube", *lacking]))
over_median = errors.ratio("MMD-MKL", "MMD (median)", UCI)
over_raw_median = raw.ratio("MMD-MKL", "MMD (median)", UCI)
glue("reproduced-median", over_median)
glue("reproduced-median-raw", over_raw_median)
both_ways = {key: (findings[key].verdict, raw_findings[key].verdict) for key in CLAIMS}
holds = {key: pair == (YES, YES) for key, pair in both_ways.items()}
prose(holds["bowl"], "Counting a classifier's predictions is biased away from one share")
prose(holds["flat"], "the direct methods depend far less on the share")
prose(holds["mmd-pedr"] and holds["mkl-pedr"], "Matching means beats PE-DR")
prose(holds["mkl-mmd"], "MMD-MKL beats one cross-validated kernel")
prose(both_ways["median"] == (NO, YES), "beats the median width on raw columns, and loses to it")
prose(over_median.low < 1 < over_median.high, "Against the median width … which is no gain.")
prose(over_raw_median.high < 1, "On raw columns it is")
reached = both_ways["60"][1] == both_ways["40"][1] == YES
prose(reached, "The savings of up to 60% and 40% are reached on raw columns")
prose(both_ways["empirical"] == (NO, NO), "the eigenvalue term adds nothing to the term from")
prose(both_ways["variance"] == (NO, NO), "the error of MMD-MKL is not the least variable")
prose(all(e.ratio("EM", "SMO-MKL", UCI).high < 0.7 for e in (errors, raw)), "far better than")
prose(all(e.ratio("EM", "MMD-MKL", UCI).high < 1 for e in (errors, raw)), "better than MMD-MKL")
gains = [
    f"{errors.ratio('MMD-MKL', 'MMD', [name])} on {title(name)}"
    for name in errors.among(["shuttle", "acoustic", "botswana"])
]
glue("reproduced-many", listed(gains))

# A verdict that more data sets could change is never typed into the text.
open_claims = [CLAIMS[key].text for key, found in findings.items() if found.verdict == UNCLEAR]
glue("reproduced-open", "; ".join(f"“{text}”" for text in open_claims) or "none")

# %% [markdown]
# **What holds under both scalings.** Counting a classifier's predictions is biased away from one share, and the direct methods depend far less on the share. Matching means beats PE-DR. On the five UCI sets, MMD-MKL beats one cross-validated kernel. That need not carry over to many classes, where on standardised columns the ratio of those two errors is {glue:text}`reproduced-many`.
#
# **What depends on the scaling.** Cross-validation beats the median width on raw columns, and loses to it on standardised ones. The savings of up to 60% and 40% are reached on raw columns, which handicap PE-DR and MMD.
# The paper does not compare MMD-MKL with the median width. Against the median width on standardised columns, MMD-MKL's ratio is {glue:text}`reproduced-median`, which is no gain. On raw columns it is {glue:text}`reproduced-median-raw`: {doc}`learning makes up for the unequal scales <when-learning-helps>`.
# The published curves {ref}`do not show which scaling the paper used <protocol-published>`.
#
# **What holds under neither.** On the UCI sets, the eigenvalue term {doc}`adds nothing <kernel-selection>` to the term from the training sets, and the error of MMD-MKL is not the least variable. EM, given {term}`calibrated <calibration>` posteriors, is far better than counting, and {ref}`better than MMD-MKL <ratio-means>`.
#
# **What stays inconclusive on standardised columns:** {glue:text}`reproduced-open`. A saving at one point of one panel needs far more seeds than a mean does.
#
# (reproduced-controls)=
# ## Other protocols
#
# Here are three comparisons again on the UCI sets, on raw columns and under {ref}`each other control <protocol-controls>`. The other controls standardise.

# %% tags=["hide-input"]
designs = ["main", "raw", "unbalanced", "halved", "overlapping", "with replacement"]
firmness = {
    f"{method} / {rival}": {design: errors.ratio(method, rival, UCI, design) for design in designs}
    for method, rival in [("MMD", "SMO-MKL"), ("MMD", "PE-DR"), ("MMD-MKL", "MMD")]
}
shown = pd.DataFrame(firmness).map(format).rename_axis("design")
shown.insert(0, "seeds", [len(errors.table("german", "MMD", design)) for design in designs])
table(shown)

# %% tags=["remove-cell"]
counting = firmness["MMD / SMO-MKL"]
prose(counting["unbalanced"].value < counting["main"].value, "Unbalanced labels widen it")
prose(counting["overlapping"].value > counting["main"].value, "overlap narrows it")
prose(firmness["MMD / PE-DR"]["overlapping"].low > 1, "reverses the order of MMD and PE-DR")
replaced = [found["with replacement"] for found in firmness.values()]
unclear = all(found.low < 1 < found.high for found in replaced)
prose(unclear, "none of the three differences is clear")

# %% [markdown]
# The lead of matching over counting depends on the protocol. Unbalanced labels widen it, and overlap narrows it. Overlap also *reverses* the order of MMD and PE-DR.
# When both sets are drawn with replacement from all the rows, none of the three differences is clear, and counting is level with matching: the classifier has seen much of what it counts.
# A user's unlabelled rows are new ones, so we judge by the first two rows.
#
# (reproduced-caveats)=
# ## What this cannot tell you
#
# - A data set that we lack can change the picture. We lack {glue:text}`reproduced-lacking`, where learning the kernel gains most in the paper.
# - The baselines are our own implementations, and the program needed {doc}`repairs <../8-reference/errata>` before it would run.
# - The seeds are new draws from the same few data sets. We had seen results on them when we chose the paper's in-sample training sets as the scheme to judge, and when we wrote the rules. The ten seeds of the sets with many classes were among those results.
# - The raw columns were run after we had seen all the standardised results, and a few seeds of the raw ones. They use the same rules and the same draws.
# - One rule was changed after the runs. The saving to reach on Acoustic is the plotted one, since the paper's own curve falls short of its text. We had no Acoustic data, so no verdict depended on that.
# - The other controls have only ten seeds, so an interval of theirs that includes 1 does not show that two methods are equal. We had planned twenty, and halved that to save time after the runs had begun.
# - "Not reproduced" describes our runs. It does not say that the published numbers are wrong.
#
# ## The answer
#
# Over the five UCI sets together, matching means has a lower error than counting, and a calibrated EM a lower one still. The paper's kernel learning beats cross-validation under both scalings. It has {glue:text}`reproduced-median-raw` times the error of the median width on raw columns, and {glue:text}`reproduced-median` times on standardised ones.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Which verdicts would differ if we had stopped at the paper's ten seeds?
# :::

# %% tags=["solution"]
first_ten = Errors(rows[rows.seed < 10])
for key, claim in CLAIMS.items():
    early = judge(claim, first_ten).verdict
    if early != findings[key].verdict:
        print(f"{claim.text}: {early}, against {findings[key].verdict}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Compare a method with *itself*, on two batches of ten seeds. How large a saving "up to" does it show over the 55 points of the UCI panels?
# :::
#
# :::{dropdown} Solution in words
# The true saving is zero at every point, yet the best point shows a large one. Methods that share their draws differ less by chance than two batches do, so this overstates the effect. It is still why the rule for a saving asks for an interval.
# :::

# %% tags=["solution"]
plain = rows[(rows.method == "MMD") & (rows.design == "main") & rows.dataset.isin(UCI)]
batches = plain.groupby([plain.seed // 10, "dataset", "ratio"]).error.mean()
print(f"MMD saves up to {1 - (batches.loc[1] / batches.loc[0]).min():.0%} on MMD")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Our intervals take the five data sets as given. Treat them as a sample from all the data sets that one might meet. Which verdicts survive, and how many sets would it take to settle the others?
# :::
#
# ## Further reading
#
# {cite:t}`demsar2006` explains how to compare methods across data sets, which is the subject of Exercise 3. {cite:t}`bouthillier2021` measure how much of a benchmark's outcome is sampling error.
