# %% [markdown]
# # The MMD estimator
#
# We have a labelled set $D$ and an unlabelled set $U$. The {doc}`last chapter <distributions-as-points>` turned each class, and $U$ itself, into a point.
# **How do we get from those points to the class shares?**
#
# This chapter follows Section 2 of {cite:t}`iyer2014`, who analyse an estimator due to {cite:t}`zhang2013`.
# We build it by hand in a few lines of NumPy, check it against the library, and see what it needs in order to work.

# %% tags=["parameters"]
profile = "quick"
true_shares = [0.6, 0.1, 0.3]
n_y = 200  # labelled rows in each class
n_u = 500  # unlabelled rows
width = 1.0  # as a multiple of the median distance
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import minimize, nnls
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmdbook.notebook import PALETTE, colour, glue, marker, prose, setup, table
from mmdlib import datasets

setup()
rng = np.random.default_rng(seed)
splits = {"quick": 8, "full": 40}[profile]
truth = np.array(true_shares, dtype=float)
if truth.shape != (3,) or truth.min() < 0 or not np.isclose(truth.sum(), 1):
    raise ValueError("Give three true shares that are not negative and sum to one.")
if not (10 <= n_y <= 300 and n_u >= 20 and width > 0):
    raise ValueError("Choose n_y from 10 to 300, n_u of at least 20, and a positive width.")


def draw(labels, ratios, size):
    """Row numbers of a set with the given class shares, drawn with replacement."""
    return np.concatenate(
        [
            rng.choice(np.flatnonzero(labels == label), round(ratio * size))
            for label, ratio in zip(np.unique(labels), ratios, strict=True)
        ]
    )


# %% [markdown]
# ## The idea
#
# The classes are $y = 0, \dots, c$, so there are $c + 1$ of them. Class $y$ has the mean embedding $\bar\Phi_y$, and the unlabelled data have $\bar\Phi_U$.
# If the unlabelled data mix the classes in the shares $\theta^*$, then by {eq}`points-mixture`
#
# $$
# \bar\Phi_U = \sum_{y=0}^{c} \theta^*_y \, \bar\Phi_y .
# $$
#
# (estimator-simplex)=
# The possible shares are the vectors that are non-negative and sum to one. That set is called the {term}`simplex`. For two classes it is a segment, and for three a triangle.
# The mixtures of the class embeddings fill the same shape. To find $\theta^*$, find the mixture nearest to $\bar\Phi_U$.
# This is equation (1) of the paper:
#
# $$
# \min_{\theta \in \text{simplex}} \; \Big\lVert \sum_{y=0}^{c} \theta_y \bar\Phi_y - \bar\Phi_U \Big\rVert^2 .
# $$ (estimator-1)
#
# The shares sum to one, so one of them is redundant. Put $\theta_0 = 1 - \theta_1 - \dots - \theta_c$, which amounts to measuring everything from class 0:
#
# $$
# \begin{aligned}
# \bar A &= [\,\bar\Phi_1 - \bar\Phi_0, \;\dots,\; \bar\Phi_c - \bar\Phi_0\,], \\
# \bar a &= \bar\Phi_U - \bar\Phi_0 .
# \end{aligned}
# $$
#
# What remains is least squares, the paper's equation (2):
#
# $$
# \min_{\theta \in \Lambda^c} \; \lVert \bar A \theta - \bar a \rVert^2 ,
# $$ (estimator-2)
#
# where $\Lambda^c$ holds the vectors $(\theta_1, \dots, \theta_c)$ that are non-negative and sum to at most one.
#
# We do not know the true embeddings. So we put sample means in their place, and change the bars to hats.
# $\hat\Phi_y$ averages $\Phi$ over the $n_y$ labelled rows of class $y$, and $\hat\Phi_U$ over the $n_u$ rows of $U$.
# The paper's equation (3) defines the **MMD estimate**:
#
# $$
# \hat\theta = \operatorname*{arg\,min}_{\theta \in \Lambda^c} \; \lVert \hat A \theta - \hat a \rVert^2 .
# $$ (estimator-3)
#
# The columns of $\hat A$ are infinitely long, but expanding the square leaves only their inner products.
# Drop $\lVert \hat a \rVert^2$, which does not depend on $\theta$, and write $G = \hat A^\top \hat A$. That is equation (4):
#
# $$
# \hat\theta = \operatorname*{arg\,min}_{\theta \in \Lambda^c} \; \theta^\top G\, \theta - 2\,\theta^\top \hat A^\top \hat a .
# $$ (estimator-4)
#
# This is a *quadratic program*, and $G$ is only $c \times c$. However many rows we have, the problem we solve is tiny.
#
# (estimator-by-hand)=
# ## By hand
#
# We take three kinds of ground from the Landsat data, so that we can draw the triangle.
# Each class has `n_y` labelled rows. The unlabelled set has `n_u` rows drawn from the others, in shares that we choose and then hide.

