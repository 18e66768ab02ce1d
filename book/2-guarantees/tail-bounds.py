# %% [markdown]
# # Why averages are stable
#
# **How far can an average stray from its mean?**
#
# The estimator is built from averages of feature vectors. To say how wrong it can be, we must say how wrong an average can be, for any distribution and any number of rows.
#
# The tools for that are called {term}`concentration inequalities <concentration inequality>`, and this chapter builds them on plain numbers. They all come from one method, and we try each on a coin.
# If you know the inequalities of McDiarmid and Bernstein, go on to {doc}`Lemma 1 <lemma-1>`.

# %% tags=["parameters"]
profile = "quick"
n = 400  # tosses of a coin
p = 0.05  # its chance of heads
delta = 0.05  # the chance that a bound may fail

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import binom

from mmdbook.notebook import PALETTE, check_counts, glue, prose, setup

setup()
check_counts(n=n)
if not (n >= 1 and 0 < p < 1 and 0 < delta < 1):
    raise ValueError("Choose n from 1 up, and p and delta strictly between 0 and 1.")

# %% [markdown]
# ## Markov's inequality
#
# A quantity that is never negative can seldom be far above its mean. At most one person in twenty can earn twenty times the average.
#
# :::{prf:proposition} Markov's inequality
# :label: concentration-markov
# If $W \ge 0$ and $\mathbb{E} W \le 1$, then
#
# $$
# \Pr(W \ge 1/\delta) \le \delta .
# $$
# :::
#
# :::{prf:proof}
# The outcomes with $W \ge 1/\delta$ add at least $\Pr(W \ge 1/\delta)/\delta$ to the mean. The others take nothing away.
# :::
#
# (concentration-trick)=
# ## The Chernoff method
#
# Let $Z$ be any random number. We want a distance above its mean that it seldom exceeds: a {term}`deviation bound`.
#
# The method is to apply Markov's inequality to an exponential of $Z$. For $s > 0$, define
#
# $$
# \chi(s) = \log \mathbb{E}\, e^{s(Z - \mathbb{E} Z)} .
# $$
#
# This is the {term}`cumulant generating function` of $Z - \mathbb{E} Z$. With it, $W = e^{s(Z - \mathbb{E} Z) - \chi(s)}$ is positive and has mean 1. So $W < 1/\delta$, except with probability $\delta$.
#
# Take logarithms, and write $L = \log(1/\delta)$:
#
# $$
# Z - \mathbb{E} Z \le \frac{\chi(s) + L}{s} .
# $$ (concentration-chernoff)
#
# This is the {term}`Chernoff bound`. We may use any $s$ that is chosen before $Z$ is seen.
#
# Why an exponential? It turns a sum into a product, and the mean of a product of independent factors is the product of their means. So **for a sum of independent terms, the $\chi$'s add**.
#
# One case will come up twice. Suppose that $\chi(s) \le V s^2/2$ for all $s$, of either sign. A normal distribution of variance $V$ has exactly that $\chi$, so such a $Z$ is called {term}`sub-Gaussian`.
# The number $V$ is its *variance proxy*. It is at least the variance of $Z$, and can be far more. The best choice of $s$ is $\sqrt{2L/V}$, which gives
#
# $$
# Z - \mathbb{E} Z \le \sqrt{2VL} .
# $$ (concentration-normal)
#
# Let us try the method on the share of heads in $n$ tosses. Here $\chi$ is known exactly, and so is the smallest valid bound.


# %%
def one_toss(s):
    """χ(s) for a single toss."""
    return np.logaddexp(np.log(1 - p), np.log(p) + s) - s * p


def exact_bound(p):
    return binom.ppf(1 - delta, n, p) / n - p


L = np.log(1 / delta)
s = n * np.logspace(-3, 2, 500)
chernoff = np.min((n * one_toss(s / n) + L) / s)

assert exact_bound(p) <= chernoff, "Chernoff's bound must be valid."
print(f"exact {exact_bound(p):.4f}, Chernoff's {chernoff:.4f}")

