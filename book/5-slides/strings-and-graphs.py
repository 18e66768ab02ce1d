# %% [markdown]
# # Strings and graphs
#
# So far a row has been a list of numbers. But a gene is a string of letters, and a molecule is a graph.
# **Can we test two samples, and estimate shares, when the rows are not vectors?**
#
# The slides of {cite:t}`sriperumbudur2009` count this among the MMD's main advantages. Nothing that we have built looks inside a row: it only asks for $k(x, x')$. So all that we need is a kernel, and we write one here.

# %% tags=["parameters"]
profile = "quick"
length = 3  # of the substrings that the kernel counts; the figure tries others
copying = 0.3  # the chance that a letter is a copy of an earlier one
n = 100  # labelled strings in each class
seed = 0

# %% tags=["hide-input"]
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer

from mmdbook.notebook import PALETTE, glue, prose, setup, table
from mmdlib import matching, two_sample_test
from mmdlib.kernels import Custom

setup()
rng = np.random.default_rng(seed)
repeats = {"quick": 8, "full": 40}[profile]
if not (1 <= length <= 20 and 0 <= copying <= 1 and 5 <= n <= 2000):
    raise ValueError("Choose length from 1 to 20, copying from 0 to 1, and n from 5 to 2,000.")

# %% [markdown]
# ## Three kinds of string
#
# We simulate strings of 40 letters from the alphabet of DNA, so that we know exactly how the classes differ.
#
# - In a *plain* string, every letter is drawn at random.
# - In a *stutter*, a letter is sometimes a copy of the one before it.
# - In an *echo*, it is sometimes a copy of the one two places back.

# %%
lags = {"plain": 0, "stutter": 1, "echo": 2}  # to copy from 0 places back changes nothing


def strings(count, lag):
    letters = rng.choice(list("ACGT"), (count, 40))
    for i in range(lag, 40):
        copied = rng.random(count) < copying
        letters[copied, i] = letters[copied, i - lag]
    return ["".join(row) for row in letters]


for name, lag in lags.items():
    print(f"{name:8}", *strings(1, lag))

# %% [markdown]
# Every class uses each letter a quarter of the time. Only the order differs.
#
# ## A kernel that counts substrings
#
# List all the substrings of `length` consecutive letters in a string $x$. Let $\Phi_s(x)$ be the share of them that equal $s$. Then
#
# $$
# k(x, x') = \sum_s \Phi_s(x)\, \Phi_s(x')
# $$ (strings-spectrum)
#
# is the chance that a random substring of $x$ matches a random substring of $x'$. This is the *spectrum kernel* {cite:p}`leslie2002`, the simplest {term}`string kernel`.
# It is an inner product of features, so it is {term}`positive definite <positive definite kernel>`. A chance is at most 1, so the bounds of the earlier chapters hold with $R = 1$.
#
# There are very many possible substrings, but one string holds only a few. So we keep a dictionary of those that occur.


# %%
def shares_of(parts):
    return {part: count / len(parts) for part, count in Counter(parts).items()}


def kernel_of(features):
    """The kernel of a function that turns one row into a dictionary of features."""

    def all_pairs(A, B):
        Phi = DictVectorizer().fit_transform([features(x) for x in [*A, *B]])
        return Phi[: len(A)] @ Phi[len(A) :].T

    return Custom(all_pairs, radius=1)


def spectrum(length):
    return kernel_of(lambda x: shares_of([x[i : i + length] for i in range(len(x) - length + 1)]))


# GATTA holds GA, AT, TT and TA. TATA holds TA, AT and TA. Three of the twelve pairs match.
assert np.isclose(spectrum(2)(["GATTA"], ["TATA"]).item(), 3 / 12), "It is the chance of a match."

# %% [markdown]
# ## A test
#
# The {doc}`permutation test <two-sample-test>` takes this kernel as it would any other. We compare plain strings with a sample of each class, using substrings of one, two and three letters.

# %%
plain = strings(n, 0)
samples = {name: strings(n, lag) for name, lag in lags.items()}
p_values = {
    letters: {
        name: two_sample_test(plain, sample, seed, kernel=spectrum(letters)).pvalue
        for name, sample in samples.items()
    }
    for letters in (1, 2, 3)
}

# %% tags=["hide-input"]
found = pd.DataFrame(p_values).T
expected = [[False, False, False], [False, True, False], [False, True, True]]
prose(np.array_equal(found <= 0.01, expected), "Two letters find the stutter, and it takes three")
table(found.add_prefix("p against ").rename_axis("letters"))

# %% [markdown]
# At the level 0.01, two letters find the stutter, and it takes three to find the echo. Single letters find nothing.
#
# More rows would not change that. In an echo, the odd and the even places never copy each other, so two neighbours are as independent as in a plain string. With substrings of two letters, these classes have the very same {term}`embedding <kernel mean embedding>`.
# So the spectrum kernel is not {term}`characteristic <characteristic kernel>`. It distinguishes only the frequencies of substrings of its length.
#
# ## Shares
#
# {doc}`The estimator <../1-problem/mmd-estimator>` needs no change either. We label `n` strings of each class, and estimate the shares among 300 others.

# %%
counts = np.array([30, 90, 180])
truth = counts / counts.sum()


def draw():
    """Labelled strings, their classes, and an unlabelled set."""
    X = [x for lag in lags.values() for x in strings(n, lag)]
    U = [x for lag, count in zip(lags.values(), counts, strict=True) for x in strings(count, lag)]
    return X, np.repeat([0, 1, 2], n), U


