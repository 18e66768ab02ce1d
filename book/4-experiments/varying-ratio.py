# %% [markdown]
# # Varying the ratio
#
# **Which method stays accurate when the unlabelled set is far from balanced?**
#
# This is Figure 3 of {cite:t}`iyer2014`. The labelled rows stay the same, while the share of class 0 in the unlabelled set moves from 0.01 to 0.99: pure {term}`label shift`. We follow {doc}`our protocol <protocol>`.
# The settings below are stored, and load at once. Any others are computed.

# %% tags=["parameters"]
datasets = ["australian", "diabetes", "german", "ionosphere", "saheart"]
methods = ["MMD-MKL", "MMD", "PE-DR", "SMO-MKL", "EM", "MMD (learnt widths)"]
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
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

from mmdbook.notebook import glue, prose, setup, table
from mmdbook.paper.claims import bowl, flatness, steadiness
from mmdbook.paper.curves import Errors, published, title
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.figures import MAIN, WIDTHS, fit_height, plot_band, styles
from mmdbook.paper.methods import LearntWidths, checked_shares, fresh_copy, readable_by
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
# We compare the paper's {ref}`four methods <protocol-methods>`, and two that its figure does not have: EM, and our Gaussian with {doc}`a learnt width for each column <../3-learning/learning-the-widths>`.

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
}

# %% [markdown]
# One trial splits each class into labelled rows and a pool, and fits a method. It then mixes the two pools in eleven known shares, and records how far each estimate falls from the truth.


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
# `Experiment.run` calls the trial for every data set, method and seed, unless the store already holds that fit. It returns one row for each unlabelled set.
# The paper does not say whether it scaled its columns. Our main design standardises them. The design `"raw"` does not, and we added it after seeing the main results.

# %%
experiment = Experiment(trial, estimators, rerun)
both_designs = experiment.run(datasets, methods, n_y, n_u, seeds, designs=["main", "raw"])
rows = both_designs[both_designs.design == "main"]
table(rows[["dataset", "method", "seed", "ratio", "estimate", "error"]].head(3))

# %% [markdown]
# A curve is the mean of these errors over the seeds. `Errors` computes it, with a 95% {term}`confidence interval`.


# %%
def plot_curves(ax, errors, dataset, methods):
    for method, look in styles(methods).items():
        plot_band(ax, errors.points(dataset), errors.band(dataset, method), label=method, **look)


errors = Errors(both_designs)
raw = errors.under("raw")
names = errors.datasets

# %% [markdown]
# ## Five UCI data sets
#
# Each row shows our curves on standardised and on raw columns, and then the paper's, which we read off its figure. The paper does not say which class it calls 0, so a panel may be the mirror image of ours.

# %% tags=["hide-input"] mystnb={"figure": {"name": "ratio-uci", "caption": "Counting (SMO-MKL) is accurate near one share and poor far from it. Except on Ionosphere, the direct methods are much flatter, in our runs and in the paper's. Raw columns hurt PE-DR and MMD, and on Australian PE-DR is then far from flat. Bands are 95% intervals for the mean over the seeds. The learnt widths are our method, and not the paper's."}, "image": {"alt": "Fifteen panels in five rows. In most, the SMO-MKL curve is a deep bowl, while the other curves are low and nearly level. In the middle column the PE-DR curves lie higher."}}
paper_shares = [0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99]
size = (6.4, 1.1 + 1.7 * len(names))
fig, axes = plt.subplots(len(names), 3, figsize=size, sharex=True, sharey="row", squeeze=False)
for name, panels in zip(names, axes, strict=True):
    plot_curves(panels[0], errors, name, methods)
    plot_curves(panels[1], raw, name, methods)
    for method, look in styles(methods).items():
        if np.isfinite(curve := published(name, method)).any():
            panels[2].plot(paper_shares, curve, "--", **look)
    panels[0].set_ylabel(f"error on {title(name)}")
    fit_height(*panels)
for ax, heading in zip(axes[0], ["standardised", "raw", "published"], strict=True):
    ax.set_title(heading)
fig.supxlabel("share of class 0", fontsize=10)
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()

# %% tags=["remove-cell"]
bowl_depth = errors.interval(lambda curve: bowl(curve, names))
flat = errors.interval(lambda curve: flatness(curve, names))
glue("ratio-bowl", bowl_depth)
glue("ratio-flat", flat)
glue("ratio-bowl-raw", raw.interval(lambda curve: bowl(curve, names)))
glue("ratio-flat-raw", raw.interval(lambda curve: flatness(curve, names)))
all_four = errors.has(UCI, *MAIN)
prose(bowl_depth.low > 1, "The error of counting is bowl-shaped.", ran=errors.has(UCI, "SMO-MKL"))
prose(flat.high < 1, "The curves of the direct methods are flatter.", ran=all_four)
hurt = all(errors.change(method, "raw", names).low > 1 for method in ("PE-DR", "MMD"))
prose(hurt, "Raw columns hurt PE-DR and MMD.", ran=all_four)

