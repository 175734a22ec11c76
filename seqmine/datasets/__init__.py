"""Datasets by name, and generators of data whose truth is known."""

from seqmine.datasets.catalogue import load, names, table

__all__ = ["load", "names", "table"]
