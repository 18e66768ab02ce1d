# %% [markdown]
# # When does learning the kernel help?
#
# **When does a learnt kernel beat one Gaussian of the median width?**
#
# {doc}`kernel-selection` ended with two answers. On standardised columns, MMD-MKL and the {term}`median heuristic` have the same error. On the raw columns of the same data sets, MMD-MKL is far ahead. This chapter explains the difference, and then tests the explanation.
#
# We designed every experiment here after we had seen the main results, so none of them is a test that was fixed in advance.

# %% tags=["parameters"]
datasets = ["australian", "diabetes", "german", "ionosphere", "saheart"]
methods = ["MMD (median)", "MMD", "MMD-MKL", "MMD (learnt widths)"]
n_y = 200  # labelled rows wanted of each class; at most half of a class is used
n_u = 100  # rows in each unlabelled set
seeds = 60  # how many draws; with other settings, three give a quick look
noise_seeds = 10  # how many of those draws are repeated with columns of noise
profile = "quick"
rerun = None  # `make reproduce` sets this; without it, nothing is written to the store

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mmdbook.notebook import glue, prose, setup, table
from mmdbook.paper import store
from mmdbook.paper.curves import Errors, geometric, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import WIDTHS, forest, plot_band, styles
from mmdbook.paper.methods import LearntWidths, checked_shares, fresh_copy, readable_by
from mmdbook.paper.protocol import (
    MANY_CLASSES,
    NOISE,
    RATIOS,
    SIZES,
    TEXTS,
    UCI,
    features,
    generator,
    sample,
    split,
    whole_rows,
)
from mmdlib import MKLQuantifier, MMDQuantifier, matching
from mmdlib.kernels import gaussian_family

setup()

# %% [markdown]
# ## Four ways to choose a kernel
#
# All four estimators match means. The first takes one Gaussian of the median width, and the second picks one kernel by cross-validation. The third is the paper's learnt sum of kernels. The fourth is ours: {doc}`one width for each column <../3-learning/learning-the-widths>`, learnt by gradient descent.

# %%
# The trial scales the features. The estimators take the rows as they come, as the paper's do.
as_given = {"standardize": False, "drop_copies": False}
estimators = {
    "MMD (median)": MMDQuantifier("median", **as_given),
    "MMD": MMDQuantifier("cv", **as_given),
    "MMD-MKL": MKLQuantifier(sampling="in-sample", **as_given),
    "MMD (learnt widths)": LearntWidths(),
}

# %% [markdown]
# The trial is that of {doc}`varying-ratio`. We divide each mean error by that of the median width on standardised columns, and take the geometric mean over the data sets.


# %% tags=["hide-input"]
def trial(data, estimator, n_y, n_u, seed, design):
    """Fit once, and yield the error on one unlabelled set for each share of class 0."""
    rng = generator(data, seed)  # the same rows for every method
    labelled, pools = split(data, n_y, rng, design)
    X = readable_by(estimator, features(data, labelled, design))  # dense, if it needs that

    model = fresh_copy(estimator, random_state=seed, set_size=n_u)  # MMD-MKL trains on sets of n_u
    model.fit(X[labelled], data.y[labelled])

    for share in RATIOS:  # 0.01, 0.1, 0.2, ..., 0.9, 0.99
        counts = whole_rows([share, 1 - share], n_u)
        unlabelled = sample(pools, counts, rng)
        estimate = checked_shares(model.predict(X[unlabelled]), n_classes=len(counts))
        error = np.abs(estimate - counts / n_u).mean()
        yield {"ratio": share, "estimate": estimate[0], "error": error}


# %%
MEDIAN = "MMD (median)"


def relative_error(errors, method, design):
    """The error under a design, over that of the median width on the standardised columns."""

    def statistic(curve):
        names = errors.datasets
        return geometric([curve(d, method, design).mean() / curve(d, MEDIAN).mean() for d in names])

    return errors.interval(statistic)


experiment = Experiment(trial, estimators, rerun)
rows = experiment.run(datasets, methods, n_y, n_u, seeds, designs=["main", "raw"])
errors = Errors(rows)

