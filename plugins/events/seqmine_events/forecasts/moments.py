"""What is known at each moment at which an interval begins or ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import Alphabet, pack, starts_of_runs
from seqmine.errors import InputError
from seqmine_events import times
from seqmine_events.periods.results import Period

_LATEST = 3  # intervals in the longest arrangement; longer ones seldom recur
_PHASES = 24  # parts of a period, and of each day of a week
_PRIME = np.uint64(0x9E3779B97F4A7C15)
PURPOSE = "Predicting intervals"
PLAIN = ("none", "last change")  # the contexts of the baseline


def joined(*columns: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row of whole numbers."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        np.add(key, column, out=key, dtype=np.uint64, casting="unsafe")
        key += np.uint64(1)
        key *= _PRIME
        key ^= key >> np.uint64(29)
    return key


def numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique_inverse`, which would sort all the keys, though few are distinct."""
    distinct = pl.Series(keys).unique().sort()
    rows = pl.Series(keys).replace_strict(distinct, np.arange(len(distinct)))
    return distinct.to_numpy(), rows.to_numpy()


def spans_of(data: sm.Sequences, states: Alphabet) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per item, its code in `states`, its start and its end."""
    starts = data.require_times(PURPOSE)
    ends = starts if data.ends is None else data.ends.fill_null(starts)
    start, end = (times.numbers(column)[data.item_events] for column in (starts, ends))
    return states.encode(data.states)[data.items], start, end


@dataclass(frozen=True, eq=False)
class Moments:
    """Intervals by sequence, start and label, and the distinct times of their starts and ends.

    Per moment, `begun` counts the intervals up to it, so that is the index of the next one.
    """

    label: np.ndarray
    start: np.ndarray
    end: np.ndarray  # infinite while it goes on
    owner: np.ndarray  # per interval, its sequence
    sequence: np.ndarray
    time: np.ndarray
    clock: np.ndarray  # the same time on the local clock
    begun: np.ndarray
    changes: dict[str, np.ndarray]

    @classmethod
    def of(cls, data: sm.Sequences, states: Alphabet, longest: np.ndarray) -> Moments:
        """Labels are codes of `states`, and `longest` has a length for each, or -1.

        A blank end is read as no length. So an interval with none is taken to go on, unless its
        sequence has since lasted longer than its label's `longest`.
        """
        label, start, end = spans_of(data, states)
        if not len(start):
            raise InputError(f"{PURPOSE} needs events to learn from and to score, and has none.")
        wall = times.numbers(times.wall_clock(data, PURPOSE))[data.item_events]
        owner, latest = data.sequence_index[data.item_events], np.full(len(data), -np.inf)
        np.maximum.at(latest, owner, end)
        end = np.where((end == start) & (latest[owner] - start <= longest[label]), np.inf, end)
        if (end < start).any():
            name = data.ids[owner[np.argmax(end < start)]]
            raise InputError(f"An interval of the sequence {name!r} ends before it starts.")
        order = np.lexsort((end, label, start, owner))
        label, start, end, owner, wall = (x[order] for x in (label, start, end, owner, wall))
        # Within a moment, ends come before starts, and those are in the order of their labels.
        ended = np.flatnonzero((end > start) & (end < np.inf))
        row = np.append(ended, np.arange(len(label)))
        begins, time = np.arange(len(row)) >= len(ended), np.append(end[ended], start)
        order = np.lexsort((time, owner[row]))
        row, begins, time = row[order], begins[order], time[order]
        opens = starts_of_runs(owner[row])
        firsts = np.flatnonzero(opens | starts_of_runs(time))
        last = np.append(firsts[1:], len(row)) - 1
        origin = np.flatnonzero(opens)[np.cumsum(opens) - 1][last]

        def so_far(values: np.ndarray) -> np.ndarray:
            sums = np.cumsum(values)
            return sums[last] - sums[origin] + values[origin]

        name, change = joined(label[row]), joined(label[row], begins)
        is_new = np.zeros(len(row), bool)
        is_new[np.unique(pack(owner[row], label[row], len(states)), return_index=True)[1]] = True
        pause = np.where(opens[firsts], 0, np.diff(time[last], prepend=0))
        changes = {
            "last change": change[last],
            "all changes": np.add.reduceat(change, firsts),
            "going on": so_far(np.where(begins, name, -name) * (end > start)[row]),
            "seen": so_far(name * is_new),
            "pause": np.where(pause > 0, np.frexp(pause)[1], -9999),
        }
        clock = (time + (wall - start)[row])[last]
        at = owner[row[last]], time[last], clock, np.cumsum(begins)[last]
        return cls(label, start, end, owner, *at, changes)

    @property
    def has_next(self) -> np.ndarray:
        return np.append(self.owner, -1)[self.begun] == self.sequence

    @property
    def lasts(self) -> np.ndarray:
        """The index of each sequence's last moment."""
        return np.flatnonzero(np.roll(starts_of_runs(self.sequence), -1))

    def lasts_until(self, time: float) -> np.ndarray:
        """Per moment, whether it is its sequence's last before this time, and another follows."""
        return self.has_next & (self.time < time) & (np.roll(self.time, -1) >= time)

    def next_intervals(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each interval that begins next after one of these, that one's place, and its own."""
        opens = np.flatnonzero(starts_of_runs(self.owner) | starts_of_runs(self.start))
        groups = np.searchsorted(opens, self.begun[moments])
        rows, offsets = sm.data.take_segments(np.append(opens, len(self.label)), groups)
        return np.repeat(np.arange(len(moments)), np.diff(offsets)), rows

    def contexts(self, at: np.ndarray, periods: Sequence[Period]) -> dict[str, np.ndarray]:
        """For each kind of context, a key per moment. None of them sees past its moment."""
        own = {name: keys[at] for name, keys in self.changes.items()}
        last, now = own["last change"], self.time[at]
        found = {"none": np.zeros(len(at), np.uint64), "last change": last}
        found["changes at that moment"] = own["all changes"]
        key, later = found["none"], list[tuple[np.ndarray, np.ndarray]]()
        for back in range(1, _LATEST + 1):
            row = np.maximum(self.begun[at] - back, 0)
            exists = (self.begun[at] >= back) & (self.owner[row] == self.sequence[at])
            start, end = self.start[row], np.where(self.end[row] > now, np.inf, self.end[row])
            # These comparisons give Allen's relation, as far as it is known by now.
            pairs = [pair for s, e in later for pair in ((start, s), (end, s), (end, e))]
            signs = [(a > b).astype(np.int8) + (a >= b) for a, b in [*pairs, (end, now)]]
            key = np.where(exists, joined(key, self.label[row], *signs), key)
            later.append((start, end))
            found["last interval" if back == 1 else f"last {back} intervals"] = key
        found["intervals going on"] = joined(own["going on"])
        found["labels so far"] = joined(own["seen"], own["going on"])
        found["last pause"] = joined(own["pause"], own["going on"] > 0)
        for period in periods:
            n = _PHASES * (7 if period.dated and period.period == times.WEEK else 1)
            clock = self.clock[at] / times.MICROSECONDS - times.MONDAY
            phase = np.floor((clock if period.dated else self.clock[at]) / period.period % 1 * n)
            found[f"phase of {period.every}"] = joined(phase, own["going on"] > 0)
            found[f"last change and phase of {period.every}"] = joined(phase // 3, last)
        return found
