# %% [markdown]
# # Comparing kernel selection
#
# **Does the joint program beat its two halves, and does any of it beat a rule of thumb?**
#
# {doc}`The program <../3-learning/learning-the-program>` has a term from the bound and a term from practice sets. Figure 5 of {cite:t}`iyer2014` drops each in turn, which is called an *ablation*. We repeat that under {doc}`our protocol <protocol>`, and then add the simpler rivals.
# The settings below are stored, and load at once. Any others are computed, as is {ref}`a data set or method of your own <ratio-own>`.

# %% tags=["parameters"]
datasets = ["australian", "diabetes", "german", "ionosphere", "saheart"]
methods = [  # the first figure shows the first three, and the second needs "MMD (median)"
    "MMD-MKL",
    "MKL-EMPIRICAL",
    "MKL-BOUND",
    "MMD-MKL (held-out sets)",
    "MMD",
    "MMD (median)",
    "MMD (Zhang)",
]
n_y = 200  # labelled rows wanted of each class; at most half of a class is used
n_u = 100  # rows in each unlabelled set
seeds = 60  # how many draws; with other settings, three give a quick look
profile = "quick"
rerun = None  # `make reproduce` sets this; without it, nothing is written to the store

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone

from mmdbook.notebook import colour, glue, prose, setup, table
from mmdbook.paper.curves import Errors, published_bar, ratio, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import fit_height, forest
from mmdbook.paper.protocol import RATIOS, UCI, features, generator, load, sample, split, whole_rows
from mmdlib import MKLQuantifier, MMDQuantifier

setup()

# %% [markdown]
# ## The experiment
#
# All seven estimators match means. They differ only in how they choose the kernel.

# %%
# The trial scales the features. The estimators take the rows as they come, as the paper's do.
as_given = {"standardize": False, "drop_copies": False}
estimators = {
    # The paper's program, and its two halves.
    "MMD-MKL": MKLQuantifier(sampling="in-sample", **as_given),
    "MKL-EMPIRICAL": MKLQuantifier(objective="empirical", sampling="in-sample", **as_given),
    "MKL-BOUND": MKLQuantifier(objective="bound", **as_given),
    # The library's default, which practises on rows held out of the class means.
    "MMD-MKL (held-out sets)": MKLQuantifier(**as_given),
    # One Gaussian: validated, as wide as the median distance, or by the formula of Zhang et al.
    "MMD": MMDQuantifier("cv", **as_given),
    "MMD (median)": MMDQuantifier("median", **as_given),
    "MMD (Zhang)": MMDQuantifier("zhang", **as_given),
}

# %% [markdown]
# The trial is that of {doc}`varying-ratio`. This time we average its errors over the eleven shares.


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


experiment = Experiment(trial, estimators, rerun)
rows = experiment.run(datasets, methods, n_y, n_u, seeds)
errors = Errors(rows)
tables = errors.datasets

# %% [markdown]
# ## The two ablations

# %% mystnb={"figure": {"name": "selection-bars", "caption": "Bars are our mean errors, with 95% intervals, and diamonds are the published ones. MKL-BOUND is the worst, on average by more in the paper than in our runs. The other two are level. The published MKL-BOUND for Diabetes runs off its axes at 0.2, and is drawn there."}, "image": {"alt": "Five groups of three bars of similar height. Diamonds for the published values sit near or above the bars, highest for MKL-BOUND."}}
fig, ax = plt.subplots(figsize=(6.4, 3.4))
for offset, method in [(-0.27, "MMD-MKL"), (0, "MKL-EMPIRICAL"), (0.27, "MKL-BOUND")]:
    places = np.arange(len(tables)) + offset
    means = [errors.mean(name, method) for name in tables]
    ax.bar(places, [mean.value for mean in means], 0.25, color=colour(method), label=method)
    ax.vlines(places, [mean.low for mean in means], [mean.high for mean in means], color="black")
    theirs = [published_bar(name, method) for name in tables]
    (diamonds,) = ax.plot(places, theirs, "D", color="white", markeredgecolor="black")
diamonds.set_label("published")
ax.set_xticks(range(len(tables)), map(title, tables))
ax.set(xlabel="data set", ylabel="mean error")
fit_height(ax)
ax.grid(axis="x", visible=False)
fig.legend(loc="outside upper center", ncols=4)
plt.show()

# %% tags=["remove-cell"]
over_bound = errors.ratio("MMD-MKL", "MKL-BOUND", tables)
over_empirical = errors.ratio("MMD-MKL", "MKL-EMPIRICAL", tables)
glue("selection-bound", over_bound)
glue("selection-empirical", over_empirical)
glue("selection-bound-paper", ratio(published_bar, UCI, "MMD-MKL", "MKL-BOUND"), ".2f")
glue("selection-empirical-paper", ratio(published_bar, UCI, "MMD-MKL", "MKL-EMPIRICAL"), ".2f")
ran = errors.has(UCI, "MMD-MKL", "MKL-EMPIRICAL", "MKL-BOUND")
smaller = over_bound.value > ratio(published_bar, UCI, "MMD-MKL", "MKL-BOUND")
prose(over_bound.high < 1 and smaller, "The order is the same and the gap smaller", ran=ran)
prose(abs(over_empirical.value - 1) < 0.02, "The other two are level.", ran=ran)

