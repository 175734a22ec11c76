"""What a drift asks of each event, and which events lie clear of the log's edges."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqmine.data import Alphabet, Sequences, take_segments
from seqmine.differences.quantiles import quantiles
from seqmine.differences.watching import STEP, STOP, STOPS, UNKNOWN, WAIT, Watch
from seqmine.evidence.steps import Steps, Target
from seqmine.mining.features import Term, Timeline
from seqmine.runtime import Parts
from seqmine.targets.stepwise import even_cuts

_SETTLED = 0.98  # A state's rates have settled once this share of its events' ages can occur.
_STRAY = 0.002  # This share of the starts may lie far off, and doesn't set the log's edges.
_COHORT = 0.1  # If half of the sequences start within this share of the log, they age together.


class Span(NamedTuple):
    """In seconds: per state, when its events begin to count; and when all cease to.

    A log's first weeks have only young sequences and, once no more start, its last have only old
    ones. Young and old ones differ in a steady process too. A cohort has no other weeks.
    """

    firsts: np.ndarray
    last: float
    length: float
    is_cohort: bool

    @classmethod
    def of(cls, data: Sequences, sequences: np.ndarray | None = None) -> Span:
        """Of all sequences, or of these."""
        events = np.arange(data.n_events)
        events = events if sequences is None else take_segments(data.offsets, sequences)[0]
        firsts, seconds, n_states = (
            data.offsets[data.sequence_index[events]],
            data.seconds,
            len(data.alphabet),
        )
        starts = seconds[events[events == firsts]]
        first, middle, last = np.quantile(starts, [_STRAY, 0.5, 1 - _STRAY]).tolist()
        length = float(np.quantile(seconds[events], 1 - _STRAY)) - first
        if middle - first <= _COHORT * length:
            return cls(np.full(n_states, -np.inf), np.inf, length, True)
        ages = Parts.of([(data.codes[events], seconds[events] - seconds[firsts])])
        settled = np.nan_to_num(quantiles([ages], n_states, _SETTLED))
        return cls(first + np.minimum(settled, (last - first) / 2), last, length, False)

    def holds(self, part: Sequences) -> np.ndarray:
        seconds = part.seconds
        return np.asarray((seconds >= self.firsts[part.codes]) & (seconds <= self.last))


def usual_waits(data: Sequences, watch: Watch) -> np.ndarray:
    """Per state, the wait that about half exceed."""
    waits, usual = watch.sequels(data).waits, np.full(len(data.alphabet), np.nan)
    if (known := ~np.isnan(waits)).any():
        states, cuts = even_cuts(data.codes[known], waits[known])
        usual[states] = cuts
    return usual


@dataclass(frozen=True, eq=False)
class Asked(Target):
    """The next state, whether the sequence stops, or whether the wait is longer than `usual`.

    Only events for which `whom` holds are steps. Where there are too few units to split, `half`
    chooses every other step at random.
    """

    kind: str
    states: Alphabet
    watch: Watch
    span: Span
    usual: np.ndarray
    whom: Term | None = None
    own_span: Span | None = None  # A subgroup may begin or cease within the log.
    half: int | None = None

    def among(self, whom: Term, timeline: Timeline) -> Asked:
        asked = replace(self, whom=whom)
        sequences = np.unique(timeline.sequence[asked.members(timeline)])
        return replace(asked, own_span=Span.of(timeline.data, sequences))

    @property
    def labels(self) -> Alphabet:
        return self.states if self.kind == STEP else Alphabet(("no", "yes"))

    def of_all(self, timeline: Timeline) -> np.ndarray:
        """The labels' codes, whomever the events belong to."""
        (codes, waits), data = timeline.shared(self._sequels, self.watch), timeline.data
        if self.kind == STOPS:
            codes = np.where(codes == UNKNOWN, -1, codes == STOP)
        elif self.kind == WAIT:
            usual = self.usual[data.codes]
            codes = np.where(np.isnan(waits + usual), -1, waits > usual)
        if self.own_span is not None:
            codes = np.where(self.members(timeline) & ~self.own_span.holds(data), -1, codes)
        return np.maximum(codes, -1)

    def _sequels(self, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
        (codes, waits), counts = self.watch.sequels(timeline.data), self.span.holds(timeline.data)
        return np.where(counts, codes, UNKNOWN), np.where(counts, waits, np.nan)

    def waits(self, timeline: Timeline) -> np.ndarray:
        return timeline.shared(self._sequels, self.watch)[1]

    def members(self, timeline: Timeline) -> np.ndarray:
        """Per event, whether `whom` holds."""
        if (whom := self.whom) is None:
            return np.ones(timeline.data.n_events, bool)
        return whom.holds(timeline.shared(whom.feature.values, whom.feature))

    def codes(self, data: Sequences) -> np.ndarray:
        steps, codes = self.steps(Timeline(data)), np.full(data.n_events, -1)
        codes[steps.event] = steps.label
        return codes

    def steps(self, timeline: Timeline) -> Steps:
        data, codes = timeline.data, self.of_all(timeline)
        n_codes = max(len(self.states), 2)

        def at(event: np.ndarray) -> Steps:
            label = codes[event].astype(np.int32)
            return Steps(data, event, data.codes[event], label, n_codes, to_next_state=False)

        steps = at(np.flatnonzero((codes >= 0) & self.members(timeline)))
        return steps if self.half is None else at(steps.event[steps.keys(0) % 2 == self.half])
