"""Targets that ask of each event what follows it: which state, whether any, and how soon."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from seqmine.data import Alphabet, Data, Sequences, starts_of_runs
from seqmine.data.censoring import Censoring, censoring
from seqmine.data.months import is_monthly, monthly_waits
from seqmine.data.partitions import require_times
from seqmine.data.pauses import ticks, ticks_per_second
from seqmine.data.sampling import sampled
from seqmine.data.weighting import at, own_weights, weighing_something
from seqmine.errors import InputError, counted
from seqmine.evidence.kinds import register
from seqmine.evidence.steps import NextState, Steps, Target, often
from seqmine.mining.phrases import span
from seqmine.runtime import Parts

# Events. They give the median wait of a state with a thousandth of them to within 3 percentiles.
_FITTED_EVENTS = 300_000


def fitting_sample(data: Data) -> Parts[Sequences]:
    return sampled(weighing_something(data), _FITTED_EVENTS, np.random.default_rng(0))


@dataclass(frozen=True, eq=False)
class _Watch:
    """The events that were watched long enough, and the `longest` pause that counts as one.

    Where the horizons would leave out most events, they are cut to the events' median age. A longer
    pause then counts as a stop wherever it lies, so that early and late events are judged alike.
    """

    ends: Censoring
    longest: float = np.inf
    is_dated: bool = True

    @classmethod
    def of(cls, data: Data) -> _Watch:
        return fitting_sample(data).map(cls._of_sample, censoring(data)).only()

    @classmethod
    def _of_sample(cls, data: Sequences, ends: Censoring) -> _Watch:
        if 2 * np.count_nonzero(ends.is_recent(data)) <= data.n_events:
            return cls(ends)
        longest = float(np.median(ends.end - data.seconds))
        if not longest:  # Most events are at the very end, so no pause at all can be seen.
            return cls(ends)
        return cls(
            replace(ends, horizons=np.minimum(ends.horizons, longest)), longest, data.has_clock
        )

    def followed(self, data: Sequences) -> np.ndarray:
        """The events that another follows in time."""
        event = data.transitions.event
        return event if self.longest == np.inf else event[waits(data, event) <= self.longest]

    @property
    def limit(self) -> str:
        """`longest` in words, if there is one."""
        return span(self.longest, self.is_dated) if self.longest < np.inf else ""

    def _n_recent(self, part: Sequences) -> int:
        return int(np.count_nonzero(self.ends.is_recent(part)))

    def remarks(self, data: Data) -> list[str]:
        lines = []
        if n := data.parts.map(self._n_recent).total():
            lines.append(
                f"Left out of stops and waits: {counted(n, 'event')} so near the log's end that "
                "what follows may not be in it."
            )
        if self.limit:
            lines.append(
                f"Few events were watched for more than {self.limit}, so a longer pause counts as "
                "a stop, and not as a wait."
            )
        return lines


@register("targets.stop")
@dataclass(frozen=True, eq=False)
class Stop(Target):
    """Whether the sequence ends at the event."""

    log: _Watch | None = field(default=None, repr=False, metadata={"saved": False})
    key: ClassVar[str] = "stop"

    @property
    def labels(self) -> Alphabet:
        return Alphabet(("goes on", "stops"))

    def watching(self, data: Data) -> Stop:
        if self.log is not None:
            return self
        if not data.has_stops:
            raise InputError(
                "These sequences end because their observation does, as in a panel, so none is "
                "seen to stop. If their ends are real stops, say so with data.with_stops(True)."
            )
        return replace(self, log=_Watch.of(data))

    def unwatched(self) -> Stop:
        return replace(self, log=None)

    def codes(self, data: Sequences) -> np.ndarray:
        codes = np.ones(data.n_events, np.int8)
        codes[self.log.followed(data) if self.log else data.transitions.event] = 0
        if self.log is not None:
            codes[self.log.ends.is_recent(data)] = -1
        return codes

    def doubtful(self, steps: Steps) -> np.ndarray:
        """Near the log's end, a state's events are kept only where their past makes them final."""
        if self.log is None:
            return super().doubtful(steps)
        return self.log.ends.by_state_alone.is_recent(steps.data, steps.event)

    def remarks(self, data: Data) -> list[str]:
        return self.log.remarks(data) if self.log else []

    @property
    def topic(self) -> str:
        return "whether a sequence stops"

    def claim(self, labels: Sequence[str], sign: int) -> str:
        limit = self.log.limit if self.log else ""
        return f"the sequence {often(sign)} stops" + f" or pauses for over {limit}" * bool(limit)


@register("targets.wait")
@dataclass(frozen=True, eq=False)
class Wait(Target):
    """Whether the wait for the next event is longer than is `usual` after the event's state."""

    states: tuple[str, ...] = field(default=(), repr=False)
    usual: np.ndarray | None = field(default=None, repr=False)  # per state, then for any other
    is_dated: bool = field(default=True, repr=False)  # else the waits are plain numbers
    log: _Watch | None = field(default=None, repr=False, metadata={"saved": False})
    in_months: bool = field(default=False, repr=False, metadata={"added": True})
    evens_months: ClassVar[bool] = True
    key: ClassVar[str] = "wait"

    @property
    def labels(self) -> Alphabet:
        return Alphabet(("quick", "slow"))

    def watching(self, data: Data) -> Wait:
        if self.log is not None:
            return self
        self.check_times(data)
        return replace(self, log=_Watch.of(data))

    def check_times(self, data: Data) -> None:
        """Raise an `InputError` if the data's times are not of the kind that this needs."""
        require_times(data, "A question about waits")
        if data.origin.step_names:
            raise InputError(
                "A panel has a column per step and no real times, so it has no waits to explain. "
                "Explain the next state, or a state that is reached."
            )
        if self.usual is not None and self.is_dated != data.has_clock:
            raise InputError("The times were dates in one data set and plain numbers in the other.")

    def fitted(self, data: Data) -> Self:
        if self.usual is not None:
            return self
        sample = fitting_sample(data)
        counting = replace(self, in_months=self.evens_months and sample.map(is_monthly).only())
        states, usual = sample.map(counting._usual_waits).only()
        return replace(counting, states=states, usual=usual, is_dated=data.has_clock)

    def _lengths(self, data: Sequences, events: np.ndarray) -> np.ndarray:
        return monthly_waits(data, events) if self.in_months else waits(data, events)

    def _usual_waits(self, data: Sequences) -> tuple[tuple[str, ...], np.ndarray]:
        lengths, (event, source, _) = varying_waits(data), data.transitions
        if self.in_months and not np.ptp(lengths := self._lengths(data, event)):
            raise InputError(
                "The waits differ only as months and years do, so there is nothing to explain. "
                "Explain the next state, or a state that is reached."
            )
        weights = at(own_weights(data), data.sequence_index[event])
        states, cuts = even_cuts(source, lengths, weights)
        common = even_cuts(np.zeros_like(source), lengths, weights)[1]
        return tuple(data.alphabet.texts[code] for code in states), np.append(cuts, common)

    def unwatched(self) -> Wait:
        return replace(self, log=None)

    def rows(self, data: Sequences, events: np.ndarray) -> np.ndarray:
        """Per event, its place in `usual`."""
        return np.asarray(Alphabet(self.states).encode(data.alphabet.texts)[data.codes[events]])

    def _classes(self, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        assert self.usual is not None
        return np.asarray(lengths > self.usual[rows])

    def codes(self, data: Sequences) -> np.ndarray:
        event = self.log.followed(data) if self.log else data.transitions.event
        codes = np.full(data.n_events, -1, np.int8)
        codes[event] = self._classes(self.rows(data, event), self._lengths(data, event))
        if self.log is not None:
            codes[self.log.ends.is_recent(data)] = -1
        return codes

    def remarks(self, data: Data) -> list[str]:
        return self.log.remarks(data) if self.log else []

    @property
    def topic(self) -> str:
        return "the wait for the next event"

    def claim(self, labels: Sequence[str], sign: int) -> str:
        return f"the next event comes {'later' if sign > 0 else 'sooner'}"


def waits(data: Sequences, events: np.ndarray) -> np.ndarray:
    """From each of these events to the next, in seconds or in the times' own numbers."""
    times = ticks(data)
    return np.asarray((times[events + 1] - times[events]) / ticks_per_second(data))


def varying_waits(data: Sequences) -> np.ndarray:
    """Of all transitions."""
    lengths = waits(data, data.transitions.event)
    if not len(lengths) or lengths.min() == lengths.max():
        raise InputError(
            "All waits are equally long, so there is nothing to explain. "
            "Check that the time column holds times, and not the numbers of the steps."
        )
    return lengths


def even_cuts(
    groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each group, and its value that the nearest to half of them exceed: but for ties, the median.

    >>> even_cuts(np.array([0, 0, 0, 0, 1, 1, 1]), np.array([1, 2, 3, 4, 1, 5, 5]))[1].tolist()
    [2, 1]
    """
    order = np.lexsort((values, groups))
    groups, values = groups[order], values[order]
    firsts = starts_of_runs(groups)
    starts, run = np.flatnonzero(firsts), np.cumsum(firsts) - 1
    weights = np.ones(len(run)) if weights is None else weights[order]
    sums = np.cumsum(weights)
    shares = (sums - (sums - weights)[starts][run]) / np.bincount(run, weights)[run]
    is_last_of_ties = np.roll(firsts | starts_of_runs(values), -1)
    best = np.lexsort((np.where(is_last_of_ties, abs(shares - 0.5).round(9), 1), run))[starts]
    return groups[starts], values[best]


def next_state() -> NextState:
    """The next state, given that the sequence goes on. It is the default target.

    Returns
    -------
    NextState

    Examples
    --------
    >>> next_state()
    NextState()
    """
    return NextState()


def stop() -> Stop:
    """Whether the sequence ends at an event.

    Events so near the log's end that their successor may lie beyond it are left out.

    Returns
    -------
    Target

    Examples
    --------
    >>> stop().codes(Sequences.from_lists(["abc", "a"])).tolist()
    [0, 0, 1, 1]
    """
    return Stop()


def wait() -> Wait:
    """How long the next event takes: whether longer than the median after the same state.

    Events so near the log's end that their successor may lie beyond it are left out.

    Returns
    -------
    Target

    Examples
    --------
    >>> data = Sequences.from_lists(["ab", "ab"], times=[[0, 1], [0, 9]])
    >>> wait().fitted(data).codes(data).tolist()
    [0, -1, 1, -1]
    """
    return Wait()
