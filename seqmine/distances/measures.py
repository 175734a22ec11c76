"""A measure of distance, with its costs fixed, which applies to any sequences."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import AnyData, Sequences, in_memory, listed, text
from seqmine.distances.channels import Channel, channel_codes
from seqmine.distances.chi_squared import ChiSquared
from seqmine.distances.coded import Coded, aligned, encode, gap_codes
from seqmine.distances.hamming import Hamming
from seqmine.distances.matching import Matching
from seqmine.distances.memory import require_room
from seqmine.distances.methods import METHODS, checked_normalisation
from seqmine.distances.neighbours import nearest_to
from seqmine.distances.references import as_sequences, chosen
from seqmine.distances.results import Distances, Neighbours
from seqmine.distances.tiles import Method, rectangle, square
from seqmine.errors import InputError, counted, flag, unknown, whole_number
from seqmine.evidence.kinds import register
from seqmine.runtime import Tabular

_PURPOSE = "Measuring distances"


@register("distances.measure")
@dataclass(frozen=True, eq=False, repr=False)
class Measure(Tabular):
    """What `measure` returns. A pair's distance is the same whatever other sequences come with it.

    `references` are `Sequences`, lists of labels, or positions or ids (as text) in `data`.

    Attributes
    ----------
    method, normalise, duration_cost, period
        As given to `measure`, with the defaults filled in.
    channels : tuple of Channel
        The states and costs of each channel. The first is that of the sequences' own states.
    """

    method: str
    channels: tuple[Channel, ...]
    normalise: str | None = None
    duration_cost: float | None = None
    period: int | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        checked_normalisation(self.method, self.normalise)
        if not self.channels:
            raise InputError("A measure needs a channel.")

    def pairwise(self, data: AnyData, *, spare_bytes: int = 0) -> Distances:
        """The distances between all pairs of these sequences.

        It refuses at once unless there is also room for `spare_bytes` per pair, for later work.
        """
        data = whole_rows(data)
        distinct, inverse = self._coded(data)[0].distinct()
        require_room(
            (4 + spare_bytes) * len(distinct) ** 2,
            f"The matrix of {counted(len(distinct), 'distinct sequence')}",
            "Take a sample, or ask for the distances to some sequences or for the nearest ones.",
        )
        return Distances(data.ids, square(self._method(), distinct), inverse, data.weights, self)

    def between(self, data: AnyData, references: Any) -> np.ndarray:
        """Sequences × references, as float32."""
        data = whole_rows(data)
        references = as_sequences(references, data, self.channels)
        what = f"A table of {len(data):,} by {len(references):,} distances"
        require_room(8 * len(data) * len(references), what, "Take fewer references at a time.")
        return rectangle(self._method(), *self._coded(data, references))

    def prefixes(self, data: AnyData, references: Any) -> np.ndarray:
        """Events × references: the distance of the sequence up to and with each event.

        Each reference is cut to the same length. Methods that go by step cut it at the same step.
        """
        data = in_memory(data, _PURPOSE)
        coded, others = self._coded(data, as_sequences(references, data, self.channels))
        what = f"A table of {len(coded.codes):,} by {len(others):,} distances"
        require_room(8 * len(coded.codes) * len(others), what, "Take fewer references at a time.")
        found = self._method().prefixes(coded, others)
        if len(found) == data.n_events:
            return found
        return found[coded.offsets[data.sequence_index] + data.steps]

    def nearest(self, data: AnyData, of: Any = None, *, top: int = 5) -> Neighbours:
        """The `top` sequences of `data` that are nearest to each of the references `of`."""
        data, top = whole_rows(data), whole_number("top", top, 1)
        own = np.arange(len(data)) if of is None else chosen(of, data)
        asking = data if of is None else as_sequences(of, data, self.channels)
        top = min(top, len(data) - (own is not None))
        what = f"A table of {counted(top, 'neighbour')} for {counted(len(asking), 'sequence')}"
        require_room(64 * len(asking) * top, what, "Ask for fewer.")
        coded = self._coded(data) * 2 if of is None else self._coded(data, asking)
        positions, distances = nearest_to(self._method(), coded[0], coded[1], own, top)
        return Neighbours(asking.id_column, data.id_column, positions, distances, self)

    def as_references(self, data: Sequences) -> tuple[tuple[Any, ...], ...]:
        """Sequences as plain data, to save and give as `references` later.

        With several channels, an event is a tuple. Steps before a late entry are None.
        """
        channels = [channel_codes(data, channel.attribute) for channel in self.channels]
        columns = [[labels[code] for code in codes.tolist()] for codes, labels in channels]
        events = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        steps, bounds = data.steps.tolist(), data.offsets.tolist()
        return tuple(
            (None,) * (steps[a] if a < b else 0) + tuple(events[a:b]) for a, b in pairwise(bounds)
        )

    def table(self) -> pl.DataFrame:
        """The costs of substitutions: `channel`, `source`, `target` and `cost`.

        For dynamic Hamming, `step` comes second. For χ²: `channel`, `period`, `state` and `share`.
        """
        tables = (
            channel.table().insert_column(0, pl.lit(channel.attribute or "state").alias("channel"))
            for channel in self.channels
        )
        return pl.concat(tables)

    def summary(self) -> str:
        """The measure in words."""
        words = [METHODS[self.method].name]
        if METHODS[self.method].takes_costs:
            words.append("with " + listed(dict.fromkeys(self._cost_words())))
        if self.period is not None:
            words.append(f"in periods of {counted(self.period, 'step')}")
        if len(self.channels) > 1:
            words.append(f"over {len(self.channels)} channels")
        if self.normalise is not None:
            words[-1] += f", normalised ({self.normalise})"
        return " ".join(words) + "."

    def __repr__(self) -> str:
        return f"<Measure: {self.summary()[:-1]}>"

    def _cost_words(self) -> Iterable[str]:
        for channel in self.channels:
            if channel.costs is None:
                yield f"substitutions at {text(channel.default)}"
            else:
                yield (
                    "the given costs" if channel.is_closed else "costs from the rates of transition"
                )
        if METHODS[self.method].takes_indel:
            yield from (f"indels at {text(channel.indel)}" for channel in self.channels)

    def _method(self) -> Method:
        if self.method == "chi2":
            return ChiSquared(self.channels, self.normalise, self.period)
        if self.method in ("hamming", "dynamic_hamming"):
            return Hamming(self.channels, self.normalise)
        return Matching(self.channels, self.normalise, self.duration_cost)

    def _coded(self, *sets: Sequences) -> list[Coded]:
        coded = encode(self.channels, sets)
        if not METHODS[self.method].goes_by_step:
            return coded
        filling = gap_codes(self.channels)
        if self.method == "chi2":
            filling[:] = -1
        return [aligned(own, data.steps, filling) for own, data in zip(coded, sets, strict=True)]


def whole_rows(data: AnyData) -> Sequences:
    """The data in memory, unless its sequences are pieces of people's rows."""
    data = in_memory(data, _PURPOSE)
    if data.origin.has_split_rows:
        raise InputError(
            "Rows with gaps were split into pieces, and distances need each row whole. "
            f"Read the file with {flag('gaps', 'state')}."
        )
    return data
