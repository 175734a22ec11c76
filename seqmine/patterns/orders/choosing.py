"""Choose a few patterns or orders by what they add to prediction.

Each round takes the short pattern that adds most to those chosen so far, and climbs from it to the
neighbour that does best after the same source states. Keeping to those states keeps a finding to
one effect, where a free climb would fuse unrelated ones into a pattern that nobody can read.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from seqmine.data import Sequences
from seqmine.patterns.orders.dag import Dag
from seqmine.patterns.orders.gains import Gains
from seqmine.patterns.orders.neighbours import Candidate, Pool
from seqmine.patterns.orders.progress import Progress, Tracker

# A step or a window must add this many nats, and this share of the gain, to earn its place.
_PRICE, _SHARE = 3.0, 0.01
_FOCUS = 0.2  # of the gain at the best source state, for another state to be part of the effect
_PARTNERS = 8
_READABLE = 6


@dataclass
class _Climb:
    """The candidates tried in one round, with their worth in the contexts in `focus`."""

    chooser: Chooser
    focus: np.ndarray
    worths: dict[Candidate, float] = field(default_factory=dict)

    def worth(self, candidate: Candidate) -> float:
        if candidate not in self.worths:
            dag = self.chooser.dag(candidate)
            size = len(dag.steps) + (candidate.window is not None)
            gain = (
                self.chooser.gains(candidate, self.focus).sum()
                if len(dag.steps) <= _READABLE
                else 0
            )
            self.worths[candidate] = gain * (1 - _SHARE) ** size - _PRICE * size
        return self.worths[candidate]

    def top(self, start: Candidate, near: Callable[[Candidate], list[Candidate]]) -> Candidate:
        while True:
            others, steps = near(start), self.chooser.pool.length
            # A stray step can stand in for a narrower window, so the two may change together.
            simpler = [start, *(other for other in others if steps(other) < steps(start))]
            others += [
                c._replace(window=window) for c in simpler for window in self.chooser.windows
            ]
            best = max([start, *others], key=self.worth)
            if best == start:
                return start
            start = best


class Chooser:
    """Chooses among the candidates that a pool gives. Its first `n_seeds` patterns start climbs.

    `windows` are those that a candidate may have. The seeds have the first.
    """

    def __init__(
        self, data: Sequences, pool: Pool, n_seeds: int, windows: Sequence[int | None]
    ) -> None:
        self.pool, self.windows = pool, windows
        self._tracker, self._gains = Tracker(data), Gains(data)
        self._seeds = [(-np.inf, i, -1) for i in range(min(n_seeds, len(pool.paths)))]
        self._by_source: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def dag(self, candidate: Candidate) -> Dag:
        return Dag.of(self.pool.paths_of(candidate))

    def gains(self, candidate: Candidate, contexts: np.ndarray) -> np.ndarray:
        return self._gains.of(*self._done(candidate), contexts)

    def _done(self, candidate: Candidate) -> tuple[np.ndarray, int]:
        dag = self.dag(candidate)
        return self._tracker.done(dag, candidate.window), len(dag.steps)

    def choose(self, rounds: int, *, orders: bool) -> Iterator[Progress]:
        """A pattern per round, or else an order if one does better than that pattern."""
        for turn in range(rounds):
            if (seed := self._best_seed(turn)) is None:
                return
            sources, gains = self._by_source[seed]
            effect = np.unique(sources[gains >= _FOCUS * gains.max()])
            contexts = self._gains.open
            climb = _Climb(self, contexts[np.isin(self._gains.source[contexts], effect)])
            start = Candidate((seed,), self.windows[0])
            best = climb.top(start, self.pool.patterns_near)
            if orders:
                best = self._best_order(climb, [start, best], self._partners(effect))
            if climb.worth(best) <= 0:
                return
            if (len(best.patterns) > 1) == orders:
                yield Progress(self.pool.paths_of(best), best.window)
            self._gains = self._gains.given(*self._done(best))

    def _best_seed(self, turn: int) -> int | None:
        """Gains seldom rise as more is chosen, so only the seeds that come to the top are retried."""
        while self._seeds:
            loss, seed, tried = heapq.heappop(self._seeds)
            if tried == turn:
                return seed if loss < 0 else None
            contexts = self._gains.open
            gains = self.gains(Candidate((seed,), self.windows[0]), contexts)
            self._by_source[seed] = self._gains.source[contexts[gains > 0]], gains[gains > 0]
            heapq.heappush(self._seeds, (-gains.sum(), seed, turn))
        return None

    def _partners(self, effect: np.ndarray) -> list[int]:
        """The seeds that say most about what follows these source states, and the shortest such."""
        states = set(effect.tolist())
        says = {
            seed: total
            for seed, (sources, gains) in self._by_source.items()
            if (
                total := sum(
                    g for s, g in zip(sources.tolist(), gains.tolist(), strict=True) if s in states
                )
            )
        }
        ranked = sorted(says, key=says.__getitem__, reverse=True)
        shortest = sorted(ranked, key=lambda seed: len(self.pool.paths[seed]))
        return list(dict.fromkeys(ranked[:_PARTNERS] + shortest[:_PARTNERS]))

    def _best_order(
        self, climb: _Climb, patterns: list[Candidate], partners: list[int]
    ) -> Candidate:
        def near(candidate: Candidate) -> list[Candidate]:
            return self.pool.orders_near(candidate, partners)

        starts = [order for pattern in dict.fromkeys(patterns) for order in near(pattern)]
        orders = [climb.top(max(starts, key=climb.worth), near)] if starts else []
        return max([*patterns, *orders], key=climb.worth)
