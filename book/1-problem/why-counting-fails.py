# %% [markdown]
# # Why classifying and counting fails
#
# A clinic wants to know what share of its patients have diabetes. It does not need to know which ones.
# We have a classifier, trained on patients whose diagnosis is known.
# **Can we label every patient with it, and count the labels?**
#
# This is the obvious way to estimate *class shares*, also called class ratios or {term}`prevalences <class prevalence>`. The task is known as {term}`quantification`.
# We try it on real data and watch it fail. The way in which it fails will suggest the estimator that the rest of the book is about.

# %% tags=["parameters"]
profile = "quick"
clinic_shares = [0.02, 0.35, 0.90]  # the true shares of diabetes in three clinics
n_u = 300  # patients in each of the many smaller clinics
seed = 0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mmdbook.notebook import PALETTE, colour, glue, marker, prose, setup, table
from mmdbook.play import play
from mmdlib import datasets

setup()
rng = np.random.default_rng(seed)
repeats = {"quick": 30, "full": 300}[profile]
if len(clinic_shares) != 3 or not 0 <= min(clinic_shares) <= max(clinic_shares) <= 1 or n_u < 10:
    raise ValueError("Give three shares from 0 to 1, and n_u of at least 10.")
COUNT = {"color": colour("Classify and count"), "marker": marker("Classify and count")}
ADJUSTED = {"color": PALETTE[2], "marker": "d"}

# %% [markdown]
# ## A first try
#
# The Diabetes data hold eight measurements on each of {glue:text}`count-rows` patients.
# Class 1 has the disease and class 0 does not.
# We train a logistic regression on half of the patients, and keep the other half as a *pool* of new ones.


# %%
def halves(data, seed):
    return train_test_split(data.X, data.y, test_size=0.5, stratify=data.y, random_state=seed)


def logistic(**options):
    return make_pipeline(StandardScaler(), LogisticRegression(**options))


diabetes = datasets.load("diabetes")
X, X_pool, y, y_pool = halves(diabetes, seed)
classifier = logistic().fit(X, y)
predicted = classifier.predict(X_pool)

print(f"accuracy       {np.mean(predicted == y_pool):.0%}")
print(f"true share     {y_pool.mean():.0%}")
print(f"counted share  {predicted.mean():.0%}")

# %% tags=["remove-cell"]
prose(predicted.mean() < y_pool.mean(), "The count comes out low.")

# %% [markdown]
# The classifier misses some patients who are ill, and flags some who are not.
# We might have hoped that the two mistakes would cancel. They do in part, but the count comes out low.
#
# And this was the easy case: the pool has the same share of diabetes as the training set.
# If we knew that to be so, we would have nothing to estimate.
#
# ## Move the share
#
# So let us visit other clinics. A general practice sees few diabetic patients, and a specialist unit sees many.
# We imitate each by drawing from the pool, with replacement, a chosen number of patients from each class.
# The patients of a class look as they always did. Only the mix changes.


# %%
def draw(labels, ratios, size):
    """Row numbers of a set with the given class ratios."""
    return np.concatenate(
        [
            rng.choice(np.flatnonzero(labels == label), round(ratio * size))
            for label, ratio in zip(np.unique(labels), ratios, strict=True)
        ]
    )


clinics = {s: draw(y_pool, [1 - s, s], 2000) for s in clinic_shares}
for share, rows in clinics.items():
    print(f"true {share:4.0%}   counted {predicted[rows].mean():4.0%}")

