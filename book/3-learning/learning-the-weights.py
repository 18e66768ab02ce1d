# %% [markdown]
# # Learning the kernel: weighted sums
#
# The bound of {prf:ref}`theorem1` depends on the kernel, and so far we have picked one from a list. But each kernel may see only part of what tells the classes apart.
# **Can we combine several kernels, and what does that do to the estimate?**
#
# This chapter and the six after it build Section 3 of {cite:t}`iyer2014` by hand.
# We start on a toy that is small enough to print, and stay with it until the whole method has run once.

# %% tags=["parameters"]
profile = "quick"
weights = [1.0, 4.0]  # of the toy's two kernels
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import zscore
from sklearn.datasets import load_wine

from mmdbook.notebook import PALETTE, glue, prose, setup
from mmdbook.programs import toy
from mmdlib import learning, matching
from mmdlib.kernels import Gaussian, WeightedSum

setup()
rng = np.random.default_rng(seed)
w = np.array(weights, dtype=float)
if w.shape != (2,) or w.min() < 0 or not w.any():
    raise ValueError("Give two weights, neither negative and not both zero, such as [1, 4].")

# %% [markdown]
# ## The toy
#
# There are two classes, with four labelled rows each. The set $U$ has four more rows, and one of them is of class 1, so the true share is $\theta^* = 0.25$.
# Each row has two features. Kernel $k_1$ is a Gaussian that looks only at the first, and $k_2$ looks only at the second.

# %%
class_0, class_1, U, truth, kernels = toy()
kernels

# %% tags=["hide-input"] mystnb={"figure": {"name": "weights-toy", "caption": "The toy. Either feature tells the classes apart, though not perfectly."}, "image": {"alt": "Twelve points in the plane. Class 0 lies to the lower left and class 1 to the upper right. Three crosses lie near class 0 and one among class 1."}}
looks = [(class_0, "class 0", PALETTE[0], "o"), (class_1, "class 1", PALETTE[1], "s")]
looks.append((U, "$U$", "black", "x"))
fig, ax = plt.subplots(figsize=(4.8, 3.2))
for rows, name, shade, mark in looks:
    ax.plot(*rows.T, mark, color=shade, ms=8, mew=1.8, label=name)
ax.set(xlabel="first feature, seen by $k_1$", ylabel="second feature, seen by $k_2$")
fig.legend(loc="outside right upper")
plt.show()

# %% [markdown]
# (weights-sum)=
# ## A weighted sum is a kernel
#
# The given kernels $k_1, \dots, k_{n_k}$ are called *base kernels*. We will add them up with weights $w_j \ge 0$:
#
# $$
# k_w(x, x') = \sum_j w_j \, k_j(x, x').
# $$ (weights-blend)
#
# Choosing $w$ from data is {term}`multiple kernel learning`, or MKL. But is $k_w$ a kernel at all? We {ref}`defined a kernel <points-positive>` as an inner product of features, so we must say what its features are.
#
# :::{prf:proposition} Sums of kernels
# :label: weights-proposition
# If no $w_j$ is negative, then $k_w$ is a kernel.
# :::
#
# :::{prf:proof}
# Let $\Phi_j(x)$ be the features of $k_j$. Stretch each list by $\sqrt{w_j}$, and write the lists one after another:
#
# $$
# \Phi_w(x) = \big(\sqrt{w_1}\,\Phi_1(x),\ \sqrt{w_2}\,\Phi_2(x),\ \dots\big).
# $$
#
# The inner product of two such lists adds up block by block, and block $j$ gives $w_j k_j(x, x')$.
# :::
#
# So a weight says how far to stretch one group of directions in $\mathcal H$.
#
# The square root is why the weights may not be negative. Recall that a kernel is {term}`positive definite <positive definite kernel>`: its matrix on any rows has no negative eigenvalue, because no squared length is negative. A negative weight can break that.

# %%
X = np.vstack([class_0, class_1])
K_1, K_2 = kernels[0](X, X), kernels[1](X, X)

least_of_sum = np.linalg.eigvalsh(w[0] * K_1 + w[1] * K_2)[0]
least_of_difference = np.linalg.eigvalsh(K_1 - K_2)[0]
assert least_of_sum > -1e-9, "A sum of kernels has no negative eigenvalue."
print(f"least eigenvalue of the weighted sum: {least_of_sum:z.3f}")
print(f"least eigenvalue of k_1 - k_2: {least_of_difference:.3f}")

