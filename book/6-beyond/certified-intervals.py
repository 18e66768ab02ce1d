# %% [markdown]
# # A guarantee that you can use
#
# **Can an interval be both proved and narrow, with a few hundred labels?**
#
# The {ref}`certificate <sharper-certificate>` is a proof, but at that size it says almost nothing. It bounds the residual in every direction of $\mathcal H$, and needs an upper limit on each class's variance.
#
# What we want is a range that holds the true share in, say, 95% of all samples: a {term}`confidence interval` at the *level* 95%.
# Here we reduce each row to one number, and never bound a variance at all. We reject wrong shares by *betting* against them.

# %% tags=["parameters"]
profile = "quick"
n = 200  # labelled rows in each class
n_u = 500  # unlabelled rows
share = 0.3  # of class 1 among them
gap = 2.5  # between the classes, in standard deviations
level = 0.95
seed = 0

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

from mmdbook import results
from mmdbook.certified import DESIGN
from mmdbook.certified import table as stored_means
from mmdbook.comparison.data import title
from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.populations import seldom
from mmdlib import AutoQuantifier

setup()
check_counts(n=n, n_u=n_u)
rng = np.random.default_rng(seed)
trials = {"quick": 1000, "full": 5000}[profile]
if not (n >= 12 and n_u >= 1 and 0 <= share <= 1 and 0 < level < 1):
    raise ValueError("Choose n from 12 up, n_u from 1 up, and share and level between 0 and 1.")

# %% [markdown]
# ## One number for each row
#
# Set a third of the labelled rows aside. We call them the **pilot**.
#
# From the pilot, learn a bounded *score* $g(x)$ that is high in class 1 and low in class 0. Any method will do. Also note a *centre* $m_y$ for each class, such as the pilot's mean score in it.
#
# From now on the pilot is fixed, and so are $g$ and the centres. The other labelled rows, $n_y$ in class $y$, are fresh: nothing was learnt from them. Nor was anything learnt from $U$. This is {term}`sample splitting`.
#
# Our classes are two normal distributions on a line, and our score is a logistic curve that the pilot places between them.


# %%
def sample(counts):
    """A list with the rows of each class."""
    return [rng.normal(gap * y, 1, count) for y, count in enumerate(counts)]


