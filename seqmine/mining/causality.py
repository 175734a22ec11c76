"""Catch a grouping that looks at a transition's target, or beyond it."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from seqmine.data import Data, text
from seqmine.data.counting import offsets_of, take_segments
from seqmine.data.sampling import sample
from seqmine.evidence import Assignment, Grouping, assign

_SEQUENCES = 200
_EVENTS = 100
_SAMPLE = 500_000


class FutureProbe:
    """Some sequences twice: as they are, and cut short with another, later last event."""

    def __init__(self, whole: Data, rng: np.random.Generator) -> None:
        data = sample(whole, _SAMPLE, rng)
        # One sequence per unit, so that a grouping may use a unit's earlier sequences.
        long = rng.permutation(np.flatnonzero(data.lengths > 1))[: 50 * _SEQUENCES]
        chosen = long[np.sort(np.unique(data.unit_index[long], return_index=True)[1])][:_SEQUENCES]
        starts, lengths = data.offsets[chosen], np.minimum(data.lengths[chosen], _EVENTS)
        kept = rng.integers(2, lengths + 1)
        self.whole = data.rearranged(chosen, _ranges(starts, lengths), offsets_of(lengths))

        events = _ranges(starts, kept)
        cut = data.rearranged(chosen, events, offsets_of(kept))
        events[cut.offsets[1:] - 1] = rng.integers(data.n_events, size=len(chosen))
        other = data.rearranged(chosen, events, cut.offsets)
        last = cut.offsets[1:] - 1
        times, local_times = (_delayed(clock, last) for clock in (cut.times, cut.local_times))
        self.changed = replace(other, times=times, ends=cut.ends, local_times=local_times)
        self._shared = _ranges(offsets_of(lengths - 1)[:-1], kept - 1)

    def is_seen_by(self, grouping: Grouping) -> bool:
        """Whether changing the future changes the group of an earlier transition."""
        before = assign(grouping, self.whole).take(self._shared)
        after = assign(grouping, self.changed)
        if before.is_certain and after.is_certain:
            return _named(before) != _named(after)
        same_shape = before.values.shape == after.values.shape
        return not (same_shape and np.allclose(before.values, after.values, rtol=0, atol=1e-6))


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    bounds = np.column_stack([starts, starts + lengths]).ravel()
    return take_segments(bounds, np.arange(0, len(bounds), 2))[0]


def _delayed(times: pl.Series | None, events: np.ndarray) -> pl.Series | None:
    if times is None:
        return None
    later = times[events] + (timedelta(hours=31) if times.dtype.is_temporal() else 31)
    return times.clone().scatter(events, later)


def _named(assignment: Assignment) -> list[str]:
    return list(map(text, assignment.to_array().tolist()))
