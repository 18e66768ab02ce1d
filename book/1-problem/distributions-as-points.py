# %% [markdown]
# # Distributions as points
#
# To estimate class shares we will look for the mixture of the classes that is closest to the unlabelled data.
# That needs a meaning for "closest".
# **How far apart are two distributions, when all we have is a sample from each?**
#
# The plan is to turn each distribution into a point, and to measure the ordinary distance between the points.
# You need no knowledge of kernels: this chapter builds them.

# %% tags=["parameters"]
profile = "quick"
sigma = 0.5  # the kernel's width, where a caption names no other
offset = 0.9  # how far the humps of Q are from zero, below 1
seed = 0

# %% tags=["hide-input"]
from math import factorial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist
from scipy.stats import norm, wasserstein_distance

from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdbook.play import play

setup()
rng = np.random.default_rng(seed)
repeats = {"quick": 12, "full": 100}[profile]
if not (0.05 <= sigma <= 20 and 0 <= offset <= 0.99):
    raise ValueError("Choose sigma from 0.05 to 20, and offset from 0 to 0.99.")

# %% [markdown]
# ## A mean is not enough
#
# We already know one way to turn a distribution into a point: take its mean. It loses a lot.
#
# We use two distributions throughout. $P$ is the standard normal, with one hump.
# $Q$ has two humps, placed so that it too has mean 0 and variance 1.

# %%
spread = np.sqrt(1 - offset**2)


def sample_p(n):
    return rng.normal(size=(n, 1))


def sample_q(n):
    return rng.normal(rng.choice([-offset, offset], (n, 1)), spread)


# %% tags=["hide-input"]
samples = [sample_p(1_000_000), sample_q(1_000_000)]
means = [np.vander(x.ravel(), 5, increasing=True).mean(axis=0)[1:] for x in samples]
moments = pd.DataFrame(means, index=["P", "Q"], columns=["x", "x²", "x³", "x⁴"])
assert np.allclose(moments.diff().iloc[1, :3], 0, atol=0.03), "Three moments agree."
prose(moments.diff().iloc[1, 3] < -0.1, "The mean of $x^4$ can.")
table(moments.add_prefix("mean of ").rename_axis("a million draws from"), "z.1f")

# %% [markdown]
# The means of $x$, $x^2$ and $x^3$ cannot tell $P$ from $Q$. The mean of $x^4$ can.
#
# So map each $x$ to a list of *features*, such as $\Phi(x) = (x, x^2, x^3, x^4)$, and take the mean of that.
# The longer the list, the more of the distribution the mean remembers.
# But for any finite list, some two distributions have the same mean. We want an infinite one.
#
# ## The kernel trick
#
# Distances need only inner products, since $\lVert a-b \rVert^2 = \langle a, a \rangle - 2\langle a, b \rangle + \langle b, b \rangle$.
# If we can compute $\langle \Phi(x), \Phi(x') \rangle$, we never have to write the list down. That is the {term}`kernel trick`.
#
# Take *all* the powers of $x$, damped so that they stay bounded:
#
# $$
# \Phi_j(x) = e^{-x^2/2}\,\frac{x^j}{\sqrt{j!}}, \quad j = 0, 1, 2, \dots
# $$
#
# Their inner product is the power series of an exponential, and collapses:
#
# $$
# \begin{aligned}
# \langle \Phi(x), \Phi(x') \rangle &= e^{-(x^2 + x'^2)/2} \sum_j \frac{(x x')^j}{j!} \\
# &= e^{-(x - x')^2/2}.
# \end{aligned}
# $$
#
# A function $k(x, x')$ that equals an inner product of features is called a **kernel**.
# This one is the *Gaussian kernel*. In any dimension, and with a *width* or {term}`bandwidth` $\sigma$ to set the scale, it reads
#
# $$
# k(x, x') = \exp\left(-\frac{\lVert x - x' \rVert^2}{2\sigma^2}\right).
# $$ (points-gaussian)
#
# It is 1 for identical points and falls to 0 for points many widths apart, so think of it as a similarity.
# The library's kernels take two sets of rows and return the matrix of all pairs. For a set against itself, that is its {term}`Gram matrix`. Thirty features are enough to confirm the series.

# %%
from mmdlib.kernels import Gaussian


