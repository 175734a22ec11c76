"""A question to the data, which can be answered at any support."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of
from seqmine.patterns.budget import Outgrown, TooManyPatterns
from seqmine.patterns.coded import Coded
from seqmine.patterns.constraints import Constraints
from seqmine.patterns.growth import Growth, Rules, TooLong
from seqmine.patterns.index import Index, build_index, build_windows, codes_of
from seqmine.patterns.matching import subsumed

Kind = Literal["frequent", "closed", "maximal"]
KINDS: tuple[Kind, ...] = ("frequent", "closed", "maximal")

_STRIDE = 5 * 10**7
_UNLIMITED = 2**62
# Candidates that a search may hold for each pattern of its budget, before it compares them.
_CANDIDATES = {"frequent": 1, "closed": 2, "maximal": 3}
_SPARE_CANDIDATES = {"frequent": 0, "closed": 2_000, "maximal": 200_000}
_PROBES = 6


@dataclass(frozen=True)
class Answer:
    """Patterns in lexicographic order, in the codes of `data.states`."""

    patterns: Coded
    supports: np.ndarray

    def __len__(self) -> int:
        return len(self.supports)

    def take(self, chosen: np.ndarray) -> Answer:
        return Answer(self.patterns.take(chosen), self.supports[chosen])


@dataclass(frozen=True)
class Query:
    data: Sequences
    kind: Kind
    constraints: Constraints
    max_patterns: int
    max_work: int

    @classmethod
    def of(
        cls, data: Sequences, kind: Kind, constraints: Constraints, max_patterns: int, max_work: int
    ) -> Query:
        """A query on just the sequences that have all the required items."""
        if constraints.required:
            owners = data.sequence_index
            if data.item_offsets is not None:
                owners = np.repeat(owners, np.diff(data.item_offsets))
            able = np.ones(len(data), bool)
            for item in constraints.required:
                able &= np.bincount(owners[data.items == item], minlength=len(data)) > 0
            data = data.take(np.flatnonzero(able))
        return cls(data, kind, constraints, max_patterns, max_work)

    @cached_property
    def occurrences(self) -> np.ndarray:
        """Per state, a bound on its support."""
        counts = np.bincount(self.data.items, minlength=len(self.data.states))
        counts[list(self.constraints.excluded)] = 0
        return np.minimum(counts, len(self.data))

    def answer(self, min_count: int, *, first_only: bool = False) -> Answer:
        """All patterns with this support or, with `first_only`, at least the first `max_patterns`.

        Raises `Outgrown` when they don't fit the budget.
        """
        kept = self.occurrences >= min_count
        if not kept.any() or not kept[list(self.constraints.required)].all():
            return Answer(Coded(np.empty(0, np.int32), np.zeros(1, np.int64)), np.empty(0, int))
        found, codes = self._candidates(codes_of(kept), min_count, first_only)
        patterns = Coded(codes, offsets_of(found[:, 0])).renamed(np.flatnonzero(kept))
        answer = Answer(patterns, found[:, 1].copy())
        if self.kind != "frequent":
            answer = self._without_subsumed(answer, found[:, 2])
        if len(answer) > self.max_patterns and not first_only:
            raise Outgrown(patterns=True)
        return answer

    def _candidates(
        self, codes: np.ndarray, min_count: int, first_only: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        index, limits = build_index(self.data, codes), self.constraints.limits
        windows = build_windows(index, limits, self.data.times) if limits else None
        rules = self._rules(index, codes, min_count)
        most = _CANDIDATES[self.kind] * self.max_patterns + _SPARE_CANDIDATES[self.kind]
        growth = partial(Growth, index, windows, self.data.has_itemsets)
        try:
            return growth(rules, most, self.max_work, first_only).run()
        except (TooLong, Outgrown):
            if not rules.prune or self.constraints.max_length is None:
                raise
        # Pruning relies on longer patterns, which max_length turns out to forbid.
        return growth(rules._replace(prune=False), most, self.max_work).run()

    def _rules(self, index: Index, codes: np.ndarray, min_count: int) -> Rules:
        wanted = self.constraints
        bits = np.zeros(len(index.supports), np.int64)
        bits[codes[list(wanted.required)]] = 1 << np.arange(len(wanted.required))
        return Rules(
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
            dropped = subsumed(answer.patterns, None, contiguous=contiguous)
            return answer.take(np.flatnonzero(~dropped))
        _, groups, sizes = np.unique(fingerprints, return_inverse=True, return_counts=True)
        shared = np.flatnonzero(sizes[groups] > 1)
        if not len(shared):
            return answer
        dropped = subsumed(answer.patterns.take(shared), groups[shared], contiguous=contiguous)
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
        probe = replace(self, max_work=max(self.max_work // 16, min(self.max_work, _STRIDE)))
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