# %% tags=["hide-input"] mystnb={"figure": {"name": "count-clinics", "caption": "One classifier in three clinics. Everyone in the shaded half is counted as diabetic. At the top the count is mostly false alarms. At the bottom it leaves out the many diabetic patients who fall to the left."}, "image": {"alt": "Three stacked histograms of predicted probability, coloured by true class. The diabetic share grows from top to bottom, and much of it lies left of the threshold."}}
probability = classifier.predict_proba(X_pool)[:, 1]
fig, axes = plt.subplots(len(clinics), figsize=(6.4, 5.2), sharex=True, sharey=True)
for ax, (share, rows) in zip(axes, clinics.items(), strict=True):
    ax.axvspan(0.5, 1, color="0.5", alpha=0.15, lw=0)
    ax.axvline(0.5, color="k", lw=1)
    by_class = [probability[rows][y_pool[rows] == label] for label in (0, 1)]
    ax.hist(
        by_class,
        np.linspace(0, 1, 15),
        stacked=True,
        color=PALETTE[:2],
        edgecolor="white",
        label=["not diabetic", "diabetic"],
    )
    ax.text(
        0.97,
        0.9,
        f"true share {share:.0%}\ncounted {predicted[rows].mean():.0%}",
        ha="right",
        va="top",
        weight="bold",
        transform=ax.transAxes,
    )
    ax.set(ylabel="patients", xlim=(0, 1))
    ax.grid(False)
axes[-1].set_xlabel("the classifier's probability of diabetes")
axes[-1].legend(loc="upper left")
plt.show()

# %% tags=["remove-cell"]
counted = {share: predicted[rows].mean() for share, rows in clinics.items()}
low_share, _, high_share = clinic_shares
prose(counted[low_share] > 2 * low_share, "The count is several times too high in the first clinic")
prose(counted[high_share] < high_share - 0.2, "The count is … far too low in the last.")

# %% [markdown]
# The count is several times too high in the first clinic, and far too low in the last.
# {numref}`count-clinics` shows why. False alarms come from class 0 and misses come from class 1.
# When one class shrinks, its mistakes no longer cancel those of the other.
#
# ## The count is a straight line
#
# Two numbers describe the classifier. The *true positive rate*, $\mathrm{tpr}$, is the share of class 1 that it flags.
# The *false positive rate*, $\mathrm{fpr}$, is the share of class 0 that it flags.
# Neither depends on the mix. So in a clinic with a share $\theta$ of class 1,
#
# $$
# \mathbb{E}[\text{count}] = (1-\theta)\,\mathrm{fpr} + \theta\,\mathrm{tpr}.
# $$ (count-line)
#
# This is a line from $\mathrm{fpr}$ to $\mathrm{tpr}$. We wanted the line from 0 to 1. Let us check it on many clinics of `n_u` patients.

# %%
fpr, tpr = predicted[y_pool == 0].mean(), predicted[y_pool == 1].mean()

shares = np.linspace(0, 1, 11)
counts = np.array(
    [[predicted[draw(y_pool, [1 - s, s], n_u)].mean() for _ in range(40)] for s in shares]
)
line = (1 - shares) * fpr + shares * tpr
noise = 0.5 / np.sqrt(40 * n_u) + 1 / n_u  # of sampling, and of rounding to whole patients
assert np.allclose(counts.mean(axis=1), line, atol=4 * noise), "The mean count is on the line."

# %% tags=["remove-cell"]
glue("count-rows", len(diabetes.y), ",d")
glue("count-fpr", fpr, ".0%")
glue("count-tpr", tpr, ".0%")
glue("count-crossing", fpr / (1 - tpr + fpr), ".0%")
glue("count-slope", 10 * (tpr - fpr), ".1f")

# %% tags=["hide-input"] mystnb={"figure": {"name": "count-sweep", "caption": "The count follows a line that is too flat. Each cross is one clinic, and the shading is the bias. The count is right at one share only."}, "image": {"alt": "Counted share against true share. The points follow a shallow line that crosses the diagonal once, at a low share."}}
fig, ax = plt.subplots(figsize=(5.2, 4.2))
ax.fill_between(shares, shares, line, color=PALETTE[3], alpha=0.12, lw=0)
ax.plot([0, 1], [0, 1], "k--", lw=1, label="the truth")
ax.scatter(
    np.repeat(shares, counts.shape[1]),
    counts.ravel(),
    s=16,
    alpha=0.35,
    lw=0,
    label="classify and count",
    **COUNT,
)
ax.plot(shares, line, color=COUNT["color"], label="the line from fpr to tpr")
crossing = fpr / (1 - tpr + fpr)
ax.annotate(
    "the two mistakes cancel", (crossing, crossing), (0.38, 0.07), arrowprops={"arrowstyle": "->"}
)
ax.set(xlabel=r"true share of diabetes, $\theta$", ylabel="counted share")
ax.legend()
plt.show()