def phi(x):
    powers = [x**j / factorial(j) ** 0.5 for j in range(30)]
    return np.exp(-(x**2) / 2) * np.hstack(powers)


three = np.array([[-1.0], [0.3], [1.8]])
matrix = Gaussian(sigma=1)(three, three)
assert np.allclose(phi(three) @ phi(three).T, matrix), "The kernel is the inner product."
matrix

# %% [markdown]
# (points-positive)=
# Not every similarity is a kernel. An inner product of features must pass a test: for any rows $x_i$ and any numbers $a_i$,
#
# $$
# \sum_{i,j} a_i a_j \, k(x_i, x_j) = \Big\lVert \sum_i a_i \Phi(x_i) \Big\rVert^2 \ge 0 .
# $$ (points-definite)
#
# A symmetric function that always passes is called {term}`positive definite <positive definite kernel>`. In other words, its matrix on any rows has no negative eigenvalue. (For the matrix, the usual term is *semi*definite, since zero is allowed.)
# The converse holds too: every positive definite function is an inner product of some features {cite:p}`muandet2017`. So "kernel" and "positive definite" name the same thing.
#
# ## The mean embedding
#
# Take all finite linear combinations of feature vectors, and add the limits of their Cauchy sequences. The result is a Hilbert space, written $\mathcal H$. The {term}`kernel mean embedding` of a distribution is its mean feature vector, a single point of $\mathcal H$.
# A sample $x_1, \dots, x_n$ gives an estimate of it:
#
# $$
# \bar\Phi_P = \mathbb{E}_P\, \Phi(x), \quad \hat\Phi_P = \frac1n \sum_i \Phi(x_i).
# $$ (points-embedding)
#
# We can draw such a point. Any vector $g$ in $\mathcal H$ is a list of coefficients, one per feature, and so it defines a function:
#
# $$
# g(t) = \langle g, \Phi(t) \rangle.
# $$ (points-reproducing)
#
# This is the *reproducing property*, and $\mathcal H$ is called a {term}`reproducing kernel Hilbert space`, or RKHS.
# Seen as a function, $\Phi(x)$ is $t \mapsto k(x, t)$: a bump centred on $x$. An embedding is an average of bumps. From here on, `k` is the Gaussian of width `sigma`.
# We also put $P$ and $Q$ on a fine grid, as weights `p` and `q`, so that exact embeddings are matrix products.

# %%
k = Gaussian(sigma)

t = np.linspace(-4, 4, 401)
grid = t[:, None]
p = norm.pdf(t)
q = norm.pdf(t, -offset, spread) + norm.pdf(t, offset, spread)
p, q = p / p.sum(), q / q.sum()
K = k(grid, grid)

# %% tags=["hide-input"] mystnb={"figure": {"name": "points-bumps", "caption": "A row becomes a bump, and a sample becomes the average of its bumps. As the sample grows, the average settles on the embedding of $Q$, which is a blurred copy of its density."}, "image": {"alt": "Three panels with one, six and five hundred sample points. The average of their bumps approaches a dashed curve with two humps."}}
drawn = sample_q(500)
fig, axes = plt.subplots(3, figsize=(6.4, 5), sharex=True)
for ax, n in zip(axes, (1, 6, 500), strict=True):
    bumps = k(grid, drawn[:n])
    if n == 6:
        ax.plot(t, bumps / n, color=PALETTE[1], lw=0.8)
    ax.fill_between(t, bumps.mean(axis=1), color=PALETTE[1], alpha=0.2, lw=0)
    ax.plot(t, bumps.mean(axis=1), color=PALETTE[1], label=r"from the sample, $\hat\Phi_Q$")
    ax.plot(t, K @ q, "k--", lw=1, label=r"exact, $\bar\Phi_Q$")
    ax.plot(drawn[:n, 0], np.zeros(n), "|", color="k", ms=9, alpha=1 if n < 10 else 0.15)
    ax.text(0.02, 0.85, f"$n = {n}$", transform=ax.transAxes)
    ax.set(ylabel="value at $t$", xlim=(-3.5, 3.5))
axes[0].legend(loc="upper right")
axes[-1].set_xlabel("$t$")
plt.show()

