"""Find given patterns in sequences, and in one another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import attrgetter

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data._kernels import shared_prefixes
from seqmine.data.counting import offsets_of, pack, starts_of_runs, tally
from seqmine.patterns import _kernels
from seqmine.patterns.coded import Coded, narrowed
from seqmine.patterns.constraints import Limits
from seqmine.patterns.index import (
    Index,
    Windows,
    build_index,
    build_windows,
    codes_of,
    index_arrays,
)
from seqmine.runtime import chunks, parallel_map
from seqmine.runtime.parts import HERE, Place

_HITS_PER_TASK = 2**22
_RUN = 256  # Neighbouring patterns share prefixes, so so many in a row go to one worker.


@dataclass(frozen=True, eq=False)
class Matcher:
    """Sequences, indexed for some items. It is fastest on patterns in lexicographic order."""

    index: Index
    windows: Windows
    limits: Limits
    items: np.ndarray  # the index's code for each item of the patterns

    @classmethod
    def of(cls, data: Sequences, limits: Limits, states: np.ndarray) -> Matcher:
        """`states` has the code in `data.states` of each item, or -1 where none is to match."""
        kept = np.zeros(len(data.states) + 1, bool)  # The last stands for all that never match.
        kept[states] = kept[-1] = True
        codes = codes_of(kept)
        index = build_index(data, codes)
        return cls(index, build_windows(index, limits, data.times), limits, codes[states])

    def supports(self, patterns: Coded) -> np.ndarray:
        """The number of sequences that hold each pattern."""
        return _joined([counts for _, counts in self._find(patterns, listed=False)], np.int64)

    def weighed(self, patterns: Coded, weights: np.ndarray) -> np.ndarray:
        """Two rows: the weight of the sequences with each pattern, and how many have any."""
        sums = [np.empty((2, 0))]
        for found, counts in self._find(patterns, listed=True):
            pattern, own = np.repeat(np.arange(len(counts)), counts), weights[found]
            sums.append(np.array([np.bincount(pattern, w, len(counts)) for w in (own, own > 0)]))
        return np.hstack(sums)

    def sequences(self, patterns: Coded) -> tuple[np.ndarray, np.ndarray]:
        """The rising sequences of each pattern, and their offsets."""
        parts = list(self._find(patterns, listed=True))
        counts = _joined([counts for _, counts in parts], np.int64)
        return _joined([found for found, _ in parts], np.int32), offsets_of(counts)

    def events(self, codes: np.ndarray, *, every: bool) -> np.ndarray:
        """One pattern's leftmost match in each sequence, or from `every` start, as rows of events.

        Going backwards, keep the events from which the rest can follow, linked to the nearest
        such event of the next step. That one also finishes first, so it is best for the span.
        """
        itemsets = np.split(self.items[codes >> 1], np.flatnonzero(codes & 1 == 0)[1:])
        steps, links = [self._events_with(itemsets.pop())], []
        while itemsets:
            events = self._events_with(itemsets.pop())
            nearest = np.searchsorted(steps[-1], events, "right")
            able = (
                np.append(steps[-1], len(self.index.owners))[nearest] < self.windows.reach[events]
            )
            steps.append(events[able])
            links.append(nearest[able])
        at, columns = np.arange(len(steps[-1])), [steps.pop()]
        while steps:
            at = links.pop()[at]
            columns.append(steps.pop()[at])
        rows = np.column_stack(columns)
        rows = rows[rows[:, -1] < self.windows.span[rows[:, 0]]]
        return rows if every else rows[starts_of_runs(self.index.owners[rows[:, 0]])]

    def _events_with(self, items: np.ndarray) -> np.ndarray:
        offsets, postings = self.index.item_offsets, self.index.postings
        lists = (postings[offsets[item] : offsets[item + 1]].astype(np.int64) for item in items)
        return reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), lists)

    def _find(self, patterns: Coded, *, listed: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        index, (codes, offsets) = self.index, patterns.renamed(self.items)
        if not len(codes):
            return iter(())
        # With neither limits nor itemsets, the earliest match in a sequence is as good as any.
        earliest = not self.limits and not (codes & 1).any()
        sizes = index.supports if earliest else np.diff(index.item_offsets).astype(np.int64)
        ends = np.add.reduceat(sizes[codes >> 1], offsets[:-1])
        hits = offsets_of(np.minimum.reduceat(index.supports[codes >> 1], offsets[:-1]))

        def task(bounds: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
            first, stop = bounds
            part = offsets[first : stop + 1]
            tops = np.zeros(np.diff(part).max() + 1, np.int64)
            stack = (*np.empty((2, ends[first:stop].max()), np.uint32), tops)
            found = np.empty(hits[stop] - hits[first], np.int32)
            counts = np.empty(stop - first, np.int64)
            own = codes, part, shared_prefixes(codes, part)
            n = _kernels.find_sequences(index, self.windows, earliest, own, stack, (found, counts))
            return found[: n if listed else 0].copy(), counts

        return parallel_map(task, chunks(hits, _HITS_PER_TASK))


def supports_of(patterns: Coded, data: Data, limits: Limits, states: np.ndarray) -> np.ndarray:
    """`Matcher.supports`, summed over the partitions."""
    return data.parts.map(Matcher.of, limits, states).map(Matcher.supports, patterns).total()


def fractions_of(
    patterns: Coded, data: Data, limits: Limits, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pattern's share of the weight of all sequences, and its support among those with any."""
    weights, matchers = (
        data.parts.map(attrgetter("weights")),
        data.parts.map(Matcher.of, limits, states),
    )
    sums, supports = matchers.map(Matcher.weighed, patterns, weights).total()
    # Rounding hides the order of the sums, and the scale of the weights.
    return (sums / (weights.map(np.sum).total() or 1)).round(12), supports.astype(np.int64)


