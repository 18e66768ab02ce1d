# %% [markdown]
# # Your own model
#
# **A model has already labelled or scored my rows. How do I turn that into shares that I can trust?**
#
# Counting its predicted labels {doc}`gives biased shares <../1-problem/why-counting-fails>`. Removing the bias takes some true labels, which can be spent in two ways:
#
# - An {term}`audit` labels a random sample of the very rows whose shares you want. It assumes nothing about the model.
# - A **gold set** is a separate set of labelled rows, on which the model's error rates are measured. It serves any later set in which those rates are the same.
#
# This chapter does both, for a language model's labels, for columns of scores, and for a scikit-learn classifier.

# %% tags=["parameters"]
profile = "quick"
budget = 150  # rows that we have time to check
gold_per_class = 80
shares = [0.1, 0.2, 0.7]  # of negative, neutral and positive reviews among the new rows
new_rows = 3000
level = 0.95
seed = 0

# %% tags=["remove-cell"]
from mmdbook.notebook import glue, prose, setup

setup()

# %% [markdown]
# We simulate short reviews, so that the true shares are known, and we simulate the language model too. Row $y$ of `confusion` is the distribution of its label for a review of class $y$. It calls about a quarter of the negative and positive reviews neutral.

# %%
import numpy as np
import pandas as pd

from mmdlib import AuditQuantifier, AutoQuantifier

rng = np.random.default_rng(seed)
classes = np.array(["negative", "neutral", "positive"])
class_words = [
    "awful broken refund slow rude flimsy waste faulty",
    "okay average fine plain usual middling fair adequate",
    "superb lovely quick sturdy perfect delighted bargain great",
]
filler = "the it was this and kettle lamp parcel came today with box for my we very"
confusion = np.array([[0.70, 0.27, 0.03], [0.08, 0.84, 0.08], [0.02, 0.23, 0.75]])


def make_reviews(codes):
    def text(y):
        words = " ".join([class_words[y]] * 6 + class_words + [filler] * 8).split()
        return " ".join(rng.choice(words, 12))

    reviews = pd.DataFrame({"text": [text(y) for y in codes], "mood": classes[codes]})
    reviews["llm"] = [rng.choice(classes, p=confusion[y]) for y in codes]
    return reviews


gold = make_reviews(np.repeat([0, 1, 2], gold_per_class))
new = make_reviews(rng.choice(3, new_rows, p=shares))
moods = new.pop("mood")  # hidden, but for the rows that we check
truth = moods.value_counts(normalize=True).reindex(classes, fill_value=0)
new.head(3)

# %% [markdown]
# ## With no training set: an audit
#
# `AuditQuantifier` needs no fit. Its argument `guesses` names the column of predictions, and `choose_audit` draws the rows to label.

# %%
auditor = AuditQuantifier(guesses="llm", random_state=seed)
to_check = new.index[auditor.choose_audit(new, budget=budget)]
checked = moods[to_check].reindex(new.index)  # in real life, a person does this

from_audit = auditor.estimate(new, level, audit=checked)
print(from_audit)

# %% [markdown]
# The idea is that of the {term}`difference estimator`. For one class, let $Y_i$ be 1 if row $i$ belongs to it, and $f_i$ be 1 if the model says so. With a random sample $S$ of $m$ of the $n_u$ rows,
#
# $$
# \hat\theta = \frac{1}{n_u} \sum_{i=1}^{n_u} f_i + \frac1m \sum_{i \in S} (Y_i - f_i) .
# $$
#
# The first term is the model's count, and the second estimates that count's bias. The variance comes from the residuals $Y_i - f_i$ alone, so it is small when the model is usually right. The library also fits a coefficient for $f_i$, so that a poor model costs little; see {doc}`../6-beyond/audits`.
#
# The table compares the audit with the model's count, and with an interval from the same labels and no predictions.

# %%
labels_alone = AuditQuantifier().estimate(new, level, audit=checked)
pd.DataFrame(
    {
        "truth": truth,
        "count": new["llm"].value_counts(normalize=True),
        "audit": pd.Series(from_audit.ratios, from_audit.classes),
        "its width": pd.Series(from_audit.upper - from_audit.lower, from_audit.classes),
        "width, labels alone": pd.Series(
            labels_alone.upper - labels_alone.lower, labels_alone.classes
        ),
    }
).round(3)