# %%
landsat = datasets.load("landsat")
ground = {3: "grey soil", 5: "stubble", 7: "very damp grey soil"}

labelled, pools = [], []
for label in ground:
    rows = rng.permutation(landsat.X[landsat.y == label])
    labelled.append(rows[:n_y])
    pools.append(rows[n_y:])


def mix(shares, size=n_u):
    """New rows in these shares. A row is drawn twice only if its class has too few."""
    parts = []
    for pool, share in zip(pools, shares, strict=True):
        count = round(share * size)
        parts.append(rng.choice(pool, count, replace=count > len(pool)))
    return np.vstack(parts)


U = mix(truth)

# %% [markdown]
# **Step 1: a kernel.** We scale each feature to unit variance, so that none dominates the distance. This is called *standardising*.
# For the width we take the median distance between labelled rows, a common rule of thumb known as the {term}`median heuristic`.

# %%
X, y = np.vstack(labelled), np.repeat([0, 1, 2], n_y)
scale = X.std(axis=0)
median = np.median(pdist(X / scale))
sigma = width * median


def inner(first, second, sigma=sigma):
    """The inner product of two samples' embeddings: a mean kernel value."""
    squares = cdist(first / scale, second / scale, "sqeuclidean")
    return np.exp(-squares / (2 * sigma**2)).mean()


# %% [markdown]
# **Step 2: a matrix and a vector.** The matrix compares class with class, $\Gamma_{yz} = \langle \hat\Phi_y, \hat\Phi_z \rangle$: it is the {term}`Gram matrix` of the class embeddings.
# The vector compares each class with the unlabelled set, $b_y = \langle \hat\Phi_y, \hat\Phi_U \rangle$.
# After this step we never need the rows again.

# %%
gram = np.array([[inner(first, second) for second in labelled] for first in labelled])
b = np.array([inner(rows, U) for rows in labelled])
print(gram, b, sep="\n\n")

# %% [markdown]
# **Step 3: measure from class 0.** Multiplying out $\langle \hat\Phi_y - \hat\Phi_0, \hat\Phi_z - \hat\Phi_0 \rangle$ gives four entries of $\Gamma$, and $\hat A^\top \hat a$ goes the same way.

# %%
G = gram[1:, 1:] - gram[1:, :1] - gram[:1, 1:] + gram[0, 0]
At_a = b[1:] - gram[1:, 0] - b[0] + gram[0, 0]

# %% [markdown]
# **Step 4: solve** {eq}`estimator-4`. Any constrained optimiser will do.

# %%
theta = minimize(
    lambda t: t @ G @ t - 2 * t @ At_a,
    x0=[1 / 3, 1 / 3],
    bounds=[(0, 1), (0, 1)],
    constraints={"type": "ineq", "fun": lambda t: 1 - t.sum()},
    tol=1e-14,
).x
by_hand = np.r_[1 - theta.sum(), theta]
print("estimate", by_hand.round(3), "  truth", truth)

# %% [markdown]
# That is the whole method, and no row of $U$ was ever given a label. {mod}`mmdlib.matching` has a function for $\Gamma$, one for $b$, and one for step 4.

# %%
from mmdlib import matching
from mmdlib.kernels import Gaussian

kernel = Gaussian(sigma)
assert np.allclose(matching.class_gram(X / scale, y, kernel), gram), "The same matrix."
assert np.allclose(matching.class_cross(X / scale, y, U / scale, kernel), b), "The same vector."
assert np.allclose(matching.match(gram, b), by_hand, atol=1e-4), "The same shares."
matching.estimate(X / scale, y, U / scale, kernel).round(3)  # all three at once

# %% [markdown]
# The class {class}`~mmdlib.MMDQuantifier` wraps these for daily use. It reads tables, scales the features itself, and can give error bars.