def subsumed(patterns: Coded, groups: np.ndarray | None, *, contiguous: bool) -> np.ndarray:
    """Whether each of these distinct patterns is contained in another, of its group if given."""
    if groups is not None:  # With items of its own for each group, no pattern fits in another's.
        items = patterns.codes >> 1
        n_items = int(items.max(initial=0)) + 1
        keys = pack(np.repeat(groups, patterns.lengths), items, n_items)
        items = tally(keys, (int(groups.max(initial=0)) + 1) * n_items).inverse
        patterns = Coded(items << 1 | patterns.codes & 1, patterns.offsets)
    return _among(patterns, contiguous).supports(patterns) > 1


def subsumed_on(place: Place, patterns: Coded, *, contiguous: bool) -> np.ndarray:
    """`subsumed`, without groups. Each thread of a cluster tries its share of the patterns."""
    if place is HERE:
        return subsumed(patterns, None, contiguous=contiguous)
    n = place.n_threads
    share = partial(_subsumed_share, Coded(*map(narrowed, patterns)), contiguous, n)
    found = np.zeros(len(patterns.lengths), bool)
    found[np.concatenate(place.get(place.run(share, zip(range(n)))))] = True
    return found


def _subsumed_share(packed: Coded, contiguous: bool, n: int, own: int) -> np.ndarray:
    patterns = Coded(packed.codes.astype(np.int32), packed.offsets.astype(np.int64))
    tried = np.flatnonzero(np.arange(len(patterns.lengths)) // _RUN % n == own)
    return narrowed(tried[_among(patterns, contiguous).supports(patterns.take(tried)) > 1])


def _among(patterns: Coded, contiguous: bool) -> Matcher:
    """A matcher whose sequences are these patterns."""
    items, limits = patterns.codes >> 1, Limits(max_gap=1 if contiguous else None)
    codes = np.arange(int(items.max(initial=0)) + 1)
    index = index_arrays(*patterns.as_sequences(), items, codes)
    return Matcher(index, build_windows(index, limits), limits, codes)


def _joined(parts: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *parts])
