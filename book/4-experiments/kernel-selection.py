# %% [markdown]
# # Comparing kernel selection
#
# **Does the joint program beat each of its two terms alone, and does it beat a rule of thumb?**
#
# {doc}`The program <../3-learning/learning-the-program>` has a term from the error bound, and a term from the errors on training sets of known shares. Figure 5 of {cite:t}`iyer2014` drops each in turn, which is called an *ablation*. We repeat that under {doc}`our protocol <protocol>`, and then add the simpler rivals.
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
texts = ["youtube_spam", "sms_spam"]  # stand-ins, at the sizes of the paper's YouTube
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
from mmdbook.paper.methods import checked_shares, fresh_copy, readable_by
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
    # The paper's program, and each of its terms alone.
    "MMD-MKL": MKLQuantifier(sampling="in-sample", **as_given),
    "MKL-EMPIRICAL": MKLQuantifier(objective="empirical", sampling="in-sample", **as_given),
    "MKL-BOUND": MKLQuantifier(objective="bound", **as_given),
    # The library's default, whose training sets are held out from the class means.
    "MMD-MKL (held-out sets)": MKLQuantifier(**as_given),
    # One Gaussian: cross-validated, of the median width, or of the width of Zhang et al.
    "MMD": MMDQuantifier("cv", **as_given),
    "MMD (median)": MMDQuantifier("median", **as_given),
    "MMD (Zhang)": MMDQuantifier("zhang", **as_given),
}

# %% [markdown]
# The trial is that of {doc}`varying-ratio`. This time we average its errors over the eleven shares. As there, we run it on standardised columns, and on raw ones as a control that was added later.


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


experiment = Experiment(trial, estimators, rerun)
rows = experiment.run(datasets, methods, n_y, n_u, seeds, designs=["main", "raw"])
errors = Errors(rows)
raw = errors.under("raw")
names = errors.datasets

# %% [markdown]
# ## The two ablations

# %% tags=["hide-input"] mystnb={"figure": {"name": "selection-bars", "caption": "Bars are our mean errors on standardised columns, with 95% intervals, and diamonds are the published ones. MKL-BOUND is the worst, on average by more in the paper than in our runs. The other two are level. The published MKL-BOUND for Diabetes runs off its axes at 0.2, and is drawn there."}, "image": {"alt": "Five groups of three bars of similar height. Diamonds for the published values sit near or above the bars, highest for MKL-BOUND."}}
fig, ax = plt.subplots(figsize=(6.4, 3.4))
for offset, method in [(-0.27, "MMD-MKL"), (0, "MKL-EMPIRICAL"), (0.27, "MKL-BOUND")]:
    places = np.arange(len(names)) + offset
    means = [errors.mean(name, method) for name in names]
    ax.bar(places, [mean.value for mean in means], 0.25, color=colour(method), label=method)
    ax.vlines(places, [mean.low for mean in means], [mean.high for mean in means], color="black")
    theirs = [published_bar(name, method) for name in names]
    (diamonds,) = ax.plot(places, theirs, "D", color="white", markeredgecolor="black")
diamonds.set_label("published")
ax.set_xticks(range(len(names)), map(title, names))
ax.set(xlabel="data set", ylabel="mean error")
fit_height(ax)
ax.grid(axis="x", visible=False)
fig.legend(loc="outside upper center", ncols=4)
plt.show()

# %% tags=["remove-cell"]
over_bound = errors.ratio("MMD-MKL", "MKL-BOUND", names)
over_empirical = errors.ratio("MMD-MKL", "MKL-EMPIRICAL", names)
glue("selection-bound", over_bound)
glue("selection-empirical", over_empirical)
glue("selection-bound-paper", ratio(published_bar, UCI, "MMD-MKL", "MKL-BOUND"), ".2f")
glue("selection-empirical-paper", ratio(published_bar, UCI, "MMD-MKL", "MKL-EMPIRICAL"), ".2f")
glue("selection-bound-raw", raw.ratio("MMD-MKL", "MKL-BOUND", names))
glue("selection-empirical-raw", raw.ratio("MMD-MKL", "MKL-EMPIRICAL", names))
ran = errors.has(UCI, "MMD-MKL", "MKL-EMPIRICAL", "MKL-BOUND")
smaller = over_bound.value > ratio(published_bar, UCI, "MMD-MKL", "MKL-BOUND")
prose(over_bound.high < 1 and smaller, "The order is the same and the gap smaller", ran=ran)
prose(abs(over_empirical.value - 1) < 0.02, "The other two are level.", ran=ran)

