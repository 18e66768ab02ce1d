# %% [markdown]
# # Learning the kernel: in practice
#
# The program is solved to four digits. But it is solved on practice sets, and we care about new ones.
# **What does the learnt kernel pick up, and what can mislead it?**
#
# From here on we use {class}`~mmdlib.MKLQuantifier`, which calls {func}`~mmdlib.learning.learn_kernel` and then estimates with the result. We try the choices that {cite:t}`iyer2014` leave to the user, and one that they leave to future work. Their own experiments come {doc}`later <../4-experiments/protocol>`.

# %% tags=["parameters"]
profile = "quick"
n_y = 100  # labelled rows in each class
prior = [19, 1]  # Dirichlet parameters for the shares: class 1 is rare
seed = 0

# %% tags=["hide-input"]
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from mmdbook.notebook import glue, prose, setup, table
from mmdlib import MKLQuantifier, datasets
from mmdlib.kernels import Gaussian

setup()
rng = np.random.default_rng(seed)
splits, prior_splits = {"quick": (6, 20), "full": (30, 60)}[profile]
if not 10 <= n_y <= 200:
    raise ValueError("Choose n_y from 10 to 200: the smallest class has 212 rows.")

# %% [markdown]
# ## A fair trial
#
# We use two small medical tables, each with two classes. A *trial* labels `n_y` rows of each class, and draws twenty test sets of 100 rows from the others. Each error below is a mean over {glue:text}`practice-splits` trials, unless we say otherwise.

# %%
diabetes = datasets.load("diabetes")
sources = {
    "Breast cancer": load_breast_cancer(return_X_y=True),
    "Diabetes": (diabetes.X, diabetes.y),
}


