# %% [markdown]
# # Learning the kernel: the program
#
# The error bound is loose, and {doc}`on the toy <learning-the-weights>` it preferred the worse kernel.
# **What else should a kernel for class shares be asked to do?**
#
# {cite:t}`iyer2014` also ask it to do well on sets whose shares are known, and join the two demands in one convex program. We build it a term at a time, still on the toy.

# %% tags=["parameters"]
profile = "quick"
C = 20.0  # the price of slack
beta = 0.5  # the reward for separation, from 0 to below 1
epsilon = 0.01  # errors smaller than this are excused
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np

from mmdbook.notebook import PALETTE, glue, prose, setup
from mmdbook.programs import toy
from mmdlib import learning

setup()
rng = np.random.default_rng(seed)
if not (C > 0 and 0 <= beta < 1 and 0 < epsilon < 0.75):
    raise ValueError("Choose C > 0, beta from 0 to below 1, and epsilon between 0 and 0.75.")

# %% [markdown]
# First we recompute the toy's {ref}`two numbers for each kernel <weights-witness>`, $G_j$ and $r_j$.

# %%
class_0, class_1, U, truth, kernels = toy()


def mean_witness(rows):
    return np.array([k(class_1, rows).mean() - k(class_0, rows).mean() for k in kernels])


at_zero = mean_witness(class_0)
G = mean_witness(class_1) - at_zero
r = mean_witness(U) - at_zero

# %% [markdown]
# (program-sets)=
# ## Training sets
#
# We have labelled rows, so we can set the estimator problems whose answers we know. These are the *training sets*. The paper makes $m = 110$ of them, $U_i$, each in two steps:
#
# 1. Draw shares $\theta^*_i$ uniformly from the {ref}`simplex <estimator-simplex>`, the set of all vectors that are non-negative and sum to one.
# 2. Draw that mix of labelled rows, with replacement, as many as a real unlabelled set will have.
#
# The toy has just one training set: its $U$, whose true share we know to be 0.25.
#
# We would like to minimise the error of the estimates on these sets. But the estimate, $w^\top r / w^\top G$, is not a convex function of $w$, and with more classes it has no formula.
# The estimator's *objective*, however, is linear in $w$. So we put our constraints on that.
#
# ## The margin
#
# The estimator picks the $\theta$ with the lowest objective. So it does well if wrong shares have a higher objective than the true ones. The difference is the {term}`margin`:
#
# $$
# \begin{aligned}
# &\operatorname{mmd}(U_i, \theta, w) - \operatorname{mmd}(U_i, \theta^*_i, w) \\
# &\quad = w^\top \big( F(U_i, \theta^*_i) - F(U_i, \theta) \big) \\
# &\quad = w^\top \delta F_i(\theta).
# \end{aligned}
# $$ (program-margins)
#
# The second line is {eq}`program-linear`, and the third names the bracket. Here $\delta F_i$ is one symbol, unrelated to the probability $\delta$.


# %%
def delta_F(theta):
    """One row for each theta, and one column for each kernel."""
    return np.outer(theta**2 - truth**2, G) - 2 * np.outer(theta - truth, r)


delta_F(np.array([0.0, 0.4, 1.0]))

# %% [markdown]
# Read the middle row. Under $k_1$ the wrong share 0.4 has a *negative* margin, so that kernel prefers it to the truth. Under $k_2$ its margin is positive.
#
# ## The slack
#
# A margin just above zero would not survive fresh noise. As in structured prediction {cite:p}`tsochantaridis2005`, we ask for more: **the worse the mistake, the larger the margin**. That is called *margin rescaling*.
# Measure a mistake by $E(\theta^*_i, \theta)$, the largest error in any share. The demand is that the margin be at least $E$.
#
# This will not always be possible, so each set may fall short by a {term}`slack <slack variable>` $\xi_i \ge 0$:
#
# $$
# w^\top \delta F_i(\theta) \ge E(\theta^*_i, \theta) - \xi_i .
# $$ (program-constraint)
#
# That is one constraint for every $\theta$. Shares within $\varepsilon$ of the truth are excused. For given weights, the least slack that will do is the largest shortfall.

