# %% [markdown]
# # Learning the kernel: the solver
#
# We have a loop, an oracle for any number of classes, and a way to handle the eigenvalue.
# **Do they add up to a solver, and is it the library's?**
#
# We put them together on the wine data, and so complete Figure 2 of {cite:t}`iyer2014`. Then we run two of its steps as they are printed.

# %% tags=["parameters"]
profile = "quick"
C = 1.0  # the price of slack
beta = 0.5  # the reward for separation, from 0 to below 1
epsilon = 0.01  # errors smaller than this are excused
m = 40  # training sets; the paper has 110
set_size = 100
tolerance = 1e-4  # stop when the relative gap is below this
seed = 0

# %% tags=["hide-input"]
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import linprog
from scipy.stats import zscore
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from mmdbook.notebook import glue, prose, setup
from mmdlib import learning
from mmdlib.kernels import gaussian_family
from mmdlib.simplex import solve

setup()
rng = np.random.default_rng(seed)
if not (C > 0 and 0 <= beta < 1 and 0 < epsilon <= 0.5 and tolerance >= 1e-5):
    raise ValueError("Choose C > 0, 0 <= beta < 1, 0 < epsilon <= 0.5 and tolerance >= 1e-5.")

# %% [markdown]
# ## The algorithm
#
# Here is Figure 2 in our words. The steps have the numbers of the paper's lines, and each of our changes is marked.
# Recall from {ref}`program (11) <program-eleven>` that $\operatorname{mmd}(U_i, \theta, w)$ is the estimator's objective under the weights $w$, and that $E(\theta^*_i, \theta)$ is the largest error in any share.
#
# :::{prf:algorithm} Learning the weights
# :label: solver-algorithm
# 1. Start from the labelled rows and the base kernels.
# 2. Draw $m$ training sets $U_i$, with known shares $\theta^*_i$. **Repair:** draw them from {ref}`rows held out <program-leak>` of the class means.
# 3. Give every kernel the weight one.
# 4. Let the list of constraints, $\mathcal S$, be empty.
# 5. Repeat steps 6 to 8.
# 6. Find the set $i$ and the shares $\theta$ with the least $\operatorname{mmd}(U_i, \theta, w) - E(\theta^*_i, \theta)$. **Repair:** find the worst $\theta$ of each set separately, since {ref}`the set with the least value need not be the most violated <solver-stopping>`. Search {ref}`only the shares that are not excused <solver-exclusion>`, where $E \ge \varepsilon$.
# 7. Stop if that constraint holds, and otherwise add it to $\mathcal S$. **Repair:** add the worst constraint of every set, and stop only when the lower and upper bounds on the optimum meet.
# 8. Solve program (11) with only the constraints in $\mathcal S$, for new weights and slacks. **Repair:** keep {ref}`the reward <program-unbounded>` $B$ below $1/\lambda^*$, and charge each set {ref}`once <solver-sum>`, for its worst constraint.
# 9. Return the weights.
# :::
#
# ## The parts
#
# The folded cell rebuilds {ref}`the wine example <oracle-tables>`, and the function `sliced` of {ref}`the oracle <solver-oracle>`.
#
# | Array | Shape | Meaning |
# | --- | --- | --- |
# | `G` | $n_k$, 2, 2 | $\hat A^\top \hat A$ under each of the 26 kernels |
# | `r` | $m$, $n_k$, 2 | $\hat A^\top \hat a$ for each set and kernel |
# | `truths` | $m$, 2 | The shares of classes 1 and 2 in each set |

# %% tags=["hide-input"]
X, y = load_wine(return_X_y=True)
X = zscore(X)
kernels = gaussian_family(X)
n_k = len(kernels)

kept, pool = train_test_split(np.arange(len(y)), test_size=0.5, stratify=y, random_state=seed)
classes = [kept[y[kept] == label] for label in range(3)]

K = np.array([kernel(X, X) for kernel in kernels])
means = np.stack([K[:, rows].mean(axis=1) for rows in classes], axis=1)
witness = means[:, 1:] - means[:, :1]
at_zero = witness[:, :, classes[0]].mean(axis=2)


