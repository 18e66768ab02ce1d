# %% [markdown]
# # Theorem 1: how far from the truth?
#
# **How large can the error in the ratios be?**
#
# {doc}`Lemma 1 <lemma-1>` says that the true ratios nearly fit. {doc}`Lemma 2 <lemma-2>` says that ratios which nearly fit are near the estimate.
# Together they give the main theorem of {cite:t}`iyer2014`. We prove it, draw it, and hold it against the errors that really occur. Then we break its assumptions.

# %% tags=["parameters"]
profile = "quick"
delta = 0.05  # the chance that a bound may fail
sigma = 1.0  # the kernel's width, where the text names no other
drift = 0.3  # how far the classes move, where we break A1
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdbook.play import play
from mmdbook.populations import (
    Population,
    Trials,
    four_cases,
    gaussian_classes,
    gaussian_gram,
    seldom,
)
from mmdlib import bounds
from mmdlib.kernels import Gaussian

setup()
rng = np.random.default_rng(seed)
trials = {"quick": 800, "full": 4000}[profile]
if not 0 < delta < 0.5:
    raise ValueError("Choose delta strictly between 0 and 0.5, such as 0.05.")
if sigma > 3:
    raise ValueError("Choose sigma up to 3: wider kernels hardly tell fourteen classes apart.")
percent = f"{100 * (1 - delta):g}%"

# %% [markdown]
# ## The statement
#
# Recall the {ref}`assumptions A1 to A5 <estimator-assumptions>`. The rows are independent, and the kernel is fixed before they are seen.
# As in the last chapter, a vector of ratios holds classes $1$ to $c$.
#
# :::{prf:theorem} Theorem 1 (Iyer et al.)
# :label: theorem1
# **Part 1.** With probability at least $1-\delta$,
#
# $$
# \begin{aligned}
# & \lVert \hat\theta - \theta^* \rVert^2 \\
# & \quad \le \frac{R^2 \psi}{\hat\lambda} \Big(1 + \sqrt{\log\tfrac{2}{\delta}}\Big)^2,
# \end{aligned}
# $$ (theorem1-bound)
#
# where
#
# $$
# \psi = \frac{c^2+2c+2}{n_u} + \sum_{y=0}^c \frac{2}{n_y}.
# $$
#
# **Part 2.** As $n_u$ and all the $n_y$ grow, $\lVert \hat\theta - \theta^* \rVert^2$ tends to zero in probability.
# :::
#
# Part 1 is the paper's **bound (5)**. Everything on its right side can be computed from the data.
# The factor $\psi$ asks for many rows. The factor $R^2/\hat\lambda$ asks for class means that are far apart, compared with the size of a feature vector.
#
# Part 2 says that the estimate is {term}`consistent <consistency>`: with enough rows, it is as close to the truth as we like. It does not follow from part 1 alone, because $\hat\lambda$ might shrink as fast as $\psi$.
# The paper rules that out with {prf:ref}`lemma2-part2`. We use {prf:ref}`its replacement <lemma2-repaired>`.
#
# (theorem1-consistency)=
# ## The proof
#
# :::{prf:proof}
# **Part 1.** By {prf:ref}`lemma2-part1`, the squared error is at most $h(\theta^*) - h(\hat\theta)$ divided by $\hat\lambda$, in every sample.
#
# By {prf:ref}`lemma1`, that difference is at most $R^2 \psi (1 + \sqrt{\log(2/\delta)})^2$, except with probability $\delta$.
#
# **Part 2.** Use part 1 and {prf:ref}`lemma2-repaired`, each with $\delta/2$ in place of $\delta$. The chance that either fails is at most $\delta$; this is the {term}`union bound`.
#
# When neither fails, $\sqrt{\hat\lambda} \ge \sqrt{\bar\lambda} - \eta$. So whenever $\eta < \sqrt{\bar\lambda}$,
#
# $$
# \begin{aligned}
# & \lVert \hat\theta - \theta^* \rVert^2 \\
# & \quad \le \frac{R^2 \psi \big(1 + \sqrt{\log(4/\delta)}\big)^2}{\big(\sqrt{\bar\lambda} - \eta\big)^2}.
# \end{aligned}
# $$ (theorem1-population)
#
# Nothing on the right is random. By A4, $\bar\lambda > 0$. As the samples grow, $\psi$ and $\eta$ tend to zero, and so does the right side.
# Given any $\varepsilon$ and $\delta$, the squared error therefore ends up below $\varepsilon$ with probability at least $1-\delta$.
# :::
#
# With $n$ rows in each class and in $U$, the right side of {eq}`theorem1-population` is of order $1/n$, just as the paper concludes.
#
# We check both bounds, and the step between them, on {ref}`the four cases <lemma1-cases>`: two classes or five, inside the simplex or on its boundary.
#
# (theorem1-check)=