# %%
from mmdlib import MMDQuantifier

model = MMDQuantifier(kernel).fit(X, y)
assert np.allclose(model.predict(U), by_hand, atol=1e-4), "The class finds the same shares."

# %% [markdown]
# ## The picture
#
# Three points span a plane, even in $\mathcal H$, and $G$ holds the lengths and the angle of their triangle.
# So we can draw it to scale. $\hat\Phi_U$ lies a little off this plane, and we draw its orthogonal projection. That is the solution of {eq}`estimator-4` without its constraints.


# %%
def cross(U):
    return np.array([inner(rows, U) for rows in labelled])


def unconstrained(b):
    theta = np.linalg.solve(G, b[1:] - gram[1:, 0] - b[0] + gram[0, 0])
    return np.r_[1 - theta.sum(), theta]


# %% tags=["hide-input"] mystnb={"figure": {"name": "estimator-triangle", "caption": "The three class embeddings, to scale, with a mesh at every tenth of a share. Each dot is the projection of one unlabelled set, and each cross is the truth. The legend gives its shares of grey soil, stubble and very damp grey soil. A projection inside the triangle is the estimate. For one outside, the estimate is the nearest point of the triangle."}, "image": {"alt": "A triangle with a class at each corner. Four small clouds of dots lie beside four crosses. The cloud on the bottom edge spills out of the triangle."}}
root = np.linalg.cholesky(G)
corners = np.vstack([[0, 0], root])
# Turn the picture so that the side from class 0 to class 2 is level.
along = corners[2] / np.linalg.norm(corners[2])
turn = np.array([along, [along[1], -along[0]]]).T
corners = corners @ turn
far_side = gram[1, 1] + gram[2, 2] - 2 * gram[1, 2]
assert np.isclose(np.sum((corners[1] - corners[2]) ** 2), far_side), "The picture is to scale."
fig, ax = plt.subplots(figsize=(6.4, 4.4))
ax.fill(*corners.T, facecolor="0.97", edgecolor="0.3")
for first, second, third in (np.roll(corners, shift, axis=0) for shift in range(3)):
    for part in np.arange(0.1, 1, 0.1):
        ax.plot(*(part * first + (1 - part) * np.array([second, third])).T, color="0.85", lw=0.6)
for corner, name, offset, side in zip(
    corners,
    ground.values(),
    [(-12, -20), (0, 9), (12, -20)],
    ["left", "center", "right"],
    strict=True,
):
    ax.plot(*corner, "ko", ms=8)
    ax.annotate(name, corner, offset, textcoords="offset points", ha=side, weight="bold")
for ratios, shade in zip(
    [truth, (0.1, 0.7, 0.2), (0.1, 0.2, 0.7), (0.5, 0, 0.5)], PALETTE, strict=False
):
    points = np.array([unconstrained(cross(mix(ratios))) for _ in range(25)])
    label = "({:g}, {:g}, {:g})".format(*ratios)
    ax.scatter(*(points @ corners).T, s=14, color=shade, alpha=0.7, lw=0, zorder=3, label=label)
    ax.plot(*(ratios @ corners), "k+", ms=11, mew=1.4, zorder=4)
ax.legend(loc="upper left", title="true shares", markerscale=2, handletextpad=0, labelspacing=0.2)
ax.set(xlabel=r"distance in $\mathcal{H}$", ylabel=r"distance in $\mathcal{H}$", aspect="equal")
ax.margins(0.07, 0.28)
ax.grid(False)
plt.show()

# %% [markdown]
# {numref}`estimator-triangle` holds most of the theory in this book.
#
# - Each cloud has a spread, because $U$ is a finite sample.
# - A cloud can sit to one side of its cross, because the corners too come from finite samples. More unlabelled rows would not mend that.
# - The same sampling error in $\mathcal H$ is a larger error in the shares when the triangle is small or thin.
#
# The smallest eigenvalue of $G$, written $\hat\lambda$, measures how far the triangle is from being flat. {doc}`Theorem 1 <../2-guarantees/theorem-1>` bounds the squared error in the shares by the squared sampling error in $\mathcal H$, divided by $\hat\lambda$.
#
# (estimator-solvers)=
# ## On the boundary
#
# When a class is absent, the projection often falls outside the triangle, and plain least squares gives a negative share.
# Setting that share to zero and rescaling the others does not give the nearest point. We need a solver that respects the constraints.
#
# The paper suggests *mirror descent* {cite:p}`beck2003`. It multiplies each share by $\exp(-\text{step} \times \text{slope})$, where the slope is that of the objective in this share, and rescales them to sum to one.
# The library's default is an exact method, which works out which shares are zero and solves for the rest.
# Both take $\Gamma$ and $b$ directly, and treat all the classes alike. We draw 25 sets without stubble, and take the one whose projection has the least share of it.

