# %% [markdown]
# # Learning the kernel: the oracle
#
# With two classes, the worst constraint was the higher of {ref}`two peaks on a line <cuts-oracle>`.
# **How do we find it when the shares fill a triangle?**
#
# This is Section 3.1 of {cite:t}`iyer2014`. We move from the toy to real data, with three classes, more kernels and more training sets. The program and its notation stay the same. The numbers $G_j$ and $r_j$ just grow into matrices and vectors.

# %% tags=["parameters"]
profile = "quick"
m = 40  # training sets
set_size = 100
epsilon = 0.01
seed = 0

# %% tags=["hide-input"]
from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import zscore
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from mmdbook.notebook import PALETTE, glue, prose, setup
from mmdlib import learning, matching
from mmdlib.kernels import WeightedSum, gaussian_family
from mmdlib.simplex import solve

setup()
rng = np.random.default_rng(seed)
if not (m >= 1 and set_size >= 1 and 0 < epsilon <= 0.5):
    raise ValueError("Choose m and set_size of at least 1, and epsilon above 0 and up to 0.5.")

# %% [markdown]
# (oracle-tables)=
# ## The same inner products, for three classes
#
# The data describe 178 wines of three kinds by 13 measurements. The base kernels are 13 Gaussians of different widths on all the features, and then one on each single feature.
#
# We take the class means from one half of the rows, and draw the training sets from the other half, which is {term}`sample splitting`. {ref}`A later chapter <program-leak>` shows why.
# A Dirichlet distribution with all its parameters at one is uniform on the simplex.

# %%
X, y = load_wine(return_X_y=True)
X = zscore(X)
kernels = gaussian_family(X)

kept, pool = train_test_split(np.arange(len(y)), test_size=0.5, stratify=y, random_state=seed)
classes = [kept[y[kept] == label] for label in range(3)]


def training_set():
    """The row numbers of one set."""
    counts = rng.multinomial(set_size, rng.dirichlet([1, 1, 1]))
    parts = [rng.choice(pool[y[pool] == label], count) for label, count in enumerate(counts)]
    return np.concatenate(parts)


sets = [training_set() for _ in range(m)]
truths = np.array([[np.mean(y[rows] == 1), np.mean(y[rows] == 2)] for rows in sets])

# %% [markdown]
# Now $\theta = (\theta_1, \theta_2)$, and each kernel has {ref}`two witnesses <weights-witness>`: class 1 against class 0, and class 2 against class 0. They are the columns of $\hat A$.
# As before, we average them over a set and subtract their means over class 0. On class 1 and class 2 that gives the two rows of $G_j$, and on a training set it gives $r_j$.

# %%
K = np.array([kernel(X, X) for kernel in kernels])
means = np.stack([K[:, rows].mean(axis=1) for rows in classes], axis=1)
witness = means[:, 1:] - means[:, :1]
at_zero = witness[:, :, classes[0]].mean(axis=2)


def mean_witness(rows):
    return witness[:, :, rows].mean(axis=2) - at_zero


G = np.stack([mean_witness(classes[1]), mean_witness(classes[2])], axis=1)
r = np.array([mean_witness(rows) for rows in sets])

# %% [markdown]
# | Array | Shape | In the toy |
# | --- | --- | --- |
# | `witness` | 26 kernels, 2 witnesses, 178 rows | kernels, rows |
# | `G` | 26 kernels, 2, 2 | kernels |
# | `r` | $m$ sets, 26 kernels, 2 | kernels |
# | `truths` | $m$ sets, 2 | one number |
#
# These are all that the program needs. To check them, we minimise {eq}`program-linear` for the first set, and ask the library for the same estimate.
# Any point of a triangle is a mixture of its corners, and {func}`~mmdlib.simplex.solve` finds the best mixture.


# %%
def minimise(G_w, r_w, corners):
    """Minimise theta' G_w theta - 2 theta' r_w over the mixtures of the corners."""
    mixture = solve(corners @ G_w @ corners.T, corners @ r_w)
    return mixture @ corners