# %% [markdown]
# The joint program has {glue:text}`selection-empirical` times the error of MKL-EMPIRICAL, where the paper has {glue:text}`selection-empirical-paper`.
# The tie is no surprise. The slack of {doc}`the program <../3-learning/learning-the-program>` already rewards separation, so the eigenvalue term has little left to do.
#
# Against MKL-BOUND the ratio is {glue:text}`selection-bound`, where the paper has {glue:text}`selection-bound-paper`. The order is the same and the gap smaller, but the two studies may not be running the same method.
# {ref}`As printed <program-unbounded>`, MKL-BOUND has no useful solution, and we do not know what the paper's solver returned. Ours minimises the bound exactly. The paper's figure has a sixth set, Botswana. It has many classes, so it joins {ref}`the table of those <size-selection>` once it has been fetched and run.
#
# What does minimising the bound choose? We fit it now, on ten draws of each of three sets.

# %%
chosen = []
for name in ("diabetes", "german", "saheart"):
    data = load(name)
    for seed in range(10):
        labelled = split(data, n_y, generator(data, seed)).labelled
        X = features(data, labelled)
        weights = clone(estimators["MKL-BOUND"]).fit(X[labelled], data.y[labelled]).weights_
        chosen.append((title(name), len(weights), weights.feature.iloc[0]))
chosen = pd.DataFrame(chosen, columns=["data set", "kernels", "on the feature"])
table(chosen.value_counts(sort=False).rename("draws").reset_index())

# %% tags=["remove-cell"]
prose((chosen.kernels == 1).all(), "MKL-BOUND picks one kernel")
prose(
    (chosen["on the feature"] != "all features").all(), "that kernel ignores all the other features"
)

# %% [markdown]
# **MKL-BOUND picks one kernel, on one single feature.** With two classes its objective is linear in the weights, so it does not mix (Exercise 1). It takes the kernel under which the class means lie farthest apart. In every one of these draws that kernel ignores all the other features.
#
# ## Simpler rivals
#
# The next figure sets every way of choosing the kernel against the simplest: one Gaussian, as wide as the median distance between rows. That rule is the {term}`median heuristic`.

# %% mystnb={"figure": {"name": "selection-median", "caption": "Error relative to the median width, as a geometric mean over the five UCI sets, with paired 95% intervals. On average, nothing beats the median width. MMD-MKL and MKL-EMPIRICAL are level with it, and the rest are worse."}, "image": {"alt": "Six points with intervals. The first two reach across 1. The other four lie above it, Zhang's width farthest."}}
rivals = [method for method in methods if method != "MMD (median)"]
against_median = {method: errors.ratio(method, "MMD (median)", tables) for method in rivals}
_, ax = plt.subplots(figsize=(6.4, 2.8))
forest(ax, against_median, "error / error with the median width")
plt.show()

# %% tags=["remove-cell"]
over_zhang = errors.ratio("MMD", "MMD (Zhang)", tables)
validated = errors.ratio("MMD", "MMD (median)", tables)
learnt = errors.ratio("MMD-MKL", "MMD (median)", tables)
glue("selection-zhang", over_zhang)
glue("selection-validated", validated)
claim = "validating one kernel is far better than Zhang's formula, and we agree"
prose(over_zhang.high < 1, claim, ran=errors.has(UCI, "MMD", "MMD (Zhang)"))
claim = "validation also beats the median width. We find the opposite"
prose(validated.low > 1, claim, ran=errors.has(UCI, "MMD", "MMD (median)"))
ran = errors.has(UCI, "MMD-MKL", "MMD (median)")
unbeaten = all(found.high > 1 for found in against_median.values())
prose(unbeaten, "On average, nothing beats the median width.", ran=ran)
prose(learnt.low < 1, "MMD-MKL and MKL-EMPIRICAL are level with it", ran=ran)

# %% [markdown]
# The paper says that validating one kernel is far better than Zhang's formula, and we agree: the ratio of errors is {glue:text}`selection-zhang`. Its supplement says that validation also beats the median width. We find the opposite, with a ratio of {glue:text}`selection-validated`. Choosing among dozens of kernels from so few rows adds noise.
#
# (selection-gain)=
# ## What does learning the kernel save?
#
# That depends on the rival. MMD-MKL has {glue:text}`selection-gain` times the error of one validated kernel, which is the paper's comparison. It has {glue:text}`selection-learnt` times that of the median width, which needs no learning at all.
#
# These figures are for the paper's in-sample practice sets. The library's default holds them out, because in-sample sets {ref}`leak <program-leak>` at a large $C$. It has {glue:text}`selection-gain-default` times the error of one validated kernel, and {glue:text}`selection-default` times that of the median width, which is a small loss.
#
# It also depends on the data set.

