# %% [markdown]
# # What else a distance is for
#
# We have used the MMD to find shares, and to compare two samples.
# **What else can be done with a distance between distributions?**
#
# The slides of {cite:t}`sriperumbudur2009` list four more uses. Each is the same distance between a cleverly chosen pair, and takes a few lines.

# %% tags=["parameters"]
profile = "quick"
sigma = 0.5  # the kernel's width
n = 200  # rows in the two tests
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import binom, norm, pearsonr

from mmdbook.notebook import PALETTE, glue, prose, setup
from mmdlib.discrepancy import biased_squared_mmd
from mmdlib.kernels import Gaussian

setup()
rng = np.random.default_rng(seed)
repeats = {"quick": 199, "full": 999}[profile]
if not (0.05 <= sigma <= 20 and 20 <= n <= 2000):
    raise ValueError("Choose sigma from 0.05 to 20, and n from 20 to 2,000.")

# %% [markdown]
# Both of our tests will compare a statistic with copies of it that were made under the hypothesis, {ref}`as before <general-test>`. The share of them that reach it is the {term}`p-value`.

# %%
k = Gaussian(sigma)


def p_value(real, copies):
    return np.mean(np.r_[real, copies] >= real)


# %% [markdown]
# (uses-independence)=
# ## Independence
#
# Two variables are independent when their joint distribution is the product of their separate ones. So measure the MMD between those two.
# The rows $(x_i, z_i)$ are a sample of the first. All the combinations $(x_i, z_j)$ stand for the second.
#
# With the product kernel $k(x,x')\,k(z,z')$, the squared MMD is called the *Hilbert–Schmidt independence criterion*, or HSIC {cite:p}`gretton2005`.
# We need not list the combinations. The three means of {eq}`points-three-means` come straight from the two kernel matrices.


# %%
def hsic(x, z):
    K_x, K_z = k(x, x), k(z, z)
    joint = np.mean(K_x * K_z)
    product = K_x.mean() * K_z.mean()
    across = np.mean(K_x.mean(axis=0) * K_z.mean(axis=0))
    return joint + product - 2 * across