triangle = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
w = np.ones(len(kernels))
by_hand = minimise(np.tensordot(w, G, 1), w @ r[0], triangle)

from_library = matching.estimate(X[kept], y[kept], X[sets[0]], WeightedSum(kernels, w))
assert np.allclose(from_library[1:], by_hand, atol=1e-6), "G and r are right."
print("estimate", by_hand.round(2), "  truth", truths[0].round(2))

# %% [markdown]
# (solver-oracle)=
# ## Several peaks
#
# The oracle must maximise the shortfall, which is the error less the margin. Dropping the part that does not depend on $\theta$ gives the paper's problem (12):
#
# $$
# \min_\theta \; \operatorname{mmd}(U_i, \theta, w) - E(\theta^*_i, \theta) .
# $$ (oracle-12)
#
# Our $E$ is the largest error in any of the three shares, $\theta_0$ included. The matrix `TO_SHARES` turns a change in $(\theta_1, \theta_2)$ into the change in all three.

# %%
TO_SHARES = np.array([[-1.0, -1.0], [1.0, 0.0], [0.0, 1.0]])


def error(i, theta, order=np.inf):
    return np.linalg.norm((theta - truths[i]) @ TO_SHARES.T, order, axis=-1)


def F(i, theta):
    """Equation (10): one entry for each kernel."""
    return 2 * r[i] @ theta - G @ theta @ theta


def shortfall(i, theta, w, order=np.inf):
    margin = w @ (F(i, truths[i]) - F(i, theta))
    return error(i, theta, order) - margin


# %% [markdown]
# Both terms of {eq}`oracle-12` are convex, but one is subtracted: it is a *difference of convex functions*. So the shortfall can have several peaks, and climbing uphill may reach the wrong one.
#
# The way out is the one we used on the line. The error is the largest of a few linear *pieces*: each share may be too high or too low.
#
# $$
# E(\theta^*_i, \theta) = \max_a \; a^\top(\theta - \theta^*_i),
# $$
#
# where $a$ runs over the three rows of `TO_SHARES` and their negatives. Maximising over $\theta$ and over $a$ can be done in either order. That gives the paper's (13):
#
# $$
# \min_a \min_\theta \; \operatorname{mmd}(U_i, \theta, w) - a^\top(\theta - \theta^*_i) .
# $$ (oracle-13)
#
# For one piece, this is the estimator's own problem with $r$ moved to $r + a/2$. Six small convex problems replace one hard one.
#
# We must also stay where $E \ge \varepsilon$, which (12) and (13) leave out. So each piece gets the constraint $a^\top(\theta - \theta^*_i) \ge \varepsilon$. Together these regions are exactly the shares that are not excused.
# Each is the triangle with a part sliced off. Its corners are the old corners that survive, and the points where the slice crosses a side.


# %%
def sliced(a, level):
    """The corners of the part of the triangle where a @ theta >= level."""
    corners = list(triangle[triangle @ a >= level])
    for inside, outside in permutations(triangle, 2):
        if a @ inside > level > a @ outside:
            part = (level - a @ outside) / (a @ (inside - outside))
            corners.append(outside + part * (inside - outside))
    return np.array(corners)


def peak(i, w, a):
    """The best theta for one piece, or None if its region is empty."""
    corners = sliced(a, a @ truths[i] + epsilon)
    if len(corners) == 0:
        return None
    return minimise(np.tensordot(w, G, 1), w @ r[i] + a / 2, corners)


def peaks(i, w):
    found = [peak(i, w, a) for a in np.vstack([TO_SHARES, -TO_SHARES])]
    return [theta for theta in found if theta is not None]


def oracle(i, w):
    return max(peaks(i, w), key=lambda theta: shortfall(i, theta, w))


# %% [markdown]
# Here it is on the set whose shares are most even, against a search of a fine grid.

