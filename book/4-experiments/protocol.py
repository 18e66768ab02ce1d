# %% [markdown]
# # Data, protocol and baselines
#
# **What does it take to rerun the paper's experiments fairly?**
#
# {cite:t}`iyer2014` compare four methods on nine data sets. To do the same we need the data, a rule for drawing rows, and baselines that are worth beating. This chapter fixes all three, and measures how much our choices matter.
#
# Each chapter of this part *is* its experiment. At the book's settings the fits are loaded from a store, which `make reproduce` fills by running these very pages. Change a setting, an estimator or the trial, and whatever is not stored is computed.

# %% tags=["parameters"]
datasets = ["australian", "diabetes", "german", "ionosphere", "saheart"]
methods = ["MMD-MKL", "MMD", "PE-DR", "SMO-MKL"]
controls = ["unbalanced", "halved", "overlapping", "with replacement"]
n_y = 200  # labelled rows wanted of each class; at most half of a class is used
n_u = 100  # rows in each unlabelled set
seeds = 10  # how many draws; three give a quick look
profile = "quick"
rerun = None  # `make reproduce` sets this; without it, nothing is written to the store

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone

from mmdbook import results
from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.paper.curves import Errors, listed, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import MAIN, forest
from mmdbook.paper.protocol import (
    DATASETS,
    MANY_CLASSES,
    RATIOS,
    TEXTS,
    UCI,
    features,
    generator,
    labels_per_class,
    load,
    sample,
    settings,
    split,
    whole_rows,
)
from mmdlib import MKLQuantifier, MMDQuantifier
from mmdlib.baselines import PEDR, SMOMKL

setup()
check_counts(n_y=n_y)

# %% [markdown]
# (protocol-table-1)=
# ## The data
#
# This is the paper's Table 1, measured on the copies behind the stored results. {glue:text}`protocol-lacking` A {ref}`stand-in <data-stand-ins>` always goes by its own name.

# %% tags=["hide-input"]
shapes = results.record("paper_fits")["shapes"]
described = []
for name in filter(shapes.get, DATASETS):
    largest = settings(name)[-1]
    sizes = shapes[name]["class_sizes"]
    used = labels_per_class(sizes, largest.n_y)
    described.append(
        {
            "data set": title(name),
            "features": shapes[name]["features"],
            "rows": sum(sizes),
            "classes": len(sizes),
            "labels per class, wanted": largest.n_y,
            "labels per class, used": " to ".join(map(str, sorted({used.min(), used.max()}))),
            "unlabelled": largest.n_u,
        }
    )
table(pd.DataFrame(described), {"features": ",d", "rows": ",d", "unlabelled": ",d"})

# %% tags=["remove-cell"]
lacking = ["YouTube", *(title(name) for name in ("acoustic", "botswana") if name not in shapes)]
glue("protocol-lacking", f"Of the paper's nine sets, we lack {listed(lacking)}.")
glue("protocol-rarest", min(shapes["shuttle"]["class_sizes"]))
too_small = [name for name in UCI if min(shapes[name]["class_sizes"]) < 200]
prose(too_small == ["ionosphere", "saheart"], "each have a class of fewer than 200 rows")
for name in TEXTS:
    dropped = shapes[name]["repeats_dropped"]
    glue(f"protocol-repeats-{name}", dropped / (dropped + sum(shapes[name]["class_sizes"])), ".0%")

