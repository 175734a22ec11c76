"""Find batches: many sequences that have one state in the same minute, far beyond its routine.

They are one occurrence, such as an import or a bulk closure, though they count as many. Every wait
for that minute is a countdown, which passes for a change long before it.
"""

from typing import NamedTuple

import numpy as np

from seqmine.data import Data, Sequences, find, pack
from seqmine.data.counting import sum_tallies
from seqmine.data.weighting import weighted_median
from seqmine.differences.searching import DAY
from seqmine.mining.features import Timeline

_FEWEST = 20  # sequences; a smaller batch can hardly get a change confirmed
_UNUSUAL = 4  # A batch has this many times the events of a usual day of its state.
_MOST = 5  # the largest; each costs a pass over the data
_MINUTES = 1440  # in a day


class Batch(NamedTuple):
    state: int
    day: float
    minute: int  # of the day, as `Sequences.seconds` has it
    size: int

    def members(self, timeline: Timeline) -> np.ndarray:
        """Per event, whether its sequence is in the batch."""
        part = timeline.data
        is_in = (part.codes == self.state) & (timeline.shared(DAY.values, DAY) == self.day)
        is_in &= _minutes(part) == self.minute
        return np.isin(part.sequence_index, part.sequence_index[is_in])


def batches_of(data: Data, days: np.ndarray) -> list[Batch]:
    """The largest, in the order of time. Half of the sequences or more are a cohort, no batch."""
    cells, sizes = data.parts.map(_per_day, days).total(sum_tallies)
    states, least = cells // len(days), np.full(len(cells), np.inf)
    for state in np.unique(states[sizes >= _FEWEST]).tolist():
        first, stop = np.searchsorted(states, [state, state + 1])
        for place in np.argsort(-sizes[first:stop], kind="stable")[:_MOST].tolist():
            others = np.delete(sizes[first:stop], place)
            usual = weighted_median(others, others) if len(others) else 0
            least[first + place] = max(_FEWEST, _UNUSUAL * usual)
    cells, least = cells[sizes >= least], least[sizes >= least]
    if not len(cells):
        return []
    keys, sizes = data.parts.map(_per_minute, days, cells).total(sum_tallies)
    places, minutes = np.divmod(keys, _MINUTES)
    states, dates = np.divmod(cells[places], len(days))
    kept = np.flatnonzero((sizes >= least[places]) & (sizes < len(data) / 2))
    found = [
        Batch(int(states[i]), float(days[dates[i]]), int(minutes[i]), int(sizes[i]))
        for i in kept[np.argsort(-sizes[kept], kind="stable")[:_MOST]]
    ]
    return sorted(found, key=lambda batch: (batch.day, batch.minute))


def _minutes(part: Sequences) -> np.ndarray:
    return np.asarray(part.seconds // 60 % _MINUTES, np.int64)


def _cells(part: Sequences, days: np.ndarray) -> np.ndarray:
    return pack(part.codes, np.searchsorted(days, DAY.values(Timeline(part))), len(days))


def _per_day(part: Sequences, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.unique_counts(_cells(part, days))


def _per_minute(
    part: Sequences, days: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The number of sequences in each minute of these states and days."""
    events = np.flatnonzero((places := find(cells, _cells(part, days))) >= 0)
    keys = pack(places[events], _minutes(part)[events], _MINUTES)
    return np.unique_counts(np.unique([keys, part.sequence_index[events]], axis=1)[0])
