# %% [markdown]
# # Estimating the generalized MMD
#
# The generalized MMD tries every kernel in a class, and keeps the largest answer. Try enough kernels, and one of them might find a difference in any two samples.
# **When is the generalized MMD of the samples close to that of the distributions?**
#
# We prove the theorem and the proposition on the slides of {cite:t}`sriperumbudur2009`. The tools, symmetrisation and chaining, serve for any "best of many" statistic. They belong to the theory of *empirical processes*.

# %% tags=["parameters"]
profile = "quick"
sizes = [30, 100, 300, 1000]  # rows in each sample
nu = 2.0  # the frequency of the ripple
delta = 0.05
seed = 0

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.stats import norm

from mmdbook import perturbed
from mmdbook.notebook import glue, prose, setup, table
from mmdlib import discrepancy
from mmdlib.kernels import Gaussian

setup()
rng = np.random.default_rng(seed)
trials = {"quick": 20, "full": 100}[profile]
if len(set(sizes)) < 2 or min(sizes) < 2 or not 0 < delta < 1:
    raise ValueError("Give two or more sizes of at least 2, and delta between 0 and 1.")

# %% [markdown]
# ## The Rademacher chaos complexity
#
# Here is a way to see whether a class of kernels $\mathcal K$ is too rich. Take one sample of $m$ rows, and give each row a random sign $s_i = \pm1$.
# The signs split the rows into two groups that differ only by chance. How well can the best kernel make them look different?
#
# A kernel does so by being large on pairs with the same sign, and small on the others. So define
#
# $$
# \begin{aligned}
# T(k) &= \frac1m \sum_{i<j} s_i s_j \, k(x_i, x_j), \\
# \mathcal C_m &= \mathbb{E}_s \sup_{k \in \mathcal K} \lvert T(k) \rvert .
# \end{aligned}
# $$ (general-chaos)
#
# Random signs are named after Rademacher, and a sum of their products is called a *chaos*. So $\mathcal C_m$ is the {term}`Rademacher chaos complexity`. The slides write it $U_m$.
#
# (general-consistency)=
# ## The theorem
#
# :::{prf:theorem} Consistency, from Sriperumbudur et al.
# :label: general-theorem
# Let $k(x,x) \le R^2$ throughout $\mathcal K$. Draw $m$ rows from $P$ and $n$ from $Q$, all independently, and let $\mathcal C_m$ and $\mathcal C_n$ be the complexities of the two samples. With probability at least $1-\delta$, their generalized MMD $\hat\gamma$ satisfies
#
# $$
# \begin{aligned}
# & \lvert \hat\gamma - \gamma \rvert \le \sqrt{8\mathcal C_m/m} + \sqrt{8\mathcal C_n/n} \\
# & \quad + R\Big(\sqrt8 + \sqrt{36 \log\tfrac4\delta}\Big)\sqrt{\tfrac1m + \tfrac1n} .
# \end{aligned}
# $$
# :::
#
# The error comes from each sample's embedding straying from the true one. But the true one is unknown, and the bound uses only the sample. The step that carries the proof, {term}`symmetrisation`, replaces the true embedding by random signs.
#
# ### Symmetrisation
#
# Each kernel has its own features $\Phi$, embeddings and norm, though the notation leaves the $k$ out. Write $Z_P$ for the furthest that the sample's embedding strays under any kernel, and $S_P$ for a version of it with random signs:
#
# $$
# \begin{aligned}
# Z_P &= \sup_k \lVert \hat\Phi_P - \bar\Phi_P \rVert, \\
# S_P &= \mathbb{E}_s \sup_k \Big\lVert \frac1m \sum_i s_i \Phi(x_i) \Big\rVert .
# \end{aligned}
# $$
#
# :::{prf:proposition} Symmetrisation
# :label: general-symmetrisation
# $\mathbb{E} Z_P \le 2\,\mathbb{E} S_P$.
# :::
#
# :::{prf:proof}
# **Add a ghost sample.** Imagine a second sample $x'_1, \dots, x'_m$ from $P$, called a {term}`ghost sample`. Its embedding has the mean $\bar\Phi_P$, so $\hat\Phi_P - \bar\Phi_P$ is the mean, over ghost samples, of
#
# $$
# \frac1m \sum_i \big(\Phi(x_i) - \Phi(x'_i)\big).
# $$
#
# The length of a mean is at most the mean of the lengths. And choosing the kernel after seeing the ghost sample can only give more than choosing it before. So $\mathbb{E} Z_P$ is at most the expected supremum of the length of this sum.
#
# **Swap at random.** Exchange $x_i$ with $x'_i$. That flips the sign of term $i$. It changes no probability, because the two rows are independent draws from one distribution.
# So we may put any signs in front of the terms, and random ones too, without changing the expectation:
#
# $$
# \frac1m \sum_i s_i \big(\Phi(x_i) - \Phi(x'_i)\big).
# $$
#
# **Separate the two samples.** This is the signed sum of the sample, less that of the ghost sample. By the triangle inequality its length is at most the sum of their lengths, and the supremum of each has mean $\mathbb{E} S_P$.
# :::
#
# Let us watch each step, with 30 rows from a standard normal and twelve Gaussian kernels. For this distribution the true embedding has a formula.

