# %% [markdown]
# # Testing two samples
#
# Two samples never have an MMD of exactly zero.
# **How large must it be before we believe that their distributions differ, and which kernel should we ask?**
#
# We build the {term}`two-sample test` from the slides of {cite:t}`sriperumbudur2009`, and run their experiment. Then we find its weak spot on real data and mend it, and see what it needs of the rows.

# %% tags=["parameters"]
profile = "quick"
nu = 2.0  # the frequency of the ripple, in the first section
m = 200  # rows in each sample, in the first section
permutations = 199  # in every test that is not stored
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import zscore

from mmdbook import perturbed, results
from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdbook.populations import seldom
from mmdlib import datasets, two_sample_test
from mmdlib.kernels import Gaussian

setup()
rng = np.random.default_rng(seed)
trials = {"quick": 60, "full": 300}[profile]
if not (5 <= m <= 2000 and permutations >= 19):
    raise ValueError("Choose m from 5 to 2,000, and at least 19 permutations.")

# %% [markdown]
# (general-test)=
# ## The permutation test
#
# Pool the two samples, and deal the rows out again at random. If they come from one distribution, the real split is as likely as any such permutation, and its MMD is unlikely to be among the largest. This is a {term}`permutation test`.
#
# Every split's squared MMD is a quadratic form in one kernel matrix. Give the rows of one side the weight $1/m$, and those of the other $-1/m$.


# %%
def permuted_squares(first, second, kernels):
    """Squared MMDs: one row for each kernel, one column for each split. The real one is first."""
    pooled = np.concatenate([first, second])
    real = np.r_[np.full(len(first), 1 / len(first)), np.full(len(second), -1 / len(second))]
    splits = np.array([real] + [rng.permutation(real) for _ in range(permutations)])
    return np.array([np.sum(splits @ k(pooled, pooled) * splits, axis=1) for k in kernels])


def p_value(scores):
    """The share of the splits whose best score reaches that of the real split."""
    best = scores.max(axis=0)
    return np.mean(best >= best[0])


from_q, from_p = perturbed.sample(0, m, rng), perturbed.sample(nu, m, rng)
ladder = [Gaussian(2.0**power) for power in range(-4, 4)]
squares = permuted_squares(from_q, from_p, ladder)
print(f"p = {p_value(squares):.3f}")

# %% [markdown]
# The samples are those of {doc}`the rippled density <generalized-mmd>`. We take the largest MMD again for every permutation, so the test allows for the search over widths, and for {ref}`the floor <general-floor>`.
#
# The share of the splits that score at least as high as the real one is the {term}`p-value`. The test *rejects*, and declares a difference, when that is at most a chosen *level*, such as 0.05.
#
# Why is this valid? If the rows are independent and the samples do not differ, every order of the pooled rows is equally likely: they are {term}`exchangeable <exchangeability>`. The real split is then as likely to hold any rank as any permutation is. So it is in the top 5% at most 5% of the time, for any number of rows, and for any score that treats the real split like the permutations.
#
# {func}`~mmdlib.two_sample_test` does the same, with permutations of its own, and without ever holding a whole kernel matrix.

# %%
result = two_sample_test(
    from_q, from_p, seed, kernel=ladder, n_permutations=permutations, standardize=False
)
assert np.isclose(result.statistic**2, squares[:, 0].max()), "The library finds the same MMD."
print(f"p = {result.pvalue:.3f}, at width {result.kernel.sigma:.2f}")

# %% [markdown]
# (test-experiment)=
# ## The experiment on the slides
#
# A *type I error* is to reject when the samples do not differ, and a *type II error* is to miss a real difference. The {term}`power` is the chance of finding it. The next results are stored from `make bench`, which runs {listing}`this code <mmdbook.bench.two_sample>`.
# They use 1,000 rows a side, 99 permutations and the level 0.05, with 300 trials at $\nu = 0$ and 100 at each other frequency.