# %%
from mmdlib.simplex import mirror_descent, solve

without_stubble = [cross(mix([0.5, 0, 0.5])) for _ in range(25)]
b_outside = min(without_stubble, key=lambda b: unconstrained(b)[1])
exact = solve(gram, b_outside)
iterated = mirror_descent(gram, b_outside, tolerance=1e-10)
assert np.allclose(exact, iterated, atol=1e-3), "Both solvers find one minimum."

print("no constraints", unconstrained(b_outside))
print("exact         ", exact)
print("mirror descent", iterated)

# %% tags=["remove-cell"]
prose(unconstrained(b_outside)[1] < 0, "Plain least squares gives a negative share.")

# %% [markdown]
# (estimator-assumptions)=
# ## Five assumptions
#
# The paper states five conditions. Each has a plain meaning in the picture.
#
# | | Assumption | In the picture |
# | --- | --- | --- |
# | A1 | Each class has the same distribution in $D$ and in $U$ | $\bar\Phi_U$ lies in the true triangle, at $\theta^*$ |
# | A2 | The kernel is universal | Different distributions are different points |
# | A3 | Different shares give different mixtures | There is only one right answer |
# | A4 | $\bar A$ has full column rank | The true triangle is not flat |
# | A5 | $\hat A$ has full column rank | The estimated triangle is not flat: $\hat\lambda > 0$ |
#
# A1 is the assumption of {term}`label shift`, and A3 is called {term}`identifiability`.
# A kernel is {term}`universal <universal kernel>` if functions in $\mathcal H$ can approximate any continuous function on a compact set, as the Gaussian's can.
# The argument uses only a consequence of this: that the kernel is {term}`characteristic <characteristic kernel>`.
#
# **A4 follows from A2 and A3.** Suppose $\bar A v = 0$ with $v \ne 0$. Take any $\theta$ inside $\Lambda^c$ and move it a little along $v$.
# The two mixtures have the same embedding. By A2 they are the same distribution, which A3 forbids.
#
# **A5 is cheap, and proves little.** With a Gaussian kernel it holds whenever the labelled rows are distinct.
# It even holds when A3 fails. Cut one class in two at random, and call the halves two classes:

# %%
one, other = np.array_split(labelled[0], 2)
mineig = inner(one, one) + inner(other, other) - 2 * inner(one, other)
assert mineig > 0, "Different rows have different embeddings."
print(f"two halves of one class  {mineig:.4f}")
print(f"our three classes        {np.linalg.eigvalsh(G)[0]:.4f}")

# %% [markdown]
# The first $\hat\lambda$ is positive, but it is pure sampling noise. So ask whether $\hat\lambda$ stands clear of the noise, not whether it is positive.
# `fit` warns when it finds that classes cannot be told apart.
#
# **A1 is the one to worry about.** It also means that $U$ holds no class that $D$ lacks.
# Let cotton fields, which the model has never seen, make up a quarter of the unlabelled set.


# %%
def residual(U):
    """The MMD between U and the nearest mixture of the classes."""
    theta, b = model.predict(U), cross(U)
    return np.sqrt(theta @ gram @ theta - 2 * theta @ b + inner(U, U))


