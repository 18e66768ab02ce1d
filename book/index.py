# %% [markdown]
# # Estimating class ratios with kernel mean embeddings
#
# You have a few hundred labelled comments, and a million unlabelled ones. **What share of them is spam?**
# The obvious answer is to train a classifier and count. This book is about why that fails, and what to do instead.

# %% tags=["hide-input"] mystnb={"figure": {"name": "welcome-figure", "caption": "Estimating the share of a class in the paper's five small data sets, taken together. Counting a classifier's predictions is pulled towards the middle. Matching means stays closer to the truth. Lines are means over the stored runs, and bands span their middle half."}, "image": {"alt": "Estimated against true share. The line for counting is much flatter than the diagonal. The line for matching means lies close to it."}}
import matplotlib.pyplot as plt

from mmdbook import results
from mmdbook.notebook import colour, marker, setup
from mmdbook.paper.protocol import UCI

setup()
stored = results.load("paper_errors")
stored = stored[stored.dataset.isin(UCI) & (stored.design == "main")]
fig, ax = plt.subplots(figsize=(6.4, 3.6))
ax.plot([0, 1], [0, 1], "k--", linewidth=1, label="the truth")
for method, label in (("SMO-MKL", "classify and count"), ("MMD", "match means")):
    runs = stored[stored.method == method].groupby("ratio").estimate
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
# To match means, turn each class into a point, its {term}`kernel mean embedding`, and find the mixture of those points that is nearest to the unlabelled data. The distance between such points is the {term}`maximum mean discrepancy`, or MMD.
# The task is known as {term}`quantification`, and `mmdlib` is the library beneath the book. In a clone of the repository, `pip install . ./book` installs it with the helpers and data that the chapters use. (The library alone is `pip install .`) Then you can paste this, or any chapter's code, into Python:

# %%
from sklearn.datasets import load_breast_cancer

from mmdlib import AutoQuantifier

X, y = load_breast_cancer(return_X_y=True)
model = AutoQuantifier(random_state=0).fit(X[:300], y[:300])
print(model.estimate(X[300:]))
print(f"The true share of class 1 is {y[300:].mean():.3f}.")

# %% [markdown]
# ## What we found
#
# The book is a companion to the paper of {cite:t}`iyer2014`, and to the slides of a talk by {cite:t}`sriperumbudur2009`. It derives and checks their results, reruns the experiments, and then goes further. Brackets hold 95% intervals.

# %% tags=["remove-cell"]
from mmdbook import results, sources
from mmdbook.comparison import scores
from mmdbook.notebook import glue, prose
from mmdbook.paper.curves import Errors

errors = Errors()
matching = errors.ratio("MMD", "SMO-MKL", UCI)
prose(matching.high < 1, "Matching means beats counting")
prose(errors.ratio("MMD", "SMO-MKL", ["ionosphere"]).low > 1, "Ionosphere, it loses.")
glue("welcome-matching", matching)

raw = errors.ratio("MMD-MKL", "MMD (median)", UCI, "raw")
standardised = errors.ratio("MMD-MKL", "MMD (median)", UCI)
prose(raw.high < 1, "Learning the kernel helps when the columns' scales are wrong.")
prose(standardised.high > 1, "On standardised columns it gains nothing")
noisy = errors.ratio("MMD-MKL", "MMD (median)", UCI, "noise 100")
prose(noisy.high < 1, "Learning also helps when many columns are irrelevant")
glue("welcome-raw", raw)
glue("welcome-standardised", standardised)

groups = scores.by_group(scores.ratios())["held out"]
glue("welcome-auto", groups[scores.UNTUNED].max(), ".2f")
glue("welcome-hindsight", groups[scores.BEST], ".2f")
real = sources.by_data_set()
glue("welcome-real", len(real.coverage["By misfit"]))
glue("welcome-worst", real.coverage["By misfit"].min(), ".0%")
glue("welcome-lost", (real.error["By misfit"] > real.error[sources.best_of_quapy()]).sum())
tweets = results.load("semeval").set_index(["method", "sampling"]).distance
gain = tweets["By misfit"] / tweets["Labelled shares", "auto"]
prose(gain["random"] < 0.5 < 0.8 < gain["auto"] < 1, "it was little better than ignoring them")

