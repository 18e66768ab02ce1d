# %% [markdown]
# # Learning the kernel: cutting planes
#
# {ref}`Program (11) <program-eleven>` has a constraint for every wrong share.
# **How do we solve a program with infinitely many constraints?**
#
# At the optimum only a few of them matter. The {term}`cutting-plane method` finds those few: solve with the constraints found so far, look for the one that this solution violates most, add it, and repeat.
# That is Figure 2 of {cite:t}`iyer2014`. Here we run it on the toy, one cut at a time.

# %% tags=["parameters"]
profile = "quick"
C = 20.0  # the price of slack
beta = 0.5  # the reward for separation, from 0 to below 1
epsilon = 0.01  # errors smaller than this are excused
tolerance = 1e-3  # stop when the relative gap is below this

# %% tags=["hide-input"]
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import linprog

from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdbook.play import play
from mmdbook.programs import toy
from mmdlib import learning, matching
from mmdlib.kernels import WeightedSum

setup()
if not (C > 0 and 0 <= beta < 1 and 0 < epsilon < 0.75 and tolerance >= 1e-6):
    raise ValueError("Choose C > 0, 0 <= beta < 1, 0 < epsilon < 0.75 and tolerance >= 1e-6.")

# %% [markdown]
# These lines are from {doc}`the last chapter <learning-the-program>`. The toy has two kernels and one training set, so the unknowns are $w_1$, $w_2$ and one slack, $\xi$.

# %%
class_0, class_1, U, truth, kernels = toy()


def mean_witness(rows):
    return np.array([k(class_1, rows).mean() - k(class_0, rows).mean() for k in kernels])


at_zero = mean_witness(class_0)
G = mean_witness(class_1) - at_zero
r = mean_witness(U) - at_zero
B = beta / G.max()


def delta_F(theta):
    return (theta**2 - truth**2) * G - 2 * (theta - truth) * r


def shortfall(theta, w):
    """The error of theta, less its margin."""
    return abs(theta - truth) - delta_F(theta) @ w


# %% [markdown]
# (cuts-oracle)=
# ## Step 1: find the worst constraint
#
# For given weights, which $\theta$ has the largest shortfall? Whatever answers this question is called the *separation oracle*, or just the oracle.
#
# The error $\lvert \theta - \theta^* \rvert$ has a kink at the truth, so take its two sides in turn. Above the truth the shortfall is, up to a constant,
#
# $$
# \theta - (w^\top G)\,\theta^2 + 2(w^\top r)\,\theta .
# $$
#
# This parabola peaks at $(w^\top r + \frac12)/w^\top G$. Below the truth the first term changes sign, and so does the $\frac12$.
# Clip each peak to its own side, at least $\varepsilon$ from the truth, and keep the worse of the two.


# %%
def oracle(w):
    curvature = max(w @ G, 1e-12)  # the weights may be zero
    candidates = [np.clip((w @ r + 0.5) / curvature, truth + epsilon, 1)]
    if truth >= epsilon:
        candidates.append(np.clip((w @ r - 0.5) / curvature, 0, truth - epsilon))
    return max(candidates, key=lambda theta: shortfall(theta, w))


start = np.ones(2)  # as in the paper
first_cut = oracle(start)
print(f"theta = {first_cut:.3f} falls short by {shortfall(first_cut, start):.3f}")

# %% [markdown]
# (cuts-restricted-program)=
# ## Step 2: solve with the constraints so far
#
# Let $\mathcal S$ be the list of shares that the oracle has returned. The **restricted program**, often called the *master problem*, keeps only their constraints.
# With two classes $\hat\lambda(w) = w^\top G$, so it reads
#
# $$
# \begin{aligned}
# \min_{w \ge 0,\ \xi \ge 0} \ & \sum_j (1 - BG_j)\, w_j + C\xi \\
# \text{s.t.} \ \ & w^\top \delta F(\theta) + \xi \ge \lvert \theta - \theta^* \rvert \\
# & \text{for each } \theta \text{ in } \mathcal S .
# \end{aligned}
# $$ (cuts-restricted)
#
# The objective and the constraints are all linear in the unknowns. This is a *linear program*, for which there are fast and exact solvers. Here it is in numbers, with our one constraint.

# %%
costs = np.r_[1 - B * G, C]  # of w1, w2 and the slack


def write_out(cuts):
    print("minimise   {:6.3f} w1 {:+.3f} w2 + {:g} xi".format(*costs))
    for theta in cuts:
        margin = "{:6.3f} w1 {:+.3f} w2".format(*delta_F(theta))
        print(f"subject to {margin} + xi >= {abs(theta - truth):.3f}")


write_out([first_cut])

# %% [markdown]
# You can solve this one in your head. There are three ways to meet the constraint: raise $w_1$, raise $w_2$, or raise the slack. Take the one that costs least for what it gives.
# SciPy's `linprog` wants constraints written with $\le$, so we negate both sides.


