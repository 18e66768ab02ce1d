# %% [markdown]
# # Error bars and the fit test
#
# **How wrong might this estimate be, and should I believe it at all?**
#
# Those are two questions. The first is about noise, and an interval answers it. The second is about {ref}`assumption A1 <estimator-assumptions>`, that $U$ is a mixture of the labelled classes, and it needs a test. `estimate` gives both.

# %% tags=["parameters"]
profile = "quick"  # "full" runs more trials
labels, rows = 100, 2000  # made-up labelled rows in each class, and rows of U
share = 0.3  # of class 1
copies = 3  # of each labelled row, in the section on copies, which has its own sizes and share
seed = 11

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from mmdbook import results
from mmdbook.comparison import data
from mmdbook.coverage import draws, jobs
from mmdbook.notebook import colour, glue, marker, prose, setup, table
from mmdlib import AutoQuantifier, MMDQuantifier

setup()
assert labels >= 20 and rows >= 100, "Give at least 20 labels in each class, and 100 rows."
assert 0.01 <= share <= 0.6 and copies >= 1, "Give a share from 0.01 to 0.6, and copies from 1."
rng = np.random.default_rng(seed)
trials = {"quick": 60, "full": 600}[profile]
study = results.load("coverage")
assert study.failure.isna().all(), "A job of the stored study failed."


def mean_by(frame, *keys):
    """Means over all the sets."""
    totals = frame[jobs.MEASURES].mul(frame.sets, axis=0)
    totals = totals.groupby([frame[key] for key in keys]).sum(min_count=1)
    return totals.div(frame.groupby(list(keys)).sets.sum(), axis=0)


# %% [markdown]
# We label some of the handwritten digits 0 to 4, and estimate a set that holds only 0s, 1s and 2s.

# %%
X, y = load_digits(return_X_y=True)
labelled = (rng.random(len(y)) < 0.5) & (y < 5)
model = AutoQuantifier(random_state=seed).fit(X[labelled], y[labelled])
found = model.estimate(X[~labelled & (y < 3)])

# %% tags=["hide-input"] mystnb={"figure": {"name": "bars-digits", "caption": "The result of `found.plot()`, with the true shares added as crosses. The two absent digits get intervals that start at zero."}, "image": {"alt": "Five horizontal intervals, three near one third and two at zero, each containing a cross."}}
truth = np.bincount(y[~labelled & (y < 3)], minlength=5) / found.rows
prose(np.all((found.lower <= truth) & (truth <= found.upper)), "Each interval holds its cross.")
found.plot().plot(truth, range(5), "kx", markersize=11, clip_on=False, zorder=5)
plt.show()

# %% [markdown]
# ## Two sources of noise
#
# Away from the edges, every mean-matching estimate is the mean over $U$ of some function $g_y$, built so that its mean is 1 in class $y$ and 0 in the others.
# Both samples add noise: $U$ through that mean, and the labelled rows through the class means that set the 1 and the 0s. If $\theta$ holds the shares among the rows of $U$, the error in class $y$ has the variance
#
# $$
# V_y = \sum_z \Big(\frac{\theta_z}{n_u} + \frac{\theta_z^2}{n_z}\Big) \operatorname{Var}(g_y \mid z) .
# $$ (bars-variance)
#
# When $U$ is large, the second term is all that is left. A bootstrap of $U$ alone misses it. We check the formula on two normal classes, where $g(x)$ is $x$ divided by their gap.


# %%
def mean_of(mu, n):  # of n rows from N(mu, 1), in each of many trials
    return rng.normal(mu, 1 / np.sqrt(n), 100_000)


gap, theta = 2, np.array([1 - share, share])
in_U = theta[0] * mean_of(0, theta[0] * rows) + theta[1] * mean_of(gap, theta[1] * rows)
zero, one = mean_of(0, labels), mean_of(gap, labels)
estimates = (in_U - zero) / (one - zero)

