"""What the sequence, and its unit before it, have done so far."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from seqmine.data import offsets_of, pack, starts_of_runs
from seqmine.data.labels import quoted
from seqmine.errors import InputError
from seqmine.evidence import register
from seqmine.mining.features import MISSING, Feature, Term, Timeline
from seqmine.mining.phrases import either, one_of, whole

_ORDINALS = {2: "second", 3: "third", 4: "fourth"}


def _since_start(timeline: Timeline, happens: np.ndarray) -> np.ndarray:
    """How often it has happened in the sequence, up to and including the event."""
    running = np.cumsum(happens, dtype=np.int32)
    return running - (running - happens)[timeline.first]


def _times(term: Term) -> str:
    words = whole(term, least=0)
    named = {"1": "exactly once", "2": "exactly twice"}
    named |= {"0 to 1": "at most once", "0 to 2": "at most twice"}
    return named.get(words, f"{words.replace('0 to', 'at most')} times")


@register("history.earlier")
@dataclass(frozen=True, eq=False)
class EarlierState(Feature):
    """The state `back` events before the current one."""

    back: int
    labels: tuple[str, ...]

    @property
    def name(self) -> str:
        return "the previous state" if self.back == 1 else f"the state {self.back} events back"

    def values(self, timeline: Timeline) -> np.ndarray:
        bins = np.roll(timeline.bins_of_states(self.labels), self.back)
        bins[timeline.positions < self.back] = MISSING
        return bins

    def phrase(self, term: Term) -> str:
        return f"{self.name} was {one_of(term)}"


@register("history.first")
@dataclass(frozen=True, eq=False)
class FirstState(Feature):
    labels: tuple[str, ...]
    name: ClassVar[str] = "the first state"
    plainness = 0.98

    def values(self, timeline: Timeline) -> np.ndarray:
        return timeline.bins_of_states(self.labels)[timeline.first]

    def phrase(self, term: Term) -> str:
        verb = "did not begin" if term.negated else "began"
        return f"the sequence {verb} with {either(map(quoted, term.labels))}"


@register("history.count")
@dataclass(frozen=True, eq=False)
class Count(Feature):
    """How often the sequence has had a state."""

    state: str
    cap = 4

    @property
    def name(self) -> str:
        return f"the number of {quoted(self.state)} so far"

    def values(self, timeline: Timeline) -> np.ndarray:
        return np.minimum(_since_start(timeline, timeline.occurs(self.state)), self.cap)

    def phrase(self, term: Term) -> str:
        state = quoted(self.state)
        if term.high == 1:
            return f"the sequence has not yet had {state}"
        if term.high < math.inf:
            return f"the sequence has had {state} {_times(term)}"
        ordinal = f"a {_ORDINALS[int(term.low)]} " if term.low > 1 else ""
        return f"the sequence has had {ordinal}{state}"


@register("history.recency")
@dataclass(frozen=True, eq=False)
class Recency(Feature):
    """How many events lie between the current one and the last earlier one of a state."""

    state: str
    cap = 8
    plainness = 0.95

    @property
    def name(self) -> str:
        return f"the events since {quoted(self.state)}"

    def values(self, timeline: Timeline) -> np.ndarray:
        events = np.arange(len(timeline.first))
        # One past the last earlier event of the state, or 0.
        after = np.maximum.accumulate(events * np.roll(timeline.occurs(self.state), 1))
        return np.where(after > timeline.first, np.minimum(events - after, self.cap), self.cap)

    def phrase(self, term: Term) -> str:
        state = quoted(self.state)
        if term.high == 1 or (term.low, term.high) == (1, math.inf):
            return f"the previous state was {'not ' * (term.low == 1)}{state}"
        if term.low == -math.inf:
            return f"{state} is among the {term.high:.0f} events before"
        if term.high == math.inf:
            return f"{state} is not among the {term.low:.0f} events before"
        return f"the last {state} was {whole(term, shift=1)} events back"


@register("history.repeats")
@dataclass(frozen=True, eq=False)
class Repeats(Feature):
    """How often the sequence had the current state before."""

    name: ClassVar[str] = "earlier visits to the state"
    cap = 3
    is_of_current_state = True

    def values(self, timeline: Timeline) -> np.ndarray:
        keys = pack(timeline.sequence, timeline.data.codes, len(timeline.data.alphabet))
        order, places = np.argsort(keys, kind="stable"), np.arange(len(keys))
        before = np.empty(len(keys), np.int64)
        before[order] = places - np.maximum.accumulate(places * starts_of_runs(keys[order]))
        return np.minimum(before, self.cap)

    def phrase(self, term: Term) -> str:
        if term.high == 1:
            return "the sequence has not had the current state before"
        often = "" if (term.low, term.high) == (1, math.inf) else f"{_times(term)} "
        return f"the sequence has had the current state {often}before"


@register("history.spell")
@dataclass(frozen=True, eq=False)
class Spell(Feature):
    """The events in a row that have the current state."""

    name: ClassVar[str] = "the length of the spell"
    is_of_current_state = True

    def values(self, timeline: Timeline) -> np.ndarray:
        events = np.arange(len(timeline.first))
        begins = starts_of_runs(timeline.data.codes) | (timeline.positions == 0)
        return events - np.maximum.accumulate(events * begins) + 1.0

    def phrase(self, term: Term) -> str:
        if term.high <= 2:
            return "the sequence has just entered its state"
        return f"the state has come {whole(term, least=1)} times in a row"


@register("history.position")
@dataclass(frozen=True, eq=False)
class Position(Feature):
    name: ClassVar[str] = "the step"

    def values(self, timeline: Timeline) -> np.ndarray:
        return timeline.data.steps + 1.0

    def phrase(self, term: Term) -> str:
        if term.high <= 2:
            return "it is the first step"
        if term.low == -math.inf:
            return f"it is one of the first {term.high - 1:.0f} steps"
        words = whole(term, least=1).replace("or more", "or later")
        return f"it is {'one of steps' if ' to ' in words else 'step'} {words}"


def _before_start(timeline: Timeline) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All events by unit and time, and per sequence the range of its unit's that came before it.

    Without times, the order of the rows stands for time. Whether an earlier sequence had ended
    plays no part, since only its later events would tell.
    """
    data, sequence, n = timeline.data, timeline.sequence, len(timeline.sequence)
    if data.units is None:
        raise InputError(
            "A condition on a unit's earlier sequences needs units. "
            "Name the column of the customer or patient as the unit when reading."
        )
    times = timeline.seconds if data.has_times else sequence
    moments = pack(data.unit_index[sequence], np.unique(times, return_inverse=True)[1], n)
    order = np.lexsort((data.id_hashes[sequence], moments))
    starts = moments[np.minimum(data.offsets[:-1], n - 1)]
    ordered = moments[order]
    return order, ordered.searchsorted(starts - starts % n), ordered.searchsorted(starts)