# %%
def restricted(cuts):
    """The best weights under these constraints, and the program's value."""
    left = np.array([[*delta_F(theta), 1] for theta in cuts])
    right = np.abs(np.array(cuts) - truth)
    found = linprog(costs, -left, -right, bounds=(0, None))
    return found.x[:2], found.fun


after_one, value = restricted([first_cut])
print(f"w = {after_one}, value {value:.3f}")

# %% [markdown]
# It uses $w_2$ alone. But the estimate under $k_2$ is too low, and nothing in the program says so yet. The oracle will: its next answer lies *below* the truth.

# %%
second_cut = oracle(after_one)
write_out([first_cut, second_cut])
after_two, _ = restricted([first_cut, second_cut])
print("w =", after_two)

# %% tags=["remove-cell"]
prose(after_one[0] == 0 < after_one[1] and second_cut < truth, "its next answer lies below")
prose(after_two.min() > 0, "the program must use both kernels")

# %% [markdown]
# The new constraint *cuts off* the last solution, which is where the method gets its name. To meet both, the program must use both kernels.
#
# ## Step 3: know when to stop
#
# Leaving constraints out can only lower a minimum. So the value of each restricted program is a **lower bound** on the optimum.
# And the true objective $J$ at any weights, with the slack that the oracle reports, is an **upper bound**. When the two meet, we are done, and we can prove it.


# %%
class Round(NamedTuple):
    w: np.ndarray
    lower: float
    upper: float
    cut: float


def J(w):
    slack = max(0, shortfall(oracle(w), w))
    return costs @ np.r_[w, slack]


rounds = [Round(start, 0.0, J(start), first_cut)]
while rounds[-1].lower < (1 - tolerance) * rounds[-1].upper:
    w, lower = restricted([past.cut for past in rounds])
    rounds.append(Round(w, lower, J(w), oracle(w)))

# %% tags=["hide-input"]
progress = pd.DataFrame(
    [(*state.w, state.lower, state.upper, state.cut) for state in rounds],
    columns=["w₁", "w₂", "lower", "upper", "next θ"],
)
assert progress.lower.max() <= progress.upper.min() + 1e-6, "No lower bound passes an upper one."
glue("cuts-count", len(rounds) - 1)
table(progress.rename_axis("cuts"), ".2f")

# %% [markdown]
# ## The first cuts, drawn
#
# {numref}`cuts-first` shows the same rounds from both sides. On the left is what the oracle sees. On the right is what the linear program sees: a piecewise linear model of $J$, with one piece for each cut, and one for zero slack.

# %% tags=["hide-input"] mystnb={"figure": {"name": "cuts-first", "caption": "The first three cuts. Left: at the current weights, the oracle finds where the margin (blue) falls furthest below the error (the V). Right: with that cut added, the restricted objective (blue contours) is closer to the true one (grey), and its minimum moves from the ring to the dot."}, "image": {"alt": "Three rows of two panels. On the left a parabola and a V, with the largest gap marked. On the right angular contours close in on smooth grey ones, and an arrow shows the weights moving."}}
shares = np.linspace(0, 1, 201)
reach = max(5, 1.2 * progress[["w₁", "w₂"]].head(4).to_numpy().max())
axis = np.linspace(0, reach, 61)
plane = np.stack(np.meshgrid(axis, axis), axis=-1)
true_surface = np.apply_along_axis(J, 2, plane)
levels = true_surface.min() + np.array([0.5, 2, 5])
shown = min(3, len(rounds) - 1)
fig, axes = plt.subplots(shown, 2, figsize=(6.4, 2.3 * shown), sharex="col", squeeze=False)
for count, (left, right) in enumerate(axes, start=1):
    before, after = rounds[count - 1], rounds[count]
    margin = delta_F(before.cut) @ before.w
    left.plot(shares, np.abs(shares - truth), color="black")
    left.plot(shares, [delta_F(theta) @ before.w for theta in shares], color=PALETTE[0])
    left.vlines(before.cut, margin, abs(before.cut - truth), color=PALETTE[3], lw=3)
    left.set(title=rf"cut {count}: $\theta = {before.cut:.2f}$", ylim=(-0.1, 0.8))
    left.set_ylabel("error, or margin")

    known = np.max([shortfall(past.cut, plane[..., None])[..., 0] for past in rounds[:count]], 0)
    picture = plane @ costs[:2] + C * known.clip(0)
    assert np.all(picture <= true_surface + 1e-9), "The restricted objective lies below J."
    right.contour(axis, axis, true_surface, levels, colors="0.75", linewidths=2.5)
    right.contour(axis, axis, picture, levels, colors=PALETTE[0], linewidths=1)
    right.annotate("", after.w, before.w, arrowprops={"arrowstyle": "->", "shrinkB": 5})
    right.plot(*before.w, "o", color=PALETTE[3], mfc="white", ms=7, clip_on=False, zorder=3)
    right.plot(*after.w, "o", color=PALETTE[3], ms=7, clip_on=False, zorder=3)
    right.set(title=f"lower bound {after.lower:.2f}", ylabel="$w_2$")
    right.grid(False)
