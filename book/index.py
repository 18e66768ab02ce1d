# %% [markdown]
# # Estimating class ratios with kernel mean embeddings
#
# You have a few hundred labelled comments, and a million unlabelled ones. **What share of them is spam?**
#
# The obvious answer is to train a classifier and count. That count is biased by the classifier's mistakes, and the bias changes with the very share that you are after. This book is about methods that estimate the shares directly, and `mmdlib` is the library beneath it.

# %% tags=["parameters"]
profile = "quick"
labelled = 300  # rows, in the example below

# %% tags=["remove-cell"]
import matplotlib.pyplot as plt
import numpy as np

from mmdbook import results, sources
from mmdbook.comparison import scores
from mmdbook.notebook import colour, glue, marker, prose, setup, table
from mmdbook.paper.curves import Errors
from mmdbook.paper.protocol import UCI

setup()
errors = Errors()
glue("welcome-count", errors.ratio("MMD", "SMO-MKL", UCI))
glue("welcome-mkl", errors.ratio("MMD-MKL", "MMD", UCI))
median = errors.ratio("MMD-MKL", "MMD (median)", UCI)
prose(median.high > 1, "Learning the kernel does not beat the median width.")
groups = scores.by_group(scores.ratios())["held out"]
glue("welcome-auto", 1 - groups[scores.UNTUNED].max(), ".0%")
coverage = results.load("coverage").query("study == 'resampled' and method == 'Auto, drift=False'")
glue("welcome-covered", np.average(coverage.covered, weights=coverage.sets), ".0%")
glue("welcome-estimates", int(sources.by_data_set().estimates.min()))

# %% tags=["hide-input"] mystnb={"figure": {"name": "welcome-figure", "caption": "Estimating the share of good credit risks in the German credit data. Counting a classifier's predictions is pulled towards the middle. Matching means follows the truth. Lines are means over the stored runs, and bands span their middle half."}, "image": {"alt": "Estimated against true share. The line for counting is much flatter than the diagonal. The line for matching means lies close to it."}}
german = results.load("paper_errors").query("dataset == 'german' and design == 'main'")
fig, ax = plt.subplots(figsize=(6.4, 3.6))
ax.plot([0, 1], [0, 1], "k--", linewidth=1, label="the truth")
for method, label in (("SMO-MKL", "classify and count"), ("MMD", "match means")):
    runs = german[german.method == method].groupby("ratio").estimate
    ax.fill_between(
        runs.mean().index,
        runs.quantile(0.25),
        runs.quantile(0.75),
        color=colour(method),
        alpha=0.2,
        lw=0,
    )
    ax.plot(runs.mean(), color=colour(method), marker=marker(method), label=label)
ax.set(xlabel="true share", ylabel="estimated share")
ax.legend()
plt.show()

# %% [markdown]
# The idea is to turn each class into a point, its *kernel mean embedding*, and find the mixture of those points that is nearest to the unlabelled data. Using it takes a few lines:

# %%
from sklearn.datasets import load_breast_cancer

from mmdlib import AutoQuantifier

X, y = load_breast_cancer(return_X_y=True)
model = AutoQuantifier(random_state=0).fit(X[:labelled], y[:labelled])
model.estimate(X[labelled:])

# %% tags=["remove-cell"]
glue("welcome-truth", np.mean(y[labelled:] == 0), ".3f")

# %% [markdown]
# The true share of class 0 in those rows is {glue:text}`welcome-truth`.
#
# ## What we found
#
# The book is a companion to {cite:t}`iyer2014` and to {cite:t}`sriperumbudur2009`. It derives and checks their results, reruns the experiments, and then goes further.
#
# - **The main theorem holds.** {doc}`One lemma is false as printed <lemma-2>`, and a corrected one does its job. The bound has the right rate, but is too loose for an error bar.
# - **Matching means works.** On the paper's five UCI tables, with balanced labels, it has {glue:text}`welcome-count` of the error of counting. The brackets hold a 95% interval.
# - **Learning the kernel helps a little.** {doc}`On the same tables <what-reproduced>`, and with the paper's in-sample practice sets, it has {glue:text}`welcome-mkl` of the error of one cross-validated kernel. It does not beat the simple rule of the median width.
#   The paper's largest gains were on data that we lack: YouTube, and Acoustic and Botswana unless you fetch them.
# - **Good class posteriors do far better**, whether used by EM, which the paper dismissed, or as a kernel. On twelve held-out data sets, with shifts that we arranged, {doc}`our estimator <better-estimator>` has {glue:text}`welcome-auto` less error than the best of nine untuned set-ups of the QuaPy library. It only draws with the best of them picked afterwards for each data set.
#   On such shifts its 95% {doc}`intervals <error-bars>` covered {glue:text}`welcome-covered` of the time, before any allowance for drift.
# - **On a new video, month or topic, the classes drift too,** and matching is little better than ignoring the new rows. So the estimator {doc}`allows for drift <drift>`, and an {doc}`audit <audits>` of a few new rows gives an interval that is valid whatever has changed.
#
# These are the results on seven data sets with real sources, from 1,000 labels and at least {glue:text}`welcome-estimates` estimates each. Errors and widths are geometric means.

# %% tags=["remove-input"]
names = {
    "Labelled shares": "quote the labelled shares",
    sources.best_of_quapy(): "the best of ten QuaPy set-ups",
    "Matching": "ours, assuming no drift",
    "By misfit": "ours, by default",
    "By sources": "ours, told the labelled rows' sources",
}
real = sources.headline().loc[list(names), ["error", "coverage", "width"]]
prose(real.error["Matching"] > 0.8 * real.error["Labelled shares"], "It is little better.")
table(real.rename(names), {"coverage": ".0%", "width": ".2f"})

# %% [markdown]
# ## Where to start
#
# | If you | Read |
# | --- | --- |
# | want an answer for your own data in five minutes | {doc}`your-own-data` |
# | know linear algebra and probability, but not kernels | from {doc}`why-counting-fails` onwards |
# | are reading one of the papers | {doc}`paper-map`, and {doc}`errata` |
# | want to know what held up | {doc}`what-reproduced` |
# | use QuaPy | {doc}`better-estimator`, {doc}`drift`, {doc}`error-bars` and {doc}`speed-and-scale` |
# | want to rerun or extend it | {doc}`reproducing` |
#
# Each chapter asks one question and runs by itself. Its first cell holds settings that you can change, and the code checks the theorems and the sentences against each run.