# %% [markdown]
# With real data we do not know $\chi$. The rest of the chapter bounds it, from two kinds of knowledge.
#
# ## If we know the range
#
# :::{prf:proposition} Hoeffding's lemma
# :label: concentration-hoeffding
# If $Z$ lies in an interval of length $d$, then $\chi(s) \le s^2 d^2/8$.
# :::
#
# :::{prf:proof}
# Both $\chi$ and its slope are zero at $s = 0$.
#
# Differentiating twice shows that $\chi''(s)$ is a variance: that of $Z$, after each outcome's probability is multiplied by $e^{sZ}$ and the total is scaled back to 1.
#
# The new distribution lives in the same interval. No outcome is more than $d/2$ from its midpoint, so the variance is at most $d^2/4$.
#
# Integrate $\chi'' \le d^2/4$ twice.
# :::
#
# So every bounded number is sub-Gaussian, with $V = d^2/4$.
#
# Each toss adds between 0 and $1/n$ to the share of heads. The $n$ variance proxies add up to $V = 1/(4n)$, so {eq}`concentration-normal` gives the deviation bound $\sqrt{L/2n}$. This is *Hoeffding's inequality* {cite:p}`hoeffding1963`.
#
# ### Beyond sums
#
# We shall need the *length* of an average of vectors, which is not a sum. But all that mattered above was that no single toss can move $Z$ far, a property called {term}`bounded differences`.
#
# :::{prf:proposition} McDiarmid's inequality
# :label: lemma1-mcdiarmid
# Let $Z$ be a function of independent variables $x_1, \dots, x_n$. Suppose that changing $x_i$ alone never changes $Z$ by more than $d_i$.
# Then, with probability at least $1-\delta$,
#
# $$
# Z \le \mathbb{E} Z + \sqrt{\tfrac12 \log\tfrac1\delta \, \sum_i d_i^2}.
# $$
# :::
#
# :::{prf:proof}
# **Step 1: make it a sum.** Reveal the variables one at a time. Let $Z_i$ be the expected value of $Z$, given the first $i$ of them.
#
# This sequence starts at $Z_0 = \mathbb{E} Z$ and ends at $Z_n = Z$. So $Z - \mathbb{E} Z$ is the sum of the updates $Z_i - Z_{i-1}$. The sequence is called the {term}`Doob martingale` of $Z$.
#
# **Step 2: bound one update.** Fix the first $i-1$ variables. The next update has mean zero, because $Z_{i-1}$ is the average of $Z_i$.
#
# Two values of $x_i$ give values of $Z$ within $d_i$ of each other, whatever comes later. By independence, what comes later has the same distribution in both cases.
# So the two values of $Z_i$ are within $d_i$ too, and Hoeffding's lemma applies.
#
# **Step 3: condition on one variable at a time.** This step carries the proof. In $\mathbb{E}\, e^{s(Z_n - Z_0)}$, average over $x_n$ first. Only the last update depends on it, and step 2 bounds its factor by $e^{s^2 d_n^2/8}$.
#
# Do the same for $x_{n-1}$, and so on. We get $\chi(s) \le s^2 \sum_i d_i^2/8$, and {eq}`concentration-normal` finishes the proof.
# :::
#
# To use this inequality {cite:p}`mcdiarmid1989` we need two things: the limits $d_i$, and the mean $\mathbb{E} Z$.
#
# ## If we know the variance too
#
# Hoeffding's lemma treats every coin as a fair one. A coin that seldom shows heads has the same range, and far less variance.
#
# :::{prf:proposition} Bernstein's inequality
# :label: concentration-bernstein
# Let $Z$ be a sum of independent terms of mean zero. Suppose that none exceeds $M$ in size, and that their variances add up to at most $V$.
# Then, with probability at least $1 - e^{-L}$,
#
# $$
# Z \le \sqrt{2VL} + \tfrac13 ML .
# $$
# :::
#
# :::{prf:proof}
# **Step 1: one term.** Call it $x$, with variance $v$. Expand $e^{sx}$ in its power series, and take means.
#
# The linear term vanishes. In each higher power, keep $x^2$ and bound the other factors by $M$:
#
# $$
# \mathbb{E}\, e^{sx} \le 1 + v \sum_{j \ge 2} \frac{s^j M^{j-2}}{j!} .
# $$
#
# **Step 2: add.** Since $\log(1 + t) \le t$, and the $\chi$'s add,
#
# $$
# \chi(s) \le V \sum_{j \ge 2} \frac{s^j M^{j-2}}{j!} .
# $$ (concentration-bennett)
#
# Putting this into the Chernoff bound as it stands gives *Bennett's inequality*. One more step gives a simpler formula.
#
# **Step 3: a geometric series.** We have $j! \ge 2 \cdot 3^{j-2}$. So, for $s < 3/M$,
#
# $$
# \chi(s) \le \frac{V s^2}{2(1 - sM/3)} .
# $$
#
# Put this into {eq}`concentration-chernoff`, with $1/s = M/3 + \sqrt{V/2L}$.
# :::
#
# The first term is what a normal distribution would get from {eq}`concentration-normal`. The second is the price of not being normal, and for an average it fades like $1/n$.
#
# We check the three bounds on $\chi$ for one toss, and both deviation bounds for coins of every bias.


# %%
def bernstein_bound(p):
    V, M = p * (1 - p) / n, 1 / n
    return np.sqrt(2 * V * L) + M * L / 3


t = np.linspace(0.01, 2.99, 300)
bennett = p * (1 - p) * (np.exp(t) - 1 - t)
assert np.all(one_toss(t) <= t**2 / 8 + 1e-12), "Hoeffding's lemma must hold."
assert np.all(one_toss(t) <= bennett + 1e-12), "Bennett's bound on χ must hold."
assert np.all(bennett <= p * (1 - p) * t**2 / (2 * (1 - t / 3))), "Step 3 must hold."

chances = np.linspace(0.001, 0.999, 400)
hoeffding = np.sqrt(L / (2 * n))
smaller = np.minimum(hoeffding, bernstein_bound(chances))
assert np.all(exact_bound(chances) <= smaller), "Both bounds must be valid for every coin."

