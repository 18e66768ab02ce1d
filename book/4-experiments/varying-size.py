# %% [markdown]
# # Varying the training size
#
# **How fast does the error fall as we label more rows, when there are many classes?**
#
# This is Figure 4 of {cite:t}`iyer2014`. The labelled rows per class grow from 10 to 90. The unlabelled set has 10,000 rows, in the shares of the whole data set. We follow {doc}`our protocol <protocol>`.
# The settings below are stored, and load at once. Any others are computed, as is {ref}`a data set or method of your own <ratio-own>`.

# %% tags=["parameters"]
datasets = ["shuttle", "anuran", "acoustic_sample", "indian_pines"]
if_stored = ["acoustic", "botswana"]  # these join once `make data reproduce` has fitted them
methods = ["MMD-MKL", "MMD", "PE-DR", "SMO-MKL", "EM", "MMD (learnt widths)"]
selection = ["MKL-EMPIRICAL", "MKL-BOUND", "MMD (median)", "MMD (Zhang)"]  # for the last table
n_y = [10, 30, 50, 70, 90]  # labelled rows wanted of each class; at most half of a class is used
n_u = 10_000  # rows in the unlabelled set
seeds = 10  # how many draws; with other settings, three give a quick look
profile = "quick"
rerun = None  # `make reproduce` sets this; without it, nothing is written to the store

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min

from mmdbook.notebook import glue, prose, setup, table
from mmdbook.paper import store
from mmdbook.paper.claims import CLAIMS, UNTESTABLE, fall, judge, steps
from mmdbook.paper.curves import Errors, listed, published, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import MAIN, WIDTHS, fit_height, plot_band, styles
from mmdbook.paper.methods import LearntWidths, checked_shares, fresh_copy, readable_by
from mmdbook.paper.protocol import (
    SIZES,
    features,
    generator,
    labels_per_class,
    load,
    sample,
    split,
    whole_rows,
)
from mmdlib import MKLQuantifier, MMDQuantifier
from mmdlib.baselines import EM, PEDR, SMOMKL
from mmdlib.datasets import available

setup()

# %% [markdown]
# ## The experiment
#
# The first six estimators are those of {doc}`varying-ratio`. The other four are further ways of choosing a kernel, which {doc}`kernel-selection` will compare.

# %%
# The trial scales the features. The estimators take the rows as they come, as the paper's do.
as_given = {"standardize": False, "drop_copies": False}
estimators = {
    "MMD-MKL": MKLQuantifier(sampling="in-sample", **as_given),
    "MMD": MMDQuantifier("cv", **as_given),
    "PE-DR": PEDR(standardize=False),
    "SMO-MKL": SMOMKL(standardize=False),
    "EM": EM(standardize=False),
    "MMD (learnt widths)": LearntWidths(),
    "MKL-EMPIRICAL": MKLQuantifier(objective="empirical", sampling="in-sample", **as_given),
    "MKL-BOUND": MKLQuantifier(objective="bound", **as_given),
    "MMD (median)": MMDQuantifier("median", **as_given),
    "MMD (Zhang)": MMDQuantifier("zhang", **as_given),
}

# %% [markdown]
# The trial now scores a single unlabelled set. Within a seed, a larger labelled set extends a smaller one, so a curve shows what labelling more rows would have done.


# %%
def trial(data, estimator, n_y, n_u, seed, design):
    """Fit once, and yield the error on one unlabelled set in the data set's own shares."""
    rng = generator(data, seed)  # the same rows for every method
    labelled, pools = split(data, n_y, rng, design)
    X = readable_by(estimator, features(data, labelled, design))  # dense, if it needs that

    model = fresh_copy(estimator, random_state=seed, set_size=n_u)  # MMD-MKL trains on sets of n_u
    model.fit(X[labelled], data.y[labelled])

    _, class_sizes = np.unique(data.y, return_counts=True)
    counts = whole_rows(class_sizes / class_sizes.sum(), n_u)
    unlabelled = sample(pools, counts, rng)
    estimate = checked_shares(model.predict(X[unlabelled]), n_classes=len(counts))
    error = np.abs(estimate - counts / n_u).mean()
    yield {"ratio": counts[0] / n_u, "estimate": estimate[0], "error": error}


experiment = Experiment(trial, estimators, rerun)
every_set = [*experiment.available(if_stored), *datasets]
rows = experiment.run(every_set, methods, n_y, n_u, seeds)
errors = Errors(rows)

