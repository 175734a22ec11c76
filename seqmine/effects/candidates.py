"""Candidate effects, and what their words cost: of two that explain the same, the simpler wins."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqmine.effects._kernels import BACK, FIRST, RECENT
from seqmine.effects.model import Source, source_of
from seqmine.mining.features import Binned, Term

# A further term must add this share of the gain, however sure it is, or it isn't worth its words.
# A further label in a term, a second end of a range and a negation each count as half a term,
# and so does a term that only says of another state what one before it says.
_BREVITY = 0.08
_PER_SOURCE = 2.5  # terms, for each source after the first
NAME_COST = 3.0  # nats, for such a label or end
_RAISED = 1.08  # Of two outcomes that mirror each other, say the one that is more likely.
# The share of their gain that the relations are credited with which are harder to picture.
_RELATIONS = {BACK: 0.97, RECENT: 0.9, FIRST: 0.8}
# A rate that moves by less than this share of itself is diluted by steps that it isn't about.
_CLEAR = 0.55


class Candidate(NamedTuple):
    """A condition and an outcome, with a rough count of the nats that they would gain."""

    terms: tuple[Term, ...]
    outcome: int
    sign: int
    gain: float
    shift: float  # how far the rate moves, as a share of the larger of the old and the new

    @property
    def source(self) -> Term | None:
        return source_of(self.terms)

    @property
    def key(self) -> tuple[frozenset[Term], int]:
        return frozenset(self.terms), self.outcome


class Prices:
    """For a search over these columns, of which the first is the source, and these outcomes."""

    def __init__(self, columns: Sequence[Binned], outcomes: np.ndarray) -> None:
        # Naming a term takes choosing its feature among all, and one of its bins.
        sizes = [np.count_nonzero(np.bincount(column.bins)) - 1 for column in columns]
        self.costs = np.log(len(columns) * np.maximum(sizes, 1))
        self.costs[0] = math.log(columns[0].n_bins)
        self.plainness = np.array([column.feature.plainness for column in columns])
        self.of_outcomes = np.array([_RELATIONS.get(bit, 1.0) for bit in outcomes[:, 1].tolist()])
        self._places = {id(column.feature): index for index, column in enumerate(columns)}

    def place(self, term: Term) -> int:
        return self._places[id(term.feature)]

    def _share_and_cost(self, candidate: Candidate) -> tuple[float, float]:
        share, cost = self.of_outcomes[candidate.outcome], math.log(len(self.of_outcomes))
        n_terms, patterns = 0.0, set()
        for term in candidate.terms:
            names = max(len(term.bins), math.isfinite(term.low) + math.isfinite(term.high)) - 1
            if isinstance(term.feature, Source):  # Their rates differ, so their mean says less.
                n_terms += _PER_SOURCE * names
            else:
                n_terms += (1 - (term.pattern in patterns) / 2) + (names + term.negated) / 2
                patterns.add(term.pattern)
            share *= term.feature.plainness
            cost += self.costs[self.place(term)] + NAME_COST * names
        return share * (1 - _BREVITY) ** max(n_terms - 1, 0), cost

    def worth(self, candidate: Candidate, dispersion: float = 1.0) -> float:
        """The nats by which it beats what a search of this size finds in noise."""
        return candidate.gain / dispersion - self._share_and_cost(candidate)[1]

    def merit(self, candidate: Candidate, dispersion: float = 1.0) -> float:
        """What candidates are ranked by: the gain, less what its words cost and dilute."""
        share, cost = self._share_and_cost(candidate)
        share *= min(candidate.shift / _CLEAR, 1) ** 0.3 * (_RAISED if candidate.sign > 0 else 1)
        return candidate.gain * share - cost * dispersion
