# %% [markdown]
# # When the classes drift
#
# Assumption A1 says that each class looks the same in the unlabelled rows as in the labelled ones, so that only the shares change. That is called {term}`label shift`.
# Rows from a new **source**, or {term}`domain`, such as another video, month or topic, break it: the classes **drift**. The {ref}`fit test <bars-fit>` can tell us so, but an alarm is no answer.
# **What should we report when the classes have changed?**
#
# No answer can be proved right, because without new labels some drift looks exactly like a change of shares. We build two *heuristics* by hand, and then measure where they help and where they fail.
# The first needs nothing extra. The second needs to know the source of each labelled row.

# %% tags=["parameters"]
profile = "quick"
gap = 1.5  # between the classes, in standard deviations
wander = 0.3  # how far a source moves its classes, in each column
spread = 0.1  # how much the share varies between sources
columns = 8
labelled_sources, labels_each = 20, 50
n_u = 500  # rows in each new source
seed = 1

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from mmdbook import results, sources
from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdbook.play import play
from mmdlib import AutoQuantifier, datasets

setup()
rng = np.random.default_rng(seed)
new_sources = {"quick": 100, "full": 500}[profile]
if columns < 2 or labelled_sources < 4 or labels_each < 2 or gap <= 0:
    raise ValueError("Use a positive gap, and at least 2 columns and 4 sources of 2 labels each.")

# %% [markdown]
# ## Matching magnifies drift
#
# We start in a world whose truth we know. Two normal classes lie `gap` apart. Each source has its own share of class 1, near 0.3, and moves both classes by a random offset of its own.


# %%
def make_sources(count, columns):
    shares = rng.normal(0.3, spread, count).clip(0.02, 0.98)
    return shares, rng.normal(0, wander, (count, columns))


def sample(shares, offsets, rows):  # returns sources × rows × columns, and sources × rows
    labels = (rng.random((len(shares), rows)) < shares[:, None]).astype(int)
    points = offsets[:, None] + rng.normal(size=(*labels.shape, offsets.shape[1]))
    points[..., 0] += gap * labels
    return points, labels


old = make_sources(labelled_sources, columns)
X, y = map(np.concatenate, sample(*old, labels_each))
groups = np.repeat(np.arange(labelled_sources), labels_each)
labelled_share = y.mean()

U, hidden_labels = sample(*make_sources(new_sources, columns), n_u)
truth = hidden_labels.mean(axis=1)

# %% [markdown]
# We match means under the linear kernel, so that an embedding is a plain mean. The mixtures of the class means $\mu_0$ and $\mu_1$ fill a segment in the direction $w = \mu_1 - \mu_0$.
# The estimate is the point of that line nearest to the mean of $U$. Suppose that the true share is $\theta$, and that the classes have moved by $e$. Then $\mu_U = \mu_0 + \theta w + e$, and
#
# $$
# \hat\theta = \frac{\langle \mu_U - \mu_0, w\rangle}{\lVert w \rVert^2}
# = \theta + \frac{\langle e, w\rangle}{\lVert w \rVert^2} .
# $$ (drift-error)
#
# Drift *along* the segment is read as a change of share. It is divided by the gap, so it does most harm where the classes overlap. More rows do not help.

# %%
mu_0, mu_1 = X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)
w = mu_1 - mu_0
along = (U.mean(axis=1) - mu_0) @ w / (w @ w)
matched = along.clip(0, 1)


def error(estimates):
    return np.abs(estimates - truth).mean()


print(f"matching {error(matched):.3f}; the labelled share {error(labelled_share):.3f}")

# %% tags=["remove-cell"]
prose(error(matched) > error(labelled_share), "Matching is worse than the labelled share.")