# The paper's own sets, again without standardising.
originals = errors.among(["shuttle", "acoustic", "botswana"])
raw_rows = experiment.run(originals, methods, n_y, n_u, seeds, designs=["raw"], required=False)
raw = Errors(raw_rows).under("raw")

# %% [markdown]
# A curve is the mean error over the seeds at each size, with a 95% {term}`confidence interval`. Error against training size is called a *learning curve*.


# %%
def plot_curves(ax, errors, dataset):
    sizes = errors.points(dataset)
    for method, look in styles(methods).items():
        plot_band(ax, sizes, errors.band(dataset, method), label=method, **look)
    ax.set(xticks=sizes, xlabel="labelled rows per class")


# %% [markdown]
# ## The paper's sets
#
# The paper uses Shuttle, Acoustic and Botswana. {glue:text}`size-lacking`
# Four of Shuttle's seven classes are so rare that they run out of labels, at {glue:text}`size-short`.

# %% tags=["hide-input"] mystnb={"figure": {"name": "size-shuttle", "caption": "On Shuttle every method improves with more labels. On standardised columns the paper's four end close together, as they do in the paper. On raw ones counting does far better. Bands are 95% intervals for the mean over the seeds. The learnt widths are our method, and not the paper's."}, "image": {"alt": "Our curves on standardised and on raw columns, beside the published ones. All fall from left to right."}}
if originals:
    size = (6.4, 1.2 + 2 * len(originals))
    fig, axes = plt.subplots(len(originals), 3, figsize=size, sharey="row", squeeze=False)
    for name, panels in zip(originals, axes, strict=True):
        plot_curves(panels[0], errors, name)
        plot_curves(panels[1], raw, name)
        for method, look in styles(MAIN).items():
            panels[2].plot(SIZES, published(name, method), "--", **look)
        panels[0].set_ylabel(f"error on {title(name)}")
        panels[2].set(xticks=SIZES, xlabel=panels[0].get_xlabel())
        fit_height(*panels)
    for ax, heading in zip(axes[0], ["standardised", "raw", "published"], strict=True):
        ax.set_title(heading)
    fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    plt.show()

# %% tags=["remove-cell"]
lacking = [title(name) for name in ("shuttle", "acoustic", "botswana") if name not in originals]
remedy = f"This run lacks {listed(lacking)}, which the command “make data reproduce” adds."
glue("size-lacking", remedy if lacking else "This run has all three.")
shuttle_sizes = np.array(store.shapes()["shuttle"]["class_sizes"])
short = sorted(count for count in labels_per_class(shuttle_sizes, SIZES[-1]) if count < SIZES[-1])
glue("size-short", listed([str(count) for count in short]))
prose(len(short) == 4, "Four of Shuttle's seven classes are so rare that they run out of labels")
glue("size-fall", errors.interval(lambda curve: fall(curve, ["shuttle"])))
has_steps = len(np.unique(n_y)) > 1
falling = (steps(errors.curve, ["shuttle"], "MMD-MKL") < 1).all()
ran = has_steps and errors.has(["shuttle"], "MMD-MKL")
prose(falling, "the error of MMD-MKL falls at every step", ran=ran)

# %% [markdown]
# On Shuttle's standardised columns, the error of MMD-MKL falls at every step. With 90 labels it is {glue:text}`size-fall` times what it was with 10.
#
# (size-scaling)=
# ### Standardising hurts on Shuttle
#
# On standardised columns, our three direct methods have larger errors than the published ones. We added the runs on raw columns afterwards, to look for the cause.
#
# Shuttle's second feature is what marks out two of its rare classes. They lie a few dozen units to either side of the common ones. But two other rare classes lie over a thousand units away, and they inflate the standard deviation.
# Once we divide by it, those few dozen units all but vanish. The first two classes should then look like the commonest one, and take part of its share.

# %%
compared = {
    method: {
        "standardised": format(errors.over_published(method, ["shuttle"])),
        "raw": format(raw.over_published(method, ["shuttle"])),
    }
    for method in MAIN
}
table(pd.DataFrame(compared).T.rename_axis("our error / published error"))