# %% tags=["hide-input"] mystnb={"figure": {"name": "general-power", "caption": "The share of trials in which each test errs: type I errors at $\\nu = 0$, and type II errors elsewhere. Every test holds its level, to within sampling error. Each wide kernel, and the median distance between rows as a width, misses the ripple above some frequency. At these frequencies the generalized MMD does not, and neither do the narrow widths. The last row is explained below."}, "image": {"alt": "A grid of error rates with one row per test and one column per frequency. Errors near one fill the upper right, among the wide kernels. The last two rows are near zero throughout."}}
bench = results.load("bench_two_sample")
rippled = bench[bench.case.str.startswith("nu=")].assign(nu=lambda f: f.case.str[3:].astype(float))
rejected = rippled[rippled.method != "hyppo"].pivot(index="method", columns="nu", values="rejected")
order = [
    *sorted((m for m in rejected.index if m.startswith("fixed")), key=lambda m: -float(m[6:])),
    "median",
    "generalized",
    "studentized",
]
wrong = (1 - rejected.loc[order]).assign(**{"0": rejected[0.0]})[["0", *rejected.columns[1:]]]
prose(wrong["0"].max() < 0.09, "Every test holds its level, to within sampling error.")
prose(wrong.iloc[-2:, 1:].max(axis=None) < 0.1, "At these frequencies the generalized MMD does not")
prose(wrong.loc["median"].iloc[-1] > 0.8, "The median distance … misses the ripple")
fig, ax = plt.subplots(figsize=(6.4, 4.9))
ax.imshow(wrong, cmap="Blues", vmin=0, vmax=1, aspect="auto")
for (i, j), value in np.ndenumerate(wrong):
    ax.text(
        j,
        i,
        f"{value:.2f}",
        ha="center",
        va="center",
        fontsize=9,
        color="white" if value > 0.6 else "black",
    )
ax.set_xticks(range(wrong.shape[1]), [f"{float(name):g}" for name in wrong.columns])
ax.set_yticks(range(len(order)), [name.replace("fixed", "width") for name in order])
ax.set(xlabel=r"frequency, $\nu$", ylabel="kernel")
ax.grid(False)
plt.show()

# %% [markdown]
# The narrow widths do well in {numref}`general-power`, but we could not have known that beforehand. The search finds the right width by itself, where the {term}`median heuristic` does not ({numref}`general-selected`).

# %% tags=["hide-input"] mystnb={"figure": {"name": "general-selected", "caption": "The median selected width follows the width that maximises the closed form. The median distance ignores the ripple."}, "image": {"alt": "A falling curve of the best width against frequency, with marks lying on it, and a level row of marks for the median distance."}}
selected = rippled[rippled.nu > 0].pivot(index="nu", columns="method", values="sigma")
frequencies = np.geomspace(0.45, 4.4, 60)


def optimum(nu):
    widths = np.geomspace(0.05, 20, 4000)
    return widths[perturbed.squared_mmd(nu, widths).argmax()]