axes[-1, 0].set_xlabel(r"share, $\theta$")
axes[-1, 1].set_xlabel("$w_1$")
plt.show()

# %% [markdown]
# The model is never above $J$, and it is exact wherever the oracle has been asked. So the program keeps moving to the minimum of its model, and the next cut corrects the model there.
# It never learns the shape of $J$ far from the optimum, and never needs to.
#
# Step through all the cuts yourself, at the book's settings. Watch the region that may still hold the optimum shrink, and the two bounds close in.

# %% tags=["hide-input"]
play("cuts")

# %% [markdown]
# ## Is it right?
#
# The loop stopped after {glue:text}`cuts-count` cuts. For an independent answer, give the linear program two thousand constraints at once.

# %%
grid = np.linspace(0, 1, 2001)
every_share = grid[np.abs(grid - truth) >= epsilon]
all_at_once, optimum = restricted(every_share)

final = rounds[-1]
assert np.isclose(final.upper, optimum, rtol=tolerance, atol=1e-3 * C), "Both find the optimum."
print(f"{len(rounds) - 1:4} cuts: w = {final.w.round(2)}, J = {final.upper:.3f}")
print(f"{len(every_share):4} cuts: w = {all_at_once.round(2)}, J = {optimum:.3f}")

# %% [markdown]
# The library's loop, {func}`~mmdlib.learning.cutting_planes`, reaches the same optimum, to within the tolerance. Its weights may differ a little, because $J$ is nearly flat along its valley.

# %%
X, y = np.vstack([class_0, class_1]), np.repeat([0, 1], 4)
sets = learning.training_sets(X, y, kernels, [U], [[1 - truth, truth]])
separation = learning.best_separation(X, y, kernels)
theirs = learning.cutting_planes(sets, separation, C, beta, epsilon=epsilon, tol=tolerance)[-1]
assert np.isclose(theirs.upper, final.upper, rtol=2 * tolerance), "The library agrees."
print(f"mmdlib: w = {theirs.weights.round(2)}, J = {theirs.upper:.3f}")

# %% [markdown]
# And here is the learnt kernel in the estimator.

# %%
if final.w.any():
    found = matching.estimate(X, y, U, WeightedSum(kernels, final.w))
    print(f"estimate {found[1]:.3f}, truth {truth}")
else:
    print("Every weight is zero, because slack is too cheap. Raise C.")

# %% [markdown]
# ## The answer
#
# Keep a short list of constraints, and let an oracle add the worst one that is missing. Each round gives a lower and an upper bound, and a handful of rounds bring them together.
#
# Two things were easy only because there were two classes. The oracle searched a line, and the eigenvalue was linear in the weights.
# {doc}`learning-the-oracle` deals with the first, and {doc}`learning-the-eigenvalue` with the second.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# The lower bound never falls from one round to the next. Why not? Must the upper bound fall?
# :::
#
# :::{dropdown} Solution in words
# Each restricted program has all the constraints of the one before, so its minimum is no lower. Nothing holds the upper bound down, because the program may jump to weights where its model of $J$ is poor.
# That is why a solver should remember the best weights so far. Set `C = 100` to see such a jump.
# :::

# %% tags=["solution"]
assert np.all(np.diff(progress.lower) > -1e-7), "The lower bound never falls."
print("changes in the lower bound:", np.diff(progress.lower).round(3))
print("changes in the upper bound:", np.diff(progress.upper).round(3))

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# How many of the cuts are needed in the end? Drop each in turn, and see whether the value changes.
# :::
#
# :::{dropdown} Solution in words
# A linear program in three unknowns has an optimum that is fixed by three constraints. So at most three cuts are needed. The others only showed the way.
# :::

# %% tags=["solution"]
cuts = [past.cut for past in rounds]
with_all = restricted(cuts)[1]
without = [restricted(cuts[:i] + cuts[i + 1 :])[1] for i in range(len(cuts))]
needed = np.array(cuts)[np.array(without) < with_all - 1e-7]
assert len(needed) <= 3, "Three unknowns need at most three cuts."
needed.round(3)

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# The early solutions swing from side to side. Try asking the oracle about a point halfway between the new solution and the best weights so far. Does that save cuts, here and at other prices?
# :::
#
# ## Further reading
#
# {cite:t}`tsochantaridis2005` prove, for their quadratic version of this program, that the number of cuts needed does not depend on how many constraints there are.
