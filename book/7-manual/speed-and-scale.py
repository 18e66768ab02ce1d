# %% [markdown]
# # Speed and scale
#
# **How fast is it, and how large can the data be?**
#
# This page holds the benchmarks, except {doc}`that of pooling <../6-beyond/pooling>`. They are stored from `make bench`, which ran on {glue:text}`speed-hardware`, and the foot of the page names the commit behind each.
# Unless a section says otherwise, times are wall-clock seconds once the compiled code is loaded.
# The first large job on a machine also compiles it, which takes some seconds and is cached. Where nothing can be written, each process compiles afresh.

# %% tags=["parameters"]
profile = "quick"
chunks = 7  # into which we cut a stream
seed = 12

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from mmdbook import results
from mmdbook.comparison import data
from mmdbook.notebook import PALETTE, colour, glue, marker, prose, setup, table
from mmdlib import AutoQuantifier, MMDQuantifier
from mmdlib.kernels import Gaussian

setup()
rng = np.random.default_rng(seed)
hardware = results.record("bench_kernel_sums")["hardware"]
glue(
    "speed-hardware",
    f"{hardware['cores']} cores of an {hardware['processor']} under {hardware['system']}",
)

# %% [markdown]
# ## Kernel sums
#
# To predict, we need the mean kernel value between each class and $U$, which is {func}`~mmdlib.matching.class_cross`. Here that is done under the paper's whole family, 13 Gaussians on all features and one on each, for 10,000 generated rows.
# scikit-learn makes one `rbf_kernel` matrix per base kernel, and KeOps, where `pykeops` is installed, one fused reduction. All three give the same ratios to ten decimals.

# %% tags=["hide-input"]
sums = results.load("bench_kernel_sums")
sums["shape"] = (
    sums.labelled.map("{:,}".format) + " rows × " + sums["columns"].astype(str) + " features"
)
seconds = sums.pivot(index="method", columns="shape", values="seconds").loc[
    sums.method.unique(), sums["shape"].unique()
]
for key, ratio in zip(
    ("small", "large"), seconds.loc["scikit-learn"] / seconds.loc["mmdlib"], strict=True
):
    glue(f"speed-sums-{key}", ratio, ".0f")
table(seconds.rename_axis("seconds"))

# %% [markdown]
# That is {glue:text}`speed-sums-small` and {glue:text}`speed-sums-large` times faster than scikit-learn. The table's bare matrix product is a lower bound for any method that forms all the distances. Three ideas bring us near it.
#
# **One exponential serves thirteen kernels.** Each $2\sigma^2$ is half the last, so each kernel value is the square of the last.

# %%
A, B = rng.normal(size=(2, 50, 3))
wide, narrow = Gaussian(2.0), Gaussian(2.0 / np.sqrt(2))
assert np.allclose(wide(A, B) ** 2, narrow(A, B)), "Squaring a Gaussian narrows it."

# %% [markdown]
# **One-feature kernels need no pairs.** A class's mean kernel value is then a smooth function of one number. `fit` stores it as short polynomials on cells half a width long, as in the fast Gauss transform {cite:p}`greengard1991`.
# The cost per row no longer depends on the number of labelled rows.
#
# **Work stays in the cache.** Rows are visited in small tiles, on all cores, by compiled loops. No labelled-by-unlabelled matrix is ever held. `NUMBA_NUM_THREADS` limits the cores, and does not change the answer.
#
# ## Learning the kernel
#
# A whole fit of `MKLQuantifier`, with its cross-validation, at the shapes of three of the paper's data sets:

# %% tags=["hide-input"]
learning = results.load("bench_kernel_learning")
whole = learning[learning.task == "whole fit"].set_index("case")[
    ["classes", "rows", "columns", "seconds", "peak_mb"]
]
table(
    whole.rename(columns={"columns": "features", "peak_mb": "peak MB"}),
    {"seconds": ".1f"} | dict.fromkeys(["classes", "rows", "features", "peak MB"], ",.0f"),
)

# %% [markdown]
# The next table times the optimisation alone, until the objective is within 1% of the optimum, and within the library's tolerance of 0.01%. The paper's arrangement adds one constraint per round and descends along subgradients; it is stopped after 40 seconds. Ours adds one for every training set in each round, and reuses a linear program.

