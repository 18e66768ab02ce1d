# %% [markdown]
# # Learning the kernel: the eigenvalue
#
# On the toy, the {ref}`restricted program <cuts-restricted-program>` was linear. With three classes its objective holds the least eigenvalue of a matrix.
# **How do we optimise over an eigenvalue?**
#
# Section 3.2 of {cite:t}`iyer2014` gives two ways, and the library uses a third. We code all three, and give them the same problem.

# %% tags=["parameters"]
profile = "quick"
C = 1.0  # the price of slack
beta = 0.9  # the reward for separation, from 0 to below 1
m = 40  # training sets
set_size = 100
steps = 2000  # of subgradient descent
seed = 0

# %% tags=["hide-input"]
from importlib.util import find_spec

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import linprog
from scipy.stats import zscore
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from mmdbook.notebook import glue, prose, setup
from mmdlib import learning
from mmdlib.kernels import gaussian_family

setup()
rng = np.random.default_rng(seed)
if not (C > 0 and 0 <= beta < 1 and min(m, set_size, steps) >= 1):
    raise ValueError("Choose C > 0, beta from 0 to below 1, and counts of at least 1.")

# %% [markdown]
# (solver-restricted)=
# ## One restricted program
#
# The folded cell rebuilds {ref}`the wine example <oracle-tables>`. `G` holds a $2 \times 2$ matrix for each of the $n_k = 26$ kernels. For each of the $m$ sets, `r` holds a pair of numbers for each kernel, and `truths` holds $(\theta^*_1, \theta^*_2)$.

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

# %% [markdown]
# Any finite list $\mathcal S$ of constraints will serve here, so we leave the oracle aside. For each set we take eight wrong shares at random, most of them near its truth.
# A constraint is three things: the set that owns it, its vector $\delta F_i(\theta)$, and its error $E$.


# %%
def F(i, theta):
    return 2 * r[i] @ theta - G @ theta @ theta


owners = np.repeat(np.arange(m), 8)
margins = np.empty((len(owners), n_k))
errors = np.empty(len(owners))
for cut, i in enumerate(owners):
    towards = rng.dirichlet([1, 1, 1])[1:]
    theta = truths[i] + rng.uniform(0.1, 0.6) * (towards - truths[i])
    margins[cut] = F(i, truths[i]) - F(i, theta)
    errors[cut] = np.abs(TO_SHARES @ (theta - truths[i])).max()

# %% [markdown]
# (eigenvalue-sdp)=
# ## First way: a semidefinite program
#
# A symmetric matrix is *positive semidefinite*, written $\succeq 0$, if it has no negative eigenvalue. Adding $t$ times the identity to a matrix adds $t$ to every eigenvalue. So
#
# $$
# tI + \sum_j w_j G_j \succeq 0 \iff t \ge -\hat\lambda(w).
# $$
#
# Put the new unknown $t$ in the place of $-\hat\lambda(w)$. Minimising will press it down on to that value. This is the paper's program (14):
#
# $$
# \begin{aligned}
# \min_{w \ge 0,\ \xi \ge 0,\ t} \ & \lVert w \rVert_1 + C \sum_i \xi_i + Bt \\
# \text{s.t.} \ \ & w^\top \delta F_i(\theta) \ge E(\theta^*_i, \theta) - \xi_i \\
# & \quad \text{for each } (i, \theta) \text{ in } \mathcal S, \\
# & tI + \textstyle\sum_j w_j G_j \succeq 0 .
# \end{aligned}
# $$ (eigenvalue-14)
#
# Everything is linear, except that one matrix must be semidefinite. That is a {term}`semidefinite program`, or SDP, and CVXPY takes it almost as written.
#
# We need $B = \beta/\lambda^*$ first. Finding $\lambda^*$, {ref}`the best separation <weights-bound>` among weights that sum to one, is a small SDP of the same kind. We take it from the library, and check it too.

# %%
lambda_star = learning.best_separation(X[kept], y[kept], kernels, tol=1e-6).best
B = beta / lambda_star

if find_spec("cvxpy"):
    import cvxpy as cp

    w, xi, t = cp.Variable(n_k, nonneg=True), cp.Variable(m, nonneg=True), cp.Variable()
    semidefinite = t * np.eye(2) + sum(w[j] * G[j] for j in range(n_k)) >> 0
    for_sets = margins @ w >= errors - xi[owners]

    objective = cp.sum(w) + C * cp.sum(xi) + B * t
    by_sdp = cp.Problem(cp.Minimize(objective), [for_sets, semidefinite]).solve(cp.CLARABEL)
    print(f"optimum {by_sdp:.4f}")

    best = -cp.Problem(cp.Minimize(t), [cp.sum(w) == 1, semidefinite]).solve(cp.CLARABEL)
    assert np.isclose(best, lambda_star, rtol=1e-3), "The library finds the same lambda*."
else:
    by_sdp = None
    print("CVXPY is not installed, so this way is skipped.")