# %% [markdown]
# (helps-scaling)=
# ## Columns on different scales
#
# A Gaussian kernel depends on two rows only through their squared distance. For two independent rows, its mean is
#
# $$
# \mathbb{E} \lVert x - x' \rVert^2 = 2 \sum_f \operatorname{Var}(x_f).
# $$
#
# So each column $f$ counts in proportion to its variance, which depends on its unit and says nothing of its relevance. One width cannot change these proportions. Standardising makes them equal.

# %% tags=["hide-input"] mystnb={"figure": {"name": "helps-scaling-figure", "caption": "Error relative to the median width on standardised columns, over the five UCI sets, with paired 95% intervals. Raw columns cost the median width most. The two learnt kernels hardly depend on the scaling."}, "image": {"alt": "Two panels of four points with intervals. With standardised columns all lie near 1. With raw columns the median width lies near 1.5, cross-validation near 1.3, and the two learnt kernels stay near 1."}}
_, axes = plt.subplots(2, figsize=(6.4, 1.6 + 0.5 * len(methods)), sharex=True)
for ax, design, heading in zip(axes, ["main", "raw"], ["standardised", "raw"], strict=True):
    forest(ax, {method: relative_error(errors, method, design) for method in methods}, "")
    ax.set_title(f"{heading} columns")
axes[-1].set_xlabel("error / error of the standardised median width")
plt.show()

# %% tags=["remove-cell"]
raw_median = relative_error(errors, MEDIAN, "raw")
raw_learnt = relative_error(errors, "MMD-MKL", "raw")
gain_raw = errors.ratio("MMD-MKL", MEDIAN, errors.datasets, "raw")
gain_scaled = errors.ratio("MMD-MKL", MEDIAN, errors.datasets)
glue("helps-raw-median", raw_median)
glue("helps-raw-learnt", raw_learnt)
glue("helps-raw", gain_raw)
glue("helps-standardised", gain_scaled)
ran = errors.has(UCI, MEDIAN, "MMD", "MMD-MKL", WIDTHS)
costs = {method: errors.change(method, "raw", UCI).value for method in methods}
prose(max(costs, key=costs.get) == MEDIAN, "Raw columns cost the median width most.", ran=ran)
unmoved = all(abs(costs.get(method, 1) - 1) < 0.05 for method in ("MMD-MKL", WIDTHS))
prose(unmoved, "The two learnt kernels hardly depend on the scaling.", ran=ran)
repairs = gain_raw.high < 1 and raw_learnt.low < 1 < raw_learnt.high
prose(repairs, "On raw columns, learning gains what standardising gains, and no more.", ran=ran)

# %% [markdown]
# On raw columns, the median width has {glue:text}`helps-raw-median` times its error on standardised ones. MMD-MKL is spared this, because its base kernels include one for each column, as wide as that column's standard deviation. Those kernels do not depend on the units.
# So on raw columns MMD-MKL has {glue:text}`helps-raw` times the error of the median width, and on standardised ones {glue:text}`helps-standardised` times.
#
# **On raw columns, learning gains what standardising gains, and no more.** Over the five sets, MMD-MKL on raw columns has {glue:text}`helps-raw-learnt` times the error of the median width on standardised ones.
#
# If unequal variances are the cause, raw columns should cost most where one column holds most of the variance. The table orders the data sets by the share of the total variance that their largest column holds.

# %% tags=["hide-input"]
shapes = store.shapes()
largest = {name: shapes.get(name, {}).get("largest_variance_share") for name in errors.datasets}
raw_cost = {name: errors.change(MEDIAN, "raw", [name]) for name in errors.datasets}
by_scale = {
    title(name): {
        "variance in one column": largest[name],
        "median width: raw / standardised": format(raw_cost[name]),
        "raw: MMD-MKL / median width": format(errors.ratio("MMD-MKL", MEDIAN, [name], "raw")),
    }
    for name in sorted(errors.datasets, key=lambda name: largest[name] or 0)
}
table(pd.DataFrame(by_scale).T.rename_axis("data set"), ".1%")

