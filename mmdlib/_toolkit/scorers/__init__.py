"""A scorer scores rows, sums them up, and says what a summary means. `base` has the interface.

``kernel`` matches mean embeddings, ``posteriors`` is the scorer of `AutoQuantifier`, and
``guesses`` reads a column that somebody else made. ``by_group`` adapts a fitted scorer to one group
of U. ``summary`` holds the sums over U, and ``findings`` says which columns moved or leak.

Of the posteriors' parts, ``ridge``, ``forest`` and ``boosting`` (both over ``trees``), or else
``own_scores``, score each class; ``model`` stacks those scores into posteriors; and ``shares``
turns posteriors into ratios.
"""
