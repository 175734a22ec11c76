"""Sequences in partitions, and the one door through which data reaches a cluster."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, cast

import numpy as np
import polars as pl

from seqmine.data import deferred
from seqmine.data.counting import offsets_of
from seqmine.data.labels import Alphabet, Label
from seqmine.data.methods import Preparing
from seqmine.data.sequences import Origin, Sequences
from seqmine.data.sizes import Sized
from seqmine.errors import InputError, whole_number
from seqmine.runtime.parts import HERE, Parts, Place, place_of

if TYPE_CHECKING:
    from seqmine.data.describing import Description

# With fewer units than this, units can't serve as independent repeats.
MIN_UNITS = 4
# A task on this many events takes far longer than scheduling it, and needs some 200 MB.
PARTITION_EVENTS = 2_000_000


class _Sizes(NamedTuple):
    sequences: int
    events: int
    transitions: int
    units: int
    active_units: int
    longest: int


def _sizes(part: Sequences) -> _Sizes:
    counts = part.n_events, part.n_transitions, part.n_units, part.n_active_units
    return _Sizes(len(part), *counts, part.max_length)


@dataclass(frozen=True, eq=False, repr=False)
class Partitioned(Preparing, Sized):
    """Sequences in partitions, which may lie on a cluster. `seqmine.data.placed` makes them.

    Each partition is `Sequences` of whole units, with `order_keys`, and with the same states,
    alphabet and attributes as the others. Each has a transition, unless none has. With fewer than
    four units that have one, there is a single partition.
    """

    _held: Parts[Sequences]
    blank: Sequences  # no sequences, but their states, attributes and origin
    n_sequences: int
    n_events: int
    n_transitions: int
    n_units: int
    n_active_units: int
    max_length: int

    @classmethod
    def of(cls, parts: Parts[Sequences], *, regroup: bool = True) -> Partitioned:
        """From partitions that agree in all but their rows. Those with too little are joined."""
        held = parts.map(_ready).kept()
        sizes = held.map(_sizes).collect()
        *sums, _ = map(sum, zip(*sizes, strict=True))
        few = sum(size.active_units for size in sizes) < MIN_UNITS
        groups = groups_ending([size.transitions > 0 and not few for size in sizes])
        if regroup and len(groups) < len(held):
            held = held.grouped(groups, joined).map(_ready).kept()
        blank = held.grouped([[0]], joined).map(Sequences.take, []).only()
        return cls(held, blank, *sums, max(size.longest for size in sizes))  # type: ignore[call-arg]

    @property
    def parts(self) -> Parts[Sequences]:
        """A task gets a shallow copy, so that whatever it caches is freed when it ends."""
        return self._held.map(copy.copy)

    def __len__(self) -> int:
        return self.n_sequences

    def __reduce__(self) -> NoReturn:
        raise TypeError("Partitions can't travel inside a task. Map over their parts.")

    @property
    def states(self) -> tuple[Label, ...]:
        return self.blank.states

    @property
    def alphabet(self) -> Alphabet:
        return self.blank.alphabet

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.blank.attributes

    @property
    def origin(self) -> Origin:
        return self.blank.origin

    @property
    def weight(self) -> str | None:
        return self.blank.weight

    @property
    def has_itemsets(self) -> bool:
        return self.blank.has_itemsets

    @property
    def has_times(self) -> bool:
        return self.blank.has_times

    @property
    def has_clock(self) -> bool:
        return self.blank.has_clock

    def with_stops(self, has_stops: bool) -> Partitioned:
        held = self._held.map(Sequences.with_stops, has_stops)
        return replace(self, _held=held, blank=self.blank.with_stops(has_stops))

    def split(
        self, fraction: float = 0.5, *, by: Literal["unit", "time"] = "unit", seed: int = 0
    ) -> tuple[Partitioned, Partitioned]:
        """The same two parts as `Sequences.split` gives."""
        return deferred.splits.split(self, fraction, by, seed)

    def describe(self) -> Description:
        """What `Sequences.describe` gives, but it counts at most 10,000 values of an attribute."""
        return deferred.describing.describe(self)

    def load(self) -> Sequences:
        """All the sequences, in this process's memory."""
        return replace(joined(self._held.collect()), order_keys=None)


Data = Sequences | Partitioned


def _ready(part: Sequences) -> Sequences:
    """With the costly caches filled, for all copies of it to share."""
    _ = part.codes, part.unit_index, part.unit_hashes, part.id_hashes
    return part


