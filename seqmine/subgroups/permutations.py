"""P-values from repeating the whole search with the attributes of whole units exchanged."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.partitions import MIN_UNITS, joined
from seqmine.data.sampling import sampled
from seqmine.errors import InputError
from seqmine.runtime import Parts, parallel_map, progress
from seqmine.runtime.threads import one_thread
from seqmine.subgroups.conditions import Offer
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.exchanges import LEAST_STRATUM, Pool, pools
from seqmine.subgroups.quality import Quality
from seqmine.subgroups.search import Rated, Search
from seqmine.subgroups.selection import Pick

_LEAST_SAMPLE, _MAX_SAMPLE = 2**14, 2**21  # events
_ENOUGH_HITS = 10
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Test:
    search: Search
    permutations: int
    seed: int

    def by_chance(self, covers: Covers, units: Parts[Pool], number: int) -> Iterator[Rated]:
        """What the search meets after the exchange with this number."""
        blocks = units.map(Pool.shuffled, self.seed, number).kept()
        return self.search.run(replace(covers, blocks=blocks))


def p_values(data: Data, covers: Covers, picks: list[Pick], n_plain: int, test: Test) -> np.ndarray:
    """Step-down p-values for falling qualities, of which the first is the search's highest.

    A quality is matched if the search finds one as high after an exchange, leaving out the
    descriptions that are better than it in the real data (Westfall and Young 1993). Its test
    stops once it has been matched ten times (Besag and Clifford 1991). The first `n_plain` are
    known never to be matched.
    """
    qualities = np.array([pick.quality for pick in picks])
    hits, tries = np.zeros(len(picks)), np.zeros(len(picks))
    tries[:n_plain] = test.permutations
    if n_plain == len(picks):
        return 1 / (tries + 1)
    units = pools(data, covers, test.seed)
    ceilings = np.append(np.inf, qualities[1:] * (1 + _ROUNDING))
    at_once = max(units.place.n_threads // len(units), 1)

    def is_open() -> np.ndarray:
        return (hits < _ENOUGH_HITS) & (tries < test.permutations)

    def matched(number: int) -> np.ndarray:
        bars = np.where(is_open(), qualities * (1 - _ROUNDING), np.inf)
        with one_thread() if at_once > 1 else nullcontext():
            return _matched(covers, test.by_chance(covers, units, number), bars, ceilings)

    with progress("Permuting units", test.permutations) as advance:
        # No p-value is lower than those before it, so the first decides when to stop.
        while is_open()[n_plain]:
            numbers = range(test.permutations)[int(tries[n_plain]) :][:at_once]
            for found in list(parallel_map(matched, numbers)):
                counted = is_open() & is_open()[n_plain]
                hits += found & counted
                tries += counted
                advance()
    return np.maximum.accumulate((hits + 1) / (tries + 1))


def _matched(
    real: Covers, by_chance: Iterator[Rated], bars: np.ndarray, ceilings: np.ndarray
) -> np.ndarray:
    """Whether a description reaches each bar by chance, and really stays below its ceiling."""
    found = np.isinf(bars)
    for rated in by_chance:
        rivals = rated.take(np.argsort(-rated.quality))
        start, stop = 0, 32  # The best few mostly settle it.
        while (rivals.quality[start:stop] >= bars[~found].min()).any():
            members, quality, _ = rivals.take(slice(start, stop))
            really = real.rate(members)[0]
            found |= ((quality[:, None] >= bars) & (really[:, None] <= ceilings)).any(axis=0)
            if found.all():
                return found
            start, stop = stop, 4 * stop
    return found


def count_plain(data: Data, offer: Offer, measure: Quality, members: np.ndarray, test: Test) -> int:
    """How many of the first candidates are so far beyond chance that a sample shows it.

    In the sample, each has over twice the best quality that any of the exchanges gives.
    """
    n_plain, place = 0, data.parts.place
    n_tasks = min(place.n_threads, test.permutations)
    numbers = Parts.of((range(i, test.permutations, n_tasks) for i in range(n_tasks)), place)
    least_units = 1 if data.n_active_units < MIN_UNITS else LEAST_STRATUM
    largest = min(data.n_events // 4, _MAX_SAMPLE)
    for size in (largest // 64, largest // 8, largest):
        if n_plain == len(members) or size < _LEAST_SAMPLE:
            continue
        sample = sampled(data, size, np.random.default_rng([test.seed, size]))
        given = (offer.for_share(size / data.n_events), measure, members[n_plain:], test)
        with progress("Permuting a sample"):
            copies = sample.grouped([[0]] * n_tasks, joined)
            n_plain += copies.map(_count_plain, numbers, least_units, *given).total(min)
    return n_plain


def _count_plain(
    sample: Sequences,
    numbers: range,
    least_units: int,
    offer: Offer,
    measure: Quality,
    members: np.ndarray,
    test: Test,
) -> int:
    if sample.n_active_units < least_units:
        return 0
    try:
        scorer = measure.prepare(sample)
    except InputError:  # It has too few events for the measure.
        return 0
    with one_thread():
        covers = Covers.of(sample, offer, scorer)
        qualities = np.minimum.accumulate(covers.rate(members)[0])
        bars = (qualities - scorer.margin(len(offer.conditions))) / 2
        bars, units = bars[bars > 0], pools(sample, covers, test.seed)
        for number in numbers:
            if not len(bars):
                break
            for rated in test.by_chance(covers, units, number):
                bars = bars[bars > rated.quality.max(initial=0)]
    return len(bars)
