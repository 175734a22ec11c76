"""Tasks on a Dask cluster. This is the one module that speaks to Dask."""

import logging
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from seqmine.errors import InputError, needs_extra, whole_number
from seqmine.runtime.lazy_imports import pickle_lazy_imports
from seqmine.runtime.progress_bars import notify_once
from seqmine.runtime.threads import one_thread

try:
    import cloudpickle
    import dask
    from dask.sizeof import sizeof
    from distributed import Client, KilledWorker, LocalCluster
    from distributed.system import MEMORY_LIMIT
except ModuleNotFoundError:
    raise needs_extra("A cluster needs Dask", "dask") from None

# A larger function goes to each worker once, and not with each task.
_INLINE_BYTES = 2**16
_ANSWER_SECONDS = 5  # how long to wait for a scheduler
_submitting = Lock()
pickle_lazy_imports()


def _dumps(value: Any, buffers: list[pickle.PickleBuffer] | None = None) -> bytes:
    try:
        return cloudpickle.dumps(value, 5, None if buffers is None else buffers.append)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"What goes to a worker must be picklable: {error}") from error


@dataclass(frozen=True)
class _Held:
    """A task's result. Dask can measure its size, which tells a worker when to spill to disk."""

    value: Any

    def __reduce__(self) -> tuple[Any, ...]:
        buffers: list[pickle.PickleBuffer] = []
        blocks: list[Any] = [_dumps(self.value, buffers), *(buffer.raw() for buffer in buffers)]
        # Arrays can be pickled with any protocol, and protocol 5 sends them without a copy.
        return _loaded, tuple(np.frombuffer(block, np.uint8) for block in blocks)


def _loaded(pickled: Any, *buffers: Any) -> _Held:
    # Copy the buffers: Numba would compile each kernel again for read-only or unaligned arrays.
    return _Held(pickle.loads(pickled, buffers=map(bytearray, buffers)))


def _size(held: _Held) -> int:
    total, seen, waiting = 0, set(), [held.value]
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen.add(id(value))
        if hasattr(value, "nbytes"):
            total += value.nbytes
        elif isinstance(value, pl.DataFrame | pl.Series):
            # Polars' estimate leaves out the header of 16 bytes that it keeps for each string.
            table = pl.DataFrame(value)
            total += int(table.estimated_size()) + 16 * len(table) * table.dtypes.count(pl.String())
        elif is_dataclass(value):
            waiting += vars(value).values()
        elif isinstance(value, dict | list | tuple):
            waiting += value.values() if isinstance(value, dict) else value
        else:
            total += sys.getsizeof(value)
    return total


sizeof.register(_Held, _size)


def _task(row: list[Any], function: bytes | _Held) -> _Held:
    call = (_loaded(function) if isinstance(function, bytes) else function).value
    with one_thread():  # Dask runs a task per core already.
        return _Held(call(*(a.value if isinstance(a, _Held) else a for a in row)))


@dataclass(frozen=True)
class Cluster:
    """A `Place` whose handles are futures."""

    client: Client

    @classmethod
    def of(cls, client: Any) -> Cluster:
        if not isinstance(client, Client) or client.asynchronous:
            raise InputError(f"client must be a blocking dask.distributed.Client, not {client!r}.")
        return cls(client)

    @property
    def _running(self) -> Client:
        if self.client.status != "running":
            raise InputError("The Dask client is closed, and the data that it held is gone.")
        return self.client

    @property
    def n_threads(self) -> int:
        return max(sum(self._running.nthreads().values()), 1)

    def put(self, values: Iterable[Any]) -> list[Any]:
        return [self._sent(_dumps(value)) for value in values]

    def _sent(self, pickled: bytes) -> Any:
        # `scatter` would lose the data if its worker died. The scheduler can run a task again.
        quiet = {"distributed.admin.large-graph-warning-threshold": sys.maxsize}
        with _submitting, dask.config.set(quiet):
            return self._running.submit(_loaded, pickled, pure=False)

    def run(
        self, function: Callable[..., Any], rows: Iterable[Sequence[Any]], *, urgent: bool = False
    ) -> list[Any]:
        pickled, lists = _dumps(function), list(map(list, rows))
        shared = pickled if len(pickled) <= _INLINE_BYTES else self._sent(pickled)
        return self._running.map(
            _task, lists, [shared] * len(lists), key=_name(function), pure=False, priority=urgent
        )

    def get(self, handles: list[Any]) -> list[Any]:
        return [held.value for held in self._running.gather(handles)]


