# %% [markdown]
# # Your own data
#
# **I have a few hundred labelled rows in a spreadsheet. What share of my other rows belongs to each class?**
#
# You need Python 3.11 or newer. In a clone of the repository, install the library and its command:
#
# ```sh
# pip install .
# ```
#
# Here is a whole script. Its first part saves two spreadsheets to try it on, from the Wisconsin breast cancer data that scikit-learn ships.

# %%
import pandas as pd
from sklearn.datasets import load_breast_cancer

from mmdlib import AutoQuantifier

# With files of your own, delete these six lines.
tumours, benign = load_breast_cancer(return_X_y=True, as_frame=True)
tumours["diagnosis"] = benign.map({0: "malignant", 1: "benign"})
some = tumours.groupby("diagnosis").sample(100, random_state=0)
rest = tumours.drop(index=some.index, columns="diagnosis")
some.to_excel("example-labelled.xlsx", index=False)
rest.to_excel("example-new.xlsx", index=False)

labelled = pd.read_excel("example-labelled.xlsx", engine="calamine")
new = pd.read_excel("example-new.xlsx", engine="calamine")

X, y = labelled.drop(columns="diagnosis"), labelled["diagnosis"]
found = AutoQuantifier(random_state=0).fit(X, y).estimate(new)
print(found)

# %% tags=["remove-cell"]
from mmdbook.notebook import glue, prose, setup

setup()
malignant = (tumours.diagnosis.drop(some.index) == "malignant").mean()
prose(found.lower[1] < malignant < found.upper[1], "The interval holds the true share.")
glue("own-malignant", malignant, ".3f")

# %% [markdown]
# Half of the labelled tumours are malignant, because we chose them so. Among the new ones the true share is {glue:text}`own-malignant`. Read three things:
#
# - The column `ratio` is the estimated **share** of each class.
# - The **interval** says how far off it may be, for these very rows.
# - The **fit test** asks whether the new rows look like a mixture of the classes that you labelled. If they do not, the result says so in words, and `found.doubtful` is true.
#
# That is the whole job for one set of rows. The rest of this chapter answers the questions that come next.
#
# ## Groups and differences
#
# We now make up a year of calls to a help desk, so that we know the truth. Some calls are complaints, which nobody can tell without listening.
# Complaints grow over the year, and are commoner in the south. Someone has listened to some calls of each class.

# %% tags=["parameters"]
profile = "quick"
labels_per_class = 200
calls_in_year = 6000
level = 0.95
seed = 0

# %%
import numpy as np

rng = np.random.default_rng(seed)


def make_calls(complaint):
    """One call for each entry, which says whether it is a complaint."""
    by_phone = rng.random(len(complaint)) < 0.3 + 0.3 * complaint
    return pd.DataFrame(
        {
            "minutes": rng.lognormal(1.2 + 0.9 * complaint, 0.45).round(2),
            "transfers": rng.poisson(0.3 + 1.2 * complaint),
            "channel": np.where(by_phone, "phone", "chat"),
            "reason": np.where(complaint, "complaint", "question"),
        }
    )


known = make_calls(np.repeat([True, False], labels_per_class))