V = np.sum(theta / rows + theta**2 / labels) / gap**2
assert np.isclose(estimates.var(), V, rtol=0.03 + 5 / labels), "The variance should be V."
from_U = (rows * gap**2) ** -0.5
print(f"s.d. {estimates.std():.3f}; formula {V**0.5:.3f}; from U alone {from_U:.3f}")

# %% [markdown]
# The interval holds every share $t$ that is within about two standard errors of the mean-matching estimate, with the standard error computed *at $t$*, as in Fieller's method {cite:p}`fieller1954`.
# It is then stretched, if need be, to hold the reported share, which for Auto is a blend. Five safeguards deal with small samples:
#
# - The variances come from held-out scores, and the quantile from Student's $t$.
# - Each class gets one imaginary row that looks wholly like the other classes. Thirty rows without a mistake do not prove that mistakes never happen.
# - Held-out scores share their training rows, so the labelled term is raised by 30%. Under a linear kernel the right allowance lies between 0 and 50% (Exercise 2); we chose 30% on the design data.
# - MMD-MKL may pick its weights among thousands of kernels, which flatters the rows that picked them. So each third of the rows is scored under weights learnt from the other two, and $U$ under all three.
# - A difference between classes that does not stand three standard errors clear of zero is not relied on. The interval then spans every share that the rest allows.
#
# These intervals are approximate, and each is for one class taken alone. So we measure them. For limits that are proved, see {doc}`certified-intervals`.
#
# (bars-coverage)=
# ## Do they cover?
#
# We use the 36 data sets of {ref}`the comparison <better-comparison>`, with 30 labels per class and with 90 or 200. Each fresh labelled set gets twelve unlabelled sets.
# Four have random shares and up to 500 rows, four have a class at or near zero, and four are tiny, with 1 to 20 rows. The results are stored from `make compare`.
# Each size has 30 labelled sets for MMD and for `AutoQuantifier(drift=False)`. The other two estimators rest on far less, and so scatter more: the default Auto has {glue:text}`bars-seeds-auto` for each size and data set, and MMD-MKL has {glue:text}`bars-seeds-mkl` ({glue:text}`bars-seeds-hiva` on Hiva), on the 18 two-class tables only.

# %% tags=["hide-input"] mystnb={"figure": {"name": "bars-each", "caption": "Coverage of nominal 95% intervals, with one mark for each data set. The dashed line is the nominal level."}, "image": {"alt": "Four rows of marks, mostly to the right of a dashed line at 0.95."}}
resampled = study[study.study == "resampled"]
methods = list(jobs.ESTIMATORS)
ours = resampled[resampled.method.isin(methods)]
each = mean_by(ours, "method", "dataset")

fig, ax = plt.subplots(figsize=(6.4, 2.8))
for place, method in enumerate(methods):
    look, marks = method.split(",")[0], each.covered[method]
    heights = place + np.linspace(-0.25, 0.25, len(marks))
    ax.plot(marks, heights, marker(look), color=colour(look), alpha=0.7)
ax.axvline(0.95, color="black", linestyle="--", linewidth=1)
ax.set_yticks(range(len(methods)), [method.replace(", ", ",\n") for method in methods])
ax.set(xlabel="share of intervals that hold the truth", ylim=(len(methods) - 0.4, -0.6))
plt.show()

# %% tags=["hide-input"]
by_kind = mean_by(ours, "method", "kind").covered.unstack()
coverage = pd.DataFrame(
    {
        "all sets": mean_by(ours, "method").covered,
        "worst data set": each.covered.groupby("method").min(),
        "held-out data": mean_by(ours[ours.dataset.isin(data.HELD_OUT)], "method").covered,
        "30 labels": mean_by(ours[ours.labels == 30], "method").covered,
        "a class near zero": by_kind["near zero"],
        "tiny sets": by_kind["tiny"],
    }
)
prose(coverage["all sets"].min() > 0.95, "On average they cover more often than they promise.")
table(coverage.T.rename_axis("coverage"), ".1%")