# %% tags=["hide-input"]
solves = learning[learning.task != "whole fit"].set_index(["case", "goal", "task"])[
    ["seconds", "rounds", "gap"]
]
gains = solves.seconds.xs("paper", level="task") / solves.seconds.xs("ours", level="task")
glue("speed-solver", gains.xs(1e-4, level="goal").min(), ".0f")
glue("speed-solver-rough", gains.xs(1e-2, level="goal").min(), ".0f")
table(
    solves.rename(columns={"gap": "above the optimum"}).rename_axis(["case", "goal", "solver"]),
    {"goal": ".2%", "seconds": ".2f", "rounds": ".0f", "above the optimum": ".3%"},
)

# %% [markdown]
# Ours reaches the optimum at least {glue:text}`speed-solver` times faster. To within 1%, it is at least {glue:text}`speed-solver-rough` times faster.
#
# The third table sets {func}`~mmdlib.learning.learn_widths`, which learns one width for each column, beside {func}`~mmdlib.learning.learn_kernel`, in processor seconds. It is the quicker wherever both ran. It learns from at most 1,600 rows, so its memory stays under 1 GB.

# %% tags=["hide-input"]
widths = results.load("bench_kernel_widths").set_index("case")
prose(
    not (widths.learn_widths >= widths.learn_kernel).any(), "It is the quicker wherever both ran."
)
prose(widths.peak_mb.max() < 1000, "Its memory stays under 1 GB.")
table(
    widths.rename(columns={"columns": "features", "peak_mb": "peak MB"}),
    dict.fromkeys(["classes", "rows", "features", "peak MB"], ",.0f")
    | dict.fromkeys(["learn_widths", "learn_kernel"], ".2f"),
)

# %% [markdown]
# ## Beside QuaPy

# %% tags=["hide-input"] mystnb={"figure": {"name": "speed-predict", "caption": "Time to predict, from 600 labelled rows in unequal classes. EDx is QuaPy's energy-distance method, the nearest relative of plain MMD. EMQ and PACC run over logistic regression, and are faster than AutoQuantifier. KDEyML and the second EMQ run over a random forest, as AutoQuantifier does in part."}, "image": {"alt": "Two panels of eight rising lines on logarithmic axes. On large sets KDEyML is the slowest, and PACC and EMQ the fastest, with the two mmdlib estimators between."}}
predict = results.load("bench_predict")
book_names = {"AutoQuantifier": "Auto", "MMDQuantifier": "MMD"}
looks = {
    "EDx": {"color": PALETTE[7], "linestyle": "--"},
    "EDx (Euclidean)": {"color": PALETTE[7], "linestyle": ":"},
    "EMQ (forest)": {"color": colour("EMQ"), "linestyle": "--"},
}
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(6.4, 3.9))
for ax, (name, part) in zip(axes, predict.groupby("data", sort=False), strict=True):
    for method, curve in part.groupby("method", sort=False):
        known = book_names.get(method, method)
        style = looks.get(method) or {"color": colour(known), "marker": marker(known)}
        ax.loglog(curve.rows, curve.seconds, label=method, linewidth=1.3, **style)
    ax.set(
        title=f"{name}: {part['columns'].iloc[0]} features, {part.classes.iloc[0]} classes",
        xlabel="unlabelled rows",
    )
axes[0].set_ylabel("seconds")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# At a million rows, the speed-ups are these. We stop there because ten million would need 16 GB in EDx.

# %% tags=["hide-input"]
largest = predict[predict.rows == predict.rows.max()].pivot(
    index="method", columns="data", values="seconds"
)
pairs = [("AutoQuantifier", rival) for rival in ("KDEyML", "EMQ (forest)", "EMQ", "PACC")] + [
    ("MMDQuantifier", rival) for rival in ("EDx", "EDx (Euclidean)")
]
speedups = pd.DataFrame(
    {f"{ours} against {rival}": largest.loc[rival] / largest.loc[ours] for ours, rival in pairs}
).T
prose((speedups.iloc[0] > 3).all(), "is several times faster than KDEyML")
prose((speedups.iloc[1] > 0.9).all(), "It keeps up with EMQ over a forest.")
prose((speedups.iloc[2:4] < 1).all(axis=None), "EMQ and PACC over logistic regression are faster.")
busy = predict[predict.rows == predict.rows.max()].set_index(["method", "data"]).cpu_seconds
glue("speed-forest-processor", (busy["AutoQuantifier"] / busy["EMQ (forest)"]).max(), ".1f")
table(speedups.rename_axis("times as fast"), ".2f")