# %% tags=["remove-cell"]
ran = errors.has(UCI, MEDIAN)
by_cost = sorted(raw_cost, key=lambda name: raw_cost[name].value)
ends = by_cost[0] == "ionosphere" and by_cost[-1] == "australian"
prose(ends, "The cost is least on Ionosphere … and greatest on Australian", ran=ran)
swapped = by_cost[1:-1] == ["saheart", "diabetes", "german"]
prose(swapped, "only Diabetes and German are out of order", ran=ran)

# %% [markdown]
# The cost is least on Ionosphere, whose columns all lie between −1 and 1, and greatest on Australian, where one column holds nearly all the variance. Between them, only Diabetes and German are out of order. The cost presumably also depends on how informative the dominant column happens to be.
#
# (helps-noise)=
# ## Irrelevant columns
#
# Standardising gives every column the same weight, which is right only if all are about equally useful. So the explanation makes a prediction: if we add useless columns, the median width should suffer even after standardising, and a learnt kernel should not.
#
# We append 10, 30 or 100 columns of standard normal noise to each data set, which has between 8 and 34 of its own.

# %%
noisy_rows = experiment.run(
    datasets, methods, n_y, n_u, min(seeds, noise_seeds), designs=["main", *NOISE]
)
noisy = Errors(noisy_rows)

# %% tags=["hide-input"] mystnb={"figure": {"name": "helps-noise-figure", "caption": "Error relative to the median width without noise, over the five standardised UCI sets. The error of the median width grows with the noise, and that of MMD-MKL does not. Bands are 95% intervals from ten seeds."}, "image": {"alt": "Four curves that start near 1. That of the median width climbs to about 1.8 at 100 columns of noise, and that of MMD-MKL stays level."}}
_, ax = plt.subplots(figsize=(6.4, 3.4))
added = [0, *NOISE.values()]
for method, look in styles(methods).items():
    found = [relative_error(noisy, method, design) for design in ["main", *NOISE]]
    plot_band(ax, added, found, label=method, **look)
ax.set(xticks=added, xlabel="added columns of noise", ylabel="relative error")
ax.legend(loc="upper left")
plt.show()

# %% tags=["remove-cell"]
hurt = {m: noisy.change(m, "noise 100", noisy.datasets) for m in (MEDIAN, "MMD-MKL", WIDTHS)}
noise_gain = noisy.ratio("MMD-MKL", MEDIAN, noisy.datasets, "noise 100")
glue("helps-noise-median", hurt[MEDIAN])
glue("helps-noise-mkl", hurt["MMD-MKL"])
glue("helps-noise-widths", hurt[WIDTHS])
glue("helps-noise", noise_gain)
ran = noisy.has(UCI, MEDIAN, "MMD-MKL", WIDTHS)
holds = hurt[MEDIAN].low > 1 and hurt["MMD-MKL"].low < 1 < hurt["MMD-MKL"].high
prose(holds, "The prediction holds.", ran=ran)
between = hurt["MMD-MKL"].value < hurt[WIDTHS].value < hurt[MEDIAN].value
prose(between, "The learnt widths lie between the two", ran=ran)

# %% [markdown]
# **The prediction holds.** A hundred columns of noise multiply the error of the median width by {glue:text}`helps-noise-median`, and that of MMD-MKL by {glue:text}`helps-noise-mkl`. MMD-MKL then has {glue:text}`helps-noise` times the error of the median width. Exercise 1 derives the bias that the noise causes.
# The learnt widths lie between the two, with a factor of {glue:text}`helps-noise-widths`: MMD-MKL can give a column the weight zero, whereas their penalty keeps the widths near one another.
#
# (helps-ceiling)=
# ## How much is there to gain?
#
# Why does choosing a kernel gain nothing on the standardised columns? Either the choice is poor, or there is little to choose. To separate the two we score *every* kernel of the family, and pick the best for each data set with hindsight.
# That uses the true shares, so no method could do it. It is a ceiling on what any one kernel of the family could gain, if it is used for all the draws.