def training_set():
    counts = rng.multinomial(set_size, rng.dirichlet([1, 1, 1]))
    parts = [rng.choice(pool[y[pool] == label], count) for label, count in enumerate(counts)]
    return np.concatenate(parts)


def mean_witness(rows):
    return witness[:, :, rows].mean(axis=2) - at_zero


sets = [training_set() for _ in range(m)]
truths = np.array([[np.mean(y[rows] == 1), np.mean(y[rows] == 2)] for rows in sets])
G = np.stack([mean_witness(classes[1]), mean_witness(classes[2])], axis=1)
r = np.array([mean_witness(rows) for rows in sets])
TO_SHARES = np.array([[-1.0, -1.0], [1.0, 0.0], [0.0, 1.0]])
triangle = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])


def sliced(a, level):
    """The corners of the part of the triangle where a @ theta >= level."""
    corners = list(triangle[triangle @ a >= level])
    for inside, outside in permutations(triangle, 2):
        if a @ inside > level > a @ outside:
            part = (level - a @ outside) / (a @ (inside - outside))
            corners.append(outside + part * (inside - outside))
    return np.array(corners)


# %% [markdown]
# A `Program` gathers what we will want to vary. We take $\lambda^*$ from the library, having {ref}`checked it <eigenvalue-sdp>` in the last chapter.


# %%
@dataclass
class Program:
    C: float
    epsilon: float


program = Program(C, epsilon)

separation = learning.best_separation(X[kept], y[kept], kernels, tol=1e-6)
lambda_star = separation.best
B = beta / lambda_star

# %% [markdown]
# **The oracle** tries the six pieces of the error, and returns the worst constraint of one set as a `Cut`.
# To save time it solves all six in one call. For that each region must have four corners, so we repeat some where there are fewer.


# %%
class Cut(NamedTuple):
    owner: int
    delta_F: np.ndarray
    error: float

    def shortfall(self, w):
        return self.error - self.delta_F @ w


def F(i, theta):
    return 2 * r[i] @ theta - G @ theta @ theta


def oracle(program, i, w):
    tilted, regions = [], []
    for a in np.vstack([TO_SHARES, -TO_SHARES]):
        corners = sliced(a, a @ truths[i] + program.epsilon)
        if len(corners) > 0:
            tilted.append(w @ r[i] + a / 2)
            regions.append(np.resize(corners, (4, 2)))

    G_w = np.tensordot(w, G, 1)
    mixtures = solve(
        [corners @ G_w @ corners.T for corners in regions],
        [corners @ r_w for corners, r_w in zip(regions, tilted, strict=True)],
    )

    cuts = []
    for mixture, corners in zip(mixtures, regions, strict=True):
        theta = mixture @ corners
        delta_F = F(i, truths[i]) - F(i, theta)
        cuts.append(Cut(i, delta_F, np.abs(TO_SHARES @ (theta - truths[i])).max()))
    return max(cuts, key=lambda cut: cut.shortfall(w))


# %% [markdown]
# **The restricted program** is {ref}`the linear one <eigenvalue-cuts>`, in the unknowns $(w, \xi, t)$. Each of the `limits` is a cut of the eigenvalue.


# %%
class Solution(NamedTuple):
    w: np.ndarray
    xi: np.ndarray
    value: float


def restricted(program, cuts, limits):
    costs = np.r_[np.ones(n_k), np.full(m, program.C), B]
    one_slack = np.eye(m)
    for_sets = [np.r_[cut.delta_F, one_slack[cut.owner], 0] for cut in cuts]
    for_t = [np.r_[limit, np.zeros(m), 1] for limit in limits]
    right = np.r_[[cut.error for cut in cuts], np.zeros(len(limits))]
    ranges = [(0, None)] * (n_k + m) + [(None, None)]
    found = linprog(costs, -np.array(for_sets + for_t), -right, bounds=ranges)
    return Solution(w=found.x[:n_k], xi=found.x[n_k:-1], value=found.fun)


# %% [markdown]
# (solver-loop)=
# ## The loop
#
# The paper adds one constraint in each round. But to find the worst of all, we must ask the oracle about every set anyway. So we keep all its answers, and need far fewer rounds.