day = rng.integers(365, size=calls_in_year)
south = rng.random(calls_in_year) < 0.5
calls = make_calls(rng.random(calls_in_year) < 0.1 + 0.25 * day / 365 + 0.12 * south)
calls["date"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D")
calls["region"] = np.where(south, "south", "north")
truth = calls.pop("reason") == "complaint"
calls.head(3)

# %% [markdown]
# You need not prepare a table. Numbers, categories, dates, free text and missing cells are all read, and `columns_` says how.
# Where a guess is wrong, say so, as in `AutoQuantifier(columns={"postcode": "category"})`. {doc}`tables` has the rules.

# %%
model = AutoQuantifier(random_state=seed).fit(known.drop(columns="reason"), known["reason"])
model.columns_

# %% [markdown]
# `estimate_groups` estimates every group at once. To group by several columns, give a list of them.

# %%
regions = model.estimate_groups(calls, by="region", level=level)
regions.round(3)

# %% [markdown]
# Does the south have more complaints than the north? Do not judge that by whether the two intervals overlap.
# Both estimates rest on the same labelled calls, so they tend to err in the same direction, and part of the error cancels. `difference` allows for that.

# %%
gap = model.difference(calls[south], calls[~south], level)
gap.round(3)

# %% tags=["remove-cell"]
true_gap = truth[south].mean() - truth[~south].mean()
separate = np.hypot(*(regions.upper - regions.lower)[regions.label == "complaint"])
prose(0 < gap.lower[0] < true_gap < gap.upper[0], "The interval holds the truth, and not 0.")
prose(gap.upper[0] - gap.lower[0] < separate, "It is narrower than for independent errors.")
glue("own-gap", true_gap, ".3f")
glue("own-gap-width", gap.upper[0] - gap.lower[0], ".3f")
glue("own-separate", separate, ".3f")

# %% [markdown]
# The true difference is {glue:text}`own-gap`. The interval is {glue:text}`own-gap-width` wide, where independent errors would have made it {glue:text}`own-separate`.
#
# {func}`~mmdlib.two_sample_test` answers another question: whether two sets of rows differ in any way at all. They may, although their shares are equal.
#
# ## Trends
#
# A trend is a grouping by time. `by` also takes a group for each row, so pandas can make the months.

# %% mystnb={"figure": {"name": "own-trend", "caption": "The estimated share of complaints in each month, within the band of its intervals. The months share their labelled rows, so the whole line can sit a little high or low."}, "image": {"alt": "A line rises over twelve months inside a shaded band. Crosses for the true shares lie close to it."}}
import matplotlib.pyplot as plt

month = calls["date"].dt.month
trend = model.estimate_groups(calls, by=month, level=level).query("label == 'complaint'")

fig, ax = plt.subplots(figsize=(6.4, 3))
ax.plot(trend.group, trend.ratio, label="estimate")
ax.fill_between(trend.group, trend.lower, trend.upper, alpha=0.2)
ax.plot(truth.groupby(month).mean(), "kx", label="truth")
ax.set(xlabel="month", ylabel="share of complaints", ylim=(0, None))
ax.legend(loc="lower right")
plt.show()

# %% [markdown]
# ## Weights and populations
#
# Suppose that the north's log keeps one call in five, and the south's keeps all. Then each northern row stands for five calls. Survey weights work alike, and so do counts of views.

# %%
calls["weight"] = np.where(south, 1, 5)
weighted = model.estimate(calls, level, weights="weight", population=True)
print(weighted)

# %% tags=["remove-cell"]
true_weighted = np.average(truth, weights=calls.weight)
kish = calls.weight.sum() ** 2 / (calls.weight**2).sum()
assert np.isclose(weighted.effective_rows, kish), "The effective size is Kish's."
prose(weighted.lower[0] < true_weighted < weighted.upper[0], "The interval holds the truth.")
glue("own-weighted", true_weighted, ".3f")
glue("own-unweighted", truth.mean(), ".3f")
glue("own-effective", kish, ",.0f")

# %% [markdown]
# The true share is now {glue:text}`own-weighted`, against {glue:text}`own-unweighted` without weights.
# Uneven weights $w$ waste rows. The intervals and the fit test count these as $(\sum w)^2 / \sum w^2$, or {glue:text}`own-effective`, equal ones.
#
# We also passed `population=True`, because we want the share among *all* calls, of which the rows are a sample. That adds the sampling error to the interval.
#
# ## From the command line, and as a report
#
# The command does all of this without any Python. It reads files in chunks, so they may be larger than memory. Save the calls, and then type the commands in a terminal.

# %%
known.to_csv("example-known.csv", index=False)
calls.to_csv("example-calls.csv", index=False)

# %% [markdown]
# ```sh
# mmdlib estimate example-known.csv example-calls.csv \
#     --label reason --by region --against north
#
# mmdlib estimate example-known.csv example-calls.csv \
#     --label reason --by date --every month \
#     --output example-report.html
# ```
#
# The first prints the table of regions and their difference. The second writes the report below, which needs no other file and can be sent on as it is. {doc}`command-line` lists the options.

# %% tags=["hide-input"]
import html
import subprocess
import sys
from pathlib import Path

from IPython.display import HTML

arguments = "estimate example-known.csv example-calls.csv --label reason --by date --every month"
command = [sys.executable, "-m", "mmdlib", *arguments.split(), "--format", "html"]
page = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
Path("example-report.html").write_text(page, encoding="utf-8")
HTML(
    f'<div><iframe title="The report" srcdoc="{html.escape(page)}" '
    'style="width: 100%; height: 36rem; border: 1px solid #999"></iframe></div>'
)

# %% [markdown]
# ## When an estimate is doubtful
#
# The method assumes that each class looks the same in the new rows as in the labelled ones. A new month, site or product often breaks that. Let every call take twice as long:

# %%
slower = calls.assign(minutes=2 * calls["minutes"])
changed = model.estimate(slower, level)
print(changed)
changed.moved.head(2).round(2)

# %% tags=["remove-cell"]
prose(changed.doubtful, "The estimate is doubtful.")
prose(changed.upper[0] - changed.lower[0] > 0.3, "The interval widens.")
prose(changed.ratios[0] > truth.mean() + 0.1, "The estimate is far off.")
prose(changed.moved.column[0] == "minutes", "The minutes moved most.")
glue("own-unchanged", truth.mean(), ".3f")

# %% [markdown]
# The true share of complaints is still {glue:text}`own-unchanged`. The estimate is far off. But the fit test raises the alarm, the interval widens to allow for the change, and `moved` names the column to blame. There are three ways on.
#
# 1. If a column has changed its meaning or its units, correct it or leave it out.
# 2. If the labelled rows come from several sources, name them with `fit(X, y, groups=...)`. The model then learns how far sources differ: see {doc}`drift`.
# 3. Label a few of the new rows, chosen at random. This **audit** holds however the classes have changed: see {doc}`audits`.

# %%
rows = model.choose_audit(slower, 100)
slower.loc[rows, "checked"] = np.where(truth[rows], "complaint", "question")  # a person's job
audited = model.estimate(slower, level, audit="checked")
print(audited)

# %% tags=["remove-cell"]
prose(audited.lower[0] < truth.mean() < audited.upper[0], "The audit's interval holds the truth.")

# %% [markdown]
# (own-labels)=
# ## How many labels?
#
# The squared half-width of an interval has two parts. One falls with the number $n$ of labelled rows in each class, and the other with the number $n_u$ of unlabelled rows:
#
# $$
# h^2 \approx \frac{a}{n} + \frac{b}{n_u} .
# $$
#
# The constants depend on how much the classes overlap, so no rule holds for all data. But a pilot study measures them. When the new rows far outnumber the labelled ones, the second part is small, and then:
#
# 1. Label $n_0 = 50$ rows of each class, and read the half-width $h_0$ from `estimate`.
# 2. For a half-width $h$, label about $n_0 (h_0/h)^2$ rows of each class.
#
# We try that on two of {doc}`Landsat's <data-sets>` classes that are hard to tell apart, damp grey soil and very damp grey soil, with 10,000 new rows.

# %% tags=["hide-input"] mystnb={"figure": {"name": "own-precision", "caption": "A pilot with 50 labels in each class predicts the half-width at other sizes, to within a factor of two. For more labels it errs on the safe side, because they also make a better kernel. Each mark is a mean over several labelled sets. The new rows repeat a few hundred real ones, which the fit test could take for drift, so the allowance for drift is switched off."}, "image": {"alt": "On logarithmic axes, measured half-widths fall along, and at larger sizes slightly below, a dashed straight line drawn through the pilot."}}
from mmdlib import datasets

landsat = datasets.load("landsat")
soils = [landsat.X[landsat.y == soil] for soil in (4, 7)]
sizes = np.array([25, 50, 100, 200, 400])
trials = {"quick": 3, "full": 15}[profile]


def half_width(n):
    damp, wet = (rng.permutation(soil) for soil in soils)
    pilot = AutoQuantifier(seed, drift=False).fit(np.r_[damp[:n], wet[:n]], np.repeat([0, 1], n))
    estimate = pilot.estimate(np.r_[rng.choice(damp[n:], 5000), rng.choice(wet[n:], 5000)], level)
    return (estimate.upper[0] - estimate.lower[0]) / 2


widths = np.array([np.mean([half_width(n) for _ in range(trials)]) for n in sizes])
forecast = widths[1] * np.sqrt(50 / sizes)
prose(np.all(np.abs(np.log2(widths / forecast)) < 1), "The forecast is within a factor of two.")
prose(widths[-1] < forecast[-1], "For more labels, the forecast errs on the safe side.")

fig, ax = plt.subplots(figsize=(6.4, 3))
ax.loglog(sizes, forecast, "--", color="black", linewidth=1, label="forecast from the pilot")
ax.loglog(sizes, widths, "o", label="measured")
ax.set(xlabel="labelled rows in each class", ylabel="half-width of the interval")
ax.set_xticks(sizes, sizes)
ax.set_yticks([0.03, 0.05, 0.1, 0.2], ["0.03", "0.05", "0.1", "0.2"])
ax.minorticks_off()
ax.legend()
plt.show()

# %% [markdown]
# The classes need not be labelled in their natural shares. But within a class, the labelled rows must be a fair sample: labelling only the obvious cases breaks every method in this book.
#
# ## The answer
#
# Call `AutoQuantifier().fit(X, y).estimate(U)`, or run `mmdlib estimate`. Quote the interval with the share, compare sets with `difference`, and meet a doubtful estimate with an audit.
# If you already have a classifier, scores or a language model's labels, read {doc}`your-own-model` next.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Had December more complaints than November? Had it more than January? Ask both about the calls in the log, and about the process that made them.
# :::
#
# :::{dropdown} Solution in words
# The first is the default, and the second is `population=True`, whose intervals are wider.
# We made the share grow by about 0.02 a month. That is too little for 500 calls a month to show, but eleven such steps are plain.
# :::

# %% tags=["solution"]
for earlier in (11, 1):
    for population in (False, True):
        pair = calls[month == 12], calls[month == earlier]
        change = model.difference(*pair, level, population=population).iloc[0]
        print(f"against month {earlier}, {population=}: {change.lower:+.2f} to {change.upper:+.2f}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Each month above is estimated by itself, although neighbouring months are surely alike. Smooth the trend, and give the smooth line an honest band.
# Which part of the error does smoothing shrink, and which part does it leave alone?
# :::
#
# ## Further reading
#
# {doc}`error-bars` derives the intervals and the fit test. {cite:t}`esuli2023` survey the uses of class shares, and {cite:t}`sarndal1992` is the standard account of survey weights.
