# %% [markdown]
# # Measuring the variance
#
# This part goes beyond the two papers. Its first three chapters return to {doc}`Theorem 1 <../2-guarantees/theorem-1>`, whose bound was too loose to use, and tighten it until it gives a confidence interval.
#
# **Can a bound use the variance that we see, and not the largest possible?**
#
# {prf:ref}`lemma1` takes the variance $v_y$ of a feature vector to be as large as $R^2$. Under a wide kernel all feature vectors lie close together, and $v_y$ is far smaller.
#
# {prf:ref}`Bernstein's inequality <concentration-bernstein>` could use that, if we knew $v_y$. We can only estimate it, and the estimate may be too low by chance.
# So there are two jobs: to put an upper limit on the variance, and then to use it. The result is called an {term}`empirical Bernstein bound`.

# %% tags=["parameters"]
profile = "quick"
n = 2000  # labelled rows in each class
n_u = 2000  # unlabelled rows
delta = 0.05  # the chance that a bound may fail
sigma = 5.0  # the kernel's width
seed = 0

# %% tags=["hide-input"]
from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.populations import four_cases, gaussian_classes, has_mean, seldom
from mmdlib import bounds

setup()
check_counts(n=n, n_u=n_u)
rng = np.random.default_rng(seed)
trials = {"quick": 1000, "full": 4000}[profile]
if n < 2 or not 0 < delta < 1:
    raise ValueError("Choose n from 2 up, and delta strictly between 0 and 1.")

# %% [markdown]
# ## A variance is a U-statistic
#
# Fix one class, with $n$ rows. Its variance $v$ is the mean squared distance of a feature vector $\Phi(x)$ from the class mean. For two of its rows, define
#
# $$
# \varphi(x, x') = \tfrac12 \lVert \Phi(x) - \Phi(x') \rVert^2 .
# $$
#
# Subtract the class mean from both vectors, and expand the square. The rows are independent, so the cross term has mean zero, and $\mathbb{E}\varphi = v$.
#
# The natural estimate $\hat v$ is therefore the average of $\varphi$ over all pairs of distinct rows. An average of this kind is called a {term}`U-statistic`. It works out to the usual sample variance,
#
# $$
# \hat v = \frac{n}{n - 1} \Big(\frac{1}{n}\sum_i k(x_i,x_i) - \lVert \hat\Phi \rVert^2\Big).
# $$
#
# There is a catch. Two pairs that share a row are dependent, and {doc}`our tools <../2-guarantees/tail-bounds>` need independence.
#
# {cite:t}`hoeffding1963` found the way round. Permute the rows at random, and pair the first with the second, the third with the fourth, and so on. These $m = \lfloor n/2 \rfloor$ pairs share no row, so they *are* independent.
#
# Over all permutations, every pair turns up equally often. So $\hat v$ is an average of averages of independent terms. With five rows we can list every permutation.

# %%
classes = gaussian_classes([0, 2], sigma)
Phi = classes.features[rng.choice(len(classes.points), 5, p=classes.probabilities[0])]
phi = np.sum((Phi[:, None] - Phi) ** 2, axis=2) / 2

over_pairs = phi.sum() / (5 * 4)
usual = Phi.var(axis=0, ddof=1).sum()
over_orders = np.mean([(phi[a, b] + phi[c, d]) / 2 for a, b, c, d, _ in permutations(range(5))])

assert np.allclose([usual, over_orders], over_pairs), "The three must be the same number."
print(f"pairs {over_pairs:.5f}, usual formula {usual:.5f}, permutations {over_orders:.5f}")

