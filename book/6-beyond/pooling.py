# %% [markdown]
# # Pooling: one budget for many groups
#
# **We have eighteen groups, and can afford 300 labels. What can we say about each group?**
#
# An {doc}`audit <audits>` of each group by itself gets about seventeen labels, and an interval too wide to decide anything.
# But the groups were all scored by one model, and its mistakes in one group tell us something about its mistakes in the next.
# Letting each group learn from the others' labels is called {term}`partial pooling`. It is the main tool of {term}`small-area estimation`.
# It narrows the intervals, which then cover only on average over the groups. We will measure both effects.

# %% tags=["parameters"]
profile = "quick"
budget = 300  # labels in all
first_year, years = 2003, 18  # the groups
seed = 0

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmdbook import results
from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.pooling.rivals import fay_herriot
from mmdbook.pooling.tables import NAMES
from mmdlib import AuditQuantifier, Notice, datasets

setup()
rng = np.random.default_rng(seed)
check_counts(budget=budget, first_year=first_year, years=years)
trials = {"quick": 10, "full": 100}[profile]

# %% [markdown]
# ## Each group alone
#
# We return to the Atlantic storms. A logistic regression learns from the years before 1990, and gives each later row a probability $f$ of being a hurricane.
# We want the share of hurricanes in each year. The labels are spread so that every row has the same inclusion probability.

# %%
storms = datasets.load("storms")
hurricane = (storms.y == "hurricane").astype(int)
old = storms.groups < 1990
new = (storms.groups >= first_year) & (storms.groups < first_year + years)
names, group = np.unique(storms.groups[new], return_inverse=True)
if first_year < 1990 or len(names) < 4 or not 3 * len(names) <= budget <= new.sum() / 3:
    raise ValueError("Use four or more years from 1990 to 2022, and 3 to 100 labels for each.")

classifier = make_pipeline(StandardScaler(), LogisticRegression())
classifier.fit(storms.X[old], hurricane[old])
U = pd.DataFrame(classifier.predict_proba(storms.X[new]), columns=["p0", "p1"])
f, Y = U.p1.to_numpy(), hurricane[new]  # Y stays hidden, but for the rows that we audit
model = AuditQuantifier(guesses=["p0", "p1"])


def choose(seed):
    chosen = model.choose_audit(U, by=group, budget=budget, random_state=seed)
    return np.isin(np.arange(len(U)), chosen)


member = group == np.arange(len(names))[:, None]  # groups × rows
checked, rows = choose(seed), member.sum(axis=1)
truth = member @ Y / rows
labels, hits = member[:, checked].sum(axis=1), member[:, checked] @ Y[checked]
print(f"{len(names)} years, with {labels.min()} to {labels.max()} labels each")

# %% [markdown]
# ## The idea: shrink towards what the others suggest
#
# Suppose that the other groups lead us to expect a share near $\mu_g$ in group $g$, give or take $\tau$. Its own labels say $\bar Y_g$, with a variance $D_g$.
# If both errors are normal, the {term}`posterior` mean weights each by the inverse of its variance:
#
# $$
# \hat\theta_g = \mu_g + \frac{\tau^2}{\tau^2 + D_g} \, (\bar Y_g - \mu_g) .
# $$ (pooling-shrink)
#
# A group with many labels keeps its own figure, and a group that the draw happened to miss gets $\mu_g$. We need not assume $\tau$.
# The variance of $\bar Y_g - \mu_g$ is $\tau^2 + D_g$, and the $D_g$ are known, so the scatter of the groups estimates $\tau^2$.
#
# With $\mu_g$ a straight line in the group's mean of $f$, this is the model of {cite:t}`fay1979`. We keep it as a rival, for it has three weaknesses.
# A count among a dozen labels is far from normal. It ignores *which* rows were labelled, though a hurricane where $f = 0.1$ says more than one where $f = 0.9$. And a normal distribution for the groups rules out the one group that is unlike the rest.
#
# ## A model of the rows
#
# So we model each row, on the scale of log-odds. Let $\ell = \log(f / (1 - f))$, and let the logistic function $\sigma(x) = 1 / (1 + e^{-x})$ undo that. For a row of group $g$,
#
# $$
# \begin{aligned}
# P(Y = 1) &= \sigma(\alpha \ell + b + v_g) , \\
# v_g &= a + \beta s_g + \tau t_g .
# \end{aligned}
# $$ (pooling-model)
#
# The first two terms mend the model's {term}`calibration`. The group's **offset** $v_g$ is what remains, and has three parts.
#
# - $a$ is common to all groups. It represents the sampling error of $b$.
# - $s_g$ is the observed shift: the log-odds of the group's mean probability, less their average. It needs no labels. If a year has many rows that look like hurricanes, a borderline row of that year may be likelier to be one, and $\beta$ says how much. A negative $\beta$ says that such shifts mislead.
# - $t_g$ is peculiar to the group, a {term}`random effect`. We give it Student's $t$ distribution with three degrees of freedom, whose heavy tails let one group be far out.
#
# **Step 1: recalibrate.** All the labels together fix $\alpha$ and $b$.