# %% [markdown]
# We would have done better to ignore the new rows, and quote the labelled share $\pi$.
#
# (drift-misfit)=
# ## Remedy 1: let the misfit decide
#
# The idea is that drift leaves a trace. We measure the part that we can see, suppose that the hidden part is as large, and treat that as one more kind of noise.
#
# **Step 1: measure the drift that we can see.** The part of $e$ that lies *across* the segment is left over after matching. It is the misfit.
# Chance leaves some too. In each direction, its variance is that of one row times
#
# $$
# u = \sum_z \Big( \frac{\theta_z}{n_u} + \frac{\theta_z^2}{n_z} \Big) .
# $$
#
# Let $F$ be the squared misfit divided by what chance would give, and $F_{0.95}$ the value that chance exceeds one time in twenty. We count only what lies beyond that:
#
# $$
# \delta^2 = u \, \max(F - F_{0.95},\, 0) .
# $$ (drift-size)
#
# $F$ grows with the number of rows, while $u$ shrinks. So $\delta$ is a *size*, the drift in standard deviations of a row, and a slight drift stays slight however significant it is.

# %%
across = U.mean(axis=1) - mu_0 - np.outer(along, w)
row_variance = (X - mu_0 - np.outer(y, w)).var(axis=0).mean()
u = 1 / n_u + (1 - matched) ** 2 / np.sum(y == 0) + matched**2 / np.sum(y == 1)

F = np.sum(across**2, axis=1) / ((columns - 1) * row_variance * u)
critical = stats.chi2.ppf(0.95, columns - 1) / (columns - 1)
delta2 = u * np.maximum(F - critical, 0)
print(f"a typical δ is {np.sqrt(delta2.mean()):.2f}; we chose {wander}")

# %% [markdown]
# **Step 2: guess the drift that we cannot see.** We now replace A1 by a weaker assumption: *drift has no favourite direction*. Then it is about as large along the segment as across it.
# By {eq}`drift-error` it adds to the variance of $\hat\theta$ the amount
#
# $$
# s^2 = \delta^2 v ,
# $$
#
# where $v$, a row's variance divided by $\lVert w \rVert^2$, is the variance of the estimate that one row would give.

# %%
v = row_variance / (w @ w)
s2 = delta2 * v
print(f"predicted error {np.sqrt(np.mean(s2 + u * v)):.2f}; actual {np.std(along - truth):.2f}")

# %% tags=["remove-cell"]
prose(0.7 < np.sqrt(np.mean(s2 + u * v)) / np.std(along - truth) < 1.4, "The two errors agree.")

# %% [markdown]
# The two agree, and we used no new label.
#
# **Step 3: find a cautious estimate.** Take a classifier's probabilities, adjust them to a prior $q$ by Bayes' rule, and average them over $U$. Call that $m(q)$. There are two classical choices of $q$.
#
# - $q = \pi$ gives the plain mean of the probabilities, known as *probabilistic classify and count* (PCC). It is right if the rows have moved but a given row still has the same chance of each class, which is called {term}`covariate shift`. It never magnifies anything, but it sees only part of a true change of share.
# - $q = \theta$, with $\theta = m(\theta)$, gives the maximum of the likelihood, which the {term}`EM algorithm` finds {cite:p}`saerens2002`. It is right under label shift, and magnifies drift as matching does.
#
# We do not know which holds, so we put the prior midway:
#
# $$
# \theta_{\mathrm{c}} = m\Big(\frac{\pi + \theta_{\mathrm{c}}}{2}\Big) .
# $$ (drift-cautious)
#
# Where the classes are well apart, the prior hardly matters, and this is close to matching. Where they overlap, it at most doubles the shift of the plain mean (Exercise 1).

# %%
classifier = LogisticRegression().fit(X, y)
log_odds = np.array([classifier.decision_function(rows) for rows in U])


def mean_posterior(prior):
    change = special.logit(prior) - special.logit(labelled_share)
    return special.expit(log_odds + change[:, None]).mean(axis=1)


cautious = np.full(new_sources, labelled_share)
for _ in range(40):
    cautious = mean_posterior((labelled_share + cautious) / 2)

