"""Count the steps, stops, slow waits and states reached in each block of a contrast.

Each is a rate. A step is counted among those that go on from its source, a stop among the state's
events, a slow wait among those of its step, and a state among the sequences.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from seqmine.data import Data, Sequences, find, pack, tally
from seqmine.data.censoring import Censoring
from seqmine.data.counting import sum_tallies
from seqmine.data.months import is_monthly
from seqmine.data.weighting import effective_weights
from seqmine.differences.exposure import Events, aligned, changes_group, earliest, events_of
from seqmine.differences.groups import Members, blocks_of
from seqmine.differences.periods import SameDates, days_of, first_days
from seqmine.differences.permuting import Counts
from seqmine.differences.quantiles import Durations, quantiles, weighted_medians
from seqmine.differences.watching import KINDS, STOP, UNKNOWN, WAIT, Watch
from seqmine.journeys.common import open_ends
from seqmine.runtime import Parts
from seqmine.targets.stepwise import fitting_sample

_FEWEST = 8  # times that a step or a state must occur; with fewer, no split is clear of chance
_MOST_STEPS = _MOST_STATES = 4000  # the commonest; time and memory follow these

_Waits = tuple[np.ndarray, np.ndarray, np.ndarray]  # a key, a length and a weight for each


class Side(NamedTuple):
    """Some data, and what gives each of its events a group."""

    data: Data
    groups: Callable[[Sequences], np.ndarray]


@dataclass(frozen=True, eq=False)
class _Chosen:
    """The states and the steps (packed) that are common enough to compare."""

    n_codes: int
    states: np.ndarray
    steps: np.ndarray
    timed: np.ndarray  # per step, the one whose waits it counts among: mostly itself
    usual: np.ndarray  # per step; a longer wait is slow
    window: float
    by_event: bool  # Groups change within sequences, so no group reaches a state.

    def step_of(self, events: Events) -> np.ndarray:
        places = find(self.steps, pack(events.source, events.target, self.n_codes))
        return np.where(events.target >= 0, places, -1)

    def wait_of(self, events: Events) -> np.ndarray:
        return np.append(self.timed, -1)[self.step_of(events)]


class Tallies:
    """The counts of all rates, with the `kinds`, `sources` and `targets` (or -1) that they have."""

    def __init__(self, sides: Sequence[Side], n_groups: int, seed: int) -> None:
        self.labels = sides[0].data.alphabet.extended(sides[-1].data.alphabet.labels)
        self.n_groups, n_codes = n_groups, len(self.labels)
        self.has_stops = all(side.data.has_stops for side in sides)
        self.has_times = len({(s.data.has_times, s.data.has_clock) for s in sides}) == 1
        self.has_times &= sides[0].data.has_times
        groups = [side.data.parts.map(side.groups).kept() for side in sides]
        members = [
            side.data.parts.map(Members.of, own, seed).kept()
            for side, own in zip(sides, groups, strict=True)
        ]
        self.blocks, homes = blocks_of(members, n_groups)
        codes = [self.labels.encode(side.data.alphabet.labels) for side in sides]
        watches = self._watches(sides, groups, codes)
        weights = [effective_weights(side.data) for side in sides]
        self._is_weighted = any(own is not None for own in weights)
        self._events = [
            side.data.parts.map(events_of, *own, earliest(side.data), w).kept()
            for side, w, *own in zip(sides, weights, members, homes, codes, watches, strict=True)
        ]
        self.by_event = any(parts.map(changes_group).total() for parts in self._events)
        self.window, self.n_early, self.is_end_uneven = np.inf, 0, False
        if self.has_times and self.has_stops and not self.by_event:
            horizons = np.minimum(self._horizons, self.longest)
            self._events, self.window, self.n_early, self.is_end_uneven = aligned(
                self._events, horizons, n_groups
            )
        per_state = sum(parts.map(_per_state, n_codes).total() for parts in self._events)
        n_events, n_unknown = np.asarray(per_state)
        self.n_recent = int(n_unknown.sum()) if self.has_stops else 0
        keys, sizes = sum_tallies([e.map(_steps, n_codes).total(sum_tallies) for e in self._events])
        states, steps = _commonest(n_events, _MOST_STATES), keys[_commonest(sizes, _MOST_STEPS)]
        self.is_capped = len(states) == _MOST_STATES or len(steps) == _MOST_STEPS
        later = np.empty(0)
        chosen = _Chosen(n_codes, states, steps, later, later, self.window, self.by_event)
        by_group = sum(parts.map(_by_group, chosen, n_groups).total() for parts in self._events)
        chosen = replace(chosen, timed=_timed_together(steps // n_codes, np.asarray(by_group)))
        self.has_dates = self.has_times and sides[0].data.has_clock
        self._chosen = chosen = replace(chosen, usual=self._usual(chosen))
        self._count(chosen)

    def _watches(
        self, sides: Sequence[Side], groups: list[Parts[np.ndarray]], codes: list[np.ndarray]
    ) -> list[Watch]:
        """Each side keeps its own end, and all share the longest horizons."""
        ends, horizons = [open_ends(side.data) for side in sides], np.zeros(len(self.labels))
        for own, places in zip(ends, codes, strict=True):
            horizons[places] = np.maximum(horizons[places], own.horizons)
        self.longest = np.inf
        if horizons.any() and self.has_times:  # Each group keeps most of its events.
            each = zip(sides, groups, ends, strict=True)
            ages = [side.data.parts.map(_ages, own, end.end) for side, own, end in each]
            self.longest = float(np.nanmin(quantiles(ages, self.n_groups))) / 2
        in_months = all(
            side.data.has_clock and fitting_sample(side.data).map(is_monthly).only()
            for side in sides
        )
        self._horizons, self.is_cut = horizons, horizons > self.longest
        return [
            Watch(Censoring(own.end, horizons[places]), self.longest, self.has_stops, in_months)
            for own, places in zip(ends, codes, strict=True)
        ]

    def _usual(self, chosen: _Chosen) -> np.ndarray:
        """Per step, the median wait; or the next shorter one, if nearer to half exceed that."""
        waits = [parts.map(_waits, chosen) for parts in self._events]
        medians = self._medians(waits, len(chosen.steps))
        pieces = np.array([one for some in waits for one in some.map(_around, medians).collect()])
        below, above = pieces[:, :2].sum(axis=0)
        return np.where(below > above * (1 + 1e-9), pieces[:, 2].max(axis=0), medians)

    def _summed(self, sides: list[Parts[Events]], n_blocks: int, power: int) -> _Tables:
        tables = (parts.map(_tables, self._chosen, n_blocks, power) for parts in sides)
        return _added([some.total(_added) for some in tables])

    def _count(self, chosen: _Chosen) -> None:
        n, m = len(chosen.states), len(chosen.steps)
        summed = partial(self._summed, self._events, len(self.blocks.groups))
        hits, trials, late = summed(0)
        source, target = np.divmod(chosen.steps, chosen.n_codes)
        kinds = np.repeat(KINDS, [m, n, m, n])
        sources = np.concatenate([source, chosen.states, source, chosen.states])
        base = np.concatenate(
            [source, chosen.n_codes + chosen.states, 2 * chosen.n_codes + np.arange(m)]
        )
        base = np.append(base, np.full(n, trials.shape[0] - 1))
        n_hits, n_trials = hits.sum(axis=1), trials.sum(axis=1)[base]
        varies = (n_hits > 0) & (n_hits < n_trials) & ((kinds != WAIT) | self.has_times)
        self.kinds, self.sources = kinds[varies], sources[varies]
        awaited = np.where(np.bincount(chosen.timed, minlength=m) > 1, -1, target)
        self.targets = np.concatenate([target, np.full(n, -1), awaited, np.full(n, -1)])[varies]
        # The share of the first visits that came after the window.
        self.late = np.append(np.zeros(2 * m + n), late / np.maximum(n_hits[len(base) - n :], 1))[
            varies
        ]
        self.usual = np.tile(np.append(chosen.usual, np.full(n, np.nan)), 2)[varies]
        self._places = np.flatnonzero(varies), base[varies]  # in the tables of hits and trials
        used, base = np.unique_inverse(base[varies])
        sizes = squares = trials = trials[used]
        if self._is_weighted:
            hits, trials, _ = summed(1)
            trials, squares = trials[used], summed(2)[1][used]
        self.counts = Counts(hits[np.flatnonzero(varies)], trials, base, sizes, squares)

    def at_same_dates(self, rows: np.ndarray, groups: np.ndarray) -> SameDates:
        """For these rows: the rates of each one's group and of the others, within periods."""
        firsts = first_days(self._events, self.by_event)
        sides = [p.map(_in_periods, firsts, self.by_event, self.n_groups) for p in self._events]
        summed = partial(self._summed, sides, (len(firsts) + 1) * self.n_groups)
        hits, trials, _ = summed(1)
        sizes = summed(0)[1] if self._is_weighted else trials
        own, base = (places[rows] for places in self._places)
        return SameDates.of((hits[own], trials[base], sizes[base]), groups, self.n_groups)

    def _medians(self, waits: list[Parts[_Waits]], n_keys: int) -> np.ndarray:
        if self._is_weighted:
            return weighted_medians(waits, n_keys)
        return quantiles([parts.map(itemgetter(0, 1)) for parts in waits], n_keys)

    def medians(self, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """For these rows of waits: the median in each one's group, and that in the others."""
        chosen, m = self._chosen, len(self._chosen.steps)
        places = np.full(m, -1)
        places[self._places[0][rows] - m - len(chosen.states)] = np.arange(len(rows))
        chosen = replace(chosen, timed=places[chosen.timed])
        waits = [parts.map(_waits_apart, chosen, groups) for parts in self._events]
        return self._medians(waits, 2 * len(rows)).reshape(-1, 2)


def _commonest(counts: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.sum(counts >= _FEWEST))])