# %%
grid = np.linspace(0, 1, 2001)
wrong = grid[np.abs(grid - truth) >= epsilon]


def slack(w):
    shortfall = np.abs(wrong - truth) - delta_F(wrong) @ w
    return max(0, shortfall.max())


tries = np.array([[3, 0], [0.6, 2.4], [2.4, 9.6]])
for trial in tries:
    print(f"w = {trial}: estimate {trial @ r / (trial @ G):.2f}, slack {slack(trial):.3f}")

# %% [markdown]
# In the library, {func}`~mmdlib.learning.training_sets` reduces training sets to these inner products, and {func}`~mmdlib.learning.most_violated` finds the largest shortfall of each.

# %%
X, y = np.vstack([class_0, class_1]), np.repeat([0, 1], 4)
sets = learning.training_sets(X, y, kernels, [U], [[1 - truth, truth]])
for trial in tries:
    cut = learning.most_violated(sets, trial, epsilon=epsilon)
    assert np.allclose(cut.margins, delta_F(cut.theta[:, 1])), "The library has the same margins."
    assert abs(max(0, *cut.shortfall(trial)) - slack(trial)) < 0.005, "And the same slack."

# %% tags=["hide-input"] mystnb={"figure": {"name": "program-margin", "caption": "The margin is a parabola, and the error that it should exceed is a V. The slack is the largest shortfall. Good proportions centre the parabola on the truth, and larger weights make it narrower."}, "image": {"alt": "Three panels, each with a V and a parabola. The shaded region where the V is above the parabola is large on the left, smaller in the middle and very small on the right."}}
fig, axes = plt.subplots(1, 3, sharey=True, figsize=(6.4, 2.9))
errors = np.abs(grid - truth)
for ax, trial in zip(axes, tries, strict=True):
    margins = delta_F(grid) @ trial
    worst = np.argmax(errors - margins)
    ax.plot(grid, errors, color="black", label="error")
    ax.plot(grid, margins, color=PALETTE[0], label="margin")
    ax.fill_between(grid, margins, errors, errors > margins, color=PALETTE[3], alpha=0.2, lw=0)
    ax.vlines(grid[worst], margins[worst], errors[worst], color=PALETTE[3], label="slack")
    ax.set(title="$w = ({:g}, {:g})$".format(*trial), xlabel=r"share, $\theta$", ylim=(-0.12, 0.8))
axes[0].set_ylabel("error, or margin")
prose(slack(tries[0]) > slack(tries[1]) > slack(tries[2]), "the two ways to cut the slack")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# {numref}`program-margin` shows the two ways to cut the slack: change the proportions of the weights, or scale them up.
# The second does not change the estimate, so it must not come free. The bound has already told us what to charge for it, namely $\lVert w \rVert_1$.
#
# (program-eleven)=
# ## The program
#
# The bound wants a small $\lVert w \rVert_1$ and a large $\hat\lambda(w)$, and the training sets want little slack. Put prices $B$ and $C$ on the last two, and add up. This is the paper's program (11):
#
# $$
# \begin{aligned}
# \min_{w \ge 0,\ \xi \ge 0} \ & \lVert w \rVert_1 + C \sum_i \xi_i - B\,\hat\lambda(w) \\
# \text{s.t.} \ \ & w^\top \delta F_i(\theta) \ge E(\theta^*_i, \theta) - \xi_i
# \end{aligned}
# $$ (program-11)
#
# for every set $i$, and every $\theta$ with $E(\theta^*_i, \theta) \ge \varepsilon$. The paper writes $-\hat\lambda(w)$ as the largest eigenvalue of $-\sum_j w_j G_j$, which is the same number.
#
# (program-exclusion)=
# It also prints the last condition as $\lVert \theta - \theta^*_i \rVert \ge \varepsilon$, without naming the norm. Reading that norm as $E$ is our choice.
# It is the printed condition with the $L_\infty$ norm, since that is our $E$. For an $E$ that is not a norm, such as the Kullback–Leibler divergence, it is a different condition.
#
# Write $J(w)$ for the objective when every slack is as small as it can be. Each slack is then a maximum of linear functions of $w$, and so is $-\hat\lambda(w)$, by {eq}`weights-eigenvalue`.
# Such a maximum is convex. So **$J$ is convex**, and every local minimum is a global one.
#
# With two weights we can simply look. In place of $B$ we set $\beta = B\lambda^*$, for a reason that comes next. Recall that $\lambda^*$ is the best separation among weights that sum to one; here it is the larger $G_j$.


