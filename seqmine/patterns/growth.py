"""Run the search kernel on all cores, within a budget."""

from __future__ import annotations

from dataclasses import dataclass, field
from threading import Lock, local
from typing import NamedTuple

import numpy as np

from seqmine.patterns import _search_kernels as kernels
from seqmine.patterns.budget import Outgrown
from seqmine.patterns.index import Index, Windows
from seqmine.runtime import chunks, parallel_map, progress

_TASKS, _LEAST_CELLS_PER_TASK = 48, 500
_MOST_FOUND_PER_CALL = 2**15
_MOST_ARENA = 2**32 - 1
_WORK_PER_CODE = 100  # Results take memory, so very long patterns use up the budget too.


class Rules(NamedTuple):
    kind: int
    min_count: int
    min_length: int
    max_length: int
    prune: bool  # skip subtrees without a closed pattern; `max_length` must then never be passed
    required: int  # all the bits of `required_bits`
    required_bits: np.ndarray  # per item
    stride: int  # the work between two returns to Python


class _Space(NamedTuple):
    arena: np.ndarray
    pending: np.ndarray
    found: np.ndarray  # rows (length, support, fingerprint)
    codes: np.ndarray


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


class TooLong(Exception):
    """A search that prunes met a frequent pattern that is longer than `max_length`."""


@dataclass
class Growth:
    """One search. Its tasks share the budget, so whether that suffices doesn't depend on threads.

    With `first_only`, it runs in order and ends without an error once it has `max_found` patterns.
    """

    index: Index
    windows: Windows | None
    itemsets: bool
    rules: Rules
    max_found: int
    max_work: int
    first_only: bool = False
    n_found: int = 0
    work: int = 0
    _over: bool = False
    _lock: Lock = field(default_factory=Lock)
    _own: local = field(default_factory=local)

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' rows (length, support, fingerprint) and codes, in lexicographic order."""
        size = max(len(self.index.cells) // _TASKS, _LEAST_CELLS_PER_TASK)
        tasks = chunks(self.index.item_offsets.astype(np.int64), size)
        parts = [(np.empty((0, 3), np.int64), np.empty(0, np.int32))]
        try:
            with progress("Searching for patterns", len(tasks)) as advance:
                for part in (map if self.first_only else parallel_map)(self._task, tasks):
                    parts += part
                    advance()
        finally:
            self._over = True
        found, codes = zip(*parts, strict=True)
        return np.concatenate(found), np.concatenate(codes)

    def _task(self, items: tuple[int, int]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Search the patterns that start with one of a range of items."""
        if self._over:
            return []
        own = self._own
        if not hasattr(own, "space"):
            own.space, own.tally, own.path = self._allocate()
        state = own.tally.state
        roots = np.arange(*items)[::-1]
        roots = roots[self.index.supports[roots] >= self.rules.min_count]
        rows = own.space.pending[: len(roots)]
        rows[:] = 0
        rows[:, kernels.CODE], rows[:, kernels.DEPTH] = 2 * roots, 1
        rows[:, kernels.SUPPORT] = self.index.supports[roots]
        state[kernels.N_PENDING] = len(roots)
        parts = []
        try:
            while state[kernels.N_PENDING] and not self._over:
                parts.append(self._step())
        except Exception:
            self._over = True
            raise
        return parts

    def _step(self) -> tuple[np.ndarray, np.ndarray]:
        own = self._own
        space, state = own.space, own.tally.state
        state[kernels.N_FOUND] = state[kernels.N_CODES] = state[kernels.WORK] = 0
        status = kernels.grow(
            self.index, self.windows, self.itemsets or None, self.rules, space, own.tally, own.path
        )
        if status == kernels.TOO_LONG:
            raise TooLong
        if status == kernels.CRAMPED:
            own.space = self._enlarged(space, int(state[kernels.N_PENDING]))
        n_found, n_codes = int(state[kernels.N_FOUND]), int(state[kernels.N_CODES])
        self._spend(n_found, n_codes, int(state[kernels.WORK]))
        return space.found[:n_found].copy(), space.codes[:n_codes].copy()

    def _spend(self, n_found: int, n_codes: int, work: int) -> None:
        with self._lock:
            self.n_found += n_found
            self.work += work + _WORK_PER_CODE * n_codes
        if self.first_only and self.n_found >= self.max_found:
            self._over = True
        elif self.n_found > self.max_found:
            raise Outgrown(patterns=self.rules.kind == kernels.FREQUENT)
        elif self.work > self.max_work:
            raise Outgrown

    def _allocate(self) -> tuple[_Space, _Tally, _Path]:
        """Most of this memory is never written to, and so never taken from the system."""
        index = self.index
        n_codes = 2 * len(index.supports)
        longest = int(np.diff(index.starts[index.offsets]).max()) + 1
        batch = min(self.max_found + 1, _MOST_FOUND_PER_CALL)
        space = _Space(
            np.empty(min(2 * kernels.ROOM_PER_CELL * len(index.cells), _MOST_ARENA), np.uint32),
            np.empty((2 * n_codes, kernels.N_LETTERS + 1), np.int64),
            np.empty((batch, 3), np.int64),
            np.empty(8 * batch + longest, np.int32),
        )
        counts, sizes, touched, cursors, kept = np.zeros((5, n_codes + 1), np.uint32)
        stamps, children = np.zeros(n_codes, np.int64), np.empty((n_codes, 3), np.int64)
        state = np.zeros(6, np.int64)
        most_ends = int(np.diff(index.item_offsets).max()) if self.windows else 0
        path = _Path(
            codes=np.empty(longest, np.int64),
            begins=np.empty(longest, np.int64),
            ends=np.empty(longest, np.int64),
            slots=np.empty((2 * longest, 2), np.int64),
            seen=np.zeros(n_codes // 2, np.int64),
            insertions=np.empty((2 * longest, 2), np.int64),
            trials=np.empty((2, 4 * most_ends), np.uint32),
        )
        return space, _Tally(state, counts, sizes, touched, cursors, kept, stamps, children), path

    def _enlarged(self, space: _Space, n_pending: int) -> _Space:
        n_cells = len(self.index.cells)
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
