"""Each pattern's list of sequences (its tid-list), and its support within sets of sequences."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.counting import offsets_of, pack, sum_by_key
from seqmine.data.hashing import mix
from seqmine.patterns.levels import hash_factors
from seqmine.patterns.orders import _lattice_kernels as kernels
from seqmine.patterns.orders._lattice_kernels import Lists
from seqmine.patterns.results import Patterns
from seqmine.runtime import Parts


@dataclass(frozen=True, eq=False)
class _Table:
    """One partition's tid-lists."""

    lists: np.ndarray | tuple[Lists, Lists]  # as either counting kernel takes them
    salts: np.ndarray
    n_patterns: int
    least: int  # A lower count falls short even with all the other partitions' sequences.
    factor: np.int64

    def count(self, lineage: np.ndarray, sets: np.ndarray) -> np.ndarray:
        out = np.empty((len(sets) * self.n_patterns, 4), np.int64)
        run: Any = (
            kernels.count_in_lists if isinstance(self.lists, tuple) else kernels.count_in_bits
        )
        rows = out[: run(self.lists, self.salts, lineage, sets, self.least, out)].copy()
        rows[:, 3] *= self.factor
        return rows


class TidLists:
    """The tid-lists as bitsets or as lists, whichever counts a typical set in fewer steps."""

    def __init__(self, patterns: Patterns, data: Data) -> None:
        self._min_count, self._n_patterns = patterns.min_count, len(patterns)
        if not isinstance(data, Sequences):  # The patterns travel without their data.
            patterns = replace(patterns, data=data.blank, _matchers=[])
        lists = data.parts.map(patterns.sequence_arrays).map(Lists._make).kept()
        with_lists = lists.map(_steps_with_lists).total() / len(patterns)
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


def _steps_with_lists(lists: Lists) -> int:
    n_held = np.bincount(lists.values)
    return int(n_held @ n_held)


def _table(lists: Lists, n_sequences: int, factor: np.int64, in_bits: bool, slack: int) -> _Table:
    n_patterns, n_words = len(lists.offsets) - 1, -(-n_sequences // 64)
    rest = n_patterns, max(n_sequences - slack, 1), factor
    if not in_bits:
        both = lists, transposed(lists, n_sequences)
        return _Table(both, mix(np.arange(n_sequences)), *rest)
    bits = np.zeros((n_patterns, n_words), np.uint64)
    kernels.fill_bits(lists, bits)
    return _Table(bits, mix(np.arange(n_words)), *rest)


def _summed(n_patterns: int, several: list[np.ndarray]) -> np.ndarray:
    rows = np.concatenate(several)
    keys, sums = sum_by_key(pack(rows[:, 0], rows[:, 1], n_patterns), rows[:, 2:])
    return np.column_stack([*np.divmod(keys, n_patterns), sums])
