# %% [markdown]
# # Audits: a few new labels
#
# **If we can label fifty of the new rows, what is the best use of them?**
#
# Every estimate so far leans on an assumption: that the classes have not changed, or that they have {doc}`changed <drift>` in a familiar way.
# A few labels from the new rows, an **audit**, let us drop all such assumptions. We need only choose those rows at random.
# The model then has a humbler job. It cannot make the answer wrong, and if it is any good it makes the answer sharper.

# %% tags=["parameters"]
profile = "quick"
m = 50  # rows that we can afford to label
year = 2020  # the source whose share we want
level = 0.95
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmdbook import results
from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdlib import AutoQuantifier, MMDQuantifier, datasets
from mmdlib.kernels import Linear

setup()
rng = np.random.default_rng(seed)
trials = {"quick": 2000, "full": 10000}[profile]
z = stats.norm.ppf((1 + level) / 2)

# %% [markdown]
# ## A model that is out of date
#
# Each row is one observation of an Atlantic storm: its month, position and pressure. We want the share of rows in one year at which the storm was a hurricane.
# The labelled rows are from before 1990, and a logistic regression learns from them.
# Write $Y_i$ for 1 if row $i$ of $U$ is a hurricane and 0 if not, and $f_i$ for the model's probability that it is. We know every $f_i$, and no $Y_i$.

# %%
storms = datasets.load("storms")
hurricane = (storms.y == "hurricane").astype(int)
old, new = storms.groups < 1990, storms.groups == year
X, y = storms.X[old], hurricane[old]
U, Y = storms.X[new], hurricane[new]  # Y stays hidden, but for the rows that we audit
n_u = len(U)
if not 10 <= m < n_u:
    raise ValueError(
        f"Choose a year from 1990 to {storms.groups.max()}, and m from 10 to {n_u - 1}."
    )

classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
f = classifier.predict_proba(U)[:, 1]
print(f"{n_u} rows; true share {Y.mean():.3f}; the model's mean {f.mean():.3f}")

# %% tags=["remove-cell"]
prose(f.mean() > Y.mean() + 0.03, "The model's mean is too high.")

# %% [markdown]
# The model's mean is too high, and nothing in $U$ alone could tell us by how much.
#
# ## The estimate
#
# **Step 1: the labels alone.** Label a set $S$ of $m$ rows, chosen at random. Bars mark means, over $S$ or over $U$.
# Each row has the same chance of being in $S$, so $\bar Y_S$ is right on average. If $Y$ has the variance $s^2$ over $U$, with the divisor $n_u - 1$, then
#
# $$
# \operatorname{Var} \bar Y_S = \frac{s^2}{m} \Big(1 - \frac{m}{n_u}\Big).
# $$ (audits-variance)
#
# The last factor says that a row which we have labelled holds no more doubt {cite:p}`cochran1977`.
#
# **Step 2: let the model say how lucky we were.** We know $\bar f_U$ exactly. If $\bar f_S$ is higher, our sample happens to hold too many rows that look like hurricanes, and $\bar Y_S$ is probably too high as well. So correct it:
#
# $$
# \hat\theta = \bar Y_S + \lambda \, (\bar f_U - \bar f_S).
# $$ (audits-estimate)
#
# Here is the step that carries the chapter. The correction has mean zero *whatever $f$ is*, because $S$ is random.
# So for any fixed $\lambda$, the estimate is right on average. Drift, a bad model, even a model with its classes swapped, cannot bias it.
#
# **Step 3: choose $\lambda$.** Apart from a constant, $\hat\theta$ is the sample's mean of the **residual** $r_i = Y_i - \lambda f_i$. So {eq}`audits-variance` holds with the variance of $r$ as $s^2$.
# That is least when $\lambda$ is the slope of $Y$ on $f$, and is then smaller than before by the factor $1 - \rho^2$, where $\rho$ is their correlation.
# We fit the slope on the audit itself, which costs a bias of order $1/m$, small beside noise of order $1/\sqrt m$.


# %%
def corrected(S, guess):
    """The estimate from the labels of the rows S, and its centred residuals."""
    spread = guess[S] - guess[S].mean()
    slope = max(spread @ Y[S] / (spread @ spread), 0)
    estimate = Y[S].mean() + slope * (guess.mean() - guess[S].mean())
    return estimate, Y[S] - Y[S].mean() - slope * spread