# %% [markdown]
# (eigenvalue-subgradient)=
# ## Second way: subgradient descent
#
# An SDP solver slows down as the kernels and the classes multiply. The paper's other way needs no solver. Give each slack its least value, and only $w$ is left:
#
# $$
# \begin{aligned}
# J_{\mathcal S}(w) &= \lVert w \rVert_1 + C \sum_i \xi_i(w) - B\,\hat\lambda(w), \\
# \xi_i(w) &= \max\big(0,\ \text{worst shortfall of set } i\big).
# \end{aligned}
# $$ (eigenvalue-unconstrained)
#
# This function has kinks, where it has no gradient. But a convex function always has a {term}`subgradient`: the slope of some plane that touches it at $w$ and lies nowhere above it.
# For a maximum of linear functions, the one that attains the maximum is such a plane. That settles the slacks, and by {eq}`weights-eigenvalue` it settles the eigenvalue too.
#
# :::{prf:proposition} The subgradient of the eigenvalue
# :label: eigenvalue-proposition
# Let $e$ be a unit eigenvector of $\sum_j w_j G_j$ for its least eigenvalue. Then a subgradient of $-\hat\lambda$ at $w$ is
#
# $$
# \big({-e^\top G_1 e},\ \dots,\ {-e^\top G_{n_k} e}\big).
# $$
# :::
#
# :::{prf:proof}
# Keep $e$ fixed, and take any other weights $w'$. The least eigenvalue is a minimum over all unit vectors, so
#
# $$
# -\hat\lambda(w') \ge -\sum_j w'_j \, e^\top G_j e .
# $$
#
# The right side is linear in $w'$, with the slope stated. At $w' = w$ the two sides are equal.
# :::


# %%
def least_eigenvalue(w):
    """The separation, and e' G_j e for each kernel."""
    values, vectors = np.linalg.eigh(np.tensordot(w, G, 1))
    e = vectors[:, 0]
    return values[0], e @ G @ e


def J_and_subgradient(w):
    separation, slopes = least_eigenvalue(w)
    shortfalls = errors - margins @ w
    worst = 8 * np.arange(m) + shortfalls.reshape(m, 8).argmax(axis=1)  # of each set
    paying = worst[shortfalls[worst] > 0]

    value = w.sum() + C * shortfalls[paying].sum() - B * separation
    subgradient = 1 - C * margins[paying].sum(axis=0) - B * slopes
    return value, subgradient


here = rng.exponential(size=n_k)
height, slope = J_and_subgradient(here)
for there in rng.exponential(size=(200, n_k)):
    plane = height + slope @ (there - here)
    assert plane <= J_and_subgradient(there)[0] + 1e-9, "The plane lies nowhere above J."

# %% [markdown]
# Now step against the subgradient, and *project* back on to $w \ge 0$ by setting negative weights to zero. This is the *projected subgradient method*.
# A subgradient does not fade near the minimum, as a gradient does, so we must shrink the steps ourselves. Nor does every step go down, so we remember the best value.


# %%
def descend(first_step):
    w, values = np.ones(n_k), []
    for count in range(1, steps + 1):
        value, subgradient = J_and_subgradient(w)
        values.append(value)
        w = np.maximum(w - first_step / np.sqrt(count) * subgradient, 0)
    return np.minimum.accumulate(values)


descents = {first_step: descend(first_step) for first_step in (0.1, 1, 10)}
for first_step, values in descents.items():
    print(f"first step {first_step:4}: {values[-1]:.4f}")

# %% [markdown]
# (eigenvalue-cuts)=
# ## Third way: cut the eigenvalue too
#
# The semidefinite constraint says that $t + \sum_j w_j e^\top G_j e \ge 0$ for *every* unit vector $e$. That is infinitely many linear constraints, and {doc}`we know what to do with those <learning-the-cuts>`.
# The oracle is the eigenvector, and each round is a plain linear program.
#
# We start with one constraint, $t + \lambda^* \lVert w \rVert_1 \ge 0$, which holds by the definition of $\lambda^*$. Since $\beta < 1$, it keeps the program bounded.


# %%
def by_cuts(owners):
    """The weights of each round, and the optimum. Constraints with one owner share a slack."""
    n_slacks = owners.max() + 1
    costs = np.r_[np.ones(n_k), np.full(n_slacks, C), B]  # of w, xi and t
    ranges = [(0, None)] * (n_k + n_slacks) + [(None, None)]

    left = np.c_[margins, np.eye(n_slacks)[owners], np.zeros(len(owners))]
    right = errors
    slopes, visited = np.full(n_k, lambda_star), []
    while True:
        left = np.vstack([left, np.r_[slopes, np.zeros(n_slacks), 1]])  # slopes @ w + t >= 0
        right = np.r_[right, 0]
        found = linprog(costs, -left, -right, bounds=ranges)
        w, t = found.x[:n_k], found.x[-1]
        visited.append(w)

        separation, slopes = least_eigenvalue(w)
        if t + separation >= -1e-6 * max(1, separation):
            return visited, found.fun


