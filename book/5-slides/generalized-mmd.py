# %% [markdown]
# # The generalized MMD
#
# So far we have chosen kernels in order to estimate shares. This chapter and the six after it turn to our second source, the slides of a talk by {cite:t}`sriperumbudur2009`, who choose them in order to tell two distributions apart.
# They need only {doc}`../1-problem/distributions-as-points` and {doc}`../2-guarantees/tail-bounds`, except in the few sections that return to class shares.
#
# **Every width gives a different MMD. Which one should we use?**
#
# This is the problem of choosing a kernel's {term}`bandwidth`, and the slides answer: the width that gives the largest MMD. Here we define that largest MMD, and show that it is still a distance.

# %% tags=["parameters"]
profile = "quick"
nu = 2.0  # the frequency of the ripple
m = 200  # rows in each sample
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

from mmdbook import perturbed
from mmdbook.notebook import prose, setup
from mmdlib import discrepancy
from mmdlib.kernels import BSpline, Gaussian, Laplacian, Poisson, WeightedSum

setup()
rng = np.random.default_rng(seed)
if not (0 <= nu <= 50 and m >= 2):
    raise ValueError("Choose nu from 0 to 50, and m of at least 2.")

# %% [markdown]
# ## Two densities that differ in fine detail
#
# Take a normal density $q$, and ripple it: $p(x) = q(x)(1 + \sin \nu x)$. The higher the frequency $\nu$, the harder the ripple is to see.
# The slides give this example without its settings, so those are ours. Our $q$ has variance $s^2 = 10$.

# %% tags=["hide-input"] mystnb={"figure": {"name": "general-densities", "caption": "The rippled density $p$ against $q$, at this chapter's frequency and at twice that. At a high frequency, any smoothing wipes the difference out."}, "image": {"alt": "Two panels, each with a bell curve and a copy of it that oscillates, slowly on the left and quickly on the right."}}
x = np.linspace(-10, 10, 4000)
q = norm.pdf(x, scale=np.sqrt(perturbed.VARIANCE))
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(6.4, 2.3))
for ax, frequency in zip(axes, (nu, 2 * nu), strict=True):
    ax.plot(x, q * (1 + np.sin(frequency * x)), linewidth=1.2, label="$p$")
    ax.plot(x, q, color="black", label="$q$")
    ax.set(title=rf"$\nu = {frequency:g}$", xlabel="$x$")
axes[0].set_ylabel("density")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper")
plt.show()

# %% [markdown]
# Write $\gamma_k$ for the MMD under $k$. For a Gaussian of width $\sigma$ it has a closed form. With $a = 1 + 2s^2/\sigma^2$,
#
# $$
# \gamma_k^2 = \frac{e^{-\nu^2 s^2/a} - e^{-\nu^2 s^2}}{2\sqrt{a}} .
# $$ (general-closed)
#
# To derive it, write $\gamma_k^2$ as the mean of $k(x,x') \sin\nu x \sin\nu x'$ under $q$. The product of sines is half of $\cos\nu(x - x') - \cos\nu(x + x')$, and $x - x'$ and $x + x'$ are independent normals.
#
# From samples of $m$ and $n$ rows there are two estimates. The **biased** one is {eq}`points-three-means` with averages over all pairs: the squared distance between the samples' embeddings. The **unbiased** one leaves out each row's product with itself {cite:p}`gretton2012`.
# The first is called a *V-statistic*, and the second a {term}`U-statistic`.

# %%
from_q, from_p = perturbed.sample(0, m, rng), perturbed.sample(nu, m, rng)

sigmas = np.geomspace(1e-4, 100, 25)
biased = [discrepancy.biased_squared_mmd(from_q, from_p, Gaussian(s)) for s in sigmas]
unbiased = [discrepancy.unbiased_squared_mmd(from_q, from_p, Gaussian(s)) for s in sigmas]