# %%
by_table = {
    title(name): {
        f"over {rival}": errors.ratio("MMD-MKL", rival, [name]) for rival in ("MMD", "MMD (median)")
    }
    for name in tables
}
table(pd.DataFrame(by_table).T.map(format).rename_axis("error of MMD-MKL"))

# %% tags=["remove-cell"]
default = errors.ratio("MMD-MKL (held-out sets)", "MMD (median)", tables)
glue("selection-learnt", learnt)
glue("selection-gain", errors.ratio("MMD-MKL", "MMD", tables))
glue("selection-default", default)
glue("selection-gain-default", errors.ratio("MMD-MKL (held-out sets)", "MMD", tables))
claim = "times that of the median width, which is a small loss"
prose(default.low > 1, claim, ran=errors.has(UCI, "MMD-MKL (held-out sets)", "MMD (median)"))
gains = {name: found["over MMD"].value for name, found in by_table.items()}
rest = [name for name in tables if name != "ionosphere"]
on_rest = errors.ratio("MMD-MKL", "MMD", rest)
glue("selection-gain-rest", on_rest)
on_all = errors.ratio("MMD-MKL", "MMD", tables)
over_median = {name: found["over MMD (median)"] for name, found in by_table.items()}
wins = [name for name, found in over_median.items() if found.high < 1]
losses = [name for name, found in over_median.items() if found.low > 1]
claim = "MMD-MKL wins on Ionosphere, and loses on German and SAHeart."
prose((wins, losses) == (["Ionosphere"], ["German", "SAHeart"]), claim, ran=ran)
most = min(gains, key=gains.get) == "Ionosphere" and on_rest.gain.value < on_all.gain.value / 2
claim = "Most of the gain over one validated kernel comes from Ionosphere."
prose(most, claim, ran=errors.has(UCI, "MMD-MKL", "MMD"))

# %% [markdown]
# Most of the gain over one validated kernel comes from Ionosphere. On the other four tables the ratio is {glue:text}`selection-gain-rest`.
# The draw with the median width is an average too: MMD-MKL wins on Ionosphere, and loses on German and SAHeart.
#
# As a check on the store, we run the trial now for one seed. The two errors should agree.

# %%
check = experiment.refit(rows)
agree = np.allclose(check["refitted"].tolist(), check["above"].tolist(), rtol=0.1)
prose(agree, "The two errors should agree.")
table(check, ".4f")

# %% [markdown]
# ## The answer
#
# The joint program beats the bound alone, and draws with the practice sets alone. It also draws with the median width: with so few labels, the noise in choosing among Gaussian kernels eats what the choice gains.
# To do much better we need a different kind of kernel, which is the subject of {doc}`../6-beyond/better-estimator`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# With two classes, show that MKL-BOUND can always put all its weight on one kernel. Which one?
# :::
#
# :::{dropdown} Solution in words
# With two classes the matrix of kernel $j$ is a single number: the squared distance $d_j^2$ between the two class means. The smallest eigenvalue of the weighted sum is $\sum_j w_j d_j^2$.
# For weights that add up to one, that is an average of the $d_j^2$, and no average exceeds the largest of them.
# :::

# %% tags=["solution"]
heart = load("saheart")
scaled = features(heart, np.arange(len(heart.y)))
bound = clone(estimators["MKL-BOUND"]).fit(scaled, heart.y)
A, B = (scaled[heart.y == label] for label in bound.classes_)
distances = [k(A, A).mean() - 2 * k(A, B).mean() + k(B, B).mean() for k in bound.kernel_.kernels]
assert bound.weights_.index.tolist() == [np.argmax(distances)], "The farthest means win."
table(bound.weights_)

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Suppose that an oracle told us, for each seed, which of these methods will do best. How much would it save on the median width, and why can no method expect to save as much?
# :::
#
# :::{dropdown} Solution in words
# The code takes the least error of each seed. But that choice has seen the unlabelled sets' answers, and the least of several noisy numbers is low even when the methods are equally good.
# :::

# %% tags=["solution"]
per_seed = rows.pivot_table("error", index=["dataset", "seed"], columns="method")
with_oracle = per_seed.assign(oracle=per_seed.min(axis=1)).groupby("dataset").mean()
table(with_oracle.filter(["MMD (median)", "oracle"]).rename(index=title).rename_axis("mean error"))

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Learning should pay when one Gaussian on all the features is a poor kernel. Add columns of pure noise to Diabetes, and pass it as a data set of your own. How many does it take before MMD-MKL is clearly ahead of the median width?
# :::
#
# ## Further reading
#
# {cite:t}`lanckriet2004` introduced learning a weighted sum of kernels by convex optimisation. {cite:t}`gretton2012b` choose the kernel of a two-sample test by its signal over its noise, where MKL-BOUND looks at the signal alone. The width formula is from {cite:t}`zhang2013`.
