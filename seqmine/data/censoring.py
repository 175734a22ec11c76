"""Which sequences may still be open where the log ends, so that their last event is no stop."""

import math
from dataclasses import dataclass, replace

import numpy as np

from seqmine.data._kernels import N_CLASSES
from seqmine.data.counting import pack, starts_of_runs, sum_by_key, sum_tallies, tally
from seqmine.data.partitions import Data
from seqmine.data.pauses import (
    Pauses,
    key_shape,
    map_pauses,
    ticks,
    ticks_per_second,
    upper_edges,
)
from seqmine.data.sampling import sampled
from seqmine.data.sequences import Sequences

# A sequence counts as stopped once its chance of going on is below this. So at most about 1 in
# 100 stops is a false one, while a few very long pauses don't hold all sequences open.
_OPEN_CHANCE = 0.01
# With fewer events, a state says little about its own pauses, so those of all states count too.
_FEW_EVENTS = 20
# The estimate ends where a smaller share of a state's events is still watched. Beyond that, two
# long pauses could hold a thousand sequences open.
_LEAST_WATCHED = 0.005
# Where more than this share of the sequences seems open, their past is asked too: in a sample of so
# many events, and for so many of the commonest states.
_MANY_OPEN, _SAMPLED_EVENTS, _ASKED_STATES = 0.1, 200_000, 32
# Imagined sequences that go on. With them, it takes 200 that all stop to show that a past is final.
_DOUBT = 2