# %%
def J(w, C=C, beta=beta):
    B = beta / G.max()
    return w.sum() + C * slack(w) - B * (w @ G)


axis = np.linspace(0, 8, 81)
surface = np.array([[J(np.array([w_1, w_2])) for w_1 in axis] for w_2 in axis])
row, column = np.unravel_index(surface.argmin(), surface.shape)
best = np.array([axis[column], axis[row]])

# %% tags=["hide-input"] mystnb={"figure": {"name": "program-surface", "caption": "The objective $J$ of the toy. Its valley follows the dashed line, on which the estimate is exactly right. The dot is the lowest point."}, "image": {"alt": "Contour lines in the plane of the two weights form a long valley along a steep dashed line through the origin. A dot lies on that line."}}
perfect = np.abs(r - truth * G)[::-1]
fig, ax = plt.subplots(figsize=(4.8, 4))
levels = surface.min() + np.array([0.5, 1, 2, 3, 5])
ax.clabel(ax.contour(axis, axis, surface, levels, colors=PALETTE[0], linewidths=1), fmt="%.1f")
ax.axline((0, 0), tuple(perfect), color="black", ls="--", lw=1)
ax.plot(*best, "o", color=PALETTE[3], ms=8)
ax.set(xlabel="$w_1$", ylabel="$w_2$", xlim=(0, 8), ylim=(0, 8))
ax.grid(False)
plt.show()

# %% tags=["remove-cell"]
estimate = best @ r / max(best @ G, 1e-12)
prose(abs(estimate - truth) < 0.02, "The program has found the weights that the bound missed")
glue("program-best", "({:.1f}, {:.1f})".format(*best))
glue("program-estimate", estimate, ".2f")

# %% [markdown]
# The lowest point of {numref}`program-surface` is near {glue:text}`program-best`, where the estimate is {glue:text}`program-estimate`. The program has found the weights that the bound missed.
# Of course it has seen the answer. With many training sets, it must find weights that suit them all.
#
# The paper calls the estimator with this kernel **MMD-MKL**. It also tries each half alone: **MKL-EMPIRICAL** has $B = 0$, and **MKL-BOUND** has no training sets.
#
# (program-unbounded)=
# ## It needs a limit on $B$
#
# Walk outwards along a ray, multiplying $w$ by a growing number. Both $\lVert w \rVert_1$ and $\hat\lambda(w)$ grow in proportion, and the slack grows no faster.
# So if $B$ is large enough, $J$ falls without end, and there is no solution. The paper does not mention this.
#
# :::{prf:proposition} A safe range for the reward
# :label: program-safe
# If $B = \beta/\lambda^*$ with $0 \le \beta < 1$, then program (11) has a solution.
# :::
#
# :::{prf:proof}
# By the definition of $\lambda^*$, we have $\hat\lambda(w) \le \lambda^* \lVert w \rVert_1$. No slack is negative, so
#
# $$
# J(w) \ge (1 - \beta)\lVert w \rVert_1 .
# $$
#
# Large weights are therefore worse than $w = 0$. Among the rest, a continuous function has a minimum.
# :::

# %% tags=["hide-input"] mystnb={"figure": {"name": "program-ray", "caption": "The toy's objective along the axis of $w_1$. It has a minimum when $\\beta < 1$. For a large $\\beta$ it falls for ever."}, "image": {"alt": "Three curves of the objective against the first weight. Two turn upwards after a minimum. The third keeps falling below zero."}}
lengths = np.linspace(0, 25, 101)
fig, ax = plt.subplots(figsize=(6.4, 3.2))
for reward, style in ((0, "-"), (0.9, "--"), (3, "-.")):
    ray = np.array([J(np.array([length, 0]), beta=reward) for length in lengths])
    assert reward > 1 or np.all(ray >= (1 - reward) * lengths - 1e-9), "J obeys the proposition."
    ax.plot(lengths, ray, style, label=rf"$\beta = {reward}$")
