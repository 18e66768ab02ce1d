# %% [markdown]
# # Lemma 2: from fit to ratios
#
# **If two sets of ratios fit almost equally well, must they be close?**
#
# Only if the class means are well apart. Lemma 2 of {cite:t}`iyer2014` has two parts.
# The first turns a gap in fit into a distance between ratios, using the separation of the *sample* means. It holds for every sample.
# The second says that this separation is close to that of the *true* means. Its idea is right, but the printed bound shrinks too fast. We show why, and prove one that takes its place.

# %% tags=["parameters"]
profile = "quick"
n = 30  # rows in each class and in U, where the steps of a proof are checked
delta = 0.05  # the chance that a bound may fail
sigma = 1.0  # the kernel's width
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import binom, norm

from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.play import play
from mmdbook.populations import Population, four_cases, gaussian_classes, has_mean, seldom
from mmdlib import bounds

setup()
check_counts(n=n)
rng = np.random.default_rng(seed)
trials = {"quick": 2000, "full": 10000}[profile]
if not 0 < delta < 1:
    raise ValueError("Choose delta strictly between 0 and 1, such as 0.05.")

# %% [markdown]
# ## Part 1: strong convexity
#
# The ratios sum to one, so the paper drops $\theta_0$. Let $\hat A$ have the $c$ columns $\hat\Phi_y - \hat\Phi_0$, and let $\hat a = \hat\Phi_U - \hat\Phi_0$.
# Then the objective is $h(\theta) = \lVert \hat A\theta - \hat a \rVert^2$. In this chapter and the next, a vector of ratios holds classes $1$ to $c$.
#
# The graph of $h$ is a bowl whose shape is set by $G = \hat A^\top \hat A$. The least eigenvalue $\hat\lambda$ of $G$ measures its curvature in the flattest direction. A function that curves upwards by at least a fixed amount in every direction is called {term}`strongly convex <strong convexity>`.
# With two classes, $\hat\lambda$ is simply the squared distance between the two means.
#
# :::{prf:lemma} Lemma 2.1 (Iyer et al.)
# :label: lemma2-part1
# For every sample with $\hat\lambda > 0$,
#
# $$
# \lVert \hat\theta - \theta^* \rVert^2 \le \frac{h(\theta^*) - h(\hat\theta)}{\hat\lambda}.
# $$
# :::
#
# :::{prf:proof}
# Write $u = \theta^* - \hat\theta$. Since $h$ is quadratic, its Taylor expansion is exact:
#
# $$
# \begin{aligned}
# & h(\theta^*) - h(\hat\theta) \\
# & \quad = \nabla h(\hat\theta)^\top u + u^\top G u .
# \end{aligned}
# $$
#
# The simplex is convex, so the segment from $\hat\theta$ to $\theta^*$ lies in it. And $\hat\theta$ is the minimiser, so $h$ cannot fall as we set off along that segment.
#
# (lemma2-first-order)=
# This is the *first-order condition*, $\nabla h(\hat\theta)^\top u \ge 0$. It carries the proof, because it lets us drop the first term:
#
# $$
# \begin{aligned}
# h(\theta^*) - h(\hat\theta) & \ge u^\top G u \\
# & \ge \hat\lambda \lVert u \rVert^2 .
# \end{aligned}
# $$ (lemma2-bowl)
# :::
#
# Inside the simplex the gradient at $\hat\theta$ is zero. On the boundary it need not be, and the *negative* gradient points out of the simplex.
# (The paper puts the gradient itself in the normal cone. That is a slip of sign, and the inequality that it draws is the right one.)
#
# The figure draws the proof for three classes. The first plot shows the simplex and the contours of $h$, which are ellipses around its unconstrained minimum. Sampling noise moves that minimum away from $\theta^*$.
# Once it leaves the simplex, $\hat\theta$ is the point where a contour touches the boundary, and $-\nabla h$ makes an angle of at least 90° with $u$.
# The second plot shows the rise of $h$ along that segment, $h(\hat\theta + tu) - h(\hat\theta)$, above the two lower bounds of {eq}`lemma2-bowl`.
#
# Set the noise to a small value, and see the first bound become exact. Then move class 2 towards class 1: the ellipses stretch, $\hat\lambda$ falls, and the same gap in $h$ allows a larger error.

