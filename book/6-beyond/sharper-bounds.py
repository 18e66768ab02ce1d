# %% [markdown]
# # Sharper bounds
#
# **Can a guarantee be tight enough to use?**
#
# {doc}`Theorem 1 <../2-guarantees/theorem-1>` has the right rate and a large constant. Its proof has two halves: the residual $f$ is small, and a small residual cannot move the ratios far.
# We tighten each half, measure the gain, and turn the result into a method of the library.

# %% tags=["parameters"]
profile = "quick"
n = 1000  # rows in each class and in U, where the text names no other number
delta = 0.05  # the chance that a bound may fail
seed = 0

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import zscore

from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup, table
from mmdbook.populations import data_set_classes, four_cases, gaussian_classes, seldom
from mmdlib import MMDQuantifier, bounds, datasets
from mmdlib.kernels import Gaussian, median_width

setup()
check_counts(n=n)
rng = np.random.default_rng(seed)
trials = {"quick": 500, "full": 2000}[profile]
if n < 10 or not 0 < delta < 1:
    raise ValueError("Choose n from 10 up, and delta strictly between 0 and 1.")

# %% [markdown]
# ## Two bounds on the residual
#
# The proof of {prf:ref}`lemma1` passed through a better bound before it rounded up. Equation {eq}`lemma1-residual` says that, with probability at least $1-\delta$,
#
# $$
# \begin{aligned}
# \lVert f \rVert & \le \kappa \Big(R + \rho\sqrt{\tfrac12\log\tfrac1\delta}\Big), \\
# \kappa^2 & = \frac{1}{n_u} + \sum_y \frac{\theta^{*2}_y}{n_y} .
# \end{aligned}
# $$ (sharper-hoeffding)
#
# We call this the **weighted Hoeffding bound**. We do not know $\theta^*$, but the sum is at most $1/\min_y n_y$, since the $\theta_y^{*2}$ add up to at most one. The number of classes has gone.
#
# The last chapter gave another, the {prf:ref}`empirical Bernstein bound <sharper-bernstein>`. As there, $\theta^*$ holds the shares among the rows of $U$.
#
# ## From the residual to the ratios
#
# The proof of {prf:ref}`lemma2-part1` also passed through something better. Let $u$ be the error $\theta^* - \hat\theta$ in classes 1 to $c$. Since $h(\theta^*) - h(\hat\theta) \le \lVert f \rVert^2$, equation {eq}`lemma2-bowl` gives
#
# $$
# u^\top G u \le \lVert f \rVert^2 .
# $$ (sharper-ellipsoid)
#
# So the error lies in an ellipsoid, on the boundary of the simplex too. The paper replaces it by the smallest ball around it, of radius $\lVert f \rVert/\sqrt{\hat\lambda}$. {numref}`sharper-shapes` draws both for three classes, two of which are alike.

# %% tags=["hide-input"] mystnb={"figure": {"name": "sharper-shapes", "caption": "The error $u$, divided by the length of the residual, for the classes $N(0, 1)$, $N(3, 1)$ and $N(4.5, 1)$. Each dot is one sample, and lies in the ellipse $u^\\top G u \\le 1$ of its own $G$. The ellipse drawn is that of the true class means. The paper's ball allows the worst direction's error in every direction. The box is the bound on each ratio, which is derived below."}, "image": {"alt": "A thin ellipse along the falling diagonal holds a cloud of dots. A rectangle just contains the ellipse, and a larger circle passes through its two tips."}}
three = gaussian_classes([0, 3, 4.5])
run = three.draw([0.4, 0.3, 0.3], n, n, trials, rng)
u = (run.ratios - run.estimate)[:, 1:] / run.residual[:, None]

A = (three.class_means[1:] - three.class_means[0]).T
values, vectors = np.linalg.eigh(A.T @ A)
angles = np.linspace(0, 2 * np.pi, 200)
circle = np.array([np.cos(angles), np.sin(angles)])
ellipse, ball = vectors / np.sqrt(values) @ circle, circle / np.sqrt(three.mineig)
sides = bounds.sensitivities(three.gram)[1:]
assert np.allclose(ellipse.max(axis=1), sides, rtol=1e-3), "The box must touch the ellipse."

