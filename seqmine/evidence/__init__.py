"""The evidence engine: hypotheses, the shared estimator, evidence, gains and verdicts."""

from seqmine.evidence import beliefs, groups
from seqmine.evidence.beliefs.base import Belief, Weights
from seqmine.evidence.cells import Cells, count
from seqmine.evidence.estimator import Estimate, estimate
from seqmine.evidence.groups.base import Assignment, Grouping, assign
from seqmine.evidence.hypothesis import Hypothesis
from seqmine.evidence.kinds import register
from seqmine.evidence.rising import log_rising

__all__ = [
    "Assignment",
    "Belief",
    "Cells",
    "Estimate",
    "Grouping",
    "Hypothesis",
    "Weights",
    "assign",
    "beliefs",
    "count",
    "estimate",
    "groups",
    "log_rising",
    "register",
]