def at_random():
    return rng.choice(n_u, m, replace=False)


# %% [markdown]
# **Step 4: leave less to luck.** Sort the rows by $f$, cut them into $m$ equal slices, and take one row from each. A few rows are left over, so a random few sit out first.
# Every row still has the same chance, which is all that Step 2 needed. Then shuffle the list, so that somebody who tires halfway has a fair sample too.


# %%
def one_from_each_slice():
    each = n_u // m
    playing = rng.permutation(n_u)[: m * each]
    slices = playing[np.argsort(f[playing])].reshape(m, each)
    return rng.permutation(slices[np.arange(m), rng.integers(each, size=m)])


# %% [markdown]
# We repeat each kind of audit {glue:text}`audits-trials` times. To test the claim of Step 2, we add a useless model, whose guesses are shuffled.

# %%
useless = rng.permutation(f)
kinds = {
    "labels alone": lambda: Y[at_random()].mean(),
    "with a useless model": lambda: corrected(at_random(), useless)[0],
    "with the model": lambda: corrected(at_random(), f)[0],
    "with the model and slices": lambda: corrected(one_from_each_slice(), f)[0],
}
estimates = pd.DataFrame({name: [kind() for _ in range(trials)] for name, kind in kinds.items()})

alone = estimates["labels alone"]
variance = Y.var(ddof=1) / m * (1 - m / n_u)
assert abs(alone.mean() - Y.mean()) <= 5 * np.sqrt(variance / trials), "The mean is unbiased."
assert np.isclose(alone.var(), variance, rtol=0.25), "Its variance is as in Step 1."

# %% tags=["remove-cell"]
noise = estimates.std()
glue("audits-trials", trials, ",d")
worth = 1 / (noise.iloc[-1] ** 2 / Y.var(ddof=1) + 1 / n_u)  # Step 1's variance, solved for m
glue("audits-worth", worth, ".0f")
glue("audits-m", m)
prose((estimates.mean() - Y.mean()).abs().max() < 0.01, "All four are centred on the truth.")
prose(noise.iloc[1] < 1.05 * noise.iloc[0], "A useless model costs almost nothing.")

# %% tags=["hide-input"] mystnb={"figure": {"name": "audits-spread", "caption": "Where the estimates of many audits fall: the median, the middle half, and the middle 95%. The model alone is wrong, yet it narrows an audit without moving it."}, "image": {"alt": "Four horizontal bars centred on a vertical line at the true share. The two that use the model are shorter. A dashed line for the model's own mean lies to the right."}}
fig, ax = plt.subplots(figsize=(6.4, 2.8))
for place, name in enumerate(estimates):
    low, quarter, median, three_quarters, high = estimates[name].quantile(
        [0.025, 0.25, 0.5, 0.75, 0.975]
    )
    ax.plot([low, high], [place, place], color=PALETTE[0])
    ax.plot([quarter, three_quarters], [place, place], color=PALETTE[0], linewidth=7)
    ax.plot(median, place, "o", color="white", markersize=4)
ax.axvline(Y.mean(), color="black", linewidth=1, label="truth", zorder=1)
ax.axvline(f.mean(), color=PALETTE[3], linestyle="--", label="the model alone", zorder=1)
ax.set_yticks(range(4), estimates.columns)
ax.set(xlabel="estimated share of hurricanes", ylim=(3.5, -0.5))
fig.legend(loc="outside upper right", ncols=2)
plt.show()

