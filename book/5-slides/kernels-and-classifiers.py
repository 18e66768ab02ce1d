# %% [markdown]
# # Kernels and classifiers
#
# **Is a kernel that holds two distributions apart also a good kernel for classifying them?**
#
# The MMD never trains a classifier, yet {cite:t}`sriperumbudur2009` tie it to classification in three ways. We prove each, and check it against a solver that knows nothing of the MMD.
# A fourth tie leads back to class shares.

# %% tags=["parameters"]
profile = "quick"
sigma = 0.8  # the kernel's width in the first check
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize
from sklearn.svm import SVC, LinearSVC

from mmdbook.notebook import PALETTE, glue, prose, setup
from mmdlib import MKLQuantifier, MMDQuantifier, bounds
from mmdlib.discrepancy import biased_squared_mmd, generalized_mmd
from mmdlib.kernels import Gaussian, gaussian_family
from mmdlib.simplex import solve

setup()
rng = np.random.default_rng(seed)
repeats = {"quick": 4, "full": 20}[profile]

# %% [markdown]
# Throughout, $P$ is the distribution of the class $Y = +1$ and $Q$ that of $Y = -1$. Write $\gamma_k$ for their MMD. A classifier is a function $g \in \mathcal H$, and it predicts the sign of $g(x)$.
#
# (classifiers-parzen)=
# ## The MMD is a risk
#
# A classifier pays a *loss* on each row, and its *risk* is the mean loss. Let $\pi = \Pr(Y = +1)$. Take the loss $-g(x)/\pi$ for a positive row and $g(x)/(1-\pi)$ for a negative one.
# This **linear loss** rewards confidence without limit, so we keep $\lVert g \rVert \le 1$.
#
# :::{prf:proposition} The Parzen window identity
# :label: classifiers-identity
# The least risk under the linear loss is $-\gamma_k$. It is reached by the {term}`witness function`, $g = (\bar\Phi_P - \bar\Phi_Q)/\gamma_k$.
# :::
#
# :::{prf:proof}
# The weights cancel the class probabilities, so the risk is $\mathbb{E}_Q\, g - \mathbb{E}_P\, g$. By {eq}`points-reproducing` this is $-\langle g, \bar\Phi_P - \bar\Phi_Q \rangle$.
# By the Cauchy–Schwarz inequality it is at least $-\gamma_k$, with equality at the witness.
# :::
#
# The witness at $x$ compares the mean of $k(x, \cdot)$ over the two classes. That is the *Parzen window* rule: smooth each class into a density, and choose the larger.
# The slides leave the loss unnamed. It is not the error rate, which cannot be negative.
#
# To check, we give each of 50 rows an explicit feature vector, and let a general solver minimise the risk.


# %%
def two_clouds(m=20, n=30):
    X = np.r_[rng.normal(1, 1, (m, 2)), rng.normal(-1, 1, (n, 2))]
    return X, np.repeat([1, -1], [m, n])


def features(K):
    """Rows whose inner products are K."""
    values, vectors = np.linalg.eigh(K)
    return vectors * np.sqrt(values.clip(0))


kernel = Gaussian(sigma)
X, Y = two_clouds()
Phi = features(kernel(X, X))
pi = np.mean(Y == 1)

weights = np.where(Y == 1, -1 / pi, 1 / (1 - pi))

least = minimize(
    lambda g: np.mean(weights * (Phi @ g)),
    x0=np.zeros(len(X)),
    constraints={"type": "ineq", "fun": lambda g: 1 - g @ g},
    tol=1e-10,
)
risk = least.fun

gamma = np.sqrt(biased_squared_mmd(X[Y == 1], X[Y == -1], kernel))
witness = Phi[Y == 1].mean(axis=0) - Phi[Y == -1].mean(axis=0)
assert np.isclose(risk, -gamma, atol=1e-6), "The least risk is minus the MMD."
assert np.allclose(least.x, witness / gamma, atol=1e-2), "The witness attains it."
print(f"least risk {risk:.6f}, MMD {gamma:.6f}")