# %%
ell = special.logit(f).clip(-7, 7)
line = LogisticRegression().fit(ell[checked, None], Y[checked])
log_odds = line.decision_function(ell[:, None])
shift = special.logit(member @ special.expit(log_odds) / rows)
shift -= np.average(shift, weights=labels)
print(f"α = {line.coef_[0, 0]:.2f}, b = {line.intercept_[0]:.2f}")

# %% [markdown]
# **Step 2: each group's likelihood.** An offset is one number, so we can simply try many values. For each, we compute the probability of the group's labels, which is its likelihood $L_g(v)$.

# %%
v = np.linspace(-6, 6, 121)
chance = special.expit(log_odds[:, None] + v)  # rows × offsets
log_chances = stats.bernoulli.logpmf(Y[checked, None], chance[checked])
likelihood = special.softmax(member[:, checked] @ log_chances, axis=1)  # groups × offsets

# %% [markdown]
# **Step 3: the posterior of the hyperparameters.** The numbers $h = (a, \beta, \tau)$ govern the offsets, and are called *hyperparameters*. We put them on a grid too, with a broad prior $p(h)$, which makes this a *hierarchical Bayesian* model. Each $h$ gives a distribution $p_g(v \mid h)$ for the offset of each group.
# The marginal likelihood of a group's labels is then $M_g(h) = \sum_v p_g(v \mid h) L_g(v)$, and by Bayes' rule
#
# $$
# p(h \mid \text{labels}) \propto p(h) \prod_g M_g(h) .
# $$

# %%
grids = np.linspace(-1, 1, 11), np.linspace(-2, 4, 9), np.geomspace(0.1, 6.4, 10)
a, beta, tau = (grid.ravel() for grid in np.meshgrid(*grids))
prior = stats.norm.pdf(a, 0, 1.5) * stats.norm.pdf(beta, 0.5, 1)
prior *= stats.norm.pdf(np.log(tau), np.log(0.4), 1)

t = (v - (a + np.outer(shift, beta))[:, :, None]) / tau[:, None]
law = (1 + t**2 / 3) ** -2  # groups × h × offsets
law /= law.sum(axis=2, keepdims=True)
M = np.einsum("ghv,gv->gh", law, likelihood)
posterior_h = special.softmax(np.log(prior) + np.log(M).sum(axis=0))
print(f"τ is about {posterior_h @ tau:.2f}, and β about {posterior_h @ beta:.2f}")

# %% [markdown]
# **Step 4: the posterior of each offset.** Dividing $p(h \mid \text{labels})$ by $M_g(h)$ removes group $g$'s own labels. Averaging $p_g(v \mid h)$ over the result gives the *predictive distribution* of its offset, given the other groups, which the code calls `pool`.
# Multiplying that by $L_g(v)$ gives the posterior. This is {eq}`pooling-shrink` without the normal approximation.

