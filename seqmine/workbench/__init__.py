"""Whole runs: comparing hypotheses, exploring with miners, and their results."""

from seqmine.runtime.completion import offering

# Every command uses `recipes`, and most of them need nothing else from here.
lazy from seqmine.workbench.comparing import compare
lazy from seqmine.workbench.exploring import explain, explore
lazy from seqmine.workbench.loading import load
lazy from seqmine.workbench.result import Result

__all__ = ["Result", "compare", "explain", "explore", "load"]
__dir__ = offering(__all__)
