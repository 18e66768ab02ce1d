# %% [markdown]
# # Data, protocol and baselines
#
# **What does it take to rerun the paper's experiments fairly?**
#
# {cite:t}`iyer2014` compare four methods on nine data sets. To do the same we need the data, a rule for drawing rows, and well-tuned baselines. This chapter fixes all three, and measures how much our choices matter.
#
# Each chapter of this part contains the code of its experiment. At the book's settings the fits are loaded from a store, which `make reproduce` fills by running the chapters. Change a setting, an estimator or the trial, and whatever is not stored is computed.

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
from contextlib import nullcontext, redirect_stdout
from time import process_time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mmdbook import results
from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.paper import store
from mmdbook.paper.curves import Errors, listed, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import MAIN, WIDTHS, forest
from mmdbook.paper.methods import LearntWidths, checked_shares, fresh_copy, readable_by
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
# This is the paper's Table 1, measured on the copies behind the stored results. Like the paper, we call its first five data sets *the UCI sets*, after the repository at the University of California, Irvine. Of the paper's nine sets, we lack {glue:text}`protocol-lacking`. A {ref}`stand-in <data-stand-ins>` always goes by its own name.

# %% tags=["hide-input"]
shapes = store.shapes()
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
glue("protocol-lacking", listed(lacking))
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
# - **Disjoint rows.** Unlabelled sets are drawn with replacement from the other rows, class by class, so that {term}`label shift` holds by construction. Scales and vocabularies come from the labelled rows alone, and no method sees the true shares.
# - **No text twice.** Spam repeats itself, so a test text could be a labelled one word for word. We keep only the first copy of each text, which drops {glue:text}`protocol-repeats-youtube_spam` of YouTube Spam and {glue:text}`protocol-repeats-sms_spam` of SMS Spam. Near copies remain, as does one repeated row of Ionosphere.
# - **Same draws.** Every method sees the same rows, so differences can be paired.
# - **The error** is the mean absolute error over the classes, as in the paper.
# - **Intervals** are 95% {term}`confidence intervals <confidence interval>` across seeds. They come from the *jackknife*, which leaves out one seed at a time to see how much the logarithm of a result moves. They allow for the random draws from these data sets, and not for the choice of data sets.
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
# Numeric columns are then *standardised* to mean 0 and variance 1. The paper does not mention this step, and it changes some conclusions. So after seeing the results we ran the experiments on the paper's data sets again, on the *raw* columns, and we report both.
# A text becomes its length and its normalised TF-IDF vector, which counts 1,000 words and gives more weight to the rarer ones.
#
# (protocol-methods)=
# ## The methods
#
# The *family* of base kernels has 13 Gaussians of different widths on all the features, and one Gaussian on each single feature.
#
# **MMD** matches means under the one kernel of the family that does best in cross-validation.
#
# **MMD-MKL** {doc}`learns weights <../3-learning/learning-the-program>` for the whole family, which is {term}`multiple kernel learning`, and validates $C$ and $\beta$ on held-out rows.
# As in the paper, its training sets of known shares come from the rows that give the class means (`sampling="in-sample"`). {doc}`kernel-selection` compares that with the library's default.
#
# **SMO-MKL** classifies and counts. Its classifier is the support vector machine of {cite:t}`vishwanathan2010`, which also learns kernel weights, under a $p$-norm penalty with $p = 1.33$.
# Pairs of classes vote, and $C$ is validated among seven values. The tests check our solver against a general convex one.
#
# **PE-DR** {cite:p}`duplessis2012` finds the mixture whose density is nearest to that of $U$ in Pearson divergence. It estimates the ratio of the two densities by least squares, and validates its width and penalty for each $U$.
# Two choices in it are ours. The ratio is modelled by Gaussians on at most 200 labelled rows, picked at random. And since the shares are unknown during validation, we add up the held-out loss of each pure class.
#
# **EM**, the {term}`EM algorithm` of {cite:t}`saerens2002`, is a further baseline in the next chapters. It {ref}`corrects a classifier's probabilities <others-em>`, or {term}`posteriors <posterior>`, for the current estimate of the shares, takes their mean as the new estimate, and repeats. The classifier is a logistic regression, linear or with a Gaussian kernel, chosen by validated log loss.
#
# **MMD (learnt widths)** is our own addition, a single Gaussian with {doc}`one learnt width for each column <../3-learning/learning-the-widths>`.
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
    "MMD (learnt widths)": LearntWidths(),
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
    X = readable_by(estimator, features(data, labelled, design))  # dense, if it needs that

    model = fresh_copy(estimator, random_state=seed, set_size=n_u)  # MMD-MKL trains on sets of n_u
    model.fit(X[labelled], data.y[labelled])

    for share in RATIOS:  # 0.01, 0.1, 0.2, ..., 0.9, 0.99
        counts = whole_rows([share, 1 - share], n_u)
        unlabelled = sample(pools, counts, rng)
        estimate = checked_shares(model.predict(X[unlabelled]), n_classes=len(counts))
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