# %% tags=["remove-cell"]
on_scaled = {m: errors.over_published(m, ["shuttle"]).value for m in MAIN}
on_raw = {m: raw.over_published(m, ["shuttle"]).value for m in MAIN}
ran = raw.has(["shuttle"], *MAIN) and np.isfinite(on_raw["MMD"])
below = all(on_raw[method] < 1 < on_scaled[method] for method in MAIN[:2])
prose(below, "On raw columns MMD-MKL and MMD are below the published error", ran=ran)
prose(on_raw["SMO-MKL"] < 0.4 * on_scaled["SMO-MKL"], "counting gains more still", ran=ran)
prose(on_raw["PE-DR"] > 1.3, "PE-DR stays above it", ran=ran)
if available("shuttle"):
    shuttle = load("shuttle")
    medians = pd.Series(shuttle.X[:, 1]).groupby(shuttle.y).median().abs().sort_values()
    prose(medians.iloc[3:5].between(30, 45).all(), "They lie a few dozen units to either side")
    prose((medians.iloc[5:] > 1000).all(), "two other rare classes lie over a thousand units away")

# %% [markdown]
# On raw columns MMD-MKL and MMD are below the published error, and counting gains more still. PE-DR stays above it. So standardising, which helps on the five UCI sets, can hurt when a column has heavy tails. The learnt widths set their own scales, and give the same curve in both panels.
#
# (size-strays)=
# ### PE-DR and outliers
#
# PE-DR hardly improves on raw columns, so its gap has another cause. A candidate is an *outlier*: a labelled row far from every unlabelled one.
#
# PE-DR minimises the Pearson divergence, an {term}`f-divergence`, which divides by the density of the unlabelled rows. Around an outlier that density is nearly zero, so any share given to the outlier's class has a large cost, and the estimate of that share falls.
# Matching means divides by no density. Under a bounded kernel, one row among $n_y$ moves a class mean by an amount of order $1/n_y$, wherever the row lies.
#
# To test this, we repeat all ten draws with 50 labels per class, and drop the labelled row of the commonest class that is farthest from the unlabelled rows.


# %%
def without_outlier(data, estimator, n_y, n_u, seed, design):
    """Estimate the commonest class's share, with and without its most isolated labelled row."""
    rng = generator(data, seed)  # the draw of the trial
    labelled, pools = split(data, n_y, rng, design)
    X = features(data, labelled, design)
    classes, class_sizes = np.unique(data.y, return_counts=True)
    shares, commonest = class_sizes / class_sizes.sum(), class_sizes.argmax()
    U = X[sample(pools, whole_rows(shares, n_u), rng)]

    members = labelled[data.y[labelled] == classes[commonest]]
    _, to_nearest = pairwise_distances_argmin_min(X[members], U)
    outlier = members[to_nearest.argmax()]

    found = {"truth": shares[commonest], "distance": to_nearest.max()}
    for label, kept in {"with": labelled, "without": labelled[labelled != outlier]}.items():
        model = fresh_copy(estimator, random_state=seed).fit(X[kept], data.y[kept])
        found[label] = model.predict(U)[commonest]
    yield found


dropping = Experiment(without_outlier, estimators, rerun, "paper_outliers")
outliers = dropping.run(["shuttle"], ["PE-DR", "MMD"], n_y=50, n_u=10_000, seeds=10)
estimates = outliers.pivot_table(["with", "without"], ["distance", "seed"], "method")
estimates.columns = [f"{method} {label}" for label, method in estimates.columns]
table(estimates.sort_index(axis=1).sort_index(ascending=False).reset_index(), ".2f")

# %% tags=["remove-cell"]
glue("size-outlier-truth", outliers.truth.iloc[0], ".2f")
moved = outliers.assign(move=outliers["without"] - outliers["with"]).sort_values("distance")
by_pedr, by_mmd = (moved[moved.method == method].move.to_numpy() for method in ("PE-DR", "MMD"))
glue("size-outlier-far", listed([f"{move:.2f}" for move in by_pedr[:-4:-1]]))
glue("size-outlier-near", np.abs(by_pedr[:-3]).max(), ".2f")
glue("size-outlier-mmd", np.abs(by_mmd).max(), ".2f")
prose(
    by_pedr[-3:].min() > np.abs(by_pedr[:-3]).max(), "One outlier can dominate the error of PE-DR"
)

# %% [markdown]
# The table gives the estimated share of the commonest class, whose true share is {glue:text}`size-outlier-truth`. The distance is from the dropped row to the nearest unlabelled one, in standard deviations.
#
# One outlier can dominate the error of PE-DR. In the three draws with the farthest row, dropping it raises the estimate by {glue:text}`size-outlier-far`. In the other seven the estimate moves by at most {glue:text}`size-outlier-near`, and that of MMD never moves by more than {glue:text}`size-outlier-mmd`.
# This does not explain why the paper's PE-DR did better. Its ten draws may have held no such row, or its code may smooth more than ours.
#
# ## Three stand-ins
#
# Anuran Calls and a 300-row sample of the SensIT data stand in for Acoustic. Indian Pines, cut to 14 classes, stands in for Botswana. The SensIT sample runs out of rows at 50 labels per class, so its curves are level from there.