# %% [markdown]
# In {numref}`count-sweep` the expected count never falls below {glue:text}`count-fpr` and never rises above {glue:text}`count-tpr`.
# It is right at {glue:text}`count-crossing` and nowhere else.
# If diabetes rose by ten percentage points, the count would report a rise of {glue:text}`count-slope`.
#
# ## Three remedies that do not work
#
# **Count more patients.** That narrows the scatter around the line. It does not move the line.
#
# **Use a better classifier.** The count is right at every share only if $\mathrm{fpr} = 0$ and $\mathrm{tpr} = 1$.
# When the classes overlap, no classifier can do that.
#
# **Average the probabilities instead of the labels.** The same argument gives another straight line,
# from the mean probability in class 0 to the mean probability in class 1.
#
# Here are the ends of the line for several such attempts. We want 0 and 1.

# %% tags=["hide-input"]
outputs = {
    "Logistic regression": predicted,
    "The same, with balanced classes": logistic(class_weight="balanced").fit(X, y).predict(X_pool),
    "The same, averaging probabilities": probability,
    "Support vector machine": make_pipeline(StandardScaler(), SVC()).fit(X, y).predict(X_pool),
    "Random forest": RandomForestClassifier(random_state=0).fit(X, y).predict(X_pool),
}
ends = pd.DataFrame(outputs).groupby(y_pool).mean().T.set_axis(["at share 0", "at share 1"], axis=1)
ends["slope"] = ends["at share 1"] - ends["at share 0"]
prose(ends["slope"].max() < 0.6, "No slope is anywhere near 1.")
table(ends.rename_axis("method"), ".2f")

# %% [markdown]
# No slope is anywhere near 1. Balancing the classes lifts the line, so that the count is right somewhere else.
#
# ## A remedy that does
#
# A thermometer that reads wrongly in a known way is still a good thermometer.
# We know the form of the line {eq}`count-line`, so we can solve it for $\theta$:
#
# $$
# \hat\theta = \frac{\text{count} - \mathrm{fpr}}{\mathrm{tpr} - \mathrm{fpr}}.
# $$ (count-adjusted)
#
# This is the {term}`adjusted count` {cite:p}`forman2008`. The two rates must come from the labelled patients, because a real clinic gives us no labels.
# A classifier makes fewer errors on its training rows than on new ones. So we cut the labelled rows into five parts, and label each by a classifier that was trained on the other four.
# This is cross-validation or, when its predictions go into a further estimate, {term}`cross-fitting`.


# %%
def adjust(count, X, y):
    flagged = cross_val_predict(logistic(), X, y)
    fpr, tpr = flagged[y == 0].mean(), flagged[y == 1].mean()
    return np.clip((count - fpr) / (tpr - fpr), 0, 1)


# %% [markdown]
# One split of the data could be lucky. So we repeat everything, training included, on {glue:text}`count-repeats` random splits.

# %% tags=["hide-input"] mystnb={"figure": {"name": "count-corrected", "caption": "Adjusting removes most of the bias and adds noise. Lines are means over the splits. Bands hold the middle 80% of the estimates."}, "image": {"alt": "Estimated against true share. The plain count is a narrow, shallow band. The adjusted count is a wider band along the diagonal."}}
plain, adjusted = np.empty((2, repeats, len(shares)))
for split in range(repeats):
    X_s, X_new, y_s, y_new = halves(diabetes, seed + split)
    flagged = logistic().fit(X_s, y_s).predict(X_new)
    plain[split] = [flagged[draw(y_new, [1 - s, s], n_u)].mean() for s in shares]
    adjusted[split] = adjust(plain[split], X_s, y_s)

fig, ax = plt.subplots(figsize=(5.2, 4.2))
ax.plot([0, 1], [0, 1], "k--", lw=1, label="the truth")
for label, found, look in [
    ("classify and count", plain, COUNT),
    ("adjusted count", adjusted, ADJUSTED),
]:
    ax.fill_between(
        shares, *np.quantile(found, [0.1, 0.9], axis=0), color=look["color"], alpha=0.2, lw=0
    )
    ax.plot(shares, found.mean(axis=0), label=label, **look)
