"""Audit files: drawing the rows to label, and finding the labels' rows again.

`tickets`, `hashes` and `identities` define a stored format, which the book's reference describes.
People pay for the labels that it identifies, so a change to what they compute is a new version.
"""