# %% [markdown]
# ## An upper limit on the variance
#
# As in {doc}`Lemma 1 <../2-guarantees/lemma-1>`, $\rho$ is the largest distance between two feature vectors.
#
# :::{prf:proposition} A limit on the variance
# :label: variances-limit
# Let $n \ge 2$ and $q = \rho^2 \log(1/\delta) / 4m$. With probability at least $1-\delta$,
#
# $$
# v \le v^+ = \big(\sqrt{q} + \sqrt{\hat v + q}\big)^2 .
# $$
# :::
#
# :::{prf:proof}
# We use {ref}`the Chernoff method <concentration-trick>` on the shortfall $v - \hat v$.
#
# **Step 1: one pair.** We have $0 \le \varphi \le \rho^2/2$, so $\mathbb{E}\varphi^2 \le \rho^2 v/2$. This carries the proof: when the variance is small, so is the noise in measuring it.
#
# For $t \ge 0$ we have $e^{-t} \le 1 - t + t^2/2$. Put $t = s\varphi$, and take means:
#
# $$
# \mathbb{E}\, e^{-s\varphi} \le 1 - sv + s^2\rho^2 v/4 .
# $$
#
# Now use $1 + t \le e^t$, and multiply by $e^{sv}$:
#
# $$
# \mathbb{E}\, e^{s(v - \varphi)} \le e^{s^2\rho^2 v/4} .
# $$
#
# **Step 2: one permutation.** Let $\bar\varphi$ be the average over its $m$ independent pairs. Use step 1 with $s/m$ for each pair, and multiply:
#
# $$
# \mathbb{E}\, e^{s(v - \bar\varphi)} \le e^{s^2\rho^2 v/4m} .
# $$
#
# **Step 3: all permutations.** The estimate $\hat v$ is the average of $\bar\varphi$ over the permutations. The exponential is convex, so the exponential of an average is at most the average of the exponentials.
#
# The bound of step 2 therefore holds for $\hat v$ too. It says that the shortfall is {term}`sub-Gaussian` on one side, for $s > 0$, with $V = \rho^2 v/2m$. That side is all that {eq}`concentration-normal` uses. So, except with probability $\delta$,
#
# $$
# v - \hat v \le 2\sqrt{qv} .
# $$
#
# **Step 4: solve for $v$.** Completing the square gives $(\sqrt v - \sqrt q)^2 \le \hat v + q$.
# :::
#
# We check that $\hat v$ is unbiased, and that the limit holds.


# %%
def measured(run, n):
    """The estimate of each class's variance in each trial. Here k(x, x) = 1."""
    return (1 - np.diagonal(run.gram, axis1=1, axis2=2)) * n / (n - 1)