# %% [markdown]
# If the kernel is not {term}`characteristic <characteristic kernel>`, two different classes can have $\gamma_k = 0$. No $g$ then does better than $g = 0$.
#
# (classifiers-svm)=
# ## The MMD limits the geometric margin
#
# A *support vector machine* (SVM), in the form that allows no mistake, finds the $g$ of least norm with $Y_i\,(g(x_i) + g_0) \ge 1$ at every row, where $g_0$ is a constant *offset*.
# Then $1/\lVert g \rVert$ is the distance in $\mathcal H$ from the boundary to the nearest row. This is its {term}`geometric margin`, and the form is known as the *hard-margin* SVM.
#
# :::{prf:proposition} An upper bound on the geometric margin
# :label: classifiers-inequality
# If such a $g$ exists, with or without the offset, then $1/\lVert g \rVert \le \hat\gamma_k/2$, where $\hat\gamma_k$ is the MMD between the two samples.
# :::
#
# :::{prf:proof}
# Average the constraints over each class: $\langle g, \hat\Phi_P \rangle + g_0 \ge 1$ and $-\langle g, \hat\Phi_Q \rangle - g_0 \ge 1$. Add them, and the offset cancels:
#
# $$
# 2 \le \langle g, \hat\Phi_P - \hat\Phi_Q \rangle \le \lVert g \rVert\,\hat\gamma_k .
# $$
# :::
#
# In words, the gap between the classes cannot be wider than the distance between their means. The slides assume a characteristic kernel, but the proof needs only that the rows can be separated.
#
# We check both forms. scikit-learn fits the SVM with an offset. Without one, the geometric margin is the distance from the origin to the nearest mixture of the points $Y_i\Phi(x_i)$.


# %%
def geometric_margins(kernel):
    """Half of the MMD, then the SVM's values without and with an offset, on a fresh sample."""
    X, Y = two_clouds()
    K = kernel(X, X)
    signed = np.outer(Y, Y) * K
    mixture = solve(signed, np.zeros(len(Y)))
    plain = np.sqrt(mixture @ signed @ mixture)

    svm = SVC(kernel="precomputed", C=1e9, tol=1e-6).fit(K, Y)
    a = svm.dual_coef_[0]
    norm = np.sqrt(a @ K[np.ix_(svm.support_, svm.support_)] @ a)
    nearest = np.min(Y * svm.decision_function(K))

    limit = np.sqrt(biased_squared_mmd(X[Y == 1], X[Y == -1], kernel)) / 2
    return limit, plain, nearest / norm


widths = np.geomspace(0.02, 1, 40)
limit, plain, offset = np.array([geometric_margins(Gaussian(width)) for width in widths]).T
assert np.all(np.maximum(plain, offset) <= limit * (1 + 1e-4)), "Neither exceeds the limit."

# %% tags=["hide-input"] mystnb={"figure": {"name": "classifiers-margins", "caption": "The geometric margin never exceeds half of the MMD. They meet for very narrow kernels, where every row is a support vector. For wide kernels the MMD grows, while the geometric margin need not. Each width has a fresh sample."}, "image": {"alt": "Half the MMD rises with the kernel width. Marks for the geometric margin start on that curve and stay level or fall beneath it."}}
prose(offset[0] > 0.95 * limit[0], "They meet for very narrow kernels.")
fig, ax = plt.subplots(figsize=(6.4, 3.2))
ax.semilogx(widths, limit, color="black", label="half of the MMD")
ax.semilogx(widths, offset, "o", color=PALETTE[0], label="geometric margin, with an offset")
ax.semilogx(widths, plain, "x", color=PALETTE[1], label="without one")
ax.set(xlabel=r"width, $\sigma$", ylabel=r"distance in $\mathcal{H}$", ylim=(0, None))
ax.legend()
plt.show()