# %%
pool = np.einsum("gh,ghv->gv", posterior_h / M, law)
pool /= pool.sum(axis=1, keepdims=True)
posterior = pool * likelihood
posterior /= posterior.sum(axis=1, keepdims=True)

# %% tags=["hide-input"] mystnb={"figure": {"name": "pooling-offsets", "caption": "The offsets of two years: the one with the fewest labels, and the one whose labels disagree most with the other years. The posterior is the product of the other two curves, normalised."}, "image": {"alt": "Two panels with three curves each. The likelihood is broad and low. The predictive curve and the posterior are narrow and close together."}}
figure, axes = plt.subplots(1, 2, figsize=(6.4, 2.7), sharey=True)
shown = labels.argmin(), np.sum(pool * likelihood, axis=1).argmin()
for ax, g in zip(axes, shown, strict=True):
    for name, curves, tint, style in [
        ("Likelihood", likelihood, PALETTE[3], ":"),
        ("Predictive", pool, PALETTE[2], "--"),
        ("Posterior", posterior, PALETTE[0], "-"),
    ]:
        ax.plot(v, curves[g] / (v[1] - v[0]), style, color=tint, label=name)
    ax.set(title=f"{names[g]}: {labels[g]} labels", xlabel="Offset (log-odds)", xlim=(-5, 5))
axes[0].set_ylabel("Density")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()
# %% [markdown]
# **Step 5: from offsets to shares.** The labelled rows are known. For the others we draw an offset from the posterior, and then a class for each row. The middle 95% of the resulting shares is the interval.


# %%
def shares(g, draws=2000):
    offsets = rng.choice(len(v), draws, p=posterior[g])
    chances = chance[member[g] & ~checked][:, offsets]
    return (hits[g] + np.sum(rng.random(chances.shape) < chances, axis=0)) / rows[g]


drawn = [shares(g) for g in range(len(names))]
by_hand = np.quantile(drawn, [0.5, 0.025, 0.975], axis=1)

# %% [markdown]
# ## The library
#
# All of this is `pool=True`. It works for every estimator, with any kind of guesses, and with `weights` and `chances`.


# %%
def library(Y, checked, pool):
    audit = np.where(checked, Y, None)
    found = model.estimate_groups(U, group, audit=audit, pool=pool)
    return found[found.label == 1][["ratio", "lower", "upper"]].to_numpy().T


pooled = library(Y, checked, pool=True)
print(f"mean gap to our own: {np.abs(pooled - by_hand).mean():.3f}")

# %% tags=["remove-cell"]
prose(np.abs(pooled - by_hand).mean() < 0.01, "On average the two agree to within a point.")

# %% [markdown]
# On average the two agree to within a point. The library treats each class against the rest, and adds {ref}`a few safeguards <safeguards-pooling>`. One is that a group which had no chance of being audited, such as a later month, is not pooled.
# We set it beside three rivals: the {term}`Wilson interval` with the same budget shared equally, each group's own audit, and Fay and Herriot's model.


# %% tags=["hide-input"] mystnb={"figure": {"name": "pooling-years", "caption": "The 95% intervals of each year from one audit, and the true shares. The pooled intervals are the shortest."}, "image": {"alt": "Four vertical intervals for each of the years, with a mark at the true share. Wilson's are the longest, and the pooled ones much the shortest."}}
def wilson(Y):
    m = budget // len(names)
    p = np.array([rng.choice(Y[own], m, replace=False).mean() for own in member])
    noise = 1.96**2 / m * (rows - m) / (rows - 1)
    half = np.sqrt(noise * p * (1 - p) + noise**2 / 4)
    return np.array([p, (p + noise / 2 - half) / (1 + noise), (p + noise / 2 + half) / (1 + noise)])


