# %% [markdown]
# # Lemma 1: the truth nearly fits
#
# **How well do the true ratios fit a finite sample?**
#
# With infinite data they fit perfectly: the mixture of the class means is the unlabelled mean.
# With finite data every mean is a little off, and some other ratios fit better.
# Lemma 1 of {cite:t}`iyer2014` limits how much better. We prove it, check every step of the proof, and measure what each step gives away.

# %% tags=["parameters"]
profile = "quick"
n = 200  # labelled rows in each class
n_u = 100  # unlabelled rows
delta = 0.05  # the chance that a bound may fail
sigma = 1.0  # the kernel's width
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.populations import gaussian_classes, gaussian_gram, has_mean, seldom
from mmdlib import bounds

setup()
check_counts(n=n, n_u=n_u)
rng = np.random.default_rng(seed)
trials = {"quick": 2000, "full": 10000}[profile]
if not 0 < delta < 1:
    raise ValueError("Choose delta strictly between 0 and 1, such as 0.05.")

# %% [markdown]
# ## The statement
#
# The {doc}`estimate <../1-problem/mmd-estimator>` $\hat\theta$ minimises, over the simplex,
#
# $$
# h(\theta) = \Big\lVert \sum_{y=0}^c \theta_y \hat\Phi_y - \hat\Phi_U \Big\rVert^2 .
# $$
#
# We assume three things. The rows are independent. Each class has the same distribution in the labelled and the unlabelled data, which is {term}`label shift`.
# The kernel was fixed before the data were seen, and $k(x,x) \le R^2$ everywhere.
#
# :::{prf:lemma} Lemma 1 (Iyer et al.)
# :label: lemma1
# With probability at least $1-\delta$,
#
# $$
# \begin{aligned}
# & h(\theta^*) - h(\hat\theta) \\
# & \quad \le R^2 \psi \Big(1 + \sqrt{\log\tfrac{2}{\delta}}\Big)^2,
# \end{aligned}
# $$
#
# where the sample sizes enter through
#
# $$
# \psi = \frac{c^2+2c+2}{n_u} + \sum_{y=0}^c \frac{2}{n_y}.
# $$
# :::
#
# So with $n$ rows in each class and in $U$, the advantage of the best fit over the truth shrinks like $1/n$, whatever the distributions and however many features there are.
#
# "The true ratios" can mean two things. They may be the *weights* of the mixture from which $U$ was drawn, or the *shares* of the classes among the rows that $U$ happens to hold.
# The proof below covers both. For the shares, treat the hidden labels of $U$ as fixed.
#
# ## The proof
#
# Call $f = \sum_y \theta^*_y \hat\Phi_y - \hat\Phi_U$ the **residual**. It is what keeps the truth from fitting perfectly, and it is pure sampling noise.
#
# The plan is to apply {prf:ref}`McDiarmid's inequality <lemma1-mcdiarmid>` to its length. That takes the mean of $\lVert f \rVert$, and a limit on how far one row can move it ({term}`bounded differences`).
#
# For the limit, let $\rho$ be the largest distance between two feature vectors. Always $\rho \le 2R$.
# If the kernel is never negative then $\rho \le \sqrt2 R$, because the squared distance is at most $2R^2 - 2k(x,x')$.
#
# :::{prf:proof}
# **Step 1: drop the best fit.** Since $h \ge 0$, the left side is at most $h(\theta^*) = \lVert f \rVert^2$.
#
# **Step 2: the mean.** The residual is a weighted sum over all rows, $f = \sum_i a_i \Phi(x_i)$.
# The weight $a_i$ is $\theta^*_y/n_y$ for a labelled row of class $y$, and $-1/n_u$ for a row of $U$. Write
#
# $$
# \kappa^2 = \sum_i a_i^2 = \frac{1}{n_u} + \sum_y \frac{\theta^{*2}_y}{n_y}.
# $$ (lemma1-kappa)
#
# The classes look the same in both sets, so $\mathbb{E}\hat\Phi_U = \sum_y \theta^*_y \bar\Phi_y$ and $\mathbb{E} f = 0$. We may therefore subtract from each $\Phi(x_i)$ its mean, without changing $f$.
#
# Now expand $\lVert f \rVert^2$. Each cross term is the inner product of two independent vectors of mean zero, so its mean is zero. This is the step that carries the proof. It leaves
#
# $$
# \mathbb{E}\lVert f \rVert^2 = \sum_i a_i^2 v_i \le R^2 \kappa^2 .
# $$ (lemma1-moment)
#
# Here $v_i = \mathbb{E}\lVert \Phi(x_i) \rVert^2 - \lVert \mathbb{E}\Phi(x_i) \rVert^2$ is the variance of one feature vector, which is at most $R^2$.
#
# The square of a mean never exceeds the mean of the square (Jensen's inequality). So $\mathbb{E}\lVert f \rVert \le R\kappa$.
#
# **Step 3: bounded differences.** Replacing row $i$ moves $f$ by at most $d_i = \lvert a_i \rvert \rho$. By the triangle inequality, it moves $\lVert f \rVert$ no further.
#
# So $\sum_i d_i^2 = \rho^2\kappa^2$, and McDiarmid's inequality gives
#
# $$
# \lVert f \rVert \le \kappa \Big(R + \rho\sqrt{\tfrac12\log\tfrac1\delta}\Big)
# $$ (lemma1-residual)
#
# with probability at least $1-\delta$.
#
# **Step 4: round up.** Since $\theta^*_y \le 1$ and $c^2+2c+2 \ge 2$, we have $2\kappa^2 \le \psi$. Use $\rho \le 2R$ too.
#
# Then {eq}`lemma1-residual` is at most $R\sqrt{\psi}\,\big(1 + \sqrt{\log(2/\delta)}\big)$. Square it.
# :::
#
# The paper's proof has the same plan, but rounds up earlier. We keep {eq}`lemma1-residual` for {doc}`../6-beyond/sharper-bounds`.
#
# It has a plain reading. The same steps, applied to a simple average of $m$ rows, give the same bound with $\kappa^2 = 1/m$. So $1/\kappa^2$ is the {term}`effective sample size` of the labelled and the unlabelled rows together.
#
# ## Checking each step
#
# We need classes whose true embeddings are known. Let class $y$ be $N(\mu_y, 1)$ with $\mu_y = 2y$, and take a Gaussian kernel of width $\sigma$, so that $R = 1$ and $\rho = \sqrt2$.
# The difference of two independent rows is normal too, and one Gaussian integral gives
#
# $$
# \langle \bar\Phi_y, \bar\Phi_z \rangle = \frac{\sigma \, e^{-\frac{(\mu_y - \mu_z)^2}{2(\sigma^2+2)}}}{\sqrt{\sigma^2+2}} .
# $$ (lemma1-closed-form)
#
# To make the simulations cheap, we place the classes on a grid of points. A sample is then a list of counts, and $\Phi(x)$ is a short vector.
# The grid is fine enough for {eq}`lemma1-closed-form` to hold to ten decimals.
#
# (lemma1-cases)=
# We use four cases: two classes or five, with true ratios that are all positive or partly zero. Later chapters get these same cases by calling `four_cases`.

