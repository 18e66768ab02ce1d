# %% [markdown]
# # What reproduced
#
# **Which of the paper's empirical claims hold when the experiments are run again?**
#
# On the paper's five UCI sets, its case for matching means holds, provided that {ref}`the unlabelled rows are new ones <reproduced-controls>`. Its case for learning the kernel holds narrowly: a learnt kernel beats a validated one, but not the median width. Its dismissal of EM does not hold.
# The table has one row for each claim of {cite:t}`iyer2014`. Every verdict is computed from the stored results, by rules that were fixed before the runs on the UCI sets, as were their 60 seeds. {ref}`The caveats <reproduced-caveats>` say what we had seen by then, and what we changed later.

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
findings = {key: judge(claim, errors) for key, claim in CLAIMS.items()}

# %% [markdown]
# (reproduced-table)=
# ## The verdicts
#
# Each claim is measured as a ratio of errors, and says that the ratio is below 1, unless it is marked otherwise. A claimed saving of 60% is a ratio of 0.40. Under each claim are links to its place in the paper, to our figure, to the rule that judged it, and to its code.
# The brackets hold 95% {term}`confidence intervals <confidence interval>`. Where a claim is about the best of many points, the table names that point.

# %% tags=["remove-cell"]
for key, found in findings.items():
    where = found.place or ("stand-ins" if found.verdict == UNTESTABLE else "")
    glue(f"verdict-{key}", found.verdict)
    glue(f"verdict-{key}-ours", f"{found.ours}, on {where}" if where else found.ours)
    glue(f"verdict-{key}-paper", "none" if np.isnan(found.published) else f"{found.published:.2f}")

verdicts = [found.verdict for found in findings.values()]
for name, verdict in {"yes": YES, "no": NO, "unclear": UNCLEAR, "untestable": UNTESTABLE}.items():
    glue(f"reproduced-{name}", verdicts.count(verdict))

if seeds <= rows.seed.max():
    with_all = Errors(rows)
    compared = {
        claim.text: {f"with {seeds} seeds": findings[key].verdict}
        | {"with all": judge(claim, with_all).verdict}
        for key, claim in CLAIMS.items()
    }
    display(table(pd.DataFrame(compared).T.rename_axis("verdict")))