octaves = np.log2(selected.generalized / selected.index.map(optimum))
prose(np.abs(octaves).max() < 0.5, "The median selected width follows the width that maximises")
fig, ax = plt.subplots(figsize=(6.4, 2.8))
ax.plot(frequencies, [optimum(nu) for nu in frequencies], color="black", label="best width")
ax.plot(selected.generalized, "o", color=PALETTE[0], label="selected")
ax.plot(selected["median"], "s", color=PALETTE[1], label="median distance")
ax.set(xlabel=r"frequency, $\nu$", ylabel=r"width, $\sigma$", ylim=(0, None))
fig.legend(loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# (test-studentize)=
# ## Studentizing
#
# Now real data. One sample holds 100 healthy patients from the Diabetes data. In the other, 40 of the 100 have diabetes.
# We draw {glue:text}`test-trials` such pairs of samples.

# %%
diabetes = datasets.load("diabetes")
patients = zscore(diabetes.X)


def two_wards():
    healthy, ill = (rng.permutation(patients[diabetes.y == label]) for label in (0, 1))
    return healthy[:100], np.r_[healthy[100:160], ill[:40]]


widths = 2.0 ** np.arange(-1, 3.5, 0.5)
gaussians = [Gaussian(width) for width in widths]
raw = np.array([permuted_squares(*two_wards(), gaussians) for _ in range(trials)])
print("(pair, kernel, split):", raw.shape)

# %% [markdown]
# The left panel of {numref}`test-clearest` shows the trouble. Under permutation, each kernel's squared MMD has a mean and a standard deviation of its own. A wide kernel gives small values. So even when its real split is far above its own permutations, it is below those of a narrower kernel, which set the threshold.
#
# The cure is to compare each kernel with itself. Subtract the mean of its squared MMDs over all the splits, and divide by their standard deviation:
#
# $$
# \text{score}_k = \frac{\hat\gamma_k^2 - \text{mean}_k}{\text{s.d.}_k} .
# $$ (test-score)
#
# This is called {term}`studentizing`. Then take the highest score, as before.

# %%
scores = zscore(raw, axis=2)

for name, values in [("plain", raw), ("studentized", scores)]:
    rejections = sum(p_value(pair) <= 0.05 for pair in values)
    print(f"{name:12} rejects for {rejections} of {trials} pairs")

# %% tags=["hide-input"] mystnb={"figure": {"name": "test-clearest", "caption": "The real split against the middle 90% of the permutations, at each width. The dashed line is what the best kernel must reach for a p-value of 0.05. Everything is a median over the pairs of samples. Left: the widest kernel falls short of the threshold, though it is above its own band. Right: after studentizing it passes."}, "image": {"alt": "Two panels against width. On the left a band falls steeply from left to right, with a curve above it and a level dashed line. On the right the band is level and the curve rises above the dashed line for wide kernels."}}
fig, axes = plt.subplots(1, 2, figsize=(6.4, 3.3))
passes = []
for ax, values, name in zip(axes, (raw, scores), ("squared MMD", "score"), strict=True):
    low, high = np.median(np.quantile(values[:, :, 1:], [0.05, 0.95], axis=2), axis=1)
    real = np.median(values[:, :, 0], axis=0)
    threshold = np.median(np.quantile(values.max(axis=1), 0.95, axis=1))
    passes.append(real[-1] > threshold)
    ax.fill_between(widths, low, high, color="0.8", lw=0, label="permutations")
    ax.plot(widths, real, "o-", color=PALETTE[0], label="real split")
    ax.axhline(threshold, color="k", ls="--", lw=1, label="threshold")
    ax.set(xscale="log", xlabel=r"width, $\sigma$", ylabel=name)
    ax.set_xticks([0.5, 1, 2, 4, 8], ["0.5", "1", "2", "4", "8"])
    ax.minorticks_off()
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
prose(not passes[0], "The widest kernel falls short of the threshold")
prose(passes[1], "After studentizing it passes.")
glue("test-trials", trials)
plt.show()

# %% [markdown]
# So few pairs cannot measure the gain in power. The next section counts it over 300.
#
# The mean and the standard deviation treat the real split like any permutation, so the p-value stays valid. In the library this is `studentize=True`.
# Its default widths then stop before a row's kernel values with the other rows add up, on average, to less than three. A narrower kernel's score depends on a few close pairs, and its wild values would raise the threshold for all.

# %%
result = two_sample_test(*two_wards(), seed, n_permutations=permutations, studentize=True)
print(f"p = {result.pvalue:.3f}, score {result.statistic:.1f}")

# %% [markdown]
# The idea is not ours. {cite:t}`gretton2012b` choose the kernel with the largest MMD for its standard deviation, on rows set aside for the purpose.
# MMDAgg {cite:p}`schrab2023` needs no such rows: it gives each kernel a threshold from its own permutations, and corrects them together. Our score is a simple relative of that.
#
# ## Beside another library
#
# hyppo's MMD test uses one Gaussian of about the median width, here with its default chi-squared approximation. The table gives the share of trials that reject.
# For real data there are 300 trials with 100 rows a side, from the largest class. In the "mixed" cases, part of one side comes from the second largest. On the ripples hyppo ran the first third of the trials.

# %% tags=["hide-input"]
methods = ["generalized", "studentized", "hyppo"]
rates = bench[bench.rejected.notna() & bench.method.isin(methods)]
beside = rates.pivot(index="case", columns="method", values="rejected")
beside = beside.loc[rates.case.unique(), methods]

real = beside[beside.index.str.endswith("mixed")]
null = beside[beside.index.str.endswith(("same", "nu=0"))]
prose((real.generalized < real.studentized).all(), "Studentizing gains power in all three cases.")
prose(null.studentized.max() < 0.075, "It still holds its level")
glue("test-raw-gap", (real.hyppo - real.generalized).max(), ".3f")
glue("test-gap", (real.hyppo - real.studentized).max(), ".3f")
beside.index = beside.index.str.capitalize().str.replace("Nu=", "ν = ")
table(beside.rename_axis("case"), ".2f")

# %% [markdown]
# These real differences are broad shifts, which suit the median width. The generalized MMD falls up to {glue:text}`test-raw-gap` behind hyppo on them.
# Studentizing gains power in all three cases, and is at most {glue:text}`test-gap` behind. It still holds its level, and still finds the fine ripples that hyppo misses.
# Each rate on real data has a standard error of up to 0.03. {doc}`../7-manual/speed-and-scale` has the timings.
#
# (test-clusters)=
# ## Clustered rows break the test
#
# Real rows often come in groups: the comments on one video, or the patients of one clinic. Rows of one group resemble each other, and such data are called {term}`clustered <clustered data>`.
#
# Let each sample hold ten clinics of ten patients. Every clinic moves its patients by a random offset of its own. All twenty clinics are drawn in the same way, so the two samples do not differ in distribution, and every rejection is a false alarm.


# %%
def ten_clinics():
    offsets = rng.normal(size=(10, 1, 2))
    return (offsets + rng.normal(size=(10, 10, 2))).reshape(100, 2)


def by_clinics(first, second, kernel):
    """The p-value when whole clinics are permuted, each keeping its ten patients."""
    pooled = np.r_[first, second]
    between = kernel(pooled, pooled).reshape(20, 10, 20, 10).mean(axis=(1, 3))
    real = np.repeat([1, -1], 10) / 10
    splits = np.array([real] + [rng.permutation(real) for _ in range(permutations)])
    return p_value(np.sum(splits @ between * splits, axis=1, keepdims=True).T)


k, alarms = Gaussian(2.0), []
for trial in range(trials):
    first, second = ten_clinics(), ten_clinics()
    by_rows = two_sample_test(
        first, second, trial, kernel=k, n_permutations=permutations, standardize=False
    )
    alarms.append([by_rows.pvalue <= 0.05, by_clinics(first, second, k) <= 0.05])

of_rows, of_clinics = np.transpose(alarms)
assert seldom(of_clinics, 0.05), "Whole clinics are exchangeable, so that test holds its level."
print(f"false alarms in {trials} trials:")
print(f"{of_rows.sum()} when permuting rows, {of_clinics.sum()} when permuting clinics")

# %% tags=["remove-cell"]
prose(of_rows.mean() > 0.5, "Permuting rows raises a false alarm in most trials.")

# %% [markdown]
# Permuting rows raises a false alarm in most trials, where the level allows one in twenty. The real split keeps each clinic on one side, and a permutation spreads it over both. So the rows are not exchangeable, and the test detects only that these ten clinics are not those ten.
#
# **`two_sample_test` takes its rows to be independent, and cannot tell when they are not.** The cure is to permute whatever *is* independent. Above, that is whole clinics, and each stands for the mean embedding of its patients. A simpler cure is to keep one random row from each cluster.
# Either way, small p-values need many clusters, however many rows each one holds.
#
# ## The answer
#
# Compare the MMD with its values under permutations of whatever is independent, and repeat any search over kernels for each permutation. Try many kernels, and take the largest studentized statistic.
# On our real data that costs at most {glue:text}`test-gap` in power against the median width. On fine ripples, the median width has almost no power and the search has nearly full power.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Why must the supremum be taken again for every permutation? Try choosing the kernel once, on the real split.
# :::
#
# :::{dropdown} Solution in words
# The real split then gets a kernel tailored to it, and the permutations do not. It wins too often, even when the samples come from one distribution.
# :::

# %% tags=["solution"]
family, rejections = [Gaussian(1.0, feature=f) for f in range(10)], []
for trial in range(trials):
    x, z = rng.normal(size=(2, 30, 10))
    honest = two_sample_test(x, z, trial, kernel=family, n_permutations=permutations)
    tailored = two_sample_test(x, z, trial, kernel=honest.kernel, n_permutations=permutations)
    rejections.append([honest.pvalue <= 0.05, tailored.pvalue <= 0.05])
honest_rate, tailored_rate = np.mean(rejections, axis=0)
assert honest_rate < 0.05 + 4 * np.sqrt(0.05 / trials), "The honest test holds its level."
print(f"type I errors: {honest_rate:.0%} taken again, {tailored_rate:.0%} chosen once")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Multiply the narrowest kernel by 1,000. What happens to each of the two tests on the patients?
# :::
#
# :::{dropdown} Solution in words
# That kernel now has the largest MMD in every split, so the plain test depends on it alone. The factor cancels in {eq}`test-score`, so the studentized test does not change.
# :::

# %% tags=["solution"]
loud = raw.copy()
loud[:, 0] *= 1000
loud_scores = zscore(loud, axis=2)
assert np.allclose(loud_scores, scores), "A kernel's scale does not change its score."
for name, values in [("plain", loud), ("studentized", loud_scores)]:
    print(f"{name:12} rejects for {sum(p_value(pair) <= 0.05 for pair in values)} pairs")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# The highest score ignores how many other kernels agree with it. Try a soft maximum, the logarithm of the mean of $e^{\text{score}}$. On which differences does it gain, and on which does it lose?
# :::
#
# ## Further reading
#
# {cite:t}`gretton2012` develop the test for one kernel. {cite:t}`schrab2023` prove how much power their combined test has, and {cite:t}`biggs2023` join normalised kernels by a soft maximum.
