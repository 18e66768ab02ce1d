# %% [markdown]
# # When the classes drift
#
# Assumption A1 says that each class has the same distribution in the unlabelled rows as in the labelled ones, so that only the shares change. That is called {term}`label shift`.
# Rows from a new **source**, or {term}`domain`, such as another video, month or topic, violate it: the classes **drift**. The {ref}`goodness-of-fit test <bars-fit>` can detect this, but does not correct the estimate.
# **What should we report when the classes have changed?**
#
# No answer can be proved right, because without new labels some drift cannot be distinguished from a change of shares. We build two *heuristics* by hand, and then measure where they help and where they fail.
# The first needs no extra input. The second needs the source of each labelled row.

# %% tags=["parameters"]
profile = "quick"
gap = 2.0  # between the classes, in standard deviations
wander = 0.3  # the standard deviation of a source's offset, in each column
spread = 0.15  # and of its share
columns = 8
labelled_sources, labels_each = 20, 50
n_u = 500  # rows in each new source
seed = 0

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neighbors import NearestNeighbors

from mmdbook import results, sources
from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdbook.play import play
from mmdlib import AutoQuantifier, Notice, datasets

setup()
rng = np.random.default_rng(seed)
new_sources, repeats = {"quick": (100, 3), "full": (500, 10)}[profile]
if columns < 2 or labelled_sources < 4 or labels_each < 2 or gap <= 0:
    raise ValueError("Use a positive gap, and at least 2 columns and 4 sources of 2 labels each.")

# %% [markdown]
# ## Matching magnifies drift
#
# We start with a simulation. Two normal classes lie `gap` apart, and every column carries an equal part of that gap. Each source has its own share of class 1, near 0.35, and moves both classes by a random offset of its own.


# %%
def make_sources(rng, count):
    return rng.normal(0.35, spread, count).clip(0.02, 0.98), rng.normal(0, wander, (count, columns))


def sample(rng, shares, offsets, rows, relevant=columns):  # sources × rows × columns, and labels
    labels = (rng.random((len(shares), rows)) < shares[:, None]).astype(int)
    points = offsets[:, None] + rng.normal(size=(*labels.shape, columns))
    points[..., :relevant] += gap / np.sqrt(relevant) * labels[..., None]
    return points, labels


def simulate(rng, relevant=columns):  # labelled rows, new sources, and their true shares
    X, y = sample(rng, *make_sources(rng, labelled_sources), labels_each, relevant)
    U, hidden_labels = sample(rng, *make_sources(rng, new_sources), n_u, relevant)
    return np.concatenate(X), np.concatenate(y), U, hidden_labels.mean(axis=1)


X, y, U, truth = simulate(rng)
groups = np.repeat(np.arange(labelled_sources), labels_each)

# %% [markdown]
# We match means under the linear kernel, so that an embedding is a plain mean. The mixtures of the class means $\mu_0$ and $\mu_1$ fill a segment in the direction $w = \mu_1 - \mu_0$.
# The estimate is the point of that line nearest to the mean of $U$. Suppose that the true share is $\theta$, and that the classes have moved by $e$. Then $\mu_U = \mu_0 + \theta w + e$, and
#
# $$
# \hat\theta = \frac{\langle \mu_U - \mu_0, w\rangle}{\lVert w \rVert^2}
# = \theta + \frac{\langle e, w\rangle}{\lVert w \rVert^2} .
# $$ (drift-error)
#
# Drift *along* the segment is read as a change of share. It is divided by the gap, so it does most harm where the classes overlap, and more rows do not reduce it.
# Sampling error alone would give $\hat\theta$ the variance $u v$. Here $v = \sigma^2 / \lVert w \rVert^2$, where $\sigma^2$ is a column's variance within a class, and
#
# $$
# u = \sum_z \Big( \frac{\theta_z}{n_u} + \frac{\theta_z^2}{n_z} \Big) .
# $$


# %%
def match(X, y, U):
    mu_0, mu_1 = X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)
    w, sigma2 = mu_1 - mu_0, (X - mu_0 - np.outer(y, mu_1 - mu_0)).var(axis=0).mean()
    along = (U.mean(axis=1) - mu_0) @ w / (w @ w)
    residuals = (U.mean(axis=1) - mu_0 - np.outer(along, w)) / np.sqrt(sigma2)
    theta = along.clip(0, 1)
    u = 1 / n_u + (1 - theta) ** 2 / np.sum(y == 0) + theta**2 / np.sum(y == 1)
    return theta, residuals, u, sigma2 / (w @ w)


matched, residuals, u, v = match(X, y, U)
print(f"sampling error {np.sqrt(np.mean(u * v)):.2f}; actual error {np.std(matched - truth):.2f}")

# %% tags=["remove-cell"]
prose(np.std(matched - truth) > 2 * np.sqrt(np.mean(u * v)), "The error is several times larger")