# %% tags=["remove-cell"]
narrower = from_audit.upper - from_audit.lower < labels_alone.upper - labels_alone.lower
prose(narrower.all(), "the predictions narrow every interval")
prose(
    (new["llm"] == "neutral").mean() > truth["neutral"] + 0.1,
    "The count has far too many neutral reviews",
)

# %% [markdown]
# The count has far too many neutral reviews, and yet the predictions narrow every interval.
#
# - **Predictions may be untidy.** Case and spacing do not matter. A blank, or an answer such as "I cannot help with that", counts as a wrong prediction.
# - **Probabilities work too.** Give one column for each class, named after it, as in `guesses=["p_spam", "p_not_spam"]`.
# - **The classes are those that the audit found.** Name them with `classes=` if one may be too rare to turn up.
# - **Label the rows from the top of the list, and skip none.** If you can, do not look at the prediction before you decide.
#
# `estimate_groups` and `difference` work as for any estimator. On the {doc}`command line <command-line>`, give `--guesses llm` and no labelled file. In a JSON Lines file of a model's raw replies, give {ref}`the path to the answer <files-json>`, such as `--guesses choices.0.message.content`.
#
# `labels_needed` forecasts how many labels in all would give a {term}`half-width` of 0.03:

# %%
auditor.labels_needed(new, 0.03, level, audit=checked)

# %% [markdown]
# ### Beside ppi-python
#
# ppi-python implements {term}`prediction-powered inference` {cite:p}`angelopoulos2023`, which solves the same problem. We compared the two on simulated predictions for 10,000 rows, with 150 labels and 1,000 audits of each case. A wrong prediction is any other class ("any"), or always the first class ("hedging").
# Both get the same stratified samples, and ppi-python gets the {term}`finite population correction` too, {ref}`as on real data <audits-real>`.
# The last column tests `labels_needed`. In 200 trials we called it once the audit had found 20 errors, and labelled as many rows as it asked for. The column shows how often the half-width then came within 15% of 0.03.

# %% tags=["hide-input"]
from mmdbook import guesses, results
from mmdbook.notebook import table

cases = guesses.table().set_index(["shares", "errors", "accuracy"])
ours, ppi = (cases[cases.method == name] for name in ("audit", "ppi-python, spread sample"))
beside = pd.DataFrame(
    {
        "width / ppi's": ours.width / ppi.width,
        "coverage": ours.covered,
        "ppi's coverage": ppi.covered,
        "forecast held": ours.forecast,
    }
)
formats = dict.fromkeys(beside.columns[1:3], ".1%") | {"forecast held": ".0%", "accuracy": ".0%"}
table(beside.reset_index(), formats | {"width / ppi's": ".2f"}, index=False)

# %% tags=["remove-cell"]
ratio = beside["width / ppi's"]
glue("model-any", (ratio.xs("any", level="errors") - 1).abs().max(), ".0%")
glue("model-hedging", ratio.xs("hedging", level="errors").max() - 1, ".0%")
prose(beside.coverage.idxmin()[2] == 0.9, "they do worst where the model errs least")
glue("model-coverage", beside.coverage.min(), ".1%")
glue("model-ppi-coverage", ppi.covered.min(), ".1%")

# %% [markdown]
# Our intervals cover at least {glue:text}`model-coverage` of the time, which is a little under the level; they do worst where the model errs least. The lowest coverage of ppi-python is {glue:text}`model-ppi-coverage`.
# When a wrong prediction may be any class, our intervals are within {glue:text}`model-any` of its width. When it is always the first class, they are up to {glue:text}`model-hedging` wider, because they allow for errors in a direction that the sample did not show.
#
# ## With a gold set
#
# An audit serves one set of rows. A gold set serves every later one in which the model's confusion matrix is the same, as it is under {term}`label shift`.
# The predicted label is then a feature like any other. Fit on that column of the gold set, and estimate from the same column of the new rows.

# %%
from_labels = AutoQuantifier(seed).fit(gold[["llm"]], gold["mood"]).estimate(new, level)
print(from_labels)

# %% [markdown]
# We can check this by hand, with the {term}`adjusted count`. The gold set estimates the confusion matrix $M$, where $M_{yk}$ is the probability that a review of class $y$ gets the label $k$.
# If the shares are $\theta$, the labels of the new rows occur with frequencies $q = M^\top \theta$. Solve for $\theta$:

# %%
M = pd.crosstab(gold["mood"], gold["llm"], normalize="index")
q = new["llm"].value_counts(normalize=True)[M.columns]
by_hand = np.linalg.solve(M.T, q)