# %% tags=["remove-cell"]
two = mean_by(ours[ours.dataset.isin(data.TWO_CLASSES + data.TEXTS)], "method")
glue("bars-width", (two.width / two.error)["Auto, drift=False"], ".1f")
auto = each.loc["Auto"]
glue("bars-drift-width", np.exp(np.log(auto.width / auto.width_no_drift).mean()) - 1, ".1%")
glue("bars-hiva", each.covered["MMD-MKL", "hiva"], ".0%")
glue("bars-seeds-auto", jobs.SEEDS["Auto"])
glue("bars-seeds-mkl", jobs.SEEDS["MMD-MKL"])
glue("bars-seeds-hiva", jobs.HIVA_SEEDS)
glue("bars-seeds-both", jobs.SEEDS["QuaPy bootstrap of both"])

# %% [markdown]
# On average they cover more often than they promise. A learnt kernel has the most room to overfit on Hiva, which has 1,617 columns and so as many kernels; there MMD-MKL covers {glue:text}`bars-hiva`, with very wide intervals.
#
# The intervals are not much wider than they must be: with two classes and `drift=False`, Auto's mean width is {glue:text}`bars-width` times its mean error. An exact normal interval, never cut off at 0 or 1, would be 4.9 times.
# Auto's {doc}`allowance for drift <drift>` acts here only on false alarms, and adds {glue:text}`bars-drift-width` to the width.
#
# The next table sets them beside QuaPy's bootstrap around PACC, on those 18 tables, for the sets with random shares at the larger size. By default that resamples $U$ alone; we give it 200 resamples, and five labelled sets.
# It can also resample the labelled rows' held-out scores: we take 50 such resamples with four of $U$ each, on {glue:text}`bars-seeds-both` labelled set of each table. That option fails in QuaPy 0.2.3, so we supply its one missing step.

# %% tags=["hide-input"]
larger = resampled[(resampled.kind == "mixed") & (resampled.labels > 30)]
larger = larger[larger.dataset.isin(data.TWO_CLASSES)]
rivals = mean_by(larger, "method").loc[[*methods, *jobs.BOOTSTRAPS], ["covered", "width", "error"]]
of_U, of_both = (rivals.loc[name] for name in jobs.BOOTSTRAPS)
prose(of_U.covered < 0.92 < of_both.covered, "Resampling both samples mends the shortfall.")
prose(0.8 < rivals.width["Auto"] / of_both.width < 1.1, "They are about as wide as Auto's.")
table(rivals, {"covered": ".1%"})

# %% [markdown]
# The bootstrap of $U$ alone covers too seldom. That gets worse as $U$ grows, and these sets have at most 500 rows. Resampling both samples mends the shortfall, with intervals about as wide as Auto's. The rows rest on different numbers of labelled sets, so small differences mean nothing.
#
# (bars-copies)=
# ## Copies among the labelled rows
#
# Equation {eq}`bars-variance` takes the labelled rows to be independent. An annotation tool may export each row once for each annotator, and a collection of posts holds retweets.
# Copies do harm twice. They inflate $n_z$, so the interval is too narrow. Worse, a row is scored as held out while its copy stays in training, so the classes look easier than they are, and the estimate itself moves.


# %%
def two_classes(n0, n1):
    return np.r_[rng.normal(0, 1, (n0, 4)), rng.normal(0.8, 1, (n1, 4))]


repeated = two_classes(40, 40).repeat(copies, axis=0)
their_labels = np.repeat([0, 1], 40 * copies)
fresh = two_classes(320, 80)  # the share of class 1 is 0.2

answers = {}
for name, drop in [("every row", False), ("one of each", True)]:
    with warnings.catch_warnings(action="ignore"):  # the notice says how many were left out
        fitted = AutoQuantifier(seed, drop_copies=drop).fit(repeated, their_labels)
    answer = fitted.estimate(fresh)
    answers[name] = [len(fitted.kept_rows_), answer.ratios[1], answer.lower[1], answer.upper[1]]