# %% [markdown]
# (weights-witness)=
# ## Two numbers for each kernel
#
# With two classes, $\theta$ is one number, the share of class 1. The estimator's objective {eq}`estimator-4` is then a parabola, $G\theta^2 - 2r\theta$, where we write $r$ for $\hat A^\top \hat a$:
#
# $$
# \begin{aligned}
# G &= \langle \hat\Phi_1 - \hat\Phi_0,\ \hat\Phi_1 - \hat\Phi_0 \rangle, \\
# r &= \langle \hat\Phi_1 - \hat\Phi_0,\ \hat\Phi_U - \hat\Phi_0 \rangle .
# \end{aligned}
# $$
#
# Both have the same vector on the left, so give it a name: $g = \hat\Phi_1 - \hat\Phi_0$. It is the {ref}`witness <points-witness>` between the two classes, before rescaling.
# By {eq}`points-reproducing` it is also a function. Its value says how much more a row resembles class 1 than class 0:
#
# $$
# \begin{aligned}
# g(x) = {} & \text{mean of } k(x', x) \text{ over } x' \text{ in class 1} \\
# & - \text{the same over class 0}.
# \end{aligned}
# $$


# %%
def witness(rows):
    """g(x), with one line for each kernel and one column for each of the rows."""
    return np.array(
        [k(class_1, rows).mean(axis=0) - k(class_0, rows).mean(axis=0) for k in kernels]
    )


witness(U)

# %% [markdown]
# An embedding is a mean of feature vectors. So its inner product with $g$ is the mean of $g(x)$ over its rows, and
#
# $$
# \begin{aligned}
# G &= (\text{mean of } g \text{ in class 1}) - (\text{in class 0}), \\
# r &= (\text{mean of } g \text{ in } U) - (\text{in class 0}).
# \end{aligned}
# $$ (weights-readings)
#
# So the mean of $g$ over a set is linear in the set's share of class 1. Its value at a share of zero is the mean over class 0, which we call `at_zero`.
# Measured from there, it is $G$ at a share of one, and $r$ on $U$.

# %%
at_zero = witness(class_0).mean(axis=1)
G = witness(class_1).mean(axis=1) - at_zero
r = witness(U).mean(axis=1) - at_zero
print("G    ", G, "\nr    ", r, "\nr / G", r / G)

# %% tags=["hide-input"] mystnb={"figure": {"name": "weights-gauges", "caption": "Each kernel's witness, with the twelve rows on it, some at the same place. The level lines are its means over class 0, over $U$ and over class 1. The estimate is how far the dashed line stands along the way from the lower line to the upper one."}, "image": {"alt": "Two rising S-shaped curves with points on them and three level lines each. The dashed line is nearly halfway up on the left and near the bottom on the right."}}
line = np.linspace(-1, 3.5, 200)
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(6.4, 3.3))
for j, ax in enumerate(axes):
    ax.plot(line, witness(np.c_[line, line])[j], color="0.6", lw=1.2)
    for rows, name, shade, mark in looks:
        values = witness(rows)[j]
        style = {"ms": 12, "mfc": "none"} if rows is class_1 else {"ms": 7}  # rows may coincide
        ax.plot(rows[:, j], values, mark, color=shade, mew=1.6, label=None if j else name, **style)
        ax.axhline(values.mean(), color=shade, lw=1.2, ls="--" if rows is U else "-")
    ax.set(title=f"$k_{j + 1}$ says {r[j] / G[j]:.2f}", xlabel=f"feature {j + 1}")
    ax.grid(False)