def _ages(part: Sequences, groups: np.ndarray, end: float) -> Durations:
    return groups[groups >= 0], end - part.seconds[groups >= 0]


def _per_state(events: Events, n_codes: int) -> np.ndarray:
    sources = events.source, events.source[events.target == UNKNOWN]
    return np.array([np.bincount(some, minlength=n_codes) for some in sources])


def _steps(events: Events, n_codes: int) -> tuple[np.ndarray, np.ndarray]:
    keys = pack(events.source, events.target, n_codes)[events.target >= 0]
    return tally(keys, n_codes**2, inverse=False)[:2]


def _by_group(events: Events, chosen: _Chosen, n_groups: int) -> np.ndarray:
    """Steps × groups."""
    keys = (chosen.step_of(events) + 1) * n_groups + events.group
    return np.bincount(keys, minlength=(len(chosen.steps) + 1) * n_groups).reshape(-1, n_groups)[1:]


def _timed_together(sources: np.ndarray, by_group: np.ndarray) -> np.ndarray:
    """Per step, itself; or its source's first, where the groups mostly have steps of their own.

    Two offices may each name their next activity differently, and no step then compares them.
    """
    is_own = np.count_nonzero(by_group, axis=1) == 1
    sizes = by_group.sum(axis=1)
    are_apart = 2 * np.bincount(sources, sizes * is_own) > np.bincount(sources, sizes)
    return np.where(are_apart[sources], sources.searchsorted(sources), np.arange(len(sources)))


