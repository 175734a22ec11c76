"""A value per partition, in this process or on a cluster: "compute on each, sum, decide"."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any, NoReturn, Protocol

from seqmine.runtime.threads import n_threads, parallel_map
lazy from seqmine.runtime.cluster import Cluster

# The most results that one task sums, and the most partitions that one task sends pieces to.
_FAN_IN, _FAN_OUT = 16, 64


class Place(Protocol):
    """Where tasks run. A handle stands for a value that is held there."""

    @property
    def n_threads(self) -> int: ...

    def put(self, values: Iterable[Any]) -> list[Any]: ...

    def run(
        self, function: Callable[..., Any], rows: Iterable[Sequence[Any]], *, urgent: bool = False
    ) -> list[Any]:
        """A handle of `function(*row)` for each row. `urgent` tasks free memory, so go first."""

    def get(self, handles: list[Any]) -> list[Any]: ...


class _Here:
    @property
    def n_threads(self) -> int:
        return n_threads()

    def put(self, values: Iterable[Any]) -> list[Any]:
        return list(values)

    def run(
        self, function: Callable[..., Any], rows: Iterable[Sequence[Any]], *, urgent: bool = False
    ) -> list[Any]:
        return list(parallel_map(lambda row: function(*row), rows))

    def get(self, handles: list[Any]) -> list[Any]:
        return handles


HERE: Place = _Here()


def place_of(client: Any) -> Place:
    """This process for None, and else the cluster of a `dask.distributed.Client`."""
    if client is None:
        return HERE
    return Cluster.of(client)


@dataclass(frozen=True, eq=False)
class _Step:
    """A call whose arguments may be other steps. Without a function, it is a held value."""

    function: Callable[..., Any] | None = None
    arguments: tuple[Any, ...] = ()

    def value(self, known: dict[_Step, Any]) -> Any:
        if self not in known and self.function is not None:
            values = (a.value(known) if isinstance(a, _Step) else a for a in self.arguments)
            known[self] = self.function(*values)
        return known[self]


def _evaluate(step: _Step, inputs: tuple[_Step, ...], *values: Any) -> Any:
    return step.value(dict(zip(inputs, values, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Parts[T]:
    """A value per partition. `map` is lazy: a chain of them runs as one task, each time it is used.

    Functions and their arguments travel by pickle, so take functions from a module's top level.
    A lambda takes its globals along, and a kernel among them would compile again. A task may run
    twice, if its worker dies, so it must not change its arguments.

    >>> Parts.of([[1, 2], [3]]).map(len).total()
    3
    """

    place: Place
    _step: _Step
    _held: Mapping[_Step, list[Any]]

    @staticmethod
    def of[R](values: Iterable[R], place: Place = HERE) -> Parts[R]:
        """These values, one per partition, sent to `place`."""
        return _holding(place, place.put(values))

    def __len__(self) -> int:
        return len(next(iter(self._held.values())))

    def __reduce__(self) -> NoReturn:
        raise TypeError("Parts can't travel inside a task. Give them to map as an argument.")

    def map[R](self, function: Callable[..., R], *arguments: Any) -> Parts[R]:
        """`function(value, *arguments)`. An argument that is `Parts` gives its own value there."""
        given = (self, *arguments)
        held = {k: v for a in given if isinstance(a, Parts) for k, v in a._held.items()}
        step = _Step(function, tuple(a._step if isinstance(a, Parts) else a for a in given))
        return Parts(self.place, step, held)

    def kept(self, *, urgent: bool = False) -> Parts[T]:
        """The same values, computed once and held where they are for as long as this lives.

        Set `urgent` for small summaries of large values, to run before those are spilled to disk.
        """
        return _holding(self.place, self._handles(urgent=urgent))

    def updated(
        self, indices: Sequence[int], other: Parts[Any], *, urgent: bool = False
    ) -> Parts[T]:
        """These values, kept, with those at `indices` from `other`, which computes only those."""
        chosen = {step: [held[index] for index in indices] for step, held in other._held.items()}
        handles = Parts(self.place, other._step, chosen)._handles(urgent=urgent)
        new = dict(zip(indices, handles, strict=True))
        return _holding(self.place, [new.get(i, old) for i, old in enumerate(self._handles())])

    def collect(self) -> list[T]:
        """All values, brought here."""
        return self.place.get(self._handles())

    def only(self) -> T:
        """The value of the one partition that there is."""
        [value] = self.collect()
        return value

    def total(self, combine: Callable[[list[Any]], Any] = sum) -> T:
        """All values as one, brought here. `combine` makes one value of several, in their order."""
        parts = self
        while (n := len(parts)) > _FAN_IN:
            parts = parts.grouped(_batches(range(n), _FAN_IN), combine)
        return _combined(combine, *parts.collect())

    def grouped(
        self, groups: Iterable[Iterable[int]], combine: Callable[[list[Any]], Any]
    ) -> Parts[T]:
        """A partition for each group of these, which is `combine` of their values, and is kept."""
        handles = self._handles()
        rows = [[handles[index] for index in group] for group in groups]
        return _holding(self.place, self.place.run(partial(_combined, combine), rows, urgent=True))

    def exchanged[M: Mapping[int, Any], R](
        self: Parts[M], n: int, combine: Callable[[list[Any]], R]
    ) -> Parts[R]:
        """From `{partition: piece}` in each, `n` kept partitions: `combine` of the pieces for it.

        They arrive in the order of their senders, and there may be none.
        """
        return _holding(self.place, _route(self.place, self.map(_addressed)._handles(), n, combine))

    def _handles(self, *, urgent: bool = False) -> list[Any]:
        if self._step in self._held:
            return self._held[self._step]
        function = partial(_evaluate, self._step, tuple(self._held))
        return self.place.run(function, zip(*self._held.values(), strict=True), urgent=urgent)


def _holding(place: Place, handles: list[Any]) -> Parts[Any]:
    step = _Step()
    return Parts(place, step, {step: handles})


def _combined(combine: Callable[[list[Any]], Any], *values: Any) -> Any:
    return values[0] if len(values) == 1 else combine(list(values))


def _batches[R](items: Sequence[R], size: int) -> list[Sequence[R]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


Addressed = list[tuple[int, Any]]  # pieces, each with the number of the partition that gets it


def _route(
    place: Place, senders: list[Any], n: int, combine: Callable[[list[Any]], Any]
) -> list[Any]:
    """Send each piece to its partition, in stages, so that the tasks grow as n log n and not n²."""
    stages = max(math.ceil(math.log(n, _FAN_OUT)), 1)
    width = min(math.ceil(n ** (1 / stages)), n)
    ranges = list(pairwise(n * i // width for i in range(width + 1)))
    picked = place.run(
        _pick, [(sender, *ends) for sender in senders for ends in ranges], urgent=True
    )
    columns = [picked[i::width] for i in range(width)]
    if width == n:
        return place.run(partial(_received, combine), columns)
    routed = []
    for column, (first, stop) in zip(columns, ranges, strict=True):
        routed += _route(place, place.run(_merged, _batches(column, width)), stop - first, combine)
    return routed


def _addressed(pieces: Mapping[int, Any]) -> Addressed:
    return list(pieces.items())


def _pick(pieces: Addressed, first: int, stop: int) -> Addressed:
    return [(address - first, piece) for address, piece in pieces if first <= address < stop]


def _merged(*senders: Addressed) -> Addressed:
    return list(chain.from_iterable(senders))


def _received[R](combine: Callable[[list[Any]], R], *senders: Addressed) -> R:
    return combine([piece for _, piece in _merged(*senders)])