def answers(Y, checked):
    counts = member[:, checked] @ Y[checked], member[:, checked].sum(axis=1)
    with warnings.catch_warnings(action="ignore", category=Notice):
        return {
            "Wilson": wilson(Y),
            "audit": library(Y, checked, pool=False),
            "Fay-Herriot": fay_herriot(*counts, rows, member @ f / rows),
            "pooled": library(Y, checked, pool=True),
        }


TINTS = dict(
    zip(["Wilson", "audit", "Fay-Herriot", "pooled"], np.take(PALETTE, [4, 3, 2, 0]), strict=True)
)
figure, ax = plt.subplots(figsize=(6.4, 3.4))
for place, (name, (_, lower, upper)) in enumerate(answers(Y, checked).items()):
    ax.vlines(
        names + 0.18 * (place - 1.5), lower, upper, color=TINTS[name], linewidth=2, label=name
    )
ax.hlines(truth, names - 0.42, names + 0.42, color="black", linewidth=1.2, label="truth")
ax.set(xlabel="Year", ylabel="Share of hurricanes", ylim=(0, None), xticks=names[::3])
figure.legend(loc="outside upper center", ncols=5, columnspacing=1, handlelength=1.2)
plt.show()
# %% [markdown]
# One audit may be lucky, so we repeat it. We also break the model's assumption that the groups are alike. In one year, a quarter of the rows become hurricanes *and look the same as before*. The last column is the coverage of that year.