# %% [markdown]
# **Step 4: weigh the drift against the shift.** Matching has moved a distance $d$ from $\pi$. How much of that could be drift?
# Suppose that true shifts $t$ are usually small and sometimes large, with a density proportional to $e^{-\lvert t \rvert / \tau}$. The likeliest one minimises $(d - t)^2 / 2s^2 + \lvert t \rvert / \tau$, which gives $t = d - s^2/\tau$, or 0 if that is negative.
# This is *soft thresholding*: drift explains a shift up to a *reach* $r = s^2 / \tau$, and only the rest is believed. We turn it into a smooth weight on the cautious estimate:
#
# $$
# \begin{aligned}
# a &= \frac{r^2}{r^2 + d^2} , \\
# \tilde\theta &= (1 - a)\, \hat\theta + a\, \theta_{\mathrm{c}} .
# \end{aligned}
# $$ (drift-blend)
#
# Here $d^2$ and $s^2$ are summed over the classes. The argument gives only the form. The value $1/\tau = 75$ was chosen on data.

# %%
reach = 75 * (2 * s2)
distance2 = 2 * (matched - labelled_share) ** 2
caution = reach**2 / (reach**2 + distance2)
by_misfit = (1 - caution) * matched + caution * cautious
print(f"error {error(by_misfit):.3f}, from {error(matched):.3f}")

# %% [markdown]
# **Step 5: widen the interval.** We take chance and drift to be independent errors, so their variances add. The {term}`half-width` of a 95% {term}`confidence interval` is then $1.96 \sqrt{u v + s^2}$.

# %%
half_width_by_misfit = 1.96 * np.sqrt(u * v + s2)

# %% [markdown]
# If the fit test passes, $\delta = 0$ and nothing changes.
#
# The figure shows the library at work, with its {ref}`safeguards <safeguards-drift>`. Try each kind of drift. Moving up and left is what the rule is for. Moving straight up is harmless, yet widens the interval as much.
# When one class moves towards the other, the drift does have a favourite direction, and the interval misses.

# %% tags=["hide-input"]
play("drift")

# %% [markdown]
# (drift-sampling)=
# ### Were the labels a random sample?
#
# Steps 3 and 4 lean on $\pi$, which makes sense only if it says something about the world. It does if you labelled rows at random. It does not if you collected 200 of each class, or went looking for more of a rare one.
# For such a *designed* sample the right weight is $a = 0$: keep the matched estimate, and only widen its interval.
#
# The labels cannot show how they were chosen, so say it: `AutoQuantifier(sampling="random")` or `sampling="designed"`. Otherwise the library {ref}`guesses <safeguards-sampling>` from the sizes of the classes, and the nearer the two largest are to a tie, the less it leans on $\pi$.
#
# (drift-sources)=
# ## Remedy 2: learn from the sources
#
# If the labelled rows come from several sources, we need not guess how a new source differs. We can rehearse: treat each labelled source as if it were new, and see how its scores relate to its true share.
#
# **Step 1: hold out whole sources.** We score each labelled row by a model that never saw its source, and centre both the scores and the labels. This is {term}`cross-fitting`, with sources in place of rows.

# %%
held_out = cross_val_predict(
    LogisticRegression(), X, y, groups=groups, cv=GroupKFold(4), method="predict_proba"
)[:, 1]
scores = (held_out - held_out.mean()).reshape(labelled_sources, labels_each)
labels = (y - labelled_share).reshape(labelled_sources, labels_each)

# %% [markdown]
# **Step 2: regress the share on the mean score.** We want the line $\theta = \pi + b\,(m(\pi) - \pi)$. A slope of 1 is the plain mean of the probabilities, and a slope of 0 ignores the new rows.
# Least squares needs products of two means of a source. But a source has few labelled rows, and a row's score and its own label share their luck, which would drag the slope towards 1.
# So we average only over pairs of *different* rows, as a {term}`U-statistic` does. For a source with $n$ rows, with scores $f_i$ and labels $g_i$, that is
#
# $$
# \frac{\sum_i f_i \sum_j g_j - \sum_i f_i g_i}{n (n - 1)} .
# $$


