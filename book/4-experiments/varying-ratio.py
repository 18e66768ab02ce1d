# %% [markdown]
# # Varying the ratio
#
# **Which method stays accurate when the unlabelled set is lopsided?**
#
# This is Figure 3 of {cite:t}`iyer2014`. The labelled rows stay the same, while the share of class 0 in the unlabelled set moves from 0.01 to 0.99: pure {term}`label shift`. We follow {doc}`our protocol <protocol>`.
# The settings below are stored, and load at once. Any others are computed.

# %% tags=["parameters"]
datasets = ["australian", "diabetes", "german", "ionosphere", "saheart"]
methods = ["MMD-MKL", "MMD", "PE-DR", "SMO-MKL", "EM"]
n_y = 200  # labelled rows wanted of each class; at most half of a class is used
n_u = 100  # rows in each unlabelled set
seeds = 60  # how many draws; with other settings, three give a quick look

texts = ["youtube_spam", "sms_spam"]  # stand-ins, with sizes of their own
text_n_y = 250
text_n_u = 1000
text_seeds = 10

profile = "quick"
rerun = None  # `make reproduce` sets this; without it, nothing is written to the store

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

from mmdbook.notebook import glue, prose, setup, table
from mmdbook.paper.claims import bowl, flatness, steadiness
from mmdbook.paper.curves import Errors, published, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import MAIN, fit_height, style
from mmdbook.paper.protocol import (
    RATIOS,
    TEXTS,
    UCI,
    Data,
    features,
    generator,
    sample,
    split,
    whole_rows,
)
from mmdlib import MKLQuantifier, MMDQuantifier
from mmdlib.baselines import EM, PEDR, SMOMKL

setup()

# %% [markdown]
# ## The experiment
#
# We compare the paper's {ref}`four methods <protocol-methods>`, and EM, which it leaves out.

# %%
# The trial scales the features. The estimators take the rows as they come, as the paper's do.
as_given = {"standardize": False, "drop_copies": False}
estimators = {
    "MMD-MKL": MKLQuantifier(sampling="in-sample", **as_given),
    "MMD": MMDQuantifier("cv", **as_given),
    "PE-DR": PEDR(standardize=False),
    "SMO-MKL": SMOMKL(standardize=False),
    "EM": EM(standardize=False),
}

# %% [markdown]
# One trial splits each class into labelled rows and a pool, and fits a method. It then mixes the two pools in eleven known shares, and records how far each estimate falls from the truth.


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
# `Experiment.run` calls the trial for every data set, method and seed, unless the store already holds that fit. It returns one row for each unlabelled set.

# %%
experiment = Experiment(trial, estimators, rerun)
rows = experiment.run(datasets, methods, n_y, n_u, seeds)
table(rows[["dataset", "method", "seed", "ratio", "estimate", "error"]].head(3))

# %% [markdown]
# A curve is the mean of these errors over the seeds. `Errors` computes it, with a 95% {term}`confidence interval`.


# %%
def plot_curves(ax, errors, dataset, methods):
    shares = errors.points(dataset)
    for method in methods:
        band = errors.band(dataset, method)
        look = style(method)
        ax.plot(shares, band.value, label=method, **look)
        ax.fill_between(shares, band.low, band.high, color=look["color"], alpha=0.15, linewidth=0)


# %% [markdown]
# ## Five tables
#
# Our curves are on the left, and the paper's on the right. We read the published values off its figures. The paper does not say which class it calls 0, so a panel may be the mirror image of ours.

# %% mystnb={"figure": {"name": "ratio-uci", "caption": "Counting (SMO-MKL) is accurate near one share and poor far from it. Except on Ionosphere, the direct methods are much flatter, in our runs and in the paper's. Bands are 95% intervals for the mean over the seeds."}, "image": {"alt": "Ten panels in five rows. In most, the SMO-MKL curve is a deep bowl, while the other curves are low and nearly level."}}
errors = Errors(rows)
tables = errors.datasets
paper_shares = [0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99]
size = (6.4, 0.9 + 1.7 * len(tables))
fig, axes = plt.subplots(len(tables), 2, figsize=size, sharex=True, sharey="row", squeeze=False)
for name, (ours, theirs) in zip(tables, axes, strict=True):
    plot_curves(ours, errors, name, methods)
    for method in methods:
        if np.isfinite(curve := published(name, method)).any():
            theirs.plot(paper_shares, curve, "--", **style(method))
    ours.set(title=f"{title(name)}: ours", ylabel="error")
    theirs.set_title(f"{title(name)}: published")
    fit_height(ours, theirs)
fig.supxlabel("share of class 0", fontsize=10)
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
plt.show()