# %% [markdown]
# **The error of counting is bowl-shaped.** SMO-MKL's error at the two extreme shares is {glue:text}`ratio-bowl` times its error in the middle, and {glue:text}`ratio-bowl-raw` times on raw columns. As {doc}`../1-problem/why-counting-fails` explained, a count is unbiased only where its false positives and false negatives cancel.
#
# **The curves of the direct methods are flatter.** The paper calls MMD-MKL, MMD and PE-DR *direct*, because they classify no row. The standard deviation along their curves is {glue:text}`ratio-flat` times that along SMO-MKL's, and {glue:text}`ratio-flat-raw` times on raw columns.
#
# (ratio-means)=
# ### The ranking
#
# To rank the methods, we average each curve. The table is for standardised columns.

# %%
means = rows.groupby(["method", "dataset"]).error.mean(skipna=False).unstack()
means = means.reindex(index=methods, columns=names)
table(means.rename(columns=title).rename_axis("mean error"))

# %% [markdown]
# To compare two methods we divide their mean errors, and take the geometric mean over the five data sets.

# %%
pairs = [
    ("MMD", "SMO-MKL"),
    ("MMD", "PE-DR"),
    ("PE-DR", "SMO-MKL"),
    ("MMD-MKL", "MMD"),
    ("MMD (learnt widths)", "MMD-MKL"),
    ("EM", "MMD-MKL"),
]
ratios = {
    f"{method} / {rival}": {
        "standardised": errors.ratio(method, rival, names),
        "raw": raw.ratio(method, rival, names),
    }
    for method, rival in pairs
}
table(pd.DataFrame(ratios).T.map(format).rename_axis("ratio of errors"))


# %% tags=["remove-cell"]
def is_below_one(pair):
    return all(found.high < 1 for found in ratios[pair].values())


same_order = all(map(is_below_one, ["MMD / SMO-MKL", "MMD / PE-DR", "MMD-MKL / MMD"]))
prose(same_order, "MMD-MKL beats MMD, and MMD beats both PE-DR and counting", ran=all_four)
pedr = ratios["PE-DR / SMO-MKL"]
only_scaled = pedr["standardised"].high < 1 < pedr["raw"].value
prose(only_scaled, "PE-DR beats counting only on standardised columns", ran=all_four)
count, *direct = (errors.mean("ionosphere", method).value for method in ("SMO-MKL", *MAIN[:3]))
claim = "counting beats all three direct methods"
prose(count < min(direct), claim, ran=errors.has(["ionosphere"], *MAIN))
ran = errors.has(UCI, "EM", "MMD-MKL", WIDTHS)
lowest = is_below_one("EM / MMD-MKL") and errors.ratio("EM", WIDTHS, names).high < 1
prose(lowest, "EM has the lowest error of all.", ran=ran)

# %% [markdown]
# Under either scaling, MMD-MKL beats MMD, and MMD beats both PE-DR and counting. The paper found the same order. PE-DR beats counting only on standardised columns. {doc}`when-learning-helps` explains why the gain of MMD-MKL depends on the scaling.
#
# These are averages. On Ionosphere the classifier is accurate, and counting beats all three direct methods.
#
# Over the five sets, EM has the lowest error of all. The paper reports, without a figure, that EM was no better than counting.
# EM needs {term}`calibrated <calibration>` posteriors {cite:p}`alexandari2020`, and ours come from a logistic regression chosen for its log loss. The paper does not say where its own came from.
#
# (ratio-variance)=
# ## The variance of the errors
#
# The paper's supplement compares the variance of the errors. Here is their standard deviation across seeds on standardised columns, averaged over the eleven shares.

# %%
by_share = rows.groupby(["method", "dataset", "ratio"]).error.std()
spreads = by_share.groupby(["method", "dataset"]).mean().unstack().reindex_like(means)
table(spreads.rename(columns=title).rename_axis("s.d. of the error"))

# %% tags=["remove-cell"]
steady = errors.interval(lambda curve: steadiness(curve, names))
relative = (spreads / means).mean(axis=1)
glue("ratio-steady", steady)
glue("ratio-spread", relative.get("MMD-MKL", np.nan), ".0%")
glue("ratio-spread-count", relative.get("SMO-MKL", np.nan), ".0%")
prose(steady.low > 1, "MMD-MKL does not have the least variable error", ran=all_four)
prose(relative.idxmin() == "SMO-MKL", "For counting it is only", ran=all_four)

# %% [markdown]
# MMD-MKL does not have the least variable error of the paper's four methods. Its standard deviation is {glue:text}`ratio-steady` times the least of the other three on each data set.
#
# That standard deviation is {glue:text}`ratio-spread` of the mean error. For an unbiased normal estimate the figure would be $\sqrt{\pi/2 - 1}$, or 76%, so the error of MMD-MKL behaves like sampling error. For counting it is only {glue:text}`ratio-spread-count`, because much of its error is a bias that every sample shares.
#
# ## Two collections of text
#
# The paper's sixth panel is YouTube comments. We do not have those, so these two stand-ins neither confirm nor refute it. Our learnt widths {ref}`do poorly on text <helps-widths>`.