# %% [markdown]
# So a small MMD forces a small geometric margin. A large MMD promises nothing, because two rows of opposite classes may still be neighbours.
#
# (classifiers-bayes)=
# ## Reaching the Bayes risk
#
# The {term}`Bayes risk` is the least risk of any function at all. Can functions in $\mathcal H$ come arbitrarily close to it?
# {cite:t}`sriperumbudur2009` show that, under technical conditions, this is the same as being characteristic. Here is the case of a bounded kernel and the SVM's *hinge loss*, $\max(0, 1 - Y g(x))$.
#
# We allow an offset throughout, as SVMs do. So the classifiers are the functions $g + g_0$, with $g \in \mathcal H$ and $g_0$ a constant.
#
# :::{prf:theorem} Classifiability
# :label: classifiers-theorem
# The functions $g + g_0$ approach the Bayes risk for every pair of classes if and only if $k$ is characteristic.
# :::
#
# :::{prf:proof}
# **Only if.** Suppose that $P \ne Q$ have one embedding, and make the classes equally likely. Every $g + g_0$ has the same mean in both, so $Y(g(x) + g_0)$ has mean zero.
# The hinge loss is at least 1 minus that, so its risk is at least 1.
# But the function that is $+1$ where $P$ is denser, and $-1$ elsewhere, has a risk below 1.
#
# **If.** Let $\mu$ be the distribution of $x$, and $L^2(\mu)$ the functions of finite mean square. The step that carries the proof is that the functions $g + g_0$ are dense there {cite:p}`fukumizu2009`.
#
# A subspace is dense if only zero is orthogonal to it. So let $\zeta$ be a function with $\mathbb{E}[\zeta(x)(g(x) + g_0)] = 0$ for all $g$ and $g_0$.
# Use the positive and negative parts of $\zeta$ as densities with respect to $\mu$. Taking $g = 0$ shows that they have the same mass, and taking $g_0 = 0$ that they have the same embedding.
# If that mass were positive, rescaling would give two different distributions with one embedding. So $\zeta = 0$.
#
# At each $x$, the expected hinge loss is linear in the score between $-1$ and $1$, and is no lower outside. So a best classifier takes only the values $\pm1$. It lies in $L^2(\mu)$, and some $g + g_0$ come as close to it as we like. The hinge loss changes no faster than its argument, so their risks approach the Bayes risk.
# :::
#
# (classifiers-offset)=
# **Without the offset, only one direction survives.** If $\mathcal H$ alone approaches the Bayes risk, then so does the larger family, and $k$ is characteristic. The converse fails.
# Let $x$ be 0 or 1, and take $k(x, x') = xx'$. The embedding is $\Pr(x = 1)$, which fixes the distribution, so $k$ is characteristic.
# But every $g$ in $\mathcal H$ has $g(0) = 0$, and pays a loss of 1 there. If the class is $+1$ exactly when $x = 1$, and the classes are equally likely, the Bayes risk is 0 and $\mathcal H$ gets no lower than $1/2$.

# %%
slopes = np.linspace(-3, 3, 61)[:, None]
for name, offsets in [("without an offset", 0), ("with an offset", slopes.T)]:
    at_0, at_1 = offsets, slopes + offsets
    hinge = (np.maximum(0, 1 + at_0) + np.maximum(0, 1 - at_1)) / 2
    print(f"least risk {name}: {hinge.min():.3f}")

# %% [markdown]
# That is why the slides state the converse for a space that holds the constants. The Gaussian's space on $\mathbb{R}^d$ does not {cite:p}`steinwart2006`. It reaches the Bayes risk without an offset too, but that takes another proof.
#
# To watch it happen, take $N(0, I)$ and $N(0, 9I)$ in the plane. They have one mean, so the linear kernel cannot tell them apart. The best rule is a circle, and its error rate has a closed form.