# %%
two = gaussian_classes([0, 2], sigma)
five = gaussian_classes([0, 2, 4, 6, 8], sigma)
cases = {
    "2 classes, inside": (two, np.array([0.7, 0.3])),
    "2 classes, boundary": (two, np.array([1.0, 0.0])),
    "5 classes, inside": (five, np.array([0.3, 0.25, 0.2, 0.15, 0.1])),
    "5 classes, boundary": (five, np.array([0.6, 0.0, 0.4, 0.0, 0.0])),
}

closed_form = gaussian_gram([0, 2, 4, 6, 8], sigma)
assert np.allclose(five.gram, closed_form, rtol=0, atol=1e-10), "The grid must be fine enough."
print("probabilities (class, point):", five.probabilities.shape)
print("features (point, feature):   ", five.features.shape)

# %% tags=["hide-input"] mystnb={"figure": {"name": "lemma1-cases-figure", "caption": "The unlabelled rows in each of the four cases. Each class is drawn in proportion to its true ratio, and the outline is their mixture."}, "image": {"alt": "Four small panels of overlapping bell curves: two curves, one curve, five curves of falling height, and two separate curves."}}
fig, axes = plt.subplots(2, 2, figsize=(6.4, 3.4), sharex=True, sharey=True)
x = np.linspace(-3.5, 11.5, 200)
for ax, (name, (_, theta)) in zip(axes.flat, cases.items(), strict=True):
    bells = [w * np.exp(-((x - 2 * y) ** 2) / 2) for y, w in enumerate(theta)]
    for bell, shade in zip(bells, PALETTE, strict=False):
        ax.fill_between(x, bell, color=shade, alpha=0.5, linewidth=0)
    ax.plot(x, np.sum(bells, axis=0), color="black", linewidth=1)
    ax.set(title=name, yticks=[], xticks=[0, 2, 4, 6, 8])