# %%
even = np.abs(truths - 1 / 3).max(axis=1).argmin()
grid = np.array([(i, j) for i in range(121) for j in range(121 - i)]) / 120
landscape = np.array([shortfall(even, theta, w) for theta in grid])

by_grid = landscape[error(even, grid) >= epsilon].max()
exact = shortfall(even, oracle(even, w), w)
assert by_grid - 1e-9 <= exact < by_grid + 0.1, "No point of the grid beats the oracle."
print(f"oracle {exact:.4f}, grid {by_grid:.4f}")


# %% tags=["hide-input"] mystnb={"figure": {"name": "oracle-landscape", "caption": "The shortfall of one training set, where it is positive. It is zero at the truth (cross), and has several peaks around it. Rings mark the best point of each piece, and the filled one is the oracle's answer."}, "image": {"alt": "An oval patch of contours around a cross, darkest at its upper left. Six rings lie on it, and the one on the darkest peak is filled."}}
def draw_landscape(values):
    fig, ax = plt.subplots(figsize=(5.4, 4.2))
    top = max(values.max(), 1e-6)
    shading = ax.tricontourf(*grid.T, values, np.linspace(0, 1.02 * top, 13), cmap="Blues")
    fig.colorbar(shading, label="shortfall", format="%.3f")
    ax.fill(*triangle.T, fill=False, edgecolor="0.3")
    ax.plot(*truths[even], "k+", ms=11, mew=1.6)
    ax.set(xlabel=r"$\theta_1$", ylabel=r"$\theta_2$", aspect="equal")
    ax.grid(False)
    return ax


ax = draw_landscape(landscape)
ax.plot(*np.transpose(peaks(even, w)), "o", color=PALETTE[1], mfc="none", ms=8, mew=1.6)
ax.plot(*oracle(even, w), "o", color=PALETTE[1], ms=8)
plt.show()

# %% [markdown]
# The library's oracle, {func}`~mmdlib.learning.most_violated`, finds the same shortfall in every set.

# %%
all_shares = np.c_[1 - truths.sum(axis=1), truths]
tables = learning.training_sets(X[kept], y[kept], kernels, [X[rows] for rows in sets], all_shares)
theirs = learning.most_violated(tables, w, epsilon=epsilon).shortfall(w)
ours = [shortfall(i, oracle(i, w), w) for i in range(m)]
assert np.allclose(theirs, ours, atol=1e-6), "The library finds the same shortfalls."

# %% [markdown]
# (solver-distances)=
# With $c + 1$ classes there are $2c + 2$ pieces. The $L_1$ distance is a maximum of linear pieces too, one for each way to give the shares signs that are not all alike. The paper calls that a small number, but it is $2^{c+1} - 2$: 16,382 for fourteen classes. The library allows $L_1$ for up to eight classes.
#
# (oracle-cccp)=
# ## Curved errors: the concave–convex procedure
#
# The Euclidean distance and the Kullback–Leibler divergence are curved, so no finite list of pieces will do. For them the paper suggests the *concave–convex procedure*, or CCCP {cite:p}`yuille2003`:
#
# 1. Replace $E$ by its tangent at the current $\theta$.
# 2. Solve the convex problem that results, move there, and repeat.
#
# :::{prf:proposition} CCCP climbs
# :label: oracle-climbs
# If $E$ is convex in $\theta$, no step lowers the shortfall.
# :::
#
# :::{prf:proof}
# A convex function lies above its tangent, and touches it at the current point. So the shortfall computed with the tangent is right at the old $\theta$, and is not too high at the new one.
# The step maximises it. Hence the true shortfall at the new point is at least that at the old.
# :::
#
# For a norm, the tangent is $a^\top(\theta - \theta^*_i)$ with $a$ the gradient. That is just one more piece, so we already have the code. Its constraint $a^\top(\theta - \theta^*_i) \ge \varepsilon$ does not spoil the proof: the current $\theta$ meets it, because the tangent equals $E$ there.