# %% [markdown]
# `AutoQuantifier` is several times faster than KDEyML. It keeps up with EMQ over a forest, although it runs two kernel regressions and the goodness-of-fit test as well as its own forest. But it uses both cores, where QuaPy's forest is left at its default of one; in processor time it takes up to {glue:text}`speed-forest-processor` times as long. EMQ and PACC over logistic regression are faster, by far.
#
# ### Small sets
#
# Most calls are on a few hundred rows, where fixed costs matter more than the cost per row. The next table divides the processor time of `predict` by that of EMQ over a forest, both on one thread. Each data set has up to 1,000 labels, and keeps its repeated rows.

# %% tags=["hide-input"]
small = results.load("bench_small_sets")
small["ratio"] = small.seconds / small.emq_seconds
small["case"] = small.rows.astype(str) + " rows, " + small.form
glue("speed-small-mean", small.ratio.mean(), ".2f")
glue("speed-small-worst", small.ratio.max(), ".1f")
glue("speed-small-time", 1000 * small.seconds.median(), ".0f")
by_table = small.pivot(index="table", columns="case", values="ratio").rename(index=data.title)
table(by_table.rename_axis("time over EMQ's", columns=None), ".2f")

# %% tags=["remove-cell"]
groups = results.load("bench_groups").set_index("groups").seconds
glue("speed-groups-few", groups[20], ".2f")
glue("speed-groups-many", groups[2000], ".1f")
glue("speed-groups-ratio", groups[2000] / groups[20], ".0f")

# %% [markdown]
# The median call takes {glue:text}`speed-small-time` ms. The ratio is {glue:text}`speed-small-mean` on average, and {glue:text}`speed-small-worst` at worst.
#
# `estimate_groups` scores each row once, and then computes an estimate, intervals and a test for each group; `AutoQuantifier` does that for 32 groups at a time. On 20,000 generated rows and one thread, it takes {glue:text}`speed-groups-few` s for 20 groups and {glue:text}`speed-groups-many` s for 2,000, or {glue:text}`speed-groups-ratio` times as long.
#
# ### Many labels
#
# The time to fit `AutoQuantifier` grows at most linearly with the labelled rows, because its regressions have a fixed number of centres, and each tree chooses its splits on a sample of limited size.
# Beyond 1,000 labels it {doc}`adds two kinds of trees <../6-beyond/better-estimator>`, which make both the fit and the prediction slower. The table uses ten generated features and three classes.

# %% tags=["hide-input"]
fit = results.load("bench_fit").set_axis(["labelled rows", "seconds", "peak MB"], axis=1)
table(fit, {"labelled rows": ",d", "seconds": ".1f"})

# %% [markdown]
# ## A quick start, and many classes
#
# No command can take less than the time to import pandas and `sklearn.ensemble`, which we call the floor. The column "floors" gives each time as a multiple of it. The command reads 400 labelled and 2,000 unlabelled rows.
# A job this small runs plain NumPy in place of the compiled loops, so even the first command compiles nothing. The other lines time a fit alone, on ten generated features; their memory includes an `estimate`.

# %% tags=["hide-input"]
limits = results.load("bench_limits")[["job", "seconds", "floors", "peak_mb"]]
table(
    limits.rename(columns={"peak_mb": "peak MB"}),
    {"seconds": ".1f", "floors": ".1f", "peak MB": ",.0f"},
)

# %% [markdown]
# (speed-streaming)=
# ## Millions of rows
#
# An estimate needs only sums over the rows of $U$, for its intervals and its fit test too. So `predict` and `estimate` also take an iterator of chunks, such as `pd.read_csv(path, chunksize=50_000)`, and give the same answer.

