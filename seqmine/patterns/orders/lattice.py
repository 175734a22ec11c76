"""Close the patterns' sets of sequences under intersection.

A closed set is a set of sequences together with all the patterns that they share. One more pattern
cuts it down to a child. The walk knows a set by a 64-bit hash of its sequences, so it stores none.
Two of a million sets share a hash less than once in 10^7 searches.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data import Data, Sequences
from seqmine.data.counting import offsets_of, pack, take_segments
from seqmine.patterns.coded import Coded
from seqmine.patterns.orders import _lattice_kernels as kernels
from seqmine.patterns.orders._lattice_kernels import Lists
from seqmine.patterns.orders.tid_lists import TidLists, transposed
from seqmine.patterns.results import Patterns
from seqmine.runtime import parallel_map, progress

# A task returns within some 30 ms, with at most 16 MB of counts.
_WORK_PER_TASK, _ROWS_PER_TASK = 3 * 10**7, 2**19
_WORK_PER_ROW = 100  # A count that is kept gets sorted and stored.


class TooManySets(Exception):
    """The walk has met more closed sets than it may keep."""


class TooMuchWork(Exception):
    """The sets met so far would take more steps than the walk may spend."""


class Lattice(NamedTuple):
    """Closed sets by falling support. A row of `edges` is a set, and one directly below it."""

    supports: np.ndarray
    paths: Lists  # the maximal patterns of each set
    edges: np.ndarray

    @classmethod
    def empty(cls) -> Lattice:
        nothing = np.empty(0, np.int64)
        return cls(nothing, Lists(nothing, offsets_of(nothing)), nothing.reshape(0, 2))


def _subpatterns(patterns: Patterns) -> Lists:
    """For each pattern, those that lie in it: the ones that it holds when read as a sequence."""
    coded, data = patterns.arrays(), patterns.data
    offsets, item_offsets = coded.as_sequences()
    ids = pl.int_range(len(patterns), eager=True)
    spelled = Sequences(offsets, coded.codes >> 1, data.states, ids, item_offsets)
    return transposed(Lists(*patterns.sequence_arrays(spelled)), len(patterns))


class Walk:
    """A breadth-first walk of the lattice of closed patterns, which come with the largest first.

    A set counts toward the budget as soon as it is met. Those near the top have the most children,
    so a lattice that is too large shows it early.
    """

    def __init__(self, patterns: Patterns, data: Data, max_orders: int, max_work: int) -> None:
        self._work_left, self._n_parts = max_work, len(data.parts)
        self._patterns, self._max_orders, self._tid_lists = (
            patterns,
            max_orders,
            TidLists(patterns, data),
        )
        self._numbers: dict[int, int] = {}  # by key, for all sets but the first
        self._sets = [(0, 0, len(patterns.data))]  # parent, pattern, support
        self._shared: list[np.ndarray] = []  # pairs of a set and a pattern, packed
        self._leads: list[np.ndarray] = []  # rows (set, child, the patterns that lead there)

    def run(self) -> Lattice:
        n_patterns, first = len(self._patterns), 0
        affordable = int(_WORK_PER_TASK * self._n_parts / self._tid_lists.work)
        size = max(1, min(affordable, _ROWS_PER_TASK // n_patterns))
        with progress("Closing sets of patterns") as advance:
            while first < len(self._sets):
                sets = np.array(self._sets)
                wave = first + np.argsort(-sets[first:, 2], kind="stable")
                tasks = np.split(wave, range(size, len(wave), size))
                for rows in parallel_map(partial(self._tid_lists.count, sets), tasks):
                    self._record(rows, sets[:, 2])
                    advance()
                first = len(sets)
        return self._lattice(sets[:, 2])

    def _record(self, rows: np.ndarray, supports: np.ndarray) -> None:
        self._work_left -= _WORK_PER_ROW * len(rows)
        shared = rows[:, 2] == supports[rows[:, 0]]
        self._shared.append(np.sort(pack(rows[shared, 0], rows[shared, 1], len(self._patterns))))
        rows = rows[~shared]
        keys, first, inverse = np.unique(rows[:, 3], return_index=True, return_inverse=True)
        known = self._numbers
        numbers = np.array([known.setdefault(key, len(known) + 1) for key in keys.tolist()], int)
        self._sets += map(tuple, rows[first[numbers >= len(self._sets)], :3].tolist())
        # The first set, that of all sequences, is an order only if they share a pattern.
        if len(known) + bool(len(self._shared[0])) > self._max_orders:
            raise TooManySets
        if len(known) * self._tid_lists.work > self._work_left:
            raise TooMuchWork
        pairs, counts = np.unique(pack(rows[:, 0], numbers[inverse], 2**31), return_counts=True)
        self._leads.append(np.column_stack([*np.divmod(pairs, 2**31), counts]).astype(np.int32))

    def _lattice(self, supports: np.ndarray) -> Lattice:
        n_patterns, parts = len(self._patterns), _subpatterns(self._patterns)
        sizes = np.zeros(len(supports), np.int64)
        for pairs in self._shared:
            np.add.at(sizes, pairs // n_patterns, 1)
        kept = parallel_map(lambda pairs: pairs[: kernels.keep_maximal(pairs, parts)], self._shared)
        owners, paths = np.divmod(np.sort(np.concatenate(list(kept))), n_patterns)

        starts = offsets_of(np.bincount(owners, minlength=len(supports)))
        # The paths break ties, since the order in which sets are met depends on the partitions.
        by_paths = Coded(paths, starts).cut(starts[:-1], starts[1:])[1]
        ranked = np.lexsort((by_paths, sizes, -supports))
        ranked = ranked[sizes[ranked] > 0]
        rank = np.full(len(supports), -1)
        rank[ranked] = np.arange(len(ranked))
        # A child lies directly below its parent if each of the patterns that it adds leads to it.
        direct = [
            rows[sizes[rows[:, 1]] - sizes[rows[:, 0]] == rows[:, 2], :2] for rows in self._leads
        ]
        edges = rank[np.concatenate(direct)]
        above, below = edges[edges[:, 0] >= 0].T
        edges = np.sort(pack(above, below, len(ranked)))
        places, offsets = take_segments(starts, ranked)
        return Lattice(
            supports[ranked],
            Lists(paths[places], offsets),
            np.column_stack(np.divmod(edges, len(ranked))),
        )
