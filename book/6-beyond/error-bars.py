# %% [markdown]
# # Error bars and the fit test
#
# **How wrong might this estimate be, and should I believe it at all?**
#
# Those are two questions. The first is about noise, and a {term}`confidence interval` answers it: a range, computed so that it holds the true share in 95% of samples.
# The second is about {ref}`assumption A1 <estimator-assumptions>`, or {term}`label shift`: that $U$ is a mixture of the labelled classes. It needs a {term}`goodness-of-fit test`. `estimate` gives both.

# %% tags=["parameters"]
profile = "quick"  # "full" runs more trials
labels, rows = 100, 2000  # made-up labelled rows in each class, and rows of U
share = 0.3  # of class 1
seed = 11

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from mmdbook.comparison import data
from mmdbook.coverage import draws, jobs
from mmdbook.notebook import colour, glue, marker, prose, setup, table
from mmdlib import AutoQuantifier, MMDQuantifier
from mmdlib.kernels import Linear

setup()
assert labels >= 20 and rows >= 100, "Give at least 20 labels in each class, and 100 rows."
assert 0.01 <= share <= 0.6, "Give a share from 0.01 to 0.6."
rng = np.random.default_rng(seed)
trials = {"quick": 60, "full": 600}[profile]
study = jobs.table()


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

# %% tags=["hide-input"] mystnb={"figure": {"name": "bars-digits", "caption": "The result of `found.plot()`, with the true shares added as crosses. Each interval holds its cross, and the two absent digits get intervals that start at zero."}, "image": {"alt": "Five horizontal intervals, three near one third and two at zero, each containing a cross."}}
truth = np.bincount(y[~labelled & (y < 3)], minlength=5) / found.rows
prose(np.all((found.lower <= truth) & (truth <= found.upper)), "Each interval holds its cross.")
found.plot().plot(truth, range(5), "kx", markersize=11, clip_on=False, zorder=5)
plt.show()

# %% [markdown]
# ## Two sources of noise
#
# Unless it is cut off at 0 or 1, every mean-matching estimate is the mean over $U$ of some function $g_y$, built so that its mean is 1 in class $y$ and 0 in the others.
# Both samples add noise: $U$ through that mean, and the labelled rows through the class means that set the 1 and the 0s. If $\theta$ holds the shares among the rows of $U$, the error in class $y$ has the variance
#
# $$
# V_y = \sum_z \Big(\frac{\theta_z}{n_u} + \frac{\theta_z^2}{n_z}\Big) \operatorname{Var}(g_y \mid z) .
# $$ (bars-variance)
#
# When $U$ is large, the second term is all that is left. A {term}`bootstrap` of $U$ alone misses it. We check the formula on two normal classes, where $g(x)$ is $x$ divided by their gap.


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
# ## From a variance to an interval
#
# The *Wald interval* is the estimate plus or minus $1.96 \sqrt{V}$. But $V$ depends on the true share, which we do not know. Putting the estimate in its place goes wrong where the variance changes quickly with the share, as it does for a rare class.
#
# Instead, for each candidate share $t$ we test the hypothesis that $t$ is the true share, with the variance $V(t)$ that it implies. The interval is the set of $t$ that are not rejected:
#
# $$
# (\hat\theta - t)^2 \le 1.96^2 \, V(t) .
# $$ (bars-inversion)
#
# The true share passes this test about 95% of the time, so the interval holds it as often. This is {term}`test inversion`, as in {doc}`certified-intervals`. Here $V(t)$ is a quadratic in $t$, so the limits are the roots of a quadratic, which is {term}`Fieller’s method` {cite:p}`fieller1954`.
#
# One thing remains: $\operatorname{Var}(g \mid z)$ must be measured on the labelled rows. A flexible $g$ fits the rows that it was learnt from too well, and their variance would be too small.
# {term}`Sample splitting <sample splitting>` avoids that, by learning $g$ on some rows and measuring on the others. The library rotates the parts, so that every row gets a *held-out* score, which is {term}`cross-fitting`.
# In our example $g$ is just a rescaled $x$, and there is nothing to overfit. We build the interval by trying a grid of shares.

# %%
ones = round(share * rows)
x0, x1 = rng.normal(0, 1, labels), rng.normal(gap, 1, labels)
x_U = np.r_[rng.normal(0, 1, rows - ones), rng.normal(gap, 1, ones)]