# %%
def rings(n):
    Y = np.repeat([1, -1], n // 2)
    return rng.normal(size=(n, 2)) * np.where(Y == 1, 1, 3)[:, None], Y


r2 = 2 * np.log(9) * 9 / 8  # where the two densities are equal
bayes = (np.exp(-r2 / 2) + 1 - np.exp(-r2 / 18)) / 2
sizes, test = [10, 30, 100, 300, 1000, 2000], rings(20_000)
models = {"Gaussian kernel": SVC(gamma=0.25), "linear kernel": LinearSVC()}
errors = {
    name: np.array(
        [np.mean([1 - model.fit(*rings(n)).score(*test) for _ in range(repeats)]) for n in sizes]
    )
    for name, model in models.items()
}
prose(abs(errors["Gaussian kernel"][-1] - bayes) < 0.012, "Error rate falls to the Bayes error")
prose(errors["linear kernel"].min() > 2 * bayes, "It stays more than twice as high.")

# %% tags=["hide-input"] mystnb={"figure": {"name": "classifiers-bayes-figure", "caption": "With a characteristic kernel the SVM's error rate falls to the Bayes error, {glue:text}`classifiers-bayes`. With the linear kernel it stays more than twice as high."}, "image": {"alt": "Error rate against training size. The Gaussian curve descends to a dashed line for the Bayes error, and the linear curve stays far above."}}
fig, ax = plt.subplots(figsize=(6.4, 3.2))
for (name, error), mark in zip(errors.items(), "os", strict=True):
    ax.semilogx(sizes, error, marker=mark, label=name)
ax.axhline(bayes, color="black", linestyle="--", linewidth=1, label="Bayes error")
ax.set(xlabel="training rows", ylabel="error rate", ylim=(0, 0.55))
fig.legend(ncols=3, loc="outside upper center")
plt.show()

# %% tags=["remove-cell"]
glue("classifiers-bayes", bayes, ".3f")

# %% [markdown]
# (classifiers-bridge)=
# ## The bridge to class shares
#
# With two classes, $\hat A$ has the single column $\hat\Phi_1 - \hat\Phi_0$. So the eigenvalue in {prf:ref}`theorem1` is
#
# $$
# \hat\lambda = \lVert \hat\Phi_1 - \hat\Phi_0 \rVert^2 = \hat\gamma_k^2 .
# $$
#
# Among kernels with $R = 1$, the one that makes the error bound of {cite:t}`iyer2014` smallest is therefore the one that attains the {doc}`generalized MMD <generalized-mmd>`.
# {ref}`Learning the kernel from the bound alone <weights-bound>` did exactly this. With two classes and the same base kernels, the two criteria choose the same kernel.

# %%
rows, labels = rings(300)
family = gaussian_family(rows)
best = generalized_mmd(rows[labels == 1], rows[labels == -1], family)

learnt = MKLQuantifier(kernels=family, objective="bound", standardize=False).fit(rows, labels)
assert np.allclose(learnt.kernel_.weights, best.weights), "Both choose the same kernel."
fixed = MMDQuantifier(best.kernel, standardize=False).fit(rows, labels)
assert np.isclose(bounds.min_eigenvalue(fixed.gram_), best.value**2), "Lambda is the squared MMD."
best.kernel

# %% [markdown]
# ## The answer
#
# In the limit, yes: the kernels that separate all distributions are those that, with an offset, can classify them as well as possible.
# In a finite sample the MMD is minus the least risk under the linear loss, and half of it is only an upper bound on the SVM's geometric margin.
# For two classes, the same number sets the error bound for class shares.
#
# That completes both sources. {doc}`The next part <../6-beyond/measured-variances>` goes beyond them, starting with that bound.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# When is {prf:ref}`classifiers-inequality` an equality? Try one row in each class.
# :::
#
# :::{dropdown} Solution in words
# Every constraint must be tight, and $g$ must be parallel to the witness. With one row in each class, both hold: the boundary bisects the segment between them.
# :::

# %% tags=["solution"]
pair = np.array([[0.0], [1.0]])
K = kernel(pair, pair)
a = SVC(kernel="precomputed", C=1e9).fit(K, [1, -1]).dual_coef_[0]
geometric_margin = 1 / np.sqrt(a @ K @ a)
half = np.sqrt(biased_squared_mmd([0], [1], kernel)) / 2
assert np.isclose(geometric_margin, half, rtol=1e-3), "With one row in each class, they are equal."
print(f"geometric margin {geometric_margin:.4f}, half of the MMD {half:.4f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# The kernel $(1 + x^\top x')^2$ is not characteristic. Does it reach the Bayes error on the two rings? Does that contradict the theorem?
# :::
#
# :::{dropdown} Solution in words
# It reaches the Bayes error, because a circle is a quadratic curve. The theorem is about *every* pair of classes, and this kernel fails on pairs whose first two moments agree.
# :::

# %% tags=["solution"]
error = 1 - SVC(kernel="poly", degree=2, coef0=1).fit(*rings(2000)).score(*test)
prose(abs(error - bayes) < 0.015, "It reaches the Bayes error")
print(f"error rate {error:.3f}, Bayes error {bayes:.3f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Is the width with the largest MMD also a good width for an SVM? Compare it with the width that cross-validation chooses, and try to build a pair of classes on which the two are far apart.
# :::
#
# ## Further reading
#
# {cite:t}`sriperumbudur2009` give the general result. The link between characteristic kernels and dense subspaces is in {cite:t}`fukumizu2009`, and {cite:t}`steinwart2006` describe the Gaussian's space.