# %% tags=["hide-input"]
play("convexity")

# %% [markdown]
# We check the three steps on {ref}`the four cases <lemma1-cases>` of the last chapter. The samples are small, so that many estimates land on the boundary.
# The first-order condition is checked towards every corner of the simplex, which covers all directions.
# The *slope* in the table is the term that we dropped, $\nabla h(\hat\theta)^\top u$. It can be positive only when the estimate is on the boundary. Even there it is zero if the truth lies on the same face of the simplex, as it nearly always does in the two boundary cases.


# %%
def check_part_1(classes, theta):
    run = classes.draw(theta, n, n, trials, rng)
    A = run.class_means[:, 1:] - run.class_means[:, :1]  # (trial, column of A, feature)
    estimate = run.estimate[:, 1:]
    u = theta[1:] - estimate
    gradient = 2 * np.einsum("tyf,tf->ty", A, run.misfit(run.estimate))
    slope = np.sum(gradient * u, axis=1)
    quadratic = np.sum(np.einsum("ty,tyf->tf", u, A) ** 2, axis=1)

    assert np.allclose(run.objective_gap, slope + quadratic), "The expansion must be exact."
    for corner in np.eye(len(theta))[:, 1:]:
        towards = np.sum(gradient * (corner - estimate), axis=1)
        assert np.all(towards > -1e-7), "h must not fall towards any corner."
    floor = run.mineig * run.squared_error
    assert np.all(floor <= quadratic + 1e-12), "The curvature must be at least λ."
    assert np.all(floor <= run.objective_gap + 1e-7), "Lemma 2.1 must hold in every sample."
    return np.mean(run.estimate.min(axis=1) == 0), np.mean(slope > 1e-8)


cases = four_cases(sigma)
report = {name: check_part_1(*case) for name, case in cases.items()}

# %% tags=["hide-input"]
columns = ["estimate on the boundary", "slope above zero"]
frame = pd.DataFrame.from_dict(report, orient="index", columns=columns).rename_axis("case")
assert (frame[columns[1]] <= frame[columns[0]]).all(), "Inside the simplex the gradient is zero."
table(frame, ".1%")

# %% [markdown]
# ## Part 2: as printed
#
# The number $\hat\lambda$ is random. To show that the error tends to zero, we must know that $\hat\lambda$ stays away from zero.
# Let $\bar A$ and $\bar\lambda$ be the same quantities for the true means. Here is what the paper claims.
#
# :::{prf:lemma} Lemma 2.2 (Iyer et al., as printed; it does not hold)
# :label: lemma2-part2
# With probability $1-\delta$,
#
# $$
# \begin{aligned}
# & \bar\lambda - \hat\lambda \le 8R^2 \Big(\sum_{y=0}^c \frac{1}{n_y}\Big) \\
# & \times \sqrt{\Big(\frac{c^2}{n_0} + \sum_{y=1}^c \frac{1}{n_y}\Big) \log\frac1\delta}.
# \end{aligned}
# $$ (lemma2-printed)
# :::
#
# With $n$ rows in each class, the right side is of order $n^{-3/2}$. That is surprising. The left side is built from sample means, whose errors are of order $n^{-1/2}$.


# %%
def printed_bound(n, c):
    """The right side above, for R = 1 and n rows in each class."""
    return 8 * (c + 1) / n * np.sqrt((c**2 + c) / n * np.log(1 / delta))


