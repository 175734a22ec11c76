"""P-values from repeating the whole search with the attributes of whole units exchanged."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of, starts_of_runs
from seqmine.evidence.gains import Clusters
from seqmine.runtime import parallel_map, progress
from seqmine.subgroups import _kernels
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.search import Search

_STRATA = 10
_LEAST_STRATUM = 20  # units
_ENOUGH_HITS = 10
_ROUNDING = 1e-9


class Exchange:
    """Draws for each transition the one whose attributes it takes.

    A unit takes those of another of about its size, sequence for sequence. Both the sequences and
    their transitions are taken in turn from a random start, so that an attribute keeps its runs
    but loses its tie to the position.
    """

    def __init__(self, data: Sequences, clusters: Clusters) -> None:
        sequence = data.sequence_index[data.transitions.event]
        is_first = starts_of_runs(clusters.index) | starts_of_runs(sequence)
        self._starts = np.flatnonzero(np.append(is_first, True))
        owner = clusters.index[is_first]
        self._pieces = np.argsort(owner, kind="stable")
        self._unit_starts = offsets_of(np.bincount(owner))
        self._sizes = clusters.sizes

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        n = len(self._sizes)
        by_size = np.argsort(self._sizes + rng.random(n))
        strata = np.array_split(by_size, np.clip(n // _LEAST_STRATUM, 1, _STRATA))
        units = np.empty(n, np.int32)
        units[by_size] = np.concatenate([rng.permutation(stratum) for stratum in strata])
        pieces = np.empty(len(self._pieces), np.int32)
        pieces[self._pieces] = self._pieces[_lent(self._unit_starts, units, rng)]
        return _lent(self._starts, pieces, rng)


def _lent(starts: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    out = np.empty(starts[-1], np.int32)
    _kernels.lend(starts, donors, rng.random(len(donors)), out)
    return out


def _shuffler(data: Sequences, covers: Covers) -> Callable[[np.random.Generator], Covers]:
    """With few units, contiguous blocks stand in for them, but only for the position and the time.

    A rotation would keep their trend and their period. Blocks would cut the runs of attributes,
    which then seem to explain a drift.
    """
    clusters = Clusters.of(data)
    exchange = Exchange(data, clusters)
    if not clusters.are_blocks:
        return lambda rng: covers.lent_from(exchange.draw(rng))
    rotation = Exchange(data, Clusters.of(data, min_units=1))
    of_time = [i for i, c in enumerate(covers.conditions) if c.feature.attribute is None]

    def shuffled(rng: np.random.Generator) -> Covers:
        rotated = covers.lent_from(rotation.draw(rng))
        rotated.bits[of_time] = covers.lent_from(exchange.draw(rng)).bits[of_time]
        return rotated

    return shuffled


def p_values(
    data: Sequences, covers: Covers, search: Search, qualities: np.ndarray, n: int, seed: int
) -> np.ndarray:
    """Step-down p-values for falling qualities, of which the first is the search's highest.

    A quality is matched if the search finds one as high after an exchange, leaving out the
    descriptions that are better than it in the real data (Westfall and Young 1993). The test
    stops early once the first has been matched ten times (Besag and Clifford 1991).
    """
    shuffled = _shuffler(data, covers)
    bars = qualities * (1 - _ROUNDING)
    ceilings = np.append(np.inf, qualities[1:] * (1 + _ROUNDING))
    real = replace(covers, threaded=False)

    def matched(number: int) -> np.ndarray:
        found = np.zeros(len(bars), bool)
        for rated in search.run(shuffled(np.random.default_rng([seed, number]))):
            rivals = rated.take(rated.quality >= bars[~found].min(initial=np.inf))
            really = real.rate(rivals.members)[0]
            found |= ((rivals.quality[:, None] >= bars) & (really[:, None] <= ceilings)).any(axis=0)
        return found

    hits, done = np.zeros(len(bars)), 0
    with progress("Permuting units", n) as advance:
        for found in parallel_map(matched, range(n)):
            hits += found
            done += 1
            advance()
            if hits[0] == _ENOUGH_HITS:
                break
    return np.maximum.accumulate((hits + 1) / (done + 1))