# %%
family = [Gaussian(2 ** (-j / 2)) for j in range(-4, 8)]
widths = np.array([kernel.sigma for kernel in family])


def four_steps(m=30):
    x, ghost = rng.normal(size=(2, m))
    signs = rng.choice([-1, 1], m)
    K = np.array([kernel(np.r_[x, ghost], np.r_[x, ghost]) for kernel in family])

    def longest(on_sample, on_ghost):
        weights = np.r_[on_sample, on_ghost] / m
        return np.sqrt(np.max(weights @ K @ weights))

    own = K[:, :m, :m].mean(axis=(1, 2))
    across = np.sqrt(2 * np.pi) * widths * norm.pdf(x[:, None], 0, np.hypot(widths, 1)).mean(axis=0)
    true = widths / np.sqrt(widths**2 + 2)
    return {
        "against the truth": np.sqrt(np.max(own - 2 * across + true)),
        "against a ghost sample": longest(np.ones(m), -np.ones(m)),
        "swapped at random": longest(signs, -signs),
        "samples separated": 2 * longest(signs, np.zeros(m)),
    }


steps = pd.DataFrame([four_steps() for _ in range(300)])
truth, ghosts, swapped, separated = steps.mean()
assert truth < ghosts < separated, "The first and the last step raise the expectation."
assert abs(ghosts - swapped) < 0.03, "Swapping changes nothing but the sampling noise."
table(steps.mean().rename_axis("step").to_frame("mean of the supremum"), ".2f")

