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
prose(found.lower[1] < malignant < found.upper[1], "which the interval holds")
glue("own-malignant", malignant, ".3f")

# %% [markdown]
# Half of the labelled tumours are malignant, because we chose them so. Among the new ones the true share is {glue:text}`own-malignant`, which the interval holds. Read three things:
#
# - The column `ratio` is the estimated **share** of each class.
# - The **interval** says how far off it may be, for these very rows. It is a 95% confidence interval.
# - The **fit test**, a goodness-of-fit test, asks whether the new rows look like a mixture of the classes that you labelled. If they do not, the result says so in words, and `found.doubtful` is true.
#
# That is the whole job for one set of rows. The rest of this chapter follows somebody who reports every month: a first report, a budget of labels, a pooled report, and the next month.
#
# ## A help desk
#
# We make up half a year of calls to eight branches of a help desk, so that we know the truth. Some calls are complaints, which nobody can tell without listening, and the harbour branch gets far more than the others.
# Last year somebody listened to a random sample of calls. Since then, all calls have grown longer.

# %% tags=["parameters"]
profile = "quick"
labelled_calls = 400
calls_a_month = 1000
budget = 300
seed = 0

# %%
import numpy as np

rng = np.random.default_rng(seed)
complaints = {"airport": 0.2, "bridge": 0.25, "castle": 0.15, "harbour": 0.6}
complaints |= {"market": 0.2, "meadow": 0.15, "mill": 0.25, "station": 0.2}


def make_calls(n, month, slowness):
    branch = rng.choice(list(complaints), n)
    complaint = rng.random(n) < pd.Series(complaints)[branch].to_numpy()
    return pd.DataFrame(
        {
            "call": [f"{month}/{k}" for k in range(n)],
            "date": pd.Timestamp(month) + pd.to_timedelta(rng.integers(28, size=n), "D"),
            "branch": branch,
            "minutes": (slowness * rng.lognormal(1.2 + 0.9 * complaint, 0.45)).round(2),
            "transfers": rng.poisson(0.3 + 1.2 * complaint),
            "reason": np.where(complaint, "complaint", "question"),
        }
    )


known = make_calls(labelled_calls, "2024-11", 1)[["minutes", "transfers", "reason"]]
months = [make_calls(calls_a_month, f"2025-0{month}", 1.6) for month in range(1, 8)]
answers = pd.concat(months).set_index("call")["reason"]  # what listening would find
calls = pd.concat(months[:6]).drop(columns="reason")

known.to_csv("example-known.csv", index=False)
calls.to_csv("example-calls.csv", index=False)
calls.head(3)

# %% [markdown]
# You need not prepare a table. Numbers, categories, dates, free text and missing cells are all read, and {doc}`tables` has the rules.
#
# ## A first report
#
# The command `mmdlib` works on files, which may be larger than memory. You would type it in a terminal. So that this page can show what it prints, we call it through a small function.

# %%
import contextlib
import sys
from pathlib import Path

from mmdlib.__main__ import main


def run(command):
    """Do what typing the command would do."""
    with contextlib.redirect_stderr(sys.stdout):
        status = main(command.split()[1:])
    assert status == 0, "The command failed."


files = "example-known.csv example-calls.csv --label reason"
run(f"mmdlib estimate {files} --by branch --output example-report.html")

# %% [markdown]
# `--label` names the column of classes, and `--by` the groups.
# The report is one file, which you can open in a browser and send on as it is:

# %% tags=["remove-input"]
import html
import re

from bs4 import BeautifulSoup
from IPython.display import HTML


def read_report():
    """The report as a frame, its text, and its total with the limits, in per cent."""
    page = Path("example-report.html").read_text(encoding="utf-8")
    page = page.replace("<head>", '<head><base href="about:srcdoc">')  # for its own links
    frame = HTML(
        f'<div><iframe title="The report" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 36rem; border: 1px solid #999"></iframe></div>'
    )
    text = BeautifulSoup(page, "html.parser").body.get_text()
    return frame, text, *map(float, re.findall(r"([\d.]+)%(?! interval)", text)[:3])


frame, text, first, low, high = read_report()
frame

# %% tags=["remove-cell"]
true_total = 100 * (answers[calls["call"]] == "complaint").mean()
first_width = high - low
prose(first > true_total + 5, "The estimate is too high")
prose("estimate is doubtful" in text and "minutes is higher" in text, "the report says so")
glue("own-total", true_total, ".0f")

