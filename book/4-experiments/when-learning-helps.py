# %% [markdown]
# # When does learning the kernel help?
#
# **When does a learnt kernel beat one Gaussian of the median width?**
#
# In {doc}`kernel-selection` the two drew, on five data sets with two classes and standardised columns. Here we make the same comparison on the sets with many classes.

# %% tags=["parameters"]
datasets = ["shuttle", "anuran", "acoustic_sample", "indian_pines"]
profile = "quick"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from mmdbook.notebook import glue, prose, setup
from mmdbook.paper.curves import Errors, title
from mmdbook.paper.figures import forest

setup()

# %% [markdown]
# (helps-classes)=
# ## Many classes
#
# These are the stored errors of {doc}`varying-size`, on standardised columns, averaged over the five sizes.

# %% mystnb={"figure": {"name": "helps-classes-figure", "caption": "The error of MMD-MKL over that of the median width, with paired 95% intervals from ten seeds."}, "image": {"alt": "Four points with intervals. That of Indian Pines lies wholly below 1."}}
errors = Errors()
ratios = {title(name): errors.ratio("MMD-MKL", "MMD (median)", [name]) for name in datasets}
_, ax = plt.subplots(figsize=(6.4, 2.4))
forest(ax, ratios, "MMD-MKL / median width")
plt.show()

# %% tags=["remove-cell"]
pines = errors.ratio("MMD-MKL", "MMD (median)", ["indian_pines"])
glue("helps-pines", pines)
prose(pines.high < 1, "On Indian Pines the gain is clear")

# %% [markdown]
# On Indian Pines the gain is clear: MMD-MKL has {glue:text}`helps-pines` times the error of the median width.
#
# ## Exercises
#
# :::{admonition} Exercise 1
# :class: tip
# One column is multiplied by 1,000, and none is standardised. What does a Gaussian kernel of the median width then measure?
# :::
#
# :::{dropdown} Solution in words
# That column makes up nearly all of each squared distance, so the kernel is nearly a function of it alone.
# :::
#
# :::{admonition} Exercise 2 (open)
# :class: tip
# Indian Pines has both the most classes and the most columns. Design an experiment that separates the two.
# :::
#
# ## Further reading
#
# {cite:t}`argyriou2006` and {cite:t}`gehler2008` learn a kernel's widths from a continuous range.