# %% [markdown]
# {numref}`points-bumps` may remind you of a density estimate. The difference is that the width stays fixed as the sample grows.
# We are not trying to undo the blur. We are only estimating a mean, which is far easier.
#
# ## The distance between two points
#
# The {term}`maximum mean discrepancy` is the distance between two embeddings {cite:p}`gretton2012`. Its name will make sense shortly.
#
# $$
# \operatorname{MMD}(P, Q) = \lVert \bar\Phi_P - \bar\Phi_Q \rVert.
# $$ (points-mmd)
#
# Expand the square. Each inner product of two means is a mean of kernel values.
# With $x, x'$ drawn independently from $P$ and $z, z'$ from $Q$,
#
# $$
# \begin{aligned}
# \operatorname{MMD}^2 = {} & \mathbb{E}\, k(x, x') + \mathbb{E}\, k(z, z') \\
# & - 2\, \mathbb{E}\, k(x, z).
# \end{aligned}
# $$ (points-three-means)
#
# In words: how alike two rows of the same distribution are, less how alike two rows of different ones are.
# For samples it is one line of code.


# %%
def mmd(k, x, z):
    squared = k(x, x).mean() + k(z, z).mean() - 2 * k(x, z).mean()
    return np.sqrt(max(squared, 0))


print(f"P against P: {mmd(k, sample_p(1000), sample_p(1000)):.3f}")
print(f"P against Q: {mmd(k, sample_p(1000), sample_q(1000)):.3f}")

# %% [markdown]
# The first number is sampling noise. The second is the difference that three moments could not see.
#
# ## Mixtures lie on straight lines
#
# Now for the property that this book rests on. An embedding is a mean, and {ref}`means mix linearly <count-no-classifier>`.
# So the embedding of a mixture is the same mixture of the embeddings:
#
# $$
# \begin{aligned}
# P &= (1-\theta) P_0 + \theta P_1, \\
# \bar\Phi_P &= (1-\theta)\,\bar\Phi_{P_0} + \theta\,\bar\Phi_{P_1}.
# \end{aligned}
# $$ (points-mixture)
#
# {numref}`points-map` is a map of a small part of $\mathcal H$. It shows two ways to travel from one normal distribution to another.
# We can slide the hump across. Or we can mix, letting one hump fade as the other grows.


# %% tags=["hide-input"] mystnb={"figure": {"name": "points-map", "caption": "Each dot is a whole distribution, with its density drawn beside it. Mixtures of $P_0$ and $P_1$ lie on the segment between them, at the fraction $\\theta$ of the way along. The sliding hump leaves the segment. Its path is projected on to the plane through its two ends and its middle. The width is 1."}, "image": {"alt": "Two end points joined by a straight segment and by a high arch. Small two-humped densities line the segment, and small one-humped densities line the arch."}}
def hump(centre):
    weights = norm.pdf(t, centre, 0.5)
    return weights / weights.sum()


K_wide = Gaussian(sigma=1)(grid, grid)
start, end = hump(-1.6), hump(1.6)
directions = np.array([end - start, hump(0) - start])
basis = np.linalg.solve(np.linalg.cholesky(directions @ K_wide @ directions.T), directions)


def position(weights):
    return (weights - start) @ K_wide @ basis.T


def mark(weights, shade, shift):
    """A dot for a distribution, and its density nearby."""
    here = position(weights)
    ax.plot(*here, "o", color=shade, ms=7, mec="white", zorder=3)
    base = here + shift
    ax.fill_between(
        base[0] + 0.03 * t[50:-50],
        base[1],
        base[1] + 0.1 * weights[50:-50] / start.max(),
        color=shade,
        alpha=0.75,
        lw=0.8,
    )


fig, ax = plt.subplots(figsize=(6.4, 5))
ax.plot(*position(np.array([hump(m) for m in np.linspace(-1.6, 1.6, 80)])).T, color=PALETTE[4])
ax.plot(*position(np.array([start, end])).T, color=PALETTE[2])
length = position(end)[0]
for centre, shift in [
    (-1.07, (-0.15, -0.03)),
    (-0.53, (-0.13, 0.03)),
    (0, (0, 0.04)),
    (0.53, (0.13, 0.03)),
    (1.07, (0.15, -0.03)),
]:
    mark(hump(centre), PALETTE[4], shift)
