"""The depth-first search on one thread: the kernel's memory, and the loop that resumes it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqmine.patterns import _search_kernels as kernels
from seqmine.patterns._kernel_types import N_CODES, N_FOUND, N_PENDING, WORK
from seqmine.patterns.budget import Allowance, Outgrown, Spending
from seqmine.patterns.index import Indexed

_MOST_FOUND_PER_CALL = 2**15
_MOST_ARENA = 2**32 - 1  # Its entries point to each other with 32 bits.


class Plan(NamedTuple):
    """What a search looks for."""

    kind: int
    min_count: int
    min_length: int
    max_length: int
    prune: bool  # skip subtrees without a closed pattern; `max_length` must then never be passed
    required: int  # all the bits of `required_bits`
    required_bits: np.ndarray  # per item
    stride: int  # the work between two returns to Python

    def spending(self, allowed: Allowance) -> Spending:
        return Spending(allowed, all_count=self.kind == kernels.FREQUENT)


class Guide(NamedTuple):
    """A tree of patterns. Node 0 is the empty one, and the tips come after the inner nodes."""

    n_inner: int
    offsets: np.ndarray  # per inner node, its first child
    codes: np.ndarray  # per child; all frequent ones are listed, as any may follow a tip
    nodes: np.ndarray  # per child, its node, or 0 if it leads to no tip
    supports: np.ndarray  # per tip, in all partitions together
    fingerprints: np.ndarray  # per tip, for the kernel to fill in


class Step(NamedTuple):
    """What one call of the kernel gave.

    A row is a candidate's (length, support, fingerprint), or with a guide (tip, code, count).
    """

    rows: np.ndarray
    codes: np.ndarray
    work: int


class Candidates(NamedTuple):
    """Patterns that may be in the answer. Those of one length are in lexicographic order."""

    lengths: np.ndarray
    supports: np.ndarray
    fingerprints: np.ndarray  # hashes of their sets of sequences, in a search for closed patterns
    codes: np.ndarray

    @classmethod
    def joined(cls, several: Iterable[Candidates]) -> Candidates:
        nothing = [np.empty(0, dtype) for dtype in (np.int64, np.int64, np.int64, np.int32)]
        return cls(*map(np.concatenate, zip(nothing, *several, strict=True)))


class TooLong(Exception):
    """A search that prunes met a frequent pattern that is longer than `max_length`."""


class _Space(NamedTuple):
    arena: np.ndarray
    pending: np.ndarray
    found: np.ndarray
    codes: np.ndarray
    batch: int  # the rows of `found` at which the kernel returns


class _Tally(NamedTuple):
    """Scratch arrays, with a place for each code."""

    state: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    touched: np.ndarray
    cursors: np.ndarray
    kept: np.ndarray
    stamps: np.ndarray
    children: np.ndarray


class _Path(NamedTuple):
    """The current pattern with the projections of its prefixes, and scratch arrays for pruning."""

    codes: np.ndarray
    begins: np.ndarray
    ends: np.ndarray
    slots: np.ndarray
    seen: np.ndarray
    insertions: np.ndarray
    trials: np.ndarray


class DepthFirst:
    """A search. Its arrays fit the worst case, but pages that it never writes take no memory."""

    def __init__(self, data: Indexed, plan: Plan, batch: int = _MOST_FOUND_PER_CALL) -> None:
        self._data, self._plan, index = data, plan, data.index
        n_codes, batch = 2 * len(index.supports), min(batch, _MOST_FOUND_PER_CALL)
        longest = data.longest + 1
        self._space = _Space(
            np.empty(min(2 * kernels.ROOM_PER_CELL * len(index.cells), _MOST_ARENA), np.uint32),
            np.empty((2 * n_codes, kernels.NODE + 1), np.int64),
            np.empty((batch + n_codes + 2 * longest, 3), np.int64),
            np.empty(8 * batch + longest, np.int32),
            batch,
        )
        counts, sizes, touched, cursors, kept = np.zeros((5, n_codes + 1), np.uint32)
        stamps, children = np.zeros(n_codes, np.int64), np.empty((n_codes, 4), np.int64)
        state = np.zeros(6, np.int64)
        self._tally = _Tally(state, counts, sizes, touched, cursors, kept, stamps, children)
        most_ends = int(np.diff(index.item_offsets).max()) if data.windows else 0
        self._path = _Path(
            codes=np.empty(longest, np.int64),
            begins=np.empty(longest, np.int64),
            ends=np.empty(longest, np.int64),
            slots=np.empty((2 * longest, 2), np.int64),
            seen=np.zeros(n_codes // 2, np.int64),
            insertions=np.empty((2 * longest, 2), np.int64),
            trials=np.empty((2, 4 * most_ends), np.uint32),
        )

    def grow(self, items: np.ndarray) -> Iterator[Step]:
        """Search the patterns that start with one of these rising items."""
        frequent = self._data.index.supports[items] >= self._plan.min_count
        return self._steps(items[frequent], 0, None)

    def follow(self, guide: Guide) -> Iterator[Step]:
        """Count what follows the guide's tips."""
        items, nodes = guide.codes[: guide.offsets[1]] >> 1, guide.nodes[: guide.offsets[1]]
        here = (nodes > 0) & (self._data.index.supports[items] > 0)
        return self._steps(items[here], nodes[here], guide)

    def _steps(
        self, items: np.ndarray, nodes: np.ndarray | int, guide: Guide | None
    ) -> Iterator[Step]:
        index, windows, state = self._data.index, self._data.windows, self._tally.state
        sets = self._data.itemsets or None
        rows = self._space.pending[: len(items)][::-1]
        rows[:] = 0
        rows[:, kernels.CODE], rows[:, kernels.DEPTH], rows[:, kernels.NODE] = 2 * items, 1, nodes
        rows[:, kernels.SUPPORT] = index.supports[items]
        state[N_PENDING] = len(items)
        while state[N_PENDING]:
            state[N_FOUND] = state[N_CODES] = state[WORK] = 0
            space = self._space
            status = kernels.grow(
                index, windows, sets, self._plan, guide, space, self._tally, self._path
            )
            if status == kernels.TOO_LONG:
                raise TooLong
            if status == kernels.OUT_OF_ROOM:
                self._space = self._enlarged(space, int(state[N_PENDING]))
            found, codes = space.found[: state[N_FOUND]], space.codes[: state[N_CODES]]
            yield Step(found.copy(), codes.copy(), int(state[WORK]))

    def _enlarged(self, space: _Space, n_pending: int) -> _Space:
        n_cells = len(self._data.index.cells)
        top = int(space.pending[n_pending - 1, kernels.TOP])
        needed = top + kernels.ROOM_PER_CELL * n_cells
        if needed <= len(space.arena):
            return space._replace(pending=np.concatenate([space.pending, space.pending]))
        most = min(2**27 + 4 * kernels.ROOM_PER_CELL * n_cells, _MOST_ARENA)
        if needed > most:
            raise Outgrown
        arena = np.empty(min(2 * needed, most), np.uint32)
        arena[:top] = space.arena[:top]
        return space._replace(arena=arena)
