# %% [markdown]
# # Audits: a few new labels
#
# **If we can label fifty of the new rows, what is the best use of them?**
#
# Every estimate so far assumes {term}`label shift`, or that the classes {doc}`drift <drift>` in a familiar way.
# An {term}`audit` is a small random sample of the new rows, labelled by a person. It replaces those assumptions with two others: the sample is random, and its labels are right.
# The model is then used only to reduce the variance. A bad model cannot bias the estimate much, and a good one narrows its interval.

# %% tags=["parameters"]
profile = "quick"
m = 50  # rows that we can afford to label
year = 2020  # for the worked example; every year is tried below
level = 0.95
seed = 0

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmdbook import audits
from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdlib import AuditQuantifier, AutoQuantifier, datasets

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

# %% [markdown]
# Nothing in $U$ alone could tell us how far the model's mean is from the truth.
#
# ## The estimate
#
# **Step 1: the labels alone.** Label a set $S$ of $m$ rows, chosen at random. Bars mark means, over $S$ or over $U$.
# Each row has the same probability of being in $S$, so $\bar Y_S$ is unbiased. If $Y$ has the variance $s^2$ over $U$, with the divisor $n_u - 1$, then
#
# $$
# \operatorname{Var} \bar Y_S = \frac{s^2}{m} \Big(1 - \frac{m}{n_u}\Big).
# $$ (audits-variance)
#
# The last factor is the {term}`finite population correction` {cite:p}`cochran1977`. It takes the variance to 0 when all $n_u$ rows are labelled.
#
# **Step 2: use the model as a control variate.** We know $\bar f_U$ exactly. If $\bar f_S$ is higher, our sample happens to hold too many rows that look like hurricanes, and $\bar Y_S$ is probably too high as well. So correct it:
#
# $$
# \hat\theta = \bar Y_S + \lambda \, (\bar f_U - \bar f_S).
# $$ (audits-estimate)
#
# The correction has mean zero *whatever $f$ is*, because $S$ is random.
# So for any fixed $\lambda$, the estimate is unbiased. Drift, a bad model, even a model with its classes swapped, cannot bias it.
# With $\lambda = 1$ this is the {term}`difference estimator` of survey sampling, known in machine learning as {term}`prediction-powered inference`.
#
# **Step 3: choose $\lambda$.** Apart from a constant, $\hat\theta$ is the sample's mean of the **residual** $r_i = Y_i - \lambda f_i$. So {eq}`audits-variance` holds with the variance of $r$ as $s^2$.
# That is least when $\lambda$ is the slope of $Y$ on $f$, and is then smaller than before by the factor $1 - \rho^2$, where $\rho$ is their correlation.
# We fit the slope on the audit itself, and replace a negative one by 0. Fitting it costs a bias of order $1/m$, small beside noise of order $1/\sqrt m$. The result is called the *regression estimator*.


# %%
def regression(Y, f, S):
    """The estimates and the centred residuals of many audits. Each row of S is one sample."""
    Y_S, f_S = Y[S].mean(axis=1), f[S].mean(axis=1)
    dY, df = Y[S] - Y_S[:, None], f[S] - f_S[:, None]
    slope = np.maximum(np.sum(df * dY, axis=1) / np.sum(df**2, axis=1), 0)
    return Y_S + slope * (f.mean() - f_S), dY - slope[:, None] * df


def permutations(n):
    return rng.permuted(np.tile(np.arange(n), (trials, 1)), axis=1)


def simple_samples(n):
    return permutations(n)[:, :m]


# %% [markdown]
# **Step 4: stratify.** Sort the rows by $f$, cut them into $m$ *strata* of equal size, and take one row from each. This is {term}`stratified sampling`. If $m$ does not divide $n_u$, first leave out the remainder at random.
# Every row still has the same probability of being drawn, which is all that Step 2 needed. The library also lists the sample in random order, so that any first part of the list is a fair sample.


# %%
def stratified_samples(f):
    size = len(f) // m
    ranks = np.sort(permutations(len(f))[:, : m * size], axis=1)
    one_of_each = size * np.arange(m) + rng.integers(size, size=(trials, m))
    return np.argsort(f)[np.take_along_axis(ranks, one_of_each, axis=1)]