def upper_limit(v_hat, n, delta):
    q = 2 * np.log(1 / delta) / (4 * (n // 2))  # ρ² = 2
    return (np.sqrt(q) + np.sqrt(v_hat + q)) ** 2


v = 1 - classes.gram[0, 0]
v_hat = measured(classes.draw([1, 0], n, 1, trials, rng), n)[:, 0]
v_plus = upper_limit(v_hat, n, delta)

assert has_mean(v_hat, v), "The estimate must be unbiased."
assert seldom(v > v_plus, delta), "The limit must hold."
print(f"true variance {v:.3f}, typical limit {np.median(v_plus):.3f}, where Lemma 1 uses 1")

# %% [markdown]
# ## Bernstein's inequality for vectors
#
# Lemma 1's residual, $f = \sum_y \theta^*_y \hat\Phi_y - \hat\Phi_U$, is a sum of independent vectors of mean zero, once each row's mean is subtracted. We proved Bernstein's inequality for numbers. It holds for the length of a sum of vectors too, with twice the chance of failure.
#
# :::{prf:proposition} Pinelis's inequality
# :label: variances-pinelis
# Let $f$ be a sum of independent vectors of mean zero in a Hilbert space. Suppose that none is longer than $M$, and that their mean squared lengths add up to at most $V$.
# Then, with probability at least $1 - 2e^{-L}$,
#
# $$
# \lVert f \rVert \le \sqrt{2VL} + \tfrac13 ML .
# $$
# :::
#
# We quote this result without proof {cite:p}`pinelis1994`. Here is the idea.
#
# A length has a corner at zero, so $e^{s\lVert f \rVert}$ has no power series in $f$. But $\cosh(s\lVert f \rVert)$ is smooth. Adding one vector of mean zero multiplies its mean by no more than the factor in step 1 of {prf:ref}`the proof for numbers <concentration-bernstein>`.
#
# The rest of that proof is unchanged. The 2 comes from $e^t \le 2\cosh t$. The dimension never enters, which matters, because ours is infinite.
#
# ## Both together
#
# From here on, $\theta^*$ holds the shares among the rows of $U$. Each row of $U$ then has a fixed class, and the variance of that class.
#
# :::{prf:proposition} Empirical Bernstein bound
# :label: sharper-bernstein
# Let every $n_y \ge 2$. Compute each class's limit $v^+_y$ with $\delta/(2c+2)$ in place of $\delta$, and put
#
# $$
# V = \sum_y v^+_y \Big(\frac{\theta^{*2}_y}{n_y} + \frac{\theta^*_y}{n_u}\Big).
# $$
#
# Let $M$ be $\rho$ times the largest weight of one row in $f$, which is $1/n_u$ or one of the $\theta^*_y/n_y$, and let $L = \log(4/\delta)$. With probability at least $1-\delta$,
#
# $$
# \lVert f \rVert \le \sqrt{2VL} + \tfrac13 ML .
# $$
# :::
#
# :::{prf:proof}
# Each row adds to $f$ a centred term no longer than $M$. The mean squared lengths add up to $V_0$, which is $V$ with the true variances in place of their limits.
#
# Pinelis's inequality, with $V_0$, fails with probability at most $2e^{-L} = \delta/2$.
#
# By the {term}`union bound`, the $c+1$ limits on the variances fail with probability at most $\delta/2$ in all. If none fails, $V_0 \le V$.
# :::
#
# We build the bound by hand on {ref}`the four cases <lemma1-cases>`, and compare it with the library's. Both also use the fact that no variance exceeds $R^2$.


# %%
def bernstein(run):
    theta = run.ratios
    limits = upper_limit(measured(run, n), n, delta / (2 * len(theta)))
    V = np.minimum(limits, 1) @ (theta**2 / n + theta / n_u)
    M = np.sqrt(2) * max(theta.max() / n, 1 / n_u)
    L = np.log(4 / delta)
    return np.sqrt(2 * V * L) + M * L / 3


def check(classes, theta):
    run = classes.draw(theta, n, n_u, trials, rng, exact_shares=True)
    by_hand = bernstein(run)
    assert seldom(run.residual > by_hand, delta), "The bound must hold."

    sizes, known = [n] * len(theta), {"nonnegative": True, "max_ratios": run.ratios}
    spreads = np.maximum(1 - np.diag(run.gram[0]), 0)
    library = bounds.bernstein_bound(sizes, n_u, spreads, delta=delta, **known)
    assert np.isclose(by_hand[0], library), "The library must agree."

    hoeffding = bounds.hoeffding_bound(sizes, n_u, delta=delta, **known)
    return np.quantile(run.residual, 1 - delta), np.median(by_hand), hoeffding


report = {name: check(*case) for name, case in four_cases(sigma).items()}

# %% [markdown]
# (sharper-check)=
# The table sets the bound beside the true $1-\delta$ quantile of $\lVert f \rVert$, and beside equation {eq}`lemma1-residual`, which uses only the range of the feature vectors.

# %% tags=["hide-input"]
columns = ["true quantile", "from the variance", "from the range"]
frame = pd.DataFrame.from_dict(report, orient="index", columns=columns).rename_axis("case")
gain = frame[columns[2]] / frame[columns[1]]
prose(gain.min() > 1.5, "Measuring the variance makes the bound … smaller.")
glue("variances-gain", gain.mean(), ".1f")
table(frame)

# %% [markdown]
# Under this wide kernel, measuring the variance makes the bound about {glue:text}`variances-gain` times smaller.
#
# ## When does it pay?
#
# Measuring the variance has a cost. It uses half of $\delta$, the limit $v^+$ lies above the variance, and Bernstein's inequality has a second term. {numref}`variances-sizes` shows how many rows it needs to give the smaller bound.


# %% tags=["hide-input"]
def compared(width, rows):
    """The bound from the variance over that from the range, with `rows` rows in each class."""
    unlabelled = max(round(rows * n_u / n), 1)
    spreads = (1 - np.diag(gaussian_classes([0, 2], width).gram)) * (1 - 1 / rows)
    known = {"delta": delta, "nonnegative": True, "max_ratios": [0.7, 0.3]}
    from_variance = bounds.bernstein_bound([rows] * 2, unlabelled, spreads, **known)
    return from_variance / bounds.hoeffding_bound([rows] * 2, unlabelled, **known)


sizes = np.union1d(2 * np.rint(np.logspace(1, 5, 30) / 2), n)
widths = sorted({0.3, 1, 5, sigma})
curves = {width: [compared(width, rows) for rows in sizes] for width in widths}
narrowest, *_, widest = curves.values()
prose(all(curve[0] > 1 for curve in curves.values()), "It needs enough rows.")
prose(widest[-1] < narrowest[-1] / 2, "It gains most under a wide kernel.")
glue("variances-unlabelled-per-labelled", n_u / n, ".3g")

# %% tags=["hide-input"] mystnb={"figure": {"name": "variances-sizes", "caption": "Below the dashed line, the measured variance gives the smaller bound on the residual. It needs enough rows, and it gains most under a wide kernel. The ring marks this chapter's `n` and `sigma`. There are two Gaussian classes, each with its typical measured variance, and $n_u/n$ is held at {glue:text}`variances-unlabelled-per-labelled`."}, "image": {"alt": "Three curves fall as the sample grows. That of the narrowest kernel levels off near one, and that of the widest falls to a fifth."}}
fig, ax = plt.subplots()
for (width, curve), shade in zip(curves.items(), PALETTE, strict=False):
    ax.semilogx(sizes, curve, color=shade, label=f"width {width:g}")
ax.plot(n, compared(sigma, n), "o", color="black", fillstyle="none", markersize=10)
ax.axhline(1, color="black", linestyle="--", linewidth=1)
ax.set(xlabel="rows in each class, $n$", ylabel="from variance / from range", ylim=(0, None))
ax.legend(loc="lower left")
plt.show()

# %% [markdown]
# ## The answer
#
# Yes. A variance can be bounded from the same rows that it describes, and the bound on the residual then shrinks with it. That helps with many rows and a wide kernel, and costs something with few.
#
# {doc}`The next chapter <sharper-bounds>` takes the smaller of the two bounds, and carries it to the ratios.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# All $n$ rows of a class are identical, so $\hat v = 0$. What is $v^+$? Show that no valid limit can be much smaller.
# :::
#
# :::{dropdown} Solution in words
# It is $4q$, or about $2\rho^2 \log(1/\delta)/n$.
# Let a share $p = 1 - \delta^{1/n}$ of the class lie at distance $\rho$ from the rest. With probability $\delta$ we see none of it. Yet the variance is $p(1-p)\rho^2$, which is about $\rho^2\log(1/\delta)/n$.
# :::

# %% tags=["solution"]
unseen = 1 - delta ** (1 / n)
possible, ours = 2 * unseen * (1 - unseen), upper_limit(0, n, delta)
assert possible <= ours, "Our limit must allow for the unseen rows."
print(f"a variance of {possible:.4f} can hide; our limit is {ours:.4f}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Step 3 says that using all pairs is no worse than using $m$ of them. It is really better. Simulate both estimates, and compare their spreads. Can you get that gain into the bound?
# :::
#
# ## Further reading
#
# The treatment of U-statistics is that of {cite:t}`hoeffding1963`. {cite:t}`maurer2009` prove an empirical Bernstein bound for plain numbers, and use it to choose among models.
