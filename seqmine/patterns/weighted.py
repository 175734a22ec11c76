"""Find the patterns that have a share of the sequences' weight, with a search that only counts.

Each sequence is repeated in proportion to its weight, rounded up. A pattern with enough weight
then has enough copies, so the search misses none. Those that it finds are weighed exactly.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqmine.data import Sequences
from seqmine.data.partitions import derived
from seqmine.patterns.budget import Outgrown, TooManyPatterns
from seqmine.patterns.constraints import Options
from seqmine.patterns.matching import fractions_of, subsumed
from seqmine.patterns.query import Answer, Query

# Copies of a sequence of mean weight. With n, rounding lowers the threshold by about 1 / 2n, which
# only costs time. So small data gets many, and data with more events than this gets one.
_MOST_COPIES, _COPIED_EVENTS = 16, 500_000
_ROUNDING = 1e-9  # of a share, which the order of a sum may change


def weighed(query: Query, found: Answer) -> Answer:
    """The same patterns, with their supports and weighted fractions in the query's data."""
    states = np.arange(len(query.data.states))
    fractions, supports = fractions_of(found.patterns, query.data, query.constraints.limits, states)
    return Answer(found.patterns, supports, fractions)


@dataclass(frozen=True)
class WeightedQuery:
    """A `query` on sequences whose weights are above 0, and the same on their `copies`."""

    query: Query
    copies: Query
    n_copies: int  # that all the weight amounts to, before rounding

    @classmethod
    def of(cls, query: Query, client: Any, options: Options) -> WeightedQuery:
        data = query.data
        n = len(data) * min(max(_COPIED_EVENTS // max(data.n_events, 1), 1), _MOST_COPIES)
        copies = derived(data, _copies, data.parts.map(_weight).total() / max(n, 1))
        # Which patterns are maximal depends on the exact threshold, and all of them are closed.
        kind = "closed" if query.kind == "maximal" else query.kind
        return cls(query, Query.of(copies, client, kind, options), n)

    def answer(self, min_fraction: float) -> Answer:
        """All patterns with this share of the weight."""
        least = min_fraction * (1 - _ROUNDING)
        try:
            found = weighed(
                self.query, self.copies.answer(max(math.ceil(least * self.n_copies), 1))
            )
        except Outgrown:
            raise TooManyPatterns(
                f"The search for patterns with a weighted fraction of {min_fraction:.3g} outgrew "
                "its budget. Raise min_fraction, set max_length or max_gap, or raise max_patterns "
                "and max_work."
            ) from None
        assert found.fractions is not None
        found = found.take(np.flatnonzero(found.fractions >= least))
        if self.query.kind != "maximal":
            return found
        contiguous = self.query.constraints.limits.max_gap == 1
        return found.take(np.flatnonzero(~subsumed(found.patterns, None, contiguous=contiguous)))


def _weight(part: Sequences) -> float:
    return float(part.weights.sum())


def _copies(part: Sequences, unit: float) -> Sequences:
    repeats = np.ceil(part.weights / unit * (1 - _ROUNDING / 10)).astype(np.int64)
    return part.without_attributes(part.attributes).take(np.repeat(np.arange(len(part)), repeats))