# %% [markdown]
# The error is several times larger than sampling explains, so an interval that assumes A1 will usually miss.
#
# (drift-misfit)=
# ## Remedy 1: size the drift by the misfit
#
# Part of the drift is visible. We measure that part, assume that the hidden part is as large, and treat it as one more source of variance.
#
# **Step 1: measure the visible drift.** The part of $e$ that lies *across* the segment is left in the residual $\mu_U - \mu_0 - \hat\theta w$, whose length is the *misfit*.
# Under A1 the residual has the variance $\sigma^2 u$ in each of its $d - 1$ directions, for $d$ columns. Let $F$ be the squared misfit divided by $(d - 1)\,\sigma^2 u$, and $F_{0.95}$ the 95th percentile of $F$ under A1. We count only the excess:
#
# $$
# \delta^2 = u \, \max(F - F_{0.95},\, 0) .
# $$ (drift-size)
#
# $F$ grows with the number of rows, while $u$ shrinks. So $\delta$ is an effect size: the drift in standard deviations of a row. A slight drift has a small $\delta$, however significant it is.


# %%
def squared_drift(residuals, u):
    F = np.sum(residuals**2, axis=1) / ((columns - 1) * u)
    return u * np.maximum(F - stats.chi2.ppf(0.95, columns - 1) / (columns - 1), 0)


delta2 = squared_drift(residuals, u)
print(f"a typical δ is {np.sqrt(delta2.mean()):.2f}; the simulation used {wander}")

# %% [markdown]
# **Step 2: infer the hidden drift.** We replace A1 by a weaker assumption: *drift is isotropic*, as large along the segment as across it.
# By {eq}`drift-error` it then adds to the variance of $\hat\theta$ the amount
#
# $$
# s^2 = \delta^2 v .
# $$

# %%
predicted = np.sqrt(np.mean(u * v + delta2 * v))
print(f"predicted error {predicted:.2f}; actual error {np.std(matched - truth):.2f}")

# %% tags=["remove-cell"]
prose(0.7 < predicted / np.std(matched - truth) < 1.4, "The two agree")

# %% [markdown]
# The two agree, and we used no new label.
#
# **Step 3: find an estimate that drift moves less.** Take a classifier's probabilities, adjust them to a prior $q$ by Bayes' rule, and average them over $U$. Call that $m(q)$. With $\pi$ for the share among the labelled rows, there are two classical choices of $q$.
#
# - $q = \pi$ gives the plain mean of the probabilities, known as *probabilistic classify and count* (PCC). It is right under {term}`covariate shift`, where $P(x)$ changes and $P(y \mid x)$ does not. It does not magnify drift, but it shows only part of a true change of share.
# - $q = \theta$, with $\theta = m(\theta)$, gives the maximum of the likelihood, which the {term}`EM algorithm` finds {cite:p}`saerens2002`. It is right under label shift, and magnifies drift as matching does.
#
# We do not know which kind of shift we face, so we put the prior midway. We call the solution the *cautious* estimate:
#
# $$
# \theta_{\mathrm{c}} = m\Big(\frac{\pi + \theta_{\mathrm{c}}}{2}\Big) .
# $$ (drift-cautious)
#
# Where the classes are well apart, the prior hardly matters, and this is close to matching. Where they overlap, it at most doubles the shift of the plain mean (Exercise 1).


# %%
def mean_posteriors(X, y, U):  # the plain mean m(π), and the cautious estimate
    classifier = LogisticRegression().fit(X, y)
    log_odds = U @ classifier.coef_[0] + classifier.intercept_
    estimate = plain = special.expit(log_odds).mean(axis=1)
    for _ in range(15):
        change = special.logit((y.mean() + estimate) / 2) - special.logit(y.mean())
        estimate = special.expit(log_odds + change[:, None]).mean(axis=1)
    return plain, estimate


# %% [markdown]
# **Step 4: weigh the drift against the shift.** The matched estimate lies a distance $D$ from $\pi$. How much of that could be drift?
# Give true shifts $t$ a Laplace prior, with a density proportional to $e^{-\lvert t \rvert / \tau}$. The likeliest one minimises $(D - t)^2 / 2s^2 + \lvert t \rvert / \tau$, which gives $t = D - s^2/\tau$, or 0 if that is negative.
# This is *soft thresholding*: drift explains a shift of up to $r = s^2 / \tau$. We use a smooth form of it, with the weight $a$ on the cautious estimate:
#
# $$
# \begin{aligned}
# a &= \frac{r^2}{r^2 + D^2} , \\
# \tilde\theta &= (1 - a)\, \hat\theta + a\, \theta_{\mathrm{c}} .
# \end{aligned}
# $$ (drift-blend)
#
# Here $D^2$ and $s^2$ are summed over the classes. The argument gives only the form: the value $1/\tau = 75$ was chosen on data.
#
# **Step 5: widen the interval.** We take sampling and drift to be independent errors, so their variances add. The {term}`half-width` of a 95% {term}`confidence interval` is then $1.96 \sqrt{u v + s^2}$.


# %%
def by_misfit(X, y, U):  # estimates, and half-widths
    matched, residuals, u, v = match(X, y, U)
    s2 = squared_drift(residuals, u) * v
    r, D2 = 75 * (2 * s2), 2 * (matched - y.mean()) ** 2
    a = r**2 / (r**2 + D2)
    return (1 - a) * matched + a * mean_posteriors(X, y, U)[1], 1.96 * np.sqrt(u * v + s2)


for name, estimates in {"matching": matched, "remedy 1": by_misfit(X, y, U)[0]}.items():
    print(f"mean absolute error of {name}: {np.abs(estimates - truth).mean():.3f}")