# %% [markdown]
# The paper's sizes cannot all be met without reusing rows. Ionosphere and SAHeart each have a class of fewer than 200 rows, and Shuttle has one of only {glue:text}`protocol-rarest`. The paper does not say how it drew them.
#
# ## The protocol
#
# - **Balanced labels.** As in the paper, both classes give the same number of labelled rows. That is the number wanted, or half of the smaller class if that is less. With many classes, only the classes that run short give fewer.
# - **Disjoint rows.** Unlabelled sets are drawn with replacement from the other rows, class by class, so that {term}`label shift` holds by construction. Scales and vocabularies come from the labelled rows alone, and no method is tuned on the answers.
# - **No text twice.** Spam repeats itself, so a test text could be a labelled one word for word. We keep only the first copy of each text, which drops {glue:text}`protocol-repeats-youtube_spam` of YouTube Spam and {glue:text}`protocol-repeats-sms_spam` of SMS Spam. Near copies remain, as does one repeated row of Ionosphere.
# - **Same draws.** Every method sees the same rows, so differences can be paired.
# - **The error** is the mean absolute error over the classes, as in the paper.
# - **Intervals** are 95% {term}`confidence intervals <confidence interval>` across seeds. They come from the *jackknife*, which leaves out one seed at a time to see how much the logarithm of a result moves. They cover the luck of the draw from these data sets, and not the choice of data sets.
#
# Here is one draw by hand: shuffle each class, label its first rows, and keep the rest as a pool. The helper `split` does the same.