# %%
def every_kernel(data, family, n_y, n_u, seed, design):
    """Yield the mean error of each kernel of the family, on the rows that `trial` draws."""
    rng = generator(data, seed)
    labelled, pools = split(data, n_y, rng, design)
    X = features(data, labelled, design)
    counts = np.array([whole_rows([share, 1 - share], n_u) for share in RATIOS])
    unlabelled_sets = [X[sample(pools, in_set, rng)] for in_set in counts]

    D, y = X[labelled], data.y[labelled]
    for number, kernel in enumerate(family(D)):
        cross = [matching.class_cross(D, y, U, kernel) for U in unlabelled_sets]
        estimates = matching.match(matching.class_gram(D, y, kernel), cross)
        yield {"kernel": number, "error": np.abs(estimates - counts / n_u).mean()}


search = Experiment(every_kernel, {"each kernel": gaussian_family}, rerun, "paper_kernels")
by_kernel = search.run(datasets, ["each kernel"], n_y, n_u, seeds)
mean_errors = by_kernel.pivot_table("error", index="kernel", columns="dataset", sort=False)

# Kernels 0 to 12 use all the columns, and kernel 7 has the median width. The rest use one each.
over_median = mean_errors / mean_errors.loc[7]
best = {"on all columns": over_median.loc[:12].min(), "on one column": over_median.loc[13:].min()}
table(pd.DataFrame(best).rename(index=title).rename_axis("best kernel / median width"), ".2f")

# %% tags=["hide-input"] mystnb={"figure": {"name": "helps-ceiling-figure", "caption": "The mean error of each Gaussian on all the standardised columns. The median width lies in a wide, flat minimum: much narrower kernels are far worse, and wider ones change little."}, "image": {"alt": "Five curves that fall steeply from the left, and are nearly level from half the median width onwards."}}
_, ax = plt.subplots(figsize=(6.4, 3.2))
multiples = np.sqrt(2.0 ** np.arange(-7, 6))
for name, curve in over_median.loc[:12].items():
    ax.plot(multiples, curve, marker="o", markersize=3, label=title(name))
ax.set_xscale("log", base=2)
ax.set_xticks([1 / 8, 1 / 4, 1 / 2, 1, 2, 4], ["1/8", "1/4", "1/2", "1", "2", "4"])
ax.set(xlabel="width / median width", ylabel="error / error of the median width", ylim=(0.8, 2.5))
ax.legend()
plt.show()

# %% tags=["remove-cell"]
ceiling = over_median.min()
glue("helps-ceiling-low", ceiling.min(), ".2f")
glue("helps-ceiling-high", ceiling.max(), ".2f")
glue("helps-validated", errors.ratio("MMD", MEDIAN, errors.datasets))
at_median = [errors.curve(name, MEDIAN).mean() for name in mean_errors]
same_draws = np.allclose(mean_errors.loc[7], at_median, atol=1e-4)
prose(same_draws, "error of the median width", ran=errors.has(mean_errors.columns, MEDIAN))
ran = errors.has(UCI, MEDIAN, "MMD")
prose(ceiling.min() > 0.9, "There is little to choose.", ran=ran)
prose((best["on one column"] > 1).all(), "every kernel on one column is worse", ran=ran)
prose(over_median.loc[6:12].max(axis=None) < 1.25, "wider ones change little", ran=ran)

# %% [markdown]
# **There is little to choose.** Even with hindsight, the best single kernel has between {glue:text}`helps-ceiling-low` and {glue:text}`helps-ceiling-high` times the error of the median width, and every kernel on one column is worse than the median width.
# So a right choice gains little, while a wrong one can lose much. Cross-validation, which has only the labelled rows to go by, has {glue:text}`helps-validated` times the error of the median width.
# The ceiling does not apply to a sum of kernels, or to a kernel with several widths, since neither is in the family.
#
# (helps-classes)=
# ## More classes, and more labels
#
# The stored runs of {doc}`varying-size` and of the two collections of text extend the comparison. All the numeric columns are standardised, and with many classes the errors are averaged over the five training sizes.

# %% tags=["hide-input"]
stored = Errors()
learners = ["MMD-MKL", WIDTHS]
many = stored.among(MANY_CLASSES)
gains = {
    name: {method: stored.ratio(method, MEDIAN, [name]) for method in learners}
    for name in [*UCI, *TEXTS, *many]
}
by_set = pd.DataFrame(gains).T.map(format)
by_set.insert(0, "classes", [len(shapes[name]["class_sizes"]) for name in gains])
by_set.insert(1, "columns", [shapes[name]["features"] for name in gains])
table(by_set.rename(index=title).rename_axis("error / median width"), {"columns": ",d"})