# %% tags=["hide-input"] mystnb={"figure": {"name": "size-stand-ins", "caption": "The columns are standardised. On the stand-ins MMD-MKL does not lead, and SMO-MKL improves steadily. Bands are 95% intervals, and the widest run off the top."}, "image": {"alt": "Three panels of six mostly falling curves with overlapping bands. The middle panel is noisy."}}
others = [name for name in errors.datasets if name not in originals]
if others:
    fig, axes = plt.subplots(1, len(others), figsize=(6.4, 3.3), squeeze=False)
    for name, ax in zip(others, axes.flat, strict=True):
        plot_curves(ax, errors, name)
        ax.set_title(title(name).replace(" (", "\n("), fontsize=9)
        fit_height(ax)
    axes[0, 0].set_ylabel("error")
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    plt.show()

# %% tags=["remove-cell"]
stand_ins = ["anuran", "acoustic_sample", "indian_pines"]
ran = has_steps and errors.has(stand_ins, *MAIN)
prose((steps(errors.curve, stand_ins, "SMO-MKL") <= 1).all(), "SMO-MKL improves steadily", ran=ran)
leads = [all(errors.ratio("MMD-MKL", m, [name]).high < 1 for m in MAIN[1:]) for name in stand_ins]
prose(not any(leads), "On the stand-ins MMD-MKL does not lead", ran=ran)
lead, erratic = judge(CLAIMS["ahead"], errors), judge(CLAIMS["erratic"], errors)
tested = listed([title(name) for name in lead.datasets])
outcome = f"On {tested}, the first is {lead.verdict} and the second {erratic.verdict}."
untested = "Without those two sets, neither claim can be tested."
rising = [m for m in methods if (steps(errors.curve, ["acoustic_sample"], m) > 1).any()]
claim = "On the SensIT sample the errors of MMD-MKL, MMD and PE-DR each rise at one step"
prose(rising == list(MAIN[:3]), claim, ran=ran)
glue("size-outcome", untested if lead.verdict == UNTESTABLE else outcome)

# %% [markdown]
# The paper says that MMD-MKL is consistently ahead, and that SMO-MKL is erratic. Its curves show this on Acoustic and mostly on Botswana, but not on Shuttle. {glue:text}`size-outcome`
#
# We see neither on the stand-ins. That is no refutation, since the data differ. It does suggest that neither holds for problems with many classes in general.
#
# The curves do not all fall. On the SensIT sample the errors of MMD-MKL, MMD and PE-DR each rise at one step. Its pools shrink from 90 rows per class to 50 as the labels grow, so the unlabelled sets get noisier, and ten seeds leave wide intervals.
#
# (size-selection)=
# ## Every method at the largest size
#
# The table adds the other ways of choosing a kernel. The last column is for Shuttle's raw columns.

# %%
more_rows = experiment.run(every_set, selection, n_y, n_u, seeds, required=False)
more_raw = experiment.run(originals, selection, n_y, n_u, seeds, designs=["raw"], required=False)
all_rows = pd.concat([rows, more_rows, raw_rows, more_raw])
largest = all_rows[all_rows.n_y == all_rows.n_y.max()]
last = largest.groupby(["method", "design", "dataset"], sort=False).error.mean(skipna=False)
last = last.unstack(["design", "dataset"])
headings = [title(name) + (", raw" if design == "raw" else "") for design, name in last.columns]
table(last.set_axis(headings, axis=1).rename_axis("mean error"))

# %% tags=["remove-cell"]
glue("size-em-wins", int((last["main"].idxmin() == "EM").sum()))
glue("size-sets", last["main"].shape[1])

# %% [markdown]
# On standardised columns EM is best on {glue:text}`size-em-wins` of the {glue:text}`size-sets` sets. As a check on the store, we run the trial now for one seed at the smallest size. The two errors should agree.

# %%
check = experiment.refit(rows)
agree = np.allclose(check["refitted"].tolist(), check["above"].tolist(), rtol=0.1)
prose(agree, "The two errors should agree.")
table(check, ".4f")

