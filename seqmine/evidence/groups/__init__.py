"""Ways to put transitions into groups."""

from seqmine.evidence.groups.base import Assignment, Grouping
from seqmine.evidence.groups.basic import attribute, expression, limited

__all__ = ["Assignment", "Grouping", "attribute", "expression", "limited"]
