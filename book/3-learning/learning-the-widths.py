# %% [markdown]
# (solver-widths)=
# # Learning the kernel: the widths
#
# {ref}`Program (11) <program-eleven>` weights kernels whose widths are fixed in advance. Each uses either one column of the data, or all the columns with the same width.
# **Can we learn a width for each column directly?**
#
# {cite:t}`iyer2014` close by proposing to optimise the widths, and give no method. This chapter's is ours. We predict the estimate's mean squared error from the labelled rows, and minimise that prediction by gradient descent.

# %% tags=["parameters"]
profile = "quick"
n_y = 100  # labelled rows in each class
noise_columns = 10  # added to the ten real ones
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import approx_fprime, minimize
from sklearn.datasets import load_breast_cancer

from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdlib import datasets, learning, matching
from mmdlib.kernels import Gaussian, median_width

setup()
rng = np.random.default_rng(seed)
trials = {"quick": 20, "full": 100}[profile]
if not (10 <= n_y <= 150 and 0 <= noise_columns <= 200):
    raise ValueError("Choose n_y from 10 to 150, and up to 200 columns of noise.")

# %% [markdown]
# ## One width for each column
#
# Give column $f$ its own width $\sigma_f$:
#
# $$
# k(x, x') = \exp\Big(-\sum_f \frac{(x_f - x'_f)^2}{2\sigma_f^2}\Big).
# $$ (widths-kernel)
#
# This is the usual Gaussian of width one, after each column is divided by its $\sigma_f$. A very large $\sigma_f$ removes the column. Unlike a sum of one-column kernels, it can see {ref}`how the columns combine <program-universal>`.
#
# Our example has ten measurements of breast tumours, in their own units, and some columns of pure noise. A *trial* labels `n_y` rows of each class and holds out the rest.

# %%
cancer = load_breast_cancer()
y = np.repeat([0, 1], n_y)


def new_trial(rows, labels, n_noise):
    """The labelled rows, in the order of y, and the held-out rows of each class."""
    rows = np.c_[rows, rng.normal(size=(len(rows), n_noise))]
    first, second = (rng.permutation(rows[labels == label]) for label in np.unique(labels))
    return np.r_[first[:n_y], second[:n_y]], first[n_y:], second[n_y:]


X, _, _ = new_trial(cancer.data[:, :10], cancer.target, noise_columns)

# %% [markdown]
# The search needs a start that does not depend on the columns' units. We divide each column by its mean absolute deviation from its median, and take the median width of the result.
# Two details make this safe on other tables. Deviations of zero are left out, so that a rare category is not magnified. And an outlier counts as at most ten times the median deviation.


# %%
def spread(column):
    deviations = np.abs(column - np.median(column))
    deviations = deviations[deviations > 0]
    return np.minimum(deviations, 10 * np.median(deviations)).mean()


def starting_widths(X):
    spreads = np.array([spread(column) for column in X.T])
    return spreads * median_width(X / spreads)


start = starting_widths(X)

# %% [markdown]
# (widths-error)=
# ## Predicting the error
#
# With two classes the estimate is $r/G$, as in {eq}`weights-readings`, before it is clipped to $[0, 1]$. Both $r$ and $G$ are differences between means of the {ref}`witness <weights-witness>` $g$. Writing $\bar g_0$, $\bar g_1$ and $\bar g_U$ for its means over the two labelled classes and over $U$,
#
# $$
# \frac{r}{G} - \theta^* = \frac{\bar g_U - (1 - \theta^*)\,\bar g_0 - \theta^* \bar g_1}{G}.
# $$
#
# We treat $G$ as fixed. The numerator has a variance and a bias, and we can estimate both from the labelled rows.
#
# **The variance.** Let $v_y$ be the variance of $g$ on new rows of class $y$, and let $\theta_y$ be that class's share of $U$. The class adds $v_y \theta_y / n_u$ through the mean over $U$, and about $v_y \theta_y^2 / n_y$ through its labelled mean.
# We do not know the shares, so we average over a uniform $\theta^*$: then $\theta_y$ has the mean $1/2$, and $\theta_y^2$ the mean $1/3$. For $n_u$ we assume half the number of labelled rows.
#
# **The bias.** A labelled row is part of its own class mean, so $g$ at that row includes the term $k(x, x) = 1$. At a new row it does not. Compared with the means of $g$ over new rows, $\bar g_1$ is therefore too high by $D_1$, and $\bar g_0$ too low by $D_0$, where
#
# $$
# D_y = \frac{1 - \text{mean of } k \text{ over distinct rows of class } y}{n_y}.
# $$
#
# The numerator's bias is $(1 - \theta^*) D_0 - \theta^* D_1$. It pulls the estimate towards the middle, and dominates under a narrow kernel. Averaging its square as before gives the predicted mean squared error, $V = S/G^2$, with
#
# $$
# \begin{aligned}
# S = {} & \sum_y v_y \Big(\frac{1}{2 n_u} + \frac{1}{3 n_y}\Big) \\
# & + \tfrac13 \big(D_0^2 - D_0 D_1 + D_1^2\big).
# \end{aligned}
# $$ (widths-V)
#
# To estimate $v_y$, we evaluate $g$ at each labelled row with that row left out of the class means. These *leave-one-out* values need only zeros on the diagonal of the kernel matrix.

