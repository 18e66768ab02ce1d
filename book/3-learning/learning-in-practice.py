# %% [markdown]
# # Learning the kernel: in practice
#
# We can now solve {ref}`program (11) <program-eleven>` to four digits. But it is solved on training sets, and we care about new ones.
# **What does the learnt kernel pick up, and what can mislead it?**
#
# From here on we use {class}`~mmdlib.MKLQuantifier`, which calls {func}`~mmdlib.learning.learn_kernel` and then estimates with the result. It standardises the columns first. We try the choices that {cite:t}`iyer2014` leave to the user. Their own experiments are in {doc}`the next part <../4-experiments/protocol>`.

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

setup()
rng = np.random.default_rng(seed)
splits, prior_splits = {"quick": (6, 20), "full": (30, 60)}[profile]
if not 10 <= n_y <= 200:
    raise ValueError("Choose n_y from 10 to 200: the smallest class has 212 rows.")

# %% [markdown]
# ## A fair trial
#
# We use two small medical data sets, each with two classes. A *trial* labels `n_y` rows of each class, and draws twenty test sets of 100 rows from the others. Each error below is a mean over {glue:text}`practice-splits` trials, unless we say otherwise.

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
# ## The training sets need rows of their own
#
# The paper draws its training sets from the same rows that give the class means. That is the *leakage* that we met in {ref}`choosing a width <estimator-width>`, and the cure is again {term}`sample splitting`.
# A very narrow kernel recognises each row, and so makes no error on the training sets. On new rows its values are all near zero.
#
# Such a kernel separates the classes very little, so it needs a huge weight to make a margin. The program accepts that cost once $C$ is large enough.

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
prose(same[10_000] > 3 * held_out[10_000], "at a large one it breaks down")
prose(same[1] < 1.5 * held_out[1], "the paper's scheme does no harm")
prose(held_out.max() < 2 * held_out.min(), "Held-out sets work at all three prices")
glue("practice-splits", splits)
table(leak.set_axis(["error, same rows", "error, held-out rows"], axis=1))

# %% [markdown]
# At a small $C$ the paper's scheme does no harm, and at a large one it breaks down. Held-out sets work at all three prices, so they are the library's default.
# {doc}`../4-experiments/kernel-selection` compares the two when $C$ is validated on other rows.
#
# (practice-prior)=
# ## A prior on the shares
#
# The training sets have shares drawn uniformly. The paper notes that any *prior* can take the place of that, though its experiments use none.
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
# ## One informative feature in twenty
#
# Few weights are above zero, so they show which features the kernel uses. Here only feature 13 tells the classes apart.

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
prose(on_13[1] > 0.95 and on_13[100] < on_13[1], "feature 13 gets nearly all the weight")
table(by_price.rename_axis("C"), {"weight on feature 13": ".0%"})

# %% [markdown]
# At a small $C$ feature 13 gets nearly all the weight. At a large one, the program also gives weight to noise features that happen to fit the training sets, which is *overfitting*.
# So read the weights of a fit with a small $C$.
#
# (practice-related)=
# ## Other things to ask of a kernel
#
# A kernel is only ever good *for* something. The paper knows of no earlier kernel learning for class shares, and compares its program with that of {cite:t}`gretton2012b`. We add two more aims. The second and third belong to two-sample testing, which comes later in the book.
#
# | Aim | The kernel should have | Source |
# | --- | --- | --- |
# | Classify rows | A wide {term}`geometric margin` between the classes | {cite:t}`lanckriet2004` |
# | Measure a distance | {doc}`The largest MMD <../5-slides/generalized-mmd>` | {cite:t}`sriperumbudur2009` |
# | Detect a difference | {ref}`The largest ratio of the squared MMD to its standard deviation <test-studentize>` | {cite:t}`gretton2012b` |
# | Estimate shares | A small bound, and little slack on training sets | {cite:t}`iyer2014` |
#
# The third is the nearest relative. Its criterion comes from the test's behaviour in very large samples. Program (11) adds a term that is measured on sets of the size that will really be met.
#
# ## The answer
#
# The program gives weight to a few informative kernels and, if slack is expensive, to any others that happen to fit the training sets. Keep those sets apart from the class means, and the price of slack moderate.
# On these two small data sets, a prior on the shares brought no clear gain. {doc}`The next chapter <learning-the-widths>` drops the fixed list of kernels, and learns the widths themselves.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Check our explanation of the leakage. At $C = 10{,}000$, which kernels does the paper's scheme choose?
# :::
#
# :::{dropdown} Solution in words
# It gives an enormous weight to a very narrow Gaussian on all the features, and next to none to the others. The median distance between these standardised rows is between 6 and 7.
# :::

# %% tags=["solution"]
sample = new_trial(*sources["Breast cancer"])
leaky = MKLQuantifier(seed, C=10_000, beta=0.5, sampling="in-sample").fit(sample.X, sample.y)
heaviest = leaky.weights_.iloc[0]
prose(heaviest.feature == "all features" and heaviest.width < 1, "a very narrow Gaussian on all")
table(leaky.weights_.head(3), ".2f")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Every training set obeys assumption A1, because it is made of the labelled rows. Suppose instead that you drew each from a different hospital. What would the program then learn, and how would you test it?
# :::
#
# ## Further reading
#
# {cite:t}`dussap2023` also choose features for this estimator by a measure of separation. {doc}`../6-beyond/better-estimator` learns the features themselves, and not only their weights.