# %%
def cccp(i, w, theta, steps=30):
    """The path from a first theta, for the Euclidean error."""
    path = [theta]
    for _ in range(steps):
        change = TO_SHARES @ (path[-1] - truths[i])
        gradient = TO_SHARES.T @ change / np.linalg.norm(change)
        path.append(peak(i, w, gradient))
    return np.array(path)


starts = [corner for corner in triangle if error(even, corner, 2) > epsilon]
paths = [cccp(even, w, corner) for corner in starts]
for path in paths:
    heights = [shortfall(even, theta, w, 2) for theta in path]
    assert np.all(np.diff(heights) > -1e-8), "No step of CCCP lowers the shortfall."
    print(f"from {path[0]} to {path[-1].round(2)}: shortfall {heights[-1]:.4f}")

# %% tags=["hide-input"] mystnb={"figure": {"name": "oracle-paths", "caption": "The shortfall under the Euclidean error, with the paths of CCCP from the three corners. Each climbs to a peak (dot), but they do not all reach the same one."}, "image": {"alt": "An oval patch of contours with a peak at each end. Lines from two corners of the triangle end on the higher peak, and the third on the lower."}}
ax = draw_landscape(np.array([shortfall(even, theta, w, 2) for theta in grid]))
for path in paths:
    ax.plot(*path.T, ".-", color=PALETTE[1], lw=1, ms=4)
    ax.plot(*path[-1], "o", color=PALETTE[3], ms=8)
plt.show()

# %% tags=["remove-cell"]
ends = [shortfall(even, path[-1], w, 2) for path in paths]
prose(min(ends) < 0.95 * max(ends), "they do not all reach the same one")
glue("oracle-missed", 1 - min(ends) / max(ends), ".0%")

# %% [markdown]
# The lower peak of {numref}`oracle-paths` is {glue:text}`oracle-missed` short of the higher one. An oracle that stops there understates the slack, so our upper bound on the optimum is no longer a proof.
# The library tries several starts when you give it such a `distance`. Its default is the largest error, for which the oracle is exact.
#
# ## The answer
#
# Split the error into linear pieces, and solve the estimator's own problem once for each. That is exact, and costs $2c + 2$ tiny programs for each set.
# For a curved error, follow tangents from several starts, and give up the guarantee.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Show that with at most three classes, the $L_1$ distance between two vectors of shares is twice their $L_\infty$ distance.
# :::
#
# :::{dropdown} Solution in words
# Their difference sums to zero, so its positive and its negative entries each make up half of the $L_1$ distance. Among three entries, one of those two groups has a single member.
# :::

# %% tags=["solution"]
for count in (3, 4):
    gaps = np.abs(rng.dirichlet(np.ones(count), 1000) - rng.dirichlet(np.ones(count), 1000))
    ratio = gaps.sum(axis=1) / gaps.max(axis=1)
    assert np.allclose(ratio, 2) == (count == 3), "The ratio is always 2 for three classes only."
    print(f"{count} classes: from {ratio.min():.2f} to {ratio.max():.2f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Where does the worst constraint lie when the weights are tiny? And when they are huge?
# :::
#
# :::{dropdown} Solution in words
# With tiny weights the margin is nothing, so the oracle returns a share with the largest possible error, on the edge of the triangle.
# With huge weights the error is nothing beside the margin, so it returns the estimate itself, unless that is excused.
# :::

# %% tags=["solution"]
print("tiny weights:", oracle(0, 1e-6 * w).round(3))
print("huge weights:", oracle(0, 1e6 * w).round(3), "  estimate:", by_hand.round(3))

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Run CCCP on the $L_1$ error, whose tangents are its sign vectors. With ten classes, how often do a few starts find the best of all 1,022 pieces?
# :::
#
# ## Further reading
#
# {cite:t}`yuille2003` show that many familiar algorithms, EM among them, are cases of CCCP.
# In structured prediction the oracle's task is known as loss-augmented inference {cite:p}`tsochantaridis2005`.
