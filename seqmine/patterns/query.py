"""A search's data, kind and constraints, which can be run at any support."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from seqmine.data import AnyData, Data, Sequences, placed
from seqmine.data.alignment import state_counts
from seqmine.data.counting import offsets_of
from seqmine.data.weighting import at
from seqmine.errors import whole_number
from seqmine.patterns.budget import MAX_PATTERNS, Allowance, Outgrown, TooManyPatterns, default_work
from seqmine.patterns.coded import Coded
from seqmine.patterns.constraints import Constraints, Options, constraints_of
from seqmine.patterns.depth_first import Candidates, Plan, TooLong
from seqmine.patterns.growth import by_prefix
from seqmine.patterns.index import Indexed, codes_of, count_items
from seqmine.patterns.levels import by_level
from seqmine.patterns.matching import subsumed, subsumed_on
from seqmine.patterns.spells import as_searched
from seqmine.runtime.parts import Parts, Place, place_of

Kind = Literal["frequent", "closed", "maximal"]
KINDS: tuple[Kind, ...] = ("frequent", "closed", "maximal")

_STRIDE = 5 * 10**7  # steps between returns to Python: some 50 ms, so that Ctrl-C works
_UNLIMITED = 2**62
# Candidates that a search may hold for each pattern of its budget, before it compares them.
_CANDIDATES = {"frequent": 1, "closed": 2, "maximal": 3}
_SPARE_CANDIDATES = {"frequent": 0, "closed": 2_000, "maximal": 200_000}
_PROBES = 5  # bisections for the support that an error suggests, once one is known to fit


@dataclass(frozen=True)
class Answer:
    """Patterns in the codes of `data.states`. Those of one length are in lexicographic order."""

    patterns: Coded
    supports: np.ndarray
    fractions: np.ndarray | None = None  # with weights, each pattern's share of them

    def __len__(self) -> int:
        return len(self.supports)

    def take(self, chosen: np.ndarray) -> Answer:
        return Answer(self.patterns.take(chosen), self.supports[chosen], at(self.fractions, chosen))


@dataclass(frozen=True)
class Query:
    data: Data
    place: Place  # where data in memory is searched
    parts: Parts[Sequences]  # just the sequences that have all the required items
    occurrences: np.ndarray  # per state, a bound on its support
    kind: Kind
    constraints: Constraints
    max_patterns: int
    max_work: int

    @classmethod
    def of(cls, data: Data, client: Any, kind: Kind, options: Options) -> Query:
        constraints, parts = constraints_of(data, options), data.parts
        patterns = whole_number("max_patterns", options.get("max_patterns", MAX_PATTERNS), 1)
        if (work := options.get("max_work")) is None:
            work = default_work(parts.map(count_items).total(), patterns)
        work = whole_number("max_work", work, 1)
        if constraints.required:
            parts = parts.map(_with_all, constraints.required).kept()
        occurrences = np.minimum(parts.map(state_counts).total(), parts.map(len).total())
        occurrences[list(constraints.excluded)] = 0
        return cls(data, place_of(client), parts, occurrences, kind, constraints, patterns, work)

    def answer(self, min_count: int, *, first_only: bool = False) -> Answer:
        """All patterns with this support or, with `first_only`, at least the first `max_patterns`.

        Raises `Outgrown` when they don't fit the budget.
        """
        kept = self.occurrences >= min_count
        if not kept.any() or not kept[list(self.constraints.required)].all():
            return Answer(Coded(np.empty(0, np.int32), np.zeros(1, np.int64)), np.empty(0, int))
        found = self._candidates(codes_of(kept), min_count, first_only)
        answer = Answer(Coded(found.codes, offsets_of(found.lengths)), found.supports)
        if self.kind != "frequent":
            answer = self._without_subsumed(answer, found.fingerprints)
        if len(answer) > self.max_patterns and not first_only:
            raise Outgrown(patterns=True)
        if kept.all():
            return answer
        return Answer(answer.patterns.renamed(np.flatnonzero(kept)), answer.supports)

    def _candidates(self, codes: np.ndarray, min_count: int, first_only: bool) -> Candidates:
        indexed = self.parts.map(Indexed.of, codes, self.constraints.limits).kept()
        search: Callable[[Plan, Allowance], Candidates]
        if isinstance(self.data, Sequences):
            search = partial(by_prefix, indexed.only(), self.place)
        else:
            search = partial(by_level, indexed)
        most = _CANDIDATES[self.kind] * self.max_patterns + _SPARE_CANDIDATES[self.kind]
        plan, allowed = self._plan(codes, min_count), Allowance(most, self.max_work, first_only)
        try:
            return search(plan, allowed)
        except TooLong, Outgrown:
            if not plan.prune or self.constraints.max_length is None:
                raise
        # Pruning relies on longer patterns, which max_length turns out to forbid.
        return search(plan._replace(prune=False), allowed)

    def _plan(self, codes: np.ndarray, min_count: int) -> Plan:
        wanted = self.constraints
        bits = np.zeros(codes.max() + 1, np.int64)
        bits[codes[list(wanted.required)]] = 1 << np.arange(len(wanted.required))
        return Plan(
            kind=KINDS.index(self.kind),
            min_count=min_count,
            min_length=min(wanted.min_length, _UNLIMITED),
            max_length=min(wanted.max_length or _UNLIMITED, _UNLIMITED),
            prune=self.kind != "frequent",
            required=2 ** len(wanted.required) - 1,
            required_bits=bits,
            stride=min(self.max_work, _STRIDE),
        )

    def _without_subsumed(self, answer: Answer, fingerprints: np.ndarray) -> Answer:
        """The search rules out what it cheaply can. The rest lies within another candidate."""
        contiguous = self.constraints.limits.max_gap == 1
        if self.kind == "maximal":
            place = self.place if isinstance(self.data, Sequences) else self.parts.place
            dropped = subsumed_on(place, answer.patterns, contiguous=contiguous)
            return answer.take(np.flatnonzero(~dropped))
        shared = np.flatnonzero(pl.Series(fingerprints).is_duplicated().to_numpy())
        if not len(shared):
            return answer
        groups = np.unique(fingerprints[shared], return_inverse=True)[1]
        dropped = subsumed(answer.patterns.take(shared), groups, contiguous=contiguous)
        return answer.take(np.delete(np.arange(len(answer)), shared[dropped]))

    def refusal(
        self, min_count: int, cause: Outgrown, n: int, fitting: int | None
    ) -> TooManyPatterns:
        """The error for a support that is too low, given a higher one with its `n` patterns."""
        if cause.patterns:
            problem = f"There are more than {self.max_patterns:,} {self.kind} patterns"
        else:
            problem = f"The search for {self.kind} patterns outgrew its budget"
        advice = f"Try min_count={fitting}, which gives {n:,}, or" if fitting else "Try to"
        others = ["set max_length or max_gap"]
        if self.kind == "frequent":
            others.insert(0, "mine closed patterns")
        budget = "max_patterns" if cause.patterns else "max_patterns and max_work"
        message = (
            f"{problem} at a support of {min_count:,}"
            f"{'' if fitting else ', and no higher support was found to help'}. "
            f"{advice} {', '.join(others)}, or raise {budget}."
        )
        return TooManyPatterns(message, fitting)

    def fitting_support(self, too_low: int) -> tuple[int, int | None]:
        """Bisect with small searches. Return the number of patterns, and their support."""
        probe = replace(self, max_work=max(self.max_work // 40, min(self.max_work, _STRIDE)))
        low, high, n, fitting = too_low, int(self.occurrences.max()) + 1, 0, None
        for attempt in range(high.bit_length() + _PROBES):
            if high - low <= 1 or (fitting and attempt >= _PROBES):
                break
            middle = max(round((low * high) ** 0.5), low + 1)
            try:
                if size := len(probe.answer(middle)):
                    n, fitting = size, middle
                high = middle
            except Outgrown:
                low = middle
        return n, fitting


def searchable(data: AnyData, client: Any, spells: bool | None) -> Data:
    """As `placed`, but sequences in memory stay there, since a search splits them by prefix."""
    return as_searched(data if isinstance(data, Sequences) else placed(data, client), spells)


def _with_all(part: Sequences, items: tuple[int, ...]) -> Sequences:
    """The sequences that have all of these items."""
    firsts = part.offsets if part.item_offsets is None else part.item_offsets[part.offsets]
    able = np.ones(len(part), bool)
    for item in items:
        able &= np.diff(np.searchsorted(np.flatnonzero(part.items == item), firsts)) > 0
    return part.without_attributes(part.attributes).take(able)
