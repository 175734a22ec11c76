"""Each unit's events in the order in which they became known, across its sequences."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from seqmine.data.counting import starts_of_runs
from seqmine.data.sequences import Sequences


@dataclass(frozen=True, eq=False)
class UnitHistories:
    """Events of `data`, by unit and then by time, or without times in the order of the sequences.

    History `i` is `events[offsets[i]:offsets[i + 1]]`. A unit without events has none.
    """

    data: Sequences
    events: np.ndarray
    offsets: np.ndarray

    # How an event stands to the one before it, in `steps`.
    CONTINUES: ClassVar[int] = 0
    TIES: ClassVar[int] = 1
    IS_LATER: ClassVar[int] = 2

    @classmethod
    def of(cls, data: Sequences, kept: np.ndarray | None = None) -> Self:
        """The histories of all events, or of those for which `kept` is true."""
        units = np.repeat(data.unit_index, data.lengths)
        events = np.arange(data.n_events)
        if data.n_units < len(data):
            keys = [units.astype(np.min_scalar_type(data.n_units))]  # 16 bits sort by radix.
            if data.times is not None:
                times = data.times.to_physical().to_numpy()
                keys = [times[_first_events(data)], times, *keys]
            events = np.lexsort(keys)
        if kept is not None:
            events = events[kept[events]]
        starts = np.flatnonzero(starts_of_runs(units[events]))
        return cls(data, events, np.append(starts, len(events)))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """Per entry of `events`, the number of its history."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    @property
    def sequences(self) -> np.ndarray:
        """Per history, the index of the sequence that it begins with."""
        return self.data.sequence_index[self.events[self.offsets[:-1]]]

    def steps(self) -> np.ndarray:
        """Per entry of `events`, whether it surely `IS_LATER` than the one before.

        Of two sequences that start together, events at the same time have no known order. The first
        of a further sequence at that time `TIES`, and any other in the tie `CONTINUES` its own.
        """
        data, steps = self.data, np.full(len(self.events), self.IS_LATER, np.int8)
        if data.times is None or data.n_units == len(data):
            return steps
        seconds, first = data.seconds, _first_events(data)[self.events]
        tied = ~(starts_of_runs(seconds[self.events]) | starts_of_runs(seconds[first]))
        steps[tied] = np.where(starts_of_runs(first), self.TIES, self.CONTINUES)[tied]
        steps[self.offsets[:-1]] = self.IS_LATER
        return steps


def _first_events(data: Sequences) -> np.ndarray:
    return np.repeat(data.offsets[:-1], data.lengths)
