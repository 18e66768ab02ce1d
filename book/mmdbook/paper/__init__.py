"""The experiments of Section 4 of Iyer, Nath and Sarawagi (2014), and what became of its claims.

Each chapter holds its own trial and estimators. ``protocol`` draws the rows, and ``experiments``
runs a trial many times, loading from the ``store`` the fits whose ``recipes`` agree. ``curves``
turns errors into intervals, and ``claims`` judges them. ``study`` reruns and verifies the store.
"""