ax.set(xlabel=r"true share of diabetes, $\theta$", ylabel="estimated share")
ax.legend()
plt.show()

# %% tags=["remove-cell"]
before, after = np.abs(plain - shares).mean(), np.abs(adjusted - shares).mean()
prose(after < before, "The mean absolute error falls")
glue("count-repeats", repeats)
glue("count-plain-error", before, ".3f")
glue("count-adjusted-error", after, ".3f")

# %% [markdown]
# The mean absolute error falls from {glue:text}`count-plain-error` to {glue:text}`count-adjusted-error`.
# The price is the wider band in {numref}`count-corrected`: dividing by a small slope magnifies all the noise.
# Unlike the bias, that noise shrinks as we collect more data.
#
# ## More classes, same trouble
#
# The Landsat data describe small patches of a satellite image, each labelled with one of six kinds of ground.
# Damp grey soil is the rarest, and is easily taken for its drier and wetter neighbours. Suppose that we survey a district where it covers half the land.
#
# The two rates become a matrix $M$. Its entry $M_{zy}$ is the share of class $y$ that the classifier calls $z$.
# The expected counts are $M\theta$, so adjusting means solving a linear system. We use non-negative least squares and rescale the answer to sum to one.

# %%
patches, new_patches, kinds, new_kinds = halves(datasets.load("landsat"), seed)
surveyor = logistic(max_iter=500).fit(patches, kinds)

truth = np.array([0.1, 0.1, 0.1, 0.5, 0.1, 0.1])
labels = surveyor.predict(new_patches[draw(new_kinds, truth, 2000)])
count = np.array([np.mean(labels == z) for z in surveyor.classes_])

held_out = cross_val_predict(surveyor, patches, kinds)
M = confusion_matrix(kinds, held_out, normalize="true").T
solution = nnls(M, count)[0]
solution /= solution.sum()

# %% tags=["remove-cell"]
prose(count.argmax() != truth.argmax(), "Counting … names the wrong class as the largest.")
prose(solution.argmax() == truth.argmax(), "The adjusted count names the right one.")
glue("count-landsat-accuracy", surveyor.score(new_patches, new_kinds), ".0%")
glue("count-landsat-damp", count[3], ".0%")
glue("count-landsat-adjusted", solution[3], ".0%")

# %% tags=["hide-input"] mystnb={"figure": {"name": "count-landsat", "caption": "Counting assigns most of the damp grey soil to the two other grey soils, and names the wrong class as the largest. The adjusted count names the right one."}, "image": {"alt": "Bars of counted and adjusted share for six kinds of ground, with the true share marked. The counted bar for damp grey soil is less than half as long as it should be."}}
ground = ["red soil", "cotton", "grey soil", "damp grey soil", "stubble", "very damp grey soil"]
place = np.array([0, 1, 3, 4, 2, 5])
fig, ax = plt.subplots()
ax.barh(place - 0.18, count, 0.34, color=COUNT["color"], label="classify and count")
ax.barh(place + 0.18, solution, 0.34, color=ADJUSTED["color"], label="adjusted count")
ax.vlines(truth, place - 0.45, place + 0.45, color="k", label="the truth")
ax.set_yticks(place, ground)
ax.set(xlabel="share of the district", ylabel="kind of ground", ylim=(5.6, -0.6))
ax.grid(False, axis="y")
ax.legend(loc="upper right")
plt.show()