def _name(function: Any) -> str:
    """The function that does the work. The scheduler learns how long tasks take by their name."""
    inner = (getattr(function, "function", None), *getattr(function, "args", ())[:1])
    for candidate in (*inner, getattr(function, "func", None)):
        if callable(candidate) or hasattr(candidate, "function"):
            return _name(candidate)
    return getattr(function, "__name__", "task").strip("_<>")


@contextmanager
def local_client(workers: int, *, memory_limit: str | int | None = None) -> Iterator[Client]:
    """A client of this many new processes of one thread each, which share the machine's memory.

    They listen on loopback only. Whoever can talk to a scheduler can run code on it, so they also
    need a certificate that is made for the occasion, which keeps the machine's other users out.
    """
    if find_spec("cryptography") is None:
        raise needs_extra("A local cluster needs cryptography", "dask")
    nodes = "scheduler", "worker"
    settings: dict[str, Any] = {f"distributed.{node}.http.routes": [] for node in nodes}
    # Only a dashboard would show the profile and the ticks, which keep an idle cluster busy.
    settings["distributed.worker.profile.enabled"] = False
    settings["distributed.admin.tick.interval"] = "500ms"
    # Dask would leave its lock files behind in the shared temporary folder.
    scratch = TemporaryDirectory(
        prefix="seqmine-", dir=dask.config.get("temporary-directory"), ignore_cleanup_errors=True
    )
    with scratch as folder, dask.config.set(settings | {"temporary-directory": folder}):
        cluster = LocalCluster(
            n_workers=whole_number("workers", workers, 1),
            threads_per_worker=1,
            memory_limit=memory_limit or MEMORY_LIMIT // workers,
            host="127.0.0.1",
            security=True,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=max(logging.ERROR, logging.getLogger("distributed").level),
            env={"POLARS_MAX_THREADS": "1"},
        )
        with cluster, Client(cluster, set_as_default=False) as client:
            # A terminal sends Ctrl-C to the workers too. They ignore it, and we shut them down.
            client.run(_ignore_interrupts)
            yield client


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def connected_client(address: str) -> Iterator[Client]:
    """A client of a running cluster, which goes on afterwards. Dask's own settings give its TLS."""
    try:
        client = Client(address or "?", timeout=_ANSWER_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}: {error}. "
            "Check that it runs, and give its address as tcp://HOST:PORT."
        ) from None
    with client:
        if not client.nthreads():
            notify_once(f"The scheduler at {address} has no workers yet. Waiting for one …")
            client.wait_for_workers(1)
        yield client


@contextmanager
def plain_messages() -> Iterator[None]:
    """For a command: Dask logs nothing, and a task that kills its workers gives one message."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    # asyncio logs an interrupted `gather` when it is garbage-collected, so the filter must stay.
    logging.getLogger("asyncio").addFilter(_is_no_abandoned_wait)
    try:
        yield
    except KilledWorker as error:
        raise InputError(
            f"Workers died {error.allowed_failures + 1} times on one task, most likely for lack "
            "of memory. Use fewer workers, so that each has more, or machines with more memory."
        ) from None
    finally:
        logger.setLevel(level)


def _is_no_abandoned_wait(record: logging.LogRecord) -> bool:
    return "Client._gather" not in record.getMessage()