estimate = matching.estimate(*draw(), spectrum(length))
table(pd.DataFrame({"truth": truth, "estimate": estimate}, pd.Index(lags, name="class")), ".2f")

# %% [markdown]
# The length of the substrings plays the part that the {term}`bandwidth` plays for a Gaussian. Here is the error for each length, beside that of ignoring the strings and guessing equal shares.

# %% tags=["hide-input"] mystnb={"figure": {"name": "strings-windows", "caption": "The error in the shares, for each length of substring. Each dot is one of {glue:text}`strings-repeats` draws, and the solid line is their mean. Short substrings cannot tell the classes apart. Long ones seldom match, and the error rises again."}, "image": {"alt": "The error against the length of the substrings. It is high for one and two letters, least for three or four, and then rises towards a dashed line for guessing equal shares."}}
lengths = sorted({1, 2, 3, 4, 6, 9, 12, length})
errors = pd.DataFrame(
    {w: np.abs(matching.estimate(*data, spectrum(w)) - truth).mean() for w in lengths}
    for data in (draw() for _ in range(repeats))
)
guessing = np.abs(1 / 3 - truth).mean()

glue("strings-repeats", repeats)
prose(errors.mean().idxmin() in (3, 4), "The error is least for three or four letters.")
prose(
    errors[12].mean() > 2 * errors[3].mean(), "Long ones seldom match, and the error rises again."
)
fig, ax = plt.subplots(figsize=(6.4, 3.2))
ax.plot(lengths, errors.T, ".", color=PALETTE[0], alpha=0.35)
ax.plot(errors.mean(), color=PALETTE[0], label="spectrum kernel")
ax.axhline(guessing, color="black", linestyle="--", linewidth=1, label="equal shares")
ax.set(xlabel="letters in a substring", ylabel="error", xticks=lengths, ylim=(0, None))
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# In {numref}`strings-windows` the error is least for three or four letters. With fewer, some classes have the same embedding, so their shares are not {term}`identifiable <identifiability>` from it.
# With many more, a string matches little but itself, as under a very narrow Gaussian. The unlabelled set then looks unlike every class, and the estimate falls back on equal shares.
#
# ## The answer
#
# Yes. Break each row into small parts, count the parts, and take the inner product of the counts. The test, the estimator and their bounds then work unchanged.
# What you must supply is a belief about which parts matter, because the kernel cannot distinguish rows that have the same counts.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Write a kernel for graphs. Grow trees of 30 nodes, in which each new node links either to a random node, or to one chosen in proportion to its number of links.
# Both kinds have 29 links. Test whether they differ, and estimate their shares in a mixture.
# :::
#
# :::{dropdown} Solution in words
# The parts of a graph are the neighbourhoods of its nodes. Give every node the same name. Then rename each by its own name and the sorted names of its neighbours, and repeat.
# After one round a name tells the node's number of links, and after two it tells those of its neighbours as well. Count the names of all the rounds.
#
# This is the *Weisfeiler–Lehman subtree kernel* {cite:p}`shervashidze2011`, a widely used {term}`graph kernel`. Sorting makes it independent of how the nodes are numbered.
# :::


# %% tags=["solution"]
def neighbourhoods(graph, rounds=2):
    """The features of a graph, which maps each node to the list of its neighbours."""
    names, seen = dict.fromkeys(graph, "o"), []
    for _ in range(rounds):
        around = {node: ",".join(sorted(names[other] for other in graph[node])) for node in graph}
        names = {node: f"({names[node]}:{around[node]})" for node in graph}
        seen += names.values()
    return shares_of(seen)


def tree(by_links):
    graph, ends = {0: [1], 1: [0]}, [0, 1]  # a node is in `ends` once for each of its links
    for new in range(2, 30):
        old = ends[rng.integers(len(ends))] if by_links else int(rng.integers(new))
        graph[new], graph[old] = [old], [*graph[old], new]
        ends += [old, new]
    return graph


on_graphs = kernel_of(neighbourhoods)
kinds = np.repeat([0, 1], n)
trees = [tree(kind) for kind in kinds]
mixture = [tree(kind) for kind in np.repeat([0, 1], [240, 60])]

test = two_sample_test(trees[:n], trees[n:], seed, kernel=on_graphs)
share = matching.estimate(trees, kinds, mixture, on_graphs)[1]
print(f"p = {test.pvalue:.3f}; true share 0.20, estimate {share:.2f}")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Find two graphs of six nodes that the kernel of Exercise 1 cannot tell apart, however many rounds it takes.
# :::
#
# :::{dropdown} Solution in words
# Take a ring of six, and two separate triangles. In both, every node has two neighbours. So after each round all twelve nodes still have one and the same name.
# :::

# %% tags=["solution"]
ring = {i: [(i - 1) % 6, (i + 1) % 6] for i in range(6)}
triangles = {i: [(i - 2) % 6, (i + 2) % 6] for i in range(6)}
assert neighbourhoods(ring, 4) == neighbourhoods(triangles, 4), "They have the same features."
print(on_graphs([ring, triangles], [ring, triangles]))

# %% [markdown]
# :::{admonition} Exercise 3 (open)
# :class: tip
# Estimate the share of spam in real messages with the spectrum kernel. {doc}`../8-reference/data-sets` says how to get some. Which length is best? Does it help to divide each feature vector by its length, or to add the kernels of several lengths?
# :::
#
# ## Further reading
#
# {cite:t}`leslie2002` made the spectrum kernel to classify proteins. {cite:t}`shervashidze2011` compare their kernel with those that count walks, paths and small subgraphs.