# %% [markdown]
# The joint program has {glue:text}`selection-empirical` times the error of MKL-EMPIRICAL, and {glue:text}`selection-empirical-raw` times on raw columns, where the paper has {glue:text}`selection-empirical-paper`.
# So the eigenvalue term adds nothing here. A likely reason is that the margin constraints of {doc}`the program <../3-learning/learning-the-program>` already reward well-separated class means.
#
# Against MKL-BOUND the ratio is {glue:text}`selection-bound`, and {glue:text}`selection-bound-raw` on raw columns, where the paper has {glue:text}`selection-bound-paper`. The order is the same and the gap smaller, but the two studies may not be running the same method.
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
# (selection-gain)=
# ## Simpler rivals
#
# The next figure sets every way of choosing the kernel against the simplest: one Gaussian, as wide as the median distance between rows. That rule is the {term}`median heuristic`.

# %% tags=["hide-input"] mystnb={"figure": {"name": "selection-median", "caption": "Error relative to the median width under the same scaling, as a geometric mean over the five UCI sets, with paired 95% intervals. On standardised columns none of these beats the median width. On raw columns all but Zhang's width do."}, "image": {"alt": "Two panels of six points with intervals. With standardised columns the first two reach across 1 and the other four lie above it. With raw columns five lie well below 1."}}
rivals = [method for method in methods if method != "MMD (median)"]
against_median = {
    scaling: {method: found.ratio(method, "MMD (median)", names) for method in rivals}
    for scaling, found in {"standardised": errors, "raw": raw}.items()
}
_, axes = plt.subplots(2, figsize=(6.4, 1.6 + 0.45 * len(rivals)), sharex=True)
for ax, scaling in zip(axes, against_median, strict=True):
    forest(ax, against_median[scaling], "")
    ax.set_title(f"{scaling} columns")
axes[-1].set_xlabel("error / error with the median width")
plt.show()

# %% [markdown]
# The two collections of text have no units to standardise. We compare three of the methods on them.

# %%
on_texts = [method for method in ("MMD-MKL", "MMD", "MMD (median)") if method in methods]
text_errors = Errors(experiment.run(texts, on_texts, 250, 1000, seeds=10, required=False))
text_ratios = {
    title(name): {m: text_errors.ratio(m, "MMD (median)", [name]) for m in ("MMD-MKL", "MMD")}
    for name in text_errors.datasets
}
table(pd.DataFrame(text_ratios).T.map(format).rename_axis("error / median width"))

# %% tags=["remove-cell"]
HELD_OUT, MEDIAN = "MMD-MKL (held-out sets)", "MMD (median)"
compared = {
    "zhang": ("MMD", "MMD (Zhang)"),
    "validated": ("MMD", MEDIAN),
    "gain": ("MMD-MKL", "MMD"),
    "learnt": ("MMD-MKL", MEDIAN),
    "default": (HELD_OUT, "MMD-MKL"),
}
scaled_ratio = {key: errors.ratio(*pair, names) for key, pair in compared.items()}
raw_ratio = {key: raw.ratio(*pair, names) for key, pair in compared.items()}
for key in compared:
    glue(f"selection-{key}", scaled_ratio[key])
    glue(f"selection-{key}-raw", raw_ratio[key])
