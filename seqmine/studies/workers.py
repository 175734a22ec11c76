"""Run tasks in worker processes, so that a crash costs one task and names it."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import current_process
from queue import Empty, LifoQueue
from threading import Thread
from typing import Any

import psutil
from loky import ProcessPoolExecutor
from loky.process_executor import TerminatedWorkerError

from seqmine.errors import failure
from seqmine.runtime.lazy_imports import pickle_lazy_imports

pickle_lazy_imports()


_THREADS = ("SEQMINE_THREADS", "POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ENVIRONMENT = {
    # With one thread each, neither sums nor times depend on how many workers share the cores.
    **dict.fromkeys((*_THREADS, *_BLAS_THREADS), "1"),
    # glibc would keep freed arrays for reuse, and hide the memory that the next task needs.
    "MALLOC_MMAP_THRESHOLD_": str(2**20),
    "MALLOC_TRIM_THRESHOLD_": str(2**21),
    # loky would take a worker's compiled kernels for a leak, and restart it with a warning.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
}
_IDLE_SECONDS = 2


@dataclass(frozen=True)
class Failure:
    message: str
    timed_out: bool = False

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        if isinstance(error, TerminatedWorkerError):
            return cls("Its worker process crashed or was killed, perhaps for lack of memory.")
        return cls(failure(error))


def _prepare(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, who ends the workers.
    os.dup2(2, 1)  # What a miner prints must not mix with the parent's JSON.
    Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed can't tell its workers to stop."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)


class _Worker:
    """A pool of one: in a larger pool, a crash would fail every task that is under way."""

    def __init__(self, idle_seconds: float | None = None) -> None:
        self.pool: Any = None
        self.idle_seconds = idle_seconds
        self.key, self.since = "", 0.0

    def start(self, key: str, task: Callable[[], Any]) -> Future:
        self.pool = self.pool or ProcessPoolExecutor(
            1,
            timeout=self.idle_seconds,
            initializer=_prepare,
            initargs=(os.getpid(),),
            env=_ENVIRONMENT,
        )
        self.key, self.since = key, time.monotonic()
        return self.pool.submit(task)

    def outcome(self, future: Future) -> Any:
        if not future.done():
            self.stop()
            return Failure("It ran longer than the timeout.", timed_out=True)
        error = future.exception()
        if error is None:
            return future.result()
        self.stop()
        return Failure.of(error)

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.shutdown(kill_workers=True)
            self.pool = None


_spare: LifoQueue[_Worker] = LifoQueue()


def run_isolated[T](task: Callable[[], T], timeout: float | None) -> T | Failure:
    """One task's outcome, for a Dask worker, which could neither stop it nor outlive its crash.

    The process stays for a moment, so that the next task finds its kernels loaded.
    """
    # A Dask worker is a daemon process, which may not start others. Ours exit when it does.
    current_process().daemon = False
    try:
        worker = _spare.get_nowait()
    except Empty:
        worker = _Worker(_IDLE_SECONDS)
    future = worker.start("", task)
    wait([future], timeout)
    outcome = worker.outcome(future)
    _spare.put(worker)
    return outcome


def run_tasks[T](
    tasks: Mapping[str, Callable[[], T]], n_workers: int, timeout: float | None
) -> Generator[tuple[str, T | Failure]]:
    """Yield each task's key and outcome as it ends. Closing the iterator ends the workers."""
    waiting = deque(tasks.items())
    workers = [_Worker() for _ in range(min(n_workers, len(tasks)))]
    try:
        busy = {worker.start(*waiting.popleft()): worker for worker in workers}
        while busy:
            wait(busy, None if timeout is None else 0.1, FIRST_COMPLETED)
            for future, worker in list(busy.items()):
                if future.done() or (timeout and time.monotonic() - worker.since > timeout):
                    del busy[future]
                    yield worker.key, worker.outcome(future)
                    if waiting:
                        busy[worker.start(*waiting.popleft())] = worker
    finally:
        for worker in workers:
            worker.stop()