# %% [markdown]
# We repeat each kind of audit {glue:text}`audits-trials` times. To test the claim of Step 2, we add a useless model, whose predictions are permuted.

# %%
samples = simple_samples(n_u)
estimates = pd.DataFrame(
    {
        "labels alone": Y[samples].mean(axis=1),
        "with a useless model": regression(Y, rng.permutation(f), samples)[0],
        "with the model": regression(Y, f, samples)[0],
        "with the model and strata": regression(Y, f, stratified_samples(f))[0],
    }
)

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

# %% tags=["hide-input"] mystnb={"figure": {"name": "audits-spread", "caption": "Where the estimates of many audits fall: the median, the middle half, and the middle 95%. The model narrows an audit without moving it towards the model's own mean."}, "image": {"alt": "Four horizontal bars centred on a vertical line at the true share. The two that use the model are shorter. A dashed line marks the model's own mean."}}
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
# All four are centred on the truth, and a useless model costs almost nothing. In this year, with the real model and strata, {glue:text}`audits-m` labels have the variance of a simple random sample of {glue:text}`audits-worth`. That number is their {term}`effective sample size`.
#
# ## The interval
#
# The obvious {term}`confidence interval` is $\hat\theta \pm z \sqrt{\operatorname{Var}\hat\theta}$, with the sample's residuals in {eq}`audits-variance`, and $z$ the normal quantile: 1.96 at the 95% level. It is called the *Wald interval*.
# It has a flaw. A sample that holds too few of the model's errors gives both a wrong estimate and too small a variance. So the interval is narrowest when it is most wrong.
#
# {cite:t}`wilson1927` mended this for plain counts. Take each candidate share in turn, and ask what the variance *would be if that share were true*. Keep the candidates that lie within $z$ such standard errors of the estimate.
# This is {term}`test inversion`, and the result is the {term}`Wilson interval`. Write $V(d)$ for the variance of one row if the truth is $\hat\theta + d$. The limits solve
#
# $$
# d^2 = \frac{z^2}{m}\Big(1 - \frac{m}{n_u}\Big) V(d).
# $$ (audits-limits)
#
# For plain counts $V(d) = (\hat\theta + d)(1 - \hat\theta - d)$. What is it for residuals? Subtract their mean over $S$, so that $\overline{r} = 0$ and $\overline{r^2} = s^2$.
# If the truth is higher than our estimate, then rows with large residuals are commoner in $U$ than in $S$. So *tilt* the sample: give row $i$ the weight $1 + d\,r_i/s^2$.
# These weights average 1, and they move the mean residual from 0 to $d$, as required. They also move the mean square from $s^2$ to $s^2 + d\,\overline{r^3}/s^2$. The variance is the mean square less the squared mean, so
#
# $$
# V(d) = s^2 + \kappa d - d^2, \qquad \kappa = \overline{r^3} \big/ \overline{r^2} .
# $$ (audits-tilt)
#
# The number $\kappa$ measures skew. If the model's big errors are hurricanes that it missed, $\kappa$ is positive. A higher truth then means more such errors, and more noise, so the interval reaches further up than down.
# Now {eq}`audits-limits` is a quadratic in $d$. With no model, $\kappa = 1 - 2\hat\theta$ and we should get Wilson's interval back.


# %%
def wald(estimate, r, n):
    half = z * np.sqrt(np.mean(r**2, axis=1) / m * (1 - m / n))
    return estimate - half, estimate + half


def tilted(estimate, r, n):
    c, s2 = z**2 / m * (1 - m / n), np.mean(r**2, axis=1)
    kappa = np.mean(r**3, axis=1) / np.where(s2 > 0, s2, 1)
    root = np.sqrt((c * kappa) ** 2 + 4 * (1 + c) * c * s2)
    return estimate + (c * kappa - root) / (2 + 2 * c), estimate + (c * kappa + root) / (2 + 2 * c)