# %%
def check_theorem(classes, run, n):
    n_y = [n] * len(run.ratios)
    gap = bounds.objective_gap_bound(n_y, n, delta=delta)
    assert seldom(run.mineig * run.squared_error > gap, delta), "Part 1 must hold."

    eta = bounds.singular_value_bound(n_y, delta=delta / 2, nonnegative=True)
    floor = np.sqrt(classes.mineig) - eta
    if floor <= 0:  # too few rows for the second bound to say anything
        return np.inf
    bound = bounds.squared_error_bound(n_y, n, floor**2, delta=delta / 2)
    assert seldom(run.mineig < floor**2, delta / 2), "The separation must stay above its floor."
    assert seldom(run.squared_error > bound, delta), "The bound behind part 2 must hold."
    return bound


sizes = 10 ** np.arange(2, 7)
cases, runs = four_cases(sigma), {}
for name, (classes, theta) in cases.items():
    runs[name] = [classes.draw(theta, n, n, trials, rng) for n in sizes]
    found = [check_theorem(classes, run, n) for run, n in zip(runs[name], sizes, strict=True)]
    print(f"{name:20} with a million rows, the second bound is {found[-1]:.5f}")

# %% [markdown]
# (theorem1-figure-1)=
# ## The paper's Figure 1
#
# The paper draws the bound for two classes. There $S = \sqrt{\hat\lambda}$ is the distance between the two class means, and the kernel enters only through $S/R$.
#
# The figure's settings are not printed. Its curves agree, by eye, with the *square root* of bound (5) at $\delta = 0.05$ and the sizes given in {numref}`theorem1-redrawn`.
# The square root bounds the error in the ratio itself, so we use it from here on.


# %%
def root_bound(n_y, n_u, S):
    """The square root of bound (5), for two classes and R = 1."""
    return np.sqrt(bounds.squared_error_bound([n_y, n_y], n_u, S**2, delta=delta))


# %% tags=["hide-input"] mystnb={"figure": {"name": "theorem1-redrawn", "caption": "Figure 1 of the paper, redrawn from the formula. The bound falls (a) with more rows and (b) with more separation. In (b), going from 25,000 unlabelled rows to 50,000 gains almost nothing, because the labelled rows are now the limit. A kernel that is never negative, such as the Gaussian, cannot reach the shaded part."}, "image": {"alt": "Two panels of falling curves. Above, four curves of the bound against sample size. Below, three curves against separation, of which two nearly coincide."}}
separations, unlabelled = (0.3, 0.5, 0.7, 0.9), (2000, 25_000, 50_000)
curve = np.vectorize(root_bound)
n_axis, S_axis = 2 * np.rint(np.logspace(3, 6, 60) / 2), np.linspace(0.05, 2, 120)
doubled = root_bound(1000, 50_000, 1) / root_bound(1000, 25_000, 1)
prose(doubled > 0.98, "Going from 25,000 unlabelled rows to 50,000 gains almost nothing")

fig, (top, bottom) = plt.subplots(2, figsize=(6.4, 6))
for S in separations:
    top.semilogx(n_axis, curve(n_axis / 2, n_axis, S), label=f"$S/R$ = {S}")
for n_u, style in zip(unlabelled, ("-", "-", ":"), strict=True):
    bottom.plot(S_axis, curve(1000, n_u, S_axis), style, label=f"$n_u$ = {n_u:,}")
bottom.axvspan(np.sqrt(2), 2, color="0.5", alpha=0.15, lw=0)
top.set(
    title="(a) $n_0 = n_1 = n/2$ and $n_u = n$",
    xlabel="rows, $n$",
    ylabel="bound on the error",
    ylim=(0, None),
)
bottom.set(
    title="(b) $n_0 = n_1 = 1000$",
    xlabel="separation, $S/R$",
    ylabel="bound on the error",
    xlim=(0, 2),
    ylim=(0, 2),
)
top.legend()
bottom.legend()
plt.show()

