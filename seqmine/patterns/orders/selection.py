"""Choose a few patterns or orders by what they add to prediction.

Each round takes the short pattern that adds most to those chosen so far, and climbs from it to the
neighbour that does best after the same source states. Keeping to those states keeps a finding to
one effect, where a free climb would fuse unrelated ones into a pattern that nobody can read.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from seqmine.data import Sequences
from seqmine.patterns.budget import TooManyPatterns
from seqmine.patterns.notation import arrows
from seqmine.patterns.orders.dag import Dag, contains
from seqmine.patterns.orders.gains import Gains
from seqmine.patterns.orders.neighbours import Candidate, Pool
from seqmine.patterns.orders.progress import Progress, Tracker
from seqmine.patterns.search import closed
from seqmine.runtime import parallel_map

MIN_COUNT = 3  # Two sequences share long patterns by chance, so a finding needs a third.
_WORK = 10**7  # steps for the closure of a rare pattern: some 10 ms, as there are many
# A step or a window must add 3 nats, a Bayes factor of 20. On large data nearly any step does, so
# it must also add 1% of the gain.
_PRICE, _SHARE = 3.0, 0.01
_READABLE = 6  # steps in an order: more don't fit into a sentence
# A source state is part of an effect from this share of the best one's gain. What gains less is
# mostly another effect, which a later round takes up.
_FOCUS = 0.2
_PARTNERS = 8  # patterns of each kind that a candidate may take in; each multiplies its neighbours
_BATCH = 16  # seeds that are retried at once, to fill the threads
_THREADED = 100_000  # With fewer events, a candidate's time goes to Python, and threads don't help.


@dataclass
class _Climb:
    """The candidates tried in one round, with their worth in the contexts in `focus`."""

    selector: Selector
    focus: np.ndarray
    worths: dict[Candidate, float] = field(default_factory=dict)

    def best(self, candidates: Sequence[Candidate]) -> Candidate:
        new = [candidate for candidate in dict.fromkeys(candidates) if candidate not in self.worths]
        self.worths |= zip(new, self.selector.map(self._worth, new), strict=True)
        return max(candidates, key=self.worths.__getitem__)

    def _worth(self, candidate: Candidate) -> float:
        dag = self.selector.pool.dag(candidate)
        if len(candidate.patterns) > 1 and len(dag.steps) > _READABLE:
            return -np.inf
        size = len(dag.steps) + (candidate.window is not None)
        gain = self.selector.gains(dag, candidate.window, self.focus).sum()
        return gain * (1 - _SHARE) ** size - _PRICE * size

    def top(self, start: Candidate, near: Callable[[Candidate], list[Candidate]]) -> Candidate:
        length, windows = self.selector.pool.length, self.selector.windows
        while True:
            others = near(start)
            # A stray step can stand in for a narrower window, so the two may change together.
            simpler = [start, *(other for other in others if length(other) < length(start))]
            others += [one._replace(window=window) for one in simpler for window in windows]
            if (best := self.best([start, *others])) == start:
                return start
            start = best


class Selector:
    """Chooses among the candidates that a pool gives. Its first `n_seeds` patterns start climbs.

    `windows` are those that a candidate may have. The seeds have the first.
    """

    def __init__(
        self, data: Sequences, pool: Pool, n_seeds: int, windows: Sequence[int | None]
    ) -> None:
        self._data, self.pool, self.windows = data, pool, windows
        self.map: Callable[..., Iterator] = parallel_map if data.n_events >= _THREADED else map
        self._tracker, self._gains = Tracker(data), Gains(data)
        # A heap of the seeds: their gain, negated, and the round in which it was measured.
        self._seeds = [(-np.inf, seed, -1) for seed in range(min(n_seeds, len(pool.paths)))]
        self._by_source: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def gains(self, dag: Dag, window: int | None, contexts: np.ndarray) -> np.ndarray:
        return self._gains.of(self._tracker.done(dag, window), len(dag.steps), contexts)

    def choose(self, rounds: int, *, orders: bool) -> Iterator[Progress]:
        """A pattern per round or, with `orders`, an order if one does better than that pattern."""
        for turn in range(rounds):
            if (seed := self._best_seed(turn)) is None:
                return
            sources, gains = self._by_source[seed]
            effect = np.unique(sources[gains >= _FOCUS * gains.max()])
            contexts = self._gains.open
            climb = _Climb(self, contexts[np.isin(self._gains.source[contexts], effect)])
            start, ranked = Candidate((seed,), self.windows[0]), self._by_effect(effect)
            shortest = sorted(ranked, key=lambda seed: len(self.pool.paths[seed]))
            partners = list(dict.fromkeys(ranked[:_PARTNERS] + shortest[:_PARTNERS]))
            best = pattern = climb.top(start, partial(self.pool.patterns_near, promising=partners))
            if orders:
                near = partial(self.pool.orders_near, promising=partners)
                if nearest := near(start) + near(best):
                    best = climb.best([best, climb.top(climb.best(nearest), near)])
            if climb.worths[best] <= 0:
                return
            if best == pattern and self.windows == (None,):
                best = climb.best([best, *self._rarer(climb, pattern, ranked)])
            found = Progress(tuple(sorted(self.pool.paths_of(best), key=arrows)), best.window)
            if (len(found.paths) > 1) == orders:
                yield found
            done = self._tracker.done(found.dag, found.window)
            self._gains = self._gains.given(done, len(found.dag.steps))

    def _best_seed(self, turn: int) -> int | None:
        """Gains seldom rise as more is chosen, so only seeds that come to the top are retried."""
        while self._seeds and self._seeds[0][2] < turn:
            batch = [heapq.heappop(self._seeds)[1] for _ in self._seeds[:_BATCH]]
            for seed, (sources, gains) in zip(batch, self.map(self._effect, batch), strict=True):
                self._by_source[seed] = sources, gains
                heapq.heappush(self._seeds, (-gains.sum(), seed, turn))
        return heapq.heappop(self._seeds)[1] if self._seeds and self._seeds[0][0] < 0 else None

    def _effect(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The source of each context in which a seed gains, and the gain."""
        contexts = self._gains.open
        gains = self.gains(Dag.of([self.pool.paths[seed]]), self.windows[0], contexts)
        return self._gains.source[contexts[gains > 0]], gains[gains > 0]

    def _rarer(self, climb: _Climb, start: Candidate, seeds: list[int]) -> list[Candidate]:
        """Try steps that are too rare for the pool, and give the closures of the best pattern."""
        pool = self.pool
        steps = list(dict.fromkeys(step for seed in seeds for step in pool.paths[seed]))
        top = climb.top(start, partial(pool.variants, steps=steps[: pool.breadth // 2]))
        if pool.is_closed(top):
            return [top]
        [path] = pool.paths_of(top)
        if (n := len(supporting := self._tracker.supporting([path]))) < MIN_COUNT:
            return []
        try:
            shared = closed(
                self._data.take(supporting),
                n,
                max_length=pool.max_length,
                spells=False,
                max_work=_WORK,
            )
        except TooManyPatterns:
            return []
        closures = (pattern.items for pattern in shared if contains(pattern.items, path))
        return [pool.candidate(closure, None) for closure in islice(closures, pool.breadth)]

    def _by_effect(self, effect: np.ndarray) -> list[int]:
        """The seeds that gain after these source states, the best first."""
        affected = np.zeros(self._gains.source.max() + 1)
        affected[effect] = 1
        says = {seed: affected[states] @ gains for seed, (states, gains) in self._by_source.items()}
        return sorted(filter(says.__getitem__, says), key=says.__getitem__, reverse=True)