four_hits = (np.arange(m) < 4)[None]
wilson = stats.binomtest(4, m).proportion_ci(level, method="wilson")
assert np.allclose(np.ravel(tilted(4 / m, four_hits - 4 / m, np.inf)), wilson), "It is Wilson's."

# %% [markdown]
# Tilting can only reweight the errors that the sample holds. A good model makes few errors, so the sample may hold only false alarms, only misses, or neither. Two precautions follow.
#
# First, on each side keep the further of the tilted limit and Wald's, so that an estimated skew never shortens the interval.
# Second, allow for errors that the sample missed. A kind of row with the share $p$ is absent from $m$ draws with the probability $(1-p)^m \approx e^{-mp}$, which is 5% at $p = 3/m$.
# This is the **rule of three**. However good the model looks, it may be wrong on $3/m$ of the rows, so each limit should reach at least that far.


# %%
def cautious(estimate, r, n):
    unseen = -np.log(1 - level) / m * (1 - m / n)
    limits = [*tilted(estimate, r, n), *wald(estimate, r, n), estimate - unseen, estimate + unseen]
    return np.min(limits, axis=0), np.max(limits, axis=0)


# %% [markdown]
# ## Every year
#
# One year may flatter a method. So we repeat the audits in every year from 1990 that has more than $2m$ rows. For each we record the {term}`coverage` of the three intervals, and the effective sample size of a label.


# %%
def audit_year(Y, f):
    n = len(Y)
    estimate, r = regression(Y, f, simple_samples(n))
    record = {}
    for rule in (wald, tilted, cautious):
        low, high = rule(estimate, r, n)
        record[rule.__name__] = np.mean((low <= Y.mean()) & (Y.mean() <= high))
    mean_square = np.mean((regression(Y, f, stratified_samples(f))[0] - Y.mean()) ** 2)
    effective = 1 / (mean_square / Y.var(ddof=1) + 1 / n)  # Step 1's variance, solved for m
    return record | {"gain": effective / m}


f_all = classifier.predict_proba(storms.X)[:, 1]
rows_of = {each: storms.groups == each for each in np.unique(storms.groups[~old])}
years = pd.DataFrame(
    {each: audit_year(hurricane[i], f_all[i]) for each, i in rows_of.items() if i.sum() > 2 * m}
).T

# %% tags=["hide-input"] mystnb={"figure": {"name": "audits-years", "caption": "Each mark is one year. Left: the coverage of the three intervals, with a line at the nominal level and a bar at the mean. Right: the effective sample size of one label, with the model and strata."}, "image": {"alt": "On the left, three rows of marks. Those of Wald's and the tilted interval lie below the nominal level, and those of the cautious interval around it. On the right, the effective size of a label in each year, always above one."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(6.4, 2.7))
RULES = {"wald": "Wald", "tilted": "tilted", "cautious": "cautious"}
for place, rule in enumerate(RULES):
    jitter = np.linspace(-0.25, 0.25, len(years))
    left.plot(100 * years[rule], place + jitter, "o", color=PALETTE[0], markersize=3)
    left.vlines(100 * years[rule].mean(), place - 0.35, place + 0.35, color=PALETTE[3])
left.axvline(100 * level, color="black", linewidth=1, zorder=1)
left.set_yticks(range(3), RULES.values())
left.set(xlabel="coverage, %", ylim=(2.5, -0.5))
right.plot(years.index, years.gain, "o", color=PALETTE[0], markersize=4)
right.axhline(1, color="black", linewidth=1)
right.set(xlabel="year", ylabel="effective size of a label", ylim=0)
plt.show()

# %% tags=["remove-cell"]
for rule in RULES:
    glue(f"audits-{rule}", years[rule].mean(), ".1%")
glue("audits-cautious-worst", years.cautious.min(), ".0%")
glue("audits-cautious-short", int((years.cautious < level - 0.01).sum()))
glue("audits-years-count", len(years))
glue("audits-gain", years.gain.median(), ".1f")
prose(years.wald.mean() < level - 0.02, "Wald's interval covers too seldom")
prose(years.tilted.mean() < level - 0.02, "Tilting alone does not mend it")
prose(years.cautious.mean() > years[["wald", "tilted"]].mean().max(), "The precautions raise")