# %% [markdown]
# This classifier is {glue:text}`count-landsat-accuracy` accurate on the pool, which sounds safe.
# Yet it counts {glue:text}`count-landsat-damp` damp grey soil where there is 50% ({numref}`count-landsat`).
# The adjusted count says {glue:text}`count-landsat-adjusted`.
#
# (count-no-classifier)=
# ## We never needed a classifier
#
# Look again at what made the adjustment work. We assumed that each class $y$ has the same distribution $P_y$ wherever we go,
# and that only the shares $\theta_y$ change. This is called {term}`label shift`, or *prior probability shift*.
# It makes the unlabelled data a mixture, $P_U = \sum_y \theta_y P_y$.
# The mean of **any** bounded function $g$ then mixes in the same way:
#
# $$
# \mathbb{E}_{P_U} g(x) = \sum_y \theta_y \, \mathbb{E}_{P_y} g(x).
# $$ (count-any-function)
#
# We can estimate the left side from the unlabelled rows, and each mean on the right from the labelled rows.
# That leaves one linear equation in $\theta$.
#
# The adjusted count takes $g$ to be a classifier's predicted label. But any $g$ whose mean differs between the classes will do.
# Here is the last of our three clinics, estimated from nothing but the mean glucose level.

# %%
glucose = diabetes.feature_names.index("glucose")

low, high = X[y == 0, glucose].mean(), X[y == 1, glucose].mean()
here = X_pool[clinics[clinic_shares[-1]], glucose].mean()
print(f"class 0: {low:.0f}   class 1: {high:.0f}   clinic: {here:.0f}")
print(f"estimated share {(here - low) / (high - low):.0%}, true share {clinic_shares[-1]:.0%}")

# %% [markdown]
# Which function should we choose, then? One gives a single noisy equation, and many classes need many equations.
# A poor choice may have the same mean in two classes, and then tells us nothing about them.
# It would be better not to choose, and to match the means of *all* smooth functions at once.
#
# Here is a preview of that method, beside counting. Move the true share, and watch which of the two follows it. Then pull the classes apart, until counting catches up.

# %% tags=["hide-input"]
play("counting")

# %% [markdown]
# ## The answer
#
# No. Counting a classifier's labels is biased at every share but one, and that one need not even be the training share. More data do not help.
# What survives a change of shares is {eq}`count-any-function`: **means mix linearly**.
#
# {doc}`The next chapter <distributions-as-points>` packs the means of infinitely many functions into a single point.
# {doc}`The one after <mmd-estimator>` solves for the shares.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# At which share is the expected count right? Show that there the false alarms and the misses are equally many.
# :::
#
# :::{dropdown} Solution in words
# Set {eq}`count-line` equal to $\theta$. That gives $(1-\theta)\,\mathrm{fpr} = \theta\,(1 - \mathrm{tpr})$, with the false alarms on the left and the misses on the right.
# So $\theta = \mathrm{fpr}/(\mathrm{fpr} + 1 - \mathrm{tpr})$.
# :::

# %% tags=["solution"]
right_at = fpr / (fpr + 1 - tpr)
assert np.isclose((1 - right_at) * fpr + right_at * tpr, right_at), "Here the count is right."
print(f"right at {right_at:.0%}; the training share is {y.mean():.0%}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Suppose that the two rates are known exactly. How many more patients does the adjusted count need than a survey with perfect diagnoses, for the same standard error? Take $\theta = 1/2$, with patients drawn at random.
# :::
#
# :::{dropdown} Solution in words
# If a share $p$ is flagged, the count has variance $p(1-p)/n_u$, and adjusting divides that by $(\mathrm{tpr} - \mathrm{fpr})^2$. The survey has variance $1/(4n_u)$.
# The ratio of the two is the factor that we want.
# :::

# %% tags=["solution"]
p = (fpr + tpr) / 2
factor = 4 * p * (1 - p) / (tpr - fpr) ** 2

simulated = (rng.binomial(n_u, p, 100_000) / n_u - fpr) / (tpr - fpr)
assert np.isclose(4 * n_u * simulated.var(), factor, rtol=0.03), "The variance is as derived."
print(f"{factor:.1f} times as many")

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# A specialist unit sees more diabetic patients, and also sicker ones. Imitate that by drawing patients with high glucose more often. What happens to the adjusted count? Could you tell, from the unlabelled rows alone?
# :::
#
# ## Further reading
#
# {cite:t}`forman2008` studies the adjusted count and its variants. {cite:t}`gonzalez2017` survey quantification, and {cite:t}`esuli2023` is a whole book on it.
# The form with many classes is also known as black box shift estimation {cite:p}`lipton2018`. {doc}`other-approaches` returns to it.