def _weights(events: Events, chosen: np.ndarray) -> np.ndarray:
    return np.ones(len(events.wait))[chosen] if events.weight is None else events.weight[chosen]


def _waits(events: Events, chosen: _Chosen) -> _Waits:
    step = chosen.wait_of(events)
    kept = (step >= 0) & ~np.isnan(events.wait)
    return step[kept], events.wait[kept], _weights(events, kept)


def _around(waits: _Waits, medians: np.ndarray) -> np.ndarray:
    """Per step: the weight below its median, the weight above, and the longest wait below."""
    steps, lengths, weights = waits
    below, above = lengths < medians[steps], lengths > medians[steps]
    longest = np.full(len(medians), -np.inf)
    np.maximum.at(longest, steps[below], lengths[below])
    sums = (np.bincount(steps, weights * side, len(medians)) for side in (below, above))
    return np.array([*sums, longest])


def _in_periods(events: Events, firsts: np.ndarray, by_event: bool, n_groups: int) -> Events:
    """With a block for each period and group."""
    periods = np.searchsorted(firsts, days_of(events, by_event), "right")
    return events._replace(block=periods * n_groups + events.group)


def _waits_apart(events: Events, chosen: _Chosen, groups: np.ndarray) -> _Waits:
    kept = np.flatnonzero((step := chosen.wait_of(events)) >= 0)
    keys = 2 * step[kept] + (events.group[kept] != groups[step[kept]])
    return keys, events.wait[kept], _weights(events, kept)


_Tables = tuple[csr_array, csr_array, np.ndarray]


def _added(tables: list[_Tables]) -> _Tables:
    return reduce(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]), tables)


def _tables(events: Events, chosen: _Chosen, n_blocks: int, power: int) -> _Tables:
    """The hits, in the order of `KINDS`; the trials; and per state, the late first visits.

    A hit or a trial counts by this `power` of its weight.
    """
    weights = events.weight**power if power and events.weight is not None else None
    n, m, n_codes = len(chosen.states), len(chosen.steps), chosen.n_codes
    step, state = chosen.step_of(events), find(chosen.states, np.arange(n_codes))[events.source]
    timed = np.append(chosen.timed, -1)[step]

    def table(height: int, *pieces: tuple[np.ndarray, np.ndarray]) -> csr_array:
        """Each piece has the events that count, and all events' rows."""
        found = csr_array((height, n_blocks))
        for counted, rows in pieces:
            keys = pack(rows[counted], events.block[counted], n_blocks)
            keys, sizes, places = tally(keys, height * n_blocks, inverse=weights is not None)
            sizes = sizes if weights is None else np.bincount(places, weights[counted])
            found += csr_array((sizes.astype(float), np.divmod(keys, n_blocks)), found.shape)
        return found

    is_old = (events.watched >= chosen.window) | np.isinf(chosen.window)
    is_old &= not chosen.by_event
    firsts = np.unique(pack(events.sequence, events.source, n_codes), return_index=True)[1]
    firsts = firsts[is_old[firsts] & (state[firsts] >= 0)]
    is_late, lasts = events.since_start[firsts] > chosen.window, events.lasts
    hits = table(
        2 * (m + n),
        (step >= 0, step),
        ((events.target == STOP) & (state >= 0), m + state),
        (events.wait > np.append(chosen.usual, np.nan)[timed], m + n + timed),
        (firsts[~is_late], 2 * m + n + state),
    )
    trials = table(
        2 * n_codes + m + 1,
        (events.target >= 0, events.source),
        (events.target != UNKNOWN, n_codes + events.source),
        (step >= 0, 2 * n_codes + timed),
        (lasts[is_old[lasts]], np.full(len(step), 2 * n_codes + m)),
    )
    return hits, trials, np.bincount(state[firsts[is_late]], minlength=n)