@dataclass(frozen=True, eq=False)
class Censoring:
    """The log's end, and how long one must watch after each state to see whether more comes.

    Its methods take the data that it was made from, or any part or partition of that.
    """

    end: float  # the time of the log's last event, like `Sequences.seconds`; inf without times
    horizons: np.ndarray  # per state of the alphabet, in the same unit
    finals: tuple[tuple[int, int], ...] = ()  # an earlier state, and one that is final after it

    def is_recent(self, part: Sequences, events: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Per event (or for `events`), whether its successor may lie beyond the log's end.

        For an unbiased rate of stops or length of waits, leave out all these events, and not only
        those that end a sequence: the others are the ones that happened to be quick.
        """
        codes = part.codes[events]
        if not part.has_times:
            return np.zeros(len(codes), bool)
        silence = self.end - ticks(part)[events] / ticks_per_second(part)
        is_recent = np.asarray(silence < self.horizons[codes])
        for earlier, final in self.finals:
            is_recent &= ~((codes == final) & _has_had(part, earlier)[events])
        return is_recent

    @property
    def by_state_alone(self) -> Censoring:
        """For rates over time. Where only final events were kept, stops would seem to rise."""
        return replace(self, finals=())

    def is_open(self, part: Sequences) -> np.ndarray:
        """Per sequence, whether its last event is recent, so that it may still go on."""
        found, filled = np.zeros(len(part), bool), part.lengths > 0
        found[filled] = self.is_recent(part, part.offsets[1:][filled] - 1)
        return found


def censoring(data: Data) -> Censoring:
    """Judge from the data's own pauses which sequences the log's end may have cut.

    For each state, K(t) is the Kaplan-Meier estimate of the share of its events that nothing
    follows within t. A sequence's last event is censored at the log's end. After a silence of t,
    a sequence goes on with the chance 1 - K(∞) / K(t), and the state's *horizon* is the t at which
    that falls below 1%. A state that always ends its sequence has the horizon 0. So has one
    that does so once a certain other state has occurred, as the later of two parallel steps does.

    Nothing is open without times, or in data that is `finished`. Whether ends are events at all is
    for `data.has_stops` to say.

    Examples
    --------
    >>> times = [[day, day + 3] for day in range(30)] + [[2], [31]]
    >>> data = Sequences.from_lists(["ab"] * 30 + ["a", "a"], times=times)
    >>> np.flatnonzero(censoring(data).is_open(data)).tolist()
    [31]
    """
    n_states = len(data.alphabet)
    if not data.has_times or data.n_events == 0 or data.origin.is_finished:
        return Censoring(np.inf, np.zeros(n_states))
    end = data.parts.map(_latest).total(max)
    keys, counts = data.parts.map(_silences, end).total(sum_tallies)
    states, classes = np.divmod(keys, N_CLASSES)
    horizons = _horizons(states, classes, counts, n_states)
    all_classes, pooled = sum_by_key(classes, counts)
    [common] = _horizons(np.zeros_like(all_classes), all_classes, pooled, 1)
    few = np.bincount(states, counts.sum(axis=1), n_states) < _FEW_EVENTS
    horizons, scale = np.where(few, np.maximum(horizons, common), horizons), ticks_per_second(data)
    found = Censoring(end / scale, horizons / scale)
    if counts[upper_edges(classes) <= horizons[states], 1].sum() <= _MANY_OPEN * len(data):
        return found
    sample = sampled(data, _SAMPLED_EVENTS, np.random.default_rng(0))
    return replace(found, finals=sample.map(_finals, found).only())


def _has_had(part: Sequences, state: int) -> np.ndarray:
    """Per event, whether the state came earlier in its sequence."""
    before = np.cumulative_sum(part.codes == state, include_initial=True)
    return np.asarray(before[:-1] > before[part.offsets[:-1]].repeat(part.lengths))


def _finals(part: Sequences, ends: Censoring) -> tuple[tuple[int, int], ...]:
    """For each state, the earlier one after which it most often ends a sequence for good.

    Only events that were watched for half their horizon speak for that, and any speaks against it.
    """
    codes, n = part.codes, len(part.alphabet)
    is_watched = 2 * (ends.end - part.seconds) >= ends.horizons[codes]
    is_followed = np.zeros(part.n_events, bool)
    is_followed[part.transitions.event] = True
    common = np.argsort(-np.bincount(codes, minlength=n), kind="stable")[:_ASKED_STATES]
    closed, is_recent = np.zeros((len(common), n)), ends.is_recent(part)
    for row, earlier in zip(closed, common, strict=True):
        has_had = _has_had(part, earlier)
        watched, followed, recent = (
            np.bincount(codes[has_had & some], minlength=n)
            for some in (is_watched, is_followed, is_recent)
        )
        row[:] = recent * (followed + _DOUBT <= _OPEN_CHANCE * watched)
    return tuple(
        (int(common[closed[:, s].argmax()]), int(s)) for s in np.flatnonzero(closed.any(axis=0))
    )


def _latest(part: Sequences) -> float:
    return float(ticks(part).max()) if part.n_events else -np.inf


def _silences(part: Sequences, end: float) -> tuple[np.ndarray, np.ndarray]:
    """Per state and class of duration: the pauses that an event ended, and those the log did."""
    shape = key_shape(part, by_target=False)

    def count(pauses: Pauses) -> tuple[np.ndarray, np.ndarray]:
        return tally(pauses.keys, math.prod(shape), inverse=False)[:2]

    keys, counts = sum_tallies(map_pauses(part, count, by_target=False, end=end))
    states, cut, classes = np.unravel_index(keys, shape)
    return sum_by_key(pack(states, classes, N_CLASSES), counts[:, None] * (cut[:, None] == [0, 1]))


def _horizons(states: np.ndarray, classes: np.ndarray, counts: np.ndarray, n: int) -> np.ndarray:
    at_risk = _onward_sums(counts.sum(axis=1), states)
    # The floor keeps the logarithm finite where all that are left go on.
    stays_silent = np.log(np.maximum(1 - counts[:, 0] / at_risk, _OPEN_CHANCE))
    n_events = np.bincount(states, counts.sum(axis=1))[states]
    stays_silent[at_risk < _LEAST_WATCHED * n_events] = 0
    undecided = _onward_sums(stays_silent, states) < np.log1p(-_OPEN_CHANCE)
    horizons = np.zeros(n)
    np.maximum.at(horizons, states[undecided], upper_edges(classes[undecided]))
    return horizons


def _onward_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each value plus those after it in its run of `groups`."""
    sums, first = np.cumsum(values), starts_of_runs(groups)
    return np.asarray(sums[np.roll(first, -1)][np.cumsum(first) - 1] - sums + values)