# %% [markdown]
# Wald's interval covers too seldom: {glue:text}`audits-wald` on average. Tilting alone does not mend it ({glue:text}`audits-tilted`), since this model's errors are few.
# The precautions raise the mean to {glue:text}`audits-cautious`. But {glue:text}`audits-cautious-short` of the {glue:text}`audits-years-count` years still fall more than a point short, and the worst covers {glue:text}`audits-cautious-worst`.
# In the median year a label has the effective sample size {glue:text}`audits-gain`. Pressure says much about a storm, and {ref}`most real models gain less <audits-real>`.
#
# The library applies the precautions in a smoother form, which {ref}`the safeguards <safeguards-audits>` describe. Its interval is an approximation with heuristic constants. The evidence for it is measured coverage, and no theorem.
#
# ## In the library
#
# `choose_audit` lists the rows to label. `estimate` takes one label for each row of $U$, missing where the row was not checked.
# Every estimator has both methods. `AuditQuantifier` reads a model's predictions, its `guesses`, from the table, so we can give it our own $f$.

# %%
rows = pd.DataFrame({"p0": 1 - f, "p1": f, "month": U["month"].to_numpy()})
auditor = AuditQuantifier(guesses={0: "p0", 1: "p1"}, random_state=seed)


def labels_at(S):
    labels = np.full(n_u, None)
    labels[S] = Y[S]  # in real life, a person does this
    return labels


S = auditor.choose_audit(rows, budget=m)
found = auditor.estimate(rows, level, audit=labels_at(S))
estimate, residuals = regression(Y, f, S[None])
by_hand = np.ravel(cautious(estimate, residuals, n_u))
print(f"by hand  {estimate[0]:.4f}  {by_hand}")
print(f"library  {found.ratios[1]:.4f}  {np.array([found.lower[1], found.upper[1]])}")

# %% tags=["remove-cell"]
prose(abs(found.ratios[1] - estimate[0]) < 0.005, "The estimates agree")
limits = [found.lower[1], found.upper[1]]
prose(np.allclose(limits, by_hand, atol=0.03), "the limits differ by less than 0.03")

# %% [markdown]
# The estimates agree, and the limits differ by less than 0.03.
#
# A label of a class that the model never saw becomes a class. Here `AutoQuantifier` learns only two of the five kinds of storm, and the audit finds others.
# The true shares are printed too. Each interval misses up to one time in twenty, so a miss among five is no surprise.

# %%
known = old & np.isin(storms.y, ["hurricane", "tropical storm"])
few = rng.choice(np.flatnonzero(known), 400, replace=False)
model = AutoQuantifier(seed, drop_copies=False).fit(storms.X.iloc[few], storms.y[few])

chosen = model.choose_audit(U, m)
kinds_seen = np.full(n_u, None)
kinds_seen[chosen] = storms.y[new][chosen]
print(model.estimate(U, level, audit=kinds_seen))
print(pd.Series(storms.y[new]).value_counts(normalize=True).round(3).to_string())

# %% [markdown]
# On the {doc}`command line <../7-manual/command-line>`, `mmdlib audit` writes the rows to label as a spreadsheet, and `mmdlib estimate --audit` takes it back. The command draws a simple random sample, without strata.
#
# ### How many labels?
#
# Solving {eq}`audits-limits` for $m$ gives the size of audit at which an interval has a given {term}`half-width`. With no labels, `labels_needed` assumes the worst: a useless model, and a share of one half. With some, it uses their residuals.
# Given the labels so far, `choose_audit` continues the same draw, and lists only the rows that are still needed.

# %%
aim = 0.04
at_worst = auditor.labels_needed(rows, aim, level)
needed = auditor.labels_needed(rows, aim, level, audit=labels_at(S))
more = auditor.choose_audit(rows, budget=needed, audit=labels_at(S))
larger = auditor.estimate(rows, level, audit=labels_at(np.r_[S, more]))
half_width = (larger.upper[1] - larger.lower[1]) / 2
print(f"{at_worst} labels at worst, and {needed} judging by the first {m}")
print(f"{len(more)} more gave the half-width {half_width:.3f}")