# %% [markdown]
# (lemma2-faulty-step)=
# ### The step that fails
#
# The paper first shows, correctly, that $\bar\lambda - \hat\lambda \le \zeta$, where
#
# $$
# \zeta = \lVert \bar A^\top \bar A - \hat A^\top \hat A \rVert_F
# $$
#
# and $\lVert \cdot \rVert_F^2$ is the sum of the squared entries. (The paper's letter is $g$.) It then takes $\mathbb{E} \zeta = 0$ and applies McDiarmid's inequality, which gives its equation (8).
#
# But $\zeta$ is a norm, and is never negative. Its mean can be zero only if $\zeta$ is zero in almost every sample.
# The matrix inside the norm does have a mean close to zero. Its norm does not inherit this, just as $\mathbb{E}\lvert x \rvert > 0$ for a centred $x$.
#
# Adding $\mathbb{E} \zeta$ to the bound would not be enough. One row moves $\zeta$ by an amount of order $1/n$, and there are of order $n$ rows.
# So McDiarmid's {term}`deviation bound` is of order $n^{-1/2}$ too. Both the mean and the spread of $\zeta$ are far above the printed bound:

# %%
two, _ = cases["2 classes, inside"]
large = two.draw([1, 0], 10_000, 1, trials, rng)
zeta = np.abs(two.mineig - large.mineig)  # two classes: G is one number
claimed = printed_bound(10_000, c=1)
prose(
    min(zeta.mean(), zeta.std()) > 50 * claimed,
    "Both the mean and the spread … are far above the printed bound",
)
print(f"mean {zeta.mean():.5f}, s.d. {zeta.std():.5f}, printed bound {claimed:.5f}")

# %% [markdown]
# (lemma2-counterexample)=
# ### An exact counterexample
#
# A gap in a proof does not make a statement false. For that we need an example, and two coins are enough.
#
# Let $x$ be 0 or 1. Let $k(x,x')$ be 1 if $x = x'$ and 0 otherwise. This kernel is {term}`universal <universal kernel>` on the two points, and $R = 1$.
# Class 0 shows $x = 1$ with probability $1/4$, and class 1 with probability $3/4$. A class with probability $p$ has the embedding $(1-p,\, p)$, so
#
# $$
# \bar\lambda = \tfrac12, \qquad \hat\lambda = 2(\hat p_1 - \hat p_0)^2 .
# $$
#
# Toss each coin $n$ times. Count the ones of class 1 and the zeros of class 0 together. This count $m$ is binomial, with $2n$ tosses and probability $3/4$, and $\hat p_1 - \hat p_0 = m/n - 1$.
# So the probability that {eq}`lemma2-printed` fails is a finite sum. We leave out $m = n$, where $\hat\lambda = 0$ and the paper's assumption of full rank fails.


# %%
def exact_failure(n):
    m = np.arange(2 * n + 1)
    fails = 1 / 2 - 2 * (m / n - 1) ** 2 > printed_bound(n, c=1)
    return binom.pmf(m[fails & (m != n)], 2 * n, 3 / 4).sum()


failures = {size: exact_failure(size) for size in (50, 100, 1000, 10_000)}
prose(min(failures.values()) > 2 * delta, "The bound fails far more often.")
for size, probability in failures.items():
    print(f"n = {size:6,}: fails with probability {probability:.3f}")

# %% [markdown]
# The lemma allows only $\delta$ = {glue:text}`lemma2-delta`, and the bound fails far more often. More data makes things worse, and the limit is one half.
# To see why, note that $\sqrt{n}(\bar\lambda - \hat\lambda)$ tends to a centred normal distribution, by the central limit theorem. Meanwhile $\sqrt{n}$ times the bound tends to zero.
# In the limit the bound only says that $\hat\lambda$ errs upwards, which it does half of the time.
#
# Nothing here is special to coins. {numref}`lemma2-failure-figure` adds Gaussian classes.

# %%
populations = {
    "two coins": Population(
        [[0], [1]], [[3 / 4, 1 / 4], [1 / 4, 3 / 4]], lambda A, B: 1.0 * (A == B.T)
    ),
    "2 Gaussian classes": gaussian_classes([0, 2], sigma),
    "5 Gaussian classes": gaussian_classes([0, 2, 4, 6, 8], sigma),
}

