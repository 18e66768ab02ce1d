# %% [markdown]
# # Divergences, and why not
#
# Statistics had ways to compare distributions long before kernels: Kullback–Leibler, Hellinger, chi-squared.
# **How do they differ from the MMD, and why do we not use them?**
#
# The slides of {cite:t}`sriperumbudur2009` open with this comparison.

# %% tags=["parameters"]
profile = "quick"
sigma = 1.0  # the width of the MMD's kernel in the table; the figure searches over widths
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import xlogy
from scipy.stats import norm

from mmdbook import perturbed
from mmdbook.notebook import prose, setup, table
from mmdlib.discrepancy import generalized_mmd
from mmdlib.kernels import Gaussian

setup()
rng = np.random.default_rng(seed)
trials = {"quick": 15, "full": 100}[profile]
if not sigma > 0:
    raise ValueError("Choose a positive sigma.")

# %% [markdown]
# (divergences-phi)=
# ## One formula for all of them
#
# The MMD looks at *differences* of means. These look at the *ratio* of the two densities, $p(x)/q(x)$, which is 1 everywhere when the distributions agree.
# Take a convex function $\varphi$ with $\varphi(1) = 0$. Csiszár's **φ-divergence**, more often called an {term}`f-divergence`, is the mean of $\varphi$ at that ratio:
#
# $$
# D_\varphi(P, Q) = \mathbb{E}_Q\, \varphi\Big(\frac{p(x)}{q(x)}\Big).
# $$ (divergences-definition)
#
# This form needs $P$ to put no mass where $Q$ has none. One says that $P$ is *absolutely continuous* with respect to $Q$, and writes $P \ll Q$.
# The ratio then has mean 1 under $Q$. By Jensen's inequality the mean of a convex function is at least its value at the mean, so the divergence is never negative.
#
# If $P$ does have mass where $q = 0$, a mean under $Q$ would overlook it. To find what it contributes, let $q$ shrink to zero in the integrand $q\,\varphi(p/q)$. That tends to $p$ times the final slope of $\varphi$, which is the limit $\varphi'(\infty)$ of $\varphi(t)/t$. So in general
#
# $$
# \begin{aligned}
# D_\varphi(P, Q) = {} & \mathbb{E}_Q\, \varphi\Big(\frac{p(x)}{q(x)}\Big) \\
# & + \varphi'(\infty)\, P(q = 0),
# \end{aligned}
# $$ (divergences-general)
#
# where the last term is zero if $P \ll Q$, even when the slope is infinite.
#
# | Divergence | $\varphi(t)$ | $\varphi'(\infty)$ | It is the integral of |
# | --- | --- | --- | --- |
# | Kullback–Leibler | $t \log t$ | $\infty$ | $p \log(p/q)$ |
# | Total variation | $\lvert t - 1 \rvert$ | $1$ | $\lvert p - q \rvert$ |
# | Hellinger, squared | $(\sqrt t - 1)^2$ | $1$ | $(\sqrt p - \sqrt q)^2$ |
# | Chi-squared | $(t - 1)^2$ | $\infty$ | $(p - q)^2/q$ |
#
# Many texts halve the second and the third, so that they run from 0 to 1. Total variation is also an {term}`integral probability metric`, as {ref}`we have seen <points-witness>`. The **Hellinger distance** is the ordinary distance between the functions $\sqrt p$ and $\sqrt q$, so it too treats distributions as points.
# But the square root bends straight lines. Mixtures no longer lie on a segment, and no simple average of the rows estimates the point.
#
# ## They do not depend on the scale of a difference
#
# Take {doc}`the rippled density <generalized-mmd>`, whose ratio to $q$ is $1 + \sin \nu x$, and turn up the frequency.

# %%
phis = {
    "Kullback–Leibler": lambda t: xlogy(t, t),
    "total variation": lambda t: np.abs(t - 1),
    "Hellinger²": lambda t: (np.sqrt(t) - 1) ** 2,
    "chi-squared": lambda t: (t - 1) ** 2,
}
x, step = np.linspace(-20, 20, 40_001, retstep=True)
q = norm.pdf(x, scale=np.sqrt(perturbed.VARIANCE)) * step

found = {}
for nu in (1, 2, 4):
    ratio = 1 + np.sin(nu * x)
    found[nu] = {name: q @ phi(ratio) for name, phi in phis.items()}
    found[nu]["MMD"] = np.sqrt(perturbed.squared_mmd(nu, sigma))
ripples = pd.DataFrame(found)

over_one_wave = [1 - np.log(2), 2 / np.pi, 2 - 4 * np.sqrt(2) / np.pi, 1 / 2]
assert np.allclose(ripples[4].iloc[:4], over_one_wave, atol=1e-4), "Each has a closed form."
prose(ripples.loc["MMD", 4] < ripples.loc["MMD", 1] / 10, "The MMD falls")
table(ripples.add_prefix("ν = ").rename_axis("measure"))

# %% [markdown]
# The divergences do not move. They ask only how much mass has which ratio, and never *where* it lies. The MMD falls, because the kernel averages over a surplus and a deficit that are close together.
#
# So the MMD can be small when a divergence is not. The reverse cannot happen.
#
# :::{prf:proposition} The MMD is the weaker distance
# :label: divergences-weaker
# Let $k(x,x) \le R^2$, and write $\mathrm{TV}$ and $\mathrm{H}$ for the total variation and Hellinger distances. Then
#
# $$
# \operatorname{MMD} \le R \cdot \mathrm{TV} \le 2R \cdot \mathrm{H} .
# $$
# :::
#
# :::{prf:proof}
# The difference of the embeddings is the integral of $\Phi(x)\,(p(x) - q(x))$, and $\lVert \Phi(x) \rVert \le R$. That gives the first inequality.
# For the second, factor $\lvert p - q \rvert$ as $\lvert \sqrt p - \sqrt q \rvert\,(\sqrt p + \sqrt q)$ and apply the Cauchy–Schwarz inequality. The first factor has norm $\mathrm{H}$, and the second has norm at most 2.
# :::