# %% [markdown]
# The forecast is rough while the labels hold few errors of the model, so ask again as they come in. Stopping as soon as the interval shows what you hoped for is another matter, called *optional stopping*, and spoils its coverage.
#
# ### Unequal probabilities
#
# Step 2 gave every row the same probability of being drawn. It is enough that the probabilities are *known*. If row $i$ is audited with the {term}`inclusion probability` $\pi_i$, it represents $1/\pi_i$ rows, so weight it by that in every mean over $S$. This is *inverse-probability weighting*.
# `chances` takes these probabilities, on any scale. Here we draw the same number of rows from each month, which favours the quiet months, and then ask for the whole year.

# %%
with warnings.catch_warnings(action="ignore"):  # it says what to pass as chances
    by_month = labels_at(auditor.choose_audit(rows, 20, by="month"))
chances = 1 / rows.groupby("month").transform("size")

totals = {
    "chances ignored": auditor.estimate(rows, level, audit=by_month),
    "chances given": auditor.estimate(rows, level, audit=by_month, chances=chances),
}
for name, total in totals.items():
    limits = f"{total.lower[1]:.3f} to {total.upper[1]:.3f}"
    print(f"{name:15}  {total.ratios[1]:.3f} ({limits})")
print(f"{'truth':15}  {Y.mean():.3f}")

# %% [markdown]
# One audit cannot show a bias, so the next section measures it over many. These are the designs, and what each needs afterwards.
#
# | `choose_audit(U, …)` | Favours | `chances` |
# | --- | --- | --- |
# | `budget=300, by=g` | no row, so it serves any grouping | none |
# | `40, by=g` | small groups | for a total, `1 / U.groupby(g).transform("size")` |
# | `budget=300, weights=w` | heavy rows, for shares of the total weight | `w` |
#
# (audits-real)=
# ## On real sources
#
# We follow the protocol of {doc}`drift`: a classifier learns from some sources, and we audit the others, with 50 labels each and at least 1,000 audits for each data set.
# The interval's constants were settled on other draws from these same data sets. These results are stored; `python -m mmdbook run audits` repeats the study.
#
# The rivals are Wilson's interval and ppi-python, the package of {cite:t}`angelopoulos2023`. Its interval is Wald's, for the mean of a population from which $U$ was drawn. Ours is for the share in $U$ itself, which is easier.
# To compare like with like, we tell ppi-python the exact $\bar f_U$, and give it the finite population correction. It gets the same predictions and the same samples as we do, both simple and stratified ("spread"). The row "as shipped" is its own interval on the simple samples.
# The predictions come from scikit-learn's default forest for tables, and its logistic regression for texts.

# %% tags=["hide-input"] mystnb={"figure": {"name": "audits-sources", "caption": "Intervals at the 95% level from the same simple random samples of 50 labels, all with the finite population correction. Widths are relative to Wilson's interval on the labels alone. Ours and ppi-python use the same predictions."}, "image": {"alt": "Two dot plots with a row for each of seven data sets. On the left, the audit and Wilson's interval cover about 95% or more, and ppi-python less. On the right, the audit's intervals are between a half and the whole of Wilson's width, and ppi-python's are mostly narrower still."}}
stored = audits.table()
of_totals = stored.method.str.contains("total:")
stored, stored_totals = stored[~of_totals], stored[of_totals]
WILSON, SIMPLE = "labels alone (Wilson)", "audit, simple random sample"
error, covered, rare, width = (
    stored.pivot(index="dataset", columns="method", values=measure)
    for measure in ("error", "covered", "rare_covered", "width")
)
relative = width.div(width[WILSON], axis=0).sort_values("audit")
looks = {WILSON: (PALETTE[7], "|"), "ppi-python": (PALETTE[1], "^"), SIMPLE: (PALETTE[0], "o")}
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(6.4, 3.2))
names = datasets.catalogue().title[relative.index].str.removesuffix(" Collection").tolist()
for method, (colour, marker) in looks.items():
    style = {"color": colour, "marker": marker, "linestyle": "", "markeredgewidth": 2}
    style |= {"markersize": 14 if method == WILSON else 6, "clip_on": False}
    axes[0].plot(
        100 * covered.loc[relative.index, method], names, label=method.split(",")[0], **style
    )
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
)
with_auto = ["audit, AutoQuantifier", "model alone"]
summary = summary.loc[[*pd.Index(stored.method.unique()).drop(with_auto), *with_auto]]
table(summary, {"width / Wilson's": ".2f"} | dict.fromkeys(summary.columns[2:], ".1%"))