# %%
class Round(NamedTuple):
    w: np.ndarray
    lower: float
    upper: float


def worst_cuts(program, w):
    return [oracle(program, i, w) for i in range(m)]


def J(program, w, worst):
    slack = sum(max(0, cut.shortfall(w)) for cut in worst)
    least_eigenvalue = np.linalg.eigvalsh(np.tensordot(w, G, 1))[0]
    return w.sum() + program.C * slack - B * least_eigenvalue


def eigenvalue_cut(w):
    e = np.linalg.eigh(np.tensordot(w, G, 1)).eigenvectors[:, 0]
    return e @ G @ e


def learn(program, tolerance=tolerance):
    w, lower, rounds = np.ones(n_k), 0.0, []
    cuts, limits = [], [np.full(n_k, lambda_star)]
    while True:
        worst = worst_cuts(program, w)
        upper = J(program, w, worst)
        rounds.append(Round(w, lower, upper))
        if lower >= (1 - tolerance) * upper:
            return rounds
        cuts += worst
        limits.append(eigenvalue_cut(w))
        w, _, lower = restricted(program, cuts, limits)


rounds = learn(program)
final = rounds[-1]
print(f"the optimum is between {final.lower:.4f} and {final.upper:.4f}")

# %% tags=["remove-cell"]
glue("solver-rounds", len(rounds) - 1)
glue("solver-kept", int(np.sum(final.w > 1e-9)))
prose(len(rounds) > 1 and rounds[1].w.max() < 1e-9, "In round 1 every weight is zero.")
prose(np.sum(final.w > 1e-9) < n_k / 2, "Most weights … are exactly zero")

# %% tags=["hide-input"] mystnb={"figure": {"name": "solver-progress", "caption": "Left: the gap between the bounds closes in {glue:text}`solver-rounds` rounds. Right: the weights start equal, and end on {glue:text}`solver-kept` of the 26 kernels. The first 13 use all the features. In round 1 every weight is zero."}, "image": {"alt": "On the left, a curve falls through four decades. On the right, a grid of dots by round and kernel has a full first column and few dots in the later ones."}}
weights, lowers, uppers = map(np.array, zip(*rounds, strict=True))
assert lowers.max() <= uppers.min() * (1 + 1e-6), "No lower bound passes an upper one."
fig, (left, right) = plt.subplots(1, 2, figsize=(6.4, 3.3))
left.semilogy(np.maximum(1 - lowers / np.minimum.accumulate(uppers), 1e-7), "o-")
left.set(xlabel="round", ylabel="relative gap")
when, used = np.nonzero(weights > 1e-9)
right.scatter(when, used + 1, s=250 * weights[when, used] / weights.sum(axis=1)[when], lw=0)
right.set(xlabel="round", ylabel="base kernel (area: share of weight)", ylim=(0, n_k + 1))
plt.show()

# %% [markdown]
# Most weights in {numref}`solver-progress` are exactly zero. Every unit of weight has the same price, so the program uses only the kernels that lower the other terms most. This is the *sparsity* that an $L_1$ penalty brings, as in the lasso.
#
# (solver-agrees)=
# ## Is it the library's?
#
# We give the library our training sets. {func}`~mmdlib.learning.training_sets` computes their inner products, and {func}`~mmdlib.learning.cutting_planes` is the loop.

# %%
all_shares = np.c_[1 - truths.sum(axis=1), truths]
tables = learning.training_sets(X[kept], y[kept], kernels, [X[rows] for rows in sets], all_shares)
theirs = learning.cutting_planes(tables, separation, C, beta, epsilon=epsilon, tol=tolerance)[-1]

assert np.isclose(final.upper, theirs.upper, rtol=3 * tolerance), "Both reach one optimum."
for name, upper, w in [("by hand", final.upper, final.w), ("mmdlib", theirs.upper, theirs.weights)]:
    print(f"{name:8} J = {upper:.3f}, weights {w[w > 1e-9].round(1)}")