# %% tags=["hide-input"]
records = []
for trial in range(trials):
    again, odd, changed = choose(seed + 1 + trial), rng.integers(len(names)), Y.copy()
    changed[rng.permutation(np.flatnonzero(member[odd] & (Y == 0)))[: rows[odd] // 4]] = 1
    broken, share = answers(changed, again), changed[member[odd]].mean()
    for name, (ratio, lower, upper) in answers(Y, again).items():
        records.append(
            {
                "method": name,
                "error": np.abs(ratio - truth).mean(),
                "width": np.mean(upper - lower),
                "coverage": np.mean((lower <= truth) & (truth <= upper)),
                "changed year": broken[name][1, odd] <= share <= broken[name][2, odd],
            }
        )
repeated = pd.DataFrame(records).groupby("method", sort=False).mean()
table(repeated, {"width": ".2f", "coverage": ".0%", "changed year": ".0%"})

# %% tags=["remove-cell"]
glue("pooling-trials", trials)
glue("pooling-changed-year", repeated["changed year"]["pooled"], ".0%")
glue("pooling-changed-fay", repeated["changed year"]["Fay-Herriot"], ".0%")
prose(repeated.width.idxmin() == "pooled", "The pooled intervals are the shortest.")
prose(repeated.error.idxmin() == "pooled", "Pooling has the least error.")

# %% [markdown]
# Over these {glue:text}`pooling-trials` audits, pooling has the least error. It covers the changed year in {glue:text}`pooling-changed-year` of them, and Fay and Herriot's model in {glue:text}`pooling-changed-fay`; so few audits give only rough figures. Mind what a pooled interval means.
# An audit's interval is meant to cover *each* group 95% of the time, whatever that group is like. A pooled interval is a {term}`credible interval`: it treats the group as one drawn at random from all such groups. So, if the model is right, it covers 95% **on average over the groups**: ordinary groups more often, and unusual ones less.
# The unusual group is often the one that you care about. If a decision hangs on one group, audit that group.
#
# The library has one more defence. Step 4 gave a group's predictive distribution without its labels, so we can test those labels against it.
# If so many hurricanes, or so few, have a two-sided p-value below 0.05, the group is marked `doubtful` with a notice, and its interval grows to include that of its own audit.
#
# (pooling-real)=
# ## Real sources
#
# These results are stored; `python -m mmdbook run pooling` recomputes them. They follow {ref}`the protocol of the chapter on drift <drift-real>`. Every method gets the probabilities of the same classifier, {ref}`as in the chapter on audits <audits-real>`.
# Each data set has five draws with four audits each, of 300 labels. Error, width and coverage are means over the groups and classes.
#
# The priors are heuristic. They were settled on other draws of the book's seven data sets, and on six tables that are not reported. The last six sets in the figure, {listing}`tables from R's packages <mmdbook.pooling.tables>`, played no part.

# %% tags=["hide-input"] mystnb={"figure": {"name": "pooling-sets", "caption": "Error and width as multiples of Wilson's, and the coverage of the 95% intervals. Anuran Calls has no error to compare: each recording holds one family, so Wilson's estimate is exact. It and YouTube Spam are the book's stand-ins for the paper's Acoustic and YouTube."}, "image": {"alt": "Three dot plots with a row for each of thirteen data sets. The pooled estimates have the least error and width on most, with coverage above 90%."}}
stored = results.load("pooling")
each = stored.groupby(["task", "method", "dataset"]).mean(numeric_only=True)
real, sets = each.loc["real"], list(NAMES)
relative = real[["error", "width"]].div(real.loc["Wilson", ["error", "width"]], level="dataset")
relative = relative.assign(coverage=100 * real.coverage)
relative.loc[(slice(None), "anuran"), "error"] = np.nan

figure, axes = plt.subplots(1, 3, figsize=(6.4, 4.4), sharey=True)
for ax, (measure, mark) in zip(axes, {"error": 1, "width": 1, "coverage": 95}.items(), strict=True):
    ax.axvline(mark, color="grey", linewidth=1)
    for name, look in {"audit": "X", "Fay-Herriot": "s", "pooled": "o"}.items():
        values = relative.loc[name, measure][sets]
        ax.plot(values, range(len(sets)), look, color=TINTS[name], label=name, markersize=5)
    ax.set(xlabel="Coverage (%)" if mark == 95 else f"{measure.title()} ÷ Wilson's")
titles = datasets.catalogue().title.str.removesuffix(" Collection")
axes[0].set_yticks(
    range(len(sets)), [titles.get(n, n.replace("_", " ").capitalize()) for n in sets]
)
axes[0].invert_yaxis()
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()
# %% [markdown]
# In the table, error and width are geometric means over the sets other than Anuran Calls. The other columns are coverages, over all the sets.
# For "random shares", every group is resampled to shares of its own, so the groups have little in common. For "changed", a quarter of one group's rows move from its commonest class to another and look the same, and only that group is judged.
# Wilson's interval gets simple random samples of equal size. The last two rows get those very samples, so they compare like with like. ppi-python has the finite population correction too.

# %% tags=["hide-input"]
ratios = relative.drop("anuran", level="dataset").groupby("method")
coverage = each.coverage.groupby(["task", "method"]).mean()
overall = pd.DataFrame(
    {
        "error": ratios.error.agg(stats.gmean),
        "width": ratios.width.agg(stats.gmean),
        "covers": coverage["real"],
        "worst set": real.coverage.groupby("method").min(),
        "random shares": coverage["random shares"],
        "changed": coverage["changed"],
    }
).loc[[*TINTS, "pooled, Wilson's labels", "ppi-python"]]
table(overall, {name: ".2f" if name in ("error", "width") else ".0%" for name in overall})

# %% tags=["remove-cell"]
ours, changed_group = relative.loc["pooled"], each.loc[("changed", "pooled")]
of_book = ours.loc[[name for name in sets[:7] if name != "anuran"]]
glue("pooling-book-error", stats.gmean(of_book.error), ".2f")
glue("pooling-book-width", stats.gmean(of_book.width), ".2f")
prose((relative.width["audit"] > 1).mean() > 0.5, "The unpooled audit is often wider")
glue("pooling-moved", changed_group.coverage_of_moved.mean(), ".0%")
glue("pooling-moved-worst", changed_group.coverage_of_moved.min(), ".0%")
glue("pooling-flagged", changed_group.flagged.mean(), ".0%")
glue("pooling-false-flags", real.flagged["pooled"].mean(), ".1%")
glue("pooling-anuran", real.width["pooled", "anuran"] / real.width["audit", "anuran"], ".2f")
gains = (real.width["pooled"] / real.width["audit"]).sort_values()
prose(gains.index[0] == "anuran", "Pooling gains most on the frog calls")
prose(overall.covers["ppi-python"] < 0.9, "ppi-python's Wald interval covers far too seldom")
far = each.width["random shares"].drop("anuran", level="dataset")
glue("pooling-far-width", stats.gmean(far["pooled"] / far["Wilson"]), ".2f")

# %% [markdown]
# The book's own sets are the harder ones. On those, Anuran Calls apart, the pooled error is {glue:text}`pooling-book-error` of Wilson's, and the width {glue:text}`pooling-book-width`.
# The unpooled audit is often wider than Wilson's interval here. A budget gives small groups fewer labels than Wilson's equal shares do, and with a dozen labels the rule of three, $3/m = 0.25$, cancels most of the model's gain. With so few labels, ppi-python's Wald interval covers far too seldom.
#
# Pooling gains most on the frog calls, where its intervals are {glue:text}`pooling-anuran` times as wide as those of the same audit unpooled. Every recording holds a single family. The model learns that shares lie near 0 or 1, and a few labels then settle which.
#
# Now for where pooling gains less, or loses.
#
# - **Groups with little in common.** At random shares the width is {glue:text}`pooling-far-width` of Wilson's: the data call for a larger $\tau$, and less is borrowed.
# - **The changed group.** The table averages over all its classes. The two classes that moved are covered {glue:text}`pooling-moved` of the time, and on the worst set only {glue:text}`pooling-moved-worst`. The more alike the other groups are, the smaller the estimate of $\tau$, and the further an odd group is shrunk towards them.
# - **The flag is no guarantee.** Counting every reason for doubt, the changed group is `doubtful` in {glue:text}`pooling-flagged` of the audits, for a dozen labels can seldom prove a group odd. When nothing was changed, {glue:text}`pooling-false-flags` of the groups are.
#
# (pooling-differ)=
# ## Which groups differ?
#
# It is tempting to name each group whose interval misses the total. But among eighteen equal groups, one or more intervals will miss about $1 - 0.95^{18} \approx 60\%$ of the time.
# That chance is the {term}`family-wise error rate`. To hold it to 5%, we multiply each {term}`p-value` by the number of comparisons, which is Bonferroni's correction.
#
# The {doc}`command's <../7-manual/command-line>` `--total` does so. The total comes from the audit alone, and is never pooled.
# A corrected test looks far into the tails, where a normal curve is a poor guide to a few labels. So each group's estimate is treated as a plain count, among as many labels as would give its interval {cite:p}`korn1998`.
# Pooling shrinks an odd group, so with `--pool` the test is also run on each group's own labels. Either way, a group is named only if the interval shown for it excludes the total.
#
# To test this, we resample every source to the same shares, so that the sources differ only in how their classes look, and count the runs that name any group. Then we move one group by 30 points, and count the runs that name it. That is the test's {term}`power`.

# %% tags=["hide-input"]
TASKS = {
    "equal, budget": "equal groups, 300 labels: any named",
    "equal, 30 each": "equal groups, 30 labels each: any named",
    "apart, 30 each": "one moved, 30 labels each: it is named",
}
named = each.named.groupby(["task", "method"]).mean().unstack()
named = named.loc[list(TASKS), ["audit", "pooled", "no audit"]]
table(named.rename(TASKS).rename_axis("runs"), ".0%")

# %% tags=["remove-cell"]
glue("pooling-false-names", named.iloc[:2, :2].max(axis=None), ".1%")
glue(
    "pooling-null-runs",
    stored.query("task == 'equal, 30 each' and method == 'no audit'").runs.sum(),
)
glue("pooling-false-unaudited", named.iloc[1, 2], ".0%")
prose(named.iloc[1, 2] < 0.11, "so few runs cannot tell the two apart")
prose(named.iloc[2, 2] < 0.5, "whose wide intervals hide most differences")
prose(named.iloc[2, :2].min() > 0.5, "The moved group is found more often than not.")

# %% [markdown]
# With an audit, at most {glue:text}`pooling-false-names` of the runs name a group falsely, and the moved group is found more often than not. A group that is not named has not been shown to be ordinary.
# The last column uses {class}`~mmdlib.AutoQuantifier` with no audit, and rests on {glue:text}`pooling-null-runs` sets of equal groups. Those comparisons are only as good as the {doc}`allowance for drift <drift>`, whose wide intervals hide most differences. They also name a group falsely in {glue:text}`pooling-false-unaudited` of the runs, where the aim is 5%; so few runs cannot tell the two apart.
#
# ## Cost
#
# The library keeps only a histogram of $\ell$ for each group and class, so the rows can stream. The table times the whole of `estimate_groups`, with ten classes, and 100 rows and three labels for each group.
# A floor is the time to import pandas and scikit-learn, as in {doc}`../7-manual/speed-and-scale`.

# %% tags=["hide-input"]
costs = results.load("bench_pooling").rename(columns={"peak_mb": "peak MB"})
table(costs, {"groups": ",d", "seconds": ".1f", "floors": ".1f", "peak MB": ",d"})

# %% [markdown]
# ## The answer
#
# - Groups that share a model share its mistakes, so one budget of labels can serve them all.
# - The variance $\tau^2$ between the groups is estimated, and sets how far each is shrunk.
# - A pooled interval has its nominal coverage on average over the groups, and not for each. Take totals, and decisions about one group, from an audit.
# - Name a group as different only after allowing for the number of comparisons.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Let true shares be normal around $\mu$ with standard deviation $\tau$, and let $\tau^2 = D$, so that {eq}`pooling-shrink` goes half way. Its interval is $\hat\theta \pm 1.96\, \tau / \sqrt 2$.
# How often does it cover a group whose share is exactly $\mu$? And one that lies $2\tau$ away?
# :::
#
# :::{dropdown} Solution in words
# For a group at $\mu + k\tau$, the error is normal with mean $-k\tau/2$ and standard deviation $\tau/2$. In those units, the interval reaches $1.96 \sqrt 2$ each way, and the bias is $k$.
# So the ordinary group is covered almost always, and the unusual one about four times in five. Averaged over a normal $k$, the coverage is 95%.
# :::


# %% tags=["solution"]
def covered(k):
    return stats.norm.cdf(1.96 * np.sqrt(2) - k) - stats.norm.cdf(-1.96 * np.sqrt(2) - k)


average = stats.norm.expect(covered)
assert np.isclose(average, 0.95, atol=1e-3), "The average should be the level."
print(f"k = 0: {covered(0):.1%}; k = 2: {covered(2):.1%}; on average {average:.1%}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Our model treats the years as interchangeable, but a year is most like its neighbours. Let $t_g$ depend on $t_{g-1}$. Steps 3 and 4 then become a pass forwards and a pass backwards over the same grid.
# Does it help on `datasets.load("bank")`, whose groups are months?
# :::
#
# ## Further reading
#
# None of the ideas here is new. {cite:t}`rao2015` is the standard book on small areas. {cite:t}`battese1988` model the rows, with a satellite's classification in the place of our $f$, and {cite:t}`prasad1990` give the error that we used for Fay and Herriot's model.
# Fitting a logistic model with random effects, and then averaging it over the population, is multilevel regression and poststratification {cite:p}`gelman1997`.
# {cite:t}`li2025` shrink many {term}`prediction-powered <prediction-powered inference>` estimates towards the model's own. {cite:t}`armstrong2022` give intervals whose average coverage holds without assuming a distribution for the groups, which ours do not.
