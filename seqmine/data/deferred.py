"""The one seam through which the data model reaches code that is built on it.

`data.write(path)` and `data.split()` are methods for convenience, but their code imports the data
model. So the methods call it as `deferred.io.write(...)`, which imports the module on first use.
Nothing but such a method may come through here.
"""

lazy from seqmine import io, scanning
lazy from seqmine.data import describing, lists, preparing, splits, weighting

__all__ = ["describing", "io", "lists", "preparing", "scanning", "splits", "weighting"]