fig, ax = plt.subplots(figsize=(5, 5))
ax.plot(*ball, color=PALETTE[3], label=r"ball, radius $1/\sqrt{\lambda}$")
box = sides * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])
ax.plot(*box.T, "--", color=PALETTE[2], label=r"box, $|u_y| \leq \ell_y$")
ax.fill(*ellipse, color=PALETTE[0], alpha=0.15, lw=0)
ax.plot(*ellipse, color=PALETTE[0], label="ellipsoid")
ax.plot(*u.T, ".", color="black", ms=2.5, alpha=0.6, label="errors")
ax.set(xlabel=r"$u_1 / \|f\|$", ylabel=r"$u_2 / \|f\|$", aspect="equal")
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# Along the long axis, $\theta_1$ rises as $\theta_2$ falls. These two classes are alike, so that changes the mixture's embedding least. The ball's radius also depends on which class is called 0. There are two better ways to read the ellipsoid.
#
# **A symmetric separation.** Let $\tilde u$ be the error in all $c+1$ classes. Its entries sum to zero, so it is $u$ with $\tilde u_0 = -\sum_y u_y$ put in front. Then
#
# $$
# u^\top G u = \Big\lVert \sum_{y=0}^c \tilde u_y \hat\Phi_y \Big\rVert^2 .
# $$
#
# The right side treats all the classes alike. Let $\Delta_{\min}$ be the least value of that side over all unit vectors whose $c+1$ entries sum to zero.
#
# The error is a multiple of such a vector, so $\lVert \tilde u \rVert^2 \le \lVert f \rVert^2/\Delta_{\min}$.
#
# **One ratio at a time.** Usually we want a limit on each ratio. For any vector $e$, write $e^\top u$ as the inner product of $G^{-1/2}e$ and $G^{1/2}u$. The Cauchy–Schwarz inequality gives
#
# $$
# (e^\top u)^2 \le (e^\top G^{-1} e)(u^\top G u) .
# $$
#
# Take for $e$ the $y$-th unit vector, or the vector of ones for class 0:
#
# $$
# \begin{aligned}
# \lvert \hat\theta_y - \theta^*_y \rvert & \le \ell_y \lVert f \rVert, \\
# \ell_y^2 & = (G^{-1})_{yy} \quad (y \ge 1), \\
# \ell_0^2 & = 1^\top G^{-1} 1 .
# \end{aligned}
# $$ (sharper-each)
#
# We call $\ell_y$ the *sensitivity* of class $y$. These limits are the box in {numref}`sharper-shapes`.
#
# Both readings hold in every sample with $\hat\lambda > 0$, as we check on {ref}`the four cases <lemma1-cases>`. Relabelling the classes changes $\hat\lambda$, and leaves these alone.

# %%
for classes, theta in four_cases().values():
    run = classes.draw(theta, n, n, trials, rng)
    error, f = run.estimate - theta, run.residual + 1e-9
    symmetric = np.sum(error**2, axis=1) * bounds.separation(run.gram) <= f**2
    each = np.abs(error) <= bounds.sensitivities(run.gram) * f[:, None]
    assert symmetric.all() and each.all(), "Both readings must hold in every sample."

five = four_cases()["5 classes, inside"][0]
orders = [np.roll(five.gram, -first, axis=(0, 1)) for first in range(5)]
print("the paper's:", bounds.min_eigenvalue(orders))
print("symmetric:  ", bounds.separation(orders))
assert np.ptp(bounds.separation(orders)) < 1e-12, "The order of the classes must not matter."

# %% [markdown]
# (sharper-table)=
# ## What each step buys
#
# The table divides each bound, at its median, by the true $1-\delta$ quantile of the largest error among classes 1 to $c$. A perfect bound would score 1.
# There are {glue:text}`sharper-n` rows in each class and in $U$. No bound is told $\theta^*$. For a real data set, its rows (600 of them for Landsat) play the part of the population, under the median width.


# %% tags=["hide-input"]
def real(name, most):
    data = datasets.load(name)
    rows = rng.permutation(len(data.y))[:most]
    X = zscore(data.X[rows])
    return data_set_classes(X, data.y[rows], median_width(X))


