# %% [markdown]
# # Other ways to estimate shares
#
# Matching mean embeddings is one idea among several.
# **What are the others, and how different are they really?**
#
# Section 1 of {cite:t}`iyer2014` names them in a page. We run the main ones on the Diabetes data, and add some that came later. Several turn out to be our estimator with another kernel.

# %% tags=["parameters"]
profile = "quick"
true_share = 0.8  # of diabetes, in the clinic
n_u = 150  # patients in the clinic
seed = 0

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import energy_distance, zscore
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, train_test_split

from mmdbook.notebook import glue, prose, setup, table
from mmdlib import MMDQuantifier, datasets
from mmdlib.baselines import EM, PEDR
from mmdlib.discrepancy import biased_squared_mmd
from mmdlib.kernels import Linear

setup()
rng = np.random.default_rng(seed)
splits = {"quick": 10, "full": 60}[profile]
if not (0 < true_share < 1 and 20 <= n_u <= min(134 / true_share, 250 / (1 - true_share))):
    raise ValueError("The clinic needs 20 patients, at most 134 of them ill and 250 healthy.")

# %% [markdown]
# As in {doc}`the first chapter <why-counting-fails>`, we label half of the patients, and draw a clinic from the other half. No patient is drawn twice.

# %%
diabetes = datasets.load("diabetes")


def halves(seed):
    rows = zscore(diabetes.X)
    return train_test_split(rows, diabetes.y, test_size=0.5, stratify=diabetes.y, random_state=seed)


def clinic(rows, labels, share, size):
    ill = round(share * size)
    of_class_0, of_class_1 = (rng.permutation(rows[labels == label]) for label in (0, 1))
    return np.r_[of_class_0[: size - ill], of_class_1[:ill]]


X, X_pool, y, y_pool = halves(seed)
U = clinic(X_pool, y_pool, true_share, n_u)
classifier = LogisticRegression().fit(X, y)

# %% [markdown]
# (others-classifier)=
# ## Mend the classifier
#
# The first family keeps counting, and tries to make the classifier fit for new shares. One can train it to rank well at every threshold {cite:p}`cortes2004`, or let it see the unlabelled rows while it learns {cite:p}`selvaraj2011`.
# Or, if the new shares are known, one can correct its probabilities {cite:p}`elkan2001`.
#
# That correction is Bayes' rule. Divide out the share $\pi_y$ that class $y$ had in training, multiply in the new one, and rescale to sum to one:
#
# $$
# p_\theta(y \mid x) \propto p(y \mid x)\, \frac{\theta_y}{\pi_y} .
# $$ (others-bayes)
#
# Let us be generous, and tell it the true share.

# %%
trained = np.bincount(y) / len(y)
probabilities = classifier.predict_proba(U)


def corrected(share):
    """Each patient's probability of diabetes, in a clinic with this share."""
    weighted = probabilities * [1 - share, share] / trained
    return weighted[:, 1] / weighted.sum(axis=1)


plain_count = classifier.predict(U).mean()
informed_count = np.mean(corrected(true_share) > 0.5)
prose(informed_count > true_share + 0.03, "The count is wrong, now on the high side.")
print(f"truth {true_share:.2f}, count {plain_count:.2f}, after correcting {informed_count:.2f}")

# %% [markdown]
# Even with the true share given, the count is wrong, now on the high side. The rule with the fewest errors gives each ambiguous row to the commoner class. All these remedies aim at getting single rows right, which is another goal than ours.
#
# (others-em)=
# ## Maximise the likelihood
#
# Now *average* the corrected probabilities in place of counting. If the classifier's probabilities are accurate, the true shares $\theta^*$ are a fixed point of
#
# $$
# \theta_y \leftarrow \mathbb{E}_{P_U}\, p_\theta(y \mid x) .
# $$
#
# So iterate this map, with the mean over $U$ in place of the expectation. This is the {term}`EM algorithm` of {cite:t}`saerens2002`. No step lowers the likelihood of the unlabelled rows.

# %%
by_em = trained[1]
for _ in range(2000):
    by_em = corrected(by_em).mean()

from_library = EM(LogisticRegression(), standardize=False).fit(X, y).predict(U)[1]
assert np.isclose(by_em, from_library, atol=0.01), "The library's EM takes the same steps."
print(f"{by_em:.3f}")

