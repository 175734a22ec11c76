"""Search data in memory, split by the first item, on all cores or on a cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from threading import Lock, local
from typing import NamedTuple

import numpy as np

from seqmine.patterns._search_kernels import FREQUENT
from seqmine.patterns.budget import Allowance, Outgrown
from seqmine.patterns.coded import narrowed
from seqmine.patterns.index import Indexed
from seqmine.patterns.walker import Plan, TooLong, Walker
from seqmine.runtime import chunks, parallel_map, progress
from seqmine.runtime.parts import HERE, Place

_TASKS, _LEAST_CELLS_PER_TASK = 48, 500
_WORK_PER_CODE = 100  # Results take memory, so very long patterns use up the budget too.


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


@dataclass
class Meter:
    """What a search has spent. Its tasks share it, so the outcome doesn't depend on threads."""

    plan: Plan
    allowed: Allowance
    n_found: int = 0
    work: int = 0
    over: bool = False
    _lock: Lock = field(default_factory=Lock)

    def spend(self, found: Candidates, work: int) -> None:
        with self._lock:
            self.n_found += len(found.lengths)
            self.work += work + _WORK_PER_CODE * len(found.codes)
        if self.allowed.first_only and self.n_found >= self.allowed.candidates:
            self.over = True
        else:
            self.foresee(0, 0)

    def foresee(self, n_found: int, work: int) -> None:
        """Raise `Outgrown` if there is no room for this much more."""
        if self.n_found + n_found > self.allowed.candidates and not self.allowed.first_only:
            raise Outgrown(patterns=self.plan.kind == FREQUENT)
        if self.work + work > self.allowed.work:
            raise Outgrown


def by_prefix(data: Indexed, place: Place, plan: Plan, allowed: Allowance) -> Candidates:
    """The candidates in lexicographic order. Each worker of `place` gets a copy of the data."""
    index, meter = data.index, Meter(plan, allowed)
    size = max(len(index.cells) // max(_TASKS, 8 * place.n_threads), _LEAST_CELLS_PER_TASK)
    tasks = chunks(index.item_offsets.astype(np.int64), size)
    search = partial(_search, data, meter, local())
    if allowed.first_only:
        results: Iterable[list[Candidates]] = map(search, tasks)
    else:
        results = parallel_map(search, tasks) if place is HERE else _far(data, place, meter, tasks)
    found = []
    try:
        with progress("Searching for patterns", len(tasks)) as advance:
            for some in results:
                found += some
                advance()
    finally:
        meter.over = True
    return Candidates.joined(found)


def _search(data: Indexed, meter: Meter, own: local, items: tuple[int, int]) -> list[Candidates]:
    """The candidates that start with one of a range of items."""
    found: list[Candidates] = []
    if meter.over:
        return found
    if not hasattr(own, "walker"):
        own.walker = Walker(data, meter.plan, meter.allowed.candidates + 1)
    try:
        for rows, codes, work in own.walker.grow(np.arange(*items)):
            found.append(Candidates(rows[:, 0], rows[:, 1], rows[:, 2], codes))
            meter.spend(found[-1], work)
            if meter.over:
                break
    except Exception:
        meter.over = True
        raise
    return found


def _far(
    data: Indexed, place: Place, meter: Meter, tasks: list[tuple[int, int]]
) -> Iterator[list[Candidates]]:
    """Workers can't share a meter. Each task has its own, and the readings are added up here."""
    handles = place.run(partial(_alone, data, meter.plan, meter.allowed), zip(tasks))
    try:
        for at in range(len(handles)):
            [result] = place.get([handles[at]])
            if isinstance(result, Exception):
                raise result
            meter.spend(*result)
            yield [result[0]]
    finally:
        handles.clear()  # This cancels the tasks that are left.


def _alone(
    data: Indexed, plan: Plan, allowed: Allowance, items: tuple[int, int]
) -> tuple[Candidates, int] | Exception:
    meter = Meter(plan, allowed)
    try:
        found = Candidates.joined(_search(data, meter, local(), items))
    except (Outgrown, TooLong) as ending:  # If it were raised, the worker would log a fault.
        return ending
    return Candidates(*map(narrowed, found)), meter.work - _WORK_PER_CODE * len(found.codes)