class Trial(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    tests: list
    truths: np.ndarray

    def error(self, model):
        estimates = np.array([model.predict(U)[1] for U in self.tests])
        return np.abs(estimates - self.truths).mean()


def new_trials(X, y, *dirichlets):
    """One choice of labelled rows, with test sets from each of these distributions of shares."""
    first, second = (rng.permutation(X[y == label]) for label in np.unique(y))
    labelled, labels = np.r_[first[:n_y], second[:n_y]], np.repeat([0, 1], n_y)
    for dirichlet in dirichlets:
        counts = rng.binomial(100, rng.dirichlet(dirichlet, 20)[:, 1])
        tests = [
            np.r_[rng.choice(first[n_y:], 100 - n), rng.choice(second[n_y:], n)] for n in counts
        ]
        yield Trial(labelled, labels, tests, counts / 100)


def new_trial(X, y):
    return next(new_trials(X, y, (1, 1)))


# %% [markdown]
# (program-leak)=
# ## The practice sets need rows of their own
#
# The paper draws its practice sets from the same rows that give the class means. That is the *leakage* that we met in {ref}`choosing a width <estimator-width>`, and the cure is again {term}`sample splitting`.
# A very narrow kernel recognises each row, and so scores perfectly in practice. On new rows it knows nothing.
#
# Such a kernel separates the classes very little, so it needs a huge weight to make a margin. The program will pay for that once slack is dear enough.

# %%
records = []
for _ in range(splits):
    trial = new_trial(*sources["Breast cancer"])
    for C in (1, 100, 10_000):
        for sampling in ("in-sample", "split"):
            model = MKLQuantifier(seed, C=C, beta=0.5, sampling=sampling).fit(trial.X, trial.y)
            records.append({"C": C, "sampling": sampling, "error": trial.error(model)})
leak = pd.DataFrame(records).pivot_table(index="C", columns="sampling", values="error")

# %% tags=["hide-input"]
same, held_out = leak["in-sample"], leak["split"]
prose(same[10_000] > 3 * held_out[10_000], "At a high price, the paper's scheme breaks down.")
prose(same[1] < 1.5 * held_out[1], "At a low price, the paper's scheme does no harm.")
prose(held_out.max() < 2 * held_out.min(), "Held-out sets do not break down at any price.")
glue("practice-splits", splits)
table(leak.set_axis(["error, same rows", "error, held-out rows"], axis=1))

# %% [markdown]
# At a small $C$ the paper's scheme does no harm, and at a large one it breaks down. Held-out sets work at every price, so they are the library's default.
# {doc}`../4-experiments/kernel-selection` compares the two when $C$ is validated on other rows.
#
# (practice-prior)=
# ## A prior on the shares
#
# The practice sets have shares drawn uniformly. The paper notes that any *prior* can take the place of that, though its experiments use none.
# Suppose we know that class 1 will be rare, about one row in twenty. Then mistakes on class 0 matter most, and the kernel can specialise.
#
# A Dirichlet prior with parameters $(19, 1)$ has that mean. We test both models on sets for which the prior is right, and on sets for which it is backwards.
# The difference varies much from trial to trial, so here we take {glue:text}`practice-prior-splits` trials.


# %%
def compare(pairs):
    """The mean errors of two methods, and the standard error of their difference."""
    first, second = np.transpose(pairs)
    return first.mean(), second.mean(), np.std(first - second, ddof=1) / np.sqrt(len(first))


with_prior = {}
for name, data in sources.items():
    pairs = {"right": [], "backwards": []}
    for _ in range(prior_splits):
        right, backwards = new_trials(*data, prior, prior[::-1])
        models = [
            MKLQuantifier(seed, C=10, beta=0.5, prior=given).fit(right.X, right.y)
            for given in (None, prior)
        ]
        pairs["right"].append([right.error(model) for model in models])
        pairs["backwards"].append([backwards.error(model) for model in models])
    with_prior |= {(name, case): compare(errors) for case, errors in pairs.items()}

# %% tags=["hide-input"]
priors = pd.DataFrame(with_prior, index=["uniform", "with prior", "s.e."]).T
saved = (priors["uniform"] - priors["with prior"]) / priors["s.e."]
change = priors["with prior"] / priors["uniform"] - 1
prose((saved.abs() < 3).all(), "No difference reaches three standard errors.")
glue("practice-prior-splits", prior_splits)
glue("practice-prior-change", change.abs().max(), ".0%")
table(priors.rename_axis(["data", "prior is"]))

# %% [markdown]
# The last column is the standard error of the difference. Right or backwards, the prior changes the error by at most {glue:text}`practice-prior-change`, and no difference reaches three standard errors. So these trials show no clear gain from a prior, though they cannot rule out a small one.
#
# This is not a Bayesian prior. It shapes the kernel, and never pulls an estimate towards the shares that we expected. So a wrong prior can cost some precision, but the estimate remains {term}`consistent <consistency>`.
#
# ## A needle in a haystack
#
# Sparse weights can be read. Here one feature in twenty tells the classes apart.

# %%
labels = np.repeat([0, 1], 200)
haystack = pd.DataFrame(rng.normal(size=(400, 20))).add_prefix("feature ")
haystack["feature 13"] += 2 * labels

needle = {}
for C in (1, 10, 100):
    found = MKLQuantifier(seed, C=C, beta=0.5).fit(haystack, labels).weights_
    on_needle = found.weight[found.feature == "feature 13"].sum() / found.weight.sum()
    needle[C] = {"kernels with weight": len(found), "weight on feature 13": on_needle}

# %% tags=["hide-input"]
by_price = pd.DataFrame.from_dict(needle, orient="index")
on_13 = by_price["weight on feature 13"]
prose(on_13[1] > 0.95 and on_13[100] < on_13[1], "A small C puts nearly all weight on the needle.")
table(by_price.rename_axis("C"), {"weight on feature 13": ".0%"})

# %% [markdown]
# At a small $C$ the needle gets nearly all the weight. At a large one, the program also buys noise features that happen to fit the practice sets, which is *overfitting*.
# So read the weights of a fit with a small $C$.
#
# (solver-widths)=
# ## Learning the widths too
#
# The paper closes by proposing to optimise the widths directly, as {cite:t}`argyriou2006` and {cite:t}`gehler2008` do for prediction. Is the fixed grid holding it back?
#
# We alternate. Solve the program; offer it a wider and a narrower copy of each kernel that has weight; solve again, with a smaller step. The practice sets stay the same and $\beta = 0$, so the objective can only fall.


# %%
def fit(trial, kernels="median"):
    return MKLQuantifier(seed, kernels=kernels, objective="empirical", C=10).fit(trial.X, trial.y)


def refine(trial, model):
    for step in 2 ** np.array([1, 0.5, 0.25]):
        used = [model.kernel_.kernels[j] for j in model.weights_.index]
        moved = [Gaussian(k.sigma * s, k.feature) for k in used for s in (1 / step, 1, step)]
        model = fit(trial, moved)
    return model


with_widths = {}
for name, data in sources.items():
    falls, pairs = [], []
    for _ in range(splits):
        trial = new_trial(*data)
        on_grid = fit(trial)
        free = refine(trial, on_grid)
        falls.append(1 - free.history_.upper.iloc[-1] / on_grid.history_.upper.iloc[-1])
        pairs.append([trial.error(on_grid), trial.error(free)])
    assert min(falls) > -1e-3, "More kernels cannot raise the optimum."
    with_widths[name] = np.mean(falls), *compare(pairs)

# %% tags=["hide-input"]
widths = pd.DataFrame(with_widths, index=["fall in J", "grid", "free widths", "s.e."]).T
prose((widths["grid"] - widths["free widths"] < 3 * widths["s.e."]).all(), "No clear gain.")
table(widths.rename_axis("data"), {"fall in J": ".0%", "s.e.": ".4f"})

# %% [markdown]
# Free widths lower the objective, but bring no clear gain in the error on fresh sets. On these data the grid is not the limit.
#
# (practice-related)=
# ## Other things to ask of a kernel
#
# A kernel is only ever good *for* something. The paper knows of no earlier kernel learning for class shares, and compares its program with that of {cite:t}`gretton2012b`. We add two more aims.
#
# | Aim | The kernel should have | Source |
# | --- | --- | --- |
# | Classify rows | A wide {term}`geometric margin` between the classes | {cite:t}`lanckriet2004` |
# | Measure a distance | {doc}`The largest MMD <../5-slides/generalized-mmd>` | {cite:t}`sriperumbudur2009` |
# | Detect a difference | {ref}`The largest MMD for its noise <test-studentize>` | {cite:t}`gretton2012b` |
# | Estimate shares | A small bound, and little slack in practice | {cite:t}`iyer2014` |
#
# The third is the nearest relative. Its criterion comes from the test's behaviour in very large samples. Program (11) adds a term that is measured on sets of the size that will really be met.
#
# ## The answer
#
# It picks up a few informative kernels, and with them whatever else fits the practice sets. Keep those sets apart from the class means, and the price of slack moderate.
# On these small tables, neither a prior nor free widths brought a clear gain.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Confirm the story of the leak. At $C = 10{,}000$, which kernels does the paper's scheme choose?
# :::
#
# :::{dropdown} Solution in words
# It gives an enormous weight to a very narrow Gaussian on all the features, and next to none to the others. The median distance between these standardised rows is about 6.
# :::

# %% tags=["solution"]
sample = new_trial(*sources["Breast cancer"])
leaky = MKLQuantifier(seed, C=10_000, beta=0.5, sampling="in-sample").fit(sample.X, sample.y)
table(leaky.weights_.head(3), ".2f")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Every practice set obeys assumption A1, because it is made of the labelled rows. Suppose instead that you drew each from a different hospital. What would the program then learn, and how would you test it?
# :::
#
# ## Further reading
#
# {cite:t}`dussap2023` also choose features for this estimator by a measure of separation. {doc}`../6-beyond/better-estimator` learns the features themselves, and not only their weights.