answers = pd.DataFrame(answers, ["rows used", "share", "lower", "upper"]).T
covers = (answers.lower <= 0.2) & (answers.upper >= 0.2)
prose(covers.tolist() == [False, True], "Only the second interval holds the true 0.2.")
table(answers.rename_axis("learning from"), {"rows used": ".0f"})

# %% [markdown]
# Only the second interval holds the true 0.2. So by default all three estimators keep one row of each family of copies, and say so.
#
# The difficulty is that rows can also be equal by chance. With one binary column, the counts of equal rows *are* the class distribution, and removing them would destroy it. `fit` goes by the pattern:
#
# - A **family** is a set of equal rows, of texts that differ only by "RT" and handles, or of rows far closer to one another than chance would put them.
# - Rows are **equal by chance** if other rows lie just a step or two away, as with ratings; if they are blank, or texts of under 20 characters; or if their labels often disagree.
# - Nothing is left out unless copies are a **habit**: a tenth of a class's families are repeated, or a third of its rows are surplus. A rare duplicate does little harm, and changes no number.
#
# This is a rule of thumb. It misses copies whose jitter nears the distance between different rows, a single row that is jittered many times, and copies that differ widely in one column, such as the time of labelling. Remove those yourself.
# And if the repeats are real, as when $U$ is full of the same spam message, set `drop_copies=False`.
#
# (bars-fit)=
# ## The fit test
#
# The MMD estimate finds the mixture nearest to $U$. The distance that remains should be no more than noise. If it is more, no mixture of the known classes explains $U$. Watch what happens when we add a digit that was never labelled:

# %%
with_sevens = model.estimate(X[~labelled & np.isin(y, [0, 1, 2, 7])])
prose(with_sevens.fit_pvalue < 0.01, "The test notices the new digit.")
with_sevens

# %% [markdown]
# The test does not use the learnt kernel, which has just enough features to fit the shares and none left over to see a misfit. It uses a Gaussian kernel on the rows, through its values at about a hundred labelled *landmark* rows.
# So $U$ enters through one sum, at a cost linear in its size. The remaining squared distance is compared with an $F$ distribution that matches the noise of both samples.
#
# With millions of rows a harmless misfit can be significant, so the result also gives its size. A `misfit` of 0.1 is about as far as moving a tenth of the rows to another class would take $U$.
#
# Sometimes there is nothing to test. With two classes and one binary column, the shares can explain any mean between those of the classes. The p-value and the misfit are then NaN, and the result says that A1 could not be tested.

# %% tags=["hide-input"]
glue("bars-false", mean_by(ours, "method").alarms["MMD"], ".1%")
unseen = mean_by(study[study.study == "unseen"], "dataset", "kind")
power = unseen.alarms.unstack().loc[[*draws.SEPARABLE, *draws.OVERLAPPING]]
power = power.rename(columns=lambda new: f"{float(new):.0%} new")
caught = power["20% new"]
glue("bars-power", caught[list(draws.SEPARABLE)].mean(), ".0%")
prose(caught["shuttle"] < 0.5, "On Shuttle a new class is caught less than half of the time.")
prose(caught[list(draws.OVERLAPPING)].max() < 0.2, "Among overlapping classes it is missed.")

formats = {"rows": ",.0f"} | dict.fromkeys(power.columns, ".0%")
power.insert(0, "rows", unseen.rows.unstack().iloc[:, -1])
table(power.rename(index=data.title).rename_axis("alarms on", columns=None), formats)

# %% [markdown]
# On all the sets of the coverage study, the test at level 5% gave {glue:text}`bars-false` false alarms. For the table, each class in turn goes unlabelled and makes up the stated share of a set of up to 1,000 rows, over 30 trials.
# On the first six data sets, whose classes are well apart, a new class of 20% is caught {glue:text}`bars-power` of the time, though on Shuttle less than half of the time. In the last three the classes overlap, and it is almost always missed.
#
# ### What it cannot see
#
# A change that moves $U$ *along* the mixtures leaves no trace. Suppose that a third of class 1 comes to look exactly like class 0. The estimate is then wrong, the interval misses, and the test is silent.