# %% [markdown]
# If the fit test passes, $\delta = 0$ and nothing changes.
#
# ### Which columns count
#
# Real drift is often far from isotropic. A new export may change one column that has nothing to do with the class. The misfit is then large, yet the matched estimate is unharmed, and moving it would add error.
# So the library measures $\delta$ on columns that are weighted by how closely they are related to the class, and gives an unrelated column no weight.
# The unrelated columns still bear on the interval: if most columns have moved, the relevant ones have probably moved too. {ref}`The safeguards <safeguards-drift>` have the formulas.
#
# The figure shows the library at work, on classes that differ in the horizontal column alone. Moving straight up is drift in an unrelated column: it widens the interval, but the estimate stays near the truth.
# The other two kinds move the horizontal column too. Most of that drift lies along the segment, where it cannot be seen, so the interval can miss.

# %% tags=["hide-input"]
play("drift")

# %% [markdown]
# (drift-sampling)=
# ### Were the labels a random sample?
#
# Steps 3 and 4 rely on $\pi$, which is informative only if the rows to label were drawn at random. It is not if you collected 200 of each class, or went looking for more of a rare one.
# For such a *designed* sample the library sets $a = 0$: it keeps the matched estimate, and only widens the interval.
#
# The labels cannot show how they were chosen, so say it: `AutoQuantifier(sampling="random")` or `sampling="designed"`. Otherwise the library {ref}`guesses <safeguards-sampling>`: the nearer the two largest classes are to a tie, the less it relies on $\pi$.
#
# (drift-sources)=
# ## Remedy 2: learn from the sources
#
# If the labelled rows come from several sources, we can estimate how a new source differs. We treat each labelled source as if it were new, and see how its scores relate to its true share.
#
# **Step 1: hold out whole sources.** We score each labelled row by a model that never saw its source, and centre both the scores and the labels. This is {term}`cross-fitting`, with sources in place of rows.


# %%
def scores_and_labels(X, y):  # each of shape sources × rows
    held_out = cross_val_predict(
        LogisticRegression(), X, y, groups=groups, cv=GroupKFold(4), method="predict_proba"
    )[:, 1]
    return ((each - each.mean()).reshape(labelled_sources, labels_each) for each in (held_out, y))


# %% [markdown]
# **Step 2: regress the share on the mean score.** We want the line $\theta = \pi + b\,(m(\pi) - \pi)$. A slope of 1 is the plain mean of the probabilities, and a slope of 0 ignores the new rows.
# Least squares needs products of two means of a source. But a source has few labelled rows, and the sampling errors of its mean score and its mean label are correlated, which would bias the slope towards 1.
# So we average only over pairs of *different* rows, which is a {term}`U-statistic`. For a source with $n$ rows, with scores $f_i$ and labels $g_i$, that is
#
# $$
# \frac{\sum_i f_i \sum_j g_j - \sum_i f_i g_i}{n (n - 1)} .
# $$


# %%
def pair_mean(f, g):
    all_pairs = f.sum(axis=1) * g.sum(axis=1)
    same_row = np.sum(f * g, axis=1)
    return np.mean(all_pairs - same_row) / (labels_each * (labels_each - 1))


# %% [markdown]
# **Step 3: measure the scatter around the line.** What the line leaves unexplained is peculiar to the source: its {term}`random effect`. The same U-statistic gives its variance. We add the sampling variance of the new source's own rows, and use Student's $t$, since the sources are few.


# %%
def by_sources(X, y, U):  # estimates, half-widths, and the slope
    f, g = scores_and_labels(X, y)
    slope = pair_mean(f, g) / pair_mean(f, f)
    estimates = y.mean() + slope * (mean_posteriors(X, y, U)[0] - y.mean())
    between = max(pair_mean(g - slope * f, g - slope * f), 0)
    variance = between * (1 + 1 / labelled_sources) + np.var(g - slope * f) / n_u
    return estimates.clip(0, 1), stats.t.ppf(0.975, labelled_sources - 1) * np.sqrt(variance), slope


# %% [markdown]
# ## Twenty simulations
#
# Twenty sources are few, so one simulation can mislead. We repeat it with twenty seeds in a row.

# %%
records, slopes = [], []
for trial in range(seed, seed + 20):
    *data, shares = simulate(np.random.default_rng(trial))
    theta, _, u, v = match(*data)
    *on_the_line, slope = by_sources(*data)
    slopes.append(slope)
    answers = {
        "Labelled share": (data[1].mean(), np.nan),
        "Matching": (theta, 1.96 * np.sqrt(u * v)),
        "By misfit": by_misfit(*data),
        "By sources": on_the_line,
    }
    for name, (estimates, half_width) in answers.items():
        errors = np.abs(estimates - shares)
        records.append((trial, name, errors.mean(), np.mean(errors <= half_width)))
by_hand = pd.DataFrame(records, columns=["seed", "method", "error", "covers"])