# %%
def pair_mean(f, g):
    all_pairs = f.sum(axis=1) * g.sum(axis=1)
    same_row = np.sum(f * g, axis=1)
    return np.mean(all_pairs - same_row) / (labels_each * (labels_each - 1))


slope = pair_mean(scores, labels) / pair_mean(scores, scores)
plain_mean = special.expit(log_odds).mean(axis=1)
by_sources = (labelled_share + slope * (plain_mean - labelled_share)).clip(0, 1)
print(f"slope {slope:.2f}, error {error(by_sources):.3f}")

# %% [markdown]
# Twenty sources give only a rough slope, as you can see by changing `seed`.
#
# **Step 3: measure the scatter around the line.** What the line leaves unexplained is peculiar to the source: its {term}`random effect`. The same average over pairs gives its variance. We add the luck of the new source's own rows, and use Student's $t$, since sources are few.

# %%
residuals = labels - slope * scores
between = max(pair_mean(residuals, residuals), 0)
scatter = between * (1 + 1 / labelled_sources) + residuals.var() / n_u
half_width_by_sources = stats.t.ppf(0.975, labelled_sources - 1) * np.sqrt(scatter)

# %% tags=["hide-input"] mystnb={"figure": {"name": "drift-toy", "caption": "Each dot is a new source. On the diagonal the estimate is right. Matching scatters far more than the true shares do, and each remedy draws the estimates in."}, "image": {"alt": "Three scatter plots of the estimated against the true share. The cloud is tall for matching, and flatter for each of the two remedies."}}
STEPS = {"Matching": PALETTE[3], "By misfit": PALETTE[0], "By sources": PALETTE[2]}
by_hand = {
    "Matching": (matched, 1.96 * np.sqrt(u * v)),
    "By misfit": (by_misfit, half_width_by_misfit),
    "By sources": (by_sources, half_width_by_sources),
}
figure, axes = plt.subplots(1, 3, figsize=(6.4, 2.6), sharex=True, sharey=True)
for ax, (name, (estimates, _)) in zip(axes, by_hand.items(), strict=True):
    ax.axline((0, 0), slope=1, color="grey", linewidth=1)
    ax.scatter(truth, estimates, s=9, color=STEPS[name], clip_on=False)
    ax.set(title=name, xlabel="True share", xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1])
axes[0].set_ylabel("Estimate")
plt.show()
# %% [markdown]
# {class}`~mmdlib.AutoQuantifier` uses remedy 1 by default, and remedy 2 when `fit` is given `groups`. It measures the misfit under a Gaussian kernel, so its numbers are near ours and not equal to them.


# %%
def fit_three(X, y):
    settings = {"random_state": seed, "classifier": LogisticRegression(), "sampling": "random"}
    return {
        "Matching": AutoQuantifier(**settings, drift=False).fit(X, y),
        "By misfit": AutoQuantifier(**settings).fit(X, y),
        "By sources": AutoQuantifier(**settings).fit(X, y, groups=groups),
    }


models = fit_three(X, y)
print(models["By sources"].estimate(U[0]), f"\nThe true share of class 1 is {truth[0]:.3f}.")


# %% tags=["hide-input"]
def assess(model, sets, truth):
    which = np.repeat(np.arange(len(sets)), sets.shape[1])
    found = model.estimate_groups(np.vstack(sets), which).query("label == 1")
    return {
        "error": np.abs(found.ratio - truth).mean(),
        "covers": np.mean((found.lower <= truth) & (truth <= found.upper)),
        "width": np.mean(found.upper - found.lower),
    }


compared = {}
for name, model in models.items():
    estimates, half_width = by_hand[name]
    library = assess(model, U, truth)
    compared[name] = {
        "error, by hand": error(estimates),
        "error, library": library["error"],
        "covers, by hand": np.mean(np.abs(estimates - truth) <= half_width),
        "covers, library": library["covers"],
    }
