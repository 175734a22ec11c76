"""The events of a contrast, and how to watch all groups' sequences for equally long."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from seqmine.data import Data, Sequences
from seqmine.data.weighting import at
from seqmine.differences.groups import Members
from seqmine.differences.quantiles import Durations, quantiles
from seqmine.differences.watching import UNKNOWN, Watch
from seqmine.runtime import Parts

_NEARLY_ALL = 0.99  # of the sequences, or of the waits, fit into a window
# The groups count as lying differently at an edge of the log below this p-value. It is lenient,
# since a needless correction only costs some data.
_UNEVEN = 0.05
# A first state that is this many times as common at the log's start marks what began before it.
_LEFT_OVER = 3


class Events(NamedTuple):
    """Per event of a partition that has a group. Codes are those of all sides together."""

    group: np.ndarray
    block: np.ndarray
    sequence: np.ndarray
    source: np.ndarray
    target: np.ndarray
    wait: np.ndarray
    start: np.ndarray  # of its sequence
    since_start: np.ndarray
    elapsed: np.ndarray  # from the log's start to its sequence's
    watched: np.ndarray  # from its sequence's start to the log's end
    weight: np.ndarray | None

    @property
    def lasts(self) -> np.ndarray:
        """Each sequence's last event."""
        return np.flatnonzero(np.diff(self.sequence, append=-1))


def _earliest(part: Sequences) -> float:
    return float(part.seconds.min(initial=np.inf))


def earliest(data: Data) -> float:
    return data.parts.map(_earliest).total(min) if data.has_times else 0.0


def events_of(
    part: Sequences,
    members: Members,
    blocks: np.ndarray,
    codes: np.ndarray,
    watch: Watch,
    begin: float,
    weights: np.ndarray | None,
) -> Events:
    kept, (target, wait) = np.flatnonzero(members.of_event >= 0), watch.sequels(part)
    member, sequence = members.of_event[kept], part.sequence_index[kept]
    seconds = part.seconds if part.has_times else np.zeros(part.n_events)
    start, target = seconds[part.offsets[sequence]], target[kept]
    return Events(
        members.groups[member],
        blocks[member],
        sequence,
        codes[part.codes[kept]],
        np.where(target >= 0, codes[np.maximum(target, 0)], target),
        wait[kept],
        start,
        seconds[kept] - start,
        start - begin,
        watch.ends.end - start,
        at(weights, sequence),
    )


def changes_group(events: Events) -> bool:
    """Whether some sequence has events of several groups."""
    return bool(((np.diff(events.group) != 0) & (np.diff(events.sequence) == 0)).any())


class Aligned(NamedTuple):
    sides: list[Parts[Events]]  # the events to compare
    window: float  # the time to reach a state
    n_early: int  # sequences at the log's start that were left out
    is_end_uneven: bool


def aligned(sides: list[Parts[Events]], horizons: np.ndarray, n_groups: int) -> Aligned:
    """Leave out what an edge of the log may have cut, if the groups lie differently there.

    A group of young sequences lacks the late steps of long ones, and a group at the log's start
    has what is left of earlier ones. Either would pass for a difference.
    """

    def medians(field: str) -> list[float]:
        lengths = [parts.map(_per_sequence, field, True) for parts in sides]
        return list(quantiles(lengths, n_groups))

    def is_uneven(field: str, limit: float) -> bool:
        below, n = np.sum([p.map(_below, field, limit, n_groups).total() for p in sides], axis=0)
        share = below.sum() / n.sum()
        squares = (below - share * n) ** 2 / (n * share * (1 - share) + 1e-9)
        return bool(chdtrc(n_groups - 1, squares.sum()) < _UNEVEN)

    lengths = [parts.map(_per_sequence, "since_start", False) for parts in sides]
    [lasting], watched = quantiles(lengths, 1, _NEARLY_ALL), min(medians("watched"))
    [pause] = quantiles([parts.map(_waits) for parts in sides], 1, _NEARLY_ALL)
    run_in = float(np.fmin(pause, min(medians("elapsed")) / 2))
    windows = np.clip(watched - horizons, 0, lasting)
    at_start, at_end = is_uneven("elapsed", run_in), is_uneven("watched", max(windows + horizons))
    n_early = 0
    if at_start:
        # Later on, only those are left out that begin with a state that hardly any begins with.
        limits = np.full(len(horizons), run_in)
        longer = np.fmin(2 * pause, max(medians("elapsed")))
        early, late = np.sum([p.map(_firsts, longer, len(limits)).total() for p in sides], axis=0)
        limits[early * late.sum() > _LEFT_OVER * late * early.sum()] = longer
        n_early = sum(parts.map(_n_sequences).total() for parts in sides)
        sides = [parts.map(_after, limits).kept() for parts in sides]
        n_early -= sum(parts.map(_n_sequences).total() for parts in sides)
    if at_end:
        sides = [parts.map(_within, windows, horizons).kept() for parts in sides]
    # Where all sequences are finished, each has had all its time.
    window = float(watched if np.isinf(watched) else min(lasting, watched))
    return Aligned(sides, window, n_early, at_end)


def _n_sequences(events: Events) -> int:
    return len(events.lasts)


def _per_sequence(events: Events, field: str, by_group: bool) -> Durations:
    lasts = events.lasts
    return events.group[lasts] * by_group, getattr(events, field)[lasts]


def _below(events: Events, field: str, limit: float, n_groups: int) -> np.ndarray:
    groups, lengths = _per_sequence(events, field, True)
    return np.array([np.bincount(g, minlength=n_groups) for g in (groups[lengths < limit], groups)])


def _waits(events: Events) -> Durations:
    waits = events.wait[~np.isnan(events.wait)]
    return np.zeros(len(waits), np.int8), waits


def _starts(events: Events) -> np.ndarray:
    return np.diff(events.sequence, prepend=-1) != 0


def _firsts(events: Events, limit: float, n_codes: int) -> np.ndarray:
    """The counts of first states before `limit`, and from then on."""
    starts = _starts(events)
    keys = events.source[starts] + n_codes * (events.elapsed[starts] >= limit)
    return np.bincount(keys, minlength=2 * n_codes).reshape(2, -1)


def _after(events: Events, limits: np.ndarray) -> Events:
    """The sequences that begin no sooner than their first state's limit."""
    starts = _starts(events)
    kept = events.elapsed >= limits[events.source[starts]][np.cumsum(starts) - 1]
    return Events._make(at(column, kept) for column in events)


def _within(events: Events, windows: np.ndarray, horizons: np.ndarray) -> Events:
    window = windows[events.source]
    kept = (events.since_start <= window) & (events.watched >= window + horizons[events.source])
    target, wait = np.where(kept, events.target, UNKNOWN), np.where(kept, events.wait, np.nan)
    return events._replace(target=target, wait=wait)