cotton = rng.choice(landsat.X[landsat.y == 2], n_u // 4)
intruded = np.vstack([mix(truth, n_u - len(cotton)), cotton])
prose(residual(intruded) > 3 * residual(U), "The residual … is several times larger.")
for name, rows in [("as before", U), ("with cotton", intruded)]:
    print(f"{name:12}{model.predict(rows).round(2)}  residual {residual(rows):.3f}")

# %% [markdown]
# The shares still sum to one and look perfectly reasonable. The cotton has been assigned to the three known classes.
# But $\hat\Phi_U$ has left the plane of the triangle. The residual, its distance from the nearest mixture, is several times larger. {doc}`../6-beyond/error-bars` turns this into a test.
#
# (estimator-width)=
# ## Choosing the width
#
# The median rule ignores the labels. With labels we can draw *validation sets* with known shares, estimate them at each width, and keep the width with the least error. This is *cross-validation* of the {term}`bandwidth`.
# Throughout the book, the *error* is the mean absolute difference between estimated and true shares:
#
# $$
# \text{error} = \frac{1}{c+1} \sum_{y=0}^{c} \lvert \hat\theta_y - \theta^*_y \rvert .
# $$ (estimator-error)
#
# There is a trap, known as *leakage*. The validation sets must not contain the rows that gave the class means.

# %% tags=["hide-input"] mystnb={"figure": {"name": "estimator-leak", "caption": "Validation on the rows that gave the class means prefers the narrowest kernels, which are useless on new rows. Validation on held-out rows follows the error on new rows. The means use half of the labelled rows. On the same rows, the narrowest kernels have errors that run off the bottom of the plot."}, "image": {"alt": "Error against width on logarithmic axes. The curves for held-out and new rows are high for narrow kernels and low near the median width. The curve for the same rows is lowest for narrow kernels."}}
half = n_y // 2
widths = median * 2.0 ** np.arange(-6, 4)
ratios = rng.dirichlet(np.ones(3), 100)
kept = np.stack([rows[:half] for rows in labelled]).reshape(3 * half, -1) / scale
sources = {
    "the same rows": [rows[:half] for rows in labelled],
    "held-out rows": [rows[half:] for rows in labelled],
    "new rows": [pool[:400] for pool in pools],
}


def class_means(squares, width):
    """Mean kernel value between each class and each column's row."""
    return np.exp(-squares / (2 * width**2)).reshape(3, half, -1).mean(axis=1)


own = cdist(kept, kept, "sqeuclidean")
grams = [class_means(own, each).reshape(3, 3, half).mean(axis=2) for each in widths]
curves = {}
for name, parts in sources.items():
    squares = cdist(kept, np.vstack(parts) / scale, "sqeuclidean")
    labels = np.repeat([0, 1, 2], len(parts[0]))
    sets = [draw(labels, ratio, n_u) for ratio in ratios]
    actual = np.array([np.bincount(labels[rows], minlength=3) / len(rows) for rows in sets])
    curves[name] = []
    for each, its_gram in zip(widths, grams, strict=True):
        values = class_means(squares, each)
        found = solve(its_gram, [values[:, rows].mean(axis=1) for rows in sets])
        curves[name].append(np.abs(found - actual).mean())

fig, ax = plt.subplots()
looks = [(PALETTE[3], "s-"), (PALETTE[0], "o-"), ("k", "--")]
for (name, errors), (shade, style) in zip(curves.items(), looks, strict=True):
    ax.loglog(widths / median, errors, style, color=shade, label=name)
ax.set_xticks(2.0 ** np.arange(-6, 4, 2), ["1/64", "1/16", "1/4", "1", "4"])
ax.tick_params(axis="x", which="minor", bottom=False)
ax.set(xlabel="width, as a multiple of the median distance", ylabel="error", ylim=(0.002, 0.4))
ax.set_yticks([0.003, 0.01, 0.03, 0.1, 0.3], ["0.003", "0.01", "0.03", "0.1", "0.3"])
fig.legend(loc="outside upper center", ncols=3, title="sets drawn from")
plt.show()

# %% tags=["remove-cell"]
leaky, honest = (
    curves["new rows"][np.argmin(curves[name])] for name in ("the same rows", "held-out rows")
)
prose(leaky > 5 * honest, "The narrowest kernels … are useless on new rows.")
glue("estimator-leaky", leaky, ".3f")
glue("estimator-honest", honest, ".3f")
glue("estimator-splits", splits)

# %% [markdown]
# Under a very narrow kernel, a row resembles only itself. The estimator then recognises its own rows perfectly, and learns nothing from any other.
# In {numref}`estimator-leak` the width chosen on the same rows has an error of {glue:text}`estimator-leaky` on new ones. The width chosen on held-out rows has {glue:text}`estimator-honest`.
#
# {func}`~mmdlib.matching.choose_kernel` validates on held-out rows. Given the same widths, it chooses one whose error on the new rows is less than twice the least.

# %%
candidates = [Gaussian(each) for each in widths]
chosen, _ = matching.choose_kernel(X / scale, y, candidates, seed)
on_new_rows = curves["new rows"][candidates.index(chosen)]
prose(
    on_new_rows < 2 * min(curves["new rows"]), "Error on the new rows is less than twice the least"
)
print(f"{chosen.sigma / median:g} times the median, with an error of {on_new_rows:.3f}")

# %% [markdown]
# `MMDQuantifier()` does this by default, with thirteen widths and also a kernel on each single feature.
# Validation need not beat the median width. On the paper's five small data sets {ref}`it does so only if the features are not standardised <selection-gain>`.
# The same trap returns, in a subtler form, when we {ref}`learn the kernel <program-leak>`.
#
# (estimator-at-work)=
# ## At work
#
# Back to the two problems on which {doc}`counting failed <why-counting-fails>`: Diabetes, and Landsat with all six classes. With the library, each takes two lines.

# %%
diabetes = datasets.load("diabetes")
patients, new_patients, diagnoses, hidden = train_test_split(
    diabetes.X, diabetes.y, test_size=0.5, stratify=diabetes.y, random_state=seed
)
clinic = new_patients[draw(hidden, [0.1, 0.9], 300)]

for_clinics = MMDQuantifier(random_state=seed).fit(patients, diagnoses)
for_clinics.predict(clinic).round(2)

# %% [markdown]
# One clinic proves little, so we repeat over {glue:text}`estimator-splits` random splits of each data set.
# We label half of Diabetes and a tenth of Landsat, and draw unlabelled sets of 300 rows from the rest, with shares spread uniformly over all that are possible.


# %% tags=["hide-input"] mystnb={"figure": {"name": "estimator-results", "caption": "Estimated against true share: one mark per unlabelled set for Diabetes, and one per set and class for Landsat. Counting follows too flat a line for Diabetes, and for some classes of Landsat. The MMD estimate scatters around the diagonal."}, "image": {"alt": "Four scatter plots. On the left, counted shares lie on a shallow line for Diabetes, and fan out below the diagonal for Landsat. On the right, MMD estimates follow the diagonal, loosely for Diabetes and tightly for Landsat."}}
def trial(data, share, seed):
    X, X_pool, y, y_pool = train_test_split(
        data.X, data.y, train_size=share, stratify=data.y, random_state=seed
    )
    model = MMDQuantifier(random_state=seed).fit(X, y)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)).fit(X, y)
    M = confusion_matrix(y, cross_val_predict(classifier, X, y), normalize="true").T
    predicted, classes = classifier.predict(X_pool), model.classes_
    for ratios in rng.dirichlet(np.ones(len(classes)), 20):
        rows = draw(y_pool, ratios, 300)
        truth, count = (
            np.mean(labels[rows, None] == classes, axis=0) for labels in (y_pool, predicted)
        )
        adjusted = nnls(M, count)[0]
        yield truth, count, adjusted / adjusted.sum(), model.predict(X_pool[rows])


