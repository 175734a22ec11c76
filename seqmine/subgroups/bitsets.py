"""Which transitions of a partition each condition covers, as bits."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of, pack, take_segments
from seqmine.data.weighting import at
from seqmine.runtime import parallel_map
from seqmine.subgroups import _kernels
from seqmine.subgroups.conditions import SearchSpace
from seqmine.subgroups.descriptions import Condition
from seqmine.subgroups.features import Feature

_TILE = 2**17  # transitions, whose rows stay in the cache for all the candidates of a batch


@dataclass(frozen=True, eq=False)
class Block:
    """A row of bits per condition, in which the transitions lie in the order of their cells.

    A conjunction is then an AND of rows, and its counts are population counts between fixed ends.
    """

    bits: np.ndarray
    ends: np.ndarray
    weights: np.ndarray | None = None  # per transition

    def weigh(self, members: np.ndarray) -> np.ndarray:
        """Candidates × 2 × cells: the sums of the weights, and of their squares."""
        sums = np.zeros((len(members), 2, len(self.ends)))
        assert self.weights is not None
        _kernels.weigh_cells(self.bits, members, self.ends, self.weights, sums)
        return sums

    def count(self, members: np.ndarray) -> np.ndarray:
        """Candidates × cells. Long rows are counted in tiles, unless there are many cells."""
        n = int(self.ends[-1])
        if n <= max(_TILE, 64 * len(self.ends)):
            return self._count(members, 0, self.ends)
        counts = np.zeros((len(members), len(self.ends)), np.int32)
        for start in range(0, n, _TILE):
            first, last = self.ends.searchsorted(np.array([start, start + _TILE], np.uint64))
            ends = np.minimum(self.ends[first : last + 1] - start, _TILE)
            counts[:, first : last + 1] += self._count(members, start // 64, ends)
        return counts

    def _count(self, members: np.ndarray, word: int, ends: np.ndarray) -> np.ndarray:
        counts = np.empty((len(members), len(ends)), np.int32)
        _kernels.count_cells(self.bits, members, word, ends, counts)
        return counts

    def sizes(self, members: np.ndarray) -> np.ndarray:
        return Block(self.bits, self.ends[-1:]).count(members)[:, 0]


class _Table(NamedTuple):
    """For each sequence or each transition, a bit for each of these rows of a block."""

    rows: np.ndarray
    bits: np.ndarray

    @classmethod
    def of(cls, masks: dict[int, np.ndarray], length: int) -> _Table:
        columns = np.zeros((len(masks), length // 64 + 1), np.uint64)
        for target, mask in zip(columns.view(np.uint8), masks.values(), strict=True):
            target[: len(mask)] = mask
        bits = np.empty((length, (len(masks) + 63) // 64), np.uint64)
        order, rows = (np.arange(n, dtype=np.int32) for n in (len(masks), length))
        _kernels.transpose(columns, order, rows, bits)
        return cls(np.array(list(masks), np.int32), bits)

    def take(self, chosen: np.ndarray) -> _Table:
        return _Table(self.rows, self.bits.take(chosen, axis=0))


class Layout(NamedTuple):
    order: np.ndarray  # the transitions by their cells
    ends: np.ndarray


@dataclass(frozen=True, eq=False)
class ConditionBits:
    """The conditions that each sequence and transition meets, in rows that can be permuted."""

    sizes: np.ndarray  # each sequence's transitions
    cell: np.ndarray
    n_cells: int
    of_sequences: _Table
    of_transitions: _Table
    weights: np.ndarray | None = None  # per sequence

    @classmethod
    def of(
        cls,
        part: Sequences,
        cell: np.ndarray,
        n_cells: int,
        space: SearchSpace,
        weights: np.ndarray | None = None,
    ) -> ConditionBits:
        n = len(space.conditions)

        def masks(item: tuple[Feature, list[tuple[int, Condition]]]) -> tuple[bool, Masks]:
            feature, numbered = item
            column = feature.column(part)
            found = {row: _packed(condition.holds(column)) for row, condition in numbered}
            if feature in space.incomplete:
                found[n + 1 + space.incomplete.index(feature)] = _packed(column.known)
            return column.repeats is None, found

        runs = groupby(enumerate(space.conditions), lambda pair: pair[1].feature)
        levels: list[Masks] = [{}, {}]
        for level, found in parallel_map(masks, ((feature, list(run)) for feature, run in runs)):
            levels[level] |= found
        # Row n covers everything. It goes into a table that has other rows, to spare one.
        lengths, level = (len(part), part.n_transitions), not levels[0]
        levels[level][n] = _packed(np.ones(lengths[level], bool))
        of_sequences, of_transitions = map(_Table.of, levels, lengths, strict=True)
        sizes = np.maximum(part.lengths - 1, 0)
        return cls(sizes, cell, n_cells, of_sequences, of_transitions, weights)

    @staticmethod
    def joined(several: list[ConditionBits]) -> ConditionBits:
        def stacked(tables: list[_Table]) -> _Table:
            return _Table(tables[0].rows, np.concatenate([table.bits for table in tables]))

        weights = [each.weights for each in several if each.weights is not None]
        return ConditionBits(
            np.concatenate([each.sizes for each in several]),
            np.concatenate([each.cell for each in several]),
            several[0].n_cells,
            stacked([each.of_sequences for each in several]),
            stacked([each.of_transitions for each in several]),
            np.concatenate(weights) if weights else None,
        )

    def take(self, sequences: np.ndarray) -> ConditionBits:
        transitions = take_segments(offsets_of(self.sizes), sequences)[0]
        return replace(
            self,
            sizes=self.sizes[sequences],
            cell=self.cell[transitions],
            of_sequences=self.of_sequences.take(sequences),
            of_transitions=self.of_transitions.take(transitions),
            weights=at(self.weights, sequences),
        )

    def thinned(self, part: Sequences, cells: np.ndarray, one_in: int) -> ConditionBits:
        """One in so many of the transitions of `part` in `cells`, which are numbered anew."""
        numbers = np.full(self.n_cells, -1, self.cell.dtype)
        numbers[cells] = np.arange(len(cells))
        starts, phases = offsets_of(self.sizes), (part.id_hashes % one_in).astype(np.int64)
        kept = np.flatnonzero(numbers.take(self.cell) >= 0)
        kept = kept[(kept + (phases - starts[:-1])[self.sequence[kept]]) % one_in == 0]
        return replace(
            self,
            sizes=np.diff(kept.searchsorted(starts)),
            cell=numbers[self.cell[kept]],
            n_cells=len(cells),
            of_transitions=self.of_transitions.take(kept),
        )

    @property
    def sequence(self) -> np.ndarray:
        """Per transition, its sequence."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    def layout(self) -> Layout:
        keys = pack(self.cell, np.arange(len(self.cell)), 2**32)
        keys.sort()
        ends = np.cumsum(np.bincount(self.cell, minlength=self.n_cells), dtype=np.uint64)
        return Layout(keys.astype(np.int32), ends)

    def block(self) -> Block:
        order, ends = self.layout()
        sequence = self.sequence.take(order)
        return Block(self.rows(sequence, order), ends, at(self.weights, sequence))

    def rows(self, sequences: np.ndarray, transitions: np.ndarray) -> np.ndarray:
        """The rows of a block whose bits come from these sequences and these transitions."""
        tables = (self.of_sequences, self.of_transitions)
        shape = (sum(len(table.rows) for table in tables), len(self.cell) // 64 + 1)
        bits = np.empty(shape, np.uint64)
        for table, order in zip(tables, (sequences, transitions), strict=True):
            if len(table.rows):
                _kernels.transpose(table.bits, order, table.rows, bits)
        return bits


Masks = dict[int, np.ndarray]


def _packed(mask: np.ndarray) -> np.ndarray:
    return np.packbits(mask, bitorder="little")