ran = {key: errors.has(UCI, *pair) for key, pair in compared.items()}
agreed = max(scaled_ratio["zhang"].high, raw_ratio["zhang"].high) < 1
prose(agreed, "Cross-validation beats Zhang's width", ran=ran["zhang"])
reverses = raw_ratio["validated"].high < 1 < scaled_ratio["validated"].low
prose(reverses, "Against the median width, the scaling decides.", ran=ran["validated"])
gains = max(scaled_ratio["gain"].high, raw_ratio["gain"].high) < 1
prose(gains, "MMD-MKL beats one cross-validated kernel", ran=ran["gain"])
only_raw = raw_ratio["learnt"].high < 1 < scaled_ratio["learnt"].high
prose(only_raw, "It beats the median width only on raw columns", ran=ran["learnt"])
prose(1 < scaled_ratio["default"].value < 1.1, "That costs a little here", ran=ran["default"])
unbeaten = all(found.high > 1 for found in against_median["standardised"].values())
claim = "On standardised columns none of these beats the median width."
prose(unbeaten, claim, ran=ran["learnt"])
beaten = all((f.high < 1) == (m != "MMD (Zhang)") for m, f in against_median["raw"].items())
prose(beaten, "On raw columns all but Zhang's width do.", ran=ran["learnt"])
level = all(f.low < 1 < f.high for row in text_ratios.values() for f in row.values())
ran_texts = bool(text_ratios) and len(on_texts) == 3
prose(level, "On the texts, ten seeds show no clear difference", ran=ran_texts)

# %% [markdown]
# **Cross-validation beats Zhang's width**, the rule of thumb of {cite:t}`zhang2013`, as the paper says. The ratio of their errors is {glue:text}`selection-zhang` on standardised columns, and {glue:text}`selection-zhang-raw` on raw ones.
#
# **Against the median width, the scaling decides.** The paper's supplement says that cross-validation wins. On raw columns it does, with a ratio of {glue:text}`selection-validated-raw`. On standardised ones it loses, with {glue:text}`selection-validated`.
#
# **MMD-MKL beats one cross-validated kernel**, which is the paper's comparison: the ratio is {glue:text}`selection-gain` on standardised columns, and {glue:text}`selection-gain-raw` on raw ones. It beats the median width only on raw columns, where the ratio is {glue:text}`selection-learnt-raw`. On standardised ones it is {glue:text}`selection-learnt`. On the texts, ten seeds show no clear difference from the median width.
#
# These figures are for the paper's in-sample training sets. The library's default holds them out, because in-sample sets {ref}`overfit <program-leak>` at a large $C$. That costs a little here: it has {glue:text}`selection-default` times the error on standardised columns, and {glue:text}`selection-default-raw` times on raw ones.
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
# On the five UCI sets, the joint program beats MKL-BOUND, which has only the term from the bound. It ties with MKL-EMPIRICAL, which has only the term from the training sets. It beats the median width on raw columns, and ties with it on standardised ones. {doc}`when-learning-helps` explains why.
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
# Which of these methods must give the same estimates on raw and on standardised columns, if it chooses the same member of the family? Check against the stored runs.
# :::
#
# :::{dropdown} Solution in words
# A kernel on one column is as wide as that column's standard deviation, so it does not depend on the unit. MKL-BOUND picks such a kernel, so the scaling changes nothing unless a kernel on all the columns wins. The code counts the estimates that agree.
# :::

# %% tags=["solution"]
paired = rows.pivot_table("estimate", ["method", "dataset", "seed", "ratio"], "design")
agrees = (paired["raw"] - paired["main"]).abs() < 1e-5
table(agrees.groupby("method").mean().rename("the same estimate").to_frame(), ".0%")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# MKL-BOUND looks at the distance between the class means, and not at the variance within a class. Divide the one by the other, and choose the kernel with the largest ratio. Does that close the gap to MMD-MKL?
# :::
#
# ## Further reading
#
# {cite:t}`lanckriet2004` introduced learning a weighted sum of kernels by convex optimisation. {cite:t}`gretton2012b` choose the kernel of a two-sample test by its signal over its noise, where MKL-BOUND looks at the signal alone. The width formula is from {cite:t}`zhang2013`.