# %% tags=["remove-cell"]
prose(1 < bernstein_bound(0.5) / hoeffding < 1.1, "Hoeffding's is slightly the better.")
glue("concentration-n", n, ",d")
glue("concentration-p", p, "g")
glue("concentration-hoeffding", hoeffding / exact_bound(p), ".1f")
glue("concentration-bernstein", bernstein_bound(p) / exact_bound(p), ".1f")

# %% tags=["hide-input"] mystnb={"figure": {"name": "concentration-bounds", "caption": "Deviation bounds for the share of heads in {glue:text}`concentration-n` tosses. Hoeffding's is the same for every coin. Bernstein's follows the variance, as the exact one does. The dotted line marks our coin."}, "image": {"alt": "Against the chance of heads, a level line for Hoeffding's bound, an arch for Bernstein's that just tops it in the middle, and a lower, jagged arch for the exact one."}}
fig, ax = plt.subplots()
ax.axhline(hoeffding, color=PALETTE[1], linestyle="--", label="Hoeffding")
ax.plot(chances, bernstein_bound(chances), color=PALETTE[2], label="Bernstein")
ax.plot(chances, exact_bound(chances), color="black", linewidth=1, label="exact")
ax.axvline(p, color="0.4", linestyle=":", linewidth=1)
ax.set(xlabel="chance of heads, $p$", ylabel="deviation bound", xlim=(0, 1), ylim=(0, None))
ax.legend(loc="lower center")
plt.show()

# %% [markdown]
# At $p$ = {glue:text}`concentration-p`, Hoeffding's bound is {glue:text}`concentration-hoeffding` times the exact one, and Bernstein's {glue:text}`concentration-bernstein` times.
# For a fair coin the variance tells us nothing new, and Hoeffding's is slightly the better.
#
# ## The answer
#
# An average of $n$ bounded terms seldom strays by more than a constant times $\sqrt{\log(1/\delta)/n}$. The constant is set by the range or, if we know it, by the standard deviation.
#
# The paper uses the range, and so do the next three chapters. The variance returns when we go beyond the paper, in {doc}`../6-beyond/measured-variances`.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# Apply Markov's inequality to $(Z - \mathbb{E} Z)^2$ in place of an exponential. What deviation bound do you get? Can it be smaller than {eq}`concentration-normal`? Try it on our coin.
# :::
#
# :::{dropdown} Solution in words
# If the variance is at most $V$, it is $\sqrt{V/\delta}$. This is *Chebyshev's inequality*. **For the same $V$** it is never the smaller, because $1/\delta > 2\log(1/\delta)$ for every $\delta$, and the gap widens fast as $\delta$ falls.
#
# But Chebyshev may take for $V$ the true variance, $p(1-p)/n$, while Hoeffding takes the proxy $1/(4n)$. So Chebyshev's bound is the smaller when $p(1-p) < \delta L/2$.
# For our coin it is {glue:text}`concentration-by-chebyshev`, against Hoeffding's {glue:text}`concentration-by-hoeffding`. Bernstein's inequality has both the true variance and the logarithm, and gives {glue:text}`concentration-by-bernstein`.
# :::

# %% tags=["solution"]
deltas = np.array([0.5, 0.05, 0.001, 1e-6])
factor = np.sqrt(1 / deltas) / np.sqrt(2 * np.log(1 / deltas))
assert np.all(factor > 1), "For the same V, Chebyshev's bound must be the larger."
print("for the same V, Chebyshev's over Chernoff's:", factor.round(1))

chebyshev = np.sqrt(p * (1 - p) / n / delta)
assert exact_bound(p) <= chebyshev, "Chebyshev's bound must be valid."
assert (chebyshev < hoeffding) == (p * (1 - p) < delta * L / 2), "This is when it wins."
print(f"on our coin: Chebyshev's {chebyshev:.3f}, Hoeffding's {hoeffding:.3f}")

# %% tags=["remove-cell"]
glue("concentration-by-chebyshev", np.sqrt(p * (1 - p) / n / delta), ".3f")
glue("concentration-by-hoeffding", hoeffding, ".3f")
glue("concentration-by-bernstein", bernstein_bound(p), ".3f")

# %% [markdown]
# :::{admonition} Exercise 2
# :class: tip
# Toss the coin once, and copy the result $n$ times. How often does Hoeffding's bound fail? Which step breaks?
# :::
#
# :::{dropdown} Solution in words
# The share of heads is 1 with probability $p$, so for large $n$ the bound fails that often, whatever $\delta$ is. The terms are not independent, so their $\chi$'s do not add.
# Repeated rows in a labelled set do the same harm.
# :::
#
# :::{admonition} Exercise 3 (open)
# :class: tip
# Real rows come in {term}`clusters <clustered data>`: comments on one video, say. Use McDiarmid's inequality with one variable for each cluster. How does the bound depend on their sizes, and what would you need to know to do better?
# :::
#
# ## Further reading
#
# {cite:t}`boucheron2013` cover all of this, and much more, from the same starting point. The papers of {cite:t}`hoeffding1963` and {cite:t}`mcdiarmid1989` are the usual sources for the bounds that use the range.