# %% [markdown]
# (theorem1-truth)=
# ## The bound against the truth
#
# A bound alone does not show how close it is. So we build Gaussian classes with each of these separations, and measure the error that a share $1-\delta$ of the samples stay below.
# No valid bound can be lower than this quantile.
# The classes are $N(0, 1)$ and $N(\mu, 1)$ with true ratios $(0.7, 0.3)$. Here the kernel has width 2, so that every separation can be reached, and we solve {eq}`lemma1-closed-form` for $\mu$.


# %%
def with_separation(S, width=2.0):
    variance = width**2 + 2
    overlap = 1 - S**2 * np.sqrt(variance) / (2 * width)
    mu = np.sqrt(-2 * variance * np.log(overlap))
    classes = gaussian_classes([0, mu], width)
    assert np.isclose(classes.mineig, S**2), "The classes must be S apart."
    return classes


def quantile(run):
    return np.sqrt(np.quantile(run.squared_error, 1 - delta))


def true_error(n_y, n_u, S):
    classes = with_separation(S)
    return quantile(classes.draw([0.7, 0.3], n_y, n_u, trials, rng))


# %% tags=["hide-input"]
n_points, S_points = 10 ** np.arange(3, 7), np.array([0.2, 0.4, 0.6, 0.8, 1.0, 1.2])
by_size = {S: np.array([true_error(n // 2, n, S) for n in n_points]) for S in separations}
by_separation = {n_u: np.array([true_error(1000, n_u, S) for S in S_points]) for n_u in unlabelled}
looseness = np.concatenate(
    [curve(n_points // 2, n_points, S) / found for S, found in by_size.items()]
    + [curve(1000, n_u, S_points) / found for n_u, found in by_separation.items()]
)
assert looseness.min() > 1, "The bound must lie above the true quantile."
prose(root_bound(200, 100, 0.7) > 1, "At $S/R = 0.7$ the bound on the error is above 1")

# %% tags=["remove-cell"]
glue("theorem1-loose-least", looseness.min(), ".0f")
glue("theorem1-loose-most", looseness.max(), ".0f")
glue("theorem1-table-bound", root_bound(200, 100, 0.7), ".2f")
glue("theorem1-table-truth", true_error(200, 100, 0.7), ".2f")

# %% tags=["hide-input"] mystnb={"figure": {"name": "theorem1-overlay", "caption": "The same curves on a logarithmic scale (lines), with the measured quantiles of the error (marks). The bound has the right shape, and is {glue:text}`theorem1-loose-least` to {glue:text}`theorem1-loose-most` times too high."}, "image": {"alt": "Two panels. In each, a bundle of lines for the bound lies about one decade above a parallel bundle of marks for the measured error."}}
fig, (top, bottom) = plt.subplots(2, figsize=(6.4, 6.4))
for S, shade in zip(separations, PALETTE, strict=False):
    top.loglog(n_axis, curve(n_axis / 2, n_axis, S), color=shade, label=f"$S/R$ = {S}")
    top.loglog(n_points, by_size[S], "o", color=shade)
for n_u, shade, style, mark in zip(unlabelled, PALETTE, ("-", "-", ":"), "oox", strict=False):
    bottom.semilogy(S_axis, curve(1000, n_u, S_axis), style, color=shade, label=f"$n_u$ = {n_u:,}")
    bottom.semilogy(S_points, by_separation[n_u], mark, color=shade)
top.set(
    title="(a) $n_0 = n_1 = n/2$ and $n_u = n$", xlabel="rows, $n$", ylabel="error in the ratio"
)
bottom.set(
    title="(b) $n_0 = n_1 = 1000$",
    xlabel="separation, $S/R$",
    ylabel="error in the ratio",
    xlim=(0, 1.41),
)
top.set_ylim(top=8 * root_bound(500, 1000, 0.3))
top.legend(ncols=2, loc="upper right")
bottom.legend()
plt.show()

# %% [markdown]
# The paper calls the bounds "quite tight" once $S/R \ge 0.7$. With many thousands of rows they are indeed small. But take a size from its experiments: 200 rows in each class, and 100 unlabelled.
# At $S/R = 0.7$ the bound on the error is above 1, at {glue:text}`theorem1-table-bound`, though no ratio can be wrong by more than 1. The measured quantile is {glue:text}`theorem1-table-truth`.
#
# (theorem1-sizes)=
# ### When does it start to say something?
#
# Give each class and $U$ the same number of rows, $n$. Then $\psi = (c+2)^2/n$, and we can solve bound (5) for $n$.
# The table does so for the classes $N(2y, 1)$, with $\bar\lambda$ for $\hat\lambda$.
# The last column is the size at which the real error reaches 0.1, scaled from a simulation with equal true ratios.


# %% tags=["hide-input"]
def rows_needed(count):
    classes = gaussian_classes(2 * np.arange(count), sigma)
    at_one = bounds.squared_error_bound([1] * count, 1, classes.mineig, delta=delta)
    by_hand = (count + 1) ** 2 * (1 + np.sqrt(np.log(2 / delta))) ** 2 / classes.mineig
    assert np.isclose(at_one, by_hand), "With equal sizes, ψ must be (c + 2)² / n."
    measured = quantile(classes.draw(np.full(count, 1 / count), 1000, 1000, trials, rng))
    rows = at_one, at_one / 0.1**2, 1000 * (measured / 0.1) ** 2
    return [float(f"{n:.2g}") for n in rows]


needed = pd.DataFrame.from_dict(
    {count: rows_needed(count) for count in (2, 3, 5, 14)},
    orient="index",
    columns=["rows for bound 1", "rows for bound 0.1", "rows for real 0.1"],
)
glue("theorem1-rows-two", needed.iloc[0, 0], ",.0f")
glue("theorem1-rows-fourteen", needed.iloc[-1, 0], ",.0f")
table(needed.rename_axis("classes"), ",.0f")

# %% [markdown]
# With two classes the bound falls below 1 at about {glue:text}`theorem1-rows-two` rows in each. With fourteen it takes {glue:text}`theorem1-rows-fourteen`.
#
# (theorem1-explore)=
# ### Try it
#
# Each panel moves one quantity and holds the others. Raise $n_u$ alone, and see every curve level off: the labelled rows become the limit. Then lower $\delta$, and see how little more confidence costs.
# The middle curve is the sharper bound of {doc}`a later chapter <../6-beyond/sharper-bounds>`.

# %% tags=["hide-input"]
play("bounds")

# %% [markdown]
# (theorem1-rate)=
# ## The rate
#
# The constant is loose, but is the rate right? We fit a line to the logarithm of the squared error's quantile against $\log n$. The theorem allows a slope of $-1$ or steeper.

# %%
errors = {name: np.array([quantile(run) for run in runs[name]]) for name in cases}
for name, error in errors.items():
    slope = np.polyfit(np.log(sizes), np.log(error**2), 1)[0]
    prose(abs(slope + 1) < 0.06, "So $1/n$ is the true rate of the squared error")
    print(f"{name:20} slope {slope:.2f}")

# %% [markdown]
# So $1/n$ is the true rate of the squared error, and the error itself falls like $1/\sqrt{n}$.
#
# The paper compares this with a result of {cite:t}`yu2012` on matching means under {term}`covariate shift`, where $\Pr(y \mid x)$ stays fixed, and not $\Pr(x \mid y)$ as in our {term}`label shift`.
# The rate that it quotes is $(\log m)^{-s}$. Here $s > 0$ is a constant, and $m = n_D n_u/(n_D + n_u)$ for $n_D$ labelled rows in all.
# Whatever $s$ is, a power of a logarithm ends up falling more slowly than any power of $n$.

# %% tags=["hide-input"] mystnb={"figure": {"name": "theorem1-rates", "caption": "Rates only: every curve is scaled to start at 1. The measured errors of the four cases follow the theorem. The logarithmic rate, drawn for two classes and two values of its constant, flattens out."}, "image": {"alt": "On logarithmic axes, four sets of marks follow a straight line down two decades, while two dashed curves fall by less than one decade."}}
fig, ax = plt.subplots()
rows = np.logspace(2, 6, 50)
m = 2 * rows * rows / (2 * rows + rows)
for s, style in ((1, "--"), (2, "-.")):
    ax.loglog(
        rows,
        (np.log(m) / np.log(m[0])) ** -s,
        style,
        color=PALETTE[7],
        label=rf"$(\log m)^{{-{s}}}$",
    )
ax.loglog(rows, np.sqrt(rows[0] / rows), color="black", linewidth=1, label=r"$n^{-1/2}$, Theorem 1")
for (name, error), shade, mark in zip(errors.items(), PALETTE, "os^v", strict=False):
    ax.loglog(sizes, error / error[0], mark, color=shade, fillstyle="none", label=name)
ax.set(xlabel="rows in each class and in $U$, $n$", ylabel="error, relative to $n = 100$")
ax.legend(loc="lower left")
plt.show()

# %% [markdown]
# The comparison in {numref}`theorem1-rates` is between two problems, not two methods, as the paper itself notes. Covariate shift calls for a whole function of $x$, and we need only $c$ numbers.
# Nor is the logarithmic rate all that Yu and Szepesvári prove: their rates depend on how smooth the regression function is, and on the kernel.
#
# (theorem1-break)=
# ## Breaking the assumptions
#
# We now break A1, A3 and A2, one at a time. The true ratios are inside the simplex, and there are $n$ rows in each class and in $U$.
#
# - **The classes drift (A1).** The labelled classes are $N(0,1)$ and $N(2,1)$. In $U$, both have moved right by {glue:text}`theorem1-moved`.
# - **One class is a mixture of others (A3).** A third class is half $N(0,1)$ and half $N(2,1)$.
# - **The kernel is not universal (A2).** The classes are $N(0,1)$ and $N(0,4)$, and the kernel is $\tanh(x)\tanh(x')$. Its one feature has mean zero in both, which cannot happen with a {term}`universal kernel`.

# %%
moved = gaussian_classes([0, 2, drift, 2 + drift], sigma)
x = np.linspace(-12, 12, 97)[:, None]


def normal(mean, sd):
    density = np.exp(-(((x[:, 0] - mean) / sd) ** 2) / 2)
    return density / density.sum()


p, q, wide = normal(0, 1), normal(2, 1), normal(0, 2)
blend = Population(x, [p, q, (p + q) / 2], Gaussian(sigma))
blind = Population(x, [p, wide], lambda A, B: np.tanh(A) @ np.tanh(B).T)
seeing = Population(x, [p, wide], Gaussian(sigma))
truth = np.array([0.7, 0.3])


def drifted(n):  # label the first two classes, and draw U from the others
    run = moved.draw(np.r_[0, 0, truth], n, n, trials, rng)
    return Trials(truth, run.class_means[:, :2], run.unlabelled_mean)


broken = {
    "A1": [drifted(n) for n in sizes],
    "A3": [blend.draw([0.5, 0.2, 0.3], n, n, trials, rng) for n in sizes],
    "A2": [blind.draw(truth, n, n, trials, rng) for n in sizes],
}
mended = [quantile(seeing.draw(truth, n, n, trials, rng)) for n in sizes]

# %% tags=["hide-input"] mystnb={"figure": {"name": "theorem1-broken", "caption": "In all three cases the error stops falling. When the classes drift, the bound goes on falling and becomes false. In the other two it stays above 1: useless, but true."}, "image": {"alt": "Three panels of error against sample size. In the first, the bound crosses below a level error. In the other two, the bound and the error are both level, with the bound far above."}}
titles = {
    "A1": "The classes drift",
    "A3": "One class is a mixture of others",
    "A2": "The kernel is not universal",
}
fig, axes = plt.subplots(3, figsize=(6.4, 6.4), sharex=True)
for ax, (name, drawn) in zip(axes, broken.items(), strict=True):
    count = len(drawn[0].ratios)
    gaps = [bounds.objective_gap_bound([n] * count, n, delta=delta) for n in sizes]
    bound = np.sqrt(np.divide(gaps, [np.median(run.mineig) for run in drawn]))
    error = [quantile(run) for run in drawn]
    prose(error[-1] > 0.8 * error[-2], "In all three cases the error stops falling.")
    if name == "A1":
        prose(bound[-1] < error[-1], "The bound goes on falling and becomes false.")
    else:
        prose(bound.min() > 1, "In the other two it stays above 1")
    ax.loglog(sizes, bound, color=PALETTE[3], label="bound, median")
    ax.loglog(sizes, error, "o-", color=PALETTE[0], label=f"error, {percent} quantile")
    ax.set(title=f"{titles[name]} ({name})", ylabel="error")
prose(mended[-1] < mended[0] / 50, "A better kernel cures the third case.")
other = axes[2].loglog(sizes, mended, "s--", color=PALETTE[2], label="error with a Gaussian kernel")
axes[0].legend()
axes[2].legend(handles=other, loc="lower left")
axes[2].set_xlabel("rows in each class and in $U$, $n$")
plt.show()

# %% tags=["remove-cell"]
glue("theorem1-moved", drift, "g")
glue("theorem1-drift", np.sqrt(np.median(broken["A1"][-1].squared_error)), ".2f")

# %% [markdown]
# The two kinds of failure in {numref}`theorem1-broken` are very different.
#
# Without A2 or A3, $\bar\lambda$ can be zero. Then $\hat\lambda$ is pure noise and shrinks like $1/n$, as fast as $\psi$. Part 2 fails, but part 1 never used those assumptions, and it warns us.
# A better kernel cures the third case. Nothing cures the second, because different ratios give the very same data: they are not {term}`identifiable <identifiability>`.
#
# Without A1 the estimate settles {glue:text}`theorem1-drift` away from the truth, while the bound promises ever more. The bound looks only at the labelled rows and the size of $U$, so it cannot notice.
# {doc}`../6-beyond/error-bars` builds a test that often can.
#
# ## The answer
#
# With $n$ rows in each class and in $U$, the error is at most of order $(c+2)R/\sqrt{n \hat\lambda}$, provided that label shift holds. Both parts of the theorem are true, and the rate in $n$ is the measured one.
# The constant is too large to give a useful error bar, or {term}`confidence interval`, above all with many classes. {doc}`../6-beyond/sharper-bounds` will reduce it.
#
# The kernel enters the bound only through $R^2/\hat\lambda$, which the labelled rows let us compute. So we can choose the kernel to make the bound small. That is the paper's next step, and {doc}`ours <../3-learning/learning-the-weights>`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Unlabelled rows are often free. With two classes, $S/R = 0.7$ and unlimited $U$, how many labelled rows in each class bring the bound on the error down to 0.05?
# :::
#
# :::{dropdown} Solution in words
# As $n_u$ grows, $\psi$ tends to $4/n$ for $n$ rows in each class. Set the square root of bound (5) to 0.05, and solve for $n$.
# :::

# %% tags=["solution"]
enough = np.ceil(4 * (1 + np.sqrt(np.log(2 / delta))) ** 2 / (0.7 * 0.05) ** 2)
reached, missed = root_bound(enough, 10**15, 0.7), root_bound(enough - 1, 10**15, 0.7)
assert reached <= 0.05 < missed, "This must be the least size that will do."
print(f"{enough:,.0f} rows in each class")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Suppose that each class drifts by at most $\varepsilon$ in $\mathcal H$. Show that with infinite data the error is at most $\varepsilon/\sqrt{\bar\lambda}$. How close is that in our example?
# :::
#
# :::{dropdown} Solution in words
# The residual at $\theta^*$ is now a weighted mean of the drifts, so $h(\theta^*) \le \varepsilon^2$. Lemma 2.1 never used A1, and it gives the rest.
# A small drift therefore does only small harm.
# :::

# %% tags=["solution"]
epsilon = np.sqrt(bounds.min_eigenvalue(gaussian_gram([0, drift], sigma)))
limit = epsilon / np.sqrt(bounds.min_eigenvalue(gaussian_gram([0, 2], sigma)))
settled = np.sqrt(np.median(broken["A1"][-1].squared_error))
assert settled < limit + 0.01, "With a million rows, the error must be near or below the limit."
print(f"at most {limit:.3f}, measured {settled:.3f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# The theorem limits the error from above. How small could *any* estimator make it?
# Start with two classes whose distributions are known, and compute the {term}`Fisher information` of the mixture. For which kernel does matching means reach that limit?
# :::
#
# ## Further reading
#
# {cite:t}`dussap2023` prove a bound for a whole family of estimators that match features, and study what happens when $U$ holds a class that was never labelled.
# {cite:t}`lipton2018` and {cite:t}`azizzadenesheli2019` give bounds of the same kind for estimators that are built on a classifier.