# %% tags=["remove-cell"]
ours = summary.loc[["audit", SIMPLE, "audit, useless model"]]
glue("audits-width", summary.loc["audit", "width / Wilson's"], ".2f")
glue("audits-real-gain", summary.loc["audit", "width / Wilson's"] ** -2, ".1f")
glue("audits-worst", ours["worst set"].min(), ".1%")
to_ppi = (width[SIMPLE] / width["ppi-python"]).drop("anuran")
glue("audits-to-ppi", stats.gmean(to_ppi), ".2f")
glue("audits-ppi-covers", covered["ppi-python"].drop("anuran").mean(), ".0%")
glue("audits-we-cover", covered[SIMPLE].drop("anuran").mean(), ".0%")
glue("audits-ppi-rare", rare["ppi-python"].min(), ".0%")
weak = relative.audit[["bank", "product_reviews", "semeval"]]
prose((weak > 0.9).all(), "the reviews and the tweets, the width hardly falls")
prose(ours.error.iloc[0] > 0.9 * ours.error.iloc[1], "Strata cut the error by less than a tenth")
prose(relative.index[0] == "youtube_spam", "The gain is largest on the YouTube comments")
audited, alone = error.drop("anuran")[with_auto].mean()
glue("audits-auto-error", audited / alone, ".2f")
glue("audits-alone-worst", covered["model alone"].min(), ".0%")
glue("audits-auto-repeats", audits.AUTO_REPEATS)
prose(stats.gmean(to_ppi) > 1, "ppi-python's intervals are narrower than ours")

# %% [markdown]
# Errors are means over the data sets, and widths geometric means. The row "audit" is the stratified sample of `choose_audit`. Its intervals have {glue:text}`audits-width` of Wilson's width.
# With strata, with a simple random sample or with a useless model, they cover at least {glue:text}`audits-worst` of the time on every data set. Strata cut the error by less than a tenth, since the regression has already removed most of the variance that the predictions explain.
# The gain is largest on the YouTube comments, a stand-in for the paper's, where the model is good. On the bank's customers, the reviews and the tweets, the width hardly falls.
#
# Each of Anuran's recordings holds a single family of frogs, so a Wald interval has no width there, and ppi-python gets no mean width in the table. Over the other six sets, ppi-python's intervals are narrower than ours: ours are {glue:text}`audits-to-ppi` times as wide.
# But they cover {glue:text}`audits-ppi-covers` of the time, against our {glue:text}`audits-we-cover`, and for classes under 5% as seldom as {glue:text}`audits-ppi-rare`. Wald's interval needs more than 50 labels.
#
# The last two rows use `AutoQuantifier`: with an audit, of which each source got only {glue:text}`audits-auto-repeats`, and alone. Anuran apart, the 50 new labels leave {glue:text}`audits-auto-error` of its error. Alone it covers only {glue:text}`audits-alone-worst` on its worst set; {ref}`the study of drift <drift-real>` measures that on more draws.
#
# Next, 300 labels must give the total of all the new sources, again in at least 1,000 audits of each data set. "A budget" gives every row the same probability, and "by source" gives every source the same number of labels.
# These data have no weights, so we made up skewed ones: log-normal, and tripled in the rarest class.

# %% tags=["hide-input"]
by_design = stored_totals.groupby("method", sort=False)
designs = by_design.agg(error=("error", "mean"), width=("width", "mean"))
designs = designs.assign(coverage=by_design.covered.mean(), worst=by_design.covered.min())
designs = designs.rename(columns={"worst": "worst set"}).rename_axis(None)
table(designs, {"coverage": ".1%", "worst set": ".1%"})