# %%
members = np.eye(2)[y]
others = n_y - members  # how many other rows each row meets in each class
variance_weight = 1 / (2 * n_y) + 1 / (3 * n_y)  # here n_u = n_y


def kernel_matrix(X, sigma):
    K = Gaussian(sigma)(X, X)
    np.fill_diagonal(K, 0)
    return K


def summaries(K):
    """The leave-one-out witness, with a line for each class; and each class's mean of k."""
    means = K @ members / others
    witness = means[:, 1] - means[:, 0]
    return witness.reshape(2, n_y), means[members == 1].reshape(2, n_y).mean(axis=1)


def error_terms(K):
    g, within = summaries(K)
    D = (1 - within) / n_y
    G = g[1].mean() - g[0].mean() + D.sum()
    S = variance_weight * g.var(axis=1).sum() + (D @ D - D.prod()) / 3
    return g, D, G, S


# %% [markdown]
# Is the prediction any good? We multiply all the starting widths by one factor, and compare $\sqrt V$ with the root mean squared error on sets of held-out rows.


# %%
def errors(X, first, second, kernel):
    """The errors on 50 sets of n_y held-out rows, with shares evenly spaced from 0 to 1."""
    gram = matching.class_gram(X, y, kernel)
    scores = [kernel(rows, X) @ members / n_y for rows in (first, second)]
    counts = np.linspace(0, n_y, 50).round().astype(int)
    cross = [np.r_[rng.choice(scores[0], n_y - n), rng.choice(scores[1], n)] for n in counts]
    return matching.match(gram, np.mean(cross, axis=1))[:, 1] - counts / n_y


factors = 2.0 ** np.arange(-3, 3.5, 0.5)
predicted, measured = np.zeros((2, len(factors)))
for _ in range(trials):
    rows, first, second = new_trial(cancer.data[:, :10], cancer.target, noise_columns)
    for j, sigma in enumerate(np.outer(factors, starting_widths(rows))):
        *_, G, S = error_terms(kernel_matrix(rows, sigma))
        predicted[j] += S / G**2 / trials
        measured[j] += np.mean(errors(rows, first, second, Gaussian(sigma)) ** 2) / trials

# %% tags=["hide-input"] mystnb={"figure": {"name": "widths-prediction", "caption": "The error that the labelled rows predict, and the error on held-out rows, over {glue:text}`widths-trials` trials. On the left the bias dominates, and every estimate is near one half."}, "image": {"alt": "A curve of predicted error against width falls steeply from 0.3 to a minimum, and then levels off. The measured points lie on it or a little above."}}
fig, ax = plt.subplots(figsize=(6.4, 3.2))
ax.loglog(factors, np.sqrt(predicted), color=PALETTE[0], label=r"predicted, $\sqrt{V}$")
ax.loglog(factors, np.sqrt(measured), "o", color=PALETTE[1], label="measured")
ax.set(xlabel="multiple of the starting widths", ylabel="root mean squared error")
ax.set_xticks(factors[::2], [f"{factor:g}" for factor in factors[::2]])
ax.set_yticks([0.05, 0.1, 0.2, 0.3], ["0.05", "0.1", "0.2", "0.3"])
ax.minorticks_off()
ax.legend()
plt.show()

# %% tags=["remove-cell"]
off_by = np.abs(np.sqrt(predicted / measured) - 1).max()
prose(off_by < 0.25, "The prediction follows the measured error")
glue("widths-trials", trials)
glue("widths-off", off_by, ".0%")

# %% [markdown]
# The prediction follows the measured error to within {glue:text}`widths-off` ({numref}`widths-prediction`). The test sets reuse a small pool of rows, whose own sampling error is not in $V$, so we expect $V$ to be a little low. The prediction needs no training sets and no quadratic program, and it is a smooth function of the widths.
#
# ## The gradient
#
# We optimise $t_f = \log(\sigma_f / \text{start}_f)$, which keeps every width positive. Differentiating {eq}`widths-kernel` gives
#
# $$
# \frac{\partial k(x, x')}{\partial t_f} = k(x, x') \, \frac{(x_f - x'_f)^2}{\sigma_f^2}.
# $$
#
# The function `summaries` is linear in the kernel matrix, so applied to this derivative it returns its own derivative. The rest is the chain rule for $\log V = \log S - 2 \log G$.