prose(J(np.array([1e6, 0]), beta=3) < -1e4, "falls without end")
ax.axhline(0, color="black", linewidth=0.8)
ax.set(xlabel="$w_1$", ylabel="objective, $J$")
fig.legend(loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# MKL-BOUND has no useful solution at any $B$. Without the slack, $J$ is exactly proportional to the length of $w$. Its minimum is at $w = 0$ if $\beta < 1$, and does not exist if $\beta > 1$. At $\beta = 1$ the zero kernel is still a minimum.
# Its purpose is clear, though: minimise $R^2/\hat\lambda$. So we define it as {ref}`maximising the separation <weights-bound>` among weights that sum to one.
#
# A small $C$ also leads to $w = 0$, because slack is then cheaper than any kernel. The zero kernel estimates nothing, and the library refuses such a fit.

# %%
cheap = [J(np.array([w_1, w_2]), C=0.1) for w_1 in axis[::5] for w_2 in axis[::5]]
print("at C = 0.1 the best weights are zero:", np.argmin(cheap) == 0)

# %% [markdown]
# ## The answer
#
# Ask the kernel to keep the class means apart for its size, and to rank the truth first on training sets, by a margin that grows with the mistake.
# Both demands are convex in the weights. To have a solution, keep $B$ below $1/\lambda^*$.
#
# We found that solution by trying thousands of weights against thousands of shares. That will not do for forty kernels and ten classes, so {doc}`next <learning-the-cuts>` we solve it properly.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Take two classes and a set without noise, so that $r = \theta^* G$. What is the slack? Can it be zero?
# :::
#
# :::{dropdown} Solution in words
# At a distance $d$ from the truth the margin is $\hat\lambda d^2$. The shortfall $d - \hat\lambda d^2$ peaks at $d = 1/(2\hat\lambda)$, where it is $1/(4\hat\lambda)$.
# It vanishes for all $d \ge \varepsilon$ only once $\hat\lambda \ge 1/\varepsilon$. Without the exclusion it never would.
# So the slack term rewards separation too, even when $B = 0$.
# :::

# %% tags=["solution"]
d = np.linspace(0, 1, 10_001)
for separation in (1, 5, 20):
    largest = np.max(d - separation * d**2)
    assert np.isclose(largest, 1 / (4 * separation)), "The slack is 1 / (4 lambda)."
    print(f"separation {separation:2}: slack {largest:.4f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Show that the slack is at least the error of the estimate, whenever that error is $\varepsilon$ or more. So the program minimises a convex upper bound on the error that we could not minimise directly. Such a bound is called a *surrogate loss*, and this one the *structured hinge loss*.
# :::
#
# :::{dropdown} Solution in words
# Put $\theta = \hat\theta$ in {eq}`program-constraint`. The estimate has the lowest objective of all, so its margin is at most zero, and $\xi_i \ge E(\theta^*_i, \hat\theta)$.
# :::

# %% tags=["solution"]
for trial in rng.exponential(5, (200, 2)):
    error = abs(trial @ r / (trial @ G) - truth)
    assert error < epsilon + 1e-3 or slack(trial) >= error, (
        "The slack is an upper bound on the error."
    )
print("The slack is at least the error for 200 random weights.")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# The margin grows with the square of the mistake, and $E$ only in proportion to it. What changes if you ask for a margin of $E^2$? Is $\varepsilon$ still needed, and can you still find the largest shortfall exactly?
# :::
#
# ## Further reading
#
# The margin, the slack and the solver of the next chapter are those of the structured support vector machine {cite:p}`tsochantaridis2005`.
# {cite:t}`boyd2004` is the standard text on convex programs.