# %% tags=["hide-input"]
sizes = np.rint(np.logspace(1, 5, 9)).astype(int)
measured, failure_rate = {}, {}
for name, classes in populations.items():
    c = len(classes.gram) - 1  # U plays no part in this lemma, so it gets one row
    measured[name] = np.array(
        [classes.draw(np.eye(c + 1)[0], size, 1, trials, rng).mineig for size in sizes]
    )
    failure_rate[name] = np.mean(
        classes.mineig - measured[name] > printed_bound(sizes, c)[:, None], axis=1
    )
    prose(abs(failure_rate[name][-1] - 1 / 2) < 0.06, "It fails in half of them.")

exact = np.array([exact_failure(size) for size in sizes])
noise = 5 * 0.5 / np.sqrt(trials)
assert np.allclose(failure_rate["two coins"], exact, atol=noise), "The exact sum must be right."

# %% tags=["hide-input"] mystnb={"figure": {"name": "lemma2-failure-figure", "caption": "The printed bound may fail only as often as the dashed line. As the samples grow, it fails in half of them. The simulation of the coins agrees with the exact sum."}, "image": {"alt": "Three curves of failure probability against sample size rise from zero, cross a low dashed line and level off at one half."}}
fig, ax = plt.subplots(figsize=(6.4, 4.2))
ax.semilogx(sizes, exact, color=PALETTE[0], label="two coins, exact")
for (name, share), shade, style in zip(
    failure_rate.items(), PALETTE, ("o", "s-", "^-"), strict=False
):
    ax.semilogx(sizes, share, style, color=shade, label=f"{name}, simulated")
ax.axhline(
    delta, color="black", linestyle="--", linewidth=1, label=rf"allowed, $\delta = {delta:g}$"
)
ax.set(xlabel="rows in each class, $n$", ylabel="probability of failure", ylim=(-0.02, 0.56))
fig.legend(loc="outside lower center", ncols=2, columnspacing=0.8, handlelength=1.5)
plt.show()

# %% [markdown]
# (lemma2-replacement)=
# ## A replacement
#
# The repair keeps the paper's plan: bound a norm by its mean plus McDiarmid's deviation bound. It is easier to work with $\hat A$ than with $\hat A^\top \hat A$, because $\hat A$ is linear in the sample means.
# As before, $\rho \le 2R$ is the largest distance between two feature vectors.
#
# :::{prf:proposition} The sample separation converges
# :label: lemma2-repaired
# Let $\tau^2 = c/n_0 + \sum_{y \ge 1} 1/n_y$ and
#
# $$
# \eta = \tau \Big(R + \rho\sqrt{\tfrac12\log\tfrac1\delta}\Big).
# $$
#
# With probability at least $1-\delta$,
#
# $$
# \Big\lvert \sqrt{\hat\lambda} - \sqrt{\bar\lambda} \Big\rvert \le \eta,
# $$
#
# and therefore $\bar\lambda - \hat\lambda \le 2\eta\sqrt{\bar\lambda}$.
# :::
#
# :::{prf:proof}
# Let $Z = \lVert \hat A - \bar A \rVert_F$, so that $Z^2$ is the sum of the squared norms of the columns of $\hat A - \bar A$.
#
# **Step 1: from eigenvalues to $Z$.** $\sqrt{\hat\lambda}$ is the least value of $\lVert \hat A u \rVert$ over unit vectors $u$, and likewise for $\bar A$.
#
# For each such $u$, the two norms differ by at most $\lVert (\hat A - \bar A)u \rVert$, by the triangle inequality. That is at most $Z$, by Cauchy–Schwarz. So their least values differ by at most $Z$. This step carries the proof: no eigenvalue appears again.
#
# **Step 2: the second moment.** Column $y$ of $\hat A - \bar A$ is $e_y - e_0$, where $e_y = \hat\Phi_y - \bar\Phi_y$.
# These errors are independent and centred, and $\mathbb{E}\lVert e_y \rVert^2 = v_y/n_y$, where $v_y \le R^2$ is the variance of $\Phi(x)$ in class $y$. So
#
# $$
# \mathbb{E} Z^2 = \sum_{y=1}^c \Big(\frac{v_y}{n_y} + \frac{v_0}{n_0}\Big) \le R^2\tau^2,
# $$
#
# and $\mathbb{E} Z \le R\tau$.
#
# **Step 3: {term}`bounded differences`.** A row of class $y \ge 1$ moves one column, so it moves $Z$ by at most $\rho/n_y$.
# A row of class 0 moves all $c$ columns, so it moves $Z$ by at most $\sqrt{c}\,\rho/n_0$. Over all rows, the squares sum to $\rho^2\tau^2$.
#
# By {prf:ref}`McDiarmid's inequality <lemma1-mcdiarmid>`, $Z \le \eta$ with probability at least $1-\delta$.
#
# For the last claim we may suppose that $\hat\lambda < \bar\lambda$. Then $\bar\lambda - \hat\lambda$ is the product of the difference of the roots, at most $\eta$, and their sum, at most $2\sqrt{\bar\lambda}$.
# :::
#
# We check each step, now with classes of unequal size. The true ratios play no part here.