methods = ["Classify and count", "Adjusted count", "MMD"]
errors = {}
fig, axes = plt.subplots(2, 2, figsize=(6.4, 6), sharex=True, sharey=True)
for row, (data, share) in zip(axes, [(diabetes, 0.5), (landsat, 0.1)], strict=True):
    found = np.array(
        [list(trial(data, share, seed + split)) for split in range(splits)]
    )  # split, set, method, class
    errors[data.title] = np.abs(found[:, :, 1:] - found[:, :, :1]).mean(axis=(1, 3))
    shown = found[..., 1:] if data is diabetes else found
    for ax, column in zip(row, (1, 3), strict=True):
        method = methods[column - 1]
        ax.plot([0, 1], [0, 1], "k--", lw=1)
        ax.scatter(
            shown[:, :, 0],
            shown[:, :, column],
            s=14,
            alpha=0.55,
            lw=0,
            color=colour(method),
            marker=marker(method),
        )
        ax.set_title(f"{data.title}: {method if method == 'MMD' else method.lower()}")
    row[0].set_ylabel("estimated share")
for ax in axes[1]:
    ax.set_xlabel("true share")
plt.show()

# %% [markdown]
# The table gives the mean error, with its standard error over the splits. It includes the adjusted count of {eq}`count-adjusted`, which is the fairer rival.