# %%
text_rows = experiment.run(texts, methods, text_n_y, text_n_u, text_seeds, required=False)
on_texts = Errors(text_rows)

# %% tags=["hide-input"] mystnb={"figure": {"name": "ratio-texts", "caption": "On both stand-ins, MMD and MMD-MKL are close to each other and ahead of PE-DR on average. Our learnt widths do worse than either, and EM does better. Bands are 95% intervals, and the widest run off the top."}, "image": {"alt": "Two panels. SMO-MKL is highest at the left of each. The MMD and MMD-MKL curves lie together, mostly below PE-DR."}}
if on_texts.datasets:
    fig, axes = plt.subplots(1, len(on_texts.datasets), figsize=(6.4, 3.3), squeeze=False)
    for name, ax in zip(on_texts.datasets, axes.flat, strict=True):
        plot_curves(ax, on_texts, name, methods)
        ax.set(title=title(name).replace(" (", "\n("), xlabel="share of class 0")
        fit_height(ax)
    axes[0, 0].set_ylabel("error")
    fig.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    plt.show()

# %% tags=["remove-cell"]
ahead = [on_texts.ratio(m, "PE-DR", [name]).value < 1 for m in MAIN[:2] for name in TEXTS]
claim = "MMD and MMD-MKL are close to each other and ahead of PE-DR on average"
prose(all(ahead), claim, ran=on_texts.has(TEXTS, *MAIN[:3]))
in_order = [
    on_texts.ratio("EM", m, [name]).value < 1 < on_texts.ratio(WIDTHS, m, [name]).value
    for m in MAIN[:2]
    for name in TEXTS
]
claim = "Our learnt widths do worse than either, and EM does better."
prose(all(in_order), claim, ran=on_texts.has(TEXTS, *MAIN[:2], "EM", WIDTHS))

# %% [markdown]
# (ratio-own)=
# ## Your own data set or method
#
# A data set is a name, rows and labels. A method is a scikit-learn estimator or `Pipeline` whose `predict` returns one share for each class. If it has a `random_state`, the trial sets it.
# Here the method counts the predictions of a logistic regression, and everything is computed now.


# %% mystnb={"figure": {"name": "ratio-own-figure", "caption": "A data set and a method that the store has never seen, over ten seeds. The two classes are easy to tell apart, so even counting is accurate."}, "image": {"alt": "Two low, ragged curves with wide bands."}}
class Count(BaseEstimator):
    def fit(self, X, y):
        self.classifier_ = LogisticRegression().fit(X, y)
        return self

    def predict(self, U):
        predicted = self.classifier_.predict(U)
        return np.array([np.mean(predicted == label) for label in self.classifier_.classes_])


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
# To put them into a chapter's own figures and tables, lower `seeds`, and add a cell just after the one that defines `estimators`. This works in every chapter of this part that has such a cell.
#
# ```python
# from mmdbook.paper.protocol import Data
#
# datasets.append(Data("Mine", my_X, my_y))
# estimators["My method"] = MyEstimator()
# methods.append("My method")
# ```
#
# The rows are a table of numbers with none missing, or a list of texts. Only {doc}`varying-size` takes more than two classes, and {doc}`when-learning-helps` takes no texts.
# You can import the method from a file of your own. After editing that file, restart the kernel or reload the module, and the method is fitted again.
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
# The error of counting grows towards the extreme shares, and that of the direct methods changes far less, as the paper says. Among its four methods, MMD-MKL and MMD do best on average, under either scaling. EM with calibrated posteriors does better still.

# %% tags=["remove-cell"]
leads = [e.ratio(m, rival, names) for e in (errors, raw) for m in MAIN[:2] for rival in MAIN[2:]]
claim = "MMD-MKL and MMD do best on average, under either scaling"
prose(all(found.high < 1 for found in leads), claim, ran=all_four)

# %% [markdown]
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# A classifier predicts class 0 for a share $a$ of the rows of class 0, and for a share $b$ of those of class 1. At which true share is its count unbiased? Read $a$ and $b$ off the stored estimates of SMO-MKL, and check.
# :::
#
# :::{dropdown} Solution in words
# At a true share $s$ the count is $b + (a - b)s$ on average. That is a straight line, which meets the truth at $s = b / (1 - a + b)$. That is one half only if both kinds of mistake are equally likely.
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
    print(f"from seed {10 * batch:2}: {ten.ratio('MMD-MKL', 'MMD', names)}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Add an EM whose posteriors are badly calibrated, such as `EM(GaussianNB())`. How poor must the classifier be before EM is no better than counting, as the paper reports?
# :::
#
# ## Further reading
#
# {cite:t}`forman2008` derives the bias of counting, and adjusts the count for it. {cite:t}`alexandari2020` show how much calibration helps EM, and {cite:t}`garg2020` explain why, in one framework with the matching methods.