cases = {
    "2 Gaussians, width 1": (gaussian_classes([0, 2]), [0.7, 0.3]),
    "2 Gaussians, width 5": (gaussian_classes([0, 2], 5.0), [0.7, 0.3]),
    "5 Gaussians, width 1": four_cases()["5 classes, inside"],
    "Diabetes": (real("diabetes", 768), [0.7, 0.3]),
    "Landsat": (real("landsat", 600), [0.3, 0.2, 0.2, 0.1, 0.1, 0.1]),
}


def looseness(classes, theta):
    run = classes.draw(theta, n, n, trials, rng, exact_shares=True)
    sizes, spreads = [n] * len(theta), 1 - np.einsum("tyy->ty", run.gram)
    shared = {"delta": delta, "nonnegative": True}
    hoeffding = bounds.hoeffding_bound(sizes, n, **shared)
    bernstein = np.array([bounds.bernstein_bound(sizes, n, s, **shared) for s in spreads])
    each = bounds.sensitivities(run.gram).max(axis=1)
    found = {
        "bound (5)": np.sqrt(bounds.objective_gap_bound(sizes, n, delta=delta) / run.mineig),
        "Hoeffding": hoeffding / np.sqrt(run.mineig),
        "Hoeffding, symmetric": hoeffding / np.sqrt(bounds.separation(run.gram)),
        "Hoeffding, each ratio": hoeffding * each,
        "Bernstein, each ratio": bernstein * each,
    }
    worst = np.abs(run.estimate - run.ratios)[:, 1:].max(axis=1)
    for name, bound in found.items():
        assert seldom(worst > bound, delta), f"{name} must hold."
    return pd.DataFrame(found).median() / np.quantile(worst, 1 - delta)


loose = pd.DataFrame({name: looseness(*case) for name, case in cases.items()}).T
gain = loose["bound (5)"] / loose.min(axis=1)
prose(
    loose.iloc[1, 4] < 0.7 * loose.iloc[1, 3], "The measured variances gain most with wide kernels."
)
glue("sharper-n", n, ",d")
glue("sharper-gain-least", gain.min(), ".1f")
glue("sharper-gain-most", gain.max(), ".0f")
table(loose.rename_axis("classes"), ".1f")

# %% [markdown]
# The best bound in each row is {glue:text}`sharper-gain-least` to {glue:text}`sharper-gain-most` times smaller than the paper's. The weighted Hoeffding bound gains most with many classes, and the measured variances gain most with wide kernels.
# The symmetric separation gives a larger bound than $\hat\lambda$ does, because it covers the error in class 0 as well.
#
# (sharper-certificate)=
# ## A certificate
#
# `certificate(U, delta)` puts these together. It takes the smaller bound on $\lVert f \rVert$, with $\delta/2$ for each, and multiplies by $\ell_y$. With probability $1-\delta$, no ratio is off by more than the number that it returns.
# So the estimate, plus or minus that number, is a {term}`confidence interval` for all the ratios simultaneously.
#
# The resulting upper limits on $\theta^*$ make the bound on $\lVert f \rVert$ smaller, so the calculation is iterated. That costs no more probability: every round relies on the same event, the one for the true $\theta^*$.
#
# Here it is against the square root of bound (5), for a fixed kernel and classes that are equally far apart, with 700 rows in each class and in $U$. The certificate is less than half as large, and the gain grows with the number of classes.