# %%
y = np.repeat([0, 1], 100)
X, U = rng.normal(2 * y[:, None], size=(200, 3)), rng.normal(size=(20_000, 3))
for model in (AutoQuantifier(random_state=0), MMDQuantifier(random_state=0)):
    whole = model.fit(X, y).estimate(U)
    chunked = model.estimate(iter(np.array_split(U, chunks)))
    same = np.allclose(whole.to_frame(), chunked.to_frame(), rtol=0, atol=1e-8)
    assert same, "Chunks give the answer of the whole."

# %% [markdown]
# With the `dask` extra, they take a Dask DataFrame or array as well. Each partition is summarised on your cluster, and only the summaries travel back. If a worker dies, Dask redoes its share.
#
# The table times `estimate` on streams of **generated** rows. The sparse stream has the shape of the paper's YouTube set. The command reads a CSV file, and its time includes reading and fitting.

# %% tags=["hide-input"]
scale = results.load("bench_scale")
names = {
    "dense": "10 numbers",
    "command": "10 numbers, by the command",
    "sparse": "1,001 sparse features",
}
shown = scale.assign(case=scale.case.map(names), method=scale.method.map(book_names))
shown = shown[["case", "method", "rows", "seconds", "peak_mb"]]
per_million = 1e6 * scale.seconds / scale.rows
glue("speed-million-least", per_million.min(), ".0f")
glue("speed-million-most", per_million.max(), ".0f")
dense = scale[scale.case == "dense"].groupby("method")
prose((dense.peak_mb.max() < 1.3 * dense.peak_mb.min()).all(), "Memory is flat.")
table(
    shown.set_axis(["each row", "estimator", "rows", "seconds", "peak MB"], axis=1),
    {"rows": ",d", "seconds": ".1f"},
)

# %% [markdown]
# Time is linear in the rows, and memory is flat.
#
# ## The two-sample test

# %% tags=["remove-cell"]
tests = results.load("bench_two_sample").set_index(["case", "method"])
timed, large = tests.seconds["time"], tests.loc["large", "generalized"]
prose(large.difference < 1e-9, "Its statistic agrees with the plain sum")
glue("speed-test-ours", timed["generalized"], ".2f")
glue("speed-test-hyppo", timed["hyppo"], ".1f")
glue("speed-test-large", large.seconds, ".0f")
glue("speed-test-memory", large.peak_mb, ".0f")

# %% [markdown]
# All the permutations are stored in one matrix, so each kernel costs one matrix product per tile. With 1,000 rows a side and 99 permutations, `two_sample_test` takes {glue:text}`speed-test-ours` s for all its widths. hyppo's permutation test takes {glue:text}`speed-test-hyppo` s for one.
#
# Its time grows with the square of the rows. With 30,000 a side, in one dimension, it takes {glue:text}`speed-test-large` s and {glue:text}`speed-test-memory` MB, and its statistic agrees with the plain sum over all pairs.
#
# ## The answer
#
# At the paper's sizes fitting takes a few seconds, and a million unlabelled rows take {glue:text}`speed-million-least` to {glue:text}`speed-million-most` s. Time grows linearly with the unlabelled rows, and memory does not grow.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# The mean of two chunks' estimates is not the estimate of both together, even when the chunks are equally large. Why not? What does add up?
# :::
#
# :::{dropdown} Solution in words
# The estimate is held to the simplex, which is not a linear step. A chunk with no row of a class can err in only one direction, so the mean of many small chunks is biased. The sums of kernel values do add up, and are solved once.
# :::

# %% tags=["solution"]
matcher = MMDQuantifier("median", random_state=0).fit(X, y)
averaged = np.mean([matcher.predict(part) for part in np.array_split(U[:500], 100)], axis=0)
print(f"at once {matcher.predict(U[:500])}, averaged over 100 chunks {averaged}")

# %% [markdown]
# :::{admonition} Exercise 2 (open)
# :class: tip
# With many rows, nearly all of an interval's width comes from the labelled ones. Devise a rule that stops reading a shuffled stream once more rows cannot narrow the interval by 1%. What must change if the stream is sorted by date?
# :::
#
# ## Further reading
#
# {cite:t}`greengard1991` introduce the fast Gauss transform. {cite:t}`muandet2017` survey other ways to approximate a mean embedding, such as random features.