# %%
heart = load("saheart")
rng = generator(heart, seed=0)
classes = [rng.permutation(np.flatnonzero(heart.y == label)) for label in np.unique(heart.y)]
each = min(n_y, min(len(members) for members in classes) // 2)
by_hand = np.concatenate([members[:each] for members in classes])

drawn = split(heart, n_y, generator(heart, seed=0))
assert np.array_equal(by_hand, drawn.labelled), "The helper labels the same rows."
assert not np.isin(np.concatenate(drawn.pools), by_hand).any(), "No labelled row is in a pool."
print(f"{each} labels per class, and pools of {[len(pool) for pool in drawn.pools]} rows")

# %% [markdown]
# Tables are then standardised, a step that the paper does not mention. A text becomes its normalised TF-IDF vector over 1,000 words, and its length.
#
# (protocol-methods)=
# ## The methods
#
# The kernel family is 13 Gaussians on all the features and one on each.
#
# **MMD** matches means under the one kernel of the family that does best in cross-validation.
#
# **MMD-MKL** {doc}`learns weights <../3-learning/learning-the-program>` for the whole family, which is {term}`multiple kernel learning`, and validates $C$ and $\beta$ on held-out rows.
# As in the paper, its practice sets come from the rows that give the class means (`sampling="in-sample"`). {doc}`kernel-selection` compares that with the library's default.
#
# **SMO-MKL** classifies and counts. Its classifier is the support vector machine of {cite:t}`vishwanathan2010`, which also learns kernel weights, under a $p$-norm penalty with $p = 1.33$.
# Pairs of classes vote, and $C$ is validated among seven values. The tests check our solver against a general convex one.
#
# **PE-DR** {cite:p}`duplessis2012` finds the mixture whose density is nearest to that of $U$ in Pearson divergence. It estimates the ratio of the two densities by least squares, and validates its width and penalty for each $U$.
# Two choices in it are ours. The ratio is modelled by Gaussians on at most 200 labelled rows, picked at random. And since the shares are unknown during validation, we add up the held-out loss of each pure class.
#
# **EM**, the {term}`EM algorithm` of {cite:t}`saerens2002`, which joins in the next chapters, rescales a classifier's posteriors until their mean agrees with the shares used to rescale them. The classifier is a logistic regression, linear or with a Gaussian kernel, chosen by validated log loss.
#
# We wrote all three baselines ourselves, and did not check them against their authors' code.

# %%
# The trial scales the features. The estimators take the rows as they come, as the paper's do.
as_given = {"standardize": False, "drop_copies": False}
estimators = {
    "MMD-MKL": MKLQuantifier(sampling="in-sample", **as_given),
    "MMD": MMDQuantifier("cv", **as_given),
    "PE-DR": PEDR(standardize=False),
    "SMO-MKL": SMOMKL(standardize=False),
    "MMD-MKL (paper grid)": MKLQuantifier(kernels="paper", sampling="in-sample", **as_given),
    "MMD (paper grid)": MMDQuantifier("cv", grid="paper", **as_given),
    "SMO-MKL (paper grid)": SMOMKL("paper", standardize=False),
}

# %% [markdown]
# (protocol-controls)=
# ## Do our choices matter?
#
# One *trial* draws the labelled rows, fits a method, and scores it on eleven unlabelled sets. Setting their shares at will is known as the *artificial-prevalence protocol*.


# %%
def trial(data, estimator, n_y, n_u, seed, design):
    """Fit once, and yield the error on one unlabelled set for each share of class 0."""
    rng = generator(data, seed)  # the same rows for every method
    labelled, pools = split(data, n_y, rng, design)
    X = features(data, labelled, design)

    model = clone(estimator).set_params(random_state=seed)
    if isinstance(model, MKLQuantifier):
        model.set_params(set_size=n_u)  # practice sets as large as the real ones
    model.fit(X[labelled], data.y[labelled])

    for share in RATIOS:  # 0.01, 0.1, 0.2, ..., 0.9, 0.99
        counts = whole_rows([share, 1 - share], n_u)
        unlabelled = sample(pools, counts, rng)
        estimate = model.predict(X[unlabelled])
        error = np.abs(estimate - counts / n_u).mean()
        yield {"ratio": share, "estimate": estimate[0], "error": error}


# %% [markdown]
# Its argument `design` lets us depart from the protocol. Three controls change one thing each:
#
# - **unbalanced** labels as many rows in all, but in the data set's own shares;
# - **halved** labels half as many rows;
# - **overlapping** keeps the labelled rows, and lets the unlabelled sets hold them too.
#
# A fourth, **with replacement**, draws both sets with replacement from all the rows. That is one way to reach the sizes of Table 1, and it changes the size and the overlap at once.
#
# `Experiment.run` calls the trial for every data set, design, method and seed.

# %%
experiment = Experiment(trial, estimators, rerun)
rows = experiment.run(datasets, methods, n_y, n_u, seeds, designs=["main", *controls])
errors = Errors(rows)

# %% mystnb={"figure": {"name": "protocol-controls-figure", "caption": "Each method's error under a control, over its error under our protocol. Geometric means over the five UCI sets, with paired 95% intervals."}, "image": {"alt": "Four panels of four points with intervals. SMO-MKL alone lies far to the right of 1 with unbalanced labels. All four lie near 1 with halved labels, and to the left with overlap or replacement."}}
effect = {
    control: {method: errors.change(method, control, errors.datasets) for method in methods}
    for control in controls
}
height = 0.5 + max(len(controls), 1) * (0.5 + 0.2 * len(methods))
_, axes = plt.subplots(max(len(controls), 1), figsize=(6.4, height), sharex=True, squeeze=False)
for ax, control in zip(axes.flat, controls, strict=False):
    forest(ax, effect[control], "")
    ax.set_title(control)
axes.flat[-1].set_xlabel("error under the control / error under our protocol")
plt.show()

# %% tags=["remove-cell"]
change = {}
for control in ("unbalanced", "halved", "overlapping"):
    for method in MAIN:
        change[control, method] = errors.change(method, control, errors.datasets)
        glue(f"protocol-{control}-{method}", change[control, method])
ran = {control: errors.has(UCI, *MAIN, design=control) for control, _ in change}
hurts = change["unbalanced", "SMO-MKL"].low > 1
prose(hurts, "Balance matters to counting.", ran=ran["unbalanced"])
prose(all(change["halved", m].value < 1.2 for m in MAIN), "Size matters less.", ran=ran["halved"])
flatters = all(change["overlapping", method].high < 1 for method in MAIN)
prose(flatters, "Overlap flatters everyone.", ran=ran["overlapping"])

# %% [markdown]
# **Balance matters to counting.** A classifier leans towards the class that it saw most, so unbalanced labels give SMO-MKL {glue:text}`protocol-unbalanced-SMO-MKL` times its error. For MMD the figure is {glue:text}`protocol-unbalanced-MMD`. An unbalanced protocol would tilt the comparison towards matching.
#
# **Size matters less.** With half the labels MMD has {glue:text}`protocol-halved-MMD` times its error, and SMO-MKL {glue:text}`protocol-halved-SMO-MKL`. These tables are small, and the rows that we do not label join the pools, whose own noise then falls (Exercise 2). So this probably understates what labels buy when unlabelled rows are plentiful.
#
# **Overlap flatters everyone.** It leaves MMD {glue:text}`protocol-overlapping-MMD` of its error. The baselines, which can remember single rows, gain more: SMO-MKL keeps {glue:text}`protocol-overlapping-SMO-MKL` and PE-DR {glue:text}`protocol-overlapping-PE-DR`.
# The verdicts show {ref}`which comparisons survive each control <reproduced-controls>`.
#
# ### The grid of widths
#
# The paper lists the {term}`bandwidths <bandwidth>` $2^j \sigma d^2$, where $\sigma$ is the width of {cite:t}`zhang2013` and $d$ the number of features, but gives no formula for the kernel. Read as widths, most of them make the kernel nearly constant.
# Our grid is centred on the median distance instead. This control uses the paper's values as widths.

# %%
pairs = {name: f"{name} (paper grid)" for name in methods if f"{name} (paper grid)" in estimators}
on_paper_grid = experiment.run(datasets, list(pairs.values()), n_y, n_u, seeds, required=False)
both = Errors(pd.concat([rows, on_paper_grid]))
grids = {name: both.ratio(other, name, both.datasets) for name, other in pairs.items()}
shown = [(name, format(found)) for name, found in grids.items()]
table(pd.DataFrame(shown, columns=["method", "error with the paper's grid / with ours"]))

# %% tags=["remove-cell"]
little = all(1 < found.value < 1.15 for found in grids.values())
prose(little, "The grid matters little", ran=len(pairs) == 3 and both.has(UCI, *pairs.values()))

# %% [markdown]
# The grid matters little, and on average the paper's is better for none of the three. We did not run the other reading, in which the values divide the squared distance; the library calls it `"paper-denominator"`.
#
# ## Are our methods as strong as the paper's?
#
# A comparison means little if our baselines are straw men. So we set the stored errors of the next two chapters against the published ones.

# %% tags=["hide-input"] mystnb={"figure": {"name": "protocol-strength", "caption": "Our mean error over the published one. The intervals allow for our seeds, and not for the paper's. On the UCI sets, as a geometric mean, our methods are better than the paper's. On Shuttle, three of them are worse, though two of those intervals reach 1."}, "image": {"alt": "Panels of four points with intervals. For the UCI sets they lie below 1. For Shuttle three lie well above 1."}}
stored = Errors()
originals = [name for name in stored.among(MANY_CLASSES) if "stand-in" not in title(name)]
groups = {"five UCI sets": UCI} | {title(name): [name] for name in originals}
strength = {
    label: {method: stored.over_published(method, names) for method in MAIN}
    for label, names in groups.items()
}
_, axes = plt.subplots(len(groups), figsize=(6.4, 0.5 + 1.3 * len(groups)), sharex=True)
for ax, label in zip(axes, groups, strict=True):
    forest(ax, strength[label], "", color=PALETTE[1])
    ax.set_title(label)
axes[-1].set_xlabel("our error / published error")
plt.show()

# %% tags=["remove-cell"]
better = all(found.high < 1 for found in strength["five UCI sets"].values())
prose(better, "On the UCI sets our methods are stronger on average")
worse = [found for found in strength["Shuttle"].values() if found.value > 1.2]
prose(len(worse) == 3, "On Shuttle, three of them are worse")
prose(sum(found.low < 1 for found in worse) == 2, "two of those intervals reach 1")

# %% [markdown]
# On the UCI sets our methods are stronger on average, even though we label fewer rows. On Shuttle the three direct methods are weaker. For the two MMD methods {ref}`our standardising is the cause <size-scaling>`, and PE-DR is {ref}`thrown by stray rows <size-strays>`.
#
# (protocol-times)=
# ## Running times
#
# These are the median processor seconds of one stored trial, at the largest size and with all its validation. A two-class trial scores eleven sets, and the others one.

# %% tags=["hide-input"]
fits = results.load("paper_fits")
timed = fits[fits.dataset.isin(["german", "youtube_spam", "indian_pines", "botswana"])]
timed = timed[(timed.design == "main") & timed.method.isin(MAIN)]
timed = timed[timed.n_y == timed.groupby("dataset").n_y.transform("max")]
seconds = timed.pivot_table("seconds", index="dataset", columns="method", aggfunc="median")
table(seconds[list(MAIN)].rename(index=title).rename_axis("data set"), ".1f")

# %% [markdown]
# The paper reports 20 minutes to train MMD-MKL on YouTube and 6 on Botswana, with 5 and 0.3 minutes to deploy it; PE-DR took 12 and 5. That was in Matlab, on a machine of 2014, so the figures cannot be compared directly.
# What carries over is that MMD-MKL does its work once, while PE-DR does it again for every set.
#
# ## Checking the store
#
# Of the {glue:text}`protocol-fits` stored fits, {glue:text}`protocol-failed` failed. A failed fit would spoil its mean, and not drop out of it. The {glue:text}`protocol-warned` fits that warned of classes which they could not tell apart are counted like the rest.
# Each stored fit carries a hash of the trial and the estimator that made it, and is loaded only for the same code. As a further check, we run the trial now for one seed. The two errors should agree.

# %% tags=["remove-cell"]
glue("protocol-fits", len(fits), ",d")
glue("protocol-failed", int(fits.failure.notna().sum()))
glue("protocol-warned", int(fits.warning.notna().sum()))
one_kind = fits.warning.dropna().str.contains("told apart").all()
prose(one_kind, "fits that warned of classes which they could not tell apart")

# %%
check = experiment.refit(rows)
agree = np.allclose(check["refitted"].tolist(), check["above"].tolist(), rtol=0.1)
prose(agree, "The two errors should agree.")
table(check, ".4f")

# %% [markdown]
# ## The answer
#
# Balance the labelled rows, keep them apart from the unlabelled ones, give every method the same draws, and tune every baseline. Unbalanced labels handicap counting, and overlap flatters the baselines, so a comparison must state both.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Under the control *with replacement*, what share of the unlabelled rows of SAHeart's smaller class are copies of labelled rows?
# :::
#
# :::{dropdown} Solution in words
# A class of $N$ rows gives $n_y$ labels with replacement. A given row is missed by all of them with probability $(1 - 1/N)^{n_y}$. With {glue:text}`protocol-smaller` rows and {glue:text}`protocol-n_y` labels, that leaves {glue:text}`protocol-copies` as copies.
# :::

# %% tags=["solution"]
copies = []
for repeat in range(100):
    reused = split(heart, n_y, generator(heart, repeat), "with replacement")
    smaller = min(reused.pools, key=len)
    copies.append(np.isin(smaller, reused.labelled).mean())
formula = 1 - (1 - 1 / len(smaller)) ** n_y
print(f"measured {np.mean(copies):.3f}, formula {formula:.3f}")

# %% tags=["remove-cell"]
glue("protocol-smaller", len(smaller))
glue("protocol-n_y", n_y)
glue("protocol-copies", formula, ".0%")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# We draw unlabelled sets from a pool that is itself a small sample. Why does a larger $n_u$ not take the error to zero, even with many labels?
# :::
#
# :::{dropdown} Solution in words
# As $n_u$ grows, the mean of a class's unlabelled rows tends to the mean of its pool. That differs from the population's by about $1/\sqrt{N}$ for a pool of $N$ rows. Drawing with replacement adds no new rows, so this noise stays.
# :::
#
# :::{admonition} Exercise 3 (open)
# :class: tip
# The paper's published errors carry some trace of how it drew its rows. Compare its curves with ours under each control. Which design comes nearest, and could ten seeds tell the designs apart?
# :::
#
# ## Further reading
#
# {cite:t}`forman2008` varies the share of the classes in the test sets, as we do here. {cite:t}`gonzalez2017` survey the methods and the ways of scoring them, and QuaPy {cite:p}`moreo2021` packages such protocols.