seen_gap = x1.mean() - x0.mean()
estimate = (x_U.mean() - x0.mean()) / seen_gap
t = np.linspace(0, 1, 2001)
from_0 = ((1 - t) / rows + (1 - t) ** 2 / labels) * x0.var(ddof=1)
from_1 = (t / rows + t**2 / labels) * x1.var(ddof=1)
V_at_t = (from_0 + from_1) / seen_gap**2
kept = t[(estimate.clip(0, 1) - t) ** 2 <= 1.96**2 * V_at_t]

linear = MMDQuantifier(Linear()).fit(np.r_[x0, x1][:, None], np.repeat([0, 1], labels))
library = linear.estimate(x_U[:, None])
print(f"by hand {kept[0]:.3f} to {kept[-1]:.3f}")
print(f"library {library.lower[1]:.3f} to {library.upper[1]:.3f}")

# %% tags=["remove-cell"]
extra = (library.upper[1] - library.lower[1]) / np.ptp(kept)
prose(1 < extra < 1.3, "The library's interval is a little wider.")

# %% [markdown]
# The library's interval is a little wider, because it adds {ref}`safeguards <safeguards-intervals>` for small samples.
# It rests on a normal approximation, and is for one class taken alone. So we measure its {term}`coverage`: how often it really holds the truth. For limits that are proved, see {doc}`certified-intervals`.
#
# (bars-coverage)=
# ## Do they cover?
#
# We use the 36 data sets of {ref}`the comparison <better-comparison>`, with 30 labels per class and with 90 or 200. Each fresh labelled set gets twelve unlabelled sets.
# Four have random shares and up to 500 rows, four have a class at or near zero, and four are tiny, with 1 to 20 rows.
# Each size has 30 labelled sets for MMD and for `AutoQuantifier(drift=False)`. The other two estimators have fewer, so their figures are noisier: the default Auto has {glue:text}`bars-seeds-auto` for each size and data set, and MMD-MKL has {glue:text}`bars-seeds-mkl` ({glue:text}`bars-seeds-hiva` on Hiva), on the 18 two-class tables only.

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
two = ours[ours.dataset.isin(data.TWO_CLASSES + data.TEXTS) & (ours.kind == "mixed")]
two = mean_by(two, "method").loc["Auto, drift=False"]
glue("bars-width", two.width / two.error, ".1f")
glue("bars-wider", two.width / two.error / (2 * 1.96 / np.sqrt(2 / np.pi)) - 1, ".0%")
prose(two.width / two.error > 5.2, "The extra coverage is paid for in width.")
auto = each.loc["Auto"]
glue("bars-drift-width", np.exp(np.log(auto.width / auto.width_no_drift).mean()) - 1, ".1%")
glue("bars-hiva", each.covered["MMD-MKL", "hiva"], ".0%")
glue("bars-hiva-width", each.width["MMD-MKL", "hiva"], ".2f")
glue("bars-seeds-auto", jobs.SEEDS["Auto"])
glue("bars-seeds-mkl", jobs.SEEDS["MMD-MKL"])
glue("bars-seeds-hiva", jobs.HIVA_SEEDS)
glue("bars-seeds-both", jobs.SEEDS["QuaPy bootstrap of both"])

# %% [markdown]
# On average they cover more often than they promise, though single data sets fall a few points short. A learnt kernel has the most room to overfit on Hiva, which has 1,617 columns and so as many kernels; there MMD-MKL covers {glue:text}`bars-hiva`, but with intervals that are {glue:text}`bars-hiva-width` wide.
#
# The extra coverage is paid for in width. A normal error with standard deviation $\sigma$ has the mean absolute value $\sigma \sqrt{2/\pi}$, so an exact interval, of width $2 \times 1.96\,\sigma$, is 4.9 mean errors wide.
# On the sets with random shares, with two classes and `drift=False`, Auto's intervals are {glue:text}`bars-width` mean errors wide, which is {glue:text}`bars-wider` more.
# Auto's {doc}`allowance for drift <drift>` acts here only when the fit test gives a false alarm. In these runs it added {glue:text}`bars-drift-width` to the width.
#
# The next table sets our intervals beside QuaPy's bootstrap around PACC, on the 18 two-class tables, for the sets with random shares at the larger size. By default that resamples $U$ alone; we give it 200 resamples, and five labelled sets.
# It can also resample the labelled rows' held-out scores: we take 50 such resamples with four of $U$ each, on {glue:text}`bars-seeds-both` labelled set of each table. That option fails in QuaPy 0.2.3, so we supply its one missing step.