# %% tags=["remove-cell"]
bowl_depth = errors.interval(lambda curve: bowl(curve, tables))
flat = errors.interval(lambda curve: flatness(curve, tables))
glue("ratio-bowl", bowl_depth)
glue("ratio-flat", flat)
prose(bowl_depth.low > 1, "The bowl is there.", ran=errors.has(UCI, "SMO-MKL"))
prose(flat.high < 1, "The direct methods are flat.", ran=errors.has(UCI, *MAIN))

# %% [markdown]
# **The bowl is there.** SMO-MKL's error at the two extreme shares is {glue:text}`ratio-bowl` times its error in the middle. As {doc}`../1-problem/why-counting-fails` explained, a count is right only where its two kinds of mistake cancel.
#
# **The direct methods are flat.** Along their curves the error varies {glue:text}`ratio-flat` times as much as along SMO-MKL's.
#
# (ratio-means)=
# ### The ranking
#
# To rank the methods, we average each curve.

# %%
means = rows.groupby(["dataset", "method"]).error.mean(skipna=False).unstack()
means = means.reindex(index=tables, columns=methods)
table(means.rename(index=title).rename_axis("mean error"))

# %% tags=["remove-cell"]
over_count = errors.ratio("MMD", "SMO-MKL", tables)
over_pedr = errors.ratio("MMD", "PE-DR", tables)
em = errors.ratio("EM", "MMD-MKL", tables)
glue("ratio-count", over_count)
glue("ratio-pedr", over_pedr)
glue("ratio-mkl", errors.ratio("MMD-MKL", "MMD", tables))
glue("ratio-em", em)
three = ("SMO-MKL", "PE-DR", "MMD")
same_order = over_count.high < 1 and over_pedr.high < 1
prose(same_order, "The paper found the same order.", ran=errors.has(UCI, *three))
count, by_pedr, matched = (errors.mean("ionosphere", method).value for method in three)
is_reversed = count < by_pedr < matched
prose(is_reversed, "On Ionosphere it is reversed", ran=errors.has(["ionosphere"], *three))
prose(em.high < 1, "The surprise is EM", ran=errors.has(UCI, "EM", "MMD-MKL"))

# %% [markdown]
# Over the five tables, MMD has {glue:text}`ratio-count` times the error of counting, and {glue:text}`ratio-pedr` times that of PE-DR. The paper found the same order. On Ionosphere it is reversed: the classifier there is so accurate that counting beats both, and PE-DR beats MMD.
# MMD-MKL has {glue:text}`ratio-mkl` times the error of MMD. {doc}`kernel-selection` looks into that.
#
# The surprise is EM, with {glue:text}`ratio-em` times the error of MMD-MKL. The paper reports that EM was no better than counting.
# EM needs {term}`calibrated <calibration>` posteriors {cite:p}`alexandari2020`, and ours come from a logistic regression chosen for its log loss. The paper does not say where its own came from.
#
# (ratio-variance)=
# ## How steady are the errors?
#
# The paper's supplement compares the variance of the errors. Here is their standard deviation across seeds, averaged over the eleven shares.

# %%
by_share = rows.groupby(["dataset", "method", "ratio"]).error.std()
spreads = by_share.groupby(["dataset", "method"]).mean().unstack().reindex_like(means)
table(spreads.rename(index=title).rename_axis("s.d. of the error"))

# %% tags=["remove-cell"]
steady = errors.interval(lambda curve: steadiness(curve, tables))
relative = (spreads / means).mean()
glue("ratio-steady", steady)
glue("ratio-spread", relative.get("MMD-MKL", np.nan), ".0%")
all_four = errors.has(UCI, *MAIN)
prose(steady.low > 1, "MMD-MKL is not the steadiest of the paper's four", ran=all_four)
prose(relative.idxmin() == "SMO-MKL", "Counting is steadier for its size", ran=all_four)

# %% [markdown]
# MMD-MKL is not the steadiest of the paper's four: its spread is {glue:text}`ratio-steady` times the least of the other three. That spread is {glue:text}`ratio-spread` of the error itself, so its error is noise, which changes from one labelled sample to the next.
# Counting is steadier for its size, because much of its error is a bias that every sample shares.
#
# ## Two collections of text
#
# The paper's sixth panel is YouTube comments. We do not have those, so these two stand-ins neither confirm nor refute it.

# %% mystnb={"figure": {"name": "ratio-texts", "caption": "On both stand-ins, the two MMD methods are close to each other and ahead of PE-DR on average. Bands are 95% intervals, and the widest run off the top."}, "image": {"alt": "Two panels. SMO-MKL is highest at the left of each. The MMD and MMD-MKL curves lie together, mostly below PE-DR."}}
text_rows = experiment.run(texts, methods, text_n_y, text_n_u, text_seeds, required=False)
on_texts = Errors(text_rows)
if on_texts.datasets:
    fig, axes = plt.subplots(1, len(on_texts.datasets), figsize=(6.4, 3.1), squeeze=False)
    for name, ax in zip(on_texts.datasets, axes.flat, strict=True):
        plot_curves(ax, on_texts, name, methods)
        ax.set(title=title(name).replace(" (", "\n("), xlabel="share of class 0")
        fit_height(ax)
    axes[0, 0].set_ylabel("error")
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    plt.show()