counts = np.array([n_u - round(share * n_u), round(share * n_u)])
truth = counts[1] / n_u
pilot, fresh, U = sample([n // 3] * 2), sample([n - n // 3] * 2), np.concatenate(sample(counts))
low, high = pilot[0].mean(), pilot[1].mean()


def g(x):
    return expit((high - low) * (x - (high + low) / 2))


m = np.array([g(rows).mean() for rows in pilot])
print("centres:", m)

# %% [markdown]
# ## A fair bet
#
# Someone claims that the shares in $U$ are $\theta$. Then the mean score over $U$, which we call $\bar g_U$, should be near $\theta^\top m$. We suspect that it is higher.
#
# We start with one unit, on terms that are fair if the claim is true. If we end with forty units, then either the claim is false or we had luck that comes at most once in forty times. That is {prf:ref}`Markov's inequality <concentration-markov>`.
# A wealth like this, which is never negative and has a mean of at most 1 if the claim is true, is called an {term}`e-value`.
#
# Choose a *stake* $s > 0$. For a row of class $y$, let $\phi_y(x) = e^{s(g(x) - m_y)}$. It is above 1 when the row scores high for its class.
#
# The first part of the bet multiplies our wealth by $\phi_y(x)$ for every row of $U$. We do not know the rows' classes, but the claim says how many there are of each, and that is enough:
#
# $$
# W_U = e^{s n_u (\bar g_U - \theta^\top m)} .
# $$
#
# This alone is not fair, because the mean of $\phi_y$ is not 1. The centres are a little off, and an exponential gains more than it loses.
#
# So we hedge. On each fresh labelled row we bet the other way, with the weight $\omega_y = \theta_y n_u/n_y$, which may exceed 1:
#
# $$
# W_y = \prod_{x \in D_y} \big(1 - \omega_y (\phi_y(x) - 1)\big).
# $$
#
# Here $D_y$ holds the fresh rows of class $y$. Whatever the first part gains from a class that tends to score high, the hedge loses.
#
# :::{prf:proposition} The bet is fair
# :label: certified-fair
# Let the rows be independent, and let each class have the same distribution in both sets. Let $s$ be so small that no possible row makes a factor of $W_y$ negative.
#
# If $\theta$ holds the true shares among the rows of $U$, then the wealth $W = W_U \prod_y W_y$ has
#
# $$
# \mathbb{E} W \le 1 .
# $$
# :::
#
# :::{prf:proof}
# Treat the hidden labels of $U$ as fixed, and write $1 + \epsilon_y$ for the unknown mean of $\phi_y$ in class $y$.
#
# The mean of a product of independent factors is the product of their means. Class $y$ has $\theta_y n_u$ rows in $U$ and $n_y$ fresh rows, so it contributes
#
# $$
# (1 + \epsilon_y)^{\theta_y n_u} \, (1 - \omega_y \epsilon_y)^{n_y} .
# $$
#
# Apply $1 + t \le e^t$ to both brackets, neither of which is negative. The product is at most
#
# $$
# e^{\theta_y n_u \epsilon_y - n_y \omega_y \epsilon_y} = 1 .
# $$
#
# The unknown $\epsilon_y$ has cancelled, which is why we chose that $\omega_y$.
# :::
#
# The proof asks only that the score, the centres and the stake are chosen without the fresh rows or the rows of $U$, and that no factor can be negative. The stake may depend on the claim $\theta$ and on the sample sizes. Within those rules, a poor choice costs width, and never validity.
#
# ## From bets to limits
#
# Make two bets against each share: one that the score is too high for it, and one, with $-g$ and the centres $-m_y$, that it is too low. Let $\delta$ be one minus the confidence level, and reject the share if either wealth reaches $2/\delta$.
#
# The true share is then rejected with probability at most $\delta$. Our interval runs from the least share that is left to the greatest. Making an interval out of tests in this way is called {term}`test inversion`.
#
# We test every possible share, yet need no {term}`union bound` over them. Only the bets against the *true* share can do harm.
#
# ### How much to stake
#
# Let $v_y$ be the variance of $g$ in class $y$, and
#
# $$
# V = \sum_y v_y \Big(\frac{\theta_y}{n_u} + \frac{\theta_y^2}{n_y}\Big).
# $$
#
# Suppose that $\bar g_U$ is $d$ above what $\theta$ and the fresh rows predict. Expanding the logarithm to second order gives
#
# $$
# \log W \approx s n_u d - \tfrac12 (s n_u)^2 V .
# $$
#
# We want this to reach $L = \log(2/\delta)$ for as small a $d$ as possible. That takes $s n_u = \sqrt{2L/V}$, and the bet then wins at $d = \sqrt{2LV}$.
#
# At the 95% level that gives a {term}`half-width` of 2.72 standard errors, where a normal approximation would use 1.96. The pilot supplies the variances, and we cut the stake so that one fresh labelled row can never take more than 90% of our wealth.

# %%
L = np.log(2 / (1 - level))
v = np.array([g(rows).var() for rows in pilot]) + 0.5 / (n // 3)  # never quite zero
n_y = n - n // 3


def log_wealth(t, sign, fresh, U):
    """The bet against the share t of class 1: on g if sign is 1, and on -g if it is -1."""
    theta = np.array([1 - t, t])
    omega = theta * n_u / n_y
    V = v @ (theta / n_u + theta**2 / n_y)
    headroom = 1 - m if sign == 1 else m  # the most that sign * (g - m) can be
    safe = np.log1p(0.9 / (omega + 1e-12)) / (headroom + 1e-12)
    s = sign * min(np.sqrt(2 * L / V) / n_u, safe.min())

    total = s * n_u * (g(U).mean() - theta @ m)
    for y, rows in enumerate(fresh):
        phi = np.exp(s * (g(rows) - m[y]))
        total += np.log(1 - omega[y] * (phi - 1)).sum()
    return total


claims = np.arange(n_u + 1) / n_u  # every share that U could have
wealth = {sign: np.array([log_wealth(t, sign, fresh, U) for t in claims]) for sign in (1, -1)}
left = claims[(wealth[1] < L) & (wealth[-1] < L)]
lower, upper = (left.min(), left.max()) if len(left) else (0, 1)
print(f"from {lower:.3f} to {upper:.3f}; the truth is {truth:.3f}")

# %% tags=["hide-input"] mystnb={"figure": {"name": "certified-wealth", "caption": "Each bet wins against the shares on one side. The shaded shares, which neither bet rejects, form the interval."}, "image": {"alt": "A falling and a rising curve of log wealth cross near the true share. Between the points where they meet a dashed threshold, a band is shaded."}}
fig, ax = plt.subplots()
ax.axvspan(lower, upper, color="0.5", alpha=0.15, linewidth=0)
ax.plot(claims, wealth[1], color=PALETTE[0], label="bet that it is higher")
ax.plot(claims, wealth[-1], color=PALETTE[1], label="bet that it is lower")
ax.axhline(L, color="black", linestyle="--", linewidth=1, label=r"$\log(2/\delta)$")
ax.axvline(truth, color="black", linestyle=":", linewidth=1, label="true share")
room = upper - lower + 0.01
ax.set(xlabel="claimed share of class 1", ylabel=r"$\log W$", ylim=(-8 * L, 6 * L))
ax.set_xlim(max(lower - room, 0), min(upper + room, 1))
fig.legend(loc="outside lower center", ncols=2)
plt.show()

# %% [markdown]
# How often an interval really holds the truth is its {term}`coverage`. To check ours, we keep the pilot, draw the other rows again and again, and bet against the truth.


# %%
def truth_is_rejected():
    fresh, U = sample([n_y] * 2), np.concatenate(sample(counts))
    return max(log_wealth(truth, sign, fresh, U) for sign in (1, -1)) >= L


missed = [truth_is_rejected() for _ in range(trials)]
assert seldom(missed, 1 - level), "The true share must seldom be rejected."
print(f"rejected in {np.mean(missed):.1%} of {trials:,} trials; {1 - level:.0%} are allowed")

# %% [markdown]
# ## In the library
#
# Three of the library's estimators learn from labelled rows: `MMDQuantifier` (MMD), `MKLQuantifier` (MMD-MKL), which {doc}`learns its kernel <../3-learning/learning-the-weights>`, and {doc}`AutoQuantifier <better-estimator>` (Auto).
# Each has the method `certified_interval`. It makes its own split and learns its own score, so its interval differs from ours in place and in width. The two overlap.

# %%
X = np.concatenate([pilot[0], fresh[0], pilot[1], fresh[1]])[:, None]
model = AutoQuantifier(random_state=seed).fit(X, np.repeat([0, 1], n))
limits = model.certified_interval(U[:, None], level)

overlap = min(limits.upper[1], upper) - max(limits.lower[1], lower)
prose(overlap > 0, "The two overlap.")
table(limits)

# %% [markdown]
# It adds four things to our version.
#
# - **Everything is learnt from the pilot.** That includes the columns' scales, the categories and the vocabulary. The score comes from your own kernels or classifier if you named any, and otherwise from the models of {doc}`better-estimator`.
#   The limits are on the true shares, so they need not come from the estimate. They are only widened to hold it.
# - **No share is skipped.** The shares from 0 to 1 are cut into fifty segments, and the stake is constant on each. For a fixed stake, $\log W$ is concave in $\theta$, so a bet that wins at both ends of a segment wins all along it.
# - **Many classes.** Each class gets a score whose pilot mean is 1 in that class and 0 in the others. To reject a share, the bet must win however the rest is divided.
#   By concavity again, it is enough to try giving all of the rest to one class. The level holds for each class by itself, so divide $\delta$ by the number of classes to cover all simultaneously. That is Bonferroni's correction, and it controls the {term}`family-wise error rate`.
# - **Streams.** The bet needs only the size of $U$ and its mean score. So $U$ may come in chunks, or lie on a Dask cluster.
#
# One thing is decided from all the labelled rows, and the proof takes it as given: the kind of each column. Name the kinds with `columns=` to be exact.
# The proof also needs independent rows, so a notice says if `fit` left any out, or if they seem to be {ref}`copies <safeguards-copies>`. A kernel or classifier that you tuned on the same rows breaks the proof too.
#
# (certified-widths)=
# ## On real data
#
# We label 200 rows of each class, or half of a class that has under 400, and draw eight sets of up to 500 other rows. Four have uniformly random shares, and four have a class near zero. The level is 95%.
# Beside the two proofs stands `estimate`, the library's usual {doc}`interval <error-bars>`, which is approximate.
# These results are stored; `python -m mmdbook run certified` recomputes them.

# %% tags=["hide-input"]
stored = stored_means()
seeds = results.record("certified")["seeds"]
binary = stored[stored.classes == 2]
widths = stored.pivot_table("width", ["dataset", "estimator"], "limits")
times = (widths.certified_interval / widths.estimate).unstack()
two_class = times.loc[binary.dataset.unique()]
many_class = times.drop(two_class.index)["Auto"]
summary = binary.groupby(["limits", "estimator"])[["covered", "width"]].mean()
summary = summary.loc[["estimate", "certified_interval", "certificate"]]
certified = stored[stored.limits == "certified_interval"]

extra = summary.width["certified_interval"] / summary.width["estimate"]
prose(extra[["MMD", "MMD-MKL"]].max() < 1.15, "With MMD and MMD-MKL it costs almost nothing")
prose(certified.covered.min() >= 0.97, "That is well above the level")
glue("certified-sets", len(two_class))
glue("certified-design", len(two_class.index.intersection(DESIGN)))
glue("certified-seeds", "{Auto}, {MMD} and {MMD-MKL}".format_map(seeds))
glue("certified-median", two_class.Auto.median(), ".1f")
glue("certified-worst", two_class.max(axis=None), ".2f")
glue("certified-least-covered", certified.covered.min(), ".1%")
glue("certified-many-least", many_class.min(), ".1f")
glue("certified-many-most", many_class.max(), ".1f")
table(summary, {"covered": ".1%", "width": ".2f"})

# %% [markdown]
# These are means over {glue:text}`certified-sets` two-class data sets: all those of {doc}`our comparison <better-estimator>` with at least 260 rows in each class. We settled the pilot's size and the stakes on {glue:text}`certified-design` of them.
# Auto, MMD and MMD-MKL get {glue:text}`certified-seeds` labelled samples of each, and MMD-MKL is not run on the two sets of texts.
#
# With Auto, the certified interval is typically {glue:text}`certified-median` times as wide as that of `estimate`. The worst case, over all estimators and data sets, is {glue:text}`certified-worst` times.
# With MMD and MMD-MKL it costs almost nothing on average, because its score comes from Auto's models, whichever estimator is asked.
#
# Its lowest coverage on any data set is {glue:text}`certified-least-covered`. That is well above the level, as it usually is for a bound that rests on Markov's inequality.

# %% tags=["hide-input"] mystnb={"figure": {"name": "certified-by-data", "caption": "Mean widths at up to 200 labels per class. The first two marks are for AutoQuantifier, and the certificate is MMDQuantifier's. Below the line are data sets with more than two classes, where the certificate was not run."}, "image": {"alt": "One row of marks for each data set. The certified interval lies to the right of the approximate one, and the certificate far to the right of both."}}
auto = widths.xs("Auto", level="estimator")
order = [*auto.estimate[two_class.index].sort_values().index, *many_class.index]
marks = {
    "estimate": (auto.estimate, "o", PALETTE[7]),
    "certified_interval": (auto.certified_interval, "s", PALETTE[0]),
    "certificate": (widths.certificate.xs("MMD", level="estimator"), "^", PALETTE[3]),
}
fig, ax = plt.subplots(figsize=(6.4, 4.6))
for name, (values, mark, shade) in marks.items():
    ax.plot(values.reindex(order), range(len(order)), mark, color=shade, label=name)
ax.axhline(len(two_class) - 0.5, color="black", linewidth=0.8)
ax.set_yticks(range(len(order)), [title(name) for name in order])
ax.set(xlabel="width of the interval", xlim=(0, 1.03), ylim=(len(order) - 0.5, -0.5))
fig.legend(loc="outside lower center", ncols=3, handletextpad=0.1, columnspacing=1)
plt.show()

# %% [markdown]
# With more classes the price is higher, {glue:text}`certified-many-least` to {glue:text}`certified-many-most` times in {numref}`certified-by-data`. The bet must win even if all the other rows of $U$ belong to the class that is hardest to tell from this one.
#
# ## When the classes change
#
# A proof is only as good as its assumptions. We move every row of $U$ to the right, which breaks label shift, and ask again.


# %%
def after_moving(step):
    with warnings.catch_warnings(action="ignore"):
        found = model.certified_interval(U[:, None] + step, level).iloc[1]
    return found.lower, found.upper


drifted = {distance: after_moving(distance) for distance in (0.0, 0.25, 0.5, 1.0)}

# %% tags=["hide-input"]
prose(drifted[1.0][0] > truth, "After a move of one standard deviation … misses it.")
glue("certified-truth", truth, ".2f")
table(pd.DataFrame(drifted, index=["lower", "upper"]).T.rename_axis("moved by"), ".2f")

# %% [markdown]
# The true share is {glue:text}`certified-truth` throughout. After a move of one standard deviation, the certified interval misses it. The method warns only when *no* share explains $U$.
#
# So use it where the labelled rows were drawn at random from the same source as $U$. Otherwise read the warnings of `estimate`, which {doc}`looks for such changes <error-bars>`.
#
# ## The answer
#
# Yes. With two classes and 200 labels in each, the certified interval is typically {glue:text}`certified-median` times as wide as Auto's approximate one. The pilot's labels are lost to the estimate of the class means, and Markov's inequality is less sharp than a normal approximation.
#
# The next two chapters build {doc}`that estimator <better-estimator>` and {doc}`its approximate interval <error-bars>`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# With very many rows, how much wider is the certified interval than a normal one that uses the same score and all the labels? Take $U$ to be far larger than the labelled set.
# :::
#
# :::{dropdown} Solution in words
# It uses $\sqrt{2L}$ standard errors in place of the normal quantile. And only two thirds of the labels are fresh, which multiplies the standard error by $\sqrt{3/2}$.
# (The library stops the pilot at 2,000 rows of each class, so that this second factor fades.)
# :::

# %% tags=["solution"]
from_markov = np.sqrt(2 * L) / norm.ppf((1 + level) / 2)
assert from_markov > 1, "No valid bet can beat the exact quantile."
print(f"{from_markov:.2f} × {np.sqrt(1.5):.2f} = {from_markov * np.sqrt(1.5):.2f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Skip the pilot: learn the score from the same rows that hedge the bet. Which line of the proof fails? What happens with a score that memorises its rows?
# :::
#
# :::{dropdown} Solution in words
# The mean of $\phi_y$ is no longer the same in both sets, so there are two different $\epsilon_y$ and nothing cancels.
# A score that memorises looks perfect on the labelled rows, so the hedge costs nothing. The interval closes in on a plain count, bias and all.
# :::
#
# :::{admonition} Exercise 3 (open)
# :class: tip
# The pilot's rows never hedge, and the fresh rows never improve the score. Try a bet in rounds, in which each batch of rows first hedges and then joins the pilot. What must the bet on $U$ be for the whole to stay fair? How much narrower is the interval?
# :::
#
# ## Further reading
#
# {cite:t}`waudbysmith2024` build intervals for a single mean by betting, and show that they adapt to an unknown variance. We borrow their approach, and claim no novelty for its use here.
# The estimator of {cite:t}`lipton2018` also holds rows out from a classifier, and {cite:t}`vaz2019` study the ratio of mean scores that lies behind our bet.