# %% tags=["hide-input"] mystnb={"figure": {"name": "protocol-controls-figure", "caption": "Each method's error under a control, over its error under our protocol. Geometric means over the five UCI sets, with paired 95% intervals."}, "image": {"alt": "Four panels of four points with intervals. SMO-MKL alone lies far to the right of 1 with unbalanced labels. All four lie near 1 with halved labels, and to the left with overlap or replacement."}}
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
lowers = all(change["overlapping", method].high < 1 for method in MAIN)
prose(lowers, "Overlap lowers every error.", ran=ran["overlapping"])

# %% [markdown]
# **Balance matters to counting.** A classifier leans towards the class that it saw most, so unbalanced labels give SMO-MKL {glue:text}`protocol-unbalanced-SMO-MKL` times its error. For MMD the figure is {glue:text}`protocol-unbalanced-MMD`. An unbalanced protocol would favour matching.
#
# **Size matters less.** With half the labels MMD has {glue:text}`protocol-halved-MMD` times its error, and SMO-MKL {glue:text}`protocol-halved-SMO-MKL`. These data sets are small, and the rows that we do not label join the pools, whose own noise then falls (Exercise 2). So this probably understates what labels buy when unlabelled rows are plentiful.
#
# **Overlap lowers every error.** It multiplies that of MMD by {glue:text}`protocol-overlapping-MMD`. The baselines, which can memorise single rows, gain more: the factor is {glue:text}`protocol-overlapping-SMO-MKL` for SMO-MKL and {glue:text}`protocol-overlapping-PE-DR` for PE-DR.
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
# (protocol-published)=
# ## How near are we to the published errors?
#
# A comparison means little if our baselines are weak. So we divide the stored errors of the next two chapters by the published ones, under both scalings.

# %% tags=["hide-input"] mystnb={"figure": {"name": "protocol-strength", "caption": "Our mean error over the published one, as a geometric mean where there are several sets. The intervals allow for our seeds, and not for the paper's."}, "image": {"alt": "Four panels of four points with intervals. For the standardised UCI sets all lie below 1, and for the raw ones MMD and PE-DR lie at 1. For standardised Shuttle three lie above 1, and for raw Shuttle only PE-DR does."}}
stored = Errors()
scalings = {"standardised": stored, "raw": stored.under("raw")}
originals = [name for name in stored.among(MANY_CLASSES) if "stand-in" not in title(name)]
groups = {"five UCI sets": UCI} | {title(name): [name] for name in originals}
strength = {
    (group, scaling): {method: found.over_published(method, names) for method in MAIN}
    for group, names in groups.items()
    for scaling, found in scalings.items()
}
_, axes = plt.subplots(len(strength), figsize=(6.4, 0.5 + 1.2 * len(strength)), sharex=True)
for ax, key in zip(axes, strength, strict=True):
    forest(ax, strength[key], "", color=PALETTE[1])
    ax.set_title(", ".join(key))
axes[-1].set_xlabel("our error / published error")
plt.show()

# %% [markdown]
# An average over data sets lets a ratio above 1 cancel one below it. So we also measure the distance to the published errors set by set, as $\exp(\text{mean} \lvert \log r \rvert)$ over the ratios $r$ of the four methods. A value of 1.2 says that we typically differ by that factor, in either direction.

# %% tags=["hide-input"]
distances = {
    group: {scaling: e.distance_from_published(MAIN, names) for scaling, e in scalings.items()}
    for group, names in ({title(name): [name] for name in UCI} | groups).items()
}
table(pd.DataFrame(distances).T.map(format).rename_axis("distance from the published errors"))

# %% tags=["remove-cell"]
better = all(found.high < 1 for found in strength["five UCI sets", "standardised"].values())
prose(better, "On the standardised UCI sets all four of our methods have lower errors")
level = all(abs(strength["five UCI sets", "raw"][m].value - 1) < 0.07 for m in ("MMD", "PE-DR"))
prose(level, "Raw columns bring MMD and PE-DR to the published level")
nearer = {group: min(pair, key=lambda s: pair[s].value) for group, pair in distances.items()}
raw_nearer = [group for group in map(title, UCI) if nearer[group] == "raw"]
glue("protocol-raw-nearer", listed(raw_nearer))
for scaling, distance in distances["five UCI sets"].items():
    glue(f"protocol-distance-{scaling}", distance)