fig.supxlabel("$x$", fontsize="medium")
plt.show()

# %% [markdown]
# The method `draw` repeats the whole experiment {glue:text}`lemma1-trials` times: it samples both sets, and solves for $\hat\theta$.
# For each trial it keeps $\lVert f \rVert$ as `residual`, and $h(\theta^*) - h(\hat\theta)$ as `objective_gap`.

# %%
runs = {name: classes.draw(theta, n, n_u, trials, rng) for name, (classes, theta) in cases.items()}

# %% [markdown]
# **The second moment.** Equation {eq}`lemma1-moment` is an equality followed by a bound. We check both.
#
# Two helpers allow for the noise of a simulation. `has_mean` compares an average with its expected value, and `seldom` compares a count of failures with $\delta$.


# %%
def second_moment(classes, theta):
    v = 1 - np.diag(classes.gram)  # one labelled row of each class
    v_u = 1 - theta @ classes.gram @ theta  # one row of the mixture
    return theta**2 @ v / n + v_u / n_u


def kappa(theta):
    return np.sqrt(1 / n_u + np.sum(theta**2) / n)


for name, (classes, theta) in cases.items():
    moment = second_moment(classes, theta)
    assert has_mean(runs[name].residual ** 2, moment), f"{name}: the cross terms must vanish."
    assert moment <= kappa(theta) ** 2, f"{name}: no variance can exceed R²."

# %% [markdown]
# **Bounded differences.** We draw the rows, replace one by every possible value, and record the largest change in $\lVert f \rVert$ as a fraction of its limit $\lvert a_i \rvert \rho$.

# %%
rho = np.sqrt(2)


def largest_change(classes, theta):
    Phi, p = classes.features, classes.probabilities
    sources = [(q, n) for q in p] + [(theta @ p, n_u)]
    rows = np.concatenate([rng.choice(len(Phi), m, p=q) for q, m in sources])
    a = np.r_[np.repeat(theta / n, n), np.full(n_u, -1 / n_u)]
    f = a @ Phi[rows]
    changes = []
    for i in rng.choice(np.flatnonzero(a), 40):
        moved = f + a[i] * (Phi - Phi[rows[i]])
        change = np.abs(np.linalg.norm(moved, axis=1) - np.linalg.norm(f))
        changes.append(change.max() / (abs(a[i]) * rho))
    return max(changes)


used = {name: max(largest_change(*case) for _ in range(20)) for name, case in cases.items()}
assert max(used.values()) <= 1 + 1e-9, "No row can move the residual beyond its limit."

# %% [markdown]
# (lemma1-check)=
# **The tail and the conclusion.** The estimate must fit at least as well as the truth in every trial. McDiarmid's {term}`deviation bound` and the lemma may each fail in a share $\delta$ of them.