for theta in np.linspace(0, 1, 5):
    mixture = (1 - theta) * start + theta * end
    assert np.allclose(position(mixture), [theta * length, 0]), "Mixtures lie on the segment."
    mark(mixture, PALETTE[2] if 0 < theta < 1 else "k", (0, -0.15))
    ax.text(theta * length, -0.21, rf"$\theta = {theta:g}$", ha="center", fontsize=9)
ax.text(-0.04, 0, "$P_0$", ha="right", fontsize=12)
ax.text(length + 0.04, 0, "$P_1$", fontsize=12)
ax.text(length / 2, 0.04, "mixing", ha="center", color=PALETTE[2], weight="bold")
ax.text(
    length / 2, position(hump(0))[1] - 0.08, "sliding", ha="center", color=PALETTE[4], weight="bold"
)
ax.set(
    xlabel=r"distance in $\mathcal{H}$, along the segment",
    ylabel=r"distance in $\mathcal{H}$, away from it",
    aspect="equal",
    ylim=(-0.26, None),
)
ax.grid(False)
plt.show()

# %% [markdown]
# If the unlabelled data are a mixture of two classes, their embedding sits somewhere on that segment.
# **Its position along the segment is the class share.**
#
# (points-witness)=
# ## The witness, and three other distances
#
# There is a second way to think about distance. Among the *test functions* $g$ of some class $\mathcal F$, find the one whose two means differ most:
#
# $$
# \gamma_{\mathcal F}(P, Q) = \sup_{g \in \mathcal F}\, \lvert \mathbb{E}_P g - \mathbb{E}_Q g \rvert.
# $$ (points-ipm)
#
# This is an {term}`integral probability metric` {cite:p}`muller1997`, and the best $g$ is the {term}`witness function`, or witness.
# Doubling $g$ would double the difference, so the class must limit the size of $g$. Each choice of limit gives a well-known distance {cite:p}`sriperumbudur2009`.
#
# | Distance | Limit on $g$ | In words |
# | --- | --- | --- |
# | Total variation | $\lVert g \rVert_\infty \le 1$ | height at most 1 |
# | Wasserstein | $\lVert g \rVert_L \le 1$ | slope at most 1 |
# | Dudley | $\lVert g \rVert_\infty + \lVert g \rVert_L \le 1$ | height plus slope at most 1 |
# | MMD | $\lVert g \rVert_{\mathcal H} \le 1$ | smooth on the scale of $\sigma$ |
#
# Total variation runs from 0 to 2 with this definition; many books halve it.
#
# Why is the last row our MMD? By {eq}`points-reproducing`, the mean of $g$ is an inner product with the embedding. So
#
# $$
# \mathbb{E}_P g - \mathbb{E}_Q g = \langle g, \bar\Phi_P - \bar\Phi_Q \rangle.
# $$
#
# Among unit vectors $g$, this is largest for the one that points along $\bar\Phi_P - \bar\Phi_Q$, and then it equals the length of that vector.
# The *maximum discrepancy* between *means* is the distance {eq}`points-mmd`, and the witness is the difference of the two blurred densities, rescaled.
#
# Try it on two samples. A wide kernel blurs the two humps away, and a narrow one makes the witness chase single rows. Find the width at which the MMD is furthest above its sampling noise.

# %% tags=["hide-input"]
play("witness")

# %% [markdown]
# Let us find all four witnesses on the grid.
# The first three need a linear program, which is in the folded cell.