# %% tags=["hide-input"]
summary = {
    name: [
        f"{mean:.4f} ± {spread / np.sqrt(splits):.4f}"
        for mean, spread in zip(e.mean(axis=0), e.std(axis=0, ddof=1), strict=True)
    ]
    for name, e in errors.items()
}
against_count = [e[:, 2].mean() / e[:, 0].mean() for e in errors.values()]
prose(max(against_count) < 0.6, "The MMD estimate has about half the error of counting, or less")
relative = {name: e[:, 2].mean() / e[:, 1].mean() for name, e in errors.items()}
prose(min(relative.values()) > 2 / 3, "The adjusted count is a much closer rival.")
glue("estimator-diabetes", relative["Diabetes"], ".2f")
glue("estimator-landsat", relative["Landsat"], ".2f")
table(pd.DataFrame(summary, index=methods).rename_axis("method"))

# %% [markdown]
# On both data sets the MMD estimate has about half the error of counting, or less ({numref}`estimator-results`).
# The adjusted count is a much closer rival. Without having trained a classifier, the MMD estimate has {glue:text}`estimator-diabetes` times its error on Diabetes, and {glue:text}`estimator-landsat` times on Landsat.
#
# ## The answer
#
# Embed each class and the unlabelled set, and find the mixture of class embeddings that is nearest to the unlabelled one.
# That takes a small matrix and a vector of mean kernel values, and one tiny quadratic program.
# It works if the classes keep their distributions and their embeddings are well spread.
#
# {doc}`other-approaches` sets this estimator among its rivals. Then two questions remain, and each gets a part of the book.
# {doc}`How wrong can the estimate be <../2-guarantees/tail-bounds>`? And {doc}`which kernel makes it least wrong <../3-learning/learning-the-weights>`?
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Solve {eq}`estimator-4` for two classes. Show that the result is the adjusted count {eq}`count-adjusted`, with the classifier replaced by the witness function between the classes.
# :::
#
# :::{dropdown} Solution in words
# With $c = 1$ the objective is a parabola in $\theta_1$. Put $g = \hat\Phi_1 - \hat\Phi_0$. The minimum is at
#
# $$
# \theta_1 = \frac{\langle g, \hat\Phi_U \rangle - \langle g, \hat\Phi_0 \rangle}{\langle g, \hat\Phi_1 \rangle - \langle g, \hat\Phi_0 \rangle},
# $$
#
# clipped to $[0, 1]$. By the reproducing property, each inner product is the mean of $g$ over a sample. These means play the parts of the count, $\mathrm{fpr}$ and $\mathrm{tpr}$.
# :::


# %% tags=["solution"]
def mean_witness(rows):
    return inner(labelled[1], rows) - inner(labelled[0], rows)


V = mix([0.3, 0.7, 0])
low, high = mean_witness(labelled[0]), mean_witness(labelled[1])
by_witness = np.clip((mean_witness(V) - low) / (high - low), 0, 1)
by_solver = solve(gram[:2, :2], [inner(rows, V) for rows in labelled[:2]])[1]
assert np.isclose(by_witness, by_solver), "The formula solves equation (4)."
print(f"estimate {by_witness:.3f}, truth 0.7")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# As the width goes to zero, what does the estimator return for a set of new rows?
# :::
#
# :::{dropdown} Solution in words
# Distinct rows become orthogonal, so $b = 0$ and $\Gamma$ is diagonal with entries $1/n_y$.
# The objective is $\sum_y \theta_y^2 / n_y$, which is least when $\theta_y$ is proportional to $n_y$.
# The estimator ignores $U$ and returns the shares of the labelled set.
# :::

# %% tags=["solution"]
uneven = [labelled[0][:1], labelled[1][:3], labelled[2][:6]]
narrow = solve(
    [[inner(first, second, sigma=1e-3) for second in uneven] for first in uneven],
    [inner(rows, U, sigma=1e-3) for rows in uneven],
)
assert np.allclose(narrow, [0.1, 0.3, 0.6]), "It returns the shares of the labelled rows."
narrow

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# The cotton moved $\hat\Phi_U$ off the plane of the triangle. Let the shares sum to *less* than one, and call the rest "unknown". How close do you get to a quarter, and how does that depend on the width?
# :::
#
# ## Further reading
#
# The estimator is that of {cite:t}`zhang2013`, who also treat a continuous label. It descends from kernel mean matching {cite:p}`gretton2009`, which weights single rows in place of classes.
# {cite:t}`dussap2023` study it when an unknown class intrudes.