compared = pd.DataFrame(compared).T
prose(np.allclose(compared.iloc[:, 0], compared.iloc[:, 1], rtol=0.2), "The library is near.")
near = compared.iloc[1:, 1] / error(labelled_share)
prose(near.between(0.8, 1.3).all(), "The remedies only come near the error of quoting π.")
prose(compared.iloc[:, 0].is_monotonic_decreasing, "Each remedy draws the estimates in.")
table(compared, dict.fromkeys(["covers, by hand", "covers, library"], ".0%"))

# %% [markdown]
# Shares vary so little in this world that even the remedies only come near the error of quoting $\pi$. Try a larger `spread`.
#
# A scatter measured on twenty sources is rough, and real sources are less kind than these. So the library adds {ref}`safeguards <safeguards-drift>` to both remedies. One of them hands a source that is unlike all the labelled ones back to remedy 1. `Estimate.basis` says which remedy was used.
#
# (drift-real)=
# ## Real sources
#
# Our made-up world obeys the new assumption by construction. So we turn to {ref}`seven data sets with real sources <data-sources>`. These results are stored; `python -m mmdbook.sources` recomputes them.
#
# Of the sources with 100 rows or more, half are dealt out for labelling, and 1,000 of their rows are drawn at random. Up to 25 of the others are estimated, each by itself and with at most 1,000 rows.
# We leave `sampling` to the library's guess. The draw is repeated, and the stored table holds at least {glue:text}`drift-estimates` estimates for each data set. The error is the mean absolute error over classes and sources. Errors and widths are geometric means over the data sets.
#
# The rules and their constants were settled on other draws from the bank, review, storm and YouTube data, and on seven more tables that are not reported. The rodents, the frog calls and the tweets played no part in remedy 1.
# Remedy 2 was revised once, on the same design draws, after a first look at about 130 of these estimates showed it losing on the frog calls.
# The rivals are QuaPy's CC, PCC, PACC, EMQ and KDEyML {cite:p}`moreo2021`, untuned, each over a logistic regression (LR) and a random forest (RF). The table shows the better of the two. CC counts the predicted labels. {term}`Coverage <coverage>` is the share of 95% intervals that hold the truth.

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
prose(rival.startswith("PCC"), "QuaPy's best method here is the plain mean.")
prose(overall.coverage["Matching"] < 0.6, "Matching's intervals miss about half the time.")
narrowing = each.width["By sources"] / each.width["By misfit"]
prose(narrowing[["semeval", "product_reviews", "storms"]].max() < 1, "Sources narrow three.")
prose(narrowing["anuran"] > 2, "They more than double those on the frog calls.")
glue("drift-narrowing", overall.width["By sources"] / overall.width["By misfit"], ".2f")
behind = each.error["By misfit"] > each.error[rival]
tuned_on = ["bank", "product_reviews", "storms", "youtube_spam"]
glue("drift-behind", int(behind.sum()))
glue("drift-behind-tuned", int(behind[tuned_on].sum()))
for key, name in {"misfit": "By misfit", "sources": "By sources"}.items():
    glue(f"drift-worst-{key}", overall["worst coverage"][name], ".0%")
glue("drift-worst-set", datasets.catalogue().title[each.coverage["By misfit"].idxmin()])
prose(0.95 < against_rival["By misfit"] < 1.05, "On average remedy 1 only ties with PCC.")
youtube = each.error.xs("youtube_spam", level="dataset")
prose(youtube["Labelled shares"] < youtube["By misfit"], "On YouTube, the labelled shares win.")