# %%
def sample(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    return 4 * np.eye(len(counts))[y] + rng.normal(size=(len(y), len(counts))), y


for count in (2, 14):
    X, y = sample([700] * count)
    fixed = MMDQuantifier(Gaussian(4.0), standardize=False).fit(X, y)
    radius = fixed.certificate(sample([700 // count] * count)[0], delta)
    mineig = float(bounds.min_eigenvalue(fixed.gram_))
    paper = np.sqrt(bounds.squared_error_bound([700] * count, 700, mineig, delta=delta))
    prose(radius < paper / 2, "The certificate is less than half as large")
    print(f"{count:2} classes: certificate {radius:.2f}, bound (5) {paper:.2f}")

# %% [markdown]
# ## When the kernel is learnt
#
# All our proofs fix the kernel before the rows are drawn. The default settings do not: they take the scale of each column and the width from the labelled rows. There are two valid remedies.
#
# ### A union bound
#
# Suppose that only the weights $w_j \ge 0$ of $n_k$ fixed kernels are learnt. Use $\delta/n_k$, so that by the {term}`union bound` the bounds hold under every base kernel at once.
#
# Squared lengths under the weighted sum are weighted sums: $\lVert f \rVert_w^2 = \sum_j w_j \lVert f \rVert_j^2$. It remains to show that the squared bounds add up too.
#
# For that we must take care over the radius. The true $R^2 = \sup_x k(x,x)$ of a sum can be less than $\sum_j w_j R_j^2$, because the kernels may peak at different rows.
# On two points, let $k_j(x, x')$ be 1 if both rows are point $j$, and 0 otherwise. Each has $R_j^2 = 1$, and their average has $R^2 = 1/2$.
#
# The argument below would fail with that smaller radius. So the library gives a weighted sum the radius $R^2 = \sum_j w_j R_j^2$, and likewise a $\rho^2$ of at least $\sum_j w_j \rho_j^2$.
#
# :::{prf:proposition} The bounds add up
# :label: sharper-concavity
# Fix the sizes, $\delta$ and $\theta^*$. Let $T(p)$ be the square of either bound on $\lVert f \rVert$, or the smaller of the two, as a function of
#
# $$
# p = (R^2, \rho^2, \hat v_0, \dots, \hat v_c).
# $$
#
# Then $T$ is increasing and concave, and for all $w_j \ge 0$,
#
# $$
# \sum_j w_j T(p_j) \le T\Big(\sum_j w_j p_j\Big).
# $$
# :::
#
# :::{prf:proof}
# Call a function of $p$ *good* if it is non-negative, increasing and concave, and if multiplying $p$ by a positive number multiplies it by the same.
#
# **Step 1: good functions satisfy the inequality.** Divide both sides by $\sum_j w_j$. What is left is the definition of concavity.
#
# **Step 2: ways to make them.** Each entry of $p$ is good. So are positive multiples, sums and minima of good functions.
#
# If $T_1$ and $T_2$ are good, then so is their geometric mean. For $\sqrt{T_1 T_2}$ is the infimum over $t > 0$ of $(t T_1 + T_2/t)/2$, and an infimum of concave functions is concave.
#
# This carries the proof, because it lets us add under a square root:
#
# $$
# \begin{aligned}
# & \big(\sqrt{T_1} + \sqrt{T_2}\big)^2 \\
# & \quad = T_1 + T_2 + 2\sqrt{T_1 T_2} .
# \end{aligned}
# $$
#
# **Step 3: our bounds are made that way.** The squared Hoeffding bound has this form, with multiples of $R^2$ and $\rho^2$.
#
# So does each $v^+_y$, since $q$ is a multiple of $\rho^2$. Capping it at $R^2$ is a minimum, and $V$ is a sum of multiples of the results.
#
# Finally, the squared Bernstein bound has this form, with multiples of $V$ and $\rho^2$.
# :::
#
# Each $\hat v_y$ is linear in the kernel. So, with that radius, the weighted sum has a $p$ of at least $\sum_j w_j p_j$. Its residual is therefore within its own bound, for every $w$ at once.
#
# We check the inequality on random base kernels. With the true radius of the two-point example it fails: the bound for the average kernel is below the average of the two bounds.


# %%
def squared_bound(R2, spreads):
    sizes, shared = [n, n], {"nonnegative": True, "max_ratios": [0.7, 0.3]}
    hoeffding = bounds.hoeffding_bound(sizes, n, np.sqrt(R2), delta, **shared)
    bernstein = bounds.bernstein_bound(sizes, n, spreads, np.sqrt(R2), delta, **shared)
    return min(hoeffding, bernstein) ** 2


for _ in range(200):
    w, R2 = rng.exponential(size=(2, 3))
    spreads = R2[:, None] * rng.random((3, 2)) ** 3
    separately = w @ [squared_bound(*base) for base in zip(R2, spreads, strict=True)]
    together = squared_bound(w @ R2, w @ spreads)
    assert separately <= together * (1 + 1e-9), "The bounds must add up."

even = [1 / 4, 1 / 4]  # the spreads, if each class is a fair coin
print(f"the two bounds, averaged:  {squared_bound(1, even):.5f}")
print(f"the bound with R² = 1/2:   {squared_bound(1 / 2, even):.5f}")

# %% [markdown]
# ### Sample splitting
#
# If more than the weights is learnt, the library sets a quarter of the labelled rows aside, to choose scales and a width of their own. For the other rows and for $U$, that kernel *is* fixed in advance, and it gives limits on each true share. This device is called {term}`sample splitting`.
#
# The certificate is the distance from the model's estimate to the furthest limit. It holds however the estimate was made.
# Two things are decided from all the labelled rows, and the proof takes them as given: the kind of each column of a DataFrame, and which rows `fit` leaves out. Name the kinds with `columns=`. The certificate gives a notice if rows were left out, and proves nothing if they seem to be {ref}`copies <safeguards-copies>`.
#
# With thousands of rows the certificate is below 0.1.

# %%
learnt = MMDQuantifier(random_state=seed).fit(*sample([2000, 2000]))
U, _ = sample([4000, 1000])
certified = learnt.certificate(U, delta)
real_error = np.abs(learnt.predict(U) - [0.8, 0.2]).max()
prose(real_error < certified < 0.1, "With thousands of rows the certificate is below 0.1.")
print(f"certified within {certified:.3f}; the error is {real_error:.3f}")

# %% [markdown]
# With a hundred labelled rows of overlapping classes there is nothing to certify, and the method says so.

# %%
diabetes = datasets.load("diabetes")
scarce = MMDQuantifier(random_state=seed).fit(diabetes.X[:100], diabetes.y[:100])
with warnings.catch_warnings(record=True, action="always") as caught:
    scarce.certificate(diabetes.X[100:], delta)
prose(caught, "There is nothing to certify, and the method says so.")
print(*(str(notice.message).split(". ")[0] for notice in caught))

# %% [markdown]
# ## The answer
#
# With thousands of rows and classes that are well apart, yes. The certificate is then several times the $1-\delta$ quantile of the real error, and it is a proof, provided that the rows are independent and label shift holds.
#
# With a hundred labelled rows of overlapping classes, it says nothing. All these bounds control the residual in every direction of $\mathcal H$, though only a few directions move the ratios. {doc}`The next chapter <certified-intervals>` looks along one.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Let the $c+1$ class means be orthonormal. Find $\hat\lambda$, $\Delta_{\min}$ and $\ell_y$.
# :::
#
# :::{dropdown} Solution in words
# $G = I + 11^\top$, so $\hat\lambda = 1$ when $c \ge 2$. Every unit vector $\tilde u$ gives $\lVert \sum_y \tilde u_y\hat\Phi_y \rVert = 1$, so $\Delta_{\min} = 1$. And $G^{-1} = I - 11^\top/(c+1)$, so $\ell_y^2 = c/(c+1)$.
# :::

# %% tags=["solution"]
gram = np.eye(4)
assert np.allclose([bounds.min_eigenvalue(gram), bounds.separation(gram)], 1), "Both are 1."
assert np.allclose(bounds.sensitivities(gram) ** 2, 3 / 4), "Each must be c / (c + 1)."
bounds.sensitivities(gram)

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Show that $\Delta_{\min} \le \hat\lambda \le (c+1)\Delta_{\min}$.
# :::
#
# :::{dropdown} Solution in words
# Both minimise the same quadratic form. One divides by the squared length of $\tilde u$, and the other by that of $u$. Since $\tilde u_0$ is minus the sum of the entries of $u$, we have $\tilde u_0^2 \le c\lVert u \rVert^2$.
# :::

# %% tags=["solution"]
means = rng.normal(size=(1000, 4, 6))
grams = means @ means.transpose(0, 2, 1)
ratio = bounds.min_eigenvalue(grams) / bounds.separation(grams)
assert np.all((ratio >= 1 - 1e-9) & (ratio <= 4)), "Both inequalities must hold."
print(f"four classes: from {ratio.min():.2f} to {ratio.max():.2f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Add the main bound of {cite:t}`dussap2023` to the table of this chapter, as one more column. Where is it the smaller, and which step of their proof makes the difference?
# :::
#
# ## Further reading
#
# {cite:t}`dussap2023` have already improved on the earlier bounds for this family of estimators, and $\Delta_{\min}$ is the measure of separation in accounts of their work.
# We had only their abstract, and so could not compare their constants with ours. We claim no novelty for anything in this chapter.
#
# For the rules that preserve concavity, see {cite:t}`boyd2004`.