# %% tags=["hide-input"]
grid, step = np.linspace(-20, 20, 2001, retstep=True)
difference = norm.pdf(grid, scale=np.sqrt(perturbed.VARIANCE)) * np.sin(nu * grid) * step
by_quadrature = difference @ Gaussian(0.7)(grid, grid) @ difference
assert np.isclose(by_quadrature, perturbed.squared_mmd(nu, 0.7)), "The closed form is right."
prose(np.isclose(biased[0], 1 / m + 1 / m, rtol=0.05), "It settles at $1/m + 1/n$.")

# %% tags=["hide-input"] mystnb={"figure": {"name": "general-widths", "caption": "The true MMD vanishes for very narrow and very wide kernels, with a peak between. The biased estimate does not vanish on the left: it settles at $1/m + 1/n$."}, "image": {"alt": "A hump-shaped curve against a logarithmic width. Marks for the unbiased estimate return to zero on the left, while those for the biased estimate level off at a dotted line."}}
fine = np.geomspace(1e-4, 100, 300)
fig, ax = plt.subplots(figsize=(6.4, 3.2))
ax.semilogx(fine, perturbed.squared_mmd(nu, fine), color="black", label="true")
ax.semilogx(sigmas, biased, "o", label="biased")
ax.semilogx(sigmas, unbiased, "x", label="unbiased")
ax.axhline(2 / m, color="0.4", linestyle=":", label="$1/m + 1/n$")
ax.set(xlabel=r"width, $\sigma$", ylabel="squared MMD")
fig.legend(loc="outside upper center", ncols=4)
plt.show()

# %% [markdown]
# (general-floor)=
# {numref}`general-widths` shows both. A very wide kernel maps all rows to one point. A very narrow one maps them to orthogonal points, and the mean of $m$ of those has squared length $1/m$, whatever their distribution.
# So the MMD vanishes at both ends for distributions with densities, but at the narrow end the biased estimate tends to $1/m + 1/n$. We call that its *floor*.
#
# (general-classes)=
# ## Take the largest
#
# For a class $\mathcal K$ of kernels, the **generalized MMD** is
#
# $$
# \gamma(P, Q) = \sup_{k \in \mathcal K} \gamma_k(P, Q).
# $$ (general-definition)
#
# :::{prf:proposition} When it is a metric
# :label: general-metric
# If $k(x,x) \le R^2$ throughout $\mathcal K$, and at least one $k \in \mathcal K$ is {term}`characteristic <characteristic kernel>`, then $\gamma$ is a metric.
# :::
#
# :::{prf:proof}
# Each $\gamma_k$ is at most $2R$, is symmetric, and obeys the triangle inequality. A supremum keeps all three properties. If $\gamma(P,Q) = 0$, then $\gamma_k(P,Q) = 0$ for the characteristic $k$, so $P = Q$.
# :::
#
# The slides name four classes. Since $\gamma_k^2$ is *linear* in $k$, two of them add nothing:
#
# | Class | Its supremum |
# | --- | --- |
# | Gaussians of all widths | A search along one axis |
# | Mixtures of Gaussians, with total weight one | The same, because an average is never above its largest term |
# | Convex combinations of given kernels | The best of the given kernels, for the same reason |
# | Linear combinations, with weights that sum to one | Can be larger |
#
# (general-mixing)=
# "Total weight one" is our addition. The slides mix the Gaussians by a family of *finite* measures, of any total weight. That weight is $k(x,x)$, and doubling it doubles $\gamma_k^2$.
# So over all finite measures the supremum is infinite whenever $P \ne Q$. Some limit is needed, and {ref}`the slides' theorem <general-consistency>` assumes one. If the weights are at most $R^2$, the supremum is at most $R$ times ours.
#
# In the linear class a weight may be negative, so we must *require* the sum to be {ref}`positive definite <points-positive>`. That also keeps it bounded: if each given kernel has $k(x,x) = 1$, so has the sum, and then $\gamma_k \le 2$.
# The library requires it only on the rows at hand, which gives an upper limit.
#
# Below, the given kernels are three **Laplacians**, $\exp(-\lvert x - x' \rvert/\sigma)$. They get only 60 rows of each sample, so their floor is higher than the Gaussians'.