# %%
variation, hellinger = ripples.loc["total variation"], np.sqrt(ripples.loc["Hellinger²"])
assert np.all(ripples.loc["MMD"] <= variation), "The MMD is at most the total variation."
assert np.all(variation <= 2 * hellinger), "The total variation is at most twice Hellinger's."

# %% [markdown]
# Being weaker is what makes the MMD easy to estimate. A sample is a set of spikes, and differs from its own distribution as much as a divergence can tell: total variation is 2, and Kullback–Leibler is infinite.
# To estimate a divergence we must first smooth the spikes into something like a density.
#
# (general-dimension)=
# ## The dimension does not enter
#
# Such smoothing gets hard in many dimensions, whereas {prf:ref}`the bound on the generalized MMD <general-theorem>` never mentions the number of features.
# Compare $N(0, I)$ with a copy shifted by one along one axis. Their Kullback–Leibler divergence is $1/2$ in every dimension, and we estimate it from nearest neighbours {cite:p}`wang2009`.


# %% tags=["hide-input"] mystnb={"figure": {"name": "general-dimensions", "caption": "The error of the generalized MMD falls steadily in every dimension. That of the Kullback–Leibler estimate falls more slowly in thirty dimensions than in one."}, "image": {"alt": "Two panels of three curves on logarithmic axes. On the left all three fall together. On the right the curves are higher, and the one for thirty dimensions is flatter."}}
def errors_in(d, m):
    """The errors of the generalized MMD and of the divergence, on one pair of samples."""
    widths = np.sqrt(d) * 2 ** (-np.arange(-2, 3) / 2)
    overlap = (widths**2 / (widths**2 + 2)) ** (d / 2)
    true_squares = 2 * overlap * (1 - np.exp(-1 / (2 * (widths**2 + 2))))

    x, z = rng.normal(size=(2, m, d))
    z[:, 0] += 1
    gamma = generalized_mmd(x, z, [Gaussian(width) for width in widths]).value

    own = KDTree(x).query(x, [6])[0]  # the fifth neighbour, besides the row itself
    other = KDTree(z).query(x, [5])[0]
    divergence = d * np.mean(np.log(other / own)) + np.log(m / (m - 1))
    return gamma - np.sqrt(true_squares.max()), divergence - 0.5


sizes, falls = [60, 250, 1000], {}
fig, axes = plt.subplots(1, 2, figsize=(6.4, 3), sharey=True)
for d, mark in zip((1, 8, 30), "os^", strict=True):
    errors = np.array([[errors_in(d, m) for _ in range(trials)] for m in sizes])
    rms = np.sqrt(np.mean(errors**2, axis=1))
    falls[d] = rms[0] / rms[-1]
    for ax, curve in zip(axes, rms.T, strict=True):
        ax.loglog(sizes, curve, marker=mark, label=f"$d = {d}$")
prose(min(fall[0] for fall in falls.values()) > 2.5, "MMD falls steadily in every dimension.")
prose(falls[30][1] < 0.7 * falls[1][1], "Falls more slowly in thirty dimensions than in one.")
for ax, name in zip(axes, ("generalized MMD", "Kullback–Leibler"), strict=True):
    ax.set(title=name, xlabel="rows a side")
axes[0].set_ylabel("r.m.s. error")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# {numref}`general-dimensions` shows absolute errors. The MMD between these two distributions itself shrinks as $d$ grows, so its relative error does depend on the dimension.
#
# ## The answer
#
# A divergence compares densities point by point. It sees differences at every scale, and for that reason is hard to estimate.
# The MMD sees only what its kernel resolves, but it is a distance between plain averages, in which mixtures are straight lines. That is the trade we want for class shares.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Put all of $P$ at 0, and all of $Q$ at some $x > 0$. What are the total variation, the Hellinger distance and the MMD? What happens as $x$ tends to 0?
# :::
#
# :::{dropdown} Solution in words
# All of $P$ lies where $Q$ has no mass, so we need {eq}`divergences-general`. It gives $\varphi(0) + \varphi'(\infty)$, which is $1 + 1$ for both. The first term alone would give only half.
#
# So the total variation is 2 and the Hellinger distance is $\sqrt2$, however small $x$ is. The squared MMD is $2 - 2k(0, x)$, which tends to zero.
# :::

# %% tags=["solution"]
at_zero, at_x = np.array([1, 0]), np.array([1e-12, 1])  # Q keeps a trace at 0, so that P << Q
for name in ("total variation", "Hellinger²"):
    assert np.isclose(at_x @ phis[name](at_zero / at_x), 2), "As the trace fades, both are 2."

for gap in (1, 0.1, 0.01):
    similarity = Gaussian(sigma)([[0.0]], [[gap]]).item()
    print(f"x = {gap:4}: MMD {np.sqrt(2 - 2 * similarity):.3f}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Shares can also be estimated by matching histograms in the Hellinger distance. Try that on one feature of the Diabetes data, and then on two and three at once. When do the bins run out of rows?
# :::
#
# ## Further reading
#
# {cite:t}`sriperumbudur2010` compare the MMD with other distances between distributions. {cite:t}`duplessis2012` and {cite:t}`moreo2025` estimate shares with divergences, the latter on a classifier's outputs, where the dimension is low.
