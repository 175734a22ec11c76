"""Search data in memory, split by the first item, on all cores or on a cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from threading import local

import numpy as np

from seqmine.patterns.budget import Allowance, Outgrown
from seqmine.patterns.coded import narrowed
from seqmine.patterns.index import Indexed
from seqmine.patterns.levels import is_hopeless
from seqmine.patterns.meter import WORK_PER_CODE, Candidates, Meter
from seqmine.patterns.walker import Plan, TooLong, Walker
from seqmine.runtime import chunks, parallel_map, progress
from seqmine.runtime.parts import HERE, Parts, Place

_TASKS, _LEAST_CELLS_PER_TASK = 48, 500


def by_prefix(data: Indexed, place: Place, plan: Plan, allowed: Allowance) -> Candidates:
    """The candidates in lexicographic order. Each worker of `place` gets a copy of the data."""
    index, meter = data.index, Meter(plan, allowed)
    size = max(len(index.cells) // max(_TASKS, 8 * place.n_threads), _LEAST_CELLS_PER_TASK)
    tasks = chunks(index.item_offsets.astype(np.int64), size)
    search = partial(_search, data, meter, local())
    if allowed.first_only:
        results: Iterable[list[Candidates]] = map(search, tasks)
    else:
        # The tasks of the commonest items take longest, so they must not be left to the end.
        tasks.sort(key=lambda items: -index.supports[slice(*items)].max())
        results = parallel_map(search, tasks) if place is HERE else _far(data, place, meter, tasks)
    found = {}
    try:
        with progress("Searching for patterns", len(tasks)) as advance:
            for items, some in zip(tasks, results, strict=True):
                found[items] = some
                advance()
    finally:
        meter.over = True
    return Candidates.joined(some for items in sorted(found) for some in found[items])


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
            if meter.starts_to_doubt() and is_hopeless(Parts.of([data]), meter.plan, meter.allowed):
                raise Outgrown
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
    return Candidates(*map(narrowed, found)), meter.work - WORK_PER_CODE * len(found.codes)