# %%
def frobenius(e):
    """Z, from the errors of the class means, of shape (trial, class, feature)."""
    return np.linalg.norm(e[:, 1:] - e[:, :1], axis=(1, 2))


def check_replacement(classes):
    Phi, c = classes.features, len(classes.gram) - 1
    n_y = n * np.arange(1, c + 2)
    run = classes.draw(np.eye(c + 1)[0], n_y, 1, trials, rng)
    e = run.class_means - classes.class_means
    Z = frobenius(e)

    shift = np.abs(np.sqrt(run.mineig) - np.sqrt(classes.mineig))
    assert np.all(shift <= Z + 1e-6), "Step 1: the root must move by at most Z."

    variances = (1 - np.diag(classes.gram)) / n_y
    assert has_mean(Z**2, np.sum(variances[1:] + variances[0])), "Step 2: the mean must match."

    for y in range(c + 1):  # swap one point for another
        old, new = rng.integers(len(Phi), size=(2, trials))
        moved = e.copy()
        moved[:, y] += (Phi[new] - Phi[old]) / n_y[y]
        limit = np.sqrt(2 * c if y == 0 else 2) / n_y[y]
        change = np.abs(frobenius(moved) - Z).max()
        assert change <= limit + 1e-12, "Step 3: one row must move Z by at most its limit."

    eta = bounds.singular_value_bound(n_y, delta=delta, nonnegative=True)
    assert seldom(eta < Z, delta), "The replacement must hold."


check_replacement(populations["2 Gaussian classes"])
check_replacement(populations["5 Gaussian classes"])

# %% [markdown]
# Now return to the samples on which the printed bound failed, and compare the rates.
#
# (lemma2-rates)=

# %% tags=["hide-input"]
etas, misses = {}, 0
for name, classes in populations.items():
    count = len(classes.gram)
    etas[name] = np.array(
        [bounds.singular_value_bound([m] * count, delta=delta, nonnegative=True) for m in sizes]
    )
    missed = np.abs(np.sqrt(measured[name]) - np.sqrt(classes.mineig)) > etas[name][:, None]
    assert all(seldom(row, delta) for row in missed), f"The replacement must hold for {name}."
    misses += missed.sum()

quantile = np.quantile(two.mineig - measured["2 Gaussian classes"], 1 - delta, axis=1)
replacement = 2 * etas["2 Gaussian classes"] * np.sqrt(two.mineig)
rate = np.polyfit(np.log(sizes[2:]), np.log(np.abs(quantile[2:])), 1)[0]
prose(abs(rate + 1 / 2) < 0.04, "The replacement runs parallel")