# %%
def log_V_and_gradient(t):
    sigma = start * np.exp(t)
    K = kernel_matrix(X, sigma)
    g, D, G, S = error_terms(K)
    residuals = g - g.mean(axis=1, keepdims=True)

    gradient = []
    for column in (X / sigma).T:
        d_g, d_within = summaries(K * (column[:, None] - column) ** 2)
        d_D = -d_within / n_y
        d_G = d_g[1].mean() - d_g[0].mean() + d_D.sum()
        d_S = variance_weight * 2 * np.sum(residuals * d_g) / n_y + (2 * D - D[::-1]) @ d_D / 3
        gradient.append(d_S / S - 2 * d_G / G)
    return np.log(S / G**2), np.array(gradient)


zeros = np.zeros(len(start))
numerical = approx_fprime(zeros, lambda t: log_V_and_gradient(t)[0])
assert np.allclose(log_V_and_gradient(zeros)[1], numerical, atol=1e-5), "The gradient is right."

# %% [markdown]
# ## The descent
#
# With one parameter for each column, the search can overfit the $n$ labelled rows. So we add a penalty that keeps the log-widths near their mean $\bar t$, and that fades as $n$ grows:
#
# $$
# \min_t \ \log V(t) + \frac{8}{n} \sum_f (t_f - \bar t)^2 .
# $$ (widths-objective)
#
# The 8 is a heuristic. Unlike program (11), this problem is not convex, so we get a local minimum and no proof of how good it is. We take up to 25 steps of L-BFGS, a quasi-Newton method.


# %%
def objective(t, strength=8):
    log_V, gradient = log_V_and_gradient(t)
    apart, penalty = t - t.mean(), strength / len(X)
    return log_V + penalty * apart @ apart, gradient + 2 * penalty * apart


def descend(strength=8):
    limits = {"maxiter": 25, "maxfun": 25, "ftol": 1e-4}
    bounds = [(-8, 8)] * len(start)
    return minimize(
        objective, zeros, (strength,), "L-BFGS-B", True, bounds=bounds, options=limits
    ).x


by_hand = start * np.exp(descend())

# %% tags=["hide-input"] mystnb={"figure": {"name": "widths-learnt", "caption": "How much each column counts in the distance: its standard deviation over its width. The search starts with all columns about equal."}, "image": {"alt": "A bar for each column. A few of the ten measurements have tall bars, and the other columns have short ones. Marks for the start lie at one height."}}
relevance, places = X.std(axis=0) / by_hand, np.arange(len(start))
fig, ax = plt.subplots(figsize=(6.4, 3.6))
ax.bar(places[:10], relevance[:10], color=PALETTE[0], label="learnt: measurements")
ax.bar(places[10:], relevance[10:], color=PALETTE[7], label="learnt: noise")
ax.plot(places, X.std(axis=0) / start, "k_", ms=10, label="start")
names = [name.removeprefix("mean ") for name in cancer.feature_names[:10]]
ax.set_xticks(places[:10], names, rotation=90)
ax.set(ylabel=r"standard deviation / $\sigma_f$")
ax.grid(False, axis="x")
fig.legend(loc="outside upper center", ncols=3)
plt.show()

# %% tags=["remove-cell"]
on_noise = [np.sum(r[10:] ** 2) / np.sum(r**2) for r in (X.std(axis=0) / start, relevance)]
prose(on_noise[1] < 0.7 * on_noise[0], "so the noise counts for less")
glue("widths-noise-before", on_noise[0], ".0%")
glue("widths-noise-after", on_noise[1], ".0%")

# %% [markdown]
# The search narrows the widths of a few informative columns ({numref}`widths-learnt`), so the noise counts for less. It made up {glue:text}`widths-noise-before` of the mean squared distance between two rows, and now makes up {glue:text}`widths-noise-after`.
#
# {func}`~mmdlib.learning.learn_widths` finds the same widths.

# %%
kernel = learning.learn_widths(X, y)
assert np.allclose(kernel.sigma, by_hand, rtol=0.01), "The library finds the same widths."
print("by hand", by_hand[:4], "\nmmdlib ", kernel.sigma[:4])

# %% [markdown]
# With more classes, the library's $S$ and $G$ are matrices, and $V$ is the trace of $G^{-1} S G^{-1}$ on the vectors that sum to zero. It finds all the derivatives in one matrix product, and uses at most 1,600 rows.
# For sparse columns, such as words, it has two more heuristics. Call an entry *active* if it differs from its column's median, as where a rare word occurs. A column with fewer than five active entries is ignored. And the $n$ of the penalty is capped at five times the mean number of active entries in a column, so sparser data get a stronger penalty.
#
# (widths-help)=
# ## Does it help?
#
# The rival is the median width, on the columns as they come and on standardised ones. To standardise is to give each column a width in proportion to its standard deviation. We add a second data set, whose classes overlap much more.

