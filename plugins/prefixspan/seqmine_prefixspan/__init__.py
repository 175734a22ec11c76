"""The top sequential patterns under your own score, through the `prefixspan` package."""

from seqmine_prefixspan.miner import PrefixSpanMiner
from seqmine_prefixspan.search import ScoredPattern, TopPatterns, top_k

__all__ = ["PrefixSpanMiner", "ScoredPattern", "TopPatterns", "top_k"]