# %% tags=["hide-input"]
larger = resampled[(resampled.kind == "mixed") & (resampled.labels > 30)]
larger = larger[larger.dataset.isin(data.TWO_CLASSES)]
rivals = mean_by(larger, "method").loc[[*methods, *jobs.BOOTSTRAPS], ["covered", "width", "error"]]
of_U, of_both = (rivals.loc[name] for name in jobs.BOOTSTRAPS)
prose(of_U.covered < 0.92 < of_both.covered, "Resampling both samples restores the coverage")
prose(0.8 < rivals.width["Auto"] / of_both.width < 1.1, "with intervals about as wide as Auto's")
table(rivals, {"covered": ".1%"})

# %% [markdown]
# The bootstrap of $U$ alone covers too seldom. That gets worse as $U$ grows, and these sets have at most 500 rows. Resampling both samples restores the coverage, with intervals about as wide as Auto's. The rows rest on different numbers of labelled sets, so small differences mean nothing.
#
# (bars-clusters)=
# ## When rows are not independent
#
# Equation {eq}`bars-variance` assumes that the rows are independent. Real rows often come in groups that are alike, such as the posts of one user. These are {term}`clustered data`, and they hold less information than their number suggests.
#
# That matters most when we ask about the *population* from which $U$ was drawn. By default the interval is for the share among the rows of $U$ itself. With `population=True` it also counts the sampling error of $U$, a variance of $\theta(1 - \theta)/n_u$, and that is right only if they were drawn one by one.
# Below, each user is a spammer or is not, and writes either one post or fifty.


# %%
def blobs(n0, n1):
    return np.r_[rng.normal(0, 1, (n0, 2)), rng.normal(3, 1, (n1, 2))]


def fit_blobs():
    model = MMDQuantifier("median", random_state=rng)
    return model.fit(blobs(labels, labels), np.repeat([0, 1], labels))


def covers_population(model, posts):
    users = rows // posts
    spammers = rng.binomial(users, share)
    U = blobs((users - spammers) * posts, spammers * posts)
    found = model.estimate(U, population=True)
    return found.lower[1] <= share <= found.upper[1]


fitted = [fit_blobs() for _ in range(trials)]
single, clustered = (np.mean([covers_population(m, posts) for m in fitted]) for posts in (1, 50))
prose(clustered < 0.7 and single > 0.9, "With clusters the interval covers far too seldom.")
print(f"covered {single:.0%} with one post from each user, and {clustered:.0%} with fifty")

# %% [markdown]
# With clusters the interval covers far too seldom: the {term}`effective sample size` is the number of users, and not of posts. **The library cannot tell that rows are clustered.** A simple remedy is to keep one random row from each cluster.
# Here a user's posts share only their class. If they also share a style, even the default interval is too narrow, and the fit test below gives false alarms. Clusters do the same harm among the labelled rows, and in {ref}`the two-sample test <test-clusters>`.
#
# (bars-copies)=
# Copies are the extreme case. An annotation tool may export each labelled row once for each annotator. That inflates $n_z$, and lets a row be scored as held out while its copy stays in training, so the classes look easier than they are. {ref}`The rule for copies <safeguards-copies>` says what the library does about it.
#
# (bars-fit)=
# ## The fit test
#
# The MMD estimate finds the mixture nearest to $U$. The distance that remains should be no more than noise. If it is more, no mixture of the known classes explains $U$. We add the 7s, which were never labelled, and the test notices the new digit:

# %%
with_sevens = model.estimate(X[~labelled & np.isin(y, [0, 1, 2, 7])])
prose(with_sevens.fit_pvalue < 0.01, "The test notices the new digit.")
with_sevens

# %% [markdown]
# After such an alarm the shares above mean little. They must add up to one, so the 7s are counted among the known digits, even those that the set does not hold.
#
# The test does not use the learnt kernel, which has only as many features as there are classes, so that some mixture nearly always fits them. It uses a Gaussian kernel on the rows, through its values at about a hundred labelled *landmark* rows, which is the *Nyström approximation*.
# So $U$ enters through one sum, at a cost linear in its size. The remaining squared distance is compared with an $F$ distribution that matches the noise of both samples, and gives a {term}`p-value`.
#
# With millions of rows a harmless discrepancy can be significant, so the result also gives an effect size, `misfit`: the remaining distance, in units of the distance between classes. Moving a tenth of the rows to another class displaces the mean of $U$ by about 0.1 in these units.
#
# Sometimes there is nothing to test. With two classes and one binary column, the shares can explain any mean between those of the classes. The p-value and the misfit are then NaN, and the result says that A1 could not be tested.