angles = rng.uniform(0, 2 * np.pi, n)
x, z = np.array([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.1, (2, n))

combinations = [(first, second) for first in x[:20] for second in z[:20]]
long_way = biased_squared_mmd(np.c_[x[:20], z[:20]], np.array(combinations), k)
assert np.isclose(hsic(x[:20], z[:20]), long_way), "HSIC is a squared MMD."

# %% [markdown]
# Our points lie near a circle, so $x$ says much about $z$, and yet they are uncorrelated. Permuting $z$ alone makes them truly independent, which gives a {term}`permutation test`.

# %%
by_hsic = p_value(hsic(x, z), [hsic(x, rng.permutation(z)) for _ in range(repeats)])
by_correlation = pearsonr(x, z).pvalue
prose(by_hsic < 0.05 < by_correlation, "HSIC finds the dependence that correlation misses.")
print(f"correlation p = {by_correlation:.3f}, HSIC p = {by_hsic:.3f}")

# %% [markdown]
# HSIC finds the dependence that correlation misses. Put the Kullback–Leibler divergence in the place of the MMD, and the same comparison is the *mutual information* of information theory.
# *Conditional* independence is harder, and the first exercise has the easy case.
#
# (uses-fit)=
# ## Goodness of fit
#
# Does a sample come from a given model? That is the question of a {term}`goodness-of-fit test`. Now one of the two embeddings is known exactly. For the standard normal, blurring one Gaussian by another gives
#
# $$
# \begin{aligned}
# \bar\Phi(t) &= \frac{\sigma}{\sqrt{\sigma^2 + 1}}\, e^{-t^2/(2\sigma^2 + 2)}, \\
# \lVert \bar\Phi \rVert^2 &= \frac{\sigma}{\sqrt{\sigma^2 + 2}} .
# \end{aligned}
# $$


# %%
def from_normal(points, weights):
    """The MMD between weighted points and the standard normal."""
    embedding = sigma / np.sqrt(sigma**2 + 1) * np.exp(-(points**2) / (2 * sigma**2 + 2))
    own = weights @ k(points, points) @ weights
    squared = own - 2 * weights @ embedding + sigma / np.sqrt(sigma**2 + 2)
    return np.sqrt(max(squared, 0))


t = np.linspace(-6, 6, 601)
normal = norm.pdf(t) / norm.pdf(t).sum()
assert from_normal(t, normal) < 1e-4, "The normal is at no distance from itself."

# %% [markdown]
# The copies are samples simulated from the model. We test a sample that is normal, and one from {doc}`the two humps <../1-problem/distributions-as-points>` that share its first three moments.

# %%
equal = np.full(n, 1 / n)
simulated = [from_normal(rng.normal(size=n), equal) for _ in range(repeats)]

samples = {
    "normal": rng.normal(size=n),
    "two humps": rng.normal(rng.choice([-0.9, 0.9], n), np.sqrt(1 - 0.9**2)),
}
fits = {name: p_value(from_normal(rows, equal), simulated) for name, rows in samples.items()}
prose(fits["two humps"] < 0.05 < fits["normal"], "Only the two humps are rejected.")
for name, p in fits.items():
    print(f"{name:10} p = {p:.3f}")

# %% [markdown]
# Only the two humps are rejected. {doc}`../6-beyond/error-bars` asks such a question of our own model: is the unlabelled set any mixture of the classes?
#
# (uses-density)=
# ## Density estimation
#
# A distance also says how good an estimate of a density is, and whether it converges. Smooth a normal sample by putting a bump on each row, and measure the result against the truth.


# %%
def estimate_errors(size, bump):
    """The MMD and the Hellinger distance from a smoothed sample to the truth."""
    smoothed = norm.pdf(t[:, None], rng.normal(size=size), bump).sum(axis=1)
    smoothed /= smoothed.sum()
    return from_normal(t, smoothed), np.linalg.norm(np.sqrt(smoothed) - np.sqrt(normal))


bumps = np.geomspace(0.02, 2, 9)
errors = {
    size: np.mean([[estimate_errors(size, bump) for bump in bumps] for _ in range(10)], axis=0)
    for size in (30, 1000)
}

# %% tags=["hide-input"] mystnb={"figure": {"name": "uses-densities", "caption": "The error of a density estimate, averaged over ten samples. Both distances are large for bumps that are too wide, and otherwise fall with more rows. For narrow bumps, only the Hellinger distance rises much."}, "image": {"alt": "Two panels with two curves each. For the MMD the curves are level on the left and rise on the right. For the Hellinger distance they are U-shaped."}}
fig, axes = plt.subplots(1, 2, figsize=(6.4, 3.1), sharey=True)
for column, (ax, name) in enumerate(zip(axes, ("MMD", "Hellinger"), strict=True)):
    for (size, found), mark in zip(errors.items(), "os", strict=True):
        ax.loglog(bumps, found[:, column], marker=mark, label=f"{size:,} rows")
    ax.set(title=name, xlabel="width of the bumps")
axes[0].set_ylabel("distance from the truth")
axes[0].set_yticks([0.03, 0.1, 0.3], ["0.03", "0.1", "0.3"])
axes[0].tick_params(axis="y", which="minor", labelleft=False)
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
penalty = errors[30][0] / errors[30].min(axis=0)
prose(penalty[0] < 2 < penalty[1], "Only the Hellinger distance rises much.")
plt.show()

# %% [markdown]
# The distance decides what "good" means ({numref}`uses-densities`). By {eq}`points-rate`, even the raw sample converges in the MMD.
# So a small MMD promises that the means of smooth functions are right. It does not promise that the curve looks right.
#
# (uses-limit)=
# ## Limit theorems
#
# The central limit theorem says that a standardised sum approaches the normal distribution. In which distance?
# Count the heads in some tosses of a coin that shows heads one time in five. The count is a whole number and the normal is not, so their total variation is 2 for ever. The MMD sees them converge.


# %%
def distance_after(tosses):
    count = binom(tosses, 0.2)
    heads = np.arange(tosses + 1)
    return from_normal((heads - count.mean()) / count.std(), count.pmf(heads))


tosses = 2 ** np.arange(11)
distances = np.array([distance_after(number) for number in tosses])
slope = np.polyfit(np.log(tosses[-4:]), np.log(distances[-4:]), 1)[0]

# %% tags=["hide-input"] mystnb={"figure": {"name": "uses-central", "caption": "The exact MMD between a standardised count of heads and the normal distribution. It falls quickly while the kernel can still see the gaps between whole numbers, and then follows the dashed line."}, "image": {"alt": "On logarithmic axes, marks fall steeply at first and then along a straight dashed line."}}
prose(abs(slope + 0.5) < 0.05, "It falls … and then follows the dashed line.")
glue("uses-slope", f"{slope:.2f}".replace("-", "−"))
fig, ax = plt.subplots(figsize=(6.4, 3))
ax.loglog(tosses, distances[-1] * np.sqrt(tosses[-1] / tosses), "k--", lw=1, label="slope −1/2")
ax.loglog(tosses, distances, "o", color=PALETTE[0], label="MMD")
ax.set(xlabel="tosses", ylabel="distance from the normal")
ax.legend()
plt.show()

# %% [markdown]
# The final slope in {numref}`uses-central` is {glue:text}`uses-slope`. So the distance turns a statement about a limit into a rate.
#
# ## The answer
#
# Compare a joint distribution with a product, and you test independence. Compare a sample with a model, and you test its fit. Compare an estimate or a sum with its limit, and you measure convergence.
# In each case the work is three means of a kernel.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Two measurements both depend on a patient's clinic, and on nothing else in common. Test whether they are independent *given* the clinic.
# :::
#
# :::{dropdown} Solution in words
# Permute one measurement within each clinic. That keeps its link to the clinic, and breaks any other link. Permuting across clinics tests plain independence, which is false here.
# :::

# %% tags=["solution"]
clinics = np.repeat([0, 2], 50)
weight, pressure = clinics + rng.normal(size=(2, 100))
real = hsic(weight, pressure)

across = [hsic(weight, rng.permutation(pressure)) for _ in range(repeats)]
by_clinic = pressure.reshape(2, 50)
within = [hsic(weight, rng.permuted(by_clinic, axis=1).ravel()) for _ in range(repeats)]
print(f"independent: p = {p_value(real, across):.3f}")
print(f"independent given the clinic: p = {p_value(real, within):.3f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# With a fair coin, the distance from the normal falls faster. Why, and how fast?
# :::
#
# :::{dropdown} Solution in words
# The standardised count matches the normal in mean and variance. Its third moment is off by an amount of order one over the root of the number of tosses, and that sets the rate.
# A fair coin is symmetric, so the first mismatch is in the fourth moment, and the slope is $-1$.
# :::

# %% tags=["solution"]
fair = []
for number in (256, 1024):
    heads = np.arange(number + 1)
    fair.append(from_normal((2 * heads - number) / np.sqrt(number), binom.pmf(heads, number, 0.5)))
print(f"slope {np.log(fair[1] / fair[0]) / np.log(4):.2f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Our test of fit knew the model's mean and variance. Suppose that you estimate them from the sample first. What happens to the type I error, and how would you repair it?
# :::
#
# ## Further reading
#
# {cite:t}`gretton2005` introduce HSIC, and {cite:t}`fukumizu2008` extend it to conditioning on continuous variables. {cite:t}`sriperumbudur2010` say when convergence in the MMD is the same as convergence in distribution.