# %% tags=["hide-input"] mystnb={"figure": {"name": "helps-labels-figure", "caption": "Error relative to the median width with as many labels, over the sets with many classes. MMD-MKL gains nothing with ten labels per class, and gains clearly with ninety. Bands are 95% intervals from ten seeds."}, "image": {"alt": "Two curves with wide bands. That of MMD-MKL starts at 1 and falls. That of the learnt widths lies below 1 throughout."}}
complete = [name for name in many if len(stored.points(name)) == len(SIZES)]


def at_each_size(method):
    def statistic(curve):
        logs = [np.log(curve(name, method) / curve(name, MEDIAN)) for name in complete]
        return np.exp(np.mean(logs, axis=0))

    return stored.interval(statistic)


_, ax = plt.subplots(figsize=(6.4, 3))
ax.axhline(1, color="0.3", linewidth=1)
for method, look in styles(learners).items():
    plot_band(ax, SIZES, at_each_size(method), label=method, **look)
ax.set(xticks=SIZES, xlabel="labelled rows per class", ylabel="error / error of the median width")
ax.legend()
plt.show()

# %% tags=["remove-cell"]
by_size = at_each_size("MMD-MKL")
glue("helps-pines", gains["indian_pines"]["MMD-MKL"])
glue("helps-few", by_size[0])
glue("helps-many", by_size[-1])
clear = [name for name in gains if gains[name]["MMD-MKL"].high < 1]
losses = [name for name in gains if gains[name]["MMD-MKL"].low > 1]
ran = len(many) == 4  # the text does not describe the sets that `make data reproduce` adds
prose(clear == ["ionosphere", "indian_pines"], "gains clearly on Ionosphere and on Indian", ran=ran)
prose(losses == ["german", "saheart"], "loses on German and SAHeart", ran=ran)
claim = "MMD-MKL gains nothing with ten labels per class, and gains clearly with ninety."
prose(by_size[0].value > 0.95 and by_size[-1].high < 1, claim, ran=ran)

# %% [markdown]
# MMD-MKL gains clearly on Ionosphere and on Indian Pines, where its ratio is {glue:text}`helps-pines`, and loses on German and SAHeart. Indian Pines has the most classes, but also many columns, and these runs cannot say which matters.
#
# The number of labels does matter. Over the sets with many classes, the ratio is {glue:text}`helps-few` with 10 labels per class and {glue:text}`helps-many` with 90. That leaves out the SensIT sample, which has too few rows to reach 90.
#
# (helps-widths)=
# ## One width for each column
#
# On raw columns and among noise, the gain came from weighting the columns. The paper's closing proposal, to optimise the widths directly, can do that in a single Gaussian.

# %% tags=["remove-cell"]
widths_mkl = errors.ratio(WIDTHS, "MMD-MKL", errors.datasets)
widths_median = errors.ratio(WIDTHS, MEDIAN, errors.datasets)
widths_many = stored.ratio(WIDTHS, MEDIAN, many)
widths_texts = stored.ratio(WIDTHS, MEDIAN, TEXTS)
widths_em = stored.ratio(WIDTHS, "EM", UCI)
glue("helps-widths-mkl", widths_mkl)
glue("helps-widths-median", widths_median)
glue("helps-widths-many", widths_many)
glue("helps-widths-texts", widths_texts)
glue("helps-widths-em", widths_em)
ran = errors.has(UCI, MEDIAN, "MMD-MKL", WIDTHS)
prose(max(widths_mkl.high, widths_median.high) < 1, "That is a small gain on both", ran=ran)
prose(widths_many.high < 0.9, "With many classes the gain is larger")
prose(widths_texts.low > 1, "On text the learnt widths fail")
prose(widths_em.low > 1, "Nor do the learnt widths catch up with EM")