# %% [markdown]
# - **The main theorem holds,** though its proof needs {doc}`one lemma <2-guarantees/lemma-2>` corrected. Its bound is too loose for an error bar.
# - **Matching means beats counting** on {doc}`the paper's five small data sets <4-experiments/what-reproduced>`, taken together, standardised and with balanced labels: it has {glue:text}`welcome-matching` times the error. On one of them, Ionosphere, it loses. We lack the data on which the paper gained most.
# - **Learning the kernel helps when the columns' scales are wrong.** On those five sets as they come, the paper's learnt kernel has {glue:text}`welcome-raw` times the error of one Gaussian of the {term}`median width <median heuristic>`. On standardised columns it gains nothing: the ratio is {glue:text}`welcome-standardised`. The paper does not say whether it scaled its columns, and we added the unscaled runs after seeing the others. Learning also helps {doc}`when many columns are irrelevant <4-experiments/when-learning-helps>`.
# - **A classifier's probabilities make a better kernel.** On twelve held-out data sets, with shifts that we arranged, {doc}`our estimator <6-beyond/better-estimator>` has {glue:text}`welcome-auto` times the error of the best of nine untuned set-ups of the QuaPy library. Against the best one picked afterwards for each data set, the ratio is {glue:text}`welcome-hindsight`.
# - **On a new video, month or topic, the classes themselves change,** and matching becomes biased. The library {doc}`allows for this drift <6-beyond/drift>` by a heuristic with tuned constants. On the worst of {glue:text}`welcome-real` real data sets, its 95% intervals held the truth {glue:text}`welcome-worst` of the time. On {glue:text}`welcome-lost` of them, {ref}`a plain QuaPy set-up had less error <drift-real>`. On {ref}`a public benchmark of tweets <drift-semeval>` it was little better than ignoring them, until it was told that the labels were a random sample.
# - **A few new labels are the safest remedy.** The {term}`confidence interval` of an {doc}`audit <6-beyond/audits>` needs only that those rows were drawn at random. It is an approximation with tuned constants, so we measure how often it holds the truth. When there are many groups, {doc}`pooling <6-beyond/pooling>` their labels narrows the intervals, but these then hold the truth 95% of the time only on average over the groups.
#
# ## A map of the book
#
# The first four parts follow the paper, and each builds on the one before.
#
# :::{div} book-map spine
# 1. {doc}`The problem <1-problem/why-counting-fails>`
#
#    Counting is biased. Match mean embeddings instead.
#
# 2. {doc}`The guarantees <2-guarantees/tail-bounds>`
#
#    The error has a bound, which depends on the kernel.
#
# 3. {doc}`Learning the kernel <3-learning/learning-the-weights>`
#
#    So choose the kernel, by a convex program.
#
# 4. {doc}`The experiments <4-experiments/protocol>`
#
#    What reproduces, and when does learning help?
# :::
#
# The other three branch off from these, and can be read in any order.
#
# :::{div} book-map branches
# 5. {doc}`The slides <5-slides/generalized-mmd>`
#
#    The largest MMD over many kernels, and tests of two samples. *Needs part 1, and part 2 for one proof.*
#
# 6. {doc}`Beyond the papers <6-beyond/measured-variances>`
#
#    Usable intervals, a better estimator, drift and audits. *Needs parts 1 and 2.*
#
# 7. {doc}`The manual <7-manual/your-own-data>`
#
#    The library and the command, on your own data. *Needs nothing.*
# :::
#
# ## Where to start
#
# | If you | Read |
# | --- | --- |
# | want an answer for your own data in five minutes | {doc}`7-manual/your-own-data` |
# | know linear algebra and probability, but not kernels | from {doc}`1-problem/why-counting-fails` onwards |
# | are teaching, or have six sittings | {doc}`0-start/course` |
# | are reading one of the papers | {doc}`8-reference/paper-map`, and {doc}`8-reference/errata` |
# | want to know what held up | {doc}`4-experiments/what-reproduced` |
# | use QuaPy | {doc}`6-beyond/better-estimator`, {doc}`6-beyond/drift`, {doc}`6-beyond/error-bars` and {doc}`7-manual/speed-and-scale` |
# | want the definition of a term | {doc}`8-reference/glossary` |
# | want to rerun or extend it | {doc}`8-reference/reproducing` |
#
# Each chapter asks one question and runs by itself, and its code checks the theorems and the sentences against each run. It starts with a cell of settings that you can change. All chapters share this one:

# %% tags=["parameters"]
profile = "quick"  # or "full", for more trials and a longer wait