# %%
report = {}
for name, (_, theta) in cases.items():
    residual, gap = runs[name].residual, runs[name].objective_gap
    deviation = rho * kappa(theta) * np.sqrt(np.log(1 / delta) / 2)
    beyond = residual > residual.mean() + deviation
    lemma = bounds.objective_gap_bound([n] * len(theta), n_u, delta=delta)
    assert np.all(gap >= -1e-9), f"{name}: the estimate must be the best fit."
    assert seldom(beyond, delta), f"{name}: McDiarmid's inequality must hold."
    assert seldom(gap > lemma, delta), f"{name}: Lemma 1 must hold."
    report[name] = [used[name], beyond.mean(), gap.max(), lemma]

# %% tags=["hide-input"]
columns = ["largest change / limit", "beyond McDiarmid's bound", "largest gap", "Lemma 1"]
frame = pd.DataFrame.from_dict(report, orient="index", columns=columns).rename_axis("case")
prose((frame["largest gap"] < frame["Lemma 1"]).all(), "The lemma did not fail once.")
table(frame, {columns[0]: ".2f", columns[1]: ".2%"})

# %% [markdown]
# Every step holds. The lemma did not fail once, though it is allowed to. It must have a lot of slack.
#
# (lemma1-slack)=
# ## Where the slack comes from
#
# The best possible bound is the $1-\delta$ quantile of $h(\theta^*) - h(\hat\theta)$ itself. Start there, and make the proof's concessions one at a time.


# %% tags=["hide-input"]
def concessions(name):
    (classes, theta), run = cases[name], runs[name]
    root = np.sqrt(np.log(1 / delta) / 2)
    k, k_ones = kappa(theta), kappa(np.ones_like(theta))
    lemma = bounds.objective_gap_bound([n] * len(theta), n_u, delta=delta)
    levels = {
        "drop the best fit": np.quantile(run.residual**2, 1 - delta),
        "Jensen and McDiarmid": (np.sqrt(second_moment(classes, theta)) + rho * k * root) ** 2,
        "variances up to $R^2$": (k * (1 + rho * root)) ** 2,
        r"$\rho$ up to $2R$": (k * (1 + 2 * root)) ** 2,
        r"each $\theta^*_y$ up to 1": (k_ones * (1 + 2 * root)) ** 2,
        r"up to $\psi$ and $\log(2/\delta)$": lemma,
    }
    return pd.Series(levels) / np.quantile(run.objective_gap, 1 - delta)


few, many = "2 classes, inside", "5 classes, inside"
slack = pd.DataFrame({name: concessions(name) for name in (few, many)})
factors = slack / slack.shift(fill_value=1)
assert (factors.iloc[2:] >= 1).all(axis=None), "Rounding up can only loosen the bound."

# %% tags=["remove-cell"]
prose(factors[many].idxmax() == slack.index[-1], "With five classes the last bar is the longest.")
glue("lemma1-trials", trials, ",d")
glue("lemma1-slack-two", slack[few].iloc[-1], ".0f")
glue("lemma1-slack-five", slack[many].iloc[-1], ".0f")
glue("lemma1-last-two", factors[few].iloc[-3:].prod(), ".1f")
glue("lemma1-last-five", factors[many].iloc[-3:].prod(), ".0f")

# %% tags=["hide-input"] mystnb={"figure": {"name": "lemma1-slack-figure", "caption": "Each bar is one concession, labelled with the factor that it costs. Together they put Lemma 1 at {glue:text}`lemma1-slack-two` times the true quantile for two classes, and {glue:text}`lemma1-slack-five` times for five. The true ratios are inside the simplex."}, "image": {"alt": "Two staircases of six horizontal bars on a logarithmic axis. The last three bars, from rounding up, are much longer in total for five classes than for two."}}
fig, axes = plt.subplots(2, figsize=(6.4, 4.8), sharex=True)
for ax, name in zip(axes, (few, many), strict=True):
    start = slack[name].shift(fill_value=1)
    bars = ax.barh(
        slack.index, slack[name] - start, left=start, color=[PALETTE[0]] * 3 + [PALETTE[1]] * 3
    )
    ax.bar_label(bars, [f"×{factor:.1f}" for factor in factors[name]], padding=3)
    ax.set(xscale="log", xlim=(1, 4 * slack.max(axis=None)), title=name.split(",")[0])
    ax.invert_yaxis()