# %% [markdown]
# All four are centred on the truth, and a useless model costs almost nothing. With the real one and slices, our {glue:text}`audits-m` labels are worth about {glue:text}`audits-worth`.
#
# ## The interval
#
# The obvious interval is $\hat\theta \pm z \sqrt{\operatorname{Var}\hat\theta}$, with the sample's residuals in {eq}`audits-variance`, and $z$ the normal quantile: 1.96 at the 95% level. It fails when an audit happens to meet no row of a rare class, or no error of a good model.
# The residuals are then all near zero, and the interval claims certainty.
#
# {cite:t}`wilson1927` mended this for plain counts. For each candidate share, ask what the variance *would be if that share were true*, and keep the shares that lie within $z$ such standard errors.
# We do the same for residuals. From here on, $r_i$ has its mean over $S$ subtracted, and $s^2$ is its variance.
# Suppose that the truth is higher than our estimate by $d$, because a fraction of the rows that we never met have the residual $a$. That fraction is $p = d/a$. For a lower truth, $d$ and $a$ are both negative.
# The mixture has the mean $d$ and the second moment $(1-p)s^2 + pa^2$, so its variance is
#
# $$
# V(d) = s^2 + \Big(a - \frac{s^2}{a}\Big) d - d^2 .
# $$
#
# Call the bracket $\kappa$. For plain counts, the missing rows have $a = 1 - \bar Y_S$, and $\kappa$ equals the residuals' third moment over their second. We use that ratio for any model,
# with one imagined residual of $\pm 1$ added, in the direction that we are testing:
#
# $$
# \kappa = \frac{\sum_S r_i^3 \pm 1}{\sum_S r_i^2 + 1}.
# $$
#
# If the audit met many errors, the imagined one hardly matters. If it met none, $\kappa = \pm 1$, and we allow for errors as Wilson would for a class that was never seen. The limits are the roots of a quadratic,
#
# $$
# d^2 = \frac{z^2}{m}\Big(1 - \frac{m}{n_u}\Big) V(d).
# $$ (audits-limits)


# %%
def interval(estimate, r):
    factor = z**2 / m * (1 - m / n_u)
    s2 = r @ r / (m - 2)  # the mean and the slope were fitted
    limits = []
    for sign in (-1, 1):
        kappa = (np.sum(r**3) + sign) / (r @ r + 1)
        roots = np.roots([1 + factor, -factor * kappa, -factor * s2])
        limits.append(estimate + (roots.max() if sign > 0 else roots.min()))
    return np.array(limits)


def obvious(estimate, r):
    half = z * np.sqrt(r @ r / (m - 2) / m * (1 - m / n_u))
    return np.array([estimate - half, estimate + half])


audits = [corrected(at_random(), f) for _ in range(trials)]
coverage = {}
for rule in (obvious, interval):
    low, high = np.transpose([rule(*audit) for audit in audits])
    coverage[rule] = np.mean((low <= Y.mean()) & (Y.mean() <= high))
    print(
        f"{rule.__name__:9} covers {coverage[rule]:.1%}, with mean width {np.mean(high - low):.3f}"
    )

# %% tags=["remove-cell"]
prose(coverage[obvious] < level - 0.03, "The obvious interval covers too seldom.")
prose(coverage[interval] > level - 0.02, "Ours covers about as often as it should.")

# %% [markdown]
# The obvious interval covers too seldom, and ours about as often as it should. This is an approximation, checked by simulation, and no theorem.
# Slices seldom add variance, so we keep the same interval for them, and it errs on the wide side.
#
# ## In the library
#
# `choose_audit` lists the rows to label. `estimate` takes one label for each row of $U$, missing where the row was not checked.
# To compare with our own work, we give `MMDQuantifier` the model's probability as its only column, under a linear kernel. Its guess is then a straight-line function of $f$.

# %%
by_score = MMDQuantifier(Linear(), random_state=seed).fit(classifier.predict_proba(X)[:, [1]], y)
S = by_score.choose_audit(f[:, None], m)
labels = np.full(n_u, None)
labels[S] = Y[S]  # in real life, a person does this

found = by_score.estimate(f[:, None], level, audit=labels)
estimate, residuals = corrected(S, f)
print(f"by hand  {estimate:.4f}  {interval(estimate, residuals)}")
print(f"library  {found.ratios[1]:.4f}  {np.array([found.lower[1], found.upper[1]])}")

# %% tags=["remove-cell"]
prose(np.isclose(found.ratios[1], estimate), "The estimates agree.")
limits = [found.lower[1], found.upper[1]]
prose(np.allclose(limits, interval(estimate, residuals), atol=0.01), "The limits nearly agree.")