# %% [markdown]
# QuaPy's best set-up here is {glue:text}`drift-rival`, which does not adjust for a change of shares at all.
# Matching has {glue:text}`drift-ratio-matching` times its error, and intervals that miss about half the time. Remedy 1 has {glue:text}`drift-ratio-misfit` times its error, and remedy 2 has {glue:text}`drift-ratio-sources`.
# So on average remedy 1 only ties with PCC. It loses to it on {glue:text}`drift-behind` of the seven data sets, and {glue:text}`drift-behind-tuned` of those are among the ones that set its constants. What it adds is an interval, and a right answer when only the shares have moved.
#
# The intervals are no guarantee. On {glue:text}`drift-worst-set`, those of remedy 1 cover {glue:text}`drift-worst-misfit` of the time. Remedy 2 covers {glue:text}`drift-worst-sources` on its worst data set.
#
# Coverage also comes at a price: the intervals of remedy 1 are {glue:text}`drift-width` times as wide as its error, where a perfect normal interval would be 4.9.
# Remedy 2 narrows them on the tweets, the reviews and the storms. On the frog calls, where each recording holds a single family, it more than doubles them, so overall they are {glue:text}`drift-narrowing` times as wide.
# On YouTube Spam every video is about half spam, so quoting the labelled shares beats both remedies.
#
# (drift-loses)=
# ## Where each remedy loses
#
# ### When shares move far, or the labels were designed
#
# Real sources mostly have similar shares, which flatters any cautious method. So we also change the task, on the first few draws of each data set.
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
glue("drift-slight", (slight["By misfit"] - slight["Matching"]).max(), ".3f")
prose(losses["error, remedy 1"][0] < 1.05, "Under A1, remedy 1 costs little.")
prose(losses["error, remedy 2"][0] > 1.1, "Under A1, remedy 2 loses.")
prose(losses["covers, remedy 2"][1] < 0.92, "Remedy 2 covers too seldom when shares move far.")

# %% [markdown]
# - **Remedy 1 costs little under A1.** It acts only on false alarms, and its intervals are {glue:text}`drift-a1-width` wider on average.
#   It also does little harm when the drift is slight and the shift large. With two normal classes, up to 4,000 labels, 50,000 rows at a share of 0.05 and a drift of up to 0.1 standard deviations across the gap, it adds at most {glue:text}`drift-slight` to the error.
# - **When the shares move far as well, remedy 1 discounts true shifts too.** It gains on some data sets and loses on others. On {glue:text}`drift-far-set` its error is {glue:text}`drift-far-worst` times that of matching.
# - **Remedy 2 expects the new source to be like the old ones.** If they all had similar shares and the new one does not, it falls short, and its intervals cover too seldom. Leave `groups` out if you expect a change that the labelled sources never showed.
# - **Equal labels per class give up the better estimate.** The intervals still cover, but their mean width is {glue:text}`drift-equal-width`. If you expect drift, label rows at random.
#
# ### When the drift hides
#
# Remedy 1 judges the hidden drift by the visible. With many columns there are many directions in which to see it. With two columns there is only one, and a source may by luck move little across the segment and far along it.
# Here is our made-up world again, with two columns.

# %%
flat_X, flat_y = map(np.concatenate, sample(*make_sources(labelled_sources, 2), labels_each))
flat_U, flat_labels = sample(*make_sources(new_sources, 2), n_u)
flat_models = fit_three(flat_X, flat_y)


# %% tags=["hide-input"]
def report(models, sets, truth):
    return pd.DataFrame({name: assess(model, sets, truth) for name, model in models.items()}).T


flat = report(flat_models, flat_U, flat_labels.mean(axis=1))
glue("drift-flat", flat.covers["By misfit"], ".0%")
prose(flat.covers["By misfit"] < 0.9, "The intervals of remedy 1 cover too seldom.")
table(flat, {"covers": ".0%"})

# %% [markdown]
# The intervals of remedy 1 now cover only {glue:text}`drift-flat` of the time, although this world was built to suit it.
#
# Some drift leaves no trace in any number of columns. If moderators grow stricter, the same comments get other labels, and the unlabelled rows look just as before. That is {term}`concept drift`, and no method can see it without new labels.
#
# (drift-same-sources)=
# ### When the rows are not one new source
#
# Remedy 2 takes every set for a single new source, with an offset of its own. Suppose instead that we labelled a random sample from twenty regions, and now want the national figure from a fresh sample of the *same* twenty.
# Both samples then mix the same offsets, so A1 holds and there is no drift to allow for. We draw both samples twenty times.