# %% [markdown]
# EM uses the rows efficiently, but it trusts the probabilities. If they are overconfident or underconfident, its estimate is biased, however many rows there are. Adjusting them first, so that a probability of 0.8 comes true 80% of the time, is called {term}`calibration`, and it helps a great deal {cite:p}`alexandari2020,garg2020`.
#
# The oldest approach is of the same kind: model the density of each class, and fit their mixture to the unlabelled rows, by likelihood or by some distance {cite:p}`titterington1983`.
# Below we try one normal distribution for each class. Such a method is only as good as its densities, and those are hard to get right in many dimensions.
#
# (others-divergence)=
# ## Match the densities without estimating them
#
# {cite:t}`duplessis2012` choose the mixture $p_\theta$ that is nearest to the unlabelled density $p_U$ in an {term}`f-divergence`, which has {doc}`its own chapter <../5-slides/phi-divergences>`. They use Pearson's, among others:
#
# $$
# \tfrac12\, \mathbb{E}_{P_U} \Big( \frac{p_\theta(x)}{p_U(x)} - 1 \Big)^2 .
# $$
#
# Only the *ratio* of the two densities appears, and a ratio can be fitted by least squares. {cite:t}`iyer2014` call this PE-DR. Its drawback is that the ratio must be fitted and tuned anew for every unlabelled set.

# %%
print(f"{PEDR(random_state=seed).fit(X, y).predict(U)[1]:.3f}")

# %% [markdown]
# One small clinic proves little, for this method or any other. We will average over many.
#
# (others-means)=
# ## Match other means
#
# **The predicted label.** Take the classifier's label as the only feature, with the linear kernel. Matching its mean is the {term}`adjusted count` {eq}`count-adjusted`.
# For many classes this is *black box shift estimation*, or BBSE {cite:p}`lipton2018`. RLLS adds a penalty that steadies it when rows are few {cite:p}`azizzadenesheli2019`.


# %%
def label_matcher(X, y):
    held_out = cross_val_predict(LogisticRegression(), X, y)
    return MMDQuantifier(Linear(), standardize=False).fit(held_out[:, None], y)


by_matching = label_matcher(X, y).predict(classifier.predict(U)[:, None])[1]

flagged = cross_val_predict(LogisticRegression(), X, y)
fpr, tpr = flagged[y == 0].mean(), flagged[y == 1].mean()
adjusted = np.clip((plain_count - fpr) / (tpr - fpr), 0, 1)
assert np.isclose(by_matching, adjusted), "The adjusted count is an MMD estimate."
print(f"adjusted count {adjusted:.3f}, matching {by_matching:.3f}")

# %% [markdown]
# **Distances between rows.** With $x, x'$ from one distribution and $z, z'$ from another, the *energy distance* {cite:p}`szekely2013` is the square root of
#
# $$
# \begin{aligned}
# & 2\,\mathbb{E}\lVert x - z \rVert \\
# & \quad - \mathbb{E}\lVert x - x' \rVert - \mathbb{E}\lVert z - z' \rVert .
# \end{aligned}
# $$
#
# It has no width to choose, and {cite:t}`kawakubo2016` estimate shares with it. Compare it with {eq}`points-three-means`: it is the MMD under the kernel $\lVert x \rVert + \lVert z \rVert - \lVert x - z \rVert$, whose first two terms cancel out {cite:p}`sejdinovic2013`.


# %%
def energy_kernel(first, second):
    lengths = np.linalg.norm(first, axis=1)[:, None] + np.linalg.norm(second, axis=1)
    return lengths - cdist(first, second)


healthy, ill = X[y == 0, :1], X[y == 1, :1]  # SciPy's function takes one feature
as_mmd = np.sqrt(biased_squared_mmd(healthy, ill, energy_kernel))
assert np.isclose(as_mmd, energy_distance(healthy[:, 0], ill[:, 0])), "It is an MMD."
print(f"{MMDQuantifier(energy_kernel).fit(X, y).predict(U)[1]:.3f}")