# %% [markdown]
# The estimates agree, and the limits nearly do. The library differs in four small ways.
#
# - One slope, between 0 and 1.25, serves all the classes. With fewer than eight labels it is 0.
# - No limit may contradict the rows that were labelled.
# - It adds 0.15 of an imagined error to the variance, because counts are whole numbers.
# - If the audit met hardly any errors, their true number can be much higher, but hardly lower. Only one limit can then fail, so it moves $z$ towards the exact one-sided value.
#
# A label of a class that the model never saw becomes a class. Here `AutoQuantifier` learns only two of the five kinds of storm, and the audit finds others.

# %%
known = old & np.isin(storms.y, ["hurricane", "tropical storm"])
few = rng.choice(np.flatnonzero(known), 400, replace=False)
model = AutoQuantifier(seed).fit(storms.X.iloc[few], storms.y[few])

chosen = model.choose_audit(U, m)
kinds_seen = np.full(n_u, None)
kinds_seen[chosen] = storms.y[new][chosen]
model.estimate(U, level, audit=kinds_seen)

# %% [markdown]
# On the {doc}`command line <command-line>`, `mmdlib audit` writes the rows to label as a spreadsheet, and `mmdlib estimate --audit` takes it back.
#
# ## On real sources
#
# We follow the protocol of {doc}`drift`: the model learns from some sources, and we audit the others, with 50 labels each and at least 1,000 audits for each data set.
# The interval's constants were settled on other draws from these same data sets. These results are stored, from `make compare`.
# The rivals are Wilson's interval and ppi-python, the package of {cite:t}`angelopoulos2023`. Both get a simple random sample.

# %% tags=["hide-input"] mystnb={"figure": {"name": "audits-sources", "caption": "Intervals at the 95% level from 50 labels. Widths are relative to Wilson's finite-population interval on the labels alone. ppi-python uses the same guesses, with a simple random sample."}, "image": {"alt": "Two dot plots with a row for each of seven data sets. On the left, the audit and Wilson's interval cover about 95% or more, and ppi-python less. On the right, the audit's intervals are between a half and the whole of Wilson's width."}}
stored = results.load("audits")
WILSON = "labels alone (Wilson)"
error, covered, rare, width = (
    stored.pivot(index="dataset", columns="method", values=measure)
    for measure in ("error", "covered", "rare_covered", "width")
)
relative = width.div(width[WILSON], axis=0).sort_values("audit")
looks = {WILSON: (PALETTE[7], "|"), "ppi-python": (PALETTE[1], "^"), "audit": (PALETTE[0], "o")}
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(6.4, 3.2))
names = datasets.catalogue().title[relative.index].str.removesuffix(" Collection").tolist()
for method, (colour, marker) in looks.items():
    style = {"color": colour, "marker": marker, "linestyle": "", "markeredgewidth": 2}
    style |= {"markersize": 14 if method == WILSON else 6, "clip_on": False}
    axes[0].plot(100 * covered.loc[relative.index, method], names, label=method, **style)
    axes[1].plot(relative[method], names, **style)
axes[0].axvline(95, color="black", linewidth=1, zorder=1)
axes[0].set_xlabel("coverage, %")
axes[1].set(xlabel="width / Wilson's", xlim=-0.08, xticks=[0, 0.5, 1])
fig.legend(loc="outside upper center", ncols=3)
plt.show()

# %% tags=["hide-input"]
summary = pd.DataFrame(
    {
        "error": error.mean(),
        "width / Wilson's": np.exp(np.log(relative[relative > 0]).mean(skipna=False)),
        "coverage, mean": covered.mean(),
        "worst set": covered.min(),
        "worst set, classes under 5%": rare.min(),
    }
).loc[stored.method.unique()]
table(summary, {"width / Wilson's": ".2f"} | dict.fromkeys(summary.columns[2:], ".1%"))

# %% tags=["remove-cell"]
ours = summary[summary.index.str.startswith("audit")]
glue("audits-width", summary.loc["audit", "width / Wilson's"], ".2f")
glue("audits-worst", ours["worst set"].min(), ".1%")
prose(stored[stored.method == "audit"].audits.min() >= 1000, "Each data set has 1,000 audits.")
prose(
    (relative.audit[["bank", "product_reviews", "semeval"]] > 0.9).all(), "Weak models add little."
)
prose(relative.index[0] == "youtube_spam", "The gain is largest on the comments.")
prose(rare["ppi-python"].min() < 0.85, "ppi-python covers rare classes too seldom.")