# %% tags=["hide-input"]
def best_function(difference, height_cost, slope_cost):
    """Maximise difference @ g, with height_cost * height + slope_cost * slope <= 1."""
    n = len(t)
    value = sparse.eye_array(n, format="csr")
    slope = (value[1:] - value[:-1]) / (t[1] - t[0])
    # The unknowns are g on the grid, then its greatest height, then its greatest slope.
    limits = sparse.block_array(
        [
            [value, -np.ones((n, 1)), None],
            [-value, -np.ones((n, 1)), None],
            [slope, None, -np.ones((n - 1, 1))],
            [-slope, None, -np.ones((n - 1, 1))],
            [None, np.array([[height_cost]]), np.array([[slope_cost]])],
        ]
    )
    ceiling = np.r_[np.zeros(4 * n - 2), 1]
    # Adding a constant to g changes nothing. If its height is free, pin one value.
    bounds = [(None, None)] * (n + 2)
    if height_cost == 0:
        bounds[n // 2] = (0, 0)
    return linprog(np.r_[-difference * n, 0, 0], limits, ceiling, bounds=bounds).x[:n]


# %%
blurred = K @ (p - q)
witness = {
    "Total variation": best_function(p - q, height_cost=1, slope_cost=0),
    "Wasserstein": best_function(p - q, height_cost=0, slope_cost=1),
    "Dudley": best_function(p - q, height_cost=1, slope_cost=1),
    "MMD": blurred / np.sqrt((p - q) @ blurred),
}
distance = {name: (p - q) @ g for name, g in witness.items()}

assert np.isclose(distance["Total variation"], np.abs(p - q).sum()), "TV has a formula."
assert np.isclose(distance["Wasserstein"], wasserstein_distance(t, t, p, q)), "SciPy agrees."
from_samples = mmd(k, sample_p(2000), sample_q(2000))
assert abs(distance["MMD"] - from_samples) < 0.09, "The witness attains the MMD."

# %% tags=["hide-input"] mystnb={"figure": {"name": "points-witnesses", "caption": "The witnesses of four distances between the same pair. Each is high where $P$ has more mass (blue) and low where $Q$ has (orange), as far as its limit allows. Note the different vertical scales."}, "image": {"alt": "The densities of P and Q, above four witness functions: a square wave, a zigzag, a zigzag with flat tops, and a smooth wave."}}
fig, axes = plt.subplots(5, figsize=(6.4, 7), sharex=True, height_ratios=[1.6, 1, 1, 1, 1])
for weights, name, shade in [(p, "$P$", PALETTE[0]), (q, "$Q$", PALETTE[1])]:
    axes[0].plot(
        t, weights / (t[1] - t[0]), color=shade, label=name, ls="-" if weights is p else "--"
    )
    axes[0].fill_between(
        t, np.minimum(p, q) / (t[1] - t[0]), weights / (t[1] - t[0]), color=shade, alpha=0.3, lw=0
    )
axes[0].set(ylabel="density", xlim=(-3.2, 3.2))
axes[0].legend()
for ax, (name, g) in zip(axes[1:], witness.items(), strict=True):
    for side, shade in [(p > q, PALETTE[0]), (p <= q, PALETTE[1])]:
        ax.fill_between(
            t, 0, 1, where=side, color=shade, alpha=0.12, lw=0, transform=ax.get_xaxis_transform()
        )
    ax.plot(t[40:-40], g[40:-40], color="k")
    ax.set_title(f"{name}: {distance[name]:.3f}", loc="left")
    ax.set_ylabel("$g(t)$")
    ax.margins(y=0.15)
    ax.grid(False)
axes[-1].set_xlabel("$t$")
plt.show()

# %% [markdown]
# All four distances in {numref}`points-witnesses` are positive, and only the MMD's witness needed no optimisation.
# Its greater advantage appears when we have only samples.
#
# Draw two samples from the *same* distribution. The true distance is zero, so whatever we measure between the samples is error.


# %% tags=["hide-input"] mystnb={"figure": {"name": "points-rates", "caption": "The distance between two samples of the same standard normal distribution, averaged over {glue:text}`points-repeats` pairs. The MMD, with $\\sigma = \\sqrt d$, falls as $1/\\sqrt n$ in both dimensions. In twenty dimensions the Wasserstein distance hardly moves."}, "image": {"alt": "Two log-log panels of distance against sample size. Total variation is flat in both. Wasserstein falls in one dimension and is nearly flat in twenty. MMD falls in both."}}
def between_samples(n, d):
    x, z = rng.normal(size=(2, n, d))
    cost = cdist(x, z)
    # On a line, the cheapest way to move one sample on to the other keeps their order.
    moved = (
        wasserstein_distance(x[:, 0], z[:, 0])
        if d == 1
        else cost[linear_sum_assignment(cost)].mean()
    )
    unshared = 2 * np.mean(cost.min(axis=1) > 0)
    return unshared, moved, mmd(Gaussian(np.sqrt(d)), x, z)


sizes = np.array([10, 30, 100, 300, 600])
looks = {
    "Total variation": (PALETTE[7], "s"),
    "Wasserstein": (PALETTE[3], "^"),
    "MMD": (PALETTE[0], "o"),
}
fig, axes = plt.subplots(1, 2, figsize=(6.4, 3.4), sharey=True)
for ax, d in zip(axes, (1, 20), strict=True):
    found = np.array(
        [np.mean([between_samples(n, d) for _ in range(repeats)], axis=0) for n in sizes]
    )
    for values, (name, (shade, symbol)) in zip(found.T, looks.items(), strict=True):
        ax.loglog(sizes, values, color=shade, marker=symbol, label=name)
    slope = np.polyfit(np.log(sizes), np.log(found[:, 2]), 1)[0]
    prose(-0.65 < slope < -0.35, r"The MMD … falls as $1/\sqrt n$ in both dimensions.")
    ax.set(title=f"dimension $d = {d}$", xlabel="rows in each sample, $n$")
axes[0].set_ylabel("measured distance (truth: 0)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# In {numref}`points-rates` total variation is stuck at 2. The samples share no row, so the witness can be $+1$ on one and $-1$ on the other.
# The Wasserstein witness does nearly the same in high dimension, where all rows are far apart. Dudley's has that weakness too {cite:p}`dudley1969`.
#
# The MMD escapes because an embedding is just a mean of independent vectors. If $k(x,x) \le R^2$, then in any dimension
#
# $$
# \mathbb{E} \lVert \hat\Phi_P - \bar\Phi_P \rVert^2 \le \frac{R^2}{n}.
# $$ (points-rate)
#
# For the Gaussian kernel $R = 1$. This is a statement about noise only: the distance between two *different* distributions may well shrink as the dimension grows.
#
# (points-characteristic)=
# ## Characteristic kernels
#
# Could two distributions land on the same point? A kernel for which this never happens is called {term}`characteristic <characteristic kernel>`. Its MMD is zero only when $P = Q$.
#
# The *linear* kernel $k(x,x') = x^\top x'$ has $\Phi(x) = x$, so its embedding is the plain mean.
# The *cubic* kernel $(1 + x^\top x')^3$ has the powers up to $x^3$ as features. Our $P$ and $Q$ have the same embedding under both.

# %%
from mmdlib.kernels import Linear

kernels = {
    "linear": Linear(),
    "cubic": lambda x, z: (1 + x @ z.T) ** 3,
    "Gaussian": k,
}
for name, kernel in kernels.items():
    squared = (p - q) @ kernel(grid, grid) @ (p - q)
    prose((squared > 1e-4) == (name == "Gaussian"), "Only the Gaussian kernel tells $P$ from $Q$.")
    print(f"{name:9} MMD(P, Q) = {np.sqrt(abs(squared)):.2f}")


# %% tags=["hide-input"] mystnb={"figure": {"name": "points-blind", "caption": "Only the Gaussian kernel tells $P$ from $Q$. Under the other two, a sample of $Q$ looks like one more sample of $P$, however large it is. Each point is the root mean square over {glue:text}`points-blind-repeats` pairs of samples."}, "image": {"alt": "Three log-log panels. For the linear and cubic kernels the curves for P against Q and P against P fall together. For the Gaussian kernel the first levels off while the second keeps falling."}}
def typical_mmd(kernel, second, n):
    """Samples on the grid are tables of counts, so a large one costs no more than a small one."""
    gaps = (rng.multinomial(n, p, 20 * repeats) - rng.multinomial(n, second, 20 * repeats)) / n
    return np.sqrt(np.mean(np.sum(gaps @ kernel(grid, grid) * gaps, axis=1)))


larger = np.array([10, 100, 1000, 10_000])
fig, axes = plt.subplots(1, 3, figsize=(6.4, 3), sharey=True)
for ax, (name, kernel) in zip(axes, kernels.items(), strict=True):
    ax.loglog(
        larger,
        [typical_mmd(kernel, q, n) for n in larger],
        "s-",
        color=PALETTE[1],
        label="$P$ against $Q$",
    )
    ax.loglog(
        larger,
        [typical_mmd(kernel, p, n) for n in larger],
        "o--",
        color=PALETTE[0],
        label="$P$ against $P$",
    )
    ax.set(title=f"{name} kernel", xlabel="rows, $n$", xticks=larger)
axes[0].set_ylabel("MMD between samples")
axes[2].legend(loc="upper right")
plt.show()

# %% tags=["remove-cell"]
glue("points-repeats", repeats)
glue("points-blind-repeats", 20 * repeats)
glue("points-exact", distance["MMD"], ".3f")

# %% [markdown]
# No amount of data helps if the two embeddings are equal ({numref}`points-blind`). The Gaussian curve levels off at the true distance, {glue:text}`points-exact`.
#
# The Gaussian kernel is characteristic at every width, and the picture of bumps says why.
# Its embedding is the distribution blurred by a Gaussian. Blurring multiplies the Fourier transform by another Gaussian, which is nowhere zero.
# So fine detail is made fainter, but none is erased {cite:p}`sriperumbudur2010`.
#
# Faint detail can still drown in noise. The width therefore matters in practice. The next chapter {ref}`chooses it by validation <estimator-width>`, and later ones {doc}`learn it <../3-learning/learning-the-weights>`.
#
# ## The answer
#
# Map each distribution to its mean feature vector, and measure the distance between the two points. That is the MMD.
# It costs three averages of a kernel, and its sampling error falls as $1/\sqrt n$ in any dimension.
# With a characteristic kernel it is zero only for equal distributions. And mixtures lie on straight lines, which {doc}`the next chapter <mmd-estimator>` turns into an estimator.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Prove {eq}`points-rate`. Show that for the Gaussian kernel the left side is exactly $(1 - \lVert \bar\Phi_P \rVert^2)/n$, and check it by simulation.
# :::
#
# :::{dropdown} Solution in words
# The error is the mean of $n$ independent vectors $\Phi(x_i) - \bar\Phi_P$, each of mean zero. The cross terms of its squared norm vanish in expectation.
# Each of the other $n$ terms contributes $(\mathbb{E}\,k(x,x) - \lVert \bar\Phi_P \rVert^2)/n^2$, and $k(x,x) \le R^2$. For the Gaussian kernel, $k(x,x) = 1$.
# :::

# %% tags=["solution"]
n = 25
gaps = rng.multinomial(n, p, size=4000) / n - p
measured = np.mean(np.sum(gaps @ K * gaps, axis=1))
formula = (1 - p @ K @ p) / n
assert np.isclose(measured, formula, rtol=0.1), "The simulation follows the formula."
print(f"measured {measured:.4f}, formula {formula:.4f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# What happens to the MMD between two samples of $n$ distinct rows as the width goes to infinity? And as it goes to zero?
# :::
#
# :::{dropdown} Solution in words
# Under a very wide kernel every value is 1, and {eq}`points-three-means` gives $1 + 1 - 2 = 0$.
# Under a very narrow one each row resembles only itself. Just the diagonals survive, and give $\operatorname{MMD}^2 = 2/n$. Neither limit depends on the distributions.
# :::

# %% tags=["solution"]
x, z = sample_p(50), sample_q(50)
wide, narrow = mmd(Gaussian(1e4), x, z), mmd(Gaussian(1e-8), x, z)
assert wide < 1e-3 and np.isclose(narrow**2, 2 / 50), "These are the two limits."
print(f"wide {wide:.4f}, narrow {narrow:.4f}")

# %% [markdown]
# :::{admonition} Exercise 3
# :class: tip
# Call two numbers similar, with value 1, if they are within 1 of each other, and give 0 otherwise. Is that a kernel?
# :::
#
# :::{dropdown} Solution in words
# No. Take the rows 0, 1 and 2, with the numbers $a = (1, -1, 1)$. The sum in {eq}`points-definite` is $3 - 4 = -1$.
# :::

# %% tags=["solution"]
rows, a = np.array([0, 1, 2]), np.array([1, -1, 1])
similar = np.abs(rows[:, None] - rows) <= 1
print(a @ similar @ a)

# %% [markdown]
# :::{admonition} Exercise 4 (open)
# :class: tip
# Design a kernel for short texts. Which two collections of texts would it fail to tell apart, and would that matter for counting spam? Afterwards, compare yours with those of {doc}`../5-slides/strings-and-graphs`.
# :::
#
# ## Further reading
#
# {cite:t}`muandet2017` review mean embeddings and their uses. {cite:t}`gretton2012` is the standard paper on the MMD, and {cite:t}`sriperumbudur2010` settle which kernels are characteristic.