# %% tags=["remove-cell"]
ahead = [on_texts.ratio(m, "PE-DR", [name]).value < 1 for m in MAIN[:2] for name in TEXTS]
claim = "the two MMD methods are close to each other and ahead of PE-DR on average"
prose(all(ahead), claim, ran=on_texts.has(TEXTS, *MAIN[:3]))

# %% [markdown]
# (ratio-own)=
# ## Your own data set or method
#
# A data set is a name, rows and labels. A method is a scikit-learn estimator with a `random_state`, whose `predict` returns the shares.
# Here the method counts the predictions of a logistic regression, and everything is computed now.


# %% mystnb={"figure": {"name": "ratio-own-figure", "caption": "A data set and a method that the store has never seen, over ten seeds. The two classes are easy to tell apart, so even counting is accurate."}, "image": {"alt": "Two low, ragged curves with wide bands."}}
class Count(BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.classifier_ = LogisticRegression(random_state=self.random_state).fit(X, y)
        return self

    def predict(self, U):
        guesses = self.classifier_.predict(U)
        return np.array([np.mean(guesses == label) for label in self.classifier_.classes_])


cancer = Data("Breast cancer", *load_breast_cancer(return_X_y=True))
my_methods = ["MMD", "Count"]
my_experiment = Experiment(trial, estimators | {"Count": Count()})
my_rows = my_experiment.run([cancer], my_methods, n_y, n_u, seeds=10)

_, ax = plt.subplots(figsize=(6.4, 2.6))
plot_curves(ax, Errors(my_rows), cancer.name, my_methods)
ax.set(xlabel="share of class 0", ylabel="error")
fit_height(ax)
ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
plt.show()

# %% [markdown]
# To put them into a chapter's own figures and tables, lower `seeds`, and add a cell just after the one that defines `estimators`. This works in all four experiment chapters.
#
# ```python
# from mmdbook.paper.protocol import Data
#
# datasets.append(Data("Mine", my_X, my_y))
# estimators["My method"] = MyEstimator()
# methods.append("My method")
# ```
#
# The rows are a table of numbers with none missing, or a list of texts. Only {doc}`varying-size` takes more than two classes.
#
# ## Checking the store
#
# We run the trial now for one seed, and set its error beside the stored one. The two errors should agree.

# %%
check = experiment.refit(rows)
agree = np.allclose(check["refitted"].tolist(), check["above"].tolist(), rtol=0.1)
prose(agree, "The two errors should agree.")
table(check, ".4f")

# %% [markdown]
# ## The answer
#
# The direct methods stay accurate, just as the paper says, and among its four the two MMD methods do best on average. A well-calibrated EM beats them all.

# %% tags=["remove-cell"]
best = all(errors.ratio(m, rival, tables).high < 1 for m in MAIN[:2] for rival in MAIN[2:])
prose(best, "among its four the two MMD methods do best on average", ran=all_four)

# %% [markdown]
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# A classifier calls a share $a$ of class 0 and a share $b$ of class 1 by the name 0. Where is the bottom of its bowl? Read $a$ and $b$ off the stored estimates of SMO-MKL, and check.
# :::
#
# :::{dropdown} Solution in words
# At a true share $s$ the count is $b + (a - b)s$ on average. That is a straight line, which meets the truth at $s = b / (1 - a + b)$. The bottom is at one half only if both kinds of mistake are equally likely.
# :::

# %% tags=["solution"]
for name, counted in rows[rows.method == "SMO-MKL"].dropna().groupby("dataset"):
    slope, b = np.polyfit(counted.ratio, counted.estimate, 1)
    lowest = counted.groupby("ratio").error.mean().idxmin()
    print(f"{title(name):12} predicted {b / (1 - slope):.2f}, lowest point {lowest:.2f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# The paper used ten seeds. Cut ours into batches of ten, and compare MMD-MKL with MMD in each. What would each batch have concluded?
# :::

# %% tags=["solution"]
for batch, part in rows.groupby(rows.seed // 10):
    ten = Errors(part.assign(seed=part.seed % 10))
    print(f"from seed {10 * batch:2}: {ten.ratio('MMD-MKL', 'MMD', tables)}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Add an EM whose posteriors are badly calibrated, such as `EM(GaussianNB())`. How poor must the classifier be before EM is no better than counting, as the paper reports?
# :::
#
# ## Further reading
#
# {cite:t}`forman2008` derives the bowl and adjusts the count for it. {cite:t}`alexandari2020` show how much calibration helps EM, and {cite:t}`garg2020` explain why, in one framework with the matching methods.
