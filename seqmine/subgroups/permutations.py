"""P-values from repeating the whole search with the attributes of whole units exchanged."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from seqmine.data import Data
from seqmine.runtime import Parts, parallel_map, progress
from seqmine.runtime.threads import one_thread
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.null_model import Pool, pools
from seqmine.subgroups.quality import RowScorer
from seqmine.subgroups.search import Rated, Search
from seqmine.subgroups.selection import Pick

# By default. These are the fewest with which an exact test reaches p = 0.01 and p = 0.05.
MOST, _FEWEST = 99, 19
_MAX_WORK = 10**10  # in all searches, beyond which fewer are run: about 5 s of CPU
# In words counted: scoring a cell, weighing a word's transitions, and exchanging them.
_PER_CELL, _PER_WEIGHED_WORD, _PER_EXCHANGED_WORD = 8, 64, 24
# Matches in over a tenth of the draws put p above 0.1, so the others can't change a verdict.
_ENOUGH_HITS = 10
_THINNING = 40  # On one transition in so many, 99 searches cost as much as a few on all.
_ROUNDING = 1e-9  # Qualities that differ only by the order of their sums are ties.


class _Matches(NamedTuple):
    """For each bar: how often it was reached, in how many exchanges, and each one's best."""

    hits: np.ndarray
    tries: np.ndarray
    by_chance: np.ndarray  # exchanges × bars