# %%
surveys = []
for _ in range(20):
    first = map(np.concatenate, sample(*old, labels_each))
    second, its_labels = map(np.concatenate, sample(*old, 100))
    surveys.append(report(fit_three(*first), second[None], its_labels.mean()))

# %% tags=["hide-input"]
same = sum(surveys) / len(surveys)
too_wide = same.width["By sources"] / same.width["By misfit"]
glue("drift-too-wide", too_wide, ".1f")
prose(too_wide > 2 and same.covers["By misfit"] > 0.89, "Those of remedy 1 cover already.")
prose(same.error["By sources"] < same.error["By misfit"], "Its error is smaller.")
table(same, {"covers": ".0%"})

# %% [markdown]
# The intervals of remedy 2 are {glue:text}`drift-too-wide` times as wide as those of remedy 1, which cover already. Its error is smaller, but only because it leans on $\pi$, and here the share has not moved at all.
# **Leave `groups` out when you estimate more rows of the same sources.**
# The same goes for a total over many new sources, whose offsets partly cancel.
#
# ## A public benchmark
#
# Task 4E of SemEval-2017 {cite:p}`rosenthal2017` asks for the shares of five sentiments among the tweets on each of 125 new topics. Its score is the earth mover's distance: how many steps the estimated shares must be moved to become the true ones.
# We embed the tweets with the sentence model all-MiniLM-L6-v2, and fit the default `AutoQuantifier` to the 200 topics of 2016. Nothing was tuned on this task.

# %% tags=["hide-input"]
task = results.load("semeval").set_index("method").loc[["Labelled shares", *STEPS]]
prose(task.distance["By misfit"] < task.distance["By sources"] < 0.236, "Both beat 0.236.")
prose(task.distance["Matching"] > task.distance["Labelled shares"], "Matching is the worst.")
table(task[["distance", "standard_error"]].rename(columns={"standard_error": "standard error"}))

# %% [markdown]
# Matching is worse than ignoring the tweets. Both remedies are below 0.236, the best score on the task's CodaLab leaderboard, and here naming the sources gains nothing over remedy 1.
# Do not read too much into the lead over 0.236. It is one or two standard errors, and the sentence model is younger than the task.
#
# ## The answer
#
# Measure the drift that you can see, and assume as much where you cannot. Believe a shift only as far as it exceeds what that drift explains, and widen the intervals to match.
# If you will estimate one new source at a time, name the sources of the labelled rows.
# Both remedies are heuristics. Their intervals are wide and can still miss, and only new labels can narrow them much: that is the subject of {doc}`audits`.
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
R = classifier.predict_proba(X)[:, 1].var() / y.var()
stretch = np.polyfit(plain_mean, cautious, 1)[0]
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
moved = (X + w / 4).mean(axis=0) - mu_0
moved_share = moved @ w / (w @ w)
assert np.isclose(moved_share, labelled_share + 0.25), "The share should rise by a quarter."
print(f"misfit {np.linalg.norm(moved - moved_share * w):.6f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Remedy 2 learns one slope for all classes, and treats sources as interchangeable. Months are not: the next is most like the last.
# Give recent sources more weight, and test the idea on `datasets.load("bank")`, always estimating a later month from earlier ones.
# :::
#
# ## Further reading
#
# Scaling error bars by the misfit is the ratio of {cite:t}`birge1932`. {cite:t}`jeong2022` give a model of drift with no favourite direction, and derive intervals from it.
# {cite:t}`tasche2022` asks which estimators of shares survive when the rows move. Remedy 2 is close to the small-area model of {cite:t}`fay1979`, and is a very small case of regression on distributions {cite:p}`szabo2016`.
# {cite:t}`iyer2016` learn to estimate shares from sets that are labelled with their shares alone.