# %% [markdown]
# Errors are means over the data sets, and widths geometric means. The audit's intervals have {glue:text}`audits-width` of Wilson's width. With slices, with a simple random sample or with a useless model, they cover at least {glue:text}`audits-worst` of the time on every data set.
#
# The gain is largest on the YouTube comments, a stand-in for the paper's, where the model is good. Anuran's recordings each hold a single family of frogs, so there the gain comes from the one-sided limit, and not from the model.
# ppi-python's interval is the obvious one, made for larger samples than 50. It covers rare classes too seldom, and on Anuran it has no width at all, so it gets no mean width here.
#
# ## Where an audit loses
#
# **A weak model adds next to nothing.** On the bank's customers, the reviews and the tweets, the interval is within a tenth of Wilson's.
#
# **If the classes have not changed,** an audit may be worse than none. It takes the share from $m$ labels, where matching draws on all of the old ones. It also needs $m$ labels for *each* {doc}`group <your-own-data>` that you estimate. Rows chosen by group are a fair sample of each, and not of the whole; for an overall share, weight the groups by their sizes.
#
# **Uneven weights on the rows make it weak.** If a few rows hold much of the weight, the audit will probably miss them, and the interval widens to allow for that.
#
# **The rows must be random.** It is tempting to check those on which the model is least sure. Their errors are no guide to the others', and Step 2 fails. The library compares the audited rows' confidence and likeliest classes with those of $U$, and objects if they plainly differ.

# %%
least_sure = np.argsort(np.abs(f - 0.5))[:m]
biased = np.full(n_u, None)
biased[least_sure] = Y[least_sure]
by_score.estimate(f[:, None], level, audit=biased)

# %% [markdown]
# It cannot see a choice that depends on anything else, such as skipping the rows that are hard to label.
#
# **Adding the new labels to the old ones is no audit.** Fifty rows hardly move the mean of a thousand, so the drift stays, and the intervals go on ignoring it.
#
# ## The answer
#
# Choose the rows at random, spread over the model's guesses. Take their mean, and let the model correct only the luck of the draw. The result holds whatever has happened to the classes, and a good model makes each label worth two or more.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Step 3 says that the model shrinks the variance by $1 - \rho^2$. Compute that factor for the storms, and compare it with the simulation. Why is the simulation a little worse?
# :::
#
# :::{dropdown} Solution in words
# The formula takes the best slope as known. Fitting it on $m$ rows adds noise.
# :::

# %% tags=["solution"]
rho = np.corrcoef(Y, f)[0, 1]
simulated = estimates["with the model"].var() / estimates["labels alone"].var()
print(f"formula {1 - rho**2:.2f}, simulation {simulated:.2f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# An audit of $m$ rows from a very large set meets no row of some class. What is the largest share for which that has a chance of at least $1 - \text{level}$?
# :::
#
# :::{dropdown} Solution in words
# The chance is $(1 - \theta)^m$, so $\theta = 1 - (1 - \text{level})^{1/m}$. At 95% this is about $3/m$, the "rule of three". No model can promise less, since it might be blind to just those rows.
# :::

# %% tags=["solution"]
print(f"exactly {1 - (1 - level) ** (1 / m):.4f}; rule of three {3 / m:.4f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Uncertain rows do teach us more. Give row $i$ a known chance proportional to $\sqrt{f_i (1 - f_i)}$, and weight its residual by the inverse of that chance. Show that the estimate is still right on average.
# How much narrower can its interval be, and what happens when the model is sure and wrong?
# :::
#
# ## Further reading
#
# Equation {eq}`audits-estimate` is the regression estimator of survey sampling, and the slices are stratification; {cite:t}`cochran1977` teaches both. {cite:t}`sarndal1992` build a whole theory on models that assist but are not believed.
# {cite:t}`angelopoulos2023` bring the idea to machine learning as prediction-powered inference, for far more than means, and PPI++ {cite:p}`angelopoulos2023b` adds the fitted slope.