# %% tags=["hide-input"]
glue("bars-false", mean_by(ours, "method").alarms["MMD"], ".1%")
unseen = mean_by(study[study.study == "unseen"], "dataset", "kind")
power = unseen.alarms.unstack().loc[[*draws.SEPARABLE, *draws.OVERLAPPING]]
power = power.rename(columns=lambda new: f"{float(new):.0%} new")
caught = power["20% new"]
glue("bars-power", caught[list(draws.SEPARABLE)].mean(), ".0%")
prose(caught["shuttle"] < 0.5, "on Shuttle less than half of the time")
prose(caught[list(draws.OVERLAPPING)].max() < 0.2, "it is almost always missed")

formats = {"rows": ",.0f"} | dict.fromkeys(power.columns, ".0%")
power.insert(0, "rows", unseen.rows.unstack().iloc[:, -1])
table(power.rename(index=data.title).rename_axis("alarms on", columns=None), formats)

# %% [markdown]
# On all the sets of the coverage study, the test at level 5% gave {glue:text}`bars-false` false alarms. The table shows its {term}`power`. There each class in turn goes unlabelled and makes up the stated share of a set of up to 1,000 rows, over 30 trials.
# On the first six data sets, whose classes are well apart, a new class of 20% is caught {glue:text}`bars-power` of the time, though on Shuttle less than half of the time. In the last three the classes overlap, and it is almost always missed.
#
# ### What it cannot see
#
# A change that moves $U$ *along* the mixtures leaves no trace. Suppose that a third of class 1 comes to look exactly like class 0. The estimate is then wrong, the interval misses, and the test raises an alarm only by chance.

# %%
disguised = ones // 3
outcomes = []
for plain in fitted:
    result = plain.estimate(blobs(rows - ones + disguised, ones - disguised))
    outcomes.append([result.upper[1] >= share, result.fit_pvalue < 0.05])
covered, alarmed = np.mean(outcomes, axis=0)
assert alarmed < 0.25, "These rows are a true mixture, so only false alarms can occur."
prose(covered < 0.1, "The interval misses.")
print(f"covered {covered:.0%}, alarms {alarmed:.0%}")

# %% [markdown]
# No test could do better, because $U$ has exactly the distribution that it would have under label shift, with a smaller share. The relation between rows and labels has changed, which is {term}`concept drift`. Only labelling some rows of $U$ would tell. The next chapter shows {ref}`other faults that no method can see <drift-unseen>`.
#
# ### After an alarm
#
# So far we drew the sets ourselves, which makes A1 true. A new video, month or site differs by more than its shares, and there the test usually rejects. {doc}`drift` shows what `AutoQuantifier` then does, and how well its intervals cover.
# The surer remedy is an {doc}`audit <audits>`: label a few dozen rows of $U$, chosen at random, and pass them as `audit=`. Do not add them to the old labelled rows, among which they would have little weight.
#
# ## The answer
#
# Under label shift and with independent rows, the intervals cover at least as often as they promise, on average over our data sets. The goodness-of-fit test detects many departures from label shift, but a test that does not reject is no proof that it holds.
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
# If each cluster holds $m$ rows of one class, by what factor is the variance of the share in $U$ larger than $\theta(1 - \theta)/n_u$? Predict the coverage with five posts from each user, and then run `covers_population`. Why is it better than the factor alone suggests?
# :::
#
# :::{dropdown} Solution in words
# The share is a mean over $n_u / m$ independent clusters, so its variance is $m$ times larger. If that were the only noise, the interval would reach just $1.96 / \sqrt{m}$ true standard errors, and at $m = 5$ it would cover 62% of the time.
# But the interval also counts the noise of {eq}`bars-variance`, which these clusters do not inflate.
# :::

# %% tags=["solution"]
print(f"covered {np.mean([covers_population(model, 5) for model in fitted]):.0%}")

# %% [markdown]
# :::{admonition} Exercise 4 (open)
# :class: tip
# Suppose that each row names its cluster. Design an interval for the population that counts clusters, and still reads $U$ only once. How few clusters does it need?
# :::
#
# ## Further reading
#
# {cite:t}`fieller1954` treats intervals for a ratio of two means. {cite:t}`vaz2019` derive the variance of the ratio estimator, with both of its terms. {cite:t}`dussap2023` study mean matching when $U$ holds rows of no known class.