@register("history.unit_sequences")
@dataclass(frozen=True, eq=False)
class EarlierSequences(Feature):
    """How many of the unit's sequences had begun, or had had `state`, before this one began."""

    state: str | None = None
    cap = 4
    plainness = 0.97

    @property
    def name(self) -> str:
        having = "" if self.state is None else f" with {quoted(self.state)}"
        return f"the unit's earlier sequences{having}"

    def values(self, timeline: Timeline) -> np.ndarray:
        order, firsts, stops = timeline.shared(_before_start)
        counts = timeline.positions == 0
        if self.state is not None:
            happens = timeline.occurs(self.state)
            counts = happens & (_since_start(timeline, happens) == 1)
        running = offsets_of(counts[order])
        return np.minimum(running[stops] - running[firsts], self.cap)[timeline.sequence]

    def phrase(self, term: Term) -> str:
        having = "" if self.state is None else f" with {quoted(self.state)}"
        words = whole(term, least=0).replace("0 to", "at most")
        words = {"0": "no", "1 or more": "an", "1": "exactly one"}.get(words, words)
        plural = "s" * (words not in ("no", "an", "exactly one", "at most 1"))
        return f"the unit has had {words} earlier sequence{plural}{having}"


@register("history.unit_ending")
@dataclass(frozen=True, eq=False)
class LastEnding(Feature):
    """The unit's last state before this sequence began."""

    labels: tuple[str, ...]
    name: ClassVar[str] = "the unit's last state before the sequence"
    plainness = 0.97

    def values(self, timeline: Timeline) -> np.ndarray:
        order, firsts, stops = timeline.shared(_before_start)
        bins = timeline.bins_of_states(self.labels)[order[stops - 1]]
        bins[stops == firsts] = MISSING
        return bins[timeline.sequence]

    def phrase(self, term: Term) -> str:
        return f"{self.name}{', if it had one,' * term.negated} was {one_of(term)}"