# %% [markdown]
# {func}`~mmdlib.learning.learn_kernel` draws the training sets itself, and goes on in three ways. It splits the rows in half several times, so that every row serves both in the class means and in the training sets, and it takes the eigenvalue from all the rows.
# It chooses $C$ and $\beta$ by cross-validation. And it keeps one linear program alive throughout, which {doc}`../7-manual/speed-and-scale` times against the paper's arrangement.
#
# ## Two steps as printed
#
# (solver-stopping)=
# **The choice of constraint.** Without its repair, line 6 of {prf:ref}`solver-algorithm` picks the set with the least $\mathrm{mmd} - E$. But how far a constraint is violated also depends on the objective at the truth, and on the slack already paid. Both differ from set to set.
# So line 6 can pick a set that is satisfied, and line 7 then stops.


# %%
def line_6(cut, w):
    """mmd - E at the cut's theta."""
    at_truth = -w @ F(cut.owner, truths[cut.owner])
    return at_truth - cut.shortfall(w)


def as_printed():
    limits = [np.full(n_k, lambda_star)] + [eigenvalue_cut(past.w) for past in rounds]
    w, xi, cuts = np.ones(n_k), np.zeros(m), []
    while True:
        worst = worst_cuts(program, w)
        violated = [cut.shortfall(w) > xi[cut.owner] + 1e-4 for cut in worst]
        chosen = min(worst, key=lambda cut: line_6(cut, w))
        if not violated[chosen.owner]:
            return sum(violated), J(program, w, worst)
        cuts.append(chosen)
        w, xi, _ = restricted(program, cuts, limits)


left_violated, J_printed = as_printed()
prose(
    left_violated > m / 2 and J_printed > 1.2 * final.upper,
    "line 6 can pick a set that is satisfied, and line 7 then stops",
)
print(f"stops with {left_violated} of {m} sets violated")
print(f"J = {J_printed:.1f} against {final.upper:.1f}")

# %% [markdown]
# (solver-exclusion)=
# **The exclusion.** Problems (12) and (13) search the whole simplex, including the shares that (11) excuses. So they solve the program for $\varepsilon = 0$. That matters when $\varepsilon$ and $C$ are large.

# %%
lenient = replace(program, C=100, epsilon=0.1)
with_exclusion = learn(lenient, tolerance=0.01)[-1]
without = learn(replace(lenient, epsilon=0), tolerance=0.01)[-1]

J_without = J(lenient, without.w, worst_cuts(lenient, without.w))
prose(J_without > 1.1 * with_exclusion.upper, "That matters when")
print(f"J = {J_without:.0f} against {with_exclusion.upper:.0f}")

# %% [markdown]
# ## The answer
#
# Yes. Add the worst constraint of every set and one cut of the eigenvalue, solve a linear program, and repeat until the two bounds meet.
# Here {glue:text}`solver-rounds` rounds were enough, and the final gap proves how close we are. {doc}`learning-in-practice` asks what the learnt kernel is good for.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# No constraint involves $C$ or $\beta$. How does that help when several prices are to be tried?
# :::
#
# :::{dropdown} Solution in words
# Every cut found at one price is valid at another. So a new price can start from the old list, and its very first lower bound is already good. The library shares its cuts in this way.
# :::

# %% tags=["solution"]
old_cuts = [cut for past in rounds for cut in worst_cuts(program, past.w)]
old_limits = [np.full(n_k, lambda_star)] + [eigenvalue_cut(past.w) for past in rounds]

dearer = replace(program, C=2 * C)
head_start = restricted(dearer, old_cuts, old_limits).value
afresh = learn(dearer)
assert head_start <= afresh[-1].upper * (1 + 1e-6), "Old cuts still give a lower bound."
print(f"first lower bound: {head_start:.2f} with the old cuts, {afresh[1].lower:.2f} without")
print(f"optimum: {afresh[-1].upper:.2f}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# With text there can be thousands of base kernels, and nearly all end with no weight. Can you add *kernels* to the program as we added constraints, only when they are needed? What would their oracle be?
# :::
#
# ## Further reading
#
# {cite:t}`gehler2008` add kernels in that way, for classifiers. {cite:t}`vishwanathan2010` learn dense weights instead, by a method that needs no linear program. Their classifier is the paper's baseline SMO-MKL.