# %% tags=["hide-input"] mystnb={"figure": {"name": "drift-toy", "caption": "Each dot is one simulation. Both remedies have a smaller error than matching, and than quoting the labelled share. The interval of remedy 2 varies most in its coverage."}, "image": {"alt": "Two dot plots with a row for each method. The errors of both remedies lie left of those of matching and the labelled share. Matching covers about a third of the time, and the remedies mostly over three quarters."}}
STEPS = {"Matching": PALETTE[3], "By misfit": PALETTE[0], "By sources": PALETTE[2]}
figure, (left, right) = plt.subplots(1, 2, figsize=(6.4, 2.6), sharey=True)
for place, (name, own) in enumerate(by_hand.groupby("method", sort=False)):
    height = place + np.linspace(-0.25, 0.25, len(own))
    left.scatter(own.error, height, s=9, color=STEPS.get(name, "grey"))
    if name in STEPS:
        right.scatter(100 * own.covers, height, s=9, color=STEPS[name], clip_on=False)
left.set_yticks(range(4), ["Labelled share", *STEPS])
left.set(xlabel="Mean absolute error", xlim=(0, None), ylim=(3.5, -0.5))
right.axvline(95, color="grey", linewidth=1)
right.set(xlabel="Coverage (%)", xlim=(0, 100))
plt.show()
# %% tags=["remove-cell"]
errors, covers = (
    by_hand.pivot(index="seed", columns="method", values=v) for v in by_hand.columns[2:]
)
for key, name in {"misfit": "By misfit", "sources": "By sources"}.items():
    glue(f"drift-wins-{key}", int(np.sum(errors[name] < errors["Matching"])))
    glue(f"drift-hand-{key}", covers[name].mean(), ".0%")
glue("drift-hand-least", covers["By sources"].min(), ".0%")
glue("drift-slope-least", min(slopes), ".2f")
glue("drift-slope-most", max(slopes), ".2f")
prose(
    errors.mean()[["By misfit", "By sources"]].max()
    < errors.mean()[["Matching", "Labelled share"]].min(),
    "Both remedies have a smaller error than matching, and than quoting the labelled share.",
)
prose(covers.std().idxmax() == "By sources", "The interval of remedy 2 varies most")

# %% [markdown]
# Remedy 1 has a smaller error than matching in {glue:text}`drift-wins-misfit` of the twenty simulations, and remedy 2 in {glue:text}`drift-wins-sources`.
# Their 95% intervals hold the true share {glue:text}`drift-hand-misfit` and {glue:text}`drift-hand-sources` of the time; that is their {term}`coverage`.
# In its worst simulation, the interval of remedy 2 covers only {glue:text}`drift-hand-least`. It treats the slope and the scatter as known, although twenty sources fix neither well: the slope ranges from {glue:text}`drift-slope-least` to {glue:text}`drift-slope-most`.
#
# {class}`~mmdlib.AutoQuantifier` adds {ref}`safeguards <safeguards-drift>` against such errors, and measures the misfit under a Gaussian kernel. It uses remedy 1 by default, and remedy 2 when `fit` is given `groups`.
# A source that is unlike all the labelled ones goes back to remedy 1, and `Estimate.basis` says which was used. Here is the library on the first simulation.


# %%
def fit_three(X, y):
    settings = {"random_state": seed, "classifier": LogisticRegression(), "sampling": "random"}
    return {
        "Matching": AutoQuantifier(**settings, drift=False).fit(X, y),
        "By misfit": AutoQuantifier(**settings).fit(X, y),
        "By sources": AutoQuantifier(**settings).fit(X, y, groups=groups),
    }


def assess(models, sets, truth):
    which, measured = np.repeat(np.arange(len(sets)), sets.shape[1]), {}
    for name, model in models.items():
        found = model.estimate_groups(np.vstack(sets), which).query("label == 1")
        measured[name] = {
            "error": np.abs(found.ratio - truth).mean(),
            "covers": np.mean((found.lower <= truth) & (truth <= found.upper)),
            "width": np.mean(found.upper - found.lower),
        }
    return pd.DataFrame(measured).T


library = assess(fit_three(X, y), U, truth)
table(library, {"covers": ".0%"})

# %% tags=["remove-cell"]
prose(np.allclose(library.error, errors.loc[seed, list(STEPS)], rtol=0.25), "Its errors are near")

# %% [markdown]
# Its errors are near those of the versions built by hand.
#
# (drift-real)=
# ## Real sources
#
# Our simulation has isotropic drift by construction. So we turn to {ref}`seven data sets with real sources <data-sources>`. These results are stored; `python -m mmdbook run sources` recomputes them.
#
# Of the sources with 100 rows or more, half are dealt out for labelling, and 1,000 of their rows are drawn at random. Up to 25 of the others are estimated, each by itself and with at most 1,000 rows.
# We leave `sampling` to the library's guess. The draw is repeated, and the stored table holds at least {glue:text}`drift-estimates` estimates for each data set. The error is the mean absolute error over classes and sources. Errors and widths are geometric means over the data sets.
#
# The rules and their constants were settled on other draws from the bank, review, storm and YouTube data, and on seven more tables that are not reported. The rodents, the frog calls and the SemEval tweets played no part in remedy 1, and none of the seven in the weighting of its columns.
# Remedy 2 was revised once, on the same design draws, after a first look at about 130 of these estimates showed it losing on the frog calls.
# The rivals are QuaPy's CC, PCC, PACC, EMQ and KDEyML {cite:p}`moreo2021`, untuned, each over a logistic regression (LR) and a random forest (RF). The table shows the better of the two. CC counts the predicted labels.