# %%
best = discrepancy.generalized_mmd(from_q, from_p)
given = [Laplacian(0.05), Laplacian(0.5), Laplacian(5.0)]
convex = discrepancy.generalized_mmd(from_q[:60], from_p[:60], given)
linear = discrepancy.generalized_mmd(from_q[:60], from_p[:60], given, linear=True)
assert best.value**2 >= max(biased) * (1 - 1e-3), "No width beats the supremum."
assert linear.value >= convex.value - 1e-9, "The linear class holds the convex one."
print(f"Gaussians: {best.value:.3f}, at width {best.kernel.sigma:.2f}")
print(f"convex: {convex.value:.3f}, weights {convex.weights}")
print(f"linear: {linear.value:.3f}, weights {linear.weights.round(2)}")

# %% [markdown]
# (general-kernels)=
# Besides the Gaussian and the Laplacian, the slides list two more characteristic kernels. A kernel $k(x - x')$ is characteristic when its Fourier transform leaves no band of frequencies out {cite:p}`sriperumbudur2010`.
# The **B-spline** of odd order, on $\mathbb{R}^d$, has a transform that is an even power of $\sin(\omega)/\omega$ in each frequency $\omega$, with isolated zeros only. The **Poisson kernel**, on angles, has a parameter $0 < r < 1$. Its Fourier coefficient at each whole frequency $j$ is proportional to $r^{\lvert j \rvert}$, which is never zero.

# %%
angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
for kernel in (BSpline(1.0, order=3), Poisson(0.5)):
    assert np.linalg.eigvalsh(kernel(angles, angles))[0] > 0, "Both are positive definite."
# The Poisson kernel has period 2π, so on the real line it cannot distinguish x from x + 2π.
shifted = discrepancy.biased_squared_mmd(from_q, from_q + 2 * np.pi, Poisson(0.5))
print(f"squared MMD after a shift by 2π: {shifted:.6f}")

# %% [markdown]
# ## The answer
#
# Take the largest MMD over a class of kernels. It is a metric as soon as one kernel in the class is characteristic, and it needs no width.
#
# But a search over many kernels might find a difference in any two samples. {doc}`The next chapter <estimating-the-supremum>` shows when it does not.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Show from {eq}`general-closed` that for a large $\nu$ the best width is about $1/\nu$.
# :::
#
# :::{dropdown} Solution in words
# Drop the second exponential. Then $e^{-\nu^2 s^2/a}/\sqrt{a}$ peaks at $a = 2\nu^2 s^2$, and $a \approx 2s^2/\sigma^2$.
# :::

# %% tags=["solution"]
widths = np.geomspace(0.01, 20, 4000)
best_width = widths[perturbed.squared_mmd(8, widths).argmax()]
assert np.isclose(best_width, 1 / 8, rtol=0.01), "At frequency 8 the best width is 1/8."
print(f"{best_width:.4f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Check that a mixture of Gaussians with total weight one cannot beat the best single Gaussian. What happens with total weight four?
# :::
#
# :::{dropdown} Solution in words
# By {eq}`points-three-means`, the squared MMD of a mixture is the same mixture of the squared MMDs. Four times the weight gives twice the distance, from the same two samples.
# :::

# %% tags=["solution"]
mixing = rng.dirichlet(np.ones(len(sigmas)))
for total in (1, 4):
    mixture = WeightedSum([Gaussian(s) for s in sigmas], total * mixing)
    squared = discrepancy.biased_squared_mmd(from_q, from_p, mixture)
    assert np.isclose(squared, total * mixing @ biased), "The squared MMD is linear in the kernel."
    print(f"total weight {total}: {np.sqrt(squared):.3f}; best Gaussian {best.value:.3f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Take the supremum of the *unbiased* estimate, which has no floor. Is the result closer to the true $\gamma$? Is it still a distance between the samples?
# :::
#
# ## Further reading
#
# {cite:t}`sriperumbudur2010` characterise the characteristic kernels, and explain why rippled densities are so hard for any one of them to see.