# %% [markdown]
# ## The answer
#
# On Shuttle, Anuran Calls and Indian Pines, the error with 90 labels per class is between {glue:text}`size-fall-most` and {glue:text}`size-fall-least` times that with 10, depending on the method and the data set. On the small SensIT sample some errors rise along the way.
#
# Averaged over the sizes, MMD-MKL has no clear gain over one cross-validated kernel on any of the four sets. Over the median width it gains clearly on Indian Pines, with {glue:text}`size-pines` times the error. Our learnt widths have {glue:text}`size-widths` times the error of MMD-MKL over the four standardised sets. {doc}`when-learning-helps` returns to these gains.

# %% tags=["remove-cell"]
four = ["shuttle", *stand_ins]
large = [name for name in errors.among(four) if name != "acoustic_sample"]
falls = pd.Series([fall(errors.curve, [name], m) for name in large for m in methods], dtype=float)
glue("size-fall-most", falls.min(), ".2f")
glue("size-fall-least", falls.max(), ".2f")
with_rest = Errors(pd.concat([rows, more_rows]))
pines = with_rest.ratio("MMD-MKL", "MMD (median)", ["indian_pines"])
glue("size-pines", pines)
glue("size-widths", errors.ratio(WIDTHS, "MMD-MKL", four))
ran = has_steps and errors.has(four, *MAIN)
no_gain = all(errors.ratio("MMD-MKL", "MMD", [name]).high > 1 for name in four)
prose(no_gain, "no clear gain over one cross-validated kernel on any of the four sets", ran=ran)
ran = with_rest.has(["indian_pines"], "MMD-MKL", "MMD (median)")
prose(pines.high < 1, "Over the median width it gains clearly on Indian Pines", ran=ran)

# %% [markdown]
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# The bounds say that the error of MMD shrinks like $1/\sqrt{n_y}$. Fit a power of $n_y$ to each of its curves. Why might the exponent differ from $-1/2$?
# :::
#
# :::{dropdown} Solution in words
# The exponent is the slope on logarithmic axes. It is shallower when the noise of the unlabelled set, or a class that has run out of rows, keeps the error up. It is steeper when more labels also improve the choice of kernel.
# :::

# %% tags=["solution"]
for name in errors.datasets:
    sizes, curve = errors.points(name), errors.curve(name, "MMD")
    if len(sizes) > 1 and np.isfinite(curve).all():
        print(f"{np.polyfit(np.log(sizes), np.log(curve), 1)[0]:5.2f}  {title(name)}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# The error is a mean over the classes. Shuttle's commonest class holds {glue:text}`size-commonest` of the rows. What error has the estimate that ignores the data and gives that class everything?
# :::
#
# :::{dropdown} Solution in words
# It is {glue:text}`size-blind-miss` too high for one class, and as much too low for the others together. The mean over seven classes is {glue:text}`size-blind`. With ten labels per class and standardised features, the paper's four methods do no better than that. Dividing by many classes makes a poor estimate look good.
# :::

# %% tags=["remove-cell"]
commonest = shuttle_sizes.max() / shuttle_sizes.sum()
blind = 2 * (1 - commonest) / len(shuttle_sizes)
glue("size-commonest", commonest, ".0%")
glue("size-blind-miss", 1 - commonest, ".2f")
glue("size-blind", blind, ".2f")
at_first = [errors.curve("shuttle", method)[0] for method in MAIN]
ran = errors.has(["shuttle"], *MAIN) and errors.points("shuttle")[0] == np.min(n_y) == 10
prose(np.min(at_first) > blind, "the paper's four methods do no better than that", ran=ran)

# %% [markdown]
# :::{admonition} Exercise 3
# :class: tip
# Make the trial drop the most isolated labelled row of the commonest class, at every size. However well PE-DR then does on Shuttle, why is this no repair?
# :::
#
# :::{dropdown} Solution in words
# Copy the lines that find `outlier` into the trial, fit without that row, and run with `datasets = ["shuttle"]`, `methods = ["PE-DR"]` and `selection = []`. It is no repair, because we chose the class knowing that it is the commonest, which is what the method is meant to find out. And the rows of a class that is rare in $U$ are isolated for a good reason: they are the evidence that it is rare.
# :::
#
# :::{admonition} Exercise 4 (open)
# :class: tip
# In the trial, scale each feature by its interquartile range, or replace it by its rank. Does one scaling serve Shuttle and the stand-ins alike?
# :::
#
# ## Further reading
#
# {cite:t}`lipton2018` and {cite:t}`azizzadenesheli2019` bound the error of an adjusted count with many classes, and the second regularises it for few labels. {cite:t}`moreo2025` compare many-class methods on a large collection of data.