# %% [markdown]
# (others-kmm)=
# **A weight for every row.** *Kernel mean matching* {cite:p}`gretton2009` reweights the labelled rows until their embedding meets that of $U$.
# It is meant for {term}`covariate shift`, where $p(x)$ changes but $p(y \mid x)$ stays. Under our {term}`label shift`, it is $p(x \mid y)$ that stays. Make the rows of each class share one weight, and it becomes our estimator. That is the step that {cite:t}`zhang2013` took.
#
# ## Side by side
#
# We repeat over {glue:text}`others-splits` splits, each with four clinics of 120 patients whose shares are drawn uniformly. The Gaussian kernel's width is the median distance between rows (the {term}`median heuristic`), and no classifier is tuned.


# %% tags=["hide-input"]
def errors_on(split):
    X, X_pool, y, y_pool = halves(split)
    logistic, on_labels = LogisticRegression().fit(X, y), label_matcher(X, y)
    models = {
        "EM, logistic regression": EM(LogisticRegression()),
        "Mixture of normals": EM(QuadraticDiscriminantAnalysis()),
        "PE-DR": PEDR(random_state=split),
        "Energy distance": MMDQuantifier(energy_kernel),
        "MMD, Gaussian kernel": MMDQuantifier("median"),
    }
    for model in models.values():
        model.fit(X, y)
    records = []
    for share in rng.integers(121, size=4) / 120:
        rows = clinic(X_pool, y_pool, share, 120)
        labels = logistic.predict(rows)
        found = {"Classify and count": labels.mean()}
        found["Adjusted count, BBSE"] = on_labels.predict(labels[:, None])[1]
        found |= {name: model.predict(rows)[1] for name, model in models.items()}
        records.append((pd.Series(found) - share).abs())
    return pd.DataFrame(records).mean()


errors = pd.DataFrame([errors_on(seed + split) for split in range(splits)])
summary = pd.DataFrame({"error": errors.mean(), "standard error": errors.sem()})
direct = summary.error.iloc[1:]
prose(direct.max() < summary.error.iloc[0], "Every other method beats counting.")
close = direct.drop(["Mixture of normals", "PE-DR"])
prose(np.ptp(close) < 0.03, "EM and the three that match means are within 0.03 of each other")
prose(direct.drop(close.index).min() > close.mean(), "The two … have more error than their mean")
glue("others-splits", splits)
table(summary.rename_axis("method"))

# %% [markdown]
# Every other method beats counting. EM and the three that match means are within 0.03 of each other, and so few splits cannot rank them. The two that model densities or their ratio have more error than their mean.
# This is one small data set. {doc}`The experiments <../4-experiments/protocol>` compare the paper's methods on many, and {doc}`../6-beyond/better-estimator` brings in more recent ones.
#
# ## The answer
#
# There are two real families. One matches the *means* of some features, and includes the adjusted count, the energy distance and the MMD. The other fits *probabilities*, or densities, or their ratios.
#
# The paper prefers the first, with a kernel, for three reasons. It needs no model of the data, it works for anything that has a kernel, and each new set costs one tiny convex program. It is also simple enough to prove things about, which we do {doc}`next <../2-guarantees/tail-bounds>`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Make the classifier overconfident, by cubing its odds. Its predicted labels stay the same. What happens to EM, and to the adjusted count?
# :::
#
# :::{dropdown} Solution in words
# The adjusted count uses only the labels, so it does not move. As the probabilities harden to 0 and 1, the correction {eq}`others-bayes` loses its effect, and EM slides towards the plain count.
# :::

# %% tags=["solution"]
share = trained[1]
for _ in range(2000):
    weighted = probabilities**3 * [1 - share, share] / trained
    share = np.mean(weighted[:, 1] / weighted.sum(axis=1))
prose(plain_count < share < by_em, "EM slides towards the plain count.")
print(f"EM {by_em:.2f}, overconfident EM {share:.2f}, count {plain_count:.2f}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Any feature gives a {term}`consistent <consistency>` estimate if its mean differs between the classes. Which feature gives the least variance? Try the corrected probability {eq}`others-bayes`, and then read {doc}`../6-beyond/better-estimator`.
# :::
#
# ## Further reading
#
# {cite:t}`gonzalez2017` and {cite:t}`esuli2023` survey the field. {cite:t}`garg2020` put BBSE and EM in one frame, and {cite:t}`dussap2023` do so for the methods that match means.
