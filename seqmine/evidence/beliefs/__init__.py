"""Beliefs about what follows each state. Each is stated as weights, and normalised per row."""

from seqmine.evidence.beliefs.base import Belief, Weights
from seqmine.evidence.beliefs.basic import links, matrix, uniform

__all__ = ["Belief", "Weights", "links", "matrix", "uniform"]