# %% tags=["hide-input"]
overall, each = sources.headline(), sources.by_data_set()
rival = sources.best_of_quapy()
families = overall.index.str.replace(" (LR|RF)$", "", regex=True)
table(overall[~families.duplicated()], {"coverage": ".0%", "worst coverage": ".0%", "width": ".2f"})

# %% tags=["hide-input"] mystnb={"figure": {"name": "drift-real-figure", "caption": "Error, and coverage of the 95% intervals, on each data set. YouTube Spam has three labelled videos, too few for remedy 2, so its two remedies coincide. It and Anuran Calls are the book's stand-ins for the paper's YouTube and Acoustic."}, "image": {"alt": "Two dot plots with a row for each of seven data sets. Both remedies have a smaller error than matching on most, and their coverage is near 95%, far above that of matching."}}
names = list(sources.NAMES)
looks = dict(zip(STEPS, "Xos", strict=True))
figure, (left, right) = plt.subplots(1, 2, figsize=(6.4, 3.8), sharey=True)
places = np.arange(len(names))
for lift, (name, tint) in zip([-0.2, 0, 0.2], STEPS.items(), strict=True):
    own = each.loc[name].loc[names]
    left.plot(own.error, places + lift, looks[name], color=tint, label=name)
    right.plot(100 * own.coverage, places + lift, looks[name], color=tint, clip_on=False)
