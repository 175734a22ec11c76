"""Which sequences hold which patterns, and the patterns' counts within sets of sequences."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.counting import offsets_of, pack, starts_of_runs
from seqmine.data.hashing import mix
from seqmine.patterns.levels import hash_factors
from seqmine.patterns.orders import _lattice_kernels as kernels
from seqmine.patterns.orders._lattice_kernels import Lists
from seqmine.patterns.results import Patterns
from seqmine.runtime import Parts


@dataclass(frozen=True, eq=False)
class _Table:
    """One partition's holders."""

    holders: np.ndarray | tuple[Lists, Lists]  # as either counting kernel takes them
    salts: np.ndarray
    n_patterns: int
    least: int  # A lower count falls short even with all the other partitions' sequences.
    factor: np.int64

    def count(self, lineage: np.ndarray, sets: np.ndarray) -> np.ndarray:
        out = np.empty((len(sets) * self.n_patterns, 4), np.int64)
        run: Any = (
            kernels.count_in_lists if isinstance(self.holders, tuple) else kernels.count_in_bits
        )
        rows = out[: run(self.holders, self.salts, lineage, sets, self.least, out)].copy()
        rows[:, 3] *= self.factor
        return rows


class Holders:
    """It counts with bits or with lists, whichever takes fewer steps for the set of one pattern."""

    def __init__(self, patterns: Patterns, data: Data) -> None:
        self._min_count, self._n_patterns = patterns.min_count, len(patterns)
        if not isinstance(data, Sequences):  # The patterns travel without their data.
            patterns = replace(patterns, data=data.blank, _matchers=[])
        lists = data.parts.map(patterns.sequence_arrays).map(Lists._make).kept()
        with_lists = lists.map(_squared_holdings).total() / len(patterns)
        with_bits = len(patterns) * -(-len(data) // 64)
        self.in_bits = with_bits <= 2 * with_lists
        #: The steps for a typical set.
        self.work = with_bits if self.in_bits else with_lists
        factors, slack = (
            Parts.of(hash_factors(len(lists)), lists.place),
            len(data) - self._min_count,
        )
        self._tables = lists.map(_table, data.parts.map(len), factors, self.in_bits, slack).kept()

    def count(self, lineage: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """A row (set, pattern, count, key) for each pattern that is frequent in one of `sets`."""
        counts = self._tables.map(_Table.count, lineage, sets)
        rows = counts.total(partial(_summed, self._n_patterns))
        return rows if len(counts) == 1 else rows[rows[:, 2] >= self._min_count]


def transposed(lists: Lists, n_values: int) -> Lists:
    offsets = offsets_of(np.bincount(lists.values, minlength=n_values))
    return Lists(kernels.transpose(lists, offsets[:-1].copy()), offsets)


def _squared_holdings(holders: Lists) -> int:
    n_held = np.bincount(holders.values)
    return int(n_held @ n_held)


def _table(holders: Lists, n_sequences: int, factor: np.int64, in_bits: bool, slack: int) -> _Table:
    n_patterns, n_words = len(holders.offsets) - 1, -(-n_sequences // 64)
    rest = n_patterns, max(n_sequences - slack, 1), factor
    if not in_bits:
        both = holders, transposed(holders, n_sequences)
        return _Table(both, mix(np.arange(n_sequences)), *rest)
    bits = np.zeros((n_patterns, n_words), np.uint64)
    kernels.fill_bits(holders, bits)
    return _Table(bits, mix(np.arange(n_words)), *rest)


def _summed(n_patterns: int, several: list[np.ndarray]) -> np.ndarray:
    rows = np.concatenate(several)
    keys = pack(rows[:, 0], rows[:, 1], n_patterns)
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(starts_of_runs(keys[order]))
    sums = rows.take(order[starts], axis=0)
    sums[:, 2:] = np.add.reduceat(rows[:, 2:].take(order, axis=0), starts)
    return sums