compared = {"truth": truth, "counted": q, "by hand": by_hand, "mmdlib": from_labels.ratios}
pd.DataFrame(compared).round(3)

# %% tags=["remove-cell"]
counting_error = np.abs(q - truth).mean()
labels_error = np.abs(from_labels.ratios - truth).mean()
prose(labels_error < counting_error / 2, "The correction removes most of the error")
prose(
    np.allclose(by_hand, from_labels.ratios, atol=0.04),
    "The library nearly agrees with the calculation by hand",
)
prose(np.isnan(from_labels.fit_pvalue), "The fit cannot be tested")
glue("model-counting", counting_error, ".3f")
glue("model-labels", labels_error, ".3f")

# %% [markdown]
# The correction removes most of the error: its mean over the classes falls from {glue:text}`model-counting` to {glue:text}`model-labels`. The library nearly agrees with the calculation by hand. It also keeps the shares between 0 and 1, and gives intervals.
#
# Three things matter in practice.
#
# - **Treat the gold rows exactly like the others:** the same model, the same version, the same prompt. Rows that served as examples in the prompt, or that the model was trained on, are no gold rows.
# - **The gold set need not have the natural shares.** Within each class it must be a fair sample.
# - **The fit cannot be tested.** $q = M^\top \theta$ has as many equations as unknowns, so no residual is left to show that $M$ has changed. More columns make a {term}`goodness-of-fit test` possible, and an {doc}`audit <../6-beyond/audits>` needs no such test.
#
# A new row whose answer never occurs in the gold set, or whose score is blank, {ref}`widens the intervals by its share <files-unfamiliar>`. On the command line, `--use llm` picks the column.
#
# ## Scores
#
# A score carries more information than a label, since it also says how confident the model is. It need not be {term}`calibrated <calibration>`, nor even be a probability.
# Here the scores come from a classifier that was trained on older reviews, most of them negative.

# %%
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

older = make_reviews(rng.choice(3, 600, p=[0.6, 0.3, 0.1]))
trained = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(older["text"], older["mood"])

scores = [f"p({name})" for name in classes]
gold[scores] = trained.predict_proba(gold["text"])
new[scores] = trained.predict_proba(new["text"])

from_scores = AutoQuantifier(seed).fit(gold[scores], gold["mood"]).estimate(new, level)
print(from_scores)

# %% [markdown]
# Columns can be mixed freely. Given the labels, the scores and the text together, the estimator learns how far to rely on each.

# %%
from_all = AutoQuantifier(seed).fit(gold.drop(columns="mood"), gold["mood"]).estimate(new, level)

# %% [markdown]
# ## A classifier
#
# You can also hand over a scikit-learn classifier, in place of the built-in models. It is fitted on the labelled rows, and its errors are measured by {term}`cross-fitting`: each row is scored by a copy that was trained without it. A pipeline that begins with a vectoriser receives the texts as they are.

# %%
pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
own = AutoQuantifier(seed, classifier=pipeline).fit(gold["text"], gold["mood"])
from_pipeline = own.estimate(new["text"], level)

# %% [markdown]
# If the classifier is already trained, on other rows, wrap it in `FrozenEstimator`. It is then left as it is, and the gold set serves only to measure its errors.

# %%
from sklearn.frozen import FrozenEstimator

frozen = AutoQuantifier(seed, classifier=FrozenEstimator(trained)).fit(gold["text"], gold["mood"])
from_frozen = frozen.estimate(new["text"], level)

# %% [markdown]
# The table collects the six estimates. The absolute error and the interval's width are means over the classes. They come from one draw, so small differences in error are noise.

# %%
ways = {
    "an audit of the language model": from_audit,
    "its labels, with a gold set": from_labels,
    "scores": from_scores,
    "labels, scores and text": from_all,
    "a pipeline": from_pipeline,
    "a frozen classifier": from_frozen,
}
summary = pd.DataFrame(
    {
        "error": [np.abs(found.ratios - truth).mean() for found in ways.values()],
        "width": [np.mean(found.upper - found.lower) for found in ways.values()],
    },
    index=list(ways),
)
summary.round(3)

# %% tags=["remove-cell"]
prose(
    summary.width.idxmax() == "its labels, with a gold set",
    "labels with a gold set give the widest intervals",
)
prose(
    summary.width.iloc[0] < summary.width.iloc[1], "An audit of the same model gives narrower ones"
)
prose((summary.error < counting_error).all(), "Every way beats counting")