@dataclass(frozen=True)
class Permutations:
    """A test with `n` exchanges. If it `is_short`, they and their tail stand in for `MOST`."""

    search: Search
    n: int
    seed: int
    is_short: bool = False

    @classmethod
    def affordable(cls, search: Search, seed: int, covers: Covers, n_rated: int) -> Permutations:
        """As many as the work of a search allows, which no machine or partitioning changes."""
        words, cells = _words_and_cells(covers)
        rating = cells + words
        if covers.weighed is not None:
            rating = 2 * rating + cells + _PER_WEIGHED_WORD * words
        work = n_rated * rating + _PER_EXCHANGED_WORD * len(covers.conditions) * words
        n = min(max(_MAX_WORK // work, _FEWEST), MOST)
        return cls(search, n, seed, is_short=n < MOST)

    def p_values(self, data: Data, covers: Covers, picks: list[Pick]) -> np.ndarray:
        """Step-down p-values for falling qualities, of which the first is the search's highest.

        A quality is matched if the search finds one as high after an exchange, leaving out the
        descriptions that are better than it in the real data (Westfall and Young 1993). Once it
        has been matched often, its test stops (Besag and Clifford 1991), as do those after it.
        """
        n_clear = self._n_clear(data, covers, picks) if self.is_short and self.n == _FEWEST else 0
        qualities = np.array([pick.quality for pick in picks])
        ceilings = np.append(np.inf, qualities[1:] * (1 + _ROUNDING))[n_clear:]
        qualities, enough = qualities[n_clear:], min(self.n // 10 + 2, _ENOUGH_HITS)
        hits, tries, by_chance = self._matches(data, covers, qualities, ceilings, enough)
        p_values = (hits + 1) / (tries + 1)
        if self.is_short:
            margin = covers.scorer.margin(len(covers.conditions))
            for i in np.flatnonzero((hits == 0) & (tries == self.n)).tolist():
                beyond = tail_probability(qualities[i], by_chance[:, i], margin)
                p_values[i] = np.clip(beyond, 1 / (MOST + 1), p_values[i])
        return np.maximum.accumulate(np.append(np.full(n_clear, 1 / (MOST + 1)), p_values))

    def _n_clear(self, data: Data, covers: Covers, picks: list[Pick]) -> int:
        """How many of the first picks the full test confirms on a small sample of transitions."""
        if (few := _sample(data, covers)) is None:
            return 0
        qualities = np.minimum.accumulate(few.rate(few.padded([p.members for p in picks]))[0])
        qualities = qualities[qualities > 0]
        ceilings = np.full(len(qualities), np.inf)
        hits = replace(self, n=MOST)._matches(data, few, qualities, ceilings, 1).hits
        return int(np.count_nonzero(hits == 0))

    def _matches(
        self, data: Data, covers: Covers, qualities: np.ndarray, ceilings: np.ndarray, enough: int
    ) -> _Matches:
        bars, n_open = qualities * (1 - _ROUNDING), len(qualities)
        hits, tries, by_chance = np.zeros(n_open), np.zeros(n_open), np.zeros((self.n, n_open))
        if not n_open:
            return _Matches(hits, tries, by_chance)

        def highest(met: Iterator[Rated]) -> np.ndarray:
            return _highest(covers, met, bars[:n_open], ceilings[:n_open])

        with progress("Permuting units", self.n) as advance:
            for i, found in enumerate(self._each(highest, covers, pools(data, covers, self.seed))):
                by_chance[i, :n_open] = found[:n_open]
                hits[:n_open] += found[:n_open] >= bars[:n_open]
                tries[:n_open] = i + 1
                advance()
                if not (n_open := int(np.cumprod(hits < enough).sum())):
                    break
        return _Matches(hits, tries, by_chance)

    def _each(
        self, judge: Callable[[Iterator[Rated]], np.ndarray], covers: Covers, units: Parts[Pool]
    ) -> Iterator[np.ndarray]:
        """`judge` of what the search meets after each exchange.

        Each holds a copy of the bits, so no more run at once than it takes to fill the threads.

        With weights, each exchange is also searched without them. Where weights go with an
        attribute, a real subgroup's are more even than a random one's, and its quality varies more.
        """
        at_once = max(units.place.n_threads // len(units), 1)

        def judged(number: int) -> np.ndarray:
            with one_thread() if at_once > 1 else nullcontext():
                blocks = units.map(Pool.shuffled, self.seed, number).kept()
                exchanged = [replace(covers, blocks=blocks)]
                if covers.weighed is not None:
                    exchanged.append(replace(covers, blocks=blocks, weighed=None))
                return judge(chain.from_iterable(map(self.search.run, exchanged)))

        for start in range(0, self.n, at_once):
            yield from list(parallel_map(judged, range(start, min(start + at_once, self.n))))


def _sample(data: Data, covers: Covers) -> Covers | None:
    """As far as cells make the work, it leaves out whole sources, so the rest stay well filled."""
    if not isinstance(scorer := covers.scorer, RowScorer):
        return None
    words, cells = _words_and_cells(covers)
    step = math.ceil(_THINNING * cells / (words + cells))
    sizes = np.add.reduceat(covers.totals, scorer.rows[:-1])
    if len(sizes) < 2 * step:
        return None
    rows = np.sort(np.argsort(-sizes, kind="stable")[step // 2 :: step])
    few = covers.thinned(data, rows, round(_THINNING / step))
    return few if few.totals.any() else None


def _words_and_cells(covers: Covers) -> tuple[int, int]:
    """The work of counting a description's transitions, and of scoring its cells."""
    return int(covers.totals.sum()) // 64, _PER_CELL * len(covers.totals)


def tail_probability(value: float, draws: np.ndarray, least_spread: float) -> float:
    """The chance that a further draw passes a value above all these, if their tail is exponential.

    The k highest draws pass the next by S in all, which is a sum of k exponentials. A further draw
    passes that one with the chance (k + 1) / (n + 1), and then by t with the chance (1 + t / S)^−k,
    whatever their scale. S counts as at least `least_spread`, as qualities tie at 0.
    """
    k = len(draws) // 2
    start, *upper = np.sort(draws)[-k - 1 :]
    spread = max(sum(upper) - k * start, least_spread)
    return float((k + 1) / (len(draws) + 1) * (1 + (value - start) / spread) ** -k)


def _highest(
    real: Covers, by_chance: Iterator[Rated], bars: np.ndarray, ceilings: np.ndarray
) -> np.ndarray:
    """For each bar, the highest quality after the exchange, or any that reaches it. At least 0.

    Descriptions whose quality in the real data is above the bar's ceiling don't count.
    """
    highest = np.zeros(len(bars))
    for rated in by_chance:
        rivals = rated.take(np.argsort(-rated.quality))
        start, stop = 0, 16  # The best few mostly settle it.
        while (rivals.quality[start:stop] > highest[highest < bars].min()).any():
            members, quality, _ = rivals.take(slice(start, stop))
            counts = real.rate(members)[0][:, None] <= ceilings
            highest = np.maximum(highest, np.where(counts, quality[:, None], 0).max(axis=0))
            if (highest >= bars).all():
                return highest
            start, stop = stop, 4 * stop
    return highest