# %%
diabetes = datasets.load("diabetes")
sources = {
    "Breast cancer": (cancer.data[:, :10], cancer.target),
    "Diabetes": (diabetes.X, diabetes.y),
}


def three_kernels(rows):
    deviations = rows.std(axis=0)
    return {
        "median, raw": Gaussian(median_width(rows)),
        "median, standardised": Gaussian(deviations * median_width(rows / deviations)),
        "learnt": learning.learn_widths(rows, y),
    }


records = []
for name, data in sources.items():
    for n_noise in (0, 50):
        for _ in range(trials):
            trial = new_trial(*data, n_noise)
            found = {
                key: np.abs(errors(*trial, k)).mean() for key, k in three_kernels(trial[0]).items()
            }
            records.append({"data": name, "noise columns": n_noise, **found})

# %% tags=["hide-input"]
results = pd.DataFrame(records).set_index(["data", "noise columns"])
gains = (results["median, standardised"] - results["learnt"]).groupby(level=[0, 1])
means = results.groupby(level=[0, 1]).mean()
ratios = means["learnt"] / means["median, standardised"]
clear = gains.mean() / gains.sem()
prose((clear.xs(50, level=1) > 2).all(), "Among 50 columns of noise, learning has a clear gain")
prose((ratios.xs(0, level=1) > 0.9).all(), "Without them it gains little or nothing")
raw = means["median, raw"].unstack()
prose((raw[50] < 1.15 * raw[0]).all(), "The raw median width hardly notices the noise")
for key, noise in (("clean", 0), ("noisy", 50)):
    glue(f"widths-{key}", " and ".join(f"{r:.2f}" for r in ratios.xs(noise, level=1)))
table(means.assign(**{"s.e.": gains.sem()}))

# %% [markdown]
# The table gives mean absolute errors. Its last column is the standard error of the difference between the two before it.
# Among 50 columns of noise, learning has a clear gain: on the two data sets, it has {glue:text}`widths-noisy` times the error of the median width on standardised columns. Without them it gains little or nothing: the ratios are {glue:text}`widths-clean`.
# The raw median width hardly notices the noise, because here the real columns happen to have far larger units.
#
# ## The answer
#
# Yes. The labelled rows predict the squared error of the estimate, the prediction is differentiable in the widths, and a few steps of descent find widths that suit the columns, whatever their units.
# The gain over the median width on standardised columns is large when only some of the columns are informative. When all are about equally so, the extra parameters add variance and can do harm. On text, with more words than labelled rows, the error can be over twice the median width's.
# {doc}`The next part <../4-experiments/protocol>` reruns the paper's experiments, and {ref}`measures this method <helps-widths>` beside the paper's.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Drop the penalty. What happens to the predicted error, and is the prediction still to be trusted?
# :::
#
# :::{dropdown} Solution in words
# It falls further. But we derived it for widths that are fixed in advance. Widths that were fitted to these rows make it too low on average, as a training error is. That is also why {class}`~mmdlib.MMDQuantifier` learns such widths again on three folds before it gives an interval.
# :::

# %% tags=["solution"]
for label, t in [("start", zeros), ("penalty 8", descend()), ("no penalty", descend(0))]:
    print(f"{label:10} predicted error {np.exp(log_V_and_gradient(t)[0] / 2):.4f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Show that as the widths shrink to zero, $\sqrt V$ tends to $1/\sqrt{12} \approx 0.29$, the level at the left of {numref}`widths-prediction`. Which estimate has that error?
# :::
#
# :::{dropdown} Solution in words
# The kernel vanishes between distinct rows, so $v_y = 0$, $D_y = 1/n_y$ and $G = 2/n_y$. Then $V = 1/12$, the variance of a uniform $\theta^*$. It is the error of always answering one half.
# :::

# %% tags=["solution"]
*_, G, S = error_terms(kernel_matrix(X, 1e-6 * start))
assert np.isclose(S / G**2, 1 / 12), "A very narrow kernel always answers one half."
print(f"{np.sqrt(S) / G:.4f}")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Dividing by the widths multiplies the rows by a diagonal matrix. Learn a full matrix in its place. What penalty would keep $d^2$ parameters from overfitting?
# :::
#
# ## Further reading
#
# {cite:t}`argyriou2006` and {cite:t}`gehler2008` learn continuous parameters of a kernel for prediction. For Gaussian processes, one width for each column is known as automatic relevance determination.
# {cite:t}`gretton2012b` choose a kernel for a test by a similar ratio, of the squared MMD to its standard deviation.