# %% [markdown]
# | Claim | Verdict | Paper | Ours (95%) |
# | --- | --- | --- | --- |
# | SMO-MKL's error is bowl-shaped (above 1)<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"bowl": Claim>` | **{glue:text}`verdict-bowl`** | {glue:text}`verdict-bowl-paper` | {glue:text}`verdict-bowl-ours` |
# | The direct methods' curves are flatter<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"flat": Claim>` | **{glue:text}`verdict-flat`** | {glue:text}`verdict-flat-paper` | {glue:text}`verdict-flat-ours` |
# | MMD beats PE-DR<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"mmd-pedr": Claim>` | **{glue:text}`verdict-mmd-pedr`** | {glue:text}`verdict-mmd-pedr-paper` | {glue:text}`verdict-mmd-pedr-ours` |
# | MMD-MKL beats PE-DR<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"mkl-pedr": Claim>` | **{glue:text}`verdict-mkl-pedr`** | {glue:text}`verdict-mkl-pedr-paper` | {glue:text}`verdict-mkl-pedr-ours` |
# | MMD-MKL beats MMD<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <ratio-uci>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"mkl-mmd": Claim>` | **{glue:text}`verdict-mkl-mmd`** | {glue:text}`verdict-mkl-mmd-paper` | {glue:text}`verdict-mkl-mmd-ours` |
# | MMD-MKL saves up to 60% on the best earlier method<br>[Section 5](https://proceedings.mlr.press/v32/iyer14.html) · our figures of {ref}`shares <ratio-uci>` and {ref}`sizes <size-shuttle>` · {ref}`saving <rule-saving>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"60": Claim>` | **{glue:text}`verdict-60`** | {glue:text}`verdict-60-paper` | {glue:text}`verdict-60-ours` |
# | MMD-MKL saves up to 40% on MMD<br>[Section 5](https://proceedings.mlr.press/v32/iyer14.html) · our figures of {ref}`shares <ratio-uci>` and {ref}`sizes <size-shuttle>` · {ref}`saving <rule-saving>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"40": Claim>` | **{glue:text}`verdict-40`** | {glue:text}`verdict-40-paper` | {glue:text}`verdict-40-ours` |
# | On YouTube it saves up to 33% on MMD<br>[Section 4, Figure 3](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <ratio-texts>` · {ref}`saving <rule-saving>` · {listing}`code <mmdbook.paper.claims:"33": Claim>` | **{glue:text}`verdict-33`** | {glue:text}`verdict-33-paper` | {glue:text}`verdict-33-ours` |
# | On Acoustic it cuts the error from 0.12 to 0.05<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <size-stand-ins>` · {ref}`saving <rule-saving>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"acoustic": Claim>` | **{glue:text}`verdict-acoustic`** | {glue:text}`verdict-acoustic-paper` | {glue:text}`verdict-acoustic-ours` |
# | MMD-MKL improves smoothly with more labels<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <size-shuttle>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"smooth": Claim>` | **{glue:text}`verdict-smooth`** | {glue:text}`verdict-smooth-paper` | {glue:text}`verdict-smooth-ours` |
# | MMD-MKL leads with many classes<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <size-stand-ins>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"ahead": Claim>` | **{glue:text}`verdict-ahead`** | {glue:text}`verdict-ahead-paper` | {glue:text}`verdict-ahead-ours` |
# | SMO-MKL is erratic as labels are added (above 1)<br>[Section 4, Figure 4](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure of stand-ins <size-stand-ins>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"erratic": Claim>` | **{glue:text}`verdict-erratic`** | {glue:text}`verdict-erratic-paper` | {glue:text}`verdict-erratic-ours` |
# | MMD-MKL beats MKL-BOUND<br>[Section 4, Figure 5](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-bars>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"bound": Claim>` | **{glue:text}`verdict-bound`** | {glue:text}`verdict-bound-paper` | {glue:text}`verdict-bound-ours` |
# | MMD-MKL beats MKL-EMPIRICAL<br>[Section 4, Figure 5](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-bars>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"empirical": Claim>` | **{glue:text}`verdict-empirical`** | {glue:text}`verdict-empirical-paper` | {glue:text}`verdict-empirical-ours` |
# | EM is no better than SMO-MKL (above 1)<br>[Section 4, Methods](https://proceedings.mlr.press/v32/iyer14.html) · our figures of {ref}`shares <ratio-uci>` and {ref}`sizes <size-shuttle>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"em": Claim>` | **{glue:text}`verdict-em`** | {glue:text}`verdict-em-paper` | {glue:text}`verdict-em-ours` |
# | Cross-validation beats Zhang's width<br>[Section 4, Methods](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-median>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"zhang": Claim>` | **{glue:text}`verdict-zhang`** | {glue:text}`verdict-zhang-paper` | {glue:text}`verdict-zhang-ours` |
# | Cross-validation beats the median width<br>[Supplement](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our figure <selection-median>` · {ref}`direction <rule-direction>` · {listing}`code <mmdbook.paper.claims:"median": Claim>` | **{glue:text}`verdict-median`** | {glue:text}`verdict-median-paper` | {glue:text}`verdict-median-ours` |
# | MMD-MKL's error varies least<br>[Supplement](https://proceedings.mlr.press/v32/iyer14.html) · {ref}`our table <ratio-variance>` · {ref}`direction <rule-direction>`, {ref}`ratio <rule-ratios>` · {listing}`code <mmdbook.paper.claims:"variance": Claim>` | **{glue:text}`verdict-variance`** | {glue:text}`verdict-variance-paper` | {glue:text}`verdict-variance-ours` |
#
# That is {glue:text}`reproduced-yes` reproduced, {glue:text}`reproduced-no` not reproduced, {glue:text}`reproduced-unclear` inconclusive and {glue:text}`reproduced-untestable` untestable.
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
# A claim of a saving of *up to* some share is about the best point of any panel, and the best of many noisy points flatters. So its intervals are widened to hold for all the points at once, by {term}`Bonferroni's correction <family-wise error rate>`. It is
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

# %% tags=["hide-input"] mystnb={"figure": {"name": "reproduced-forest", "caption": "The comparisons between two methods. Below 1, the first has the smaller error. Diamonds are the published ratios, where the paper gives them."}, "image": {"alt": "Six points with intervals, most of them below 1, beside diamonds for the published ratios. The table of verdicts gives their values."}}
pairs = {
    "mmd-pedr": "MMD / PE-DR",
    "mkl-pedr": "MMD-MKL / PE-DR",
    "mkl-mmd": "MMD-MKL / MMD",
    "bound": "MMD-MKL / MKL-BOUND",
    "empirical": "MMD-MKL / MKL-EMPIRICAL",
    "em": "EM / SMO-MKL",
}
fig, ax = plt.subplots(figsize=(6.4, 3))
ours = {label: findings[key].ours for key, label in pairs.items()}
forest(ax, ours, "ratio of errors", label="ours")
theirs = [findings[key].published for key in pairs]
ax.plot(theirs, range(len(pairs)), "D", color="white", markeredgecolor="black", label="published")
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% tags=["remove-cell"]
lacking = [title(name) for name in ("acoustic", "botswana") if not errors.among([name])]
glue("reproduced-lacking", listed(["YouTube", *lacking]))
glue("reproduced-held-out", errors.ratio("MMD-MKL (held-out sets)", "MMD", UCI))
glue("reproduced-shuttle", errors.ratio("MMD-MKL", "MMD", [*UCI, "shuttle"]))
over_median = errors.ratio("MMD-MKL", "MMD (median)", UCI)
glue("reproduced-median", over_median)
verdict = {key: found.verdict for key, found in findings.items()}
prose(verdict["bowl"] == YES, "Counting a classifier's predictions fails away from one share.")
prose(verdict["flat"] == YES, "Direct methods do not.")
prose(verdict["mmd-pedr"] == verdict["mkl-pedr"] == YES, "Matching means beats PE-DR")
prose(findings["mmd-pedr"].ours.low > findings["mmd-pedr"].published, "by less than published")
prose(verdict["mkl-mmd"] == YES, "What holds narrowly. With the paper's in-sample practice sets")
prose(over_median.low < 1 < over_median.high, "Against the median width … which is no gain.")
over_empirical = errors.ratio("MMD-MKL", "MKL-EMPIRICAL", UCI)
prose(over_empirical.value > 0.99, "the eigenvalue term adds nothing to the practice sets")
prose(verdict["median"] == NO, "Validation does not beat the median width")
prose(verdict["variance"] == NO, "MMD-MKL's error is not the steadiest")
prose(errors.ratio("EM", "SMO-MKL", UCI).high < 0.7, "EM … is far better than counting")
prose(errors.ratio("EM", "MMD-MKL", UCI).high < 1, "EM … better than MMD-MKL")
gains = [
    f"{errors.ratio('MMD-MKL', 'MMD', [name])} on {title(name)}"
    for name in errors.among(["shuttle", "acoustic", "botswana"])
]
glue("reproduced-many", listed(gains))