prose(r[1] / G[1] < truth < r[0] / G[0], "too high, and the other's too low")
axes[0].set_ylabel("witness, $g(x)$")
fig.legend(loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# The parabola is lowest at $r/G$. In {numref}`weights-gauges` one kernel's estimate is too high, and the other's too low.
#
# ## The objective is linear in the weights
#
# $G$ and $r$ are averages of kernel values. So under $k_w$ they are the weighted sums of each kernel's own $G_j$ and $r_j$, and **we never need the rows again**, whatever weights we try.
# The paper calls the objective $\operatorname{mmd}(U, \theta, w)$, and collects each kernel's part in a vector $F$. These are its equations (9) and (10), for any number of classes:
#
# $$
# \begin{aligned}
# \operatorname{mmd}(U, \theta, w) &= -w^\top F(U, \theta), \\
# F_j(U, \theta) &= -\theta^\top G_j \theta + 2\theta^\top r_j .
# \end{aligned}
# $$ (program-linear)
#
# With two classes the minimum is at $w^\top r / w^\top G$, clipped to $[0, 1]$. The library agrees.

# %%
by_hand = np.clip(w @ r / (w @ G), 0, 1)

summed = WeightedSum(kernels, w)
from_library = matching.estimate(X, np.repeat([0, 1], 4), U, summed)[1]
assert np.isclose(from_library, by_hand), "The library minimises the same parabola."
print(f"estimate {by_hand:.3f}, truth {truth}")

# %% tags=["remove-cell"]
prose(abs(by_hand - truth) < np.abs(r / G - truth).min(), "The weighted sum beats both kernels.")

# %% [markdown]
# The weighted sum beats both kernels. Its estimate is an average of theirs, with kernel $j$ counting in proportion to $w_j G_j$, so their errors can cancel.
# Notice also that doubling all the weights changes nothing. Only their proportions matter to the estimate.
#
# (program-sign)=
# Equation (10) is printed without its first minus sign. That turns the parabola upside down, and sends the estimate to an end of the range:

# %%
grid = np.linspace(0, 1, 1001)
for name, sign in [("corrected", -1), ("as printed", +1)]:
    F = sign * np.outer(grid**2, G) + 2 * np.outer(grid, r)
    print(f"{name:11} {grid[np.argmin(-F @ w)]:.3f}")

# %% [markdown]
# (weights-bound)=
# ## What the bound asks of the weights
#
# We chose the weights above with the true share in view. For a rule that does not need it, turn to {prf:ref}`theorem1`. The kernel enters its bound only through $R^2/\hat\lambda$, so we want $R^2$ small and $\hat\lambda$ large.
#
# (program-radius)=
# **The radius.** Each Gaussian has $k_j(x, x) = 1$ at every $x$. So $R^2 = \sum_j w_j = \lVert w \rVert_1$.
# The paper writes $R = \lVert w \rVert_2$, and then puts $\lVert w \rVert_1$ in its place to get sparse weights. No substitution is needed.

# %%
R_squared = summed(X, X).diagonal().max()
assert np.isclose(R_squared, w.sum()), "R² is the sum of the weights."
print(f"R² = {R_squared:.3f}; the squared Euclidean norm of w is {w @ w:.3f}")

# %% [markdown]
# **The separation.** With two classes, $\hat\lambda(w) = w^\top G$. That is linear, so for a given $\lVert w \rVert_1$ it is largest with all the weight on one kernel.
# In the toy this is $k_1$, which has the larger $G_j$ and, as it happens, the worse estimate.
#
# With more classes each $G_j$ is a matrix. The least eigenvalue of a symmetric matrix is the least value of its quadratic form on unit vectors $e$, so
#
# $$
# \begin{aligned}
# \hat\lambda(w) &= \operatorname{mineig} \sum_j w_j G_j \\
# &= \min_{\lVert e \rVert = 1} \sum_j w_j \, e^\top G_j e .
# \end{aligned}
# $$ (weights-eigenvalue)
#
# For a fixed $e$ the sum is linear in $w$. A minimum of linear functions is *concave*: it bends downwards, and any peak is the highest one.
# To see it, we leave the toy for a moment. Take three kinds of wine, and one kernel each on two of their features.

# %%
wine = load_wine()
wines = zscore(wine.data)
names = ["proline", "hue"]
pair = [Gaussian(1.0, feature=wine.feature_names.index(name)) for name in names]


def class_matrix(kernel):
    """G for one kernel, as in step 3 of the estimator."""
    gram = matching.class_gram(wines, wine.target, kernel)
    return gram[1:, 1:] - gram[1:, :1] - gram[:1, 1:] + gram[0, 0]


G_1, G_2 = class_matrix(pair[0]), class_matrix(pair[1])
parts = np.linspace(0, 1, 501)
separation = np.array([np.linalg.eigvalsh((1 - part) * G_1 + part * G_2)[0] for part in parts])
assert np.all(np.diff(separation, 2) < 1e-12), "The least eigenvalue is concave in the weights."

# %% tags=["hide-input"] mystnb={"figure": {"name": "weights-concave", "caption": "The separation of three classes under a weighted sum of two kernels, whose weights sum to one. Each grey line is one direction $e$, and the least eigenvalue runs along underneath them all."}, "image": {"alt": "An arch that is low at both ends, touched from above by a fan of straight grey lines."}}
fig, ax = plt.subplots(figsize=(6.4, 3.2))
for angle in np.linspace(0, np.pi, 24, endpoint=False):
    e = np.array([np.cos(angle), np.sin(angle)])
    ax.plot([0, 1], [e @ G_1 @ e, e @ G_2 @ e], color="0.8", lw=0.8)
ax.plot(parts, separation, color=PALETTE[0], lw=2.4)
ax.plot(parts[separation.argmax()], separation.max(), "ko")
ax.set(xlim=(0, 1), ylim=(0, 2 * separation.max()), ylabel=r"separation, $\hat\lambda(w)$")
ax.set_xlabel(f"weight on {names[1]}; the rest is on {names[0]}")
ax.grid(False)
plt.show()

# %% tags=["remove-cell"]
gain = separation.max() / max(separation[0], separation[-1])
prose(gain > 3, "times the separation of the better kernel")
glue("weights-gain", gain, ".0f")

# %% [markdown]
# Each feature sets one wine apart and confuses the other two, so its triangle of classes is nearly flat.
# The best weighted sum in {numref}`weights-concave` has {glue:text}`weights-gain` times the separation of the better kernel.
#
# Call the height of that peak $\lambda^*$: the largest $\hat\lambda(w)$ among weights that sum to one. The weights that reach it minimise the bound. {func}`~mmdlib.learning.best_separation` finds both.

# %%
best = learning.best_separation(wines, wine.target, pair)
assert np.isclose(best.best, separation.max(), rtol=1e-3), "The library finds the same height."
assert abs(best.weights[1] - parts[separation.argmax()]) < 0.02, "It finds the same place."
best.weights.round(2)

# %% [markdown]
# ## The answer
#
# Yes. A sum of kernels with non-negative weights is a kernel, and the estimator's objective is linear in those weights.
# The error bound asks for a small $\lVert w \rVert_1$ and a large $\hat\lambda(w)$.
# But the bound allows for the worst case and ignores the errors that really occur, and on the toy it picks the worse kernel. {doc}`The next chapter <learning-the-program>` adds what is missing.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Which weights make the toy's estimate exactly right?
# :::
#
# :::{dropdown} Solution in words
# We need $w^\top(r - \theta^* G) = 0$. The two entries of $r - \theta^* G$ have opposite signs, so weight each by the size of the other.
# :::

# %% tags=["solution"]
perfect = np.abs(r - truth * G)[::-1]
assert np.isclose(perfect @ r / (perfect @ G), truth), "These weights cancel the two errors."
perfect / perfect[0]

# %% [markdown]
# (program-universal)=
# :::{admonition} Exercise 2
# :class: tip
# The toy's weighted sum uses one-feature Gaussians alone. Does it satisfy assumption A2, so that it tells all distributions apart?
# :::
#
# :::{dropdown} Solution in words
# No. Such a sum sees each feature's distribution and nothing of how they combine. Put one class around $\pm(1, 1)$ and the other around $\pm(1, -1)$, and it cannot distinguish them.
# Any weight on a Gaussian of all the features restores A2.
# :::


# %% tags=["solution"]
def diagonal(slope, n=1000):
    return np.outer(rng.choice([-1, 1], n), [1, slope]) + rng.normal(0, 0.3, (n, 2))


def squared_mmd(A, B, kernel):
    return kernel(A, A).mean() - 2 * kernel(A, B).mean() + kernel(B, B).mean()


rising, falling = diagonal(1), diagonal(-1)
one_at_a_time = squared_mmd(rising, falling, WeightedSum(kernels, [0.5, 0.5]))
both_at_once = squared_mmd(rising, falling, Gaussian(1.0))
assert one_at_a_time < 0.05 * both_at_once, "A sum of one-feature kernels sees only noise here."
print(f"one feature at a time {one_at_a_time:.4f}, both at once {both_at_once:.4f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# A product of two kernels is a kernel too, and $k_1 k_2$ does see how the features combine. With $d$ features there are $2^d - 1$ such products. How would you find the few that matter?
# :::
#
# ## Further reading
#
# {cite:t}`lanckriet2004` posed the learning of a kernel's weights as a convex program, for classifiers.
# Chapter 3 of {cite:t}`boyd2004` has the rules by which we recognised a concave function.