on_uci = distances["five UCI sets"]
prose(on_uci["raw"].low < on_uci["standardised"].high, "Set by set, neither scaling is clearly")
prose(nearer["Shuttle"] == "standardised", "On Shuttle the standardised runs are nearer")
worse = [f for f in strength["Shuttle", "standardised"].values() if f.value > 1.2]
prose(len(worse) == 3, "three of our methods have larger errors")

# %% [markdown]
# On the standardised UCI sets all four of our methods have lower errors than the published ones, even though we label fewer rows. Raw columns bring MMD and PE-DR to the published level, so *on average* the raw runs are nearer.
#
# Set by set, neither scaling is clearly nearer. The distance is {glue:text}`protocol-distance-standardised` for standardised columns and {glue:text}`protocol-distance-raw` for raw ones, which are nearer on {glue:text}`protocol-raw-nearer`.
# On Shuttle the standardised runs are nearer, although three of our methods have larger errors than the paper's. For MMD-MKL and MMD {ref}`standardising is the cause <size-scaling>`, and PE-DR is {ref}`misled by outliers <size-strays>`.
# So the published curves do not tell us which scaling the paper used.
#
# (protocol-times)=
# ## Running times
#
# Like the paper, we time *training* on the labelled rows apart from *deployment* on one unlabelled set. Training includes all validation that does not need the unlabelled rows. The table gives processor seconds on one core, as the median of three stored runs at the sizes of Table 1.


# %% tags=["hide-input"]
def timed(data, estimator, n_y, n_u, seed, design):
    """Yield the processor time to fit, and to estimate the shares of one balanced set."""
    rng = generator(data, seed)
    labelled, pools = split(data, n_y, rng, design)
    X = readable_by(estimator, features(data, labelled, design))
    U = X[sample(pools, whole_rows(np.full(len(pools), 1 / len(pools)), n_u), rng)]
    model = fresh_copy(estimator, random_state=seed, set_size=n_u)

    start = process_time()
    model.fit(X[labelled], data.y[labelled])
    trained = process_time()
    model.predict(U)
    yield {"training_seconds": trained - start, "deployment_seconds": process_time() - trained}


timing = Experiment(timed, estimators, rerun, "paper_times")
runs = []
with nullcontext() if rerun else redirect_stdout(None):  # only a rerun reports its progress
    for name in ["german", "youtube_spam", "indian_pines", *timing.available(["botswana"])]:
        largest = settings(name)[-1]
        runs.append(timing.run([name], [*MAIN, WIDTHS], largest.n_y, largest.n_u, seeds=3))
times = pd.concat(runs).groupby(["dataset", "method"], sort=False)
times = times[["training_seconds", "deployment_seconds"]].median()
shown = times.rename(index=title, level="dataset").rename_axis(["data set", "method"])
table(shown.set_axis(["training (s)", "deployment (s)"], axis=1))

# %% tags=["remove-cell"]
mkl, pedr = (times.xs(method, level="method") for method in ("MMD-MKL", "PE-DR"))
prose((mkl.training_seconds > 3 * mkl.deployment_seconds).all(), "most of its time in training")
prose((pedr.deployment_seconds > mkl.deployment_seconds).all(), "PE-DR is slower to deploy")

# %% [markdown]
# The paper reports 20 minutes to train MMD-MKL on YouTube and 6 on Botswana, with 5 and 0.3 minutes to deploy it. PE-DR took 12 and 5 minutes. That was in Matlab, on a machine of 2014 and on other data, so the figures cannot be compared directly.
# The pattern is the same. MMD-MKL spends most of its time in training, which is done once. PE-DR is slower to deploy, because it validates again for every unlabelled set.
#
# ## Checking the store
#
# Of the {glue:text}`protocol-fits` stored fits, {glue:text}`protocol-failed` failed. A failed fit would make its mean undefined, and is never left out. The {glue:text}`protocol-warned` fits that warned of classes which they could not tell apart are counted like the rest.
# Each stored fit carries a hash of the trial and the estimator that made it, and is loaded only for the same pair. `make verify` checks a sample of the fits against the library's present code. As a further check, we run the trial now for one seed. The two errors should agree.

# %% tags=["remove-cell"]
fits = results.load("paper_fits")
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
# Balance the labelled rows, keep them apart from the unlabelled ones, give every method the same draws, and tune every baseline. Unbalanced labels handicap counting, overlap favours the baselines, and on the UCI sets raw columns handicap the methods that have a single width. A comparison must state all three.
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