# %% [markdown]
# ### The rest of the proof
#
# :::{prf:proof}
# Put $Z = Z_P + Z_Q$ and $S = S_P + S_Q$. Also put $\kappa^2 = 1/m + 1/n$, and $L = \log(2/\delta)$.
#
# **From $\hat\gamma$ to $Z$.** Under each kernel, the distance between two points changes by no more than the points move. So does the largest of those distances. Hence $\lvert \hat\gamma - \gamma \rvert \le Z$.
#
# **From $Z$ to $S$.** One row moves $Z$ by at most $2R/m$ or $2R/n$. By {prf:ref}`McDiarmid's inequality <lemma1-mcdiarmid>`, $Z \le \mathbb{E} Z + R\kappa\sqrt{2L}$, except with probability $\delta/2$.
# One row moves $S$ no further, so likewise $\mathbb{E} S \le S + R\kappa\sqrt{2L}$. Join the two by symmetrisation:
#
# $$
# Z \le 2S + 3R\kappa\sqrt{2L} .
# $$
#
# **From $S$ to the chaos.** Expand the squared length in $S_P$. Its diagonal terms add up to at most $R^2/m$, and the others to $2T(k)/m$. A mean is at most the root of the mean square, so
#
# $$
# S_P \le \sqrt{2\mathcal C_m/m} + R/\sqrt{m} .
# $$
#
# Add the same for $Q$, and use $1/\sqrt m + 1/\sqrt n \le \sqrt2\,\kappa$. That gives the theorem, with $18\log(2/\delta)$ where the slides have the larger $36\log(4/\delta)$.
# :::
#
# (general-vc)=
# ## When the complexity stays bounded
#
# The theorem is useful if $\mathcal C_m$ does not grow with $m$. The slides give a condition for that, which counts the patterns that the class can make.
#
# Choose some pairs of rows, and a threshold for each pair. Every kernel is above some of the thresholds and not above the others. The class *shatters* the pairs if its kernels produce every such pattern.
# It is a {term}`VC-subgraph class`, after Vapnik and Chervonenkis, if there is a largest number of pairs that it can shatter. That number is its *pseudo-dimension*, $d_{\mathcal K}$.
#
# The Gaussians have $d_{\mathcal K} = 1$. Widening the kernel raises its value on every pair at once. So of two pairs, one passes its threshold no later than the other, and one of the four patterns never occurs.
#
# :::{prf:proposition} The VC-subgraph proposition
# :label: general-vc-proposition
# Let $\mathcal K$ be a VC-subgraph class with $k(x,x) \le R^2$. Then $\mathcal C_m$ has a bound that depends only on $d_{\mathcal K}$ and $R$.
# So $\lvert \hat\gamma - \gamma \rvert$ is of order $\sqrt{1/m + 1/n}$, and $\hat\gamma \to \gamma$ almost surely.
# :::
#
# Measure the size $\lvert k \rvert$ of a function on pairs by its root mean square over the sample's pairs. Every kernel has $\lvert k \rvert \le R^2$. We borrow two classical facts.
#
# - **A VC-subgraph class has small covering numbers.** For each $j \ge 1$ there is a *net*: a list of at most $e^{a d_{\mathcal K} j}$ kernels, with every kernel of the class within $2^{-j}R^2$ of one of them. The length of the shortest such list is the class's {term}`covering number` at that distance. Here $a$ is an absolute constant, and we take $d_{\mathcal K} \ge 1$. The number of rows does not enter. This is Theorem 2.6.7 of {cite:t}`vandervaart1996`.
# - **A chaos has light tails.** For $p \ge 2$, the $p$-th root of $\mathbb{E}_s \lvert T(k) \rvert^p$ is at most $p - 1$ times the root mean square of $T(k)$. This is Bonami's inequality; see Chapter 9 of {cite:t}`odonnell2014`.
#
# :::{prf:proof}
# **One function.** The products $s_i s_j$ are uncorrelated, and there are fewer than $m^2$ of them. So the root mean square of $T(k)$ is at most $\lvert k \rvert$.
#
# **Finitely many.** Take $N$ functions, each of size at most $t$. The largest $\lvert T \rvert^p$ is at most their sum, so by the second fact
#
# $$
# \mathbb{E}_s \max \lvert T \rvert \le N^{1/p} (p - 1)\, t .
# $$
#
# With $p = 2 + \log N$, that is at most $e\,(1 + \log N)\,t$. Many functions cost only a logarithm.
#
# **Chaining.** Approach any $k$ through ever finer nets, which is called {term}`chaining`. Let $k^{(0)} = 0$, and let $k^{(j)}$ be the member of net $j$ nearest to $k$. Since $T$ is linear,
#
# $$
# T(k) = \sum_{j \ge 1} T(k^{(j)} - k^{(j-1)}) .
# $$
#
# Link $j$ of this chain has size at most $3 \cdot 2^{-j}R^2$, because both its ends are near $k$. Over the whole class there are at most $e^{2a d_{\mathcal K} j}$ such links. Bound the largest link at each level, and add up:
#
# $$
# \begin{aligned}
# \mathcal C_m &\le 3eR^2 \sum_{j \ge 1} (1 + 2a d_{\mathcal K} j)\, 2^{-j} \\
# &= 3eR^2\,(1 + 4a d_{\mathcal K}) .
# \end{aligned}
# $$
#
# The sum is finite because the logarithm of the number of links grows like $j$, while their size falls like $2^{-j}$. The theorem now gives the rate.
#
# **Almost surely.** The theorem's proof bounds $Z_P$ by itself too. Take $\delta = 1/m^2$. The bound still tends to zero, and these probabilities have a finite sum.
# By the Borel–Cantelli lemma the bound fails for only finitely many $m$, so $Z_P \to 0$. The same holds for $Z_Q$.
# :::
#
# This covers {ref}`the four classes <general-classes>`. Combinations of a fixed list of kernels lie in a vector space, and $d_{\mathcal K}$ is at most the length of the list.
# Mixtures of Gaussians with total weight one need no count of their own: $T$ is linear, so their complexity is that of the Gaussians.
#
# ## Bound against truth
#
# We measure all this on {doc}`the rippled density <generalized-mmd>`, where the true $\gamma$ is known.

