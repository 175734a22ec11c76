"""Propose the phases of periods, and arrangements under way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, NamedTuple

import numpy as np

import seqmine as sm
from seqmine.errors import whole_number
from seqmine_events import times
from seqmine_events.facets import labelled
from seqmine_events.groupings import Phase, UnderWay
from seqmine_events.periods.results import Period
from seqmine_events.periods.search import clearest_on_clock
from seqmine_events.periods.series import Series, singles
lazy from seqmine_events.intervals.search import arrangements

# These sizes bound the search's time, and most grow with the budget's effort. They decide what is
# proposed, while the verdict rests on the test part.
_SEARCHED_EVENTS = 40_000
_SERIES = 16  # labels, and as many transitions, whose periods are sought
_PERIODS = 4  # of which each is cut into phases in several ways
_ARRANGED_ITEMS = 20_000
_LONGEST = 200  # events of a sequence in the search for arrangements
_ARRANGEMENTS = 24
_MIN_GAIN = 3.0  # nats on the mining part: odds of 20 to 1, as for a verdict


class _Candidate(NamedTuple):
    gain: float
    name: str
    grouping: Phase | UnderWay


@dataclass(frozen=True)
class EventsMiner:
    """The phase of a period that the events have, and the arrangements of intervals under way.

    It proposes at most `k` of each kind, and only those that add evidence on the mining part.
    """

    name: ClassVar[str] = "events"
    k: int = 2
    min_fraction: float = 0.05

    def mine(
        self, data: sm.Sequences, *, rng: np.random.Generator, budget: sm.Budget
    ) -> Iterator[sm.Hypothesis]:
        if data.times is None:
            raise sm.NotApplicable("it needs times, and these sequences have none")
        k = whole_number("k", self.k, 1)
        searched = sm.mining.sample(data, max(_SEARCHED_EVENTS * budget.effort, 1000), rng)
        if searched.n_transitions == 0:
            raise sm.NotApplicable("too few sequences have a second event")
        found = _best(_phases(searched, budget.effort), k)
        if data.ends is not None:
            found += _best(self._under_way(searched, rng, budget.effort), k)
        if not found:
            sought = "period" if data.ends is None else "period or arrangement"
            raise sm.NothingFound(f"no {sought} says anything about the next step")
        proposals = (sm.mining.propose(data, c.name, c.grouping) for c in _best(found, 2 * k))
        return islice((h for some in proposals for h in some), budget.max_hypotheses)

    def _under_way(
        self, data: sm.Sequences, rng: np.random.Generator, effort: float
    ) -> list[_Candidate]:
        size = max(_ARRANGED_ITEMS * effort, 1000) * data.n_events / len(data.items)
        part = sm.mining.sample(data, size, rng)
        # Long sequences are cut into pieces, so that a single one has frequent arrangements too.
        firsts = np.flatnonzero(part.positions % _LONGEST == 0)
        bounds = np.append(firsts, part.n_events)
        part = part.rearranged(part.sequence_index[firsts], np.arange(part.n_events), bounds)
        least = max(2, sm.patterns.least_support(part, None, self.min_fraction))
        # Only intervals that touch: those with a gap between them are plain sequential patterns.
        touching = arrangements(part, least, max_length=2, max_time_gap=0, max_patterns=10**7)
        names = {
            frozenset(a.labels): a for a in list(touching[: int(_ARRANGEMENTS * effort) + 1])[::-1]
        }
        found = (
            _scored(data, f"under way: {a}", UnderWay(tuple(dict.fromkeys(a.labels))))
            for a in names.values()
        )
        return list(found)


def _best(candidates: list[_Candidate], k: int) -> list[_Candidate]:
    distinct = {c.name: c for c in sorted(candidates, key=lambda c: c.gain) if c.gain > _MIN_GAIN}
    return sorted(distinct.values(), key=lambda c: -c.gain)[:k]


def _scored(data: sm.Sequences, name: str, grouping: Phase | UnderWay) -> _Candidate:
    return _Candidate(sm.estimate(data, grouping).evidence_gain, name, grouping)


def _phases(data: sm.Sequences, effort: float) -> list[_Candidate]:
    """Ways to cut each of the clearest periods that the commonest labels and transitions have."""
    series = sorted(singles(data, labelled(data), 8), key=lambda one: -len(one.events))
    most = int(_SERIES * effort) + 1
    series = series[:most] + _steps(data, most)
    return [
        _scored(data, f"phase of {period.every}", Phase(period.period, edges, period.dated))
        for period in clearest_on_clock(data, series)[:_PERIODS]
        for edges in _cuts(period)
    ]


def _steps(data: sm.Sequences, most: int) -> list[Series]:
    """The commonest transitions, which can have a period even if their states have none."""
    event, source, target = data.transitions
    size = len(data.alphabet)
    _, counts, cell = sm.data.tally(sm.data.pack(source, target, size), size**2)
    return [Series((), event[cell == i]) for i in np.argsort(-counts, kind="stable")[:most]]


def _cuts(found: Period) -> Iterator[tuple[float, ...]]:
    """Parts that follow the calendar, or else the beat."""
    if found.dated and found.period == times.WEEK:
        yield from ((0.0, 5.0 * times.DAY), tuple(float(day * times.DAY) for day in range(7)))
    elif found.dated and found.period == times.DAY:
        for hours in ((0, 12), (6, 18), range(0, 24, 6), range(0, 24, 3), range(24)):
            yield tuple(float(hour * times.HOUR) for hour in hours)
    else:
        for shares in ((-0.1, 0.1), (-0.25, 0.25), *((np.arange(n) + 0.5) / n for n in (4, 8))):
            edges = (np.array(shares) * found.period + (found.phase or 0)) % found.period
            yield tuple(np.sort(edges).tolist())
