"""The data sets of the book, with checksums and credit. See :doc:`/book/8-reference/data-sets`."""

from ._loading import Dataset, MissingDataError, available, catalogue, load, names

__all__ = ["Dataset", "MissingDataError", "available", "catalogue", "load", "names"]
