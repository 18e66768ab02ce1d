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
methods = ["MMD-MKL", "MMD", "PE-DR", "SMO-MKL", "EM"]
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
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin_min

from mmdbook import results
from mmdbook.notebook import glue, prose, setup, table
from mmdbook.paper.claims import CLAIMS, UNTESTABLE, fall, judge, steps
from mmdbook.paper.curves import Errors, listed, published, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import MAIN, fit_height, style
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
# The first five estimators are those of {doc}`varying-ratio`. The other four are the ways of choosing a kernel from {doc}`kernel-selection`.

# %%
# The trial scales the features. The estimators take the rows as they come, as the paper's do.
as_given = {"standardize": False, "drop_copies": False}
estimators = {
    "MMD-MKL": MKLQuantifier(sampling="in-sample", **as_given),
    "MMD": MMDQuantifier("cv", **as_given),
    "PE-DR": PEDR(standardize=False),
    "SMO-MKL": SMOMKL(standardize=False),
    "EM": EM(standardize=False),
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
    X = features(data, labelled, design)

    model = clone(estimator).set_params(random_state=seed)
    if isinstance(model, MKLQuantifier):
        model.set_params(set_size=n_u)  # practice sets as large as the real ones
    model.fit(X[labelled], data.y[labelled])

    _, class_sizes = np.unique(data.y, return_counts=True)
    counts = whole_rows(class_sizes / class_sizes.sum(), n_u)
    unlabelled = sample(pools, counts, rng)
    estimate = model.predict(X[unlabelled])
    error = np.abs(estimate - counts / n_u).mean()
    yield {"ratio": counts[0] / n_u, "estimate": estimate[0], "error": error}


experiment = Experiment(trial, estimators, rerun)
every_set = [*experiment.available(if_stored), *datasets]
rows = experiment.run(every_set, methods, n_y, n_u, seeds)
errors = Errors(rows)

# %% [markdown]
# A curve is the mean error over the seeds at each size, with a 95% {term}`confidence interval`. Error against training size is called a *learning curve*.


# %%
def plot_curves(ax, errors, dataset):
    sizes = errors.points(dataset)
    for method in methods:
        band = errors.band(dataset, method)
        look = style(method)
        ax.plot(sizes, band.value, label=method, **look)
        ax.fill_between(sizes, band.low, band.high, color=look["color"], alpha=0.15, linewidth=0)
    ax.set(xticks=sizes, xlabel="labelled rows per class")


# %% [markdown]
# ## The paper's sets
#
# The paper uses Shuttle, Acoustic and Botswana. {glue:text}`size-lacking`
# Four of Shuttle's seven classes are so rare that they run out of labels, at {glue:text}`size-short`.

# %% mystnb={"figure": {"name": "size-shuttle", "caption": "On Shuttle every method improves with more labels, and the paper's four end close together, as they do in the paper. Bands are 95% intervals for the mean over the seeds."}, "image": {"alt": "Our curves beside the published ones. On Shuttle they fall from left to right and converge."}}
originals = errors.among(["shuttle", "acoustic", "botswana"])
if originals:
    size = (6.4, 1 + 2 * len(originals))
    fig, axes = plt.subplots(len(originals), 2, figsize=size, sharey="row", squeeze=False)
    for name, (ours, theirs) in zip(originals, axes, strict=True):
        plot_curves(ours, errors, name)
        for method in MAIN:
            theirs.plot(SIZES, published(name, method), "--", **style(method))
        ours.set(title=f"{title(name)}: ours", ylabel="error")
        theirs.set(title=f"{title(name)}: published", xticks=SIZES, xlabel=ours.get_xlabel())
        fit_height(ours, theirs)
    fig.legend(*ours.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    plt.show()

# %% tags=["remove-cell"]
lacking = [title(name) for name in ("shuttle", "acoustic", "botswana") if name not in originals]
remedy = f"This run lacks {listed(lacking)}, which the command “make data reproduce” adds."
glue("size-lacking", remedy if lacking else "This run has all three.")
shuttle_sizes = np.array(results.record("paper_fits")["shapes"]["shuttle"]["class_sizes"])
short = sorted(count for count in labels_per_class(shuttle_sizes, SIZES[-1]) if count < SIZES[-1])
glue("size-short", listed([str(count) for count in short]))
prose(len(short) == 4, "Four of Shuttle's seven classes are so rare that they run out of labels")
glue("size-fall", errors.interval(lambda curve: fall(curve, ["shuttle"])))
has_steps = len(np.unique(n_y)) > 1
falling = (steps(errors.curve, ["shuttle"], "MMD-MKL") < 1).all()
ran = has_steps and errors.has(["shuttle"], "MMD-MKL")
prose(falling, "On Shuttle the error of MMD-MKL falls at every step.", ran=ran)

# %% [markdown]
# On Shuttle the error of MMD-MKL falls at every step. With 90 labels it is {glue:text}`size-fall` times what it was with 10.
#
# (size-scaling)=
# ### Why are we worse than the paper on Shuttle?
#
# Our three direct methods have larger errors here than the published ones. We looked for the cause afterwards. For the two MMD methods it is a step of our own: standardising.
#
# Shuttle's second feature is what marks out two of its rare classes. They lie a few dozen units to either side of the common ones. But two other rare classes lie over a thousand units away, and they inflate the standard deviation.
# Once we divide by it, those few dozen units all but vanish. The first two classes should then look like the commonest one, and take part of its share. To test that, we rerun the trial on the raw features.

# %%
unscaled = experiment.run(
    errors.among(["shuttle"]), methods, n_y, n_u, seeds, designs=["unscaled"], required=False
)
both = Errors(pd.concat([rows, unscaled]))
compared = {
    method: {
        "standardised": format(both.over_published(method, ["shuttle"])),
        "raw": format(both.over_published(method, ["shuttle"], "unscaled")),
    }
    for method in MAIN
}
table(pd.DataFrame(compared).T.rename_axis("our error / published error"))

# %% tags=["remove-cell"]
scaled = {m: both.over_published(m, ["shuttle"]).value for m in MAIN}
raw = {m: both.over_published(m, ["shuttle"], "unscaled").value for m in MAIN}
ran = both.has(["shuttle"], *MAIN, design="unscaled") and np.isfinite(raw["MMD"])
below = all(raw[method] < 1 < scaled[method] for method in MAIN[:2])
prose(below, "On raw features both MMD methods are below the published error", ran=ran)
prose(raw["SMO-MKL"] < 0.4 * scaled["SMO-MKL"], "counting gains more still", ran=ran)
prose(raw["PE-DR"] > 1.3, "PE-DR stays well above it", ran=ran)
if available("shuttle"):
    shuttle = load("shuttle")
    medians = pd.Series(shuttle.X[:, 1]).groupby(shuttle.y).median().abs().sort_values()
    prose(medians.iloc[3:5].between(30, 45).all(), "They lie a few dozen units to either side")
    prose((medians.iloc[5:] > 1000).all(), "two other rare classes lie over a thousand units away")

# %% [markdown]
# On raw features both MMD methods are below the published error, and counting gains more still. PE-DR stays well above it. The paper does not say whether it scaled its features. We keep the standardised runs for the verdicts, because that protocol was fixed first.
#
# (size-strays)=
# ### PE-DR and stray rows
#
# PE-DR hardly improves on raw features, so its gap has another cause. Its error is very uneven across the draws: the first two seeds have {glue:text}`size-strays-two` times the published error, and the other eight {glue:text}`size-strays-rest` times.
#
# Shuttle's features have heavy tails. In both of those draws, the labelled rows of the commonest class include a *stray*, or outlier: a row far from every unlabelled one.
# PE-DR minimises the Pearson divergence, an {term}`f-divergence`, which divides by the density of the unlabelled rows. Around a stray that density is nearly zero, so any share given to its class looks very costly, and the share shrinks.
# Matching means divides by nothing. Under a bounded kernel, one row among $n_y$ moves a class mean by an amount of order $1/n_y$, wherever the row lies.
#
# To test this, we repeat those two draws with 50 labels per class, and drop that single row.


# %%
def without_stray(data, seed):
    """Estimate the commonest class's share, with and without its most isolated labelled row."""
    rng = generator(data, seed)  # the draw of the trial
    labelled, pools = split(data, 50, rng)
    X = features(data, labelled)
    classes, class_sizes = np.unique(data.y, return_counts=True)
    shares, commonest = class_sizes / class_sizes.sum(), class_sizes.argmax()
    U = X[sample(pools, whole_rows(shares, 10_000), rng)]

    members = labelled[data.y[labelled] == classes[commonest]]
    _, to_nearest = pairwise_distances_argmin_min(X[members], U)
    stray = members[to_nearest.argmax()]

    for method in ("PE-DR", "MMD"):
        found = {"seed": seed, "method": method, "true share": shares[commonest]}
        for label, kept in {
            "with the stray": labelled,
            "without": labelled[labelled != stray],
        }.items():
            model = clone(estimators[method]).set_params(random_state=seed)
            found[label] = model.fit(X[kept], data.y[kept]).predict(U)[commonest]
        yield found


def both_draws(data):
    return pd.DataFrame([*without_stray(data, seed=0), *without_stray(data, seed=1)])


strays = experiment.strays(both_draws)
table(strays, ".2f")

# %% tags=["remove-cell"]
by_seed = Errors().table("shuttle", "PE-DR").mean(axis=1) / published("shuttle", "PE-DR").mean()
glue("size-strays-two", by_seed[:2].mean(), ".1f")
glue("size-strays-rest", by_seed[2:].mean(), ".1f")
prose(by_seed[:2].min() > by_seed[2:].max(), "Its error is very uneven across the draws")
off = strays.set_index("method").eval("abs(`with the stray` - `true share`)")
left = strays.set_index("method").eval("abs(without - `true share`)")
prose((left["PE-DR"] < off["PE-DR"] / 2).all(), "one row causes more than half of PE-DR's miss")
prose((abs(off - left)["MMD"] < 0.05).all(), "MMD hardly notices it")

# %% [markdown]
# In both draws that one row causes more than half of PE-DR's miss, while MMD hardly notices it.
# This explains much of our error, but not why the paper's PE-DR escaped. Its ten draws may have held no such row, or the code that it used may smooth more than ours.
#
# ## Three stand-ins
#
# Anuran Calls and a 300-row sample of the SensIT data stand in for Acoustic. Indian Pines, cut to 14 classes, stands in for Botswana. The SensIT sample runs out of rows at 50 labels per class, so its curves are level from there.

# %% mystnb={"figure": {"name": "size-stand-ins", "caption": "On the stand-ins MMD-MKL does not lead, and SMO-MKL improves steadily. Bands are 95% intervals, and the widest run off the top."}, "image": {"alt": "Three panels of five mostly falling curves with overlapping bands. The middle panel is noisy."}}
others = [name for name in errors.datasets if name not in originals]
if others:
    fig, axes = plt.subplots(1, len(others), figsize=(6.4, 3.1), squeeze=False)
    for name, ax in zip(others, axes.flat, strict=True):
        plot_curves(ax, errors, name)
        ax.set_title(title(name).replace(" (", "\n("), fontsize=9)
        fit_height(ax)
    axes[0, 0].set_ylabel("error")
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=5)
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
glue("size-outcome", untested if lead.verdict == UNTESTABLE else outcome)

# %% [markdown]
# The paper says that MMD-MKL is consistently ahead, and that SMO-MKL is erratic. Its curves show this on Acoustic and mostly on Botswana, but not on Shuttle. {glue:text}`size-outcome`
#
# We see neither on the stand-ins. That is no refutation, since the data differ. It does suggest that neither holds for problems with many classes in general.
# Counting does well here for a reason. A count goes wrong only as far as the classifier does, and with 90 labels per class some of these sets are easy to classify.
#
# (size-selection)=
# ## Every method at the largest size
#
# The table adds the other ways of choosing a kernel.

# %%
more_rows = experiment.run(every_set, selection, n_y, n_u, seeds, required=False)
all_rows = pd.concat([rows, more_rows])
largest = all_rows[all_rows.n_y == all_rows.n_y.max()]
last = largest.groupby(["method", "dataset"], sort=False).error.mean(skipna=False).unstack()
table(last.rename(columns=title).rename_axis("mean error"))

# %% tags=["remove-cell"]
glue("size-em-wins", int((last.idxmin() == "EM").sum()))
glue("size-sets", last.shape[1])

# %% [markdown]
# EM is best on {glue:text}`size-em-wins` of the {glue:text}`size-sets` sets. As a check on the store, we run the trial now for one seed at the smallest size. The two errors should agree.

# %%
check = experiment.refit(rows)
agree = np.allclose(check["refitted"].tolist(), check["above"].tolist(), rtol=0.1)
prose(agree, "The two errors should agree.")
table(check, ".4f")

# %% [markdown]
# ## The answer
#
# On Shuttle and on the stand-ins every method's error falls, mostly over the first few dozen labels. Averaged over the sizes, learning the kernel brings no clear gain on any of these sets. On Shuttle, the scaling of the features matters more than the choice among the paper's methods.

# %% tags=["remove-cell"]
four = ["shuttle", *stand_ins]
ran = has_steps and errors.has(four, *MAIN)
falls = [fall(errors.curve, [d], m) < 1 for d in four for m in methods if errors.has([d], m)]
prose(all(falls), "On Shuttle and on the stand-ins every method's error falls", ran=ran)
no_gain = all(errors.ratio("MMD-MKL", "MMD", [name]).high > 1 for name in four)
prose(no_gain, "learning the kernel brings no clear gain on any of these sets", ran=ran)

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
# Leaving out the two worst seeds would flatter any method. For a fairer test, make the trial drop the most isolated labelled row of the commonest class in *every* draw. However well PE-DR then does on Shuttle, why is this no repair?
# :::
#
# :::{dropdown} Solution in words
# Copy the lines that find `stray` into the trial, fit without that row, and run with `datasets = ["shuttle"]`, `methods = ["PE-DR"]` and `selection = []`. It is no repair, because we chose the class knowing that it is the commonest, which is what the method is meant to find out. And the rows of a class that is rare in $U$ are isolated for a good reason: they are the evidence that it is rare.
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