# %% tags=["remove-cell"]
glue("lemma2-misses", int(misses), ",d")
glue("lemma2-samples", len(populations) * len(sizes) * trials, ",d")
glue("lemma2-slope", f"{rate:.2f}".replace("-", "−"))
glue("lemma2-factor", replacement[-1] / quantile[-1], ".1f")
glue("lemma2-delta", delta, "g")

# %% tags=["hide-input"] mystnb={"figure": {"name": "lemma2-rates-figure", "caption": "A valid bound must stay above the measured quantile, which falls with slope {glue:text}`lemma2-slope`. The printed bound cuts through it. The replacement runs parallel, {glue:text}`lemma2-factor` times higher. Two Gaussian classes."}, "image": {"alt": "On logarithmic axes, measured points and the replacement fall in parallel, while the printed bound falls three times as steeply and crosses below the points."}}
fig, ax = plt.subplots()
ax.loglog(sizes, replacement, color=PALETTE[2], label="replacement, $n^{-1/2}$")
ax.loglog(sizes, quantile, "o", color="black", label=f"measured {100 * (1 - delta):g}% quantile")
ax.loglog(sizes, printed_bound(sizes, 1), "--", color=PALETTE[3], label="as printed, $n^{-3/2}$")
ax.set(xlabel="rows in each class, $n$", ylabel=r"$\bar\lambda - \hat\lambda$")
ax.legend(loc="lower left")
plt.show()

# %% [markdown]
# The replacement failed in {glue:text}`lemma2-misses` of the {glue:text}`lemma2-samples` samples. {numref}`lemma2-rates-figure` shows that its rate cannot be improved.
#
# ## The answer
#
# Yes: ratios that fit almost as well as the best are close to it, provided that $\hat\lambda$ is not small. And $\hat\lambda$ does approach its true value, at the rate $n^{-1/2}$ and not $n^{-3/2}$.
#
# The paper needs only that it approaches. Its main theorem therefore stands, as {doc}`the next chapter <theorem-1>` shows.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# With two classes, is $\hat\lambda$ an unbiased estimate of $\bar\lambda$?
# :::
#
# :::{dropdown} Solution in words
# No. The errors of the two means are independent and centred, so $\mathbb{E}\hat\lambda = \bar\lambda + v_0/n_0 + v_1/n_1$. Noise makes classes look further apart than they are.
# :::

# %% tags=["solution"]
small = two.draw([1, 0], n, 1, 10 * trials, rng).mineig
bias = np.sum(1 - np.diag(two.gram)) / n
assert has_mean(small, two.mineig + bias), "The bias must be the sum of the two variances."
print(f"predicted {bias:.3f}, measured {small.mean() - two.mineig:.3f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# For the coins, find the limiting variance of $\sqrt{n}(\bar\lambda - \hat\lambda)$. Use it to predict the failure probability at $n = 1000$.
# :::
#
# :::{dropdown} Solution in words
# The difference $d = \hat p_1 - \hat p_0$ has variance $3/(8n)$. The slope of $2d^2$ at $d = 1/2$ is 2, so the variance is $4 \times 3/8 = 3/2$. The normal limit is within 0.01 of the exact sum.
# :::

# %% tags=["solution"]
predicted = norm.sf(printed_bound(1000, c=1) / np.sqrt(1.5 / 1000))
prose(abs(predicted - exact_failure(1000)) < 0.01, "The normal limit is within 0.01")
print(f"normal {predicted:.3f}, exact {exact_failure(1000):.3f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Step 1 bounds $\lVert (\hat A - \bar A)u \rVert$ by $Z$, which adds up the errors of all $c$ columns. Simulate many classes, and compare $\eta$ with the real change in $\sqrt{\hat\lambda}$.
# How does the gap grow with $c$? Can you prove a bound that grows more slowly?
# :::
#
# ## Further reading
#
# The first-order condition, and the use of curvature to turn a gap in value into a distance, are in {cite:t}`boyd2004`.
# In the bounds of {cite:t}`lipton2018`, the least eigenvalue of a classifier's confusion matrix plays the part of $\hat\lambda$.