# %% tags=["remove-cell"]
ignored = designs.index.str.contains("ignored")
glue("audits-totals", designs["worst set"][~ignored].min(), ".1%")
glue("audits-ignored", designs["worst set"][ignored].min(), ".0%")
weighted = designs.width[designs.index.str.startswith("weighted")]
prose(weighted.iloc[1] < weighted.iloc[0] / 2, "Drawing by weight more than halves the width.")
prose(stored_totals.audits.min() >= 1000, "At least 1,000 audits of each data set.")

# %% [markdown]
# Every design whose inclusion probabilities are equal or given covers at least {glue:text}`audits-totals` of the time, on every data set. Ignoring them brings that down to {glue:text}`audits-ignored`.
# For a weighted total, drawing by weight more than halves the width. With equal probabilities, the rule of three allows for unseen errors on a share $3/m$ of the rows, and those may be the heaviest rows.
#
# ## Where an audit loses
#
# **A weak model adds next to nothing.** The width falls by the factor $\sqrt{1 - \rho^2}$, which is still 0.95 at $\rho = 0.3$.
#
# **If label shift holds,** an audit may be worse than none. It takes the share from $m$ labels, where matching draws on all of the old ones. It also needs $m$ labels for *each* group that you estimate, unless the groups borrow from each other by {term}`partial pooling`, as in {doc}`pooling`.
#
# **The rows must be random.** It is tempting to check those on which the model is least sure. Their errors are no guide to the others', and Step 2 fails. The library compares the audited rows' confidence and likeliest classes with those of $U$, and objects if they plainly differ.

# %%
least_sure = np.argsort(np.abs(f - 0.5))[:m]
auditor.estimate(rows, level, audit=labels_at(least_sure))

# %% [markdown]
# It cannot see a choice that depends on anything else, such as skipping the rows that are hard to label. Nor can it see wrong labels: an audit estimates what its labeller would say of every row.
#
# **Adding the new labels to the old ones is no audit.** Fifty new rows hardly move a class mean that rests on a thousand old ones, so the bias from drift remains.
# Nor can the same rows both train the model and audit it: its residuals on them would be too small. If it finds such rows, the library uses the audit's labels alone, and says so.
#
# ## The answer
#
# Draw the rows at random, and use the regression estimator {eq}`audits-estimate`. It does not assume label shift, and a useless model costs almost nothing.
# What the model gains depends on $\rho$. Over our real data sets the interval is as narrow as Wilson's would be with about {glue:text}`audits-real-gain` times as many labels. It is approximate, and needs a random draw and right labels.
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
# Show that with no model, $\kappa = 1 - 2\hat\theta$, and that {eq}`audits-tilt` is then Wilson's variance.
# :::
#
# :::{dropdown} Solution in words
# Write $p$ for $\hat\theta$. A share $p$ of the residuals is $1 - p$, and the rest are $-p$. So $\overline{r^2} = p(1-p)$, and $\overline{r^3} = p(1-p)^3 - (1-p)p^3 = p(1-p)(1-2p)$.
# Then $V(d) = p(1-p) + (1-2p)d - d^2 = (p+d)(1-p-d)$.
# :::

# %% tags=["solution"]
r = Y - Y.mean()
print(f"kappa {np.mean(r**3) / np.mean(r**2):.4f}; 1 - 2p {1 - 2 * Y.mean():.4f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Uncertain rows do teach us more. Give row $i$ an inclusion probability proportional to $\sqrt{f_i (1 - f_i)}$, and weight its residual by the inverse of that probability. Show that the estimate is still unbiased.
# How much narrower can its interval be, and what happens when the model is sure and wrong?
# :::
#
# ## Further reading
#
# {cite:t}`cochran1977` teaches the regression estimator, stratification and unequal probabilities. {cite:t}`sarndal1992` develop *model-assisted* estimation, in which a wrong model costs precision and causes no bias.
# {cite:t}`angelopoulos2023` bring the idea to machine learning as prediction-powered inference, for far more than means, and PPI++ {cite:p}`angelopoulos2023b` adds the fitted slope.
