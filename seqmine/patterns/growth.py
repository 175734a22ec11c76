"""Search data in memory, split by the first item, on all cores or on a cluster."""

from collections.abc import Iterable, Iterator
from functools import partial
from threading import local

import numpy as np

from seqmine.patterns.budget import WORK_PER_CODE, Allowance, Outgrown, Spending
from seqmine.patterns.coded import narrowed
from seqmine.patterns.depth_first import Candidates, DepthFirst, Plan, TooLong
from seqmine.patterns.index import Indexed
from seqmine.patterns.levels import is_hopeless
from seqmine.runtime import chunks, parallel_map, progress
from seqmine.runtime.parts import HERE, Parts, Place

# Enough tasks to even out the threads' loads, each large enough to outweigh its start.
_TASKS, _LEAST_CELLS_PER_TASK = 48, 500


def by_prefix(data: Indexed, place: Place, plan: Plan, allowed: Allowance) -> Candidates:
    """The candidates in lexicographic order. Each worker of `place` gets a copy of the data."""
    index, spent = data.index, plan.spending(allowed)
    size = max(len(index.cells) // max(_TASKS, 8 * place.n_threads), _LEAST_CELLS_PER_TASK)
    tasks = chunks(index.item_offsets.astype(np.int64), size)
    search = partial(_search, data, plan, spent, local())
    if allowed.first_only:
        results: Iterable[list[Candidates]] = map(search, tasks)
    else:
        # The tasks of the commonest items take longest, so they must not be left to the end.
        tasks.sort(key=lambda items: -index.supports[slice(*items)].max())
        results = (
            parallel_map(search, tasks)
            if place is HERE
            else _on_cluster(data, place, plan, spent, tasks)
        )
    found = {}
    try:
        with progress("Searching for patterns", len(tasks)) as advance:
            for items, some in zip(tasks, results, strict=True):
                found[items] = some
                advance()
    finally:
        spent.over = True
    return Candidates.joined(some for items in sorted(found) for some in found[items])


def _search(
    data: Indexed, plan: Plan, spent: Spending, own: local, items: tuple[int, int]
) -> list[Candidates]:
    """The candidates that start with one of a range of items."""
    found: list[Candidates] = []
    if spent.over:
        return found
    if not hasattr(own, "search"):
        own.search = DepthFirst(data, plan, spent.allowed.candidates + 1)
    try:
        for rows, codes, work in own.search.grow(np.arange(*items)):
            found.append(Candidates(rows[:, 0], rows[:, 1], rows[:, 2], codes))
            spent.add(len(rows), work + WORK_PER_CODE * len(codes))
            if spent.over:
                break
            if spent.is_time_to_check() and is_hopeless(Parts.of([data]), plan, spent.allowed):
                raise Outgrown
    except Exception:
        spent.over = True
        raise
    return found


def _on_cluster(
    data: Indexed, place: Place, plan: Plan, spent: Spending, tasks: list[tuple[int, int]]
) -> Iterator[list[Candidates]]:
    """Workers share no memory, so each task counts its own spending, which is added up here."""
    handles = place.run(partial(_alone, data, plan, spent.allowed), zip(tasks))
    try:
        for at in range(len(handles)):
            [result] = place.get([handles[at]])
            if isinstance(result, Exception):
                raise result
            found, work = result
            spent.add(len(found.lengths), work)
            yield [found]
    finally:
        handles.clear()  # This cancels the tasks that are left.


def _alone(
    data: Indexed, plan: Plan, allowed: Allowance, items: tuple[int, int]
) -> tuple[Candidates, int] | Exception:
    spent = plan.spending(allowed)
    try:
        found = Candidates.joined(_search(data, plan, spent, local(), items))
    except (Outgrown, TooLong) as ending:  # If it were raised, the worker would log a fault.
        return ending
    return Candidates(*map(narrowed, found)), spent.work