left.plot(each.error[rival][names], places, "k|", markersize=16, label=f"QuaPy's {rival}")
left.set(xlabel="Error", xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
left.set_yticks(places, datasets.catalogue().title[names].str.removesuffix(" Collection"))
right.axvline(95, color="grey", linewidth=1)
right.set(xlabel="Coverage (%)", xlim=(0, 100))
figure.legend(loc="outside upper center", ncols=2)
plt.show()
# %% tags=["remove-cell"]
against_rival = overall.error / overall.error[rival]
glue("drift-estimates", int(each.estimates.min()))
glue("drift-rival", rival)
for key, name in {"matching": "Matching", "misfit": "By misfit", "sources": "By sources"}.items():
    glue(f"drift-ratio-{key}", against_rival[name], ".2f")
glue("drift-width", overall.width["By misfit"] / overall.error["By misfit"], ".1f")
prose(rival.startswith("PCC"), "which does not adjust for a change of shares at all")
glue("drift-matching-covers", overall.coverage["Matching"], ".0%")
narrowing = each.width["By sources"] / each.width["By misfit"]
glue("drift-narrower", int(np.sum(narrowing < 1)))
glue("drift-widest", narrowing.max(), ".1f")
glue("drift-widest-set", datasets.catalogue().title[narrowing.idxmax()])
glue("drift-narrowing", overall.width["By sources"] / overall.width["By misfit"], ".2f")
behind = each.error["By misfit"] > each.error[rival]
tuned_on = ["bank", "product_reviews", "storms", "youtube_spam"]
glue("drift-behind", int(behind.sum()))
glue("drift-behind-tuned", int(behind[tuned_on].sum()))
for key, name in {"misfit": "By misfit", "sources": "By sources"}.items():
    glue(f"drift-worst-{key}", overall["worst coverage"][name], ".0%")
glue("drift-worst-set", datasets.catalogue().title[each.coverage["By misfit"].idxmin()])
prose(0.9 < against_rival["By misfit"] < 1.1, "remedy 1 is about as accurate as PCC")
youtube = each.error.xs("youtube_spam", level="dataset")
prose(
    youtube["Labelled shares"] < youtube["By misfit"],
    "quoting the labelled shares beats both remedies",
)

# %% [markdown]
# QuaPy's best set-up here is {glue:text}`drift-rival`, which does not adjust for a change of shares at all.
# Matching has {glue:text}`drift-ratio-matching` times its error, and intervals that cover {glue:text}`drift-matching-covers` of the time. Remedy 1 has {glue:text}`drift-ratio-misfit` times its error, and remedy 2 has {glue:text}`drift-ratio-sources`.
# So on average remedy 1 is about as accurate as PCC. It loses to it on {glue:text}`drift-behind` of the seven data sets, and {glue:text}`drift-behind-tuned` of those are among the ones that set its constants. What it adds is an interval, and a consistent estimate under label shift.
#
# The intervals are no guarantee. On {glue:text}`drift-worst-set`, those of remedy 1 cover {glue:text}`drift-worst-misfit` of the time. Remedy 2 covers {glue:text}`drift-worst-sources` on its worst data set.
#
# Coverage also comes at a price: the intervals of remedy 1 are {glue:text}`drift-width` times as wide as its error, where a perfect normal interval would be 4.9.
# Remedy 2 narrows them on {glue:text}`drift-narrower` of the seven data sets. On {glue:text}`drift-widest-set` it makes them {glue:text}`drift-widest` times as wide, and over all seven the ratio is {glue:text}`drift-narrowing`.
# On YouTube Spam every video is about half spam, so quoting the labelled shares beats both remedies.
#
# (drift-semeval)=
# ### A public benchmark
#
# Task 4E of SemEval-2017 {cite:p}`rosenthal2017` asks for the shares of five sentiments among the tweets on each of 125 new topics. Its score is the earth mover's distance: how many steps the estimated shares must be moved to become the true ones.
# We embed the tweets with the sentence model all-MiniLM-L6-v2, and fit `AutoQuantifier` to the 200 topics of 2016. Nothing was tuned on this task. The last two rows set `sampling="random"`, a choice that we made after seeing the others.

# %% tags=["hide-input"]
task = results.load("semeval").set_index(["sampling", "method"])
task = task.rename(columns={"standard_error": "standard error", "coverage": "covers"})
guessed, told = task.loc["auto"].loc[["Labelled shares", *STEPS]], task.loc["random"]
told = told.loc[["By misfit", "By sources"]]
ignoring = guessed.distance["Labelled shares"]
prose(guessed.distance["Matching"] > ignoring, "Matching is worse than ignoring the tweets")
prose(0.8 < guessed.distance["By misfit"] / ignoring < 1, "the default is not much better")
prose(guessed.distance["By sources"] == guessed.distance["By misfit"], "leaves the sources unused")
prose(
    (abs(told.distance - 0.236) < 2 * told["standard error"]).all(),
    "both remedies come within two standard errors of 0.236",
)
doubling = guessed.distance["By misfit"] / told.distance["By misfit"]
prose(1.8 < doubling < 2.2, "Telling it halves the error")
prose(told.width["By misfit"] > 0.9 > 2 * told.width["By sources"], "so wide that they say nothing")
shown = pd.concat([guessed, told.rename('{}, sampling="random"'.format)])
table(shown[["distance", "standard error", "covers", "width"]], {"covers": ".0%", "width": ".2f"})

# %% [markdown]
# Matching is worse than ignoring the tweets, and **the default is not much better.** That is the row "By misfit". By chance, the two largest classes have nearly the same number of labels. So the library {ref}`guesses that the labels were designed <safeguards-sampling>`, corrects the estimate only in part, and leaves the sources unused. It marks the estimates as doubtful, and asks how the rows were sampled.
# Telling it halves the error, and both remedies come within two standard errors of 0.236, the best score on the task's CodaLab leaderboard. The comparison favours us, since the sentence model is younger than the task.
#
# The intervals of remedy 1 grow with the misfit, and here they are so wide that they say nothing. Only remedy 2, once it is told the sampling, gives useful ones.
#
# (drift-loses)=
# ## Where each remedy loses
#
# ### When shares move far, or the labels were designed
#
# Real sources mostly have similar shares, which favours any method that shrinks towards $\pi$. So we also change the task, on the first few draws of each data set.
# The table gives each remedy's error as a multiple of matching's, and then its coverage.

# %% tags=["hide-input"]
TASKS = {
    "arranged": "A1 holds; random shares",
    "far": "new sources; random shares",
    "equal labels": "new sources; equal labels per class",
}
side = {shift: sources.headline(shift).reindex(list(STEPS)) for shift in TASKS}
losses = pd.DataFrame(
    {
        "task": title,
        "error, remedy 1": side[shift].error["By misfit"] / side[shift].error["Matching"],
        "error, remedy 2": side[shift].error["By sources"] / side[shift].error["Matching"],
        "covers, remedy 1": side[shift].coverage["By misfit"],
        "covers, remedy 2": side[shift].coverage["By sources"],
    }
    for shift, title in TASKS.items()
)
table(losses, {name: ".0%" if "covers" in name else ".2f" for name in losses.columns[1:]})

# %% tags=["remove-cell"]
widths = side["arranged"].width
glue("drift-a1-width", widths["By misfit"] / widths["Matching"] - 1, ".0%")
far = sources.by_data_set("far").error
far_ratio = far["By misfit"] / far["Matching"]
glue("drift-far-worst", far_ratio.max(), ".2f")
glue("drift-far-set", datasets.catalogue().title[far_ratio.idxmax()])
glue("drift-equal-width", side["equal labels"].width["By misfit"], ".2f")
slight = pd.concat(sources.by_data_set(f"slight {size}").error.unstack(0) for size in (0.05, 0.1))
prose((slight["By misfit"] - slight["Matching"]).max() < 0.001, "it adds less than 0.001")
prose(losses["error, remedy 1"][0] < 1.05, "Remedy 1 costs little under A1.")
prose(losses["error, remedy 2"][0] > 1.1, "its error is larger even under A1")
prose(losses["covers, remedy 2"][1] < 0.92, "its intervals cover too seldom")

# %% [markdown]
# - **Remedy 1 costs little under A1.** It acts only on false alarms, and its intervals are {glue:text}`drift-a1-width` wider on average.
#   It also does little harm when the drift is slight and the shift large. With two normal classes, up to 4,000 labels, 50,000 rows at a share of 0.05 and a drift of up to 0.1 standard deviations across the gap, it adds less than 0.001 to the error.
# - **When the shares move far as well, remedy 1 discounts true shifts too.** It still gains on some data sets. At worst, on {glue:text}`drift-far-set`, its error is {glue:text}`drift-far-worst` times that of matching.
# - **Remedy 2 expects the new source to be like the old ones.** If they all had similar shares and the new one does not, it underestimates the change: its error is larger even under A1, and its intervals cover too seldom. Leave `groups` out if you expect a change that the labelled sources never showed.
# - **With equal labels per class, the estimate is that of matching.** The intervals still cover, but their mean width is {glue:text}`drift-equal-width`. If you expect drift, label rows at random.
#
# ### When few columns are relevant
#
# Remedy 1 infers the hidden drift from the visible, and that needs several relevant columns. With only one, nearly all of its drift lies along the segment.
# We put the whole gap into one column. First every column drifts as before, and then that column alone.

# %%
*narrow_rows, narrow_U, narrow_truth = simulate(rng, relevant=1)
model = {"By misfit": fit_three(*narrow_rows)["By misfit"]}
alone = narrow_U.copy()
alone[..., 1:] -= alone[..., 1:].mean(axis=1, keepdims=True)  # undo the other columns' offsets
cases = {"every column drifts": narrow_U, "the relevant one alone": alone}
narrow = pd.concat(assess(model, sets, narrow_truth) for sets in cases.values())
table(narrow.set_axis(list(cases)), {"covers": ".0%"})

# %% tags=["remove-cell"]
glue("drift-flat-all", narrow.covers.iloc[0], ".0%")
glue("drift-flat", narrow.covers.iloc[1], ".0%")
prose(narrow.covers.iloc[1] < 0.8 < narrow.covers.iloc[0], "and they cover only")

# %% [markdown]
# When every column drifts, the unrelated ones show how large the drift is, and the intervals of remedy 1 cover {glue:text}`drift-flat-all` of the time. When the relevant column drifts alone, little shows, and they cover only {glue:text}`drift-flat`.
#
# (drift-same-sources)=
# ### When the rows are not one new source
#
# Remedy 2 takes every set for a single new source, with an offset of its own. Suppose instead that we labelled a random sample from twenty regions, and now want the national figure from a fresh sample of the *same* twenty.
# Both samples then mix the same offsets, so A1 holds and there is no drift to allow for. We draw both samples twenty times.

# %%
regions, surveys = make_sources(rng, labelled_sources), []
for _ in range(20):
    first = map(np.concatenate, sample(rng, *regions, labels_each))
    second, its_labels = map(np.concatenate, sample(rng, *regions, 100))
    surveys.append(assess(fit_three(*first), second[None], its_labels.mean()))
same = sum(surveys) / len(surveys)
table(same, {"covers": ".0%"})

# %% tags=["remove-cell"]
too_wide = same.width["By sources"] / same.width["By misfit"]
glue("drift-too-wide", too_wide, ".1f")
prose(too_wide > 2 and same.covers["By misfit"] > 0.84, "which cover already")

# %% [markdown]
# The intervals of remedy 2 are {glue:text}`drift-too-wide` times as wide as those of remedy 1, which cover already.
# **Leave `groups` out when you estimate more rows of the same sources.** The same goes for a total over many new sources, whose offsets partly cancel.
# To estimate each of the same sources separately, name their column in `estimate_groups`, which then {ref}`uses each one's own labelled rows <safeguards-groups>`.
#
# (drift-unseen)=
# ## What no method can see
#
# Some faults leave little or no trace in the unlabelled rows, so no test can be relied on to find them. We try five on the default estimator. Class 1 has a share of 0.1 among 500 labelled rows, and 0.4 among 1,000 new ones.
#
# - **Wrong labels.** One label in twenty is flipped. A third of the rows labelled 1 then belong to class 0, so the two labelled classes are mixtures of the true ones.
# - **SMOTE** balances the classes by adding rows on the segments between neighbours of the rare class. Those rows are not drawn from that class's distribution, and each has near-copies among the rows that the model learns from.
# - **Hidden drift.** A quarter of class 1 now looks like class 0, as when moderators grow stricter and the same comments get other labels. That is {term}`concept drift`.
# - **Clusters,** twice. The new rows come from 25 users, each of whom writes 40 rows of one class. First we ask for the share in the population of users. Then we give each user an offset too, ask for the share among these rows, and audit five whole users.
#
# Beside each estimate stands that of an *audit*: the true labels of 200 of the new rows, drawn at random, which correct the model's answer.


# %% tags=["hide-input"]
def draw(labels):
    return rng.normal(size=(len(labels), 4)) + 1.5 * labels[:, None]


def smote(X, y):
    rare, count = X[y == 1], np.sum(y == 0) - np.sum(y == 1)
    neighbours = NearestNeighbors(n_neighbors=5).fit(rare).kneighbors(return_distance=False)
    start = rng.integers(len(rare), size=count)
    step = rare[neighbours[start, rng.integers(5, size=count)]] - rare[start]
    return np.r_[X, rare[start] + rng.random((count, 1)) * step], np.r_[y, np.ones(count, int)]


def one_set(fault, model):
    clustered, population = "Clusters" in fault, "population" in fault
    labels = (rng.random(25).repeat(40) if clustered else rng.random(1000)) < 0.4
    rows = draw(labels & (rng.random(1000) > 0.25) if fault == "Hidden drift" else labels)
    if "whole" in fault:  # the model misjudges a user's rows together
        rows = (rows - 1.5 * labels[:, None]) * 0.6 + 0.8 * draw(np.zeros(25)).repeat(40, axis=0)
        rows, audited = rows + 1.5 * labels[:, None], np.arange(200)
    else:
        audited = rng.choice(1000, 200, replace=False)
    audit = np.full(1000, None)
    audit[audited] = labels[audited].astype(int)
    share, record = 0.4 if population else labels.mean(), {"fault": fault}
    for name, given in {"model": None, "audit": audit}.items():
        found = model.estimate(rows, audit=given, population=population)
        record |= {f"{name}: bias": found.ratios[1] - share}
        record |= {f"{name}: covers": found.lower[1] <= share <= found.upper[1]}
    return record


records = []
with warnings.catch_warnings(action="ignore", category=Notice):
    for _ in range(repeats):
        true_y = np.repeat([0, 1], [450, 50])
        true_X, flipped = draw(true_y), rng.permutation(500) < 25
        clean = AutoQuantifier(seed).fit(true_X, true_y)
        faults = {
            "None": clean,
            "Wrong labels": AutoQuantifier(seed).fit(true_X, true_y ^ flipped),
            "SMOTE": AutoQuantifier(seed).fit(*smote(true_X, true_y)),
            "Hidden drift": clean,
            "Clusters, population": clean,
            "Clusters, audited whole": clean,
        }
        records += [one_set(*pair) for pair in faults.items() for _ in range(10)]
unseen = pd.DataFrame(records).groupby("fault", sort=False).mean()
table(unseen, {name: ".0%" if "covers" in name else "+.2f" for name in unseen})

# %% tags=["remove-cell"]
glue("drift-unseen-sets", 10 * repeats)
glue("drift-unseen-fits", repeats)
for key, fault in {"wrong": "Wrong labels", "smote": "SMOTE", "hidden": "Hidden drift"}.items():
    glue(f"drift-unseen-{key}", 0.4 + unseen["model: bias"][fault], ".2f")
prose(unseen["audit: covers"][1:4].min() > 0.85, "An audit of single rows removes all three biases")
prose(unseen["audit: covers"][4:].max() < 0.85, "Clusters defeat the audit too")

# %% [markdown]
# Each line is a mean over {glue:text}`drift-unseen-sets` sets, from {glue:text}`drift-unseen-fits` labelled samples. A true share of 0.40 is put at {glue:text}`drift-unseen-wrong` with wrong labels, at {glue:text}`drift-unseen-smote` after SMOTE, and at {glue:text}`drift-unseen-hidden` under hidden drift.
# An audit of single rows removes all three biases, because it assumes only that its own rows were drawn at random and labelled rightly. Do not use SMOTE in any case: the estimators need no balanced classes.
#
# Clusters defeat the audit too. Every interval in the library treats rows as independent, and these 1,000 rows hold only 25 independent classes. Draw an audit row by row, as `choose_audit` does.
# For a population of users, keep one random row of each user, or bootstrap over whole users.
#
# ## The answer
#
# Measure the visible drift in the columns that are related to the class, and assume that the hidden drift is as large. Discount as much of a shift as that drift explains, and add its variance to the intervals.
# Say how the labelled rows were chosen, with `sampling`: on SemEval's tweets, the library's guess doubled the error.
# If you will estimate one new source at a time, name the sources of the labelled rows.
# Both remedies are heuristics. Their intervals are wide and can still miss, and some faults leave no trace at all. When the answer matters, label a random sample of the new rows: that is the subject of {doc}`audits`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Near $\pi$, the mean posterior is $m(q) \approx m(\pi) + (1 - R)(q - \pi)$, where $R$ runs from 0 for identical classes to 1 for separate ones.
# By what factor does {eq}`drift-cautious` stretch the shift $m(\pi) - \pi$? By what factor does the maximum of the likelihood?
# :::
#
# :::{dropdown} Solution in words
# Put $q - \pi = (\theta - \pi)/2$ and solve for $\theta - \pi$. The factor is $2 / (1 + R)$, which never exceeds 2. With $q = \theta$ it is $1/R$, which has no limit.
# $R$ is the part of the labels' variance that the probabilities explain, so we can check.
# :::

# %% tags=["solution"]
R = LogisticRegression().fit(X, y).predict_proba(X)[:, 1].var() / y.var()
stretch = np.polyfit(*mean_posteriors(X, y, U), 1)[0]
print(f"formula {2 / (1 + R):.2f}, measured {stretch:.2f}; the likelihood's factor {1 / R:.2f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Move the labelled rows by $w/4$, and treat them as a new set. What does matching say, and how large is the misfit? Could any method do better without new labels?
# :::
#
# :::{dropdown} Solution in words
# The share rises by exactly a quarter, and the misfit is zero. No method that sees only the mean can tell this from a true shift.
# A Gaussian kernel also sees the shape of the set, and notices such a drift once it is large.
# :::

# %% tags=["solution"]
w = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
[moved_share], [residual], _, _ = match(X, y, (X + w / 4)[None])
assert np.isclose(moved_share, min(y.mean() + 0.25, 1)), "The share should rise by a quarter."
print(f"misfit {np.linalg.norm(residual):.6f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Remedy 2 learns one slope for all classes, and treats sources as interchangeable. Months are not: the next is most like the last.
# Give recent sources more weight, and test the idea on `datasets.load("bank")`, always estimating a later month from earlier ones.
# :::
#
# ## Further reading
#
# Scaling error bars by the misfit is the ratio of {cite:t}`birge1932`. {cite:t}`jeong2022` give a model of isotropic drift, and derive intervals from it.
# {cite:t}`tasche2022` asks which estimators of shares survive when the rows move. Remedy 2 is close to the small-area model of {cite:t}`fay1979`, and is a very small case of regression on distributions {cite:p}`szabo2016`.
# {cite:t}`iyer2016` learn to estimate shares from sets that are labelled with their shares alone.
