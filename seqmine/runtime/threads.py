"""Run kernels on several cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise

import numpy as np

from seqmine.errors import InputError

_alone = ContextVar("alone", default=False)


@contextmanager
def one_thread() -> Iterator[None]:
    """Within this block, the calling thread starts no others."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def n_threads() -> int:
    """The number of threads to use: `SEQMINE_THREADS`, or else the cores that we may run on."""
    if _alone.get():
        return 1
    if given := os.environ.get("SEQMINE_THREADS"):
        if not given.isdecimal() or int(given) < 1:
            raise InputError(f"SEQMINE_THREADS must be a whole number above 0, not {given!r}.")
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Yield `function(task)` in the order of the tasks. Ctrl-C drops those not yet begun."""
    tasks = list(tasks)
    workers = min(n_threads(), len(tasks))
    if workers <= 1:
        yield from map(function, tasks)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(function, tasks)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def chunks(offsets: np.ndarray, size: int) -> list[tuple[int, int]]:
    """Ranges `(first, stop)` of whole segments, each with about `size` elements.

    The ranges don't depend on the number of threads, so neither does a sum over them.
    """
    cuts = np.searchsorted(offsets, np.arange(offsets[0] + size, offsets[-1], size))
    return list(pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))
