"""Find given patterns in sequences, and in one another."""

from collections.abc import Iterator

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of, pack, tally
from seqmine.patterns import _kernels
from seqmine.patterns.coded import Coded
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

_HITS_PER_TASK = 2**22


def supporting(patterns: Coded, data: Sequences, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The rising sequences of each pattern, and their offsets. Sorted patterns go fastest."""
    parts = list(_in_data(patterns, data, limits, listed=True))
    return _joined([p[0] for p in parts], np.int32), offsets_of(_joined([p[1] for p in parts]))


def supports(patterns: Coded, data: Sequences, limits: Limits) -> np.ndarray:
    """The number of sequences that hold each pattern."""
    return _joined([part[1] for part in _in_data(patterns, data, limits, listed=False)])


def subsumed(patterns: Coded, groups: np.ndarray | None, *, contiguous: bool) -> np.ndarray:
    """Whether each of these distinct patterns is contained in another, of its group if given."""
    items = patterns.codes >> 1
    n_items = int(items.max(initial=0)) + 1
    if groups is not None:  # With items of its own for each group, no pattern fits in another's.
        keys = pack(np.repeat(groups, patterns.lengths), items, n_items)
        distinct, _, items = tally(keys, (int(groups.max(initial=0)) + 1) * n_items)
        patterns, n_items = Coded(items << 1 | patterns.codes & 1, patterns.offsets), len(distinct)
    index = index_arrays(*patterns.as_sequences(), items, np.arange(n_items))
    limits = Limits(max_gap=1 if contiguous else None)
    parts = _find(patterns, index, build_windows(index, limits), limits, listed=False)
    return _joined([part[1] for part in parts]) > 1


def indexed(patterns: Coded, data: Sequences, limits: Limits) -> tuple[Coded, Index, Windows]:
    """An index of the items in these patterns, and the patterns in its codes."""
    codes = codes_of(np.bincount(patterns.codes >> 1, minlength=len(data.states)) > 0)
    index = build_index(data, codes)
    return patterns.renamed(codes), index, build_windows(index, limits, data.times)


def _in_data(
    patterns: Coded, data: Sequences, limits: Limits, *, listed: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return _find(*indexed(patterns, data, limits), limits, listed=listed)


def _find(
    patterns: Coded, index: Index, windows: Windows, limits: Limits, *, listed: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    codes, offsets = patterns
    if not len(codes):
        return iter(())
    # With neither limits nor itemsets, the earliest match in a sequence is as good as any.
    earliest = not limits and not (codes & 1).any()
    sizes = index.supports if earliest else np.diff(index.item_offsets).astype(np.int64)
    ends = np.add.reduceat(sizes[codes >> 1], offsets[:-1])
    hits = offsets_of(np.minimum.reduceat(index.supports[codes >> 1], offsets[:-1]))

    def task(bounds: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        first, stop = bounds
        part = offsets[first : stop + 1]
        stack = np.empty((2, ends[first:stop].max()), np.uint32)
        tops = np.zeros(np.diff(part).max() + 1, np.int64)
        found = np.empty(hits[stop] - hits[first], np.int32)
        counts = np.empty(stop - first, np.int64)
        n = _kernels.find_sequences(
            index, windows, earliest, (codes, part), (stack[0], stack[1], tops), (found, counts)
        )
        return found[: n if listed else 0].copy(), counts

    return parallel_map(task, chunks(hits, _HITS_PER_TASK))


def _joined(parts: list[np.ndarray], dtype: type = np.int64) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *parts])