# A verdict that more data sets could change is never typed into the text.
open_claims = [CLAIMS[key].text for key, found in findings.items() if found.verdict == UNCLEAR]
glue("reproduced-open", "; ".join(f"“{text}”" for text in open_claims) or "none")

# %% [markdown]
# **What holds.** Counting a classifier's predictions fails away from one share. Direct methods do not. Matching means beats PE-DR, though by less than published.
#
# **What holds narrowly.** With the paper's in-sample practice sets, on the five UCI sets, MMD-MKL has {glue:text}`verdict-mkl-mmd-ours` times the error of one validated kernel. Adding Shuttle makes that {glue:text}`reproduced-shuttle`. With the library's held-out sets, on the five alone, it is {glue:text}`reproduced-held-out`.
# {ref}`Most of the gain <selection-gain>` comes from one table. Against the median width, MMD-MKL's ratio is {glue:text}`reproduced-median`, which is no gain.
# With many classes, the error of MMD-MKL over that of one validated kernel is {glue:text}`reproduced-many`.
#
# **What does not hold.** On the UCI sets, the eigenvalue term {doc}`adds nothing <kernel-selection>` to the practice sets. Validation does not beat the median width, and MMD-MKL's error is not the steadiest. And EM, given {term}`calibrated <calibration>` posteriors, is far better than counting, and {ref}`better than MMD-MKL <ratio-means>`.
#
# **What stays inconclusive:** {glue:text}`reproduced-open`. A saving at one point of one panel takes far more seeds to pin down than a mean does.
#
# (reproduced-controls)=
# ## How firm is it?
#
# The verdicts hold for one protocol. Here are three comparisons again under {ref}`each control <protocol-controls>`, on the UCI sets.

# %% tags=["hide-input"]
designs = ["main", "unbalanced", "halved", "overlapping", "with replacement"]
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
# A user's unlabelled rows are new ones, so we judge by the first row.
#
# (reproduced-caveats)=
# ## What this cannot tell you
#
# - A data set that we lack can change the picture. We lack {glue:text}`reproduced-lacking`, where learning the kernel gains most in the paper.
# - The baselines are our own implementations, and the program needed {doc}`repairs <../8-reference/errata>` before it would run.
# - The seeds are new draws from the same few tables. We had seen results on those tables when we chose the paper's in-sample practice sets as the scheme to judge, and when we wrote the rules. The ten seeds of the sets with many classes were among those results.
# - One rule was mended after the runs. The saving to reach on Acoustic is the plotted one, since the paper's own curve falls short of its text. We had no Acoustic data, so no verdict depended on that.
# - The controls have only ten seeds, so an interval of theirs that includes 1 does not show that two methods are equal. We had planned twenty, and halved that to save time after the runs had begun.
# - "Not reproduced" describes our runs. It does not say that the published numbers are wrong.
#
# ## The answer
#
# Do not count: match means, or use a calibrated EM, which did better still. On the five UCI sets the paper's kernel learning wins back what validating a kernel loses, and ends level with the median width.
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
# The true saving is zero at every point, yet the best point shows a large one. Methods that share their draws differ less by luck than two batches do, so this overstates the effect. It is still why the rule for a saving asks for an interval.
# :::

# %% tags=["solution"]
plain = rows[(rows.method == "MMD") & (rows.design == "main") & rows.dataset.isin(UCI)]
batches = plain.groupby([plain.seed // 10, "dataset", "ratio"]).error.mean()
print(f"MMD saves up to {1 - (batches.loc[1] / batches.loc[0]).min():.0%} on MMD")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Our intervals take the five tables as given. Treat them as a sample from all the tables that one might meet. Which verdicts survive, and how many tables would it take to settle the others?
# :::
#
# ## Further reading
#
# {cite:t}`demsar2006` explains how to compare methods across data sets, which is the subject of Exercise 3. {cite:t}`bouthillier2021` measure how much of a benchmark's outcome is the luck of the draw.