# %% [markdown]
# The true share of complaints is {glue:text}`own-total`%. The estimate is too high, because the method assumes {term}`label shift`: that each class looks as it did in the labelled rows. Here it does not, and a longer call looks like a complaint.
# But the fit test fails, and the report says so: it marks the estimates as doubtful, widens their intervals by a {doc}`heuristic <../6-beyond/drift>`, and under "What moved" it names `minutes`.
#
# If a column has only changed its units, correct it or leave it out with `--ignore`. Otherwise, only new labels can settle the matter.
#
# ## A budget of labels
#
# An {term}`audit` is a few of the new rows, drawn at random and labelled. It does not assume label shift. `--budget` is the number of rows that you can afford.
# Each row has the same inclusion probability, so the same labels will serve the total, the branches and any other grouping.

# %%
# Clear an earlier run away, since mmdlib never overwrites labels.
for sheet in "example-audit.xlsx", "example-july.xlsx":
    Path(sheet).unlink(missing_ok=True)

run(f"mmdlib audit {files} --by branch --budget {budget} --output example-audit.xlsx")

# %% [markdown]
# Open the sheet, and fill in its empty column **from the top**. Any top part is a random sample, so you may stop early, but do not skip the hard rows. Here we look the answers up.


# %%
def listen(name):
    """A person's job."""
    sheet = pd.read_excel(name, engine="calamine")
    sheet["reason"] = sheet["call"].map(answers)
    sheet.to_excel(name, index=False)


listen("example-audit.xlsx")

# %% [markdown]
# ## A pooled report
#
# Shared between eight branches, the labels are few. `--pool` lets each branch borrow from the others, which is called {term}`partial pooling`.

# %%
audit = "--audit example-audit.xlsx --pool"
run(f"mmdlib estimate {files} --by branch {audit} --output example-report.html")

# %% tags=["remove-input"]
frame, text, total, low, high = read_report()
frame

# %% tags=["remove-cell"]
glue("own-covered", "holds" if low <= true_total <= high else "misses")
prose(high - low < first_width / 2, "less than half as wide")
prose("higher for harbour" in text, "the headline names the harbour")
harbour = answers[calls["call"][calls["branch"] == "harbour"]]
glue("own-harbour", 100 * (harbour == "complaint").mean(), ".0f")

# %% [markdown]
# The total's interval is less than half as wide as before. In this run it {glue:text}`own-covered` the true share of {glue:text}`own-total`%. About one audit in twenty misses, because its random rows happen to be unlike the others; {doc}`../6-beyond/audits` counts how often, over many draws.
# The model's own estimates stand beside the audited ones, as short lines, and the headline names the harbour. It names a branch only after allowing for the number of comparisons, since among many branches some look odd by chance.
#
# Two cautions go with these numbers. An audit's intervals are approximate ({doc}`../6-beyond/audits`). And the promise of a pooled interval is an average over the groups: a branch that is unlike the others is covered less often ({doc}`../6-beyond/pooling`). The report flags such a branch as doubtful when its own labels give it away. Set the harbour's interval beside its true share, which is {glue:text}`own-harbour`%.
#
# ## Next month
#
# Next month's export has July's calls too, and is sorted with the newest first. The labels still find their rows, because each ticket in the sheet is a hash of its row's own cells.
# But July had no chance of being audited, and the command says so.

# %%
calls = pd.concat(months).drop(columns="reason").sort_values("date", ascending=False)
calls.to_csv("example-calls.csv", index=False)

run(f"mmdlib estimate {files} --audit example-audit.xlsx --output example-report.html")

# %% tags=["remove-cell"]
prose("has not reached some rows" in read_report()[1], "the command says so")

# %% [markdown]
# We raise the budget by a third, which is more than July needs. Given the labels so far, `mmdlib audit` lists only the rows that are still needed, and puts the new month first.

# %%
more = f"--audit example-audit.xlsx --budget {budget + budget // 3}"
run(f"mmdlib audit {files} {more} --output example-july.xlsx")
listen("example-july.xlsx")

# %% [markdown]
# We label those rows, beginning with July's, and give both sheets. This time we ask for a trend, from the same labels.

# %%
audit = "--audit example-audit.xlsx --audit example-july.xlsx --pool"
run(f"mmdlib estimate {files} --by date --every month {audit} --output example-report.html")

# %% tags=["remove-input"]
frame, text, total, low, high = read_report()
frame