visited, optimum = by_cuts(owners)
uppers = [J_and_subgradient(weights)[0] for weights in visited]

assert by_sdp is None or np.isclose(optimum, by_sdp, rtol=1e-4), "The cuts agree with the SDP."
for values in descents.values():
    assert values[-1] >= optimum * (1 - 1e-5), "Descent cannot beat the optimum."
print(f"{optimum:.4f} after {len(visited)} linear programs")


# %% tags=["hide-input"] mystnb={"figure": {"name": "eigenvalue-race", "caption": "How far the best value so far is above the optimum. A step of descent is far cheaper than a linear program, but many more are needed, and their size must be tuned. Gaps below one in a million are drawn at that level."}, "image": {"alt": "On logarithmic axes, three curves for subgradient descent fall slowly over thousands of steps. A fourth, for eigenvalue cuts, drops within a few."}}
def gap(values):
    return np.maximum(np.minimum.accumulate(values) / optimum - 1, 1e-6)


fig, ax = plt.subplots(figsize=(6.4, 3.8))
for (first_step, values), style in zip(descents.items(), ("-", "--", "-."), strict=True):
    ax.loglog(1 + np.arange(steps), gap(values), style, label=f"descent, first step {first_step}")
ax.loglog(1 + np.arange(len(uppers)), gap(uppers), "ko-", label="eigenvalue cuts")
ax.set(xlabel="steps, or linear programs", ylabel="relative gap")
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% tags=["remove-cell"]
best_gap = min(gap(values)[-1] for values in descents.values())
prose(best_gap < 0.01 and len(uppers) < 15, "Descent comes within 1% at its best step size")
glue("eigenvalue-programs", len(uppers))

# %% [markdown]
# All three agree ({numref}`eigenvalue-race`). Descent comes within 1% at its best step size, but by itself cannot tell how close it is.
# The cuts needed {glue:text}`eigenvalue-programs` linear programs, and end with a lower bound as proof. They also fit into the loop that we are running anyway, so they are the library's default.
# Its `solver` option offers the other two.
#
# (solver-sum)=
# ## A slip in the printed objective
#
# Where {eq}`eigenvalue-unconstrained` charges each set once, for its worst constraint, Section 3.2 prints a sum over all the constraints in $\mathcal S$. A set with eight similar constraints then pays eight times.
# That is the program in which every constraint has a slack of its own, and its solution is not that of (14):

# %%
visited_as_printed, _ = by_cuts(np.arange(len(owners)))
w_printed = visited_as_printed[-1]
J_printed = J_and_subgradient(w_printed)[0]
prose(J_printed > 1.1 * optimum, "its solution is not that of (14)")
print(f"{J_printed:.2f} against {optimum:.2f}")

# %% [markdown]
# ## The answer
#
# The least eigenvalue is a minimum of linear functions, one for each direction. An SDP solver imposes them all at once. Subgradient descent follows the one that is lowest now, and cutting planes collect those that have been lowest so far.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# When the least eigenvalue is not repeated, the subgradient is an ordinary gradient. Check it by finite differences.
# :::
#
# :::{dropdown} Solution in words
# Moving $w$ also turns the eigenvector. But $e$ minimises the quadratic form, so a small turn changes the value only in the second order.
# :::

# %% tags=["solution"]
separation, slopes = least_eigenvalue(here)
nudged = np.array([least_eigenvalue(here + 1e-6 * unit)[0] for unit in np.eye(n_k)])
differences = (nudged - separation) / 1e-6
assert np.allclose(differences, slopes, atol=1e-4), "The slopes are the derivatives."
print(differences[:4], slopes[:4], sep="\n")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Replace the eigenvalue by the trace of $\sum_j w_j G_j$, which is linear in $w$. Which kernel would MKL-BOUND then choose, and what is its least eigenvalue?
# :::
#
# :::{dropdown} Solution in words
# It would choose the one kernel with the largest trace. The trace rewards classes that are far from class 0, even if they lie on top of each other. So that kernel's separation can be far below $\lambda^*$, and by definition it is never above.
# :::

# %% tags=["solution"]
by_trace = np.trace(G, axis1=1, axis2=2).argmax()
its_separation = np.linalg.eigvalsh(G[by_trace])[0]
assert its_separation <= lambda_star + 1e-6, "No kernel beats lambda*."
print(f"{kernels[by_trace]}\nseparation {its_separation:.3f} against {lambda_star:.3f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# The matrices $G_j$ measure everything from class 0, so renaming the classes changes the program. How much does it change the weights? Try in its place the least value of $\lVert \sum_y u_y \hat\Phi_y \rVert^2$ over unit vectors $u$ that sum to zero, which treats all classes alike.
# :::
#
# ## Further reading
#
# Section 4.6 of {cite:t}`boyd2004` introduces semidefinite programs, and {cite:t}`lanckriet2004` brought them to kernel learning.