# %%
gamma = np.sqrt(perturbed.squared_mmd(nu, widths).max())
measured = {}
for m in sizes:
    pairs = [(perturbed.sample(0, m, rng), perturbed.sample(nu, m, rng)) for _ in range(trials)]
    errors = np.array([discrepancy.generalized_mmd(*pair, family).value - gamma for pair in pairs])

    chaos = [discrepancy.chaos_complexity(rows, family, random_state=seed) for rows in pairs[0]]
    bound = discrepancy.consistency_bound([m, m], chaos, delta=delta)
    assert abs(errors[0]) < bound, "The error is within the bound."
    measured[m] = {"complexity": chaos[0], "error": np.sqrt(np.mean(errors**2)), "bound": bound}

# %% tags=["hide-input"]
report = pd.DataFrame.from_dict(measured, orient="index")
slope = np.polyfit(np.log(report.index), np.log(report.error), 1)[0]
prose(report.complexity.max() < 1.5 * report.complexity.min(), "The complexity stays level.")
prose(-0.85 < slope < -0.4, "The error falls at least as fast")
prose(report.bound.iloc[1] > np.sqrt(2), "For small samples the bound exceeds")
glue("general-slope", f"{slope:.2f}".replace("-", "−"))
glue("general-loose", report.bound.iloc[-1] / report.error.iloc[-1], ".0f")
table(report.rename(columns={"error": "r.m.s. error"}).rename_axis("rows a side"))

# %% [markdown]
# The complexity stays level. The theorem promises a slope of $-1/2$ on logarithmic axes, and the error falls at least as fast, with slope {glue:text}`general-slope`. (Part of the error is the bias from {ref}`the floor <general-floor>`, which falls like $1/m$.)
# But for small samples the bound exceeds $\sqrt2$, the largest error possible. In the last row it is still {glue:text}`general-loose` times the error, so it is useless as a threshold. {doc}`A test <two-sample-test>` needs something better.
#
# ## The answer
#
# It is close whenever the class cannot fit random signs. That holds for the Gaussians of all widths, and for combinations of a fixed list. The search then costs a constant factor, and the rate is that of a single kernel.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Let $\mathcal K$ hold the kernel $g(x)\,g(x')$ for every function $g$ with values $\pm1$. Find $\mathcal C_m$ for distinct rows. What is $\hat\gamma$ for two samples that share no row?
# :::
#
# :::{dropdown} Solution in words
# Choose $g(x_i) = s_i$. Every term of $T$ is then 1, so $\mathcal C_m = (m-1)/2$, and the bound never shrinks.
# Nor should it. A $g$ that is $+1$ on one sample and $-1$ on the other gives $\hat\gamma = 2$, whatever the distributions. This generalized MMD is total variation.
# :::

# %% tags=["solution"]
signs = rng.choice([-1, 1], 50)
tailored = np.outer(signs, signs)
T = np.triu(np.outer(signs, signs) * tailored, 1).sum() / 50
print(f"T = {T} for 50 rows, against {report.complexity.max():.2f} or less for the Gaussians")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Give each of $d$ features a width of its own. Measure how the complexity grows with $d$, using `chaos_complexity` on many such kernels. What is $d_{\mathcal K}$ for this class, and is the proposition's dependence on it tight?
# :::
#
# ## Further reading
#
# {cite:t}`ying2009` bound the chaos complexity by chaining in this way, and {cite:t}`srebro2006` find $d_{\mathcal K}$ for many classes of kernels. {cite:t}`vandervaart1996` is the reference for symmetrisation and chaining.