# %% tags=["remove-cell"]
july = pd.read_excel("example-july.xlsx", engine="calamine")["call"].str.startswith("2025-07")
prose(july[: budget // 12].all(), "We label those rows, beginning with July's")
prose("No month is shown to differ" in text, "the report names none")

# %% [markdown]
# We made all the months alike, and the report names none of them. Every report gives the commands for the next step, so you need not remember these. {doc}`command-line` lists the options.
#
# ## The same in Python
#
# `choose_audit` returns *positions*, counted from 0, and not the labels of a table's index. So take the rows with `iloc`, and keep the labels in an array. That works on a filtered table too, such as this one of the second quarter.

# %%
model = AutoQuantifier(random_state=seed).fit(known.drop(columns="reason"), known["reason"])

spring = calls[calls["date"].dt.quarter == 2]
rows = model.choose_audit(spring, by="branch", budget=budget)
labels = np.full(len(spring), None)
labels[rows] = spring.iloc[rows]["call"].map(answers)  # a person's job
spring = spring.assign(checked=labels)

print(model.estimate(spring, audit="checked"))
branches = model.estimate_groups(spring, by="branch", audit="checked", pool=True)
branches = branches[branches["label"] == "complaint"]
branches[["group", "ratio", "lower", "upper", "basis"]].round(2)

# %% [markdown]
# These pooled intervals, too, hold on average over the branches.
#
# To compare two sets, do not look at whether their intervals overlap: ask for the interval of their `difference`.

# %%
at_harbour = spring["branch"] == "harbour"
gap = model.difference(spring[at_harbour], spring[~at_harbour], audit="checked")
gap.round(3)

# %% tags=["remove-cell"]
truth = spring["call"].map(answers) == "complaint"
true_gap = truth[at_harbour].mean() - truth[~at_harbour].mean()
glue("own-gap", true_gap, ".3f")

# %% [markdown]
# The true difference is {glue:text}`own-gap`. {func}`~mmdlib.two_sample_test` answers another question: whether two sets of rows differ in any way at all. They may, although their shares are equal.
#
# Two more arguments change the question, and each is an option of the command too.
#
# - `weights="views"` counts each row by its weight, such as a survey's, or a call's cost ({ref}`more on weights <safeguards-weights>`). With uneven weights $w$, the intervals count the rows as $(\sum w)^2 / \sum w^2$ equal ones, the {term}`effective sample size`.
# - `population=True` asks for the share among *all* calls, of which the rows are a sample. That adds the sampling error to the interval.
#
# (own-labels)=
# ## How many labels?
#
# Say how far from the estimate the total's limits may lie, which is the interval's {term}`half-width`. `labels_needed` gives the size of audit for that, and so does `mmdlib audit --within 0.03`.

# %%
blind = model.labels_needed(spring, 0.03)
informed = model.labels_needed(spring, 0.03, audit="checked")
print(f"before any label: {blind}, judging by the labels so far: {informed}")

# %% tags=["remove-cell"]
prose(informed < blind, "the number falls")

# %% [markdown]
# With no labels, it must assume that the model's predictions are useless. Once some labels show how good they are, the number falls. So label a hundred rows or so, and then ask again.
#
# For the labelled file itself, the classes need not be in their natural shares. But within a class, the rows must be a random sample: labelling only the obvious cases breaks every method in this book.
#
# ## The answer
#
# Call `AutoQuantifier().fit(X, y).estimate(U)`, or run `mmdlib estimate`, and quote the interval with the share. If the estimate is doubtful, audit as many rows as you can afford. Pool it over the groups, and top it up when new rows arrive.
# If you already have a classifier, scores or a language model's labels, read {doc}`your-own-model` next.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Suppose that you learn why the calls grew longer: a new log counts every minute as 1.6. Correct the column, and estimate all the calls with no audit. Is the estimate still doubtful?
# :::
#
# :::{dropdown} Solution in words
# The classes now look as they did in the labelled rows, so the fit test should pass, as it does 19 times in 20. The interval is then narrow without one new label. Mending a column is the cheapest remedy, when you know what happened to it.
# :::

# %% tags=["solution"]
print(model.estimate(calls.assign(minutes=calls["minutes"] / 1.6)))
print(f"true share of complaints: {(answers == 'complaint').mean():.3f}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# Pooling treats the months as exchangeable, although neighbouring months are surely more alike than distant ones. Smooth the trend, and give the smooth line a confidence band.
# What would your band do in the month of a sudden change?
# :::
#
# ## Further reading
#
# {doc}`../6-beyond/error-bars` derives the intervals and the fit test. If your labelled rows come from several sources, {doc}`../6-beyond/drift` shows how to learn from their differences. {cite:t}`esuli2023` survey the uses of class shares, and {cite:t}`sarndal1992` is the standard account of sampling and of survey weights.