axes[0].legend([bars[0], bars[-1]], ["steps 1 to 3", "step 4"], loc="upper right")
axes[1].set_xlabel(f"bound / true {100 * (1 - delta):g}% quantile")
plt.show()

# %% [markdown]
# The first three bars of {numref}`lemma1-slack-figure` are the price of a short argument that knows nothing about the distributions.
# The last three are step 4, and can be avoided. They cost a factor of {glue:text}`lemma1-last-two` with two classes and {glue:text}`lemma1-last-five` with five.
# With five classes the last bar is the longest. It brings in the $c^2$ of $\psi$, which is not needed: $\kappa^2$ does not grow with the number of classes at all.
#
# ## The answer
#
# The true ratios miss a perfect fit by a residual of size about $1/\sqrt{n}$. Lemma 1 says so correctly, with generous constants.
# A good fit does not yet mean good ratios. That is the job of {doc}`Lemma 2 <lemma-2>`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Let $\theta^*$ be the shares among the rows of $U$, not the weights of a mixture. What is $\mathbb{E}\lVert f \rVert^2$ now? Is it larger or smaller?
# :::
#
# :::{dropdown} Solution in words
# A row of $U$ now has a fixed class, and so the variance $v_y$ of that class. The part due to $U$ becomes $\sum_y \theta^*_y v_y / n_u$.
# This is never larger, because the variance between the classes has gone.
# :::

# %% tags=["solution"]
fixed = five.draw(cases["5 classes, inside"][1], n, n_u, trials, rng, exact_shares=True)
shares, variances = fixed.ratios, 1 - np.diag(five.gram)
for_shares = shares**2 @ variances / n + shares @ variances / n_u
for_weights = second_moment(five, shares)
assert has_mean(fixed.residual**2, for_shares), "The formula must match the simulation."
assert for_shares <= for_weights + 1e-12, "Fixing the labels cannot add variance."
print(f"shares {for_shares:.4f}, weights {for_weights:.4f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# You can afford 100 labels, and you expect ratios near $(0.8, 0.2)$. How many rows of each class make $\kappa$ smallest? What would $\psi$ advise?
# :::
#
# :::{dropdown} Solution in words
# By Cauchy–Schwarz, $\sum_y \theta^{*2}_y / n_y \ge 1/\sum_y n_y$, with equality when $n_y$ is proportional to $\theta^*_y$. So label 80 and 20.
# The factor $\psi$ has forgotten the ratios, and advises 50 of each.
# :::

# %% tags=["solution"]
first = np.arange(1, 100)
by_kappa = first[np.argmin(0.8**2 / first + 0.2**2 / (100 - first))]
by_psi = min(first, key=lambda m: bounds.objective_gap_bound([m, 100 - m], n_u, delta=delta))
assert (by_kappa, by_psi) == (80, 50), "The search must agree with Cauchy–Schwarz."
print(f"rows of class 0: {by_kappa} by kappa, {by_psi} by psi")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Step 1 throws away $h(\hat\theta)$. But the estimate can absorb only the part of $f$ that lies in the span of the $c$ differences between class means.
# Can you bound that part alone, and so remove the factor of the first bar? The difficulty is that the span is random, and depends on the same rows as $f$.
# :::
#
# ## Further reading
#
# {cite:t}`gretton2012` bound the error of a sample MMD by the same plan: a mean, and McDiarmid's deviation bound. {cite:t}`muandet2017` review what is known of how fast a mean embedding converges.