# %% [markdown]
# Every way beats counting. The language model's labels with a gold set give the widest intervals, because our simulated model errs often, and every entry of $M$ is estimated with sampling error. An audit of the same model gives narrower ones, from fewer labels, but only for this one set.
#
# ## Choosing among models
#
# `GridSearchCV` works, because every estimator has a `score`. A held-out fold has the same shares as the training rows, so an estimator that always returned those shares would score perfectly on it.
# `score` therefore resamples the fold at many different shares, and returns minus the mean absolute error.

# %%
from sklearn.model_selection import GridSearchCV, StratifiedKFold

grid = {"classifier__tfidfvectorizer__max_features": [25, 30, None]}  # the commonest words only
search = GridSearchCV(own, grid, cv=StratifiedKFold(3)).fit(gold["text"], gold["mood"])
errors = -search.cv_results_["mean_test_score"]
pd.DataFrame({"words": ["25", "30", "all"], "error": errors}).round(3)

# %% tags=["remove-cell"]
prose(errors.argmin() == 2, "the search keeps every word")

# %% [markdown]
# The commonest words are filler and the informative ones are rare, so the search keeps every word. A large search on a small gold set overfits that set, and the chosen model's intervals do not allow for the selection.
#
# ## Text without a model
#
# With no model of your own, pass the texts themselves: `AutoQuantifier().fit(texts, labels)`. They become TF-IDF weights of character n-grams, which suit any language.
# The paper's largest experiment estimates the share of spam among YouTube comments. We tried it on the YouTube Spam Collection, a stand-in for the paper's data, with 800 labelled comments.
# The table gives the mean absolute error over five videos and ten seeds. It is stored; `python -m mmdbook run comments` recomputes it.

# %% tags=["hide-input"]
comments = results.load("comments").groupby("comments", sort=False).error.mean()
table(comments.rename_axis("each video's other comments").to_frame("error in the spam share"))

# %% [markdown]
# Those labelled comments came from all five videos. A video that was never labelled is harder, as {doc}`../6-beyond/drift` shows.
#
# When the class lies in the meaning more than in the spelling, as with sentiment, a pretrained sentence encoder often does better. It needs an extra, `pip install ".[embed]"`. Give a model's name on the Hugging Face hub, which downloads it, or a folder:
#
# ```python
# encoder = "sentence-transformers/all-MiniLM-L6-v2"
# embedded = AutoQuantifier(embed=encoder).fit(gold[["text"]], gold["mood"])
# print(embedded.estimate(new))
# ```
#
# On the command line it is `--embed MODEL`. Nothing is downloaded unless you ask in this way, so the book does not run these lines.
#
# ## The answer
#
# For one set of rows, label a random sample, and give the model's predictions to `AuditQuantifier`. The model need not be accurate or calibrated.
# For many sets, label a gold set once, and fit on the model's column or pass the classifier itself. Within each class, the model's output must then have the same distribution in the new rows as in the gold set.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# The language model is upgraded after you made the gold set, and now labels every review rightly. What happens to the estimate?
# :::
#
# :::{dropdown} Solution in words
# It gets worse. Now $q = \theta$, but the estimator still solves $q = M^\top \hat\theta$ with the old $M$. It subtracts false neutrals that are no longer there, and so removes most of the neutral reviews. One column cannot reveal the change.
# Run the new model on the gold set too, and fit again.
# :::

# %% tags=["solution"]
upgraded = pd.DataFrame({"llm": np.repeat(classes, (truth * new_rows).round().astype(int))})
stale = AutoQuantifier(seed).fit(gold[["llm"]], gold["mood"]).predict(upgraded)
pd.DataFrame({"truth": truth, "with the old gold set": stale}).round(3)

# %% tags=["remove-cell"]
prose(stale[1] < truth["neutral"] / 2, "removes most of the neutral reviews")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# You can afford 150 true labels. You could spend them on a gold set, which serves every later month as long as the model's errors stay the same, or on an audit of this month, which does not need them to.
# How would you divide them, over a year?
# :::
#
# ## Further reading
#
# The calculation by hand is the adjusted count of {cite:t}`forman2008`, which {cite:t}`lipton2018` analyse for any black-box classifier.
# {cite:t}`angelopoulos2023` correct a model's predictions with labels from the new rows themselves, as our audits do.
