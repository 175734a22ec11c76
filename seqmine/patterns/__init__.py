"""Sequential patterns, their rules, and closed partial orders."""

from seqmine.runtime.completion import offering
lazy from seqmine.patterns.budget import MAX_PATTERNS, TooManyPatterns
lazy from seqmine.patterns.coded import Coded
lazy from seqmine.patterns.constraints import Limits, least_support
lazy from seqmine.patterns.matching import Matcher, subsumed
lazy from seqmine.patterns.orders.progress import Progress
lazy from seqmine.patterns.orders.results import PartialOrder, PartialOrders
lazy from seqmine.patterns.orders.search import closure, partial_orders, top_orders
lazy from seqmine.patterns.plots import draw_bars
lazy from seqmine.patterns.query import Answer
lazy from seqmine.patterns.results import Pattern, Patterns, SurprisingPatterns
lazy from seqmine.patterns.search import closed, frequent, maximal, rules, top_k
lazy from seqmine.patterns.sequential_rules import Rule, Rules

__all__ = [
    "MAX_PATTERNS",
    "Answer",
    "Coded",
    "Limits",
    "Matcher",
    "PartialOrder",
    "PartialOrders",
    "Pattern",
    "Patterns",
    "Progress",
    "Rule",
    "Rules",
    "SurprisingPatterns",
    "TooManyPatterns",
    "closed",
    "closure",
    "draw_bars",
    "frequent",
    "least_support",
    "maximal",
    "partial_orders",
    "rules",
    "subsumed",
    "top_k",
    "top_orders",
]
__dir__ = offering(
    __all__, but="Answer Coded Limits MAX_PATTERNS Matcher draw_bars least_support subsumed"
)