# %% [markdown]
# On the five standardised UCI sets, the learnt widths have {glue:text}`helps-widths-mkl` times the error of MMD-MKL, and {glue:text}`helps-widths-median` times that of the median width. That is a small gain on both, though the table above shows that it does not hold on every set. With many classes the gain is larger: {glue:text}`helps-widths-many` times the error of the median width.
#
# On text the learnt widths fail, with {glue:text}`helps-widths-texts` times the error of the median width over the two collections. Those have 1,001 columns, and only 500 labelled rows. Nor do the learnt widths catch up with EM: on the UCI sets they have {glue:text}`helps-widths-em` times its error.
#
# These are not all fresh tests. The method's penalty comes from a trial on the five UCI sets, and Shuttle was among the sets on which its other constants were settled. Its rules for rare words were settled on other texts, but only after it had done badly on these two collections.
#
# ## The answer
#
# Learning the kernel helps when the distance between rows weights the columns badly: when their scales differ, or when many are irrelevant. On raw columns MMD-MKL has {glue:text}`helps-raw` times the error of the median width, and among a hundred columns of noise {glue:text}`helps-noise` times.
# On a few standardised columns the median width is already near the best single kernel, and MMD-MKL ties with it. On the sets with many classes MMD-MKL gains once each class has a few dozen labels. One learnt width for each column does a little better than MMD-MKL on the UCI sets, and fails on text.
#
# So put the columns on one scale first, {ref}`taking care over heavy tails <size-scaling>`, and learn the kernel if your table has many columns of unknown relevance. For a larger gain we need a different kind of kernel, which is the subject of {doc}`../6-beyond/better-estimator`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# A wide Gaussian behaves like the linear kernel. Take that kernel and two classes whose means differ by $\delta$, each with $n_y$ labelled rows, and add $m$ columns of standard normal noise. Neglect the sampling error of the other columns. Show that the estimate shrinks towards $1/2$ by about the factor $\lVert\delta\rVert^2 / (\lVert\delta\rVert^2 + 2m/n_y)$. Do the stored estimates shrink?
# :::
#
# :::{dropdown} Solution in words
# With sample means $\hat\mu$, the estimate is $\langle \hat\mu_U - \hat\mu_1, \hat\mu_0 - \hat\mu_1 \rangle / \lVert \hat\mu_0 - \hat\mu_1 \rVert^2$. The noise adds to each class mean a vector of squared length about $m/n_y$, nearly orthogonal to everything else.
# So the numerator is about $\theta \lVert\delta\rVert^2 + m/n_y$, and the denominator $\lVert\delta\rVert^2 + 2m/n_y$. Subtract $1/2$ from their ratio. The code fits the slope of the estimate against the true share, which is 1 for an unbiased estimate. As noise is added, that slope falls steadily for the median width, and hardly at all for MMD-MKL.
# :::

# %% tags=["solution"]
by_design = noisy_rows.dropna().groupby(["design", "method"])[["ratio", "estimate"]]
slopes = by_design.apply(lambda part: np.polyfit(part.ratio, part.estimate, 1)[0]).unstack()
table(slopes.reindex(["main", *NOISE]).rename_axis("slope"), ".2f")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Our ceiling keeps one kernel for all the draws of a data set. Pick the best kernel for each draw instead. Why does the result overstate what a method could gain?
# :::
#
# :::{dropdown} Solution in words
# The error of one draw is a noisy measure of a kernel. The least of many noisy numbers is low even if all the kernels are equally good, and a method cannot see that noise in advance.
# :::

# %% tags=["solution"]
best_of_draw = by_kernel.groupby(["dataset", "seed"]).error.min().groupby("dataset").mean()
ceilings = {"one kernel": over_median.min(), "one for each draw": best_of_draw / mean_errors.loc[7]}
table(pd.DataFrame(ceilings).rename(index=title).rename_axis("best / median width"), ".2f")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# MMD-MKL adds kernels on single columns, and the learnt widths multiply them. Make two classes that differ only in the sign of $x_1 x_2$, and add columns of noise. Which of the two should find the signal? Pass the data as {ref}`a data set of your own <ratio-own>`, and check.
# :::
#
# ## Further reading
#
# {cite:t}`argyriou2006` and {cite:t}`gehler2008` learn a kernel's widths from a continuous range. {cite:t}`gretton2012b` find that the median width fails in a two-sample test when the difference lies on a much finer scale than the data.