def groups_ending(complete: list[bool]) -> list[range]:
    """Runs of partitions that each end with a `complete` one. Those left over join the last."""
    stops = [*(np.flatnonzero(complete)[:-1] + 1).tolist(), len(complete)]
    return list(map(range, [0, *stops[:-1]], stops, strict=True))


def derived[D: Data](data: D, function: Callable[..., Sequences], *arguments: Any) -> D:
    """The same kind of data, with `function(part, *arguments)` for each partition."""
    return like(data, data.parts.map(function, *arguments))


def like[D: Data](data: D, parts: Parts[Sequences], *, regroup: bool = True) -> D:
    """These partitions as the kind of data that `data` is."""
    in_memory = isinstance(data, Sequences)
    return cast(D, parts.only() if in_memory else Partitioned.of(parts, regroup=regroup))


def joined(parts: list[Sequences]) -> Sequences:
    """Partitions of the same data as one, in the order of their keys."""
    first = parts[0]

    def stacked(name: str) -> Any:
        values = [getattr(part, name) for part in parts]
        if values[0] is None:
            return None
        if name.endswith("offsets"):
            return offsets_of(np.concatenate(list(map(np.diff, values))))
        return np.concatenate(values) if isinstance(values[0], np.ndarray) else pl.concat(values)

    shared = ("states", "origin", "inherited")
    columns = {name: stacked(name) for name in first.__dataclass_fields__ if name not in shared}
    whole = replace(first, **columns)
    return whole.take(np.argsort(columns["order_keys"], kind="stable"))


def n_partitions(n_events: int, place: Place) -> int:
    threads = place.n_threads
    return threads * max(math.ceil(n_events / PARTITION_EVENTS / threads), 1)


def partition(data: Sequences, n: int | None = None, place: Place = HERE) -> Partitioned:
    """`data` in up to `n` partitions of about equal size. By default, each thread gets as many."""
    if n is None:
        n = n_partitions(data.n_events, place)
    before = offsets_of(np.bincount(data.unit_index, data.lengths).astype(np.int64))[:-1]
    home = (before * whole_number("partitions", n, 1) // (data.n_events + 1))[data.unit_index]
    keyed = replace(data, order_keys=np.arange(len(data), dtype=np.uint64))
    order = np.argsort(home, kind="stable")
    chosen = np.split(order, np.flatnonzero(np.diff(home[order])) + 1)
    return Partitioned.of(Parts.of(map(keyed.take, chosen), place))


class Lazy(ABC):
    """Sequences that are read when they are needed, where they are needed."""

    @abstractmethod
    def load(self) -> Sequences:
        """All the sequences, in this process's memory."""

    @abstractmethod
    def on(self, place: Place) -> Partitioned:
        """The sequences in partitions, which the workers of `place` read."""


AnyData = Sequences | Partitioned | Lazy


def placed(data: AnyData, client: Any = None, name: str = "data") -> Data:
    """What a public function works on: with a Dask `client`, partitions on its cluster."""
    return _placed(data, None if client is None else place_of(client), name)


def beside(other: Data, data: AnyData, name: str) -> Data:
    """`data`, placed where `other` is."""
    return _placed(data, other.parts.place if isinstance(other, Partitioned) else None, name)


def _placed(data: AnyData, place: Place | None, name: str) -> Data:
    if not isinstance(data, Sequences | Partitioned | Lazy):
        raise InputError(
            f"{name} must be Sequences, not a {type(data).__name__}. Make them with seqmine.read, "
            "seqmine.scan, Sequences.from_frame or Sequences.from_lists."
        )
    if place is None:
        return data.load() if isinstance(data, Lazy) else data
    if isinstance(data, Partitioned):
        if data.parts.place != place:
            raise InputError(f"{name} lies in partitions elsewhere. Use one client for all.")
        return data
    return data.on(place) if isinstance(data, Lazy) else partition(data, place=place)


def require_times(data: Data, purpose: str) -> None:
    """Raise an `InputError` unless the events have times."""
    (data if isinstance(data, Sequences) else data.blank).require_times(purpose)


def in_memory(data: AnyData, purpose: str) -> Sequences:
    """For work whose answer has a row per event or sequence, and so can't be summed."""
    found = placed(data)
    if isinstance(found, Partitioned):
        raise InputError(f"{purpose} needs sequences in memory. Load them with .load().")
    return found