# %%
def blobs(n0, n1):
    return np.r_[rng.normal(0, 1, (n0, 2)), rng.normal(3, 1, (n1, 2))]


ones = round(share * rows)
disguised = ones // 3
outcomes = []
for _ in range(trials):
    plain = MMDQuantifier("median", random_state=rng)
    plain.fit(blobs(labels, labels), np.repeat([0, 1], labels))
    result = plain.estimate(blobs(rows - ones + disguised, ones - disguised))
    outcomes.append([result.upper[1] >= share, result.fit_pvalue < 0.05])
covered, alarmed = np.mean(outcomes, axis=0)
assert alarmed < 0.25, "These rows are a true mixture, so only false alarms can occur."
prose(covered < 0.1, "The interval misses.")
print(f"covered {covered:.0%}, alarms {alarmed:.0%}")

# %% [markdown]
# No test could do better, because the rows are exactly those of an honest, smaller share. Only checking some rows of $U$ would tell.
#
# ### After an alarm
#
# So far we drew the sets ourselves, which makes A1 true. A new video, month or site differs by more than its shares, and there the alarm is the rule. {doc}`drift` shows what `AutoQuantifier` then does, and how well its intervals cover.
# The sure remedy is an {doc}`audit <audits>`: label a few dozen rows of $U$, chosen at random, and pass them as `audit=`. Do not add them to the old labelled rows, which would outvote them.
#
# ## The answer
#
# If the classes have not changed, the interval says how wrong you may be, and on our data it keeps its promise. If they have, the fit test often tells you. A silent test is good news, and no proof.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# You can afford `2 * labels` labelled rows in all. By {eq}`bars-variance`, how should you divide them between two classes whose variances are equal? How much do you gain over an even split?
# :::

# %% tags=["solution"]
total = 2 * labels
in_one = np.arange(1, total)
labelled_term = (1 - share) ** 2 / (total - in_one) + share**2 / in_one
best = in_one[labelled_term.argmin()]
assert abs(best - share * total) <= 1, "The labels should be in proportion to the shares."
gain = 1 - labelled_term.min() / labelled_term[labels - 1]
print(f"{total - best} and {best}, in proportion to the shares; that term falls by {gain:.0%}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Take a linear kernel, and two classes of $n$ rows with unit variance in $d$ dimensions, a distance $\Delta$ apart. A row's held-out score is $x \cdot (\bar x_1 - \bar x_0)$, with $x$ left out of its own mean.
# The mean of these scores over class 1 stands in for their mean over fresh rows of class 1. Find the variance of the error, and compare it with the usual $\operatorname{Var}(\text{score})/n$.
# :::
#
# :::{dropdown} Solution in words
# Write $e_y$ for the error of $\bar x_y$, and $\delta$ for the true difference. The error is close to $e_1 \cdot \delta + (\lVert e_1 \rVert^2 - d/n) - e_1 \cdot e_0$, whose variance is $\Delta^2/n + 3d/n^2$.
# The usual formula gives $\Delta^2/n + 2d/n^2$. The first is between 1 and 1.5 times the second, because each pair of rows enters both of their scores.
# :::
#
# :::{admonition} Exercise 3
# :class: tip
# Add normal noise to `repeated`, and print `len(fitted.kept_rows_)`. At what standard deviation do the copies go unnoticed? Does the interval still miss there?
# :::
#
# :::{admonition} Exercise 4 (open)
# :class: tip
# Whether repeats are copies depends on $U$: they are real if the same rows turn up there as often. Design an estimator that decides by looking, and still reads $U$ only once.
# :::
#
# ## Further reading
#
# {cite:t}`fieller1954` treats intervals for a ratio of two means. {cite:t}`vaz2019` derive the variance of the ratio estimator, with both of its terms. {cite:t}`dussap2023` study mean matching when $U$ holds rows of no known class.
